"""Why the model gave its answer."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats, Integers, log_sum_exp
from bnclassify.basics.printing import Printable, Section, signed
from bnclassify.errors import EvidenceError, LimitError
from bnclassify.explaining.chosen_label import check_rivals, position_of
from bnclassify.explaining.flips import Flip, flips
from bnclassify.explaining.shapley import Shapley
from bnclassify.explaining.situation import Situation, best, held_sections
from bnclassify.factors.batch_elimination import ROW
from bnclassify.factors.factor import Factor
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.contexts import contexts
from bnclassify.inference.evidence import Evidence, Findings, numbers_in_findings
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.inference.query_factors import bears_on
from bnclassify.model import Model, compiled_engine, solved_for
from bnclassify.network.nodes import Discrete
from bnclassify.network.state_labels import StateLabels
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

_MOST_WEIGHTS = 25
_LARGEST_PLAIN_ODDS = 999  # larger ones are written as a power of 10


@dataclass(frozen=True)
class Weight:
    """What one finding, or one word of a message, adds to the log-odds."""

    feature: str
    value: str  # the evidence as displayed, or one word of a message
    weight: float
    count: int | None = None  # how often the word occurs; None if the weight is not that of a word

    def __str__(self) -> str:
        if self.count is None:
            return f"{self.feature} = {self.value}"
        return f'{self.feature}: "{self.value}"' + (f" ×{self.count}" if self.count > 1 else "")


@dataclass(frozen=True, repr=False)
class Explanation(Printable):
    """The result of `explain`. Log-odds are natural logarithms, and `prior` + the weights = `log_odds`."""

    target: str
    answer: State
    against: State
    posterior: dict[State, float]
    prior: float
    weights: tuple[Weight, ...]  # the strongest first
    log_odds: float
    flips: tuple[Flip, ...]
    towards: State  # the state that a positive weight favours: the answer, unless another was asked for
    decision: str | None = None  # the action of least expected cost. If there is one, the flips are its own.
    conflict: float = 0.0  # ln(∏ P(finding) / P(evidence)): above 0, the findings disagree
    worst_fit: str | None = None  # if they do, the node whose finding the others make least likely
    _labels: StateLabels = field(default=StateLabels(), compare=False, repr=False)
    _held: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """A row for the prior and one for each weight, with the log-odds so far."""
        rows = [(self.target, "prior", self.prior), *((w.feature, w.value, w.weight) for w in self.weights)]
        frame = pd.DataFrame(rows, columns=["feature", "value", "weight"])
        return frame.assign(log_odds=frame["weight"].cumsum())

    def steps(self, most: int) -> list[tuple[str, float]]:
        """List the prior and at most `most` more steps, of which the last gathers the weakest."""
        shown = self.weights if len(self.weights) <= most else self.weights[: most - 1]
        steps = [("prior", self.prior), *((str(weight), weight.weight) for weight in shown)]
        if rest := self.weights[len(shown) :]:
            steps.append((f"{len(rest):,} others", sum(weight.weight for weight in rest)))
        return steps

    def state_label(self, state: State) -> str:
        return self._labels.of(self.target, state)

    @property
    def heading(self) -> str:
        towards, against = (
            f"{self.state_label(state)} ({percent(self.posterior[state])})"
            for state in (self.towards, self.against)
        )
        return f"{self.target}: {towards} against {against}"

    def _sections(self) -> list[Section]:
        sections = [*self._answer_sections(), *held_sections(self._held)]
        if self.worst_fit is None:
            return sections
        remark = (
            f"The findings are rare together (conflict {signed(self.conflict)}). "
            f"{self.worst_fit} fits the others least: it may be wrong, or the case unusual."
        )
        return [*sections, Section(remark)]

    def _answer_sections(self) -> list[Section]:
        steps = [*self.steps(_MOST_WEIGHTS), ("posterior", self.log_odds)]
        rows = [(name, self._favoured(value), signed(value), _odds(value)) for name, value in steps]
        weights = Section(self.heading, ("", "favours", "log-odds", "odds"), rows, names=2)
        outcome = "the answer" if self.decision is None else f"the decision ({self.decision})"
        if not self.flips:
            return [weights, Section(f"No single change of evidence flips {outcome}.")]
        changes = [(flip, self.state_label(flip.answer), percent(flip.probability)) for flip in self.flips]
        columns = (
            ("answer", "posterior")
            if self.decision is None
            else ("decision", f"P({self.state_label(self.answer)})")
        )
        heading = f"Any one of these changes flips {outcome}:"
        return [weights, Section(heading, ("change", *columns), changes, names=2, most=12)]

    def _favoured(self, weight: float) -> str:
        return (
            "neither"
            if abs(weight) < 1e-12
            else self.state_label(self.towards if weight > 0 else self.against)
        )


def explain(
    model: Model,
    evidence: Evidence = None,
    *,
    against: State | None = None,
    target: str | None = None,
    towards: State | None = None,
) -> Explanation:
    """Each observation's weight of evidence for the answer y against y', the runner-up or `against`.

    With up to six observations, or in Naive Bayes, a weight is a Shapley value: what the observation adds to the
    log-odds, on average over the orders in which the evidence could have come. With more, the weights are found family
    by family, which approximates that and may rank them otherwise. A scorecard's whole row has the card's weights.
    The prior log-odds and the weights always add up to the posterior log-odds.
    `towards` takes the place of y whatever the answer is, so that the signs mean the same from case to case.

    >>> bn.explain(bn.load("models/socrative.yaml"), {"Socrative": "yes"})
    Owner: NoPhone (62.5%) against Phone (37.5%)
                       favours  log-odds      odds
      prior            NoPhone    +0.847  2.33 : 1
      Socrative = yes  Phone      -0.336   1 : 1.4
      posterior        NoPhone    +0.511  1.67 : 1
    <BLANKLINE>
    No single change of evidence flips the answer.
    """
    model = solved_for(model, evidence)
    situation = Situation.asked(model, evidence, target)
    name, states = situation.target, situation.states
    node = situation.network.variables[name]
    log_joint, prior = (compiled_engine(model).joint(given, name).logs for given in (situation.findings, {}))
    answer = best(log_joint)
    favoured = answer if towards is None else position_of(node, towards)
    rival = _rival(node, log_joint, favoured, against)
    weights = _weights_of_evidence(_QueryCase(compiled_engine(model), situation), favoured, rival)
    conflict, worst_fit = conflict_of(compiled_engine(model), situation.findings)
    return Explanation(
        target=name,
        answer=states[answer],
        against=states[rival],
        posterior=dict(zip(states, displayed_probabilities(log_joint).tolist(), strict=True)),
        prior=float(prior[favoured] - prior[rival]),
        weights=tuple(sorted(weights, key=lambda weight: -round(abs(weight.weight), 12))),
        log_odds=float(log_joint[favoured] - log_joint[rival]),
        flips=flips(situation, log_joint),
        towards=states[favoured],
        decision=situation.decision(log_joint),
        conflict=conflict,
        worst_fit=worst_fit,
        _labels=situation.network.labels,
        _held=situation.held,
    )


def _rival(node: Discrete, log_joint: Floats, favoured: int, against: State | None) -> int:
    """The position of `against`, or by default of the most probable state other than the favoured one."""
    check_rivals(node)
    if against is None:
        others = np.delete(np.arange(len(log_joint)), favoured)
        return int(others[best(log_joint[others])])
    rival = position_of(node, against)
    if rival == favoured:
        raise EvidenceError(
            f"{against} is the answer itself, or the state to weigh towards. Name another state of {node.name}."
        )
    if log_joint[rival] == log_joint[favoured] == -np.inf:
        raise EvidenceError(
            f"the evidence rules out both {node.states[favoured]} and {against}, so they have no odds."
        )
    return rival


class _QueryCase:
    """One query, in the form in which `Shapley` takes its cases."""

    def __init__(self, engine: CompiledEngine, situation: Situation) -> None:
        self.engine, self.target = engine, situation.target
        self.findings = {
            name: situation.findings[name]
            for name in engine.network.reading_order
            if name in situation.findings
        }
        self.seen = np.ones((len(self.findings), 1), dtype=bool)
        self.codes: Mapping[str, Integers] = {
            name: np.array([finding.state])
            for name, finding in self.findings.items()
            if finding.state is not None and name != self.target
        }
        self.exact: Set[str] = numbers_in_findings(self.findings).keys()

    def likelihoods(self, name: str) -> Factor:
        logs, _ = self.findings[name].scaled_log_likelihoods
        return Factor((ROW, *bears_on(self.engine.network, name)), logs[np.newaxis])

    def log_joints(self, rows: Integers, kept: Flags) -> Floats:
        subsets = (dict(compress(self.findings.items(), case)) for case in kept.T)
        return np.array([self.engine.joint(subset, self.target).logs for subset in subsets]).T


def _weights_of_evidence(case: _QueryCase, favoured: int, rival: int) -> Iterator[Weight]:
    shapley = Shapley(case.engine, case.target, list(case.findings), favoured, [rival])
    shapley.weigh(case, weights := np.empty(case.seen.shape))
    for (name, finding), weight in zip(case.findings.items(), weights[:, 0].tolist(), strict=True):
        leaf = case.engine.network.leaves.get(name)
        if words := [
            piece for piece in (leaf.pieces(finding.value) if leaf else ()) if piece.text is not None
        ]:
            shares = shapley.split(name, weight, [word.logs for word in words])
            yield from (
                Weight(name, str(word.text), share, word.times)
                for word, share in zip(words, shares, strict=True)
            )
        else:
            yield Weight(name, finding.text, weight)


def _odds(log_odds: float) -> str:
    size = abs(log_odds)
    if size < math.log(_LARGEST_PLAIN_ODDS):
        ratio = f"{math.exp(size):.3g}"
    else:
        ratio = "∞" if math.isinf(size) else f"10^{size / math.log(10):.1f}"
    return f"{ratio} : 1" if log_odds >= 0 else f"1 : {ratio}"


_ROUNDING = 1e-9


def conflict_of(engine: CompiledEngine, findings: Findings) -> tuple[float, str | None]:
    """Measure the conflict, ln(∏ P(finding) / P(evidence)). Above 0, name the finding that fits the others least."""
    try:
        return _measure_conflict(engine, findings) if len(findings) > 1 else (0.0, None)
    except LimitError:  # one finding alone can leave far more to sum out than all of them do
        return math.nan, None


def _measure_conflict(engine: CompiledEngine, findings: Findings) -> tuple[float, str | None]:
    network, names, numbers = engine.network, list(findings), numbers_in_findings(findings)

    def log_evidence(given: Findings) -> float:
        joint = engine.joint(given)
        return float(joint.logs) + joint.offset

    def log_probabilities(given: Findings) -> Floats:
        """log P(each finding | the others that are given), less the scale of its likelihoods."""
        found = {}
        for name, context in contexts(
            network, given, [name for name in names if name not in numbers]
        ).items():
            logs, likelihoods = (
                context.over(bears_on(network, name)).ravel(),
                findings[name].scaled_log_likelihoods[0],
            )
            found[name] = float(log_sum_exp(logs + likelihoods.ravel(), 0) - log_sum_exp(logs, 0))
        for name in numbers:  # a number changes the tables around it, so it is no likelihood on its bins
            others = {other: finding for other, finding in given.items() if other != name}
            found[name] = log_evidence(others | {name: findings[name]}) - log_evidence(others)
        return np.array([found[name] for name in names])

    alone, joint = log_probabilities({}), engine.joint(findings)
    scales = sum(finding.scaled_log_likelihoods[1] for finding in findings.values())
    conflict = float(alone.sum() - joint.logs - (joint.offset - scales))
    if conflict <= _ROUNDING:
        return (conflict if conflict < -_ROUNDING else 0.0), None
    fits = (log_probabilities(findings) - alone).round(9)
    # Two findings fit each other equally badly, and then the rarer is the one to doubt.
    return conflict, names[np.lexsort((alone, fits))[0]]
