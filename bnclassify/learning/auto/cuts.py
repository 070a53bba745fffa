"""Cut points in order of worth, so that the first few of one list make coarser bins."""

import heapq

import numpy as np

from bnclassify.network.arrays import Floats, Integers

_MOST_PLACES = 2048  # where a cut may fall
_BALANCE = 30.0  # halving all the rows is worth as much as this many rows' labels made certain


def ranked_cuts(numbers: Floats, labels: Integers, weights: Floats, most: int) -> list[tuple[float, float]]:
    """The two values on either side of each cut.

    An interval is cut where that tells most about the label, if it tells more than chance would; else in half.
    The halves cost a tuned table little, since its offsets are smooth, and they let it follow a gradual trend.
    """
    usable = ~np.isnan(numbers) & (labels >= 0) & (weights > 0)
    values, positions = np.unique(numbers[usable], return_inverse=True)
    if len(values) < 2:
        return []
    stride = -(-len(values) // _MOST_PLACES)
    places, classes = -(-len(values) // stride), int(labels.max()) + 1
    counts = np.bincount(positions // stride * classes + labels[usable], weights[usable], places * classes)
    below = np.zeros((places + 1, classes))  # below[place, label state]
    np.cumsum(counts.reshape(places, classes), axis=0, out=below[1:])
    cuts: list[tuple[float, float]] = []
    waiting = [_best_cut(below, 0, places)]
    while waiting and len(cuts) < most:
        _, start, place, stop = heapq.heappop(waiting)
        cuts.append((float(values[place * stride - 1]), float(values[place * stride])))
        for low, high in ((start, place), (place, stop)):
            if high - low > 1:
                heapq.heappush(waiting, _best_cut(below, low, high))
    return cuts


def _best_cut(below: Floats, start: int, stop: int) -> tuple[float, int, int, int]:
    """Minus the cut's worth, then the interval's start, the cut and the interval's end."""
    whole, left = below[stop] - below[start], below[start + 1 : stop] - below[start]
    right = whole - left
    gain = _entropy(whole) - _entropy(left) - _entropy(right)
    balance = _BALANCE * _entropy(np.stack([left.sum(axis=1), right.sum(axis=1)], axis=1)) / below[-1].sum()
    best = int(np.argmax(gain))
    if gain[best] > np.log1p(whole.sum()) + 1.1 * np.count_nonzero(whole):
        return -float(gain[best] + balance[best]), start, start + 1 + best, stop
    best = int(np.argmax(balance))
    return -float(balance[best]), start, start + 1 + best, stop


def _entropy(counts: Floats) -> Floats:
    """Rows × the entropy of each row of counts, in nats."""
    seen = np.maximum(counts, 1e-300)
    return -(seen * np.log(seen / seen.sum(axis=-1, keepdims=True))).sum(axis=-1)
