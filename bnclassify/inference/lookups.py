"""The terms of the log joint whose nodes are all observed: table lookups, several families at a time."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.network.arrays import SAFE_DEPTH, Floats, Integers, align
from bnclassify.network.network import Network

# A block of rows, and a merged table, each stay in the processor's cache.
_BLOCK_CELLS = 2**16
_MERGED_CELLS = 2**14
_MOST_MERGED = 6
_INDEXED_BLOCKS = 8  # slots are worked out for this many blocks at a time


@dataclass(frozen=True, eq=False)
class Term:
    """log P(node | parents) as logs[name_1, ..., target]. The last axis has length 1 if the target is no member."""

    node: str
    scope: tuple[str, ...]  # the family without the target
    logs: Floats


def term_of(network: Network, name: str, target: str) -> Term:
    node = network.variables[name]
    family = (*node.parents, name)
    scope = tuple(member for member in family if member != target)
    return Term(name, scope, align(node.log_probabilities, family, (*scope, target)))


class Lookups:
    """Each term has a slot for each setting of its scope, after slot 0, which adds nothing: a member is missing."""

    def __init__(self, terms: list[Term], states: int) -> None:
        self._constant = sum((term.logs for term in terms if not term.scope), np.zeros(states))
        self._groups: list[tuple[list[Term], Floats]] = []
        for term in terms:
            if not term.scope:
                continue
            slots = np.zeros((_slot_count(term), term.logs.shape[-1]))
            slots[1:] = term.logs.reshape(-1, slots.shape[1])
            members, merged = self._groups[-1] if self._groups else ([], slots)
            if 0 < len(members) < _MOST_MERGED and len(merged) * len(slots) * states <= _MERGED_CELLS:
                both = merged[:, None] + slots
                self._groups[-1] = ([*members, term], both.reshape(-1, both.shape[-1]))
            else:
                self._groups.append(([term], slots))

    def add_up(self, codes: Mapping[str, Integers], rows: int) -> Floats:
        """Σ log P(xᵢ | parents), as [row, target]. A node that `codes` lacks is missing in every row."""
        total = np.empty((rows, len(self._constant)))
        for block, sums in self._blocks(
            np.add, self._constant, [table for _, table in self._groups], codes, rows
        ):
            total[block] = sums
        return total

    @cached_property
    def can_multiply(self) -> bool:
        """Whether no product of one slot from each table can come near underflow, or be 0."""
        return bool(sum(table.min() for _, table in self._groups) + self._constant.min() > -SAFE_DEPTH)

    def posteriors(self, codes: Mapping[str, Integers], rows: int) -> Floats:
        """∏ P(xᵢ | parents), normalised, as [target, row]. Leaving logs out halves the time, where it is safe."""
        shares = np.empty((len(self._constant), rows))
        ones = np.ones(len(self._constant))
        for block, products in self._blocks(
            np.multiply, np.exp(self._constant), self._probabilities, codes, rows
        ):
            np.divide(products.T, products @ ones, out=shares[:, block])
        return shares

    @cached_property
    def _probabilities(self) -> list[Floats]:
        return [np.exp(table) for _, table in self._groups]

    def _blocks(
        self, join: np.ufunc, first: Floats, tables: list[Floats], codes: Mapping[str, Integers], rows: int
    ) -> Iterator[tuple[slice, Floats]]:
        """Each block of rows, with `first` joined to the row's slot of every table."""
        step = max(_BLOCK_CELLS // len(first), 256)
        start_values = np.tile(first, (min(step, rows), 1))
        for outer in range(0, rows, _INDEXED_BLOCKS * step):
            part = {name: column[outer : outer + _INDEXED_BLOCKS * step] for name, column in codes.items()}
            indexes = [_index(terms, part, len(table)) for terms, table in self._groups]
            for start in range(0, min(rows - outer, _INDEXED_BLOCKS * step), step):
                values = start_values[: rows - outer - start].copy()
                for table, index in zip(tables, indexes, strict=True):
                    if index is not None:
                        join(values, table.take(index[start : start + step], axis=0, mode="clip"), out=values)
                yield slice(outer + start, outer + start + step), values


def _slot_count(term: Term) -> int:
    return math.prod(term.logs.shape[:-1]) + 1


def _index(terms: list[Term], codes: Mapping[str, Integers], slots: int) -> Integers | None:
    """Each row's slot in the merged table of these terms."""
    narrow = np.int16 if slots < 2**15 else np.int32
    index: Integers | None = None
    for term in terms:
        if index is not None:
            index *= _slot_count(term)
        if not all(name in codes for name in term.scope):
            continue
        columns = [codes[name] for name in term.scope]
        slot: Integers = columns[0].astype(narrow)
        lowest = columns[0]
        for column, length in zip(columns[1:], term.logs.shape[1:], strict=False):
            slot *= length
            slot += column
            lowest = np.minimum(lowest, column)
        slot += 1
        if len(columns) > 1:
            slot *= lowest >= 0
        index = slot if index is None else np.add(index, slot, out=index)
    return index
