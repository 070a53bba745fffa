"""A network → the plain mappings and lists of its model file, with every number as exact text."""

from collections import Counter
from typing import Any

from bnclassify.network.additive import Points
from bnclassify.network.checks import Check
from bnclassify.network.model_file.definition import FORMAT
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.network.selection import Selection
from bnclassify.network.tables.smoothing import Default, Estimator
from bnclassify.network.tables.table_writer import FALSE, TRUE, Unquoted, number, numbers
from bnclassify.network.utility import Utility

_MANY_ESTIMATORS = 20  # with so many, none is the usual one, and each node names its own


def document_of(network: Network) -> dict[str, Any]:
    estimators = Counter(node.estimator.general for node in network.table_nodes.values() if node.estimator)
    usual = estimators.most_common(1)[0][0] if 0 < len(estimators) < _MANY_ESTIMATORS else None
    usual = Default() if Default() in estimators else usual  # any other would take its place
    document = _without_nones(
        {
            "name": network.name,
            "description": network.description,
            "label": network.label,
            "positive": network.positive,
            "points": network.points and _points_document(network.points),
            "estimator": usual and usual.document(),
            "discriminative": TRUE if network.is_tuned else None,
            "em": network.em and network.em.document(),
            "selection": network.selection and _selection_document(network.selection),
            "weight": {"column": network.weight, "counts": TRUE} if network.weight_counts else network.weight,
            "row_weights": network.row_weights and numbers(vars(network.row_weights)),
            "left_out": dict(network.left_out) or None,
            "read": None if network.missing is None else {"missing": list(network.missing)},
            "nodes": {name: _node_document(network, node, usual) for name, node in network.nodes.items()},
            "utilities": {name: _utility_document(network, one) for name, one in network.utilities.items()}
            or None,
            "costs": {action: numbers(costs) for action, costs in network.costs.items()} or None,
            "checks": [_check_document(check) for check in network.checks] or None,
            "columns": list(network.columns) or None,
        }
    )
    return {"format": Unquoted(FORMAT), **document}


def _without_nones(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def _points_document(points: Points) -> dict[str, Any]:
    whole = None if points.whole is None else TRUE if points.whole else FALSE
    return _without_nones({**numbers(points.numbers), "whole": whole})


def _selection_document(selection: Selection) -> dict[str, Any]:
    candidates = {name: {"log_loss": number(loss)} for name, loss in selection.log_loss.items()}
    return {"chosen": selection.chosen, "reason": selection.reason, "candidates": candidates}


def _node_document(network: Network, node: Node, usual: Estimator | None) -> dict[str, Any]:
    leaf = network.leaves.get(node.name)
    keys = {
        "type": node.type,
        "description": node.description,
        "reason": node.reason and _without_nones(node.reason._asdict()),
        "unit": node.unit,
        "decimal": node.decimal,
        "cost": None if node.cost is None else number(node.cost),
        "ask": None if node.ask or node.hidden else FALSE,
        "parents": list(node.parents),
        "tempering": number(leaf.tempering) if leaf and leaf.tempering else None,
        **node.document({parent: network.nodes[parent].states for parent in node.parents}),
        "deciles": list(map(number, node.deciles)) or None,
    }
    has_usual = node.has_states and network.table_nodes[node.name].estimator == usual
    return _without_nones(keys | {"estimator": None} if has_usual else keys)


def _utility_document(network: Network, utility: Utility) -> dict[str, Any]:
    return _without_nones(
        utility.document({parent: network.nodes[parent].states for parent in utility.parents})
    )


def _check_document(check: Check) -> dict[str, Any]:
    given = {
        name: numbers(value) if isinstance(value, dict) else value for name, value in check.given.items()
    }
    return _without_nones(
        {
            "given": given,
            "do": check.do and dict(check.do),
            "target": list(check.target) if isinstance(check.target, tuple) else check.target,
            "tolerance": None if check.tolerance is None else number(check.tolerance),
            **_unquoted(check.numbers),
            **check.hypotheses,
            "probability": check.probability and Unquoted(check.probability),
            "most_probable": check.most_probable and dict(check.most_probable),
            "action": check.action,
            **_unquoted(check.utilities or {}),
        }
    )


def _unquoted(nested: Any) -> Any:
    return (
        Unquoted(nested)
        if isinstance(nested, str)
        else {key: _unquoted(inner) for key, inner in nested.items()}
    )
