"""What another tool's file declares → the entries of a definition, so that the usual checks apply."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise, product
from typing import Any

from bnclassify.basics import limits
from bnclassify.basics.messages import listing, plural, shorten, suggest
from bnclassify.errors import DefinitionError, LimitError, warn
from bnclassify.exchange.other_tools.notes import Note, read_note
from bnclassify.network.entries import Entry, Pairs, Reader, entry_of
from bnclassify.network.tables.table_reader import SUM_TOLERANCE
from bnclassify.tabular.spelling.names import tidy
from bnclassify.tabular.spelling.numbers import is_plain_distribution, read_number

ROUNDING = Fraction(1, 100)
_BOUND = r"-?(?:inf|[0-9.]+(?:E-?[0-9]+)?)"
_WEKA_INTERVAL = re.compile(rf"[\\']*\(({_BOUND})-({_BOUND})[])][\\']*")

_NOTED_KEYS = ("dtype", "ordered", "hidden", "missing", "description", "unit", "decimal", "cost", "ask")

WrittenRow = tuple[Sequence[str], int | None]  # its numbers as written, and its line


@dataclass(frozen=True)
class _Variable:
    states: Sequence[str]
    line: int | None
    note: Note
    edges: Sequence[str]


@dataclass
class Incoming:
    """A network as a parser reads it: first every variable, then the tables. Names are the file's until `entries`."""

    source: str
    name: str | None = None
    note: str = ""
    holds_weights: bool = False  # the format's own program scales any row to sum to 1
    _variables: dict[str, _Variable] = field(default_factory=dict)
    _tables: dict[str, tuple[Sequence[str], Sequence[WrittenRow]]] = field(default_factory=dict)
    _short_forms: dict[str, dict[str, Any]] = field(default_factory=dict)
    _utilities: dict[str, _Variable] = field(default_factory=dict)
    _values: dict[str, tuple[Sequence[str], Sequence[Entry]]] = field(default_factory=dict)
    _cells: int = 0

    def error(self, line: int | None, message: str) -> DefinitionError:
        return DefinitionError(Reader(self.source).located(line, message))

    def unsupported(self, line: int | None, what: str) -> DefinitionError:
        return self.error(
            line,
            f"{what}, which is not supported: only discrete chance nodes with tables are, and in XDSL "
            "decisions and utilities.",
        )

    def declare(
        self, name: str, states: Sequence[str], line: int | None, note: str = "", edges: Sequence[str] = ()
    ) -> None:
        if not tidy(name):
            raise self.error(line, "this node has no name.")
        if name in self._variables:
            first = self._variables[name].line
            raise self.error(line, f"{name} is declared twice (first on line {first}). Remove or rename one.")
        limits.check_states(name, len(states))
        if not states:
            raise self.error(line, f"{name} has no states. List them.")
        if not all(map(tidy, states)) or len(set(map(tidy, states))) < len(states):
            raise self.error(
                line, f"{name} has a blank or repeated state ({listing(states)}). Name each one."
            )
        noted = read_note(note)
        edges = noted["edges"].split() if "edges" in noted else edges or _weka_edges(states)
        self._variables[name] = _Variable(states, line, noted, edges)

    def describe(self, name: str, caption: str) -> None:
        """Take a caption as the node's description, if it says more than the name and the node has none."""
        if name not in self._variables and name not in self._utilities:
            return
        if caption.replace(" ", "_") not in ("", self.real_name(name).replace(" ", "_"), name):
            self._declared(name).note.setdefault("description", caption)

    def mark(self, name: str, faults: Sequence[str], *, can_be_observed: bool) -> None:
        """Say which of a node's states are faults, and whether it is a test."""
        note = self._variables[name].note
        note |= {f"fault.{at}": note.get(f"state.{state}", state) for at, state in enumerate(faults)}
        if not can_be_observed and "hidden" not in note:
            note["ask"] = "false"

    def add_utility(
        self, name: str, parents: Sequence[str], values: Sequence[str], line: int | None, note: str
    ) -> None:
        """Add a utility's flat table, in which the first parent changes slowest."""
        if name in self._variables or name in self._utilities:
            raise self.error(
                line, f"{name} is declared twice (also on line {self._declared(name).line}). Rename one."
            )
        settings = math.prod(len(self.levels(parent, (), line)[0]) for parent in parents)
        self.check_count(f"the utility {name}", values, settings, line)
        self._utilities[name] = _Variable((), line, read_note(note), ())
        self._values[name] = (parents, [Entry(value, line) for value in values])

    def _declared(self, name: str) -> _Variable:
        return self._variables.get(name) or self._utilities[name]

    def levels(
        self, name: str, parents: Sequence[str], line: int | None, *, is_listed: bool = True
    ) -> list[Sequence[str]]:
        """The states of each parent and then of the node. A table that is listed in full must fit the limits."""
        for other in (name, *parents):
            if other not in self._variables:
                hint = suggest(other, list(self._variables), "nodes")
                raise self.error(line, f"{shorten(other) or 'a blank name'} is not a declared node. {hint}")
        if len({name, *parents}) <= len(parents):
            raise self.error(line, f"the table of {name} names a node twice ({listing([name, *parents])}).")
        levels = [self._variables[other].states for other in (*parents, name)]
        if not is_listed:
            return levels
        limits.check_table(name, [len(states) for states in levels])
        if self._cells + math.prod(map(len, levels)) > limits.FILE_VALUES:
            raise LimitError(f"{self.source}:{line}: past the limit of {limits.FILE_VALUES:,} values.")
        return levels

    def check_count(self, what: str, values: Sequence[str], needed: int, line: int | None) -> None:
        if len(values) != needed:
            raise self.error(line, f"{what} has {plural(len(values), 'value')}, but needs {needed:,}.")

    def add_table(self, name: str, parents: Sequence[str], numbers: Sequence[str], line: int | None) -> None:
        """Add a flat table, in which the node's state changes fastest and the first parent slowest."""
        levels = self.levels(name, parents, line)
        self.check_count(f"the table of {name}", numbers, math.prod(map(len, levels)), line)
        width = len(levels[-1])
        rows = [(numbers[start : start + width], line) for start in range(0, len(numbers), width)]
        self.add_rows(name, parents, rows, line)

    def add_short_form(
        self, name: str, parents: Sequence[str], keys: dict[str, Any], line: int | None
    ) -> None:
        """Add a table as the keys of a model file, which use each node's `real_name` and `real_states`."""
        if "rules" in keys:  # a noisy node is never written out past a small size
            self._cells += math.prod(map(len, self.levels(name, parents, line)))
        self.add_rows(name, parents, [], line)
        self._short_forms[name] = keys

    def real_name(self, name: str) -> str:
        return self._declared(name).note.get("name", name)

    def real_states(self, name: str) -> list[str]:
        variable = self._variables[name]
        return [variable.note.get(f"state.{state}", state) for state in variable.states]

    def add_rows(
        self, name: str, parents: Sequence[str], rows: Sequence[WrittenRow], line: int | None
    ) -> None:
        if name in self._tables:
            raise self.error(line, f"{name} has a second table. Remove one.")
        self._tables[name] = (parents, rows)
        self._cells += len(rows) * len(self._variables[name].states)

    def entries(self) -> Entry:
        if not self._variables:
            raise self.error(None, "the file declares no nodes.")
        if bare := [name for name in self._variables if name not in self._tables]:
            line = self._variables[bare[0]].line
            raise self.error(line, f"there is no table for {listing(bare)}. Is the file cut short?")
        reader = Reader(self.source)
        rounded: dict[str, Fraction] = {}
        nodes = Pairs(
            (self._name(name), self._node(name, self._checked_rows(name, reader, rounded)))
            for name in self._variables
        )
        reader.raise_problems()
        if rounded:
            warn(
                f"{self.source}: rows of {listing(rounded, 6)} are up to {float(max(rounded.values())):.2g} "
                "from summing to 1, so they are renormalised."
            )
        note = read_note(self.note)
        labels = [self._name(name) for name, variable in self._variables.items() if "label" in variable.note]
        if len(labels) > 1:
            raise self.error(labels[1].line, f"{labels[0].value} and {labels[1].value} are both the label.")
        name = note.get("name", None if self.name in ("unknown", "Unnamed") else self.name)
        keys = {"name": Entry(name or None), "description": Entry(note.get("description"))}
        if self._utilities:
            keys["utilities"] = Entry(
                Pairs((self._name(name), self._utility(name)) for name in self._utilities)
            )
        return _mapping(keys | {"label": labels[0] if labels else Entry(None), "nodes": Entry(nodes)}, None)

    def _name(self, name: str) -> Entry:
        return Entry(self.real_name(name), self._declared(name).line)

    def _states(self, name: str) -> list[Entry]:
        return [Entry(state, self._variables[name].line) for state in self.real_states(name)]

    def _node(self, name: str, rows: Iterator[Entry]) -> Entry:
        variable, (parents, _) = self._variables[name], self._tables[name]
        line, note = variable.line, variable.note
        keys = {
            "parents": Entry([self._name(parent) for parent in parents], line),
            "states": Entry(self._states(name), line),
            **{key: Entry(note[key], line) for key in _NOTED_KEYS if key in note},
        }
        if name in self._short_forms:
            keys |= {key: entry_of(value) for key, value in self._short_forms[name].items()}
        else:
            keys["probabilities"] = _nested([self._states(parent) for parent in parents], rows)
        if variable.edges or "edges" in note:
            keys["edges"] = Entry([Entry(edge, line) for edge in variable.edges], line)
        for listed in ("special", "fault"):
            if states := [Entry(state, line) for key, state in note.items() if key.startswith(f"{listed}.")]:
                keys[listed] = Entry(states, line)
        return _mapping(keys, line)

    def _utility(self, name: str) -> Entry:
        (parents, values), line = self._values[name], self._utilities[name].line
        keys = {
            "description": Entry(self._utilities[name].note.get("description"), line),
            "parents": Entry([self._name(parent) for parent in parents], line),
            "values": _nested([self._states(parent) for parent in parents], iter(values)),
        }
        return _mapping(keys, line)

    def _checked_rows(self, name: str, reader: Reader, rounded: dict[str, Fraction]) -> Iterator[Entry]:
        """The rows, with those that another tool rounded made to sum to 1."""
        parents, rows = self._tables[name]
        settings = product(*(self._variables[parent].states for parent in parents))
        for setting, (written, line) in zip(settings, rows, strict=True):
            if is_plain_distribution(written):
                yield Entry([Entry(number, line) for number in written], line)
                continue
            numbers = [number for number in map(read_number, written) if number is not None and number >= 0]
            total = sum(numbers, Fraction(0))
            # A word or a negative number is left for the definition's own message.
            if len(numbers) == len(written) and (gap := abs(total - 1)) > SUM_TOLERANCE:
                if gap <= ROUNDING + SUM_TOLERANCE or (self.holds_weights and total > 0):
                    rounded[name] = max(gap, rounded.get(name, gap))
                    written = [str(number / total) for number in numbers]
                else:
                    given = ", ".join(map("=".join, zip(parents, setting, strict=True)))
                    reader.report(
                        line,
                        f"the row {name}{f' | {given}' if given else ''} sums to {float(total):.10g}, "
                        "too far from 1 to be rounding. Correct a number.",
                    )
            yield Entry([Entry(number, line) for number in written], line)


def edges_below(bounds: Sequence[str]) -> list[str]:
    """The edges of intervals that hold their lower end. Ours hold their upper, so each lies just below its bound."""
    edges = []
    for below, bound in pairwise(bounds[:-1]):
        number = read_number(bound)
        if number is None or number == read_number(below):  # an interval such as 0 - 0 holds just that number
            edges.append(bound)
        else:  # the float just below 0 has too few digits for a model file or a database
            edges.append(repr(math.nextafter(number, -math.inf) if number else -1e-300))
    return edges


def _weka_edges(states: Sequence[str]) -> list[str]:
    """The edges of states such as '(-inf-0.8]' and '(0.8-inf)', if they cover every number once."""
    matches = [match for match in map(_WEKA_INTERVAL.fullmatch, states) if match]
    lows, highs = [match[1] for match in matches], [match[2] for match in matches]
    return highs[:-1] if len(matches) == len(states) and [*lows, "inf"] == ["-inf", *highs] else []


def _mapping(keys: dict[str, Entry], line: int | None) -> Entry:
    return Entry(Pairs((Entry(key, entry.line), entry) for key, entry in keys.items()), line)


def _nested(levels: Sequence[Sequence[Entry]], rows: Iterator[Entry]) -> Entry:
    if not levels:
        return next(rows)
    inner = [(state, _nested(levels[1:], rows)) for state in levels[0]]
    return Entry(Pairs((Entry(state.value, table.line), table) for state, table in inner), inner[0][1].line)
