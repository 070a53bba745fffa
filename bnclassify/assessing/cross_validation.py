"""`cross_validate`: score each row with a model fitted to the others, from `fit`'s keywords or a model file."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.evaluate import evaluation_of
from bnclassify.assessing.evaluation import Evaluation
from bnclassify.assessing.fold_copies import fold_rows, fold_shares, joined_by_copies
from bnclassify.assessing.periods import periods_of
from bnclassify.assessing.row_metrics import scores_by
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.progress import reporting, track
from bnclassify.errors import DataError, DefinitionError, Error, holding_warnings, warn
from bnclassify.fitting import fit, fit_definition, keyword_definition
from bnclassify.formats.model_files import format_of, load_definition, table_of
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.learning.training_rows import KeptBatches, named_nodes, training_rows
from bnclassify.model import Model, network_of
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.smoothing import Hierarchical
from bnclassify.scorecards.card import Scorecard, card_with_points
from bnclassify.tabular.sources import Batch, Source, open_source
from bnclassify.tabular.spelling.names import State

Split = tuple[Integers, Integers]  # the positions of the training rows, and of the test rows

# Stratifying costs a Python step for each group and fold, and many groups even out by themselves.
_MOST_STRATIFIED_GROUPS = 2_000


def cross_validate(
    table: object,
    label: object = None,
    *,
    folds: Any = 10,
    seed: int = 0,
    data: object = None,
    groups: Any = None,
    time: str | None = None,
    by: str | None = None,
    positive: State | None = None,
    **keywords: Any,
) -> Evaluation:
    """Score each row with a model that was fitted to the other folds: types, bins, words and structure too.

    It takes a table and `fit`'s keywords, or the path of a model file to be fitted. `data` then takes the place
    of the file's own table.

    Copies of a row fall in one fold. Where the rows recur by chance, each copy or unit of weight has its own.

    `groups` names a column, such as the customer, whose rows stay in one fold; it is then no feature. `folds` may
    be a scikit-learn splitter, such as `TimeSeriesSplit`.

    `time` names a column of dates or numbers, which is then no feature. Each period is scored by a fit on the earlier
    ones only, and `.groups` has a row for each. More than `folds` + 1 values are cut into that many periods. `by` is
    as in `evaluate`.

    >>> bn.cross_validate("models/play_tennis.yaml", folds=2, estimator="k2").rows
    14
    """
    signature(fit).bind(table, **keywords)
    if positive is not None:
        keywords["positive"] = positive
    if isinstance(table, Model):
        raise DefinitionError(
            "cross_validate fits its own models. To score one that is fitted, use evaluate."
        )
    if not isinstance(table, str | os.PathLike) or format_of(table) is None:
        if data is not None:
            raise DefinitionError(
                "`data` goes with the path of a model file, and the first argument is a table."
            )
        return _cross_validate_definition(
            keyword_definition(label=label, **keywords), table, folds, seed, groups, positive, time, by
        )
    definition = load_definition(table, has_data=data is not None, label=label, **keywords)
    if data is None and definition.data is None:
        raise DefinitionError(f"{os.fspath(table)} names no `data` to cross-validate on. Give the table too.")
    if definition.is_fixed:
        raise DefinitionError(
            f"every table of {os.fspath(table)} is hand-written, so there is nothing to fit in a fold. "
            "Evaluate it without folds."
        )
    _warn_of_leak(definition)
    return _cross_validate_definition(
        definition, table_of(definition, data), folds, seed, groups, positive, time, by
    )


def _warn_of_leak(definition: Definition) -> None:
    """Warn that the folds keep what a fitted model learned, since its file does not say what a person wrote."""
    counted = [spec for spec in definition.nodes.values() if spec.is_counted]
    kept = {
        "bin edges": definition.has_fitted_edges,
        "features and lines": definition.earlier_lines is not None,
        "parents": any(set(spec.parents or ()) - {definition.label} for spec in counted),
        "smoothing strengths": any(isinstance(spec.estimator, Hierarchical) for spec in counted),
    }
    if names := [name for name, is_kept in kept.items() if is_kept]:
        warn(
            f"{definition.source} is a fitted model, and every fold keeps its {listing(names)}. If they were learned "
            "from these rows, the scores are too good. Cross-validate the table itself, with the options of the fit."
        )


def _cross_validate_definition(
    definition: Definition,
    table: object,
    folds: Any,
    seed: int,
    groups: Any,
    positive: State | None,
    time: str | None,
    by: str | None,
) -> Evaluation:
    _check_folds(folds, seed)
    if time is not None and not (isinstance(time, str) and isinstance(folds, Integral)):
        raise DefinitionError(
            "`time` is the name of a column, and with it `folds` is the most periods to score."
        )
    if definition.label is None:
        raise DefinitionError("cross-validation needs a label to predict.")
    source = _parsed_once(open_source(table, definition.read, named_nodes(definition)))
    named_columns = source.match(named_nodes(definition)).values()
    for column, role in ((groups, "the groups"), (time, "the time")):
        if isinstance(column, str) and source.require(column, role) not in named_columns:
            definition = replace(definition, ignore=(*definition.ignore, column))
    rows = training_rows(definition, source)
    with holding_warnings() as messages:
        whole = _label_alone(definition, source)
    definition = definition.for_a_fold
    label = label_of(network_of(whole))
    messages = [] if definition.em else messages  # EM leaves no row out for want of a label
    if label.takes_numbers:  # the folds must agree on what the labels are
        spec = definition.nodes[label.name].with_fields(
            edges=tuple(label.summary["edges"]), states=label.states
        )
        definition = replace(definition, nodes={**definition.nodes, label.name: spec})
    codes, copies, worth, counts = fold_rows(rows, label, definition)
    # The baseline takes the prior of all the rows. A fold's majority leans away from the rows that it left out.
    scorer = replace(
        RowScorer.for_labelled(whole, source, rows.weight, by, positive), judged_rows=None, worth=worth
    )
    groups = None if groups is None else _group_codes(source, groups, codes)
    shares: list[Floats] = []
    if time is not None:
        periods, names = periods_of(source, time, codes >= 0, folds + 1)
        pairs = _time_splits(periods, groups, copies, names)
    elif (
        counts is not None
        and groups is None
        and isinstance(folds, Integral)
        and counts.sum() >= 2 * int(folds)
    ):
        shares = fold_shares(counts, int(folds), int(seed))
        pairs = [(np.flatnonzero(share < 1), np.flatnonzero(share)) for share in shares]
    else:
        pairs = _fold_splits(folds, int(seed), codes, groups, copies, label, messages)
    in_fits, frames, cards, is_tuned = [], [], [], False
    for fold, (trains, tests) in enumerate(track(pairs, "Folds", len(pairs)), 1):
        trains, tests = trains if definition.em else trains[codes[trains] >= 0], tests[codes[tests] >= 0]
        has_positive = definition.positive is None or label.names.find(definition.positive) in codes[trains]
        of_fold = definition if has_positive else replace(definition, positive=None)
        to_fit = _reweighted(source, rows.weight or "", 1 - shares[fold - 1]) if shares else source
        with holding_warnings() as in_fit, reporting(None):
            model = Model(fit_definition(of_fold, _subset(to_fit, trains, len(codes))))
        with holding_warnings(), reporting(None):
            frames.append(scorer.labelled_rows(model, _subset(source, tests, len(codes))))
        if shares:
            frames[-1]["share"] = shares[fold - 1][tests]
            frames[-1]["weight"] *= frames[-1]["share"]
        frames[-1]["fold"] = fold
        is_tuned |= network_of(model).is_tuned
        in_fits.append(in_fit)
        cards.append(card_with_points(network_of(model)))
    messages += _warnings_of_every_fold(in_fits)
    frame = pd.concat(frames, ignore_index=True)
    if frame.loc[frame["predicted"] < 0, "weight"].any():
        messages.append(
            "some rows had probability 0 under every label, and count as wrong. Smoothing avoids it."
        )
    for message in dict.fromkeys(messages):
        warn(message)
    by_period = None
    if time:
        scored = {fold: names[fold] for fold in frame["fold"].unique().tolist()}
        by_period = scores_by(frame, "fold", scored, scorer).rename_axis(time)
    result = evaluation_of(
        frame,
        scorer,
        network_of(whole),
        source.name,
        _card_of_all(cards),
        is_positive_named=positive is not None,
        periods=by_period,
    )
    return replace(result, folds=len(pairs), _is_tuned=is_tuned)


def _card_of_all(cards: Sequence[Scorecard | None]) -> Scorecard | None:
    """One fold's card, if every fold's scores mean the same. `auto` may choose a card in only some."""
    meanings = {card and (card.positive_at, card.positive) for card in cards}
    return cards[0] if len(meanings) == 1 else None


def _parsed_once(source: Source) -> Source:
    """Keep the source in memory if it fits there. Otherwise each fold parses it at least twice."""
    kept = KeptBatches()
    if any(kept.is_too_large for _ in kept.through(source.batches)):
        return source
    return replace(source, read=lambda columns: kept.through(source.batches))


def _warnings_of_every_fold(by_fold: Sequence[Sequence[str]]) -> list[str]:
    """Keep the warnings that every fold gave, apart from their numbers. Any other is the luck of the draw."""
    first, *others = ({re.sub(r"[\d,.]+", "", text): text for text in texts} for texts in by_fold)
    return [text for words, text in first.items() if all(words in other for other in others)]


def _label_alone(definition: Definition, source: Source) -> Model:
    """Fit a model of the label and its costs alone, to every row."""
    name = definition.label or ""
    spec = definition.nodes[name]
    alone = replace(spec.with_fields(table=Counted()), parents=(), has_table=False)
    costs = {key: entry for key, entry in definition.entries.items() if key == "costs"}
    only = Definition(
        label=name,
        positive=definition.positive,
        weight=definition.weight,
        weight_counts=definition.weight_counts,
        features=(name,),
        nodes={name: alone},
        source=definition.source,
        entries=costs,
    )
    return Model(fit_definition(only, source))


def _subset(source: Source, rows: Integers, length: int) -> Source:
    """Make a source of just these rows, out of the `length` that `source` has."""
    chosen = np.zeros(length, dtype=bool)
    chosen[rows] = True

    def read(columns: Sequence[str]) -> Iterator[Batch]:
        start = 0
        for batch in source.batches(columns):
            yield batch.take(np.flatnonzero(chosen[start : start + len(batch)]))
            start += len(batch)

    return replace(source, read=read)


def _reweighted(source: Source, weight: str, factors: Floats) -> Source:
    """Make a source in which each row's weight is multiplied by its factor."""

    def read(columns: Sequence[str]) -> Iterator[Batch]:
        start = 0
        for batch in source.batches([*columns, weight]):
            yield batch.with_numbers(
                weight, batch[weight].numbers.values * factors[start : start + len(batch)]
            )
            start += len(batch)

    return replace(source, read=read)


def _check_folds(folds: Any, seed: Any) -> None:
    is_splitter = not isinstance(folds, str | bytes) and (
        hasattr(folds, "split") or isinstance(folds, Iterable)
    )
    if not is_splitter and (not isinstance(folds, Integral) or folds < 2):
        raise Error(
            f"the number of folds must be a whole number from 2 up, or a scikit-learn splitter, not {folds!r}."
        )
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise Error(f"the seed must be a whole number from 0 up to {2**32 - 1}, not {seed!r}.")


def _group_codes(source: Source, groups: Any, codes: Integers) -> Any:
    """Number each row's group, from the name of a column or from a value for each row."""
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


def _fold_splits(
    folds: Any,
    seed: int,
    codes: Integers,
    groups: Any,
    copies: Integers | None,
    label: Discrete,
    messages: list[str],
) -> list[Split]:
    """Split the rows into folds. `codes` are the labels, with -1 for none. Warnings go to `messages`."""
    rows = np.flatnonzero(codes >= 0)
    if len(rows) < 2:
        raise DataError(
            f"cross-validation needs at least 2 rows with a label, and the table has {len(rows)}."
        )
    if not isinstance(folds, Integral):
        return _given_splits(folds, codes, groups)
    unit, stands_for = "row", np.arange(len(rows))
    kept_groups = None if groups is None else groups[rows]
    if groups is not None:
        unit = "group"
        if copies is not None:
            kept_groups = joined_by_copies(groups[rows], copies[rows], int(folds))
    elif copies is not None:
        # The first copies are split as if they were the table, and the others follow them.
        unit, stands_for = "distinct row", pd.factorize(copies[rows])[0]
    labels = codes[rows[np.unique(stands_for, return_index=True)[1]]]
    splitter = _splitter(int(folds), seed, labels, kept_groups, unit, label, messages)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # scikit-learn warns of the rare labels too
        splits = splitter.split(labels, labels, kept_groups)
        tests = [rows[np.isin(stands_for, tested)] for _, tested in splits if len(tested)]
    ties = [np.arange(len(codes)) if groups is None else groups, *([] if copies is None else [copies])]
    pairs: list[Split] = [
        (np.flatnonzero(~np.any([np.isin(tie, tie[at]) for tie in ties], axis=0)), at) for at in tests
    ]
    if not all((codes[trains] >= 0).any() for trains, _ in pairs):
        raise DataError("the other groups have only copies of the rows of one, so none is left to fit on.")
    return pairs


def _time_splits(
    periods: Integers, groups: Any, copies: Integers | None, names: Sequence[object]
) -> list[Split]:
    """Test each period but the first, and train on the earlier rows, less any group or copy that the period has."""
    pairs: list[Split] = []
    for period in range(1, len(names)):
        trains, tests = np.flatnonzero((periods >= 0) & (periods < period)), np.flatnonzero(periods == period)
        if groups is not None and not len(trains := trains[~np.isin(groups[trains], groups[tests])]):
            raise DataError(
                f"every group before {names[period]} has rows in it too, so none is left to fit on. Leave out `groups`."
            )
        if copies is not None and not len(trains := trains[~np.isin(copies[trains], copies[tests])]):
            raise DataError(f"every row before {names[period]} has a copy in it, so none is left to fit on.")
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
    folds: int, seed: int, codes: Integers, groups: Any, unit: str, label: Discrete, messages: list[str]
) -> Any:
    """Choose a scikit-learn splitter, which is stratified by label as far as the rows allow."""
    from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

    sizes = np.bincount(codes, minlength=len(label.states))
    units = len(codes if groups is None else np.unique(groups))
    if units < 2:
        raise DataError("every row is in the same group, so none can be held out.")
    if units < folds:
        messages.append(f"only {plural(units, unit)} for {folds} folds: each {unit} is a fold.")
        folds = units
    elif rare := [state for state, size in zip(label.states, sizes, strict=True) if 0 < size < folds]:
        row = unit if groups is None else "row"
        message = f"the labels {listing(rare)} have fewer {row}s than the {folds} folds, so some lack them."
        if 1 in sizes:
            message += f" A label with one {row} cannot be predicted: its fold's model never sees it."
        messages.append(message)
    if groups is None:
        kind = StratifiedKFold if sizes.max() >= folds else KFold
    else:
        can_stratify = sizes.max() >= folds and folds < units <= _MOST_STRATIFIED_GROUPS
        kind = StratifiedGroupKFold if can_stratify else GroupKFold
    return kind(folds, shuffle=True, random_state=seed)
