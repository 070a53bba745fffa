"""Where a card's lines are made: which states of a feature share one, how it reads, and its rows and rate.

The weights come from the network. `card_fit.py` is where a fit chooses them, and so makes some of them equal.
"""

from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Integers
from bnclassify.basics.messages import listing
from bnclassify.explaining.effects import Effect
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.spelling.names import MISSING_STATE

_NAMES_IN_A_LINE = 4


class CardLine(NamedTuple):
    """The states of one feature that share a weight."""

    text: str
    states: Integers  # their positions in the node
    rows: float  # NaN where nothing was counted
    rate: float  # of the positive label
    weight: float
    error: float  # the weight's standard error; NaN where it is not known
    points: int | None = None  # None where the model is no card
    is_range: bool = False  # its states are numbers that follow each other, and its text names only the ends


def make_lines(node: Discrete, effect: Effect, points: Integers, *, is_grouped: bool) -> list[CardLine]:
    """A feature's lines. With `is_grouped`, states of equal weight share one; otherwise each has its own."""
    groups = _equal_weights(node, effect) if is_grouped else list(np.arange(len(node.states))[:, None])
    return [
        line_of(effect, states, _line_text(node, states, effect))._replace(
            points=int(points[states[0]]), is_range=_is_in_order(node)
        )
        for states in groups
    ]


def line_of(effect: Effect, states: Integers, text: str) -> CardLine:
    """These states as one line, with the weight of the first and without points."""
    rows, first = effect.rows[states].sum(), states[0]
    rate = np.nansum(effect.rows[states] * effect.rate[states]) / rows if rows > 0 else effect.rate[first]
    return CardLine(text, states, rows, rate, effect.weight[first], effect.errors[first])


def _is_in_order(node: Discrete) -> bool:
    return node.ranks is not None and bool(node.ordered or node.monotone)


def _equal_weights(node: Discrete, effect: Effect) -> list[Integers]:
    """The states in runs of equal weight. Numbers stay in order, and categories go from the riskiest down."""
    positions, weights, ranks = np.arange(len(node.states)), effect.weight, node.ranks
    if _is_in_order(node) and ranks is not None:
        order = np.concatenate([ranks, np.setdiff1d(positions, ranks)])
        starts = (np.diff(weights[order]) != 0) | (positions[1:] == len(ranks))
    else:
        order = np.argsort(-weights, kind="stable")
        starts = np.diff(weights[order]) != 0
    return np.split(order, np.flatnonzero(starts) + 1)


def _line_text(node: Discrete, states: Integers, effect: Effect) -> str:
    if len(states) == 1:
        return node.state_labels[states[0]]
    if _is_in_order(node):
        return f"{node.states[states[0]]} to {node.states[states[-1]]}"
    commonest = [node.states[at] for at in states[np.argsort(-effect.rows[states], kind="stable")]]
    return listing(sorted(commonest, key=lambda state: state != MISSING_STATE), _NAMES_IN_A_LINE)
