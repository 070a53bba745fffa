"""What a rule or a gate asks of one parent: a state, a range such as `">50"`, or a list of those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Integers
from bnclassify.network.entries import Entry, Pairs
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.tabular.spelling.ranges import read_range


@dataclass(frozen=True)
class Condition:
    states: tuple[int, ...]
    written: tuple[str, ...] = ()  # if it has a range, which outlasts any change of the parent's bins

    def rearranged(self, source: Integers) -> "Condition":
        return replace(self, states=tuple(np.flatnonzero(np.isin(source, self.states)).tolist()))

    def document(self, states: Sequence[str]) -> Any:
        listed = list(self.written) or [states[at] for at in self.states]
        return listed[0] if len(listed) == 1 else listed


def conditions_in(entry: Entry, key: str) -> list[tuple[Entry, Entry]]:
    """Each parent and what is asked of it, under this key of a mapping, before anything is checked."""
    pairs = entry.value if isinstance(entry.value, Pairs) else ()
    found = (value.value for name, value in pairs if name.value == key)
    return [pair for conditions in found if isinstance(conditions, Pairs) for pair in conditions]


def read_conditions(rows: TableReader, entry: Entry | None, what: str) -> dict[int, Condition]:
    return {
        axis: _read_condition(rows, axis, wanted, what)
        for axis, wanted in rows.by_parent(entry, what).items()
    }


def _read_condition(rows: TableReader, axis: int, wanted: Entry, what: str) -> Condition:
    reader, parent, states, scale = (
        rows.reader,
        rows.parents[axis],
        rows.parent_states[axis],
        rows.scales[axis],
    )
    if wanted.value == []:
        reader.report(wanted.line, f"{what} lists no state of {parent}. List one, or leave it out.")
    bins = states.names[: len(scale.edges) + 1] if scale.edges is not None else ()
    ranges, names, covered = [], Pairs(), []
    for text in reader.names(wanted, f"the states of {parent} in {what}"):
        span = read_range(text)
        if span is None or (states.find(text) is not None and (text not in bins or scale.curve is None)):
            names.append((Entry(text, wanted.line), Entry(None)))
        elif fault := scale.fault_in(span, may_cut_bins=False):
            reader.report(wanted.line, f"{text} in {what} {fault}")
        else:
            ranges.append(text)
            covered += np.flatnonzero(scale.covered(span)).tolist()
    named = list(rows.by_state(Entry(names, wanted.line), what, parent, states))
    written = (*(states.names[at] for at in named), *ranges) if ranges else ()
    return Condition(tuple(dict.fromkeys([*named, *covered])), written)
