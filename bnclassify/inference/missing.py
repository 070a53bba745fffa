"""The terms of the log joint that have a missing member: bucket elimination, for many rows at once.

All rows follow one order of elimination, but each carries only the variables that it lacks. So a row with few
missing cells costs little, however large the tables are.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnclassify.inference.lookups import Term
from bnclassify.inference.planning import check_factor
from bnclassify.network.arrays import Flags, Floats, Integers, align, log_sum_exp

_WORKING_CELLS = 2**24
_ROW, _TARGET = "\0row", "\0target"


class TooManyRowsError(Exception):
    """The rows would fit in memory if they came fewer at a time."""


@dataclass(frozen=True, eq=False)
class _Piece:
    rows: Integers
    scope: tuple[str, ...]  # missing in each of these rows
    logs: Floats  # logs[row, name_1, ..., target]


class MissingCells:
    def __init__(
        self, codes: Mapping[str, Integers], order: Sequence[str], sizes: Mapping[str, int], total: Floats
    ) -> None:
        """Results are added to total[row, target]. `order` lists the variables that some row lacks."""
        self._codes, self._sizes, self._total = codes, sizes, total
        self._turn = {name: position for position, name in enumerate(order)}
        self._buckets: dict[str, list[_Piece]] = {name: [] for name in order}

    def add(self, term: Term, chosen: Flags, *, by_row: bool = False) -> None:
        """Take on a term for the chosen rows. `by_row`: its logs have a leading axis of rows, as a leaf's do."""
        rows = np.flatnonzero(chosen)
        doubtful = [name for name in term.scope if name in self._turn]
        lacking = [
            self._codes[name][rows] < 0 if name in self._codes else np.ones(len(rows), bool)
            for name in doubtful
        ]
        for members, pattern in _by_pattern(lacking, len(rows)):
            group = rows[members]
            scope = tuple(name for name, is_missing in zip(doubtful, pattern, strict=True) if is_missing)
            self._check(len(group), scope)
            known = [name for name in term.scope if name not in scope]
            lead = [_ROW] if by_row else []
            table = align(term.logs, [*lead, *term.scope, _TARGET], [*lead, *known, *scope, _TARGET])
            cell = (*[group] * by_row, *(self._codes[name][group] for name in known))
            self._place(
                _Piece(
                    group, scope, table[cell] if cell else np.broadcast_to(table, (len(group), *table.shape))
                )
            )

    def sum_out(self) -> None:
        for name in self._turn:
            if pieces := self._buckets.pop(name):
                self._sum_bucket(name, pieces)

    def _place(self, piece: _Piece) -> None:
        if piece.scope:
            self._buckets[min(piece.scope, key=self._turn.__getitem__)].append(piece)
        else:
            self._total[piece.rows] += piece.logs

    def _sum_bucket(self, name: str, pieces: list[_Piece]) -> None:
        count = len(self._total)
        present = np.zeros(count, dtype=bool)
        carried: dict[str, Flags] = {}
        for piece in pieces:
            present[piece.rows] = True
            for other in piece.scope:
                if other != name:
                    carried.setdefault(other, np.zeros(count, dtype=bool))[piece.rows] = True
        rows = np.flatnonzero(present)
        group_of, place_of = np.empty(count, dtype=np.intp), np.empty(count, dtype=np.intp)
        sums: list[_Piece] = []
        cells = 0
        for members, pattern in _by_pattern([flags[rows] for flags in carried.values()], len(rows)):
            group = rows[members]
            scope = (name, *(other for other, is_carried in zip(carried, pattern, strict=True) if is_carried))
            cells += self._check(len(group), scope, cells)
            group_of[group], place_of[group] = len(sums), np.arange(len(group))
            shape = (len(group), *(self._sizes[other] for other in scope), self._total.shape[1])
            sums.append(_Piece(group, scope, np.zeros(shape)))
        for piece in pieces:
            groups = group_of[piece.rows]
            for number in np.flatnonzero(np.bincount(groups)):
                into, members = sums[number], np.flatnonzero(groups == number)
                logs = piece.logs if len(members) == len(groups) else piece.logs[members]
                logs = align(logs, [_ROW, *piece.scope, _TARGET], [_ROW, *into.scope, _TARGET])
                if len(members) == len(into.rows):
                    into.logs[...] += logs
                else:
                    into.logs[place_of[piece.rows[members]]] += logs
        for whole in sums:
            # Reductions are several times as quick along the leading axis.
            leading = np.ascontiguousarray(np.moveaxis(whole.logs, 1, 0))
            self._place(_Piece(whole.rows, whole.scope[1:], log_sum_exp(leading, 0)))

    def _check(self, rows: int, scope: Sequence[str], in_use: int = 0) -> int:
        cells = math.prod(self._sizes[name] for name in scope) * self._total.shape[1]
        if len(self._total) > 1 and in_use + rows * cells > _WORKING_CELLS:
            check_factor(cells)
            raise TooManyRowsError
        check_factor(cells)
        return rows * cells


def _by_pattern(flags: Sequence[Flags], count: int) -> Iterator[tuple[Integers, list[bool]]]:
    """The rising positions that share each pattern of flags, with the pattern."""
    keys = np.zeros(count, dtype=np.intp)
    for position, column in enumerate(flags):
        keys = 2 * keys + column
        if position % 16 == 15:
            keys = np.unique(keys, return_inverse=True)[1]
    if len(flags) <= 3:
        groups = [np.flatnonzero(keys == key) for key in range(2 ** len(flags))]
    else:
        order = np.argsort(keys, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    for members in groups:
        if len(members):
            yield members, [bool(column[members[0]]) for column in flags]
