"""Arrow streams (Polars, PyArrow, DuckDB) as batches that can be read more than once."""

import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from bnclassify.errors import DataError
from bnclassify.tabular.batching import rebatched


def arrow_batches(table: Any) -> tuple[list[str], Callable[[Sequence[int]], Iterator[Any]]]:
    """The column names, and a function from column positions to Arrow tables of bounded size."""
    try:
        reader = pa.RecordBatchReader.from_stream(_exportable(table))
        schema = pa.schema([field.with_type(_without_views(field.type)) for field in reader.schema])
        chunks = rebatched(pa.Table.from_batches([batch]).cast(schema) for batch in reader)
        head = list(islice(chunks, 2)) or [schema.empty_table()]
        # A stream can be read once only, and fitting takes two passes: a long one goes to disk.
        replay: Callable[[], Iterator[Any]] = (
            (lambda: iter(head)) if len(head) == 1 else _Spool(schema, chain(head, chunks)).chunks
        )
    except Exception as error:  # a DuckDB relation runs its query only now, and has errors of its own
        raise DataError(f"the table's Arrow stream cannot be read: {error}") from error
    return schema.names, lambda positions: (chunk.select(positions) for chunk in replay())


def _exportable(table: Any) -> Any:
    """The table with Polars's 128-bit integers as text. Arrow has no type for them, and would refuse the table."""
    if type(table).__module__.startswith("polars") and hasattr(table, "schema"):
        return table.cast({name: str for name, kind in table.schema.items() if str(kind).endswith("Int128")})
    return table


def _without_views(kind: Any) -> Any:
    """The type without string views, which Polars hands over and Arrow cannot yet take or filter."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(_without_views(kind.value_type), kind.list_size)
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    return pa.large_string() if pa.types.is_string_view(kind) else kind


class _Spool:
    """A stream copied to a temporary file, from which it can be read again."""

    def __init__(self, schema: Any, chunks: Iterator[Any]) -> None:
        folder = tempfile.TemporaryDirectory(prefix="bnclassify-")
        weakref.finalize(self, folder.cleanup)
        self._path = str(Path(folder.name) / "stream.arrows")
        with pa.ipc.new_stream(self._path, schema) as writer:
            for chunk in chunks:
                writer.write_table(chunk)

    def chunks(self) -> Iterator[Any]:
        with pa.OSFile(self._path) as file, pa.ipc.open_stream(file) as reader:
            for batch in reader:
                yield pa.Table.from_batches([batch])
