"""Rows with their predictions beside them, as the `predict` command and Spark give them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from bnclassify.data.table import Source
from bnclassify.explaining.reasons import Weigher, strongest_findings
from bnclassify.factors.arrays import Flags, Floats, softmax
from bnclassify.inference.batch.prediction import label_of, worked_batches
from bnclassify.inference.batch.scoring import Observed
from bnclassify.inference.costs import needed_costs
from bnclassify.inference.posterior import best_states
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.values.names import kept_names

_INT64_DIGITS = 18  # labels with more digits than this are written as text


def answer_columns(model: Model, logs: Floats) -> dict[str, Any]:
    """`prediction`, a `p_STATE` for each label, and `decision` if there are costs. Null where there is no answer."""
    label = label_of(network_of(model))
    codes, probabilities = best_states(logs), softmax(logs)
    hopeless = codes < 0
    fits_int64 = max(map(len, label.states)) <= _INT64_DIGITS
    states = pa.array(label.typed_states if fits_int64 else label.states)
    columns = {"prediction": states.take(pa.array(codes, mask=hopeless))}
    for state, line in zip(label.states, probabilities, strict=True):
        columns[f"p_{state}"] = pa.array(line, mask=hopeless)
    if network_of(model).costs:
        table = needed_costs(network_of(model), label.name)
        actions = table.cheapest(np.nan_to_num(probabilities.T))
        columns["decision"] = pa.array(table.actions).take(pa.array(actions, mask=hopeless))
    return columns


def answer_schema(model: Model) -> Any:
    return pa.table(answer_columns(model, np.zeros((len(label_of(network_of(model)).states), 1)))).schema


def rows_with_answers(
    model: Model, source: Source, unknown: str, reasons: int = 0, towards: str | None = None
) -> Iterator[Any]:
    """The rows of a file with their answers and `reasons` reasons each, as an Arrow table for each batch.

    With `towards`, only a finding that pushes towards that label is given as a reason.
    """
    network, added = network_of(model), [f"reason_{rank + 1}" for rank in range(reasons)]
    names = kept_names(source.columns, [*answer_schema(model).names, *added])
    weigher, label = Weigher(model, towards, source) if reasons else None, label_of(network).name

    def work(observed: Observed, rows: int) -> tuple[tuple[Floats, Any], Flags]:
        logs, _ = compiled_engine(model).score(observed, rows, label)
        return (logs, weigher and weigher.weigh(observed, rows)[0]), logs.max(axis=0) == -np.inf

    for batch, (logs, weights) in worked_batches(network, source, unknown, source.columns, work):
        columns = dict(zip(names, batch.expanded().rows.columns, strict=True)) | answer_columns(model, logs)
        if weigher:
            found = strongest_findings(weigher, weights, batch, source, reasons, one_way=towards is not None)
            columns |= {name: pa.array(texts, pa.string()) for name, texts in zip(added, found, strict=True)}
        yield pa.table(columns)
