"""A leaf that holds a message, in which each word of the vocabulary is present or absent."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, log, normalise, rearrange
from bnclassify.network.entries import NodeKeys
from bnclassify.network.nodes.leaf import LeafParameters, Piece, odds_range
from bnclassify.network.nodes.node import Fields, Sample
from bnclassify.network.nodes.text import Text, sums_without_each
from bnclassify.network.tables.counted import Counted, add_counts
from bnclassify.network.tables.dirichlet import drawn_logs, drawn_sums
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import Parents, nested, number
from bnclassify.tabular.cell_codes import WordCounts

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False, kw_only=True)
class BernoulliText(Text):
    """A text node whose table holds P(the word is present | parents), from counts of the messages that have it.

    Readings have one more column than there are words. It marks a message, which is evidence even with no known word.
    """

    type: ClassVar[str] = "bernoulli_text"
    keys: ClassVar[tuple[str, ...]] = (*Text.keys, "messages")
    identifying_keys: ClassVar[tuple[str, ...]] = ("messages",)

    # How many messages were counted, as [parent_1, ...].
    messages: Floats = field(default_factory=partial(np.zeros, 0))

    @classmethod
    def read_table(cls, keys: NodeKeys, settings: Fields, rows: TableReader) -> Fields:
        table = super().read_table(keys, settings, replace(rows, sums_to_one=False))["table"]
        messages = rows.allocate(1, 0.0)[..., 0]
        if "messages" in keys:
            for cell, entry in rows.rows(keys["messages"], complete=False, takes_bare_numbers=True):
                what = f"the messages of {rows.title(cell)}"
                messages[cell] = keys.reader.positive(entry, what, or_zero=True) or 0
        keys.refuse(
            "messages", not isinstance(table, Counted), f"{keys.name} has no `counts`. Remove `messages`."
        )
        if isinstance(table, Counted):
            keys.refuse(
                "counts",
                bool((table.counts > messages[..., None] * (1 + 1e-9)).any()),
                f"a word of {keys.name} is in more messages than there are. Give their numbers in `messages`.",
            )
            keys.refuse(
                "counts", table.estimator.backs_off, f"{keys.name} cannot back off. Give it `estimator: k2`."
            )
        return {"table": table, "messages": messages}

    def document(self, parents: Parents) -> dict[str, Any]:
        messages = nested(parents, lambda cell: number(float(self.messages[cell]))) if self.learns else None
        return super().document(parents) | {"messages": messages}

    def word_counts(self, words: WordCounts) -> Any:
        from scipy.sparse import csr_array, hstack

        marks = csr_array(words.present[:, np.newaxis].astype(float))
        return hstack([super().word_counts(words).sign(), marks], format="csr")

    @cached_property
    def shares(self) -> Floats:
        """P[parent_1, ..., word, (present, absent)]."""
        table: Any = self.table
        if not self.learns:
            return np.stack([table.numbers, 1 - table.numbers], axis=-1).astype(float)
        shares = normalise(self.concentration)
        return shares if self.tempering is None else normalise(np.exp(self.tempered(log(shares))))

    @property
    def concentration(self) -> Floats:
        return self._both_counts + self._pseudo_counts

    @property
    def _both_counts(self) -> Floats:
        counts = self.counted_table.counts
        return np.stack([counts, np.maximum(self.messages[..., None] - counts, 0.0)], axis=-1)

    @property
    def _pseudo_counts(self) -> Floats:
        """What smoothing adds to each word's two counts: of the messages with it, and of those without."""
        table: Any = self.table
        if self.is_written:
            return (
                table.strength * np.stack([table.prior.numbers, 1 - table.prior.numbers], axis=-1)
            ).astype(float)
        return table.estimator.pseudo_counts(np.zeros((*self.messages.shape, 2)))[..., None, :]

    @cached_property
    def probabilities(self) -> Floats:
        return self.shares[..., 0]

    @property
    def size(self) -> tuple[int, int]:
        return self.probabilities.size, self.probabilities.size

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        """What each column of the readings adds to a log likelihood, and to its number of zeros, by setting."""
        shares = self.shares.reshape(math.prod(self.shares.shape[:-2]), len(self.states), 2)

        def by_column(terms: Floats) -> Floats:
            return np.vstack([(terms[..., 0] - terms[..., 1]).T, terms[..., 1].sum(axis=1)])

        return by_column(np.log(np.where(shares > 0, shares, 1.0))), by_column((shares == 0).astype(float))

    def log_likelihoods(self, readings: Any) -> Floats:
        logs, zeros = self._weights
        found = np.where(readings @ zeros > 0, -np.inf, readings @ logs) if zeros.any() else readings @ logs
        return found.reshape(readings.shape[0], *self.shares.shape[:-2])

    def _terms(self, message: str) -> tuple[Integers, Floats]:
        """Whether each word is present (0) or absent (1), and the log probability of that as [word, parent_1, ...]."""
        sides = np.ones(len(self.states), dtype=np.intp)
        sides[self.sources(list(self.known_words(message)))] = 0
        return sides, np.moveaxis(log(self.shares[..., np.arange(len(sides)), sides]), -1, 0)

    def pieces(self, value: str) -> list[Piece]:
        sides, terms = self._terms(value)
        present = [Piece(terms[self.names.exact[word], ...], word, 1) for word in self.known_words(value)]
        return [*present, Piece(terms[sides == 1].sum(axis=0), "(the words that it lacks)")]

    def without_each_word(self, value: str) -> Iterator[tuple[str, Floats]]:
        sides, terms = self._terms(value)
        others = sums_without_each(terms)
        for at in np.flatnonzero(sides == 0):
            yield self.states[at], others[at] + log(self.shares[..., at, 1])

    def varied_parameters(self, value: str) -> Iterator[LeafParameters]:
        sides, terms = self._terms(value)
        if not len(sides):
            return
        others = sums_without_each(terms.reshape(len(sides), -1))  # [word, setting]
        word, setting = np.nonzero(others > -np.inf)
        entry = self.probabilities.reshape(-1, len(sides))[setting, word]

        def log_likelihood(which: Any, entry: Floats) -> Floats:
            return others[word[which], setting[which]] + log(np.where(sides[word[which]], 1 - entry, entry))

        yield LeafParameters(
            setting, [self.states[at] for at in word], entry, *odds_range(entry, entry), log_likelihood, True
        )

    def drawn_level_logs(self, chosen: Integers, draws: int, random: np.random.Generator) -> Floats:
        if not self.learns:
            return super().drawn_level_logs(chosen, draws, random)
        return drawn_logs(self.concentration[..., chosen, :], None, self.is_written, draws, random)[..., 0]

    def drawn_log_likelihoods(self, value: str, draws: int, random: np.random.Generator) -> Floats:
        sides, _ = self._terms(value)
        pairs = np.where(sides[:, None], self.concentration[..., ::-1], self.concentration)
        return drawn_sums(pairs, self.is_written, draws, random)

    def outcomes(self, context: Floats) -> Floats:
        return context @ normalise(self.probabilities.reshape(context.shape[1], -1))

    def sample(self, settings: Integers, random: np.random.Generator) -> list[str]:
        words, step = np.array(self.states, dtype=object), max(_CELLS_AT_ONCE // max(len(self.states), 1), 1)
        table = self.probabilities.reshape(math.prod(self.shares.shape[:-2]), len(words))
        blocks = (table[settings[start : start + step]] for start in range(0, len(settings), step))
        return [" ".join(words[drawn]) for block in blocks for drawn in random.random(block.shape) < block]

    def prepare(self, sample: Sample) -> Self:
        """Put K2 in place of an estimator that backs off: a word's two states are too few to choose strengths by."""
        return replace(self, table=Counted()) if self.estimator and self.estimator.backs_off else self

    def blank(self, shape: tuple[int, ...]) -> Self:
        return replace(super().blank(shape), messages=np.zeros(shape))

    def with_totals(self, totals: Floats) -> Self:
        return replace(self.with_counts(totals[..., :-1]), messages=totals[..., -1])

    def plus(self, other: Self, sign: int) -> Self:
        node = replace(
            super().plus(other, sign), messages=add_counts(self.name, self.messages, sign * other.messages)
        )
        if sign < 0:  # the messages without a word cannot go negative either
            add_counts(
                self.name,
                self._both_counts[..., 1] + 1e-9 * self.messages[..., None],
                -other._both_counts[..., 1],
            )
        return node

    def scaled(self, factor: float) -> Self:
        return replace(super().scaled(factor), messages=factor * self.messages)

    @property
    def log_prior(self) -> float:
        pseudo_counts = np.broadcast_to(self._pseudo_counts, self.shares.shape)
        return float(pseudo_counts[pseudo_counts > 0] @ np.log(self.shares[pseudo_counts > 0]))

    def distance(self, other: Self) -> float:
        moved = np.abs(other.messages - self.messages).max() / (self.counted_table.counts.sum() or 1.0)
        return max(super().distance(other), float(moved))

    def realigned(self, parent_sources: Sequence[Integers]) -> Self:
        return replace(super().realigned(parent_sources), messages=rearrange(self.messages, parent_sources))
