"""What `monitor` counts: each feature's cells and the score's deciles in a table, and the model's own counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclassify.assessing.drift import (
    DECILE_PLACES,
    GAP,
    UNSEEN,
    VALUES,
    Baseline,
    CellDistribution,
    Moments,
    Shift,
    decile_places,
    shift_of_deciles,
)
from bnclassify.assessing.ranking import ScoreCounts
from bnclassify.basics.arrays import Flags, Floats, Integers, log, softmax
from bnclassify.learning.remarks import rows_counted
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Gaussian, Node
from bnclassify.network.row_weights import RowWeights
from bnclassify.scorecards.card import Scorecard
from bnclassify.tabular.column import Column
from bnclassify.tabular.read_options import MISSING_IN_FILES
from bnclassify.tabular.spelling.numbers import percent

BY_THE_MODEL = "by the model"
WRITTEN_ROWS = 10_000  # what a hand-written table is taken to be worth
_MOST_UNSEEN = 100  # values that are remembered as examples
_SCORE_DECIMALS = 12  # so that no edge parts scores that differ only in their last bits
_ROWS_TALLIED = 50_000  # of a weighted batch, to show that a cell has enough rows to be named


class WeightScale(NamedTuple):
    """What turns the weight of some rows into the observations that they are, and into rows."""

    factor: float  # observations for each unit of weight
    heaviest: float  # a weight over this is the fewest rows that could make it up
    distinct_share: float = 1.0  # of the rows, that are not copies


class CellCounts:
    """Running counts[group, cell]."""

    def __init__(self, cells: int) -> None:
        self.counts = np.zeros((0, cells))

    def add(self, cells: Integers, groups: Integers | None, weights: Floats | None) -> None:
        size, width = self.counts.shape
        if groups is not None:
            cells, size = groups.astype(np.intp) * width + cells, max(size, int(groups.max(initial=0)) + 1)
        counts = np.bincount(cells, weights, max(size, 1) * width).astype(float).reshape(-1, width)
        counts[: len(self.counts)] += self.counts  # this batch may have brought new groups
        self.counts = counts

    def of(self, group: int | None) -> Floats:
        """Return one group's counts, or for None those of the whole table."""
        return self.counts.sum(axis=0) if group is None else self.counts[group]


class WeighedCells:
    """Running weights[group, cell], and beside them a lower bound on the rows."""

    def __init__(self, cells: int) -> None:
        self._weights, self._rows = CellCounts(cells), CellCounts(cells)

    def add(self, cells: Integers, groups: Integers | None, weights: Floats | None) -> None:
        self._weights.add(cells, groups, weights)
        if weights is not None:
            some = slice(None, None, len(cells) // _ROWS_TALLIED + 1)
            self._rows.add(cells[some], None if groups is None else groups[some], np.sign(weights[some]))

    def distribution(self, group: int | None, scale: WeightScale) -> CellDistribution:
        weights = self._weights.of(group)
        tallied = self._rows.of(group) if (group or 0) < len(self._rows.counts) else 0.0
        rows = np.maximum(tallied, weights / scale.heaviest) * scale.distinct_share
        return CellDistribution(weights * scale.factor, rows)


class ScoreBands:
    """A table's rows counted by the reference's deciles of the score, as if the score were a feature."""

    def __init__(
        self, reference: pd.DataFrame, scale: WeightScale, frame: pd.DataFrame, positive: str
    ) -> None:
        """Both frames have each row's `score`, `has_answer`, `weight` and `group`. `scale` is the reference's."""
        has_answer, weights = reference["has_answer"].to_numpy(), reference["weight"].to_numpy()
        counts = ScoreCounts.of(reference["score"].round(_SCORE_DECIMALS), True, weights * has_answer)
        edges, rows = counts.deciles() if counts.positive.any() else (np.zeros(0), np.zeros(1))
        cells = np.array([weights[~has_answer].sum(), 0.0, *rows])
        self.baseline = Baseline(
            CellDistribution(cells * scale.factor, cells / scale.heaviest), "in the reference"
        )
        ends = ["0%", *map(percent, edges), "100%"]
        self.states = [
            f"given a probability of {positive} from {low} to {high}" for low, high in pairwise(ends)
        ]
        self._cells = WeighedCells(VALUES.start + len(self.states))
        bands = np.searchsorted(edges, frame["score"].round(_SCORE_DECIMALS)) + VALUES.start
        self._cells.add(
            np.where(frame["has_answer"], bands, GAP),
            frame["group"].to_numpy(),
            frame["weight"].to_numpy(),
        )

    def distribution(self, group: int | None, scale: WeightScale) -> CellDistribution:
        return self._cells.distribution(group, scale)


class ScoreTenths:
    """A table's rows counted by a card's saved deciles of the score."""

    def __init__(self, card: Scorecard) -> None:
        self._card, self._weights = card, np.zeros(DECILE_PLACES)

    def add(self, observed: Mapping[str, Any], probabilities: Floats, weights: Floats) -> None:
        places = decile_places(self._card.score_deciles, self._card.scores(observed, log(probabilities)))
        self._weights += np.bincount(places, weights, DECILE_PLACES)

    def shift(self, table: WeightScale, training: WeightScale) -> Shift | None:
        if not self._weights.any():
            return None
        earlier = rows_counted(self._card.network) * training.factor
        return shift_of_deciles(self._card.score_deciles, earlier, self._weights * table.factor)


class FeatureCounts:
    """Counts one feature's cells, batch by batch."""

    def __init__(self, network: Network, name: str, parents: tuple[str, ...], takes_usual_gaps: bool) -> None:
        """`parents` are those whose gaps kept rows out of the counts that these will be compared with."""
        self.node, self._variable = network.nodes[name], network.variables.get(name)
        self._parents, self._takes_usual_gaps = parents, takes_usual_gaps
        self.states = list(self._variable.state_labels) if self._variable else ["filled in"]
        cells = VALUES.start + len(self.states)
        self._cells, self._counted = WeighedCells(cells), CellCounts(cells)
        # A Gaussian's numbers are summed to the powers 0, 1 and 2, less an origin that keeps their digits.
        self._origin = float(self.node.mean.mean()) if isinstance(self.node, Gaussian) else None
        self._powers = CellCounts(3)
        self._by_decile = CellCounts(DECILE_PLACES)
        self.unseen: Counter[str] = Counter()

    def add(
        self,
        column: Column | None,
        observed: Mapping[str, Any],
        rows: int,
        groups: Integers | None,
        weights: Floats | None,
    ) -> None:
        cells = np.full(rows, GAP) if column is None else self._cells_of(column, observed[self.node.name])
        self._cells.add(cells, groups, weights)
        if self.node.deciles and self.node.takes_numbers:
            numbers = np.full(rows, np.nan) if column is None else self.node.numbers_in(column).values
            has_number = ~np.isnan(self.node.ordinary(numbers))
            places = decile_places(self.node.deciles, numbers)
            self._by_decile.add(places, groups, has_number * (1.0 if weights is None else weights))
        is_counted: Flags = cells >= VALUES.start
        for parent in self._parents:
            is_counted = is_counted & (observed.get(parent, -1) >= 0)
        if self._parents:
            self._counted.add(np.where(is_counted, cells, GAP), groups, weights)
        if self._origin is not None:
            shares = np.where(is_counted, 1.0 if weights is None else weights, 0.0)
            numbers = np.where(is_counted, observed.get(self.node.name, 0.0) - self._origin, 0.0)
            for power, terms in enumerate((shares, shares * numbers, shares * numbers**2)):
                self._powers.add(np.full(rows, power), groups, terms)

    def distribution(self, group: int | None, scale: WeightScale) -> CellDistribution:
        moments = None
        if self._origin is not None:
            rows, total, squares = self._powers.of(group)
            if rows:
                moments = Moments(self._origin + total / rows, max(squares / rows - (total / rows) ** 2, 0.0))
        counted = self._counted.of(group)[VALUES] * scale.factor if self._parents else None
        by_decile = self._by_decile.of(group) * scale.factor if len(self._by_decile.counts) else None
        cells = self._cells.distribution(group, scale)
        return replace(cells, moments=moments, counted=counted, by_decile=by_decile)

    def _cells_of(self, column: Column, values: Any) -> Integers:
        node, variable = self.node, self._variable
        if node.takes_messages:
            return np.where(column.gaps, GAP, np.where(node.present(values), VALUES.start, UNSEEN))
        is_present = node.present(values)
        cells = (
            values.astype(np.intp) + VALUES.start if node.is_variable else np.full(len(values), VALUES.start)
        )
        if variable and variable.gap_is_state:
            is_present &= values < len(node.states) - 1
        # An ordered node has put its nearest state in place of an unseen number.
        if is_present.all() and not (variable and variable.ordered):
            return cells
        cells[~is_present] = GAP
        unknown = node.read(column).unknown
        if self._takes_usual_gaps:
            unknown = {text: rows for text, rows in unknown.items() if text not in MISSING_IN_FILES}
        if unknown:
            cells[np.array([*map(unknown.__contains__, column.spellings), False])[column.codes]] = UNSEEN
            self.unseen = Counter(dict((self.unseen + Counter(unknown)).most_common(_MOST_UNSEEN)))
        return cells


def training_scale(network: Network, table: WeightScale) -> WeightScale:
    """The scale of a model's counts. For an older file that lacks the record, that of the `table` stands in."""
    if network.has_unknown_weights:
        return WeightScale(table.factor, np.inf)
    record = network.row_weights or RowWeights()
    return WeightScale(1 / record.mean, max(record.heaviest, record.mean))


def baseline_of(model: Model, node: Node) -> Baseline | None:
    """Find what the model holds of a feature's training rows, or else expects of it. None means neither.

    Counts are given as they were weighed: see `in_observations`.
    """
    network = network_of(model)
    variable = network.variables.get(node.name)
    knows_gaps = variable is not None and variable.gap_is_state
    if node.counts is None or not node.counts.any():
        if variable is None:
            return None
        shares = softmax(compiled_engine(model).joint({}, node.name).logs)
        cells = _as_cells(variable, WRITTEN_ROWS * shares)
        return Baseline(CellDistribution(cells, cells), BY_THE_MODEL, knows_gaps=knows_gaps)
    if variable is not None:
        states = node.counts.reshape(-1, len(node.states)).sum(axis=0)
        cells = _as_cells(variable, states)
        baseline = Baseline(CellDistribution(cells, cells), is_open=not node.declared, deciles=node.deciles)
    elif isinstance(node, Gaussian):
        cells = np.array([0, 0, node.counts.sum()])
        baseline = Baseline(CellDistribution(cells, cells, _training_moments(node)), deciles=node.deciles)
    else:
        return None
    if network.em is not None:  # it has filled the gaps in
        return replace(baseline, knows_gaps=knows_gaps)
    rows = max(rows_counted(network), baseline.distribution.rows)
    left = rows - cells.sum() if rows - cells.sum() > 1e-9 * rows else 0.0
    # A table counts only the rows that have its parents. No more rows than this can have lacked one.
    without_parent = sum(rows - _rows_with(network, parent) for parent in node.parents)
    uncounted = min(left, without_parent) if cells[VALUES].any() else 0.0
    cells[GAP] += left
    return replace(baseline, uncounted=uncounted)


def in_observations(baseline: Baseline, scale: WeightScale) -> Baseline:
    """Scale a baseline from the model's counts. One from a hand-written table has no weights to scale."""
    if baseline.where == BY_THE_MODEL:
        return baseline
    cells = baseline.distribution.cells
    distribution = replace(
        baseline.distribution, cells=cells * scale.factor, fewest_rows=cells / scale.heaviest
    )
    return replace(baseline, distribution=distribution, uncounted=baseline.uncounted * scale.factor)


def _as_cells(node: Discrete, states: Floats) -> Floats:
    cells = np.append(np.zeros(VALUES.start), states)
    if node.gap_is_state:
        cells[GAP], cells[-1] = cells[-1], 0.0
    return cells


def _training_moments(node: Gaussian) -> Moments:
    assert node.count is not None
    rows = node.count.sum()
    mean = (node.count * node.mean).sum() / rows
    divisor = np.where(node.count > node.ddof, node.count - node.ddof, node.count)
    squares = divisor * node.sd**2 + node.count * (node.mean - mean) ** 2
    return Moments(float(mean), float(squares.sum() / rows))


def _rows_with(network: Network, name: str) -> float:
    """Count the training rows that are known to have had this variable."""
    counts = network.counts_of([name])
    return 0.0 if counts is None else float(counts.sum())
