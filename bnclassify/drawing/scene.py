"""Cards and routes as shapes and words, ready for any format."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from bnclassify.drawing import palette
from bnclassify.drawing.edge_routes import Route, onto_diamonds
from bnclassify.drawing.graph_layout import in_even_columns, lay_out
from bnclassify.drawing.lettering import fitted, fitted_apart, text_width
from bnclassify.drawing.looks import Bar, DensityPlot, NodeCard, title_of
from bnclassify.drawing.shapes import Group, Point, Scene, Shape, Words, box, polyline, rounded_path
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.numbers import percent

_CANVAS = (1300.0, 820.0)  # a slide, or a screen
_MARGIN, _PADDING, _RADIUS = 18.0, 10.0, 7.0
_HEADER, _COMPACT_HEADER, _ROW, _LINE, _CURVE = 28.0, 22.0, 18.0, 15.0, 44.0  # heights
_BAR, _FIGURE, _LONGEST_STATE, _LONGEST_TITLE, _CELL_GAP = 56.0, 50.0, 170.0, 280.0, 12.0  # widths
_TITLE_SIZE, _SIZE, _NOTE_SIZE = 13.0, 11.5, 11.0
_LINE_LETTERS, _MOST_LINES = 30, 3  # how a description is wrapped

Drawn = list[Shape | Words]


@dataclass(frozen=True)
class _Band:
    """A strip across a card: the room that it needs, and its marks given its left, top and width."""

    width: float
    height: float
    marks: Callable[[float, float, float], Drawn]


def compose(network: Network, cards: Mapping[str, NodeCard], caption: str) -> Scene:
    titles = fitted_apart([card.name for card in cards.values()], _LONGEST_TITLE, _TITLE_SIZE, bold=True)
    parts = {
        name: (card, title, list(_bands(card)))
        for (name, card), title in zip(cards.items(), titles, strict=True)
    }
    sizes = in_even_columns(network, {name: _size(*part) for name, part in parts.items()})
    layout = onto_diamonds(lay_out(network, sizes, _CANVAS), sizes, network.utilities)
    groups = [_edge(route) for route in layout.routes]
    groups += [
        Group(
            "node",
            name,
            (_diamond_marks if name in network.utilities else _card_marks)(
                *part, layout.corners[name], sizes[name]
            ),
        )
        for name, part in parts.items()
    ]
    spare = max(text_width(caption, _NOTE_SIZE) - layout.width, 0.0) / 2
    height = layout.height
    if caption:
        height += 26
        words = Words((layout.width / 2, height), caption, _NOTE_SIZE, palette.MUTED, "middle")
        groups.append(Group("caption", caption, [words]))
    frame = (-_MARGIN - spare, -_MARGIN, layout.width + 2 * (_MARGIN + spare), height + 2 * _MARGIN)
    return Scene(*frame, title_of(network) or "Bayesian network", groups)


def _edge(route: Route) -> Group:
    colour = palette.FAINT if route.faint else palette.EDGE
    marks = [Shape(route.line, stroke=colour, width=1.0 if route.faint else 1.3), Shape(route.head, colour)]
    return Group("edge", f"{route.parent} → {route.child}", marks)


def _header_height(card: NodeCard) -> float:
    return _COMPACT_HEADER if card.is_compact else _HEADER


def _size(card: NodeCard, title: str, bands: Sequence[_Band]) -> tuple[float, float]:
    content = max([text_width(title, _TITLE_SIZE, bold=True), *(band.width for band in bands)])
    if card.role == "utility":  # a diamond twice as wide and as high as its content just holds it
        return 2 * round(content) + _PADDING, 2 * _diamond_content_height(bands) + _PADDING
    body = sum(band.height for band in bands) + (10 if bands and not card.is_compact else 0)
    return round(content) + 1 + 2 * _PADDING, _header_height(card) + body


def _diamond_content_height(bands: Sequence[_Band]) -> float:
    return _ROW + sum(band.height for band in bands)


def _diamond_marks(card: NodeCard, title: str, bands: Sequence[_Band], corner: Point, size: Point) -> Drawn:
    (left, top), (width, height) = corner, size
    x, y = left + width / 2, top + height / 2
    outline = [*polyline([(x, top), (left + width, y), (x, top + height), (left, y)]), ("Z", [])]
    top = y - _diamond_content_height(bands) / 2
    marks: Drawn = [
        Shape(outline, palette.PALE_YELLOW, palette.INK, 1.3),
        Words((x, top + 13.5), title, _TITLE_SIZE, palette.INK, "middle", bold=True),
    ]
    top += _ROW
    for band in bands:
        marks += band.marks(x - band.width / 2, top, band.width)
        top += band.height
    return marks


def _card_marks(card: NodeCard, title: str, bands: Sequence[_Band], corner: Point, size: Point) -> Drawn:
    (x, y), (width, height) = corner, size
    fill, ink, border = palette.PALE_BLUE, palette.INK, palette.BORDER
    radius, line = _RADIUS, 2.2 if card.observed else 1.0
    if card.role == "decision":
        fill, border, radius, line = palette.PALE_GREY, palette.INK, 0.0, 2.6
    if card.observed:
        fill, border = palette.PALE_ORANGE, palette.ORANGE
    elif card.is_label:
        fill, ink, border = palette.NAVY, palette.PAPER, palette.NAVY
    left, top = x + _PADDING, y + _header_height(card)
    outline = box(x, y, width, height, radius)
    header = rounded_path([(x, top), (x, y), (x + width, y), (x + width, top)], radius) if bands else outline
    marks: Drawn = [
        Shape(outline, palette.PAPER),
        Shape(header, fill),
        Shape(outline, stroke=border, width=line),
        Words((left, (y + top) / 2 + 4.5), title, _TITLE_SIZE, ink, bold=True),
    ]
    top += 0 if card.is_compact else 5
    for band in bands:
        marks += band.marks(left, top, width - 2 * _PADDING)
        top += band.height
    return marks


def _bands(card: NodeCard) -> Iterator[_Band]:
    colour = palette.ORANGE if card.observed else palette.BLUE
    if card.is_compact:
        yield _glance_band(card, colour)
    lines = textwrap.wrap(card.description, _LINE_LETTERS, max_lines=_MOST_LINES, placeholder="…")
    yield from map(_text_band, lines)
    if card.bins:
        yield _histogram_band(card.bins, colour)
    if card.curve:
        yield _Band(2 * _BAR, _CURVE, partial(_density_marks, card.curve))
    if card.bars:
        yield _bars_band(card, colour)
    if card.table:
        yield _table_band(card)
    yield from map(_text_band, filter(None, [card.note, card.origin]))


def _text_band(text: str) -> _Band:
    text = fitted(text, _LONGEST_STATE + 50, _NOTE_SIZE)
    return _Band(
        text_width(text, _NOTE_SIZE),
        _LINE,
        lambda left, top, room: [Words((left, top + 11), text, _NOTE_SIZE, palette.MUTED)],
    )


def _track(left: float, top: float, length: float, height: float, share: float, colour: str) -> Drawn:
    filled = [Shape(box(left, top, length * share, height, 2), colour)] if length * share >= 0.1 else []
    return [Shape(box(left, top, length, height, 2), palette.TRACK), *filled]


def _glance_band(card: NodeCard, colour: str) -> _Band:
    name, probability = card.glance
    name = fitted(name, _LONGEST_STATE, _SIZE)
    figure = "" if probability is None else percent(probability)

    def marks(left: float, top: float, room: float) -> Drawn:
        if probability is None:
            return [Words((left, top + 17), name, _SIZE, palette.INK)]
        return [
            Words((left, top + 14), name, _SIZE, palette.INK),
            Words((left + room, top + 14), figure, _SIZE, palette.INK, "end"),
            *_track(left, top + 18, room, 4, probability, colour),
        ]

    return _Band(text_width(f"{name}  {figure}", _SIZE), 27, marks)


def _bars_band(card: NodeCard, colour: str) -> _Band:
    names = fitted_apart([bar.name for bar in card.bars], _LONGEST_STATE, _SIZE)
    before = max(text_width(name, _SIZE) for name in names) + 8
    after = max(_FIGURE, *(text_width(percent(bar.probability), _SIZE) + 6 for bar in card.bars))

    def marks(left: float, top: float, room: float) -> Drawn:
        found: Drawn = []
        for row, (name, bar) in enumerate(zip(names, card.bars, strict=True)):
            y, ink = top + row * _ROW, palette.INK if bar.probability > 0 else palette.MUTED
            found += [
                Words((left, y + 13), name, _SIZE, ink),
                Words((left + room, y + 13), percent(bar.probability), _SIZE, ink, "end"),
                *_track(
                    left + before, y + 4, room - before - after, 10, bar.probability / card.full_bar, colour
                ),
            ]
        return found

    return _Band(before + _BAR + after, _ROW * len(names), marks)


def _histogram_band(bins: Sequence[Bar], colour: str) -> _Band:
    first, last = (fitted(bar.name, _LONGEST_STATE / 2, _NOTE_SIZE) for bar in (bins[0], bins[-1]))
    peak = max(bar.probability for bar in bins)

    def marks(left: float, top: float, room: float) -> Drawn:
        step, floor = room / len(bins), top + _CURVE - 4
        found: Drawn = [Shape(polyline([(left, floor), (left + room, floor)]), stroke=palette.BORDER)]
        for at, bar in enumerate(bins):
            if bar.probability > 0:  # however rare, a bin shows
                height = max((_CURVE - 8) * bar.probability / peak, 1.0)
                found.append(
                    Shape(box(left + (at + 0.08) * step, floor - height, 0.84 * step, height, 0), colour)
                )
        return [
            *found,
            Words((left, floor + 13), first, _NOTE_SIZE, palette.MUTED),
            Words((left + room, floor + 13), last, _NOTE_SIZE, palette.MUTED, "end"),
        ]

    return _Band(max(text_width(f"{first}    {last}", _NOTE_SIZE), 2 * _BAR), _CURVE + _LINE - 2, marks)


def _density_marks(curve: DensityPlot, left: float, top: float, room: float) -> Drawn:
    floor, last = top + _CURVE - 2, len(curve.heights) - 1
    points: Sequence[Point] = [
        (left + room * at / last, floor - (_CURVE - 6) * height) for at, height in enumerate(curve.heights)
    ]
    marks: Drawn = [
        Shape(polyline([(left, floor), *points, (left + room, floor)]), palette.PALE_BLUE),
        Shape(polyline(points), stroke=palette.BLUE, width=1.4),
    ]
    if curve.marker is not None:
        x = left + room * curve.marker
        marks.append(Shape(polyline([(x, top + 2), (x, floor)]), stroke=palette.ORANGE, width=2.5))
    return marks


def _table_band(card: NodeCard) -> _Band:
    columns = [fitted_apart(column, _LONGEST_STATE, _SIZE) for column in zip(*card.table, strict=True)]
    widths = [max(text_width(cell, _SIZE) for cell in column) + _CELL_GAP for column in columns]
    starts = list(accumulate(widths, initial=0.0))

    def marks(left: float, top: float, room: float) -> Drawn:
        found: Drawn = [
            Shape(polyline([(left, top + _ROW), (left + room, top + _ROW)]), stroke=palette.BORDER)
        ]
        for row, cells in enumerate(zip(*columns, strict=True)):
            y, ink = top + row * _ROW + 13, palette.INK if row else palette.MUTED
            found += [
                Words((left + starts[at], y), cell, _SIZE, ink)
                if at < card.conditions
                else Words((left + room - starts[-1] + starts[at + 1], y), cell, _SIZE, ink, "end")
                for at, cell in enumerate(cells)
            ]
        return found

    return _Band(starts[-1] - _CELL_GAP, _ROW * len(card.table), marks)
