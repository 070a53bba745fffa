"""Terms in which the label meets several features: pairs, smooth effects of whole families, and counted tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from bnclassify.factors.arrays import Floats, Integers, normalise
from bnclassify.learning.structures.information import relevance
from bnclassify.learning.tuning.examples import Examples, sums_by_cell
from bnclassify.learning.tuning.logistic import Descent, Singles, as_logits, chances, outcomes, row_losses
from bnclassify.learning.tuning.priors import Basis, kernel_of, leading_shapes, ranks_of
from bnclassify.learning.tuning.regression import (
    Effect,
    Members,
    along_last,
    incidence,
    training_weights,
    with_absent,
)
from bnclassify.network.tables.backoff import backed_off, best_strengths, level_counts
from bnclassify.progress import track

_SMOOTH_SHAPES, _OTHER_SHAPES = 4, 6
_PAIR_VARIANCES = (0.03, 0.3, 3.0)
_TESTED_SCORES = 100_000
_VARIANCES = tuple(4.0**power for power in range(-1, 6))  # of the sum of the families' effects
_STEPS = 8  # for each of those, starting from the answer to the one before
_SHARPENINGS = (1.0, 1.25, 1.6)  # stacking will rescale the scores, so a variance is judged at its best
_RELEVANCE_POWER = 0.2  # a feature that says more about the label may have somewhat larger effects


def shapes_of(examples: Examples, name: str) -> Floats:
    """shapes[state, column]: the few ways in which a feature most likely takes part in a pair's effect."""
    node, rows = examples.network.variables[name], examples.rows_by_state(name)
    if (kernel := kernel_of(node, rows)) is None:
        commonest = np.argsort(-rows, kind="stable")[:_OTHER_SHAPES]
        return (np.arange(len(rows))[:, None] == commonest) - rows[commonest] / rows.sum()
    return leading_shapes(kernel, rows + 1e-3, _SMOOTH_SHAPES if len(ranks_of(node)) else _OTHER_SHAPES)


def pair_evidence(examples: Examples, names: Sequence[str], scores: Singles) -> Floats:
    """[feature, feature]: the log Bayes factor for adding each pair's term, from its score test (Rao, 1948)."""
    first = examples.take(np.arange(min(len(examples), _TESTED_SCORES // len(scores))))
    shapes = [with_absent(shapes_of(examples, name))[first.observed[name]] for name in names]
    owners = np.repeat(np.eye(len(names)), [shape.shape[1] for shape in shapes], axis=0)
    design, shares, weights = (
        np.hstack(shapes),
        chances(scores[:, : len(first)]),
        first.weights.astype(np.float32),
    )
    evidence = np.zeros((len(_PAIR_VARIANCES), len(owners), len(owners)))
    for share, truth in zip(shares, outcomes(first.labels, first.classes), strict=True):
        slope = (design.T * ((truth - share) * weights)) @ design
        spread = (design.T**2 * ((share * (1 - share) + (truth - share) ** 2) * weights / 2)) @ design**2
        for total, variance in zip(evidence, _PAIR_VARIANCES, strict=True):
            total += (slope**2 * variance / (1 + variance * spread) - np.log1p(variance * spread)) / 2
    return np.maximum((owners.T @ evidence @ owners).max(axis=0), 0)


def pair_effect(examples: Examples, pair: Members) -> Effect:
    matrix = np.kron(*(shapes_of(examples, name) for name in pair)).astype(float)
    return Effect(cells_of(examples, pair), Basis(matrix, [("pair", matrix.shape[1])]))


def cells_of(examples: Examples, members: Members) -> Integers:
    """Each row's flat position in a table over these nodes, or -1 if it lacks one."""
    codes = [examples.observed[name] for name in members]
    cells = np.ravel_multi_index(codes, examples.network.shape(members), mode="clip")
    return np.where(np.min(codes, axis=0) < 0, -1, cells)


class FamilyKernel:
    """Kernel logistic regression (Wahba, 1990), with an effect for each family, fitted by its dual coefficients.

    A family's kernel is that of its node times 1 plus that of each parent. So it holds every smaller effect that
    involves the node. Each axis has a last place for a gap, whose effect is the mean.
    """

    def __init__(self, examples: Examples, families: Sequence[Members]) -> None:
        self._examples, self._families = examples, families
        self._shapes = [tuple(examples.size(name) + 1 for name in family) for family in families]
        cells = (
            np.ravel_multi_index([examples.observed[name] for name in family], shape, mode="wrap")
            for family, shape in zip(families, self._shapes, strict=True)
        )
        self._incidence = incidence(list(zip(cells, map(math.prod, self._shapes), strict=True)))
        self._ends = np.cumsum(list(map(math.prod, self._shapes)))[:-1]

    def fit(self, start: Singles, folds: Integers) -> tuple[Singles, list[Floats]]:
        """Relax the prior for as long as held-out rows gain. `start`: the scores so far, without each fold.

        It gives each row's effect from the fit without its fold, and the folds' mean tables[logit, *family].
        """
        examples, rows = self._examples, np.arange(len(folds))
        truth = outcomes(examples.labels, examples.classes)
        descent = Descent(truth, training_weights(examples, folds), start, np.zeros_like(start))
        before, duals = start[folds, :, rows].T, np.zeros_like(start)
        best, least = (np.zeros_like(before), duals[0]), np.inf
        for variance in track(_VARIANCES, "Weighing features together"):
            duals = variance * descent.run(duals / variance, partial(self._step, variance), _STEPS)
            effect = descent.coefficients[folds, :, rows].T
            losses = (row_losses(factor * (before + effect), examples.labels) for factor in _SHARPENINGS)
            loss = min(np.average(found, weights=examples.weights) for found in losses)
            if loss < least:
                best = effect, duals.mean(axis=0)
            if loss > 0.99 * least - 0.0005:
                break
            least = loss
        parts = zip(np.split(self._spread(best[1].T).astype(float), self._ends), self._shapes, strict=True)
        return best[0], [part.T.reshape(-1, *shape)[:, *[slice(-1)] * len(shape)] for part, shape in parts]  # type: ignore[arg-type]

    def _step(self, variance: float, gradient: Singles) -> tuple[Singles, Singles]:
        """With the prior's covariance as the preconditioner, its precision never has to be worked out."""
        return variance * along_last(gradient, lambda duals: self._incidence @ self._spread(duals)), gradient

    def _spread(self, duals: Singles) -> Singles:
        """The effects[cell of any family, column] that duals[row, column] bring about."""
        cells = self._incidence.T @ duals
        for family, shape, part in zip(
            self._families, self._shapes, np.split(cells, self._ends), strict=True
        ):
            values, outer = part, 1
            for name, size in zip(family, shape, strict=True):
                values, (kernel, _), is_parent = (
                    values.reshape(outer, size, -1),
                    self._kernels[name],
                    name != family[-1],
                )
                if kernel.ndim == 2:
                    values = (kernel + is_parent) @ values
                else:
                    values = kernel[:, None] * values + (
                        values.sum(axis=1, keepdims=True) if is_parent else 0
                    )
                outer *= size
            part[:] = values.reshape(part.shape) / self._variance
        return cells

    @cached_property
    def _kernels(self) -> Mapping[str, tuple[Singles, float]]:
        """Each feature's kernel, or its diagonal if that is all there is, and its mean variance over the rows."""
        examples, kernels = self._examples, {}
        names = sorted({name for family in self._families for name in family})
        scales = (np.maximum(relevance(examples.columns(names), doubt=0), 0) + 1) ** _RELEVANCE_POWER
        for name, scale in zip(names, scales / scales.mean(), strict=True):
            rows = examples.rows_by_state(name)
            matrix = kernel_of(examples.network.variables[name], rows)
            kernel = scale * (np.full(len(rows), 0.5) if matrix is None else matrix)
            variance = (kernel if matrix is None else kernel.diagonal()) @ normalise(rows)
            kernels[name] = np.pad(kernel, (0, 1)).astype(np.float32), float(variance)
        return kernels

    @cached_property
    def _variance(self) -> float:
        parts = (
            [self._kernels[name][1] + (name != family[-1]) for name in family] for family in self._families
        )
        return max(sum(map(math.prod, parts)), 1e-3)


def counted_levels(examples: Examples, family: Members) -> Iterator[tuple[Floats, Floats]]:
    """What the label, and then each parent in turn, adds to the log of a node's counted table.

    Each comes as [logit, row], with the row itself left out of the counts, and as a table[logit, *family].
    """
    shape, cells = (
        examples.network.shape((examples.label, *family)),
        cells_of(examples, (examples.label, *family)),
    )
    counts = sums_by_cell(cells, examples.weights, math.prod(shape)).reshape(shape)
    strengths, states = best_strengths(counts), np.arange(examples.classes)[:, None]
    *parents, own = (examples.observed[name] for name in family)
    left_out, is_present = examples.weights * (cells >= 0), own >= 0
    below: Floats = np.full((examples.classes, len(examples)), 1 / shape[-1])
    tables = backed_off(counts, strengths)
    for depth, (level, strength) in enumerate(zip(level_counts(counts), map(float, strengths), strict=True)):
        setting = (states, *parents)[:depth]
        left_out = left_out * (states == examples.labels) if depth == 1 else left_out
        count, total = level[(*setting, own)] - left_out, level.sum(axis=-1)[setting] - left_out
        shares = (np.maximum(count, 0) + strength * below) / (np.maximum(total, 0) + strength)
        if depth:
            is_present = is_present & (setting[-1] >= 0) if depth > 1 else is_present
            table = as_logits(np.log(tables[depth] / tables[depth - 1][..., None, :]))
            wide = np.expand_dims(table, tuple(range(depth, len(family))))
            yield as_logits(np.log(shares / below)) * is_present, wide
        below = shares
