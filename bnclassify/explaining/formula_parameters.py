"""The numbers that were written in a `logistic` or a `normal`, and how P(target, evidence) follows each of them.

It is not linear in them. So the node's factor is worked out again for each value, and multiplied by its derivative.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnclassify.basics.arrays import softmax
from bnclassify.explaining.situation import Situation
from bnclassify.explaining.table_parameters import Parameter
from bnclassify.factors.factor import Factor, cut, product
from bnclassify.inference.contexts import joints_of_each
from bnclassify.inference.evidence import numbers_in_findings
from bnclassify.inference.exact_numbers import substituted
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.formula import Coefficient, Formula
from bnclassify.network.tables.linear import Linear, NormalBins

# A flip is looked for at these many steps from a number's value, where a step is how far the number is tried.
_STEPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 200)
_SPREAD_STEPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 40)  # each of which doubles the variance
_MOST_IN_OPEN_BINS = 0.1  # more of a number than before. Past this, its bins no longer stand for it.


def coefficient_name(network: Network, formula: Formula, one: Coefficient) -> tuple[str, str]:
    """What kind of number it is, and whose: `slope` and ` on Age`."""
    if one.axis is None:
        return "mean" if formula.is_bare else "intercept", ""
    if one.state is None:
        return "slope", f" on {one.parent}"
    return "term", f" for {network.labels.setting({one.parent: one.state})}"


def formula_numbers(network: Network, name: str, table: Linear) -> dict[str, float]:
    """Each number of a node's formula, by name."""
    numbers = {}
    for formula in table.formulas:
        given = network.labels.setting(dict(zip(network.nodes[name].parents, formula.given, strict=False)))
        found = {"".join(coefficient_name(network, formula, one)): one.amount for one in formula.coefficients}
        if isinstance(table, NormalBins):
            found |= {formula.spread_key: formula.spread, "min": formula.low, "max": formula.high}
        for what, amount in found.items():
            if math.isfinite(amount):
                numbers[f"{given}: {what}" if given else what] = float(amount)
    return numbers


@dataclass(frozen=True, eq=False)
class FormulaParameters:
    """The intercepts, slopes, terms and spreads of one node."""

    situation: Situation
    node: Discrete
    table: Linear
    derivative: Factor  # of P(target, evidence), by the node's table

    def parameters(self) -> Iterator[Parameter]:
        for position, formula in enumerate(self.table.formulas):
            parents = [self.situation.network.variables[parent] for parent in self.node.parents]
            given = {
                one.name: one.states.index(state) for one, state in zip(parents, formula.given, strict=False)
            }
            if any(self._known.get(parent, state) != state for parent, state in given.items()):
                continue
            for at in range(len(formula.coefficients)):
                yield self._coefficient(position, at, given)
            if isinstance(self.table, NormalBins):
                yield self._spread(position, given)

    def _coefficient(self, position: int, at: int, given: dict[str, int]) -> Parameter:
        formula = self.table.formulas[position]
        one, value = formula.coefficients[at], float(formula.amounts[at])
        step = formula.sd / 2 if isinstance(self.table, NormalBins) else math.log(2)
        kind, whose = coefficient_name(self.situation.network, formula, one)
        if kind == "slope":
            step /= self._root_mean_square(one) or 1.0

        def changed(amount: float) -> Formula:
            return formula.with_amounts([*formula.amounts[:at], amount, *formula.amounts[at + 1 :]])

        return self._parameter(
            position, kind, whose, given, changed, lambda steps: value + steps * step, _STEPS
        )

    def _spread(self, position: int, given: dict[str, int]) -> Parameter:
        formula = self.table.formulas[position]
        factor = 2.0 if formula.spread_key == "variance" else math.sqrt(2)
        return self._parameter(
            position,
            formula.spread_key,
            "",
            given,
            lambda spread: replace(formula, spread=spread),
            lambda steps: float(formula.spread) * factor**steps,
            _SPREAD_STEPS,
        )

    def _parameter(
        self,
        position: int,
        kind: str,
        whose: str,
        given: dict[str, int],
        changed: Callable[[float], Formula],
        after: Callable[[int], float],
        steps: tuple[int, ...],
    ) -> Parameter:
        """One number of a formula. `after` gives its value after so many steps, and `changed` the formula with it."""

        def joint(value: float) -> Factor:
            formulas = [*self.table.formulas[:position], changed(value), *self.table.formulas[position + 1 :]]
            return self._joint(self.table.with_formulas(formulas))

        def is_in_reach(value: float) -> bool:
            return not self._open_bins or self._in_open_bins(joint(value)) <= self._most_in_open_bins

        return Parameter(
            node=self.node.name,
            entry=kind + whose,
            given=given,
            opening=lambda _: f"{kind}({self.node.name}{whose}",
            value=after(0),
            low=after(-1),
            high=after(1),
            landmarks=[after(sign * count) for sign in (-1, 1) for count in steps],
            log_joint=lambda value: joint(value).sum_onto([self.situation.target]).logs,
            is_in_reach=is_in_reach,
        )

    def _joint(self, table: Linear) -> Factor:
        """P(target, the unobserved members of the family, evidence) if the node had this table."""
        numbers = numbers_in_findings(self.situation.findings)
        own = substituted(self.situation.network, replace(self.node, table=table), self._known, numbers)
        return product([cut(self.derivative.scope, self.derivative.logs, self._known), own])

    @cached_property
    def _known(self) -> dict[str, int]:
        return {name: one.state for name, one in self.situation.findings.items() if one.state is not None}

    def _root_mean_square(self, slope: Coefficient) -> float:
        """The size of the number that a slope multiplies, before any evidence."""
        shares = softmax(joints_of_each(self.situation.network, {}, [slope.parent])[slope.parent].logs)
        return math.sqrt(shares @ (slope.line**2 + (0.0 if slope.variances is None else slope.variances)))

    @cached_property
    def _open_bins(self) -> list[int]:
        """The bins with no end, if the node is summed out and a child takes each bin for one number."""
        network, name = self.situation.network, self.node.name
        children = (network.variables.get(child) for child in network.children[name])
        if name in self._known or not any(child and name in child.numbers_read for child in children):
            return []
        curve = network.curves[name]
        cuts = {0: curve.lows.min(), self.node.bin_count - 1: curve.highs.max()}
        return [at for at, end in cuts.items() if math.isinf(end)]

    def _in_open_bins(self, joint: Factor) -> float:
        with np.errstate(invalid="ignore"):
            return float(softmax(joint.sum_onto([self.node.name]).logs)[self._open_bins].sum())

    @cached_property
    def _most_in_open_bins(self) -> float:
        return self._in_open_bins(self._joint(self.table)) + _MOST_IN_OPEN_BINS
