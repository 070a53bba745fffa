"""A definition and its table → the network before any row is counted: types, bins and written parents."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.errors import DataError
from bnclassify.learning.columns.bins import DEFAULT_QUANTILES, mdl_edges, quantile_edges
from bnclassify.learning.columns.column_types import FEW_VALUES, Guess, guess_dtype, guess_type
from bnclassify.learning.columns.shared_units import shared_notation
from bnclassify.learning.counting import blank
from bnclassify.learning.link_fitting import with_effect_first
from bnclassify.learning.training_rows import TrainingRows, named_nodes
from bnclassify.network.model_file.definition import Definition, NodeSpec
from bnclassify.network.model_file.read_definition import bare_network
from bnclassify.network.model_file.read_parents import all_parents
from bnclassify.network.network import Network
from bnclassify.network.tables.counted import Counted
from bnclassify.tabular.column import Column
from bnclassify.tabular.spelling.units import Notation

_MOST_NUMERIC_LABELS = 5 * FEW_VALUES
_SMALL_TABLE = 100  # rows


def blank_network(definition: Definition, rows: TrainingRows) -> Network:
    """Settle each node's type, bins and written parents. Columns that cannot help go to `rows.left_out`."""
    _ = rows.first_batch  # refuses a table with no row that counts
    specs = _typed_specs(definition, rows)
    parents = all_parents(specs, specs, definition.label)
    table = Counted(estimator=definition.default_estimator)
    nodes = {name: spec.build(parents=parents[name], table=table) for name, spec in specs.items()}
    network = bare_network(definition, nodes.values())
    label = network.variables[definition.label] if definition.label in rows.columns else None
    if label is not None:
        nodes[label.name] = label = label.prepare(
            _ColumnSample(rows, label.name, lambda: None, label.notation)
        )
    labels = cache(lambda: None if label is None else rows.label_codes(label))
    for name in filter(lambda name: name != definition.label, rows.columns):
        nodes[name] = nodes[name].prepare(_ColumnSample(rows, name, labels, nodes[name].notation))
    network = network.with_nodes(nodes.values())
    open_ended = (node for node in network.table_nodes.values() if not node.declared)
    network = network.with_nodes(
        replace(node, states=tuple(node.arranged(node.states))) for node in open_ended
    )
    return blank(network.with_nodes(map(with_effect_first, network.variables.values())))


@dataclass(frozen=True)
class _ColumnSample:
    """A node's column in the sample. Each answer is worked out only if asked for, since sampling takes a pass."""

    rows: TrainingRows
    name: str
    labels: Callable[[], Integers | None]
    notation: Notation

    @property
    def cells(self) -> Column:
        return self.rows.sample[self.rows.columns[self.name]]

    @property
    def holds_numbers(self) -> bool:
        return self.rows.first_batch[self.rows.columns[self.name]].is_numeric_type

    @property
    def named_cells(self) -> Column:
        column = self.rows.columns[self.name]
        return (self.rows.first_batch if _is_small_categorical(column, self.rows) else self.rows.sample)[
            column
        ]

    @property
    def dtype(self) -> str | None:
        cells = self.named_cells.in_notation(self.notation) if self.notation.unit else self.named_cells
        return guess_dtype(cells, from_file=self.rows.source.is_file)

    def edges(self, numbers: Floats, bins: int | str | None) -> tuple[float, ...]:
        weights = self.rows.weights(self.rows.sample)
        if isinstance(bins, int) or (labels := self.labels()) is None:
            return quantile_edges(numbers, bins if isinstance(bins, int) else DEFAULT_QUANTILES, weights)
        edges, labelled = mdl_edges(numbers, labels, weights, or_significant=bins is None), labels >= 0
        rows = np.count_nonzero(labelled) if weights is None else weights[labelled].sum()
        # So few rows seldom pay for a cut, however real the difference.
        return edges or (quantile_edges(numbers, 2, weights) if bins is None and rows < _SMALL_TABLE else ())


def _typed_specs(definition: Definition, rows: TrainingRows) -> dict[str, NodeSpec]:
    named = set(named_nodes(definition))
    parents = {parent for spec in definition.nodes.values() for parent in spec.parents or ()}
    names = list(definition.nodes) if definition.features is not None else [definition.label]
    specs: dict[str, NodeSpec] = {}
    for name in filter(None, dict.fromkeys([*names, *rows.columns, *definition.nodes])):
        spec = definition.nodes.get(name) or NodeSpec(name=name)
        guess = _as_written(spec, rows) if spec.type else _guess(name, rows)
        rows.doubts += filter(None, [guess.doubt])
        if guess.useless and name not in named:
            rows.left_out.setdefault(guess.useless, []).append(name)
            del rows.columns[name]
            continue
        needs_states = name in parents or spec.fields.get("gap_is_state")
        spec = replace(spec, type="categorical" if guess.type == "text" and needs_states else guess.type)
        if guess.notation and guess.notation.unit:  # a unit that the definition gives holds
            spec = replace(
                spec, fields={"unit": guess.notation.unit, "decimal": guess.notation.decimal} | spec.fields
            )
        specs[name] = (
            spec
            if guess.is_count is None
            else replace(spec, fields={"ordered": guess.is_count} | spec.fields)
        )
    return specs


def _as_written(spec: NodeSpec, rows: TrainingRows) -> Guess:
    """The type that the definition gives, and for a numeric one the unit that its cells share."""
    column, shared = rows.columns.get(spec.name), None
    if column is not None and spec.kind.takes_numbers and not rows.first_batch[column].is_numeric_type:
        shared = shared_notation(rows.sample[column])
    if shared is None:
        return Guess(str(spec.type), is_count=None if spec.has_table or spec.name == rows.label else False)
    return Guess(str(spec.type), doubt=shared.doubt(spec.name), notation=shared.notation)


def _guess(name: str, rows: TrainingRows) -> Guess:
    column = rows.columns[name]
    if _is_small_categorical(column, rows):
        return Guess("categorical", is_count=None if name == rows.label else False)
    if name != rows.label:
        return guess_type(rows.sample, column)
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
