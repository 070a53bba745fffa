"""A node's table as written: nested by parent state, outermost parent first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, Fractions
from bnclassify.basics.messages import listing, shorten, suggest
from bnclassify.errors import warn
from bnclassify.network.curve import Scale
from bnclassify.network.entries import Entry, NodeKeys, Pairs, Reader
from bnclassify.network.tables.table_writer import Cell
from bnclassify.tabular.spelling.names import Names, tidy
from bnclassify.tabular.spelling.numbers import is_plain_distribution, read_number, write_number
from bnclassify.tabular.spelling.ranges import read_range

SUM_TOLERANCE = Fraction(1, 10**6)
ABSENCE = frozenset({"no", "false", "absent", "none", "0"})
# These say that nothing happened, too. But an author may mean them, so they only get a warning.
_UNEVENTFUL = ABSENCE | {
    *("negative", "neg", "-", "off", "never", "inactive"),
    *("normal", "healthy", "well", "benign", "ok", "okay"),
    *("fine", "good", "working", "works", "intact", "clean", "safe", "pass", "ham", "legitimate", "genuine"),
    *("nein", "non", "nee", "nie", "não", "falso", "faux", "falsch", "нет"),
}
_UNEVENTFUL_LETTERS = {("n", "y"), ("n", "p"), ("f", "t")}  # beside m, an f is no `false`
_NEGATED = re.compile(r"(?:not|non|no|without)[\s_-]*(.+)")
_REST = "rest"
_PLAIN_DECIMAL = re.compile(r"-?[0-9]{1,2}(\.[0-9]{1,20})?")
_EXACT_DIGITS = 15  # of a whole number in a float


def keys_at(table: Entry, depth: int) -> Iterator[list[str]]:
    """The keys of each mapping `depth` levels down, for states that are written nowhere else."""
    if isinstance(table.value, Pairs):
        if depth == 0:
            names = (tidy(key.value) for key, _ in table.value if isinstance(key.value, str))
            yield list(dict.fromkeys(filter(None, names)))
        else:
            for _, inner in table.value:
                yield from keys_at(inner, depth - 1)


def report_list_as_key(reader: Reader, table: Entry, what: str) -> bool:
    """Whether the table has a key such as `[yes, no]`, which is how some tools write a setting of two parents."""
    key = (
        next((key for key, _ in table.value if key.is_list), None) if isinstance(table.value, Pairs) else None
    )
    if key is not None:
        fix = "Nest the rows by parent, one state to a key, or use `rules`"
        reader.report(key.line, f"a key of {what} is a list. {fix}.")
    return key is not None


def puts_event_last(states: Sequence[str]) -> bool:
    """Whether the names say that the last state is the event, and the first its absence: `[negative, positive]`."""
    first, last = states[0].casefold(), states[-1].casefold()
    negated = _NEGATED.fullmatch(first)
    is_negation = negated is not None and (negated[1] == last or negated[0][-len(negated[1]) - 1] in " _-")
    # In `[not ok, ok]` the first state is the event after all.
    is_uneventful = first in _UNEVENTFUL or is_negation or (first, last) in _UNEVENTFUL_LETTERS
    return is_uneventful and last not in _UNEVENTFUL


def check_event_states(keys: NodeKeys, key: str, states: Sequence[str]) -> None:
    """Check the states of a node whose form gives the probability of an event, which is the first state."""
    name = keys.name
    if len(states) < 2 or (key != "noisy_max" and len(states) > 2):
        fixes = {"noisy_or": "List two, or use `noisy_max`", "noisy_max": "List the effects, then none"}
        fault = f"{name} has the states {listing(states)}, which `{key}` cannot take."
        keys.refuse(key, True, f"{fault} {fixes.get(key, 'List two')}.")
    elif states[0].casefold() in ABSENCE:
        kind = "noisy" if key.startswith("noisy") else f"`{key}`"
        keys.refuse(
            "states",
            True,
            f"the first state of the {kind} node {name} is the effect, but it is {states[0]}. "
            f"Put the effect first: states: [{listing(reversed(states))}].",
        )
    elif puts_event_last(states) and keys.reader.format is None:  # a saved file has no other way to say it
        fault = f"`{key}` gives the probability of the first state of {name}, which is {states[0]}"
        fix = f"If you mean {states[-1]}, put it first: states: [{listing(reversed(states))}]"
        warn(keys.reader.located(keys[key].line, f"{fault}. {fix}."))


@dataclass(frozen=True)
class TableReader:
    """Reads one node's table, row by row, against the states of its parents."""

    reader: Reader
    node: str
    parents: Sequence[str]
    parent_states: Sequence[Names]
    are_parents_written: bool = True  # False: the label is the parent because the node names none
    sums_to_one: bool = True  # False: each number of a row is a probability of its own
    scales: Sequence[Scale] = ()  # the parents' states as numbers
    edges: Sequence[float] = ()  # of the node itself, if it is binned
    _doubted_rows: list[str] = field(default_factory=list)  # only the first gets a warning

    def probabilities(self, table: Entry, states: Names) -> Fractions:
        values = self.allocate(len(states.names), Fraction(0))
        takes_bare_numbers = len(states.names) == 2 and not self._could_be_one_row(table, states)
        for cell, row in self.rows(table, complete=True, takes_bare_numbers=takes_bare_numbers):
            texts: Any = [entry.value for entry in row.value] if row.is_list else ()  # type: ignore[union-attr]
            is_plain = len(texts) == len(states.names) and is_plain_distribution(texts)
            values[cell] = (
                list(map(read_number, texts)) if is_plain else self.row(row, self.title(cell), states)
            )
        return values

    def _could_be_one_row(self, table: Entry, states: Names) -> bool:
        """Whether `{yes: 0.3, no: 0.7}` may be the row of a node that was meant to have no parent."""
        if self.are_parents_written or not isinstance(table.value, Pairs):
            return False
        texts = [(key.value, value.value) for key, value in table.value]
        if not all(isinstance(key, str) and isinstance(text, str) for key, text in texts):
            return False
        total = sum((read_number(str(text)) or Fraction(0) for _, text in texts), Fraction(0))
        is_whole = abs(total - 1) <= SUM_TOLERANCE or any(text == _REST for _, text in texts)
        return is_whole and all(states.find(key) is not None for key, _ in texts)

    def row(self, row: Entry, title: str, states: Names) -> list[Fraction]:
        """One row of probabilities: a list, a mapping, or for two states the first one's number alone."""
        if isinstance(row.value, str) and read_number(row.value) is not None and self.sums_to_one:
            if len(states.names) != 2:
                self.reader.report(
                    row.line,
                    f"the row {title} is one number, which is enough only for two states. "
                    f"Write one for each of {listing(states.names)}.",
                )
                return [Fraction(0)] * len(states.names)
            self._check_one_number(row, title, states)
            row = Entry([row, Entry(_REST, row.line)], row.line)
        earlier_problems = len(self.reader.problems)
        entries = dict(self._cells(row, title, states))
        rests = [at for at, entry in entries.items() if entry.value == _REST and self.sums_to_one]
        shares = [Fraction(0)] * len(states.names)
        for at in entries.keys() - set(rests):
            what = f"P({_with_state(title, self.node, states.names[at])})"
            shares[at] = self.reader.positive(entries[at], what, or_zero=True) or Fraction(0)
        absent = [name for at, name in enumerate(states.names) if at not in entries]
        if len(self.reader.problems) == earlier_problems and (
            fault := self._fault(shares, absent, len(rests))
        ):
            self.reader.report(row.line, f"the row {title} {fault}")
        elif rests:
            shares[rests[0]] = max(1 - sum(shares, Fraction(0)), Fraction(0))
        return shares

    def _check_one_number(self, row: Entry, title: str, states: Names) -> None:
        """Question a row of one number if the first state, which gets it, is the absence of the second."""
        first, second = states.names
        fix = (
            f"Say which state it is for: write {{{first}: {row.value}, {second}: rest}} if it is for {first}, "
            f"or {{{second}: {row.value}, {first}: rest}} if it is for {second}."
        )
        if first.casefold() in ABSENCE:
            fault = f"the row {title} is one number, which would be the probability of {first}"
            self.reader.report(row.line, f"{fault}. {fix}")
        elif puts_event_last(states.names):
            if not self._doubted_rows:
                fault = f"the row {title} is one number, so {row.value} is the probability of {first}"
                warn(self.reader.located(row.line, f"{fault}. {fix}"))
            self._doubted_rows.append(title)

    def _fault(self, shares: Sequence[Fraction], absent: Sequence[str], rests: int) -> str | None:
        total = sum(shares, Fraction(0))
        if absent:
            is_left = len(absent) == 1 and total < 1 and not rests and self.sums_to_one
            fix = f"Write {write_number(1 - total)}, or `rest`" if is_left else "Write 0 if it cannot happen"
            return f"has no number for {listing(absent)}. {fix}."
        if not self.sums_to_one:
            return (
                "has a probability above 1. Write percentages with %." if max(shares, default=0) > 1 else None
            )
        if rests > 1:
            return "has `rest` twice. Keep one, and give the other state a number."
        if rests and total > 1 + SUM_TOLERANCE:
            return f"sums to {float(total):.10g}, past 1, so nothing is left. Write percentages with %, or correct it."
        if rests or abs(total - 1) <= SUM_TOLERANCE:
            return None
        if abs(total - 100) < 1:
            hint = "Write percentages with %."
        elif abs(total - 1) <= Fraction(2, 100):
            hint = "Write thirds as 1/3."
        elif len(shares) == 1 and total < 1:
            hint = f"Add the other state, with {write_number(1 - total)} or `rest`."
        else:
            hint = "Correct a number, or call the table `counts` if these are counts."
        return f"sums to {float(total):.10g}, not 1. {hint}"

    def counts(self, table: Entry | None, states: Names) -> Floats:
        values = self.allocate(len(states.names), 0.0)
        for cell, row in () if table is None else self.rows(table, complete=False):
            counts = values[cell]
            for position, entry in self._cells(row, self.title(cell), states):
                text = entry.value
                if isinstance(text, str) and text.isascii() and text.isdigit() and len(text) <= _EXACT_DIGITS:
                    counts[position] = int(text)  # nearly every count, and far quicker than a Fraction
                else:
                    what = f"the count of {_with_state(self.title(cell), self.node, states.names[position])}"
                    counts[position] = self.reader.positive(entry, what, or_zero=True) or 0
        return values

    def offsets(
        self, table: Entry | None, states: Names, largest: int, *, may_rule_out: bool = False
    ) -> Floats:
        """A table of logs, in which whatever is left out is 0. `may_rule_out`: it may hold -inf, the log of 0."""
        values = self.allocate(len(states.names), 0.0)
        for cell, row in () if table is None else self.rows(table, complete=False):
            offsets = values[cell]
            for position, entry in self._cells(row, self.title(cell), states):
                text = entry.value
                if isinstance(text, str) and _PLAIN_DECIMAL.fullmatch(text):
                    offsets[position] = float(text)  # nearly every offset, and far quicker than a Fraction
                elif may_rule_out and text == "-inf":
                    offsets[position] = -np.inf
                else:
                    what = f"the offset of {_with_state(self.title(cell), self.node, states.names[position])}"
                    offsets[position] = self.bounded(entry, what, largest)
        return values

    def bounded(self, entry: Entry, what: str, largest: int) -> float:
        number = float(self.reader.number(entry, what) or 0)
        if abs(number) > largest:
            self.reader.report(entry.line, f"{what} is {entry.value}, but it must lie within ±{largest}.")
        return number

    def check_size(self, width: int) -> tuple[int, ...]:
        """The shape of a table with rows of this width, unless it is past the limit."""
        shape = (*(len(states.names) for states in self.parent_states), width)
        limits.check_table(self.node, shape)
        return shape

    def allocate(self, width: int, zero: Fraction | float) -> NDArray[Any]:
        return np.full(self.check_size(width), zero)

    def title(self, cell: Cell) -> str:
        """The name of a row in a message: `Fever | Flu=yes`."""
        given = ", ".join(
            f"{parent}={states.names[index]}"
            for parent, states, index in zip(self.parents, self.parent_states, cell, strict=False)
        )
        return self.node + (f" | {given}" if given else "")

    def rows(
        self, table: Entry, cell: Cell = (), *, complete: bool, takes_bare_numbers: bool = False
    ) -> Iterator[tuple[Cell, Entry]]:
        """Each setting of the parents that the table has, with its row. `complete`: it must have them all."""
        if len(cell) == len(self.parents):
            yield cell, table
            return
        for position, inner in self._level(table, cell, complete, takes_bare_numbers).items():
            yield from self.rows(
                inner, (*cell, position), complete=complete, takes_bare_numbers=takes_bare_numbers
            )

    def _level(self, table: Entry, cell: Cell, complete: bool, takes_bare_numbers: bool) -> dict[int, Entry]:
        """What stands under each state of the next parent."""
        parent, states = self.parents[len(cell)], self.parent_states[len(cell)]
        pairs = table.value if isinstance(table.value, Pairs) else None
        is_flat = pairs is None or (bool(pairs) and all(isinstance(row.value, str) for _, row in pairs))
        if pairs and not is_flat and tuple(key.value for key, _ in pairs) == states.names:
            # A program writes every state in order, which leaves nothing to match or to check.
            return {at: Entry(row.value, key.line) for at, (key, row) in enumerate(pairs)}
        what = f"the table of {self.title(cell)}"
        if report_list_as_key(self.reader, table, what):
            return {}
        may_be_flat = takes_bare_numbers and len(cell) == len(self.parents) - 1
        may_be_flat &= any(states.find(name) is not None for name in next(keys_at(table, 0), ()))
        if is_flat and not may_be_flat:
            hint = ""
            if pairs is not None and not self.are_parents_written and len(pairs) == len(states.names):
                hint = f" If these are one number for each state of {parent}, write `parents: [{parent}]`."
            self.reader.report(
                table.line,
                f"{what} needs a row under each state of its parent {parent} ({listing(states.names)}). "
                f"If {parent} is no parent of {self.node}, say so in `parents`.{hint}",
            )
            return {}
        found = self.by_state(table, what, parent, states)
        for position, name in enumerate(states.names if complete else ()):
            if position not in found:
                self.reader.report(table.line, f"{what} has no row for {parent}={name}. Add that row.")
        return found

    def _cells(self, row: Entry, title: str, states: Names) -> Iterator[tuple[int, Entry]]:
        if row.is_list:
            items = self.reader.items(row, "")
            if len(items) == len(states.names):
                return enumerate(items)
            self.reader.report(
                row.line,
                f"the row {title} has {len(items)} numbers for {len(states.names)} states "
                f"({listing(states.names)}). Write one for each, with a point in decimals.",
            )
            return iter(())
        if isinstance(row.value, Pairs) and row.value and all(inner.is_mapping for _, inner in row.value):
            self.reader.report(
                row.line,
                f"the row {title} is nested too deep. List every parent of {self.node} in `parents`.",
            )
            return iter(())
        return iter(self.by_state(row, f"the row {title}", self.node, states).items())

    def by_state(self, entry: Entry, what: str, node: str, states: Names) -> dict[int, Entry]:
        """A mapping whose keys are states of `node`, by their positions."""
        return self._by_name(entry, what, states, f"a state of {node}", "states")

    def by_parent(self, entry: Entry | None, what: str) -> dict[int, Entry]:
        """A mapping whose keys are parents, by their positions."""
        return self._by_name(entry, what, Names(self.parents), f"in the `parents` of {self.node}", "parents")

    def _by_name(
        self, entry: Entry | None, what: str, names: Names, role: str, noun: str
    ) -> dict[int, Entry]:
        found: dict[int, Entry] = {}
        for key, value in self.reader.mapping(entry, what).items():
            position = names.find(key)
            if position is None:
                hint = suggest(key, names.names, noun)
                if (
                    noun == "states"
                    and read_range(key) is not None
                    and names.names
                    and read_range(names.names[0])
                ):
                    hint += " Only `rules` and `at_least` take a range, so for one add a node with `rules`."
                self.reader.report(value.line, f"{shorten(key)} in {what} is not {role}. {hint}")
            elif position in found:
                self.reader.report(
                    value.line, f"{names.names[position]} appears twice in {what}. Remove one."
                )
            else:
                found[position] = value
        return found


def _with_state(title: str, node: str, state: str) -> str:
    """Put the state into a row's title: `Fever | Flu=yes` becomes `Fever=high | Flu=yes`."""
    return f"{node}={state}{title.removeprefix(node)}"
