"""The rows that a fit learns from: which columns feed it, which rows count, and a bounded sample of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.progress import track
from bnclassify.errors import DataError, DefinitionError
from bnclassify.inference.batch.coded_rows import row_weights
from bnclassify.learning.columns.left_out import Useless
from bnclassify.network.entries import Reader
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.model_file.read_parents import all_parents
from bnclassify.network.nodes import Discrete
from bnclassify.network.row_weights import RowWeights
from bnclassify.tabular.column import Column, recode
from bnclassify.tabular.observations import Observations, observations_in, scrambled
from bnclassify.tabular.sources import Batch, Source, join_batches
from bnclassify.tabular.spelling.names import meaning_of

# Types, bins and structure come from at most this many rows, and fewer in a very wide table.
SAMPLE_ROWS = 200_000
_SAMPLE_CELLS = 10_000_000
_FEWEST_SAMPLE_ROWS = 5_000
_QUICKLY_SORTED = 50_000  # rows: sorting more would take as long as counting them
_MOST_LABELS = 1000
_NOT_FREAKS = 0.999  # of the rows: a blank one with thousands of copies must not make every count look small
KEPT_BYTES = 128 << 20  # a table that is no larger, with its text held as codes, is parsed only once


class KeptBatches:
    """A table's batches, which are parsed once and kept if they fit in memory, and else are read again for each pass.

    A pass reads no further than it is asked to, and any number of passes may be under way at once.
    """

    def __init__(self) -> None:
        self.is_too_large = False
        self._kept: list[Batch] = []
        self._unread: Iterator[Batch] | None = None  # the batches after those that are kept

    def through(self, read: Callable[[], Iterator[Batch]]) -> Iterator[Batch]:
        """One pass over the table. `read` gives its batches from the start, and is called only if it must be."""
        unread = self._unread = self._unread or read()
        given = 0
        while not self.is_too_large:
            if given == len(self._kept):
                if (batch := next(unread, None)) is None:
                    return
                batch = self._keep(batch)
                if self.is_too_large:  # this pass goes on with the open reader, and any other starts its own
                    yield batch
                    yield from unread
                    return
            # A batch holds on to the columns that are read from it, so all but the first are given as copies.
            yield replace(self._kept[given]) if given else self._kept[0]
            given += 1
        yield from islice(read(), given, None)

    def _keep(self, batch: Batch) -> Batch:
        """Keep the batch, or let all of them go if it is one too many. A frame is in memory already."""
        is_arrow = isinstance(batch.rows, pa.Table)
        self._kept.append(batch := batch.compacted() if is_arrow else batch)
        if is_arrow and len(self._kept) > 1 and sum(one.rows.nbytes for one in self._kept) > KEPT_BYTES:
            self._kept, self.is_too_large = [], True
        return batch


@dataclass(eq=False)
class TrainingRows:
    """A table as a fit reads it: the column of each node, the rows that count, and what was left out."""

    source: Source
    columns: dict[str, str]  # node -> column
    label: str | None = None
    weight: str | None = None  # a column
    label_states: tuple[str, ...] = ()  # known ones, which count even if they are spelled like "missing"
    keeps_unlabelled: bool = False
    weight_counts: bool = False
    left_out: dict[str, Useless] = field(default_factory=dict)  # the columns that cannot help
    doubts: list[str] = field(default_factory=list)  # about the types guessed for the others
    copies: dict[str, str] = field(default_factory=dict)  # each column left out, and the one that it repeats
    read: int = 0  # the rows of the source, known once a pass has reached its end
    unlabelled: int = 0  # those of them that were left out for want of a label
    heaviest: float = 0.0  # the greatest weight of a row that counts, likewise
    whole_length: int | None = None  # the rows of the table, if the source is only a sample of it
    _observations: Observations | None = field(default=None, init=False, repr=False)
    _compared: tuple[str, ...] = field(default=(), init=False, repr=False)
    _kept: KeptBatches = field(default_factory=KeptBatches, init=False, repr=False)

    @property
    def needed_columns(self) -> list[str]:
        """The columns of the nodes and of the weight, each once."""
        return list(dict.fromkeys([*self.columns.values(), *filter(None, [self.weight])]))

    @property
    def table_length(self) -> int:
        """The rows of the table, with any that this fit is not given, as in a fold."""
        return self.whole_length or max(self.read, int(np.max(self.sample.source_rows)) + 1)

    @property
    def is_sampled(self) -> bool:
        """Whether the sample is only a part of the table. It is known once the rows are counted, with none drawn."""
        return self.whole_length is not None or self.read > sample_size(
            len(self.columns) + len(self.left_out)
        )

    @property
    def needs_sample(self) -> bool:
        """False for a long, unweighted frame that no step has had to sample. Each of its rows is one observation."""
        return bool(self.weight or "sample" in vars(self) or not self.is_sampled)

    def leave_out(self, name: str, why: Useless) -> None:
        self.left_out[name] = why
        del self.columns[name]

    def reason_for(self, name: str) -> str:
        """Why a column was left out, as the model file records it."""
        return f"the same as {self.copies[name]}" if name in self.copies else self.left_out[name].reason

    def find_copies_again(self) -> None:
        """Judge the observations anew, by the columns that are left. An identifier made every row look distinct."""
        self._observations = None

    def finds_hidden_copies(self) -> bool:
        """Whether the columns that are left show copies which did not show before. If so, they count as copies now."""
        if (columns := tuple(self.columns.values())) == self.compared_columns:
            return False
        found = self.observations_by(columns)
        if found.recur_by_chance or round(found.total) >= round(self.observations.total):
            return False
        self._observations, self._compared = found, columns
        return True

    def batches(self, description: str = "Counting") -> Iterator[Batch]:
        """The rows that have a weight above 0 and, unless the others are kept too, a label."""
        return iter(track(self._kept.through(self._read_source), description))

    def _read_source(self) -> Iterator[Batch]:
        read = unlabelled = 0
        for batch in self.source.batches(self.needed_columns):
            weights, labelled = self.weights(batch), self._labelled(batch)
            usable = None if weights is None else weights > 0
            if labelled is not None:
                unlabelled += len(batch) - int(np.count_nonzero(labelled))
                usable = labelled if usable is None else usable & labelled
            read += len(batch)
            if weights is not None:
                self.heaviest = float(weights[usable].max(initial=self.heaviest))
            yield batch if usable is None or usable.all() else batch.take(np.flatnonzero(usable))
        self.read, self.unlabelled = read, unlabelled

    def _labelled(self, batch: Batch) -> Flags | None:
        """Which rows have a label, or None if a row counts without one."""
        if self.label not in self.columns or self.keeps_unlabelled:
            return None
        column = batch[self.columns[self.label]]
        gaps = [column.is_missing(text) and text not in self.label_states for text in column.spellings]
        return (recode(column.codes, [-gap for gap in gaps]) if any(gaps) else column.codes) >= 0

    def weights(self, batch: Batch) -> Floats | None:
        return row_weights(self.source, batch, self.weight)

    @cached_property
    def first_batch(self) -> Batch:
        """The first batch that has a row that counts."""
        for batch in self.batches("Reading"):
            if len(batch):
                return batch
        fault = f"no row with a value for the label {self.label}" if self.unlabelled else "no rows"
        weighted = " with a weight above 0" if self.weight else ""
        raise DataError(f"{self.source.name} has {fault}{weighted} to fit to.")

    @cached_property
    def quick_sample(self) -> Batch:
        """The sample, or the whole table if that is one batch and no sample is drawn yet: it needs no copy."""
        if "sample" not in vars(self) and len(list(islice(self.batches("Reading"), 2))) == 1:
            return self.first_batch
        return self.sample

    def label_codes(self, label: Discrete) -> Integers:
        """The state of each row of the sample; -1 for a row with no label."""
        column = self.sample[self.columns[label.name]]
        if not label.declared:
            label = replace(label, states=tuple(label.states_with(column)))
        return label.read(column).values

    @property
    def observations(self) -> Observations:
        """What each row of the sample is worth as evidence."""
        if self._observations is None:
            self._compared = tuple(self.columns.values())
            self._observations = self.observations_by(self._compared)
        return self._observations

    @property
    def compared_columns(self) -> tuple[str, ...]:
        """The columns in which rows must agree to be copies. One that was since left out as noise may be among them."""
        return tuple(self.columns.values()) if self._observations is None else self._compared

    def observations_by(self, columns: Iterable[str]) -> Observations:
        """What each row of the sample would be worth if the table had only these columns, and the label."""
        batch = self.sample
        features = [
            batch[column].identities for column in columns if column != self.columns.get(self.label or "")
        ]
        labels: Integers = np.zeros(len(batch), dtype=np.int8)
        if self.label in self.columns:
            labels = _label_groups(batch[self.columns[self.label]])
        return observations_in(features, labels, self.weights(batch), are_counts=self.weight_counts)

    @property
    def row_weights(self) -> RowWeights | None:
        """What the rows weighed, once all are counted. None if each was one observation of weight 1."""
        if self.weight_counts or not (self.read and self.needs_sample):
            return None
        weights = self.weights(self.sample)
        total = len(self.sample) if weights is None else float(weights.sum())
        worth = self.observations
        found = RowWeights.of(total / worth.total if total else 1.0, self.heaviest or 1.0)
        if found.mean != 1 and not worth.recur_by_chance:  # a row and its copies are one heavy row
            merged = np.bincount(worth.firsts, weights, len(self.sample)) / np.maximum(worth.pieces, 1)
            found = replace(
                found, heaviest=max(found.heaviest, float(np.quantile(merged[merged > 0], _NOT_FREAKS)))
            )
        return found if self.weight or found != RowWeights() else None

    @cached_property
    def sample(self) -> Batch:
        """The rows whose positions hash lowest, in order: the same ones in memory and from a stream."""
        return self._lowest_hashed(sample_size(len(self.columns)))

    @cached_property
    def short_sample(self) -> Batch:
        """All the rows of a short table, and else enough of the sample's to place a decile."""
        if not self.is_sampled and self.read <= _QUICKLY_SORTED:
            return self.quick_sample
        if "sample" not in vars(self):
            return self._lowest_hashed(_FEWEST_SAMPLE_ROWS)
        return self._lowest_hashed(_FEWEST_SAMPLE_ROWS, [self.sample])

    def _lowest_hashed(self, size: int, batches: Iterable[Batch] | None = None) -> Batch:
        held: list[Batch] = []
        lowest, bound = np.empty(0, np.uint64), np.uint64(2**64 - 1)
        for batch in batches or self.batches("Sampling"):
            hashes = _hashes(batch)
            lowest = np.concatenate([lowest, hashes[hashes <= bound]]) if held else hashes
            if len(lowest) > size:
                lowest = np.partition(lowest, size - 1)[:size]
                bound = lowest[-1]
            # An Arrow batch that stays in memory anyway waits for the final bound, so that its rows are copied once.
            if self._kept.is_too_large or isinstance(batch.rows, pd.DataFrame):
                batch = _rows_flagged(batch, hashes <= bound)
            held.append(batch)
            if self._kept.is_too_large and sum(map(len, held)) > 1.5 * size:
                held = [_rows_hashed_below(bound, held)]
        return _rows_hashed_below(bound, held)


def _label_groups(column: Column) -> Integers:
    """Number the labels, with -1 for a gap. A measurement that is yet to be binned counts as one label."""
    if len(column.dictionary.values) > _MOST_LABELS:
        return -column.gaps.astype(np.int8)
    meanings = [None if column.is_missing(text) else meaning_of(text) for text in column.spellings]
    return recode(column.codes, pd.factorize(np.array(meanings, dtype=object))[0].tolist())


def sample_size(columns: int) -> int:
    return min(SAMPLE_ROWS, max(_SAMPLE_CELLS // max(columns, 1), _FEWEST_SAMPLE_ROWS))


def _rows_hashed_below(bound: np.uint64, batches: list[Batch]) -> Batch:
    """The rows whose hash is at most `bound`, as one batch."""
    return join_batches([_rows_flagged(batch, _hashes(batch) <= bound) for batch in batches])


def _rows_flagged(batch: Batch, flags: Flags) -> Batch:
    return batch if flags.all() else batch.take_coded(np.flatnonzero(flags))


def _hashes(batch: Batch) -> NDArray[np.uint64]:
    """Hash each row's position. That scatters them, so that a periodic table cannot fool the sample."""
    rows = batch.source_rows
    if isinstance(rows, range):
        return scrambled(np.arange(rows.start + 1, rows.stop + 1, dtype=np.uint64))
    return scrambled(rows.astype(np.uint64) + np.uint64(1))


def named_nodes(definition: Definition) -> list[str]:
    """The nodes that the definition asks for by name. No guess leaves one of them out."""
    parents = [parent for spec in definition.nodes.values() for parent in spec.parents or ()]
    return list(dict.fromkeys([*definition.nodes, *(definition.features or ()), *parents]))


def training_rows(definition: Definition, source: Source) -> TrainingRows:
    weight = None if definition.weight is None else source.require(definition.weight, "the row weights")
    set_aside = {source.require(name, "listed in `ignore`"): "in `ignore`" for name in definition.ignore}
    if weight is not None:
        set_aside[weight] = "the column of weights"
    columns = _named_columns(definition, source)
    for name, column in columns.items():
        if column in set_aside:
            role = "the label" if name == definition.label else "a node"
            raise DefinitionError(f"{name} is {role}, but also {set_aside[column]}. It can be only one.")
    if definition.features is None:
        hidden = [name for name, spec in definition.nodes.items() if spec.node.hidden]
        node_of = {column: name for name, column in columns.items()}
        columns = {
            node_of.get(column, column): column
            for column in source.columns
            if column not in set_aside and column not in source.match(hidden).values()
        }
    label = definition.nodes.get(definition.label or "")
    return TrainingRows(
        source,
        columns,
        definition.label,
        weight,
        (label and label.states) or (),
        definition.em is not None,
        definition.weight_counts,
    )


def _named_columns(definition: Definition, source: Source) -> dict[str, str]:
    names = named_nodes(definition)
    hidden = {name for name, spec in definition.nodes.items() if spec.node.hidden}
    columns = source.match([name for name in names if name not in hidden])
    parents = all_parents(names, definition.nodes, definition.label)
    learners = [name for name in names if name not in definition.nodes or not definition.nodes[name].is_fixed]
    needed = {member for name in learners for member in (name, *parents[name])}
    if definition.features is None:
        needed.add(definition.label or "")
    problems = []
    for name in names:
        if name in needed - hidden and name not in columns:
            spec = definition.nodes.get(name)
            try:
                column = source.require(
                    name, "the label" if name == definition.label else "a node of the model"
                )
                problem = f"two nodes ask for the column {column}. Spell {name} the same way everywhere."
            except DataError as error:
                problem = str(error)
            problems.append(Reader(definition.source).located(spec.line if spec else None, problem))
    if problems:
        raise DataError("\n".join(problems[:20]))
    return columns
