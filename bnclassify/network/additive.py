"""Additive networks, in which a whole row's log-odds are a sum of one weight for each feature."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.network.tables.terms import Bias, Terms

if TYPE_CHECKING:
    from bnclassify.network.network import Network


@dataclass(frozen=True)
class Points:
    """A scorecard's scale: `score` points at `odds` to 1 against the positive label, and `pdo` more double the odds."""

    score: Fraction = Fraction(600)
    odds: Fraction = Fraction(50)
    pdo: Fraction = Fraction(20)
    whole: bool | None = None  # whether the base and each weight are whole points; None leaves it to a fit

    @property
    def numbers(self) -> dict[str, Fraction]:
        return {"score": self.score, "odds": self.odds, "pdo": self.pdo}

    @property
    def unit(self) -> float:
        """What one point is worth in log-odds."""
        return math.log(2) / float(self.pdo)

    def of_weight(self, weight: Floats | float) -> Floats:
        return np.asarray(weight) * -(float(self.pdo) / math.log(2))

    def of_log_odds(self, log_odds: Floats | float) -> Floats:
        return float(self.score) + self.of_weight(np.asarray(log_odds) + math.log(self.odds))


def weighted_terms(network: Network) -> dict[str, Terms]:
    """The tuned tables that have a weight for each state of the label. Any other counts by its probabilities."""
    return {name: table for name, table in _feature_terms(network).items() if table.has_weights}


def _feature_terms(network: Network) -> dict[str, Terms]:
    tables = {name: node.table for name, node in network.variables.items()}
    return {name: table for name, table in tables.items() if isinstance(table, Terms)}


def _label_bias(network: Network) -> Bias | None:
    table = network.variables[network.label or ""].table
    return table if isinstance(table, Bias) else None


def why_not_additive(network: Network, *, any_labels: bool = False) -> str | None:
    """What keeps the network from being additive, if anything."""
    if network.label is None:
        return "it has no label"
    label, tuned, weighted = (
        network.variables[network.label],
        _feature_terms(network),
        weighted_terms(network),
    )
    if len(label.states) != 2 and not any_labels:
        return f"its label has {len(label.states)} states, where a card needs two"
    if label.parents:
        return f"its label depends on {label.parents[0]}"
    for name in network.features:
        parents = network.nodes[name].parents
        if network.nodes[name].hidden:
            return f"{name} is hidden"
        if name in weighted and weighted[name].interactions is None:
            continue
        if weighted and name in tuned and parents == (label.name,):
            return f"{name} has interactions"
        if label.name in parents and len(parents) > 1:
            return f"the weight of {name} depends on {next(one for one in parents if one != label.name)}"
    return None


def additive_logs(network: Network) -> tuple[Floats, dict[str, Floats]]:
    """The logs whose sum is a whole row's log joint, up to a constant.

    They are logs[label state] for the label itself, and logs[label state, state] for each variable that bears on it.
    """
    label, weighted = network.variables[network.label or ""], weighted_terms(network)
    logs = {
        name: weighted[name].weights if name in weighted else node.log_probabilities
        for name, node in network.variables.items()
        if name in weighted or node.parents == (label.name,)
    }
    return label.log_probabilities - _passed_to_label(network), logs


def additive_weights(network: Network, positive: int) -> tuple[float, dict[str, Floats]]:
    """The log-odds of `positive` with no evidence, and what each state of each variable adds in a whole row.

    The terms of a tuned model add up to a little more or less than that. The rest goes to the features in
    proportion to their ranges, so a feature that never matters keeps a weight of 0.
    """
    label, logs = network.variables[network.label or ""], additive_logs(network)[1]

    def log_odds(by_label: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return by_label[positive] - by_label[1 - positive]

    weights = {
        name: log_odds(logs[name]) if name in logs else np.zeros(len(node.states))
        for name, node in network.variables.items()
        if node is not label
    }
    ranges = {name: np.ptp(weights[name]) for name in weighted_terms(network)}
    rest, total = -log_odds(_passed_to_label(network)), sum(ranges.values())
    for name, size in ranges.items():
        weights[name] = weights[name] + rest * (size / total if total else 1 / len(ranges))
    return float(log_odds(label.log_probabilities)), weights


def card_weights(network: Network, positive: int) -> tuple[float, dict[str, Floats]]:
    """A card's base in log-odds of `positive`, and its weights. Whole points stand just as the terms have them."""
    prior, weights = additive_weights(network, positive)
    if not has_whole_points(network):
        return prior, weights
    base, logs = additive_logs(network)
    fitted = {name: logs[name][positive] - logs[name][1 - positive] for name in weighted_terms(network)}
    return float(base[positive] - base[1 - positive]), weights | fitted


def has_whole_points(network: Network) -> bool:
    return bool(network.points and network.points.whole)


def _passed_to_label(network: Network) -> Floats:
    """The part of the label's log table that normalising the features' tables has put there."""
    bias, nothing = _label_bias(network), np.zeros(network.shape([network.label or ""]))
    return bias.passed + nothing if bias and weighted_terms(network) else nothing


def has_card_terms(network: Network, *, any_labels: bool = False) -> bool:
    """Whether the network is additive through its terms, as a fitted scorecard is."""
    return (
        network.is_tuned
        and why_not_additive(network, any_labels=any_labels) is None
        and _label_bias(network) is not None
        and all(table.has_weights for table in _feature_terms(network).values())
    )


def gives_points(network: Network) -> bool:
    """Whether its reasons are counted in points, as they are for an additive model with `points` or a `reason`."""
    has_reasons = any(node.reason for node in network.nodes.values())
    return network.points is not None or (has_reasons and why_not_additive(network) is None)
