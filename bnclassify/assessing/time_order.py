"""The order in time of a column's spellings. Every way to read them is tried, and no guess settles a doubt."""

import calendar
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from bnclassify.basics.arrays import Floats
from bnclassify.tabular.spelling.names import plain_number

# What pandas does not guess: years of two digits, and East Asian dates.
_FORMATS = (
    *(mark.join(parts) for mark in "/-." for parts in (("%d", "%m", "%y"), ("%m", "%d", "%y"))),
    *(mark.join(("%d", "%b", "%y")) for mark in ("-", " ", "")),
    "%Y年%m月%d日",
    "%Y년 %m월 %d일",
)
_YEAR_FIRST = (*(mark.join(("%y", "%m", "%d")) for mark in "/-."), "%y-%b-%d")
_MONTHS = {
    name.lower(): at
    for names in (calendar.month_name, calendar.month_abbr)
    for at, name in enumerate(names)
    if at
} | {"sept": 9}
_LONG, _SHORT, _MARK = r"(?P<year>(?:19|20)\d\d)", r"'?(?P<year>\d\d)", r"[-/._ ]"
_ANY_YEAR = r"(?:[fc]y ?)?'?(?P<year>\d{4}|\d\d)"
_MONTH = rf"(?P<part>0?[1-9]|1[0-2]|{'|'.join(_MONTHS)})"
_WEEK_OR_MONTH = rf"(?P<part>0?[1-9]|[1-4]\d|5[0-3]|{'|'.join(_MONTHS)})"
_LETTERED = (
    *(rf"{unit} ?(?P<part>\d\d?)" for unit in ("q", "h", "w(?:k|eek)?", "m", "p")),
    r"(?P<part>\d)[qh]",
)
# A year and a part of it that can be nothing else. A float drops the last zero of 11.2020.
_SURE = (
    *(f"{a}{_MARK}?{b}" for part in _LETTERED for a, b in ((_ANY_YEAR, part), (part, _ANY_YEAR))),
    rf"(?=[fc]y){_ANY_YEAR}(?:[-/]\d{{2,4}})?(?P<part>)",
    rf"{_LONG}(?:[-/_ ]|(?!\.)|\.(?=[a-z])){_WEEK_OR_MONTH}",
    rf"{_LONG}[-/](?:\d\d){{1,2}}(?P<part>)",
    rf"{_WEEK_OR_MONTH}(?:{_MARK}|[.,] )?{_LONG}",
    rf"{_LONG}[年년] ?{_MONTH}[月월]",
    rf"(?=.*\.){_WEEK_OR_MONTH}\.(?P<year>(?:19|20)\d\d?)",
)
# These may as well be a day and a month, or a plain number.
_UNSURE = (f"{_MONTH}{_MARK}?{_SHORT}", f"{_SHORT}{_MARK}{_MONTH}", rf"{_SHORT}(?=\w\w){_MONTH}")
_DAY_AND_MONTH = re.compile(r"(?:[1-9]|[12]\d|3[01])\.(?:0[1-9]|1[0-2])")
# In months. A reading of two digits as years that spreads them wider has probably taken days for years.
_DECADE = 120
_LONGEST_GAP = 3  # months, likewise
_CYCLES = (12, 52, 53)


class _Period(NamedTuple):
    year: int
    part: int


def time_order(texts: Sequence[str]) -> list[Floats]:
    """Rank these distinct spellings in time, once for each reading of them that gives another order."""
    for pattern in _SURE:
        if periods := _periods(texts, pattern):
            return _orders([periods])
    numbers = [plain_number(text) for text in texts]
    if all(numbers) and not any(re.match(r"0\d\.", text) for text in texts):
        return _number_orders(texts, numbers)
    if unsure := [periods for pattern in _UNSURE if (periods := _periods(texts, pattern))]:
        return _orders([periods for periods in unsure if _are_steady(periods)])
    # A range such as 2024-01-01/2024-01-07 is how pandas writes a week.
    starts = [re.sub(r"(?<=^\d{4}-\d\d-\d\d)/.*", "", text) for text in texts]
    if iso := _dates(starts, ["ISO8601"]):
        return _orders(iso)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the day cannot come first, or must
        guesses = {
            guess_datetime_format(text, dayfirst=first)
            for text in starts[:: len(starts) // 20 + 1]
            for first in (False, True)
        }
    # Without a year, nothing says whether December comes before January.
    formats = [one for one in guesses if one and "%y" in one.lower() and not re.match("%Y.?%d", one)]
    usual, year_first = _dates(starts, [*formats, *_FORMATS]), _dates(starts, _YEAR_FIRST)
    widest = max([_DECADE, *map(_months_spanned, usual)]) if usual else np.inf
    return _orders([*usual, *(dates for dates in year_first if _months_spanned(dates) <= widest)])


def _number_orders(texts: Sequence[str], numbers: Sequence[Any]) -> list[Floats]:
    """Rank numbers, which may also be dates without their marks, or years and months with a point between."""
    if all(re.fullmatch(r"\d{3,4}(?:19|20)\d\d", text) for text in texts) and (
        dates := _dates([text.zfill(8) for text in texts], ["%d%m%Y", "%m%d%Y"])
    ):
        return _orders(dates)
    are_plain = list(texts) == list(numbers)
    if all("." in text for text in texts):
        others: list[Any] = list(_dotted_readings(texts, are_plain))
        # Numbers with fixed decimals end in 0 too, but no list of numbers has 2023.9 beside 2023.10.
        may_be_numbers = are_plain or len({len(text.partition(".")[2]) for text in texts}) == 1
    else:
        others, may_be_numbers = list(_packed_readings(texts)), are_plain
    if may_be_numbers or not others:
        others.append([float(number) for number in numbers])
    return _orders(others)


def _dotted_readings(texts: Sequence[str], are_plain: bool) -> Iterator[Any]:
    """Read numbers as 2023.9, 23.9, 9.23 or the day 30.09. If they `are_plain`, a float may have dropped a last 0."""
    filled = [text + "0" if text[-2] == "." else text for text in texts]
    # Beside 2023.09, the float 2023.1 is October.
    is_padded = any(re.search(r"\.0\d$", text) for text in texts)
    cells = filled if is_padded else texts
    year_first = _periods(cells, rf"{_LONG}\.{_WEEK_OR_MONTH}")
    if year_first := year_first or _periods(cells, _UNSURE[1]):
        yield year_first
        if are_plain and not is_padded:
            yield _with_october(year_first)
    if all(text[-2] == "." for text in texts):  # tenths alone are neither 9.20 nor 30.10
        return
    yield from filter(None, [_periods(filled, _UNSURE[0])])
    if are_plain and all(_DAY_AND_MONTH.fullmatch(text) for text in filled):
        days = [(int(text[-2:]), int(text[:-3])) for text in filled]
        yield from (days, [(month < 7, month, day) for month, day in days])  # in one year, or across its end


def _with_october(periods: list[_Period]) -> list[_Period]:
    """Read the float 2023.1 as 2023.10, in a year whose other months lead up to that."""
    parts = defaultdict(set)
    for year, part in periods:
        parts[year].add(part)
    late = {year for year, found in parts.items() if 9 in found or (2 not in found and max(found) > 4)}
    return [_Period(year, 10 if part == 1 and year in late else part) for year, part in periods]


def _packed_readings(texts: Sequence[str]) -> Iterator[Any]:
    """Read whole numbers as 1123 for a month, as 311223 for a day, and as months or weeks that pass a new year."""
    if not all(text.isascii() and text.isdigit() for text in texts):
        return
    if (periods := _periods(texts, _UNSURE[0])) and _are_steady(periods):
        yield periods
    if all(len(text) in (5, 6) for text in texts):
        readings = _dates([text.zfill(6) for text in texts], ["%d%m%y", "%m%d%y", "%y%m%d"])
        yield from (dates for dates in readings if _months_spanned(dates) <= _DECADE)
    numbers = sorted(map(int, texts))
    if len(numbers) > 2 and numbers[0] == 1 and numbers[-1] in _CYCLES:
        holes = np.flatnonzero(np.diff(numbers) > 1)
        if len(holes) == 1:
            yield from (
                [int(text) for text in texts],
                [(int(text) <= numbers[holes[0]], int(text)) for text in texts],
            )


def _periods(texts: Sequence[str], pattern: str) -> list[_Period]:
    """Read each spelling as a year and a part of it. The list is empty unless the pattern fits them all."""
    periods, matcher = [], re.compile(pattern, re.ASCII)
    for text in texts:
        if not (found := matcher.fullmatch(text.lower())):
            return []
        year, part = int(found["year"]), found["part"]
        if len(found["year"]) == 2:
            year += 2000 if year < 69 else 1900  # as POSIX has it
        periods.append(_Period(year * 10 if year < 1000 else year, _MONTHS.get(part) or int(part or 0)))
    return periods


def _are_steady(periods: list[_Period]) -> bool:
    """Whether months follow each other as periods do. Days that are taken for years leave wide and uneven gaps."""
    gaps = np.diff(np.unique([12 * year + month for year, month in periods]))
    if len({month for _, month in periods}) == 1:
        return True
    return bool(gaps.sum() <= _DECADE and (gaps.max() <= _LONGEST_GAP or gaps.min() == gaps.max() < 12))


def _dates(texts: Sequence[str], forms: Sequence[str]) -> list[pd.DatetimeIndex]:
    """Read the spellings in each of these formats that fits them all."""
    readings = (pd.to_datetime(list(texts), format=form, errors="coerce", utc=True) for form in forms)
    return [dates for dates in readings if not dates.hasnans]


def _months_spanned(dates: pd.DatetimeIndex) -> int:
    return int(np.ptp(12 * dates.year.to_numpy() + dates.month.to_numpy())) if len(dates) else 0


def _orders(readings: Sequence[Any]) -> list[Floats]:
    ranks = (pd.factorize(pd.Series(one), sort=True)[0] + 1.0 for one in readings)
    return list({order.tobytes(): order for order in ranks}.values())
