"""Parquet, with its own types."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from bnclassify.errors import DataError
from bnclassify.tabular import batching
from bnclassify.tabular.distinct_values import is_string
from bnclassify.tabular.files.cell_text import Expected
from bnclassify.tabular.files.input_file import InputFile
from bnclassify.tabular.files.table_layout import refuse_duplicates
from bnclassify.tabular.files.table_part import Block, TablePart
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.spelling.names import folded

_PROBE = 256  # rows


class ParquetFile(TablePart):
    is_typed = True

    def __init__(self, file: InputFile, options: ReadOptions, expected: Expected) -> None:
        self.name, self._path = file.name, file.path
        pa.array(pd.PeriodIndex([], freq="D"))  # pandas tells Arrow of its periods and intervals on first use
        with self._opened() as opened:
            fields = _without_index(opened.schema_arrow, expected)
            self.schema, self._rows = pa.schema(fields), opened.metadata.num_rows
            self.coded = _repetitive(opened, [field.name for field in fields if is_string(field.type)])
        self.declared = {
            field.name: "string"
            for field in fields
            if is_string(getattr(field.type, "value_type", field.type))
        }
        if not fields:
            raise DataError(f"{self.name} has no columns.")
        refuse_duplicates(self.name, self.schema.names)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        wanted = list(columns) or self.schema.names[:1]
        with self._opened(self.coded) as file:
            step = _rows_at_once(file, wanted)
            # One reader for each row group: a reader of the whole file holds on to what it has read.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(step, [group], wanted, use_threads=False):
                    batch.validate(full=True)  # a damaged file can hold text that is not UTF-8
                    yield Block(pa.Table.from_batches([batch]).replace_schema_metadata(), list)

    def locate(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"

    def count_rows(self) -> int:
        return self._rows

    @contextmanager
    def _opened(self, coded: Collection[str] = ()) -> Iterator[Any]:
        import pyarrow.parquet as pq

        try:
            with (
                self._path.open("rb") as raw,
                pq.ParquetFile(
                    raw,
                    read_dictionary=list(coded),
                    pre_buffer=False,
                    buffer_size=1 << 16,
                    coerce_int96_timestamp_unit="us",  # nanoseconds reach only the years 1678 to 2261
                ) as file,
            ):
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise DataError(
                f"{self.name} is a Parquet file that is cut short or damaged. Copy or write it again. "
                f"({str(error).strip()})"
            ) from error


def _without_index(schema: Any, expected: Expected) -> list[Any]:
    """The fields without a pandas index. A named index stays if it is asked for, or to go out with predictions."""
    index = () if expected.every_row else (schema.pandas_metadata or {}).get("index_columns", ())
    return [
        field
        for field in schema
        if not field.name.startswith("__index_level_")
        and (field.name not in index or folded(field.name) in expected.names)
    ]


def _first_rows(file: Any, columns: list[str]) -> Any:
    groups = [at for at in range(file.num_row_groups) if file.metadata.row_group(at).num_rows][:1]
    return (
        next(file.iter_batches(_PROBE, groups, columns, use_threads=False), None)
        if groups and columns
        else None
    )


def _repetitive(file: Any, texts: list[str]) -> frozenset[str]:
    """The text columns that are quicker to read as the codes that the file stores."""
    probe = _first_rows(file, texts)
    is_full = probe is not None and probe.num_rows == _PROBE
    return frozenset(name for name in texts if is_full and len(probe[name].unique()) <= _PROBE // 4)


def _rows_at_once(file: Any, columns: list[str]) -> int:
    """How many rows to read at a time. A few are measured, as the footer's sizes say little of coded text."""
    probe = _first_rows(file, columns)
    row_bytes = 1 + probe.nbytes // probe.num_rows if probe else 1
    return max(1, min(batching.BATCH_CELLS // len(columns), batching.BATCH_BYTES // row_bytes // 4))
