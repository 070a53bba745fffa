"""Where the table lies among the rows of a text file or a worksheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from bnclassify.data.files.header import HEADER_WITHIN, Verdict, judge, names_found
from bnclassify.data.files.records import Row
from bnclassify.errors import DataError, warn

_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")
_ROWS_TO_JUDGE_BY = 300


@dataclass(frozen=True)
class Layout:
    source: str
    names: tuple[str, ...]
    positions: tuple[int, ...]  # of the named columns in a row
    index: int | None  # the position of row labels, which are left out
    first_line: int  # where the data begin
    repeated: list[str] | None  # the header's cells at `positions`, if a row like it cannot be data

    @property
    def width(self) -> int:
        return self.positions[-1] + 1

    def values(self, row: Row) -> list[str] | None:
        """The row's values, or None if it is not data."""
        cells = row.cells
        if not any(cells):
            # pandas writes "" for a missing value that is alone in its row.
            return [""] if self.width == 1 and row.text == '""' else None
        if len(cells) >= self.width:
            values = [cells[at] for at in self.positions]
            labels = self.index is not None and cells[self.index] != ""
            if len(values) - values.count("") + labels == row.filled:
                return None if values == self.repeated else values
        if row.may_be_comment:
            return None
        raise self._ragged(row)

    def _ragged(self, row: Row) -> DataError:
        place = f"{self.source}:{row.line}"
        if len(row.cells) >= self.width >= row.reach:
            at = next(
                at for at, cell in enumerate(row.cells) if cell and at not in (*self.positions, self.index)
            )
            return DataError(
                f"{place}: column {at + 1} holds {row.cells[at]!r} but has no name. Give it one."
            )
        count = row.reach if row.reach > self.width else len(row.cells)
        start = row.text or ", ".join(filter(None, row.cells))
        fix = "Name the extra column or empty it."
        if row.text:
            fix = (
                "Put quotes around a cell that holds the separator"
                if count > self.width
                else "Complete the row"
            )
            fix += ", or remove the row. If the columns are split wrongly, set the read option `separator` (--separator)."
        return DataError(
            f"{place}: this row has {count} {'cell' if count == 1 else 'cells'} where the table has "
            f"{self.width}: {start[:60] + '...' * (len(start) > 60)!r}. {fix}"
        )


def table_width(rows: Sequence[Row]) -> int:
    """The number of cells in a typical row, trailing separators aside."""
    lengths = Counter(len(row.cells) for row in rows)
    usual = max(lengths, key=lambda length: (lengths[length], length > 1), default=0)
    return max((row.reach for row in rows if len(row.cells) == usual), default=0)


def find_layout(source: str, sample: Sequence[Row], header: bool | None, expected: Collection[str]) -> Layout:
    """Judge by the first rows of a file. The `expected` names are folded."""
    rows = [row for row in sample if row.filled]
    if not rows:
        raise DataError(f"{source} is empty.")
    width = table_width([row for row in rows if len(row.cells) > 1] or rows)
    start, has_header = _start(rows, width, header, expected)
    top, body = rows[start], rows[start + has_header :]
    if not has_header:
        if header is None:
            warn(
                f"{source}:{top.line}: this row looks like data, so the file is read as having no header and "
                "its columns are named 1, 2, ... The read option `header` (--header or --no-header) settles it."
            )
        return _columns(source, [""] * width, body, top.line, has_header=False)
    first_line = top.line + top.text.count("\n") + 1
    if body and all(_RULE.fullmatch(cell) for cell in body[0].cells if cell):
        first_line, body = body[0].line + 1, body[1:]
    names = _uncommented(top, expected)
    if _lacks_name_for_row_labels(names, body):
        names = ["", *names]
    layout = _columns(source, names, body, first_line, has_header=True)
    refuse_duplicates(f"{source}:{top.line}", layout.names)
    return layout


def refuse_duplicates(place: str, names: Iterable[str]) -> None:
    seen: dict[str, int] = {}
    for at, name in enumerate(names, 1):
        earlier = seen.setdefault(unicodedata.normalize("NFC", name.strip()), at)
        if earlier != at:
            hint = " If that row is data, set the read option `header` to false (--no-header)."
            raise DataError(
                f"{place}: columns {earlier} and {at} are both named {name!r}. Rename one of them."
                + hint * place.rpartition(":")[2].isdigit()
            )


def _start(rows: list[Row], width: int, header: bool | None, expected: Collection[str]) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header."""

    def verdict(at: int) -> Verdict:
        below = [row.cells for row in rows[at + 1 : at + _ROWS_TO_JUDGE_BY] if not row.may_be_comment]
        return judge(_uncommented(rows[at], expected)[: max(width, rows[at].reach)], below, expected)

    top = rows[:HEADER_WITHIN]
    full = [at for at, row in enumerate(top) if _is_full(row, width) and not row.may_be_comment]
    first = full[0] if full else 0
    # Rows above it that have several cells may be titles, or a header or data that are sparse or ragged.
    doubtful = [at for at in range(first) if _may_belong(rows[at], width)]
    if header is False:
        return min([first, *doubtful]), False
    found = [names_found(_uncommented(row, expected), expected) for row in top]
    named = [
        at
        for at, row in enumerate(top)
        if found[at] and row.filled * 2 > width - 1 and row.filled >= min(2, width)
    ]
    if named:
        best = max(named, key=lambda at: (found[at], _is_full(rows[at], width), not rows[at].may_be_comment))
        sure = found[best] > 1 or (best <= first and not rows[best].may_be_comment) or best in full[1:4]
        if sure and verdict(best) in (Verdict.NAMES, Verdict.LIKELY_NAMES):
            return best, True
    for above, at in zip(full[:8], full[1:], strict=False):
        # Titles such as "Exported,2024-05-01" fill a narrow table, but an empty row follows them.
        gap = rows[at].line > rows[above].line + rows[above].text.count("\n") + 1
        if (
            gap
            and rows[at].cells != rows[first].cells
            and rows[at].filled >= width
            and verdict(at) is Verdict.NAMES
        ):
            if verdict(first) is not Verdict.DATA or above < 2:
                return at, True
    judged = verdict(first)
    if judged in (Verdict.NAMES, Verdict.LIKELY_NAMES):
        return first, True
    if first and rows[first - 1].may_be_comment and judged is Verdict.DATA:
        if len(_uncommented(rows[first - 1], expected)) == width:
            return first - 1, True  # as NumPy writes a header
    if doubtful and (judged is Verdict.DATA or rows[first].line == rows[doubtful[-1]].line + 1):
        first, judged = doubtful[0], verdict(doubtful[0])
    return first, header or judged is not Verdict.DATA


def _is_full(row: Row, width: int) -> bool:
    fits = len(row.cells) >= width >= row.reach
    return fits and (
        row.filled * 2 > width or (row.filled > 1 and row.reach == width) or row.reach == width == 2
    )


def _may_belong(row: Row, width: int) -> bool:
    return not row.may_be_comment and (row.filled > 1 or (len(row.cells) > 1 and not _reads_as_title(row)))


def _reads_as_title(row: Row) -> bool:
    return bool(re.search(r"[^\W\d]\S* +\S", "".join(row.cells)))


def _uncommented(row: Row, expected: Collection[str]) -> list[str]:
    first = row.cells[0]
    if not row.may_be_comment or names_found([first], expected) or first.startswith(("# of ", "%")):
        return row.cells
    name = first.lstrip("#/ ")
    return [name, *row.cells[1:]] if name else row.cells[1:]


def _lacks_name_for_row_labels(names: list[str], body: Sequence[Row]) -> bool:
    """R's write.table gives its row names no cell in the header."""
    if len(body) < 2 or any(len(row.cells) != len(names) + 1 for row in body):
        return False
    labels = [row.cells[0] for row in body]
    counted = labels == [str(number) for number in range(1, len(body) + 1)]
    quoted = len(set(labels)) == len(labels) and all(row.text.startswith('"') for row in body)
    return (counted or quoted) and any(row.cells[-1] for row in body)


def _columns(
    source: str, header: list[str], body: Sequence[Row], first_line: int, *, has_header: bool
) -> Layout:
    """Keep each column that has a name or, judging by `body`, values."""
    rows = [row.cells for row in body if len(row.cells) >= len(header) and row.cells != header]

    def values(at: int) -> list[str]:
        return [cells[at] for cells in rows]

    used = [at for at, name in enumerate(header) if name or any(values(at))]
    if not used:
        raise DataError(f"{source} holds no table.")
    index = None
    if not has_header:
        used = list(range(used[0] if not body[0].text else 0, used[-1] + 1))
    elif len(used) > 1 and header[used[0]] in ("", "Unnamed: 0"):
        labels = values(used[0])
        if all(label.isdigit() for label in labels):
            index = used.pop(0)
        elif len(set(labels)) == len(labels):
            index = used.pop(0)
            warn(f"{source}: the first column has no name, so it is taken for row labels and left out.")
    names = [header[at].strip() or str(at - used[0] + 1) for at in used]
    cells = [header[at] for at in used]
    # A row like the header is data if each of its values also turns up in other rows, or is a number.
    others = [row for row in rows if [row[at] for at in used] != cells]
    ordinary = all(header[at].isdigit() or any(row[at] == header[at] for row in others) for at in used)
    repeated = cells if has_header and len(used) > 1 and not ordinary else None
    return Layout(source, tuple(names), tuple(used), index, first_line, repeated)
