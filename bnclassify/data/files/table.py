"""One table, read from a file."""

import os
from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bnclassify.data.files.source import Source
from bnclassify.data.files.text import line_blocks
from bnclassify.errors import DataError
from bnclassify.network.reading import ReadOptions


class FileTable:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.name = source.name
        text = pa.py_buffer(b"".join(block for _, block in line_blocks(source, options.encoding)))
        parse = csv.ParseOptions(delimiter=options.separator or ",", newlines_in_values=True)
        try:
            names = csv.read_csv(text, parse_options=parse).column_names
            convert = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
            table = csv.read_csv(text, parse_options=parse, convert_options=convert)
        except pa.ArrowInvalid as error:
            raise DataError(f"{self.name}: {error}") from error
        self.columns = tuple(names)
        self._table = pa.table([pc.utf8_trim_whitespace(column) for column in table.columns], names=names)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        yield self._table.select(list(self.columns if columns is None else columns))

    def locate(self, row: int) -> str:
        return f"{self.name}:{row + 2}"


def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008
    expected: Collection[str] = (),
) -> FileTable:
    return FileTable(Source(path), options)
