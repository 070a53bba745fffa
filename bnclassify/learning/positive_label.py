"""The label to be caught, where the definition names none."""

from dataclasses import replace

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.network.network import Network, rarest

_POSITIVE_WORDS = ("bad", "yes", "true", "1")
_NEARLY_HALF = 0.4  # of the rows: which of two such labels is the rarer says nothing of which matters


def with_positive(network: Network, totals: Floats, *, is_needed: bool = False) -> Network:
    """Settle `positive` from the total weight of each label, if their names decide it or if it `is_needed` now.

    Otherwise it stays open, and is the rarest label of whatever rows the network has counted.
    """
    if network.positive is not None or not totals.any():
        return network
    states = network.nodes[network.label or ""].states
    named = [state for state in states if state.casefold() in _POSITIVE_WORDS]
    if len(states) == 2 and len(named) == 1 and np.all(totals >= (_NEARLY_HALF - 1e-9) * totals.sum()):
        return replace(network, positive=named[0])
    return replace(network, positive=states[rarest(totals)]) if is_needed else network
