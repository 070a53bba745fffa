"""An offset for each cell of each table, fitted to the conditional likelihood under a smoothing prior.

At the optimum the offsets are the prior's covariance times one "pull" for each row and label state, so the
search is over the pulls. All folds are fitted side by side, and their mean is the answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnclassify.factors.arrays import Floats, align
from bnclassify.learning.tuning.covariance import Covariance
from bnclassify.learning.tuning.examples import Examples
from bnclassify.learning.tuning.regression import Singles, row_losses, softmax
from bnclassify.network.network import Network
from bnclassify.progress import track

_PENALTIES = tuple(4.0**-power for power in range(8))
_STEPS = 8  # for each penalty, starting from the answer to the one before
_LONGEST_STEP = 4.0  # in any row's score: Newton's step overshoots where the loss is nearly flat
# The weights will rescale the offsets, so a penalty is judged at its best.
_SHARPENINGS = (1.0, 1.25, 1.6, 2.0)


@dataclass(frozen=True, eq=False)
class Offsets:
    tables: Mapping[str, Floats]  # by node, with the axes of its table
    held_out: Singles  # held_out[label state, row]: a row's summed offsets, fitted without its fold


def fit_offsets(network: Network, tuned: Sequence[str], examples: Examples, fixed: Floats) -> Offsets:
    """Relax the penalty for as long as held-out rows gain. `fixed`: the scores from nodes that are not tuned."""
    assert network.label is not None
    covariance = Covariance(network, tuned, examples)
    totals = np.bincount(examples.labels, examples.weights, len(fixed)) + examples.units.mean() / 2
    prior = np.log(totals / totals.sum())
    descent = _Descent(covariance, examples, (fixed + prior[:, None]).astype(np.float32))
    rows, judges, least = np.arange(len(examples.labels)), slice(examples.judges), np.inf
    for penalty in track(_PENALTIES, "Tuning the tables"):
        descent.run(penalty)
        scores = (descent.scores[examples.folds, :, rows].T + prior[:, None]).astype(np.float32, order="C")
        loss = min(
            np.average(
                row_losses((factor * scores + fixed)[:, judges], examples.labels[judges]),
                weights=examples.weights[judges],
            )
            for factor in _SHARPENINGS
        )
        if loss < least:
            held_out, pulls = scores, descent.pulls.mean(axis=0)
        if loss > 0.99 * least - 0.0005:
            break
        least = loss
    tables = {
        name: align(table, (*covariance.axes[name], network.label), (*network.nodes[name].parents, name))
        for name, table in covariance.tables(pulls).items()
    }
    tables[network.label] = tables[network.label] + prior
    return Offsets(tables, held_out)


class _Descent:
    """Conjugate gradients with the covariance as preconditioner. Arrays are [fold, label state, row]."""

    def __init__(self, covariance: Covariance, examples: Examples, start: Singles) -> None:
        self._covariance, self._start = covariance, start
        trains = examples.folds != np.arange(examples.folds.max() + 1)[:, None, None]
        # Single precision needs weights near 1. Dividing the penalty too leaves the optimum where it was.
        self._unit = max(float(examples.weights.mean()), 1.0)
        self._weights = (trains * examples.weights / self._unit).astype(np.float32)
        self._truth = (np.arange(len(start))[:, None] == examples.labels).astype(np.float32)
        self.pulls = np.zeros((len(trains), *start.shape), dtype=np.float32)
        self.scores = np.zeros_like(self.pulls)

    def run(self, penalty: float) -> None:
        penalty /= self._unit
        direction = change = last_gradient = np.zeros_like(self.pulls)
        last_norm = np.full((len(self.pulls), 1, 1), np.inf, dtype=np.float32)
        for _ in range(_STEPS):
            shares = softmax(self.scores + self._start)
            gradient = (shares - self._truth) * self._weights + penalty * self.pulls
            smoothed = self._smoothed(gradient)
            norm = _dot(gradient, smoothed)
            momentum = np.maximum(_ratio(norm - _dot(last_gradient, smoothed), last_norm), 0)  # Polak-Ribière
            direction, change = momentum * direction - gradient, momentum * change - smoothed
            last_gradient, last_norm = gradient, norm
            moved = shares * change
            mean = moved.sum(axis=1, keepdims=True)
            curvature = _dot(moved * self._weights, change) - _dot(mean * self._weights, mean)
            step = _ratio(-_dot(gradient, change), curvature + penalty * _dot(direction, change))
            longest = _ratio(np.float32(_LONGEST_STEP), np.abs(change).max(axis=(1, 2), keepdims=True))
            step = np.clip(step, -longest, longest)
            self.pulls += step * direction
            self.scores += step * change

    def _smoothed(self, gradient: Singles) -> Singles:
        """A gradient sums to zero over the label's states, which spares the work for the last."""
        others = self._covariance.times(gradient[:, :-1])
        return np.concatenate([others, -others.sum(axis=1, keepdims=True)], axis=1)


def _dot(left: Singles, right: Singles) -> Singles:
    return np.einsum("fcr,fcr->f", left, right)[:, None, None]


def _ratio(above: Singles | np.float32, below: Singles) -> Singles:
    """0 where the divisor has vanished, as it does once a fold has converged."""
    return np.divide(above, below, out=np.zeros_like(below), where=below > 1e-12)
