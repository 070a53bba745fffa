"""Where a card's lines are made: which states of a feature share one, how it reads, and its rows and rate.

The weights come from the network. `card_fit.py` is where a fit chooses them, and so makes some of them equal.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Integers
from bnclassify.explaining.effects import Effect
from bnclassify.network.additive import weighted_terms
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete

_WIDTH = 48  # characters of a printed line, after which its names go on in the next row


class CardLine(NamedTuple):
    """The states of one feature that share a weight."""

    names: Sequence[str]  # a category's own, or that of a range of numbers
    states: Integers  # their positions in the node
    rows: float  # NaN where nothing was counted
    rate: float  # of the positive label
    weight: float
    error: float  # the weight's standard error; NaN where it is not known
    points: int | None = None  # None where the model is no card
    is_range: bool = False  # its states are numbers, of which its text names only the ends

    @property
    def text(self) -> str:
        return " ".join(self.wrapped())

    def wrapped(self) -> Iterator[str]:
        """The names in rows of a readable width. Among several, one that has a comma is quoted."""
        row = ""
        for name in self.names:
            shown = f'"{name}"' if "," in name and len(self.names) > 1 else name
            if row and len(row) + len(shown) > _WIDTH:
                yield row + ","
                row = ""
            row += f", {shown}" if row else shown
        yield row


def lines_of(network: Network, effect: Effect) -> list[CardLine]:
    """A variable's lines, without points. On a fitted card of two labels, states of equal weight share one."""
    node = network.variables[effect.node.name]
    is_fitted = node.name in weighted_terms(network) and network.shape([network.label or ""]) == (2,)
    groups = _sharing_states(node, effect) if is_fitted else list(np.arange(len(node.states))[:, None])
    lines = (line_of(effect, states, *_names_of_line(node, states, effect)) for states in groups)
    return [line._replace(is_range=_holds_numbers(node)) for line in lines]


def line_of(effect: Effect, states: Integers, *names: str) -> CardLine:
    """These states as one line, with the weight of the first and without points."""
    rows, first = effect.rows[states].sum(), states[0]
    rate = np.nansum(effect.rows[states] * effect.rate[states]) / rows if rows > 0 else effect.rate[first]
    return CardLine(names, states, rows, rate, effect.weight[first], effect.errors[first])


def _holds_numbers(node: Discrete) -> bool:
    return bool(len(node.order) and (node.ordered or node.ranks is not None))


def _sharing_states(node: Discrete, effect: Effect) -> list[Integers]:
    """The states of each line. Those in an order stay in it, and categories go from the riskiest down.

    A gap or a special value comes last, and shares a line only where `groups` say so.
    """
    ordinary = node.order if len(node.order) else np.flatnonzero(node.is_ordinary)
    if not len(node.order):
        ordinary = ordinary[np.argsort(-effect.weight[ordinary], kind="stable")]
    listed = np.concatenate([ordinary, np.flatnonzero(~node.is_ordinary)])
    starts = (np.diff(effect.weight[listed], prepend=np.inf) != 0) | ~node.is_ordinary[listed]
    lines = np.empty(len(listed), dtype=np.intp)
    lines[listed] = starts.cumsum()
    for states in node.grouped_states():
        lines[np.isin(lines, lines[states])] = lines[states].min()
    return [listed[lines[listed] == line] for line in np.unique(lines)]


def _names_of_line(node: Discrete, states: Integers, effect: Effect) -> list[str]:
    ordinary, others = states[node.is_ordinary[states]], states[~node.is_ordinary[states]]
    if _holds_numbers(node) and len(ordinary):
        places = np.flatnonzero(np.isin(node.order, ordinary))
        runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
        return [
            *(node.range_label(*run[[0, -1]].tolist()) for run in runs),
            *(node.state_labels[at] for at in others),
        ]
    if not len(node.order):
        ordinary = ordinary[np.argsort(-effect.rows[ordinary], kind="stable")]
    return [node.state_labels[at] for at in (*ordinary, *others)]
