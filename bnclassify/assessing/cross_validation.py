"""`cross_validate`: the way in from `fit`'s keywords or from a model file."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np

from bnclassify.assessing.evaluate import Scoring
from bnclassify.assessing.evaluation import Evaluation
from bnclassify.assessing.folds import check_folds, group_codes, splits, time_splits
from bnclassify.assessing.periods import periods_of
from bnclassify.basics.arrays import Integers
from bnclassify.basics.messages import listing
from bnclassify.basics.progress import reporting, track
from bnclassify.errors import DefinitionError, holding_warnings, warn
from bnclassify.fitting import fit, fit_definition, keyword_definition
from bnclassify.formats.model_files import format_of, load_definition, table_of
from bnclassify.inference.batch.coded_rows import row_weights
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.learning.training_rows import KeptBatches, named_nodes, training_rows
from bnclassify.model import Model, network_of
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.smoothing import Hierarchical
from bnclassify.tabular.sources import Batch, Source, open_source
from bnclassify.tabular.spelling.names import State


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
        return cross_validated(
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
    return cross_validated(definition, table_of(definition, data), folds, seed, groups, positive, time, by)


def _warn_of_leak(definition: Definition) -> None:
    """Warn that the folds keep what a fitted model learned, since its file does not say what a person wrote."""
    counted = [spec for spec in definition.nodes.values() if spec.is_counted]
    kept = {
        "bin edges": any(spec.fields.get("edges") for spec in counted),
        "parents": any(set(spec.parents or ()) - {definition.label} for spec in counted),
        "smoothing strengths": any(isinstance(spec.estimator, Hierarchical) for spec in counted),
    }
    if names := [name for name, is_kept in kept.items() if is_kept]:
        warn(
            f"{definition.source} is a fitted model, and every fold keeps its {listing(names)}. If they were learned "
            "from these rows, the scores are too good. Cross-validate the table itself, with the options of the fit."
        )


def cross_validated(
    definition: Definition,
    table: object,
    folds: Any,
    seed: int,
    groups: Any,
    positive: State | None,
    time: str | None,
    by: str | None,
) -> Evaluation:
    check_folds(folds, seed)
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
    weight = training_rows(definition, source).weight
    with holding_warnings() as messages:
        whole = _label_alone(definition, source)
    definition = replace(definition, entries={})  # checks and costs name states that a fold may lack
    label = label_of(network_of(whole))
    messages = [] if definition.em else messages  # EM leaves no row out for want of a label
    if label.takes_numbers:  # the folds must agree on what the labels are
        spec = definition.nodes[label.name].with_fields(
            edges=tuple(label.summary["edges"]), states=label.states
        )
        definition = replace(definition, nodes={**definition.nodes, label.name: spec})
    codes, scoring = _label_codes(label, source, weight), Scoring(whole, source, by, positive)
    groups = None if groups is None else group_codes(source, groups, codes)
    if time is None:
        pairs = splits(folds, int(seed), codes, groups, label, messages)
    else:
        periods, names = periods_of(source, time, codes >= 0, folds + 1)
        pairs = time_splits(periods, groups, names)
    in_fits = []
    for fold, (trains, tests) in enumerate(track(pairs, "Folds", len(pairs)), 1):
        trains = trains if definition.em else trains[codes[trains] >= 0]
        has_positive = definition.positive is None or label.names.find(definition.positive) in codes[trains]
        own = definition if has_positive else replace(definition, positive=None)
        with holding_warnings() as in_fit, reporting(None):
            model = Model(fit_definition(own, _subset(source, trains, len(codes))))
        with holding_warnings(), reporting(None):
            scoring.add(
                model, _subset(source, tests[codes[tests] >= 0], len(codes)), weight, fold if time else None
            )
        in_fits.append(in_fit)
    messages += _said_of_every_fold(in_fits)
    if scoring.has_unanswered_rows:
        messages.append(
            "some rows had probability 0 under every label, and count as wrong. Smoothing avoids it."
        )
    for message in dict.fromkeys(messages):
        warn(message)
    return scoring.result(source.name, len(pairs), scoring.periods(time, names) if time else None)


def _parsed_once(source: Source) -> Source:
    """The source, read from memory if it fits there. Otherwise each fold parses it at least twice."""
    kept = KeptBatches()
    if any(kept.is_too_large for _ in kept.through(source.batches)):
        return source
    return replace(source, read=lambda columns: kept.through(source.batches))


def _said_of_every_fold(by_fold: Sequence[Sequence[str]]) -> list[str]:
    """The warnings that every fold gave, apart from their numbers. Any other is the luck of the draw."""
    first, *others = ({re.sub(r"[\d,.]+", "", text): text for text in texts} for texts in by_fold)
    return [text for words, text in first.items() if all(words in other for other in others)]


def _label_alone(definition: Definition, source: Source) -> Model:
    """A model of the label and its costs alone, fitted to every row."""
    name = definition.label or ""
    spec = definition.nodes[name]
    alone = replace(spec.with_fields(table=Counted()), parents=(), has_table=False)
    costs = {key: entry for key, entry in definition.entries.items() if key == "costs"}
    only = Definition(
        label=name,
        positive=definition.positive,
        weight=definition.weight,
        features=(name,),
        nodes={name: alone},
        source=definition.source,
        entries=costs,
    )
    return Model(fit_definition(only, source))


def _label_codes(label: Discrete, source: Source, weight: str | None) -> Integers:
    """The position of each row's label, and -1 for a row that has none or that weighs 0."""
    column = source.require(label.name, "the label")
    parts = []
    for batch in source.batches([column, *filter(None, [weight])]):
        codes, weights = label.read(batch[column]).values, row_weights(source, batch, weight)
        parts.append(codes if weights is None else np.where(weights > 0, codes, -1))
    return np.concatenate(parts)


def _subset(source: Source, rows: Integers, length: int) -> Source:
    """A source of just these rows, out of the `length` that `source` has."""
    chosen = np.zeros(length, dtype=bool)
    chosen[rows] = True

    def read(columns: Sequence[str]) -> Iterator[Batch]:
        start = 0
        for batch in source.batches(columns):
            yield batch.take(np.flatnonzero(chosen[start : start + len(batch)]))
            start += len(batch)

    return replace(source, read=read)
