"""An evaluation as it is handed back and printed."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnclassify.explaining.reports import Report, Section, figure
from bnclassify.values.names import State, plural

_TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "AUC",
}
_WIDEST_MATRIX = 12
_ROUNDING = 1e-9
_RANKS_WELL = 0.6  # the AUC above which a model has learned to rank the rows
_OVERCONFIDENT = (
    "It ranks rows, but is too sure: try `structure: auto` or `discriminative: true`, and smoothing."
)
_LEARNS_LITTLE = "It has learned little: try more rows, other features, or `structure: auto`."


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Report):
    """The result of `evaluate` and `cross_validate`."""

    rows: int
    folds: int | None
    accuracy: float
    balanced_accuracy: float
    log_loss: float
    brier: float
    auc: float
    baseline: Mapping[str, float]  # the same five for always giving the prior, and so the majority label
    precision: pd.Series
    recall: pd.Series
    confusion: pd.DataFrame  # a row for each true label, a column for each predicted one
    roc: Mapping[object, pd.DataFrame]  # by label; with two labels, the second and any that `positive` named
    # It is of the label that `positive` named, or else of the second of two, or else of the predicted one.
    calibration: pd.DataFrame
    positive: State  # the next four are about this label against all others
    average_precision: float
    thresholds: pd.DataFrame  # what flagging the rows from each of some round probabilities up would give
    positive_curve: pd.DataFrame  # the same along the ROC and precision-recall curves
    positive_calibration: pd.DataFrame
    cost: float | None = None  # the mean for a row, if each gets its cheapest action under the costs
    constant_action: str | None = None  # the one action that would cost least for all the rows
    constant_cost: float | None = None
    decisions: pd.DataFrame | None = None  # a row for each true label, a column for each action

    @property
    def positive_share(self) -> float:
        """The share of the rows that have the positive label, which is the average precision of a guess."""
        rows = self.confusion.sum(axis=1)
        return float(rows.to_dict()[self.positive] / rows.sum())

    @property
    def notes(self) -> list[str]:
        """Where the model does worse than it may look, and what to try."""
        notes = []
        if self.log_loss > self.baseline["log_loss"] + _ROUNDING:
            advice = _OVERCONFIDENT if self.auc > _RANKS_WELL else _LEARNS_LITTLE
            notes.append(f"Its log loss is worse than that of giving every row the labels' shares. {advice}")
        elif self.accuracy < self.baseline["accuracy"] - _ROUNDING:
            notes.append(
                "Its accuracy is below that of always giving the majority label. Try `structure: auto`. If the rare "
                "label matters more, judge by average precision or by `costs`."
            )
        if self.positive_share > 0 and self.recall.to_dict()[self.positive] == 0:
            notes.append(
                f"No row of {self.positive} is predicted as {self.positive}. To catch some, choose a lower threshold, "
                "or give `costs` and use `decide`."
            )
        if (
            self.cost is not None
            and self.constant_cost is not None
            and self.cost > self.constant_cost + _ROUNDING
        ):
            notes.append(
                f"Its decisions cost more than always choosing {self.constant_action}. Check its calibration, and try "
                "`structure: auto`."
            )
        return notes

    def to_frame(self) -> pd.DataFrame:
        """Each metric beside the majority-label baseline."""
        return pd.DataFrame(
            {"model": {key: getattr(self, key) for key in _TITLES}, "baseline": self.baseline}
        )

    def _sections(self) -> list[Section]:
        method = f", by {self.folds}-fold cross-validation" if self.folds else ""
        metrics = [
            (title, _shown(getattr(self, key)), _shown(self.baseline[key])) for key, title in _TITLES.items()
        ]
        metrics.append(
            (
                f"average precision of {self.positive}",
                _shown(self.average_precision),
                _shown(self.positive_share),
            )
        )
        labels = [
            (label, _shown(precision), _shown(recall), f"{rows:,.10g}")
            for label, precision, recall, rows in zip(
                self.recall.index, self.precision, self.recall, self.confusion.sum(axis=1), strict=True
            )
        ]
        return [
            Section(f"{plural(self.rows, 'row')}{method}", ("metric", "model", "majority label"), metrics),
            Section("By label", ("label", "precision", "recall", "rows"), labels),
            self._confusion_section(),
            self._threshold_section(),
            *self._cost_sections(),
            *map(Section, self.notes),
        ]

    def _threshold_section(self) -> Section:
        """A threshold that flags the same rows as the next one up, or no row, is left out."""
        table = self.thresholds[self.thresholds["flagged"] > 0].drop_duplicates("flagged", keep="last")
        rows = [
            (f"{low:g}", f"{flagged:,.10g}", *map(_shown, rates)) for low, flagged, *rates in table.to_numpy()
        ]
        columns = ("from", "rows flagged", "precision", "recall", "false positive rate")
        return Section(f"Flagging rows by the probability of {self.positive}", columns, rows)

    def _cost_sections(self) -> list[Section]:
        if self.decisions is None or self.cost is None or self.constant_cost is None:
            return []
        constant = f"{figure(self.constant_cost)} for always choosing {self.constant_action}"
        heading = f"Mean cost {figure(self.cost)}, against {constant}"
        rows = [(label, *(f"{count:,.10g}" for count in line)) for label, line in self.decisions.iterrows()]
        return [Section(heading, ("true", *self.decisions.columns), rows)]

    def _confusion_section(self) -> Section:
        labels, counts = list(map(str, self.confusion.columns)), self.confusion.to_numpy()
        if len(labels) <= _WIDEST_MATRIX:
            rows = [
                (label, *(f"{count:,.10g}" for count in line))
                for label, line in zip(labels, counts, strict=False)
            ]
            return Section("Confusion: true labels down, predicted across", ("", *labels), rows)
        slips = sorted((-counts[at], at) for at in np.ndindex(counts.shape) if at[0] != at[1] and counts[at])
        pairs = [(labels[true], labels[given], f"{-count:,.10g}") for count, (true, given) in slips]
        return Section("Confusion, commonest first", ("true", "predicted", "rows"), pairs, names=2, most=15)


def _shown(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4f}"
