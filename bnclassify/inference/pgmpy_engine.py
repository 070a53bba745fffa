"""The engine that hands a query to pgmpy's `VariableElimination`."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from bnclassify.basics.arrays import SAFE_DEPTH, Floats, finite_peak, log, log_sum_exp
from bnclassify.factors.bucket_elimination import eliminate, plan_for
from bnclassify.factors.elimination_order import SMALL_FACTOR
from bnclassify.factors.factor import Factor, merge_alike, product, scope_of
from bnclassify.inference import pgmpy_network as pgmpy
from bnclassify.inference.evidence import Findings
from bnclassify.inference.query_factors import Joint, QueryFactors
from bnclassify.network.network import Network

# pgmpy's search for a contraction order is quadratic in the number of factors.
_FACTORS_AT_ONCE = 64


class PgmpyEngine:
    """Answers by variable elimination on the pgmpy network, and rescales the factors where they could underflow."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.pgmpy_network = pgmpy.build_network(network.chained)
        self._views = {cpd.variable: np.moveaxis(cpd.values, 0, -1) for cpd in self.pgmpy_network.cpds}

    def __reduce__(self) -> tuple[Any, ...]:
        return PgmpyEngine, (self.network,)

    def table(self, name: str) -> Floats:
        """P[parent_1, ..., state], as the pgmpy network holds it now."""
        return self._views[name]

    def joint(self, findings: Findings, *targets: str) -> Joint:
        """P(targets, evidence) = Σ ∏ P(node | parents), with pgmpy doing the products and the sums."""
        terms = QueryFactors(self.network, findings, targets, table_of=self.table)
        merged = merge_alike(terms.factors)
        steps = plan_for(merged, targets).check()
        is_plain = not terms.numbers and all(finding.state is not None for finding in findings.values())
        if is_plain and steps.largest <= SMALL_FACTOR and sum(map(_depth, merged)) < SAFE_DEPTH:
            # pgmpy normalises, and skips the evidence that cannot move the target: the scale comes from the factors.
            log_evidence = float(product(eliminate(merged, steps.order)).sum_onto(()).logs)
            if log_evidence == -np.inf:
                return Joint(np.full(self.network.shape(targets), -np.inf))
            return Joint(self._posterior(findings, targets).over(targets), log_evidence + terms.offset)
        left = eliminate(terms.factors, steps.order, _rescaled_sum, steps.work)
        return Joint(_rescaled_product(left).over(targets), terms.offset)

    def _posterior(self, findings: Findings, targets: Sequence[str]) -> Factor:
        variables = self.network.variables
        evidence = {
            name: variables[name].typed_states[finding.state or 0] for name, finding in findings.items()
        }
        found = self._solver.query(list(targets), evidence, show_progress=False)
        return Factor(tuple(found.variables), log(found.values))

    @cached_property
    def _solver(self) -> Any:
        return pgmpy.VariableElimination(self.pgmpy_network)


def _depth(factor: Factor, peak: float = 0.0) -> float:
    """How far below `peak` the factor's smallest non-zero value lies, in logs."""
    return peak - float(factor.logs.min(initial=peak, where=factor.logs > -np.inf))


def _peak(factor: Factor) -> float:
    peak = float(factor.logs.max())
    return peak if peak > -np.inf else 0.0


def _safe_batches(factors: Sequence[Factor]) -> Iterator[list[Factor]]:
    """Runs of factors whose product cannot underflow once each is scaled to a peak of 1."""
    batch: list[Factor] = []
    total = 0.0
    for factor in factors:
        depth = _depth(factor, _peak(factor))
        if batch and (total + depth >= SAFE_DEPTH or len(batch) == _FACTORS_AT_ONCE):
            yield batch
            batch, total = [], 0.0
        batch.append(factor)
        total += depth
    yield batch


def _rescaled_product(factors: Sequence[Factor]) -> Factor:
    constants = [factor for factor in factors if not factor.scope]
    batches = _safe_batches([factor for factor in factors if factor.scope])
    return product(
        [
            *constants,
            *(
                batch[0] if len(batch) == 1 else _eliminate_in_pgmpy(batch, scope_of(batch))
                for batch in batches
            ),
        ]
    )


def _rescaled_sum(factors: Sequence[Factor], name: str) -> Factor:
    rest = tuple(other for other in scope_of(factors) if other != name)
    if rest and len(factors) <= _FACTORS_AT_ONCE and sum(_depth(f, _peak(f)) for f in factors) < SAFE_DEPTH:
        return _eliminate_in_pgmpy(factors, rest)
    whole = _rescaled_product(factors)
    axis = whole.scope.index(name)
    rest = tuple(other for other in whole.scope if other != name)
    if not rest:
        return Factor((), np.asarray(log_sum_exp(whole.logs, axis)))
    peak = finite_peak(whole.logs, axis)  # each sum is scaled to its own largest term
    return Factor(
        rest, _eliminate_in_pgmpy([Factor(whole.scope, whole.logs - peak)], rest).logs + peak.squeeze(axis)
    )


def _eliminate_in_pgmpy(factors: Sequence[Factor], keep: tuple[str, ...]) -> Factor:
    """Multiply the factors and sum out all but `keep`. On a Markov network, pgmpy does not normalise."""
    graph = pgmpy.DiscreteMarkovNetwork()
    graph.add_nodes_from(scope_of(factors))
    graph.add_edges_from({pair for factor in factors for pair in combinations(factor.scope, 2)})
    peaks = [_peak(factor) for factor in factors]
    for factor, peak in zip(factors, peaks, strict=True):
        graph.add_factors(
            pgmpy.DiscreteFactor(list(factor.scope), factor.logs.shape, np.exp(factor.logs - peak))
        )
    result = pgmpy.VariableElimination(graph).query(list(keep), show_progress=False)
    return Factor(keep, log(result.values) + sum(peaks))
