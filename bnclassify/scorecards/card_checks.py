"""Proofs, for every whole row at once, that a model has the sum, shapes, groups and points that it claims.

A whole row's log-odds are a sum of one term for each table. The least that such a sum can be is found by eliminating
one variable at a time, so no row has to be listed.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, align
from bnclassify.basics.messages import listing, shorten
from bnclassify.errors import LimitError
from bnclassify.explaining.effects import effects
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.network.additive import has_card_terms, has_whole_points
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard
from bnclassify.scorecards.card_lines import CardLine, lines_of
from bnclassify.verification.by_hand.calculation import HandNodes
from bnclassify.verification.by_hand.recount import Recount
from bnclassify.verification.by_hand.terms_twin import card_by_hand, log_ratio
from bnclassify.verification.engine_checks import WorkedCase
from bnclassify.verification.twins import plain_evidence
from bnclassify.verification.verdict import TOLERANCE, Tally

LogOddsTerm = tuple[tuple[str, ...], Floats]  # the variables along its axes, and its values


def prove_constraints(model: Model, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally) -> list[str]:
    """Prove the sum, shapes and groups that the model claims, and check its points. Return what is not covered."""
    network, gaps = network_of(model), []
    is_card = has_card_terms(network) and network.variables[network.label or ""].probabilities.all()
    if network.points is not None or is_card:
        card = Scorecard.of(network)
        _prove_additive(network, card, nodes, tally)
        _check_points(model, card, nodes, cases, tally)
    for name, node in network.variables.items():
        claims = [
            ("is monotone", _prove_monotone, node.monotone in ("increasing", "decreasing")),
            ("turns once", _prove_one_turn, node.monotone == "auto" and has_whole_points(network)),
            ("has one weight for each group", _prove_groups, bool(node.groups)),
        ]
        for claim, prove in ((claim, prove) for claim, prove, is_made in claims if is_made):
            try:
                prove(network, name, nodes, tally)
            except LimitError as error:
                gaps.append(f"that {name} {claim}: {error}")
    return gaps


def compare_lines(model: Model, recount: Recount, tally: Tally) -> list[str]:
    """Check the rows and the rate that a card prints on each line against a recount. Return what is not covered."""
    network = network_of(model)
    if not (network.points or has_card_terms(network, any_labels=True)) or network.em is not None:
        return []
    found, unknown = effects(model), []
    positive = network.variables[found.label].typed_states.index(found.towards)
    for effect in (effect for effect in found.features if effect.node.name in recount.pairs):
        if np.isnan(effect.rows).all():
            unknown.append(effect.node.name)
            continue
        pairs, labels = recount.pairs[effect.node.name], range(len(network.nodes[found.label].states))
        for line in lines_of(network, effect):
            counts = [math.fsum(pairs.get((label, at), 0) for at in line.states.tolist()) for label in labels]
            _compare_line(effect.node.name, line, math.fsum(counts), counts[positive], tally)
    return [f"the rows and rates of {listing(unknown)}, which the card does not print"] if unknown else []


def _compare_line(name: str, line: CardLine, rows: float, caught: float, tally: Tally) -> None:
    def fault() -> str:
        return (
            f"the line {shorten(line.text)} of {name} has {line.rows:,.9g} rows at a rate of {line.rate:.6g}, "
            f"but the data gives {rows:,.9g} at {caught / rows if rows else math.nan:.6g}."
        )

    error = max(abs(line.rows - rows) / max(rows, 1), abs(line.rate - caught / rows) if rows else 0)
    tally.note("lines, recounted from the data", error, fault)


def _prove_additive(network: Network, card: Scorecard, nodes: HandNodes, tally: Tally) -> None:
    terms = [
        _log_odds_term(network, nodes, name, card.positive_at, 1 - card.positive_at)
        for name in network.variables
    ]
    terms += [((), np.array(-card.prior)), *(((name,), -weights) for name, weights in card.weights.items())]
    error = max(map(abs, _range_of(terms, network)))
    tally.note(
        "additivity, for every row",
        error,
        lambda: f"some row's log-odds are {error:.3g} from the card's sum.",
    )


def _prove_monotone(network: Network, name: str, nodes: HandNodes, tally: Tally) -> None:
    node = network.variables[name]
    if network.label is None or (node.ranks is None and not len(node.order)):
        message = f"{name} is marked `monotone`, which needs a label and states that are in order."
        return tally.note("monotonicity, for every row", math.inf, message.__str__)
    for (low, high), (least, most) in _steps(network, name, nodes, list(pairwise(node.order.tolist()))):
        fall = max(-least if node.monotone == "increasing" else most, 0.0)
        message = (
            f"{name} is marked {node.monotone}, but from {node.states[low]} to {node.states[high]} some row's "
            f"log-odds of {network.positive_name} go {fall:.3g} the other way."
        )
        tally.note("monotonicity, for every row", fall, message.__str__)
    return None


def _prove_one_turn(network: Network, name: str, nodes: HandNodes, tally: Tally) -> None:
    steps = _steps(network, name, nodes, list(pairwise(network.variables[name].order.tolist())))
    signs = [
        sign for _, (least, most) in steps for sign, size in ((-1, -least), (1, most)) if size > TOLERANCE
    ]
    turns = sum(before != after for before, after in pairwise(signs))
    tally.note(
        "one turn, for every row", max(turns - 1, 0), lambda: f"the points of {name} turn {turns} times."
    )


def _prove_groups(network: Network, name: str, nodes: HandNodes, tally: Tally) -> None:
    node = network.variables[name]
    pairs = [pair for states in node.grouped_states() for pair in pairwise(states.tolist())]
    for (first, second), (least, most) in _steps(network, name, nodes, pairs):
        apart = max(-least, most)
        message = (
            f"{node.states[first]} and {node.states[second]} are in one group of {name}, but some row's log-odds "
            f"differ by {apart:.3g} between them."
        )
        tally.note("groups, for every row", apart, message.__str__)


def _steps(
    network: Network, name: str, nodes: HandNodes, pairs: Sequence[tuple[int, int]]
) -> Iterator[tuple[tuple[int, int], tuple[float, float]]]:
    """The least and the most that any whole row's log-odds of `positive` gain from one state of a pair to the other."""
    label, positive, tables = network.label or "", network.positive_state, [name, *network.children[name]]
    if any(one in network.leaves and label in network.nodes[one].parents for one in tables):
        raise LimitError("a gaussian or text node depends on it and on the label")
    for rival in set(range(len(nodes[label].states))) - {positive}:
        terms = [
            _log_odds_term(network, nodes, one, positive, rival) for one in tables if one in network.variables
        ]
        for low, high in pairs:
            steps = [
                (
                    tuple(one for one in scope if one != name),
                    values.take(high, axis) - values.take(low, axis),
                )
                for scope, values in terms
                if name in scope and (axis := scope.index(name)) >= 0
            ]
            yield (low, high), _range_of(steps, network)


def _check_points(
    model: Model, card: Scorecard, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally
) -> None:
    label, sign, is_whole = card.label, 1 - 2 * card.positive_at, has_whole_points(card.network)
    prior, weights = card_by_hand(
        {name: node.table for name, node in nodes.items() if node.is_variable}, label, is_whole=is_whole
    )
    factor = float(card.scale.pdo) / math.log(2)
    origin = float(card.scale.score) - factor * math.log(card.scale.odds)

    def note(what: str, got: float, exact: float) -> None:
        tally.note(
            "points", max(abs(got - exact) - 0.5, 0), lambda: f"{what}: {got:g}, but by hand {exact:.3f}."
        )

    def note_line(what: str, got: float, exact: float, name: str) -> None:
        note(what, got, exact)
        if is_whole and card.network.variables[name].is_tuned:
            message = f"{what} should be whole, but by hand they are {exact:.6f}."
            tally.note("whole points", abs(exact - round(exact)) / factor, message.__str__)

    note_line("the points of the base", card.base, origin - factor * sign * prior, label)
    for name, of_states in weights.items():
        for state, got, weight in zip(nodes[name].states, card.state_points[name], of_states, strict=True):
            note_line(f"the points of {name}={state}", got, -factor * sign * weight, name)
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


def _range_of(terms: Sequence[LogOddsTerm], network: Network) -> tuple[float, float]:
    return _least(terms, network), -_least([(scope, -values) for scope, values in terms], network)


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
