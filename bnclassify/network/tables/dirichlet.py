"""Rows of probabilities, drawn from the Dirichlet posterior of their counts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bnclassify.basics.arrays import Floats, log_sum_exp

# Jeffreys' prior, for an entry with no count and no smoothing: five of five does not make the sixth certain.
_UNSEEN = 0.5
_MOST_DRAWN = 50


def drawn_logs(
    concentration: Floats,
    states: Sequence[int] | None,
    keeps_zeros: bool,
    draws: int,
    random: np.random.Generator,
) -> Floats:
    """log P[draw, ..., state] from concentration[..., state], for these states or for all.

    The states that are not asked for are drawn as one, which leaves the others' distribution as it is.
    """
    weights = concentration
    if states is not None:
        weights = concentration[..., states]
        if len(states) < concentration.shape[-1]:
            rest = np.delete(concentration, states, axis=-1).sum(axis=-1, keepdims=True)
            weights = np.concatenate([weights, rest], axis=-1)
    shape = (draws, *weights.shape)
    usable = np.where(weights > 0, weights, _UNSEEN)
    # Gamma(a) is Gamma(a + 1) × U^(1/a), whose log stays finite however small a is.
    logs = np.log(random.standard_gamma(usable + 1, shape)) - random.standard_exponential(shape) / usable
    if keeps_zeros:
        logs = np.where(weights > 0, logs, -np.inf)
    return (logs - log_sum_exp(logs, -1)[..., None])[..., : None if states is None else len(states)]


def drawn_sums(pairs: Floats, keeps_zeros: bool, draws: int, random: np.random.Generator) -> Floats:
    """Σ log P[draw, ...] of the first state, over the many two-state tables of concentration pairs[..., table, state].

    The terms that vary most are drawn. The sum of the others, each of which is slight, is as good as normal.
    """
    from scipy.special import digamma, polygamma

    if keeps_zeros or pairs.shape[-2] <= _MOST_DRAWN:
        return drawn_logs(pairs, None, keeps_zeros, draws, random)[..., 0].sum(axis=-1)
    usable = np.where(pairs > 0, pairs, _UNSEEN)
    first, both = usable[..., 0], usable.sum(axis=-1)
    means, variances = digamma(first) - digamma(both), polygamma(1, first) - polygamma(1, both)
    drawn, others = np.split(np.argsort(-variances, axis=-1), [_MOST_DRAWN], axis=-1)
    mean, variance = (np.take_along_axis(values, others, -1).sum(axis=-1) for values in (means, variances))
    exact = drawn_sums(np.take_along_axis(usable, drawn[..., None], -2), False, draws, random)
    return exact + random.normal(mean, np.sqrt(variance), exact.shape)
