"""A network and its evidence, handed over to the calculation by hand.

There each node has a twin: a second, plain implementation of it, which is made from its keys in the model's file.
"""

from collections.abc import Mapping
from typing import Any

from bnclassify.definition.writing import document_of
from bnclassify.errors import Error
from bnclassify.inference.evidence import Findings
from bnclassify.network.network import Network
from bnclassify.values.words import SPLITTERS
from bnclassify.verification.by_hand.calculation import HandNodes
from bnclassify.verification.by_hand.gaussian import GaussianTwin
from bnclassify.verification.by_hand.terms import seat_guests
from bnclassify.verification.by_hand.text import BernoulliTextTwin, TextTwin
from bnclassify.verification.by_hand.variables import BinnedTwin, CategoricalTwin, HandNode

TWINS: dict[str, type[HandNode]] = {
    "categorical": CategoricalTwin,
    "binned": BinnedTwin,
    "gaussian": GaussianTwin,
    "text": TextTwin,
    "bernoulli_text": BernoulliTextTwin,
}


def hand_nodes(network: Network) -> HandNodes:
    """Each node's twin, parents first. A twin gets what the model's file holds, and nothing that an engine computed."""
    document, twins = document_of(network.with_strengths()), {}
    ranks: dict[str, int] = {}
    for name in network.order:
        ranks[name] = max((ranks[parent] + 1 for parent in network.nodes[name].parents), default=0)
    for name in sorted(network.nodes, key=ranks.__getitem__):
        keys = {"estimator": document.get("estimator", "k2"), **document["nodes"][name]}
        if keys["type"] not in TWINS:
            raise Error(f"{name} is a {keys['type']} node, which cannot be worked out by hand.")
        parents = {parent: document["nodes"][parent]["states"] for parent in keys["parents"]}
        twins[name] = TWINS[keys["type"]](name, keys, parents, SPLITTERS[keys.get("split", "words")])
    seat_guests({name: twin.table for name, twin in twins.items()})
    return twins


def plain_evidence(nodes: HandNodes, evidence: Mapping[str, Any]) -> dict[str, Any]:
    """Evidence whose names are spelled as in the network, as the twins read it."""
    return {name: nodes[name].plain(value) for name, value in evidence.items()}


def spelled_evidence(findings: Findings) -> dict[str, Any]:
    """Findings as evidence again, with every name spelled as in the network."""
    evidence: dict[str, Any] = {}
    for name, finding in findings.items():
        if finding.likelihoods is not None:
            evidence[name] = dict(zip(finding.node.states, finding.likelihoods.tolist(), strict=True))
        else:
            evidence[name] = finding.value if finding.state is None else finding.node.states[finding.state]
    return evidence
