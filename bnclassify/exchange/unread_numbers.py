"""Which of the cells that an export cannot read may be numbers to `predict`. A row with one gets no answer."""

from typing import NamedTuple

from bnclassify.network.nodes import Node
from bnclassify.tabular.spelling.names import plain_number


class NumberSigns(NamedTuple):
    """The characters that tell a possible number, as they stand in the brackets of a regular expression or a GLOB."""

    digits: str = "0-9０-９"  # it has one of these
    letters: str = ""  # it has none of these
    first_letters: str = ""  # and does not start with one of these


def number_signs(node: Node) -> NumberSigns | None:
    """How to tell a cell in which `predict` might find a number for this node. None if it looks for no number."""
    if node.takes_numbers or node.unit:
        return NumberSigns()
    if any(map(plain_number, node.states)):  # among categories, codes such as V45 and E11 are words
        return NumberSigns(letters="A-DF-Za-df-z", first_letters="Ee")
    return None
