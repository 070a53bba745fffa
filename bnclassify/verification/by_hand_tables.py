"""A node's table, worked out from its counts in exact fractions.

This module imports only the standard library, so that it shares no arithmetic with the engines.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

DIGITS = Context(prec=50, Emax=MAX_EMAX, Emin=MIN_EMIN)
_PI = Decimal("3.1415926535897932384626433832795028841971693993751")

Setting = tuple[int, ...]  # a state for each parent


def exact(number: float | Fraction) -> Fraction:
    """A float as the decimal that a model file holds."""
    if isinstance(number, float):
        return Fraction(int(number)) if number.is_integer() else Fraction(repr(number))
    return Fraction(number)


@dataclass(eq=False)
class HandNode:
    """Tables are flat lists, in which the last parent and then the state move fastest."""

    name: str
    type: str
    parents: tuple[str, ...]
    shape: tuple[int, ...]  # the parents' numbers of states
    states: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    counts: Sequence[float] | None = None
    written: Sequence[Fraction] | None = None
    strength: Fraction | None = None
    estimator: str = "mle"
    settings: Mapping[str, Any] = field(default_factory=dict)
    level_weights: Sequence[float] = ()  # of a tuned table
    offsets: Sequence[float] | None = None
    mean: Sequence[float] = ()
    sd: Sequence[float] = ()
    count: Sequence[float] | None = None
    _rows: dict[Setting, list[Fraction]] = field(default_factory=dict)
    _levels: dict[Setting, list[Fraction]] = field(default_factory=dict)
    _weighted_logs: dict[Setting, list[Decimal | None]] = field(default_factory=dict)

    def position(self, setting: Setting) -> int:
        position = 0
        for state, length in zip(setting, self.shape, strict=True):
            position = position * length + state
        return position

    def line(self, table: Sequence[Any], setting: Setting) -> list[Fraction]:
        start = self.position(setting) * len(self.states)
        return [exact(value) for value in table[start : start + len(self.states)]]

    def weights(self, setting: Setting) -> list[Fraction]:
        """A row before it is normalised: counts plus pseudo-counts, or the probabilities as written."""
        if self.counts is None:
            assert self.written is not None
            return self.line(self.written, setting)
        if self.offsets is not None:
            return self._tuned(setting)
        return self._smoothed(setting)

    def level(self, first: Setting) -> list[Fraction]:
        """P(state | the first few parents alone), as the estimator would give it without the others."""
        if first not in self._levels:
            self._levels[first] = _normalised(self._smoothed(first))
        return self._levels[first]

    def _smoothed(self, first: Setting) -> list[Fraction]:
        """Counts plus pseudo-counts under these states of the first parents, whatever the others' are."""
        assert self.counts is not None
        if self.written is not None and self.strength is not None:
            extra = [self.strength * share for share in _normalised(self.line(self.written, first))]
        else:
            extra = PSEUDO_COUNTS[self.estimator](self, first)
        others, width = self.shape[len(first) :], len(self.states)
        start = self.position(first + (0,) * len(others)) * width
        block = self.counts[start : start + math.prod(others) * width]
        return [more + sum(map(exact, filter(None, block[state::width]))) for state, more in enumerate(extra)]

    def _tuned(self, setting: Setting) -> list[Fraction]:
        """exp(offset) × Π level ^ weight, normalised to 50 digits.

        Decimals share their denominators, so sums of their products stay short. Exact quotients would not.
        """
        assert self.offsets is not None
        with localcontext(DIGITS):
            pairs = zip(self._weighted_log(setting), self.line(self.offsets, setting), strict=True)
            weights = [Decimal(0) if log is None else (log + _decimal(offset)).exp() for log, offset in pairs]
            total = sum(weights)
            return [Fraction(weight / total) if total else Fraction(1, len(weights)) for weight in weights]

    def _weighted_log(self, first: Setting) -> list[Decimal | None]:
        """Σ weight × log level, up to this level. None where a level is zero."""
        if first not in self._weighted_logs:
            below = self._weighted_log(first[:-1]) if first else [Decimal(0)] * len(self.states)
            weight = _decimal(exact(self.level_weights[len(first)]))
            self._weighted_logs[first] = [
                log + weight * _ln(share) if share and log is not None else None
                for log, share in zip(below, self.level(first), strict=True)
            ]
        return self._weighted_logs[first]

    def row(self, setting: Setting) -> list[Fraction]:
        """P(state | setting) for each state."""
        if setting not in self._rows:
            weights = self.weights(setting)
            self._rows[setting] = weights if self.offsets is not None else _normalised(weights)
        return self._rows[setting]

    def log_density(self, setting: Setting, value: float) -> Decimal:
        if not all(variance for _, variance, _ in self._normals):
            return Decimal(0)  # a constant feature carries no evidence
        mean, variance, log_scale = self._normals[self.position(setting)]
        with localcontext(DIGITS):
            return -(log_scale + (Decimal(value) - mean) ** 2 / variance) / 2

    @cached_property
    def _normals(self) -> list[tuple[Decimal, Decimal, Decimal]]:
        """The mean, the variance and log 2πσ² of each setting."""
        with localcontext(DIGITS):
            pairs = [(Fraction(mean), Fraction(sd) ** 2) for mean, sd in zip(self.mean, self.sd, strict=True)]
            if self.count is not None:
                counts = [exact(count) for count in self.count]
                rows = sum(counts) or 1
                centre = sum(n * mean for n, (mean, _) in zip(counts, pairs, strict=True)) / rows
                spread = sum(
                    n * (var + (mean - centre) ** 2) for n, (mean, var) in zip(counts, pairs, strict=True)
                )
                whole = (Fraction(centre), Fraction(spread) / rows)
                pairs = [
                    (mean, max(variance, whole[1] / 10**9)) if n else whole
                    for n, (mean, variance) in zip(counts, pairs, strict=True)
                ]
            decimals = [[Decimal(part.numerator) / part.denominator for part in pair] for pair in pairs]
            return [(mean, variance, (2 * _PI * variance).ln()) for mean, variance in decimals]

    def state_of(self, value: str | float) -> int:
        """A state by its name, or a bin by a number in it."""
        return self.positions[value] if isinstance(value, str) else sum(value > edge for edge in self.edges)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {state: position for position, state in enumerate(self.states)}


def _normalised(weights: Sequence[Fraction]) -> list[Fraction]:
    total = sum(weights)
    return [weight / total if total else Fraction(1, len(weights)) for weight in weights]


def _each(node: HandNode, value: Fraction | int) -> list[Fraction]:
    return [Fraction(value)] * len(node.states)


def _decimal(fraction: Fraction) -> Decimal:
    return DIGITS.divide(fraction.numerator, fraction.denominator)


@lru_cache(maxsize=4096)
def _ln(fraction: Fraction) -> Decimal:
    """Remembered, since a row with no counts repeats the level below."""
    return DIGITS.ln(_decimal(fraction))


def _backed_off(node: HandNode, first: Setting) -> list[Fraction]:
    below = node.level(first[:-1]) if first else _normalised(_each(node, 1))
    return [node.settings["strengths"][len(first)] * share for share in below]


# What each estimator adds to the row under some states of the first parents, or of all of them.
PSEUDO_COUNTS: dict[str, Callable[[HandNode, Setting], list[Fraction]]] = {
    "mle": lambda node, _: _each(node, 0),
    "k2": lambda node, _: _each(node, 1),
    "laplace": lambda node, _: _each(node, node.settings["alpha"]),
    "bdeu": lambda node, first: _each(
        node,
        node.settings["equivalent_sample_size"]
        / (math.prod(node.shape[: len(first)]) * len(node.states) or 1),
    ),
    "hierarchical": _backed_off,
}
