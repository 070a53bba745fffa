"""A network as the plain values that the page's script reads. Nodes refer to each other by position."""

import math
from collections.abc import Mapping
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from bnclassify.basics.limits import FEW_FINDINGS
from bnclassify.drawing.looks import check_drawn_kinds, heading_of, origin_of
from bnclassify.errors import DefinitionError, LimitError
from bnclassify.explaining.costs import CostTable, cost_table
from bnclassify.explaining.rare_values import heaviest_row
from bnclassify.explorer.page_decisions import page_decisions, with_room_for_policies
from bnclassify.explorer.page_geometry import arrangements, card_shape
from bnclassify.explorer.page_nodes import PAGE_KINDS
from bnclassify.explorer.page_spelling import lookup_of, notation_of, spelling_of
from bnclassify.explorer.range_words import ranges_in_words
from bnclassify.explorer.rare_states import disguised
from bnclassify.explorer.training_values import training_values
from bnclassify.factors.elimination_order import plan
from bnclassify.inference.evidence import Finding, Findings
from bnclassify.network.additive import additive_weights, gives_points, has_card_terms
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.numbers import write_number
from bnclassify.tabular.spelling.words import PICTOGRAPH, UNSPACED

if TYPE_CHECKING:
    from bnclassify.scorecards.card import Scorecard

MOST_VALUES = 2_000_000  # in all the tables that the file holds
_MOST_WORKED_OUT = 16_000_000  # in all those of the formulas, and in the largest factor


def page_content(network: Network, findings: Findings, target: str) -> dict[str, Any]:
    check_drawn_kinds(network)
    disguise, heaviest = disguised(network, findings), heaviest_row(network)
    evidence = [
        (name, text)
        for name in findings
        for text in _in_address(network, findings[name], disguise.stand_ins.get(name, {}))
    ]
    training = training_values(network)
    diagram = disguise.network  # so nothing below can name a rare category
    network = with_room_for_policies(diagram)
    chained = network.chained  # the steps of its chains come after the network's nodes
    position = {name: at for at, name in enumerate(chained.nodes)}
    shapes = {
        name: card_shape(network.variables.get(name), name == network.label, name in disguise.keys)
        for name in network.nodes
    }
    order, work = _elimination_order(chained, target, is_merged=bool(shapes[target]["firsts"]))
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
        "wholeRow": [position.get(name) for name in network.columns],
        "leftOut": [name for name in (*network.left_out, network.weight) if name is not None],
        "reasons": _page_reasons(network, position),
        "card": _page_scorecard(network, position, costs),
        "cardWeights": _page_card_weights(network),
        "work": work * (1 + len(network.faults) + len(network.nodes) * len(diagram.decisions)),
        "overview": " and ".join(
            compress(["the decision", "the faults"], [network.utilities, network.faults])
        ),
        **page_decisions(diagram, position),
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
                "training": training[name],
                "ask": node.ask,
                "cost": None if node.cost is None else float(node.cost),
                "parents": [position[parent] for parent in node.parents],
                "heading": heading_of(node),
                "orderForBars": (firsts := shapes[name]["firsts"])
                and [position[one] for one in _order_for_bars(chained, name, len(firsts))],
                "unit": node.unit,
                "description": node.description,
                "origin": origin_of(network, name),
                **shapes[name],
                **PAGE_KINDS[node.type].numbers(chained.nodes[name], heaviest),
                **disguise.keys.get(name, {}),
                **_gate(network, name, position),
                **({"isDecision": True, "table": []} if name in diagram.decisions else {}),
                **_page_fault(network, name),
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
        "evidence": evidence,
        "fewFindings": FEW_FINDINGS,
        "pictograph": PICTOGRAPH,
        "unspaced": UNSPACED,
        "spelling": spelling_of(network),
        "lookup": lookup_of(network.names),
        "layouts": arrangements(diagram, shapes),
    }


def _page_fault(network: Network, name: str) -> dict[str, Any]:
    if (node := network.faults.get(name)) is None:
        return {}
    return {"fault": {"states": np.flatnonzero(node.is_faulty).tolist(), "label": node.fault_label}}


def _gate(network: Network, name: str, position: dict[str, int]) -> dict[str, Any]:
    """The extra keys of a large gate. Its table is the last step of its chain, so a reader is shown its causes."""
    node = network.nodes[name]
    if name not in network.large_gates:
        return {}
    return {
        "inputs": [position[parent] for parent in network.chained.nodes[name].parents],
        "causes": network.large_gates[name].listed(
            {parent: network.variables[parent].state_labels for parent in node.parents}, node.states
        ),
    }


def _families_and_sizes(network: Network) -> tuple[list[tuple[str, ...]], dict[str, int]]:
    families = [node.scope for node in network.nodes.values()]
    return families, {name: len(node.states) for name, node in network.variables.items()}


def _order_for_bars(network: Network, name: str, bars: int) -> tuple[str, ...]:
    """An elimination order for a target whose bins are merged. It keeps only the bars, and so sums out every node."""
    families, sizes = _families_and_sizes(network)
    return tuple(plan([*families, (name, "\0bars")], sizes | {"\0bars": bars}, ["\0bars"]).order)


def _elimination_order(network: Network, target: str, *, is_merged: bool) -> tuple[tuple[str, ...], int]:
    """An elimination order and a measure of its work. It serves every click, since evidence only shrinks factors."""
    steps = plan(*_families_and_sizes(network), [] if is_merged else [target])
    largest = max(
        [
            steps.largest,
            *(plan(*_families_and_sizes(network), kept).largest for kept in _kept_to_solve(network)),
        ]
    )
    cells = {name: math.prod(network.shape(node.scope)) for name, node in network.variables.items()}
    worked_out = sum(cells[name] for name, node in network.variables.items() if node.formula)
    held = sum(cells.values()) - worked_out + sum(leaf.size[0] for leaf in network.leaves.values())
    for what, count, most in (
        ("its tables hold", held, MOST_VALUES),
        ("its formulas give", worked_out, _MOST_WORKED_OUT),
        ("its largest factor holds", largest, _MOST_WORKED_OUT),
    ):
        if count > most:
            raise LimitError(
                f"this network is too large for the explorer: {what} {count:,} values, past the limit of "
                f"{most:,} in a page. Use draw and query."
            )
    return tuple(dict.fromkeys((*steps.order, target))), held + worked_out + largest


def _kept_to_solve(network: Network) -> list[set[str]]:
    """The nodes of each joint that the page needs for its expected utilities."""
    tables = [network.nodes[name].scope for name in network.policies]
    return [{*scope, *utility.parents} for utility in network.utilities.values() for scope in tables or [()]]


def _in_address(network: Network, finding: Finding, stand_ins: Mapping[str, str]) -> list[str]:
    """A finding as the page's address would hold it."""
    node = network.variables.get(finding.node.name)
    if node is None:
        return [finding.value if finding.node.takes_messages else write_number(finding.value)]
    if finding.likelihoods is None:
        assert finding.state is not None
        return [finding.text if node.state_of(finding.text) == finding.state else node.states[finding.state]]
    if finding.span is not None:
        return [finding.text]
    given = {
        stand_ins.get(state, state): float(weight)
        for state, weight in zip(node.states, finding.likelihoods, strict=True)
    }
    if stand_ins:  # in the order of the names, they would hint at them
        given = dict(sorted(given.items()))
    if set(given.values()) - {0.0} == {1.0}:
        return [state for state, weight in given.items() if weight]
    return [f"{state}:{write_number(weight)}" for state, weight in given.items()]


def _page_reasons(network: Network, position: Mapping[str, int]) -> list[dict[str, Any]]:
    """The model's reason codes, for the page. A reason has a `text` only where one was written for it.

    `otherTexts` has, by node and state, what stands in for that text where it is not true.
    """
    return [
        {
            "code": reason.code,
            "text": reason.text if reason.is_written else None,
            "otherTexts": {
                position[name]: {
                    state: text
                    for state, text in enumerate(reason.wording(network.variables[name]))
                    if text != reason.text
                }
                for name in reason.nodes
                if name in network.variables
            },
            "nodes": [position[name] for name in reason.nodes],
        }
        for reason in network.reasons_of(network.features)
    ]


def _page_card_weights(network: Network) -> list[list[float] | None] | None:
    """Each node's weights in a whole row of a fitted scorecard, towards the positive label."""
    if not has_card_terms(network):
        return None
    weights = additive_weights(network, network.positive_state)[1]
    if not all(np.isfinite(of_node).all() for of_node in weights.values()):
        return None
    return [weights[name].tolist() if name in weights else None for name in network.nodes]


def _page_scorecard(
    network: Network, position: Mapping[str, int], costs: CostTable | None
) -> dict[str, Any] | None:
    """The scorecard's scale and points, for the page. None if the model has no points to show."""
    if not gives_points(network):
        return None
    # These load pandas, as no other part of the page does.
    from bnclassify.scorecards.card import Scorecard
    from bnclassify.scorecards.score_bands import expected_bands, score_cutoffs

    try:
        card = Scorecard.of(network)
    except DefinitionError:  # it has no points to show, and still answers
        return None
    scale, has_score = card.scale, network.points is not None
    return {
        "hasScore": has_score,
        "bands": expected_bands(card)[["low", "predicted"]].to_dict("records") if has_score else [],
        "cutoffs": list(score_cutoffs(card, costs).items()) if has_score and costs else [],
        "base": card.base,
        "atEvenOdds": float(scale.of_log_odds(0.0)),
        "perWeight": float(scale.of_weight(1.0)),
        "scale": f"{write_number(scale.score)} points are odds of {write_number(scale.odds)} to 1 against "
        f"{network.label} = {network.positive_name}, and {write_number(scale.pdo)} more double the odds.",
        "features": [
            {
                "id": position[name],
                "points": card.state_points[name].tolist(),
                "best": card.best_points(name),
                "lines": _page_lines(card, name),
            }
            for name in card.in_use
        ],
        "leaves": [position[name] for name in card.weighted_leaves],
    }


def _page_lines(card: "Scorecard", name: str) -> list[tuple[str, list[int]]]:
    node = card.network.variables[name]
    lines = (line._replace(names=ranges_in_words(node, line.names)) for line in card.lines[name])
    return [(line.text, line.states.tolist()) for line in lines]
