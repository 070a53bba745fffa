"""Arrow streams (Polars, PyArrow, DuckDB) as batches that can be read more than once."""

import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from bnclassify.errors import DataError

_BATCH_CELLS = 4_000_000


def arrow_batches(table: Any) -> tuple[list[str], Callable[[Sequence[int]], Iterator[Any]]]:
    """The column names, and a function from column positions to Arrow tables of bounded size."""
    try:
        reader = pa.RecordBatchReader.from_stream(table)
        schema = pa.schema([field.with_type(_without_views(field.type)) for field in reader.schema])
        size = max(_BATCH_CELLS // max(len(schema), 1), 1)
        chunks = (chunk.cast(schema) for chunk in _regrouped(reader, size))
        head = [chunk for _, chunk in zip(range(2), chunks, strict=False)] or [schema.empty_table()]
        # A stream can be read once only, and fitting takes two passes: a long one goes to disk.
        replay: Callable[[], Iterator[Any]] = (
            (lambda: iter(head)) if len(head) == 1 else _Spool(schema, chain(head, chunks)).chunks
        )
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"the table's Arrow stream cannot be read: {error}") from None
    return schema.names, lambda positions: (chunk.select(positions) for chunk in replay())


def _without_views(kind: Any) -> Any:
    """Polars hands over string views, on which Arrow cannot yet take or filter."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type), kind.ordered)
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def _regrouped(reader: Any, size: int) -> Iterator[Any]:
    waiting, rows = [], 0
    for batch in reader:
        for start in range(0, len(batch), size):
            waiting.append(batch.slice(start, size))
            rows += len(waiting[-1])
            if rows >= size:
                yield pa.Table.from_batches(waiting)
                waiting, rows = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


class _Spool:
    def __init__(self, schema: Any, chunks: Iterator[Any]) -> None:
        folder = tempfile.TemporaryDirectory(prefix="bnclassify-")
        weakref.finalize(self, folder.cleanup)
        self._path = str(Path(folder.name) / "stream.arrows")
        with pa.ipc.new_stream(self._path, schema) as writer:
            for chunk in chunks:
                writer.write_table(chunk.combine_chunks())

    def chunks(self) -> Iterator[Any]:
        with pa.OSFile(self._path) as file, pa.ipc.open_stream(file) as reader:
            for batch in reader:
                yield pa.Table.from_batches([batch])
