"""A node with no children, such as a number or a message, which reaches inference as a likelihood on its parents."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, finite_peak, rearrange
from bnclassify.errors import Error
from bnclassify.network.nodes.node import Node
from bnclassify.tabular.cell_codes import Cells, Reading
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import as_number


class Piece(NamedTuple):
    """One term of a leaf's log likelihood."""

    logs: Floats  # [parent_1, ...]
    text: str | None = None  # None: the piece is the whole value
    times: int | None = None  # how often a word occurs


@dataclass(frozen=True, eq=False)
class LeafParameters:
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
        return self._with_statistics(lambda name, values: values + sign * getattr(other, name))

    def scaled(self, factor: float) -> Self:
        return self._with_statistics(lambda _, values: factor * values)

    def realigned(self, parent_sources: Sequence[Integers]) -> Self:
        return self._with_statistics(lambda _, values: rearrange(values, parent_sources))

    def _with_statistics(self, change: Callable[[str, Floats], Any]) -> Self:
        arrays = {name: getattr(self, name) for name in self.statistics}
        return replace(
            self, **{name: change(name, values) for name, values in arrays.items() if values is not None}
        )

    @abstractmethod
    def log_likelihoods(self, readings: Any) -> Floats:
        """log p(reading | parents) as [row, parent_1, ...], and 0 for a row with no reading."""

    @abstractmethod
    def counted(self, readings: Any, cells: Integers, weights: Floats, shape: tuple[int, ...]) -> Self:
        """The node with just these rows. `cells` are their flat positions among parent settings of this shape."""

    def varied_parameters(self, value: Any) -> Iterator[LeafParameters]:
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
        """Count several leaves that have the same parents, each on the rows in which it is present."""
        for leaf, column in zip(leaves, readings, strict=True):
            present = leaf.present(column)
            rows = slice(None) if present.all() else np.flatnonzero(present)
            yield leaf.counted(column if present.all() else column[rows], cells[rows], weights[rows], shape)

    @classmethod
    def summed_log_likelihoods(cls, leaves: Sequence[Self], readings: Sequence[Any]) -> tuple[Floats, Floats]:
        """The sum of `scaled_log_likelihoods` over several leaves with the same parents."""
        total, scales = leaves[0].scaled_log_likelihoods(readings[0])
        for leaf, column in zip(leaves[1:], readings[1:], strict=True):
            logs, scale = leaf.scaled_log_likelihoods(column)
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
