"""Where a cell becomes a code: the position of its state among those of its node.

`code_of` takes any spelling. A `Coding` has the few rules that a plain one needs, for short frames and exports.
`Cells` is all that a node may ask of a column, and `column.py` provides it.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bnclassify.basics.messages import listing, plural
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.units import Notation
from bnclassify.tabular.spelling.words import Tokeniser

Finder = Callable[[str], int | None]

UNOBSERVED = -1
UNREAD = -2  # no rule of a `Coding` applies: the cell has another spelling, or was never seen


def code_of(spelling: str, states: Names, cells: "Cells", otherwise: Finder | None = None) -> int | None:
    """The code of a cell of this column: that of the state which it names, `UNOBSERVED` for a gap, or else None.

    A cell that is no state's exact name may differ from it in case, or spell its number another way. With
    `otherwise`, that function decides instead, as a binned node does for its numbers.
    """
    if spelling in states.exact:
        return states.exact[spelling]
    if cells.is_missing(spelling):
        return UNOBSERVED
    if otherwise is not None:
        return otherwise(spelling)
    position = states.find_folded(spelling)
    return states.find_by_value(spelling, cells.plain_number) if position is None else position


@dataclass(frozen=True, eq=False)
class Reading:
    """A column as a node has read it."""

    values: Any  # for each row: a state's position or -1, a number or NaN, or the counts of its words
    unknown: dict[str, int] = field(default_factory=dict)  # the cells that could not be read, with their rows


@dataclass(frozen=True, eq=False)
class WordCounts:
    """How often each word occurs in each message of a column."""

    vocabulary: list[str]  # it may list a word that no message has
    counts: Any  # a sparse matrix of [message, word]
    present: NDArray[np.bool_]  # False for a gap


class Cells(Protocol):
    """A column of cells, as a node sees it."""

    @property
    def numbers(self) -> Reading:
        """Each cell as a number, or NaN."""

    @property
    def gaps(self) -> NDArray[np.bool_]:
        """The cells that are empty, or spelled as missing."""

    def in_notation(self, notation: Notation) -> "Cells":
        """These cells, with numbers that may also be written in this notation."""

    def is_missing(self, spelling: str) -> bool:
        """Whether a cell that is spelled so is a gap."""

    def plain_number(self, text: str) -> str | None:
        """The one spelling of the number in a cell, or None if it holds none."""

    def match(self, states: Names, otherwise: Finder | None = None) -> Reading:
        """The position of the state that each cell names, or that `otherwise` gives for it, or -1."""

    def states_with(self, states: Names, dtype: str | None) -> Sequence[str]:
        """These states, and the new ones that the cells bring."""

    def words(self, tokeniser: Tokeniser) -> WordCounts:
        """The words of each row's message."""


class CellReader(Protocol):
    """A node, as a file's reader sees it. A cell that the node can read shows that its row is data, and no header."""

    def read(self, cells: Cells) -> Reading: ...

    def present(self, readings: Any) -> NDArray[np.bool_]: ...


def describe_values(counts: Mapping[str, int]) -> str:
    """Values with their numbers of rows, for a message: `c (2 rows), d (1 row)`."""
    commonest = Counter(counts).most_common()
    return listing((f"{value[:40]} ({plural(count, 'row')})" for value, count in commonest), 6)


@dataclass(frozen=True, eq=False)
class Coding:
    """The rules that give a cell's code, which is a position among a node's states. The first that applies wins."""

    gap: int  # the code of an empty cell
    names: Mapping[str, int] = field(default_factory=dict)
    numbers: Mapping[float, int] = field(default_factory=dict)
    # Any other number has the code of its interval. One on an edge belongs to the interval below.
    edges: tuple[float, ...] = ()
    intervals: tuple[int, ...] = ()
    snaps_whole_numbers: bool = False  # the intervals only give an unseen whole number the nearest state

    def of_numbers(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        """The code of each number. One that would only get the nearest state is left unread, as it earns a warning."""
        cuts, codes = self._pieces
        return codes.take(cuts.searchsorted(values))

    @cached_property
    def _pieces(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The top of each run of doubles that have one code, and those codes. NaN sorts after infinity."""
        cuts = np.unique([*self.numbers, *np.nextafter(list(self.numbers), -np.inf), *self.edges, np.inf])
        has_intervals = self.intervals and not self.snaps_whole_numbers
        codes = [
            self.numbers.get(top, self.intervals[bisect_left(self.edges, top)] if has_intervals else UNREAD)
            for top in cuts.tolist()
        ]
        return cuts, np.array([*codes, self.gap])
