"""How few training rows may lie behind a model's counts, for the pages that must not give a row away."""

import numpy as np

from bnclassify.basics.arrays import Flags, Floats
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.tabular.spelling.names import MISSING_STATE

_DECIMALS = 6  # ten weights of 0.1 must make ten rows


def has_weighted_counts(network: Network) -> bool:
    """Whether the counts are sums of weights, and so no numbers of rows."""
    if network.row_weights is not None:
        return network.row_weights.heaviest != 1 or network.weight is not None
    return network.has_unknown_weights


def heaviest_row(network: Network, stand_in: float | None = None) -> float:
    """The greatest weight of one training row.

    An older file does not say. It gets `stand_in`, or else its least count, which is one row's if any row is alone.
    """
    if network.row_weights is not None:
        return network.row_weights.heaviest
    return (stand_in or least_count(network)) if has_weighted_counts(network) else 1.0


def least_count(network: Network) -> float:
    """The least count above 0 in any table. Some row weighed no more."""
    tables = [node.counts for node in network.nodes.values() if node.counts is not None and node.counts.any()]
    return min((float(counts[counts > 0].min()) for counts in tables), default=1.0)


def fewest_rows(counts: Floats, heaviest: float) -> Floats:
    """The fewest rows that could make up each count."""
    return np.where(counts > 0, np.maximum(np.round(counts / heaviest, _DECIMALS), 1.0), 0.0)


def fewest_rows_by_state(node: Node, heaviest: float) -> Floats:
    """The fewest rows that could have each state or word. They are NaN where nothing was counted."""
    if node.counts is None:
        return np.full(len(node.states), np.nan)
    return fewest_rows(node.counts.sum(axis=tuple(range(len(node.parents)))), heaviest)


def may_be_personal(node: Discrete) -> Flags:
    """Which states are names that came from the rows. Amounts, yes and no, and declared states are no one's."""
    if node.bin_count:  # a card keeps the words among its numbers, however rare
        words = {state for state in node.special_states if node.notation.number(state) is None}
        return np.array([state in words and not node.is_written for state in node.states], dtype=bool)
    is_name = np.array([state != MISSING_STATE for state in node.states], dtype=bool)
    is_name[[at for value, at in node.names.values.items() if value in ("true", "false")]] = False
    is_amount = node.ordered or node.monotone in ("increasing", "decreasing")
    return is_name & (not node.declared and not is_amount)
