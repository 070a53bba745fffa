"""Nodes with a row of probabilities for each setting of their parents, and the variables among them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.factors.arrays import Flags, Floats, Integers, log, narrowest
from bnclassify.network.curve import Scale
from bnclassify.network.node_keys import NodeKeys
from bnclassify.network.nodes.base import Fields, Node
from bnclassify.network.tables import forms
from bnclassify.network.tables.base import Gate, Table
from bnclassify.network.tables.counted import Counted, add_counts
from bnclassify.network.tables.estimators import Estimator
from bnclassify.network.tables.links import Links
from bnclassify.network.tables.reading import TableReader
from bnclassify.network.tables.terms import Potential
from bnclassify.network.tables.tuned import Tuned
from bnclassify.network.tables.writing import Parents
from bnclassify.values import limits
from bnclassify.values.cells import Cells, Reading
from bnclassify.values.coding import UNOBSERVED, Coding
from bnclassify.values.entries import Entry
from bnclassify.values.names import MISSING_STATE, Names, State
from bnclassify.values.ranges import Range


@dataclass(frozen=True, eq=False, kw_only=True)
class Tabular(Node):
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
    def parents_in_table(cls, keys: NodeKeys) -> list[Entry] | None:
        return forms.named_parents(keys)

    @classmethod
    def states_in_table(cls, keys: NodeKeys, settings: Fields, parents: int) -> Sequence[str]:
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
        own = {"states": list(self.states), "states_from": None if self.declared else "data"}
        return own | self.settings_document() | self.table.document(parents, self.states)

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
        return isinstance(self.table, Counted)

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
        return isinstance(self.table, Tuned | Potential)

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

    def blank(self, shape: tuple[int, ...]) -> Self:
        return replace(self, table=self.counted_table.blank((*shape, len(self.states))))

    def distance(self, other: Self) -> float:
        own = self.counted_table.counts
        total = own[-1].sum() if self.links else own.sum()  # the leak has a trial in every row
        return float(np.abs(other.counted_table.counts - own).max(initial=0) / (total or 1.0))

    def plus(self, other: Self, sign: int) -> Self:
        if self.links and other.links:
            return replace(self, table=self.links.plus(other.links))
        return self.with_counts(
            add_counts(self.name, self.counted_table.counts, sign * other.counted_table.counts)
        )

    def scaled(self, factor: float) -> Self:
        return self.with_counts(factor * self.counted_table.counts)

    @property
    def log_prior(self) -> float:
        pseudo_counts = self.counted_table.pseudo_counts
        logs = log(self.links.shares) if self.links else self.log_probabilities
        return float(pseudo_counts[pseudo_counts > 0] @ logs[pseudo_counts > 0])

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

    def frame(self) -> tuple[Sequence[State], Floats]:
        return self.typed_states, self.probabilities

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Discrete(Tabular):
    """A variable of the network: it takes one of its states, and may have children."""

    is_variable: ClassVar[bool] = True
    short_forms: ClassVar[tuple[str, ...]] = tuple(key for key in forms.SHORT_FORMS if key != "normal")
    keys: ClassVar[tuple[str, ...]] = (
        *Tabular.keys,
        *short_forms,
        "leak",
        "links",
        "terms",
        "tuning",
        "missing",
        "monotone",
    )
    table_keys: ClassVar[tuple[str, ...]] = ("probabilities", *short_forms, "counts")

    dtype: str | None = None  # "integer" or "boolean", if the states go back to the user as those
    gap_is_state: bool = False

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        missing = keys.reader.choice(
            keys.about("missing")[0], f"`missing` of {keys.name}", ["unknown", "state"]
        )
        directions = ["increasing", "decreasing", "none", "auto"]
        monotone = keys.reader.choice(keys.about("monotone")[0], f"`monotone` of {keys.name}", directions)
        return super().read_settings(keys) | {
            "gap_is_state": missing and missing == "state",
            "monotone": monotone,
        }

    @classmethod
    def added_states(cls, settings: Fields) -> tuple[str, ...]:
        return (MISSING_STATE,) if settings.get("gap_is_state") else ()

    @classmethod
    def check_states(cls, keys: NodeKeys, settings: Fields) -> None:
        limits.check_states(keys.name, len(settings["states"]))
        forms.check_states(
            keys, settings["states"][: len(settings["states"]) - len(cls.added_states(settings))]
        )

    def settings_document(self) -> dict[str, Any]:
        return {"missing": "state" if self.gap_is_state else None, "monotone": self.monotone}

    @property
    def settings(self) -> Fields:
        own = {"missing": "state" if self.gap_is_state else "unknown", "monotone": self.monotone or "none"}
        return own | super().settings

    def arranged(self, states: Sequence[str]) -> Sequence[str]:
        if not self.gap_is_state:
            return states
        return [*(state for state in states if state != MISSING_STATE), MISSING_STATE]

    def likenesses(self, states: Sequence[str]) -> Integers:
        """For each of the node's next states, the position among them of the one that has stood in for it so far."""
        return np.arange(len(states))

    @property
    def state_labels(self) -> Sequence[str]:
        """The states as a reader is shown them."""
        return self.states

    @property
    def gap_code(self) -> int:
        return len(self.states) - 1 if self.gap_is_state else UNOBSERVED

    @property
    @abstractmethod
    def coding(self) -> Coding: ...

    def read(self, cells: Cells) -> Reading:
        reading = self.read_states(cells)
        if not self.gap_is_state:
            return reading
        codes = reading.values.astype(narrowest(len(self.states)))
        codes[(codes < 0) & cells.gaps] = len(self.states) - 1
        return replace(reading, values=codes)

    @abstractmethod
    def read_states(self, cells: Cells) -> Reading:
        """The state of each cell, and -1 for a gap or a value that the node cannot read."""

    def state_of(self, value: object) -> int | None:
        """The position of the state that one value of a query stands for."""
        return self.names.find(value)

    @property
    def scale(self) -> Scale:
        return Scale(self.name, self.states)

    def range_of(self, value: object) -> Range | None:
        """The range of numbers that one value of a query stands for, if it is one and the node takes those."""
        return None

    def present(self, readings: Integers) -> Flags:
        return readings >= 0

    def sample(self, settings: Integers, random: np.random.Generator) -> Integers:
        return self.draw_states(settings, random)

    def outcomes(self, context: Floats) -> Floats:
        return context
