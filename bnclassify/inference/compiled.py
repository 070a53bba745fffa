"""The engine that adds up log tables with NumPy, for one query or a million rows."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bnclassify.inference.evidence import Findings
from bnclassify.inference.factors import Joint, eliminate, product, reduced_factors
from bnclassify.inference.lookups import Lookups, Term, term_of
from bnclassify.inference.missing import MissingCells, TooManyRowsError
from bnclassify.inference.planning import plan
from bnclassify.inference.posterior import probabilities_of
from bnclassify.network.arrays import Flags, Floats, Integers, align, finite_peak
from bnclassify.network.network import Network
from bnclassify.network.nodes import Leaf

_ROWS_AT_ONCE = 2**16
_CELLS_AT_ONCE = 2**21


class Compiled:
    def __init__(self, network: Network) -> None:
        self.network = network
        self._scorers: dict[str, _Scorer] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.network,)

    def table(self, name: str) -> Floats:
        return self.network.variables[name].probabilities

    def joint(self, findings: Findings, target: str) -> Joint:
        if target == self.network.label and (naive := self._naive_joint(findings)) is not None:
            return naive
        factors, offset = reduced_factors(self.network, findings, target, self.table)
        steps = plan((factor.scope for factor in factors), target, self.network.variables).check()
        return Joint(product(eliminate(factors, steps.order)).logs, offset)

    def log_joint(self, findings: Findings, target: str) -> Floats:
        """log P(target state, evidence)."""
        logs, offset = self.joint(findings, target)
        return logs + offset

    def marginals(self, findings: Findings) -> dict[str, Floats]:
        """The posterior of every categorical and binned node. The evidence must be possible."""
        informed = set(self.network.ancestral(findings))
        found: dict[str, Floats] = {}
        for name in filter(self.network.variables.__contains__, self.network.order):
            parents = self.network.nodes[name].parents
            if name in findings and findings[name].state is not None:
                found[name] = np.exp(findings[name].log_likelihoods)
            elif name not in informed and len(parents) == 1:
                found[name] = found[parents[0]] @ self.table(name)
            else:
                found[name] = probabilities_of(self.joint(findings, name).logs)
        return {name: found[name] for name in self.network.variables}

    def score(self, observed: Mapping[str, Any], rows: int, target: str) -> tuple[Floats, Floats]:
        """The log joints of many rows as logs[target, row] + offsets[row], from each node's codes or readings."""
        if target not in self._scorers:
            self._scorers[target] = _Scorer(self.network, target)
        return self._scorers[target].score(observed, rows)

    def _naive_joint(self, findings: Findings) -> Joint | None:
        """log P(y) + Σ log P(xᵢ | y), if that is all there is to it."""
        starts, stacked = self._stacked
        try:
            lines = [starts[name] + finding.state for name, finding in findings.items()]  # type: ignore[operator]
        except (KeyError, TypeError):
            return None
        return Joint(stacked.take([0, *lines], axis=0).sum(axis=0)) if starts else None

    @cached_property
    def _stacked(self) -> tuple[dict[str, int], Floats]:
        """The prior, then a line for each state of each node whose only parent is the label."""
        label = self.network.variables[self.network.label or ""]
        naive = [node for node in self.network.variables.values() if node.parents == (label.name,)]
        if label.parents:
            return {}, np.zeros(0)
        ends = np.cumsum([1, *(len(node.states) for node in naive)]).tolist()
        stacked = np.vstack([label.log_probabilities, *(node.log_probabilities.T for node in naive)])
        return dict(zip((node.name for node in naive), ends, strict=False)), np.ascontiguousarray(stacked)


class _Scorer:
    """The tables arranged for one target."""

    def __init__(self, network: Network, target: str) -> None:
        self._network, self._target = network, target
        self._sizes = {name: len(node.states) for name, node in network.variables.items()}
        self._terms = {name: term_of(network, name, target) for name in network.variables}
        self._lookups = Lookups(list(self._terms.values()), self._sizes[target])
        self._leaves = {name: node for name, node in network.nodes.items() if isinstance(node, Leaf)}
        self._orders: dict[tuple[frozenset[str], frozenset[str]], tuple[str, ...]] = {}

    def score(self, observed: Mapping[str, Any], rows: int) -> tuple[Floats, Floats]:
        states = self._sizes[self._target]
        widest = max(
            (math.prod(self._network.shape(leaf.parents)) for leaf in self._leaves.values()), default=1
        )
        step = max(min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(widest, states)), 1)
        logs, offsets = np.empty((states, rows)), np.zeros(rows)
        start = 0
        while start < rows:
            block = slice(start, min(start + step, rows))
            try:
                part = {name: values[block] for name, values in observed.items() if name != self._target}
                total, offsets[block] = self._score_block(part, block.stop - start)
            except TooManyRowsError:
                step = max((block.stop - start) // 4, 1)
            else:
                logs[:, block], start = total.T, block.stop
        return logs, offsets

    def _score_block(self, observed: Mapping[str, Any], rows: int) -> tuple[Floats, Floats]:
        codes = {name: values for name, values in observed.items() if name in self._sizes}
        total, offsets = self._lookups.add_up(codes, rows), np.zeros(rows)
        needed, lacking = self._needs(observed, codes, rows)
        cells = MissingCells(codes, self._order(frozenset(needed), frozenset(lacking)), self._sizes, total)
        for name, wanted in needed.items():
            if name in self._leaves:
                term, peaks = self._leaf_term(self._leaves[name], observed[name])
                offsets += peaks
                if term.scope:
                    cells.add(term, wanted, by_row=True)
                else:
                    total += term.logs
            elif gaps := [lacking[member] for member in self._terms[name].scope if member in lacking]:
                cells.add(self._terms[name], wanted & np.logical_or.reduce(gaps))
        cells.sum_out()
        return total, offsets

    def _needs(
        self, observed: Mapping[str, Any], codes: Mapping[str, Integers], rows: int
    ) -> tuple[dict[str, Flags], dict[str, Flags]]:
        """The rows that need each node's term, and the rows that must sum each node out.

        A missing node with nothing observed below it sums to 1, so it is in neither.
        """
        every = np.ones(rows, dtype=bool)
        needed: dict[str, Flags] = {}
        lacking: dict[str, Flags] = {}
        for name in reversed(self._network.order):
            below = [needed[child] for child in self._network.children[name] if child in needed]
            if name == self._target or (name in codes and codes[name].min() >= 0):
                needed[name] = every
                continue
            seen = [codes[name] >= 0] if name in codes else []
            if name in self._leaves and name in observed:
                seen = [self._leaves[name].present(observed[name])]
            if seen or below:
                needed[name] = np.logical_or.reduce(seen + below)
                if below and (gaps := needed[name] & ~seen[0] if seen else needed[name]).any():
                    lacking[name] = gaps
        return needed, lacking

    def _order(self, needed: frozenset[str], lacking: frozenset[str]) -> tuple[str, ...]:
        if not lacking:
            return ()
        if (order := self._orders.get((needed, lacking))) is None:
            families = (
                (*self._network.nodes[name].parents, name) for name in self._network.nodes if name in needed
            )
            scopes = (
                [name for name in family if name in lacking or name == self._target] for family in families
            )
            order = plan(scopes, self._target, self._network.variables).order
            self._orders = {(needed, lacking): order}
        return order

    def _leaf_term(self, leaf: Leaf, readings: Any) -> tuple[Term, Floats]:
        logs = leaf.log_likelihoods(readings)
        peaks = finite_peak(np.ascontiguousarray(logs.reshape(len(logs), -1).T), 0)[0]
        scope = tuple(parent for parent in leaf.parents if parent != self._target)
        centred = logs - peaks.reshape(-1, *[1] * len(leaf.parents))
        return Term(leaf.name, scope, align(centred, ("", *leaf.parents), ("", *scope, self._target))), peaks
