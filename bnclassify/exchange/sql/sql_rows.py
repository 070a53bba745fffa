"""A row as SQL sees it, exactly or through the plain lines of a card, and its score in points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from sqlglot import exp

from bnclassify.basics.arrays import Floats, align
from bnclassify.errors import Error
from bnclassify.exchange.sql.dialects import (
    Expression,
    balanced,
    choose,
    first_of,
    greatest,
    raw,
    sql_number,
)
from bnclassify.exchange.sql.sql_kinds import KINDS
from bnclassify.exchange.sql.sql_scoring import SqlScoring
from bnclassify.exchange.sql.sql_units import AmountStages
from bnclassify.exchange.sql.working_columns import WorkingColumns
from bnclassify.inference.batch.scoring_plan import LOG_ZERO, ScoringPlan
from bnclassify.network.additive import additive_logs, why_not_additive
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.scorecards.card import Scorecard
from bnclassify.tabular.cell_codes import UNOBSERVED
from bnclassify.tabular.spelling.names import MISSING_STATE, State, missing_numbers
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER, write_number

_MOST_POINTS = 2.0**53
CaseBranch = tuple[Expression, Expression]


def check_additive(network: Network, wanted: str, *, any_labels: bool) -> None:
    if fault := why_not_additive(network, any_labels=any_labels):
        raise Error(f"this model cannot have {wanted}, as a scorecard or Naive Bayes can: {fault}.")


class SqlRow(ABC):
    """One row of the table that a query scores, with the expressions for its cells and its log joints."""

    log_joints: list[Expression]  # one for each label, up to a constant
    is_answered: Expression | None  # None if every possible row is answered

    def __init__(self, plan: ScoringPlan, work: WorkingColumns) -> None:
        self._plan, self._work = plan, work

    @abstractmethod
    def by_state(self, name: str, values: Sequence[Expression]) -> Expression:
        """The value of the row's state of a variable; NULL if it has none."""

    @abstractmethod
    def number(self, name: str) -> Expression:
        """The row's value of a leaf, or NULL."""

    @abstractmethod
    def points(self, name: str, card: Scorecard) -> Expression:
        """The whole points of the row's line; NULL if it has none."""

    def leaf_logs(self, name: str, label: int) -> Expression:
        """The log likelihood of a leaf whose only parent, if any, is the label; NULL where it is unobserved."""
        leaf, value, target = self._plan.leaves[name], self.number(name), self._plan.target
        score = KINDS[leaf.type].score
        assert score is not None

        def pick(values: Floats) -> Expression:
            return exp.paren(sql_number(align(values, leaf.parents, [target]).take(label, mode="clip")))

        return choose([(exp.not_(value.is_(exp.null())), score(leaf, value, pick))])

    def leaf_weight(self, name: str, towards: int) -> Expression:
        return exp.paren(self.leaf_logs(name, towards) - self.leaf_logs(name, 1 - towards))


class ExactRow(SqlRow):
    """A row that is read as `predict` reads it, with its gaps summed out."""

    def __init__(self, plan: ScoringPlan, work: WorkingColumns) -> None:
        super().__init__(plan, work)
        self.scoring = SqlScoring(plan, work)
        self.log_joints, self.is_answered = self.scoring.log_joints(), self.scoring.fits

    def by_state(self, name: str, values: Sequence[Expression]) -> Expression:
        return choose([(exp.convert(at), value) for at, value in enumerate(values)], self.number(name))

    def number(self, name: str) -> Expression:
        return self.scoring.values[name].copy()

    def points(self, name: str, card: Scorecard) -> Expression:
        return raw(self._work.sql.entry(card.state_points[name].tolist(), self.number(name).name))


class PlainRow(SqlRow):
    """A row that is read by one plain CASE for each feature.

    With two labels, each feature gives its line's points as the model has them, which may not be whole.
    Otherwise it gives a log for each label.
    """

    def __init__(self, plan: ScoringPlan, work: WorkingColumns) -> None:
        super().__init__(plan, work)
        self._cells, self._lines = PlainCells(work, plan), dict[str, Expression]()
        work.stages.append(self._lines)
        self._points: dict[str, Expression] = {}
        has_zeros = not all(node.probabilities.all() for node in plan.network.variables.values())
        is_card = why_not_additive(plan.network) is None and not has_zeros
        self.log_joints = self._from_card(Scorecard.of(plan.network)) if is_card else self._from_tables()
        self.is_answered = exp.not_(balanced(self.log_joints, exp.Add).is_(exp.null()))

    def by_state(self, name: str, values: Sequence[Expression]) -> Expression:
        return self._cells.by_state(self._plan.network.variables[name], values)

    def number(self, name: str) -> Expression:
        return self._cells.number(self._plan.leaves[name])

    def points(self, name: str, card: Scorecard) -> Expression:
        return exp.Round(this=self._points[name].copy())

    def _from_card(self, card: Scorecard) -> list[Expression]:
        network, scale = self._plan.network, float(card.scale.of_weight(1.0))
        counted = set(card.scored_features)
        for name in self._plan.inputs:
            is_leaf = name in network.leaves
            if name not in counted and (is_leaf or not self._is_linked(name)):
                continue
            if is_leaf:
                line: Expression = self.leaf_weight(name, card.positive_at) * exp.paren(sql_number(scale))
            else:
                points = card.scale.of_weight(card.weights[name])
                points = np.where(
                    np.isclose(points, card.state_points[name], 0, 1e-9), card.state_points[name], points
                )
                # Databases round a half away from zero, and the card rounds it to an even number.
                points = np.where(
                    points % 1 == 0.5, points + 1e-11 * (card.state_points[name] - points), points
                )
                line = self.by_state(name, [sql_number(of_state + 0.0) for of_state in points])
            self._points[name] = self._work.column(self._lines, f"points_{name}", line)
        total = exp.paren(balanced([*self._points.values()] or [sql_number(0)], exp.Add))
        odds = sql_number(card.prior) + exp.Div(
            this=total, expression=exp.paren(sql_number(scale)), typed=True
        )
        (log_odds,) = self._work.stage("log_odds", [exp.cast(odds, "DOUBLE")])
        return [log_odds if label == card.positive_at else sql_number(0) for label in range(2)]

    def _is_linked(self, name: str) -> bool:
        """Whether a gap in this variable would change what the other features are worth."""
        network = self._plan.network
        return bool(network.children[name] or set(network.nodes[name].parents) - {network.label})

    def _from_tables(self) -> list[Expression]:
        network, sums = self._plan.network, []
        label_logs, feature_logs = additive_logs(network)
        for at, state in enumerate(network.variables[self._plan.target].states):
            terms = [sql_number(max(label_logs[at], LOG_ZERO))]
            for name in self._plan.inputs:
                if (line := self._logs(name, feature_logs.get(name), at)) is not None:
                    terms.append(self._work.column(self._lines, f"{name}_if_{state}", line))
            sums.append(exp.cast(balanced(terms, exp.Add), "DOUBLE"))
        return self._work.stage("score", sums)

    def _logs(self, name: str, logs: Floats | None, label: int) -> Expression | None:
        """What a feature adds to one label's log joint, given its logs[label, state] if it has any."""
        node = self._plan.network.nodes[name]
        if not node.is_variable:
            return self.leaf_logs(name, label) if node.parents == (self._plan.target,) else None
        if logs is None and not self._is_linked(name):
            return None
        by_state = np.zeros(len(node.states)) if logs is None else np.maximum(logs[label], LOG_ZERO)
        return self.by_state(name, list(map(sql_number, by_state)))


def score_of(network: Network, row: SqlRow) -> Expression:
    """The score as in `Scorecard.scores`: the base plus the row's points, or else its exact log-odds in points."""
    card = Scorecard.of(network)
    total = balanced([exp.convert(card.base), *(row.points(name, card) for name in card.in_use)], exp.Add)
    if isinstance(row, PlainRow) and not network.leaves:
        return exp.cast(total, "BIGINT")
    if network.leaves:
        total = choose(
            [(balanced([row.number(name).is_(exp.null()) for name in network.leaves], exp.And), total)]
        )
    odds = exp.paren(row.log_joints[card.positive_at] - row.log_joints[1 - card.positive_at])
    slope = exp.paren(sql_number(float(card.scale.of_weight(1.0))))
    exact = whole_points(sql_number(float(card.scale.of_log_odds(0.0))) + odds * slope)
    return exp.cast(first_of([total, exact]), "BIGINT")


def whole_points(points: Expression) -> Expression:
    """Points rounded to a whole number that a double can hold."""
    held = exp.Least(
        this=greatest([points, sql_number(-_MOST_POINTS)]),
        expressions=[sql_number(_MOST_POINTS)],
        ignore_nulls=True,
    )
    return exp.Round(this=held)


class PlainCells:
    """Writes a feature's lines on a scorecard as one CASE over its typed column, laid out for a person to read."""

    def __init__(self, work: WorkingColumns, plan: ScoringPlan) -> None:
        self._sql, self._gaps = work.sql, plan.gap_spellings
        # The training rows had their units in the cells, so those columns are read first, as `predict` reads them.
        cells, amounts, self._amounts = dict[str, Expression](), AmountStages(work), {}
        for name, node in ((name, node) for name, node in plan.inputs.items() if node.unit):
            text = self._sql.text_of(name)
            plain = work.column(cells, "number", self._sql.number_of(name, text.copy()))
            self._amounts[name] = amounts.number(node.notation, plain, work.column(cells, "text", text))
        work.stages += [cells, *amounts.stages]

    def by_state(self, node: Discrete, values: Sequence[Expression]) -> Expression:
        """A CASE that gives the value of the cell's state. States with equal values share a line."""
        gap = exp.null() if node.coding.gap == UNOBSERVED else values[node.coding.gap]
        holds_numbers = node.takes_numbers or node.dtype == "integer"
        lines = (self._of_numbers if holds_numbers else self._of_names)(node, values, gap)
        written = (
            f"\n  WHEN {self._sql.written(test)} THEN {self._sql.written(then)}" for test, then in lines
        )
        return raw(f"CASE{''.join(written)}\nEND")

    def number(self, node: Node) -> Expression:
        column = self._amounts[node.name].copy() if node.unit else self._sql.cell(node.name)
        faults = [self._is_gap(column, column), self._sql.is_mistyped(column)]
        is_huge = exp.Abs(this=column.copy()) > sql_number(LARGEST_NUMBER)
        return choose([(exp.or_(*faults, is_huge), exp.null())]).else_(exp.cast(column, "DOUBLE"))

    def _of_names(
        self, node: Discrete, values: Sequence[Expression], gap: Expression
    ) -> Iterator[CaseBranch]:
        column = self._sql.cell(node.name)
        states = [
            (state, value)
            for state, value in zip(node.typed_states, values, strict=True)
            if state != MISSING_STATE
        ]
        loose = self._names_in_any_case(node)
        exact = [(self._constant(state), value) for state, value in states if state not in loose]
        yield from _grouped_branches(column, exact)
        lowered = [
            (exp.Lower(this=self._constant(state)), value) for state, value in states if state in loose
        ]
        yield from _grouped_branches(exp.Lower(this=exp.Trim(this=exp.cast(column, "TEXT"))), lowered)
        if node.gap_is_state:
            blanks = [] if node.dtype else [column.isin(*map(self._sql.string, ["", *sorted(self._gaps)]))]
            yield exp.or_(column.is_(exp.null()), *blanks), gap

    def _names_in_any_case(self, node: Discrete) -> set[State]:
        """The states that the training rows may have had in other cases, or with blanks around them."""
        if node.is_written or node.dtype:
            return set()
        gaps = {gap.lower() for gap in self._gaps}
        cased = (name for name in node.states if name.lower() != name.upper() and name.lower() not in gaps)
        return {name for name in cased if node.names.find_folded(name) is not None}

    def _of_numbers(
        self, node: Discrete, values: Sequence[Expression], gap: Expression
    ) -> Iterator[CaseBranch]:
        coding, column = node.coding, self._sql.cell(node.name)
        value, special = column, node.special_states
        words = [
            (self._sql.string(word), values[coding.names[word]]) for word in special if word in coding.names
        ]
        if is_text := bool(words or node.unit):  # a column that may hold a word or a unit
            text = exp.cast(column, "TEXT")
            yield from _grouped_branches(text, words)
            yield (
                exp.or_(
                    column.is_(exp.null()),
                    text.isin(*map(self._sql.string, sorted({"", "NaN", "nan", *self._gaps}))),
                ),
                gap,
            )
            value = self._amounts[node.name].copy() if node.unit else self._sql.number_in(text)
        elif (is_mistyped := self._sql.is_mistyped(column)) is not None:
            yield is_mistyped, exp.null()
        if not coding.snaps_whole_numbers:
            yield from _grouped_branches(
                value, [(_card_number(key), values[at]) for key, at in coding.numbers.items()]
            )
        if not is_text or missing_numbers(self._gaps):
            yield self._is_gap(column, value), gap
        if coding.snaps_whole_numbers:
            yield value.neq(exp.Round(this=value.copy())), exp.null()
        edges = [float(math.floor(edge)) if coding.snaps_whole_numbers else edge for edge in coding.edges]
        found = [values[at] for at in coding.intervals]
        lines = [
            (edge, result)
            for edge, result, above in zip(edges, found, found[1:], strict=False)
            if result != above
        ]
        yield from ((value <= _card_number(edge), result) for edge, result in lines)
        if found:
            yield (
                (value > _card_number(lines[-1][0]) if lines else exp.not_(value.is_(exp.null()))),
                found[-1],
            )

    def _is_gap(self, column: Expression, value: Expression) -> Expression:
        codes = [_card_number(float(code)) for code in sorted(missing_numbers(self._gaps))]
        return exp.or_(column.is_(exp.null()), self._sql.is_nan(value), value.isin(*codes) if codes else None)

    def _constant(self, state: object) -> Expression:
        return self._sql.string(state) if isinstance(state, str) else exp.convert(state)


def _grouped_branches(column: Expression, pairs: Sequence[CaseBranch]) -> Iterator[CaseBranch]:
    groups: dict[Expression, list[Expression]] = {}
    for key, value in pairs:
        groups.setdefault(value, []).append(key)
    for value, keys in groups.items():
        yield (column.isin(*keys) if len(keys) > 1 else column.eq(keys[0])), value


def _card_number(value: float) -> Expression:
    """A number as the card has it. A long decimal is written as a double, as fixed point may round it otherwise."""
    text = write_number(float(value))
    return exp.Literal(this=text, is_string=False) if len(text) < 15 else sql_number(value)
