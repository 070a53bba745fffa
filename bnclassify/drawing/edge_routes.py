"""An edge's path to its card, and room for each arrowhead there."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from bnclassify.drawing.shapes import ARROW_LENGTH, PathStep, Point, arrowhead, rounded_path, towards

Sizes = Mapping[str, tuple[float, float]]  # each card's width and height

_HEAD_ROOM = 11.0


@dataclass(frozen=True)
class Route:
    """The path of one edge, from the parent's card to the child's."""

    parent: str
    child: str
    points: Sequence[Point]  # the start, the controls of cubic curves or else the corners, and the tip
    is_curved: bool = True
    faint: bool = False  # one of the label's edges, where the edges between features say more

    @property
    def line(self) -> list[PathStep]:
        start, *between, tip = self.points
        base = towards(tip, between[-1], min(ARROW_LENGTH - 1, math.dist(tip, between[-1])))
        if not self.is_curved:
            return rounded_path([start, *between, base], 8.0)
        curves = [("C", between[at : at + 3]) for at in range(0, len(between), 3)]
        return [("M", [start]), *curves, ("L", [base])]

    @property
    def head(self) -> list[PathStep]:
        return arrowhead(*self.points[-2:])

    def ending_at(self, tip: Point) -> "Route":
        across, down = tip[0] - self.points[-1][0], tip[1] - self.points[-1][1]
        if self.is_curved:
            end = [(x + across, y + down) for x, y in self.points[-3:-1]]
        else:  # the last stretch stays level or upright
            x, y = self.points[-2]
            end = [(x, tip[1]) if y == self.points[-1][1] else (tip[0], y)]
        return replace(self, points=[*self.points[: -1 - len(end)], *end, tip])


@dataclass(frozen=True)
class Layout:
    """Where the cards and the edges of a graph lie."""

    width: float
    height: float
    corners: Mapping[str, Point]  # each card's top left
    routes: Sequence[Route]
    is_tangled: bool = False  # edges may pass behind cards

    @property
    def transposed(self) -> "Layout":
        corners = {name: (y, x) for name, (x, y) in self.corners.items()}
        routes = [replace(route, points=[(y, x) for x, y in route.points]) for route in self.routes]
        return replace(self, width=self.height, height=self.width, corners=corners, routes=routes)

    def overflow(self, canvas: Point) -> float:
        """How many times too large the layout is for the canvas."""
        return max(self.width / canvas[0], self.height / canvas[1])


def separate_arrowheads(layout: Layout, sizes: Sizes) -> Layout:
    """The layout with the tips that crowd one card moved apart along its border."""
    arriving = defaultdict(list)
    for route in layout.routes:
        arriving[route.child].append(route)
    routes = []
    for child, incoming in arriving.items():
        border = _Border(*layout.corners[child], *sizes[child])
        incoming.sort(key=border.place_of)
        places = _spread([border.place_of(route) for route in incoming], border.length)
        routes += [route.ending_at(border.point_at(at)) for route, at in zip(incoming, places, strict=True)]
    return replace(layout, routes=sorted(routes, key=lambda route: not route.faint))


def onto_diamonds(layout: Layout, sizes: Sizes, names: Collection[str]) -> Layout:
    """The layout with the edges into these cards drawn on, towards the middle, until they meet a diamond there."""

    def drawn_on(route: Route) -> Route:
        (left, top), (width, height) = layout.corners[route.child], sizes[route.child]
        middle, (x, y) = (left + width / 2, top + height / 2), route.points[-1]
        reach = 2 * (abs(x - middle[0]) / width + abs(y - middle[1]) / height)  # 1 on the diamond
        return route.ending_at(towards(middle, (x, y), math.dist(middle, (x, y)) / reach))

    return replace(
        layout, routes=[drawn_on(route) if route.child in names else route for route in layout.routes]
    )


def _spread(places: list[float], length: float) -> list[float]:
    """Rising places on a loop, each moved as little as leaves room for its neighbours."""
    room = min(_HEAD_ROOM, length / len(places))
    first = max(range(len(places)), key=lambda at: (places[at] - places[at - 1]) % length)
    line = places[first:] + [place + length for place in places[:first]]
    pushed = accumulate(line, lambda last, place: max(place, last + room))
    pulled = list(accumulate(line[::-1], lambda last, place: min(place, last - room)))[::-1]
    line = [(high + low) / 2 % length for high, low in zip(pushed, pulled, strict=True)]
    return line[len(line) - first :] + line[: len(line) - first]


@dataclass(frozen=True)
class _Border:
    """A card's border. A place on it is the distance along it, clockwise from the top left."""

    left: float
    top: float
    width: float
    height: float

    @property
    def length(self) -> float:
        return 2 * (self.width + self.height)

    def place_of(self, route: Route) -> float:
        point = route.points[-1]
        x, y = min(max(point[0] - self.left, 0), self.width), min(max(point[1] - self.top, 0), self.height)
        is_top_or_right = min(y, self.width - x) <= min(x, self.height - y)
        return x + y if is_top_or_right else self.length - x - y

    def point_at(self, place: float) -> Point:
        if place <= self.length / 2:
            return self.left + min(place, self.width), self.top + max(place - self.width, 0)
        back = self.length - place
        return self.left + max(back - self.height, 0), self.top + min(back, self.height)
