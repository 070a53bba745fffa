"""How SQL reads and scores each kind of node. `KINDS` is the only place in this package that tells them apart."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from bnclassify.formats.sql.dialects import Expression, SqlDialect, choose, greatest, number
from bnclassify.network.nodes import Binned, Categorical, Discrete, Gaussian
from bnclassify.values.names import plain_number
from bnclassify.values.numbers import LARGEST_NUMBER
from bnclassify.values.words import PADDING

# SQL has no -infinity to rely on. This stands for log 0, and no sum of real terms comes near it.
LOG_ZERO = -1e250
# A distance is held within this factor of 1, as PostgreSQL raises an error where its square would overflow or vanish.
_FURTHEST = 1e100
_FAR = 1000  # standard deviations past every mean, where z² starts to lose digits that matter
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {
    0x3000: 0x20
}  # full-width forms to ASCII
_TIME = re.compile(r"((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)(\.\d+)?([-+]\d\d:\d\d)?")


@dataclass(frozen=True)
class SqlCell:
    """A node's cell. Each function may add a working column, so a reader calls only those that it needs."""

    sql: SqlDialect
    text: Callable[[], Expression]
    number: Callable[[], Expression]  # NULL unless the cell is a number that does not mean "missing"
    any_number: Callable[[], Expression]
    is_gap: Callable[[], Expression]


@dataclass(frozen=True)
class SqlKind:
    # From the node and its cell: a state's position or a leaf's value, or else NULL.
    read: Callable[[Any, SqlCell], Expression]
    # From the node, what `read` gave, and a state for each variable in the node's scope: a log likelihood.
    score: Callable[[Any, Expression, tuple[int, ...]], Expression]


def _read_state(node: Categorical, cell: SqlCell) -> Expression:
    """As `Names.find` does: an exact name first, then a variant of one, then the same value."""
    # A double cannot tell larger whole numbers apart. Those match as text.
    numbers = {float(key): at for key, at in node.names.values.items() if plain_number(key)}
    pairs = [(number(key), exp.convert(at)) for key, at in numbers.items() if abs(key) < 2**53]
    by_value = [choose(pairs, cell.number())] if pairs else []
    nearest = [_nearest(node, cell.number())] if node.ordered and len(node.amounts[0]) else []
    return _first([*_by_name(node, cell), *by_value, *nearest, *_gap(node, cell)])


def _nearest(node: Categorical, value: Expression) -> Expression:
    amounts, positions = node.amounts
    found = _interval(value, ((amounts[:-1] + amounts[1:]) / 2).tolist(), positions.tolist())
    is_usable = exp.Abs(this=value.copy()) <= number(LARGEST_NUMBER)
    # Spark's FLOOR gives a 64-bit integer, and ROUND keeps a double everywhere.
    return choose([(exp.and_(is_usable, exp.Round(this=value.copy()).eq(value)), found)])


def _read_bin(node: Binned, cell: SqlCell) -> Expression:
    pairs = [(number(value), exp.convert(at)) for value, at in node.special_numbers.items()]
    special = [choose(pairs, cell.any_number())] if pairs else []
    binned = _interval(cell.number(), node.edges, range(len(node.edges) + 1))
    return _first([*special, binned, *_by_name(node, cell), *_gap(node, cell)])


def _interval(value: Expression, edges: Sequence[float], positions: Sequence[int]) -> Expression:
    below = [(value <= number(edge), exp.convert(at)) for at, edge in zip(positions, edges, strict=False)]
    return choose([*below, (exp.not_(value.is_(exp.null())), exp.convert(positions[-1]))])


def _gap(node: Discrete, cell: SqlCell) -> list[Expression]:
    return [choose([(cell.is_gap(), exp.convert(len(node.states) - 1))])] if node.gap_is_state else []


def _read_number(node: Gaussian, cell: SqlCell) -> Expression:
    value = cell.number()
    return choose([(exp.Abs(this=value.copy()) <= number(LARGEST_NUMBER), value)])


def _by_name(node: Discrete, cell: SqlCell) -> list[Expression]:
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
    times = {_as_databases_write(state): at for state, at in node.names.exact.items()}
    text = cell.text()
    exact = lookup(text, times | found(others) | node.names.exact)
    if not folded:
        return [exact]
    is_worded = any(form not in ("true", "false") for form in folded)
    return [
        exact,
        lookup(exp.Lower(this=cell.sql.translated(text, _NARROW) if is_worded else text.copy()), folded),
    ]


def _as_databases_write(state: str) -> str:
    """A time without the zeros that close its fraction of a second, or its zone."""
    time = _TIME.fullmatch(state)
    return (
        time[1] + (time[2] or "").rstrip("0").rstrip(".") + (time[3] or "").removesuffix(":00")
        if time
        else state
    )


def _first(attempts: list[Expression]) -> Expression:
    return exp.Coalesce(this=attempts[0], expressions=attempts[1:]) if len(attempts) > 1 else attempts[0]


def _log_probability(node: Discrete, value: Expression, setting: tuple[int, ...]) -> Expression:
    return number(max(node.log_probabilities[setting], LOG_ZERO))


def _log_density(node: Gaussian, value: Expression, setting: tuple[int, ...]) -> Expression:
    """Far out it is measured from the widest curve, with z² - z₀² as (z - z₀)(z + z₀). All labels shift alike."""
    if node.is_constant:
        return number(0)
    means, sds = node.parameters[0], node.parameters[1] ** 0.5
    mean, sd, centre, widest = means[setting], sds[setting], means.flat[sds.argmax()], sds.max()
    distance = exp.Abs(this=value - exp.paren(number(mean))) * number(1 / sd)
    square = exp.Pow(this=_within(distance, 1 / _FURTHEST), expression=exp.convert(2))
    out = exp.paren(value - exp.paren(number(centre)))
    factors = [
        _within(out * exp.paren(number(slope)) + exp.paren(number((centre - mean) / sd)), -_FURTHEST)
        for slope in ((widest - sd) / sd / widest, 1 / sd + 1 / widest)
    ]
    is_far = exp.Abs(this=out.copy()) > number(_FAR * widest + 2 * abs(means - centre).max())
    squares = choose([(is_far, factors[0] * factors[1])]).else_(square, copy=False)
    return number(-math.log(sd * math.sqrt(2 * math.pi))) - number(0.5) * squares


def _within(value: Expression, lowest: float) -> Expression:
    return exp.Least(
        this=greatest([value, number(lowest)]), expressions=[number(_FURTHEST)], ignore_nulls=True
    )


KINDS = {
    "categorical": SqlKind(_read_state, _log_probability),
    "binned": SqlKind(_read_bin, _log_probability),
    "gaussian": SqlKind(_read_number, _log_density),
}
