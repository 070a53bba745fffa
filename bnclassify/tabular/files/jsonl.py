"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from bnclassify.errors import DataError, LimitError
from bnclassify.tabular.files.cell_text import Expected, cell_text
from bnclassify.tabular.files.input_file import LONGEST_ROW, InputFile
from bnclassify.tabular.files.table_layout import refuse_duplicates
from bnclassify.tabular.files.table_part import Block, TablePart, text_block, text_schema
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.spelling.words import PADDING

MOST_KEYS = 100_000
_LONGEST_LINE = 256 << 20  # an array is often written on one line
_CELLS_AT_ONCE = 100_000
_BETWEEN = re.compile(r"(?:[\s,\x1e]++|(?:#|//|```)[^\n]*+)*+")
_SHAPE = 'Write one object for each row, as pandas does with to_json(orient="records").'


class JsonFile(TablePart):
    is_sparse = True

    def __init__(self, file: InputFile, options: ReadOptions, expected: Expected) -> None:
        self.name, self._file, self._decimal = file.name, file, options.decimal
        self._keys = self._all_keys()
        names = [_encodable(key.strip(PADDING)) for key in self._keys]
        refuse_duplicates(self.name, names)
        self.schema = text_schema(names)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        objects = self._objects()
        while some := list(islice(objects, max(1, _CELLS_AT_ONCE // len(self._keys)))):
            rows = [
                [
                    _encodable(cell_text(record[key], self._decimal)) if key in record else None
                    for key in self._keys
                ]
                for _, record in some
            ]
            yield text_block(self.schema.names, rows, [line for line, _ in some])

    def _all_keys(self) -> list[str]:
        """The keys of all the objects. One may first turn up in the last row, so this takes a pass over the file."""
        keys: dict[str, Any] = {}
        count = 0
        for _, record in self._objects():
            keys.update(record)
            count += 1
            if len(keys) > MOST_KEYS:
                raise LimitError(f"{self.name} has more than the limit of {MOST_KEYS:,} different keys.")
        if not keys:
            raise DataError(f"{self.name} is empty: it has no object with a key.")
        if count == 1 and _holds_a_table(keys):
            raise DataError(f"{self.name} is one object with the table nested inside it. {_SHAPE}")
        return list(keys)

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        decode = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode
        pieces = (piece.decode() for _, piece in self._file.lines(longest=_LONGEST_LINE))
        text, at, line, in_array = "", 0, 1, False
        for piece in chain(pieces, [None]):
            text, at = text[at:] + (piece or ""), 0
            while (start := next(_BETWEEN.finditer(text, at)).end()) < len(text):
                line, at = line + text.count("\n", at, start), start
                if text[at] == "[]"[in_array]:
                    in_array, at = not in_array, at + 1
                    continue
                try:
                    record, end = decode(text, at)
                except (ValueError, RecursionError) as error:
                    unfinished = isinstance(error, json.JSONDecodeError) and error.pos >= len(text)
                    if unfinished and piece is not None and len(text) - at < LONGEST_ROW:
                        break
                    raise self._invalid(error, line) from None
                if not isinstance(record, dict):
                    raise DataError(f"{self.name}:{line}: this value is not an object. {_SHAPE}")
                yield line, record
                line, at = line + text.count("\n", at, end), end
        if in_array:
            raise DataError(f"{self.name}:{line}: the array never closes, so the file seems to be cut short.")

    def _invalid(self, error: Exception, line: int) -> DataError:
        cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else str(error)
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else cause
        return DataError(f"{self.name}:{line}: the row that starts here is not valid JSON: {cause}.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = next(key for (key, _), kept in zip(pairs, [*record, None], strict=False) if key != kept)
        raise ValueError(f"the key {repeated!r} is there twice")
    return record


def _holds_a_table(record: dict[str, Any]) -> bool:
    values = record.values()
    rows = any(isinstance(value, list) and value and isinstance(value[0], dict | list) for value in values)
    return rows or all(isinstance(value, dict | list) for value in values)


def _encodable(text: str) -> str:
    """The text with lone surrogates escaped. JSON can spell half of a pair, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
