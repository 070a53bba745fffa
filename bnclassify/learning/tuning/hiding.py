"""Making a model that is right for whole rows right for any part of one.

Offsets do not involve the label, so they cannot change a whole row's answer. They set the features' own distribution,
over which a hidden cell is summed out. They start at their likeliest values. Then Adam (Kingma and Ba, 2015) lowers
the log loss of rows with a random share of their cells hidden, and keeps the answers to one finding, and to none,
near the rates in the data. A model with interactions moves those too, while it holds its answers for whole rows.
"""

import math
from collections.abc import Collection, Iterator

import numpy as np

from bnclassify.factors.arrays import Floats, Integers, normalise, softmax
from bnclassify.learning.tuning.examples import Examples
from bnclassify.learning.tuning.logistic import Singles, as_logs
from bnclassify.learning.tuning.priors import kernel_of
from bnclassify.learning.tuning.tree import FamilyTree, Gradient, Logs, last_sum
from bnclassify.progress import track

_MATCHING_STEPS = 20
# The weights of the other losses, where that of rows with hidden cells is 1.
_WHOLE_ROWS, _ONE_FINDING, _NO_FINDING = 8.0, 5.0, 5.0
_SWAPPED = 0.1  # the share of cells taken from other rows, so that answers are held near the rows too

_WORK, _TABLE_COST = 5_000_000, 5000  # in all steps together, and for each table beside its cells
_FEWEST_STEPS, _MOST_STEPS, _WARM_STEPS = 50, 100, 4
_MOMENTUM, _MEMORY = 0.8, 0.95
_ROWS_IN_A_STEP, _HELD_ROWS = 300, 6000
_MANY_FEATURES = 60  # more than these take shorter steps, since they may all step the same way
_ROUGHNESS = 0.02  # lets a state move apart from its neighbours
_LENGTH = 1.0
_ADD_LENGTH = 1.0
_JOINT = 0.0

# The answer to a finding that n rows have should be within _TOLERANCE + 1/√n of their rates.
_TOLERANCE, _FEW_ROWS = 0.05, 100
_AIM, _ALARM = 0.6, 0.8  # shares of that bound
_PENALTY_GROWTH, _MOST_PENALTY = 1.5, 300.0


def matched(tree: FamilyTree, potentials: Logs, counted: Logs) -> dict[str, Floats]:
    """Add the offsets under which each family, with the label summed out, is distributed as in the counted tables."""
    from scipy.optimize import minimize

    def without_label(tables: Logs) -> Floats:
        joints = tree.joints(tables)
        return np.concatenate([joints[name].sum(axis=0).ravel() for name in tree.features])

    goal, shapes = without_label(counted), [tree.shapes[name][1:] for name in tree.features]
    ends = np.cumsum(list(map(math.prod, shapes)))[:-1]
    scale = 1 / np.sqrt(goal + 1e-4)  # evens out the curvature between common and rare cells

    def moved(steps: Floats) -> dict[str, Floats]:
        parts = zip(tree.features, np.split(steps * scale, ends), shapes, strict=True)
        return {**potentials, **{name: potentials[name] + part.reshape(shape) for name, part, shape in parts}}

    def cost(steps: Floats) -> tuple[float, Floats]:
        logs, total = tree.fold(moved(steps))
        found = without_label({name: np.exp(table) for name, table in logs.items()})
        return total - float(goal @ (steps * scale)), (found - goal) * scale

    options = {"maxiter": _MATCHING_STEPS, "maxcor": 5, "ftol": 1e-12, "gtol": 1e-4}
    return moved(minimize(cost, np.zeros(len(goal)), jac=True, method="L-BFGS-B", options=options).x)


def tune_on_hidden_cells(
    tree: FamilyTree, examples: Examples, potentials: Logs, fixed: Floats, additive: Collection[str]
) -> dict[str, Floats]:
    """`fixed`: the scores from other nodes. The label's terms stay as they are along the `additive` features."""
    is_additive = set(additive) >= set(tree.features)
    start = {name: table.astype(np.float32) for name, table in potentials.items()}
    losses, moves = (
        _Losses(tree, examples, start, None if is_additive else fixed),
        {name: np.zeros(1, dtype=np.float32) for name in start},
    )
    roots = {
        name: _roots(kernel_of(examples.network.variables[name], examples.rows_by_state(name)))
        for name in start
    }
    roots[tree.label] = _roots(np.eye(examples.classes) - 1 / examples.classes)
    steppers = {
        name: _Adam([roots[member][member != name] for member in family[is_additive:]])
        for name, family in tree.families.items()
        if not (is_additive and name == tree.label)
    }
    steps = int(
        np.clip(
            _WORK // sum(table.size + _TABLE_COST for table in start.values()), _FEWEST_STEPS, _MOST_STEPS
        )
    )
    for step in track(range(steps), "Tuning on hidden cells"):
        length = min(_MANY_FEATURES / len(start), 1) * min((step + 1) / _WARM_STEPS, 1) * (1 - step / steps)
        length *= _ADD_LENGTH if is_additive else _LENGTH
        logs = tree.fold({name: start[name] + moves[name] for name in start})[0]
        tables = {name: np.exp(table) for name, table in logs.items()}
        joints = tree.joints(tables)
        gradient = tree.unfold(tables, losses.gradient(logs, tables, joints, step))
        for name, stepper in steppers.items():
            # A step keeps each row's total, or it would spill into the tables above.
            slope, shares = gradient[name], tables[name]
            if is_additive:
                slope, shares = slope.sum(axis=0), joints[name].sum(axis=0)
                shares = shares / last_sum(shares)
            move = stepper.step(slope - shares * last_sum(slope), length)
            move = move - last_sum(shares * move)
            if axes := tuple(
                at for at, one in enumerate(tree.families[name]) if one in additive and not is_additive
            ):
                shared = move.mean(axis=0)
                move = shared + (move - shared).mean(axis=axes, keepdims=True)
            moves[name] = moves[name] + move
    return {name: potentials[name] + moves[name] for name in start}


class _Losses:
    def __init__(self, tree: FamilyTree, examples: Examples, start: Logs, fixed: Floats | None) -> None:
        self._tree, self._random = tree, np.random.default_rng(0)
        self._codes = _completed(tree, examples, self._random)
        self._truth = (np.arange(examples.classes)[:, None] == examples.labels).astype(np.float32)
        self._running_weights = np.cumsum(examples.weights)
        self._shares = normalise(examples.rows_by_state(examples.label)).astype(np.float32)
        self._rates = {
            name: _Rates(examples, codes, examples.size(name)) for name, codes in self._codes.items()
        }
        self._fixed = None
        if fixed is not None:
            rows = self._draw(_HELD_ROWS)
            self._held = {
                name: codes[np.where(self._random.random(len(rows)) < _SWAPPED, np.roll(rows, 1 + at), rows)]
                for at, (name, codes) in enumerate(self._codes.items())
            }
            self._fixed = as_logs(fixed)[:, rows].astype(np.float32)
            self._answers = softmax(tree.scores(tree.fold(start)[0], self._held, len(rows))[0] + self._fixed)

    def gradient(self, logs: Logs, tables: Logs, joints: Logs, step: int) -> Gradient:
        tree = self._tree
        pairs = {
            name: np.einsum("lps->ls", joints[name].reshape(len(self._truth), -1, tree.shapes[name][-1]))
            for name in tree.features
        }
        weight = _ONE_FINDING / len(pairs)
        total = tree.of_pairs(
            tables, joints, {name: weight * self._rates[name].slopes(pair) for name, pair in pairs.items()}
        )
        total[tree.label] -= _NO_FINDING * self._shares
        for part in self._of_rows(logs, step):
            for name, slope in part.items():
                total[name] += slope
        return total

    def _of_rows(self, logs: Logs, step: int) -> Iterator[Gradient]:
        for shown in self._tree.halves(step, self._random):
            rows = self._draw(min(self._tree.affordable_rows(shown), _ROWS_IN_A_STEP))
            scores, gradient = self._tree.scores(
                logs, {name: self._codes[name][rows] for name in shown}, len(rows)
            )
            # A batch of fewer rows is noisier, and counts for less.
            yield gradient(
                (softmax(scores) - self._truth[:, rows]) * (0.5 / (len(rows) * _ROWS_IN_A_STEP) ** 0.5)
            )
        if self._fixed is not None:
            rows = self._random.integers(_HELD_ROWS, size=2 * _ROWS_IN_A_STEP)
            held = {name: codes[rows] for name, codes in self._held.items()}
            scores, gradient = self._tree.scores(logs, held, len(rows))
            errors = softmax(scores + self._fixed[:, rows]) - self._answers[:, rows]
            yield gradient(errors * (_WHOLE_ROWS / len(rows)))

    def _draw(self, count: int) -> Integers:
        return np.searchsorted(self._running_weights, self._random.random(count) * self._running_weights[-1])


class _Rates:
    """One feature's rates in the data, as a constraint whose penalty grows while it is nearly broken."""

    def __init__(self, examples: Examples, codes: Integers, size: int) -> None:
        seen = np.bincount(
            examples.labels.astype(np.intp) * size + codes, examples.weights, examples.classes * size
        )
        rows = np.maximum(seen.reshape(-1, size).sum(axis=0), 1e-3)
        self._rates, self._shares = seen.reshape(-1, size) / rows, rows / rows.sum()
        self._bounds = (_TOLERANCE + rows**-0.5) * np.maximum(_FEW_ROWS / rows, 1) ** 0.5
        self._penalties = np.ones(size)

    def slopes(self, pair: Singles) -> Singles:
        """At P[label state, state], of two divergences: from the nearest answers on target, and from the shares."""
        found = pair.sum(axis=0)
        answers = pair / found + 1e-9
        is_astray = np.abs(answers - self._rates).max(axis=0) > _ALARM * self._bounds
        self._penalties = np.minimum(self._penalties * _PENALTY_GROWTH**is_astray, _MOST_PENALTY)
        nearest = np.clip(answers, self._rates - _AIM * self._bounds, self._rates + _AIM * self._bounds)
        of_answers = self._penalties * (1 - nearest / nearest.sum(axis=0) / answers)
        return ((of_answers - 1) * self._shares / (found + 1e-9) + 1).astype(np.float32)


class _Adam:
    """Adam with one scale for a whole table, in coordinates in which neighbouring cells move together."""

    def __init__(self, roots: list[Singles | None]) -> None:
        self._roots = roots
        self._mean: Singles = np.zeros(1, dtype=np.float32)
        self._square = self._seen = 0.0

    def step(self, gradient: Singles, length: float) -> Singles:
        gradient = _along_axes([None if root is None else root.T for root in self._roots], gradient)
        self._mean = _MOMENTUM * self._mean + (1 - _MOMENTUM) * gradient
        self._square = _MEMORY * self._square + float(np.vdot(gradient, gradient))
        self._seen = _MEMORY * self._seen + 1
        return _along_axes(self._roots, self._mean) * np.float32(
            -length / ((self._square / self._seen) ** 0.5 + 1e-5)
        )


def _completed(tree: FamilyTree, examples: Examples, random: np.random.Generator) -> dict[str, Integers]:
    """Hot-deck imputation: a gap takes the cell of a random row that is alike in its label and parents."""
    codes = {tree.label: examples.labels}
    for name in tree.features:
        codes[name] = own = examples.observed[name]
        if (own < 0).any():
            order = np.lexsort(
                [random.random(len(own)), *(codes[one] for one in tree.families[name][-2::-1])]
            )
            donors = np.flatnonzero(own[order] >= 0)
            codes[name] = np.zeros_like(own)
            if len(donors):
                codes[name][order] = own[order][
                    donors[np.searchsorted(donors, range(len(own))) % len(donors)]
                ]
    return {name: codes[name] for name in tree.features}


def _roots(kernel: Floats | None) -> tuple[Singles | None, Singles | None]:
    """A square root of the kernel for the variable's own table, and one for its children's. None is the identity."""
    if kernel is None:
        return None, None
    own = kernel + _ROUGHNESS * np.eye(len(kernel))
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
