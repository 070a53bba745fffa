"""The factors of one query, in log space, and bucket elimination over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnclassify.inference.evidence import Findings
from bnclassify.network.arrays import Floats, align, finite_peak, log, log_sum_exp
from bnclassify.network.network import Network
from bnclassify.network.nodes import Leaf


@dataclass(frozen=True, eq=False)
class Factor:
    scope: tuple[str, ...]
    logs: Floats  # an axis for each name in the scope


class Joint(NamedTuple):
    """log P(target state, evidence) = logs + offset. A huge shared term would swamp the differences."""

    logs: Floats
    offset: float = 0.0


def reduced_factors(
    network: Network, findings: Findings, target: str, table_of: Callable[[str], Floats]
) -> tuple[list[Factor], float]:
    """The terms of P(y, x) = ∏ P(node | parents) with the observed states filled in, and their offset."""
    needed = network.ancestral([target, *findings])
    known = {name: finding.state for name, finding in findings.items() if finding.state is not None}
    known |= {
        name: 0
        for name in needed
        if name != target and name in network.variables and network.shape([name]) == (1,)
    }
    factors, offset = [], 0.0

    def reduce(names: Sequence[str], values: Floats) -> tuple[tuple[str, ...], Floats]:
        cell = tuple(known.get(name, slice(None)) for name in names)
        return tuple(name for name in names if name not in known), np.asarray(values[cell])

    for name in needed:
        node = network.nodes[name]
        if not isinstance(node, Leaf):
            scope, values = reduce((*node.parents, name), table_of(name))
            factors.append(Factor(scope, log(values)))
        if name in findings and findings[name].state is None:
            scope, logs = reduce(
                node.parents if isinstance(node, Leaf) else (name,), findings[name].log_likelihoods
            )
            peak = finite_peak(logs.ravel(), None).item()
            factors.append(Factor(scope, np.asarray(logs - peak)))
            offset += peak
    return factors, offset


def scope_of(factors: Sequence[Factor]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for factor in factors for name in factor.scope))


def product(factors: Sequence[Factor]) -> Factor:
    scope = scope_of(factors)
    logs = np.zeros([1] * len(scope))
    for factor in sorted(factors, key=lambda factor: factor.logs.size):
        logs = logs + (factor.logs if factor.scope == scope else align(factor.logs, factor.scope, scope))
    return Factor(scope, np.asarray(logs))


def sum_out(factors: Sequence[Factor], name: str) -> Factor:
    whole = product(factors)
    rest = tuple(other for other in whole.scope if other != name)
    return Factor(rest, np.asarray(log_sum_exp(whole.logs, whole.scope.index(name))))


def eliminate(
    factors: Sequence[Factor], order: Sequence[str], step: Callable[[Sequence[Factor], str], Factor] = sum_out
) -> list[Factor]:
    """Sum out each variable in turn. A factor waits in the bucket of the first of its variables to go."""
    turn = {name: position for position, name in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

    def place(factor: Factor) -> None:
        buckets[min((turn[name] for name in factor.scope if name in turn), default=len(order))].append(factor)

    for factor in factors:
        place(factor)
    for position, name in enumerate(order):
        place(step(buckets[position], name))
        buckets[position] = []
    return buckets[-1]
