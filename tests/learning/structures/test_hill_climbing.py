"""`structure: search`, with pgmpy's scores as the oracle."""

import itertools
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.factors.elimination_order import plan
from bnclassify.learning.structures import hill_climbing
from bnclassify.learning.structures.family_scores import FamilyScores
from tests.examples import RandomNetwork

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from pgmpy.structure_score import BIC, K2, BDeu

ORACLES = {"bic": BIC, "bdeu": BDeu, "k2": K2}


def collider(rows=3000, seed=0):
    """a → c ← b and c → d, with e apart."""
    random = np.random.default_rng(seed)
    a, b, e = random.random((3, rows)) < 0.5
    c = random.random(rows) < 0.1 + 0.4 * a + 0.4 * b
    return pd.DataFrame({"d": c ^ (random.random(rows) < 0.1), "c": c, "b": b, "a": a, "e": e})


TRUE_EDGES = {("a", "c"), ("b", "c"), ("c", "d")}


def edges(rows, label=None, nodes=None, **keys):
    return set(bn.fit(rows, label, nodes=nodes, structure={"name": "search", **keys}).to_networkx().edges)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from(list(ORACLES)))
def test_a_familys_score_is_pgmpys(seed, name):
    codes = np.random.default_rng(seed).integers(0, [2, 3, 4, 2], (400, 4))
    scores, oracle = (
        FamilyScores(list(codes.T), [2, 3, 4, 2], None, name),
        ORACLES[name](pd.DataFrame(codes, columns=list("abcd")).astype(str)),
    )
    assert scores.of(1, ()) == approx(oracle.local_score("b", ()))
    assert scores.of(1, (0, 2)) == approx(oracle.local_score("b", ("a", "c")))
    assert scores.with_each(1, (0,))[2:] == approx([oracle.local_score("b", ("a", extra)) for extra in "cd"])


@pytest.mark.parametrize("name", ORACLES)
def test_on_three_nodes_it_finds_the_best_of_all_graphs(name):
    rows = collider(300)[list("abc")]
    oracle = ORACLES[name](rows.astype(str))

    def score(found):
        return sum(oracle.local_score(child, tuple(p for p, c in found if c == child)) for child in rows)

    pairs = list(itertools.permutations(rows, 2))
    graphs = [found for count in range(4) for found in itertools.combinations(pairs, count)]
    best = max(score(found) for found in graphs if nx.is_directed_acyclic_graph(nx.DiGraph(found)))
    assert score(edges(rows, score=name)) == approx(best)


@pytest.mark.parametrize("name", ["bic", "bdeu"])
def test_it_finds_a_collider_through_gaps_and_is_not_drawn_to_a_column_for_having_them(name):
    rows = collider().astype("boolean")
    rows = rows.mask(np.random.default_rng(1).random(rows.shape) < [0.2, 0.2, 0.2, 0.2, 0.95])
    assert edges(rows, score=name) == TRUE_EDGES


def test_weights_count_as_rows_and_numbers_are_binned():
    rows = collider()
    grouped = rows.value_counts().reset_index(name="n")
    assert set(bn.fit(grouped, weight="n", structure="search").to_networkx().edges) == TRUE_EDGES
    assert edges(rows.assign(d=rows["d"] + np.random.default_rng(0).normal(size=len(rows)) / 3)) == TRUE_EDGES


def test_the_label_is_a_node_like_any_other_and_a_leaf_stays_under_it():
    rows = collider().drop(columns="e").assign(x=np.random.default_rng(0).random(3000))
    assert edges(rows, "c", {"x": "gaussian"}) == TRUE_EDGES | {("c", "x")}


def test_required_forbidden_and_written_edges_are_honoured():
    found = edges(
        collider(), required=[["e", "a"]], forbidden=[["c", "d"], ["d", "c"]], nodes={"b": {"parents": ["e"]}}
    )
    assert {("e", "a"), ("e", "b"), ("a", "c")} <= found
    assert not found & {("c", "d"), ("d", "c")}
    assert [parent for parent, child in found if child == "b"] == ["e"]
    assert max(degree for _, degree in nx.DiGraph(edges(collider(), max_parents=1)).in_degree) == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"required": [["a", "b"], ["b", "a"]]}, "form a cycle"),
        ({"required": [["a", "z"]]}, "z in the required edges is not a node"),
        ({"required": [["a", "b"]], "forbidden": [["a", "b"]]}, "forbidden, but also asked for"),
        ({"required": [["a", "c"], ["b", "c"]], "max_parents": 1}, "more than `max_parents`"),
        ({"forbidden": ["a", "b"]}, "pairs of a parent and its child"),
        ({"score": "aic"}, "choices are bic, bdeu, k2"),
    ],
)
def test_edges_that_cannot_be_are_refused(keys, message):
    with pytest.raises(bn.DefinitionError, match=message):
        edges(collider(50), **keys)


def test_it_stops_short_of_a_network_too_dense_to_query(monkeypatch):
    rows = RandomNetwork(3, nodes=9).model.sample(5000, seed=0)

    def largest_factor():
        graph = bn.fit(rows, structure="search").to_networkx()
        return plan(([name, *graph.pred[name]] for name in graph), rows.nunique().to_dict()).largest

    assert largest_factor() > 12
    monkeypatch.setattr(hill_climbing, "_LARGEST_FACTOR", 12)
    assert largest_factor() <= 12


def test_the_command_needs_no_label_and_gives_the_same_model_each_time(run, tmp_path):
    collider().to_csv(tmp_path / "rows.csv", index=False)
    first, second = (run("fit", tmp_path / "rows.csv", "--structure", "search") for _ in range(2))
    assert (first.code, first.out) == (0, second.out)
    assert "parents: [a, b]" in first.out
