"""A factor: an array of logs with a name for each axis, and the ways to multiply, cut and sum one."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnclassify.basics.arrays import SAFE_DEPTH, Floats, align, finite_peak, log, log_sum_exp

Scope = tuple[str, ...]

_ALL = slice(None)
_FEW_CELLS = 512  # up to here, one slow NumPy call is quicker than several fast ones
MANY_CELLS = 2**18  # from here, a product is better summed without being written out
_MOST_AXES, _MOST_OPERANDS = 32, 16  # of one call to `einsum`


@dataclass(eq=False, slots=True)
class Factor:
    """An array of log probabilities with a name for each axis.

    A batch of factors is a factor too: its cases lie along one more named axis, which is never summed out.
    """

    scope: Scope
    logs: Floats  # an axis for each name in the scope

    def over(self, scope: Sequence[str]) -> Floats:
        """The logs, arranged to broadcast over the axes of a scope that includes this one."""
        return self.logs if scope == self.scope else align(self.logs, self.scope, scope)

    def at(self, states: Mapping[str, int]) -> "Factor":
        """The factor over the other names, with these held at the given states."""
        return cut(self.scope, self.logs, states)

    def sum_onto(self, kept: Collection[str]) -> "Factor":
        """The factor with every other name summed out."""
        stay = [axis for axis, name in enumerate(self.scope) if name in kept]
        go = [axis for axis, name in enumerate(self.scope) if name not in kept]
        if not go:
            return self
        scope = tuple([self.scope[axis] for axis in stay])
        if self.logs.size <= _FEW_CELLS:
            return Factor(scope, np.asarray(np.logaddexp.reduce(self.logs, axis=tuple(go))))
        shape = [self.logs.shape[axis] for axis in stay]
        cells = math.prod(shape)
        # NumPy is quick only along a long last axis, so the larger of the two groups of axes goes there.
        if cells * cells >= self.logs.size:
            sums = log_sum_exp(np.ascontiguousarray(self.logs.transpose(go + stay)).reshape(-1, cells), 0)
        else:
            sums = log_sum_exp(np.ascontiguousarray(self.logs.transpose(stay + go)).reshape(cells, -1), 1)
        return Factor(scope, sums.reshape(shape))


def cut(scope: Scope, logs: Floats, states: Mapping[str, int]) -> Factor:
    """The factor that is a view of these logs, with some of their names held at the given states."""
    rest, cell = [], []
    for name in scope:
        cell.append(states.get(name, _ALL))
        if name not in states:
            rest.append(name)
    return Factor(tuple(rest), logs[(*cell, ...)])  # the ellipsis keeps a single cell an array


def scope_of(factors: Iterable[Factor]) -> Scope:
    return tuple({name: None for factor in factors for name in factor.scope})


def sizes_of(factors: Iterable[Factor]) -> dict[str, int]:
    return {
        name: size for factor in factors for name, size in zip(factor.scope, factor.logs.shape, strict=True)
    }


def product(factors: Sequence[Factor]) -> Factor:
    """Multiply factors. The product's last axes are those of the largest, which is then read in order."""
    if len(factors) < 2:
        return factors[0] if factors else Factor((), np.zeros(()))
    *smaller, largest = sorted(factors, key=lambda factor: factor.logs.size)
    others = {name: None for factor in smaller for name in factor.scope if name not in largest.scope}
    scope = (*others, *largest.scope)
    logs = smaller[0].over(scope)
    for factor in smaller[1:]:
        logs = np.add(logs, factor.over(scope), order="C")
    return Factor(scope, np.asarray(np.add(logs, largest.logs, order="C")))


def sum_of_product(factors: Sequence[Factor], kept: Collection[str]) -> Factor:
    """Multiply factors and sum onto the `kept` names, by a matrix product if that is large and cannot underflow."""
    sizes = sizes_of(factors)
    cells, scope = math.prod(sizes.values()), tuple(name for name in sizes if name in kept)
    if (
        cells < MANY_CELLS
        or len(sizes) > _MOST_AXES
        or len(factors) > _MOST_OPERANDS
        or len(scope) == len(sizes)
    ):
        return product(factors).sum_onto(kept)
    peaks = [finite_peak(factor.logs.ravel(), None).item() for factor in factors]
    lowest = (
        factor.logs.min(initial=peak, where=factor.logs > -np.inf)
        for factor, peak in zip(factors, peaks, strict=True)
    )
    if sum(peaks) - sum(lowest) >= SAFE_DEPTH:
        return product(factors).sum_onto(kept)
    axes = {name: at for at, name in enumerate(sizes)}
    operands: list[Any] = []
    for factor, peak in zip(factors, peaks, strict=True):
        operands += [np.exp(factor.logs - peak), [axes[name] for name in factor.scope]]
    sums = np.einsum(*operands, [axes[name] for name in scope], optimize=("greedy", cells))
    return Factor(scope, np.asarray(log(sums) + sum(peaks)))


def merge_alike(factors: Iterable[Factor]) -> list[Factor]:
    """Multiply the factors that have the same scope, so that each scope has one."""
    alike: dict[Scope, list[Floats]] = {}
    for factor in factors:
        alike.setdefault(factor.scope, []).append(factor.logs)
    return [
        Factor(scope, logs[0] if len(logs) == 1 else np.asarray(np.array(logs).sum(axis=0)))
        for scope, logs in alike.items()
    ]
