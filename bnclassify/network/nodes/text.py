"""A leaf that holds a message, as a multinomial over its words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, log, normalise
from bnclassify.basics.messages import listing
from bnclassify.network.entries import NodeKeys
from bnclassify.network.nodes.leaf import Leaf, LeafParameters, Piece, odds_range
from bnclassify.network.nodes.node import Fields
from bnclassify.network.nodes.table_node import TableNode
from bnclassify.network.tables.dirichlet import drawn_logs
from bnclassify.network.tables.table_writer import Parents, number
from bnclassify.tabular.cell_codes import Cells, Reading, WordCounts
from bnclassify.tabular.spelling.names import joined
from bnclassify.tabular.spelling.words import SPLITTERS, Tokeniser, lower_case

# The node says which words come, and not how many.
_SAMPLED_WORDS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Text(TableNode, Leaf):
    """A text node, whose states are its words. Its readings are a sparse matrix of counts[row, word]."""

    type: ClassVar[str] = "text"
    is_variable: ClassVar[bool] = False
    takes_messages: ClassVar[bool] = True
    wanted: ClassVar[str] = "a message"
    keys: ClassVar[tuple[str, ...]] = (
        *TableNode.keys,
        "states_from",
        "split",
        "ngrams",
        "stop_words",
        "tempering",
    )
    identifying_keys: ClassVar[tuple[str, ...]] = ("split", "ngrams", "stop_words")

    split: str = "words"
    ngrams: int = 1
    stop_words: tuple[str, ...] = ()

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        reader = keys.reader
        split = reader.choice(*keys.about("split"), SPLITTERS) or "words"
        entry, what = keys.about("stop_words")
        stop_words = [
            reader.name(item, f"each of {what}") or ""
            for item in (reader.items(entry, what) if entry else ())
        ]
        settings = {
            "split": split,
            "ngrams": reader.whole(*keys.about("ngrams"), 1),
            "stop_words": tuple(stop_words),
        }
        return super().read_settings(keys) | settings

    @classmethod
    def check_states(cls, keys: NodeKeys, settings: Fields) -> None:
        node = cls(
            name=keys.name,
            **{key: settings[key] for key in ("states", *Text.identifying_keys) if key in settings},
        )
        lost = (
            [word for word in node.states if word not in node.words_in(word)] if settings["declared"] else []
        )
        if lost:
            rule = (
                "lower-case runs of two or more letters or digits. Respell them, or add `split: spaces`"
                if node.split == "words"
                else "words at each space. Respell them"
            )
            is_filtered = any(" " in word or word in node.stop_words for word in lost)
            more = ", or change `ngrams` or `stop_words`" if is_filtered else ""
            keys.report(
                f"no message can match {listing(lost)} in {keys.name}, which is split into {rule}{more}."
            )

    def document(self, parents: Parents) -> dict[str, Any]:
        ngrams = number(float(self.ngrams)) if self.ngrams > 1 else None
        settings = {"split": self.split, "ngrams": ngrams, "stop_words": list(self.stop_words) or None}
        return settings | super().document(parents)

    @cached_property
    def probabilities(self) -> Floats:
        plain = self.table.probabilities
        return plain if self.tempering is None else normalise(np.exp(self.tempered(log(plain))))

    @cached_property
    def tokeniser(self) -> Tokeniser:
        stop_words = (word for written in self.stop_words for word in Tokeniser(self.split)(written))
        return Tokeniser(self.split, self.ngrams, frozenset(stop_words))

    @cached_property
    def positions(self) -> dict[str, int]:
        """The state of each word as the splitter gives it. A person may have written a state with capitals."""
        lowered = {lower_case(state): at for at, state in enumerate(self.states) if self.split == "words"}
        return lowered | self.names.exact

    def words_in(self, message: str) -> list[str]:
        """The words of a message, with the known ones spelled as the states are."""
        words = self.tokeniser(message)
        return [self.states[self.positions[word]] if word in self.positions else word for word in words]

    def read(self, cells: Cells) -> Reading:
        return Reading(self.word_counts(cells.words(self.tokeniser)))

    def read_value(self, value: object) -> str | None:
        return value if isinstance(value, str) else None

    def readings_of(self, value: str) -> Any:
        from scipy.sparse import csr_array

        words = Counter(self.tokeniser(value))
        counts = csr_array(
            (np.array([*words.values()], float), range(len(words)), [0, len(words)]), (1, len(words))
        )
        return self.word_counts(WordCounts(list(words), counts, np.ones(1, dtype=bool)))

    def word_counts(self, words: WordCounts) -> Any:
        """counts[message, state]. A word that the node does not know carries no evidence."""
        from scipy.sparse import csr_array

        found, places = words.counts, [self.positions.get(word, -1) for word in words.vocabulary]
        columns = np.array(places, dtype=found.indices.dtype).take(found.indices)
        is_known = columns >= 0
        starts = found.indptr if is_known.all() else np.append(0, is_known.cumsum())[found.indptr]
        return csr_array(
            (found.data[is_known], columns[is_known], starts), (found.shape[0], len(self.states))
        )

    def present(self, readings: Any) -> Flags:
        return np.diff(readings.indptr) > 0

    @property
    def settings(self) -> Fields:
        return {
            "split": self.split,
            "ngrams": self.ngrams,
            "stop_words": tuple(sorted(self.tokeniser.stop_words)),
            **super().settings,
        }

    def states_with(self, cells: Cells) -> Sequence[str]:
        words = cells.words(self.tokeniser)
        found = set(compress(words.vocabulary, np.bincount(words.counts.indices).tolist()))
        return joined(self.states, found - self.positions.keys())

    def counted(self, readings: Any, cells: Integers, weights: Floats, shape: tuple[int, ...]) -> Self:
        from scipy.sparse import csr_array

        settings = csr_array((weights, (cells, np.arange(len(cells)))), shape=(math.prod(shape), len(cells)))
        return self.with_totals((settings @ readings).toarray().reshape(*shape, readings.shape[1]))

    def with_totals(self, totals: Floats) -> Self:
        """The node with these sums of its readings, as [parent_1, ..., column]."""
        return self.with_counts(totals)

    def log_likelihoods(self, readings: Any) -> Floats:
        settings = self.log_probabilities.shape[:-1]
        by_word = self.log_probabilities.reshape(math.prod(settings), len(self.states)).T
        return np.asarray(readings @ by_word).reshape(readings.shape[0], *settings)

    def known_words(self, message: str) -> Counter[str]:
        return Counter(word for word in self.words_in(message) if word in self.names.exact)

    def _logs_of(self, word: str) -> Floats:
        return self.log_probabilities[..., self.names.exact[word]]

    def pieces(self, value: str) -> list[Piece]:
        words = self.known_words(value).items()
        return [Piece(count * self._logs_of(word), word, count) for word, count in words] or super().pieces(
            value
        )

    def without_each_word(self, value: str) -> Iterator[tuple[str, Floats]]:
        words = self.known_words(value)
        terms = np.array([count * self._logs_of(word) for word, count in words.items()])
        return zip(words, sums_without_each(terms), strict=False)

    def varied_parameters(self, value: str) -> Iterator[LeafParameters]:
        """The entries of the words in the message. The rest of a row keeps its proportions."""
        from scipy.special import xlog1py, xlogy

        words = self.known_words(value)
        if not words:
            return
        counts = np.array(list(words.values()))
        logs: Floats = np.array([self._logs_of(word).ravel() for word in words])  # [word, setting]
        word, setting = np.nonzero((logs > -np.inf).all(axis=0) & (logs < 0))
        entry, times, others = np.exp(logs[word, setting]), counts[word], counts.sum() - counts[word]
        whole = (counts[:, np.newaxis] * logs).sum(axis=0)[setting]
        constant = whole - xlogy(times, entry) - xlog1py(others, -entry)

        def log_likelihood(which: Any, entry: Floats) -> Floats:
            return constant[which] + xlogy(times[which], entry) + xlog1py(others[which], -entry)

        names = np.array(list(words), dtype=object)[word].tolist()
        yield LeafParameters(
            setting, names, entry, *odds_range(entry, times / counts.sum()), log_likelihood, True
        )

    @property
    def levels(self) -> tuple[Sequence[str], Floats]:
        return self.states, self.log_probabilities

    def drawn_level_logs(self, chosen: Integers, draws: int, random: np.random.Generator) -> Floats:
        if not self.learns:
            return super().drawn_level_logs(chosen, draws, random)
        return drawn_logs(self.concentration, chosen.tolist(), self.is_written, draws, random)

    def drawn_log_likelihoods(self, value: str, draws: int, random: np.random.Generator) -> Floats:
        words = self.known_words(value)
        if not words:
            return np.zeros((draws, *self.probabilities.shape[:-1]))
        return self.drawn_level_logs(self.sources(list(words)), draws, random) @ list(words.values())

    def outcomes(self, context: Floats) -> Floats:
        """P[target state, outcome], where an outcome is one word of a message."""
        return context @ self.probabilities.reshape(context.shape[1], -1)

    def sample(self, settings: Integers, random: np.random.Generator) -> list[str]:
        if not self.states:
            return [""] * len(settings)
        drawn = self.draw_states(settings.repeat(_SAMPLED_WORDS), random).reshape(-1, _SAMPLED_WORDS)
        return [" ".join(self.states[word] for word in message) for message in drawn.tolist()]


def sums_without_each(values: Floats) -> Floats:
    """Along the first axis, the sum of all but each value. Subtracting would fail at -inf."""
    zero = np.zeros((1, *values.shape[1:]))
    before = np.concatenate([zero, values[:-1].cumsum(axis=0)])
    return before + np.concatenate([values[:0:-1].cumsum(axis=0)[::-1], zero])
