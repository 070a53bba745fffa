"""From the terms of a log-linear model to a network of normalised tables with the same joint distribution.

Normalising a row divides it by a total that depends on the parents. The product stays the same if another table
that covers all those parents, the node's host, is multiplied by that total. So the totals travel up to the label.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from bnclassify.basics.arrays import Floats, align
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.network.tables.terms import Bias, TunedTable, as_terms


def host_of(node: Node, hosts: Collection[str], nodes: Mapping[str, Node]) -> str | None:
    """The parent, among `hosts`, whose family holds all the node's parents."""
    fitting = (name for name in node.parents if name in hosts and set(node.parents) <= set(nodes[name].scope))
    return next(fitting, None)


def with_totals_passed(network: Network) -> Network:
    """The network in which each tuned table has been given the totals of the tables that it hosts."""
    if not (tables := _tuned_tables(network)):
        return network
    passed: dict[str, Floats | float] = dict.fromkeys(tables, 0.0)
    for name in filter(tables.__contains__, reversed(network.order)):
        node, tables[name] = network.nodes[name], replace(tables[name], passed=passed[name])
        if not isinstance(tables[name], Bias) and (host := host_of(node, tables, network.nodes)):
            totals = align(tables[name].log_totals, node.parents, network.nodes[host].scope)
            passed[host] = passed[host] + totals
    return network.with_nodes(replace(network.variables[name], table=table) for name, table in tables.items())


def with_independent_tables(network: Network) -> Network:
    """The same probabilities, as terms whose rows sum to 1 already. One table can then change without moving others.

    The totals must have been passed. The result is no scorecard, since its terms hold no weights.
    """
    nodes = [
        replace(network.variables[name], table=as_terms(table, table.probabilities), monotone=None, groups=())
        for name, table in _tuned_tables(network).items()
    ]
    return replace(network.with_nodes(nodes), points=None) if nodes else network


def _tuned_tables(network: Network) -> dict[str, TunedTable]:
    tables = {name: node.table for name, node in network.variables.items()}
    return {name: table for name, table in tables.items() if isinstance(table, TunedTable)}
