"""The scores for one label, costs, and folds that keep groups or time apart, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.naive_bayes import CategoricalNB

import bnclassify as bn
from bnclassify.errors import holding_warnings

COSTS = {"accept": {"bad": 10, "good": 0}, "decline": {"bad": 0, "good": 1}}


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 4, (2000, 4)), columns=list("abcd"))
    is_bad = random.random(2000) < 0.01 + 0.012 * rows["a"] * rows["b"]
    return rows.map("wxyz".__getitem__).assign(
        y=np.where(is_bad, "bad", "good"), w=random.integers(1, 4, 2000)
    )


@pytest.mark.parametrize("positive", [None, "good"])
def test_the_scores_of_the_positive_label_equal_scikit_learns(loans, positive):
    model = bn.fit(loans, "y", ignore="w")
    found, label = bn.evaluate(model, loans, weight="w", positive=positive), positive or "bad"
    truth, shares, keys = (
        loans["y"] == label,
        model.predict_proba(loans)[label],
        {"sample_weight": loans["w"]},
    )
    assert found.positive == label
    assert found.average_precision == pytest.approx(metrics.average_precision_score(truth, shares, **keys))
    for threshold, flagged, precision, recall, _ in found.thresholds.to_numpy():
        flags = shares >= threshold
        expected = (
            metrics.precision_score(truth, flags, zero_division=np.nan, **keys),
            metrics.recall_score(truth, flags, **keys),
        )
        assert (flagged, precision, recall) == pytest.approx(
            (loans["w"][flags].sum(), *expected), nan_ok=True
        )
    bins = found.positive_calibration
    assert bins["rows"].tolist() == pytest.approx([loans["w"].sum() / 10] * 10, rel=0.15)
    assert np.average(bins["observed"], weights=bins["rows"]) == pytest.approx(
        np.average(truth, weights=loans["w"])
    )


def test_the_mean_cost_stands_beside_the_best_constant_action(loans):
    model = bn.fit(loans, "y", ignore="w", costs=COSTS)
    found, is_bad = bn.evaluate(model, loans), loans["y"] == "bad"
    declined = model.predict_proba(loans)["bad"] > 1 / 11
    assert found.cost == pytest.approx((10 * (is_bad & ~declined) + (declined & ~is_bad)).mean())
    assert (found.constant_action, found.constant_cost) == ("accept", pytest.approx(10 * is_bad.mean()))
    assert found.decisions["decline"].sum() == declined.sum()
    # No row is decided at 50%, so nothing is said of that, as it is without costs.
    plain = bn.evaluate(bn.fit(loans, "y", ignore="w"), loans)
    for text in ("No row of bad is predicted as bad", "Confusion", "By label"):
        assert (text in str(found), text in str(plain)) == (False, True)
    assert "catching 0.0% of bad" in bn.draw(plain).svg
    assert [title in bn.draw(found).svg for title in ("Confusion", "Decisions")] == [False, True]
    folded = bn.cross_validate(loans, "y", ignore="w", costs=COSTS, folds=3)
    assert folded.cost == pytest.approx((folded.decisions.to_numpy() * [[10, 0], [0, 1]]).sum() / 2000)
    # It costs a little more than accepting everyone, but not beyond chance. Declining all the good rows does.
    assert folded.cost > folded.constant_cost
    assert "Its decisions cost more" not in str(folded)
    wary = bn.recalibrate(model, rate=0.9)
    assert "Its decisions cost more than always choosing accept" in str(bn.evaluate(wary, loans))


def test_a_model_that_is_worse_than_the_baseline_says_so(loans):
    copies = loans.assign(**{f"a{copy}": loans["a"] for copy in range(12)})
    assert "is too sure: try `structure: scorecard`" in str(
        bn.cross_validate(copies, "y", features=copies.columns.drop(["y", "w"]).tolist(), folds=3)
    )
    assert "worse" not in str(bn.cross_validate(loans, "y", features=["a", "b"], folds=3))


@pytest.mark.parametrize("splitter", [TimeSeriesSplit(3), KFold(3), GroupKFold(3)])
def test_a_splitter_gives_the_folds_that_it_gives_scikit_learn(loans, splitter):
    codes, truth = loans[list("abcd")].map("wxyz".index).to_numpy(), loans["y"].to_numpy(dtype=str)
    groups = loans["w"] if isinstance(splitter, GroupKFold) else None
    pairs = list(splitter.split(codes, truth, groups))
    shares = [
        CategoricalNB().fit(codes[train], truth[train]).predict_proba(codes[test]) for train, test in pairs
    ]
    tested = np.concatenate([test for _, test in pairs])
    keys = {"ignore": "w"} if groups is None else {"groups": "w"}
    found = bn.cross_validate(
        loans, "y", estimator="k2", folds=splitter, nodes={"y": {"estimator": "mle"}}, **keys
    )
    assert (found.rows, found.folds) == (len(tested), 3)
    assert found.log_loss == pytest.approx(metrics.log_loss(truth[tested], np.vstack(shares)))


def test_groups_stop_a_model_from_recognising_the_customer(run, tmp_path):
    customers = np.arange(60).repeat(8)
    labels = np.random.default_rng(0).choice(["p", "q"], 60)[customers]
    rows = pd.DataFrame({"customer": customers, "town": [f"t{at}" for at in customers], "y": labels})
    rows["spent"] = np.random.default_rng(1).random(len(rows))  # or a customer's rows would be copies
    with holding_warnings():
        assert bn.cross_validate(rows, "y", ignore="customer").accuracy > 0.95
        assert bn.cross_validate(rows, "y", groups="customer").accuracy < 0.65
    rows.to_csv(tmp_path / "t.csv", index=False)
    printed = run(
        "evaluate", tmp_path / "t.csv", "--label", "y", "--groups", "customer", "--positive", "p"
    ).out
    assert "average precision of p" in printed
    assert "It has learned little" in printed


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_folds_that_split_a_group_and_rows_without_one_are_refused(loans):
    with pytest.raises(bn.DataError, match="one group on both sides"):
        bn.cross_validate(loans, "y", groups="w", folds=TimeSeriesSplit(3))
    with pytest.raises(bn.DataError, match="the first is row 3"):
        bn.cross_validate(loans.assign(w=loans["w"].mask(loans.index == 2)), "y", groups="w")


def test_a_label_of_booleans_is_no_mask(loans):
    found = bn.cross_validate(loans.assign(y=loans["y"] == "bad"), "y", ignore="w", folds=2)
    assert found.positive_share == pytest.approx((loans["y"] == "bad").mean())
    assert "catching 0.0% of True" in bn.draw(found).svg
