"""ONNX operators that turn an input of shape [N, 1] into a node's codes, and tell which cells they could not read."""

import math
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from bnclassify.exchange.onnx.onnx_graph import Graph, Tensor
from bnclassify.exchange.unread_numbers import NumberSigns, number_signs
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.cell_codes import UNOBSERVED, UNREAD, Coding
from bnclassify.tabular.spelling.names import MISSING_STATE, fits_dtype, missing_numbers
from bnclassify.tabular.spelling.numbers import INFINITY, LARGEST_NUMBER

# A number with digits few enough that the cast cannot overflow, which would fail the whole batch.
_NUMBER = r" *[+-]?(?:[0-9]{1,50}(?:\.[0-9]{0,50})?|\.[0-9]{1,50})(?:[eE][+-]?[0-9]{1,2})? *"
_FEW_NUMBERS = 4
_BLANKS = (*(" " * length for length in range(9)), "\t", "\n", "\r", "\r\n", "\xa0", "\u3000")
# A string input cannot be null. Python's runtime makes these texts of None, NaN, and pandas' NA and NaT.
_PYTHON_GAPS = ("None", "nan", "<NA>", "NaT")


class OnnxReading(NamedTuple):
    """An input as the graph has read it. Each tensor is [N, 1], and a flag is None if it could never be set."""

    values: Tensor  # a variable's codes, with `UNOBSERVED` where it has none; or a leaf's cells
    is_unread: Tensor | None = None  # the cell is no gap, and gave the model nothing
    is_unread_number: Tensor | None = None  # and `predict` might find a number in it


def takes_doubles(node: Discrete) -> bool:
    """Whether the node's column comes as numbers. One that may also hold a word, such as `n.d.`, comes as text."""
    if node.takes_numbers:
        return all(node.notation.number(word) is not None for word in node.special_states)
    states = [state for state in node.states if state != MISSING_STATE]
    return bool(states) and fits_dtype(states, "integer") and all(abs(int(state)) < 2**53 for state in states)


def read_variable(graph: Graph, node: Discrete, cells: Tensor, gaps: Collection[str]) -> OnnxReading:
    may_be_number = None
    if takes_doubles(node):
        codes = _of_numbers(graph, cells, node.coding, gaps)
        if node.takes_numbers:  # every number has a bin
            return OnnxReading(codes)
    else:
        codes = graph.looked_up(cells, _spellings(node, gaps), UNREAD)
        if signs := number_signs(node):
            is_unnamed = graph("Equal", codes, UNREAD)
            is_number = graph("RegexFullMatch", cells, pattern=_NUMBER)
            numbers = graph("Cast", graph("Where", is_number, cells, ["0"]), to=TensorProto.DOUBLE)
            by_value = _of_numbers(graph, numbers, node.coding, gaps)
            codes = graph("Where", graph("And", is_unnamed, is_number), by_value, codes)
            is_other = graph("And", is_unnamed, graph("Not", is_number))
            has_signs = graph("RegexFullMatch", cells, pattern=_possible_numbers(signs))
            may_be_number = graph("And", is_other, has_signs)
    return OnnxReading(graph("Max", codes, UNOBSERVED), graph("Equal", codes, UNREAD), may_be_number)


def read_leaf(graph: Graph, numbers: Tensor) -> OnnxReading:
    return OnnxReading(numbers, graph("Greater", graph("Abs", numbers), LARGEST_NUMBER))


def _possible_numbers(signs: NumberSigns) -> str:
    if signs.letters:
        return f"[^{signs.letters}{signs.first_letters}]*[{signs.digits}][^{signs.letters}]*"
    return rf"(?s:.*[{signs.digits}].*)|(?i:\W*{INFINITY}\W*)"


def is_usable(graph: Graph, numbers: Tensor, gaps: Collection[str]) -> Tensor:
    """Whether each value is a number to do arithmetic with, and no code for a gap."""
    usable = graph("LessOrEqual", graph("Abs", numbers), LARGEST_NUMBER)
    for code in _gap_numbers(gaps):
        usable = graph("And", usable, graph("Not", graph("Equal", numbers, code)))
    return usable


def _of_numbers(graph: Graph, numbers: Tensor, coding: Coding, gaps: Collection[str]) -> Tensor:
    is_whole = graph("Equal", graph("Round", numbers), numbers) if _needs_whole(coding) else ""
    codes = graph.constant(UNREAD)
    if coding.intervals:
        above = graph("Cast", graph("Greater", numbers, [*coding.edges, math.inf]), to=TensorProto.INT64)
        codes = graph("Gather", coding.intervals, graph("ReduceSum", above, [1]))
        if coding.snaps_whole_numbers:
            codes = graph("Where", graph("And", is_whole, is_usable(graph, numbers, ())), codes, UNREAD)
    codes = graph("Where", graph("Equal", numbers, numbers), codes, coding.gap)
    exact = dict.fromkeys(_gap_numbers(gaps), coding.gap) | dict(coding.numbers)
    whole = {int(key): code for key, code in exact.items() if key % 1 == 0 and abs(key) < 2**53}
    if len(coding.numbers) > _FEW_NUMBERS and whole:
        fits = graph("And", is_whole, graph("Less", graph("Abs", numbers), 2.0**53))
        keys = graph("Cast", graph("Where", fits, numbers, 2.0**53), to=TensorProto.INT64)
        found = graph.looked_up(keys, whole, UNREAD)
        codes = graph("Where", graph("Equal", found, UNREAD), codes, found)
        exact = {key: code for key, code in exact.items() if key not in whole}
    for key, code in exact.items():
        codes = graph("Where", graph("Equal", numbers, key), code, codes)
    return codes


def _needs_whole(coding: Coding) -> bool:
    return coding.snaps_whole_numbers or len(coding.numbers) > _FEW_NUMBERS


def _gap_numbers(gaps: Collection[str]) -> list[float]:
    return sorted(map(float, missing_numbers(frozenset(gaps))))


def _spellings(node: Discrete, gaps: Collection[str]) -> dict[str, int]:
    """The code of each usual spelling. They are listed, since ONNX cannot trim text or fold case without a locale."""
    coding = node.coding
    forms = [form for name in coding.names for form in _spelling_variants(name)]
    forms += [form for key in coding.numbers for form in (repr(key), repr(key).removesuffix(".0"))]
    found = {form: at for form in forms if (at := node.state_of(form)) is not None}
    # Beside the state `none`, the text None may be either that or a gap, so it is left unread.
    found |= {text: coding.gap if node.state_of(text) is None else UNREAD for text in _PYTHON_GAPS}
    return found | dict.fromkeys([*_BLANKS, *sorted(gaps)], coding.gap) | dict(coding.names)


def _spelling_variants(name: str) -> Iterator[str]:
    for stem in (name, name.removesuffix("."), name + "."):
        for form in (stem, stem.lower(), stem.upper(), stem.title(), stem.capitalize()):
            yield from (form, unicodedata.normalize("NFD", form))
    yield from (f" {name}", f"{name} ", f" {name} ")


def empty_rows(graph: Graph, first: Tensor) -> Tensor:
    """Zeros of shape [N, 1]."""
    return graph("Expand", np.zeros((1, 1)), graph("Shape", first))
