"""The twin of each way to make a table, in exact fractions. Each is made from a node's keys in a model file."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache, lru_cache
from itertools import product
from typing import Any

from bnclassify.verification.by_hand.amounts import DIGITS, as_decimal, write_fraction

Keys = Mapping[str, Any]
Parents = Mapping[str, Sequence[str]]  # each parent's states
Setting = tuple[int, ...]  # a state for each parent, or for the first few
Row = list[Fraction]


def normalised(weights: Sequence[Fraction]) -> Row:
    total = sum(weights)
    return [weight / total if total else Fraction(1, len(weights)) for weight in weights]


class HandTable:
    """What the twin of every form of table does."""

    def __init__(self, keys: Keys, parents: Parents) -> None:
        self.keys, self.parents = keys, parents
        self.states: Sequence[str] = keys.get("states", ())
        self.shape = tuple(map(len, parents.values()))
        self.row = cache(self._row)

    def _row(self, setting: Setting) -> Row:
        """P(state | setting) for each state."""
        return normalised(self.weights(setting))

    def weights(self, setting: Setting) -> Row:
        """A row before it is normalised."""
        raise NotImplementedError

    def settings(self) -> Iterator[Setting]:
        return product(*map(range, self.shape))

    def under(self, nested: Any, setting: Setting) -> Any:
        """What a nested table holds under these states of the first parents; an empty mapping if nothing."""
        for states, state in zip(self.parents.values(), setting, strict=False):
            nested = nested.get(states[state], {})
        return nested

    def line(self, row: Any) -> Row:
        """A row of the file, in which a state that is left out has 0."""
        texts = row if isinstance(row, list) else [row.get(state, "0") for state in self.states]
        return [_number(text) for text in texts]

    def method(self) -> str:
        """A sentence on how the rows come about."""
        return "Written by hand."

    def formula(self, setting: Setting, state: int) -> str | None:
        """How one entry is worked out; None if it is just as written."""
        return None


class WrittenTwin(HandTable):
    def weights(self, setting: Setting) -> Row:
        return self.line(self.under(self.keys["probabilities"], setting))


class NoisyTwin(HandTable):
    """A noisy table, built a cause at a time: each new effect meets the effect so far, and the stronger is kept."""

    def __init__(self, keys: Keys, parents: Parents) -> None:
        super().__init__(keys, parents)
        self._causes = keys.get("noisy_or", keys.get("noisy_max"))
        self._added = len(keys.get("special", ())) + (keys.get("missing") == "state")
        self._effects = len(self.states) - self._added
        self._so_far = cache(self._with_first_causes)

    def _alone(self, effects: Any) -> Row:
        row = self.line({self.states[0]: effects} if isinstance(effects, str) else effects)
        return [*row[: self._effects - 1], 1 - sum(row, Fraction(0))]

    def _cause(self, axis: int, state: int) -> Row:
        parent = list(self.parents)[axis]
        return self._alone(self._causes[parent].get(self.parents[parent][state], {}))

    def _with_first_causes(self, first: Setting) -> Row:
        if not first:
            return self._alone(self.keys.get("leak", {}))
        row = [Fraction(0)] * self._effects
        earlier, own = self._so_far(first[:-1]), self._cause(len(first) - 1, first[-1])
        for (one, share), (other, chance) in product(enumerate(earlier), enumerate(own)):
            row[min(one, other)] += share * chance
        return row

    def weights(self, setting: Setting) -> Row:
        return [*self._so_far(setting), *[Fraction(0)] * self._added]

    def method(self) -> str:
        return "Each cause acts alone, as does the leak, and the strongest effect shows."

    def formula(self, setting: Setting, state: int) -> str:
        if state >= self._effects:
            return "no cause gives it"
        rows = [self._so_far(()), *(self._cause(axis, at) for axis, at in enumerate(setting))]

        def none_stronger_than(level: int) -> str:
            misses = [
                f"(1 - {write_fraction(hit)})" for row in rows if (hit := sum(row[:level], Fraction(0)))
            ]
            return " × ".join(misses) or "1"

        weaker = f" - {none_stronger_than(state + 1)}" if state + 1 < self._effects else ""
        return none_stronger_than(state) + weaker


class RulesTwin(HandTable):
    def _first_match(self, setting: Setting) -> int:
        states = {parent: own[at] for (parent, own), at in zip(self.parents.items(), setting, strict=True)}
        return next(
            position
            for position, rule in enumerate(self.keys["rules"])
            if all(
                states[parent] in (wanted if isinstance(wanted, list) else [wanted])
                for parent, wanted in rule.get("if", {}).items()
            )
        )

    def weights(self, setting: Setting) -> Row:
        rule = self.keys["rules"][self._first_match(setting)]
        then = rule.get("then", rule.get("else"))
        return self.line({then: "1"} if isinstance(then, str) else then)

    def method(self) -> str:
        return "The first rule that matches gives the row."

    def formula(self, setting: Setting, state: int) -> str:
        return f"by rule {self._first_match(setting) + 1}"


class CountedTwin(HandTable):
    def __init__(self, keys: Keys, parents: Parents) -> None:
        super().__init__(keys, parents)
        estimator = keys.get("estimator", "mle")
        self.estimator: Keys = {"name": estimator} if isinstance(estimator, str) else estimator
        self._has_floor = self.estimator["name"] == "default" and "strengths" in self.estimator
        if self.estimator["name"] == "default":
            self.estimator = {**self.estimator, "name": "hierarchical" if self._has_floor else "k2"}
        self.counts = cache(self._counts)
        self.level = cache(lambda first: normalised(self._smoothed(first)))
        self._totals = cache(lambda first: (sum(self.counts(first)), sum(self.pseudo_counts(first))))

    def _counts(self, first: Setting) -> Row:
        """The counts under these states of the first parents, whatever the others' are."""
        nested = self.under(self.keys.get("counts", {}), first)
        if len(first) == len(self.shape) or not nested:
            return self.line(nested)
        rows = [self.counts((*first, state)) for state in range(self.shape[len(first)])]
        return [sum(filter(None, column), Fraction(0)) for column in zip(*rows, strict=True)]

    def pseudo_count(self, first: Setting, width: int) -> Fraction:
        """What an estimator that treats all cells alike adds to each, in rows of this width."""
        name = self.estimator["name"]
        if name == "bdeu":
            return _number(self.estimator["equivalent_sample_size"]) / (
                math.prod(self.shape[: len(first)]) * width or 1
            )
        return _number({"mle": "0", "k2": "1"}.get(name) or self.estimator["alpha"])

    def pseudo_counts(self, first: Setting) -> Row:
        if self.estimator["name"] != "hierarchical":
            return [self.pseudo_count(first, len(self.states))] * len(self.states)
        below = self.level(first[:-1]) if first else normalised([Fraction(1)] * len(self.states))
        strength, floor = _number(self.estimator["strengths"][len(first)]), Fraction(0)
        if self._has_floor and len(first) == len(self.shape):
            floor = 2 * (sum(self.counts(first)) + strength) / max(sum(self.counts(())), 1)
        return [strength * share + floor for share in below]

    def _smoothed(self, first: Setting) -> Row:
        return [
            count + more for count, more in zip(self.counts(first), self.pseudo_counts(first), strict=True)
        ]

    def weights(self, setting: Setting) -> Row:
        return self._smoothed(setting)

    def method(self, width: int | None = None) -> str:
        name, width = self.estimator["name"], width or len(self.states)
        if name == "mle":
            return "Maximum likelihood: each count over its row's total."
        if name == "hierarchical":
            strength = self.estimator["strengths"][-1]
            below = "the same table without its last parent" if self.shape else "an even row"
            return f"Hierarchical: each row gets {strength} more rows, shared out as in {below}." + (
                " Then each count gets 2 × its row's total / the table's rows more." * self._has_floor
            )
        each = write_fraction(self.pseudo_count(self.shape, width))
        if name == "bdeu":
            cells = f"({math.prod(self.shape)} × {width})" if self.shape else width
            size = self.estimator["equivalent_sample_size"]
            return f"BDeu: each count gets the pseudo-count {size} / {cells} = {each}."
        return f"{name.title()}: each count gets {each} more."

    def formula(self, setting: Setting, state: int) -> str:
        return smoothed_share(
            self.counts(setting)[state], self.pseudo_counts(setting)[state], *self._totals(setting)
        )


def smoothed_share(count: Fraction, more: Fraction, total: Any, all_more: Any) -> str:
    """A smoothed count over its row's total, written out as in `(5 + 1) / (8 + 6)`."""
    if not all_more:
        return f"{write_fraction(count)} / {write_fraction(total)}" if total else "even, for want of rows"
    return "({} + {}) / ({} + {})".format(*map(write_fraction, (count, more, total, all_more)))


class BlendedTwin(CountedTwin):
    def __init__(self, keys: Keys, parents: Parents) -> None:
        super().__init__(keys, parents)
        self.prior = table_twin(
            {key: keys[key] for key in keys if key not in ("strength", "counts")}, parents
        )
        self.strength = _number(keys["strength"])

    def pseudo_counts(self, first: Setting) -> Row:
        return [self.strength * share for share in self.prior.row(first)]

    def method(self, width: int | None = None) -> str:
        return f"Each row gets {self.keys['strength']} more rows, shared out as in the hand-written table."


class TunedTwin(CountedTwin):
    """A tuned table. Each entry is exp(offset) × Π level ^ weight, and each row is normalised to 50 digits.

    Decimals share their denominators, so sums of their products stay short. Exact quotients would not.
    """

    def __init__(self, keys: Keys, parents: Parents) -> None:
        super().__init__(keys, parents)
        self._weighted_logs = cache(self._weighted_logs_up_to)

    def _row(self, setting: Setting) -> Row:
        offsets = self.line(self.under(self.keys["tuning"]["offsets"], setting))
        with localcontext(DIGITS):
            pairs = zip(self._weighted_logs(setting), offsets, strict=True)
            weights = [
                Decimal(0) if log is None else (log + as_decimal(offset)).exp() for log, offset in pairs
            ]
            total = sum(weights)
            return [Fraction(weight / total) if total else Fraction(1, len(weights)) for weight in weights]

    def weights(self, setting: Setting) -> Row:
        return self.row(setting)

    def _weighted_logs_up_to(self, first: Setting) -> list[Decimal | None]:
        """Σ weight × log level, up to this level. None where a level is zero."""
        below = self._weighted_logs(first[:-1]) if first else [Decimal(0)] * len(self.states)
        weight = Decimal(self.keys["tuning"]["weights"][len(first)])
        pairs = zip(below, self.level(first), strict=True)
        return [log + weight * _ln(share) if share and log is not None else None for log, share in pairs]

    def method(self, width: int | None = None) -> str:
        return f"{super().method()} The rows were then tuned to predict the label."

    def formula(self, setting: Setting, state: int) -> str:
        return f"{super().formula(setting, state)} as counted, and once tuned"


class TemperedTwin(CountedTwin):
    """The counted table of a text node, with its rows drawn together."""

    def _row(self, setting: Setting) -> Row:
        rows = [self.level((state, *setting[1:])) for state in range(self.shape[0])]
        return tempered(rows, setting[0], self.keys["tempering"])

    def weights(self, setting: Setting) -> Row:
        return self.row(setting)

    def method(self, width: int | None = None) -> str:
        return f"{super().method(width)} The rows keep {self.keys['tempering']} of their log ratios."

    def formula(self, setting: Setting, state: int) -> str:
        return f"{super().formula(setting, state)} as counted, and once tempered"


def tempered(rows: Sequence[Row], own: int, share: str) -> Row:
    """One of the rows to the power `share`, times their geometric mean to the power of the rest, and normalised."""
    with localcontext(DIGITS):
        power, weights = Decimal(share), []
        for column in zip(*rows, strict=True):
            mean = sum(map(_ln, filter(None, column)), Decimal(0)) / len(column)
            weights.append(
                (power * _ln(column[own]) + (1 - power) * mean).exp() if column[own] else Decimal(0)
            )
        total = sum(weights)
        return [Fraction(weight / total) if total else Fraction(1, len(weights)) for weight in weights]


@lru_cache(maxsize=4096)
def _number(text: str) -> Fraction:
    return Fraction(text)


@lru_cache(maxsize=4096)
def _ln(fraction: Fraction) -> Decimal:
    """The natural log. It is cached, since a row with no counts repeats the level below."""
    return DIGITS.ln(DIGITS.divide(fraction.numerator, fraction.denominator))


# The first of these keys that a node has says how its table is made.
_TWINS: dict[str, Callable[[Keys, Parents], HandTable]] = {
    "tuning": TunedTwin,
    "tempering": TemperedTwin,
    "strength": BlendedTwin,
    "counts": CountedTwin,
    "probabilities": WrittenTwin,
    "noisy_or": NoisyTwin,
    "noisy_max": NoisyTwin,
    "rules": RulesTwin,
}


def table_twin(keys: Keys, parents: Parents) -> HandTable:
    found = (twin for key, twin in _TWINS.items() if key in keys and "states" in keys)
    return next(found, HandTable)(keys, parents)
