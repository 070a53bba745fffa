"""A network and its evidence, handed over to the calculation by hand.

There each node and table has a twin: a second, independent implementation, made from its keys in the model's file.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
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
from bnclassify.verification.by_hand.normal_masses import HandNormal, Mixture
from bnclassify.verification.by_hand.table_twins import NormalTwin, written_float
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
    for name in network.decisions:
        document["nodes"][name]["states"] = document["nodes"][name]["decision"]
    twins: dict[str, HandNode] = {}
    curves = _HandCurves(twins)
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
            twin.find_curve = partial(curves.of, twin)
            twin.labels = network.variables[name].state_labels
    link_tables_to_parents({name: twin.table for name, twin in twins.items()})
    return twins


def hand_utilities(network: Network) -> Mapping[str, Any]:
    """The `utilities` as the model's file holds them."""
    return document_of(network)["utilities"]


class _HandCurves:
    """Works out each node's curve. Nodes share ancestors, so their factors and sums are kept."""

    def __init__(self, twins: HandNodes) -> None:
        self._twins = twins
        self._made: dict[tuple[object, ...], HandFactor] = {}

    def of(self, twin: HandNode) -> Mixture:
        """A node's normals, weighted by the curves above it. Any other parent counts evenly."""
        weights: dict[HandNormal, float] = defaultdict(float)
        if "curve" in twin.keys:
            for row in twin.keys["curve"]:
                unbounded = (0.0, 0.0, 0.0, -math.inf, math.inf)
                weight, *normal = (
                    end if text == "none" else written_float(text)
                    for text, end in zip(row, unbounded, strict=False)
                )
                weights[HandNormal(*normal)] += weight
            return weights
        table = _normal_table_twin(twin)
        assert table is not None
        above = list(twin.parents)
        for name in above:
            if _normal_table_twin(self._twins[name]):
                above += [parent for parent in self._twins[name].parents if parent not in above]
        sizes = {name: len(self._twins[name].states) for name in above}
        factors = [
            self._masses(name, found) for name in above if (found := _normal_table_twin(self._twins[name]))
        ]
        hidden = [name for name in above if name not in twin.parents]
        steps = plan_steps([factor.scope for factor in factors], sizes, hidden)
        for step in steps:
            key = (step.name, *sorted(id(factors[at]) for at in step.taken))
            if key not in self._made:
                self._made[key] = take_step(step, factors, sizes, math.prod, sum)
            factors.append(self._made[key])
        left = left_over(factors, steps)
        for world in worlds_of(twin.parents, sizes):
            weights[table.normal(tuple(world.values()))] += math.prod(factor.at(world) for factor in left)
        total = math.fsum(weights.values())
        return {normal: weight / total for normal, weight in weights.items()}

    def _masses(self, name: str, table: NormalTwin) -> HandFactor:
        if (name,) not in self._made:
            added = [0.0] * (len(table.states) - len(table.bins))
            values = {
                (*setting, at): share
                for setting in table.settings()
                for at, share in enumerate(table.masses(setting) + added)
            }
            self._made[name,] = HandFactor((*table.parents, name), values)
        return self._made[name,]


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
        elif finding.number is not None:
            evidence[name] = finding.number
        else:
            evidence[name] = finding.value if finding.state is None else finding.node.states[finding.state]
    return evidence
