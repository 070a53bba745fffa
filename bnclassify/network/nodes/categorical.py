"""A variable whose values are names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing
from bnclassify.network.entries import NodeKeys
from bnclassify.network.nodes.discrete import Discrete
from bnclassify.network.nodes.node import Fields, Sample
from bnclassify.network.tables.table_writer import FALSE, TRUE
from bnclassify.tabular.cell_codes import Cells, Coding, Reading
from bnclassify.tabular.spelling.names import MISSING_STATE, State, joined, keeps_dtype, plain_number, typed
from bnclassify.tabular.spelling.numbers import as_number


@dataclass(frozen=True, eq=False, kw_only=True)
class Categorical(Discrete):
    type: ClassVar[str] = "categorical"
    keys: ClassVar[tuple[str, ...]] = (
        *Discrete.keys,
        "states_from",
        "dtype",
        "ordered",
        "hidden",
        "decision",
    )
    table_keys: ClassVar[tuple[str, ...]] = (*Discrete.table_keys, "decision")
    identifying_keys: ClassVar[tuple[str, ...]] = (
        "states",
        "dtype",
        "ordered",
        "hidden",
        *table_keys,
    )

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        reader, name = keys.reader, keys.name
        switches: Fields = {
            key: reader.switch(keys.about(key)[0], f"`{key}` of {name}") for key in ("ordered", "hidden")
        }
        if switches["hidden"]:
            has_states = "states" in keys or "probabilities" in keys
            keys.refuse(
                "hidden", not has_states, f"no column gives the hidden node {name} states. List its `states`."
            )
            for key in ("missing", "states_from", "ask", "cost"):
                keys.refuse(
                    key, True, f"{name} is hidden, so its `{key}` would do nothing. Remove one of them."
                )
            switches["ask"] = False
        return (
            super().read_settings(keys)
            | switches
            | {"dtype": reader.choice(*keys.about("dtype"), ["integer", "boolean"])}
            | (_read_actions(keys) if "decision" in keys else {})
        )

    @classmethod
    def check_states(cls, keys: NodeKeys, settings: Fields) -> None:
        super().check_states(keys, settings)
        if not keeps_dtype(states := settings["states"], dtype := settings.get("dtype")):
            keys.report(
                f"{keys.name} has dtype {dtype}, but its states are {listing(states)}. Remove `dtype`."
            )
        if settings.get("ordered") and not keeps_dtype(states, "integer"):
            keys.refuse(
                "ordered",
                True,
                f"`ordered` needs whole numbers, but {keys.name} has {listing(states)}. Remove it.",
            )

    def settings_document(self) -> dict[str, Any]:
        could_come = self.ordered is False and self.dtype == "integer" and len(self.amounts[0]) < 3
        return {
            "dtype": self.dtype,
            "ordered": TRUE if self.ordered else FALSE if could_come and not self.declared else None,
            "hidden": TRUE if self.hidden else None,
        } | super().settings_document()

    def read_states(self, cells: Cells) -> Reading:
        return self._with_unit(cells).match(self.names)

    def _with_unit(self, cells: Cells) -> Cells:
        return cells.in_notation(self.notation) if self.unit else cells

    def state_of(self, value: object) -> int | None:
        position = self.names.find(value)
        if position is None and self.unit and (plain := self.notation.plain(str(value))):
            return self.names.find_by_value(plain)
        return position

    @cached_property
    def coding(self) -> Coding:
        truths = {word: at for word in ("true", "false") if (at := self.names.find(word)) is not None}
        # A double cannot tell larger whole numbers apart. Those match as text.
        numbers = {float(key): at for key, at in self.names.values.items() if plain_number(key)}
        numbers = {key: at for key, at in numbers.items() if abs(key) < 2**53}
        coding = Coding(self.gap_code, self.names.exact | truths, numbers)
        if not self.ordered:
            return coding
        amounts, positions = self.amounts
        midpoints = tuple(((amounts[:-1] + amounts[1:]) / 2).tolist())
        return replace(coding, edges=midpoints, intervals=tuple(positions.tolist()), snaps_whole_numbers=True)

    @cached_property
    def amounts(self) -> tuple[Floats, Integers]:
        """The whole numbers among the states, rising, and the position of each."""
        known = sorted((int(state), at) for at, state in enumerate(self.states) if state != MISSING_STATE)
        return np.array([amount for amount, _ in known], dtype=float), np.array(
            [at for _, at in known], dtype=np.intp
        )

    def with_nearest_states(self, reading: Reading, cells: Cells) -> tuple[Reading, dict[str, str]]:
        """Read each unseen whole number as the nearest state, or the lower of two that are equally near."""
        if not (self.ordered and reading.unknown and len(self.amounts[0])):
            return reading, {}
        amounts, positions = self.amounts

        def nearest(numbers: Floats) -> Integers:
            found = positions[np.searchsorted((amounts[:-1] + amounts[1:]) / 2, numbers)]
            return np.where(np.isfinite(numbers) & (np.floor(numbers) == numbers), found, -1)

        codes = np.where(reading.values < 0, nearest(self._with_unit(cells).numbers.values), reading.values)
        unseen = nearest(
            np.array(
                [as_number(self.notation.number(text) if self.unit else text) for text in reading.unknown],
                dtype=float,
            )
        )
        placed = {text: self.states[at] for text, at in zip(reading.unknown, unseen, strict=True) if at >= 0}
        return Reading(
            codes, {text: rows for text, rows in reading.unknown.items() if text not in placed}
        ), placed

    def term_sources(self, states: Sequence[str]) -> Integers:
        like = super().term_sources(states)
        if self.ordered:
            numbers = {
                at: int(state)
                for at, state in enumerate(states)
                if state != MISSING_STATE and keeps_dtype([state], "integer")
            }
            known = [at for at in numbers if states[at] in self.names.exact]
            for at in numbers.keys() - set(known) if known else ():
                like[at] = min((abs(numbers[other] - numbers[at]), numbers[other], other) for other in known)[
                    -1
                ]
        return like

    def prepare(self, sample: Sample) -> Self:
        node = (
            self if self.dtype or (self.is_written and not self.links) else replace(self, dtype=sample.dtype)
        )
        if node.declared or node.states:
            return node
        # Of several spellings, the sample's commonest names the state, wherever the batches happen to end.
        merged = replace(node, states=tuple(node.states_with(sample.named_cells)[: limits.STATES]))
        if self.dtype or not (apart := sample.spellings_apart(merged)):
            return merged
        return replace(merged, states=tuple(joined(merged.states, apart))).fitted_to_states()

    def fitted_to_states(self) -> Self:
        dtype = self.dtype if keeps_dtype(self.states, self.dtype) else None
        ordered = self.ordered and keeps_dtype(self.states, "integer")
        if (dtype, ordered) == (self.dtype, self.ordered):
            return self
        keeps_order = dtype or ordered or self.declared
        return replace(self, dtype=dtype, ordered=ordered, monotone=self.monotone if keeps_order else None)

    def with_states(self, states: Sequence[str]) -> Self:
        """The node with other states. One that goes leaves its group too, and is no fault any more."""
        if not (self.groups or self.fault) or set(states) >= set(self.states):
            return Discrete.with_states(self, states)
        named = (
            [self.states[at] for name in group for at in self.states_named(name)] for group in self.groups
        )
        groups = (tuple(filter(set(states).__contains__, group)) for group in named)
        fault = tuple(state for state in self.fault if state in states)
        return Discrete.with_states(replace(self, groups=tuple(filter(None, groups)), fault=fault), states)

    def states_with(self, cells: Cells) -> Sequence[str]:
        return self.arranged(self._with_unit(cells).states_with(self.names, self.dtype))

    @cached_property
    def typed_states(self) -> tuple[State, ...]:
        return tuple(typed(state, self.dtype) for state in self.states)

    @property
    def ranks(self) -> Integers | None:
        return self.amounts[1] if self.dtype == "integer" else None

    @property
    def order(self) -> Integers:
        if self.ordered or (self.monotone and self.dtype == "integer"):
            return self.amounts[1]
        is_ranked = self.declared and self.monotone not in (None, "none")
        return np.flatnonzero(self.is_ordinary & is_ranked)


def _read_actions(keys: NodeKeys) -> Fields:
    """The states of a decision, which are its actions."""
    name, entry = keys.name, keys["decision"]
    is_listed = entry.is_list and bool(entry.value)
    keys.refuse(
        "decision", not is_listed, f"`decision` lists the actions of {name}, as in decision: [yes, no]."
    )
    actions = keys.reader.names(entry, f"the actions of {name}") if is_listed else ()
    if actions and "states" in keys:
        is_other = keys.reader.names(keys["states"], f"the states of {name}") != actions
        keys.refuse(
            "states", is_other, f"the actions in `decision` are the states of {name}. Remove `states`."
        )
    keys.refuse(
        "cost",
        True,
        f"`cost` is that of observing a node. What the decision {name} costs goes in `utilities`.",
    )
    for key in ("strength", "missing", "hidden", "fault", "ask", "monotone", "groups"):
        keys.refuse(key, True, f"{name} is a decision, which has no `{key}`. Remove it.")
    return {"states": actions or ("?",)}  # so that the slip is reported once
