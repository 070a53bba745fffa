"""A copy of a row, or a weight on it, is no fresh evidence."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.model_selection import KFold, StratifiedKFold

import bnclassify as bn
from bnclassify.assessing import cross_validation
from bnclassify.errors import holding_warnings
from tests.assessing.loans import delong, distinct_loans, in_batches

ROWS, LATER = distinct_loans().assign(w=1.0), distinct_loans(300, 1).assign(w=1.0)
OLD = bn.fit(ROWS, "y", features=["home"])
NEW = bn.fit(ROWS, "y", weight="w")
COUNTS = {"column": "w", "counts": True}


def copied(rows, times):
    return pd.concat([rows] * times, ignore_index=True)


def auc_interval(model, rows):
    (auc,), variance = delong(rows["y"] == "bad", model.predict_proba(rows)["bad"])
    return stats.norm.interval(0.95, auc, np.sqrt(variance))


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.sampled_from([1 / 300, 20, 20.001, 1000.5]), st.integers(1, 3))
def test_scaling_the_weights_or_repeating_every_row_changes_no_interval(seed, weight, times):
    rows = distinct_loans(300, seed)
    table, is_bad = copied(rows, times).assign(w=weight), rows["y"] == "bad"
    assert bn.evaluate(NEW, table).auc_interval == approx(auc_interval(NEW, rows))
    risks = [model.predict_proba(rows)["bad"] for model in (OLD, NEW)]
    before, after = (-np.log(risk.where(is_bad, 1 - risk)) for risk in risks)
    areas, covariance = delong(is_bad, *risks)
    found = bn.compare(OLD, NEW, table)
    assert found.interval == approx(tuple(stats.ttest_rel(after, before).confidence_interval()))
    assert found.differences.loc["auc", ["low", "high"]].tolist() == approx(
        stats.norm.interval(0.95, areas[1] - areas[0], np.sqrt([1, -1] @ covariance @ [1, -1]))
    )


def test_a_weight_on_one_label_leaves_the_aucs_interval_as_it_is():
    rows = LATER.assign(w=np.where(LATER["y"] == "good", 20, 1))
    assert bn.evaluate(NEW, rows).auc_interval == approx(auc_interval(NEW, LATER))


def test_counts_and_rows_that_recur_by_chance_are_evidence():
    rows = LATER.assign(w=3)
    assert bn.evaluate(NEW, rows, weight=COUNTS).auc_interval == approx(auc_interval(NEW, copied(rows, 3)))
    assert bn.evaluate(OLD, rows, weight="w").auc_interval == approx(auc_interval(OLD, copied(rows, 3)))
    widths = [np.ptp(bn.cross_validate(rows, "y", weight=one, folds=2).auc_interval) for one in ("w", COUNTS)]
    assert widths[0] / widths[1] == approx(np.sqrt(3), rel=0.15)


@pytest.mark.parametrize("most", [200_000, 500])
def test_a_table_in_batches_is_judged_as_one_and_a_long_one_by_runs(most, monkeypatch, tmp_path):
    monkeypatch.setattr("bnclassify.learning.training_rows.SAMPLE_ROWS", most)
    rows = LATER.loc[LATER.index.repeat(4)].assign(w=1000.5)
    for table in (rows, in_batches(monkeypatch, rows, tmp_path / "rows.csv")):
        assert bn.evaluate(NEW, table).auc_interval == approx(auc_interval(NEW, LATER))


def weighed(rows, scale, seed=0, spread=0.3):
    return rows.assign(w=scale * np.random.default_rng(seed).lognormal(0, spread, len(rows)))


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize(
    ("scale", "spread", "times"), [(1000, 0.3, 1), (1000, 1, 1), (1e-3, 0.3, 1), (1, 0, 20)]
)
def test_weights_and_copies_raise_no_false_alarm_and_hide_no_drift(scale, spread, times):
    def table(rows, seed):
        shops = np.random.default_rng(seed).zipf(1.4, rows).astype(str) + "x"
        return copied(weighed(distinct_loans(rows, seed).assign(shop=shops), scale, seed, spread), times)

    nodes = {"debt": "gaussian", "home": {}, "late": {}, "shop": "categorical"}
    earlier = table(600, 0)
    model = bn.fit(earlier, "y", weight="w", nodes=nodes)
    assert all(bn.monitor(model, table(80, seed), "region", earlier).passed for seed in range(1, 7))
    moved = table(300, 9).eval("debt = debt + 12")
    assert bn.monitor(model, moved, reference=earlier).features.query("drifted")["node"].tolist() in (
        ["debt", "(score)"],
        ["(score)", "debt"],
    )


def test_an_older_weighted_file_takes_the_scale_of_the_table(tmp_path):
    path = tmp_path / "model.yaml"
    bn.save(
        bn.fit(
            weighed(LATER[:25], 1000),
            "y",
            weight="w",
            nodes={"debt": {"edges": [18, 21, 24, 27, 30, 33, 36, 39, 42]}},
        ),
        path,
    )
    text, found = re.subn(r"(?m)^row_weights:.*\n( .*\n)*", "", path.read_text())
    path.write_text(text)
    result = bn.monitor(bn.load(path), weighed(ROWS, 1000))
    assert found
    assert result.features["psi"].max() > 0.25
    assert result.passed
    assert not bn.monitor(bn.load(path), weighed(ROWS, 1000).assign(debt=99)).passed


def test_each_period_has_its_own_scale_of_weights():
    rows = ROWS.assign(month=np.arange(1500) // 30)
    rows["w"] = np.where(rows["month"] % 10, 1, 1000)
    model = bn.fit(ROWS, "y", weight="w", nodes={"debt": {"bins": 10}})
    assert not bn.monitor(model, rows, "month").periods["drifted"].any()


def test_a_state_that_few_rows_have_is_not_named_however_much_they_weigh():
    def verdict(rows):
        model = bn.fit(
            ROWS.assign(job=["spy", *["clerk"] * 1499], w=25.5), "y", weight="w", features=["job", "debt"]
        )
        later = ROWS.assign(job=np.where(ROWS.index < rows, "spy", "clerk"))
        later["w"] = np.where(ROWS.index < rows, 5000 / rows, 25.5)
        return bn.monitor(model, later).features.set_index("node").loc["job", "moved"]

    assert "many rare values" in verdict(9)
    assert "are spy" in verdict(10)


@pytest.fixture
def folds_of(monkeypatch):
    """Cross-validate, and give the positions of each fold's training rows and test rows."""
    found, split = [], cross_validation._fold_splits

    def run(rows, label="y", **keywords):
        monkeypatch.setattr(
            cross_validation, "_fold_splits", lambda *given: found.append(split(*given)) or found[-1]
        )
        bn.cross_validate(rows, label, **{"folds": 3} | keywords)
        return found[-1]

    return run


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize("most", [200_000, 500])
def test_copies_follow_the_folds_of_the_distinct_rows(most, folds_of, monkeypatch, tmp_path):
    monkeypatch.setattr("bnclassify.learning.training_rows.SAMPLE_ROWS", most)
    table = in_batches(monkeypatch, copied(LATER, 2).assign(id=range(600)), tmp_path / "rows.csv")
    expected = StratifiedKFold(3, shuffle=True, random_state=0).split(LATER, LATER["y"])
    for found, once in zip(folds_of(table), expected, strict=True):
        assert [side.tolist() for side in found] == [[*side, *(side + 300)] for side in once]


def test_rows_that_recur_by_chance_and_a_given_splitter_keep_their_folds(folds_of):
    rows = copied(LATER.drop(columns="w"), 2)
    stratified = StratifiedKFold(3, shuffle=True, random_state=0)
    for splitter, keywords in ((stratified, {"features": ["home"]}), (KFold(2), {"folds": KFold(2)})):
        assert [test.tolist() for _, test in folds_of(rows, **keywords)] == [
            test.tolist() for _, test in splitter.split(rows, rows["y"])
        ]


@pytest.mark.parametrize("groups", [np.arange(600) // 5, (np.arange(600) + 50) // 100 % 6])
def test_neither_a_group_nor_a_copy_is_on_both_sides(groups, folds_of):
    for train, test in folds_of(copied(LATER.drop(columns="w"), 2), groups=groups):
        assert not {*groups[train]} & {*groups[test]}
        assert not {*(train % 300)} & {*(test % 300)}


def test_groups_that_a_shared_row_would_join_into_one_stay_apart(folds_of):
    rows = LATER.drop(columns="w")
    rows.iloc[[100, 200]] = rows.iloc[[0, 0]]
    assert [(len(train), len(test)) for train, test in folds_of(rows, groups=rows.index // 100)] == [
        (198, 100)
    ] * 3


def test_a_message_about_copies_speaks_of_no_groups():
    with holding_warnings() as messages:
        bn.cross_validate(copied(LATER[:25], 4), "y", folds=30, features=["debt"])
    assert "only 25 distinct rows for 30 folds: each distinct row is a fold." in messages


def test_real_loans_twice_over_score_no_better_than_once(shared_data):
    rows = pd.read_csv(shared_data / "tables" / "credit-g.csv.gz")[:700]
    once, twice = (bn.cross_validate(copied(rows, times), "class", folds=5) for times in (1, 2))
    assert twice.log_loss > once.log_loss - 0.005
    assert np.ptp(twice.auc_interval) == approx(np.ptp(once.auc_interval), rel=0.05)


def test_unequal_weights_widen_an_interval_as_the_sandwich_formula_does():
    rows = distinct_loans(2000, 3).assign(w=np.random.default_rng(0).lognormal(0, 0.8, 2000))
    truth = (np.arange(len(rows)), (rows["y"] == "good").astype(int))
    old, new = (-np.log(model.predict_proba(rows)[["bad", "good"]].to_numpy()[truth]) for model in (OLD, NEW))
    shares = rows["w"] / rows["w"].sum()
    error = np.sqrt(shares**2 @ (new - old - shares @ (new - old)) ** 2)
    low, high = bn.compare(OLD, NEW, rows).interval
    assert high - low == approx(2 * 1.96 * error, rel=0.1)
    weighted, plain = (np.ptp(bn.evaluate(NEW, one).auc_interval) for one in (rows, rows.assign(w=1.0)))
    assert weighted / plain == approx(np.sqrt(len(rows) * shares @ shares), rel=0.1)  # Kish's design effect
