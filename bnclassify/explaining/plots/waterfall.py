"""An explanation as a waterfall: from the prior log-odds, step by step, to the posterior."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import TYPE_CHECKING

from bnclassify.basics.printing import signed
from bnclassify.drawing import palette
from bnclassify.drawing.plot_style import bar_chart, short
from bnclassify.explaining.explanation import Explanation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STEPS = 16


def waterfall(explanation: Explanation) -> Figure:
    names, weights = zip(*explanation.steps(_MOST_STEPS), strict=True)
    # An infinite weight is drawn, hatched, longer than all the others together.
    endless = 1.5 * sum(abs(weight) for weight in weights if math.isfinite(weight)) or 1.0
    ends = list(
        accumulate(weight if math.isfinite(weight) else math.copysign(endless, weight) for weight in weights)
    )
    starts = [0.0, *ends[:-1], 0.0]
    colours = [palette.BLUE if weight >= 0 else palette.ORANGE for weight in weights[1:]]
    rows = zip(
        starts,
        [*ends, ends[-1]],
        [*weights, explanation.log_odds],
        [palette.EDGE, *colours, palette.NAVY],
        strict=True,
    )
    figure, axes = bar_chart(explanation.heading, [*names, "posterior"], 8.0)
    for row, (start, end, weight, colour) in enumerate(rows):
        hatch = None if math.isfinite(weight) else "//"
        axes.barh(row, end - start, 0.62, start, color=colour, hatch=hatch, edgecolor=palette.PAPER, lw=0)
        axes.annotate(
            signed(weight), (max(start, end), row), (4, 0), textcoords="offset points", va="center", size=9
        )
    axes.vlines(
        ends,
        [row - 0.31 for row in range(len(ends))],
        [row + 1.31 for row in range(len(ends))],
        palette.FAINT,
        lw=0.8,
    )
    axes.axvline(0, color=palette.INK, lw=0.8)
    low, high = min(0.0, *ends), max(0.0, *ends)
    span = (high - low) or 1.0
    axes.set_xlim(low - 0.04 * span, high + 0.15 * span)
    if math.isinf(explanation.log_odds):
        axes.set_xticks([0])
    against, towards = (
        short(explanation.state_label(state)) for state in (explanation.against, explanation.towards)
    )
    axes.set_xlabel(f"← {against}      log-odds      {towards} →")
    return figure
