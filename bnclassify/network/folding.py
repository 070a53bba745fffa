"""From the terms of a log-linear model to a network of normalised tables with the same joint distribution.

Normalising a row divides it by a total that depends on the parents. The product stays the same if another table
that covers all those parents, the node's host, is multiplied by that total. So the totals travel up to the label.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from bnclassify.factors.arrays import Floats, align, log
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.terms import Bias, Potential
from bnclassify.network.tables.tuned import Tuned, offsets_towards, weighted_logs


def host_of(node: Node, hosts: Collection[str], nodes: Mapping[str, Node]) -> str | None:
    """The first parent, among `hosts`, whose family holds all the node's parents."""
    fitting = (name for name in node.parents if name in hosts and set(node.parents) <= set(nodes[name].scope))
    return next(fitting, None)


def potentials(network: Network) -> dict[str, Potential]:
    tables = {name: node.table for name, node in network.variables.items()}
    return {name: table for name, table in tables.items() if isinstance(table, Potential)}


def folded(network: Network) -> Network:
    """The network in which each table of terms has been given the totals of its children."""
    if not (tables := potentials(network)):
        return network
    passed: dict[str, Floats | float] = dict.fromkeys(tables, 0.0)
    for name in filter(tables.__contains__, reversed(network.order)):
        node, tables[name] = network.nodes[name], replace(tables[name], passed=passed[name])
        if not isinstance(tables[name], Bias) and (host := host_of(node, tables, network.nodes)):
            totals = align(tables[name].log_totals, node.parents, network.nodes[host].scope)
            passed[host] = passed[host] + totals
    return network.with_nodes(replace(network.variables[name], table=table) for name, table in tables.items())


def frozen(network: Network) -> Network:
    """A folded network with the same tables, each standing alone, so that one can change without moving others."""
    nodes = []
    for name, table in potentials(network).items():
        weights, counted = (1.0,) + (0.0,) * (table.counts.ndim - 1), Counted(counts=table.counts)
        if isinstance(table, Bias):  # a state that its counts rule out stays so
            counted = replace(counted, estimator=table.estimator)
        offsets = offsets_towards(log(table.probabilities), weighted_logs(counted.levels, weights))
        alone = Tuned.of(counted, weights, offsets)
        nodes.append(replace(network.variables[name], table=alone, monotone=None))
    return replace(network.with_nodes(nodes), points=None) if nodes else network
