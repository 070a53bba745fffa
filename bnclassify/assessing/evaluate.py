"""How well a model predicts the labels of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.evaluation import Evaluation, one_label_note
from bnclassify.assessing.groups import Grouping, GroupScores
from bnclassify.assessing.ranking import thinned
from bnclassify.assessing.scores import Predictions, Scores
from bnclassify.basics.arrays import Floats, Integers, softmax
from bnclassify.basics.messages import listing, plural
from bnclassify.errors import DataError, warn
from bnclassify.explaining.chosen_label import chosen_label, label_shares
from bnclassify.explaining.costs import Costs, CostTable, cost_table
from bnclassify.inference.batch.coded_rows import row_weights, source_for, weight_column
from bnclassify.inference.batch.table_prediction import label_of, scored_batches
from bnclassify.inference.posterior import best_states
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.tabular.column import Column
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.names import State

NO_ANSWER = "(no answer)"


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
    scoring = Scoring(model, source, by, positive, costs)
    scoring.add(model, source, weight_column(network, source, weight))
    return scoring.result(source.name)


class Scoring:
    """Adds up the predictions of one model, or of one for each fold, over a common list of labels."""

    def __init__(
        self, whole: Model, source: Source, by: object, positive: State | None, costs: Costs = None
    ) -> None:
        """`whole` is a model of all the rows, which gives the labels, the costs and the baseline's one answer.

        A fold's own model would not do for the baseline: its majority leans away from the rows that it left out.
        """
        self._label = label_of(network_of(whole))
        self._known, self._prior = len(self._label.states), label_shares(whole)
        self._positive, self._is_named = chosen_label(whole, positive), positive is not None
        self._costs = cost_table(network_of(whole), self._label.name, costs)
        self._decided = np.zeros((self._known, len(self._costs.actions) if self._costs else 0))
        self._model = Scores()
        self._rows = self.unlabelled = 0
        self._grouping = None if by is None else Grouping(network_of(whole), source, by)
        actions = self._costs.actions if self._costs else ()
        self._groups, self._periods = (GroupScores(self._known, self._positive, actions) for _ in range(2))
        self._is_tuned, self._points = False, network_of(whole).points

    def add(self, model: Model, source: Source, weight: str | None, period: int | None = None) -> None:
        self._is_tuned |= network_of(model).is_tuned
        column = source.require(self._label.name, "the label")
        places = self._label.sources(label_of(network_of(model)).states)
        also = [column, *filter(None, [weight]), *([] if self._grouping is None else [self._grouping.column])]
        for batch, logs in scored_batches(compiled_engine(model), source, also=also):
            truth, weights = self._truth(batch[column]), row_weights(source, batch, weight)
            rows = np.flatnonzero(truth >= 0)
            self._rows += len(rows)
            self.unlabelled += len(batch) - len(rows)
            truth, logs = truth[rows], logs[:, rows]
            weights = np.ones(len(rows)) if weights is None else weights[rows]
            probabilities = self._spread(np.nan_to_num(softmax(logs)), places)
            actions = None
            if self._costs:
                actions, is_priced = decided(self._costs, probabilities, self._prior), truth < self._known
                np.add.at(self._decided, (truth[is_priced], actions[is_priced]), weights[is_priced])
            answers = Predictions(
                truth, np.append(places, -1)[best_states(logs)], probabilities, weights, actions
            )
            self._model.add(answers)
            if self._grouping is not None:
                self._groups.add(self._grouping.codes(batch[self._grouping.column])[rows], answers)
            if period is not None:
                self._periods.add(np.full(len(rows), period), answers)

    def groups(self, fewest: int = 0) -> pd.DataFrame | None:
        if self._grouping is None:
            return None
        return self._groups.frame(self._grouping.column, self._grouping.labels(self._groups.used), fewest)

    def periods(self, time: str, names: Sequence[State]) -> pd.DataFrame:
        return self._periods.frame(time, {at: names[at] for at in self._periods.used})

    @property
    def has_unanswered_rows(self) -> bool:
        return bool(self._model.confusion[:, -1].any())

    def result(self, name: str, folds: int | None = None, periods: pd.DataFrame | None = None) -> Evaluation:
        label = self._label
        if not self._model.total:
            raise DataError(f"{name} has no row with a value for the label {label.name} to evaluate on.")
        if self.unlabelled:
            warn(f"{plural(self.unlabelled, 'row')} of {name} left out: no value for the label {label.name}.")
        if strangers := label.states[self._known :]:
            warn(f"the model does not know the labels {listing(strangers)}, so their rows count as wrong.")
        states: list[State] = [*replace(label, states=label.states[: self._known]).typed_states, *strangers]
        counts = self._model.confusion
        confusion = pd.DataFrame(
            counts.astype(np.int64) if (counts == counts.round()).all() else counts,
            pd.Index(states, name="true"),
            pd.Index([*states, NO_ANSWER], name="predicted"),
        )
        if not self.has_unanswered_rows:
            confusion = confusion.iloc[:, :-1].set_axis(pd.Index(states, name="predicted"), axis=1)
        figures: dict[str, Any] = self._model.metrics() | self._rankings(states) | self._decisions(states)
        groups = self.groups()
        for frame in (groups, periods):
            for sentence in one_label_note(frame):
                warn(sentence)
        return Evaluation(
            gini=2 * figures["auc"] - 1,
            auc_interval=self._model.auc_interval(figures["auc"]),
            groups=periods if groups is None else groups,
            periods=periods,
            _is_tuned=self._is_tuned,
            rows=self._rows,
            folds=folds,
            baseline=self._baseline().metrics() | {"auc": 0.5},  # one answer for every row ranks nothing
            precision=pd.Series(self._model.precision, pd.Index(states, name=label.name), name="precision"),
            recall=pd.Series(self._model.recall, pd.Index(states, name=label.name), name="recall"),
            confusion=confusion,
            **figures,
        )

    def _rankings(self, states: list[State]) -> dict[str, Any]:
        scores, named = self._model, self._positive if self._is_named else None
        own = scores.rankings[self._positive]
        usual = own if self._is_named else scores.rankings[1] if self._known == 2 else scores.confidence
        curve = own.curve()
        progress = curve["recall"].fillna(0.0) + curve["false_positive_rate"].fillna(0.0)
        return {
            "roc": scores.roc(states, named),
            "calibration": usual.calibration(),
            "positive": states[self._positive],
            "ks": own.ks(),
            "average_precision": own.average_precision(),
            "thresholds": own.thresholds(),
            "positive_curve": curve.iloc[thinned(progress.to_numpy())].reset_index(drop=True),
            "positive_calibration": own.calibration(),
        }

    def _decisions(self, states: list[State]) -> dict[str, Any]:
        if self._costs is None or not self._decided.any():
            return {}
        table, shares = self._costs, self._decided / self._decided.sum()
        constant = int(table.cheapest(shares.sum(axis=1)[np.newaxis])[0])
        index = pd.Index(states[: self._known], name="true")
        return {
            "cost": float((shares * table.costs.T).sum()),
            "constant_action": table.actions[constant],
            "constant_cost": float(table.costs[constant] @ shares.sum(axis=1)),
            "decisions": pd.DataFrame(self._decided, index, pd.Index(table.actions, name="decision")),
            "cutoffs": cutoffs(table, self._positive) if self._known == 2 else None,
            "_points": self._points,
        }

    def _truth(self, column: Column) -> Integers:
        """Each row's true label. One that the model does not know is added after those that it does."""
        encoded = self._label.read(column)
        if encoded.unknown and not self._label.takes_numbers:
            self._label = replace(self._label, states=(*self._label.states, *sorted(encoded.unknown)))
            encoded = self._label.read(column)
        return encoded.values

    def _spread(self, probabilities: Floats, places: Integers) -> Floats:
        """The probabilities over all the labels. A fold's model may lack a rare one, which then gets 0."""
        spread = np.zeros((self._known, probabilities.shape[1]))
        spread[places] = probabilities
        return spread

    def _baseline(self) -> Scores:
        totals, scores = self._model.confusion.sum(axis=1), Scores()
        priors = self._prior[:, np.newaxis].repeat(len(totals), axis=1)
        scores.add(Predictions(np.arange(len(totals)), priors.argmax(axis=0), priors, totals))
        return scores


def decided(costs: CostTable, probabilities: Floats, prior: Floats) -> Integers:
    """Each row's cheapest action. A row with no answer gets the one that suits the prior."""
    return costs.cheapest(np.where(probabilities.any(axis=0), probabilities, prior[:, np.newaxis]).T)


def cutoffs(table: CostTable, positive: int) -> dict[str, float]:
    """Of two labels: the probability of the positive one above which each action is the cheapest, rising from 0.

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
