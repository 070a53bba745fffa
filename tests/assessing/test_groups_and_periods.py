import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn import metrics

import bnclassify as bn
from tests.assessing.loans import COSTS, delong, distinct_loans, in_batches, loans

ROWS = loans()
MODEL = bn.fit(ROWS, "y", ignore="region", costs=COSTS)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_gini_ks_and_the_interval_match_scipy_and_every_pair_of_rows(seed):
    rows = distinct_loans(300, seed)
    found, risk, is_bad = bn.evaluate(MODEL, rows), MODEL.predict_proba(rows)["bad"], rows["y"] == "bad"
    (auc,), variance = delong(is_bad, risk)
    assert found.gini == approx(2 * metrics.roc_auc_score(is_bad, risk) - 1)
    assert found.ks == approx(stats.ks_2samp(risk[is_bad], risk[~is_bad]).statistic)
    assert found.auc_interval == approx(stats.norm.interval(0.95, auc, np.sqrt(variance)))


def test_a_weight_and_as_many_copies_agree_in_the_interval_and_the_groups():
    rows = ROWS[:200].assign(w=np.arange(200) % 4)
    weighted = bn.evaluate(MODEL, rows, weight="w", by="region")
    repeated = bn.evaluate(MODEL, rows.loc[rows.index.repeat(rows["w"])], by="region")
    assert weighted.auc_interval == approx(repeated.auc_interval)
    pd.testing.assert_frame_equal(weighted.groups.drop(columns="rows"), repeated.groups.drop(columns="rows"))


@pytest.mark.parametrize("by", ["region", "home", "late"])
def test_each_groups_figures_match_scikit_learn_whatever_the_batches(by, monkeypatch, tmp_path):
    rows = loans(seed=1).sort_values(by)
    found = bn.evaluate(MODEL, in_batches(monkeypatch, rows, tmp_path / "rows.csv"), by=by).groups
    rows = rows.assign(risk=MODEL.predict_proba(rows)["bad"], is_bad=rows["y"] == "bad")
    declined = (rows["risk"] > 1 / 6).groupby(rows[by]).mean()
    assert found.index.tolist() == declined.index.tolist()
    large = declined[rows[by].value_counts() >= 30]
    for name, part in rows.groupby(by):
        assert found.loc[name].to_dict() == approx(
            {
                "rows": len(part),
                "rate": part["is_bad"].mean(),
                "predicted": part["risk"].mean(),
                "auc": metrics.roc_auc_score(part["is_bad"], part["risk"]),
                "log_loss": metrics.log_loss(part["is_bad"], part["risk"]),
                "approve": 1 - declined[name],
                "approve_ratio": (1 - declined[name]) / (1 - large).max(),
                "decline": declined[name],
                "decline_ratio": declined[name] / large.max(),
            }
        )


def test_with_three_labels_a_groups_auc_is_the_mean_against_the_rest():
    model = bn.fit(ROWS, "home", ignore="region", estimator="k2")
    part = ROWS[ROWS["region"] == "east"]
    expected = metrics.roc_auc_score(part["home"], model.predict_proba(part), multi_class="ovr")
    assert bn.evaluate(model, ROWS, by="region").groups.loc["east", "auc"] == approx(expected)


def test_a_groups_auc_of_many_distinct_scores_is_exact():
    rows = loans(6000)
    model = bn.fit(rows, "y", ignore="region", nodes={"debt": {"type": "gaussian"}})
    part = rows[rows["region"] == "east"]
    exact = metrics.roc_auc_score(part["y"] == "bad", model.predict_proba(part)["bad"])
    assert bn.evaluate(model, rows, by="region").groups.loc["east", "auc"] == approx(exact, abs=1e-12)


def test_gaps_are_a_group_spellings_are_one_and_a_binned_feature_goes_by_its_bins():
    rows = ROWS[:400].assign(side=["North", "north", "North", None] * 100)
    assert bn.evaluate(MODEL, rows, by="side").groups["rows"].to_dict() == {"North": 300, "(missing)": 100}
    model = bn.fit(ROWS, "y", ignore="region", nodes={"debt": {"edges": [30.05]}})
    low = int((ROWS["debt"] < 30.05).sum())
    assert bn.evaluate(model, ROWS, by="debt").groups["rows"].tolist() == [low, len(ROWS) - low]


def test_a_group_with_one_label_a_missing_column_and_too_many_groups_are_named():
    with pytest.warns(
        bn.DataWarning, match="No AUC where y is bad, good: the rows there have only one label"
    ):
        assert "No AUC where y" in str(bn.evaluate(MODEL, ROWS, by="y"))
    assert "there is no AUC, Gini or KS" in str(bn.evaluate(MODEL, ROWS[ROWS["y"] == "good"]))
    with pytest.raises(bn.DataError, match="no column regoin .* Did you mean region"):
        bn.evaluate(MODEL, ROWS, by="regoin")
    with pytest.raises(bn.DataError, match="no row with a value"):
        bn.evaluate(MODEL, ROWS[:0], by="region")
    with pytest.raises(bn.DataError, match="too many groups"):
        bn.evaluate(MODEL, loans(2500).assign(id=range(2500)), by="id")


def test_an_unbalanced_table_leads_with_log_loss():
    even = ROWS.groupby("y").head(200)
    assert [str(bn.evaluate(MODEL, rows)).splitlines()[2].split()[0] for rows in (ROWS, even)] == [
        "log",
        "accuracy",
    ]


def test_the_cut_offs_are_where_the_expected_costs_cross():
    assert bn.evaluate(MODEL, ROWS).cutoffs == approx({"approve": 0, "decline": 1 / 6})
    # 5p = 0.4 at 0.08, and 1 - p = 0.4 at 0.6.
    costs = COSTS | {"refer": {"bad": 0.4, "good": 0.4}, "never": {"bad": 9, "good": 9}}
    found = bn.evaluate(MODEL, ROWS, costs=costs)
    assert found.cutoffs == approx({"approve": 0, "refer": 0.08, "decline": 0.6})
    assert "decline where P(bad) is over 0.6, else refer where P(bad) is over 0.08, else approve" in str(
        found
    )
    assert bn.evaluate(MODEL, ROWS, positive="good").cutoffs == approx({"decline": 0, "approve": 5 / 6})


def test_each_period_is_scored_by_a_fit_on_the_earlier_ones_alone():
    months = ["Nov 2023", "Dec 2023", "Jan 2024", "Feb 2024"]
    order = np.random.default_rng(0).integers(0, 4, 600)
    rows = distinct_loans(600, 0).drop(columns="region")
    found = bn.cross_validate(rows.assign(month=np.array(months)[order]), "y", time="month", by="home")
    assert found.periods.index.tolist() == months[1:]
    assert found.rows == found.groups["rows"].sum() == (order > 0).sum()
    for at in range(1, 4):
        part = rows[order == at]
        expected = metrics.log_loss(part["y"], bn.fit(rows[order < at], "y").predict_proba(part))
        assert found.periods["log_loss"].iloc[at - 1] == approx(expected)


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize("structure", ["naive_bayes", "scorecard"])
def test_a_first_period_may_lack_the_positive_label(structure):
    rows = ROWS[:300].assign(t=np.arange(300) // 100, y=ROWS["y"][:300].mask(ROWS.index[:300] < 100, "good"))
    found = bn.cross_validate(rows, "y", time="t", structure=structure, positive="bad").groups
    assert found["predicted"][1] == 0 < found["predicted"][2]


def test_a_model_files_positive_label_is_the_one_that_is_scored(written):
    found = bn.cross_validate(
        written("label: y\npositive: good\nfeatures: [home]"), data=ROWS, folds=2, by="home"
    )
    assert found.groups["rate"].to_dict() == approx(
        (ROWS["y"] == "good").groupby(ROWS["home"]).mean().to_dict()
    )


def test_many_times_are_cut_into_equal_periods_that_split_no_day():
    rows = ROWS[:600].drop(columns="region").assign(day=pd.date_range("2024-01-01", periods=60).repeat(10))
    found = bn.cross_validate(rows, "y", time="day", folds=2).groups
    assert found["rows"].to_dict() == {"2024-01-21 to 2024-02-09": 200, "2024-02-10 to 2024-02-29": 200}


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024"], "could have the day or the month first"),
        (["2024-01", "soon"], "must hold numbers, or dates .* soon"),
        (["2024-01", None], "empty in 20 rows"),
        ([7, 7], "no later period"),
    ],
)
def test_times_that_have_no_sure_order_are_refused(times, message):
    with pytest.raises(bn.DataError, match=message):
        bn.cross_validate(ROWS[:40].assign(t=times * 20), "y", time="t")


def test_the_command_gives_groups_and_periods_as_json(run, tmp_path):
    ROWS[:600].assign(year=[2022, 2023, 2024] * 200).to_csv(tmp_path / "rows.csv", index=False)
    found = json.loads(
        run(
            "evaluate", tmp_path / "rows.csv", "--label", "y", "--time", "year", "--by", "region", "--json"
        ).out
    )
    assert [(line["year"], line["rows"]) for line in found["periods"]] == [(2023, 200), (2024, 200)]
    assert [line["region"] for line in found["groups"]] == ["east", "north", "west"]
    assert found["auc_interval"][0] < found["auc"] < found["auc_interval"][1]


def test_a_group_of_one_row_is_not_the_one_that_the_others_are_held_to():
    safe = pd.DataFrame([{"debt": 5.0, "home": "owns", "late": 0, "region": "lone", "y": "good"}])
    with pytest.warns(bn.DataWarning, match="No AUC where region is lone"):
        groups = bn.evaluate(MODEL, pd.concat([ROWS, safe]), by="region").groups
    approved = (MODEL.predict_proba(ROWS)["bad"] <= 1 / 6).groupby(ROWS["region"]).mean()
    assert groups["approve_ratio"].to_dict() == approx(
        {**(approved / approved.max()), "lone": 1 / approved.max()}
    )
