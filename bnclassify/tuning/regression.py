"""One penalised logistic regression, in which the data choose each term's prior variance.

The variances maximise the Laplace approximation to the evidence, by MacKay's (1992) update. Each is drawn towards
that of its kind. So no cross-validation is needed, and a useless term fades.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.progress import track
from bnclassify.tuning.effect_priors import Basis
from bnclassify.tuning.examples import Examples, sums_by_cell
from bnclassify.tuning.logistic_loss import (
    Descent,
    Singles,
    along_last,
    incidence,
    label_probabilities,
    with_absent,
)

_STEPS = 3
_FIRST_VARIANCE, _BIAS_VARIANCE = 0.1, 25.0
_KIND_PRIOR_STRENGTH = 2.0  # a term's kind counts for so many well-determined coefficients
_HESSIAN_WORK, _FEWEST_ROWS = (
    3e9,
    2000,
)  # in multiplications: a large table's Hessian comes from its first rows
_BIAS = ""  # stands among the features' names


class Effort(NamedTuple):
    """How nearly the variances are worked out. More of either takes longer."""

    rounds: int
    widest_block: int  # the Hessian is taken in blocks of this many columns


THOROUGH, ROUGH = Effort(6, 800), Effort(2, 150)


class RegressionTerm(NamedTuple):
    """A table of scores, of which each row of the data reads one cell. A row with the cell -1 reads none."""

    cells: Integers
    basis: Basis


class Regression:
    def __init__(
        self,
        effects: Mapping[str, RegressionTerm],
        examples: Examples,
        fixed: Floats,
        effort: Effort = THOROUGH,
    ) -> None:
        """`fixed[logit, row]` is added to every score."""
        from scipy.sparse import block_diag, csr_array, eye_array

        bias = RegressionTerm(np.zeros(len(examples), dtype=np.int8), Basis(np.ones((1, 1)), [("bias", 1)]))
        self._effects, self._examples, self._fixed = (
            {_BIAS: bias, **effects},
            examples,
            fixed.astype(np.float32),
        )
        cells, bases = zip(*self._effects.values(), strict=True)
        kinds, widths = zip(*(term for basis in bases for term in basis.terms), strict=True)
        self._terms, self._kinds = (
            np.repeat(range(len(kinds)), widths),
            np.unique(kinds, return_inverse=True)[1],
        )
        columns = np.split(np.arange(len(self._terms)), np.cumsum([basis.width for basis in bases])[:-1])
        self._columns = dict(zip(self._effects, columns, strict=True))
        matrices = [eye_array(one.width) if one.matrix is None else csr_array(one.matrix) for one in bases]
        self._basis = block_diag(matrices, format="csr", dtype=np.float32)
        self._incidence = incidence(
            [(codes, one.shape[0]) for codes, one in zip(cells, matrices, strict=True)]
        )
        self._descent = self._descent_from(np.zeros((1, len(fixed), len(self._terms)), dtype=np.float32))
        self._variances = np.full(len(kinds), _FIRST_VARIANCE)
        self._blocks: list[list[str]] = [
            []
        ]  # effects whose Hessian is taken together; a large category is alone
        for name, effect in self._effects.items():
            if effect.basis.matrix is None:
                self._blocks.insert(0, [name])
            elif len(self._columns_of([*self._blocks[-1], name])) > effort.widest_block:
                self._blocks.append([name])
            else:
                self._blocks[-1].append(name)
        self._covariances: list[tuple[Integers, Singles]] = []  # each block's columns, and their posterior

    def fit(self, rounds: int) -> Self:
        for number in track(range(rounds + 1), "Weighing the features"):
            if number:
                self._update_variances()
            # With no feature to take it up, a bias would only bend the answer to no evidence.
            self._variances[0] = _BIAS_VARIANCE if len(self._effects) > 1 else 1e-9
            if number in (0, 1, rounds - 2):  # the curvature soon settles
                hessians = [(self._columns_of(block), self._hessian(block)) for block in self._blocks]
            self._covariances = [
                (at, _inverse(hessian, 1 / self._variances[self._terms[at]])) for at, hessian in hessians
            ]
            self._descend(self._descent, _STEPS)
        return self

    def refit(self, other: "Regression") -> Self:
        """Take the variances of a regression with the same terms, and set out from its coefficients."""
        self._variances, self._descent = other._variances, self._descent_from(other._descent.coefficients)
        return self.fit(0)

    def without_each_fold(self, folds: int) -> Descent:
        descent = self._descent_from(self._descent.coefficients.repeat(folds, axis=0))
        self._descend(descent, 2 * _STEPS)
        return descent

    @property
    def scores(self) -> Singles:
        return self._descent.scores[0]

    @property
    def bias(self) -> Floats:
        return self._descent.coefficients[0, :, 0].astype(float)

    @property
    def weights(self) -> dict[str, Floats]:
        """Each feature's effect as [logit, state]."""
        weights = {}
        for name, (_, basis) in list(self._effects.items())[1:]:
            values = self._descent.coefficients[0][:, self._columns[name]].astype(float)
            weights[name] = (
                values if basis.matrix is None else values @ basis.matrix[: self._examples.size(name)].T
            )
        return weights

    def _columns_of(self, block: list[str]) -> Integers:
        return np.concatenate([self._columns[name] for name in block])

    def _descent_from(self, coefficients: Singles) -> Descent:
        def forward(values: Singles) -> Singles:
            return along_last(values, lambda columns: self._incidence @ (self._basis @ columns))

        def backward(values: Singles) -> Singles:
            return along_last(values, lambda columns: self._basis.T @ (self._incidence.T @ columns))

        folds, scores = self._examples.folds(len(coefficients)), self._fixed + forward(coefficients)
        return Descent(self._examples, folds, scores, coefficients, forward, backward)

    def _descend(self, descent: Descent, steps: int) -> None:
        precision = (1 / self._variances[self._terms]).astype(np.float32)

        def newton(gradient: Singles) -> tuple[Singles, Singles]:
            step = np.empty_like(gradient)
            for columns, covariance in self._covariances:
                part = gradient[..., columns].swapaxes(0, 1)
                found = part * covariance[:, None] if covariance.ndim == 2 else part @ covariance
                step[..., columns] = found.swapaxes(0, 1)
            return step, step * precision

        descent.run(descent.coefficients * precision, newton, steps)

    def _hessian(self, block: list[str]) -> Floats:
        """Of the log loss, for each logit alone: [logit, column, column], or for a large category its diagonal."""
        shares, effects = label_probabilities(self.scores), [self._effects[name] for name in block]
        curvature = shares * (1 - shares) * self._examples.weights.astype(np.float32)
        if effects[0].basis.matrix is None:
            return np.array(
                [sums_by_cell(effects[0].cells, line, effects[0].basis.width) for line in curvature]
            )
        dense = sum(basis.width for _, basis in self._effects.values() if basis.matrix is not None)
        rows = int(_HESSIAN_WORK / (len(shares) * dense * min(dense, THOROUGH.widest_block)))
        rows = min(max(rows, _FEWEST_ROWS), len(self._examples))
        design = np.hstack([with_absent(basis.matrix).take(cells[:rows], axis=0) for cells, basis in effects])
        scaled = (design * np.sqrt(line[:rows, None] * (len(line) / rows)) for line in curvature)
        return np.array([part.T @ part for part in scaled])

    def _update_variances(self) -> None:
        coefficients, count = self._descent.coefficients[0], len(self._kinds)
        posterior, logits = np.empty_like(coefficients), len(coefficients)
        for columns, covariance in self._covariances:
            posterior[:, columns] = covariance if covariance.ndim == 2 else covariance.diagonal(0, 1, 2)
        determined = np.clip(1 - posterior / self._variances[self._terms], 0, 1).sum(axis=0)
        determined = np.bincount(self._terms, determined * (max(logits - 1, 1) / logits), count)
        squares = np.bincount(self._terms, (coefficients**2).sum(axis=0), count)
        of_kind = (np.bincount(self._kinds, squares) + 0.01) / (np.bincount(self._kinds, determined) + 1)
        self._variances = (squares + _KIND_PRIOR_STRENGTH * of_kind[self._kinds]) / (
            determined + _KIND_PRIOR_STRENGTH
        )


def _inverse(hessians: Floats, precision: Floats) -> Singles:
    """Invert the Hessians into posterior covariances. The ridge covers the rounding of single precision."""
    from scipy.linalg.lapack import dpotrf, dpotri

    if hessians.ndim == 2:
        return (1 / (hessians + precision)).astype(np.float32)
    uppers = (
        dpotri(dpotrf(hessian + np.diag(precision + 1e-5 * hessian.diagonal()))[0])[0] for hessian in hessians
    )
    return np.array([upper + np.triu(upper, 1).T for upper in uppers], dtype=np.float32)
