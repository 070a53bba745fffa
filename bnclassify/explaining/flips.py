"""The single changes of evidence that change the answer, or with costs the decision."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from bnclassify.basics.arrays import Floats, log_sum_exp
from bnclassify.explaining.situation import Situation, best, joint_with
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.network.nodes import Leaf
from bnclassify.network.state_labels import StateLabels
from bnclassify.tabular.spelling.names import State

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
    if leaf := situation.network.leaves.get(name):
        value = situation.findings[name].value
        yield from _thresholds(situation, leaf, value, context, answer)
        yield from (
            ("without", word, joint_with(context, logs)) for word, logs in leaf.without_each_word(value)
        )
    else:
        for state, log_joint in zip(situation.network.variables[name].typed_states, context.T, strict=True):
            yield "to", state, log_joint
    yield "unobserved", None, joint_with(context, np.zeros(()))


def _thresholds(
    situation: Situation, node: Leaf, value: float, context: Floats, answer: int
) -> Iterator[FindingChange]:
    """Find the nearest number on each side of `value` at which another answer takes over."""
    if not len(grid := node.number_grid):
        return

    def log_joint(number: float) -> Floats:
        return joint_with(context, node.scaled_log_likelihoods(node.readings_of(number))[0][0])

    densities = node.log_likelihoods(grid).reshape(len(grid), -1)
    joints = np.full((len(context), len(grid)), -np.inf)
    for state, row in enumerate(context.reshape(len(context), -1)):
        if (possible := row > -np.inf).any():
            joints[state] = log_sum_exp(densities[:, possible] + row[possible], 1)
    changed = grid[[situation.outcome(column) != answer for column in joints.T]]
    for change, beyond in (("below", changed[changed < value][-1:]), ("above", changed[changed > value][:1])):
        for far in beyond:
            edge = bisect(lambda number: situation.outcome(log_joint(number)) == answer, value, float(far))
            yield change, edge, log_joint(edge)


def bisect(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Find the point nearest `inside` at which `holds` fails, given that it holds there and fails at `outside`."""
    while (middle := (inside + outside) / 2) not in (inside, outside):
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return outside
