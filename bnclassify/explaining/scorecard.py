"""`scorecard`: an additive model as lines and points that a person can add up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnclassify.explaining.effects import Effect, Effects, effects
from bnclassify.explaining.reports import Report, Section, signed
from bnclassify.explaining.towards import chosen_label
from bnclassify.factors.arrays import Integers
from bnclassify.model import Model, network_of
from bnclassify.network.additive import Card
from bnclassify.network.card_lines import line_groups, line_text
from bnclassify.network.nodes import Discrete
from bnclassify.values.names import State, listing
from bnclassify.values.numbers import percent, write_number

_EMPTY_CELL = 0.5  # rows, so that a line with one label has a finite information value


class Line(NamedTuple):
    """States of one feature that share a weight."""

    text: str
    states: Integers
    rows: float
    rate: float
    weight: float
    error: float
    points: int


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard(Report):
    """The result of `scorecard`. A row's score is `base` plus the points of its line of each feature."""

    label: str
    positive: State
    base: int
    _card: Card
    _effects: Effects

    def to_frame(self) -> pd.DataFrame:
        """A row for each state of each feature, the most informative feature first."""
        rows = [
            (name, *cells)
            for name in self.information.index
            if (own := self._by_node[name])
            for cells in zip(
                own.states, own.rows, own.rate, own.weight, own.errors, self._card.points[name], strict=True
            )
        ]
        return pd.DataFrame(rows, columns=["node", "state", "rows", "rate", "weight", "error", "points"])

    def _sheet(self) -> pd.DataFrame:
        """The frame as a file holds it: with the base first, and each feature's information value and reason."""
        network, frame = self._effects._network, self.to_frame()
        reasons = {name: own for own in network.reasons_of(self._by_node) for name in own.nodes}
        frame = frame.assign(
            state=[state for name in self.information.index for state in network.nodes[name].states],
            information=frame["node"].map(self.information),
            code=[reasons[name].code for name in frame["node"]],
            reason=[reasons[name].text for name in frame["node"]],
        )
        base = {
            "node": "(base)",
            "state": f"{self.label} = {self.positive}",
            "weight": self._card.prior,
            "points": self.base,
        }
        return pd.DataFrame([base, *frame.to_dict("records")], columns=frame.columns)

    @cached_property
    def information(self) -> pd.Series:
        """Each feature's information value: Σ (p - q) ln(p / q) over its lines' shares of the two labels."""
        values = {name: _information_value(own, self._lines[name]) for name, own in self._by_node.items()}
        return pd.Series(values, name="information", dtype=float).sort_values(ascending=False, kind="stable")

    @cached_property
    def _by_node(self) -> dict[str, Effect]:
        return {own.node.name: own for own in self._effects._effects if own.node.is_variable}

    @cached_property
    def _lines(self) -> dict[str, list[Line]]:
        return {name: list(_lines_of(own, self._card.points[name])) for name, own in self._by_node.items()}

    def _sections(self) -> list[Section]:
        scale, network, rows = self._card.scale, self._effects._network, []
        for name in filter(self._card.in_use.__contains__, self.information.index):
            for place, line in enumerate(self._lines[name]):
                counted = (
                    ("", "")
                    if np.isnan(line.rows)
                    else (f"{line.rows:,.0f}", percent(line.rate) if line.rows else "")
                )
                error = "" if np.isnan(line.error) else f"{line.error:.2f}"
                rows.append(
                    (
                        "" if place else name,
                        line.text,
                        *counted,
                        signed(line.weight),
                        error,
                        f"{line.points:+d}",
                    )
                )
        heading = (
            f"Scorecard for {self.label} = {self.positive}: {self.base} points, plus one line of each feature"
        )
        columns = ("feature", "line", "rows", "rate", "weight", "error", "points")
        notes = [
            f"{write_number(scale.score)} points are odds of {write_number(scale.odds)} to 1 against, "
            f"and {write_number(scale.pdo)} more double the odds."
        ]
        for direction in ("increasing", "decreasing"):
            if names := [name for name, node in network.nodes.items() if node.monotone == direction]:
                notes.append(
                    f"The risk never {'falls' if direction == 'increasing' else 'rises'} with {listing(names, 40)}."
                )
        if idle := [name for name in self._by_node if name not in self._card.in_use]:
            notes.append(f"No points for {listing(idle, 40)}.")
        if network.leaves:
            notes.append(
                f"{listing(network.leaves)} cannot be put in lines, and adds its own weight to a score."
            )
        return [Section(heading, columns, rows, names=2, most=len(rows)), *map(Section, notes)]


def scorecard(model: Model, positive: State | None = None) -> Scorecard:
    """The card of a scorecard, or of Naive Bayes with two labels.

    `positive` is the label to be caught: by default the model's own, or else the rarest.

    >>> card = bn.scorecard(bn.load("models/socrative.yaml"))
    >>> card.base, card.to_frame()["points"].tolist()
    (512, [-10, 15])
    """
    network = network_of(model)
    card = Card.of(
        network, None if positive is None and network.label is None else chosen_label(model, positive)
    )
    state = network.variables[network.label or ""].typed_states[card.positive]
    return Scorecard(network.label or "", state, card.base, card, effects(model, state))


def _lines_of(effect: Effect, points: Integers) -> Iterator[Line]:
    node = effect.node
    assert isinstance(node, Discrete)
    for states in line_groups(node, effect.weight):
        rows, first = effect.rows[states].sum(), states[0]
        rate = np.nansum(effect.rows[states] * effect.rate[states]) / rows if rows > 0 else effect.rate[first]
        text = line_text(node, states, effect.rows)
        yield Line(text, states, rows, rate, effect.weight[first], effect.errors[first], int(points[first]))


def _information_value(effect: Effect, lines: Sequence[Line]) -> float:
    """From the counted rows, or else from the model's own probabilities."""
    is_counted = not np.isnan(effect.rows).all()
    sizes = np.array([line.rows if is_counted else effect.share[line.states].sum() for line in lines])
    rates = np.array([line.rate for line in lines])[sizes > 0]
    cells = np.array([rates, 1 - rates]) * sizes[sizes > 0]
    cells = np.where(cells > 1e-9, cells, _EMPTY_CELL) if is_counted else cells
    caught, others = cells / cells.sum(axis=1, keepdims=True)
    return float((caught - others) @ np.log(caught / others))
