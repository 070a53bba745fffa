"""XML text → elements that remember their lines. Entities are refused, so nothing expands or is fetched."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from bnclassify.basics import limits
from bnclassify.errors import DefinitionError, LimitError

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
PRINTABLE = r"[^\x00-\x1f\x7f-\x9f\ufffe\uffff]+"

_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")
_CUT_SHORT = ("no element found", "unclosed token", "unclosed CDATA section")


@dataclass(slots=True)
class Element:
    """An XML element with its line. Tags and attribute names are in lower case, without a namespace."""

    tag: str
    line: int
    attributes: dict[str, str]
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, tag: str) -> list[str]:
        return [child.text for child in self.all(tag)]

    def words(self, tag: str) -> list[str]:
        return " ".join(self.texts(tag)).split()

    def line_of(self, tag: str) -> int:
        return next(iter(self.all(tag)), self).line


def parse_xml(text: str, source: str, root: str, kind: str) -> Element:
    parser = expat.ParserCreate("utf-8")
    stack = [Element("", 1, {})]

    def start(tag: str, attributes: dict[str, str]) -> None:
        line = parser.CurrentLineNumber
        if len(stack) > limits.NESTING_LEVELS:
            raise LimitError(f"{source}:{line}: nested past the limit of {limits.NESTING_LEVELS} levels.")
        named = {key.lower(): value.strip() for key, value in attributes.items()}
        stack.append(Element(tag.rpartition(":")[2].lower(), line, named))
        stack[-2].children.append(stack[-1])

    def refuse_entity(name: str, *_: object) -> None:
        raise DefinitionError(
            f"{source}:{parser.CurrentLineNumber}: the XML entity {name} is not allowed, since an entity can "
            "expand without bound or read another file. Write its text in place."
        )

    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler, parser.EndElementHandler = start, lambda tag: stack.pop()
    parser.CharacterDataHandler = lambda piece: stack[-1].pieces.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        # The text is decoded already, so the declaration has nothing more to say.
        parser.Parse(_DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text).encode(), True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        hint = " The file seems to be cut short." if cause in _CUT_SHORT else ""
        raise DefinitionError(f"{source}:{error.lineno}: this is not valid XML: {cause}.{hint}") from None
    (element,) = stack[0].children
    if element.tag != root:
        raise DefinitionError(
            f"{source}:{element.line}: this is not {kind}: it starts with <{element.tag}>, not <{root}>."
        )
    return element
