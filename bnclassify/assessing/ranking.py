"""Rows counted by their score, and what follows from that order: curves, AUC, thresholds and calibration."""

from __future__ import annotations

from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats, Integers

LEVEL = 0.95  # of every confidence interval
NORMAL_QUANTILE = NormalDist().inv_cdf((1 + LEVEL) / 2)

_CALIBRATION_BINS = 10
_CURVE_POINTS = 500
_DECIMALS = 3
_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])


class ScoreCounts(NamedTuple):
    """Each distinct score, rising, with the weight of the positive rows and of the negative rows that have it."""

    scores: Floats
    positive: Floats
    negative: Floats

    @classmethod
    def pooled(cls, parts: Iterable[Any], decimals: int | None = None) -> ScoreCounts:
        """Add up parts of the same three arrays, after rounding the scores' log-odds to `decimals`."""
        scores, positive, negative = np.concatenate(list(parts), axis=1)
        if decimals is not None:
            with np.errstate(divide="ignore", over="ignore"):
                scores = 1 / (1 + np.exp(-np.round(np.log(scores) - np.log1p(-scores), decimals)))
        which, distinct = pd.factorize(scores, sort=True)
        sums = (np.bincount(which, side, len(distinct)) for side in (positive, negative))
        return cls(distinct, *(side.astype(float, copy=False) for side in sums))

    @property
    def has_both(self) -> bool:
        """Whether there are both positive and negative rows, without which there is no AUC."""
        return bool(self.positive.any() and self.negative.any())

    def curve(self) -> pd.DataFrame:
        """Tabulate what flagging the rows from each score up would give, from the strictest threshold down."""
        return self._flagging(self.scores[::-1], self.positive[::-1].cumsum(), self.negative[::-1].cumsum())

    def thresholds(self) -> pd.DataFrame:
        """Tabulate what flagging the rows from each of some round probabilities up would give."""
        first = np.searchsorted(self.scores, _THRESHOLDS)
        hits, alarms = (
            np.append(side[::-1].cumsum()[::-1], 0.0)[first] for side in (self.positive, self.negative)
        )
        return self._flagging(_THRESHOLDS, hits, alarms)

    def roc(self) -> pd.DataFrame:
        """Tabulate the ROC curve, at as many points as a plot can show."""
        curve = self.curve()
        alarms, hits = np.append(0.0, curve["false_positive_rate"]), np.append(0.0, curve["recall"])
        return thinned(
            pd.DataFrame({"false_positive_rate": alarms, "true_positive_rate": hits}), alarms + hits
        )

    def auc(self) -> float:
        """The AUC is the mean placement of the positive rows among the negative ones."""
        return float(self.positive @ _share_below(self.negative) / self.positive.sum())

    def auc_error(self) -> float:
        """The AUC's standard error, by DeLong, DeLong and Clarke-Pearson (1988). A weight counts as so many rows."""
        if min(self.positive.sum(), self.negative.sum()) <= 1:
            return np.nan
        of_positive = _variance_of_mean(_share_below(self.negative), self.positive)
        return float(np.sqrt(of_positive + _variance_of_mean(_share_below(self.positive), self.negative)))

    def placements(self, scores: Floats, is_positive: Flags) -> Floats:
        """A counted row's placement is the share of the other outcome's rows that it is rightly ranked against."""
        distinct = self.scores
        at = np.searchsorted((distinct[1:] + distinct[:-1]) / 2, scores)
        # The midpoint of two neighbouring floats rounds to one of them.
        at += (distinct[at] < scores) & (np.append(distinct[1:], np.inf)[at] == scores)
        return np.where(is_positive, _share_below(self.negative)[at], 1 - _share_below(self.positive)[at])

    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the two outcomes' distributions of the score."""
        if not self.has_both:
            return np.nan
        positive, negative = (side.cumsum() / side.sum() for side in (self.positive, self.negative))
        return float(np.abs(positive - negative).max())

    def average_precision(self) -> float:
        """The average precision is Σ precision × the step in recall, as in scikit-learn."""
        curve = self.curve()
        return float(np.diff(curve["recall"], prepend=0.0) @ curve["precision"].fillna(0.0).to_numpy())

    def deciles(self) -> tuple[Floats, Floats]:
        """Find the edges between the calibration's bins, midway between two scores, and the weight of each bin."""
        rows = self.positive + self.negative
        firsts = np.flatnonzero(np.diff(_equal_bins(rows))) + 1
        return (self.scores[firsts - 1] + self.scores[firsts]) / 2, np.add.reduceat(
            rows, np.append(0, firsts)
        )

    def calibration(self) -> pd.DataFrame:
        """Tabulate the predicted and the observed rate in bins of equal counts, as nearly as tied scores allow."""
        rows = self.positive + self.negative
        terms = pd.DataFrame({"predicted": rows * self.scores, "observed": self.positive, "rows": rows})
        return pooled_calibration(terms, _equal_bins(rows))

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


class ScoreCounter:
    """Counts rows by their score, batch by batch, in memory that does not grow with the table.

    Past `most` distinct scores, their log-odds are rounded to three decimals. If that leaves too many, they are
    rounded to fewer, down to `coarsest`.
    """

    def __init__(self, most: int, coarsest: int = _DECIMALS) -> None:
        self.most, self._coarsest = most, coarsest
        self._parts: list[Any] = [np.zeros((3, 0))]
        self._decimals: int | None = None

    def add(self, scores: Any, is_positive: Any, weights: Any) -> None:
        is_positive, weights = np.asarray(is_positive), np.asarray(weights)
        self._parts.append(np.array([scores, weights * is_positive, weights * ~is_positive]))
        if sum(len(part[0]) for part in self._parts) > self.most * (1 if self._decimals is None else 0.25):
            self._parts = [self.counts()]
            while len(self._parts[0][0]) > self.most // 2 and self._decimals != self._coarsest:
                self._decimals = _DECIMALS if self._decimals is None else self._decimals - 1
                self._parts = [self.counts()]

    def counts(self) -> ScoreCounts:
        return ScoreCounts.pooled(self._parts, self._decimals)


def mean_auc(by_label: Iterable[ScoreCounts]) -> float:
    """Average the AUCs of the labels that have one, each against the rest."""
    areas = [counts.auc() for counts in by_label if counts.has_both]
    return float(np.mean(areas)) if areas else float("nan")


def _variance_of_mean(values: Floats, weights: Floats) -> float:
    """Estimate the variance of a weighted mean. A weight counts as so many rows, and one row gives NaN."""
    if (rows := weights.sum()) <= 1:
        return np.nan
    return float(weights @ (values - weights @ values / rows) ** 2 / (rows - 1) / rows)


def pooled_calibration(terms: pd.DataFrame, bins: Integers) -> pd.DataFrame:
    """Sum the `rows`, and the `predicted` and `observed` positive rows, by bin, and turn the last two into rates."""
    sums = terms.groupby(bins).sum()
    sums = sums[sums["rows"] > 0].reset_index(drop=True)
    return sums[["predicted", "observed"]].div(sums["rows"], axis=0).assign(rows=sums["rows"])


def thinned(curve: pd.DataFrame, progress: Floats) -> pd.DataFrame:
    """Keep as many points of a curve as a plot can show, spaced evenly by `progress`, which rises along it."""
    if len(curve) <= _CURVE_POINTS:
        return curve
    steps = np.linspace(0, progress[-1], _CURVE_POINTS)
    kept = np.unique(np.searchsorted(progress, steps).clip(max=len(progress) - 1))
    return curve.iloc[kept].reset_index(drop=True)


def ratio(above: Floats, below: Floats | float) -> Floats:
    """Divide, with NaN where the divisor is 0."""
    return np.divide(above, below, out=np.full(len(above), np.nan), where=np.greater(below, 0))


def _share_below(rows: Floats) -> Floats:
    """Work out the share of these rows that lie below each score. A tie counts half."""
    return (rows.cumsum() - rows / 2) / rows.sum()


def _equal_bins(rows: Floats) -> Integers:
    return np.minimum(_share_below(rows) * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
