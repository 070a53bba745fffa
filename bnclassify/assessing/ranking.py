"""Rows counted by their score, and what follows from that order: curves, AUC, thresholds and calibration."""

from __future__ import annotations

from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats, Integers, share_below, tenths

LEVEL = 0.95  # of every confidence interval
NORMAL_QUANTILE = NormalDist().inv_cdf((1 + LEVEL) / 2)

_ROUNDING = 1e-6  # of a number of observations
_LEAST_DIFFERENCE = 1e-9  # a smaller one is rounding
_TIED = 1e-11  # of a probability's distance from 0 or 1
_ROWS_AT_ONCE = 2**16
_CURVE_POINTS = 500
_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])


class ScoreCounts(NamedTuple):
    """Each distinct score, rising, with the weight of the positive rows and of the negative rows that have it."""

    scores: Floats
    positive: Floats
    negative: Floats

    @classmethod
    def of(cls, scores: Any, is_positive: Any, weights: Any) -> ScoreCounts:
        """Sort the rows once, for all the figures below. Each of scikit-learn's would sort them again."""
        order, is_new = _rising_order(scores := np.asarray(scores, dtype=float))
        distinct, firsts = scores[order[is_new]], np.flatnonzero(is_new)
        is_positive, weights = (
            np.broadcast_to(is_positive, len(order))[order],
            np.asarray(weights, float)[order],
        )
        del order  # on a long table, these arrays set the peak of memory
        positive = np.add.reduceat(weights * is_positive, firsts)
        weights[is_positive] = 0.0
        return cls(distinct, positive, np.add.reduceat(weights, firsts))

    @property
    def has_both(self) -> bool:
        """Whether there are both positive and negative rows, without which there is no AUC."""
        return bool(self.positive.any() and self.negative.any())

    def curve(self) -> pd.DataFrame:
        """Tabulate what flagging the rows from a score up would give, strictest first, at enough points to plot."""
        hits, alarms = self._flagged()
        kept = _spread_along(hits / (hits[-1] or 1.0) + alarms / (alarms[-1] or 1.0))
        return self._flagging(self.scores[::-1][kept], hits[kept], alarms[kept])

    def thresholds(self) -> pd.DataFrame:
        """Tabulate what flagging the rows from each of some round probabilities up would give."""
        first = np.searchsorted(self.scores, _THRESHOLDS)
        hits, alarms = (np.append(side[::-1], 0.0)[first] for side in self._flagged())
        return self._flagging(_THRESHOLDS, hits, alarms)

    def roc(self) -> pd.DataFrame:
        """Tabulate the ROC curve, at as many points as a plot can show."""
        hits, alarms = self._flagged()
        hits, alarms = (
            np.append(0.0, hits / self.positive.sum()),
            np.append(0.0, alarms / self.negative.sum()),
        )
        kept = _spread_along(alarms + hits)
        return pd.DataFrame({"false_positive_rate": alarms[kept], "true_positive_rate": hits[kept]})

    def auc(self) -> float:
        """The AUC is the mean placement of the positive rows among the negative ones."""
        return float(self.positive @ share_below(self.negative) / self.positive.sum())

    def auc_error(self, positive_factor: float, negative_factor: float) -> float:
        """The AUC's standard error, by DeLong, DeLong and Clarke-Pearson (1988).

        A factor is the observations for each unit of that side's weight.
        """
        of_positive = variance_of_mean(share_below(self.negative), self.positive, positive_factor)
        of_negative = variance_of_mean(share_below(self.positive), self.negative, negative_factor)
        return float(np.sqrt(of_positive + of_negative))

    def placements(self, scores: Floats, is_positive: Flags) -> Floats:
        """Place the rows that were counted: give the share of the other outcome that each is ranked rightly against."""
        (order, is_new), at = _rising_order(scores), np.empty(len(scores), dtype=np.intp)
        at[order] = is_new.cumsum() - 1
        return np.where(is_positive, share_below(self.negative)[at], 1 - share_below(self.positive)[at])

    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the two outcomes' distributions of the score."""
        if not self.has_both:
            return np.nan
        positive, negative = (side.cumsum() / side.sum() for side in (self.positive, self.negative))
        return float(np.abs(positive - negative).max())

    def average_precision(self) -> float:
        """The average precision is Σ precision × the step in recall, as in scikit-learn."""
        hits, alarms = self._flagged()
        precision = np.divide(hits, hits + alarms, out=alarms, where=hits > 0)
        return float(self.positive[::-1] @ precision / hits[-1]) if hits[-1] else np.nan

    def deciles(self) -> tuple[Floats, Floats]:
        """Find the edges between the calibration's bins, midway between two scores, and the weight of each bin."""
        rows = self.positive + self.negative
        firsts = np.flatnonzero(np.diff(tenths(rows))) + 1
        return (self.scores[firsts - 1] + self.scores[firsts]) / 2, np.add.reduceat(
            rows, np.append(0, firsts)
        )

    def calibration(self) -> pd.DataFrame:
        """Tabulate the predicted and the observed rate in bins of equal counts, as nearly as tied scores allow."""
        rows = self.positive + self.negative
        bins = tenths(rows)
        terms = {"predicted": rows * self.scores, "observed": self.positive, "rows": rows}
        return calibration_table(
            pd.DataFrame({name: np.bincount(bins, term) for name, term in terms.items()})
        )

    def _flagged(self) -> tuple[Floats, Floats]:
        """The weight of the positive and of the negative rows from each score up, the highest score first."""
        return self.positive[::-1].cumsum(), self.negative[::-1].cumsum()

    def _flagging(self, thresholds: Floats, hits: Floats, alarms: Floats) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "threshold": thresholds,
                "flagged": hits + alarms,
                "precision": ratio(hits, hits + alarms),
                "recall": ratio(hits, self.positive.sum()),
                "false_positive_rate": ratio(alarms, self.negative.sum()),
            }
        )


def _rising_order(scores: Floats) -> tuple[Integers, Flags]:
    """The rows by rising score, and which of those places begin a new score.

    Equal points in different lines add up to probabilities that differ by rounding, which must not rank them.
    """
    order, is_new = np.argsort(scores), np.ones(len(scores), dtype=bool)
    for start in range(0, len(scores), _ROWS_AT_ONCE):
        rising = scores[order[start : start + _ROWS_AT_ONCE + 1]]
        rounding = _TIED * np.abs(np.minimum(rising[1:], 1 - rising[1:]))
        is_new[start + 1 : start + len(rising)] = np.diff(rising) > rounding
    return order, is_new


def mean_auc(by_label: Iterable[ScoreCounts]) -> float:
    """Average the AUCs of the labels that have one, each against the rest."""
    areas = [counts.auc() for counts in by_label if counts.has_both]
    return float(np.mean(areas)) if areas else float("nan")


def variance_of_mean(values: Floats, weights: Floats, factors: Floats | float) -> float:
    """Estimate the variance of a weighted mean. A weight times its factor is its observations, and one gives NaN."""
    total, observations = weights.sum(), (weights * factors).sum()
    if observations <= 1 + _ROUNDING:
        return np.nan
    squares = (values - weights @ values / total) ** 2
    squares /= factors * total
    return float(weights @ squares / total * observations / (observations - 1))


def is_clearly_positive(values: Floats, weights: Floats, factors: Floats | float = 1.0) -> bool:
    """Whether a weighted mean is above 0 beyond chance: its whole interval is."""
    margin = NORMAL_QUANTILE * np.sqrt(variance_of_mean(values, weights, factors))
    return bool(weights @ values / weights.sum() > margin + _LEAST_DIFFERENCE)


def calibration_table(sums: pd.DataFrame) -> pd.DataFrame:
    """Turn each bin's `predicted` and `observed` positive rows into rates among its `rows`."""
    sums = sums[sums["rows"] > 0].reset_index(drop=True)
    return sums[["predicted", "observed"]].div(sums["rows"], axis=0).assign(rows=sums["rows"])


def _spread_along(progress: Floats) -> Integers:
    """Choose as many points of a curve as a plot can show, spaced evenly by `progress`, which rises along it."""
    if len(progress) <= _CURVE_POINTS:
        return np.arange(len(progress))
    steps = np.linspace(0, progress[-1], _CURVE_POINTS)
    return np.unique(np.searchsorted(progress, steps).clip(max=len(progress) - 1))


def ratio(above: Floats, below: Floats | float) -> Floats:
    """Divide, with NaN where the divisor is 0."""
    return np.divide(above, below, out=np.full(len(above), np.nan), where=np.greater(below, 0))
