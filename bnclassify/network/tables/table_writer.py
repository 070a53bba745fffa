"""A table as a model file holds it: rows under their parents' states, with every number as exact text."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.tabular.spelling.numbers import write_number

Cell = tuple[int, ...]
Parents = Mapping[str, Sequence[str]]  # each parent's states

# A longer row is easier to read, and to compare between versions, with its states named.
_LONGEST_LIST = 40


class Unquoted(str):
    """A number or a switch, which a file holds without quotes."""


TRUE, FALSE = Unquoted("true"), Unquoted("false")


def number(value: Fraction | float) -> Unquoted:
    return Unquoted(write_number(value))


def numbers(values: Mapping[str, Any]) -> dict[str, Unquoted]:
    return {key: number(value) for key, value in values.items()}


def nested(parents: Parents, row: Callable[[Cell], Any], values: Floats | None = None) -> Any:
    """The row of each setting of the parents. Where `values` has only zeros, the row is left out."""
    levels = list(parents.values())

    def under(cell: Cell) -> Any:
        if len(cell) == len(levels):
            return row(cell)
        states = levels[len(cell)]
        kept: Any = range(len(states))
        if values is not None:
            kept = np.flatnonzero(values[cell].reshape(len(states), -1).any(axis=1)).tolist()
        return {states[index]: under((*cell, index)) for index in kept}

    return under(())


def sparse_rows(parents: Parents, states: Sequence[str], values: Floats) -> Any:
    """A table of counts or offsets, in which whatever is left out is zero."""

    def row(cell: Cell) -> Any:
        line = values[cell].tolist()
        if len(states) <= _LONGEST_LIST:
            return [number(value) for value in line]
        return {state: number(value) for state, value in zip(states, line, strict=True) if value}

    return nested(parents, row, values)
