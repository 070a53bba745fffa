"""The graph in Graphviz's language, for people who want to restyle it."""

from collections.abc import Mapping
from html import escape

from bnclassify.drawing import palette
from bnclassify.drawing.graph_layout import hub_of
from bnclassify.drawing.lettering import printable
from bnclassify.drawing.looks import Bar, NodeCard
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.numbers import percent

_BAR = 60
_SHAPES = {
    "chance": "",
    "decision": "shape=box, penwidth=2, margin=0, ",
    "utility": "shape=diamond, margin=0, ",
}


def to_dot(network: Network, cards: Mapping[str, NodeCard]) -> str:
    # A name in an identifier would be split at a colon, so nodes are numbered.
    ids = {name: f"n{position}" for position, name in enumerate(cards)}
    lines = [
        f"rankdir={'TB' if hub_of(network) is None else 'LR'}",
        f'node [shape=plain, fontname="Helvetica", fontsize=11, fontcolor="{palette.INK}"]',
        f'edge [color="{palette.EDGE}"]',
        *(
            f"{ids[name]} [{_SHAPES[card.role]}label=<{_dot_label(card, bool(network.utilities))}>]"
            for name, card in cards.items()
        ),
        *(f"{ids[parent]} -> {ids[name]}" for name in cards for parent in network.nodes[name].parents),
    ]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _dot_label(card: NodeCard, is_rounded: bool) -> str:
    """`is_rounded` tells a card from a decision's box. A box or a diamond is its own frame."""
    band = palette.PALE_ORANGE if card.observed else palette.PALE_BLUE
    border = palette.ORANGE if card.observed else palette.NAVY if card.is_label else palette.BORDER
    rows = [f'<td colspan="3" bgcolor="{band}"><b>{_dot_escaped(card.name)}</b></td>']
    if card.description:
        rows.append(_dot_wide_row(card.description))
    rows += [_dot_bar_row(card, bar) for bar in card.rows]
    if card.table:
        cells = ("".join(f"<td>{_dot_escaped(cell)}</td>" for cell in row) for row in card.table)
        table = "".join(f"<tr>{row}</tr>" for row in cells)
        rows.append(f'<td colspan="3"><table border="0" cellborder="1" cellspacing="0">{table}</table></td>')
    rows += [_dot_wide_row(text) for text in (card.note, card.origin) if text]
    body = "".join(f"\n    <tr>{row}</tr>" for row in rows)
    width = 0 if card.role != "chance" else 2 if card.observed else 1
    style = ' style="rounded"' if is_rounded else ""
    return f'<table{style} border="{width}" color="{border}" cellborder="0" cellspacing="3">{body}</table>'


def _dot_wide_row(text: str) -> str:
    return f'<td colspan="3" align="left">{_dot_escaped(text)}</td>'


def _dot_bar_row(card: NodeCard, bar: Bar) -> str:
    colour = palette.ORANGE if card.observed else palette.BLUE
    filled = round(_BAR * bar.probability / card.full_bar)
    cells = "".join(
        f'<td width="{width}" height="9" bgcolor="{fill}"></td>'
        for width, fill in ((filled, colour), (_BAR - filled, palette.TRACK))
        if width
    )
    return (
        f'<td align="left">{_dot_escaped(bar.name)}</td>'
        f'<td><table border="0" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table></td>'
        f'<td align="right">{_dot_escaped(percent(bar.probability))}</td>'
    )


def _dot_escaped(text: str) -> str:
    r"""Text escaped for an HTML label. Backslashes are doubled, since even there `\N` is the node's identifier."""
    return escape(printable(text), quote=False).replace("\\", "\\\\") or " "
