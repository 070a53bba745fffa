"""A `logistic` or `normal` that learns: a regression on the rows, plus `strength` rows that answer as its prior."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, rearrange
from bnclassify.network.tables.cell_sums import CellSums
from bnclassify.network.tables.counted import NegativeCountError
from bnclassify.network.tables.formula import Formula
from bnclassify.network.tables.linear import Linear, NormalBins, Places
from bnclassify.network.tables.regression_fit import (
    Design,
    drawn_moves,
    even_lattice,
    fit_cut_normal,
    fit_log_odds,
    fit_mean_and_sd,
)
from bnclassify.network.tables.table import Learner
from bnclassify.network.tables.table_writer import Parents, number, numbers

_DIGITS = 12  # of a learned coefficient; the rest is rounding, which would depend on the order of the rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Regressed(Learner):
    """The written formula as a prior, and the sums of the rows. Its `formula` is what they give together."""

    is_short_form: ClassVar[bool] = True

    prior: Linear
    strength: Fraction  # rows, for each of the prior's formulas
    # How the model expected each parent to be spread when it began to learn: the shares of its states if it is
    # taken by state, and else the mean and the sd of its number. The prior's rows are spread so.
    expected: Mapping[int, Floats] | None = None
    sums: CellSums | None = None
    saved: Linear | None = None  # the learned formula as a file gave it

    @cached_property
    def by_state(self) -> tuple[int, ...]:
        """The parents whose states tell one cell from another."""
        return tuple(filter(self.prior.goes_by_bins, range(len(self.prior.shape))))

    @property
    def by_number(self) -> tuple[int, ...]:
        return tuple(self.prior.slopes)

    @property
    def is_normal(self) -> bool:
        return isinstance(self.prior, NormalBins)

    @property
    def rows(self) -> float:
        return 0.0 if self.sums is None else float(self.sums.rows.sum())

    @cached_property
    def formula(self) -> Linear:
        if self.saved is not None or self.sums is None:
            return self.saved or self.prior
        return self.prior.with_formulas([self._fitted(at) for at in range(len(self.prior.formulas))])

    @property
    def probabilities(self) -> Floats:
        return self.formula.probabilities

    @property
    def method(self) -> str:
        return f"{self.prior.method} prior (strength {self.strength})"

    @property
    def prior_strength(self) -> Fraction:
        return self.strength

    @property
    def size(self) -> tuple[int, int]:
        return self.formula.size

    def goes_by_bins(self, axis: int) -> bool:
        return axis in self.by_state

    # Rows

    def sums_at(self, places: Places, weights: Floats) -> CellSums:
        """The sums of rows with these weights, one at each place. A bin stands for its number."""
        outcomes, variances = self.formula.outcomes(places)
        amounts = (places.numbers.get(axis, one.at(places.states)) for axis, one in self.prior.slopes.items())
        values = np.column_stack([np.broadcast_to(column, len(weights)) for column in (*amounts, outcomes)])
        states = np.array([places.states[axis] for axis in self.by_state], dtype=np.intp)
        found = CellSums.of(states.reshape(len(self.by_state), len(weights)).T, weights, values, variances)
        return found.take(np.flatnonzero(weights)).pooled(self._steps)

    def with_sums(self, parts: Sequence[CellSums | None]) -> Self:
        """The table with just these rows."""
        given = [part for part in parts if part is not None]
        sums = CellSums.joined(given).pooled(self._steps) if given else None
        if sums is not None and not self.is_normal:  # a logistic takes a cell's rows to lie at their mean
            sums = replace(sums, products=np.zeros(sums.products.shape))
        return replace(self, sums=sums if sums is not None and len(sums.rows) else None, saved=None)

    def blank(self, shape: Sequence[int]) -> Self:
        return self.with_sums([])

    def plus(self, other: Self, sign: int, node: str) -> Self:
        ours = self if self.sums is not None or other.sums is None else replace(self, expected=other.expected)
        total = ours.with_sums([self.sums, other.sums and other.sums.scaled(sign)])
        if sign < 0 and total.sums is not None:
            is_share = self.is_normal or (np.abs(total.sums.means[:, -1] - 0.5) <= 0.5 + 1e-9).all()
            if not (is_share and total.sums.is_possible(np.append(total._sds, self.prior.formulas[0].sd))):
                raise NegativeCountError(node, ())
        return total

    def scaled(self, factor: float) -> Self:
        return self.with_sums([self.sums and self.sums.scaled(factor)])

    def distance(self, other: Self) -> float:
        """How far the other's formulas are from these on its rows: in sds of a normal, or in log-odds."""
        squares = 0.0
        for at, pair in enumerate(zip(self.formula.formulas, other.formula.formulas, strict=True)):
            if (cells := other._cells_of(at)) is not None:
                ours, theirs = (one.with_intercept() for one in pair)
                design, move = self._design(ours, cells), (theirs.amounts - ours.amounts) / ours.sd
                along = move @ design.slopes
                squares += (
                    design.rows @ (design.inputs @ move) ** 2 + along @ design.products.sum(axis=0) @ along
                )
                squares += design.rows.sum() * math.log(theirs.sd / ours.sd) ** 2
        return math.sqrt(max(squares, 0.0) / (other.rows or 1.0))

    @property
    def _sds(self) -> Floats:
        """The expected sd of each parent that is taken by number. Within a bin that is taken by state too, it is 1."""
        assert self.expected is not None
        return np.array(
            [1.0 if axis in self.by_state else self.expected[axis][1] or 1.0 for axis in self.by_number]
        )

    @property
    def _steps(self) -> Floats | None:
        """The width of a cell in each parent's number. An uncut normal needs no such cells: its products say all."""
        if self.is_normal and not any(one.is_cut for one in self.prior.formulas):
            return None
        return self._sds * min(
            2.0 ** (len(self.by_number) - 4), 0.5
        )  # wider with more parents, or cells abound

    # The fit

    def _cells_of(self, formula: int) -> CellSums | None:
        if self.sums is None:
            return None
        which = self.prior.which[tuple(self.sums.states.T[: self.prior.which.ndim])]
        cells = np.flatnonzero(np.broadcast_to(which, len(self.sums.rows)) == formula)
        return self.sums.take(cells) if len(cells) else None

    def _fitted(self, at: int) -> Formula:
        if (cells := self._cells_of(at)) is None:
            return self.prior.formulas[at]
        formula = self.prior.formulas[at].with_intercept()
        design = self._design(formula, CellSums.joined([cells, self._prior_rows(at)]))
        if not self.is_normal:
            return formula.with_amounts(list(map(_without_noise, fit_log_odds(design, formula.amounts))))
        if formula.is_cut:
            amounts, sd = fit_cut_normal(design, formula.amounts, float(formula.low), float(formula.high))
        else:
            amounts, sd = fit_mean_and_sd(design, formula.amounts)
        learned = formula.with_amounts(list(map(_without_noise, amounts)))
        learned = learned.with_sd(max(sd, 2 * learned.narrowest(self.prior.shape)))
        return replace(learned, spread=_without_noise(float(learned.spread)))

    def drawn(self, draws: int, random: np.random.Generator) -> Iterator[Linear]:
        """Tables whose numbers are drawn from their posterior. A cut normal's rows count as an uncut one's would."""
        each = [self._drawn_formulas(at, draws, random) for at in range(len(self.prior.formulas))]
        return map(self.prior.with_formulas, zip(*each, strict=True))

    def _drawn_formulas(self, at: int, draws: int, random: np.random.Generator) -> Iterator[Formula]:
        formula = self.formula.formulas[at].with_intercept()
        design = self._design(
            formula, CellSums.joined([*filter(None, [self._cells_of(at)]), self._prior_rows(at)])
        )
        if not self.is_normal:
            variances = 1 / (2 + 2 * np.cosh(np.clip(design.inputs @ formula.amounts, -50, 50)))  # p (1 - p)
            moves = drawn_moves(design, variances, draws, random)
            return map(formula.with_amounts, (formula.amounts + moves).tolist())
        rows = design.rows.sum()
        sds = formula.sd * np.sqrt(rows / random.chisquare(max(rows - len(formula.amounts), 1), draws))
        amounts = formula.amounts + sds[:, np.newaxis] * drawn_moves(design, 1.0, draws, random)
        return (
            formula.with_amounts(line).with_sd(sd) for line, sd in zip(amounts.tolist(), sds, strict=True)
        )

    def _design(self, formula: Formula, cells: CellSums) -> Design:
        states: Any = dict(zip(self.by_state, cells.states.T, strict=True))
        inputs = np.empty((len(cells.rows), len(formula.coefficients)))
        slopes = np.zeros((len(formula.coefficients), cells.means.shape[1]))
        for at, one in enumerate(formula.coefficients):
            if one.axis is not None and one.takes_number:
                place = self.by_number.index(one.axis)
                inputs[:, at], slopes[at, place] = cells.means[:, place], 1.0
            else:
                inputs[:, at] = one.at(states)
        intercept = [one.axis for one in formula.coefficients].index(None)
        return Design(cells.rows, inputs, cells.means[:, -1], cells.products, slopes, intercept)

    def _prior_rows(self, at: int) -> CellSums:
        """`strength` rows for one formula, spread over each parent by itself as `expected` says."""
        assert self.expected is not None
        outer, expected = np.argwhere(self.prior.which == at)[0], self.expected
        points, shares = even_lattice(max(24 // max(len(self.by_number), 1) ** 2, 2))
        lines = [
            *(
                np.eye(1, len(expected[axis]), outer[axis])[0] if axis < len(outer) else expected[axis]
                for axis in self.by_state
            ),
            *[shares] * len(self.by_number),
        ]
        weights = math.prod(np.ix_(*lines), start=np.full(1, float(self.strength)))
        cells = np.nonzero(weights)
        weights, states = weights[cells], dict(zip(self.by_state, cells, strict=False))
        every = [
            states.get(axis, np.zeros(len(weights), np.intp)) for axis in range(len(self.prior.shape) + 1)
        ]
        amounts = {}
        for (axis, slope), steps in zip(self.prior.slopes.items(), cells[len(states) :], strict=False):
            assert slope.variances is not None
            in_bin = slope.at(every), np.sqrt(slope.variances[every[axis]])
            mean, sd = in_bin if axis in states else expected[axis]
            amounts[axis] = mean + sd * points[steps]
        outcomes, variances = self.prior.expectation(Places(every, amounts))
        values = np.column_stack([*amounts.values(), np.broadcast_to(outcomes, len(weights))])
        by_state = np.array(list(states.values()), dtype=np.intp).reshape(len(states), len(weights)).T
        return CellSums.of(by_state, weights, values, variances)

    # The file

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        sums, expected = self.sums, None if self.expected is None else dict(self.expected)
        for place, axis in enumerate(self.by_state):
            if expected:
                expected[axis] = rearrange(expected[axis], [sources[axis]])
            if sums is not None:
                moved, states = np.zeros(self.prior.shape[axis] + 1, np.intp), sums.states.copy()
                moved[sources[axis]] = np.arange(len(sources[axis]))
                states[:, place] = moved[states[:, place]]
                sums = replace(sums, states=states)
        saved = self.saved and self.saved.rearranged(sources)
        return replace(self, prior=self.prior.rearranged(sources), expected=expected, sums=sums, saved=saved)

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        keys = {"strength": number(self.strength), **self.formula.document(parents, states)}
        if self.sums is None or self.expected is None:
            return keys
        names = list(parents)
        expected = {
            names[axis]: numbers(
                dict(
                    zip(
                        parents[names[axis]] if axis in self.by_state else ("mean", "sd"),
                        line.tolist(),
                        strict=True,
                    )
                )
            )
            for axis, line in sorted(self.expected.items())
        }
        prior = self.prior.document(parents, states)[self.prior.key]
        learned = {
            "prior": prior,
            "expected": expected,
            "cells": list(self._cell_documents(self.sums, parents)),
        }
        return keys | {"learned": {key: value for key, value in learned.items() if value or key == "prior"}}

    def _cell_documents(self, sums: CellSums, parents: Parents) -> Iterator[dict[str, Any]]:
        names = [list(parents)[axis] for axis in self.by_state]
        for states, rows, means, products in zip(
            *(values.tolist() for values in vars(sums).values()), strict=True
        ):
            given = {name: parents[name][state] for name, state in zip(names, states, strict=True)}
            cell: dict[str, Any] = {"given": given} if given else {}
            cell |= {"rows": number(rows), "means": list(map(number, means))}
            yield (
                cell | {"products": [list(map(number, line)) for line in products]}
                if self.is_normal
                else cell
            )


def _without_noise(amount: float) -> float:
    return float(f"{amount:.{_DIGITS}g}")
