"""What a picture is made of. Units are points, and y grows downwards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
PathStep = tuple[str, Sequence[Point]]  # as in an SVG path: M, L, Q, C or Z, with its points

ARROW_LENGTH = 9.0


@dataclass(frozen=True)
class Shape:
    steps: Sequence[PathStep]
    fill: str = "none"
    stroke: str = "none"
    width: float = 1.0


@dataclass(frozen=True)
class Words:
    at: Point  # on the baseline
    text: str
    size: float
    colour: str
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False


@dataclass(frozen=True)
class Group:
    kind: str  # node, edge or caption
    title: str
    marks: Sequence[Shape | Words]


@dataclass(frozen=True)
class Scene:
    left: float
    top: float
    width: float
    height: float
    title: str
    groups: Sequence[Group]


def path_data(steps: Sequence[PathStep]) -> str:
    """The `d` attribute of an SVG path."""
    return "".join(verb + " ".join(f"{x:.1f},{y:.1f}" for x, y in points) for verb, points in steps)


def polyline(points: Sequence[Point]) -> list[PathStep]:
    return [("M", points[:1]), *(("L", [point]) for point in points[1:])]


def rounded_path(points: Sequence[Point], radius: float) -> list[PathStep]:
    """A line through `points` with its corners rounded off."""
    steps: list[PathStep] = [("M", points[:1])]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        cut = min(radius, math.dist(before, corner) / 2, math.dist(corner, after) / 2)
        steps += [("L", [towards(corner, before, cut)]), ("Q", [corner, towards(corner, after, cut)])]
    return [*steps, ("L", points[-1:])]


def box(x: float, y: float, width: float, height: float, radius: float) -> list[PathStep]:
    start, right, bottom = (x + width / 2, y), x + width, y + height
    return [
        *rounded_path([start, (right, y), (right, bottom), (x, bottom), (x, y), start], radius),
        ("Z", []),
    ]


def arrowhead(base: Point, tip: Point) -> list[PathStep]:
    x, y = towards(tip, base, ARROW_LENGTH)
    across, down = 0.42 * (tip[1] - y), 0.42 * (x - tip[0])
    return [*polyline([tip, (x + across, y + down), (x - across, y - down)]), ("Z", [])]


def towards(start: Point, end: Point, distance: float) -> Point:
    share = distance / (math.dist(start, end) or 1.0)
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
