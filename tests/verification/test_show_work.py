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


def test_a_gaussian_shows_its_mean_sd_and_formula(models):
    work = bn.show_work(bn.load(models / "golf.yaml"), {"temperature": 66})
    assert "with mean 73 and sd 6.2\n    = exp(-(66 - 73)² / (2 × 6.2²)) / (6.2 × √(2π)) ≈ 0.0340187" in work


def test_repeated_words_are_powers_and_unknown_ones_are_named(models):
    model = bn.load(models / "textbook" / "china_multinomial.yaml")
    work = bn.show_work(model, {"document": "Chinese Chinese Chinese Tokyo Japan Paris"})
    assert "3/4 × (6/14)^3 × 1/14 × 1/14 = 81/268912" in work
    assert "does not know them: paris" in work


def test_absent_words_are_factors_too(models):
    work = bn.show_work(
        bn.load(models / "textbook" / "china_bernoulli.yaml"), {"document": "Chinese Tokyo Japan"}
    )
    assert "3/4 × 4/5 × 1/5 × 1/5 × (1 - 2/5) × (1 - 2/5) × (1 - 2/5) = 0.005184" in work


def test_a_long_message_is_worked_in_logs():
    message = " ".join(f"w{at}" for at in range(20))
    work = bn.show_work(
        bn.fit({"m": [message, "zz"], "y": ["p", "q"]}, "y", nodes={"m": "text"}), {"m": f"{message} w0"}
    )
    # Under p each word has (1 + 1) / (20 + 21), whose log is -3.0204, and there are 21 of them.
    assert '= -(2 × 3.0204 ["w0"] + 3.0204 ["w1"]' in work
    assert "≈ -63.4289" in work


def test_a_general_network_shows_the_order_and_each_factor(models):
    work = bn.show_work(
        bn.load(models / "burglary.yaml"), {"JohnCalls": "yes", "MaryCalls": "yes"}, target="Burglary"
    )
    assert "in the order Earthquake, Alarm" in work
    assert "f1(Burglary=yes, Alarm=yes) = 0.94002" in work  # 0.002 × 0.95 + 0.998 × 0.94
    assert "P(Burglary, evidence) = P(Burglary) × f2(Burglary)" in work


def test_every_line_fits_in_a_hundred_columns(models):
    car = bn.load(models / "car.yaml")
    labels = bn.fit({"x" * 130: ["a" * 70, "b"] * 15, "y": [f"label {at}" for at in range(30)]}, "y")
    works = [bn.show_work(car, {"Starts": "no", "Volts": 11.9}), bn.show_work(labels, {"x" * 130: "a" * 70})]
    assert max(len(line) for work in works for line in work.splitlines()) <= 100


def test_describe_goes_from_the_counts_to_each_estimate(models, run, written):
    china = run("describe", models / "textbook" / "china_multinomial.yaml", "--show-work").out
    assert "P(document=chinese | china=yes) = (5 + 1) / (8 + 6) = 3/7" in china
    written("y,x,z\np,1,a\np,2,a\np,6,b\n", "rows.csv")
    text = "label: y\ndata: rows.csv\nestimator: bdeu\nnodes: {x: {ddof: 1}, z: {}}"
    work = run("describe", written(text), "--show-work").out
    assert "the pseudo-count 5 / (1 × 2) = 2.5" in work
    assert "mean(x | y=p) = 9 / 3 = 3\n  variance(x | y=p) = 14 / 2 = 7" in work
    # x: -(3 ln(14π) + 14/7) / 2    z: 2 ln(4.5/8) + ln(3.5/8)
    assert "-6.67568 (x) + -1.97741 (z)\n  ≈ -8.65309" in work
