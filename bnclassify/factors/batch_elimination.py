"""Bucket elimination for many rows at once, where each row knows the states of different variables.

All rows follow one order of elimination, but each carries only the variables that it lacks. So a row with few
gaps costs little, however large the factors are. Rows that agree around a gap share one sum.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, align, log_sum_exp
from bnclassify.factors.elimination_order import check_factor
from bnclassify.factors.factor import Factor, Scope, sum_of_product

# Keys up to this are told apart by a table, which is several times as quick as a sort.
_MOST_KEYS = 2**18

ROW = "\0row"  # the first axis of a factor that differs from row to row
_CASE = "\0case"
_WORKING_CELLS = 2**24
# The most in a factor that differs in every row. Many passes go over it, so it had better stay in the cache.
_CACHED_CELLS = 2**20

Result = TypeVar("Result")


class TooManyRowsError(Exception):
    """The rows would fit in memory if they came fewer at a time."""


def in_blocks(rows: int, step: int, work: Callable[[slice], Result]) -> Iterator[tuple[slice, Result]]:
    """Work through the rows `step` at a time, and in smaller blocks once those prove too many."""
    start = 0
    while start < rows:
        block = slice(start, min(start + step, rows))
        try:
            result = work(block)
        except TooManyRowsError:
            step = max((block.stop - start) // 4, 1)
        else:
            yield block, result
            start = block.stop


class _RowFactors(NamedTuple):
    """The factors of some rows, as one array over (case, the names that they lack, the kept name).

    Rows that have the same factor share a case.
    """

    factor: Factor
    rows: Integers
    cases: Integers

    @property
    def lacking(self) -> Scope:
        return self.factor.scope[1:-1]


class BatchElimination:
    """Adds log Σ ∏ factors to total[row, kept state]. Every factor's last axis is the kept one, or has length 1."""

    def __init__(
        self, codes: Mapping[str, Integers], order: Sequence[str], sizes: Mapping[str, int], total: Floats
    ) -> None:
        """Prepare to sum out the variables in `order`: those whose code is -1 in some row, or that `codes` lacks."""
        self._codes, self._sizes, self._total = codes, sizes, total
        self._turn = {name: position for position, name in enumerate(order)}
        self._buckets: dict[str, list[_RowFactors]] = {name: [] for name in order}
        self._cells_held = 0

    def add(self, factor: Factor, rows: Integers) -> None:
        """Multiply these rows by a factor."""
        *names, kept = factor.scope
        codes = {ROW: rows} | {name: self._codes[name].take(rows) for name in names if name in self._codes}
        doubtful = [name for name in names if name in self._turn]
        gaps = [codes[name] < 0 if name in codes else np.ones(len(rows), bool) for name in doubtful]
        for members, pattern in by_pattern(gaps, len(rows)):
            lacking = [name for name, is_gap in zip(doubtful, pattern, strict=True) if is_gap]
            known = [name for name in names if name not in lacking]
            axes = (*known, *lacking, kept)
            is_part = len(members) < len(rows)
            chosen, *picks = (codes[name].take(members) if is_part else codes[name] for name in (ROW, *known))
            table, cell = factor.over(axes), tuple(picks)
            settings, shape = table.shape[: len(cell)], table.shape[len(cell) :]
            if math.prod(settings) <= len(members):
                cases = np.ravel_multi_index(cell, settings) if cell else np.zeros_like(members)
                logs, picked = table.reshape(-1, *shape), None
            else:
                self._reserve(len(members), lacking)
                logs, picked, cases = table[cell], cell, np.arange(len(members))
            part = Factor((_CASE, *lacking, kept), logs)
            self._note_cut(factor, axes, picked, part)
            self._place(_RowFactors(part, chosen, cases))

    def hold(self, rows: int, lacking: Scope) -> None:
        """Make room for a factor that `add_each` is to get, or raise an error if there is none."""
        cells = self._reserve(rows, lacking)
        if cells > _CACHED_CELLS and rows > 1:
            raise TooManyRowsError
        self._cells_held += cells

    def add_each(self, rows: Integers, scope: Scope, logs: Floats) -> Factor:
        """Multiply each of these rows by a factor of its own, logs[row, what it lacks, kept], and give those."""
        part = Factor((_CASE, *scope), logs)
        self._note_cut(part, part.scope, None, part)
        self._place(_RowFactors(part, rows, np.arange(len(rows))))
        return part

    def sum_out(self) -> None:
        for name in self._turn:
            if batches := self._buckets.pop(name):
                self._sum_bucket(name, batches)

    def _place(self, batch: _RowFactors) -> None:
        if batch.lacking:
            self._buckets[min(batch.lacking, key=self._turn.__getitem__)].append(batch)
        else:
            add_to_rows(self._total, batch.rows, batch.factor.logs.take(batch.cases, axis=0))

    def _sum_bucket(self, name: str, batches: list[_RowFactors]) -> None:
        present = np.zeros(len(self._total), dtype=bool)
        for batch in batches:
            present[batch.rows] = True
        rows = np.flatnonzero(present)
        position = np.empty(len(present), dtype=np.intp)
        position[rows] = np.arange(len(rows))
        places = [position.take(batch.rows) for batch in batches]
        traits = [
            (at, batch.cases, len(batch.factor.logs)) for at, batch in zip(places, batches, strict=True)
        ]
        kind_of, examples = kinds_of_rows(len(rows), traits)
        is_example = np.zeros(len(rows), dtype=bool)
        is_example[examples] = True
        for_kinds = []
        for at, batch in zip(places, batches, strict=True):
            kept = np.flatnonzero(is_example.take(at))
            for_kinds.append(_RowFactors(batch.factor, kind_of.take(at.take(kept)), batch.cases.take(kept)))
        for kinds, lacking, parts in self._groups(name, for_kinds, len(examples)):
            case_of_kind = np.full(len(examples), -1)
            case_of_kind[kinds] = np.arange(len(kinds))
            cases = case_of_kind.take(kind_of)
            members = np.flatnonzero(cases >= 0)
            sums = self._sum_first(parts, len(kinds), (name, *lacking))
            self._place(_RowFactors(sums, rows.take(members), cases.take(members)))

    def _groups(
        self, name: str, batches: list[_RowFactors], count: int
    ) -> list[tuple[Integers, Scope, list[_RowFactors]]]:
        """Group rows by what they lack beside `name`. Give each group's rows, those variables and its factors."""
        carried: dict[str, Flags] = {}
        for batch in batches:
            for other in batch.lacking:
                if other != name:
                    carried.setdefault(other, np.zeros(count, dtype=bool))[batch.rows] = True
        group_of, place_of = np.empty(count, dtype=np.intp), np.empty(count, dtype=np.intp)
        groups: list[tuple[Integers, Scope, list[_RowFactors]]] = []
        cells = 0
        for rows, pattern in by_pattern(list(carried.values()), count):
            lacking = tuple(other for other, is_carried in zip(carried, pattern, strict=True) if is_carried)
            cells += self._reserve(len(rows), (name, *lacking), cells)
            group_of[rows], place_of[rows] = len(groups), np.arange(len(rows))
            groups.append((rows, lacking, []))
        for batch in batches:
            numbers = group_of[batch.rows]
            for number in np.flatnonzero(np.bincount(numbers)):
                members = np.flatnonzero(numbers == number)
                groups[number][2].append(
                    _RowFactors(batch.factor, place_of[batch.rows[members]], batch.cases[members])
                )
        return groups

    def _multiply(self, parts: list[_RowFactors], cases: int, lacking: Scope) -> Factor:
        scope = (_CASE, *lacking, parts[0].factor.scope[-1])
        kept = max(part.factor.logs.shape[-1] for part in parts)
        logs = np.zeros((cases, *(self._sizes[name] for name in lacking), kept))
        for factor, rows, their_cases in parts:
            add_to_rows(logs, rows, align(factor.logs.take(their_cases, axis=0), factor.scope, scope))
        return Factor(scope, logs)

    def _sum_first(self, parts: list[_RowFactors], cases: int, lacking: Scope) -> Factor:
        """Multiply the parts, and sum out the first variable. A factor that all cases share is never copied."""
        shared = [part.factor for part in parts if len(part.factor.logs) == 1 and len(part.rows) == cases]
        factors = list(shared)
        if own := [part for part in parts if part.factor not in shared]:
            names = tuple(name for name in lacking if any(name in part.lacking for part in own))
            factors.append(self._multiply(own, cases, names))
        scope = (_CASE, *lacking[1:], parts[0].factor.scope[-1])
        logs = sum_of_product(list(map(_squeezed, factors)), scope).over(scope)
        return Factor(scope, np.ascontiguousarray(np.broadcast_to(logs, (cases, *logs.shape[1:]))))

    def _note_cut(self, factor: Factor, axes: Scope, cell: Any, part: Factor) -> None:
        """Record which factor a part was cut from. Only a subclass that passes back down needs to know."""

    def _reserve(self, rows: int, lacking: Sequence[str], in_use: int = 0) -> int:
        """Count the cells that these rows need, and raise an error if there is no room for them."""
        cells = rows * math.prod(self._sizes[name] for name in lacking) * self._total.shape[1]
        if len(self._total) > 1 and self._cells_held + in_use + cells > _WORKING_CELLS:
            raise TooManyRowsError
        check_factor(self._cells_held + cells)
        return cells


class BatchMarginals(BatchElimination):
    """An elimination that keeps its products, so that it can pass back down."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._cuts: list[tuple[Factor, Scope, Any, Factor]] = []
        self._products: list[tuple[Factor, Factor, list[_RowFactors]]] = []
        self._ends: list[_RowFactors] = []

    def marginals(self, weights: Floats) -> dict[Factor, Floats]:
        """For each factor, Σ weights[row, kept state] · P(its scope | row, kept state), in the factor's shape.

        Each row's weight flows down from its total, and at every sum it splits in proportion to the terms. These
        proportions lie between 0 and 1, so a row's probability may be far below the smallest float.
        """
        flows: dict[Factor, Floats] = {}

        def pass_to(batch: _RowFactors, flow: Floats, scope: Scope) -> None:
            factor = batch.factor
            axes = [scope.index(name) for name in factor.scope]
            flow = np.einsum(flow.take(batch.rows, axis=0), range(len(scope)), axes)  # type: ignore[arg-type]
            flow = flow.sum(axis=-1, keepdims=True) if flow.shape[-1] > factor.logs.shape[-1] else flow
            add_by_case(flows.setdefault(factor, np.zeros(factor.logs.shape)), batch.cases, flow)

        for batch in self._ends:
            pass_to(batch, weights, batch.factor.scope)
        for sums, whole, parts in reversed(self._products):
            flow = np.exp(whole.logs - np.where(sums.logs > -np.inf, sums.logs, 0.0)[:, np.newaxis])
            flow *= flows.pop(sums)[:, np.newaxis]
            for batch in parts:
                pass_to(batch, flow, whole.scope)
        found: dict[Factor, Floats] = {}
        for factor, axes, cell, part in self._cuts:
            view = align(found.setdefault(factor, np.zeros(factor.logs.shape)), factor.scope, axes)
            if cell is None:
                view += flows[part].reshape(view.shape)
            else:
                np.add.at(view, cell, flows[part])
        return found

    def _place(self, batch: _RowFactors) -> None:
        super()._place(batch)
        if not batch.lacking:
            self._ends.append(batch)

    def _sum_first(self, parts: list[_RowFactors], cases: int, lacking: Scope) -> Factor:
        whole = self._multiply(parts, cases, lacking)
        # Reductions are several times as quick along the leading axis.
        logs = log_sum_exp(np.ascontiguousarray(np.moveaxis(whole.logs, 1, 0)), 0)
        sums = Factor((_CASE, *whole.scope[2:]), logs)
        self._products.append((sums, whole, parts))
        self._cells_held += whole.logs.size
        return sums

    def _note_cut(self, factor: Factor, axes: Scope, cell: Any, part: Factor) -> None:
        self._cuts.append((factor, axes, cell, part))
        self._cells_held += part.logs.size


def _squeezed(factor: Factor) -> Factor:
    """The factor without its axes of length 1, along which it would be broadcast."""
    names = (name for name, size in zip(factor.scope, factor.logs.shape, strict=True) if size > 1)
    return Factor(tuple(names), factor.logs.squeeze())


def by_pattern(flags: Sequence[Flags], count: int) -> Iterator[tuple[Integers, list[bool]]]:
    """The rising positions that share each pattern of flags, with the pattern."""
    keys, varying = np.zeros(count, dtype=np.intp), [one for one in flags if one.any() and not one.all()]
    for position, column in enumerate(varying):
        keys = 2 * keys + column
        if position % 16 == 15:
            keys = np.unique(keys, return_inverse=True)[1]
    if len(varying) <= 3:
        groups = [np.flatnonzero(keys == key) for key in range(2 ** len(varying))]
    else:
        order = np.argsort(keys, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    for members in groups:
        if len(members):
            yield members, [bool(column[members[0]]) for column in flags]


def kinds_of_rows(count: int, traits: Sequence[tuple[Integers, Integers, int]]) -> tuple[Integers, Integers]:
    """The kind of each row, and one row of each kind. Rows of one kind agree in every trait.

    A trait is the rows that have it, their values, and a bound on the values. Where kinds are too many to pay,
    each row is its own.
    """
    keys: Integers = np.zeros(count, dtype=np.intp)
    span = 1
    for rows, values, bound in traits:
        if span * (bound + 1) > _MOST_KEYS:
            keys, examples = _renumber(keys, span)
            span = len(examples)
        if span * (bound + 1) > _MOST_KEYS:
            return np.arange(count), np.arange(count)
        keys[rows] += (values + 1) * span
        span *= bound + 1
    return _renumber(keys, span)


def _renumber(keys: Integers, span: int) -> tuple[Integers, Integers]:
    is_used, table = np.zeros(span, dtype=bool), np.empty(span, dtype=np.intp)
    is_used[keys] = True
    used = np.flatnonzero(is_used)
    table[keys] = np.arange(len(keys))
    examples = table[used]
    table[used] = np.arange(len(used))
    return table.take(keys), examples


def add_to_rows(totals: Floats, rows: Integers, values: Floats) -> None:
    """totals[rows] += values, for contiguous totals. Moving each row as one item is several times as quick."""
    sums = totals.take(rows, axis=0)
    sums += values
    whole_row = np.dtype((np.void, totals[0].nbytes))
    totals.reshape(-1).view(whole_row)[rows] = sums.reshape(-1).view(whole_row)


def add_by_case(totals: Floats, cases: Integers, values: Floats) -> None:
    """totals[cases] += values, for contiguous totals, where a case may come many times."""
    width = totals[0].size
    cells = cases if width == 1 else (cases[:, np.newaxis] * width + np.arange(width)).ravel()
    totals += np.bincount(cells, values.ravel(), totals.size).reshape(totals.shape)
