"""How many numbers a network holds, against the full joint table that it stands for."""

import math
from dataclasses import dataclass
from decimal import Decimal

from bnclassify.network.network import Network


@dataclass(frozen=True, repr=False)
class Size:
    """The network's tables against one table over all its categorical and binned nodes."""

    values: int
    free_parameters: int
    joint_values: int
    joint_free_parameters: int

    def __repr__(self) -> str:
        fields = ", ".join(
            f"{name}={write_count(count).replace(',', '_')}" for name, count in vars(self).items()
        )
        return f"Size({fields})"


def size_of(network: Network) -> Size:
    sizes = [node.size for node in network.nodes.values()]
    joint = math.prod(len(node.states) for node in network.variables.values())
    return Size(sum(values for values, _ in sizes), sum(free for _, free in sizes), joint, joint - 1)


def write_count(count: int) -> str:
    """Write a count, in powers of ten if it is huge. A joint table's size can have more digits than Python prints."""
    return f"{count:,}" if count < 10**15 else f"{Decimal(count):.2e}"
