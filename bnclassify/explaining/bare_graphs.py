"""A graph that has no tables yet, or only some, as a network of names and arrows."""

import os
from collections.abc import Mapping, Set
from dataclasses import replace
from pathlib import Path

from bnclassify.basics import limits
from bnclassify.errors import Error
from bnclassify.learning.structures.given_graph import with_graph
from bnclassify.model import network_of
from bnclassify.network.entries import Entry, NodeKeys, Pairs, Reader, entry_of
from bnclassify.network.model_file.definition import NodeSpec
from bnclassify.network.model_file.read_decisions import read_utilities
from bnclassify.network.model_file.read_definition import bare_network, read_definition, written_network
from bnclassify.network.model_file.read_nodes import node_keys
from bnclassify.network.model_file.read_parents import all_parents
from bnclassify.network.model_file.yaml_parser import parse_yaml
from bnclassify.network.network import Network
from bnclassify.network.nodes import NODE_TYPES
from bnclassify.network.tables.policy import Undecided
from bnclassify.tabular.files.input_file import read_text

_TABLE_KEYS = {key for kind in NODE_TYPES.values() for key in kind.table_keys}


def graph_of(source: object) -> Network:
    """The graph of a model, of a YAML file or a mapping of its keys, of a DiGraph, or of (parent, child) pairs."""
    if isinstance(source, Network):
        return source
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".yaml", ".yml"):
        name = os.fspath(source)
        root = parse_yaml(read_text(name, limits.FILE_BYTES), name)
    elif isinstance(keys := keys_of_edges(source) or source, Mapping):
        name, root = "<mapping>", entry_of(keys)
    else:
        return network_of(source)
    if graph := unfinished_graph(root, name):
        return graph
    definition = read_definition(root, name)
    if definition.data is not None:
        raise Error(f"the graph of {name} comes from a fit to its `data`. Give the model that load returns.")
    return written_network(definition)


def keys_of_edges(source: object) -> dict[str, object] | None:
    """The keys of a model file for a DiGraph or for (parent, child) pairs. None for anything else."""
    # NetworkX's view of the edges is a mapping too, and a set.
    if not (isinstance(source, list | tuple | Set) or hasattr(source, "is_directed")):
        return None
    return {"nodes": with_graph({"structure": source, "features": None})["nodes"]}


def unfinished_graph(root: Entry, source: str) -> Network | None:
    """The names and arrows of a file in which a node has no table. None if each has one, or there is `data`."""
    reader = Reader(source)
    keys = reader.mapping(root, "the model")
    entries = reader.mapping(keys.get("nodes"), "nodes")
    nodes = {
        # `age: gaussian` gives only a type.
        name: {} if str(entry.value).isidentifier() else reader.keys(entry, f"the node {name}", node_keys())
        for name, entry in entries.items()
    }
    if "data" in keys or all(node.keys() & _TABLE_KEYS for node in nodes.values()):
        return None
    reader.raise_problems()
    outlines = {name: _outline(NodeKeys(reader, name, entries[name].line, nodes[name])) for name in nodes}
    kept = {key: keys[key] for key in ("format", "name", "label") if key in keys}
    definition = read_definition(
        _mapping_entry(kept | {"nodes": _mapping_entry(outlines)}), source, has_data=True
    )
    specs = definition.nodes
    parents = all_parents(specs, specs, definition.label)
    graph = bare_network(definition, (replace(specs[name], parents=parents[name]).node for name in specs))
    graph = graph.with_nodes(
        replace(graph.variables[name], table=Undecided(node=name))
        for name in nodes
        if "decision" in nodes[name]
    )
    utilities = read_utilities(reader, graph, keys.get("utilities"), with_values=False)
    reader.raise_problems()
    return replace(graph, utilities=utilities)


def _outline(keys: NodeKeys) -> Entry:
    """A node's keys without its table, which may be all that names its parents."""
    kept = {key: keys[key] for key in ("parents", "unit") if key in keys}
    if "parents" not in kept and (named := NodeSpec(name=keys.name).parents_in_table(keys)) is not None:
        kept["parents"] = Entry(list({str(entry.value): entry for entry in named}.values()), keys.line)
    return _mapping_entry(kept, keys.line)


def _mapping_entry(keys: Mapping[str, Entry], line: int | None = None) -> Entry:
    return Entry(Pairs((Entry(key, entry.line), entry) for key, entry in keys.items()), line)
