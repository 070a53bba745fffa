"""The checks that `verify` makes of `decide` and of the value of information."""

import math
import random
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from bnclassify.basics.messages import plural
from bnclassify.errors import EvidenceError, LimitError
from bnclassify.explaining.best_policy import BestPolicy
from bnclassify.explaining.decision import decide
from bnclassify.explaining.next_questions import next_questions
from bnclassify.model import Model, intervene, network_of
from bnclassify.network.checks import Check
from bnclassify.tabular.spelling.names import spell
from bnclassify.tabular.spelling.numbers import read_number
from bnclassify.verification.by_hand.calculation import (
    Calculation,
    HandNodes,
    World,
    rests_on_bins,
)
from bnclassify.verification.by_hand.decision_twin import DecisionTree
from bnclassify.verification.cases import Case
from bnclassify.verification.engine_checks import WorkedCase, compare_predictions, compare_queries, log_error
from bnclassify.verification.show_decisions import MOST_TREE_PRODUCTS, write_decisions
from bnclassify.verification.twins import hand_nodes, hand_utilities, plain_evidence
from bnclassify.verification.verdict import Tally
from bnclassify.verification.written_checks import ROUTE, allowed_error

_MOST_CASES = 60  # in which the decisions are solved by hand
_MOST_POLICY_STEPS = 20_000  # of trying every policy in one case
_MOST_ASKED = 3  # questions whose worth is worked out by hand in each case


def compare_decisions(
    diagram: Model, solved: Model, solved_nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally
) -> list[str]:
    """Solve the diagram by hand for some of the cases. The other checks saw only its policies before any evidence."""
    network = network_of(diagram)
    if not network.utilities:
        return []
    for check in network.checks:
        _compare_written_decision(diagram, check, tally)
    nodes, utilities = hand_nodes(network), hand_utilities(network)
    chosen = [worked.case for worked in random.Random(0).sample(cases, min(len(cases), _MOST_CASES))]
    given = [{}, *(check.given for check in network.checks if not check.do)]
    gaps = _DecisionChecks(diagram, nodes, utilities, tally).compare(given, chosen)
    if len(cases) > len(chosen):
        gaps.append(f"the decisions in all but {len(chosen)} of the cases")
    return gaps


class _DecisionChecks:
    def __init__(self, model: Model, nodes: HandNodes, utilities: Mapping[str, Any], tally: Tally) -> None:
        self._model, self._nodes, self._utilities, self._tally = model, nodes, utilities, tally
        self._scale = (
            sum(float(abs(table).max()) for table in network_of(model).utility_tables.values()) or 1.0
        )
        self._left, self._too_long, self._too_many = 3 * MOST_TREE_PRODUCTS, 0, 0

    def compare(self, given: Sequence[Mapping[str, Any]], cases: Sequence[Case]) -> list[str]:
        rows = []
        for evidence, target in [
            *((one, None) for one in given),
            *((one.evidence, one.target) for one in cases),
        ]:
            if (tree := self._affordable(evidence)) is None:
                continue
            self._compare_decision(tree, {name: evidence[name] for name in tree.given})
            if target and (worked := self._worked(tree, Case(evidence, target))):
                compare_queries(self._model, worked, self._tally)
                rows.append(worked)
        compare_predictions(self._model, self._nodes, rows, self._tally)
        gaps = (
            [f"{plural(self._too_long, 'decision tree')} too large to work by hand"] if self._too_long else []
        )
        if self._too_many:
            gaps.append(f"trying every policy in {plural(self._too_many, 'case')}, where they are too many")
        return gaps

    def _affordable(self, evidence: Mapping[str, Any], peeked: Sequence[str] = ()) -> DecisionTree | None:
        tree = DecisionTree(self._nodes, self._utilities, plain_evidence(self._nodes, evidence), peeked)
        if (products := tree.products) > self._left / 3:
            self._too_long += 1
            return None
        self._left -= products
        return tree

    def _worked(self, tree: DecisionTree, case: Case) -> WorkedCase | None:
        calculation = Calculation(
            tree.solved_nodes(), plain_evidence(self._nodes, case.evidence), (case.target,)
        )
        return (
            WorkedCase(case, calculation.joints(), str, calculation.is_rough)
            if calculation.is_feasible
            else None
        )

    def _compare_decision(self, tree: DecisionTree, evidence: Mapping[str, Any]) -> None:
        if not tree.chances({}, ()):
            return  # the queries show that it is refused as impossible
        note, found = partial(self._note, tree, evidence), decide(self._model, evidence)
        best = tree.worth(0, {})
        note("decide", "the expected utility", found.expected_utility, best)
        note(
            "decide",
            "what its policy earns",
            float(tree.worth_of(partial(self._action_in, found, tree))),
            best,
        )
        if (of_every := tree.best_of_every_policy(_MOST_POLICY_STEPS)) is None:
            self._too_many += 1
        else:
            note("every policy tried", "the expected utility", found.expected_utility, of_every)
        if not tree.stages:
            return
        name = tree.stages[0].decision
        for at, got in enumerate(found.expected_utilities.values()):
            wanted = sum(
                (one.chance * tree.by_action(0, one.world)[at] for one in tree.sums(0, {})[0]), Fraction(0)
            )
            note("decide", f"the expected utility of {name}={self._nodes[name].states[at]}", got, wanted)
        if found.action is not None:
            note("decide", "what its action earns", found.expected_utilities[found.action], best)
        questions = [
            one
            for one in next_questions(self._model, evidence).questions
            if self._nodes[one.feature].is_variable
        ]
        for one in questions[:_MOST_ASKED]:
            if informed := self._affordable(evidence, [one.feature]):
                note(
                    "value of information",
                    f"the saving of {one.feature}",
                    one.saving or 0,
                    informed.worth(0, {}) - best,
                )

    def _action_in(self, found: BestPolicy, tree: DecisionTree, name: str, world: World) -> int:
        """Look an action up as a user would. It is -1 where the policy has no row, which no end of the tree matches."""
        frame, whole = found.policy[name], tree.observed | world
        key = tuple(self._model.states(parent)[whole[parent]] for parent in frame.index.names if parent)
        actions = dict(zip(frame.index, frame["action"], strict=True))
        action = actions.get(key if len(key) > 1 else key[0] if key else 0)
        return -1 if action is None else self._model.states(name).index(action)

    def _note(
        self,
        tree: DecisionTree,
        evidence: Mapping[str, Any],
        route: str,
        what: str,
        got: float,
        wanted: Fraction,
    ) -> None:
        error = log_error(
            got / self._scale, float(wanted) / self._scale, rests_on_bins(self._nodes.values(), tree.given)
        )
        given = ", ".join(f"{name}={value}" for name, value in evidence.items())
        message = f"given {given or 'nothing'}, {what} is {got:.12g}, but by hand {float(wanted):.12g}."
        self._tally.note(route, error, message.__str__, partial(write_decisions, tree, given))


def _compare_written_decision(model: Model, check: Check, tally: Tally) -> None:
    expected = check.utilities or {}
    if not (check.action or expected):
        return

    def note(what: str, written: str, found: str, error: float) -> None:
        message = f"{check.place or 'a check'}: {what} is written as {written}, but the model gives {found}."
        tally.note(ROUTE, error, message.__str__, failed=bool(error))

    def note_number(what: str, written: str, got: float | None) -> None:
        if got is None:
            note(what, written, "none, since it cannot be observed now, or has `ask: false`", 1.0)
            return
        error, rounding = (
            abs(got - float(read_number(written) or 0)),
            1e-9 * max(abs(got), abs(found.expected_utility)),
        )
        note(
            what,
            written,
            f"{got:.10g}",
            error if error > allowed_error(written, check.tolerance) + rounding else 0.0,
        )

    model = intervene(model, check.do) if check.do else model
    try:
        found = decide(model, check.given)
        questions = next_questions(model, check.given).questions if "saving" in expected else ()
    except (EvidenceError, LimitError) as refusal:
        note("the decision", "one that can be made", f"none: {str(refusal).rstrip('.')}", 1.0)
        return
    worths = dict(
        zip(
            network_of(model).nodes[found.node].states if found.node else (),
            found.expected_utilities.values(),
            strict=True,
        )
    )
    if check.action and found.awaited:
        note("the action", check.action, f"none, since it waits for {found.awaited[0]}", 1.0)
    elif check.action:  # any of those that tie will do
        is_best = math.isclose(worths[check.action], found.expected_utility, rel_tol=1e-9)
        note("the action", check.action, spell(found.action), float(not is_best))
    if "expected_utility" in expected:
        note_number("the expected utility", expected["expected_utility"], found.expected_utility)
    for action, written in expected.get("expected_utilities", {}).items():
        note_number(f"the expected utility of {action}", written, worths[action])
    savings = {question.feature: question.saving for question in questions}
    for name, written in expected.get("saving", {}).items():
        note_number(f"the saving of {name}", written, savings.get(name))
