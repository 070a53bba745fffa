"""One table, read from one file or from several."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from bnclassify.basics.messages import listing
from bnclassify.errors import DataError
from bnclassify.tabular.batching import rebatched
from bnclassify.tabular.files.arff import ArffFile
from bnclassify.tabular.files.cell_text import Expected
from bnclassify.tabular.files.delimited import DelimitedFile
from bnclassify.tabular.files.excel import Worksheet
from bnclassify.tabular.files.input_file import InputFile
from bnclassify.tabular.files.jsonl import JsonFile
from bnclassify.tabular.files.parquet import ParquetFile
from bnclassify.tabular.files.table_part import TablePart
from bnclassify.tabular.files.table_paths import table_files
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.spelling.names import folded

_Reader = Callable[[InputFile, ReadOptions, Expected], TablePart]

# For each pattern that the start of a file may match, its reader or what to say about it.
_BINARY: dict[bytes, _Reader | str] = {
    rb"PAR1(?:[\x00-\x08\x0e-\x1f]|\Z)": ParquetFile,
    rb"PK\x03\x04|PK\x05\x06|\xd0\xcf\x11\xe0": Worksheet,
    rb"ARROW1\0": "an Arrow (Feather) file. Save it as Parquet",
    rb"SQLite format 3\0": "an SQLite database. Export the table as CSV",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it",
    rb"%PDF-": "a PDF document, not a table",
}
_TEXT: dict[bytes, _Reader | str] = {
    rb"(?i)(?:\s++|[%#][^\n]*+)*+@(?:relation|attribute)\s": ArffFile,
    rb'(?:[\s\x1e]++|(?:#|//|```)[^\n]*+)*+(?:\[\s*)?\{\s*(?:"(?:[^"\\]|\\.)*+"\s*:|\}\s*[\n,\]])': JsonFile,
    rb"(?i)\s*<(?:!doctype|html|\?xml|table)[\s>]": "HTML or XML, not a table. Save it as .xlsx or CSV",
    rb"version \S+git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`",
}
# For a file whose start is too damaged to tell: that format's reader can best say what is wrong.
_BY_SUFFIX: dict[str, _Reader] = {
    ".arff": ArffFile,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), JsonFile),
}
_CODES = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class _File:
    part: TablePart
    own_names: dict[str, str]  # the table's name for a column → this file's
    partition: dict[str, str | None]

    def type_of(self, name: str) -> pa.DataType:
        return self.part.schema.field(self.own_names[name]).type if name in self.own_names else pa.string()

    def pieces(self, schema: pa.Schema) -> Iterator[pa.Table]:
        for block in self.part.blocks(
            [self.own_names[name] for name in schema.names if name in self.own_names]
        ):
            columns = [self._column(block.table, field) for field in schema]
            yield pa.table(columns, schema=schema) if columns else block.table.select([])

    def _column(self, piece: pa.Table, field: pa.Field) -> pa.Array:
        if field.name in self.own_names:
            column = piece.column(self.own_names[field.name])
        else:
            column = pa.repeat(pa.scalar(self.partition[field.name], pa.string()), piece.num_rows)
        if column.type in (pa.float16(), pa.float32()) and column.type != field.type:
            column = column.cast(pa.float32()).cast(pa.string())  # or 0.1 would widen to 0.10000000149
        try:
            return column if column.type == field.type else column.cast(field.type)
        except pa.ArrowException as error:
            raise DataError(
                f"{self.part.name}: the column {field.name!r} holds {column.type}, which does not go with "
                "the other files. Write it with one type in all of them."
            ) from error


class FileTable:
    """Rows that can be read any number of times, a bounded batch at a time."""

    def __init__(self, name: str, columns: Sequence[str], files: Sequence[_File]) -> None:
        self.name = name
        self.columns = tuple(columns)
        self.first_part = files[0].part
        self._files = files
        self._types = {column: _common_type({file.type_of(column) for file in files}) for column in columns}
        # The own type of each text column that every file gives as codes, and that batches hold so.
        self.coded = {
            name: kind
            for name, kind in self._types.items()
            if all(file.own_names.get(name) in file.part.coded for file in files)
        }

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """At least one batch, all of one schema, with the columns in the order asked for."""
        names = self.columns if columns is None else dict.fromkeys(columns)
        if absent := [name for name in names if name not in self._types]:
            raise DataError(f"{self.name} has no column {_listed(absent)}. It has {_listed(self.columns)}.")
        schema = pa.schema([(name, _CODES if name in self.coded else self._types[name]) for name in names])
        empty = True
        for batch in rebatched(piece for file in self._files for piece in file.pieces(schema)):
            empty = False
            yield batch
        if empty:
            yield schema.empty_table()

    def locate(self, row: int) -> str:
        """The file and line of a row, counted from 0 over all batches. This reads the file again."""
        for file in self._files[:-1]:
            if row < (count := file.part.count_rows()):
                return file.part.locate(row)
            row -= count
        return self._files[-1].part.locate(row)


def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008  (frozen)
    expected: Collection[str] = (),
    is_known: Callable[[str, str], bool] = Expected.is_known,
    *,
    every_row: bool = False,
) -> FileTable:
    """Open a file, a folder, a glob or "-". The last three arguments are the fields of `Expected`."""
    known = Expected({folded(str(name)) for name in expected}, is_known, every_row)
    first, *others = table_files(os.fspath(path))
    part = _open_part(first.path, options, known)
    names = part.schema.names
    columns = [*names, *(key for key in first.partition if key not in names)]
    files = [_File(part, {name: name for name in names}, first.partition)]
    known = replace(known, names={*known.names, *map(folded, names)})
    if not part.has_header:
        options = replace(options, header=False)  # judged once, for all the files
    for member in others:
        other = _open_part(member.path, options, known)
        files.append(_File(other, _matched(other, member.partition, columns, part.name), member.partition))
    is_one_file = first.path == os.fspath(path)
    return FileTable(part.name if is_one_file else os.fspath(path), columns, files)


def _open_part(path: str, options: ReadOptions, expected: Expected) -> TablePart:
    """Open one file with the reader that its content calls for."""

    def reader_for(start: bytes, readers: dict[bytes, _Reader | str]) -> _Reader | str | None:
        return next((reader for pattern, reader in readers.items() if re.match(pattern, start)), None)

    file = InputFile(path, options.encoding)
    reader = reader_for(next(file.blocks(512), b""), _BINARY)
    if callable(reader) and file.is_packed:
        reader = "a compressed workbook, zip archive or Parquet file. Unpack it"
    if reader is None:
        _, start = next(file.lines(1 << 18), (1, b""))
        reader = reader_for(start, _TEXT) or _BY_SUFFIX.get(file.suffix, DelimitedFile) if start else "empty"
    if isinstance(reader, str):
        raise DataError(f"{file.name} is {reader}.")
    return reader(file, options, expected)


def _matched(
    part: TablePart, partition: Collection[str], columns: Sequence[str], first: str
) -> dict[str, str]:
    """For each of the table's columns, this file's name for it."""
    own = part.schema.names
    exact = set(own) & set(columns)
    loose = {folded(name): name for name in own if name not in exact}
    found = {name: name if name in exact else loose.pop(folded(name), None) for name in columns}
    matched = {name: theirs for name, theirs in found.items() if theirs is not None}
    lacks = [name for name in columns if name not in matched and name not in partition]
    taken = {*matched.values(), *columns}
    extra = [name for name in (*own, *partition) if name not in taken]
    if lacks or extra:
        faults = [f"lacks {_listed(lacks)}"] * bool(lacks) + [f"adds {_listed(extra)}"] * bool(extra)
        raise DataError(
            f"{part.name} does not have the columns of {first}: it {' and '.join(faults)}. "
            "Give the files the same columns, or choose among them with a pattern such as 'part-*.csv'."
        )
    return matched


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    """The widest of kindred types, such as integers and floats; otherwise text."""
    if len(types) == 1:
        return next(iter(types))
    try:
        schemas = [pa.schema([("", kind)]) for kind in sorted(types, key=str)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _listed(names: Sequence[str]) -> str:
    return listing(map(repr, names), 8)
