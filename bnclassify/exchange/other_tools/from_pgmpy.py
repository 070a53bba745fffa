"""A model made from a pgmpy network."""

from typing import Any

import numpy as np

from bnclassify.basics.messages import listing
from bnclassify.errors import DefinitionError
from bnclassify.exchange.other_tools.incoming import Incoming
from bnclassify.model import Model
from bnclassify.network.model_file.read_definition import read_definition, relabelled, written_network
from bnclassify.tabular.spelling.names import spell


def from_pgmpy(network: Any, label: object = None) -> Model:
    """A model with the graph, states and tables of a pgmpy `DiscreteBayesianNetwork`.

    The tables are checked like those of a BIF file, and stay fixed.

    >>> bn.from_pgmpy(bn.load("models/socrative.yaml").to_pgmpy(), label="Owner")
    <Model Owner from 1 feature, hand-written>
    """
    from bnclassify.inference.pgmpy_network import DiscreteBayesianNetwork

    if not isinstance(network, DiscreteBayesianNetwork):
        raise DefinitionError(f"from_pgmpy needs a DiscreteBayesianNetwork, not a {type(network).__name__}.")
    cpds = {cpd.variable: cpd for cpd in network.cpds}
    if absent := [node for node in network.nodes if node not in cpds]:
        raise DefinitionError(
            f"the pgmpy network has no CPD for {listing(absent)}. Add them, or fit it first."
        )
    incoming = Incoming("the pgmpy network")
    for node in network.nodes:
        states = cpds[node].state_names[node]
        incoming.declare(spell(node), [spell(state) for state in states], None, _dtype_note(states))
    for node in network.nodes:
        _add_table(incoming, cpds, node, set(network.get_parents(node)))
    built = written_network(read_definition(incoming.entries()))
    return Model(built if label is None else relabelled(built, label))


def _dtype_note(states: list[Any]) -> str:
    if all(isinstance(state, bool | np.bool_) for state in states):
        return "dtype:boolean"
    return "dtype:integer" if all(isinstance(state, int | np.integer) for state in states) else ""


def _add_table(incoming: Incoming, cpds: dict[Any, Any], node: Any, graph_parents: set[Any]) -> None:
    cpd, parents = cpds[node], cpds[node].variables[1:]
    if set(parents) != graph_parents:
        raise DefinitionError(
            f"the CPD of {node} depends on [{listing(parents)}], "
            f"but its parents in the graph are [{listing(graph_parents)}]."
        )
    values = np.moveaxis(np.asarray(cpd.values, dtype=float), 0, -1)
    for axis, parent in enumerate(parents):  # each CPD may list a parent's states in an order of its own
        here, declared = ([spell(state) for state in one.state_names[parent]] for one in (cpd, cpds[parent]))
        if sorted(here) != sorted(declared):
            raise DefinitionError(
                f"the CPD of {node} gives {parent} the states {listing(here)}, but they are {listing(declared)}."
            )
        values = values.take([here.index(state) for state in declared], axis)
    numbers = [repr(value) for value in values.ravel().tolist()]
    incoming.add_table(spell(node), [spell(parent) for parent in parents], numbers, None)
