"""A network as the plain values that the page's script reads. Nodes refer to each other by position."""

import math
from typing import Any

from bnclassify.basics.limits import FEW_FINDINGS
from bnclassify.drawing.looks import check_drawn_kinds, heading_of, origin_of
from bnclassify.errors import LimitError
from bnclassify.explaining.costs import cost_table
from bnclassify.explorer.page_card import card_weights, page_card, reasons_of
from bnclassify.explorer.page_geometry import arrangements, card_shape
from bnclassify.explorer.page_nodes import PAGE_KINDS
from bnclassify.explorer.page_spelling import lookup_of, notation_of, spelling_of
from bnclassify.factors.elimination_order import plan
from bnclassify.inference.evidence import Finding, Findings
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.numbers import write_number
from bnclassify.tabular.spelling.words import PICTOGRAPH, UNSPACED

MOST_VALUES = 2_000_000  # in the tables, and in the largest factor


def page_content(network: Network, findings: Findings, target: str) -> dict[str, Any]:
    check_drawn_kinds(network)
    chained = network.chained  # its own nodes come after the network's
    position = {name: at for at, name in enumerate(chained.nodes)}
    order, work = _elimination_order(chained, target)
    shapes = {name: card_shape(network.variables.get(name), name == network.label) for name in network.nodes}
    costs = None if network.label is None else cost_table(network, network.label, None)
    caught = None if network.label is None else network.positive_state
    # Of three labels or more, the rarest is no better a subject for the answer than another.
    has_subject = network.label and (network.positive or len(network.nodes[network.label].states) == 2)
    return {
        "isTuned": network.is_tuned,
        "isFitted": network.is_tuned or not any(node.is_written for node in network.nodes.values()),
        "isNamedByTarget": not network.name and network.label is not None,
        "caught": caught,
        "positive": caught if has_subject else None,
        "columns": [position[name] for name in network.features if not network.nodes[name].hidden],
        "reasons": reasons_of(network, position),
        "card": page_card(network, position),
        "cardWeights": card_weights(network),
        "work": work,
        "description": network.description or "",
        "label": position.get(network.label or ""),
        "target": position[target],
        "nodes": [
            {
                "name": name,
                "type": node.type,
                "method": node.method,
                "isVariable": node.is_variable,
                "takesNumbers": node.takes_numbers,
                "takesMessages": node.takes_messages,
                "notation": notation_of(node) if node.takes_numbers or node.unit else None,
                "ask": node.ask,
                "cost": None if node.cost is None else float(node.cost),
                "parents": [position[parent] for parent in node.parents],
                "heading": heading_of(node),
                "description": node.description,
                "origin": origin_of(network, name),
                **shapes[name],
                **PAGE_KINDS[node.type].numbers(chained.nodes[name]),
                **_gate(network, name, position),
            }
            for name, node in network.nodes.items()
        ],
        "steps": [
            {
                "isVariable": True,
                "parents": [position[parent] for parent in step.parents],
                "states": step.states,
                "table": step.probabilities.ravel().tolist(),
            }
            for name, step in chained.variables.items()
            if name not in network.nodes
        ],
        "eliminationOrder": [position[name] for name in order],
        "readingOrder": [position[name] for name in network.reading_order],
        "costs": costs and {"actions": costs.actions, "rows": costs.costs.tolist()},
        "evidence": [(name, text) for name in findings for text in _in_address(network, findings[name])],
        "fewFindings": FEW_FINDINGS,
        "pictograph": PICTOGRAPH,
        "unspaced": UNSPACED,
        "spelling": spelling_of(network),
        "lookup": lookup_of(network.names),
        "layouts": arrangements(network, shapes),
    }


def _gate(network: Network, name: str, position: dict[str, int]) -> dict[str, Any]:
    """A large gate's table is the last step of its chain, and a reader is shown its causes instead."""
    node = network.nodes[name]
    if name not in network.large_gates:
        return {}
    return {
        "inputs": [position[parent] for parent in network.chained.nodes[name].parents],
        "causes": network.large_gates[name].listed(
            {parent: network.variables[parent].state_labels for parent in node.parents}, node.states
        ),
    }


def _elimination_order(network: Network, target: str) -> tuple[tuple[str, ...], int]:
    """An elimination order and a measure of its work. It serves every click, since evidence only shrinks factors."""
    families = [
        (*node.parents, name) if name in network.variables else node.parents
        for name, node in network.nodes.items()
    ]
    sizes = {name: len(node.states) for name, node in network.variables.items()}
    steps = plan([(*family, target) for family in families], sizes, [target])
    values = sum(math.prod(network.shape(node.scope)) for node in network.variables.values())
    values += sum(leaf.size[0] for leaf in network.leaves.values())
    for what, count in (("its tables hold", values), ("its largest factor holds", steps.largest)):
        if count > MOST_VALUES:
            raise LimitError(
                f"this network is too large for the explorer: {what} {count:,} values, past the limit of "
                f"{MOST_VALUES:,} in a page. Use draw and query."
            )
    return (*steps.order, target), values + steps.largest


def _in_address(network: Network, finding: Finding) -> list[str]:
    """A finding as the page's address would hold it."""
    node = network.variables.get(finding.node.name)
    if node is None:
        return [finding.value if finding.node.takes_messages else write_number(finding.value)]
    if finding.likelihoods is None:
        assert finding.state is not None
        return [finding.text if node.state_of(finding.text) == finding.state else node.states[finding.state]]
    if finding.span is not None:
        return [finding.text]
    given = {state: float(weight) for state, weight in zip(node.states, finding.likelihoods, strict=True)}
    if set(given.values()) - {0.0} == {1.0}:
        return [state for state, weight in given.items() if weight]
    return [f"{state}:{write_number(weight)}" for state, weight in given.items()]
