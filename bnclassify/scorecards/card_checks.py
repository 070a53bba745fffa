"""Proofs, for every whole row at once, that a model is additive and monotone as it says, and that its points are right.

A whole row's log-odds are a sum of one term for each table. The least that such a sum can be is found by eliminating
one variable at a time, so no row has to be listed.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, align
from bnclassify.errors import LimitError
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.additive import has_card_terms
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard
from bnclassify.verification.by_hand.calculation import HandNodes
from bnclassify.verification.by_hand.terms_twin import card_by_hand, log_ratio
from bnclassify.verification.engine_checks import WorkedCase
from bnclassify.verification.twins import plain_evidence
from bnclassify.verification.verdict import TOLERANCE, Tally

LogOddsTerm = tuple[tuple[str, ...], Floats]  # the variables along its axes, and its values


def prove_constraints(model: Model, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally) -> list[str]:
    """Prove that the model is as additive and monotone as it says, and check its points. Return what is not covered."""
    network, gaps = network_of(model), []
    is_card = has_card_terms(network) and network.variables[network.label or ""].probabilities.all()
    if network.points is not None or is_card:
        card = Scorecard.of(network)
        _prove_additive(network, card, nodes, tally)
        _check_points(model, card, nodes, cases, tally)
    for name, node in network.variables.items():
        if node.monotone in ("increasing", "decreasing"):
            try:
                _prove_monotone(network, name, nodes, tally)
            except LimitError as error:
                gaps.append(f"that {name} is monotone: {error}")
    return gaps


def _prove_additive(network: Network, card: Scorecard, nodes: HandNodes, tally: Tally) -> None:
    terms = [
        _log_odds_term(network, nodes, name, card.positive_at, 1 - card.positive_at)
        for name in network.variables
    ]
    terms += [((), np.array(-card.prior)), *(((name,), -weights) for name, weights in card.weights.items())]
    error = max(-_least(terms, network), -_least([(scope, -values) for scope, values in terms], network), 0.0)
    tally.note(
        "additivity, for every row",
        error,
        lambda: f"some row's log-odds are {error:.3g} from the card's sum.",
    )


def _prove_monotone(network: Network, name: str, nodes: HandNodes, tally: Tally) -> None:
    node, label = network.variables[name], network.label
    tables = [name, *network.children[name]]
    if label is None or node.ranks is None:
        message = f"{name} is marked `monotone`, which needs a label and states that are numbers in order."
        return tally.note("monotonicity, for every row", math.inf, message.__str__)
    if any(one in network.leaves and label in network.nodes[one].parents for one in tables):
        raise LimitError("a gaussian or text node depends on it and on the label")
    sign, positive = (1 if node.monotone == "increasing" else -1), network.positive_state
    for rival in set(range(len(nodes[label].states))) - {positive}:
        terms = [
            _log_odds_term(network, nodes, one, positive, rival) for one in tables if one in network.variables
        ]
        for low, high in pairwise(node.ranks.tolist()):
            steps = [
                (
                    tuple(one for one in scope if one != name),
                    sign * np.subtract(*(values.take(at, axis) for at in (high, low))),
                )
                for scope, values in terms
                if name in scope and (axis := scope.index(name)) >= 0
            ]
            fall = max(-_least(steps, network), 0.0)
            message = (
                f"{name} is marked {node.monotone}, but from {node.states[low]} to {node.states[high]} some row's "
                f"log-odds of {network.positive_name} go {fall:.3g} the other way."
            )
            tally.note("monotonicity, for every row", fall, message.__str__)
    return None


def _check_points(
    model: Model, card: Scorecard, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally
) -> None:
    label, sign = card.label, 1 - 2 * card.positive_at
    prior, weights = card_by_hand(
        {name: node.table for name, node in nodes.items() if node.is_variable}, label
    )
    factor = float(card.scale.pdo) / math.log(2)
    origin = float(card.scale.score) - factor * math.log(card.scale.odds)

    def note(what: str, got: float, exact: float) -> None:
        tally.note(
            "points", max(abs(got - exact) - 0.5, 0), lambda: f"{what} is {got:g}, but by hand {exact:.3f}."
        )

    note("the base", card.base, origin - factor * sign * prior)
    for name, of_states in weights.items():
        for state, got, weight in zip(nodes[name].states, card.state_points[name], of_states, strict=True):
            note(f"the points of {name}={state}", got, -factor * sign * weight)
    for worked in (one for one in cases if one.case.target == label and np.isfinite(one.log_joints).all()):
        given = plain_evidence(nodes, worked.case.evidence)
        if all(isinstance(state, int) and name in weights for name, state in given.items()):
            observed = {name: np.array([state]) for name, state in given.items()}
            (got,) = card.scores(observed, compiled_engine(model).score(observed, 1, label)[0])
            used = [
                name for name, of_states in weights.items() if max(of_states) - min(of_states) > TOLERANCE
            ]
            exact = origin - factor * sign * (worked.log_joints[0] - worked.log_joints[1])
            if given.keys() >= set(used):
                exact = card.base + sum(card.state_points[name][given[name]] for name in used)
            note(f"for {worked.case}, the score", got, exact)


def _log_odds_term(network: Network, nodes: HandNodes, name: str, state: int, rival: int) -> LogOddsTerm:
    """What one table adds to the log-odds, over its family without the label. It is 0 where nothing is possible."""
    scope, table = network.nodes[name].scope, nodes[name].table
    if network.label not in scope:
        return (), np.zeros(())
    entries = np.array([table.row(setting) for setting in table.settings()], dtype=object).reshape(
        network.shape(scope)
    )
    ratios = np.frompyfunc(log_ratio, 2, 1)(
        *(entries.take(at, scope.index(network.label)) for at in (state, rival))
    )
    return tuple(one for one in scope if one != network.label), np.nan_to_num(
        np.array(ratios, dtype=float), posinf=1e6, neginf=-1e6
    )


def _least(terms: Iterable[LogOddsTerm], network: Network) -> float:
    """The least sum of the terms over every setting of their variables."""
    terms = list(terms)
    for name in reversed(network.order):
        if involved := [term for term in terms if name in term[0]]:
            scope = tuple(dict.fromkeys([name, *(one for members, _ in involved for one in members)]))
            if math.prod(network.shape(scope)) > limits.FACTOR_CELLS:
                raise LimitError("the proof is past the size limit")
            total = sum((align(values, members, scope) for members, values in involved), np.zeros(()))
            terms = [*(term for term in terms if name not in term[0]), (scope[1:], total.min(axis=0))]
    return math.fsum(float(values) for _, values in terms)
