"""Which feature to observe next."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.explaining.best_policy import SolvedDiagram
from bnclassify.explaining.costs import Costs, CostTable, cost_table
from bnclassify.explaining.information_value import information_values
from bnclassify.explaining.situation import Situation
from bnclassify.inference.evidence import Evidence, Finding, Findings, read_evidence
from bnclassify.inference.policies import open_decisions
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node

# A question with under this share of the best one's bits is not worth a turn, however cheap it is.
_SLIGHT = 0.1


@dataclass(frozen=True)
class Question:
    """What it would be worth to observe one feature."""

    feature: str
    # In bits; for a text node, those of one word. NaN where the question is about a decision.
    information: float
    saving: float | None  # None without costs
    cost: float | None = None  # of observing it; None if the node states none


@dataclass(frozen=True, repr=False)
class Questions(Printable):
    """The result of `next_questions`."""

    target: str
    questions: tuple[Question, ...]  # the best first
    # Printed beside the questions.
    _descriptions: Mapping[str, str] = field(default_factory=dict, kw_only=True, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """A row per unobserved feature. It has the columns `saving` and `cost` where the model gives them."""
        frame = pd.DataFrame(self.questions, columns=["feature", "information", "saving", "cost"])
        return frame.drop(columns=[key for key in ("saving", "cost") if frame[key].isna().all()])

    def _sections(self) -> list[Section]:
        if not self.questions:
            return [Section("There is nothing left to ask: every feature that can be observed has been.")]
        frame = self.to_frame()
        titles = {"information": f"bits about {self.target}", "saving": "expected saving"}
        rows = [
            (feature, f"{bits:.4f}", *map(figure, amounts), self._descriptions.get(feature, ""))
            for feature, bits, *amounts in frame.fillna(0).itertuples(index=False)
            if bits
        ]
        columns = [*(titles.get(key, key) for key in frame.columns), *([""] if self._descriptions else [])]
        return [Section(self._heading(), columns, [row[: len(columns)] for row in rows], most=12)]

    def _heading(self) -> str:
        first = next((question for question in self.questions if question.information), None)
        if first is None:
            return f"No single question would say more about {self.target}."
        if first.saving is not None and first.saving < (first.cost or 0):
            return "No single question would save as much as it costs."
        return f"Ask next: {first.feature}"


@dataclass(frozen=True, repr=False)
class QuestionsBeforeDeciding(Questions):
    """The result of `next_questions` where the target is a decision. A `saving` is a gain in expected utility."""

    awaited: tuple[str, ...] = ()  # the decision will know these anyway, so they save nothing more
    hidden: tuple[str, ...] = ()  # faults that are no tests: each saving is that of certainty

    def to_frame(self) -> pd.DataFrame:
        """A row per node that could be observed first, with its `saving`, its `cost` and the `net` of the two."""
        rows = [(one.feature, one.saving, one.cost or 0.0, _net_saving(one)) for one in self.questions]
        return pd.DataFrame(rows, columns=["feature", "saving", "cost", "net"])

    def _sections(self) -> list[Section]:
        if not self.target:
            return [Section("No decision is open, so no observation could change one.")]
        frame = self.to_frame().query("saving > 0")
        is_hidden = frame["feature"].isin(self.hidden)
        bounds = [
            (name, figure(saving, digits=6)) for name, saving, *_ in frame[is_hidden].itertuples(index=False)
        ]
        heading, columns = "If a fault could be known for certain", ("fault", f"value before {self.target}")
        return [
            self._tests_section(frame[~is_hidden]),
            *([Section(heading, columns, bounds, most=12)] if bounds else []),
        ]

    def _tests_section(self, frame: pd.DataFrame) -> Section:
        besides = f", besides {listing(self.awaited)}" if self.awaited else ""
        if frame.empty:
            return Section(f"No single observation would improve {self.target}{besides}.")
        opening = f"Besides {listing(self.awaited)}, ask" if self.awaited else "Ask next"
        heading = f"{opening}: {frame['feature'].iloc[0]}"
        if frame["net"].iloc[0] <= 0:
            heading = f"No single observation before {self.target} is worth its cost{besides}."
        columns = ["feature", f"value before {self.target}", "cost", "net"][: 4 if frame["cost"].any() else 2]
        rows = [
            (name, *(figure(one, digits=6) for one in amounts))
            for name, *amounts in frame.itertuples(index=False)
        ]
        return Section(heading, columns, [row[: len(columns)] for row in rows], most=12)


def next_questions(
    model: Model, evidence: Evidence = None, costs: Costs = None, *, target: str | None = None
) -> Questions:
    """Rank the unobserved features by I(target; feature | evidence), in bits.

    With `costs` (by default the model's own) they are ranked first by expected saving: how far the least
    expected cost falls, on average, once the feature is known, less the `cost` of its node. Without them, features
    that have a `cost` follow the free ones, by bits for each unit of cost. But one that saves nothing, and has under
    a tenth of the best one's bits, comes last however cheap it is. A node with `ask: false` is left out, as is
    a `fault` without a `cost`.

    In a model with `utilities`, and with no `target`, the saving is how far the expected utility rises if the node is
    observed before the first open decision.

    >>> bn.next_questions(bn.load("models/socrative.yaml"))
    Ask next: Socrative
      feature    bits about Owner
      Socrative            0.0252
    """
    network = network_of(model)
    if network.utilities and costs is None and target is None:
        return _before_deciding(SolvedDiagram.of(network, read_evidence(network, evidence)))
    situation = Situation.asked(model, evidence, target)
    table = cost_table(situation.network, situation.target, costs)
    return ranked(
        situation.target, weigh_questions(situation, open_tests(network, situation.findings), table)
    )


def askable(network: Network, findings: Findings) -> list[str]:
    """The nodes that could be observed now. Soft evidence, a range or a choice of states leaves a node open."""
    later = network.with_descendants(open_decisions(network, findings))
    return [
        name
        for name, node in network.nodes.items()
        if node.ask and name not in later and (name not in findings or _is_unsettled(findings[name]))
    ]


def open_tests(network: Network, findings: Findings) -> list[str]:
    """The nodes to recommend a look at."""
    hidden = hidden_faults(network)
    return [name for name in askable(network, findings) if name not in hidden]


def hidden_faults(network: Network) -> tuple[str, ...]:
    """The faults that are no tests themselves, since they have no `cost` of looking."""
    return tuple(name for name, node in network.faults.items() if node.cost is None)


def _is_unsettled(finding: Finding) -> bool:
    return finding.likelihoods is not None and int(np.count_nonzero(finding.likelihoods)) > 1


def _before_deciding(solved: SolvedDiagram) -> QuestionsBeforeDeciding:
    if solved.first is None:
        return QuestionsBeforeDeciding("", ())
    diagram = solved.diagram
    values = information_values(solved, askable(diagram, solved.findings))
    questions = [question_about(diagram.nodes[name], math.nan, value) for name, value in values.items()]
    hidden = hidden_faults(diagram)
    questions.sort(key=lambda one: (not one.saving, one.feature in hidden, -_net_saving(one)))
    return QuestionsBeforeDeciding(solved.first.name, tuple(questions), solved.awaited, hidden)


def _net_saving(question: Question) -> float:
    """The saving less the cost. Rounding makes 0 of two that are equal, and keeps questions that tie in order."""
    return float(f"{question.saving or 0:.12g}") - (question.cost or 0)


def weigh_questions(situation: Situation, names: Sequence[str], table: CostTable | None) -> list[Question]:
    """Work out what it would be worth to observe each of these nodes, apart from the target."""
    joints = outcome_joints(situation, [name for name in names if name != situation.target])
    return [
        question_about(
            situation.network.nodes[name],
            bits_between(joint),
            None if table is None else _saving(joint, table),
        )
        for name, joint in joints.items()
    ]


def outcome_joints(situation: Situation, names: Sequence[str]) -> dict[str, Floats]:
    """For each of these open nodes, P[target state, what observing it could show], given the evidence."""
    findings, joints = situation.findings, {}
    for name, context in situation.contexts(names).items():
        logs = context + findings[name].log_likelihoods if name in findings else context
        joint = situation.network.nodes[name].outcomes(displayed_probabilities(logs).reshape(len(logs), -1))
        if joint is not None:
            joints[name] = joint
    return joints


def question_about(node: Node, information: float, saving: float | None) -> Question:
    return Question(node.name, information, saving, None if node.cost is None else float(node.cost))


def ranked(target: str, questions: Sequence[Question]) -> Questions:
    most = max((question.information for question in questions), default=0.0)
    return Questions(target, tuple(sorted(questions, key=lambda question: _rank(question, most))))


def _rank(question: Question, most_bits: float) -> tuple[bool, float, float]:
    """Make a key by which the best question sorts first. Rounding keeps those that tie in their written order."""
    bits, cost = round(question.information, 12), question.cost or 0.0
    if not question.saving and bits <= _SLIGHT * most_bits:
        return True, 0.0, -bits
    bits_for_cost = bits / cost if cost else np.inf
    worth = bits_for_cost if question.saving is None else question.saving - cost
    return False, -float(f"{worth:.10g}"), -bits


def _saving(joint: Floats, table: CostTable) -> float:
    """How far the least expected cost falls once the outcome is known, from joint[target state, outcome]."""
    by_outcome = table.costs @ joint  # [action, outcome]
    now = table.cheapest(joint.sum(axis=1)[np.newaxis])[0]
    saving = float((by_outcome[now] - by_outcome.min(axis=0)).sum())
    return saving if saving > 1e-13 * (np.abs(table.costs[now]) @ joint).sum() else 0.0


def bits_between(joint: Floats) -> float:
    """The mutual information, in bits, of the two axes of a joint distribution."""
    bits = _entropy(joint.sum(axis=1)) + _entropy(joint.sum(axis=0)) - _entropy(joint)
    return bits if bits > 1e-13 else 0.0


def _entropy(probabilities: Floats) -> float:
    positive = probabilities[probabilities > 0]
    return float(-(positive * np.log2(positive)).sum())
