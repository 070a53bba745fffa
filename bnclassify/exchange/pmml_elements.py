"""The pieces of XML from which PMML is made. Users' text goes in as values, and so stays text."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from bnclassify.errors import DefinitionError
from bnclassify.tabular.spelling.numbers import write_number

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PLAIN_NAME = re.compile(r'[^"\\\s]+( [^"\\\s]+)*')  # which every engine reads alike in an Array


def xml_element(tag: str, *children: Element | str, **attributes: str | float) -> Element:
    """An element, whose children are elements or its text."""
    text = "".join(child for child in children if isinstance(child, str))
    texts = {
        key: one if isinstance(one, str) else write_number(float(one)) for key, one in attributes.items()
    }
    if odd := next(filter(_NOT_IN_XML.search, [text, *texts.values()]), None):
        raise DefinitionError(f"PMML cannot hold {odd!r}, which has a control character. Rename it.")
    element = Element(tag, texts)
    element.text = text or None
    element.extend(child for child in children if not isinstance(child, str))
    return element


def pmml_constant(value: str | float) -> Element:
    is_text = isinstance(value, str)
    return xml_element("Constant", str(value), dataType="string" if is_text else "double")


def applied(function: str, *arguments: Element | str | float) -> Element:
    parts = (one if isinstance(one, Element) else pmml_constant(one) for one in arguments)
    return xml_element("Apply", *parts, function=function)


def field_test(field: str, operator: str, **value: str | float) -> Element:
    return xml_element("SimplePredicate", field=field, operator=operator, **value)


def value_tests(field: str, values: Sequence[str], array_type: str | None) -> Iterator[Element]:
    """Predicates of which one holds if the field has any of these values. Without an `array_type`, none is a set."""
    listed = [value for value in values if array_type and _PLAIN_NAME.fullmatch(value)]
    if len(listed) > 1:
        items = " ".join(f'"{value}"' if array_type == "string" else value for value in listed)
        array = xml_element("Array", items, n=len(listed), type=array_type or "")
        yield xml_element("SimpleSetPredicate", array, field=field, booleanOperator="isIn")
        values = sorted(set(values) - set(listed))
    yield from (field_test(field, "equal", value=value) for value in values)


def compound(operator: str, predicates: Sequence[Element]) -> Element:
    return (
        predicates[0]
        if len(predicates) == 1
        else xml_element("CompoundPredicate", *predicates, booleanOperator=operator)
    )
