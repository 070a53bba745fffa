"""`diagnose`: every fault at once, and the tests that would tell most about them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnclassify.basics.messages import listing
from bnclassify.basics.printing import Printable, Section
from bnclassify.errors import DefinitionError
from bnclassify.explaining.next_questions import (
    Question,
    Questions,
    bits_between,
    open_tests,
    outcome_joints,
    question_about,
    ranked,
)
from bnclassify.explaining.situation import Situation
from bnclassify.inference.asking import check_possible
from bnclassify.inference.contexts import joints_of_each
from bnclassify.inference.evidence import Evidence, Findings, read_evidence, states_in_findings
from bnclassify.inference.policies import assumed_actions
from bnclassify.inference.posterior import fault_probability
from bnclassify.inference.query_factors import joint_by_factors
from bnclassify.model import Model, network_of, solved_for
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.numbers import percent

_FOUND, _TRACE = 0.95, 5e-5  # the probability from which a fault counts as found; the bits that round to 0
_FAULT_BAR = 20  # characters, for a certain fault


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Printable):
    """The result of `diagnose`."""

    faults: pd.Series  # each fault node's probability, the highest first
    questions: Questions
    _priors: Mapping[str, float]
    _network: Network
    _findings: Findings

    def to_frame(self) -> pd.DataFrame:
        """A row per fault node: its faulty states, and their probability before the evidence and after it."""
        rows = [
            (name, self._network.faults[name].fault_label, self._priors[name], probability)
            for name, probability in self.faults.items()
        ]
        return pd.DataFrame(rows, columns=["node", "fault", "prior", "posterior"])

    def _verdict(self) -> list[Section]:
        if (total := self.faults.sum()) <= 1 - _FOUND:
            return [Section(f"None of these faults is likely: together they have at most {percent(total)}.")]
        observed = states_in_findings(self._findings)
        found = [
            name
            for name, probability in self.faults.items()
            if probability >= _FOUND > self._priors[name] and name not in observed
        ]
        text = f"The evidence points to {listing(found)}. More tests would mostly look for a further fault."
        return [Section(text)] if found else []

    def _sections(self) -> list[Section]:
        about = {name: node.description or "" for name, node in self._network.faults.items()}
        names = ["fault", "description"] if any(about.values()) else ["fault"]
        rows = [
            (
                *[f"{name} = {fault}", about[name]][: len(names)],
                percent(prior),
                percent(posterior),
                "█" * round(posterior * _FAULT_BAR),
            )
            for name, fault, prior, posterior in self.to_frame().itertuples(index=False)
        ]
        columns = (*names, "prior", "posterior", "")
        return [
            *map(Section, assumed_actions(self._network, self._network.faults, self._findings)),
            Section("Faults, the likeliest first", columns, rows, len(names)),
            *self._verdict(),
            *replace(
                self.questions, questions=tuple(map(_without_traces, self.questions.questions))
            )._sections(),
        ]


def _without_traces(question: Question) -> Question:
    """A test that would print as 0 bits is not worth a recommendation."""
    return question if question.information >= _TRACE else replace(question, information=0.0)


def diagnose(model: Model, evidence: Evidence = None) -> Diagnosis:
    """The probability of each node's `fault`, and the tests in the order of what they tell for their `cost`.

    Several faults may hold at once, so the probabilities need not sum to 1. What a test tells is the sum over the
    faults of I(whether it holds; test | evidence), in bits. A fault is a test itself only if it has a `cost`.

    >>> seen = {"Starts": "no", "FuelGauge": "empty", "Radio": "plays"}
    >>> bn.diagnose(bn.load("models/car.yaml"), seen).faults.index[0]
    'Tank'
    """
    written = network_of(model)
    if not written.faults:
        raise DefinitionError(
            "no node of this model is marked as a fault. Give each such node the state to look for, as in "
            "`fault: broken`."
        )
    findings, network = read_evidence(written, evidence), network_of(solved_for(model, evidence))
    check_possible(network, findings, joint_by_factors(network, findings, ()))
    tests = open_tests(written, findings)
    bits, observed = Counter[str](), states_in_findings(findings)
    for name, node in network.faults.items():
        if name not in observed:
            sides = np.array([node.is_faulty, ~node.is_faulty])
            joints = outcome_joints(Situation(network, findings, name), tests)
            bits.update({test: bits_between(sides @ joint) for test, joint in joints.items()})
    questions = ranked(
        "the faults", [question_about(network.nodes[test], told, None) for test, told in bits.items()]
    )
    described = {name: text for name in tests if (text := network.nodes[name].description)}
    questions = replace(questions, _descriptions=described)
    probabilities = _fault_probabilities(network, findings)
    # Rounding keeps those that tie in their written order.
    order = sorted(probabilities, key=lambda name: -float(f"{probabilities[name]:.12g}"))
    faults = pd.Series(
        [probabilities[name] for name in order], pd.Index(order, name="node"), name="probability"
    )
    return Diagnosis(faults, questions, _fault_probabilities(network, {}), network, findings)


def _fault_probabilities(network: Network, findings: Findings) -> dict[str, float]:
    joints = joints_of_each(network, findings, list(network.faults))
    return {name: fault_probability(network.faults[name], joint.logs) for name, joint in joints.items()}
