"""An influence diagram as a decision tree, in exact fractions: rolled back, and with every policy tried.

Here a decision goes by all that it has seen. Nothing is left out for being irrelevant, as it is in the engines' tables.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

from bnclassify.verification.by_hand.calculation import Calculation, HandNodes, World, worlds_of
from bnclassify.verification.by_hand.exact_amounts import Amount, add
from bnclassify.verification.by_hand.node_twins import CategoricalTwin
from bnclassify.verification.by_hand.table_twins import DecisionTwin, Keys, Setting

Choose = Callable[[str, World], int]  # a policy: the action of a decision, from all that it has seen

_TIED = Fraction(1, 10**12)


class Branch(NamedTuple):
    """One way in which chance can go, its probability, and what it is worth."""

    world: World
    chance: Fraction
    worth: Fraction


class Stage(NamedTuple):
    """An open decision, and the nodes that are first seen just before it."""

    decision: str
    seen: tuple[str, ...]


def as_fraction(share: Amount) -> Fraction:
    return Fraction(share.value) if share.exponent else share.fraction


class DecisionTree:
    """The open decisions in order. `utilities` are the keys of a model file, and `given` is as `plain` gives it.

    The nodes in `peeked` are seen before the first decision, besides its parents.
    """

    def __init__(
        self, nodes: HandNodes, utilities: Keys, given: Mapping[str, Any], peeked: Sequence[str] = ()
    ) -> None:
        self.nodes, self.utilities, self.sizes = (
            nodes,
            utilities,
            {name: len(nodes[name].states) for name in nodes},
        )
        self.decisions = [name for name, node in nodes.items() if isinstance(node.table, DecisionTwin)]
        later = {name for name in self.decisions if name not in given}
        for name, node in nodes.items():
            later |= {name} if later.intersection(node.parents) else set()
        too_late = later.difference(self.decisions)
        self.given = {name: value for name, value in given.items() if name not in too_late}
        self.observed: World = {
            name: value
            for name, value in self.given.items()
            if nodes[name].is_variable and isinstance(value, int)
        }
        self.stages: list[Stage] = []
        known, waiting = {*self.observed, *self.decisions}, list(peeked)
        for name in self.decisions:
            waiting += nodes[name].parents
            if name not in given:
                self.stages.append(
                    Stage(name, tuple(dict.fromkeys(one for one in waiting if one not in known)))
                )
                known.update(waiting)
        self._sums: dict[tuple[tuple[str, int], ...], list[list[Branch]]] = {}

    def _calculation(self, world: World, names: Sequence[str]) -> Calculation:
        given = self.given | world
        return Calculation(
            self.nodes, given, tuple(names), [name for name in self.decisions if name in given]
        )

    def chances(self, world: World, names: Sequence[str]) -> list[tuple[World, Fraction]]:
        """Each possible setting of these nodes, with P(it | the evidence and the world so far)."""
        joints = self._calculation(world, names).joints()
        total = add(joints)
        pairs = zip(worlds_of(names, self.sizes), joints, strict=True)
        return [(setting, as_fraction(joint / total)) for setting, joint in pairs if joint.fraction]

    def depends_on(self, names: Sequence[str], decision: str) -> bool:
        """Whether a path that passes through no other decision leads from this one to any of these nodes."""
        return decision in Calculation(self.nodes, {}, tuple(names), self.decisions).sizes

    def unseen_parents(self, utility: str) -> list[str]:
        seen = {*self.observed, *(name for stage in self.stages for name in (stage.decision, *stage.seen))}
        return [parent for parent in self.utilities[utility]["parents"] if parent not in seen]

    def _value(self, utility: str, world: World) -> Fraction:
        nested, whole = self.utilities[utility]["values"], self.observed | world
        for parent in self.utilities[utility]["parents"]:
            nested = nested[self.nodes[parent].states[whole[parent]]]
        return Fraction(nested)

    def sums(self, turn: int, world: World) -> list[list[Branch]]:
        """The terms of the expected utility before a stage: a sum over what it sees, or at the end one per utility."""
        if (key := tuple(sorted(world.items()))) not in self._sums:
            self._sums[key] = list(self._fresh_sums(turn, world))
        return self._sums[key]

    def _fresh_sums(self, turn: int, world: World) -> Iterator[list[Branch]]:
        if turn < len(self.stages):
            seen = self.chances(world, self.stages[turn].seen)
            yield [Branch(one, chance, max(self.by_action(turn, world | one))) for one, chance in seen]
            return
        for name in self.utilities:
            settings = self.chances(world, self.unseen_parents(name))
            yield [Branch(one, chance, self._value(name, world | one)) for one, chance in settings]

    def worth(self, turn: int, world: World) -> Fraction:
        """The expected utility before a stage, if every decision from there on is the best one."""
        return sum((one.chance * one.worth for terms in self.sums(turn, world) for one in terms), Fraction(0))

    def by_action(self, turn: int, world: World) -> list[Fraction]:
        name = self.stages[turn].decision
        return [self.worth(turn + 1, world | {name: action}) for action in range(self.sizes[name])]

    def best_actions(self, turn: int, world: World) -> list[int]:
        worths = self.by_action(turn, world)
        return [at for at, worth in enumerate(worths) if max(worths) - worth <= _TIED * max(map(abs, worths))]

    def situations(self, turn: int) -> list[tuple[World, Fraction]]:
        """Each world that a stage can meet after any earlier actions, and its probability given those actions.

        One past the last stage, these are the ends of the tree.
        """
        found: list[tuple[World, Fraction]] = [({}, Fraction(1))]
        for at, (name, _) in enumerate(self.stages[: turn + 1]):
            found = [
                (world | one.world, chance * one.chance)
                for world, chance in found
                for one in self.sums(at, world)[0]
            ]
            if at < turn:
                found = [
                    (world | {name: action}, chance)
                    for world, chance in found
                    for action in range(self.sizes[name])
                ]
        return found

    @property
    def products(self) -> int:
        """About how many products the whole tree takes."""
        names = [name for stage in self.stages for name in (*stage.seen, stage.decision)]
        ends = (
            self._calculation(dict.fromkeys(names, 0), self.unseen_parents(name)) for name in self.utilities
        )
        return math.prod(self.sizes[name] for name in names) * sum(
            end.products * len(end.nodes) + 1 for end in ends
        )

    def worth_of(self, choose: Choose) -> Fraction:
        """The expected utility of a policy: the sum over those ends of the tree that it can reach."""
        return sum(
            (
                chance * self.worth(len(self.stages), world)
                for world, chance in self.situations(len(self.stages))
                if all(choose(name, world) == world[name] for name, _ in self.stages)
            ),
            Fraction(0),
        )

    def best_of_every_policy(self, most_steps: int) -> Fraction | None:
        """The largest expected utility of any policy, with no induction. None if that takes more steps than these."""
        cells = [
            (name, tuple(world.items()))
            for turn, (name, _) in enumerate(self.stages)
            for world, _ in self.situations(turn)
        ]
        ends = self.situations(len(self.stages))
        if math.prod(self.sizes[name] for name, _ in cells) * len(ends) > most_steps:
            return None
        paths = [
            (
                [(at, world[name]) for at, (name, seen) in enumerate(cells) if world.items() >= set(seen)],
                chance * self.worth(len(self.stages), world),
            )
            for world, chance in ends
        ]
        return max(
            sum(
                (term for steps, term in paths if all(policy[at] == action for at, action in steps)),
                Fraction(0),
            )
            for policy in product(*(range(self.sizes[name]) for name, _ in cells))
        )

    def solved_nodes(self) -> HandNodes:
        """The twins of an ordinary network, in which each decision is as it was set, or else the best one."""
        nodes, seen = dict(self.nodes), list[str]()
        for name in self.decisions:
            if name in self.observed:
                nodes[name] = self._with_policy(name, (), self._as_set(name))
        for turn, (name, new) in enumerate(self.stages):
            known = (*seen, *new)
            nodes[name] = self._with_policy(name, known, self._chooser(turn, known))
            seen += [*new, name]
        return nodes

    def _as_set(self, name: str) -> Callable[[Setting], int]:
        return lambda _: self.observed[name]

    def _chooser(self, turn: int, known: Sequence[str]) -> Callable[[Setting], int]:
        return lambda setting: self.best_actions(turn, dict(zip(known, setting, strict=True)))[0]

    def _with_policy(
        self, name: str, known: Sequence[str], choose: Callable[[Setting], int]
    ) -> CategoricalTwin:
        node, parents = self.nodes[name], {parent: self.nodes[parent].states for parent in known}
        return CategoricalTwin(name, {**node.keys, "choose": choose}, parents, node.split)
