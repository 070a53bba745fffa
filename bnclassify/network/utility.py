"""A utility: what each setting of some nodes is worth."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from bnclassify.network.tables.table_writer import Parents, nested, number


@dataclass(frozen=True)
class Utility:
    """One term of the sum that the decisions maximise."""

    parents: tuple[str, ...]
    values: Mapping[tuple[str, ...], Fraction]  # by the names of the parents' states, whose order may change
    description: str | None = None

    def document(self, parents: Parents) -> dict[str, Any]:
        def value(cell: tuple[int, ...]) -> str:
            return number(
                self.values[tuple(states[at] for states, at in zip(parents.values(), cell, strict=True))]
            )

        return {"description": self.description, "parents": list(parents), "values": nested(parents, value)}
