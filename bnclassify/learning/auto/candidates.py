"""The networks that `auto` compares, each counted on the same rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnclassify.definition.spec import Definition
from bnclassify.factors.arrays import Flags, Floats, narrowest
from bnclassify.learning.auto.cuts import Cuts
from bnclassify.learning.auto.edges import BINDING, Edges
from bnclassify.learning.auto.holdout import hidden_cell_losses, search_weights
from bnclassify.learning.bins import edges_after
from bnclassify.learning.counting import blank, count_batch
from bnclassify.learning.structures.graphs import Choices, k_tree
from bnclassify.learning.structures.information import Columns, relevance
from bnclassify.learning.structures.parents import (
    columns_of,
    given_edges,
    members,
    name_parents,
    with_parents,
)
from bnclassify.learning.tuning.examples import Examples, examples_of
from bnclassify.learning.tuning.tune import Trial
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.values.names import plural

MOST_BINS = 32
_FEWEST_BINS, _NAIVE_BINS = 5, 16
_MOST_CELLS = 250_000  # in all the tables with feature parents, which keeps the saved file to a few megabytes
_SMALL_TABLE, _CELLS_FOR_A_ROW = 12**3, 3  # for each label state; a larger table needs rows to fill it
_MOST_JOINED = 100  # only this many of the most relevant features get feature parents
_ROWS_FOR_A_CELL, _TEST_BINS = 20, (3, 8)  # a test of two features needs bins so coarse that its cells fill
# Counts in fine bins are noisy, and tuning cures that. So graphs are compared on hidden cells with no more than these.
_PLAIN_BINS = 8


@dataclass(frozen=True)
class Recipe:
    k: int  # at most this many feature parents; with 0, only near copies are joined
    bins: int
    tune: bool = True
    telling_only: bool = False  # a numeric feature with no sign of mattering gets one bin, and so no say


@dataclass(frozen=True, eq=False)
class Candidate:
    description: str
    trial: Trial
    hidden_losses: tuple[float, float] | tuple[None, None]  # as counted, and as tuned


# Simplest first. Every tuned one has edges: without them, no tables suit both one finding and many related ones.
RECIPES = (
    Recipe(0, 5, tune=False),
    Recipe(1, 16, telling_only=True),
    Recipe(1, MOST_BINS),
    Recipe(2, 24),
    Recipe(4, 8),
)
COUNTED_RECIPES = (
    Recipe(0, 5, tune=False, telling_only=True),
    *(Recipe(k, bins, tune=False) for k, bins in ((0, 5), (0, 10), (1, 5), (1, 10), (2, 5), (2, 8), (4, 5))),
)


def with_cuts(network: Network, cuts: Mapping[str, Cuts], bins: int, telling_only: bool = False) -> Network:
    """The network with the first `bins` - 1 cuts of each of these nodes as its edges. Its counts are stale."""
    nodes, binned = [], network.nodes_of(Binned)
    for name, found in cuts.items():
        # Among many features, one will beat chance by about the logarithm of their number.
        ranked = [] if telling_only and found.evidence < np.log(len(cuts)) else found.ranked
        sides = np.array(sorted(ranked[: bins - 1])).reshape(-1)
        nodes.append(binned[name].with_edges(edges_after(sides, np.arange(0, len(sides), 2))))
    return network.with_nodes(nodes)


@dataclass(eq=False)
class Candidates:
    finest: Network  # with every cut, and the parents as written
    cuts: Mapping[str, Cuts]
    definition: Definition
    observed: Mapping[str, Any]  # coded by `finest`
    weights: Floats | None
    held_back: Flags | None

    def build(self, recipes: tuple[Recipe, ...]) -> Iterator[tuple[Recipe, Candidate]]:
        """Recipes that come to the same network share their candidate."""
        seen: dict[str, Candidate] = {}
        for recipe in recipes:
            if recipe.telling_only and recipe.tune and self.held_back is None:
                continue  # with rows enough, tuning silences a useless feature by itself
            edges = self._edges_with_mistakes if recipe.tune else self._edges
            affordable = int((self._most_cells + 0.5) ** (1 / min(recipe.k + 1, 3)))
            bins = min(recipe.bins, max(affordable, _FEWEST_BINS))
            network = with_cuts(self.finest, self.cuts, bins, recipe.telling_only)
            network = self._counted(network, edges, recipe.k, self._with_gaps)
            name = self._describe(network)
            if name not in seen:
                plain_bins = min(bins, _PLAIN_BINS) if recipe.tune else bins
                plain = with_cuts(self.finest, self.cuts, plain_bins, recipe.telling_only)
                plain = with_parents(plain, {name: node.parents for name, node in network.nodes.items()})
                seen[name] = Candidate(name, self._trial(network), hidden_cell_losses(self._trial(plain)))
            yield recipe, seen[name]

    def _trial(self, network: Network) -> Trial:
        return Trial(network, replace(self._examples, codes=self._coarser(network, self._examples.codes)))

    def _describe(self, network: Network) -> str:
        free = (name for number, name in enumerate(self._joined) if number not in self._given[0])
        sizes = [len(network.nodes[name].parents) - 1 for name in free]
        k, edges = max(sizes, default=0), sum(sizes)
        links = f"{plural(edges, 'link')} between features (each depends on up to {plural(k, 'other')})"
        parts = [links if k else "no links between features"]
        coarse, fine = network.nodes_of(Binned), self.finest.nodes_of(Binned)
        if bins := max((len(coarse[name].edges) for name in self.cuts), default=0):
            parts.append(f"up to {bins + 1} bins")
        if idle := sum(bool(fine[name].edges) and not coarse[name].edges for name in self.cuts):
            parts.append(f"{plural(idle, 'feature')} unused")
        return ", ".join(parts)

    def _counted(self, network: Network, edges: Edges | None, k: int, childless: list[int]) -> Network:
        observed, parents = self._coarser(network, self.observed), {}
        if edges is not None:
            columns = self._columns(network, observed)
            scores = edges.scores(copies_only=not k)
            scores[np.equal(columns.sizes, 1)] = scores[:, np.equal(columns.sizes, 1)] = -np.inf
            choices = Choices(
                scores, relevance(columns), columns.sizes, self._most_cells, *self._given, childless, BINDING
            )
            parents = name_parents(network, self._joined, choices, k_tree(choices, max(k, 1)))
        network = with_parents(network, parents)
        network = network.with_nodes(count_batch(network, observed, self._search_weights)).with_strengths()
        if self.held_back is None:
            return network
        return network.with_nodes(count_batch(blank(network), observed, self.weights))

    def _coarser(self, network: Network, codes: Mapping[str, Any]) -> dict[str, Any]:
        """Codes of the finest bins as codes of this network's, each of which is a run of them."""
        coarser, fine, coarse = dict(codes), self.finest.nodes_of(Binned), network.nodes_of(Binned)
        for name in self.cuts:
            runs = coarse[name].bins_of(np.array([*fine[name].edges, np.inf]))
            others = np.arange(len(coarse[name].edges) + 1, len(coarse[name].states))
            recoded = np.concatenate([runs, others, [-1]])  # -1 takes the last
            coarser[name] = recoded.astype(narrowest(len(fine[name].states)))[codes[name]]
        return coarser

    def _columns(self, network: Network, observed: Mapping[str, Any]) -> Columns:
        return columns_of(network, self._joined, observed, self._search_weights)

    @cached_property
    def _edges(self) -> Edges | None:
        if len(self._joined) < 2:
            return None
        bins = int(np.clip((self._rows / _ROWS_FOR_A_CELL) ** 0.5, *_TEST_BINS))
        network = with_cuts(self.finest, self.cuts, bins)
        return Edges.by_information(self._columns(network, self._coarser(network, self.observed)))

    @cached_property
    def _edges_with_mistakes(self) -> Edges | None:
        if self._edges is None:
            return None
        naive = self._trial(self._counted(with_cuts(self.finest, self.cuts, _NAIVE_BINS), None, 0, []))
        return self._edges.with_mistakes(naive, self._joined) if naive.can_tune else self._edges

    @cached_property
    def _examples(self) -> Examples:
        """Missing cells are drawn once for all. A candidate that drew its own would find them easy to predict."""
        network = self._counted(self.finest, self._edges if self._with_gaps else None, 1, [])
        return examples_of(network, self.observed, self.weights, self.held_back)

    @cached_property
    def _with_gaps(self) -> list[int]:
        """These get no children, so that a gap only ever drops its own table, which SQL can do too."""
        return [number for number, name in enumerate(self._joined) if (self.observed[name] < 0).any()]

    @cached_property
    def _search_weights(self) -> Floats | None:
        return search_weights(self.weights, self.held_back)

    @cached_property
    def _joined(self) -> list[str]:
        names = [name for name in members(self.finest, self.observed) if self.finest.shape([name])[0] > 1]
        scores = relevance(columns_of(self.finest, names, self.observed, self._search_weights), doubt=0)
        return [names[number] for number in np.sort(np.argsort(-scores, kind="stable")[:_MOST_JOINED])]

    @cached_property
    def _given(self) -> tuple[dict[int, tuple[int, ...]], dict[int, frozenset[int]]]:
        return given_edges(self.finest, self.definition, self._joined)

    @cached_property
    def _rows(self) -> float:
        return (
            len(self.observed[self.finest.label or ""]) if self.weights is None else float(self.weights.sum())
        )

    @cached_property
    def _most_cells(self) -> float:
        """In one table, for each label state."""
        tables = max(len(self._joined), 1) * self.finest.shape([self.finest.label or ""])[0]
        return min(_MOST_CELLS / tables, max(_CELLS_FOR_A_ROW * self._rows, _SMALL_TABLE))
