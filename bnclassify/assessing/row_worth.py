"""How many observations the rows of an assessed table are, as `observations_in` finds from a bounded number of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.learning.training_rows import sample_size
from bnclassify.network.network import Network
from bnclassify.network.row_weights import RowWeights
from bnclassify.tabular.observations import Observations, observations_in, scrambled
from bnclassify.tabular.sources import Batch, Source, join_batches

_LONG_SHARE = 0.05  # of the bound, kept of a longer table: more rows find more copies, but cost time
_BLOCK = 2**16  # rows that are added up at once, within the cache
# In observations. One row that has more, such as a blank one, must not make a whole table look uneven.
_HEAVIEST = 10
_RUN = 256  # neighbouring rows are kept together, since copies often are neighbours


class LabelTotals(NamedTuple):
    """The weight and the observations of some rows, by label. The last place is for the rows without one."""

    weights: Floats
    observations: Floats

    @property
    def factors(self) -> Floats:
        """The observations for each unit of weight."""
        return np.divide(self.observations, self.weights, np.ones(len(self.weights)), where=self.weights > 0)

    def pooled_factor(self, labels: Flags | slice = slice(None)) -> float:
        """One factor for these labels together, under which a weighted mean has its right variance (Kish, 1965)."""
        weights = self.weights[labels]
        return float(weights.sum() / (weights / self.factors[labels]).sum()) if weights.any() else 1.0


@dataclass(frozen=True, eq=False)
class RowWorth:
    """What was found of a table, in a form that applies to any part of it, such as a period."""

    per_weight: float | None  # the observations for each unit of weight, if the rows recur by chance
    per_row: dict[int, float]  # otherwise those for each row, by label: 1 unless there are copies
    unevenness: float = 1.0  # Kish's design effect: by so much, unequal weights raise the variance of a share

    @classmethod
    def of(cls, found: Observations, labels: Integers, weights: Floats) -> RowWorth:
        if found.recur_by_chance:
            return cls(float(found.factors[0]), {})
        rows = pd.Series(found.weights).groupby(labels).sum() / pd.Series(weights > 0).groupby(labels).sum()
        return cls(
            None, rows.dropna().round(9).to_dict(), _unevenness(np.bincount(found.firsts, found.weights))
        )

    @property
    def distinct_share(self) -> float:
        """The lowest share, in any label, of the rows that are not copies."""
        return min(self.per_row.values(), default=1.0)

    @property
    def copies(self) -> float:
        """How many rows may be one person's. It is 1 for the few rows that are alike in most tables."""
        return RowWeights.of(1 / (self.distinct_share or 1.0), 1.0).mean

    def effective_totals(self, frame: pd.DataFrame, labels: int) -> LabelTotals:
        """The totals by which to judge a mean's error. Rows of unequal weight tell less than as many equal ones."""
        weights, observations = self.totals(frame, labels)
        return LabelTotals(weights, observations / self.unevenness)

    def totals(self, frame: pd.DataFrame, labels: int) -> LabelTotals:
        """Add up a scored frame, or a part of one, that has so many labels."""
        weights = frame["weight"].to_numpy()
        truth = frame["truth"].to_numpy() if "truth" in frame else np.broadcast_to(-1, len(frame))
        sums = np.zeros((2, labels + 1))
        for start in range(0, len(frame), _BLOCK):
            places, block = truth[start : start + _BLOCK].astype(np.intp) + 1, weights[start : start + _BLOCK]
            tally = np.bincount(places if block.all() else places[block > 0], minlength=labels + 1)
            sums += [tally if (block == 1).all() else np.bincount(places, block, labels + 1), tally]
        totals, rows = np.roll(sums, -1, axis=1)
        if self.per_weight is not None:
            return LabelTotals(totals, totals * self.per_weight)
        return LabelTotals(totals, rows * [self.per_row.get(at, 1.0) for at in (*range(labels), -1)])


def _unevenness(observations: Floats) -> float:
    counted = np.minimum(observations[observations > 0], _HEAVIEST)
    return float(len(counted) * (counted @ counted) / counted.sum() ** 2) if len(counted) else 1.0


class JudgedRows:
    """Keeps the rows by which a table is judged, as its batches go by: all of a short table, and runs of a long one."""

    def __init__(self, columns: Iterable[str], are_counts: bool, *, may_recur: bool = True) -> None:
        """Rows are copies if they agree in these `columns` and in their label."""
        self.columns, self._are_counts, self._may_recur = list(dict.fromkeys(columns)), are_counts, may_recur
        self._most, self._seen = sample_size(len(self.columns)), 0
        self._parts: list[tuple[Batch, pd.DataFrame]] = []

    @classmethod
    def for_models(cls, networks: Iterable[Network], source: Source, are_counts: bool) -> JudgedRows:
        """Tell rows apart by the features of these models."""
        columns, may_recur = [], True
        for network in networks:
            columns += [cells for name, cells in source.match(network.nodes).items() if name != network.label]
            # A few rows can seem to recur by chance, where the whole training table showed that they do not.
            may_recur &= network.mean_weight <= 1
        return cls(columns, are_counts, may_recur=may_recur)

    @property
    def is_whole(self) -> bool:
        return self._seen <= self._most

    def add(self, batch: Batch, labels: Integers | None, weights: Floats | None) -> None:
        start, self._seen = self._seen, self._seen + len(batch)
        if self.is_whole:
            rows = np.arange(len(batch))
        else:
            runs = np.arange(start // _RUN, self._seen // _RUN + 1)
            rows = (runs[self._are_kept(runs), np.newaxis] * _RUN + np.arange(_RUN) - start).ravel()
            rows = rows[(rows >= 0) & (rows < len(batch))]
            if sum(len(marks) for _, marks in self._parts) > self._most / 2:
                self._thin()
        marks = {
            "run": (start + rows) // _RUN,
            "label": -1 if labels is None else labels[rows],
            "weight": 1.0 if weights is None else weights[rows],
        }
        kept = batch if self.is_whole else batch.take_coded(rows)
        self._parts.append((kept, pd.DataFrame(marks)))

    def _are_kept(self, runs: Integers) -> Flags:
        """Choose runs by a hash, so that a periodic table cannot fool the choice. The first is always kept."""
        return scrambled(runs.astype(np.uint64)) <= np.uint64(2**64 * _LONG_SHARE * self._most / self._seen)

    def _thin(self) -> None:
        """Keep of the earlier batches only the runs that the table's length so far allows."""
        for at, (batch, marks) in enumerate(self._parts):
            if len(rows := np.flatnonzero(self._are_kept(marks["run"].to_numpy()))) < len(marks):
                self._parts[at] = (batch.take_coded(rows), marks.iloc[rows])

    def joined(self) -> Batch:
        """The rows that were kept, as one batch."""
        if not self.is_whole:
            self._thin()
        batches, marks = zip(*self._parts, strict=True)
        self._parts = [(batches[0] if len(batches) == 1 else join_batches(batches), pd.concat(marks))]
        return self._parts[0][0]

    def judged(self, *, needs_label: bool = True) -> tuple[Observations, RowWorth]:
        """Find what the kept rows are worth, and so the table's."""
        batch, marks = self.joined(), self._parts[0][1]
        labels, weights = marks["label"].to_numpy(), marks["weight"].to_numpy()
        weights = weights * (labels >= 0) if needs_label else weights
        features = [batch[column].identities for column in self.columns]
        given = None if (weights == 1).all() else weights
        found = observations_in(features, labels, given, are_counts=self._are_counts)
        if found.recur_by_chance and not (self._may_recur or self._are_counts):
            return found, RowWorth(None, {}, _unevenness(found.weights / (found.weights.mean() or 1.0)))
        return found, RowWorth.of(found, labels, weights)
