"""The values in a column of numbers that are no amounts, such as `unknown`, 9999 and -7. Each gets a state."""

from collections.abc import Iterator, Mapping

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.learning.columns.label_rates import LabelRates, told_apart
from bnclassify.network.nodes import Node
from bnclassify.tabular.column import Column
from bnclassify.tabular.spelling.names import MISSING_STATE
from bnclassify.tabular.spelling.numbers import write_number

SPECIAL_ROWS = 30  # a rarer word counts as missing, and a rarer number as an amount
_MOST_CODES, _FEWEST_AMOUNTS = 3, 4  # distinct values, at one end of a column and in the rest of it
# How far a code lies from the amounts, as a multiple of their range and of their widest step.
_FAR_IN_RANGES, _FAR_IN_STEPS = 0.5, 4
_NEIGHBOURS = 0.1  # of the rows: those nearest to a code, whose rate it would share as an amount


def special_words(node: Node, unread: Mapping[str, float]) -> tuple[str, ...]:
    """Those of a numeric column's unread cells that fill enough rows to be states."""
    common = (word for word, rows in unread.items() if rows >= SPECIAL_ROWS and word != MISSING_STATE)
    return tuple(sorted(word for word in common if node.notation.number(word) is None))


def observations_of_words(cells: Column, words: Mapping[str, int], rates: LabelRates) -> dict[str, float]:
    """Count the observations that have each of these spellings."""
    found = cells.by_spelling(rates.rows.observations.weights) if words else {}
    return {word: round(found.get(word, 0.0), 6) for word in words}


def special_numbers(numbers: Floats, rates: LabelRates) -> tuple[str, ...]:
    """The numbers that many rows repeat, far beyond the others or alone below zero, with a rate of their own."""
    if rates.labels is None:
        return ()
    weights = rates.rows.observations.weights_unless_even
    rising = np.sort(numbers if weights is None else numbers[weights > 0])
    rising = rising[: np.searchsorted(rising, np.nan)]
    if weights is None and not _has_ties_at_an_end(rising):
        return ()
    distinct = rising[np.diff(rising, prepend=-np.inf) > 0]
    if not len(suspects := np.unique(list(_outlying(distinct)))):
        return ()
    counts = rates.counts(np.where(np.isnan(numbers), -1, np.searchsorted(distinct, numbers)), len(distinct))
    amounts, found = counts[~np.isin(distinct, suspects)], []
    of_suspects, is_low = counts[np.searchsorted(distinct, suspects)], suspects < np.median(distinct)
    for is_at_end, inwards in ((is_low, amounts), (~is_low, amounts[::-1])):
        common = np.flatnonzero(is_at_end & (of_suspects.sum(axis=1).round(6) >= SPECIAL_ROWS))
        # If one of -9, -8 and -7 is a code, so are the others.
        if any(_has_own_rate(of_suspects[at], inwards) for at in common):
            found += suspects[common].tolist()
    return tuple(map(write_number, found))


def _has_own_rate(counts: Floats, amounts: Floats) -> bool:
    """Whether a number's counts[label] differ from those of the nearest amounts in amounts[inwards, label]."""
    nearest, enough = amounts.cumsum(axis=0), max(_NEIGHBOURS * amounts.sum(), counts.sum())
    beside = nearest[min(int(np.searchsorted(nearest.sum(axis=1), enough)), len(nearest) - 1)]
    return bool(told_apart(np.array([counts, beside]), np.zeros(2, dtype=np.intp))[0])


def _has_ties_at_an_end(rising: Floats) -> bool:
    """Whether the outermost of these numbers repeat at all, which those of most measurements do not."""
    outermost = _MOST_CODES * SPECIAL_ROWS
    return not (np.diff(rising[:outermost]).all() and np.diff(rising[-outermost:]).all())


def _outlying(distinct: Floats) -> Iterator[float]:
    """The few numbers at either end of these rising ones that lie apart from the rest."""
    ends = [(low, len(distinct) - high) for low in range(_MOST_CODES + 1) for high in range(_MOST_CODES + 1)]
    ends = [(start, stop) for start, stop in ends if stop - start >= _FEWEST_AMOUNTS]
    steps = np.diff(distinct)
    for start, stop in ends:
        below = steps[start - 1] if start else np.inf
        above = steps[stop - 1] if stop < len(distinct) else np.inf
        far = _FAR_IN_RANGES * (distinct[stop - 1] - distinct[start])
        if start == np.searchsorted(distinct, 0) and start and not (distinct[:start] % 1).any():
            # Several that run on into the amounts, as -2 and -1 do into 0, are amounts too.
            below = np.inf if start == 1 or below > 2 * np.median(steps[start:]) else below
        if min(below, above) > far and min(below, above) > _FAR_IN_STEPS * steps[start : stop - 1].max():
            yield from (*distinct[:start].tolist(), *distinct[stop:].tolist())
