"""A network read again from its own document, so that its curves and its bins follow formulas that have changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bnclassify.basics.messages import listing
from bnclassify.errors import holding_warnings, warn
from bnclassify.network.curve import ends_of
from bnclassify.network.entries import entry_of
from bnclassify.network.model_file.read_definition import read_definition, written_network
from bnclassify.network.model_file.write_definition import document_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.network.nodes.binned import bin_names

# Moving the edges renames the states, so they stay until they are this much worse than new ones would be.
_WIDER, _MORE_BEYOND, _LITTLE_BEYOND = 2.0, 20.0, 0.01
_MUCH_BEYOND = 0.25  # of a curve in its open bins, at which answers that sum it out are off by points


def network_from_document(document: dict[str, Any]) -> Network:
    return written_network(read_definition(entry_of(document)))


def read_again(
    network: Network, change: Callable[[str, dict[str, Any]], None] = lambda name, keys: None
) -> Network:
    """The network as its file would give it, after a `change` to the keys of each node with a curve."""
    document: dict[str, Any] = {**document_of(network), "checks": None}
    for name in network.curves:
        change(name, document["nodes"][name])
    with holding_warnings():  # the user saw them when the model was made
        return replace(network, nodes=network_from_document(document).nodes)


def with_bins_suited(network: Network, *, may_move: bool = True) -> Network:
    """Let the curves follow what the formulas have learned, and choose the edges again if those no longer suit."""
    if network.curves.keys().isdisjoint(network.regressions):
        return network
    network = read_again(network)
    nodes = network.nodes_of(Binned)
    free = {
        name for name in network.curves if may_move and nodes[name].bins and not has_held_bins(network, name)
    }
    if not free:
        return network
    fresh = read_again(network, lambda name, keys: drop_edges(nodes[name], keys) if name in free else None)
    is_better = any(_is_far_worse(nodes[name], fresh.nodes_of(Binned)[name]) for name in free)
    return replace(fresh, checks=()) if is_better else network


def _is_far_worse(node: Binned, fresh: Binned) -> bool:
    ours, theirs = (float(np.diff(one.edges).max(initial=0)) for one in (node, fresh))
    return ours > _WIDER * theirs or _beyond_edges(node) > max(
        _MORE_BEYOND * _beyond_edges(fresh), _LITTLE_BEYOND
    )


def _beyond_edges(node: Binned) -> float:
    """The share of a curve that its fuller open bin holds."""
    assert node.curve is not None
    masses, is_open = (
        node.curve.masses(ends_of(node.edges)),
        np.isinf([node.curve.lows.min(), node.curve.highs.max()]),
    )
    return float((masses[[0, -1]] * is_open).max())


def warn_of_outgrown_bins(before: Network, after: Network) -> None:
    """Warn of the curves that have moved out of their bins, where a person's edges or a table by bin holds those."""
    old, new = before.nodes_of(Binned), after.nodes_of(Binned)
    if names := [
        name
        for name in after.curves
        if _beyond_edges(new[name]) > max(_MUCH_BEYOND, 3 * _beyond_edges(old[name]))
    ]:
        warn(
            f"the rows have moved {listing(names)} far beyond the bins, which must stay. Answers are rough where "
            "that number is not given. Write a `normal` nearer to the rows, or wider `edges`, and update again."
        )


def with_edges_of(network: Network, other: Network) -> Network:
    """The network with the other's edges, for each curve whose edges were chosen and can move."""
    ours, theirs = network.nodes_of(Binned), other.nodes_of(Binned)
    moved = {
        name
        for name in network.curves.keys() & other.curves.keys()
        if ours[name].edges != theirs[name].edges and ours[name].bins and not has_held_bins(network, name)
    }

    def take_edges(name: str, keys: dict[str, Any]) -> None:
        if name in moved:
            drop_edges(ours[name], keys)
            keys |= {"edges": theirs[name].edges, "bins": theirs[name].bins}

    return read_again(network, take_edges) if moved else network


def drop_edges(node: Binned, keys: dict[str, Any]) -> None:
    del keys["edges"]
    if node.states[: len(node.edges) + 1] == bin_names(node.edges, node.special):
        del keys["states"]


def has_held_bins(network: Network, name: str) -> bool:
    """Whether a row, a term, a count, a utility or a fault goes by a bin of this node, whose edges then must stay."""
    children = (network.nodes[child] for child in network.children[name])
    has_costs = name == network.label and bool(network.costs or network.positive)
    return (
        has_costs
        or name in network.valued
        or name in network.faults
        or network.variables[name].formula is None
        or any(
            not child.is_variable
            or network.variables[child.name].table.goes_by_bins(child.parents.index(name))
            for child in children
        )
    )
