"""An evaluation as it is handed back and printed."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnclassify.assessing.groups import FIGURES
from bnclassify.assessing.ranking import LEVEL
from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

NO_ANSWER = "(no answer)"

_TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "AUC",
}
_WIDEST_MATRIX = 12
_MOST_GROUPS = 100
_RANKS_WELL = 0.6  # the AUC above which a model has learned to rank the rows
_UNBALANCED = 2  # the commonest label has over so many times the rows of the rarest
_MORE = "more rows or other features"
_SCORECARD = "`structure: scorecard`"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Printable):
    """The result of `evaluate` and `cross_validate`."""

    rows: int
    folds: int | None
    accuracy: float
    balanced_accuracy: float
    log_loss: float
    brier: float
    auc: float
    auc_interval: tuple[float, float]
    gini: float
    baseline: Mapping[str, float]  # accuracy to AUC, when every row gets the prior, and so the majority label
    precision: pd.Series
    recall: pd.Series
    confusion: pd.DataFrame  # a row for each true label, a column for each predicted one
    roc: Mapping[object, pd.DataFrame]  # by label; with two labels, the second and any that `positive` named
    # The calibration is of the label that `positive` named, or else of the second of two, or else of the predicted one.
    calibration: pd.DataFrame
    positive: State  # the next five are about this label against all others
    ks: float
    average_precision: float
    thresholds: pd.DataFrame  # what flagging the rows from each of some round probabilities up would give
    positive_curve: pd.DataFrame  # the columns of `thresholds`, along the ROC and precision-recall curves
    positive_calibration: pd.DataFrame
    cost: float | None = None  # the mean for a row, if each gets its cheapest action under the costs
    constant_action: str | None = None  # the one action that would cost least for all the rows
    constant_cost: float | None = None
    decisions: pd.DataFrame | None = None  # a row for each true label, a column for each action
    cutoffs: Mapping[str, float] | None = None  # each action is chosen above this probability of `positive`
    score_cutoffs: Mapping[str, int | None] | None = None  # each action's lowest score; None for the last
    bands: pd.DataFrame | None = None  # of the score, best first
    groups: pd.DataFrame | None = None  # a row for each value of `by`, or else for each period
    periods: pd.DataFrame | None = None  # a row for each period of `time` but the first
    # The metrics in which it does worse than one answer for all, beyond chance.
    _worse_in: frozenset[str] = frozenset()
    _is_tuned: bool = False
    _has_exact_cutoffs: bool = False  # a score has one probability, as it does where the points are whole

    @property
    def is_unbalanced(self) -> bool:
        """Whether one label is so common that accuracy says little."""
        rows = self.confusion.sum(axis=1)
        return bool(rows.max() > _UNBALANCED * rows[rows > 0].min())

    @property
    def positive_share(self) -> float:
        """The share of the rows that have the positive label, which is the average precision of a guess."""
        rows = self.confusion.sum(axis=1)
        return float(rows.to_dict()[self.positive] / rows.sum())

    @property
    def notes(self) -> list[str]:
        """The notes say where the model does worse than it may look, and what to try."""
        notes = []
        remedy = _MORE if self._is_tuned else _SCORECARD
        if "log_loss" in self._worse_in:
            if self.auc <= _RANKS_WELL or math.isnan(self.auc):
                advice = (
                    f"It has learned little: try {_MORE}{'' if self._is_tuned else f', or {_SCORECARD}'}."
                )
            elif self._is_tuned:
                advice = (
                    "It ranks rows, but its probabilities are off: `monitor` shows whether the rows changed."
                )
            else:
                advice = f"It ranks rows, but is too sure: try {_SCORECARD}, and smoothing."
            notes.append(f"Its log loss is worse than the baseline's, which is one answer for all. {advice}")
        elif self.decisions is None and "accuracy" in self._worse_in:
            notes.append(
                f"Its accuracy is below that of always giving the majority label. Try {remedy}. If the rare "
                "label matters more, judge by average precision or by `costs`."
            )
        is_read_at_half = self.decisions is None and self.bands is None
        if is_read_at_half and self.positive_share > 0 and self.recall.to_dict()[self.positive] == 0:
            notes.append(
                f"No row of {self.positive} is predicted as {self.positive}. To catch some, choose a lower threshold, "
                "or give `costs` and use `decide`."
            )
        if "cost" in self._worse_in:
            notes.append(
                f"Its decisions cost more than always choosing {self.constant_action}. Check its calibration, and try "
                f"{remedy}."
            )
        if math.isnan(self.auc):
            notes.append("Every row has the same label, so there is no AUC, Gini or KS.")
        elif math.isnan(self.auc_interval[0]):
            notes.append("A label has only one row, so the AUC has no interval.")
        return notes + [note for frame in self._breakdowns for note in one_label_note(frame)]

    @property
    def _breakdowns(self) -> list[pd.DataFrame]:
        others = None if self.groups is self.periods else self.groups
        return [frame for frame in (self.periods, others) if frame is not None]

    @property
    def method(self) -> str:
        """The words that say how rows were held out, to follow the number of rows. They are empty if none were."""
        if self.periods is not None:
            return f", in {plural(len(self.periods), 'period')}, each scored by a fit on the earlier ones"
        return f", by {self.folds}-fold cross-validation" if self.folds else ""

    def to_frame(self) -> pd.DataFrame:
        """Each metric beside the majority-label baseline."""
        return pd.DataFrame(
            {"model": {key: getattr(self, key) for key in _TITLES}, "baseline": self.baseline}
        )

    def _sections(self) -> list[Section]:
        """A model with points leads with what a cut-off is chosen from. With costs, no row is decided at 50%."""
        decided = [] if self.decisions is None else [self.cost_section(self._count_texts(self.decisions))]
        sentences = [*self.cutoff_sentences, *([self.decision_sentence] if self.cutoffs else [])]
        cutoffs, metrics = map(Section, sentences), self.metric_section()
        labelled = [] if decided else [self._label_section(), self._confusion_section()]
        if self.bands is None:
            scores = [metrics, *labelled, self._threshold_section(), *decided, *cutoffs]
        else:
            scores = [self.band_section(), *cutoffs, *decided, metrics, *labelled]
        return [*scores, *self.group_sections(), *map(Section, self.notes)]

    def band_section(self) -> Section:
        assert self.bands is not None
        rows = [
            (low, high, f"{rows:,.10g}", *map(percent, shares))
            for low, high, rows, *shares in self.bands.itertuples(index=False)
        ]
        heading = (
            f"Score bands, best first: the rate of {self.recall.index.name} = {self.positive}, and what a cut-off at "
            "the band's lowest score would accept"
        )
        columns = ("from", "to", "rows", "rate", "predicted", "accepted", "rate of accepted")
        return Section(heading, columns, rows, names=0)

    def group_sections(self) -> list[Section]:
        """Lay out the scores by period and by group, as they are printed and as the report shows them."""
        return [self._group_section(frame) for frame in self._breakdowns]

    def metric_section(self, *, with_accuracy: bool = True) -> Section:
        lines = {
            key: (title, metric_text(getattr(self, key)), metric_text(self.baseline[key]))
            for key, title in _TITLES.items()
        }
        labelling = [lines["accuracy"], lines["balanced_accuracy"]] if with_accuracy else []
        ranking = [
            lines["log_loss"],
            lines["brier"],
            lines["auc"],
            (
                f"AUC, {LEVEL:.0%} interval",
                " to ".join(dict.fromkeys(map(metric_text, self.auc_interval))),
                "",
            ),
            ("Gini", metric_text(self.gini), metric_text(0.0)),
            (
                f"KS of {self.positive}" if len(self.confusion) > 2 else "KS",
                metric_text(self.ks),
                metric_text(0.0),
            ),
            (
                f"average precision of {self.positive}",
                metric_text(self.average_precision),
                metric_text(self.positive_share),
            ),
        ]
        rows = ranking + labelling if self.is_unbalanced or self.bands is not None else labelling + ranking
        return Section(
            f"{plural(self.rows, 'row')}{self.method}", ("metric", "model", "majority label"), rows
        )

    def _group_section(self, frame: pd.DataFrame) -> Section:
        actions = list(frame.columns[len(FIGURES) :: 2])
        rows = [
            (
                group,
                f"{size:,}",
                percent(rate),
                percent(predicted),
                metric_text(auc),
                metric_text(log_loss),
                *(
                    percent(share) + ("" if math.isnan(ratio) else f" ({ratio:.2f})")
                    for share, ratio in zip(decided[::2], decided[1::2], strict=True)
                ),
            )
            for group, size, rate, predicted, auc, log_loss, *decided in frame.itertuples(name=None)
        ]
        label = self.recall.index.name
        heading = f"By {frame.index.name}: the rate of {label} = {self.positive}, observed and predicted"
        if actions:
            heading += ", and each action's share (with its ratio to the highest of any large group)"
        columns = (frame.index.name, "rows", "rate", "predicted", "AUC", "log loss", *actions)
        return Section(heading, columns, rows, most=_MOST_GROUPS)

    def _label_section(self) -> Section:
        labels = [
            (label, metric_text(precision), metric_text(recall), f"{rows:,.10g}")
            for label, precision, recall, rows in zip(
                self.recall.index, self.precision, self.recall, self.confusion.sum(axis=1), strict=True
            )
        ]
        return label_section(labels)

    def _threshold_section(self) -> Section:
        """Lay out the thresholds, without any that flags no row or the same rows as the next one up."""
        table = self.thresholds[self.thresholds["flagged"] > 0].drop_duplicates("flagged", keep="last")
        rows = [
            (f"{low:g}", f"{flagged:,.10g}", *map(metric_text, rates))
            for low, flagged, *rates in table.to_numpy()
        ]
        return threshold_section(self.positive, rows)

    def cost_section(self, texts: list[list[str]]) -> Section:
        """Lay out the mean cost, over the `texts` of the rows by label and action."""
        assert self.decisions is not None
        constant = f"{figure(self.constant_cost or 0)} for always choosing {self.constant_action}"
        rows = [(label, *line) for label, line in zip(self.decisions.index, texts, strict=False)]
        heading = f"Mean cost {figure(self.cost or 0)}, against {constant}"
        return Section(heading, (str(self.recall.index.name), *self.decisions.columns), rows)

    @property
    def cutoff_sentences(self) -> list[str]:
        """The sentence on the cut-offs that the costs imply, if there are costs and two labels."""
        if not self.cutoffs:
            return []
        (first, _), *others = self.cutoffs.items()
        if not others:
            return [f"The costs imply no cut-off: {first} is the cheapest at any probability."]
        start = f"The costs imply {'a cut-off' if len(others) == 1 else 'cut-offs'}"
        # P(bad) says what it is about, and P(1) does not.
        outcome = (
            self.positive if isinstance(self.positive, str) else f"{self.recall.index.name} = {self.positive}"
        )
        steps = [f"{action} where P({outcome}) is over {figure(low)}" for action, low in reversed(others)]
        by_probability = ", else ".join([*steps, first])
        if not self.score_cutoffs:
            return [f"{start}: {by_probability}."]
        about = "" if self._has_exact_cutoffs else "about "
        by_score = ", else ".join(
            action if low is None else f"{action} from {about}{low} points"
            for action, low in self.score_cutoffs.items()
        )
        return [f"{start}: {by_score}. That is, {by_probability}."]

    @property
    def decision_sentence(self) -> str:
        """What share of the rows each action gets, and the rate of the positive label among them."""
        assert self.decisions is not None
        rows, caught = self.decisions.sum(), self.decisions.to_dict("index")[self.positive]
        parts = (
            f"{action} {percent(size / rows.sum())} of the rows, of which {percent(caught[action] / size)}"
            for action, size in rows[rows > 0].items()
        )
        outcome = f"{self.recall.index.name} = {self.positive}"
        return f"The decisions are to {', and '.join(f'{part} have {outcome}' for part in parts)}."

    def _confusion_section(self) -> Section:
        labels = list(map(str, self.confusion.columns))
        return confusion_section(labels, self.confusion.to_numpy(), self._count_texts(self.confusion))

    @staticmethod
    def _count_texts(counts: pd.DataFrame) -> list[list[str]]:
        return [[f"{count:,.10g}" for count in line] for line in counts.to_numpy()]


def label_section(rows: Sequence[Sequence[object]]) -> Section:
    return Section("By label", ("label", "precision", "recall", "rows"), rows)


def threshold_section(positive: State, rows: Sequence[Sequence[object]]) -> Section:
    columns = ("from", "rows flagged", "precision", "recall", "false positive rate")
    return Section(f"Flagging rows by the probability of {positive}", columns, rows)


def confusion_section(labels: list[str], counts: Floats, texts: list[list[str]]) -> Section:
    """Lay out the `texts` of counts[true, predicted]: as a matrix, or for many labels as a list of the mistakes."""
    if len(labels) <= _WIDEST_MATRIX:
        rows = [(label, *line) for label, line in zip(labels, texts, strict=False)]
        return Section("Confusion: true labels down, predicted across", ("", *labels), rows)
    mistakes = sorted((-counts[at], at) for at in np.ndindex(counts.shape) if at[0] != at[1] and counts[at])
    pairs = [(labels[true], labels[given], texts[true][given]) for _, (true, given) in mistakes]
    return Section("Confusion, commonest first", ("true", "predicted", "rows"), pairs, names=2, most=15)


def one_label_note(groups: pd.DataFrame | None) -> list[str]:
    if groups is None or not (names := groups.index[groups["auc"].isna()].tolist()):
        return []
    return [f"No AUC where {groups.index.name} is {listing(names, 6)}: the rows there have only one label."]


def metric_text(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4f}"
