"""The one step that decides how each column is read: its type, unit, states, special values and bins.

It goes by the distinct values of the sample and their rates of the label (`label_rates.py`), and never by the order
of the rows. Whatever the definition says holds.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.errors import DataError
from bnclassify.learning.columns.bins import DEFAULT_QUANTILES, mdl_edges, quantile_edges
from bnclassify.learning.columns.column_types import FEW_VALUES, Guess, guess_dtype, guess_type
from bnclassify.learning.columns.label_rates import LabelRates
from bnclassify.learning.columns.shared_units import shared_notation
from bnclassify.learning.columns.special_values import observations_of_words, special_numbers, special_words
from bnclassify.learning.columns.variant_spellings import spellings_to_keep_apart
from bnclassify.learning.training_rows import TrainingRows, named_nodes
from bnclassify.network.model_file.definition import Definition, NodeSpec
from bnclassify.network.model_file.read_parents import all_parents
from bnclassify.network.nodes import Discrete, Node
from bnclassify.network.tables.counted import Counted
from bnclassify.tabular.column import Column

_MOST_NUMERIC_LABELS = 5 * FEW_VALUES
_SMALL_TABLE = 100  # observations


def read_columns(definition: Definition, rows: TrainingRows) -> dict[str, Node]:
    """Make a node, with its written parents, for each column that can help. The others go to `rows.left_out`."""
    names = list(definition.nodes) if definition.features is not None else [definition.label]
    specs = {
        name: definition.nodes.get(name) or NodeSpec(name=name)
        for name in filter(None, dict.fromkeys([*names, *rows.columns, *definition.nodes]))
    }
    table, rates = Counted(estimator=definition.default_estimator), LabelRates(rows, None)
    written_parents = {parent for spec in specs.values() for parent in spec.parents or ()}

    def node_of(spec: NodeSpec, parents: tuple[str, ...]) -> Node:
        node = spec.build(parents=parents, table=table)
        return node.prepare(_ColumnSample(node, rates)) if node.name in rows.columns else node

    # The label comes first, since the other columns are read by its rates.
    if definition.label is not None and definition.label in rows.columns:
        specs[definition.label] = _typed(specs[definition.label], written_parents, rates)[0]
        rates = LabelRates(rows, cast(Discrete, node_of(specs[definition.label], ())))
    label = rates.label
    named, useless = set(named_nodes(definition)), {}
    for name in [name for name in specs if label is None or name != label.name]:
        specs[name], guess = _typed(specs[name], written_parents, rates)
        if guess.useless and name not in named:
            useless[name] = guess.useless
    for name, why in useless.items():
        rows.leave_out(name, why)
        del specs[name]
    if useless:
        rows.find_copies_again()
    parents = all_parents(specs, specs, definition.label)
    return {
        name: replace(label, parents=parents[name])
        if label and name == label.name
        else node_of(spec, parents[name])
        for name, spec in specs.items()
    }


def _typed(spec: NodeSpec, parents: Set[str], rates: LabelRates) -> tuple[NodeSpec, Guess]:
    """The spec with the type, unit and order that its column suggests, wherever it gives none."""
    guess = _as_written(spec, rates.rows) if spec.type else _guess(spec.name, rates)
    rates.rows.doubts += filter(None, [guess.doubt])
    needs_states = guess.type == "text" and (
        spec.name in parents or spec.fields.get("gap_is_state") or "groups" in spec.fields
    )
    found: dict[str, object] = {} if guess.is_count is None else {"ordered": guess.is_count}
    if guess.notation and guess.notation.unit:
        found |= {"unit": guess.notation.unit, "decimal": guess.notation.decimal}
    kind = "categorical" if needs_states else guess.type
    return replace(spec, type=kind, fields=found | spec.fields), guess


def _as_written(spec: NodeSpec, rows: TrainingRows) -> Guess:
    """The type that the definition gives, and for a numeric one the unit that its cells share."""
    column, shared = rows.columns.get(spec.name), None
    if column is not None and spec.kind.takes_numbers and not rows.first_batch[column].is_numeric_type:
        shared = shared_notation(rows.sample[column])
    if shared is None:
        return Guess(str(spec.type), is_count=None if spec.has_table or spec.name == rows.label else False)
    return Guess(str(spec.type), doubt=shared.doubt(spec.name), notation=shared.notation)


def _guess(name: str, rates: LabelRates) -> Guess:
    rows, column = rates.rows, rates.rows.columns[name]
    if _is_small_categorical(column, rows):
        return Guess("categorical", is_count=None if name == rows.label else False)
    if name != rows.label:
        return guess_type(rows.sample[column], rates)
    values = np.unique(rows.sample[column].numbers.values)
    if len(values) > _MOST_NUMERIC_LABELS and np.nanmax(values % 1) > 0:
        raise DataError(
            f"the label {name} holds {len(values):,} different numbers, but a classifier predicts a few states. "
            "Make it a binned node, or a categorical one if each number is a class."
        )
    return Guess("categorical")


def _is_small_categorical(column: str, rows: TrainingRows) -> bool:
    """Whether the column's type says that it has a few states, which spares a large table the sampling."""
    cells = rows.first_batch[column]
    is_whole_label = (
        column == rows.columns.get(rows.label or "") and cells.is_numeric_type and not cells.is_float_type
    )
    return (
        (cells.is_categorical_type or is_whole_label)
        and len(cells.dictionary.values) <= _MOST_NUMERIC_LABELS
        and not rows.source.is_file
    )


@dataclass(frozen=True)
class _ColumnSample:
    """A node's column in the sample. Each answer is worked out only if asked for, since sampling takes a pass."""

    node: Node
    rates: LabelRates

    @property
    def _column(self) -> str:
        return self.rates.rows.columns[self.node.name]

    @property
    def cells(self) -> Column:
        return self.rates.rows.sample[self._column]

    @property
    def holds_numbers(self) -> bool:
        return self.rates.rows.first_batch[self._column].is_numeric_type

    @property
    def named_cells(self) -> Column:
        rows = self.rates.rows
        return rows.first_batch[self._column] if _is_small_categorical(self._column, rows) else self.cells

    @property
    def dtype(self) -> str | None:
        cells = self.named_cells.in_notation(self.node.notation) if self.node.unit else self.named_cells
        return guess_dtype(cells, from_file=self.rates.rows.source.is_file)

    def spellings_apart(self, merged: Discrete) -> Sequence[str]:
        return spellings_to_keep_apart(merged, self.named_cells, self.rates)

    @property
    def special(self) -> tuple[str, ...]:
        numbers = self.node.numbers_in(self.cells)
        words = special_words(self.node, observations_of_words(self.cells, numbers.unknown, self.rates))
        return (*special_numbers(numbers.values, self.rates), *words)

    def edges(self, numbers: Floats, bins: int | str | None) -> tuple[float, ...]:
        rows, labels = self.rates.rows, self.rates.labels
        if isinstance(bins, int) or labels is None:
            quantiles = bins if isinstance(bins, int) else DEFAULT_QUANTILES
            return quantile_edges(numbers, quantiles, rows.weights(rows.sample))
        weights = rows.observations.weights_unless_even
        edges = mdl_edges(numbers, labels, weights, or_significant=bins is None)
        # So few rows seldom pay for a cut, however real the difference.
        is_small = (
            bins is None and not edges and round(rows.observations.weights @ (labels >= 0)) < _SMALL_TABLE
        )
        return quantile_edges(numbers, 2, weights) if is_small else edges
