"""Which columns' gaps tell about the label, and so deserve to be a state."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import listing
from bnclassify.errors import warn
from bnclassify.learning.columns.special_values import SPECIAL_ROWS, special_words
from bnclassify.learning.counting import blank
from bnclassify.learning.structures.feature_information import (
    Columns,
    dependence,
    doubt_among,
    information_in,
)
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Node
from bnclassify.network.nodes.binned import are_interval_names
from bnclassify.tabular.sparse_records import SparseColumn

_DOUBT = 2.0  # with two labels, about one in 350 columns of random gaps passes
_MOST_WORDS = 10  # rare ones in a column of numbers. More are a fault in the table, which the fit warns of.
_ROUNDING = 1e-9  # of a sum of row weights


def gap_counts(gaps: Flags, labels: Integers, classes: int, weights: Floats | None) -> Floats:
    """counts[(present, gap), label state], over the rows that have a label."""
    cells = gaps * np.intp(classes + 1) + labels + 1
    return np.bincount(cells, weights, 2 * (classes + 1)).reshape(2, -1)[:, 1:].astype(float)


def are_gaps_informative(counts: Floats) -> bool:
    """A G-test of `gap_counts`: whether the gaps are commoner under some labels, beyond chance."""
    found = information_in(counts[None], [2], [counts.shape[1]])
    return bool(found.freedom.item() and found.beyond_chance(_DOUBT).item() > 0)


def with_informative_gaps(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Make a gap a state in columns whose gaps are informative of the label, unless the definition settles that."""
    if not (names := _open_gaps(template, definition, rows)):
        return template
    labels = rows.label_codes(template.variables[template.label or ""])
    weights = rows.observations.weights_unless_even

    def is_informative(name: str) -> bool:
        cells, gaps = rows.sample[rows.columns[name]], _gaps_in(template, name, rows)
        # A key that a record lacks is neither a gap nor a value.
        asked = np.where(cells.absent, -1, labels) if isinstance(cells, SparseColumn) else labels
        return are_gaps_informative(gap_counts(gaps, asked, int(labels.max()) + 1, weights))

    informative = list(filter(is_informative, names)) if labels.max() > 0 else []
    return blank(_with_gap_states(template, informative)) if informative else template


def with_shared_gaps(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Make a gap a state in columns whose gaps are correlated. Such columns are mostly related, and need an edge."""
    if len(names := _open_gaps(template, definition, rows)) < 2:
        return template
    gaps = [rows.sample[rows.columns[name]].gaps.astype(np.int8) for name in names]
    labels = rows.label_codes(template.variables[template.label or ""]).clip(0)
    columns = Columns(
        gaps, [2] * len(gaps), labels, int(labels.max()) + 1, rows.observations.weights_unless_even
    )
    related = dependence(columns, doubt=doubt_among(len(gaps)))
    return blank(_with_gap_states(template, compress(names, related.max(axis=1) > 0)))


def with_every_gap(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Make a gap a state in every column that has one, unless the definition settles that."""
    names = _open_gaps(template, definition, rows)
    return blank(_with_gap_states(template, [name for name in names if _gaps_in(template, name, rows).any()]))


def with_every_word(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Make a special value of each of the few words in a column of numbers, however rare, so that its rows have one."""
    nodes = []
    for name, node in template.nodes_of(Binned).items():
        fields = definition.nodes[name].fields if name in definition.nodes else {}
        is_open = "special" not in fields and are_interval_names(node.states[: node.bin_count])
        if name in rows.columns and name != template.label and is_open and not node.is_written:
            unread = node.read(rows.sample[rows.columns[name]]).unknown
            words = special_words(node, dict.fromkeys(unread, SPECIAL_ROWS))
            if 0 < len(words) <= _MOST_WORDS:
                nodes.append(replace(node, special=(*node.special_states, *words)).with_edges(node.edges))
    return blank(template.with_nodes(nodes))


def with_late_gaps(template: Network, counted: Network, definition: Definition) -> Network:
    """Give a card a line for the gaps that its sample did not have, and that counting every row has shown."""
    settled = {name for name, spec in definition.nodes.items() if "gap_is_state" in spec.fields}
    names = [
        name
        for name, node in counted.variables.items()
        if node.is_tuned and name not in {*settled, counted.label} and not node.gap_is_state
        if (reached := counted.counts_of(node.parents)) is not None
        if reached.sum() - node.counted_table.counts.sum() > _ROUNDING * reached.sum()
    ]
    return _with_gap_states(template, names) if names else template


def _gaps_in(template: Network, name: str, rows: TrainingRows) -> Flags:
    cells = rows.sample[rows.columns[name]]
    return cells.gaps & (template.nodes[name].read(cells).values < 0)  # a state may be spelled like a gap


def _open_gaps(template: Network, definition: Definition, rows: TrainingRows) -> list[str]:
    if template.label is None or template.label not in rows.columns or template.em is not None:
        return []
    settled = {
        name for name, spec in definition.nodes.items() if spec.has_table or "gap_is_state" in spec.fields
    }
    settled |= {parent for node in template.nodes.values() if node.is_written for parent in node.parents}
    names = (
        name for name in template.variables if name in rows.columns and name not in {*settled, template.label}
    )
    return [name for name in names if _may_have_gaps(template.nodes[name], rows)]


def _may_have_gaps(node: Node, rows: TrainingRows) -> bool:
    """Whether the column may have a gap, judged from what the fit has read, which is quicker than a flag per row."""
    if node.takes_numbers:
        return bool(np.isnan(node.numbers_in(rows.sample[rows.columns[node.name]]).values).any())
    cells = rows.quick_sample[rows.columns[node.name]]
    return bool(cells.codes.min(initial=0) < 0) or any(map(cells.is_missing, cells.spellings))


def _with_gap_states(network: Network, names: Iterable[str]) -> Network:
    nodes = [replace(network.variables[name], gap_is_state=True) for name in names]
    return network.with_nodes(nodes).with_states({node.name: node.states for node in nodes})


def with_gaps_of(other: Network, network: Network) -> Network:
    """The counted `network`, with a state for the gaps wherever `other` has one.

    A node's gaps are the rows that have its parents and that its table has not counted.
    """
    names = [
        name
        for name, node in network.variables.items()
        if name in other.variables and other.variables[name].gap_is_state and not node.gap_is_state
        if not any(network.nodes[member].is_written for member in (name, *network.children[name]))
    ]
    result, partly = _with_gap_states(network, names), []
    for name in filter(names.__contains__, network.order):
        node = result.variables[name]
        counts = node.counted_table.counts.copy()
        if (reached := result.counts_of(node.parents or [result.label or name])) is not None:
            gaps = (reached if node.parents else reached.sum()) - counts.sum(axis=-1)
            counts[..., -1] = np.where(gaps > _ROUNDING * counts.sum(), gaps, 0.0)
        result = result.with_nodes([node.with_counts(counts)])
        if counts[..., -1].any() and network.children[name]:
            partly.append(name)
    if partly:
        warn(
            f"only one model has a state for the gaps in {listing(partly)}. The other left those rows out of the "
            "tables that depend on it, and they stay out. Fit both with `missing: state` to count them."
        )
    return result
