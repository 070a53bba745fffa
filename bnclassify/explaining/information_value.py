"""The value of information (Howard, 1966): what it is worth to observe a node before the open decision."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bnclassify.explaining.best_policy import SolvedDiagram
from bnclassify.inference.policies import expectation, solved_network
from bnclassify.network.network import Network
from bnclassify.network.nodes import Categorical
from bnclassify.network.tables.policy import Policy


def information_values(solved: SolvedDiagram, names: Iterable[str]) -> dict[str, float]:
    """How far the best policy's expected utility rises if the first open decision has each node for a parent."""
    assert solved.first is not None
    diagram, findings, now = solved.diagram, solved.findings, solved.worth
    decision, values = diagram.nodes[solved.first.name], {}
    for name in names:
        if (informed := _with_outcomes_as_states(diagram, name)) is None:
            continue
        informed = informed.with_nodes(
            [replace(decision, parents=tuple(dict.fromkeys([*decision.parents, name])))]
        )
        then = expectation(solved_network(informed, findings), findings)
        gain = float(then.values - now.values)
        values[name] = gain if gain > then.rounding + now.rounding else 0.0
    return values


def _with_outcomes_as_states(network: Network, name: str) -> Network | None:
    """The network in which this node can be a parent. A leaf becomes a variable over what observing it could show."""
    if (node := network.nodes[name]).is_variable:
        return network
    shape = network.shape(node.parents)
    if (outcomes := node.outcomes(np.eye(int(np.prod(shape))))) is None:
        return None
    states, table = tuple(map(str, range(outcomes.shape[1]))), Policy(shares=outcomes.reshape(*shape, -1))
    return network.with_nodes([Categorical(name=name, parents=node.parents, states=states, table=table)])
