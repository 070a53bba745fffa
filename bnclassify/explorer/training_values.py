"""What each column held in training, coarsely, so that the page can tell which cell of a row is whose."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np

from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Categorical, Gaussian, Node

# How far a number may lie beyond the bulk of its column, in widths of that bulk, before it is odd, and then absurd.
# Less would refuse more rows of a skewed table, and more would let a cell pass for its neighbour's.
_ODD, _ABSURD = 3, 30
_SMALL = 10  # a positive number is also odd if the bulk starts at this many times its size
_DIGITS = 2  # that a bound keeps, since a decile is the value of a single row


def training_values(network: Network) -> dict[str, dict[str, Any]]:
    """For each node: whether its column had gaps, and for a number the bounds of its usual and credible values."""
    totals = {
        name: float(node.counts.sum())
        for name, node in network.nodes.items()
        if node.counts is not None and not node.takes_messages
    }
    rows = max(totals.values(), default=0.0)
    # EM shares the gaps out among the counts, which then cannot tell.
    complete = {name for name, total in totals.items() if total >= rows * (1 - 1e-9) and network.em is None}
    return {
        name: {
            "hadGaps": name not in complete
            or (name in network.variables and network.variables[name].gap_is_state),
            **_number_bounds(node),
        }
        for name, node in network.nodes.items()
    }


def _number_bounds(node: Node) -> dict[str, tuple[float, float]]:
    bulk = [] if node.is_written else _bulk_of(node)
    if not any(bulk):
        return {}
    low, high = min(bulk), max(bulk)
    width = high - low or abs(high)
    least = low - _ODD * width
    return {
        "usual": _rounded_outwards(least if low < 0 else max(least, low / _SMALL), high + _ODD * width),
        "credible": _rounded_outwards(low - _ABSURD * width, high + _ABSURD * width),
    }


def _bulk_of(node: Node) -> list[float]:
    """Numbers between which most of a column lay."""
    if isinstance(node, Binned):
        # An older file has no deciles, and its edges may lie close together.
        return [*node.edges, *(node.deciles or [0.0])]
    if isinstance(node, Gaussian):
        mean, sd = node.parameters[0], np.sqrt(node.parameters[1])
        return list(node.deciles) or [float(np.min(mean - sd)), float(np.max(mean + sd))]
    return node.amounts[0].tolist() if isinstance(node, Categorical) and node.ordered else []


def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    down, up = (Context(_DIGITS, rounding) for rounding in (ROUND_FLOOR, ROUND_CEILING))
    return float(down.create_decimal(low)), float(up.create_decimal(high))
