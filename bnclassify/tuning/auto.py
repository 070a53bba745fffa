"""`structure: auto`: the simplest candidate that predicts held-out rows as well as any."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from bnclassify.basics.arrays import Floats, log_sum_exp, normalise
from bnclassify.basics.messages import plural
from bnclassify.basics.progress import track
from bnclassify.inference.batch.scorer import Scorer
from bnclassify.learning.columns.gaps import with_shared_gaps
from bnclassify.learning.structures.feature_information import doubt_among
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.network.selection import Selection
from bnclassify.network.tables.smoothing import Hierarchical
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.feature_relations import pair_evidence
from bnclassify.tuning.fine_bins import cheapest_runs, merged, segment_costs, segment_sums
from bnclassify.tuning.interactions import with_interactions
from bnclassify.tuning.logistic_loss import label_probabilities
from bnclassify.tuning.tuner import Tuner, planned

Candidate = Callable[[Tuner], Network]

_TIE_LOSS, _TIE_SHARE = 0.001, 0.015
_HIDDEN_SHARE = 0.25  # of a candidate's score; whole rows give the rest
_MASKS = 8  # sets of hidden features, from few to nearly all
_FOLDS, _ENOUGH_HELD_OUT, _MOST_ROWS = 3, 200, 30_000
_MOST_PARENTS, _BINS = 4, (8, 18)
_COUNTED = ((0, 5), (0, 10), (1, 5), (1, 10), (2, 5), (2, 8), (4, 5))  # feature parents and bins, at most
_BALANCE = 100.0  # in nats: what even bins are worth, beside bins that follow a feature's effect
_WORST_LOSS = 30.0


def choose_network(
    written: Network,
    definition: Definition,
    rows: TrainingRows,
    fit_card: Candidate,
) -> Network:
    """Choose a candidate, and return its network with no counts, but with its terms if it is tuned."""
    template, label = with_shared_gaps(written, definition, rows), written.variables[written.label or ""]
    if label.is_written and not definition.discriminative:
        definition = replace(definition, discriminative=False)
    if not label.parents and label.estimator == Hierarchical():  # which would make near-equal shares equal
        template = template.with_nodes([label.with_estimator(Hierarchical((Fraction(1),)))])
    if (tuner := Tuner.of(template, definition, rows)) is None:
        return written
    candidates: dict[str, Candidate] = {}
    if definition.discriminative is False:
        for k, bins in _COUNTED:
            name = f"counted tables with up to {plural(k, 'feature parent')} and {bins} bins"
            candidates[name], tie_share = partial(_counted_candidate, k=k, bins=bins), 0.0
    else:
        candidates["a scorecard"] = lambda trial: fit_card(trial)
        candidates["tuned tables with interactions"] = _interaction_candidate
        evidence = pair_evidence(tuner.examples, tuner.relations.names, tuner.smooth.scores)
        # With no sign of an interaction, the second has only finer bins to offer, which are not worth much.
        tie_share = 0.0 if evidence.max(initial=0) > doubt_among(len(evidence)) else _TIE_SHARE
    selection = select(*_held_out_losses(tuner, candidates, tie_share), tie_share)
    return replace(planned(template, candidates[selection.chosen](tuner)), selection=selection)


def _interaction_candidate(tuner: Tuner) -> Network:
    """Tune a network with interactions. It has as many bins as let a feature have two feature parents."""
    network = _with_fewer_bins(tuner, int(np.clip((tuner.relations.most_cells + 0.5) ** (1 / 3), *_BINS)))
    evidence = pair_evidence(tuner.examples.under(network), tuner.relations.names, tuner.smooth.scores)
    return with_interactions(tuner, tuner.relations.as_k_tree(network, _MOST_PARENTS, evidence))


def _counted_candidate(tuner: Tuner, k: int, bins: int) -> Network:
    network = tuner.relations.as_k_tree(_with_fewer_bins(tuner, bins), k)
    return tuner.examples.under(network).counted(tuner.examples.scale)


def _with_fewer_bins(tuner: Tuner, bins: int) -> Network:
    """Merge each feature's bins into at most so many, which follow its effect. The network has no counts."""
    network, shares, weights = (
        tuner.examples.network,
        label_probabilities(tuner.smooth.scores),
        tuner.smooth.weights,
    )
    curvature, nodes = (shares * (1 - shares)).mean(axis=1, keepdims=True), []
    for name, node in network.nodes_of(Binned).items():
        if name in tuner.open_bins and len(node.edges) >= bins:
            rows = tuner.examples.rows_by_state(name)[node.ranks] + 1e-3
            misfit = segment_costs(weights[name][:, node.ranks], curvature * rows) if name in weights else 0
            nodes.append(
                merged(node, cheapest_runs(misfit + _BALANCE * segment_sums(normalise(rows)) ** 2, bins))
            )
    return network.with_nodes(nodes)


def _held_out_losses(
    tuner: Tuner, candidates: Mapping[str, Candidate], tie_share: float
) -> tuple[dict[str, Floats], Floats]:
    """Fit each candidate from start to end without some rows. Return its losses on those, and their weights."""
    examples = tuner.examples.take(np.arange(min(len(tuner.examples), _MOST_ROWS)))
    folds, weights, losses = examples.folds(_FOLDS), np.zeros(0), dict.fromkeys(candidates, np.zeros(0))
    for fold in range(min(_FOLDS, len(examples))):
        if len(weights) < _ENOUGH_HELD_OUT or _may_tie_by_luck(losses, weights, tie_share):
            trial = replace(tuner, examples=examples.take(np.flatnonzero(folds != fold)))
            held_out = examples.take(np.flatnonzero(folds == fold))
            for name, build in track(candidates.items(), "Comparing models", len(candidates)):
                losses[name] = np.append(losses[name], _blended_losses(build(trial), held_out))
            weights = np.append(weights, held_out.weights)
    return losses, weights


def _may_tie_by_luck(losses: Mapping[str, Floats], weights: Floats, tie_share: float) -> bool:
    """Whether the simplest candidate would win, on so few rows that chance could hide a real lead of another."""
    if select(losses, weights, tie_share).chosen != next(iter(losses)):
        return False
    best, second = sorted(losses.values(), key=weights.dot)[:2]
    lead = np.average(second - best, weights=weights)
    error = np.sqrt(weights @ (second - best - lead) ** 2) / weights.sum()
    return bool(error > max(lead, _TIE_SHARE * np.average(best, weights=weights), _TIE_LOSS))


def _blended_losses(network: Network, held_out: Examples) -> Floats:
    """Work out each row's log loss, as a blend of that of the whole row and that with some cells hidden."""
    scorer, observed = Scorer(network, held_out.label), held_out.under(network).observed
    random = np.random.default_rng(1)

    def losses(rows: slice, hidden_share: float) -> Floats:
        draws = dict(zip(held_out.observed, random.random(len(held_out.observed)), strict=True))
        shown = {name: values[rows] for name, values in observed.items() if draws[name] >= hidden_share}
        labels = held_out.labels[rows]
        logs = np.maximum(scorer.score(shown, len(labels))[0], -1e300)
        return np.minimum(log_sum_exp(logs - logs[labels, np.arange(len(labels))], 0), _WORST_LOSS)

    total = (1 - _HIDDEN_SHARE) * losses(slice(None), 0.0)
    for mask in range(min(_MASKS, len(held_out))):
        total[mask::_MASKS] += _HIDDEN_SHARE * losses(slice(mask, None, _MASKS), (mask + 0.5) / _MASKS)
    return total


def select(losses: Mapping[str, Floats], weights: Floats, tie_share: float) -> Selection:
    """Select the first candidate that is within `tie_share` of the best, given the loss of each on each row."""
    means = {name: float(np.average(values, weights=weights)) for name, values in losses.items()}
    best = min(means, key=means.__getitem__)
    margin = max(tie_share * means[best], _TIE_LOSS)
    chosen = next(name for name, mean in means.items() if mean <= means[best] + margin)
    how = "It did best" if chosen == best else "It is the simplest that ties with the best"
    reason = f"{how} on held-out training rows, whole and with cells hidden."
    return Selection(chosen, reason, {name: round(mean, 4) + 0.0 for name, mean in means.items()})
