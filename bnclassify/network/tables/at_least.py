"""A k-out-of-n gate: the first state holds when at least so many of the parents are in their named states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, rearrange
from bnclassify.network.entries import Entry, NodeKeys
from bnclassify.network.tables.conditions import Condition, conditions_in, read_conditions
from bnclassify.network.tables.table import Gate, Listed, Table
from bnclassify.network.tables.table_reader import TableReader, check_event_states
from bnclassify.network.tables.table_writer import Parents, number, sparse_rows
from bnclassify.tabular.spelling.names import Names


@dataclass(frozen=True, eq=False, kw_only=True)
class AtLeast(Gate):
    count: int
    conditions: dict[int, Condition]  # by the parent's position
    sizes: tuple[int, ...]  # the parents' numbers of states
    added: int = 0  # the states that `missing` and `special` bring, which have probability 0

    @staticmethod
    def named_conditions(entry: Entry) -> list[tuple[Entry, Entry]]:
        return conditions_in(entry, "of")

    @classmethod
    def named_parents(cls, entry: Entry) -> list[Entry]:
        return [parent for parent, _ in cls.named_conditions(entry)]

    @classmethod
    def read(cls, keys: NodeKeys, key: str, rows: TableReader, states: Names, added: int) -> Self:
        reader, what = keys.reader, f"the `at_least` of {keys.name}"
        check_event_states(keys, key, states.names[: len(states.names) - added])
        given = reader.keys(keys[key], what, ("count", "of"))
        count = reader.whole(given.get("count"), f"the count in {what}", 1) or 1
        named = len(cls.named_parents(keys[key]))
        if len(given) < 2:
            keys.refuse(
                key, True, f"{what} needs `count` and `of`: {{count: 2, of: {{A: failed, B: failed}}}}."
            )
        elif given["of"].is_mapping and count > named:
            keys.refuse(
                key, True, f"{what} asks for {count} of {named}, which can never be. Lower the count."
            )
        sizes = tuple(len(parent.names) for parent in rows.parent_states)
        conditions = read_conditions(rows, given.get("of"), f"the `of` in {what}")
        return cls(count=count, conditions=conditions, sizes=sizes, added=added)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.sizes, 2 + self.added)

    def goes_by_bins(self, axis: int) -> bool:
        return axis in self.conditions and not self.conditions[axis].written

    def hits(self, axis: int) -> Integers:
        """1 for each state of a parent that counts."""
        counted = self.conditions[axis].states if axis in self.conditions else ()
        return np.isin(np.arange(self.sizes[axis]), counted).astype(np.int16)

    @cached_property
    def probabilities(self) -> Floats:
        totals = reduce(np.add.outer, map(self.hits, range(len(self.sizes))))
        return np.eye(self.shape[-1])[(totals < self.count).astype(np.int8)]

    def steps(self, order: Sequence[int]) -> Iterator[Table]:
        """The tables of a running count, which stops at `count`. Counts that can no longer reach that are one state."""
        before: Integers = np.zeros((), dtype=int)
        for taken, axis in enumerate(order, 1):
            least, most = max(self.count - (len(order) - taken) - 1, 0), min(taken, self.count)
            after = np.clip(np.add.outer(before, self.hits(axis)), least, most)
            width = most - least + 1 + (self.added if taken == len(order) else 0)
            yield _Counter(after=most - after, width=width)
            before = np.arange(most, least - 1, -1)

    @property
    def method(self) -> str:
        return f"at least {self.count} of {len(self.conditions)}"

    @property
    def size(self) -> tuple[int, int]:
        return len(self.conditions) + 1, 0

    def listed(self, parents: Parents, states: Sequence[str]) -> Listed:
        names = list(parents)
        counted = (
            (names[axis], at) for axis, condition in self.conditions.items() for at in condition.states
        )
        return ["counts as"], [(f"{name}={parents[name][at]}", [1.0]) for name, at in counted]

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        moved = {axis: condition.rearranged(sources[axis]) for axis, condition in self.conditions.items()}
        return replace(self, conditions=moved, sizes=tuple(map(len, sources)))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        names = list(parents)
        of = {
            names[axis]: condition.document(parents[names[axis]])
            for axis, condition in self.conditions.items()
        }
        return {"at_least": {"count": number(Fraction(self.count)), "of": of}}


@dataclass(frozen=True, eq=False, kw_only=True)
class _Counter(Table):
    """One step of the running count, whose states go from the highest count down."""

    after: Integers  # [count so far, the parent's state]
    width: int

    @cached_property
    def probabilities(self) -> Floats:
        return np.eye(self.width)[self.after]

    @property
    def method(self) -> str:
        return "count"

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        return replace(self, after=rearrange(self.after, sources))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        return {"probabilities": sparse_rows(parents, states, self.probabilities)}
