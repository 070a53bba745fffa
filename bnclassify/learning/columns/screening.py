"""The columns that a fit leaves out because they would only add noise, or count the same thing twice."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, Integers, log_sum_exp
from bnclassify.learning.columns.column_types import NEARLY_ALL
from bnclassify.learning.columns.left_out import Useless
from bnclassify.learning.default_smoothing import is_unbalanced
from bnclassify.learning.training_rows import SAMPLE_ROWS, TrainingRows, named_nodes
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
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
_FAR_BEYOND_CHANCE = 10.0  # the same on the first messages, so that their choice plays no part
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
    is_counted = not (definition.discriminative or definition.structure.tunes)
    for node in [
        template.table_nodes[node.name] for node in features if node.has_states and node.name not in named
    ]:
        if why := _why_noise(node, template.variables[template.label], rows, is_counted):
            rows.leave_out(node.name, why)
    variables = [
        template.variables[node.name] for node in features if node.is_variable and node.name in rows.columns
    ]
    # Of two copies the first stays. Names come before numbers, whose bins could merge some of them.
    variables.sort(key=lambda node: (node.name not in named, node.takes_numbers))
    for copy, first in list(_copies({node.name: node for node in variables}, rows)):
        if copy not in named and rows.observations.total >= _ROWS_TO_COMPARE:
            rows.leave_out(copy, Useless.COPY)
            rows.copies[copy] = first
    return replace(
        template, nodes={name: node for name, node in template.nodes.items() if name not in rows.left_out}
    )


def may_be_identifiers(node: Discrete, rows: TrainingRows) -> bool:
    """Whether a numeric column's values are bare whole numbers that are nearly all distinct, or long and many."""
    numbers = node.numbers_in(rows.sample[rows.columns[node.name]]).values
    if node.unit or np.any(numbers[:_HEAD] % 1 > 0) or np.any(numbers % 1 > 0):
        return False
    distinct, count = (
        np.unique(numbers[~np.isnan(numbers)]),
        rows.observations.separate_rows @ ~np.isnan(numbers),
    )
    are_serials = (
        count >= _ROWS_TO_JUDGE and distinct[0] >= _LEAST_SERIAL and len(distinct) > count / _RARE_ROWS
    )
    return bool(are_serials or len(distinct) >= NEARLY_ALL * count >= NEARLY_ALL * _ROWS_TO_COMPARE)


def _why_noise(node: TableNode, label: Discrete, rows: TrainingRows, is_counted: bool) -> Useless | None:
    if node.takes_numbers:
        is_idle = len(node.states) == 1 and may_be_identifiers(cast(Discrete, node), rows)
        return Useless.IDLE_NUMBERS if is_idle else None
    if not (node.takes_messages or len(node.states) > _MANY_STATES):
        return None
    labels, worth = rows.label_codes(label), rows.observations
    if round(worth.weights @ (labels >= 0)) < _ROWS_TO_JUDGE or np.ptp(labels[labels >= 0]) == 0:
        return None
    if node.takes_messages:
        return None if _do_words_predict(node, labels, rows) else Useless.IDLE_TEXT
    codes = node.read(rows.sample[rows.columns[node.name]]).values
    sizes = np.bincount(codes.astype(np.intp) + 1, worth.weights * (labels >= 0))[1:].round(6)
    if np.count_nonzero(sizes < _RARE_ROWS) < _MANY_STATES:
        return None
    at, weights = worth.drawn([labels, codes], labels >= 0, SAMPLE_ROWS)
    gains = _gains(
        _indicators(codes[at]), labels[at], weights, node.counted_table.estimator, may_back_off=True
    )
    return Useless.RARE_VALUES if (gains[0] <= 0 if is_counted else gains.max() <= _BEYOND_CHANCE) else None


def _do_words_predict(node: TableNode, labels: Integers, rows: TrainingRows) -> bool:
    def gain(at: Integers, weights: Floats) -> float:
        return float(
            _gains(_word_counts(node, rows.sample.take(at), rows), labels[at], weights, Default()).max()
        )

    worth = rows.observations
    used = np.flatnonzero((labels >= 0) & (worth.weights > 0))
    few = used[:: len(used) // _FIRST_MESSAGES + 1]
    if gain(few, np.minimum(worth.weights[few], 1.0)) > _FAR_BEYOND_CHANCE:
        return True
    cells = rows.sample[rows.columns[node.name]]
    ranks = np.append(np.unique(np.array(cells.spellings, dtype=object), return_inverse=True)[1], -1)[
        cells.codes
    ]
    return gain(*worth.drawn([labels, ranks], labels >= 0, SAMPLE_ROWS)) > _BEYOND_CHANCE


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


def _copies(nodes: Mapping[str, Discrete], rows: TrainingRows) -> Iterator[tuple[str, str]]:
    """Each node whose values split the rows as an earlier one's do, and that one. Two numbers must rank alike too."""
    alike = defaultdict(list)
    for node in nodes.values():
        head = _values_of(node, rows, _HEAD)
        is_measured = node.takes_numbers and len(np.unique(head)) > NEARLY_ALL * np.count_nonzero(
            head == head
        )
        alike[_ranks(head) if is_measured else _pattern(head)].append(node)
    for group in (group for group in alike.values() if len(group) > 1):
        firsts: dict[bytes, str] = {}
        for node in group:
            values = _values_of(node, rows, None)
            pattern, sizes = (
                _pattern(values),
                np.bincount(pd.factorize(values)[0] + 1, rows.observations.separate_rows),
            )
            if sizes.sum() - sizes.max() < _FEWEST_OTHERS:
                continue
            # Whole numbers that repeat may number a column of names. Other numbers are measurements of their own.
            may_number = pattern in firsts and 2 * len(sizes) <= sizes.sum() and not np.any(values % 1 > 0)
            if node.takes_numbers and not (may_number and nodes[firsts[pattern]].ranks is None):
                pattern = _ranks(values)
            if (first := firsts.setdefault(pattern, node.name)) != node.name:
                yield node.name, first


def _values_of(node: Discrete, rows: TrainingRows, most: int | None) -> Floats:
    """The number or the state's position in each row of the sample, or in so many first ones. NaN is a gap."""
    if node.takes_numbers:
        return np.asarray(node.numbers_in(rows.sample[rows.columns[node.name]]).values[:most])
    if most is None:
        codes = node.read_states(rows.sample[rows.columns[node.name]]).values
        return np.where(codes < 0, np.nan, codes)
    cells = rows.quick_sample[rows.columns[node.name]]
    codes = cells.codes[:most]
    if len(cells.dictionary.values) == len(node.states) and not node.gap_is_state:
        return np.where(codes < 0, np.nan, codes)
    states = {code: node.state_of(cells.spellings[code]) for code in np.unique(codes[codes >= 0]).tolist()}
    return np.array([states.get(code) for code in codes.tolist()], dtype=float)


def _ranks(values: Floats) -> bytes:
    return b"ranks" + np.unique(values, return_inverse=True)[1].tobytes()


def _pattern(values: Floats) -> bytes:
    """A key that is equal for any two columns that differ only in which value stands for what."""
    return bytes(pd.factorize(values, use_na_sentinel=False)[0].astype(np.int32).tobytes())
