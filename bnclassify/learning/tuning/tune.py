"""Tuning from end to end: offsets, weights for them and for the counted tables, the fold back, hidden cells."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from bnclassify.errors import warn
from bnclassify.factors.arrays import Flags, Floats, total_entropy
from bnclassify.learning.rows import TrainingRows
from bnclassify.learning.tuning.examples import Examples, examples_of
from bnclassify.learning.tuning.folding import Folding
from bnclassify.learning.tuning.hiding import tune_on_hidden_cells
from bnclassify.learning.tuning.offsets import Offsets, fit_offsets
from bnclassify.learning.tuning.ordering import in_fixed_order, in_order_of
from bnclassify.learning.tuning.regression import Regression, Singles, regress, row_losses
from bnclassify.learning.tuning.terms import held_out_logs
from bnclassify.learning.tuning.tree import FamilyTree
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.tuned import DECIMALS, Tuned, mixture, offsets_towards, weighted_logs
from bnclassify.values.names import listing

_LOWEST_LOG = -200.0  # of a tuned probability, which must not round to zero
_JUDGED_SCORES, _FEWEST_JUDGED = 50_000, 1000  # a few hundred weights need no more rows than this
_MOST_TERMS, _MOST_VALUES = 300, 30_000_000  # past either, the features share one weight for each level
# The prior on the weights: their means, how far they move together, and how far each moves alone.
_FEATURE_MEAN, _LABEL_MEAN, _OFFSETS_MEAN = 0.1, 0.4, 0.6
_SHARED_VARIANCE, _OWN_VARIANCE = 0.1, 0.02

Coefficient = tuple[str | None, int]  # a node, or None for all the features, and a number of parents


def tune(counted: Network, rows: TrainingRows, held_back: Flags | None) -> Network:
    """The network with its tables tuned on the sample of the rows that it counted.

    `held_back` marks, in the fixed order, the rows that took no part in choosing the network.
    """
    network, rows = in_fixed_order(counted, rows)
    columns = {name: rows.sample[column] for name, column in rows.columns.items() if name in network.nodes}
    observed = {name: network.nodes[name].read(column).values for name, column in columns.items()}
    trial = Trial(network, examples_of(network, observed, rows.weights(rows.sample), held_back))
    if not trial.folding.tuned and network.label is not None and network.variables[network.label].is_written:
        warn(
            f"nothing was tuned: tuning changes the table of the label {network.label}, which is hand-written."
        )
    elif stuck := [name for name in trial.untuned if not network.variables[name].is_written]:
        warn(
            f"{listing(stuck)} could not be tuned, and stayed as counted. "
            "A tuned node's parents must be joined to each other, and fitted from data."
        )
    return in_order_of(counted, trial.tuned_network()) if trial.can_tune else counted


class Trial:
    """One counted network and its examples: how well it predicts rows that it has not seen, tuned or not."""

    def __init__(self, network: Network, examples: Examples) -> None:
        assert network.label is not None
        self.network, self._label, self.examples = network, network.label, examples
        enough = max(_JUDGED_SCORES // max(len(examples.leaves), 1), _FEWEST_JUDGED)
        self.judged = examples.first(min(enough, examples.judges))
        self.folding = Folding(network)
        voters = [
            node
            for node in network.variables.values()
            if self._label in (*node.parents, node.name) and node.probabilities.size
        ]
        tuned = set(self.folding.tuned)
        self.untuned = [node.name for node in voters if node.name not in tuned]
        self.can_tune = bool(tuned) and len(examples.leaves) > 1 and len(examples.labels) > 1

    def counted_losses(self) -> Floats:
        """The log loss of each judged row under the tables as counted."""
        fixed = self.fixed[:, : len(self.judged.labels)]
        return row_losses(self._counted_terms.sum(axis=0, dtype=float) + fixed, self.judged.labels)

    def tuned_losses(self) -> Floats:
        return self._regression.losses

    @cached_property
    def fixed(self) -> Floats:
        """scores[label state, row] from the nodes that are not tuned."""
        nodes = (self.network.variables[name] for name in self.untuned)
        return sum(
            (held_out_logs(node, self._label, self.examples)[-1] for node in nodes), self.examples.leaves
        )

    @cached_property
    def offsets(self) -> Offsets:
        return fit_offsets(self.network, self.folding.tuned, self.examples, self.fixed)

    @property
    def tree(self) -> FamilyTree | None:
        """None if no tuned feature can be hidden, or the label has parents."""
        if len(self.folding.tuned) < 2 or self.network.nodes[self._label].parents:
            return None
        return FamilyTree(self.network, self.folding.tuned)

    def tuned_network(self) -> Network:
        nodes = {name: self.network.variables[name] for name in self.folding.tuned}
        tables = self.folding.matched(
            {
                name: weighted_logs(
                    node.counted_table.levels, (-np.diff(self._trust(name), append=0)).tolist()
                )
                + self._regression.coefficients[-1] * self.offsets.tables[name]
                for name, node in nodes.items()
            }
        )
        if tree := self.tree:
            tables = tune_on_hidden_cells(
                self.network,
                tree,
                self.examples,
                self.fixed,
                tables,
                is_nearly_determined=self._is_nearly_determined,
            )
        return self.network.with_nodes(
            _tuned_node(node, tables[name], self._trust(name)) for name, node in nodes.items()
        )

    @property
    def _is_nearly_determined(self) -> bool:
        """Whether whole rows that were held out leave less than half of the doubt about the label."""
        labels, weights = self.judged.labels, self.judged.weights
        return bool(self.tuned_losses() @ weights < total_entropy(np.bincount(labels, weights)) / 2)

    @cached_property
    def _terms(self) -> dict[tuple[str, int], Coefficient]:
        """The term that each level of each node adds to. A feature's level 0 says nothing about the label."""
        levels = [
            (name, depth)
            for name in self.folding.tuned
            for depth in range(name != self._label, len(self.network.nodes[name].parents) + 1)
        ]
        shared = len(levels) > min(_MOST_TERMS, _MOST_VALUES / self.judged.leaves.size)
        return {
            (name, depth): (None if shared and name != self._label else name, depth) for name, depth in levels
        }

    @cached_property
    def _positions(self) -> dict[Coefficient, int]:
        return {term: position for position, term in enumerate(dict.fromkeys(self._terms.values()))}

    @cached_property
    def _counted_terms(self) -> Singles:
        """terms[term, label state, judged row]: what one more parent adds to a node's log table."""
        terms = np.zeros((len(self._positions), *self.judged.leaves.shape), dtype=np.float32)
        for name in self.folding.tuned:
            logs = held_out_logs(self.network.variables[name], self._label, self.judged)
            for depth, level in enumerate(logs):
                if (name, depth) in self._terms:
                    terms[self._positions[self._terms[name, depth]]] += level - (
                        logs[depth - 1] if depth else 0
                    )
        return terms

    @cached_property
    def _regression(self) -> Regression:
        """A coefficient for each counted term, and a last one for the offsets."""
        rows = len(self.judged.labels)
        terms = np.concatenate([self._counted_terms, self.offsets.held_out[None, :, :rows]])
        groups = np.array([-1 if name == self._label else depth for name, depth in self._positions] + [-2])
        mean = np.select([groups == -2, groups == -1], [_OFFSETS_MEAN, _LABEL_MEAN], _FEATURE_MEAN)
        covariance = _SHARED_VARIANCE * (groups[:, None] == groups) + _OWN_VARIANCE * np.eye(len(groups))
        return regress(terms, self.fixed[:, :rows], self.judged, mean, covariance)

    def _trust(self, name: str) -> Floats:
        """The coefficient of each level's change to the level below."""
        terms = (self._terms.get((name, depth)) for depth in range(len(self.network.nodes[name].parents) + 1))
        coefficients = self._regression.coefficients
        return np.array([1.0 if term is None else coefficients[self._positions[term]] for term in terms])


def _tuned_node(node: Discrete, logs: Floats, trust: Floats) -> Discrete:
    """The offsets make up the table, whatever the weights. Those say how far later rows will move it."""
    weights = mixture(trust)
    offsets = offsets_towards(
        np.maximum(logs, _LOWEST_LOG), weighted_logs(node.counted_table.levels, weights)
    )
    rounded = offsets.round(DECIMALS) + 0  # adding 0 turns -0.0 into 0.0
    return replace(node, table=Tuned.of(node.counted_table, weights, rounded))
