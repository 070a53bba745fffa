"""Centring the terms of an additive model, so that its base is its prior and 0 is a neutral weight."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, log_sum_exp, normalise
from bnclassify.network.additive import weighted_terms
from bnclassify.network.network import Network
from bnclassify.network.normalising import with_totals_passed
from bnclassify.network.tables.terms import DECIMALS, Bias, Terms

_RAREST = 1e-12  # stands in for a count of 0
_EXACT_DECIMALS, _MOST_STEPS = 12, 10
_MOST_TILT = 2.0  # a tilt of 1 makes the features of one label look like those of the other


def with_weights_of_evidence(
    network: Network, unit: float = 10.0**-DECIMALS, neutral: Mapping[str, Flags] | None = None
) -> Network:
    """Move the bias into the weights, in multiples of `unit`. The `neutral` states stay at 0.

    As in Naive Bayes, a feature's likelihood ratios then average about 1 over the rows of the other label. What is left
    of the bias goes to the features in proportion to their ranges. No other whole row's answer changes.
    """
    positive, label = network.positive_state, network.variables[network.label or ""]
    tables, bias = weighted_terms(network), cast(Bias, label.table).bias
    weights = {name: table.weights[positive] - table.weights[1 - positive] for name, table in tables.items()}
    if not (ranges := np.array([np.ptp(values) for values in weights.values()])).any():
        return network
    shifts = np.array([-_log_mean_ratio(tables[name], weights[name], positive) for name in tables])
    left = bias[positive] - bias[1 - positive]
    shifts += (left - shifts.sum()) * ranges / ranges.sum()
    shifts = unit * np.diff(np.rint(shifts.cumsum() / unit), prepend=0)  # so that the roundings do not add up
    towards, nodes, is_exact = np.eye(2)[positive], [], unit != 10.0**-DECIMALS
    for (name, table), shift in zip(tables.items(), shifts, strict=True):
        values = np.where((neutral or {}).get(name, False), 0, unit * np.rint((weights[name] + shift) / unit))
        moved = replace(table, weights=np.outer(towards, values if is_exact else values.round(DECIMALS)) + 0)
        nodes.append(replace(network.variables[name], table=moved))
    rest = replace(cast(Bias, label.table), bias=towards * round(left - shifts.sum(), DECIMALS) + 0)
    network = network.with_nodes([*nodes, replace(label, table=rest)])
    # One table has all the digits that it takes, and the others stay short.
    strongest = max(tables, key=lambda name: _variance_of(tables[name], weights[name]))
    return _with_prior_at_base(_with_prior_at_base(network, tables, DECIMALS), [strongest], _EXACT_DECIMALS)


def _shares(counts: Floats) -> Floats:
    return normalise(counts.reshape(-1, counts.shape[-1]).sum(axis=0) + _RAREST)


def _log_mean_ratio(table: Terms, weights: Floats, positive: int) -> float:
    return float(log_sum_exp(weights + np.log(_shares(table.counts[1 - positive])), 0))


def _variance_of(table: Terms, weights: Floats) -> float:
    return float(np.cov(weights, aweights=_shares(table.counts), ddof=0))


def _with_prior_at_base(network: Network, names: Collection[str], decimals: int) -> Network:
    """Tilt these features' offsets by their weights, until the answer to no evidence is that of the base alone."""
    tables, label = weighted_terms(network), network.label or ""

    def tilted(tilt: float, decimals: int) -> Network:
        nodes = []
        for name in names:
            offsets = tables[name].offsets + tilt * (tables[name].weights[1] - tables[name].weights[0])
            table = replace(tables[name], offsets=offsets.round(decimals) + 0)
            nodes.append(replace(network.variables[name], table=table))
        return with_totals_passed(network.with_nodes(nodes))

    def excess(tilt: float) -> float:
        passed = cast(Bias, tilted(tilt, _EXACT_DECIMALS).variables[label].table).passed
        return float(np.diff(passed + np.zeros(2))[0])

    # The secant method. Weights that are too weak cannot make up for the rest, and `additive_weights` shares it out.
    (last, was), tilt = (0.0, excess(0.0)), 0.01
    for _ in range(_MOST_STEPS):
        if abs(now := excess(tilt)) < 10.0 ** (1 - decimals) or now == was:
            break
        last, was, tilt = tilt, now, tilt - now * (tilt - last) / (now - was)
        if abs(tilt) > _MOST_TILT:
            return with_totals_passed(network)
    return tilted(tilt, decimals)
