"""`recalibrate`, and what later rows do to the base of a tuned model."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnclassify as bn
from tests.scorecards.applicants import labelled, log_odds

POINT = math.log(2) / 20


def drawn(rows, mean=0.0, base=-2.5, seed=0):
    random = np.random.default_rng(seed)
    return labelled((x := random.normal(mean, 1, rows)) + base, random, x=x)


@pytest.fixture(scope="module")
def card():
    return bn.fit(drawn(10_000), "y", structure="scorecard")


def mean_risk(model, rows):
    return model.predict_proba(rows)["bad"].mean()


def points_of(model):
    return bn.scorecard(model).to_frame().set_index(["node", "state"]).points.to_dict()


def test_a_riskier_mix_at_the_same_rates_hardly_moves_a_card(card):
    later = drawn(10_000, mean=1, seed=1)
    updated = bn.update(card, later)
    assert mean_risk(updated, later) == pytest.approx((later.y == "bad").mean(), abs=0.015)
    assert (
        abs(bn.scorecard(updated).base - bn.scorecard(card).base) < 5
    )  # the counts alone would move it by 14
    assert points_of(updated) == points_of(card)


@settings(max_examples=10)
@given(st.integers(1, 3000), st.floats(-4, 0))
def test_an_update_moves_the_base_by_the_nearest_whole_points_and_forget_moves_it_back(card, rows, base):
    later, earlier = drawn(rows, base=base, seed=rows), drawn(10_000).y.value_counts()
    factors = earlier.add(later.y.value_counts(), fill_value=0) / (earlier + card.predict_proba(later).sum())
    moved = round(math.log(factors["bad"] / factors["good"]) / POINT) * POINT
    updated = bn.update(card, later)
    assert log_odds(updated, later) == pytest.approx(log_odds(card, later) + moved, abs=1e-10)
    assert log_odds(bn.forget(updated, later), later) == pytest.approx(log_odds(card, later), abs=1e-10)


def test_updates_too_small_to_move_a_point_add_up_through_a_file(card, reloaded):
    later, model = drawn(600, base=-1, seed=1), card
    assert bn.scorecard(bn.update(card, later[:30])).base == bn.scorecard(card).base
    for start in range(0, 600, 30):
        model = reloaded(bn.update(model, later[start : start + 30]))
    assert bn.scorecard(model).base == bn.scorecard(bn.update(card, later)).base < bn.scorecard(card).base - 2
    assert bn.verify(model).passed


def test_a_merge_keeps_the_first_models_answers(card):
    later = drawn(3000, base=0, seed=1)
    merged = bn.merge(card, bn.fit(later, structure=card))
    assert log_odds(merged, later) == pytest.approx(log_odds(card, later), abs=1e-10)
    assert bn.verify(merged, pd.concat([drawn(10_000), later])).passed


def test_recalibrate_moves_a_cards_base_to_the_best_whole_number(card, reloaded):
    recent = drawn(2000, base=-1.5, seed=1)
    model, rate = reloaded(bn.recalibrate(card, recent)), (recent.y == "bad").mean()
    misses = {
        move: abs(np.mean(1 / (1 + np.exp(move * POINT - log_odds(card, recent)))) - rate)
        for move in range(-60, 0)
    }
    assert bn.scorecard(model).base - bn.scorecard(card).base == min(misses, key=misses.get)
    assert points_of(model) == points_of(card)
    assert bn.recalibrate(model, recent) == model
    assert bn.verify(model, drawn(10_000)).passed


def test_a_rate_undoes_oversampling_and_so_does_an_edit_of_the_label():
    population = drawn(40_000, base=-3.5)
    rate = (population.y == "bad").mean()
    card = bn.fit(
        population[(population.y == "bad") | (population.index % 10 == 0)], "y", structure="scorecard"
    )
    model = bn.recalibrate(card, rate=rate)
    assert mean_risk(card, population) > 4 * rate
    assert mean_risk(model, population) == pytest.approx(rate, rel=0.04)
    edited = bn.edit(card, {"y": {"probabilities": {"bad": rate, "good": "rest"}}})
    assert (bn.scorecard(edited).base, points_of(edited)) == (bn.scorecard(model).base, points_of(card))


@pytest.mark.parametrize(
    "keywords", [{}, {"structure": "tan", "discriminative": True}, {"nodes": {"x": "gaussian"}}]
)
def test_any_classifier_of_two_labels_is_recalibrated_by_one_shift(keywords, reloaded):
    model, recent = bn.fit(drawn(2000), "y", **keywords), drawn(1000, base=1, seed=1)
    recent["w"] = 1 + recent.index % 3
    moved = reloaded(bn.recalibrate(model, recent, weight="w"))
    rate = np.average(recent.y == "bad", weights=recent.w)
    assert np.average(moved.predict_proba(recent)["bad"], weights=recent.w) == pytest.approx(rate)
    assert np.ptp(log_odds(moved, recent) - log_odds(model, recent)) < 1e-9
    assert bn.recalibrate(moved, rate=0.01).query(engine="compiled")["bad"] == pytest.approx(0.01)
    assert bn.verify(moved).passed


def test_a_label_with_a_parent_keeps_the_odds_ratio_between_its_rows():
    model = bn.loads("""
        label: Ill
        positive: yes
        nodes:
          Old: {states: [yes, no], parents: [], probabilities: 0.3}
          Ill: {states: [yes, no], parents: [Old], probabilities: {yes: 0.5, no: 0.2}}
        """)
    table = bn.recalibrate(model, rate=0.1).cpd("Ill").to_numpy()
    assert [0.3, 0.7] @ table[:, 0] == pytest.approx(0.1)
    assert table[0, 0] / table[0, 1] / (table[1, 0] / table[1, 1]) == pytest.approx(4)


def test_the_command_says_how_far_the_base_moved(card, run, tmp_path):
    bn.save(card, path := tmp_path / "card.yaml")
    # Odds of 19 to 1 are 600 + 20 × log2(19 / 50) = 572.1 points.
    assert "The base is 572 points" in run("recalibrate", path, "--rate", 0.05, "-o", path).out
    assert bn.scorecard(bn.load(path)).base == 572
    assert (
        "The base is set for a rate of 5.0%, where the rows that were counted have 1"
        in run("scorecard", path).out
    )
    drawn(500, base=0).to_csv(tmp_path / "recent.csv", index=False)
    assert run("recalibrate", path, tmp_path / "recent.csv", "-o", path).code == 0
    assert bn.scorecard(bn.load(path)).base < 500


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "Give one of the two"),
        ({"table": drawn(50), "rate": 0.1}, "Give one of the two"),
        ({"table": 0.05}, "write rate=0.05"),
        ({"rate": 5}, "Write 5% as 0.05"),
        ({"rate": "5%"}, "Write 5% as 0.05"),
        ({"table": drawn(50).assign(y="good")}, "no row with y = bad"),
        ({"table": drawn(50).drop(columns="y")}, "the label"),
        ({"table": drawn(50).replace("bad", "late")}, "has late for y, whose states are bad, good"),
    ],
)
def test_recalibrate_refuses_what_gives_no_rate(card, keywords, message):
    with pytest.raises(bn.DataError, match=message):
        bn.recalibrate(card, **keywords)


def test_recalibrate_needs_two_labels():
    with pytest.raises(bn.DefinitionError, match="needs two labels, and y has a, b, c"):
        bn.recalibrate(bn.fit(pd.DataFrame({"y": list("abc"), "x": list("uvu")}), "y"), rate=0.1)
