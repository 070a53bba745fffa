"""What `monitor` sees by the saved deciles, and by the labels."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import bnclassify as bn
from bnclassify.assessing.drift import DECILE_PLACES, decile_places, rate_p_value, shift_of_deciles
from bnclassify.learning.deciles import deciles_of
from bnclassify.model import network_of
from tests.assessing.loans import loans

TENTHS = np.arange(1, 10) / 10


def incomes(rows=3000, seed=0):
    """Only the lowest 2% of the incomes are riskier, so one cut is all that a fit makes."""
    random = np.random.default_rng(seed)
    income = random.lognormal(10, 0.5, rows).round(2)
    is_bad = random.random(rows) < np.where(income < 7900, 0.9, 0.25)
    return pd.DataFrame({"income": income, "y": np.where(is_bad, "bad", "good")})


ROWS, LATER = incomes(), incomes(1000, seed=1)
MODEL = bn.fit(ROWS, "y")


def deciles_in(model, name="income"):
    return network_of(model).nodes[name].deciles


@given(
    st.lists(st.tuples(st.floats(-1e6, 1e6) | st.integers(0, 3), st.integers(1, 3)), min_size=1, max_size=60)
)
def test_a_decile_parts_the_rows_as_numpys_does_and_a_weight_is_so_many_copies(pairs):
    numbers, weights = np.array(pairs, dtype=float).T
    for given_weights, copies in ((None, numbers), (weights, numbers.repeat(weights.astype(int)))):
        found = np.array(
            deciles_of(np.append(numbers, np.nan), None if given_weights is None else np.append(weights, 1))
        )
        wanted = np.quantile(copies, TENTHS - 1e-11, method="inverted_cdf")
        assert ((numbers[:, None] <= found) == (numbers[:, None] <= wanted)).all()


@given(st.lists(st.integers(0, 4), min_size=30, max_size=200))
def test_tied_numbers_are_no_shift_from_their_own_deciles(numbers):
    numbers = np.repeat(np.array(numbers, dtype=float), 2)
    deciles = deciles_of(numbers, None)
    by_decile = np.bincount(decile_places(deciles, numbers), minlength=DECILE_PLACES).astype(float)
    assert shift_of_deciles(deciles, len(numbers), by_decile).psi == approx(0, abs=1e-9)


def test_a_tenth_that_lies_within_a_tie_is_not_emptied_by_a_small_shift():
    # 2 was at both 30% and 40%, and now ends at 29%: the first four tenths share that evenly, and the rest the rest.
    deciles, counts = (1, 1, 2, 2, 3, 3, 3, 3, 3), {1: 15, 2: 14, 3: 71}
    numbers = np.repeat(list(counts), list(counts.values())).astype(float)
    by_decile = np.bincount(decile_places(deciles, numbers), minlength=DECILE_PLACES).astype(float)
    shares = np.array([0.29 / 4] * 4 + [0.71 / 6] * 6)
    assert shift_of_deciles(deciles, 1000, by_decile).psi == approx((shares - 0.1) @ np.log(shares / 0.1))


def test_the_deciles_are_saved_and_are_no_rows_own_values(reloaded):
    rows = ROWS.assign(income=ROWS["income"] + np.random.default_rng(0).random(3000) / 100)
    model = bn.fit(rows, "y")
    assert (
        deciles_in(reloaded(model)) == deciles_in(model) == approx(rows["income"].quantile(TENTHS), rel=0.002)
    )
    assert not rows["income"].isin(deciles_in(model)).any()
    assert deciles_in(bn.fit(rows.sample(frac=1, random_state=0), "y")) == deciles_in(model)
    assert not deciles_in(bn.fit(rows[:19], "y", nodes={"income": "gaussian"}))


def test_a_long_table_has_the_same_deciles_whether_or_not_the_fit_samples_it(monkeypatch):
    monkeypatch.setattr("bnclassify.learning.training_rows.SAMPLE_ROWS", 8000)
    rows = incomes(20_000)
    found = {deciles_in(bn.fit(rows, "y", nodes={"income": kind})) for kind in ("binned", "gaussian")}
    assert [*found] == [approx(rows["income"].quantile(TENTHS), rel=0.03)]


def test_incomes_times_a_hundred_are_drift_though_they_stay_in_their_bin():
    assert len(MODEL.states("income")) == 2
    assert bn.monitor(MODEL, LATER).passed
    found = bn.monitor(MODEL, LATER.drop(columns="y") * 100)
    assert found.verdict.startswith("FAILED: drift in income")
    assert re.match(
        r"100.0% of its values are over 4\d,\d+, against at most 10% at the fit", found.features["moved"][0]
    )


def test_the_index_of_a_shift_within_a_bin_is_that_of_the_tenths():
    later = LATER["income"] * 1.5
    shares = np.bincount(np.searchsorted(deciles_in(MODEL), later)) / len(later)
    found = bn.monitor(MODEL, later.to_frame().assign(month=[1, 2] * 500), by="month")
    assert found.features["psi"][0] == approx((shares - 0.1) @ np.log(shares / 0.1))
    assert found.periods["drifted"].tolist() == [True, True]


def test_special_values_and_gaps_are_no_part_of_the_deciles():
    rows = ROWS.assign(income=ROWS["income"].mask(ROWS.index % 3 == 0, -1).mask(ROWS.index % 3 == 1))
    model = bn.fit(rows, "y", nodes={"income": {"special": [-1]}})
    assert deciles_in(model) == approx(ROWS["income"][2::3].quantile(TENTHS), rel=0.01)
    assert bn.monitor(model, rows).passed


def test_a_file_without_deciles_names_the_numbers_that_it_watches_coarsely(tmp_path):
    bn.save(MODEL, path := tmp_path / "model.yaml")
    text = path.read_text("utf-8")
    older = bn.loads(re.sub(r" *deciles:.*\n", "", text))
    assert "no deciles of income, which can only be watched coarsely" in str(bn.monitor(older, LATER))
    assert "coarsely" not in str(bn.monitor(MODEL, LATER))
    with pytest.raises(bn.DefinitionError, match=r":\d+: the deciles of income must be nine numbers"):
        bn.loads(text.replace("deciles: [", "deciles: [1e9, "))


def test_deciles_stay_while_more_rows_agree_with_them_and_go_when_those_do_not():
    assert deciles_in(bn.update(MODEL, LATER)) == deciles_in(MODEL)
    assert deciles_in(bn.forget(bn.update(MODEL, LATER), LATER)) == deciles_in(MODEL)
    richer = LATER.assign(income=LATER["income"] * 100)
    assert deciles_in(bn.update(MODEL, richer[:5])) == deciles_in(MODEL)
    updated = bn.update(MODEL, richer)
    assert (deciles_in(updated), bn.monitor(updated, pd.concat([ROWS, richer])).passed) == ((), True)
    small, large = (bn.fit(rows, "y", nodes={"income": {"edges": [7900]}}) for rows in (LATER[:100], ROWS))
    for model in (bn.merge(small, large), bn.merge(large, small), bn.update(small, ROWS)):
        assert deciles_in(model) == deciles_in(large)
    whole = bn.fit(pd.concat([ROWS, LATER[:100]])[["y", "income"]], "y", nodes={"income": {"edges": [7900]}})
    assert (bn.merge(large, small) == whole, deciles_in(large) == deciles_in(whole)) == (True, False)
    assert deciles_in(pickle.loads(pickle.dumps(whole))) == deciles_in(whole)


def relabelled(rows, rate, seed=0):
    return rows.assign(y=np.where(np.random.default_rng(seed).random(len(rows)) < rate, "bad", "good"))


@pytest.mark.parametrize("structure", ["naive_bayes", "scorecard"])
def test_a_rate_that_has_doubled_fails_and_one_a_tenth_off_or_within_chance_does_not(
    structure, run, tmp_path
):
    model, doubled = bn.fit(ROWS, "y", structure=structure), relabelled(LATER, 0.53)
    found = bn.monitor(model, doubled)
    observed, expected = (doubled["y"] == "bad").mean(), model.predict_proba(LATER)["bad"].mean()
    assert found.verdict == f"FAILED: the rate of bad is {observed:.1%}, where {expected:.1%} is predicted."
    assert (found.passed, found.missed_rates) == (False, ("(all)",))
    assert bn.monitor(model, relabelled(incomes(40_000, seed=2), 1.1 * expected)).passed
    assert bn.monitor(model, doubled[:12]).passed
    bn.save(model, tmp_path / "model.yaml"), doubled.to_csv(tmp_path / "later.csv", index=False)
    assert run("monitor", tmp_path / "model.yaml", tmp_path / "later.csv").code == 1


def test_the_rate_is_of_the_labelled_rows_of_each_period_and_of_the_rarer_side():
    rows = incomes(6000, seed=3).assign(month=np.repeat(range(12), 500))
    rows.loc[:499, "y"], rows.loc[5000:, "y"] = relabelled(rows[:500], 0.5)["y"], None
    assert bn.monitor(MODEL, rows).passed
    assert "off the predicted one where month is 0" in bn.monitor(MODEL, rows, by="month").verdict
    assert not bn.monitor(MODEL, LATER, by="y").missed_rates
    # From 73% to 62% of good is under a fifth of that, but the bad have grown by two fifths.
    assert not bn.monitor(bn.fit(ROWS, "y", positive="good"), relabelled(LATER, 0.38)).passed


def test_labels_that_have_all_been_recoded_fail_the_check():
    with pytest.warns(bn.DataWarning, match="left out of the observed rate"):
        found = bn.monitor(MODEL, LATER.assign(y=LATER["y"].map({"bad": "late", "good": "paid"})))
    assert (found.passed, "knows none of the labels" in found.verdict) == (False, True)
    assert bn.monitor(MODEL, LATER.assign(y=None)).passed


def test_a_cards_score_can_drift_where_no_feature_does():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(6000, 6)), columns=list("abcdef"))
    rows["y"] = np.where(rows.sum(axis=1) + random.logistic(size=6000) > 2, "bad", "good")
    card, later = bn.fit(rows[:4000], "y", structure="scorecard"), rows[4000:].drop(columns="y")
    assert bn.monitor(card, later).score_psi < 0.03
    found = bn.monitor(card, later + 0.3)
    assert (found.verdict, found.features["drifted"].any()) == (
        "FAILED: drift in (score), over 2,000 rows.",
        False,
    )
    assert found.score_psi == approx(bn.monitor(card, later + 0.3, reference=rows[:4000]).score_psi, rel=0.15)
    assert not found.passed


def test_copies_and_weights_make_no_miss_clearer():
    few = relabelled(LATER[:30], 0.5, seed=1)
    assert bn.monitor(MODEL, pd.concat([few] * 40)).passed
    assert bn.monitor(bn.fit(ROWS.assign(w=1.0), "y", weight="w"), few.assign(w=40.5)).passed


def test_naive_bayes_that_was_always_too_sure_is_told_so_and_raises_no_alarm():
    def echoed(rows):
        return rows[["y"]].assign(**dict.fromkeys("abcdef", rows["home"]))

    model = bn.fit(echoed(loans(3000)), "y", features=list("abcdef"), estimator="k2")
    found = bn.monitor(model, echoed(loans(3000, seed=1)))
    assert found.outcomes["expected"].iloc[0] > 1.3 * found.outcomes["observed"].iloc[0]
    assert found.passed
    assert "the model's probabilities are off" in found.notes[0]


def test_the_test_of_two_rates_is_scipys_g_test():
    wanted = stats.chi2_contingency([[30, 70], [200, 800]], correction=False, lambda_="log-likelihood")
    assert rate_p_value(0.3, 100, 0.2, 1000) == approx(wanted.pvalue)
