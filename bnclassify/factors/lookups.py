"""The fast path of a batch: a factor whose variables a row knows is a table lookup, several factors at a time."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from bnclassify.basics.arrays import SAFE_DEPTH, Floats, Integers, narrowest
from bnclassify.factors.factor import Factor

# A block of rows, and a merged table, each stay in the processor's cache.
_BLOCK_CELLS = 2**15
_MERGED_CELLS = 2**14
_MOST_MERGED = 6
_FEW_SLOTS = 4096  # up to here, NumPy's calls cost more than their work, so all factors share each call
_INDEXED_BLOCKS = 16  # slots are worked out for this many blocks at a time


class Lookups:
    """Adds up factors for many rows, by one lookup for each group of small factors.

    Each factor has a slot for each setting of its scope, after slot 0, which adds nothing: a member is missing.

    Every factor's last axis is the target's, and has length 1 if the target makes no difference to it.
    """

    def __init__(self, factors: list[Factor], states: int) -> None:
        self._states = states
        constant = sum((factor.logs for factor in factors if len(factor.scope) == 1), np.zeros((1, states)))
        self._constant, self._factors = constant, [factor for factor in factors if len(factor.scope) > 1]
        self._groups: list[list[Factor]] = [[]]
        self._logs: list[Floats] = [constant]  # logs[slot, target] for each group
        for factor in self._factors:
            slots = np.zeros((_slot_count(factor), factor.logs.shape[-1]))
            slots[1:] = factor.logs.reshape(-1, slots.shape[1])
            cells = len(self._logs[-1]) * len(slots) * states
            if len(self._groups[-1]) < _MOST_MERGED and cells <= _MERGED_CELLS:
                both = self._logs[-1][:, None] + slots
                self._groups[-1].append(factor)
                self._logs[-1] = both.reshape(-1, both.shape[-1])
            else:
                self._groups.append([factor])
                self._logs.append(slots)

    def add_up(self, codes: Mapping[str, Integers], rows: int) -> Floats:
        """Σ log P(xᵢ | parents), as [row, target]. A node that `codes` lacks is missing in every row."""
        if rows * len(self._factors) <= _FEW_SLOTS:
            return self._add_up_few(codes, rows)
        total = np.empty((rows, self._states))
        for block, sums in self._blocks(np.add, self._logs, codes, rows):
            total[block] = sums
        return total

    @cached_property
    def can_multiply(self) -> bool:
        """Whether no product of one slot from each table can come near underflow, or be 0."""
        return bool(sum(table.min() for table in self._logs) > -SAFE_DEPTH)

    def posteriors(self, codes: Mapping[str, Integers], rows: int) -> Floats:
        """∏ P(xᵢ | parents), normalised, as [target, row]. Leaving logs out halves the time, where it is safe."""
        if rows * len(self._factors) <= _FEW_SLOTS:
            products = np.exp(self._add_up_few(codes, rows).T)
            return products / products.sum(axis=0)
        shares = np.empty((self._states, rows))
        for block, products in self._blocks(np.multiply, self._probabilities, codes, rows):
            part = shares[:, block]
            part[...] = products.T
            part *= 1 / part.sum(axis=0)
        return shares

    def _add_up_few(self, codes: Mapping[str, Integers], rows: int) -> Floats:
        names, members, strides, starts, stacked = self._stacked
        lines = [codes[name] if name in codes else np.full(rows, -1) for name in names]
        states = np.array(lines, dtype=np.intp).reshape(len(names), rows).take(members, axis=0)
        slots = ((states * strides).sum(axis=0) + starts) * (states.min(axis=0) >= 0)
        return stacked.take(slots, axis=0).sum(axis=0) + self._constant

    @cached_property
    def _stacked(self) -> tuple[list[str], Integers, Integers, Integers, Floats]:
        """The names; the [member, factor] of each scope among them, with its stride; each factor's start; all slots.

        A short scope is filled up with its first member, at a stride of 0.
        """
        names = dict.fromkeys(name for factor in self._factors for name in factor.scope[:-1])
        places = {name: at for at, name in enumerate(names)}
        shape = (max((len(factor.scope) - 1 for factor in self._factors), default=1), len(self._factors))
        members, strides = np.full(shape, -1), np.zeros((*shape, 1), dtype=np.intp)
        tables = [np.zeros((1, self._states))]
        for at, factor in enumerate(self._factors):
            members[:, at] = places[factor.scope[0]]
            for axis, name in enumerate(factor.scope[:-1]):
                members[axis, at], strides[axis, at] = (
                    places[name],
                    math.prod(factor.logs.shape[axis + 1 : -1]),
                )
            tables.append(factor.logs.reshape(-1, factor.logs.shape[-1]) + tables[0])
        starts = np.cumsum([len(table) for table in tables])[:-1, np.newaxis]
        return list(places), members, strides, starts, np.concatenate(tables)

    @cached_property
    def _probabilities(self) -> list[Floats]:
        return [np.exp(table) for table in self._logs]

    def _blocks(
        self, join: np.ufunc, tables: list[Floats], codes: Mapping[str, Integers], rows: int
    ) -> Iterator[tuple[slice, Floats]]:
        """Each block of rows, with the row's slot of every table joined. The next block overwrites the values."""
        step = max(_BLOCK_CELLS // self._states, 256)
        joined = np.empty((min(step, rows), self._states))
        found = {width: np.empty((len(joined), width)) for width in (1, self._states)}
        for outer in range(0, rows, _INDEXED_BLOCKS * step):
            count = min(rows - outer, _INDEXED_BLOCKS * step)
            part = {name: column[outer : outer + count] for name, column in codes.items()}
            indexes = [_index(factors, part, count) for factors in self._groups]
            for start in range(0, count, step):
                block, values = slice(start, start + step), joined[: count - start]
                tables[0].take(indexes[0][block], axis=0, out=values, mode="clip")
                for table, index in zip(tables[1:], indexes[1:], strict=True):
                    slots = found[table.shape[1]][: len(values)]
                    join(values, table.take(index[block], axis=0, out=slots, mode="clip"), out=values)
                yield slice(outer + start, outer + start + step), values


def _slot_count(factor: Factor) -> int:
    return math.prod(factor.logs.shape[:-1]) + 1


def _index(factors: list[Factor], codes: Mapping[str, Integers], rows: int) -> Integers:
    """Each row's slot in the merged table of these factors, worked out in the narrowest integers that hold it."""
    index: Integers = np.zeros(rows, dtype=np.int8)
    span = 1
    for factor in factors:
        is_present = all(name in codes for name in factor.scope[:-1])
        if span == 1 and is_present:
            index = _slots(factor, codes)
        else:
            index = index.astype(narrowest(span * _slot_count(factor)), copy=False)
            index *= _slot_count(factor)
            if is_present:
                index += _slots(factor, codes)
        span *= _slot_count(factor)
    return index


def _slots(factor: Factor, codes: Mapping[str, Integers]) -> Integers:
    first, *others = (codes[name] for name in factor.scope[:-1])
    slot, lowest = first.astype(narrowest(_slot_count(factor)), copy=bool(others)), first
    for column, length in zip(others, factor.logs.shape[1:], strict=False):
        slot *= length
        slot += column
        lowest = np.minimum(lowest, column)
    return (slot + 1) * (lowest >= 0) if others else slot + 1
