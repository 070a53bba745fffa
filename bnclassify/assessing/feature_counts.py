"""What `monitor` counts: each feature's cells in a table, and the same in the model's own counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnclassify.assessing.drift import GAP, UNSEEN, VALUES, Baseline, Moments, Spread
from bnclassify.assessing.groups import added, sums_by
from bnclassify.basics.arrays import Flags, Floats, Integers, softmax
from bnclassify.learning.remarks import rows_counted
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Gaussian, Node
from bnclassify.tabular.column import Column
from bnclassify.tabular.read_options import MISSING_IN_FILES

_WRITTEN_ROWS = 10_000  # what a hand-written table is taken to be worth
_MOST_UNSEEN = 100  # values that are remembered as examples


class CellCounts:
    """Running counts[group, cell]."""

    def __init__(self, states: int) -> None:
        self.counts = np.zeros((0, VALUES.start + states))

    def add(self, cells: Integers, groups: Integers | None, weights: Floats | None) -> None:
        size, width = self.counts.shape
        if groups is not None:
            cells, size = groups * width + cells, max(size, int(groups.max(initial=0)) + 1)
        counts = np.bincount(cells, weights, max(size, 1) * width).astype(float)
        self.counts = added(self.counts, counts.reshape(-1, width))

    def of(self, group: int | None) -> Floats:
        return self.counts.sum(axis=0) if group is None else self.counts[group]


class Watch:
    """Counts one feature's cells, batch by batch."""

    def __init__(self, node: Node, parents: tuple[str, ...], takes_usual_gaps: bool) -> None:
        """`parents` are those whose gaps kept rows out of the counts that these will be held to."""
        self.node, self._parents, self._takes_usual_gaps = node, parents, takes_usual_gaps
        self.states = list(node.state_labels) if isinstance(node, Discrete) else ["filled in"]
        self._cells, self._counted = CellCounts(len(self.states)), CellCounts(len(self.states))
        self._sums = np.zeros((0, 3))  # [group, power] of the numbers, less an origin that keeps their digits
        self._origin = float(node.mean.mean()) if isinstance(node, Gaussian) else 0.0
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
        is_counted: Flags = cells >= VALUES.start
        for parent in self._parents:
            is_counted = is_counted & (observed.get(parent, -1) >= 0)
        if self._parents:
            self._counted.add(np.where(is_counted, cells, GAP), groups, weights)
        if isinstance(self.node, Gaussian):
            shares = np.where(is_counted, 1.0 if weights is None else weights, 0.0)
            numbers = np.where(is_counted, observed.get(self.node.name, 0.0) - self._origin, 0.0)
            members = np.zeros(rows, dtype=np.intp) if groups is None else groups
            sums = sums_by(members, len(self._cells.counts), [shares, shares * numbers, shares * numbers**2])
            self._sums = added(self._sums, sums)

    def spread(self, group: int | None = None) -> Spread:
        moments = None
        if len(self._sums):
            rows, total, squares = self._sums.sum(axis=0) if group is None else self._sums[group]
            if rows:
                moments = Moments(self._origin + total / rows, max(squares / rows - (total / rows) ** 2, 0.0))
        return Spread(
            self._cells.of(group), moments, self._counted.of(group)[VALUES] if self._parents else None
        )

    def _cells_of(self, column: Column, values: Any) -> Integers:
        node = self.node
        if node.takes_messages:
            return np.where(column.gaps, GAP, np.where(node.present(values), VALUES.start, UNSEEN))
        is_present = node.present(values)
        cells = (
            values.astype(np.intp) + VALUES.start if node.is_variable else np.full(len(values), VALUES.start)
        )
        if isinstance(node, Discrete) and node.gap_is_state:
            is_present &= values < len(node.states) - 1
        # An ordered node has put its nearest state in place of an unseen number.
        if is_present.all() and not getattr(node, "ordered", False):
            return cells
        cells[~is_present] = GAP
        unknown = node.read(column).unknown
        if self._takes_usual_gaps:
            unknown = {text: rows for text, rows in unknown.items() if text not in MISSING_IN_FILES}
        if unknown:
            cells[np.array([*map(unknown.__contains__, column.spellings), False])[column.codes]] = UNSEEN
            self.unseen = Counter(dict((self.unseen + Counter(unknown)).most_common(_MOST_UNSEEN)))
        return cells


def baseline_of(model: Model, node: Node) -> Baseline | None:
    """What the model holds of a feature's training rows, or else expects of it. None if there is nothing to go by."""
    network = network_of(model)
    if node.counts is None or not node.counts.any():
        if not isinstance(node, Discrete):
            return None
        shares = softmax(compiled_engine(model).joint({}, node.name).logs)
        return Baseline(
            Spread(_as_cells(node, _WRITTEN_ROWS * shares)), "by the model", knows_gaps=node.gap_is_state
        )
    if isinstance(node, Discrete):
        states = node.counts.reshape(-1, len(node.states)).sum(axis=0)
        baseline = Baseline(Spread(_as_cells(node, states)), is_open=not node.declared)
    elif isinstance(node, Gaussian):
        baseline = Baseline(Spread(np.array([0, 0, node.counts.sum()]), _moments(node)))
    else:
        return None
    if network.em is not None:  # it has filled the gaps in
        return replace(baseline, knows_gaps=getattr(node, "gap_is_state", False))
    rows, cells = max(rows_counted(network), baseline.spread.rows), baseline.spread.cells
    left = rows - cells.sum() if rows - cells.sum() > 1e-9 * rows else 0.0
    # A table counts only the rows that have its parents. No more rows than this can have lacked one.
    orphans = sum(rows - _rows_with(network, parent) for parent in node.parents)
    uncounted = min(left, orphans) if cells[VALUES].any() else 0.0
    cells[GAP] += left
    return replace(baseline, uncounted=uncounted)


def _as_cells(node: Discrete, states: Floats) -> Floats:
    cells = np.append(np.zeros(VALUES.start), states)
    if node.gap_is_state:
        cells[GAP], cells[-1] = cells[-1], 0.0
    return cells


def _moments(node: Gaussian) -> Moments:
    assert node.count is not None
    rows = node.count.sum()
    mean = (node.count * node.mean).sum() / rows
    squares = np.maximum(node.count - node.ddof, 0) * node.sd**2 + node.count * (node.mean - mean) ** 2
    return Moments(float(mean), float(squares.sum() / rows))


def _rows_with(network: Network, name: str) -> float:
    """How many training rows are known to have had this variable."""
    counts = network.counts_of([name])
    return 0.0 if counts is None else float(counts.sum())
