"""Both engines against the full joint table, on seeded networks."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.factors import batch_elimination, lookups
from bnclassify.inference import pgmpy_network
from bnclassify.model import elimination_engine
from tests.examples import ENGINES, D, RandomNetwork, hand_written, mixed_table


@st.composite
def questions(draw):
    network = RandomNetwork(draw(st.integers(0, 10_000)), zeros=draw(st.sampled_from([0, 0.4])))
    target = draw(st.sampled_from(network.names))
    evidence = {}
    for name in draw(st.lists(st.sampled_from(network.names), unique=True)):
        states = st.sampled_from(network.states[name])
        soft = st.lists(states, min_size=1) | st.dictionaries(states, st.floats(0.01, 5), min_size=1).map(
            lambda given: given if len(given) > 1 else dict.fromkeys(given, 1)
        )
        evidence[name] = draw(soft if name == target else st.one_of(states, states, soft))
    return network, evidence, target


@pytest.mark.parametrize("engine", ENGINES)
@given(questions())
def test_a_query_equals_the_sum_over_the_full_joint(engine, question):
    network, evidence, target = question
    joints = network.joints(evidence, target)
    if not joints.any():
        with pytest.raises(bn.ImpossibleEvidenceError, match="= 0|rule out"):
            network.model.query(evidence, target=target, engine=engine)
        return
    answer = network.model.query(evidence, target=target, engine=engine)
    assert list(answer.joint.values()) == approx(joints, rel=1e-10)
    assert list(answer.values()) == approx(joints / joints.sum(), abs=1e-12)


def assert_predictions_are_exact(network, rows):
    joints = np.array(
        [
            network.joints({k: v for k, v in row.items() if v}, network.label)
            for row in rows.to_dict("records")
        ]
    )
    with holding_warnings(), np.errstate(invalid="ignore"):
        expected = joints / joints.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(network.model.predict_proba(rows), expected, atol=1e-12)


@given(st.integers(0, 10_000), st.sampled_from([0, 0.4]), st.integers(0, 3))
def test_every_pattern_of_missing_cells_is_summed_out_exactly(seed, zeros, absent):
    network = RandomNetwork(seed, zeros=zeros)
    assert_predictions_are_exact(network, network.every_row().iloc[:, absent:])


@given(st.integers(0, 10_000))
def test_complete_rows_are_exact_across_blocks(seed):
    network = RandomNetwork(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lookups, "_BLOCK_CELLS", 1)
        patch.setattr(lookups, "_INDEXED_BLOCKS", 2)
        rows = network.every_row().dropna().sample(600, replace=True, random_state=0)
        assert_predictions_are_exact(network, rows)


@given(st.integers(0, 10_000), st.sampled_from([4, 64, 2**18]))
def test_rows_that_agree_around_a_gap_share_a_sum_and_no_others_do(seed, most_keys):
    network = RandomNetwork(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch_elimination, "_MOST_KEYS", most_keys)
        assert_predictions_are_exact(network, network.every_row().sample(300, replace=True, random_state=0))


@pytest.mark.parametrize("states", [10, 11, 126, 127, 128, 181, 182])
def test_slots_are_right_where_they_outgrow_an_integer_type(states):
    random = np.random.default_rng(states)
    rows = pd.DataFrame({name: pd.Categorical(random.permutation(20 * states) % states) for name in "abc"})
    rows["y"] = random.choice(["p", "q"], len(rows))
    nodes = {name: {"type": "categorical"} for name in "ab"} | {
        "c": {"type": "categorical", "parents": ["y", "b"]}
    }
    model = bn.fit(rows, label="y", nodes=nodes)
    ends = [None, 0, states - 1]
    asked = [dict(zip("abc", cells, strict=True)) for cells in itertools.product(ends, repeat=3)]
    expected = [list(model.query(row).values()) for row in asked]
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame(asked, dtype="Int64")), expected, atol=1e-12)


def test_rows_are_taken_fewer_at_a_time_when_memory_is_short(monkeypatch):
    monkeypatch.setattr(batch_elimination, "_WORKING_CELLS", 200)
    network = RandomNetwork(5)
    assert_predictions_are_exact(network, network.every_row())


def test_leaves_with_missing_parents_are_summed_out_exactly():
    rows = mixed_table(missing=0.3)
    nodes = {
        "height": {"type": "gaussian", "parents": ["colour", "y"]},
        "note": {"type": "text", "parents": ["flag"]},
        "size": {"parents": ["y", "flag", "colour"]},
    }
    model = bn.fit(rows, label="y", nodes=nodes)
    one_by_one = [list(model.query(row).values()) for _, row in rows.drop(columns="y")[:60].iterrows()]
    np.testing.assert_allclose(model.predict_proba(rows[:60]), one_by_one, atol=1e-12)
    assert bn.verify(model, rows).passed


def test_changing_a_cpd_in_the_pgmpy_network_changes_the_answer(models):
    model = bn.load(models / "socrative.yaml")
    elimination_engine(model).pgmpy_network.get_cpds("Owner").values[:] = [0.5, 0.5]
    assert model.query({"Socrative": "yes"})["Phone"] == approx(0.7 / 1.2)
    assert model.query({"Socrative": {"yes": 1}})["Phone"] == approx(0.7 / 1.2)
    assert model.query({"Socrative": "yes"}, engine="compiled")["Phone"] == approx(0.375)


def test_a_query_hands_the_network_itself_to_variable_elimination(monkeypatch):
    calls, query = [], pgmpy_network.VariableElimination.query

    def spy(self, variables, evidence=None, **options):
        calls.append((type(self.model).__name__, variables, evidence))
        return query(self, variables, evidence, **options)

    monkeypatch.setattr(pgmpy_network.VariableElimination, "query", spy)
    bn.fit(D, label="C").query({"X": "a"})
    assert calls == [("DiscreteBayesianNetwork", ["C"], {"X": "a"})]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_state_far_less_likely_than_the_smallest_float_keeps_its_log_joint(engine):
    rows = {"p": [1e-10, 1 - 1e-10], "q": [0.5, 0.5]}
    nodes = {
        f"F{index}": {"parents": ["C"], "states": ["a", "b"], "probabilities": rows} for index in range(100)
    }
    nodes |= {"C": {"probabilities": {"p": 0.5, "q": 0.5}}}
    nodes |= {"Copy": {"parents": ["C"], "probabilities": {"p": {"p": 1, "q": 0}, "q": {"p": 0, "q": 1}}}}
    answer = hand_written(nodes).query(
        {f"F{index}": "a" for index in range(100)}, target="Copy", engine=engine
    )
    assert list(answer.log_joint.values()) == approx(
        [math.log(0.5) - 1000 * math.log(10), 101 * math.log(0.5)]
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_impossible_evidence_is_caught_even_where_it_cannot_reach_the_target(engine):
    nodes = {"T": {"probabilities": {"a": 0.5, "b": 0.5}}, "Apart": {"probabilities": {"a": 1, "b": 0}}}
    with pytest.raises(bn.ImpossibleEvidenceError, match=r"P\(Apart=b\) = 0"):
        hand_written(nodes).query({"Apart": "b"}, target="T", engine=engine)


def test_an_elimination_past_the_limit_is_refused_before_it_starts():
    """A witness for every pair of 30 hidden nodes ties them all into one factor of 2^30 cells."""
    coin = {"states": ["a", "b"], "parents": [], "probabilities": [0.5, 0.5]}
    rows = {state: {"a": [0.9, 0.1], "b": [0.2, 0.8]} for state in "ab"}
    witnesses = {
        f"W{i}_{j}": {"states": ["a", "b"], "parents": [f"H{i}", f"H{j}"], "probabilities": rows}
        for i in range(30)
        for j in range(i)
    }
    model = bn.from_pgmpy(hand_written({f"H{i}": coin for i in range(30)} | witnesses).to_pgmpy(), label="H0")
    evidence = dict.fromkeys(witnesses, "a")
    for engine in ENGINES:
        with pytest.raises(bn.LimitError, match="200,000,000"):
            model.query(evidence, engine=engine)
    with holding_warnings(), pytest.raises(bn.LimitError, match="200,000,000"):
        model.predict(pd.DataFrame([evidence]))
