import warnings
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import bnclassify as bn
from bnclassify.learning.structures.feature_information import Columns, dependence, relevance
from tests.examples import MIXED_NODES, D, assert_same_tables, mixed_table
from tests.learning.drawn_tables import feature_edges, from_tree, parents_of, parity

TREE = {"a": None, "b": "a", "c": "a", "d": "b", "e": "d", "f": "c"}
TREE_EDGES = {frozenset(edge) for edge in TREE.items() if edge[1]}


def test_the_tree_spans_the_features_only_and_the_label_is_a_parent_of_each():
    model = bn.fit(D, "C", structure="tan")
    assert feature_edges(model) == {frozenset("XY")}
    assert parents_of(model) == {"C": (), "Y": ("C",), "X": ("C", "Y")}


@pytest.mark.parametrize("structure", ["tan", {"name": "kdb", "k": 1}])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_tree_of_a_sampled_network_is_recovered(structure, missing):
    frame = from_tree(TREE)
    gaps = np.random.default_rng(1).random(frame.shape) < missing
    model = bn.fit(frame.mask(gaps).assign(y=frame.y), "y", structure=structure)
    assert feature_edges(model) == TREE_EDGES


@pytest.mark.parametrize("seed", range(3))
def test_tan_finds_the_same_tree_as_pgmpy(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({f"x{size}": random.integers(0, size, 300) for size in range(2, 8)})
    frame["y"] = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from pgmpy.estimators import TreeSearch

        search = TreeSearch(frame, root_node="x2", n_jobs=1)
        theirs = search.estimate("tan", class_node="y", show_progress=False)
    expected = {frozenset(edge) for edge in theirs.edges if "y" not in edge}
    assert feature_edges(bn.fit(frame, "y", structure="tan")) == expected


@given(st.integers(0, 1000), st.sampled_from([40, 4000]))
def test_information_is_scikit_learns_over_the_rows_that_have_both_features(seed, rows):
    random = np.random.default_rng(seed)
    sizes, labels = random.integers(1, 5, 4).tolist(), random.integers(0, 2, rows)
    codes = [random.integers(-1, size, rows).astype(np.int8) for size in sizes]
    columns = Columns(codes, sizes, labels, 2)
    a, b = random.choice(4, 2, replace=False)
    groups = [(labels == label) & (codes[a] >= 0) & (codes[b] >= 0) for label in (0, 1)]
    expected = sum(
        kept.sum() * mutual_info_score(codes[a][kept], codes[b][kept]) for kept in groups if kept.any()
    )
    assert dependence(columns)[a, b] == pytest.approx(expected, abs=1e-5)
    kept = codes[a] >= 0
    assert relevance(columns)[a] == pytest.approx(
        kept.sum() * mutual_info_score(codes[a][kept], labels[kept]), abs=1e-8
    )


@pytest.mark.parametrize("k", [0, 1, 2, 3, 99])
def test_kdb_gives_at_most_k_feature_parents_which_are_joined_to_each_other(k):
    model = bn.fit(from_tree(TREE, 500), "y", structure={"name": "kdb", "k": k})
    graph = model.to_networkx().to_undirected()
    parents = [parents_of(model)[name] for name in model.features]
    assert sorted(len(some) - 1 for some in parents) == [min(k, before) for before in range(6)]
    assert all(some[0] == "y" for some in parents)
    assert all(graph.has_edge(*pair) for some in parents for pair in combinations(some, 2))


def test_kdb_has_two_feature_parents_unless_told_otherwise():
    assert max(map(len, parents_of(bn.fit(from_tree(TREE, 200), "y", structure="kdb")).values())) == 3


@pytest.mark.parametrize("structure", ["tan", "kdb", "auto"])
def test_written_parents_are_kept_and_make_no_cycle(structure):
    nodes = {"a": {"parents": ["y", "e"]}, "f": {"parents": ["y"]}, "c": {"parents": ["b"]}}
    model = bn.fit(from_tree(TREE, 600), "y", structure=structure, nodes=nodes)
    assert {name: list(parents_of(model)[name]) for name in nodes} == {
        name: keys["parents"] for name, keys in nodes.items()
    }
    assert nx.is_directed_acyclic_graph(model.to_networkx())


def test_the_tree_grows_around_a_written_edge():
    model = bn.fit(from_tree(TREE), "y", structure="tan", nodes={"d": {"parents": ["y", "e"]}})
    assert feature_edges(model) == TREE_EDGES
    assert parents_of(model)["b"] == ("y", "d")


def test_a_hand_written_table_and_the_leaves_keep_their_parents():
    flag = {"probabilities": {label: {"true": 0.5, "false": 0.5} for label in "pqr"}}
    model = bn.fit(mixed_table(), "y", structure="kdb", nodes=MIXED_NODES | {"flag": flag})
    assert [parents_of(model)[name] for name in ("flag", "height", "note")] == [("y",)] * 3
    assert not {"height", "note"} & set().union(*feature_edges(model))
    assert (model.cpd("flag") == 0.5).all().all()


def test_numeric_features_take_part_through_their_bins():
    model = bn.fit(parity(), "y", structure="tan", nodes={name: {"bins": 4} for name in "uvwz"})
    assert frozenset("uv") in feature_edges(model)


def test_weights_count_as_repeated_rows_in_the_search():
    frame = from_tree(dict.fromkeys("abcde"), 80)
    weights = np.random.default_rng(0).integers(0, 6, len(frame))
    weighted = bn.fit(frame.assign(w=weights), "y", structure="kdb", estimator="hierarchical", weight="w")
    repeated = bn.fit(frame.loc[frame.index.repeat(weights)], "y", structure="kdb", estimator="hierarchical")
    assert_same_tables(weighted, repeated)
    assert parents_of(weighted) != parents_of(bn.fit(frame, "y", structure="kdb"))


def test_features_that_are_never_present_together_are_not_joined():
    frame = from_tree({"a": None, "b": "a"}, 100)
    frame.loc[:49, "a"], frame.loc[50:, "b"] = None, None
    assert feature_edges(bn.fit(frame, "y", structure="tan")) == set()


def test_a_pair_whose_table_would_pass_the_limit_is_not_joined():
    codes = np.arange(9000) % 3000
    frame = pd.DataFrame({"a": codes, "b": codes, "y": np.arange(9000) % 7 % 2})
    assert (
        feature_edges(bn.fit(frame, "y", structure="tan", nodes=dict.fromkeys("ab", "categorical"))) == set()
    )


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        ({"name": "kdb", "k": -1}, "whole number from 0 up"),
        ({"name": "tan", "k": 2}, "unknown key k"),
        ("tna", "tan"),
    ],
)
def test_a_wrong_structure_is_refused(structure, message):
    with pytest.raises(bn.DefinitionError, match=message):
        bn.fit(D, "C", structure=structure)
