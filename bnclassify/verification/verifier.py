"""The cross-check: both engines against a calculation by hand, and the model against its `checks` and its data."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from bnclassify.basics.messages import listing, plural
from bnclassify.basics.progress import track
from bnclassify.errors import LimitError, holding_warnings
from bnclassify.model import Model, network_of, solved_for
from bnclassify.network.checks import Check
from bnclassify.network.network import Network
from bnclassify.tabular.read_options import Read
from bnclassify.verification.by_hand.calculation import Calculation, HandNodes
from bnclassify.verification.by_hand.recount import Recount
from bnclassify.verification.cases import Case, choose_cases
from bnclassify.verification.count_checks import compare_counts, uncounted_shares
from bnclassify.verification.engine_checks import (
    WorkedCase,
    compare_predictions,
    compare_queries,
    compare_tables,
)
from bnclassify.verification.formula_checks import compare_formula_sums, compare_learned_formulas
from bnclassify.verification.question_checks import compare_questions
from bnclassify.verification.show_work import write_work
from bnclassify.verification.twins import hand_nodes, plain_evidence
from bnclassify.verification.verdict import Tally, Verification
from bnclassify.verification.written_checks import CheckComparison

# Compares one more thing with the cases worked by hand, notes its errors, and returns what it could not cover.
ExtraCheck = Callable[[Model, HandNodes, Sequence[WorkedCase], Tally], list[str]]
# The same for a recount of the table that the model was fitted to.
DataCheck = Callable[[Model, Recount, Tally], list[str]]


def cross_check(
    model: Model,
    data: object,
    read: Read,
    extra_checks: Sequence[ExtraCheck],
    data_checks: Sequence[DataCheck],
) -> Verification:
    """Work some cases by hand, and compare the engines' answers, the tables and any `data` with the results.

    A model with decisions is checked as the ordinary network that its best policies make before any evidence.
    """
    written, model = model, solved_for(model)
    network = network_of(model)
    nodes, tally = hand_nodes(network), Tally()
    cases, covered, gaps = choose_cases(network, nodes)
    if data is not None and network.em is not None and network.em.change is None:
        gaps.append("the counts, which are no fixed point of EM once more rows have been added")
    elif data is not None and network.em is not None and network.chained is not network:
        gaps.append("the counts, since a step of EM through a large gate takes too long by hand")
    elif data is not None and network.em is not None and (network.curves or network.regressions):
        gaps.append("the counts, since a step of EM through a curve or a formula is not done by hand")
    elif data is not None:
        recount = compare_counts(network, nodes, data, read, tally)
        gaps += [*uncounted_shares(recount), *compare_formula_sums(network, recount, tally)]
        gaps += [gap for compare in data_checks for gap in compare(model, recount, tally)]
    with holding_warnings():  # some cases are impossible, or odd, on purpose
        worked = [
            found
            for check in network.checks
            if (found := _run_written_check(written, nodes, check, tally, gaps))
        ]
        worked += [_work_out(model, nodes, case) for case in track(cases, "Working by hand", len(cases))]
        answered = _compare_engines(model, nodes, worked, tally, gaps)
        for compare in (compare_questions, *extra_checks):
            gaps += compare(model, nodes, answered, tally)
    gaps += compare_tables(model, nodes, tally) + compare_learned_formulas(nodes, tally)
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


def _compare_engines(
    model: Model, nodes: HandNodes, worked: Sequence[WorkedCase], tally: Tally, gaps: list[str]
) -> list[WorkedCase]:
    """Ask the engines every case, and return those that they answered. One that is too large is added to `gaps`."""
    refused: Counter[str] = Counter()
    answered = []
    for one in track(worked, "Querying", len(worked)):
        routes = compare_queries(model, one, tally)
        refused.update(routes)
        if not routes:
            answered.append(one)
    gaps += [f"{plural(count, 'case')} past the size limit in {route}" for route, count in refused.items()]
    try:
        compare_predictions(model, nodes, answered, tally)
    except LimitError:
        gaps.append("predict_proba, which is past the size limit")
    return answered


def _work_out(model: Model, nodes: HandNodes, case: Case) -> WorkedCase:
    calculation = Calculation(nodes, plain_evidence(nodes, case.evidence), (case.target,))
    work = partial(write_work, model, nodes, case.evidence, case.target)
    return WorkedCase(case, calculation.joints(), work, calculation.is_rough)


def _run_written_check(
    model: Model, nodes: HandNodes, check: Check, tally: Tally, gaps: list[str]
) -> WorkedCase | None:
    try:
        comparison = CheckComparison(model, nodes, check, tally)
        worked = comparison.compare()
    except LimitError:
        gaps.append(f"the check at {check.place}, which is past the size limit")
        return None
    if not comparison.calculation.is_feasible:
        gaps.append(f"exact fractions for the check at {check.place}, which has too many unobserved nodes")
    return worked


def _trusted(network: Network, *, has_data: bool) -> list[str]:
    trusted = []
    if any(node.takes_rows for node in network.nodes.values()):
        trusted.append(
            "how the data's cells were read" if has_data else "the counts (give the data to recount them)"
        )
    if written := [
        name for name, node in network.nodes.items() if node.is_written and name not in network.policies
    ]:
        trusted.append(f"the hand-written tables of {listing(written, 6)}")
    if network.utilities:
        trusted.append(f"the utilities {listing(network.utilities, 6)}")
    if any(node.estimator and node.estimator.backs_off for node in network.table_nodes.values()):
        trusted.append("the choice of smoothing strengths (the tables are worked out from them)")
    if learned := [name for name, table in network.regressions.items() if table.rows]:
        trusted.append(f"how the prior's rows are spread (`expected`) in {listing(learned, 6)}")
    if network.is_tuned:
        trusted.append("the choice of tuned terms (the tables are worked out from them)")
    if any(node.takes_messages for node in network.nodes.values()):
        trusted.append("how messages are split into words")
    return trusted
