"""Noisy-OR and noisy-MAX: each cause acts alone, and the strongest of their effects is the one that shows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Fractions, Integers, rearrange
from bnclassify.network.entries import Entry, NodeKeys, Pairs, Reader
from bnclassify.network.tables.table import Gate, Listed, Table
from bnclassify.network.tables.table_reader import TableReader, check_event_states
from bnclassify.network.tables.table_writer import Parents, number, numbers
from bnclassify.tabular.spelling.names import Names


@dataclass(frozen=True, eq=False, kw_only=True)
class Noisy(Gate):
    """A noisy table as written. The states go from the strongest effect to none, and each row leaves the last out."""

    key: str  # `noisy_or` or `noisy_max`
    causes: tuple[Fractions, ...]  # for each parent, P[its state, effect] from that cause alone
    leak: Fractions  # P[effect] with no cause
    added: int = 0  # the states after "no effect" that `missing` and `special` bring, which no cause gives

    @staticmethod
    def named_parents(entry: Entry) -> list[Entry]:
        if isinstance(entry.value, Pairs):
            return [key for key, _ in entry.value]
        return Reader().items(entry, "")

    @classmethod
    def read(cls, keys: NodeKeys, key: str, rows: TableReader, states: Names, added: int) -> Self:
        name, reader = keys.name, keys.reader
        states = Names(states.names[: max(len(states.names) - added, 1)])
        check_event_states(keys, key, states.names)
        causes = [
            np.full((len(listed.names), len(states.names) - 1), Fraction(0)) for listed in rows.parent_states
        ]
        for at, entry in rows.by_parent(keys[key], f"the `{key}` of {name}").items():
            parent, listed = rows.parents[at], rows.parent_states[at]
            if isinstance(entry.value, str):
                reader.report(
                    entry.line,
                    f"say which state of {parent} causes {name}, as in {parent}: {{{listed.names[0]}: {entry.value}}}.",
                )
                continue
            for state, row in rows.by_state(entry, f"the causes of {name}", parent, listed).items():
                causes[at][state] = _read_effects(
                    rows, row, f"{name} | {parent}={listed.names[state]} alone", states
                )
        leak = np.full(len(states.names) - 1, Fraction(0))
        if "leak" in keys:
            leak[:] = _read_effects(rows, keys["leak"], f"{name} | no cause", states)
        return cls(key=key, causes=tuple(causes), leak=leak, added=added)

    @cached_property
    def probabilities(self) -> Floats:
        """P(state) = P(no cause gives a stronger one) × P(some cause gives this one, given that)."""
        escapes = _log_escapes(self.leak)
        for cause in self.causes:
            escapes = escapes[..., None, :] + np.array([_log_escapes(row) for row in cause])
        reached = np.concatenate(
            [np.zeros_like(escapes[..., :1]), escapes[..., :-1].cumsum(axis=-1)], axis=-1
        )
        written = np.exp(reached) * (0.0 - np.expm1(escapes))
        return np.concatenate([written, np.zeros((*written.shape[:-1], self.added))], axis=-1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*map(len, self.causes), len(self.leak) + 1 + self.added)

    def steps(self, order: Sequence[int]) -> Iterator[Table]:
        """The tables of a chain, in which the effect so far is one more cause, which is sure to give itself."""
        so_far = np.eye(len(self.leak) + 1, len(self.leak), dtype=int).astype(object) * Fraction(1)
        for taken, axis in enumerate(order):
            added = self.added if taken == len(order) - 1 else 0
            causes, leak = (
                ((so_far, self.causes[axis]), 0 * self.leak) if taken else ((self.causes[axis],), self.leak)
            )
            yield replace(self, causes=causes, leak=leak, added=added)

    def listed(self, parents: Parents, states: Sequence[str]) -> Listed:
        rows = [
            (f"{parent}={state}", list(map(float, row)))
            for (parent, listed), cause in zip(parents.items(), self.causes, strict=True)
            for state, row in zip(listed, cause, strict=True)
            if row.any()
        ]
        return list(states[: len(self.leak)]), [*rows, ("no cause", list(map(float, self.leak)))]

    @property
    def method(self) -> str:
        return "noisy-OR" if self.key == "noisy_or" else "noisy-MAX"

    @property
    def size(self) -> tuple[int, int]:
        values = sum(int(np.count_nonzero(rows)) for rows in (*self.causes, self.leak))
        return values, values

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        moved = (rearrange(cause, [source]) for cause, source in zip(self.causes, sources, strict=True))
        return replace(self, causes=tuple(moved))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        def effects(row: Fractions) -> Any:
            if self.key == "noisy_or":
                return number(row[0])
            return numbers({state: share for state, share in zip(states, row, strict=False) if share})

        causes = {
            parent: {state: effects(row) for state, row in zip(listed, cause, strict=True) if row.any()}
            for (parent, listed), cause in zip(parents.items(), self.causes, strict=True)
        }
        return {self.key: causes, "leak": effects(self.leak) if self.leak.any() else None}


def _read_effects(rows: TableReader, row: Entry, title: str, states: Names) -> list[Fraction]:
    """Read one cause's effects. One that is left out has probability 0, and the last state takes what is left."""
    if isinstance(row.value, Pairs):
        written = {states.find(key.value) for key, _ in row.value if isinstance(key.value, str)}
        last = len(states.names) - 1
        filled = [
            (Entry(state, row.line), Entry("rest" if at == last else "0", row.line))
            for at, state in enumerate(states.names)
            if at not in written
        ]
        row = Entry(Pairs([*row.value, *filled]), row.line)
    elif isinstance(row.value, str) and len(states.names) == 2:
        row = Entry([row, Entry("rest", row.line)], row.line)
    shares = rows.row(row, title, states)
    return [share / (sum(shares) or 1) for share in shares[:-1]]


def _log_escapes(effects: Fractions) -> Floats:
    """For each state, log P(one cause falls short of it | it gave no stronger one). None falls short of the last."""
    logs, left = [], Fraction(1)
    for share in effects:
        hit = share / left if left else Fraction(1)
        logs.append(math.log1p(-hit) if hit < 0.5 else math.log(1 - hit) if float(1 - hit) else -math.inf)
        left -= share
    return np.array([*logs, -math.inf])
