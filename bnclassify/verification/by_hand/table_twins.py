"""The twin of each way to make a table, in exact fractions. Each is made from a node's keys in a model file."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial
from itertools import product
from typing import Any

from bnclassify.verification.by_hand.exact_amounts import DIGITS, write_fraction
from bnclassify.verification.by_hand.normal_masses import HandNormal, bins_between, ends_of_range, mass

Keys = Mapping[str, Any]
HandParents = Mapping[str, Sequence[str]]  # each parent's states
Setting = tuple[int, ...]  # a state for each parent, or for the first few
Row = list[Fraction]


def normalised(weights: Sequence[Fraction]) -> Row:
    total = sum(weights)
    return [weight / total if total else Fraction(1, len(weights)) for weight in weights]


class HandTable:
    """What the twin of every form of table does."""

    def __init__(self, keys: Keys, parents: HandParents) -> None:
        self.keys, self.parents = keys, parents
        self.states: Sequence[str] = keys.get("states", ())
        self.shape = tuple(map(len, parents.values()))
        self.row = cache(self._row)
        self.parent_twins: Mapping[str, Any] = keys.get("twins of the parents", {})

    def _row(self, setting: Setting) -> Row:
        """P(state | setting) for each state."""
        return normalised(self.weights(setting))

    def share(self, setting: Setting, state: int) -> Fraction:
        """One entry of a row."""
        return self.row(setting)[state]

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


class DecisionTwin(HandTable):
    """A decision. Each action is as likely as another, until a solved tree gives it a way to `choose`."""

    def weights(self, setting: Setting) -> Row:
        chosen = self.keys["choose"](setting) if "choose" in self.keys else None
        return [Fraction(chosen in (None, action)) for action in range(len(self.states))]

    def method(self) -> str:
        return "A decision, whose table is its best policy."


class GateTwin(HandTable):
    """The twin of a gate, which is a noisy or `at_least` table. It keeps a tally as it goes through its parents."""

    @property
    def is_large(self) -> bool:
        return len(self.shape) > 2 and math.prod(self.shape) * len(self.states) > 4096

    def start(self) -> Row:
        """P(tally) before any parent."""
        raise NotImplementedError

    def take_in(self, tally: int, axis: int, state: int) -> Row:
        """P(next tally | this one, and one parent's state)."""
        raise NotImplementedError

    def outcome(self, tally: int) -> int:
        """The node's state, from the last tally."""
        return tally

    def weights(self, setting: Setting) -> Row:
        tallies = self.start()
        for axis, state in enumerate(setting):
            rows = [(share, self.take_in(tally, axis, state)) for tally, share in enumerate(tallies) if share]
            tallies = [
                sum((share * row[at] for share, row in rows if row[at]), Fraction(0))
                for at in range(len(tallies))
            ]
        row = [Fraction(0)] * len(self.states)
        for tally, share in enumerate(tallies):
            row[self.outcome(tally)] += share
        return row


class NoisyTwin(GateTwin):
    """A noisy table, built a cause at a time: each new effect meets the effect so far, and the stronger is kept."""

    def __init__(self, keys: Keys, parents: HandParents) -> None:
        super().__init__(keys, parents)
        self._causes = keys.get("noisy_or", keys.get("noisy_max"))
        self._added = len(keys.get("special", ())) + (keys.get("missing") == "state")
        self._effects = len(self.states) - self._added
        self.take_in = cache(self._take_in)  # type: ignore[method-assign]

    def _alone(self, effects: Any) -> Row:
        row = self.line({self.states[0]: effects} if isinstance(effects, str) else effects)
        return [*row[: self._effects - 1], 1 - sum(row, Fraction(0))]

    def _cause(self, axis: int, state: int) -> Row:
        parent = list(self.parents)[axis]
        return self._alone(self._causes[parent].get(self.parents[parent][state], {}))

    def start(self) -> Row:
        return self._alone(self.keys.get("leak", {}))

    def _take_in(self, tally: int, axis: int, state: int) -> Row:
        row = [Fraction(0)] * self._effects
        for effect, chance in enumerate(self._cause(axis, state)):
            row[min(tally, effect)] += chance
        return row

    def method(self) -> str:
        return "Each cause acts alone, as does the leak, and the strongest effect shows."

    def formula(self, setting: Setting, state: int) -> str:
        if state >= self._effects:
            return "no cause gives it"
        rows = [self.start(), *(self._cause(axis, at) for axis, at in enumerate(setting))]

        def none_stronger_than(level: int) -> str:
            misses = [
                f"(1 - {write_fraction(hit)})" for row in rows if (hit := sum(row[:level], Fraction(0)))
            ]
            return " × ".join(misses) or "1"

        weaker = f" - {none_stronger_than(state + 1)}" if state + 1 < self._effects else ""
        return none_stronger_than(state) + weaker


class LinksTwin(NoisyTwin):
    """A noisy table whose links are (count + pseudo-count) / total, each on its own."""

    def held(self, axis: int | None, state: int = 0) -> Row | None:
        """The counts of one link, or with no axis of the leak. None for a state that is no cause."""
        links = self.keys.get("links", {})
        if axis is None:
            found = links.get("leak")
        else:
            parent = list(self.parents)[axis]
            found = links.get("causes", {}).get(parent, {}).get(self.parents[parent][state])
        return found and self.line(found)

    def _with_counts(self, written: Callable[[], Row], counts: Row | None) -> Row:
        if "strength" in self.keys:
            more = [_number(self.keys["strength"]) * share for share in written()]
        elif counts:
            more = [_number(self.keys["links"]["smoothing"])] * self._effects
        else:
            more = [Fraction(at == self._effects - 1) for at in range(self._effects)]
        return normalised(
            [count + pseudo for count, pseudo in zip(counts or [Fraction(0)] * len(more), more, strict=True)]
        )

    def _cause(self, axis: int, state: int) -> Row:
        return self._with_counts(partial(super()._cause, axis, state), self.held(axis, state))

    def start(self) -> Row:
        return self._with_counts(super().start, self.held(None))

    def expected(self, setting: Setting, state: int) -> Iterator[tuple[tuple[int | None, int], list[float]]]:
        """For the leak and each cause in one row, P(its own effect | the row), by Bayes's rule."""
        causes = [(axis, at) for axis, at in enumerate(setting) if self.held(axis, at)]
        rows = [self._floats(*link) for link in [(None, 0), *causes]]
        for place, link in enumerate([(None, 0), *causes]):
            others = rows[:place] + rows[place + 1 :]
            no_stronger, weaker = (math.prod(sum(row[at:]) for row in others) for at in (state, state + 1))
            chances = [0.0] * state + [no_stronger] + [no_stronger - weaker] * (self._effects - state - 1)
            joint = [prior * chance for prior, chance in zip(rows[place], chances, strict=True)]
            yield link, [part / (sum(joint) or 1) for part in joint]

    @cached_property
    def _floats(self) -> Callable[[int | None, int], list[float]]:
        return cache(
            lambda axis, at: list(map(float, self.start() if axis is None else self._cause(axis, at)))
        )

    def method(self) -> str:
        return f"{super().method()} Each link is its expected count and pseudo-count, over their total."


class AtLeastTwin(GateTwin):
    def __init__(self, keys: Keys, parents: HandParents) -> None:
        super().__init__(keys, parents)
        self._count, wanted = int(keys["at_least"]["count"]), keys["at_least"]["of"]
        self._hits = [self.parent_twins[name].matching(wanted.get(name, [])) for name in parents]

    def start(self) -> Row:
        return [Fraction(tally == 0) for tally in range(self._count + 1)]

    def take_in(self, tally: int, axis: int, state: int) -> Row:
        row = [Fraction(0)] * (self._count + 1)
        row[min(tally + (state in self._hits[axis]), self._count)] = Fraction(1)
        return row

    def outcome(self, tally: int) -> int:
        return int(tally < self._count)

    def method(self) -> str:
        return f"It is {self.states[0]} if at least {self._count} of the parents are in their named states."

    def formula(self, setting: Setting, state: int) -> str:
        return f"with {sum(at in hits for at, hits in zip(setting, self._hits, strict=True))} of them"


class LinearTwin(HandTable):
    """The twin of a formula, which adds up a term for each parent. Its rows are floats that sum to 1 but for rounding.

    A slope multiplies the parent's number if that is among the exact `numbers`, and else what its state stands for.
    """

    def __init__(self, keys: Keys, parents: HandParents, numbers: Mapping[str, float] | None = None) -> None:
        super().__init__(keys, parents)
        self.numbers = numbers or {}

    def _row(self, setting: Setting) -> Row:
        return self.weights(setting)

    def written_sum(self, setting: Setting) -> Keys:
        """The intercept and the terms that hold under this setting, as the file has them."""
        raise NotImplementedError

    def nesting(self, setting: Setting) -> Setting:
        """The states of the first parents, under which this setting's formula stands."""
        return ()

    def slopes(self, setting: Setting) -> dict[str, float]:
        written = self.written_sum(setting)
        return {
            name: written_float(written[name]) for name in self.parents if isinstance(written.get(name), str)
        }

    @cached_property
    def formulas(self) -> dict[Setting, Setting]:
        """The `nesting` of each formula, and one setting that it holds for."""
        return {self.nesting(setting): setting for setting in self.settings()}

    @cached_property
    def sloped(self) -> list[str]:
        """The parents that have a slope under any setting."""
        found = {name for setting in self.formulas.values() for name in self.slopes(setting)}
        return [name for name in self.parents if name in found]

    def terms(self, setting: Setting) -> list[tuple[float, ...]]:
        """Each term as its factors: a constant alone, or a slope and a number."""
        written = self.written_sum(setting)
        terms: list[tuple[float, ...]] = (
            [(written_float(written["intercept"]),)] if "intercept" in written else []
        )
        for (name, states), at in zip(self.parents.items(), setting, strict=True):
            if isinstance(term := written.get(name, {}), str):
                number = self.numbers[name] if name in self.numbers else self.parent_twins[name].amounts[at]
                terms.append((written_float(term), number))
            elif states[at] in term:
                terms.append((written_float(term[states[at]]),))
        return terms

    def total(self, setting: Setting) -> float:
        return math.fsum(map(math.prod, self.terms(setting)))

    def worked_sum(self, setting: Setting) -> str:
        """The sum written out, as in `-6 + 0.08 × 70`."""
        terms = (" × ".join(f"{factor:.6g}" for factor in term) for term in self.terms(setting))
        return re.sub(r"× (-\S+)", r"× (\1)", " + ".join(terms)).replace("+ -", "- ") or "0"

    def _filled(self, shares: Sequence[float]) -> Row:
        return [*map(Fraction, shares), *[Fraction(0)] * (len(self.states) - len(shares))]


class LogisticTwin(LinearTwin):
    def written_sum(self, setting: Setting) -> Keys:
        return self.keys["logistic"]

    def weights(self, setting: Setting) -> Row:
        with localcontext(DIGITS):
            odds = Decimal(min(max(self.total(setting), -1e4), 1e4)).exp()
            return self._filled([float(odds / (1 + odds)), float(1 / (1 + odds))])

    def method(self) -> str:
        return f"The terms add up to the log-odds of {self.states[0]}."

    def formula(self, setting: Setting, state: int) -> str:
        if state > 1:
            return "no term gives it"
        return f"1 / (1 + exp({'' if state else '-'}({self.worked_sum(setting)})))"


class NormalTwin(LinearTwin):
    def __init__(self, keys: Keys, parents: HandParents, numbers: Mapping[str, float] | None = None) -> None:
        super().__init__(keys, parents, numbers)
        self.normal = cache(self._normal)

    @cached_property
    def bins(self) -> list[tuple[float, float]]:
        return bins_between([float(edge) for edge in self.keys["edges"]])

    def nesting(self, setting: Setting) -> Setting:
        return setting[: self._depth]

    @cached_property
    def _depth(self) -> int:
        depth, written = 0, self.keys["normal"]
        while not isinstance(written.get("sd", written.get("variance")), str):
            depth, written = depth + 1, next(iter(written.values()))
        return depth

    def _written(self, setting: Setting) -> Keys:
        return self.under(self.keys["normal"], self.nesting(setting))

    def written_sum(self, setting: Setting) -> Keys:
        mean = self._written(setting)["mean"]
        return {"intercept": mean} if isinstance(mean, str) else mean

    def _normal(self, setting: Setting) -> HandNormal:
        written = self._written(setting)
        sd = (
            written_float(written["sd"]) if "sd" in written else math.sqrt(written_float(written["variance"]))
        )
        low = written_float(written["min"]) if "min" in written else -math.inf
        return HandNormal(
            self.total(setting), sd, low, written_float(written["max"]) if "max" in written else math.inf
        )

    def widened(self, setting: Setting) -> HandNormal:
        """The normal that gives a density, which is wide enough to reach across a parent's bin."""
        states, normal = dict(zip(self.parents, setting, strict=True)), self.normal(setting)
        blur = math.fsum(
            slope**2 * self.parent_twins[name].variances[states[name]]
            for name, slope in self.slopes(setting).items()
            if name not in self.numbers and self.parent_twins[name].has_curve
        )
        return normal._replace(sd=max(normal.sd, math.sqrt(3 * blur)))

    def masses(self, setting: Setting) -> list[float]:
        normal = self.normal(setting)
        return [mass(normal, low, high) for low, high in self.bins]

    def share(self, setting: Setting, state: int) -> Fraction:
        return Fraction(mass(self.normal(setting), *self.bins[state]) if state < len(self.bins) else 0)

    def weights(self, setting: Setting) -> Row:
        return self._filled(self.masses(setting))

    def method(self) -> str:
        return "Each bin has the mass of a normal curve between its edges."

    def formula(self, setting: Setting, state: int) -> str:
        return f"its mass under {self.described(setting)}"

    def described(self, setting: Setting) -> str:
        """A setting's normal in words, with its mean worked out."""
        normal, worked = self.normal(setting), self.worked_sum(setting)
        mean = worked if " " not in worked else f"{worked} = {normal.mean:.6g}"
        cuts = " and ".join(f"{end:.6g}" for end in (normal.low, normal.high) if math.isfinite(end))
        return f"mean {mean}, sd {normal.sd:.6g}" + (f", cut at {cuts}" if cuts else "")


class RulesTwin(HandTable):
    @cached_property
    def _conditions(self) -> list[dict[str, set[int]]]:
        return [
            {
                parent: self.parent_twins[parent].matching(wanted)
                for parent, wanted in rule.get("if", {}).items()
            }
            for rule in self.keys["rules"]
        ]

    def first_match(self, setting: Setting) -> int:
        states = dict(zip(self.parents, setting, strict=True))
        return next(
            position
            for position, conditions in enumerate(self._conditions)
            if all(states[parent] in wanted for parent, wanted in conditions.items())
        )

    def weights(self, setting: Setting) -> Row:
        rule = self.keys["rules"][self.first_match(setting)]
        then = rule.get("then", rule.get("else"))
        return self.line({then: "1"} if isinstance(then, str) else then)

    def method(self) -> str:
        return "The first rule that matches gives the row."

    def formula(self, setting: Setting, state: int) -> str:
        return f"by rule {self.first_match(setting) + 1}"


class CountedTwin(HandTable):
    def __init__(self, keys: Keys, parents: HandParents) -> None:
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
            method = f"Hierarchical: each row gets {strength} more rows, shared out as in {below}."
            if self._has_floor:
                method += " Then each count gets 2 × its row's total / the table's rows more."
            return method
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
    """A counted table whose pseudo-counts are a hand-written table times its `strength`."""

    def __init__(self, keys: Keys, parents: HandParents) -> None:
        super().__init__(keys, parents)
        self.prior = table_twin(
            {key: keys[key] for key in keys if key not in ("strength", "counts")}, parents
        )
        self.strength = _number(keys["strength"])

    def pseudo_counts(self, first: Setting) -> Row:
        return [self.strength * share for share in self.prior.row(first)]

    def method(self, width: int | None = None) -> str:
        return f"Each row gets {self.keys['strength']} more rows, shared out as in the hand-written table."


class PooledTwin(BlendedTwin):
    """Rules that have learned. A row counts every setting that differs only within the ranges of its rule."""

    def __init__(self, keys: Keys, parents: HandParents) -> None:
        super().__init__({key: keys[key] for key in keys if key != "pooled"}, parents)
        self.keys = keys

    @cached_property
    def _ranged(self) -> set[str]:
        """The parents of which a rule asks something other than a state by its name."""
        return {
            parent
            for rule in self.keys["rules"]
            for parent, wanted in rule.get("if", {}).items()
            for text in ([wanted] if isinstance(wanted, str) else wanted)
            if text not in self.parents[parent]
            or (self.parent_twins[parent].has_curve and ends_of_range(text))
        }

    def _row_of(self, setting: Setting) -> tuple[int, ...]:
        assert isinstance(self.prior, RulesTwin)
        others = (
            state for parent, state in zip(self.parents, setting, strict=True) if parent not in self._ranged
        )
        return self.prior.first_match(setting), *others

    @cached_property
    def _pooled(self) -> dict[tuple[int, ...], Row]:
        pooled: dict[tuple[int, ...], Row] = {}
        for setting in self.settings():
            so_far = pooled.get(row := self._row_of(setting), self.line({}))
            pooled[row] = [a + b for a, b in zip(so_far, self.counts(setting), strict=True)]
        return pooled

    def pseudo_counts(self, first: Setting) -> Row:
        parts = zip(
            super().pseudo_counts(first), self._pooled[self._row_of(first)], self.counts(first), strict=True
        )
        return [written + pooled - own for written, pooled, own in parts]

    def method(self, width: int | None = None) -> str:
        return f"{super().method(width)} It also gets the counts of the other bins in its rule's range."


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


def tempered(rows: Sequence[Row], position: int, share: str) -> Row:
    """One of the rows to the power `share`, times their geometric mean to the power of the rest, and normalised."""
    with localcontext(DIGITS):
        power, weights = Decimal(share), []
        for column in zip(*rows, strict=True):
            mean = sum(map(_ln, filter(None, column)), Decimal(0)) / len(column)
            weights.append(
                (power * _ln(column[position]) + (1 - power) * mean).exp() if column[position] else Decimal(0)
            )
        total = sum(weights)
        return [Fraction(weight / total) if total else Fraction(1, len(weights)) for weight in weights]


@lru_cache(maxsize=4096)
def _number(text: str) -> Fraction:
    return Fraction(text)


@lru_cache(maxsize=4096)
def written_float(text: str) -> float:
    return float(_number(text))


@lru_cache(maxsize=4096)
def _ln(fraction: Fraction) -> Decimal:
    """The natural log. It is cached, since a row with no counts repeats the level below."""
    return DIGITS.ln(DIGITS.divide(fraction.numerator, fraction.denominator))


# The first of these keys that a node has says how its table is made.
_TWINS: dict[str, Callable[[Keys, HandParents], HandTable]] = {
    "tempering": TemperedTwin,
    "pooled": PooledTwin,
    "strength": BlendedTwin,
    "counts": CountedTwin,
    "probabilities": WrittenTwin,
    "noisy_or": NoisyTwin,
    "noisy_max": NoisyTwin,
    "rules": RulesTwin,
    "at_least": AtLeastTwin,
    "logistic": LogisticTwin,
    "normal": NormalTwin,
    "decision": DecisionTwin,
}


def table_twin(keys: Keys, parents: HandParents) -> HandTable:
    if (
        keys.keys() & {"noisy_or", "noisy_max"}
        and keys.keys() & {"strength", "links"}
        and "counts" not in keys
    ):
        return LinksTwin(keys, parents)
    if keys.keys() & {"logistic", "normal"} and "counts" not in keys:  # it holds what it has learned
        keys = {key: keys[key] for key in keys if key != "strength"}
    found = (twin for key, twin in _TWINS.items() if key in keys and "states" in keys)
    return next(found, HandTable)(keys, parents)
