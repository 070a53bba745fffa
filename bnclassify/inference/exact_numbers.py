"""The substitution of exact numbers: a formula's factor, worked out at the numbers that some rows have.

A query is one such row. The number's own table gives a density, and its children's slopes multiply the number itself.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.factors.factor import Factor, Scope
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.linear import Places


def places_of(
    network: Network, node: Discrete, free: Scope, states: Mapping[str, Any], numbers: Mapping[str, Any]
) -> Places:
    """Places in a node's table, as [*free, row]: each setting of the `free` members, with the rows' other values."""
    axes = dict(zip(free, np.indices((*network.shape(free), 1), sparse=True), strict=False))
    return Places(
        [axes[name] if name in axes else np.atleast_1d(states[name]) for name in node.scope],
        {axis: np.atleast_1d(numbers[name]) for axis, name in enumerate(node.scope) if name in numbers},
    )


def logs_at(network: Network, node: Discrete, free: Scope, places: Places) -> Floats:
    """log P(node | parents) as [*free, row]."""
    assert node.formula is not None
    logs = np.atleast_1d(node.formula.logs(places))
    return np.broadcast_to(logs, (*network.shape(free), logs.shape[-1]))


def substituted(
    network: Network, node: Discrete, known: Mapping[str, int], numbers: Mapping[str, float]
) -> Factor:
    """A node's factor in one query, over the members of its family that are not `known`."""
    free = tuple(name for name in node.scope if name not in known)
    logs = logs_at(network, node, free, places_of(network, node, free, known, numbers))
    return Factor(free, np.array(logs[..., 0]))
