"""A feature's cell in SQL: its text, its number, and whether it is a gap or was left unread."""

from functools import cached_property
from itertools import count

from sqlglot import exp

from bnclassify.exchange.sql.dialects import Expression, choose, first_of, sql_number
from bnclassify.exchange.sql.sql_units import amount_in, multiplied
from bnclassify.exchange.sql.working_columns import WorkingColumns
from bnclassify.exchange.unread_numbers import number_signs
from bnclassify.network.nodes import Discrete, Node
from bnclassify.tabular.spelling.names import missing_numbers
from bnclassify.tabular.spelling.words import PADDING

_NAN_SPELLINGS = ("NaN", "nan", "-nan")  # as the databases write a float's
# `predict` looks past these around a number or a state, but not around NA, nor where case tells two states apart.
_INVISIBLE = "".join(blank for blank in PADDING if not blank.isspace() and blank != "\0")


class SqlCell:
    """A node's cell, in a column of any type. Its text and its number become working columns when first asked for."""

    def __init__(self, node: Node, work: WorkingColumns, gap_spellings: frozenset[str]) -> None:
        self.sql, self.gap_spellings = work.sql, gap_spellings
        self._node, self._work = node, work
        self.gap_numbers = sorted(map(float, missing_numbers(gap_spellings)))

    def text(self) -> Expression:
        return self._text.copy()

    def any_number(self) -> Expression:
        return self._number.copy()

    def number(self) -> Expression:
        """NULL unless the cell is a number that does not mean "missing"."""
        value = self.any_number()
        return (
            exp.paren(choose([(exp.not_(self._is_gap_number(value)), value)])) if self.gap_numbers else value
        )

    def is_gap(self) -> Expression:
        sql, name = self.sql, self._node.name
        is_spelled: Expression = self.text().isin(*map(sql.string, ["", *sorted(self.gap_spellings)]))
        if isinstance(self._node, Discrete) and self._node.gap_is_state:
            is_spelled = exp.and_(is_spelled, exp.or_(self.text().eq(""), self._is_all_visible()))
        tests = [
            sql.cell(name).is_(exp.null()),
            is_spelled,
            exp.and_(self.text().isin(*_NAN_SPELLINGS), sql.is_float(name)),
        ]
        if self.gap_numbers:  # a code for a gap has no unit
            tests.append(self._is_gap_number(sql.number_of(name, sql.text_of(name))))
        return exp.or_(*tests, copy=False)

    def unread(self, reading: Expression, if_number: int = 1) -> Expression:
        """1 if the cell is no gap, and yet its `reading` is NULL; else 0.

        It is `if_number` where the query found no number in the cell, and `predict` might.
        """
        cases = [(exp.or_(exp.not_(reading.is_(exp.null())), self.is_gap()), exp.convert(0))]
        if if_number != 1 and (signs := number_signs(self._node)):
            tests = [self.number().is_(exp.null()), self.sql.has_one_of(self._text, signs.digits)]
            if signs.letters:
                tests.append(exp.not_(self.sql.has_one_of(self._text, signs.letters)))
                tests.append(exp.not_(self.sql.has_one_of(self._text, signs.first_letters, at_start=True)))
            cases.append((exp.and_(*tests, copy=False), exp.convert(if_number)))
        return choose(cases).else_(exp.convert(1), copy=False)

    def _is_all_visible(self) -> Expression:
        return exp.not_(self.sql.has_one_of(exp.cast(self.sql.cell(self._node.name), "TEXT"), _INVISIBLE))

    def _is_gap_number(self, value: Expression) -> Expression:
        return value.isin(*map(sql_number, self.gap_numbers))

    @cached_property
    def _text(self) -> Expression:
        node = self._node
        text = (self.sql.text_unless_number if node.takes_numbers else self.sql.text_of)(node.name)
        if isinstance(node, Discrete) and not node.takes_numbers and _has_lookalikes(node):
            text = choose([(self._is_all_visible(), text)])
        return self._work.reading(0, f"text_{node.name}", text)

    @cached_property
    def _number(self) -> Expression:
        sql, node, depths = self.sql, self._node, count(1)
        ways, kind = [sql.number_of(node.name, sql.text_of(node.name))], f"number_{node.name}"

        def step(value: Expression) -> Expression:
            return self._work.reading(next(depths), "step", value)

        if node.unit:
            ways.append(amount_in(sql, node, self.text(), step))
        elif node.takes_numbers:
            ways.append(multiplied(sql, node.name))
        return self._work.reading(next(depths) if node.unit else 0, kind, first_of(ways))


def _has_lookalikes(node: Discrete) -> bool:
    return any(node.names.find_folded(state) != at for at, state in enumerate(node.states))


class GapLineCell(SqlCell):
    """A cell whose long test for a gap is a working column, so that its line on a plain card stays short."""

    def is_gap(self) -> Expression:
        return self._gap.copy()

    @cached_property
    def _gap(self) -> Expression:
        return self._work.reading(1, f"gap_{self._node.name}", super().is_gap())


class NumericCell(SqlCell):
    """A cell in a column that the database holds as numbers, which takes far less SQL to read."""

    def is_gap(self) -> Expression:
        if self.sql.takes_text_for_numbers:
            return super().is_gap()
        return self.number().is_(exp.null())

    def text(self) -> Expression:
        return self.sql.text_of(self._node.name)

    @cached_property
    def _number(self) -> Expression:
        name = self._node.name
        return self._work.reading(0, f"number_{name}", self.sql.typed_number(name))
