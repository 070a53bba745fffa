import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

import bnclassify as bn
from tests.examples import MIXED_NODES, D, mixed_table, table


def assert_matches_scikit_learn(result, truth, probabilities, weights=None):
    predicted, binary = probabilities.idxmax(axis=1), probabilities.shape[1] == 2
    scored = probabilities.iloc[:, 1] if binary else probabilities
    weighted = {"sample_weight": weights}
    squares = ((pd.get_dummies(truth).to_numpy() - probabilities.to_numpy()) ** 2).sum(axis=1)
    assert result.accuracy == approx(metrics.accuracy_score(truth, predicted, **weighted))
    assert result.balanced_accuracy == approx(metrics.balanced_accuracy_score(truth, predicted, **weighted))
    assert result.log_loss == approx(metrics.log_loss(truth, probabilities, **weighted))
    assert result.brier == approx(np.average(squares, weights=weights) / (2 if binary else 1))
    assert result.auc == approx(metrics.roc_auc_score(truth, scored, multi_class="ovr", **weighted))
    assert result.confusion.to_numpy() == approx(metrics.confusion_matrix(truth, predicted, **weighted))
    by_label = {"average": None, **weighted}
    precision = metrics.precision_score(truth, predicted, zero_division=np.nan, **by_label)
    assert result.precision.tolist() == approx(precision, nan_ok=True)
    assert result.recall.tolist() == approx(metrics.recall_score(truth, predicted, **by_label))


@settings(max_examples=12)
@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_every_metric_matches_scikit_learn(seed, binary, weighted):
    rows = mixed_table(seed)[["flag", "count", "size", "y"]].assign(w=np.random.default_rng(seed).random(300))
    rows = rows[rows["y"] != "r"] if binary else rows
    model = bn.fit(rows, "y", ignore="w")
    result = bn.evaluate(model, rows, weight="w" if weighted else None)
    assert_matches_scikit_learn(result, rows["y"], model.predict_proba(rows), rows["w"] if weighted else None)


def test_the_baseline_always_gives_the_training_prior():
    result = bn.evaluate(bn.fit(D, "C", estimator="mle"), table("q,b,v q,a,v q,a,v p,a,u"))
    assert result.accuracy == 1
    expected = {"accuracy": 1 / 4, "balanced_accuracy": 1 / 2, "auc": 1 / 2}
    assert result.baseline == approx(
        expected | {"log_loss": -np.log(0.4**3 * 0.6) / 4, "brier": (3 * 0.36 + 0.16) / 4}
    )


def test_calibration_compares_stated_and_observed_shares():
    result = bn.evaluate(bn.fit(D, "C", estimator="mle", features=["X"]), table("q,a, p,a, p,b,"))
    assert result.calibration.to_numpy() == approx(np.array([[1 / 3, 1 / 2, 2], [1 / 2, 0, 1]]))


def test_unknown_labels_and_impossible_rows_count_as_wrong():
    model = bn.fit(table("p,a,u q,b,v"), "C", estimator="mle")
    with pytest.warns(bn.DataWarning) as caught:
        result = bn.evaluate(model, table("p,a,u r,a,u q,a,v ,a,u"))
    assert len(caught) == 3
    assert (result.rows, result.accuracy) == (3, approx(1 / 3))
    assert result.confusion.loc["r", "p"] == result.confusion.loc["q", "(no answer)"] == 1


def test_a_table_without_the_label_is_an_error():
    with pytest.raises(bn.DataError, match="no column C"):
        bn.evaluate(bn.fit(D, "C"), D.drop(columns="C"))


def test_the_auc_of_many_distinct_scores_is_exact():
    rows = mixed_table(rows=3000, missing=0)[["height", "y"]]
    model = bn.fit(rows, "y", nodes={"height": "gaussian"})
    exact = metrics.roc_auc_score(rows["y"], model.predict_proba(rows), multi_class="ovr")
    assert bn.evaluate(model, rows).auc == approx(exact, abs=1e-12)


def test_cross_validation_equals_fitting_each_fold_by_hand():
    rows = mixed_table()
    folds = StratifiedKFold(4, shuffle=True, random_state=7).split(rows, rows["y"])
    parts = [
        bn.fit(rows.iloc[train], "y", nodes=MIXED_NODES).predict_proba(rows.iloc[test])
        for train, test in folds
    ]
    result = bn.cross_validate(rows, label="y", folds=4, seed=7, nodes=MIXED_NODES)
    assert_matches_scikit_learn(result, rows["y"], pd.concat(parts).sort_index())


def test_nothing_leaks_from_a_fold_into_its_model():
    """Each row has a word of its own, which gives its label away only to a model that has seen it."""
    rows = pd.DataFrame({"y": ["p", "q"] * 50, "note": [f"some usual words w{row}" for row in range(100)]})
    assert bn.evaluate(bn.fit(rows, "y"), rows).accuracy == 1
    assert bn.cross_validate(rows, label="y").accuracy == 0.5


def test_rare_labels_are_handled_with_a_warning():
    rows = pd.concat([D] * 5 + [table("r,c,u")])
    with pytest.warns(bn.DataWarning, match="the labels r have fewer rows than the 5 folds"):
        result = bn.cross_validate(rows, label="C", folds=5)
    assert (result.rows, result.recall["r"], result.accuracy) == (26, 0, approx(25 / 26))
    with pytest.warns(bn.DataWarning, match="each row is a fold"):
        assert bn.cross_validate(D, label="C").folds == 5


def test_a_model_file_can_be_cross_validated(written, tmp_path):
    rows = mixed_table().replace({"size": {-0.0: 0.0}})  # a file spells the two apart
    rows.to_csv(tmp_path / "rows.csv", index=False)
    path = written("label: y\ndata: rows.csv\nestimator: bdeu\nnodes: {size: gaussian}")
    by_keywords = bn.cross_validate(
        rows, label="y", estimator="bdeu", features=["size"], nodes={"size": "gaussian"}
    )
    assert bn.cross_validate(path).log_loss == approx(by_keywords.log_loss)


@pytest.mark.parametrize("keywords", [{"folds": 1}, {"folds": 2.5}, {"seed": -1}])
def test_bad_folds_and_seeds_are_refused(keywords):
    with pytest.raises(bn.Error, match="whole number"):
        bn.cross_validate(D, label="C", **keywords)


def test_the_baseline_of_a_cross_validation_is_one_constant_answer():
    rows = {"y": list("pq") * 9, "x": list("aab") * 6}
    with pytest.warns(bn.DataWarning, match="fewer rows than the 10 folds"):
        baseline = bn.cross_validate(rows, "y", folds=10).baseline
    expected = {"accuracy": 0.5, "balanced_accuracy": 0.5, "log_loss": np.log(2), "brier": 0.25, "auc": 0.5}
    assert baseline == pytest.approx(expected)


@pytest.mark.parametrize(
    ("folds", "message"), [([(range(5), range(3, 5))], "also trains on"), (iter([]), "only once")]
)
def test_folds_that_test_their_own_training_rows_or_nothing_are_refused(folds, message):
    with pytest.raises(bn.DataError, match=message):
        bn.cross_validate(D, "C", folds=folds)
