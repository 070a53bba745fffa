"""A scene as SVG, whose text can be searched and whose nodes have their full names as tooltips."""

from html import escape

from bnclassify.drawing.lettering import printable
from bnclassify.drawing.palette import PAPER
from bnclassify.drawing.shapes import Scene, Shape, Words, path_data

_FONTS = "'DejaVu Sans', Verdana, Helvetica, Arial, sans-serif"


def to_svg(scene: Scene) -> str:
    size = f'width="{scene.width:.0f}" height="{scene.height:.0f}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
        f'viewBox="{scene.left:.0f} {scene.top:.0f} {scene.width:.0f} {scene.height:.0f}" '
        f'role="img" font-family="{_FONTS}">',
        f"<title>{_svg_escaped(scene.title)}</title>",
        f'<rect x="{scene.left:.0f}" y="{scene.top:.0f}" {size} rx="8" fill="{PAPER}"/>',
    ]
    for group in scene.groups:
        lines.append(f'<g class="{group.kind}"><title>{_svg_escaped(group.title)}</title>')
        lines += [_svg_path(mark) if isinstance(mark, Shape) else _svg_text(mark) for mark in group.marks]
        lines.append("</g>")
    return "\n".join([*lines, "</svg>", ""])


def _svg_path(shape: Shape) -> str:
    stroke = "" if shape.stroke == "none" else f' stroke="{shape.stroke}" stroke-width="{shape.width}"'
    return f'<path d="{path_data(shape.steps)}" fill="{shape.fill}"{stroke}/>'


def _svg_text(words: Words) -> str:
    x, y = words.at
    weight = ' font-weight="bold"' if words.bold else ""
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" font-size="{words.size}" fill="{words.colour}" '
        f'text-anchor="{words.anchor}"{weight}>{_svg_escaped(words.text)}</text>'
    )


def _svg_escaped(text: str) -> str:
    return escape(printable(text), quote=False)
