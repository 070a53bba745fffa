"""An influence diagram as the page solves it: each decision's table has parents that serve for any evidence."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnclassify.inference.policies import check_policy, policy_parents, with_any_action
from bnclassify.network.network import Network
from bnclassify.network.tables.policy import Policy


def with_room_for_policies(diagram: Network) -> Network:
    """The network in which a decision's parents are all that it could need. The page fills in its table."""
    network = with_any_action(diagram, diagram.decisions)
    for name in reversed(diagram.decisions):
        # Soft evidence on every node opens each path that any evidence could, and blocks none.
        parents = policy_parents(diagram, network, name, diagram.nodes, ())
        check_policy(network, name, parents, {})
        node = network.variables[name]
        shares = np.broadcast_to(node.probabilities, network.shape((*parents, name)))
        network = network.with_nodes([replace(node, parents=parents, table=Policy(shares=shares))])
    return network


def page_decisions(diagram: Network, position: Mapping[str, int]) -> dict[str, Any]:
    """The decisions in order, with what each knows and what comes after it, and the utilities."""
    return {
        "decisions": [
            {
                "id": position[name],
                "known": [position[other] for other in diagram.known_at[name]],
                "given": [position[other] for other in diagram.nodes[name].parents],
                "below": sorted(position[other] for other in diagram.with_descendants([name])),
            }
            for name in diagram.decisions
        ],
        "utilities": [
            {
                "name": name,
                "description": utility.description,
                "parents": [position[parent] for parent in utility.parents],
                "values": diagram.utility_tables[name].ravel().tolist(),
            }
            for name, utility in diagram.utilities.items()
        ],
    }
