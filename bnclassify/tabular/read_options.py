"""The `read` options: overrides for what the table reader detects."""

from collections.abc import Mapping
from dataclasses import dataclass

Read = Mapping[str, object] | None  # the read options as a caller gives them

# The spellings that mean "missing" in a file, beside an empty cell.
MISSING_IN_FILES = frozenset({"?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"})


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table's file. An option that is `None` is detected."""

    separator: str | None = None  # one character; a space stands for any run of blanks
    decimal: str | None = None  # "." or ","
    encoding: str | None = None
    sheet: str | None = None  # a name, or else a number counted from 1
    header: bool | None = None  # False: the columns are named 1, 2, ...
    missing: tuple[str, ...] | None = None  # replaces MISSING_IN_FILES
