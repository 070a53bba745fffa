"""`load` and `save`: a model file of any format, by its suffix."""

import io
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from bnclassify.basics import limits
from bnclassify.basics.messages import listing
from bnclassify.errors import DataError, DefinitionError, Error, LimitError, warn
from bnclassify.exchange.other_tools.bif import parse_bif, write_bif
from bnclassify.exchange.other_tools.net import parse_net, write_net
from bnclassify.exchange.other_tools.xdsl import parse_xdsl, write_xdsl
from bnclassify.exchange.other_tools.xmlbif import parse_xmlbif, write_xmlbif
from bnclassify.explaining.bare_graphs import unfinished_graph
from bnclassify.model import Model, network_of
from bnclassify.network.entries import Entry, Pairs, entry_of
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.model_file.read_definition import read_definition, relabelled, written_network
from bnclassify.network.model_file.yaml_parser import parse_yaml
from bnclassify.network.model_file.yaml_writer import write_yaml
from bnclassify.network.network import Network
from bnclassify.tabular.files.input_file import read_text
from bnclassify.tabular.files.safe_writing import FilePath, opened, replacing, write_text
from bnclassify.tabular.read_options import Read


@dataclass(frozen=True)
class Format:
    parse: Callable[[str, str], Entry] | None  # from the text and the file's name
    write: Callable[[Network], str | bytes]


def _write_onnx(network: Network) -> bytes:
    if find_spec("onnx") is None:
        raise Error("writing ONNX needs the extra `onnx`: pip install 'bnclassify-py[onnx]'.")
    from bnclassify.exchange.onnx.onnx_scoring import write_onnx

    return write_onnx(network)


def _write_pmml(network: Network) -> str:
    from bnclassify.exchange.pmml import write_pmml

    return write_pmml(network)


ModelSource = FilePath | IO[Any] | Mapping[str, Any]

_YAML = Format(parse_yaml, write_yaml)
_XMLBIF = Format(parse_xmlbif, write_xmlbif)
FORMATS = {
    **dict.fromkeys((".yaml", ".yml"), _YAML),
    ".bif": Format(parse_bif, write_bif),
    **dict.fromkeys((".xmlbif", ".bifxml", ".xml"), _XMLBIF),
    ".xdsl": Format(parse_xdsl, write_xdsl),
    ".net": Format(parse_net, write_net),
    ".pmml": Format(None, _write_pmml),
    ".onnx": Format(None, _write_onnx),
}


def load(path: ModelSource, *, data: object = None, label: object = None, read: Read = None) -> Model:
    """Read a model from a path, an open file or a mapping of its keys. Fit it if it has `data` or you give some.

    The suffix gives the format: .bif, .xmlbif, .xdsl, .net, or else YAML. Any of them may be gzipped.
    `data` takes the place of the file's own table or counts. `label` chooses the class node and leaves the graph as
    it is; `read` overrides what the table reader detects.

    >>> bn.load("models/socrative.yaml")
    <Model Socrative: Owner from 1 feature, hand-written>
    """
    definition = load_definition(path, has_data=data is not None, read=read, first_label=label)
    return model_of(definition, data, label)


def loads(text: str, *, data: object = None, label: object = None, read: Read = None) -> Model:
    """`load`, from YAML text.

    >>> bn.loads("nodes: {Rain: {probabilities: {yes: 0.2, no: 0.8}}}").nodes
    ('Rain',)
    """
    if not isinstance(text, str):
        raise Error(f"loads takes YAML text, not a {type(text).__name__}. For a file or a mapping, use load.")
    if "\n" not in text and ":" not in text and format_of(text):
        raise DefinitionError(f"loads takes YAML text, and {text} is the name of a file. Use load.")
    return load(io.StringIO(text), data=data, label=label, read=read)


def model_or_graph(path: ModelSource, label: object = None) -> Model | Network:
    """`load`, except that a file which lacks a table gives its names and arrows."""
    name, root = _parsed(path)
    if graph := unfinished_graph(root, name):
        return graph if label is None else relabelled(graph, label)
    return model_of(_definition_in(name, root, first_label=label), None, label)


def model_of(definition: Definition, data: object = None, label: object = None, **hooks: Any) -> Model:
    """Make the model of a definition, and fit it if there is a table. `hooks` are those of `fit_definition`."""
    if data is None and definition.data is None:
        network = written_network(definition)
    else:
        from bnclassify.fitting import fit_definition

        if definition.is_fixed:
            warn(
                f"every table of {definition.source} is hand-written, so the data changes none. Add `strength`."
            )
        network = fit_definition(definition, table_of(definition, data), **hooks)
        replaces = definition.data is not None or any(spec.is_counted for spec in definition.nodes.values())
        if data is not None and replaces:
            network = replace(network, checks=())  # they were worked out for other counts
    try:
        return Model(network if label is None else relabelled(network, label))
    except DefinitionError as error:
        raise DefinitionError(f"{definition.source}: {error}") from None


def save(model: Model, path: FilePath) -> None:
    """Write a model, in the format that the suffix names. A failure leaves any existing file as it was.

    A YAML file stands alone: it holds the counts, so the model can go on learning after `load`. The other
    formats (.bif, .xmlbif, .xdsl, .net) hold the probabilities of categorical and binned nodes. A .onnx file,
    which needs the extra `onnx`, and a scorecard's .pmml score rows without bnclassify, and cannot be loaded again.
    """
    network = network_of(model)
    content = writer_of(path)(network)
    if isinstance(content, str):
        write_text(path, content)
    else:
        with replacing(path) as temporary, opened(temporary) as file:
            file.write(content)


def writer_of(path: FilePath) -> Callable[[Network], str | bytes]:
    kind = format_of(_as_path(path))
    if kind is None:
        raise Error(
            f"cannot tell the format of {os.fspath(path)} from its name. End it in {listing(FORMATS)}."
        )
    return kind.write


def load_definition(
    path: ModelSource,
    *,
    has_data: bool = False,
    read: Read = None,
    first_label: object = None,
    **overrides: object,
) -> Definition:
    """The definition in a file, with `overrides` in place of its top-level keys.

    `first_label` is for a file that has no label and no graph to keep: it has no nodes, or is to be given one.
    """
    return _definition_in(*_parsed(path), has_data=has_data, read=read, first_label=first_label, **overrides)


def _definition_in(
    name: str,
    root: Entry,
    /,
    *,
    has_data: bool = False,
    read: Read = None,
    first_label: object = None,
    **overrides: object,
) -> Definition:
    written = [key.value for key, _ in root.value] if isinstance(root.value, Pairs) else []
    if "label" not in written and (
        "nodes" not in written or overrides.keys() & {"structure", "discriminative"}
    ):
        overrides.setdefault("label", first_label)
    if (
        overrides.get("nodes")
        and not {"nodes", "features"} & set(written)
        and overrides.get("features") is None
    ):
        overrides["features"] = "all"  # as it was before these nodes were settled
    if read:
        overrides["read"] = read
    definition = read_definition(_overridden(root, overrides), name, has_data=has_data)
    with_estimator = [spec.name for spec in definition.nodes.values() if spec.estimator and spec.is_counted]
    if overrides.get("estimator") is not None and with_estimator:
        warn(f"{name} gives {listing(with_estimator)} an estimator of their own, which stays.")
    return definition


def _parsed(source: ModelSource) -> tuple[str, Entry]:
    """The name for messages, which `data` is relative to, and the entries."""
    if isinstance(source, Mapping):
        return "<mapping>", entry_of(source)
    if hasattr(source, "read"):
        name = given if isinstance(given := getattr(source, "name", None), str) else "<text>"
        parse, text = _parser(name), _text_in(source, name)
    else:
        if "\n" in (name := os.fspath(_as_path(source))):
            raise DefinitionError("load takes a path, and this is several lines. For YAML text, use loads.")
        try:
            parse, text = _parser(name), read_text(name, limits.FILE_BYTES)
        except DataError as error:
            raise DefinitionError(str(error)) from None
    root = parse(_unfenced(text), name)
    if format_of(name) is None and isinstance(root.value, str):
        raise DefinitionError(f"{name} is not a model file. If it is the table, the model goes before it.")
    return name, root


def _parser(name: str) -> Callable[[str, str], Entry]:
    if (parse := (format_of(name) or _YAML).parse) is None:
        raise DefinitionError(
            f"{name} is an export for scoring, which cannot be loaded. Load the model's YAML file."
        )
    return parse


def _text_in(file: Any, name: str) -> str:
    try:
        content = file.read(limits.FILE_BYTES + 1)
        if len(content) > limits.FILE_BYTES:
            raise LimitError(f"{name} is larger than the limit of {limits.FILE_BYTES // 2**20} MB.")
        return (
            content if isinstance(content, str) else content.decode(json.detect_encoding(content))
        ).removeprefix("\ufeff")
    except (OSError, UnicodeError) as error:
        raise DefinitionError(f"cannot read {name}: {error}. Give load its path instead.") from None


def table_of(definition: Definition, data: object) -> object:
    """The table given, or else the definition's own, which is relative to its file."""
    if data is not None or definition.data is None or definition.source is None:
        return data
    return Path(definition.source).expanduser().parent / Path(definition.data).expanduser()


def format_of(path: FilePath) -> Format | None:
    suffix = Path(os.fspath(path).lower().removesuffix(".gz")).suffix
    if suffix in (".dne", ".dnet", ".neta"):
        raise DefinitionError(
            f"{os.fspath(path)} is in Netica's format, which is not supported. The formats are {listing(FORMATS)}."
        )
    return FORMATS.get(suffix)


def _unfenced(text: str) -> str:
    """Remove the Markdown code fence that comes along when a model is copied. Lines keep their numbers."""
    match = re.match(r"(\s*+)```[^\n]*+", text)
    return text if match is None else match[1] + text[match.end() :].rstrip().removesuffix("```")


def _as_path(path: object) -> FilePath:
    if not isinstance(path, str | os.PathLike):
        raise Error(f"a model file is named by its path, not by a {type(path).__name__}.")
    return path


def _overridden(root: Entry, overrides: dict[str, object], depth: int = 0) -> Entry:
    """Put `overrides` in place of a file's keys: `read`, `nodes` and each node key by key, and the others whole."""
    if not isinstance(root.value, Pairs):
        return root
    pairs = root.value
    for key, value in overrides.items():
        if value is None:
            continue
        new = entry_of(value)
        old = next((inner for name, inner in pairs if name.value == key), None)
        if (key in ("read", "nodes") or depth == 1) and old and old.is_mapping and isinstance(value, Mapping):
            new = _overridden(old, {str(name): item for name, item in value.items()}, depth + 1)
        pairs = Pairs([*(pair for pair in pairs if pair[0].value != key), (Entry(key), new)])
    return Entry(pairs, root.line)
