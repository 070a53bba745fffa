"""The Bayesian Interchange Format, as JavaBayes, bnlearn, pgmpy and pyAgrum write it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from bnclassify.basics.messages import listing
from bnclassify.exchange.other_tools.incoming import Incoming, WrittenRow
from bnclassify.exchange.other_tools.notes import PROPERTY, note_among
from bnclassify.exchange.other_tools.outgoing import NamingRules, Outgoing, join_lines, prepare
from bnclassify.exchange.other_tools.scanner import Scanner
from bnclassify.network.entries import Entry
from bnclassify.network.network import Network

# pyAgrum's grammar is the narrowest: no quoted names, no keywords, and nothing that starts like a float.
_KEYWORDS = "network|variable|probability|property|type|discrete|default|table"
_NAME = rf"(?!(?:{_KEYWORDS})\Z)(?:[0-9]+(?![eE]))?[A-Za-z_][A-Za-z0-9_.-]*"
_NAMING = NamingRules("BIF", network=_NAME, node=_NAME, state=f"{_NAME}|[0-9]+")

_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
# pgmpy does not quote a state such as low(1), so a row's states end at the last bracket before its numbers.
_END_OF_SETTING = re.compile(rf"\)(?:{_COMMENT}|[^);\n])*+(?!\))", re.DOTALL)
# Nearly every variable, family and row is written just so, and is then read in one step.
_WORDS = r"(\w+(?:, \w+)*)"
_PLAIN_VARIABLE = re.compile(rf"(\w+) {{\s*type discrete \[ (\d+) \] {{ {_WORDS} }};\s*}}")
_PLAIN_FAMILY = re.compile(rf"\( (\w+)(?: \| {_WORDS})? \) {{")
_PLAIN_ROW = re.compile(rf"\({_WORDS}\) ([\w.+-]+(?:, [\w.+-]+)*);")
_END_OF_STATES = re.compile("}")


@dataclass
class _Block:
    """One `probability` block. `table` and `default` are under their keywords, and a row under its states."""

    name: str
    parents: list[str]
    line: int
    entries: dict[str | tuple[str, ...], WrittenRow] = field(default_factory=dict)


def parse_bif(text: str, source: str) -> Entry:
    word = r'(?:[^\s{}()\[\],;|"/]|/(?![/*]))++'
    scanner = Scanner(text, source, comment=_COMMENT, word=word, marks="{}()[],;|")
    network, blocks = Incoming(source), []
    while scanner.token:
        line = scanner.line
        if scanner.accept("network"):
            network.name = " ".join(_names(scanner, "{"))
            network.note = note_among(_properties(scanner))
            scanner.expect("}")
        elif scanner.accept("variable"):
            _read_bif_variable(scanner, network, line)
        elif scanner.accept("probability"):
            blocks.append(_block(scanner, network, line))
        elif not scanner.accept(";"):
            raise scanner.unexpected("`network`, `variable` or `probability`")
    for block in blocks:
        network.add_rows(block.name, block.parents, list(_bif_block_rows(network, block)), block.line)
    return network.entries()


def _names(scanner: Scanner, end: str, end_of_states: re.Pattern[str] | None = None) -> list[str]:
    """The names up to `end`. Commas are optional; with them, a name may be several words. A state may hold brackets."""
    groups: list[list[str]] = [[]]
    while not ((end_of_states is None or scanner.is_at(end_of_states)) and scanner.accept(end)):
        if scanner.accept(","):
            groups.append([])
        elif end_of_states:
            groups[-1].append(scanner.name_with_brackets(f"a name or `{end}`", end_of_states))
        else:
            groups[-1].append(scanner.value(f"a name or `{end}`"))
    return groups[0] if len(groups) == 1 else [" ".join(group) for group in groups if group]


def _properties(scanner: Scanner) -> list[str]:
    found = []
    while scanner.token.lower() in ("property", ";"):
        if not scanner.accept(";"):
            found.append(scanner.free_text())
    return found


def _read_bif_variable(scanner: Scanner, network: Incoming, line: int) -> None:
    if plain := scanner.take_whole(_PLAIN_VARIABLE):
        name, count, states, note = plain[1], plain[2], plain[3].split(", "), ""
    else:
        name, count, states, note = _declaration(scanner, network, line)
    if count.lstrip("0") != str(len(states)):
        raise network.error(
            line, f"{name} declares {count} states, but lists {len(states)}: {listing(states)}."
        )
    network.declare(name, states, line, note)


def _declaration(scanner: Scanner, network: Incoming, line: int) -> tuple[str, str, list[str], str]:
    """A variable's name, its declared number of states, the states, and our note."""
    name = " ".join(_names(scanner, "{"))
    properties = _properties(scanner)
    scanner.expect("type")
    if (kind := scanner.value("`discrete`")).lower() != "discrete":
        raise network.unsupported(line, f"{name} has the type {kind}")
    scanner.expect("[")
    count = scanner.value("the number of states")
    scanner.expect("]")
    scanner.expect("{")
    states = _names(scanner, "}", _END_OF_STATES)
    properties += _properties(scanner)
    scanner.expect("}")
    return name, count, states, note_among(properties)


def _read_bif_family(scanner: Scanner) -> tuple[str, list[str]]:
    """The node and the parents that head a `probability` block."""
    if plain := scanner.take_whole(_PLAIN_FAMILY):
        return plain[1], plain[2].split(", ") if plain[2] else []
    scanner.expect("(")
    name = scanner.value("a node's name")
    if not scanner.accept("|"):
        scanner.accept(",")
    parents = _names(scanner, ")")
    scanner.expect("{")
    return name, parents


def _block(scanner: Scanner, network: Incoming, line: int) -> _Block:
    name, parents = _read_bif_family(scanner)
    block = _Block(name, parents, line)
    _properties(scanner)
    while not scanner.accept("}"):
        line = scanner.line
        key: str | tuple[str, ...]
        plain = scanner.take_whole(_PLAIN_ROW)
        if plain or scanner.accept("("):
            states = plain[1].split(", ") if plain else _names(scanner, ")", _END_OF_SETTING)
            key = (" ".join(states),) if len(block.parents) == 1 else tuple(states)
        elif scanner.token.lower() in ("table", "default"):
            key = scanner.take().lower()
        else:
            raise scanner.unexpected("`table`, `default`, a row or `}`")
        if key in block.entries:
            what = f"`{key}`" if isinstance(key, str) else f"the row ({listing(key)})"
            raise network.error(line, f"{what} appears twice in the table of {name}. Remove one.")
        block.entries[key] = (plain[2].split(", ") if plain else _read_bif_numbers(scanner), line)
        _properties(scanner)
    return block


def _read_bif_numbers(scanner: Scanner) -> list[str]:
    numbers = []
    while not scanner.accept(";"):
        if not scanner.accept(","):
            numbers.append(scanner.value("a number or `;`"))
    return numbers


def _bif_block_rows(network: Incoming, block: _Block) -> Iterator[WrittenRow]:
    """Each row of a block's table: from the row's own entry, or else from `table`, or else from `default`."""
    *levels, states = network.levels(block.name, block.parents, block.line)
    count = math.prod(map(len, levels))
    known = [set(level) for level in levels]
    for key, (numbers, line) in block.entries.items():
        if not isinstance(key, str):
            _check_setting(network, block, key, known, line)
        needed = len(states) * (count if key == "table" else 1)
        what = f"the {'table' if key == 'table' else 'row'} of {block.name}"
        network.check_count(what, numbers, needed, line)
    table = block.entries.get("table")
    for position, setting in enumerate(product(*levels)):
        # In a `table` the node's own state changes slowest, unlike in every other format.
        fallback = (table[0][position::count], table[1]) if table else block.entries.get("default")
        row = block.entries.get(setting, fallback)
        if row is None:
            raise network.error(
                block.line, f"the table of {block.name} has no row for ({listing(setting)}). Add that row."
            )
        yield row


def _check_setting(
    network: Incoming, block: _Block, setting: Sequence[str], known: Sequence[set[str]], line: int | None
) -> None:
    if len(setting) != len(known):
        network.check_count(
            f"the setting ({listing(setting)}) of the parents of {block.name}", setting, len(known), line
        )
    for state, parent, states in zip(setting, block.parents, known, strict=True):
        if state not in states:
            raise network.error(line, f"{state} is not a state of {parent} ({listing(sorted(states))}).")


def write_bif(network: Network) -> str:
    return join_lines(_bif_lines(prepare(network, _NAMING)))


def _bif_lines(network: Outgoing) -> Iterator[str]:
    yield from (f"network {network.name} {{", *_bif_property(network.note), "}")
    for variable in network.variables:
        yield f"variable {variable.name} {{"
        yield f"  type discrete [ {len(variable.states)} ] {{ {', '.join(variable.states)} }};"
        yield from (*_bif_property(variable.note), "}")
    for variable in network.variables:
        parents = ", ".join(parent.name for parent in variable.parents)
        yield f"probability ( {variable.name}{f' | {parents}' if parents else ''} ) {{"
        settings = product(*(parent.states for parent in variable.parents))
        for setting, row in zip(settings, variable.rows, strict=True):
            start = f"({', '.join(setting)})" if setting else "table"
            yield f"  {start} {', '.join(row)};"
        yield "}"


def _bif_property(note: str) -> list[str]:
    return [f'  property {PROPERTY} = "{note}" ;'] if note else []
