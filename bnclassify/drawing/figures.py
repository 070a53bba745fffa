"""A scene as a Matplotlib figure, and any figure as the bytes of a file."""

from __future__ import annotations

import io
import math
import warnings
from typing import TYPE_CHECKING, Any

from bnclassify.basics.messages import listing
from bnclassify.drawing.lettering import families_for, printable
from bnclassify.drawing.palette import PAPER
from bnclassify.drawing.shapes import Scene, Shape, Words
from bnclassify.errors import warn

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.path import Path

_DOTS_PER_INCH = 160
_MOST_PIXELS, _LONGEST_SIDE = 40e6, 30_000
# Text stays text, and the same picture gives the same bytes.
_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "bnclassify", "pdf.fonttype": 42}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def figure_bytes(figure: Figure, kind: str) -> bytes:
    import matplotlib
    from matplotlib.text import Text

    texts = figure.findobj(Text)
    families, lacking = families_for(printable(text.get_text()) for text in texts)
    if lacking and kind != "svg":
        warn(f"no installed font has {listing(sorted(lacking))}. Install one that does, or draw an .svg.")
    for text in texts:
        text.set(parse_math=False, usetex=False, fontfamily=[*families, "sans-serif"])
    width, height = figure.get_size_inches()
    dpi = min(_DOTS_PER_INCH, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))
    content = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(content, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return content.getvalue()


def to_figure(scene: Scene) -> Figure:
    from matplotlib.collections import PathCollection
    from matplotlib.figure import Figure
    from matplotlib.transforms import Affine2D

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
    from matplotlib.path import Path

    codes = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3, "C": Path.CURVE4, "Z": Path.CLOSEPOLY}
    # Matplotlib wants a point even where a path closes, and ignores it.
    pairs = [(point, codes[verb]) for verb, points in shape.steps for point in points or [(0.0, 0.0)]]
    return Path([point for point, _ in pairs], [code for _, code in pairs])
