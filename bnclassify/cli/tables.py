"""Tables on their way into and out of a command."""

import json
from collections.abc import Iterable
from typing import Any

from bnclassify.cli.options import Keys
from bnclassify.cli.printing import plain, say, show
from bnclassify.data.files import write_table
from bnclassify.data.table import open_source
from bnclassify.errors import DefinitionError
from bnclassify.formats.model_files import load_definition, model_of, table_of
from bnclassify.model import Model


def model_and_table(path: str, data: str | None, read: Keys, label: str | None) -> tuple[Model, object]:
    """The model as its file has it, and the table to hold it to: the one given, or else the file's own."""
    try:
        definition, needs_table = load_definition(path, read=read if data is None else None), False
    except DefinitionError:
        if data is None:
            raise
        definition, needs_table = (
            load_definition(path, has_data=True, read=read),
            True,
        )  # it may just lack `data`
    table = table_of(definition, data)
    if table is not None and (data is None or needs_table):
        table = open_source(table, definition.read, definition.nodes)
    return model_of(definition, table if needs_table else None, label), table


def write_rows(batches: Iterable[Any], output: str | None, as_json: bool) -> None:
    if output not in (None, "-"):
        write_table(batches, output)
        if as_json:
            show({"output": output}, as_json)
    elif as_json:
        opening = "["
        for batch in batches:
            if rows := [json.dumps(plain(row)) for row in batch.to_pylist()]:
                say(opening + ",\n".join(rows))
                opening = ","
        say("]" if opening == "," else "[]")
    else:
        write_table(batches, None)
