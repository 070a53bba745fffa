"""The rules of each feature of a card, from what its node says and from what an earlier card had."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnclassify.basics.arrays import Flags, Integers
from bnclassify.errors import DefinitionError
from bnclassify.learning.columns.special_values import SPECIAL_ROWS
from bnclassify.network.nodes import Discrete
from bnclassify.scorecards.rate_shapes import Allowed, allowed_along, allowed_among
from bnclassify.tuning.line_rules import LineRules, Merging, without_repeats
from bnclassify.tuning.monotone import Directions
from bnclassify.tuning.tuner import Tuner
from bnclassify.tuning.weight_shapes import MONOTONE, WeightShape


@dataclass(frozen=True, eq=False)
class CardRules:
    """Makes the rules of a card's features."""

    tuner: Tuner
    directions: Directions
    line_price: float  # in nats over all the rows
    follows_rates: bool  # if not, a number is monotone either way unless the data reject that, and else free

    def of(self, node: Discrete) -> LineRules:
        counts, settled = self.tuner.examples.counts_by_label(node.name), self._settled_lines(node)
        keeps_lines = not node.bin_count and bool(self._earlier_lines(node))
        blocks = _blocks(node, settled, counts.any(axis=1) & (not keeps_lines))
        counts = np.column_stack([np.bincount(blocks, of_label) for of_label in counts.T])
        is_ordinary = np.bincount(blocks, node.is_ordinary) > 0
        order, written = without_repeats(blocks[node.order]), self.directions.written(node)
        if len(set(order)) < len(
            order
        ):  # a group of states that lie apart, which is a shape of the user's own
            if written in MONOTONE:
                raise DefinitionError(
                    f"{node.name} is {node.monotone}, so the states of each of its groups must be neighbours. "
                    "Group those between them too, or write `monotone: none`."
                )
            order, written = order[:0], WeightShape.FREE
        has_turned = node.monotone == "auto" and node.name in (self.tuner.definition.earlier_lines or ())
        if written:
            allowed = Allowed((written,))
        elif self.follows_rates:
            along = allowed_along(counts, order, has_turned=has_turned) if len(order) else None
            allowed = along or allowed_among(counts, is_ordinary)
        else:
            allowed = Allowed((*MONOTONE, WeightShape.FREE) if len(order) else (WeightShape.FREE,))
        is_open = is_ordinary.copy()
        is_open[[blocks[states[0]] for states in settled]] = False
        merging = self._merging(node, order if len(node.order) else np.flatnonzero(is_open))
        is_rare = counts.sum(axis=1).round(6) < SPECIAL_ROWS
        return LineRules(blocks, order, *allowed, is_rare & ~is_ordinary, merging, has_turned)

    def _merging(self, node: Discrete, blocks: Integers) -> Merging | None:
        definition, is_open = self.tuner.definition, node.name in self.tuner.open_bins
        is_settled = node.bin_count or (len(node.order) and self._earlier_lines(node))
        # With several labels, categories have no order in which to be put together.
        if not is_open and (is_settled or self.tuner.examples.classes > 2):
            return None
        settings = definition.structure
        most = settings.max_bins if len(node.order) else max(settings.max_bins - len(node.groups), 1)
        return Merging(blocks, most, self.line_price, settings.min_bin_share, is_open)

    def _earlier_lines(self, node: Discrete) -> Sequence[Sequence[str]]:
        return (self.tuner.definition.earlier_lines or {}).get(node.name, ())

    def _settled_lines(self, node: Discrete) -> list[Integers]:
        """The states of each written group, and of each line of the earlier card that no group has taken."""
        if node.name in self.tuner.open_bins:
            named = ((name, node.state_of(name)) for group in node.groups for name in group)
            if stray := [name for name, at in named if at is None or at < node.bin_count]:
                raise DefinitionError(
                    f"the groups of {node.name} name {stray[0]}, but the fit has yet to find its bins. Write its "
                    "`edges`, or group the bins of a card that is fitted already."
                )
        lines = node.grouped_states()
        is_free, place = node.is_ordinary.copy(), np.zeros(len(node.states), dtype=np.intp)
        is_free[[at for states in lines for at in states]] = False
        place[node.order] = np.arange(len(node.order))
        for names in () if node.bin_count else self._earlier_lines(node):
            found = (node.names.find(name) for name in names)
            if states := sorted((at for at in found if at is not None and is_free[at]), key=place.item):
                # Numbers that lie apart had equal weights by chance.
                lines += np.split(np.array(states), np.flatnonzero(np.diff(place[states]) > 1) + 1)
        return lines


def _blocks(node: Discrete, settled: list[Integers], stands_alone: Flags) -> Integers:
    """Number the states so that those which must share a line have one number."""
    blocks, is_placed = np.arange(len(node.states)), stands_alone.copy()
    for states in settled:
        blocks[states], is_placed[states] = states[0], True
    # An empty bin, or a number that the earlier card never saw, joins its neighbour's line.
    if len(placed := np.flatnonzero(is_placed[order := node.order])):
        below = np.searchsorted(placed, np.arange(len(order)), side="right") - 1
        blocks[order] = blocks[order[placed[below.clip(0)]]]
    return np.unique(blocks, return_inverse=True)[1]
