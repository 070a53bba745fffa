"""From scores for pairs of features to each feature's parents. Features are numbered; the label is implied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from bnclassify.basics.arrays import Floats

ParentNumbers = dict[int, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Choices:
    """What a search for parents chooses from."""

    scores: Floats  # scores[child, parent]: the worth of an edge; -inf forbids it
    relevance: Floats  # the most relevant feature starts the graph
    sizes: Sequence[int]
    most_cells: float  # in one feature's table, for each label state
    written: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # parents that stay as they are
    # The features that must come before a written one: its parents, and any that reach it by another way.
    ancestors: Mapping[int, frozenset[int]] = field(default_factory=dict)
    childless: Sequence[int] = ()  # features that may have parents only
    binding: float = np.inf  # an edge that scores this much is made whatever the size of its table


def spanning_tree(choices: Choices) -> ParentNumbers:
    """Chow and Liu's tree: the spanning tree with the highest total score, pointing away from its root."""
    if choices.written:
        return k_tree(choices, 1)  # Prim's way to the same tree, which can grow around edges that are given
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from(range(len(choices.sizes)))
    allowed = np.argwhere(np.triu(np.isfinite(choices.scores), 1)).tolist()
    graph.add_weighted_edges_from((a, b, choices.scores[a, b]) for a, b in allowed)
    tree = nx.maximum_spanning_tree(graph)
    parents: ParentNumbers = {}
    for root in np.argsort(-choices.relevance, kind="stable").tolist():
        if root not in parents:
            parents[root] = ()
            parents |= {child: (parent,) for parent, child in nx.bfs_edges(tree, root)}
    return parents


def k_tree(choices: Choices, k: int) -> ParentNumbers:
    """Add features one by one, each under the best k or fewer that are already joined to each other.

    A feature's parents come strongest first, since smoothing leaves out the last one first.
    """
    growth = _Growth(choices, k)
    needed = frozenset().union(*choices.ancestors.values())
    while len(growth.parents) < len(choices.sizes):
        ready = [
            feature
            for feature in choices.written
            if feature not in growth.parents and growth.parents.keys() >= choices.ancestors[feature]
        ]
        # The childless go last, when every parent is on offer.
        due = (
            growth.waiting & growth.may_be_parent
            if (growth.waiting & growth.may_be_parent).any()
            else growth.waiting
        )
        if ready:
            growth.place(ready[0], choices.written[ready[0]])
        elif np.isfinite(growth.gain[due]).any():
            best = int(np.argmax(np.where(due, growth.gain, -np.inf)))
            growth.place(best, growth.offers[best])
        else:
            # Starting where written edges start lets every other feature choose among their ends too.
            waiting = np.flatnonzero(due).tolist()
            growth.place(max(waiting, key=lambda root: (root in needed, choices.relevance[root])), ())
    return growth.parents


class _Growth:
    """The graph so far, and the best parents on offer to each feature that is still waiting."""

    def __init__(self, choices: Choices, k: int) -> None:
        count = len(choices.sizes)
        self._choices, self._k, self._sizes = choices, k, np.array(choices.sizes, dtype=float)
        self.parents: ParentNumbers = {}
        self.waiting = np.array([feature not in choices.written for feature in range(count)], dtype=bool)
        self.may_be_parent = ~np.isin(np.arange(count), choices.childless)
        self.gain = np.full(count, -np.inf)
        self.offers: list[tuple[int, ...]] = [()] * count

    def place(self, feature: int, parents: tuple[int, ...]) -> None:
        self.parents[feature] = parents
        self.waiting[feature] = False
        joined = all(a in self.parents[b] or b in self.parents[a] for a, b in combinations(parents, 2))
        self._offer(np.array((feature, *parents) if joined else (feature,)))

    def _offer(self, clique: np.ndarray) -> None:
        scores = np.where(self.may_be_parent[clique], self._choices.scores[:, clique], -np.inf)
        ranked = np.argsort(-scores, axis=1, kind="stable")[:, : self._k]
        scores, members = np.take_along_axis(scores, ranked, axis=1), clique[ranked]
        cells = self._sizes[:, None] * np.cumprod(self._sizes[members], axis=1)
        taken = np.isfinite(scores) & (cells <= self._choices.most_cells)
        taken[:, :1] |= scores[:, :1] >= self._choices.binding
        gain = np.where(taken.any(axis=1), np.where(taken, scores, 0.0).sum(axis=1), -np.inf)
        for feature in np.flatnonzero(self.waiting & (gain > self.gain)):
            self.gain[feature] = gain[feature]
            self.offers[feature] = tuple(members[feature][taken[feature]].tolist())
