"""Keeps out of the page the names that few training rows have. It gets only their salted digests."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnclassify.explaining.rare_values import (
    fewest_rows_by_state,
    has_weighted_counts,
    heaviest_row,
    least_count,
    may_be_personal,
)
from bnclassify.explorer.page_spelling import lookup_of
from bnclassify.inference.evidence import Findings
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Text
from bnclassify.network.normalising import with_totals_passed

_RARE = 5  # rows; a word or a category that fewer have is not spelled out
_SMALL_TABLE = 100  # rows; in fewer, as in a textbook's example, ordinary categories are that rare


@dataclass(frozen=True)
class Disguise:
    """A network as a page may hold it."""

    network: Network  # its rare categories have stand-ins for names, and follow the others
    stand_ins: Mapping[str, Mapping[str, str]]  # by node and state
    keys: Mapping[str, dict[str, Any]]  # by node: what the script needs in order to find a rare value


def disguised(network: Network, findings: Findings) -> Disguise:
    heaviest = heaviest_row(network)
    is_large = _estimated_rows(network, heaviest) >= _SMALL_TABLE
    rare: dict[str, list[str]] = {}
    for name, node in network.variables.items():
        is_rare = may_be_personal(node) & (fewest_rows_by_state(node, heaviest) < _RARE)
        if name in findings and findings[name].state is not None:
            is_rare[findings[name].state] = False  # the user wrote it
        is_valued = name in network.valued  # so a person wrote each state
        if is_large and name != network.label and not is_valued and is_rare.any():
            rare[name] = [node.states[at] for at in _by_digest(node.states, np.flatnonzero(is_rare).tolist())]
    if not rare:
        return Disguise(network, {}, {})
    stand_ins = {
        name: {state: f"(rare value {number})" for number, state in enumerate(states, 1)}
        for name, states in rare.items()
    }
    network = network.with_states(
        {
            name: [*(state for state in network.nodes[name].states if state not in hidden), *hidden]
            for name, hidden in stand_ins.items()
            if not network.variables[name].bin_count  # the special values of a number keep their places
        }
    )
    keys = {name: _digested_lookup(network.variables[name], hidden) for name, hidden in stand_ins.items()}
    renamed = (network.variables[name].with_stand_ins(hidden) for name, hidden in stand_ins.items())
    return Disguise(with_totals_passed(network.with_nodes(renamed)), stand_ins, keys)


def rare_words(node: Text, heaviest: float) -> list[int]:
    """The positions of the words that are not to be spelled out, in the order of their digests."""
    is_rare = (fewest_rows_by_state(node, heaviest) < _RARE) & (not node.declared)
    return _by_digest(node.states, np.flatnonzero(is_rare).tolist())


def salt_of(states: Sequence[str]) -> str:
    return short_digest(" ".join(states))


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _by_digest(states: Sequence[str], positions: list[int]) -> list[int]:
    """Sort some states by their digests, since the order of the alphabet would hint at them."""
    salt = salt_of(states)
    return sorted(positions, key=lambda at: short_digest(salt + states[at]))


def _estimated_rows(network: Network, heaviest: float) -> float:
    """Estimate the number of training rows. It errs high, so that one heavy row cannot make a table look small."""
    total = max(
        (float(node.counts.sum()) for node in network.variables.values() if node.counts is not None),
        default=0.0,
    )
    return round(total / min(heaviest, least_count(network)) if has_weighted_counts(network) else total, 6)


def _digested_lookup(node: Discrete, hidden: Mapping[str, str]) -> dict[str, Any]:
    """A variable's lookup, with a digest in place of every spelling of a hidden state."""
    names = node.names
    salt, spellings = salt_of(node.states), lookup_of(names)
    rare = {at for at, state in enumerate(node.states) if state in hidden}
    digests = [
        (short_digest(f"{salt}{kind}:{spelling}"), at)
        for kind, pairs in {"exact": list(names.exact.items()), **spellings}.items()
        for spelling, at in pairs
        if at in rare
    ]
    common = {kind: [pair for pair in pairs if pair[1] not in rare] for kind, pairs in spellings.items()}
    return {"lookup": common | {"salt": salt, "digests": sorted(digests)}, "rareStates": sorted(rare)}
