"""Building a network whose tables hold the label's terms, with offsets that suit partial rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bnclassify.basics.arrays import Floats, align, normalise
from bnclassify.learning.structures.feature_information import information_in
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.normalising import with_totals_passed
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.smoothing import Hierarchical
from bnclassify.network.tables.terms import DECIMALS, LARGEST, Bias, Terms
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.family_tree import FamilyTree
from bnclassify.tuning.hidden_cells import tune_on_hidden_cells, with_matched_offsets
from bnclassify.tuning.logistic_loss import as_logits, as_logs

_RAREST = 1e-12  # stands in for a counted probability of 0


@dataclass(frozen=True, eq=False)
class LabelTerms:
    """What each tuned node adds to the label's logits."""

    bias: Floats  # [logit]
    weights: Mapping[str, Floats]  # [logit, state]
    interactions: Mapping[str, Floats] = field(default_factory=dict)  # [logit, feature parent_1, ..., state]
    errors: Mapping[str, Floats] = field(default_factory=dict)


def tuned_network(
    examples: Examples,
    terms: LabelTerms,
    fixed: Floats,
    monotone: Collection[str] | None,
    *,
    hides_cells: bool = True,
) -> Network:
    """Build the network of these terms, with the examples counted.

    `fixed` holds the scores of the label's counted table and of the untuned nodes. The `monotone` features take part
    in no interaction; with None, no feature does. Unless it `hides_cells`, the offsets stay at their likeliest values.
    """
    counted, label = examples.counted(examples.scale), examples.label
    nodes, tuned = counted.variables, [name for name in counted.order if name in terms.weights]
    label_logs = np.log(np.maximum(nodes[label].counted_table.levels[-1], _RAREST))
    potentials = {label: label_logs + as_logs(terms.bias)}
    smoothed = {label: normalise(examples.rows_by_state(label) + 1e-3)}
    for name in tuned:
        label_part = align(as_logs(terms.weights[name]), (label, name), nodes[name].scope)
        label_part = label_part + (as_logs(terms.interactions[name]) if name in terms.interactions else 0)
        counts = nodes[name].counted_table.counts / examples.scale
        smoothed[name] = _smoothed(counts)
        # Start where the table differs from the counted one by nothing, on average over the label.
        shares = (counts.sum(axis=-1, keepdims=True) + 1e-3) * smoothed[name]
        offsets = np.average(np.log(smoothed[name]) - label_part, axis=0, weights=shares)
        potentials[name] = np.broadcast_to(label_part + offsets, counts.shape)
    if tuned and not nodes[label].parents:
        tree, others = FamilyTree(counted, [label, *tuned]), fixed - as_logits(label_logs)[:, None]
        goal = tree.arrange(smoothed)
        start = with_matched_offsets(tree, tree.arrange(potentials), goal)
        if hides_cells:
            start = tune_on_hidden_cells(tree, examples, start, goal, others, monotone)
        potentials = tree.restore(start)
    bias = (potentials[label] - label_logs).reshape(-1, examples.classes)[0]
    # Terms are kept against one state of the label, whose own are then 0. With two, it is the one that is not positive.
    reference = 1 - counted.positive_state if examples.classes == 2 else int(smoothed[label].argmax())
    tables: dict[str, Counted] = {
        name: _terms_of(nodes[name], terms, potentials[name], reference, monotone) for name in tuned
    }
    label_table = nodes[label].counted_table
    tables[label] = Bias(
        counts=label_table.counts, estimator=label_table.estimator, bias=_rounded(bias - bias[reference])
    )
    return with_totals_passed(
        counted.with_nodes(replace(nodes[name], table=table) for name, table in tables.items())
    )


def _smoothed(counts: Floats) -> Floats:
    """Smooth a table hierarchically, backing off from its least informative parents first."""
    parents = range(counts.ndim - 1)
    pairs = (counts.sum(axis=tuple(other for other in parents if other != axis)) for axis in parents)
    gains = [
        information_in(pair[None], pair.shape[:1], pair.shape[1:]).beyond_chance(0).item() for pair in pairs
    ]
    order = [*np.argsort(np.negative(gains), kind="stable"), counts.ndim - 1]
    return Counted(counts=counts.transpose(order), estimator=Hierarchical()).probabilities.transpose(
        np.argsort(order)
    )


def _terms_of(
    node: Discrete, terms: LabelTerms, potential: Floats, reference: int, monotone: Collection[str] | None
) -> Terms:
    weights, table = as_logs(terms.weights[node.name]), node.counted_table
    weights = weights - weights[reference] if len(weights) == 2 else weights
    rest = potential - align(weights, (node.parents[0], node.name), node.scope)
    interactions = None
    if monotone is not None:
        axes = tuple(at for at, member in enumerate(node.scope) if member in monotone)
        interactions = _rounded(
            (rest - rest[reference]).mean(axis=axes, keepdims=True) + np.zeros(rest.shape)
        )
        if len(node.parents) == 1:  # with no feature parent, they are only more weight
            weights, interactions = _rounded(weights) + interactions, None
    return Terms(
        counts=table.counts,
        estimator=table.estimator,
        weights=_rounded(weights),
        offsets=_rounded(rest[reference]),
        interactions=interactions if interactions is not None and interactions.any() else None,
        errors=_rounded(terms.errors[node.name]) if node.name in terms.errors else None,
        has_checksum=True,
    )


def _rounded(values: Floats) -> Floats:
    return np.clip(values, -LARGEST, LARGEST).round(DECIMALS) + 0  # adding 0 turns -0.0 into 0.0
