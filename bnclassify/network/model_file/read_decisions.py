"""`utilities`, the order of the decisions, and the `fault` marks: read against a network whose states are known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from bnclassify.basics.messages import listing, shorten, suggest
from bnclassify.network.entries import Entry, Pairs, Reader
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.model_file.read_parents import read_parents
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Discrete
from bnclassify.network.nodes.binned import AUTO
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.utility import Utility
from bnclassify.tabular.spelling.names import Names

_UTILITY_KEYS = ("description", "parents", "values")


def with_decisions_read(reader: Reader, network: Network, definition: Definition) -> Network:
    """The network with its utilities, and with each fault spelled as its state is."""
    utilities = read_utilities(reader, network, definition.entries.get("utilities"))
    _check_decisions(reader, network, definition, has_utilities=bool(utilities))
    network = replace(
        network.with_nodes(_with_faults_spelled(reader, network, definition)), utilities=utilities
    )
    # A utility has a value for each state of its parents, so later rows can add none.
    return network.with_nodes(
        replace(node, declared=True) for name, node in network.nodes.items() if name in network.valued
    )


def read_utilities(
    reader: Reader, network: Network, entry: Entry | None, *, with_values: bool = True
) -> dict[str, Utility]:
    utilities = {}
    entries = reader.mapping(entry, "utilities")
    for name, written in entries.items():
        what, earlier_problems = f"the utility {name}", len(reader.problems)
        keys = reader.keys(written, what, _UTILITY_KEYS)
        if name in network.nodes:
            reader.report(written.line, f"{name} is the name of both a node and a utility. Rename one.")
        listed = keys.get("parents", Entry([]))
        items = [listed] if isinstance(listed.value, str) else reader.items(listed, f"the parents of {name}")
        if added := [item for item in items if str(item.value) in entries.keys() - network.nodes.keys()]:
            fault = f"{added[0].value} is a utility, so it cannot be a parent of {name}."
            reader.report(listed.line, f"{fault} The utilities add up by themselves, and need no total.")
            continue
        parents = read_parents(reader, name, items, network.names, more_may_come=False)
        for leaf in filter(network.leaves.__contains__, parents):
            fault = f"{leaf} is a {network.nodes[leaf].type} node, so it cannot be a parent of {what}."
            reader.report(listed.line, f"{fault} Make it binned or categorical.")
        for parent in parents if with_values else ():
            if parent in network.curves and network.nodes_of(Binned)[parent].bins == AUTO:
                fault = (
                    f"{what} needs a value for each bin of {parent}, which has default bins that may move."
                )
                reader.report(
                    listed.line,
                    f"{fault} Give it `edges`, or put a node with `rules` for its ranges between.",
                )
        values = {}
        if with_values and len(reader.problems) == earlier_problems:
            values = _read_values(
                reader, network, name, parents, keys.get("values", Entry(None, written.line))
            )
        utilities[name] = Utility(
            parents, values, reader.text(keys.get("description"), f"the description of {name}")
        )
    return utilities


def _read_values(
    reader: Reader, network: Network, name: str, parents: tuple[str, ...], entry: Entry
) -> dict[tuple[str, ...], Fraction]:
    if entry.value is None or (not parents and not isinstance(entry.value, str)):
        fault = "has no `values`" if entry.value is None else "has `values` by state, but names no `parents`"
        example = "{parents: [Ill], values: {yes: -100, no: 0}}"
        reader.report(entry.line, f"the utility {name} {fault}. Write it like {example}.")
        return {}
    states = [network.variables[parent].names for parent in parents]
    rows = TableReader(reader, name, parents, states)
    rows.check_size(1)
    values = {}
    for cell, written in rows.rows(_keyed_by_state(entry, states), complete=True, takes_bare_numbers=True):
        if written.is_mapping:
            fault = f"the utility {rows.title(cell)} is nested too deep. List every parent of {name} in `parents`."
            reader.report(written.line, fault)
        elif (amount := reader.number(written, f"the utility {rows.title(cell)}")) is not None:
            values[tuple(names.names[at] for names, at in zip(states, cell, strict=True))] = amount
    return values


def _keyed_by_state(entry: Entry, states: Sequence[Names]) -> Entry:
    """The values, with a mapping in place of each list that has an item for every state of its parent."""
    if states and entry.is_list and len(items := Reader().items(entry, "")) == len(states[0].names):
        keys = (Entry(state, entry.line) for state in states[0].names)
        entry = Entry(Pairs(zip(keys, items, strict=True)), entry.line)
    if not (states and isinstance(entry.value, Pairs)):
        return entry
    return Entry(Pairs((key, _keyed_by_state(inner, states[1:])) for key, inner in entry.value), entry.line)


def _check_decisions(
    reader: Reader, network: Network, definition: Definition, *, has_utilities: bool
) -> None:
    decisions = network.decisions
    if decisions and not has_utilities:
        reader.report(
            definition.nodes[decisions[0]].line,
            f"nothing says which action of {listing(decisions)} is better. Add `utilities`.",
        )
    if has_utilities and "costs" in definition.entries:
        fault = "`costs` and `utilities` would each give a decision. Keep one: a cost is a negative utility."
        reader.report(definition.line_of("costs"), fault)
    for first, second in pairwise(decisions):
        if first not in network.ancestral([second]):
            reader.report(
                definition.nodes[second].line,
                f"the graph does not say whether {first} or {second} is decided first. "
                "Add the earlier one to the `parents` of the later.",
            )


def _with_faults_spelled(reader: Reader, network: Network, definition: Definition) -> Iterator[Discrete]:
    for name, node in network.faults.items():
        line, found = definition.nodes[name].line, {}
        for written in node.fault:
            found[written] = node.state_of(written)
            if found[written] is None or (
                node.bin_count and written not in (*node.states, *node.state_labels)
            ):
                hint = suggest(written, node.state_labels, "states")
                reader.report(line, f"the fault {shorten(written)} is not a state of {name}. {hint}")
        states = tuple(state for at, state in enumerate(node.states) if at in found.values())
        if states == node.states:
            reader.report(
                line, f"every state of {name} is a fault, so it would be certain. Leave out the sound one."
            )
        yield replace(node, fault=states)
