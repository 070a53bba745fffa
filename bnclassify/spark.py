"""Fit and predict on a Spark DataFrame. The executors need bnclassify installed too."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from inspect import signature
from operator import add
from typing import Any

import pyarrow as pa

from bnclassify import fitting
from bnclassify.errors import DataError, Error
from bnclassify.explaining.costs import needed_costs
from bnclassify.inference.batch.coded_rows import BatchReader, source_for
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.learning.counting import Leftovers, count_rows
from bnclassify.learning.em import Expectation, RowsForEm, expect
from bnclassify.learning.fit_steps import count_table, finish_network, plan_network
from bnclassify.learning.training_rows import TrainingRows, sample_size, training_rows
from bnclassify.learning.updating import combine
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.network import Network
from bnclassify.predicting import answer_columns, answer_schema
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Source, one_pass_source, open_source
from bnclassify.tabular.spelling.names import kept_names

__all__ = ["fit", "predict"]


def fit(frame: Any, label: object = None, **keywords: Any) -> Model:
    """Fit as `bnclassify.fit` does, with the same keywords. The executors count, and the driver adds their counts.

    Only a bounded sample reaches the driver, to settle types, bins and structure. Each step of EM is one job, so
    cache a frame that is slow to compute.
    """
    signature(fitting.fit).bind(frame, **keywords)
    definition = fitting.keyword_definition(label=label, **keywords)
    plan = training_rows(definition, open_source(_no_rows(frame), definition.read))
    names, options = plan.needed_columns, definition.read
    chosen = _selected_columns(frame, plan.source, names)
    length, size = chosen.count(), sample_size(len(names))
    sample = chosen.sample(fraction=size / length, seed=0) if length > size else chosen
    source = open_source(sample.toArrow().rename_columns(names), options)
    rows = replace(plan, source=source, whole_length=length if length > size else None)
    template = plan_network(definition, rows, fitting.build_structure)
    counter = PartCounter(template, rows.columns, rows.weight, rows.label_states)

    def on_each_part(work: Callable[[Source], Any]) -> Iterator[Any]:
        def run(batches: Iterator[Any]) -> Iterator[Any]:
            if (source := one_pass_source(batches, names, options, "a partition")) is not None:
                yield pa.record_batch({"part": [pickle.dumps(work(source))]})

        return (pickle.loads(row.part) for row in chosen.mapInArrow(run, "part binary").collect())

    def expect_all(network: Network) -> Any:
        return reduce(add, on_each_part(partial(counter.expect, network)))

    def count(template: Network, leftovers: Leftovers) -> Network:
        return add_parts(on_each_part(replace(counter, template=template).count), leftovers)

    counted = count_table(template, definition, rows, count)
    return Model(finish_network(counted, definition, rows, expect_all))


def predict(
    model: Model, frame: Any, *, unknown: str = "missing", read: Read = None, decision: bool | None = None
) -> Any:
    """The frame with `prediction`, a `p_STATE` for each label, and `decision` if the model has costs.

    `decision=True` insists on that column, and `False` leaves it out.
    """
    network = network_of(model)
    network.refuse_decisions("Spark")
    if decision:
        needed_costs(network, label_of(network).name)
    elif decision is not None:
        model = Model(replace(network, costs={}))
    empty = source_for(network, _no_rows(frame), read)
    label, answers = label_of(network).name, answer_schema(model)
    columns = BatchReader(network, empty, network.features, unknown).columns
    names = kept_names(empty.columns, answers.names, str.casefold)  # as Spark compares them
    positions = [empty.columns.index(column) for column in columns.values()]

    def score(batches: Iterator[Any]) -> Iterator[Any]:
        batch_reader = None
        for rows in batches:
            source = source_for(network, rows.select(positions).rename_columns(list(columns)), read)
            batch_reader, offset = batch_reader or BatchReader(network, source, list(columns), unknown), 0
            for batch in source.batches():
                logs, _ = compiled_engine(model).score(
                    observed := batch_reader.observe(batch), len(batch), label
                )
                arrays = [
                    *rows.slice(offset, len(batch)).columns,
                    *answer_columns(model, logs, observed).values(),
                ]
                yield pa.record_batch(arrays, [*rows.schema.names, *answers.names])
                offset += len(batch)
        if batch_reader:
            batch_reader.finish()  # the job is lazy, so a warning can only go to the executor's log

    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StructType

    numbered = _selected_columns(frame, empty, list(empty.columns))
    scored = numbered.mapInArrow(score, StructType([*numbered.schema, *from_arrow_schema(answers)]))
    # The columns that went as text get their own types back.
    pairs = zip(numbered.schema, frame.schema, strict=True)
    casts = {
        sent.name: scored[sent.name].cast(own.dataType)
        for sent, own in pairs
        if sent.dataType != own.dataType
    }
    scored = scored.withColumns(casts) if casts else scored
    spelled = zip(frame.columns, empty.columns, names, strict=True)
    return scored.toDF(*(old if name == new else new for old, name, new in spelled), *answers.names)


def _no_rows(frame: Any) -> Any:
    """A table with the frame's column names, to match them before any job runs."""
    if not hasattr(frame, "mapInArrow"):
        raise DataError(
            f"this needs a Spark DataFrame, not a {type(frame).__name__}. For other tables use bn.fit."
        )
    return pa.table([pa.nulls(0)] * len(frame.columns), names=frame.columns)


def _selected_columns(frame: Any, source: Source, names: list[str]) -> Any:
    """Select these columns by their positions, since Spark reads dots and backticks in a name as syntax."""
    numbered = frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))
    columns = []
    for name in names:
        field = numbered.schema[source.columns.index(name)]
        kind = _type_for_arrow(field.dataType)
        columns.append(numbered[field.name] if kind == field.dataType else numbered[field.name].cast(kind))
    return numbered.select(*columns)


def _type_for_arrow(kind: Any) -> Any:
    """A Spark type, with text in place of each interval that has months, which Spark cannot hand to Python."""
    from pyspark.sql import types

    match kind:
        case types.YearMonthIntervalType() | types.CalendarIntervalType():
            return types.StringType()
        case types.ArrayType():
            return types.ArrayType(_type_for_arrow(kind.elementType), kind.containsNull)
        case types.MapType():
            keys, values = _type_for_arrow(kind.keyType), _type_for_arrow(kind.valueType)
            return types.MapType(keys, values, kind.valueContainsNull)
        case types.StructType():
            fields = ((one.name, _type_for_arrow(one.dataType), one.nullable, one.metadata) for one in kind)
            return types.StructType([types.StructField(*field) for field in fields])
    return kind


@dataclass(frozen=True)
class CountedPart:
    """What comes back from counting one part. An error travels as a value, so that it keeps its type."""

    counted: Network | Error
    leftovers: Leftovers


@dataclass(frozen=True)
class PartCounter:
    """What a machine needs to count a part. It holds no row."""

    template: Network
    columns: dict[str, str]
    weight: str | None
    label_states: tuple[str, ...]

    def _rows(self, source: Source) -> TrainingRows:
        label, uses_em = self.template.label, self.template.em is not None
        return TrainingRows(source, self.columns, label, self.weight, self.label_states, uses_em)

    def expect(self, network: Network, source: Source) -> Expectation:
        """One E-step on a part."""
        return expect(network, RowsForEm(network, self._rows(source)))

    def count(self, source: Source) -> CountedPart:
        rows, leftovers = self._rows(source), Leftovers()
        try:
            return CountedPart(count_rows(self.template, rows, leftovers=leftovers), leftovers)
        except Error as error:
            return CountedPart(error, leftovers)


def add_parts(parts: Iterable[CountedPart], leftovers: Leftovers) -> Network:
    """The counts of one fit on all the parts, of which there is at least one."""
    total: Network | None = None
    for part in parts:
        if isinstance(part.counted, Error):
            raise part.counted
        total = part.counted if total is None else combine(total, part.counted, 1)
        leftovers.add(part.leftovers)
    assert total is not None
    return total
