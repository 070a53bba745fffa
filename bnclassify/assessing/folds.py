"""Which rows train each fold's model, and which test it."""

import warnings
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Integers
from bnclassify.basics.messages import listing, plural
from bnclassify.errors import DataError, Error
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.sources import Source

Split = tuple[Integers, Integers]  # the positions of the training rows, and of the test rows

# Stratifying costs a Python step for each group and fold, and many groups even out by themselves.
_MOST_STRATIFIED_GROUPS = 2_000


def check_folds(folds: Any, seed: Any) -> None:
    is_splitter = not isinstance(folds, str | bytes) and (
        hasattr(folds, "split") or isinstance(folds, Iterable)
    )
    if not is_splitter and (not isinstance(folds, Integral) or folds < 2):
        raise Error(
            f"the number of folds must be a whole number from 2 up, or a scikit-learn splitter, not {folds!r}."
        )
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise Error(f"the seed must be a whole number from 0 up to {2**32 - 1}, not {seed!r}.")


def group_codes(source: Source, groups: Any, codes: Integers) -> Any:
    """Each row's group, from the name of a column or from a value for each row."""
    if isinstance(groups, str):
        column, parts = source.require(groups, "the groups"), []
        for batch in source.batches([column]):
            cells = batch[column]
            spellings = np.array([*cells.spellings, None], dtype=object)
            parts.append(spellings[np.where(cells.gaps, -1, cells.codes)])
        groups = np.concatenate(parts)
    if np.shape(groups) != codes.shape:
        raise DataError(
            f"groups names a column, or has a value for each of the table's {plural(len(codes), 'row')}."
        )
    groups = np.asarray(groups)
    if (lacking := pd.isna(groups) & (codes >= 0)).any():
        raise DataError(
            f"{plural(int(lacking.sum()), 'row')} of {source.name} cannot be kept with a group, for want of one; "
            f"the first is row {int(lacking.argmax()) + 1:,}. Fill them in, or leave them out."
        )
    numbers = pd.to_numeric(groups, errors="coerce")
    return pd.factorize(numbers if (pd.isna(numbers) == pd.isna(groups)).all() else groups, sort=True)[0]


def splits(
    folds: Any, seed: int, codes: Integers, groups: Any, label: Discrete, messages: list[str]
) -> list[Split]:
    """The rows of each fold. `codes` are the labels, with -1 for a row that has none. Warnings go to `messages`."""
    rows = np.flatnonzero(codes >= 0)
    if len(rows) < 2:
        raise DataError(
            f"cross-validation needs at least 2 rows with a label, and the table has {len(rows)}."
        )
    if not isinstance(folds, Integral):
        return _given_splits(folds, codes, groups)
    own = None if groups is None else groups[rows]
    splitter = _splitter(int(folds), seed, codes[rows], own, label, messages)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # scikit-learn's own word on the rare labels
        tests = [rows[tested] for _, tested in splitter.split(rows, codes[rows], own) if len(tested)]
    apart = np.arange(len(codes)) if groups is None else groups
    return [(np.flatnonzero(~np.isin(apart, apart[tested])), tested) for tested in tests]


def time_splits(periods: Integers, groups: Any, names: Sequence[object]) -> list[Split]:
    """Each period but the first, with the earlier rows. Those leave out any group that the period has."""
    pairs = []
    for period in range(1, len(names)):
        trains, tests = np.flatnonzero((periods >= 0) & (periods < period)), np.flatnonzero(periods == period)
        if groups is not None and not len(trains := trains[~np.isin(groups[trains], groups[tests])]):
            raise DataError(
                f"every group before {names[period]} has rows in it too, so none is left to fit on. Leave out `groups`."
            )
        pairs.append((trains, tests))
    return pairs


def _given_splits(folds: Any, codes: Integers, groups: Any) -> list[Split]:
    rows = np.arange(len(codes))
    try:
        pairs = folds.split(rows[:, np.newaxis], codes, groups) if hasattr(folds, "split") else folds
        found = [(rows[train], rows[test]) for train, test in pairs]
    except (ValueError, IndexError, TypeError) as error:
        raise DataError(f"the folds cannot split these {plural(len(rows), 'row')}: {error}") from error
    if not found:
        raise DataError("the folds are empty. A generator of splits can be used only once, so give a list.")
    for train, test in found:
        if np.isin(test, train).any():
            raise DataError("a fold tests a row that it also trains on, so its scores would be too good.")
        if groups is not None and np.isin(groups[test], groups[train]).any():
            raise DataError(
                "the folds put one group on both sides. Use a splitter that takes groups, such as GroupKFold."
            )
        if len(np.unique(train)) < len(train):
            raise DataError("a fold lists a training row twice. Give the table a column of weights for that.")
    return found


def _splitter(
    folds: int, seed: int, codes: Integers, groups: Any, label: Discrete, messages: list[str]
) -> Any:
    """A scikit-learn splitter, which is stratified by label as far as the rows allow."""
    from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

    sizes = np.bincount(codes, minlength=len(label.states))
    unit, units = ("row", len(codes)) if groups is None else ("group", len(np.unique(groups)))
    if units < 2:
        raise DataError("every row is in the same group, so none can be held out.")
    if units < folds:
        messages.append(f"only {plural(units, unit)} for {folds} folds: each {unit} is a fold.")
        folds = units
    elif rare := [state for state, size in zip(label.states, sizes, strict=True) if 0 < size < folds]:
        message = f"the labels {listing(rare)} have fewer rows than the {folds} folds, so some lack them."
        if 1 in sizes:
            message += " A label with one row cannot be predicted: its fold's model never sees it."
        messages.append(message)
    if groups is None:
        kind = StratifiedKFold if sizes.max() >= folds else KFold
    else:
        can_stratify = sizes.max() >= folds and folds < units <= _MOST_STRATIFIED_GROUPS
        kind = StratifiedGroupKFold if can_stratify else GroupKFold
    return kind(folds, shuffle=True, random_state=seed)
