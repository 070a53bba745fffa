"""A network and its evidence, handed over to the calculation by hand.

There each node and table has a twin: a second, independent implementation, made from its keys in the model's file.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from bnclassify.errors import Error
from bnclassify.inference.evidence import Findings
from bnclassify.network.model_file.write_definition import document_of
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.words import SPLITTERS
from bnclassify.verification.by_hand.calculation import (
    HandFactor,
    HandNodes,
    left_over,
    plan_steps,
    take_step,
    worlds_of,
)
from bnclassify.verification.by_hand.gaussian_twin import GaussianTwin
from bnclassify.verification.by_hand.node_twins import BinnedTwin, CategoricalTwin, HandNode
from bnclassify.verification.by_hand.normal_masses import Mixture, Normal
from bnclassify.verification.by_hand.table_twins import NormalTwin
from bnclassify.verification.by_hand.terms_twin import link_tables_to_parents
from bnclassify.verification.by_hand.text_twins import BernoulliTextTwin, TextTwin

TWINS: dict[str, type[HandNode]] = {
    "categorical": CategoricalTwin,
    "binned": BinnedTwin,
    "gaussian": GaussianTwin,
    "text": TextTwin,
    "bernoulli_text": BernoulliTextTwin,
}


def hand_nodes(network: Network) -> HandNodes:
    """Each node's twin, parents first. A twin gets what the model's file holds, and nothing that an engine computed."""
    document = document_of(network.with_strengths())
    twins: dict[str, HandNode] = {}
    ranks: dict[str, int] = {}
    for name in network.order:
        ranks[name] = max((ranks[parent] + 1 for parent in network.nodes[name].parents), default=0)
    for name in sorted(network.nodes, key=ranks.__getitem__):
        keys = {"estimator": document.get("estimator", "k2"), **document["nodes"][name]}
        if keys["type"] not in TWINS:
            raise Error(f"{name} is a {keys['type']} node, which cannot be worked out by hand.")
        parents = {parent: document["nodes"][parent]["states"] for parent in keys["parents"]}
        keys["twins of the parents"] = {parent: twins[parent] for parent in parents}
        twins[name] = twin = TWINS[keys["type"]](name, keys, parents, SPLITTERS[keys.get("split", "words")])
        if isinstance(twin, BinnedTwin):
            twin.curve = _mixture_of_normals(twin, twins)
            twin.labels = network.variables[name].state_labels
    link_tables_to_parents({name: twin.table for name, twin in twins.items()})
    return twins


def _mixture_of_normals(twin: HandNode, twins: HandNodes) -> Mixture | None:
    """A node's normals, weighted by the curves above it. Any other parent counts evenly."""
    if "curve" in twin.keys:
        normals = [[float(Fraction(text)) for text in normal] for normal in twin.keys["curve"]]
        return {(mean, sd): weight for weight, mean, sd in normals}
    if (normal_table := _normal_table_twin(twin)) is None:
        return None
    above = list(twin.parents)
    for name in above:
        above += [
            parent
            for parent in twins[name].parents
            if parent not in above and _normal_table_twin(twins[name])
        ]
    sizes = {name: len(twins[name].states) for name in above}
    factors = [
        HandFactor(
            (*twins[name].parents, name),
            {
                (*setting, at): float(share)
                for setting in table.settings()
                for at, share in enumerate(table.row(setting))
            },
        )
        for name in above
        if (table := _normal_table_twin(twins[name]))
    ]
    steps = plan_steps(
        [factor.scope for factor in factors], sizes, [name for name in above if name not in twin.parents]
    )
    for step in steps:
        factors.append(take_step(step, factors, sizes, math.prod, math.fsum))
    weights: dict[Normal, float] = defaultdict(float)
    left = left_over(factors, steps)
    for world in worlds_of(twin.parents, sizes):
        weights[normal_table.normal(tuple(world.values()))] += math.prod(factor.at(world) for factor in left)
    total = math.fsum(weights.values())
    return {normal: weight / total for normal, weight in weights.items()}


def _normal_table_twin(twin: HandNode) -> NormalTwin | None:
    table = getattr(twin.table, "prior", twin.table)
    return table if isinstance(table, NormalTwin) else None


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
