"""Where the titles end and the table begins, and whether its first row holds names or data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from bnclassify.tabular.files.csv_rows import TextRow
from bnclassify.tabular.read_options import MISSING_IN_FILES
from bnclassify.tabular.spelling.names import folded
from bnclassify.tabular.spelling.numbers import ANY_SPELLING

HEADER_WITHIN = 100  # rows from the top
_ROWS_TO_JUDGE_BY = 300

_FIGURE = re.compile(rf"[$€£]?{ANY_SPELLING}[%€]?|\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}([ T][\d:.+Z-]+)?")


class RowKind(Enum):
    """What a row that may be the header is judged to hold."""

    NAMES = auto()  # words above numbers, or names that the caller expects
    LIKELY_NAMES = auto()
    UNCLEAR = auto()
    DATA = auto()


class _Cell(Enum):
    """How a cell of a possible header compares with the values below it."""

    WORD_OVER_NUMBERS = auto()
    NUMBER_OVER_NUMBERS = auto()
    RECURS = auto()
    NEW = auto()  # in a column whose values tend to recur
    NEW_IN_CLOSED_SET = auto()  # in a column whose values all recur
    NO_EVIDENCE = auto()


_NAMES = (RowKind.NAMES, RowKind.LIKELY_NAMES)


@dataclass(frozen=True)
class TopRows:
    """The first rows of a file that are not empty."""

    rows: list[TextRow]
    width: int
    expected: Collection[str]

    def start(self, header: bool | None) -> tuple[int, bool]:
        """The first row of the table, and whether it is a header."""
        first = self._first
        # Rows above the first full one may be titles, or a header or data that are sparse or ragged.
        doubtful = [at for at in range(first) if _may_belong(self.rows[at])]
        if header is False:
            return min([first, *doubtful]), False
        for find in (self._expected_header, self._header_below_gap):
            if (at := find()) is not None:
                return at, True
        verdict = self._verdict(first)
        if verdict in _NAMES:
            return first, True
        if verdict is RowKind.DATA and first and self._is_commented_header(self.rows[first - 1]):
            return first - 1, True
        if doubtful and (
            verdict is RowKind.DATA or self.rows[first].line == self.rows[doubtful[-1]].next_line
        ):
            first, verdict = doubtful[0], self._verdict(doubtful[0])
        return first, header or verdict is not RowKind.DATA

    @cached_property
    def _full(self) -> list[int]:
        return [at for at, row in enumerate(self.rows[:HEADER_WITHIN]) if self._is_full(row)]

    @property
    def _first(self) -> int:
        return self._full[0] if self._full else 0

    def _is_full(self, row: TextRow) -> bool:
        if row.may_be_comment or not len(row.cells) >= self.width >= row.reach:
            return False
        return row.filled * 2 > self.width or (
            row.reach == self.width and (row.filled > 1 or self.width == 2)
        )

    def _verdict(self, at: int) -> RowKind:
        row, below = self.rows[at], self.rows[at + 1 : at + _ROWS_TO_JUDGE_BY]
        cells = uncommented(row, self.expected)[: max(self.width, row.reach)]
        return _judge(cells, [other.cells for other in below if not other.may_be_comment], self.expected)

    def _expected_header(self) -> int | None:
        ranks = {
            at: (names_found(uncommented(row, self.expected), self.expected), self._is_full(row))
            for at, row in enumerate(self.rows[:HEADER_WITHIN])
            if row.filled >= max(self.width / 2, min(2, self.width))
        }
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best is None or not ranks[best][0]:
            return None
        verdict = self._verdict(best)
        if best in self._full[1:]:  # one word far down is more likely a value than a name
            sure = verdict is RowKind.NAMES and (ranks[best][0] > 1 or best in self._full[:4])
        else:
            sure = verdict in _NAMES and (ranks[best][0] > 1 or not self.rows[best].may_be_comment)
        return best if sure else None

    def _header_below_gap(self) -> int | None:
        """A header below an empty row, if any. Titles such as "Exported,2024-05-01" can fill a narrow table."""
        for above, at in pairwise(self._full[:8]):
            row = self.rows[at]
            if row.line > self.rows[above].next_line:
                is_new = row.filled == self.width and row.cells != self.rows[self._first].cells
                return at if is_new and self._verdict(at) is RowKind.NAMES else None
        return None

    def _is_commented_header(self, row: TextRow) -> bool:
        """Whether the row is a header written as a comment, as NumPy writes it."""
        return row.may_be_comment and len(uncommented(row, self.expected)) == self.width


def uncommented(row: TextRow, expected: Collection[str]) -> list[str]:
    """The row's cells, without the comment sign that may stand before a header."""
    first = row.cells[0]
    if not row.may_be_comment or names_found([first], expected) or first.startswith(("# of ", "%")):
        return row.cells
    name = first.lstrip("#/ ")
    return [name, *row.cells[1:]] if name else row.cells[1:]


def _may_belong(row: TextRow) -> bool:
    """Whether a row above the first full one may be part of the table, and no title or comment."""
    if row.may_be_comment or len(row.cells) == 1:
        return False
    is_phrase = re.search(r"[^\W\d]\S* +\S", "".join(row.cells))
    return row.filled > 1 or not is_phrase


def names_found(cells: Sequence[str], expected: Collection[str]) -> int:
    """How many of the `expected` names, which are folded, the cells hold. A number proves nothing."""
    if not expected:
        return 0
    return sum(name in expected and not name.isdigit() for name in set(map(folded, cells)))


def _judge(cells: list[str], below: Sequence[list[str]], expected: Collection[str]) -> RowKind:
    """Whether a row holds names or data, by the expected names and by the rows below it."""
    below = [row for row in below if row != cells]  # a header may be repeated
    columns = _values_below(cells, below)
    kinds = [_kind(cell, column) for cell, column in zip(cells, columns, strict=True)]
    votes = Counter(kinds)
    found = names_found(cells, expected)
    # A label called "spam" may also be a value, so one name that recurs below proves nothing.
    unrepeated = [cell for cell, kind in zip(cells, kinds, strict=True) if kind != _Cell.RECURS]
    if found > 1 or names_found(unrepeated, expected) or _counts_the_columns(cells, columns, expected):
        return RowKind.NAMES
    verdict = _weigh_votes(cells, votes, alone=not below)
    if verdict is RowKind.DATA and found and not votes[_Cell.NUMBER_OVER_NUMBERS]:
        return RowKind.LIKELY_NAMES
    by_position = {str(at) for at in range(1, len(cells) + 1)}
    is_known_by_position = expected and by_position >= set(expected) and by_position.isdisjoint(cells)
    return RowKind.DATA if verdict is RowKind.UNCLEAR and is_known_by_position else verdict


def is_units_row(rows: Sequence[list[str]]) -> bool:
    """Whether the first of the rows under a header describes the columns, with "mm" or "float"."""
    cells, below = rows[0], rows[1:_ROWS_TO_JUDGE_BY]
    if len(below) < 3 or any(_FIGURE.fullmatch(cell) for cell in cells):
        return False
    votes = Counter(map(_kind, cells, _values_below(cells, below)))
    words = {cell for cell in cells if cell}
    # A row of data may say "unknown" for every number; units differ, or stand alone.
    described = votes[_Cell.WORD_OVER_NUMBERS]
    return not votes[_Cell.RECURS] and (
        described == len(cells) - cells.count("") or (described > 1 and len(words) > 2)
    )


def _values_below(cells: list[str], below: Sequence[list[str]]) -> list[Counter[str]]:
    return [Counter(row[at] for row in below if at < len(row) and row[at]) for at in range(len(cells))]


def _weigh_votes(cells: list[str], votes: Counter[_Cell], *, alone: bool) -> RowKind:
    """Whether a row holds names or data, by how its cells compare with their columns."""
    figures = [cell for cell in cells if _FIGURE.fullmatch(cell)]
    # Years and codes can be names; measurements and repeated numbers hardly.
    measured = len(set(figures)) < len(figures) or not all(figure.isdigit() for figure in figures)
    if alone:
        return RowKind.DATA if measured or len(figures) == len(cells) else RowKind.UNCLEAR
    words, numbers = votes[_Cell.WORD_OVER_NUMBERS], votes[_Cell.NUMBER_OVER_NUMBERS]
    recurs, closed = votes[_Cell.RECURS], votes[_Cell.NEW_IN_CLOSED_SET]
    new = votes[_Cell.NEW] + closed
    if words and words + new >= recurs + (numbers if measured else 0):
        return RowKind.NAMES
    if closed > recurs and not measured:
        return RowKind.LIKELY_NAMES
    if numbers + recurs > new or (numbers and measured):
        # With no number to go by, one recurring word among several names is a coincidence.
        return RowKind.DATA if numbers or recurs * 3 >= len(cells) else RowKind.UNCLEAR
    return RowKind.LIKELY_NAMES if new and not recurs else RowKind.UNCLEAR


def _kind(cell: str, column: Counter[str]) -> _Cell:
    values = Counter({value: count for value, count in column.items() if value not in MISSING_IN_FILES})
    if cell in MISSING_IN_FILES:
        return _Cell.RECURS if cell in column or cell == "?" else _Cell.NO_EVIDENCE
    if not cell or not values:
        return _Cell.NO_EVIDENCE
    numeric = (
        sum(count for value, count in values.items() if _FIGURE.fullmatch(value)) >= 0.8 * values.total()
    )
    if _FIGURE.fullmatch(cell) and numeric:
        return _Cell.NUMBER_OVER_NUMBERS
    if cell in values:
        return _Cell.RECURS
    if numeric:
        return _Cell.WORD_OVER_NUMBERS
    # The share of values seen once estimates the chance that one more row brings a new one.
    chance = sum(count == 1 for count in values.values()) / values.total()
    if chance < 0.02 and values.total() >= 10:
        return _Cell.NEW_IN_CLOSED_SET
    return _Cell.NEW if chance < 0.5 else _Cell.NO_EVIDENCE


def _counts_the_columns(cells: list[str], columns: list[Counter[str]], expected: Collection[str]) -> bool:
    """Whether the row is 0, 1, 2, ... as pandas names columns, or 1, 2, 3, ... as this package does."""
    numbers = [cell for cell in cells if cell.isdigit()]
    first = 0 if numbers[:1] == ["0"] else 1
    if len(numbers) < 2 or numbers != [str(first + at) for at in range(len(numbers))]:
        return False
    others = [
        (cell, column) for cell, column in zip(cells, columns, strict=True) if cell and not cell.isdigit()
    ]
    if any(cell in column or _FIGURE.fullmatch(cell) for cell, column in others):
        return False
    if len(numbers) >= 3 + first or (first == 0 and "0" in expected):
        return True
    # A short run happens by chance in a table of small integers.
    below = (column for cell, column in zip(cells, columns, strict=True) if cell.isdigit())
    return any(column and not any(value.isdigit() for value in column) for column in below)
