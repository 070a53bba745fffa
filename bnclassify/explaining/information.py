"""How much each feature says about the label, and which features are not independent given it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.observations import Observer, row_weights, source_for, weight_column
from bnclassify.definition.reading import Read
from bnclassify.errors import DefinitionError
from bnclassify.explaining.questions import weigh_questions
from bnclassify.explaining.situation import Situation
from bnclassify.factors.arrays import Floats, Integers
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network

_QUANTILES = 4  # of a gaussian feature, within each label
_FALSE_ALARMS = 0.01  # the chance that `telling_gaps` names some column when no column's gaps say anything
_DENSE_STATES = 4096  # past so many states over all the features, their pairs are counted in sparse matrices
_DENSE_CELLS = 4_000_000  # in one block of rows


def mutual_information(model: Model) -> pd.Series:
    """I(label; feature) under the model, in bits, largest first. For a text node it is that of one word."""
    network = network_of(model)
    questions = weigh_questions(Situation.without_evidence(model, _label(network)), network.features, None)
    questions.sort(key=lambda question: -round(question.information, 12))
    index = pd.Index([question.feature for question in questions], name="feature")
    return pd.Series([question.information for question in questions], index=index, name="bits", dtype=float)


def dependent_pairs(model: Model, table: object, *, read: Read = None) -> pd.DataFrame:
    """I(first; second | label) in `table`, for each pair of features with no edge between them.

    `bits` counts the rows that have the label and both features. `chance` is what independent features
    would show on so many rows, and the pairs are ranked by the difference. Text nodes are left out.
    """
    network = network_of(model)
    names, labels, columns, weights = _read(network, table, read)
    information, freedom, rows = np.zeros((3, len(names), len(names)))
    for state in np.unique(labels[labels >= 0]) if len(names) > 1 else ():
        chosen = labels == state
        codes = [_codes(column[chosen]) for column in columns]
        for total, part in zip((information, freedom, rows), _pair_sums(codes, weights[chosen]), strict=True):
            total += part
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
    from scipy.stats import chi2_contingency

    network = network_of(model)
    source = source_for(network, table, read)
    label = network.variables[_label(network)]
    open_to_gaps = [
        name
        for name in network.features
        if name not in network.variables or not network.variables[name].gap_is_state
    ]
    columns, label_column = source.match(open_to_gaps), source.require(label.name, "the label")
    weight, width = weight_column(network, source, None), len(label.states)
    counts = {name: np.zeros(2 * width) for name in columns}  # by gap, then by label
    for batch in source.batches([label_column, *columns.values(), *filter(None, [weight])]):
        labels, weights = label.read(batch[label_column]).values, row_weights(source, batch, weight)
        weights = (labels >= 0) * (1.0 if weights is None else weights)
        for name, column in columns.items():
            counts[name] += np.bincount(
                batch[column].gaps * width + np.maximum(labels, 0), weights, 2 * width
            )
    tables = {
        name: own.reshape(2, width) for name, own in counts.items() if own[:width].any() and own[width:].any()
    }
    chances = {name: chi2_contingency(own[:, own.any(axis=0)]).pvalue for name, own in tables.items()}
    return sorted(
        (name for name in tables if chances[name] < _FALSE_ALARMS / len(tables)), key=chances.__getitem__
    )


def _label(network: Network) -> str:
    if network.label is None:
        raise DefinitionError("features are measured against the label, and this model has none. Name one.")
    return network.label


def _read(network: Network, table: object, read: Read) -> tuple[list[str], Integers, list[Any], Floats]:
    """The features that the table has, and its labels, their columns and its row weights."""
    label = _label(network)
    source = source_for(network, table, read)
    source.require(label, "the label")
    wanted = [name for name, node in network.nodes.items() if not node.takes_messages]
    observer = Observer(network, source, wanted)
    weight = weight_column(network, source, None)
    batches, weights = [], []
    for batch in source.batches([*observer.columns.values(), *([] if weight is None else [weight])]):
        batches.append(observer.observe(batch))
        given = row_weights(source, batch, weight)
        weights.append(np.ones(len(batch)) if given is None else given)
    observer.finish()
    names = [name for name in network.features if name in observer.columns]
    labels, *columns = (np.concatenate([batch[name] for batch in batches]) for name in [label, *names])
    return names, labels, columns, np.concatenate(weights)


def _codes(column: Any) -> Integers:
    """A column as codes. A variable's are kept, and a Gaussian's numbers are cut at their quantiles."""
    if column.dtype.kind != "f":
        return column
    present = ~np.isnan(column)
    cuts = np.quantile(column[present], np.arange(1, _QUANTILES) / _QUANTILES) if present.any() else []
    return np.where(present, np.searchsorted(cuts, column), -1).astype(np.int8)


def _pair_sums(codes: Sequence[Integers], weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For every pair of columns: rows × mutual information in nats, degrees of freedom, and rows."""
    from scipy.sparse import csr_array

    sizes = [max(int(column.max()) + 1, 1) for column in codes]
    owner = np.repeat(np.arange(len(sizes)), sizes)
    member = csr_array((np.ones(len(owner)), (np.arange(len(owner)), owner)))  # [state, column]
    together = _cooccurrences(codes, sizes, weights)  # [state, state]
    beside = csr_array(together @ member)  # [state, column]: the rows with that state and the column present
    rows = csr_array(member.T @ beside)
    margins = (member.T @ _n_log_n(beside)).toarray()
    cells = (member.T @ _n_log_n(together) @ member).toarray()
    spare = np.maximum((member.T @ (beside > 0).astype(float)).toarray() - 1, 0)
    return cells - margins - margins.T + _n_log_n(rows).toarray(), spare * spare.T, rows.toarray()


def _cooccurrences(codes: Sequence[Integers], sizes: Sequence[int], weights: Floats) -> Any:
    """For each two states, the weight of the rows that have both. One matrix product counts every pair."""
    from scipy.sparse import csr_array

    starts, states = np.cumsum([0, *sizes[:-1]]), sum(sizes)
    dense = states <= _DENSE_STATES
    total = np.zeros((states, states)) if dense else csr_array((states, states))
    step = _DENSE_CELLS // (states if dense else len(codes))
    for start in range(0, len(weights), step):
        block = np.column_stack([column[start : start + step] for column in codes])
        row, column = np.nonzero(block >= 0)
        entries = np.sqrt(weights[start + row]), (row, starts[column] + block[row, column])
        one_hot = csr_array(entries, shape=(len(block), states))
        one_hot = one_hot.toarray() if dense else one_hot
        total = total + one_hot.T @ one_hot
    return csr_array(total)


def _n_log_n(counts: Any) -> Any:
    from scipy.special import xlogy

    result = counts.copy()
    result.data = xlogy(result.data, result.data)
    return result
