"""What the rest of the evidence says about each of many nodes, from one pass up and down the factors."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bnclassify.basics import limits
from bnclassify.factors.bucket_elimination import differentiate, plan_for
from bnclassify.factors.elimination_order import check_factor
from bnclassify.factors.factor import Factor, Scope, cut, product
from bnclassify.inference.evidence import Findings, numbers_in_findings
from bnclassify.inference.query_factors import Joint, QueryFactors, bears_on
from bnclassify.network.network import Network

# A pass over fewer cells than this takes less time than planning it in parts would.
_QUICK_CELLS = 5_000_000


def contexts(
    network: Network, findings: Findings, names: Sequence[str], targets: Scope = ()
) -> dict[str, Factor]:
    """For each node, P(targets, the variables that it bears on, all evidence but its own), up to a constant."""
    exact = numbers_in_findings(findings)
    passes = [_ContextPass(network, findings, [name for name in names if name not in exact], targets)]
    for name in filter(
        exact.__contains__, names
    ):  # a number changes the tables around it, so it needs its own pass
        others = {other: finding for other, finding in findings.items() if other != name}
        passes.append(_ContextPass(network, others, [name], targets))
    found = {name: context for one in passes for name, context, _ in one.contexts()}
    return {name: found[name] for name in names}


def joints_of_each(network: Network, findings: Findings, names: Sequence[str]) -> dict[str, Joint]:
    """For each variable, P(its state, evidence)."""
    return {
        name: Joint(context.logs + (findings[name].log_likelihoods if name in findings else 0.0), offset)
        for name, context, offset in _ContextPass(network, findings, names, ()).contexts()
    }


def table_derivatives(network: Network, findings: Findings, target: str) -> tuple[Joint, dict[str, Factor]]:
    """P(target, evidence), and its derivative by each variable's table and each observed leaf's likelihood."""
    network, terms = network.chained, QueryFactors(network, findings, (target,))
    wanted = terms.likelihoods | terms.tables
    total, derivatives = differentiate(terms.factors, plan_for(terms.factors, (target,)), wanted.values())
    return Joint(total.logs, terms.offset), {
        name: _with_observed_axes(network, terms, derivatives[wanted[name]], (target, *node.scope))
        for name, node in network.nodes.items()
        if name in wanted
    }


def family_priors(network: Network, names: Sequence[str], target: str) -> dict[str, Factor]:
    """For each node, P(target, its scope) before any evidence. It is approximate only past the size limit."""
    network, terms = network.chained, QueryFactors(network, {}, (target,), set(names))
    factors, steps = terms.likelihoods | terms.tables, plan_for(terms.factors, (target,))
    if max(steps.largest, steps.stored) > limits.FACTOR_CELLS:
        found = _with_independent_parents(network, factors, target)
    else:
        _, derivatives = differentiate(list(factors.values()), steps, [factors[name] for name in names])
        found = {name: product([derivatives[factors[name]], factors[name]]) for name in names}
    return {
        name: _with_observed_axes(network, terms, found[name], (target, *network.nodes[name].scope))
        for name in names
    }


def _with_independent_parents(network: Network, factors: dict[str, Factor], target: str) -> dict[str, Factor]:
    """One pass down the graph, which takes a node's parents as independent given the target."""
    families: dict[str, Factor] = {}
    alone: dict[str, Factor] = {}
    for name in filter(factors.__contains__, network.order):
        parents = [alone[parent] for parent in factors[name].scope if parent not in (name, target)]
        families[name] = product([factors[name], *parents])
        alone[name] = families[name].sum_onto((name, target))
    return {
        name: family if name == target else product([family, alone[target]])
        for name, family in families.items()
    }


class _ContextPass:
    """One elimination and its pass back down, or several smaller ones where those are cheaper."""

    def __init__(self, network: Network, findings: Findings, names: Sequence[str], targets: Scope) -> None:
        self._network, self._findings, self._names, self._targets = network, findings, names, targets
        self._terms = QueryFactors(network, findings, targets, set(names))
        self._plan = plan_for(self._terms.factors, targets)

    def contexts(self) -> Iterator[tuple[str, Factor, float]]:
        """Each node, its context, and the log of the constant that the context leaves out."""
        if not self._names:
            return
        if parts := self._cheaper_parts():
            for part in parts:
                yield from part.contexts()
            return
        # A node's evidence joins its table, which is mostly used up in a smaller product than the node itself.
        tables, factors = self._terms.tables, self._terms.tables | self._terms.likelihoods
        for name in tables.keys() & self._terms.likelihoods.keys():
            factors[name] = product([tables[name], factors[name]]) if name in self._findings else tables[name]
        _, derivatives = differentiate(
            list(factors.values()), self._plan, [factors[name] for name in self._names]
        )
        for name in self._names:
            scope = (*self._targets, *bears_on(self._network, name))
            context = derivatives[factors[name]]
            if name in tables:
                context = product([context, tables[name]]).sum_onto(scope)
            offset = self._terms.offset - self._terms.scales.get(name, 0.0)
            yield name, _with_observed_axes(self._network, self._terms, context, scope), offset

    def _cheaper_parts(self) -> list["_ContextPass"]:
        """Split the nodes in two if that pays: with fewer in question, more of the network is observed or drops out."""
        if len(self._names) == 1 or self._plan.work <= _QUICK_CELLS:
            return []
        half = len(self._names) // 2
        halves = self._names[:half], self._names[half:]
        parts = [_ContextPass(self._network, self._findings, names, self._targets) for names in halves]
        is_refused = max(self._plan.largest, self._plan.stored) > limits.FACTOR_CELLS
        return parts if is_refused or min(part._plan.work for part in parts) < self._plan.work / 2 else []


def _with_observed_axes(network: Network, terms: QueryFactors, derivative: Factor, names: Scope) -> Factor:
    """Give a derivative back the axes that the evidence cut away. Their other entries make no difference."""
    scope = tuple(dict.fromkeys(names))
    shape = network.shape(scope)
    check_factor(math.prod(shape))
    logs = np.full(shape, -np.inf)
    view = cut(scope, logs, terms.known)
    view.logs[...] = derivative.over(view.scope)
    return Factor(scope, logs)
