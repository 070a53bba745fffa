"""A gate with many parents, as a chain of small tables that each take in one more of them.

This is Heckerman's (1993) temporal decomposition. The partial results are variables that only the engines see.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bnclassify.network.nodes import Categorical, Discrete, Node
from bnclassify.network.tables.table import Gate


def chain_of(node: Discrete, nodes: Mapping[str, Node], places: Mapping[str, int]) -> Iterator[Discrete]:
    """The nodes of a gate's chain: what the gate gives from its first few parents alone, and last the gate itself.

    The parents of each are the one before it and one cause.
    """
    assert node.gate is not None

    def place(axis: int) -> tuple[list[int], int]:
        """Sort causes with the same parents together, and in one order for all gates, so that factors stay small."""
        cause = nodes[node.parents[axis]]
        return sorted(places[parent] for parent in cause.parents), places[cause.name]

    order = sorted(range(len(node.parents)), key=place)
    before: tuple[str, ...] = ()
    for left, axis, table in zip(reversed(range(len(order))), order, node.gate.steps(order), strict=True):
        parents = (*before, node.parents[axis])
        if not left:
            yield replace(node, parents=parents, table=table)
            return
        # A tie in an elimination order goes by name, and it is best to start from the node's own end.
        before = (f"\0{node.name}\0{left:06}",)
        width = table.probabilities.shape[-1]
        states = node.states[:width] if isinstance(table, Gate) else tuple(map(str, range(width)))
        yield Categorical(name=before[0], gate_name=node.name, parents=parents, states=states, table=table)
