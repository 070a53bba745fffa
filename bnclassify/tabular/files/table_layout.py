"""Where the table lies among the rows of a text file or a worksheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bnclassify.basics.messages import shorten
from bnclassify.errors import DataError, warn
from bnclassify.tabular.files.cell_text import Expected
from bnclassify.tabular.files.csv_rows import TextRow
from bnclassify.tabular.files.header import TopRows, is_units_row, names_found, uncommented

SAMPLE_ROWS = 1000
_MOST_SPILLED = 0.05  # an unnamed last column is left out if at most this share of the rows fill it
_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")


@dataclass
class TableLayout:
    source: str
    names: tuple[str, ...]
    positions: tuple[int, ...]  # where the named columns are in a row
    first_line: int  # where the data begin
    has_header: bool = True
    repeated: list[str] | None = None  # the header's cells at `positions`, if a row like it cannot be data
    left_out: tuple[int, ...] = ()  # the positions of row labels, and of `spill` once it has been warned of
    end: int | None = None  # an empty column, past which the cells are notes beside the table
    spill: range = range(0)  # the unnamed columns at the right, into which a cell may have spilled over

    @property
    def width(self) -> int:
        return self.positions[-1] + 1

    def values(self, row: TextRow) -> list[str] | None:
        """The row's values, or None if it is not data."""
        if self.end is not None:
            row = row._replace(cells=row.cells[: self.end])
        cells = row.cells
        if not any(cells):
            # pandas writes "" for a missing value that is alone in its row.
            return [""] if self.width == 1 and row.text == '""' else None
        if len(cells) >= self.width:
            values = [cells[at] for at in self.positions]
            if any(cells[self.spill.start : self.spill.stop]) and not row.may_be_comment:
                self._leave_out_spill(row)
            left_out = sum(bool(cells[at]) for at in self.left_out if at < len(cells))
            if len(values) - values.count("") + left_out == row.filled:
                return None if values == self.repeated else values
        if row.may_be_comment:
            return None
        raise self._ragged(row)

    def _leave_out_spill(self, row: TextRow) -> None:
        self.left_out, self.spill = (*self.left_out, *self.spill), range(0)
        warn(
            f"{self.source}:{row.line}: the columns after {self.names[-1]} have no names and are nearly empty, "
            "so they are left out. If a cell spills over into them, quote it; to keep them, name them."
        )

    def _ragged(self, row: TextRow) -> DataError:
        place = f"{self.source}:{row.line}"
        if len(row.cells) >= self.width >= row.reach:
            known = {*self.positions, *self.left_out}
            at = next(at for at, cell in enumerate(row.cells) if cell and at not in known)
            return DataError(
                f"{place}: column {at + 1} holds {row.cells[at]!r} but has no name. Give it one."
            )
        count = row.reach if row.reach > self.width else len(row.cells)
        text = row.text or ", ".join(filter(None, row.cells))
        start = text[:60] + "..." if len(text) > 60 else text
        fix = "Name the extra column or empty it."
        if row.text:
            remedy = "Quote the cell that holds the separator" if count > self.width else "Complete the row"
            fix = (
                f"{remedy}. If the columns are split wrongly, set the read option `separator` (--separator)."
            )
        return DataError(
            f"{place}: this row has {count} {'cell' if count == 1 else 'cells'} where the table has "
            f"{self.width}: {start!r}. {fix}"
        )


def table_width(rows: Sequence[TextRow]) -> int:
    """The number of cells in a typical row, trailing separators aside."""
    lengths = Counter(len(row.cells) for row in rows)
    usual = max(lengths, key=lambda length: (lengths[length], length > 1), default=0)
    return max((row.reach for row in rows if len(row.cells) == usual), default=0)


def find_layout(
    source: str, sample: Sequence[TextRow], header: bool | None, expected: Expected
) -> TableLayout:
    """Find the table's header, its columns and its first row of data, from the first rows of a file."""
    rows = [row for row in sample if row.filled]
    if not rows:
        raise DataError(f"{source} is empty.")
    if (end := _end_of_table(rows, expected)) is not None:
        table = [row._replace(cells=row.cells[:end]) for row in rows if any(row.cells[:end])]
        if _top(table, expected).start(header)[1]:
            layout = find_layout(source, table, header, expected)
            beside = next(row for row in rows if row.reach > end)
            warn(
                f"{source}:{beside.line}: the few cells past the empty column after {layout.names[-1]}, such as "
                f"{shorten(next(filter(None, beside.cells[end:])))!r}, stand beside the table, so they are left out."
            )
            return replace(layout, end=end)
    first_rows = _top(rows, expected)
    width, (start, has_header) = first_rows.width, first_rows.start(header)
    top, body = rows[start], rows[start + has_header :]
    if has_header:
        return _with_header(source, top, body, expected)
    if header is None:
        warn(
            f"{source}:{top.line}: this row looks like data, so the file is read as having no header and its "
            "columns are named 1, 2, ... The read option `header` (--header or --no-header) settles it."
        )
    positions = tuple(range(max(width, 1)))
    return TableLayout(source, tuple(str(at + 1) for at in positions), positions, top.line, has_header=False)


def _top(rows: list[TextRow], expected: Expected) -> TopRows:
    return TopRows(rows, table_width([row for row in rows if len(row.cells) > 1] or rows), expected.names)


def _end_of_table(rows: Sequence[TextRow], expected: Expected) -> int | None:
    """The first empty column that has the table on its left, and only a few sums or notes on its right."""
    filled = Counter(at for row in rows for at, cell in enumerate(row.cells) if cell)
    for end in (at for at in range(min(filled), max(filled)) if at not in filled):
        beside = [row.cells[end:] for row in rows if row.reach > end]
        fullest = max(count for at, count in filled.items() if at < end)
        if 2 * len(beside) <= fullest and not names_found(beside[0], expected.names):
            return end
    return None


def _with_header(source: str, top: TextRow, body: list[TextRow], expected: Expected) -> TableLayout:
    names, first_line = uncommented(top, expected.names), top.next_line
    if body:
        cells = body[0].cells
        is_rule = all(_RULE.fullmatch(cell) for cell in cells if cell)
        is_units = not is_rule and cells != top.cells and is_units_row([row.cells for row in body])
        if (is_rule or is_units) and not any(map(expected.is_known, names, cells)):
            if is_units:
                warn(
                    f"{source}:{body[0].line}: this row has words above numbers, such as units, so it is left out."
                )
            first_line, body = body[0].next_line, body[1:]
    if _lacks_name_for_row_labels(names, body):
        names = ["", *names]
        if not body[0].text.startswith('"'):
            warn(
                f"{source}:{body[0].line}: each row has one cell more than the header, and the first counts the rows, "
                "so it is left out as a row label. If a decimal comma splits a cell, quote that cell."
            )
    layout = _layout_of_columns(source, names, body, first_line, expected)
    hint = " If that row is data, set the read option `header` to false (--no-header)."
    refuse_duplicates(f"{source}:{top.line}", layout.names, hint)
    return layout


def refuse_duplicates(place: str, names: Iterable[str], hint: str = "") -> None:
    seen: dict[str, int] = {}
    for at, name in enumerate(names, 1):
        earlier = seen.setdefault(unicodedata.normalize("NFC", name.strip()), at)
        if earlier != at:
            raise DataError(f"{place}: columns {earlier} and {at} are both named {name!r}. Rename one.{hint}")


def _lacks_name_for_row_labels(names: list[str], body: Sequence[TextRow]) -> bool:
    """Whether the rows start with labels that have no cell in the header, as R's write.table leaves them."""
    if len(body) < 2 or any(len(row.cells) != len(names) + 1 for row in body):
        return False
    labels = [row.cells[0] for row in body]
    counted = labels == [str(number) for number in range(1, len(body) + 1)]
    quoted = len(set(labels)) == len(labels) and all(row.text.startswith('"') for row in body)
    return (counted or quoted) and any(row.cells[-1] for row in body)


def _layout_of_columns(
    source: str, header: list[str], body: Sequence[TextRow], first_line: int, expected: Expected
) -> TableLayout:
    """The layout that keeps each column that has a name or, judging by `body`, values."""
    rows = [row.cells for row in body if len(row.cells) >= len(header) and row.cells != header]
    used = [at for at, name in enumerate(header) if name or any(row[at] for row in rows)]
    if not used:
        raise DataError(f"{source} holds no table.")
    while not header[used[-1]] and any(header[: used[-1]]):
        if sum(bool(row[used[-1]]) for row in rows) > _MOST_SPILLED * len(rows):
            break
        used.pop()
    left_out = []
    if len(used) > 1 and header[used[0]] in ("", "Unnamed: 0"):
        labels = [row[used[0]] for row in rows if row[used[0]]]
        if all(label.isdigit() for label in labels):
            left_out.append(used.pop(0))
        elif len(set(labels)) == len(labels):
            left_out.append(used.pop(0))
            warn(f"{source}: the first column has no name, so it is taken for row labels and left out.")
    names = [header[at].strip() or str(at - used[0] + 1) for at in used]
    cells = [header[at] for at in used]
    # A row like the header is data if each of its values is a number, a state, or also in other rows.
    others = [row for row in rows if [row[at] for at in used] != cells]
    is_data = all(
        cell.isdigit() or any(row[at] == cell for row in others) or expected.is_known(cell, cell)
        for at, cell in zip(used, cells, strict=True)
    )
    return TableLayout(
        source,
        tuple(names),
        tuple(used),
        first_line,
        repeated=cells if len(used) > 1 and not is_data else None,
        left_out=tuple(left_out),
        spill=range(used[-1] + 1, len(header)),
    )
