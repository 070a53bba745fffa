"""Networks in which a whole row's log-odds are a sum of one weight for each feature, and their scale of points."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bnclassify.errors import DefinitionError
from bnclassify.factors.arrays import Floats, Integers
from bnclassify.network.tables.terms import Bias, Terms

if TYPE_CHECKING:
    from bnclassify.network.network import Network


@dataclass(frozen=True)
class Points:
    """`score` points at `odds` to 1 against the positive label. `pdo` more points double those odds."""

    score: Fraction = Fraction(600)
    odds: Fraction = Fraction(50)
    pdo: Fraction = Fraction(20)

    def of_weight(self, weight: Floats | float) -> Floats:
        return np.asarray(weight) * -(float(self.pdo) / math.log(2))

    def of_log_odds(self, log_odds: Floats | float) -> Floats:
        return float(self.score) + self.of_weight(np.asarray(log_odds) + math.log(self.odds))


def obstacle(network: "Network", *, any_labels: bool = False) -> str | None:
    """What keeps the network from being additive, if anything."""
    if network.label is None:
        return "it has no label"
    label = network.variables[network.label]
    if len(label.states) != 2 and not any_labels:
        return f"its label has {len(label.states)} states, where a card needs two"
    if label.parents:
        return f"its label depends on {label.parents[0]}"
    for name in network.features:
        node, table = network.nodes[name], getattr(network.nodes[name], "table", None)
        has_terms = isinstance(table, Terms) and isinstance(label.table, Bias)
        if node.hidden:
            return f"{name} is hidden"
        if has_terms and table.interactions is None:  # type: ignore[union-attr]
            continue
        if has_terms and len(node.parents) == 1:
            return f"{name} has interactions"
        if label.name in node.parents and len(node.parents) > 1:
            return f"the weight of {name} depends on {next(one for one in node.parents if one != label.name)}"
    return None


def additive_weights(network: "Network", positive: int) -> tuple[float, dict[str, Floats]]:
    """The log-odds of `positive` with no evidence, and what each state of each variable adds in a whole row.

    The terms of a tuned model add up to a little more or less than that. The rest goes to the features in
    proportion to their ranges, so a feature that never matters keeps a weight of 0.
    """
    label, sign = network.variables[network.label or ""], np.array([-1.0, 1.0] if positive else [1.0, -1.0])
    weights, ranges = {}, {}
    with np.errstate(invalid="ignore"):
        for name, node in network.variables.items():
            if isinstance(node.table, Terms):
                weights[name] = sign @ node.table.weights
                ranges[name] = np.ptp(weights[name])
            elif node.parents == (label.name,):
                weights[name] = node.log_probabilities[positive] - node.log_probabilities[1 - positive]
            elif node is not label:
                weights[name] = np.zeros(len(node.states))
    if isinstance(label.table, Bias) and ranges:
        rest, total = -sign @ (label.table.passed + np.zeros(2)), sum(ranges.values())
        for name, size in ranges.items():
            weights[name] = weights[name] + rest * (size / total if total else 1 / len(ranges))
    return float(label.log_probabilities[positive] - label.log_probabilities[1 - positive]), weights


def has_card_terms(network: "Network") -> bool:
    """Whether the network is additive through its terms, as a fitted scorecard is."""
    return (
        network.is_tuned
        and obstacle(network) is None
        and isinstance(network.variables[network.label or ""].table, Bias)
    )


def gives_points(network: "Network") -> bool:
    """Whether its reasons are counted in points, as they are for an additive model with `points` or a `reason`."""
    has_reasons = any(node.reason for node in network.nodes.values())
    return network.points is not None or (has_reasons and obstacle(network) is None)


@dataclass(frozen=True, eq=False)
class Card:
    """An additive network in whole points. More points mean that `positive` is less likely."""

    scale: Points
    positive: int
    prior: float
    weights: dict[str, Floats]  # of each variable, by state

    @classmethod
    def of(cls, network: "Network", positive: int | None = None) -> "Card":
        if fault := obstacle(network):
            raise DefinitionError(
                f"this model is no scorecard: {fault}. Fit one with `structure: scorecard`."
            )
        positive = network.positive_state if positive is None else positive
        prior, weights = additive_weights(network, positive)
        every = {network.label or "": np.array(prior), **weights}
        if certain := [name for name, own in every.items() if not np.isfinite(own).all()]:
            raise DefinitionError(
                f"a probability of 0 in the table of {certain[0]} is worth endless points. Smooth it, as `k2` does."
            )
        return cls(network.points or Points(), positive, prior, weights)

    @property
    def base(self) -> int:
        return int(np.rint(self.scale.of_log_odds(self.prior)))

    @cached_property
    def points(self) -> dict[str, Integers]:
        return {
            name: np.rint(self.scale.of_weight(own)).astype(np.int64) for name, own in self.weights.items()
        }

    @cached_property
    def in_use(self) -> list[str]:
        """The features whose states differ in weight."""
        return [name for name, own in self.weights.items() if np.ptp(own) > 0]

    def scores(self, network: "Network", observed: Mapping[str, Any], logs: Floats) -> Floats:
        """The base plus each row's points. A row that the card cannot add up gets its exact log-odds, rounded."""
        total, is_whole = np.full(logs.shape[1], float(self.base)), np.ones(logs.shape[1], dtype=bool)
        for name in self.in_use:
            codes = observed.get(name, -1)
            total, is_whole = total + self.points[name][codes], is_whole & (codes >= 0)
        for name in network.leaves.keys() & observed.keys():
            is_whole &= ~network.leaves[name].present(observed[name])
        with np.errstate(invalid="ignore"):
            exact = np.rint(self.scale.of_log_odds(logs[self.positive] - logs[1 - self.positive]))
        return np.where(is_whole, total, exact)
