"""The queries that the verifier tries: every evidence pattern, or a seeded sample of them."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from bnclassify.basics.messages import listing, plural
from bnclassify.network.curve import Scale
from bnclassify.network.network import Network
from bnclassify.network.size import write_count
from bnclassify.verification.by_hand.calculation import Allowance, Calculation, HandNodes
from bnclassify.verification.by_hand.node_twins import BinnedTwin

MOST_PATTERNS = 2000
_MOST_SAMPLED, _FEWEST_SAMPLED = 120, 8
_NODES_SAMPLED = 3000  # over all sampled cases, so a larger network gets fewer
_WORLDS = 400  # the most settings of the unobserved nodes that one sampled case may add up by hand
_MOST_SOFT_STATES = 10  # a node with more states is given no soft evidence
_SOFT_CASES = 6
_MOST_CURVES = 8  # so many get cases of their own


@dataclass(frozen=True)
class Case:
    evidence: Mapping[str, Any]
    target: str

    def __str__(self) -> str:
        given = listing((f"{name}={value}" for name, value in self.evidence.items()), 8)
        return f"P({self.target} | {given})" if given else f"P({self.target})"


def choose_cases(network: Network, nodes: HandNodes) -> tuple[list[Case], str, list[str]]:
    """The cases, how they were chosen, and what they leave out."""
    sampler = _Sampler(network, nodes)
    targets = list(network.variables) if network.label is None else [network.label]
    if not targets:
        return [], "no node has states to ask about", []
    options = {name: [None, *nodes[name].probes(sampler.random)] for name in network.nodes}
    every = math.prod(map(len, options.values()))
    patterns = sum(every // len(options[target]) for target in targets)
    gaps = []
    if patterns <= MOST_PATTERNS:
        cases, choice = list(_every_pattern(options, targets)), f"all {patterns:,} evidence patterns"
    else:
        count = min(max(_NODES_SAMPLED // len(network.nodes), _FEWEST_SAMPLED), _MOST_SAMPLED)
        cases = [sampler.case(targets, hiding=(0.0, 0.1, 0.5, 0.9)[number % 4]) for number in range(count)]
        choice = f"a seeded sample of {count} evidence patterns, which touches every table"
        gaps.append(f"the rest of the {write_count(patterns)} evidence patterns")
    if endless := [name for name in network.nodes if name in network.leaves or nodes[name].has_curve]:
        gaps.append(f"all but a few values of {listing(endless)}")
    if len(network.variables) > 1:
        cases += [
            sampler.softened(sampler.case(list(network.variables), hiding=0.3)) for _ in range(_SOFT_CASES)
        ]
        choice += f", and {_SOFT_CASES} queries of any node with soft and one-of evidence"
    for name, node in network.variables.items():
        if node.is_chained:
            wide = [Case({}, name), Case({name: node.states[0]}, node.parents[0])]
            cases += (found := [case for case in wide if _calculation_of(nodes, case).is_feasible])
            if found != wide:
                gaps.append(f"sums over all the causes of {name}, which take too long by hand")
    ranges = [case for node in network.variables.values() if (case := sampler.ranged(node.scale))][
        :_SOFT_CASES
    ]
    if ranges:
        choice += f", and {plural(len(ranges), 'range')}"
    curves = [name for name in nodes if nodes[name].has_curve and len(network.variables) > 1]
    chosen = sampler.random.sample(curves, min(len(curves), _MOST_CURVES))
    if numbers := [case for name in chosen for case in sampler.numbered(name)]:
        choice += (
            f", and {plural(len(numbers), 'case')} about the exact numbers of {plural(len(chosen), 'curve')}"
        )
    allowance = Allowance()
    cases = [
        case
        for case in (*numbers, *ranges, *cases)
        if not curves or allowance.grants(_calculation_of(nodes, case))
    ]
    if allowance.refused:
        gaps.append(f"{allowance.refused:,} of the cases, whose sums over bins take too long by hand")
    return cases, choice, gaps


def _calculation_of(nodes: HandNodes, case: Case) -> Calculation:
    given = {name: nodes[name].plain(value) for name, value in case.evidence.items()}
    return Calculation(nodes, given, (case.target,))


def _every_pattern(options: Mapping[str, Sequence[Any]], targets: Sequence[str]) -> Iterator[Case]:
    for target in targets:
        others = [name for name in options if name != target]
        for values in product(*(options[name] for name in others)):
            yield Case(
                {name: value for name, value in zip(others, values, strict=True) if value is not None}, target
            )


class _Sampler:
    def __init__(self, network: Network, nodes: HandNodes) -> None:
        self._network, self._nodes, self.random = network, nodes, random.Random(0)
        self._drawn = 0

    def case(self, targets: Sequence[str], hiding: float) -> Case:
        """Draw a case: mostly from the network, and every fifth uniformly, to reach rare and impossible cells."""
        network, target = self._network, self.random.choice(targets)
        self._drawn += 1
        states: dict[str, int] = {}
        values: dict[str, Any] = {}
        for name, node in self._nodes.items():
            setting = tuple(states[parent] for parent in node.parents)
            values[name] = node.draw(setting, self.random, evenly=self._drawn % 5 == 0)
            if node.is_variable:
                states[name] = node.plain(values[name])
        hidden = self._hidden(target, hiding)
        return Case({name: values[name] for name in network.nodes if name not in hidden}, target)

    def softened(self, case: Case) -> Case:
        """The case with soft or one-of evidence in place of one of its observed states."""
        sizes = {
            name: len(node.states) for name, node in self._network.variables.items() if not node.is_decision
        }
        names = [name for name in case.evidence if 1 < sizes.get(name, 0) <= _MOST_SOFT_STATES]
        if not names:
            return case
        name = self.random.choice(names)
        states = self._network.variables[name].states
        if self._drawn % 2:
            value: Any = {state: self.random.randint(1, 10) / 10 for state in states}
        else:
            value = self.random.sample(states, 2)
        return Case({**case.evidence, name: value}, case.target)

    def ranged(self, scale: Scale) -> Case | None:
        """A case with a range that cuts through bins of a curve."""
        others = [name for name in self._network.variables if name != scale.name]
        if scale.curve is None or not scale.edges or not others:
            return None
        case, (first, last) = self.case(others, hiding=0.0), (scale.edges[0], scale.edges[-1])
        low, high = (first + share * (last - first or 1) for share in (0.37, 0.81))
        return Case({**case.evidence, scale.name: f"{low!r}..{high!r}"}, case.target)

    def numbered(self, name: str) -> Iterator[Case]:
        """Cases about one curve: at each of its probes, then summed out, and then with each parent summed out."""
        network, node = self._network, self._nodes[name]
        others = [other for other in network.variables if other != name]
        near = [other for other in others if other in (*node.parents, *network.children[name])]
        # `predict` can be asked only about the label.
        target = min(near or others, key=lambda other: len(self._nodes[other].states))
        target = network.label if network.label in others else target
        self._drawn = 0  # so that the case is a likely one
        rest, probes = dict(self.case([target], hiding=0.0).evidence), node.probes(self.random)
        yield from (Case(rest | {name: probe}, target) for probe in probes)
        for hidden in [name, *[parent for parent in node.parents if parent != target][:2]]:
            evidence = {other: value for other, value in rest.items() if other != hidden}
            yield Case(
                evidence if hidden == name else evidence | {name: self._number_near(name, rest[name])}, target
            )

    def _number_near(self, name: str, value: Any) -> Any:
        twin = self._nodes[name]
        assert isinstance(twin, BinnedTwin)
        return twin.inside(state, self.random) if (state := twin.plain(value)) < len(twin.amounts) else value

    def _hidden(self, target: str, hiding: float) -> set[str]:
        """The target, and about this share of the other nodes, to be left unobserved.

        A node with nothing observed below it costs nothing. Any other multiplies the terms of the sum by hand.
        """
        network = self._network
        wanted = [name for name in network.nodes if name != target and self.random.random() < hiding]
        needed = set(network.ancestral(network.nodes.keys() - set(wanted)))
        hidden = {target, *(name for name in wanted if name not in needed)}
        worlds = 1
        self.random.shuffle(wanted)
        for name in filter(needed.__contains__, wanted):
            more = worlds * len(network.variables[name].states)
            if more * len(network.variables[target].states) <= _WORLDS or (worlds == 1 and more <= 20):
                hidden.add(name)
                worlds = more
        return hidden
