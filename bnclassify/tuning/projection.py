"""Projecting smooth effects onto the few lines of a scorecard, under its constraints.

The card is fitted to the smooth model's probabilities, not to the labels (Goutis and Robert, 1998; Piironen and
Vehtari, 2017). So choosing bins and features cannot overfit, and one feature makes up for what another gives up.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.tuning.examples import Examples, sums_by_cell
from bnclassify.tuning.fine_bins import cheapest_runs, segment_costs, segment_sums
from bnclassify.tuning.logistic_loss import Singles, label_probabilities

_SWEEPS = 3
_PRIOR_PRECISION = 1.0  # the precision with which a state with few rows keeps its smooth weight
_LINE_PRICE, _RARE_LINE_PRICE = 0.05, 4.0  # in nats over all the rows
_RISK_SHARE = 0.05
_REJECTION = 6.0  # a χ² beyond which the data reject a monotone effect
_MOST_POSITIONS = 128
_DROPPED_AT_ONCE = 0.2


@dataclass(eq=False)
class Lines:
    """The constraints on merging one feature's states into lines of a scorecard, and the lines that result."""

    ranks: (
        Integers  # the states that must stay in this order; without any, states are sorted by their weights
    )
    most: int | None = None  # lines; None leaves each state its own
    least_share: float = 0.0
    is_strict: bool = False  # whether a line under `least_share` is forbidden, or only penalised
    direction: int | None = 0  # +1: the logit never falls along `ranks`; -1: never rises; None: ask the data
    groups: Integers = field(default_factory=lambda: np.zeros(0, dtype=np.intp))  # each state's line

    def shaped(self, values: Floats, importance: Floats, rows: Floats, risks: Floats) -> Floats:
        """Find the nearest values[logit, state] that obey the constraints. `risks` are the states' own log-odds."""
        values, self.groups = values.copy(), np.arange(len(rows))
        if self.direction != 0 and len(self.ranks):
            values[0, self.ranks] = self._monotone(values[0, self.ranks], importance[0, self.ranks])
        if self.most is None:
            return values
        order = self.ranks if len(self.ranks) else np.argsort(values[0], kind="stable")
        chunks = np.arange(len(order)) * min(_MOST_POSITIONS, len(order)) // len(order)
        sums = [
            _sums_by_group(part[:, order], chunks) for part in (importance * values, importance, rows[None])
        ]
        is_rare = segment_sums(sums[2][0]) < self.least_share * rows.sum()
        is_rare[0, -1] = False
        price = np.where(is_rare, np.inf if self.is_strict else _RARE_LINE_PRICE, _LINE_PRICE)
        if self.is_strict:  # bins that also keep the risks apart say more when other cells are hidden
            price += _RISK_SHARE * segment_costs(
                _sums_by_group((importance * risks)[:, order], chunks) / sums[1], sums[1]
            )
        runs = cheapest_runs(segment_costs(sums[0] / sums[1], sums[1]) + price, self.most)[chunks]
        self.groups[order] = order[np.searchsorted(runs, runs)]
        self.groups = np.unique(self.groups, return_inverse=True)[1]
        return (_sums_by_group(importance * values, self.groups) / _sums_by_group(importance, self.groups))[
            :, self.groups
        ]

    def _monotone(self, values: Floats, importance: Floats) -> Floats:
        from scipy.optimize import isotonic_regression

        fits = {way: isotonic_regression(values, weights=importance, increasing=way > 0).x for way in (1, -1)}
        if self.direction is None:
            misfits = {way: importance @ (values - fit) ** 2 for way, fit in fits.items()}
            best = min(misfits, key=misfits.__getitem__)
            self.direction = best if misfits[best] <= _REJECTION else 0
        return fits.get(self.direction, values)


class Projection:
    """Backfitting (Hastie and Tibshirani, 1990): a Newton step for one feature at a time, then its constraints."""

    def __init__(self, examples: Examples, smooth: Mapping[str, Floats], scores: Singles) -> None:
        self._examples, self._smooth, self._scores = examples, smooth, scores.copy()
        self._goal = label_probabilities(scores)
        self.weights = dict(smooth)  # [logit, state]
        self.bias = np.zeros(len(scores))  # what is left of the features that were dropped

    def keep_strongest(self, count: int) -> None:
        """Drop the weakest features a few at a time, so that one of two near copies can take over from the other."""
        while (extra := len(self.weights) - count) > 0:
            ranked = sorted(self.weights, key=self._strength)
            for name in ranked[: min(extra, max(int(_DROPPED_AT_ONCE * extra), 1))]:
                self._move(name, np.zeros_like(self.weights[name]) + self._mean(name))
                self.bias += self.weights.pop(name)[:, 0]
            for name in self.weights:
                self._move(name, self._newton(name)[0])

    def obey(self, lines: Mapping[str, Lines]) -> None:
        rows = {name: self._examples.rows_by_state(name) for name in lines}
        risks = {name: self._risks(name, rows[name]) for name in lines}
        for name, line in lines.items():  # a direction is judged before other features' constraints blur it
            if line.direction is None:
                line.shaped(self.weights[name], self._newton(name)[1], rows[name], risks[name])
        for _ in range(_SWEEPS):
            for name in self.weights:
                self._move(name, lines[name].shaped(*self._newton(name), rows[name], risks[name]))

    def _risks(self, name: str, rows: Floats) -> Floats:
        cells, weights = self._examples.observed[name], self._examples.weights
        sums = np.array([sums_by_cell(cells, line * weights, len(rows)) for line in self._goal])
        return np.log((sums + 0.5) / (rows - sums + 0.5))

    def _newton(self, name: str) -> tuple[Floats, Floats]:
        shares, size = label_probabilities(self._scores), self._examples.size(name)
        cells, weights = self._examples.observed[name], self._examples.weights
        slope, curvature = (
            np.array([sums_by_cell(cells, line * weights, size) for line in part])
            for part in (self._goal - shares, (shares * (1 - shares) + self._goal * (1 - self._goal)) / 2)
        )
        prior_slope = _PRIOR_PRECISION * (self._smooth[name] - self.weights[name])
        damping = 1 if len(shares) == 1 else 2  # several logits that step at once would overshoot
        step = np.clip((slope + prior_slope) / (damping * curvature + _PRIOR_PRECISION), -2, 2)
        return self.weights[name] + step, curvature + _PRIOR_PRECISION / size

    def _move(self, name: str, values: Floats) -> None:
        change = np.pad(values - self.weights[name], ((0, 0), (0, 1))).astype(np.float32)
        self._scores += change.take(self._examples.observed[name], axis=1)
        self.weights[name] = values

    def _mean(self, name: str) -> Floats:
        importance = self._newton(name)[1]
        return np.average(self.weights[name], axis=1, weights=importance, keepdims=True)

    def _strength(self, name: str) -> float:
        return float((self._newton(name)[1] * (self.weights[name] - self._mean(name)) ** 2).sum())


def _sums_by_group(values: Floats, groups: Integers) -> Floats:
    return np.array([np.bincount(groups, line) for line in values])
