"""What differs between databases: reading a cell, working with arrays, and putting answers beside a table's columns."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from sqlglot import exp, parse_one

from bnclassify.basics.messages import listing
from bnclassify.errors import Error, LimitError
from bnclassify.tabular.spelling.numbers import NUMBER
from bnclassify.tabular.spelling.words import PADDING

Expression = exp.Expr
Stage = Mapping[str, Expression]  # working columns, which may use those of earlier stages
Summand = Callable[[str, str], str]  # SQL text, from that of a place in the result and of a place in its sum

INPUT = "input"
WORKING = "_bn_"  # starts the name of every working column
SMALLEST_LOG = -600.0  # PostgreSQL raises an error where a weight, or a cost times it, would round to 0
_LOG_ADD = "GREATEST(_a, _b) + LN(1 + EXP(-ABS(_a - _b)))"
_NUMBERS_IN_A_TEXT = 256
_BLANKS = PADDING.translate(dict.fromkeys(b"\0\n\r"))
_MOST_ARGUMENTS = 100
_WORKING_NAME = re.compile(rf"{WORKING}\w+")
_HUGE = 1e308  # stands for infinity, which the databases spell in different ways
_INFINITIES = {
    sign + word: float(sign + repr(_HUGE)) for sign in ("", "+", "-") for word in ("inf", "infinity")
}
_SQLITE_TRANSLATE = parse_one(
    """CASE WHEN :text GLOB '*[^ -~]*' THEN (
        WITH RECURSIVE letters(done, rest) AS (
            SELECT '', :text UNION ALL
            SELECT done || SUBSTR(SUBSTR(rest, 1, 1) || :new, INSTR(:old, SUBSTR(rest, 1, 1)) + 1, 1), SUBSTR(rest, 2)
            FROM letters WHERE rest <> ''
        ) SELECT done FROM letters WHERE rest = ''
    ) ELSE :text END""",
    "sqlite",
)


def raw(text: str) -> Expression:
    """Wrap SQL that is already written. It must hold no text of the user's that SQLGlot has not quoted."""
    return exp.Var(this=text)


def sql_number(value: float) -> Expression:
    """A literal double. It has an exponent, since a bare decimal would be a fixed-point number."""
    text = repr(float(value))
    return exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)


def choose(pairs: Sequence[tuple[Expression, Expression]], on: Expression | None = None) -> exp.Case:
    return exp.Case(this=on, ifs=[exp.If(this=when, true=then) for when, then in pairs])


def balanced(values: Sequence[Expression], operator: type[Expression]) -> Expression:
    """The values joined by an operator, as a balanced tree if they are many. Databases limit how deep SQL nests."""
    if len(values) == 1:
        return values[0].copy() if values[0].parent else values[0]
    middle = len(values) // 2 if len(values) > 50 else len(values) - 1
    left, right = balanced(values[:middle], operator), balanced(values[middle:], operator)
    return operator(this=left, expression=exp.Paren(this=right) if len(values) > 50 else right)


def first_of(attempts: Sequence[Expression]) -> Expression:
    return (
        exp.Coalesce(this=attempts[0], expressions=list(attempts[1:])) if len(attempts) > 1 else attempts[0]
    )


def greatest(values: Sequence[Expression]) -> Expression:
    if len(values) > _MOST_ARGUMENTS:
        return greatest([greatest(values[: len(values) // 2]), greatest(values[len(values) // 2 :])])
    first, *rest = (value.copy() for value in values)
    return exp.Greatest(this=first, expressions=rest, ignore_nulls=True) if rest else first


def trimmed(text: Expression, characters: str, side: str | None = None) -> Expression:
    return exp.Trim(this=text.copy(), expression=exp.Literal.string(characters), position=side)


def replaced(sql: "SqlDialect", text: Expression, pairs: Mapping[str, str]) -> Expression:
    text = text.copy()
    for old, new in pairs.items():
        text = exp.Replace(this=text, expression=sql.string(old), replacement=sql.string(new))
    return text


class SqlDialect(ABC):
    """The SQL of one database.

    By default the working columns pass through nested selects, and the outermost drops them.
    """

    name: str
    collation: str  # one under which text is equal only to itself, whatever the column's own collation
    has_patterns = True  # whether it has regular expressions
    takes_text_for_numbers = False  # whether it lets a query compare a cell of text with a number
    most_columns: float = math.inf  # in one SELECT
    most_nested = 72  # SELECTs, where each stage is one. Much deeper, SQLGlot runs out of stack.
    has_quoted_breaks = False  # whether any text that it has quoted so far has a line break
    whole_division = "/"
    fraction_types: tuple[str, ...]  # as `_type_of` names them

    def written(self, value: Expression) -> str:
        return value.sql(self.name, copy=True)

    @abstractmethod
    def entry(self, numbers: Iterable[float], place: str) -> str:
        """The number at this place, counted from 0, in a constant table."""

    @abstractmethod
    def item(self, array: str, place: str) -> str:
        """The number at this place, counted from 0, in a result of `log_sums`."""

    @abstractmethod
    def log_sums(self, size: str, count: str, summand: Summand) -> str:
        """An array of `size` numbers. Number i is ln Σ exp(summand(i, j)), over the j below `count`."""

    def signed(self, value: Expression) -> Expression:
        """A number as text, with its sign and two decimals: `+0.36`."""
        return _call("PRINTF", self.string("%+.2f"), value)

    def spelling_of(self, name: str) -> Expression:
        """The cell as a reader is shown it: a whole number has no decimals."""
        value = self.number_of(name, self.text_of(name))
        is_whole = exp.and_(
            self.is_float(name),
            exp.Round(this=value).eq(value),
            exp.Abs(this=value.copy()) < sql_number(1e18),
        )
        texts = [self.text_of(name), exp.cast(self.cell(name), "TEXT")]
        return choose([(is_whole, exp.cast(exp.cast(value, "BIGINT"), "TEXT"))]).else_(first_of(texts))

    def is_float(self, name: str) -> Expression:
        return self._type_of(name).isin(*self.fraction_types)

    def is_interval(self, name: str) -> Expression:
        return exp.StrPosition(this=exp.Lower(this=self._type_of(name)), substr=self.string("interval")).eq(1)

    @abstractmethod
    def typed_number(self, name: str) -> Expression:
        """The cell of a column of numbers as a double. NaN, which would pass for the largest number, is NULL."""

    def _through_text(self, name: str) -> Expression:
        """A 4-byte float as its shortest decimal, as `predict` reads it. Widened directly, it may cross an edge."""
        return exp.cast(exp.cast(self.cell(name), "TEXT"), "DOUBLE")

    def _unless_nan(self, value: Expression) -> Expression:
        return exp.Nullif(this=value, expression=exp.cast(self.string("NaN"), "DOUBLE"))

    def _type_of(self, name: str) -> Expression:
        return _call("TYPEOF", self.cell(name))

    def identifier(self, name: str) -> exp.Identifier:
        return exp.Identifier(this=self._checked(name), quoted=True)

    def string(self, text: str) -> Expression:
        return exp.Literal.string(self._checked(text))

    def cell(self, name: str) -> Expression:
        return exp.Column(this=self.identifier(name), table=self.identifier(INPUT))

    def text_of(self, name: str) -> Expression:
        text = exp.Collate(this=exp.cast(self.cell(name), "TEXT"), expression=exp.var(self.collation))
        # A line break in a literal would spoil the query's layout, and an editor might change it.
        breaks = exp.DPipe(this=exp.func("CHR", exp.convert(10)), expression=exp.func("CHR", exp.convert(13)))
        return exp.Trim(this=text, expression=exp.DPipe(this=self.string(_BLANKS), expression=breaks))

    def text_unless_number(self, name: str) -> Expression:
        """The cell's text, for a node that reads numbers first. That of a stored number may be left out."""
        return self.text_of(name)

    def number_of(self, name: str, text: Expression) -> Expression:
        """The cell as a number, or NULL."""
        is_number = self.matches(text, NUMBER)
        return choose([(is_number, self._parsed(text.copy()))]).else_(self._infinity(text), copy=False)

    def number_in(self, text: Expression) -> Expression:
        """A text as a finite number, or NULL. A bare cast would also take 1_000 in DuckDB, and 1d in Spark."""
        return choose([(self.matches(text, NUMBER), self._parsed(text.copy()))])

    def matches(self, text: Expression, pattern: str) -> Expression:
        return exp.RegexpLike(this=text.copy(), expression=self.string(f"^(?:{pattern})$"))

    def has_one_of(self, text: Expression, characters: str, *, at_start: bool = False) -> Expression:
        """Whether the text has one of these characters, which may be ranges such as `0-9`."""
        pattern = f"^[{characters}]" if at_start else f"[{characters}]"
        return exp.RegexpLike(this=text.copy(), expression=self.string(pattern))

    def group_of(self, text: Expression, pattern: str, group: int) -> Expression:
        """The text of one group of a pattern; empty or NULL where the group has no part in the match."""
        return _call("REGEXP_EXTRACT", text.copy(), self.string(f"^(?:{pattern})$"), exp.convert(group))

    def translated(self, text: Expression, table: Mapping[int, int]) -> Expression:
        old, new = ("".join(map(chr, side)) for side in (table, table.values()))
        return self._translated(text.copy(), self.string(old), self.string(new))

    def _translated(self, text: Expression, old: Expression, new: Expression) -> Expression:
        """The text with its characters replaced. TRANSLATE is slow, so a cell in ASCII is spared it."""
        other = _call("TRANSLATE", text.copy(), old, new)
        return choose([(self._is_ascii(text), text)]).else_(other, copy=False)

    def _is_ascii(self, text: Expression) -> Expression:
        return _call("OCTET_LENGTH", text.copy()).eq(_call("LENGTH", text.copy()))

    def as_clock(self, name: str, text: Expression) -> Expression:
        """The text of a cell, with the database's own spelling of a duration turned into `1 day 02:00:00`."""
        return text.copy()

    def _parsed(self, text: Expression) -> Expression:
        return exp.cast(text, "DOUBLE")

    def _infinity(self, text: Expression) -> Expression:
        pairs = [(self.string(word), sql_number(value)) for word, value in _INFINITIES.items()]
        return choose(pairs, exp.Lower(this=text.copy()))

    def remark(self, columns: Sequence[str]) -> str:
        """A comment to lead the query."""
        return ""

    def select(self, table: exp.Table, stages: Sequence[Stage], answers: Stage) -> exp.Select:
        if len(stages) > self.most_nested:
            raise LimitError(
                f"this query would nest {len(stages)} SELECTs, past the limit of {self.most_nested} for {self.name}. "
                "Ask for fewer reasons, or use a structure with fewer parents."
            )
        query = exp.Select(expressions=[exp.Star(), *self._named(stages[0])]).from_(table, copy=False)
        for stage in stages[1:]:
            query = self._over(query, [exp.Star(), *self._named(stage)])
        working = [raw(", ".join(name for stage in stages for name in stage))]
        return self._over(query, [exp.Star(except_=working), *self._named(answers)])

    def _named(self, stage: Stage) -> list[Expression]:
        return [exp.Alias(this=value, alias=self._alias(name)) for name, value in stage.items()]

    def _alias(self, name: str) -> exp.Identifier:
        return exp.Identifier(this=name, quoted=False) if name.startswith(WORKING) else self.identifier(name)

    def _over(self, inner: exp.Select, columns: list[Expression]) -> exp.Select:
        step = exp.Subquery(this=inner, alias=exp.TableAlias(this=self.identifier(INPUT)))
        return exp.Select(expressions=columns).from_(step, copy=False)

    def _for_one_row(self, stages: Sequence[Stage], columns: list[Expression]) -> exp.Select:
        """The stages for the current row alone. OFFSET keeps the planner from inlining each at every use."""
        first, *later = self._with_earlier(stages, columns)
        steps = [exp.Select(expressions=first)]
        for selected in [*later, columns]:
            steps.append(exp.Select(expressions=selected).from_(f"step_{len(steps)}", copy=False))
        query = steps.pop()
        for position, step in enumerate(steps, 1):
            query.with_(f"step_{position}", as_=step.limit(1, copy=False).offset(0, copy=False), copy=False)
        return query

    def _with_earlier(
        self, stages: Sequence[Stage], last: Iterable[Expression]
    ) -> Iterator[list[Expression]]:
        """Each stage's columns, after the earlier ones that are still needed. A short `*` may carry a few more."""
        last_use = {
            name: at
            for at, values in enumerate([*(stage.values() for stage in stages), last])
            for value in values
            for name in _WORKING_NAME.findall(self.written(value))
        }
        carried: list[str] = []
        for at, stage in enumerate(stages):
            needed = [name for name in carried if last_use.get(name, 0) > at]
            if 0 < len(carried) <= min(2 * len(needed), self.most_columns - len(stage)):
                yield [exp.Star(), *self._named(stage)]
            else:
                self.check_columns(len(needed) + len(stage))
                yield [*([raw(", ".join(needed))] if needed else []), *self._named(stage)]
                carried = needed
            carried = [*carried, *stage]

    def check_columns(self, count: int) -> None:
        if count > self.most_columns:
            raise LimitError(
                f"this query would need {count:,} columns at once, and {self.name} allows {self.most_columns:,}. "
                "Use fewer features or reasons, or the dialect duckdb or spark."
            )

    def _checked(self, text: str) -> str:
        if "\0" in text:
            raise Error(f"SQL cannot hold the NUL character in {text!r}. Rename it.")
        self.has_quoted_breaks |= "\n" in text
        return text


class DuckdbDialect(SqlDialect):
    name, collation = "duckdb", '"binary"'
    whole_division, fraction_types = "//", ("DOUBLE", "FLOAT")

    def entry(self, numbers: Iterable[float], place: str) -> str:
        return self.item(f"('[{','.join(_short(numbers))}]'::DOUBLE[])", place)

    def item(self, array: str, place: str) -> str:
        return f"{array}[{place} + 1]"

    def log_sums(self, size: str, count: str, summand: Summand) -> str:
        # RANDOM() keeps the planner from inlining each step into the next, under a filter on the answers.
        terms = f"[{summand(f'_k // {count}', f'_k % {count}')} FOR _k IN RANGE({size} * {count})]"
        summed = f"_terms[_i * {count} + 1 : (_i + 1) * {count}]"
        sums = f"[LIST_REDUCE({summed}, LAMBDA _a, _b: {_LOG_ADD}) FOR _i IN RANGE({size})]"
        return f"[IF({count} = 1, _terms, {sums}) FOR _terms IN [{terms}]][IF(RANDOM() < 2, 1, 0)]"

    def text_unless_number(self, name: str) -> Expression:
        # Writing numbers out as text would take longer than all the rest.
        blank = choose([(self._stored(name).is_(exp.null()), self.string(""))])
        return choose([(self._is_stored(name), blank)]).else_(self.text_of(name), copy=False)

    def text_of(self, name: str) -> Expression:
        # DuckDB's TRIM is slow with many characters, so a cell in printable ASCII with no space around skips it.
        text = exp.Collate(this=exp.cast(self.cell(name), "TEXT"), expression=exp.var(self.collation))
        is_plain = exp.RegexpLike(this=text.copy(), expression=self.string("^[!-~]([ -~]*[!-~])?$"))
        return choose([(is_plain, text)]).else_(super().text_of(name), copy=False)

    def _is_ascii(self, text: Expression) -> Expression:
        return _call("STRLEN", text.copy()).eq(_call("LENGTH", text.copy()))

    def number_of(self, name: str, text: Expression) -> Expression:
        # A column that holds numbers need not go through text.
        return choose([(self._is_stored(name), self._stored(name))]).else_(
            super().number_of(name, text), copy=False
        )

    def _is_stored(self, name: str) -> Expression:
        return self._type_of(name).isin("DOUBLE", "BIGINT", "INTEGER")

    def _stored(self, name: str) -> Expression:
        return self._unless_nan(exp.TryCast(this=self.cell(name), to=exp.DataType.build("DOUBLE"), safe=True))

    def _unless_nan(self, value: Expression) -> Expression:
        # Parquet's statistics leave NaN out, and DuckDB skips tests that they seem to settle. NEXTAFTER(x, x) is x
        # without its statistics, at a tenth of the cost of going through text.
        return super()._unless_nan(_call("NEXTAFTER", value, value.copy()))

    def typed_number(self, name: str) -> Expression:
        is_narrow = self._type_of(name).eq("FLOAT")
        return self._unless_nan(choose([(is_narrow, self._through_text(name))]).else_(self.cell(name)))


class SparkDialect(SqlDialect):
    """Spark SQL, which replaces `${name}` anywhere in a query before it parses it."""

    name, collation = "spark", "UTF8_BINARY"
    whole_division, fraction_types = "DIV", ("double", "float")
    takes_text_for_numbers = True
    most_nested = 50  # its planner gives up somewhere under 70

    def entry(self, numbers: Iterable[float], place: str) -> str:
        return self.item(f"CAST(SPLIT('{','.join(_short(numbers))}', ',') AS ARRAY<DOUBLE>)", place)

    def item(self, array: str, place: str) -> str:
        return f"{array}[{place}]"

    def log_sums(self, size: str, count: str, summand: Summand) -> str:
        # The partition's number keeps the planner from inlining each step into the loop of the next.
        terms = f"TRANSFORM(SEQUENCE(0, {count} - 1), _j -> {summand('_i', '_j')})"
        sums = f"TRANSFORM(SEQUENCE(0, {size} - 1), _i -> AGGREGATE({terms}, -1e300, (_a, _b) -> {_LOG_ADD}))"
        return f"IF(SPARK_PARTITION_ID() >= 0, {sums}, NULL)"

    def signed(self, value: Expression) -> Expression:
        return _call("FORMAT_STRING", self.string("%+.2f"), value)

    def identifier(self, name: str) -> exp.Identifier:
        if "${" in name:
            raise Error(f"Spark SQL would take the ${{ in {name} for a variable. Rename it.")
        return super().identifier(name)

    def string(self, text: str) -> Expression:
        before, found, after = text.partition("${")
        if not found:
            return super().string(text)
        return exp.DPipe(this=super().string(before + "$"), expression=self.string("{" + after))

    def typed_number(self, name: str) -> Expression:
        ways = [
            (self._type_of(name).eq("float"), self._through_text(name)),
            (
                self._type_of(name).like("string%"),
                self.number_in(exp.Trim(this=exp.cast(self.cell(name), "TEXT"))),
            ),
        ]
        return self._unless_nan(choose(ways).else_(self.cell(name)))

    def as_clock(self, name: str, text: Expression) -> Expression:
        interval = self.string(r"^INTERVAL '(-?)(\d+) (.*)' DAY TO SECOND$")
        clock = _call("REGEXP_REPLACE", text.copy(), interval, self.string("$1$2 days $1$3"))
        return choose([(self.is_interval(name), clock)]).else_(text)


class PostgresDialect(SqlDialect):
    name, collation = "postgres", '"default"'
    fraction_types = ("double precision", "real", "numeric")
    most_columns = 1664

    def entry(self, numbers: Iterable[float], place: str) -> str:
        return self.item(f"('{{{','.join(_short(numbers))}}}'::FLOAT8[])", place)

    def item(self, array: str, place: str) -> str:
        return f"{array}[{place} + 1]"

    def log_sums(self, size: str, count: str, summand: Summand) -> str:
        term = summand(f"_k / {count}", f"_k % {count}")
        terms = f"ARRAY(SELECT {term} FROM GENERATE_SERIES(0, {size} * {count} - 1) AS _k)"
        placed = (
            f"(SELECT _x, (_k - 1) / {count} AS _i FROM UNNEST(_terms) WITH ORDINALITY AS _t(_x, _k)) AS _t"
        )
        return (
            f"(SELECT CASE WHEN {count} = 1 THEN _terms ELSE ARRAY({_grouped_log_sums(placed, 'GREATEST')}) END "
            f"FROM (SELECT {terms} AS _terms OFFSET 0) AS _t)"
        )

    def signed(self, value: Expression) -> Expression:
        exact = exp.Round(this=exp.Abs(this=exp.cast(value, "DECIMAL")), decimals=exp.convert(2))
        sign = choose([(value < 0, self.string("-"))]).else_(self.string("+"))
        return exp.DPipe(this=sign, expression=exp.cast(exact, "TEXT"))

    def typed_number(self, name: str) -> Expression:
        is_narrow = _call("PG_TYPEOF", self.cell(name)).eq(raw("'real'::REGTYPE"))
        return self._unless_nan(choose([(is_narrow, self._through_text(name))]).else_(self.cell(name)))

    def _type_of(self, name: str) -> Expression:
        return exp.cast(_call("PG_TYPEOF", self.cell(name)), "TEXT")

    def identifier(self, name: str) -> exp.Identifier:
        if len(name.encode()) > 63:
            raise Error(f"PostgreSQL would cut the name {name} to 63 bytes. Shorten it.")
        return super().identifier(name)

    def group_of(self, text: Expression, pattern: str, group: int) -> Expression:
        groups = exp.paren(_call("REGEXP_MATCH", text.copy(), self.string(f"^(?:{pattern})$")))
        return exp.Bracket(this=groups, expressions=[exp.convert(group)], offset=1)

    def _parsed(self, text: Expression) -> Expression:
        """A text as a double, by way of a decimal: a direct cast of 1e999 or 1e-999 would abort the query."""
        exact = exp.cast(text, "DECIMAL")
        size = exp.Abs(this=exact.copy())
        huge = exp.cast(exp.Sign(this=exact.copy()), "DOUBLE") * sql_number(_HUGE)
        extremes = [(size > sql_number(_HUGE), huge), (size < sql_number(1 / _HUGE), sql_number(0))]
        return choose(extremes).else_(exp.cast(exact, "DOUBLE"), copy=False)

    def remark(self, columns: Sequence[str]) -> str:
        if all(name == name.lower() for name in columns):
            return ""
        return (
            "/* If a column does not exist, check its case. Names are quoted here, but PostgreSQL puts a name that\n"
            '   was created without quotes in lower case. Score a view that has: SELECT outlook AS "Outlook". */\n'
        )

    def select(self, table: exp.Table, stages: Sequence[Stage], answers: Stage) -> exp.Select:
        beside = exp.Lateral(
            this=exp.Subquery(this=self._for_one_row(stages, self._named(answers))),
            alias=exp.TableAlias(this=self.identifier("answers")),
        )
        query = exp.Select(expressions=[exp.Star()], joins=[exp.Join(this=beside, kind="CROSS")])
        return query.from_(table, copy=False)


class SqliteDialect(SqlDialect):
    name, collation = "sqlite", "BINARY"
    has_patterns, fraction_types = False, ("real",)
    takes_text_for_numbers, most_columns = True, 2000

    def written(self, value: Expression) -> str:
        # No answer rests on the largest of some NULLs. Passing over them would nest deeper than SQLite parses.
        value = value.copy()
        for extreme in value.find_all(exp.Greatest, exp.Least):
            extreme.set("ignore_nulls", False)
        return value.sql(self.name, copy=False)

    def entry(self, numbers: Iterable[float], place: str) -> str:
        # SQLite has no arrays, so the numbers are fields of a text. It walks to a field, so a long text is cut up.
        fields = _short(numbers)
        width, most = max(map(len, fields)) + 1, max(_NUMBERS_IN_A_TEXT, 4 * math.isqrt(len(fields)))
        texts = [
            "'" + "".join(field.ljust(width) for field in fields[start : start + most]) + "'"
            for start in range(0, len(fields), most)
        ]
        if len(texts) > 1:
            cases = " ".join(f"WHEN {at} THEN {text}" for at, text in enumerate(texts))
            texts, place = [f"CASE ({place}) / {most} {cases} END"], f"({place}) % {most}"
        return f"CAST(SUBSTR({texts[0]}, ({place}) * {width} + 1, {width}) AS REAL)"

    def item(self, array: str, place: str) -> str:
        return f"JSON_EXTRACT({array}, '$[' || ({place}) || ']')"

    def log_sums(self, size: str, count: str, summand: Summand) -> str:
        def array(value: str) -> str:  # SQLite's own JSON keeps only 15 digits
            return f"'[' || GROUP_CONCAT(PRINTF('%!.16e', {value})) || ']'"

        places = f"JSON_EACH('[' || SUBSTR(REPLACE(HEX(ZEROBLOB({size} * {count})), '00', ',0'), 2) || ']')"
        terms = f"SELECT {array(summand(f'key / {count}', f'key % {count}'))} AS _terms FROM {places}"
        sums = _grouped_log_sums(f"(SELECT value AS _x, key / {count} AS _i FROM JSON_EACH(_terms))", "MAX")
        summed = f"(SELECT {array('_sum')} FROM ({sums}))"
        return f"(SELECT CASE WHEN {count} = 1 THEN _terms ELSE {summed} END FROM ({terms} LIMIT 1 OFFSET 0))"

    def typed_number(self, name: str) -> Expression:
        return choose([(self._type_of(name).isin("integer", "real"), exp.cast(self.cell(name), "DOUBLE"))])

    def text_of(self, name: str) -> Expression:
        # SQLite writes a float with 15 digits, which would make 0.1 + 0.2 the state 0.3. Floats match as numbers.
        return choose([(_call("TYPEOF", self.cell(name)).neq("real"), super().text_of(name))])

    def number_of(self, name: str, text: Expression) -> Expression:
        return first_of([self.typed_number(name), self.number_in(text), self._infinity(text)])

    def number_in(self, text: Expression) -> Expression:
        # Beside a number, SQLite compares text as a number only if all of it reads as one.
        has_long_exponent = exp.Glob(this=text.copy(), expression=self.string("*[eE]*" + "[0-9]" * 4))
        is_number = exp.and_(exp.cast(text, "DOUBLE").eq(text), exp.not_(has_long_exponent))
        return choose([(is_number, exp.cast(text, "DOUBLE"))])

    def has_one_of(self, text: Expression, characters: str, *, at_start: bool = False) -> Expression:
        pattern = f"[{characters}]*" if at_start else f"*[{characters}]*"
        return exp.Glob(this=text.copy(), expression=self.string(pattern))

    def _translated(self, text: Expression, old: Expression, new: Expression) -> Expression:
        """The text with its characters replaced one at a time, if it is not in ASCII."""
        return exp.replace_placeholders(_SQLITE_TRANSLATE, text=text, old=old, new=new)

    def select(self, table: exp.Table, stages: Sequence[Stage], answers: Stage) -> exp.Select:
        # SQLite has no LATERAL, but `json_each` may look at the row before it: the answers travel as an array.
        values = list(answers.values())
        lines = [_call("JSON_ARRAY", *values[start : start + 100]) for start in range(0, len(values), 100)]
        row = exp.Subquery(this=self._for_one_row(stages, [_call("JSON_ARRAY", _call("JSON_ARRAY", *lines))]))
        beside = exp.Table(
            this=_call("JSON_EACH", row), alias=exp.TableAlias(this=self.identifier("answers"))
        )
        picked = {
            name: _call(
                "JSON_EXTRACT", exp.column("value", "answers"), self.string(f"$[{at // 100}][{at % 100}]")
            )
            for at, name in enumerate(answers)
        }
        columns = [exp.Column(this=exp.Star(), table=self.identifier(INPUT)), *self._named(picked)]
        return exp.Select(expressions=columns, joins=[exp.Join(this=beside, kind="CROSS")]).from_(
            table, copy=False
        )


def _short(numbers: Iterable[float]) -> list[str]:
    return [repr(float(value)).removesuffix(".0") for value in numbers]


def _grouped_log_sums(placed: str, larger: str) -> str:
    """ln Σ exp(_x) for each _i of these rows, in order."""
    return (
        f"SELECT MAX(_x) + LN(SUM(EXP({larger}(_x - _top, {SMALLEST_LOG})))) AS _sum "
        f"FROM (SELECT *, MAX(_x) OVER (PARTITION BY _i) AS _top FROM {placed}) AS _t GROUP BY _i ORDER BY _i"
    )


def _call(function: str, *arguments: Expression) -> Expression:
    return exp.Anonymous(this=function, expressions=list(arguments))


DIALECTS = {kind.name: kind for kind in (DuckdbDialect, SqliteDialect, PostgresDialect, SparkDialect)}


def dialect_named(name: object) -> SqlDialect:
    kind = DIALECTS.get(str(name).lower().replace("postgresql", "postgres"))
    if kind is None:
        raise Error(f"the dialect must be one of {listing(DIALECTS)}, not {name}.")
    return kind()
