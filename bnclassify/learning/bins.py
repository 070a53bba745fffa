"""Where to cut a numeric column, and whether its numbers are whole. Weights count as that many rows."""

import math
from collections.abc import Callable, Mapping
from itertools import product

import numpy as np

from bnclassify.factors.arrays import Floats, Integers
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.values.cells import Cells

DEFAULT_QUANTILES = 5
_MOST_CELLS = 5_000_000
_NARROWEST, _SHRINK = 4, 4  # cuts in a run for each of its corners; runs into which one is divided


def note_fractions(network: Network, columns: Mapping[str, Cells]) -> Network:
    """The network once its binned nodes have seen these columns, since one fraction in any row ends `whole`."""
    binned = [node for name, node in network.nodes_of(Binned).items() if name in columns]
    changed = [seen for node in binned if (seen := node.having_seen(columns[node.name])) is not node]
    return network.with_nodes(changed) if changed else network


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


def mdl_edges(values: Floats, labels: Integers, weights: Floats | None = None) -> tuple[float, ...]:
    """Fayyad and Irani (1993): split where the label's entropy falls most, while the gain pays for the cut."""
    present = ~np.isnan(values) & (labels >= 0)
    rows = np.argsort(values) if present.all() else np.flatnonzero(present)[np.argsort(values[present])]
    values = values[rows]
    is_new = np.append(True, values[1:] != values[:-1])[: len(values)]
    distinct = values[is_new]
    if len(distinct) < 2:
        return ()
    classes = int(labels.max()) + 1
    # With very many values and labels, only every few values can be a cut.
    stride = math.ceil(len(distinct) * classes / _MOST_CELLS)
    groups, which = math.ceil(len(distinct) / stride), is_new.cumsum()
    cells = (which if stride == 1 else (which - 1) // stride + 1) + labels[rows] * np.intp(groups + 1)
    counts = np.bincount(cells, None if weights is None else weights[rows], (groups + 1) * classes)
    running = counts.reshape(classes, -1).cumsum(axis=1).T  # [values below, label]
    cuts, waiting = [], [(0, groups)]
    while waiting:
        start, stop = waiting.pop()
        if (cut := _best_cut(running[start : stop + 1])) is not None:
            cuts.append(start + cut)
            waiting += [(start, start + cut), (start + cut, stop)]
    return edges_after(distinct, np.array(sorted(cuts), dtype=np.intp) * stride - 1)


def edges_after(distinct: Floats, positions: Integers) -> tuple[float, ...]:
    """The midpoint after each of these sorted values, with no more digits than it needs."""
    return tuple(_between(float(distinct[at]), float(distinct[at + 1])) for at in positions)


def _between(low: float, high: float) -> float:
    middle = low + (high - low) / 2
    short = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(
        (edge for edge in short if low <= edge < high and abs(edge - middle) <= (high - low) / 100), low
    )


def _best_cut(running: Floats | Integers) -> int | None:
    totals = running[-1] - running[0]
    whole = totals[totals > 0].astype(float)
    if len(running) < 3 or len(whole) < 2 or (rows := whole.sum()) <= 1:
        return None

    def below(positions: Integers) -> Floats:
        counts = np.subtract(running[positions], running[0], dtype=float)
        return counts if len(whole) == len(totals) else counts[:, totals > 0]

    tried = _promising(below, len(running) - 1, whole)
    if not len(tried):
        return None
    left = below(tried)
    bits = _split_bits(left, whole)
    best = int(np.argmax(bits <= bits.min() + 1e-9))
    parts = (whole, left[best], np.maximum(whole - left[best], 0.0))
    k, k_left, k_right = (
        np.count_nonzero(part) * float(_bits(part)) / max(part.sum(), 1e-300) for part in parts
    )
    cost = math.log2(rows - 1) + math.log2(3 ** len(whole) - 2) - (k - k_left - k_right)
    return int(tried[best]) if _bits(whole) - bits[best] > max(cost, 1e-9) else None


def _promising(below: Callable[[Integers], Floats], end: int, whole: Floats) -> Integers:
    """The cuts that could be the best and pay for themselves.

    The bits of a split are concave in the counts below it, so over a run of cuts they are least at a corner of the
    box that holds those counts. A run whose corners cannot win is passed over, and the others are divided.
    """
    corners = 2 ** len(whole)
    step = _NARROWEST * corners
    if end <= _SHRINK * step:
        return np.arange(1, end)
    while _SHRINK**3 * step < end:
        step *= _SHRINK
    rows, bits = whole.sum(), float(_bits(whole))
    ceiling = bits - (math.log2(rows - 1) + math.log2(3 ** len(whole) - 2) - len(whole) * bits / rows)
    starts, is_upper = np.arange(0, end, step), np.array(list(product((False, True), repeat=len(whole))))
    while step > 1 and len(starts):
        found = _split_bits(
            np.where(is_upper[:, None], below(np.minimum(starts + step, end)), below(starts)), whole
        )
        ceiling = min(ceiling, found[0].min())
        finer = step // _SHRINK if step > _NARROWEST * corners else 1
        starts = (
            starts[found.min(axis=0) <= ceiling + 1e-6 + 1e-12 * bits, None] + np.arange(0, step, finer)
        ).ravel()
        starts, step = starts[starts < end], finer
    return starts[starts > 0]


def _split_bits(left: Floats, whole: Floats) -> Floats:
    return _bits(left) + _bits(np.maximum(whole - left, 0.0))


def _bits(counts: Floats) -> Floats:
    """Rows × entropy, for each line of counts[..., label]."""
    ones = np.ones(counts.shape[-1])  # a product sums a short last axis far quicker than `sum`
    totals = counts @ ones
    return (
        totals * np.log2(np.maximum(totals, 1e-300)) - (counts * np.log2(np.maximum(counts, 1e-300))) @ ones
    )
