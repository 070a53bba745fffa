"""What differs between two cards: where their lines part, and the points that any one value gets."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnclassify.basics.messages import listing
from bnclassify.network.nodes import Binned, Discrete
from bnclassify.scorecards.card import Scorecard


class PointsChange(NamedTuple):
    feature: str
    values: str  # that share a line on each card
    old: int | None  # None where the card has no line for them
    new: int | None


def changed_lines(old: Scorecard, new: Scorecard) -> Iterator[tuple[str, str, str]]:
    """Each feature of both cards whose lines differ, with the old ones and the new."""
    for name in filter(old.in_use.__contains__, new.in_use):
        was, now = ([line.text for line in card.lines[name]] for card in (old, new))
        if _members(old, name) != _members(new, name):
            yield name, " | ".join(was), " | ".join(now)


def changed_points(old: Scorecard, new: Scorecard) -> Iterator[PointsChange]:
    """The base, and every stretch of numbers or group of categories, whose points differ."""
    found = [PointsChange("", "base", old.base, new.base)]
    for name in dict.fromkeys([*new.in_use, *old.in_use]):
        before, after = (card.network.variables[name] if name in card.in_use else None for card in (old, new))
        if before and after and (before.type, before.unit) == (after.type, after.unit):
            if isinstance(before, Binned) and isinstance(after, Binned):
                found += _by_stretch(before, after, old, new)
            found += _by_name(name, old, new)
            continue
        was, now = (
            {line.text: line.points for line in card.lines[name]} if name in card.in_use else {}
            for card in (old, new)
        )
        found += [PointsChange(name, text, was.get(text), now.get(text)) for text in was | now]
    return (change for change in found if change.old != change.new)


def _members(card: Scorecard, name: str) -> set[object]:
    """What makes a feature's lines, in whatever order their names are listed."""
    node = card.network.variables[name]
    lines = {frozenset(line.names) for line in card.lines[name]}
    return {*lines, *(_cuts(card, node) if isinstance(node, Binned) else ())}


def _line_numbers(card: Scorecard, node: Discrete) -> list[int]:
    """The line of each state."""
    lines = {state: at for at, line in enumerate(card.lines[node.name]) for state in line.states.tolist()}
    return [lines[state] for state in range(len(node.states))]


def _cuts(card: Scorecard, node: Binned) -> list[float]:
    """The edges at which one line ends and another starts."""
    lines = _line_numbers(card, node)
    return [edge for at, edge in enumerate(node.edges) if lines[at] != lines[at + 1]]


def _by_stretch(before: Binned, after: Binned, old: Scorecard, new: Scorecard) -> Iterator[PointsChange]:
    """Cut the numbers wherever either card does."""
    edges = tuple(sorted({*_cuts(old, before), *_cuts(new, after)}))
    is_whole = before.has_whole_bins and after.has_whole_bins
    labels = replace(after, whole=is_whole).with_edges(edges).state_labels
    tops = np.array([*edges, np.inf])
    was, now = (
        card.state_points[node.name][node.bins_of(tops)] for card, node in ((old, before), (new, after))
    )
    return (
        PointsChange(after.name, *cells) for cells in zip(labels, was.tolist(), now.tolist(), strict=False)
    )


def _by_name(name: str, old: Scorecard, new: Scorecard) -> Iterator[PointsChange]:
    """Group the states that are no bins by the line that each card has them on."""
    sides = []
    for card in (old, new):
        node = card.network.variables[name]
        sides.append(dict(list(zip(node.states, _line_numbers(card, node), strict=True))[node.bin_count :]))
    groups = defaultdict(list)
    for state in sides[1] | sides[0]:
        groups[sides[0].get(state), sides[1].get(state)].append(state)
    for places, states in groups.items():
        lines = [
            None if at is None else card.lines[name][at] for card, at in zip((old, new), places, strict=True)
        ]
        whole = [
            line.text for line in lines if line and len(line.states) == len(states) and not node.bin_count
        ]
        yield PointsChange(
            name, whole[-1] if whole else listing(states), *(line and line.points for line in lines)
        )
