"""Weights of evidence, from the odds that each subset of the findings gives."""

import math
from collections.abc import Callable, Collection, Mapping
from itertools import combinations
from typing import Any

from bnclassify.verification.by_hand.calculation import HandNodes
from bnclassify.verification.by_hand.table_twins import GateTwin

LogOdds = Callable[[frozenset[str]], float]

_FEW = 6  # findings, of which every subset counts


def weights_by_hand(
    nodes: HandNodes, given: Mapping[str, Any], target: str, odds: LogOdds
) -> dict[str, float]:
    """The weight of each finding, where no subset of them rules either state out."""
    if len(given) <= _FEW:
        return {name: _over_all_orders(name, set(given) - {name}, odds) for name in given}
    families = [{name, *node.parents} - {target} for name, node in nodes.items()]
    sets = {frozenset([name]) for name in given} | {
        subset
        for (name, node), family in zip(nodes.items(), families, strict=True)
        for subset in _subsets(family & set(given))
        if len(family) <= _FEW or len(subset) <= 2
        if not (isinstance(node.table, GateTwin) and node.table.is_large)
        or (name in subset and len(subset) == 2)
    }
    weights = dict.fromkeys(given, 0.0)
    for members in sets:
        dividend = math.fsum(
            (-1) ** len(members - subset) * odds(subset) for subset in _subsets(set(members))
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
    """Shapley's formula. Of n! orders, k! (n - 1 - k)! have a given k findings before this one."""
    return math.fsum(
        (odds(before | {name}) - odds(before)) / ((len(others) + 1) * math.comb(len(others), len(before)))
        for before in _subsets(others)
    )


def _subsets(names: set[str]) -> list[frozenset[str]]:
    sizes = range(len(names) + 1 if len(names) <= _FEW else 3)  # of a larger family, only pairs count
    return [frozenset(subset) for size in sizes for subset in combinations(sorted(names), size)]


def are_separated(nodes: HandNodes, a: str, b: str, given: Collection[str]) -> bool:
    kept = {a, b, *given}
    for name in reversed(list(nodes)):
        if name in kept:
            kept.update(nodes[name].parents)
    families = [{name, *nodes[name].parents} - set(given) for name in kept]
    reached = {a}
    while more := {name for family in families if family & reached for name in family} - reached:
        reached |= more
    return b not in reached
