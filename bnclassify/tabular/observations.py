"""How many observations some rows are. Bins, tests, penalties, folds, standard errors and drift all ask here.

A copy of a row, or a weight on it, mostly says how much the row matters, and is no fresh evidence. It is evidence
only in a table whose rows recur by chance, as those of a few columns of few values do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnclassify.basics.arrays import Flags, Floats, Integers

Keys = NDArray[np.uint64]

_FEW_VALUES = 20  # a column with more is a measurement, or as good as one
_SMALL_GRID = 256  # so few possible rows recur in any table, even one whose columns determine each other
_SURVEY_WEIGHTS = (100, 400)  # the mean weight at each end of the ramp from counts to a survey
_LISTED_OVER = 3  # a survey's rows for each distinct one
_SURVEY_FRACTIONS = (0.02, 0.1)  # the weights' mean distance from a whole number, at each end of another ramp
_HEAD = 200  # rows in which most measurements show that they are no column of few values
_CACHED_KEYS = 2**15  # so many stay in the processor's cache from one pass over them to the next
_DECIMALS = 9  # of a scaled weight, so that scaling all the weights changes no bit of it


@dataclass(frozen=True, eq=False)
class Observations:
    """What each of some rows is worth as evidence. Every array but `factors` has a place for each row."""

    # The observations that each row is. Where copies count once, the first has them all and the others have 0.
    weights: Floats
    factors: Floats  # observations for each unit of weight, by label; the last is for rows without one
    recur_by_chance: bool
    firsts: Integers  # the position of the row's first copy
    features: Keys  # equal for rows that differ at most in their label

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def is_survey(self) -> bool:
        """Whether rows that recur by chance have weights that count nothing, and only set their proportions."""
        lists_a_row_twice = self.recur_by_chance and (self.firsts != np.arange(len(self.firsts))).any()
        return bool(lists_a_row_twice and round(self.total) <= np.count_nonzero(self.weights))

    @cached_property
    def weights_unless_even(self) -> Floats | None:
        """The weights, or None if every row is one observation, for the counting that is quicker without."""
        return None if (self.weights == 1).all() else self.weights

    @cached_property
    def separate_rows(self) -> Floats:
        """How many rows each stands for, in judging whether values repeat. A weight that is no count repeats none."""
        return self.weights if self.recur_by_chance else (self.weights > 0).astype(float)

    @cached_property
    def pieces(self) -> Integers:
        """Into how many independent pieces each row may be cut, for folds. A later copy has none.

        A row is one piece, however heavy. But one whose features also occur under another label has come about by
        chance, in whatever table, so each of its observations is a piece.
        """
        if self.weights_unless_even is None:
            return np.ones(len(self.weights), dtype=np.intp)
        is_counted = self.weights > 0
        if self.is_survey:
            return is_counted.astype(np.intp)
        is_divisible = is_counted.copy()
        if not self.recur_by_chance:
            is_divisible[is_counted] = _are_repeated(self.features[is_counted])
        whole = np.clip(self.weights.round(), 1, 2.0**53).astype(np.intp)
        return np.where(is_divisible, whole, is_counted)

    def drawn(
        self, keys: Sequence[NDArray[Any]] | None, is_used: Flags, most: int
    ) -> tuple[Integers, Floats]:
        """Draw at most so many pieces of the rows that are used, in a random order. Give their rows and weights.

        If the `keys` hold all that will be read of the rows, their order in the table plays no part.
        """
        rows = np.flatnonzero(is_used & (self.weights > 0))
        if keys is not None:
            rows = rows[np.lexsort([key[rows] for key in (self.pieces, self.weights, *keys)])]
        ends = self.pieces[rows].cumsum(dtype=float)
        count = int(min(ends[-1], most)) if len(rows) else 0
        places = (np.random.default_rng(0).choice(count, count, replace=False) + 0.5) * (
            ends[-1:] / max(count, 1)
        )
        rows = rows[np.searchsorted(ends, places, side="right")]
        return rows, self.weights[rows] / self.pieces[rows]

    @property
    def groups(self) -> Integers:
        """A number for each row, which it shares with the copies that must fall in its fold."""
        if self.recur_by_chance:
            return np.arange(len(self.firsts))
        copy = pd.Series(self.firsts).groupby(self.firsts).cumcount().to_numpy()
        pieces = np.minimum(self.pieces, len(self.firsts))
        return (pieces.cumsum() - pieces)[self.firsts] + copy % np.maximum(pieces[self.firsts], 1)


def observations_in(
    features: Sequence[NDArray[Any]], labels: Integers, weights: Floats | None, *, are_counts: bool = False
) -> Observations:
    """Work out what these rows are worth. Each feature is a column of codes or numbers, and a label may be -1.

    If the rows recur by chance, or the weights `are_counts`, each unit of weight is an observation. In any other table,
    one factor for each label scales its rows to sum to its number of distinct rows. So they keep their weights relative
    to each other, and only the labels' shares move, which a model can put back (King and Zeng, 2001).
    """
    of_features = _summed_keys(features, range(len(features)), len(labels))
    keys, classes = of_features + _cell_keys(labels, len(features)), int(labels.max(initial=0)) + 1
    given, rows = np.ones(len(labels)) if weights is None else weights, np.arange(len(labels))
    if weights is None and np.diff(np.sort(keys)).all():
        return Observations(given, np.ones(classes + 1), False, rows, of_features)
    which, distinct = pd.factorize(keys)
    firsts = np.empty(len(distinct), dtype=np.intp)
    firsts[which[::-1]] = rows[::-1]
    merged = np.bincount(which, given, len(distinct))
    at, merged = firsts[merged > 0], merged[merged > 0]
    if are_counts or _recur_by_chance([one[at] for one in (*features, labels)], keys[at], merged):
        factor = 1.0 if are_counts else _worth_of_a_unit(given[given > 0], len(at))
        scaled = given if factor == 1 else (given * factor).round(_DECIMALS)
        return Observations(scaled, np.full(classes + 1, factor), True, firsts[which], of_features)
    label = labels[at].astype(np.intp) % (classes + 1)
    totals = np.bincount(label, merged, classes + 1)
    factors = np.divide(np.bincount(label, None, classes + 1), totals, np.ones(classes + 1), where=totals > 0)
    scaled = np.zeros(len(labels))
    scaled[at] = np.maximum((merged * factors[label]).round(_DECIMALS), 10.0**-_DECIMALS)
    return Observations(scaled, factors, False, firsts[which], of_features)


def _worth_of_a_unit(weights: Floats, distinct: int) -> float:
    """The observations in one unit of weight, where the rows recur by chance. That is 1, unless they cannot be counts.

    A row that is listed was seen once at least. And a table of counts does not list its rows over and over, with
    hundreds behind each, or with all manner of fractions: that is a survey. Its rows are the observations, and ramps
    lead there, so nothing jumps.
    """
    if (mean := float(weights.mean()) if len(weights) else 1.0) <= 1:
        return 1 / mean
    signs = [0.0]
    if len(weights) >= _LISTED_OVER * distinct:
        signs.append(np.interp(math.log(mean), np.log(_SURVEY_WEIGHTS), (0, 1)))
    if len(weights) > distinct and not _few_values_in(weights):
        signs.append(np.interp(np.abs(weights - weights.round()).mean(), _SURVEY_FRACTIONS, (0, 1)))
    return float(mean ** -max(signs))


def _recur_by_chance(columns: Sequence[NDArray[Any]], keys: Keys, weights: Floats) -> bool:
    """Judge from the distinct rows, whose label is the last column. Their weights count only as shares.

    Where chance brings a row twice, it also brings rows that differ from it in one cell alone. So for some column of
    few values, or for the label, most rows must have such a neighbour. Copying rows makes none.
    """
    if not len(keys):
        return False
    sizes = [_few_values_in(column) for column in columns[:-1]]
    if (
        math.prod(size or _span_of(column) for size, column in zip(sizes, columns, strict=False))
        <= _SMALL_GRID
    ):
        return True

    def are_most_repeated(rest: Keys) -> bool:
        return bool(weights @ _are_repeated(rest) > (0.5 + 1e-9) * weights.sum())

    measured = [at for at, size in enumerate(sizes) if not size]
    if measured and not are_most_repeated(_summed_keys(columns, measured, len(keys))):
        return False  # the measurements alone tell most rows apart
    varied = (*(at for at, size in enumerate(sizes) if size > 1), len(sizes))
    return any(are_most_repeated(keys - _cell_keys(columns[at], at)) for at in varied)


def _few_values_in(column: NDArray[Any]) -> int:
    """The number of distinct values in a column, or 0 if they are many."""
    if len(pd.unique(column[:_HEAD])) > _FEW_VALUES or (size := len(pd.unique(column))) > _FEW_VALUES:
        return 0
    return size


def _span_of(column: NDArray[Any]) -> float:
    """How many values a column of codes or whole numbers could take. Fractions could take any number of them."""
    low, high = float(np.nanmin(column)), float(np.nanmax(column))
    return high - low + 1 if high - low < _SMALL_GRID and not np.any(column % 1 > 0) else math.inf


def _are_repeated(keys: Keys) -> Flags:
    return pd.Index(keys).duplicated(keep=False)


def _summed_keys(columns: Sequence[NDArray[Any]], chosen: Sequence[int], rows: int) -> Keys:
    total = np.zeros(rows, dtype=np.uint64)
    for at in chosen:
        total += _cell_keys(columns[at], at)
    return total


def _cell_keys(column: NDArray[Any], position: int) -> Keys:
    """A hash of each cell and its column. A row's key is their sum, so one column can be taken out of it again."""
    salt = scrambled(np.array([position + 1], dtype=np.uint64)) | np.uint64(1)
    if column.dtype.kind != "f":
        return column.astype(np.uint64) * salt
    numbers = column.astype(float, copy=False) + 0.0  # which turns -0.0 into 0.0
    numbers[np.isnan(numbers)] = np.nan
    return scrambled(numbers.view(np.uint64) + salt)


def scrambled(keys: Keys) -> Keys:
    """Scatter whole numbers over all 64 bits, in place. No two get the same result."""
    for start in range(0, len(keys), _CACHED_KEYS):
        block = keys[start : start + _CACHED_KEYS]
        for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
            block *= np.uint64(multiplier)
            block ^= block >> np.uint64(31)
    return keys
