"""The property that carries what a format has no place for: the label, real names, and how a node reads its values.

Its value is `key:value,key:value`, quoted as in a URL: other tools stumble on quotes, `;` and a second `=`.
"""

import re
from urllib.parse import quote_plus, unquote_plus

PROPERTY = "bnclassify"
_ASSIGNMENT = re.compile(rf'\s*"?{PROPERTY}\s*=\s*"?([^"]*)"?')

Note = dict[str, str]


def write_note(note: Note) -> str:
    return ",".join(f"{quote_plus(key)}:{quote_plus(value)}" for key, value in note.items())


def read_note(text: str) -> Note:
    pairs = (pair.partition(":") for pair in "".join(text.split()).split(","))
    return {unquote_plus(key): unquote_plus(value) for key, _, value in pairs}


def note_among(properties: list[str]) -> str:
    """The value of the `bnclassify` property, among properties of the form `key = value`."""
    return next((match[1] for text in properties if (match := _ASSIGNMENT.match(text))), "")
