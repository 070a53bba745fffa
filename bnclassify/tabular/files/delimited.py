"""CSV, TSV and their kin."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from bnclassify.basics.messages import shorten
from bnclassify.errors import DataError, warn
from bnclassify.tabular.files.cell_text import Expected
from bnclassify.tabular.files.csv_blocks import parse_block
from bnclassify.tabular.files.csv_rows import TextRow
from bnclassify.tabular.files.input_file import LONGEST_ROW, InputFile
from bnclassify.tabular.files.sniffing import sniff
from bnclassify.tabular.files.table_layout import SAMPLE_ROWS, find_layout
from bnclassify.tabular.files.table_part import Block, SheetPart, text_block, text_schema
from bnclassify.tabular.read_options import ReadOptions

_DECLARATION = re.compile(r'\A"?sep=(.)"?[,;\t]*(?=\n)', re.IGNORECASE)
_PLAIN_COMMENT = re.compile(r"\s*(```|(#+|//|%+)(\s|$))")  # unlike "#win a prize"
_SAMPLE_BYTES = 1 << 18


class DelimitedFile(SheetPart):
    def __init__(self, file: InputFile, options: ReadOptions, expected: Expected) -> None:
        self.name, self._file, self.expected = file.name, file, expected
        self._warned_of_quote = self._warned_of_comment = False
        self._minds_empty_rows = expected.every_row
        text, is_whole = self._sample()
        declared = _DECLARATION.match(text)
        text = text[declared.end() :] if declared else text
        separator = options.separator or (declared[1] if declared else None)
        self._dialect = sniff(text, separator, options.decimal, expected.names)
        filled = (row for row in self._dialect.rows(text, 1, final=is_whole) if row.filled)
        rows = list(islice(filled, SAMPLE_ROWS))
        rows = rows or list(islice(self._dialect.rows(text, 1, final=True), SAMPLE_ROWS))
        self._layout = find_layout(self.name, rows, options.header, expected)
        above = [row for row in rows if row.line < self._layout.first_line and row.filled]
        if above:
            self._check_quotes(above[-1])
        self.schema, self.has_header = text_schema(self._layout.names), self._layout.has_header
        self.writes_points = self._dialect.separator in (",", None)

    def blocks_with_totals(self) -> Iterator[Block]:
        rest, line = b"", self._layout.first_line
        for _, lines in self._file.lines_from(line):
            text = rest + lines
            end = self._likely_row_end(text)
            if self._minds_empty_rows:
                self._warn_of_empty_row(text[:end], line)
            table = parse_block(text[:end], self._dialect, self._layout)
            if table is not None:
                yield Block(table, partial(self._lines_of_rows, text[:end], line))
            else:
                block, end = self._read_slowly(text, line, final=False)
                yield block
            rest, line = text[end:], line + text.count(b"\n", 0, end)
            if len(rest) > LONGEST_ROW:
                raise self._unclosed(line)
        if rest:
            yield self._read_slowly(rest, line, final=True)[0]

    def _sample(self) -> tuple[str, bool]:
        """The first lines, and whether they are all."""
        sample = b""
        for _, block in self._file.lines(_SAMPLE_BYTES):
            enough = len(sample) > _SAMPLE_BYTES / 2 and sample.count(b"\n") > 30
            if enough or len(sample) > 16 * _SAMPLE_BYTES:
                return sample.decode(), False
            sample += block
        return sample.decode(), True

    def _likely_row_end(self, text: bytes) -> int:
        """The last line end with an even number of quotes before it, if there is one near the end."""
        if self._dialect.quote is None:
            return len(text)
        quote = self._dialect.quote.encode()
        end, quotes = len(text), text.count(quote)
        for _ in range(1000):
            if quotes % 2 == 0:
                return end or len(text)
            start = text.rfind(b"\n", 0, end - 1) + 1
            end, quotes = start, quotes - text.count(quote, start, end)
        return len(text)

    def _read_slowly(self, text: bytes, line: int, *, final: bool) -> tuple[Block, int]:
        """The rows that are complete, and the number of bytes that they take."""
        rows, lines, end = [], [], 0
        for row in self._dialect.rows(text.decode(), line, final=final):
            end += len(row.text.encode()) + 1
            self._check_quotes(row)
            if (values := self._layout.values(row)) is not None:
                rows.append(values)
                lines.append(row.line)
            elif row.may_be_comment and not (self._warned_of_comment or _PLAIN_COMMENT.match(row.text)):
                self._warned_of_comment = True
                warn(
                    f"{self.name}:{row.line}: {shorten(row.text)!r} does not fill a row and starts like a comment, "
                    "so it is left out, as are any others like it."
                )
        return text_block(self._layout.names, rows, lines), end

    def _warn_of_empty_row(self, text: bytes, line: int) -> None:
        """A spreadsheet saves a spacer as bare separators, and pandas saves a row of missing cells the same way."""
        separator = re.escape((self._dialect.separator or "\0").encode())
        if match := re.search(b"\n(?:" + separator + b")+\n", b"\n" + text):
            self._minds_empty_rows = False
            place = line + text.count(b"\n", 0, match.start())
            warn(
                f"{self.name}:{place}: this row is empty, so it gets no prediction, nor do any others like it."
            )

    def _lines_of_rows(self, text: bytes, line: int) -> list[int]:
        return list(self._read_slowly(text, line, final=True)[0].lines())

    def _check_quotes(self, row: TextRow) -> None:
        if row.bad_quote and self._dialect.separator != "\t" and not row.may_be_comment:
            raise self._unclosed(row.line)
        breaks = row.text.count("\n")
        hiding = (self._dialect.may_hide_rows(cell, self._layout.width) for cell in row.cells)
        if breaks and not self._warned_of_quote and any(hiding):
            self._warned_of_quote = True
            warn(
                f"{self.name}:{row.line}: a quoted cell runs on to line {row.line + breaks}, and the lines look "
                "like rows of their own. They are read as one row. If that is wrong, remove the quotes."
            )

    def _unclosed(self, line: int) -> DataError:
        quote = str(self._dialect.quote)
        return DataError(
            f"{self.name}:{line}: a quote opens a cell in this row and does not close at the cell's end. "
            f"Close it or remove it; a quote inside a quoted cell is written twice ({quote * 2})."
        )
