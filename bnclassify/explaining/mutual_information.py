"""How much each feature says about the label, and which features are not independent given it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.errors import DefinitionError
from bnclassify.explaining.next_questions import weigh_questions
from bnclassify.explaining.situation import Situation
from bnclassify.inference.batch.coded_rows import BatchReader, row_weights, source_for, weight_column
from bnclassify.learning.columns.gaps import are_gaps_informative, gap_counts
from bnclassify.learning.structures.feature_information import Columns, conditional_information
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network
from bnclassify.tabular.read_options import Read

_QUANTILES = 4  # of a gaussian feature, within each label


def mutual_information(model: Model) -> pd.Series:
    """I(label; feature) under the model, in bits, largest first. For a text node it is that of one word."""
    network = network_of(model)
    features = [name for name in network.features if name not in network.decisions]  # a choice is no evidence
    questions = weigh_questions(Situation.without_evidence(model, _label_name(network)), features, None)
    questions.sort(key=lambda question: -round(question.information, 12))
    index = pd.Index([question.feature for question in questions], name="feature")
    return pd.Series([question.information for question in questions], index=index, name="bits", dtype=float)


def dependent_pairs(model: Model, table: object, *, read: Read = None) -> pd.DataFrame:
    """I(first; second | label) in `table`, for each pair of features with no edge between them.

    `bits` counts the rows that have the label and both features. `chance` is what independent features
    would show on so many rows, and the pairs are ranked by the difference. Text nodes are left out.
    """
    network = network_of(model)
    names, labels, columns, weights = _read_coded_columns(network, table, read)
    labelled = labels >= 0
    codes = [_as_discrete_codes(column[labelled], labels[labelled]) for column in columns]
    sizes = [int(column.max(initial=0)) + 1 for column in codes]
    classes = len(network.variables[_label_name(network)].states)
    information, freedom, rows = conditional_information(
        Columns(codes, sizes, labels[labelled], classes, weights[labelled])
    )
    candidates = np.triu(rows > 0, 1)
    position = {name: at for at, name in enumerate(names)}
    for name in names:
        for parent in set(network.nodes[name].parents) & position.keys():
            low, high = sorted([position[name], position[parent]])
            candidates[low, high] = False
    first, second = np.nonzero(candidates)
    scale = rows[candidates] * np.log(2)
    bits, chance = np.maximum(information[candidates] / scale, 0.0), freedom[candidates] / (2 * scale)
    features = np.array(names, dtype=object)
    frame = pd.DataFrame(
        {"first": features[first], "second": features[second], "bits": bits, "chance": chance}
    )
    return frame.iloc[np.argsort((chance - bits).round(12), kind="stable")].reset_index(drop=True)


def telling_gaps(model: Model, table: object, *, read: Read = None) -> list[str]:
    """The features whose gaps say something about the label in this table, although the model ignores them."""
    network = network_of(model)
    source = source_for(network, table, read)
    label = network.variables[_label_name(network)]
    open_to_gaps = [
        name
        for name in network.features
        if name not in network.variables or not network.variables[name].gap_is_state
    ]
    columns, label_column = source.match(open_to_gaps), source.require(label.name, "the label")
    weight, width = weight_column(network, source, None), len(label.states)
    counts = {name: np.zeros((2, width)) for name in columns}
    for batch in source.batches([label_column, *columns.values(), *filter(None, [weight])]):
        labels, weights = label.read(batch[label_column]).values, row_weights(source, batch, weight)
        for name, column in columns.items():
            counts[name] += gap_counts(batch[column].gaps, labels, width, weights)
    return [name for name in columns if are_gaps_informative(counts[name])]


def _label_name(network: Network) -> str:
    if network.label is None:
        raise DefinitionError("features are measured against the label, and this model has none. Name one.")
    return network.label


def _read_coded_columns(
    network: Network, table: object, read: Read
) -> tuple[list[str], Integers, list[Any], Floats]:
    """Read the names of the features that the table has, its labels, those features' columns and the weights."""
    label = _label_name(network)
    source = source_for(network, table, read)
    source.require(label, "the label")
    wanted = [name for name, node in network.nodes.items() if not node.takes_messages]
    batch_reader = BatchReader(network, source, wanted)
    weight = weight_column(network, source, None)
    batches, weights = [], []
    for batch in source.batches([*batch_reader.columns.values(), *([] if weight is None else [weight])]):
        batches.append(batch_reader.observe(batch))
        given = row_weights(source, batch, weight)
        weights.append(np.ones(len(batch)) if given is None else given)
    batch_reader.finish()
    names = [name for name in network.features if name in batch_reader.columns]
    labels, *columns = (np.concatenate([batch[name] for batch in batches]) for name in [label, *names])
    # A curve has too many bins to count pairs of, so it is cut like a Gaussian.
    columns = [
        np.where(column < 0, np.nan, column.astype(float)) if name in network.curves else column
        for name, column in zip(names, columns, strict=True)
    ]
    return names, labels, columns, np.concatenate(weights)


def _as_discrete_codes(column: Any, labels: Integers) -> Integers:
    """Turn a column into codes. A Gaussian's numbers are cut at their quantiles in each label."""
    if column.dtype.kind != "f":
        return column
    codes, present = np.full(len(column), -1, dtype=np.int8), ~np.isnan(column)
    for state in np.unique(labels[present]):
        rows = present & (labels == state)
        codes[rows] = np.searchsorted(
            np.quantile(column[rows], np.arange(1, _QUANTILES) / _QUANTILES), column[rows]
        )
    return codes
