"""A column of dates or numbers as periods in order of time."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import listing, plural
from bnclassify.errors import DataError
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.names import State, fits_dtype, typed
from bnclassify.tabular.spelling.numbers import as_number

# What pandas does not guess: years of two digits, and months with no day.
_FORMATS = (
    *(mark.join(parts) for mark in "/-." for parts in (("%d", "%m", "%y"), ("%m", "%d", "%y"), ("%m", "%Y"))),
    *(mark.join(parts) for mark in "- " for parts in (("%b", "%y"), ("%b", "%Y"), ("%d", "%b", "%y"))),
    "%B %Y",
)
_YEAR, _PART = r"(?P<year>\d{4})", r"[qhwm](?P<part>\d\d?)"
_PARTS_OF_YEARS = (
    rf"{_YEAR}[-/ ]?{_PART}",
    rf"{_PART}[-/ ]{_YEAR}",
    r"(?P<part>[01]?\d)\.(?P<year>(?:19|20)\d\d)",
)


def time_order(texts: Sequence[str]) -> list[Floats]:
    """Rank these distinct spellings in time, once for each reading of them that gives another order."""
    for pattern in _PARTS_OF_YEARS:
        if all(found := [re.fullmatch(pattern, text, re.IGNORECASE) for text in texts]):
            return _orders([[100 * int(one["year"]) + int(one["part"]) for one in found if one]])
    if None not in (numbers := [as_number(text) for text in texts]):
        return _orders([numbers])
    # A range such as 2024-01-01/2024-01-07 is how pandas writes a week.
    starts = [re.sub(r"(?<=^\d{4}-\d\d-\d\d)/.*", "", text) for text in texts]
    if not (dates := _dates(starts, "ISO8601")).hasnans:
        return _orders([dates])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the day cannot come first, or must
        guesses = {
            guess_datetime_format(text, dayfirst=first)
            for text in starts[:: len(starts) // 20 + 1]
            for first in (False, True)
        }
    formats = [one for one in guesses if one and not re.match("%Y.?%d", one)]
    readings = (_dates(starts, one) for one in (*formats, *_FORMATS))
    return _orders([dates for dates in readings if not dates.hasnans])


def _dates(texts: Sequence[str], form: str) -> pd.DatetimeIndex:
    return pd.to_datetime(list(texts), format=form, errors="coerce", utc=True)


def _orders(readings: Sequence[object]) -> list[Floats]:
    ranks = (pd.Series(one).rank(method="dense").to_numpy() for one in readings)
    return list({order.tobytes(): order for order in ranks}.values())


def periods_of(source: Source, time: str, is_used: Flags, most: int) -> tuple[Integers, list[State]]:
    """Find each row's period, or -1 where it has no time, and name the periods.

    More than `most` distinct times are cut into that many periods, of as equal sizes as whole times allow.
    """
    column, places, parts = source.require(time, "the time"), dict[str, int](), []
    for batch in source.batches([column]):
        cells = batch[column]
        codes_of_spellings = [
            places.setdefault(cells.plain_number(text) or text if "," in text else text, len(places))
            if rows and not cells.is_missing(text)
            else -1
            for text, rows in zip(cells.spellings, cells.tally, strict=True)
        ]
        parts.append(np.array([*codes_of_spellings, -1])[cells.codes])
    codes, texts = np.concatenate(parts), list(places)
    if (lacking := (codes < 0) & is_used).any():
        raise DataError(
            f"{column} is empty in {plural(int(lacking.sum()), 'row')}, which cannot be put in order of time; the "
            f"first is {source.locate(int(lacking.argmax()))}. Fill them in, or leave them out."
        )
    ranks = _only_order(column, texts)
    times = np.append(ranks, -1)[codes]
    rows = np.bincount(times[is_used], minlength=ranks.max() + 1)
    if len(used := np.flatnonzero(rows)) < 2:
        raise DataError(
            f"every row with a label has the same {column}, so there is no later period to score."
        )
    firsts = used[_starts(rows[used], most)]
    lasts = used[np.append(np.searchsorted(used, firsts[1:]), len(used)) - 1]
    spelled = dict(zip(ranks.tolist(), (text.removesuffix(" 00:00:00") for text in texts), strict=True))
    names = [
        spelled[first] if first == last else f"{spelled[first]} to {spelled[last]}"
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
    ]
    dtype = "integer" if fits_dtype(names, "integer") else None
    periods = np.searchsorted(firsts[1:], times, side="right")
    return np.where(times < 0, -1, periods), [typed(name, dtype) for name in names]


def _only_order(column: str, texts: Sequence[str]) -> Integers:
    orders = time_order(texts)
    if len(orders) > 1:
        raise DataError(
            f"the dates in {column} ({listing(texts, 3)}) could have the day or the month first, which changes their "
            "order. Write them as 2024-03-31."
        )
    if not orders:
        odd = [text for text in texts[:1000] if not time_order([text])] or texts
        raise DataError(
            f"{column} must hold numbers, or dates in one spelling such as 2024-03-31, but it has {listing(odd, 3)}."
        )
    return orders[0].astype(np.intp) - 1


def _starts(rows: Integers, most: int) -> list[int]:
    """Choose where each period starts among times with so many rows. Each takes its share of what is left."""
    if len(rows) <= most:
        return list(range(len(rows)))
    before, starts = np.append(0, rows.cumsum()), [0]
    for left in range(most, 1, -1):
        aim = before[starts[-1]] + (before[-1] - before[starts[-1]]) / left
        starts.append(int(np.clip(np.abs(before - aim).argmin(), starts[-1] + 1, len(rows) - left + 1)))
    return starts
