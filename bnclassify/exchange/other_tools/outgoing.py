"""A network → names that a format can hold, and its tables as text."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bnclassify.basics import limits
from bnclassify.basics.messages import listing
from bnclassify.errors import DefinitionError, warn
from bnclassify.exchange.other_tools.notes import Note, write_note
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.written import Written
from bnclassify.tabular.spelling.numbers import write_number

_SYMBOLS = {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", "+": " plus "}
_SMALLEST = 1e-319  # below this a float has no digits left, and `load` would refuse it


@dataclass(frozen=True)
class NamingRules:
    """A format's name, and patterns for the names that other tools read from it."""

    name: str
    network: str
    node: str
    state: str
    holds_diagrams: bool = False  # it has a place for decisions, utilities and faults


@dataclass(frozen=True)
class Variable:
    name: str
    title: str  # the real name
    states: Sequence[str]
    parents: Sequence["Variable"]
    note: str
    position: tuple[int, int]  # for an editor's canvas, from the top left
    node: Discrete

    @property
    def rows(self) -> list[list[str]]:
        """The rows of the node's table as text, with the first parent changing slowest."""
        return _table_rows_as_text(self.node)


@dataclass(frozen=True)
class OutgoingUtility:
    name: str
    title: str  # the real name
    description: str | None
    parents: Sequence[Variable]
    note: str
    position: tuple[int, int]
    values: Sequence[str]  # with the first parent changing slowest


@dataclass(frozen=True)
class Outgoing:
    """A network that is ready for a writer, under names that its format can hold."""

    name: str
    note: str
    variables: Sequence[Variable]
    utilities: Sequence[OutgoingUtility]


def prepare(network: Network, naming: NamingRules, order: Iterable[str] | None = None) -> Outgoing:
    """Make a network ready for a format's writer. What the format cannot hold is refused, or named in a warning."""
    if not naming.holds_diagrams:
        network.refuse_decisions(naming.name)
    if leaves := [
        f"{name} ({node.type})" for name, node in network.nodes.items() if name not in network.variables
    ]:
        raise DefinitionError(
            f"{naming.name} holds only nodes with states, so not {listing(leaves)}. "
            "Save as .yaml, or fit again with numbers binned and text left out."
        )
    limits.check_saved_values(
        sum(
            node.probabilities.size
            for node in network.variables.values()
            if not (node.is_chained or node.is_decision)
        )
    )
    graph = network.with_utility_nodes if naming.holds_diagrams else network
    names, positions = _allowed_names(list(graph.nodes), naming.node, "n"), _positions(graph)
    variables: dict[str, Variable] = {}
    changes = [f"{real} as {name}" for real, name in names.items() if name != real]
    for real in network.order:
        node = network.variables[real]
        states = _allowed_names(node.states, naming.state, "s")
        changes += [f"{real}={state} as {new}" for state, new in states.items() if new != state]
        note = _note_for_node(node, names[real], states) | (
            {"label": "true"} if real == network.label else {}
        )
        if not naming.holds_diagrams:
            note |= {f"fault.{at}": state for at, state in enumerate(node.fault)}
        parents = [variables[parent] for parent in node.parents]
        variables[real] = Variable(
            names[real],
            real,
            list(states.values()),
            parents,
            write_note(note),
            positions[real],
            node,
        )
    utilities = [
        OutgoingUtility(
            names[real],
            real,
            utility.description,
            [variables[parent] for parent in utility.parents],
            write_note(
                _without_blanks(
                    {"name": None if names[real] == real else real, "description": utility.description}
                )
            ),
            positions[real],
            list(map(write_number, network.utility_tables[real].ravel().tolist())),
        )
        for real, utility in network.utilities.items()
        if naming.holds_diagrams
    ]
    _warn_of_losses(network, naming, changes)
    title = network.name or "unknown"
    name = _allowed_names([title], naming.network, "n")[title]
    notes = {"name": None if name == title else title, "description": network.description}
    ordered = [variables[real] for real in order or network.nodes]
    return Outgoing(name, write_note(_without_blanks(notes)), ordered, utilities)


def _without_blanks(note: Mapping[str, str | None]) -> Note:
    return {key: value for key, value in note.items() if value}


def join_lines(lines: Iterable[str]) -> str:
    text = "\n".join(lines) + "\n"
    limits.check_saved_text(text)
    return text


def _warn_of_losses(network: Network, naming: NamingRules, changes: list[str]) -> None:
    if changes:
        warn(
            f"{naming.name} cannot hold every name, so other tools will see {listing(changes, 4)}. "
            "bnclassify reads the real names back from a property."
        )
    lost = []
    if any(node.takes_rows for node in network.nodes.values()):
        lost.append("the counts, which `update` needs")
    if network.curves:
        lost.append(f"the curves of {listing(network.curves, 4)}, without which a number counts as its bin")
    if network.costs:
        lost.append("the costs")
    if network.utilities and not naming.holds_diagrams:
        lost.append("the utilities")
    if lost:
        warn(f"{naming.name} holds probabilities only. Save as .yaml to keep {', and '.join(lost)}.")


def _allowed_names(names: Sequence[str], pattern: str, prefix: str) -> dict[str, str]:
    """Each name, or where `pattern` refuses it, a similar one that nothing else has."""
    fits = re.compile(pattern).fullmatch
    taken = dict.fromkeys((name.casefold() for name in names if fits(name)), 1)
    found = {}
    for name in names:
        new = name
        if not fits(name):
            stem = _identifier(name)
            new = stem = stem if stem[:1].isalpha() and fits(stem) else f"{prefix}_{stem}".rstrip("_")
            while new.casefold() in taken:
                taken[stem.casefold()] += 1
                new = f"{stem}_{taken[stem.casefold()]}"
            taken[new.casefold()] = 1
        found[name] = new
    return found


def _identifier(name: str) -> str:
    text = re.sub(r"[<>]=?|\+", lambda match: _SYMBOLS[match[0]], name)
    text = re.sub(r"(?<!\w)-(?=\d)", " minus ", text)
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Za-z0-9]+", text))


def _note_for_node(node: Discrete, name: str, states: dict[str, str]) -> Note:
    note = {} if name == node.name else {"name": node.name}
    about = {"description": node.description, "unit": node.unit, "decimal": node.decimal, "cost": node.cost}
    about |= {"ask": None if node.ask or node.hidden else "false", "fault": None}
    note |= {
        key: str(value) for key, value in (node.settings_document() | about).items() if value is not None
    }
    if (edges := node.summary.get("edges")) is not None:
        note["edges"] = " ".join(repr(float(edge)) for edge in edges)
    note |= {f"special.{at}": state for at, state in enumerate(node.summary.get("special", ()))}
    return note | {f"state.{new}": state for state, new in states.items() if new != state}


def _table_rows_as_text(node: Discrete) -> list[list[str]]:
    """A table's rows as text. A hand-written one goes out as written, so that renormalising gives the same floats."""
    table = node.table.numbers.astype(float) if isinstance(node.table, Written) else node.probabilities
    rows = table.reshape(-1, len(node.states)).tolist()
    return [[repr(value if value >= _SMALLEST else 0.0) for value in row] for row in rows]


def _positions(network: Network) -> dict[str, tuple[int, int]]:
    """A place for each node, a row below its lowest parent, so that an editor does not open on one heap."""
    depths: dict[str, int] = {}
    widths: dict[int, int] = {}
    positions = {}
    for name in network.order:
        depth = depths[name] = 1 + max((depths[parent] for parent in network.nodes[name].parents), default=0)
        widths[depth] = widths.get(depth, 0) + 1
        positions[name] = (140 * widths[depth] - 100, 100 * depth - 60)
    return positions
