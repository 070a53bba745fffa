"""Exact amounts: how they are multiplied, added and written."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction

DIGITS = Context(prec=50, Emax=MAX_EMAX, Emin=MIN_EMIN)
_TIE = 1e-12


@dataclass(frozen=True)
class Amount:
    """The number fraction × e^exponent. Only a density brings an exponent; without one the amount is exact."""

    fraction: Fraction
    exponent: Decimal = Decimal(0)

    @classmethod
    def product_of(cls, fractions: Iterable[Fraction]) -> "Amount":
        """A product to 50 digits."""
        with localcontext(DIGITS):
            return cls(Fraction(math.prod(map(as_decimal, fractions))))

    @classmethod
    def of_log(cls, log: float) -> "Amount":
        """The amount that has this log. It is never taken for an exact one, even if the log is 0."""
        return cls(Fraction(1), Decimal(log or 1e-300)) if log > -math.inf else cls(Fraction(0))

    def __truediv__(self, other: "Amount") -> "Amount":
        return Amount(self.fraction / other.fraction, DIGITS.subtract(self.exponent, other.exponent))

    @property
    def log(self) -> float:
        if not self.fraction:
            return -math.inf
        with localcontext(DIGITS):
            return float(as_decimal(self.fraction).ln() + self.exponent)

    @property
    def value(self) -> Decimal:
        with localcontext(DIGITS):
            return as_decimal(self.fraction) * self.exponent.exp() if self.fraction else Decimal(0)


def as_decimal(fraction: Fraction) -> Decimal:
    """A fraction as a Decimal. Long integers are divided first, since they are very slow to convert."""
    above, below = fraction.numerator, fraction.denominator
    places = DIGITS.prec + 10 - int((above.bit_length() - below.bit_length()) * math.log10(2))
    if places < 0 or below.bit_length() < 1000:
        return Decimal(above) / below
    return Decimal(above * 10**places // below).scaleb(-places)


def multiply(amounts: Iterable[Amount]) -> Amount:
    above, below, exponent = 1, 1, Decimal(0)
    for amount in amounts:
        above *= amount.fraction.numerator
        below *= amount.fraction.denominator
        if amount.exponent:
            exponent = DIGITS.add(exponent, amount.exponent)
    return Amount(Fraction(above, below), exponent)


def add(amounts: Iterable[Amount]) -> Amount:
    sums: defaultdict[Decimal, Fraction] = defaultdict(Fraction)
    for amount in amounts:
        if amount.fraction:
            sums[amount.exponent] += amount.fraction
    peak = max(sums, default=Decimal(0))
    if len(sums) <= 1:
        return Amount(sums[peak], peak)
    with localcontext(DIGITS):
        total = sum(
            (as_decimal(part) * (exponent - peak).exp() for exponent, part in sums.items()), Decimal(0)
        )
    return Amount(Fraction(total), peak)


def largest(amounts: Iterable[Amount]) -> Amount:
    return max(amounts, key=lambda amount: amount.log)


def ties(amounts: Sequence[Amount | None]) -> list[int]:
    """The positions of the largest amount and of any that tie with it. None stands for an undefined amount."""
    total = add(filter(None, amounts))
    logs = [(amount / total).log if amount else -math.inf for amount in amounts]
    return [position for position, log in enumerate(logs) if log >= max(logs) - _TIE]


def write_exactly(amount: Amount) -> str | None:
    """The exact value, if it is a short decimal or a small fraction."""
    if amount.exponent and amount.fraction:
        return None
    if len(amount.value.normalize(DIGITS).as_tuple().digits) <= 6:
        return write_decimal(amount)
    return str(amount.fraction) if amount.fraction.denominator < 10**6 else None


def write_decimal(amount: Amount) -> str:
    """The amount to six significant digits, however small it is."""
    value = amount.value
    if not value and amount.fraction:
        return f"exp({amount.log:.6g})"
    return f"{float(value):.6g}" if not value or abs(value.adjusted()) < 300 else f"{value:.5e}"


def write_fraction(fraction: Fraction | int) -> str:
    """A count or a probability as a person would write it."""
    if fraction.denominator == 1 and abs(fraction.numerator) < 10**15:
        return str(fraction)
    amount = Amount(Fraction(fraction))
    return write_exactly(amount) or write_decimal(amount)


def write_amount(amount: Amount) -> str:
    exact, decimal = write_exactly(amount), write_decimal(amount)
    return decimal if exact in (None, decimal) else f"{exact} ≈ {decimal}"


def equals(amount: Amount) -> str:
    """The end of an equation: `= 1/3 ≈ 0.333333` if the amount can be written exactly, and else `≈ 0.123457`."""
    return f"{'=' if write_exactly(amount) else '≈'} {write_amount(amount)}"
