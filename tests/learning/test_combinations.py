"""Every structure, with and without hierarchical smoothing and tuning, through every way in and out."""

import itertools

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from bnclassify.inference.pgmpy_network import VariableElimination
from tests.examples import MIXED_NODES, assert_same_tables, mixed_table
from tests.learning.drawn_tables import from_tree, parents_of

FRAME = from_tree({"a": None, "b": "a", "c": "b"}, 300, states=2)
FRAME = FRAME.mask(np.random.default_rng(0).random(FRAME.shape) < 0.1).assign(y=FRAME.y)
COMBINATIONS = [
    *itertools.product(["naive_bayes", "tan", "kdb", "auto"], ["k2", "hierarchical"], [False, True]),
    ("scorecard", "k2", True),
]


@pytest.fixture(scope="module", params=COMBINATIONS, ids=str)
def keywords(request):
    return dict(zip(("structure", "estimator", "discriminative"), request.param, strict=True))


@pytest.fixture(scope="module")
def model(keywords):
    return bn.fit(FRAME, "y", **keywords)


def test_it_passes_verify(model):
    assert bn.verify(model, FRAME).failures == ()


def test_plain_pgmpy_gives_the_same_posteriors_whichever_cells_are_missing(model):
    rows = pd.DataFrame(itertools.product([None, "a", "b"], repeat=3), columns=list("abc"))
    # A card may leave a column out, and has a state for its gaps.
    gaps = {name: "(missing)" for name in model.features if "(missing)" in model.states(name)}
    engine, rows = VariableElimination(model.to_pgmpy()), rows[list(model.features)]
    theirs = [
        engine.query(["y"], row.dropna().to_dict(), show_progress=False).values
        for _, row in rows.fillna(gaps).iterrows()
    ]
    assert model.predict_proba(rows).to_numpy() == pytest.approx(np.array(theirs), abs=1e-12)


def test_it_survives_save_and_load_exactly(model, tmp_path):
    bn.save(model, tmp_path / "first.yaml")
    again = bn.load(tmp_path / "first.yaml")
    bn.save(again, tmp_path / "second.yaml")
    assert again.predict_proba(FRAME).equals(model.predict_proba(FRAME))
    assert (tmp_path / "first.yaml").read_text() == (tmp_path / "second.yaml").read_text()


def test_update_adds_counts_and_forget_takes_them_away(model, keywords):
    updated = bn.update(model, FRAME)
    assert parents_of(updated) == parents_of(model)
    assert bn.verify(updated, pd.concat([FRAME, FRAME])).failures == ()
    assert_same_tables(bn.merge(model, model), model if keywords["discriminative"] else updated)
    assert_same_tables(bn.forget(updated, FRAME), model)


def test_the_scikit_learn_estimator_gives_the_same_model(model, keywords):
    features = FRAME.drop(columns="y")
    classifier = bn.BayesianNetworkClassifier(**keywords).fit(features, FRAME.y)
    assert classifier.predict_proba(features) == pytest.approx(model.predict_proba(FRAME).to_numpy())


def test_the_command_line_gives_the_same_model(model, keywords, run, tmp_path):
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--structure", keywords["structure"], "--estimator", keywords["estimator"]]
    flags += ["--discriminative"] * keywords["discriminative"]
    assert run("fit", tmp_path / "rows.csv", "--label", "y", "-o", tmp_path / "model.yaml", *flags).code == 0
    expected = (
        model if keywords["discriminative"] else bn.fit(FRAME, "y", **keywords | {"discriminative": None})
    )
    assert_same_tables(bn.load(tmp_path / "model.yaml"), expected)


@pytest.mark.parametrize(
    "keywords",
    [
        {"structure": "auto"},
        {"structure": "tan", "estimator": "mle", "discriminative": True},
        {"structure": "kdb", "estimator": "bdeu", "discriminative": True},
    ],
    ids=str,
)
def test_every_node_type_and_row_weights_pass_verify_after_saving(keywords, tmp_path):
    frame = mixed_table().assign(w=np.random.default_rng(0).integers(0, 8, 300) / 4)
    bn.save(bn.fit(frame, "y", nodes=MIXED_NODES, weight="w", **keywords), tmp_path / "model.yaml")
    assert bn.verify(bn.load(tmp_path / "model.yaml"), frame).failures == ()
