"""What the reader of each format provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from bnclassify.data.files.batching import rebatched
from bnclassify.data.files.numbers import Respeller
from bnclassify.data.files.totals import ends_in_totals
from bnclassify.errors import warn


class Part(Protocol):
    """One file of a table."""

    name: str
    schema: pa.Schema

    def pieces(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """All the rows, a bounded number at a time."""

    def locate(self, row: int) -> str: ...

    def count_rows(self) -> int: ...


@dataclass(frozen=True)
class Block:
    table: pa.Table
    lines: Callable[[], Sequence[int]]  # the line of each row; worked out only for a message


class TextPart(ABC):
    """A file whose cells are read as text and whose rows have line numbers."""

    name: str
    schema: pa.Schema
    respeller: Respeller | None = None
    may_have_totals = False
    _has_totals = False

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    def pieces(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        done = 0
        # Every column is read, so that what is decided does not depend on which ones are wanted.
        for batch in rebatched(block.table for block in self._data()):
            if self.respeller:
                batch = self.respeller.respelled(batch, columns, done, self.locate)
            done += batch.num_rows
            batch = batch.select(columns)
            yield batch

    def locate(self, row: int) -> str:
        for block in self._data():
            if row < block.table.num_rows:
                return f"{self.name}:{block.lines()[row]}"
            row -= block.table.num_rows
        return self.name

    def count_rows(self) -> int:
        return sum(block.table.num_rows for block in self._data())

    def _data(self) -> Iterator[Block]:
        last = None
        for block in self.blocks():
            if block.table.num_rows:
                if last:
                    yield last
                last = block
        if last and self.may_have_totals and ends_in_totals(last.table):
            if not self._has_totals:
                self._has_totals = True
                warn(f"{self.name}: the last row holds totals, so it is left out.")
            last = Block(last.table.slice(0, last.table.num_rows - 1), last.lines)
        if last:
            yield last


def text_schema(names: Sequence[str]) -> pa.Schema:
    return pa.schema([(name, pa.string()) for name in names])


def text_block(names: Sequence[str], rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> Block:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return Block(pa.table([pa.array(cells, pa.string()) for cells in columns], list(names)), lambda: lines)
