"""The posterior of a node with a curve, as a number: each bin has its share, and the curve's shape within it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bnclassify.basics.arrays import Floats, normalise, softmax
from bnclassify.factors.bucket_elimination import sum_product
from bnclassify.inference.evidence import Findings, numbers_in_findings
from bnclassify.inference.exact_numbers import places_of
from bnclassify.inference.query_factors import QueryFactors
from bnclassify.network.curve import Curve, ends_of
from bnclassify.network.network import Network
from bnclassify.network.tables.linear import NormalBins


@dataclass(frozen=True, eq=False)
class Spread:
    curve: Curve
    ends: Floats  # of the bins, within any range that the evidence gives
    shares: Floats

    @classmethod
    def of(cls, network: Network, findings: Findings, target: str, shares: Floats) -> Self:
        ends, finding = ends_of(network.variables[target].scale.edges or ()), findings.get(target)
        ends = ends.clip(*finding.span[:2]) if finding and finding.span else ends
        return cls(_curve_given(network, findings, target), ends, normalise(shares[: len(ends) - 1]))

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        means, variances = self.curve.moments(self.ends)
        mean = float(self.shares @ means)
        return mean, float(np.sqrt(self.shares @ (variances + (means - mean) ** 2)))

    def quantile(self, share: float) -> float:
        below = self.shares.cumsum()
        at = int(np.searchsorted(below, share))
        start, stop = self.ends[at : at + 2]
        return self.curve.quantile(1 - (below[at] - share) / self.shares[at], start, stop)


def _curve_given(network: Network, findings: Findings, target: str) -> Curve:
    """The node's curve. Under an exact parent it is worked out again there, which may be far out in an open bin."""
    node, numbers = network.variables[target], numbers_in_findings(findings)
    above = node.numbers_read[:-1]
    is_moved = any(name in numbers or network.curves[name].is_point for name in above)
    return curve_under_parents(network, findings, target) if is_moved else network.curves[target]


def curve_under_parents(network: Network, findings: Findings, target: str) -> Curve:
    """The node's normals, mixed by the posterior of its parents."""
    node, numbers = network.variables[target], numbers_in_findings(findings)
    if not isinstance(node.formula, NormalBins):
        return network.curves[target]
    free = tuple(name for name in node.parents if name not in findings or findings[name].state is None)
    terms = QueryFactors(network, findings, free, {target})
    logs = sum_product(terms.factors, free)
    places = places_of(network, node, free, terms.known | {target: 0}, numbers)
    return Curve.of(softmax(logs.ravel()).reshape(*logs.shape, 1), node.formula.normals(places))
