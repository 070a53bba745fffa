"""What a scorecard's terms must keep to, whoever last changed them: whole points, groups, directions and one turn."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import cast

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.errors import DefinitionError
from bnclassify.network.additive import Points, has_card_terms, has_whole_points, weighted_terms
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.terms import LARGEST, Bias

REFIT = "To change a card's lines, fit it again: bnclassify fit CARD --data TABLE."
_ROUNDING = 1e-13  # in log-odds. What is whole but for this stays as it is, so a model equals its saved file.


def with_whole_points(network: Network) -> Network:
    """Round the base and each weight to whole points, if the card's `points` say that they are whole."""
    if not (has_whole_points(network) and has_card_terms(network)):
        return network
    scale, label = cast(Points, network.points), network.variables[network.label or ""]
    signs, bias = _signs(network), cast(Bias, label.table)

    def rounded(terms: Floats, log_odds: Floats, points: Floats) -> Floats:
        excess = np.where(np.isfinite(log_odds), np.nan_to_num(points - np.rint(points)) * scale.unit, 0)
        return terms + np.multiply.outer(signs > 0, np.where(np.abs(excess) > _ROUNDING, excess, 0))

    base = signs @ bias.log_terms
    nodes = [replace(label, table=replace(bias, bias=rounded(bias.bias, base, scale.of_log_odds(base))))]
    for name, table in weighted_terms(network).items():
        weights = rounded(table.weights, log_odds := signs @ table.weights, scale.of_weight(log_odds))
        nodes.append(replace(network.variables[name], table=replace(table, weights=weights)))
    return network.with_nodes(nodes)


def with_base_moved(network: Network, moves: Floats, *, keeps_remainder: bool = False) -> Network:
    """Multiply each label's odds by exp(moves[label state]), in a tuned model. No weight changes.

    A card of whole points moves by the nearest whole number. If it `keeps_remainder`, small moves add up in time.
    """
    label = network.variables[network.label or ""]
    table, remainder = cast(Bias, label.table), None
    if has_whole_points(network):
        signs, unit = _signs(network), cast(Points, network.points).unit
        wanted = signs @ (
            moves + table.remainder if keeps_remainder and table.remainder is not None else moves
        )
        moves = (signs > 0) * unit * np.rint(wanted / unit)
        remainder = ((signs > 0) * wanted - moves).round(12) + 0
    moved = replace(
        table,
        bias=np.clip(table.bias + moves, -LARGEST, LARGEST) + 0,
        remainder=remainder if keeps_remainder and remainder is not None and remainder.any() else None,
    )
    return replace(network.with_nodes([replace(label, table=moved)]), checks=())


def broken_rules(network: Network, *, with_shapes: bool) -> Iterator[tuple[str, str]]:
    """Each node whose weights break its `groups`, or `with_shapes` its `monotone`, and how they do."""
    tables = weighted_terms(network) if has_card_terms(network, any_labels=True) else {}
    for name, node in network.variables.items():
        if name not in tables:
            if node.groups:
                yield (
                    name,
                    f"{name} has `groups`, which are for a fitted feature of a scorecard. Remove them.",
                )
            continue
        weights = tables[name].weights
        if with_shapes and len(weights) == 2:
            risks = _signs(network) @ weights
            weights = (
                np.rint(risks / cast(Points, network.points).unit) if has_whole_points(network) else risks
            )
            if fault := _broken_shape(node, weights, network):
                yield name, f"{fault} Put the weight or `positive` back, or write `monotone: none`."
        if fault := _broken_group(node, np.atleast_2d(weights)):
            yield name, fault


def _broken_shape(node: Discrete, risks: Floats, network: Network) -> str | None:
    steps = [(low, high, np.sign(risks[high] - risks[low])) for low, high in pairwise(node.order)]
    steps, labels = [step for step in steps if step[-1]], node.state_labels
    forbidden = {"increasing": -1, "decreasing": 1}.get(node.monotone or "")
    for low, high, sign in steps:
        if sign == forbidden:
            return (
                f"{node.name} is marked {node.monotone}, but the risk of {network.positive_name} "
                f"{'rises' if sign > 0 else 'falls'} from {labels[low]} to {labels[high]}."
            )
    turns = [labels[after[0]] for before, after in pairwise(steps) if before[-1] != after[-1]]
    if node.monotone == "auto" and len(turns) > 1 and has_whole_points(network):
        return f"{node.name} may turn once under `monotone: auto`, but its points turn at {listing(turns)}."
    return None


def _broken_group(node: Discrete, weights: Floats) -> str | None:
    try:
        groups = node.grouped_states()
    except DefinitionError as error:
        return str(error)
    for states in groups:
        if (weights[:, states] != weights[:, states[:1]]).any():
            names = listing(node.state_labels[at] for at in states)
            return f"{names} are a group of {node.name}, but their weights differ. {REFIT}"
    return None


def _signs(network: Network) -> Floats:
    """What turns logs[label state, ...] into the log-odds of `positive`."""
    return np.where(np.arange(2) == network.positive_state, 1.0, -1.0)
