"""Estimators: the pseudo-counts that each adds to a table's counts."""

from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from bnclassify.network.arrays import Floats
from bnclassify.network.numbers import write_number


@dataclass(frozen=True)
class Estimator:
    """A subclass's fields are its keys in a model file."""

    name: ClassVar[str]

    def pseudo_counts(self, counts: Floats) -> Floats:
        """What to add to counts[parent_1, ..., state] before each row is normalised."""
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __str__(self) -> str:
        settings = ", ".join(f"{key} {write_number(value)}" for key, value in self.settings.items())
        return f"{self.name} ({settings})" if settings else self.name


@dataclass(frozen=True)
class MaximumLikelihood(Estimator):
    name: ClassVar[str] = "mle"

    def pseudo_counts(self, counts: Floats) -> Floats:
        return np.zeros(counts.shape)


@dataclass(frozen=True)
class K2(Estimator):
    name: ClassVar[str] = "k2"

    def pseudo_counts(self, counts: Floats) -> Floats:
        return np.ones(counts.shape)


@dataclass(frozen=True)
class Laplace(Estimator):
    name: ClassVar[str] = "laplace"
    alpha: Fraction = Fraction(1)

    def pseudo_counts(self, counts: Floats) -> Floats:
        return np.full(counts.shape, float(self.alpha))


@dataclass(frozen=True)
class BDeu(Estimator):
    name: ClassVar[str] = "bdeu"
    equivalent_sample_size: Fraction = Fraction(5)

    def pseudo_counts(self, counts: Floats) -> Floats:
        return np.full(counts.shape, float(self.equivalent_sample_size) / max(counts.size, 1))


ESTIMATORS: dict[str, type[Estimator]] = {kind.name: kind for kind in (MaximumLikelihood, K2, Laplace, BDeu)}
