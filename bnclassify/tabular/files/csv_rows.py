"""Delimited text split into rows of cells, the slow and obvious way.

This reads the sample that a file is judged by, and any block that PyArrow cannot be trusted with.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bnclassify.tabular.spelling.words import PADDING

BLANKS = " "


class TextRow(NamedTuple):
    """One row of a text file or a worksheet, split into cells."""

    line: int
    cells: list[str]
    text: str = ""  # as written
    bad_quote: bool = False  # a quote does not close, so `cells` is one line split at every separator

    @property
    def reach(self) -> int:
        """The number of cells up to the last one that holds something."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 0)

    @property
    def next_line(self) -> int:
        return self.line + self.text.count("\n") + 1

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def may_be_comment(self) -> bool:
        if self.text.lstrip().startswith(("#", "//", "%", "```")):
            return self.filled == 1 or bool(re.match(r"\s*(#+|//|%+) ", self.text))
        return False


class _OpenQuote(Exception):
    """The text ends inside a quoted cell."""


@dataclass(frozen=True)
class CsvDialect:
    separator: str | None  # None: the file has one column
    quote: str | None = '"'

    def rows(self, text: str, line: int, *, final: bool) -> Iterator[TextRow]:
        """The rows of whole lines of text. Unless `final`, a row that may go on is left unread."""
        start = 0
        while start < len(text):
            end = text.index("\n", start)
            row = None
            has_quote = self.quote is not None and text.find(self.quote, start, end) >= 0
            if has_quote:
                try:
                    row = self._quoted_row(text, start, line)
                except _OpenQuote:
                    if not final:
                        return
            row = row or TextRow(line, self.split(text[start:end]), text[start:end], has_quote)
            yield row
            start += len(row.text) + 1
            line = row.next_line

    def split(self, line: str) -> list[str]:
        if self.separator == BLANKS:
            return re.split("[ \t]+", line.strip(PADDING))
        return [cell.strip(PADDING) for cell in line.split(self.separator or "\n")]

    def may_hide_rows(self, cell: str, width: int) -> bool:
        """Whether a quoted cell has the separators of whole rows, as when two stray quotes pair up."""
        breaks = cell.count("\n")
        if self.separator in (None, BLANKS) or not breaks or width < 2:
            return False
        # One comma and one line break are common in prose.
        least = 1 if self.separator != "," else 2
        return cell.count(str(self.separator)) == breaks * (width - 1) >= least

    def _quoted_row(self, text: str, start: int, line: int) -> TextRow | None:
        quote, cells, at = str(self.quote), [], start
        while True:
            match = self._cell.match(text, at)
            assert match is not None  # the last alternative takes anything
            doubled, escaped, bare, end = match.groups()
            if doubled is not None:
                cell = doubled.replace(quote * 2, quote)
            elif escaped is not None:
                cell = re.sub(rf"\\([\\{quote}])", r"\1", escaped)
            else:
                cell = bare.strip(PADDING)
                if cell.startswith(quote):
                    if self._open_cell.match(text, at):
                        raise _OpenQuote
                    if cell.count(quote) % 2:
                        return None
            cells.append(cell.strip(PADDING))
            at = match.end()
            if end.endswith("\n"):
                return TextRow(line, cells, text[start : at - 1])

    @cached_property
    def _padding(self) -> str:
        return "[ \xa0]*+" if self.separator == "\t" else "[ \t\xa0]*+"

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        q, pad = self.quote, self._padding
        if self.separator == BLANKS:
            stops, after, end = " \t", "", "[ \t]*\n|[ \t]+"
        else:
            stops = re.escape(self.separator or "\n")
            after, end = pad, f"[{stops}\n]"
        doubled = f"{q}((?:[^{q}]++|{q}{q})*+){q}{after}"
        escaped = rf"{q}((?:[^{q}\\\n]++|\\.)*+){q}{after}"
        return re.compile(f"{pad}(?:{doubled}|{escaped}|([^{stops}\n]*+))({end})")

    @cached_property
    def _open_cell(self) -> re.Pattern[str]:
        q = self.quote
        return re.compile(rf"{self._padding}{q}(?:[^{q}]++|{q}{q})*+\Z")
