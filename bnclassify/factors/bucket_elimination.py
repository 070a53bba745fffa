"""Bucket elimination: a pass up that sums or maximises a product of factors, and the passes back down.

The pass down gives the derivative of the sum by every factor at once (Darwiche's differential view of
inference). A factor times its derivative is the marginal of the factor's scope.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.basics.progress import track
from bnclassify.errors import LimitError
from bnclassify.factors.elimination_order import LONG_WORK, EliminationPlan, check_factor, plan
from bnclassify.factors.factor import MANY_CELLS, Factor, Scope, product, scope_of, sizes_of, sum_of_product

BucketStep = Callable[[Sequence[Factor], str], Factor]

T = TypeVar("T")

_FEW_MEMBERS = 4
_MOST_CANDIDATES = 2000
_TIE_DIGITS = 12


def sum_out(factors: Sequence[Factor], name: str) -> Factor:
    """Multiply the factors of a bucket, and sum over the states of `name`."""
    return sum_of_product(factors, {other for factor in factors for other in factor.scope if other != name})


def max_out(factors: Sequence[Factor], name: str) -> Factor:
    """Multiply the factors of a bucket, and keep the largest value over the states of `name`."""
    whole = product(factors)
    rest = tuple(other for other in whole.scope if other != name)
    return Factor(rest, np.asarray(whole.logs.max(axis=whole.scope.index(name))))


def eliminate(
    factors: Sequence[Factor], order: Sequence[str], step: BucketStep = sum_out, work: int = 0
) -> list[Factor]:
    """Take out each variable in turn. A factor waits in the bucket of the first of its variables to go."""
    if not order:
        return list(factors)
    turn = {name: position for position, name in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

    def place(factor: Factor) -> None:
        buckets[min([turn[name] for name in factor.scope if name in turn], default=len(order))].append(factor)

    for factor in factors:
        place(factor)
    for position, name in enumerate(_with_progress(order, work, "Eliminating")):
        place(step(buckets[position], name))
        buckets[position] = []
    return buckets[-1]


def _with_progress(steps: Sequence[T], work: int, description: str) -> Iterable[T]:
    return track(steps, description, len(steps)) if work > LONG_WORK else steps


def plan_for(factors: Sequence[Factor], keep: Scope = (), last: Collection[str] = ()) -> EliminationPlan:
    return plan((factor.scope for factor in factors), sizes_of(factors), keep, last)


def sum_product(factors: Sequence[Factor], keep: Scope = ()) -> Floats:
    """log Σ ∏ factors, summed over every name but those to keep, which are the axes of the result."""
    if len(keep) == 1 and scope_of(factors) == keep:  # all else is observed, so there is nothing to plan
        return product(factors).logs
    steps = plan_for(factors, keep).check()
    return product(eliminate(factors, steps.order, work=steps.work)).over(keep)


def differentiate(
    factors: Sequence[Factor], steps: EliminationPlan, wanted: Collection[Factor]
) -> tuple[Factor, dict[Factor, Factor]]:
    """The sum of the product, and its derivative by the entries of each wanted factor.

    A derivative is over the factor's names and those that the plan keeps, less any that it does not vary with.
    """
    buckets, left = _pass_up(factors, steps, lambda _: sum_out)
    total, needed = product(left), set(wanted)
    for bucket in buckets:
        if not needed.isdisjoint(bucket.members):
            needed.add(bucket.result)
    derivatives = _pass_down(left, product([]), needed, total.scope)
    for bucket in _with_progress(buckets[::-1], steps.work, "Passing back"):
        if bucket.result in needed:
            derivatives |= _pass_down(bucket.members, derivatives.pop(bucket.result), needed, total.scope)
    return total, derivatives


def maximise(factors: Sequence[Factor], names: Collection[str]) -> tuple[float, dict[str, int]]:
    """The log of the largest value over `names`, with all others summed out, and the states that give it."""
    chosen = set(names)
    steps = plan_for(factors, last=chosen)
    buckets, left = _pass_up(factors, steps, lambda name: max_out if name in chosen else sum_out)
    states: dict[str, int] = {}
    for bucket in reversed(buckets):
        if bucket.name in chosen:
            states[bucket.name] = int(product([member.at(states) for member in bucket.members]).logs.argmax())
    return float(product(left).logs), states


def maximise_as_it_goes(factors: Sequence[Factor], names: Collection[str]) -> tuple[float, dict[str, int]]:
    """Find what `maximise` finds, in an order that need not do all the sums first (Mauá and de Campos, 2012).

    Where a variable's turn comes while its factor still has others to sum over, no one state need be best for all of
    those. Its states then stay on as candidates, along one axis, less any that another beats in every cell.
    """
    chosen = set(names)
    # For each axis of candidates: the axes that it joined, and each candidate's place among them.
    choices: dict[str, tuple[dict[str, int], Factor]] = {}

    def step(members: Sequence[Factor], name: str) -> Factor:
        check_factor(math.prod(sizes_of(members).values()))
        whole = product(members) if name in chosen else sum_out(members, name)
        joined = {axis: size for axis, size in sizes_of([whole]).items() if axis == name or axis in choices}
        if not joined:
            return whole
        rest, axis = tuple(other for other in whole.scope if other not in joined), f"\0choice {len(choices)}"
        logs = whole.over((*joined, *rest))
        logs = logs.reshape(-1, *logs.shape[len(joined) :])
        if chosen.issuperset(rest):
            choices[axis] = joined, Factor(rest, np.asarray(logs.argmax(axis=0)))
            return Factor(rest, np.asarray(logs.max(axis=0)))
        kept = _unbeaten(logs.reshape(len(logs), -1))
        choices[axis] = joined, Factor((axis,), np.array(kept, dtype=float))
        return Factor((axis, *rest), logs[kept])

    left = eliminate(factors, plan_for(factors).check().order, step)
    states: dict[str, int] = {}
    for joined, places in reversed(choices.values()):
        found = np.unravel_index(int(places.at(states).logs), tuple(joined.values()))
        states |= zip(joined, map(int, found), strict=True)
    return float(product(left).logs), {name: state for name, state in states.items() if name in chosen}


def _unbeaten(logs: Floats) -> list[int]:
    """The rows of which no other is as large in every column."""
    waiting, kept = np.lexsort(-logs.T[::-1].round(_TIE_DIGITS)), []
    while len(waiting):
        kept.append(int(waiting[0]))
        waiting = waiting[(logs[waiting] > logs[waiting[0]] + 10.0**-_TIE_DIGITS).any(axis=1)]
        if len(kept) > _MOST_CANDIDATES:
            raise LimitError(
                f"more than the limit of {_MOST_CANDIDATES:,} settings of these nodes could still be the most "
                "probable. Observe more nodes, or ask about fewer."
            )
    return kept


class _Bucket(NamedTuple):
    name: str
    members: Sequence[Factor]
    result: Factor


def _pass_up(
    factors: Sequence[Factor], steps: EliminationPlan, step_for: Callable[[str], BucketStep]
) -> tuple[list[_Bucket], list[Factor]]:
    """Eliminate, and keep each bucket for the way down."""
    check_factor(max(steps.largest, steps.stored))
    buckets: list[_Bucket] = []

    def record(members: Sequence[Factor], name: str) -> Factor:
        buckets.append(_Bucket(name, members, step_for(name)(members, name)))
        return buckets[-1].result

    return buckets, eliminate(factors, steps.order, record, steps.work)


def _pass_down(
    members: Sequence[Factor], outside: Factor, needed: set[Factor], kept: Scope
) -> dict[Factor, Factor]:
    """The derivative by each needed member of a bucket, given the derivative by the bucket's result."""
    chosen = sorted((member for member in members if member in needed), key=lambda member: member.logs.size)
    if len(chosen) <= _FEW_MEMBERS and math.prod(sizes_of(members).values()) >= MANY_CELLS:
        return {
            member: sum_of_product(
                [outside, *(other for other in members if other is not member)], {*member.scope, *kept}
            )
            for member in chosen
        }
    rest = [member for member in members if member not in needed]
    # Products from each end leave one member out without a division, which a zero would spoil.
    before = list(accumulate(chosen[:-1], lambda so_far, member: [product([*so_far, member])], initial=rest))
    after, derivatives = outside, {}
    for member in reversed(chosen):
        derivatives[member] = product([*before.pop(), after]).sum_onto({*member.scope, *kept})
        if before:
            after = product([after, member])
    return derivatives
