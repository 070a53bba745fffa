"""How far an answer could move, given how few rows its tables rest on."""

from numbers import Real

import numpy as np

from bnclassify.errors import Error, warn
from bnclassify.factors.arrays import Floats, softmax
from bnclassify.inference.draws import check_drawable, drawn_joints
from bnclassify.inference.evidence import Findings
from bnclassify.network.network import Network
from bnclassify.values.names import State, listing


class Interval(dict[State, tuple[float, float]]):
    """The low and high end of a credible interval for each state."""

    level: float
    certain: tuple[str, ...]  # the hand-written nodes that the answer rests on

    @property
    def note(self) -> str:
        return (
            f"The hand-written tables of {listing(self.certain, 6)} count as certain." if self.certain else ""
        )

    def __repr__(self) -> str:
        return "\n".join(filter(None, [super().__repr__(), self.note]))


def credible_interval(
    network: Network, findings: Findings, target: str, answer: Floats, level: float
) -> Interval:
    """Equal tails, from seeded draws. It reaches to the answer if that is 0 or 1, as an unsmoothed table can give."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise Error(f"the level of an interval is between 0 and 1, as in 0.95, not {level!r}.")
    check_drawable(network)
    bearing = network.ancestral([target, *findings])
    ends = np.array([answer, answer])
    if any(network.nodes[name].learns for name in bearing):
        logs = drawn_joints(network, findings, (target,))
        ends = np.quantile(softmax(logs.T), tails(float(level)), axis=1)
        ends[0, answer == 0], ends[1, answer == 1] = 0.0, 1.0
        if network.em is not None:
            warn(
                "EM's counts include the values that it filled in, as if they were seen, so the interval is too narrow."
            )
    interval = Interval(zip(network.variables[target].typed_states, map(tuple, ends.T.tolist()), strict=True))
    interval.level = float(level)
    interval.certain = tuple(
        name for name, node in network.nodes.items() if name in bearing and not node.learns
    )
    return interval


def tails(level: float) -> list[float]:
    return [(1 - level) / 2, (1 + level) / 2]
