"""Where each node's card stands, and how each edge runs.

Graphviz places a general network. It would put 35 features in one row, so a label with many children
stands beside columns of them instead, and its edges share a trunk.
"""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bnclassify.network.network import Network
from bnclassify.visual.graph.shapes import ARROW_LENGTH, Point, Step, arrowhead, rounded

Sizes = Mapping[str, tuple[float, float]]  # each card's width and height

_ASPECT = 1.6  # of a slide or a screen
_MOST_IN_A_ROW = 5
_SMALL, _LARGE = 8, 150  # nodes
_GAP, _GUTTER, _LINKED_GUTTER = 16.0, 40.0, 64.0
_TRUNK_OFFSET, _TRUNK_HEADROOM, _ENTRY_DEPTH = 24.0, 20.0, 14.0
_SPACING = {"TB": 24.0, "LR": 10.0}  # between the cards of a layer
_GRAPHVIZ = threading.Lock()  # it keeps its state in globals


@dataclass(frozen=True)
class Route:
    parent: str
    child: str
    line: Sequence[Step]
    head: Sequence[Step]
    faint: bool = False  # one of the label's edges, where the edges between features say more


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    corners: Mapping[str, Point]  # each card's top left
    routes: Sequence[Route]


def hub_of(network: Network) -> str | None:
    """A root with too many children for one row, which is a parent of most other nodes."""
    roots = [name for name, node in network.nodes.items() if not node.parents]
    hub = max(roots, key=lambda name: len(network.children[name]))
    children = len(network.children[hub])
    return hub if children > _MOST_IN_A_ROW and children >= 0.75 * (len(network.nodes) - 1) else None


def in_even_columns(network: Network, sizes: Sizes) -> Sizes:
    """The sizes, with every card that will stand in a column as wide as the widest."""
    if (hub := hub_of(network)) is None:
        return sizes
    common = max(width for name, (width, _) in sizes.items() if name != hub)
    return {name: size if name == hub else (common, size[1]) for name, size in sizes.items()}


def lay_out(network: Network, sizes: Sizes) -> Layout:
    edges = [(parent, name) for name, node in network.nodes.items() for parent in node.parents]
    if (hub := hub_of(network)) is not None:
        return _beside_hub(hub, sizes, edges)
    downwards = _layered(sizes, edges, "TB", 48.0)
    if not _SMALL < len(sizes) <= _LARGE:
        return downwards
    sideways = [_layered(sizes, edges, "LR", _LINKED_GUTTER, tiers=tiers) for tiers in (1, 2)]
    return min(downwards, *sideways, key=lambda layout: max(layout.width, layout.height * _ASPECT))


def _layered(
    sizes: Sizes,
    edges: Sequence[tuple[str, str]],
    direction: str,
    gutter: float,
    origin: Point = (0, 0),
    tiers: int = 1,
) -> Layout:
    """Graphviz sees only numbered, empty boxes, so no name can be misread and no font is needed.

    Childless nodes are dealt out over `tiers` layers, which shortens a crowded last one.
    """
    import pygraphviz

    names = list(sizes)
    number = {name: str(position) for position, name in enumerate(names)}
    parents = {parent for parent, _ in edges}
    tier = {name: at % tiers for at, name in enumerate(name for name in names if name not in parents)}
    effort = {"nslimit": 2, "mclimit": 0.3, "splines": "line"} if len(names) > _LARGE else {"mclimit": 4}
    with _GRAPHVIZ:
        graph = pygraphviz.AGraph(directed=True, rankdir=direction, ranksep=gutter / 72, **effort)
        graph.graph_attr["nodesep"] = _SPACING[direction] / 72
        for name, (width, height) in sizes.items():
            graph.add_node(
                number[name], label="", shape="box", fixedsize=True, width=width / 72, height=height / 72
            )
        for parent, child in edges:
            graph.add_edge(number[parent], number[child], minlen=1 + tier.get(child, 0))
        graph.layout("dot")
        _, _, right, top = map(float, graph.graph_attr["bb"].split(","))
        centres = [graph.get_node(number[name]).attr["pos"] for name in names]
        splines = [graph.get_edge(number[parent], number[child]).attr["pos"] for parent, child in edges]
        graph.close()

    def point(text: str) -> Point:
        x, y = text.split(",")[-2:]
        return origin[0] + float(x), origin[1] + top - float(y)

    corners = {
        name: (x - sizes[name][0] / 2, y - sizes[name][1] / 2)
        for name, (x, y) in zip(names, map(point, centres), strict=True)
    }
    routes = []
    for (parent, child), spline in zip(edges, splines, strict=True):
        tip, start, *controls = map(point, spline.split())
        curves = [("C", controls[at : at + 3]) for at in range(0, len(controls), 3)]
        line: list[Step] = [("M", [start]), *curves, ("L", [_midway(controls[-1], tip)])]
        routes.append(Route(parent, child, line, arrowhead(controls[-1], tip)))
    return Layout(right, top, corners, routes)


def _beside_hub(hub: str, sizes: Sizes, edges: Sequence[tuple[str, str]]) -> Layout:
    others = [edge for edge in edges if edge[0] != hub]
    linked = {name for edge in others for name in edge}
    left = sizes[hub][0] + _GUTTER + _TRUNK_OFFSET
    corners: dict[str, Point] = {}
    routes: list[Route] = []
    depth = 0.0
    if others:
        linked_sizes = {name: size for name, size in sizes.items() if name in linked}
        part = _layered(linked_sizes, others, "LR", _LINKED_GUTTER, (left, _TRUNK_HEADROOM))
        corners, routes, depth = dict(part.corners), list(part.routes), part.height
        left += part.width + _GUTTER
    loose = {name: size for name, size in sizes.items() if name != hub and name not in linked}
    corners |= _in_columns(loose, left, max(depth, sizes[hub][1]))
    height = max(sizes[hub][1], *(y + sizes[name][1] for name, (_, y) in corners.items()))
    width = max(x + sizes[name][0] for name, (x, _) in corners.items())
    first = min(x for x, _ in corners.values())
    start = (sizes[hub][0], height / 2)
    trunk = [
        _along_trunk(hub, child, start, first, corners[child], faint=bool(others))
        for parent, child in edges
        if parent == hub
    ]
    corners[hub] = (0.0, (height - sizes[hub][1]) / 2)
    return Layout(width, height, corners, trunk + routes)


def _in_columns(sizes: Sizes, left: float, least_depth: float) -> dict[str, Point]:
    """Cards in reading order, each at the foot of the shortest column."""
    if not sizes:
        return {}
    pitch = max(width for width, _ in sizes.values()) + _GUTTER
    length = sum(height + _GAP for _, height in sizes.values())
    count = min(
        range(1, len(sizes) + 1),
        key=lambda count: max(left + count * pitch, _ASPECT * max(length / count, least_depth)),
    )
    feet = [_TRUNK_HEADROOM] * count
    corners = {}
    for name, (_, height) in sizes.items():
        column = feet.index(min(feet))
        corners[name] = (left + column * pitch, feet[column])
        feet[column] += height + _GAP
    return corners


def _along_trunk(hub: str, child: str, start: Point, first: float, corner: Point, faint: bool) -> Route:
    """Out of the hub, over the top of the columns, and down the gutter beside the child."""
    riser, gutter = first - _TRUNK_OFFSET, corner[0] - _TRUNK_OFFSET
    tip = (corner[0], corner[1] + _ENTRY_DEPTH)
    base = (tip[0] - ARROW_LENGTH + 1, tip[1])
    over = [] if math.isclose(riser, gutter, abs_tol=1) else [(riser, 0.0), (gutter, 0.0)]
    line = rounded([start, (riser, start[1]), *over, (gutter, tip[1]), base], 8.0)
    return Route(hub, child, line, arrowhead(base, tip), faint)


def _midway(one: Point, other: Point) -> Point:
    return (one[0] + other[0]) / 2, (one[1] + other[1]) / 2
