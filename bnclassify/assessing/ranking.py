"""Rows in the order of a score: the curves, thresholds and calibration that follow from that order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats, Integers

_CALIBRATION_BINS = 10
_CURVE_POINTS = 500
_DECIMALS = 3
_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])


class Ranking:
    """The weight of the rows that had the outcome, and of the others, at each distinct score.

    Past `most` distinct scores, their log-odds are rounded to three decimals, so that memory stays bounded.
    If that leaves too many, they are rounded to fewer, down to `coarsest`.
    """

    def __init__(self, most: int, coarsest: int = _DECIMALS) -> None:
        self.most, self._coarsest, self._parts = most, coarsest, [np.zeros((3, 0))]
        self._decimals: int | None = None

    @classmethod
    def together(cls, rankings: Sequence[Ranking]) -> Ranking:
        whole = cls(sum(one.most for one in rankings))
        whole._parts = [one._merged() for one in rankings]
        return whole

    def add(self, scores: Floats, positive: Floats, negative: Floats) -> None:
        self._parts.append(np.array([scores, positive, negative]))
        if sum(part.shape[1] for part in self._parts) > self.most * (1 if self._decimals is None else 0.25):
            self._parts = [self._merged()]
            while self._parts[0].shape[1] > self.most // 2 and self._decimals != self._coarsest:
                self._decimals = _DECIMALS if self._decimals is None else self._decimals - 1
                self._parts = [self._merged()]

    @property
    def has_both(self) -> bool:
        return all(any(part[line].any() for part in self._parts) for line in (1, 2))

    def curve(self) -> pd.DataFrame:
        """What flagging the rows from each score up would give, from the strictest threshold down."""
        scores, positive, negative = self._merged()[:, ::-1]
        return _outcomes(scores, positive.cumsum(), negative.cumsum(), positive.sum(), negative.sum())

    def thresholds(self) -> pd.DataFrame:
        scores, positive, negative = self._merged()
        first = np.searchsorted(scores, _THRESHOLDS)
        hits, alarms = (np.append(own[::-1].cumsum()[::-1], 0.0)[first] for own in (positive, negative))
        return _outcomes(_THRESHOLDS, hits, alarms, positive.sum(), negative.sum())

    def roc(self) -> tuple[Floats, Floats]:
        curve = self.curve()
        return np.append(0.0, curve["false_positive_rate"]), np.append(0.0, curve["recall"])

    def auc(self) -> float:
        _, positive, negative = self._merged()
        return float(positive @ _placements(negative) / positive.sum())

    def auc_error(self) -> float:
        """The AUC's standard error, by DeLong, DeLong and Clarke-Pearson (1988). A weight counts as so many rows."""
        _, positive, negative = self._merged()
        if min(positive.sum(), negative.sum()) <= 1:
            return np.nan
        variance = 0.0
        for own, others in ((positive, negative), (negative, positive)):
            below, rows = _placements(others), own.sum()
            variance += own @ (below - own @ below / rows) ** 2 / (rows - 1) / rows
        return float(np.sqrt(variance))

    def placements(self, scores: Floats, is_positive: Flags) -> Floats:
        """For rows that were added: the share of the other outcome's rows that each is rightly ranked against."""
        distinct, positive, negative = self._merged()
        at = np.searchsorted((distinct[1:] + distinct[:-1]) / 2, scores)
        at += (distinct[at] < scores) & (
            np.append(distinct[1:], np.inf)[at] == scores
        )  # a midpoint may round
        return np.where(is_positive, _placements(negative)[at], 1 - _placements(positive)[at])

    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the two outcomes' distributions of the score."""
        if not self.has_both:
            return np.nan
        _, positive, negative = self._merged()
        return float(np.abs(positive.cumsum() / positive.sum() - negative.cumsum() / negative.sum()).max())

    def bands(self) -> tuple[Floats, Floats]:
        """The edges between the calibration's bins, midway between two scores, and the weight of each bin."""
        scores, positive, negative = self._merged()
        firsts = np.flatnonzero(np.diff(_equal_bins(positive + negative))) + 1
        return (scores[firsts - 1] + scores[firsts]) / 2, np.add.reduceat(
            positive + negative, np.append(0, firsts)
        )

    def average_precision(self) -> float:
        """Σ precision × the step in recall, as in scikit-learn."""
        curve = self.curve()
        return float(np.diff(curve["recall"], prepend=0.0) @ curve["precision"].fillna(0.0).to_numpy())

    def calibration(self) -> pd.DataFrame:
        """The predicted and the observed rate in bins of equal counts, as nearly as tied scores allow."""
        scores, positive, negative = self._merged()
        rows = positive + negative
        bins = _equal_bins(rows)
        sums = np.array([np.bincount(bins, values) for values in (rows, rows * scores, positive)])
        rows, predicted, observed = sums[:, sums[0] > 0]
        return pd.DataFrame({"predicted": predicted / rows, "observed": observed / rows, "rows": rows})

    def _merged(self) -> Floats:
        scores, positive, negative = np.concatenate(self._parts, axis=1)
        if self._decimals is not None:
            with np.errstate(divide="ignore", over="ignore"):
                scores = 1 / (1 + np.exp(-np.round(np.log(scores) - np.log1p(-scores), self._decimals)))
        which, distinct = pd.factorize(scores, sort=True)
        return np.array(
            [distinct, *(np.bincount(which, weights, len(distinct)) for weights in (positive, negative))]
        )


def _placements(rows: Floats) -> Floats:
    """The share of these rows that lie below each score. A tie counts half."""
    return (rows.cumsum() - rows / 2) / rows.sum()


def _equal_bins(rows: Floats) -> Integers:
    return np.minimum(_placements(rows) * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)


def thinned(progress: Floats) -> slice | list[int]:
    """The positions of as many points as a plot can show, spaced evenly by `progress`, which rises along a curve."""
    if len(progress) <= _CURVE_POINTS:
        return slice(None)
    steps = np.linspace(0, progress[-1], _CURVE_POINTS)
    return np.unique(np.searchsorted(progress, steps).clip(max=len(progress) - 1)).tolist()


def ratio(above: Floats, below: Floats | float) -> Floats:
    return np.divide(above, below, out=np.full(len(above), np.nan), where=np.greater(below, 0))


def _outcomes(
    thresholds: Floats, hits: Floats, alarms: Floats, positive: float, negative: float
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "flagged": hits + alarms,
            "precision": ratio(hits, hits + alarms),
            "recall": ratio(hits, positive),
            "false_positive_rate": ratio(alarms, negative),
        }
    )
