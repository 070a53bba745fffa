"""Whatever a user passes as a table, as named columns that arrive in batches."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing, suggest
from bnclassify.errors import DataError
from bnclassify.tabular.cell_codes import CellReader
from bnclassify.tabular.column import Column
from bnclassify.tabular.decimal_marks import DecimalMarks
from bnclassify.tabular.distinct_values import as_codes, dictionary_of, is_string
from bnclassify.tabular.read_options import MISSING_IN_FILES, ReadOptions
from bnclassify.tabular.sparse_records import SparseColumn, absent_keys
from bnclassify.tabular.spelling.names import Names, spell

ColumnMaker = Callable[[str, Any], Column]  # from a name and its cells


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows in memory. Columns are wrapped on first use, so an unused one costs nothing."""

    rows: Any  # a DataFrame or an Arrow table
    names: tuple[str, ...]
    make_column: ColumnMaker = Column
    positions: range | Integers | None = None  # of these rows in their source; None: from its start
    # The original type of each text column that is held as codes.
    coded: Mapping[str, Any] = field(default_factory=dict)
    chosen: Integers | None = None  # a frame's rows that count, which are taken a column at a time
    _columns: dict[str, Column] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows if self.chosen is None else self.chosen)

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            at = self._position_of[name]
            is_frame = isinstance(self.rows, pd.DataFrame)
            cells = self.rows[self._frame_keys[at]] if is_frame else self.rows.column(at)
            column = self.make_column(name, cells if self.chosen is None else cells.take(self.chosen))
            self._columns[name] = replace(column, is_coded=True) if name in self.coded else column
        return self._columns[name]

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """A frame's whole columns, as arrays.

        The method is private, so `pyproject.toml` allows only the releases of pandas that are known to have it. Each
        public way takes about 15 µs a column, which doubles the time to score a frame of a few rows.
        """
        return dict(zip(self.names, self.rows._iter_column_arrays(), strict=True))

    @cached_property
    def _frame_keys(self) -> list[Any]:
        return self.rows.columns.tolist()

    @cached_property
    def _position_of(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @property
    def source_rows(self) -> range | Integers:
        return range(len(self)) if self.positions is None else self.positions

    @property
    def index(self) -> pd.Index:
        if not isinstance(self.rows, pd.DataFrame):
            return pd.Index(self.source_rows)
        return self.rows.index if self.chosen is None else self.rows.index[self.chosen]

    def take(self, chosen: Integers) -> Batch:
        return join_batches([self.take_coded(chosen)])

    def take_coded(self, chosen: Integers) -> Batch:
        """Take some rows. Their coded columns may list values that none of them has, which `join_batches` drops."""
        rows = self.source_rows
        positions = chosen + rows.start if isinstance(rows, range) else rows[chosen]
        if isinstance(self.rows, pd.DataFrame):
            return replace(
                self, chosen=chosen if self.chosen is None else self.chosen[chosen], positions=positions
            )
        return replace(self, rows=self.rows.take(chosen), positions=positions)

    def with_numbers(self, name: str, numbers: Floats) -> Batch:
        """The rows with these numbers as a column, in place of any that has its name."""
        kept = [at for at, other in enumerate(self.names) if other != name]
        if isinstance(self.rows, pd.DataFrame):
            rows = self.rows.iloc[slice(None) if self.chosen is None else self.chosen, kept].assign(
                **{name: numbers}
            )
        else:
            rows = self.rows.select(kept).append_column(name, pa.array(numbers))
        coded = {other: kind for other, kind in self.coded.items() if other != name}
        return replace(
            self, rows=rows, names=(*(self.names[at] for at in kept), name), coded=coded, chosen=None
        )

    def compacted(self) -> Batch:
        """Hold the text of Arrow rows as codes, which takes a fraction of the memory if it repeats."""
        cells = dict(zip(self.names, self.rows.columns, strict=True))
        kinds = {name: column.type for name, column in cells.items() if is_string(column.type)} | dict(
            self.coded
        )
        texts = {name: as_codes(self[name].dictionary) for name in kinds if len(self)}
        return replace(self, rows=pa.table(cells | texts), coded=kinds) if texts else self

    def expanded(self) -> Batch:
        if not self.coded:
            return self
        cells = dict(zip(self.names, self.rows.columns, strict=True))
        texts = {name: cells[name].cast(kind) for name, kind in self.coded.items()}
        return replace(self, rows=pa.table(cells | texts), coded={})


@dataclass(frozen=True, eq=False)
class Source:
    """A table that can be read more than once."""

    name: str
    columns: tuple[str, ...]
    read: Callable[[Sequence[str]], Iterator[Batch]]
    locate: Callable[[int], str]  # where a row stands, for a message
    is_file: bool = False
    is_literal: bool = False  # no read option or absent key changes what a cell means
    takes_usual_gaps: bool = False  # a cell such as `NA` that its node cannot read is a gap, as in a file

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """At least one batch, each with at least these columns."""
        return self.read(self.columns if columns is None else list(dict.fromkeys(columns)))

    def match(self, names: Collection[str]) -> dict[str, str]:
        """The column of each name that has one. No column serves two names."""
        return dict(_matched_columns(self.columns, tuple(names)))

    def require(self, name: str, role: str) -> str:
        position = self._names.find(name)
        if position is None:
            raise DataError(
                f"{self.name} has no column {name} ({role}). {suggest(name, self.columns, 'columns')}"
            )
        return self.columns[position]

    @cached_property
    def _names(self) -> Names:
        return Names(self.columns)


@lru_cache(maxsize=16)
def _matched_columns(columns: tuple[str, ...], names: tuple[str, ...]) -> dict[str, str]:
    """Match names to columns once, since a service sends the same columns call after call."""
    finder = Names(columns)
    found = {name: columns[at] for name in names if (at := finder.find(name)) is not None}
    claims = Counter(found.values())
    return {name: column for name, column in found.items() if claims[column] == 1 or name == column}


def open_source(
    table: object,
    options: ReadOptions,
    expected: Collection[str] = (),
    nodes: Mapping[str, CellReader] | None = None,
    *,
    every_row: bool = False,
) -> Source:
    """Open any table. In a file the `expected` columns and the values that their `nodes` can read outweigh guesses.

    With `every_row`, a file's row that is left out for being empty gets a warning.
    """
    if isinstance(table, Source):
        return table
    if isinstance(table, str | os.PathLike):
        return _file_source(table, options, expected, nodes or {}, every_row)
    make_column = usual = _column_maker(options)
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        table, make_column = _from_records(table, make_column)
    if isinstance(table, Mapping):
        if table and all(map(pd.api.types.is_scalar, table.values())):
            raise DataError(
                "this is one case, not a table. Ask about it with `query`, or put it in a list: [{...}]."
            )
        try:
            table = _frame_of(table)
        except (ValueError, TypeError) as error:
            raise DataError(f"the table needs a list of equal length for each column: {error}") from None
    if isinstance(table, pd.DataFrame):
        index = table.index
        batch = _in_native_order(
            Batch(table, _column_names(np.asarray(table.columns, object).tolist()), make_column)
        )
        is_literal = not options.missing and make_column is usual
        return memory_source(batch, "the table", lambda row: f"the table's row {index[row]}", is_literal)
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.Series):
        from bnclassify.tabular.arrow_streams import arrow_batches

        names, batches = arrow_batches(table)
        return _streamed(
            "the table", _column_names(names), batches, make_column, lambda row: f"the table's row {row}"
        )
    raise DataError(
        f"a table must be a pandas DataFrame, a path or an Arrow stream, not {type(table).__name__}. "
        f"{_table_hint(table)}"
    )


def _from_records(records: list[Any], make_column: ColumnMaker) -> tuple[pd.DataFrame, ColumnMaker]:
    if strays := [row for row, record in enumerate(records) if not isinstance(record, Mapping)]:
        raise DataError(
            f"the table's row {strays[0]} is no mapping from column to value, as the first row is."
        )
    frame = _frame_of([record if type(record) is dict else dict(record) for record in records])
    names = _column_names(frame.columns.tolist())
    absent = {names[place]: rows for place, rows in absent_keys(records).items()}

    def make_sparse(name: str, cells: Any) -> Column:
        column = make_column(name, cells)
        return SparseColumn.of(column, absent[name][cells.index]) if name in absent else column

    return frame, make_sparse if absent else make_column


def _frame_of(table: Any) -> pd.DataFrame:
    """Make a DataFrame that keeps large whole numbers as given. Beside a gap, pandas would round them to floats."""
    frame = pd.DataFrame(table)
    if rounded := [
        name for name, cells in frame.select_dtypes(float).items() if (cells.abs() >= 2**53).any()
    ]:
        frame[rounded] = pd.DataFrame(table, dtype=object)[rounded]
    return frame


def _in_native_order(batch: Batch) -> Batch:
    """Swap the bytes of big-endian columns, as FITS and MATLAB give. Neither pandas nor Arrow computes with those."""
    kinds = {at: cells.dtype for at, cells in enumerate(batch.arrays.values()) if type(cells) is np.ndarray}
    swapped = {batch.rows.columns[at]: kind.newbyteorder() for at, kind in kinds.items() if not kind.isnative}
    return replace(batch, rows=batch.rows.astype(swapped)) if swapped else batch


def _table_hint(table: object) -> str:
    if isinstance(table, list | tuple) and table and isinstance(table[0], str | os.PathLike):
        return "For several files, give their folder or a pattern such as 'part-*.csv'."
    ways = {
        "mapInArrow": "For a Spark DataFrame use bn.spark.",
        "collect": "Call its .collect() first.",
        "scanner": "Give its .scanner().to_reader().",
        "fetchall": "Give the query as a relation: connection.sql(...).",
    }
    fallback = "Columns are matched by name, so wrap an array in a DataFrame."
    return next((way for method, way in ways.items() if hasattr(type(table), method)), fallback)


def one_pass_source(
    batches: Iterator[Any], names: Sequence[str], options: ReadOptions, name: str
) -> Source | None:
    """A source of Arrow batches with these columns, for a caller that reads them once. None if there is no batch."""
    from bnclassify.tabular.batching import rebatched

    tables = rebatched(pa.Table.from_batches([batch]) for batch in batches)
    if (first := next(tables, None)) is None:
        return None
    return _streamed(
        name,
        tuple(names),
        lambda positions: (rows.select(positions) for rows in chain([first], tables)),
        _column_maker(options),
        lambda row: f"row {row} of {name}",
    )


def memory_source(batch: Batch, name: str, locate: Callable[[int], str], is_literal: bool = False) -> Source:
    return Source(name, batch.names, lambda columns: iter([batch]), locate, is_literal=is_literal)


def join_batches(batches: Sequence[Batch]) -> Batch:
    """One batch from several of the same source."""
    first = batches[0]
    if len(batches) == 1 and not first.coded:
        return first
    positions = np.concatenate([np.asarray(batch.source_rows, dtype=np.intp) for batch in batches])
    if not len(positions) or any(batch.coded != first.coded for batch in batches):
        rows = pa.concat_tables([batch.expanded().rows for batch in batches], promote_options="permissive")
        return replace(first, rows=rows, positions=positions, coded={})
    rows = pa.concat_tables([batch.rows for batch in batches], promote_options="permissive")
    cells = dict(zip(first.names, rows.columns, strict=True))
    texts = {name: as_codes(dictionary_of(name, cells[name]).without_unused()) for name in first.coded}
    return replace(first, rows=pa.table(cells | texts) if texts else rows, positions=positions)


def _column_maker(options: ReadOptions) -> ColumnMaker:
    return partial(Column, missing=frozenset(options.missing or ()), decimal=options.decimal)


def _file_source(
    path: str | os.PathLike[str],
    options: ReadOptions,
    expected: Collection[str],
    nodes: Mapping[str, CellReader],
    every_row: bool,
) -> Source:
    from bnclassify.tabular.files.file_table import open_table

    names = Names(nodes)

    def is_known(column: str, cell: str) -> bool:
        if (position := names.find(column)) is None:
            return False
        node = nodes[names.names[position]]
        return bool(node.present(node.read(Column(column, pa.array([cell]))).values)[0])

    file = open_table(path, options, expected, is_known, every_row=every_row)
    marks = None if file.first_part.is_typed else DecimalMarks(file)

    def make_column(name: str, cells: Any) -> Column:
        declared = file.first_part.declared.get(name)
        missing = options.missing
        if missing is None:  # a value that an ARFF file declares is a state, however it is spelled
            missing = () if declared == "nominal" else tuple(MISSING_IN_FILES)
        column = Column(name, cells, frozenset(missing), options.decimal, marks, declared)
        if file.first_part.is_sparse and cells.null_count:
            return SparseColumn.of(column, np.asarray(cells.is_null()))
        return column

    def batches(positions: Sequence[int]) -> Iterator[Any]:
        return file.batches([file.columns[position] for position in positions])

    columns = _column_names(file.columns)
    coded = {
        name: file.coded[written]
        for name, written in zip(columns, file.columns, strict=True)
        if written in file.coded
    }
    source = _streamed(file.name, columns, batches, make_column, file.locate, coded)
    return replace(source, is_file=True)


def _streamed(
    name: str,
    names: tuple[str, ...],
    batches: Callable[[Sequence[int]], Iterator[Any]],
    make_column: ColumnMaker,
    locate: Callable[[int], str],
    coded: Mapping[str, Any] | None = None,
) -> Source:
    position = {column: at for at, column in enumerate(names)}

    def read(columns: Sequence[str]) -> Iterator[Batch]:
        start, kinds = 0, {name: kind for name, kind in (coded or {}).items() if name in columns}
        for rows in batches([position[column] for column in columns]):
            yield Batch(rows, tuple(columns), make_column, range(start, start + len(rows)), kinds)
            start += len(rows)

    return Source(name, names, read, locate)


def _column_names(columns: Iterable[Any]) -> tuple[str, ...]:
    return _spelled_names(*columns)


@lru_cache(maxsize=16, typed=True)
def _spelled_names(*columns: Any) -> tuple[str, ...]:
    names = tuple(spell(column) or f"column {position}" for position, column in enumerate(columns, 1))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(
            f"the table has more than one column named {listing(repeated)}. Rename or drop the extra ones."
        )
    return names
