"""The public tables in ../shared/data, from the file to the picture, and those that come with scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bnclassify as bn
from bnclassify.inference import pgmpy_network as pgmpy

TABLES = """adult bank-marketing breast-cancer breast-w car credit-a credit-g glass heart hypothyroid ionosphere iris
kr-vs-kp letter mushroom nursery optdigits pendigits penguins satellite segment shuttle sick sonar soybean spambase
splice tic-tac-toe titanic vehicle vote vowel wine"""


@pytest.mark.parametrize("name", TABLES.split())
def test_a_table_goes_through_fit_verify_and_evaluate(run, shared_data, tmp_path, name):
    table, model = shared_data / "tables" / f"{name}.csv.gz", tmp_path / "model.yaml"
    assert run("fit", table, "--label", "class", "-o", model).code == 0
    verified = run("verify", model, "--data", table)
    assert verified.code == 0, verified.out
    scores = json.loads(run("evaluate", table, "--label", "class", "--folds", 3, "--json").out)
    assert scores["auc"] > 0.6
    assert scores["balanced_accuracy"] > scores["baseline"]["balanced_accuracy"] + 0.05


@pytest.mark.parametrize("name", ["mushroom", "vote", "soybean", "nursery", "splice"])
def test_predictions_equal_plain_pgmpy_fitted_on_the_raw_rows(run, shared_data, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    rows = pd.read_csv(shared_data / "tables" / f"{name}.csv.gz", dtype=str, na_values="?").dropna()
    rows.to_csv("rows.csv", index=False)
    for command in (
        "fit rows.csv --label class --estimator k2 -o m.yaml",
        "predict m.yaml rows.csv -o out.csv",
        "draw m.yaml -o m.svg",
    ):
        assert run(*command.split()).code == 0
    features = [column for column in rows if column != "class"]
    network = pgmpy.DiscreteBayesianNetwork([("class", feature) for feature in features])
    network.add_cpds(*pgmpy.DiscreteBayesianEstimator(prior_type="K2").fit(network, rows).parameters_)
    solver, predicted = pgmpy.VariableElimination(network), pd.read_csv("out.csv")
    for row in range(0, len(rows), len(rows) // 15):
        expected = solver.query(["class"], rows.iloc[row][features].to_dict(), show_progress=False)
        found = predicted.iloc[row][[f"p_{state}" for state in expected.state_names["class"]]]
        np.testing.assert_allclose(found.astype(float), expected.values, atol=1e-9)


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize(
    ("name", "label", "read", "states"),
    [
        ("adult-head.test", 15, {"header": False}, ("<=50K.", ">50K.")),
        ("bank-additional-head.csv", "y", None, ("no", "yes")),
        ("breast-cancer-wisconsin.data", 11, {"header": False}, (2, 4)),
        ("credit-g.arff", "class", None, ("bad", "good")),
        ("horse-colic.data", 24, {"header": False}, (1, 2)),
        ("penguins.csv", "species", None, ("Adelie", "Chinstrap", "Gentoo")),
        ("sms-head.tsv", 1, {"header": False}, ("ham", "spam")),
        ("titanic.csv", "survived", None, (0, 1)),
        ("vote.arff", "Class", None, ("democrat", "republican")),
    ],
)
def test_a_file_as_it_was_published_fits_and_verifies(shared_data, name, label, read, states):
    model = bn.fit(shared_data / "raw" / name, label, read=read)
    assert sorted(model.states(label)) == list(states)
    assert bn.verify(model, shared_data / "raw" / name, read=read).passed


def test_the_spam_messages_reach_98_percent(shared_data):
    assert bn.cross_validate(shared_data / "text" / "sms-spam.csv.gz", label="class").accuracy >= 0.98


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize(("name", "behind"), [("breast_cancer", 0.07), ("wine", 0.12), ("digits", 0.01)])
def test_auto_keeps_near_regressions_that_are_each_fitted_to_just_the_columns_shown(name, behind):
    """These tables suit a linear model. They come with scikit-learn, so this runs where ../shared is absent."""
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame.sample(frac=1, random_state=0)
    frame = frame[frame.target < 4]
    train, test = frame[len(frame) // 3 :], frame[: len(frame) // 3]
    model, names = bn.fit(train, "target", structure="auto"), frame.columns.drop("target")
    random, gaps = np.random.default_rng(0), []
    for hidden in [0, 0.3, 0.7] * 4:
        shown = names[random.permutation(len(names)) >= hidden * len(names)]
        peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(train[shown], train.target)
        ours = log_loss(test.target, model.predict_proba(test[shown].reindex(columns=names)))
        gaps.append(ours - log_loss(test.target, peer.predict_proba(test[shown])))
    assert np.mean(gaps) < behind


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize(
    ("name", "columns"), [("titanic", ["sex", "pclass"]), ("car", ["safety", "persons", "buying"])]
)
def test_auto_answers_no_finding_and_one_with_the_rates_in_the_data(shared_data, name, columns):
    frame = pd.read_csv(shared_data / "tables" / f"{name}.csv.gz", na_values="?")
    model = bn.fit(frame, "class", structure="auto")
    shares = frame["class"].value_counts(normalize=True)
    assert (model.query(engine="compiled").to_series() - shares).abs().max(skipna=False) < 0.02
    for column in columns:
        for value, labels in frame.groupby(column)["class"]:
            answer = model.query({column: value}, engine="compiled").to_series()
            errors = answer.sub(labels.value_counts(normalize=True), fill_value=0)
            assert errors.abs().max() < 0.05 + len(labels) ** -0.5


def test_part_of_a_row_says_more_than_none_of_it_where_a_rule_gives_the_label(shared_data):
    frame = pd.read_csv(shared_data / "tables" / "tic-tac-toe.csv.gz")
    model, labels = bn.fit(frame, "class", structure="auto"), frame.pop("class")
    answers = model.predict_proba(frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3))
    shares = labels.value_counts(normalize=True)
    assert log_loss(labels, answers) < -(shares * np.log(shares)).sum()
