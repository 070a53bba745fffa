"""The reasons that a letter gives: codes, sentences and, on a scorecard, the points that each one cost."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.explaining.reasons import strongest
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard, whole_numbers


class ReasonRanker:
    """Ranks each row's reasons. Features that share a code are added up as one."""

    def __init__(self, network: Network, features: Sequence[str]) -> None:
        self._network, self._features = network, features
        self._reasons = network.reasons_of(features)
        groups = [*(reason.nodes for reason in self._reasons), ()]  # the last is for no reason
        self._members = np.array([[name in group for name in features] for group in groups], dtype=float)

    def ranked(self, pushes: Floats, count: int) -> Iterator[tuple[Integers, Floats, Integers]]:
        """For each rank, from pushes[feature, row]: each row's reason, its push, and its strongest feature.

        The reason and the feature are -1 where nothing more pushes.
        """
        pushes, rows = np.clip(pushes, -1e100, 1e100), np.arange(pushes.shape[1])
        totals = self._members @ pushes
        for chosen in strongest(totals[:-1], count):
            feature = np.vstack([np.where(self._members[chosen].T, pushes, -np.inf), totals[-1]]).argmax(
                axis=0
            )
            yield chosen, totals[chosen, rows], np.where(chosen < 0, -1, feature)

    def columns(self, chosen: Integers, feature: Integers, observed: Mapping[str, Any]) -> dict[str, Any]:
        """The code of each row's reason, and its text for the state that the row has in its strongest feature."""
        texts, lines = [reason.text for reason in self._reasons], chosen.copy()
        for reason in self._reasons:
            for name in reason.nodes:
                node = self._network.variables.get(name)
                if node and name in observed and not node.is_ordinary.all():
                    rows = np.flatnonzero(feature == self._features.index(name))
                    lines[rows] = len(texts) + observed[name][rows].astype(np.intp)
                    texts += reason.wording(node)
        return {
            "_code": _picked([reason.code for reason in self._reasons], chosen),
            "_text": _picked(texts, lines),
        }


class CardReasons:
    """The lines that cost a row most points, each counted from its feature's best ordinary line."""

    def __init__(self, card: Scorecard, towards: int) -> None:
        self._network, self._card = card.network, card
        self._sign = 1 if towards == card.positive_at else -1
        self._features = card.scored_features
        self._letters = ReasonRanker(card.network, self._features)

    def columns(self, observed: Mapping[str, Any], rows: int, count: int) -> list[dict[str, Any]]:
        """For each rank, its columns by their suffixes. An unobserved feature is no reason."""
        lost, lines = np.zeros((len(self._features), rows)), np.zeros((len(self._features), rows), dtype=int)
        texts: list[str] = []
        for at, name in enumerate(self._features):
            lines[at] = len(texts)
            if name in self._network.leaves:
                texts.append(name)
                if name in observed:  # it has no best line, so its points are counted from 0
                    lost[at] = np.maximum(-self._sign * self._card.leaf_points(name, observed[name]), 0)
            elif name in observed:
                short = self._sign * (
                    self._card.best_points(name, self._sign) - self._card.state_points[name]
                )
                lost[at] = np.append(short.clip(0), 0)[observed[name]]
                lines[at] += observed[name].clip(0)
                texts += self._card.findings(name)
        lines = np.vstack([lines, np.full(rows, -1)])
        return [
            {
                "": _picked(texts, lines[feature, np.arange(rows)]),
                **self._letters.columns(chosen, feature, observed),
                "_points": pa.array(whole_numbers(push), mask=chosen < 0),
            }
            for chosen, push, feature in self._letters.ranked(lost, count)
        ]


def _picked(texts: Sequence[str], chosen: Integers) -> Any:
    return pa.array(texts, pa.string()).take(pa.array(chosen, mask=chosen < 0))
