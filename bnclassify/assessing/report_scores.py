"""The report's scores, in which every count is of rows and no figure is worked out from only a few."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.evaluate import banded_rows, baseline_scores, score_bands
from bnclassify.assessing.evaluation import (
    Evaluation,
    confusion_section,
    label_section,
    metric_text,
    threshold_section,
)
from bnclassify.assessing.evaluation_plots import evaluation_plots
from bnclassify.assessing.ranking import ScoreCounts, calibration_table
from bnclassify.assessing.row_metrics import counts_by_score, group_table, weighted_mean
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.printing import Section
from bnclassify.drawing import palette
from bnclassify.drawing.figures import figure_bytes
from bnclassify.scorecards.score_bands import bands_of
from bnclassify.tabular.spelling.numbers import percent

FEWEST_ROWS = 10  # whatever rests on fewer is pooled or withheld
WITHHELD = "*"


def are_few(rows: Any) -> Any:
    """Whether there are some rows, and too few to show."""
    return (rows > 0) & (rows < FEWEST_ROWS)


def can_be_contrasted(rows: Floats) -> Flags:
    """Whether each label can be set against the others. If either side has few rows, a rate shows where those lie."""
    return ~(are_few(rows) | are_few(rows.sum() - rows))


@dataclass(frozen=True, eq=False)
class PublicScores:
    """An evaluation as the page shows it. `frame` is the scored frame, with the `rows` that each of its lines is."""

    whole: Evaluation
    frame: pd.DataFrame
    scorer: RowScorer

    @cached_property
    def evaluation(self) -> Evaluation:
        """The evaluation without the figures of few rows, and without the name of a label that only the table has.

        Its baseline gives every row the table's own rates, so that a reader can check it from the page.
        """
        whole, unknown = self.whole, self.whole.confusion.index[self.scorer.known :]
        names = {label: f"(unknown {number})" for number, label in enumerate(unknown, 1)}
        predicted = self._confusion.sum(axis=0)[: len(whole.precision)]
        public = replace(
            whole,
            baseline=baseline_scores(None, whole.confusion.sum(axis=1).to_numpy(float), self.scorer.known),
            confusion=whole.confusion.rename(index=names, columns=names),
            precision=whole.precision.mask(are_few(predicted) | self._is_rare).rename(index=names),
            recall=whole.recall.mask(self._is_rare).rename(index=names),
            groups=group_table(self.frame, self.scorer, math.ceil(FEWEST_ROWS * self.scorer.worth.copies)),
        )
        return public if self.has_rates else replace(public, ks=math.nan, average_precision=math.nan)

    @cached_property
    def has_rates(self) -> bool:
        """Whether the positive label's rate may be shown for a part of the table."""
        return bool(can_be_contrasted(self._confusion.sum(axis=1))[self.scorer.positive])

    @property
    def predicted(self) -> float:
        """The mean probability of the positive label."""
        return weighted_mean(self.frame, self.frame[self.scorer.positive])

    @property
    def notes(self) -> list[str]:
        return (self.evaluation if self.has_rates else replace(self.evaluation, groups=None)).notes

    @property
    def cutoff_sentences(self) -> list[str]:
        """The cut-offs, and what they do, unless its rates would give a small cell back."""
        is_told = self.whole.cutoffs and not are_few(self._decided).any()
        return [*self.whole.cutoff_sentences, *([self.whole.decision_sentence] if is_told else [])]

    def cutoff_sections(self) -> list[Section]:
        """Lay out what a cut-off is chosen from: the score's bands, or else the thresholds, and then the costs."""
        scores = self.evaluation
        sections = [self._threshold_section() if scores.bands is None else self._band_section()]
        if scores.decisions is None:
            return sections
        decided = self._cell_texts(self._decided)
        return [*sections, *map(Section, self.cutoff_sentences), scores.cost_section(decided)]

    def metric_section(self) -> Section:
        section = self.evaluation.metric_section(with_accuracy=self.whole.decisions is None)
        return replace(section, heading="", columns=("measure", "model", "baseline"))

    def detail_sections(self) -> list[Section]:
        """Lay out the calibration, unless the bands have it, and the predicted labels, unless costs decide."""
        sections = [self._calibration_section()] if self.whole.bands is None else []
        has_costs = self.whole.decisions is not None
        return sections if has_costs else [*sections, self._label_section(), self._confusion_section()]

    @cached_property
    def score_bands(self) -> pd.DataFrame:
        """The bands, of which a small table needs fewer. Their sizes are in rows, whatever those weigh."""
        frame = banded_rows(self.frame)
        bands = bands_of(frame["score"].to_numpy(), frame["weight"].to_numpy())
        bands = _pooled_runs(np.bincount(bands, frame["rows"]))[bands]
        return score_bands(frame, self.scorer.positive, bands).assign(rows=np.bincount(bands, frame["rows"]))

    def _band_section(self) -> Section:
        section = replace(self.whole, bands=self.score_bands).band_section()
        # The best and the worst score are each one row's.
        rows = [dict(zip(section.columns, row, strict=True)) for row in section.rows]
        rows[0]["to"], rows[-1]["from"] = "highest", "lowest"
        withheld = {} if self.has_rates else dict.fromkeys(["rate", "rate of accepted"], WITHHELD)
        return replace(section, rows=[list((row | withheld).values()) for row in rows])

    def _label_section(self) -> Section:
        sizes = map(_count_text, self._confusion.sum(axis=1))
        return label_section(
            [
                (name, _rate_text(precision, is_hidden), _rate_text(recall, is_rare), size)
                for (name, precision), recall, size, is_rare, is_hidden in zip(
                    self.evaluation.precision.items(),
                    self.evaluation.recall,
                    sizes,
                    self._is_rare,
                    self.evaluation.precision.isna().to_numpy() & self.whole.precision.notna().to_numpy(),
                    strict=True,
                )
            ]
        )

    def group_sections(self) -> list[Section]:
        sections = self.evaluation.group_sections()
        if self.has_rates:
            return sections
        # The observed rate, the AUC and the log loss would each show which groups hold the few rows.
        return [
            replace(
                section,
                rows=[
                    [WITHHELD if at in (2, 4, 5) else cell for at, cell in enumerate(row)]
                    for row in section.rows
                ],
            )
            for section in sections
        ]

    def plots(self) -> bytes | None:
        """Draw the plots as SVG, with curves that step over several rows at a time. None if a side has too few."""
        if not self.has_rates:
            return None
        scores, labels = self.evaluation, self.evaluation.confusion.index.tolist()
        is_drawn = can_be_contrasted(self._confusion.sum(axis=1))
        drawn = replace(
            scores,
            roc={
                label: self._in_steps(at).roc()
                for at, label in enumerate(labels)
                if label in scores.roc and is_drawn[at]
            },
            positive_curve=self._in_steps(self.scorer.positive).curve(),
            positive_calibration=self._calibration,
        )
        figure = evaluation_plots(drawn, for_paper=True)
        [matrix] = [axes for axes in figure.axes if axes.images]
        cells = self._confusion if scores.decisions is None else self._decided
        texts, is_hidden = self._cell_texts(cells), are_few(cells) | self._is_rare[: len(cells), None]
        matrix.images[0].set_data(np.where(is_hidden, 0.0, np.asarray(matrix.images[0].get_array())))
        for text in matrix.texts:
            column, row = map(int, text.get_position())
            text.set_text("" if self._is_rare[row] else texts[row][column])
            if is_hidden[row, column]:
                text.set_color(palette.INK)
        return figure_bytes(figure, "svg")

    @cached_property
    def _confusion(self) -> Floats:
        return self._rows_by("predicted", len(self.whole.confusion.columns))

    @cached_property
    def _decided(self) -> Floats:
        assert self.whole.decisions is not None
        return self._rows_by("action", len(self.whole.decisions.columns))[: self.scorer.known]

    @cached_property
    def _is_rare(self) -> Flags:
        return np.asarray(are_few(self._confusion.sum(axis=1)))

    def _rows_by(self, column: str, width: int) -> Floats:
        """Count rows[true label, value of the column]. The value -1 is the last."""
        rows = np.zeros((len(self.whole.confusion), width))
        np.add.at(rows, (self.frame["truth"], self.frame[column]), self.frame["rows"])
        return rows

    def _cell_texts(self, rows: Floats) -> list[list[str]]:
        return [
            [WITHHELD if is_rare else _count_text(count) for count in line]
            for line, is_rare in zip(rows, self._is_rare, strict=False)
        ]

    def _confusion_section(self) -> Section:
        labels, rows = list(map(str, self.evaluation.confusion.columns)), self._confusion
        section = confusion_section(labels, rows * (rows >= FEWEST_ROWS), self._cell_texts(rows))
        return replace(section, rows=section.rows[: section.most])

    def _threshold_section(self) -> Section:
        """Lay out the thresholds, without any that differs by only a few rows from a stricter one, or from all."""
        scores, rows = self.frame[self.scorer.positive].to_numpy(), self.frame["rows"].to_numpy()
        lines, stricter = [], 0.0
        for one in self.whole.thresholds[::-1].to_dict("records") if self.has_rates else ():
            is_flagged = scores >= one["threshold"]
            flagged = rows[is_flagged].sum()
            if flagged - stricter >= FEWEST_ROWS and not are_few(rows[~is_flagged].sum()):
                rates = (_rate_text(one[name]) for name in ("precision", "recall", "false_positive_rate"))
                lines.append((f"{one['threshold']:g}", _count_text(flagged), *rates))
                stricter = flagged
        return threshold_section(self.whole.positive, lines[::-1])

    @cached_property
    def _calibration(self) -> pd.DataFrame:
        """The calibration in the score's deciles, of which a small table needs fewer."""
        frame, positive = self.frame, self.scorer.positive
        deciles = np.searchsorted(counts_by_score(frame, positive).deciles()[0], frame[positive])
        bands = _pooled_runs(np.bincount(deciles, frame["rows"]))[deciles]
        weights = frame["weight"]
        terms = {"predicted": weights * frame[positive], "observed": weights * (frame["truth"] == positive)}
        table = calibration_table(pd.DataFrame(terms | {"rows": weights}).groupby(bands).sum())
        return table.assign(rows=np.bincount(bands, frame["rows"]))

    def _calibration_section(self) -> Section:
        rows = [
            (number, _count_text(rows), percent(predicted), percent(observed) if self.has_rates else WITHHELD)
            for number, (predicted, observed, rows) in enumerate(self._calibration.to_numpy(), 1)
        ]
        label, positive = self.scorer.label.name, self.whole.positive
        heading = f"Calibration: the rate of {label} = {positive} in bands of rising probability"
        return Section(heading, ("band", "rows", "predicted", "observed"), rows)

    def _in_steps(self, label: int) -> ScoreCounts:
        """Rank the rows by one label's probability, with neighbours tied until each rank has enough of them."""
        ranks = np.unique(self.frame[label], return_inverse=True)[1]
        steps = _pooled_runs(np.bincount(ranks, self.frame["rows"]))[ranks]
        return counts_by_score(self.frame[["truth", "weight"]].join(pd.Series(steps, name=label)), label)


def _pooled_runs(rows: Floats) -> Integers:
    """Number runs of neighbouring cells, so that each has enough rows. A short last one joins the one before."""
    runs, run, total = [], 0, 0.0
    for size in rows.tolist():
        runs.append(run)
        total += size
        if total >= FEWEST_ROWS:
            run, total = run + 1, 0.0
    return np.minimum(runs, max(run - 1, 0))


def _count_text(rows: float) -> str:
    return f"<{FEWEST_ROWS}" if are_few(rows) else f"{rows:,.0f}"


def _rate_text(rate: float, is_withheld: bool = False) -> str:
    return WITHHELD if is_withheld else metric_text(rate)
