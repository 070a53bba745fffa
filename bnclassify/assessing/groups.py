"""The rows of a table in groups by one of its columns."""

import numpy as np
import pandas as pd

from bnclassify.assessing.time_order import time_order
from bnclassify.basics.arrays import Integers, narrowest
from bnclassify.errors import DataError
from bnclassify.network.network import Network
from bnclassify.tabular.column import Column
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.names import (
    MISSING_STATE,
    Names,
    State,
    fits_dtype,
    sort_states,
    spell,
    typed,
)

MOST_GROUPS = 2_000
FIGURES = ("rows", "rate", "predicted", "auc", "log_loss")
_MIDNIGHT = " 00:00:00"


class Grouping:
    """Numbers the values of a column in the order in which batches bring them. The gaps are a group too.

    A column that the model bins is grouped by those bins.
    """

    def __init__(self, network: Network, source: Source, by: object) -> None:
        if not isinstance(by, str | int):
            raise DataError(f"`by` must be the name of one column, not a {type(by).__name__}.")
        self.column = source.require(spell(by), "to group by")
        nodes = {column: network.nodes[name] for name, column in source.match(network.nodes).items()}
        self.node = nodes.get(self.column)
        variable = network.variables.get(self.node.name) if self.node else None
        self._binned = variable if variable and variable.bin_count else None
        self._names = list(dict.fromkeys([*(variable.states if variable else ()), MISSING_STATE]))
        self._most = MOST_GROUPS + len(self._names)

    def codes(self, cells: Column) -> Integers:
        if self._binned:
            codes = self._binned.read(cells).values
        else:
            if len(cells.dictionary.values) > self._most:
                self._check_size(int(np.count_nonzero(cells.tally)))
            dtype = "integer" if cells.is_numeric_type or self._has_whole_numbers(cells) else None
            found = cells.states_with(Names(self._names), dtype)
            self._names = list(dict.fromkeys([*self._names, *found]))
            self._check_size(len(self._names))
            codes = cells.match(Names(self._names)).values
        return np.where(codes < 0, self._names.index(MISSING_STATE), codes.astype(np.intp)).astype(
            narrowest(self._most)
        )

    def labels(self, frame: pd.DataFrame) -> dict[int, State]:
        """Name the groups that have weight in a scored frame, in the order of the bins, of time, or of the names."""
        used = np.flatnonzero(np.bincount(frame["group"], frame["weight"])).tolist()
        if self._binned:
            names = [*self._binned.state_labels, MISSING_STATE]
            return {at: names[at] for at in used}
        places = {self._names[at]: at for at in used}
        gaps = {places.pop(MISSING_STATE): MISSING_STATE} if MISSING_STATE in places else {}
        names = sort_states(places)
        dtype = next((kind for kind in ("integer", "boolean") if fits_dtype(names, kind)), None)
        if dtype is None and len(orders := time_order(names)) == 1:
            names = [names[at] for at in np.argsort(orders[0], kind="stable")]
        return {places[name]: typed(name.removesuffix(_MIDNIGHT), dtype) for name in names} | gaps

    @staticmethod
    def _has_whole_numbers(cells: Column) -> bool:
        """Whether every cell is a whole number. Beside a gap, pandas writes 2024 as 2024.0."""
        return not cells.numbers.unknown and not (cells.numbers.values % 1 > 0).any()

    def _check_size(self, size: int) -> None:
        if size > self._most:
            raise DataError(
                f"{self.column} has over {MOST_GROUPS:,} values, which is too many groups. "
                "Group by a column of bands or of months."
            )


def too_small(rows: dict[int, float], fewest: int) -> list[int]:
    """Choose the cells to withhold: those with too few rows, and the next smallest until none can be worked out."""
    hidden: list[int] = []
    total = 0.0
    for at in sorted((at for at in rows if rows[at] > 0), key=rows.__getitem__):
        if rows[at] >= fewest and not 0 < total < fewest:
            break
        hidden.append(at)
        total += rows[at]
    return hidden
