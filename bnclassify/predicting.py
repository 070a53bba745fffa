"""The columns that `predict` adds to rows, in Python, on the command line and on Spark."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bnclassify.basics.arrays import Floats, Integers, softmax
from bnclassify.errors import Error
from bnclassify.explaining.best_policy import decided_batches, decision_columns
from bnclassify.explaining.chosen_label import chosen_label
from bnclassify.explaining.costs import needed_costs
from bnclassify.explaining.reasons import Weigher, findings, strongest
from bnclassify.inference.batch.coded_rows import source_for
from bnclassify.inference.batch.scorer import Observed
from bnclassify.inference.batch.table_prediction import label_of, scored_readings
from bnclassify.inference.posterior import best_states
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.additive import gives_points, has_card_terms
from bnclassify.scorecards.card import Scorecard, whole_numbers
from bnclassify.scorecards.reason_codes import CardReasons, ReasonRanker
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Batch, Source
from bnclassify.tabular.spelling.names import State, kept_names

_INT64_DIGITS = 18  # labels with more digits than this are written as text


def predict(
    model: Model,
    table: object,
    *,
    reasons: int = 0,
    towards: State | None = None,
    points: bool = False,
    unknown: str = "missing",
    read: Read = None,
) -> pd.DataFrame:
    """Give the columns that the `predict` command adds, under the table's index.

    They are the prediction, the probabilities, any `score` and `decision`, and so many `reasons`, which `towards`
    keeps to those for one label. `points` adds a scorecard's points for each feature.

    >>> bn.predict(bn.load("models/socrative.yaml"), [{"Socrative": "yes"}]).round(3)
      prediction  p_Phone  p_NoPhone
    0    NoPhone    0.375      0.625
    """
    if isinstance(reasons, bool) or not isinstance(reasons, int | np.integer) or reasons < 0:
        raise Error(f"`reasons` is how many to give for each row, and cannot be {reasons!r}.")
    if towards is not None and not reasons:
        raise Error("`towards` says which way the reasons push, so it needs `reasons`.")
    source = source_for(network_of(model), table, read, predicting=True)
    batches = _answered_batches(model, source, unknown, reasons, towards, points=points)
    # A column of whole numbers stays one where a row has no answer.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return pd.concat(
        pa.table(added).to_pandas(types_mapper=nullable.get).set_axis(batch.index) for batch, added in batches
    )


def answer_columns(model: Model, logs: Floats, observed: Observed) -> dict[str, Any]:
    """`prediction`, a `p_STATE` for each label, a scorecard's `score`, and `decision` if there are costs.

    They are null where there is no answer.
    """
    label = label_of(network_of(model))
    codes, probabilities = best_states(logs), softmax(logs)
    hopeless = codes < 0
    fits_int64 = max(map(len, label.states)) <= _INT64_DIGITS
    states = pa.array(label.typed_states if fits_int64 else label.states)
    columns = {"prediction": states.take(pa.array(codes, mask=hopeless))}
    for state, line in zip(label.states, probabilities, strict=True):
        columns[f"p_{state}"] = pa.array(line, mask=hopeless)
    if network_of(model).points is not None:
        scores = Scorecard.of(network_of(model)).scores(observed, logs)
        columns["score"] = pa.array(whole_numbers(scores), mask=hopeless)
    if network_of(model).costs:
        table = needed_costs(network_of(model), label.name)
        actions = table.cheapest(np.nan_to_num(probabilities.T))
        columns["decision"] = pa.array(table.actions).take(pa.array(actions, mask=hopeless))
    return columns


def answer_schema(model: Model) -> Any:
    return pa.table(answer_columns(model, np.zeros((len(label_of(network_of(model)).states), 1)), {})).schema


def rows_with_answers(
    model: Model,
    source: Source,
    unknown: str,
    reasons: int = 0,
    towards: str | None = None,
    *,
    points: bool = False,
) -> Iterator[Any]:
    """The rows of a file with the columns of `predict` beside them, as an Arrow table for each batch."""
    for batch, added in _answered_batches(
        model, source, unknown, reasons, towards, points=points, also=source.columns
    ):
        names = kept_names(source.columns, list(added))
        yield pa.table(dict(zip(names, batch.expanded().rows.columns, strict=True)) | added)


def _answered_batches(
    model: Model,
    source: Source,
    unknown: str,
    reasons: int,
    towards: State | None,
    *,
    points: bool,
    also: Sequence[str] = (),
) -> Iterator[tuple[Batch, dict[str, Any]]]:
    """Give each batch, with the columns `also`, and its answers as Arrow arrays."""
    if network_of(model).utilities and not (model.label or reasons or points):
        for batch, decided in decided_batches(network_of(model), source, unknown, also):
            yield batch, _arrow_columns(decided)
        return
    label_of(network_of(model))  # refuses a network without one, before the reasons or the card can
    explain = _reason_columns(model, source, reasons, towards)
    card = Scorecard.of(network_of(model)) if points else None
    for batch, (logs, observed) in scored_readings(compiled_engine(model), source, unknown, also):
        added = answer_columns(model, logs, observed)
        if network_of(model).utilities:
            added |= _arrow_columns(decision_columns(network_of(model), observed, len(batch)))
        if card:
            added |= {
                f"points_{name}": pa.array(one)
                for name, one in card.point_columns(observed, len(batch)).items()
            }
        for rank, columns in enumerate(explain(observed, batch, logs), 1):
            added |= {f"reason_{rank}{suffix}": column for suffix, column in columns.items()}
        yield batch, added


def _arrow_columns(frame: Any) -> dict[str, Any]:
    return {
        name: pa.array(column, from_pandas=True).cast(
            pa.string() if column.dtype == "category" else pa.float64()
        )
        for name, column in frame.items()
    }


def _reason_columns(
    model: Model, source: Source, count: int, towards: State | None
) -> Callable[[Observed, Batch, Floats], list[dict[str, Any]]]:
    """A function from rows and their log joints to the columns of each of their reasons, by suffix."""
    network = network_of(model)
    if not count:
        return lambda observed, batch, logs: []
    if gives_points(network):
        card = CardReasons(Scorecard.of(network), chosen_label(model, towards))
        return lambda observed, batch, logs: card.columns(observed, len(batch), count)
    # A card of several labels has none that is the adverse one, so each row's reasons are for its own prediction.
    states = label_of(network).typed_states
    follows_rows = (
        (towards, network.positive) == (None, None)
        and len(states) > 2
        and has_card_terms(network, any_labels=True)
    )
    weighers = [Weigher(model, state, source) for state in (states if follows_rows else [towards])]
    has_letters = any(node.reason for node in network.nodes.values())
    letters = ReasonRanker(network, weighers[0].features) if has_letters else None

    def columns(observed: Observed, batch: Batch, logs: Floats) -> list[dict[str, Any]]:
        sides = best_states(logs) if follows_rows else np.zeros(len(batch))
        weights = np.zeros((len(weighers[0].features), len(batch)))
        for side, weigher in enumerate(weighers):
            rows = np.flatnonzero(sides == side)
            weights[:, rows] = weigher.weigh({name: observed[name][rows] for name in observed}, len(rows))[0][
                1:
            ]
        weights = np.nan_to_num(weights, nan=0.0, posinf=np.inf, neginf=-np.inf)

        def worded(at: Integers) -> Any:
            chosen = (np.where(sides == side, at, -1) for side in range(len(weighers)))
            return pc.coalesce(*map(partial(findings, weights, batch, source), weighers, chosen))

        if letters is None:
            pushes = np.abs(weights) if towards is None and not follows_rows else weights
            return [{"": worded(at)} for at in strongest(pushes, count)]
        return [
            {"": worded(at), **letters.columns(chosen, at, observed)}
            for chosen, _, at in letters.ranked(weights, count)
        ]

    return columns
