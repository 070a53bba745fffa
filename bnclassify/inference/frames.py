"""A node's table as a DataFrame."""

import pandas as pd

from bnclassify.network.network import Network
from bnclassify.network.nodes import Gaussian


def cpd_frame(network: Network, name: str) -> pd.DataFrame:
    """A row for each setting of the parents, and a column for each state."""
    node = network.nodes[name]
    levels = [list(network.variables[parent].typed_states) for parent in node.parents]
    if len(levels) > 1:
        index = pd.MultiIndex.from_product(levels, names=node.parents)
    else:
        index = pd.Index(levels[0], name=node.parents[0]) if levels else pd.RangeIndex(1)
    if isinstance(node, Gaussian):
        mean, variance = node.parameters
        return pd.DataFrame({"mean": mean.flatten(), "sd": variance.flatten() ** 0.5}, index)
    table = network.tabular(name)
    values = table.probabilities.reshape(len(index), len(table.states)).copy()
    return pd.DataFrame(values, index, pd.Index(list(table.typed_states), name=name))
