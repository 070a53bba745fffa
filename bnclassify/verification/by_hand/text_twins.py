"""The twins of the two kinds of text node. Their evidence is a message's words, known or not."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

from bnclassify.verification.by_hand.exact_amounts import (
    Amount,
    equals,
    multiply,
    write_decimal,
    write_fraction,
)
from bnclassify.verification.by_hand.node_twins import (
    Difference,
    HandCell,
    HandNode,
    Sums,
    add_to,
    count_difference,
)
from bnclassify.verification.by_hand.table_twins import (
    BlendedTwin,
    CountedTwin,
    Setting,
    normalised,
    smoothed_share,
    tempered,
)

HandWords = tuple[str, ...]

_LONG_MESSAGE = 12  # with more factors than this, the work is shown in logs
_MOST_LISTED = 20  # unknown words
_MOST_EXACT_WORDS = 200  # past this, an exact product over the absent words has too many digits to be quick
_MESSAGES = -1  # the cell, in place of a word, in which a recount adds up the messages


def _lower(word: str) -> str:
    return word.lower().replace("i\u0307", "i")


class TextTwin(HandNode):
    def plain(self, value: str) -> HandWords:
        stop_words = {
            word
            for listed in self.keys.get("stop_words", ())
            for sequence in self.split(listed)
            for word in sequence
        }
        runs = []
        for sequence in self.split(value):
            words = [word for word in sequence if word not in stop_words]
            for length in range(1, min(int(self.keys.get("ngrams", 1)), len(words)) + 1):
                runs += [" ".join(words[end - length : end]) for end in range(length, len(words) + 1)]
        return tuple(run if run in self.positions else self._with_capitals.get(run, run) for run in runs)

    @cached_property
    def _with_capitals(self) -> dict[str, str]:
        return {_lower(state): state for state in self.states} if self.keys["split"] == "words" else {}

    def _known(self, words: HandWords) -> Counter[str]:
        return Counter(word for word in words if word in self.positions)

    def terms(self, setting: Setting, words: HandWords) -> list[tuple[str, Amount, str, int]]:
        """Each factor of the likelihood: its name, its value, how it is written, and its power."""
        row, known = self.table.row(setting), self._known(words)
        return [
            (f'"{word}"', Amount(row[self.positions[word]]), self.entry(setting, self.positions[word]), times)
            for word, times in known.items()
        ]

    def factor(self, setting: Setting, given: HandWords) -> Amount:
        row = self.table.row(setting)
        return multiply(
            Amount(row[self.positions[word]] ** times) for word, times in self._known(given).items()
        )

    def draw(self, setting: Setting, chance: random.Random, *, evenly: bool = False) -> str:
        weights = [float(share) + 1e-300 for share in self.columns(setting)]
        words = chance.choices(self.states, weights, k=6) if self.states else []
        return " ".join([*words[:3], *self.keys.get("stop_words", ())[:1], *words[3:], "unseen"])

    def read(self, cell: HandCell) -> HandWords | None:
        return None if cell.is_gap else self.plain(cell.text)

    def count(self, sums: Sums, setting: Setting, given: HandWords, weight: Decimal) -> list[str]:
        for word, times in self._known(given).items():
            add_to(sums, (*setting, self.positions[word]), weight * times)
        return [word for word in given if word not in self.positions] if "states_from" in self.keys else []

    def _is_long(self, given: HandWords) -> bool:
        return len(self.terms(self._last_setting, given)) > _LONG_MESSAGE

    def symbols(self, given: HandWords, condition: str) -> list[str]:
        if self._is_long(given):
            return [f"P({self.name}{condition})"]
        terms = self.terms(self._last_setting, given)
        return [
            f"P({name}{condition})" + (f"^{times}" if times > 1 else "") for name, _, _, times in terms
        ] or ["1"]

    def numbers(self, setting: Setting, given: HandWords) -> list[str]:
        if self._is_long(given):
            return [write_decimal(self.factor(setting, given))]
        return [
            f"({text})^{times}" if times > 1 else text for _, _, text, times in self.terms(setting, given)
        ] or ["1"]

    def remarks(self, given: HandWords, settings: list[Setting]) -> list[str]:
        lines = []
        if unknown := [word for word in dict.fromkeys(given) if word not in self.positions]:
            more = f" and {len(unknown) - _MOST_LISTED:,} more" if len(unknown) > _MOST_LISTED else ""
            lines.append(
                f"Left out, since {self.name} does not know them: {', '.join(unknown[:_MOST_LISTED])}{more}"
            )
        for setting in settings if self._is_long(given) else ():
            terms = self.terms(setting, given)
            logs = [
                (f"{times} × " if times > 1 else "") + f"{-amount.log:.4f} [{name}]"
                for name, amount, _, times in terms
            ]
            whole = self.factor(setting, given)
            lines += [
                f"ln P({self.name}{self.condition(setting)}) = Σ how often × ln P(word{self.condition(setting)})",
                f"  = -({' + '.join(logs)})",
                f"  ≈ {whole.log:.4f}, and e to that power is {write_decimal(whole)}",
            ]
        return lines


class BernoulliTextTwin(TextTwin):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.columns = cache(self._shares)  # type: ignore[method-assign]

    def _counts(self, setting: Setting, word: int) -> tuple[Fraction, Fraction, Fraction, Fraction]:
        """The messages with a word and their pseudo-count, then all the messages and theirs."""
        assert isinstance(self.table, CountedTwin)
        count, messages = (
            self.table.counts(setting)[word],
            Fraction(self.table.under(self.keys["messages"], setting)),
        )
        if isinstance(self.table, BlendedTwin):
            return (
                count,
                self.table.strength * self.table.prior.weights(setting)[word],
                messages,
                self.table.strength,
            )
        more = self.table.pseudo_count(setting, 2)
        return count, more, messages, 2 * more

    def _shares(self, setting: Setting) -> list[Fraction]:
        """P(present | setting) for each word."""
        if not self.is_counted:
            return self.table.weights(setting)
        if "tempering" not in self.keys:
            return self._counted_shares(setting)
        rows = [self._counted_shares((state, *setting[1:])) for state in range(self.table.shape[0])]
        both = ([[share, 1 - share] for share in word] for word in zip(*rows, strict=True))
        return [tempered(word, setting[0], self.keys["tempering"])[0] for word in both]

    def _counted_shares(self, setting: Setting) -> list[Fraction]:
        counts = (self._counts(setting, word) for word in range(len(self.states)))
        return [
            normalised([count + more, max(messages - count, Fraction(0)) + all_more - more])[0]
            for count, more, messages, all_more in counts
        ]

    def entry(self, setting: Setting, state: int) -> str:
        if self.is_counted and "tempering" not in self.keys:
            count, more, messages, all_more = self._counts(setting, state)
            above, below = count + more, messages + all_more
            if above.denominator == below.denominator == 1 and below > 1:
                return f"{above}/{below}"
        return write_fraction(self.columns(setting)[state])

    def _absent(self, setting: Setting, words: HandWords) -> Amount:
        """The probability that a message lacks every word of the vocabulary but these."""
        present = set(words)
        misses = [
            1 - share
            for word, share in zip(self.states, self.columns(setting), strict=True)
            if word not in present
        ]
        return (
            multiply(map(Amount, misses)) if len(misses) <= _MOST_EXACT_WORDS else Amount.product_of(misses)
        )

    def factor(self, setting: Setting, given: HandWords) -> Amount:
        present = (Amount(self.columns(setting)[self.positions[word]]) for word in self._known(given))
        return multiply([*present, self._absent(setting, given)])

    def terms(self, setting: Setting, words: HandWords) -> list[tuple[str, Amount, str, int]]:
        shares, known = dict(zip(self.states, self.columns(setting), strict=True)), self._known(words)
        terms = [
            (f'"{word}"', Amount(shares[word]), self.entry(setting, self.positions[word]), 1)
            for word in known
        ]
        if len(shares) > _LONG_MESSAGE:
            absent = self._absent(setting, words)
            return [
                *terms,
                (f"none of the other {len(shares) - len(known):,} words", absent, write_decimal(absent), 1),
            ]
        lacking = {word: share for word, share in shares.items() if word not in known}
        return terms + [
            (f'no "{word}"', Amount(1 - p), f"(1 - {self.entry(setting, self.positions[word])})", 1)
            for word, p in lacking.items()
        ]

    def count(self, sums: Sums, setting: Setting, given: HandWords, weight: Decimal) -> list[str]:
        add_to(sums, (*setting, _MESSAGES), weight)
        return super().count(sums, setting, tuple(set(given)), weight)

    def differences(self, sums: Sums, lightest: float) -> Iterator[Difference]:
        yield from super().differences(sums, lightest)
        for setting in self.table.settings():
            held = Fraction(self.table.under(self.keys["messages"], setting))
            yield count_difference(setting, held, sums, lightest, (*setting, _MESSAGES))

    def method(self) -> str:
        smoothing = self.table.method(2) if isinstance(self.table, CountedTwin) else self.table.method()
        return f"Each word is present in a message or absent from it. {smoothing}"

    def estimates(self) -> Iterator[str]:
        for setting in self.table.settings() if self.is_counted else ():
            for at, word in enumerate(self.states):
                share = equals(Amount(self.columns(setting)[at]))
                yield f'P("{word}"{self.condition(setting)}) = {smoothed_share(*self._counts(setting, at))} {share}'

    def log_likelihood(self) -> float:
        terms = []
        for setting in self.table.settings():
            for at, share in enumerate(self.columns(setting)):
                count, _, messages, _ = self._counts(setting, at)
                terms += [
                    rows * math.log(p)
                    for rows, p in ((count, share), (messages - count, 1 - share))
                    if rows > 0 and p > 0
                ]
        return math.fsum(terms)
