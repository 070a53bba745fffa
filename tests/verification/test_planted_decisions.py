"""The twin of a decision: it agrees on random diagrams, and catches a fault planted in each step of a solution."""

import numpy as np
import pytest

import bnclassify as bn
from bnclassify.explaining import best_policy, diagnosis, next_questions
from bnclassify.inference import policies
from bnclassify.inference.batch import decided_rows
from bnclassify.network.network import Network
from tests.explaining.random_diagrams import random_diagram
from tests.explaining.test_influence_diagrams import CLINIC, MEMORY


def failed_routes(model):
    return {failure.route for failure in bn.verify(model).failures}


@pytest.mark.parametrize("seed", range(3))
def test_a_random_diagram_passes_with_every_policy_tried(seed):
    found = bn.verify(random_diagram(seed, most_chances=2).model())
    assert found.passed
    assert found.to_frame().loc["every policy tried", "compared"] > 0


def test_a_decision_that_forgets_is_caught(monkeypatch):
    monkeypatch.setattr(
        policies, "policy_parents", lambda diagram, _, name, *rest: diagram.nodes[name].parents
    )
    assert {"decide", "every policy tried"} <= failed_routes(bn.loads(MEMORY))


@pytest.mark.parametrize(
    ("holder", "name", "planted", "route"),
    [
        (
            policies.ExpectedUtility,
            "is_best",
            property(lambda self: self.values <= self.values.min(axis=-1, keepdims=True)),
            "every policy tried",
        ),
        (
            Network,
            "utility_tables",
            property(lambda self: {"Health": np.array([[-20.0, -5], [-100, 0]])}),
            "decide",
        ),
        (best_policy.SolvedDiagram, "_possible_rows", lambda self, node: np.array([True, False]), "decide"),
        (
            next_questions,
            "information_values",
            lambda solved, names: dict.fromkeys(names, 1.0),
            "value of information",
        ),
        (decided_rows, "distinct_cases", lambda *_: (), "predict_proba"),
        (diagnosis, "bits_between", lambda joint: 0.5, "diagnose"),
        (diagnosis, "fault_probability", lambda node, logs: 0.1, "diagnose"),
    ],
)
def test_a_planted_fault_is_caught(monkeypatch, holder, name, planted, route):
    monkeypatch.setattr(holder, name, planted)
    assert route in failed_routes(
        bn.loads(CLINIC.replace("no: {yes: 1, no: 1}", "no: {yes: 0.9, no: 1}"), label="Ill")
    )


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("{given: {Test: pos}, action: no}", "the action is written as no, but the model gives yes"),
        ("{action: yes}", "none, since it waits for Test"),
        ("{expected_utility: -3.6}", "is written as -3.6, but the model gives -3.7"),
        (
            "{do: {Test: pos}, expected_utilities: {no: -100/3}}",
            "is written as -100/3, but the model gives -10",
        ),
        ("{saving: {Ill: 2}}", "the saving of Ill is written as 2, but the model gives 1.7"),
        ("{saving: {Well: 2}}", "cannot be observed now"),
        ("{given: {Well: no}, expected_utility: 0}", "Well comes after the decision Treat"),
    ],
)
def test_a_wrong_check_of_a_decision_fails(check, message):
    (failure,) = bn.verify(bn.loads(f"{CLINIC}checks: [{check}]")).failures
    assert message in failure.message
