"""How the results of an analysis print, in a terminal and in a notebook."""

from __future__ import annotations

import math
from collections.abc import Sequence

from bnclassify.values.sections import Section as Section
from bnclassify.values.sections import html_of

_FLOAT_DIGITS = 15


class Report:
    """A result that prints as its sections."""

    def _sections(self) -> Sequence[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self._sections())

    def _repr_html_(self) -> str:
        return html_of(self._sections())


def figure(number: float, scale: float = 0.0, digits: int = 4) -> str:
    """A number to so many significant digits, and more where those would mislead.

    A large amount is written out, as 1,250,000. A probability just under 1 is not rounded to it. With a `scale`, such
    as the standard deviation beside a mean, the number is given to a tenth of that.
    """
    if 0.99 < number < 1:
        scale = min(scale or 1.0, 1 - number)
    if scale > 0 and number and math.isfinite(number / scale):
        needed = math.floor(math.log10(abs(number))) - math.floor(math.log10(scale)) + 2
        digits = min(max(digits, needed), _FLOAT_DIGITS)
    text = f"{number:,.{digits}g}"
    return f"{number:,.0f}" if "e+" in text and abs(number) < 10**_FLOAT_DIGITS else text


def row_figures(row: Sequence[float], is_normal: bool, digits: int = 4) -> list[str]:
    """One row of a node's table: its probabilities, or the mean and the standard deviation of a normal."""
    return [figure(number, row[-1] if is_normal else 0.0, digits) for number in row]


def signed(value: float) -> str:
    """Log-odds to three decimals, with their sign."""
    return f"{round(value, 3) + 0.0:+.3f}" if math.isfinite(value) else "+∞" if value > 0 else "-∞"
