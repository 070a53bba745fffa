"""A network and its evidence → the factors whose product is P(nodes, evidence)."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Floats, finite_peak, log
from bnclassify.factors.bucket_elimination import sum_product
from bnclassify.factors.factor import Factor, Scope, cut, merge_alike
from bnclassify.inference.evidence import Findings, numbers_in_findings
from bnclassify.inference.exact_numbers import substituted
from bnclassify.network.network import Network


class Joint(NamedTuple):
    """An engine's answer: log P(target states, evidence) = logs + offset.

    The offset is kept apart, since a huge shared term would swamp the differences between the logs.
    """

    logs: Floats
    offset: float = 0.0


class QueryFactors:
    """The terms of ∏ P(node | parents) that bear on a question, with the observed states filled in.

    The nodes in `targets` and `in_question` keep their axes even if they are observed, and so count by their bins.
    """

    def __init__(
        self,
        network: Network,
        findings: Findings,
        targets: Scope = (),
        in_question: Collection[str] = (),
        table_of: Callable[[str], Floats] | None = None,
    ) -> None:
        network, free = network.chained, {*targets, *in_question}
        self.known = {name: 0 for name in network.constants if name not in targets}
        # The likelihoods of the evidence that fixes no state, each scaled to a peak of 1.
        self.likelihoods: dict[str, Factor] = {}
        self.tables: dict[str, Factor] = {}
        self.scales: dict[str, float] = {}  # the log of what each likelihood was divided by
        for name, finding in findings.items():
            if finding.state is not None and name not in free:
                self.known[name] = finding.state
        self.numbers = {name: at for name, at in numbers_in_findings(findings).items() if name not in free}
        for name in network.ancestral([*free, *findings]):
            node = network.variables.get(name)
            if node and self.numbers and not self.numbers.keys().isdisjoint(node.numbers_read):
                self.tables[name] = substituted(network, node, self.known, self.numbers)
            elif node and table_of:
                table = cut(node.scope, table_of(name), self.known)
                self.tables[name] = Factor(table.scope, np.asarray(log(table.logs)))
            elif node:
                self.tables[name] = cut(node.scope, node.log_probabilities, self.known)
            if name in findings and (findings[name].state is None or name in free):
                self._add_likelihood(name, bears_on(network, name), *findings[name].scaled_log_likelihoods)
            elif name in in_question:
                scope = bears_on(network, name)
                self.likelihoods[name] = cut(scope, np.zeros(network.shape(scope)), self.known)

    @property
    def factors(self) -> list[Factor]:
        return [*self.tables.values(), *self.likelihoods.values()]

    @property
    def offset(self) -> float:
        return sum(self.scales.values())

    def _add_likelihood(self, name: str, scope: Scope, logs: Floats, scale: float) -> None:
        factor = cut(scope, logs, self.known)
        peak = finite_peak(factor.logs.ravel(), None).item()
        self.likelihoods[name] = Factor(factor.scope, np.asarray(factor.logs - peak))
        self.scales[name] = scale + peak


def joint_by_factors(network: Network, findings: Findings, targets: Scope) -> Joint:
    terms = QueryFactors(network, findings, targets)
    return Joint(sum_product(merge_alike(terms.factors), targets), terms.offset)


def bears_on(network: Network, name: str) -> Scope:
    """The variables that evidence on a node bears on: itself, or a leaf's parents."""
    return (name,) if name in network.variables else network.nodes[name].parents
