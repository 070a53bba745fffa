"""Pearl's do-operator: the network in which some nodes are set from outside."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from bnclassify.errors import EvidenceError
from bnclassify.inference.evidence import Evidence, Findings, find_node, numbers_in_findings, read_evidence
from bnclassify.network.curve import Curve
from bnclassify.network.model_file.rereading import read_again
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.network.normalising import with_independent_tables
from bnclassify.network.tables.written import Written


def set_nodes(network: Network, actions: Evidence) -> Network:
    findings, nodes = read_evidence(network, actions), []
    if findings:
        network = _with_curves_pinned(network, findings)
        # A decision still knows what it knew, though the path by which it learned that may be cut.
        network = network.with_nodes(
            replace(network.nodes[name], parents=known) for name, known in network.known_at.items()
        )
    for name in (find_node(network, key) for key in dict({} if actions is None else actions)):
        if name not in findings or findings[name].state is None:
            raise EvidenceError(
                f"{name} cannot be set to that: an intervention gives one state to a categorical or binned node."
            )
        node = network.variables[name]
        row = np.array([Fraction(at == findings[name].state) for at in range(len(node.states))])
        nodes.append(
            replace(node, parents=(), table=Written(numbers=row), declared=True, monotone=None, groups=())
        )
    if not nodes:
        return network
    # The file's checks were worked by hand for the old tables.
    network = replace(with_independent_tables(network).with_nodes(nodes), checks=())
    return read_again(network) if numbers_in_findings(findings) else network


def _with_curves_pinned(network: Network, findings: Findings) -> Network:
    """Fix the curves of these nodes and of those below them, so that their bins stand for the same numbers.

    The bin of a node that is set to a number stands for that number.
    """
    points = {name: Curve.point(number) for name, number in numbers_in_findings(findings).items()}
    return network.with_nodes(
        replace(network.nodes_of(Binned)[name], curve=replace(curve, is_pinned=True))
        for name, curve in (network.curves | points).items()
        if not findings.keys().isdisjoint(network.ancestral([name]))
    )
