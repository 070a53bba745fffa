"""The logistic loss, and the descent that lowers it under a normal prior.

Scores are [fit, logit, row], so that several fits go side by side. Two labels need one logit, which is the
log-odds of the second; more labels have one each.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnclassify.basics.arrays import Floats, Integers, log_sum_exp, softmax
from bnclassify.tuning.examples import Examples

Singles = NDArray[Any]  # single precision, which halves the time
LinearScores = Callable[[Singles], Singles]
Preconditioner = Callable[[Singles], tuple[Singles, Singles]]

_LONGEST_STEP = 5.0  # in any row's score: Newton's step overshoots where the loss is nearly flat
_SUREST = 30.0  # arithmetic on much smaller numbers than e^-30 turns slow


def as_logits(logs: Floats) -> Floats:
    """Turn logs[label state, ...] into logits[logit, ...]."""
    return logs[1:] - logs[:1] if len(logs) == 2 else logs - logs.mean(axis=0)


def as_logs(logits: Floats) -> Floats:
    return np.concatenate([np.zeros_like(logits), logits]) if len(logits) == 1 else logits


def label_probabilities(scores: Singles) -> Singles:
    if scores.shape[-2] == 1:
        return 1 / (1 + np.exp(-np.clip(scores, -_SUREST, _SUREST)))
    near = np.maximum(scores - scores.max(axis=-2, keepdims=True), -_SUREST)
    return np.moveaxis(softmax(np.moveaxis(near, -2, 0)), 0, -2)


def outcomes(examples: Examples) -> Singles:
    """Code the labels as [logit, row], with 1 where the row has that label."""
    return (np.arange(examples.classes == 2, examples.classes)[:, None] == examples.labels).astype(np.float32)


def total_loss(scores: Floats, examples: Examples) -> float:
    logs = as_logs(scores.astype(float))
    return float((log_sum_exp(logs, 0) - logs[examples.labels, np.arange(len(examples))]) @ examples.weights)


@dataclass(eq=False)
class Descent:
    """Preconditioned conjugate gradients (Polak and Ribière, 1969), with one Newton step along each direction."""

    examples: Examples
    folds: Integers  # where there are several fits, each leaves one fold out
    scores: Singles
    coefficients: Singles  # [fit, logit, coefficient]
    forward: LinearScores = np.asarray  # from coefficients to scores
    backward: LinearScores = np.asarray  # its transpose

    def held_out(self, values: Singles) -> Singles:
        """Pick each row's values[fit, logit, row] from the fit that left it out."""
        return values[self.folds, :, np.arange(len(self.folds))].T

    @property
    def held_out_loss(self) -> float:
        return total_loss(self.held_out(self.scores), self.examples) / self.examples.weights.sum()

    def run(self, slopes: Singles, precondition: Preconditioner, steps: int) -> Singles:
        """Take so many steps, and return the new value of `slopes`.

        `slopes` is the penalty's gradient: the prior's precision times the coefficients.
        `precondition` turns a gradient into a step, and gives the precision times that step too.
        """
        fits, truth = len(self.scores), outcomes(self.examples)
        trains = (self.folds != np.arange(fits)[:, None, None]) | (fits == 1)
        weights = (trains * self.examples.weights).astype(np.float32)
        direction = precision_direction = last = np.zeros_like(self.coefficients)
        last_norm = np.full((fits, 1, 1), np.inf, dtype=np.float32)
        for _ in range(steps):
            shares = label_probabilities(self.scores)
            gradient = self.backward((shares - truth) * weights) + slopes
            step, precision_step = precondition(gradient)
            norm = _dot(gradient, step)
            momentum = np.maximum(_ratio(norm - _dot(last, step), last_norm), 0)
            direction, precision_direction = (
                momentum * direction - step,
                momentum * precision_direction - precision_step,
            )
            last, last_norm, change = gradient, norm, self.forward(direction)
            moved = shares * change
            mean = moved.sum(axis=1, keepdims=True)
            curvature = _dot(moved * weights, change) - _dot(mean * weights, mean)
            length = _ratio(-_dot(gradient, direction), curvature + _dot(direction, precision_direction))
            longest = _ratio(np.float32(_LONGEST_STEP), np.abs(change).max(axis=(1, 2), keepdims=True))
            length = np.clip(length, -longest, longest)
            self.coefficients = self.coefficients + length * direction
            self.scores = self.scores + length * change
            slopes = slopes + length * precision_direction
        return slopes


def weigh(
    terms: Floats, fixed: Floats, examples: Examples, expected: Floats, most_bias: float = 50
) -> tuple[Floats, Floats]:
    """Stacking (Wolpert, 1992): a coefficient from 0 up for each of terms[term, logit, row], and a bias for each logit.

    The coefficients have a normal prior around `expected`, with a variance of 1/4.
    """
    from scipy.optimize import minimize

    logits, truth, flat = len(fixed), outcomes(examples), terms.reshape(len(terms), -1).astype(float)
    spread = np.sqrt((flat**2).mean(axis=1)) + 0.1  # evens out the curvature

    def cost(values: Floats) -> tuple[float, Floats]:
        coefficients, bias = values[logits:] / spread, values[:logits]
        scores = fixed + bias[:, None] + (coefficients @ flat).reshape(fixed.shape)
        errors, away = (label_probabilities(scores) - truth) * examples.weights, coefficients - expected
        loss = total_loss(scores, examples) + 2 * float(away @ away) + float(bias @ bias) / 20
        gradient = np.append(errors.sum(axis=1) + bias / 10, (flat @ errors.ravel() + 4 * away) / spread)
        return loss / len(examples), gradient / len(examples)

    start, options = np.append(np.zeros(logits), expected * spread), {"maxiter": 40, "ftol": 1e-6}
    bounds = [(-most_bias, most_bias)] * logits + [(0, np.inf)] * len(terms)
    found = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return found[logits:] / spread, found[:logits]


def incidence(tables: Sequence[tuple[Any, int]]) -> Any:
    """Build a sparse matrix[row, cell of any table], from each table's cell for each row, or -1, and its size."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *(size for _, size in tables)], dtype=np.int32)
    cells = np.stack([cells for cells, _ in tables], axis=1, dtype=np.int32)
    values, places = (
        (cells >= 0).astype(np.float32),
        np.arange(0, cells.size + 1, len(tables), dtype=np.int32),
    )
    return csr_array(
        (values.ravel(), (cells.clip(0) + starts[:-1]).ravel(), places), (len(cells), starts[-1])
    )


def along_last(values: Singles, multiply: LinearScores) -> Singles:
    """Apply a function of [position, column] along the last axis."""
    columns = np.ascontiguousarray(values.reshape(-1, values.shape[-1]).T)
    return np.ascontiguousarray(multiply(columns).T).reshape(*values.shape[:-1], -1)


def with_absent(matrix: Any) -> Singles:
    """Add a last line of zeros to the matrix, which the code -1 reads."""
    return np.vstack([matrix, np.zeros(matrix.shape[1])], dtype=np.float32)


def _dot(left: Singles, right: Singles) -> Singles:
    return np.einsum("fcr,fcr->f", left, right)[:, None, None]


def _ratio(above: Singles | np.float32, below: Singles) -> Singles:
    """Divide, with 0 where the divisor has vanished, as it does once a fit has converged."""
    return np.divide(above, below, out=np.zeros_like(below), where=below > 1e-12)
