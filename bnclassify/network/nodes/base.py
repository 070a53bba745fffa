"""What a kind of node must do. A kind is a variable, which has states, or a leaf, which has no children.

A leaf of numbers supplies `read_table`, `document`, `counts`, `counted`, `log_likelihoods` and `frame`. The rest has
defaults, and what only explanations and sampling need is optional.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from bnclassify.errors import DataError, Error
from bnclassify.factors.arrays import Flags, Floats, Integers, finite_peak, rearrange
from bnclassify.network.node_keys import NodeKeys
from bnclassify.network.tables.base import Gate
from bnclassify.network.tables.estimators import Estimator
from bnclassify.network.tables.reading import TableReader
from bnclassify.network.tables.writing import Parents
from bnclassify.values.cells import Cells, Reading, describe_values
from bnclassify.values.coding import Coding
from bnclassify.values.entries import Entry
from bnclassify.values.names import Names, State
from bnclassify.values.numbers import as_number
from bnclassify.values.units import Notation

Fields = dict[str, Any]  # some of a node's fields, by name


class Sample(Protocol):
    """A node's column in a sample of the training rows, and what a fit can work out from it."""

    @property
    def cells(self) -> Cells: ...

    @property
    def named_cells(self) -> Cells:
        """The same, or fewer rows that have every name among them."""

    @property
    def holds_numbers(self) -> bool:
        """Whether the source stores the column as numbers, which is known without a sample."""

    @property
    def dtype(self) -> str | None: ...

    def edges(self, numbers: Floats, bins: int | str | None) -> tuple[float, ...]: ...


class Reason(NamedTuple):
    """What a letter says when the node counts against someone."""

    code: str | None
    text: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Node(ABC):
    type: ClassVar[str]
    is_variable: ClassVar[bool]
    has_states: ClassVar[bool] = False
    takes_numbers: ClassVar[bool] = False
    takes_messages: ClassVar[bool] = False

    keys: ClassVar[tuple[str, ...]]  # in a model file, beside those that every node has
    table_keys: ClassVar[tuple[str, ...]]  # those of them that give its table
    telling_keys: ClassVar[tuple[str, ...]] = ()  # those that make a node of this kind when it has no `type`

    name: str
    parents: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    declared: bool = True  # False: the states came from the data, which may add and remove them
    description: str | None = None
    reason: Reason | None = None
    monotone: str | None = None  # how the probability of `positive` goes as the number rises
    unit: str | None = None
    decimal: str | None = None  # the decimal mark of cells that have the unit, if it is a comma
    cost: Fraction | None = None  # of observing it
    ask: bool = True  # False: it cannot be observed
    hidden: bool = False  # no column holds it

    # Its keys

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        """The fields that the keys settle, apart from the table."""
        return {}

    @classmethod
    def has_table(cls, keys: NodeKeys) -> bool:
        return any(key in keys for key in cls.table_keys)

    @classmethod
    def parents_in_table(cls, keys: NodeKeys) -> list[Entry] | None:
        """The parents, if the table is in a form that names them."""
        return None

    @classmethod
    def states_in_table(cls, keys: NodeKeys, settings: Fields, parents: int) -> Sequence[str]:
        """The states of a node that does not list them."""
        return ()

    @classmethod
    def added_states(cls, settings: Fields) -> tuple[str, ...]:
        """The states that other keys add after those that the node lists."""
        return ()

    @classmethod
    def is_hand_written(cls, keys: NodeKeys, parents: int) -> bool:
        """Whether the keys give a row for each setting of the parents, whose states then cannot change."""
        return False

    @classmethod
    def check_states(cls, keys: NodeKeys, settings: Fields) -> None:
        """Report the states that do not go with the other settings."""
        return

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

    @property
    def coding(self) -> Coding | None:
        """What `read` gives for a variable's plainly spelled cells."""
        return None

    def stand_ins(self, reading: Reading, cells: Cells) -> tuple[Reading, dict[str, str]]:
        """The reading of rows to predict, with the state that stands in for each unseen value that has one."""
        return reading, {}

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

    def states_with(self, cells: Cells) -> Sequence[str]:
        """The states of a node that has not declared them, once it has seen these cells too."""
        return self.states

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
        """How far the counts of an aligned `other` are from the node's own, as a share of their total."""
        assert self.counts is not None
        return float(np.abs(other.counts - self.counts).max(initial=0) / (self.counts.sum() or 1.0))  # type: ignore[operator]

    @abstractmethod
    def realigned(self, parent_sources: Sequence[Integers]) -> Self:
        """The node after its parents' states have moved: see `rearrange`."""

    def arranged(self, states: Sequence[str]) -> Sequence[str]:
        """These states as the node would hold them."""
        return states

    def with_states(self, states: Sequence[str]) -> Self:
        """The node over other states. A new state has a count of zero."""
        return self

    @property
    def settings(self) -> Fields:
        """What two nodes of this kind must agree on for their counts to be added."""
        return {}

    def fitted_to_states(self) -> Self:
        """The node without any setting that the states from the data have outgrown."""
        return self

    def with_strengths(self) -> Self:
        """The node with its smoothing settled by the rows counted so far."""
        return self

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
        return {"states": list(self.typed_states)} if self.has_states else {}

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
        """Whether rows can change it: through `counts`, or through the links of a noisy node."""
        return self.learns

    @property
    def gate(self) -> Gate | None:
        """Its table, if that can take in the parents one at a time."""
        return None

    @property
    def is_chained(self) -> bool:
        """Whether the engines take it so, and never write out its table."""
        return self.gate is not None and self.gate.is_large

    @property
    def is_written(self) -> bool:
        """Whether a person chose some or all of its numbers."""
        return not self.learns

    @property
    def ranks(self) -> Integers | None:
        """The positions of the states from the lowest to the highest, if they are amounts."""
        return None

    @property
    def is_tuned(self) -> bool:
        return False

    @property
    def estimator(self) -> Estimator | None:
        """The estimator of a table that comes from counts alone, if the kind has one."""
        return None

    @cached_property
    def notation(self) -> Notation:
        return Notation(self.unit, self.decimal)

    def numbers_in(self, cells: Cells) -> Reading:
        """Each cell as a number, with the node's unit or without."""
        return cells.in_notation(self.notation).numbers

    @cached_property
    def names(self) -> Names:
        return Names(self.states)

    @cached_property
    def typed_states(self) -> tuple[State, ...]:
        return self.states

    def sources(self, states: Sequence[str]) -> Integers:
        """Where each of `states` stands in this node; -1 for one that it does not have."""
        position = {state: index for index, state in enumerate(self.states)}
        return np.array([position.get(state, -1) for state in states], dtype=np.intp)

    def require_numbers(self, cells: Cells) -> None:
        numbers = self.numbers_in(cells)
        if numbers.unknown and np.isnan(numbers.values).all():
            has_commas = any("," in text for text in numbers.unknown)
            fix = "check the read option `decimal`" if has_commas else "make its values plain numbers"
            raise DataError(
                f"{self.name} is a {self.type} node, but its column holds no number: "
                f"{describe_values(numbers.unknown)}. Change its type, or {fix}."
            )


class Piece(NamedTuple):
    """One term of a leaf's log likelihood."""

    logs: Floats  # [parent_1, ...]
    text: str | None = None  # None: the piece is the whole value
    times: int | None = None  # how often a word occurs


@dataclass(frozen=True, eq=False)
class Dials:
    """Some numbers of a leaf's table that its likelihood of one value depends on. Each array has one place for each."""

    setting: Integers  # of the parents, as a flat position
    names: list[str]
    value: Floats
    low: Floats  # a sensitivity analysis tries each from `low` to `high`
    high: Floats
    # Three rising values: the ends of the number's range, and the only place between at which the likelihood turns.
    landmarks: Floats
    log_likelihood: Callable[[Any, Floats], Floats]  # with the chosen numbers at other values
    are_probabilities: bool = False


def odds_range(value: Floats, turn: Floats) -> tuple[Floats, Floats, Floats]:
    """The `low`, `high` and `landmarks` of probabilities, which are tried at half and at twice their odds."""
    landmarks = np.array([np.zeros(len(value)), turn, np.ones(len(value))])
    return value / (2 - value), 2 * value / (1 + value), landmarks


@dataclass(frozen=True, eq=False, kw_only=True)
class Leaf(Node):
    """A node with no children, which reaches inference as a likelihood on its parents."""

    is_variable: ClassVar[bool] = False
    wanted: ClassVar[str] = "a finite number"  # what its evidence is, for a message
    # Its fields that are arrays over [parent_1, ...]. `plus` and `scaled` take them for sums over rows.
    statistics: ClassVar[tuple[str, ...]] = ()

    # For a kind with the key `tempering`: the share of its log likelihood ratios that it keeps. None keeps all.
    tempering: float | None = None

    def tempered(self, logs: Floats) -> Floats:
        """Natural parameters[parent_1, ...], drawn towards their mean over the first parent. A zero stays a zero."""
        if self.tempering is None:
            return logs
        mean = np.where(np.isfinite(logs), logs, 0.0).mean(axis=0)
        return mean + self.tempering * (logs - mean)

    def read(self, cells: Cells) -> Reading:
        return self.numbers_in(cells)

    def read_value(self, value: object) -> Any:
        """One piece of evidence as a plain number or message; None if the node cannot read it."""
        return as_number(self.notation.number(value))

    def readings_of(self, value: Any) -> Any:
        """A value that `read_value` gave, as the readings of one row."""
        return np.array([value])

    def present(self, readings: Any) -> Flags:
        return ~np.isnan(readings)

    def blank(self, shape: tuple[int, ...]) -> Self:
        return self.counted(np.zeros(0), np.zeros(0, dtype=np.intp), np.zeros(0), shape)

    def plus(self, other: Self, sign: int) -> Self:
        return self._with_statistics(lambda name, own: own + sign * getattr(other, name))

    def scaled(self, factor: float) -> Self:
        return self._with_statistics(lambda _, own: factor * own)

    def realigned(self, parent_sources: Sequence[Integers]) -> Self:
        return self._with_statistics(lambda _, own: rearrange(own, parent_sources))

    def _with_statistics(self, change: Callable[[str, Floats], Any]) -> Self:
        arrays = {name: getattr(self, name) for name in self.statistics}
        return replace(self, **{name: change(name, own) for name, own in arrays.items() if own is not None})

    @abstractmethod
    def log_likelihoods(self, readings: Any) -> Floats:
        """log p(reading | parents) as [row, parent_1, ...], and 0 for a row with no reading."""

    @abstractmethod
    def counted(self, readings: Any, cells: Integers, weights: Floats, shape: tuple[int, ...]) -> Self:
        """The node with just these rows. `cells` are their flat positions among parent settings of this shape."""

    def dials(self, value: Any) -> Iterator[Dials]:
        """The numbers of the table that bear on this value, for a sensitivity analysis."""
        return iter(())

    @property
    def levels(self) -> tuple[Sequence[State | float], Floats]:
        """The words or numbers that show the node's effect, and their log likelihoods as [parent_1, ..., level]."""
        return (), np.zeros(0)

    def drawn_level_logs(self, chosen: Integers, draws: int, random: np.random.Generator) -> Floats:
        """The log likelihoods of these levels as [draw, parent_1, ..., level]. By default the table is certain."""
        logs = self.levels[1][..., chosen]
        return np.broadcast_to(logs, (draws, *logs.shape))

    def drawn_log_likelihoods(self, value: Any, draws: int, random: np.random.Generator) -> Floats:
        """log p(value | parents) as [draw, parent_1, ...], under tables drawn from the posterior of the counts."""
        raise Error(
            f"the {self.type} node {self.name} has no posterior over its table, so there is no interval."
        )

    def scaled_log_likelihoods(self, readings: Any) -> tuple[Floats, Floats]:
        """The log likelihoods less each row's largest, and that largest. A huge shared term would swamp the rest."""
        logs = self.log_likelihoods(readings)
        peaks = finite_peak(np.ascontiguousarray(logs.reshape(len(logs), -1).T), 0)[0]
        return (logs.T - peaks).T, peaks

    @classmethod
    def all_counted(
        cls,
        leaves: Sequence[Self],
        readings: Sequence[Any],
        cells: Integers,
        weights: Floats,
        shape: tuple[int, ...],
    ) -> Iterator[Self]:
        """`counted` for several leaves with the same parents, each on the rows in which it is present."""
        for leaf, own in zip(leaves, readings, strict=True):
            present = leaf.present(own)
            rows = slice(None) if present.all() else np.flatnonzero(present)
            yield leaf.counted(own if present.all() else own[rows], cells[rows], weights[rows], shape)

    @classmethod
    def summed_log_likelihoods(cls, leaves: Sequence[Self], readings: Sequence[Any]) -> tuple[Floats, Floats]:
        """The sum of `scaled_log_likelihoods` over several leaves with the same parents."""
        total, scales = leaves[0].scaled_log_likelihoods(readings[0])
        for leaf, own in zip(leaves[1:], readings[1:], strict=True):
            logs, scale = leaf.scaled_log_likelihoods(own)
            total, scales = total + logs, scales + scale
        return total, scales

    def outliers(self, readings: Any) -> tuple[Integers, Floats]:
        """The rows too far out for the answer to be trusted, and their standard deviations from the nearest mean."""
        return np.zeros(0, dtype=np.intp), np.zeros(0)

    def pieces(self, value: Any) -> list[Piece]:
        """The terms that add up to the log likelihood of a value."""
        return [Piece(self.log_likelihoods(self.readings_of(value))[0, ...])]

    def without_each_word(self, value: Any) -> Iterator[tuple[str, Floats]]:
        """Each word of a message, and the log likelihood of the message without it."""
        return iter(())

    @property
    def number_grid(self) -> Floats:
        """Rising numbers, so close that an answer cannot change and change back between two of them."""
        return np.zeros(0)
