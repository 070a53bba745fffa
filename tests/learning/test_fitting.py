import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

import bnclassify as bn
from bnclassify.errors import holding_warnings
from tests.examples import ENGINES, MIXED_NODES, D, assert_same_tables, mixed_table, table

TEXTBOOK = {"y": {"estimator": "mle"}}


@given(st.integers(0, 1000), st.sampled_from([0.5, 1, 3]), st.sampled_from([50, 5000]))
def test_categorical_posteriors_match_scikit_learn(seed, alpha, rows):
    random = np.random.default_rng(seed)
    codes, y = random.integers(0, 3, (rows, 7)), random.integers(0, 3, rows)
    weights = random.random(rows)
    frame = pd.DataFrame(codes).assign(y=y, w=weights)
    model = bn.fit(frame, "y", estimator={"name": "laplace", "alpha": alpha}, nodes=TEXTBOOK, weight="w")
    peer = CategoricalNB(alpha=alpha).fit(codes, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict_proba(frame), peer.predict_proba(codes), atol=1e-12)


@given(st.integers(0, 1000), st.sampled_from([0, 1e6]))
def test_gaussian_posteriors_match_scikit_learn(seed, offset):
    random = np.random.default_rng(seed)
    y = np.arange(60) % 3
    values = random.normal(size=(60, 3)) * [1, 100, 1e3] + y[:, None] + offset
    frame = pd.DataFrame(values).assign(y=y)
    model = bn.fit(frame, "y", nodes=TEXTBOOK | dict.fromkeys(range(3), "gaussian"))
    expected = GaussianNB(var_smoothing=0).fit(values, y).predict_proba(values)
    np.testing.assert_allclose(model.predict_proba(frame), expected, atol=1e-9)
    assert list(model.query(frame.iloc[0, :3]).values()) == approx(expected[0], abs=1e-9)


def test_text_posteriors_match_scikit_learn():
    rows = mixed_table(missing=0)[["note", "y"]]
    rows.loc[:3, "note"] = ["Café CAFÉ, naïve!", "Привет мир", "a b c", "x_1 42 don't"]
    model = bn.fit(rows, "y", nodes=TEXTBOOK | {"note": "text"})
    words = CountVectorizer().fit(rows["note"])
    fresh = [*rows["note"][:20], "red unseen red café"]
    expected = (
        MultinomialNB().fit(words.transform(rows["note"]), rows["y"]).predict_proba(words.transform(fresh))
    )
    np.testing.assert_allclose(model.predict_proba({"note": fresh}), expected, atol=1e-12)
    for engine in ENGINES:
        assert list(model.query({"note": fresh[-1]}, engine=engine).values()) == approx(
            expected[-1], abs=1e-12
        )


@pytest.mark.parametrize(
    ("p", "q", "asked"), [("免费领取现金", "明天一起吃饭", "领取奖金"), ("मुफ़्त इनाम", "कल मिलते", "इनाम")]
)
def test_text_works_in_scripts_without_spaces_or_with_marks(p, q, asked):
    model = bn.fit({"y": ["p", "q"], "note": [p, q]}, "y", nodes={"note": "text"})
    assert model.query({"note": asked})["p"] > 0.6


@pytest.mark.parametrize("engine", ENGINES)
def test_a_constant_gaussian_feature_carries_no_evidence(engine):
    model = bn.fit({"y": list("ppq"), "x": [0.1] * 3}, "y", estimator="mle", nodes={"x": "gaussian"})
    assert model.query({"x": 99}, engine=engine)["p"] == approx(2 / 3)


@given(st.integers(0, 1000))
def test_a_whole_weight_counts_as_that_many_rows(seed):
    rows = mixed_table(seed, 80)
    weights = np.random.default_rng(seed).integers(0, 4, len(rows))
    weighted = bn.fit(rows.assign(w=weights), "y", weight="w", nodes=MIXED_NODES)
    assert_same_tables(weighted, bn.fit(rows.loc[rows.index.repeat(weights)], "y", nodes=MIXED_NODES))


@pytest.mark.parametrize("weight", [-1, None, "heavy", np.inf])
def test_a_bad_weight_is_named_with_its_row(weight):
    with pytest.raises(bn.DataError, match="row 1: the weight w"):
        bn.fit(D.assign(w=[1, weight, 1, 1, 1]), "C", weight="w")


def test_a_table_counts_the_rows_that_have_its_whole_family():
    rows = table("p,a,u p,a,v p,,v p,b, q,a,u")
    model = bn.fit(rows, "C", estimator="mle", nodes={"Y": {"parents": ["X", "C"]}})
    assert model.cpd("X").loc["p"].tolist() == approx([2 / 3, 1 / 3])
    assert model.cpd("Y").loc[("a", "p")].tolist() == [0.5, 0.5]
    assert model.cpd("Y").loc[("a", "q")].tolist() == [1, 0]
    assert model.cpd("Y").loc[("b", "q")].tolist() == [0.5, 0.5]  # never seen, so uniform as in pgmpy


def test_rows_with_no_label_are_left_out_with_their_states():
    with pytest.warns(bn.DataWarning, match="1 row of the table left out"):
        model = bn.fit(pd.concat([D, table(",z,u")]), "C")
    assert_same_tables(model, bn.fit(D, "C"))


def test_strength_blends_a_written_table_with_data_and_without_it_the_table_stays():
    written = {"probabilities": {"p": 0.1, "q": 0.9}}
    assert bn.fit(D, "C", nodes={"C": written}).query()["p"] == approx(0.1)
    blended = bn.fit(D, "C", nodes={"C": written | {"strength": 10}})
    assert [blended.query(engine=engine)["p"] for engine in ENGINES] == approx([(3 + 1) / 15] * 2)


def test_states_are_sorted_unless_declared_or_ordered():
    rows = pd.DataFrame(
        {
            "y": ["b", "a", "c"],
            "number": [10, 9, 100],
            "ordered": pd.Categorical(["high", "low", "low"], ["low", "unused", "high"], ordered=True),
            "unordered": pd.Categorical(["z", "x", "z"], ["z", "unused", "x"]),
        }
    )
    model = bn.fit(pd.concat([rows] * 10), "y")
    assert [model.states(name) for name in rows] == [
        ("a", "b", "c"),
        (9, 10, 100),
        ("low", "high"),
        ("x", "z"),
    ]


def test_case_variants_are_one_state_whether_or_not_it_is_declared():
    rows = table("p,Yes,u q,yes,u q,no,u")
    assert bn.fit(rows, "C").states("X") == ("no", "yes")
    folded = bn.fit(rows, "C", estimator="mle", nodes={"X": {"states": ["yes", "no"]}})
    assert folded.cpd("X")["yes"].tolist() == [1, 0.5]


def test_na_is_missing_in_a_file_unless_declared_or_overridden(written):
    path = written("C,X\np,NA\np,EU\nq,?\nq,-\n", "table.csv")
    assert bn.fit(path, "C").states("X") == ("-", "EU")
    assert bn.fit(path, "C", read={"missing": ["-", "?"]}).states("X") == ("EU", "NA")
    declared = bn.fit(path, "C", estimator="mle", nodes={"X": {"states": ["NA", "EU", "-"]}})
    assert declared.cpd("X").loc["p", "NA"] == 0.5


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"label": "Z"}, bn.DataError, "no column Z"),
        ({}, bn.DefinitionError, "no label"),
        ({"label": "C", "ignore": ["Z"]}, bn.DataError, "no column Z"),
        ({"label": "C", "ignore": ["C"]}, bn.DefinitionError, "only one"),
        ({"label": "C", "features": ["Z"]}, bn.DataError, "no column Z"),
        ({"label": "C", "nodes": {"X": {"parents": ["Z"]}}}, bn.DataError, "no column Z"),
        (
            {"label": "C", "nodes": {"X": {"states": ["a"]}}},
            bn.DataError,
            r"row 2: X has values outside.*b \(2 rows\)",
        ),
        ({"label": "C", "nodes": {"X": "gaussian"}}, bn.DataError, "holds no number"),
        ({"label": "C", "nodes": {"X": {"dtype": "integer"}}}, bn.DataError, "dtype integer"),
        ({"label": "C", "structure": "forest"}, bn.DefinitionError, "cannot be forest"),
    ],
)
def test_keywords_that_do_not_fit_the_table_are_explained(keywords, error, message):
    with pytest.raises(error, match=message):
        bn.fit(D, **keywords)


@pytest.mark.parametrize("rows", [D[:0], D.assign(C=None), D.to_numpy(), None])
def test_a_table_with_nothing_to_fit_is_an_error(rows):
    with pytest.raises(bn.DataError):
        bn.fit(rows, "C")


def test_features_and_ignore_choose_the_columns():
    assert bn.fit(D, "C", features=["y"]).features == ("y",)
    assert bn.fit(D, "C", ignore="X").features == ("Y",)


def test_fitting_leaves_the_table_as_it_was():
    rows = mixed_table()
    with holding_warnings():
        bn.fit(rows, "y").predict(rows)
    pd.testing.assert_frame_equal(rows, mixed_table())


def test_a_state_seen_only_beside_a_missing_parent_is_still_a_state():
    rows, nodes = table("p,a,u q,a,v q,,w"), {"Y": {"parents": ["C", "X"]}}
    for model in (bn.fit(rows, "C", nodes=nodes), bn.update(bn.fit(rows[:2], "C", nodes=nodes), rows[2:])):
        assert model.cpd("Y").loc[("p", "a")].to_dict() == {"u": 2 / 4, "v": 1 / 4, "w": 1 / 4}
