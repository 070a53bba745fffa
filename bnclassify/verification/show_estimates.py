"""How each table was estimated, written out from its counts."""

import math
from collections.abc import Iterator
from itertools import islice

from bnclassify.model import Model, network_of
from bnclassify.verification.by_hand.node_twins import HandNode
from bnclassify.verification.twins import hand_nodes
from bnclassify.verification.work_lines import Work, WorkLine, work_of

_MOST_ESTIMATES = 60  # lines for each table


def show_estimates(model: Model) -> Work:
    network = network_of(model)
    nodes = hand_nodes(network)
    lines = [line for name in network.nodes for line in _estimates(nodes[name])]
    if logs := {name: nodes[name].log_likelihood() for name in network.nodes if nodes[name].is_counted}:
        data = "the counted rows" if network.em is None else "the rows, with their gaps filled in by EM"
        terms = " + ".join(f"{log:.6g} ({name})" for name, log in logs.items())
        lines += [
            WorkLine(0, f"Log likelihood of {data}: Σ ln P(value | parents)"),
            WorkLine(1, f"= {terms}"),
            WorkLine(1, f"≈ {math.fsum(logs.values()):.6g}"),
        ]
    return work_of(lines if logs else lines[:-1])


def _estimates(node: HandNode) -> Iterator[WorkLine]:
    given = f" | {', '.join(node.parents)}" if node.parents else ""
    yield WorkLine(0, f"P({node.name}{given}). {node.method()}")
    estimates = list(islice(node.estimates(), _MOST_ESTIMATES + 1))
    yield from (WorkLine(1, estimate) for estimate in estimates[:_MOST_ESTIMATES])
    if len(estimates) > _MOST_ESTIMATES:
        yield WorkLine(1, f"These are the first {_MOST_ESTIMATES}. The others go the same way.")
    yield WorkLine(0, "")
