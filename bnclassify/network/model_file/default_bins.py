"""How many bins a curve gets when its node does not say: as many as its neighbours need, and its tables can hold."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping

from bnclassify.factors.elimination_order import plan
from bnclassify.network.curve import Curve
from bnclassify.network.tables.linear import Linear, NormalBins

FEWEST_BINS, _MOST_BINS = 20, 1000
# Finer bins give closer answers, and cost time and memory in every table and elimination that holds them.
_TABLE_CELLS, _FACTOR_CELLS = 1_000_000, 20_000_000
_LEAST_TAIL = 1e-7  # about 5.2 sd
_DECIDING_BINS, _POLICY_ROWS = 200, 10_000  # finer bins place a threshold better, and make a policy longer
_STEP = 1.15  # by which the bins of a node are made fewer, each time


def tail_of(bins: int, *, is_default: bool) -> float:
    """The share of the curve that each open bin holds. Default bins soon reach as far out as any reading does."""
    if not is_default:
        return 0.5 / bins**2
    return max(0.5 / FEWEST_BINS**2 * (FEWEST_BINS / bins) ** 6, _LEAST_TAIL)


def needed_bins(curve: Curve, own: Linear, children: Collection[tuple[Linear, int]]) -> int:
    """The fewest bins that are no wider than half the sd which the number has once its neighbours are known.

    `children` holds each table that may have a slope on it, with its place among the parents there.
    """
    precision = max(formula.sd**-2 for formula in own.formulas)
    for table, axis in children:
        is_normal = isinstance(
            table, NormalBins
        )  # a logistic says at most what a normal with an sd of 2 does
        precision += max((one.slope(axis) / (one.sd if is_normal else 2)) ** 2 for one in table.formulas)
    bins = FEWEST_BINS
    for _ in range(3):  # more bins reach further out, and so need to be more again
        low, high = curve.span(tail_of(bins, is_default=True))
        bins = min(max(math.ceil(2 * (high - low) * math.sqrt(precision)) + 2, bins), _MOST_BINS)
    return bins


def bins_to_decide_by(numbers: int) -> int:
    """The bins of each of so many numbers that a decision knows. Its action can change only at their edges."""
    return min(round(_POLICY_ROWS ** (1 / numbers)), _DECIDING_BINS)


def affordable_bins(
    needed: Mapping[str, int], sizes: Mapping[str, int], parents: Mapping[str, tuple[str, ...]]
) -> dict[str, int]:
    """Take bins away until each table, and an elimination of the whole network, is of a handy size.

    `sizes` has the numbers of states of every variable whose table is written out.
    """
    sizes, has_children = {**sizes, **needed}, {parent for above in parents.values() for parent in above}
    families = [[one for one in (*above, name) if one in sizes] for name, above in parents.items()]

    def shrunk(names: Iterable[str]) -> bool:
        """Take some bins from the node that can best spare them, if any can.

        Those of a node with no children matter only to questions about itself. The others give up a like share.
        """
        spare = [name for name in names if name in needed and sizes[name] > FEWEST_BINS]
        if name := max(
            spare, key=lambda name: (name not in has_children, sizes[name] / needed[name]), default=""
        ):
            sizes[name] = max(int(sizes[name] / _STEP), FEWEST_BINS)
        return bool(name)

    for family in families:
        while math.prod(sizes[name] for name in family) > _TABLE_CELLS and shrunk(family):
            continue
    for clique in _cliques(families, sizes):
        while math.prod(sizes[name] for name in clique) > _FACTOR_CELLS and shrunk(clique):
            continue
    return {name: sizes[name] for name in needed}


def _cliques(families: list[list[str]], sizes: Mapping[str, int]) -> Iterator[list[str]]:
    """The variables of each product in an elimination of the whole network."""
    scopes = [set(family) for family in families]
    for name in plan(families, sizes).order:
        clique = set().union(*(scope for scope in scopes if name in scope))
        scopes = [*(scope for scope in scopes if name not in scope), clique - {name}]
        yield sorted(clique)
