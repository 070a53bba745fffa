"""The lines of a card as one CASE over a typed column, laid out for a person to read."""

import math
from collections.abc import Iterator, Sequence

from sqlglot import exp

from bnclassify.exchange.sql.dialects import Expression, SqlDialect, choose, raw, sql_number
from bnclassify.network.nodes import Discrete, Node
from bnclassify.tabular.cell_codes import UNOBSERVED
from bnclassify.tabular.spelling.names import MISSING_STATE, missing_numbers
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER, write_number

CaseBranch = tuple[Expression, Expression]


class PlainCells:
    def __init__(self, sql: SqlDialect, gaps: frozenset[str]) -> None:
        self._sql, self._gaps = sql, gaps

    def by_state(self, node: Discrete, values: Sequence[Expression]) -> Expression:
        """States with equal values share a line."""
        gap = exp.null() if node.coding.gap == UNOBSERVED else values[node.coding.gap]
        holds_numbers = node.takes_numbers or node.dtype == "integer"
        lines = (self._of_numbers if holds_numbers else self._of_names)(node, values, gap)
        written = (
            f"\n  WHEN {self._sql.written(test)} THEN {self._sql.written(then)}" for test, then in lines
        )
        return raw(f"CASE{''.join(written)}\nEND")

    def number(self, node: Node) -> Expression:
        column = self._sql.cell(node.name)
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
        yield from _grouped(column, [(self._constant(state), value) for state, value in states])
        if node.gap_is_state:
            blanks = [] if node.dtype else [column.isin(*map(self._sql.string, ["", *sorted(self._gaps)]))]
            yield exp.or_(column.is_(exp.null()), *blanks), gap

    def _of_numbers(
        self, node: Discrete, values: Sequence[Expression], gap: Expression
    ) -> Iterator[CaseBranch]:
        coding, column = node.coding, self._sql.cell(node.name)
        value, special = column, node.special_states
        if words := [
            (self._sql.string(word), values[coding.names[word]]) for word in special if word in coding.names
        ]:
            # A column that may hold a word is text.
            text = exp.cast(column, "TEXT")
            yield from _grouped(text, words)
            yield (
                exp.or_(column.is_(exp.null()), text.isin(*map(self._sql.string, ["", *sorted(self._gaps)]))),
                gap,
            )
            value = self._sql.number_in(text)
        elif (is_mistyped := self._sql.is_mistyped(column)) is not None:
            yield is_mistyped, exp.null()
        if not coding.stands_in:
            yield from _grouped(value, [(_exact(key), values[at]) for key, at in coding.numbers.items()])
        if not words or missing_numbers(self._gaps):
            yield self._is_gap(column, value), gap
        if coding.stands_in:
            yield value.neq(exp.Round(this=value.copy())), exp.null()
        edges = [float(math.floor(edge)) if coding.stands_in else edge for edge in coding.edges]
        found = [values[at] for at in coding.intervals]
        lines = [
            (edge, own) for edge, own, above in zip(edges, found, found[1:], strict=False) if own != above
        ]
        yield from ((value <= _exact(edge), own) for edge, own in lines)
        if found:
            yield (value > _exact(lines[-1][0]) if lines else exp.not_(value.is_(exp.null()))), found[-1]

    def _is_gap(self, column: Expression, value: Expression) -> Expression:
        codes = [_exact(float(code)) for code in sorted(missing_numbers(self._gaps))]
        return exp.or_(column.is_(exp.null()), self._sql.is_nan(value), value.isin(*codes) if codes else None)

    def _constant(self, state: object) -> Expression:
        return self._sql.string(state) if isinstance(state, str) else exp.convert(state)


def _grouped(column: Expression, pairs: Sequence[CaseBranch]) -> Iterator[CaseBranch]:
    groups: dict[Expression, list[Expression]] = {}
    for key, value in pairs:
        groups.setdefault(value, []).append(key)
    for value, keys in groups.items():
        yield (column.isin(*keys) if len(keys) > 1 else column.eq(keys[0])), value


def _exact(value: float) -> Expression:
    """As the card has it. A long decimal is written as a double, since a fixed-point number may round otherwise."""
    text = write_number(float(value))
    return exp.Literal(this=text, is_string=False) if len(text) < 15 else sql_number(value)
