"""The pgmpy network of a model, with each CPD fitted by pgmpy's own estimators from our counts."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.smoothing import K2, BDeu, Default, MaximumLikelihood

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # pgmpy warns of its own deprecated modules as it imports them
    from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE

__all__ = [
    "DiscreteBayesianNetwork",
    "DiscreteFactor",
    "DiscreteMarkovNetwork",
    "VariableElimination",
    "build_network",
    "copy_network",
]


def build_network(network: Network) -> Any:
    """A `DiscreteBayesianNetwork` of the categorical and binned nodes."""
    return _assemble([_cpd(network, node, _fitted_by_pgmpy(node)) for node in network.variables.values()])


def copy_network(built: Any) -> Any:
    return _assemble([cpd.copy() for cpd in built.cpds])


def _assemble(cpds: list[Any]) -> Any:
    built = DiscreteBayesianNetwork()
    built.add_nodes_from(cpd.variable for cpd in cpds)
    for cpd in cpds:
        built.add_edges_from([(parent, cpd.variable) for parent in cpd.variables[1:]])
    built.cpds = cpds  # add_cpds compares each with all before it
    return built


def _cpd(network: Network, node: Discrete, table: Floats) -> Any:
    return TabularCPD(
        node.name,
        len(node.states),
        np.array(table.reshape(-1, len(node.states)).T),
        evidence=list(node.parents) or None,
        evidence_card=list(network.shape(node.parents)) or None,
        state_names={name: list(network.variables[name].typed_states) for name in (node.name, *node.parents)},
    )


def _fitted_by_pgmpy(node: Discrete) -> Floats:
    """P[parent_1, ..., state], as pgmpy's estimator fits it from a weighted row for each counted cell.

    The parents go in as one variable. pgmpy would sort them by name, and it treats all their settings alike.
    """
    if node.counts is None or node.is_tuned:  # no estimator of pgmpy gives these
        return node.probabilities
    counts = node.counts.reshape(-1, len(node.states))
    settings, states = np.nonzero(counts) if counts.any() else (np.array([0]), np.array([0]))
    rows = pd.DataFrame({"setting": settings, "state": states})
    family = DiscreteBayesianNetwork([("setting", "state")])
    estimator = _estimator(
        node, {"setting": list(range(len(counts))), "state": list(range(len(node.states)))}
    )
    with np.errstate(invalid="ignore"):
        fitted = estimator.fit(family, rows, sample_weight=counts[settings, states]).parameters_
    return next(cpd for cpd in fitted if cpd.variable == "state").values.T.reshape(node.counts.shape)


def _estimator(node: Discrete, state_names: dict[str, list[int]]) -> Any:
    estimator = node.estimator
    if type(estimator) is MaximumLikelihood:
        return DiscreteMLE(state_names)
    if estimator in (K2(), Default()):
        return DiscreteBayesianEstimator(state_names, "K2")
    if type(estimator) is BDeu:
        return DiscreteBayesianEstimator(state_names, "BDeu", float(estimator.equivalent_sample_size))
    pseudo_counts = {"state": node.counted_table.pseudo_counts.reshape(-1, len(node.states)).T, "setting": 1}
    return DiscreteBayesianEstimator(state_names, "dirichlet", pseudo_counts=pseudo_counts)
