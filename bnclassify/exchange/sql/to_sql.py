"""A model as one SELECT, which gives the columns of `predict` inside a database."""

from collections.abc import Sequence
from numbers import Integral

from sqlglot import exp

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.errors import Error, warn
from bnclassify.exchange.exact_curves import refuse_exact_numbers
from bnclassify.exchange.sql.dialects import (
    INPUT,
    SMALLEST_LOG,
    Expression,
    SqlDialect,
    balanced,
    choose,
    dialect_named,
    greatest,
    sql_number,
)
from bnclassify.exchange.sql.sql_kinds import KINDS
from bnclassify.exchange.sql.sql_reasons import reason_columns
from bnclassify.exchange.sql.sql_rows import ExactRow, PlainRow, SqlRow, check_additive, score_of
from bnclassify.exchange.sql.working_columns import WorkingColumns
from bnclassify.explaining.costs import CostTable, needed_costs
from bnclassify.inference.batch.scoring_plan import LOG_ZERO, ScoringPlan
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.inference.policies import ROUNDING
from bnclassify.inference.posterior import TIE
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network


def to_sql(
    model: Model,
    table: str | Sequence[str],
    dialect: str = "duckdb",
    *,
    decision: bool = False,
    plain: bool = False,
    reasons: int = 0,
) -> str:
    """One SELECT that adds `prediction`, a `p_STATE` for each label, a card's `score`, and `unread` to a table.

    `unread` counts the row's cells that are no gaps, and that the model could not use. Where it is 0, an answer is
    that of `predict`. A row gets NULL if the query cannot read a cell that may be a number.

    The dialects are duckdb, sqlite, postgres and spark. A dot in `table` sets a schema apart; for a name with a dot
    in it, give the parts as a list. `decision` adds the cheapest action under the model's `costs`.

    For a scorecard or Naive Bayes, `plain` gives one CASE for each feature, to be read by a person: it needs typed
    columns, and gives NULL to a row that the card has no line for. `reasons` adds so many reasons for each row.

    >>> import sqlite3
    >>> database = sqlite3.connect(":memory:").executescript("CREATE TABLE class AS SELECT 'yes' AS Socrative")
    >>> database.execute(bn.to_sql(bn.load("models/socrative.yaml"), "class", "sqlite")).fetchone()[:2]
    ('yes', 'NoPhone')
    """
    network, work = network_of(model), WorkingColumns(dialect_named(dialect))
    network.refuse_decisions("SQL")
    label, source = label_of(network), _input_table(table, work.sql)
    for kind in dict.fromkeys(node.type for node in network.nodes.values() if node.type not in KINDS):
        names = [name for name, node in network.nodes.items() if node.type == kind]
        raise Error(f"SQL cannot score the {kind} nodes {listing(names)}. Fit a model without them.")
    refuse_exact_numbers(network, "SQL")
    if not isinstance(reasons, Integral) or reasons < 0:
        raise Error(f"reasons must be a whole number from 0 up, not {reasons!r}.")
    if plain or reasons:
        check_additive(network, "reasons in SQL" if reasons else "plain SQL", any_labels=not reasons)
    plan = ScoringPlan(network, label.name)
    row = PlainRow(plan, work) if plain else ExactRow(plan, work)
    answers = _answers(network, row, work, needed_costs(network, label.name) if decision else None, reasons)
    work.sql.check_columns(len(plan.inputs) + len(answers))
    if taken := [name for name in plan.inputs if name.lower() in map(str.lower, answers)]:
        warn(
            f"the query's result has two columns named {listing(taken)}: first the feature, and then the answer."
        )
    if isinstance(row, ExactRow) and not row.scoring.takes_any_gaps:
        warn(
            f"a row gets NULL from this query if its gaps need a sum of over {row.scoring.most_cells:,} terms, as "
            "many gaps together can in this structure. Score such rows with `predict`."
        )
    return work.sql.remark(list(plan.inputs)) + work.text(source, answers)


def _input_table(table: object, sql: SqlDialect) -> exp.Table:
    parts = table.split(".") if isinstance(table, str) else table
    if (
        not isinstance(parts, list | tuple)
        or not 1 <= len(parts) <= 3
        or not all(isinstance(p, str) and p for p in parts)
    ):
        raise Error(f"the table is named like my_table or my_schema.my_table, not {table!r}.")
    names = dict(zip(("this", "db", "catalog"), map(sql.identifier, reversed(parts)), strict=False))
    return exp.Table(**names, alias=exp.TableAlias(this=sql.identifier(INPUT)))


def _answers(
    network: Network, row: SqlRow, work: WorkingColumns, costs: CostTable | None, reasons: int
) -> dict[str, Expression]:
    label, scores = label_of(network), row.log_joints
    (peak,) = work.stage("peak", [greatest(scores)])
    possible = exp.and_(peak > sql_number(LOG_ZERO / 10), row.is_answered)
    weights = work.stage("weight", [_sql_exp(score - peak) for score in scores])
    (total,) = work.stage("total", [choose([(possible, balanced(weights, exp.Add))])])

    def answered(value: Expression) -> Expression:
        return choose([(total > 0, value)])

    states = [
        work.sql.string(one) if isinstance(one, str) else exp.convert(one) for one in label.typed_states
    ]
    best = choose(
        [(score >= peak - sql_number(TIE), state) for score, state in zip(scores, states, strict=True)]
    )
    answers: dict[str, Expression] = {"prediction": answered(best)}
    for state, weight in zip(label.states, weights, strict=True):
        answers[f"p_{state}"] = exp.Div(this=weight.copy(), expression=total.copy(), typed=True)
    if network.points is not None:
        answers["score"] = answered(score_of(network, row))
    if costs:
        answers["decision"] = answered(_cheapest_action(costs, weights, work))
    if reasons:
        answers |= reason_columns(network, row, work, reasons, total > 0)
    return answers | {"unread": row.unread}


def _cheapest_action(table: CostTable, weights: Sequence[Expression], work: WorkingColumns) -> Expression:
    """The action of `CostTable.cheapest`: the first whose cost could be the least, but for rounding."""

    def expected(costs: Floats) -> Expression:
        terms = [weight * exp.paren(sql_number(cost)) for weight, cost in zip(weights, costs, strict=True)]
        return balanced(terms, exp.Add)

    rounding = ROUNDING * abs(table.costs)
    (least,) = work.stage("cost", [greatest([expected(row) for row in -(table.costs + rounding)])])
    rows = zip(table.costs - rounding, table.actions, strict=True)
    return choose([(expected(row) <= -least, work.sql.string(action)) for row, action in rows])


def _sql_exp(log: Expression) -> Expression:
    return exp.Case(
        ifs=[exp.If(this=log > sql_number(SMALLEST_LOG), true=exp.Exp(this=log))], default=sql_number(0)
    )
