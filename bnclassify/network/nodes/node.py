"""What a kind of node must do. A kind is a variable, which has states, or a leaf, which has no children.

A leaf of numbers supplies `read_table`, `document`, `counts`, `counted`, `log_likelihoods` and `frame`. The rest has
defaults, and what only explanations and sampling need is optional.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.errors import DataError, Error
from bnclassify.network.entries import NodeKeys
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import Parents
from bnclassify.tabular.cell_codes import Cells, Reading, describe_values
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.units import Notation

Fields = dict[str, Any]  # some of a node's fields, by name
DECILE_SHARES = np.arange(1, 10) / 10


class Sample(Protocol):
    """A node's column in a sample of the training rows, and what a fit can work out from it."""

    @property
    def cells(self) -> Cells: ...

    @property
    def named_cells(self) -> Cells:
        """The column in the sample, or in fewer rows if those have every name that it holds."""

    @property
    def holds_numbers(self) -> bool:
        """Whether the source stores the column as numbers, which is known without a sample."""

    @property
    def dtype(self) -> str | None: ...

    def spellings_apart(self, merged: Any) -> Sequence[str]:
        """The spellings that must be states of their own, of those that the node `merged` reads as others."""

    @property
    def special(self) -> tuple[str, ...]:
        """The words and numbers that are no amounts."""

    def edges(self, numbers: Floats, bins: int | str | None) -> tuple[float, ...]: ...


class Reason(NamedTuple):
    """What a letter says when the node counts against someone."""

    code: str | None
    text: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Node(ABC):
    """One node of a network. A kind says how it reads its keys and cells, counts its rows, and shows its table."""

    type: ClassVar[str]
    is_variable: ClassVar[bool]
    has_states: ClassVar[bool] = False
    takes_numbers: ClassVar[bool] = False
    takes_messages: ClassVar[bool] = False

    keys: ClassVar[tuple[str, ...]]  # in a model file, beside those that every node has
    table_keys: ClassVar[tuple[str, ...]]  # those of them that give its table
    # Those that make a node of this kind when it has no `type`.
    identifying_keys: ClassVar[tuple[str, ...]] = ()

    name: str
    parents: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    declared: bool = True  # False: the states came from the data, which may add and remove them
    description: str | None = None
    reason: Reason | None = None
    unit: str | None = None
    decimal: str | None = None  # the decimal mark of cells that have the unit, if it is a comma
    cost: Fraction | None = None  # of observing it
    ask: bool = True  # False: it cannot be observed
    hidden: bool = False  # no column holds it
    deciles: tuple[
        float, ...
    ] = ()  # of its numbers at the fit; on a card's label, of the rows' total weights

    # Its keys

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        """The fields that the keys settle, apart from the table."""
        return {}

    @classmethod
    def has_table(cls, keys: NodeKeys) -> bool:
        return any(key in keys for key in cls.table_keys)

    @classmethod
    def is_hand_written(cls, keys: NodeKeys, parents: int) -> bool:
        """Whether the keys give a row for each setting of the parents, whose states then cannot change."""
        return False

    @classmethod
    @abstractmethod
    def read_table(cls, keys: NodeKeys, settings: Fields, rows: TableReader) -> Fields:
        """The fields that hold the table."""

    @abstractmethod
    def document(self, parents: Parents) -> dict[str, Any]:
        """The kind's keys in a model file. Those that are None are left out."""

    # Reading values

    @abstractmethod
    def read(self, cells: Cells) -> Reading:
        """A column as codes, for a variable, or as a leaf's readings."""

    def readings_in(self, cells: Cells, values: Any) -> dict[str, Any]:
        """What a batch holds of the node, given the values that `read` found in these cells."""
        return {self.name: values}

    @abstractmethod
    def present(self, readings: Any) -> Flags:
        """The rows in which the node is observed."""

    # Counting

    @property
    @abstractmethod
    def counts(self) -> Floats | None:
        """The rows counted, as [parent_1, ...] or [parent_1, ..., state]. None if rows cannot change the node."""

    def prepare(self, sample: Sample) -> Self:
        """The node with whatever its definition leaves to the data settled, before any row is counted."""
        return self

    @abstractmethod
    def blank(self, shape: tuple[int, ...]) -> Self:
        """The node with no row counted, under parents with these numbers of states. It finds all values possible."""

    @abstractmethod
    def plus(self, other: Self, sign: int) -> Self:
        """The node with the rows of an aligned `other` added (+1) or taken away (-1)."""

    @abstractmethod
    def scaled(self, factor: float) -> Self:
        """The node as if each of its rows had weighed this much."""

    @property
    def log_prior(self) -> float:
        """The log of the prior under which the node's table is the most probable one, up to a constant."""
        return 0.0

    def distance(self, other: Self) -> float:
        """How far the counts of an aligned `other` are from the node's, as a share of their total."""
        assert self.counts is not None
        return float(np.abs(other.counts - self.counts).max(initial=0) / (self.counts.sum() or 1.0))  # type: ignore[operator]

    @abstractmethod
    def realigned(self, parent_sources: Sequence[Integers]) -> Self:
        """The node after its parents' states have moved: see `rearrange`."""

    @property
    def settings(self) -> Fields:
        """What two nodes of this kind must agree on for their counts to be added."""
        return {}

    # Showing it

    @property
    def size(self) -> tuple[int, int]:
        """The number of values in the node's table, and how many of them are free."""
        values = self.frame()[1].size
        return values, values

    @property
    @abstractmethod
    def method(self) -> str:
        """Where the table comes from, in a word or two for display."""

    @abstractmethod
    def frame(self) -> tuple[Sequence[State], Floats]:
        """The table's column names, and its values as [parent_1, ..., column]."""

    def sample(self, settings: Integers, random: np.random.Generator) -> Any:
        """A variable's code, or a leaf's value, for each of these flat positions among the parents' settings."""
        raise Error(f"the {self.type} node {self.name} cannot be sampled.")

    def outcomes(self, context: Floats) -> Floats | None:
        """P[target state, what observing the node could show], from P[target state, setting of its scope].

        With None, the node is never ranked as a question.
        """
        return None

    @property
    def summary(self) -> Mapping[str, Any]:
        """What `describe` says of the node beside its type, parents and method."""
        return {}

    # What follows from the above

    @property
    def scope(self) -> tuple[str, ...]:
        """The variables that the node's factor spans."""
        return (*self.parents, self.name) if self.is_variable else self.parents

    @property
    def learns(self) -> bool:
        return self.counts is not None

    @property
    def takes_rows(self) -> bool:
        """Whether rows can change it: through `counts`, the links of a noisy node, or a regression."""
        return self.learns

    @property
    def is_written(self) -> bool:
        """Whether a person chose some or all of its numbers."""
        return not self.learns

    @cached_property
    def notation(self) -> Notation:
        return Notation(self.unit, self.decimal)

    def numbers_in(self, cells: Cells) -> Reading:
        """Each cell as a number, with the node's unit or without."""
        return cells.in_notation(self.notation).numbers

    def ordinary(self, numbers: Floats) -> Floats:
        """The numbers, with NaN for any that is a special value and no amount."""
        return numbers


def require_numbers(node: Node, cells: Cells) -> None:
    """Refuse a column in which a numeric node can read no number at all."""
    numbers = node.numbers_in(cells)
    if numbers.unknown and np.isnan(numbers.values).all():
        has_commas = any("," in text for text in numbers.unknown)
        fix = "check the read option `decimal`" if has_commas else "make its values plain numbers"
        raise DataError(
            f"{node.name} is a {node.type} node, but its column holds no number: "
            f"{describe_values(numbers.unknown)}. Change its type, or {fix}."
        )
