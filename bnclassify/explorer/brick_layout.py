"""Equal cards packed like bricks, for a graph whose layers will not fit a screen.

Simulated annealing keeps each edge short, and pointing down where it can. An edge may pass behind a card.
"""

import math
import random

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.drawing.edge_routes import Layout, Route, separate_arrowheads
from bnclassify.drawing.graph_layout import Edges, edges_of, hub_of
from bnclassify.drawing.shapes import ARROW_LENGTH, Point, towards
from bnclassify.network.network import Network

_LEAST_GAPS = (14.0, 24.0)
_MOVES_PER_NODE, _MOST_MOVES = 800, 80_000
_UPHILL = 2.0  # the cost of an edge that does not point down, in rows of length
_BENDS = (0.0, 0.12, -0.12, 0.25, -0.25, 0.4, -0.4)  # as shares of an edge's length
_ALONG = np.linspace(0, 1, 61)[:, np.newaxis]


def pack(network: Network, size: Point, canvas: Point) -> Layout:
    cells = _brick_centres(len(network.nodes), size, canvas)
    hub, edges = hub_of(network), edges_of(network)
    centres = _anneal(network, edges, cells, size)
    everyone = np.array(list(centres.values()))
    low, high = everyone.min(axis=0), everyone.max(axis=0)
    shift = np.array(size) / 2 - low
    routes = [
        Route(
            parent,
            child,
            _least_hidden_arc(centres[parent] + shift, centres[child] + shift, everyone + shift, size),
            faint=parent == hub,
        )
        for parent, child in edges
    ]
    corners = {name: (x - float(low[0]), y - float(low[1])) for name, (x, y) in centres.items()}
    width, height = (high - low + size).tolist()
    return separate_arrowheads(Layout(width, height, corners, routes, True), dict.fromkeys(corners, size))


def _brick_centres(count: int, size: Point, canvas: Point) -> list[Point]:
    """Centres that cover the canvas, or as much more as the cards need. Every second row is set in by half."""
    while True:
        columns, rows = (
            int((room + gap) // (length + gap))
            for room, length, gap in zip(canvas, size, _LEAST_GAPS, strict=True)
        )
        if columns * rows - rows // 2 >= 1.1 * count:
            break
        canvas = (1.05 * canvas[0], 1.05 * canvas[1])
    across, down = (canvas[0] - size[0]) / (columns - 1), (canvas[1] - size[1]) / (rows - 1)
    return [
        ((column + row % 2 / 2) * across, row * down)
        for row in range(rows)
        for column in range(columns - row % 2)
    ]


def _anneal(network: Network, edges: Edges, cells: list[Point], size: Point) -> dict[str, Point]:
    row = size[1] + _LEAST_GAPS[1]
    costs = [[math.dist(a, b) / row + _UPHILL * (b[1] <= a[1]) for b in cells] for a in cells]
    number = {name: at for at, name in enumerate(network.order)}
    touching: list[list[tuple[int, int]]] = [[] for _ in cells]  # past the nodes come the empty cells
    for parent, child in edges:
        for end in (parent, child):
            touching[number[end]].append((number[parent], number[child]))
    places, rng = list(range(len(cells))), random.Random(0)
    moves = min(_MOVES_PER_NODE * len(number), _MOST_MOVES)
    for move in range(moves):
        one, other = int(rng.random() * len(number)), int(rng.random() * len(cells))
        moved = touching[one] + touching[other]
        before = sum([costs[places[parent]][places[child]] for parent, child in moved])
        places[one], places[other] = places[other], places[one]
        rise = sum([costs[places[parent]][places[child]] for parent, child in moved]) - before
        if rise > 2.5 * (1 - move / moves) ** 2 * rng.expovariate(1):
            places[one], places[other] = places[other], places[one]
    return {name: cells[places[number[name]]] for name in network.nodes}


def _least_hidden_arc(start: Floats, end: Floats, centres: Floats, size: Point) -> list[Point]:
    """The arc from one card's border to the other's that the other cards hide least."""
    half, side = np.array(size) / 2, (end - start)[::-1] * (1, -1)

    def arc(bend: float) -> Floats:
        control = (start + end) / 2 + bend * side
        return (1 - _ALONG) ** 2 * start + 2 * _ALONG * (1 - _ALONG) * control + _ALONG**2 * end

    def cost(bend: float) -> float:
        points = arc(bend)
        hidden = (np.abs(points[:, np.newaxis] - centres) < half).all(axis=2).sum()
        astray = ((points < 0) | (points > centres.max(axis=0) + half)).sum()
        return float(hidden + 5 * astray + 12 * abs(bend))

    def leaving(centre: Floats, aim: Floats) -> Point:
        x, y = centre + (aim - centre) / (np.abs(aim - centre) / half).max()
        return float(x), float(y)

    points = arc(min(_BENDS, key=cost))
    free = points[(np.abs(points - start) > half).any(axis=1) & (np.abs(points - end) > half).any(axis=1)]
    first, tip = leaving(start, free[0]), leaving(end, free[-1])
    x, y = free[len(free) // 2] + free[(len(free) - 1) // 2] - (free[0] + free[-1]) / 2
    control = (float(x), float(y))
    base = towards(tip, control, min(ARROW_LENGTH, math.dist(tip, control) / 2))
    handles = [towards(point, control, 2 / 3 * math.dist(point, control)) for point in (first, base)]
    return [first, *handles, base, tip]
