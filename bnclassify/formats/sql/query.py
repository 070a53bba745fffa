"""A model as one SELECT, which adds up the log joint of each label inside the database."""

from collections.abc import Sequence
from functools import cache
from itertools import count

from sqlglot import exp

from bnclassify.definition.reading import MISSING_IN_FILES
from bnclassify.errors import Error, warn
from bnclassify.factors.arrays import Floats
from bnclassify.formats.sql.amounts import amount_in, multiplied
from bnclassify.formats.sql.dialects import (
    INPUT,
    Expression,
    SqlDialect,
    Stage,
    choose,
    dialect_named,
    greatest,
    number,
)
from bnclassify.formats.sql.kinds import KINDS, LOG_ZERO, SqlCell
from bnclassify.inference.batch.prediction import label_of
from bnclassify.inference.costs import ROUNDING, CostTable, needed_costs
from bnclassify.inference.posterior import TIE
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.values.names import listing, missing_numbers

_SMALLEST_LOG = -600.0  # PostgreSQL raises an error where a weight, or a cost times it, would round to 0


def to_sql(
    model: Model, table: str | Sequence[str], dialect: str = "duckdb", *, decision: bool = False
) -> str:
    """One SELECT that gives the table's columns, `prediction`, and a `p_STATE` for each label.

    The dialects are duckdb, sqlite, postgres and spark. A dot in `table` sets a schema apart; for a name with a dot
    in it, give the parts as a list. `decision` adds the cheapest action under the model's `costs`.

    >>> import sqlite3
    >>> database = sqlite3.connect(":memory:").executescript("CREATE TABLE class AS SELECT 'yes' AS Socrative")
    >>> database.execute(bn.to_sql(bn.load("models/socrative.yaml"), "class", "sqlite")).fetchone()[:2]
    ('yes', 'NoPhone')
    """
    network, sql = network_of(model), dialect_named(dialect)
    label = label_of(network)
    for kind in dict.fromkeys(node.type for node in network.nodes.values() if node.type not in KINDS):
        names = [name for name, node in network.nodes.items() if node.type == kind]
        raise Error(f"SQL cannot score the {kind} nodes {listing(names)}. Fit a model without them.")
    if network.hidden:
        raise Error(
            f"SQL cannot sum over the hidden {listing(network.hidden)}. Score the rows with `predict`."
        )
    scoring = _Scoring(network, label, sql)
    answers = scoring.answers(needed_costs(network, label.name) if decision else None)
    query = sql.select(_table(table, sql), [stage for stage in scoring.stages if stage], answers)
    parents = {parent for node in network.nodes.values() for parent in node.parents}
    if needed := [name for name in network.features if name in parents]:
        warn(
            f"a row with a gap or an unseen value in {listing(needed)} may get NULL from this query, because other "
            "nodes depend on that column. Score such rows with `predict`, or use Naive Bayes."
        )
    return sql.remark(network.features) + _text_of(query, sql)


def _text_of(query: exp.Select, sql: SqlDialect) -> str:
    """SQLGlot's pretty printer would indent the line breaks inside a quoted name, and so change it."""
    has_breaks = any("\n" in name.name for name in query.find_all(exp.Identifier))
    return query.sql(sql.name, copy=False, pretty=not has_breaks, max_text_width=160)


def _table(table: object, sql: SqlDialect) -> exp.Table:
    parts = table.split(".") if isinstance(table, str) else table
    if (
        not isinstance(parts, list | tuple)
        or not 1 <= len(parts) <= 3
        or not all(isinstance(p, str) and p for p in parts)
    ):
        raise Error(f"the table is named like my_table or my_schema.my_table, not {table!r}.")
    names = dict(zip(("this", "db", "catalog"), map(sql.identifier, reversed(parts)), strict=False))
    return exp.Table(**names, alias=exp.TableAlias(this=sql.identifier(INPUT)))


class _Scoring:
    """The working columns, stage by stage: cells, values, leaves' peaks, scores, their peak, weights."""

    def __init__(self, network: Network, label: Discrete, sql: SqlDialect) -> None:
        self._network, self._label, self._sql = network, label, sql
        self._numbers = count(1)
        self.stages: list[Stage] = []
        cells: dict[str, Expression] = {}
        self._steps: list[dict[str, Expression]] = []  # of reading amounts, which all nodes take side by side
        read = [self._read(network.nodes[name], cells) for name in network.features]
        self.stages += [cells, *self._steps]
        self._values = dict(zip(network.features, self._stage("value", read), strict=True))

    def answers(self, costs: CostTable | None) -> Stage:
        scores = self._scores()
        (peak,) = self._stage("peak", [greatest(scores)])
        possible: Expression = peak > number(LOG_ZERO / 10)
        if gaps := self._gaps():
            possible = exp.and_(possible, exp.not_(_balanced(gaps, exp.Or)))
        weights = self._stage("weight", [_exp(score - peak) for score in scores])
        (total,) = self._stage("total", [choose([(possible, _balanced(weights, exp.Add))])])
        states = [
            self._sql.string(state) if isinstance(state, str) else exp.convert(state)
            for state in self._label.typed_states
        ]
        best = choose(
            [(score >= peak - number(TIE), state) for score, state in zip(scores, states, strict=True)]
        )
        shares = (exp.Div(this=weight.copy(), expression=total.copy(), typed=True) for weight in weights)
        return {
            "prediction": choose([(total > 0, best)]),
            **{f"p_{state}": share for state, share in zip(self._label.states, shares, strict=True)},
            **({"decision": choose([(total > 0, self._cheapest(costs, weights))])} if costs else {}),
        }

    def _cheapest(self, table: CostTable, weights: Sequence[Expression]) -> Expression:
        """As `CostTable.cheapest`: the first action whose cost could be the least, but for rounding."""

        def expected(costs: Floats) -> Expression:
            terms = [weight * exp.paren(number(cost)) for weight, cost in zip(weights, costs, strict=True)]
            return _balanced(terms, exp.Add)

        rounding = ROUNDING * abs(table.costs)
        (least,) = self._stage("cost", [greatest([expected(row) for row in -(table.costs + rounding)])])
        rows = zip(table.costs - rounding, table.actions, strict=True)
        return choose([(expected(row) <= -least, self._sql.string(action)) for row, action in rows])

    def _read(self, node: Node, cells: dict[str, Expression]) -> Expression:
        def text() -> Expression:
            return self._column(cells, "text", self._sql.text_of(node.name))

        depths = count()

        def step(value: Expression) -> Expression:
            if (depth := next(depths)) == len(self._steps):
                self._steps.append({})
            return self._column(self._steps[depth], "step", value)

        @cache
        def read_number() -> Expression:
            sql = self._sql
            plain = sql.number_of(node.name, sql.text_of(node.name))
            if node.unit:
                amount = amount_in(sql, node.notation, text(), step)
                return step(exp.Coalesce(this=self._column(cells, "number", plain), expressions=[amount]))
            if node.takes_numbers:
                plain = exp.Coalesce(this=plain, expressions=[multiplied(sql, node.name)])
            return self._column(cells, "number", plain)

        def any_number() -> Expression:
            return read_number().copy()

        spellings = MISSING_IN_FILES if self._network.missing is None else self._network.missing
        codes = [number(float(code)) for code in sorted(missing_numbers(frozenset(spellings)))]

        def usable_number() -> Expression:
            value = any_number()
            return exp.paren(choose([(exp.not_(value.isin(*codes)), value)])) if codes else value

        def is_gap() -> Expression:
            """A float's NaN comes as text, in each database's own spelling."""
            is_null = self._column(cells, "null", self._sql.cell(node.name).is_(exp.null()))
            is_spelled = text().isin(*map(self._sql.string, sorted({"", "NaN", "nan", "-nan", *spellings})))
            return exp.or_(is_null, is_spelled, *([any_number().isin(*codes)] if codes else []))

        return KINDS[node.type].read(node, SqlCell(self._sql, text, usable_number, any_number, is_gap))

    def _scores(self) -> list[Expression]:
        """log P(y) + Σ log P(xᵢ | parents). A leaf's term is measured from its peak, which keeps the sum's digits."""
        labels, leaves = range(len(self._label.states)), self._network.leaves.values()
        peaks = self._stage("peak", [greatest([self._leaf_term(leaf, y) for y in labels]) for leaf in leaves])
        scores = []
        for y in labels:
            terms = [self._term(node, y) for node in self._network.variables.values()]
            terms += [self._leaf_term(leaf, y) - peak for leaf, peak in zip(leaves, peaks, strict=True)]
            present = [exp.Coalesce(this=term, expressions=[number(0)]) for term in terms]
            scores.append(exp.Cast(this=_balanced(present, exp.Add), to=exp.DataType.build("DOUBLE")))
        return self._stage("score", scores)

    def _leaf_term(self, leaf: Node, y: int) -> Expression:
        return choose([(exp.not_(self._values[leaf.name].is_(exp.null())), self._term(leaf, y))])

    def _term(self, node: Node, y: int, setting: tuple[int, ...] = ()) -> Expression:
        """The node's log likelihood under the label y, as nested CASEs that give NULL where a variable is missing."""
        if len(setting) == len(node.scope):
            return KINDS[node.type].score(node, self._values.get(node.name, exp.null()), setting)
        name = node.scope[len(setting)]
        if name == self._label.name:
            return self._term(node, y, (*setting, y))
        states = range(len(self._network.variables[name].states))
        pairs = [(exp.convert(state), self._term(node, y, (*setting, state))) for state in states]
        return choose(pairs, self._values[name].copy())

    def _gaps(self) -> list[Expression]:
        """Where a node that counts lacks a parent. Summing that parent out is beyond one SELECT."""
        gaps: list[Expression] = []
        for name, node in self._network.nodes.items():
            for parent in filter(self._values.__contains__, node.parents):
                lacks = self._values[parent].is_(exp.null())
                gaps.append(
                    exp.and_(lacks, exp.not_(self._values[name].is_(exp.null())))
                    if name in self._values
                    else lacks
                )
        return gaps

    def _stage(self, kind: str, values: Sequence[Expression]) -> list[Expression]:
        stage: dict[str, Expression] = {}
        self.stages.append(stage)
        return [self._column(stage, kind, value) for value in values]

    def _column(self, stage: dict[str, Expression], kind: str, value: Expression) -> Expression:
        name = f"_bn_{kind}_{next(self._numbers)}"
        stage[name] = value
        return exp.column(self._sql.identifier(name))


def _exp(log: Expression) -> Expression:
    return exp.Case(ifs=[exp.If(this=log > number(_SMALLEST_LOG), true=exp.Exp(this=log))], default=number(0))


def _balanced(values: Sequence[Expression], operator: type[Expression]) -> Expression:
    """Databases limit how deep an expression nests, and a long plain sum nests once for each term."""
    if len(values) == 1:
        return values[0].copy() if values[0].parent else values[0]
    middle = len(values) // 2 if len(values) > 50 else len(values) - 1
    left, right = _balanced(values[:middle], operator), _balanced(values[middle:], operator)
    return operator(this=left, expression=exp.Paren(this=right) if len(values) > 50 else right)
