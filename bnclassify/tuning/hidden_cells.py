"""Making a model that is right for whole rows right for any part of one.

Offsets do not involve the label, so they cannot change a whole row's answer. They set the features' own distribution,
over which a hidden cell is summed out. They start at their likeliest values. Then Adam (Kingma and Ba, 2015) lowers
the log loss of rows with a random share of their cells hidden, and keeps the answers to one finding, and to none,
near the rates in the data. A model with interactions moves those too, while it holds its answers for whole rows.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, log_sum_exp, normalise, softmax
from bnclassify.basics.progress import track
from bnclassify.tuning.effect_priors import along_axes, kernel_of
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.family_tree import Backward, FamilyTree, Gradient, Logs, last_sum
from bnclassify.tuning.logistic_loss import Singles, as_logs

_MATCHING_STEPS = 20
# The weights of the other losses, where that of rows with hidden cells is 1.
_WHOLE_ROWS, _WHOLE_ROWS_IF_TOO_SURE, _ONE_FINDING, _NO_FINDING = 8.0, 1.0, 5.0, 5.0
_SWAPPED = 0.1  # the share of cells taken from other rows, so that answers are held near the rows too
_TEMPERINGS, _TOO_SURE, _TRIAL_BATCHES = tuple(0.8**power for power in range(12)), 0.6, 4

_STEPS, _WARM_STEPS = 60, 4
_MOMENTUM, _MEMORY, _SMALL_GRADIENT = 0.8, 0.95, 0.03
_ROWS_IN_A_STEP, _HELD_ROWS = 300, 6000
_MANY_FEATURES = 60  # more than these take shorter steps, since they may all step the same way, and fewer
_GOLDEN_SECTION = (5**0.5 - 1) / 2
_ROUGHNESS = 0.02  # lets a state move apart from its neighbours

# The answer to a finding that n rows have should be within _TOLERANCE + 1/√n of their rates.
_TOLERANCE, _FEW_ROWS = 0.05, 100
_PRIOR_TOLERANCE = 0.01
_AIM, _ALARM = 0.8, 0.9  # shares of that bound
_PENALTY_GROWTH, _MOST_PENALTY = 1.5, 300.0


def with_matched_offsets(tree: FamilyTree, potentials: Logs, counted: Logs) -> dict[str, Floats]:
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
        logs, total = tree.normalised(moved(steps))
        found = without_label({name: np.exp(table) for name, table in logs.items()})
        return total - float(goal @ (steps * scale)), (found - goal) * scale

    options = {"maxiter": _MATCHING_STEPS, "maxcor": 5, "ftol": 1e-12, "gtol": 1e-4}
    return moved(minimize(cost, np.zeros(len(goal)), jac=True, method="L-BFGS-B", options=options).x)


def tune_on_hidden_cells(
    tree: FamilyTree,
    examples: Examples,
    start: Logs,
    counted: Logs,
    fixed: Floats,
    monotone: Collection[str] | None,
) -> dict[str, Floats]:
    """Tune the potentials `start` on rows with hidden cells. `fixed` holds the scores from the other nodes.

    The label's terms do not move along a `monotone` feature. With None they do not move at all.
    """
    singles = {name: table.astype(np.float32) for name, table in start.items()}
    losses, moves = _LossGradients(tree, examples, singles, fixed), _Moves(tree, examples, monotone)
    whole_weight = 0.0 if monotone is None else _WHOLE_ROWS
    if whole_weight and (tempering := losses.best_tempering()) < _TOO_SURE:
        # The features determine the label, so part of a row gets an answer as sure as the whole one's. Steps from
        # there get stuck. They set out from nearer the counted tables, and whole rows give up some of their confidence.
        whole_weight = _WHOLE_ROWS_IF_TOO_SURE
        for name, table in start.items():
            moves.add(name, (1 - tempering) * (np.log(counted[name]) - table))
    pace = min(_MANY_FEATURES / len(start), 1)
    steps = round(_STEPS * pace**0.5)
    for step in track(range(steps), "Tuning on hidden cells"):
        logs = tree.normalised({name: table + moves.sums[name] for name, table in singles.items()})[0]
        tables = {name: np.exp(table) for name, table in logs.items()}
        joints = tree.joints(tables)
        gradient = losses.of_findings(tables, joints)
        for part in losses.of_rows(logs, step, whole_weight):
            gradient |= {name: gradient[name] + slope for name, slope in part.items()}
        length = pace * min((step + 1) / _WARM_STEPS, 1) * (1 - step / steps)
        moves.step(tree.potential_gradient(tables, gradient), tables, joints, length)
    tuned = {name: table + moves.sums[name] for name, table in start.items()}
    return _with_prior(tree, tuned, counted[tree.label])


def _with_prior(tree: FamilyTree, potentials: dict[str, Floats], shares: Floats) -> dict[str, Floats]:
    """If the answer to no evidence is still off, make the cells that favour some labels commoner, through offsets."""
    from scipy.optimize import least_squares

    def tilted(tilts: Floats) -> dict[str, Floats]:
        offsets = {name: np.tensordot(tilts - tilts.mean(), potentials[name], 1) for name in tree.features}
        return {name: table + offsets.get(name, 0) for name, table in potentials.items()}

    def errors(tilts: Floats) -> Floats:
        return np.append(np.exp(tree.normalised(tilted(tilts))[0][tree.label]) - shares, tilts / 100)

    if np.abs(errors(none := np.zeros(len(shares)))).max() < _PRIOR_TOLERANCE:
        return potentials
    return tilted(least_squares(errors, none, x_scale=0.1, max_nfev=10).x)


class _Moves:
    """How far each potential has moved, in the ways that it may."""

    def __init__(self, tree: FamilyTree, examples: Examples, monotone: Collection[str] | None) -> None:
        self._tree, self._monotone = tree, monotone
        self.sums: dict[str, Singles] = {name: np.zeros(1, dtype=np.float32) for name in tree.families}
        nodes = examples.network.variables
        roots = {
            name: _kernel_roots(kernel_of(nodes[name], examples.rows_by_state(name)))
            for name in tree.features
        }
        roots[tree.label] = _kernel_roots(np.eye(examples.classes) - 1 / examples.classes)
        axes = {name: family[monotone is None :] for name, family in tree.families.items()}
        self._adams = {
            name: _Adam([roots[one][int(one != name)] for one in axes[name]]) for name in axes if axes[name]
        }

    def step(self, gradient: Gradient, tables: Logs, joints: Logs, length: float) -> None:
        for name, adam in self._adams.items():
            slope, shares = gradient[name], tables[name]
            if self._monotone is None:
                slope, shares = slope.sum(axis=0), joints[name].sum(axis=0)
                shares = shares / last_sum(shares)
            # A step keeps each row's total, or it would spill into the tables above.
            move = adam.step(slope - shares * last_sum(slope), length)
            self.add(name, move - last_sum(shares * move))

    def add(self, name: str, move: Singles) -> None:
        family = self._tree.families[name]
        if axes := tuple(map(family.index, set(family) & set(self._monotone or ()))):
            shared = move.mean(axis=0)
            move = shared + (move - shared).mean(axis=axes, keepdims=True)
        self.sums[name] = self.sums[name] + move.astype(np.float32, copy=False)


class _LossGradients:
    """The gradients of the losses, with respect to the normalised logs."""

    def __init__(self, tree: FamilyTree, examples: Examples, start: Logs, fixed: Floats) -> None:
        self._tree, self._random, self._start = tree, np.random.default_rng(0), tree.normalised(start)[0]
        whole = _hot_deck_imputed(tree, examples, self._random)
        self._shares = normalise(examples.rows_by_state(examples.label)).astype(np.float32)
        self._rates = {
            name: _RateConstraint(whole.counts_by_label(name), examples.rows_by_state(name))
            for name in tree.features
        }
        rows = self._random.choice(len(examples), _HELD_ROWS, p=normalise(examples.weights))
        self._fixed = as_logs(fixed)[:, rows].astype(np.float32)
        self._codes = {name: whole.observed[name][rows] for name in tree.features}
        self._near = {
            name: np.where(self._random.random(len(codes)) < _SWAPPED, np.roll(codes, 1 + at), codes)
            for at, (name, codes) in enumerate(self._codes.items())
        }
        # The answer for the whole row stands for its label, of which it is a less noisy estimate.
        logs = (tree.scores(self._start, codes, _HELD_ROWS)[0] for codes in (self._codes, self._near))
        self._answers, self._near_answers = (softmax(scores + self._fixed) for scores in logs)

    def of_findings(self, tables: Logs, joints: Logs) -> Gradient:
        tree, slopes = self._tree, {}
        for name, rates in self._rates.items():
            pair = np.einsum("lps->ls", joints[name].reshape(len(self._shares), -1, tree.shapes[name][-1]))
            slopes[name] = _ONE_FINDING / len(self._rates) * rates.slopes(pair)
        gradient = tree.pair_gradient(tables, joints, slopes)
        gradient[tree.label] -= _NO_FINDING * self._shares
        return gradient

    def of_rows(self, logs: Logs, step: int, whole_weight: float) -> Iterator[Gradient]:
        for scores, gradient, answers in self._with_hidden_cells(logs, step):
            # A batch of fewer rows is noisier, and counts for less.
            yield gradient((softmax(scores) - answers) * (0.5 / (scores.shape[1] * _ROWS_IN_A_STEP) ** 0.5))
        if whole_weight:
            rows = self._random.integers(_HELD_ROWS, size=2 * _ROWS_IN_A_STEP)
            near = {name: codes[rows] for name, codes in self._near.items()}
            scores, gradient = self._tree.scores(logs, near, len(rows))
            errors = softmax(scores + self._fixed[:, rows]) - self._near_answers[:, rows]
            yield gradient(errors * (whole_weight / len(rows)))

    def best_tempering(self) -> float:
        """The power of the evidence under which the start does best with cells hidden."""
        fits, prior = np.zeros(len(_TEMPERINGS)), np.log(self._shares + 1e-9)[:, None, None]
        for step in range(_TRIAL_BATCHES):
            for scores, _, answers in self._with_hidden_cells(self._start, step):
                logs = prior + (scores - self._start[self._tree.label][:, None])[..., None] * _TEMPERINGS
                fits += np.einsum("lr,lrt->t", answers, logs - log_sum_exp(logs, 0))
        return _TEMPERINGS[fits.argmax()]

    def _with_hidden_cells(self, logs: Logs, step: int) -> Iterator[tuple[Singles, Backward, Singles]]:
        """Score rows under two random sets of the features. Over the steps, the first's share spreads from 0 to 1."""
        shuffled = self._random.permutation(sorted(self._tree.features)).tolist()
        cut = round((0.05 + 0.9 * (step * _GOLDEN_SECTION % 1)) * len(shuffled))
        for shown in (shuffled[:cut], shuffled[cut:]):
            count = min(self._tree.affordable_rows(shown), _ROWS_IN_A_STEP)
            rows = self._random.integers(_HELD_ROWS, size=count)
            codes = {name: self._codes[name][rows] for name in shown}
            yield *self._tree.scores(logs, codes, count), self._answers[:, rows]


class _RateConstraint:
    """One feature's rates in the data, as a constraint whose penalty grows while it is nearly broken."""

    def __init__(self, completed: Floats, rows: Floats) -> None:
        """`completed` is counts[state, label state] with the gaps filled in. `rows` really have each state."""
        self._rates, self._shares = normalise(completed).T, normalise(completed.sum(axis=1) + 1e-3)
        self._bounds = (_TOLERANCE + (rows + 1e-3) ** -0.5) * np.maximum(_FEW_ROWS / (rows + 1e-3), 1) ** 0.5
        self._penalties = np.ones(len(rows))

    def slopes(self, pair: Singles) -> Singles:
        """Find the gradient by P[label state, state] of the divergences from allowed answers and from the shares."""
        found = pair.sum(axis=0)
        answers = pair / found + 1e-9
        is_near_bound = np.abs(answers - self._rates).max(axis=0) > _ALARM * self._bounds
        self._penalties = np.minimum(self._penalties * _PENALTY_GROWTH**is_near_bound, _MOST_PENALTY)
        nearest = np.clip(answers, self._rates - _AIM * self._bounds, self._rates + _AIM * self._bounds)
        of_answers = self._penalties * (1 - nearest / nearest.sum(axis=0) / answers)
        return ((of_answers - 1) * self._shares / (found + 1e-9) + 1).astype(np.float32)


class _Adam:
    """Adam with one scale for a whole table, in coordinates in which neighbouring cells move together."""

    def __init__(self, roots: list[Singles]) -> None:
        self._roots, self._mean, self._square, self._seen = roots, np.zeros(1, dtype=np.float32), 0.0, 0.0

    def step(self, gradient: Singles, length: float) -> Singles:
        gradient = along_axes([root.T for root in self._roots], gradient, shifts := [0] * gradient.ndim)
        self._mean = _MOMENTUM * self._mean + (1 - _MOMENTUM) * gradient
        self._square, self._seen = (
            _MEMORY * self._square + float(np.vdot(gradient, gradient)),
            _MEMORY * self._seen + 1,
        )
        scale = -length / ((self._square / self._seen) ** 0.5 + _SMALL_GRADIENT)
        return along_axes(self._roots, self._mean, shifts) * np.float32(scale)


def _hot_deck_imputed(tree: FamilyTree, examples: Examples, random: np.random.Generator) -> Examples:
    """Hot-deck imputation: a gap takes the cell of a random row that is alike in its label and parents."""
    codes = dict(examples.observed)
    for name in (name for name in tree.features if codes[name].min() < 0):
        keys = (codes[one] for one in tree.families[name][-2::-1])
        order = np.lexsort([random.random(len(examples)), *keys])
        filled = pd.Series(codes[name][order], order).replace(-1, np.nan).bfill().ffill().fillna(0)
        codes[name] = filled.sort_index().to_numpy(np.int32)
    return replace(examples, observed=codes)


def _kernel_roots(kernel: Floats) -> Singles:
    """Find a square root of the kernel for the variable's own table, and one for its children's."""
    if kernel.ndim == 1:
        return np.ones((2, len(kernel)), dtype=np.float32)
    rough = kernel + _ROUGHNESS * np.eye(len(kernel))
    variances, vectors = np.linalg.eigh([rough, rough + 1])
    return (vectors * np.sqrt(variances)[:, None]).astype(np.float32)
