"""A model file's hand-worked `checks`, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

# A state, number or message; one of several states; or a likelihood for each state.
Given = str | list[str] | dict[str, Fraction]

QUANTITIES = ("joint", "likelihood", "posterior")
HYPOTHESES = ("map", "ml")


@dataclass(frozen=True)
class Check:
    place: str  # "file:line", for the report
    given: Mapping[str, Given]
    target: str | None = None
    tolerance: Fraction | None = None
    # quantity -> state -> the number as written, since its digits say how closely it must match
    numbers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    hypotheses: Mapping[str, str] = field(default_factory=dict)
