"""`fit(structure=...)` with a graph of the user's own, which becomes the `parents` of its nodes, or with a card."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bnclassify.basics.messages import shorten
from bnclassify.errors import DefinitionError
from bnclassify.model import Model, network_of
from bnclassify.network.additive import has_card_terms
from bnclassify.network.model_file.editing import TABLE_KEYS
from bnclassify.network.model_file.write_definition import document_of
from bnclassify.tabular.spelling.names import Names, spell

NodeDocuments = dict[str, dict[str, Any]]


def with_graph(keys: dict[str, Any]) -> dict[str, Any]:
    """Turn a graph among a fit's keywords into `nodes`. Its nodes are the columns to use; what `nodes` says holds."""
    graph, given = keys.get("structure"), keys.get("nodes") or {}
    if isinstance(graph, Model) and _refits_card(graph, keys) and isinstance(given, Mapping):
        return _of_card(graph, keys)
    if isinstance(graph, Model):
        nodes, keys = (
            _of_model(graph),
            keys | {"label": graph.label if keys.get("label") is None else keys["label"]},
        )
    elif isinstance(graph, Iterable) and not isinstance(graph, str | dict) and isinstance(given, Mapping):
        # NetworkX's view of the edges is a mapping too, but its keys are pairs.
        if isinstance(graph, Mapping) and all(isinstance(key, str) for key in graph):
            return keys
        nodes = _of_edges(graph)
    else:
        return keys
    for name, settings in _given_settings(given, nodes):
        nodes[name] = nodes.get(name, {}) | settings
    features = (
        list(nodes) if isinstance(keys["features"], str) and keys["features"] == "all" else keys["features"]
    )
    return keys | {"structure": None, "nodes": nodes, "features": features}


def _given_settings(given: Mapping[Any, Any], nodes: NodeDocuments) -> Iterator[tuple[str, dict[str, Any]]]:
    names = Names(nodes)
    for name, settings in given.items():
        name = spell(name) if (at := names.find(name)) is None else names.names[at]
        yield name, {"type": settings} if isinstance(settings, str) else dict(settings or {})


def _refits_card(model: Model, keys: Mapping[str, Any]) -> bool:
    network = network_of(model)
    find = network.names.find
    is_same_label = keys.get("label") is None or find(keys["label"]) == find(model.label)
    is_tuned = keys.get("discriminative") is not False and not keys.get("em")
    return has_card_terms(network, any_labels=True) and is_same_label and is_tuned


def _of_card(card: Model, keys: Mapping[str, Any]) -> dict[str, Any]:
    """The card's file, as a hand edit by these keywords would leave it. `refit_plan.py` takes it from there."""
    document = document_of(network_of(card))
    for name, settings in _given_settings(keys.get("nodes") or {}, nodes := document["nodes"]):
        old = nodes.get(name, {})
        if settings.get("type", old.get("type")) != old.get("type"):
            old = {key: old[key] for key in ("description", "reason", "cost", "ask") if key in old}
        replaced = {"bins": "edges", "states": "states_from"}
        nodes[name] = old | {replaced[key]: None for key in replaced if key in settings} | settings
        if (
            (groups := settings.get("groups"))
            and isinstance(groups, list | tuple)
            and "edges" not in settings
        ):
            taken = {spell(state) for group in groups if isinstance(group, Iterable) for state in group}
            nodes[name]["groups"] = [*groups, *filter(taken.isdisjoint, old.get("groups", ()))]
    changes = {
        key: value for key, value in keys.items() if value is not None and key not in ("structure", "nodes")
    }
    if isinstance(changes["features"], str) and changes["features"] == "all":
        del changes["features"]
    for key in ("read", "points"):
        if key in document and isinstance(changes.get(key), Mapping):
            changes[key] = document[key] | dict(changes[key])
    return document | changes


def _of_model(model: Model) -> NodeDocuments:
    """The nodes of a model, with their types, declared states and bins. A large gate keeps its form too."""
    network, nodes = network_of(model), {}
    for name, keys in document_of(network)["nodes"].items():
        node = network.nodes[name]
        gone = {*TABLE_KEYS, "bins", *(() if node.declared else ("states", "dtype", "ordered"))}
        nodes[name] = {key: value for key, value in keys.items() if key not in gone}
        if name in network.large_gates:
            form = next(key for key in ("noisy_or", "noisy_max", "at_least") if key in keys)
            nodes[name][form] = keys[form] if form == "at_least" else list(node.parents)
    return nodes


def _of_edges(graph: Any) -> NodeDocuments:
    is_graph = hasattr(graph, "is_directed")
    if is_graph and not graph.is_directed():
        raise DefinitionError("the graph in `structure` has no directions. Give a DiGraph.")
    parents: dict[str, dict[str, None]] = {spell(name): {} for name in (graph.nodes if is_graph else ())}
    for edge in graph.edges() if is_graph else graph:
        if not isinstance(edge, tuple | list) or len(edge) != 2:
            raise DefinitionError(
                f"each edge in `structure` is a pair (parent, child), not {shorten(repr(edge))}."
            )
        parent, child = map(spell, edge)
        parents.setdefault(parent, {})
        parents.setdefault(child, {})[parent] = None
    if not parents:
        raise DefinitionError(
            "the graph in `structure` has no nodes. List its edges as pairs (parent, child)."
        )
    return {name: {"parents": list(listed)} for name, listed in parents.items()}
