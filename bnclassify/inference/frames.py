"""DataFrames from a network: a node's table, and rows drawn with parents before their children."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Integers
from bnclassify.basics.limits import check_sample
from bnclassify.inference.batch.table_prediction import states_at
from bnclassify.network.network import Network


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
    codes: dict[str, Integers] = {}
    columns: dict[str, Any] = {}
    names, network = list(network.nodes), network.chained
    for name in network.order:
        node = network.nodes[name]
        settings = np.zeros(rows, dtype=np.intp)
        for parent, length in zip(node.parents, network.shape(node.parents), strict=True):
            settings = settings * length + codes[parent]
        columns[name] = node.sample(settings, random)
        if node.is_variable:
            variable, codes[name] = network.variables[name], columns[name]
            if variable.gap_is_state:  # that state is an empty cell
                columns[name] = np.where(codes[name] == len(variable.states) - 1, -1, codes[name])
                variable = replace(variable, states=variable.states[:-1])
            columns[name] = states_at(variable, columns[name])
    return pd.DataFrame({name: columns[name] for name in names})
