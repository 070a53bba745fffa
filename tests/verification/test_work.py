import pytest

import bnclassify as bn
from tests.examples import D, hand_written, table


def test_counts_show_as_they_were_divided(models):
    evidence = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}
    work = bn.show_work(bn.load(models / "play_tennis.yaml"), evidence)
    assert "= 9/14 × 2/9 × 3/9 × 3/9 × 3/9 = 1/189 ≈ 0.00529101" in work
    assert "P(no | evidence) = 0.0205714 / 0.0258624 = 486/611 ≈ 0.795417" in work
    assert "Tables: mle" in work


def test_an_unobserved_parent_is_summed_over_term_by_term(models):
    work = bn.show_work(bn.load(models / "flu.yaml"), {"Aches": "yes"})
    assert "summed over Fever" in work
    assert "= 0.1 × 0.7 × 0.9   (Fever=high: 0.063)\n    + 0.1 × 0.2 × 0.8   (Fever=mild: 0.016)" in work
    assert "MAP: flu" in work


def test_soft_evidence_densities_and_words_are_shown(models):
    assert "3/5 × 2/3 × 0.8" in bn.show_work(bn.fit(D, "C", estimator="mle"), {"X": {"a": 0.8, "b": 0.2}})
    assert "9/14 × 0.0340187" in bn.show_work(bn.load(models / "golf.yaml"), {"temperature": 66})
    assert "3/7 × 3/26 × 3/26" in bn.show_work(
        bn.load(models / "spam.yaml"), {"message": "free cash, friend"}
    )


def test_a_joint_below_the_smallest_float_is_still_written():
    rows = {"p": [1e-100, 1], "q": [2e-100, 1]}
    nodes = {name: {"states": ["a", "b"], "probabilities": rows} for name in "WXYZ"}
    model = hand_written(nodes | {"C": {"probabilities": {"p": 0.5, "q": 0.5}}}, "C")
    assert "5.00000e-401" in bn.show_work(model, dict.fromkeys("WXYZ", "a"))


def test_names_stay_text_in_latex():
    model = bn.fit(table(r"p,$\href{x},u q,<b>_%,v"), "C")
    latex = bn.show_work(model, {"X": r"$\href{x}"})._repr_latex_()
    assert r"\$\backslash \text{href}\{\text{x}\}" in latex
    assert "<" not in bn.show_work(model, {"X": "<b>_%"})._repr_latex_()


def test_impossible_evidence_is_an_error_here_too():
    with pytest.raises(bn.ImpossibleEvidenceError):
        bn.show_work(bn.fit(table("p,a,u q,b,v"), "C", estimator="mle"), {"X": "a", "Y": "v"})
