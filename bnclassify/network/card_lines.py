"""The lines of a card: which states share one, and how it reads."""

import numpy as np

from bnclassify.factors.arrays import Floats, Integers
from bnclassify.network.additive import Card
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Discrete
from bnclassify.network.tables.terms import Terms
from bnclassify.values.names import MISSING_STATE, listing

_NAMES_IN_A_LINE = 4


def line_groups(node: Discrete, weights: Floats) -> list[Integers]:
    """The states of each line. Numbers stay in order; a scorecard's categories go together, the riskiest first."""
    everything = np.arange(len(weights))
    if not isinstance(node.table, Terms) or isinstance(node, Binned):
        return list(everything[:, None])
    if getattr(node, "ordered", False) or node.monotone:
        order = np.concatenate([node.ranks, np.setdiff1d(everything, node.ranks)])  # type: ignore[arg-type,list-item]
        starts = (np.diff(weights[order]) != 0) | (everything[1:] == len(node.ranks))  # type: ignore[arg-type]
    else:
        order = np.argsort(-weights, kind="stable")
        starts = np.diff(weights[order]) != 0
    return np.split(order, np.flatnonzero(starts) + 1)


def line_text(node: Discrete, states: Integers, rows: Floats) -> str:
    if len(states) == 1:
        return node.state_labels[states[0]]
    if getattr(node, "ordered", False) or node.monotone:
        return f"{node.states[states[0]]} to {node.states[states[-1]]}"
    commonest = [node.states[at] for at in states[np.argsort(-rows[states], kind="stable")]]
    return listing(sorted(commonest, key=lambda state: state != MISSING_STATE), _NAMES_IN_A_LINE)


def card_findings(network: Network, card: Card, name: str) -> list[str]:
    """`income: <=20000` for each state: the feature and the state's line."""
    node = network.variables[name]
    rows = (
        np.zeros(len(node.states))
        if node.counts is None
        else node.counts.reshape(-1, len(node.states)).sum(axis=0)
    )
    texts = [""] * len(node.states)
    for states in line_groups(node, card.weights[name]):
        for state in states:
            is_range = getattr(node, "ordered", False) or node.monotone
            texts[state] = f"{name}: {line_text(node, states if is_range else np.array([state]), rows)}"
    return texts


def reason_features(network: Network, card: Card) -> list[str]:
    """The features that can cost a row points."""
    return [
        *card.in_use,
        *(name for name, leaf in network.leaves.items() if leaf.parents == (network.label,)),
    ]
