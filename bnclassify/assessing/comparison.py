"""`compare`: a challenger against the champion."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bnclassify.assessing.evaluate import NO_ANSWER, decided
from bnclassify.assessing.model_changes import MOST_ROWS, changes_between
from bnclassify.assessing.ranking import Ranking
from bnclassify.assessing.scores import LEVEL, NORMAL_REACH, Predictions
from bnclassify.basics.arrays import Floats, softmax
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.basics.progress import reporting
from bnclassify.errors import DataError, DefinitionError, each_warning_once, holding_warnings, warn
from bnclassify.explaining.chosen_label import chosen_label, label_shares
from bnclassify.explaining.costs import cost_table
from bnclassify.inference.batch.coded_rows import row_weights, source_for, weight_column
from bnclassify.inference.batch.table_prediction import label_of, scored_batches, states_at
from bnclassify.inference.posterior import best_states
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.model_file.read_settings import options_from
from bnclassify.tabular.read_options import MISSING_IN_FILES, Read
from bnclassify.tabular.sources import Batch, Source
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

_MOST_SCORES = 1_000_000
_TITLES = {"log_loss": "log loss", "brier": "Brier score", "auc": "AUC", "cost": "mean cost"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """The result of `compare`. Every difference is the new model's figure less the old one's."""

    changes: pd.DataFrame  # kind, node, what, old, new, size
    rows: int | None = None
    positive: State | None = None
    differences: pd.DataFrame | None = None  # for each metric: old, new, difference, low, high
    log_loss_difference: float | None = None
    interval: tuple[float, float] | None = None  # of that difference
    swaps: pd.DataFrame | None = (
        None  # the rows whose prediction or decision differs, under the table's index
    )
    notes: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """The changes in the models."""
        return self.changes.copy()

    def _sections(self) -> list[Section]:
        return [
            *self._score_sections(),
            *self._swap_sections(),
            *self._change_sections(),
            *map(Section, self.notes),
        ]

    def _score_sections(self) -> Iterator[Section]:
        if self.differences is None or self.interval is None:
            return
        rows = [
            (
                _TITLES.get(name, name),
                f"{old:.4f}",
                f"{new:.4f}",
                f"{difference:+.4f}",
                "-" if math.isnan(low) else f"{low:+.4f} to {high:+.4f}",
            )
            for name, old, new, difference, low, high in self.differences.itertuples()
        ]
        low, high = self.interval
        verdict = "better" if high < 0 else "worse" if low > 0 else "neither better nor worse"
        heading = f"By log loss, the new model is {verdict} beyond chance."
        yield Section(heading, ("metric", "old", "new", "new less old", f"{LEVEL:.0%} interval"), rows)

    def _swap_sections(self) -> Iterator[Section]:
        if self.swaps is None or self.rows is None:
            return
        for what in ("prediction", "decision") if "old_decision" in self.swaps else ("prediction",):
            old, new = (
                self.swaps[f"{side}_{what}"].astype(object).fillna(NO_ANSWER).to_numpy()
                for side in ("old", "new")
            )
            swaps = self.swaps[old != new]
            kinds = swaps.groupby([old[old != new], new[old != new]], sort=False)
            columns, rows = ["old", "new", "rows", *[f"rate of {self.positive}"] * ("label" in swaps)], []
            for pair, own in sorted(kinds, key=lambda kind: -len(kind[1])):
                labels = own["label"].dropna().tolist() if "label" in own else []
                rate = percent(labels.count(self.positive) / len(labels)) if labels else "-"
                rows.append([*pair, f"{len(own):,}", rate][: len(columns)])
            heading = f"The {what} swaps in {len(swaps):,} of {plural(self.rows, 'row')}"
            yield Section(heading, columns, rows, names=2, most=12)

    def _change_sections(self) -> Iterator[Section]:
        if self.changes.empty:
            yield Section("The models have the same nodes, edges, bins and probabilities.")
        form, points, rows = (
            self.changes[chosen].to_numpy().tolist()
            for chosen in (
                self.changes["size"].isna(),
                *(self.changes["kind"] == kind for kind in ("points", "row")),
            )
        )
        if form:
            yield Section(
                "Changes of form", ("change", "node", "", "old", "new"), [one[:-1] for one in form], names=5
            )
        if points:
            lines = [one[1:-1] for one in points]
            yield Section(
                "Points that changed, the largest first", ("feature", "line", "old", "new"), lines, 2, 20
            )
        if rows:
            lines = [[*one[1:-1], figure(one[-1], digits=3)] for one in rows]
            columns = ("node", "given", "old", "new", "distance")
            yield Section(
                "Table rows that changed, the largest first", columns, lines, 4, 5 if points else 20
            )


def compare(old: Model, new: Model, table: object = None, *, read: Read = None) -> Comparison:
    """What changed from one model to the other: settings, nodes, edges, bins, points and table rows.

    With a table it adds the rows whose prediction or decision swaps. If the table has labels, it adds the difference
    in each score, with an interval that pairs the two models row by row.

    >>> tennis = "models/data/play_tennis.csv"
    >>> old, new = (bn.fit(tennis, label="play", estimator=name) for name in ("k2", "mle"))
    >>> bn.compare(old, new, tennis).log_loss_difference < 0  # no smoothing fits its own rows best
    True
    """
    before, after = network_of(old), network_of(new)
    if before.label and after.label and before.label != after.label:
        raise DefinitionError(
            f"the models have different labels: the old one predicts {before.label}, and the new one {after.label}."
        )
    changes = changes_between(before, after)
    counts = changes.loc[changes["kind"] == "row", "node"].value_counts()
    cut = counts.index[counts >= MOST_ROWS].tolist()
    notes = [f"Only the {MOST_ROWS:,} largest changes are listed for the table of {listing(cut)}."] * bool(
        cut
    )
    if table is None:
        return Comparison(changes, notes=tuple(notes))
    with each_warning_once():
        figures = _Pairing(old, new, table, read).figures(notes)
    return Comparison(changes, notes=tuple(notes), **figures)


class _Paired:
    """The running mean of a figure under each model, and the variance of their difference (Chan et al., 1979)."""

    def __init__(self) -> None:
        self.rows, self.means, self._squares = 0.0, np.zeros(2), 0.0

    def add(self, old: Floats, new: Floats, weights: Floats) -> None:
        if not (rows := float(weights.sum())):
            return
        means = np.array([weights @ old, weights @ new]) / rows
        step = means - self.means
        self._squares += weights @ (new - old - (means[1] - means[0])) ** 2
        self._squares += (step[1] - step[0]) ** 2 * self.rows * rows / (self.rows + rows)
        self.rows += rows
        self.means += step * rows / self.rows

    @property
    def variance(self) -> float:
        """Of the mean difference."""
        return self._squares / (self.rows - 1) / self.rows if self.rows > 1 else math.nan

    def line(self) -> list[float]:
        """With the interval of a paired t-test."""
        return _line(self.means, stdtrit(self.rows - 1, (1 + LEVEL) / 2) * math.sqrt(self.variance))


def _line(means: Floats, reach: float) -> list[float]:
    old, new = means.tolist()
    return [old, new, new - old, new - old - reach, new - old + reach]


def _with_gaps(source: Source, missing: tuple[str, ...] | None) -> Source:
    """The source under another model's spellings of "missing". A stream could not be opened a second time."""
    spellings = frozenset((MISSING_IN_FILES if source.is_file else ()) if missing is None else missing)

    def respelled(batch: Batch) -> Batch:
        return replace(
            batch, make_column=lambda *cells: replace(batch.make_column(*cells), missing=spellings)
        )

    return replace(
        source,
        read=lambda columns: map(respelled, source.read(columns)),
        is_literal=False,
        takes_usual_gaps=missing is None,
    )


class _Pairing:
    """Both models' answers to the rows of one table, over the new model's order of labels."""

    def __init__(self, old: Model, new: Model, table: object, read: Read) -> None:
        self._models, (before, after) = (old, new), (network_of(old), network_of(new))
        self._label, earlier = label_of(after), label_of(before)
        if set(earlier.states) != set(self._label.states):
            raise DefinitionError(
                f"the models have different labels: {earlier.name} is one of {listing(earlier.states)} in the old one, "
                f"and of {listing(self._label.states)} in the new one."
            )
        if (edges := [own.summary.get("edges") for own in (earlier, self._label)])[0] != edges[1]:
            raise DefinitionError(
                f"the models have different labels: they cut {earlier.name} into different bins."
            )
        self._positive = chosen_label(new, None)
        self._orders = [earlier.sources(self._label.states), np.arange(len(earlier.states))]
        # A model that has no costs decides by the other's.
        self._costs = [
            cost_table(after, self._label.name, own.costs or other.costs or None)
            for own, other in ((before, after), (after, before))
        ]
        self._source = source_for(after, table, read)
        is_alike = before.missing == after.missing or options_from(read).missing is not None
        self._sources = [self._source if is_alike else _with_gaps(self._source, before.missing), self._source]
        self._labels = self._source.match([self._label.name]).get(self._label.name)
        self._weight = weight_column(after, self._source, None)
        # Reading the same columns for both gives both the same batches.
        used = (
            column for network in (before, after) for column in self._source.match(network.nodes).values()
        )
        self._columns = [*used, *filter(None, [self._weight])]

    def _batches(self) -> Iterator[tuple[Batch, list[Predictions]]]:
        streams = [
            scored_batches(compiled_engine(model), source, also=self._columns)
            for model, source in zip(self._models, self._sources, strict=True)
        ]
        strangers: set[str] = set()
        for batch, logs in streams[1]:
            with reporting(None):  # one bar is enough
                earlier = next(streams[0])[1]
            truth, given = np.full(len(batch), -1), row_weights(self._source, batch, self._weight)
            if self._labels is not None:
                reading = self._label.read(batch[self._labels])
                truth, strangers = reading.values.astype(np.intp), strangers | reading.unknown.keys()
            weights = np.where(truth >= 0, 1.0 if given is None else given, 0.0)
            yield batch, [self._answers(at, own, truth, weights) for at, own in enumerate((earlier, logs))]
        next(streams[0], None)  # which gives its warnings
        if strangers:
            warn(
                f"neither model knows the labels {listing(sorted(strangers))}, so their rows are not scored."
            )

    def _answers(self, side: int, logs: Floats, truth: Any, weights: Floats) -> Predictions:
        order, costs = self._orders[side], self._costs[side]
        shares = np.nan_to_num(softmax(logs))[order]
        actions = decided(costs, shares, label_shares(self._models[side])[order]) if costs else None
        return Predictions(
            truth, np.append(np.argsort(order), -1)[best_states(logs)], shares, weights, actions
        )

    def figures(self, notes: list[str]) -> dict[str, Any]:
        paired: defaultdict[str, _Paired] = defaultdict(_Paired)
        rankings, swaps, rows = [Ranking(_MOST_SCORES) for _ in range(2)], [], 0
        for batch, answers in self._batches():
            rows += len(batch)
            swaps.append(self._swaps(batch, *answers))
            old, new = (self._losses(side, own) for side, own in enumerate(answers))
            for name in new:
                paired[name].add(old[name], new[name], answers[1].weights)
            for ranking, own in zip(rankings, answers, strict=True):
                is_positive = own.truth == self._positive
                ranking.add(
                    own.probabilities[self._positive], own.weights * is_positive, own.weights * ~is_positive
                )
        if not rows:
            raise DataError(f"{self._source.name} has no rows to compare the models on.")
        positive = self._label.typed_states[self._positive]
        found = {
            "rows": rows,
            "positive": positive,
            "swaps": pd.concat([own for own in swaps if len(own)] or swaps[:1]),
        }
        if not paired["log_loss"].rows:
            notes.append(
                f"{self._source.name} has no values for the label {self._label.name}, so there are no scores."
            )
            return found
        lines = {name: own.line() for name, own in paired.items()}
        if rankings[1].has_both:
            lines["auc"] = self._auc_line(rankings)
            notes += [f"The AUC is that of {positive} against the rest."] * (len(self._label.states) > 2)
        else:
            notes.append(
                f"There is no AUC, since {self._source.name} needs rows of {positive} and of another label."
            )
        differences = pd.DataFrame.from_dict(
            lines, "index", columns=["old", "new", "difference", "low", "high"]
        )
        notes += ["There are too few rows for an interval."] * bool(differences["low"].isna().any())
        return found | {
            "differences": differences.rename_axis("metric"),
            "log_loss_difference": lines["log_loss"][2],
            "interval": tuple(map(float, lines["log_loss"][3:])),
        }

    def _losses(self, side: int, rows: Predictions) -> Mapping[str, Floats]:
        losses = {
            "log_loss": rows.log_losses,
            "brier": rows.squared_errors / (2 if len(self._label.states) <= 2 else 1),
            "accuracy": (rows.predicted == rows.truth).astype(float),
        }
        costs = self._costs[side]
        return losses | {"cost": costs.costs[rows.actions, rows.truth]} if costs else losses

    def _auc_line(self, rankings: list[Ranking]) -> list[float]:
        """DeLong's paired interval. A row's placement needs the whole ranking, so this takes a second pass."""
        sides = _Paired(), _Paired()
        with holding_warnings():
            for _, answers in self._batches():
                is_positive = answers[1].truth == self._positive
                old, new = (
                    ranking.placements(own.probabilities[self._positive], is_positive)
                    for ranking, own in zip(rankings, answers, strict=True)
                )
                for side, chosen in zip(sides, (is_positive, ~is_positive), strict=True):
                    side.add(old, new, answers[1].weights * chosen)
        areas = np.array([ranking.auc() for ranking in rankings])
        return _line(areas, NORMAL_REACH * math.sqrt(sum(side.variance for side in sides)))

    def _swaps(self, batch: Batch, old: Predictions, new: Predictions) -> pd.DataFrame:
        differs, sides = old.predicted != new.predicted, {"old": old, "new": new}
        names = [np.array(costs.actions) for costs in self._costs if costs]
        if names:
            differs = differs | (names[0][:, None] != names[1])[old.actions, new.actions]
        rows = np.flatnonzero(differs)
        columns = {
            f"{side}_prediction": states_at(self._label, own.predicted[rows]) for side, own in sides.items()
        }
        for (side, own), actions in zip(sides.items(), names, strict=False):
            columns[f"{side}_decision"] = actions[own.actions[rows]]  # type: ignore[index]
        columns |= {
            f"{side}_probability": own.probabilities[self._positive, rows] for side, own in sides.items()
        }
        if self._labels is not None:
            columns["label"] = states_at(self._label, new.truth[rows])
        index = batch.index[rows]
        return pd.DataFrame(
            columns, index if any(index.names) else index.set_names("row") if index.nlevels == 1 else index
        )
