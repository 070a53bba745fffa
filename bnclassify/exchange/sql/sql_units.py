"""Amounts and times in SQL, read as in `tabular/spelling/units.py`. A text that Python would refuse is NULL."""

from collections.abc import Callable

from sqlglot import exp

from bnclassify.exchange.sql import sqlite_globs
from bnclassify.exchange.sql.dialects import (
    Expression,
    SqlDialect,
    choose,
    first_of,
    replaced,
    sql_number,
    trimmed,
)
from bnclassify.network.nodes import Node
from bnclassify.tabular.spelling.numbers import DIGITS_WITH, THOUSANDS_SPACES
from bnclassify.tabular.spelling.units import (
    CLOCK,
    LONGEST,
    MULTIPLIERS,
    PARTS,
    SECONDS,
    TO_ORDINARY_WIDTH,
    Notation,
)

SqlStep = Callable[[Expression], Expression]  # makes a working column, which may use those made before it

_MULTIPLIED = r"[-+]?[0-9]*[.]?[0-9]+ ?[kKM]"
_TIME_WORDS = {
    "D": ("days", "day", "d"),
    "H": ("hours", "hour", "hrs", "hr", "h"),
    "M": ("minutes", "minute", "mins", "min", "m"),
    "S": ("seconds", "second", "secs", "sec", "s"),
}


def multiplied(sql: SqlDialect, name: str) -> Expression:
    """The cell as a number if it ends in a multiplier, as 19M does; otherwise NULL."""
    text = exp.Trim(this=exp.cast(sql.cell(name), "TEXT"))
    powers = {letter: f"e{power}" for letter, power in MULTIPLIERS.items()}
    has_one = sql.matches(text, _MULTIPLIED) if sql.has_patterns else sqlite_globs.is_multiplied(text)
    return choose(
        [(exp.and_(has_one, _is_short(text)), sql.number_in(replaced(sql, text, {" ": ""} | powers)))]
    )


def amount_in(sql: SqlDialect, node: Node, text: Expression, step: SqlStep) -> Expression:
    """The number in a text that has the node's unit, or is a time; otherwise NULL."""
    notation, is_readable = node.notation, _is_short(text)
    if not notation.is_time:  # to `predict`, an interval of 3 days is a time, and no amount in days
        is_readable = exp.and_(is_readable, exp.not_(sql.is_interval(node.name)))
    text = step(choose([(is_readable, sql.translated(text, TO_ORDINARY_WIDTH))]))
    amount = _with_unit(sql, notation, text, step)
    if not notation.is_time:
        return amount
    read = _time_in_seconds if sql.has_patterns else _seconds_without_patterns
    amount, unit = step(amount), sql_number(notation.seconds)
    clock = step(exp.Lower(this=sql.as_clock(node.name, text)))
    if notation.seconds != 3600:  # the first part of a short clock is in the unit
        unit = choose([(trimmed(clock, "-+0123456789").eq(sql.string(":")), sql_number(3600))]).else_(unit)
    return first_of([amount, exp.Div(this=exp.paren(read(sql, clock, step)), expression=unit, typed=True)])


def _is_short(text: Expression) -> Expression:
    return exp.Length(this=text.copy()) <= LONGEST


def _with_unit(sql: SqlDialect, notation: Notation, text: Expression, step: SqlStep) -> Expression:
    bare = step(replaced(sql, text, dict.fromkeys(notation.spellings, "")))
    letters = MULTIPLIERS if notation.multiplies else {}
    digits = step(trimmed(bare, "-+() " + "".join(letters)))
    marks = sorted(".,", key=lambda mark: mark != notation.mark)  # the node's mark decides 1.234
    changes = {".": {",": ""}, ",": {".": "", ",": "."}}
    joined = replaced(sql, digits, dict.fromkeys(THOUSANDS_SPACES.translate(TO_ORDINARY_WIDTH), ""))
    if sql.has_patterns:
        is_amount = sql.matches(text, notation.pattern)
        explains = {mark: sql.matches(digits, DIGITS_WITH[mark]) for mark in marks}
    else:
        marked = step(replaced(sql, text, dict.fromkeys(notation.spellings, sqlite_globs.UNIT_MARK)))
        is_amount = sqlite_globs.is_amount(sql, marked, digits)
        explains = {mark: sqlite_globs.has_digits_with(mark, digits) for mark in marks}
    if notation.mark == ",":
        # Without its unit, 5.200- is a bare number to `predict`, and has a decimal point.
        point = exp.StrPosition(this=digits.copy(), substr=sql.string("."))
        is_bare = exp.and_(bare.eq(text), point > 0, point.eq(exp.Length(this=digits.copy()) - 3))
        is_amount = exp.and_(is_amount, exp.not_(is_bare))
    plain: Expression = choose([(explains[mark], replaced(sql, joined, changes[mark])) for mark in marks])
    powers = [(_has(sql, bare, letter), sql.string(f"e{power}")) for letter, power in letters.items()]
    if powers:
        plain = exp.DPipe(this=plain, expression=choose(powers).else_(sql.string(""), copy=False))
    size = sql.number_in(step(plain))
    sign = _either(exp.or_(_has(sql, bare, "-"), _has(sql, bare, "(")), -1, 1)
    return choose([(is_amount, sign * size)])


def _time_in_seconds(sql: SqlDialect, text: Expression, step: SqlStep) -> Expression:
    def field(pattern: str, group: int) -> Expression:
        return sql.group_of(text, pattern, group)

    def amount(pattern: str, group: int) -> Expression:
        digits = exp.Nullif(this=field(pattern, group), expression=sql.string(""))
        return exp.Coalesce(this=exp.cast(digits, "DOUBLE"), expressions=[sql_number(0)])

    of_twelve = exp.cast(
        exp.Mod(this=exp.cast(field(CLOCK, 3), "DECIMAL(38, 0)"), expression=exp.convert(12)), "DOUBLE"
    )
    halves = [(sql.string("a"), of_twelve), (sql.string("p"), of_twelve + 12)]
    hour = choose(halves, field(CLOCK, 6)).else_(amount(CLOCK, 3), copy=False)
    time = hour * sql_number(3600) + amount(CLOCK, 4) * sql_number(60) + amount(CLOCK, 5)
    clock = amount(CLOCK, 1) * sql_number(86400) + _either(field(CLOCK, 2).eq("-"), -1, 1) * time
    days, *others = (amount(PARTS, group) * sql_number(length) for group, length in enumerate(SECONDS, 2))
    parts = _either(field(PARTS, 1).eq("-"), -1, 1) * sum(others, days)
    has_parts = exp.and_(sql.matches(text, PARTS), sql.matches(text, ".*[0-9].*"))
    return choose([(sql.matches(text, CLOCK), clock), (has_parts, parts)])


def _seconds_without_patterns(sql: SqlDialect, text: Expression, step: SqlStep) -> Expression:
    """A time in seconds, read without regular expressions.

    It is for SQLite only: Spark would inline each of these many steps into the next, and run out of memory.
    """
    is_clock = step(_has(sql, text, ":"))
    words = {word: letter for letter, spellings in _TIME_WORDS.items() for word in spellings}
    marked, outline = step(replaced(sql, text, words)), step(sqlite_globs.clock_outline(sql, text))
    is_time = choose([(is_clock.copy(), sqlite_globs.is_clock(outline))]).else_(
        sqlite_globs.is_duration(marked)
    )
    short = step(choose([(is_time, exp.Lower(this=replaced(sql, marked, dict.fromkeys(" ,pt", ""))))]))
    # A clock loses its am or pm, and gains a colon for its minutes to end in.
    closed = exp.DPipe(this=trimmed(short, "am.", "TRAILING"), expression=sql.string(":"))
    rest = step(choose([(is_clock.copy(), closed)]).else_(short.copy(), copy=False))

    def part(end: Expression) -> Expression:
        """The number before this letter, or 0. It is cut off the rest."""
        nonlocal rest
        at = exp.StrPosition(this=rest.copy(), substr=end)
        before = exp.Substring(this=rest.copy(), start=exp.convert(1), length=at - 1)
        found = step(choose([(at > 0, before)]).else_(sql.string("0"), copy=False))
        rest = step(exp.Substring(this=rest.copy(), start=at + 1))
        return found

    def ending(letter: str) -> Expression:
        return choose([(is_clock.copy(), sql.string(":"))]).else_(sql.string(letter), copy=False)

    parts = [part(sql.string("d")), part(ending("h")), part(ending("m")), part(ending("s"))]
    days, hours, minutes, seconds = (exp.Abs(this=sql.number_in(digits)) for digits in parts)
    is_pm, is_am = (exp.and_(is_clock, _has(sql, replaced(sql, text, {"day": ""}), half)) for half in "pa")
    of_twelve = exp.Anonymous(this="MOD", expressions=[hours.copy(), exp.convert(12)])
    hour = choose([(is_pm, of_twelve + 12), (is_am, of_twelve)]).else_(hours)
    time = exp.paren(hour * sql_number(3600) + minutes * sql_number(60) + seconds)
    # On a clock, the days and the time each have their own sign.
    is_back = exp.or_(_has(sql, parts[1], "-"), exp.and_(exp.not_(is_clock), _has(sql, text, "-")))
    total = (
        _either(_has(sql, parts[0], "-"), -1, 1) * days * sql_number(86400) + _either(is_back, -1, 1) * time
    )
    return choose([(rest.eq(sql.string("")), total)])


def _has(sql: SqlDialect, text: Expression, part: str) -> Expression:
    return exp.paren(exp.StrPosition(this=text.copy(), substr=sql.string(part)) > 0)


def _either(condition: Expression, if_so: int, if_not: int) -> Expression:
    return choose([(condition, exp.convert(if_so))]).else_(exp.convert(if_not), copy=False)
