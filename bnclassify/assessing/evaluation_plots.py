"""An evaluation as four plots: the decisions or predictions by label, and the ROC, precision and calibration."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bnclassify.assessing.evaluation import Evaluation
from bnclassify.basics.messages import plural
from bnclassify.drawing import palette
from bnclassify.drawing.plot_style import new_figure, short, style_axes
from bnclassify.tabular.spelling.numbers import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FEW_LABELS, _MOST_NAMED = 6, 40


def evaluation_plots(evaluation: Evaluation, *, for_paper: bool = False) -> Figure:
    caught = evaluation.recall.to_dict()[evaluation.positive]
    title = (
        f"Accuracy {percent(evaluation.accuracy)} (majority label {percent(evaluation.baseline['accuracy'])})"
    )
    if evaluation.is_unbalanced or evaluation.decisions is not None:
        baseline = f"baseline {evaluation.baseline['log_loss']:.3f}"
        title = f"Log loss {evaluation.log_loss:.3f} ({baseline}) and AUC {evaluation.auc:.3f}"
    if evaluation.positive_share and evaluation.decisions is None:
        title += f", catching {percent(caught)} of {short(evaluation.positive)},"
    title += f" on {plural(evaluation.rows, 'row')}{evaluation.method}"
    if for_paper:
        figure = new_figure("", 8.0, 7.0)
        axes = figure.subplot_mosaic("RC;PM", gridspec_kw={"hspace": 0.08})
    elif len(evaluation.confusion) <= _FEW_LABELS:
        figure = new_figure(title, 15.0, 4.3)
        axes = figure.subplot_mosaic("MRPC")
    else:
        figure = new_figure(title, 14.0, 10.0)
        axes = figure.subplot_mosaic("MR;MP;MC", width_ratios=[2.6, 1])
    _draw_precision(style_axes(axes["P"]), evaluation)
    _draw_confusion(style_axes(axes["M"]), evaluation)
    _draw_roc(style_axes(axes["R"]), evaluation)
    _draw_calibration(style_axes(axes["C"]), evaluation)
    return figure


def _draw_confusion(axes: Axes, evaluation: Evaluation) -> None:
    """Draw the decisions, or else the confusion. A cell is shaded by its share of the row, so that rare labels show."""
    from matplotlib.colors import LinearSegmentedColormap

    has_costs = evaluation.decisions is not None
    table = evaluation.confusion if evaluation.decisions is None else evaluation.decisions
    counts = table.to_numpy(dtype=float)
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1.0)
    shades = LinearSegmentedColormap.from_list("shades", [palette.TRACK, palette.BLUE, palette.NAVY])
    axes.imshow(shares, cmap=shades, vmin=0, vmax=1, interpolation="none")
    axes.set(
        title="Decisions" if has_costs else "Confusion",
        xlabel=table.columns.name,
        ylabel="true",
        xticks=[],
        yticks=[],
    )
    axes.spines[:].set_visible(False)
    if len(table) > _MOST_NAMED:
        return
    across, few = [short(label) for label in table.columns], len(table) <= _FEW_LABELS
    slanted = len(across) * max(map(len, across)) > (32 if few else 70)
    axes.set_xticks(range(len(across)), across)
    axes.set_yticks(range(len(table)), [short(label) for label in table.index])
    for label in axes.get_xticklabels() if slanted else ():
        label.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0)
    for (row, column), count in np.ndenumerate(counts):
        if count or few:
            colour = palette.PAPER if shares[row, column] > 0.45 else palette.INK
            text = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
            axes.text(column, row, text, ha="center", va="center", color=colour, size=10 if few else 7.5)


def _draw_roc(axes: Axes, evaluation: Evaluation) -> None:
    """Draw the positive label's ROC curve. With more than two labels, the others are drawn faintly behind it."""
    curve, share = evaluation.positive_curve, evaluation.positive_share
    others = list(evaluation.roc.values()) if len(evaluation.confusion) > 2 else []
    for other in others:
        axes.plot(other["false_positive_rate"], other["true_positive_rate"], color=palette.BORDER, lw=1.0)
    axes.plot([0, *curve["false_positive_rate"]], [0, *curve["recall"]], color=palette.BLUE, lw=1.8)
    name = "mean AUC" if others else "AUC"
    area = f"{name} {evaluation.auc:.3f}" if 0 < share < 1 else "needs rows of two labels"
    axes.plot([0, 1], [0, 1], ":", color=palette.FAINT, zorder=0)
    _label_square_axes(
        axes, f"ROC ({area})", "false positive rate", f"recall of {short(evaluation.positive)}"
    )


def _draw_precision(axes: Axes, evaluation: Evaluation) -> None:
    curve, share = evaluation.positive_curve, evaluation.positive_share
    precision = curve["precision"].tolist()
    axes.plot(
        [0, *curve["recall"]], precision[:1] + precision, drawstyle="steps-pre", color=palette.BLUE, lw=1.8
    )
    axes.plot([0, 1], [share, share], ":", color=palette.FAINT, zorder=0)
    title = f"Precision (average {evaluation.average_precision:.3f})" if share else "Precision (no such row)"
    _label_square_axes(axes, title, f"recall of {short(evaluation.positive)}", "precision")


def _draw_calibration(axes: Axes, evaluation: Evaluation) -> None:
    """Draw the calibration. A dot's area follows its number of rows, and the axes end soon after the last dot."""
    table = evaluation.positive_calibration
    points = table["predicted"], table["observed"]
    axes.plot(*points, color=palette.BLUE, lw=1.2)
    axes.scatter(*points, 8 + 40 * table["rows"] / table["rows"].max(), palette.BLUE, clip_on=False)
    axes.plot([0, 1], [0, 1], ":", color=palette.FAINT, zorder=0)
    end = min(1.15 * max(values.max() for values in points), 1.0) or 1.0
    _label_square_axes(
        axes,
        "Calibration",
        f"probability given to {short(evaluation.positive)}",
        "share of rows that had it",
        end,
    )


def _label_square_axes(axes: Axes, title: str, across: str, up: str, end: float = 1.0) -> None:
    limits = (-0.02 * end, 1.02 * end)
    axes.set(title=title, xlabel=across, ylabel=up, xlim=limits, ylim=limits, aspect="equal")
