"""Where each node's card stands, so that the graph fills a canvas.

Graphviz places a general network. It would put 35 features in one row, so a label with many children
stands beside columns of them instead, and its edges share a trunk.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bnclassify.drawing.edge_routes import Layout, Route, Sizes, separate_arrowheads
from bnclassify.drawing.shapes import Point
from bnclassify.network.network import Network

Edges = Sequence[tuple[str, str]]

_MOST_IN_A_FAN, _MOST_IN_A_LINKED_FAN = 10, 5
_LARGE = 150  # a graph with more nodes gets a quicker, rougher layout
_GAP, _GUTTER = 14.0, 36.0
_TRUNK_OFFSET, _TRUNK_HEADROOM, _ENTRY_DEPTH = 22.0, 18.0, 12.0
_MOST_STRETCH = 1.7
_CROWDED = 1.6  # times the canvas: so long a rank needs wider gaps beside it, or its edges run together
_GRAPHVIZ = threading.Lock()  # it keeps its state in globals


@dataclass(frozen=True)
class _Layers:
    """One way to ask Graphviz for layers."""

    direction: str
    aligned: bool = False  # all roots stand in the first rank, and all childless nodes in the last
    tiers: int = 1  # childless nodes are spread over this many ranks, which shortens a crowded last one
    handicap: float = 1.0  # how much smaller than the others it must be, where none fits
    ratio: float | None = None  # the height over the width that it is stretched to


_CHOICES = (
    _Layers("TB", aligned=True),
    _Layers("LR", aligned=True),
    _Layers("TB", handicap=1.3),
    _Layers("LR", handicap=1.3),
    _Layers("TB", tiers=2, handicap=1.35),
    _Layers("LR", tiers=2, handicap=1.35),
)


def edges_of(network: Network) -> Edges:
    return [(parent, name) for name, node in network.nodes.items() for parent in node.parents]


def hub_of(network: Network) -> str | None:
    """The hub, if there is one: a root that is a parent of most other nodes, with too many children for one row."""
    roots = [name for name, node in network.nodes.items() if not node.parents]
    hub = max(roots, key=lambda name: len(network.children[name]))
    children = len(network.children[hub])
    most = _MOST_IN_A_FAN if len(edges_of(network)) == children else _MOST_IN_A_LINKED_FAN
    return hub if children > most and children >= 0.75 * (len(network.nodes) - 1) else None


def in_even_columns(network: Network, sizes: Sizes) -> Sizes:
    """The sizes, with every card that will stand in a column as wide as the widest."""
    if (hub := hub_of(network)) is None:
        return sizes
    linked = {name for edge in edges_of(network) if edge[0] != hub for name in edge}
    loose = {name: size for name, size in sizes.items() if name != hub and name not in linked}
    common = max((width for width, _ in loose.values()), default=0.0)
    return {**sizes, **{name: (common, height) for name, (_, height) in loose.items()}}


def lay_out(network: Network, sizes: Sizes, canvas: Point, fill: bool = False) -> Layout:
    """The plainest layout that fits the canvas, or else the nearest. With `fill` it spreads to the canvas's shape."""
    edges = edges_of(network)
    if (hub := hub_of(network)) is not None:
        options = [_beside_hub(hub, sizes, edges, canvas, fill)]
        if len(edges) > len(network.children[hub]) and options[0].overflow(canvas) > 1:
            turned = {name: (height, width) for name, (width, height) in sizes.items()}
            options.append(_beside_hub(hub, turned, edges, (canvas[1], canvas[0]), fill).transposed)
        return separate_arrowheads(min(options, key=lambda layout: layout.overflow(canvas)), sizes)
    tried = {}
    for layers in _CHOICES if len(sizes) <= _LARGE else [_Layers("TB")]:
        tried[layers] = _layered(sizes, edges, layers)
        if tried[layers].overflow(canvas) <= 1:
            break
    else:
        layers = min(tried, key=lambda layers: layers.handicap * tried[layers].overflow(canvas))
    layout = tried[layers]
    if (fill or layout.overflow(canvas) > _CROWDED) and len(sizes) <= _LARGE:
        layout = _stretched(sizes, edges, layers, layout, canvas)
    return separate_arrowheads(layout, sizes)


def _stretched(
    sizes: Sizes, edges: Edges, layers: _Layers, layout: Layout, canvas: Point, origin: Point = (0, 0)
) -> Layout:
    natural = layout.height / layout.width
    ratio = min(max(canvas[1] / canvas[0], natural / _MOST_STRETCH), natural * _MOST_STRETCH)
    stretched = _layered(sizes, edges, replace(layers, ratio=ratio), origin)
    return stretched if stretched.overflow(canvas) <= max(1.01 * layout.overflow(canvas), 1) else layout


def _layered(sizes: Sizes, edges: Edges, layers: _Layers, origin: Point = (0, 0)) -> Layout:
    """Lay the cards out with Graphviz. It sees only numbered, empty boxes, so it needs no font and misreads no name."""
    import pygraphviz

    names = list(sizes)
    number = {name: str(position) for position, name in enumerate(names)}
    parents, children = {parent for parent, _ in edges}, {child for _, child in edges}
    childless = [name for name in names if name in children and name not in parents]
    tier = {name: at % layers.tiers for at, name in enumerate(childless)}
    settings: dict[str, object] = {"rankdir": layers.direction, "ranksep": 44 / 72, "mclimit": 2}
    settings["nodesep"] = (18 if layers.direction == "TB" else 12) / 72
    if len(names) > _LARGE:
        settings |= {"nslimit": 2, "mclimit": 0.3, "splines": "line"}
    elif len(parents) == 1 and layers.tiers == 1:
        settings["ranksep"] = max(44, 14 * len(children)) / 72  # or a fan's outer edges would lie flat
    if layers.ratio:
        settings["ratio"] = layers.ratio
    # In a fan, an edge that aimed at the middle of its card would have to bend round the neighbours.
    is_fan = len(parents) == 1 and len(children) > 3 and layers.tiers == 1
    ports = {"headport": "n" if layers.direction == "TB" else "w"} if is_fan else {}
    if is_fan:
        settings["splines"] = "line"
    with _GRAPHVIZ:
        graph = pygraphviz.AGraph(directed=True, **settings)
        for name, (width, height) in sizes.items():
            graph.add_node(
                number[name], label="", shape="box", fixedsize=True, width=width / 72, height=height / 72
            )
        for parent, child in edges:
            graph.add_edge(number[parent], number[child], minlen=1 + tier.get(child, 0), **ports)
        if layers.aligned and edges:
            graph.add_subgraph([number[name] for name in names if name not in children], "causes", rank="min")
            graph.add_subgraph([number[name] for name in childless], "findings", rank="max")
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
        tip, *points = map(point, spline.split())
        routes.append(Route(parent, child, [*points, tip]))
    return Layout(right, top, corners, routes)


def _beside_hub(hub: str, sizes: Sizes, edges: Edges, canvas: Point, fill: bool) -> Layout:
    others = [edge for edge in edges if edge[0] != hub]
    ends = {name for edge in others for name in edge}
    linked = {name: size for name, size in sizes.items() if name in ends}
    loose = {name: size for name, size in sizes.items() if name != hub and name not in linked}
    # A tree of features is wide already, so there the hub stands above it.
    left, top = (_TRUNK_OFFSET, sizes[hub][1] + _GAP) if others else (sizes[hub][0] + _GUTTER + _GAP, 0.0)
    corners: dict[str, Point] = {}
    routes: list[Route] = []
    depth = 0.0
    if others:
        origin = (left, top + _TRUNK_HEADROOM)
        part = _layered(linked, others, _Layers("LR"), origin)
        if fill and not loose:
            room = (max(canvas[0] - left, 1.0), max(canvas[1] - origin[1], 1.0))
            part = _stretched(linked, others, _Layers("LR"), part, room, origin)
        corners, routes, depth = dict(part.corners), list(part.routes), part.height
        left += part.width + _GUTTER
    corners |= _in_columns(loose, (left, top + _TRUNK_HEADROOM), depth, canvas, fill)
    height = max(sizes[hub][1], *(y + sizes[name][1] for name, (_, y) in corners.items()))
    width = max(sizes[hub][0], *(x + sizes[name][0] for name, (x, _) in corners.items()))
    if others:
        corners[hub] = ((width - sizes[hub][0]) / 2, 0.0)
        stem = [(width / 2, sizes[hub][1]), (width / 2, top)]
    else:
        corners[hub] = (0.0, (height - sizes[hub][1]) / 2)
        riser = left - _TRUNK_OFFSET
        stem = [(sizes[hub][0], height / 2), (riser, height / 2), (riser, top)]
    gutters = _gutters({name: corner for name, corner in corners.items() if name != hub}, sizes)
    trunk = [
        Route(hub, child, _along_trunk(stem, gutters[child], corners[child]), False, faint=bool(others))
        for parent, child in edges
        if parent == hub
    ]
    return Layout(width, height, corners, trunk + routes)


def _gutters(corners: dict[str, Point], sizes: Sizes) -> dict[str, float]:
    """Where the trunk comes down for each card: to the left of the widest card of its column."""
    middles = {name: x + sizes[name][0] / 2 for name, (x, _) in corners.items()}
    lefts = {
        middle: min(x for name, (x, _) in corners.items() if abs(middles[name] - middle) < 2)
        for middle in set(middles.values())
    }
    return {name: lefts[middle] - _TRUNK_OFFSET for name, middle in middles.items()}


def _in_columns(sizes: Sizes, origin: Point, depth: float, canvas: Point, fill: bool) -> dict[str, Point]:
    """The corners of cards that stand in columns. Each card in turn goes at the foot of the shortest one."""
    if not sizes:
        return {}
    pitch = max(width for width, _ in sizes.values()) + _GUTTER

    def stacked(count: int, gap: float) -> tuple[dict[str, Point], float, float]:
        feet, corners = [origin[1]] * count, {}
        for name, (_, height) in sizes.items():
            column = feet.index(min(feet))
            corners[name] = (origin[0] + column * pitch, feet[column])
            feet[column] += height + gap
        across = (origin[0] + count * pitch - _GUTTER) / canvas[0]
        return corners, across, max(max(feet) - gap, depth) / canvas[1]

    count = min(range(1, 3 * math.isqrt(len(sizes)) + 1), key=lambda count: max(stacked(count, _GAP)[1:]))
    _, across, down = stacked(count, _GAP)
    spare = max(across - down, 0) * canvas[1] / math.ceil(len(sizes) / count) if fill else 0.0
    return stacked(count, _GAP + min(spare, 2 * _GAP))[0]


def _along_trunk(stem: list[Point], gutter: float, corner: Point) -> list[Point]:
    """The corners of an edge that leaves the hub, runs over the columns, and comes down the gutter beside a child."""
    tip = (corner[0], corner[1] + _ENTRY_DEPTH)
    x, top = stem[-1]
    over = stem[:-1] if math.isclose(x, gutter, abs_tol=1) else [*stem, (gutter, top)]
    return [*over, (gutter, tip[1]), tip]
