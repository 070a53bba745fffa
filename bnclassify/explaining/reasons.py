"""The weight of each finding in each row of a table: the chain rule of `explain`, a column at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.data.observations import source_for
from bnclassify.data.table import Batch, Source
from bnclassify.definition.reading import Read
from bnclassify.explaining.towards import check_rivals, chosen_label, log_odds
from bnclassify.factors.arrays import Flags, Floats, Integers
from bnclassify.factors.factor import Factor
from bnclassify.inference.batch.prediction import label_of, worked_batches
from bnclassify.inference.batch.scoring import Observed, RowFactors
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.values.names import MISSING_STATE, State, kept_names, shorten


def reasons(
    model: Model, table: object, towards: State | None = None, *, unknown: str = "missing", read: Read = None
) -> pd.DataFrame:
    """For each row, the `prior` log-odds of one label against all others, and the weight that each feature adds.

    They add up to the row's log-odds of `towards`, which is the rarest label unless you name one.
    What is unobserved weighs 0.

    >>> bn.reasons(bn.load("models/socrative.yaml"), {"Socrative": ["yes", None]}, towards="Phone").round(3)
       prior  Socrative
    0 -0.847      0.336
    1 -0.847      0.000
    """
    source = source_for(network_of(model), table, read, predicting=True)
    weigher = Weigher(model, towards, source)
    columns = ["prior", *kept_names(weigher.features, ["prior"])]
    batches = worked_batches(network_of(model), source, unknown, (), weigher.weigh)
    frames = [pd.DataFrame(weights.T, batch.index, columns, copy=False) for batch, weights in batches]
    frame = frames[0] if len(frames) == 1 else pd.concat(frames)
    frame.attrs["towards"] = weigher.label.typed_states[weigher.towards]
    return frame


class Weigher:
    """Works out the weight of each finding, for many rows at once.

    A finding's term is an entry of its own table if its parents are known and it is no ancestor of the label.
    Otherwise the row is scored on the earlier findings with this one and without it, and the term is the difference.
    """

    def __init__(self, model: Model, towards: State | None, source: Source) -> None:
        self._engine, network = compiled_engine(model), network_of(model)
        self._network, self.label = network, label_of(network)
        check_rivals(self.label)
        self.towards = chosen_label(model, towards)
        shown = source.match(network.hidden)
        self.features = tuple(
            name for name in network.features if name in shown or name not in network.hidden
        )
        self._upstream = network.ancestral([self.label.name])
        self._order = [name for name in network.reading_order if name in self.features]
        self._prior = self._engine.joint({}, self.label.name).logs
        self._rows_at_once = RowFactors(network, self.label.name).rows_at_once
        self._tables = {
            name: self._by_label(node.scope, node.log_probabilities)
            for name, node in network.variables.items()
        }
        self._has_zeros = bool(network.leaves) or not all(
            node.probabilities.all() for node in network.variables.values()
        )

    def weigh(self, observed: Observed, rows: int) -> tuple[Floats, Flags]:
        """weights[the prior and then each feature, row], and the rows that are impossible, which hold NaN."""
        weights, hopeless = np.zeros((1 + len(self.features), rows)), np.zeros(rows, dtype=bool)
        weights[0] = log_odds(self._prior, self.towards)
        for start in range(0, rows, self._rows_at_once):
            block = slice(start, min(start + self._rows_at_once, rows))
            part = {name: values[block] for name, values in observed.items()}
            with np.errstate(invalid="ignore"):
                self._fill(weights[:, block], part)
            if self._has_zeros and not np.isfinite(weights[:, block]).all():
                scores, _ = self._engine.score(part, block.stop - start, self.label.name)
                hopeless[block] = scores.max(axis=0) == -np.inf
                weights[:, block][np.isnan(weights[:, block])] = 0.0  # of a label that was already ruled out
        weights[:, hopeless] = np.nan
        return weights, hopeless

    def _fill(self, weights: Floats, observed: Observed) -> None:
        lines = dict(zip(self.features, weights[1:], strict=True))
        earlier: dict[str, Any] = {}
        running, before = self._prior[:, np.newaxis], weights[0]
        for name in filter(observed.__contains__, self._order):
            term = self._term(name, observed[name], earlier, weights.shape[1])
            earlier[name] = observed[name]
            if len(self._prior) == 2:
                lines[name][:] = term[0]
            else:
                running = running + np.nan_to_num(term, nan=0.0, posinf=0.0, neginf=-np.inf)
                after = log_odds(running, self.towards)
                lines[name][:], before = after - before, after

    def _term(self, name: str, values: Any, earlier: Observed, rows: int) -> Floats:
        """log P(the finding | label, the earlier ones) as [label state, row], in the form that `_contrast` gives."""
        node = self._network.nodes[name]
        parents = [parent for parent in node.parents if parent != self.label.name]
        present = node.present(values)
        if name in self._upstream or not all(parent in earlier for parent in parents):
            term, open_rows = np.zeros((len(self._contrast(self._prior)), rows)), present
        else:
            term = self._from_table(name, values, [earlier[parent] for parent in parents], rows)
            if not present.all():
                term[:, ~present] = 0.0
            open_rows = present & np.logical_or.reduce([earlier[parent] < 0 for parent in parents])
        if open_rows.any():
            chosen = np.flatnonzero(open_rows)
            given = {other: own[chosen] for other, own in earlier.items()}
            without, _ = self._engine.score(given, len(chosen), self.label.name)
            whole, _ = self._engine.score(given | {name: values[chosen]}, len(chosen), self.label.name)
            term[:, chosen] = self._contrast(whole - without)
        return term

    def _from_table(self, name: str, values: Any, codes: list[Integers], rows: int) -> Floats:
        """Each row's entry of the node's table. A row with a gap gets an arbitrary one, which the caller replaces."""
        if leaf := self._network.leaves.get(name):
            table = self._by_label(("\0row", *leaf.parents), leaf.scaled_log_likelihoods(values)[0])
            codes = [np.arange(rows), *codes]
        else:
            table, codes = self._tables[name], [*codes, values]
        cells = codes[0].astype(np.intp)
        for own, size in zip(codes[1:], table.shape[2:], strict=True):
            cells *= size
            cells += own
        return table.reshape(len(table), -1).take(cells, axis=1, mode="clip")

    def _by_label(self, scope: Sequence[str], logs: Floats) -> Floats:
        axes = (self.label.name, *(name for name in scope if name != self.label.name))
        logs = Factor(tuple(scope), logs).over(axes)
        return np.ascontiguousarray(
            self._contrast(np.broadcast_to(logs, (len(self._prior), *logs.shape[1:])))
        )

    def _contrast(self, logs: Floats) -> Floats:
        """Of two labels only the difference matters, so their two lines of logs become one. More stay as they are."""
        return log_odds(logs, self.towards)[np.newaxis] if len(logs) == 2 else logs


def strongest_findings(
    weigher: Weigher, weights: Floats, batch: Batch, source: Source, count: int, *, one_way: bool
) -> Iterator[list[str | None]]:
    """Each row's strongest finding in words, then each row's second strongest, and so on up to `count`.

    `one_way` leaves out the findings that push away from the weigher's label.
    """
    columns, state = source.match(weigher.features), weigher.label.states[weigher.towards]
    weights = np.nan_to_num(weights[1:], nan=0.0, posinf=np.inf, neginf=-np.inf)
    push = weights if one_way else np.abs(weights)
    ranks = np.argsort(-push, axis=0, kind="stable")[:count]
    for rank in range(count):
        texts: list[str | None] = [None] * len(batch)
        for at in np.unique(ranks[rank]) if rank < len(ranks) else ():
            name, rows = weigher.features[at], np.flatnonzero((ranks[rank] == at) & (push[at] > 1e-12))
            for row, value, weight in zip(
                rows.tolist(),
                _values(batch, columns.get(name), rows),
                weights[at, rows].tolist(),
                strict=True,
            ):
                texts[row] = f"{name}={value} ({weight:+.2f} for {state})"
        yield texts


def _values(batch: Batch, column: str | None, rows: Integers) -> list[str]:
    if column is None:
        return []
    spellings, codes = batch[column].spellings, batch[column].codes[rows].tolist()
    return [(code >= 0 and shorten(spellings[code])) or MISSING_STATE for code in codes]
