"""Which features go together: the graph of a tuned model, and how a gap is imputed while it is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, normalise
from bnclassify.learning.structures.feature_information import Columns, dependence, doubt_among, relevance
from bnclassify.learning.structures.naive_bayes_tan_kdb import given_edges, name_parents, with_parents
from bnclassify.learning.structures.spanning_trees import Choices, k_tree
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.tuning.effect_priors import MOST_STATES, Basis, kernel_of, leading_shapes, ranks_of
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.logistic_loss import Singles, label_probabilities, outcomes, with_absent
from bnclassify.tuning.regression import RegressionTerm

_MOST_JOINED = 100  # only this many of the most relevant features get feature parents
_MOST_CELLS = 250_000  # in all the tables with feature parents, which keeps the saved file to a few megabytes
_SMALL_TABLE, _CELLS_FOR_A_ROW = 12**3, 3  # for each label state; a larger table needs rows to fill it
_ROWS_FOR_A_CELL, _TEST_BINS = 20, (3, 8)  # a test of two features needs bins so coarse that its cells fill
_DEPENDENCE_WEIGHT = 10.0  # of a nat for each row, beside the log of the evidence for an interaction
_SMOOTH_SHAPES, _OTHER_SHAPES, _PAIR_VARIANCES, _TESTED_SCORES = 4, 6, (0.03, 0.3, 3.0), 100_000
_IMPUTING_ROWS = 10.0  # a related feature's state with so many rows imputes a gap at half strength


@dataclass(frozen=True, eq=False)
class Relations:
    examples: Examples
    features: Sequence[str]
    definition: Definition

    @cached_property
    def names(self) -> list[str]:
        """The features that an edge may join."""
        names = [name for name in self.features if self.examples.size(name) > 1]
        scores = relevance(self.examples.columns(names), doubt=0)
        return [names[number] for number in np.sort(np.argsort(-scores, kind="stable")[:_MOST_JOINED])]

    @property
    def most_cells(self) -> float:
        """The most cells that one table may have for each label state."""
        tables = max(len(self.names), 1) * self.examples.classes
        return min(_MOST_CELLS / tables, max(_CELLS_FOR_A_ROW * len(self.examples), _SMALL_TABLE))

    def as_tree(self, network: Network, lines: Mapping[str, Integers]) -> Network:
        """Join the features in Chow and Liu's (1968) tree of their lines, in which the label plays no part."""
        if len(names := self._joinable(network)) < 2:
            return network
        examples = self.examples.under(network)
        codes = [np.append(lines[name], -1)[examples.observed[name]] for name in names]
        sizes = [int(lines[name].max()) + 1 for name in names]
        alone = Columns(codes, sizes, np.zeros_like(examples.labels), 1, examples.weights)
        shared = dependence(alone, doubt=doubt_among(len(names))) / self.examples.weights.sum()
        return self._with_k_tree(network, names, _DEPENDENCE_WEIGHT * shared, 1)

    def as_k_tree(self, network: Network, k: int, evidence: Floats | None = None) -> Network:
        """Add edges between features that are related, or that have `evidence` of an interaction."""
        if len(names := self._joinable(network)) < 2 or not k:
            return network
        edge_scores = _DEPENDENCE_WEIGHT * np.maximum(self._dependence, 0)
        if evidence is not None:
            # The best of many edges fits its rows by by_chance, and leaving rows out afterwards does not undo that.
            by_chance = doubt_among(len(names)) * min(len(names) * np.log(len(names)) / len(self.examples), 1)
            edge_scores += np.log1p(np.maximum(evidence - by_chance, 0) / 2)
        kept = [self.names.index(name) for name in names]
        return self._with_k_tree(network, names, edge_scores[np.ix_(kept, kept)], k)

    def _joinable(self, network: Network) -> list[str]:
        return [name for name in self.names if name in network.nodes and network.shape([name])[0] > 1]

    def _with_k_tree(self, network: Network, names: list[str], edge_scores: Floats, k: int) -> Network:
        """Add the best k-tree. Features with gaps get no children, unless most have gaps, so tables count all rows."""
        sizes = network.shape(names)
        is_allowed = (edge_scores > 0) & (np.outer(sizes, sizes) * self.examples.classes <= _MOST_CELLS)
        with_gaps = [at for at, name in enumerate(names) if (self.examples.observed[name] < 0).any()]
        choices = Choices(
            np.where(is_allowed & ~np.eye(len(names), dtype=bool), edge_scores, -np.inf),
            relevance(self._coarse)[[self.names.index(name) for name in names]],
            sizes,
            self.most_cells,
            *given_edges(network, self.definition, names),
            with_gaps if 2 * len(with_gaps) <= len(names) else (),
            binding=_DEPENDENCE_WEIGHT,  # near copies, which share a nat in each row, are joined even if large
        )
        return with_parents(network, name_parents(network, names, choices, k_tree(choices, k)))

    def effects(self, examples: Examples, bases: Mapping[str, Basis]) -> dict[str, RegressionTerm]:
        return {name: self._effect(examples, name, basis) for name, basis in bases.items()}

    def _effect(self, examples: Examples, name: str, basis: Basis) -> RegressionTerm:
        """Make a feature's term. A gap takes the effect that the most related feature predicts, as in inference."""
        codes, size = examples.observed[name], examples.size(name)
        if basis.matrix is None or codes.min() >= 0 or name not in self.names or len(self.names) < 2:
            return RegressionTerm(codes, basis)
        scores = np.where(
            np.less_equal(self._coarse.sizes, MOST_STATES), self._dependence[self.names.index(name)], 0
        )
        if scores.max() <= 0:
            return RegressionTerm(codes, basis)
        other, width = self._coarse.codes[best := int(scores.argmax())], self._coarse.sizes[best]
        counts, both = np.zeros((examples.classes, width, size)), (codes >= 0) & (other >= 0)
        np.add.at(counts, (examples.labels[both], other[both], codes[both]), examples.weights[both])
        rows = counts.sum(axis=2, keepdims=True)
        excess = (counts - rows * normalise(counts.sum(axis=1, keepdims=True))).sum(
            axis=0
        )  # within each label
        matrix = np.vstack([basis.matrix, excess / (rows.sum(axis=0) + _IMPUTING_ROWS) @ basis.matrix])
        cells = np.where((codes < 0) & (other >= 0), other + size, codes)
        return RegressionTerm(cells, replace(basis, matrix=matrix))

    @cached_property
    def _dependence(self) -> Floats:
        """Measure each pair's information given the label, beyond chance, in nats for each row."""
        return dependence(self._coarse, doubt=doubt_among(len(self.names))) / self.examples.weights.sum()

    @cached_property
    def _coarse(self) -> Columns:
        examples, codes, sizes = self.examples, [], []
        bins = int(np.clip((len(examples) / _ROWS_FOR_A_CELL) ** 0.5, *_TEST_BINS))
        for name in self.names:
            groups, ranks = np.arange(examples.size(name)) + bins, ranks_of(examples.network.variables[name])
            if len(ranks) > bins:
                shares = normalise(examples.rows_by_state(name)[ranks] + 1e-3)
                groups[ranks] = (shares.cumsum() - shares / 2) * bins
            groups = np.unique(groups, return_inverse=True)[1]
            codes.append(np.append(groups, [-1]).astype(np.int32)[examples.observed[name]])
            sizes.append(int(groups.max()) + 1)
        return Columns(codes, sizes, examples.labels, examples.classes, examples.weights)


def pair_evidence(examples: Examples, names: Sequence[str], scores: Singles) -> Floats:
    """Work out each pair's log Bayes factor for an interaction, from its score test (Rao, 1948)."""
    if len(names) < 2:
        return np.zeros((len(names), len(names)))
    first = examples.take(np.arange(min(len(examples), _TESTED_SCORES // len(scores))))
    shapes = [with_absent(_interaction_shapes(examples, name))[first.observed[name]] for name in names]
    owners = np.repeat(np.eye(len(names)), [shape.shape[1] for shape in shapes], axis=0)
    design, weights = np.hstack(shapes), first.weights.astype(np.float32)
    evidence = np.zeros((len(_PAIR_VARIANCES), len(owners), len(owners)))
    for share, truth in zip(label_probabilities(scores[:, : len(first)]), outcomes(first), strict=True):
        slope = (design.T * ((truth - share) * weights)) @ design
        spread = (design.T**2 * ((share * (1 - share) + (truth - share) ** 2) * weights / 2)) @ design**2
        for total, variance in zip(evidence, _PAIR_VARIANCES, strict=True):
            total += (slope**2 * variance / (1 + variance * spread) - np.log1p(variance * spread)) / 2
    return np.maximum((owners.T @ evidence @ owners).max(axis=0), 0) * (1 - np.eye(len(names)))


def _interaction_shapes(examples: Examples, name: str) -> Floats:
    """Find the few ways in which a feature most likely takes part in an interaction, as shapes[state, column]."""
    node, rows = examples.network.variables[name], examples.rows_by_state(name)
    if (kernel := kernel_of(node, rows)).ndim == 1:
        commonest = np.argsort(-rows, kind="stable")[:_OTHER_SHAPES]
        return (np.arange(len(rows))[:, None] == commonest) - rows[commonest] / rows.sum()
    return leading_shapes(kernel, rows + 1e-3, _SMOOTH_SHAPES if len(ranks_of(node)) else _OTHER_SHAPES)
