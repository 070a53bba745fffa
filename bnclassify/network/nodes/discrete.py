"""A variable of the network: what categorical and binned nodes have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, compress, pairwise
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Flags, Floats, Integers, narrowest
from bnclassify.basics.messages import suggest
from bnclassify.errors import DefinitionError
from bnclassify.network.curve import Scale
from bnclassify.network.entries import NodeKeys
from bnclassify.network.nodes.node import Fields
from bnclassify.network.nodes.table_node import TableNode
from bnclassify.network.tables import forms
from bnclassify.network.tables.linear import Linear
from bnclassify.network.tables.policy import Policy, Undecided
from bnclassify.tabular.cell_codes import UNOBSERVED, Cells, Coding, Reading
from bnclassify.tabular.spelling.names import MISSING_STATE
from bnclassify.tabular.spelling.ranges import Range

_MOST_RANGED = 64  # states, among which a range is looked for by its label


@dataclass(frozen=True, eq=False, kw_only=True)
class Discrete(TableNode):
    """A variable of the network: it takes one of its states, and may have children."""

    is_variable: ClassVar[bool] = True
    short_forms: ClassVar[tuple[str, ...]] = tuple(
        key for key in forms.SHORT_FORMS if key not in ("normal", "decision")
    )
    keys: ClassVar[tuple[str, ...]] = (
        *TableNode.keys,
        *short_forms,
        "leak",
        "links",
        "learned",
        "pooled",
        "terms",
        "tuning",  # of older files, which `older_formats.py` turns into `terms`
        "missing",
        "monotone",
        "groups",
        "fault",
    )
    table_keys: ClassVar[tuple[str, ...]] = ("probabilities", *short_forms, "counts")

    dtype: str | None = None  # "integer" or "boolean", if the states go back to the user as those
    gap_is_state: bool = False
    # The states are whole numbers, and the nearest stands in for an unseen one. None: once there are three.
    ordered: bool | None = None
    gate_name: str | None = None  # of the large gate in whose chain the node is a partial result
    monotone: str | None = None  # how the probability of `positive` goes as the number rises
    groups: tuple[tuple[str, ...], ...] = ()  # of states that share a line of a card, as written
    fault: tuple[str, ...] = ()  # the states that a diagnosis looks for

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        missing = keys.reader.choice(
            keys.about("missing")[0], f"`missing` of {keys.name}", ["unknown", "state"]
        )
        directions = ["increasing", "decreasing", "none", "auto"]
        monotone = keys.reader.choice(keys.about("monotone")[0], f"`monotone` of {keys.name}", directions)
        groups = _read_groups(keys)
        if any(MISSING_STATE in group for group in groups):
            fault = f"the groups of {keys.name} name {MISSING_STATE}, so a gap cannot be unknown. Remove one."
            keys.refuse("missing", missing == "unknown", fault)
            missing = "state"
        return super().read_settings(keys) | {
            "gap_is_state": missing and missing == "state",
            "monotone": monotone,
            "groups": groups or None,
            "fault": keys.reader.names(keys["fault"], f"the fault of {keys.name}")
            if "fault" in keys
            else None,
        }

    @classmethod
    def added_states(cls, settings: Fields) -> tuple[str, ...]:
        return (MISSING_STATE,) if settings.get("gap_is_state") else ()

    @classmethod
    def check_states(cls, keys: NodeKeys, settings: Fields) -> None:
        limits.check_states(keys.name, len(settings["states"]))
        forms.check_listed_causes(
            keys, settings["states"][: len(settings["states"]) - len(cls.added_states(settings))]
        )

    def settings_document(self) -> dict[str, Any]:
        return {
            "missing": "state" if self.gap_is_state else None,
            "monotone": self.monotone,
            "groups": list(map(list, self.groups)) or None,
            "fault": list(self.fault) or None,
        }

    @property
    def settings(self) -> Fields:
        return {"missing": "state" if self.gap_is_state else "unknown"} | super().settings

    def arranged(self, states: Sequence[str]) -> Sequence[str]:
        if not self.gap_is_state:
            return states
        return [*(state for state in states if state != MISSING_STATE), MISSING_STATE]

    def term_sources(self, states: Sequence[str]) -> Integers:
        """For each of these new states, the position among them of the state that the node has read it as so far."""
        return np.arange(len(states))

    def with_terms_of(self, sources: Sequence[Integers]) -> Self:
        return replace(self, table=self.table.with_terms_of(sources))

    @property
    def is_decision(self) -> bool:
        """Whether someone chooses the node's state, by a policy that is still to be worked out or by one that is."""
        return isinstance(self.table, Undecided | Policy)

    @property
    def is_faulty(self) -> Flags:
        """Which states are faults."""
        return np.array([state in self.fault for state in self.states])

    @property
    def fault_label(self) -> str:
        """The states that are faults, as a reader is shown them: `flat or weak`."""
        return " or ".join(compress(self.state_labels, self.is_faulty))

    @property
    def bin_count(self) -> int:
        """How many of the first states are bins of numbers."""
        return 0

    @property
    def special_states(self) -> tuple[str, ...]:
        """The values that have states of their own, after the bins."""
        return ()

    @property
    def state_labels(self) -> Sequence[str]:
        """The states as a reader is shown them."""
        return self.states

    @property
    def gap_code(self) -> int:
        return len(self.states) - 1 if self.gap_is_state else UNOBSERVED

    @property
    @abstractmethod
    def coding(self) -> Coding:
        """How a plainly spelled cell becomes a code, for the short frames and the exports."""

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

    @cached_property
    def formula(self) -> Linear | None:
        """The `logistic` or `normal` that gives the node's table, as written or as learned."""
        return self.table.formula

    @cached_property
    def numbers_read(self) -> tuple[str, ...]:
        """The members of the family whose exact numbers its table reads."""
        return tuple(self.scope[axis] for axis in self.formula.number_axes) if self.formula else ()

    def exact_number(self, value: object) -> float | None:
        """One value of a query as a number, if it is one and the node has a curve."""
        return None

    def range_of(self, value: object) -> Range | None:
        """The range of numbers that one value of a query stands for, if it is one and the node takes those."""
        return None

    def with_nearest_states(self, reading: Reading, cells: Cells) -> tuple[Reading, dict[str, str]]:
        """The reading of rows to predict, with the state that stands in for each unseen value that has one."""
        return reading, {}

    def fitted_to_states(self) -> Self:
        """The node without any setting that the states from the data have outgrown."""
        return self

    @property
    def ranks(self) -> Integers | None:
        """The positions of the states from the lowest to the highest, if they are amounts."""
        return None

    @property
    def order(self) -> Integers:
        """The positions of the states that follow each other, from the first. Mere categories have none."""
        return np.zeros(0, dtype=np.intp) if self.ranks is None else self.ranks

    @property
    def is_ordinary(self) -> Flags:
        """Which states are neither a gap nor a special value."""
        count = len(self.states) - len(self.special_states) - self.gap_is_state
        return np.arange(len(self.states)) < count

    def range_label(self, first: int, last: int) -> str:
        """How a reader is shown the states in `order` from one place to another, taken together."""
        low, high = self.order[[first, last]]
        return self.state_labels[low] if first == last else f"{self.states[low]} to {self.states[high]}"

    def in_runs(self, firsts: Sequence[int]) -> tuple[list[str], list[int]]:
        """The label and the first state of each run of bins that starts at these, and then of each other state."""
        bins = self.bin_count
        labels = [self.range_label(start, stop - 1) for start, stop in pairwise([*firsts, bins])]
        return [*labels, *self.state_labels[bins:]], [*firsts, *range(bins, len(self.states))]

    def states_named(self, name: str) -> list[int]:
        """The state that a member of a group stands for, or those of a line that is printed as a range."""
        if (at := self.state_of(name)) is not None:
            return [at]
        for first, last in combinations(range(min(len(self.order), _MOST_RANGED)), 2):
            if self.range_label(first, last) == name:
                return self.order[first : last + 1].tolist()
        return []

    def grouped_states(self) -> list[Integers]:
        """The positions of the states in each of `groups`."""
        found: dict[int, int] = {}
        for number, name in ((number, name) for number, group in enumerate(self.groups) for name in group):
            if not (states := self.states_named(name)):
                hint = suggest(name, self.state_labels, "states")
                raise DefinitionError(
                    f"the groups of {self.name} name {name}, which is no state of it. {hint}"
                )
            for at in states:
                if found.setdefault(at, number) != number:
                    raise DefinitionError(
                        f"{self.state_labels[at]} is in two groups of {self.name}. Join them, or remove it from one."
                    )
        return [np.array([at for at in found if found[at] == number]) for number in range(len(self.groups))]

    def with_stand_ins(self, names: Mapping[str, str]) -> Self:
        """The node with other names for some of its states."""
        states = tuple(names.get(state, state) for state in self.states)
        groups = tuple(tuple(states[at] for at in group) for group in self.grouped_states())
        fault = tuple(names.get(state, state) for state in self.fault)
        return replace(self, states=states, groups=groups, fault=fault, dtype=None)

    def present(self, readings: Integers) -> Flags:
        return readings >= 0

    def sample(self, settings: Integers, random: np.random.Generator) -> Integers:
        return self.draw_states(settings, random)

    def outcomes(self, context: Floats) -> Floats:
        return context


def _read_groups(keys: NodeKeys) -> tuple[tuple[str, ...], ...]:
    entry, what = keys.about("groups")
    listed = keys.reader.items(entry, what) if entry else []
    if not all(group.is_list and group.value for group in listed):
        keys.refuse(
            "groups", True, f"{what} are lists of the states that share a line, as in [[a, b], [c, d]]."
        )
        return ()
    return tuple(keys.reader.names(group, f"a group of {keys.name}") for group in listed)
