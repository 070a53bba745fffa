"""What a student with notes on Naive Bayes meets first."""

import pandas as pd
import pytest
from pytest import approx

import bnclassify as bn

# 100 students: 21 of the 30 owners use the app, and 35 of the 70 others.
STUDENTS = pd.DataFrame(
    [("Phone", "yes")] * 21 + [("Phone", "no")] * 9 + [("NoPhone", "yes"), ("NoPhone", "no")] * 35,
    columns=["Owner", "Socrative"],
)


@pytest.mark.parametrize(
    ("estimator", "phone", "other"),
    [
        ("mle", 30 / 100 * 21 / 30, 70 / 100 * 35 / 70),
        ("k2", 31 / 102 * 22 / 32, 71 / 102 * 36 / 72),
        ("bdeu", 32.5 / 105 * 22.25 / 32.5, 72.5 / 105 * 36.25 / 72.5),
    ],
)
def test_each_estimator_gives_the_answer_of_the_notes(estimator, phone, other):
    answer = bn.fit(STUDENTS, "Owner", estimator=estimator).query({"Socrative": "yes"})
    assert answer["Phone"] == approx(phone / (phone + other))
    assert str(answer).splitlines()[-1] == "MAP: NoPhone   ML: Phone"


@pytest.mark.parametrize("seed", range(5))
def test_a_fit_that_is_worse_only_by_chance_is_not_called_worse(run, tmp_path, seed):
    STUDENTS.sample(frac=1, random_state=seed).to_csv(path := tmp_path / "students.csv", index=False)
    fitted = run("fit", path, "--label", "Owner", "--estimator", "mle", "-o", tmp_path / "model.yaml")
    assert "Log loss" in fitted.out
    assert "does worse" not in fitted.out
    notes = " ".join(bn.cross_validate(path, label="Owner", estimator="mle", seed=seed).notes)
    assert "worse" not in notes
    assert "below" not in notes


@pytest.mark.parametrize(("copies", "is_called_worse"), [(1, False), (10, True)])
def test_an_evaluation_calls_a_model_worse_only_beyond_chance(copies, is_called_worse):
    # The model gives 80% to the label that x names, which is right in 6 rows of 10. The loss against even odds is
    # ln(5/8) in those and ln(5/2) in the others: a mean of 0.085 and an sd of 0.68, so 30 rows cannot show it.
    model = bn.loads(
        """{label: y, nodes: {y: {probabilities: {a: 0.5, b: 0.5}},
            x: {probabilities: {a: {a: 0.8, b: 0.2}, b: {a: 0.2, b: 0.8}}}}}"""
    )
    rows = pd.DataFrame({"y": list("aabb"), "x": list("abab"), "n": [9, 6, 6, 9]})
    result = bn.evaluate(model, rows.assign(n=rows["n"] * copies), weight={"column": "n", "counts": True})
    assert result.log_loss - result.baseline["log_loss"] == approx(0.0845, abs=1e-4)
    assert any("log loss is worse" in note for note in result.notes) == is_called_worse


@pytest.mark.parametrize("keyword", [None, "tables", "show_work"])
def test_describe_in_python_prints_what_the_command_does(run, models, keyword):
    flags, keywords = ([f"--{keyword.replace('_', '-')}"], {keyword: True}) if keyword else ([], {})
    described = bn.describe(bn.load(models / "flu.yaml"), **keywords)
    assert str(described) == run("describe", models / "flu.yaml", *flags).out.rstrip("\n")
    assert described.tables["Illness"].iloc[0].tolist() == approx([0.7, 0.2, 0.1])
    assert ("P(Cough | Illness)" in described._repr_html_()) == bool(keyword)


def test_no_heading_lists_the_many_kinds_of_table_in_a_network():
    model = bn.loads("""
        nodes:
          A: {states: [yes, no], probabilities: 0.1}
          B: {states: [yes, no], noisy_or: {A: {yes: 0.5}}}
          C: {states: [yes, no], logistic: {intercept: 1, A: {yes: 1}}}
          D: {states: [yes, no], rules: [{if: {A: yes}, then: yes}, {else: no}]}
    """)
    assert str(model.query(target="B")).splitlines()[-1] == "MAP: no"
    assert "Tables: mixed\n" in bn.show_work(model, target="B")
