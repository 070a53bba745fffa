"""Small pieces of wording for errors and warnings: lists of names, plurals and suggestions."""

import difflib
from collections.abc import Iterable, Sequence


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    shown = [shorten(str(name)) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def plural(count: int | float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def likely(name: str, choices: Sequence[str]) -> str:
    """`Did you mean ...?`, or nothing if no choice is close."""
    by_lower = {choice.casefold(): choice for choice in choices[:2000]}
    close = difflib.get_close_matches(name.casefold()[:200], by_lower, n=1, cutoff=0.7)
    return f"Did you mean {by_lower[close[0]]}?" if close else ""


def suggest(name: str, choices: Sequence[str], noun: str, most: int = 20) -> str:
    """The sentence that follows "no such name": the likely one, if any, and what there is."""
    there_are = f"The {noun} are {listing(choices, most)}." if choices else f"There are no {noun}."
    return f"{likely(name, choices)} {there_are}".lstrip()
