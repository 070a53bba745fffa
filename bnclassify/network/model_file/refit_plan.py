"""A saved scorecard that is given a table → the plan of a fit that keeps its lines, and finds their points anew.

The old tables go unread. So a hand edit of the edges, the groups or the list of nodes need not agree with them.
"""

from collections import defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from bnclassify.network.entries import Entry, Pairs, Reader
from bnclassify.network.nodes.binned import are_interval_names
from bnclassify.network.tables.terms import checksum_of
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.numbers import as_number

Keys = dict[str, Entry]
_IGNORED = "taken off the card"


class RefitPlan(NamedTuple):
    keys: Keys  # the top-level ones
    nodes: Keys
    # For each feature, the states that shared each of its lines. There are none where the fit is to find them again.
    lines: dict[str, list[list[str]]] | None = None


def refit_plan(reader: Reader, keys: Keys, entries: Keys) -> RefitPlan:
    """The plan, if these keys and nodes are a fitted card's, and ask for nothing else. If not, they come back as is."""
    nodes = {name: _keys_of(entry) for name, entry in entries.items()}
    terms = {name: _keys_of(node["terms"]) for name, node in nodes.items() if "terms" in node}
    if not _is_card(keys, terms):
        return RefitPlan(keys, entries)
    _check_positive(reader, keys, nodes, terms)
    gone, planned, lines = _taken_off(keys, Names(nodes)), {}, {}
    # The graph stays, so that two refits can be merged. But a feature with a child could not be dropped for another.
    staying = set() if "max_features" in _keys_of(keys.get("structure")) else terms.keys() - set(gone)
    for name in [name for name in nodes if name not in gone]:
        plan = _without_fit(nodes[name], staying)
        planned[name] = _as_mapping(plan, entries[name]) if name in terms else entries[name]
        if "weights" in terms.get(name, ()):
            lines[name] = _lines_of(nodes[name], terms[name])
    left_out = _keys_of(keys.get("left_out")) | dict.fromkeys(gone, Entry(_IGNORED))
    kept = {key: entry for key, entry in keys.items() if key not in ("checks", "selection")}
    kept = {"structure": Entry("scorecard")} | kept | {"left_out": _as_mapping(left_out, Entry(None))}
    return RefitPlan(kept, planned, lines)


def _is_card(keys: Keys, terms: Mapping[str, Keys]) -> bool:
    structure = _keys_of(keys.get("structure")).get("name", keys.get("structure", Entry("scorecard")))
    is_asked_for = (
        Reader().choice(structure, "", ["scorecard"])
        and Reader().switch(keys.get("discriminative"), "") is not False
        and not keys.keys() & {"data", "em"}
    )
    has_weights = "points" in keys or any("weights" in one for one in terms.values())
    return bool(is_asked_for and terms and has_weights) and all(
        "interactions" not in one for one in terms.values()
    )


def _check_positive(reader: Reader, keys: Keys, nodes: Mapping[str, Keys], terms: Mapping[str, Keys]) -> None:
    """A fit writes the weights under `positive`. With another, the directions would all mean their opposites."""
    positive = Reader().name(keys.get("positive"), "")
    for name, own in terms.items():
        labels = list(_keys_of(own.get("weights")))
        has_direction = Reader().choice(nodes[name].get("monotone"), "", ["increasing", "decreasing"])
        if positive and has_direction and len(labels) == 1 and Names(labels).find(positive) is None:
            fault = f"the directions of this card are about {labels[0]}, and `positive` is now {positive}."
            return reader.report(keys["positive"].line, f"{fault} Put it back, or fit a new card.")
    return None


def _taken_off(keys: Keys, nodes: Names) -> list[str]:
    """The nodes that `ignore` names, or that a list of `features` does not."""

    def listed(key: str) -> set[int | None]:
        return set(map(nodes.find, Reader().names(keys[key], ""))) if key in keys else set()

    gone = listed("ignore")
    if "features" in keys and keys["features"].value != "all":
        gone |= set(range(len(nodes.names))) - listed("features")
    return [name for at, name in enumerate(nodes.names) if at in gone - listed("label")]


def _without_fit(node: Keys, staying: Set[str]) -> Keys:
    gone = {"counts", "terms", "deciles"}
    if "parents" in node and not staying >= set(Reader().names(node["parents"], "")):
        gone.add("parents")
    if "states" in node and _text(node.get("type")) == "binned":
        special = Reader().names(node["special"], "") if "special" in node else ()
        if are_interval_names(state for state in Reader().names(node["states"], "") if state not in special):
            gone.add("states")
    return {key: entry for key, entry in node.items() if key not in gone}


def _lines_of(node: Keys, terms: Keys) -> list[list[str]]:
    """The states that have equal weights. There are none if `groups` is empty, or states or weights were edited."""
    if "states" not in node or ("groups" in node and not node["groups"].value):
        return []
    states, weights = Reader().names(node["states"], ""), []
    for row in _keys_of(terms["weights"]).values():
        cells = Reader().items(row, "") if row.is_list else list(map(_keys_of(row).get, states))
        weights.append([as_number(_text(cell)) or 0.0 for cell in cells])
    if any(len(row) != len(states) for row in weights):
        return []
    table = np.array(weights).reshape(-1, len(states))
    if "checksum" in terms and _text(terms["checksum"]) != checksum_of(states, table):
        return []
    lines = defaultdict(list)
    for state, of_state in zip(states, table.T.tolist(), strict=True):
        lines[tuple(of_state)].append(state)
    return list(lines.values())


def _keys_of(entry: Entry | None) -> Keys:
    """The keys that have a value. Whatever is wrong with them is reported when the plan is read."""
    return {key: inner for key, inner in Reader().mapping(entry, "").items() if inner.value is not None}


def _text(entry: Entry | None) -> str:
    return entry.value if entry and isinstance(entry.value, str) else ""


def _as_mapping(keys: Keys, place: Entry) -> Entry:
    return Entry(Pairs((Entry(key, inner.line), inner) for key, inner in keys.items()), place.line)
