"""How the label moves with each feature alone."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats, Integers, log_sum_exp, softmax
from bnclassify.basics.messages import plural
from bnclassify.basics.printing import Printable, Section, figure, signed
from bnclassify.explaining.chosen_label import check_rivals, chosen_label, log_odds
from bnclassify.explaining.mutual_information import mutual_information
from bnclassify.explaining.situation import Situation
from bnclassify.factors.factor import Factor, product
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.inference.credible_intervals import drawn_joints, is_drawn, tails
from bnclassify.inference.query_factors import bears_on
from bnclassify.model import Model, compiled_engine, network_of, solved_for
from bnclassify.network.additive import card_weights, has_card_terms
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

_WORDS_EACH_WAY = 10
_MOST_LINES, _MOST_STATES = 28, 8  # printed in all, and for one feature
_BAND_DRAWS = 2_000
_CURVE_LINES = 5  # the points along a Gaussian's curve that are printed
_CURVE_QUANTILES = (0.02, 0.16, 0.5, 0.84, 0.98)  # the bins of a binned curve that are printed
_LEVEL = "\0level"  # the axis of a leaf's words or numbers, under a name that no node can have


@dataclass(frozen=True, eq=False)
class Effect:
    """How the label moves with one feature.

    `states` are a variable's states, a text node's strongest words, or numbers along a Gaussian's curve. Each
    array has one value for each of them.
    """

    node: Node
    states: Sequence[State | float]
    chosen: Integers  # their places among the node's states, or a leaf's `levels`
    rows: Floats  # NaN where nothing was counted
    rate: Floats  # of the label among those rows, or its probability by the model where none was counted
    weight: Floats
    share: Floats  # P(state) by the model, or a density
    errors: Floats  # the standard error of each weight; NaN where it is not known
    variable: Discrete | None  # `node` if it is a variable; None for a leaf

    @property
    def is_curve(self) -> bool:
        """Whether its values lie along a curve, whose far tails say little."""
        return not self.node.has_states or bool(self.variable and self.variable.scale.curve)

    def label(self, at: int) -> str:
        """Write the state at this position as a reader is shown it."""
        node = self.variable
        return node.state_labels[self.chosen[at]] if node and node.bin_count else str(self.states[at])


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Printable):
    """The result of `effects`. A weight is what one finding, alone, adds to the log-odds of `towards`."""

    label: str
    towards: State
    prior: float
    features: Sequence[Effect]  # the strongest first
    _network: Network = field(compare=False)

    def to_frame(self) -> pd.DataFrame:
        """A row for each state of each feature, the strongest feature first."""
        lines = [
            (effect.node.name, *line)
            for effect in self.features
            for line in zip(effect.states, effect.rows, effect.rate, effect.weight, strict=True)
        ]
        return pd.DataFrame(lines, columns=["node", "state", "rows", "rate", "weight"])

    def band(self, effect: Effect, level: float) -> Floats | None:
        """The low and high end of each weight's credible interval, if the tables have a posterior."""
        network, node = self._network, effect.node
        if has_card_terms(network) and not np.isnan(effect.errors).all():
            return effect.weight + np.outer(
                [NormalDist().inv_cdf(tail) for tail in tails(level)], effect.errors
            )
        if network.is_tuned or not any(
            is_drawn(network, name) for name in network.ancestral([self.label, node.name])
        ):
            return None
        scope = bears_on(network, node.name)
        names = tuple(dict.fromkeys([self.label, *scope]))
        joint = drawn_joints(network, {}, names, _BAND_DRAWS)
        drawn, kept = Factor(("", *names), joint), (self.label, "", _LEVEL)
        if leaf := network.leaves.get(node.name):
            logs = leaf.drawn_level_logs(effect.chosen, len(joint), np.random.default_rng(1))
            after = _with_levels(drawn, Factor(("", *scope, _LEVEL), logs), kept)
        else:
            after = drawn.over((self.label, "", node.name))
        towards = label_of(network).typed_states.index(self.towards)
        before = log_odds(drawn.sum_onto(["", self.label]).over((self.label, "")), towards)
        with np.errstate(invalid="ignore"):
            return np.quantile(
                log_odds(after, towards) - before[:, None], tails(level), axis=0, method="nearest"
            )

    def _sections(self) -> list[Section]:
        return self.sections()

    def sections(self) -> list[Section]:
        """Lay out the effects, as they are printed alone and in a description."""
        lines: list[tuple[object, ...]] = []
        shown = 0
        while shown < len(self.features) and len(lines) < _MOST_LINES:
            lines += _printed_rows(self.features[shown])
            shown += 1
        whose = "Each line's" if has_card_terms(self._network) else "Each finding's own"
        heading = f"{whose} weight for {self.label} = {self.towards}, from a prior of {signed(self.prior)}"
        table = Section(
            heading, ("feature", "state", "rows", "rate", "weight"), lines, names=2, most=len(lines)
        )
        weaker = len(self.features) - shown
        return [table, Section(f"and {plural(weaker, 'weaker feature')}")] if weaker else [table]


def effects(model: Model, towards: State | None = None) -> Effects:
    """List, for each state of each feature, the rows counted, the rate of one label among them, and its weight alone.

    `towards` is the model's `positive` label, or else the rarest, unless you name one. A scorecard gives the weights
    of its card, which are those in a whole row.

    >>> bn.effects(bn.load("models/socrative.yaml"), towards="Phone").to_frame().round(3)
            node state  rows   rate  weight
    0  Socrative   yes   NaN  0.375   0.336
    1  Socrative    no   NaN  0.205  -0.511
    """
    return ranked_effects(model, towards, list(mutual_information(model).index))


def ranked_effects(
    model: Model, towards: State | None, features: Sequence[str], words: Mapping[str, Flags] | None = None
) -> Effects:
    """The effects of these features, which the caller has put in order with the strongest first.

    `words` marks, for a text node, the words among which its strongest are chosen.
    """
    network = network_of(model := solved_for(model))
    label = label_of(network)
    check_rivals(label)
    position = chosen_label(model, towards)
    contexts = Situation.without_evidence(model, label.name).contexts(features)
    found = [_effect(network, name, contexts[name], position, (words or {}).get(name)) for name in features]
    if has_card_terms(network):
        weights = card_weights(network, position)[1]
        found = [replace(effect, weight=weights.get(effect.node.name, effect.weight)) for effect in found]
    prior = float(log_odds(compiled_engine(model).joint({}, label.name).logs, position))
    return Effects(
        label.name, label.typed_states[position], prior, [one for one in found if len(one.states)], network
    )


def _effect(network: Network, name: str, context: Floats, towards: int, words: Flags | None) -> Effect:
    node, scope = network.nodes[name], bears_on(network, name)
    before = log_sum_exp(context.reshape(len(context), -1), 1)
    if leaf := network.leaves.get(name):
        states, logs = leaf.levels
        after = _with_levels(Factor(("", *scope), context), Factor((*scope, _LEVEL), logs), ("", _LEVEL))
    else:
        states, after = network.variables[name].typed_states, context
    with np.errstate(invalid="ignore"):
        weight = log_odds(after, towards) - log_odds(before, towards)
        rows, rate = np.full(len(states), np.nan), softmax(after)[towards]
        if node.has_states and node.counts is not None and not _is_card_short_of_rows(network, node):
            counts = _scaled_to_all_rows(network, node, node.counts)
            rows = counts.reshape(math.prod(counts.shape[:-1]), len(states)).sum(axis=0)
            if network.label in node.parents:
                of_label = counts.take(towards, node.parents.index(network.label))
                rate = of_label.reshape(math.prod(of_label.shape[:-1]), len(states)).sum(axis=0) / rows
    share = np.exp(log_sum_exp(after, 0) - log_sum_exp(before, 0))
    chosen: Integers = np.arange(len(states))
    if node.takes_messages:
        chosen = _strongest_words(weight if words is None else np.where(words, weight, 0.0), share)
    return Effect(
        node,
        [states[at] for at in chosen.tolist()],
        chosen,
        rows=rows[chosen],
        rate=rate[chosen],
        weight=weight[chosen],
        share=share[chosen],
        errors=_weight_errors(network, name, len(chosen)),
        variable=network.variables.get(name),
    )


def _weight_errors(network: Network, name: str, count: int) -> Floats:
    """The standard error of each weight: from a scorecard's fit, or a Naive Bayes table's Dirichlet posterior."""
    from scipy.special import polygamma

    if (node := network.variables.get(name)) is None:
        return np.full(count, np.nan)
    if (errors := node.table.standard_errors) is not None:
        return np.where(errors > 0, errors, np.nan)
    is_naive = node.parents == (network.label,) and network.shape(node.parents) == (2,)
    if not (is_naive and node.learns and not node.is_tuned):
        return np.full(count, np.nan)
    concentration = node.concentration
    if network.row_weights is not None and node.counts is not None:  # a weight is no fresh evidence
        concentration = concentration - node.counts + node.counts / network.mean_weight
    variances = polygamma(1, concentration) - polygamma(1, concentration.sum(axis=1, keepdims=True))
    return np.sqrt(variances.sum(axis=0))


def _is_card_short_of_rows(network: Network, node: Node) -> bool:
    """Whether a card's table may have left out rows that lack a parent. A card prints no estimate as a count."""
    if not (has_card_terms(network, any_labels=True) and (others := set(node.parents) - {network.label})):
        return False
    totals = (network.counts_of(names) for names in ([network.label or ""], node.scope, sorted(others)))
    every, *counted = (0.0 if counts is None else counts.sum() for counts in totals)
    return bool(max(counted) < every * (1 - 1e-9))


def _scaled_to_all_rows(network: Network, node: Node, counts: Floats) -> Floats:
    """Scale up counts that left out the rows that lack a parent, taking those to be like others of their label."""
    label = network.label or ""
    if not set(node.parents) - {label} or network.em is not None:
        return counts
    labels, reached = network.counts_of([label]), network.counts_of(node.parents)
    if labels is None or reached is None:
        return counts
    others = tuple(axis for axis, parent in enumerate(node.parents) if parent != label)
    reached = reached.sum(axis=others, keepdims=True)
    every = labels.reshape(reached.shape) if label in node.parents else labels.sum()
    return (
        counts * np.where(reached > 0, np.maximum(every / np.where(reached > 0, reached, 1), 1), 1)[..., None]
    )


def _with_levels(context: Factor, likelihoods: Factor, kept: tuple[str, ...]) -> Floats:
    return product([context, likelihoods]).sum_onto(kept).over(kept)


def _strongest_words(weight: Floats, share: Floats) -> Integers:
    """Choose the words that weigh most each way. Of those that weigh the same, the commoner comes first."""
    weight = np.round(weight, 9)
    ahead, behind = (np.lexsort((-share, -sign * weight))[:_WORDS_EACH_WAY] for sign in (1, -1))
    return np.concatenate([ahead[weight[ahead] > 0], behind[weight[behind] < 0][::-1]])


def _printed_rows(effect: Effect) -> list[tuple[object, ...]]:
    """The printed rows of one feature.

    A long list is cut to the strongest words each way, to a few points along a curve, or to the commonest states.
    """
    count, node = len(effect.states), effect.node
    if count <= _MOST_STATES or (node.takes_numbers and node.has_states and count <= 2 * _MOST_STATES):
        shown = np.arange(count)
    elif node.takes_messages:
        shown = np.r_[: _MOST_STATES // 2, count - _MOST_STATES // 2 : count]
    elif not node.has_states:
        shown = np.linspace(0, count - 1, _CURVE_LINES).round().astype(np.intp)
    elif effect.variable and effect.is_curve:
        shares = effect.share[: effect.variable.bin_count].cumsum()
        shown = np.unique(np.searchsorted(shares, shares[-1] * np.array(_CURVE_QUANTILES)))
    else:
        shown = np.sort(np.argsort(-effect.share, kind="stable")[:_MOST_STATES])
    step = 0.0 if node.has_states else float(np.ptp(np.array(effect.states, dtype=float))) / _CURVE_LINES
    lines: list[tuple[object, ...]] = [
        (
            "" if place else node.name,
            effect.label(at) if node.has_states else figure(float(effect.states[at]), step),
            "" if np.isnan(effect.rows[at]) else f"{effect.rows[at]:,.0f}",
            "" if np.isnan(effect.rate[at]) else percent(effect.rate[at]),
            "" if np.isnan(effect.weight[at]) else signed(effect.weight[at]),
        )
        for place, at in enumerate(shown.tolist())
    ]
    if node.is_variable and len(shown) < count:
        lines.append(("", f"and {count - len(shown):,} more", "", "", ""))
    return lines
