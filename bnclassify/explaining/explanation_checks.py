"""The checks that `verify` makes of `explain`, `reasons` and `independent`, against separate calculations by hand."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import pandas as pd

from bnclassify.basics.limits import FEW_FINDINGS
from bnclassify.errors import ImpossibleEvidenceError, LimitError
from bnclassify.explaining.explanation import explain
from bnclassify.explaining.independence import independent
from bnclassify.explaining.reasons import reasons
from bnclassify.model import Model, network_of
from bnclassify.network.additive import has_card_terms
from bnclassify.tabular.spelling.names import kept_names
from bnclassify.verification.by_hand.calculation import Calculation, HandNodes, rests_on_bins
from bnclassify.verification.by_hand.exact_amounts import add
from bnclassify.verification.by_hand.explanation_twins import are_separated, weights_by_hand
from bnclassify.verification.by_hand.terms_twin import card_by_hand
from bnclassify.verification.cases import Case
from bnclassify.verification.engine_checks import WorkedCase, log_error, shown
from bnclassify.verification.question_checks import spread_cases
from bnclassify.verification.twins import plain_evidence
from bnclassify.verification.verdict import Tally

_SIZES = (3, FEW_FINDINGS + 1)  # numbers of findings: one for each way in which they are weighed
_LARGEST_LOG = 1e4  # beside a larger one, a difference of log-odds loses its digits
_MOST_SUMS = 5000  # by hand, for one subset of the findings


def compare_independence(
    model: Model, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally
) -> list[str]:
    """Check `independent` against separation in the moral graph, for the first and last other node of a few cases."""
    for case in (worked.case for worked in spread_cases(cases)):
        given = list(case.evidence)[::2]
        others = [name for name in nodes if name not in (case.target, *given)]
        for other in dict.fromkeys(others[:1] + others[-1:]) if case.target not in given else ():
            got = bool(independent(model, case.target, other, given))
            wanted = are_separated(nodes, case.target, other, given)
            message = f"for {case}, that {other} is independent of the target is {got}, but by hand {wanted}."
            tally.note("independent", float(got != wanted), message.__str__)
    return []


def compare_weights(model: Model, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally) -> list[str]:
    """Weigh some findings of the fullest case in which every state is possible. Return what is not covered."""
    usable = [
        worked.case
        for worked in cases
        if len(worked.joints) > 1 and worked.case.target not in worked.case.evidence
        if all(abs(log) < _LARGEST_LOG for log in worked.log_joints)
    ]
    case = max(usable, key=lambda case: len(case.evidence), default=None)
    if case is None or not case.evidence:
        return []
    names = [name for name in nodes if name in case.evidence]  # parents first, which leaves less to sum out
    try:
        for size in sorted({min(size, len(names)) for size in _SIZES}):
            _compare_case_weights(
                model, nodes, Case({name: case.evidence[name] for name in names[:size]}, case.target), tally
            )
    except LimitError:
        return ["some weights of evidence, which take too long by hand"]
    except ImpossibleEvidenceError:
        tally.note("explain", math.inf, f"the evidence of {case} is refused as impossible.".__str__)
    return []


def _compare_case_weights(model: Model, nodes: HandNodes, case: Case, tally: Tally) -> None:
    given, states = plain_evidence(nodes, case.evidence), model.states(case.target)
    error_of = partial(log_error, is_rough=rests_on_bins(nodes.values(), {}))

    @cache
    def log_odds(subset: frozenset[str]) -> tuple[float, float]:
        """Work out the first state's log-odds against the second, and against all the others."""
        calculation = Calculation(nodes, {name: given[name] for name in subset}, (case.target,))
        if calculation.products > _MOST_SUMS:
            raise LimitError("too long by hand")
        first, *others = calculation.joints()
        return (first / others[0]).log, (first / add(others)).log

    def note(route: str, got: list[float], side: int) -> None:
        by_hand = weights_by_hand(nodes, given, case.target, lambda subset: log_odds(subset)[side])
        by_hand |= _scorecard_weights(model, nodes, given, case.target)
        wanted = [by_hand[name] for name in given]
        message = f"for {case}, the weights are {shown(got)}, but by hand {shown(wanted)}."
        tally.note(route, max(map(error_of, got, wanted)), message.__str__)

    found = explain(model, case.evidence, target=case.target, towards=states[0], against=states[1])
    note("explain", [sum(one.weight for one in found.weights if one.feature == name) for name in given], 0)
    alone = [Calculation(nodes, {name: value}).joints()[0].log for name, value in given.items()]
    conflict = math.fsum(alone) - Calculation(nodes, given).joints()[0].log
    fault = f"for {case}, the conflict is {found.conflict:.12g}, but by hand {conflict:.12g}."
    tally.note("explain", max(error_of(found.conflict, conflict) - 1e-9, 0.0), fault.__str__)
    is_row = case.target == model.label and not any(isinstance(value, dict) for value in given.values())
    if is_row and given.keys() <= set(model.features) and (len(states) == 2 or len(given) <= FEW_FINDINGS):
        row = pd.DataFrame([case.evidence], dtype=object)
        weights = reasons(model, row, states[0], read={"missing": []}).iloc[0]
        note("reasons", [weights[column] for column in kept_names(list(given), ["prior"])], 1)


def _scorecard_weights(
    model: Model, nodes: HandNodes, given: Mapping[str, Any], target: str
) -> dict[str, float]:
    """The weights of a scorecard's whole row, apart from those of the label's leaves. Any other case has none."""
    if target != model.label or not has_card_terms(network_of(model)):
        return {}
    card = card_by_hand({name: node.table for name, node in nodes.items() if node.is_variable}, target)[1]
    known = {name: weights[given[name]] for name, weights in card.items() if isinstance(given.get(name), int)}
    if any(name not in known and any(weights) for name, weights in card.items()):
        return {}
    return {name: known.get(name, 0.0) for name in given if name in card or nodes[name].parents != (target,)}
