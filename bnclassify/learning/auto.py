"""`structure: auto`: the simplest candidate that predicts held-out rows as well as any."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from bnclassify.definition.spec import Definition, Structure
from bnclassify.factors.arrays import Floats, log_sum_exp
from bnclassify.inference.batch.scoring import Scorer
from bnclassify.learning.gaps import with_shared_gaps
from bnclassify.learning.rows import TrainingRows
from bnclassify.learning.tuning.examples import Examples
from bnclassify.learning.tuning.tune import Tuner, planned
from bnclassify.network.network import Network
from bnclassify.network.selection import Selection
from bnclassify.progress import track
from bnclassify.values.names import plural

Candidate = Callable[[Tuner], Network]

_TIE_LOSS, _TIE_SHARE = 0.001, 0.015
_HIDDEN_SHARE = 0.25  # of a candidate's score; whole rows give the rest
_MASKS = 8  # sets of hidden features, from few to nearly all
_FOLDS, _ENOUGH_JUDGES, _MOST_ROWS = 3, 200, 30_000
_MOST_PARENTS, _BINS = 4, (8, 18)
_COUNTED = ((0, 5), (0, 10), (1, 5), (1, 10), (2, 5), (2, 8), (4, 5))  # feature parents and bins, at most
_WORST_LOSS = 30.0


def choose_network(written: Network, definition: Definition, rows: TrainingRows) -> Network:
    """The blank network of the chosen candidate, with its terms if it is tuned."""
    if (
        written.label is not None
        and written.nodes[written.label].is_written
        and not definition.discriminative
    ):
        definition = replace(definition, discriminative=False)
    template = with_shared_gaps(written, definition, rows)
    tuner = Tuner.of(template, definition, rows, moves_edges=True)
    if tuner is None:
        return written
    candidates: dict[str, Candidate] = {
        "a scorecard": lambda own: own.scorecard(Structure()),
        "tuned tables with interactions": _with_interactions,
    }
    if definition.discriminative is False:
        candidates = {
            f"counted tables with up to {plural(k, 'feature parent')} and {bins} bins": partial(
                _counted, k=k, bins=bins
            )
            for k, bins in _COUNTED
        }
    # With no sign of an interaction, the other candidate has only finer bins to offer, which are not worth much.
    is_plain = definition.discriminative is not False and not tuner.finds_interactions
    selection = select(*_held_out_losses(tuner, candidates), _TIE_SHARE if is_plain else 0.0)
    return replace(planned(template, candidates[selection.chosen](tuner)), selection=selection)


def _with_interactions(tuner: Tuner) -> Network:
    """The bins are as many as let a feature have two feature parents."""
    bins = int(np.clip((tuner.relations.most_cells + 0.5) ** (1 / 3), *_BINS))
    return tuner.with_interactions(tuner.graph_for_interactions(bins, _MOST_PARENTS))


def _counted(tuner: Tuner, k: int, bins: int) -> Network:
    network = tuner.relations.as_k_tree(tuner.coarser(bins), k)
    return tuner.examples.under(network).counted(tuner.examples.scale)


def _held_out_losses(tuner: Tuner, candidates: Mapping[str, Candidate]) -> tuple[dict[str, Floats], Floats]:
    """Each candidate is fitted from start to end without some rows, and asked about those. Their weights come too."""
    examples = tuner.examples.take(np.arange(min(len(tuner.examples), _MOST_ROWS)))
    folds, weights = examples.folds(_FOLDS), np.zeros(0)
    losses = {name: np.zeros(0) for name in candidates}
    for fold in range(min(_FOLDS, len(examples))):
        if len(weights) < _ENOUGH_JUDGES:
            trial, asked = (
                tuner.on(examples.take(np.flatnonzero(folds != fold))),
                examples.take(np.flatnonzero(folds == fold)),
            )
            for name, build in track(candidates.items(), "Comparing models", len(candidates)):
                losses[name] = np.append(losses[name], _losses(build(trial), asked))
            weights = np.append(weights, asked.weights)
    return losses, weights


def _losses(network: Network, asked: Examples) -> Floats:
    """Of each row: its log loss whole, blended with that with some cells hidden."""
    scorer, observed, random = (
        Scorer(network, asked.label),
        asked.under(network).observed,
        np.random.default_rng(1),
    )

    def losses(rows: slice, hidden_share: float) -> Floats:
        draws = dict(zip(asked.observed, random.random(len(asked.observed)), strict=True))
        shown = {name: values[rows] for name, values in observed.items() if draws[name] >= hidden_share}
        labels = asked.labels[rows]
        logs = np.maximum(scorer.score(shown, len(labels))[0], -1e300)
        return np.minimum(log_sum_exp(logs - logs[labels, np.arange(len(labels))], 0), _WORST_LOSS)

    total = (1 - _HIDDEN_SHARE) * losses(slice(None), 0.0)
    for mask in range(min(_MASKS, len(asked))):
        total[mask::_MASKS] += _HIDDEN_SHARE * losses(slice(mask, None, _MASKS), (mask + 0.5) / _MASKS)
    return total


def select(losses: Mapping[str, Floats], weights: Floats, tie_share: float) -> Selection:
    """The first of these candidates that is within this share of the best, given the loss of each on each row."""
    means = {name: float(np.average(values, weights=weights)) for name, values in losses.items()}
    best = min(means, key=means.__getitem__)
    chosen = next(
        name for name, mean in means.items() if mean - means[best] <= max(tie_share * means[best], _TIE_LOSS)
    )
    reason = (
        "It did best on held-out training rows, whole and with cells hidden."
        if chosen == best
        else "It is the simplest that ties with the best on held-out training rows, whole and with cells hidden."
    )
    return Selection(chosen, reason, {name: round(mean, 4) + 0.0 for name, mean in means.items()})
