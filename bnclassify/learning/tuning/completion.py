"""Drawing the missing cells of training rows from the counted network.

Prediction sums a missing cell out, given the cells that are there. Tuning sees a draw from that same
distribution. A typical value in its place would teach that value a meaning, and a draw that knew the row's
label would look like good evidence.
"""

from collections.abc import Mapping

import numpy as np

from bnclassify.network.arrays import Floats, Integers, log
from bnclassify.network.network import Network

RAREST = 1e-12
_SWEEPS = 3
_MOST_VALUES = 2_000_000  # states × rows at once


def completed(
    network: Network, codes: Mapping[str, Integers], random: np.random.Generator
) -> dict[str, Integers]:
    """The codes with a draw in place of each -1: first a label for the row, then Gibbs sampling under it."""
    assert network.label is not None
    gaps = {name: np.flatnonzero(codes[name] < 0) for name in network.order if name in codes}
    gaps = {name: rows for name, rows in gaps.items() if len(rows) and network.variables[name].states}
    if not gaps:
        return dict(codes)
    drawn = {name: values.copy() for name, values in codes.items()}
    drawn[network.label] = _drawn_labels(network, network.label, codes, random)
    for sweep in range(_SWEEPS + 1):
        for name, rows in gaps.items():
            # The first sweep goes by parents alone, since the children may still be missing.
            children = [child for child in network.children[name] if sweep and child in codes]
            step = max(_MOST_VALUES // len(network.variables[name].states), 1)
            for block in np.split(rows, range(step, len(rows), step)):
                logs = np.sum(
                    [_logs_along(network, table, name, drawn, block) for table in (name, *children)], axis=0
                )
                drawn[name][block] = _draw(logs, random)
    return drawn | {network.label: codes[network.label]}


def _drawn_labels(
    network: Network, label: str, codes: Mapping[str, Integers], random: np.random.Generator
) -> Integers:
    """By the tables whose whole family the row has."""
    rows = np.arange(len(codes[label]))
    logs = np.zeros((*network.shape([label]), len(rows)))
    for name in (label, *(child for child in network.children[label] if child in codes)):
        whole = np.logical_and.reduce([codes[member] >= 0 for member in (*network.nodes[name].parents, name)])
        logs += _logs_along(network, name, label, codes, rows) * whole
    return _draw(logs, random)


def _draw(logs: Floats, random: np.random.Generator) -> Integers:
    return np.argmax(logs + random.gumbel(size=logs.shape), axis=0)


def _logs_along(
    network: Network, table: str, name: str, codes: Mapping[str, Integers], rows: Integers
) -> Floats:
    """logs[state of `name`, row] in one node's table, at the row's other cells."""
    node = network.variables[table]
    states = np.arange(len(network.variables[name].states))[:, None]
    if not node.probabilities.size:
        return np.zeros((len(states), len(rows)))
    cells = tuple(states if member == name else codes[member][rows] for member in (*node.parents, table))
    return np.broadcast_to(log(np.maximum(node.probabilities[cells], RAREST)), (len(states), len(rows)))
