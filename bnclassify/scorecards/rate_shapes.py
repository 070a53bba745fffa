"""The shapes that a feature's own rates allow its points, so that a card never says the opposite of its rates."""

from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.tuning.line_rules import Trend
from bnclassify.tuning.weight_shapes import MONOTONE, TURNING, WeightShape

_CLEAR = 3.0  # standard errors: one column of noise in 370 has rates that rise or fall so clearly
_CLEAR_TURN = 10.0  # the χ² by which a turn must suit the rates better than their direction does
_MOSTLY = 0.6  # of how the rates differ: a direction that accounts for less is only a tendency
_AGAINST_TENDENCY = 20.0  # the χ² that points must gain to run against one


class Allowed(NamedTuple):
    shapes: tuple[WeightShape, ...]
    trend: Trend | None = None


def allowed_along(counts: Floats, order: Integers, *, has_turned: bool) -> Allowed:
    """What the counts[block, label] of a number allow: their direction, a turn that they show, or any one turn.

    One that `has_turned` on an earlier card may go on doing so. The few bins that are left of it may not show why.
    """
    rows, caught = counts[order].sum(axis=1), counts[order, 1]
    rate = caught.sum() / max(rows.sum(), 1e-300)
    ranks, variance = rows.cumsum() - rows / 2 - rows.sum() / 2, rate * (1 - rate)
    # Cochran and Armitage's test on the ranks, which is that of Spearman's correlation.
    slope = ranks @ caught / np.sqrt(variance * rows @ ranks**2 + 1e-9)
    if abs(slope) < _CLEAR:
        return Allowed((*MONOTONE, *TURNING))
    direction, scores = WeightShape.RISING if slope > 0 else WeightShape.FALLING, np.zeros(len(counts))
    scores[order] = np.sign(slope) * (ranks + 0.25) / rows.sum()  # a block in the middle has a part too
    rates, precision = caught / (rows + 1e-9), rows / variance + 1e-9
    # Both are beyond what chance gives, which is about 1 for each block.
    spread, misfit = (
        precision @ (rates - rate) ** 2 - len(order),
        direction.misfit(rates, precision) - len(order),
    )
    if has_turned or misfit > max((1 - _MOSTLY) * spread, _CLEAR * np.sqrt(2 * len(order))):
        return Allowed((*MONOTONE, *TURNING), Trend(scores, _AGAINST_TENDENCY))
    turns = (turn for turn in TURNING if turn.misfit(rates, precision) + _CLEAR_TURN < misfit + len(order))
    return Allowed((direction, *turns), Trend(scores))


def allowed_among(counts: Floats, is_ordinary: Flags) -> Allowed:
    """Categories have no shape. Where their rates clearly differ, their points must not be the other way round."""
    rows, caught = counts.sum(axis=1) * is_ordinary, counts[:, 1] * is_ordinary
    rate, freedom = caught.sum() / max(rows.sum(), 1e-300), np.count_nonzero(rows) - 1
    excess = np.where(rows > 0, caught / (rows + 1e-9) - rate, 0)
    chi_square = rows @ excess**2 / (rate * (1 - rate) + 1e-9)
    is_clear = freedom > 0 and np.sqrt(chi_square) > np.sqrt(freedom - 1) + _CLEAR
    return Allowed((WeightShape.FREE,), Trend(excess) if is_clear else None)
