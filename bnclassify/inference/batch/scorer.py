"""The log joints of many rows: lookups where a family is whole, and elimination where it is not."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, softmax
from bnclassify.factors.batch_elimination import ROW, BatchElimination, in_blocks
from bnclassify.factors.lookups import Lookups
from bnclassify.inference.batch.scoring_plan import ScoringPlan
from bnclassify.network.network import Network, leaves_by_family

Observed = Mapping[str, Any]  # a variable's codes, with -1 for a gap, or a leaf's readings


class Scorer(ScoringPlan):
    """Scores many rows for one target, by the tables of its plan."""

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
        for leaves in leaves_by_family(direct.values()):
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
