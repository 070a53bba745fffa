"""What the reader of each format provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from bnclassify.errors import warn
from bnclassify.tabular.files.cell_text import Expected
from bnclassify.tabular.spelling.numbers import ANY_SPELLING

_TOTALS_LABEL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|gesamt):?", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    """Some consecutive rows of a file."""

    table: pa.Table
    lines: Callable[[], Sequence[int]]  # the line of each row; worked out only for a message


class TablePart(ABC):
    """One file of a table."""

    name: str
    schema: pa.Schema
    declared: Mapping[str, str] = {}  # for each column, the type that the file gives it in words
    has_header = True
    is_typed = False  # the file gives each column a type, so its strings are as a frame's are
    is_sparse = False  # a null is a key that its record lacks, and an empty cell is ""
    coded: frozenset[str] = frozenset()  # columns of plain text that `blocks` gives as codes
    writes_points = True  # whether this kind of file, as a rule, has a decimal point and not a comma

    @abstractmethod
    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """All the rows, a bounded number at a time, with at least these columns."""

    def locate(self, row: int) -> str:
        for block in self.blocks([]):
            if row < block.table.num_rows:
                return f"{self.name}:{block.lines()[row]}"
            row -= block.table.num_rows
        return self.name

    def count_rows(self) -> int:
        return sum(block.table.num_rows for block in self.blocks([]))


class SheetPart(TablePart):
    """A file that a spreadsheet program may have saved, and so may end in a row of totals."""

    expected: Expected
    _has_warned_of_totals = False

    @abstractmethod
    def blocks_with_totals(self) -> Iterator[Block]: ...

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        last = None
        for block in self.blocks_with_totals():
            if block.table.num_rows:
                if last:
                    yield last
                last = block
        if last and self._ends_in_totals(last.table):
            if not self._has_warned_of_totals:
                self._has_warned_of_totals = True
                warn(f"{self.name}: the last row holds totals, so it is left out.")
            last = Block(last.table.slice(0, last.table.num_rows - 1), last.lines)
        if last:
            yield last

    def _ends_in_totals(self, table: pa.Table) -> bool:
        """Whether the last row says "Total", as no other does, and holds nothing else but numbers."""
        filled = [(name, cell) for name, cell in table[-1:].to_pylist()[0].items() if cell]
        if table.num_rows < 3 or len(filled) < 2:
            return False
        (name, label), *others = filled
        return (
            _TOTALS_LABEL.fullmatch(label) is not None
            and not self.expected.is_known(name, label)
            and table[name].to_pylist().count(label) == 1
            and all(re.fullmatch(ANY_SPELLING, cell) for _, cell in others)
        )


def text_schema(names: Sequence[str]) -> pa.Schema:
    return pa.schema([(name, pa.string()) for name in names])


def text_block(names: Sequence[str], rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> Block:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return Block(pa.table([pa.array(cells, pa.string()) for cells in columns], list(names)), lambda: lines)
