"""A sensitivity as a tornado: how far each entry moves the posterior, the widest at the top."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bnclassify.drawing import palette
from bnclassify.drawing.plot_style import bar_chart, short
from bnclassify.explaining.sensitivity import Sensitivity, TableEntry

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ENTRIES = 30


def tornado(sensitivity: Sensitivity) -> Figure:
    entries, now = sensitivity.entries[:_MOST_ENTRIES], sensitivity.probability
    figure, axes = bar_chart(sensitivity.heading, [entry.title for entry in entries], 10.0)
    lowered = np.array([entry.posterior_low for entry in entries]) - now
    raised = np.array([entry.posterior_high for entry in entries]) - now
    shared = lowered * raised > 0  # two bars on one side share the row's height
    for label, colour, side, moves in (
        ("entry lowered", palette.ORANGE, -1, lowered),
        ("entry raised", palette.BLUE, 1, raised),
    ):
        rows = np.arange(len(entries)) + 0.16 * side * shared
        axes.barh(rows, 100 * moves, np.where(shared, 0.32, 0.64), 100 * now, color=colour, label=label)
    axes.axvline(100 * now, color=palette.INK, lw=0.8)
    axes.use_sticky_edges = False
    axes.set_xlabel(f"posterior of {short(sensitivity.answer)} (%)")
    notes = [f"{entry.written(entry.value, 3)}, {_flip_note(entry)}" for entry in entries]
    right = axes.secondary_yaxis("right")
    right.set_ticks(range(len(entries)), notes)
    right.tick_params(length=0, labelcolor=palette.MUTED, labelsize=9)
    right.spines["right"].set_visible(False)
    if entries:
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _flip_note(entry: TableEntry) -> str:
    if entry.flips_at is not None:
        return f"flips at {entry.written(entry.flips_at, 3)}"
    return f"no flip {span}" if (span := entry.searched(3)) else "never flips"
