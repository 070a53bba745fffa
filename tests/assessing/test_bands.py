"""The score bands, and the cut-off as a whole score."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.explaining.costs import cost_table
from bnclassify.model import network_of
from bnclassify.scorecards.score_bands import bands_of, expected_bands, score_cutoffs
from tests.assessing.loans import COSTS, loans

ROWS, LATER = loans(3000), loans(1000, seed=1)
CARD = bn.fit(ROWS, "y", structure="scorecard", ignore="region", costs=COSTS)


def scores_of(rows):
    card = bn.scorecard(CARD)
    return card.base + card.points(rows).sum(axis=1).astype(int)


@pytest.mark.parametrize("weights", [1, np.arange(1000) % 3 / 2], ids=["unweighted", "weighted"])
def test_each_band_has_the_figures_of_the_rows_with_its_scores(weights):
    rows = LATER.assign(w=weights)
    bands = bn.evaluate(CARD, rows, weight="w").bands
    rows = rows.assign(score=scores_of(rows), bad=rows["y"] == "bad", risk=CARD.predict_proba(rows)["bad"])
    assert bands.columns.tolist() == ["low", "high", "rows", "rate", "predicted", "accepted", "accepted_rate"]
    assert len(bands) >= 8
    assert (bands["low"].to_numpy()[:-1] > bands["high"].to_numpy()[1:]).all()
    for low, high, *figures in bands.itertuples(index=False):
        band, accepted = rows[rows["score"].between(low, high)], rows[rows["score"] >= low]
        means = (np.average(band[name], weights=band["w"]) for name in ("bad", "risk"))
        share, rate = (
            accepted["w"].sum() / rows["w"].sum(),
            np.average(accepted["bad"], weights=accepted["w"]),
        )
        assert figures == approx([band["w"].sum(), *means, share, rate])
    assert bands["accepted"].iloc[-1] == approx(1)


@given(st.lists(st.integers(400, 460), min_size=1, max_size=200))
def test_a_band_is_a_tenth_of_the_rows_but_for_ties_which_stay_together(scores):
    scores = pd.Series(scores, dtype=float)
    bands = pd.Series(bands_of(scores.to_numpy(), np.ones(len(scores))))
    assert (bands.groupby(scores).nunique() == 1).all()
    assert bands.groupby(scores).first().is_monotonic_decreasing
    assert bands.value_counts().max() <= len(scores) / 10 + scores.value_counts().max()
    assert set(bands) == set(range(bands.max() + 1)) <= set(range(10))


def test_the_bands_and_the_cut_off_lead_and_nothing_is_decided_at_a_half(run, tmp_path):
    found = bn.evaluate(CARD, LATER)
    # Declining pays from odds of 5 to 1 down, which are 600 + 20 log2(5 / 50) = 533.6 points.
    assert found.score_cutoffs == {"approve": 534, "decline": None}
    first, second, *_ = str(found).split("\n\n")
    assert first.startswith("Score bands")
    assert "approve from 534 points, else decline" in second
    assert "Confusion" not in str(found)
    approved = LATER[scores_of(LATER) >= 534]
    assert (
        f"approve {len(approved) / 1000:.1%} of the rows, of which {(approved['y'] == 'bad').mean():.1%}"
        in str(found)
    )
    assert found.decisions["approve"].sum() == (scores_of(LATER) >= 534).sum()
    bn.save(CARD, tmp_path / "card.yaml"), LATER.to_csv(tmp_path / "later.csv", index=False)
    printed = json.loads(run("evaluate", tmp_path / "card.yaml", tmp_path / "later.csv", "--json").out)
    assert sum(band["rows"] for band in printed["bands"]) == 1000


def test_the_score_keeps_its_direction_whichever_label_is_asked_about():
    bad, good = bn.evaluate(CARD, LATER), bn.evaluate(CARD, LATER, positive="good")
    assert good.bands["rate"].tolist() == approx((1 - bad.bands["rate"]).tolist())
    assert good.score_cutoffs == bad.score_cutoffs


@pytest.mark.parametrize(
    ("costs", "cutoffs"),
    [
        # 50 to 1 is 600 points exactly, and a tie goes to the action that is written first.
        ({"yes": [50, 0], "no": [0, 1]}, {"yes": 600, "no": None}),
        ({"no": [0, 1], "yes": [50, 0]}, {"yes": 601, "no": None}),
        # The costs cross at 8% and 60%: odds of 11.5 and 2/3, or 557.6 and 475.4 points.
        ({"yes": [5, 0], "ask": [0.4, 0.4], "no": [0, 1]}, {"yes": 558, "ask": 476, "no": None}),
        ({"yes": [0, 0], "no": [1, 1]}, {"yes": None}),
    ],
)
def test_a_cut_off_is_the_lowest_whole_score_that_gets_its_action(costs, cutoffs):
    costs = {action: dict(zip(["bad", "good"], row, strict=True)) for action, row in costs.items()}
    assert score_cutoffs(bn.scorecard(CARD), cost_table(network_of(CARD), "y", costs)) == cutoffs


def test_cross_validation_has_bands_and_a_model_without_points_has_none():
    folded = bn.cross_validate(LATER, "y", structure="scorecard", ignore="region", costs=COSTS, folds=2)
    assert (folded.bands["rows"].sum(), folded.score_cutoffs["approve"]) == (1000, 534)
    assert bn.evaluate(bn.fit(ROWS, "y"), LATER).bands is None
    unrounded = bn.evaluate(bn.fit(ROWS, "y", points={"score": 600}, costs=COSTS), LATER)
    assert "approve from about 534 points" in str(unrounded)


def test_the_bands_that_a_card_expects_have_about_the_rates_of_new_rows():
    bands, rows = expected_bands(bn.scorecard(CARD)), loans(30_000, seed=2)
    places = np.searchsorted(-bands["low"].to_numpy()[:-1], -scores_of(rows))
    assert (rows["y"] == "bad").groupby(places).mean().tolist() == approx(
        bands["predicted"].tolist(), abs=0.05
    )


def test_a_written_model_is_held_to_the_tables_own_shares(models):
    rows = pd.DataFrame({"Socrative": "yes", "Owner": ["Phone"] * 8 + ["NoPhone"] * 2})
    baseline = bn.evaluate(bn.load(models / "socrative.yaml"), rows).baseline
    assert (baseline["accuracy"], baseline["log_loss"]) == approx(
        (0.8, -0.8 * np.log(0.8) - 0.2 * np.log(0.2))
    )
