"""Names of nodes, states and columns: how a value is spelled, and how a spelling finds its name."""

import math
import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache

import numpy as np

from bnclassify.basics.messages import listing
from bnclassify.errors import warn
from bnclassify.tabular.spelling.numbers import AMBIGUOUS, NUMBER, plain_spelling
from bnclassify.tabular.spelling.words import PADDING, lower_case

State = str | int | bool
MISSING_STATE = "(missing)"  # what a gap is under `missing: state`; it stands last, whatever the dtype

# The words that a database or a YAML reader turns into booleans.
_BOOLEAN_WORDS = {"true": ("t", "yes", "y"), "false": ("f", "no", "n")}
_BOOLEAN_DIGITS = {"true": "1", "false": "0", "1": "true", "0": "false"}
# Short words that are no codes: their case never tells two states apart.
_ANSWERS = frozenset(("yes", "y", "n", "t", "f", "no", "ok", "on", "ja", "si", "sí", "да"))

# Longer codes whose case is no slip of the hand: a lone capital between two small letters, and genotypes.
_CASED_CODE = re.compile(r"[a-z][A-Z][a-z]|(?i:(?:([a-z])\1){2,})")

_AMBIGUOUS = re.compile(AMBIGUOUS)
_NUMBER = re.compile(NUMBER)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_ZERO_PADDED = re.compile(r"0[0-9]+")


def tidy(text: str) -> str:
    """Remove what does not count in a name: the spaces around it and its Unicode form."""
    return (text if text.isascii() else unicodedata.normalize("NFC", text)).strip()


def folded(text: str) -> str:
    """A name without its case, its letters' width and its invisible padding."""
    return lower_case(unicodedata.normalize("NFKC", text.strip(PADDING)).casefold())


def _stem(text: str) -> str | None:
    """What the spellings of one word share. None for a short code: the genotypes AA, Aa and aa are three."""
    stem = folded(text).removesuffix(".")
    is_code = sum(map(str.isalnum, stem)) < 3 or _CASED_CODE.fullmatch(text)
    return None if is_code and stem not in _ANSWERS else stem


def is_label_code(text: str) -> bool:
    """Whether a label is a code of up to three letters, such as the rating `Aaa`, and no word for yes or no."""
    return text.isalpha() and len(text) <= 3 and folded(text) not in (*_ANSWERS, "bad", "off", "oui", "non")


def meaning_of(text: str) -> str:
    """What the spellings of one state share: `1`, `+1` and `true`; `Yes`, `YES` and `yes.`."""
    if is_zero_padded(text) or _AMBIGUOUS.fullmatch(text):
        return text
    if (plain := plain_spelling(text)) is not None:  # as text, 1.1 and 1.10 may be two versions
        return str(plain_number(plain)) if _INTEGER.fullmatch(plain_number(plain) or "") else plain
    stem = _stem(text) or text
    return _BOOLEAN_DIGITS[stem] if stem in _BOOLEAN_WORDS else stem


def usual_spelling(spellings: Iterable[str], rows: Mapping[str, float]) -> str:
    """The spelling that names a state: a plain integer, or else the commonest, or else the plainest."""
    return min(
        spellings,
        key=lambda text: (
            not _INTEGER.fullmatch(text),
            -rows.get(text, 0),
            len(text.encode(errors="replace")),
            text.swapcase(),
        ),
    )


def spell(value: object) -> str:
    """The name that a Python value stands for: `1` and `1.0` are `1`, and `True` is `true`."""
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, float | np.floating | Decimal):
        return plain_number(str(value)) or str(value)
    return tidy(str(value))


def plain_number(text: str, decimal: str | None = None) -> str | None:
    """The one spelling of the number that `text` holds (`1.50` is `1.5`), or None if it holds none."""
    if (plain := plain_spelling(text, decimal)) is None:
        return None
    number = Decimal(plain)
    if number == number.to_integral_value() and number.adjusted() < 100:
        return str(int(number))
    return repr(float(number)) if math.isfinite(number) else None


def means_missing(text: str, missing: frozenset[str]) -> bool:
    """Whether `text` is blank or one of these spellings of "missing". `-999` also covers `-999.0`."""
    if not text.strip(PADDING) or text in missing:
        return True
    return bool(codes := missing_numbers(missing)) and plain_number(text) in codes


@lru_cache(maxsize=64)
def missing_numbers(missing: frozenset[str]) -> frozenset[str]:
    return frozenset(filter(None, map(plain_number, missing)))


def is_zero_padded(text: str) -> bool:
    """Whether `text` is a code such as `010`, which would lose something as a number."""
    return _ZERO_PADDED.fullmatch(text) is not None


def unpadded_number(text: str) -> str | None:
    """The one spelling of the number that `text` holds. None if it holds none, or is a zero-padded code."""
    return None if is_zero_padded(text) else plain_number(text)


def fits_dtype(states: Iterable[str], dtype: str) -> bool:
    if dtype == "boolean":
        return all(state.casefold() in ("true", "false") for state in states)
    return all(_INTEGER.fullmatch(state) for state in states)


def keeps_dtype(states: Sequence[str], dtype: str | None) -> bool:
    """Whether the states can be given back as integers or booleans, and still be told apart."""
    return dtype is None or (
        fits_dtype(set(states) - {MISSING_STATE}, dtype)
        and len({typed(state, dtype) for state in states}) == len(states)
    )


def typed(state: str, dtype: str | None) -> State:
    """A state as the user gets it back."""
    if dtype is None or state == MISSING_STATE:
        return state
    if dtype == "integer":
        return int(state)
    return state.casefold() == "true"


def sort_states(states: Iterable[str]) -> list[str]:
    """By value if all are numbers, and as text otherwise."""
    ordered = sorted(states)
    if MISSING_STATE in ordered:
        return [*sort_states(state for state in ordered if state != MISSING_STATE), MISSING_STATE]
    if all(_NUMBER.fullmatch(state) for state in ordered):
        ordered.sort(key=Decimal)
    return ordered


def joined(states: Sequence[str], others: Iterable[str]) -> Sequence[str]:
    """The states with any new ones. Sorted states stay sorted; any other order was chosen, so new ones go last."""
    fresh = set(others).difference(states)
    if not fresh:
        return states
    return (
        sort_states([*states, *fresh])
        if list(states) == sort_states(states)
        else [*states, *sort_states(fresh)]
    )


class Names:
    """Finds the name that a value stands for, by the same rules in a query, a frame and a file."""

    def __init__(self, names: Iterable[str], aliases: Mapping[str, int] | None = None) -> None:
        self.names = tuple(names)
        self.exact = {**(aliases or {}), **{tidy(name): position for position, name in enumerate(self.names)}}

    def find(self, value: object) -> int | None:
        """The position of the exact name, or else of the only one with the same letters, number or truth."""
        text = spell(value)
        position = self.find_by_letters(text)
        return self.find_by_value(text) if position is None else position

    def find_by_letters(self, text: str) -> int | None:
        return self.exact[text] if text in self.exact else self.find_folded(text)

    def find_folded(self, text: str) -> int | None:
        """The position of the only name that is `text` but for case, width or a closing full stop."""
        return self.folded.get(folded(text))

    def find_by_value(self, text: str, plain: Callable[[str], str | None] = plain_number) -> int | None:
        """The position of the only name that is the same number or boolean. `plain` reads the number."""
        return self.values.get(plain(text) or folded(text)) if self.values else None

    @cached_property
    def values(self) -> dict[str, int]:
        """The position that each plainly spelled number or boolean stands for."""
        # A code such as 007 counts too, since databases and spreadsheets load it as 7. Beside it, 7 itself wins.
        found = _unambiguous(
            (number, at) for name, at in self.exact.items() if (number := plain_number(name))
        )
        found |= {name: position for name, position in self.exact.items() if name == plain_number(name)}
        lowered = [(name.lower(), position) for name, position in self.exact.items()]
        is_binary = all(
            name in (*_BOOLEAN_DIGITS, MISSING_STATE) or plain_number(name) in ("0", "1")
            for name, _ in lowered
        )
        truths = {_BOOLEAN_DIGITS[digit]: found[digit] for digit in "01" if is_binary and digit in found}
        digits = _unambiguous((_BOOLEAN_DIGITS[name], at) for name, at in lowered if name in _BOOLEAN_WORDS)
        words = (
            (truth, at) for name, at in lowered for truth, forms in _BOOLEAN_WORDS.items() if name in forms
        )
        return digits | truths | _unambiguous(words) | found

    @cached_property
    def folded(self) -> dict[str, int]:
        """The position that each folded spelling stands for."""
        stems = _unambiguous(
            (stem, position) for name, position in self.exact.items() if (stem := _stem(name))
        )
        others = {stem + stop: position for stem, position in stems.items() for stop in ("", ".")}
        return others | _unambiguous((folded(name), position) for name, position in self.exact.items())

    @cached_property
    def meanings(self) -> dict[str, int]:
        return _unambiguous((meaning_of(name), position) for name, position in self.exact.items())

    def as_states(self, spellings: Iterable[str], rows: Callable[[], Mapping[str, float]]) -> dict[str, str]:
        """The state that each of these new spellings is to count as. `rows` is called only to choose among several."""
        groups: dict[str, list[str]] = {}
        for text in spellings:
            groups.setdefault(meaning_of(text), []).append(text)
        counts = rows() if any(len(group) > 1 for group in groups.values()) else {}
        states = {
            text: self.names[self.meanings[meaning]]
            if meaning in self.meanings
            else usual_spelling(group, counts)
            for meaning, group in groups.items()
            for text in group
        }
        if truths := [text for text, state in states.items() if state.lower() in _BOOLEAN_WORDS]:
            # Beside states such as yes and no, `true` means one of them.
            others = Names({*self.names, *states.values()} - {states[text] for text in truths})
            found = {
                text: others.find_by_value(states[text]) for text in truths if states[text] not in self.exact
            }
            states |= {text: others.names[at] for text, at in found.items() if at is not None}
        if respelled := [text for text, state in states.items() if text != state]:
            every = Names({*self.names, *states.values()})
            # Beside 01, +1 could be either.
            states |= {text: text for text in respelled if every.find(text) is None}
        return states


def _unambiguous(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    found: dict[str, list[int]] = {}
    for key, position in pairs:
        found.setdefault(key, []).append(position)
    return {key: positions[0] for key, positions in found.items() if len(positions) == 1}


def kept_names(columns: Sequence[str], answers: Sequence[str], key: Callable[[str], str] = str) -> list[str]:
    """The input's column names. One that an answer needs is kept under a longer name."""
    names, needed, taken = [], set(map(key, answers)), set(map(key, columns))
    for name in columns:
        kept = name
        while key(kept) in needed or (kept != name and key(kept) in taken):
            kept += "_input"
        names.append(kept)
    if renamed := [f"{old} as {new}" for old, new in zip(columns, names, strict=True) if old != new]:
        warn(
            f"the input has columns that the answers need, so they are kept under new names: {listing(renamed)}."
        )
    return names
