"""d-separation (Pearl, 1988): whether the graph alone makes two sets of nodes independent, given some others."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, product

from bnclassify.basics.messages import listing
from bnclassify.basics.printing import Printable, Section
from bnclassify.errors import EvidenceError
from bnclassify.explaining.bare_graphs import graph_of
from bnclassify.inference.evidence import find_node
from bnclassify.network.network import Network

_MOST_PATHS = 20


@dataclass(frozen=True)
class Path:
    text: str  # `A → C ← B`
    is_open: bool
    why: str


@dataclass(frozen=True, repr=False, eq=False)
class Independence(Printable):
    """The result of `independent`. It is true or false, and prints the reason."""

    nodes: tuple[str | tuple[str, ...], ...]  # each side: a name, or the names if it has several
    given: tuple[str, ...]
    holds: bool
    paths: tuple[Path, ...]  # the open ones first
    has_more_paths: bool

    def __bool__(self) -> bool:
        return self.holds

    def __eq__(self, other: object) -> bool:
        return self.holds == other if isinstance(other, bool) else self is other

    def __hash__(self) -> int:
        return hash(self.holds)

    def _sections(self) -> list[Section]:
        verdict = "independent" if self.holds else "not independent"
        given = f" given {listing(self.given)}" if self.given else ""
        sides = (side if isinstance(side, str) else f"{{{listing(side)}}}" for side in self.nodes)
        heading = f"{self.holds}: {' and '.join(sides)} are {verdict}{given}"
        if not self.paths:
            return [Section(f"{heading}, since no path joins them.")]
        rows = [(path.text, "open" if path.is_open else "blocked", path.why) for path in self.paths]
        more = [Section(f"There are more paths than these {len(rows)}.")] if self.has_more_paths else []
        return [Section(heading, ("path", "is", "because"), rows, names=3, longest=1000), *more]


def independent(
    model: object, a: object, b: object, given: Iterable[object] | str | None = None
) -> Independence:
    """Whether every path between `a` and `b` is blocked, once the `given` nodes are observed.

    Each of the three is a node or several. It reads the graph alone: where a path is open, the tables may still
    happen to make the two sides independent.

    In place of a model it takes a YAML file's path or a mapping of its keys, with or without tables, a NetworkX
    `DiGraph`, or a list of (parent, child) pairs.

    >>> bn.independent(bn.load("models/burglary.yaml"), "Burglary", "Earthquake", given=["JohnCalls"])
    False: Burglary and Earthquake are not independent given JohnCalls
      path                           is    because
      Burglary → Alarm ← Earthquake  open  JohnCalls is observed, below the collider Alarm
    """
    network = graph_of(model)
    starts, ends, seen = (_named_nodes(network, named) for named in (a, b, () if given is None else given))
    if not (starts and ends):
        raise EvidenceError("independence needs a node on each side.")
    if twice := [name for name in starts if name in ends] or [name for name in seen if name in starts + ends]:
        raise EvidenceError(
            f"independence is between different nodes, none of them given, but this names {listing(twice)} twice."
        )
    shortest = _open_path(network, starts, ends, seen)
    found = [shortest] if shortest else []
    found += (
        path for path in islice(_paths_between(network, starts, ends), _MOST_PATHS + 1) if path != shortest
    )
    paths = sorted(
        (_explained_path(network, path, seen) for path in found), key=lambda path: not path.is_open
    )
    sides = tuple(side[0] if len(side) == 1 else side for side in (starts, ends))
    return Independence(sides, seen, shortest is None, tuple(paths[:_MOST_PATHS]), len(paths) > _MOST_PATHS)


def _named_nodes(network: Network, named: object) -> tuple[str, ...]:
    """One node or several. A set has no order, so it takes the network's."""
    several = named if isinstance(named, Iterable) and not isinstance(named, str) else [named]
    found = dict.fromkeys(find_node(network, name) for name in several)
    return tuple(filter(found.__contains__, network.nodes) if isinstance(named, set | frozenset) else found)


def _paths_between(network: Network, starts: Sequence[str], ends: Sequence[str]) -> Iterator[list[str]]:
    """Yield the paths from one side to the other, the shortest first, that pass through no other node of either."""
    import networkx as nx

    # Each side hangs on an end of its own. No edge leads back into the first side, or on from the second.
    graph = nx.DiGraph([*product([0], starts), *product(ends, [1])])
    for name, node in network.nodes.items():
        for parent in node.parents:
            steps = (parent, name), (name, parent)
            graph.add_edges_from(step for step in steps if step[0] not in ends and step[1] not in starts)
    if nx.has_path(graph, 0, 1):
        yield from (path[1:-1] for path in nx.shortest_simple_paths(graph, 0, 1))


def _open_path(
    network: Network, starts: Sequence[str], ends: Sequence[str], seen: Sequence[str]
) -> list[str] | None:
    """Find a shortest open path, by breadth-first search over each node and how it was entered (Shachter, 1998)."""
    opened = set(network.ancestral(seen))
    queue, visited = [([start], False) for start in starts], set(product(starts, (False, True)))
    for path, from_parent in queue:
        if (name := path[-1]) in ends:
            return path
        steps = [] if name in seen else [(child, True) for child in network.children[name]]
        if name in opened if from_parent else name not in seen:
            steps += [(parent, False) for parent in network.nodes[name].parents]
        queue += [([*path, step[0]], step[1]) for step in steps if step not in visited]
        visited.update(steps)
    return None


def _explained_path(network: Network, path: Sequence[str], seen: Sequence[str]) -> Path:
    is_down = [first in network.nodes[second].parents for first, second in pairwise(path)]
    text = path[0] + "".join(
        f" {'→' if down else '←'} {name}" for down, name in zip(is_down, path[1:], strict=True)
    )
    verdicts = list(_node_verdicts(network, path, is_down, seen))
    if blocks := [why for is_open, why in verdicts if not is_open]:
        return Path(text, False, "; ".join(blocks))
    plain = "no node on it is observed" if len(path) > 2 else "it is an edge"
    return Path(text, True, "; ".join(why for _, why in verdicts) or plain)


def _node_verdicts(
    network: Network, path: Sequence[str], is_down: Sequence[bool], seen: Sequence[str]
) -> Iterator[tuple[bool, str]]:
    """Yield whether the path is open, and why, at each node that blocks it and each collider that opens it."""
    for name, (arrives_down, leaves_down) in zip(path[1:], pairwise(is_down), strict=False):
        if not arrives_down or leaves_down:
            if name in seen:
                yield False, f"{name} is observed"
        elif name in seen:
            yield True, f"the collider {name} is observed"
        elif below := next((other for other in seen if name in network.ancestral([other])), None):
            yield True, f"{below} is observed, below the collider {name}"
        else:
            yield False, f"neither the collider {name} nor any node below it is observed"
