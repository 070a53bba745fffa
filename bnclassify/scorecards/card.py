"""`Scorecard`: an additive model as lines and points that a person can add up.

The printed card, its file, the report, the page, the reason codes and the SQL all render this one value.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing
from bnclassify.basics.printing import Printable, Section, signed
from bnclassify.errors import DefinitionError
from bnclassify.explaining.chosen_label import chosen_label
from bnclassify.explaining.effects import Effect, Effects, effects
from bnclassify.model import Model, network_of
from bnclassify.network.additive import Points, additive_weights, weighted_terms, why_not_additive
from bnclassify.network.network import Network
from bnclassify.scorecards.card_lines import CardLine, make_lines
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent, write_number

_EMPTY_CELL = 0.5  # rows, so that a line with one label has a finite information value


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard(Printable):
    """The result of `scorecard`. A row's score is `base` plus the points of its line of each feature.

    More points mean that `positive` is less likely.
    """

    network: Network
    positive_at: int  # the position of `positive` among the label's states
    prior: float  # the log-odds of `positive` with no evidence
    weights: Mapping[str, Floats]  # what each state of each variable adds to them in a whole row

    @classmethod
    def of(cls, network: Network, positive_at: int | None = None) -> Scorecard:
        """The card of an additive network. It takes little time, since the lines are made on first use."""
        if fault := why_not_additive(network):
            advice = "Fit one with `structure: scorecard`."
            if network.label is not None and len(network.variables[network.label].states) > 2:
                advice = "`describe` and `effects` show how each feature moves a label."
            raise DefinitionError(f"this model is no scorecard: {fault}. {advice}")
        positive_at = network.positive_state if positive_at is None else positive_at
        prior, weights = additive_weights(network, positive_at)
        log_odds = {network.label or "": np.array(prior), **weights}
        if certain := [name for name, values in log_odds.items() if not np.isfinite(values).all()]:
            raise DefinitionError(
                f"a probability of 0 in the table of {certain[0]} is worth endless points. Smooth it, as `k2` does."
            )
        return cls(network, positive_at, prior, weights)

    @property
    def label(self) -> str:
        return self.network.label or ""

    @property
    def positive(self) -> State:
        return self.network.variables[self.label].typed_states[self.positive_at]

    # The points

    @property
    def scale(self) -> Points:
        return self.network.points or Points()

    @property
    def base(self) -> int:
        return int(np.rint(self.scale.of_log_odds(self.prior)))

    @cached_property
    def state_points(self) -> dict[str, Integers]:
        """The whole points of each state of each variable."""
        return {
            name: np.rint(self.scale.of_weight(weights)).astype(np.int64)
            for name, weights in self.weights.items()
        }

    @cached_property
    def in_use(self) -> list[str]:
        """The variables whose states differ in weight."""
        return [name for name, weights in self.weights.items() if np.ptp(weights) > 0]

    @property
    def weighted_leaves(self) -> list[str]:
        """The numbers and texts that cannot be put in lines, and add a weight of their own."""
        return [name for name, leaf in self.network.leaves.items() if leaf.parents == (self.label,)]

    @property
    def scored_features(self) -> list[str]:
        """The features that can cost a row points."""
        return [*self.in_use, *self.weighted_leaves]

    def scores(self, observed: Mapping[str, Any], logs: Floats) -> Floats:
        """The base plus each row's points. A row that the card cannot add up gets its exact log-odds, rounded."""
        total, is_whole = np.full(logs.shape[1], float(self.base)), np.ones(logs.shape[1], dtype=bool)
        for name in self.in_use:
            codes = observed.get(name, -1)
            total, is_whole = total + self.state_points[name][codes], is_whole & (codes >= 0)
        for name in self.network.leaves.keys() & observed.keys():
            is_whole &= ~self.network.leaves[name].present(observed[name])
        with np.errstate(invalid="ignore"):
            exact = np.rint(self.scale.of_log_odds(logs[self.positive_at] - logs[1 - self.positive_at]))
        return np.where(is_whole, total, exact)

    # The lines

    @cached_property
    def effects(self) -> Effects:
        """The rows, rate and weight of each state, from which the lines are made."""
        return effects(Model(self.network), self.positive)

    @cached_property
    def lines(self) -> dict[str, list[CardLine]]:
        """The lines of each variable. Each bin is a line, and a fit's categories of equal weight share one."""
        variables, fitted = self.network.variables, weighted_terms(self.network)
        return {
            name: make_lines(
                variables[name],
                effect,
                self.state_points[name],
                is_grouped=name in fitted and not variables[name].takes_numbers,
            )
            for name, effect in self._effect_of.items()
        }

    def findings(self, name: str) -> list[str]:
        """How a reason names each state of a variable: `income: <=20000`. A category goes by its own name."""
        texts = list(self.network.variables[name].state_labels)
        for line in self.lines[name]:
            for state in line.states if line.is_range else ():
                texts[state] = line.text
        return [f"{name}: {text}" for text in texts]

    @cached_property
    def information(self) -> pd.Series:
        """Each feature's information value: Σ (p - q) ln(p / q) over its lines' shares of the two labels."""
        row = self.network.mean_weight
        values = {
            name: _information_value(self._effect_of[name], lines, row) for name, lines in self.lines.items()
        }
        return pd.Series(values, name="information", dtype=float).sort_values(ascending=False, kind="stable")

    @cached_property
    def _effect_of(self) -> dict[str, Effect]:
        return {effect.node.name: effect for effect in self.effects.features if effect.node.is_variable}

    # As a frame, a file and text

    def to_frame(self) -> pd.DataFrame:
        """A row for each state of each feature, the most informative feature first."""
        rows = []
        for name in self.information.index:
            effect = self._effect_of[name]
            columns = (effect.states, effect.rows, effect.rate, effect.weight, effect.errors)
            rows += [(name, *cells) for cells in zip(*columns, self.state_points[name], strict=True)]
        return pd.DataFrame(rows, columns=["node", "state", "rows", "rate", "weight", "error", "points"])

    def _sections(self) -> list[Section]:
        rows = [
            ("" if place else name, *_printed_line(line))
            for name in self.information.index
            if name in self.in_use
            for place, line in enumerate(self.lines[name])
        ]
        heading = (
            f"Scorecard for {self.label} = {self.positive}: {self.base} points, plus one line of each feature"
        )
        columns = ("feature", "line", "rows", "rate", "weight", "error", "points")
        return [Section(heading, columns, rows, names=2, most=len(rows)), *map(Section, self._notes())]

    def _notes(self) -> list[str]:
        scale, network = self.scale, self.network
        notes = [
            f"{write_number(scale.score)} points are odds of {write_number(scale.odds)} to 1 against, "
            f"and {write_number(scale.pdo)} more double the odds."
        ]
        for direction, verb in (("increasing", "falls"), ("decreasing", "rises")):
            if names := [name for name, node in network.variables.items() if node.monotone == direction]:
                notes.append(f"The risk never {verb} with {listing(names, 40)}.")
        if idle := [name for name in self.lines if name not in self.in_use]:
            notes.append(f"No points for {listing(idle, 40)}.")
        if network.leaves:
            adds = "adds" if len(network.leaves) == 1 else "each adds"
            notes.append(
                f"{listing(network.leaves)} cannot be put in lines, and {adds} its own weight to a score."
            )
        return notes


def scorecard(model: Model, positive: State | None = None) -> Scorecard:
    """The card of a scorecard, or of Naive Bayes with two labels.

    `positive` is the label to be caught: by default the model's `positive`, or else the rarest.

    >>> card = bn.scorecard(bn.load("models/socrative.yaml"))
    >>> card.base, card.to_frame()["points"].tolist()
    (512, [-10, 15])
    """
    network = network_of(model)
    has_no_label = positive is None and network.label is None  # which `of` reports as no scorecard
    return Scorecard.of(network, None if has_no_label else chosen_label(model, positive))


def card_sheet(card: Scorecard) -> pd.DataFrame:
    """The card as a file holds it: with the base first, and each feature's information value and reason."""
    network, frame = card.network, card.to_frame()
    reasons = {name: reason for reason in network.reasons_of(card.lines) for name in reason.nodes}
    frame = frame.assign(
        state=[state for name in card.information.index for state in network.nodes[name].states],
        information=frame["node"].map(card.information),
        code=[reasons[name].code for name in frame["node"]],
        reason=[reasons[name].text for name in frame["node"]],
    )
    state = f"{card.label} = {card.positive}"
    base = {"node": "(base)", "state": state, "weight": card.prior, "points": card.base}
    return pd.DataFrame([base, *frame.to_dict("records")], columns=frame.columns)


def _printed_line(line: CardLine) -> tuple[str, ...]:
    rows = "" if np.isnan(line.rows) else f"{line.rows:,.0f}"
    rate = percent(line.rate) if line.rows > 0 else ""
    error = "" if np.isnan(line.error) else f"{line.error:.2f}"
    return line.text, rows, rate, signed(line.weight), error, f"{line.points:+d}"


def _information_value(effect: Effect, lines: Sequence[CardLine], row: float) -> float:
    """The information value of a feature's lines, from counts in which a row weighs `row`, or else from the model."""
    is_counted = not np.isnan(effect.rows).all()
    sizes = np.array([line.rows / row if is_counted else effect.share[line.states].sum() for line in lines])
    rates = np.array([line.rate for line in lines])[sizes > 0]
    cells = np.array([rates, 1 - rates]) * sizes[sizes > 0]
    cells = np.where(cells > 1e-9, cells, _EMPTY_CELL) if is_counted else cells
    caught, others = cells / cells.sum(axis=1, keepdims=True)
    return float((caught - others) @ np.log(caught / others))
