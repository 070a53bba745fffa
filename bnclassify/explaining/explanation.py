"""Why the model gave its answer."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import pandas as pd

from bnclassify.errors import EvidenceError
from bnclassify.explaining.conflict import conflict_of
from bnclassify.explaining.flips import Flip, flips
from bnclassify.explaining.reports import Report, Section, signed
from bnclassify.explaining.situation import Situation, best
from bnclassify.explaining.towards import check_rivals, position_of
from bnclassify.explaining.weights import Shapley
from bnclassify.factors.arrays import Flags, Floats, Integers
from bnclassify.factors.batch import ROW
from bnclassify.factors.factor import Factor
from bnclassify.inference.compiled import Compiled
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.posterior import normalised
from bnclassify.inference.terms import bears_on
from bnclassify.model import Model, compiled_engine
from bnclassify.network.nodes import Discrete
from bnclassify.values.labels import Labels
from bnclassify.values.names import State
from bnclassify.values.numbers import percent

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
class Explanation(Report):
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
    _labels: Labels = field(default=Labels(), compare=False, repr=False)

    def to_frame(self) -> pd.DataFrame:
        """A row for the prior and one for each weight, with the log-odds so far."""
        rows = [(self.target, "prior", self.prior), *((w.feature, w.value, w.weight) for w in self.weights)]
        frame = pd.DataFrame(rows, columns=["feature", "value", "weight"])
        return frame.assign(log_odds=frame["weight"].cumsum())

    def _steps(self, most: int) -> list[tuple[str, float]]:
        """The prior and at most `most` more steps, of which the last gathers the weakest."""
        shown = self.weights if len(self.weights) <= most else self.weights[: most - 1]
        steps = [("prior", self.prior), *((str(weight), weight.weight) for weight in shown)]
        if rest := self.weights[len(shown) :]:
            steps.append((f"{len(rest):,} others", sum(weight.weight for weight in rest)))
        return steps

    def _shown(self, state: State) -> str:
        return self._labels.of(self.target, state)

    def _heading(self) -> str:
        towards, against = (
            f"{self._shown(state)} ({percent(self.posterior[state])})"
            for state in (self.towards, self.against)
        )
        return f"{self.target}: {towards} against {against}"

    def _sections(self) -> list[Section]:
        if self.worst_fit is None:
            return self._answer_sections()
        remark = (
            f"The findings conflict ({signed(self.conflict)}). That on {self.worst_fit} fits the rest least."
        )
        return [*self._answer_sections(), Section(remark)]

    def _answer_sections(self) -> list[Section]:
        steps = [*self._steps(_MOST_WEIGHTS), ("posterior", self.log_odds)]
        rows = [(name, self._favoured(value), signed(value), _odds(value)) for name, value in steps]
        weights = Section(self._heading(), ("", "favours", "log-odds", "odds"), rows, names=2)
        outcome = "the answer" if self.decision is None else f"the decision ({self.decision})"
        if not self.flips:
            return [weights, Section(f"No single change of evidence flips {outcome}.")]
        changes = [(flip, self._shown(flip.answer), percent(flip.probability)) for flip in self.flips]
        columns = (
            ("answer", "posterior")
            if self.decision is None
            else ("decision", f"P({self._shown(self.answer)})")
        )
        heading = f"Any one of these changes flips {outcome}:"
        return [weights, Section(heading, ("change", *columns), changes, names=2, most=12)]

    def _favoured(self, weight: float) -> str:
        return "neither" if abs(weight) < 1e-12 else self._shown(self.towards if weight > 0 else self.against)


def explain(
    model: Model,
    evidence: Evidence = None,
    *,
    against: State | None = None,
    target: str | None = None,
    towards: State | None = None,
) -> Explanation:
    """Each observation's weight of evidence for the answer y against y', the runner-up or `against`.

    A weight is a Shapley value: what the observation adds to the log-odds, on average over the orders in which the
    evidence could have come. The prior log-odds and the weights add up to the posterior log-odds.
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
    situation = Situation.asked(model, evidence, target)
    name, states = situation.target, situation.states
    node = situation.network.variables[name]
    log_joint, prior = (compiled_engine(model).joint(given, name).logs for given in (situation.findings, {}))
    answer = best(log_joint)
    favoured = answer if towards is None else position_of(node, towards)
    rival = _rival(node, log_joint, favoured, against)
    weights = _weights(_Case(compiled_engine(model), situation), favoured, rival)
    conflict, worst_fit = conflict_of(compiled_engine(model), situation.findings)
    return Explanation(
        target=name,
        answer=states[answer],
        against=states[rival],
        posterior=dict(zip(states, normalised(log_joint).tolist(), strict=True)),
        prior=float(prior[favoured] - prior[rival]),
        weights=tuple(sorted(weights, key=lambda weight: -round(abs(weight.weight), 12))),
        log_odds=float(log_joint[favoured] - log_joint[rival]),
        flips=flips(situation, log_joint),
        towards=states[favoured],
        decision=situation.decision(log_joint),
        conflict=conflict,
        worst_fit=worst_fit,
        _labels=situation.network.labels,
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


class _Case:
    """A query as the `Cases` of `Shapley`."""

    def __init__(self, engine: Compiled, situation: Situation) -> None:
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

    def likelihoods(self, name: str) -> Factor:
        logs, _ = self.findings[name].scaled_log_likelihoods
        return Factor((ROW, *bears_on(self.engine.network, name)), logs[np.newaxis])

    def log_joints(self, rows: Integers, kept: Flags) -> Floats:
        subsets = (dict(compress(self.findings.items(), case)) for case in kept.T)
        return np.array([self.engine.joint(subset, self.target).logs for subset in subsets]).T


def _weights(case: _Case, favoured: int, rival: int) -> Iterator[Weight]:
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
