"""What a regression keeps of its rows: for each cell, their number, their means and their cross-products.

These add, as counts do. They are held as deviations from the cell's means, since raw squares lose their digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers

_ROUNDING = 1e-9  # of what cancelled, below which the rest is zero
# The steps of a lattice start at an irrational share of one, so that no round number lies on a border.
_PHASE = 2 - (1 + 5**0.5) / 2


@dataclass(frozen=True, eq=False)
class CellSums:
    states: Integers  # [cell, parent that is taken by state]
    rows: Floats  # [cell]
    means: Floats  # [cell, number]: the parents that are taken by number, and last the node
    products: Floats  # [cell, number, number]: the sums of the products of their deviations

    @classmethod
    def of(cls, states: Integers, rows: Floats, values: Floats, variances: Floats | float = 0.0) -> Self:
        """A cell for each of these rows. `variances` is the doubt about the node's own value."""
        products = np.zeros((*values.shape, values.shape[1]))
        products[:, -1, -1] = rows * variances
        return cls(states, rows, values, products)

    @classmethod
    def joined(cls, parts: Sequence["CellSums"]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, cells: Integers | slice) -> Self:
        return type(self)(*(values[cells] for values in vars(self).values()))

    def scaled(self, factor: float) -> Self:
        return replace(self, rows=factor * self.rows, products=factor * self.products)

    def pooled(self, steps: Floats | None) -> Self:
        """Make one cell of those with the same states and, given `steps`, with the parents' numbers in the same step.

        A negative cell takes its rows away. Where it takes what was never there, `is_possible` is false of the result.
        """
        columns = list(self.states.T)
        if steps is not None:
            columns += list(np.floor(self.means[:, :-1] / steps + _PHASE).T)
        cells = np.zeros(len(self.rows), dtype=np.intp)
        for column in columns:
            distinct, codes = np.unique(column, return_inverse=True)
            cells = np.unique(cells * len(distinct) + codes, return_inverse=True)[1]
        firsts = np.empty(cells.max(initial=-1) + 1, dtype=np.intp)
        firsts[cells[::-1]] = np.arange(len(cells))[::-1]

        def total(values: Floats) -> Floats:
            return np.bincount(cells, values, len(firsts)).astype(float)

        shifts, rows = (self.means - self.means[firsts][cells]).T, total(self.rows)
        sums = np.array([total(self.rows * shift) for shift in shifts])
        room = _ROUNDING * np.array([total(np.abs(self.rows * values)) for values in (1.0, *self.means.T)])
        has_rows = np.abs(rows) > room[0]
        moves = sums / np.where(has_rows, rows, 1.0)
        products = np.empty((len(firsts), *self.products.shape[1:]))
        for one, other in combinations_with_replacement(range(len(shifts)), 2):
            both = total(self.products[:, one, other] + self.rows * shifts[one] * shifts[other])
            products[:, one, other] = products[:, other, one] = both - sums[one] * moves[other]
        found = type(self)(self.states[firsts], rows * has_rows, self.means[firsts] + moves.T, products)
        return found.take(np.flatnonzero(has_rows | (np.abs(sums) > room[1:]).any(axis=0)))

    def is_possible(self, sds: Floats) -> bool:
        """Whether some rows could give these sums. `sds` has the scale of each number, by which rounding is judged."""
        if (self.rows <= 0).any():
            return False
        least = np.linalg.eigvalsh(self.products / np.outer(sds, sds)).min(axis=1, initial=0.0)
        return bool((least > -1e-6 * np.maximum(self.rows, 1.0)).all())
