"""`structure: search`: hill climbing with a tabu list, over every acyclic graph."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import listing, suggest
from bnclassify.basics.progress import track
from bnclassify.errors import DefinitionError
from bnclassify.factors.elimination_order import plan
from bnclassify.learning.counting import observe
from bnclassify.learning.structures.family_scores import FamilyScores
from bnclassify.learning.structures.naive_bayes_tan_kdb import with_parents
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.model_file.read_parents import find_cycle
from bnclassify.network.network import Network

_TABU = 50  # an edge that has changed is not changed back for so many steps
_MOST_CLIMBS = 4
_PATIENCE = 100  # steps without a better graph
_LARGEST_FACTOR = 2**20  # in summing out every node, which leaves any query well within the limit
_DECIMALS = 7  # of a gain, so that rounding never decides between graphs that score alike
_SLIGHT = 10.0 ** (1 - _DECIMALS)

Edge = tuple[str, str]
_ADD, _REMOVE, _REVERSE = range(3)


def search(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    network, codes = observe(template, rows, rows.sample)
    return with_parents(
        template, _best_parents(network, definition, codes, rows.observations.weights_unless_even)
    )


def _best_parents(
    network: Network, definition: Definition, codes: Mapping[str, Integers], weights: Floats | None
) -> dict[str, tuple[str, ...]]:
    """The parents of every node. Written parents stay, and so do those of a leaf or of a node with no column."""
    # Of graphs that score alike the first is taken, which must not depend on the order of the columns.
    structure, names = (
        definition.structure,
        sorted(network.nodes, key=lambda name: (name != network.label, name)),
    )
    required, forbidden = (_edges_of_key(network, definition, key) for key in ("required", "forbidden"))
    members = {name for name, node in network.variables.items() if name in codes and node.states}
    written = {name for name, spec in definition.nodes.items() if spec.parents is not None}
    given = {
        name: list(node.parents) if name in written or name not in members else []
        for name, node in network.nodes.items()
    }
    _add_required(given, required, forbidden, written, network, definition)
    edges = np.array([[parent in given[child] for child in names] for parent in names], dtype=bool)
    free = (
        np.array([[a != b and a in members and b in members - written for b in names] for a in names])
        & ~edges
    )
    for parent, child in forbidden:
        free[names.index(parent), names.index(child)] = False
    sizes = {name: len(network.nodes[name].states) if name in network.variables else 1 for name in names}

    def largest_factor(edges: Flags) -> int:
        families = (
            [name, *(names[at] for at in np.flatnonzero(edges[:, child]))] for child, name in enumerate(names)
        )
        return plan(families, sizes).largest

    if members:
        absent = np.full(len(codes[next(iter(members))]), -1)
        columns = [codes[name] if name in members else absent for name in names]
        scores = FamilyScores(columns, [max(size, 1) for size in sizes.values()], weights, structure.score)
        most = max(_LARGEST_FACTOR, largest_factor(edges))
        most_parents = min(
            limits.PARENTS if structure.max_parents is None else structure.max_parents, limits.PARENTS
        )
        has_label = network.label in members and most_parents > 1
        start = _with_interacting_pairs(scores, edges, free) if has_label else edges
        start = start if largest_factor(start) <= most else edges
        for _ in range(_MOST_CLIMBS):
            budget = _FactorBudget(most, largest_factor, list(sizes.values()))
            edges = _Climb(scores, start, free, most_parents, budget).best_graph()
            if not (idle := _edges_due_to_gaps(scores, edges, free)).any():
                break
            free, edges = free & ~idle & ~idle.T, edges & ~idle
    found = {name: [names[at] for at in np.flatnonzero(edges[:, child])] for child, name in enumerate(names)}
    return {name: tuple(dict.fromkeys([*given[name], *found[name]])) for name in names}


def _with_interacting_pairs(scores: FamilyScores, edges: Flags, free: Flags) -> Flags:
    """Add the pairs of features that tell about the label, node 0, only together. No single step finds those edges."""
    edges = edges.copy()
    for child in np.flatnonzero(free[0]).tolist():
        alone = scores.of(child, ())
        if edges[child].any() or edges[:, child].any() or scores.of(child, (0,)) > alone:
            continue  # with no child of its own, it can close no cycle
        is_idle = free[:, child] & (scores.with_each(child, ()) <= alone)
        both = np.where(is_idle, scores.with_each(child, (0,)), -np.inf)
        if both.max() > alone + _SLIGHT:
            edges[[0, int(both.argmax())], child] = True
    return edges


def _edges_due_to_gaps(scores: FamilyScores, edges: Flags, free: Flags) -> Flags:
    """The edges whose ends are independent given a node between them, on the rows that have all three.

    Where that node has a gap, one end tells about the other. A network knows that without an edge, but a family's
    score does not, so such an edge is forbidden and the search starts again.
    """
    joined, idle = edges | edges.T, np.zeros_like(edges)

    def gain(parent: int, child: int) -> float:
        shared = tuple(np.flatnonzero(joined[parent] & joined[child]).tolist())
        between = {shared, *((other,) for other in shared)}
        tests = (
            scores.gain_on_whole_rows(child, parent, given) for given in between if scores.has_gaps(given)
        )
        return min(tests, default=np.inf)

    for parent, child in sorted(map(tuple, np.argwhere(edges & free).tolist()), key=lambda edge: gain(*edge)):
        if gain(parent, child) <= 0:
            idle[parent, child], joined[parent, child], joined[child, parent] = True, False, False
    return idle


def _edges_of_key(network: Network, definition: Definition, key: str) -> list[Edge]:
    def node(name: str) -> str:
        if (position := network.names.find(name)) is None:
            hint = suggest(name, network.names.names, "nodes")
            raise _fault(definition, f"{name} in the {key} edges is not a node. {hint}")
        return network.names.names[position]

    return [(node(parent), node(child)) for parent, child in getattr(definition.structure, key)]


def _add_required(
    given: dict[str, list[str]],
    required: Sequence[Edge],
    forbidden: Sequence[Edge],
    written: set[str],
    network: Network,
    definition: Definition,
) -> None:
    for parent, child in required:
        if parent in network.leaves:
            raise _fault(
                definition, f"{parent} is a {network.nodes[parent].type} node, so it cannot be a parent."
            )
        if parent not in given[child] and child in written:
            raise _fault(
                definition, f"the edge {parent} -> {child} is required, but its `parents` leave it out."
            )
        given[child] = list(dict.fromkeys([*given[child], parent]))
    for parent, child in forbidden:
        if parent in given[child] and (child in written or (parent, child) in required):
            raise _fault(
                definition, f"the edge {parent} -> {child} is forbidden, but also asked for. Remove one."
            )
        given[child] = [other for other in given[child] if other != parent]
    most = definition.structure.max_parents
    if crowded := [child for _, child in required if most is not None and len(given[child]) > most]:
        raise _fault(
            definition, f"the required edges give {listing(dict.fromkeys(crowded))} more than `max_parents`."
        )
    if cycle := find_cycle(given):
        raise _fault(definition, f"the edges {' -> '.join(cycle)} form a cycle. Remove one.")


def _fault(definition: Definition, message: str) -> DefinitionError:
    line = definition.line_of("structure")
    return DefinitionError(f"{definition.source}:{line}: {message}" if line else message)


@dataclass
class _FactorBudget:
    """Keeps a graph cheap to query. Planning an elimination is slow, so it waits until a bound says that it must."""

    most: int
    largest_factor: Callable[[Flags], int]
    sizes: Sequence[int]
    _bound: float = math.inf

    def allows(self, edges: Flags, new_parent: int) -> bool:
        """At worst, the new parent joins every factor."""
        bound = self._bound * self.sizes[new_parent]
        if bound > self.most and (bound := self.largest_factor(edges)) > self.most:
            return False
        self._bound = bound
        return True


class _Climb:
    """One hill climb. Each step adds, removes or reverses the edge that gains most. Matrices are [parent, child]."""

    def __init__(
        self,
        scores: FamilyScores,
        edges: Flags,
        free: Flags,
        most_parents: int,
        budget: _FactorBudget,
    ) -> None:
        self._scores, self._edges, self._free = scores, edges.copy(), free
        self._most_parents, self._budget = most_parents, budget
        self._reaches = _paths(edges)
        # The gain from adding an edge that is not there, or removing one that is.
        self._gains = np.full(edges.shape, -np.inf)
        self._too_dense = np.zeros(edges.shape, dtype=bool)
        self._shortfall = 0.0  # of the present graph's score from the best so far
        self._tabu: deque[tuple[int, int, int]] = deque(maxlen=_TABU)
        for child in range(len(edges)):
            self._rescore(child)

    def best_graph(self) -> Flags:
        best, idle = self._edges.copy(), 0
        for gain in track(self._steps(), "Searching"):
            self._shortfall, idle = self._shortfall - gain, idle + 1
            if self._shortfall < -_SLIGHT:
                best, self._shortfall, idle = self._edges.copy(), 0.0, 0
            if idle >= _PATIENCE:
                break
        for child in range(len(best)):
            while (idle_parent := self._idle_parent(best, child)) is not None:
                best[idle_parent, child] = False
        return best

    def _idle_parent(self, edges: Flags, child: int) -> int | None:
        parents = tuple(np.flatnonzero(edges[:, child]).tolist())
        return self._scores.idle_parent(
            child, parents, [parent for parent in parents if self._free[parent, child]]
        )

    def _steps(self) -> Iterator[float]:
        while (move := self._best_move()) is not None:
            if self._take(*move[1:]):
                yield move[0]

    def _best_move(self) -> tuple[float, int, int, int] | None:
        """The best move's gain, kind, parent and child. Only the edges that there are can be removed or reversed."""
        edges, size = self._edges, len(self._edges)
        parents, children = np.nonzero(edges)
        adding = np.where(self._too_dense | edges | self._reaches.T, -np.inf, self._gains)
        removing = self._gains[parents, children]
        would_cycle = (self._reaches[parents] & edges.T[children]).any(axis=1)
        reversing: Floats = removing + self._gains[children, parents]
        reversing[would_cycle | self._too_dense[children, parents]] = -np.inf
        places, gains = parents * size + children, (adding.ravel(), removing, reversing)
        # A move on the tabu list is allowed only if it gives the best graph so far.
        positions = dict(zip(places.tolist(), range(len(places)), strict=True))
        for kind, parent, child in self._tabu:
            banned = parent * size + child if kind == _ADD else positions.get(parent * size + child)
            if banned is not None and gains[kind][banned] <= self._shortfall + _SLIGHT:
                gains[kind][banned] = -np.inf
        tops = [of_kind.max(initial=-np.inf) for of_kind in gains]
        kind = int(np.argmax(np.round(tops, _DECIMALS)))
        if tops[kind] == -np.inf:
            return None
        at = int(np.argmax(gains[kind] >= tops[kind] - _SLIGHT / 10))
        return float(gains[kind][at]), kind, *divmod(at if kind == _ADD else int(places[at]), size)

    def _take(self, kind: int, parent: int, child: int) -> bool:
        edges = self._edges.copy()
        edges[parent, child], edges[child, parent] = kind == _ADD, kind == _REVERSE
        if kind != _REMOVE and not self._budget.allows(edges, parent if kind == _ADD else child):
            self._too_dense[(parent, child) if kind == _ADD else (child, parent)] = True
            return False
        self._edges = edges
        if kind == _ADD:
            _join(self._reaches, parent, child)
        else:
            self._reaches = _paths(edges)
        undoing = {
            _ADD: (_REMOVE, parent, child),
            _REMOVE: (_ADD, parent, child),
            _REVERSE: (_REVERSE, child, parent),
        }
        self._tabu.append(undoing[kind])
        for changed in (child, parent) if kind == _REVERSE else (child,):
            self._rescore(changed)
        return True

    def _rescore(self, child: int) -> None:
        free, scores = self._free[:, child], self._scores
        parents = tuple(np.flatnonzero(self._edges[:, child]).tolist())
        gains = np.full(len(free), -np.inf)
        if free.any() and (now := scores.of(child, parents)) > -np.inf:
            if len(parents) < self._most_parents:
                gains[free] = scores.with_each(child, parents)[free] - now
            for parent in filter(free.__getitem__, parents):
                gains[parent] = scores.of(child, tuple(other for other in parents if other != parent)) - now
        self._gains[:, child] = gains


def _paths(edges: Flags) -> Flags:
    """Whether a path leads from one node to another."""
    reaches, (parents, children) = edges.copy(), np.nonzero(edges)
    below: dict[int, list[int]] = {}
    for parent, child in zip(parents.tolist(), children.tolist(), strict=True):
        below.setdefault(parent, []).append(child)
    for node in TopologicalSorter(below).static_order():  # children first
        for child in below.get(node, ()):
            reaches[node] |= reaches[child]
    return reaches


def _join(reaches: Flags, parent: int, child: int) -> None:
    """Add the paths that one more edge opens."""
    above, below = reaches[:, parent].copy(), reaches[child].copy()
    above[parent] = below[child] = True
    reaches[above] |= below
