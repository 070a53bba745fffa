"""The log joints of many rows: lookups where a family is whole, and elimination where it is not."""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from bnclassify.factors.arrays import Flags, Floats, Integers, softmax
from bnclassify.factors.batch import ROW, BatchElimination, in_blocks
from bnclassify.factors.factor import Factor, Scope
from bnclassify.factors.lookups import Lookups
from bnclassify.factors.planning import EliminationPlan, plan
from bnclassify.network.network import Network, alike
from bnclassify.values import limits

# A target with one state that no table holds: its joint with a row is the probability of the row.
NO_TARGET = "\0target"

_ROWS_AT_ONCE = 2**16
_CELLS_AT_ONCE = 2**21

Observed = Mapping[str, Any]  # a variable's codes, with -1 for a gap, or a leaf's readings


class RowFactors:
    """A network's factors as a batch needs them, each with the target's axis last."""

    def __init__(self, network: Network, target: str) -> None:
        self.network, self.target = (network := network.chained), target
        self.sizes = {NO_TARGET: 1} | {name: len(node.states) for name, node in network.variables.items()}
        self.leaves = network.leaves
        self.tables = {
            name: self._target_last(node.scope, node.log_probabilities)
            for name, node in network.variables.items()
        }
        widest = max((math.prod(network.shape(leaf.parents)) for leaf in self.leaves.values()), default=1)
        self.rows_at_once = max(min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(widest, self.sizes[target])), 1)

    def likelihoods(self, name: str, readings: Any) -> tuple[Factor, Floats]:
        """A leaf's factor for each row, with a peak of 1, and the log of each row's scale."""
        logs, scales = self.leaves[name].scaled_log_likelihoods(readings)
        return self._target_last((ROW, *self.leaves[name].parents), logs), scales

    def order(self, needed: Mapping[str, Flags], lacking: Mapping[str, Flags]) -> Scope:
        """One order in which to sum out whatever any row lacks, among the families that any row needs."""
        if not lacking:
            return ()
        steps = self._plan(needed, lacking)
        if steps.largest > limits.FACTOR_CELLS:  # no row need lack all that, so try the one that lacks most
            row = np.sum(list(lacking.values()), axis=0).argmax()
            self._plan(
                *({name: None for name in flags if flags[name][row]} for flags in (needed, lacking))
            ).check()
        return steps.order

    def _plan(self, needed: Collection[str], lacking: Collection[str]) -> EliminationPlan:
        families = (node.scope for name, node in self.network.nodes.items() if name in needed)
        scopes = {(*filter(lacking.__contains__, family), self.target): None for family in families}
        sizes = tuple((name, self.sizes[name]) for name in (*lacking, self.target))
        return _remembered_plan(tuple(scopes), sizes, self.target)

    def _target_last(self, scope: Scope, logs: Floats) -> Factor:
        axes = (*(name for name in scope if name != self.target), self.target)
        return Factor(axes, Factor(scope, logs).over(axes))


@lru_cache(maxsize=8)
def _remembered_plan(
    scopes: tuple[Scope, ...], sizes: tuple[tuple[str, int], ...], target: str
) -> EliminationPlan:
    """Block after block, and step after step of a fit, have their gaps in the same columns."""
    return plan(scopes, dict(sizes), [target])


class Scorer(RowFactors):
    """Scores rows for one target."""

    def __init__(self, network: Network, target: str) -> None:
        super().__init__(network, target)
        self._lookups = Lookups(list(self.tables.values()), self.sizes[target])
        self._parents = {parent for node in self.network.nodes.values() for parent in node.parents} - {target}

    def score(self, observed: Observed, rows: int) -> tuple[Floats, Floats]:
        """log P(target state, row) = logs[target state, row] + offsets[row]."""
        logs, offsets = np.empty((self.sizes[self.target], rows)), np.zeros(rows)
        for block, (total, scales) in self._scored_blocks(observed, rows):
            logs[:, block], offsets[block] = total.T, scales
        return logs, offsets

    def posteriors(self, observed: Observed, rows: int) -> Floats:
        is_complete = all(name in observed and observed[name].min(initial=0) >= 0 for name in self._parents)
        if is_complete and not self.leaves.keys() & observed.keys() and self._lookups.can_multiply:
            return self._lookups.posteriors(observed, rows)
        shares = np.empty((self.sizes[self.target], rows))
        for block, (total, _) in self._scored_blocks(observed, rows):
            shares[:, block] = softmax(np.ascontiguousarray(total.T))
        return shares

    def _scored_blocks(self, observed: Observed, rows: int) -> Iterator[tuple[slice, tuple[Floats, Floats]]]:
        def score_block(block: slice) -> tuple[Floats, Floats]:
            part = {name: values[block] for name, values in observed.items() if name != self.target}
            return self._score_block(part, block.stop - block.start)

        return in_blocks(rows, self.rows_at_once, score_block)

    def _score_block(self, observed: Observed, rows: int) -> tuple[Floats, Floats]:
        codes = {name: values for name, values in observed.items() if name in self.sizes}
        total, offsets = self._lookups.add_up(codes, rows), np.zeros(rows)
        direct = {
            name: leaf
            for name, leaf in self.leaves.items()
            if name in observed and leaf.parents == (self.target,)
        }
        for leaves in alike(direct.values()):
            logs, scales = leaves[0].summed_log_likelihoods(leaves, [observed[leaf.name] for leaf in leaves])
            total += logs
            offsets += scales
        observed = {name: values for name, values in observed.items() if name not in direct}
        needed, lacking = self._needs(observed, codes, rows)
        batch = BatchElimination(codes, self.order(needed, lacking), self.sizes, total)
        for name, wanted in needed.items():
            if name in self.leaves:
                factor, scales = self.likelihoods(name, observed[name])
                offsets += scales
                if factor.scope == (ROW, self.target):
                    total += factor.logs
                else:
                    batch.add(factor, np.flatnonzero(wanted))
            elif gaps := [lacking[member] for member in self.tables[name].scope if member in lacking]:
                batch.add(self.tables[name], np.flatnonzero(wanted & np.logical_or.reduce(gaps)))
        batch.sum_out()
        return total, offsets

    def _needs(
        self, observed: Observed, codes: Mapping[str, Integers], rows: int
    ) -> tuple[dict[str, Flags], dict[str, Flags]]:
        """The rows that need each node's term, and the rows that must sum each node out.

        A missing node with nothing observed below it sums to 1, so it is in neither.
        """
        every = np.ones(rows, dtype=bool)
        needed: dict[str, Flags] = {}
        lacking: dict[str, Flags] = {}
        for name in reversed(self.network.order):
            below = [needed[child] for child in self.network.children[name] if child in needed]
            if name == self.target or (name in codes and codes[name].min() >= 0):
                needed[name] = every
                continue
            seen = [codes[name] >= 0] if name in codes else []
            if name in self.leaves and name in observed:
                seen = [self.leaves[name].present(observed[name])]
            if seen or below:
                needed[name] = np.logical_or.reduce(seen + below)
                if below and (gaps := needed[name] & ~seen[0] if seen else needed[name]).any():
                    lacking[name] = gaps
        return needed, lacking
