"""A scoring plan in SQL: the codes of a row become the log joint of each label.

A step's result is an array. It has an entry for each label and each state that the row allows its variables, so a
whole row sums over nothing, and each table is written once.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from sqlglot import exp

from bnclassify.basics.arrays import Floats
from bnclassify.exchange.sql.dialects import (
    Expression,
    balanced,
    choose,
    greatest,
    raw,
    sql_number,
)
from bnclassify.exchange.sql.sql_kinds import KINDS
from bnclassify.exchange.sql.working_columns import WorkingColumns
from bnclassify.inference.batch.scoring_plan import PlanStep, PlanTerm, ScoringPlan
from bnclassify.network.nodes import Node

MOST_CELLS = 2**18  # the most that one row may need in one step, unless a table is larger
_DEEPEST = 8  # each level is one more nested SELECT, and Spark resolves only some dozens


class SqlScoring:
    def __init__(self, plan: ScoringPlan, work: WorkingColumns, values: Mapping[str, Expression]) -> None:
        """`values` has the working column of each feature's code or number, which is NULL if it has none."""
        self._plan, self._work, self._sql, self.values = plan, work, work.sql, values
        self._terms, self._sums = plan.elimination(_DEEPEST)
        most = max(MOST_CELLS, *(table.logs.size * plan.sizes[plan.target] for table in plan.tables.values()))
        self.most_cells, self._large = most, [step for step in self._sums if step.cells > most]
        self._peaks: dict[str, Expression] = {}
        self._curves: dict[str, str] = {}

    @property
    def takes_any_gaps(self) -> bool:
        return not self._large

    @cached_property
    def fits(self) -> Expression | None:
        """Whether the row's gaps are few enough to sum out, if some rows' are not."""
        if self.takes_any_gaps:
            return None
        most = math.log(self.most_cells / self._plan.sizes[self._plan.target])
        small = []
        for step in self._large:
            logs = [
                self._if_gap(name, sql_number(math.log(self._plan.sizes[name])), 0)
                for name in (step.variable, *step.scope)
            ]
            small.append(balanced(logs, exp.Add) <= sql_number(most))
        return self._work.stage("fits", [balanced(small, exp.And)])[0]

    def log_joints(self) -> list[Expression]:
        """log P(y) + Σ log P(xᵢ | parents), for each label y."""
        self._measure_leaves()
        results, scores = self._eliminated(), []
        for y in range(self._plan.sizes[self._plan.target]):
            terms = [self._term(term, y, {}) for term in self._terms]
            terms += [raw(self._sql.item(results[step], str(y))) for step in self._sums if not step.scope]
            scores.append(exp.cast(balanced(terms, exp.Add), "DOUBLE", copy=False))
        return self._work.stage("score", scores)

    def _term(self, term: PlanTerm, label: int | str, states: Mapping[str, str]) -> Expression:
        """A term's log for one label, which is either known as the query is written, or given by some SQL."""
        node, places = term.node, [*(states[name] for name in term.scope), label]
        if node.is_variable:
            if term.is_finding and node.name != self._plan.target:
                places.insert(0, f"COALESCE({self._code(node.name)}, {len(node.states)})")
            return self._entry(self._plan.logs(term), places)
        if term.scope:
            known = {**states, self._plan.target: str(label)}
            lengths = [str(self._plan.sizes[name]) for name in node.parents]
            logs = raw(
                self._sql.item(
                    self._curves[node.name], _flat([known[name] for name in node.parents], lengths)
                )
            )
        else:
            logs = self._leaf_logs(node, label if node.parents else 0)
        return choose([(self.values[node.name].is_(exp.null()), sql_number(0))]).else_(
            logs - self._peaks[node.name]
        )

    def _measure_leaves(self) -> None:
        """Add a column for about the largest log likelihood of each leaf. Subtracting it keeps the digits of the sum.

        A leaf under a feature gets an array of its log likelihoods, for all the settings of its parents.
        """
        sql, shape = self._sql, self._plan.network.shape
        direct = [term.node for term in self._terms if not term.node.is_variable]
        others = [term.node for step in self._sums for term in step.terms if not term.node.is_variable]
        settings = {node: math.prod(shape(node.parents)) for node in (*direct, *others)}

        def curves(node: Node) -> Expression:
            return raw(
                sql.log_sums(str(settings[node]), "1", lambda at, _: sql.written(self._leaf_logs(node, at)))
            )

        def total(node: Node) -> Expression:
            return raw(
                sql.log_sums("1", str(settings[node]), lambda _, at: sql.item(self._curves[node.name], at))
            )

        for node, column in zip(others, self._work.stage("curves", list(map(curves, others))), strict=True):
            self._curves[node.name] = column.name
        peaks = [greatest([self._leaf_logs(node, at) for at in range(settings[node])]) for node in direct]
        for node, peak in zip(settings, self._work.stage("peak", [*peaks, *map(total, others)]), strict=True):
            self._peaks[node.name] = raw(sql.item(peak.name, "0")) if node.name in self._curves else peak

    def _leaf_logs(self, node: Node, setting: int | str) -> Expression:
        score = KINDS[node.type].score
        assert score is not None
        return score(node, self.values[node.name], lambda values: self._entry(values.ravel(), [setting]))

    def _entry(self, table: Floats, places: Sequence[int | str]) -> Expression:
        fixed = [0 if length == 1 else place for place, length in zip(places, table.shape, strict=True)]
        table = np.asarray(table[tuple(slice(None) if isinstance(place, str) else place for place in fixed)])
        if not table.ndim:
            return exp.paren(sql_number(float(table)))
        place = _flat([place for place in fixed if isinstance(place, str)], list(map(str, table.shape)))
        return raw(self._sql.entry(table.ravel().tolist(), place))

    def _eliminated(self) -> dict[PlanStep, str]:
        """The working column of each step's result. Steps of one depth share a stage."""
        names, fits = [step.variable for step in self._sums], self.fits
        allowed = [self._if_gap(name, exp.convert(self._plan.sizes[name]), 1) for name in names]
        if fits is not None:
            allowed = [choose([(fits.copy(), states)]).else_(exp.convert(1)) for states in allowed]
        counts = dict(
            zip(names, (column.name for column in self._work.stage("states", allowed)), strict=True)
        )
        results: dict[PlanStep, str] = {}
        for depth in sorted({step.depth for step in self._sums}):
            steps, sums = [step for step in self._sums if step.depth == depth], []
            for step in steps:
                size = " * ".join(
                    [str(self._plan.sizes[self._plan.target]), *map(counts.__getitem__, step.scope)]
                )
                summand = partial(self._summand, step, counts, results)
                sums.append(raw(self._sql.log_sums(size, counts[step.variable], summand)))
            results |= zip(steps, (column.name for column in self._work.stage("sum", sums)), strict=True)
        return results

    def _summand(
        self,
        step: PlanStep,
        counts: Mapping[str, str],
        results: Mapping[PlanStep, str],
        at: str,
        summed_at: str,
    ) -> str:
        """The SQL of one term of a step's sum: the term `summed_at` of the result's place `at`.

        A place in a result is a number whose digits are the scope's allowed states, and last the label.
        """
        labels, divided = str(self._plan.sizes[self._plan.target]), self._sql.whole_division
        digits, label, rest = {step.variable: summed_at}, f"{at} % {labels}", f"{at} {divided} {labels}"
        for name in reversed(step.scope):
            digits[name] = rest if name == step.scope[0] else f"{rest} % {counts[name]}"
            rest = f"{rest} {divided} {counts[name]}"
        states = {
            name: f"COALESCE({self._code(name)}, {digit})" if name in self.values else digit
            for name, digit in digits.items()
        }
        parts = [self._term(term, label, states) for term in step.terms]
        for earlier in step.inputs:
            lengths = [*map(counts.__getitem__, earlier.scope), labels]
            place = _flat([*map(digits.__getitem__, earlier.scope), label], lengths)
            parts.append(raw(self._sql.item(results[earlier], place)))
        return self._sql.written(balanced(parts, exp.Add))

    def _code(self, name: str) -> str:
        return self.values[name].name

    def _if_gap(self, name: str, value: Expression, otherwise: int) -> Expression:
        if name not in self.values:
            return value
        return choose([(self.values[name].is_(exp.null()), value)]).else_(exp.convert(otherwise))


def _flat(places: Sequence[str], lengths: Sequence[str]) -> str:
    """The position in an array of these lengths, whose last axis runs fastest."""
    return " + ".join(" * ".join([place, *lengths[axis + 1 :]]) for axis, place in enumerate(places))
