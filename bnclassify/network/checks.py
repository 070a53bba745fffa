"""A model file's hand-worked `checks`, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

# A state, number or message; one of several states; or a likelihood for each state.
Given = str | list[str] | dict[str, Fraction]

QUANTITIES = ("joint", "likelihood", "posterior")
HYPOTHESES = ("map", "ml")
UTILITIES = ("expected_utility", "expected_utilities", "saving")


@dataclass(frozen=True)
class Check:
    """A question, and the answers to it that a person worked out by hand."""

    place: str  # "file:line", for the report
    given: Mapping[str, Given]
    target: str | tuple[str, ...] | None = None
    tolerance: Fraction | None = None
    # quantity -> a state of each target -> the number as written, since its digits say how closely it must match
    numbers: Mapping[str, Any] = field(default_factory=dict)
    hypotheses: Mapping[str, str] = field(default_factory=dict)
    probability: str | None = None  # of the evidence
    most_probable: Mapping[str, str] | None = None
    do: Mapping[str, str] | None = None
    action: str | None = None  # of the first open decision
    # The numbers as written: the best policy's, each action's, and the worth of observing each node.
    utilities: Mapping[str, Any] | None = None

    def targets(self, label: str | None) -> tuple[str, ...]:
        """The nodes that `numbers` and `hypotheses` are about."""
        target = self.target or label
        if target is None or not (self.numbers or self.hypotheses):
            return ()
        return (target,) if isinstance(target, str) else target
