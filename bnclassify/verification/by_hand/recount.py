"""A table's rows, counted again one by one; or, for a model fitted by EM, one E-step."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal, localcontext
from functools import lru_cache, partial
from typing import Any

from bnclassify.verification.by_hand.calculation import (
    HandFactor,
    HandNodes,
    HandScope,
    World,
    left_over,
    plan_steps,
    take_step,
    worlds_of,
)
from bnclassify.verification.by_hand.exact_amounts import DIGITS
from bnclassify.verification.by_hand.node_twins import Sums, UnknownValue
from bnclassify.verification.by_hand.regression_twin import Totals, hand_regressions
from bnclassify.verification.by_hand.table_twins import LinksTwin, Setting

HandColumns = Mapping[str, Sequence[Any]]  # each node's evidence in every row, with None where it has none
# For each node, the ways to fill in the gaps of its family, each with its probability.
Beliefs = dict[str, list[tuple[World, Decimal]]]


class Recount:
    """A plain recount: each table counts the rows that have the label, its node and its parents."""

    def __init__(self, nodes: HandNodes, label: str | None) -> None:
        self.nodes, self._label = nodes, label
        self.counted = [
            name for name, node in nodes.items() if node.is_counted or isinstance(node.table, LinksTwin)
        ]
        self.sums: defaultdict[str, Sums] = defaultdict(dict)
        self.unknown: defaultdict[str, set[str]] = defaultdict(set)  # values that a node has no place for
        self.regressions = hand_regressions(nodes)
        self.totals: defaultdict[str, dict[Setting, Totals]] = defaultdict(dict)  # of each of those
        self.by_bin: set[str] = set()  # those of them for which some row names a bin, and gives no number
        self.shared: set[str] = set()  # the nodes that an update has given shares of rows with gaps
        self.lightest = math.inf  # the smallest weight of a row
        # For each variable, the weight of the rows with each (state of the label, state), whatever else they lack.
        self.pairs: defaultdict[str, defaultdict[Any, float]] = defaultdict(partial(defaultdict, float))

    def add(self, columns: HandColumns, weights: Sequence[float]) -> None:
        self.lightest = min(self.lightest, min(filter(None, weights), default=math.inf))
        with localcontext(DIGITS):
            self._add_rows(columns, list(map(Decimal, weights)))

    def _add_rows(self, columns: HandColumns, weights: Sequence[Decimal]) -> None:
        if any("strength" in node.keys for node in self.nodes.values()):
            self.shared.update(self._sharing(columns, weights))
        if self._label is not None and self._label in columns:
            weights = [
                Decimal(0) if label is None else weight
                for weight, label in zip(weights, columns[self._label], strict=True)
            ]
        for name in self.counted:
            if self._label and {self._label, name} <= columns.keys() and self.nodes[name].is_variable:
                for (weight, label, given), rows in Counter(
                    zip(weights, columns[self._label], columns[name], strict=True)
                ).items():
                    self.pairs[name][label, given] += float(weight) * rows
            family = (*self.nodes[name].parents, name)
            if all(member in columns for member in family):
                alike = Counter(zip(weights, *(columns[member] for member in family), strict=True))
                for (weight, *setting, given), rows in alike.items():
                    if weight and given is not None and all(isinstance(state, int) for state in setting):
                        self._count(name, tuple(setting), given, weight * rows)
        for name, regression in self.regressions.items():
            lines = [columns.get(member, ()) for member in (*self.nodes[name].parents, name)]
            for weight, *states in zip(weights, *lines, strict=False):
                is_whole = weight and all(isinstance(state, int) for state in states)
                if is_whole and not regression.count(self.totals[name], states, float(weight)):
                    self.by_bin.add(name)

    def _sharing(self, columns: HandColumns, weights: Sequence[Decimal]) -> Iterator[str]:
        """The nodes whose family or label is lacking in some row that has them, or has a node below them."""
        has = {
            name: {
                row for row, given in enumerate(columns.get(name, ())) if given is not None and weights[row]
            }
            for name in self.nodes
        }
        bears = {name: set(rows) for name, rows in has.items()}
        for name, node in reversed(list(self.nodes.items())):
            for parent in node.parents:
                bears[parent] |= bears[name]
            if any(bears[name] - has[member] for member in (name, *node.parents, self._label or name)):
                yield name

    def _count(self, name: str, setting: tuple[int, ...], given: Any, weight: Decimal) -> None:
        if isinstance(given, UnknownValue):
            self.unknown[name].add(given.text)
        else:
            self.unknown[name].update(self.nodes[name].count(self.sums[name], setting, given, weight))


class ExpectedRecount(Recount):
    """One E-step: each row is shared among the ways to fill in its gaps, in proportion to their probabilities."""

    def __init__(self, nodes: HandNodes, label: str | None) -> None:
        super().__init__(nodes, label)
        self._sizes = {name: len(node.states) for name, node in nodes.items() if node.is_variable}
        self._beliefs = lru_cache(maxsize=20_000)(self._beliefs_around)
        self._value = lru_cache(maxsize=200_000)(
            lambda name, setting, given: nodes[name].factor(setting, given).value
        )

    def _add_rows(self, columns: HandColumns, weights: Sequence[Decimal]) -> None:
        for (weight, *cells), rows in Counter(zip(weights, *columns.values(), strict=True)).items():
            row = {name: given for name, given in zip(columns, cells, strict=True) if given is not None}
            if weight:
                self._add_row(row, weight * rows)

    def _add_row(self, row: dict[str, Any], weight: Decimal) -> None:
        for name in [name for name, given in row.items() if isinstance(given, UnknownValue)]:
            self._count(name, (), row.pop(name), weight)
        beliefs: Beliefs = {}
        for group in self._groups(row):
            around = {member: row[member] for name in group for member in self._family(name) if member in row}
            beliefs |= self._beliefs(group, tuple(around.items()))
        if all(beliefs.values()):  # an impossible row adds nothing
            for name in filter(beliefs.__contains__, self.counted):
                for world, share in beliefs[name]:
                    filled = row | world
                    setting = tuple(filled[parent] for parent in self.nodes[name].parents)
                    self._count(name, setting, filled[name], weight * share)

    def _family(self, name: str) -> HandScope:
        return (*self.nodes[name].parents, name)

    def _groups(self, row: Mapping[str, Any]) -> list[HandScope]:
        """The nodes whose factors the row has, in groups that share no gap with each other."""
        groups: list[tuple[set[str], HandScope]] = []
        whole = []
        for name in (name for name in self.nodes if name in self._sizes or name in row):
            gaps, members = {member for member in self._family(name) if member not in row}, (name,)
            if not gaps:
                whole.append(members)
                continue
            for other in [group for group in groups if group[0] & gaps]:
                groups.remove(other)
                gaps, members = gaps | other[0], other[1] + members  # type: ignore[assignment]
            groups.append((gaps, members))
        return [*whole, *(members for _, members in groups)]

    def _beliefs_around(self, group: HandScope, known: tuple[tuple[str, Any], ...]) -> Beliefs:
        row = dict(known)
        scopes = [tuple(member for member in self._family(name) if member not in row) for name in group]

        def of_node(name: str, scope: HandScope) -> HandFactor:
            def value(world: World) -> Decimal:
                filled = row | world
                return self._value(
                    name, tuple(filled[parent] for parent in self.nodes[name].parents), filled[name]
                )

            return HandFactor.of(scope, self._sizes, value)

        node_factors = list(map(of_node, group, scopes))
        shares: dict[HandScope, Any] = {}
        for scope in dict.fromkeys(scopes):
            others = {name: None for other in scopes for name in other if name not in scope}
            factors, steps = list(node_factors), plan_steps(scopes, self._sizes, others)
            for step in steps:
                factors.append(take_step(step, factors, self._sizes, math.prod, sum))
            left = left_over(factors, steps)
            joints = [
                (world, math.prod(f.at(world) for f in left)) for world in worlds_of(scope, self._sizes)
            ]
            total = sum(joint for _, joint in joints)
            shares[scope] = [(world, joint / total) for world, joint in joints if joint]
        return {name: shares[scope] for name, scope in zip(group, scopes, strict=True)}
