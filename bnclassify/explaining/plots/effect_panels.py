"""The effects as small multiples: a panel for each feature, the strongest first, all on one scale."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import plural
from bnclassify.drawing import palette
from bnclassify.drawing.lettering import fitted
from bnclassify.drawing.plot_style import new_figure, short, style_axes
from bnclassify.explaining.effects import Effect, Effects
from bnclassify.network.additive import Points
from bnclassify.network.nodes import Binned
from bnclassify.tabular.spelling.names import spell

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS, _ACROSS, _MOST_STATES = 12, 3, 20
_MOST_PARTED_BINS = 60  # lines between more bars would cover them
_LEVEL = 0.95
_ROWS_HEIGHT = 0.22  # of a panel, under its curve


def effect_panels(effects: Effects, points: Points | None = None) -> Figure:
    """Draw the weights. With the scale of a card, each panel also has an axis of its points."""
    shown = effects.features[:_MOST_PANELS]
    across = max(min(len(shown), _ACROSS), 1)
    down = max(math.ceil(len(shown) / across), 1)
    title = f"Each feature's weight for {effects.label} = {effects.towards}"
    if len(shown) < len(effects.features):
        title += f", the strongest {len(shown)} of {len(effects.features):,}"
    figure = new_figure(title, max(4.3 * across, 7.0), 0.9 + 3.1 * down)
    bands = [effects.band(effect, _LEVEL) for effect in shown]
    limit = _shared_limit(shown)
    for place, (effect, band) in enumerate(zip(shown, bands, strict=True)):
        _draw_panel(axes := style_axes(figure.add_subplot(down, across, place + 1)), effect, band, limit)
        if points is not None:
            _add_points_axis(axes, float(points.of_weight(1.0)), limit)
    is_counted = any(effect.node.learns for effect in shown)
    legend = [
        f"Log-odds: above 0 favours {short(effects.towards)}{'' if points is None else ', and costs points'}.",
        f"Band: {_LEVEL:.0%} credible interval." if any(band is not None for band in bands) else "",
        "Grey: the rows in each state or bin." if is_counted else "Grey: how likely each value is.",
    ]
    figure.supxlabel(" ".join(filter(None, legend)), size=9.5, color=palette.MUTED)
    return figure


def _add_points_axis(axes: Axes, per_weight: float, limit: float) -> None:
    from matplotlib.ticker import MaxNLocator

    right, most = axes.secondary_yaxis("right"), abs(limit * per_weight)
    ticks = [tick for tick in MaxNLocator(6, integer=True).tick_values(-most, most) if abs(tick) <= most]
    right.set_yticks(np.divide(ticks, per_weight), [f"{tick:+g}" if tick else "0" for tick in ticks])
    right.set_ylabel("points", size=9, color=palette.MUTED)
    right.tick_params(colors=palette.MUTED, labelsize=9)
    right.spines["right"].set_color(palette.BORDER)


def _shared_limit(effects: Sequence[Effect]) -> float:
    """Find the limit of the panels' shared scale. A curve's far tails are left out, as they would flatten the rest."""
    usual = [
        one.weight[one.share > 0.05 * one.share.max()] if one.is_curve else one.weight for one in effects
    ]
    weights = np.abs(np.concatenate([[0.1], *usual]))
    return 1.25 * float(weights[np.isfinite(weights)].max())


def _draw_panel(axes: Axes, effect: Effect, band: Floats | None, limit: float) -> None:
    node = effect.node
    # An infinite weight lies on the edge of the panel.
    weight = np.clip(effect.weight, -1e3, 1e3) if effect.is_curve else np.clip(effect.weight, -limit, limit)
    band = None if band is None else np.clip(band, -3 * limit, 3 * limit)
    rows = np.where(np.isnan(effect.rows), effect.share, effect.rows)
    floor = -limit * (1 + 2 * _ROWS_HEIGHT)
    heights = 2 * _ROWS_HEIGHT * limit * 0.9
    if not node.has_states:
        numbers = np.array(effect.states)
        _draw_curve(axes, numbers, weight, band)
        axes.fill_between(
            numbers, floor, floor + heights * rows / (rows.max() or 1), color=palette.BORDER, lw=0
        )
    elif edges := node.summary.get("edges"):
        if (
            isinstance(node, Binned) and node.has_whole_bins
        ):  # so that a number lies on its step, and not at its end
            edges = [math.floor(edge) + 0.5 for edge in edges]
        _draw_bins(axes, effect, _bin_ends(edges), weight, band, floor, heights * rows / (rows.max() or 1))
    else:
        kept = _states_to_draw(effect, rows)
        ranks = effect.variable.ranks if effect.variable else None
        is_numeric = ranks is not None and len(ranks) == len(kept) > 1
        places = np.array([effect.states[at] for at in kept] if is_numeric else range(len(kept)), float)
        _draw_dots(
            axes,
            places,
            weight[kept],
            None if band is None else band[:, kept],
            floor,
            heights * rows[kept] / (rows.max() or 1),
        )
        if is_numeric:
            axes.plot(places, weight[kept], color=palette.BLUE, lw=1)
            axes.locator_params(axis="x", integer=True)
        else:
            _name_ticks(axes, places, [spell(effect.states[at]) for at in kept])
        if left := len(effect.states) - len(kept):
            axes.set_xlabel(f"and {plural(left, 'rarer state')}")
    axes.axhline(0, color=palette.INK, lw=0.7)
    axes.set_ylim(floor, limit * 1.03)
    axes.set_yticks([tick for tick in axes.get_yticks() if abs(tick) <= limit])
    axes.set_title(
        fitted(f"{node.name} ({node.unit})" if node.unit else node.name, 280, 11), size=11, color=palette.INK
    )


def _states_to_draw(effect: Effect, rows: Floats) -> Integers:
    """Order the states to draw. Amounts rise, with any gap last. Other states go by weight, less the rarest."""
    ranks = effect.variable.ranks if effect.variable else None
    if ranks is not None:
        return np.concatenate([ranks, np.setdiff1d(np.arange(len(rows)), ranks)])
    kept = np.sort(np.argsort(-rows, kind="stable")[:_MOST_STATES])
    return kept[np.argsort(-effect.weight[kept], kind="stable")]


def _bin_ends(edges: Sequence[float]) -> Floats:
    """The ends of the bins. The two outer bins have no end, and are drawn a sixth as wide as the rest together."""
    margin = (edges[-1] - edges[0]) / 6 or abs(edges[0]) / 2 or 1.0
    return np.array([edges[0] - margin, *edges, edges[-1] + margin])


def _draw_curve(axes: Axes, numbers: Floats, weight: Floats, band: Floats | None) -> None:
    if band is not None:
        axes.fill_between(numbers, *band, color=palette.BLUE, alpha=0.2, lw=0)
    axes.plot(numbers, weight, color=palette.BLUE, lw=1.8)


def _draw_bins(
    axes: Axes,
    effect: Effect,
    ends: Floats,
    weight: Floats,
    band: Floats | None,
    floor: float,
    heights: Floats,
) -> None:
    """Draw the bins on the number line, and special values and gaps as named dots to the right of it."""
    bins, span = len(ends) - 1, ends[-1] - ends[0]
    stairs = np.arange(bins).repeat(2)
    _draw_curve(axes, ends.repeat(2)[1:-1], weight[stairs], None if band is None else band[:, stairs])
    axes.bar(
        ends[:-1],
        heights[:bins],
        np.diff(ends),
        floor,
        align="edge",
        color=palette.BORDER,
        edgecolor=palette.PAPER,
        lw=0.5 if bins <= _MOST_PARTED_BINS else 0,
    )
    places = ends[-1] + span * 0.2 * np.arange(1, len(weight) - bins + 1)
    if len(places):
        axes.set_xlim(ends[0], ends[-1])
        ticks = [tick for tick in axes.get_xticks() if ends[0] <= tick <= ends[-1]][::2]
        _draw_dots(
            axes,
            places,
            weight[bins:],
            None if band is None else band[:, bins:],
            floor,
            heights[bins:],
            span * 0.1,
        )
        _name_ticks(
            axes,
            np.array([*ticks, *places]),
            [*(f"{tick:g}" for tick in ticks), *map(spell, effect.states[bins:])],
        )
    axes.set_xlim(ends[0], places[-1] + span * 0.1 if len(places) else ends[-1])


def _draw_dots(
    axes: Axes,
    places: Floats,
    weight: Floats,
    band: Floats | None,
    floor: float,
    heights: Floats,
    width: float = 0.7,
) -> None:
    if band is not None:
        axes.bar(places, band[1] - band[0], width / 2, band[0], color=palette.BLUE, alpha=0.2, lw=0)
    axes.scatter(places, weight, 22, palette.BLUE, zorder=3)
    axes.bar(places, heights, width, floor, color=palette.BORDER, lw=0)


def _name_ticks(axes: Axes, places: Floats, names: Sequence[str]) -> None:
    axes.set_xticks(places, [fitted(name, 95, 8.5) for name in names], size=8.5)
    if len(names) * max(map(len, names)) > 44:
        for label in axes.get_xticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
