"""The plain columns of a short frame, read straight through their codings.

A `Column` first finds the distinct spellings, which pays for many rows, but costs 0.2 ms however few there are.
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.arrays import ArrowStringArray

from bnclassify.network.network import Network
from bnclassify.tabular.cell_codes import UNREAD, Coding
from bnclassify.tabular.sources import Batch
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER

_FEW_ROWS = 2000
_INDEX_IN = pc.get_function("index_in")
_MOST_NAMES = 2000  # of the columns that are looked up together; Arrow hashes them all at each call


def plain_readings(batch: Batch, network: Network, columns: Mapping[str, str]) -> dict[str, Any]:
    """Read the columns that need no rule beyond their node's coding, and no warning, as the node's `read` would."""
    if (
        not isinstance(batch.rows, pd.DataFrame)
        or batch.chosen is not None
        or not 0 < len(batch) <= _FEW_ROWS
    ):
        return {}
    arrays, variables = batch.arrays, network.variables
    codes: dict[str, Any] = {}
    readings, texts, listed = {}, {}, 0
    for name, column in columns.items():
        if name in network.curves:  # its numbers are kept too
            continue
        coding, cells = variables[name].coding if name in variables else None, arrays[column]
        if coding and isinstance(cells, ArrowStringArray) and listed + len(coding.names) <= _MOST_NAMES:
            texts[name], listed = (coding, cells.__arrow_array__().chunks), listed + len(coding.names)
        elif (numbers := _as_doubles(cells)) is None:
            if coding and (found := _codes_of_objects(coding, cells)):
                codes[name] = found
        elif coding:
            codes[name] = coding.of_numbers(numbers)
        elif network.nodes[name].takes_numbers and not (np.abs(numbers) > LARGEST_NUMBER).any():
            readings[name] = numbers
    lines = np.empty((len(codes) + len(texts), len(batch)), dtype=np.intp)
    if codes:
        lines[: len(codes)] = list(codes.values())
    if texts:
        codings, chunks = zip(*texts.values(), strict=True)
        names, table, starts = _name_table(codings)
        places = _INDEX_IN.call([pa.concat_arrays(list(chain.from_iterable(chunks)))], names)
        if places.null_count:
            places = places.fill_null(starts[1, 0] - 1)
        lines[len(codes) :] = table.take(places.to_numpy().reshape(len(texts), -1) + starts[:-1])
    found_lines = zip([*codes, *texts], lines, strict=True)
    is_read = lines.min(initial=0) != UNREAD
    return readings | dict(
        found_lines if is_read else (pair for pair in found_lines if pair[1].min() != UNREAD)
    )


@lru_cache(maxsize=16)
def _name_table(codings: tuple[Coding, ...]) -> tuple[Any, Any, Any]:
    """What looks up several columns of text at once.

    That is the set of null and all the names; codes[column, one of those or any other text], flat; and where each
    column starts in it.
    """
    names = list(dict.fromkeys(name for coding in codings for name in coding.names if name.isprintable()))
    table = [[coding.gap, *(coding.names.get(name, UNREAD) for name in names), UNREAD] for coding in codings]
    starts = np.arange(len(codings) + 1)[:, np.newaxis] * (len(names) + 2)
    return (
        pc.SetLookupOptions(pa.array([None, *names], pa.large_string())),
        np.array(table, np.intp).ravel(),
        starts,
    )


def _codes_of_objects(coding: Coding, cells: Any) -> list[int] | None:
    """Look up each cell of a column of Python objects. Give None unless all are names, gaps or booleans."""
    try:
        return list(
            map(
                _codes_by_object(coding, cells.dtype.kind == "b").__getitem__,
                np.asarray(cells, object).tolist(),
            )
        )
    except (KeyError, TypeError):
        return None


@lru_cache(maxsize=4096)
def _codes_by_object(coding: Coding, are_truths: bool) -> dict[object, int]:
    """The code of each object that a cell may hold. A column of booleans is kept apart, since True equals 1."""
    gaps: dict[object, int] = dict.fromkeys((None, np.nan, pd.NA), coding.gap)
    if are_truths:
        return gaps | {word == "true": coding.names.get(word, UNREAD) for word in ("true", "false")}
    return gaps | dict(coding.names.items())


def _as_doubles(cells: Any) -> Any:
    """A column of integers or doubles as doubles, and None for any other.

    A narrower float is read by its shortest decimal, which is left to `Column`.
    """
    kind = cells.dtype
    if (
        kind.kind not in "iuf"
        or isinstance(kind, pd.SparseDtype)
        or (kind.kind == "f" and kind.itemsize != 8)
    ):
        return None
    if isinstance(cells, np.ndarray):
        return cells.astype(float, copy=False)
    return cells.to_numpy(float, na_value=np.nan)
