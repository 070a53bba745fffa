"""Tables drawn from known distributions, for the tests of structure search and tuning."""

import numpy as np
import pandas as pd

from bnclassify.model import network_of


def from_tree(parents, rows=3000, seed=0, states=3):
    """Each feature mostly copies its parent's state, shifted by the label `y`. Parents come first."""
    random = np.random.default_rng(seed)
    columns = {"y": random.integers(0, 2, rows)}
    for name, parent in parents.items():
        copied = (columns["y"] + (columns[parent] if parent else 0)) % states
        columns[name] = np.where(random.random(rows) < 0.6, copied, random.integers(0, states, rows))
    return pd.DataFrame({name: np.array(list("abcdefgh"))[codes] for name, codes in columns.items()})


def echoes(rows=2000, seed=0, copies=5):
    """Copies of one feature that agrees with the label four times in five."""
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, rows)
    x = np.where(random.random(rows) < 0.8, y, 1 - y)
    return pd.DataFrame({"y": y, **{f"x{copy}": x for copy in range(copies)}})


def parity(rows=600, seed=0):
    """The label says whether u and v have the same sign. The other two are noise."""
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)).round(3), columns=list("uvwz"))
    return frame.assign(y=np.where(frame.u * frame.v > 0, "same", "other"))


def feature_edges(model):
    return {frozenset(edge) for edge in model.to_networkx().edges if model.label not in edge}


def parents_of(model):
    return {name: node.parents for name, node in network_of(model).nodes.items()}
