"""A model file's `checks`: the author's own arithmetic, against the model's."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from bnclassify.basics.messages import listing
from bnclassify.inference.intervention import set_nodes
from bnclassify.model import Model, network_of, solved_for
from bnclassify.network.checks import Check
from bnclassify.tabular.spelling.numbers import precision, read_number
from bnclassify.verification.by_hand.calculation import Calculation, HandNodes, share_of
from bnclassify.verification.by_hand.exact_amounts import Amount, add, ties, write_amount
from bnclassify.verification.cases import Case
from bnclassify.verification.engine_checks import WorkedCase
from bnclassify.verification.show_work import joints_of, write_work
from bnclassify.verification.twins import hand_nodes, plain_evidence
from bnclassify.verification.verdict import Tally

ROUTE = "the file's checks"
_LOOSEST = Fraction(5, 1000)  # the most that a written decimal may be off, however few its digits


class CheckComparison:
    """Compares one check with the model that it is about: the file's model, with any nodes in `do` set."""

    def __init__(self, model: Model, nodes: HandNodes, check: Check, tally: Tally) -> None:
        if check.do:
            model = Model(set_nodes(network_of(model), check.do))
        # Only a check of the file's own network can be a case for the engines too.
        self._is_of_the_file = not (check.do or network_of(model).decisions)
        if not self._is_of_the_file:
            model = solved_for(model, check.given)
            nodes = hand_nodes(network_of(model))
        self._model, self._nodes, self._check, self._tally = model, nodes, check, tally
        self._targets = check.targets(model.label)
        self.calculation = Calculation(nodes, plain_evidence(nodes, check.given), self._targets)
        self._joints = joints_of(model, self.calculation, check.given)

    def compare(self) -> WorkedCase | None:
        """Compare all that the check states, and return it as a case for the engines if it is a plain query."""
        check, joints, total = self._check, self._joints, add(self._joints)
        if check.probability is not None:
            self._compare_number("P(evidence)", check.probability, total)
        if check.most_probable:
            self._compare_most_probable(check.most_probable, total)
        priors = joints_of(self._model, Calculation(self._nodes, {}, self._targets), {})
        quantities: dict[str, Sequence[Amount | None]] = {
            "joint": joints,
            "likelihood": list(map(share_of, joints, priors)),
            "posterior": [share_of(joint, total) for joint in joints],
        }
        settings = list(product(*(self._nodes[name].states for name in self._targets)))
        for quantity, numbers in check.numbers.items():
            for states, written in _flattened(numbers):
                amount = quantities[quantity][settings.index(states)]
                self._compare_number(f"the {quantity} of {listing(states)}", written, amount)
        for hypothesis, written in check.hypotheses.items():
            ranked = quantities["joint" if hypothesis == "map" else "likelihood"]
            found = (
                settings[ties(ranked)[0]][0] if total.fraction else "none, since the evidence is impossible"
            )
            self._note(1.0, found != written, f"the {hypothesis.upper()} hypothesis", written, found)
        is_query = len(self._targets) == 1 and self._is_of_the_file and self.calculation.is_feasible
        if not is_query:
            return None
        return WorkedCase(Case(check.given, self._targets[0]), joints, self._work, self.calculation.is_rough)

    def _compare_number(self, what: str, written: str, amount: Amount | None) -> None:
        if amount is None:
            self._note(1.0, True, what, written, "none, since it would divide by 0")
            return
        error = abs(_fraction(amount) - (read_number(written) or 0))
        allowed = allowed_error(written, self._check.tolerance)
        rounding = _fraction(amount) / 10**9 if amount.exponent else 0
        self._note(
            float(min(error, Fraction(10**300))),
            error > allowed + rounding,
            what,
            written,
            write_amount(amount),
        )

    def _compare_most_probable(self, written: Mapping[str, str], total: Amount) -> None:
        """Compare the written assignment with the most probable one. If several tie, any of them will do."""
        given, found, failed = self._check.given, "none, since the evidence is impossible", True
        if total.fraction:
            best = self._model.most_probable(given, list(written))
            whole = {**given, **written}
            (of_written,) = joints_of(
                self._model, Calculation(self._nodes, plain_evidence(self._nodes, whole)), whole
            )
            found, failed = _assignment(best.states), (of_written / total).log < best.log_probability - 1e-9
        self._note(1.0, failed, "the most probable assignment", _assignment(written), found)

    def _note(self, error: float, failed: bool, what: str, written: str, found: str) -> None:
        message = (
            f"{self._check.place or 'a check'}: {what} is written as {written}, but the model gives {found}."
        )
        self._tally.note(ROUTE, error * failed, lambda: message, self._work, failed=failed)

    def _work(self) -> str:
        return (
            write_work(self._model, self._nodes, self._check.given, *self._targets)
            if len(self._targets) == 1
            else ""
        )


def allowed_error(written: str, tolerance: Fraction | None) -> Fraction:
    return min(precision(written), _LOOSEST) if tolerance is None else tolerance


def _assignment(states: Mapping[str, object]) -> str:
    return listing((f"{name}={state}" for name, state in states.items()), len(states))


def _flattened(nested: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(nested, str):
        yield (), nested
    else:
        yield from (
            ((state, *rest), text) for state, inner in nested.items() for rest, text in _flattened(inner)
        )


def _fraction(amount: Amount) -> Fraction:
    if not amount.exponent:
        return amount.fraction
    return Fraction(amount.value) if abs(amount.log) < 1000 else Fraction(0 if amount.log < 0 else 10**400)
