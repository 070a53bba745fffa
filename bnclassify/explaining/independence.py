"""d-separation (Pearl, 1988): whether the graph alone makes two nodes independent, given some others."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from bnclassify.basics.messages import listing
from bnclassify.basics.printing import Printable, Section
from bnclassify.errors import EvidenceError
from bnclassify.inference.evidence import find_node
from bnclassify.model import Model, network_of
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

    nodes: tuple[str, str]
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
        heading = f"{self.holds}: {' and '.join(self.nodes)} are {verdict}{given}"
        if not self.paths:
            return [Section(f"{heading}, since no path joins them.")]
        rows = [(path.text, "open" if path.is_open else "blocked", path.why) for path in self.paths]
        more = [Section(f"There are more paths than these {len(rows)}.")] if self.has_more_paths else []
        return [Section(heading, ("path", "is", "because"), rows, names=3, longest=1000), *more]


def independent(
    model: Model, a: object, b: object, given: Iterable[object] | str | None = None
) -> Independence:
    """Whether every path between two nodes is blocked, once the `given` nodes are observed.

    It reads the graph alone. Where a path is open, the tables may still happen to make the two independent.

    >>> bn.independent(bn.load("models/burglary.yaml"), "Burglary", "Earthquake", given=["JohnCalls"])
    False: Burglary and Earthquake are not independent given JohnCalls
      path                           is    because
      Burglary → Alarm ← Earthquake  open  JohnCalls is observed, below the collider Alarm
    """
    import networkx as nx

    network, graph = network_of(model), model.to_networkx()
    ends = find_node(network, a), find_node(network, b)
    named = (
        ()
        if given is None
        else given
        if isinstance(given, Iterable) and not isinstance(given, str)
        else [given]
    )
    seen = tuple(dict.fromkeys(find_node(network, name) for name in named))
    if ends[0] == ends[1] or set(ends) & set(seen):
        raise EvidenceError(
            f"independence is between two different nodes, neither of them given: {listing(ends)}."
        )
    shortest = _open_path(network, *ends, seen)
    found = [shortest] if shortest else []
    if nx.has_path(undirected := graph.to_undirected(), *ends):
        found += (
            path
            for path in islice(nx.shortest_simple_paths(undirected, *ends), _MOST_PATHS + 1)
            if path != shortest
        )
    paths = sorted(
        (_explained_path(network, path, seen) for path in found), key=lambda path: not path.is_open
    )
    return Independence(ends, seen, shortest is None, tuple(paths[:_MOST_PATHS]), len(paths) > _MOST_PATHS)


def _open_path(network: Network, start: str, end: str, seen: Sequence[str]) -> list[str] | None:
    """Find a shortest open path, by breadth-first search over each node and how it was entered (Shachter, 1998)."""
    opened = set(network.ancestral(seen))
    queue, visited = [([start], False)], {(start, False), (start, True)}
    for path, from_parent in queue:
        if (name := path[-1]) == end:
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
