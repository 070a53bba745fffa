"""The twins of two explanations: weights of evidence as Shapley values, and d-separation."""

import math
from collections.abc import Callable, Collection, Mapping
from itertools import combinations
from typing import Any

from bnclassify.verification.by_hand.calculation import HandNodes
from bnclassify.verification.by_hand.table_twins import GateTwin

LogOdds = Callable[[frozenset[str]], float]

_FEW = 6  # with at most this many findings, every subset of them counts


def weights_by_hand(
    nodes: HandNodes, given: Mapping[str, Any], target: str, odds: LogOdds
) -> dict[str, float]:
    """Each finding's weight, from the log-odds of subsets of the findings. No subset may rule a state out."""
    if len(given) <= _FEW:
        return {name: _over_all_orders(name, set(given) - {name}, odds) for name in given}
    families = [{name, *node.parents} - {target} for name, node in nodes.items()]
    sets = {frozenset([name]) for name in given} | {
        subset
        for (name, node), family in zip(nodes.items(), families, strict=True)
        for subset in _counted_subsets(family & set(given))
        if len(family) <= _FEW or len(subset) <= 2
        if not (isinstance(node.table, GateTwin) and node.table.is_large)
        or (name in subset and len(subset) == 2)
    }
    weights = dict.fromkeys(given, 0.0)
    for members in sets:
        dividend = math.fsum(
            (-1) ** len(members - subset) * odds(subset) for subset in _counted_subsets(set(members))
        )
        for name in members:
            weights[name] += dividend / len(members)
    rest = odds(frozenset(given)) - odds(frozenset()) - math.fsum(weights.values())
    linked = [name for name in given if any(name in family and len(family) > 1 for family in families)]
    sizes = {name: abs(weights[name]) for name in linked if abs(weights[name]) > 1e-9} or dict.fromkeys(
        linked, 1.0
    )
    return weights | {name: weights[name] + rest * size / sum(sizes.values()) for name, size in sizes.items()}


def _over_all_orders(name: str, others: set[str], odds: LogOdds) -> float:
    """One finding's Shapley value. Of n! orders, k! (n - 1 - k)! have a given k findings before it."""
    return math.fsum(
        (odds(before | {name}) - odds(before)) / ((len(others) + 1) * math.comb(len(others), len(before)))
        for before in _counted_subsets(others)
    )


def _counted_subsets(names: set[str]) -> list[frozenset[str]]:
    sizes = range(len(names) + 1 if len(names) <= _FEW else 3)  # of a larger family, only pairs count
    return [frozenset(subset) for size in sizes for subset in combinations(sorted(names), size)]


def are_separated(nodes: HandNodes, a: str, b: str, given: Collection[str]) -> bool:
    """Whether `given` d-separates a from b: no path joins them in the moral graph of their ancestors."""
    kept = {a, b, *given}
    for name in reversed(list(nodes)):
        if name in kept:
            kept.update(nodes[name].parents)
    families = [{name, *nodes[name].parents} - set(given) for name in kept]
    reached = {a}
    while more := {name for family in families if family & reached for name in family} - reached:
        reached |= more
    return b not in reached
