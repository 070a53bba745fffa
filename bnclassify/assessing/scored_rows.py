"""The scored frame, from which `evaluate`, `cross_validate`, `compare`, `monitor` and `report` take their figures.

A table is scored once, and each batch becomes a frame with these columns:

- 0, 1, ...: the probability of each label. They are all 0 in a row that has no answer.
- `truth`: the position of the row's label, or -1 if it has none.
- `weight`: 1 unless the table has weights.
- `action`: the position of the cheapest action, or 0 if there are no costs.
- `predicted`: the position of the most probable label, or -1 for no answer. `monitor` needs none.
- `group` and `period`, where they are asked for.

Sums over rows add, so a long table's frames need not all be kept: see `with_sums`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, Integers, softmax
from bnclassify.explaining.costs import CostTable
from bnclassify.inference.batch.coded_rows import row_weights
from bnclassify.inference.batch.table_prediction import label_of, scored_batches
from bnclassify.inference.posterior import best_states
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.sources import Batch, Source

if TYPE_CHECKING:
    from bnclassify.assessing.groups import Grouping

# As in scikit-learn: a probability of 0 for the true label costs about 36, not infinity.
_SMALLEST_PROBABILITY = float(np.finfo(float).eps)


@dataclass(eq=False)
class RowScorer:
    """Makes scored frames over one list of labels, whichever model gives the answers."""

    label: Discrete
    prior: Floats  # a row with no answer gets the action that suits it
    costs: CostTable | None
    label_column: str | None
    weight_column: str | None
    unknown_labels: Counter[str] = field(default_factory=Counter)  # the rows that had each
    unlabelled: int = 0  # the rows that `labelled_frames` has left out

    def frames(
        self, model: Model, source: Source, also: Sequence[str]
    ) -> Iterator[tuple[Batch, pd.DataFrame]]:
        """Yield each batch, which has the columns `also`, with the frame of all its rows."""
        for batch, logs in scored_batches(compiled_engine(model), source, also=also):
            yield (
                batch,
                self._frame_of_logs(model, logs, slice(None), self.truth(batch), self.weights(source, batch)),
            )

    def labelled_frames(
        self, model: Model, source: Source, grouping: Grouping | None
    ) -> Iterator[pd.DataFrame]:
        """Yield a frame of each batch's labelled rows. An unknown label is added to `label`, after the known ones."""
        also = list(filter(None, [self.label_column, self.weight_column]))
        also += [] if grouping is None else [grouping.column]
        for batch, logs in scored_batches(compiled_engine(model), source, also=also):
            truth = self.truth(batch)
            if self.unknown_labels and not self.label.takes_numbers:
                self.label = replace(self.label, states=(*self.label.states, *sorted(self.unknown_labels)))
                self.unknown_labels.clear()
                truth = self.truth(batch)
            rows = np.flatnonzero(truth >= 0)
            self.unlabelled += len(batch) - len(rows)
            frame = self._frame_of_logs(model, logs, rows, truth, self.weights(source, batch))
            if grouping is not None:
                frame["group"] = grouping.codes(batch[grouping.column])[rows]
            yield frame

    def truth(self, batch: Batch) -> Integers:
        """Read the position of each row's label. A gap or an unknown label gives -1."""
        if self.label_column is None:
            return np.full(len(batch), -1, dtype=np.int8)
        reading = self.label.read(batch[self.label_column])
        self.unknown_labels.update(reading.unknown)
        return reading.values

    def weights(self, source: Source, batch: Batch) -> Floats:
        weights = row_weights(source, batch, self.weight_column)
        return np.ones(len(batch)) if weights is None else weights

    def frame(self, probabilities: Floats, truth: Integers, weights: Floats) -> pd.DataFrame:
        """Make a frame from probabilities[label, row]."""
        frame = pd.DataFrame(probabilities.T, copy=False)
        frame["truth"], frame["weight"], frame["action"] = truth, weights, np.int8(0)
        if self.costs:
            beliefs = np.where(probabilities.any(axis=0), probabilities, self.prior[:, np.newaxis])
            frame["action"] = self.costs.cheapest(beliefs.T)
        return frame

    def _frame_of_logs(
        self, model: Model, logs: Floats, rows: Integers | slice, truth: Integers, weights: Floats
    ) -> pd.DataFrame:
        truth, weights = truth[rows], weights[rows]
        # A model may list the labels in another order, and a fold's model may lack a rare one, which then gets 0.
        places = self.label.sources(label_of(network_of(model)).states)
        probabilities = np.zeros((len(self.prior), len(truth)))
        probabilities[places] = np.nan_to_num(softmax(logs[:, rows]), copy=False)
        frame = self.frame(probabilities, truth, weights)
        frame["predicted"] = np.append(places, -1)[best_states(logs)[rows]]
        return frame


def probabilities_in(frame: pd.DataFrame) -> Floats:
    """Return a scored frame's probabilities as [label, row]."""
    return frame.iloc[:, : frame.columns.get_loc("truth")].to_numpy().T


def row_losses(frame: pd.DataFrame) -> dict[str, Floats]:
    """Work out each row's `log_loss` and `squared_error`. A label that the model does not know has probability 0."""
    probabilities, truth = probabilities_in(frame), frame["truth"].to_numpy().astype(np.intp)
    known = len(probabilities)
    of_truth = probabilities[np.minimum(truth, known - 1), np.arange(len(truth))] * (truth < known)
    return {
        "log_loss": -np.log(np.maximum(of_truth, _SMALLEST_PROBABILITY)),
        "squared_error": (probabilities**2).sum(axis=0) - of_truth**2 + (1 - of_truth) ** 2,
    }


def brier_score(squared_error: Any, labels: int) -> Any:
    """Scale a squared error as scikit-learn does: with two labels it counts the same miss twice, so it is halved."""
    return squared_error / 2 if labels <= 2 else squared_error


def with_sums(
    sums: pd.DataFrame | None, frame: pd.DataFrame, by: list[str], values: Mapping[str, Any]
) -> pd.DataFrame:
    """Add a frame's rows to the sums so far.

    The sums have a line for each setting of the columns `by`, with its `rows`, its `weight`, and the weighted sum of
    each of `values`.
    """
    # A `bincount` sums the rows several times as fast as `groupby`, which then has only a few lines to add.
    keys = [frame[column].to_numpy().astype(np.intp) + 1 for column in by]  # from -1 up
    shape = [key.max(initial=0) + 1 for key in keys]
    lines = np.ravel_multi_index(keys, shape)
    used = np.flatnonzero(rows := np.bincount(lines))
    weights = frame["weight"].to_numpy()
    terms = {"weight": weights} | {name: weights * value for name, value in values.items()}
    more = pd.DataFrame(
        {column: key - 1 for column, key in zip(by, np.unravel_index(used, shape), strict=True)}
        | {"rows": rows[used]}
        | {name: np.bincount(lines, term)[used] for name, term in terms.items()}
    )
    return more if sums is None else pd.concat([sums, more]).groupby(by, as_index=False).sum()


def weight_table(sums: pd.DataFrame, lines: Mapping[str, Sequence[int]]) -> Floats:
    """Cross-tabulate the weight in `sums` by two of its columns, each at the given values."""
    down, across = lines.values()
    weights = sums.groupby(list(lines))["weight"].sum().unstack(fill_value=0.0)
    return np.ascontiguousarray(weights.reindex(index=down, columns=across, fill_value=0.0), dtype=float)
