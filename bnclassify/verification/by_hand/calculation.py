"""The factored joint, multiplied out as on paper: P(y, x) = Σ over the unobserved of ∏ P(node | parents)."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from itertools import product
from typing import Any

from bnclassify.verification.by_hand.exact_amounts import Amount, add, largest, multiply
from bnclassify.verification.by_hand.node_twins import ExactState, HandNode
from bnclassify.verification.by_hand.table_twins import GateTwin, NormalTwin, Row, Setting

HandNodes = Mapping[str, HandNode]  # parents first
World = dict[str, int]  # an assignment: a state for each of some variables
HandScope = tuple[str, ...]
Combine = Callable[[Iterable[Any]], Any]

_MOST_WORLDS = 400  # past this, the unobserved nodes are summed out one at a time
_MOST_PRODUCTS = 200_000  # past this, an elimination is too long to do by hand
_MOST_OVER_CURVES = 20_000  # the same, where each product has a curve's mass or density to work out
_ALLOWED_OVER_CURVES = 60_000  # of such products, in all the calculations that share an `Allowance`


@dataclass(frozen=True)
class HandStep:
    """Summing one variable out of the factors that hold it. Factors are numbered, and each step makes the next."""

    name: str
    taken: tuple[int, ...]
    scope: HandScope


def plan_steps(
    scopes: Sequence[HandScope], sizes: Mapping[str, int], *groups: Collection[str]
) -> list[HandStep]:
    """Plan an elimination of each group in turn. In a group, the variable that makes the smallest factor is next."""
    waiting, steps = dict(enumerate(scopes)), []
    holders: dict[str, set[int]] = {name: set() for group in groups for name in group}

    def register(number: int) -> None:
        for name in holders.keys() & waiting[number]:
            holders[name].add(number)

    def step_for(name: str) -> HandStep:
        taken = tuple(sorted(holders[name] & waiting.keys()))
        return HandStep(
            name, taken, tuple({other: None for at in taken for other in waiting[at] if other != name})
        )

    for number in waiting:
        register(number)
    for group in groups:
        left = {name: step_for(name) for name in group}
        while left:
            steps.append(
                step := min(left.values(), key=lambda step: math.prod(map(sizes.__getitem__, step.scope)))
            )
            del left[step.name]
            waiting = {at: scope for at, scope in waiting.items() if at not in step.taken}
            waiting[len(scopes) + len(steps) - 1] = step.scope
            register(len(scopes) + len(steps) - 1)
            left |= {name: step_for(name) for name in step.scope if name in left}
    return steps


def worlds_of(names: Sequence[str], sizes: Mapping[str, int]) -> Iterator[World]:
    return (
        dict(zip(names, states, strict=True)) for states in product(*(range(sizes[name]) for name in names))
    )


@dataclass(frozen=True)
class HandFactor:
    """A factor: a value for each setting of the variables in its scope."""

    scope: HandScope
    values: Mapping[tuple[int, ...], Any]

    @classmethod
    def of(cls, scope: HandScope, sizes: Mapping[str, int], value: Callable[[World], Any]) -> "HandFactor":
        return cls(scope, {tuple(world.values()): value(world) for world in worlds_of(scope, sizes)})

    def at(self, world: World) -> Any:
        return self.values[tuple([world[name] for name in self.scope])]

    def along(self, name: str, sizes: Mapping[str, int]) -> "HandFactor":
        """The factor over its other variables, in which each value is the list of those along this one."""
        axis, states = self.scope.index(name), range(sizes[name])
        others = (*self.scope[:axis], *self.scope[axis + 1 :])
        lines = {
            rest: [self.values[(*rest[:axis], state, *rest[axis:])] for state in states]
            for rest in product(*(range(sizes[other]) for other in others))
        }
        return HandFactor(others, lines)


def take_step(
    step: HandStep, factors: Sequence[HandFactor], sizes: Mapping[str, int], times: Combine, plus: Combine
) -> HandFactor:
    """The factor that one step makes: the product of the factors that it takes, with its variable summed out."""
    taken = [factors[at].along(step.name, sizes) for at in step.taken]

    def value(world: World) -> Any:
        lines = [factor.at(world) for factor in taken]
        return plus(map(times, zip(*lines, strict=True) if lines else [()] * sizes[step.name]))

    return HandFactor.of(step.scope, sizes, value)


def left_over(factors: Sequence[HandFactor], steps: Sequence[HandStep]) -> list[HandFactor]:
    """The factors that no step has taken."""
    taken = {at for step in steps for at in step.taken}
    return [factor for at, factor in enumerate(factors) if at not in taken]


class GateCount(HandNode):
    """One link in the chain that stands for a large gate: a variable with a row for each setting of its parents."""

    is_variable = True

    def __init__(self, parents: HandScope, states: Sequence[str], row: Callable[..., Row]) -> None:
        self.parents, self.states, self._row = parents, states, row

    def factor(self, setting: Setting, given: int) -> Amount:
        return Amount(self._row(*setting)[given])


def tallies_of(node: HandNode) -> Iterator[tuple[str, GateCount]]:
    """A large gate as a chain of variables: a tally before any parent, one after each, and last the node itself."""
    gate = node.table
    assert isinstance(gate, GateTwin)
    names = [f"{node.name}\0{taken}" for taken in range(len(node.parents) + 1)]
    states = list(map(str, range(len(gate.start()))))

    def step(axis: int, tally: int, state: int) -> Row:
        return gate.take_in(tally, axis, state)

    def outcome(tally: int) -> Row:
        return [Fraction(state == gate.outcome(tally)) for state in range(len(node.states))]

    yield names[0], GateCount((), states, gate.start)
    for axis, parent in enumerate(node.parents):
        yield names[axis + 1], GateCount((names[axis], parent), states, partial(step, axis))
    yield node.name, GateCount((names[-1],), node.states, outcome)


class Calculation:
    """One question, worked out by hand. Its evidence is in the form that each twin's `plain` gives.

    The nodes in `done` were set from outside to the states that the evidence gives them. The `maximised` ones take
    their likeliest states together. Those in `order` are eliminated first, in that order.
    """

    def __init__(
        self,
        nodes: HandNodes,
        evidence: Mapping[str, Any],
        targets: HandScope = (),
        done: Collection[str] = (),
        maximised: HandScope = (),
        order: HandScope = (),
    ) -> None:
        self.evidence, self.targets, self.maximised, self.order = evidence, targets, maximised, order
        needed = {*targets, *maximised, *evidence}  # any other node sums to 1
        for name in reversed(list(nodes)):
            if name in needed and name not in done:
                needed.update(nodes[name].parents)
        self._whole = nodes
        self.numbers = {
            name: given.number for name, given in evidence.items() if isinstance(given, ExactState)
        }
        self.nodes = {
            name: node.at_numbers(self.numbers)
            for name, node in nodes.items()
            if name in needed and name not in done
        }
        self.sizes = {
            name: len(node.states) for name, node in nodes.items() if name in needed and node.is_variable
        }
        self.known: World = {
            name: evidence[name] for name in self.sizes if isinstance(evidence.get(name), int)
        }
        self.gates = [  # the gates with too many unobserved parents to write out
            name
            for name, node in self.nodes.items()
            if isinstance(node.table, GateTwin) and node.table.is_large
            if math.prod(self.sizes[parent] for parent in node.parents if parent not in self.known)
            > 2 * _MOST_WORLDS
        ]
        for name in self.gates:
            tallies = dict(tallies_of(nodes[name]))
            self.nodes |= tallies
            self.sizes |= {name: len(tally.states) for name, tally in tallies.items()}
        self.hidden = [
            name for name in self.sizes if name not in (*targets, *maximised) and name not in self.known
        ]
        self.summands = math.prod(self.sizes[name] for name in self.hidden)

    def factor(self, name: str, world: World) -> Amount:
        """P(node | parents) in one world, times any likelihood that the evidence gives its state."""
        node, given = self.nodes[name], self.evidence.get(name)
        amount = node.factor(self.setting(name, world), world.get(name, given))
        return Amount(amount.fraction * given.get(world[name], 0)) if isinstance(given, dict) else amount

    def setting(self, name: str, world: World) -> tuple[int, ...]:
        return tuple([world[parent] for parent in self.nodes[name].parents])

    def scope(self, name: str) -> HandScope:
        """The unobserved variables in a node's factor."""
        family = (*self.nodes[name].parents, name)
        return tuple(member for member in family if member in self.sizes and member not in self.known)

    @cached_property
    def steps(self) -> list[HandStep]:
        groups: list[list[str]] = []
        for group in (self.hidden, self.maximised):
            groups += [
                *([name] for name in self.order if name in group),
                [name for name in group if name not in self.order],
            ]
        return plan_steps([self.scope(name) for name in self.nodes], self.sizes, *groups)

    @cached_property
    def products(self) -> int:
        """How many products the calculation takes."""
        answers = math.prod(self.sizes[name] for name in self.targets)
        if self._is_enumerated:
            return answers * self.summands
        return answers + sum(math.prod(self.sizes[name] for name in (s.name, *s.scope)) for s in self.steps)

    @property
    def sums_over_curves(self) -> bool:
        """Whether it goes through the bins of a curve."""
        return any(node.has_curve and name not in self.known for name, node in self.nodes.items())

    @property
    def is_rough(self) -> bool:
        return rests_on_bins((self._whole[name] for name in self.nodes if name in self._whole), self.evidence)

    @property
    def is_feasible(self) -> bool:
        """Whether the calculation can be done by hand in reasonable time."""
        return self.products <= (_MOST_OVER_CURVES if self.sums_over_curves else _MOST_PRODUCTS)

    @property
    def _is_enumerated(self) -> bool:
        """Whether the sum is short enough to go through every world, with no elimination."""
        return self.summands <= _MOST_WORLDS and not (self.maximised or self.order)

    @cached_property
    def factors(self) -> list[HandFactor]:
        """The factor of each node, and then the one that each step makes."""

        def of_node(name: str) -> HandFactor:
            return HandFactor.of(
                self.scope(name), self.sizes, lambda world: self.factor(name, self.known | world)
            )

        factors = list(map(of_node, self.nodes))
        for step in self.steps:
            factors.append(
                take_step(
                    step, factors, self.sizes, multiply, largest if step.name in self.maximised else add
                )
            )
        return factors

    def joints(self) -> list[Amount]:
        """P(target states, evidence) for each setting of the targets, the last moving fastest."""
        asked = worlds_of(self.targets, self.sizes)
        if not self._is_enumerated:
            left = left_over(self.factors, self.steps)
            return [multiply(factor.at(world) for factor in left) for world in asked]
        varying = {name: None for name in self.nodes if set(self.scope(name)) & set(self.hidden)}
        fixed = multiply(self.factor(name, self.known) for name in self.nodes if not self.scope(name))
        of_targets = [name for name in self.nodes if name not in varying and self.scope(name)]
        joints = []
        for world in (self.known | states for states in asked):
            outside = [fixed, *(self.factor(name, world) for name in of_targets)]
            wholes = (world | rest for rest in worlds_of(self.hidden, self.sizes))
            inside = add(multiply(self.factor(name, whole) for name in varying) for whole in wholes)
            joints.append(multiply([*outside, inside]))
        return joints


class Allowance:
    """How many more products may go into sums over the bins of curves, which can each have a thousand."""

    def __init__(self) -> None:
        self._left, self.refused = _ALLOWED_OVER_CURVES, 0

    def grants(self, calculation: Calculation) -> bool:
        if not calculation.sums_over_curves:
            return True
        # No one sum takes more than a part of what is left, so that the short ones all get their turn.
        if is_granted := calculation.is_feasible and calculation.products <= max(
            self._left / 4, _MOST_WORLDS
        ):
            self._left -= calculation.products
        self.refused += not is_granted
        return is_granted


def rests_on_bins(nodes: Iterable[HandNode], evidence: Mapping[str, Any]) -> bool:
    """Whether the mean of one of these normals takes the bins of a curve for numbers, for want of an exact one."""
    return any(
        node.table.parent_twins[name].has_curve and not isinstance(evidence.get(name), ExactState)
        for node in nodes
        if isinstance(table := getattr(node.table, "prior", node.table), NormalTwin)
        for name in table.sloped
    )


def share_of(part: Amount, whole: Amount) -> Amount | None:
    return part / whole if whole.fraction else None
