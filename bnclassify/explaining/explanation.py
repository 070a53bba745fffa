"""Why the model gave its answer."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnclassify.errors import EvidenceError
from bnclassify.explaining.flips import Flip, flips
from bnclassify.explaining.reports import Report, Section, signed
from bnclassify.explaining.situation import Situation, best
from bnclassify.explaining.towards import check_rivals, position_of
from bnclassify.explaining.weights import Term, chain
from bnclassify.factors.arrays import Floats
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.posterior import normalised
from bnclassify.model import Model, compiled_engine
from bnclassify.network.nodes import Discrete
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

    def _heading(self) -> str:
        towards, against = (
            f"{state} ({percent(self.posterior[state])})" for state in (self.towards, self.against)
        )
        return f"{self.target}: {towards} against {against}"

    def _sections(self) -> list[Section]:
        steps = [*self._steps(_MOST_WEIGHTS), ("posterior", self.log_odds)]
        rows = [(name, self._favoured(value), signed(value), _odds(value)) for name, value in steps]
        weights = Section(self._heading(), ("", "favours", "log-odds", "odds"), rows, names=2)
        if not self.flips:
            return [weights, Section("No single change of evidence flips the answer.")]
        changes = [(flip, flip.answer, percent(flip.probability)) for flip in self.flips]
        heading = "Any one of these changes flips the answer:"
        return [weights, Section(heading, ("change", "answer", "posterior"), changes, names=2, most=12)]

    def _favoured(self, weight: float) -> State:
        return "neither" if abs(weight) < 1e-12 else self.towards if weight > 0 else self.against


def explain(
    model: Model,
    evidence: Evidence = None,
    *,
    against: State | None = None,
    target: str | None = None,
    towards: State | None = None,
) -> Explanation:
    """Each observation's weight of evidence for the answer y against y', the runner-up or `against`.

    A weight is ln P(e | y, earlier) - ln P(e | y', earlier), where the earlier evidence is that on the nodes
    written before, parents first. So the prior log-odds and the weights add up to the posterior log-odds.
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
    weights = [_weight(situation, term, favoured, rival) for term in chain(situation)]
    return Explanation(
        target=name,
        answer=states[answer],
        against=states[rival],
        posterior=dict(zip(states, normalised(log_joint).tolist(), strict=True)),
        prior=float(prior[favoured] - prior[rival]),
        weights=tuple(sorted(weights, key=lambda weight: -round(abs(weight.weight), 12))),
        log_odds=float(log_joint[favoured] - log_joint[rival]),
        flips=flips(situation, answer),
        towards=states[favoured],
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


def _weight(situation: Situation, term: Term, favoured: int, rival: int) -> Weight:
    logs = term.logs[[favoured, rival]]
    weight = 0.0 if np.isnan(logs).any() else float(logs[0] - logs[1])
    if term.word is None:
        return Weight(term.feature, situation.findings[term.feature].text, weight)
    return Weight(term.feature, term.word, weight, term.count)


def _odds(log_odds: float) -> str:
    size = abs(log_odds)
    if size < math.log(_LARGEST_PLAIN_ODDS):
        ratio = f"{math.exp(size):.3g}"
    else:
        ratio = "∞" if math.isinf(size) else f"10^{size / math.log(10):.1f}"
    return f"{ratio} : 1" if log_odds >= 0 else f"1 : {ratio}"
