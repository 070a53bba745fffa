"""The curve under a binned node's bins, and what the states of a parent stand for as numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.tabular.spelling.numbers import as_number, write_number
from bnclassify.tabular.spelling.ranges import Range

_LEAST_MASS = 1e-300  # below this a float is running out of digits


def normal_masses(means: Floats, sds: Floats, ends: Floats) -> Floats:
    """The mass of each normal between each two neighbouring ends, as [..., bin]."""
    from scipy.special import ndtr

    z = (ends - means[..., np.newaxis]) / sds[..., np.newaxis]
    # A difference of two numbers near 1 has no digits left, so the upper side is measured from its own tail.
    masses = np.where(z[..., :-1] > 0, -np.diff(ndtr(-z)), np.diff(ndtr(z)))
    return np.where(masses < _LEAST_MASS, 0.0, masses)


def ends_of(edges: Sequence[float]) -> Floats:
    return np.array([-math.inf, *edges, math.inf])


@dataclass(frozen=True, eq=False)
class Curve:
    """A mixture of normals: a node's distribution with its parents summed out. It gives each bin its shape."""

    weights: Floats
    means: Floats
    sds: Floats
    is_pinned: bool = False  # it no longer follows from the tables, so a file has to hold it

    @classmethod
    def of(cls, weights: Floats, means: Floats, sds: Floats) -> Self:
        """The mixture of a normal for each setting of the parents, with these weights."""
        normals, which = np.unique(means.ravel() + 1j * sds.ravel(), return_inverse=True)
        return cls(np.bincount(which, weights.ravel()) / weights.sum(), normals.real, normals.imag)

    def masses(self, ends: Floats) -> Floats:
        return self.weights @ normal_masses(self.means, self.sds, ends)

    def moments(self, ends: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance within each bin. A bin that has no mass stands for its end nearest the curve."""
        sds, centre = self.sds[:, np.newaxis], float(self.weights @ self.means)
        nearest = np.clip(centre, ends[:-1], ends[1:])
        shifts = self.means[:, np.newaxis] - nearest
        z = np.clip((ends - self.means[:, np.newaxis]) / sds, -50, 50)
        density = np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        masses, first = normal_masses(self.means, self.sds, ends), -sds * np.diff(density)
        second = sds**2 * (masses - np.diff(z * density)) + shifts * (2 * first + shifts * masses)
        totals = self.weights @ masses
        mean, square = (
            np.divide(self.weights @ sums, totals, out=np.zeros(len(totals)), where=totals > 0)
            for sums in (first + shifts * masses, second)
        )
        return nearest + mean, np.maximum(square - mean**2, 0.0)

    def even_edges(self, bins: int) -> list[float]:
        """Choose round edges for bins of one width. The two open bins hold less as the bins grow in number."""
        tail = 0.5 / bins**2
        low, high = self._quantile(tail), self._quantile(1 - tail)
        width = (high - low) / max(bins - 2, 2)
        digits = 1 - math.floor(math.log10(width))
        width = round(width, digits)
        first = round((low + high - width * (bins - 2)) / 2, digits)
        return sorted({round(first + step * width, digits) + 0.0 for step in range(bins - 1)})

    def _quantile(self, share: float) -> float:
        from scipy.special import ndtr, ndtri

        quantiles = self.means + self.sds * ndtri(share)
        low, high = float(quantiles.min()), float(quantiles.max())
        for _ in range(30):
            middle = (low + high) / 2
            is_below = self.weights @ ndtr((middle - self.means) / self.sds) < share
            low, high = (middle, high) if is_below else (low, middle)
        return high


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
            numbers[: len(edges) + 1] = self.curve.moments(ends_of(self.edges))[0]
        elif len(edges) > 1:
            ends = np.array([2 * edges[0] - edges[1], *edges, 2 * edges[-1] - edges[-2]])
            numbers[: len(edges) + 1] = (ends[:-1] + ends[1:]) / 2
        return numbers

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
