"""The labels' rates in the data, with no finding and with one, which a tuned network has to stay near."""

import numpy as np

from bnclassify.factors.arrays import log
from bnclassify.learning.tuning.examples import Examples
from bnclassify.learning.tuning.regression import Singles
from bnclassify.learning.tuning.tree import FamilyTree
from bnclassify.network.network import Network

# The bound on the answer to a finding that n rows have is _TOLERANCE + 1/√n. It widens fast below _FEW_ROWS.
_TOLERANCE, _FEW_ROWS = 0.05, 100
_AIM, _ALARM = 0.6, 0.8  # shares of that bound
_URGING, _MOST_URGENCY = 1.5, 300.0


class Rates:
    def __init__(self, network: Network, tree: FamilyTree, examples: Examples) -> None:
        counts = network.variables[tree.label].counted_table.counts
        tables = {name: network.variables[name].log_probabilities for name in tree.features}
        self.counted = tree.arrange({**tables, tree.label: log(counts / counts.sum())})
        self._goals, self._urgency = {}, {}
        for name, pair in tree.pairs(self.counted)[0].items():
            cells = examples.labels * pair.shape[1] + examples.codes[name][0]
            seen = np.bincount(cells, examples.weights * examples.present[name], pair.size).reshape(
                pair.shape
            )
            rows, shares = np.maximum(seen.sum(axis=0), 1e-3), pair.sum(axis=0)
            bounds = (_TOLERANCE + rows**-0.5) * np.maximum(_FEW_ROWS / rows, 1) ** 0.5
            # Gaps that depend on the label can put the rates out of any network's reach.
            reachable = np.abs(pair / shares - seen / rows).max(axis=0) <= bounds
            self._goals[name] = shares, np.where(reachable, seen / rows, pair / shares), bounds
            self._urgency[name] = np.ones(len(shares))

    def urge(self, name: str, pair: Singles) -> None:
        """Give more weight to each state whose answer under P[label state, state] is near its bound, or past it."""
        _, rates, bounds = self._goals[name]
        astray = np.abs(pair / pair.sum(axis=0) - rates).max(axis=0) > _ALARM * bounds
        self._urgency[name] = np.minimum(self._urgency[name] * _URGING**astray, _MOST_URGENCY)

    def slopes(self, name: str, pair: Singles) -> Singles:
        """The gradient of two divergences: from the nearest answers that are on target, and from the counted shares."""
        shares, rates, bounds = self._goals[name]
        found = pair.sum(axis=0)
        answers = pair / found + 1e-9
        nearest = np.clip(answers, rates - _AIM * bounds, rates + _AIM * bounds)
        of_answers = self._urgency[name] * (1 - nearest / nearest.sum(axis=0) / answers)
        return ((of_answers - 1) * shares / (found + 1e-9) + 1).astype(np.float32)
