"""The twins of a tuned model's tables, which are worked out together, and the weights of its scorecard."""

import math
from collections.abc import Mapping
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from typing import Any

from bnclassify.verification.by_hand.exact_amounts import DIGITS, as_decimal
from bnclassify.verification.by_hand.table_twins import (
    CountedTwin,
    HandParents,
    HandTable,
    Keys,
    Row,
    Setting,
)


class TermsTwin(CountedTwin):
    """A tuned table: exp(its terms) × the row totals that its children pass to it, and with a bias × its counts."""

    def __init__(self, name: str, keys: Keys, parents: HandParents) -> None:
        super().__init__(keys, parents)
        self.name, self.terms = name, keys["terms"]
        self.passing_children: list[TermsTwin] = []
        self.total = cache(lambda setting: sum(self._products(setting), Decimal(0)))
        self._products = cache(self._unnormalised)

    def _unnormalised(self, setting: Setting) -> list[Decimal]:
        if "bias" in self.terms:
            shares, lines = self.level(setting), [self.terms["bias"]]
        else:
            offsets = self.terms.get("offsets", {})
            for states, state in list(zip(self.parents.values(), setting, strict=True))[1:]:
                offsets = offsets.get(states[state], {})
            weights, interactions = (
                self.under(self.terms.get("weights", {}), setting[:1]),
                self.terms.get("interactions", {}),
            )
            shares, lines = (
                [Fraction(1)] * len(self.states),
                [weights, offsets, self.under(interactions, setting)],
            )
        products = []
        for state, (share, *terms) in enumerate(zip(shares, *map(self._logs_in, lines), strict=True)):
            world = dict(zip([*self.parents, self.name], [*setting, state], strict=True))
            totals = (
                table.total(tuple(world[name] for name in table.parents)) for table in self.passing_children
            )
            factor = Decimal(0) if None in terms else _exp_of_fraction(sum(terms))
            products.append(math.prod(totals, start=as_decimal(share) * factor))
        return products

    def _logs_in(self, line: Any) -> list[Fraction | None]:
        """A row of terms, with None for the log of 0."""
        texts = line if isinstance(line, list) else [line.get(state, "0") for state in self.states]
        return [None if text == "-inf" else Fraction(text) for text in texts]

    def _row(self, setting: Setting) -> Row:
        with localcontext(DIGITS):
            return [Fraction(product / self.total(setting)) for product in self._products(setting)]

    def weights(self, setting: Setting) -> Row:
        return self.row(setting)

    def method(self, width: int | None = None) -> str:
        method = "Tuned: each row is in proportion to "
        method += "the counted table × exp(bias)" if "bias" in self.terms else "exp(its terms)"
        if self.passing_children:
            children = ", ".join(table.name for table in self.passing_children)
            method += f", times what the rows of {children} add up to"
        return f"{method}."

    def formula(self, setting: Setting, state: int) -> str:
        with localcontext(DIGITS):
            return f"{self._products(setting)[state]:.6g} / {self.total(setting):.6g}"


def link_tables_to_parents(tables: Mapping[str, HandTable]) -> None:
    """Have each table of terms pass its row totals to the tuned parent whose table spans all its parents."""
    tuned = {name: table for name, table in tables.items() if isinstance(table, TermsTwin)}
    for table in (table for table in tuned.values() if "bias" not in table.terms):
        for parent in (tuned[name] for name in table.parents if name in tuned):
            if set(table.parents) <= {parent.name, *parent.parents}:
                parent.passing_children.append(table)


def card_by_hand(
    tables: Mapping[str, HandTable], label: str, *, is_whole: bool = False
) -> tuple[float, dict[str, list[float]]]:
    """The log-odds of the label's first state against its second, and what each state of each variable adds.

    They start from the answer to no evidence. In a card that `is_whole` they are the terms, just as those stand.
    """
    prior, weights = log_ratio(*tables[label].row(())), {}
    tuned = {
        name: table
        for name, table in tables.items()
        if isinstance(table, TermsTwin) and "weights" in table.terms
    }
    for name, table in tables.items():
        if name in tuned:
            first, second = (
                table.line(table.under(tuned[name].terms["weights"], (state,))) for state in (0, 1)
            )
            weights[name] = [float(one - other) for one, other in zip(first, second, strict=True)]
        elif list(table.parents) == [label]:
            weights[name] = list(map(log_ratio, table.row((0,)), table.row((1,))))
        elif name != label:
            weights[name] = [0.0] * len(table.states)
    if isinstance(label_table := tables[label], TermsTwin) and tuned:
        bias = label_table.line(label_table.terms["bias"])
        rest = log_ratio(*label_table.level(())) + float(bias[0] - bias[1]) - prior
        if is_whole:
            return prior + rest, weights
        ranges = {name: max(weights[name]) - min(weights[name]) for name in tuned}
        ranges = ranges if any(ranges.values()) else dict.fromkeys(tuned, 1.0)
        for name, size in ranges.items():
            weights[name] = [weight + rest * size / sum(ranges.values()) for weight in weights[name]]
    return prior, weights


def log_ratio(above: Fraction, below: Fraction) -> float:
    if not (above and below):
        return math.inf if above else -math.inf if below else math.nan
    return math.log(above.numerator * below.denominator) - math.log(above.denominator * below.numerator)


@cache
def _exp_of_fraction(power: Fraction) -> Decimal:
    return DIGITS.exp(DIGITS.divide(power.numerator, power.denominator))
