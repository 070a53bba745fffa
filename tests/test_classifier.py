import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import bnclassify as bn
from tests.examples import D, assert_same_tables, mixed_table

X, Y = D[["X", "Y"]], D["C"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("structure", ["naive_bayes", "tan"])
def test_it_passes_every_check_of_scikit_learn(structure):
    results = check_estimator(bn.BayesianNetworkClassifier(structure=structure), on_fail=None, on_skip=None)
    assert len(results) > 50
    assert {found["check_name"]: found["exception"] for found in results if found["status"] == "failed"} == {}


@pytest.mark.parametrize("convert", [pd.DataFrame, np.array, lambda rows: rows.to_numpy().tolist()])
def test_frames_arrays_and_lists_give_the_posterior_by_hand(convert):
    classifier = bn.BayesianNetworkClassifier().fit(convert(X), Y)
    asked = convert(pd.DataFrame({"X": ["a"], "Y": [None]}, dtype=object))
    assert classifier.predict_proba(asked)[0] == approx([8 / 13, 5 / 13])
    assert classifier.predict(asked).tolist() == ["p"]


def test_columns_are_matched_by_name_and_the_input_is_left_alone():
    rows = X.copy()
    classifier = bn.BayesianNetworkClassifier().fit(rows, Y)
    assert classifier.predict(rows[["Y", "X"]]).tolist() == list("pppqq")
    assert rows.equals(X)
    assert classifier.model_.label == "C"


def test_partial_fit_equals_one_fit():
    classifier = bn.BayesianNetworkClassifier().partial_fit(X[3:], Y[3:]).partial_fit(X[:3], Y[:3])
    assert classifier.classes_.tolist() == ["p", "q"]
    assert_same_tables(classifier.model_, bn.fit(D, "C"))
    declared = bn.BayesianNetworkClassifier(estimator="mle").partial_fit(X[:3], Y[:3], classes=["q", "p"])
    assert declared.predict_proba(X[:1]).tolist() == [[1, 0]]


def test_sample_weight_counts_rows():
    classifier = bn.BayesianNetworkClassifier(estimator="mle").fit(X, Y, sample_weight=[1, 1, 0, 3, 3])
    assert classifier.model_.query()["p"] == approx(2 / 8)
    assert classifier.partial_fit(X, Y).model_.query()["p"] == approx(5 / 13)


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
def test_it_works_in_a_pipeline_a_grid_search_and_a_calibrator():
    rows = mixed_table().astype({"flag": object})
    features, labels = rows.drop(columns="y"), rows["y"]
    chosen = make_column_transformer(("passthrough", ["colour", "size", "note"])).set_output(
        transform="pandas"
    )
    grid = {"bayesiannetworkclassifier__structure": ["naive_bayes", "tan"]}
    search = GridSearchCV(
        make_pipeline(chosen, bn.BayesianNetworkClassifier()), grid, cv=3, error_score="raise"
    )
    assert search.fit(features, labels).best_score_ > 0.8
    calibrated = CalibratedClassifierCV(bn.BayesianNetworkClassifier(), cv=3).fit(features, labels)
    assert calibrated.score(features, labels) > 0.8


def test_partial_fit_takes_the_short_form_of_the_labels_node():
    classifier = bn.BayesianNetworkClassifier(nodes={"C": "categorical"}).partial_fit(
        X, Y, classes=list("pqr")
    )
    assert classifier.model_.states("C") == ("p", "q", "r")


def test_a_row_that_is_impossible_under_every_class_is_scored_as_wrong():
    classifier = bn.BayesianNetworkClassifier(estimator="mle").fit([["a", "u"], ["b", "v"]], [1, 2])
    rows = [["a", "u"], ["a", "v"], ["b", "v"], ["b", "v"]]
    with pytest.warns(bn.DataWarning, match="no answer"):
        scores = [classifier.score(rows, [1, 1, 2, 1], weights) for weights in (None, [5, 2, 2, 1])]
    assert scores == pytest.approx([0.5, 0.7])
    with pytest.warns(bn.DataWarning, match="no answer"):
        assert classifier.score(rows[1:2], [1]) == 0


@pytest.mark.parametrize("columns", [None, [0, 1], [7, 0]])
def test_nodes_may_name_columns_by_their_numbers(columns):
    rows = np.array([[1.0, 0], [2.0, 1], [5.0, 0], [7.0, 1]])
    first, second = columns or [0, 1]
    nodes = {first: {"type": "gaussian"}, second: {"type": "categorical"}}
    table = rows if columns is None else pd.DataFrame(rows, columns=columns)
    model = bn.BayesianNetworkClassifier(nodes=nodes).fit(table, list("ppqq")).model_
    assert model.cpd("x0")["mean"].tolist() == [1.5, 6]
    nodes[first]["parents"] = ["class", second]
    model = bn.BayesianNetworkClassifier(nodes=nodes).fit(table, list("ppqq")).model_
    assert model.cpd("x0").index.names == ["class", "x1"]


def test_class_weights_multiply_the_rows_as_in_scikit_learn():
    X, y = np.array([[0], [0], [1], [0], [1], [1], [0], [0]]), np.array([0, 0, 0, 0, 0, 1, 1, 0])
    for class_weight, weights in (({1: 5}, np.where(y, 5, 1)), ("balanced", np.where(y, 8 / 4, 8 / 12))):
        ours = bn.BayesianNetworkClassifier(class_weight=class_weight, nodes={"class": {"estimator": "mle"}})
        expected = CategoricalNB().fit(X, y, sample_weight=weights).predict_proba(X)
        np.testing.assert_allclose(ours.fit(X, y).predict_proba(X), expected)
    with pytest.raises(bn.DataError, match="needs all the rows at once"):
        ours.partial_fit(X, y)


def test_the_edges_of_a_search_may_name_columns_by_their_numbers():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 2), [0] * 4 + [1] * 4
    classifier = bn.BayesianNetworkClassifier({"name": "search", "required": [[1, 0], ["class", 1]]}).fit(
        X, y
    )
    assert set(classifier.model_.to_networkx().edges) == {("x1", "x0"), ("class", "x1")}


@pytest.mark.parametrize("unit", ["datetime64[D]", "datetime64[ns]", "timedelta64[s]"])
def test_dates_and_durations_are_labels_as_in_scikit_learn(unit):
    rows, y = np.array([[0.0], [1.0], [5.0], [7.0]]), np.array([9, 9, 10, 10]).astype(unit)
    ours = bn.BayesianNetworkClassifier(estimator="mle", nodes={0: "gaussian"}).fit(rows, y)
    theirs = GaussianNB().fit(rows, y)
    assert ours.predict_proba(rows) == approx(theirs.predict_proba(rows), abs=1e-6)
    assert ours.predict(rows).dtype == y.dtype
    assert (ours.partial_fit(rows, y).predict(rows) == y).all()


def test_label_names_the_class_node_where_y_arrives_without_its_name():
    prior = {"y": {"probabilities": {"0": 0.25, "1": 0.75}}}
    rows, y = pd.DataFrame({"x": ["a", "a", "b", "b"] * 2}), pd.Series(["p", "q"] * 4, name="y")
    classifier = bn.BayesianNetworkClassifier(nodes=prior, label="y")
    assert cross_val_predict(classifier, rows, y, cv=2, method="predict_proba")[:, 1] == approx([0.75] * 8)


@pytest.mark.filterwarnings("ignore:the table has values far from every mean")
def test_log_probabilities_stay_finite_far_out_on_a_gaussian():
    rows = np.array([[-1.0], [1.0], [9.0], [11.0]])
    classifier = bn.BayesianNetworkClassifier(nodes={0: "gaussian"}).fit(rows, [0, 0, 1, 1])
    assert classifier.predict_log_proba([[200.0]])[0] == approx([(190**2 - 200**2) / 2, 0])
