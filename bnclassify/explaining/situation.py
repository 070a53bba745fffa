"""A network, the evidence so far and a target: what every analysis of one answer starts from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.basics.arrays import Floats, log, log_sum_exp
from bnclassify.basics.messages import listing
from bnclassify.basics.printing import Section
from bnclassify.explaining.costs import CostTable, cost_table
from bnclassify.factors.elimination_order import check_factor
from bnclassify.factors.factor import Factor, Scope
from bnclassify.inference.asking import posterior
from bnclassify.inference.contexts import contexts
from bnclassify.inference.evidence import Evidence, Findings, read_evidence
from bnclassify.inference.policies import decisions_behind
from bnclassify.inference.posterior import best_states, displayed_probabilities
from bnclassify.inference.query_factors import bears_on
from bnclassify.model import Model, compiled_engine, network_of, solved_for
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.names import State


@dataclass(frozen=True, eq=False)
class Situation:
    network: Network
    findings: Findings
    target: str

    @classmethod
    def without_evidence(cls, model: Model, target: str) -> Situation:
        return cls(network_of(solved_for(model)), {}, target)

    @classmethod
    def asked(cls, model: Model, evidence: Evidence, target: str | None) -> Situation:
        """Make the situation of a query. It raises whatever that query would."""
        findings, engine = (
            read_evidence(network_of(model), evidence),
            compiled_engine(solved_for(model, evidence)),
        )
        return cls(engine.network, findings, posterior(engine, findings, target).target)

    @property
    def states(self) -> tuple[State, ...]:
        return self.network.variables[self.target].typed_states

    @cached_property
    def costs(self) -> CostTable | None:
        return cost_table(self.network, self.target, None)

    @property
    def held(self) -> tuple[str, ...]:
        """The solved decisions that the answer rests on. A what-if does not solve them again."""
        return decisions_behind(self.network, [self.target], self.findings)

    @property
    def outcomes(self) -> tuple[State, ...]:
        """The outcomes that can flip are the actions if there are costs, and otherwise the target's states."""
        return self.costs.actions if self.costs else self.states

    def outcome(self, log_joint: Floats) -> int:
        """The position among `outcomes` of the cheapest action, or of the most probable state."""
        if self.costs is None or log_joint.max() == -np.inf:
            return best(log_joint)
        return int(self.costs.cheapest(displayed_probabilities(log_joint)[np.newaxis])[0])

    def decision(self, log_joint: Floats) -> str | None:
        return self.costs.actions[self.outcome(log_joint)] if self.costs else None

    def contexts(self, names: Sequence[str]) -> dict[str, Floats]:
        """Work out each node's context: log P(target, its scope, all evidence but its own) as [target state, *scope].

        Like every log here, it is true up to a constant.
        """
        found = contexts(self.network, self.findings, names, (self.target,))
        return {name: self._by_target(found[name], bears_on(self.network, name)) for name in names}

    def _by_target(self, factor: Factor, scope: Scope) -> Floats:
        """Arrange a factor as [target state, *scope]. Where the scope holds the target too, the two must agree."""
        if self.target not in scope:
            return factor.over((self.target, *scope))
        check_factor(len(self.states) * factor.logs.size)
        agree = Factor(("", self.target), log(np.eye(len(self.states))))
        return agree.over(("", *scope)) + factor.over(("", *scope))


def held_sections(decisions: Sequence[str]) -> list[Section]:
    """The remark under a what-if that rests on some decisions."""
    return (
        [Section(f"All this holds {listing(decisions)} to the present action or policy.")]
        if decisions
        else []
    )


def best(log_joint: Floats) -> int:
    """The most probable state, and the first of those that tie."""
    return max(int(best_states(log_joint)), 0)


def joint_with(context: Floats, log_likelihoods: Floats) -> Floats:
    """log P(target, evidence), from a node's context and the likelihoods of its own evidence."""
    return log_sum_exp((context + log_likelihoods).reshape(len(context), -1), 1)


def log_difference(larger: Floats, smaller: Floats) -> Floats:
    """Work out log(exp(larger) - exp(smaller)) without leaving logs."""
    gap = np.subtract(smaller, larger, out=np.zeros(np.shape(larger)), where=larger > -np.inf)
    return larger + log(-np.expm1(np.minimum(gap, 0.0)))
