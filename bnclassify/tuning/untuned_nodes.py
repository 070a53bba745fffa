"""What the nodes that get no terms say about the label. Fitted leaves are tempered, so as not to overstate it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import cast

import numpy as np

from bnclassify.basics.arrays import Floats, log
from bnclassify.network.nodes import Leaf, Node, Text
from bnclassify.network.tables.smoothing import Default, Hierarchical
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.logistic_loss import as_logits, weigh

_LOWEST_LOG = -30.0  # one wild reading must not outweigh every other row
_FOLDS, _ROUNDS, _FIRST_TEMPERING = 5, 3, 0.3


def untuned_scores(examples: Examples, tuned: Collection[str]) -> Floats:
    """Sum scores[logit, row] from the label's own table and from each node that is neither tuned nor tempered."""
    label, states = examples.label, np.arange(examples.classes)[:, None]
    total, counted = np.zeros((examples.classes, len(examples))), examples.counted(examples.scale)
    for name, node in counted.nodes.items():
        if name in tuned or label not in node.scope or not examples.observed.keys() >= {name, *node.scope}:
            continue
        cells = [states if member == label else examples.observed[member] for member in node.scope]
        is_known = np.all([codes >= 0 for codes in cells if codes is not states], axis=0)
        if not all(counted.shape(node.scope)) or can_temper(node, examples):
            continue
        if leaf := counted.leaves.get(name):
            logs = leaf.log_likelihoods(examples.observed[name])[(np.arange(len(examples)), *cells)]
        else:
            logs = counted.variables[name].log_probabilities[tuple(cells)]
        without = log(examples.rows_by_state(label))[:, None] if name == label else 0.0
        total += _floored(np.where(is_known, logs, without))
    return as_logits(total)


def can_temper(node: Node, examples: Examples) -> bool:
    is_fitted = "tempering" in node.keys and not node.is_written and node.name in examples.observed
    return is_fitted and node.parents == (examples.label,)


def tempered_leaves(
    examples: Examples, fixed: Floats, fit: Callable[[Floats], Floats]
) -> tuple[list[Leaf], Floats]:
    """Fit each leaf's `tempering`. Return the leaves, and their scores for rows that they did not count.

    `fit` gives what the tuned features add to some fixed scores. They and the leaves are fitted in turn.
    """
    leaves = [
        _with_hierarchical_smoothing(leaf)
        for leaf in examples.network.leaves.values()
        if can_temper(leaf, examples)
    ]
    scorers, powers = (
        [_held_out_scorer(leaf, examples) for leaf in leaves],
        np.full(len(leaves), _FIRST_TEMPERING),
    )
    terms = [score(_FIRST_TEMPERING) for score in scorers]
    for _ in range(_ROUNDS if leaves else 0):
        every = np.array([*terms, fit(fixed + sum(terms))])
        powers = np.clip(
            powers * weigh(every, fixed, examples, np.ones(len(every)), 0)[0][:-1], 0.001, 1
        ).round(3)
        terms = [score(power) for score, power in zip(scorers, powers, strict=True)]
    tempered = [replace(leaf, tempering=power) for leaf, power in zip(leaves, powers.tolist(), strict=True)]
    return tempered, sum(terms, np.zeros_like(fixed))


def _with_hierarchical_smoothing(leaf: Leaf) -> Leaf:
    """Smooth a text hierarchically. Under K2 a rare word is evidence for the label with the fewest words."""
    is_open = type(leaf) is Text and isinstance(leaf.estimator, Default)
    return cast(Text, leaf).with_estimator(Hierarchical()) if is_open else leaf


def _held_out_scorer(leaf: Leaf, examples: Examples) -> Callable[[float], Floats]:
    folds, readings, parts = examples.folds(_FOLDS), examples.observed[leaf.name], []
    for fold in range(folds.max() + 1):
        tested, rows = np.flatnonzero(folds == fold), np.flatnonzero((folds != fold) & leaf.present(readings))
        labels, weights = examples.labels[rows].astype(np.intp), examples.weights[rows] * examples.scale
        counted = leaf.counted(readings[rows], labels, weights, (examples.classes,))
        held_out = readings[tested]
        if leaf.takes_messages:  # a word that no other row has is one that the model does not know
            held_out = held_out.multiply(readings[rows].sum(axis=0) > 0).tocsr()
            held_out.eliminate_zeros()
            counted = cast(Text, counted).with_strengths()
        parts.append((tested, counted, held_out))

    def scores(power: float) -> Floats:
        logs = np.zeros((examples.classes, len(examples)))
        for tested, counted, held_out in parts:
            logs[:, tested] = replace(counted, tempering=power).log_likelihoods(held_out).T
        return as_logits(_floored(logs))

    return scores


def _floored(logs: Floats) -> Floats:
    logs = np.maximum(logs, -1e30)
    return np.maximum(logs - logs.max(axis=0), _LOWEST_LOG)
