"""Tables that are linear in their parents: the log-odds of `logistic`, and the mean of a binned `normal`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, rearrange
from bnclassify.basics.messages import listing
from bnclassify.network.curve import ends_of, normal_masses
from bnclassify.network.entries import Entry, NodeKeys, Pairs
from bnclassify.network.tables.table import Table
from bnclassify.network.tables.table_reader import TableReader, check_event_states
from bnclassify.network.tables.table_writer import Parents, nested, number
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER

_INTERCEPT = "intercept"
_NORMAL_KEYS = ("mean", "sd", "variance")
_NARROWEST = 1e-9  # of an sd beside its mean, past which floats cannot tell the edges apart


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Table):
    is_short_form: ClassVar[bool] = True

    written: Any  # the form as a file holds it
    values: Floats  # the sum of the terms, as [parent_1, ...]

    @property
    def size(self) -> tuple[int, int]:
        def count(written: Any) -> int:
            return sum(map(count, written.values())) if isinstance(written, dict) else 1

        return count(self.written), count(self.written)

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        return replace(self, values=rearrange(self.values, sources))


@dataclass(frozen=True, eq=False, kw_only=True)
class Logistic(Linear):
    """A table of two states, with P(first state) = 1 / (1 + exp(-values))."""

    added: int  # the states that `missing` and `special` bring, which have probability 0

    @staticmethod
    def named_parents(entry: Entry) -> list[Entry]:
        return _named_in(entry)

    @classmethod
    def read(cls, keys: NodeKeys, key: str, rows: TableReader, states: Names, added: int) -> Self:
        check_event_states(keys, key, states.names[: len(states.names) - added])
        rows.check_size(len(states.names))
        written, values = _read_sum(rows, keys[key], f"the `logistic` of {keys.name}")
        return cls(written=written, values=values, added=added)

    @cached_property
    def probabilities(self) -> Floats:
        both = [np.exp(-np.logaddexp(0.0, sign * self.values)) for sign in (-1, 1)]
        return np.stack([*both, *[np.zeros(self.values.shape)] * self.added], axis=-1)

    @property
    def method(self) -> str:
        return "logistic"

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        return {"logistic": self.written}


@dataclass(frozen=True, eq=False, kw_only=True)
class NormalBins(Linear):
    """A table in which each bin has its mass under a normal curve whose mean is `values`."""

    sds: Floats
    edges: Sequence[float]
    added: int

    @staticmethod
    def named_parents(entry: Entry) -> list[Entry] | None:
        """The parents that the mean names. None if the normals are nested by parent state, as a Gaussian node's are."""
        if not _is_one_normal(entry):
            return None
        return [name for key, value in _pairs(entry) if key.value == "mean" for name in _named_in(value)]

    @classmethod
    def read(cls, keys: NodeKeys, key: str, rows: TableReader, states: Names, added: int) -> Self:
        shape = rows.check_size(len(states.names))[:-1]
        means, sds, written = np.zeros(shape), np.ones(shape), {}
        depth = min(_depth_of(keys[key]), len(shape))
        outer = replace(rows, parents=rows.parents[:depth], parent_states=rows.parent_states[:depth])
        for cell, entry in outer.rows(keys[key], complete=True):
            written[cell], every_mean, sds[cell] = _read_linear_normal(rows, entry, outer.title(cell))
            means[cell] = every_mean[cell]
        levels = {
            parent: of_parent.names
            for parent, of_parent in zip(outer.parents, outer.parent_states, strict=True)
        }
        return cls(written=nested(levels, written.get), values=means, sds=sds, edges=rows.edges, added=added)

    @cached_property
    def probabilities(self) -> Floats:
        masses = normal_masses(self.values, self.sds, ends_of(self.edges))
        return np.concatenate([masses, np.zeros((*self.values.shape, self.added))], axis=-1)

    @property
    def method(self) -> str:
        return "normal"

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        return replace(super().rearranged(sources), sds=rearrange(self.sds, sources))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        return {"normal": self.written}


def _pairs(entry: Entry) -> Iterator[tuple[Entry, Entry]]:
    return iter(entry.value if isinstance(entry.value, Pairs) else ())


def _named_in(terms: Entry) -> list[Entry]:
    return [key for key, _ in _pairs(terms) if key.value != _INTERCEPT]


def _is_one_normal(entry: Entry) -> bool:
    return not (entry.is_mapping and entry.value) or any(
        key.value in _NORMAL_KEYS[:1] or not value.is_mapping for key, value in _pairs(entry)
    )


def _depth_of(entry: Entry) -> int:
    return 0 if _is_one_normal(entry) else 1 + _depth_of(next(_pairs(entry))[1])


def _read_linear_normal(rows: TableReader, entry: Entry, title: str) -> tuple[dict[str, Any], Floats, float]:
    reader, earlier_problems = rows.reader, len(rows.reader.problems)
    given = reader.keys(entry, f"the normal of {title}", _NORMAL_KEYS)
    if (
        given.keys() not in ({"mean", "sd"}, {"mean", "variance"})
        and len(reader.problems) == earlier_problems
    ):
        reader.report(entry.line, f"the normal of {title} needs a `mean` and an `sd`: {{mean: 55, sd: 12}}.")
    mean = given.get("mean", Entry("0"))
    terms = mean if mean.is_mapping else Entry(Pairs([(Entry(_INTERCEPT), mean)]), mean.line)
    written, means = _read_sum(rows, terms, f"the mean of {title}")
    key = "variance" if "variance" in given else "sd"
    spread = reader.positive(given.get(key), f"the {key} of {title}") or Fraction(1)
    sd = math.sqrt(spread) if key == "variance" else float(spread)
    if not max(_NARROWEST * np.abs(means).max(), 1 / LARGEST_NUMBER) < sd < LARGEST_NUMBER:
        reader.report(entry.line, f"the {key} of {title} is out of all proportion to its mean. Rescale it.")
    return {"mean": written if mean.is_mapping else written.get(_INTERCEPT), key: number(spread)}, means, sd


def _read_sum(rows: TableReader, entry: Entry, what: str) -> tuple[dict[str, Any], Floats]:
    """Read an intercept and a term for each parent: a slope, or a number for some of its states."""
    reader, shape = rows.reader, [len(states.names) for states in rows.parent_states]

    def amount(entry: Entry, of: str) -> Fraction:
        rows.bounded(entry, f"{of} in {what}", 10**15)
        return reader.number(entry, f"{of} in {what}") or Fraction(0)

    terms, total = reader.mapping(entry, what), np.zeros(shape)
    written: dict[str, Any] = {}
    if _INTERCEPT in terms:
        intercept = amount(terms.pop(_INTERCEPT), "the intercept")
        written[_INTERCEPT], total = number(intercept), total + float(intercept)
    named = Entry(Pairs((Entry(name, term.line), term) for name, term in terms.items()), entry.line)
    for axis, term in rows.by_parent(named, what).items():
        parent, states = rows.parents[axis], rows.parent_states[axis]
        if term.is_mapping:
            found = rows.by_state(term, what, parent, states)
            amounts = {at: amount(one, f"{parent}={states.names[at]}") for at, one in found.items()}
            written[parent] = {states.names[at]: number(value) for at, value in amounts.items()}
            line = np.array([float(amounts.get(at, 0)) for at in range(shape[axis])])
        else:
            slope, numbers = amount(term, f"the slope of {parent}"), rows.scales[axis].numbers
            if words := [
                state for state, value in zip(states.names, numbers, strict=True) if np.isnan(value)
            ]:
                reader.report(
                    term.line,
                    f"{parent} has a slope in {what}, but no number stands for {listing(words, 4)}. "
                    f'Give its states their own terms, as in {parent}: {{"{words[0]}": {number(slope)}}}.',
                )
            written[parent], line = number(slope), float(slope) * np.nan_to_num(numbers)
        total = total + line.reshape([-1 if other == axis else 1 for other in range(len(shape))])
    return written, np.asarray(total)
