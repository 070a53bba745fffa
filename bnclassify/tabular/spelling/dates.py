"""Whether cells are dates. Which day they mean does not matter, since a fit leaves them out."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime

_MOST_JUDGED, _LONGEST, _FEWEST_DAYS = 200, 60, 8
_YEAR = r"(?<![\d:])(?:1[6-9]|2[01])\d\d(?![\d:])"
# dateutil would also take 10-19, 1.2.3 or 12:30 for a date.
_LOOKS_DATED = re.compile(
    rf".*{_YEAR}.*|(?:\d\d?/\d\d?/|\d\d-\d\d-|\d\d\.\d\d\.)\d\d(?:[ t].*)?"
    r"|(?:\d\d?[-/ ]?)?[a-z]{3,9}[-/ ']+\d\d(?: .*)?|\d\d?[-/ ]?[a-z]{3,9}(?:\d\d)?"
)
_DAY_WORD_YEAR = re.compile(
    rf"\D{{0,15}}(?P<day>0?[1-9]|[12]\d|3[01])(?P<month>\W*[^\W\d]\D*(?:\d\d?\D+)?){_YEAR}\D{{0,6}}(?:[\d:]{{4,8}})?"
)
_PERIOD = re.compile(rf"{_YEAR}[- ]?(?:q[1-4]|h[12]|[wm]\d\d)|q[1-4][-/ ]?{_YEAR}|{_YEAR}-\d\d-\d\d/[\d-]+")
_PACKED = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def are_dates(texts: Sequence[str]) -> bool:
    """Whether nine in ten of these distinct spellings are dates."""
    judged = texts[:: len(texts) // _MOST_JUDGED + 1]
    if _are_days_of_named_months(judged):
        return True
    misses = 0
    for text in judged:
        misses += not _is_date(text)
        if misses > len(judged) / 10:
            return False
    return bool(judged)


def _are_days_of_named_months(texts: Sequence[str]) -> bool:
    """Whether texts are dates by their shape, in whatever language: a day and a year, with a dozen months between.

    `3 Series 2019` has that shape too, but not so many days.
    """
    found = [
        parts for text in texts if len(text) <= _LONGEST and (parts := _DAY_WORD_YEAR.fullmatch(text.lower()))
    ]
    days, months = ({parts[name] for parts in found} for name in ("day", "month"))
    return len(found) >= 0.9 * len(texts) and len(days) >= _FEWEST_DAYS and len(months) <= 12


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
    if len(text) > _LONGEST or not any(map(str.isdigit, text)):
        return False
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"^(\d{8})t(\d{4,6})z?$", r"\1\2", text)
    if text.isdigit() or _PERIOD.fullmatch(text):
        return not text.isdigit() or _is_packed_date(text)
    text = re.sub(r"\s*[年月년월]\s*(?=\d)", "-", text)
    text = re.sub(r"[月日월일]|\bde\b|\bг\.|\br\.", " ", text).strip()
    return bool(_LOOKS_DATED.fullmatch(text)) and not re.fullmatch(r"\d+[.,]\d+", text) and _has_month(text)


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
