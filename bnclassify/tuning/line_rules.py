"""One feature's rules on a card: which states share a line, and what shape its weights may have."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.tuning.fine_bins import cheapest_runs, segment_costs, segment_sums
from bnclassify.tuning.weight_shapes import WeightShape

_RARE_LINE_PRICE = 4.0  # in nats: a line under the least share has to differ clearly
_RISK_SHARE = 0.15  # bins that also keep the rates apart cost whole rows a little, and help partial ones
_MOST_POSITIONS = 128  # the search for lines takes the square of this in time


@dataclass(frozen=True, eq=False)
class Merging:
    """How some blocks may be merged into lines."""

    blocks: Integers
    most: int  # lines that they may make
    price: float  # of a line, in nats over all the rows
    least_share: float
    is_strict: bool  # whether a line under `least_share` is forbidden, or only dear


@dataclass(frozen=True, eq=False)
class Trend:
    """Which way a feature's rates clearly go."""

    scores: Floats  # of each block, such as its centred rank; 0 for one that has no part in the trend
    price: float = 1e300  # the χ² that weights must gain to run against it; by default no gain will do

    def is_opposed_by(self, values: Floats, importance: Floats) -> bool:
        importance = importance * (self.scores != 0)
        centred = values - importance @ values / importance.sum()
        return bool((importance * self.scores) @ centred < -1e-9)


@dataclass(eq=False)
class LineRules:
    """What a feature's weights must obey. `shaped` finds the nearest that do, and notes what it found.

    A *block* is some states that are bound to share a line. Most blocks are one state.
    """

    blocks: Integers  # of each state
    order: Integers  # the blocks that follow each other, from the first; none for categories
    shapes: tuple[WeightShape, ...]
    trend: Trend | None = None
    neutral: Flags = field(default_factory=lambda: np.zeros(0, dtype=bool))  # blocks that get the mean weight
    merging: Merging | None = None
    turns_freely: bool = False  # whether a turn is had without any price, as one that an earlier card had

    shape: WeightShape = field(default=WeightShape.FREE, init=False)
    is_against: bool = field(default=False, init=False)  # left free, the weights would oppose the trend

    def shaped(
        self, values: Floats, importance: Floats, risks: tuple[Floats, Floats] | None = None
    ) -> Floats:
        """The nearest values[logit, state] that obey the rules.

        With `risks`, which are each state's rows and its own log-odds, blocks are merged into lines too.
        """
        weights = _sums(importance, self.blocks)
        values = _sums(importance * values, self.blocks) / weights
        self.is_against = self.trend is not None and self.trend.is_opposed_by(values[0], weights[0])
        if len(self.order):
            values[0] = self._in_shape(values[0], weights[0])
        elif self.trend and self.is_against:
            opposed = self.trend.scores != 0
            values[0, opposed] = np.average(values[0, opposed], weights=weights[0, opposed])
        if risks is not None and self.merging and len(self.merging.blocks) > 1:
            own = _sums(importance * risks[1], self.blocks) / weights
            lines = self._merged(self.merging, values, weights, np.bincount(self.blocks, risks[0]), own)
            values = (_sums(weights * values, lines) / _sums(weights, lines))[:, lines]
        if self.neutral.any() and not self.neutral.all():
            others = ~self.neutral
            values[:, self.neutral] = np.average(values[:, others], 1, weights[:, others])[:, None]
        return values[:, self.blocks]

    def lines(self, weights: Floats) -> Integers:
        """Number each state's line: neighbours, or blocks that may merge, are one if their weights are equal."""
        values, lines = self.of_blocks(weights), np.arange(self.blocks.max() + 1)
        order = self._side_by_side(self.merging.blocks if self.merging else self.order, values)
        lines[order] = len(lines) + np.diff(values[:, order], prepend=np.inf).any(axis=0).cumsum()
        return np.unique(lines, return_inverse=True)[1][self.blocks]

    def fix_lines(self, weights: Floats) -> None:
        """Make a block of each line that merging has given these weights, and keep to the shape that they have."""
        if self.merging:
            lines, self.shapes = self.lines(weights), (self.shape,) if len(self.order) else self.shapes
            of_blocks = self.of_blocks(lines[None])[0]
            self.blocks, self.order = lines, without_repeats(of_blocks[self.order])
            self.neutral = np.bincount(of_blocks, self.neutral) > 0
            self.merging = replace(
                self.merging,
                blocks=self.order if len(self.order) else np.unique(of_blocks[self.merging.blocks]),
            )
            self.trend = None  # it has had its say in the shape and the lines

    def of_blocks(self, weights: NDArray[Any]) -> NDArray[Any]:
        """Turn weights[logit, state], or anything else that is alike within a block, into [logit, block]."""
        return weights[:, np.unique(self.blocks, return_index=True)[1]]

    def _in_shape(self, values: Floats, weights: Floats) -> Floats:
        """The values in the cheapest of the shapes, by its χ² and its prices."""
        along, importance, least, best = values[self.order], weights[self.order], math.inf, values
        for shape in self.shapes:
            if (price := 0.0 if self.turns_freely else shape.price) < least:
                trial = values.copy()
                trial[self.order] = fit = shape.fit(along, importance)
                price += float(importance @ (along - fit) ** 2)
                trend = None if self.turns_freely and _turns(fit) else self.trend
                if len(self.shapes) > 1 and trend and trend.is_opposed_by(trial, weights):
                    price += trend.price
                if price < least:
                    least, best, self.shape = price, trial, shape
        return best

    def _side_by_side(self, blocks: Integers, values: Floats) -> Integers:
        """Amounts may merge with their neighbours, and categories with the nearest in weight."""
        return blocks if len(self.order) else blocks[np.argsort(values[0, blocks], kind="stable")]

    def _merged(
        self, merging: Merging, values: Floats, weights: Floats, rows: Floats, risks: Floats
    ) -> Integers:
        """Give each block the line that makes the misfit and the lines' prices least."""
        order = self._side_by_side(merging.blocks, values)
        chunks = np.arange(len(order)) * min(_MOST_POSITIONS, len(order)) // len(order)
        totals = _sums(weights[:, order], chunks)

        def costs_of(of_blocks: Floats) -> Floats:
            return segment_costs(_sums((weights * of_blocks)[:, order], chunks) / totals, totals)

        is_rare = segment_sums(np.bincount(chunks, rows[order])) < merging.least_share * rows.sum()
        is_rare[0, -1] = False
        rare_price = np.inf if merging.is_strict else _RARE_LINE_PRICE
        costs = costs_of(values) + np.where(is_rare, rare_price, merging.price)
        if merging.is_strict:
            costs += _RISK_SHARE * costs_of(risks)
        runs, lines = cheapest_runs(costs, merging.most)[chunks], np.arange(values.shape[1])
        lines[order] = order[np.searchsorted(runs, runs)]
        return np.unique(lines, return_inverse=True)[1]


def without_repeats(blocks: Integers) -> Integers:
    return blocks[np.diff(blocks, prepend=-1) != 0]


def _turns(values: Floats) -> bool:
    return bool((np.diff(values) > 0).any() and (np.diff(values) < 0).any())


def _sums(values: Floats, groups: Integers) -> Floats:
    return np.array([np.bincount(groups, line) for line in values])
