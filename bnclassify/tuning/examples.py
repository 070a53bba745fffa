"""The training rows as tuning needs them: coded, few enough, and in an order that does not depend on the table's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.learning.counting import blank, count_batch, observe
from bnclassify.learning.positive_label import with_positive
from bnclassify.learning.structures.feature_information import Columns
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned

_MOST_ROWS, _MOST_SCORES = 100_000, 1_000_000  # a score is one row under one label state


@dataclass(frozen=True, eq=False)
class Examples:
    """A network with no counts, and rows in a random order, so that the first so many are a fair sample.

    Copies of a row are one example, so they fall in one fold. The label's table is counted again from the table's own
    weights once the terms are fitted, which gives the labels their shares back.
    """

    network: Network
    observed: Mapping[str, Any]  # a variable's codes, with -1 for a gap, or a leaf's readings
    weights: Floats  # in observations, so about 1 each
    scale: float  # from these weights to those of the table

    @classmethod
    def of(cls, template: Network, rows: TrainingRows) -> Examples:
        network = replace(template, nodes=dict(sorted(template.nodes.items())))
        network, observed = observe(network, rows, rows.sample)
        labels, given = observed[network.label or ""], rows.weights(rows.sample)
        classes = network.shape([network.label or ""])[0]
        most = min(_MOST_ROWS, _MOST_SCORES // max(classes, 1))
        chosen, weights = rows.observations.drawn(list(_sort_keys(network, observed)), labels >= 0, most)
        totals = sums_by_cell(labels, np.ones(len(labels)) if given is None else given, classes)
        observed = {name: values[chosen] for name, values in sorted(observed.items())}
        # The observations may have other shares of the labels than the table, by which the rarest would be another.
        network = with_positive(network, totals, is_needed=classes == 2)
        return cls(blank(network), observed, weights, float(totals.sum() / weights.sum()))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def label(self) -> str:
        return self.network.label or ""

    @property
    def labels(self) -> Integers:
        return self.observed[self.label]

    @property
    def classes(self) -> int:
        return self.size(self.label)

    def size(self, name: str) -> int:
        return len(self.network.nodes[name].states)

    def rows_by_state(self, name: str) -> Floats:
        return sums_by_cell(self.observed[name], self.weights, self.size(name))

    def counts_by_label(self, name: str) -> Floats:
        """Sum the rows' weights as [state, label state]."""
        cells = np.maximum(self.observed[name] * np.intp(self.classes) + self.labels, -1)
        return sums_by_cell(cells, self.weights, self.size(name) * self.classes).reshape(-1, self.classes)

    def columns(self, names: Sequence[str]) -> Columns:
        codes = [self.observed[name] for name in names]
        return Columns(codes, self.network.shape(names), self.labels, self.classes, self.weights)

    def folds(self, count: int) -> Integers:
        """Give each row a fold, stratified by label."""
        folds = np.empty(len(self), dtype=np.intp)
        folds[np.argsort(self.labels, kind="stable")] = np.arange(len(self)) % count
        return folds

    def take(self, rows: Integers) -> Examples:
        observed = {name: values[rows] for name, values in self.observed.items()}
        return replace(self, observed=observed, weights=self.weights[rows])

    def under(self, network: Network) -> Examples:
        """Recode the rows for a network with other parents, fewer nodes, or bins that merge neighbouring ones."""
        observed = {name: values for name, values in self.observed.items() if name in network.nodes}
        fine = self.network.nodes_of(Binned)
        for name, node in network.nodes_of(Binned).items():
            if name in observed and node.edges != fine[name].edges:
                observed[name] = np.append(runs_of(fine[name], node), [-1])[observed[name]]
        return replace(self, network=blank(network), observed=observed)

    def counted(self, scale: float = 1.0) -> Network:
        counted = count_batch(self.network, self.observed, self.weights * scale)
        return self.network.with_nodes(counted).with_strengths()


def sums_by_cell(cells: Integers, values: Floats, size: int) -> Floats:
    """Add up the values of the rows in each cell. The cell -1 is left out."""
    return np.bincount(cells.astype(np.intp) + 1, values, size + 1)[1:].astype(float)


def runs_of(fine: Binned, coarse: Binned) -> Integers:
    """Find the state of `coarse` that holds each state of `fine`."""
    runs = coarse.bins_of(np.array([*fine.edges, np.inf]))
    return np.concatenate([runs, np.arange(len(coarse.edges) + 1, len(coarse.states))]).astype(np.int32)


def _sort_keys(network: Network, observed: Mapping[str, Any]) -> Iterator[Any]:
    for name, values in sorted(observed.items()):
        is_message = name in network.nodes and network.nodes[name].takes_messages
        yield values @ np.sqrt(np.arange(values.shape[1]) + 2) if is_message else values
