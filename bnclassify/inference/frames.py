"""DataFrames from a network: a node's table, and rows drawn with parents before their children."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.limits import check_sample
from bnclassify.inference.batch.table_prediction import states_at
from bnclassify.inference.exact_numbers import logs_at, places_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node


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


def _drawn_numbers(
    network: Network,
    name: str,
    codes: Mapping[str, Integers],
    numbers: Mapping[str, Floats],
    rows: int,
    random: np.random.Generator,
) -> Floats | None:
    """The numbers of a node whose table is a curve. None for any other."""
    if (curve := network.curves.get(name)) and curve.is_point:
        return np.full(rows, curve.means[0])
    if curve is None or (formula := network.variables[name].formula) is None:
        return None
    places = places_of(network, network.variables[name], (), {**codes, name: 0}, numbers)
    normals = formula.normals(places)
    return normals._replace(means=np.broadcast_to(normals.means, rows)).draw(random)


def _drawn_values(
    network: Network,
    node: Node,
    codes: Mapping[str, Integers],
    numbers: Mapping[str, Floats],
    rows: int,
    random: np.random.Generator,
) -> Any:
    variable = network.variables.get(node.name)
    if variable and not numbers.keys().isdisjoint(variable.numbers_read):  # a logistic of exact numbers
        first = logs_at(
            network, variable, (), places_of(network, variable, (), {**codes, node.name: 0}, numbers)
        )
        return (random.random(rows) >= np.exp(first)).astype(np.intp)
    settings = np.zeros(rows, dtype=np.intp)
    for parent, length in zip(node.parents, network.shape(node.parents), strict=True):
        settings = settings * length + codes[parent]
    return node.sample(settings, random)


def sample_rows(network: Network, rows: int, random: np.random.Generator) -> pd.DataFrame:
    check_sample(rows, len(network.nodes))
    codes: dict[str, Integers] = {}
    numbers: dict[str, Floats] = {}
    columns: dict[str, Any] = {}
    names, network = list(network.nodes), network.chained
    for name in network.order:
        node = network.nodes[name]
        if (found := _drawn_numbers(network, name, codes, numbers, rows, random)) is not None:
            columns[name] = numbers[name] = found
            codes[name] = np.searchsorted(network.variables[name].scale.edges or (), found)
            continue
        columns[name] = _drawn_values(network, node, codes, numbers, rows, random)
        if node.is_variable:
            variable, codes[name] = network.variables[name], columns[name]
            if variable.gap_is_state:  # that state is an empty cell
                columns[name] = np.where(codes[name] == len(variable.states) - 1, -1, codes[name])
                variable = replace(variable, states=variable.states[:-1])
            columns[name] = states_at(variable, columns[name])
    return pd.DataFrame({name: columns[name] for name in names})
