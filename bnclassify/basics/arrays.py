"""Array types, and the few operations on tables that every layer needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]
Fractions = NDArray[np.object_]

# Floats end near e^-745, so a product of probabilities above e^-600 has lost nothing.
SAFE_DEPTH = 600.0


def narrowest(highest: int) -> Any:
    """The smallest type for codes from -1 to `highest`."""
    return np.int8 if highest < 2**7 else np.int16 if highest < 2**15 else np.int32


def log(values: Floats) -> Floats:
    """The logarithm, with log 0 = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def finite_peak(logs: Floats, axis: int | None) -> Floats:
    """The maximum along `axis`, which is kept, and 0 where all are -inf: always safe to subtract."""
    peak: Floats = logs.max(axis=axis, keepdims=True)
    peak[peak == -np.inf] = 0.0
    return peak


def log_sum_exp(logs: Floats, axis: int) -> Floats:
    """log Σ exp along `axis`. SciPy's takes several times as long on the small arrays met here."""
    peak = finite_peak(logs, axis)
    shifted = logs - peak
    return log(np.exp(shifted, out=shifted).sum(axis=axis)) + peak.squeeze(axis)


def softmax(logs: Floats) -> Floats:
    """Probabilities in proportion to exp(logs[state, ...]). Where every state is impossible they are NaN."""
    # For the few states of one query, this is twice as quick.
    if logs.ndim == 1 and len(logs) < 100 and (peak := max(logs.tolist())) > -np.inf:
        weights = np.exp(logs - peak)
        return weights / weights.sum()
    with np.errstate(invalid="ignore"):
        weights = logs - logs.max(axis=0)
        np.exp(weights, out=weights)
        weights /= weights.sum(axis=0)
    return weights


def normalise(weights: Floats) -> Floats:
    """Scale each row to sum to 1. A row of zeros becomes uniform, as in pgmpy."""
    totals = weights.sum(axis=-1, keepdims=True)
    uniform = np.full(weights.shape, 1 / max(weights.shape[-1], 1))
    return np.divide(weights, totals, out=uniform, where=totals > 0)


def total_entropy(counts: Floats | Integers) -> Floats:
    """Rows × the entropy of each row of counts, in nats."""
    ones = np.ones(counts.shape[-1])  # a product sums a short last axis far quicker than `sum`
    return n_log_n(counts @ ones) - n_log_n(counts) @ ones


def n_log_n(counts: Floats | Integers) -> Floats:
    return np.log(np.maximum(counts, 1e-300)) * counts  # type: ignore[return-value]


def rearrange(table: NDArray[Any], sources: Sequence[Integers]) -> NDArray[Any]:
    """Take the positions `sources[axis]` along each leading axis. Position -1 gives zeros."""
    for axis, source in enumerate(sources):
        if not np.array_equal(source, np.arange(table.shape[axis])):
            zeros = np.zeros_like(table, shape=(*table.shape[:axis], 1, *table.shape[axis + 1 :]))
            table = np.concatenate([table, zeros], axis=axis).take(source, axis=axis)
    return table


def align(values: Floats, scope: Sequence[str], onto: Sequence[str]) -> Floats:
    """View an array whose axes are named by `scope` so that it broadcasts over the axes `onto`."""
    order, shape = [], [1] * len(onto)
    for position, name in enumerate(onto):
        if name in scope:
            order.append(scope.index(name))
            shape[position] = values.shape[order[-1]]
    return values.transpose(order).reshape(shape)


def share_below(rows: Floats) -> Floats:
    """From the rows with each of some rising values, work out the share that lie below each. A tie counts half."""
    return (rows.cumsum() - rows / 2) / rows.sum()


def tenths(rows: Floats) -> Integers:
    """From the rows with each of some values in order, find the tenth of all the rows in which each value lies."""
    return np.minimum(share_below(rows) * 10, 9).astype(np.intp)
