"""Rows → counts. Each table counts the rows where its node and parents are all present."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing, plural
from bnclassify.errors import DataError, warn
from bnclassify.inference.batch.coded_rows import locate_value
from bnclassify.learning.formulas import summed_formulas
from bnclassify.learning.learned_states import empty_states, grow_states, without_states
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.curve import Curve, number_key
from bnclassify.network.network import Network, leaves_by_family
from bnclassify.network.nodes import Node
from bnclassify.tabular.cell_codes import describe_values
from bnclassify.tabular.sources import Batch
from bnclassify.tabular.spelling.numbers import write_number

# One pass over the rows counts several families at once, while their joint table stays this small.
_JOINT_CELLS = 2**15 - 1
_ROWS_AT_ONCE = 2**17
_LOST_SHARE = 0.1  # of a node's rows, for want of a parent, that is worth a warning


@dataclass
class Leftovers:
    """What could not be counted: rows with no label or without a parent, and words in numeric columns."""

    unlabelled: int = 0
    heaviest: float = 0.0  # the greatest weight of a row, which no count shows
    strays: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # The rows that have each node with a feature parent.
    present: Counter[str] = field(default_factory=Counter)
    used: Counter[str] = field(default_factory=Counter)  # those of them that have its parents too
    far: Counter[str] = field(default_factory=Counter)  # the numbers far from each curve
    first_far: dict[str, str] = field(default_factory=dict)

    def note_parents(self, network: Network, observed: Mapping[str, Any]) -> None:
        for name, node in network.nodes.items():
            parents = [parent for parent in node.parents if parent != network.label]
            if (
                parents
                and (node.learns or name in network.regressions)
                and name in observed
                and network.em is None
            ):
                rows = node.present(observed[name])
                self.present[name] += int(np.count_nonzero(rows))
                for parent in parents:
                    rows = rows & (observed.get(parent, -1) >= 0)
                self.used[name] += int(np.count_nonzero(rows))

    def add(self, other: "Leftovers") -> None:
        self.unlabelled += other.unlabelled
        self.heaviest = max(self.heaviest, other.heaviest)
        self.present.update(other.present)
        self.used.update(other.used)
        self.far.update(other.far)
        self.first_far = other.first_far | self.first_far
        for name, values in other.strays.items():
            self.strays[name].update(values)

    def warn(self, table: str, label: str | None) -> None:
        if self.unlabelled:
            warn(
                f"{plural(self.unlabelled, 'row')} of {table} left out: no value for the label {label}. "
                "To learn from them too, use `em`."
            )
        if short := [
            name
            for name, rows in self.present.items()
            if rows and self.used[name] <= (1 - _LOST_SHARE) * rows
        ]:
            used = listing((f"{name} {self.used[name]:,} of {self.present[name]:,}" for name in short), 6)
            warn(
                f"some tables use only the rows that have their parents, which may be a biased few: {used}. "
                "To use every row, fit with `em` (--em), or give the parents `missing: state`."
            )
        for name, first in self.first_far.items():
            warn(
                f"{first} standard deviations from the nearest mean ({plural(self.far[name], 'such row')}). "
                "It counts as it is, and can swamp the other rows. Check the value and its unit."
            )
        for name, values in self.strays.items():
            warn(f"{name} is numeric, so its other values count as missing: {describe_values(values)}.")


def blank(network: Network) -> Network:
    """The network with no row counted."""
    learners = {node: network.shape(node.parents) for node in network.nodes.values() if node.takes_rows}
    for node, shape in learners.items():
        if node.name not in network.gates:
            limits.check_table(node.name, (*shape, len(node.states) or 1))
    return network.with_nodes(node.blank(shape) for node, shape in learners.items())


def count_rows(
    network: Network, rows: TrainingRows, *, keep_states: bool = False, leftovers: Leftovers | None = None
) -> Network:
    """Add the rows to a network that `blank` has prepared, with any new states that they bring.

    An undeclared state that no row has is dropped, unless the network came with it and `keep_states` is set.
    What cannot be counted is warned of, or else added to `leftovers`.
    """
    found = Leftovers() if leftovers is None else leftovers
    kept = empty_states(network) if keep_states else set()
    for batch in rows.batches():
        network, observed = observe(network, rows, batch, found)
        network = network.with_nodes(count_batch(network, observed, rows.weights(batch)))
        if not keep_states:  # a few later rows say little about the whole
            found.note_parents(network, observed)
        kept |= _seen_but_uncounted(network, observed)
        listed = (
            name
            for name in observed.keys() & rows.columns.keys()
            if batch[rows.columns[name]].declared == "nominal"
        )
        kept |= {(name, state) for name in listed for state in batch[rows.columns[name]].spellings}
    found.add(Leftovers(rows.unlabelled, rows.heaviest))
    if leftovers is None:
        found.warn(rows.source.name, rows.label)
    return without_states(network, empty_states(network) - kept)


def _seen_but_uncounted(network: Network, observed: Mapping[str, Any]) -> set[tuple[str, str]]:
    """The states that occur only in rows that lack one of their node's parents. They are states all the same."""
    doubtful = {name for name, _ in empty_states(network)} & observed.keys()
    seen = {
        name: np.bincount(observed[name].astype(np.intp) + 1)[1:]
        for name in doubtful & network.variables.keys()
    }
    if network.em is not None:  # and so may a word, which EM will go on to count
        seen |= {name: observed[name].sum(axis=0) for name in doubtful & network.leaves.keys()}
    pairs = ((name, zip(network.nodes[name].states, rows, strict=False)) for name, rows in seen.items())
    return {(name, state) for name, states in pairs for state, rows in states if rows}


def observe(
    network: Network, rows: TrainingRows, batch: Batch, leftovers: Leftovers | None = None
) -> tuple[Network, dict[str, Any]]:
    """Read a batch. Give the network with the batch's new states, and each node's codes (-1: missing) or readings."""
    columns = {name: batch[column] for name, column in rows.columns.items() if name in network.nodes}
    open_ended = [node for node in network.table_nodes.values() if not node.declared]
    network = grow_states(
        network,
        {node.name: node.states_with(columns[node.name]) for node in open_ended if node.name in columns},
    )
    observed: dict[str, Any] = {}
    for name, column in columns.items():
        node = network.nodes[name]
        encoded = node.read(column)
        observed |= node.readings_in(column, encoded.values)
        if name in network.curves:
            _check_numbers(network.curves[name], rows, batch, name, observed[number_key(name)], leftovers)
        if encoded.unknown and not node.takes_numbers:
            raise DataError(
                f"{locate_value(rows.source, batch, column.name, encoded.unknown)}: {name} has values outside its "
                f"declared states ({listing(node.states)}): {describe_values(encoded.unknown)}. "
                "Add them to `states`, or to the read option `missing`."
            )
        if encoded.unknown and leftovers is not None:
            leftovers.strays[name].update(encoded.unknown)
    return network, observed


def _check_numbers(
    curve: Curve, rows: TrainingRows, batch: Batch, name: str, numbers: Floats, leftovers: Leftovers | None
) -> None:
    """Refuse a number that a curve rules out, and note those far from it, since one can swamp a regression."""

    def found_at(row: int) -> str:
        return f"{rows.source.locate(int(batch.source_rows[row]))}: {name} is {write_number(float(numbers[row]))}"

    if not (allowed := curve.allows(numbers)).all():
        raise DataError(
            f"{found_at(int(allowed.argmin()))}, but it has {curve.limits_text}. Correct the cell or the node. "
            "If the number stands for a gap, add it to the read option `missing`."
        )
    far, distances = curve.outliers(numbers)
    if len(far) and leftovers is not None:
        leftovers.far[name] += len(far)
        leftovers.first_far.setdefault(name, f"{found_at(int(far[0]))}, which is {distances[0]:.3g}")


def count_families(
    families: Iterable[Sequence[str]],
    codes: Mapping[str, Integers],
    sizes: Mapping[str, int],
    weights: Floats | None,
) -> Iterator[Floats]:
    """counts[member_1, ...] for each family, in order."""
    for scope, group in _groups(families, sizes, len(next(iter(codes.values()), ()))):
        if len(group) == 1 and math.prod(sizes[name] + 1 for name in scope) > _JOINT_CELLS:
            rows, cells = _cells_of_rows([codes[name] for name in scope], [sizes[name] for name in scope])
            shape = [sizes[name] for name in scope]
            counts = np.bincount(cells, None if weights is None else weights[rows], math.prod(shape))
            yield counts.reshape(shape).astype(float)
            continue
        joint = _joint_counts([codes[name] for name in scope], [sizes[name] + 1 for name in scope], weights)
        for family in group:
            counts = np.einsum(joint, np.arange(len(scope)), np.array([scope.index(name) for name in family]))  # type: ignore[arg-type]
            yield np.array(counts[(slice(1, None),) * len(family)])


def _groups(
    families: Iterable[Sequence[str]], sizes: Mapping[str, int], rows: int
) -> Iterator[tuple[list[str], list[Sequence[str]]]]:
    scope: list[str] = []
    group: list[Sequence[str]] = []
    for family in families:
        wider = list(dict.fromkeys([*scope, *family]))
        if group and (
            math.prod(sizes[name] + 1 for name in wider) > min(_JOINT_CELLS, rows // 8) or len(wider) > 16
        ):
            yield scope, group
            wider, group = list(family), []
        scope = wider
        group.append(family)
    if group:
        yield scope, group


def _joint_counts(columns: Sequence[Integers], shape: Sequence[int], weights: Floats | None) -> Floats:
    """Count the rows in the joint table of these columns. Position 0 of each axis takes the missing cells."""
    counts = np.zeros(math.prod(shape))
    shift = sum(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        cells = columns[0][block].astype(np.int16)
        for column, length in zip(columns[1:], shape[1:], strict=True):
            cells *= length
            cells += column[block]
        cells += shift
        np.add.at(counts, cells.astype(np.intp), 1.0 if weights is None else weights[block])
    return counts.reshape(shape)


def _cells_of_rows(
    columns: Sequence[Integers], shape: Sequence[int], present: Any = True
) -> tuple[Integers | slice, Integers]:
    """The rows that have every column, and the flat position of each in a table of this shape."""
    for column in columns:
        present = present & (column >= 0)
    rows = slice(None) if present.all() else np.flatnonzero(present)
    cells = np.zeros(np.count_nonzero(present), dtype=np.intp)
    for column, length in zip(columns, shape, strict=True):
        cells *= length
        cells += column[rows]
    return rows, cells


def count_batch(network: Network, observed: Mapping[str, Any], weights: Floats | None) -> Iterator[Node]:
    """The nodes that learn from these rows, with the rows added to their counts."""
    learners = {
        name
        for name, node in network.nodes.items()
        if node.learns and observed.keys() >= {*node.parents, name}
    }
    variables = [node for name, node in network.variables.items() if name in learners]
    sizes = {name: len(node.states) for name, node in network.variables.items()}
    codes = {name: values for name, values in observed.items() if name in sizes}
    tables = count_families([(*node.parents, node.name) for node in variables], codes, sizes, weights)
    for node, counts in zip(variables, tables, strict=True):
        yield node.with_counts(node.counted_table.counts + counts)
    yield from summed_formulas(network, observed, weights)
    for leaves in leaves_by_family(node for name, node in network.leaves.items() if name in learners):
        readings, shape = [observed[leaf.name] for leaf in leaves], network.shape(leaves[0].parents)
        every = np.ones(readings[0].shape[0], dtype=bool)
        rows, cells = _cells_of_rows([codes[name] for name in leaves[0].parents], shape, every)
        shares = np.ones(len(cells)) if weights is None else weights[rows]
        readings = readings if len(cells) == len(every) else [column[rows] for column in readings]
        for leaf, counted in zip(
            leaves, leaves[0].all_counted(leaves, readings, cells, shares, shape), strict=True
        ):
            yield leaf.plus(counted, 1)
