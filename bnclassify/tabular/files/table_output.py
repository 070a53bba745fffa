"""Batches of rows written to a file, in the format that its suffix names."""

import datetime
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bnclassify.errors import DataError, LimitError
from bnclassify.tabular.distinct_values import is_string
from bnclassify.tabular.files.cell_text import as_text
from bnclassify.tabular.files.safe_writing import opened, replacing
from bnclassify.tabular.spelling.numbers import ANY_SPELLING, INFINITY

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_CELLS_AT_ONCE = 500_000
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ESCAPE_IN_XLSX = re.compile("_(?=x[0-9A-Fa-f]{4}_)")  # a spreadsheet reads _x0041_ as A
_FIRST_SHEET_DAY = (1900, 3, 1)  # spreadsheets disagree on the days before it, or have none
_FORMULA = r"^\s*[-+=@－＋＝＠]"
_HARMLESS = rf"^\s*(?:[-+]|[-+]?[$€£¥]?{ANY_SPELLING} ?[%€]?|{INFINITY}|-[0-9]+(?::[0-9.]+)+)\s*$"

Batches = Iterator[pa.Table]


def write_table(
    batches: Iterable[pa.Table], path: str | os.PathLike[str] | None, *, verbatim: bool = False
) -> None:
    """Write batches that share their columns. `None` or "-" is CSV on standard output.

    Unless `verbatim`, delimited text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    name = "-" if path is None else os.fspath(path)
    suffix = ".csv" if name == "-" else _output_format(name)
    if suffix != ".parquet":
        batches = map(with_plain_types, batches)
    if suffix.startswith((".csv", ".tsv")) and not verbatim:
        batches = map(_without_formulas, batches)
    if name == "-":
        _print(_delimited(iter(batches), ","))
        return
    with replacing(name) as temporary:
        try:
            _WRITERS[suffix](iter(batches), temporary, name)
        except pa.ArrowException as error:
            raise DataError(f"Cannot write {name}: {error}") from error


def with_plain_types(batch: pa.Table) -> pa.Table:
    """The batch with durations and pandas's periods as text. Arrow would write the integers that it stores."""
    for at, field in enumerate(batch.schema):
        if pa.types.is_duration(field.type) or getattr(field.type, "extension_name", "").startswith(
            "pandas."
        ):
            texts = batch.column(at).to_pandas().astype(object).map(as_text, na_action="ignore")
            batch = batch.set_column(
                at, field.name, pa.array(texts.astype(object), pa.string(), from_pandas=True)
            )
    return batch


def _without_formulas(batch: pa.Table) -> pa.Table:
    names = _as_no_formula(pa.array(batch.column_names, pa.string())).to_pylist()
    return pa.Table.from_arrays([_as_no_formula(column) for column in batch.columns], names)


def _as_no_formula(column: Any) -> Any:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if not (is_string(kind) or pa.types.is_string_view(kind) or str(kind).endswith("binary")):
        return column
    try:
        text = column.cast(pa.string())
    except pa.ArrowInvalid:  # bytes that are no UTF-8
        text = pa.array(map(as_text, column.to_pylist()), pa.string())
    may_run = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(may_run).as_py():
        return text
    runs = pc.and_not(may_run, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)


def _output_format(name: str) -> str:
    if not Path(name).suffix:
        return ".csv"  # /dev/stdout and the like
    for suffix in _WRITERS:
        if name.lower().endswith(suffix):
            return suffix
    raise DataError(f"Cannot tell from its name what to write to {name}. End it in {', '.join(_WRITERS)}.")


def _print(pieces: Iterable[bytes]) -> None:
    sys.stdout.flush()
    for piece in pieces:
        # Bytes, where possible: the table is UTF-8 whatever the console's code page.
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(piece)
        else:
            sys.stdout.write(piece.decode())
    sys.stdout.flush()


def _write_text(spell: Callable[[Batches], Iterator[bytes]], batches: Batches, path: Path, name: str) -> None:
    with opened(path) as file:
        file.writelines(spell(batches))


def _slices(batch: pa.Table) -> Batches:
    step = max(1, _CELLS_AT_ONCE // max(1, batch.num_columns))
    return (batch.slice(start, step) for start in range(0, batch.num_rows, step))


def _delimited(batches: Batches, separator: str) -> Iterator[bytes]:
    # PyArrow's own writer puts quotes around every string.
    for number, batch in enumerate(batches):
        if number == 0:
            yield _delimited_lines([pa.array([name]) for name in batch.column_names], separator)
        for rows in _slices(batch):
            yield _delimited_lines([column.combine_chunks() for column in rows.columns], separator)


def _delimited_lines(columns: list[pa.Array], separator: str) -> bytes:
    if not columns:
        return b""
    # A lone empty cell needs quotes, or its row would be an empty line.
    special = f'["\r\n{separator}]' if len(columns) > 1 else '["\r\n,;\t| ]|^$'
    rows = pc.binary_join_element_wise(*(_delimited_cells(column, special) for column in columns), separator)
    return (
        pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0].as_buffer().to_pybytes()
        + b"\n"
    )


def _delimited_cells(column: pa.Array, special: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        text = column.cast(pa.string()).fill_null("")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        text = pa.array(map(as_text, column.to_pylist()), pa.string())
    if pa.types.is_floating(column.type) and not special.endswith("$"):
        return text
    needs_quotes = pc.match_substring_regex(text, special)
    if not needs_quotes.true_count:
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, text)


def _json_lines(batches: Batches) -> Iterator[bytes]:
    encode = json.JSONEncoder(ensure_ascii=False, default=as_text).encode
    for rows in chain.from_iterable(map(_slices, batches)):
        yield "".join(encode(_json_value(row)) + "\n" for row in rows.to_pylist()).encode()


def _json_value(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return as_text(value) or None  # JSON has no NaN and no infinity
    if isinstance(value, dict):
        return {key: _json_value(item) for key, item in value.items()}
    return [_json_value(item) for item in value] if isinstance(value, list) else value


def _write_parquet(batches: Batches, path: Path, name: str) -> None:
    import pyarrow.parquet as pq

    first = next(batches, pa.table({}))
    with path.open("wb") as file, pq.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch if batch.schema == first.schema else batch.cast(first.schema))


def _write_workbook(batches: Batches, path: Path, name: str) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    try:
        for number, row in enumerate(_sheet_rows(batches, name), 1):
            sheet.append([_sheet_cell(sheet, value, name, number, at) for at, value in enumerate(row, 1)])
    except BaseException:
        with suppress(Exception):
            sheet.close()  # left open, it complains on standard error when it is collected
        raise
    book.save(path)


def _sheet_rows(batches: Batches, name: str) -> Iterator[Iterable[object]]:
    count = 1
    for number, batch in enumerate(batches):
        count += batch.num_rows
        if count > SHEET_ROWS or batch.num_columns > SHEET_COLUMNS:
            raise LimitError(
                f"Cannot write {name}: a worksheet holds at most {SHEET_ROWS:,} rows and "
                f"{SHEET_COLUMNS:,} columns. Write .csv or .parquet."
            )
        if number == 0:
            yield batch.column_names
        for rows in _slices(batch):
            yield from zip(*(column.to_pylist() for column in rows.columns), strict=True)


def _sheet_cell(sheet: Any, value: object, name: str, row: int, column: int) -> object:
    if _excel_keeps(value):
        return value
    from openpyxl.cell import WriteOnlyCell

    text = as_text(value)
    illegal = _NOT_IN_XML.search(text)
    if illegal or len(text) > CELL_CHARACTERS:
        what = f"the character U+{ord(illegal[0]):04X}" if illegal else f"over {CELL_CHARACTERS:,} characters"
        raise DataError(
            f"Cannot write {name}: row {row}, column {column} holds {what}, which a workbook cannot store. "
            "Write .csv or .parquet."
        )
    text = _ESCAPE_IN_XLSX.sub("_x005F_", text)
    if not text.startswith(("=", "#")):
        return text or None
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl would make it a formula or an error code
    return cell


def _excel_keeps(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < 10**15  # Excel rounds longer numbers
    if isinstance(value, Decimal):
        return value.is_finite() and Decimal(f"{value:.15g}") == value and abs(value) < 10**15
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, datetime.date) and value.timetuple()[:3] < _FIRST_SHEET_DAY:
        return False
    is_finer = getattr(value, "microsecond", 0) % 1000 or getattr(value, "nanosecond", 0)
    return isinstance(value, datetime.date | datetime.time) and not (
        getattr(value, "tzinfo", None) or is_finer
    )


_TEXT_FORMATS: dict[str, Callable[[Batches], Iterator[bytes]]] = {
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
    ".jsonl": _json_lines,
}
_WRITERS: dict[str, Callable[[Batches, Path, str], None]] = {
    **{
        suffix + gz: partial(_write_text, spell)
        for suffix, spell in _TEXT_FORMATS.items()
        for gz in ("", ".gz")
    },
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
