"""Where the titles and comments end and the table begins."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from bnclassify.data.files.header import HEADER_WITHIN, Verdict, judge, names_found
from bnclassify.data.files.records import Row

_ROWS_TO_JUDGE_BY = 300
_NAMES = (Verdict.NAMES, Verdict.LIKELY_NAMES)


@dataclass(frozen=True)
class Top:
    """The first rows of a file that are not empty."""

    rows: list[Row]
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
        if verdict is Verdict.DATA and first and self._is_commented_header(self.rows[first - 1]):
            return first - 1, True
        if doubtful and (
            verdict is Verdict.DATA or self.rows[first].line == self.rows[doubtful[-1]].next_line
        ):
            first, verdict = doubtful[0], self._verdict(doubtful[0])
        return first, header or verdict is not Verdict.DATA

    @cached_property
    def _full(self) -> list[int]:
        return [at for at, row in enumerate(self.rows[:HEADER_WITHIN]) if self._is_full(row)]

    @property
    def _first(self) -> int:
        return self._full[0] if self._full else 0

    def _is_full(self, row: Row) -> bool:
        if row.may_be_comment or not len(row.cells) >= self.width >= row.reach:
            return False
        return row.filled * 2 > self.width or (
            row.reach == self.width and (row.filled > 1 or self.width == 2)
        )

    def _verdict(self, at: int) -> Verdict:
        row, below = self.rows[at], self.rows[at + 1 : at + _ROWS_TO_JUDGE_BY]
        cells = uncommented(row, self.expected)[: max(self.width, row.reach)]
        return judge(cells, [other.cells for other in below if not other.may_be_comment], self.expected)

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
            sure = verdict is Verdict.NAMES and (ranks[best][0] > 1 or best in self._full[:4])
        else:
            sure = verdict in _NAMES and (ranks[best][0] > 1 or not self.rows[best].may_be_comment)
        return best if sure else None

    def _header_below_gap(self) -> int | None:
        """Titles such as "Exported,2024-05-01" fill a narrow table, but an empty row follows them."""
        for above, at in pairwise(self._full[:8]):
            row = self.rows[at]
            if row.line > self.rows[above].next_line:
                is_new = row.filled == self.width and row.cells != self.rows[self._first].cells
                return at if is_new and self._verdict(at) is Verdict.NAMES else None
        return None

    def _is_commented_header(self, row: Row) -> bool:
        """NumPy writes its header as a comment."""
        return row.may_be_comment and len(uncommented(row, self.expected)) == self.width


def uncommented(row: Row, expected: Collection[str]) -> list[str]:
    first = row.cells[0]
    if not row.may_be_comment or names_found([first], expected) or first.startswith(("# of ", "%")):
        return row.cells
    name = first.lstrip("#/ ")
    return [name, *row.cells[1:]] if name else row.cells[1:]


def _may_belong(row: Row) -> bool:
    if row.may_be_comment or len(row.cells) == 1:
        return False
    is_phrase = re.search(r"[^\W\d]\S* +\S", "".join(row.cells))
    return row.filled > 1 or not is_phrase
