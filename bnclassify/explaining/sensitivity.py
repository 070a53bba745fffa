"""Which entries of the tables the answer depends on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, log_sum_exp
from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.errors import Error
from bnclassify.explaining.flips import bisect
from bnclassify.explaining.formula_parameters import FormulaParameters
from bnclassify.explaining.situation import Situation, best, held_sections, log_difference
from bnclassify.explaining.table_parameters import Parameter, parameters
from bnclassify.factors.factor import Factor
from bnclassify.inference.contexts import table_derivatives
from bnclassify.inference.evidence import Evidence
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.model import Model
from bnclassify.network.state_labels import StateLabels
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent


@dataclass(frozen=True)
class TableEntry:
    """One number of a table, and how the answer follows it."""

    node: str
    entry: str  # a state, a word, `mean`, `sd`, `intercept`, `slope on Age` or `term for Smoker=yes`
    given: dict[str, State]  # the parents' states
    name: str
    value: float
    low: float
    high: float
    posterior_low: float  # of the answer, with the entry at `low`
    posterior_high: float
    flips_at: (
        float | None
    )  # None: no value of this entry alone changes the answer, or with costs the decision
    flips_to: State | None
    _label: str = field(default="", compare=False, repr=False)  # `name`, with its bins as they are shown
    # Where a curve's bins cut the search for a flip short: it looked `above` one end and `below` the other.
    _searched: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)

    @property
    def title(self) -> str:
        return self._label

    def written(self, number: float, digits: int = 4) -> str:
        """Write a value of the entry, with enough digits to tell `low` from `high`."""
        return figure(number, self.high - self.low, digits)

    def searched(self, digits: int = 4) -> str:
        """Write how far a flip was looked for, as in `below 4.8`. It is empty unless there may be one beyond."""
        where = "between" if len(self._searched) > 1 else "".join(self._searched)
        return f"{where} {' and '.join(self.written(end, digits) for end in self._searched.values())}".strip()


@dataclass(frozen=True, repr=False)
class Sensitivity(Printable):
    """The result of `sensitivity`."""

    target: str
    answer: State
    probability: float
    entries: tuple[TableEntry, ...]  # the one that moves the posterior most comes first
    decision: str | None = None  # the action of least expected cost, if there are costs
    _labels: StateLabels = field(default=StateLabels(), compare=False, repr=False)
    _held: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """A row per entry."""
        return pd.DataFrame(
            map(vars, self.entries),
            columns=[column.name for column in fields(TableEntry) if column.name[0] != "_"],
        )

    @property
    def heading(self) -> str:
        answer = self._labels.of(self.target, self.answer)
        return f"What P({self.target} = {answer}) = {percent(self.probability)} depends on"

    def _flip_text(self, entry: TableEntry) -> str:
        if entry.flips_at is None:
            return f"not {span}" if (span := entry.searched()) else "never"
        return f"{entry.written(entry.flips_at)} ({self._labels.of(self.target, entry.flips_to)})"

    def _sections(self) -> list[Section]:
        if not self.entries:
            return [
                Section(f"No small change to one entry moves the posterior of {self.target}."),
                *held_sections(self._held),
            ]
        rows = [
            (
                entry.title,
                entry.written(entry.value),
                f"{entry.written(entry.low)} to {entry.written(entry.high)}",
                f"{percent(entry.posterior_low)} to {percent(entry.posterior_high)}",
                self._flip_text(entry),
            )
            for entry in self.entries
        ]
        flips = "flips at" if self.decision is None else "decision flips at"
        return [
            Section(self.heading, ("entry", "value", "tried from", "posterior", flips), rows),
            *held_sections(self._held),
        ]


def sensitivity(
    model: Model, evidence: Evidence = None, *, target: str | None = None, top: int | None = 12
) -> Sensitivity:
    """The `top` table entries that move the answer's posterior most, and the value of each that flips it.

    A probability is tried at half and twice its odds, while the rest of its row keeps its proportions.
    A mean is moved by half a standard deviation, and a variance is halved and doubled.
    A short form's entries are the numbers that were written: a noisy node's causes and leak, each rule's row, and
    a formula's intercept, slopes, terms and sd. With `costs`, what flips is the decision.

    >>> bn.sensitivity(bn.load("models/socrative.yaml"), {"Socrative": "yes"}, top=1)
    What P(Owner = NoPhone) = 62.5% depends on
      entry           value        tried from       posterior        flips at
      P(Owner=Phone)    0.3  0.1765 to 0.4615  76.9% to 45.5%  0.4167 (Phone)
    """
    if top is not None and (not isinstance(top, int | np.integer) or top < 1):
        raise Error(f"top must be a whole number from 1 up, or None for every entry, not {top!r}.")
    situation = Situation.asked(model, evidence, target)
    joint, derivatives = table_derivatives(situation.network, situation.findings, situation.target)
    answer = best(joint.logs)
    candidates = [
        (swing, find)
        for name, derivative in derivatives.items()
        for swing, find in _candidates(situation, name, derivative, answer, top)
        if swing > -np.inf
    ]
    candidates.sort(key=lambda candidate: -candidate[0])
    entries = tuple(_entry(situation, find(), joint.logs) for _, find in candidates[:top])
    probability = float(displayed_probabilities(joint.logs)[answer])
    return Sensitivity(
        situation.target,
        situation.states[answer],
        probability,
        entries,
        situation.decision(joint.logs),
        situation.network.labels,
        situation.held,
    )


def _candidates(
    situation: Situation, name: str, derivative: Factor, answer: int, top: int | None
) -> Iterator[tuple[float, Callable[[], Parameter]]]:
    """A node's strongest entries: the log of how far each moves the posterior, and a way to work out the rest of it."""
    node = situation.network.variables.get(name)
    if node and node.formula:
        for one in FormulaParameters(situation, node, node.formula, derivative).parameters():
            joints = [one.log_joint(value) for value in (one.low, one.value, one.high)]
            sides = [(logs[answer], log_sum_exp(np.delete(logs, answer), 0)) for logs in joints]
            yield float(_log_swings(np.array(sides))), partial(replace, one)
        return
    for group in parameters(situation, name, derivative, answer):
        tried = (group.numbers.low, group.numbers.value, group.numbers.high)
        swings = _log_swings(np.array([group.answer_and_rest(values) for values in tried]))
        for at in np.argsort(-swings, kind="stable")[:top].tolist():
            yield swings[at], partial(group.parameter, at, situation)


def _log_swings(joints: Floats) -> Floats:
    """The log of how far the posterior moves, from joints[value tried, the answer or the rest, ...].

    In logs, entries can be ranked even if the posterior rounds to 1.
    """
    answer, rest = joints[:, 0], joints[:, 1]
    log_rest = rest - np.logaddexp(answer, rest)  # log(1 - posterior)
    most, least = log_rest.max(axis=0), log_rest.min(axis=0)
    rounding = 1e-12 + 1e-14 * np.abs(answer[-1])
    return np.where(most > least + rounding, log_difference(most, least), -np.inf).round(9)


def _entry(situation: Situation, one: Parameter, before: Floats) -> TableEntry:
    network, answer, outcome = situation.network, best(before), situation.outcome(before)

    def holds(value: float) -> bool:
        log_joint = one.log_joint(value)
        return log_joint.max() == -np.inf or situation.outcome(log_joint) == outcome

    (below, least), (above, most) = (_flip_on_one_side(one, holds, sign) for sign in (-1, 1))
    found = [value for value in (below, above) if value is not None]
    flips_at = min(found, key=lambda value: abs(value - one.value), default=None)
    ends = {"above": least, "below": most} if flips_at is None else {}
    return TableEntry(
        node=one.node,
        entry=one.entry,
        given={parent: network.variables[parent].typed_states[state] for parent, state in one.given.items()},
        name=one.name(network, StateLabels()),
        _label=one.name(network, network.labels),
        value=one.value,
        low=one.low,
        high=one.high,
        posterior_low=float(displayed_probabilities(one.log_joint(one.low))[answer]),
        posterior_high=float(displayed_probabilities(one.log_joint(one.high))[answer]),
        flips_at=flips_at,
        flips_to=None if flips_at is None else situation.outcomes[situation.outcome(one.log_joint(flips_at))],
        _searched={way: end for way, end in ends.items() if min(one.landmarks) < end < max(one.landmarks)},
    )


def _flip_on_one_side(
    one: Parameter, holds: Callable[[float], bool], sign: int
) -> tuple[float | None, float]:
    """Find the nearest value on one side at which the answer no longer holds, and how far the search went.

    Between two landmarks the answer changes at most once, so the first stretch that ends in a change is bisected.
    """
    inside = one.value
    for outside in sorted((at for at in one.landmarks if sign * (at - one.value) > 0), reverse=sign < 0):
        if not one.is_in_reach(outside):
            break
        if not holds(outside):
            return bisect(holds, inside, outside), outside
        inside = outside
    return None, inside
