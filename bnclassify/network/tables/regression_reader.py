"""The key `learned` of a model file: the prior and the rows that a learned formula came from."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.network.entries import Entry, NodeKeys
from bnclassify.network.tables.cell_sums import CellSums
from bnclassify.network.tables.linear import FORMULAS, Linear
from bnclassify.network.tables.regressed import Regressed
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.tabular.spelling.names import Names


def read_regression(
    keys: NodeKeys, rows: TableReader, states: Names, written: Linear, strength: Fraction
) -> Regressed:
    unlearned = Regressed(prior=written, strength=strength)
    entry, reader, what = keys.entries.get("learned"), keys.reader, f"`learned` of {keys.name}"
    if entry is None:
        return unlearned
    earlier_problems, parts = len(reader.problems), reader.keys(entry, what, ("prior", "expected", "cells"))
    if parts.keys() >= {"prior", "cells"}:
        as_written = replace(keys, entries={**keys.entries, written.key: parts["prior"]})
        table = replace(unlearned, prior=FORMULAS[written.key].read(as_written, written.key, rows, states, 0))
        expected = _read_expected(table, rows, parts.get("expected"), what)
        cells = [_read_cell(table, rows, cell, what) for cell in reader.items(parts["cells"], what)]
        if cells and None not in cells and expected is not None and _has_same_terms(table.prior, written):
            sums = CellSums.joined([cell for cell in cells if cell])
            return replace(table, expected=expected, sums=sums, saved=written)
    if len(reader.problems) == earlier_problems:
        fix = f"Remove `learned` to start again from `{written.key}` as it stands"
        reader.report(entry.line, f"{what} does not go with its `{written.key}` and its parents. {fix}.")
    return unlearned


def _has_same_terms(prior: Linear, learned: Linear) -> bool:
    def terms(table: Linear) -> list[object]:
        formulas = (table.formulas[at].with_intercept() for at in table.which.flat)
        return [
            ([(one.axis, one.state) for one in each.coefficients], each.low, each.high) for each in formulas
        ]

    return terms(prior) == terms(learned)


def _read_expected(
    table: Regressed, rows: TableReader, entry: Entry | None, what: str
) -> dict[int, Floats] | None:
    expected = {}
    for axis, line in rows.by_parent(entry, what).items():
        names = rows.parent_states[axis] if axis in table.by_state else Names(["mean", "sd"])
        expected[axis] = np.zeros(len(names.names))
        for at, value in rows.by_state(line, what, rows.parents[axis], names).items():
            expected[axis][at] = rows.reader.number(value, f"a number in {what}") or 0
    is_whole = expected.keys() == {*table.by_state, *table.by_number}
    lines = (line if axis in table.by_state else line[1:] for axis, line in expected.items())
    is_spread = all((line >= 0).all() for line in lines) and all(
        expected[axis].any() for axis in table.by_state if is_whole
    )
    return expected if is_whole and is_spread else None


def _read_cell(table: Regressed, rows: TableReader, entry: Entry, what: str) -> CellSums | None:
    reader, width = rows.reader, len(table.by_number) + 1
    keys = reader.keys(entry, f"a cell in {what}", ("given", "rows", "means", "products"))

    def listed(entry: Entry | None) -> list[float]:
        return (
            [float(reader.number(one, f"a number in {what}") or 0) for one in reader.items(entry, what)]
            if entry
            else []
        )

    given = rows.by_parent(keys.get("given"), what)
    states = [
        rows.parent_states[axis].find(given[axis].value) if axis in given else None for axis in table.by_state
    ]
    count, means = (
        reader.positive(keys.get("rows"), f"the rows of a cell in {what}"),
        listed(keys.get("means")),
    )
    products = list(map(listed, reader.items(keys["products"], what))) if "products" in keys else []
    products = products if table.is_normal else [[0.0] * width] * width
    if count is None or None in states or [len(means), *map(len, products)] != [width] * (width + 1):
        return None
    return CellSums(
        np.array([states], dtype=np.intp), np.array([float(count)]), np.array([means]), np.array([products])
    )
