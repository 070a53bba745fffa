"""How SQL reads and scores each kind of node. `KINDS` is the only place in this package that tells them apart."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlglot import exp

from bnclassify.basics.arrays import Floats
from bnclassify.exchange.sql.dialects import Expression, choose, first_of, greatest, sql_number
from bnclassify.exchange.sql.sql_cells import SqlCell
from bnclassify.network.nodes import Binned, Categorical, Discrete, Gaussian
from bnclassify.tabular.cell_codes import Coding
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER
from bnclassify.tabular.spelling.words import PADDING

# A distance is held within this factor of 1, as PostgreSQL raises an error where its square would overflow or vanish.
_FURTHEST = 1e100
_FAR = 1000  # standard deviations past every mean, where z² starts to lose digits that matter
# Full-width forms to ASCII.
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}
_TIME = re.compile(r"((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)(\.\d+)?([-+]\d\d:\d\d)?")

Picker = Callable[[Floats], Expression]


@dataclass(frozen=True)
class SqlKind:
    """How SQL reads one kind of node, and scores it if it is a leaf."""

    # From the node and its cell: a state's position or a leaf's value, or else NULL.
    read: Callable[[Any, SqlCell], Expression]
    # For a leaf: its log likelihood, from the node, what `read` gave, and a way to pick the row's own value from an
    # array over the node's parents.
    score: Callable[[Any, Expression, Picker], Expression] | None = None


def _read_state(node: Categorical, cell: SqlCell) -> Expression:
    """The position of a cell's state, as `Names.find` gives it: by exact name, then a variant, then the same value."""
    by_value = _by_value(node.coding, cell.number)
    nearest = [_nearest(node.coding, cell.number())] if node.coding.intervals else []
    return first_of([*_name_lookups(node, cell), *by_value, *nearest, *_gap(node, cell)])


def _by_value(coding: Coding, value: Callable[[], Expression]) -> list[Expression]:
    pairs = [(sql_number(key), exp.convert(at)) for key, at in coding.numbers.items()]
    return [choose(pairs, value())] if pairs else []


def _nearest(coding: Coding, value: Expression) -> Expression:
    is_usable = exp.Abs(this=value.copy()) <= sql_number(LARGEST_NUMBER)
    # Spark's FLOOR gives a 64-bit integer, and ROUND keeps a double everywhere.
    return choose([(exp.and_(is_usable, exp.Round(this=value.copy()).eq(value)), _interval(coding, value))])


def _read_bin(node: Binned, cell: SqlCell) -> Expression:
    special, binned = _by_value(node.coding, cell.any_number), _interval(node.coding, cell.number())
    return first_of([*special, binned, *_name_lookups(node, cell), *_gap(node, cell)])


def _interval(coding: Coding, value: Expression) -> Expression:
    pairs = zip(coding.intervals, coding.edges, strict=False)
    below = [(value <= sql_number(edge), exp.convert(at)) for at, edge in pairs]
    return choose([*below, (exp.not_(value.is_(exp.null())), exp.convert(coding.intervals[-1]))])


def _gap(node: Discrete, cell: SqlCell) -> list[Expression]:
    return [choose([(cell.is_gap(), exp.convert(node.coding.gap))])] if node.gap_is_state else []


def _read_number(node: Gaussian, cell: SqlCell) -> Expression:
    value = cell.number()
    return choose([(exp.Abs(this=value.copy()) <= sql_number(LARGEST_NUMBER), value)])


def _name_lookups(node: Discrete, cell: SqlCell) -> list[Expression]:
    def lookup(on: Expression, positions: Mapping[str, int]) -> Expression:
        return choose([(cell.sql.string(key), exp.convert(at)) for key, at in positions.items()], on)

    def found(forms: list[str]) -> dict[str, int]:
        return {form: at for form in forms if (at := node.names.find(form)) is not None}

    # A database's LOWER may leave other scripts alone, and none joins a letter with its accent.
    others = [
        form
        for state in node.states
        if not state.isascii()
        for stem in (state, state.removesuffix("."), state + ".")
        for form in (
            unicodedata.normalize("NFD", stem),
            stem.lower(),
            stem.upper(),
            stem.title(),
            stem.strip(PADDING),
        )
    ]
    # A database that loads t and f, or yes and no, as booleans gives them back as true and false.
    folded = found([form for form in (*node.names.folded, "true", "false") if form != form.upper()])
    times = {as_databases_write(state): at for state, at in node.names.exact.items()}
    text = cell.text()
    exact = lookup(text, times | found(others) | node.names.exact)
    if not folded:
        return [exact]
    is_worded = any(form not in ("true", "false") for form in folded)
    loose = lookup(exp.Lower(this=cell.sql.translated(text, _NARROW) if is_worded else text.copy()), folded)
    if gaps := found(sorted(cell.gap_spellings)):  # NA is a gap, though Na is a state
        loose = choose([(exp.not_(text.isin(*map(cell.sql.string, gaps))), loose)])
    return [exact, loose]


def as_databases_write(state: str) -> str:
    """A time without the zeros that close its fraction of a second, or its zone."""
    time = _TIME.fullmatch(state)
    return (
        time[1] + (time[2] or "").rstrip("0").rstrip(".") + (time[3] or "").removesuffix(":00")
        if time
        else state
    )


def _log_density(node: Gaussian, value: Expression, pick: Picker) -> Expression:
    """A Gaussian leaf's log density, up to a shift that is the same for all labels.

    Far out it is measured from the widest curve, with z² - z₀² as (z - z₀)(z + z₀).
    """
    if node.is_constant:
        return sql_number(0)
    mean, sd = node.parameters[0], node.parameters[1] ** 0.5
    centre, widest = mean.flat[sd.argmax()], sd.max()
    distance = exp.Abs(this=value - pick(mean)) * pick(1 / sd)
    square = exp.Pow(this=_within(distance, 1 / _FURTHEST), expression=exp.convert(2))
    out = exp.paren(value - exp.paren(sql_number(centre)))
    factors = [
        _within(out * pick(slope) + pick((centre - mean) / sd), -_FURTHEST)
        for slope in ((widest - sd) / sd / widest, 1 / sd + 1 / widest)
    ]
    is_far = exp.Abs(this=out.copy()) > sql_number(_FAR * widest + 2 * abs(mean - centre).max())
    squares = choose([(is_far, factors[0] * factors[1])]).else_(square, copy=False)
    return pick(-np.log(sd * math.sqrt(2 * math.pi))) - sql_number(0.5) * squares


def _within(value: Expression, lowest: float) -> Expression:
    return exp.Least(
        this=greatest([value, sql_number(lowest)]), expressions=[sql_number(_FURTHEST)], ignore_nulls=True
    )


KINDS = {
    "categorical": SqlKind(_read_state),
    "binned": SqlKind(_read_bin),
    "gaussian": SqlKind(_read_number, _log_density),
}
