"""A decision's table: none while the decision is open, and its policy once it is solved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from bnclassify.basics.arrays import Floats, Integers, rearrange
from bnclassify.errors import DefinitionError
from bnclassify.network.entries import Entry, NodeKeys
from bnclassify.network.tables.table import Table
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import Parents, nested, number
from bnclassify.tabular.spelling.names import Names


@dataclass(frozen=True, eq=False, kw_only=True)
class Undecided(Table):
    """What a model file holds of a decision. It has no numbers, so nothing can take a guess for its policy."""

    node: str

    @staticmethod
    def named_parents(entry: Entry) -> list[Entry]:
        """None are implied: a decision that had the label for a parent would know the answer."""
        return []

    @classmethod
    def read(cls, keys: NodeKeys, key: str, rows: TableReader, states: Names, added: int) -> Self:
        return cls(node=keys.name)

    @property
    def probabilities(self) -> Floats:
        raise DefinitionError(
            f"this takes a network of chance nodes, and {self.node} is a decision. Give it `states` and "
            "`probabilities` in place of `decision`, or set it with `intervene`."
        )

    @property
    def method(self) -> str:
        return "decision"

    @property
    def size(self) -> tuple[int, int]:
        return 0, 0

    def goes_by_bins(self, axis: int) -> bool:
        return False

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        return self

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        return {"states": None, "decision": list(states)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Policy(Table):
    """P[what is known, action] of a solved decision. To the engines it is a table like any other."""

    shares: Floats

    @property
    def probabilities(self) -> Floats:
        return self.shares

    @property
    def method(self) -> str:
        return "decision"

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        return replace(self, shares=rearrange(self.shares, sources))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        return {"probabilities": nested(parents, lambda cell: list(map(number, self.shares[cell].tolist())))}
