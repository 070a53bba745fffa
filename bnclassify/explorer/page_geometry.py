"""The graph as the page may show it: in full cards and, where those will not fit, in compact ones."""

from typing import Any

import numpy as np

from bnclassify.drawing.edge_routes import Layout, Sizes, onto_diamonds
from bnclassify.drawing.graph_layout import in_even_columns, lay_out
from bnclassify.drawing.lettering import fitted_apart, text_width
from bnclassify.drawing.looks import MOST_LABELS, MOST_STATES, Bars, bars_of, heading_of
from bnclassify.drawing.shapes import path_data
from bnclassify.explorer.brick_layout import pack
from bnclassify.explorer.page_nodes import PAGE_KINDS
from bnclassify.explorer.range_words import ranges_in_words
from bnclassify.network.curve import ends_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node

# What a 1280 × 800 window leaves for the graph, at the scale that makes its 12-pixel text 11 pixels high.
_CANVAS = (960.0, 740.0)
_MOST_PACKED, _MOST_PACKED_WIDE = 300, 40  # the most nodes that are packed as bricks, and as wide ones

# Pixels, as in explorer.css.
_FRAME, _ROW, _DESCRIPTION, _HISTOGRAM, _FIELD = 54, 20, 18, 74, 28
_BAR_AND_FIGURE, _LONGEST_STATE, _LONGEST_TITLE = 118, 150, 240
_DIAMOND, _DIAMOND_SPREAD, _EXPECTED = 72, 1.7, 116
_COMPACT_HEIGHT, _BRICK, _NARROWEST, _WIDEST, _INSET = 40, 106, 96, 150, 12


def card_shape(variable: Discrete | None, is_label: bool, has_rare_states: bool) -> dict[str, Any]:
    """The labels of a node's bars, and how many of them its full card has room for."""
    labels, firsts, bins = _fixed_bars(variable) if variable else Bars((), (), 0)
    names = fitted_apart(labels, _LONGEST_STATE, 12)
    return {
        "labels": ranges_in_words(variable, labels) if variable else (),
        "firsts": list(firsts) if variable and len(firsts) < len(variable.states) else None,
        "shortLabels": names,
        "nameWidth": round(max((text_width(name, 12) for name in names), default=60)) + 2,
        "histogram": bins,
        "hasRareStates": has_rare_states,  # which are typed into a field
        # The last row of a longer list counts the rest.
        "rows": min(len(labels) - bins, MOST_LABELS if is_label else MOST_STATES),
    }


def _fixed_bars(node: Discrete) -> Bars:
    """Bars that no evidence moves. Without a curve to say where the node lies, they cover all its bins."""
    curve, edges = node.scale.curve, node.scale.edges
    return bars_of(node, curve.masses(ends_of(edges)) if curve and edges else np.ones(len(node.states)))


def arrangements(network: Network, shapes: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """The layouts from the most detailed to the smallest. The page shows the first that it can at a readable size."""
    network = network.with_utility_nodes
    headings = [heading_of(node) for node in network.nodes.values()]
    titles = fitted_apart(headings, _LONGEST_TITLE, 13, bold=True)
    sizes = {
        name: _full_size(node, title, shapes[name]) if name in shapes else _diamond_size(title)
        for (name, node), title in zip(network.nodes.items(), titles, strict=True)
    }
    found = [_in_layers(network, sizes, titles, False)]
    titles = fitted_apart(headings, _WIDEST - _INSET, 12)
    sizes = {
        name: (_compact_width(title, shapes[name], network.faults.get(name)), _COMPACT_HEIGHT)
        if name in shapes
        else _diamond_size(title)
        for name, title in zip(network.nodes, titles, strict=True)
    }
    found.append(_in_layers(network, sizes, titles, True))
    width, height = found[-1]["size"]
    if (width > _CANVAS[0] or height > _CANVAS[1]) and len(sizes) <= _MOST_PACKED:
        brick = (_WIDEST if len(sizes) <= _MOST_PACKED_WIDE else _BRICK, _COMPACT_HEIGHT)
        titles = fitted_apart(headings, brick[0] - _INSET, 12)
        found.append(
            _page_layout(network, pack(network, brick, _CANVAS), dict.fromkeys(sizes, brick), titles, True)
        )
    return found


def _full_size(node: Node, title: str, shape: dict[str, Any]) -> tuple[float, float]:
    width = max(shape["nameWidth"] + _BAR_AND_FIGURE, text_width(title, 13, bold=True) + 22, 160)
    extras = _DESCRIPTION * bool(node.description) + _HISTOGRAM * bool(shape["histogram"])
    extras += _FIELD * shape["hasRareStates"]
    return round(width), _FRAME + shape["rows"] * _ROW + extras + PAGE_KINDS[node.type].extra_height


def _diamond_size(title: str) -> tuple[float, float]:
    """The size of a utility's diamond, which holds its name over its expected value."""
    return round(_DIAMOND_SPREAD * max(text_width(title, 12, bold=True), _EXPECTED)), _DIAMOND


def _compact_width(title: str, shape: dict[str, Any], fault: Discrete | None) -> float:
    state = max(shape["nameWidth"], text_width(fault.fault_label, 12) + 6 if fault else 0)
    return round(min(max(text_width(title, 12) + _INSET + 2, state + 54, _NARROWEST), _WIDEST))


def _in_layers(network: Network, sizes: Sizes, titles: list[str], is_compact: bool) -> dict[str, Any]:
    sizes = in_even_columns(network, sizes)
    return _page_layout(network, lay_out(network, sizes, _CANVAS, fill=True), sizes, titles, is_compact)


def _page_layout(
    network: Network, layout: Layout, sizes: Sizes, titles: list[str], is_compact: bool
) -> dict[str, Any]:
    """A layout as the plain values that the page's script reads."""
    position = {name: at for at, name in enumerate(network.nodes)}
    return {
        "compact": is_compact,
        "tangled": layout.is_tangled,
        "size": (layout.width, layout.height),
        "titles": titles,
        "boxes": [[round(value, 1) for value in (*layout.corners[name], *sizes[name])] for name in position],
        "edges": [
            {
                "ends": (position[route.parent], position[route.child]),
                "line": path_data(route.line),
                "head": path_data(route.head),
                "faint": route.faint,
            }
            for route in onto_diamonds(layout, sizes, network.utilities).routes
        ],
    }
