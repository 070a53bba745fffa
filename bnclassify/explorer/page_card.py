"""A scorecard and its reasons, as the page's script reads them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bnclassify.errors import DefinitionError
from bnclassify.network.additive import additive_weights, gives_points, has_card_terms
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard
from bnclassify.tabular.spelling.numbers import write_number


def reasons_of(network: Network, position: Mapping[str, int]) -> list[dict[str, Any]]:
    """A reason has a `text` only where one was written for it."""
    return [
        {
            "code": own.code,
            "text": own.text if any(_has_text(network, name) for name in own.nodes) else None,
            "nodes": [position[name] for name in own.nodes],
        }
        for own in network.reasons_of(network.features)
    ]


def _has_text(network: Network, name: str) -> bool:
    reason = network.nodes[name].reason
    return bool(reason and reason.text)


def card_weights(network: Network) -> list[list[float] | None] | None:
    """Each node's weights in a whole row of a fitted scorecard, towards the positive label."""
    if not has_card_terms(network):
        return None
    weights = additive_weights(network, network.positive_state)[1]
    if not all(np.isfinite(own).all() for own in weights.values()):
        return None
    return [weights[name].tolist() if name in weights else None for name in network.nodes]


def page_card(network: Network, position: Mapping[str, int]) -> dict[str, Any] | None:
    if not gives_points(network):
        return None
    try:
        card = Scorecard.of(network)
    except DefinitionError:  # it has no points to show, and still answers
        return None
    scale = card.scale
    return {
        "hasScore": network.points is not None,
        "base": card.base,
        "atEvenOdds": float(scale.of_log_odds(0.0)),
        "perWeight": float(scale.of_weight(1.0)),
        "scale": f"{write_number(scale.score)} points are odds of {write_number(scale.odds)} to 1 against "
        f"{network.label} = {network.positive_name}, and {write_number(scale.pdo)} more double the odds.",
        "features": [
            {
                "id": position[name],
                "points": card.state_points[name].tolist(),
                "lines": [(line.text, line.states.tolist()) for line in card.lines[name]],
            }
            for name in card.in_use
        ],
        "leaves": [position[name] for name in card.weighted_leaves],
    }
