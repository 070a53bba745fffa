"""The scored frame, from which `evaluate`, `cross_validate`, `compare`, `monitor` and `report` take their figures.

A table is scored once, in batches, into a frame with a row for each of its own and these columns:

- 0, 1, ...: the probability of each label. They are all 0 in a row that has no answer.
- `truth`: the position of the row's label, or -1 if it has none.
- `predicted`: the position of the most probable label, or -1 for no answer.
- `action`: the position of the cheapest action, or 0 if there are no costs.
- `weight`: 1 unless the table has weights.
- `group`: the number of the row's group, or 0 if there are none.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.groups import Grouping
from bnclassify.basics.arrays import Floats, Integers, narrowest, softmax
from bnclassify.explaining.chosen_label import chosen_label, label_shares
from bnclassify.explaining.costs import Costs, CostTable, cost_table
from bnclassify.inference.batch.coded_rows import row_weights
from bnclassify.inference.batch.table_prediction import label_of, scored_batches
from bnclassify.inference.posterior import best_states
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.nodes import Discrete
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
    unknown_labels: Counter[str] = field(default_factory=Counter)  # the rows that had each
    unlabelled: int = 0  # the rows that `labelled_rows` has left out

    @classmethod
    def for_labelled(
        cls,
        model: Model,
        source: Source,
        weight: str | None,
        by: object,
        positive: State | None = None,
        costs: Costs = None,
    ) -> RowScorer:
        """A scorer with this model's labels, prior and costs, for a table that must have the label."""
        network = network_of(model)
        label, positive_at = label_of(network), chosen_label(model, positive)
        table = cost_table(network, label.name, costs)
        grouping = None if by is None else Grouping(network, source, by)
        column = source.require(label.name, "the label")
        return cls(label, positive_at, label_shares(model), table, column, weight, grouping)

    @property
    def known(self) -> int:
        """The number of labels that the model has. Any after them are the table's alone."""
        return len(self.prior)

    def all_rows(self, model: Model, source: Source) -> pd.DataFrame:
        """Score every row, under the table's index."""
        return pd.concat(
            self.batch_frame(source, batch, probabilities, predicted).set_axis(batch.index)
            for batch, probabilities, predicted in self._answers(model, source)
        )

    def labelled_rows(self, model: Model, source: Source) -> pd.DataFrame:
        """Score the rows that have a label. An unknown label is added to `label`, after the known ones."""
        frames = []
        for batch, probabilities, predicted in self._answers(model, source):
            frame = self.batch_frame(source, batch, probabilities, predicted)
            if self.unknown_labels and not self.label.takes_numbers:
                self.label = replace(self.label, states=(*self.label.states, *sorted(self.unknown_labels)))
                self.unknown_labels.clear()
                frame["truth"] = self._truth(batch)
            frames.append(frame[frame["truth"] >= 0])
            self.unlabelled += len(frame) - len(frames[-1])
        return pd.concat(frames, ignore_index=True)

    def batch_frame(
        self, source: Source, batch: Batch, probabilities: Floats, predicted: Integers
    ) -> pd.DataFrame:
        """Make the frame of one batch from its probabilities[label, row]."""
        weights = row_weights(source, batch, self.weight_column)
        columns: dict[object, Any] = {
            "truth": self._truth(batch),
            "predicted": predicted.astype(narrowest(self.known)),
            "action": self._actions(probabilities),
            "weight": np.ones(len(batch)) if weights is None else weights,
            "group": np.int8(0)
            if self.grouping is None
            else self.grouping.codes(batch[self.grouping.column]),
        }
        return pd.DataFrame(dict(enumerate(probabilities)) | columns, copy=False)

    def _answers(self, model: Model, source: Source) -> Iterator[tuple[Batch, Floats, Integers]]:
        """Yield each batch with its probabilities[label, row] and predicted labels."""
        # A model may list the labels in another order, and a fold's model may lack a rare one, which then gets 0.
        places = self.label.sources(label_of(network_of(model)).states)
        needed = filter(
            None, [self.label_column, self.weight_column, self.grouping.column if self.grouping else None]
        )
        for batch, logs in scored_batches(compiled_engine(model), source, also=list(needed)):
            probabilities = np.zeros((self.known, len(batch)))
            probabilities[places] = np.nan_to_num(softmax(logs), copy=False)
            yield batch, probabilities, np.append(places, -1)[best_states(logs)]

    def _truth(self, batch: Batch) -> Integers:
        if self.label_column is None:
            return np.full(len(batch), -1, dtype=np.int8)
        reading = self.label.read(batch[self.label_column])
        self.unknown_labels.update(reading.unknown)
        return reading.values

    def _actions(self, probabilities: Floats) -> Integers:
        if self.costs is None:
            return np.zeros(probabilities.shape[1], dtype=np.int8)
        beliefs = np.where(probabilities.any(axis=0), probabilities, self.prior[:, np.newaxis])
        return self.costs.cheapest(beliefs.T).astype(narrowest(len(self.costs.actions)))
