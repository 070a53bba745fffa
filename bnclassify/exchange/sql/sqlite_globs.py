"""Whether a text is a well-formed amount or time, for SQLite, which has GLOB and no regular expressions.

Each test accepts nothing that its pattern in `tabular/spelling/` refuses. The numbers in a text are left to a cast.
"""

from itertools import product

from sqlglot import exp

from bnclassify.exchange.sql.dialects import Expression, SqlDialect, replaced, trimmed
from bnclassify.tabular.spelling.numbers import THOUSANDS_SPACES

UNIT_MARK = ";"  # stands for any spelling of the unit
_D = "[0-9]"


def _joined_choices(*choices: tuple[str, ...]) -> list[str]:
    return sorted(set(map("".join, product(*choices))))


_BEFORE_DIGITS = _joined_choices(("", "-", "+", "("), ("", ";", "; "), ("", "-", "("))
_AFTER_DIGITS = _joined_choices(("", "k", " k"), ("", ")"), ("", ";", " ;"), ("", "-", ")"))
_AFTER_CLOCK = ["", *_joined_choices(("", " "), ("a", "p"), ("", "."), ("m", "m."))]

# In these, D, H, M and S stand for the words, and a clock ends in a semicolon.
_CLOCK_FAULTS = (
    *("*[^-+0-9:.D, ;]*", "*;?*"),
    *("*:[^0-5]*", "*:?[^0-9]*", "*:??[^:.;]*", "*:*:*:*"),  # two digits follow each colon
    *("*.[^0-9]*", "*.*[^0-9;]*"),  # only the seconds have a fraction
    *("*D[^, ]*", "*[^D],*", ",*", "*,[^ ]*"),  # a space follows the days, perhaps after a comma
    *("*[0-9] [^D]*", "*[^0-9D,] *", "*[D,] [^-+0-9]*"),
    *("*[^ ][-+]*", "*[-+][^0-9]*", "+*D*"),  # a sign leads the days or the hours
)
_DURATION_FAULTS = (
    *("*[^-0-9.DHMS, pt]*", "?*-*"),
    *(".*", "*[^0-9].*", "*.[^0-9]*"),  # a point stands between digits
    *(",*", "*[^DHM],*"),  # a comma follows a word
    *("*[0-9] [^DHMS]*", "*[^0-9] [^0-9]*", "*[^0-9DHM,] *"),  # a space stands between a word and a number
    *("*[^-]p*", "*[^-pD]t*", "*t*D*"),  # as in P1DT2H
)


def is_like(text: Expression, *patterns: str) -> Expression:
    tests = (exp.Glob(this=text.copy(), expression=exp.Literal.string(pattern)) for pattern in patterns)
    return exp.paren(exp.or_(*tests, copy=False), copy=False)


def has_digits_with(mark: str, digits: Expression) -> Expression:
    """Whether this decimal mark explains the digits and their separators, as in `DIGITS_WITH`."""
    sign = ".,".replace(mark, "")
    group, three = f"[{THOUSANDS_SPACES}{sign}]", _D * 3
    faults = is_like(digits, f"*[^0-9.,{THOUSANDS_SPACES}]*", f"*{mark}*[^0-9]*", f"*{mark}")
    uneven = is_like(digits, f"*{_D}{three}{group}*", f"*{group}{group}*", f"*{group}{_D}{group}*")
    has_spaces = is_like(digits, f"*[{THOUSANDS_SPACES}]*")
    has_pairs = is_like(digits, f"*{group}{_D}{_D}{group}*")
    if sign == ",":  # lakhs have pairs throughout: 12,34,567
        has_pairs = exp.and_(has_pairs, exp.or_(has_spaces, is_like(digits, f"*{three},*")))
    is_grouped = exp.and_(
        is_like(digits, f"[1-9]*{group}{three}", f"[1-9]*{group}{three}{mark}*"),
        exp.not_(exp.or_(uneven, has_pairs, exp.and_(has_spaces, is_like(digits, f"*{sign}*")))),
    )
    return exp.and_(exp.not_(faults), exp.or_(exp.not_(is_like(digits, f"*{group}*")), is_grouped))


def is_amount(sql: SqlDialect, marked: Expression, digits: Expression) -> Expression:
    """Whether only signs, a multiplier and `UNIT_MARK` stand around the digits, as in `Notation.pattern`."""
    at = exp.StrPosition(this=marked.copy(), substr=digits.copy())
    before = exp.Substring(this=marked.copy(), start=exp.convert(1), length=at - 1)
    after = exp.Substring(this=marked.copy(), start=at + exp.Length(this=digits.copy()))
    return exp.and_(
        at > 0, before.isin(*_BEFORE_DIGITS), replaced(sql, after, {"K": "k", "M": "k"}).isin(*_AFTER_DIGITS)
    )


def is_multiplied(text: Expression) -> Expression:
    return exp.and_(is_like(text, f"*{_D}[kKM]", f"*{_D} [kKM]"), exp.not_(is_like(text, "* ??*")))


def clock_outline(sql: SqlDialect, text: Expression) -> Expression:
    """A clock as `_CLOCK_FAULTS` spell it, without its am or pm. It is NULL if something else ends the text."""
    body = trimmed(text, " apm.", "TRAILING")
    ending = exp.Substring(this=text.copy(), start=exp.Length(this=body.copy()) + 1)
    outline = exp.DPipe(this=replaced(sql, body, {"days": "D", "day": "D"}), expression=sql.string(";"))
    return exp.case().when(ending.isin(*_AFTER_CLOCK), outline)


def is_clock(outline: Expression) -> Expression:
    """Whether an outline is that of a `CLOCK`."""
    has_seconds_for_fraction = exp.or_(exp.not_(is_like(outline, "*.*")), is_like(outline, "*:*:*"))
    return exp.and_(exp.not_(is_like(outline, *_CLOCK_FAULTS)), has_seconds_for_fraction)


def is_duration(marked: Expression) -> Expression:
    """Whether a text, with a capital for each of its words, has the separators of `PARTS`."""
    has_days_for_p = exp.or_(exp.not_(is_like(marked, "*p[^t]*")), is_like(marked, "*D*"))
    return exp.and_(is_like(marked, f"*{_D}*"), exp.not_(is_like(marked, *_DURATION_FAULTS)), has_days_for_p)
