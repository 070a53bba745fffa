"""Which features of a model say much the same about the label, in the rows of a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.explaining.effects import Effect
from bnclassify.inference.batch.coded_rows import BatchReader, row_weights
from bnclassify.network.network import Network
from bnclassify.tabular.sources import Source

_MOST_FEATURES, _MOST_PAIRS = 200, 10  # the work grows with the square of the features
_NO_SPREAD = 1e-12  # as a share of the mean square, which rounding can leave of a constant
_CERTAIN = 20.0  # stands in for an endless weight


class CorrelatedPair(NamedTuple):
    first: str
    second: str
    correlation: float


def correlated_pairs(
    network: Network, effects: Sequence[Effect], source: Source, weight: str | None
) -> list[CorrelatedPair]:
    """The most correlated pairs among the strongest of these features, by Pearson's r of the weights of their cells.

    A Gaussian counts by its number, and a text not at all. An unobserved cell has no weight.
    """
    varied = (one for one in effects if not one.node.takes_messages and (one.weight != one.weight[:1]).any())
    if len(effects := list(varied)[:_MOST_FEATURES]) < 2:
        return []
    names = [effect.node.name for effect in effects]
    reader, sums = BatchReader(network, source, names), np.zeros((len(names) + 1,) * 2)
    for batch in source.batches([*reader.columns.values(), *filter(None, [weight])] or None):
        observed, weights = reader.observe(batch), row_weights(source, batch, weight)
        values = np.zeros((len(sums), len(batch)))
        values[-1] = 1
        for at, effect in enumerate(effects):
            if effect.node.name in observed:
                values[at] = _values_of(effect, observed[effect.node.name])
        sums += (values if weights is None else values * weights) @ values.T
    means, products = sums[-1, :-1] / sums[-1, -1], sums[:-1, :-1] / sums[-1, -1]
    covariances = products - np.outer(means, means)
    varies = covariances.diagonal() > _NO_SPREAD * products.diagonal()
    spreads = np.sqrt(np.where(varies, covariances.diagonal(), np.nan))
    found = covariances / np.outer(spreads, spreads)
    pairs = (
        CorrelatedPair(names[a], names[b], float(found[a, b]))
        for a, b in np.argwhere(np.triu(np.outer(varies, varies), 1))
    )
    return sorted(pairs, key=lambda pair: -abs(pair.correlation))[:_MOST_PAIRS]


def _values_of(effect: Effect, readings: Any) -> Floats:
    if effect.variable is None:
        return np.nan_to_num(
            readings - np.average(np.array(effect.states, dtype=float), weights=effect.share)
        )
    return np.append(np.nan_to_num(effect.weight, posinf=_CERTAIN, neginf=-_CERTAIN), 0.0)[readings]
