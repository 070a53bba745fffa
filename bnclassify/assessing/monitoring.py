"""`monitor`: whether a table still looks like the rows that a model was fitted to."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclassify.assessing.drift import FALSE_ALARMS, GAP, LIMIT, UNSEEN, Baseline, Shift, shift
from bnclassify.assessing.feature_counts import (
    BY_THE_MODEL,
    FeatureCounts,
    ScoreBands,
    ScoreTenths,
    WeightScale,
    baseline_of,
    in_observations,
    training_scale,
)
from bnclassify.assessing.groups import Grouping
from bnclassify.assessing.outcomes import REFERENCE, WHOLE_TABLE, Outcomes, RateCheck
from bnclassify.assessing.row_worth import JudgedRows, RowWorth
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Printable, Section
from bnclassify.basics.progress import track
from bnclassify.errors import DataError, warn
from bnclassify.explaining.chosen_label import chosen_label, label_shares
from bnclassify.explaining.costs import cost_table
from bnclassify.inference.batch.coded_rows import (
    BatchReader,
    row_weights,
    source_for,
    weight_column,
    weights_are_counts,
)
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.network import Network
from bnclassify.scorecards.card import card_with_points
from bnclassify.tabular.cell_codes import describe_values
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

SCORE = "(score)"
_COLUMNS = ["node", "psi", "gaps", "gaps_before", "unseen", "drifted", "moved"]

_Checked = tuple[Baseline | None, FeatureCounts | ScoreBands]  # what was expected, and what was counted


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Printable):
    """The result of `monitor`."""

    passed: bool  # something was checked, and nothing has drifted
    rows: int
    features: pd.DataFrame  # a row for each feature, over the whole table, the least stable first
    periods: pd.DataFrame | None  # the rows of `features` for each value of `by`
    score_psi: float | None  # against a reference, or else a card's saved deciles
    positive: State | None
    # For the reference, the table and each period: `rows`, the mean `predicted` probability of `positive` and each
    # action's share; and of the `labelled` rows, the rate that is `expected` and the one `observed`.
    outcomes: pd.DataFrame | None
    missed_rates: tuple[State, ...]  # the rows of `outcomes` whose observed rate is off the expected one
    not_covered: tuple[str, ...]
    notes: tuple[str, ...]
    unseen_values: Mapping[str, Mapping[str, int]]  # the commonest of each feature
    _score_drift: str = ""  # how the score has drifted from a card's deciles, if it has

    def __bool__(self) -> bool:
        return self.passed

    def to_frame(self) -> pd.DataFrame:
        """A row for each feature, or with `by` for each feature in each period."""
        return (self.features if self.periods is None else self.periods).copy()

    @property
    def verdict(self) -> str:
        frames = [self.features] if self.periods is None else [self.features, self.periods]
        drifted = dict.fromkeys(name for frame in frames for name in frame.loc[frame["drifted"], "node"])
        drifted |= dict.fromkeys([SCORE] if self._score_drift else [])
        rows, faults = plural(self.rows, "row"), []
        if drifted and self.periods is not None and not (self.features["drifted"].any() or self._score_drift):
            by = self.periods.columns[0]
            where = listing(self.periods.loc[self.periods["drifted"], by].unique(), 6)
            faults.append(f"drift in {listing(drifted)} where {by} is {where}, but not over all {rows}")
        elif drifted:
            faults.append(f"drift in {listing(drifted)}, over {rows}")
        if faults := [*faults, *self._rate_faults()]:
            return f"FAILED: {'; '.join(faults)}."
        return (
            f"PASSED: no drift in {rows}." if self.passed else f"FAILED: nothing could be checked in {rows}."
        )

    def _rate_faults(self) -> Iterator[str]:
        if self.outcomes is None or not self.missed_rates:
            return
        if "observed" not in self.outcomes:
            yield "the model knows none of the labels, so their rate cannot be checked"
            return
        missed = self.outcomes[self.outcomes.index.isin(self.missed_rates)]
        if missed.index[0] == WHOLE_TABLE or self.periods is None:
            observed, expected = (percent(missed[rate].iloc[0]) for rate in ("observed", "expected"))
            yield f"the rate of {self.positive} is {observed}, where {expected} is predicted"
        else:
            where = f"{self.periods.columns[0]} is {listing(missed.index, 6)}"
            yield f"the rate of {self.positive} is off the predicted one where {where}"

    def _sections(self) -> list[Section]:
        unseen = [
            f"Never seen in {name}: {describe_values(values)}." for name, values in self.unseen_values.items()
        ]
        return [
            Section(self.verdict),
            *self.feature_sections(),
            *self._period_sections(),
            *self._outcome_sections(),
            *map(Section, unseen),
            *self.note_sections(),
        ]

    def note_sections(self) -> list[Section]:
        """Lay out the notes and what is not covered, as they are printed and as the report shows them."""
        not_covered = [f"Not covered: {'; '.join(self.not_covered)}."] if self.not_covered else []
        return [Section(text) for text in (*self.notes, *not_covered)]

    def feature_sections(self) -> list[Section]:
        """Lay out each feature's drift, as it is printed and as the report shows it."""
        features = self.features
        if self.score_psi is not None and SCORE not in features["node"].tolist():
            score = {
                "node": SCORE,
                "psi": self.score_psi,
                "drifted": bool(self._score_drift),
                "moved": self._score_drift,
            }
            features = pd.concat([pd.DataFrame([score]), features])
        rows = [
            (
                one.node,
                "-" if math.isnan(one.psi) else f"{one.psi:.3f}",
                *map(_share_text, (one.gaps, one.gaps_before, one.unseen)),
                "drifted" if one.drifted else "within chance" if one.psi > LIMIT else "",
            )
            for one in features.itertuples()
        ]
        moved = [f"{one.node}: {one.moved}." for one in features.itertuples() if one.drifted]
        heading = f"Population stability index (PSI). A feature has drifted if it is over {LIMIT} and beyond chance."
        return [
            *map(Section, moved),
            Section(heading, ("feature", "PSI", "gaps", "gaps before", "unseen", ""), rows),
        ]

    def _period_sections(self) -> Iterator[Section]:
        if self.periods is None:
            return
        by, rows, moved = self.periods.columns[0], [], []
        told = set(self.features.loc[self.features["drifted"], "node"])
        for period, features in self.periods.groupby(by, sort=False):
            worst, drifted = features.iloc[0], features[features["drifted"]]
            largest = ("", "-") if math.isnan(worst["psi"]) else (worst["node"], f"{worst['psi']:.3f}")
            rows.append((period, listing(drifted["node"], 4) or "none", *largest))
            moved += [
                f"{period}, {one.node}: {one.moved}." for one in drifted.itertuples() if one.node not in told
            ]
        yield Section(f"By {by}", (by, "drifted", "least stable", "PSI"), rows, names=3, most=len(rows))
        yield from map(Section, moved[:20])

    def _outcome_sections(self) -> Iterator[Section]:
        if self.outcomes is None:
            return
        rows = [
            (name, *(f"{cell:,}" if isinstance(cell, int) else _share_text(cell) for cell in cells))
            for name, *cells in self.outcomes.itertuples(name=None)
        ]
        heading = f"The rate of {self.positive}, as predicted"
        if "observed" in self.outcomes:
            heading += ", and as expected and observed among the rows with a label"
        yield Section(heading, ("", *self.outcomes.columns), rows, most=len(rows))


def _share_text(share: float) -> str:
    return "-" if math.isnan(share) else percent(share)


def monitor(
    model: Model, table: object, by: str | None = None, reference: object = None, *, read: Read = None
) -> Stability:
    """Compare each feature of a table with the model's training counts and deciles. It needs no labels.

    A feature has drifted if its population stability index is over 0.25, and beyond chance for so many observations.
    Labels fail the check too, if their rate is off the predicted one beyond chance and by over a fifth.
    `by` names a column of periods, each of which is checked too. `reference` is an earlier table: it stands in where
    the model holds no counts, or no deciles of its score, which only a fitted card has.

    >>> bn.monitor(bn.load("models/play_tennis.yaml"), "models/data/play_tennis.csv").passed
    True
    """
    network = network_of(model)
    source = source_for(network, table, read)
    grouping = None if by is None else Grouping(network, source, by)
    present = source.match(network.nodes)
    names = [name for name in network.features if network.nodes[name].ask or name in present]
    baselines = {name: baseline_of(model, network.nodes[name]) for name in names}
    earlier, referred = None, {}
    if reference is not None:
        earlier = _count_table(
            model, source_for(network, reference, read), dict.fromkeys(names), None, needs_scores=True
        )
        earlier_scale = earlier.scale_of(earlier.frame)
        for name, baseline in baselines.items():
            if baseline is None or baseline.uncounted or not baseline.knows_gaps:
                distribution = earlier.features[name].distribution(None, earlier_scale)
                is_open = bool(baseline and baseline.is_open)
                deciles = network.nodes[name].deciles
                referred[name] = Baseline(distribution, "in the reference", is_open=is_open, deciles=deciles)
    card = card_with_points(network) if earlier is None else None
    tenths = ScoreTenths(card) if card and card.score_deciles else None
    needs_scores = bool(earlier or tenths)
    now = _count_table(model, source, baselines | referred, grouping, tenths, needs_scores=needs_scores)
    scale = now.scale_of(now.frame)
    trained = training_scale(network, scale)
    baselines = {name: one and in_observations(one, trained) for name, one in baselines.items()} | referred
    checked: dict[str, _Checked] = {name: (baselines[name], now.features[name]) for name in names}
    if earlier is not None and now.scorer:
        bands = ScoreBands(
            earlier.frame, earlier_scale, now.frame, now.scorer.label.states[now.scorer.positive]
        )
        checked[SCORE] = (bands.baseline, bands)
    periods = {} if grouping is None else grouping.labels(now.frame)
    rows = now.frame.groupby("group").indices if periods else {}
    tests = len(names) + sum(bool(network.nodes[name].deciles) for name in names)
    level = FALSE_ALARMS / (max(tests, 1) * (1 + len(periods)))
    features, each = _drift_table(checked, None, scale, level), None
    if grouping is not None:
        column = "period" if grouping.column in _COLUMNS else grouping.column
        marks = now.frame.filter(["truth", "weight"])
        frames = [
            _drift_table(checked, at, now.scale_of(marks.take(rows[at])), level).assign(**{column: period})
            for at, period in periods.items()
        ]
        each = pd.concat(frames, ignore_index=True)[[column, *_COLUMNS]]
        if grouping.node is not None:  # it differs between its own values as a matter of course
            each = each[each["node"] != grouping.node.name].reset_index(drop=True)
    outcomes = Outcomes()
    if now.scorer:
        tables = [*([(REFERENCE, earlier.frame)] if earlier else []), (WHOLE_TABLE, now.frame)]
        parts = chain(tables, ((name, now.frame.take(rows[at])) for at, name in periods.items()))
        is_by_label = grouping is not None and grouping.node is network.nodes[now.scorer.label.name]
        tested = [WHOLE_TABLE, *([] if is_by_label else periods.values())]
        check = RateCheck.of(network, now.scorer, trained, FALSE_ALARMS / len(tested))
        outcomes = check.outcomes(parts, tested)
    score_psi, score_drift = features.set_index("node")["psi"].to_dict().get(SCORE), ""
    if tenths and (of_score := tenths.shift(scale, trained)):
        score_psi, score_drift = of_score.psi, of_score.sentence if of_score.is_drift(level) else ""
    has_drift = any(frame["drifted"].any() for frame in (features, each) if frame is not None)
    return Stability(
        passed=bool(features["psi"].notna().any() and not (has_drift or score_drift or outcomes.missed)),
        rows=len(now.frame),
        features=features,
        periods=each,
        score_psi=score_psi,
        _score_drift=score_drift,
        positive=now.scorer.label.typed_states[now.scorer.positive] if now.scorer else None,
        outcomes=outcomes.table,
        missed_rates=outcomes.missed,
        not_covered=tuple(_not_covered(model, baselines)),
        notes=(*outcomes.notes, *_stability_notes(network, baselines, features)),
        unseen_values={
            name: dict(counts.unseen.most_common()) for name, counts in now.features.items() if counts.unseen
        },
    )


class _CountedTable(NamedTuple):
    features: dict[str, FeatureCounts]
    # Each row's `weight` and `group`. If it was scored, also its `truth` and `action`, whether it `has_answer`, and its
    # `score`: the probability of the positive label, or the prior where there is no answer.
    frame: pd.DataFrame
    scorer: RowScorer | None  # None if the rows were not scored
    worth: RowWorth
    are_counts: bool  # each unit of weight is a row

    def scale_of(self, rows: pd.DataFrame) -> WeightScale:
        """The scale of these rows of the frame. One factor serves all labels, so that no share moves."""
        factor = self.worth.effective_totals(rows, self.scorer.known if self.scorer else 0).pooled_factor()
        heaviest = 1.0 if self.are_counts else float(rows["weight"].to_numpy().max())
        return WeightScale(factor, heaviest, self.worth.distinct_share)


def _count_table(
    model: Model,
    source: Source,
    baselines: Mapping[str, Baseline | None],
    grouping: Grouping | None,
    tenths: ScoreTenths | None = None,
    *,
    needs_scores: bool,
) -> _CountedTable:
    """Count the features in one pass. The rows are scored in it if they have labels, or if `needs_scores`."""
    network, features = network_of(model), {}
    for name, baseline in baselines.items():
        parents = network.nodes[name].parents if baseline and baseline.uncounted else ()
        parents = tuple(parent for parent in parents if parent != network.label)
        features[name] = FeatureCounts(network, name, parents, source.takes_usual_gaps)
    batch_reader, weight = (
        BatchReader(network, source, network.features),
        weight_column(network, source, None),
    )
    labels, scorer = source.match(network.nodes).get(network.label or ""), None
    if network.label is not None and (needs_scores or labels is not None):
        costs, positive = cost_table(network, network.label, None), chosen_label(model, None)
        scorer = RowScorer(label_of(network), positive, label_shares(model), costs, labels, weight)
    are_counts = weights_are_counts(network, None)
    judged = JudgedRows.for_models([network], source, are_counts)
    frames, also = [], filter(None, [labels, weight, None if grouping is None else grouping.column])
    for batch in track(source.batches([*batch_reader.columns.values(), *also] or None), "Monitoring"):
        if not (rows := len(batch)):
            continue
        observed, weights = batch_reader.observe(batch), row_weights(source, batch, weight)
        groups = None if grouping is None else grouping.codes(batch[grouping.column])
        for name, counts in features.items():
            column = batch[batch_reader.columns[name]] if name in batch_reader.columns else None
            counts.add(column, observed, rows, groups, weights)
        columns: dict[str, Any] = {"weight": np.ones(rows) if weights is None else weights}
        if scorer is not None:
            probabilities = compiled_engine(model).posteriors(observed, rows, scorer.label.name)
            has_answer = ~np.isnan(probabilities[0])
            probabilities[:, ~has_answer] = 0.0
            if tenths:
                tenths.add(observed, probabilities, columns["weight"] * has_answer)
            scores = np.where(has_answer, probabilities[scorer.positive], scorer.prior[scorer.positive])
            columns |= {
                "truth": scorer.truth(batch),
                "action": scorer.actions(probabilities),
                "score": scores,
                "has_answer": has_answer,
            }
        judged.add(batch, columns.get("truth"), weights)
        frames.append(pd.DataFrame(columns | {"group": np.int8(0) if groups is None else groups}, copy=False))
    if not any(frame["weight"].any() for frame in frames):
        raise DataError(f"{source.name} has no rows to check.")
    if scorer and (unknown := scorer.unknown_labels.total()):
        warn(
            f"{plural(unknown, 'row')} of {source.name} left out of the observed rate: the model does not "
            f"know their {network.label}."
        )
    worth = judged.judged(needs_label=False)[1]
    scorer = scorer and replace(scorer, worth=worth)
    return _CountedTable(features, pd.concat(frames, ignore_index=True), scorer, worth, are_counts)


def _drift_table(
    checked: Mapping[str, _Checked], group: int | None, scale: WeightScale, level: float
) -> pd.DataFrame:
    """Test each feature of one group, or for None of the whole table. The least stable comes first."""
    lines = []
    for name, (baseline, counts) in checked.items():
        distribution = counts.distribution(group, scale)
        found = Shift(math.nan, 1.0, math.nan, "")
        if baseline is not None and (baseline.knows_gaps or distribution.shares[GAP] < 1):
            found = shift(baseline, distribution, counts.states, level)
        drifted = found.is_drift(level)
        gaps, unseen = distribution.shares[[GAP, UNSEEN]]
        lines.append(
            (name, found.psi, gaps, found.gaps_before, unseen, drifted, found.sentence if drifted else "")
        )
    frame = pd.DataFrame(lines, columns=_COLUMNS).astype({"drifted": bool, "psi": float})
    return frame.sort_values(["drifted", "psi"], ascending=False, kind="stable", ignore_index=True)


def _not_covered(model: Model, baselines: Mapping[str, Baseline | None]) -> Iterator[str]:
    leaves = network_of(model).leaves
    checked = {name: baseline for name, baseline in baselines.items() if baseline}
    gaps = {
        "{}, for want of counts to go by (give a reference)": [
            name for name in baselines if name not in checked
        ],
        "the gaps in {}, of which the model has no count (give a reference)": [
            name for name, baseline in checked.items() if not baseline.knows_gaps
        ],
        "the spread and shape of {}, whose index is of the gaps and the mean": [
            name
            for name in checked
            if name in leaves and leaves[name].takes_numbers and not leaves[name].deciles
        ],
        "the words of {}, whose index is of empty and unknown messages": [
            name for name in checked if name in leaves and leaves[name].takes_messages
        ],
    }
    return (text.format(listing(names)) for text, names in gaps.items() if names)


def _stability_notes(
    network: Network, baselines: Mapping[str, Baseline | None], features: pd.DataFrame
) -> Iterator[str]:
    numbers = (network.nodes[name] for name in baselines if network.nodes[name].takes_numbers)
    if names := [node.name for node in numbers if node.learns and not node.deciles]:
        yield (
            f"The model has no deciles of {listing(names, 200)}, which can only be watched coarsely: a shift within a "
            "bin, or one that keeps the mean, goes unseen. A new fit saves them."
        )
    if names := features.loc[features["psi"].isna() & (features["gaps"] == 1), "node"].tolist():
        yield f"No row has a value for {listing(names)}, and the model cannot tell whether that is new."
    if names := [name for name, baseline in baselines.items() if baseline and baseline.uncounted]:
        yield (
            f"The model counts {listing(names)} only in rows that also have a related feature, so such rows are "
            "compared, and the gaps before are the nearest that the counts allow. A reference gives both exactly."
        )
    if names := [name for name, baseline in baselines.items() if baseline and baseline.where == BY_THE_MODEL]:
        yield f"With no training counts, {listing(names)} can only be held to the model's own probabilities."
