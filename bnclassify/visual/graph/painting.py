"""A scene as a Matplotlib figure, for PNG and PDF."""

from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from bnclassify.visual.graph.shapes import Scene, Shape, Words
from bnclassify.visual.palette import PAPER

_CODES = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3, "C": Path.CURVE4, "Z": Path.CLOSEPOLY}
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def to_figure(scene: Scene) -> Figure:
    figure = Figure(figsize=(scene.width / 72, scene.height / 72), facecolor=PAPER)
    to_inches = Affine2D().translate(-scene.left, -scene.top - scene.height).scale(1 / 72, -1 / 72)
    transform = to_inches + figure.dpi_scale_trans
    marks = [mark for group in scene.groups for mark in group.marks]
    shapes = [mark for mark in marks if isinstance(mark, Shape)]
    figure.add_artist(
        PathCollection(
            [_path(shape) for shape in shapes],
            facecolors=[shape.fill for shape in shapes],
            edgecolors=[shape.stroke for shape in shapes],
            linewidths=[shape.width for shape in shapes],
            transform=transform,
        )
    )
    for words in marks:
        if isinstance(words, Words):
            figure.text(
                *words.at,
                words.text,
                size=words.size,
                color=words.colour,
                ha=_ALIGNMENTS[words.anchor],
                weight="bold" if words.bold else "normal",
                transform=transform,
            )
    return figure


def _path(shape: Shape) -> Path:
    # Matplotlib wants a point even where a path closes, and ignores it.
    pairs = [(point, _CODES[verb]) for verb, points in shape.steps for point in points or [(0.0, 0.0)]]
    return Path([point for point, _ in pairs], [code for _, code in pairs])
