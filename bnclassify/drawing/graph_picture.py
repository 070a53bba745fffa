"""A network and its evidence as a picture: a card for each node at some level of detail, in each of the formats."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import compress, product

import numpy as np

from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import figure, row_figures
from bnclassify.drawing.dot import to_dot
from bnclassify.drawing.figures import figure_bytes, to_figure
from bnclassify.drawing.looks import (
    CARD_FILLERS,
    NodeCard,
    check_drawn_kinds,
    formula_terms,
    named_card,
    origin_of,
    with_number,
    with_spread,
)
from bnclassify.drawing.mermaid import to_mermaid
from bnclassify.drawing.scene import compose
from bnclassify.drawing.shapes import Scene
from bnclassify.drawing.svg import to_svg
from bnclassify.errors import Error, holding_warnings
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.contexts import contexts
from bnclassify.inference.evidence import Evidence, Findings, read_evidence, states_in_findings
from bnclassify.inference.impossible_evidence import impossible_evidence
from bnclassify.inference.number_spread import Spread, curve_under_parents
from bnclassify.inference.policies import expectation, possible_settings, solved_network
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.inference.query_factors import bears_on
from bnclassify.network.network import Network

_WIDEST, _TALLEST = 1700, 1200  # past this, a picture of full cards will not fit even a large screen
_MOST_ROWS, _MOST_COLUMNS = 18, 8  # a larger table is not drawn
_LONGEST_CAPTION = 110  # characters


def graph_formats(
    engine: CompiledEngine, evidence: Evidence = None, detail: str | None = None
) -> dict[str, Callable[[], bytes]]:
    """For each suffix, a function that draws the engine's network with its distributions given the evidence."""
    _check_detail(detail)
    network = engine.network
    if network.decisions:
        with holding_warnings():  # the cards read the evidence again
            engine = CompiledEngine(solved_network(network, read_evidence(network, evidence)))
    full, caption = cards_of(engine, evidence)
    cards = {name: DETAILS[detail or "bars"](card, engine.network, name) for name, card in full.items()}
    network = network.with_utility_nodes

    def scene() -> Scene:
        found = compose(network, cards, caption)
        if detail is None and (found.width > _WIDEST or found.height > _TALLEST):
            return compose(network, {name: _compact_card(card) for name, card in cards.items()}, caption)
        return found

    return _formats_of(network, cards, scene)


def bare_graph_formats(
    graph: Network, evidence: Evidence, detail: str | None
) -> dict[str, Callable[[], bytes]]:
    """`graph_formats`, for a graph that has no tables."""
    _check_detail(detail)
    if evidence or detail not in (None, "names"):
        wanted = "evidence" if evidence else f"the detail {detail}"
        raise Error(
            f"{wanted} needs a table for every node. Without them, a graph has only names and arrows."
        )
    cards = {name: named_card(graph, name) for name in (*graph.nodes, *graph.utilities)}
    graph = graph.with_utility_nodes
    return _formats_of(graph, cards, lambda: compose(graph, cards, ""))


def _check_detail(detail: str | None) -> None:
    if detail not in (None, *DETAILS):
        raise Error(f"detail is one of {listing(DETAILS)}, not {detail!r}.")


def _formats_of(
    network: Network, cards: dict[str, NodeCard], scene: Callable[[], Scene]
) -> dict[str, Callable[[], bytes]]:
    def painted(kind: str) -> bytes:
        return figure_bytes(to_figure(scene()), kind)

    return {
        "svg": lambda: to_svg(scene()).encode(),
        "png": lambda: painted("png"),
        "pdf": lambda: painted("pdf"),
        "dot": lambda: to_dot(network, cards).encode(),
        "mmd": lambda: to_mermaid(network, cards).encode(),
    }


def cards_of(engine: CompiledEngine, evidence: Evidence) -> tuple[dict[str, NodeCard], str]:
    """Each node's distribution given the evidence, and a caption that states the evidence."""
    network = engine.network
    check_drawn_kinds(network)
    findings = read_evidence(network, evidence)
    if engine.joint(findings).logs == -np.inf:
        raise impossible_evidence(engine, findings, None if network.label in findings else network.label)
    settled = states_in_findings(findings)
    around = contexts(network, findings, [name for name in network.nodes if name not in settled], ())
    cards = {}
    for name, node in network.nodes.items():
        likelihoods = findings[name].log_likelihoods if name in findings else np.zeros(())
        logs = likelihoods if name in settled else around[name].over(bears_on(network, name)) + likelihoods
        blank = named_card(network, name, name in findings)
        blank = replace(blank, description=node.description or "", origin=origin_of(network, name))
        belief, finding = displayed_probabilities(logs).ravel(), findings.get(name)
        curve = network.curves.get(name)
        if curve and (curve.is_point or (finding and finding.number is not None)):
            number = finding.number if finding else None
            others = {other: one for other, one in findings.items() if other != name}
            curve = curve_under_parents(network, others, name)
            cards[name] = with_number(blank, curve, float(curve.means[0]) if number is None else number)
            continue
        cards[name] = CARD_FILLERS[node.type](blank, node, belief, finding)
        if curve and name not in settled and belief[: network.variables[name].bin_count].any():
            cards[name] = with_spread(cards[name], Spread.of(network, findings, name, belief), finding)
    for name, utility in network.utilities.items():
        worth = f"expected {figure(float(expectation(network, findings, (), [name]).tidy), digits=6)}"
        card = replace(named_card(network, name), description=utility.description or "")
        cards[name] = replace(card, note=worth, glance=(worth, None))
    captions = [_caption(findings)]
    if network.utilities:
        captions.append(f"Expected utility: {figure(float(expectation(network, findings).tidy), digits=6)}")
        if network.policies and not findings.keys() >= set(network.policies):
            captions[-1] += ", with the best actions"
    return cards, ". ".join(filter(None, captions))


def _caption(findings: Findings) -> str:
    given = ", ".join(f"{name} = {finding.text}" for name, finding in findings.items())
    if len(given) > _LONGEST_CAPTION:
        return f"Given {plural(len(findings), 'observed node')}, in orange"
    return given and f"Given {given}"


def _compact_card(card: NodeCard) -> NodeCard:
    """The card with only the node's name, and its observed state, its fault or its likeliest state."""
    return replace(card.bare, glance=card.glance, is_compact=True)


def _name_alone(card: NodeCard, network: Network, name: str) -> NodeCard:
    return card.bare


def _with_table(card: NodeCard, network: Network, name: str) -> NodeCard:
    bare = replace(card.bare, description=card.description, origin=card.origin)
    if card.role != "chance":
        return _with_one_column(bare, network, name)
    node = network.nodes[name]
    if name in network.large_gates:
        return replace(bare, note=plural(len(node.parents), "cause"))
    columns, values = node.frame()
    rows = math.prod(values.shape[:-1])
    if rows > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        if name in network.variables and (formula := network.variables[name].formula):
            headings, terms = formula_terms(formula)
            if len(terms) <= _MOST_ROWS and len(headings) <= _MOST_COLUMNS:
                cells = (
                    (term, *("" if one is None else f"{one:.6g}" for one in amounts))
                    for term, amounts in terms
                )
                return replace(bare, table=(tuple(headings), *cells), conditions=1)
        return replace(bare, note=f"a table of {rows:,} × {len(columns):,}")
    parents = [network.variables[parent] for parent in node.parents]
    settings = product(*(parent.state_labels for parent in parents))
    heads = network.variables[name].state_labels if node.is_variable else map(str, columns)
    lines = [
        (*setting, *row_figures(row, not node.has_states, digits=3))
        for setting, row in zip(settings, values.reshape(rows, len(columns)).tolist(), strict=True)
    ]
    return replace(bare, table=((*node.parents, *heads), *lines), conditions=len(parents))


def _with_one_column(card: NodeCard, network: Network, name: str) -> NodeCard:
    """The card with a utility's values, or a decision's policy."""
    parents = network.with_utility_nodes.nodes[name].parents
    if (rows := math.prod(network.shape(parents))) > _MOST_ROWS:
        return replace(card, note=f"a table of {rows:,} rows")
    if card.role == "utility":
        heading, cells = (
            "value",
            [figure(value, digits=6) for value in network.utility_tables[name].ravel().tolist()],
        )
    else:
        node = network.variables[name]
        heading, cells = "action", [node.states[at] for at in node.probabilities.argmax(axis=-1).ravel()]
    settings = product(*(network.variables[parent].state_labels for parent in parents))
    lines = [(*setting, cell) for setting, cell in zip(settings, cells, strict=True)]
    if card.role == "decision" and parents:
        is_possible = possible_settings(network, network.policies, {}, parents)
        lines = list(compress(lines, is_possible.ravel()))
    return replace(card, table=((*parents, heading), *lines), conditions=len(parents))


DETAILS: dict[str, Callable[[NodeCard, Network, str], NodeCard]] = {
    "names": _name_alone,
    "bars": lambda card, network, name: card,
    "tables": _with_table,
}
