"""A card's feature in PMML: the field that an engine is given, and the predicate that puts a cell on a line.

A cell that no predicate takes makes the engine report the row as invalid. So it never gets another line's points.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from xml.etree.ElementTree import Element

from bnclassify.exchange.pmml_elements import applied, compound, field_test, value_tests, xml_element
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.spelling.names import MISSING_STATE, fits_dtype, missing_numbers
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER, write_number
from bnclassify.tabular.spelling.units import SECONDS, Notation

_DIGITS = r"[0-9]{1,50}(\.[0-9]{1,50})?"
_BARE_NUMBER = rf"[+-]?{_DIGITS}([eE][+-]?[0-9]{{1,2}})?"
_WITH_THOUSANDS = r"[1-9][0-9]{0,2}(,[0-9]{3}){1,5}(\.[0-9]{1,50})?"
_POINT_OR_THOUSANDS = r"(^|[^0-9])[0-9]{1,3}\.[0-9]{3}([^0-9]|$)"
_TIME_PARTS = ("d|days?", "h|hours?", "m|mins?|minutes?", "s|secs?|seconds?")
_LARGEST_INTEGER = 2**31 - 1  # of PMML's integers, in the engines written in Java
_ARRAY_TYPES = {"string": "string", "integer": "int", "double": "real"}


@dataclass(frozen=True, eq=False)
class PmmlField:
    node: Discrete
    gaps: Collection[str]  # the spellings of an empty cell
    derived_name: str  # for what is read from a cell of text: its number, or its name in lower case

    @cached_property
    def _number_type(self) -> str | None:
        """The type of the feature's numbers, if it has any."""
        states = [state for state in self.node.states if state != MISSING_STATE]
        are_whole = not self.node.takes_numbers and fits_dtype(states, "integer")
        if are_whole and all(abs(int(state)) <= _LARGEST_INTEGER for state in states):
            return "integer"
        return "double" if self.node.takes_numbers or self.node.unit else None

    @cached_property
    def _words(self) -> dict[int, str]:
        """The states that a cell names outright, by position."""
        states = list(enumerate(self.node.states))[self.node.bin_count :]
        numbers = set(self.node.coding.numbers.values()) if self._number_type else set()
        return {at: state for at, state in states if state != MISSING_STATE and at not in numbers}

    @cached_property
    def _in_any_case(self) -> dict[int, str]:
        """The fitted names that case alone does not tell apart, in lower case. Training rows may spell one two ways."""
        if self.node.declared or self._number_type or self.node.dtype:
            return {}
        gaps = {gap.lower() for gap in self.gaps}
        return {
            at: word.lower()
            for at, word in self._words.items()
            if self.node.names.find_folded(word) == at and word.lower() not in gaps
        }

    @cached_property
    def _cell_type(self) -> str:
        """A column with a unit comes as text: as a number, Java would take `1d` for 1."""
        if self.node.dtype == "boolean":
            return "boolean"
        return "string" if self._words or self.node.unit else self._number_type or "string"

    def data_field(self) -> Element:
        ends = {"leftMargin": -LARGEST_NUMBER, "rightMargin": LARGEST_NUMBER}
        is_double = self._cell_type == "double"
        gaps = sorted({*self.gaps, "", *(["NaN"] if is_double else [])} - set(self.node.states))
        return xml_element(
            "DataField",
            *([xml_element("Interval", closure="closedClosed", **ends)] if is_double else []),
            *(xml_element("Value", value=gap, property="missing") for gap in gaps),
            name=self.node.name,
            optype="continuous" if self._cell_type == self._number_type else "categorical",
            dataType=self._cell_type,
            **({"displayName": self.node.description} if self.node.description else {}),
        )

    def derived_fields(self) -> Iterator[Element]:
        cell, notation = xml_element("FieldRef", field=self.node.name), self.node.notation

        def derived(name: str, formula: Element, data_type: str) -> Element:
            formula = applied("if", applied("isNotMissing", cell), formula)
            optype = "categorical" if data_type == "string" else "continuous"
            return xml_element("DerivedField", formula, name=name, optype=optype, dataType=data_type)

        if self._in_any_case:
            yield derived(self.derived_name, applied("lowercase", applied("trimBlanks", cell)), "string")
        elif self._number_type and notation.is_time:
            amount = f"{self.derived_name} as written"
            yield derived(amount, _amount_in(cell, notation), "double")
            number = _in_unit_of_time(cell, xml_element("FieldRef", field=amount), notation)
            yield derived(self.derived_name, number, self._number_type)
        elif self._number_type and self._cell_type == "string":
            yield derived(self.derived_name, _amount_in(cell, notation), self._number_type)

    def predicate(self, states: Collection[int]) -> Element:
        """What holds for the cells of these states, and for no other."""
        name, folded = self.node.name, self._in_any_case
        exact = [self._words[at] for at in states if at in self._words and at not in folded]
        tests = [
            *(self._number_tests(states) if self._number_type else ()),
            *value_tests(self.derived_name, [folded[at] for at in states if at in folded], "string"),
            *value_tests(name, exact, _ARRAY_TYPES.get(self._cell_type)),
            *([field_test(name, "isMissing")] if self.node.gap_code in states else []),
        ]
        return compound("or", tests)

    def _number_tests(self, states: Collection[int]) -> Iterator[Element]:
        coding, is_whole = self.node.coding, self._number_type == "integer"
        field = self.derived_name if self._cell_type == "string" else self.node.name
        gaps = [
            key for key in map(float, missing_numbers(frozenset(self.gaps))) if not (is_whole and key % 1)
        ]
        # The whole numbers of an ordered feature lie in their own intervals, and any other value lies outside them all.
        apart = dict.fromkeys(gaps, coding.gap) | dict(coding.numbers)
        apart = {
            key: at for key, at in apart.items() if not (coding.snaps_whole_numbers and key in coding.numbers)
        }
        ends = [-math.inf, *(map(math.floor, coding.edges) if is_whole else coding.edges), math.inf]
        for is_inside, run in groupby(
            range(len(coding.intervals)), lambda at: coding.intervals[at] in states
        ):
            places = list(run)
            low, high = ends[places[0]], ends[places[-1] + 1]
            limits = [("greaterThan", low), ("lessOrEqual", high)]
            limits += [("notEqual", key) for key in sorted(apart) if low < key <= high]
            tests = [
                field_test(field, operator, value=end) for operator, end in limits if abs(end) < math.inf
            ]
            if is_inside:
                yield compound("and", tests or [field_test(field, "isNotMissing")])
        values = [write_number(key) for key in sorted(apart) if apart[key] in states]
        yield from value_tests(field, values, _ARRAY_TYPES[self._number_type or ""])


def _amount_in(cell: Element, notation: Notation) -> Element:
    """Read a bare number, or one beside its unit. Any other cell has none."""
    formula = applied("if", applied("matches", cell, f"^{_BARE_NUMBER}$"), cell)
    if notation.unit is None:
        return formula
    digits = _DIGITS if notation.decimal == "," else f"({_DIGITS}|{_WITH_THOUSANDS})"
    unit = notation.unit_pattern
    pattern = f"^-?(({unit}) ?)?{digits}( ?({unit}))?$"
    if notation.is_time:
        unit, pattern = "[a-z]", f"^{_DIGITS} ?({'|'.join(_TIME_PARTS)})$"
    formula = applied(
        "if", applied("matches", cell, pattern), applied("replace", cell, f"{unit}|[ ,]", ""), formula
    )
    if notation.decimal == ",":
        return applied("if", applied("not", applied("matches", cell, _POINT_OR_THOUSANDS)), formula)
    return formula


def _in_unit_of_time(cell: Element, amount: Element, notation: Notation) -> Element:
    """Convert a time of one part, such as `1d`, by the steps that Python takes, so that it rounds alike."""
    formula = amount
    for part, seconds in zip(_TIME_PARTS, SECONDS, strict=True):
        converted = applied("/", applied("*", amount, seconds), notation.seconds)
        formula = applied("if", applied("matches", cell, f"[0-9] ?({part})$"), converted, formula)
    return formula
