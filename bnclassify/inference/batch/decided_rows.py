"""The rows of a table in a network with decisions. Each row is its own evidence, and so has its own best policy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, softmax
from bnclassify.basics.progress import track
from bnclassify.inference.batch.scorer import Observed, Scorer
from bnclassify.inference.batch.scoring_plan import NO_TARGET
from bnclassify.inference.evidence import Finding, Findings
from bnclassify.inference.policies import solved_network, with_any_action
from bnclassify.inference.query_factors import joint_by_factors
from bnclassify.network.curve import number_key
from bnclassify.network.network import Network


class DecidingScorer:
    """Scores rows as `Scorer` does, and solves the decisions for just those rows whose answer depends on a policy."""

    def __init__(self, network: Network, target: str) -> None:
        self._network, self._target = network, target
        self._by_lot = Scorer(with_any_action(network, network.decisions), target)

    def score(self, observed: Observed, rows: int) -> tuple[Floats, Floats]:
        network, targets = self._network, () if self._target == NO_TARGET else (self._target,)
        observed = {name: values for name, values in observed.items() if name != self._target}
        logs, offsets = self._by_lot.score(observed, rows)
        present = {
            name: node.present(observed[name]) for name, node in network.nodes.items() if name in observed
        }
        needs_policy, nowhere = np.zeros(rows, dtype=bool), np.zeros(rows, dtype=bool)
        for name in network.decisions:
            is_set, below = present.get(name, nowhere), network.with_descendants([name])
            offsets += is_set * np.log(len(network.nodes[name].states))  # it was certain, and no lot
            is_felt = np.any([nowhere, *(present[other] for other in below & present.keys())], axis=0)
            needs_policy |= ~is_set & (is_felt | (self._target in below))
        for findings, alike in distinct_cases(network, observed, needs_policy):
            joint = joint_by_factors(solved_network(network, findings), findings, targets)
            logs[:, alike], offsets[alike] = joint.logs.reshape(-1, 1), joint.offset
        return logs, offsets

    def posteriors(self, observed: Observed, rows: int) -> Floats:
        return softmax(self.score(observed, rows)[0])


@dataclass(frozen=True, eq=False)
class _LeafCell(Finding):
    """A leaf's finding whose likelihoods were worked out with the rest of its column."""

    logs: Floats | None = None

    @cached_property
    def log_likelihoods(self) -> Floats:
        assert self.logs is not None
        return self.logs


def distinct_cases(
    network: Network, observed: Observed, wanted: Flags
) -> Iterator[tuple[Findings, Integers]]:
    """The findings of each distinct one of the wanted rows, and the positions of the rows that have them."""
    if not len(rows := np.flatnonzero(wanted)):
        return
    present = {name: node.present(observed[name]) for name, node in network.nodes.items() if name in observed}
    logs = {
        name: leaf.log_likelihoods(observed[name]) for name, leaf in network.leaves.items() if name in present
    }
    columns = [
        np.asarray(logs.get(name, values))[rows].reshape(len(rows), -1) for name, values in observed.items()
    ]
    alike: dict[bytes, list[int]] = {}
    for row, cells in zip(rows.tolist(), np.hstack([np.zeros((len(rows), 1)), *columns]), strict=True):
        alike.setdefault(cells.tobytes(), []).append(row)

    def finding(name: str, row: int) -> Finding:
        node = network.nodes[name]
        if name in logs:
            return _LeafCell(node, "", logs=logs[name][row, ...])
        number = float(observed[number_key(name)][row]) if number_key(name) in observed else np.nan
        state = int(observed[name][row])
        return Finding(node, node.states[state], state, number=None if np.isnan(number) else number)

    for group in track(list(alike.values()), "Deciding", len(alike)):
        yield {name: finding(name, group[0]) for name in present if present[name][group[0]]}, np.array(group)
