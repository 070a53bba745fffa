"""The twin of a Gaussian node. Densities are worked to 50 digits."""

import math
import random
from collections.abc import Iterator
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from bnclassify.verification.by_hand.exact_amounts import DIGITS, Amount, as_decimal, write_decimal
from bnclassify.verification.by_hand.node_twins import (
    DENSITY_FORMULA,
    Difference,
    HandCell,
    HandNode,
    Sums,
    add_to,
    count_difference,
    worked_density,
)
from bnclassify.verification.by_hand.table_twins import Setting

_PI = Decimal("3.1415926535897932384626433832795028841971693993751")
_FLOOR = Fraction(1, 10**9)  # the least fitted variance, as a share of the whole feature's
_LARGEST = 1e100
_ROUNDINGS = 64  # the last places of a float that adding up batch after batch may cost a mean


class HandMoments(NamedTuple):
    count: Fraction  # type: ignore[assignment]
    mean: Fraction
    variance: Fraction


class GaussianTwin(HandNode):
    @cached_property
    def _held(self) -> dict[Setting, HandMoments]:
        """What the file says of each setting. The engines hold floats, so those are what a density starts from."""
        held = {}
        for setting in self.table.settings():
            keys = {
                key: Fraction(float(text))
                for key, text in self.table.under(self.keys["normal"], setting).items()
            }
            held[setting] = HandMoments(
                keys.get("count", Fraction(0)), keys["mean"], keys.get("variance") or keys["sd"] ** 2
            )
        return held

    @cached_property
    def is_counted(self) -> bool:  # type: ignore[override]
        return "count" in self.table.under(self.keys["normal"], self._last_setting)

    def _divisor(self, count: Any) -> Any:
        ddof = int(self.keys.get("ddof", 0))
        return count - ddof if count > ddof * (1 + 1e-9) else count

    @cached_property
    def _normals(self) -> dict[Setting, tuple[Decimal, Decimal]]:
        """The mean and the variance in use. A setting with no rows takes those of the whole feature."""
        pairs = {setting: held[1:] for setting, held in self._held.items()}
        if self.is_counted:
            rows = sum(held.count for held in self._held.values()) or 1
            centre = Fraction(sum(count * mean for count, mean, _ in self._held.values()), rows)
            squares = sum(
                self._divisor(n) * variance + n * (mean - centre) ** 2
                for n, mean, variance in self._held.values()
            )
            whole = Fraction(squares, rows)
            pairs = {
                setting: (mean, max(variance, _FLOOR * whole)) if count else (centre, whole)
                for setting, (count, mean, variance) in self._held.items()
            }
            if "tempering" in self.keys and whole:
                pairs = {setting: self._tempered(pairs, setting) for setting in pairs}
        with localcontext(DIGITS):
            return {
                setting: (as_decimal(mean), as_decimal(variance))
                for setting, (mean, variance) in pairs.items()
            }

    def _tempered(self, pairs: dict[Setting, Any], setting: Setting) -> Any:
        """A setting's tempered mean and variance.

        A product of normal curves, each to a power, is normal. Its precision is their weighted sum.
        """
        share, count = Fraction(self.keys["tempering"]), self.table.shape[0]
        parts = [
            ((1 - share) / count + share * (at == setting[0]), *pairs[(at, *setting[1:])])
            for at in range(count)
        ]
        precision = sum(power / variance for power, _, variance in parts)
        return sum(power * mean / variance for power, mean, variance in parts) / precision, 1 / precision

    @cached_property
    def _log_scales(self) -> dict[Setting, Decimal] | None:
        """log 2πσ² of each setting; None for a constant feature, which carries no evidence."""
        if not all(variance for _, variance in self._normals.values()):
            return None
        with localcontext(DIGITS):
            return {setting: (2 * _PI * variance).ln() for setting, (_, variance) in self._normals.items()}

    def plain(self, value: Any) -> float:
        return float(Fraction(value))

    def factor(self, setting: Setting, given: float) -> Amount:
        if self._log_scales is None:
            return Amount(Fraction(1))
        mean, variance = self._normals[setting]
        with localcontext(DIGITS):
            return Amount(
                Fraction(1), -(self._log_scales[setting] + (Decimal(given) - mean) ** 2 / variance) / 2
            )

    def columns(self, setting: Setting) -> list[Any]:
        mean, variance = self._normals[setting]
        return [mean, variance.sqrt(DIGITS)]

    def draw(self, setting: Setting, chance: random.Random, *, evenly: bool = False) -> float:
        return chance.gauss(*map(float, self.columns(setting)))

    def read(self, cell: HandCell) -> float | None:
        return None if cell.number is None or abs(cell.number) > _LARGEST else cell.number

    def count(self, sums: Sums, setting: Setting, given: float, weight: Decimal) -> list[str]:
        """Add one row to the setting's three sums, which are of 1, x and x²."""
        number = Decimal(given)
        for power, term in enumerate((weight, weight * number, weight * number * number)):
            add_to(sums, (*setting, power), term)
        return []

    def differences(self, sums: Sums, lightest: float) -> Iterator[Difference]:
        """Compare each count, mean and variance with the recount, forgiving a float's rounding.

        A mean's error is in standard deviations, and a variance's is relative.
        """
        for setting, held in self._held.items():
            yield count_difference(setting, held.count, sums, lightest, (*setting, 0))
            if rows := sums.get((*setting, 0)):
                with localcontext(DIGITS):
                    total, squares = sums[(*setting, 1)], sums[(*setting, 2)]
                    mean, variance = (
                        float(total / rows),
                        float((squares - total**2 / rows) / self._divisor(rows)),
                    )
                    rounding = _ROUNDINGS * math.ulp(float((squares / rows).sqrt()))
                spread = float(self._normals[setting][1]) or 1e-300
                error = max(abs(float(held.mean) - mean) - rounding, 0) / math.sqrt(spread)
                yield Difference("mean", setting, float(held.mean), mean, error, float(rows))
                rounding *= rounding + 2 * math.sqrt(abs(variance))
                error = max(abs(float(held.variance) - variance) - rounding, 0) / spread
                yield Difference("variance", setting, float(held.variance), variance, error, float(rows))

    def symbols(self, given: float, condition: str) -> list[str]:
        return [f"density({self.name}={given:.12g}{condition})"]

    def numbers(self, setting: Setting, given: float) -> list[str]:
        return [write_decimal(self.factor(setting, given))]

    def remarks(self, given: float, settings: list[Setting]) -> list[str]:
        if self._log_scales is None:
            return [f"{self.name} never varied, so it is no evidence."]
        lines = [f"{self.name} is normal: {DENSITY_FORMULA}"]
        for setting in settings:
            mean, sd = map(float, self.columns(setting))
            lines += [
                f"  {self.symbols(given, self.condition(setting))[0]}, with mean {mean:.10g} and sd {sd:.6g}",
                f"    = {worked_density(given, mean, sd)} ≈ {write_decimal(self.factor(setting, given))}",
            ]
        return lines

    def method(self) -> str:
        if not self.is_counted:
            return "Written by hand."
        divisor = "(n - 1)" if "ddof" in self.keys else "n"
        kept = (
            f" The curves keep {self.keys['tempering']} of their log ratios."
            if "tempering" in self.keys
            else ""
        )
        return f"Gaussian: mean = Σx / n, and variance = Σ(x - mean)² / {divisor}.{kept}"

    def estimates(self) -> Iterator[str]:
        for setting, (count, mean, variance) in self._held.items() if self.is_counted else ():
            what, (centre, sd) = f"({self.name}{self.condition(setting)})", map(float, self.columns(setting))
            if not count:
                yield f"mean{what} = {centre:.10g} and sd = {sd:.6g}: those of all rows, since it has none"
                continue
            yield f"mean{what} = {float(count * mean):.10g} / {float(count):.10g} = {float(mean):.10g}"
            divisor = self._divisor(count)
            remark = ", after a floor on the variance" if sd**2 > float(variance) * (1 + 1e-9) else ""
            if "tempering" in self.keys:
                remark = f" and mean = {centre:.10g}, once tempered"
            yield (
                f"variance{what} = {float(variance * divisor):.6g} / {float(divisor):.10g} = {float(variance):.6g}, "
                f"so sd = {sd:.6g}{remark}"
            )

    def log_likelihood(self) -> float:
        if self._log_scales is None:
            return 0.0
        return -0.5 * math.fsum(
            count * float(self._log_scales[setting])
            + (self._divisor(count) * variance + count * (mean - Fraction(self._normals[setting][0])) ** 2)
            / float(self._normals[setting][1])
            for setting, (count, mean, variance) in self._held.items()
        )
