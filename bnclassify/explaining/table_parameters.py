"""The numbers in a network's tables, and how P(target, evidence) follows each of them.

P(target, evidence) is linear in any one likelihood, and in any one entry of a variable's table when the rest
of its row keeps its proportions. The same holds of a rule's row, and of a noisy node's causes.
So one set of derivatives gives every curve exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, log, log_sum_exp
from bnclassify.explaining.situation import Situation
from bnclassify.factors.factor import Factor, product
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.network.nodes.leaf import LeafParameters, odds_range
from bnclassify.network.state_labels import StateLabels
from bnclassify.network.tables.noisy import Noisy

Which = Integers | slice


@dataclass(frozen=True, eq=False, kw_only=True)
class Parameter:
    """One number of a table: what it is called, where it is tried, and how the answer follows it."""

    node: str
    entry: str
    given: dict[str, int]  # the parents' states under which it holds
    opening: Callable[[StateLabels], str]  # its name up to the bar, such as `P(Fever=yes`
    remark: str = ""  # what follows the parents' states, such as `alone`
    value: float
    low: float
    high: float
    landmarks: list[float]  # values between which the answer is taken to change at most once
    log_joint: Callable[[float], Floats]  # of every state of the target
    is_in_reach: Callable[[float], bool] = lambda _: True  # whether `log_joint` can be trusted at a value

    def name(self, network: Network, labels: StateLabels) -> str:
        states = {parent: network.nodes[parent].states[state] for parent, state in self.given.items()}
        condition = f"{labels.setting(states)} {self.remark}".strip()
        return f"{self.opening(labels)} | {condition})" if condition else f"{self.opening(labels)})"


@dataclass(frozen=True, eq=False)
class Parameters:
    """Some entries of one node's table. As one of them moves, P(target, evidence) is a mix of two fixed parts.

    For a variable, the two are its values with the entry at 0 and at 1. For a leaf they are the parts that come from
    the other settings of its parents, and from the entry's own.
    """

    node: Node
    numbers: LeafParameters
    derivative: Factor  # of P(target, evidence), by the node's table or a leaf's likelihood
    end_tables: Callable[[int], tuple[Floats, Floats]]  # that table or likelihood, at each end of one entry
    end_joints: tuple[Floats, Floats]  # [the answer or any other state, entry]
    # The `given` and the `remark` of each entry, unless it has a setting of all the parents to itself.
    conditions: Sequence[tuple[dict[str, int], str]] | None = None

    def answer_and_rest(self, values: Floats) -> Floats:
        """The log joints of the answer and of all other states together, with each entry in turn at its value."""
        return self._mix(slice(None), values, *self.end_joints)

    def parameter(self, at: int, situation: Situation) -> Parameter:
        network, numbers, entry = situation.network, self.numbers, self.numbers.names[at]
        name = (
            self.node.is_variable and network.chained.variables[self.node.name].gate_name
        ) or self.node.name
        if self.conditions is None:
            cell = np.unravel_index(numbers.setting[at], network.shape(self.node.parents))
            given, remark = dict(zip(self.node.parents, map(int, cell), strict=True)), ""
        else:
            given, remark = self.conditions[at]

        def opening(labels: StateLabels) -> str:
            return f"P({name}={labels.of(name, entry)}" if numbers.are_probabilities else f"{entry}({name}"

        start, turn, end = numbers.landmarks[:, at].tolist()
        # At the very ends of [0, 1] the evidence may be impossible, so stop just short of them.
        start, end = start or 1e-300, float(np.nextafter(end, -np.inf))
        return Parameter(
            node=name,
            entry=entry,
            given=given,
            opening=opening,
            remark=remark,
            value=float(numbers.value[at]),
            low=float(numbers.low[at]),
            high=float(numbers.high[at]),
            landmarks=[start, min(max(turn, start), end), end],
            log_joint=self._curve(at, situation.target),
        )

    def _curve(self, at: int, target: str) -> Callable[[float], Floats]:
        """The log joint of every state of the target, as a function of one entry."""
        shape = [self.derivative.logs.shape[self.derivative.scope.index(name)] for name in self.node.scope]
        at_zero, at_one = (
            product([self.derivative, Factor(self.node.scope, table.reshape(shape))]).sum_onto([target]).logs
            for table in self.end_tables(at)
        )
        return lambda value: self._mix(np.array([at]), np.array([value]), at_zero, at_one)

    def _mix(self, which: Which, values: Floats, at_zero: Floats, at_one: Floats) -> Floats:
        left = log(1 - values) if self.node.is_variable else 0.0
        return np.logaddexp(left + at_zero, self.numbers.log_likelihood(which, values) + at_one)


def parameters(situation: Situation, name: str, derivative: Factor, answer: int) -> Iterator[Parameters]:
    """The entries of one node's table that bear on the evidence.

    They are ranked by the answer against all other states together, so the work is linear in the target's states.
    """
    network, finding = situation.network.chained, situation.findings.get(name)
    node = network.nodes[name]
    is_answer = np.arange(len(situation.states)) == answer
    sides = Factor(("", situation.target), log(np.array([is_answer, ~is_answer], dtype=float)))
    by_side = product([derivative, sides]).sum_onto(("", *node.scope)).over(("", *node.scope)).reshape(2, -1)
    if leaf := situation.network.leaves.get(name):
        for numbers in leaf.varied_parameters(situation.findings[name].value):
            yield _leaf_parameters(
                node, numbers, situation.findings[name].log_likelihoods.ravel(), derivative, by_side
            )
        return
    variable = network.variables[name]
    if isinstance(table := variable.links.noisy if variable.links else variable.table, Noisy):
        yield from _cause_parameters(variable, table, derivative, by_side)
    elif len(node.states) > 1 and not (variable.gate_name or name in situation.network.gates):
        yield _variable_parameters(variable, None if finding is None else finding.state, derivative, by_side)


def _variable_parameters(
    node: Discrete, observed: int | None, derivative: Factor, by_side: Floats
) -> Parameters:
    """The entries of each row. A rule is one row, however many settings of the parents it covers."""
    count, tied = len(node.states), node.table.tied_rows
    logs = node.log_probabilities.reshape(-1, count)
    by_side = by_side.reshape(2, -1, count)  # [side, row, state]
    row_of: Integers = np.arange(len(logs))
    rows = node.probabilities.reshape(-1, count)
    if tied is not None:
        row_of, rows, logs = tied.of_setting.ravel(), tied.pick(rows), tied.pick(logs)
        by_side = np.stack([log_sum_exp(by_side[:, row_of == row], 1) for row in range(len(rows))], axis=1)
    rest = _all_but_each(log_sum_exp(by_side + logs, 2))[..., np.newaxis]
    remainder = _all_but_each(logs)
    certain = remainder == -np.inf  # the rest of such a row has no proportions, so it shares evenly
    proportional = _all_but_each(by_side + logs) - np.where(certain, 0.0, remainder)
    even = _all_but_each(by_side) - np.log(count - 1)
    at_zero, at_one = np.logaddexp(rest, np.where(certain, even, proportional)), np.logaddexp(rest, by_side)
    wanted = np.broadcast_to(by_side.max(axis=(0, 2))[:, np.newaxis] > -np.inf, logs.shape).copy()
    if count == 2:  # the two entries of a row are one number
        wanted[:, 1 - (observed or 0)] = False
    settings, states = np.nonzero(wanted)

    def end_tables(at: int) -> tuple[Floats, Floats]:
        row, cell = settings[at], (settings[at], states[at])
        zero, one = logs.copy(), logs.copy()
        zero[row], one[row] = -np.log(count - 1) if certain[cell] else logs[row] - remainder[cell], -np.inf
        zero[cell], one[cell] = -np.inf, 0.0
        return zero[row_of], one[row_of]

    value, names = rows[wanted], [node.states[at] for at in states]
    numbers = LeafParameters(
        settings, names, value, *odds_range(value, value), lambda _, new: log(new), are_probabilities=True
    )
    conditions: list[tuple[dict[str, int], str]] | None = None
    if tied is not None:
        conditions = [
            (
                {node.parents[axis]: state for axis, state in tied.given[row].items()},
                f"by rule {tied.rules[row] + 1}",
            )
            for row in settings
        ]
    return Parameters(
        node, numbers, derivative, end_tables, (at_zero[:, wanted], at_one[:, wanted]), conditions
    )


def _cause_parameters(
    node: Discrete, table: Noisy, derivative: Factor, by_side: Floats
) -> Iterator[Parameters]:
    """The numbers that were written for a noisy node, each of which moves many rows of its table."""
    arrays = [*table.causes, table.leak[np.newaxis]]  # each as [the cause's state, effect]
    places = [
        (cause, int(state), int(effect))
        for cause, shares in enumerate(arrays)
        for state, effect in np.argwhere((shares > 0) & (shares < 1))
    ]

    def logs_with(cause: int, state: int, effect: int, share: Fraction) -> Floats:
        changed = [shares.copy() for shares in arrays]
        row = changed[cause][state]
        row *= (1 - share) / (1 - row[effect])
        row[effect] = share
        moved = replace(table, causes=tuple(changed[:-1]), leak=changed[-1][0])
        return replace(node, table=moved).log_probabilities.ravel()

    def end_tables(at: int) -> tuple[Floats, Floats]:
        return logs_with(*places[at], Fraction(0)), logs_with(*places[at], Fraction(1))

    if not places:
        return
    ends = np.array(
        [[log_sum_exp(by_side + logs, 1) for logs in end_tables(at)] for at in range(len(places))]
    )
    value = np.array([float(arrays[cause][state, effect]) for cause, state, effect in places])
    names = [node.states[effect] for _, _, effect in places]
    numbers = LeafParameters(
        np.zeros(len(places), np.intp), names, value, *odds_range(value, value), lambda _, new: log(new), True
    )
    causes = [
        ({node.parents[cause]: state}, "alone") if cause < len(node.parents) else ({}, "no cause")
        for cause, state, _ in places
    ]
    yield Parameters(node, numbers, derivative, end_tables, (ends[:, 0].T, ends[:, 1].T), causes)


def _leaf_parameters(
    node: Node, numbers: LeafParameters, logs: Floats, derivative: Factor, by_side: Floats
) -> Parameters:
    def end_tables(at: int) -> tuple[Floats, Floats]:
        is_its_setting = np.arange(len(logs)) == numbers.setting[at]
        return np.where(is_its_setting, -np.inf, logs), np.where(is_its_setting, 0.0, -np.inf)

    end_joints = _all_but_each(by_side + logs)[:, numbers.setting], by_side[:, numbers.setting]
    return Parameters(node, numbers, derivative, end_tables, end_joints)


def _all_but_each(logs: Floats) -> Floats:
    """Work out the log of the sum of all values but each, along the last axis and with no cancellation."""
    nothing = np.full((*logs.shape[:-1], 1), -np.inf)
    before = np.logaddexp.accumulate(np.concatenate([nothing, logs[..., :-1]], axis=-1), axis=-1)
    after = np.logaddexp.accumulate(np.concatenate([nothing, logs[..., :0:-1]], axis=-1), axis=-1)
    return np.logaddexp(before, after[..., ::-1])
