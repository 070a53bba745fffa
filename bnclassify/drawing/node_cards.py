"""A card for each node at some level of detail, given the evidence, whatever the format."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from bnclassify.basics.messages import plural
from bnclassify.basics.printing import row_figures
from bnclassify.drawing.looks import CARD_FILLERS, NodeCard, check_drawn_kinds, heading_of, origin_of
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.contexts import contexts
from bnclassify.inference.evidence import Evidence, Findings, read_evidence
from bnclassify.inference.impossible_evidence import impossible_evidence
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.inference.query_factors import bears_on
from bnclassify.network.network import Network

_MOST_ROWS, _MOST_COLUMNS = 18, 8  # of a table that is drawn
_LONGEST_CAPTION = 110  # characters


def cards_of(engine: CompiledEngine, evidence: Evidence) -> tuple[dict[str, NodeCard], str]:
    """Each node's distribution given the evidence, and a caption that states the evidence."""
    network = engine.network
    check_drawn_kinds(network)
    findings = read_evidence(network, evidence)
    if engine.joint(findings).logs == -np.inf:
        raise impossible_evidence(engine, findings, None if network.label in findings else network.label)
    settled = {name for name, finding in findings.items() if finding.state is not None}
    around = contexts(network, findings, [name for name in network.nodes if name not in settled], ())
    cards = {}
    for name, node in network.nodes.items():
        own = findings[name].log_likelihoods if name in findings else np.zeros(())
        logs = own if name in settled else around[name].over(bears_on(network, name)) + own
        blank = NodeCard(
            heading_of(node),
            name == network.label,
            name in findings,
            node.description or "",
            origin_of(network, name),
        )
        cards[name] = CARD_FILLERS[node.type](
            blank, node, displayed_probabilities(logs).ravel(), findings.get(name)
        )
    return cards, _caption(findings)


def _caption(findings: Findings) -> str:
    given = ", ".join(f"{name} = {finding.text}" for name, finding in findings.items())
    if len(given) > _LONGEST_CAPTION:
        return f"Given {plural(len(findings), 'observed node')}, in orange"
    return given and f"Given {given}"


def compact(card: NodeCard) -> NodeCard:
    """The card with only the node's name, and its observed or likeliest state."""
    return NodeCard(card.name, card.is_label, card.observed, glance=card.glance, is_compact=True)


def _name_alone(card: NodeCard, network: Network, name: str) -> NodeCard:
    return NodeCard(card.name, card.is_label, card.observed)


def _with_table(card: NodeCard, network: Network, name: str) -> NodeCard:
    node = network.nodes[name]
    bare = NodeCard(card.name, card.is_label, card.observed, card.description, card.origin)
    if name in network.large_gates:
        return replace(bare, note=plural(len(node.parents), "cause"))
    columns, values = node.frame()
    rows = math.prod(values.shape[:-1])
    if rows > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        return replace(bare, note=f"a table of {rows:,} × {len(columns):,}")
    parents = [network.variables[parent] for parent in node.parents]
    settings = product(*(parent.state_labels for parent in parents))
    headings = network.variables[name].state_labels if node.is_variable else map(str, columns)
    lines = [
        (*setting, *row_figures(row, not node.has_states, digits=3))
        for setting, row in zip(settings, values.reshape(rows, len(columns)).tolist(), strict=True)
    ]
    return replace(bare, table=((*node.parents, *headings), *lines), conditions=len(parents))


DETAILS: dict[str, Callable[[NodeCard, Network, str], NodeCard]] = {
    "names": _name_alone,
    "bars": lambda card, network, name: card,
    "tables": _with_table,
}
