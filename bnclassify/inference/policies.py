"""Backward induction: each decision becomes a table, the last first, and the diagram an ordinary network.

A decision knows its parents and all that the earlier ones knew. Its table leaves out what it remembers to no purpose
(Lauritzen and Nilsson, 2001), so a long chain of decisions need not have large tables.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Flags, Floats, Integers, softmax
from bnclassify.basics.messages import listing
from bnclassify.errors import EvidenceError, LimitError
from bnclassify.factors.factor import Scope, cut
from bnclassify.inference.evidence import Findings, numbers_in_findings, states_in_findings
from bnclassify.inference.query_factors import joint_by_factors
from bnclassify.network.network import Network
from bnclassify.network.size import write_count
from bnclassify.network.tables.policy import Policy

ROUNDING = 1e-12  # expected utilities, or costs, within this share of their terms tie
_MOST_ROWS = 4096  # a longer policy has no rows for what the evidence has ruled out


class ExpectedUtility(NamedTuple):
    """An expected utility for each setting of some nodes. It is NaN for a setting that is impossible."""

    values: Floats
    rounding: Floats  # how far each may be off

    @property
    def tidy(self) -> Floats:
        """The values, with 0 where the gains and the losses cancel."""
        return np.where(abs(self.values) <= self.rounding, 0.0, self.values)

    @property
    def is_best(self) -> Flags:
        """Which value is the largest along the last axis, or ties with it."""
        return self.values + self.rounding >= (self.values - self.rounding).max(axis=-1, keepdims=True)


def solved_network(network: Network, findings: Findings) -> Network:
    """The ordinary network in which each decision is as the evidence sets it, or else follows its best policy.

    No policy uses a finding that comes after an open decision, since that finding depends on the policy.
    """
    later = after_open_decisions(network, findings)
    usable = {name: finding for name, finding in findings.items() if name not in later}
    solved = with_any_action(network, network.decisions)
    for name in reversed(network.decisions):
        is_set = name in findings
        known, choices = (
            ((), np.asarray(findings[name].state)) if is_set else _best_choices(network, solved, name, usable)
        )
        node = network.variables[name]
        shares = (choices[..., np.newaxis] == np.arange(len(node.states))).astype(float)
        solved = solved.with_nodes([replace(node, parents=known, table=Policy(shares=shares))])
    return solved


def _best_choices(
    diagram: Network, network: Network, name: str, findings: Findings
) -> tuple[Scope, Integers]:
    """The parents of a decision's table, and the best action for each setting. Later decisions are solved already."""
    known, observed = diagram.known_at[name], states_in_findings(findings)
    others = {other: finding for other, finding in findings.items() if other not in known}
    scope = policy_parents(diagram, network, name, others, observed)
    # An exact number says more than its bin, so no row could stand for it.
    held = set(numbers_in_findings(findings) if math.prod(network.shape(scope)) <= _MOST_ROWS else observed)
    scope = tuple(other for other in scope if other not in held)
    given = others | {other: findings[other] for other in held}
    check_policy(network, name, scope, given)
    expected = expectation(network, given, (*scope, name), utilities_below(network, name))
    return scope, expected.is_best.argmax(axis=-1)


def policy_parents(
    diagram: Network, network: Network, name: str, findings: Iterable[str], observed: Collection[str]
) -> Scope:
    """A decision's parents, after whatever else it knows that is not d-separated from the utilities below it.

    In `network` the later decisions have their own such parents, and the others have none. Of the nodes that have
    `findings`, the `observed` ones have a state.
    """
    known, written = diagram.known_at[name], diagram.nodes[name].parents
    reached = {parent for one in utilities_below(network, name) for parent in network.utilities[one].parents}
    families = [set(network.nodes[one].scope) for one in network.ancestral([*reached, *known, *findings])]
    blocking = {name, *known, *observed}
    while more := {one for family in families if (family & reached) - blocking for one in family} - reached:
        reached |= more
    return (*(other for other in known if other in reached and other not in written), *written)


def utilities_below(network: Network, name: str) -> list[str]:
    below = network.with_descendants([name])
    return [other for other, utility in network.utilities.items() if not below.isdisjoint(utility.parents)]


def check_policy(network: Network, name: str, scope: Scope, findings: Findings) -> None:
    """Refuse a decision whose expected utilities would not fit in a table, before any is worked out."""
    stakes = [network.utilities[one].parents for one in utilities_below(network, name)]
    observed = states_in_findings(findings)
    for axes in ({name, *scope, *parents} - observed.keys() for parents in stakes or [()]):
        if (cells := math.prod(network.shape(axes))) > limits.TABLE_CELLS or len(axes) > limits.PARENTS:
            raise LimitError(
                f"the decision {name} depends on {listing(scope, 6)}, so its expected utilities would take "
                f"{write_count(cells)} cells, past the limit of {limits.TABLE_CELLS:,} in one table. "
                "Observe some of those, or give the decisions fewer parents."
            )


def expectation(
    network: Network, findings: Findings, scope: Scope = (), utilities: Iterable[str] | None = None
) -> ExpectedUtility:
    """E[the sum of these utilities, by default of all | each setting of the scope, evidence]."""
    shape, observed = network.shape(scope), states_in_findings(findings)
    values, sizes = np.zeros(shape), np.zeros(shape)
    for name in network.utilities if utilities is None else utilities:
        table = cut(network.utilities[name].parents, network.utility_tables[name], observed)
        axes = tuple(dict.fromkeys([*scope, *table.scope]))
        logs = joint_by_factors(network, findings, axes).logs
        # Both are [setting of the utility's other parents, setting of the scope].
        shares = softmax(logs.reshape(values.size, -1).T)
        amounts = np.broadcast_to(table.over(axes), logs.shape).reshape(values.size, -1).T
        values += (shares * amounts).sum(axis=0).reshape(shape)
        sizes += (shares * abs(amounts)).sum(axis=0).reshape(shape)
    return ExpectedUtility(values, ROUNDING * sizes)


def possible_settings(network: Network, decisions: Iterable[str], findings: Findings, scope: Scope) -> Flags:
    """Which settings of some nodes the evidence allows, under any actions of these decisions."""
    return joint_by_factors(with_any_action(network, decisions), findings, scope).logs > -np.inf


def with_any_action(network: Network, decisions: Iterable[str]) -> Network:
    """The network in which these decisions are made by lot, so that evidence on one says nothing of its parents."""
    nodes = [network.variables[name] for name in decisions]
    return network.with_nodes(
        replace(node, parents=(), table=Policy(shares=np.full(len(node.states), 1 / len(node.states))))
        for node in nodes
    )


def open_decisions(network: Network, findings: Mapping[str, object]) -> Sequence[str]:
    return [name for name in network.decisions if name not in findings]


def after_open_decisions(network: Network, findings: Mapping[str, object]) -> set[str]:
    """The nodes that cannot be known yet: those below an open decision, apart from other decisions."""
    return network.with_descendants(open_decisions(network, findings)) - set(network.decisions)


def decisions_behind(network: Network, targets: Iterable[str], findings: Findings) -> tuple[str, ...]:
    """The solved decisions that a target, or a finding on a chance node, comes after."""
    if not network.policies:
        return ()
    bearing = network.ancestral([*targets, *(findings.keys() - set(network.policies))])
    return tuple(name for name in network.policies if name in bearing)


def assumed_actions(network: Network, targets: Iterable[str], findings: Findings) -> list[str]:
    """Say so, if an answer about these targets rests on the best action at a decision that is still open."""
    assumed = [name for name in decisions_behind(network, targets, findings) if name not in findings]
    text = f"This assumes that the best action was taken at {listing(assumed)}."
    return [f"{text} If not, add what was done to the evidence."] if assumed else []


def refuse_later_findings(network: Network, findings: Findings) -> None:
    """Refuse evidence that could not be known when the open decisions are made."""
    later = after_open_decisions(network, findings)
    if late := next((name for name in findings if name in later), None):
        first = next(name for name in open_decisions(network, findings) if name in network.ancestral([late]))
        actions = " or ".join(f"{first}={action}" for action in network.nodes[first].states[:3])
        raise EvidenceError(
            f"{late} comes after the decision {first}, so it cannot be known while that is open. "
            f"Say what was decided, as in {actions}, or leave {late} out."
        )
