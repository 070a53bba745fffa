"""What the caller expects of a file's cells, and how a typed value is spelled as one."""

import datetime
import json
import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from bnclassify.tabular.spelling.numbers import AMBIGUOUS
from bnclassify.tabular.spelling.words import PADDING


@dataclass(frozen=True)
class Expected:
    """What the caller knows about a table, which outweighs any guess about its layout."""

    names: Collection[str] = ()  # of columns, folded
    is_known: Callable[[str, str], bool] = lambda column, cell: False  # whether a model can read the cell
    every_row: bool = False  # each row is to get a prediction, so an empty one is worth a warning


def cell_text(value: object, decimal: str | None) -> str:
    """The cell for a value from a format with types of its own, whose numbers no `decimal` may change."""
    text = as_text(value).strip(PADDING)
    could_be_thousands = decimal == "," and isinstance(value, float) and re.fullmatch(AMBIGUOUS, text)
    return text + "0" if could_be_thousands else text


def as_text(value: object) -> str:
    """What a clean CSV file would hold for this value."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float():
            return "" if math.isnan(value) else repr(value).removesuffix(".0")
        case datetime.datetime() if value.tzinfo is None and value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.timedelta():
            return _clock(value)
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)


def _clock(duration: datetime.timedelta) -> str:
    """A duration as a spreadsheet shows it: `26:05:00`."""
    size = abs(duration)
    minutes, seconds = divmod(size.seconds, 60)
    fraction = f".{size.microseconds:06}{getattr(size, 'nanoseconds', 0):03}".rstrip("0").rstrip(".")
    sign = "-" if size != duration else ""
    return f"{sign}{24 * size.days + minutes // 60:02}:{minutes % 60:02}:{seconds:02}{fraction}"
