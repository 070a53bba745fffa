"""Where the table lies among the rows of a text file or a worksheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from bnclassify.data.files.header import is_units_row
from bnclassify.data.files.records import Row
from bnclassify.data.files.titles import Top, uncommented
from bnclassify.errors import DataError, warn

_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")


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
            remedy = "Quote the cell that holds the separator" if count > self.width else "Complete the row"
            fix = (
                f"{remedy}. If the columns are split wrongly, set the read option `separator` (--separator)."
            )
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
    start, has_header = Top(rows, width, expected).start(header)
    top, body = rows[start], rows[start + has_header :]
    if has_header:
        return _with_header(source, top, body, expected)
    if header is None:
        warn(
            f"{source}:{top.line}: this row looks like data, so the file is read as having no header and its "
            "columns are named 1, 2, ... The read option `header` (--header or --no-header) settles it."
        )
    width = max(width, 1)
    return Layout(source, tuple(map(str, range(1, width + 1))), tuple(range(width)), None, top.line, None)


def _with_header(source: str, top: Row, body: list[Row], expected: Collection[str]) -> Layout:
    first_line = top.next_line
    if body and all(_RULE.fullmatch(cell) for cell in body[0].cells if cell):
        first_line, body = body[0].next_line, body[1:]
    elif body and body[0].cells != top.cells and is_units_row([row.cells for row in body]):
        warn(f"{source}:{body[0].line}: this row has words above numbers, such as units, so it is left out.")
        first_line, body = body[0].next_line, body[1:]
    names = uncommented(top, expected)
    if _lacks_name_for_row_labels(names, body):
        names = ["", *names]
        if not body[0].text.startswith('"'):
            warn(
                f"{source}:{body[0].line}: each row has one cell more than the header, and the first counts the rows, "
                "so it is left out as a row label. If a decimal comma splits a cell, quote that cell."
            )
    layout = _columns(source, names, body, first_line)
    hint = " If that row is data, set the read option `header` to false (--no-header)."
    refuse_duplicates(f"{source}:{top.line}", layout.names, hint)
    return layout


def refuse_duplicates(place: str, names: Iterable[str], hint: str = "") -> None:
    seen: dict[str, int] = {}
    for at, name in enumerate(names, 1):
        earlier = seen.setdefault(unicodedata.normalize("NFC", name.strip()), at)
        if earlier != at:
            raise DataError(f"{place}: columns {earlier} and {at} are both named {name!r}. Rename one.{hint}")


def _lacks_name_for_row_labels(names: list[str], body: Sequence[Row]) -> bool:
    """R's write.table gives its row names no cell in the header."""
    if len(body) < 2 or any(len(row.cells) != len(names) + 1 for row in body):
        return False
    labels = [row.cells[0] for row in body]
    counted = labels == [str(number) for number in range(1, len(body) + 1)]
    quoted = len(set(labels)) == len(labels) and all(row.text.startswith('"') for row in body)
    return (counted or quoted) and any(row.cells[-1] for row in body)


def _columns(source: str, header: list[str], body: Sequence[Row], first_line: int) -> Layout:
    """Keep each column that has a name or, judging by `body`, values."""
    rows = [row.cells for row in body if len(row.cells) >= len(header) and row.cells != header]
    used = [at for at, name in enumerate(header) if name or any(row[at] for row in rows)]
    if not used:
        raise DataError(f"{source} holds no table.")
    index = None
    if len(used) > 1 and header[used[0]] in ("", "Unnamed: 0"):
        labels = [row[used[0]] for row in rows if row[used[0]]]
        if all(label.isdigit() for label in labels):
            index = used.pop(0)
        elif len(set(labels)) == len(labels):
            index = used.pop(0)
            warn(f"{source}: the first column has no name, so it is taken for row labels and left out.")
    names = [header[at].strip() or str(at - used[0] + 1) for at in used]
    cells = [header[at] for at in used]
    # A row like the header is data if each of its values is a number or also turns up in other rows.
    others = [row for row in rows if [row[at] for at in used] != cells]
    ordinary = all(header[at].isdigit() or any(row[at] == header[at] for row in others) for at in used)
    repeated = cells if len(used) > 1 and not ordinary else None
    return Layout(source, tuple(names), tuple(used), index, first_line, repeated)
