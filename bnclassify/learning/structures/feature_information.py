"""How much features say about the label, and about each other once the label is known."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, Integers, n_log_n
from bnclassify.basics.progress import track

# Of two equally good parents, this prefers the one that is present in more rows.
_PRESENCE = 1e-9
_CELLS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Columns:
    """Features and a label as codes. A feature's code is -1 where it is missing."""

    codes: Sequence[Integers]
    sizes: Sequence[int]
    labels: Integers
    classes: int
    weights: Floats | None = None


class Information(NamedTuple):
    """The mutual information of each of several pairs of columns, over the rows that have both."""

    gain: Floats  # rows × nats: half the G statistic
    freedom: Floats  # the degrees of freedom of that statistic
    rows: Floats

    def beyond_chance(self, doubt: float | None) -> Floats:
        """The gain, less what unrelated columns could show: see `by_chance`. With None, nothing is taken off."""
        if doubt is None:
            return self.gain
        # With few rows for each cell, chance gives more than its χ² law says: up to 2 log 2 times as much.
        sparseness = 1 + np.minimum(self.freedom / (3 * np.maximum(self.rows, 1)), 0.4)
        return self.gain - sparseness * by_chance(self.freedom / 2, self.freedom / 4, 1 / 2, doubt)


def relevance(columns: Columns, *, doubt: float | None = None) -> Floats:
    """Rows × I(feature; label) for each feature, over the rows that have it."""
    if not columns.sizes:
        return np.zeros(0)
    tables = []
    for codes, size in zip(columns.codes, columns.sizes, strict=True):
        cells = (codes.astype(np.intp) + 1) * columns.classes + columns.labels
        tables.append(np.bincount(cells, columns.weights, (size + 1) * columns.classes)[columns.classes :])
    counts = np.concatenate(tables).reshape(1, -1, columns.classes).astype(float)
    return information_in(counts, columns.sizes, [columns.classes]).beyond_chance(doubt)[:, 0]


def dependence(columns: Columns, *, doubt: float | None = None) -> Floats:
    """Rows × I(feature; feature | label) for each pair, over the rows that have both.

    That is what an edge between them adds to the log likelihood. It is -inf for a pair that is never present
    together, or whose table would be too large. With `doubt`, what chance could add is taken off: see `by_chance`.
    """
    found = conditional_information(columns)
    scores = np.where(found.rows > 0, found.beyond_chance(doubt) + _PRESENCE * found.rows, -np.inf)
    np.fill_diagonal(scores, -np.inf)
    return scores


def conditional_information(columns: Columns) -> Information:
    """Each array is [feature, feature], given the label. A pair whose table would be too large has no rows."""
    found = np.zeros((3, len(columns.sizes), len(columns.sizes)))
    bundles = list(_bundles(columns))
    cells = np.empty(len(columns.labels), dtype=np.intp)
    for position, outer in enumerate(track(bundles, "Comparing features", len(bundles))):
        leading = columns.labels.astype(np.intp) * outer.slots + outer.codes
        for run in _runs(outer, bundles[position + (len(outer.features) == 1) :], columns.classes):
            tables, scale = [], 0
            for inner in run:
                if scale != inner.slots:
                    scaled, scale = leading * inner.slots, inner.slots
                np.add(scaled, inner.codes, out=cells)
                joint = np.bincount(cells, columns.weights, columns.classes * outer.slots * inner.slots)
                tables.append(inner.unbundled(joint.reshape(columns.classes, outer.slots, inner.slots)))
            counts = outer.unbundled(np.concatenate(tables, axis=2, dtype=float).swapaxes(1, 2))
            others = [feature for inner in run for feature in inner.features]
            sizes = [size for inner in run for size in inner.sizes]
            found[:, np.array(others)[:, None], outer.features] = information_in(counts, sizes, outer.sizes)
    return Information(*np.maximum(found, found.swapaxes(1, 2)))


@dataclass(frozen=True, eq=False)
class _Bundle:
    """A few features as one, so that one pass over the rows counts several pairs."""

    features: list[int]
    sizes: list[int]
    slots: int  # each feature's states, after one for "missing", multiplied together
    codes: NDArray[Any]
    members: Floats | None  # members[slot, state of a feature]: 1 where the slot stands for that state

    def unbundled(self, counts: NDArray[Any]) -> NDArray[Any]:
        """From counts[..., slot] to counts[..., each state of each feature in turn]."""
        return counts[..., 1:] if self.members is None else counts @ self.members


def _bundles(columns: Columns) -> Iterator[_Bundle]:
    """Smallest first. The table of two bundles has fewer cells than there are rows to count."""
    most = math.sqrt(len(columns.labels) / (3 * max(columns.classes, 1)))
    waiting = sorted(range(len(columns.sizes)), key=columns.sizes.__getitem__)[::-1]
    while waiting:
        features = [waiting.pop()]
        while waiting and math.prod(columns.sizes[one] + 1 for one in (*features, waiting[-1])) <= most:
            features.append(waiting.pop())
        sizes = [columns.sizes[feature] for feature in features]
        slots = math.prod(size + 1 for size in sizes)
        codes = np.zeros(len(columns.labels), dtype=np.int32)
        for feature, size in zip(features, sizes, strict=True):
            codes = codes * (size + 1) + columns.codes[feature] + 1
        members = None
        if len(features) > 1:
            digits = np.unravel_index(np.arange(slots), [size + 1 for size in sizes])
            members = np.hstack(
                [np.eye(size + 1)[digit, 1:] for size, digit in zip(sizes, digits, strict=True)]
            )
        yield _Bundle(features, sizes, slots, codes.astype(np.min_scalar_type(slots)), members)


def _runs(outer: _Bundle, others: Sequence[_Bundle], classes: int) -> Iterator[list[_Bundle]]:
    """The bundles that can be paired with `outer`, as many at a time as keeps their tables small."""
    run, cells = [], 0
    for inner in others:
        if classes * max(outer.sizes) * max(inner.sizes) <= limits.TABLE_CELLS:
            run.append(inner)
            cells += classes * outer.slots * inner.slots
        if cells > _CELLS_AT_ONCE:
            yield run
            run, cells = [], 0
    if run:
        yield run


def information_in(counts: Floats, down: Sequence[int], across: Sequence[int]) -> Information:
    """I(a; b | group) for a grid of tables counts[group, a, b] of these sizes."""

    def over_a(values: Floats) -> Floats:
        return np.add.reduceat(values, np.cumsum([0, *down[:-1]]), axis=1)

    def over_b(values: Floats) -> Floats:
        return np.add.reduceat(values, np.cumsum([0, *across[:-1]]), axis=2)

    by_a, by_b = over_b(counts), over_a(counts)
    rows = over_a(by_a)
    gain = over_a(over_b(n_log_n(counts)) - n_log_n(by_a)) - over_b(n_log_n(by_b)) + n_log_n(rows)
    free_a, free_b = over_a(np.sign(by_a)) - 1, over_b(np.sign(by_b)) - 1
    freedom = (np.maximum(free_a, 0) * np.maximum(free_b, 0)).sum(axis=0)
    return Information(gain.sum(axis=0), freedom, rows.sum(axis=0))


def by_chance(total: Floats, squares: Floats, largest: Floats | float, doubt: float) -> Floats:
    """What Σ aᵢzᵢ² of standard normal zᵢ passes with a probability below e^-doubt (Laurent and Massart, 2000).

    The arguments are Σ aᵢ, Σ aᵢ² and the largest aᵢ. With a `doubt` of 0 it is the mean.
    """
    return total + 2 * np.sqrt(squares * doubt) + 2 * largest * doubt


def doubt_among(features: int) -> float:
    """The `doubt` at which chance seldom relates any two of so many unrelated features."""
    return math.log(max(math.comb(features, 2), 1)) + 2
