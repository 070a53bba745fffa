"""How much features say about the label, and about each other once the label is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnclassify.network import limits
from bnclassify.network.arrays import Floats, Integers
from bnclassify.progress import track

# Of two equally good parents, this prefers the one that is present in more rows.
_PRESENCE = 1e-9


@dataclass(frozen=True, eq=False)
class Columns:
    """Features and a label as codes. A feature's code is -1 where it is missing."""

    codes: Sequence[Integers]
    sizes: Sequence[int]
    labels: Integers
    classes: int
    weights: Floats | None = None


def relevance(columns: Columns, *, penalised: bool = False) -> Floats:
    """Rows × I(feature; label) for each feature, over the rows that have it."""
    scores = []
    for codes, size in zip(columns.codes, columns.sizes, strict=True):
        cells = (codes.astype(np.intp) + 1) * columns.classes + columns.labels
        counts = np.bincount(cells, columns.weights, (size + 1) * columns.classes)
        scores.append(information(counts.reshape(1, size + 1, columns.classes)[:, 1:], penalised=penalised))
    return np.array(scores)


def dependence(columns: Columns, *, penalised: bool = False) -> Floats:
    """Rows × I(feature; feature | label) for each pair, over the rows that have both.

    That is what an edge between them adds to the log likelihood. It is -inf for a pair that is never present
    together, or whose table would be too large.
    """
    count = len(columns.sizes)
    scores = np.full((count, count), -np.inf)
    # Slot 0 of an axis collects the missing cells, which is quicker than leaving their rows out.
    slots = [size + 1 for size in columns.sizes]
    shifted = [
        (codes + np.int32(1)).astype(np.min_scalar_type(slot))
        for codes, slot in zip(columns.codes, slots, strict=True)
    ]
    cells = np.empty(len(columns.labels), dtype=np.intp)
    for first in track(range(count - 1), "Comparing features", count - 1):
        outer = columns.labels.astype(np.intp) * slots[first] + shifted[first]
        scaled, scale = outer, 1
        for second in sorted(range(first + 1, count), key=slots.__getitem__):
            if columns.classes * columns.sizes[first] * columns.sizes[second] > limits.TABLE_CELLS:
                break
            if scale != slots[second]:
                scaled, scale = outer * slots[second], slots[second]
            shape = (columns.classes, slots[first], scale)
            np.add(scaled, shifted[second], out=cells)
            counts = np.bincount(cells, columns.weights, shape[0] * shape[1] * scale).reshape(shape)[
                :, 1:, 1:
            ]
            if rows := counts.sum():
                score = information(counts, penalised=penalised) + _PRESENCE * rows
                scores[first, second] = scores[second, first] = score
    return scores


def information(counts: Floats | Integers, *, penalised: bool = False) -> float:
    """Rows × I(a; b | group) in nats from counts[group, a, b]. `penalised`: less what chance alone would give."""
    by_a, by_b = counts.sum(axis=2), counts.sum(axis=1)
    gain = _n_log_n(counts) + _n_log_n(by_a.sum(axis=1)) - _n_log_n(by_a) - _n_log_n(by_b)
    if penalised:
        free_a, free_b = (np.maximum(np.count_nonzero(margin, axis=1) - 1, 0) for margin in (by_a, by_b))
        gain -= float(free_a @ free_b) / 2
    return gain


def _n_log_n(counts: Floats | Integers) -> float:
    seen = counts[counts > 0]
    return float(seen @ np.log(seen))
