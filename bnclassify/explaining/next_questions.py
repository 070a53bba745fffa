"""Which feature to observe next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats
from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.explaining.costs import Costs, CostTable, cost_table
from bnclassify.explaining.situation import Situation
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.model import Model

# A question with under this share of the best one's bits is not worth a turn, however cheap it is.
_SLIGHT = 0.1


@dataclass(frozen=True)
class Question:
    """What it would be worth to observe one feature."""

    feature: str
    information: float  # bits; for a text node, those of one word
    saving: float | None  # None without costs
    cost: float | None = None  # of observing it; None if the node states none


@dataclass(frozen=True, repr=False)
class Questions(Printable):
    """The result of `next_questions`."""

    target: str
    questions: tuple[Question, ...]  # the best first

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
            (feature, f"{bits:.4f}", *map(figure, amounts))
            for feature, bits, *amounts in frame.fillna(0).itertuples(index=False)
            if bits
        ]
        return [Section(self._heading(), [titles.get(key, key) for key in frame.columns], rows, most=12)]

    def _heading(self) -> str:
        first = self.questions[0]
        if not any(question.information for question in self.questions):
            return f"No single question would say more about {self.target}."
        if first.saving is not None and first.saving < (first.cost or 0):
            return "No single question would save as much as it costs."
        return f"Ask next: {first.feature}"


def next_questions(
    model: Model, evidence: Evidence = None, costs: Costs = None, *, target: str | None = None
) -> Questions:
    """Rank the unobserved features by I(target; feature | evidence), in bits.

    With `costs` (by default the model's own) they are ranked first by expected saving: how far the least
    expected cost falls, on average, once the feature is known, less the `cost` of its node. Without them, features
    that have a `cost` follow the free ones, by bits for each unit of cost. But one that saves nothing, and has under
    a tenth of the best one's bits, comes last however cheap it is. A node with `ask: false` is left out.

    >>> bn.next_questions(bn.load("models/socrative.yaml"))
    Ask next: Socrative
      feature    bits about Owner
      Socrative            0.0252
    """
    situation = Situation.asked(model, evidence, target)
    table = cost_table(situation.network, situation.target, costs)
    askable = [name for name, node in situation.network.nodes.items() if node.ask]
    questions = weigh_questions(situation, askable, table)
    most = max((question.information for question in questions), default=0.0)
    return Questions(situation.target, tuple(sorted(questions, key=lambda question: _rank(question, most))))


def weigh_questions(situation: Situation, names: Sequence[str], table: CostTable | None) -> list[Question]:
    """Work out what it would be worth to observe each of these nodes that is still open.

    Soft evidence, a range or a choice of states leaves a node open.
    """
    findings = situation.findings
    uncertain = {name for name, finding in findings.items() if finding.likelihoods is not None}
    unanswered = [
        name for name in names if (name in uncertain or name not in findings) and name != situation.target
    ]
    questions = []
    for name, context in situation.contexts(unanswered).items():
        node = situation.network.nodes[name]
        if name in uncertain:
            if np.count_nonzero(findings[name].log_likelihoods > -np.inf) < 2:
                continue
            context = context + findings[name].log_likelihoods
        joint = node.outcomes(displayed_probabilities(context).reshape(len(context), -1))
        if joint is None:
            continue
        saving = None if table is None else _saving(joint, table)
        questions.append(
            Question(name, _information(joint), saving, None if node.cost is None else float(node.cost))
        )
    return questions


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


def _information(joint: Floats) -> float:
    """The mutual information, in bits, of the two axes of a joint distribution."""
    bits = _entropy(joint.sum(axis=1)) + _entropy(joint.sum(axis=0)) - _entropy(joint)
    return bits if bits > 1e-13 else 0.0


def _entropy(probabilities: Floats) -> float:
    positive = probabilities[probabilities > 0]
    return float(-(positive * np.log2(positive)).sum())
