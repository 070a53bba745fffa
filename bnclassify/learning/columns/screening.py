"""The columns that a fit leaves out because they would only add noise, or count the same thing twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, Integers, log_sum_exp
from bnclassify.learning.columns.column_types import Useless
from bnclassify.learning.default_smoothing import is_unbalanced
from bnclassify.learning.training_rows import TrainingRows, named_nodes
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Discrete
from bnclassify.network.nodes.table_node import TableNode
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.smoothing import Default, Estimator
from bnclassify.tabular.sources import Batch

_ROWS_TO_JUDGE, _ROWS_TO_COMPARE = 1000, 100
_MANY_STATES, _RARE_ROWS = 50, 30  # a column has many rare values if so many have fewer rows than this
_LEAST_SERIAL = 1e6  # a client's number has seven digits or more
_FOLDS = 5
_FIRST_MESSAGES = 400  # most texts prove their worth on so few, which spares splitting the others into words
_SCALES = 0.5 ** np.arange(7)  # of the evidence, for a column whose words or rare values overstate it
_BEYOND_CHANCE = 3.0  # nats, gained over all the rows at the best of those scales
_HEAD = 256  # rows in which a copy must show itself before the others are looked at
_FEWEST_OTHERS = 5  # rows without the commonest value. Two columns that have fewer may agree by chance.


def without_useless(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Leave out the columns that are noise or copies, and list them in `rows`. A column that was named stays."""
    if template.label is None or template.label not in rows.columns:
        return template
    edges = (*definition.structure.required, *definition.structure.forbidden)
    named = {*named_nodes(definition), *rows.source.match([name for edge in edges for name in edge]).values()}
    features = [template.nodes[name] for name in template.features if name in rows.columns]
    if named.issuperset(node.name for node in features):
        return template
    is_counted = not definition.discriminative and definition.structure.name in (
        "naive_bayes",
        "tan",
        "kdb",
        "search",
    )
    gone = {}
    with_states = [template.table_nodes[node.name] for node in features if node.has_states]
    for node in with_states if len(rows.quick_sample) >= _ROWS_TO_JUDGE else ():
        if node.name not in named and _is_noise(node, template.variables[template.label], rows, is_counted):
            gone[node.name] = Useless.IDLE_TEXT if node.takes_messages else Useless.RARE_VALUES
            rows.left_out.setdefault(gone[node.name], []).append(node.name)
    if len(rows.quick_sample) >= _ROWS_TO_COMPARE:
        variables = (
            template.variables[node.name] for node in features if node.is_variable and node.name not in gone
        )
        pairs = _copies(sorted(variables, key=lambda node: node.name not in named), rows)
        rows.copies |= {copy: first for copy, first in pairs if copy not in named}
    for name in (*gone, *rows.copies):
        del rows.columns[name]
    kept = {
        name: node for name, node in template.nodes.items() if name not in gone and name not in rows.copies
    }
    return replace(template, nodes=kept)


def _is_noise(node: TableNode, label: Discrete, rows: TrainingRows, is_counted: bool) -> bool:
    if node.takes_numbers:
        return len(node.states) == 1 and _are_serials(
            node.numbers_in(rows.sample[rows.columns[node.name]]).values
        )
    if not (node.takes_messages or len(node.states) > _MANY_STATES):
        return False
    labels, weights = rows.label_codes(label), rows.weights(rows.sample)
    labelled, weights = np.flatnonzero(labels >= 0), np.ones(len(labels)) if weights is None else weights
    if len(labelled) < _ROWS_TO_JUDGE or np.ptp(labels[labelled]) == 0:
        return False
    if node.takes_messages:
        few = labelled[np.arange(_FIRST_MESSAGES) * len(labelled) // _FIRST_MESSAGES]
        return not any(
            _gains(_word_counts(node, rows.sample.take(at), rows), labels[at], weights[at], Default()).max()
            > _BEYOND_CHANCE
            for at in (few, labelled)
        )
    codes = node.read(rows.sample[rows.columns[node.name]]).values[labelled]
    if np.count_nonzero(np.bincount(codes[codes >= 0]) < _RARE_ROWS) < _MANY_STATES:
        return False
    gains = _gains(
        _indicators(codes),
        labels[labelled],
        weights[labelled],
        node.counted_table.estimator,
        may_back_off=True,
    )
    return bool(gains[0] <= 0 if is_counted else gains.max() <= _BEYOND_CHANCE)


def _are_serials(numbers: Floats) -> bool:
    if np.any((numbers[:_HEAD] < _LEAST_SERIAL) | (numbers[:_HEAD] % 1 > 0)):
        return False
    present = numbers[~np.isnan(numbers)]
    return len(np.unique(present)) > len(present) / _RARE_ROWS


def _word_counts(node: TableNode, batch: Batch, rows: TrainingRows) -> Any:
    return batch[rows.columns[node.name]].words(node.tokeniser).counts  # type: ignore[attr-defined]


def _indicators(codes: Integers, weights: Floats | None = None) -> Any:
    """A sparse matrix [row, code] with each row's weight at its code, and nothing for -1."""
    from scipy.sparse import csr_array  # slow to import

    at = np.flatnonzero(codes >= 0)
    values = np.ones(len(at)) if weights is None else weights[at]
    return csr_array((values, (at, codes[at])), shape=(len(codes), int(codes.max()) + 1))


def _gains(
    values: Any, labels: Integers, weights: Floats, estimator: Estimator, *, may_back_off: bool = False
) -> Floats:
    """The nats by which values[row, word or state] beat the labels' shares on rows left out, for each of `_SCALES`."""
    folds = np.random.default_rng(0).permutation(len(labels)) % _FOLDS
    by_label = _indicators(labels, weights)
    totals, every = by_label.sum(axis=0), (by_label.T @ values).toarray()
    prior, gains = np.log((totals + 1) / (totals + 1).sum()), np.zeros(len(_SCALES))
    for fold in range(_FOLDS):
        out = np.flatnonzero(folds == fold)
        counts = np.maximum(every - (by_label[out].T @ values[out]).toarray(), 0.0)
        seen = np.flatnonzero(counts.sum(axis=0) > 1e-9)  # any other value is no evidence
        if may_back_off and isinstance(estimator, Default) and is_unbalanced(totals):
            estimator = Default.hierarchical(counts[:, seen])
        table = Counted(counts=counts[:, seen], estimator=estimator).probabilities
        evidence = values[out][:, seen] @ np.log(np.maximum(table, 1e-300)).T
        for at, scale in enumerate(_SCALES):
            logs = prior + scale * evidence
            of_truth = logs[np.arange(len(out)), labels[out]] - log_sum_exp(logs, 1)
            gains[at] += weights[out] @ (of_truth - prior[labels[out]])
    return gains


def _copies(nodes: Iterable[Discrete], rows: TrainingRows) -> Iterator[tuple[str, str]]:
    """Each node that splits the rows as an earlier one does, and that one."""
    alike = defaultdict(list)
    for node in nodes:
        alike[_pattern(_head(node, rows))].append(node)
    for group in (group for group in alike.values() if len(group) > 1):
        firsts: dict[bytes, str] = {}
        for node in group:
            cells = rows.sample[rows.columns[node.name]]
            codes = node.read(cells).values
            if len(codes) - np.bincount(codes.astype(np.intp) + 1).max() < _FEWEST_OTHERS:
                continue
            key = _pattern(codes)
            if node.takes_numbers:  # two measurements may share their bins, but hardly their ranks
                key += np.unique(node.numbers_in(cells).values, return_inverse=True)[1].tobytes()
            if (first := firsts.setdefault(key, node.name)) != node.name:
                yield node.name, first


def _head(node: Discrete, rows: TrainingRows) -> Integers:
    """Codes for the first rows, from what the fit has read already."""
    if isinstance(node, Binned):
        return node.bins_of(node.numbers_in(rows.sample[rows.columns[node.name]]).values[:_HEAD])
    cells = rows.quick_sample[rows.columns[node.name]]
    codes = cells.codes[:_HEAD]
    if len(cells.dictionary.values) == len(node.states):
        return codes
    states = {code: node.names.find(cells.spellings[code]) for code in np.unique(codes[codes >= 0]).tolist()}
    return np.array([-1 if (state := states.get(code)) is None else state for code in codes.tolist()])


def _pattern(codes: Integers) -> bytes:
    """A key that is equal for any two columns of codes that differ only in which code stands for what."""
    return bytes(pd.factorize(codes)[0].astype(np.int32).tobytes())
