"""A row as SQL sees it, exactly or through the plain lines of a card, and its score in points."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from bnclassify.errors import Error
from bnclassify.factors.arrays import Floats, align
from bnclassify.formats.sql.dialects import Expression, balanced, choose, first_of, greatest, number, raw
from bnclassify.formats.sql.kinds import KINDS
from bnclassify.formats.sql.plain import PlainCells
from bnclassify.formats.sql.scoring import Scoring
from bnclassify.formats.sql.working import Working
from bnclassify.inference.batch.plan import LOG_ZERO, ScoringPlan
from bnclassify.network.additive import Card, obstacle
from bnclassify.network.card_lines import reason_features
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.network.tables.terms import Bias, Terms

_MOST_POINTS = 2.0**53


def check_additive(network: Network, wanted: str, *, any_labels: bool) -> None:
    if fault := obstacle(network, any_labels=any_labels):
        raise Error(f"this model cannot have {wanted}, as a scorecard or Naive Bayes can: {fault}.")


class Row(ABC):
    log_joints: list[Expression]  # of each label, up to a constant
    is_answered: Expression | None  # None: every possible row is

    def __init__(self, plan: ScoringPlan, work: Working) -> None:
        self._plan, self._work = plan, work

    @abstractmethod
    def by_state(self, name: str, values: Sequence[Expression]) -> Expression:
        """The value of the row's state of a variable; NULL if it has none."""

    @abstractmethod
    def number(self, name: str) -> Expression:
        """The row's value of a leaf, or NULL."""

    @abstractmethod
    def points(self, name: str, card: Card) -> Expression:
        """The whole points of the row's line; NULL if it has none."""

    def leaf_logs(self, name: str, label: int) -> Expression:
        """The log likelihood of a leaf whose only parent, if any, is the label; NULL where it is unobserved."""
        leaf, value, target = self._plan.leaves[name], self.number(name), self._plan.target
        score = KINDS[leaf.type].score
        assert score is not None

        def pick(own: Floats) -> Expression:
            return exp.paren(number(align(own, leaf.parents, [target]).take(label, mode="clip")))

        return choose([(exp.not_(value.is_(exp.null())), score(leaf, value, pick))])

    def leaf_weight(self, name: str, towards: int) -> Expression:
        return exp.paren(self.leaf_logs(name, towards) - self.leaf_logs(name, 1 - towards))


class ExactRow(Row):
    def __init__(self, plan: ScoringPlan, work: Working) -> None:
        super().__init__(plan, work)
        self.scoring = Scoring(plan, work)
        self.log_joints, self.is_answered = self.scoring.log_joints(), self.scoring.fits

    def by_state(self, name: str, values: Sequence[Expression]) -> Expression:
        return choose([(exp.convert(at), value) for at, value in enumerate(values)], self.number(name))

    def number(self, name: str) -> Expression:
        return self.scoring.values[name].copy()

    def points(self, name: str, card: Card) -> Expression:
        return raw(self._work.sql.entry(card.points[name].tolist(), self.number(name).name))


class PlainRow(Row):
    """With two labels, each feature gives its line's points before rounding. Otherwise it gives a log for each."""

    def __init__(self, plan: ScoringPlan, work: Working) -> None:
        super().__init__(plan, work)
        self._cells, self._lines = PlainCells(work.sql, plan.gap_spellings), dict[str, Expression]()
        work.stages.append(self._lines)
        self._points: dict[str, Expression] = {}
        has_zeros = not all(node.probabilities.all() for node in plan.network.variables.values())
        is_card = obstacle(plan.network) is None and not has_zeros
        self.log_joints = self._from_card(Card.of(plan.network)) if is_card else self._from_tables()
        self.is_answered = exp.not_(balanced(self.log_joints, exp.Add).is_(exp.null()))

    def by_state(self, name: str, values: Sequence[Expression]) -> Expression:
        return self._cells.by_state(self._plan.network.variables[name], values)

    def number(self, name: str) -> Expression:
        return self._cells.number(self._plan.leaves[name])

    def points(self, name: str, card: Card) -> Expression:
        return exp.Round(this=self._points[name].copy())

    def _from_card(self, card: Card) -> list[Expression]:
        network, scale = self._plan.network, float(card.scale.of_weight(1.0))
        counted = set(reason_features(network, card))
        for name in self._plan.inputs:
            is_leaf = name in network.leaves
            if name not in counted and (is_leaf or not self._is_linked(name)):
                continue
            if is_leaf:
                line: Expression = self.leaf_weight(name, card.positive) * exp.paren(number(scale))
            else:
                points = card.scale.of_weight(card.weights[name])
                # Databases round a half away from zero, and the card rounds it to an even number.
                points = np.where(points % 1 == 0.5, points + 1e-11 * (card.points[name] - points), points)
                line = self.by_state(name, [number(own + 0.0) for own in points])
            self._points[name] = self._work.column(self._lines, f"points_{name}", line)
        total = exp.paren(balanced([*self._points.values()] or [number(0)], exp.Add))
        odds = number(card.prior) + exp.Div(this=total, expression=exp.paren(number(scale)), typed=True)
        (log_odds,) = self._work.stage("log_odds", [exp.cast(odds, "DOUBLE")])
        return [log_odds if label == card.positive else number(0) for label in range(2)]

    def _is_linked(self, name: str) -> bool:
        """Whether a gap in this variable would change what the other features are worth."""
        network = self._plan.network
        return bool(network.children[name] or set(network.nodes[name].parents) - {network.label})

    def _from_tables(self) -> list[Expression]:
        network, sums = self._plan.network, []
        label = network.variables[self._plan.target]
        bias = label.log_probabilities - (label.table.passed if isinstance(label.table, Bias) else 0.0)
        for at, state in enumerate(label.states):
            terms = [number(max(bias[at], LOG_ZERO))]
            for name, node in self._plan.inputs.items():
                if (line := self._logs(node, at)) is not None:
                    terms.append(self._work.column(self._lines, f"{name}_if_{state}", line))
            sums.append(exp.cast(balanced(terms, exp.Add), "DOUBLE"))
        return self._work.stage("score", sums)

    def _logs(self, node: Node, label: int) -> Expression | None:
        is_direct = node.parents == (self._plan.target,)
        if not isinstance(node, Discrete):
            return self.leaf_logs(node.name, label) if is_direct else None
        if isinstance(node.table, Terms):
            logs = node.table.weights[label]
        elif is_direct:
            logs = np.maximum(node.log_probabilities[label], LOG_ZERO)
        elif self._is_linked(node.name):
            logs = np.zeros(len(node.states))
        else:
            return None
        return self.by_state(node.name, list(map(number, logs)))


def score_of(network: Network, row: Row) -> Expression:
    """As `Card.scores`: the base plus the row's points, or else its exact log-odds on the same scale, rounded."""
    card = Card.of(network)
    total = balanced([exp.convert(card.base), *(row.points(name, card) for name in card.in_use)], exp.Add)
    if isinstance(row, PlainRow) and not network.leaves:
        return exp.cast(total, "BIGINT")
    if network.leaves:
        total = choose(
            [(balanced([row.number(name).is_(exp.null()) for name in network.leaves], exp.And), total)]
        )
    odds = exp.paren(row.log_joints[card.positive] - row.log_joints[1 - card.positive])
    slope = exp.paren(number(float(card.scale.of_weight(1.0))))
    exact = rounded(number(float(card.scale.of_log_odds(0.0))) + odds * slope)
    return exp.cast(first_of([total, exact]), "BIGINT")


def rounded(points: Expression) -> Expression:
    """To a whole number that a double can hold."""
    held = exp.Least(
        this=greatest([points, number(-_MOST_POINTS)]), expressions=[number(_MOST_POINTS)], ignore_nulls=True
    )
    return exp.Round(this=held)
