"""Explanations of exact numbers and of formulas, against closed forms and against edited models."""

import math

import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm

import bnclassify as bn
from bnclassify.explaining.description import describe

MOTOR = bn.loads("""
label: Fault
nodes:
  Load: {type: binned, normal: {mean: 70, sd: 10}}
  Fault: {states: [yes, no], probabilities: 0.05}
  Current: {type: binned, normal: {mean: {intercept: 20, Load: 1, Fault: {yes: 6}}, sd: 3}}
""")
CLINIC = bn.loads("""
label: Ill
nodes:
  Age: {type: binned, normal: {mean: 55, sd: 12}, bins: 40}
  Smoker: {states: [yes, no], probabilities: 0.3}
  Ill: {states: [yes, no], logistic: {intercept: -6, Age: 0.08, Smoker: {yes: 0.7}}}
  Seen:
    states: [yes, no]
    rules: [{if: {Age: ">50", Ill: yes}, then: {yes: 0.9, no: 0.1}}, {else: {yes: 0.2, no: 0.8}}]
""")
RARE = bn.edit(CLINIC, {"Ill": {"logistic": {"intercept": -10, "Age": 0.08, "Smoker": {"yes": 0.7}}}})


def sensors(count, parent=""):
    """Sensors that each read 1 higher if there is a fault, and with a `parent` follow the one before."""
    nodes = {"Fault": {"states": ["yes", "no"], "probabilities": 0.2}}
    for at in range(count):
        mean = {"Fault": {"yes": 1}} | ({f"S{at - 1}": 0.5} if parent and at else {})
        nodes[f"S{at}"] = {"type": "binned", "normal": {"mean": mean, "sd": 1}, "bins": 6}
    return bn.load({"label": "Fault", "nodes": nodes})


def weights_in(explanation):
    return {weight.feature: weight.weight for weight in explanation.weights}


def entries_of(model, evidence, **options):
    return {entry.name: entry for entry in bn.sensitivity(model, evidence, top=None, **options).entries}


@pytest.mark.parametrize("count", [1, 3, 8])
def test_a_curve_of_the_label_alone_weighs_the_log_ratio_of_its_densities(count):
    model, evidence = sensors(count), {f"S{at}": 0.3 * at - 0.4 for at in range(count)}
    wanted = {name: number - 0.5 for name, number in evidence.items()}  # ln φ(x - 1) / φ(x)
    assert weights_in(bn.explain(model, evidence, towards="yes")) == pytest.approx(wanted)
    assert bn.reasons(model, [evidence], "yes").iloc[0, 1:].to_dict() == pytest.approx(wanted)


def test_past_six_numbers_the_weights_add_up_in_a_query_and_in_rows_with_gaps():
    model, numbers = sensors(8, "chained"), [0.2, 1.4, 0.9, -0.3, 2.2, 1.1, 0.6, 1.7]
    evidence = {f"S{at}": number for at, number in enumerate(numbers)}
    log_odds = logit(0.2) + sum(
        x - 0.5 * before - 0.5 for before, x in zip([0, *numbers], numbers, strict=False)
    )
    weights = weights_in(bn.explain(model, evidence, towards="yes"))
    assert logit(0.2) + sum(weights.values()) == pytest.approx(log_odds)
    rows = pd.DataFrame([evidence, evidence | {"S3": None}, evidence | {"S3": model.states("S3")[2]}])
    found = bn.reasons(model, rows, "yes")
    assert found.iloc[0, 1:].to_dict() == pytest.approx(weights)
    assert found.sum(axis=1).tolist() == pytest.approx(logit(model.predict_proba(rows)["yes"]).tolist())


def test_the_conflict_of_two_numbers_comes_from_their_densities():
    def density(*numbers):
        return sum(share * norm.pdf(numbers, mean).prod() for share, mean in ((0.2, 1), (0.8, 0)))

    found = bn.explain(sensors(2), {"S0": 3.1, "S1": -1.2})
    assert found.conflict == pytest.approx(math.log(density(3.1) * density(-1.2) / density(3.1, -1.2)))


def test_a_number_flips_at_a_threshold():
    gap = 23 + 1.5 * math.log(19)  # of Current over Load, at which 6 (gap - 23) / 3² makes up for 1 : 19
    flips = bn.explain(MOTOR, {"Load": 70.1, "Current": 96}).flips
    found = {(flip.feature, flip.change): flip.value for flip in flips}
    assert found == pytest.approx({("Load", "below"): 96 - gap, ("Current", "above"): 70.1 + gap})


def test_a_number_flips_at_the_bound_of_a_rule_and_beyond_its_last_edge():
    assert "Age below 50" in map(str, bn.explain(CLINIC, {"Age": 60, "Smoker": "yes", "Seen": "yes"}).flips)
    assert list(map(str, bn.explain(RARE, {"Age": 60, "Smoker": "no"}).flips)) == ["Age above 125"]


def test_a_range_flips_at_the_nearest_bin_alone():
    (flip,) = bn.explain(CLINIC, {"Age": "40..45", "Smoker": "no"}).flips
    assert CLINIC.query({"Age": flip.value, "Smoker": "no"})["yes"] == pytest.approx(0.52, abs=0.03)


def test_a_logistic_varies_its_intercept_its_slope_and_its_terms():
    entries = entries_of(CLINIC, {"Age": 60, "Smoker": "yes"})  # the log-odds are -0.5
    flips = {name: entry.flips_at for name, entry in entries.items()}
    wanted = {"intercept(Ill)": -5.5, "slope(Ill on Age)": 5.3 / 60, "term(Ill for Smoker=yes)": 1.2}
    assert flips == pytest.approx(wanted)
    assert entries["intercept(Ill)"].high == pytest.approx(-6 + math.log(2))
    assert entries["slope(Ill on Age)"].high == pytest.approx(0.08 + math.log(2) / math.hypot(55, 12))


def test_a_normal_varies_as_an_edited_model_does_where_its_parent_is_summed_out():
    def with_current(intercept=20, slope=1, term=6, sd=3):
        mean = {"intercept": intercept, "Load": slope, "Fault": {"yes": term}}
        return {"Current": {"normal": {"mean": mean, "sd": sd}}}

    edits = {
        "mean(Load)": lambda value: {"Load": {"normal": {"mean": value, "sd": 10}}},
        "sd(Load)": lambda value: {"Load": {"normal": {"mean": 70, "sd": value}}},
        "intercept(Current)": lambda value: with_current(intercept=value),
        "slope(Current on Load)": lambda value: with_current(slope=value),
        "term(Current for Fault=yes)": lambda value: with_current(term=value),
        "sd(Current)": lambda value: with_current(sd=value),
    }
    entries = entries_of(MOTOR, {"Current": 110})
    assert entries.keys() == {*edits, "P(Fault=yes)"}
    assert (entries["mean(Load)"].low, entries["sd(Current)"].high) == pytest.approx((65, math.sqrt(18)))
    for name, edit in edits.items():
        entry = entries[name]
        for value, wanted in {entry.high: entry.posterior_high, entry.flips_at: 0.5}.items():
            if value is not None:
                edited = bn.edit(MOTOR, edit(value)).query({"Current": 110}, engine="compiled")
                assert edited["no"] == pytest.approx(wanted, abs=0.015), name


def test_a_search_that_outruns_the_bins_says_how_far_it_went():
    lines = repr(bn.sensitivity(RARE, {"Smoker": "no"})).splitlines()
    # The edges end 41 from the mean. Four steps of 6 leave 8% of Age beyond them, and six would leave a third.
    assert next(line for line in lines if "mean(Age)" in line).endswith("not between 31 and 79")


def test_a_rule_is_one_row_however_many_bins_it_covers():
    entries = entries_of(CLINIC, {"Seen": "yes"})
    assert {name for name in entries if "Seen" in name} == {
        "P(Seen=yes | by rule 1)",
        "P(Seen=yes | by rule 2)",
    }
    entry = entries["P(Seen=yes | by rule 2)"]
    first = {"if": {"Age": ">50", "Ill": "yes"}, "then": 0.9}
    for value, wanted in ((entry.low, entry.posterior_low), (entry.flips_at, 0.5)):
        edited = bn.edit(CLINIC, {"Seen": {"rules": [first, {"else": value}]}})
        assert max(edited.query({"Seen": "yes"}, engine="compiled").values()) == pytest.approx(wanted)


def test_a_description_shows_formulas_and_rules_and_no_row_for_each_bin():
    learned = bn.update(
        MOTOR, {"Load": [90.0] * 10, "Fault": ["no"] * 10, "Current": [110.0] * 10}, strength=10
    )
    table = describe(learned).tables["Load"]  # ten rows at 90, and ten about 70 with a variance of 100
    assert table.to_dict("index") == {
        "mean": {"prior": 70, "learned": pytest.approx(80)},
        "sd": {"prior": 10, "learned": pytest.approx(math.sqrt(150))},
    }
    text = repr(describe(CLINIC, tables=True))
    assert "slope on Age" in text
    assert "Age=>50, Ill=yes" in text
    assert len(text.splitlines()) < 70


def test_two_formulas_are_compared_by_their_numbers():
    changes = bn.compare(CLINIC, RARE).changes.drop(columns="size")
    assert changes.to_numpy().tolist() == [["formula", "Ill", "intercept", "-6", "-10"]]
