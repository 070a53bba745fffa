"""Cells as text: how names compare, and how a typed value is spelled."""

import datetime
import json
import math
import unicodedata

# Unicode's spaces, and the invisible characters that come with text pasted from a web page.
PADDING = (
    "\0 \t\n\r\v\f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u200b\u200e\u200f\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"
)


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name.strip(PADDING)).casefold()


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
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)
