"""The questions beside a posterior, against the calculation by hand: joints, marginals, likeliest states, and more."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from bnclassify.basics.messages import listing, plural
from bnclassify.errors import ImpossibleEvidenceError, LimitError
from bnclassify.inference.intervention import set_nodes
from bnclassify.model import Model, network_of
from bnclassify.verification.by_hand.calculation import (
    Allowance,
    Calculation,
    HandNodes,
    rests_on_bins,
    worlds_of,
)
from bnclassify.verification.by_hand.exact_amounts import Amount, add
from bnclassify.verification.by_hand.node_twins import BinnedTwin, ExactState
from bnclassify.verification.by_hand.normal_masses import HandNormal, Mixture
from bnclassify.verification.by_hand.table_twins import NormalTwin
from bnclassify.verification.engine_checks import ENGINES, WorkedCase, log_error, shown
from bnclassify.verification.twins import plain_evidence
from bnclassify.verification.verdict import Tally

_CASES = 8  # the other questions are asked of this many cases
_MARGINALS = 3  # this many marginals are worked out by hand in each case
_POINTS = 3  # in this many a node is set to a number, which is slow since every table below is made again
_MOST_JOINT_CELLS = 100
_MOST_MAXIMISED = 60  # with more unobserved nodes than this, only a few of them are asked about

_LARGEST_LOG = 700  # a float cannot hold a probability or density whose log is much larger in size

# A route, what was asked of it, the logs that it gave, and the logs by hand.
QuestionResult = tuple[str, str, Sequence[float], Sequence[float]]


def spread_cases(cases: Sequence[WorkedCase]) -> list[WorkedCase]:
    """A few of the cases, spread evenly among those whose evidence is possible."""
    possible = [worked for worked in cases if worked.posterior is not None]
    step = max(len(possible) // _CASES, 1) | 1  # odd, since the cases repeat their patterns in even numbers
    return [*possible[:-1:step][:_CASES], *possible[-1:]]


def compare_questions(model: Model, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally) -> list[str]:
    """Ask every other question of a few cases, and return what is not covered."""
    refused, allowance = 0, Allowance()
    for count, worked in enumerate(spread_cases(cases)):
        compare = partial(
            log_error, is_rough=rests_on_bins(nodes.values(), plain_evidence(nodes, worked.case.evidence))
        )
        try:
            for route, subject, got, wanted in _Questions(model, nodes, worked, allowance).comparisons(
                count < _POINTS
            ):
                error = max(map(compare, got, wanted)) if len(got) == len(wanted) else math.inf
                message = (
                    f"for {worked.case}, {subject} has the logs {shown(got)}, but by hand {shown(wanted)}."
                )
                tally.note(route, error, message.__str__)
        except LimitError:
            refused += 1
        except ImpossibleEvidenceError:
            fault = f"the evidence of {worked.case} is refused as impossible, but by hand it is possible."
            tally.note("marginals", math.inf, fault.__str__)
    gaps = [f"other questions on {plural(refused, 'case')} past the size limit"] if refused else []
    if allowance.refused:
        gaps.append(
            f"{plural(allowance.refused, 'other question')} whose sums over bins take too long by hand"
        )
    return gaps


class _Questions:
    def __init__(self, model: Model, nodes: HandNodes, worked: WorkedCase, allowance: Allowance) -> None:
        self._model, self._nodes, self._case, self._allowance = model, nodes, worked.case, allowance
        self._given, self._total = plain_evidence(nodes, worked.case.evidence), add(worked.joints)
        unobserved = [name for name, node in nodes.items() if node.is_variable and not self._is_known(name)]
        self._unobserved = sorted(unobserved, key=lambda name: name != worked.case.target)

    def _is_known(self, name: str) -> bool:
        return self._nodes[name].is_variable and isinstance(self._given.get(name), int)

    def comparisons(self, sets_a_number: bool) -> Iterator[QuestionResult]:
        if abs(self._total.log) < _LARGEST_LOG:
            probability = self._model.probability(self._case.evidence)
            yield "probability", "P(evidence)", [_log(probability)], [self._total.log]
        yield from self._marginals()
        pair = tuple(dict.fromkeys([self._unobserved[-1], self._case.target]))
        if math.prod(len(self._nodes[name].states) for name in pair) <= _MOST_JOINT_CELLS:
            yield from self._joint(pair)
        yield from self._most_probable(pair)
        if len(self._unobserved) <= _MOST_MAXIMISED:
            yield from self._most_probable(None)
        yield from self._intervention(sets_a_number)

    def _by_hand(self, targets: Sequence[str] = (), maximised: Sequence[str] = ()) -> list[Amount] | None:
        calculation = Calculation(self._nodes, self._given, tuple(targets), maximised=tuple(maximised))
        return (
            calculation.joints() if self._allowance.grants(calculation) and calculation.is_feasible else None
        )

    def _marginals(self) -> Iterator[QuestionResult]:
        marginals = self._model.marginals(self._case.evidence)
        yield "marginals", "the number of nodes", [len(marginals)], [len(self._unobserved)]
        for name in self._unobserved[:: -(len(self._unobserved) // _MARGINALS or 1)]:
            if joints := self._by_hand([name]):
                got = list(marginals[name].log_joint.values())
                yield "marginals", f"the joint with {name}", got, [joint.log for joint in joints]
        curves = [
            name for name in self._unobserved if self._nodes[name].has_curve and name not in self._given
        ]
        for name in curves[:_MARGINALS]:
            if (joints := self._by_hand([name])) and (moments := self._mean_and_sd(name, joints)):
                mean, sd = moments
                unit = sd or 1.0  # a point has no spread
                got = [marginals[name].mean / unit, marginals[name].sd / unit]
                yield (
                    "mean and sd",
                    f"the mean and sd of {name}, in units of that sd",
                    got,
                    [mean / unit, sd / unit],
                )

    def _mean_and_sd(self, name: str, joints: Sequence[Amount]) -> tuple[float, float] | None:
        """A curve's posterior mean and sd. None if they take too long by hand."""
        twin, shares = self._nodes[name], self._shares(joints)
        assert isinstance(twin, BinnedTwin)
        if not (isinstance(twin.table, NormalTwin) and any(map(self._is_a_number, twin.table.sloped))):
            return twin.mean_and_sd(shares)
        curve = self._curve_at_numbers(name)
        return twin.mean_and_sd(shares, curve) if curve else None

    def _is_a_number(self, name: str) -> bool:
        """Whether a node was observed exactly, or was set to a number."""
        twin = self._nodes[name]
        is_point = isinstance(twin, BinnedTwin) and twin.has_curve and not any(one.sd for one in twin.curve)
        return is_point or isinstance(self._given.get(name), ExactState)

    def _curve_at_numbers(self, name: str) -> Mixture | None:
        """A node's normals at the exact numbers, weighted by P(the setting of its parents | evidence)."""
        unknown = [parent for parent in self._nodes[name].parents if not self._is_known(parent)]
        if not (joints := self._by_hand(unknown)):
            return None
        family = Calculation(self._nodes, self._given, (name,))
        table, weights = family.nodes[name].table, defaultdict[HandNormal, float](float)
        assert isinstance(table, NormalTwin)
        for world, share in zip(worlds_of(unknown, family.sizes), self._shares(joints), strict=True):
            weights[table.normal(family.setting(name, family.known | world))] += share
        return weights

    def _shares(self, joints: Sequence[Amount]) -> list[float]:
        return [float((joint / self._total).value) for joint in joints]

    def _joint(self, pair: Sequence[str]) -> Iterator[QuestionResult]:
        if not (joints := self._by_hand(pair)):
            return
        wanted = [_log(float((joint / self._total).value)) for joint in joints]
        for engine in ENGINES:
            got = self._model.joint(list(pair), self._case.evidence, engine=engine).tolist()
            yield "joint", f"the joint of {listing(pair)}", list(map(_log, got)), wanted

    def _most_probable(self, names: Sequence[str] | None) -> Iterator[QuestionResult]:
        """Compare `most_probable`: its states must have the probability that it says, and no others more."""
        if not (largest := self._by_hand(maximised=names or self._unobserved)):
            return
        found = self._model.most_probable(self._case.evidence, names and list(names))
        variables = network_of(self._model).variables
        states = {name: variables[name].typed_states.index(state) for name, state in found.states.items()}
        soft = [
            given[states[name]]
            for name in states
            if isinstance(given := self._given.get(name), dict)
            if states[name] in given
        ]
        (of_found,) = Calculation(self._nodes, self._given | states).joints()
        of_found = Amount(of_found.fraction * math.prod(soft), of_found.exponent)
        wanted = [(amount / self._total).log for amount in (largest[0], of_found)]
        yield "most_probable", f"the most probable {listing(states)}", [found.log_probability] * 2, wanted

    def _intervention(self, sets_a_number: bool) -> Iterator[QuestionResult]:
        """Compare an intervention. Setting a node from outside takes its factor out of the product."""
        target, evidence = self._case.target, self._case.evidence
        if not (known := list(filter(self._is_known, evidence))):
            return
        fitting = [
            name for name in known if isinstance(self._given[name], ExactState) == sets_a_number
        ] or known
        name = next((name for name in fitting if self._nodes[name].parents and not sets_a_number), fitting[0])
        calculation = Calculation(self._nodes, self._given, (target,), done=[name])
        if not self._allowance.grants(calculation):
            return
        joints = calculation.joints()
        changed = Model(set_nodes(network_of(self._model), {name: evidence[name]}))
        others: dict[str, Any] = {other: value for other, value in evidence.items() if other != name}
        got = changed.query(others, target=target, engine="compiled").log_joint
        yield "intervene", f"setting {name}", list(got.values()), [joint.log for joint in joints]


def _log(probability: float) -> float:
    """The log of a probability. A float near its smallest has few digits left, so any that small counts as 0."""
    return -math.inf if probability <= 1e-305 else math.log(probability)
