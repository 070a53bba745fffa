"""Where a table is smoothed: the estimators, and the pseudo-counts that each adds to a table's counts.

`Counted`, in `counted.py`, adds them and normalises each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Floats, normalise
from bnclassify.network.tables.table_writer import number, numbers
from bnclassify.tabular.spelling.numbers import write_number


@dataclass(frozen=True)
class Estimator:
    """A way to smooth a table. A subclass's fields are its keys in a model file."""

    name: ClassVar[str]

    @property
    def backs_off(self) -> bool:
        """Whether it leans on the table with fewer parents, by strengths that are chosen from the counts."""
        return False

    def pseudo_counts(self, counts: Floats) -> Floats:
        """What to add to counts[parent_1, ..., state] before each row is normalised."""
        raise NotImplementedError

    def levels(self, counts: Floats) -> list[Floats]:
        """The node's table as it would be with no parent, with the first, and so on up to all of them."""
        return [normalise(level + self.pseudo_counts(level)) for level in level_counts(counts)]

    def with_strengths(self, counts: Floats) -> Self:
        """The estimator with whatever it leaves to the counts filled in."""
        return self

    @property
    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def general(self) -> "Estimator":
        """The estimator without the settings that each node has for itself."""
        return self

    def document(self) -> str | dict[str, Any]:
        return {"name": self.name, **numbers(self.settings)} if self.settings else self.name

    def __str__(self) -> str:
        settings = ", ".join(f"{key} {write_number(value)}" for key, value in self.settings.items())
        return f"{self.name} ({settings})" if settings else self.name


@dataclass(frozen=True)
class MaximumLikelihood(Estimator):
    """No smoothing: each probability is a count over its row's total."""

    name: ClassVar[str] = "mle"

    def pseudo_counts(self, counts: Floats) -> Floats:
        return np.zeros(counts.shape)


@dataclass(frozen=True)
class K2(Estimator):
    """Add 1 to every count (Cooper and Herskovits, 1992)."""

    name: ClassVar[str] = "k2"

    def pseudo_counts(self, counts: Floats) -> Floats:
        return np.ones(counts.shape)


@dataclass(frozen=True)
class Laplace(Estimator):
    """Add `alpha` to every count."""

    name: ClassVar[str] = "laplace"
    alpha: Fraction = Fraction(1)

    def pseudo_counts(self, counts: Floats) -> Floats:
        return np.full(counts.shape, float(self.alpha))


@dataclass(frozen=True)
class BDeu(Estimator):
    """Spread `equivalent_sample_size` rows evenly over the cells of the table."""

    name: ClassVar[str] = "bdeu"
    equivalent_sample_size: Fraction = Fraction(5)

    def pseudo_counts(self, counts: Floats) -> Floats:
        return np.full(counts.shape, float(self.equivalent_sample_size) / max(counts.size, 1))


@dataclass(frozen=True)
class _Levelled(Estimator):
    """An estimator that may fix a strength for each level of a table."""

    strengths: tuple[Fraction, ...] = ()  # with no parent, with one, ...; the last serves any further level

    @property
    def general(self) -> Estimator:
        return type(self)()

    def document(self) -> str | dict[str, Any]:
        return (
            {"name": self.name, "strengths": list(map(number, self.strengths))}
            if self.strengths
            else self.name
        )


@dataclass(frozen=True)
class Hierarchical(_Levelled):
    """Back off: the pseudo-counts of a row are the table with one parent fewer, times a strength."""

    name: ClassVar[str] = "hierarchical"

    @property
    def backs_off(self) -> bool:
        return True

    def pseudo_counts(self, counts: Floats) -> Floats:
        *lower, strength = self.with_strengths(counts).strengths
        below = backed_off(counts.sum(axis=-2), lower)[-1][..., None, :] if lower else normalise(0 * counts)
        return np.broadcast_to(float(strength) * below, counts.shape).copy()

    def levels(self, counts: Floats) -> list[Floats]:
        return backed_off(counts, self.with_strengths(counts).strengths)

    def with_strengths(self, counts: Floats) -> Self:
        if len(self.strengths) == counts.ndim:
            return self
        given = (self.strengths + self.strengths[-1:] * counts.ndim)[: counts.ndim]
        return type(self)(given or best_strengths(counts))

    def __str__(self) -> str:
        return self.name  # the strengths differ from node to node


@dataclass(frozen=True)
class Default(_Levelled):
    """The estimator where none is named: K2, or with `strengths` hierarchical.

    `learning/default_smoothing.py` chooses between the two.

    Any pseudo-count weighs more in a rare label's row than in a common one's, so a state that no row has would be
    evidence for the rare label. Here every probability of the hierarchical table is therefore raised by the same
    amount, `FLOOR_ROWS` over the table's rows, before its row is normalised.
    """

    name: ClassVar[str] = "default"
    FLOOR_ROWS: ClassVar[int] = 2  # with two equally common labels, that is what K2 adds

    @classmethod
    def hierarchical(cls, counts: Floats) -> Self:
        """The hierarchical form for these counts. The floor smooths the lowest level, so its strength is least."""
        return cls((min(STRENGTHS), *best_strengths(counts)[1:]))

    @property
    def backs_off(self) -> bool:
        return bool(self.strengths)

    def pseudo_counts(self, counts: Floats) -> Floats:
        if not self.strengths:
            return np.ones(counts.shape)
        shared = Hierarchical(self.strengths).pseudo_counts(counts)
        totals = (counts + shared).sum(axis=-1, keepdims=True)
        return shared + totals * self.FLOOR_ROWS / max(float(counts.sum()), 1.0)

    def levels(self, counts: Floats) -> list[Floats]:
        lower = (Hierarchical(self.strengths) if self.strengths else K2()).levels(counts)[:-1]
        return [*lower, normalise(counts + self.pseudo_counts(counts))]

    def with_strengths(self, counts: Floats) -> Self:
        return (
            type(self)(Hierarchical(self.strengths).with_strengths(counts).strengths)
            if self.strengths
            else self
        )

    def __str__(self) -> str:
        return Hierarchical.name if self.strengths else K2.name


ESTIMATORS: dict[str, type[Estimator]] = {
    kind.name: kind for kind in (MaximumLikelihood, K2, Laplace, BDeu, Hierarchical, Default)
}


# Powers of two from 1/4 to 1024. The first wins a tie, so counts that say nothing get a mild strength.
STRENGTHS = tuple(Fraction(2) ** power for power in (*range(11), -1, -2))


def level_counts(counts: Floats) -> list[Floats]:
    """A family's counts with no parent, with the first, with the first two, and so on up to all of them."""
    levels = [counts]
    while levels[0].ndim > 1:
        levels.insert(0, levels[0].sum(axis=-2))
    return levels


def backed_off(counts: Floats, strengths: Sequence[Fraction]) -> list[Floats]:
    """The table of each level: (count + strength × the level below) / (row total + strength)."""
    tables: list[Floats] = []
    for level, strength in zip(level_counts(counts), map(float, strengths), strict=True):
        below = tables[-1][..., None, :] if tables else 1 / max(counts.shape[-1], 1)
        tables.append((level + strength * below) / (level.sum(axis=-1, keepdims=True) + strength))
    return tables


def best_strengths(counts: Floats) -> tuple[Fraction, ...]:
    """Level by level from the bottom, the strength under which each row is likeliest when it is left out."""
    cells = np.nonzero(counts)
    rows = counts[cells]
    left_out = np.minimum(rows, 1.0)
    below = np.full(len(rows), 1 / max(counts.shape[-1], 1))
    grid = np.array(STRENGTHS, dtype=float)[:, None]
    chosen = []
    for depth, level in enumerate(level_counts(counts)):
        count = level[(*cells[:depth], cells[-1])] - left_out
        total = level.sum(axis=-1)[cells[:depth]] - left_out
        held_out = (count + grid * below) / (total + grid)  # held_out[strength, cell]
        likelihood = np.log(held_out) @ rows
        best = int(np.argmax(likelihood >= likelihood.max() - 1e-9))
        chosen.append(STRENGTHS[best])
        below = held_out[best]
    return tuple(chosen)
