"""What an edge between two features is worth.

An edge between related columns lets one stand in for the other when it is hidden. An edge between columns that
act together cures mistakes on whole rows. One graph holds both kinds, and no edge that chance could explain.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnclassify.factors.arrays import Flags, Floats, Integers, total_entropy
from bnclassify.learning.structures.information import Columns, by_chance, dependence, doubt_among
from bnclassify.learning.tuning.kernels import Kernel, kernels_of
from bnclassify.learning.tuning.regression import Singles, softmax
from bnclassify.learning.tuning.tune import Trial

BINDING = 1e6  # the score of an edge between near copies

_NEAR_COPY = 0.7  # the share of each one's entropy that the other explains
_ROWS_FOR_A_STATE = 4  # with fewer, columns explain each other just by telling the rows apart
_INFORMATION_WORTH = 10.0  # of a nat for each row, beside the log of how far the residuals pass chance
_SMOOTH_SHAPES, _OTHER_SHAPES = 4, 12


@dataclass(frozen=True, eq=False)
class Edges:
    """Each array is [feature, feature]."""

    worth: Floats
    related: Flags  # beyond chance, by either test
    copies: Flags

    @classmethod
    def by_information(cls, columns: Columns) -> Edges:
        rows = len(columns.labels) if columns.weights is None else columns.weights.sum()
        information = dependence(columns, doubt=doubt_among(len(columns.sizes))) / rows
        return cls(_INFORMATION_WORTH * np.maximum(information, 0), information > 0, _near_copies(columns))

    def with_mistakes(self, naive: Trial, names: Sequence[str]) -> Edges:
        """Add a score test of each pair: how far the residuals of a naive model line up with its joint effects."""
        examples = naive.examples
        shares = softmax((naive.offsets.held_out + naive.fixed).astype(np.float32))
        residuals = (np.arange(len(shares))[:, None] == examples.labels) - shares
        weights = (examples.search_weights / examples.weights.mean()).astype(np.float32)
        kernels = kernels_of(naive.network, names, examples)
        bases = [
            _effects(kernels[name], examples.codes[name][0], naive.network.nodes[name].takes_numbers)
            * examples.present[name][:, None]
            for name in names
        ]
        starts = np.cumsum([0, *(basis.shape[1] for basis in bases[:-1])])
        effects = np.hstack(bases)  # effects[row, shape of one feature]

        def by_pair(values: Singles, join: np.ufunc = np.add) -> Floats:
            return join.reduceat(join.reduceat(values.astype(float), starts, axis=0), starts, axis=1)

        found = sum(by_pair(((effects.T * (residual * weights)) @ effects) ** 2) for residual in residuals)
        variances = (effects.T**2 * ((residuals**2).sum(axis=0) * weights)) @ effects**2
        mean, spread = by_pair(variances), (len(shares) - 1) ** 0.5  # the variances spread over the labels
        limit = by_chance(
            mean,
            by_pair(variances**2) / spread,
            by_pair(variances, np.maximum) / spread,
            doubt_among(len(names)),
        )
        # The constant keeps a pair with hardly any rows from looking good by luck.
        excess = np.maximum(found / (mean + 0.1 * mean.mean() + 1e-30) - 1, 0)
        return replace(
            self, worth=self.worth + np.log1p(excess), related=self.related | ((found > limit) & (excess > 0))
        )

    def scores(self, *, copies_only: bool) -> Floats:
        """-inf forbids an edge."""
        worth = np.where(self.related & (not copies_only), self.worth, -np.inf)
        return np.where(self.copies, BINDING + self.worth, worth)


def _near_copies(columns: Columns) -> Flags:
    shared = dependence(replace(columns, labels=np.zeros_like(columns.labels), classes=1))
    entropies, present = np.full(len(columns.sizes), np.inf), np.ones(len(columns.sizes))
    for feature, codes in enumerate(columns.codes):
        counts = np.bincount(codes.astype(np.intp) + 1, columns.weights)[1:]
        counts = counts[counts > 0]
        entropy = total_entropy(counts)
        if entropy > 2 * doubt_among(len(columns.sizes)) and counts.sum() >= _ROWS_FOR_A_STATE * len(counts):
            entropies[feature], present[feature] = entropy / counts.sum(), counts.sum()
    return shared >= _NEAR_COPY * np.maximum.outer(entropies, entropies) * np.minimum.outer(present, present)


def _effects(kernel: Kernel, codes: Integers, smooth: bool) -> Singles:
    """effects[row, shape]: the shapes that the prior expects most of one feature's offsets to take."""
    if kernel.matrix is None:
        commonest = np.argsort(-np.bincount(codes), kind="stable")[:_OTHER_SHAPES]
        return (np.sqrt(kernel.variance) * (codes[:, None] == commonest)).astype(np.float32)
    # Weighted by rows, so that of many states the common ones get the shapes.
    roots = np.sqrt(np.bincount(codes, minlength=len(kernel.matrix)) / len(codes))
    variances, vectors = np.linalg.eigh(roots[:, None] * kernel.matrix * roots)
    kept = slice(-(_SMOOTH_SHAPES if smooth else _OTHER_SHAPES), None)
    shapes = vectors[:, kept] * np.sqrt(np.maximum(variances[kept], 0))
    return (shapes[codes] / roots[codes, None]).astype(np.float32)
