"""A card for each node at some level of detail, given the evidence, whatever the format."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from bnclassify.explaining.reports import row_figures
from bnclassify.inference.contexts import contexts
from bnclassify.inference.evidence import Evidence, Findings, read_evidence
from bnclassify.inference.impossible import impossible_evidence
from bnclassify.inference.posterior import normalised
from bnclassify.inference.terms import bears_on
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.network import Network
from bnclassify.values.names import plural
from bnclassify.visual.looks import Card, heading_of, look_of, origin_of

_MOST_ROWS, _MOST_COLUMNS = 18, 8  # of a table that is drawn
_LONGEST_CAPTION = 110  # characters


def cards_of(model: Model, evidence: Evidence) -> tuple[dict[str, Card], str]:
    """Each node's distribution given the evidence, and a caption that states the evidence."""
    network = network_of(model)
    findings = read_evidence(network, evidence)
    if compiled_engine(model).joint(findings).logs == -np.inf:
        raise impossible_evidence(
            compiled_engine(model), findings, None if network.label in findings else network.label
        )
    settled = {name for name, finding in findings.items() if finding.state is not None}
    around = contexts(network, findings, [name for name in network.nodes if name not in settled], ())
    cards = {}
    for name, node in network.nodes.items():
        own = findings[name].log_likelihoods if name in findings else np.zeros(())
        logs = own if name in settled else around[name].over(bears_on(network, name)) + own
        blank = Card(
            heading_of(node), name == network.label, name in findings, node.description or "", origin_of(node)
        )
        cards[name] = look_of(node).card(blank, node, normalised(logs).ravel(), findings.get(name))
    return cards, _caption(findings)


def _caption(findings: Findings) -> str:
    given = ", ".join(f"{name} = {finding.text}" for name, finding in findings.items())
    if len(given) > _LONGEST_CAPTION:
        return f"Given {plural(len(findings), 'observed node')}, in orange"
    return given and f"Given {given}"


def compact(card: Card) -> Card:
    """The card with only the node's name, and its observed or likeliest state."""
    return Card(card.name, card.is_label, card.observed, glance=card.glance, is_compact=True)


def _name_alone(card: Card, network: Network, name: str) -> Card:
    return Card(card.name, card.is_label, card.observed)


def _with_table(card: Card, network: Network, name: str) -> Card:
    node = network.nodes[name]
    bare = Card(card.name, card.is_label, card.observed, card.description, card.origin)
    if node.is_chained:
        return replace(bare, note=plural(len(node.parents), "cause"))
    columns, values = node.frame()
    rows = math.prod(values.shape[:-1])
    if rows > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        return replace(bare, note=f"a table of {rows:,} × {len(columns):,}")
    parents = [network.nodes[parent] for parent in node.parents]
    settings = product(*(look_of(parent).labels(parent) for parent in parents))
    headings = look_of(node).labels(node) or map(str, columns)
    lines = [
        (*setting, *row_figures(row, not node.has_states, digits=3))
        for setting, row in zip(settings, values.reshape(rows, len(columns)).tolist(), strict=True)
    ]
    return replace(bare, table=((*node.parents, *headings), *lines), conditions=len(parents))


DETAILS: dict[str, Callable[[Card, Network, str], Card]] = {
    "names": _name_alone,
    "bars": lambda card, network, name: card,
    "tables": _with_table,
}
