"""Many rows at once: family marginals and likelihoods against the full joint table, and the fast path."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import norm

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.factors import batch_elimination, lookups
from bnclassify.inference.batch.family_marginals import family_marginals
from bnclassify.model import network_of
from tests.examples import RandomNetwork, hand_written


def random_codes(network, random, rows, absent):
    """Any state may meet any other, so some rows are impossible."""
    return {
        name: np.where(random.random(rows) < 0.35, -1, random.integers(0, len(states), rows)).astype(np.int8)
        for name, states in list(network.states.items())[absent:]
    }


def joint_with_row(network, codes, row):
    joint = network.joint
    for axis, name in enumerate(network.names):
        if name in codes and codes[name][row] >= 0:
            joint = joint * (np.indices(joint.shape)[axis] == codes[name][row])
    return joint


@given(st.integers(0, 10_000), st.sampled_from([0, 0.4]), st.integers(0, 2), st.sampled_from([600, 2**24]))
def test_family_marginals_equal_sums_over_the_full_joint(seed, zeros, absent, memory):
    network, random = RandomNetwork(seed, zeros=zeros), np.random.default_rng(seed)
    codes, weights = random_codes(network, random, 60, absent), random.integers(0, 3, 60) / 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch_elimination, "_WORKING_CELLS", memory)
        found = family_marginals(network_of(network.model), codes, 60, weights)
    joints = [joint_with_row(network, codes, row) for row in range(60)]
    np.testing.assert_allclose(np.exp(found.log_probabilities), [joint.sum() for joint in joints], rtol=1e-10)
    expected = sum(weight * joint / (joint.sum() or 1) for weight, joint in zip(weights, joints, strict=True))
    for name, node in network_of(network.model).variables.items():
        family = [network.names.index(member) for member in (*node.parents, name)]
        np.testing.assert_allclose(found.counts[name], np.einsum(expected, range(6), family), atol=1e-10)


@given(st.integers(0, 10_000), st.sampled_from([0, 0.4]))
def test_the_log_likelihood_is_that_of_the_cells_each_row_has(seed, zeros):
    network, random = RandomNetwork(seed, zeros=zeros), np.random.default_rng(seed)
    codes = random_codes(network, random, 30, 0)
    chances = np.array([joint_with_row(network, codes, row).sum() for row in range(30)])
    weights = random.random(30) * (chances > 0)
    rows = {name: pd.Categorical.from_codes(codes[name], network.states[name]) for name in codes}
    found = network.model.log_likelihood(pd.DataFrame(rows | {"w": weights}), weight="w")
    assert found == approx(weights[chances > 0] @ np.log(chances[chances > 0]))


TWO_LEAVES = {
    "A": {"probabilities": {"p": 0.3, "q": 0.7}},
    "B": {"parents": ["A"], "states": ["u", "v"], "probabilities": {"p": [0.9, 0.1], "q": [0.4, 0.6]}},
    "G": {"parents": ["A"], "normal": {"p": {"mean": 0, "sd": 1}, "q": {"mean": 2, "sd": 1}}},
    "H": {
        "parents": ["B", "A"],
        "normal": {
            "u": {"p": {"mean": 0, "sd": 2}, "q": {"mean": 1, "sd": 2}},
            "v": {"p": {"mean": 2, "sd": 2}, "q": {"mean": 3, "sd": 2}},
        },
    },
}


def two_leaves_joint(g, h):
    """p(B, A, G = g, H = h)."""
    return np.array([[0.27, 0.28], [0.03, 0.42]]) * norm.pdf(g, [0, 2]) * norm.pdf(h, [[0, 1], [2, 3]], 2)


def test_a_row_with_two_leaves_and_none_of_their_parents_has_the_likelihood_of_its_leaves():
    row = pd.DataFrame({"A": [None], "B": [None], "G": [0.5], "H": [1.5]})
    assert hand_written(TWO_LEAVES, "A").log_likelihood(row) == approx(
        math.log(two_leaves_joint(0.5, 1.5).sum())
    )


@pytest.mark.parametrize("copies", [1, 20])
def test_each_row_gets_the_posterior_of_a_leafs_parents_whatever_its_weight(copies):
    observed = {"B": np.array([-1, 1, -1]), "G": np.array([0.5, 1.0, 3.0]), "H": np.array([1.5, 0.0, np.nan])}
    joints = np.array(
        [
            two_leaves_joint(0.5, 1.5),
            two_leaves_joint(1.0, 0.0) * [[0], [1]],
            np.array([[0.27, 0.28], [0.03, 0.42]]) * norm.pdf(3.0, [0, 2]),
        ]
        * copies
    )
    observed = {name: np.tile(values, copies) for name, values in observed.items()}
    weights, totals = np.tile([2, 0.5, 1], copies), joints.sum(axis=(1, 2))
    found = family_marginals(network_of(hand_written(TWO_LEAVES)), observed, 3 * copies, weights)
    posteriors = joints / totals[:, None, None]
    np.testing.assert_allclose(found.log_probabilities, np.log(totals))
    np.testing.assert_allclose(found.leaf_parents["H"], posteriors)
    np.testing.assert_allclose(found.leaf_parents["G"], posteriors.sum(axis=1))
    np.testing.assert_allclose(found.counts["B"], np.einsum("r,rba->ab", weights, posteriors))


def test_rows_far_less_likely_than_the_smallest_float_still_share_out_their_weight():
    rows = {"p": [1e-10, 1 - 1e-10], "q": [1e-10, 1 - 1e-10]}
    nodes = {f"F{at}": {"parents": ["C"], "states": ["a", "b"], "probabilities": rows} for at in range(100)}
    model = hand_written(nodes | {"C": {"probabilities": {"p": 0.25, "q": 0.75}}})
    found = family_marginals(network_of(model), dict.fromkeys(nodes, np.zeros(4, dtype=np.int8)), 4)
    assert found.log_probabilities == approx([-1000 * math.log(10)] * 4)
    np.testing.assert_allclose(found.counts["F7"], [[1, 0], [3, 0]])


def test_complete_rows_take_the_lookups_alone_and_agree_with_the_full_joint(monkeypatch):
    calls, posteriors = [], lookups.Lookups.posteriors
    monkeypatch.setattr(
        lookups.Lookups, "posteriors", lambda *given: calls.append(given) or posteriors(*given)
    )
    monkeypatch.delattr(batch_elimination.BatchElimination, "add")
    network = RandomNetwork(1)
    rows = network.every_row().dropna()
    joints = np.array([network.joints(row, network.label) for row in rows.to_dict("records")])
    np.testing.assert_allclose(network.model.predict_proba(rows), joints / joints.sum(axis=1, keepdims=True))
    assert network.model.predict(rows).tolist() == ["abc"[best] for best in joints.argmax(axis=1)]
    assert len(calls) == 1


def grid(side):
    nodes = {}
    for row, column in np.ndindex(side, side):
        parents = [f"n{row - 1}_{column}"] * (row > 0) + [f"n{row}_{column - 1}"] * (column > 0)
        table = [[0.5, 0.5], {"a": [0.8, 0.2], "b": [0.3, 0.7]}][bool(parents)]
        table = {"a": table, "b": {"a": [0.6, 0.4], "b": [0.1, 0.9]}} if len(parents) == 2 else table
        nodes[f"n{row}_{column}"] = {"parents": parents, "states": ["a", "b"], "probabilities": table}
    return hand_written(nodes, "n0_0")


@pytest.mark.parametrize("rows", [1, 50])
def test_predicting_across_a_large_grid_is_refused_before_any_product(monkeypatch, rows):
    model = grid(30)
    monkeypatch.delattr(batch_elimination.BatchElimination, "sum_out")
    with holding_warnings(), pytest.raises(bn.LimitError, match="200,000,000"):
        model.predict({"n29_29": ["a"] * rows})


def test_a_large_grid_is_predicted_when_each_row_has_few_gaps():
    model = grid(30)
    rows = model.sample(40, seed=0).drop(columns="n0_0")
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    expected = [list(model.query(rows.iloc[at], engine="compiled").values()) for at in range(3)]
    np.testing.assert_allclose(model.predict_proba(rows)[:3], expected)


def test_rows_that_share_a_large_table_around_a_gap_get_the_answers_of_single_queries(models):
    pumps, random = bn.load(models / "pumps.yaml", label="PumpA"), np.random.default_rng(0)
    rows = pd.DataFrame({"Age": random.uniform(0, 16, 30_000), "Reading": random.uniform(0, 8, 30_000)})
    with pytest.warns(bn.DataWarning, match="has no column for"):
        found = pumps.predict_proba(rows)["failed"]
    for at in (0, 15_000, 29_999):
        assert found[at] == pytest.approx(pumps.query(rows.loc[at].to_dict())["failed"], rel=1e-9)
