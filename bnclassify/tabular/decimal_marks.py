"""Whether 1,234 and 1.234 are thousands or decimals, in a file whose `decimal` option is not given."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from bnclassify.errors import DataError
from bnclassify.tabular.spelling.names import spell
from bnclassify.tabular.spelling.numbers import AMBIGUOUS, SPELLED_WITH

if TYPE_CHECKING:
    from bnclassify.tabular.files.file_table import FileTable


class DecimalMarks:
    """The decimal marks of one file's columns. Only a number such as 1,234 or 1.234 depends on them."""

    def __init__(self, file: "FileTable") -> None:
        self._file = file
        self._shown: dict[str, str] = {}

    def of(self, column: str, cells: Any, sign: str) -> str | None:
        """The decimal mark of the ambiguous numbers that hold this sign, among these cells of the column."""
        ambiguous = _matching(cells.filter(pc.match_substring(cells, sign)), AMBIGUOUS)
        if not len(ambiguous):
            return None
        if sign == "." and self._file.first_part.writes_points:
            if pc.any(pc.match_substring(cells, ",")).as_py() and _prevailing(_marks_shown(cells)) == ",":
                raise self._unsettled(column, ambiguous[0].as_py())
            return "."
        mark = self._shown.get(column) or _prevailing(_marks_shown(cells)) or self._in_other_batches(column)
        if mark is None:
            mark = self._in_other_columns()
            # Commas elsewhere may part the items of a list, so they never make 7.123 into 7123.
            if mark is None or (mark == "," and (sign == "." or self._file.first_part.writes_points)):
                raise self._unsettled(column, ambiguous[0].as_py())
        self._shown[column] = mark
        return mark

    def _batches(self, column: str) -> Iterator[Any]:
        name = next(name for name in self._file.columns if spell(name) == column)
        return (batch[0].cast(pa.string()) for batch in self._file.batches([name]))

    def _in_other_batches(self, column: str) -> str | None:
        return _prevailing(next(filter(None, map(_marks_shown, self._batches(column))), Counter()))

    def _in_other_columns(self) -> str | None:
        texts = [cells for cells in next(self._file.batches()).columns if cells.type == pa.string()]
        return _prevailing(sum(map(_marks_shown, texts), Counter()))

    def _unsettled(self, column: str, value: str) -> DataError:
        row = 0
        for cells in self._batches(column):
            at = pc.index(cells, value).as_py()
            row += at if at >= 0 else len(cells)
            if at >= 0:
                break
        return DataError(
            f"{self._file.locate(row)}: {value} in the column {column!r} could be {re.sub('[.,]', '', value)} or "
            "a number with three decimals, and the rest of the file does not settle it. Say which mark is the "
            "decimal one with the read option `decimal` (--decimal . or --decimal ,)."
        )


def _matching(cells: Any, pattern: str) -> Any:
    return cells.filter(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def _marks_shown(cells: Any) -> Counter[str]:
    """For each decimal mark, the number of cells that only it can explain."""
    point, comma = (pc.match_substring_regex(cells, f"^(?:{SPELLED_WITH[mark]})$") for mark in ".,")
    counts = {".": pc.sum(pc.and_not(point, comma)), ",": pc.sum(pc.and_not(comma, point))}
    return +Counter({mark: count.as_py() or 0 for mark, count in counts.items()})


def _prevailing(shown: Counter[str]) -> str | None:
    """The mark that at least nine in ten of the counted cells show, if there is one."""
    return next((mark for mark, count in shown.items() if count >= 0.9 * shown.total()), None)
