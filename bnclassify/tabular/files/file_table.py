"""One table, read from a file, or from all the files of a folder or a glob."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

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
_WILDCARD = re.compile(r"[*?[]")
# Spark's markers and checksums, hidden files, Excel's lock files and notes.
_NOT_DATA = re.compile(r"[._]|~\$|(?i:readme|licen[sc]e)(\.\w+)?$|(?i:thumbs\.db|desktop\.ini)$")
# These formats keep overwritten and deleted rows in their files, and only a log tells which.
_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "an Apache Hudi"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _OpenFile:
    """One file of a table, with its names for the table's columns and the values that its folders give."""

    part: TablePart
    local_names: dict[str, str]  # the table's name for a column → this file's
    partition: dict[str, str | None]

    def type_of(self, name: str) -> pa.DataType:
        return (
            self.part.schema.field(self.local_names[name]).type if name in self.local_names else pa.string()
        )

    def pieces(self, schema: pa.Schema) -> Iterator[pa.Table]:
        for block in self.part.blocks(
            [self.local_names[name] for name in schema.names if name in self.local_names]
        ):
            columns = [self._column(block.table, field) for field in schema]
            yield pa.table(columns, schema=schema) if columns else block.table.select([])

    def _column(self, piece: pa.Table, field: pa.Field) -> pa.Array:
        if field.name in self.local_names:
            column = piece.column(self.local_names[field.name])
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

    def __init__(self, name: str, columns: Sequence[str], files: Sequence[_OpenFile]) -> None:
        self.name = name
        self.columns = tuple(columns)
        self.first_part = files[0].part
        self._files = files
        self._types = {column: _common_type({file.type_of(column) for file in files}) for column in columns}
        # The text columns that every file gives as codes, each with its true type. Batches keep them as codes.
        self.coded = {
            name: kind
            for name, kind in self._types.items()
            if all(file.local_names.get(name) in file.part.coded for file in files)
        }

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """At least one batch, all of one schema, with the columns in the order asked for."""
        names = self.columns if columns is None else dict.fromkeys(columns)
        if absent := [name for name in names if name not in self._types]:
            raise DataError(
                f"{self.name} has no column {_quoted_columns(absent)}. It has {_quoted_columns(self.columns)}."
            )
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
    first, *others = _find_table_files(os.fspath(path))
    part = _open_part(first.path, options, known)
    names = part.schema.names
    columns = [*names, *(key for key in first.partition if key not in names)]
    files = [_OpenFile(part, {name: name for name in names}, first.partition)]
    known = replace(known, names={*known.names, *map(folded, names)})
    if not part.has_header:
        options = replace(options, header=False)  # judged once, for all the files
    for member in others:
        other = _open_part(member.path, options, known)
        files.append(
            _OpenFile(
                other, _local_column_names(other, member.partition, columns, part.name), member.partition
            )
        )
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


def _local_column_names(
    part: TablePart, partition: Collection[str], columns: Sequence[str], first: str
) -> dict[str, str]:
    """For each of the table's columns, this file's name for it."""
    in_file = part.schema.names
    exact = set(in_file) & set(columns)
    loose = {folded(name): name for name in in_file if name not in exact}
    found = {name: name if name in exact else loose.pop(folded(name), None) for name in columns}
    matched = {name: theirs for name, theirs in found.items() if theirs is not None}
    lacks = [name for name in columns if name not in matched and name not in partition]
    taken = {*matched.values(), *columns}
    extra = [name for name in (*in_file, *partition) if name not in taken]
    if lacks or extra:
        faults = [
            f"{verb} {_quoted_columns(names)}" for verb, names in (("lacks", lacks), ("adds", extra)) if names
        ]
        raise DataError(
            f"{part.name} does not have the columns of {first}: it {' and '.join(faults)}. "
            "Give the files the same columns, or choose among them with a pattern such as 'part-*.csv'."
        )
    return matched


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    """The widest of related types, such as integers and floats; otherwise text."""
    if len(types) == 1:
        return next(iter(types))
    try:
        schemas = [pa.schema([("", kind)]) for kind in sorted(types, key=str)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _quoted_columns(names: Sequence[str]) -> str:
    return listing(map(repr, names), 8)


@dataclass(frozen=True)
class _FoundFile:
    """The path of one file of a table."""

    path: str
    partition: dict[str, str | None] = field(default_factory=dict)  # from folders named key=value


def _find_table_files(given: str) -> list[_FoundFile]:
    """The files that a path names: itself, those in a folder, or those that match a glob."""
    if not given:
        raise DataError("The path of the table is empty.")
    if re.match(r"[a-z][a-z0-9+]+://", given):
        raise DataError(f"Cannot read {given}: only local files are read. Download it first.")
    path = os.path.expanduser(given)  # noqa: PTH111  (leaves "~x.csv" alone)
    if given != "-" and os.path.isdir(path):  # noqa: PTH112  (never raises)
        root, files = Path(path), _files_in(Path(path))
        if not files:
            raise DataError(f"The folder {given} has no table files in it.")
    elif _WILDCARD.search(path) and "\0" not in path and not os.path.lexists(path):
        root, files = _glob_matches(path)
        if not files:
            raise DataError(f"Cannot read {given}: no file has that name or matches that pattern.")
    else:
        return [_FoundFile(given)]
    _refuse_logged(files)
    # Spark leaves a file of no bytes for a partition with no rows.
    files = [file for file in files if not file.is_file() or file.stat().st_size] or files
    return [_FoundFile(str(file), _partition(file.relative_to(root))) for file in sorted(set(files))]


def _refuse_logged(files: list[Path]) -> None:
    """Refuse the files of a Delta Lake or Hudi table, which cannot be read without its log."""
    for folder in sorted({parent for file in files for parent in file.absolute().parents}):
        for log, kind in _LOGS.items():
            if os.path.isdir(folder / log):  # noqa: PTH112
                raise DataError(
                    f"{folder} has a {log}, so it is {kind} table, whose files also hold overwritten and deleted "
                    "rows. Read it with a library for that format, and give the result as a frame."
                )


def _glob_matches(pattern: str) -> tuple[Path, list[Path]]:
    parts = Path(pattern).parts
    fixed = next(at for at, part in enumerate(parts) if _WILDCARD.search(part))
    # A folder may have brackets in its name too.
    while fixed < len(parts) - 1 and os.path.isdir(Path(*parts[: fixed + 1])):  # noqa: PTH112
        fixed += 1
    root, rest = Path(*parts[:fixed]), parts[fixed:]
    asks_for_hidden = any(_is_not_data(part) for part in rest)
    files = []
    for match in glob.glob(str(Path(*rest)), root_dir=root, recursive=True):  # noqa: PTH207
        if asks_for_hidden or not any(map(_is_not_data, Path(match).parts)):
            files += _files_in(root / match) if (root / match).is_dir() else [root / match]
    return root, files


def _files_in(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.")

    files, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_not_data(name))
        files += [Path(parent, name) for name in names if not _NOT_DATA.match(name)]
    return files


def _is_not_data(name: str) -> bool:
    return bool(_NOT_DATA.match(name)) and not (name.startswith("_") and "=" in name)


def _partition(relative: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in relative.parts[:-1] if "=" in folder[1:])
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}
