"""Records that need not all have the same keys. A key that a record lacks is unobserved, and no gap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Flags
from bnclassify.tabular.column import Column


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseColumn(Column):
    """A column of records, some of which lack its key."""

    absent: Flags  # the rows that lack the key; their cells are null

    @classmethod
    def of(cls, column: Column, absent: Flags) -> "SparseColumn":
        return cls(
            absent=absent,
            **{field.name: getattr(column, field.name) for field in fields(column) if field.init},
        )

    @cached_property
    def gaps(self) -> Flags:
        return super().gaps & ~self.absent


def absent_keys(records: Sequence[Mapping[Any, Any]]) -> dict[int, Flags]:
    """The records that lack each key, if any does, by the key's place in the order in which the keys first occur."""
    keys = dict.fromkeys(chain.from_iterable(records))
    short = [(row, record) for row, record in enumerate(records) if len(record) < len(keys)]
    absent = {}
    for place, key in enumerate(keys if short else ()):
        if rows := [row for row, record in short if key not in record]:
            absent[place] = np.bincount(rows, minlength=len(records)) > 0
    return absent
