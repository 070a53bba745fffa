"""The working columns of a query, stage by stage, and the query's text."""

import re
from collections.abc import Sequence
from itertools import count

from sqlglot import exp

from bnclassify.exchange.sql.dialects import WORKING, Expression, SqlDialect, Stage, raw


class WorkingColumns:
    """The intermediate columns of a query, in stages. A stage may use the columns of earlier ones."""

    def __init__(self, sql: SqlDialect) -> None:
        self.sql, self._numbers = sql, count(1)
        self.stages: list[Stage] = []
        self._readings: list[
            dict[str, Expression]
        ] = []  # the stages that read the cells, ahead of all others

    def stage(self, kind: str, values: Sequence[Expression]) -> list[Expression]:
        """Add a stage with a column for each of these values, and return those columns."""
        stage: dict[str, Expression] = {}
        self.stages.append(stage)
        return [self.column(stage, kind, value) for value in values]

    def reading(self, depth: int, kind: str, value: Expression) -> Expression:
        """Add a column that reads a cell. It may use those of a lower depth."""
        self._readings += ({} for _ in range(len(self._readings), depth + 1))
        return self.column(self._readings[depth], kind, value)

    def column(self, stage: dict[str, Expression], kind: str, value: Expression) -> Expression:
        name = f"{WORKING}{re.sub('[^A-Za-z0-9]', '_', kind)[:40]}_{next(self._numbers)}"
        stage[name] = value
        return exp.column(name)

    def text(self, table: exp.Table, answers: Stage) -> str:
        """The text of the whole query. Each column takes one line, unless it has been laid out already."""
        stages = [stage for stage in (*self._readings, *self.stages) if stage] or [
            {f"{WORKING}0": exp.convert(0)}
        ]
        has_breaks = self.sql.has_quoted_breaks or any("\n" in name for name in answers)
        *written, last = (
            {name: raw(self.sql.written(value)) for name, value in stage.items()}
            for stage in (*stages, answers)
        )
        # SQLGlot's pretty printer would indent the line breaks inside a quoted text, and so change it.
        return self.sql.select(table, written, last).sql(self.sql.name, copy=False, pretty=not has_breaks)
