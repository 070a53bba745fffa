"""The factored joint, multiplied out as on paper: P(y, x) = Σ over the unobserved of ∏ P(node | parents).

This module imports only the standard library, so that it shares no arithmetic with the engines.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from itertools import product
from typing import Any

_DIGITS = Context(prec=50, Emax=MAX_EMAX, Emin=MIN_EMIN)
_LEAVES = ("gaussian", "text")
_TIE = 1e-12

Assignment = dict[str, int]


@dataclass(frozen=True)
class Amount:
    """fraction × e^exponent. Only a density brings an exponent; without one the amount is exact."""

    fraction: Fraction
    exponent: Decimal = Decimal(0)

    def __truediv__(self, other: "Amount") -> "Amount":
        return Amount(self.fraction / other.fraction, _DIGITS.subtract(self.exponent, other.exponent))

    @property
    def log(self) -> float:
        if not self.fraction:
            return -math.inf
        with localcontext(_DIGITS):
            return float(_decimal(self.fraction).ln() + self.exponent)

    @property
    def value(self) -> Decimal:
        with localcontext(_DIGITS):
            return _decimal(self.fraction) * self.exponent.exp() if self.fraction else Decimal(0)


def _decimal(fraction: Fraction) -> Decimal:
    """Divides as integers first, since a long integer is very slow to turn into a Decimal."""
    above, below = fraction.numerator, fraction.denominator
    places = _DIGITS.prec + 10 - int((above.bit_length() - below.bit_length()) * math.log10(2))
    if places < 0 or below.bit_length() < 1000:
        return Decimal(above) / below
    return Decimal(above * 10**places // below).scaleb(-places)


def multiply(amounts: Iterable[Amount]) -> Amount:
    above, below, exponent = 1, 1, Decimal(0)
    for amount in amounts:
        above *= amount.fraction.numerator
        below *= amount.fraction.denominator
        if amount.exponent:
            exponent = _DIGITS.add(exponent, amount.exponent)
    return Amount(Fraction(above, below), exponent)


def add(amounts: Iterable[Amount]) -> Amount:
    sums: defaultdict[Decimal, Fraction] = defaultdict(Fraction)
    for amount in amounts:
        if amount.fraction:
            sums[amount.exponent] += amount.fraction
    peak = max(sums, default=Decimal(0))
    if len(sums) <= 1:
        return Amount(sums[peak], peak)
    with localcontext(_DIGITS):
        total = sum((_decimal(part) * (exponent - peak).exp() for exponent, part in sums.items()), Decimal(0))
    return Amount(Fraction(total), peak)


def best(amounts: Sequence[Amount | None]) -> int:
    """The first that is within a tie of the largest. None stands for undefined."""
    total = add(filter(None, amounts))
    logs = [(amount / total).log if amount else -math.inf for amount in amounts]
    return next(position for position, log in enumerate(logs) if log >= max(logs) - _TIE)


class Calculation:
    """One query. `nodes` are HandNodes, parents first.

    Evidence is a state's name, a number, a list of words, or a mapping from state to likelihood.
    """

    def __init__(self, nodes: Mapping[str, Any], evidence: Mapping[str, Any], target: str) -> None:
        self.evidence, self.target = evidence, target
        needed = {target, *evidence}  # any other node sums to 1
        for name in reversed(list(nodes)):
            if name in needed:
                needed.update(nodes[name].parents)
        self.nodes = {name: node for name, node in nodes.items() if name in needed}
        variables = [name for name, node in self.nodes.items() if node.type not in _LEAVES]
        self.known = {
            name: nodes[name].state_of(evidence[name])
            for name in variables
            if name in evidence and not isinstance(evidence[name], Mapping)
        }
        self.hidden = [name for name in variables if name != target and name not in self.known]
        self.summands = math.prod(len(nodes[name].states) for name in self.hidden)

    def joints(self) -> list[Amount]:
        """P(target state, evidence) for each state."""
        hidden = set(self.hidden)
        varying = {name: None for name, node in self.nodes.items() if hidden & {name, *node.parents}}
        fixed = [name for name in self.nodes if name not in varying]
        joints = []
        for state in range(len(self.nodes[self.target].states)):
            outside = [self.factor(name, self.known | {self.target: state}) for name in fixed]
            inside = add(
                multiply(self.factor(name, world) for name in varying) for world in self.worlds(state)
            )
            joints.append(multiply([*outside, inside]))
        return joints

    def worlds(self, state: int) -> Iterator[Assignment]:
        """Every way to fill in the hidden nodes."""
        for states in product(*(range(len(self.nodes[name].states)) for name in self.hidden)):
            yield self.known | dict(zip(self.hidden, states, strict=True)) | {self.target: state}

    def factor(self, name: str, world: Assignment) -> Amount:
        """P(node | parents) in one world, times any likelihood that the evidence gives its state."""
        node, given = self.nodes[name], self.evidence.get(name)
        setting = tuple(world[parent] for parent in node.parents)
        if node.type == "gaussian":
            return Amount(Fraction(1), node.log_density(setting, given))
        row = node.row(setting)
        if node.type == "text":
            return multiply(
                Amount(row[node.positions[word]]) for word in self.evidence[name] if word in node.positions
            )
        if isinstance(given, dict):
            return Amount(row[world[name]] * given.get(node.states[world[name]], 0))
        return Amount(row[world[name]])
