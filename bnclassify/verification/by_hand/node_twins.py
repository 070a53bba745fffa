"""What the twin of every kind of node does, and the twins of the kinds that have states."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

from bnclassify.verification.by_hand.exact_amounts import Amount, equals, write_decimal, write_fraction
from bnclassify.verification.by_hand.normal_masses import (
    Mixture,
    bins_between,
    ends_of_range,
    mixed_mass,
    moments,
    pooled,
)
from bnclassify.verification.by_hand.table_twins import (
    CountedTwin,
    HandParents,
    Keys,
    LinearTwin,
    NormalTwin,
    Setting,
    table_twin,
)
from bnclassify.verification.by_hand.terms_twin import TermsTwin

DENSITY_FORMULA = "density = exp(-(x - mean)² / (2 × sd²)) / (sd × √(2π))"
_MISSING = "(missing)"
_TAIL = 7  # a far number is this many standard deviations from its curve's mean

Sums = dict[Setting, Decimal]  # what a recount adds up for one node, by cell; 0 for a cell that it lacks


class HandCell(NamedTuple):
    """One cell of a table, as the reader found it."""

    text: str
    number: float | None
    is_gap: bool
    state: int | None  # as the node read it; the twin uses this only for a name in another spelling


class ExactState(int):
    """The position of a bin, as the evidence of a curve whose `number` is known too."""

    number: float


class UnknownValue(NamedTuple):
    """A value in the data that the model has no place for."""

    text: str


class Difference(NamedTuple):
    """One number as the model holds it, and as the recount gives it."""

    what: str
    cell: Setting
    held: float
    recounted: float
    error: float  # on the scale of what the number means
    rows: float  # how many rows the number stands for


class HandNode:
    """A node's twin, made from its keys in a model file.

    Its evidence is a state's position or a mapping from position to likelihood, for a variable; and for a leaf,
    whatever its `plain` gives.
    """

    is_variable = False
    has_curve = False

    def __init__(
        self, name: str, keys: Keys, parents: HandParents, split: Callable[[str], list[list[str]]]
    ) -> None:
        self.name, self.keys, self.parents, self.split = name, keys, tuple(parents), split
        self.table = TermsTwin(name, keys, parents) if "terms" in keys else table_twin(keys, parents)
        self.states = self.table.states
        self.labels: Sequence[str] = self.states  # the states' names in the written calculation
        self.positions = {state: position for position, state in enumerate(self.states)}

    # The calculation

    def plain(self, value: Any) -> Any:
        """Evidence that is spelled as in the network, in the form that `factor` takes."""
        raise NotImplementedError

    def factor(self, setting: Setting, given: Any) -> Amount:
        """P(this state or value | setting)."""
        raise NotImplementedError

    def at_numbers(self, numbers: Mapping[str, float]) -> Self:
        """The node with its formula worked out at these exact numbers, which may include its own."""
        if not isinstance(self.table, LinearTwin) or numbers.keys().isdisjoint((*self.parents, self.name)):
            return self
        changed = copy(self)
        changed.table = type(self.table)(self.table.keys, self.table.parents, numbers)
        return changed

    def columns(self, setting: Setting) -> list[Any]:
        """A row of the table as `Model.cpd` shows it."""
        return self.table.row(setting)

    # Cases to try

    def draw(self, setting: Setting, chance: random.Random, *, evenly: bool = False) -> Any:
        """Evidence as a user would give it."""
        raise NotImplementedError

    def probes(self, chance: random.Random) -> list[Any]:
        """A value from the first and from the last setting of the parents."""
        return [self.draw(setting, chance) for setting in ((0,) * len(self.parents), self._last_setting)]

    @property
    def _last_setting(self) -> Setting:
        return tuple(length - 1 for length in self.table.shape)

    def as_cell(self, value: Any, *, unusual: bool) -> Any:
        """A table's cell for this evidence, or for no evidence if it is None. `unusual` asks for an odd value."""
        return value

    # The recount

    @property
    def is_counted(self) -> bool:
        return isinstance(self.table, CountedTwin)

    def read(self, cell: HandCell) -> Any:
        """A cell as evidence; None if it is unobserved."""
        raise NotImplementedError

    def count(self, sums: Sums, setting: Setting, given: Any, weight: Decimal) -> list[str]:
        """Add one row to the sums, and return whatever in it the node has no place for."""
        raise NotImplementedError

    def differences(self, sums: Sums, lightest: float) -> Iterator[Difference]:
        """Each number that was counted, against the recount. No count is judged more finely than the lightest row."""
        assert isinstance(self.table, CountedTwin)
        recounted = {cell[:-1] for cell in sums}
        for setting in self.table.settings():
            if setting in recounted or self.table.under(self.keys.get("counts", {}), setting):
                for state, held in enumerate(self.table.counts(setting)):
                    if held or (*setting, state) in sums:
                        yield count_difference((*setting, state), held, sums, lightest)

    # Showing the work

    def condition(self, setting: Setting) -> str:
        """A setting of the parents written as ` | Flu=yes`. It is empty for a node without parents."""
        numbers = self.table.numbers if isinstance(self.table, LinearTwin) else {}
        given = [
            f"{name}={numbers[name]:.12g}" if name in numbers else f"{name}={states[at]}"
            for (name, states), at in zip(self.table.parents.items(), setting, strict=True)
        ]
        return f" | {', '.join(given)}" if given else ""

    def symbols(self, given: Any, condition: str) -> list[str]:
        """The factors that this evidence brings, by name. A variable's probability needs none."""
        return []

    def numbers(self, setting: Setting, given: Any) -> list[str]:
        """The factors that this evidence brings, as numbers."""
        raise NotImplementedError

    def remarks(self, given: Any, settings: list[Setting]) -> list[str]:
        """Lines that a reader needs in order to follow the numbers of this evidence."""
        return []

    def method(self) -> str:
        return self.table.method()

    def estimates(self) -> Iterator[str]:
        """How each number of the table comes about."""
        for setting in self.table.settings():
            for at, state in enumerate(self.states):
                if formula := self.table.formula(setting, at):
                    share = equals(Amount(self.table.row(setting)[at]))
                    yield f"P({self.name}={state}{self.condition(setting)}) = {formula} {share}"

    def log_likelihood(self) -> float:
        """Σ log P(value | parents) over the rows that were counted."""
        assert isinstance(self.table, CountedTwin)
        rows = (setting for setting in self.table.settings() if any(self.table.counts(setting)))
        pairs = (
            pair for row in rows for pair in zip(self.table.counts(row), self.table.row(row), strict=True)
        )
        return math.fsum(count * math.log(share) for count, share in pairs if count)

    def entry(self, setting: Setting, state: int) -> str:
        """One entry of the table as text. Counts show as they were divided: 3/9, not 1/3."""
        weights, share = self.table.weights(setting), self.table.row(setting)[state]
        total = sum(weights, Fraction(0))
        is_whole = self.is_counted and total.denominator == weights[state].denominator == 1
        return f"{weights[state]}/{total}" if is_whole and total > 1 else write_fraction(share)


def count_difference(
    cell: Setting, held: Fraction | float, sums: Sums, lightest: float, key: Any = None
) -> Difference:
    recounted = float(sums.get(cell if key is None else key, 0))
    scale = max(float(held), recounted, lightest)
    return Difference("count", cell, float(held), recounted, abs(float(held) - recounted) / scale, scale)


def add_to(sums: Sums, cell: Setting, amount: Decimal) -> None:
    sums[cell] = sums.get(cell, 0) + amount


class CategoricalTwin(HandNode):
    is_variable = True

    def plain(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self.positions[state]: Fraction(str(likelihood)) for state, likelihood in value.items()}
        if isinstance(value, list):
            return {self.positions[state]: Fraction(1) for state in value}
        return self.position_of(value)

    def position_of(self, value: Any) -> int:
        return self.positions[value]

    def matching(self, wanted: str | list[str]) -> set[int]:
        """The states that a rule or a gate names, or covers by a range."""
        texts = [wanted] if isinstance(wanted, str) else wanted
        return {
            at
            for text in texts
            for at in ([self.positions[text]] if text in self.positions else self.within(text))
        }

    def within(self, text: str) -> list[int]:
        """The states that a range such as `>3` covers."""
        low, high = ends_of_range(text) or (math.nan, math.nan)
        is_strict = text[0] in "<>" and text[1] != "="
        numbers = [(at, number) for at, number in enumerate(self.amounts) if low <= number <= high]
        return [at for at, number in numbers if not (is_strict and number in (low, high))]

    @cached_property
    def amounts(self) -> list[float]:
        """The number that each state stands for."""
        return [math.nan if (number := _as_float(state)) is None else number for state in self.states]

    def factor(self, setting: Setting, given: int) -> Amount:
        return Amount(self.table.share(setting, given))

    def value_of(self, state: int) -> Any:
        return self.states[state]

    def draw(self, setting: Setting, chance: random.Random, *, evenly: bool = False) -> Any:
        weights = None if evenly else list(map(float, self.table.row(setting)))
        return self.value_of(chance.choices(range(len(self.states)), weights)[0])

    def probes(self, chance: random.Random) -> list[Any]:
        return list(map(self.value_of, range(len(self.states))))

    def as_cell(self, value: Any, *, unusual: bool) -> Any:
        if "missing" in self.keys and value in (None, _MISSING):
            return "a value that it cannot read" if value is None else None
        if self.keys.get("ordered") == "true" and unusual and value is not None:
            return self._beyond_the_ends.get(value, value)
        return value

    @cached_property
    def _beyond_the_ends(self) -> dict[str, str]:
        numbers = [int(state) for state in self.states if state != _MISSING]
        return {str(min(numbers)): str(min(numbers) - 1), str(max(numbers)): str(max(numbers) + 3)}

    def read(self, cell: HandCell) -> Any:
        if cell.text in self.positions:
            return self.positions[cell.text]
        if cell.is_gap:
            return self.positions[_MISSING] if "missing" in self.keys else None
        return self._read_other(cell)

    def _read_other(self, cell: HandCell) -> Any:
        return UnknownValue(cell.text) if cell.state is None else cell.state

    def count(self, sums: Sums, setting: Setting, given: int, weight: Decimal) -> list[str]:
        add_to(sums, (*setting, given), weight)
        return []

    def numbers(self, setting: Setting, given: int) -> list[str]:
        return [self.entry(setting, given)]

    def remarks(self, given: Any, settings: list[Setting]) -> list[str]:
        if not (isinstance(self.table, LinearTwin) and self.table.numbers):
            return []
        state = given if isinstance(given, int) else 0
        return [
            f"{self.name} is logistic: its terms add up to the log-odds of {self.states[0]}",
            *(
                f"  P({self.name}={self.labels[state]}{self.condition(setting)}) = "
                f"{self.table.formula(setting, state)} {equals(self.factor(setting, state))}"
                for setting in settings
            ),
        ]


class BinnedTwin(CategoricalTwin):
    find_curve: Callable[[], Mixture]  # from `twins.py`, since a curve rests on the node's ancestors

    @property
    def has_curve(self) -> bool:  # type: ignore[override]
        return "curve" in self.keys or "normal" in self.keys

    @cached_property
    def curve(self) -> Mixture:
        return self.find_curve() if self.has_curve else {}

    def plain(self, value: Any) -> Any:
        if not (isinstance(value, str) and value not in self.positions and (ends := ends_of_range(value))):
            return super().plain(value)
        parts = {}
        for at in self.within(value):
            low, high = self._bins[at]
            inside = max(low, ends[0]), min(high, ends[1])
            whole = 0.0 if inside == (low, high) else mixed_mass(self.curve, low, high)
            parts[at] = Fraction(mixed_mass(self.curve, *inside) / whole if whole else 1)
        return parts

    def within(self, text: str) -> list[int]:
        start, end = ends_of_range(text) or (math.nan, math.nan)
        return [at for at, (low, high) in enumerate(self._bins) if low < end and start < high]

    @cached_property
    def amounts(self) -> list[float]:
        edges = self._edges
        if self.has_curve:
            return [mean for mean, _ in self._moments]
        middles = [(low + high) / 2 for low, high in self._bins[1:-1]]
        return [middles[0] - edges[1] + edges[0], *middles, middles[-1] + edges[-1] - edges[-2]]

    @cached_property
    def variances(self) -> list[float]:
        """The variance of the curve within each bin."""
        return [variance for _, variance in self._moments]

    @cached_property
    def _moments(self) -> list[tuple[float, float]]:
        return [moments(self.curve, *ends) for ends in self._bins]

    def mean_and_sd(self, shares: Sequence[float], curve: Mixture | None = None) -> tuple[float, float]:
        """The mean and the sd, if the bins have these shares and the shape of `curve`, or else of the node's own."""
        within = self._moments if curve is None else [moments(curve, *ends) for ends in self._bins]
        mean, variance = pooled([(share, *pair) for share, pair in zip(shares, within, strict=False)])
        return mean, math.sqrt(variance)

    @property
    def _number(self) -> float | None:
        """The number at which the node gives a density, if it gives one."""
        return self.table.numbers.get(self.name) if isinstance(self.table, NormalTwin) else None

    def factor(self, setting: Setting, given: int) -> Amount:
        if self._number is None:
            return super().factor(setting, given)
        assert isinstance(self.table, NormalTwin)
        return Amount.of_log(self.table.widened(setting).log_density(self._number))

    @cached_property
    def _bins(self) -> list[tuple[float, float]]:
        return bins_between(self._edges)

    @cached_property
    def _edges(self) -> list[float]:
        return [float(edge) for edge in self.keys["edges"]]

    @cached_property
    def _special_numbers(self) -> dict[float, int]:
        numbers = {_as_float(state): self.positions[state] for state in self.keys.get("special", ())}
        return {number: position for number, position in numbers.items() if number is not None}

    def position_of(self, value: Any) -> int:
        if isinstance(value, str) and value in self.positions:
            return self.positions[value]
        number = float(Fraction(value)) if isinstance(value, str) else value
        if number in self._special_numbers:
            return self._special_numbers[number]
        state = sum(number > edge for edge in self._edges)
        if self.has_curve:
            state = ExactState(state)
            state.number = float(number)
        return state

    def value_of(self, state: int) -> Any:
        """A number in the bin. It lies on the bin's edge if it can, since that is where a slip would show."""
        numbers = [*self._edges, *(math.nextafter(edge, math.inf) for edge in self._edges[-1:])]
        special = {position: number for number, position in self._special_numbers.items()}
        if state < len(numbers) and numbers[state] not in self._special_numbers:
            return numbers[state]
        return special.get(state, self.states[state])

    def draw(self, setting: Setting, chance: random.Random, *, evenly: bool = False) -> Any:
        """For a curve, this is a number on an edge, a number inside a bin, or the name of a bin."""
        value = super().draw(setting, chance, evenly=evenly)
        if not isinstance(state := self.position_of(value), ExactState):
            return value
        return chance.choice(
            [value, self.inside(state, chance), self.inside(state, chance), self.states[state]]
        )

    def inside(self, state: int, chance: random.Random) -> float:
        """A number within a bin, about as far from the bin's mean as its curve makes likely."""
        mean, variance = self._moments[state]
        return mean + chance.uniform(-1, 1) * math.sqrt(variance)

    def probes(self, chance: random.Random) -> list[Any]:
        """A curve has a number inside a bin, one on an edge, one in each far tail, each cut and one bin's name."""
        if not self.has_curve:
            return super().probes(chance)
        middle, (mean, variance) = len(self._edges) // 2, moments(self.curve, -math.inf, math.inf)
        reach = _TAIL * (math.sqrt(variance) or 1.0)
        cuts = sorted(
            {end for normal in self.curve for end in (normal.low, normal.high) if math.isfinite(end)}
        )
        others = map(self.value_of, range(len(self._bins), len(self.states)))
        numbers = [self.inside(middle // 2, chance), self.value_of(middle), mean - reach, mean + reach]
        return [*numbers, *cuts[:1], *cuts[1:][-1:], self.states[middle], *others]

    def _read_other(self, cell: HandCell) -> int | None:
        return cell.state if cell.number is None else self.position_of(cell.number)

    def symbols(self, given: Any, condition: str) -> list[str]:
        return [] if self._number is None else [f"density({self.name}={self._number:.12g}{condition})"]

    def numbers(self, setting: Setting, given: int) -> list[str]:
        if isinstance(self.table, NormalTwin):
            return [write_decimal(self.factor(setting, given))]
        return super().numbers(setting, given)

    def remarks(self, given: Any, settings: list[Setting]) -> list[str]:
        if not (isinstance(self.table, NormalTwin) and self.table.numbers):
            return super().remarks(given, settings)
        if self._number is not None:
            worked = (
                line for setting in settings for line in self._density_lines(self.table, setting, given)
            )
            return [f"{self.name} is normal: {DENSITY_FORMULA}", *worked]
        return [
            f"{self.name} is normal, and each of its bins has the curve's mass there",
            *(
                f"  {self.name}{self.condition(setting)} has {self.table.described(setting)}"
                for setting in settings
            ),
        ]

    def _density_lines(self, table: NormalTwin, setting: Setting, given: ExactState) -> Iterator[str]:
        normal, density = table.widened(setting), self.factor(setting, given)
        yield f"  {self.symbols(given, self.condition(setting))[0]}, with {table.described(setting)}"
        if normal.sd > table.normal(setting).sd:
            yield f"    The sd is widened to {normal.sd:.6g}, to reach across a parent's bin."
        if not density.fraction:
            yield "    = 0, since the number is beyond the cut"
            return
        kept = write_decimal(Amount.of_log(normal.log_kept))
        divisor = f" / {kept} (the mass that the cut keeps)" if normal.is_cut else ""
        yield f"    = {worked_density(given.number, normal.mean, normal.sd)}{divisor} ≈ {write_decimal(density)}"


def worked_density(number: float, mean: float, sd: float) -> str:
    """`DENSITY_FORMULA` with these numbers in it."""
    centre = f"({mean:.10g})" if mean < 0 else f"{mean:.10g}"
    return f"exp(-({number:.12g} - {centre})² / (2 × {sd:.6g}²)) / ({sd:.6g} × √(2π))"


def _as_float(text: str) -> float | None:
    try:
        return float(Fraction(text))
    except (ValueError, ZeroDivisionError, OverflowError):
        return None
