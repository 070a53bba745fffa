"""The prior on offsets: which cells of a table are expected to have similar ones.

A table's offsets are a sum of effects: of the node's state alone, of it with each parent's, and so on up to
the whole family. Each effect is smooth across neighbouring bins. So the covariance of two cells is a product
with one factor for each member of the family, and never has to be built.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.learning.structures.information import Columns, relevance
from bnclassify.learning.tuning.examples import Examples
from bnclassify.learning.tuning.regression import Singles
from bnclassify.network.arrays import Floats, Integers
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Discrete

_ROUGH_SHARE, _ROUGH_REACH, _SMOOTH_REACH = 0.25, 0.5, 0.35  # reaches are shares of a feature's range
_UNORDERED = 0.5  # the variance of a state that has no neighbours
_RELEVANCE_POWER = 0.2  # a feature that says more about the label may have somewhat larger offsets
_LABEL_VARIANCE = 0.2  # of the label's own offsets, where all the features' together have 1
_MOST_STATES = 256  # past this, states are independent, which needs no matrix
_FEW_ROWS = 1000  # up to here, a matrix over the rows is quicker than a pass over the tables


@dataclass(frozen=True, eq=False)
class Kernel:
    """The covariance of one variable's states: `matrix`, or else `variance` times the identity."""

    matrix: Singles | None
    variance: float  # on average over the rows

    def times(self, values: Singles, *, as_parent: bool) -> Singles:
        """Multiply values[..., state, column]. A parent adds 1, for the effects that do not depend on it."""
        if self.matrix is not None:
            return (self.matrix + as_parent) @ values
        return self.variance * values + (values.sum(axis=-2, keepdims=True) if as_parent else 0)

    def between(self, codes: Integers) -> Singles:
        if self.matrix is not None:
            return self.matrix[:, codes][codes]
        return np.float32(self.variance) * (codes[:, None] == codes)


def kernels_of(network: Network, names: Sequence[str], examples: Examples) -> dict[str, Kernel]:
    codes = [np.where(examples.present[name], examples.codes[name], -1) for name in names]
    columns = Columns(codes, network.shape(names), examples.labels, len(examples.leaves), examples.weights)
    scales = (np.maximum(relevance(columns, penalised=True), 0) + 1) ** _RELEVANCE_POWER
    return {
        name: _kernel(network.variables[name], examples, float(scale / scales.mean()))
        for name, scale in zip(names, scales, strict=True)
    }


def _kernel(node: Discrete, examples: Examples, scale: float) -> Kernel:
    size = len(node.states)
    if size > _MOST_STATES:
        return Kernel(None, _UNORDERED * scale)
    shares = np.bincount(examples.codes[node.name], examples.weights, size) / examples.weights.sum()
    if size > 2 and (isinstance(node, Binned) or node.dtype == "integer"):
        matrix = _neighbourly(shares, node)
    else:
        matrix = _UNORDERED * np.eye(size)
    # Centred, an effect averages zero over the rows, and so leaves the simpler effects to their own terms.
    means = matrix @ shares
    matrix = scale * (matrix - means - means[:, None] + shares @ means)
    return Kernel(matrix.astype(np.float32), max(float(np.diag(matrix) @ shares), 0.0))


def _neighbourly(shares: Floats, node: Discrete) -> Floats:
    """States stand in order, spaced half evenly and half by their rows. The rough part allows a threshold."""
    size = len(shares)
    order = np.arange(size) if isinstance(node, Binned) else np.argsort(np.array(node.typed_states))
    widths = (shares[order] + 1 / size) / 2
    places = np.empty(size)
    places[order] = np.cumsum(widths) - widths / 2
    distance = np.abs(places[:, None] - places)
    rough, smooth = np.exp(-distance / _ROUGH_REACH), np.exp(-((distance / _SMOOTH_REACH) ** 2) / 2)
    return _ROUGH_SHARE * rough + (1 - _ROUGH_SHARE) * smooth


class Covariance:
    """The prior covariance of the rows' summed offsets, as something to multiply by."""

    def __init__(self, network: Network, tuned: Sequence[str], examples: Examples) -> None:
        from scipy.sparse import csr_array

        self._codes, self._label = examples.codes, network.label
        self.axes: Mapping[str, tuple[str, ...]] = {
            name: tuple(member for member in (*network.nodes[name].parents, name) if member != network.label)
            for name in tuned
        }
        members = list(dict.fromkeys(member for axes in self.axes.values() for member in axes))
        self._kernels = kernels_of(network, members, examples)
        self._shapes = {name: network.shape(axes) for name, axes in self.axes.items()}
        total = sum(self._variance(name) for name in tuned if name != self._label)
        self._scales = {name: 1 / max(total, 1e-3) for name in tuned}
        self._scales[tuned[0]] = _LABEL_VARIANCE / self._variance(tuned[0])
        # Every table's cells in one long list, and the one cell of each table that a row falls in.
        self._starts = np.cumsum([0, *map(math.prod, self._shapes.values())])
        self._rows = len(examples.labels)
        cells = np.empty((self._rows, len(tuned)), dtype=np.intp)
        for column, (name, axes) in enumerate(self.axes.items()):
            within = (
                np.ravel_multi_index([self._codes[axis] for axis in axes], self._shapes[name]) if axes else 0
            )
            cells[:, column] = self._starts[column] + within
        self._incidence = csr_array(
            (np.ones(cells.size, np.float32), cells.ravel(), np.arange(0, cells.size + 1, len(tuned))),
            shape=(self._rows, self._starts[-1]),
        )

    def times(self, pulls: Singles) -> Singles:
        """The summed offsets[..., row] that pulls[..., row] bring about."""
        flat = pulls.reshape(-1, self._rows)
        scores = flat @ self._matrix if self._rows <= _FEW_ROWS else (self._incidence @ self._spread(flat)).T
        return np.ascontiguousarray(scores).reshape(pulls.shape)

    def tables(self, pulls: Singles) -> dict[str, Floats]:
        """Each node's offsets[*axes, label state] under pulls[label state, row]."""
        parts = np.split(self._spread(pulls).astype(float), self._starts[1:-1])
        return {
            name: part.reshape(*shape, -1)
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def _spread(self, pulls: Singles) -> Singles:
        cells = self._incidence.T @ np.ascontiguousarray(pulls.T)
        for name, start, stop in zip(self.axes, self._starts, self._starts[1:], strict=False):
            values, outer = cells[start:stop], 1
            for member, size in zip(self.axes[name], self._shapes[name], strict=True):
                values = self._kernels[member].times(
                    values.reshape(outer, size, -1), as_parent=member != name
                )
                outer *= size
            cells[start:stop] = self._scales[name] * values.reshape(stop - start, -1)
        return cells

    @cached_property
    def _matrix(self) -> Singles:
        total = np.zeros((self._rows, self._rows), dtype=np.float32)
        for name, axes in self.axes.items():
            product: Singles | float = self._scales[name]
            for member in axes:
                factor = self._kernels[member].between(self._codes[member])
                factor += member != name
                factor *= product
                product = factor
            total += product
        return total

    def _variance(self, name: str) -> float:
        return math.prod(self._kernels[member].variance + (member != name) for member in self.axes[name])
