"""What the plots have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bnclassify.drawing import palette
from bnclassify.drawing.lettering import fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def new_figure(title: str, width: float, height: float) -> Figure:
    """A figure that pyplot does not know of, so no window opens and none is left behind."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained", facecolor=palette.PAPER)
    figure.suptitle(fitted(title, 70 * width, 12, bold=True), size=12, weight="bold", color=palette.INK)
    return figure


def style_axes(axes: Axes) -> Axes:
    axes.set_facecolor(palette.PAPER)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(palette.BORDER)
    axes.tick_params(color=palette.BORDER, labelcolor=palette.INK, labelsize=9.5)
    axes.xaxis.label.set_color(palette.MUTED)
    axes.yaxis.label.set_color(palette.MUTED)
    axes.set_axisbelow(True)
    return axes


def bar_chart(title: str, names: Sequence[str], width: float) -> tuple[Figure, Axes]:
    """Axes with a row for each name, the first at the top."""
    figure = new_figure(title, width, 1.5 + 0.32 * len(names))
    axes = style_axes(figure.add_subplot())
    axes.set_yticks(range(len(names)), [fitted(name, 34 * width, 9.5) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=palette.TRACK)
    return figure, axes


def short(name: object) -> str:
    return fitted(str(name), 150, 9.5)
