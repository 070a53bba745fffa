"""Entries: a definition's text, lists and mappings, with their lines. And the readers that check them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from bnclassify.basics import limits
from bnclassify.basics.messages import likely, shorten, suggest
from bnclassify.errors import DefinitionError, LimitError
from bnclassify.tabular.spelling.names import spell, tidy
from bnclassify.tabular.spelling.numbers import read_number

_MOST_REPORTED = 200
_NO_COMMAS = "Write thousands with no mark, and decimals with a point: 1300.5."
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Pairs(list[tuple["Entry", "Entry"]]):
    """A mapping as written, duplicate keys included."""


class Entry:
    """One value. Not a dataclass: a saved model makes one for each count, so it has to be light."""

    __slots__ = ("line", "value")

    def __init__(self, value: str | list[Entry] | Pairs | None, line: int | None = None) -> None:
        self.value = value
        self.line = line

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, Pairs)

    @property
    def is_list(self) -> bool:
        return type(self.value) is list


def entry_of(value: object, depth: int = 0) -> Entry:
    """Python values as entries, so that keywords pass the same checks as a file."""
    if depth > limits.NESTING_LEVELS:
        raise LimitError(f"the definition is nested past the limit of {limits.NESTING_LEVELS} levels.")
    if value is None or isinstance(value, str):
        return Entry(value)
    if isinstance(value, os.PathLike):
        return Entry(os.fspath(value))
    if isinstance(value, Mapping):
        return Entry(Pairs((entry_of(key), entry_of(item, depth + 1)) for key, item in value.items()))
    if isinstance(value, Iterable):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return Entry([entry_of(item, depth + 1) for item in items])
    return Entry(spell(value))


class Reader:
    """Reads entries as the kinds of value they should be, and collects every problem on the way."""

    def __init__(self, source: str | None = None) -> None:
        self.source = source
        self.format: int | None = None  # of the file, where it says
        self.problems: list[tuple[int, str]] = []

    def place(self, line: int | None) -> str:
        if self.source is None:
            return ""
        return self.source if line is None else f"{self.source}:{line}"

    def located(self, line: int | None, message: str) -> str:
        return f"{place}: {message}" if (place := self.place(line)) else message

    def report(self, line: int | None, message: str) -> None:
        self.problems.append((line or 0, self.located(line, message)))
        if len(self.problems) >= _MOST_REPORTED:
            self.problems.append((2**62, f"Stopped after {_MOST_REPORTED} problems."))
            self.raise_problems()

    def raise_problems(self) -> None:
        if self.problems:
            ordered = sorted(dict.fromkeys(self.problems), key=lambda problem: problem[0])
            raise DefinitionError("\n".join(message for _, message in ordered))

    def mapping(self, entry: Entry | None, what: str) -> dict[str, Entry]:
        """Read a mapping. Each value comes back with the line of its key."""
        if entry is None or entry.value in (None, "null", "~"):
            return {}
        if not isinstance(entry.value, Pairs):
            hint = " Put a space after each colon." if ":" in str(entry.value) and not entry.is_list else ""
            self.report(entry.line, f"{what} must be `key: value` pairs, not {_found(entry)}.{hint}")
            return {}
        found: dict[str, Entry] = {}
        before = Entry(None)
        for key, value in entry.value:
            name = self.name(key, f"a key of {what}")
            if value.value is None and _is_split_number(before, key):
                self.report(key.line, f"the comma splits {before.value},{name} in {what}. {_NO_COMMAS}")
            elif name in found:
                first = f" (first on line {found[name].line})" if key.line else ""
                self.report(key.line, f"{name} appears twice in {what}{first}. Remove or rename one.")
            elif name is not None:
                found[name] = Entry(value.value, key.line)
            before = value
        return found

    def keys(self, entry: Entry | None, what: str, known: Collection[str]) -> dict[str, Entry]:
        """A mapping of settings. A key with nothing after it counts as left out."""
        found = self.mapping(entry, what)
        for key, value in found.items():
            if key not in known:
                self.report(
                    value.line,
                    f"unknown key {shorten(key)} in {what}. {_known_keys(key, known)}",
                )
        return {key: value for key, value in found.items() if key in known and value.value is not None}

    def items(self, entry: Entry, what: str) -> list[Entry]:
        if not entry.is_list:
            self.report(entry.line, f"{what} must be a list such as [a, b], not {_found(entry)}.")
            return []
        return entry.value  # type: ignore[return-value]

    def text(self, entry: Entry | None, what: str) -> str | None:
        if entry is None:
            return None
        if not isinstance(entry.value, str):
            hint = (
                " If it is a name with brackets or a colon, put it in quotes."
                if entry.value is not None
                else ""
            )
            self.report(entry.line, f"{what} must be text, not {_found(entry)}.{hint}")
            return None
        return entry.value

    def name(self, entry: Entry | None, what: str) -> str | None:
        if entry is None or (text := self.text(entry, what)) is None:
            return None
        if not (name := tidy(text)):
            self.report(entry.line, f"{what} is blank. Give it a name.")
        return name or None

    def names(self, entry: Entry, what: str) -> tuple[str, ...]:
        """A list of distinct names. A single name may go without brackets."""
        found: dict[str, None] = {}
        for item in [entry] if isinstance(entry.value, str) else self.items(entry, what):
            name = self.name(item, f"each of {what}")
            if name in found:
                self.report(item.line, f"{name} appears twice in {what}. Remove one.")
            elif name is not None:
                found[name] = None
        return tuple(found)

    def choice(self, entry: Entry | None, what: str, choices: Collection[str]) -> str | None:
        name = self.name(entry, what)
        if entry is None or name is None:
            return None
        if name.lower() not in choices:
            self.report(
                entry.line, f"{what} cannot be {shorten(name)}. {suggest(name, list(choices), 'choices')}"
            )
            return None
        return name.lower()

    def switch(self, entry: Entry | None, what: str) -> bool | None:
        text = self.text(entry, what)
        if entry is not None and text is not None and text.lower() not in _SWITCHES:
            self.report(entry.line, f"{what} must be true or false, not {shorten(text)}.")
        return _SWITCHES.get((text or "").lower())

    def number(self, entry: Entry | None, what: str) -> Fraction | None:
        if entry is None:
            return None
        number = read_number(entry.value) if isinstance(entry.value, str) else None
        if number is None:
            comma = isinstance(entry.value, str) and "," in entry.value
            hint = _NO_COMMAS if comma else "Write it like 0.25, 1e-3, 1/4 or 25%."
            if entry.value is None:
                hint = "Put a space after each colon, and write decimals with a point: {a: 0.2, b: 0.8}."
            self.report(entry.line, f"{what} must be a number, not {_found(entry)}. {hint}")
        return number

    def positive(self, entry: Entry | None, what: str, *, or_zero: bool = False) -> Fraction | None:
        number = self.number(entry, what)
        if entry is not None and number is not None and (number < 0 or (number == 0 and not or_zero)):
            fault = "cannot be negative" if or_zero else "must be above 0"
            self.report(entry.line, f"{what} is {entry.value}, but it {fault}.")
            return None
        return number

    def whole(self, entry: Entry | None, what: str, least: int) -> int | None:
        number = self.number(entry, what)
        if entry is not None and number is not None and (number.denominator != 1 or number < least):
            self.report(
                entry.line, f"{what} is {entry.value}, but it must be a whole number from {least} up."
            )
            return None
        return None if number is None else int(number)


def _is_split_number(before: Entry, key: Entry) -> bool:
    """Whether a key is the rest of the number before it, as YAML reads `{a: 300,000}`."""
    if not (
        key.line and key.line == before.line and isinstance(before.value, str) and isinstance(key.value, str)
    ):
        return False
    return key.value[:1].isdigit() and read_number(before.value) is not None


def _found(entry: Entry) -> str:
    if isinstance(entry.value, str):
        return shorten(entry.value) or "an empty string"
    return "nothing" if entry.value is None else "a mapping" if entry.is_mapping else "a list"


def _known_keys(key: str, known: Collection[str]) -> str:
    return likely(key, list(known)) or suggest(key, list(known), "keys", len(known))


@dataclass(frozen=True)
class NodeKeys:
    """The keys that a definition gives one node."""

    reader: Reader
    name: str
    line: int | None
    entries: Mapping[str, Entry]

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def __getitem__(self, key: str) -> Entry:
        return self.entries[key]

    def about(self, key: str) -> tuple[Entry | None, str]:
        """A key's entry and the words for it in a message, which is what the methods of `reader` take."""
        return self.entries.get(key), f"the {key} of {self.name}"

    def refuse(self, key: str, is_fault: bool, message: str) -> None:
        """Report the key on its own line, if the node has it and it is at fault."""
        if is_fault and key in self.entries:
            self.reader.report(self.entries[key].line, message)

    def report(self, message: str) -> None:
        self.reader.report(self.line, message)
