"""The tuned tables as a tree of families, which answers many rows at once if they all hide the same features.

Batch elimination takes rows that each have their own gaps, and plans for them. Tuning asks hundreds of times and
chooses the gaps itself, so this pass needs no plan, and works in single precision.
"""

import math
from collections.abc import Callable, Collection, Mapping

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, align
from bnclassify.network.network import Network
from bnclassify.tuning.logistic_loss import Singles

Logs = Mapping[str, Singles]  # by node: normalised logs[label state, feature parent_1, ..., state]
Gradient = dict[str, Singles]  # with respect to those logs; a node that has none is left out
Backward = Callable[[Singles], Gradient]

_LOWEST_LOG = np.float32(-30)  # stands in for log 0: arithmetic on much smaller numbers turns slow
_WORK, _FEWEST_ROWS = 300_000, 16


class FamilyTree:
    """A junction tree whose cliques are the tuned families, each of which is a node and its parents.

    A family lists its members from the label down, so the family of its last parent holds all its parents. That
    parent is the node's host. Messages go up from host to host, and posteriors come down the same way.
    """

    def __init__(self, network: Network, tuned: list[str]) -> None:
        """`tuned` starts with the label, which has no parents, and has parents before their children."""
        self.label, self.features = tuned[0], tuned[1:]
        self._scopes = {name: network.nodes[name].scope for name in tuned}
        position = {name: number for number, name in enumerate(tuned)}
        self.families = {name: sorted(network.nodes[name].scope, key=position.__getitem__) for name in tuned}
        self.shapes = {name: network.shape(family) for name, family in self.families.items()}
        self._hosts = {name: self.families[name][-2] for name in self.features}
        self._shared = {  # for each member of the host's family, whether it is a parent of the node
            name: [member in self.families[name] for member in self.families[host]]
            for name, host in self._hosts.items()
        }
        self._grids: dict[tuple[str, tuple[bool, ...]], Integers] = {}

    def arrange(self, tables: Mapping[str, Floats]) -> dict[str, Floats]:
        """Put each table's axes in the order of its family."""
        return {
            name: align(tables[name], self._scopes[name], family).copy()
            for name, family in self.families.items()
        }

    def restore(self, logs: Logs) -> dict[str, Floats]:
        """Put each table's axes back in the order of its node's parents."""
        return {name: align(logs[name], family, self._scopes[name]) for name, family in self.families.items()}

    def affordable_rows(self, shown: Collection[str]) -> int:
        """How many rows `scores` should take at once. Each hidden member of a family multiplies its work."""
        return max(_WORK // sum(self._grid(name, shown).size for name in self._needed(shown)), _FEWEST_ROWS)

    def scores(self, logs: Logs, codes: Mapping[str, Integers], rows: int) -> tuple[Singles, Backward]:
        """log P(label state, the row's cells) as [label state, row]. Features that `codes` lacks are summed out.

        The function that comes with it takes a weight for each of those scores, and gives the gradient of their
        weighted sum. That is the weighted sum of the families' posteriors.
        """
        needed = self._needed(codes)
        cells = {name: self._cells(name, codes) for name in needed}
        terms = {name: [logs[name].take(cells[name])] for name in needed}  # each [member_1, ..., row]
        posteriors = {}
        for name in needed[:0:-1]:
            total = _added(terms.pop(name))
            if name not in codes:
                peak = total.max(axis=-2, keepdims=True)
                shares = np.exp(np.maximum(total - peak, _LOWEST_LOG))
                sums = shares.sum(axis=-2, keepdims=True)
                posteriors[name], total = (shares, sums), np.log(sums) + peak
            terms[self._hosts[name]].append(self._up(name, total[..., 0, :]))

        def gradient(weights: Singles) -> Gradient:
            flows, found = {self.label: weights}, {}
            for name in needed:
                if name != self.label:
                    flows[name] = self._down(name, flows[self._hosts[name]])[..., None, :]
                if name in posteriors:
                    shares, sums = posteriors[name]
                    flows[name] = flows[name] / sums * shares
                flow = flows[name] if cells[name].shape[-1] == rows else last_sum(flows[name])
                counts = np.bincount(cells[name].ravel(), flow.ravel(), logs[name].size)
                found[name] = counts.reshape(self.shapes[name]).astype(np.float32)
            return found

        return _added(terms[self.label]) + np.zeros(rows, dtype=np.float32), gradient

    def normalised(self, potentials: Logs) -> tuple[dict[str, Singles], float]:
        """Turn potentials into normalised logs, and give the log of their total: see `network.normalising`."""
        logs = dict(potentials)
        for name in reversed(self.families):
            peak = logs[name].max(axis=-1, keepdims=True)
            shifted = np.maximum(logs[name] - peak, _LOWEST_LOG)
            sums = np.log(last_sum(np.exp(shifted)))
            logs[name], totals = shifted - sums, (sums + peak)[..., 0]
            if name != self.label:
                logs[self._hosts[name]] = logs[self._hosts[name]] + self._up(name, totals)
        return logs, float(totals)

    def potential_gradient(self, tables: Logs, gradient: Gradient) -> Gradient:
        """Turn a gradient by the normalised logs of these tables into a gradient by their potentials."""
        found: Gradient = {}
        for name in self.families:
            passed = 0 if name == self.label else self._down(name, found[self._hosts[name]])[..., None]
            found[name] = gradient[name] + tables[name] * (passed - last_sum(gradient[name]))
        return found

    def joints(self, tables: Logs) -> dict[str, Singles]:
        """Work out P(family) for each node, from the tables of probabilities."""
        joints = {self.label: tables[self.label]}
        for name, host in self._hosts.items():
            joints[name] = np.maximum(self._down(name, joints[host]), 1e-15)[..., None] * tables[name]
        return joints

    def pair_gradient(self, tables: Logs, joints: Logs, weights: Mapping[str, Singles]) -> Gradient:
        """The gradient of a weighted sum of each feature's P[label state, state]."""
        slopes = {
            name: align(weights[name], (self.label, name), self.families[name]) for name in self.features
        }
        slopes[self.label] = np.zeros_like(joints[self.label])
        for name, host in reversed(self._hosts.items()):
            slopes[host] = slopes[host] + self._up(name, np.einsum("...s,...s", slopes[name], tables[name]))
        return {name: slopes[name] * joints[name] for name in self.families}

    def _up(self, name: str, values: Singles) -> Singles:
        """Broadcast from the axes of a node's parents to those of its host's family."""
        return values[tuple(slice(None) if is_shared else None for is_shared in self._shared[name])]

    def _down(self, name: str, values: Singles) -> Singles:
        """Sum from the axes of the host's family onto those of the node's parents."""
        axes = range(values.ndim)
        kept = [axis for axis, is_shared in zip(axes, [*self._shared[name], True], strict=False) if is_shared]
        return np.einsum(values, axes, kept)  # type: ignore[arg-type]

    def _needed(self, shown: Collection[str]) -> list[str]:
        """List the nodes that matter. A hidden feature with nothing shown below it sums to 1, and drops out."""
        needed = {self.label, *shown}
        for name, host in reversed(self._hosts.items()):
            if name in needed:
                needed.add(host)
        return [name for name in self.families if name in needed]

    def _grid(self, name: str, shown: Collection[str]) -> Integers:
        """Flat positions in a node's table as [member_1, ..., 1], with each shown member in its first state."""
        key = name, tuple(member in shown for member in self.families[name])
        if key not in self._grids:
            positions = np.arange(math.prod(self.shapes[name])).reshape(*self.shapes[name], 1)
            self._grids[key] = positions[tuple(slice(1 if is_shown else None) for is_shown in key[1])].copy()
        return self._grids[key]

    def _cells(self, name: str, codes: Mapping[str, Integers]) -> Integers:
        """Flat positions in a node's table as [member_1, ..., row]. The axis of a shown member has length 1."""
        shift: Integers | int = 0
        stride = 1
        for member, size in zip(self.families[name][::-1], self.shapes[name][::-1], strict=True):
            if member in codes:
                shift = shift + stride * codes[member].astype(np.intp)
            stride *= size
        return self._grid(name, codes) + shift


def last_sum(values: Singles) -> Singles:
    """Sum along the last axis, and keep it. `sum` takes several times as long over a short axis."""
    return np.einsum("...s->...", values)[..., None]


def _added(terms: list[Singles]) -> Singles:
    """Add the terms, smallest first, so that few of the additions are large."""
    first, *others = sorted(terms, key=lambda term: term.size)
    return sum(others, first)
