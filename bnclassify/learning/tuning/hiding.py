"""Tuning on hidden cells: gradient steps that make the tables right for any part of a row.

The steps lower the sum of three losses. One is the log loss of rows with a random share of their cells hidden.
One holds the answers for whole rows where they were. One keeps the answers to a single finding, and to none,
near the rates in the data.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from bnclassify.factors.arrays import Floats, Integers
from bnclassify.learning.tuning.examples import Examples
from bnclassify.learning.tuning.kernels import Kernel, kernels_of
from bnclassify.learning.tuning.rates import Rates
from bnclassify.learning.tuning.regression import Singles, row_losses, softmax
from bnclassify.learning.tuning.tree import FamilyTree, Gradient, Logs, last_sum, normalised
from bnclassify.network.network import Network
from bnclassify.progress import track


class _Hold(NamedTuple):
    """How firmly the answers for whole rows are held."""

    weight: float  # of their loss, where that of rows with hidden cells is 1
    most_sacrifice: float  # of their log loss; past it, the tables go back towards their start


_USUAL = _Hold(8.0, 0.12)
_IF_NAIVE = _Hold(60.0, 0.001)  # with no edges, what one finding gains is counted twice in a whole row
_IF_TOO_SURE = _Hold(1.0, 0.5)  # held more firmly, part of a row can get a worse answer than none of it

_ONE_FINDING, _NO_FINDING = 5.0, 5.0  # the weights of the other losses
_SWAPPED = 0.1  # the share of cells taken from other rows, so that answers are held near the rows too

_WORK, _TABLE_COST = 5_000_000, 5000  # in all steps together, and for each table beside its cells
_FEWEST_STEPS, _MOST_STEPS, _WARM_STEPS = 50, 100, 4
_MOMENTUM, _MEMORY = 0.8, 0.95
_ROWS_IN_A_STEP, _HELD_ROWS = 300, 6000
_ROUNDS, _ROWS_IN_A_ROUND = 6, 96
_TEMPERINGS, _TOO_SURE = tuple(0.8**power for power in range(8)), 0.6
_MANY_FEATURES = 60  # more than these take shorter steps, since they may all step the same way
_ROUGHNESS = 0.02  # lets a state move apart from its neighbours


def tune_on_hidden_cells(
    network: Network,
    tree: FamilyTree,
    examples: Examples,
    fixed: Floats,
    tables: Mapping[str, Floats],
    *,
    is_nearly_determined: bool,
) -> dict[str, Floats]:
    """From normalised log `tables` that are right for whole rows. `fixed`: the scores from the other nodes."""
    start = tree.arrange(tables)
    rates = Rates(network, tree, examples)
    sureness = 1.0
    # Tables of noise gain from tempering too, but the counted ones would be a far worse start for them.
    if is_nearly_determined:
        tempered = tempered_losses(tree, start, examples, len(examples.labels))
        sureness = min(tempered, key=tempered.__getitem__)
    hold = _hold_for(network, tree, sureness)
    losses = _Losses(tree, examples, fixed, start, rates, hold)
    # Steps from tables that are too sure get stuck, so they set out from nearer the counted ones.
    logs = _between(rates.counted, start, sureness if hold is _IF_TOO_SURE else 1.0)
    kernels = kernels_of(network, tree.features, examples)
    roots = {name: _roots(kernel) for name, kernel in kernels.items()}
    labels = len(fixed)
    roots[tree.label] = _roots(Kernel(np.eye(labels, dtype=np.float32) - 1 / labels, 1.0))
    steppers = {
        name: _Stepper([roots[member][member != name] for member in family])
        for name, family in tree.families.items()
    }
    steps = int(
        np.clip(_WORK // sum(table.size + _TABLE_COST for table in logs.values()), _FEWEST_STEPS, _MOST_STEPS)
    )
    for step in track(range(steps), "Tuning on hidden cells"):
        length = min(_MANY_FEATURES / len(logs), 1) * min((step + 1) / _WARM_STEPS, 1) * (1 - step / steps)
        gradients = list(losses.gradients(logs, step))
        for name, stepper in steppers.items():
            first, *others = (gradient[name] for gradient in gradients if name in gradient)
            logs[name] = stepper.step(logs[name], sum(others, first), length)
    logs[tree.label] = rates.counted[tree.label]
    moved = (_between(start, logs, share) for share in _TEMPERINGS)
    return tree.restore(next(filter(losses.holds_whole_rows, moved), start))


def _hold_for(network: Network, tree: FamilyTree, sureness: float) -> _Hold:
    """Where the features determine the label, tables that suit whole rows are far too sure of part of one."""
    # A network that `auto` selected has to answer partial questions, even with no edges.
    if network.selection is None and all(len(family) <= 2 for family in tree.families.values()):
        return _IF_NAIVE
    return _IF_TOO_SURE if sureness < _TOO_SURE else _USUAL


def tempered_losses(tree: FamilyTree, logs: Logs, examples: Examples, first: int) -> dict[float, float]:
    """The log loss of the first rows with cells hidden, for each of several powers that the evidence is raised to.

    Every network over the same features gets the same rows and the same hidden cells.
    """
    random, parts, drawn = np.random.default_rng(1), [], []
    for shown in (half for step in range(_ROUNDS) for half in tree.halves(step, random)):
        drawn.append(random.integers(first, size=_ROWS_IN_A_ROUND))
        codes = {name: examples.codes[name][0, drawn[-1]] for name in shown}
        parts.append(tree.scores(logs, codes, _ROWS_IN_A_ROUND)[0])
    prior, scores, rows = logs[tree.label][:, None], np.hstack(parts), np.concatenate(drawn)
    labels, weights = examples.labels[rows], examples.weights[rows]
    return {
        power: float(np.average(row_losses(prior + power * (scores - prior), labels), weights=weights))
        for power in _TEMPERINGS
    }


def _between(one: Logs, other: Logs, share: float) -> dict[str, Singles]:
    return {name: normalised(logs + np.float32(share) * (other[name] - logs)) for name, logs in one.items()}


class _Losses:
    def __init__(
        self, tree: FamilyTree, examples: Examples, fixed: Floats, start: Logs, rates: Rates, hold: _Hold
    ) -> None:
        self._tree, self._rates, self._random = tree, rates, np.random.default_rng(0)
        self._hold = hold
        self._codes = {name: examples.codes[name][0] for name in tree.features}
        self._truth = (np.arange(len(fixed))[:, None] == examples.labels).astype(np.float32)
        self._running_weights = np.cumsum(examples.weights)

        rows = self._draw(_HELD_ROWS)
        self._held = {
            name: codes[np.where(self._random.random(len(rows)) < _SWAPPED, np.roll(rows, 1 + at), rows)]
            for at, (name, codes) in enumerate(self._codes.items())
        }
        self._fixed = fixed[:, rows].astype(np.float32)
        self._answers = softmax(tree.scores(start, self._held, len(rows))[0] + self._fixed)

    def gradients(self, logs: Logs, step: int) -> Iterator[Gradient]:
        yield self._of_whole_rows(logs)
        for shown in self._tree.halves(step, self._random):
            yield self._of_hidden_cells(logs, shown)
        yield self._of_one_finding(logs)
        label = self._tree.label
        yield {label: _NO_FINDING * (np.exp(logs[label]) - np.exp(self._rates.counted[label]))}

    def holds_whole_rows(self, logs: Logs) -> bool:
        answers = softmax(self._tree.scores(logs, self._held, _HELD_ROWS)[0] + self._fixed)
        divergence = (self._answers * np.log(self._answers / answers)).sum(axis=0).mean()
        return bool(divergence <= self._hold.most_sacrifice)

    def _of_whole_rows(self, logs: Logs) -> Gradient:
        rows = self._random.integers(_HELD_ROWS, size=2 * _ROWS_IN_A_STEP)
        scores, gradient = self._tree.scores(logs, _rows_of(self._held, rows), len(rows))
        errors = softmax(scores + self._fixed[:, rows]) - self._answers[:, rows]
        return gradient(errors * (self._hold.weight / len(rows)))

    def _of_hidden_cells(self, logs: Logs, shown: list[str]) -> Gradient:
        rows = self._draw(min(self._tree.affordable_rows(shown), _ROWS_IN_A_STEP))
        scores, gradient = self._tree.scores(
            logs, {name: self._codes[name][rows] for name in shown}, len(rows)
        )
        # A step has two such batches. One of fewer rows is noisier, and counts for less.
        return gradient(
            (softmax(scores) - self._truth[:, rows]) * (0.5 / (len(rows) * _ROWS_IN_A_STEP) ** 0.5)
        )

    def _of_one_finding(self, logs: Logs) -> Gradient:
        pairs, gradient = self._tree.pairs(logs)
        for name, pair in pairs.items():
            self._rates.urge(name, pair)
        weight = _ONE_FINDING / len(pairs)
        return gradient({name: weight * self._rates.slopes(name, pair) for name, pair in pairs.items()})

    def _draw(self, count: int) -> Integers:
        return np.searchsorted(self._running_weights, self._random.random(count) * self._running_weights[-1])


def _rows_of(codes: Mapping[str, Integers], rows: Integers) -> dict[str, Integers]:
    return {name: column[rows] for name, column in codes.items()}


class _Stepper:
    """Adam for one table, with one scale for all its cells, and in the coordinates in which its prior is round.

    So a step moves neighbouring cells together, as the offsets do.
    """

    def __init__(self, roots: list[Singles | None]) -> None:
        self._roots = roots
        self._mean: Singles = np.zeros(1, dtype=np.float32)
        self._square = self._seen = 0.0

    def step(self, logs: Singles, gradient: Singles, length: float) -> Singles:
        within_rows = np.subtract(gradient, np.exp(logs) * last_sum(gradient))  # each still has to sum to 1
        gradient = _along_axes([None if root is None else root.T for root in self._roots], within_rows)
        self._mean = mean = _MOMENTUM * self._mean + (1 - _MOMENTUM) * gradient
        self._square = _MEMORY * self._square + float(np.vdot(gradient, gradient))
        self._seen = _MEMORY * self._seen + 1
        scale = np.float32(length / ((self._square / self._seen) ** 0.5 + 1e-5))
        return normalised(logs - _along_axes(self._roots, mean) * scale)


def _roots(kernel: Kernel) -> tuple[Singles | None, Singles | None]:
    """A square root of the kernel for the variable's own table, and one for its children's. None is the identity."""
    if kernel.matrix is None:
        return None, None
    own = kernel.matrix + _ROUGHNESS * np.eye(len(kernel.matrix))
    variances, vectors = np.linalg.eigh([own, own + 1])
    roots = (vectors * np.sqrt(variances)[:, None]).astype(np.float32)
    return roots[0], roots[1]


def _along_axes(matrices: list[Singles | None], table: Singles) -> Singles:
    """Multiply each axis of the table by its matrix."""
    shape, outer = table.shape, 1
    for axis, (matrix, size) in enumerate(zip(matrices, shape, strict=True), 1):
        if matrix is not None and axis == len(shape):
            table = table.reshape(outer, size) @ matrix.T
        elif matrix is not None:
            table = matrix @ table.reshape(outer, size, -1)
        outer *= size
    return table.reshape(shape)
