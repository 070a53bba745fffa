"""The order in which to eliminate variables, and what it will cost, before anything is allocated."""

import heapq
import math
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from bnclassify.basics import limits
from bnclassify.errors import LimitError

# Up to this many cells, a better order would save less time than the search for it takes.
SMALL_FACTOR = 2**16
LONG_WORK = 10**7  # cells, from which an elimination takes long enough to search further and to show progress
_MOST_RESTARTS = 40
# A variable with more neighbours than this cannot be eliminated yet, and is not worth scoring exactly.
_MOST_NEIGHBOURS = 64


@dataclass(frozen=True)
class EliminationPlan:
    """An order of elimination, and what it will cost."""

    order: tuple[str, ...]
    largest: int  # the cells of the largest factor on the way
    work: int  # the cells of all of them
    stored: int  # the cells of the sums, which a pass back down needs all at once

    def check(self) -> "EliminationPlan":
        check_factor(self.largest)
        return self


def check_factor(cells: int) -> None:
    if cells > limits.FACTOR_CELLS:
        size = f"{cells:,}" if cells < 10**15 else f"about 1e{int(math.log10(cells))}"
        raise LimitError(
            f"this elimination needs a factor of {size} cells, past the limit of {limits.FACTOR_CELLS:,}. "
            "Observe more nodes, ask about fewer, or give the nodes fewer parents."
        )


def plan(
    scopes: Iterable[Sequence[str]],
    sizes: Mapping[str, int],
    keep: Collection[str] = (),
    last: Collection[str] = (),
) -> EliminationPlan:
    """Eliminate every variable of `scopes` but those to `keep`, by the better of two greedy rules.

    Where the work is still long, the second is tried again with seeded noise on its scores (Kask et al., 2011).

    The variables in `last` go after all the others.
    """
    neighbours = _neighbours(scopes)
    best = _cost(_greedy(_Graph(neighbours, sizes), keep, last), sizes, keep)
    for restart in range(_MOST_RESTARTS if best.largest > SMALL_FACTOR else 0):
        # A search costs about as much as a few thousand cells for each variable, and cannot mend a hopeless plan.
        if (
            restart
            and not max(LONG_WORK, 10_000 * restart * len(neighbours)) < best.work < 100 * limits.FACTOR_CELLS
        ):
            break
        steps = _steps_within(
            min(best.work, limits.FACTOR_CELLS), _greedy(_FillGraph(neighbours, sizes, restart), keep, last)
        )
        other = _cost(steps, sizes, keep)
        if len(steps) == len(best.order) and (other.work < best.work or best.largest > limits.FACTOR_CELLS):
            best = other
    return best


def _steps_within(cells: int, steps: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    return list(takewhile(lambda step: step[1] <= cells, steps))


def _neighbours(scopes: Iterable[Sequence[str]]) -> dict[str, set[str]]:
    neighbours: dict[str, set[str]] = {}
    for scope in scopes:
        for name in scope:
            neighbours.setdefault(name, set()).update(scope)
    return {name: others - {name} for name, others in neighbours.items()}


def _cost(
    steps: Iterable[tuple[str, int]], sizes: Mapping[str, int], keep: Collection[str]
) -> EliminationPlan:
    cells = dict(steps)
    products = [*cells.values(), math.prod(sizes[name] for name in keep)]
    stored = sum(count // sizes[name] for name, count in cells.items())
    return EliminationPlan(tuple(cells), max(products), sum(products), stored)


class _Graph:
    """A graph of which variables share a factor. The next to go is the one whose product is smallest."""

    def __init__(self, neighbours: Mapping[str, set[str]], sizes: Mapping[str, int]) -> None:
        self.neighbours = {name: set(others) for name, others in neighbours.items()}
        self.size_of: Callable[[str], int] = sizes.__getitem__

    def cells(self, name: str) -> int:
        return math.prod(map(self.size_of, self.neighbours[name]), start=self.size_of(name))

    def score(self, name: str) -> float:
        return math.inf if len(self.neighbours[name]) > _MOST_NEIGHBOURS else self.cells(name)

    def remove(self, name: str) -> set[str]:
        """Join the variable's neighbours to each other, and return the variables whose scores may change."""
        around = self.neighbours.pop(name)
        for other in around:
            self.neighbours[other] |= around
            self.neighbours[other] -= {name, other}
        return around


class _FillGraph(_Graph):
    """A graph for the min-fill rule: the next variable to go is the one that joins the fewest new pairs of states."""

    def __init__(self, neighbours: Mapping[str, set[str]], sizes: Mapping[str, int], seed: int = 0) -> None:
        super().__init__(neighbours, sizes)
        chance = random.Random(seed)
        self._noise = {name: chance.lognormvariate(0, 0.3) if seed else 1.0 for name in sorted(neighbours)}
        # With a bit for each state, counting the bits of a set of variables adds up their sizes.
        widths = [min(sizes[name], 64) for name in neighbours]
        starts = accumulate(widths, initial=0)
        self._bits = {
            name: (2**width - 1) << at for name, width, at in zip(neighbours, widths, starts, strict=False)
        }
        self._near = {
            name: sum(map(self._bits.__getitem__, (name, *others))) for name, others in neighbours.items()
        }

    def score(self, name: str) -> float:
        if len(self.neighbours[name]) > _MOST_NEIGHBOURS:
            return math.inf
        near, near_name = self._near, self._near[name]
        return self._noise[name] * sum(
            [self.size_of(other) * (near_name & ~near[other]).bit_count() for other in self.neighbours[name]]
        )

    def remove(self, name: str) -> set[str]:
        around, joined = super().remove(name), self._near[name]
        once: set[str] = set()
        changed = set(around)
        for other in around:
            # A new edge changes the score of whatever is next to both its ends.
            if joined & ~self._near[other]:
                changed |= once & self.neighbours[other]
                once |= self.neighbours[other]
            self._near[other] = (self._near[other] | joined) ^ self._bits[name]
        return changed


def _greedy(graph: _Graph, keep: Collection[str], last: Collection[str]) -> Iterator[tuple[str, int]]:
    """Each variable as its turn comes, and the cells of its product."""
    scores = {name: graph.score(name) for name in graph.neighbours if name not in keep}
    queue = sorted((name in last, score, name) for name, score in scores.items())
    while queue:
        _, score, name = heapq.heappop(queue)
        if scores.get(name) != score:
            continue
        del scores[name]
        yield name, graph.cells(name)
        for other in graph.remove(name):
            if other in scores and (score := graph.score(other)) != scores[other]:
                scores[other] = score
                heapq.heappush(queue, (other in last, score, other))
