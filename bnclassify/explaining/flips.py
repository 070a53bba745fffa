"""The single changes of evidence that change the answer, or with costs the decision."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from bnclassify.basics.arrays import Floats, log_sum_exp
from bnclassify.explaining.situation import Situation, best, joint_with
from bnclassify.factors.bucket_elimination import plan_for, sum_product
from bnclassify.factors.factor import Factor
from bnclassify.inference.exact_numbers import logs_at, places_of
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.inference.query_factors import QueryFactors
from bnclassify.network.curve import ends_of
from bnclassify.network.nodes import Discrete, Leaf
from bnclassify.network.state_labels import StateLabels
from bnclassify.tabular.spelling.names import State

_STANDARD_GRID = np.linspace(-8, 8, 129)  # standard deviations from a curve's mean, as for a Gaussian node
_NUMBERS_AT_ONCE, _CELLS_AT_ONCE = 32, 2**22

FindingChange = tuple[str, State | float | None, Floats]  # its kind, its value and the log joint after it


@dataclass(frozen=True)
class Flip:
    """A change to the evidence on one feature, and the other answer that it gives."""

    feature: str
    change: str  # "to" a state, "above" or "below" a number, "without" a word, or "unobserved"
    value: State | float | None
    answer: State  # with costs, the new decision
    probability: float  # of the new answer; with costs, of the state that was likeliest before
    _labels: StateLabels = field(default=StateLabels(), compare=False, repr=False)

    def __str__(self) -> str:
        if self.change == "unobserved":
            return f"{self.feature} unobserved"
        if self.change == "to":
            return f"{self.feature} = {self._labels.of(self.feature, self.value)}"
        value = f"{self.value:.6g}" if isinstance(self.value, float) else f'"{self.value}"'
        return f"{self.feature} {self.change} {value}"


def flips(situation: Situation, before: Floats) -> tuple[Flip, ...]:
    """Find each change to one observed feature that gives another answer, the most decisive first."""
    observed = [
        name for name in situation.network.nodes if name in situation.findings and name != situation.target
    ]
    found, answer, costs = [], situation.outcome(before), situation.costs
    for name, context in situation.contexts(observed).items():
        for change, value, log_joint in _changes(situation, name, context, answer):
            if log_joint.max() > -np.inf and (winner := situation.outcome(log_joint)) != answer:
                shares = displayed_probabilities(log_joint)
                probability = float(shares[best(before) if costs else winner])
                margin = (costs.costs[answer] - costs.costs[winner]) @ shares if costs else probability
                flip = Flip(
                    name, change, value, situation.outcomes[winner], probability, situation.network.labels
                )
                found.append((round(float(margin), 9), flip))
    return tuple(flip for _, flip in sorted(found, key=lambda pair: -pair[0]))


def _changes(situation: Situation, name: str, context: Floats, answer: int) -> Iterator[FindingChange]:
    finding = situation.findings[name]
    if leaf := situation.network.leaves.get(name):
        log_joints = partial(_leaf_joints, leaf, context)
        yield from _thresholds(situation, leaf.number_grid, finding.value, log_joints, answer)
        yield from (
            ("without", word, joint_with(context, logs))
            for word, logs in leaf.without_each_word(finding.value)
        )
    else:
        node = situation.network.variables[name]
        if finding.number is not None:
            curve = _NumberLine(situation, node)
            yield from _thresholds(situation, curve.grid, finding.number, curve.log_joints, answer)
        for state in _states_to_try(situation, node, context):
            yield "to", node.typed_states[state], context[:, state]
    yield "unobserved", None, joint_with(context, np.zeros(()))


def _states_to_try(situation: Situation, node: Discrete, context: Floats) -> list[int]:
    """Every state, but of a curve's many bins only those next to a change of outcome, and none for a number."""
    if node.name not in situation.network.curves:
        return list(range(len(node.states)))
    bins = range(node.bin_count if situation.findings[node.name].number is None else 0)
    changes = [pair for pair in pairwise(bins) if len({situation.outcome(context[:, at]) for at in pair}) > 1]
    return [*sorted({at for pair in changes for at in pair}), *range(node.bin_count, len(node.states))]


def _leaf_joints(leaf: Leaf, context: Floats, numbers: Floats) -> Floats:
    """log P(target, evidence) as [target state, number], with the leaf at each of these numbers."""
    densities = leaf.scaled_log_likelihoods(numbers)[0].reshape(len(numbers), -1)
    joints = np.full((len(context), len(numbers)), -np.inf)
    for state, row in enumerate(context.reshape(len(context), -1)):
        if (possible := row > -np.inf).any():
            joints[state] = log_sum_exp(densities[:, possible] + row[possible], 1)
    return joints


class _NumberLine:
    """A query in which one exact number moves. The node's axis, in each factor, runs over numbers in place of bins."""

    def __init__(self, situation: Situation, node: Discrete) -> None:
        self._network, self._node, self._target = situation.network.chained, node, situation.target
        others = {name: finding for name, finding in situation.findings.items() if name != node.name}
        self._terms = QueryFactors(self._network, others, (self._target,), {node.name})
        self._edges = np.array(node.scale.edges)
        for_one = plan_for(self._factors(np.zeros(1)), (self._target, node.name))
        self._step = max(_CELLS_AT_ONCE // max(for_one.largest, 1), 1)

    @property
    def grid(self) -> Floats:
        """Even steps along the curve, and the edges, where a table that goes by the bins changes."""
        (mean,), (variance,) = self._network.curves[self._node.name].moments(ends_of(()))
        return np.union1d(mean + np.sqrt(variance) * _STANDARD_GRID, self._edges)

    def log_joints(self, numbers: Floats) -> Floats:
        """log P(target, evidence) as [target state, number]."""
        starts = range(0, len(numbers), self._step)
        kept = (self._target, self._node.name)
        return np.hstack([sum_product(self._factors(numbers[at : at + self._step]), kept) for at in starts])

    def _factors(self, numbers: Floats) -> list[Factor]:
        network, name, terms = self._network, self._node.name, self._terms
        bins = np.searchsorted(self._edges, numbers)
        factors = []
        for owner, factor in (*terms.tables.items(), *terms.likelihoods.items()):
            node = network.variables.get(owner)
            if node and name in node.numbers_read and factor is terms.tables[owner]:
                free = tuple(member for member in factor.scope if member != name)
                places = places_of(
                    network, node, free, terms.known | {name: bins}, terms.numbers | {name: numbers}
                )
                factors.append(Factor((*free, name), logs_at(network, node, free, places)))
            elif name in factor.scope:
                factors.append(Factor(factor.scope, factor.logs.take(bins, factor.scope.index(name))))
            else:
                factors.append(factor)
        return factors


def _thresholds(
    situation: Situation, grid: Floats, value: float, log_joints: Callable[[Floats], Floats], answer: int
) -> Iterator[FindingChange]:
    """Find the nearest number on each side of `value` at which another answer takes over."""

    def hold(numbers: Floats) -> list[bool]:
        return [logs.max() == -np.inf or situation.outcome(logs) == answer for logs in log_joints(numbers).T]

    for change, outwards in (
        (("below", grid[grid < value][::-1]), ("above", grid[grid > value])) if len(grid) else ()
    ):
        blocks = (
            outwards[start : start + _NUMBERS_AT_ONCE] for start in range(0, len(outwards), _NUMBERS_AT_ONCE)
        )
        changed = (
            number for block in blocks for number, held in zip(block, hold(block), strict=True) if not held
        )
        if (far := next(changed, None)) is not None:
            edge = bisect(lambda number: hold(np.array([number]))[0], value, float(far))
            yield change, edge, log_joints(np.array([edge]))[:, 0]


def bisect(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Find the point nearest `inside` at which `holds` fails, given that it holds there and fails at `outside`."""
    while (middle := (inside + outside) / 2) not in (inside, outside):
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return outside
