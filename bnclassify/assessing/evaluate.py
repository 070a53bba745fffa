"""How well a model predicts the labels of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.evaluation import NO_ANSWER, Evaluation, one_label_note
from bnclassify.assessing.groups import Grouping, GroupScores
from bnclassify.assessing.ranking import NORMAL_QUANTILE, ScoreCounter, mean_auc, ratio, thinned
from bnclassify.assessing.scored_rows import (
    RowScorer,
    brier_score,
    probabilities_in,
    row_losses,
    weight_table,
    with_sums,
)
from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing, plural
from bnclassify.errors import DataError, warn
from bnclassify.explaining.chosen_label import chosen_label, label_shares
from bnclassify.explaining.costs import Costs, CostTable, cost_table
from bnclassify.inference.batch.coded_rows import source_for, weight_column
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.model import Model, network_of
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.names import State

_MOST_SCORES = 2_000_000  # distinct ones, over all labels, before they are rounded
_OUTCOME = ["truth", "predicted", "action"]


def evaluate(
    model: Model,
    table: object,
    *,
    by: str | None = None,
    weight: str | None = None,
    read: Read = None,
    positive: State | None = None,
    costs: Costs = None,
) -> Evaluation:
    """Score a model on a table that has the label, beside the majority-label baseline.

    On the rows that it was fitted to, a model looks better than it is: use `cross_validate` for those.
    `positive` is the label to be caught, by default the model's own or the rarest. `costs` defaults to the model's own.
    `by` names any column, and `.groups` then has the scores for each of its values.

    >>> round(bn.evaluate(bn.load("models/play_tennis.yaml"), "models/data/play_tennis.csv").accuracy, 3)
    0.929
    """
    network = network_of(model)
    source = source_for(network, table, read)
    evaluator = Evaluator(model, source, weight_column(network, source, weight), by, positive, costs)
    evaluator.add(model, source)
    return evaluator.result(source.name)


class Evaluator:
    """Makes an `Evaluation` from the scored frames of one model, or of one model for each fold.

    It keeps only the frames' sums and their counts by score, so a longer table takes no more memory.
    """

    def __init__(
        self,
        whole: Model,
        source: Source,
        weight: str | None,
        by: object,
        positive: State | None = None,
        costs: Costs = None,
    ) -> None:
        """`whole` is a model of all the rows, which gives the labels, the costs and the baseline's one answer.

        A fold's own model would not do for the baseline: its majority leans away from the rows that it left out.
        """
        network = network_of(whole)
        label = label_of(network)
        self._known, self._points, self._is_tuned = len(label.states), network.points, False
        self._positive, self._is_named = chosen_label(whole, positive), positive is not None
        table = cost_table(network, label.name, costs)
        self._grouping = None if by is None else Grouping(network, source, by)
        self.scorer = RowScorer(
            label, label_shares(whole), table, source.require(label.name, "the label"), weight
        )
        self._sums: pd.DataFrame | None = None
        # Of two labels, the second's ranking gives the AUC, and the first's is needed only if it is the positive one.
        self._ranked = [1] if self._known == 2 else list(range(self._known))
        self._counters = {
            at: ScoreCounter(_MOST_SCORES // self._known) for at in (*self._ranked, self._positive)
        }
        self._confidence = ScoreCounter(_MOST_SCORES // 4)  # by the probability of the predicted label
        self._breakdowns = {
            column: GroupScores(column, self._known, self._positive, table.actions if table else ())
            for column in ("group", "period")
        }

    def add(self, model: Model, source: Source, period: int | None = None) -> None:
        """Score the labelled rows of `source` with this model."""
        self._is_tuned |= network_of(model).is_tuned
        for frame in self.scorer.labelled_frames(model, source, self._grouping):
            if period is not None:
                frame["period"] = period
            losses, probabilities = row_losses(frame), probabilities_in(frame)
            truth, weights = frame["truth"].to_numpy(), frame["weight"].to_numpy()
            self._sums = with_sums(self._sums, frame, _OUTCOME, losses)
            for label, counter in self._counters.items():
                counter.add(probabilities[label], truth == label, weights)
            if self._known != 2:
                self._confidence.add(probabilities.max(axis=0), frame["predicted"] == truth, weights)
            for column, breakdown in self._breakdowns.items():
                if column in frame:
                    breakdown.add(frame, losses["log_loss"])

    def groups(self, fewest: int = 0) -> pd.DataFrame | None:
        """Tabulate the scores by group, with those of fewer rows than `fewest` pooled."""
        if self._grouping is None:
            return None
        scores = self._breakdowns["group"]
        return scores.table(self._grouping.column, self._grouping.labels(scores.used), fewest)

    def periods(self, time: str, names: Sequence[State]) -> pd.DataFrame:
        scores = self._breakdowns["period"]
        return scores.table(time, {at: names[at] for at in scores.used})

    @property
    def has_unanswered_rows(self) -> bool:
        return self._sums is not None and bool(self._sums.loc[self._sums["predicted"] < 0, "weight"].any())

    def result(self, name: str, folds: int | None = None, periods: pd.DataFrame | None = None) -> Evaluation:
        label, sums, unlabelled = self.scorer.label, self._sums, self.scorer.unlabelled
        if sums is None or not sums["weight"].any():
            raise DataError(f"{name} has no row with a value for the label {label.name} to evaluate on.")
        if unlabelled:
            warn(f"{plural(unlabelled, 'row')} of {name} left out: no value for the label {label.name}.")
        if unknown := label.states[self._known :]:
            warn(f"the model does not know the labels {listing(unknown)}, so their rows count as wrong.")
        states: list[State] = [*replace(label, states=label.states[: self._known]).typed_states, *unknown]
        counts, index = _confusion_counts(sums, len(states)), pd.Index(states, name=label.name)
        predicted = [*states, NO_ANSWER] if self.has_unanswered_rows else states
        confusion = pd.DataFrame(
            (counts.astype(np.int64) if (counts == counts.round()).all() else counts)[:, : len(predicted)],
            index.rename("true"),
            pd.Index(predicted, name="predicted"),
        )
        groups = self.groups()
        for frame in (groups, periods):
            for sentence in one_label_note(frame):
                warn(sentence)
        figures: dict[str, Any] = _mean_scores(sums, len(states)) | self._ranking_scores(states)
        return Evaluation(
            rows=int(sums["rows"].sum()),
            folds=folds,
            baseline=self._baseline(counts.sum(axis=1)),
            precision=pd.Series(ratio(counts.diagonal(), counts.sum(axis=0)[:-1]), index, name="precision"),
            recall=pd.Series(ratio(counts.diagonal(), counts.sum(axis=1)), index, name="recall"),
            confusion=confusion,
            groups=periods if groups is None else groups,
            periods=periods,
            _is_tuned=self._is_tuned,
            **figures,
            **self._decisions(sums, states),
        )

    def _ranking_scores(self, states: list[State]) -> dict[str, Any]:
        counts = {at: counter.counts() for at, counter in self._counters.items()}
        ranked = [counts[at] for at in self._ranked if counts[at].has_both]
        auc, positive = mean_auc(ranked), counts[self._positive]
        # With more than two labels this is on the wide side: a mean's standard error is at most the mean of theirs.
        margin = NORMAL_QUANTILE * np.mean([label.auc_error() for label in ranked] or [np.nan])
        with_curves = [*self._ranked, self._positive] if self._is_named else self._ranked
        calibrated = (
            positive if self._is_named else counts[1] if self._known == 2 else self._confidence.counts()
        )
        curve = positive.curve()
        progress = curve["recall"].fillna(0.0) + curve["false_positive_rate"].fillna(0.0)
        return {
            "auc": auc,
            "auc_interval": tuple(np.clip([auc - margin, auc + margin], 0, 1).tolist()),
            "gini": 2 * auc - 1,
            "roc": {states[at]: counts[at].roc() for at in dict.fromkeys(with_curves) if counts[at].has_both},
            "calibration": calibrated.calibration(),
            "positive": states[self._positive],
            "ks": positive.ks(),
            "average_precision": positive.average_precision(),
            "thresholds": positive.thresholds(),
            "positive_curve": thinned(curve, progress.to_numpy()),
            "positive_calibration": positive.calibration(),
        }

    def _decisions(self, sums: pd.DataFrame, states: list[State]) -> dict[str, Any]:
        if (table := self.scorer.costs) is None:
            return {}
        decided = weight_table(sums, {"truth": range(self._known), "action": range(len(table.actions))})
        if not decided.any():
            return {}
        shares = decided / decided.sum()
        constant = int(table.cheapest(shares.sum(axis=1)[np.newaxis])[0])
        index = pd.Index(states[: self._known], name="true")
        return {
            "cost": float((shares * table.costs.T).sum()),
            "constant_action": table.actions[constant],
            "constant_cost": float(table.costs[constant] @ shares.sum(axis=1)),
            "decisions": pd.DataFrame(decided, index, pd.Index(table.actions, name="decision")),
            "cutoffs": cutoffs(table, self._positive) if self._known == 2 else None,
            "_points": self._points,
        }

    def _baseline(self, totals: Floats) -> dict[str, float]:
        """Score the prior as the answer to every row, from the total weight of each true label."""
        prior = self.scorer.prior
        frame = self.scorer.frame(
            prior[:, np.newaxis].repeat(len(totals), axis=1), np.arange(len(totals)), totals
        )
        frame["predicted"] = prior.argmax()
        sums = with_sums(None, frame, _OUTCOME, row_losses(frame))
        return _mean_scores(sums, len(totals)) | {"auc": 0.5}  # one answer for every row ranks nothing


def _confusion_counts(sums: pd.DataFrame, labels: int) -> Floats:
    """Tabulate the weight as [true label, predicted label]. A last column has the rows with no answer."""
    return weight_table(sums, {"truth": range(labels), "predicted": [*range(labels), -1]})


def _mean_scores(sums: pd.DataFrame, labels: int) -> dict[str, float]:
    counts = _confusion_counts(sums, labels)
    total = float(counts.sum())
    return {
        "accuracy": float(counts.trace()) / total,
        "balanced_accuracy": float(np.nanmean(ratio(counts.diagonal(), counts.sum(axis=1)))),
        "log_loss": float(sums["log_loss"].sum()) / total,
        "brier": brier_score(float(sums["squared_error"].sum()) / total, labels),
    }


def cutoffs(table: CostTable, positive: int) -> dict[str, float]:
    """Find the probability of the positive label, of two, above which each action is the cheapest, rising from 0.

    An action's expected cost is a line in that probability, so the best one changes only where two lines cross.
    """
    start, slope = table.costs[:, 1 - positive], table.costs[:, positive] - table.costs[:, 1 - positive]
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = (start[:, None] - start) / (slope - slope[:, None])
    points = np.unique([0.0, 1.0, *crossings[(crossings > 0) & (crossings < 1)]])
    middles = (points[1:] + points[:-1]) / 2
    beliefs = np.stack([1 - middles, middles] if positive else [middles, 1 - middles], axis=1)
    best, firsts = np.unique(table.cheapest(beliefs), return_index=True)
    return {table.actions[best[at]]: float(points[firsts[at]]) for at in np.argsort(firsts)}
