"""Naive Bayes without the features that it would count twice (Langley and Sage, 1994).

Leaving a row out of a counted table is a subtraction, so the search needs no fit of its own.
"""

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, log, normalise
from bnclassify.learning.columns.bins import mdl_edges
from bnclassify.learning.columns.left_out import Useless
from bnclassify.learning.default_smoothing import is_unbalanced
from bnclassify.learning.training_rows import TrainingRows, named_nodes
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Discrete
from bnclassify.network.tables.smoothing import Default, Estimator
from bnclassify.tabular.column import Column
from bnclassify.tabular.sources import Batch

_FEWEST_ROWS, _MANY_ROWS, _FOLDS = 100, 2000, 5
_POOR = 0.9  # of the baseline's log loss: a model that does better is left as it is
_LEAST_GAIN = 0.001  # in log loss, for each feature dropped
_BEYOND_CHANCE, _CLEARLY = 2.0, 4.0  # in standard errors
_GLANCE = 1000  # rows, on which most models are clearly good enough
_MOST_ROWS, _FEWEST_TRIED, _MOST_CELLS = (
    10_000,
    2000,
    500_000,
)  # a cell is one feature under one label in one row
_DROPS_AT_ONCE = 1 / 64  # of the features, or a table of thousands would take as many rounds
_WORST_LOSS, _NEVER = 30.0, 1e4  # in nats: for one row, and for a probability of 0


def without_double_counting(network: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Drop features from a counted Naive Bayes that does poorly on rows left out, if it is clearly better without."""
    named = set(named_nodes(definition))
    optional = sorted(
        name for name, node in network.variables.items() if name not in named and len(node.states) > 1
    )
    if not (optional and len(network.features) > 1 and _is_left_to_the_fit(network, definition, rows)):
        return network
    batch, classes = rows.quick_sample, network.shape([network.label or ""])[0]
    if (
        len(batch) > _MOST_ROWS
        and _HeldOut.of(network, rows, _spread(batch, _GLANCE), _GLANCE).is_clearly_good()
    ):
        return network
    most = int(np.clip(_MOST_CELLS // (len(optional) * classes), _FEWEST_TRIED, _MOST_ROWS))
    trial = _HeldOut.of(
        network,
        rows,
        _spread(batch, most) if rows.is_sampled else rows.sample,
        most,
        set() if rows.is_sampled else set(optional),
    )
    if round(trial.weights.sum()) < _FEWEST_ROWS or trial.loss(trial.total) <= _POOR * trial.loss(
        trial.prior
    ):
        return network
    dropped = trial.features_to_drop(optional)
    for name in filter(dropped.__contains__, network.nodes):
        rows.leave_out(name, Useless.COUNTED_TWICE)
    return replace(network, nodes={name: node for name, node in network.nodes.items() if name not in dropped})


def _is_left_to_the_fit(network: Network, definition: Definition, rows: TrainingRows) -> bool:
    """Whether the network is Naive Bayes with every default. A textbook's has a named estimator, or listed features."""
    label, specs = network.label, definition.nodes.values()
    is_default = (
        definition.estimator is None and not any(spec.estimator for spec in specs) and network.em is None
    )
    if (
        not is_default
        or definition.structure.name != "naive_bayes"
        or network.is_tuned
        or label not in rows.columns
    ):
        return False
    is_naive = all(
        node.parents == (() if name == label else (label,)) for name, node in network.nodes.items()
    )
    is_naive &= rows.columns.keys() >= network.nodes.keys()
    return is_naive and "checks" not in definition.entries and network.shape([label or ""])[0] > 1


def _spread(batch: Batch, count: int) -> Batch:
    """So many rows, evenly spread but in no fixed rhythm, which a periodic table could follow."""
    places = (np.arange(count) + np.random.default_rng(0).random(count)) * (len(batch) / count)
    return batch.take(places.astype(np.intp))


@dataclass(frozen=True, eq=False)
class _HeldOut:
    """Some rows, each scored by the tables as they would be without it.

    Logs are [label, row], less that of the row's own label. The counts are scaled to observations, so that neither
    copies nor the size of the weights can change what is dropped.
    """

    terms: Mapping[str, Floats]  # by feature
    prior: Floats
    weights: Floats

    @classmethod
    def of(
        cls, network: Network, rows: TrainingRows, batch: Batch, most: int, cut_here: Set[str] = frozenset()
    ) -> "_HeldOut":
        label, worth = network.variables[network.label or ""], rows.observations_in(batch)
        cells = {name: batch[rows.columns[name]] for name in sorted(network.features)}
        labels, classes = (
            label.read(batch[rows.columns[label.name]]).values.astype(np.intp),
            len(label.states),
        )
        totals, given = (np.bincount(labels, one, classes) for one in (worth.weights, rows.weights(batch)))
        factors = np.divide(totals, given, out=np.full(classes, totals.sum() / given.sum()), where=given > 0)
        observed = {name: network.nodes[name].read(column).values for name, column in cells.items()}
        # Bins flatter the rows that chose them, if those are few.
        recut = {
            name: node
            for name, node in network.nodes_of(Binned).items()
            if name in cut_here and totals.sum() < _MANY_ROWS
        }
        keys = [observed[name] for name in cells if not network.nodes[name].takes_messages]
        keys += [recut[name].numbers_in(cells[name]).values for name in sorted(recut)]
        at, weights = worth.drawn([labels, *keys], labels >= 0, most)
        tried, terms = _TriedRows(at, labels[at], weights, classes), {}
        for name in cells:
            if name in network.leaves:
                logs = network.leaves[name].log_likelihoods(observed[name][at]).T
            elif name in recut:
                logs = tried.logs_with_other_cuts(recut[name], cells[name])
            else:
                logs = tried.logs_of(network.variables[name], factors, observed[name][at])
            terms[name] = tried.against_truth(np.maximum(logs, -_NEVER))
        return cls(
            terms, tried.against_truth(np.repeat(log(normalise(totals + 1.0))[:, None], len(at), 1)), weights
        )

    @cached_property
    def total(self) -> Floats:
        return sum(self.terms.values(), self.prior)

    def loss(self, logs: Floats) -> float:
        return float(self.weights @ _row_losses(logs) / self.weights.sum())

    def is_clearly_good(self) -> bool:
        return self._is_above_zero(_POOR * _row_losses(self.prior) - _row_losses(self.total), _CLEARLY)

    def features_to_drop(self, optional: list[str]) -> set[str]:
        """Drop the feature without which the model does best, for as long as that gains. One always stays."""
        total, loss, kept = self.total, self.loss(self.total), dict.fromkeys(self.terms)
        for _ in optional:
            without = {name: self.loss(total - self.terms[name]) for name in optional if name in kept}
            before = len(kept)
            for name in sorted(without, key=without.__getitem__)[: math.ceil(_DROPS_AT_ONCE * len(without))]:
                if len(kept) > 1 and (fewer := self.loss(total - self.terms[name])) <= loss - _LEAST_GAIN:
                    total, loss = total - self.terms[name], fewer
                    del kept[name]
            if len(kept) == before:
                break
        is_better = self._is_above_zero(_row_losses(self.total) - _row_losses(total), _BEYOND_CHANCE)
        return self.terms.keys() - kept.keys() if is_better else set()

    def _is_above_zero(self, values: Floats, errors: float) -> bool:
        """Whether the mean of a value that each row has is over 0 by so many standard errors."""
        mean = np.average(values, weights=self.weights)
        return bool(mean > errors * math.sqrt(self.weights @ (values - mean) ** 2) / self.weights.sum())


def _row_losses(logs: Floats) -> Floats:
    return np.log(np.exp(np.clip(logs, -_WORST_LOSS, _WORST_LOSS)).sum(axis=0))


class _TriedRows(NamedTuple):
    positions: Integers
    labels: Integers
    weights: Floats
    classes: int

    def against_truth(self, logs: Floats) -> Floats:
        return (logs - logs[self.labels, np.arange(len(self.labels))]).astype(np.float32)

    def logs_of(self, node: Discrete, factors: Floats, codes: Integers) -> Floats:
        """log P(the row's state | label) as [label, row]. `factors` turn each label's counts into observations."""
        if node.is_written:
            return np.where(codes >= 0, node.log_probabilities[:, codes], 0.0)
        estimator = node.counted_table.estimator if (factors == 1).all() else None
        return self._held_out_logs(node.counted_table.counts * factors[:, None], codes, estimator)

    def logs_with_other_cuts(self, node: Binned, cells: Column) -> Floats:
        """The logs of a number whose bins are cut anew for each fold of the rows, from the other folds."""
        numbers, folds = (
            node.ordinary(node.numbers_in(cells).values)[self.positions],
            np.arange(len(self.labels)) % _FOLDS,
        )
        logs = np.zeros((self.classes, len(folds)))
        for fold in range(_FOLDS):
            edges = mdl_edges(
                numbers, np.where(folds == fold, -1, self.labels), self.weights, or_significant=True
            )
            other = node.with_edges(edges)
            codes, counts = (
                other.read(cells).values[self.positions],
                np.zeros((self.classes, len(other.states))),
            )
            np.add.at(counts, (self.labels, codes), self.weights * (codes >= 0))
            logs[:, folds == fold] = self._held_out_logs(counts, codes, None)[:, folds == fold]
        return logs

    def _held_out_logs(self, counts: Floats, codes: Integers, estimator: Estimator | None) -> Floats:
        """Take each row out of counts[label, state]. A gap is no evidence, nor is a state that no other row has."""
        if estimator is None:
            estimator = Default.hierarchical(counts) if is_unbalanced(counts.sum(axis=1)) else Default()
        smoothed, labels = counts + estimator.pseudo_counts(counts), self.labels
        logs, of_row = np.log(normalise(smoothed))[:, codes], np.minimum(self.weights, counts[labels, codes])
        without = (smoothed[labels, codes] - of_row) / (smoothed.sum(axis=1)[labels] - of_row)
        logs[labels, np.arange(len(codes))] = np.log(without)
        return logs * ((codes >= 0) & (counts.sum(axis=0)[codes] - of_row > 1e-6))
