"""The second promise, for pickles: a model or an estimator that a release pickled loads whole."""

import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
from pytest import approx
from sklearn.base import clone

import bnclassify as bn
from tests.examples import mixed_table

FOLDER = Path(__file__).with_name("pickles-1")
MODELS = sorted([*FOLDER.glob("*.pickle"), *FOLDER.glob("*.used.joblib")])
CLASSIFIERS = sorted(FOLDER.parent.glob("*/classifier_*.joblib"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_a_released_pickle_is_the_model_of_the_file_that_it_was_made_from(path):
    model = joblib.load(path)
    saved = bn.load(FOLDER.with_name("format-1") / f"{path.name.split('.')[0]}.yaml")
    assert model == saved
    target = model.label or model.features[0]
    row = saved.sample(1, seed=0).drop(columns=target).iloc[0]
    assert dict(model.query(row, target=target)) == approx(dict(saved.query(row, target=target)))


@pytest.mark.parametrize("path", CLASSIFIERS, ids=lambda path: path.stem)
def test_a_released_estimator_predicts_goes_on_learning_and_clones(path):
    classifier, saved = joblib.load(path), bn.load(path.with_suffix(".yaml"))
    rows = mixed_table(seed=1, rows=30)
    X, y = rows.drop(columns="y"), rows["y"]
    assert classifier.predict_proba(X) == approx(saved.predict_proba(X).to_numpy())
    assert clone(classifier).get_params() == classifier.get_params()
    assert classifier.partial_fit(X, y).model_ != saved


def test_a_released_pickle_loads_in_a_process_that_has_not_imported_the_package():
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).label)"
    loading = subprocess.run(
        [sys.executable, "-c", code, FOLDER / "auto.pickle"], capture_output=True, text=True
    )
    assert loading.stdout.strip() == bn.load(FOLDER.with_name("format-1") / "auto.yaml").label, loading.stderr


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_a_new_pickle_names_one_function_and_no_inner_class(path):
    model = joblib.load(path)
    content = pickle.dumps(model, protocol=2)
    named = {argument for code, argument, _ in pickletools.genops(content) if code.name == "GLOBAL"}
    assert named == {"bnclassify.model _unpickle"}
    assert pickle.loads(content) == model
    assert hash(pickle.loads(content)) == hash(model)
