"""The deciles that a model keeps of each number, and of a card's score, so that later rows can be held to them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.inference.batch.coded_rows import BatchReader
from bnclassify.learning.remarks import rows_counted
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.model import Model, compiled_engine
from bnclassify.network.additive import card_weights, has_card_terms, has_whole_points
from bnclassify.network.network import Network
from bnclassify.network.nodes.node import DECILE_SHARES

_FEWEST_NUMBERS = 20  # nine deciles of fewer would give most of them away
_MOST_MOVED = 0.03  # of all rows, across a decile: it adds under 0.05 to an index of stability
_UNKNOWN_MOVE = 0.5  # of rows that have no deciles


def deciles_of(numbers: Floats, weights: Floats | None) -> tuple[float, ...]:
    """The nine numbers that part these into tenths. NaN is no number.

    A value that several rows have stands as it is. In place of one row's own, a round number just above it does.
    """
    is_number = ~np.isnan(numbers)
    if not len(numbers := numbers[is_number]):
        return ()
    if weights is None:
        numbers, places = np.sort(numbers), np.ceil(DECILE_SHARES * len(numbers) - 1e-9).astype(np.intp) - 1
    else:
        numbers, below = numbers[order := np.argsort(numbers)], weights[is_number][order].cumsum()
        places = np.searchsorted(below, DECILE_SHARES * below[-1] * (1 - 1e-12))
    padded = np.concatenate([[np.nan], numbers, numbers[-1:]])
    neighbours = zip(*(padded[places + step].tolist() for step in range(3)), strict=True)
    return tuple(
        value if value in (lower, upper) else _round_between(value, upper)
        for lower, value, upper in neighbours
    )


def _round_between(low: float, high: float) -> float:
    digits = -math.floor(math.log10(high - low))
    found = round(low + 10.0**-digits / 2, digits)
    return found + 0.0 if low <= found < high else low


def with_deciles(network: Network, rows: TrainingRows) -> Network:
    """Give each fitted number its deciles, and the label of a card those of the rows' total weights."""
    names = [name for name in network.features if network.nodes[name].takes_numbers and name in rows.columns]
    network = with_deciles_of(
        network, (name for name in names if network.nodes[name].learns), rows, _FEWEST_NUMBERS
    )
    if network.label is None:
        return network
    is_card = has_whole_points(network) and has_card_terms(network)
    deciles = _score_deciles(network, rows) if is_card else ()
    return network.with_nodes([replace(network.nodes[network.label], deciles=deciles)])


def with_deciles_of(network: Network, names: Iterable[str], rows: TrainingRows, fewest: int = 1) -> Network:
    """Give these numbers the deciles of the rows, or none if fewer than `fewest` rows have one."""
    nodes = []
    for node in (network.nodes[name] for name in names):
        numbers = node.ordinary(node.numbers_in(rows.short_sample[rows.columns[node.name]]).values)
        has_enough = np.count_nonzero(~np.isnan(numbers)) >= fewest
        deciles = deciles_of(numbers, rows.weights(rows.short_sample)) if has_enough else ()
        nodes.append(replace(node, deciles=deciles))
    return network.with_nodes(nodes)


def _score_deciles(network: Network, rows: TrainingRows) -> tuple[float, ...]:
    """They leave out the base and are in log-odds, as the weights are, so a new base or scale leaves them true."""
    assert network.points is not None
    batch, positive = rows.short_sample, network.positive_state
    observed = BatchReader(network, rows.source, network.features).observe(batch)
    logs, _ = compiled_engine(Model(network)).score(observed, len(batch), network.label or "")
    totals = logs[positive] - logs[1 - positive] - card_weights(network, positive)[0]
    steps = deciles_of(np.rint(totals / network.points.unit), rows.weights(batch))
    return tuple(round(step * network.points.unit, 9) for step in steps)


def pooled_deciles(network: Network, other: Network, sign: int) -> dict[str, tuple[float, ...]]:
    """The deciles of each number, once the rows of `other` are added to those of `network`, or taken away.

    Deciles do not add as counts do. So those of the larger side stay, unless the smaller side's show them wrong.
    """
    sizes, pooled = (rows_counted(network), rows_counted(other)), {}
    for name in network.features:
        sides = list(zip(sizes, (network.nodes[name].deciles, other.nodes[name].deciles), strict=True))
        (many, deciles), (few, others) = sorted(sides, reverse=True) if sign > 0 else sides
        if deciles or others:
            still_hold = few * _share_moved(deciles, others) <= _MOST_MOVED * (many + sign * few)
            pooled[name] = deciles if still_hold else ()
    return pooled


def _share_moved(deciles: Sequence[float], others: Sequence[float]) -> float:
    """The greatest share of the other rows that is sure to lie on the wrong side of one of these deciles."""
    if not (deciles and others):
        return _UNKNOWN_MOVE
    least = np.searchsorted(others, deciles, side="left") / 10
    most = (np.searchsorted(others, deciles, side="right") + 1) / 10
    return float(np.abs(DECILE_SHARES - DECILE_SHARES.clip(least, most)).max())
