"""The curve under a binned node's bins, and what the states of a parent stand for as numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import listing
from bnclassify.network.normals import FAR_SDS, Normals
from bnclassify.tabular.spelling.numbers import as_number, write_number
from bnclassify.tabular.spelling.ranges import Range


def number_key(name: str) -> str:
    """Where a batch of readings holds the exact numbers of a node with a curve. Its name holds their bins."""
    return f"\0number\0{name}"


def ends_of(edges: Sequence[float]) -> Floats:
    return np.array([-math.inf, *edges, math.inf])


@dataclass(frozen=True, eq=False)
class Curve:
    """A mixture of normals: a node's distribution with its parents summed out. It gives each bin its shape."""

    weights: Floats
    means: Floats
    sds: Floats
    lows: Floats  # where each normal is cut
    highs: Floats
    is_pinned: bool = False  # it no longer follows from the tables, so a file has to hold it
    _moments: dict[bytes, tuple[Floats, Floats]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, weights: Floats, normals: Normals) -> Self:
        """The mixture of a normal for each setting of the parents, with these weights."""
        weights, *columns = (column.ravel() for column in np.broadcast_arrays(weights, *normals))
        distinct, which = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
        return cls(np.bincount(which.ravel(), weights) / weights.sum(), *distinct.T)

    @classmethod
    def point(cls, number: float) -> Self:
        """The curve of a node that has been set to a number."""
        return cls.of(np.ones(()), Normals(np.array(number), np.zeros(())))

    @property
    def is_point(self) -> bool:
        return not self.sds.any()

    @cached_property
    def _normals(self) -> Normals:
        """The normals as [normal, 1], to go with [bin]."""
        return Normals(*(column[:, np.newaxis] for column in (self.means, self.sds, self.lows, self.highs)))

    def masses(self, ends: Floats) -> Floats:
        return self.weights @ self._normals.masses(ends[:-1], ends[1:])

    def moments(self, ends: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance within each bin. A bin that has no mass stands for its end nearest the curve."""
        nearest = np.clip(float(self.weights @ self.means), ends[:-1], ends[1:])
        shifts = self._normals.means - nearest
        masses, first, second = self._normals.partial_moments(ends[:-1], ends[1:])
        totals = self.weights @ masses
        mean, square = (
            np.divide(self.weights @ sums, totals, out=np.zeros(len(totals)), where=totals > 0)
            for sums in (first + shifts * masses, second + shifts * (2 * first + shifts * masses))
        )
        return nearest + mean, np.maximum(square - mean**2, 0.0)

    def bin_moments(self, edges: Sequence[float]) -> tuple[Floats, Floats]:
        """The `moments` of the node's own bins, which each of its children asks for."""
        if (key := (ends := ends_of(edges)).tobytes()) not in self._moments:
            self._moments[key] = self.moments(ends)
        return self._moments[key]

    def span(self, tail: float) -> tuple[float, float]:
        """The numbers that have this share of the curve below them, and above them."""
        return self.quantile(tail), self.quantile(1 - tail)

    def even_edges(self, bins: int, tail: float) -> list[float]:
        """Choose round edges for bins of one width. An open bin holds about `tail`, and one at a cut is closed."""
        (low, high), least, most = self.span(tail), float(self.lows.min()), float(self.highs.max())
        starts_at_cut, stops_at_cut = (gap < (high - low) / bins for gap in (low - least, most - high))
        low, high = least if starts_at_cut else low, most if stops_at_cut else high
        closed = bins - 2 + starts_at_cut + stops_at_cut
        width = (high - low) / max(closed, 2)
        digits = 1 - math.floor(math.log10(width))
        if starts_at_cut and stops_at_cut:  # a rounded width would overshoot one of them
            return [round(low + step * width, digits) + 0.0 for step in range(1, bins)]
        width = round(width, digits)
        spare = high - low - width * closed
        first = round(low + width if starts_at_cut else low + (spare if stops_at_cut else spare / 2), digits)
        edges = {round(first + step * width, digits) + 0.0 for step in range(bins - 1)}
        return sorted(edge for edge in edges if least < edge < most)

    def quantile(self, share: float, start: float = -math.inf, stop: float = math.inf) -> float:
        """The number below which lies this share of the curve's mass between `start` and `stop`."""
        centres, reach = np.clip(np.clip(self.means, self.lows, self.highs), start, stop), FAR_SDS * self.sds
        low, high = max(float((centres - reach).min()), start), min(float((centres + reach).max()), stop)
        wanted = share * self.masses(np.array([start, stop]))[0]
        for _ in range(40):
            middle = (low + high) / 2
            is_below = self.masses(np.array([start, middle]))[0] < wanted
            low, high = (middle, high) if is_below else (low, middle)
        return high

    def outliers(self, numbers: Floats) -> tuple[Integers, Floats]:
        """The numbers that lie far beyond every normal, and their standard deviations from the nearest mean."""
        centres, reach = np.clip(self.means, self.lows, self.highs), FAR_SDS * self.sds
        rows = np.flatnonzero((numbers < (centres - reach).min()) | (numbers > (centres + reach).max()))
        rows = rows[:0] if self.is_point else rows[self.allows(numbers[rows])]
        outermost = [(centres - reach).argmin(), (centres + reach).argmax()]
        gaps = np.abs(numbers[rows, np.newaxis] - centres[outermost])
        return rows, (gaps / self.sds[outermost]).min(axis=1)

    def allows(self, numbers: Floats) -> Flags:
        """Which numbers lie within the cuts. A gap does."""
        return ~((numbers < self.lows.min()) | (numbers > self.highs.max()))

    @property
    def limits_text(self) -> str:
        """The cuts as a file writes them, for a message."""
        limits = {"min": float(self.lows.min()), "max": float(self.highs.max())}
        return " and ".join(f"`{key}: {write_number(at)}`" for key, at in limits.items() if math.isfinite(at))


@dataclass(frozen=True, eq=False)
class Scale:
    """A variable's states as numbers: bins between `edges`, or else states that are numbers themselves."""

    name: str
    states: Sequence[str]
    edges: Sequence[float] | None = None
    curve: Curve | None = None

    @property
    def numbers(self) -> Floats:
        """What each state stands for, and NaN for one that is no number.

        A bin stands for the curve's mean in it. Without a curve that is its middle, and an open bin is taken to be as
        wide as its neighbour.
        """
        if self.edges is None:
            return np.array([as_number(state) for state in self.states], dtype=float)
        numbers, edges = np.full(len(self.states), np.nan), np.array(self.edges)
        if self.curve is not None:
            numbers[: len(edges) + 1] = self.curve.bin_moments(self.edges)[0]
        elif len(edges) > 1:
            ends = np.array([2 * edges[0] - edges[1], *edges, 2 * edges[-1] - edges[-2]])
            numbers[: len(edges) + 1] = (ends[:-1] + ends[1:]) / 2
        return numbers

    @property
    def variances(self) -> Floats | None:
        """The variance of the curve within each state. None without a curve, where a state is just its number."""
        if self.curve is None or self.edges is None:
            return None
        variances = self.curve.bin_moments(self.edges)[1]
        return np.pad(variances, (0, max(len(self.states) - len(variances), 0)))

    def covered(self, wanted: Range) -> Floats:
        """The part of each state that the range covers."""
        if self.edges is None:
            return np.array([wanted.holds(number) for number in self.numbers], dtype=float)
        ends, parts = ends_of(self.edges), np.zeros(len(self.states))
        inside = np.clip(ends, wanted.low, wanted.high)
        bins = parts[: len(ends) - 1]
        bins[:] = inside[:-1] < inside[1:]
        if self.curve is not None:
            whole, is_cut = self.curve.masses(ends), (inside[:-1] > ends[:-1]) | (inside[1:] < ends[1:])
            np.divide(self.curve.masses(inside), whole, out=bins, where=is_cut & (whole > 0))
        return parts

    def fault_in(self, wanted: Range, *, may_cut_bins: bool) -> str | None:
        """Why the range cannot be used, as the rest of a sentence that begins with it."""
        if wanted.low > wanted.high or (wanted.low == wanted.high and self.edges is not None):
            return "is an empty range. Write the lower number first."
        if self.edges is None:
            return None if self.covered(wanted).any() else f"covers no state of {self.name}."
        if may_cut_bins and self.curve is not None:
            return None
        if not wanted.is_like_a_bin:
            sign = "<=" if math.isinf(wanted.low) else ">"
            return (
                f"would split a bin of {self.name}, since a number on an edge belongs to the bin below. "
                f"Write the bound with {sign}."
            )
        if not set(wanted.bounds) <= set(self.edges):
            edges = listing((write_number(float(edge)) for edge in self.edges), 20) or "none"
            return f"would split a bin of {self.name}. Put its bounds on edges, which are {edges}."
        return None
