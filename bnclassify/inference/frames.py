"""DataFrames from a network: a node's table, and rows drawn with parents before their children."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.limits import check_sample
from bnclassify.inference.batch.table_prediction import states_at
from bnclassify.inference.exact_numbers import logs_at, places_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.linear import NormalBins, Places


def cpd_frame(network: Network, name: str) -> pd.DataFrame:
    """A row for each setting of the parents, and a column for each state."""
    node = network.nodes[name]
    names, values = node.frame()
    levels = [list(network.variables[parent].typed_states) for parent in node.parents]
    if len(levels) > 1:
        index = pd.MultiIndex.from_product(levels, names=node.parents)
    else:
        index = pd.Index(levels[0], name=node.parents[0]) if levels else pd.RangeIndex(1)
    columns = pd.Index(list(names), name=name if node.has_states else None)
    return pd.DataFrame(values.reshape(len(index), len(columns)).copy(), index, columns)


def sample_rows(network: Network, rows: int, random: np.random.Generator) -> pd.DataFrame:
    check_sample(rows, len(network.nodes))
    drawn = _DrawnRows(network.chained, rows, random)
    columns = {name: drawn.column(name) for name in network.chained.order}
    return pd.DataFrame({name: columns[name] for name in network.nodes})


class _DrawnRows:
    """The codes and the exact numbers that have been drawn so far."""

    def __init__(self, network: Network, rows: int, random: np.random.Generator) -> None:
        self._network, self._rows, self._random = network, rows, random
        self._codes: dict[str, Integers] = {}
        self._numbers: dict[str, Floats] = {}

    def column(self, name: str) -> Any:
        """Draw a node whose parents have been drawn."""
        node = self._network.variables.get(name)
        if node is None:
            return self._network.nodes[name].sample(self._settings(name), self._random)
        if (numbers := self._curve_numbers(node)) is not None:
            self._numbers[name], self._codes[name] = numbers, np.searchsorted(node.scale.edges or (), numbers)
            return numbers
        if self._numbers.keys().isdisjoint(node.numbers_read):
            codes = node.sample(self._settings(name), self._random)
        else:  # a logistic of exact numbers
            first = np.exp(logs_at(self._network, node, (), self._places(node)))
            codes = (self._random.random(self._rows) >= first).astype(np.intp)
        self._codes[name] = codes
        if node.gap_is_state:  # that state is an empty cell
            codes = np.where(codes == len(node.states) - 1, -1, codes)
            node = replace(node, states=node.states[:-1])
        return states_at(node, codes)

    def _curve_numbers(self, node: Discrete) -> Floats | None:
        """None unless the node's table is its curve."""
        if (curve := node.scale.curve) and curve.is_point:
            return np.full(self._rows, curve.means[0])
        if not isinstance(node.formula, NormalBins):
            return None
        normals = node.formula.normals(self._places(node))
        return normals._replace(means=np.broadcast_to(normals.means, self._rows)).draw(self._random)

    def _places(self, node: Discrete) -> Places:
        return places_of(self._network, node, (), {**self._codes, node.name: 0}, self._numbers)

    def _settings(self, name: str) -> Integers:
        settings, parents = np.zeros(self._rows, dtype=np.intp), self._network.nodes[name].parents
        for parent, length in zip(parents, self._network.shape(parents), strict=True):
            settings = settings * length + self._codes[parent]
        return settings
