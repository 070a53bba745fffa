"""Where to cut a numeric column. The weights that a test of a cut is given are numbers of observations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, n_log_n, total_entropy

DEFAULT_QUANTILES = 5
# A lone cut is sought at so many places, this far from the ends, and kept if chance gives its gain this seldom.
_PLACES, _END_SHARE, _BY_CHANCE = 200, 0.02, 0.01
_MOST_CELLS = 5_000_000
_NARROWEST, _SHRINK = 4, 4  # cuts in a run for each of its corners; runs into which one is divided


def quantile_edges(values: Floats, bins: int, weights: Floats | None = None) -> tuple[float, ...]:
    """Cuts that leave about the same weight in each bin. Equal values stay together, so there may be fewer."""
    present = ~np.isnan(values)
    distinct, which = np.unique(values[present], return_inverse=True)
    if len(distinct) < 2:
        return ()
    below = np.bincount(which, None if weights is None else weights[present]).cumsum()
    goals = below[-1] * np.arange(1, bins) / bins
    after = np.searchsorted(below[:-1], goals).clip(max=len(distinct) - 2)
    before = np.maximum(after - 1, 0)
    nearest = np.where(goals - below[before] <= np.abs(below[after] - goals), before, after)
    return edges_after(distinct, np.unique(nearest))


@dataclass(frozen=True, eq=False)
class PrefixCounts:
    """The labels' counts below each place at which a column may be cut."""

    distinct: Floats  # the column's values, rising
    stride: int  # so many of them lie between two places
    below: Floats  # [place, label state]; the first place is before every value, and the last after

    @classmethod
    def of(cls, values: Floats, labels: Integers, weights: Floats | None, most_places: int) -> Self:
        present = ~np.isnan(values) & (labels >= 0) & (True if weights is None else weights > 0)
        rows = np.argsort(values) if present.all() else np.flatnonzero(present)[np.argsort(values[present])]
        values = values[rows]
        is_new = np.append(True, values[1:] != values[:-1])[: len(values)]
        distinct, classes = values[is_new], int(labels.max(initial=0)) + 1
        stride = math.ceil(len(distinct) / most_places) or 1
        groups, which = math.ceil(len(distinct) / stride), is_new.cumsum()
        cells = (which if stride == 1 else (which - 1) // stride + 1) + labels[rows] * np.intp(groups + 1)
        counts = np.bincount(cells, None if weights is None else weights[rows], (groups + 1) * classes)
        return cls(distinct, stride, counts.reshape(classes, -1).cumsum(axis=1, dtype=float).T)


def split_entropy(left: Floats, whole: Floats) -> Floats:
    """Rows × the label's entropy, in nats, over both sides of each cut that has left[..., label state] below it."""
    return total_entropy(left) + total_entropy(np.maximum(whole - left, 0.0))


def mdl_edges(
    values: Floats, labels: Integers, weights: Floats | None = None, *, or_significant: bool = False
) -> tuple[float, ...]:
    """Fayyad and Irani (1993): split where the label's entropy falls most, while the gain pays for the cut.

    `or_significant`: where no cut pays, make the best one if chance would seldom give its gain.
    """
    counts = PrefixCounts.of(values, labels, weights, _MOST_CELLS // (int(labels.max(initial=0)) + 1))
    cuts, waiting = [], [(0, len(counts.below) - 1)]
    while waiting:
        start, stop = waiting.pop()
        if (cut := _best_cut(counts.below[start : stop + 1])) is not None:
            cuts.append(start + cut)
            waiting += [(start, start + cut), (start + cut, stop)]
    if or_significant and not cuts:
        cuts = _significant_cut(counts.below)
    return edges_after(counts.distinct, np.array(sorted(cuts), dtype=np.intp) * counts.stride - 1)


def _significant_cut(below: Floats) -> list[int]:
    """A G-test of the best cut, by the tail of a maximally selected χ² (Miller and Siegmund, 1982)."""
    whole, rows = below[-1], below.sum(axis=1)
    tried = np.unique(np.searchsorted(rows, rows[-1] * np.linspace(_END_SHARE, 1 - _END_SHARE, _PLACES)))
    tried = tried[(tried > 0) & (tried < len(below) - 1)]
    if not len(tried) or (freedom := np.count_nonzero(whole) - 1) < 1:
        return []
    gains = 2 * (total_entropy(whole) - split_entropy(below[tried], whole))
    if (best := float(gains.max())) <= freedom + 2:
        return []
    density = math.exp(freedom / 2 * math.log(best / 2) - best / 2 - math.lgamma(freedom / 2))
    chance = density * ((1 - freedom / best) * 2 * math.log(1 / _END_SHARE - 1) + 4 / best)
    return [int(tried[gains.argmax()])] if chance < _BY_CHANCE else []


def edges_after(distinct: Floats, positions: Integers) -> tuple[float, ...]:
    """The midpoint after each of these sorted values, with no more digits than it needs."""
    return tuple(_between(float(distinct[at]), float(distinct[at + 1])) for at in positions)


def _between(low: float, high: float) -> float:
    middle = low + (high - low) / 2
    short = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(
        (edge for edge in short if low <= edge < high and abs(edge - middle) <= (high - low) / 100), low
    )


def _best_cut(running: Floats) -> int | None:
    totals = running[-1] - running[0]
    whole = totals[totals > 0]
    if len(running) < 3 or len(whole) < 2 or (rows := whole.sum()) <= 1:
        return None

    def below(positions: Integers) -> Floats:
        counts = running[positions] - running[0]
        return counts if len(whole) == len(totals) else counts[:, totals > 0]

    tried = _promising(below, len(running) - 1, whole)
    if not len(tried):
        return None
    left = below(tried)
    nats = split_entropy(left, whole)
    best = int(np.argmax(nats <= nats.min() + 1e-9))
    parts = (whole, left[best], np.maximum(whole - left[best], 0.0))
    k, k_left, k_right = (
        np.count_nonzero(part) * float(total_entropy(part)) / max(part.sum(), 1e-300) for part in parts
    )
    cost = math.log(rows - 1) + math.log(3 ** len(whole) - 2) - (k - k_left - k_right)
    return int(tried[best]) if total_entropy(whole) - nats[best] > max(cost, 1e-9) else None


def _promising(below: Callable[[Integers], Floats], end: int, whole: Floats) -> Integers:
    """The cuts that could be the best and pay for themselves.

    The nats of a split are concave in the counts below it, so over a run of cuts they are least at a corner of the
    box that holds those counts. A run whose corners cannot win is passed over, and the others are divided.
    """
    corners = 2 ** len(whole)
    step = _NARROWEST * corners
    if end <= _SHRINK * step:
        return np.arange(1, end)
    while _SHRINK**3 * step < end:
        step *= _SHRINK
    rows, nats = whole.sum(), float(total_entropy(whole))
    ceiling = nats - (math.log(rows - 1) + math.log(3 ** len(whole) - 2) - len(whole) * nats / rows)
    starts, is_upper = np.arange(0, end, step), np.array(list(product((0.0, 1.0), repeat=len(whole))))
    picks = np.hstack([1 - is_upper, is_upper])  # [corner, each label's lower count and then its upper one]
    while step > 1 and len(starts):
        sides = np.vstack([below(starts).T, below(np.minimum(starts + step, end)).T])
        # Each label's part of the entropy is worked out once, and serves half the corners.
        left, rest = picks @ sides, np.tile(whole, 2)[:, None] - sides
        found = n_log_n(left) + n_log_n(rows - left) - picks @ (n_log_n(sides) + n_log_n(rest))
        ceiling = min(ceiling, found[0].min())
        finer = step // _SHRINK if step > _NARROWEST * corners else 1
        starts = (
            starts[found.min(axis=0) <= ceiling + 1e-6 + 1e-12 * nats, None] + np.arange(0, step, finer)
        ).ravel()
        starts, step = starts[starts < end], finer
    return starts[starts > 0]
