"""A table that is estimated from counts, under an estimator or under a hand-written prior."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, log, normalise, rearrange
from bnclassify.errors import DataError
from bnclassify.network.tables.noisy import Noisy
from bnclassify.network.tables.smoothing import K2, Estimator
from bnclassify.network.tables.table import Learner, Table
from bnclassify.network.tables.table_writer import Parents, number, sparse_rows

# Sums of row weights round, so a count this small beside the ones that cancelled is zero.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class Counted(Learner):
    """A table estimated from counts: P = (count + pseudo-count) / the row's total. See `smoothing.py`."""

    is_written: ClassVar[bool] = False

    counts: Floats = field(default_factory=lambda: np.zeros(0))  # counts[parent_1, ..., state]
    estimator: Estimator = field(default_factory=K2)

    @property
    def pseudo_counts(self) -> Floats:
        return self.estimator.pseudo_counts(self.counts)

    @cached_property
    def probabilities(self) -> Floats:
        return normalise(self.counts + self.pseudo_counts)

    @property
    def levels(self) -> list[Floats]:
        return self.estimator.levels(self.counts)

    @property
    def method(self) -> str:
        return str(self.estimator)

    def blank(self, shape: Sequence[int]) -> "Counted":
        """The table with no row counted."""
        return replace(self, counts=np.zeros(shape))

    def with_counts(self, counts: Floats) -> Self:
        return replace(self, counts=counts)

    def plus(self, other: Self, sign: int, node: str) -> Self:
        if not other.counts.any():  # then its parents' bins may have moved
            return self
        return self.with_counts(add_counts(node, self.counts, sign * other.counts))

    def scaled(self, factor: float) -> Self:
        return self.with_counts(factor * self.counts)

    @property
    def rows(self) -> float:
        return float(self.counts.sum())

    def distance(self, other: Self) -> float:
        return float(np.abs(other.counts - self.counts).max(initial=0) / (self.rows or 1.0))

    @property
    def shares(self) -> Floats:
        """The probability that each count gives."""
        return self.probabilities

    @property
    def log_prior(self) -> float:
        pseudo_counts = self.pseudo_counts
        return float(pseudo_counts[pseudo_counts > 0] @ log(self.shares)[pseudo_counts > 0])

    def with_strengths(self) -> Self:
        """The table with what its estimator leaves to the counts filled in, so that later rows keep it."""
        estimator = self.estimator.with_strengths(self.counts)
        return self if estimator is self.estimator else replace(self, estimator=estimator)

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        return replace(self, counts=rearrange(self.counts, sources))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        return {"estimator": self.estimator.document(), "counts": sparse_rows(parents, states, self.counts)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Blended(Counted):
    """Counts on top of a hand-written table, each row of which is worth `strength` rows of data."""

    is_written: ClassVar[bool] = True

    prior: Table
    strength: Fraction

    @property
    def pseudo_counts(self) -> Floats:
        return float(self.strength) * self.prior.probabilities

    @property
    def formula(self) -> Any:
        return None if self.counts.any() else self.prior.formula

    def goes_by_bins(self, axis: int) -> bool:
        return bool(self.counts.any()) or self.prior.goes_by_bins(axis)

    @property
    def prior_strength(self) -> Fraction:
        return self.strength

    @property
    def method(self) -> str:
        return prior_method(self.strength)

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        return replace(super().rearranged(sources), prior=self.prior.rearranged(sources))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        # Without `counts`, a noisy node's strength would be read as that of its links.
        is_listed = self.counts.any() or isinstance(self.prior, Noisy)
        counts = sparse_rows(parents, states, self.counts) if is_listed else None
        return {"strength": number(self.strength), **self.prior.document(parents, states), "counts": counts}


def prior_method(strength: Fraction) -> str:
    return f"hand-written prior (strength {strength})"


class NegativeCountError(DataError):
    """More was taken from one cell of a table than it held."""

    def __init__(self, node: str, cell: tuple[int, ...]) -> None:
        super().__init__(node, cell)
        self.node, self.cell = node, cell


def add_counts(node: str, counts: Floats, change: Floats) -> Floats:
    total = np.array(counts + change)
    total[(change < 0) & (np.abs(total) <= _ROUNDING * np.minimum(counts, 1e6))] = 0.0
    if (total < 0).any():
        raise NegativeCountError(node, tuple(map(int, np.argwhere(total < 0)[0])))
    return total
