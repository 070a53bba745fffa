import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.model import network_of
from bnclassify.network.tables.smoothing import STRENGTHS, best_strengths
from tests.examples import ENGINES, D, table

CHAIN = {"Y": {"parents": ["C", "X"], "estimator": {"name": "hierarchical", "strengths": [2, 1, 3]}}}


def test_each_level_backs_off_to_the_one_with_the_last_parent_left_out():
    # P(u) = (3 + 1) / (5 + 2) = 4/7; P(u | p) = (3 + 4/7) / 4 = 25/28; P(u | q) = (0 + 4/7) / 3 = 4/21.
    expected = [(2 + 3 * 25 / 28) / 5, (1 + 3 * 25 / 28) / 4, 3 * 4 / 21 / 4, 3 * 4 / 21 / 4]
    model = bn.fit(D, "C", nodes=CHAIN)
    assert model.cpd("Y")["u"].tolist() == pytest.approx(expected)
    assert model.to_pgmpy().get_cpds("Y").get_value(Y="u", C="p", X="b") == pytest.approx(expected[1])


@pytest.mark.parametrize("engine", ENGINES)
def test_one_strength_serves_every_level(engine):
    # P(p) = 4/7, P(a) = 4/7, P(a | p) = (2 + 8/7) / 5 = 22/35, P(a | q) = (1 + 8/7) / 4 = 15/28.
    model = bn.fit(D, "C", estimator={"name": "hierarchical", "strengths": 2})
    assert model.query({"X": "a"}, engine=engine)["p"] == pytest.approx(
        4 * 22 / 35 / (4 * 22 / 35 + 3 * 15 / 28)
    )


def test_a_setting_with_no_rows_gets_the_level_below():
    model = bn.fit(table("p,a,u p,a,u q,a,v q,b,v"), "C", nodes=CHAIN)
    assert model.cpd("Y").loc[("p", "b"), "u"] == pytest.approx((2 + 1 / 2) / 3)


def left_out_likelihood(rows, strengths):
    total = 0.0
    for position, row in enumerate(rows):
        share = 1 / 3
        for depth, strength in enumerate(strengths):
            alike = [
                other[-1] for at, other in enumerate(rows) if at != position and other[:depth] == row[:depth]
            ]
            share = (alike.count(row[-1]) + strength * share) / (len(alike) + strength)
        total += math.log(share)
    return total


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), st.integers(0, 2)), min_size=1, max_size=20))
def test_each_strength_is_the_best_when_rows_really_are_left_out(rows):
    counts = np.zeros((2, 2, 3))
    np.add.at(counts, tuple(np.array(rows).T), 1)
    chosen = best_strengths(counts)
    for depth in range(3):
        best = max(left_out_likelihood(rows, [*chosen[:depth], strength]) for strength in STRENGTHS)
        assert left_out_likelihood(rows, chosen[: depth + 1]) == pytest.approx(best, abs=1e-8)


def test_a_parent_that_matters_gets_little_smoothing_and_one_that_does_not_gets_much():
    counts = np.array([[[90.0, 10], [90, 10]], [[10, 90], [10, 90]]])
    _, matters, idle = best_strengths(counts)
    assert matters < 8
    assert idle == 1024


def test_update_and_merge_keep_the_strengths():
    def strengths(model):
        return [node.estimator.strengths for node in network_of(model).nodes.values()]

    other = table("p,a,v q,b,u " * 30)
    first, second = (bn.fit(rows, "C", estimator="hierarchical") for rows in (D, other))
    assert strengths(first) != strengths(second)
    assert strengths(bn.update(first, other)) == strengths(bn.merge(first, second)) == strengths(first)


def test_loading_takes_the_strengths_from_the_file(tmp_path):
    bn.save(bn.fit(D, "C", estimator={"name": "hierarchical", "strengths": "1/3"}), tmp_path / "model.yaml")
    assert (
        network_of(bn.load(tmp_path / "model.yaml")).nodes["X"].estimator.strengths == (Fraction(1, 3),) * 2
    )


@pytest.mark.parametrize("strengths", [0, [1, -2], "much", {"a": 1}])
def test_a_strength_must_be_a_positive_number(strengths):
    with pytest.raises(bn.DefinitionError, match="strengths"):
        bn.fit(D, "C", estimator={"name": "hierarchical", "strengths": strengths})
