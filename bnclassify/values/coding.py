"""How a plainly spelled cell becomes a code, as data that NumPy, SQL and ONNX can each apply."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

UNOBSERVED = -1
UNREAD = -2  # no rule of the coding applies: the cell has another spelling, or was never seen


@dataclass(frozen=True, eq=False)
class Coding:
    """A cell's code is a position among a node's states. Of these rules, the first that applies gives it."""

    gap: int  # of an empty cell
    names: Mapping[str, int] = field(default_factory=dict)
    numbers: Mapping[float, int] = field(default_factory=dict)
    # Any other number has the code of its interval. One on an edge belongs to the interval below.
    edges: tuple[float, ...] = ()
    intervals: tuple[int, ...] = ()
    stands_in: bool = False  # the intervals are only for whole numbers, which the model never saw

    def of_numbers(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        """The code of each number. A stand-in is left unread, since it earns a warning."""
        cuts, codes = self._pieces
        return codes.take(cuts.searchsorted(values))

    @cached_property
    def _pieces(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The top of each run of doubles that have one code, and those codes. NaN sorts after infinity."""
        cuts = np.unique([*self.numbers, *np.nextafter(list(self.numbers), -np.inf), *self.edges, np.inf])
        has_intervals = self.intervals and not self.stands_in
        codes = [
            self.numbers.get(top, self.intervals[bisect_left(self.edges, top)] if has_intervals else UNREAD)
            for top in cuts.tolist()
        ]
        return cuts, np.array([*codes, self.gap])
