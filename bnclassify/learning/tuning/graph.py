"""Which features go together: the graph of a tuned model, and what stands in for a gap while it is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnclassify.definition.spec import Definition
from bnclassify.factors.arrays import Floats, normalise
from bnclassify.learning.structures.graphs import Choices, k_tree
from bnclassify.learning.structures.information import Columns, dependence, doubt_among, relevance
from bnclassify.learning.structures.parents import given_edges, name_parents, with_parents
from bnclassify.learning.tuning.examples import Examples
from bnclassify.learning.tuning.priors import MOST_STATES, Basis, ranks_of
from bnclassify.learning.tuning.regression import Effect, Members
from bnclassify.network.network import Network

_MOST_JOINED = 100  # only this many of the most relevant features get feature parents
_MOST_CELLS = 250_000  # in all the tables with feature parents, which keeps the saved file to a few megabytes
_SMALL_TABLE, _CELLS_FOR_A_ROW = 12**3, 3  # for each label state; a larger table needs rows to fill it
_ROWS_FOR_A_CELL, _TEST_BINS = 20, (3, 8)  # a test of two features needs bins so coarse that its cells fill
_DEPENDENCE_WORTH = 10.0  # of a nat for each row, beside the log of the evidence for an interaction
_STAND_IN_ROWS = 10.0  # a state with so many rows stands in with half its weight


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
        """In one table, for each label state."""
        tables = max(len(self.names), 1) * self.examples.classes
        return min(_MOST_CELLS / tables, max(_CELLS_FOR_A_ROW * len(self.examples), _SMALL_TABLE))

    def joined(self, network: Network, k: int, evidence: Floats | None = None) -> Network:
        """The blank network as a k-tree (Chow and Liu, 1968) over the pairs that are related or that interact.

        Unless most features have gaps, those that do get no children. Every table then counts all its node's rows.
        """
        kept = [
            at for at, name in enumerate(self.names) if name in network.nodes and network.shape([name])[0] > 1
        ]
        if len(kept) < 2 or not k:
            return network
        names, worth = [self.names[at] for at in kept], _DEPENDENCE_WORTH * np.maximum(self._dependence, 0)
        if evidence is not None:
            worth = worth + np.log1p(evidence / 2)
        np.fill_diagonal(worth, 0)
        with_gaps = [at for at, name in enumerate(names) if (self.examples.observed[name] < 0).any()]
        sizes = np.array(network.shape(names))
        is_huge = np.outer(sizes, sizes) * self.examples.classes > _MOST_CELLS
        scores = np.where((worth > 0)[np.ix_(kept, kept)] & ~is_huge, worth[np.ix_(kept, kept)], -np.inf)
        choices = Choices(
            scores,
            relevance(self._coarse)[kept],
            network.shape(names),
            self.most_cells,
            *given_edges(network, self.definition, names),
            with_gaps if 2 * len(with_gaps) <= len(names) else (),
            binding=_DEPENDENCE_WORTH,  # near copies, which share a nat in each row, are joined even if large
        )
        return with_parents(network, name_parents(network, names, choices, k_tree(choices, k)))

    def main_effects(self, examples: Examples, bases: Mapping[str, Basis]) -> dict[Members, Effect]:
        return {(name,): self._main_effect(examples, name, basis) for name, basis in bases.items()}

    def _main_effect(self, examples: Examples, name: str, basis: Basis) -> Effect:
        """A gap takes the effect that the most related feature leads one to expect, as it does when summed out."""
        codes, size = examples.observed[name], examples.size(name)
        if basis.matrix is None or codes.min() >= 0 or name not in self.names or len(self.names) < 2:
            return Effect(codes, basis)
        scores = np.where(
            np.less_equal(self._coarse.sizes, MOST_STATES), self._dependence[self.names.index(name)], 0
        )
        if scores.max() <= 0:
            return Effect(codes, basis)
        other, width = self._coarse.codes[best := int(scores.argmax())], self._coarse.sizes[best]
        counts, both = np.zeros((examples.classes, width, size)), (codes >= 0) & (other >= 0)
        np.add.at(counts, (examples.labels[both], other[both], codes[both]), examples.weights[both])
        rows = counts.sum(axis=2, keepdims=True)
        excess = (counts - rows * normalise(counts.sum(axis=1, keepdims=True))).sum(
            axis=0
        )  # within each label
        matrix = np.vstack([basis.matrix, excess / (rows.sum(axis=0) + _STAND_IN_ROWS) @ basis.matrix])
        return Effect(
            np.where((codes < 0) & (other >= 0), other.astype(np.int32) + size, codes),
            replace(basis, matrix=matrix),
        )

    @cached_property
    def _dependence(self) -> Floats:
        """[feature, feature]: their information given the label, beyond chance, in nats for each row."""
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
            codes.append(np.append(groups, -1).astype(np.int32)[examples.observed[name]])
            sizes.append(int(groups.max()) + 1)
        return Columns(codes, sizes, examples.labels, examples.classes, examples.weights)
