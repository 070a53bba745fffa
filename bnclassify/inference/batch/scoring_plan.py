"""The scoring plan, which the batch engine, SQL and ONNX all read: the codings, the tables, and the elimination."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Flags, Floats
from bnclassify.factors.batch_elimination import ROW
from bnclassify.factors.elimination_order import SMALL_FACTOR, EliminationPlan, plan
from bnclassify.factors.factor import Factor, Scope
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.tabular.read_options import MISSING_IN_FILES

# A target with one state that no table holds: its joint with a row is the probability of the row.
NO_TARGET = "\0target"
# Stands for log 0 where there is no -infinity to rely on. No sum of real terms comes near it.
LOG_ZERO = -1e250

_ROWS_AT_ONCE = 2**16
_CELLS_AT_ONCE = 2**21


class PlanTerm(NamedTuple):
    """log P(node | parents), over the target and the variables of `scope`."""

    node: Node
    scope: Scope

    @property
    def is_finding(self) -> bool:
        """Whether the node has no children, so that its cell just picks the term, and a gap adds nothing."""
        return self.node.name not in self.scope


@dataclass(frozen=True, eq=False)
class PlanStep:
    """One step of an elimination: add up its terms and earlier steps, and sum over the allowed states of `variable`."""

    variable: str
    terms: list[PlanTerm]
    inputs: list["PlanStep"]
    scope: Scope  # of its result, beside the target
    cells: int  # of its product, in a row that has none of these variables
    depth: int  # 1 for a step with no inputs


class ExportElimination(NamedTuple):
    """The steps that an export takes. log P(target, row) is the sum of the terms and of the steps with no scope."""

    terms: list[PlanTerm]
    steps: list[PlanStep]


class ScoringPlan:
    """A network laid out for scoring rows. A cell becomes a code by its node's `coding`.

    Each of the `tables` has the target's axis last. The batch engine sums out just what its rows lack, in an
    `order` that suits them. An export cannot see its rows, so it follows an `elimination` that suits any.
    """

    def __init__(self, network: Network, target: str) -> None:
        self._written = network.nodes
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

    def needs(self, observed: Mapping[str, Any], rows: int) -> tuple[dict[str, Flags], dict[str, Flags]]:
        """The rows that need each node's term, and the rows that must sum each node out.

        A missing node with nothing observed below it sums to 1, so it is in neither.
        """
        codes = {name: values for name, values in observed.items() if name in self.sizes}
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

    @cached_property
    def inputs(self) -> dict[str, Node]:
        """The nodes that a row has a cell for."""
        return {name: node for name, node in self._written.items() if name != self.target and not node.hidden}

    @property
    def gap_spellings(self) -> frozenset[str]:
        """What an export takes for an empty cell, beside a blank."""
        return MISSING_IN_FILES if self.network.missing is None else frozenset(self.network.missing)

    def elimination(self, deepest: float = math.inf) -> ExportElimination:
        """Plan steps that suit any pattern of gaps. Past the depth `deepest`, take larger steps if fewer must wait."""
        nodes = [self.network.nodes[name] for name in self.network.ancestral([self.target, *self.inputs])]
        summed = {parent for node in nodes for parent in node.parents} - {self.target}
        terms = [PlanTerm(node, tuple(filter(summed.__contains__, node.scope))) for node in nodes]
        order = plan([(*term.scope, self.target) for term in terms], self.sizes, [self.target]).order
        steps = self._steps(terms, order)
        if any(step.depth > deepest for step in steps):
            steps = self._steps(terms, _contraction([term.scope for term in terms], self.sizes, order))
        return ExportElimination([term for term in terms if not term.scope], steps)

    def logs(self, term: PlanTerm) -> Floats:
        """A variable's term as [*scope, target]. A finding has its code first, with a last line of zeros for a gap."""
        name = term.node.name
        if not term.is_finding or name == self.target:
            return np.maximum(self.tables[name].over((*term.scope, self.target)), LOG_ZERO)
        logs = np.maximum(self.tables[name].over((name, *term.scope, self.target)), LOG_ZERO)
        return np.concatenate([logs, np.zeros_like(logs[:1])])

    def _steps(self, terms: Iterable[PlanTerm], order: Scope) -> list[PlanStep]:
        """Bucket elimination (Dechter, 1999): a term or result waits for the first of its variables to go."""
        turn = {name: place for place, name in enumerate(order)}
        buckets: dict[str, tuple[list[PlanTerm], list[PlanStep]]] = {name: ([], []) for name in order}
        for term in (term for term in terms if term.scope):
            buckets[min(term.scope, key=turn.__getitem__)][0].append(term)
        steps = []
        for name, (waiting, inputs) in buckets.items():
            names = {
                *(one for term in waiting for one in term.scope),
                *(one for step in inputs for one in step.scope),
            }
            scope = tuple(sorted(names - {name}, key=turn.__getitem__))
            cells = math.prod(self.sizes[one] for one in (*names, self.target))
            depth = 1 + max((step.depth for step in inputs), default=0)
            steps.append(PlanStep(name, waiting, inputs, scope, cells, depth))
            if scope:
                buckets[scope[0]][1].append(steps[-1])
        return steps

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
    """Plan an elimination once, since block after block, and step after step of a fit, lack the same columns."""
    return plan(scopes, dict(sizes), [target])


def _contraction(scopes: Iterable[Scope], sizes: Mapping[str, int], otherwise: Scope) -> Scope:
    """Miller and Reif's (1985) rake and compress: each round takes ends and links of chains, no two of them adjacent.

    A tree goes in about log n rounds. Where the graph has no such variable, the next of `otherwise` goes.
    """
    near: dict[str, set[str]] = {name: set() for name in otherwise}
    for scope in scopes:
        for name in scope:
            near[name] |= set(scope) - {name}

    def is_cheap(name: str) -> bool:
        cells = math.prod(sizes[one] for one in (name, *near[name]))
        return len(near[name]) < 2 or (len(near[name]) == 2 and cells <= SMALL_FACTOR // 8)

    order: list[str] = []
    while near:
        waiting: set[str] = set()
        for name in sorted(filter(is_cheap, near), key=lambda name: len(near[name])) or [next(iter(near))]:
            if name not in waiting:
                order.append(name)
                waiting |= (around := near.pop(name))
                for other in around:
                    near[other] = (near[other] | around) - {name, other}
    return tuple(order)
