"""The weight of each finding in each row of a table."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import shorten
from bnclassify.explaining.chosen_label import check_rivals, chosen_label
from bnclassify.explaining.shapley import Shapley
from bnclassify.factors.batch_elimination import ROW
from bnclassify.factors.factor import Factor
from bnclassify.inference.batch.coded_rows import source_for
from bnclassify.inference.batch.scorer import Observed
from bnclassify.inference.batch.scoring_plan import ScoringPlan
from bnclassify.inference.batch.table_prediction import label_of, processed_batches
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.curve import number_key
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Batch, Source
from bnclassify.tabular.spelling.names import MISSING_STATE, State, kept_names


def reasons(
    model: Model, table: object, towards: State | None = None, *, unknown: str = "missing", read: Read = None
) -> pd.DataFrame:
    """Give each row the `prior` log-odds of one label against all others, and the weight that each feature adds.

    They add up to the row's log-odds of `towards`, by default the `positive` label or else the rarest.
    What is unobserved weighs 0. The weights are found as in `explain`.

    >>> bn.reasons(bn.load("models/socrative.yaml"), {"Socrative": ["yes", None]}, towards="Phone").round(3)
       prior  Socrative
    0 -0.847      0.336
    1 -0.847      0.000
    """
    source = source_for(network_of(model), table, read, predicting=True)
    weigher = Weigher(model, towards, source)
    columns = ["prior", *kept_names(weigher.features, ["prior"])]
    batches = processed_batches(network_of(model), source, unknown, (), weigher.weigh)
    frames = [pd.DataFrame(weights.T, batch.index, columns, copy=False) for batch, weights in batches]
    frame = frames[0] if len(frames) == 1 else pd.concat(frames)
    frame.attrs["towards"] = weigher.label.typed_states[weigher.towards]
    return frame


class Weigher:
    """Weighs the findings of a table towards one label, against all the others."""

    def __init__(self, model: Model, towards: State | None, source: Source) -> None:
        self._engine, network = compiled_engine(model), network_of(model)
        self.label = label_of(network)
        check_rivals(self.label)
        self.towards = chosen_label(model, towards)
        shown = source.match(network.hidden)
        self.features = tuple(
            name for name in network.features if name in shown or name not in network.hidden
        )
        rivals = [state for state in range(len(self.label.states)) if state != self.towards]
        self._shapley = Shapley(self._engine, self.label.name, self.features, self.towards, rivals)
        self._has_zeros = bool(network.leaves) or not all(
            node.probabilities.all() for node in network.chained.variables.values()
        )
        self._rows_at_once = min(
            ScoringPlan(network, self.label.name).rows_at_once, self._shapley.rows_at_once
        )

    def weigh(self, observed: Observed, rows: int) -> tuple[Floats, Flags]:
        """Return weights[the prior and then each feature, row], and flag the impossible rows, which hold NaN."""
        weights, is_impossible = np.empty((1 + len(self.features), rows)), np.zeros(rows, dtype=bool)
        weights[0] = self._shapley.prior_odds
        for start in range(0, rows, self._rows_at_once):
            block = slice(start, min(start + self._rows_at_once, rows))
            part = {
                key: observed[key][block] for name in self.features for key in _keys_in_rows(name, observed)
            }
            cases = _TableCases(self._engine, self.label.name, self.features, part, block.stop - start)
            self._shapley.weigh(cases, weights[1:, block])
            if self._has_zeros:
                logs, _ = self._engine.score(part, block.stop - start, self.label.name)
                is_impossible[block] = logs.max(axis=0) == -np.inf
        weights[:, is_impossible] = np.nan
        return weights, is_impossible


class _TableCases:
    """Rows of a table, in the form in which `Shapley` takes its cases."""

    def __init__(
        self, engine: CompiledEngine, label: str, features: Sequence[str], observed: Observed, rows: int
    ) -> None:
        self._engine, self._label, self._features, self._observed = engine, label, features, observed
        self.codes: Observed = {
            name: codes for name, codes in observed.items() if name in engine.network.variables
        }
        self.exact: Set[str] = {name for name in features if number_key(name) in observed}
        self.seen = np.zeros((len(features), rows), dtype=bool)
        for name, line in zip(features, self.seen, strict=True):
            line[:] = name in observed and engine.network.nodes[name].present(observed[name])

    def likelihoods(self, name: str) -> Factor:
        leaf = self._engine.network.leaves[name]
        return Factor((ROW, *leaf.parents), leaf.scaled_log_likelihoods(self._observed[name])[0])

    def log_joints(self, rows: Integers, kept: Flags) -> Floats:
        observed = {
            key: _with_only_rows(self._observed[key][rows], line)
            for name, line in zip(self._features, kept, strict=True)
            if line.any()
            for key in _keys_in_rows(name, self._observed)
        }
        return self._engine.score(observed, len(rows), self._label)[0]


def _keys_in_rows(name: str, observed: Observed) -> list[str]:
    """Where the rows hold a feature: under its name, and for a curve under the key of its numbers too."""
    return [key for key in (name, number_key(name)) if key in observed]


def _with_only_rows(readings: Any, kept: Flags) -> Any:
    """Put a gap in every row that is not kept, whether the readings are codes, numbers or counts of words."""
    if isinstance(readings, np.ndarray):
        return np.where(kept, readings, np.nan if readings.dtype.kind == "f" else -1)
    counts = readings.multiply(kept[:, np.newaxis]).tocsr()
    counts.eliminate_zeros()
    return counts


def strongest(weights: Floats, count: int) -> Iterator[Integers]:
    """Yield each row's strongest feature in weights[feature, row], then its second, and so on; -1 if none is over 0."""
    padded = np.vstack([weights, np.zeros((count, weights.shape[1]))])
    for chosen in np.argsort(-padded, axis=0, kind="stable")[:count]:
        yield np.where(padded[chosen, np.arange(len(chosen))] > 1e-12, chosen, -1)


def findings(weights: Floats, batch: Batch, source: Source, weigher: Weigher, chosen: Integers) -> Any:
    """Write each row's chosen feature in words, with its weight from weights[feature, row]."""
    columns, state = source.match(weigher.features), weigher.label.states[weigher.towards]
    texts: list[str | None] = [None] * len(batch)
    for at in np.unique(chosen[chosen >= 0]):
        name, rows = weigher.features[at], np.flatnonzero(chosen == at)
        values = _values(batch, columns.get(name), rows)
        for row, value, weight in zip(rows.tolist(), values, weights[at, rows].tolist(), strict=True):
            texts[row] = f"{name}={value} ({weight:+.2f} for {state})"
    return pa.array(texts, pa.string())


def _values(batch: Batch, column: str | None, rows: Integers) -> list[str]:
    if column is None:
        return []
    spellings, codes = batch[column].spellings, batch[column].codes[rows].tolist()
    return [(code >= 0 and shorten(spellings[code])) or MISSING_STATE for code in codes]
