"""`monitor`: whether a table still looks like the rows that a model was fitted to."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.drift import GAP, UNSEEN, VALUES, Baseline, Spread, shift
from bnclassify.assessing.evaluate import decided
from bnclassify.assessing.feature_counts import CellCounts, Watch, baseline_of
from bnclassify.assessing.groups import Grouping, added, sums_by
from bnclassify.assessing.ranking import Ranking, ratio
from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Printable, Section
from bnclassify.basics.progress import track
from bnclassify.errors import DataError, warn
from bnclassify.explaining.chosen_label import chosen_label, label_shares
from bnclassify.explaining.costs import cost_table
from bnclassify.inference.batch.coded_rows import Observer, row_weights, source_for, weight_column
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.nodes import Gaussian
from bnclassify.tabular.cell_codes import describe_values
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Batch, Source
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

SCORE = "(score)"
LIMIT = 0.25  # the index above which a shift is usually called large
_FALSE_ALARMS = 0.001  # the chance of any in one run, shared among its tests (Bonferroni)
_MOST_SCORES = 1_000_000
_COLUMNS = ["node", "psi", "gaps", "gaps_before", "unseen", "drifted", "moved"]


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Printable):
    """The result of `monitor`."""

    passed: bool  # something was checked, and nothing has drifted
    rows: int
    features: pd.DataFrame  # a row for each feature, over the whole table, the least stable first
    periods: pd.DataFrame | None  # the same for each value of `by`
    score_psi: float | None  # with a reference
    positive: State | None
    # For the reference, the table and each period: `rows`, the mean `predicted` probability of `positive` and each
    # action's share; and of the `labelled` rows, the rate that is `expected` and the one `observed`.
    outcomes: pd.DataFrame | None
    not_covered: tuple[str, ...]
    notes: tuple[str, ...]
    unseen_values: Mapping[str, Mapping[str, int]]  # the commonest of each feature

    def __bool__(self) -> bool:
        return self.passed

    def to_frame(self) -> pd.DataFrame:
        """A row for each feature, or with `by` for each feature in each period."""
        return (self.features if self.periods is None else self.periods).copy()

    @property
    def verdict(self) -> str:
        frames = [self.features] if self.periods is None else [self.features, self.periods]
        drifted = dict.fromkeys(name for frame in frames for name in frame.loc[frame["drifted"], "node"])
        rows = plural(self.rows, "row")
        if drifted:
            return f"FAILED: drift in {listing(drifted)}, over {rows}."
        return (
            f"PASSED: no drift in {rows}." if self.passed else f"FAILED: nothing could be checked in {rows}."
        )

    def _sections(self) -> list[Section]:
        unseen = [
            f"Never seen in {name}: {describe_values(own)}." for name, own in self.unseen_values.items()
        ]
        return [
            Section(self.verdict),
            *self._feature_sections(),
            *self._period_sections(),
            *self._outcome_sections(),
            *map(Section, [*unseen, *self._remarks]),
        ]

    @property
    def _remarks(self) -> list[str]:
        return [*self.notes, *([f"Not covered: {'; '.join(self.not_covered)}."] * bool(self.not_covered))]

    def _feature_sections(self) -> list[Section]:
        rows = [
            (
                one.node,
                "-" if math.isnan(one.psi) else f"{one.psi:.3f}",
                *map(_share, (one.gaps, one.gaps_before, one.unseen)),
                "drifted" if one.drifted else "within chance" if one.psi > LIMIT else "",
            )
            for one in self.features.itertuples()
        ]
        moved = [f"{one.node}: {one.moved}." for one in self.features.itertuples() if one.drifted]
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
        for period, own in self.periods.groupby(by, sort=False):
            worst, drifted = own.iloc[0], own[own["drifted"]]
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
            (name, *(f"{cell:,}" if isinstance(cell, int) else _share(cell) for cell in cells))
            for name, *cells in self.outcomes.itertuples(name=None)
        ]
        heading = f"The rate of {self.positive}, as predicted"
        heading += ", and as expected and observed among the rows with a label" * (
            "observed" in self.outcomes
        )
        yield Section(heading, ("", *self.outcomes.columns), rows, most=len(rows))


def _share(share: float) -> str:
    return "-" if math.isnan(share) else percent(share)


def monitor(
    model: Model, table: object, by: str | None = None, reference: object = None, *, read: Read = None
) -> Stability:
    """Hold each feature of a table to the model's training counts. It needs no labels.

    A feature has drifted if its population stability index is over 0.25, and beyond chance for so many rows. `by`
    names a column of periods, each of which is checked too. `reference` is an earlier table: it adds the index of the
    score, and stands in where the model holds no counts.

    >>> bn.monitor(bn.load("models/play_tennis.yaml"), "models/data/play_tennis.csv").passed
    True
    """
    network = network_of(model)
    source = source_for(network, table, read)
    grouping = None if by is None else Grouping(network, source, by)
    present = source.match(network.nodes)
    names = [name for name in network.features if network.nodes[name].ask or name in present]
    baselines = {name: baseline_of(model, network.nodes[name]) for name in names}
    earlier = None
    if reference is not None:
        earlier = _Tally(model, source_for(network, reference, read), dict.fromkeys(names), is_scored=True)
        for name, own in baselines.items():
            if own is None or own.uncounted or not own.knows_gaps:
                baselines[name] = Baseline(
                    earlier.watches[name].spread(), "in the reference", is_open=bool(own and own.is_open)
                )
    now = _Tally(model, source, baselines, grouping, earlier, is_scored=earlier is not None)
    periods = {} if grouping is None else grouping.labels(np.flatnonzero(now.sums[:, 1]).tolist())
    level = _FALSE_ALARMS / (max(len(names), 1) * (1 + len(periods)))
    features, each = now.frame(None, level), None
    if grouping is not None:
        column = "period" if grouping.column in _COLUMNS else grouping.column
        frames = [now.frame(at, level).assign(**{column: period}) for at, period in periods.items()]
        each = pd.concat(frames, ignore_index=True)[[column, *_COLUMNS]]
        if grouping.node is not None:  # it differs between its own values as a matter of course
            each = each[each["node"] != grouping.node.name].reset_index(drop=True)
    has_drift = any(frame["drifted"].any() for frame in (features, each) if frame is not None)
    return Stability(
        passed=bool(features["psi"].notna().any() and not has_drift),
        rows=int(now.sums[:, 0].sum()),
        features=features,
        periods=each,
        score_psi=features.set_index("node")["psi"].to_dict().get(SCORE),
        positive=label_of(network).typed_states[now.positive] if now.is_scored else None,
        outcomes=_outcomes(now, earlier, periods),
        not_covered=tuple(_not_covered(model, baselines)),
        notes=tuple(_notes(baselines, features)),
        unseen_values={
            name: dict(own.unseen.most_common()) for name, own in now.watches.items() if own.unseen
        },
    )


class _Tally:
    """One pass over a table. It scores the rows only if they have labels, or if told to."""

    def __init__(
        self,
        model: Model,
        source: Source,
        baselines: Mapping[str, Baseline | None],
        grouping: Grouping | None = None,
        earlier: _Tally | None = None,
        *,
        is_scored: bool,
    ) -> None:
        network = network_of(model)
        self._model, self._baselines = model, dict(baselines)
        self._labels = source.match(network.nodes).get(network.label or "")
        self.is_scored = network.label is not None and (is_scored or self._labels is not None)
        self.positive = chosen_label(model, None) if self.is_scored else 0
        self._costs = cost_table(network, network.label or "", None)
        self.actions = self._costs.actions if self._costs else ()
        self.watches = {}
        for name, own in baselines.items():
            parents = [
                one for one in network.nodes[name].parents if one != network.label and own and own.uncounted
            ]
            self.watches[name] = Watch(network.nodes[name], tuple(parents), source.takes_usual_gaps)
        # [group, (rows, weight, probability, rows with a label, their weight, probability, positives, each action)]
        self.sums = np.zeros((0, 7 + len(self.actions) if self.is_scored else 2))
        self._ranking = Ranking(_MOST_SCORES) if is_scored and earlier is None else None
        self._edges, self._unanswered, self._strangers = None, 0.0, 0
        if earlier is not None and self.is_scored:
            self._edges, cells = earlier.score_bands()
            self._scores = CellCounts(len(self._edges) + 1)
            self._baselines[SCORE] = Baseline(Spread(cells), "in the reference")
        self._read(source, grouping)

    def _read(self, source: Source, grouping: Grouping | None) -> None:
        network = network_of(self._model)
        observer, weight = Observer(network, source, network.features), weight_column(network, source, None)
        also = filter(None, [self._labels, weight, None if grouping is None else grouping.column])
        for batch in track(source.batches([*observer.columns.values(), *also] or None), "Monitoring"):
            if not len(batch):
                continue
            observed, weights = observer.observe(batch), row_weights(source, batch, weight)
            groups = None if grouping is None else grouping.codes(batch[grouping.column])
            for name, watch in self.watches.items():
                column = batch[observer.columns[name]] if name in observer.columns else None
                watch.add(column, observed, len(batch), groups, weights)
            members = np.zeros(len(batch), dtype=np.intp) if groups is None else groups
            values = [None, weights]
            if self.is_scored:
                values += self._score(
                    batch, observed, members, np.ones(len(batch)) if weights is None else weights
                )
            self.sums = added(self.sums, sums_by(members, len(self.sums), values))
        if not self.sums[:, 1].any():
            raise DataError(f"{source.name} has no rows to check.")
        if self._strangers:
            warn(
                f"{plural(self._strangers, 'row')} of {source.name} left out of the observed rate: the model does not "
                f"know their {network.label}."
            )

    def _score(
        self, batch: Batch, observed: Mapping[str, Any], groups: Integers, weights: Floats
    ) -> list[Floats]:
        label = label_of(network_of(self._model))
        shares = compiled_engine(self._model).posteriors(observed, len(batch), label.name)
        has_answer, shares, prior = ~np.isnan(shares[0]), np.nan_to_num(shares), label_shares(self._model)
        scores = np.where(has_answer, shares[self.positive], prior[self.positive])
        if (
            self._ranking is not None
        ):  # rounded, so that no edge parts scores that differ only in their last bits
            self._ranking.add(scores.round(12), weights * has_answer, np.zeros(len(batch)))
            self._unanswered += weights @ ~has_answer
        if self._edges is not None:
            bands = np.searchsorted(self._edges, scores.round(12)) + VALUES.start
            self._scores.add(np.where(has_answer, bands, GAP), groups, weights)
        truth = np.full(len(batch), -1)
        if self._labels is not None:
            reading = label.read(batch[self._labels])
            truth, self._strangers = reading.values, self._strangers + sum(reading.unknown.values())
        labelled = weights * (truth >= 0)
        actions = decided(self._costs, shares, prior) if self._costs else None
        return [
            weights * scores,
            (truth >= 0).astype(float),
            labelled,
            labelled * scores,
            weights * (truth == self.positive),
            *(weights * (actions == at) for at in range(len(self.actions))),
        ]

    def score_bands(self) -> tuple[Floats, Floats]:
        """The deciles of the score, and its cells."""
        assert self._ranking is not None
        with np.errstate(invalid="ignore"):
            edges, rows = (
                self._ranking.bands() if self._unanswered < self.sums[:, 1].sum() else (np.zeros(0), [0.0])
            )
        return edges, np.array([self._unanswered, 0.0, *rows])

    def frame(self, group: int | None, level: float) -> pd.DataFrame:
        lines = []
        for name, baseline in self._baselines.items():
            if name in self.watches:
                spread, states = self.watches[name].spread(group), self.watches[name].states
            else:
                spread, states = Spread(self._scores.of(group)), self._band_names()
            psi, chance, before, moved = math.nan, 1.0, math.nan, ""
            if baseline is not None and (baseline.knows_gaps or spread.shares[GAP] < 1):
                psi, chance, before, moved = shift(baseline, spread, states)
            drifted = bool(psi > LIMIT and chance < level)
            lines.append(
                (name, psi, spread.shares[GAP], before, spread.shares[UNSEEN], drifted, moved * drifted)
            )
        frame = pd.DataFrame(lines, columns=_COLUMNS).astype({"drifted": bool, "psi": float})
        return frame.sort_values(["drifted", "psi"], ascending=False, kind="stable", ignore_index=True)

    def _band_names(self) -> list[str]:
        assert self._edges is not None
        ends = ["0%", *map(percent, self._edges), "100%"]
        state = label_of(network_of(self._model)).states[self.positive]
        return [f"given a probability of {state} from {low} to {high}" for low, high in pairwise(ends)]


def _outcomes(now: _Tally, earlier: _Tally | None, periods: Mapping[int, State]) -> pd.DataFrame | None:
    if not now.is_scored:
        return None
    lines: dict[State, Floats] = {} if earlier is None else {"(reference)": earlier.sums.sum(axis=0)}
    lines |= {"(all)": now.sums.sum(axis=0)} | {period: now.sums[at] for at, period in periods.items()}
    rows, weight, predicted, labelled, own_weight, expected, observed, *actions = np.array(
        list(lines.values())
    ).T
    columns = {"rows": rows.astype(np.int64), "predicted": predicted / weight}
    if labelled.any():
        columns |= {
            "labelled": labelled.astype(np.int64),
            "expected": ratio(expected, own_weight),
            "observed": ratio(observed, own_weight),
        }
    for action, share in zip(now.actions, actions, strict=True):
        columns[f"action_{action}" if action in columns else action] = share / weight
    return pd.DataFrame(columns, pd.Index(list(lines), name="period"))


def _not_covered(model: Model, baselines: Mapping[str, Baseline | None]) -> Iterator[str]:
    nodes = network_of(model).nodes
    gaps = {
        "{}, for want of counts to go by (give a reference)": [
            name for name, own in baselines.items() if own is None
        ],
        "the gaps in {}, of which the model has no count (give a reference)": [
            name for name, own in baselines.items() if own and not own.knows_gaps
        ],
        "the spread and shape of {}, whose index is of the gaps and the mean": [
            name for name, own in baselines.items() if own and isinstance(nodes[name], Gaussian)
        ],
        "the words of {}, whose index is of empty and unknown messages": [
            name for name, own in baselines.items() if own and nodes[name].takes_messages
        ],
    }
    return (text.format(listing(names)) for text, names in gaps.items() if names)


def _notes(baselines: Mapping[str, Baseline | None], features: pd.DataFrame) -> Iterator[str]:
    if names := features.loc[features["psi"].isna() & (features["gaps"] == 1), "node"].tolist():
        yield f"No row has a value for {listing(names)}, and the model cannot tell whether that is new."
    if names := [name for name, own in baselines.items() if own and own.uncounted]:
        yield (
            f"The model counts {listing(names)} only in rows that have the parent, so such rows are compared, and the "
            "gaps before are the nearest that the counts allow. A reference gives both exactly."
        )
    if names := [name for name, own in baselines.items() if own and own.where == "by the model"]:
        yield f"With no training counts, {listing(names)} can only be held to the model's own probabilities."
