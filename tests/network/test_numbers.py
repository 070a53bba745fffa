"""Numbers as parents: curves cut into bins, logistic nodes, bounds in rules, and ranges as evidence."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm, truncnorm

import bnclassify as bn

CLINIC = """
nodes:
  Age: {type: binned, normal: {mean: 55, sd: 12}, bins: 20}
  Smoker: {states: [yes, no], probabilities: 0.3}
  Disease: {states: [yes, no], logistic: {intercept: -6, Age: 0.08, Smoker: {yes: 0.7}}}
  Pressure: {type: binned, normal: {mean: {intercept: 100, Age: 0.5}, sd: 8}, bins: 20}
  Screened: {states: [yes, no], rules: [{if: {Age: ">50"}, then: yes}, {else: no}]}
"""
CUT = "nodes:\n  X: {edges: [10, 20, 40], probabilities: [0.1, 0.2, 0.3, 0.4]}\n"


def ask(model, target, **evidence):
    return model.query(evidence, target=target, engine="compiled")


def test_a_bin_has_the_curves_mass_and_stands_for_its_mean():
    model = bn.edit(bn.loads(CLINIC), {"Age": {"edges": [40, 50, 60]}})
    assert ask(model, "Age")["(50, 60]"] == pytest.approx(norm.cdf(60, 55, 12) - norm.cdf(50, 55, 12))
    oldest = truncnorm.mean(5 / 12, math.inf, 55, 12)
    assert ask(model, "Disease", Age=">60", Smoker="yes")["yes"] == pytest.approx(expit(-5.3 + 0.08 * oldest))
    assert ask(model, "Pressure", Age=">60").mean == pytest.approx(100 + 0.5 * oldest, abs=0.1)


def test_a_bound_in_a_rule_becomes_an_edge():
    model = bn.loads(CLINIC)
    assert len(model.states("Age")) == 20
    assert ask(model, "Screened")["yes"] == pytest.approx(norm.sf(50, 55, 12))
    assert [ask(model, "Screened", Age=age).map for age in (50, 50.01)] == ["no", "yes"]


def test_a_bound_is_an_edge_of_a_node_that_is_fitted():
    rule = {"states": ["yes", "no"], "rules": [{"if": {"age": "20..50"}, "then": "yes"}, {"else": "no"}]}
    model = bn.load({"nodes": {"age": "binned", "mid": rule}}, data={"age": [10, 30, 40, 50, 90]})
    assert model.states("age") == ("<=20", "(20, 50]", ">50")
    assert ask(model, "mid")["yes"] == pytest.approx((3 + 1) / (5 + 3))


def test_states_that_are_numbers_take_slopes_and_bounds():
    model = bn.loads("""
    nodes:
      N: {states: [0, 1, 2, 3], probabilities: [0.1, 0.2, 0.3, 0.4]}
      L: {states: [yes, no], logistic: {N: 0.5}}
      G: {states: [yes, no], at_least: {count: 1, of: {N: ">=2"}}}
      R: {states: [yes, no], rules: [{if: {N: ["<1", 2..2]}, then: yes}, {else: no}]}
    """)
    assert ask(model, "L", N=3)["yes"] == pytest.approx(expit(1.5))
    assert (ask(model, "G")["yes"], ask(model, "R")["yes"]) == pytest.approx((0.7, 0.4))
    assert bn.verify(model).passed


def test_a_bin_without_a_curve_stands_for_its_middle():
    model = bn.loads(CUT + "  L: {states: [yes, no], logistic: {X: 0.1}}")
    assert model.cpd("L")["yes"].tolist() == pytest.approx(expit([0.5, 1.5, 3, 5]))


@given(st.floats(0, 110), st.floats(0.01, 50))
def test_a_range_takes_the_part_of_each_bin_that_it_covers(low, width):
    model, high = bn.loads(CLINIC), low + width
    assert model.probability({"Age": f">{low}"}) == pytest.approx(norm.sf(low, 55, 12))
    assert model.probability({"Age": f"<={low}"}) == pytest.approx(norm.cdf(low, 55, 12))
    answer = ask(model, "Age", Age=f"{low!r}..{high!r}")
    wanted = truncnorm((low - 55) / 12, (high - 55) / 12, 55, 12)
    assert (answer.mean, answer.sd) == pytest.approx((wanted.mean(), wanted.std()), abs=1e-4)


def test_without_a_curve_a_range_must_fall_on_edges():
    model = bn.loads(CUT)
    assert [model.probability({"X": text}) for text in (">20", "<=20", "10..40")] == pytest.approx(
        [0.7, 0.3, 0.5]
    )
    for text, message in {">15": "which are 10, 20, 40", ">=20": "bound with >", "40..10": "empty"}.items():
        with pytest.raises(bn.EvidenceError, match=message):
            model.probability({"X": text})
    assert not hasattr(ask(model, "X"), "mean")


def test_a_linear_normal_chain_nears_its_closed_form_as_the_bins_grow():
    """A ~ N(0, 1), B = 2A + N(0, 1), C = 1 + A - B + N(0, 1/4). So var C = 2.25, and cov(A, C) = -1."""
    errors = []
    for bins in (8, 20, 50):
        means = {"A": 0, "B": {"A": 2}, "C": {"intercept": 1, "A": 1, "B": -1}}
        nodes = {
            name: {"normal": {"mean": mean, "sd": 0.5 if name == "C" else 1}, "bins": bins}
            for name, mean in means.items()
        }
        model = bn.load({"nodes": nodes})
        assert (ask(model, "A").mean, ask(model, "A").sd) == pytest.approx((0, 1), abs=1e-12)
        given_tail = -(truncnorm.mean(1 / 1.5, math.inf, 1, 1.5) - 1) / 2.25
        errors.append(abs(ask(model, "C").sd - 1.5) + abs(ask(model, "A", C=">2").mean - given_tail))
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    assert errors[2] < 0.01


def test_a_posteriors_mean_and_sd_are_near_those_of_the_integral():
    ages = np.linspace(0, 130, 5000)
    risks = 0.3 * expit(-5.3 + 0.08 * ages) + 0.7 * expit(-6 + 0.08 * ages)
    weights = norm.pdf(ages, 55, 12) * risks * norm.sf(140, 100 + 0.5 * ages, 8)
    mean = np.average(ages, weights=weights)
    answer = ask(bn.loads(CLINIC), "Age", Pressure=">140", Disease="yes")
    wanted = mean, np.average((ages - mean) ** 2, weights=weights) ** 0.5
    assert (answer.mean, answer.sd) == pytest.approx(wanted, abs=0.25)


def test_save_keeps_the_forms_and_an_intervention_keeps_what_the_bins_mean(reloaded, tmp_path):
    model = bn.loads(CLINIC)
    assert reloaded(model) == model
    text = (tmp_path / "saved.yaml").read_text(encoding="utf-8")
    assert all(part in text for part in ("Age: 0.08", "intercept: 100", "'>50'"))
    set_to_70 = reloaded(bn.intervene(model, {"Age": 70}))
    assert ask(set_to_70, "Disease")["yes"] == pytest.approx(ask(model, "Disease", Age=70)["yes"], rel=1e-12)
    assert ask(set_to_70, "Pressure").mean == pytest.approx(ask(model, "Pressure", Age=70).mean, rel=1e-12)
    assert bn.verify(set_to_70).passed


def test_the_command_line_takes_a_range_and_gives_the_mean(run, written):
    path = written(CLINIC)
    assert "mean: 64.57" in run("query", path, "Age=>55", "--target", "Age", "--engine", "compiled").out


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("{states: [yes, no], logistic: {Smoker: 0.7}}", "no number stands for yes, no"),
        ("{states: [a, b, c], logistic: {Age: 1}}", "`logistic` cannot take"),
        ("{states: [no, yes], logistic: {Age: 1}}", "Put the effect first"),
        ("{states: [yes, no], logistic: {Intercept: 1}}", "the parent Intercept of Z is not a node"),
        ("{states: [yes, no], logistic: 3}", "`key: value` pairs"),
        ("{type: binned, normal: {mean: 1}}", "needs a `mean` and an `sd`"),
        ("{type: binned, normal: {mean: 1, sd: 0}}", "must be above 0"),
        ("{type: binned, normal: {mean: 1e12, sd: 1e-9}}", "out of all proportion"),
        ("{type: binned, normal: {mean: {Z: 1}, sd: 1}}", "form a cycle"),
        ("{type: binned, normal: {mean: 1, sd: 1}, bins: mdl}", "`bins` is a number"),
        ("{type: binned, normal: {mean: 1, sd: 1}, bins: 5, edges: [1]}", "its `edges` make 2"),
        (
            "{states: [yes, no], rules: [{if: {Age: '>=60'}, then: yes}, {else: no}]}",
            "Write the bound with >",
        ),
        ("{states: [yes, no], rules: [{if: {Smoker: '>1'}, then: yes}, {else: no}]}", "covers no state"),
    ],
)
def test_a_slip_in_a_form_of_numbers_is_named(node, message):
    with pytest.raises(bn.DefinitionError, match=message):
        bn.loads(f"{CLINIC}  Z: {node}")
