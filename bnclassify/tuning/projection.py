"""Projecting smooth effects onto the few lines of a scorecard, under its rules.

A fit to the smooth model's probabilities, in place of the labels, cannot overfit by its choice of bins and features
(Goutis and Robert, 1998; Piironen and Vehtari, 2017). And one feature makes up for what another gives up.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from bnclassify.basics.arrays import Floats, log_sum_exp
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.line_rules import LineRules
from bnclassify.tuning.logistic_loss import Singles, label_probabilities, outcomes

_PRIOR_PRECISION = 1.0  # the precision with which a state with few rows keeps its smooth weight
_DROPPED_AT_ONCE = 0.34  # of the weak features: more is quicker, and may lose both of two near copies
_LONGEST_STEP = 2.0  # Newton's step overshoots where the loss is nearly flat
_SCALE_SHARE = (
    0.4  # of the way from the smooth model to the goal, which would make a small table's card too sure
)
_SCALE_STEPS, _MOST_SCALE = 3, 2.0


@dataclass(frozen=True)
class Aim:
    """What the weights are fitted to, beside the smooth model's probabilities."""

    # The labels' share of the goal. A card with few features needs less shrinking than the smooth model had.
    labels: float = 0.0
    # A ridge, as a share of each weight's own curvature. It spreads the points over related features, so that a row
    # which lacks one still has the others. `rescale` undoes what it takes from them all.
    ridge: float = 0.0


class Projection:
    """Backfitting (Hastie and Tibshirani, 1990): a Newton step for one feature at a time, then its rules."""

    def __init__(
        self,
        examples: Examples,
        smooth: Mapping[str, Floats],
        scores: Singles,
        rules: Mapping[str, LineRules],
        aim: Aim,
    ) -> None:
        self._examples, self.rules, self._ridge = examples, rules, aim.ridge
        self._scores, shares = scores.copy(), label_probabilities(scores)
        self._goal = shares + np.float32(aim.labels) * (outcomes(examples) - shares)
        self._scale_goal = shares + np.float32(_SCALE_SHARE) * (self._goal - shares)
        self._cells = {name: examples.observed[name].astype(np.intp) + 1 for name in smooth}  # 0 is a gap
        self._goal_sums = {name: self._sums(name, self._goal) for name in smooth}
        self._importance = {
            name: self._sums(name, shares * (1 - shares)) + _PRIOR_PRECISION / examples.size(name)
            for name in smooth
        }
        self._smooth = {name: values - self._mean(name, values) for name, values in smooth.items()}
        self.weights = dict(smooth)  # [logit, state]; each move brings a feature's mean to 0
        self.bias = np.zeros(len(scores))  # beside that of the smooth model
        for name, values in smooth.items():
            self._move(name, values)

    def sweep(self, times: int, *, merges: bool) -> None:
        """Refit each feature in turn under its rules. Unless it `merges`, every block keeps a weight of its own."""
        for _ in range(times):
            for name in self.weights:
                self._move(name, self._refitted(name, merges))

    def drop_weakest(self, least: Mapping[str, float], most: int, *, merges: bool) -> list[str]:
        """Drop features named in `least` until each has that strength, and no more than `most` of any kind are left.

        They go a few at a time, so that one of two near copies can take over from the other. Return those that went.
        """
        dropped: list[str] = []
        while True:
            loss = self._loss(self._scores)
            strengths = {
                name: 2 * (self._loss(self._scores + self._of_rows(name, -values)) - loss) / least[name]
                for name, values in self.weights.items()
                if name in least
            }
            weak = max(sum(strength < 1 for strength in strengths.values()), len(self.weights) - most)
            if not (weak and strengths):
                return dropped
            # One that has no weights left leaves nothing to take over, and need not wait its turn.
            idle = min(sum(strength < 1e-3 for strength in strengths.values()), weak)
            count = idle + int(np.ceil(_DROPPED_AT_ONCE * (weak - idle)))
            for name in sorted(strengths, key=strengths.__getitem__)[:count]:
                self._scores -= self._of_rows(name, self.weights.pop(name))
                dropped.append(name)
            self.sweep(1, merges=merges)

    def rescale(self) -> None:
        """Multiply all the weights by the one factor that fits best."""
        total = sum((self._of_rows(*effect) for effect in self.weights.items()), np.zeros_like(self._scores))
        factor = 1.0
        for _ in range(_SCALE_STEPS):
            shares, row_weights = label_probabilities(self._scores), self._examples.weights
            spread = (shares * total**2).sum(axis=0) - (shares * total).sum(axis=0) ** 2
            slope = ((self._scale_goal - shares) * total).sum(axis=0) @ row_weights
            step = np.clip(factor + slope / (spread @ row_weights + 1), 1 / _MOST_SCALE, _MOST_SCALE) - factor
            factor += step
            self._scores += np.float32(step) * total
            self._refit_bias()
        self.weights = {name: factor * values for name, values in self.weights.items()}

    def round_to(self, unit: float, optional: Collection[str]) -> list[str]:
        """Make each weight a multiple of `unit`. Drop the optional features that this leaves none, and return them."""
        for name, values in self.weights.items():
            self.weights[name] = unit * np.rint(values / unit)
            self._scores += self._of_rows(name, self.weights[name] - values)
        self._refit_bias()
        flat = [name for name, values in self.weights.items() if name in optional and not values.any()]
        self.weights = {name: values for name, values in self.weights.items() if name not in flat}
        return flat

    @property
    def curvature(self) -> Floats:
        """Of each row's log loss, as [logit, row]."""
        shares = label_probabilities(self._scores)
        return shares * (1 - shares) * self._examples.weights

    @property
    def _damping(self) -> int:
        return 1 if len(self._scores) == 1 else 2  # several logits that step at once would overshoot

    def _refit_bias(self) -> None:
        slope = (self._goal - label_probabilities(self._scores)) @ self._examples.weights
        step = slope / (self._damping * self.curvature.sum(axis=1) + 1e-3)
        step = np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        self._scores += step[:, None]
        self.bias += step

    def _refitted(self, name: str, merges: bool) -> Floats:
        shares, weights, goal = label_probabilities(self._scores), self.weights[name], self._goal_sums[name]
        importance = (self._importance[name] + self._sums(name, shares * (1 - shares))) / 2
        slope = goal - self._sums(name, shares) + _PRIOR_PRECISION * (self._smooth[name] - weights)
        step = slope / (self._damping * importance + _PRIOR_PRECISION)
        values = weights + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        values -= self._ridge / self._damping * (values - self._mean(name, values))
        if not merges:
            return self.rules[name].shaped(values, importance)
        rows = self._examples.rows_by_state(name)
        risks = np.log((goal + 0.5) / (np.maximum(rows - goal, 0) + 0.5))
        return self.rules[name].shaped(values, importance, (rows, risks))

    def _move(self, name: str, values: Floats) -> None:
        mean = self._mean(name, values)
        self._scores += self._of_rows(name, values - mean - self.weights[name]) + mean.astype(np.float32)
        self.weights[name], self.bias = values - mean, self.bias + mean[:, 0]

    def _mean(self, name: str, values: Floats) -> Floats:
        importance = self._importance[name]
        return (importance * values).sum(axis=1, keepdims=True) / importance.sum(axis=1, keepdims=True)

    def _of_rows(self, name: str, values: Floats) -> Singles:
        """Look up values[logit, state] as [logit, row], with 0 for a gap."""
        padded = np.zeros((len(values), values.shape[1] + 1), dtype=np.float32)
        padded[:, 1:] = values
        return padded.take(self._cells[name], axis=1)

    def _sums(self, name: str, values: Singles) -> Floats:
        """Add up values[logit, row], each times its row's weight, as [logit, state]."""
        sums = np.zeros((len(values), self._examples.size(name) + 1))
        for totals, line in zip(sums, values, strict=True):
            np.add.at(totals, self._cells[name], line * self._examples.weights)
        return sums[:, 1:]

    def _loss(self, scores: Singles) -> float:
        """The cross-entropy of these scores from the goal, over all the rows."""
        if len(scores) == 1:
            totals = np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0])))
        else:
            totals = log_sum_exp(scores, 0)
        return float((totals - (self._goal * scores).sum(axis=0)) @ self._examples.weights)
