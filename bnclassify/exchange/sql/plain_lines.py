"""A feature's lines on a scorecard as one CASE, laid out for a person to read."""

import math
from collections.abc import Iterator, Sequence

from sqlglot import exp

from bnclassify.exchange.sql.dialects import Expression, raw, sql_number
from bnclassify.exchange.sql.sql_cells import GapLineCell, NumericCell, SqlCell
from bnclassify.exchange.sql.sql_kinds import as_databases_write
from bnclassify.exchange.sql.working_columns import WorkingColumns
from bnclassify.network.nodes import Discrete, Node
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER, write_number
from bnclassify.tabular.spelling.words import PADDING

CaseBranch = tuple[Expression, Expression]


def plain_cell(node: Node, work: WorkingColumns, gap_spellings: frozenset[str]) -> SqlCell:
    """A node's cell. It is in a column of numbers, unless the training rows may have had a word or a unit in it."""
    if isinstance(node, Discrete) and (node.unit or _special_words(node) or not _has_number_lines(node)):
        return (GapLineCell if node.gap_is_state else SqlCell)(node, work, gap_spellings)
    return (SqlCell if node.unit else NumericCell)(node, work, gap_spellings)


def plain_case(node: Discrete, cell: SqlCell, values: Sequence[Expression]) -> Expression:
    """A CASE that gives the value of the cell's state, or NULL. States with equal values share a line."""
    lines = list((_number_lines if _has_number_lines(node) else _name_lines)(node, cell, values))
    if node.gap_is_state:
        lines.append((cell.is_gap(), values[node.coding.gap]))
    written = (f"\n  WHEN {cell.sql.written(test)} THEN {cell.sql.written(then)}" for test, then in lines)
    return raw(f"CASE{''.join(written)}\nEND")


def _has_number_lines(node: Discrete) -> bool:
    return node.takes_numbers or node.dtype == "integer"


def _special_words(node: Discrete) -> list[str]:
    return [word for word in node.special_states if word in node.coding.names]


def _name_lines(node: Discrete, cell: SqlCell, values: Sequence[Expression]) -> Iterator[CaseBranch]:
    # A database may hold yes and no as booleans, and SQLite holds a boolean as a digit.
    truths = ("true", "false", "1", "0") if node.dtype == "boolean" else ("true", "false")
    exact: list[CaseBranch] = []
    lowered: list[CaseBranch] = []
    for at, state in enumerate(node.states[: len(node.states) - node.gap_is_state]):
        others = (form for form in (*truths, state.strip(PADDING)) if node.names.find(form) == at)
        spellings = [state, as_databases_write(state), *others]
        for key in map(cell.sql.string, dict.fromkeys(spellings)):
            if _takes_any_case(node, at, cell):
                lowered.append((exp.Lower(this=key), values[at]))
            else:
                exact.append((key, values[at]))
    yield from _grouped_branches(cell.text(), exact)
    yield from _grouped_branches(exp.Lower(this=cell.text()), lowered)
    if node.coding.numbers and not node.dtype:
        yield from _grouped_branches(cell.number(), _numbered(node, values))


def _takes_any_case(node: Discrete, at: int, cell: SqlCell) -> bool:
    """Whether the training rows may have had this state in other cases."""
    name, gaps = node.states[at], map(str.lower, cell.gap_spellings)
    is_cased = name.lower() != name.upper() and name.lower() not in gaps
    return is_cased and not (node.is_written or node.dtype) and node.names.find_folded(name) == at


def _number_lines(node: Discrete, cell: SqlCell, values: Sequence[Expression]) -> Iterator[CaseBranch]:
    coding, value = node.coding, cell.number()
    if words := _special_words(node):
        yield from _grouped_branches(
            cell.text(), [(cell.sql.string(word), values[coding.names[word]]) for word in words]
        )
    if coding.snaps_whole_numbers:
        is_huge = exp.Abs(this=value.copy()) > sql_number(LARGEST_NUMBER)
        yield exp.or_(value.neq(exp.Round(this=value.copy())), is_huge), exp.null()
    else:
        yield from _grouped_branches(cell.any_number(), _numbered(node, values))
    edges = [float(math.floor(edge)) if coding.snaps_whole_numbers else edge for edge in coding.edges]
    found = [values[at] for at in coding.intervals]
    lines = [
        (edge, result)
        for edge, result, above in zip(edges, found, found[1:], strict=False)
        if result != above
    ]
    yield from ((value <= _card_number(edge), result) for edge, result in lines)
    if found:
        yield (value > _card_number(lines[-1][0]) if lines else exp.not_(value.is_(exp.null()))), found[-1]


def _numbered(node: Discrete, values: Sequence[Expression]) -> list[CaseBranch]:
    return [(_card_number(key), values[at]) for key, at in node.coding.numbers.items()]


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
