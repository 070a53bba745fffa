"""Ranges of numbers as people write them: `>50`, `<=50` and `30..70`."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from bnclassify.tabular.spelling.numbers import as_number

_ONE_SIDED = re.compile(r"(>=|<=|[<>≥≤])(.+)", re.DOTALL)


class Range(NamedTuple):
    """The numbers above `low`, up to and including `high`, as in a bin."""

    low: float
    high: float
    is_like_a_bin: bool = True  # False for `>=` and `<`, which put the number on the bound on the other side

    @property
    def bounds(self) -> list[float]:
        return [bound for bound in (self.low, self.high) if math.isfinite(bound)]

    def holds(self, number: float) -> bool:
        """Whether the range covers a number that is a state of its own. Here `1..3` includes both ends."""
        if len(self.bounds) == 2:
            return self.low <= number <= self.high
        return self.low < number <= self.high if self.is_like_a_bin else self.low <= number < self.high


def read_range(text: object, number: Callable[[str], float | None] = as_number) -> Range | None:
    if not isinstance(text, str):
        return None
    if match := _ONE_SIDED.fullmatch(text.strip()):
        sign, bound = match[1], number(match[2].strip())
        if bound is None or not math.isfinite(bound):
            return None
        ends = (bound, math.inf) if sign[0] in ">≥" else (-math.inf, bound)
        return Range(*ends, sign in (">", "<=", "≤"))
    low, _, high = (number(part.strip()) for part in text.partition(".."))
    return None if low is None or high is None or "..." in text else Range(low, high)
