"""A model's card or effects for a page that leaves the building: nothing in it rests on a few rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnclassify.evaluation.groups import too_small
from bnclassify.explaining.effects import Effect
from bnclassify.explaining.reports import figure, signed
from bnclassify.factors.arrays import Integers
from bnclassify.network.additive import Card
from bnclassify.network.card_lines import line_groups, line_text
from bnclassify.network.nodes import Discrete
from bnclassify.values.names import MISSING_STATE, listing, plural
from bnclassify.values.numbers import percent

FEWEST_ROWS = 10
WITHHELD = "*"
_CURVE_LINES, _MOST_LINES = 7, 40


class Line(NamedTuple):
    text: str
    rows: str
    rate: str
    weight: str
    error: str
    points: str
    bar: float  # the weight, to be drawn


def lines_of(effect: Effect, card: Card | None) -> list[Line]:
    node = effect.node
    if not isinstance(node, Discrete):
        return list(_leaf_lines(effect))
    # A name that few rows have may be a person's. Bins, amounts and what the model's author wrote are no one's.
    is_private = (effect.rows < FEWEST_ROWS) & (not node.declared and not getattr(node, "ordered", False))
    is_private &= np.array(node.states) != MISSING_STATE
    groups = line_groups(node, effect.weight) if card else list(np.arange(len(node.states))[:, None])
    named = [states for states in groups if not is_private[states].all()]
    unnamed = [states for states in groups if is_private[states].all()]
    groups = [*named, *([np.concatenate(unnamed)] if unnamed else [])]
    hidden = too_small({at: effect.rows[states].sum() for at, states in enumerate(groups)}, FEWEST_ROWS)
    lines = [
        _line(effect, states, _text(node, effect, states, is_private[states]), card, is_hidden=at in hidden)
        for at, states in enumerate(groups)
    ]
    if card is None and len(lines) > _MOST_LINES:
        commonest = np.argsort([-effect.share[states].sum() for states in groups], kind="stable")[
            :_MOST_LINES
        ]
        rest = Line(f"and {len(lines) - _MOST_LINES:,} more", "", "", "", "", "", 0.0)
        return [*(lines[at] for at in np.sort(commonest)), rest]
    return lines


def _text(node: Discrete, effect: Effect, states: Integers, is_private: np.ndarray) -> str:
    rare = plural(int(is_private.sum()), "rare value")
    if is_private.all():
        return rare
    if len(states) == 1 or (not is_private.any() and (getattr(node, "ordered", False) or node.monotone)):
        return line_text(node, states, effect.rows)
    return listing([node.states[at] for at in states[~is_private]], 200) + f" and {rare}" * bool(
        is_private.any()
    )


def _line(effect: Effect, states: Integers, text: str, card: Card | None, *, is_hidden: bool) -> Line:
    rows, weights, error = effect.rows[states].sum(), effect.weight[states], effect.errors[states[0]]
    if is_hidden:
        counted = WITHHELD, WITHHELD
    elif np.isnan(rows):
        counted = "", "" if np.isnan(rate := effect.rate[states[0]]) else percent(rate)
    else:
        counted = (
            f"{rows:,.0f}",
            percent(np.nansum(effect.rows[states] * effect.rate[states]) / rows) if rows else "",
        )
    weights = weights[~np.isnan(weights)]
    ends = dict.fromkeys(map(signed, (weights.min(), weights.max()))) if len(weights) else {}
    points = card.points[effect.node.name][states] if card else np.zeros(0)
    scored = dict.fromkeys(f"{own:+d}" for own in (points.min(), points.max())) if card else {}
    is_one = len(ends) == 1
    return Line(
        text,
        *counted,
        " to ".join(ends),
        f"{error:.2f}" if is_one and not np.isnan(error) else "",
        " to ".join(scored),
        float(weights[0]) if is_one else 0.0,
    )


def _leaf_lines(effect: Effect) -> Iterator[Line]:
    """Some points along a curve, or the telling words that are not rare."""
    if effect.node.has_states:
        shown = np.flatnonzero(~(effect.rows < FEWEST_ROWS))
    else:
        shown = np.linspace(0, len(effect.states) - 1, _CURVE_LINES).round().astype(np.intp)
        step = float(np.ptp(np.array(effect.states, dtype=float))) / _CURVE_LINES
        effect = replace(effect, states=[figure(float(number), step) for number in effect.states])
    for at in shown.tolist():
        yield _line(effect, np.array([at]), str(effect.states[at]), None, is_hidden=False)
