"""Inputs that trip other tools. Every expected value is worked out by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnclassify as bn
from tests.examples import ENGINES, D, assert_same_tables, hand_written, table

each_engine = pytest.mark.parametrize("engine", ENGINES)


def binary_features(likelihoods):
    """An even prior, and a feature for each pair of P(1 | p) and P(1 | q)."""
    nodes = {"C": {"probabilities": {"p": 0.5, "q": 0.5}}}
    for index, (p, q) in enumerate(likelihoods):
        nodes[f"F{index}"] = {"states": [1, 0], "probabilities": {"p": [p, 1 - p], "q": [q, 1 - q]}}
    return hand_written(nodes, "C")


@each_engine
@pytest.mark.parametrize(("estimator", "expected"), [("mle", 2 / 3), ("k2", 8 / 13), ("bdeu", 13 / 22)])
def test_each_estimator_gives_its_own_posterior_and_is_named(estimator, expected, engine):
    model = bn.fit(D, label="C", estimator=estimator)
    answer = model.query({"X": "a"}, engine=engine)
    assert answer["p"] == approx(expected, abs=1e-12)
    assert answer.estimator.split()[0] == estimator
    assert model.predict_proba(table("a,", "X Y"))["p"][0] == approx(expected, abs=1e-12)


@each_engine
def test_impossible_evidence_names_both_zeros(engine):
    rows, evidence = table("p,a,u q,b,v"), {"X": "a", "Y": "v"}
    with pytest.raises(bn.ImpossibleEvidenceError, match=r"P\(Y=v \| C=p\) = 0; P\(X=a \| C=q\) = 0"):
        bn.fit(rows, label="C", estimator="mle").query(evidence, engine=engine)
    assert bn.fit(rows, label="C").query(evidence, engine=engine)["p"] == approx(1 / 2)


def test_an_impossible_row_gets_no_answer_and_one_warning():
    model = bn.fit(table("p,a,u q,b,v"), label="C", estimator="mle")
    rows = table("a,v a,u b,u", "X Y")
    with pytest.warns(bn.DataWarning, match="no answer for 2 rows") as caught:
        predicted = model.predict(rows)
    assert len(caught) == 1
    assert predicted.isna().tolist() == [True, False, True]
    assert predicted[1] == "p"


@pytest.mark.parametrize("features", [108, 2000])
def test_many_small_likelihoods_do_not_underflow(features):
    model = binary_features([(0.001, 0.002)] + [(0.001, 0.001)] * (features - 1))
    evidence = dict.fromkeys(model.features, 1)
    for engine in ENGINES:
        answer = model.query(evidence, engine=engine)
        assert answer["q"] == approx(2 / 3, abs=1e-9)
        assert answer.log_joint["p"] == approx(math.log(0.5) + features * math.log(0.001), abs=1e-8)
    assert model.predict_proba([evidence])["q"][0] == approx(2 / 3, abs=1e-9)


@each_engine
def test_a_number_is_never_taken_as_a_position(engine):
    model = bn.fit(pd.DataFrame({"C": ["p", "q"], "X": [1, 2]}), label="C")
    with pytest.raises(bn.EvidenceError, match="0 is not a state of X. The states are 1, 2"):
        model.query({"X": 0}, engine=engine)


@each_engine
def test_an_unseen_state_is_an_error_unless_declared(engine):
    with pytest.raises(bn.EvidenceError, match="c is not a state of X"):
        bn.fit(D, label="C").query({"X": "c"}, engine=engine)
    declared = bn.fit(D, label="C", nodes={"X": {"states": ["a", "b", "c"]}})
    assert declared.query({"X": "c"}, engine=engine)["p"] == approx(10 / 19)


def test_a_blank_cell_is_summed_out():
    assert bn.fit(D, label="C", estimator="mle").predict_proba(table("a,", "X Y"))["p"][0] == approx(2 / 3)


@each_engine
def test_a_blank_cell_does_not_drop_its_row_from_the_fit(engine):
    model = bn.fit(table("p,a, p,a,u p,b,u q,b,v q,a,v"), label="C", estimator="mle")
    assert model.query(engine=engine)["p"] == approx(3 / 5)


def test_thirty_absent_columns_are_not_enumerated():
    with pytest.warns(bn.DataWarning, match="no column for F1"):
        found = binary_features([(0.2, 0.4)] * 31).predict_proba(pd.DataFrame({"F0": [1]}))
    assert found["p"][0] == approx(1 / 3)


@pytest.mark.parametrize("nodes", [None, {"X": {"parents": ["C", "Y"]}}])
def test_an_absent_column_is_summed_over_and_not_maximised(nodes):
    model = bn.fit(table("p,a,u " * 3 + "p,a,v " * 3 + "q,a,u " * 4), label="C", estimator="mle", nodes=nodes)
    with pytest.warns(bn.DataWarning, match="no column for Y"):
        assert model.predict(table("a", "X")).tolist() == ["p"]
    assert model.query({"X": "a"})["p"] == approx(3 / 5)


def test_the_order_of_rows_columns_and_categories_does_not_matter():
    rows = pd.DataFrame(
        {
            "Y": pd.Categorical(["v", None, "u"], ["v", "u"]),
            "X": pd.Categorical(["b", "a", "a"], ["b", "z", "a"]),
        },
        index=[30, 10, 20],
    )
    model = bn.fit(D, label="C", estimator="mle")
    assert model.predict_proba(rows)["p"].to_dict() == approx({30: 0, 10: 2 / 3, 20: 1})
    assert list(model.predict(rows).items()) == [(30, "q"), (10, "p"), (20, "p")]


@each_engine
def test_soft_evidence_leaves_nothing_behind(engine):
    model = bn.fit(D, label="C", estimator="mle")
    soft = {"X": {"a": 0.8, "b": 0.2}}
    answers = [model.query(evidence, engine=engine)["p"] for evidence in (soft, soft, {})]
    assert answers == approx([9 / 14, 9 / 14, 3 / 5])


@pytest.mark.parametrize(
    ("row", "fault"), [("a: 0.5, b: 0.491", "sums to 0.991"), ("a: 1.2, b: -0.2", "negative")]
)
def test_a_bad_row_is_an_error_with_its_line(written, row, fault):
    with pytest.raises(bn.DefinitionError, match=rf"model.yaml:3: .*{fault}"):
        bn.load(written(f"nodes:\n  X:\n    probabilities: {{{row}}}"))


def test_names_are_kept_as_written(written, reloaded):
    model = bn.load(
        written("""
        nodes:
          X:
            states: [yes, no, on, null, 010, 8, 1:30, 1.10]
            probabilities: [1e-3, 0.299, 0.1, 0.1, 0.1, 0.1, 0.1, 0.2]
        """)
    )
    for one in (model, reloaded(model)):
        assert one.states("X") == ("yes", "no", "on", "null", "010", "8", "1:30", "1.10")
        assert one.cpd("X")["yes"][0] == 0.001


def test_a_node_written_twice_is_an_error_with_both_lines(written):
    text = "nodes:\n  X: {probabilities: {a: 1}}\n  X: {probabilities: {b: 1}}"
    with pytest.raises(bn.DefinitionError, match=r"model.yaml:3: X appears twice.*line 2"):
        bn.load(written(text))


def test_none_and_padded_numbers_are_values_of_their_own(written):
    model = bn.fit(written("C,X\np,None\np,01\nq,1\nq,word\n", "table.csv"), label="C")
    assert model.states("X") == ("01", "1", "None", "word")


def test_odd_states_integer_labels_and_integer_columns_survive_saving(reloaded):
    rows = pd.DataFrame({0: [3, 7, 7], 1: ["(0,5]", "<5", "Asy/Patch"]})
    model = reloaded(bn.fit(rows, label=0, estimator="mle"))
    assert model.states(0) == (3, 7)
    assert model.states(1) == ("(0,5]", "<5", "Asy/Patch")
    assert model.predict(rows).tolist() == [3, 7, 7]


@each_engine
def test_the_variance_floor_is_per_feature(engine):
    rows = pd.DataFrame({"C": list("ppqq"), "X": [0, 2, 4, 6], "Y": [-1e6, 1e6, -1e6, 1e6]})
    model = bn.fit(rows, label="C", nodes={"X": "gaussian", "Y": "gaussian"})
    assert model.query({"X": 1, "Y": 0}, engine=engine)["p"] == approx(1 / (1 + math.exp(-8)), abs=1e-12)


def test_two_halves_equal_one_fit_with_a_new_state_and_label():
    second = table("r,c,u a,a,v")
    assert_same_tables(bn.update(bn.fit(D, label="C"), second), bn.fit(pd.concat([D, second]), label="C"))


@each_engine
def test_a_zero_for_an_unobserved_state_makes_no_nan(engine):
    model = bn.fit(D, label="C", estimator="mle")
    assert list(model.query({"Y": {"u": 1, "v": 0}}, engine=engine).values()) == [1, 0]
    assert np.isfinite(model.predict_proba(D).to_numpy()).all()
    # 3·log(3/5) + 2·log(2/5), 2·log(2/3) + log(1/3) and 2·log(1/2); Y is certain.
    assert model.log_likelihood(D) == approx(math.log(0.6**3 * 0.4**2 * (4 / 27) * 0.25))
