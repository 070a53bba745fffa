"""Naive Bayes without the features that it would count twice (Langley and Sage, 1994).

Leaving a row out of a counted table is a subtraction, so the search needs no fit of its own.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, log, normalise
from bnclassify.learning.columns.bins import mdl_edges
from bnclassify.learning.columns.left_out import Useless
from bnclassify.learning.default_smoothing import is_unbalanced
from bnclassify.learning.training_rows import SAMPLE_ROWS, TrainingRows, named_nodes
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
_GLANCE, _SEARCH = 600, (2000, 10_000)  # rows: for a first look at a long table, and for the search
_MOST_CELLS = 500_000  # of the search, where a cell is one feature under one label in one row
# Rows without the commonest label, for which more may be drawn.
_RARE_IN_A_GLANCE, _RARE_IN_A_SEARCH = 50, 200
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
    label = network.variables[network.label or ""]
    rare_share = 1 - float(label.probabilities.max())

    def rows_for(usual: float, rare: int) -> int:
        return int(min(max(usual, rare / max(rare_share, 1e-9)), SAMPLE_ROWS))

    if len(rows.quick_sample) > max(_SEARCH):
        few = _tried_rows(network, rows, rows_for(_GLANCE, _RARE_IN_A_GLANCE), in_any_order=False)
        glance = _HeldOut.of(network, rows, few)
        # Where the table fits the sample, a glance must leave no doubt, or the order of the rows could decide.
        if glance.is_clearly_good() or (rows.is_sampled and glance.shows_no_harm(optional)):
            return network
    most = rows_for(np.clip(_MOST_CELLS // (len(optional) * len(label.states)), *_SEARCH), _RARE_IN_A_SEARCH)
    tried = _tried_rows(network, rows, most, in_any_order=not rows.is_sampled)
    if (observations := round(tried.weights.sum())) < _FEWEST_ROWS:
        return network
    trial = _HeldOut.of(network, rows, tried)
    is_poor = trial.share_of_baseline > _POOR
    # Bins flatter the rows that chose them. With few rows and many numbers, that can hide a useless model.
    if observations < _MANY_ROWS and network.nodes_of(Binned).keys() & optional:
        trial = _HeldOut.of(network, rows, tried, optional)
        is_poor |= trial.share_of_baseline > 1
    dropped = trial.features_to_drop(optional) if is_poor else set()
    for name in filter(dropped.__contains__, network.nodes):
        rows.leave_out(name, Useless.COUNTED_TWICE)
    return replace(network, nodes={name: node for name, node in network.nodes.items() if name not in dropped})


def _is_left_to_the_fit(network: Network, definition: Definition, rows: TrainingRows) -> bool:
    """Whether the network is Naive Bayes with every default. A textbook's has a named estimator, or listed features."""
    label = network.label or ""
    names_estimator = definition.estimator or any(spec.estimator for spec in definition.nodes.values())
    if names_estimator or definition.structure.name != "naive_bayes" or "checks" in definition.entries:
        return False
    if network.is_tuned or network.em is not None or not rows.columns.keys() >= {label, *network.nodes}:
        return False
    is_naive = all(network.nodes[name].parents == (label,) for name in network.features)
    return is_naive and len(network.nodes[label].states) > 1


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
        cls, network: Network, rows: TrainingRows, tried: "_TriedRows", recut: Collection[str] = ()
    ) -> "_HeldOut":
        """Score the rows. The numbers among `recut` have their bins cut without each row too."""
        binned, terms = network.nodes_of(Binned), {}
        for name in sorted(network.features):
            cells = tried.batch[rows.columns[name]]
            if name in network.leaves:
                readings = network.leaves[name].read(tried.batch.take(tried.positions)[cells.name]).values
                logs = network.leaves[name].log_likelihoods(readings).T
            elif name in recut and name in binned:
                logs = tried.logs_with_other_cuts(binned[name], cells)
            else:
                logs = tried.logs_of(network.variables[name], cells)
            terms[name] = tried.against_truth(np.maximum(logs, -_NEVER))
        shares = normalise(np.bincount(tried.labels, tried.weights, len(tried.factors)) + 1.0)
        return cls(
            terms, tried.against_truth(log(shares)[:, None].repeat(len(tried.labels), 1)), tried.weights
        )

    @cached_property
    def total(self) -> Floats:
        return sum(self.terms.values(), self.prior)

    def loss(self, logs: Floats) -> float:
        return float(self.weights @ _row_losses(logs) / self.weights.sum())

    @cached_property
    def losses(self) -> Floats:
        return _row_losses(self.total)

    @property
    def share_of_baseline(self) -> float:
        """The log loss, over that of the labels' shares."""
        return self.loss(self.total) / max(self.loss(self.prior), 1e-9)

    def is_clearly_good(self) -> bool:
        return self._is_above_zero(_POOR * _row_losses(self.prior) - self.losses, _CLEARLY)

    def shows_no_harm(self, optional: list[str]) -> bool:
        """Whether neither the baseline nor the model without any one feature is better, beyond chance."""
        others = chain([self.prior], (self.total - self.terms[name] for name in optional))
        gains = (self.losses - _row_losses(logs) - _LEAST_GAIN for logs in others)
        return not any(self._is_above_zero(gain, _BEYOND_CHANCE) for gain in gains)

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
        is_better = self._is_above_zero(self.losses - _row_losses(total), _BEYOND_CHANCE)
        return self.terms.keys() - kept.keys() if is_better else set()

    def _is_above_zero(self, values: Floats, errors: float) -> bool:
        """Whether the mean of a value that each row has is over 0 by so many standard errors."""
        mean = self.weights @ values / self.weights.sum()
        return bool(mean > errors * math.sqrt(self.weights @ (values - mean) ** 2) / self.weights.sum())


def _row_losses(logs: Floats) -> Floats:
    return np.log(np.exp(np.clip(logs, -_WORST_LOSS, _WORST_LOSS)).sum(axis=0))


def _tried_rows(network: Network, rows: TrainingRows, most: int, *, in_any_order: bool) -> "_TriedRows":
    """Draw at most so many rows. With `in_any_order`, they are the same however the table is shuffled."""
    label = network.variables[network.label or ""]
    if not rows.needs_sample:  # a long frame of plain categories, which is not copied for this alone
        batch = rows.quick_sample
        jitter = np.random.default_rng(0).random(most := min(most, len(batch)))
        at: Integers = ((np.arange(most) + jitter) * (len(batch) / most)).astype(np.intp)
        labels = _codes_at(label, batch[rows.columns[label.name]], at)
        return _TriedRows(batch, at, labels, np.ones(most), np.ones(len(label.states)))
    batch, worth, keys = rows.sample, rows.observations, None
    labels = label.read(batch[rows.columns[label.name]]).values.astype(np.intp)
    if in_any_order:
        nodes = (
            network.nodes[name] for name in sorted(network.nodes) if not network.nodes[name].takes_messages
        )
        keys = [
            (node.numbers_in if node.takes_numbers else node.read)(batch[rows.columns[node.name]]).values
            for node in nodes
        ]
    at, weights = worth.drawn(keys, labels >= 0, most)
    found, given = (
        np.bincount(labels, one, len(label.states)) for one in (worth.weights, rows.weights(batch))
    )
    factors = np.divide(found, given, out=np.full(len(found), found.sum() / given.sum()), where=given > 0)
    return _TriedRows(batch, at, labels[at], weights, factors)


def _codes_at(node: Discrete, cells: Column, rows: Integers) -> Integers:
    """The states of a few rows of a long column, without a pass over the others where that can be spared."""
    if node.takes_numbers and not (numbers := node.numbers_in(cells)).unknown:
        return node.coding.of_numbers(numbers.values[rows])
    if node.takes_numbers or not node.names.exact.keys() >= set(cells.spellings):
        return node.read(cells).values[rows].astype(np.intp)
    return np.array([*map(node.names.exact.get, cells.spellings), node.gap_code])[cells.codes[rows]]


class _TriedRows(NamedTuple):
    batch: Batch
    positions: Integers
    labels: Integers
    weights: Floats
    factors: Floats  # by label: the observations in each unit of a count

    def against_truth(self, logs: Floats) -> Floats:
        return (logs - logs[self.labels, np.arange(len(self.labels))]).astype(np.float32)

    def logs_of(self, node: Discrete, cells: Column) -> Floats:
        """log P(the row's state | label) as [label, row]."""
        codes = _codes_at(node, cells, self.positions)
        if node.is_written:
            return np.where(codes >= 0, node.log_probabilities[:, codes], 0.0)
        estimator = node.counted_table.estimator if (self.factors == 1).all() else None
        return self._held_out_logs(node.counted_table.counts * self.factors[:, None], codes, estimator)

    def logs_with_other_cuts(self, node: Binned, cells: Column) -> Floats:
        """The logs of a number whose bins are cut anew for each fold of the rows, from the other folds."""
        numbers = node.ordinary(node.numbers_in(cells).values)[self.positions]
        folds = np.arange(len(numbers)) % _FOLDS
        logs = np.zeros((len(self.factors), len(folds)))
        for fold in range(_FOLDS):
            edges = mdl_edges(
                numbers, np.where(folds == fold, -1, self.labels), self.weights, or_significant=True
            )
            other = node.with_edges(edges)
            codes = _codes_at(other, cells, self.positions)
            counts = np.zeros((len(self.factors), len(other.states)))
            np.add.at(counts, (self.labels, codes), self.weights * (codes >= 0))
            logs[:, folds == fold] = self._held_out_logs(counts, codes, None)[:, folds == fold]
        return logs

    def _held_out_logs(self, counts: Floats, codes: Integers, estimator: Estimator | None) -> Floats:
        """Take each row out of counts[label, state]. A gap is no evidence, nor is a state that no other row has."""
        if estimator is None:
            estimator = Default.hierarchical(counts) if is_unbalanced(counts.sum(axis=1)) else Default()
        smoothed, cells = counts + estimator.pseudo_counts(counts), self.labels * counts.shape[1] + codes
        logs = np.log(normalise(smoothed)).take(codes, axis=1)
        of_row = np.minimum(self.weights, counts.take(cells))
        without = (smoothed.take(cells) - of_row) / (smoothed.sum(axis=1)[self.labels] - of_row)
        logs[self.labels, np.arange(len(codes))] = np.log(np.where(codes >= 0, without, 1.0))
        return logs * ((codes >= 0) & (counts.sum(axis=0)[codes] - of_row > 1e-6))
