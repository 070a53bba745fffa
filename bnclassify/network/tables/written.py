"""A table that a person wrote out in full."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from bnclassify.basics.arrays import Floats, Fractions, Integers, rearrange
from bnclassify.network.tables.table import Table
from bnclassify.network.tables.table_writer import Parents, nested, numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class Written(Table):
    numbers: Fractions  # as written, so a row may miss 1 by a rounding

    @cached_property
    def probabilities(self) -> Floats:
        return (self.numbers / self.numbers.sum(axis=-1, keepdims=True)).astype(float)

    @property
    def method(self) -> str:
        return "hand-written"

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        return replace(self, numbers=rearrange(self.numbers, sources))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        rows = nested(parents, lambda cell: numbers(dict(zip(states, self.numbers[cell], strict=True))))
        return {"probabilities": rows}
