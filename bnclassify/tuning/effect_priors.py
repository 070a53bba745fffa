"""What one feature's effect is expected to look like, as a basis and as a kernel over its states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, total_entropy
from bnclassify.network.nodes import Discrete

MOST_STATES = 64  # the states of a larger category are independent, which needs no matrix
_MOST_RANKS = 256
_SMOOTH_COLUMNS = 12
_ROUGH_SHARE, _ROUGH_LENGTH, _SMOOTH_LENGTH = (
    0.25,
    0.5,
    0.2,
)  # a length scale is a share of the feature's range
_STEP_NATS = 4.0  # and one more for each label
_UNORDERED = 0.5  # the variance of a state that has no neighbours
_FARTHEST = 5.0  # in standard deviations: a wild value must not rule the linear term


@dataclass(frozen=True, eq=False)
class Basis:
    """The shapes of an effect. The columns of one term share a prior variance, and terms of one kind are alike."""

    matrix: Floats | None  # [cell, column]; None stands for the identity
    terms: Sequence[tuple[str, int]]  # the kind of each, and its number of columns

    @property
    def width(self) -> int:
        return sum(columns for _, columns in self.terms)


def ranks_of(node: Discrete) -> Integers:
    """List the states that are amounts, or that were given an order, from the first."""
    ranks = node.order if node.ranks is None else node.ranks
    return ranks[:0] if len(ranks) > _MOST_RANKS else ranks


def basis_of(node: Discrete, counts: Floats) -> Basis:
    """Build a feature's basis. A number has a linear term, a smooth one and steps; any other state has a coefficient.

    A step lies between two neighbours whose counts[state, label state] differ beyond chance.
    """
    rows = counts.sum(axis=1)
    size, ranks = len(rows), ranks_of(node)
    shares = (rows + 1e-3) / (rows + 1e-3).sum()
    if not len(ranks):
        if size > MOST_STATES:
            return Basis(None, [("category", size)])
        matrix = np.eye(size) if size > 2 else np.sqrt(2) * np.eye(size)[:, 1:]
        return Basis(matrix - shares @ matrix, [("category", matrix.shape[1])])
    within, parts = shares[ranks] / shares[ranks].sum(), {}
    if len(ranks) > 1:
        lines = [within.cumsum() - within / 2, *([_state_numbers(node, ranks)] if len(ranks) > 2 else [])]
        parts["linear"] = np.column_stack([_standardised(line, within) for line in lines]) / len(lines) ** 0.5
    if len(ranks) > 2:
        parts["smooth"] = leading_shapes(
            _centred_kernel(_ordered_kernel(within), within), within, _SMOOTH_COLUMNS
        )
        low, high = counts[ranks[:-1]], counts[ranks[1:]]
        gains = total_entropy(low + high) - total_entropy(low) - total_entropy(high)
        steps = np.flatnonzero(gains > _STEP_NATS + np.count_nonzero(low + high, axis=1))
        parts["step"] = (np.arange(len(ranks))[:, None] > steps).astype(float)
    spread = np.eye(size)[:, ranks]
    parts = {kind: spread @ (part - within @ part) for kind, part in parts.items()}
    if size > len(ranks):
        parts["gap"] = np.delete(np.eye(size) - shares, ranks, axis=1)
    matrix = np.hstack([np.zeros((size, 0)), *parts.values()])
    return Basis(matrix, [(kind, part.shape[1]) for kind, part in parts.items() if part.size])


def kernel_of(node: Discrete, rows: Floats) -> Floats:
    """Build the prior covariance of the states' effects, which average zero. Very many states get only its diagonal."""
    ranks, shares = ranks_of(node), (rows + 1e-3) / (rows + 1e-3).sum()
    if len(rows) > _MOST_RANKS:
        return np.full(len(rows), _UNORDERED)
    matrix = _UNORDERED * np.eye(len(rows))
    if len(ranks) > 2:
        matrix[np.ix_(ranks, ranks)] = _ordered_kernel(shares[ranks] / shares[ranks].sum())
    return _centred_kernel(matrix, shares)


def along_axes(kernels: Sequence[Any], table: Any, shifts: Sequence[int]) -> Any:
    """Multiply each leading axis of the table by its kernel, with its shift added to every entry of that."""
    shape, outer = table.shape, 1
    for kernel, shift, size in zip(kernels, shifts, shape, strict=False):
        table, outer = table.reshape(outer, size, -1), outer * size
        if kernel.ndim == 1:
            table = kernel[:, None] * table + shift * table.sum(axis=1, keepdims=True)
        else:
            table = table[..., 0] @ (kernel + shift).T if table.shape[2] == 1 else (kernel + shift) @ table
    return table.reshape(shape)


def leading_shapes(kernel: Floats, shares: Floats, most: int) -> Floats:
    """Find the kernel's leading eigenfunctions over the rows as shapes[state, column], each scaled to its variance."""
    roots = np.sqrt(shares / shares.sum() + 1e-9)
    variances, vectors = np.linalg.eigh(roots[:, None] * kernel * roots)
    kept = np.flatnonzero(variances > 1e-7)[::-1][:most]
    return kernel @ (roots[:, None] * vectors[:, kept]) / np.sqrt(variances[kept])


def _ordered_kernel(shares: Floats) -> Floats:
    """Build a kernel for ordered states, spaced half evenly and half by rows. Its rough part allows a threshold."""
    widths = (shares + 1 / len(shares)) / 2
    places = np.cumsum(widths) - widths / 2
    distance = np.abs(places[:, None] - places)
    rough, smooth = np.exp(-distance / _ROUGH_LENGTH), np.exp(-((distance / _SMOOTH_LENGTH) ** 2) / 2)
    return _ROUGH_SHARE * rough + (1 - _ROUGH_SHARE) * smooth


def _centred_kernel(kernel: Floats, shares: Floats) -> Floats:
    means = kernel @ shares
    return kernel - means - means[:, None] + shares @ means


def _state_numbers(node: Discrete, ranks: Integers) -> Floats:
    """The number that each state stands for, scaled so that its square cannot overflow."""
    if (cuts := node.scale.edges) is not None:
        edges = np.array(cuts) / np.abs(cuts).max()
        bounds = np.concatenate([[2 * edges[0] - edges[1]], edges, [2 * edges[-1] - edges[-2]]])
        return (bounds[:-1] + bounds[1:]) / 2
    are_numbers = node.ordered or node.ranks is not None
    amounts = np.array([float(node.states[rank]) if are_numbers else rank for rank in ranks])
    return amounts / np.abs(amounts).max()


def _standardised(values: Floats, shares: Floats) -> Floats:
    centred = values - shares @ values
    return np.clip(centred / (np.sqrt(shares @ centred**2) + 1e-300), -_FARTHEST, _FARTHEST)
