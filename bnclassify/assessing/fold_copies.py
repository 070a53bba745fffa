"""Copies and counts in cross-validation: copies stay in one fold, and a row that counts many is shared among them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnclassify.assessing.row_worth import JudgedRows, RowWorth
from bnclassify.basics.arrays import Floats, Integers
from bnclassify.errors import holding_warnings
from bnclassify.learning.fit_steps import plan_columns
from bnclassify.learning.training_rows import TrainingRows, training_rows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.observations import Keys, observations_in, scrambled
from bnclassify.tabular.sources import Source


class FoldRows(NamedTuple):
    labels: Integers  # the position of each row's label; -1 if it has none, or weighs 0
    copies: Integers | None  # a number that each row shares with its copies; None if no row has any
    worth: RowWorth
    counts: Integers | None = None  # the observations that each row is, if some row is several


def fold_rows(rows: TrainingRows, label: Discrete, definition: Definition) -> FoldRows:
    """Read the labels, and find the copies by the columns that a fit would go by."""
    features = [column for name, column in rows.columns.items() if name != rows.label]
    kept, parts = JudgedRows(features, rows.weight_counts), []
    label_column = rows.source.require(label.name, "the label")
    for batch in rows.source.batches([label_column, *rows.needed_columns]):
        codes, given = label.read(batch[label_column]).values, rows.weights(batch)
        kept.add(batch, codes, given)
        parts.append((codes, (codes >= 0) * (1.0 if given is None else given)))
    labels, weights = map(np.concatenate, zip(*parts, strict=True))
    labels = np.where(weights > 0, labels, -1)
    judged = training_rows(definition, replace(rows.source, read=lambda _: iter([kept.joined()])))
    judged.whole_length = len(labels)
    with holding_warnings():  # the folds' own fits give them
        nodes = plan_columns(definition, judged).nodes
    kept.columns = [column for column in judged.compared_columns if column != label_column]
    found, worth = kept.judged()
    if found.recur_by_chance:
        counts = np.maximum((weights * found.factors[0]).round(), 1).astype(np.int64) * (weights > 0)
        return FoldRows(labels, None, worth, counts if counts.max() > 1 and not found.is_survey else None)
    if not kept.is_whole:  # one key for each row stands in for the columns, which need not fit in memory
        numeric = {column for name, column in judged.columns.items() if nodes[name].takes_numbers}
        keys = np.concatenate(list(_row_keys(rows.source, kept.columns, numeric)))
        found = observations_in([keys], labels, weights)
        worth = RowWorth.of(found, labels, weights)
    copies = pd.factorize(np.where(labels >= 0, found.groups, -1 - np.arange(len(labels))))[0]
    return FoldRows(labels, None if copies.max() + 1 == len(copies) else copies, worth)


def fold_shares(counts: Integers, folds: int, seed: int) -> list[Floats]:
    """Deal the observations into folds at random, and give each fold's share of every row. No fold is empty or all."""
    random, left, shares = np.random.default_rng(seed), counts, []
    for to_go in range(folds, 0, -1):
        taken = random.binomial(left, 1 / to_go)
        left = left - taken
        shares.append(taken / np.maximum(counts, 1))
    return [share for share in shares if share.any() and (share < 1)[counts > 0].any()]


def _row_keys(source: Source, columns: list[str], numeric: Collection[str]) -> Iterator[Keys]:
    """Hash each row's cells. Unlike their codes, the hashes mean the same in every batch."""
    for batch in source.batches(columns):
        keys = np.zeros(len(batch), dtype=np.uint64)
        for column in (batch[name] for name in columns):
            if column.name in numeric and not column.numbers.unknown:
                cells = pd.util.hash_array(column.numbers.values)
            else:
                cells = pd.util.hash_array(np.array([*column.spellings, ""], dtype=object))[column.codes]
            keys = scrambled(keys + cells)
        yield keys


def joined_by_copies(groups: Integers, copies: Integers, folds: int) -> Integers:
    """Join the groups that share a row's copies, unless that leaves them too few or too large to fill the folds."""
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    first = int(groups.max()) + 1
    size = first + int(copies.max()) + 1
    links = coo_array((np.ones(len(groups)), (groups, first + copies)), shape=(size, size))
    joined: Integers = connected_components(links, directed=False)[1][groups]
    before, after = (np.unique(numbers, return_counts=True)[1] for numbers in (groups, joined))
    largest = max(float(before.max()), 2 * len(groups) / folds)
    can_fill = len(after) >= min(folds, len(before)) and after.max() <= largest
    return joined if can_fill else groups
