"""The logistic loss, and the descent that lowers it under a normal prior.

Scores are [fit, logit, row], so that several fits go side by side. Two labels need one logit, which is the
log-odds of the second; more labels have one each.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnclassify.factors.arrays import Floats, Integers, log_sum_exp, softmax

Singles = NDArray[Any]  # single precision, which halves the time
Linear = Callable[[Singles], Singles]

_LONGEST_STEP = 5.0  # in any row's score: Newton's step overshoots where the loss is nearly flat
_SUREST = 30.0  # arithmetic on much smaller numbers than e^-30 turns slow


def as_logits(logs: Floats) -> Floats:
    """From logs[label state, ...] to [logit, ...]."""
    return logs[1:] - logs[:1] if len(logs) == 2 else logs - logs.mean(axis=0)


def as_logs(logits: Floats) -> Floats:
    return np.concatenate([np.zeros_like(logits), logits]) if len(logits) == 1 else logits


def chances(scores: Singles) -> Singles:
    if scores.shape[-2] == 1:
        return 1 / (1 + np.exp(-np.clip(scores, -_SUREST, _SUREST)))
    near = np.maximum(scores - scores.max(axis=-2, keepdims=True), -_SUREST)
    return np.moveaxis(softmax(np.moveaxis(near, -2, 0)), 0, -2)


def outcomes(labels: Integers, classes: int) -> Singles:
    """[logit, row]: 1 where the row has that label."""
    return (np.arange(classes == 2, classes)[:, None] == labels).astype(np.float32)


def row_losses(scores: Floats, labels: Integers) -> Floats:
    logs = as_logs(scores.astype(float))
    return log_sum_exp(logs, 0) - logs[labels, np.arange(len(labels))]


@dataclass(eq=False)
class Descent:
    """Preconditioned conjugate gradients (Polak and Ribière, 1969), with one Newton step along each direction."""

    truth: Singles  # [logit, row]
    weights: Singles  # [fit, 1, row]
    scores: Singles
    coefficients: Singles  # [fit, logit, coefficient]
    forward: Linear = np.asarray  # from coefficients to scores
    backward: Linear = np.asarray  # its transpose

    def run(
        self, slopes: Singles, precondition: Callable[[Singles], tuple[Singles, Singles]], steps: int
    ) -> Singles:
        """`slopes` is the penalty's gradient: the prior's precision times the coefficients. Its new value is returned.

        `precondition` turns a gradient into a step, and gives the precision times that step too.
        """
        direction = bent = last = np.zeros_like(self.coefficients)
        last_norm = np.full((len(self.scores), 1, 1), np.inf, dtype=np.float32)
        for _ in range(steps):
            shares = chances(self.scores)
            gradient = self.backward((shares - self.truth) * self.weights) + slopes
            step, bent_step = precondition(gradient)
            norm = _dot(gradient, step)
            momentum = np.maximum(_ratio(norm - _dot(last, step), last_norm), 0)
            direction, bent = momentum * direction - step, momentum * bent - bent_step
            last, last_norm, change = gradient, norm, self.forward(direction)
            moved = shares * change
            mean = moved.sum(axis=1, keepdims=True)
            curvature = _dot(moved * self.weights, change) - _dot(mean * self.weights, mean)
            length = _ratio(-_dot(gradient, direction), curvature + _dot(direction, bent))
            longest = _ratio(np.float32(_LONGEST_STEP), np.abs(change).max(axis=(1, 2), keepdims=True))
            length = np.clip(length, -longest, longest)
            self.coefficients = self.coefficients + length * direction
            self.scores = self.scores + length * change
            slopes = slopes + length * bent
        return slopes


def weigh(
    terms: Floats, fixed: Floats, labels: Integers, weights: Floats, expected: Floats
) -> tuple[Floats, Floats]:
    """Stacking (Wolpert, 1992): a coefficient from 0 up for each of terms[term, logit, row], and a bias for each logit.

    The coefficients have a normal prior around `expected`, with a variance of 1/4.
    """
    from scipy.optimize import minimize

    logits, total = len(fixed), weights.sum()
    truth, flat = outcomes(labels, max(logits, 2)), terms.reshape(len(terms), -1).astype(float)
    spread = np.sqrt((flat**2).mean(axis=1)) + 0.1  # evens out the curvature

    def cost(values: Floats) -> tuple[float, Floats]:
        coefficients, bias = values[logits:] / spread, values[:logits]
        scores = fixed + bias[:, None] + (coefficients @ flat).reshape(fixed.shape)
        errors, away = (chances(scores) - truth) * weights, coefficients - expected
        loss = row_losses(scores, labels) @ weights + 2 * away @ away + bias @ bias / 20
        gradient = np.concatenate(
            [errors.sum(axis=1) + bias / 10, (flat @ errors.ravel() + 4 * away) / spread]
        )
        return loss / total, gradient / total

    start = np.concatenate([np.zeros(logits), expected * spread])
    bounds = [(None, None)] * logits + [(0, None)] * len(terms)
    found = minimize(
        cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 40, "ftol": 1e-6}
    ).x
    return found[logits:] / spread, found[:logits]


def _dot(left: Singles, right: Singles) -> Singles:
    return np.einsum("fcr,fcr->f", left, right)[:, None, None]


def _ratio(above: Singles | np.float32, below: Singles) -> Singles:
    """0 where the divisor has vanished, as it does once a fit has converged."""
    return np.divide(above, below, out=np.zeros_like(below), where=below > 1e-12)
