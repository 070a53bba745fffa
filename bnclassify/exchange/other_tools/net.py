"""Hugin's NET language, for networks of discrete chance nodes."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bnclassify.exchange.other_tools.incoming import Incoming, edges_below
from bnclassify.exchange.other_tools.notes import PROPERTY
from bnclassify.exchange.other_tools.outgoing import NamingRules, Outgoing, join_lines, prepare
from bnclassify.exchange.other_tools.scanner import Scanner
from bnclassify.network.entries import Entry
from bnclassify.network.network import Network

_OTHER_NODES = ("continuous", "decision", "utility", "function", "instance", "temporal")
_KEYWORDS = "|".join((*_OTHER_NODES, "net", "class", "node", "discrete", "potential", "data"))
_STRING = r"[ !#-\[\]-~]+"  # printable ASCII without quote and backslash: tools disagree on the rest
_NAMING = NamingRules(
    "NET", network=_STRING, node=rf"(?!(?:{_KEYWORDS})\Z)[A-Za-z_][A-Za-z0-9_]*", state=_STRING
)

Attributes = dict[str, tuple[list[str], int]]  # the values without their brackets, and the line


def parse_net(text: str, source: str) -> Entry:
    scanner = Scanner(text, source, comment=r"%[^\n]*+", word=r'[^\s{}()=,;|"%]++', marks="{}()=,;|")
    network = Incoming(source, holds_weights=True)
    potentials: list[tuple[list[str], Attributes, int]] = []
    settings: Attributes = {}
    in_class = scanner.accept("class")  # Hugin's editor wraps even a plain network in one
    if in_class:
        network.name = scanner.value("the name of the class")
        scanner.expect("{")
    while not (scanner.accept("}") if in_class else not scanner.token):
        line = scanner.line
        if scanner.accept("net"):
            settings |= _read_net_attributes(scanner, network)
        elif scanner.accept("potential"):
            potentials.append((_read_net_family(scanner), _read_net_attributes(scanner, network), line))
        elif scanner.token.lower() in ("node", "discrete", *_OTHER_NODES):
            _read_net_node(scanner, network, line)
        elif in_class:
            _read_net_attribute(scanner, network, settings)
        else:
            raise scanner.unexpected("`net`, `node` or `potential`")
    if scanner.token:
        raise network.unsupported(scanner.line, "the file goes on after its first class")
    network.name, network.note = (
        _attribute_text(settings, "name") or network.name,
        _attribute_text(settings, PROPERTY),
    )
    for (name, *parents), attributes, line in potentials:
        if "data" in attributes:
            network.add_table(name, parents, *attributes["data"])
        elif "model_data" in attributes:
            raise network.unsupported(line, f"{name} has an expression (model_data) and no `data`")
        else:
            raise network.error(line, f"the potential of {name} has no `data`. Add its table.")
    return network.entries()


def _read_net_node(scanner: Scanner, network: Incoming, line: int) -> None:
    scanner.accept("discrete")
    if scanner.token.lower() in _OTHER_NODES:
        raise network.unsupported(line, f"this node is of the kind `{scanner.token}`")
    scanner.expect("node")
    name = scanner.value("a node's name")
    attributes = _read_net_attributes(scanner, network)
    network.declare(
        name, _net_states(attributes), line, _attribute_text(attributes, PROPERTY), _net_bin_edges(attributes)
    )


def _net_bin_edges(attributes: Attributes) -> list[str]:
    is_interval = _attribute_text(attributes, "subtype") == "interval"
    return edges_below(attributes.get("state_values", ([], 0))[0]) if is_interval else []


def _net_states(attributes: Attributes) -> list[str]:
    """A node's states. Hugin leaves those of a numbered, interval or boolean node blank, and goes by their values."""
    states, values = (attributes.get(key, ([], 0))[0] for key in ("states", "state_values"))
    subtype = _attribute_text(attributes, "subtype")
    if any(states):
        return states
    if subtype == "interval":
        return [f"{low} - {high}" for low, high in pairwise(values)]
    return ["false", "true"] if subtype == "boolean" else values or states


def _read_net_family(scanner: Scanner) -> list[str]:
    scanner.expect("(")
    names = [scanner.value("a node's name")]
    if scanner.accept("|"):
        while scanner.token != ")":
            if not scanner.accept(","):
                names.append(scanner.value("a parent or `)`"))
    scanner.expect(")")
    return names


def _read_net_attributes(scanner: Scanner, network: Incoming) -> Attributes:
    attributes: Attributes = {}
    scanner.expect("{")
    while not scanner.accept("}"):
        _read_net_attribute(scanner, network, attributes)
    return attributes


def _read_net_attribute(scanner: Scanner, network: Incoming, attributes: Attributes) -> None:
    line, key = scanner.line, scanner.value("an attribute or `}`")
    if key in attributes and key in ("data", "states"):
        raise network.error(line, f"`{key}` appears twice. Remove one.")
    scanner.expect("=")
    values, depth = [], 0
    while depth or not scanner.accept(";"):
        if scanner.token == "(" or (scanner.token == ")" and depth):
            depth += 1 if scanner.take() == "(" else -1
        elif depth and scanner.token in (",", "=", "|"):  # as in an expression
            scanner.take()
        else:
            values.append(scanner.value("a value or `)`" if depth else "a value or `;`"))
    attributes[key] = (values, line)


def _attribute_text(attributes: Attributes, key: str) -> str:
    return "".join(attributes[key][0]) if key in attributes else ""


def write_net(network: Network) -> str:
    return join_lines(_net_lines(prepare(network, _NAMING)))


def _net_lines(network: Outgoing) -> Iterator[str]:
    yield from ("net", "{", f'  name = "{network.name}";', *_net_property(network.note), "}")
    bottom = max(variable.position[1] for variable in network.variables)
    for variable in network.variables:
        states = " ".join(f'"{state}"' for state in variable.states)
        x, y = variable.position
        yield from (f"node {variable.name}", "{", f"  states = ({states});")
        yield from (
            f"  position = ({x} {bottom - y});",
            *_net_property(variable.note),
            "}",
        )  # y points up here
    for variable in network.variables:
        parents = " ".join(parent.name for parent in variable.parents)
        sizes = [len(parent.states) for parent in variable.parents]
        yield from (f"potential ({variable.name}{f' | {parents}' if parents else ''})", "{")
        yield from (f"  data = {_net_data(variable.rows, sizes, 10)};", "}")


def _net_data(rows: Sequence[Sequence[str]], sizes: Sequence[int], indent: int) -> str:
    if not sizes:
        return f"({' '.join(rows[0])})"
    step = math.prod(sizes[1:])
    parts = (
        _net_data(rows[start : start + step], sizes[1:], indent + 1) for start in range(0, len(rows), step)
    )
    return "(" + f"\n{' ' * indent}".join(parts) + ")"


def _net_property(note: str) -> list[str]:
    return [f'  {PROPERTY} = "{note}";'] if note else []
