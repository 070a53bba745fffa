"""Cross-validation: everything is learned again inside each fold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from bnclassify.data.observations import row_weights
from bnclassify.data.table import Batch, Source, open_source
from bnclassify.definition.spec import Definition
from bnclassify.errors import DefinitionError, holding_warnings, warn
from bnclassify.evaluation.evaluation import Scoring
from bnclassify.evaluation.periods import periods_of
from bnclassify.evaluation.report import Evaluation
from bnclassify.evaluation.splits import check_folds, group_codes, splits, time_splits
from bnclassify.factors.arrays import Integers
from bnclassify.inference.batch.prediction import label_of
from bnclassify.learning.columns import named_nodes, training_rows
from bnclassify.learning.fitting import fit_definition
from bnclassify.learning.rows import KeptBatches
from bnclassify.model import Model, network_of
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.counted import Counted
from bnclassify.progress import reporting, track
from bnclassify.values.names import State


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
