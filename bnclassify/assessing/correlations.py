"""Which features of a model say much the same about the label, in the rows of a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from bnclassify.basics.arrays import Floats
from bnclassify.explaining.effects import Effect
from bnclassify.inference.batch.coded_rows import BatchReader, row_weights
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard
from bnclassify.tabular.sources import Source

_MOST_FEATURES, _MOST_PAIRS = 200, 10  # the work grows with the square of the features
_NO_SPREAD = 1e-12  # as a share of the mean square, which rounding can leave of a constant
_CERTAIN = 20.0  # stands in for an endless weight


class CorrelatedPair(NamedTuple):
    first: str
    second: str
    correlation: float


def correlated_pairs(
    network: Network, effects: Sequence[Effect], card: Scorecard | None, source: Source, weight: str | None
) -> list[CorrelatedPair]:
    """The most correlated pairs among the strongest of these features, by Pearson's r of their weights of evidence.

    A Gaussian counts by its number, and a text not at all. An unobserved cell has none.
    """
    varied = (one for one in effects if not one.node.takes_messages and (one.weight != one.weight[:1]).any())
    if len(effects := list(varied)[:_MOST_FEATURES]) < 2:
        return []
    names = [effect.node.name for effect in effects]
    evidence = [_evidence_by_state(effect, card) for effect in effects]
    reader, sums = BatchReader(network, source, names), np.zeros((len(names) + 1,) * 2)
    for batch in source.batches([*reader.columns.values(), *filter(None, [weight])] or None):
        observed, weights = reader.observe(batch), row_weights(source, batch, weight)
        values = np.zeros((len(sums), len(batch)))
        values[-1] = 1
        for at, effect in enumerate(effects):
            if effect.node.name in observed:
                values[at] = _evidence_by_row(effect, evidence[at], observed[effect.node.name])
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


def _evidence_by_state(effect: Effect, card: Scorecard | None) -> Floats:
    """What each state says alone. A card's points will not do: its fit has shared them out among related features."""
    if card is None or effect.variable is None or not effect.rows.sum() > 0:
        return np.nan_to_num(effect.weight, posinf=_CERTAIN, neginf=-_CERTAIN)
    lines, weights = card.lines[effect.node.name], np.zeros(len(effect.weight))
    rows = np.array([line.rows for line in lines]) / card.network.mean_weight
    caught = np.nan_to_num(rows * [line.rate for line in lines])
    mean = (caught.sum() + 0.5) / (rows.sum() + 1)
    for line, weight in zip(lines, logit((caught + mean) / (rows + 1)) - logit(mean), strict=True):
        weights[line.states] = weight
    return weights


def _evidence_by_row(effect: Effect, evidence: Floats, readings: Any) -> Floats:
    if effect.variable is None:
        return np.nan_to_num(
            readings - np.average(np.array(effect.states, dtype=float), weights=effect.share)
        )
    return np.append(evidence, 0.0)[readings]
