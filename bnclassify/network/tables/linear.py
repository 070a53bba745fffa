"""Tables that are linear in their parents: the log-odds of `logistic`, and the mean of a binned `normal`.

Such a table has a row for each setting of its parents' states, and can also be worked out at their exact numbers.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, log, rearrange
from bnclassify.network.curve import ends_of
from bnclassify.network.entries import Entry, NodeKeys
from bnclassify.network.normals import Normals
from bnclassify.network.tables.formula import (
    Coefficient,
    Formula,
    every_setting,
    nesting_depth,
    parents_in_normal,
    parents_in_terms,
    read_normal,
    read_terms_of_sum,
)
from bnclassify.network.tables.table import Table
from bnclassify.network.tables.table_reader import TableReader, check_event_states
from bnclassify.network.tables.table_writer import Parents, nested
from bnclassify.tabular.spelling.names import Names


class Places(NamedTuple):
    """Where a table is worked out. The arrays broadcast against each other."""

    states: Sequence[Integers]  # of each parent, and then of the node
    numbers: Mapping[int, Floats] = {}  # of those whose number is exact, by their place among the states


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Table):
    is_short_form: ClassVar[bool] = True
    key: ClassVar[str]

    formulas: tuple[Formula, ...]
    # The formula under each setting of the first parents. With one formula it has no axis.
    which: Integers = field(default_factory=lambda: np.zeros((), dtype=np.intp))
    shape: tuple[int, ...]  # the parents' numbers of states
    added: int  # the states that `missing` and `special` bring, which have probability 0

    @property
    def formula(self) -> Self:
        return self

    @property
    def method(self) -> str:
        return self.key

    @cached_property
    def slopes(self) -> dict[int, Coefficient]:
        """For each parent whose number the table reads, in order, one of its slopes."""
        found = {
            one.axis: one for formula in self.formulas for one in formula.coefficients if one.takes_number
        }
        return {axis: found[axis] for axis in range(len(self.shape)) if axis in found}

    @property
    def number_axes(self) -> tuple[int, ...]:
        """The places, among the parents and then the node, of the numbers that the table reads."""
        return tuple(self.slopes)

    def goes_by_bins(self, axis: int) -> bool:
        terms = (one for formula in self.formulas for one in formula.coefficients if one.axis == axis)
        return axis < self.which.ndim or not all(one.takes_number for one in terms)

    @cached_property
    def values(self) -> Floats:
        """The sum of the terms, as [parent_1, ...]."""
        values, inner = np.empty(self.shape), every_setting(self.shape[self.which.ndim :])
        for cell, at in np.ndenumerate(self.which):
            values[cell] = self.formulas[at].total([*map(np.array, cell), *inner])
        return values

    def of_each(self, values: Sequence[Any], places: Places) -> Floats:
        """Given a value for each formula, that of the formula which holds at each place."""
        return np.array(values, dtype=float)[self.which[tuple(places.states[: self.which.ndim])]]

    def sums(self, places: Places) -> Floats:
        """The sum of the terms, with each exact number in place of what its bin stands for."""
        sums = self.values[tuple(places.states[:-1])]
        for axis in self.slopes.keys() & places.numbers.keys():
            slopes = self.of_each([formula.slope(axis) for formula in self.formulas], places)
            sums = sums + slopes * (places.numbers[axis] - self.slopes[axis].at(places.states))
        return np.asarray(sums)

    @abstractmethod
    def logs(self, places: Places) -> Floats:
        """log P(node | parents) at each place. At a number of the node's own it is a density."""

    @abstractmethod
    def outcomes(self, places: Places) -> tuple[Floats, Floats]:
        """The mean and the variance of what a regression would see of the node at each place."""

    @abstractmethod
    def expectation(self, places: Places) -> tuple[Floats, Floats]:
        """Those two as the table expects them, from the parents alone."""

    def with_formulas(self, formulas: Sequence[Formula]) -> Self:
        return replace(self, formulas=tuple(formulas))

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        moved = [
            replace(formula, coefficients=tuple(one.rearranged(sources) for one in formula.coefficients))
            for formula in self.formulas
        ]
        which, shape = rearrange(self.which, sources[: self.which.ndim]), tuple(map(len, sources))
        return replace(self, formulas=tuple(moved), which=which, shape=shape[: len(self.shape)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Logistic(Linear):
    """A table of two states, with P(first state) = 1 / (1 + exp(-values))."""

    key: ClassVar[str] = "logistic"

    @staticmethod
    def named_parents(entry: Entry) -> list[Entry]:
        return parents_in_terms(entry)

    @classmethod
    def read(cls, keys: NodeKeys, key: str, rows: TableReader, states: Names, added: int) -> Self:
        check_event_states(keys, key, states.names[: len(states.names) - added])
        shape = rows.check_size(len(states.names))[:-1]
        formula = read_terms_of_sum(rows, keys[key], f"the `logistic` of {keys.name}")
        return cls(formulas=(formula,), shape=shape, added=added)

    @cached_property
    def probabilities(self) -> Floats:
        return np.exp(self.logs(Places(every_setting((*self.shape, 2 + self.added)))))

    def logs(self, places: Places) -> Floats:
        state = places.states[-1]
        against = (2.0 * state - 1) * self.sums(places)
        logs = -np.maximum(against, 0.0) - np.log1p(np.exp(-np.abs(against)))  # twice as quick as logaddexp
        return np.where(state < 2, logs, -np.inf) if self.added else logs

    def outcomes(self, places: Places) -> tuple[Floats, Floats]:
        return (places.states[-1] == 0).astype(float), np.zeros(())

    def expectation(self, places: Places) -> tuple[Floats, Floats]:
        return np.exp(-np.logaddexp(0.0, -self.sums(places))), np.zeros(())

    @property
    def size(self) -> tuple[int, int]:
        return (values := len(self.formulas[0].coefficients)), values

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        return {self.key: self.formulas[0].terms_document()}


@dataclass(frozen=True, eq=False, kw_only=True)
class NormalBins(Linear):
    """A table in which each bin has its mass under a normal curve whose mean is `values`."""

    key: ClassVar[str] = "normal"

    edges: Sequence[float]

    @staticmethod
    def named_parents(entry: Entry) -> list[Entry] | None:
        return parents_in_normal(entry)

    @classmethod
    def read(cls, keys: NodeKeys, key: str, rows: TableReader, states: Names, added: int) -> Self:
        shape = rows.check_size(len(states.names))[:-1]
        depth = min(nesting_depth(keys[key]), len(shape))
        outer = replace(rows, parents=rows.parents[:depth], parent_states=rows.parent_states[:depth])
        formulas: list[Formula] = []
        which = np.zeros(shape[:depth], dtype=np.intp)
        for cell, entry in outer.rows(keys[key], complete=True):
            given = tuple(
                of_parent.names[at] for of_parent, at in zip(outer.parent_states, cell, strict=True)
            )
            which[cell] = len(formulas)
            formulas.append(replace(read_normal(rows, entry, outer.title(cell)), given=given))
        every = tuple(formulas) or (Formula(()),)  # a table with no normal has been reported
        return cls(formulas=every, which=which, shape=shape, edges=rows.edges, added=added)

    @property
    def number_axes(self) -> tuple[int, ...]:
        return (*self.slopes, len(self.shape))

    def normals(self, places: Places) -> Normals:
        """The normal curve at each place."""
        fields = zip(*((one.sd, one.low, one.high) for one in self.formulas), strict=True)
        return Normals(self.sums(places), *(self.of_each(values, places) for values in fields))

    @property
    def every_normal(self) -> Normals:
        """The normal curves as [parent_1, ...]."""
        return self.normals(Places([*every_setting(self.shape), np.zeros((), dtype=np.intp)]))

    def _widened(self, normals: Normals, places: Places) -> Normals:
        """Widen each curve to half of what one bin of an unobserved parent moves its mean, if it is narrower.

        A sharp reading would otherwise fall between two bins, and look impossible. A bin's width² is 12 variances.
        """
        moved = np.zeros(())
        for axis in self.slopes.keys() - places.numbers.keys():
            variances = self.slopes[axis].variances
            assert variances is not None
            slopes = self.of_each([formula.slope(axis) for formula in self.formulas], places)
            moved = moved + slopes**2 * variances[places.states[axis]]
        return normals._replace(sds=np.maximum(normals.sds, np.sqrt(3 * moved)))

    def _bins(self, states: Integers) -> tuple[Floats, Floats]:
        """Where each state starts and stops. An added state holds no number."""
        ends = np.append(ends_of(self.edges), np.full(self.added, np.inf))
        return ends[states], ends[states + 1]

    @cached_property
    def probabilities(self) -> Floats:
        places = Places(every_setting((*self.shape, len(self.edges) + 1 + self.added)))
        return self.normals(places).masses(*self._bins(places.states[-1]))

    def logs(self, places: Places) -> Floats:
        normals, numbers = self.normals(places), places.numbers.get(len(self.shape))
        if numbers is None:
            return log(normals.masses(*self._bins(places.states[-1])))
        return self._widened(normals, places).log_densities(numbers)

    def outcomes(self, places: Places) -> tuple[Floats, Floats]:
        normals, numbers = self.normals(places), places.numbers.get(len(self.shape))
        if numbers is None:
            return normals.moments(*self._bins(places.states[-1]))
        # Of a widened curve's deviation, only a part is the node's own. The rest lies within its parents' bins.
        own = (normals.sds / self._widened(normals, places).sds) ** 2
        return numbers - (1 - own) * (numbers - normals.means), (1 - own) * normals.sds**2

    def expectation(self, places: Places) -> tuple[Floats, Floats]:
        return self.normals(places).moments(np.array(-np.inf), np.array(np.inf))

    @property
    def size(self) -> tuple[int, int]:
        return (values := sum(len(formula.coefficients) + 1 for formula in self.formulas)), values

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        outer = dict(list(parents.items())[: self.which.ndim])
        return {self.key: nested(outer, lambda cell: self.formulas[self.which[cell]].normal_document())}


FORMULAS: dict[str, type[Logistic | NormalBins]] = {form.key: form for form in (Logistic, NormalBins)}
