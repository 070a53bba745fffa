"""Which entries of the tables the answer depends on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats
from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.errors import Error
from bnclassify.explaining.flips import bisect
from bnclassify.explaining.situation import Situation, best, log_difference
from bnclassify.explaining.table_parameters import Parameters, parameters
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
    entry: str  # a state, a word, `mean` or `sd`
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

    @property
    def title(self) -> str:
        return self._label

    def written(self, number: float, digits: int = 4) -> str:
        """Write a value of the entry, with enough digits to tell `low` from `high`."""
        return figure(number, self.high - self.low, digits)


@dataclass(frozen=True, repr=False)
class Sensitivity(Printable):
    """The result of `sensitivity`."""

    target: str
    answer: State
    probability: float
    entries: tuple[TableEntry, ...]  # the one that moves the posterior most comes first
    decision: str | None = None  # the action of least expected cost, if there are costs
    _labels: StateLabels = field(default=StateLabels(), compare=False, repr=False)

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
            return "never"
        return f"{entry.written(entry.flips_at)} ({self._labels.of(self.target, entry.flips_to)})"

    def _sections(self) -> list[Section]:
        if not self.entries:
            return [Section(f"No small change to one entry moves the posterior of {self.target}.")]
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
        return [Section(self.heading, ("entry", "value", "tried from", "posterior", flips), rows)]


def sensitivity(
    model: Model, evidence: Evidence = None, *, target: str | None = None, top: int | None = 12
) -> Sensitivity:
    """The `top` table entries that move the answer's posterior most, and the value of each that flips it.

    A probability is tried at half and twice its odds, while the rest of its row keeps its proportions.
    A mean is moved by half a standard deviation, and a variance is halved and doubled.
    A noisy node's entries are its causes and its leak. With `costs`, what flips is the decision.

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
    candidates = []
    for name, derivative in derivatives.items():
        for group in parameters(situation, name, derivative, answer):
            swings = _log_swings(group).round(9)
            order = np.argsort(-swings, kind="stable")[:top]
            candidates += [(swings[at], group, int(at)) for at in order if swings[at] > -np.inf]
    candidates.sort(key=lambda candidate: -candidate[0])
    entries = tuple(_entry(situation, group, at, joint.logs) for _, group, at in candidates[:top])
    probability = float(displayed_probabilities(joint.logs)[answer])
    return Sensitivity(
        situation.target,
        situation.states[answer],
        probability,
        entries,
        situation.decision(joint.logs),
        situation.network.labels,
    )


def _log_swings(group: Parameters) -> Floats:
    """The log of how far each entry moves the posterior. In logs they can be ranked even if it rounds to 1."""
    log_rest = []  # log(1 - posterior)
    for values in (group.numbers.low, group.numbers.value, group.numbers.high):
        answer, rest = group.answer_and_rest(values)
        log_rest.append(rest - np.logaddexp(answer, rest))
    most, least = np.max(log_rest, axis=0), np.min(log_rest, axis=0)
    rounding = 1e-12 + 1e-14 * np.abs(answer)
    return np.where(most > least + rounding, log_difference(most, least), -np.inf)


def _entry(situation: Situation, group: Parameters, at: int, before: Floats) -> TableEntry:
    network, node, numbers, entry = situation.network, group.node, group.numbers, group.numbers.names[at]
    node = (
        network.nodes[network.chained.variables[node.name].gate_name or node.name]
        if node.is_variable
        else node
    )
    if group.causes is None:
        cell = np.unravel_index(numbers.setting[at], network.shape(node.parents))
        given = dict(zip(node.parents, map(int, cell), strict=True))
    else:
        given = group.causes[at]
    states = {parent: network.nodes[parent].states[state] for parent, state in given.items()}

    def written(labels: StateLabels) -> str:
        condition = labels.setting(states)
        if group.causes is not None:
            condition = f"{condition} alone" if given else "no cause"
        start = (
            f"P({node.name}={labels.of(node.name, entry)}"
            if numbers.are_probabilities
            else f"{entry}({node.name}"
        )
        return f"{start} | {condition})" if condition else f"{start})"

    answer = best(before)
    log_joint = group.curve(at, situation.target)
    value, low, high = (float(values[at]) for values in (numbers.value, numbers.low, numbers.high))
    flips_at, flips_to = _nearest_flip(
        lambda value: situation.outcome(log_joint(value)),
        value,
        numbers.landmarks[:, at].tolist(),
        situation.outcome(before),
    )
    return TableEntry(
        node=node.name,
        entry=entry,
        given={parent: network.variables[parent].typed_states[state] for parent, state in given.items()},
        name=written(StateLabels()),
        _label=written(network.labels),
        value=value,
        low=low,
        high=high,
        posterior_low=float(displayed_probabilities(log_joint(low))[answer]),
        posterior_high=float(displayed_probabilities(log_joint(high))[answer]),
        flips_at=flips_at,
        flips_to=None if flips_to is None else situation.outcomes[flips_to],
    )


def _nearest_flip(
    winner: Callable[[float], int], value: float, landmarks: list[float], answer: int
) -> tuple[float | None, int | None]:
    """Find the nearest value of the entry that gives another answer, and that answer.

    Between two landmarks the answer changes at most once, so each such stretch is searched by bisection.
    """
    start, turn, end = landmarks
    # At the very ends of [0, 1] the evidence may be impossible, so stop just short of them.
    start, end = start or 1e-300, float(np.nextafter(end, -np.inf))
    turn = min(max(turn, start), end)
    found = []
    for stops in ([turn, start] if turn < value else [start], [turn, end] if turn > value else [end]):
        for inside, outside in zip([value, *stops], stops, strict=False):
            if winner(outside) != answer:
                found.append(bisect(lambda value: winner(value) == answer, inside, outside))
                break
    nearest = min(found, key=lambda point: abs(point - value), default=None)
    return nearest, None if nearest is None else winner(nearest)
