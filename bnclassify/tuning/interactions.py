"""Terms in which the label meets several features: smooth effects of whole families, and their counted tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bnclassify.basics.arrays import Floats, align, normalise
from bnclassify.basics.progress import track
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.additive import why_not_additive
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Discrete
from bnclassify.network.tables.smoothing import backed_off, best_strengths, level_counts
from bnclassify.tuning.effect_priors import along_axes, kernel_of
from bnclassify.tuning.examples import Examples, runs_of, sums_by_cell
from bnclassify.tuning.fine_bins import means_over
from bnclassify.tuning.line_rules import LineRules
from bnclassify.tuning.logistic_loss import Descent, Singles, along_last, as_logits, incidence, weigh
from bnclassify.tuning.monotone import Directions
from bnclassify.tuning.projection import Aim, Projection
from bnclassify.tuning.regression import Regression
from bnclassify.tuning.tuned_network import LabelTerms, tuned_network
from bnclassify.tuning.tuner import Tuner, planned
from bnclassify.tuning.weight_shapes import MONOTONE, WeightShape
from bnclassify.tuning.weights_of_evidence import with_weights_of_evidence

Family = tuple[str, ...]  # a node's feature parents, and then the node

_FEW_ROWS = 1500  # up to here five folds, and then three
_VARIANCES = tuple(4.0**power for power in range(-1, 6))  # of the sum of the families' effects
_STEPS = 8  # for each of those, starting from the answer to the one before


def tune(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Tune a blank network whose bins and parents are settled."""
    tuner = Tuner.of(template, definition, rows)
    return template if tuner is None else planned(template, with_interactions(tuner, tuner.examples.network))


def with_interactions(tuner: Tuner, network: Network) -> Network:
    """Tune this graph, whose bins are runs of the tuner's. A monotone feature takes part in no interaction."""
    examples, fixed, directions = tuner.examples_for(network), tuner.untuned[1], Directions(tuner)
    bases, coarse = dict(tuner.bases), network.nodes_of(Binned)
    for name, fine in tuner.examples.network.nodes_of(Binned).items():
        if name in tuner.open_bins and name in bases:
            means = means_over(runs_of(fine, coarse[name]), tuner.examples.rows_by_state(name))
            bases[name] = replace(bases[name], matrix=means @ bases[name].matrix)  # type: ignore[operator]
    regression = Regression(tuner.relations.effects(examples, bases), examples, fixed).refit(tuner.smooth)
    nodes = network.variables
    rules = {name: _shape_alone(nodes[name], directions) for name in bases}
    projection = Projection(examples, regression.weights, regression.scores, rules, Aim())
    if any(rule.shapes != (WeightShape.FREE,) for rule in rules.values()):
        projection.sweep(3, merges=False)
    monotone = [name for name, rule in rules.items() if rule.shape in MONOTONE]
    free = (name for name in bases if name not in monotone)
    families = [tuple(one for one in nodes[name].scope[1:] if one not in monotone) for name in free]
    terms = LabelTerms(regression.bias + projection.bias, projection.weights)
    if is_joined := any(len(family) > 1 for family in families):
        terms = _stacked_terms(examples, regression, fixed, families, terms)
    shapes = {name: rules[name].shape if name in monotone else None for name in rules}
    examples = examples.under(directions.recorded(examples.network, shapes))
    tuned = tuned_network(
        examples, terms, fixed, monotone if is_joined or tuner.definition.structure.tunes else None
    )
    return tuned if why_not_additive(tuned) else with_weights_of_evidence(tuned)


def _shape_alone(node: Discrete, directions: Directions) -> LineRules:
    """The rules of a feature whose states stay apart. Under `auto` it is monotone, unless the data reject that."""
    written = directions.written(node) if node.monotone else WeightShape.FREE
    return LineRules(
        np.arange(len(node.states)), node.order, (written,) if written else (*MONOTONE, WeightShape.FREE)
    )


def _stacked_terms(
    examples: Examples, fit: Regression, fixed: Floats, families: list[Family], terms: LabelTerms
) -> LabelTerms:
    """Weigh the additive terms, the families' kernel and their counted tables, each on rows that it left out."""
    descent = fit.without_each_fold(5 if len(examples) <= _FEW_ROWS else 3)
    additive = descent.held_out(descent.scores) - fixed
    effect, kernel_tables = FamilyKernel(examples, families).fit(descent)
    levels = [list(counted_levels(examples, family)) for family in families]
    scores = np.zeros((2 + max(map(len, levels)), *fixed.shape))
    scores[:2] = additive, effect
    for by_depth in levels:
        scores[2 : 2 + len(by_depth)] += [held_out for held_out, _ in by_depth]
    factors, shift = weigh(scores, fixed, examples, np.where(np.arange(len(scores)) < 2, 1.0, 0.0))
    interactions = {}
    for family, table, by_depth in zip(families, kernel_tables, levels, strict=True):
        parts = zip(factors[1:], [table, *(level for _, level in by_depth)], strict=False)
        total, scope = (
            sum((factor * part for factor, part in parts), 0 * table),
            examples.network.nodes[family[-1]].scope,
        )
        interactions[family[-1]] = align(total, (scope[0], *family), scope)
    weights = {name: factors[0] * table for name, table in terms.weights.items()}
    return LabelTerms(factors[0] * terms.bias + shift, weights, interactions)


class FamilyKernel:
    """Kernel logistic regression (Wahba, 1990), with an effect for each family, fitted by its dual coefficients.

    A family's kernel is that of its node times 1 plus that of each parent. So it holds every smaller effect that
    involves the node. Each axis has a last place for a gap, whose effect is the mean.
    """

    def __init__(self, examples: Examples, families: Sequence[Family]) -> None:
        self._families, self._shapes = families, [np.add(examples.network.shape(one), 1) for one in families]
        codes = ([examples.observed[name] for name in family] for family in families)
        cells = map(partial(np.ravel_multi_index, mode="wrap"), codes, map(tuple, self._shapes))
        self._incidence = incidence(list(zip(cells, map(math.prod, self._shapes), strict=True)))
        self._ends = np.cumsum(list(map(math.prod, self._shapes)))[:-1]
        self._kernels: dict[str, Singles] = {}
        variances = {}
        for name in {name for family in families for name in family}:
            kernel = kernel_of(examples.network.variables[name], rows := examples.rows_by_state(name))
            variances[name] = (kernel if kernel.ndim == 1 else kernel.diagonal()) @ normalise(rows)
            self._kernels[name] = np.pad(kernel, (0, 1)).astype(np.float32)
        each = (
            variances[family[-1]] * math.prod(1 + variances[one] for one in family[:-1])
            for family in families
        )
        self._variance = max(float(sum(each)), 1e-3)

    def fit(self, start: Descent) -> tuple[Singles, list[Floats]]:
        """Go on from the fits without each fold, and relax the prior for as long as held-out rows gain.

        It gives each row's effect from the fit without its fold, and the folds' mean tables[logit, *family].
        """
        duals, least = np.zeros_like(start.scores), np.inf
        descent, best = Descent(start.examples, start.folds, start.scores, duals), (duals[0], duals[0])
        for variance in track(_VARIANCES, "Weighing features together"):
            duals = variance * descent.run(duals / variance, partial(self._step, variance), _STEPS)
            if (loss := descent.held_out_loss) < least:
                best = descent.held_out(descent.coefficients), duals.mean(axis=0)
            if loss > 0.99 * least - 0.0005:
                break
            least = loss
        parts = zip(
            np.split(self._cell_effects(best[1].T).astype(float), self._ends), self._shapes, strict=True
        )
        return best[0], [part.T.reshape(-1, *shape)[:, *map(slice, shape - 1)] for part, shape in parts]  # type: ignore[arg-type]

    def _step(self, variance: float, gradient: Singles) -> tuple[Singles, Singles]:
        """Precondition a gradient with the prior's covariance, so that its precision is never worked out."""
        return variance * along_last(
            gradient, lambda duals: self._incidence @ self._cell_effects(duals)
        ), gradient

    def _cell_effects(self, duals: Singles) -> Singles:
        """The effects[cell of any family, column] that duals[row, column] bring about."""
        cells = self._incidence.T @ duals
        for family, shape, part in zip(
            self._families, self._shapes, np.split(cells, self._ends), strict=True
        ):
            kernels, shifts = [self._kernels[name] for name in family], [1] * (len(family) - 1) + [0]
            part[:] = (
                along_axes(kernels, part.reshape(*shape, -1), shifts).reshape(part.shape) / self._variance
            )
        return cells


def counted_levels(examples: Examples, family: Family) -> Iterator[tuple[Floats, Floats]]:
    """Yield what the label, and then each parent in turn, adds to the log of a node's counted table.

    Each comes as [logit, row], with the row itself left out of the counts, and as a table[logit, *family].
    """
    codes = [examples.observed[name] for name in (examples.label, *family)]
    shape, states = examples.network.shape((examples.label, *family)), np.arange(examples.classes)[:, None]
    left_out, is_present = examples.weights * (np.min(codes, axis=0) >= 0), codes[-1] >= 0
    counts = sums_by_cell(
        np.ravel_multi_index(codes, shape, mode="clip"), left_out, math.prod(shape)
    ).reshape(shape)
    strengths, below = best_strengths(counts), np.full((examples.classes, len(examples)), 1 / shape[-1])
    tables = backed_off(counts, strengths)
    for depth, (level, strength) in enumerate(zip(level_counts(counts), map(float, strengths), strict=True)):
        setting = (states, *codes[1:-1])[:depth]
        left_out = left_out * (states == examples.labels) if depth == 1 else left_out
        count, total = level[(*setting, codes[-1])] - left_out, level.sum(axis=-1)[setting] - left_out
        shares = (np.maximum(count, 0) + strength * below) / (np.maximum(total, 0) + strength)
        if depth:
            is_present = is_present & (codes[depth - 1] >= 0)
            table = as_logits(np.log(tables[depth] / tables[depth - 1][..., None, :]))
            wide = np.expand_dims(table, tuple(range(depth, len(family))))
            yield as_logits(np.log(shares / below)) * is_present, wide
        below = shares
