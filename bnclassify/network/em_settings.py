"""The settings of expectation maximisation, and how near it came to its fixed point."""

from dataclasses import dataclass, fields
from typing import Any

from bnclassify.network.tables.table_writer import TRUE, Unquoted, number


@dataclass(frozen=True)
class Em:
    restarts: int = 5  # seeded starts, where a node is hidden
    seed: int = 0
    iterations: int = 1000  # at most
    # How far one more step on the same rows would move a table's counts, as a share of their total.
    # None: the counts are no fixed point, since other rows have been added to them.
    change: float | None = None

    def document(self) -> Any:
        keys = {
            field.name: value
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        }
        return {
            key: Unquoted(value) if isinstance(value, int) else number(value) for key, value in keys.items()
        } or TRUE
