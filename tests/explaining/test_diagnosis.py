"""`diagnose`, against hand arithmetic and the joints of pgmpy's engine."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

import bnclassify as bn

LAMP = """
nodes:
  Bulb: {states: [blown, dim, sound], probabilities: [0.06, 0.04, 0.9], fault: [blown, dim]}
  Fuse: {states: [blown, sound], probabilities: 0.2, fault: blown}
  Lamp:
    states: [dark, lit]
    rules: [{if: {Bulb: sound, Fuse: sound}, then: lit}, {else: dark}]
  Radio: {states: [dead, plays], parents: [Fuse], probabilities: {blown: 1, sound: 0}, cost: 2}
  Rattle: {states: [yes, no], parents: [Bulb], probabilities: {blown: 0.8, dim: 0.8, sound: 0.1}, cost: 0.1}
"""


def test_faults_are_ranked_and_need_not_sum_to_one():
    found = bn.diagnose(bn.loads(LAMP), {"Lamp": "dark"})
    assert list(found.faults.items()) == [
        ("Fuse", pytest.approx(0.2 / 0.28)),
        ("Bulb", pytest.approx(0.1 / 0.28)),
    ]
    assert found.to_frame().iloc[1].tolist() == [
        "Bulb",
        "blown or dim",
        pytest.approx(0.1),
        pytest.approx(0.1 / 0.28),
    ]


def test_a_test_is_ranked_by_its_bits_about_all_the_faults_for_its_cost():
    questions = bn.diagnose(bn.loads(LAMP), {"Lamp": "dark"}).questions.questions
    assert [one.feature for one in questions] == ["Rattle", "Radio"]
    # The radio settles the fuse. If it plays the bulb is at fault, and if not the bulb has its prior.
    bits = entropy([20, 8], base=2) + entropy([10, 18], base=2) - 20 / 28 * entropy([1, 9], base=2)
    assert questions[1].information == pytest.approx(bits)
    assert questions[1].information > questions[0].information


def test_a_fault_is_a_test_only_with_a_cost_and_an_observed_one_is_certain():
    model = bn.edit(bn.loads(LAMP), {"Fuse": {"cost": 1}, "Radio": {"ask": False}})
    asked = {one.feature: one.information for one in bn.diagnose(model).questions.questions}
    assert asked.keys() == {"Lamp", "Fuse", "Rattle"}
    assert asked["Fuse"] == pytest.approx(entropy([2, 8], base=2))
    assert bn.diagnose(model, {"Lamp": "dark", "Fuse": "sound"}).faults.to_dict() == {"Bulb": 1, "Fuse": 0}


@given(st.integers(0, 1000))
def test_the_car_has_the_probabilities_and_the_bits_of_its_joints(car, seed):
    evidence = (
        car.sample(1, seed)
        .iloc[0][["Starts", "Cranking", "Radio", "Horn"]]
        .sample(2, random_state=seed)
        .to_dict()
    )
    found = bn.diagnose(car, evidence)
    test, bits = next(one for one in found.questions.questions if one.feature != "Volts"), 0
    for row in found.to_frame().itertuples():
        joint = car.joint([row.node, test.feature], evidence, engine="compiled").unstack()
        sides = joint.groupby(joint.index.isin(row.fault.split(" or "))).sum()
        assert row.posterior == pytest.approx(sides.loc[True].sum())
        bits += entropy(sides.sum(axis=0)) + entropy(sides.sum(axis=1)) - entropy(sides.to_numpy().ravel())
    assert test.information == pytest.approx(bits / np.log(2))
    assert found.faults.is_monotonic_decreasing


@pytest.fixture(scope="module")
def car(models):
    return bn.load(models / "car.yaml")


def test_a_fault_that_is_found_is_said_to_be_and_a_test_of_no_bits_is_not_recommended(car, models):
    assert "The evidence points to Tank." in str(
        bn.diagnose(car, {"Starts": "no", "Cranking": "normal", "FuelGauge": "empty"})
    )
    assert "points to" not in str(bn.diagnose(car, {"Starts": "no"}))
    pumps = bn.load(models / "pumps.yaml")
    assert "No single question would say more" in str(bn.diagnose(pumps, {"Reading": 3.5, "Pressure": 6.4}))
    assert "Ask next: PumpA" in str(bn.diagnose(pumps, {"Reading": 4.8, "Pressure": 4.8}))


def test_a_model_without_faults_and_impossible_evidence_are_refused(models):
    with pytest.raises(bn.DefinitionError, match="`fault: broken`"):
        bn.diagnose(bn.load(models / "flu.yaml"))
    with pytest.raises(bn.ImpossibleEvidenceError):
        bn.diagnose(bn.loads(LAMP), {"Lamp": "lit", "Radio": "dead"})


def test_a_fault_survives_a_fit_and_the_loss_of_its_state(reloaded):
    rows = pd.DataFrame({"y": ["a", "b"] * 10, "part": ["ok"] * 17 + ["worn"] * 2 + ["cracked"]})
    keys = {"label": "y", "estimator": "mle", "nodes": {"part": {"fault": ["worn", "cracked"]}}}
    model = reloaded(bn.fit(rows, **keys))
    assert bn.diagnose(model).faults["part"] == pytest.approx(3 / 20)
    assert bn.diagnose(reloaded(bn.forget(model, rows.tail(1)))).to_frame()["fault"].tolist() == ["worn"]


def test_the_command_prints_faults_and_tests_with_their_descriptions(run, models):
    out = run("diagnose", models / "car.yaml", "Starts=no").out
    assert out.splitlines()[2].startswith("  Battery = flat or weak")
    assert "Across the battery, at rest" in out
    found = json.loads(run("diagnose", models / "pumps.yaml", "--json").out)
    assert (list(found["faults"]), found["faults"]["Sensor"]) == (
        ["PumpA", "PumpB", "PumpC", "Sensor"],
        pytest.approx(0.02),
    )


REPAIR = """
nodes:
  Pump: {states: [bad, ok], fault: bad, probabilities: 0.3}
  Amps: {states: [high, normal], parents: [Pump], probabilities: {bad: 0.9, ok: 0.1}, cost: 5}
  Replace: {decision: [yes, no]}
  Works: {states: [yes, no], rules: [{if: {Pump: bad, Replace: no}, then: no}, {else: yes}]}
utilities:
  Parts: {parents: [Replace], values: {yes: -100, no: 0}}
  Down: {parents: [Works], values: {yes: 0, no: -500}}
"""


def test_a_diagnosis_says_when_it_assumes_an_action():
    model, opening = bn.loads(REPAIR), "This assumes that the best action was taken at Replace."
    assert str(bn.diagnose(model, {"Works": "yes"})).startswith(opening)
    assert opening not in str(bn.diagnose(model, {"Works": "yes", "Replace": "no"}))
    assert opening not in str(bn.diagnose(model, {"Amps": "high"}))


def test_a_query_and_a_picture_say_so_too(run, written):
    model, opening = bn.loads(REPAIR), "This assumes that the best action was taken at Replace."
    answer = model.query({"Works": "yes"}, target="Pump")
    assert opening in str(answer)
    assert opening in answer._repr_html_()
    assert opening not in str(model.query({"Works": "yes", "Replace": "no"}, target="Pump"))
    assert opening not in str(model.query({"Amps": "high"}, target="Pump"))
    for flags in (["--all"], ["--joint", "--target", "Pump", "--target", "Amps"]):
        assert opening in run("query", written(REPAIR), "Works=yes", *flags).out
        assert opening not in run("query", written(REPAIR), "Replace=no", *flags).out
    assert "with the best actions" in bn.draw(model).svg
    assert "with the best actions" not in bn.draw(model, evidence={"Replace": "no"}).svg


def test_a_hidden_fault_is_valued_before_a_decision_but_not_recommended():
    found = bn.next_questions(bn.loads(REPAIR))
    # Replacing at once costs 100. With the test it is 0.34 × 100 + 0.03 × 500, and with certainty 0.3 × 100.
    assert [(one.feature, one.saving) for one in found.questions] == [
        ("Amps", pytest.approx(51)),
        ("Pump", pytest.approx(70)),
    ]
    tests, bounds = str(found).split("If a fault could be known for certain")
    assert (tests.startswith("Ask next: Amps"), "Pump" in tests, bounds.split()[-2:]) == (
        True,
        False,
        ["Pump", "70"],
    )
    assert str(bn.next_questions(bn.edit(bn.loads(REPAIR), {"Pump": {"cost": 10}}))).startswith(
        "Ask next: Pump"
    )


def test_the_verdict_leaves_out_a_fault_that_was_entered_and_says_when_none_is_likely():
    lamp = bn.loads(LAMP)
    assert "points to" not in str(bn.diagnose(lamp, {"Fuse": "blown"}))
    # 0.1 × 0.2 against 0.9 × 0.9
    assert "together they have at most 2.4%" in str(bn.diagnose(lamp, {"Radio": "plays", "Rattle": "no"}))
    assert "together" not in str(bn.diagnose(lamp, {"Radio": "plays"}))


def test_a_fault_that_nobody_can_look_at_is_no_question_about_another_node():
    model = bn.intervene(bn.loads(REPAIR), {"Replace": "no"})
    opened = bn.edit(model, {"Pump": {"cost": 1}})
    for one, expected in ((model, ["Amps", "Replace"]), (opened, ["Pump", "Amps", "Replace"])):
        assert [asked.feature for asked in bn.next_questions(one, target="Works").questions] == expected
