"""One penalised logistic regression, in which the data choose each term's prior variance.

The variances maximise the Laplace approximation to the evidence, by MacKay's (1992) update. Each is drawn towards
that of its kind. So no cross-validation is needed, and a useless term fades.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnclassify.factors.arrays import Floats, Integers
from bnclassify.learning.tuning.examples import Examples, sums_by_cell
from bnclassify.learning.tuning.logistic import Descent, Singles, chances, outcomes
from bnclassify.learning.tuning.priors import Basis
from bnclassify.progress import track

Members = tuple[str, ...]  # the features that an effect is about; none for the label's bias

ROUNDS, _STEPS = 6, 3
_FIRST_VARIANCE, _BIAS_VARIANCE = 0.1, 25.0
_KINSHIP = 2.0  # a term's kind counts for so many well-determined coefficients
_WIDEST_BLOCK = 800  # the Hessian is taken in blocks of this many columns
_HESSIAN_WORK, _FEWEST_ROWS = (
    3e9,
    2000,
)  # in multiplications: a large table's Hessian comes from its first rows


@dataclass(frozen=True, eq=False)
class Effect:
    """A table of scores, of which each row of the data reads one cell. A row with the cell -1 reads none."""

    cells: Integers
    basis: Basis

    @property
    def size(self) -> int:
        return self.basis.width if self.basis.matrix is None else len(self.basis.matrix)


class Regression:
    def __init__(self, effects: Mapping[Members, Effect], examples: Examples, fixed: Floats) -> None:
        """`fixed[logit, row]` is added to every score."""
        from scipy.sparse import block_diag, csr_array, eye_array

        bias = Effect(np.zeros(len(examples), dtype=np.int8), Basis(np.ones((1, 1)), [("bias", 1)]))
        self.effects = effects = {(): bias, **effects}
        self._examples, bases = examples, [effect.basis for effect in effects.values()]
        self._start = fixed.astype(np.float32)
        self._columns = dict(zip(effects, _slices([basis.width for basis in bases]), strict=True))
        self._keys = [
            (members, kind) for members, effect in effects.items() for kind, _ in effect.basis.terms
        ]
        self._terms = np.repeat(
            range(len(self._keys)), [width for basis in bases for _, width in basis.terms]
        )
        self._kinds = np.unique([kind for _, kind in self._keys], return_inverse=True)[1]
        matrices = (eye_array(one.width) if one.matrix is None else csr_array(one.matrix) for one in bases)
        self._basis = block_diag(list(matrices), format="csr", dtype=np.float32)
        self._incidence = incidence([(effect.cells, effect.size) for effect in effects.values()])
        self._descent = self._descent_from(
            np.zeros((1, len(fixed), len(self._terms)), dtype=np.float32), None
        )
        self.variances = np.full(len(self._keys), _FIRST_VARIANCE)
        self._covariances: list[
            tuple[Any, Singles]
        ] = []  # some columns, and [logit, column, column] or its diagonal

    def fit(self, rounds: int = ROUNDS, after: "Regression | None" = None) -> "Regression":
        """Terms that an earlier fit had too set out from where that one left them."""
        if after is not None:
            known = dict(zip(after._keys, after.variances, strict=True))
            self.variances = np.array([known.get(key, _FIRST_VARIANCE) for key in self._keys])
            start = np.zeros_like(self._descent.coefficients)
            for members in self._columns.keys() & after._columns.keys():
                start[..., self._columns[members]] = after._descent.coefficients[..., after._columns[members]]
            self._descent = self._descent_from(start, None)
        blocks = list(self._blocks())
        for number in track(range(rounds + 1), "Weighing the features"):
            if number:
                self._update_variances()
            self.variances[0] = _BIAS_VARIANCE
            if number in (0, 1, rounds - 2):  # the curvature soon settles
                hessians = [self._hessian(effects, blocks) for _, effects in blocks]
            self._covariances = [
                (columns, _inverse(hessian, 1 / self.variances[self._terms[columns]]))
                for (columns, _), hessian in zip(blocks, hessians, strict=True)
            ]
            self._descend(self._descent, _STEPS)
        return self

    @property
    def scores(self) -> Singles:
        return self._descent.scores[0]

    def scores_without(self, folds: Integers) -> Singles:
        """scores[fold, logit, row], each from a fit that leaves its fold out."""
        descent = self._descent_from(self._descent.coefficients.repeat(folds.max() + 1, axis=0), folds)
        self._descend(descent, 2 * _STEPS)
        return descent.scores

    def table(self, members: Members) -> Floats:
        """An effect as [logit, cell]."""
        matrix = self.effects[members].basis.matrix
        coefficients = self._descent.coefficients[0, :, self._columns[members]].astype(float)
        return coefficients if matrix is None else coefficients @ matrix.T

    def errors(self, members: Members, means: Floats) -> Floats:
        """The standard errors of the first logit's means[mean, cell] over an effect's first cells."""
        matrix, own = self.effects[members].basis.matrix, self._columns[members]
        if own.start == own.stop:
            return np.zeros(len(means))
        columns, covariance = next(block for block in self._covariances if own.start in block[0])
        if matrix is None:
            return np.sqrt(means**2 @ covariance[0, : means.shape[1]])
        at, shapes = np.searchsorted(columns, range(own.start, own.stop)), means @ matrix[: means.shape[1]]
        return np.sqrt(np.maximum(((shapes @ covariance[0][np.ix_(at, at)]) * shapes).sum(axis=1), 0))

    def _descent_from(self, coefficients: Singles, folds: Integers | None) -> Descent:
        def forward(values: Singles) -> Singles:
            return along_last(values, lambda columns: self._incidence @ (self._basis @ columns))

        def backward(values: Singles) -> Singles:
            return along_last(values, lambda columns: self._basis.T @ (self._incidence.T @ columns))

        examples = self._examples
        truth, scores = outcomes(examples.labels, examples.classes), self._start + forward(coefficients)
        return Descent(truth, training_weights(examples, folds), scores, coefficients, forward, backward)

    def _descend(self, descent: Descent, steps: int) -> None:
        precision = (1 / self.variances[self._terms]).astype(np.float32)

        def newton(gradient: Singles) -> tuple[Singles, Singles]:
            step = np.empty_like(gradient)
            for columns, covariance in self._covariances:
                part = gradient[..., columns].swapaxes(0, 1)
                found = part * covariance[:, None] if covariance.ndim == 2 else part @ covariance
                step[..., columns] = found.swapaxes(0, 1)
            return step, step * precision

        descent.run(descent.coefficients * precision, newton, steps)

    def _blocks(self) -> Iterator[tuple[Integers, list[Effect]]]:
        """Effects whose Hessian is taken together, and their columns. A large category stands alone."""
        groups: list[list[Members]] = [[]]
        for members, effect in self.effects.items():
            if effect.basis.matrix is None:
                groups.insert(0, [members])
            elif sum(self.effects[one].basis.width for one in (*groups[-1], members)) > _WIDEST_BLOCK:
                groups.append([members])
            else:
                groups[-1].append(members)
        for group in groups:
            yield np.r_[tuple(self._columns[one] for one in group)], [self.effects[one] for one in group]

    def _hessian(self, effects: list[Effect], blocks: Sequence[tuple[Integers, list[Effect]]]) -> Floats:
        """Of the log loss, for each logit alone: [logit, column, column], or for a large category its diagonal."""
        shares = chances(self.scores)
        curvature = shares * (1 - shares) * self._examples.weights.astype(np.float32)
        if effects[0].basis.matrix is None:
            return np.array([sums_by_cell(effects[0].cells, line, effects[0].size) for line in curvature])
        work = len(shares) * sum(
            len(columns) ** 2 for columns, own in blocks if own[0].basis.matrix is not None
        )
        rows = min(max(int(_HESSIAN_WORK / work), _FEWEST_ROWS), len(self._examples))
        design = np.hstack([with_absent(one.basis.matrix).take(one.cells[:rows], axis=0) for one in effects])
        scaled = (design * np.sqrt(line[:rows, None] * (len(line) / rows)) for line in curvature)
        return np.array([own.T @ own for own in scaled])

    def _update_variances(self) -> None:
        posterior = np.empty_like(self._descent.coefficients[0])
        for columns, covariance in self._covariances:
            posterior[:, columns] = covariance if covariance.ndim == 2 else covariance.diagonal(0, 1, 2)
        logits = len(posterior)
        determined = np.clip(1 - posterior / self.variances[self._terms], 0, 1).sum(axis=0)
        determined = np.bincount(self._terms, determined * (max(logits - 1, 1) / logits), len(self._keys))
        squares = np.bincount(self._terms, (self._descent.coefficients[0] ** 2).sum(axis=0), len(self._keys))
        of_kind = (np.bincount(self._kinds, squares) + 0.01) / (np.bincount(self._kinds, determined) + 1)
        self.variances = (squares + _KINSHIP * of_kind[self._kinds]) / (determined + _KINSHIP)


def training_weights(examples: Examples, folds: Integers | None) -> Singles:
    """[fit, 1, row]: for one fit on every row, or for one without each fold."""
    trains = np.ones((1, 1, 1)) if folds is None else folds != np.arange(folds.max() + 1)[:, None, None]
    return (trains * examples.weights).astype(np.float32)


def incidence(tables: Sequence[tuple[Integers, int]]) -> Any:
    """A sparse matrix[row, cell of any table], from each table's cell for each row and its size."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *(size for _, size in tables)], dtype=np.int32)
    cells = np.stack([cells for cells, _ in tables], axis=1, dtype=np.int32)
    places = np.arange(0, cells.size + 1, len(tables), dtype=np.int32)
    values = (cells >= 0).astype(np.float32).ravel()
    return csr_array((values, (np.maximum(cells, 0) + starts[:-1]).ravel(), places), (len(cells), starts[-1]))


def along_last(values: Singles, multiply: Any) -> Singles:
    """Apply a function of [position, column] along the last axis."""
    columns = np.ascontiguousarray(values.reshape(-1, values.shape[-1]).T)
    return np.ascontiguousarray(multiply(columns).T).reshape(*values.shape[:-1], -1)


def with_absent(matrix: Any) -> Singles:
    """The matrix with a last line of zeros, which the code -1 takes."""
    return np.vstack([matrix, np.zeros(matrix.shape[1])], dtype=np.float32)


def _slices(widths: Sequence[int]) -> list[slice]:
    return [slice(stop - width, stop) for stop, width in zip(np.cumsum(widths).tolist(), widths, strict=True)]


def _inverse(hessians: Floats, precision: Floats) -> Singles:
    """The coefficients' posterior covariances. The ridge covers the rounding of a product in single precision."""
    from scipy.linalg.lapack import dpotrf, dpotri

    if hessians.ndim == 2:
        return (1 / (hessians + precision)).astype(np.float32)
    uppers = (dpotri(dpotrf(own + np.diag(precision + 1e-5 * own.diagonal()))[0])[0] for own in hessians)
    return np.array([upper + np.triu(upper, 1).T for upper in uppers], dtype=np.float32)
