"""Settling what an estimator leaves to the counts, so that later rows and loading do not search again."""

from dataclasses import replace

from bnclassify.network.network import Network
from bnclassify.network.nodes import Tabular


def with_strengths(network: Network) -> Network:
    return network.with_nodes(
        replace(node, estimator=settled)
        for node in network.nodes.values()
        if isinstance(node, Tabular) and node.counts is not None and node.written is None
        if (settled := node.estimator.settled(node.counts)) is not node.estimator
    )
