"""Weka's ARFF, with dense or sparse rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from bnclassify.errors import DataError
from bnclassify.tabular.files.cell_text import Expected
from bnclassify.tabular.files.csv_blocks import parse_strings
from bnclassify.tabular.files.input_file import InputFile
from bnclassify.tabular.files.table_layout import refuse_duplicates
from bnclassify.tabular.files.table_part import Block, TablePart, text_block
from bnclassify.tabular.read_options import ReadOptions

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%\s]|\s++(?!%)|(?<=[^\s,}}'\"])%)*+")
_UP_TO_COMMA = re.compile(rf"\s*+((?:\d+\s+)?(?:{_QUOTED})\s*+(?=,)|[^,]*+),")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class _Attribute:
    name: str
    states: tuple[str, ...] | None  # None unless it is nominal
    zero: str | None  # the value that a sparse row leaves out
    kind: str | None  # "nominal" or "numeric"


class ArffFile(TablePart):
    is_typed = True

    def __init__(self, file: InputFile, options: ReadOptions, expected: Expected) -> None:
        self.name, self._file = file.name, file
        self._attributes, self._first_line = self._declarations()
        refuse_duplicates(self.name, (attribute.name for attribute in self._attributes))
        nominal = pa.dictionary(pa.int32(), pa.string())
        self.schema = pa.schema(
            [(a.name, pa.string() if a.states is None else nominal) for a in self._attributes]
        )
        self.declared = {attribute.name: attribute.kind for attribute in self._attributes if attribute.kind}

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        for line, text in self._file.lines_from(self._first_line):
            for block in self._text_blocks(text, line):
                typed = [self._typed(block, at) for at in range(len(self._attributes))]
                yield Block(pa.table(typed, schema=self.schema), block.lines)

    def _declarations(self) -> tuple[list[_Attribute], int]:
        attributes: list[_Attribute] = []
        for first, block in self._file.lines():
            for line, text in _statements(block, first):
                if text.lower() == "@data" and attributes:
                    return attributes, line + 1
                if not text.lower().startswith(("@relation", "#")):
                    attributes.append(_read_attribute(text, f"{self.name}:{line}"))
        raise DataError(f"{self.name} has no @data line, so it is not a whole ARFF file.")

    def _text_blocks(self, text: bytes, first: int) -> Iterator[Block]:
        plain = None if re.search(rb"""['"{%]""", text) else parse_strings(text, ",", None)
        if plain and len(plain) == len(self._attributes) > 1:
            columns = [pc.if_else(pc.equal(column, "?"), None, column) for column in plain]
            yield Block(pa.table(columns, self.schema.names), partial(_lines_of_rows, text, first))
            return
        statements = list(_statements(text, first))
        step = max(1, _CELLS_AT_ONCE // len(self._attributes))  # a short sparse row can be very wide
        for start in range(0, len(statements), step):
            some = statements[start : start + step]
            rows = [self._row(text, f"{self.name}:{line}") for line, text in some]
            yield text_block(self.schema.names, rows, [line for line, _ in some])

    def _row(self, text: str, place: str) -> list[str | None]:
        if re.search(r",\s*\{\s*[\d.]+\s*\}$", text):
            raise DataError(
                f"{place}: this row ends in a weight. Make the weights an attribute of their own."
            )
        if text.startswith("{"):
            return self._sparse_row(text, place)
        words = _split_at_commas(text)
        if len(words) == 1 < len(self._attributes):
            words = _WORD.findall(text)
        if len(words) == len(self._attributes) + 1 and not words[-1]:
            words.pop()
        if len(words) != len(self._attributes):
            raise DataError(
                f"{place}: this row has {len(words)} values for {len(self._attributes)} attributes. "
                "Write ? for a missing value, and put quotes around one that holds a comma."
            )
        return [_unquoted_value(word, place) for word in words]

    def _sparse_row(self, text: str, place: str) -> list[str | None]:
        row = [attribute.zero for attribute in self._attributes]
        for entry in filter(None, _split_at_commas(text[1:-1])) if text.endswith("}") else [text]:
            match = re.fullmatch(r"([0-9]{1,9})\s+(\S.*)", entry)
            if not match or int(match[1]) >= len(row):
                raise DataError(
                    f"{place}: {entry[:40]!r} does not suit a sparse row, which is written "
                    f"{{POSITION VALUE, ...}} with positions from 0 to {len(row) - 1}."
                )
            row[int(match[1])] = _unquoted_value(match[2], place)
        return row

    def _typed(self, block: Block, at: int) -> pa.Array:
        attribute, column = self._attributes[at], block.table.column(at).combine_chunks()
        if attribute.states is None:
            return column
        states = pa.array(attribute.states, pa.string())
        codes = pc.index_in(column, states)
        undeclared = pc.and_(codes.is_null(), pc.invert(pc.is_in(column.fill_null(""), pa.array(["", "?"]))))
        if undeclared.true_count:
            row = pc.index(undeclared, True).as_py()
            raise DataError(
                f"{self.name}:{block.lines()[row]}: {column[row].as_py()!r} is not among the values declared "
                f"for {attribute.name!r}. Correct it, or add it to the @attribute line."
            )
        return pa.DictionaryArray.from_arrays(codes, states)


def _statements(block: bytes, first: int) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(block.decode().split("\n"), first):
        if "%" in text and (match := _BEFORE_COMMENT.match(text)):
            text = match[0]
        if text := text.strip():
            yield line, text


def _lines_of_rows(block: bytes, first: int) -> list[int]:
    return [line for line, _ in _statements(block, first)]


def _read_attribute(text: str, place: str) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(text)
    if not match:
        raise DataError(f"{place}: expected `@attribute NAME TYPE` or `@data` here, not {text[:40]!r}.")
    name, kind = _unquoted_value(match[1], place) or match[1], match[2]
    if kind.startswith("{") and kind.endswith("}"):
        words = _split_at_commas(kind[1:-1]) if "," in kind else _WORD.findall(kind[1:-1])
        states = tuple(
            dict.fromkeys(_unquoted_value(word, place) or "" for word in words if word not in ("", "?"))
        )
        return _Attribute(name, states, states[0] if states else None, "nominal")
    if re.match(r"(numeric|real|integer)\b", kind, re.IGNORECASE):
        return _Attribute(name, None, "0", "numeric")
    if re.match(r"(string|date)\b", kind, re.IGNORECASE):
        return _Attribute(name, None, None, None)
    raise DataError(
        f"{place}: the type {kind[:40]!r} of {name!r} cannot be read. Use numeric, string, date or {{a, b}}."
    )


def _split_at_commas(text: str) -> list[str]:
    return [word.strip() for word in _UP_TO_COMMA.findall(text + ",")]


def _unquoted_value(word: str, place: str) -> str | None:
    if not word.startswith(("'", '"')):
        return None if word == "?" else word
    if not re.fullmatch(_QUOTED, word):
        raise DataError(f"{place}: the quote in {word[:40]} does not close at the end of the value.")
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), word[1:-1]).strip()
