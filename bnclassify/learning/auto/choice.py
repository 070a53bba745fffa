"""The simplest candidate that predicts held-out rows as well as any."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from bnclassify.definition.spec import Definition
from bnclassify.factors.arrays import Floats
from bnclassify.learning.auto.candidates import COUNTED_RECIPES, MOST_BINS, RECIPES, Candidates, with_cuts
from bnclassify.learning.auto.cuts import Cuts, ranked_cuts
from bnclassify.learning.auto.gaps import find_gaps
from bnclassify.learning.auto.holdout import held_back, search_weights
from bnclassify.learning.counting import blank, observe
from bnclassify.learning.rows import TrainingRows
from bnclassify.learning.structures.parents import with_parents
from bnclassify.learning.tuning.ordering import in_fixed_order, in_order_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.network.selection import Selection
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.estimators import Hierarchical
from bnclassify.progress import track

# A candidate ties with the best if it is within so many standard errors and such a share of it, or this near.
_TIE_ERRORS, _TIE_SHARE, _TIE_LOSS = 0.5, 0.01, 0.001
_HIDDEN_SHARE = 0.25  # of a candidate's score; whole rows give the rest
# On fewer held-out rows, overconfident counts often win by luck, and then do worse than a guess.
_ROWS_TO_TRUST_COUNTS = 200


@dataclass(frozen=True, eq=False)
class _Result:
    network: Network
    losses: Floats  # of each held-out row
    is_tuned: bool = False


def choose_network(written: Network, definition: Definition, rows: TrainingRows) -> Network:
    """The blank network with the chosen states, bins and parents. Its `selection` says whether to tune it."""
    if written.label is None or written.label not in rows.columns:
        return written
    gaps = find_gaps(written, definition, rows)
    template, rows = in_fixed_order(_with_plain_label(gaps.as_states(written)), rows)
    cuts = _cuts(template, definition, rows)
    finest, observed = observe(blank(with_cuts(template, cuts, MOST_BINS)), rows, rows.sample)
    candidates = Candidates(finest, cuts, definition, observed, rows.weights(rows.sample), held_back(rows))
    results, weights = _compare(candidates, definition.discriminative)
    selection = select({name: result.losses for name, result in results.items()}, weights)
    reason = f"{selection.reason} {gaps.sentence(written.label)}".strip()
    selection = replace(selection, reason=reason, is_tuned=results[selection.chosen].is_tuned)
    chosen = results[selection.chosen].network
    binned = template.with_nodes(chosen.nodes[name] for name in cuts)
    if candidates.held_back is not None:  # the strengths that those rows judged, since they will judge again
        binned = binned.with_nodes(
            replace(node, table=Counted(estimator=estimator))
            for name, node in binned.variables.items()
            if (estimator := chosen.nodes[name].estimator)
        )
    parents = {name: node.parents for name, node in chosen.nodes.items()}
    return replace(in_order_of(written, with_parents(binned, parents)), selection=selection)


def _compare(candidates: Candidates, discriminative: bool | None) -> tuple[dict[str, _Result], Floats]:
    """The result of each candidate, as counted and as tuned, and the weights of the rows that judged them."""
    recipes = COUNTED_RECIPES if discriminative is False else RECIPES
    results: dict[str, _Result] = {}
    for recipe, candidate in track(candidates.build(recipes), "Comparing models", len(recipes)):
        name, trial, (counted, tuned) = candidate.description, candidate.trial, candidate.hidden_losses
        is_too_few = discriminative is None and trial.judged.weights.sum() < _ROWS_TO_TRUST_COUNTS
        if not ((discriminative or is_too_few) and trial.can_tune):
            losses = _blended(trial.counted_losses(), counted)
            results[f"counted tables, {name}"] = _Result(trial.network, losses)
        if recipe.tune and trial.can_tune:
            losses = _blended(trial.tuned_losses(), tuned)
            results[f"tuned tables, {name}"] = _Result(trial.network, losses, is_tuned=True)
    return results, trial.judged.weights


def _blended(whole: Floats, hidden: float | None) -> Floats:
    return whole if hidden is None else (1 - _HIDDEN_SHARE) * whole + _HIDDEN_SHARE * hidden


def _with_plain_label(network: Network) -> Network:
    """Left to choose its own strength, a label whose states are about equally common would make them equal."""
    label = network.variables[network.label or ""]
    if label.parents or label.estimator != Hierarchical():
        return network
    return network.with_nodes([replace(label, table=Counted(estimator=Hierarchical((Fraction(1),))))])


def select(losses: Mapping[str, Floats], weights: Floats) -> Selection:
    """The first of these candidates that ties with the best, given the loss of each on each row."""
    means = {name: float(np.average(values, weights=weights)) for name, values in losses.items()}
    best = min(means, key=means.__getitem__)

    def ties(name: str) -> bool:
        gap = means[name] - means[best]
        variance = np.average((losses[name] - losses[best] - gap) ** 2, weights=weights)
        noise = _TIE_ERRORS * np.sqrt(variance / max(weights.sum(), 1))
        return bool(gap <= max(min(noise, _TIE_SHARE * means[best]), _TIE_LOSS))

    chosen = next(filter(ties, means))
    reason = (
        "It did best on held-out training rows, whole and with cells hidden."
        if chosen == best
        else "It is the simplest that ties with the best on held-out training rows, whole and with cells hidden."
    )
    return Selection(chosen, reason, {name: round(mean, 4) + 0.0 for name, mean in means.items()})


def _cuts(template: Network, definition: Definition, rows: TrainingRows) -> dict[str, Cuts]:
    """The ranked cuts of each binned feature whose bins the user left open."""
    assert template.label is not None
    sample, weights = rows.sample, search_weights(rows.weights(rows.sample), held_back(rows))
    label = observe(template, rows, sample)[0].nodes[template.label]
    labels = label.read(sample[rows.columns[template.label]]).values
    settled = {name for name, spec in definition.nodes.items() if not spec.leaves_bins_open}
    binned = template.nodes_of(Binned)
    names = [name for name in binned if name not in settled and name != template.label]
    weights = np.ones(len(labels)) if weights is None else weights
    return {
        name: ranked_cuts(
            binned[name].ordinary(sample[rows.columns[name]].numbers.values), labels, weights, MOST_BINS - 1
        )
        for name in names
    }
