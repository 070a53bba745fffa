"""Rows in the order of a score: the curves, thresholds and calibration that follow from that order."""

import numpy as np
import pandas as pd

from bnclassify.factors.arrays import Floats

_CALIBRATION_BINS = 10
_CURVE_POINTS = 500
_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])


class Ranking:
    """The weight of the rows that had the outcome, and of the others, at each distinct score.

    Past `most` distinct scores, their log-odds are rounded to three decimals, so that memory stays bounded.
    """

    def __init__(self, most: int) -> None:
        self._most, self._parts, self._is_rounded = most, [np.zeros((3, 0))], False

    def add(self, scores: Floats, positive: Floats, negative: Floats) -> None:
        self._parts.append(np.array([scores, positive, negative]))
        if sum(part.shape[1] for part in self._parts) > self._most * (0.25 if self._is_rounded else 1):
            self._parts = [self._merged()]
            if self._parts[0].shape[1] > self._most // 2:
                self._is_rounded = True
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

    def average_precision(self) -> float:
        """Σ precision × the step in recall, as in scikit-learn."""
        curve = self.curve()
        return float(np.diff(curve["recall"], prepend=0.0) @ curve["precision"].fillna(0.0).to_numpy())

    def calibration(self) -> pd.DataFrame:
        """The predicted and the observed rate in bins of equal counts, as nearly as tied scores allow."""
        scores, positive, negative = self._merged()
        rows = positive + negative
        middles = (rows.cumsum() - rows / 2) / rows.sum()
        bins = np.minimum(middles * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
        sums = np.array([np.bincount(bins, values) for values in (rows, rows * scores, positive)])
        rows, predicted, observed = sums[:, sums[0] > 0]
        return pd.DataFrame({"predicted": predicted / rows, "observed": observed / rows, "rows": rows})

    def _merged(self) -> Floats:
        scores, positive, negative = np.concatenate(self._parts, axis=1)
        if self._is_rounded:
            with np.errstate(divide="ignore", over="ignore"):
                scores = 1 / (1 + np.exp(-np.round(np.log(scores) - np.log1p(-scores), 3)))
        which, distinct = pd.factorize(scores, sort=True)
        return np.array(
            [distinct, *(np.bincount(which, weights, len(distinct)) for weights in (positive, negative))]
        )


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
