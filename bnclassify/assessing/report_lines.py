"""A model's card or effects as the report shows them. Whatever rests on a few rows is pooled or withheld."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnclassify.assessing.groups import too_small
from bnclassify.basics.arrays import Flags
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import figure, signed
from bnclassify.explaining.effects import Effect
from bnclassify.network.nodes import Discrete
from bnclassify.scorecards.card_lines import CardLine, line_of
from bnclassify.tabular.spelling.names import MISSING_STATE
from bnclassify.tabular.spelling.numbers import percent

FEWEST_ROWS = 10
WITHHELD = "*"
_CURVE_LINES, _MOST_LINES = 7, 40


class ReportLine(NamedTuple):
    text: str
    rows: str
    rate: str
    weight: str
    error: str
    points: str
    bar: float  # the weight, to be drawn


def variable_lines(node: Discrete, effect: Effect, card_lines: Sequence[CardLine] | None) -> list[ReportLine]:
    """A variable's lines on the card, or else one for each state. Those that only rare values have become one."""
    lines = card_lines or [line_of(effect, np.array([at]), text) for at, text in enumerate(node.state_labels)]
    # A name that few rows have may be a person's. Bins, amounts and what the model's author wrote are no one's.
    is_private = (effect.rows < FEWEST_ROWS) & (not node.declared and not node.ordered)
    is_private &= np.array(node.states) != MISSING_STATE
    pools = [[line] for line in lines if not is_private[line.states].all()]
    pools += filter(None, [[line for line in lines if is_private[line.states].all()]])
    pooled = [line_of(effect, np.concatenate([line.states for line in pool]), "") for pool in pools]
    hidden = too_small({at: line.rows for at, line in enumerate(pooled)}, FEWEST_ROWS)
    shown = [
        _report_line(_public_text(node, pool[0], is_private[whole.states]), whole, pool, at in hidden)
        for at, (pool, whole) in enumerate(zip(pools, pooled, strict=True))
    ]
    if card_lines is None and len(shown) > _MOST_LINES:
        commonest = np.argsort([-effect.share[line.states].sum() for line in pooled], kind="stable")
        rest = ReportLine(f"and {len(shown) - _MOST_LINES:,} more", "", "", "", "", "", 0.0)
        return [*(shown[at] for at in np.sort(commonest[:_MOST_LINES])), rest]
    return shown


def leaf_lines(effect: Effect) -> list[ReportLine]:
    """Some points along a curve, or the telling words that are not rare."""
    if effect.node.has_states:
        texts = {at: str(effect.states[at]) for at in np.flatnonzero(~(effect.rows < FEWEST_ROWS)).tolist()}
    else:
        numbers = np.array(effect.states, dtype=float)
        places = np.linspace(0, len(numbers) - 1, _CURVE_LINES).round().astype(np.intp)
        texts = {at: figure(float(numbers[at]), float(np.ptp(numbers)) / _CURVE_LINES) for at in places}
    lines = (line_of(effect, np.array([at]), text) for at, text in texts.items())
    return [_report_line(line.text, line, [line], False) for line in lines]


def _public_text(node: Discrete, line: CardLine, is_private: Flags) -> str:
    """The line's text with every state named, apart from the rare ones, which are only counted."""
    rare = plural(int(is_private.sum()), "rare value")
    if is_private.all():
        return rare
    if len(line.states) == 1 or (line.is_range and not is_private.any()):
        return line.text
    named = listing([node.states[at] for at in line.states[~is_private]], 200)
    return f"{named} and {rare}" if is_private.any() else named


def _report_line(text: str, whole: CardLine, pool: Sequence[CardLine], is_hidden: bool) -> ReportLine:
    """The rows and rate of the `whole` pool of lines, beside the range of their weights and points."""
    if is_hidden:
        rows, rate = WITHHELD, WITHHELD
    else:
        rows = "" if np.isnan(whole.rows) else f"{whole.rows:,.0f}"
        rate = "" if np.isnan(whole.rate) or whole.rows == 0 else percent(whole.rate)
    weights = [line.weight for line in pool if not np.isnan(line.weight)]
    weight_range = dict.fromkeys(signed(end(weights)) for end in (min, max) if weights)
    points = [line.points for line in pool if line.points is not None]
    points_range = dict.fromkeys(f"{end(points):+d}" for end in (min, max) if points)
    has_one_weight = len(weight_range) == 1
    error = f"{whole.error:.2f}" if has_one_weight and not np.isnan(whole.error) else ""
    bar = float(weights[0]) if has_one_weight else 0.0
    return ReportLine(text, rows, rate, " to ".join(weight_range), error, " to ".join(points_range), bar)
