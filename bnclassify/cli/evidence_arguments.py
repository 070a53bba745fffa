"""`NODE=STATE` arguments → evidence."""

import re
from collections.abc import Sequence
from typing import Any

from bnclassify.cli.console import complain
from bnclassify.errors import EvidenceError, warn
from bnclassify.inference.evidence import find_node
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.names import MISSING_STATE, Names
from bnclassify.tabular.spelling.numbers import read_number


def evidence_from(model: Model, assignments: Sequence[str] | None) -> dict[str, Any]:
    network = network_of(model)
    evidence: dict[str, Any] = {}
    named = set()
    for assignment in assignments or ():
        name, text = _split_assignment(network, assignment)
        if (why := network.why_left_out(name)) is not None:
            complain(f"{name} changes nothing, since the fit left it out: {why}.")
            continue
        if name in named:
            raise EvidenceError(
                f"the evidence gives {name} twice. For one of several states, write {name}=a,b."
            )
        named.add(name)
        node = network.variables.get(name)
        if node is not None and node.state_of(text) is None and (other := _second_finding(network, text)):
            raise EvidenceError(f"separate findings with spaces, not commas: {name}={other}.")
        if text.strip() in ("", "?") and (node is None or node.names.find(text) is None):
            if not text.strip():  # an empty cell, where `?` says that nobody has looked
                evidence[name] = MISSING_STATE if node is not None and node.gap_is_state else None
        else:
            evidence[name] = (
                text if node is None else _evidence_value(node.names, text, is_numeric=node.takes_numbers)
            )
    return evidence


def is_full(model: Model, evidence: dict[str, Any]) -> bool:
    """Whether the evidence gives one state for every variable, which leaves no posterior to ask for."""
    variables = network_of(model).variables.items()
    return all(
        isinstance(value := evidence.get(name), str) and not node.range_of(value) for name, node in variables
    )


def nodes_from(network: Network, lists: Sequence[str]) -> list[str]:
    """The nodes in comma-separated lists. A text that is the name of one node is not split."""
    names = network.names
    return [
        name for text in lists for name in ([text] if names.find(text) is not None else _items(names, text))
    ]


def evidence_about(model: Model, assignments: Sequence[str] | None, target: str | None) -> dict[str, Any]:
    """The evidence for a question about the target. In a full assignment, that is all but the target's own state."""
    evidence = evidence_from(model, assignments)
    name = model.label if target is None else find_node(network_of(model), target)
    if name in network_of(model).variables and is_full(model, evidence):
        warn(
            f"{name} is the target, so {name}={evidence.pop(name)} is set aside and the other nodes are the evidence."
        )
    return evidence


def _second_finding(network: Network, text: str) -> str | None:
    """The text with a space before each further finding, as `yes B=yes` for `yes,B=yes`. None if it has none."""
    first, *others = re.split("[,;]", text)
    is_finding = [
        "=" in other and network.names.find(other.partition("=")[0].strip()) is not None for other in others
    ]
    joined = (
        f" {other.strip()}" if is_new else f",{other}"
        for other, is_new in zip(others, is_finding, strict=True)
    )
    return first + "".join(joined) if any(is_finding) else None


def _split_assignment(network: Network, assignment: str) -> tuple[str, str]:
    """An assignment's node and value. Either may hold `=`, so the split is the first with a node on its left."""
    signs = [position for position, character in enumerate(assignment) if character == "="]
    if not signs:
        raise EvidenceError(
            f"evidence is written NODE=STATE, with no space around the sign, not {assignment}."
        )
    at = next((sign for sign in signs if network.names.find(assignment[:sign]) is not None), signs[0])
    name = assignment[:at]
    return find_node(network, name) if network.why_left_out(name) is None else name, assignment[at + 1 :]


def _evidence_value(states: Names, text: str, *, is_numeric: bool) -> Any:
    """The evidence in a text: a state, a list of states, or their likelihoods.

    A state's own name wins over reading it as a list. For a numeric node, `1,5` is never two numbers.
    """
    if _is_state(states, text):
        return text
    items = _items(states, text)
    if all(states.find(item) is not None for item in items) or (
        len(items) > 1 and not is_numeric and ":" not in text
    ):
        return items
    pairs = [item.rpartition(":") for item in items]
    if all(states.find(state) is not None and read_number(number) is not None for state, _, number in pairs):
        likelihoods = {state: number for state, _, number in pairs}
        return likelihoods if len(likelihoods) == len(pairs) else text
    return text


def _is_state(states: Names, text: str) -> bool:
    """Whether the text names one state. Here `1,0` lists two states, and is not 1 with a decimal comma."""
    return (states.find_by_letters(text.strip()) if "," in text else states.find(text)) is not None


def _items(states: Names, text: str) -> list[str]:
    """Split at commas, except those inside a state such as `(5, 7]`."""
    items, pieces = [], text.split(",")
    while pieces:
        joins = (",".join(pieces[:length]) for length in range(1, len(pieces) + 1))
        known = (
            item for item in joins if _is_state(states, item) or _is_state(states, item.rpartition(":")[0])
        )
        items.append(next(known, pieces[0]))
        pieces = pieces[items[-1].count(",") + 1 :]
    return items
