"""Amounts and times in SQL, read as in `tabular/spelling/units.py`."""

from collections.abc import Callable
from itertools import count

from sqlglot import exp

from bnclassify.exchange.sql.dialects import Expression, SqlDialect, choose, sql_number, trimmed
from bnclassify.exchange.sql.working_columns import WorkingColumns
from bnclassify.tabular.spelling.numbers import THOUSANDS_SPACES
from bnclassify.tabular.spelling.units import CLOCK, MULTIPLIERS, PARTS, SECONDS, TO_ORDINARY_WIDTH, Notation

SqlStep = Callable[[Expression], Expression]  # makes a working column, which may use those made before it

_TIME_WORDS = {
    "d": ("days", "day"),
    "h": ("hours", "hour", "hrs", "hr"),
    "m": ("minutes", "minute", "mins", "min"),
    "s": ("seconds", "second", "secs", "sec"),
}


def multiplied(sql: SqlDialect, name: str) -> Expression:
    """The cell as a number if it ends in a multiplier, as 19M does; otherwise NULL."""
    text = exp.Trim(this=exp.cast(sql.cell(name), "TEXT"))
    powers = {letter: f"e{power}" for letter, power in MULTIPLIERS.items()}
    has_one = trimmed(text, "".join(MULTIPLIERS), "TRAILING").neq(text)
    return choose([(has_one, sql.number_in(_replaced(sql, text, {" ": ""} | powers)))])


class AmountStages:
    """The stages in which a query reads its columns that have units. All those columns share them."""

    def __init__(self, work: WorkingColumns) -> None:
        self._work = work
        self.stages: list[dict[str, Expression]] = []

    def number(self, notation: Notation, plain: Expression, text: Expression) -> Expression:
        """A working column that holds the `plain` number if there is one, and else the amount in the text."""
        depths = count()

        def step(value: Expression) -> Expression:
            if (depth := next(depths)) == len(self.stages):
                self.stages.append({})
            return self._work.column(self.stages[depth], "step", value)

        return step(exp.Coalesce(this=plain, expressions=[_amount_in(self._work.sql, notation, text, step)]))


def _amount_in(sql: SqlDialect, notation: Notation, text: Expression, step: SqlStep) -> Expression:
    """The number in a text that has the node's unit, or is a time; otherwise NULL."""
    text = step(sql.translated(text, TO_ORDINARY_WIDTH))
    amount = _with_unit(sql, notation, text, step)
    if not notation.is_time:
        return amount
    read = _time_in_seconds if sql.has_patterns else _seconds_without_patterns
    clock, unit = step(exp.Lower(this=sql.as_clock(text))), sql_number(notation.seconds)
    if notation.seconds != 3600:  # the first part of a short clock is in the unit
        unit = choose([(trimmed(clock, "-+0123456789").eq(sql.string(":")), sql_number(3600))]).else_(unit)
    time = exp.Div(this=exp.paren(read(sql, clock, step)), expression=unit, typed=True)
    return exp.Coalesce(this=amount, expressions=[time])


def _with_unit(sql: SqlDialect, notation: Notation, text: Expression, step: SqlStep) -> Expression:
    bare = step(_replaced(sql, text, dict.fromkeys(notation.spellings, "")))
    letters = MULTIPLIERS if notation.multiplies else {}
    digits = step(trimmed(bare, "-+() " + "".join(letters)))
    marks = sorted(".,", key=lambda mark: mark != notation.mark)  # the node's mark decides 1.234
    changes = {".": {",": ""}, ",": {".": "", ",": "."}}
    joined = _replaced(sql, digits, dict.fromkeys(THOUSANDS_SPACES.translate(TO_ORDINARY_WIDTH), ""))
    plain: Expression = choose(
        [(sql.is_written_with(mark, digits), _replaced(sql, joined, changes[mark])) for mark in marks]
    )
    powers = [(_has(sql, bare, letter), sql.string(f"e{power}")) for letter, power in letters.items()]
    if powers:
        plain = exp.DPipe(this=plain, expression=choose(powers).else_(sql.string(""), copy=False))
    size = sql.number_in(step(plain))
    sign = _either(exp.or_(_has(sql, bare, "-"), _has(sql, bare, "(")), -1, 1)
    return choose([(sql.matches(text, notation.pattern), sign * size)])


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
    short = step(_replaced(sql, text, words | dict.fromkeys(" ,pt", "")))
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
    is_pm, is_am = (exp.and_(is_clock, _has(sql, _replaced(sql, text, {"day": ""}), half)) for half in "pa")
    of_twelve = hours - _either(hours >= 12, 12, 0)
    hour = choose([(is_pm, of_twelve + 12), (is_am, of_twelve)]).else_(hours)
    time = exp.paren(hour * sql_number(3600) + minutes * sql_number(60) + seconds)
    # On a clock, the days and the time each have their own sign.
    is_back = exp.or_(_has(sql, parts[1], "-"), exp.and_(exp.not_(is_clock), _has(sql, text, "-")))
    total = (
        _either(_has(sql, parts[0], "-"), -1, 1) * days * sql_number(86400) + _either(is_back, -1, 1) * time
    )
    is_time = exp.and_(
        rest.eq(sql.string("")),
        trimmed(short, "-dhms").neq(sql.string("")),
        exp.or_(exp.not_(is_clock), minutes < 60),
    )
    return choose([(is_time, total)])


def _has(sql: SqlDialect, text: Expression, part: str) -> Expression:
    return exp.paren(exp.StrPosition(this=text.copy(), substr=sql.string(part)) > 0)


def _either(condition: Expression, if_so: int, if_not: int) -> Expression:
    return choose([(condition, exp.convert(if_so))]).else_(exp.convert(if_not), copy=False)


def _replaced(sql: SqlDialect, text: Expression, pairs: dict[str, str]) -> Expression:
    for old, new in pairs.items():
        text = exp.Replace(this=text.copy(), expression=sql.string(old), replacement=sql.string(new))
    return text
