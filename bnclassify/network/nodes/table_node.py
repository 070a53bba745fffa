"""Nodes that have a row of probabilities over their states for each setting of their parents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, Integers, log
from bnclassify.network.entries import NodeKeys
from bnclassify.network.nodes.node import Fields, Node
from bnclassify.network.tables import forms
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.noisy_links import Links
from bnclassify.network.tables.smoothing import Estimator
from bnclassify.network.tables.table import Gate, Learner, Table
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import Parents
from bnclassify.tabular.cell_codes import Cells
from bnclassify.tabular.spelling.names import Names, State


@dataclass(frozen=True, eq=False, kw_only=True)
class TableNode(Node):
    """A categorical, binned or text node. Its `table` says where its probabilities come from."""

    has_states: ClassVar[bool] = True
    keys: ClassVar[tuple[str, ...]] = ("states", "estimator", "probabilities", "strength", "counts")
    table_keys: ClassVar[tuple[str, ...]] = ("probabilities", "counts")

    table: Table = field(default_factory=Counted)

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        forms.check_keys(keys)
        from_data = keys.reader.choice(keys.about("states_from")[0], f"states_from of {keys.name}", ["data"])
        is_declared = "states" in keys or cls.is_hand_written(keys, 0)
        return {"states": cls._listed_states(keys), "declared": is_declared and not from_data}

    @classmethod
    def _listed_states(cls, keys: NodeKeys) -> tuple[str, ...] | None:
        entry, what = keys.about("states")
        if entry is None or not (keys.reader.items(entry, what) or entry.is_list):
            return None
        if not entry.value and not cls.takes_messages:
            keys.refuse(
                "states", True, f"{keys.name} has an empty list of states. List them, or leave the key out."
            )
            return None
        return keys.reader.names(entry, what)

    @classmethod
    def states_in_table(cls, keys: NodeKeys, settings: Fields, parents: int) -> Sequence[str]:
        """The states of a node that does not list them."""
        return forms.named_states(keys, parents)

    @classmethod
    def is_hand_written(cls, keys: NodeKeys, parents: int) -> bool:
        return forms.written_key(keys) is not None and not forms.lists_causes(keys)

    @classmethod
    def has_table(cls, keys: NodeKeys) -> bool:
        return "links" in keys if forms.lists_causes(keys) else super().has_table(keys)

    @classmethod
    def read_table(cls, keys: NodeKeys, settings: Fields, rows: TableReader) -> Fields:
        states, added = Names(settings["states"]), len(cls.added_states(settings))
        return {"table": forms.read_table(keys, rows, states, settings["table"], added)}

    def document(self, parents: Parents) -> dict[str, Any]:
        listed = {"states": list(self.states), "states_from": None if self.declared else "data"}
        return listed | self.settings_document() | self.table.document(parents, self.states)

    def settings_document(self) -> dict[str, Any]:
        """The keys that a file has between the states and the table."""
        return {}

    @cached_property
    def probabilities(self) -> Floats:
        """P[parent_1, ..., state]."""
        if self.gate is not None:
            limits.check_table(self.name, self.gate.shape)
        return self.table.probabilities

    @property
    def gate(self) -> Gate | None:
        return self.table if isinstance(self.table, Gate) else None

    @property
    def links(self) -> Links | None:
        """The table of a noisy node that learns."""
        return self.table if isinstance(self.table, Links) else None

    @property
    def takes_rows(self) -> bool:
        return isinstance(self.table, Learner)

    @cached_property
    def log_probabilities(self) -> Floats:
        return log(self.probabilities)

    @property
    def counted_table(self) -> Counted:
        """The table of a node that learns."""
        assert isinstance(self.table, Counted)
        return self.table

    @property
    def counts(self) -> Floats | None:
        return self.table.counts if isinstance(self.table, Counted) and not self.links else None

    @property
    def is_written(self) -> bool:
        return self.table.is_written

    @property
    def is_tuned(self) -> bool:
        return self.table.is_tuned

    @property
    def estimator(self) -> Estimator | None:
        return None if self.is_written else self.counted_table.estimator

    @property
    def concentration(self) -> Floats:
        """The parameters of the Dirichlet posterior over each row of a node that learns."""
        return self.counted_table.counts + self.counted_table.pseudo_counts

    def with_counts(self, counts: Floats) -> Self:
        return replace(self, table=self.counted_table.with_counts(counts))

    def with_estimator(self, estimator: Estimator) -> Self:
        return replace(self, table=replace(self.counted_table, estimator=estimator))

    @property
    def learner(self) -> Learner:
        """The table of a node that takes rows."""
        assert isinstance(self.table, Learner)
        return self.table

    def blank(self, shape: tuple[int, ...]) -> Self:
        return replace(self, table=self.learner.blank((*shape, len(self.states))))

    def distance(self, other: Self) -> float:
        return self.learner.distance(other.learner)

    def plus(self, other: Self, sign: int) -> Self:
        return replace(self, table=self.learner.plus(other.learner, sign, self.name))

    def scaled(self, factor: float) -> Self:
        return replace(self, table=self.learner.scaled(factor))

    @property
    def log_prior(self) -> float:
        return self.learner.log_prior

    def realigned(self, parent_sources: Sequence[Integers]) -> Self:
        return replace(self, table=self.table.rearranged(parent_sources))

    def with_states(self, states: Sequence[str]) -> Self:
        if tuple(states) == self.states:
            return self
        same = [np.arange(length) for length in self.counted_table.counts.shape[:-1]]
        return replace(self, states=tuple(states), table=self.table.rearranged([*same, self.sources(states)]))

    @property
    def settings(self) -> Fields:
        return {"estimator": self.estimator and self.estimator.general, "strength": self.table.prior_strength}

    def with_strengths(self) -> Self:
        table = self.table if self.is_written else self.counted_table.with_strengths()
        return self if table is self.table else replace(self, table=table)

    @property
    def size(self) -> tuple[int, int]:
        return self.table.size

    @property
    def method(self) -> str:
        return self.table.method

    @property
    def summary(self) -> Mapping[str, Any]:
        return {"states": list(self.typed_states)}

    def frame(self) -> tuple[Sequence[State], Floats]:
        return self.typed_states, self.probabilities

    @classmethod
    def added_states(cls, settings: Fields) -> tuple[str, ...]:
        """The states that other keys add after those that the node lists."""
        return ()

    @classmethod
    def check_states(cls, keys: NodeKeys, settings: Fields) -> None:
        """Report the states that do not go with the other settings."""
        return

    def states_with(self, cells: Cells) -> Sequence[str]:
        """The states of a node that has not declared them, once it has seen these cells too."""
        return self.states

    def arranged(self, states: Sequence[str]) -> Sequence[str]:
        """These states as the node would hold them."""
        return states

    @property
    def is_chained(self) -> bool:
        """Whether the node is a large gate, which the engines take as a chain and never write out."""
        return self.gate is not None and self.gate.is_large

    @cached_property
    def names(self) -> Names:
        return Names(self.states)

    @cached_property
    def typed_states(self) -> tuple[State, ...]:
        return self.states

    def sources(self, states: Sequence[str]) -> Integers:
        """Where each of `states` stands in this node; -1 for one that it does not have."""
        position = {state: index for index, state in enumerate(self.states)}
        return np.array([position.get(state, -1) for state in states], dtype=np.intp)

    def draw_states(self, settings: Integers, random: np.random.Generator) -> Integers:
        """A state for each parent setting, by a binary search of its row's running sums."""
        sums = self.probabilities.reshape(-1, len(self.states)).cumsum(axis=1)
        points = random.random(len(settings)) * sums[settings, -1]
        low, high = np.zeros(len(settings), dtype=np.intp), np.full(len(settings), sums.shape[1] - 1)
        for _ in range((sums.shape[1] - 1).bit_length()):
            middle = (low + high) // 2
            above = sums[settings, middle] > points
            low, high = np.where(above, low, np.minimum(middle + 1, high)), np.where(above, middle, high)
        return low
