"""A network with some keys changed. It goes through its own document, so an edit passes every check of a file."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnclassify.basics.messages import suggest
from bnclassify.errors import DefinitionError, warn
from bnclassify.network.additive import has_card_terms
from bnclassify.network.card_terms import with_base_moved
from bnclassify.network.entries import Reader, entry_of
from bnclassify.network.model_file.rereading import (
    drop_edges,
    has_held_bins,
    network_from_document,
    with_bins_suited,
)
from bnclassify.network.model_file.write_definition import document_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.network.nodes.binned import AUTO
from bnclassify.network.normalising import with_independent_tables, with_totals_passed
from bnclassify.network.tables.forms import SHORT_FORMS, WRITTEN_KEYS
from bnclassify.network.tables.linear import FORMULAS
from bnclassify.tabular.spelling.names import Names, spell

NodeDocument = dict[str, Any]

_REMARKS = frozenset({"description", "reason", "cost", "ask", "fault"})  # they change no probability
_COUNTED = ("counts", "links", "learned", "messages")
_FITTED = ("estimator", "terms", "tempering", "monotone", "groups", "states_from", "ddof")
_PRIOR_KEYS = frozenset({*WRITTEN_KEYS, "strength", "parents", "counts"})
TABLE_KEYS = (*WRITTEN_KEYS, "leak", "strength", "curve", "pooled", *_COUNTED, *_FITTED)


def edited(network: Network, changes: Mapping[Any, Mapping[str, Any]]) -> Network:
    named = _by_node(network, changes)
    revalued = {name: named.pop(name) for name in network.utilities if name in named}
    if has_card_terms(network) and (keys := named.get(network.label or "", {})).keys() - _REMARKS == {
        "probabilities"
    }:
        network, named[network.label or ""] = _with_base_at(network, keys)
    # A scorecard stays one through new `terms`. Any other table has to stand alone before it can change.
    light, heavy = (
        {
            name: changed
            for name, changed in named.items()
            if (changed.keys() <= _REMARKS | {"terms", "monotone", "groups"}) == is_light
        }
        for is_light in (True, False)
    )
    result = _applied(network, light, {}) if light else network
    if heavy or revalued:
        result = _applied(with_independent_tables(with_totals_passed(result)), heavy, revalued)
    return replace(result, settling_rows=network.settling_rows)


def _with_base_at(network: Network, keys: NodeDocument) -> tuple[Network, NodeDocument]:
    """Move a card's base to the label's new `probabilities`, as `recalibrate` does. Give the keys that are left."""
    label, written = network.variables[network.label or ""], keys["probabilities"]
    alone = {"nodes": {label.name: {"states": list(label.states), "probabilities": written}}}
    wanted = (
        network_from_document(alone).variables[label.name].probabilities
        if written is not None
        else np.zeros(1)
    )
    if not (wanted.all() and label.probabilities.all()):
        return network, keys
    remarks = {key: value for key, value in keys.items() if key in _REMARKS}
    return with_base_moved(network, np.log(wanted / label.probabilities)), remarks


def with_strength(network: Network, strength: object) -> Network:
    """The network in which each written table is a prior that is worth so many rows."""
    document = document_of(network)
    for keys in document["nodes"].values():
        if "strength" in keys:
            keys["strength"] = strength
    result = network_from_document(document | {"strength": strength})
    stale = (
        name
        for name, table in network.regressions.items()
        if table.strength != result.regressions[name].strength
    )
    return replace(_refitted(result, network, list(stale)), settling_rows=network.settling_rows)


def _refitted(network: Network, old: Network, names: Collection[str]) -> Network:
    """Work these formulas out again, from their priors and the rows that they had in the `old` network."""
    nodes = []
    for name in names:
        if old.regressions[name].sums is None or name not in network.regressions:
            continue
        node, table, earlier = network.variables[name], network.regressions[name], old.regressions[name]
        if _layout_of(network, name) == _layout_of(old, name):
            nodes.append(
                replace(node, table=replace(table, expected=earlier.expected).with_sums([earlier.sums]))
            )
        elif node.parents == old.nodes[name].parents:
            warn(
                f"the new `{table.prior.key}` of {name} reads its parents otherwise, so its rows are dropped."
            )
    return with_bins_suited(network.with_nodes(nodes)) if nodes else network


def _layout_of(network: Network, name: str) -> object:
    """What a formula's sums go by."""
    parents, table = network.nodes[name].parents, network.regressions[name]
    return (
        parents,
        table.prior.key,
        table.by_number,
        {at: network.nodes[parents[at]].states for at in table.by_state},
    )


def _by_node(network: Network, changes: object) -> dict[str, NodeDocument]:
    if not isinstance(changes, Mapping) or not all(isinstance(keys, Mapping) for keys in changes.values()):
        raise DefinitionError(
            "the changes map each node to its keys, as in {'Rain': {'probabilities': 0.2}}."
        )
    named: dict[str, NodeDocument] = {}
    known = Names([*network.nodes, *network.utilities])
    for name, keys in changes.items():
        if (position := known.find(name)) is None:
            raise DefinitionError(
                f"{spell(name)} is not a node. {suggest(spell(name), known.names, 'nodes')}"
            )
        named.setdefault(known.names[position], {}).update(keys)
    return named


def _applied(
    network: Network, changes: Mapping[str, NodeDocument], revalued: Mapping[str, NodeDocument]
) -> Network:
    network = network.with_states(dict(_regrouped(network, changes)))
    document = document_of(network)
    nodes = document["nodes"]
    _release_bins(network, nodes, changes)
    relearned = [name for name in network.regressions if changes.get(name, {}).keys() & _PRIOR_KEYS]
    for name in relearned:
        learned = nodes[name].pop("learned", None)
        if learned and changes[name].get("strength", True) is not None:  # without one, it stays as it is now
            nodes[name][network.regressions[name].prior.key] = learned["prior"]
    for name, changed in changes.items():
        kept = _keys_that_stay(network, nodes[name], changed)
        nodes[name] = {key: value for key, value in (kept | changed).items() if value is not None}
    for name, changed in revalued.items():
        document["utilities"][name] |= changed
    if not all(changed.keys() <= _REMARKS for changed in (*changes.values(), *revalued.values())):
        document |= {"checks": None, "selection": None}  # they were worked out for the old tables
    return _refitted(network_from_document(document | {"discriminative": None}), network, relearned)


def _regrouped(
    network: Network, changes: Mapping[str, NodeDocument]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The counted nodes whose states are reordered or added to. A file lists counts by position, so they must move."""
    for name, changed in changes.items():
        node = network.table_nodes.get(name)
        if node and changed.get("states") is not None and node.learns:
            listed = Reader().names(entry_of(changed["states"]), "")
            states = tuple(
                state if (at := node.names.find(state)) is None else node.states[at] for state in listed
            )
            if set(node.arranged(states)) >= set(node.states):
                yield name, states


def _keys_that_stay(network: Network, old: NodeDocument, new: NodeDocument) -> NodeDocument:
    """The old keys, less those that belong to a table which the new ones replace."""
    form = next((key for key in WRITTEN_KEYS if new.get(key) is not None), None)
    if form is None:
        is_recounted = new.get("counts") is not None and "strength" not in old | new
        gone = {*WRITTEN_KEYS, "leak", "curve", "terms"} if is_recounted else set()
        gone |= {"pooled"} if (old | new).get("counts") is None else set()
        return {key: value for key, value in old.items() if key not in gone}
    gone, parents = set(TABLE_KEYS), new.get("parents", old["parents"]) or []
    if form in SHORT_FORMS and "parents" not in new:
        named = SHORT_FORMS[form].named_parents(entry_of(new[form]))
        if named is not None and {network.names.find(entry.value) for entry in named} != set(
            map(network.names.find, parents)
        ):
            gone, parents = gone | {"parents"}, []
    if form in old:
        gone -= {"leak"}
    if "strength" in old and new.get("strength", True) is not None:  # a new prior, under the same rows
        gone -= {"strength"}
        is_same_family = parents == old["parents"] and (form in old or "links" not in old)
        gone -= set(_COUNTED) if is_same_family else set()
        gone -= {"pooled"} if is_same_family and form == "rules" else set()
    return {key: value for key, value in old.items() if key not in gone}


def _release_bins(
    network: Network, nodes: Mapping[str, NodeDocument], changes: Mapping[str, NodeDocument]
) -> None:
    """Drop the saved bins of a curve that moves, and of those below it, unless some table goes by those bins."""
    moved = {name for name, changed in changes.items() if changed.keys() & {"normal", "bins", "edges"}}
    is_sharpened = any(changed.keys() & FORMULAS.keys() for changed in changes.values())
    for name, node in network.nodes_of(Binned).items():
        keys, changed = nodes[name], changes.get(name, {})
        is_moved = "normal" in keys and "bins" in keys and not moved.isdisjoint(network.ancestral([name]))
        is_moved |= is_sharpened and keys.get("bins") == AUTO  # default bins follow their neighbours
        if "normal" in keys and not moved.isdisjoint(network.ancestral([name])):
            keys.pop("curve", None)
        if "edges" in changed or "bins" in changed or (is_moved and not has_held_bins(network, name)):
            drop_edges(node, keys)
            if "edges" in changed:
                keys.pop("bins", None)
        elif changed.keys() & set(WRITTEN_KEYS) - {"normal"}:
            keys.pop("bins", None)
