"""Plain mappings and lists → YAML text with a table row on each line."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from bnclassify.basics import limits
from bnclassify.network.model_file.write_definition import document_of
from bnclassify.network.network import Network
from bnclassify.network.tables.table_writer import Unquoted

_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_RESOLVER = yaml.resolver.Resolver()
_RULE_DEPTH = 4  # under `nodes`, a name and `rules`
_TEXT = "tag:yaml.org,2002:str"


def write_yaml(network: Network) -> str:
    document = document_of(network)
    limits.check_saved_values(_count_values(document))
    events = [
        *(yaml.StreamStartEvent(), yaml.DocumentStartEvent()),
        *_events(document),
        *(yaml.DocumentEndEvent(), yaml.StreamEndEvent()),
    ]
    text: str = yaml.emit(events, Dumper=_Dumper, allow_unicode=True, width=1000)
    limits.check_saved_text(text)
    return text


def sha256_of(network: Network) -> str:
    """The hash of the YAML file that `save` writes."""
    return hashlib.sha256(write_yaml(network).encode()).hexdigest()


def _count_values(value: Any) -> int:
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(_count_values, value.values()))
    return 1 + sum(map(_count_values, value)) if isinstance(value, list) else 1


def _events(value: Any, depth: int = 0) -> Iterator[Any]:
    if isinstance(value, str):
        yield _scalar(value, isinstance(value, Unquoted))
        return
    items = [item for pair in value.items() for item in pair] if isinstance(value, dict) else value
    keys = value.keys() if isinstance(value, dict) else set()
    is_rule = depth == _RULE_DEPTH and keys in ({"if", "then"}, {"else"})
    is_cell = depth == _RULE_DEPTH + 1 and keys >= {"rows", "means"}  # under `learned` and `cells`
    is_row = is_rule or is_cell or (depth > 0 and all(isinstance(item, str) for item in items))
    start, end = (
        (yaml.MappingStartEvent, yaml.MappingEndEvent)
        if isinstance(value, dict)
        else (yaml.SequenceStartEvent, yaml.SequenceEndEvent)
    )
    yield start(None, None, True, flow_style=is_row)
    for item in items:
        yield from _events(item, depth + 1)
    yield end()


@lru_cache(maxsize=4096)
def _scalar(text: str, is_literal: bool) -> Any:
    """The event for one scalar. A name that another YAML reader would take for a number or a switch goes in quotes."""
    plain = is_literal or _RESOLVER.resolve(yaml.ScalarNode, text, (True, False)) == _TEXT  # type: ignore[no-untyped-call]
    return yaml.ScalarEvent(None, None, (plain, True), str(text))
