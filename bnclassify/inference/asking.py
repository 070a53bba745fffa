"""The questions that a network answers about one case: posteriors, the likeliest states, and P(evidence)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import narrowest, softmax
from bnclassify.basics.messages import listing
from bnclassify.basics.printing import Section, html_of
from bnclassify.errors import EvidenceError, LimitError, warn
from bnclassify.factors.bucket_elimination import maximise, maximise_as_it_goes
from bnclassify.factors.factor import merge_alike
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.contexts import joints_of_each
from bnclassify.inference.evidence import Findings, find_node, find_target
from bnclassify.inference.impossible_evidence import impossible_evidence
from bnclassify.inference.posterior import Posterior, prior_and_posterior, shown_states
from bnclassify.inference.query_factors import Joint, QueryFactors
from bnclassify.network.network import Network
from bnclassify.network.state_labels import StateLabels
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

if TYPE_CHECKING:
    import pandas as pd


_MOST_SHOWN = 200  # rows in a notebook


class Engine(Protocol):
    """What both engines offer: the joint of some targets and the evidence."""

    network: Network

    def joint(self, findings: Findings, *targets: str) -> Joint: ...


@dataclass(frozen=True)
class MostProbable:
    """The states that are most probable together."""

    states: Mapping[str, State]
    probability: float  # of these states together, given the evidence
    log_probability: float  # of use where hundreds of nodes take `probability` below the smallest float
    _labels: StateLabels = field(default=StateLabels(), compare=False, repr=False)

    def _repr_html_(self) -> str:
        heading = f"Most probable together, at {percent(self.probability)} given the evidence"
        rows = [(name, self._labels.of(name, state)) for name, state in self.states.items()]
        return html_of([Section(heading, ("node", "state"), rows, 2, len(rows))])


class Marginals(dict[str, Posterior]):
    """The posterior of each node. A notebook shows them as one table."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each state of each node, with its prior and posterior."""
        import pandas as pd

        return pd.DataFrame(self._rows(), columns=["node", "state", "prior", "posterior"])

    def _rows(self) -> list[tuple[str, State, float, float]]:
        return [
            (name, state, float(before), float(after))
            for name, answer in self.items()
            for state, before, after in zip(answer, *prior_and_posterior(answer), strict=True)
        ]

    def _repr_html_(self) -> str:
        rows = [
            (name, label, percent(before), percent(after))
            for name, answer in self.items()
            for label, before, after in zip(*shown_states(answer), strict=True)
        ]
        return html_of([Section("Posteriors", ("node", "state", "prior", "posterior"), rows, 2, _MOST_SHOWN)])


def posterior(engine: Engine, findings: Findings, target: object) -> Posterior:
    """Answer a query: normalise the engine's joint of the target and the evidence."""
    network = engine.network
    name = find_target(network, target, findings)
    joint = check_possible(network, findings, engine.joint(findings, name), name)
    return Posterior(network, findings, name, joint, partial(engine.joint, {}, name))


def marginals(engine: CompiledEngine, findings: Findings, nodes: object) -> Marginals:
    network = engine.network
    names = find_targets(network, findings, nodes)
    joints, priors = joints_of_each(network, findings, names), _Priors(network, names)
    check_possible(network, findings, joints[names[0]] if names else engine.joint(findings))
    return Marginals(
        (name, Posterior(network, findings, name, joint, partial(priors.of, name)))
        for name, joint in joints.items()
    )


def joint_posterior(engine: Engine, findings: Findings, nodes: object) -> pd.Series:
    import pandas as pd

    network = engine.network
    names = find_targets(network, findings, nodes)
    if not names:
        raise EvidenceError("a joint distribution needs at least one unobserved node.")
    shape = network.shape(names)
    if math.prod(shape) > limits.TABLE_CELLS or len(names) > limits.PARENTS:
        raise LimitError(
            f"the joint of {listing(names)} is past the limit of {limits.TABLE_CELLS:,} cells, or {limits.PARENTS} "
            "nodes, in one table. Ask about fewer nodes."
        )
    joint = check_possible(network, findings, engine.joint(findings, *names))
    levels = [list(network.variables[name].typed_states) for name in names]
    codes = [column.ravel() for column in np.indices(shape, narrowest(max(shape)))]
    return pd.Series(softmax(joint.logs.ravel()), pd.MultiIndex(levels, codes, names=names), name="posterior")


def most_probable(engine: CompiledEngine, findings: Findings, nodes: object) -> MostProbable:
    network = engine.network
    names = find_targets(network, findings, nodes)
    terms = QueryFactors(network, findings, in_question=set(names))
    # Summing out the steps of a chain first would join all its causes in one factor.
    search = maximise if terms.tables.keys() <= network.nodes.keys() else maximise_as_it_goes
    largest, chosen = search(merge_alike(terms.factors), names)
    evidence = check_possible(network, findings, engine.joint(findings))
    log_probability = min(largest - float(evidence.logs), 0.0)  # the two have the same offset
    states = {name: network.variables[name].typed_states[chosen.get(name, 0)] for name in names}
    return MostProbable(states, math.exp(log_probability), log_probability, network.labels)


def log_probability(engine: CompiledEngine, findings: Findings) -> float:
    logs, offset = engine.joint(findings)
    return float(logs) + offset


def probability(engine: CompiledEngine, findings: Findings) -> float:
    logarithm = log_probability(engine, findings)
    with np.errstate(over="ignore"):
        value = float(np.exp(logarithm))
    if math.isfinite(logarithm) and value in (0, math.inf):
        warn(
            f"P(evidence) is e^{logarithm:.6g}, which a float cannot hold, so it is given as {value:g}. "
            "For the logarithm, use log_likelihood or a query's log_evidence."
        )
    return value


def unobserved(network: Network, findings: Findings) -> list[str]:
    """The variables whose state the evidence does not give."""
    return [name for name in network.variables if name not in findings or findings[name].state is None]


def find_targets(network: Network, findings: Findings, nodes: Any) -> list[str]:
    if nodes is None:
        return unobserved(network, findings)
    given = nodes if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
    names = [find_target(network, find_node(network, node), findings) for node in given]
    if len(set(names)) < len(names):
        raise EvidenceError(f"a node is asked about twice: {listing(names)}.")
    return names


def check_possible(network: Network, findings: Findings, joint: Joint, target: str | None = None) -> Joint:
    """The joint, unless it shows that the evidence is impossible."""
    if joint.logs.item(joint.logs.argmax()) == -np.inf:  # several times as quick as `max` on a few states
        raise impossible_evidence(CompiledEngine(network), findings, target)
    return joint


@dataclass
class _Priors:
    """The marginals without evidence, all worked out when the first is needed."""

    network: Network
    names: Sequence[str]

    @cached_property
    def _joints(self) -> dict[str, Joint]:
        return joints_of_each(self.network, {}, self.names)

    def of(self, name: str) -> Joint:
        return self._joints[name]
