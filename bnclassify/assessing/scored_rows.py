"""The scored frame, from which `evaluate`, `cross_validate`, `compare`, `monitor` and `report` take their figures.

A table is scored once, in batches, into a frame with these columns:

- 0, 1, ...: the probability of each label. They are all 0 in a row that has no answer.
- `truth`: the position of the row's label, or -1 if it has none.
- `predicted`: the position of the most probable label, or -1 for no answer.
- `action`: the position of the cheapest action, or 0 if there are no costs.
- `weight`: 1 unless the table has weights.
- `group`: the number of the row's group, or 0 if there are none.
- `score`: only for a model with points, the row's score as `predict` gives it, or NaN for no answer.
- `share`: only if cross-validation has shared rows among its folds, the part of the row that the line is.

`monitor` counts the features in the same pass, and keeps only the positive label's probability.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnclassify.assessing.groups import Grouping
from bnclassify.assessing.row_worth import JudgedRows, RowWorth
from bnclassify.basics.arrays import Floats, Integers, narrowest, softmax
from bnclassify.explaining.chosen_label import chosen_label, label_shares
from bnclassify.explaining.costs import Costs, CostTable, cost_table
from bnclassify.inference.batch.coded_rows import Weight, row_weights, weights_are_counts
from bnclassify.inference.batch.table_prediction import label_of, scored_readings
from bnclassify.inference.posterior import best_states
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.nodes import Discrete
from bnclassify.scorecards.card import card_with_points
from bnclassify.tabular.sources import Batch, Source
from bnclassify.tabular.spelling.names import State


@dataclass(eq=False)
class RowScorer:
    """Makes scored frames, and says what their codes mean. Several models can be scored over its one list of labels."""

    label: Discrete
    positive: int
    prior: Floats  # a row with no answer gets the action that suits it
    costs: CostTable | None
    label_column: str | None
    weight_column: str | None
    grouping: Grouping | None = None
    judged_rows: JudgedRows | None = None  # which the next pass over a table fills, to find `worth`
    worth: RowWorth = field(default_factory=lambda: RowWorth(None, {}))
    unknown_labels: Counter[str] = field(default_factory=Counter)  # the rows that had each
    unlabelled: int = 0  # the rows that `labelled_rows` has left out

    @classmethod
    def for_labelled(
        cls,
        model: Model,
        source: Source,
        weight_column: str | None,
        by: object,
        positive: State | None = None,
        costs: Costs = None,
        weight: Weight = None,
    ) -> RowScorer:
        """A scorer with this model's labels, prior and costs, for a table that must have the label.

        `weight` is the keyword that named the column of weights, if one did.
        """
        network = network_of(model)
        label, positive_at = label_of(network), chosen_label(model, positive)
        table = cost_table(network, label.name, costs)
        grouping = None if by is None else Grouping(network, source, by)
        column = source.require(label.name, "the label")
        judged = JudgedRows.for_models([network], source, weights_are_counts(network, weight))
        return cls(label, positive_at, label_shares(model), table, column, weight_column, grouping, judged)

    @property
    def known(self) -> int:
        """The number of labels that the model has. Any after them are the table's alone."""
        return len(self.prior)

    def all_rows(self, model: Model, source: Source) -> pd.DataFrame:
        """Score every row, under the table's index."""
        return pd.concat(frame.set_axis(batch.index) for batch, frame in self._frames(model, source))

    def labelled_rows(self, model: Model, source: Source) -> pd.DataFrame:
        """Score the rows that have a label. An unknown label is added to `label`, after the known ones."""
        return _stacked(self._labelled_frames(model, source))

    def _labelled_frames(self, model: Model, source: Source) -> Iterator[pd.DataFrame]:
        for batch, frame in self._frames(model, source):
            if self.unknown_labels and not self.label.takes_numbers:
                self.label = replace(self.label, states=(*self.label.states, *sorted(self.unknown_labels)))
                self.unknown_labels.clear()
                frame["truth"] = self.truth(batch)
            labelled = frame[frame["truth"] >= 0]
            self.unlabelled += len(frame) - len(labelled)
            yield labelled

    def _frames(self, model: Model, source: Source) -> Iterator[tuple[Batch, pd.DataFrame]]:
        # A model may list the labels in another order, and a fold's model may lack a rare one, which then gets 0.
        places, groups = self.label.sources(label_of(network_of(model)).states), self.grouping
        judged, self.judged_rows = self.judged_rows, None
        needed = [self.label_column, self.weight_column, groups.column if groups else None]
        also = [*filter(None, needed), *(judged.columns if judged else ())]
        card = card_with_points(network_of(model))
        for batch, (logs, observed) in scored_readings(compiled_engine(model), source, also=also):
            probabilities = np.zeros((self.known, len(batch)))
            probabilities[places] = np.nan_to_num(softmax(logs), copy=False)
            weights = row_weights(source, batch, self.weight_column)
            frame = pd.DataFrame(probabilities.T, copy=False).assign(
                truth=self.truth(batch),
                action=self.actions(probabilities),
                weight=1.0 if weights is None else weights,
                predicted=np.append(places, -1).astype(narrowest(self.known))[best_states(logs)],
                group=groups.codes(batch[groups.column]) if groups else np.int8(0),
            )
            if card is not None:
                frame["score"] = np.where(frame["predicted"] < 0, np.nan, card.scores(observed, logs))
            yield batch, frame
            if judged:  # only now, since the caller may have added the labels that the model lacks
                judged.add(batch, frame["truth"].to_numpy(), weights)
        if judged:
            self.worth = judged.judged()[1]

    def truth(self, batch: Batch) -> Integers:
        """Read the position of each row's label. A gap or an unknown label gives -1."""
        if self.label_column is None:
            return np.full(len(batch), -1, dtype=np.int8)
        reading = self.label.read(batch[self.label_column])
        self.unknown_labels.update(reading.unknown)
        return reading.values

    def actions(self, probabilities: Floats) -> Integers:
        """Choose each row's cheapest action, from probabilities[label, row]."""
        if self.costs is None:
            return np.zeros(probabilities.shape[1], dtype=np.int8)
        beliefs = np.where(probabilities.any(axis=0), probabilities, self.prior[:, np.newaxis])
        return self.costs.cheapest(beliefs.T).astype(narrowest(len(self.costs.actions)))


def _stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join frames of numbers. Each column grows in place, where `pd.concat` would hold all the rows twice."""
    columns: dict[Hashable, NDArray[Any]] = {}
    for frame in frames:
        for name, cells in frame.items():
            column = columns.get(name, np.empty(0, cells.dtype))
            column = columns[name] = column.astype(np.promote_types(column.dtype, cells.dtype), copy=False)
            column.resize((start := len(column)) + len(cells), refcheck=False)
            column[start:] = cells
    return pd.DataFrame(columns, copy=False)
