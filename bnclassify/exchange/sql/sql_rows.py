"""A row as SQL sees it, exactly or through the plain lines of a card, and its score in points."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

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
from bnclassify.exchange.sql.plain_lines import plain_case, plain_cell
from bnclassify.exchange.sql.sql_cells import SqlCell
from bnclassify.exchange.sql.sql_kinds import KINDS
from bnclassify.exchange.sql.sql_scoring import SqlScoring
from bnclassify.exchange.sql.working_columns import WorkingColumns
from bnclassify.inference.batch.scoring_plan import LOG_ZERO, ScoringPlan
from bnclassify.network.additive import additive_logs, why_not_additive
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard

_MOST_POINTS = 2.0**53


def check_additive(network: Network, wanted: str, *, any_labels: bool) -> None:
    if fault := why_not_additive(network, any_labels=any_labels):
        raise Error(f"this model cannot have {wanted}, as a scorecard or Naive Bayes can: {fault}.")


class SqlRow(ABC):
    """One row of the table that a query scores, with the expressions for its cells and its log joints."""

    log_joints: list[Expression]  # one for each label, up to a constant
    is_answered: Expression
    unread: Expression  # how many cells are no gaps, and yet gave the model nothing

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
        cells = {name: SqlCell(node, work, plan.gap_spellings) for name, node in plan.inputs.items()}
        read = [KINDS[node.type].read(node, cells[name]) for name, node in plan.inputs.items()]
        values = dict(zip(cells, work.stage("value", read), strict=True))
        # One sum tells two things: an unread number also adds `many`, which is more than all the cells.
        many = len(cells) + 1
        counts = [cells[name].unread(value, if_number=1 + many) for name, value in values.items()]
        (tally,) = work.stage("unread", [balanced(counts or [exp.convert(0)], exp.Add)])
        self.scoring = SqlScoring(plan, work, values)
        self.log_joints = self.scoring.log_joints()
        self.is_answered = exp.and_(tally < many, self.scoring.fits)
        # Some drivers would take the sign of a remainder, %, for a parameter.
        self.unread = raw(f"{tally.name} - {many} * ({tally.name} {work.sql.whole_division} {many})")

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
        self._cells = {name: plain_cell(node, work, plan.gap_spellings) for name, node in plan.inputs.items()}
        self._lines: dict[str, Expression] = {}
        work.stages.append(self._lines)
        self._points: dict[str, Expression] = {}
        # For each feature that counts, a column that is NULL where the row has no line.
        self._read: dict[str, Expression] = {}
        has_zeros = not all(node.probabilities.all() for node in plan.network.variables.values())
        is_card = why_not_additive(plan.network) is None and not has_zeros
        self.log_joints = self._from_card(Scorecard.of(plan.network)) if is_card else self._from_tables()
        self.is_answered = exp.not_(balanced(self.log_joints, exp.Add).is_(exp.null()))
        counts = [self._cells[name].unread(line) for name, line in self._read.items()]
        (self.unread,) = work.stage("unread", [balanced(counts or [exp.convert(0)], exp.Add)])

    def by_state(self, name: str, values: Sequence[Expression]) -> Expression:
        return plain_case(self._plan.network.variables[name], self._cells[name], values)

    def number(self, name: str) -> Expression:
        leaf = self._plan.leaves[name]
        return KINDS[leaf.type].read(leaf, self._cells[name])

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
            self._read[name] = self._points[name] = self._work.column(self._lines, f"points_{name}", line)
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
                    self._read[name] = self._work.column(self._lines, f"{name}_if_{state}", line)
                    terms.append(self._read[name].copy())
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
