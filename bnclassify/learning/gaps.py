"""Which columns' gaps tell about the label, and so deserve to be a state."""

import numpy as np

from bnclassify.factors.arrays import Flags, Floats, Integers
from bnclassify.learning.structures.information import information_in

_DOUBT = 2.0  # with two labels, about one in 350 columns of random gaps passes


def gap_counts(gaps: Flags, labels: Integers, classes: int, weights: Floats | None) -> Floats:
    """counts[(present, gap), label state], over the rows that have a label."""
    cells = gaps * np.intp(classes + 1) + labels + 1
    return np.bincount(cells, weights, 2 * (classes + 1)).reshape(2, -1)[:, 1:].astype(float)


def gaps_tell(counts: Floats) -> bool:
    """A G-test of `gap_counts`: whether the gaps are commoner under some labels, beyond chance."""
    found = information_in(counts[None], [2], [counts.shape[1]])
    return bool(found.freedom.item() and found.beyond_chance(_DOUBT).item() > 0)
