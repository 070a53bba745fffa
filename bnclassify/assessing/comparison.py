"""`compare`: a challenger against the champion."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bnclassify.assessing.evaluation import NO_ANSWER
from bnclassify.assessing.model_changes import MOST_ROWS, as_two_cards, changes_between
from bnclassify.assessing.ranking import LEVEL, NORMAL_QUANTILE, variance_of_mean
from bnclassify.assessing.row_metrics import brier_losses, counts_by_score, log_losses, weighted_mean
from bnclassify.assessing.row_worth import JudgedRows
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.errors import DataError, DefinitionError, each_warning_once, warn
from bnclassify.explaining.chosen_label import chosen_label, label_shares
from bnclassify.explaining.costs import cost_table
from bnclassify.inference.batch.coded_rows import source_for, weight_column, weights_are_counts
from bnclassify.inference.batch.table_prediction import label_of, states_at
from bnclassify.model import Model, network_of
from bnclassify.network.model_file.read_settings import options_from
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.read_options import MISSING_IN_FILES, Read
from bnclassify.tabular.sources import Batch, Source
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

_TITLES = {"log_loss": "log loss", "brier": "Brier score", "auc": "AUC", "cost": "mean cost"}
_OWN_SECTIONS = ("lines", "points", "formula", "row")
_LONGEST_LINES = 300  # characters
_ROW_METRICS: dict[str, Callable[[pd.DataFrame, Any], Floats]] = {
    "log_loss": lambda frame, scorer: log_losses(frame, scorer.known),
    "brier": lambda frame, scorer: brier_losses(frame, scorer.known, scorer.known),
    "accuracy": lambda frame, scorer: (frame["predicted"] == frame["truth"]).to_numpy(float),
    "cost": lambda frame, scorer: scorer.costs.costs[frame["action"], frame["truth"]],
}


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
    _has_many_labels: bool = False
    _are_cards: bool = False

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
        titles = _TITLES | ({"auc": f"AUC of {self.positive}"} if self._has_many_labels else {})
        rows = [
            (
                titles.get(name, name),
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
        what = "decision" if "old_decision" in self.swaps else "prediction"
        old, new = (
            self.swaps[f"{side}_{what}"].astype(object).fillna(NO_ANSWER).to_numpy()
            for side in ("old", "new")
        )
        swaps = self.swaps[old != new]
        kinds = swaps.groupby([old[old != new], new[old != new]], sort=False)
        columns, rows = ["old", "new", "rows"], []
        if "label" in swaps:
            columns.append(f"rate of {self.positive}")
        for pair, swapped in sorted(kinds, key=lambda kind: -len(kind[1])):
            labels = swapped["label"].dropna().tolist() if "label" in swapped else []
            rate = percent(labels.count(self.positive) / len(labels)) if labels else "-"
            rows.append([*pair, f"{len(swapped):,}", rate][: len(columns)])
        heading = f"The {what} changes in {len(swaps):,} of {plural(self.rows, 'row')}"
        yield Section(heading, columns, rows, names=2, most=12)

    def _change_sections(self) -> Iterator[Section]:
        if self.changes.empty:
            yield Section(
                "The cards have the same lines and points."
                if self._are_cards
                else "The models have the same nodes, edges, bins and probabilities."
            )
        kinds = self.changes["kind"]
        form, cut, points, numbers, rows = (
            self.changes[chosen].to_numpy().tolist()
            for chosen in (~kinds.isin(_OWN_SECTIONS), *(kinds == kind for kind in _OWN_SECTIONS))
        )
        if form:
            columns: tuple[str, ...] = ("change", "feature" if self._are_cards else "node", "", "old", "new")
            yield Section("Changes of form", columns, [one[:-1] for one in form], names=5)
        if cut:
            pairs = [
                line for _, name, _, old, new, _ in cut for line in ((name, "old", old), ("", "new", new))
            ]
            yield Section(
                "Lines that changed", ("feature", "card", "lines"), pairs, 3, len(pairs), _LONGEST_LINES
            )
        if points:
            lines = [one[1:-1] for one in points]
            columns = ("feature", "line", "old", "new")
            yield Section("Points that changed, the largest first", columns, lines, 2, len(lines))
        if numbers:
            lines = [one[1:-1] for one in numbers]
            yield Section("Formulas that changed", ("node", "number", "old", "new"), lines, 2, len(lines))
        if rows:
            lines = [[*one[1:-1], figure(one[-1], digits=3)] for one in rows]
            columns = ("node", "given", "old", "new", "distance")
            yield Section("Table rows that changed, the largest first", columns, lines, 4, 20)


def compare(old: Model, new: Model, table: object = None, *, read: Read = None) -> Comparison:
    """List what changed from one model to the other: settings, nodes, edges, bins and table rows.

    Two cards differ by their settings, features, lines and points.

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
    notes = []
    if cut:
        notes.append(f"Only the {MOST_ROWS:,} largest changes are listed for the table of {listing(cut)}.")
    with each_warning_once():
        figures = {} if table is None else _compare_on_table(old, new, table, read, notes)
    return Comparison(
        changes, notes=tuple(notes), _are_cards=as_two_cards(before, after) is not None, **figures
    )


def _compare_on_table(old: Model, new: Model, table: object, read: Read, notes: list[str]) -> dict[str, Any]:
    """Work out the fields of a `Comparison` that need a table, and add to `notes`."""
    label = _shared_label(network_of(old), network_of(new))
    source = source_for(network_of(new), table, read)
    scorers = [_side_scorer(model, other, new, source) for model, other in ((old, new), (new, old))]
    are_counts = weights_are_counts(network_of(new), None)
    scorers[1].judged_rows = JudgedRows.for_models(map(network_of, (old, new)), source, are_counts)
    is_alike = network_of(old).missing == network_of(new).missing or options_from(read).missing is not None
    frames = [
        scorers[0].all_rows(old, source if is_alike else _with_gaps(source, network_of(old).missing)),
        scorers[1].all_rows(new, source),
    ]
    frames[0]["truth"] = frames[1]["truth"].to_numpy()  # the old model may take one of the labels for a gap
    if unknown := scorers[1].unknown_labels:
        warn(f"neither model knows the labels {listing(sorted(unknown))}, so their rows are not scored.")
    if frames[1].empty:
        raise DataError(f"{source.name} has no rows to compare the models on.")
    name = label.typed_states[scorers[1].positive]
    found = {"rows": len(frames[1]), "positive": name, "swaps": _swapped_rows(frames, scorers)}
    frames = [frame[frame["truth"] >= 0] for frame in frames]
    if not frames[1]["weight"].any():
        notes.append(f"{source.name} has no values for the label {label.name}, so there are no scores.")
        return found
    factors = scorers[1].worth.effective_totals(frames[1], len(label.states)).factors[frames[1]["truth"]]
    lines = {
        key: _paired_line(frames[1], factors, *map(losses, frames, scorers))
        for key, losses in _ROW_METRICS.items()
        if key != "cost" or scorers[1].costs
    }
    if auc := _delong_line(frames, factors, scorers[1].positive):
        lines["auc"] = auc
        if len(label.states) > 2:
            notes.append(f"The AUC is that of {name} against the rest.")
    else:
        notes.append(f"There is no AUC, since {source.name} needs rows of {name} and of another label.")
    differences = pd.DataFrame.from_dict(lines, "index", columns=["old", "new", "difference", "low", "high"])
    if differences["low"].isna().any():
        notes.append("There are too few rows for an interval.")
    return found | {
        "_has_many_labels": len(label.states) > 2,
        "differences": differences.rename_axis("metric"),
        "log_loss_difference": lines["log_loss"][2],
        "interval": tuple(map(float, lines["log_loss"][3:])),
    }


def _shared_label(old: Network, new: Network) -> Discrete:
    """Check that both models predict the same labels, and return the new model's label."""
    after, before = label_of(new), label_of(old)
    if set(before.states) != set(after.states):
        raise DefinitionError(
            f"the models have different labels: {before.name} is one of {listing(before.states)} in the old one, "
            f"and of {listing(after.states)} in the new one."
        )
    if before.summary.get("edges") != after.summary.get("edges"):
        raise DefinitionError(
            f"the models have different labels: they cut {before.name} into different bins."
        )
    return after


def _side_scorer(model: Model, other: Model, new: Model, source: Source) -> RowScorer:
    """Make one model's scorer, in the new model's order of labels. A model with no costs decides by the other's."""
    network, label = network_of(new), label_of(network_of(new))
    return RowScorer(
        label,
        chosen_label(new, None),
        label_shares(model)[label_of(network_of(model)).sources(label.states)],
        cost_table(network, label.name, network_of(model).costs or network_of(other).costs or None),
        source.match([label.name]).get(label.name),
        weight_column(network, source, None),
    )


def _with_gaps(source: Source, missing: tuple[str, ...] | None) -> Source:
    """Read the source with another model's spellings of "missing". A stream could not be opened a second time."""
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


def _swapped_rows(frames: Sequence[pd.DataFrame], scorers: Sequence[RowScorer]) -> pd.DataFrame:
    """Pick out the rows whose prediction or decision differs, under the table's index."""
    label, sides = scorers[1].label, dict(zip(("old", "new"), frames, strict=True))
    old_actions, new_actions = (np.array(one.costs.actions if one.costs else [""]) for one in scorers)
    old, new = frames
    differs = (old_actions[:, np.newaxis] != new_actions)[old["action"], new["action"]]
    rows = np.flatnonzero(differs | (old["predicted"].to_numpy() != new["predicted"].to_numpy()))
    sides = {side: frame.iloc[rows] for side, frame in sides.items()}
    columns = {
        f"{side}_prediction": states_at(label, frame["predicted"].to_numpy()) for side, frame in sides.items()
    }
    if scorers[1].costs:
        columns["old_decision"] = old_actions[sides["old"]["action"]]
        columns["new_decision"] = new_actions[sides["new"]["action"]]
    columns |= {f"{side}_probability": frame[scorers[1].positive].to_numpy() for side, frame in sides.items()}
    if scorers[1].label_column is not None:
        columns["label"] = states_at(label, sides["new"]["truth"].to_numpy())
    index = new.index[rows]
    return pd.DataFrame(columns, index.set_names("row") if index.nlevels == 1 and not index.name else index)


def _paired_line(frame: pd.DataFrame, factors: Floats, old: Floats, new: Floats) -> list[float]:
    """Compare the means of a metric that each row has, with a paired t interval.

    A row's weight times its factor is its observations.
    """
    weights = frame["weight"].to_numpy()
    error = math.sqrt(variance_of_mean(new - old, weights, factors))
    margin = stdtrit(weights @ factors - 1, (1 + LEVEL) / 2) * error
    return _difference_line(weighted_mean(frame, old), weighted_mean(frame, new), margin)


def _delong_line(frames: Sequence[pd.DataFrame], factors: Floats, positive: int) -> list[float] | None:
    """Compare the two AUCs, with DeLong's paired interval. There are none unless the rows have both outcomes."""
    is_positive, weights = frames[1]["truth"].to_numpy() == positive, frames[1]["weight"].to_numpy()
    areas, placements = [], []
    for frame in frames:
        if not (counts := counts_by_score(frame, positive)).has_both:
            return None
        areas.append(counts.auc())
        placements.append(counts.placements(frame[positive].to_numpy(), is_positive))
    change = placements[1] - placements[0]
    variance = sum(
        variance_of_mean(change[side], weights[side], factors[side]) for side in (is_positive, ~is_positive)
    )
    return _difference_line(areas[0], areas[1], NORMAL_QUANTILE * math.sqrt(variance))


def _difference_line(old: float, new: float, margin: float) -> list[float]:
    return [old, new, new - old, new - old - margin, new - old + margin]
