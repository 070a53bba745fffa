"""The rows of a table → their log joints, batch by batch."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.progress import track
from bnclassify.errors import DefinitionError, warn
from bnclassify.inference.batch.coded_rows import BatchReader, row_weights, source_for, weight_column
from bnclassify.inference.batch.scorer import Observed
from bnclassify.inference.batch.scoring_plan import NO_TARGET
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.evidence import describe_outlier
from bnclassify.inference.posterior import best_states
from bnclassify.network.curve import Curve, number_key
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Leaf
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Batch, Source

Result = TypeVar("Result")


def label_of(network: Network) -> Discrete:
    if network.label is None:
        raise DefinitionError("this network has no label to predict. Choose one with `label=` or --label.")
    return network.variables[network.label]


def posterior_frame(engine: CompiledEngine, table: object, unknown: str, read: Read) -> pd.DataFrame:
    states = _index_of(label_of(engine.network)).view()
    source = source_for(engine.network, table, read, predicting=True)
    batches = scored_batches(engine, source, unknown, normalised=True)
    frames = [pd.DataFrame(shares.T, batch.index, states, copy=False) for batch, shares in batches]
    return frames[0] if len(frames) == 1 else pd.concat(frames)


@lru_cache(maxsize=16)
def _index_of(label: Discrete) -> pd.Index:
    return pd.Index(label.typed_states)


def predicted_labels(engine: CompiledEngine, table: object, unknown: str, read: Read) -> pd.Series:
    label = label_of(engine.network)
    source = source_for(engine.network, table, read, predicting=True)
    batches = scored_batches(engine, source, unknown)
    indexes, codes = zip(*((batch.index, best_states(logs)) for batch, logs in batches), strict=True)
    index = indexes[0].append(list(indexes[1:])) if len(indexes) > 1 else indexes[0]
    return pd.Series(states_at(label, np.concatenate(codes)), index, name=label.name)


def scored_batches(
    engine: CompiledEngine,
    source: Source,
    unknown: str = "missing",
    *,
    normalised: bool = False,
) -> Iterator[tuple[Batch, Floats]]:
    """Give each batch, and its log joints as [label state, row], up to a constant per row.

    `normalised` gives the posteriors instead.
    """
    label = label_of(engine.network).name

    def score(observed: Observed, rows: int) -> tuple[Floats, Flags]:
        if normalised:
            shares = engine.posteriors(observed, rows, label)
            return shares, np.isnan(shares[0])
        logs, _ = engine.score(observed, rows, label)
        return logs, logs.max(axis=0) == -np.inf

    return processed_batches(engine.network, source, unknown, (), score)


def scored_readings(
    engine: CompiledEngine, source: Source, unknown: str = "missing", also: Sequence[str] = ()
) -> Iterator[tuple[Batch, tuple[Floats, Observed]]]:
    """Give each batch, with the columns `also`, and its log joints beside the readings that a card adds up."""
    label = label_of(engine.network).name

    def score(observed: Observed, rows: int) -> tuple[tuple[Floats, Observed], Flags]:
        logs, _ = engine.score(observed, rows, label)
        return (logs, observed), logs.max(axis=0) == -np.inf

    return processed_batches(engine.network, source, unknown, also, score)


def processed_batches(
    network: Network,
    source: Source,
    unknown: str,
    also: Sequence[str],
    work: Callable[[Observed, int], tuple[Result, Flags]],
) -> Iterator[tuple[Batch, Result]]:
    """Give each batch, and what `work` makes of its features' codes. `work` also flags the impossible rows."""
    batch_reader = BatchReader(network, source, network.features, unknown)
    impossible, first, outliers = 0, 0, _Outliers(network, source)
    for batch in track(source.batches([*also, *batch_reader.columns.values()] or None), "Predicting"):
        observed = batch_reader.observe(batch)
        outliers.note(batch, observed)
        result, hopeless = work(observed, len(batch))
        if hopeless.any():
            first = first if impossible else int(batch.source_rows[int(hopeless.argmax())])
            impossible += int(hopeless.sum())
        yield batch, result
    batch_reader.finish()
    outliers.finish()
    if impossible:
        is_counted = any(not node.is_written for node in network.nodes.values())
        advice = "the zeros, or fit with smoothing (k2)" if is_counted else "what rules it out"
        warn(
            f"no answer for {plural(impossible, 'row')} with probability 0 under every label; the first is "
            f"{source.locate(first)}. Query it to see {advice}."
        )


class _Outliers:
    """Counts the values that lie far outside what their nodes expect, and warns once about all of them."""

    def __init__(self, network: Network, source: Source) -> None:
        self._network, self._source = network, source
        self._counts: Counter[str] = Counter()
        self._first = ""

    def note(self, batch: Batch, observed: Observed) -> None:
        judges: dict[str, Leaf | Curve] = {**self._network.leaves, **self._network.curves}
        for name, judge in judges.items():
            if name not in observed:
                continue
            rows, distances = judge.outliers(observed.get(number_key(name), observed[name]))
            if len(rows) and not self._counts:
                place = self._source.locate(int(batch.source_rows[int(rows[0])]))
                self._first = f"At {place}, {name} is {describe_outlier(distances[0])}"
            self._counts += Counter({name: len(rows)})

    def finish(self) -> None:
        if self._counts:
            counts = listing(f"{name} in {plural(count, 'row')}" for name, count in self._counts.items())
            warn(f"{self._source.name} has values far from every mean: {counts}. {self._first}")


def states_at(node: Discrete, codes: Integers) -> Any:
    """The typed state of each code, as a pandas array; missing for -1."""
    if (codes >= 0).all():
        return (
            pd.Index(node.typed_states).take(codes).to_numpy()
            if node.dtype
            else pd.Index(node.states).take(codes)
        )
    states = pd.array(list(node.typed_states)) if node.dtype else pd.Index(node.states).array
    return states.take(codes, allow_fill=True)


def log_likelihood(engine: CompiledEngine, table: object, weight: str | None, read: Read) -> float:
    """Σ weight · log P(the cells that the row has)."""
    source = source_for(engine.network, table, read)
    weight = weight_column(engine.network, source, weight)
    batch_reader = BatchReader(engine.network, source, tuple(engine.network.nodes))
    total = 0.0
    for batch in source.batches([*batch_reader.columns.values(), *filter(None, [weight])]):
        logs, offsets = engine.score(batch_reader.observe(batch), len(batch), NO_TARGET)
        logs, weights = logs[0] + offsets, row_weights(source, batch, weight)
        total += float(logs.sum() if weights is None else logs[weights > 0] @ weights[weights > 0])
    batch_reader.finish()
    return total
