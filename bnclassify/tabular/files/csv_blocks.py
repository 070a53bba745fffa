"""The fast path for delimited text: PyArrow, on blocks that it reads exactly as `CsvDialect.rows` would."""

import re
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bnclassify.tabular.files.csv_rows import BLANKS, CsvDialect
from bnclassify.tabular.files.table_layout import TableLayout
from bnclassify.tabular.spelling.words import PADDING


def parse_block(block: bytes, dialect: CsvDialect, layout: TableLayout) -> pa.Table | None:
    """The data in whole lines of text, or None if anything in them needs a closer look."""
    separator = dialect.separator or "\0"  # no text has a NUL
    quote = dialect.quote if dialect.quote and dialect.quote.encode() in block else None
    if not separator.isascii() or (quote and not _is_strictly_quoted(block, separator, quote)):
        return None
    if separator == BLANKS:
        if not block.isascii() or (quote and (b"  " in block or b"\t" in block)):
            return None
        block = block if quote else _single_spaced(block)
    columns = parse_strings(block, dialect.separator or "\x01", quote)
    if columns is None or len(columns) < layout.width or (dialect.separator is None and len(columns) > 1):
        return None
    if separator == BLANKS and quote and re.search(rb"(?m)^ | $", block):
        return None
    if quote and len(columns[0]) < block.count(b"\n") and _may_hide_rows(columns, dialect, layout.width):
        return None
    if layout.width == 1 and b'""\n' in block:
        return None
    return _data_rows(columns[: layout.end], layout)


def parse_strings(block: bytes, separator: str, quote: str | None) -> list[pa.Array] | None:
    """Trimmed columns of text, or None if the rows differ in length."""
    # The first line tells how many columns there can be; should it not, the check on types catches that.
    first = re.search(rb"[^\n]+", block)
    names = [f"f{at}" for at in range(first[0].count(separator.encode()) + 1)] if first else []
    try:
        table = csv.read_csv(
            pa.py_buffer(block),
            csv.ReadOptions(use_threads=False, block_size=len(block) + 1, autogenerate_column_names=True),
            csv.ParseOptions(delimiter=separator, quote_char=quote or False, newlines_in_values=True),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if not all(pa.types.is_string(kind) for kind in table.schema.types):
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
    ]
    return [pc.utf8_trim(column, PADDING) if _may_be_padded(column) else column for column in columns]


def _may_be_padded(column: pa.Array) -> bool:
    """Whether any byte is a blank, a control or beyond ASCII. As signed bytes, those are all below `!`."""
    return bool(np.frombuffer(column.buffers()[2] or b"", np.int8).min(initial=127) < ord("!"))


def _is_strictly_quoted(block: bytes, separator: str, quote: str) -> bool:
    """PyArrow takes a stray quote without a word, and can swallow rows; so check the quoting first."""
    s, q = f"\\x{ord(separator):02x}", quote
    bare = rf"[^{q}{s}\n]*"
    # A quote inside a cell (5" pipe) is plain text, provided that it follows more than padding.
    inner = rf"[ \t]*[[:alnum:]][^{s}\n]*" if separator not in " \t" else rf"[[:alnum:]][^{s}\n]*"
    pattern = rf"\A(?:(?:{q}(?:[^{q}]|{q}{q})*{q}|{bare}|{inner})[{s}\n])*\z"
    return pc.match_substring_regex(pa.scalar(block, pa.large_binary()), pattern).as_py()


def _single_spaced(block: bytes) -> bytes:
    block = block.replace(b"\t", b" ")
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")


def _may_hide_rows(columns: list[pa.Array], dialect: CsvDialect, width: int) -> bool:
    long_cells = (column.filter(pc.match_substring(column, "\n")).to_pylist() for column in columns)
    return any(dialect.may_hide_rows(cell, width) for cells in long_cells for cell in cells)


def _data_rows(columns: list[pa.Array], layout: TableLayout) -> pa.Table | None:
    """The named columns, without empty rows and repeated headers. None if an unnamed column holds something."""
    known = {*layout.positions, *layout.left_out}
    if any(pc.not_equal(column, "").true_count for at, column in enumerate(columns) if at not in known):
        return None
    kept = [columns[at] for at in layout.positions]
    table = pa.table(kept, list(layout.names))
    unwanted = [_rows_equal_to([""] * len(columns), columns)]
    if layout.repeated:
        unwanted.append(_rows_equal_to(layout.repeated, kept))
    masks = [mask for mask in unwanted if mask.true_count]
    return table.filter(pc.invert(reduce(pc.or_, masks))) if masks else table


def _rows_equal_to(cells: list[str], columns: list[pa.Array]) -> pa.Array:
    equal = pc.equal(columns[0], cells[0])
    for cell, column in zip(cells[1:], columns[1:], strict=True):
        if not equal.true_count:
            break
        equal = pc.and_(equal, pc.equal(column, cell))
    return equal
