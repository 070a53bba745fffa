"""YAML text → entries. Only the C parser's events are used, so every scalar stays the text it was."""

import re
from typing import Any

import yaml

from bnclassify.basics import limits
from bnclassify.errors import DefinitionError, LimitError
from bnclassify.network.entries import Entry, Pairs

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STANDARD_TAGS = {"!"} | {
    f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "bool", "null", "map", "seq")
}
_ODD_SPACE = re.compile(r"(?m)(?:^ *-?|:)[\xa0\u2000-\u200a\u202f\u3000]")
# A name such as >=40 or @home, where a key or a value starts.
_LEADING_SYMBOL = re.compile(r"^(?:[^'\"#]*?(?:[\[{,]|: |- ))? *([>|%@`][^\s,:\]}][^,:\]}]*)")
_HINTS = {
    "mapping values are not allowed": "Check the indentation, and put a name that holds `: ` in quotes.",
    "cannot start any token": "Indent with spaces, not tabs, and put a name that starts with % @ or ` in quotes.",
    "tab character": "Indent with spaces, not tabs.",
    "expected ',' or": "Close the bracket, or put a name that holds a bracket or comma in quotes.",
    "unexpected end of stream": "Close the quote.",
    "control characters": "A model file is plain text.",
}


def parse_yaml(text: str, source: str) -> Entry:
    loader = _Loader(text)
    try:
        return _Builder(source).build(loader.get_event)
    except yaml.YAMLError as error:
        if "nesting depth" in str(error):  # the parser's own limit, which it can meet while looking ahead
            raise LimitError(f"{source}: nested past the limit of {limits.NESTING_LEVELS} levels.") from None
        raise DefinitionError(_syntax_error_message(error, text, source)) from None
    finally:
        loader.dispose()


def _syntax_error_message(error: Any, text: str, source: str) -> str:
    if isinstance(error, yaml.MarkedYAMLError):
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem)
        if error.context_mark and error.context_mark.line + 1 != line:
            problem += f" ({error.context} from line {error.context_mark.line + 1})"
    else:
        line, problem = text.encode()[: error.position].count(b"\n") + 1, error.reason
    if odd := _ODD_SPACE.search(text):
        at = text.count("\n", 0, odd.end()) + 1
        return (
            f"{source}:{line}: this is not valid YAML: {problem}. Line {at} has a no-break or wide space "
            f"(U+{ord(odd[0][-1]):04X}), as text copied from a web page does. Type a plain space there."
        )
    if symbol := _LEADING_SYMBOL.search(
        text.splitlines()[line - 1] if line <= len(text.splitlines()) else ""
    ):
        name = symbol[1].strip()
        return f"{source}:{line}: this is not valid YAML: {name} starts with a symbol. Put it in quotes: '{name}'."
    hint = next(
        (hint for cue, hint in _HINTS.items() if cue in problem),
        "Check the indentation, and put a name that starts with a symbol in quotes.",
    )
    return f"{source}:{line}: this is not valid YAML: {problem}. {hint}"


class _Builder:
    """Builds entries from the parser's events, with no recursion, so that depth and aliases are counted in time."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._merge_keys: set[Entry] = set()
        self._anchors: dict[str, tuple[Entry, int, int]] = {}  # each with its values and its levels

    def build(self, next_event: Any) -> Entry:
        stack: list[tuple[list[Entry], Any, int, int]] = []
        items: list[Entry] = []
        values = deepest = 0
        while (kind := type(event := next_event())) is not yaml.StreamEndEvent:
            line = event.start_mark.line + 1
            if kind is yaml.ScalarEvent:
                values += 1
                items.append(Entry(event.value if event.value or event.style else None, line))
                if event.value == "<<" and not event.style:
                    self._merge_keys.add(items[-1])
                if event.anchor is not None or event.tag is not None:
                    self._note(event, items[-1], 1, 0)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                stack.append((items, event, values, deepest))
                items, values, deepest = [], values + 1, len(stack)
                self._check(line, values, deepest)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                inner = items if kind is yaml.SequenceEndEvent else self._pairs(items)
                items, start, values_before, deepest_before = stack.pop()
                items.append(Entry(inner, start.start_mark.line + 1))
                self._note(start, items[-1], values - values_before, deepest - len(stack))
                deepest = max(deepest, deepest_before)
                self._check(line, values, deepest)
            elif kind is yaml.AliasEvent:
                if event.anchor not in self._anchors:
                    raise self._error(
                        line, f"*{event.anchor} names no earlier anchor. If it is a name, quote it."
                    )
                entry, size, levels = self._anchors[event.anchor]
                items.append(entry)
                values, deepest = values + size, max(deepest, len(stack) + levels)
                self._check(line, values, deepest)
            if values > limits.FILE_VALUES:
                self._check(line, values, deepest)
        documents = [item for item in items if item.value is not None]
        if len(documents) > 1:
            raise self._error(documents[1].line, "a second document starts here. Keep one model in a file.")
        if not documents:
            raise DefinitionError(
                f"{self._source}: the file is empty. A model needs `nodes`, or `label` and `data`."
            )
        return documents[0]

    def _note(self, event: Any, entry: Entry, values: int, levels: int) -> None:
        if event.tag is not None and event.tag not in _STANDARD_TAGS:
            raise self._error(
                entry.line, f"the tag {event.tag} is not allowed. If it is a name, put it in quotes."
            )
        if event.anchor is not None:
            self._anchors[event.anchor] = (entry, values, levels)

    def _pairs(self, items: list[Entry]) -> Pairs:
        """Pair up a mapping's items. A merge key (`<<: *base`) brings the keys that the mapping lacks."""
        pairs = Pairs(zip(items[::2], items[1::2], strict=True))
        merges = [
            pair
            for pair in pairs
            if pair[0] in self._merge_keys and not isinstance(pair[1].value, str | None)
        ]
        for merge in merges:
            bases: Any = merge[1].value if merge[1].is_list else [merge[1]]
            if all(base.is_mapping for base in bases):
                pairs.remove(merge)
                for base in bases:
                    present = {key.value for key, _ in pairs if isinstance(key.value, str)}
                    pairs += [
                        pair
                        for pair in base.value
                        if not isinstance(pair[0].value, str) or pair[0].value not in present
                    ]
        return pairs

    def _check(self, line: int, values: int, levels: int) -> None:
        if levels > limits.NESTING_LEVELS:
            raise LimitError(
                f"{self._source}:{line}: nested past the limit of {limits.NESTING_LEVELS} levels."
            )
        if values > limits.FILE_VALUES:
            raise LimitError(
                f"{self._source}:{line}: past the limit of {limits.FILE_VALUES:,} values, with aliases expanded."
            )

    def _error(self, line: int | None, message: str) -> DefinitionError:
        return DefinitionError(f"{self._source}:{line}: {message}")
