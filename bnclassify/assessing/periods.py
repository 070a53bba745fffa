"""A column of dates or numbers as periods in order of time."""

from collections.abc import Sequence

import numpy as np

from bnclassify.assessing.time_order import time_order
from bnclassify.basics.arrays import Flags, Integers
from bnclassify.basics.messages import listing, plural
from bnclassify.errors import DataError
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.names import State, fits_dtype, plain_number, typed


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
        doubt = "could have the day or the month first, or the year"
        if all(map(plain_number, texts)):
            doubt = "could be plain numbers, or dates in more than one way"
        raise DataError(
            f"the times in {column} ({listing(texts, 3)}) {doubt}, which changes their order. "
            "Write them as 2024-03-31 or 2024-03, or number the periods 1, 2, 3."
        )
    if not orders:
        odd = [text for text in texts[:1000] if not time_order([text])] or texts
        raise DataError(
            f"{column} must hold numbers, or dates in one spelling that leaves no doubt of the year, such as "
            f"2024-03-31 or 2024-03, but it has {listing(odd, 3)}."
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
