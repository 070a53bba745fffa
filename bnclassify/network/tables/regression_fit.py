"""The coefficients of a formula that make some cells of rows likeliest. A prior is among the cells, as rows."""

import math
from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.network.normals import Normals

_MOST_STEPS = 200
_LONGEST_STEP = 4.0  # in log-odds; far from its optimum, Newton's method overshoots
# Rows that only thin out from a cut are fitted best by an ever wider curve, so it stops at this many times their sd.
_WIDEST_CUT = 5.0


class Design(NamedTuple):
    """Cells of rows, as a regression sees them."""

    rows: Floats  # [cell]
    inputs: Floats  # [cell, coefficient]: the mean of what each coefficient multiplies
    outcomes: Floats  # [cell]: the mean of the node's number, or the share of its first state
    products: (
        Floats  # [cell, number, number]: of the deviations of the parents' numbers, and last of the node's
    )
    slopes: Floats  # [coefficient, number]: 1 where the coefficient is the slope of that number
    intercept: int  # its place among the coefficients

    @property
    def basis(self) -> Floats:
        """The moves of the coefficients, as columns, that each shift the sum by one sd of an input about its mean."""
        shares = self.rows / self.rows.sum()
        centres = shares @ self.inputs
        within = self.slopes @ self.products.sum(axis=0).diagonal() / self.rows.sum()
        sds = np.sqrt(shares @ (self.inputs - centres) ** 2 + np.maximum(within, 0.0))
        basis = np.diag(np.divide(1.0, sds, out=np.zeros(len(sds)), where=sds > 1e-12 * np.abs(centres)))
        basis[self.intercept] = -centres @ basis
        basis[self.intercept, self.intercept] = 1.0
        return basis

    def curvature(self, basis: Floats, variances: Floats | float = 1.0) -> Floats:
        """The information in the rows about these moves of the coefficients. A logistic's cells have `variances`."""
        inputs, slopes = self.inputs @ basis, basis.T @ self.slopes
        return (inputs.T * self.rows * variances) @ inputs + slopes @ self.products.sum(axis=0) @ slopes.T

    def squared_errors(self, amounts: Floats) -> float:
        """The sum over the rows of (the node's number - the formula)²."""
        along = -amounts @ self.slopes
        along[-1] = 1.0
        return float(
            self.rows @ (self.outcomes - self.inputs @ amounts) ** 2 + along @ self.products.sum(0) @ along
        )


def even_lattice(steps: int) -> tuple[Floats, Floats]:
    """Points and weights that stand for a standard normal: a binomial's, with its mean and variance."""
    weights = np.array([math.comb(steps, at) for at in range(steps + 1)]) / 2**steps
    return (2 * np.arange(steps + 1) - steps) / math.sqrt(steps), weights


def _least_move(curvature: Floats, gradient: Floats) -> Floats:
    """Solve for a step. What the rows cannot tell apart, such as a term for every state, moves as little as it can."""
    return np.linalg.lstsq(curvature, gradient, rcond=1e-13)[0]


def fit_log_odds(design: Design, amounts: Floats) -> Floats:
    """Logistic regression by Newton's method, from these coefficients."""
    from scipy.special import expit

    inputs = design.inputs @ (basis := design.basis)

    def loss(sums: Floats) -> float:
        return float(design.rows @ (np.logaddexp(0.0, sums) - design.outcomes * sums))

    for _ in range(_MOST_STEPS):
        shares = expit(sums := design.inputs @ amounts)
        curvature = design.curvature(basis, np.maximum(shares * (1 - shares), 1e-12))
        step = _least_move(curvature, inputs.T @ (design.rows * (design.outcomes - shares)))
        if (longest := np.abs(inputs @ step).max()) < 1e-12:
            break
        step *= min(1.0, _LONGEST_STEP / longest)
        while loss(sums + inputs @ step) > loss(sums) * (1 + 1e-12):
            step /= 2
        amounts = amounts + basis @ step
    return amounts


def fit_mean_and_sd(design: Design, amounts: Floats) -> tuple[Floats, float]:
    """Least squares, and the sd of what is left."""
    inputs, products = design.inputs @ (basis := design.basis), design.products.sum(axis=0)
    slopes, along = basis.T @ design.slopes, -amounts @ design.slopes
    along[-1] = 1.0
    gradient = (
        inputs.T @ (design.rows * (design.outcomes - design.inputs @ amounts)) + slopes @ products @ along
    )
    amounts = amounts + basis @ _least_move(design.curvature(basis), gradient)
    return amounts, math.sqrt(max(design.squared_errors(amounts), 0.0) / design.rows.sum())


def drawn_moves(design: Design, variances: Floats | float, draws: int, random: np.random.Generator) -> Floats:
    """Moves of the coefficients from their optimum, as [draw, coefficient], by Laplace's approximation."""
    sizes, axes = np.linalg.eigh(design.curvature(basis := design.basis, variances))
    is_told = sizes > 1e-12 * sizes.max()  # a move that the rows cannot tell changes no answer
    return random.normal(size=(draws, is_told.sum())) / np.sqrt(sizes[is_told]) @ (basis @ axes[:, is_told]).T


def fit_cut_normal(design: Design, amounts: Floats, low: float, high: float) -> tuple[Floats, float]:
    """Truncated regression. Least squares alone would give the mean and the sd of what the cuts leave."""
    from scipy.optimize import minimize

    (start, unit), basis, total = fit_mean_and_sd(design, amounts), design.basis, design.rows.sum()
    points, weights = even_lattice(4)

    def fitted(moves: Floats) -> tuple[Floats, float]:
        return start + unit * basis @ moves[:-1], unit * math.exp(moves[-1])

    def loss(moves: Floats) -> float:
        amounts, sd = fitted(moves)
        along = amounts @ design.slopes  # the mean varies within a cell, as the parents' numbers do
        within = np.sqrt(np.maximum(design.products @ along @ along, 0.0) / design.rows)
        means = (design.inputs @ amounts)[:, np.newaxis] + within[:, np.newaxis] * points
        kept = Normals(means, np.array(sd), np.array(low), np.array(high)).log_kept @ weights
        return moves[-1] + (design.squared_errors(amounts) / (2 * sd**2) + design.rows @ kept) / total

    bounds = [*[(None, None)] * len(start), (None, math.log(_WIDEST_CUT))]
    options = {"ftol": 1e-15, "gtol": 1e-9}
    return fitted(minimize(loss, np.zeros(len(bounds)), jac="3-point", bounds=bounds, options=options).x)
