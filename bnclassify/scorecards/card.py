"""`Scorecard`: an additive model as lines and points that a person can add up.

The printed card, its file, the report, the page, the reason codes and the SQL all render this one value.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import listing, shorten
from bnclassify.basics.printing import Printable, Section, signed
from bnclassify.errors import DefinitionError
from bnclassify.explaining.chosen_label import chosen_label
from bnclassify.explaining.effects import Effect, Effects, effects
from bnclassify.inference.batch.coded_rows import source_for
from bnclassify.inference.batch.scorer import Observed
from bnclassify.inference.batch.table_prediction import processed_batches
from bnclassify.model import Model, network_of
from bnclassify.network.additive import (
    Points,
    card_weights,
    has_card_terms,
    has_whole_points,
    weighted_terms,
    why_not_additive,
)
from bnclassify.network.card_terms import broken_rules
from bnclassify.network.network import Network
from bnclassify.scorecards.card_lines import CardLine, lines_of
from bnclassify.scorecards.card_notes import (
    LONGEST_NAME,
    MOST_LISTED,
    note_on_base,
    note_on_errors,
    notes_on_features,
    rows_heading,
    rows_text,
)
from bnclassify.scorecards.label_card import LabelCard
from bnclassify.tabular.read_options import Read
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
    prior: float  # the base, as log-odds of `positive`
    weights: Mapping[str, Floats]  # what each state of each variable adds to them in a whole row

    @classmethod
    def of(cls, network: Network, positive_at: int | None = None) -> Scorecard:
        """The card of an additive network. It takes little time, since the lines are made on first use."""
        if fault := why_not_additive(network):
            advice = "Fit one with `structure: scorecard`."
            if has_card_terms(network, any_labels=True):
                advice = "`scorecard` shows its weights for each label."
            raise DefinitionError(f"this model is no scorecard: {fault}. {advice}")
        positive_at = network.positive_state if positive_at is None else positive_at
        prior, weights = card_weights(network, positive_at)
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

    @cached_property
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

    def points(self, table: object, *, unknown: str = "missing", read: Read = None) -> pd.DataFrame:
        """The points of each row's line, with a column for each feature. They are missing where it has no line.

        The base and a row's points add up to its score.
        """
        source = source_for(self.network, table, read, predicting=True)

        def work(observed: Observed, rows: int) -> tuple[dict[str, Any], Flags]:
            return self.point_columns(observed, rows), np.zeros(rows, dtype=bool)

        batches = processed_batches(self.network, source, unknown, (), work)
        return pd.concat(pd.DataFrame(columns, batch.index) for batch, columns in batches)

    def point_columns(self, observed: Observed, rows: int) -> dict[str, Any]:
        """Each feature's points in these rows, as integers that may be missing. A leaf has its own weight in points."""
        columns = {}
        for name in self.network.features:
            points: Floats | Integers = np.zeros(rows)
            has_line = np.full(rows, name not in self.scored_features)
            if name in self.scored_features and name in observed:
                has_line, cells = self.network.nodes[name].present(observed[name]), observed[name]
                is_leaf = name in self.network.leaves
                points = self.leaf_points(name, cells) if is_leaf else self.state_points[name][cells]
            columns[name] = pd.arrays.IntegerArray(whole_numbers(points), ~has_line)
        return columns

    def leaf_points(self, name: str, readings: Any) -> Floats:
        logs = self.network.leaves[name].scaled_log_likelihoods(readings)[0].T
        return np.rint(self.scale.of_weight(logs[self.positive_at] - logs[1 - self.positive_at]))

    def best_points(self, name: str, sign: int = 1) -> int:
        """The points of the feature's best ordinary line, from which a reason is counted. `sign` -1 gives the worst.

        A gap or a special value is never the yardstick: nobody should be told to have no record.
        """
        points = sign * self.state_points[name]
        return sign * int(points[self.network.variables[name].is_ordinary].max(initial=points.min()))

    @cached_property
    def score_deciles(self) -> list[int]:
        """The deciles of the training rows' scores. There are none if a weight has been edited since the fit."""
        tables, deciles = weighted_terms(self.network), self.network.nodes[self.label].deciles
        # A file's errors are dropped when its checksum shows an edit.
        if any(name not in tables or tables[name].errors is None for name in self.in_use):
            return []
        return sorted((self.base + whole_numbers(np.rint(self.scale.of_weight(np.array(deciles))))).tolist())

    # The lines

    @cached_property
    def effects(self) -> Effects:
        """The rows, rate and weight of each state, from which the lines are made."""
        return effects(Model(self.network), self.positive)

    @cached_property
    def lines(self) -> dict[str, list[CardLine]]:
        """The lines of each variable. A fit's categories of equal weight share one, and so do such neighbours."""
        return {
            name: [
                line._replace(points=int(self.state_points[name][line.states[0]]))
                for line in lines_of(self.network, effect)
            ]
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

    def sheet(self) -> pd.DataFrame:
        """The card as a file holds it: with the base first, and each state's information value, reason and line."""
        network, frame = self.network, self.to_frame()
        reasons = {name: reason for reason in network.reasons_of(self.lines) for name in reason.nodes}
        frame = frame.assign(
            state=[state for name in self.information.index for state in network.nodes[name].states],
            information=frame["node"].map(self.information),
            code=[reasons[name].code for name in frame["node"]],
            reason=[reasons[name].text for name in frame["node"]],
            line=[text for name in self.information.index for text in self._line_texts(name)],
        )
        state = f"{self.label} = {self.positive}"
        base = {"node": "(base)", "state": state, "weight": self.prior, "points": self.base}
        return pd.DataFrame([base, *frame.to_dict("records")], columns=frame.columns)

    def _line_texts(self, name: str) -> list[str]:
        """The printed line of each state, cut to what a spreadsheet's cell can show."""
        texts = [""] * len(self.state_points[name])
        for line in self.lines[name]:
            text = shorten(line.text, 250)
            for state in line.states:
                texts[state] = text
        return texts

    @property
    def facts(self) -> dict[str, Any]:
        """What the command gives as JSON, beside the lines."""
        facts = {"label": self.label, "positive": self.positive, "base": self.base}
        return facts | {"information": self.information.to_dict()}

    def _sections(self) -> list[Section]:
        rows = [
            ("" if place else name, *cells)
            for name in self.information.index
            if name in self.in_use
            for place, cells in enumerate(row for line in self.lines[name] for row in _printed_line(line))
        ]
        heading = (
            f"Scorecard for {self.label} = {self.positive}: {self.base} points, plus one line of each feature"
        )
        columns = ("feature", "line", rows_heading(self.network), "rate", "weight", "error", "points")
        return [Section(heading, columns, rows, 2, len(rows), LONGEST_NAME), *map(Section, self._notes())]

    def _notes(self) -> Iterator[str]:
        scale, network = self.scale, self.network
        yield (
            f"{write_number(scale.score)} points are odds of {write_number(scale.odds)} to 1 against, "
            f"and {write_number(scale.pdo)} more double the odds."
        )
        # The directions are about the model's own positive label, and the card may be shown for the other.
        falls, rises = ["falls", "rises"][:: 1 if self.positive_at == network.positive_state else -1]
        shapes = {"increasing": f"never {falls} with", "decreasing": f"never {rises} with"}
        if has_whole_points(network):
            shapes["auto"] = "turns once with"
        for word, shape in shapes.items():
            if names := [name for name in self.in_use if network.variables[name].monotone == word]:
                yield f"The risk {shape} {listing(names, MOST_LISTED)}."
        yield from note_on_base(network, self.prior, self.positive_at)
        yield from note_on_errors(network, (line for name in self.in_use for line in self.lines[name]))
        if idle := [name for name in self.lines if name not in self.in_use]:
            yield f"No points for {listing(idle, MOST_LISTED)}."
        yield from notes_on_features(network, self.effects)


def scorecard(model: Model, positive: State | None = None) -> Scorecard | LabelCard:
    """The card of a scorecard, or of Naive Bayes with two labels.

    `positive` is the label to be caught: by default the model's `positive`, or else the rarest. With more than two
    labels, a scorecard's lines have a weight for each label, and no points.

    >>> card = bn.scorecard(bn.load("models/socrative.yaml"))
    >>> card.base, card.to_frame()["points"].tolist()
    (512, [-10, 15])
    """
    network = network_of(model)
    if has_card_terms(network, any_labels=True) and len(model.states(model.label)) > 2:
        return LabelCard(network, positive)
    return card_of_points(model, positive)


def card_of_points(model: Model, positive: State | None) -> Scorecard:
    """The card of a model with two labels. One whose weights break its own rules is refused."""
    network = network_of(model)
    has_no_label = positive is None and network.label is None  # which `of` reports as no scorecard
    card = Scorecard.of(network, None if has_no_label else chosen_label(model, positive))
    if faults := [fault for _, fault in broken_rules(network, with_shapes=True)]:
        raise DefinitionError("\n".join(faults))
    return card


def card_with_points(network: Network) -> Scorecard | None:
    """The card of a model that has `points`, unless a probability of 0 makes them endless."""
    try:
        return Scorecard.of(network) if network.points else None
    except DefinitionError:
        return None


def whole_numbers(points: Floats | Integers) -> Integers:
    """Rounded points as integers, within the range in which a float holds each one."""
    return np.nan_to_num(points).clip(-(2**53), 2**53).astype(np.int64)


def _printed_line(line: CardLine) -> Iterator[tuple[str, ...]]:
    rate = percent(line.rate) if line.rows > 0 else ""
    error = "" if np.isnan(line.error) else f"{line.error:.2f}"
    first, *more = line.wrapped()
    yield first, rows_text(line.rows), rate, signed(line.weight), error, f"{line.points:+d}"
    yield from ((f"  {text}", *[""] * 5) for text in more)


def _information_value(effect: Effect, lines: Sequence[CardLine], row: float) -> float:
    """The information value of a feature's lines, from counts in which a row weighs `row`, or else from the model."""
    is_counted = not np.isnan(effect.rows).all()
    sizes = np.array([line.rows / row if is_counted else effect.share[line.states].sum() for line in lines])
    rates = np.array([line.rate for line in lines])[sizes > 0]
    cells = np.array([rates, 1 - rates]) * sizes[sizes > 0]
    cells = np.where(cells > 1e-9, cells, _EMPTY_CELL) if is_counted else cells
    caught, others = cells / cells.sum(axis=1, keepdims=True)
    return float((caught - others) @ np.log(caught / others))
