"""The report's lines of the card or of the effects, without whatever only a few training rows lie behind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnclassify.assessing.groups import too_small
from bnclassify.assessing.report_scores import FEWEST_ROWS, WITHHELD, are_few, can_be_contrasted
from bnclassify.basics.arrays import Flags, Floats
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import figure, signed
from bnclassify.errors import DefinitionError
from bnclassify.explaining.effects import Effect, Effects, effects, ranked_effects
from bnclassify.explaining.rare_values import (
    fewest_rows,
    fewest_rows_by_state,
    has_weighted_counts,
    heaviest_row,
    may_be_personal,
)
from bnclassify.inference.batch.coded_rows import BatchReader, row_weights
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.learning.remarks import rows_counted
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.scorecards.card import Scorecard, card_of_points
from bnclassify.scorecards.card_lines import CardLine, line_of
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.numbers import percent

_CURVE_LINES, _MOST_LINES = 7, 40


@dataclass(frozen=True, eq=False)
class RowsBehind:
    """How many rows have each value: in training, where that is the fewest that they could be, and in the table."""

    network: Network
    heaviest: float  # the greatest weight of one training row
    in_table: dict[str, Floats]  # by feature, the rows with each state or word, or with any number

    @classmethod
    def of(cls, network: Network, source: Source, weight: str | None, copies: float) -> RowsBehind:
        """Count the table, in which so many `copies` of a row are one row."""
        reader, heaviest = BatchReader(network, source, network.features), 0.0
        in_table = {
            name: np.zeros(len(node.states) if node.has_states else 1) for name, node in network.nodes.items()
        }
        for batch in source.batches([*reader.columns.values(), *filter(None, [weight])] or None):
            if not len(batch):
                continue
            rows = np.ones(len(batch))
            if (weights := row_weights(source, batch, weight)) is not None:
                rows, heaviest = rows_of(network, weights), max(heaviest, float(weights.max()))
            observed = reader.observe(batch)
            for name in reader.columns:
                in_table[name] += _rows_by_value(network.nodes[name], observed[name], rows) / copies
        return cls(network, heaviest_row(network, heaviest), in_table)

    def in_training(self, node: Node) -> Floats:
        """The fewest training rows with each state or word, or with a number under each setting of its parents."""
        if node.has_states:
            return fewest_rows_by_state(node, self.heaviest)
        return np.full(1, np.nan) if node.counts is None else fewest_rows(node.counts.ravel(), self.heaviest)

    def are_rare(self, node: Node) -> Flags:
        """Which states too few rows have, both in training and in the table."""
        # EM shares the gaps out among the states, so its counts prove nothing.
        is_expected = self.network.em is not None and node.counts is not None
        return ((self.in_training(node) < FEWEST_ROWS) | is_expected) & (
            self.in_table[node.name] < FEWEST_ROWS
        )

    @cached_property
    def has_rates(self) -> Flags:
        """Whether each label's rate among some of the training rows may be shown."""
        return can_be_contrasted(self.in_training(label_of(self.network)))


def rows_of(network: Network, weights: Any) -> Floats:
    """How many rows each line of a weighted table is. One that weighs nothing is in no figure, and hides no other."""
    return np.asarray(weights if network.weight_counts else weights > 0, dtype=float)


def _rows_by_value(node: Node, readings: Any, rows: Floats) -> Floats:
    if node.takes_messages:
        return np.asarray(rows @ readings.sign())[: len(node.states)]
    is_present = node.present(readings)
    if not node.has_states:
        return np.array([rows[is_present].sum()])
    return np.bincount(readings[is_present], rows[is_present], len(node.states)).astype(float)


class ReportLine(NamedTuple):
    text: str
    rows: str = ""  # or the line's share of the weight
    rate: str = ""
    weight: str = ""
    error: str = ""
    points: str = ""
    bar: float = 0.0  # the weight, to be drawn
    line: CardLine | None = None  # the one line of a card that this is, if its points are shown

    @property
    def has_rows(self) -> bool:
        return not {self.rows, self.rate} & {"", WITHHELD}


class LineBlock(NamedTuple):
    node: Node
    information: float | None
    lines: list[ReportLine]


@dataclass(frozen=True, eq=False)
class PublicLines:
    """What the page shows of the scorecard of an additive model, or of the effects of any other."""

    card: Scorecard | None
    effects: Effects
    blocks: list[LineBlock]  # the most informative feature first
    idle: list[str]  # the features without points

    @classmethod
    def of(cls, model: Model, behind: RowsBehind, positive: int) -> PublicLines:
        towards = label_of(network_of(model)).typed_states[positive]
        try:
            card = card_of_points(model, towards)
        except DefinitionError:
            card = None
        found, information = (
            (card.effects, card.information.to_dict()) if card else (effects(model, towards), {})
        )
        idle = [name for name in information if card and name not in card.in_use]
        writer, blocks = _LineWriter(behind, bool(behind.has_rates[positive])), []
        for effect in sorted(found.features, key=lambda effect: -information.get(effect.node.name, 0)):
            node, name = effect.node, effect.node.name
            if node.takes_messages:
                words = ranked_effects(model, towards, [name], {name: writer.public_words(node)}).features
                blocks.append(
                    LineBlock(
                        node, None, writer.word_lines(words[0]) if words else [ReportLine("rare words")]
                    )
                )
            elif effect.variable is None:
                blocks.append(LineBlock(node, None, writer.curve_lines(effect)))
            elif name not in idle:
                lines = writer.variable_lines(effect.variable, effect, card.lines[name] if card else None)
                blocks.append(LineBlock(node, information.get(name) if writer.has_rates else None, lines))
        return cls(card, found, blocks, idle)

    @cached_property
    def reach(self) -> float:
        """The length of the longest bar."""
        bars = np.abs([line.bar for block in self.blocks for line in block.lines])
        return float(bars[np.isfinite(bars)].max(initial=0.1))

    @property
    def has_withheld(self) -> bool:
        return any(
            WITHHELD in (line.rows, line.rate, line.weight) or "rare " in line.text
            for block in self.blocks
            for line in block.lines
        )


@dataclass(frozen=True, eq=False)
class _LineWriter:
    behind: RowsBehind
    has_rates: bool  # False: a label has so few rows that the rates and weights would spell those rows out

    def variable_lines(
        self, node: Discrete, effect: Effect, card_lines: Sequence[CardLine] | None
    ) -> list[ReportLine]:
        """List a variable's lines on the card, or else one for each state. Those of rare values alone are pooled."""
        lines = card_lines or [
            line_of(effect, np.array([at]), text) for at, text in enumerate(node.state_labels)
        ]
        is_private = may_be_personal(node) & self.behind.are_rare(node)
        pools = [[line] for line in lines if not is_private[line.states].all()]
        pools += filter(None, [[line for line in lines if is_private[line.states].all()]])
        pooled = [line_of(effect, np.concatenate([line.states for line in pool]), "") for pool in pools]
        by_state = self.behind.in_training(node)
        rows = {at: float(by_state[line.states].sum()) for at, line in enumerate(pooled)}
        hidden = too_small(rows, FEWEST_ROWS)
        # A counted weight is its rows' rate in other terms. A tuned or a written one is not.
        is_counted = not (node.is_tuned or node.is_written)
        shown = [
            self._line(
                _public_text(node, pool[0], is_private[whole.states]),
                whole,
                pool,
                hides_rows=at in hidden,
                hides_weight=is_counted
                and (at in hidden or any(are_few(by_state[line.states].sum()) for line in pool)),
            )
            for at, (pool, whole) in enumerate(zip(pools, pooled, strict=True))
        ]
        if card_lines is None and len(shown) > _MOST_LINES:
            commonest = np.argsort([-effect.share[line.states].sum() for line in pooled], kind="stable")
            rest = ReportLine(f"and {len(shown) - _MOST_LINES:,} more")
            return [*(shown[at] for at in np.sort(commonest[:_MOST_LINES])), rest]
        return shown

    def public_words(self, node: Node) -> Flags:
        """Which words may have a line. One message can repeat a word, so the table's messages must have it too."""
        is_counted_enough = ~(self.behind.in_training(node) < FEWEST_ROWS)
        if node.counts is None or node.declared or node.type == "bernoulli_text":
            return is_counted_enough
        return is_counted_enough & (self.behind.in_table[node.name] >= FEWEST_ROWS)

    def word_lines(self, effect: Effect) -> list[ReportLine]:
        if not self.has_rates and effect.node.learns:  # the strongest would be those of the few messages
            return [ReportLine("its words", weight=WITHHELD)]
        lines = (line_of(effect, np.array([at]), str(word)) for at, word in enumerate(effect.states))
        return [self._line(line.text, line, [line]) for line in lines]

    def curve_lines(self, effect: Effect) -> list[ReportLine]:
        """List some points along a curve. They would show the mean of a few rows, and that of one is its value."""
        if are_few(self.behind.in_training(effect.node)).any():
            return [ReportLine("its curve", weight=WITHHELD)]
        numbers = np.array(effect.states, dtype=float)
        places = np.linspace(0, len(numbers) - 1, _CURVE_LINES).round().astype(int).tolist()
        step = float(np.ptp(numbers)) / _CURVE_LINES
        lines = (line_of(effect, np.array([at]), figure(float(numbers[at]), step)) for at in places)
        return [self._line(line.text, line, [line]) for line in lines]

    def _line(
        self,
        text: str,
        whole: CardLine,
        pool: Sequence[CardLine],
        *,
        hides_rows: bool = False,
        hides_weight: bool = False,
    ) -> ReportLine:
        """Show the rows and rate of the `whole` pool of lines, beside the range of their weights and points."""
        rows = WITHHELD if hides_rows else self._size_text(whole.rows)
        rate = "" if np.isnan(whole.rate) or whole.rows == 0 else percent(whole.rate)
        if hides_rows or not self.has_rates:
            rate = WITHHELD
        if hides_weight or not self.has_rates:
            return ReportLine(text, rows, rate, WITHHELD, points=WITHHELD)
        weights = [line.weight for line in pool if not np.isnan(line.weight)]
        weight_range = dict.fromkeys(signed(end(weights)) for end in (min, max) if weights)
        points = [line.points for line in pool if line.points is not None]
        points_range = dict.fromkeys(f"{end(points):+d}" for end in (min, max) if points)
        has_one_weight = len(weight_range) == 1
        return ReportLine(
            text,
            rows,
            rate,
            " to ".join(weight_range),
            f"{whole.error:.2f}" if has_one_weight and not np.isnan(whole.error) else "",
            " to ".join(points_range),
            float(weights[0]) if has_one_weight else 0.0,
            pool[0] if len(pool) == 1 and points else None,
        )

    def _size_text(self, count: float) -> str:
        if np.isnan(count):
            return ""
        return percent(count / self._total_weight) if self._total_weight else f"{count:,.0f}"

    @cached_property
    def _total_weight(self) -> float | None:
        return rows_counted(self.behind.network) if has_weighted_counts(self.behind.network) else None


def _public_text(node: Discrete, line: CardLine, is_private: Flags) -> str:
    """Write a line's text with every state named, apart from the rare ones, which are only counted."""
    rare = plural(int(is_private.sum()), "rare value")
    if is_private.all():
        return rare
    if len(line.states) == 1 or (line.is_range and not is_private.any()):
        return line.text
    named = listing([node.states[at] for at in line.states[~is_private]], 200)
    return f"{named} and {rare}" if is_private.any() else named
