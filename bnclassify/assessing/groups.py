"""The rows of a table in groups by one of its columns, and the running scores of each group."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.periods import time_order
from bnclassify.assessing.ranking import Ranking, ratio
from bnclassify.assessing.scores import Predictions
from bnclassify.basics.arrays import Floats, Integers
from bnclassify.errors import DataError
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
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
        self._names = list(self.node.states) if self.node and self.node.is_variable else []
        self._names += [MISSING_STATE] * (MISSING_STATE not in self._names)
        self._most = MOST_GROUPS + len(self._names)

    def codes(self, cells: Column) -> Integers:
        if isinstance(self.node, Binned):
            codes = self.node.read(cells).values
        else:
            if len(cells.dictionary.values) > self._most:
                self._check_size(int(np.count_nonzero(cells.tally)))
            dtype = "integer" if cells.is_numeric_type or self._has_whole_numbers(cells) else None
            found = cells.states_with(Names(self._names), dtype)
            self._names = list(dict.fromkeys([*self._names, *found]))
            self._check_size(len(self._names))
            codes = cells.match(Names(self._names)).values
        return np.where(codes < 0, self._names.index(MISSING_STATE), codes.astype(np.intp))

    def __len__(self) -> int:
        return len(self._names)

    def labels(self, used: Sequence[int]) -> dict[int, State]:
        """What to call each of these groups, in order: of the bins, of time, or else of the names."""
        if isinstance(self.node, Binned):
            names = [*self.node.state_labels, MISSING_STATE]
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
        """Beside a gap, pandas writes 2024 as 2024.0."""
        return not cells.numbers.unknown and not (cells.numbers.values % 1 > 0).any()

    def _check_size(self, size: int) -> None:
        if size > self._most:
            raise DataError(
                f"{self.column} has over {MOST_GROUPS:,} values, which is too many groups. "
                "Group by a column of bands or of months."
            )


def sums_by(groups: Integers, size: int, values: Sequence[Floats | None]) -> Floats:
    """sums[group, value]. None counts the rows."""
    return np.stack([np.bincount(groups, own, size) for own in values], axis=1).astype(float)


def added(total: Floats, more: Floats) -> Floats:
    """The sum of two arrays over groups, of which the later may have more."""
    more[: len(total)] += total
    return more


def ratio_column(action: str) -> str:
    return f"{action}_ratio"


class GroupScores:
    """The running scores of each group. The groups share one bound on memory."""

    def __init__(self, labels: int, positive: int, actions: Sequence[str]) -> None:
        self._positive = positive
        self._ranked = [positive] if labels == 2 else range(labels)
        self._actions = [f"action_{action}" if action in FIGURES else action for action in actions]
        # [group, (rows, weight, rows of the positive label, its probability, log loss, each action)]
        self._sums = np.zeros((0, 5 + len(actions)))
        self._rankings: dict[int, list[Ranking]] = {}

    def add(self, groups: Integers, rows: Predictions) -> None:
        size = max(len(self._sums), int(groups.max(initial=-1)) + 1)
        values = [1.0, rows.truth == self._positive, rows.probabilities[self._positive], rows.log_losses]
        values += [rows.actions == at for at in range(len(self._actions))]
        sums = sums_by(groups, size, [None, *(rows.weights * own for own in values)])
        ends = sums[:, 0].cumsum().astype(np.intp)
        members = np.split(
            np.argsort(groups.astype(np.int32 if size > 2**15 else np.int16), kind="stable"), ends
        )
        self._sums = added(self._sums, sums)
        most = max(_MOST_SCORES // max(len(self.used) * len(self._ranked), 1), _FEWEST_SCORES)
        for group, own in enumerate(members):
            if not len(own):
                continue
            truth, weights = rows.truth[own], rows.weights[own]
            rankings = self._rankings.setdefault(group, [Ranking(most, coarsest=1) for _ in self._ranked])
            for label, ranking in zip(self._ranked, rankings, strict=True):
                ranking.most = most
                ranking.add(
                    rows.probabilities[label, own], weights * (truth == label), weights * (truth != label)
                )

    @property
    def used(self) -> list[int]:
        return np.flatnonzero(self._sums[:, 1]).tolist()

    def frame(self, name: str, labels: dict[int, State], fewest: int = 0) -> pd.DataFrame:
        """A row for each group. Those with fewer rows than `fewest` are shown only together."""
        hidden = too_small({at: self._sums[at, 0] for at in labels}, fewest)
        members: dict[Any, list[int]] = {label: [at] for at, label in labels.items() if at not in hidden}
        if hidden:
            members[f"({len(hidden):,} smallest groups)"] = hidden
        sums = np.array([self._sums[own].sum(axis=0) for own in members.values()])
        rate, predicted, log_loss, *shares = sums[:, 2:].T / sums[:, 1]
        areas = [self._auc(own) for own in members.values()]
        columns = dict(
            zip(FIGURES, (sums[:, 0].astype(np.int64), rate, predicted, areas, log_loss), strict=True)
        )
        for action, share in zip(self._actions, shares, strict=True):
            columns |= {action: share, ratio_column(action): ratio(share, share.max())}
        return pd.DataFrame(columns, pd.Index(list(members), name=name))

    def _auc(self, groups: Sequence[int]) -> float:
        rankings = map(Ranking.together, zip(*(self._rankings[at] for at in groups), strict=True))
        areas = [ranking.auc() for ranking in rankings if ranking.has_both]
        return float(np.mean(areas)) if areas else np.nan


def too_small(rows: dict[int, float], fewest: int) -> list[int]:
    """The cells to withhold: those with too few rows, and the next smallest until the rest cannot give them away."""
    hidden: list[int] = []
    total = 0.0
    for at in sorted((at for at in rows if rows[at] > 0), key=rows.__getitem__):
        if rows[at] >= fewest and not 0 < total < fewest:
            break
        hidden.append(at)
        total += rows[at]
    return hidden
