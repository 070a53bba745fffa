"""A table made by rules: for each setting of the parents, the first rule that matches gives the row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import plural
from bnclassify.errors import warn
from bnclassify.network.entries import Entry, NodeKeys, Pairs
from bnclassify.network.tables.conditions import Condition, conditions_in, read_conditions
from bnclassify.network.tables.table import Table, TiedRows
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import Parents, numbers
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.numbers import read_number


@dataclass(frozen=True)
class Rule:
    conditions: Mapping[int, Condition]  # by the parent's position; none for `else`
    row: tuple[Fraction, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Rules(Table):
    is_short_form: ClassVar[bool] = True

    rules: tuple[Rule, ...]
    shape: tuple[int, ...]  # the parents' numbers of states

    @staticmethod
    def named_conditions(entry: Entry) -> list[tuple[Entry, Entry]]:
        rules: Any = entry.value if entry.is_list else []
        return [pair for rule in rules for pair in conditions_in(rule, "if")]

    @classmethod
    def named_parents(cls, entry: Entry) -> list[Entry]:
        return [parent for parent, _ in cls.named_conditions(entry)]

    @classmethod
    def read(cls, keys: NodeKeys, key: str, rows: TableReader, states: Names, added: int) -> Self:
        reader, earlier_problems = keys.reader, len(keys.reader.problems)
        rows.check_size(len(states.names))
        entries = reader.items(keys[key], f"the rules of {keys.name}")
        rules = tuple(_read_rule(rows, entry, place, states) for place, entry in enumerate(entries, 1))
        table = cls(rules=rules, shape=tuple(len(parent.names) for parent in rows.parent_states))
        if len(reader.problems) > earlier_problems:
            return table
        if len(unmatched := np.argwhere(table.choices < 0)):
            others = f", nor {plural(len(unmatched) - 1, 'other setting')}" if len(unmatched) > 1 else ""
            fault = f"no rule gives the row {rows.title(tuple(unmatched[0]))}{others}"
            keys.refuse(key, True, f"{fault}. Add a rule for it, or end with {{else: {states.names[-1]}}}.")
        for unused in np.setdiff1d(np.arange(len(rules)), table.choices):
            fault = (
                f"rule {unused + 1} of {keys.name} never applies, since earlier rules match all that it does"
            )
            warn(reader.located(entries[unused].line, f"{fault}. Move it up, or remove it."))
        return table

    @cached_property
    def choices(self) -> Integers:
        """The rule of each setting of the parents; -1 where none matches."""
        choices = np.full(self.shape, -1)
        for position, rule in reversed(list(enumerate(self.rules))):
            matching = [
                rule.conditions[axis].states if axis in rule.conditions else range(length)
                for axis, length in enumerate(self.shape)
            ]
            choices[np.ix_(*matching)] = position
        return choices

    @property
    def ranged_axes(self) -> set[int]:
        """The parents of which some rule asks a range."""
        return {axis for rule in self.rules for axis, wanted in rule.conditions.items() if wanted.written}

    @cached_property
    def tied_rows(self) -> TiedRows:
        return self.rows_apart_by([])

    def rows_apart_by(self, axes: Sequence[int]) -> TiedRows:
        """A row for each rule under each setting of these parents that it covers."""
        states = np.indices(self.shape, sparse=True)
        sizes = (len(self.rules), *(self.shape[axis] for axis in axes))
        keys = np.ravel_multi_index((self.choices, *(states[axis] for axis in axes)), sizes)
        distinct, first, rows = np.unique(keys.ravel(), return_index=True, return_inverse=True)
        cells = np.column_stack(np.unravel_index(distinct, sizes)).tolist()
        given = [dict(zip(axes, cell[1:], strict=True)) for cell in cells]
        return TiedRows(rows.reshape(self.shape), first, [cell[0] for cell in cells], given)

    @cached_property
    def probabilities(self) -> Floats:
        rows = np.array([[float(share / sum(rule.row)) for share in rule.row] for rule in self.rules])
        return rows[self.choices]

    @property
    def method(self) -> str:
        return "rules"

    @property
    def size(self) -> tuple[int, int]:
        width = len(self.rules[0].row)
        return len(self.rules) * width, len(self.rules) * (width - 1)

    def goes_by_bins(self, axis: int) -> bool:
        return any(axis in rule.conditions and not rule.conditions[axis].written for rule in self.rules)

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        def moved(rule: Rule) -> Rule:
            return Rule(
                {axis: condition.rearranged(sources[axis]) for axis, condition in rule.conditions.items()},
                rule.row,
            )

        return replace(self, rules=tuple(map(moved, self.rules)), shape=tuple(map(len, sources)))

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        names = list(parents)

        def written(rule: Rule) -> dict[str, Any]:
            is_certain = 1 in rule.row and sum(rule.row) == 1
            then = (
                states[rule.row.index(1)] if is_certain else numbers(dict(zip(states, rule.row, strict=True)))
            )
            conditions = {
                names[axis]: condition.document(parents[names[axis]])
                for axis, condition in rule.conditions.items()
            }
            return {"if": conditions, "then": then} if conditions else {"else": then}

        return {"rules": [written(rule) for rule in self.rules]}


def _read_rule(rows: TableReader, entry: Entry, place: int, states: Names) -> Rule:
    reader, what = rows.reader, f"rule {place} of {rows.node}"
    keys = reader.keys(entry, what, ("if", "then", "else"))
    if keys.keys() not in ({"if", "then"}, {"else"}):
        reader.report(
            entry.line, f"{what} needs `if` and `then`, or `else` alone: {{if: {{A: yes}}, then: no}}."
        )
        return Rule({}, ())
    conditions = read_conditions(rows, keys.get("if"), what)
    then = keys.get("then") or keys["else"]
    if isinstance(then.value, str) and (
        states.find(then.value) is not None or read_number(then.value) is None
    ):
        certain = rows.by_state(Entry(Pairs([(then, Entry(None))]), then.line), what, rows.node, states)
        return Rule(conditions, tuple(Fraction(at in certain) for at in range(len(states.names))))
    return Rule(conditions, tuple(rows.row(then, f"{rows.node} | rule {place}", states)))
