"""The terms of the log joint whose nodes are all observed: table lookups, several families at a time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bnclassify.network.arrays import Floats, Integers, align
from bnclassify.network.network import Network

# A block of rows, and a merged table, each stay in the processor's cache.
_BLOCK_CELLS = 2**15
_MERGED_CELLS = 2**15
_MOST_MERGED = 6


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
        indexed = [(table, _index(terms, codes, len(table))) for terms, table in self._groups]
        total = np.empty((rows, len(self._constant)))
        step = max(_BLOCK_CELLS // len(self._constant), 256)
        start_values = np.tile(self._constant, (min(step, rows), 1))
        for start in range(0, rows, step):
            block = total[start : start + step]
            block[:] = start_values[: len(block)]
            for table, index in indexed:
                if index is not None:
                    block += table.take(index[start : start + step], axis=0, mode="clip")
        return total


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
