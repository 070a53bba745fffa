"""Numbers as people write them, in a model file (`0.7`, `2/9`, `70%`) and in a cell or a query (`1.234,5`)."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Real

import numpy as np

from bnclassify.tabular.spelling.words import PADDING

# These patterns mean the same to Python, to Arrow and to the databases.
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
INFINITY = "[+-]?inf(?:inity)?"

THOUSANDS_SPACES = " '’\xa0\u2009\u202f"  # the thousands separators that are never a decimal mark
_MINUSES = "−–‐‑－"
_SIGN = f"[-+{_MINUSES}]?"


def _digits(mark: str, group: str) -> str:
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})+|(?:[{THOUSANDS_SPACES}]\d{{3}})+){lakhs})"
    return rf"(?:{whole}(?:[{mark}]\d+)?|[{mark}]\d+)"


DIGITS_WITH = {".": _digits(".", ","), ",": _digits(",", ".")}  # by decimal mark, with no sign or exponent
SPELLED_WITH = {mark: rf"{_SIGN}{digits}(?:[eE]{_SIGN}\d{{1,3}})?" for mark, digits in DIGITS_WITH.items()}
AMBIGUOUS = rf"{_SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}"  # either mark explains it
ANY_SPELLING = rf"(?:{SPELLED_WITH['.']}|{SPELLED_WITH[',']}|{_SIGN}\d+\.)"

_NUMBER = re.compile(NUMBER)
_SPELLED_WITH = {mark: re.compile(pattern, re.ASCII) for mark, pattern in SPELLED_WITH.items()}
_STARTS_LIKE_A_NUMBER = re.compile(rf"{_SIGN}[(＋]?[.,．，]?\d")
AS_ASCII = str.maketrans("０１２３４５６７８９．，＋" + _MINUSES, "0123456789.,+" + "-" * len(_MINUSES))
ACCOUNTANTS_NEGATIVE = re.compile(r"\((\d[\d.,' ]*)\)|(\d[\d.,' ]*)-")
AMOUNT = re.compile(r"\d[.,]\d|\d{3}")  # unlike the grade 2- and the choice (1)
_PLAIN_SHARE = re.compile(r"[01](?:\.[0-9]{1,30})?")
WRITTEN = re.compile(rf"({NUMBER})\s*(?:(%)|/\s*({NUMBER}))?")
_LONGEST = 2000
# Past this, a number's square is close to overflowing.
LARGEST_NUMBER = 1e100
_LARGEST, _SMALLEST = Fraction(10) ** 300, Fraction(10) ** -320


def plain_spelling(text: str, decimal: str | None = None) -> str | None:
    """A number in any local spelling, as Python would write it: `1.234,5` is `1234.5`. None for other text.

    Unless `decimal` gives the mark, `1.234` has a decimal point, and `1,234` is not read: it could be either.
    """
    text = text.strip(PADDING)
    if len(text) > _LONGEST or not _STARTS_LIKE_A_NUMBER.match(text):
        return None
    if decimal != "," and _NUMBER.fullmatch(text):
        return text
    text = text.translate(AS_ASCII)
    if AMOUNT.search(text):
        text = _with_leading_minus(text)
    marks = [mark for mark in decimal or ".," if _SPELLED_WITH[mark].fullmatch(text)]
    if not marks:
        return text if _NUMBER.fullmatch(text) else None
    if len(marks) > 1 and "," in text:
        return None
    return re.sub(f"[{THOUSANDS_SPACES}{'.,'.replace(marks[0], '')}]", "", text).replace(",", ".")


def _with_leading_minus(text: str) -> str:
    match = ACCOUNTANTS_NEGATIVE.fullmatch(text)
    return f"-{match[1] or match[2]}" if match else text


@lru_cache(maxsize=2**12)
def read_number(text: str) -> Fraction | None:
    """The exact value of `text`, or None if it is not a number that a float can hold."""
    match = WRITTEN.fullmatch(text.strip().replace("−", "-")) if len(text) <= _LONGEST else None
    if match is None:
        return None
    value = Fraction(Decimal(match[1]))  # several times as quick as from the text
    if match[2] or match[3]:
        divisor = Fraction(match[3] or 100)
        if divisor == 0:
            return None
        value /= divisor
    ordinary = value.numerator.bit_length() < 900 and value.denominator.bit_length() < 900
    return value if ordinary or value == 0 or _SMALLEST <= abs(value) <= _LARGEST else None


def is_plain_distribution(texts: Sequence[object]) -> bool:
    """Whether these are plain decimals that surely sum to 1. Most rows are, and need no arithmetic in fractions."""
    if set(map(type, texts)) != {str} or not all(map(_PLAIN_SHARE.fullmatch, texts)):  # type: ignore[arg-type]
        return False
    return abs(sum(map(float, texts)) - 1) < 5e-7  # type: ignore[arg-type]


def any_number(value: object, decimal: str | None = None) -> float | None:
    """A cell or a piece of evidence as a number of any size, infinity included, or None."""
    if isinstance(value, str):
        text = _with_leading_minus(value.strip(PADDING))
        if plain := plain_spelling(text, decimal):
            return float(plain)
        if "/" not in text:
            return float(text) if re.fullmatch(INFINITY, text.lower()) else None
        value = read_number(text)
    if isinstance(value, np.floating):
        value = float(str(value))  # a float32 stands for its shortest decimal, as it does in a table
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or value != value:
        return None
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def as_number(value: object, decimal: str | None = None) -> float | None:
    """A cell or a piece of evidence as a number that is small enough to do arithmetic with, or None."""
    number = any_number(value, decimal)
    return number if number is not None and abs(number) <= LARGEST_NUMBER else None


def precision(text: str) -> Fraction:
    """How far the true value may lie from a written one: half its last digit, and 0 for a fraction."""
    if "/" in text:
        return Fraction(0)
    exponent = Decimal(text.replace("%", "").replace("−", "-")).as_tuple().exponent
    return Fraction(10) ** int(exponent) / (200 if "%" in text else 2)


def write_number(value: Fraction | float) -> str:
    """The shortest text that `read_number` turns back into `value`."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(float(value))
    if value.denominator == 1:
        return str(value.numerator)
    decimal = repr(float(value))
    return decimal if Fraction(decimal) == value else f"{value.numerator}/{value.denominator}"


def percent(probability: float) -> str:
    """A probability for display, with two significant digits or more and no exponent. Only a certain one reads 100%."""
    if math.isnan(probability):
        return "undefined"
    if 0 < probability < 1e-8:  # past this, a reader would be counting zeros
        return "<0.000001%"
    if 0 < probability < 0.01:
        return f"{Decimal(f'{100 * probability:.1e}'):f}%"
    return ">99.9%" if 0.9995 <= probability < 1 else f"{probability:.1%}"
