"""Tables on their way into and out of a command."""

import glob
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bnclassify.cli.console import is_standard_output, plain, say, show
from bnclassify.cli.options import FlagValues
from bnclassify.errors import DefinitionError
from bnclassify.formats.model_files import load_definition, model_of, table_of
from bnclassify.model import Model
from bnclassify.tabular.files.table_output import with_plain_types, write_table
from bnclassify.tabular.sources import open_source


def model_paths(arguments: list[str]) -> list[str]:
    """The files that the arguments name. On Windows the shell leaves a pattern for the program to expand."""
    matches = ([] if Path(one).exists() else sorted(glob.glob(one)) for one in arguments)  # noqa: PTH207
    return [path for one, found in zip(arguments, matches, strict=True) for path in found or [one]]


def model_and_table(path: str, data: str | None, read: FlagValues, label: str | None) -> tuple[Model, object]:
    """The model as its file has it, and the table to check it against: the one given, or else the file's."""
    needs_table = False
    try:
        definition = load_definition(path, read=read if data is None else None)
    except DefinitionError:
        if data is None:
            raise
        needs_table = True  # the file may be right but for its lack of `data`
        definition = load_definition(path, has_data=True, read=read)
    table = table_of(definition, data)
    if table is not None and (data is None or needs_table):
        table = open_source(table, definition.read, definition.nodes)
    return model_of(definition, table if needs_table else None, label), table


def write_rows(batches: Iterable[Any], output: str | None, as_json: bool, verbatim: bool) -> None:
    if output is not None and output != "-":
        write_table(batches, output, verbatim=verbatim)
        if as_json and not is_standard_output(output):
            show({"output": output}, as_json)
    elif as_json:
        opening = "["
        for batch in map(with_plain_types, batches):
            if rows := [json.dumps(plain(row)) for row in batch.to_pylist()]:
                say(opening + ",\n".join(rows))
                opening = ","
        say("]" if opening == "," else "[]")
    else:
        write_table(batches, None, verbatim=verbatim)
