"""The log joints of many rows: lookups where a family is whole, and elimination where it is not."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats, softmax
from bnclassify.factors.batch_elimination import ROW, BatchElimination, in_blocks
from bnclassify.factors.factor import Scope
from bnclassify.factors.lookups import Lookups
from bnclassify.inference.batch.exact_rows import alike_rows, reads_numbers
from bnclassify.inference.batch.scoring_plan import ScoringPlan
from bnclassify.network.network import Network, leaves_by_family

# A variable's codes, with -1 for a gap, or a leaf's readings. A node with a curve also has its `number_key`.
Observed = Mapping[str, Any]


class Scorer(ScoringPlan):
    """Scores many rows for one target, by the tables of its plan."""

    def __init__(self, network: Network, target: str) -> None:
        super().__init__(network, target)
        self._formulas = [node for node in self.network.variables.values() if node.numbers_read]
        self._lookups: dict[Scope, Lookups] = {}
        self._parents = {parent for node in self.network.nodes.values() for parent in node.parents} - {target}

    def score(self, observed: Observed, rows: int) -> tuple[Floats, Floats]:
        """log P(target state, row) = logs[target state, row] + offsets[row]."""
        logs, offsets = np.empty((self.sizes[self.target], rows)), np.zeros(rows)
        for block, (total, scales) in self._scored_blocks(observed, rows):
            logs[:, block], offsets[block] = total.T, scales
        return logs, offsets

    def posteriors(self, observed: Observed, rows: int) -> Floats:
        is_complete = all(name in observed and observed[name].min(initial=0) >= 0 for name in self._parents)
        is_plain = not (self.leaves.keys() & observed.keys() or self._substituted(observed))
        if is_complete and is_plain and (lookups := self._lookups_without(())).can_multiply:
            return lookups.posteriors(observed, rows)
        shares = np.empty((self.sizes[self.target], rows))
        for block, (total, _) in self._scored_blocks(observed, rows):
            shares[:, block] = softmax(np.ascontiguousarray(total.T))
        return shares

    def _substituted(self, observed: Observed) -> Scope:
        """The nodes whose tables are worked out at the rows' numbers, and so cannot be looked up."""
        return tuple(node.name for node in self._formulas if reads_numbers(node, observed))

    def _lookups_without(self, names: Scope) -> Lookups:
        if names not in self._lookups:
            tables = [table for name, table in self.tables.items() if name not in names]
            self._lookups[names] = Lookups(tables, self.sizes[self.target])
        return self._lookups[names]

    def _scored_blocks(self, observed: Observed, rows: int) -> Iterator[tuple[slice, tuple[Floats, Floats]]]:
        def score_block(block: slice) -> tuple[Floats, Floats]:
            part = {name: values[block] for name, values in observed.items() if name != self.target}
            return self._score_block(part, block.stop - block.start)

        return in_blocks(rows, self.rows_at_once, score_block)

    def _score_block(self, observed: Observed, rows: int) -> tuple[Floats, Floats]:
        codes = {name: values for name, values in observed.items() if name in self.sizes}
        substituted = self._substituted(observed)
        total, offsets = self._lookups_without(substituted).add_up(codes, rows), np.zeros(rows)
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
        needed, lacking = self.needs(observed, rows)
        batch = BatchElimination(codes, self.order(needed, lacking), self.sizes, total)
        for name, wanted in needed.items():
            if name in self.leaves:
                factor, scales = self.likelihoods(name, observed[name])
                offsets += scales
                if factor.scope == (ROW, self.target):
                    total += factor.logs
                else:
                    batch.add(factor, np.flatnonzero(wanted))
            elif name in substituted:
                node = self.network.variables[name]
                for alike in alike_rows(self.network, node, observed, np.flatnonzero(wanted), self.target):
                    if alike.exact:
                        alike.add_to(batch, self.target)
                    else:
                        batch.add(self.tables[name], alike.rows)
            elif gaps := [lacking[member] for member in self.tables[name].scope if member in lacking]:
                batch.add(self.tables[name], np.flatnonzero(wanted & np.logical_or.reduce(gaps)))
        batch.sum_out()
        return total, offsets
