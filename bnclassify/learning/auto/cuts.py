"""Cut points in order of worth, so that the first few of one list make coarser bins."""

import heapq
from dataclasses import dataclass

import numpy as np

from bnclassify.factors.arrays import Floats, Integers, total_entropy
from bnclassify.learning.bins import PrefixCounts, split_entropy

_MOST_PLACES = 2048  # where a cut may fall
_BALANCE = 30.0  # halving all the rows is worth as much as this many rows' labels made certain


@dataclass(frozen=True)
class Cuts:
    ranked: list[tuple[float, float]]  # the two values on either side of each cut
    evidence: float  # what the best single cut tells about the label beyond chance, in nats


def ranked_cuts(numbers: Floats, labels: Integers, weights: Floats, most: int) -> Cuts:
    """Up to `most` cuts.

    An interval is cut where that tells most about the label, if it tells more than chance would; else in half.
    The halves cost a tuned table little, since its offsets are smooth, and they let it follow a gradual trend.
    """
    counts = PrefixCounts.of(numbers, np.where(weights > 0, labels, -1), weights, _MOST_PLACES)
    values, stride, below, places = counts.distinct, counts.stride, counts.below, len(counts.below) - 1
    if len(values) < 2:
        return Cuts([], -np.inf)
    cuts: list[tuple[float, float]] = []
    waiting = [_best_cut(below, 0, places)]
    while waiting and len(cuts) < most:
        _, start, place, stop = heapq.heappop(waiting)
        cuts.append((float(values[place * stride - 1]), float(values[place * stride])))
        for low, high in ((start, place), (place, stop)):
            if high - low > 1:
                heapq.heappush(waiting, _best_cut(below, low, high))
    return Cuts(cuts, float(_beyond_chance(below).max()))


def _best_cut(below: Floats, start: int, stop: int) -> tuple[float, int, int, int]:
    """Minus the cut's worth, then the interval's start, the cut and the interval's end."""
    within = below[start : stop + 1] - below[start]
    rows = within.sum(axis=1)
    worth = _BALANCE * total_entropy(np.stack([rows[1:-1], rows[-1] - rows[1:-1]], axis=1)) / below[-1].sum()
    gain = _beyond_chance(within)
    best = int(np.argmax(gain))
    if gain[best] > 0:
        return -float(gain[best] + _chance(within[-1]) + worth[best]), start, start + 1 + best, stop
    best = int(np.argmax(worth))
    return -float(worth[best]), start, start + 1 + best, stop


def _beyond_chance(below: Floats) -> Floats:
    """What each cut of these rows tells about the label, less what the best cut of noise would."""
    whole, left = below[-1], below[1:-1]
    return total_entropy(whole) - split_entropy(left, whole) - _chance(whole)


def _chance(counts: Floats) -> float:
    return float(np.log1p(counts.sum()) + 1.1 * np.count_nonzero(counts))
