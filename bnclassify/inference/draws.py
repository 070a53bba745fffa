"""Answers under tables that are drawn from the posterior that their counts define."""

from collections.abc import Iterator

import numpy as np

from bnclassify.errors import Error
from bnclassify.factors.arrays import Floats
from bnclassify.factors.elimination import eliminate, plan_for
from bnclassify.factors.factor import Factor, Scope, cut, product
from bnclassify.inference.evidence import Findings
from bnclassify.inference.terms import Terms
from bnclassify.network.network import Network
from bnclassify.network.tables.dirichlet import drawn_logs
from bnclassify.values.names import listing

_DRAW = "\0draw"  # one more axis of each factor, which is never summed out
_MOST_DRAWS, _FEWEST_DRAWS = 40_000, 1_000
_CELLS_IN_ALL, _CELLS_AT_ONCE = 2**23, 2**21


def check_drawable(network: Network) -> None:
    if tuned := [name for name, node in network.nodes.items() if node.is_tuned]:
        raise Error(
            f"the tables of {listing(tuned, 4)} are tuned, so their counts define no posterior and no interval. "
            "Fit with `discriminative: false` for intervals, or judge this model by cross-validation."
        )


def drawn_joints(network: Network, findings: Findings, targets: Scope, most: int = _MOST_DRAWS) -> Floats:
    """log P(targets, evidence) as [draw, *targets], up to a constant for each draw. The draws are seeded."""
    network = network.chained
    terms, random = Terms(network, findings, targets), np.random.default_rng(0)
    plan = plan_for(terms.factors, targets).check()
    cells = plan.largest + sum(factor.logs.size for factor in _drawn(network, findings, terms, 1, random))
    cells += sum(leaf.size[0] for name, leaf in network.leaves.items() if name in findings)
    draws = min(max(_CELLS_IN_ALL // cells, _FEWEST_DRAWS), most)
    step, parts = max(_CELLS_AT_ONCE // cells, 1), []
    for start in range(0, draws, step):
        count = min(step, draws - start)
        factors = [Factor((_DRAW,), np.zeros(count)), *_drawn(network, findings, terms, count, random)]
        parts.append(product(eliminate(factors, plan.order)).over((_DRAW, *targets)))
    return np.concatenate(parts)


def _drawn(
    network: Network, findings: Findings, terms: Terms, draws: int, random: np.random.Generator
) -> Iterator[Factor]:
    """The terms, each with the axis of the draws unless it is certain."""
    for name, table in terms.tables.items():
        node = network.variables[name]
        if not node.learns:
            yield table
            continue
        state = terms.known.get(name)
        rows = cut(node.scope, node.concentration, _of(terms, node.parents))
        logs = drawn_logs(rows.logs, None if state is None else [state], node.is_written, draws, random)
        yield Factor((_DRAW, *table.scope), logs if state is None else logs[..., 0])
    for name, likelihood in terms.likelihoods.items():
        leaf = network.leaves.get(name)
        if leaf is None or not leaf.learns:
            yield likelihood
        else:
            logs = leaf.drawn_log_likelihoods(findings[name].value, draws, random)
            yield cut((_DRAW, *leaf.parents), logs, terms.known)


def _of(terms: Terms, names: Scope) -> dict[str, int]:
    return {name: terms.known[name] for name in names if name in terms.known}
