"""Pandas and Arrow columns of any type, as their distinct values and a code for each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bnclassify.basics.arrays import Flags, Floats, Integers, narrowest
from bnclassify.errors import DataError
from bnclassify.tabular.spelling.names import spell


@dataclass(frozen=True, eq=False)
class Dictionary:
    """A dictionary-encoded column: its distinct values, and each row's position among them."""

    codes: Integers  # -1 for a null
    values: Any  # an Arrow array, or a list
    is_categorical: bool = False  # the source says so itself
    is_ordered: bool = False
    was_typed: bool = False  # the values are the spellings of Python numbers or booleans
    numbers: frozenset[str] = frozenset()  # the values held as numbers, in a list that also has text

    @cached_property
    def is_text(self) -> bool:
        """Whether the values were written as text, and not held as numbers or booleans."""
        if isinstance(self.values, list):
            return not self.was_typed and any(isinstance(value, str) for value in self.values)
        return is_string(self.values.type)

    @property
    def is_date(self) -> bool:
        kind = pa.null() if isinstance(self.values, list) else self.values.type
        return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))

    def without_unused(self) -> "Dictionary":
        """The dictionary without the values that no row has. The values must be an Arrow array."""
        is_used = np.zeros(len(self.values) + 1, dtype=bool)
        is_used[self.codes] = True
        if is_used[:-1].all():
            return self
        codes = np.append(is_used[:-1].cumsum() - 1, -1).take(self.codes)
        return replace(self, codes=codes, values=self.values.filter(is_used[:-1]))

    def python_values(self, chosen: Flags | None = None) -> list[Any]:
        if isinstance(self.values, list):
            return self.values if chosen is None else [self.values[index] for index in np.flatnonzero(chosen)]
        values = self.values if chosen is None else self.values.filter(chosen)
        # NumPy's own scalars keep a float32's 0.1 from reading 0.10000000149.
        return (
            list(values.to_numpy(zero_copy_only=False)) if values.type == pa.float32() else values.to_pylist()
        )


def dictionary_of(name: str, cells: Any) -> Dictionary:
    if not isinstance(cells, pd.Series):
        return _from_arrow(name, cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        categories = cells.dtype.categories
        values = list(categories.to_numpy()) if categories.dtype == np.float32 else categories.tolist()
        return Dictionary(cells.array.codes, values, True, bool(cells.dtype.ordered))
    if cells.dtype == object or getattr(cells.dtype, "storage", None) == "python":
        return _from_objects(name, cells)
    if isinstance(cells.dtype, pd.SparseDtype):
        return dictionary_of(name, cells.sparse.to_dense())
    if isinstance(cells.dtype, pd.IntervalDtype | pd.PeriodDtype) or cells.dtype.kind in "cSU":
        return _from_objects(name, cells)
    return _from_arrow(name, pa.array(cells, from_pandas=True))


def as_codes(dictionary: Dictionary) -> Any:
    """An Arrow dictionary array with the narrowest codes."""
    codes = dictionary.codes.astype(narrowest(len(dictionary.values)))
    return pa.DictionaryArray.from_arrays(
        codes, dictionary.values, codes < 0 if codes.min() < 0 else None, safe=False
    )


def native_numbers(cells: Any) -> Floats | None:
    """The cells as floats, with NaN for a null, if they are held as numbers."""
    if isinstance(cells, pd.Series):
        if cells.dtype.kind not in "iuf" or isinstance(cells.dtype, pd.SparseDtype):
            return None
        if cells.dtype == np.float64:
            return cells.to_numpy()
        cells = pa.array(cells, from_pandas=True)
    if cells.type == pa.float32():
        cells = cells.cast(pa.string())  # its shortest decimal, so that it falls in the same bin as the CSV's
    elif not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        return None
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def native_times(values: Any, seconds: int) -> Floats | None:
    """The values in a unit of so many seconds, if they are held as durations or times of day."""
    if not (pa.types.is_duration(values.type) or pa.types.is_time(values.type)):
        return None
    ticks = values.view(pa.int32() if pa.types.is_time32(values.type) else pa.int64())
    return (
        ticks.to_numpy(zero_copy_only=False)
        / 1000 ** ("s", "ms", "us", "ns").index(values.type.unit)
        / seconds
    )


def is_string(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _from_arrow(name: str, cells: Any) -> Dictionary:
    if isinstance(cells.type, pa.BaseExtensionType) or _is_binary(cells.type):  # UUIDs, JSON, periods, bytes
        return _from_objects(name, cells.to_pandas().map(_decoded, na_action="ignore"))
    kind = cells.type
    if pa.types.is_nested(kind):
        raise _nested_error(name)
    if pa.types.is_interval(kind):  # as DuckDB gives durations; it too counts a month as 30 days
        spans = (
            span and pd.Timedelta(days=30 * span.months + span.days, nanoseconds=span.nanoseconds)
            for span in cells.to_pylist()
        )
        return _from_arrow(name, pa.array(spans, pa.duration("ns")))
    if pa.types.is_null(kind) or len(cells) == 0:
        return Dictionary(np.full(len(cells), -1, dtype=np.int8), [])
    is_categorical = pa.types.is_dictionary(kind)
    try:
        if is_categorical and isinstance(cells, pa.ChunkedArray) and cells.num_chunks > 1:
            cells = cells.cast(pa.dictionary(pa.int32(), _workable(kind.value_type), kind.ordered))
        encoded = cells if is_categorical else pc.dictionary_encode(cells.cast(_workable(kind)))
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()
        values = encoded.dictionary.cast(_workable(encoded.dictionary.type))
    except pa.ArrowException as error:
        raise DataError(f"the column {name}, of type {kind}, cannot be read: {error}") from None
    indices = encoded.indices
    indices = indices if pa.types.is_signed_integer(indices.type) else indices.cast(pa.int32())
    codes = (indices.fill_null(-1) if indices.null_count else indices).to_numpy()
    return Dictionary(codes, values, is_categorical, is_categorical and kind.ordered)


def _workable(kind: Any) -> Any:
    """The nearest type that Arrow's kernels all accept."""
    if pa.types.is_string_view(kind) or _is_binary(kind):
        return pa.large_string()
    return pa.float32() if kind == pa.float16() else kind


def _is_binary(kind: Any) -> bool:
    return "binary" in str(kind) and not (pa.types.is_nested(kind) or pa.types.is_dictionary(kind))


def _decoded(value: object) -> object:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def _from_objects(name: str, cells: pd.Series) -> Dictionary:
    objects = np.ascontiguousarray(cells.to_numpy(dtype=object))
    # Equal cells are mostly one shared object, and addresses hash far quicker than what they point to.
    # It also keeps True apart from 1, which are equal in Python.
    codes, addresses = pd.factorize(np.frombuffer(objects.tobytes(), dtype=np.intp))
    example = np.empty(len(addresses), dtype=np.intp)
    example[codes] = np.arange(len(codes))
    distinct = objects[example]
    if pd.api.types.infer_dtype(distinct, skipna=True) in ("string", "date", "datetime", "time"):
        try:
            merged = _from_arrow(name, pa.array(distinct, from_pandas=True))
            return Dictionary(merged.codes.take(codes), merged.values)
        except (pa.ArrowException, UnicodeError):
            pass  # mixed kinds of null or time zone: spell them one by one below
    if any(isinstance(value, list | dict | set | np.ndarray) for value in distinct):
        raise _nested_error(name)
    spelled = np.array([None if pd.isna(value) else spell(value) for value in distinct], dtype=object)
    merged_codes, spellings = pd.factorize(spelled)
    was_typed = not any(isinstance(value, str) for value in distinct)
    numbers = frozenset(() if was_typed else spelled[[not isinstance(value, str) for value in distinct]])
    return Dictionary(merged_codes.take(codes), list(spellings), was_typed=was_typed, numbers=numbers)


def _nested_error(name: str) -> DataError:
    return DataError(f"the column {name} holds lists or records. Leave it out with `ignore`, or flatten it.")
