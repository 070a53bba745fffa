"""Running sums for an evaluation, in memory that does not grow with the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from bnclassify.assessing.ranking import Ranking, ratio, thinned
from bnclassify.basics.arrays import Floats, Integers

# As in scikit-learn: a probability of 0 for the true label costs about 36, not infinity.
_SMALLEST_PROBABILITY = float(np.finfo(float).eps)
_MOST_SCORES = 2_000_000  # distinct ones, over all labels, before they are rounded

LEVEL = 0.95  # of every confidence interval
NORMAL_REACH = NormalDist().inv_cdf((1 + LEVEL) / 2)


@dataclass(frozen=True, eq=False)
class Predictions:
    """A batch of rows with their answers. A row with no answer has -1 as its prediction, and probabilities of 0."""

    truth: Integers
    predicted: Integers
    probabilities: Floats  # [label, row]
    weights: Floats
    actions: Integers | None = None

    @cached_property
    def _of_truth(self) -> Floats:
        known = len(self.probabilities)
        own = self.probabilities[np.minimum(self.truth, known - 1), np.arange(len(self.truth))]
        return own * (self.truth < known)

    @cached_property
    def log_losses(self) -> Floats:
        return -np.log(np.maximum(self._of_truth, _SMALLEST_PROBABILITY))

    @property
    def squared_errors(self) -> Floats:
        return (self.probabilities**2).sum(axis=0) - self._of_truth**2 + (1 - self._of_truth) ** 2


class Scores:
    """The running scores of one predictor. Labels go by their positions, and a later batch may bring new ones."""

    def __init__(self) -> None:
        self.confusion = np.zeros((0, 1))  # [true, predicted]; the last column is "no answer"
        self._log_loss = self._squares = 0.0
        self.rankings: dict[int, Ranking] = {}  # of the rows by each label's probability
        # The rows by the probability of their predicted label. It is not needed for two labels.
        self.confidence = Ranking(_MOST_SCORES // 4)

    def add(self, rows: Predictions) -> None:
        truth, predicted, probabilities, weights = (
            rows.truth,
            rows.predicted,
            rows.probabilities,
            rows.weights,
        )
        known = len(probabilities)
        size = max(len(self.confusion), known, int(truth.max(initial=0)) + 1)
        for _ in range(size - len(self.confusion)):
            self.confusion = np.insert(np.pad(self.confusion, ((0, 1), (0, 0))), -1, 0.0, axis=1)
        cells = truth.astype(np.intp) * (size + 1) + np.where(predicted < 0, size, predicted)
        self.confusion += np.bincount(cells, weights, self.confusion.size).reshape(self.confusion.shape)
        self._log_loss += float(weights @ rows.log_losses)
        self._squares += float(weights @ rows.squared_errors)
        if known != 2:
            is_right = predicted == truth
            self.confidence.add(probabilities.max(axis=0), weights * is_right, weights * ~is_right)
        for label in range(known):
            ranking = self.rankings.setdefault(label, Ranking(_MOST_SCORES // known))
            ranking.add(probabilities[label], weights * (truth == label), weights * (truth != label))

    @property
    def total(self) -> float:
        return float(self.confusion.sum())

    @property
    def recall(self) -> Floats:
        return ratio(self.confusion.diagonal(), self.confusion.sum(axis=1))

    @property
    def precision(self) -> Floats:
        return ratio(self.confusion.diagonal(), self.confusion.sum(axis=0)[:-1])

    def metrics(self) -> dict[str, float]:
        areas = [ranking.auc() for ranking in self._ranked().values()]
        return {
            "accuracy": float(self.confusion.trace()) / self.total,
            "balanced_accuracy": float(np.nanmean(self.recall)),
            "log_loss": self._log_loss / self.total,
            "brier": self._squares / self.total / (2 if len(self.confusion) <= 2 else 1),
            "auc": float(np.mean(areas)) if areas else float("nan"),
        }

    def auc_interval(self, auc: float) -> tuple[float, float]:
        """With more than two labels it is on the wide side: a mean's standard error is at most the mean of theirs."""
        errors = [ranking.auc_error() for ranking in self._ranked().values()]
        reach = NORMAL_REACH * np.mean(errors or [np.nan])
        low, high = np.clip([auc - reach, auc + reach], 0, 1).tolist()
        return low, high

    def roc(self, labels: Sequence[object], also: int | None) -> dict[object, pd.DataFrame]:
        """The ROC curves by label, thinned to the points that a plot can show."""
        curves = {}
        for label, ranking in self._ranked(also).items():
            alarms, hits = ranking.roc()
            frame = pd.DataFrame({"false_positive_rate": alarms, "true_positive_rate": hits})
            curves[labels[label]] = frame.iloc[thinned(alarms + hits)].reset_index(drop=True)
        return curves

    def _ranked(self, also: int | None = None) -> dict[int, Ranking]:
        """The rankings that have a curve. Of two labels, only the second's counts, and the one in `also`."""
        labels = [1, also] if len(self.rankings) == 2 else self.rankings
        return {at: self.rankings[at] for at in labels if at is not None and self.rankings[at].has_both}
