"""The rows of a table in groups by one of its columns, and the scores of each group."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.periods import time_order
from bnclassify.assessing.ranking import ScoreCounter, ScoreCounts, mean_auc, ratio
from bnclassify.assessing.scored_rows import probabilities_in, weight_table, with_sums
from bnclassify.basics.arrays import Floats, Integers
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
_MOST_SCORES, _FEWEST_SCORES = 1_000_000, 400  # distinct ones: over all groups and labels, and for each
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
        return np.where(codes < 0, self._names.index(MISSING_STATE), codes.astype(np.intp))

    def labels(self, used: Sequence[int]) -> dict[int, State]:
        """Name these groups, in the order of the bins, of time, or else of the names."""
        if self._binned:
            names = [*self._binned.state_labels, MISSING_STATE]
            return {at: names[at] for at in sorted(used)}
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


class GroupScores:
    """The scores of each value of a scored frame's `group` or `period`. The groups share one bound on memory."""

    def __init__(self, by: str, labels: int, positive: int, actions: Sequence[str]) -> None:
        self._by, self._positive = by, positive
        self._ranked = [positive] if labels == 2 else range(labels)
        self._actions = [f"action_{action}" if action in FIGURES else action for action in actions]
        self._sums: pd.DataFrame | None = None
        self._counters: dict[int, list[ScoreCounter]] = {}

    def add(self, frame: pd.DataFrame, log_losses: Floats) -> None:
        probabilities = probabilities_in(frame)
        truth, weights = frame["truth"].to_numpy(), frame["weight"].to_numpy()
        values = {
            "rate": truth == self._positive,
            "mean": probabilities[self._positive],
            "log_loss": log_losses,
        }
        self._sums = with_sums(self._sums, frame, [self._by, "action"], values)
        most = max(_MOST_SCORES // max(len(self.used) * len(self._ranked), 1), _FEWEST_SCORES)
        for group, rows in frame.groupby(self._by).indices.items():
            counters = self._counters.setdefault(
                group, [ScoreCounter(most, coarsest=1) for _ in self._ranked]
            )
            for label, counter in zip(self._ranked, counters, strict=True):
                counter.most = most
                counter.add(probabilities[label, rows], truth[rows] == label, weights[rows])

    @property
    def used(self) -> list[int]:
        """The groups that have any weight."""
        return [] if self._sums is None else used_groups(self._sums, self._by)

    def table(self, name: str, labels: Mapping[int, State], fewest: int = 0) -> pd.DataFrame:
        """Make a table with a row for each group. Those with fewer rows than `fewest` are shown only together."""
        assert self._sums is not None
        rows = self._sums.groupby(self._by)["rows"].sum()
        hidden = too_small({at: rows[at] for at in labels}, fewest)
        members: dict[Any, list[int]] = {label: [at] for at, label in labels.items() if at not in hidden}
        if hidden:
            members[f"({len(hidden):,} smallest groups)"] = hidden
        line_of = {at: line for line, groups in enumerate(members.values()) for at in groups}
        sums = self._sums.assign(line=self._sums[self._by].map(line_of))
        totals = sums.groupby("line").sum()
        rate, predicted, log_loss = (totals[key] / totals["weight"] for key in ("rate", "mean", "log_loss"))
        figures = (totals["rows"], rate, predicted, list(map(self._auc, members.values())), log_loss)
        columns = dict(zip(FIGURES, map(np.asarray, figures), strict=True))
        decided = weight_table(sums, {"line": range(len(members)), "action": range(len(self._actions))})
        for action, shares in zip(self._actions, decided.T / decided.sum(axis=1), strict=True):
            columns |= {action: shares, f"{action}_ratio": ratio(shares, shares.max())}
        return pd.DataFrame(columns, pd.Index(list(members), name=name))

    def _auc(self, groups: Sequence[int]) -> float:
        by_label = zip(*(self._counters[at] for at in groups), strict=True)
        return mean_auc(ScoreCounts.pooled(counter.counts() for counter in counters) for counters in by_label)


def used_groups(sums: pd.DataFrame, by: str) -> list[int]:
    """List the values of the column `by` that have any weight in `sums`, rising."""
    return np.unique(sums.loc[sums["weight"] > 0, by]).tolist()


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
