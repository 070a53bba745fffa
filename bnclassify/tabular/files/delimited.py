"""The reader of delimited text, such as CSV and TSV, and how it finds which separator and quote a file uses."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from bnclassify.basics.messages import shorten
from bnclassify.errors import DataError, warn
from bnclassify.tabular.files.cell_text import Expected
from bnclassify.tabular.files.csv_blocks import parse_block
from bnclassify.tabular.files.csv_rows import BLANKS, CsvDialect, TextRow
from bnclassify.tabular.files.header import HEADER_WITHIN, names_found
from bnclassify.tabular.files.input_file import LONGEST_ROW, InputFile, line_ends_in
from bnclassify.tabular.files.table_layout import SAMPLE_ROWS, find_layout, table_width
from bnclassify.tabular.files.table_part import Block, SheetPart, text_block, text_schema
from bnclassify.tabular.read_options import ReadOptions

_DECLARATION = re.compile(r'\A"?sep=(.)"?[,;\t]*(?=\n)', re.IGNORECASE)
_PLAIN_COMMENT = re.compile(r"\s*(```|(#+|//|%+)(\s|$))")  # unlike "#win a prize"
_SAMPLE_BYTES = 1 << 18
# Among equals the first wins: commas turn up inside cells far more often than the others do.
_SEPARATORS = ("\t", ";", "|", ",")
_DECIMAL_COMMA = re.compile(r"(?<!\S)[+−-]?\d[\d.]*,\d+(?!\S)")
_SNIFFED_ROWS = 200


class DelimitedFile(SheetPart):
    def __init__(self, file: InputFile, options: ReadOptions, expected: Expected) -> None:
        self.name, self._file, self.expected = file.name, file, expected
        self._warned_of_quote = self._warned_of_comment = False
        self._minds_empty_rows = expected.every_row
        text, is_whole = self._sample()
        declared = _DECLARATION.match(text)
        text = text[declared.end() :] if declared else text
        separator = options.separator or (declared[1] if declared else None)
        self._dialect = _sniff_dialect(text, separator, options.decimal, expected.names)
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
            rest, line = text[end:], line + line_ends_in(text[:end])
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
        if self._dialect.quote is None or (quote := self._dialect.quote.encode()) not in text:
            return len(text)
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
        """Warn of the first row of bare separators: a spreadsheet's spacer, or pandas's row of missing cells."""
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


@dataclass(frozen=True)
class _Trial:
    """How a sample reads under one separator."""

    separator: str | None
    rows: list[TextRow]
    fits: list[bool]  # for each row: it has the table's width
    found: int  # the most expected names in one row

    @property
    def rank(self) -> tuple[int, float, int]:
        quotes_left = sum('"' in "".join(row.cells) for row in self.rows)
        return self.found, sum(self.fits) / len(self.fits), -quotes_left

    @property
    def is_regular(self) -> bool:
        """Whether nearly all rows below the titles have the same width."""
        body = self.fits[self.fits.index(True) :] if any(self.fits[:HEADER_WITHIN]) else []
        return sum(body) >= max(2, 0.75 * len(body))

    @property
    def is_plausible(self) -> bool:
        # A first row that splits is enough: a ragged file must get an error, not become one column.
        splits = any(self.fits) and (len(self.rows[0].cells) > 1 or self.found > 1)
        return self.is_regular or splits


def _sniff_dialect(
    text: str, separator: str | None, decimal: str | None, expected: Collection[str]
) -> CsvDialect:
    """The separator, unless it is given, and the quote that best explain the first lines of a file."""
    separator = separator or _guess_separator(text, decimal, expected)
    dialect = CsvDialect(separator, _guess_quote(text, separator))
    if separator == "\t" and _has_stray_quotes(dialect, text):
        return replace(dialect, quote=None)  # many programs write tabs with no quoting at all
    return dialect


def _guess_separator(text: str, decimal: str | None, expected: Collection[str]) -> str | None:
    whole, blanks = _trial(text, None, expected), _trial(text, BLANKS, expected)
    if not whole.rows or not text.strip(",; \n"):
        return ";" if ";" in text else ","
    trials = [_trial(text, separator, expected) for separator in _SEPARATORS if separator in text]
    if _commas_are_decimal(whole.rows, blanks, decimal):
        trials = [trial for trial in trials if trial.separator != ","]
    best = max((trial for trial in trials if trial.is_plausible), key=lambda trial: trial.rank, default=None)
    if names_found(whole.rows[0].cells, expected) and not (best and best.found) and blanks.found < 2:
        return None
    if best and (best.found or best.is_regular or not blanks.is_regular) and blanks.found <= best.found + 1:
        return best.separator
    if _is_blank_separated(blanks) and (best is None or blanks.rank > best.rank):
        return BLANKS
    return best.separator if best else None


def _trial(text: str, separator: str | None, expected: Collection[str]) -> _Trial:
    # A line break inside quotes is rare enough that an open quote can be taken for a stray one here.
    found = CsvDialect(separator, _guess_quote(text, separator)).rows(text, 1, final=True)
    rows = list(islice((row for row in found if row.filled), _SNIFFED_ROWS))
    split = [row for row in rows[:HEADER_WITHIN] if len(row.cells) > 1]
    named = max((names_found(row.cells, expected) for row in split), default=0)
    rows = [row for row in rows if not row.may_be_comment] or rows
    width = table_width([row for row in rows if len(row.cells) > 1])
    fits = [len(row.cells) > 1 and row.reach <= width <= len(row.cells) for row in rows]
    return _Trial(separator, rows, fits, named)


def _commas_are_decimal(lines: list[TextRow], blanks: _Trial, decimal: str | None) -> bool:
    """Whether "1,5" is one number, in a file of one column or of columns set apart by blanks."""
    if any("," in _DECIMAL_COMMA.sub("", row.text) for row in lines):
        return False
    return decimal == "," or "," not in lines[0].text or all(blanks.fits)


def _is_blank_separated(trial: _Trial) -> bool:
    if trial.found > 1 or any(re.match('"[^"]+" +"', row.text) for row in trial.rows[:1]):
        return True
    if not any(trial.fits):
        return False
    first = trial.fits.index(True)
    digits = [bool(re.search(r"(?<!\S)[+-]?\d", row.text)) for row in trial.rows[first:]]
    if first:  # titles, or the name of one column whose values have spaces
        return trial.is_regular and not digits[0] and all(digits[1:])
    numbers_only = not any(re.search(r"[^\W\d]", row.text) for row in trial.rows[1:])
    return trial.is_regular or numbers_only


def _guess_quote(text: str, separator: str | None) -> str:
    """The quote character: `'` only if it encloses cells on nearly every line and double quotes enclose none."""
    if "'" not in text:
        return '"'
    edge = re.escape(separator or "\n")
    lines = [line for line in text.split("\n", _SNIFFED_ROWS)[:_SNIFFED_ROWS] if line]
    enclosing = {
        quote: sum(
            bool(re.search(f"(^|{edge}) ?{quote}[^{quote}]*{quote}($|{edge})", line)) for line in lines
        )
        for quote in "'\""
    }
    return "'" if not enclosing['"'] and enclosing["'"] >= max(2, 0.9 * (len(lines) - 1)) else '"'


def _has_stray_quotes(dialect: CsvDialect, text: str) -> bool:
    if '"' not in text:
        return False
    rows = list(dialect.rows(text, 1, final=False))
    width = table_width(rows)
    return any(row.bad_quote or any(dialect.may_hide_rows(cell, width) for cell in row.cells) for row in rows)
