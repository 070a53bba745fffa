"""What the page needs in order to read a name or a number as a query does."""

from functools import cache
from typing import Any

from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.tabular.read_options import MISSING_IN_FILES
from bnclassify.tabular.spelling import numbers, units
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.words import PADDING


def lookup_of(names: Names) -> dict[str, list[tuple[str, int]]]:
    """The position that each folded name, and each plain number or boolean, stands for."""
    return {"folded": list(names.folded.items()), "values": list(names.values.items())}


def notation_of(node: Node) -> dict[str, Any]:
    notation = node.notation
    return {
        "pattern": notation.pattern,
        "spellings": notation.spellings,
        "mark": notation.mark,
        "seconds": notation.seconds if notation.is_time else None,
    }


def spelling_of(network: Network) -> dict[str, Any]:
    return {
        "padding": PADDING,
        "foldings": _foldings(),
        "number": numbers.NUMBER,
        "infinity": numbers.INFINITY,
        "ambiguous": numbers.AMBIGUOUS,
        "marks": numbers.SPELLED_WITH,
        "written": numbers.WRITTEN.pattern,
        "amount": numbers.AMOUNT.pattern,
        "accountantsNegative": numbers.ACCOUNTANTS_NEGATIVE.pattern,
        "asAscii": {chr(other): chr(plain) for other, plain in numbers.AS_ASCII.items()},
        "units": {
            "clock": units.CLOCK,
            "shortClock": units.SHORT_CLOCK,
            "parts": units.PARTS,
            "multipliers": units.MULTIPLIERS,
            "longest": units.LONGEST,
            "narrowed": {chr(other): chr(plain) for other, plain in units.TO_ORDINARY_WIDTH.items()},
        },
        "largest": numbers.LARGEST_NUMBER,
        "missing": network.missing or (),
        "usualGaps": sorted(MISSING_IN_FILES) if network.missing is None else (),
    }


@cache
def _foldings() -> dict[str, str]:
    """The letters, such as ß, whose case folding is not their lower case. JavaScript has no case folding."""
    return {char: char.casefold() for char in map(chr, range(0x10000)) if char.casefold() != char.lower()}
