"""What a node may ask of a column of cells. The column finds the cells, and the node gives them their meaning."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bnclassify.values.names import Names, listing, plural
from bnclassify.values.units import Notation
from bnclassify.values.words import Tokeniser

Finder = Callable[[str], int | None]


@dataclass(frozen=True, eq=False)
class Reading:
    values: Any  # for each row: a state's position or -1, a number or NaN, or the counts of its words
    unknown: dict[str, int] = field(default_factory=dict)  # the cells that could not be read, with their rows


@dataclass(frozen=True, eq=False)
class WordCounts:
    vocabulary: list[str]  # it may list a word that no message has
    counts: Any  # a sparse matrix of [message, word]
    present: NDArray[np.bool_]  # False for a gap


class Cells(Protocol):
    @property
    def numbers(self) -> Reading:
        """Each cell as a number, or NaN."""

    @property
    def gaps(self) -> NDArray[np.bool_]:
        """The cells that are empty, or spelled as missing."""

    def in_notation(self, notation: Notation) -> "Cells":
        """The same cells, whose numbers may also be written in this notation."""

    def is_missing(self, spelling: str) -> bool:
        """Whether a cell that is spelled so is a gap."""

    def match(self, states: Names, otherwise: Finder | None = None) -> Reading:
        """The position of the state that each cell names, or that `otherwise` gives for it, or -1."""

    def states_with(self, states: Names, dtype: str | None) -> Sequence[str]:
        """These states, and the new ones that the cells bring."""

    def words(self, tokeniser: Tokeniser) -> WordCounts:
        """The words of each row's message."""


def describe_values(counts: Mapping[str, int]) -> str:
    """Values with their numbers of rows, for a message: `c (2 rows), d (1 row)`."""
    commonest = Counter(counts).most_common()
    return listing((f"{value[:40]} ({plural(count, 'row')})" for value, count in commonest), 6)
