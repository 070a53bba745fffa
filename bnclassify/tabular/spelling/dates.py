"""Whether cells are dates. Which day they mean does not matter, since a fit leaves them out."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from functools import cache

_LANGUAGES = "en de fr es pt it nl sv da nb fi pl cs hu ro tr id ru uk el ar he hi th vi"
_MOST_JUDGED = 200
_YEAR = r"(?<![\d:])(?:1[6-9]|2[01])\d\d(?![\d:])"
# dateutil would also take 10-19, 1.2.3 or 12:30 for a date.
_LOOKS_DATED = re.compile(
    rf".*{_YEAR}.*|(?:\d\d?/\d\d?/|\d\d-\d\d-|\d\d\.\d\d\.)\d\d(?:[ t].*)?"
    r"|(?:\d\d?[-/ ]?)?[a-z]{3,9}[-/ ']+\d\d(?: .*)?|\d\d?[-/ ]?[a-z]{3,9}(?:\d\d)?"
)
_PERIOD = re.compile(rf"{_YEAR}[- ]?(?:q[1-4]|h[12]|[wm]\d\d)|q[1-4][-/ ]?{_YEAR}|{_YEAR}-\d\d-\d\d/[\d-]+")
_PACKED = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def are_dates(texts: Sequence[str]) -> bool:
    """Whether nine in ten of these distinct spellings are dates."""
    judged = texts[:: len(texts) // _MOST_JUDGED + 1]
    misses = 0
    for text in judged:
        misses += not _is_date(text)
        if misses > len(judged) / 10:
            return False
    return bool(judged)


def are_packed_dates(numbers: Sequence[float]) -> bool:
    """Whether all these distinct whole numbers are like 20151201, and so many that chance would not do it."""
    judged = [f"{number:.0f}" for number in numbers[:: len(numbers) // _MOST_JUDGED + 1]]
    return all(map(_is_packed_date, judged)) and len(judged) >= (2 if len(judged[0]) > 6 else 5)


def _is_packed_date(digits: str) -> bool:
    try:
        date = datetime.strptime(digits, _PACKED[len(digits)])
    except (KeyError, ValueError):
        return False
    return 1900 <= date.year <= 2100 and date.strftime(_PACKED[len(digits)]) == digits


def _is_date(text: str) -> bool:
    if len(text) > 60 or not any(map(str.isdigit, text)):
        return False
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"^(\d{8})t(\d{4,6})z?$", r"\1\2", text)
    if text.isdigit() or _PERIOD.fullmatch(text):
        return not text.isdigit() or _is_packed_date(text)
    text = re.sub(r"\s*[年月년월]\s*(?=\d)", "-", text)
    text = re.sub(r"[月日월일]|\bde\b|\bг\.|\br\.", " ", text).strip()
    if not _LOOKS_DATED.fullmatch(text) or re.fullmatch(r"\d+[.,]\d+", text):
        return False
    if _has_month(text):
        return True
    has_words = re.search(r"[^\W\d]{3}", text) is not None
    return has_words and _has_month(
        re.sub(r"[^\W\d]+\.?", lambda word: _months().get(word[0].rstrip("."), word[0]), text)
    )


def _has_month(text: str) -> bool:
    """Whether the text is a date that gives its month. dateutil fills one in from a default, so two are tried."""
    from dateutil.parser import parse

    try:
        first, second = (
            parse(text.upper(), default=datetime(2000, month, 1), ignoretz=True) for month in (1, 3)
        )
    except (ValueError, ArithmeticError):
        return False
    return first.month == second.month


@cache
def _months() -> dict[str, str]:
    """The English for the names of months in other languages."""
    from babel.dates import get_month_names

    english = get_month_names("abbreviated", locale="en")
    return {
        name.lower().rstrip("."): english[month]
        for language in reversed(_LANGUAGES.split())
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, language).items()  # type: ignore[arg-type]
    }
