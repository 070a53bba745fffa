"""`verify`: hold both engines to a calculation by hand, and the model to its `checks` and its data."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from bnclassify.definition.reading import Read
from bnclassify.errors import LimitError, holding_warnings
from bnclassify.model import Model, network_of
from bnclassify.network.checks import Check
from bnclassify.network.network import Network
from bnclassify.progress import track
from bnclassify.values.names import listing, plural
from bnclassify.verification.by_hand.calculation import Calculation, HandNodes
from bnclassify.verification.cases import Case, choose_cases
from bnclassify.verification.constraints import prove_constraints
from bnclassify.verification.data_check import compare_counts
from bnclassify.verification.hand_checks import HeldCheck
from bnclassify.verification.questions import compare_questions
from bnclassify.verification.report import Tally, Verification
from bnclassify.verification.routes import Worked, compare_predictions, compare_queries, compare_tables
from bnclassify.verification.twins import hand_nodes, plain_evidence
from bnclassify.verification.weights import compare_weights
from bnclassify.verification.work import write_work


def verify(model: Model, data: object = None, *, read: Read = None) -> Verification:
    """Compare variable elimination, the compiled engine and the factored joint in exact fractions.

    The model is also held to its file's `checks`. With `data`, the table that it was fitted to, the rows are
    counted again in plain Python. The result has `passed`, `cases`, `max_error` and `failures`.

    >>> bn.verify(bn.load("models/socrative.yaml")).passed
    True
    """
    network = network_of(model)
    nodes, tally = hand_nodes(network), Tally()
    cases, covered, gaps = choose_cases(network, nodes)
    if data is not None and network.em is not None and network.em.change is None:
        gaps.append("the counts, which are no fixed point of EM once more rows have been added")
    elif data is not None and network.em is not None and network.chained is not network:
        gaps.append("the counts, since a step of EM through a large gate takes too long by hand")
    elif data is not None:
        compare_counts(network, nodes, data, read, tally)
    with holding_warnings():  # some cases are impossible, or odd, on purpose
        worked = [found for check in network.checks if (found := _check(model, nodes, check, tally, gaps))]
        worked += [_work_out(model, nodes, case) for case in track(cases, "Working by hand", len(cases))]
        gaps += _compare_engines(model, nodes, worked, tally)
    gaps += compare_tables(model, nodes, tally) + prove_constraints(model, nodes, worked, tally)
    if network.checks:
        covered += f"; {plural(len(network.checks), 'check')} from the file"
    return Verification(
        cases=len(cases) + len(network.checks),
        failures=tuple(tally.failures),
        routes=tuple(tally.routes.values()),
        covered=covered,
        not_covered=tuple(gaps),
        taken_on_trust=tuple(_trusted(network, has_data=data is not None)),
    )


def _compare_engines(model: Model, nodes: HandNodes, worked: Sequence[Worked], tally: Tally) -> list[str]:
    """Ask the engines every case, and return what is not covered. A case that is too large is no failure."""
    refused: Counter[str] = Counter()
    answered = []
    for one in track(worked, "Querying", len(worked)):
        routes = compare_queries(model, one, tally)
        refused.update(routes)
        if not routes:
            answered.append(one)
    gaps = [f"{plural(count, 'case')} past the size limit in {route}" for route, count in refused.items()]
    try:
        compare_predictions(model, nodes, answered, tally)
    except LimitError:
        gaps.append("predict_proba, which is past the size limit")
    gaps += compare_questions(model, nodes, answered, tally)
    return gaps + compare_weights(model, nodes, answered, tally)


def _work_out(model: Model, nodes: HandNodes, case: Case) -> Worked:
    joints = Calculation(nodes, plain_evidence(nodes, case.evidence), (case.target,)).joints()
    return Worked(case, joints, partial(write_work, model, nodes, case.evidence, case.target))


def _check(model: Model, nodes: HandNodes, check: Check, tally: Tally, gaps: list[str]) -> Worked | None:
    try:
        held = HeldCheck(model, nodes, check, tally)
        worked = held.hold()
    except LimitError:
        gaps.append(f"the check at {check.place}, which is past the size limit")
        return None
    if not held.calculation.is_feasible:
        gaps.append(f"exact fractions for the check at {check.place}, which has too many unobserved nodes")
    return worked


def _trusted(network: Network, *, has_data: bool) -> list[str]:
    trusted = []
    if any(node.takes_rows for node in network.nodes.values()):
        trusted.append(
            "how the data's cells were read" if has_data else "the counts (give the data to recount them)"
        )
    if written := [name for name, node in network.nodes.items() if node.is_written]:
        trusted.append(f"the hand-written tables of {listing(written, 6)}")
    if any(node.estimator and node.estimator.backs_off for node in network.nodes.values()):
        trusted.append("the choice of smoothing strengths (the tables are worked out from them)")
    if network.is_tuned:
        trusted.append("the choice of tuned terms (the tables are worked out from them)")
    if any(node.takes_messages for node in network.nodes.values()):
        trusted.append("how messages are split into words")
    return trusted
