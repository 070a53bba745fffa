"""States that come from the data: how rows add them, and how they are put in order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.errors import warn
from bnclassify.learning.columns.variant_spellings import variants_apart
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.spelling.names import (
    folded,
    joined,
    keeps_dtype,
    meaning_of,
    sort_states,
    unpadded_number,
    usual_spelling,
)


def grow_states(network: Network, states: Mapping[str, Sequence[str]]) -> Network:
    """The network with more states, if its tables stay within the limits."""
    changed = {name: new for name, new in states.items() if tuple(new) != network.nodes[name].states}
    if not changed:
        return network
    sizes = {name: len(changed.get(name, node.states)) or 1 for name, node in network.nodes.items()}
    for name in changed:
        if name in network.variables:
            limits.check_states(name, sizes[name])
    for name, node in network.nodes.items():
        if name not in network.gates:
            limits.check_table(name, [sizes[member] for member in (*node.parents, name)])
    return network.with_states(changed)


def empty_states(network: Network) -> set[tuple[str, str]]:
    """The undeclared states that no table has a count for, each with its node."""
    used = {
        name: np.zeros(len(node.states), bool) for name, node in network.nodes.items() if not node.declared
    }
    for name, node in network.nodes.items():
        counts = node.counts
        for axis, member in enumerate((*node.parents, name)):
            if member in used and counts is not None:
                used[member] |= counts.any(axis=tuple(other for other in range(counts.ndim) if other != axis))
    return {(name, network.nodes[name].states[at]) for name in used for at in np.flatnonzero(~used[name])}


def without_states(network: Network, gone: Set[tuple[str, str]]) -> Network:
    states = {name: network.nodes[name].states for name, _ in gone}
    return network.with_states(
        {
            name: _used_states(listed, ((name, state) not in gone for state in listed))
            for name, listed in states.items()
        }
    )


def settle_states(network: Network) -> Network:
    """Drop the settings that the states have outgrown. A boolean feature gets both states, whichever the rows had."""
    network = network.with_nodes(node.fitted_to_states() for node in network.variables.values())
    booleans = [node for node in network.variables.values() if node.dtype == "boolean" and not node.declared]
    both = {
        node.name: joined(node.states, ["false", "true"]) for node in booleans if node.name != network.label
    }
    return network.with_states(both)


def _used_states(states: Sequence[str], used: Iterable[bool]) -> Sequence[str]:
    kept = [state for state, is_used in zip(states, used, strict=True) if is_used]
    return sort_states(kept) if len(kept) < len(states) and list(states) == sort_states(states) else kept


def spelled_alike(first: Network, second: Network) -> tuple[Network, Network]:
    """The networks with one name for each state that they spell differently, as one fit would have chosen it."""
    for name, ours in first.variables.items():
        theirs = second.variables[name]
        if ours.takes_numbers or ours.states == theirs.states:
            continue
        rows = _rows_by_state(ours) | _rows_by_state(theirs)
        names: dict[str, str] = {}
        for state in set(ours.states) - set(theirs.states):
            at = theirs.names.meanings.get(meaning_of(state))
            if at is None or meaning_of(state) not in ours.names.meanings:
                continue
            if not _are_told_apart(first, second, name, (state, theirs.states[at])):
                pair = ((ours, state), (theirs, theirs.states[at]))
                usual = usual_spelling(
                    [spelling for node, spelling in pair if node.declared]
                    or [spelling for _, spelling in pair],
                    rows,
                )
                names |= {state: usual, theirs.states[at]: usual}
        first, second = (
            _with_states_renamed(first, ours, names, theirs.dtype),
            _with_states_renamed(second, theirs, names, ours.dtype),
        )
    return first, second


def _are_told_apart(first: Network, second: Network, name: str, spellings: tuple[str, str]) -> bool:
    """Whether one fit would have kept apart two spellings, of which each network has counted one."""
    if (
        first.label is None
        or spellings[0] == spellings[1]
        or any(one.variables[name].declared for one in (first, second))
    ):
        return False
    labels = [
        first.variables[first.label].names.find(state) for state in second.variables[first.label].states
    ]
    counts = np.zeros((2, len(first.variables[first.label].states) + len(labels)))
    for row, network, spelling in zip(counts, (first, second), spellings, strict=True):
        if (found := observations_by_label(network, name)) is not None:
            places = (
                range(found.shape[1])
                if network is first
                else [-1 - at if to is None else to for at, to in enumerate(labels)]
            )
            np.add.at(row, list(places), found[network.nodes[name].states.index(spelling)])
    return bool(variants_apart(spellings, np.zeros(2, dtype=np.intp), counts, name == first.label))


def observations_by_label(network: Network, name: str) -> Floats | None:
    """The observations that a network has counted, as [state of the variable, label]. None if no table holds them."""
    label = network.label or ""
    if (counts := network.counts_of([label] if name == label else [label, name])) is None or network.is_tuned:
        return None
    return (np.diag(counts) if name == label else counts.T) / network.mean_weight


def _rows_by_state(node: Discrete) -> dict[str, float]:
    counts = np.zeros(len(node.states)) if node.counts is None else node.counts
    return dict(
        zip(node.states, counts.reshape(-1, len(node.states) or 1).sum(axis=0).tolist(), strict=False)
    )


def _with_states_renamed(
    network: Network, node: Discrete, names: Mapping[str, str], dtype: str | None
) -> Network:
    states = tuple(names.get(state, state) for state in node.states)
    if node.declared or states == node.states:
        return network
    dtype = node.dtype if node.dtype and keeps_dtype(states, node.dtype) else dtype
    network = network.with_nodes([replace(node, states=states, dtype=dtype)])
    if node.name == network.label:
        costs = {
            action: {names.get(state, state): cost for state, cost in row.items()}
            for action, row in network.costs.items()
        }
        network = replace(network, costs=costs)
    was_sorted = list(node.states) == sort_states(node.states)
    return network.with_states({node.name: sort_states(states)}) if was_sorted else network


def warn_of_variants(network: Network, before: Network | None = None) -> None:
    """Warn of states that differ only by case or a full stop, and of a new state that respells an old number."""
    if notes := _variant_spellings(network, before, lambda state: folded(state).removesuffix(".")):
        warn(
            "spellings that differ only by case or a full stop stay separate states if they are short codes, or have "
            f"different rates of the label. {notes}. "
            "If they are one, spell them alike or declare `states`."
        )
    if before and (notes := _variant_spellings(network, before, _as_number)):
        warn(f"two spellings of one value are now separate states. {notes}. Spell the new rows like the old.")


def _as_number(state: str) -> str:
    return unpadded_number(state) or {"false": "0", "true": "1"}.get(state, state)


def _variant_spellings(network: Network, before: Network | None, key: Callable[[str], str]) -> str:
    notes = []
    for name, node in network.variables.items():
        if not node.declared:
            old = set(before.nodes[name].states) if before else set()
            variants = defaultdict(list)
            for state in node.states:
                variants[key(state)].append(state)
            groups = [
                " / ".join(group)
                for group in variants.values()
                if len(group) > 1 and not old.issuperset(group)
            ]
            notes += [f"{name}: {listing(groups, 5)}"] if groups else []
    return "; ".join(notes)
