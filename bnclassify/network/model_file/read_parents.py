"""The edges of a definition: written parents, implied ones, and what makes them wrong."""

from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from bnclassify.basics.messages import listing, suggest
from bnclassify.errors import warn
from bnclassify.network.entries import Entry, Reader
from bnclassify.network.model_file.definition import NodeSpec
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.names import Names


def read_parents(
    reader: Reader, name: str, entries: Sequence[Entry], known: Names, *, more_may_come: bool
) -> tuple[str, ...]:
    """Read a node's list of parents. With `more_may_come`, a name that is no node yet may be a column of the data."""
    parents: list[str] = []
    for entry in entries:
        if (written := reader.name(entry, f"each of the parents of {name}")) is None:
            continue
        position = known.find(written)
        parent = written if position is None else known.names[position]
        if position is None and not more_may_come:
            hint = "Put the list in brackets." if "," in written else suggest(written, known.names, "nodes")
            reader.report(entry.line, f"the parent {written} of {name} is not a node. {hint}")
        if parent in parents:
            reader.report(entry.line, f"{parent} appears twice in the parents of {name}. Remove one.")
        else:
            parents.append(parent)
    return tuple(parents)


def with_ancestors(name: str, specs: Mapping[str, NodeSpec]) -> set[str]:
    found, waiting = {name}, [name]
    while waiting:
        spec = specs.get(waiting.pop())
        fresh = set(spec.parents or ()) - found if spec else set()
        found |= fresh
        waiting += fresh
    return found


def all_parents(
    names: Collection[str], specs: Mapping[str, NodeSpec], label: str | None
) -> dict[str, tuple[str, ...]]:
    """Each node's parents. Left out, they are the label, except for the label and its ancestors."""
    above = set(names) if label is None else with_ancestors(label, specs)
    parents: dict[str, tuple[str, ...]] = {}
    for name in names:
        written = specs[name].parents if name in specs else None
        parents[name] = written if written is not None else () if name in above or label is None else (label,)
    return parents


def check_graph(reader: Reader, specs: Mapping[str, NodeSpec], parents: Mapping[str, Sequence[str]]) -> None:
    for name, spec in specs.items():
        for parent in parents[name]:
            if parent in specs and not specs[parent].kind.is_variable:
                reader.report(
                    spec.line,
                    f"{parent} is a {specs[parent].type} node, so it cannot be a parent of {name}. "
                    f"Remove the edge, or make {parent} binned or categorical.",
                )
    remaining = {name: list(of_name) for name, of_name in parents.items()}
    while cycle := find_cycle(remaining):
        line = next((specs[name].line for name in cycle[1:] if name in specs), None)
        reader.report(
            line, f"the edges {' -> '.join(cycle)} form a cycle. Remove one of them from `parents`."
        )
        remaining[cycle[1]].remove(cycle[0])


def find_cycle(parents: Mapping[str, Sequence[str]]) -> list[str]:
    """The nodes of one cycle, with the first again at the end; none if the graph has no cycle."""
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def warn_of_stray_features(network: Network) -> None:
    if network.label is None:
        return
    joined, waiting = {network.label}, [network.label]
    while waiting:
        name = waiting.pop()
        valued = (utility.parents for utility in network.utilities.values() if name in utility.parents)
        fresh = {*network.nodes[name].parents, *network.children[name]}.union(*valued) - joined
        joined |= fresh
        waiting += fresh
    if stray := [name for name in network.nodes if name not in joined]:
        warn(f"no path joins {listing(stray)} to the label {network.label}, so it cannot change the answer.")
