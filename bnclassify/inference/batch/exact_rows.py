"""The factor of a formula in a batch, where each row has the exact numbers of different nodes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.factors.batch_elimination import BatchElimination, by_pattern
from bnclassify.factors.factor import Factor, Scope
from bnclassify.inference.exact_numbers import logs_at, places_of
from bnclassify.network.curve import number_key
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.linear import Places

_CELLS_AT_ONCE = 2**16  # so that the arithmetic stays in the processor's cache


class AlikeRows(NamedTuple):
    """Rows that lack the same members of a node's family, and have the exact numbers of the same ones."""

    network: Network
    node: Discrete
    observed: Mapping[str, Any]
    rows: Integers
    lacking: Scope
    exact: Scope

    def blocks(self, free: Scope) -> Iterator[tuple[slice, Places]]:
        """A few of the rows at a time, with their places in the node's table as [*free, row]."""
        step = max(_CELLS_AT_ONCE // math.prod(self.network.shape(free)), 1)
        for start in range(0, len(self.rows), step):
            yield (block := slice(start, start + step)), self._places(self.rows[block], free, {})

    def places_at(self, cells: Sequence[Integers]) -> Places:
        """The places in the node's table of these cells of an array over [row, *lacking]."""
        rows, states = self.rows.take(cells[0]), dict(zip(self.lacking, cells[1:], strict=True))
        return self._places(rows, (), states)

    def _places(self, rows: Integers, free: Scope, given: Mapping[str, Integers]) -> Places:
        known = (name for name in self.node.scope if name not in free and name not in given)
        states = {name: self.observed[name].take(rows) for name in known}
        numbers = {name: self.observed[number_key(name)].take(rows) for name in self.exact}
        return places_of(self.network, self.node, free, {**states, **given}, numbers)

    def add_to(self, batch: BatchElimination, target: str) -> Factor:
        """Multiply the rows by the node's factor, and give that as [row, *lacking, target]."""
        free = (*self.lacking, target) if target in self.node.scope else self.lacking
        batch.hold(len(self.rows), self.lacking)
        logs: Floats = np.empty((len(self.rows), *self.network.shape(free)))
        for block, places in self.blocks(free):
            logs[block] = np.moveaxis(logs_at(self.network, self.node, free, places), -1, 0)
        shape = (len(self.rows), *self.network.shape(self.lacking), -1)
        return batch.add_each(self.rows, (*self.lacking, target), logs.reshape(shape))


def reads_numbers(node: Discrete, observed: Mapping[str, Any]) -> bool:
    return any(number_key(name) in observed and name in observed for name in node.numbers_read)


def alike_rows(
    network: Network, node: Discrete, observed: Mapping[str, Any], rows: Integers, target: str | None = None
) -> Iterator[AlikeRows]:
    """Sort these rows by what they have of a node's family. The target is neither lacking nor known."""
    members = [name for name in node.scope if name != target]
    gaps = {
        name: observed[name].take(rows) < 0 if name in observed else np.ones(len(rows), bool)
        for name in members
    }
    exact = {
        name: ~(np.isnan(observed[number_key(name)].take(rows)) | gaps[name])
        for name in node.numbers_read
        if name in gaps and number_key(name) in observed
    }
    for some, pattern in by_pattern([*gaps.values(), *exact.values()], len(rows)):
        lacking, known = tuple(compress(gaps, pattern)), tuple(compress(exact, pattern[len(gaps) :]))
        yield AlikeRows(network, node, observed, rows.take(some), lacking, known)
