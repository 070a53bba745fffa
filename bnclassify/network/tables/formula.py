"""A formula as it is written: an intercept and a term for each parent, and for a normal its sd and its cuts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, rearrange
from bnclassify.basics.messages import listing
from bnclassify.network.entries import Entry, Pairs
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import number
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER

_INTERCEPT = "intercept"
_CUTS = ("min", "max")
_NORMAL_KEYS = ("mean", "sd", "variance", *_CUTS)
_NARROWEST = 1e-9  # of an sd beside its mean, past which floats cannot tell the edges apart


@dataclass(frozen=True, eq=False)
class Coefficient:
    """One number of a formula, and what it multiplies: 1, a parent's number, or whether a parent is in a state."""

    amount: Fraction | float
    axis: int | None = None  # of the parent; None for the intercept
    parent: str = ""
    state: str | None = None  # None for a slope
    line: Floats = field(
        default_factory=lambda: np.ones(())
    )  # what it multiplies in each state of the parent
    variances: Floats | None = None  # within each bin, for a slope on a parent with a curve

    @property
    def takes_number(self) -> bool:
        return self.variances is not None

    def at(self, states: Sequence[Integers]) -> Floats:
        """What it multiplies, given the state of each parent."""
        return self.line if self.axis is None else self.line[states[self.axis]]

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        if self.axis is None:
            return self
        source = [sources[self.axis]]
        variances = None if self.variances is None else rearrange(self.variances, source)
        return replace(self, line=rearrange(self.line, source), variances=variances)


@dataclass(frozen=True, eq=False)
class Formula:
    """A sum of terms: the log-odds of a `logistic`, or the mean of one `normal`."""

    coefficients: tuple[Coefficient, ...]
    # The rest is a normal's.
    given: tuple[str, ...] = ()  # the states of the first parents, if it is nested under those
    is_bare: bool = False  # the mean is written as one number
    spread: Fraction | float = 1.0
    spread_key: str = "sd"  # or "variance"
    low: Fraction | float = -math.inf
    high: Fraction | float = math.inf

    @property
    def sd(self) -> float:
        return math.sqrt(self.spread) if self.spread_key == "variance" else float(self.spread)

    @property
    def is_cut(self) -> bool:
        return math.isfinite(self.low) or math.isfinite(self.high)

    def narrowest(self, shape: Sequence[int]) -> float:
        """The least sd that goes with this mean, under parents with these numbers of states."""
        return max(_NARROWEST * float(np.abs(self.total(every_setting(shape))).max()), 1 / LARGEST_NUMBER)

    @property
    def amounts(self) -> Floats:
        return np.array([float(one.amount) for one in self.coefficients])

    def with_amounts(self, amounts: Sequence[float]) -> Self:
        pairs = zip(self.coefficients, amounts, strict=True)
        return replace(self, coefficients=tuple(replace(one, amount=amount) for one, amount in pairs))

    def with_sd(self, sd: float) -> Self:
        return replace(self, spread=sd**2 if self.spread_key == "variance" else sd)

    def with_intercept(self) -> Self:
        """The formula with an intercept of 0, if none was written."""
        if any(one.axis is None for one in self.coefficients):
            return self
        return replace(self, coefficients=(Coefficient(0.0), *self.coefficients))

    def total(self, states: Sequence[Integers]) -> Floats:
        """The sum, given the state of each parent. A bin stands for its number."""
        return np.asarray(sum(float(one.amount) * one.at(states) for one in self.coefficients), dtype=float)

    def slope(self, axis: int) -> float:
        return sum(float(one.amount) for one in self.coefficients if one.axis == axis and one.takes_number)

    def terms_document(self) -> dict[str, Any]:
        written: dict[str, Any] = {}
        for one in self.coefficients:
            if one.state is None:
                written[one.parent or _INTERCEPT] = number(one.amount)
            else:
                written.setdefault(one.parent, {})[one.state] = number(one.amount)
        return written

    def normal_document(self) -> dict[str, Any]:
        terms, cuts = self.terms_document(), zip(_CUTS, (self.low, self.high), strict=True)
        written = {"mean": terms[_INTERCEPT] if self.is_bare else terms, self.spread_key: number(self.spread)}
        return written | {key: number(cut) for key, cut in cuts if math.isfinite(cut)}


def every_setting(shape: Sequence[int]) -> tuple[Integers, ...]:
    """The states along each axis, arranged to broadcast to this shape."""
    return tuple(np.indices(shape, sparse=True))


def _pairs(entry: Entry) -> Iterator[tuple[Entry, Entry]]:
    return iter(entry.value if isinstance(entry.value, Pairs) else ())


def parents_in_terms(terms: Entry) -> list[Entry]:
    return [key for key, _ in _pairs(terms) if key.value != _INTERCEPT]


def parents_in_normal(entry: Entry) -> list[Entry] | None:
    """The parents that the mean names. None if the normals are nested by parent state, as a Gaussian node's are."""
    if nesting_depth(entry):
        return None
    return [name for terms in terms_in_normal(entry) for name in parents_in_terms(terms)]


def terms_in_normal(entry: Entry) -> list[Entry]:
    """The mean of each of these normals."""
    return [value for normal in _normals_in(entry) for key, value in _pairs(normal) if key.value == "mean"]


def _normals_in(entry: Entry) -> list[Entry]:
    return (
        [one for _, inner in _pairs(entry) for one in _normals_in(inner)] if nesting_depth(entry) else [entry]
    )


def goes_by_state(terms: Entry, parent: str) -> bool:
    """Whether these terms give numbers to states of the parent, and not a slope."""
    return any(
        value.is_mapping and Names([parent]).find(key.value) is not None for key, value in _pairs(terms)
    )


def nesting_depth(entry: Entry) -> int:
    """Under how many parents' states the normals stand."""
    pairs = list(_pairs(entry))
    if not pairs or any(key.value == "mean" or not value.is_mapping for key, value in pairs):
        return 0
    return 1 + nesting_depth(pairs[0][1])


def has_cuts(entry: Entry) -> bool:
    """Whether any of these normals has a `min` or a `max`."""
    return any(key.value in _CUTS for normal in _normals_in(entry) for key, _ in _pairs(normal))


def read_normal(rows: TableReader, entry: Entry, title: str) -> Formula:
    reader, earlier_problems = rows.reader, len(rows.reader.problems)
    given = reader.keys(entry, f"the normal of {title}", _NORMAL_KEYS)
    if (
        given.keys() - set(_CUTS) not in ({"mean", "sd"}, {"mean", "variance"})
        and len(reader.problems) == earlier_problems
    ):
        reader.report(entry.line, f"the normal of {title} needs a `mean` and an `sd`: {{mean: 55, sd: 12}}.")
    mean = given.get("mean", Entry("0"))
    terms = mean if mean.is_mapping else Entry(Pairs([(Entry(_INTERCEPT), mean)]), mean.line)
    key = "variance" if "variance" in given else "sd"
    low, high = (reader.number(given.get(cut), f"the {cut} of {title}") for cut in _CUTS)
    formula = replace(
        read_terms_of_sum(rows, terms, f"the mean of {title}"),
        is_bare=not mean.is_mapping,
        spread=reader.positive(given.get(key), f"the {key} of {title}") or Fraction(1),
        spread_key=key,
        low=-math.inf if low is None else low,
        high=math.inf if high is None else high,
    )
    narrowest = formula.narrowest(rows.check_size(1)[:-1])
    if not narrowest < formula.sd < LARGEST_NUMBER:
        reader.report(entry.line, f"the {key} of {title} is out of all proportion to its mean. Rescale it.")
    if not formula.high - formula.low > max(narrowest, _NARROWEST * formula.sd):
        reader.report(entry.line, f"the `min` of {title} must be below its `max`.")
    return formula


def read_terms_of_sum(rows: TableReader, entry: Entry, what: str) -> Formula:
    """Read an intercept and a term for each parent: a slope, or a number for some of its states."""
    reader = rows.reader

    def amount(entry: Entry, of: str) -> Fraction:
        rows.bounded(entry, f"{of} in {what}", 10**15)
        return reader.number(entry, f"{of} in {what}") or Fraction(0)

    terms, found = reader.mapping(entry, what), []
    if _INTERCEPT in terms:
        found.append(Coefficient(amount(terms.pop(_INTERCEPT), "the intercept")))
    named = Entry(Pairs((Entry(name, term.line), term) for name, term in terms.items()), entry.line)
    for axis, term in rows.by_parent(named, what).items():
        parent, states = rows.parents[axis], rows.parent_states[axis]
        if term.is_mapping:
            for at, one in rows.by_state(term, what, parent, states).items():
                state, line = states.names[at], (np.arange(len(states.names)) == at).astype(float)
                found.append(Coefficient(amount(one, f"{parent}={state}"), axis, parent, state, line))
            continue
        slope, scale = amount(term, f"the slope of {parent}"), rows.scales[axis]
        numbers = scale.numbers
        if words := [state for state, value in zip(states.names, numbers, strict=True) if np.isnan(value)]:
            reader.report(
                term.line,
                f"{parent} has a slope in {what}, but no number stands for {listing(words, 4)}. "
                f'Give its states their own terms, as in {parent}: {{"{words[0]}": {number(slope)}}}.',
            )
        found.append(Coefficient(slope, axis, parent, None, np.nan_to_num(numbers), scale.variances))
    return Formula(tuple(found))
