"""What every way of making a table has in common."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Self

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, Integers
from bnclassify.network.tables.table_writer import Parents

Listed = tuple[list[str], list[tuple[str, list[float]]]]  # headings, and rows that each have a name


class TiedRows(NamedTuple):
    """The rows of a table in which one row serves many settings of the parents."""

    of_setting: Integers  # the row of each setting, as [parent_1, ...]
    first: Integers  # for each row, the flat position of its first setting
    rules: list[int]  # the rule that gives each row
    given: list[dict[int, int]]  # the states, by the parent's position, that tell apart the rows of one rule

    def pick(self, table: Floats) -> Floats:
        """From table[parent_1, ..., state], each row once."""
        return table.reshape(-1, table.shape[-1])[self.first]


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(ABC):
    """P[parent_1, ..., state], and where its numbers come from."""

    is_written: ClassVar[bool] = True  # a person chose some or all of its numbers
    is_tuned: ClassVar[bool] = False  # it was fitted to predict the label, and so holds no frequencies
    is_short_form: ClassVar[bool] = False  # it is written as a formula or as rules, and not row by row

    @property
    @abstractmethod
    def probabilities(self) -> Floats: ...

    @property
    @abstractmethod
    def method(self) -> str:
        """Where the numbers come from, in a word or two for display."""

    @property
    def prior_strength(self) -> Fraction | None:
        """The number of rows of data that each hand-written row is worth, where the two are blended."""
        return None

    @property
    def has_prior(self) -> bool:
        """Whether the table learns from numbers that a person wrote."""
        return self.prior_strength is not None

    @property
    def formula(self) -> Any:
        """The `Linear` that gives its numbers, if one does. That can be worked out between the bins too."""
        return None

    @property
    def tied_rows(self) -> TiedRows | None:
        """None where each setting of the parents has a row to itself."""
        return None

    def goes_by_bins(self, axis: int) -> bool:
        """Whether the table is tied to this parent's bins. One that has a slope on it, or a range, is not."""
        return True

    @property
    def standard_errors(self) -> Floats | None:
        """The standard error of each state's weight, where a fit has saved those."""
        return None

    @property
    def size(self) -> tuple[int, int]:
        """The number of values that make the table, and how many of them are free."""
        values = self.probabilities.size
        return values, values - values // max(self.probabilities.shape[-1], 1)

    @abstractmethod
    def rearranged(self, sources: Sequence[Integers]) -> Self:
        """The table after the states along its leading axes have moved: see `rearrange`."""

    def with_terms_of(self, sources: Sequence[Integers]) -> Self:
        """The table in which each state has the tuned terms of its source. One that is not tuned has none."""
        return self

    @abstractmethod
    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        """The table's keys in a model file."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Learner(Table):
    """A table that keeps sums over rows, and follows from them. So rows can be added, weighed and taken away."""

    @abstractmethod
    def blank(self, shape: Sequence[int]) -> Learner:
        """The table with no row counted."""

    @abstractmethod
    def plus(self, other: Self, sign: int, node: str) -> Self:
        """The table with the rows of an aligned `other` added (+1) or taken away (-1). An error names the `node`."""

    @abstractmethod
    def scaled(self, factor: float) -> Self:
        """The table as if each of its rows had weighed this much."""

    @abstractmethod
    def distance(self, other: Self) -> float:
        """How far an aligned `other` is from the table, on a scale on which 1 is far."""

    @property
    def log_prior(self) -> float:
        """The log of the prior under which the table is the most probable one, up to a constant."""
        return 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Gate(Table):
    """A table that can take in its parents one at a time, so that a large one need never be written out."""

    is_short_form: ClassVar[bool] = True

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def steps(self, order: Sequence[int]) -> Iterator[Table]:
        """For each of these parents, P[result so far, its state, result with it]. The first has no result so far."""

    @abstractmethod
    def listed(self, parents: Parents, states: Sequence[str]) -> Listed:
        """What each parent does, to be shown in place of a large table."""

    @property
    def is_large(self) -> bool:
        return len(self.shape) > 3 and math.prod(self.shape) > limits.GATE_CELLS
