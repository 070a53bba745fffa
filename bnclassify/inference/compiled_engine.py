"""The engine that adds up log tables with NumPy, for one query or a million rows."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.inference.batch.decided_rows import DecidingScorer
from bnclassify.inference.batch.scorer import Scorer
from bnclassify.inference.evidence import Findings
from bnclassify.inference.query_factors import Joint, joint_by_factors
from bnclassify.network.network import Network


class CompiledEngine:
    """Answers from the network's log tables, with NumPy alone."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._scorers: dict[str, Scorer | DecidingScorer] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledEngine, (self.network,)

    def table(self, name: str) -> Floats:
        return self.network.chained.variables[name].probabilities

    def joint(self, findings: Findings, *targets: str) -> Joint:
        """P(targets, evidence) = Σ ∏ P(node | parents), summed over the nodes that are neither."""
        if targets == (self.network.label,) and (naive := self._naive_joint(findings)) is not None:
            return naive
        return joint_by_factors(self.network, findings, targets)

    def score(self, observed: Mapping[str, Any], rows: int, target: str) -> tuple[Floats, Floats]:
        """The log joints of many rows as logs[target, row] + offsets[row], from each node's codes or readings."""
        return self._scorer(target).score(observed, rows)

    def posteriors(self, observed: Mapping[str, Any], rows: int, target: str) -> Floats:
        """P[target, row]; NaN for a row that is impossible."""
        return self._scorer(target).posteriors(observed, rows)

    def _scorer(self, target: str) -> Scorer | DecidingScorer:
        if target not in self._scorers:
            self._scorers[target] = (DecidingScorer if self.network.decisions else Scorer)(
                self.network, target
            )
        return self._scorers[target]

    def _naive_joint(self, findings: Findings) -> Joint | None:
        """Naive Bayes in one lookup: log P(y) + Σ log P(xᵢ | y). None if the question needs more than that."""
        starts, stacked = self._stacked
        try:
            lines = [starts[name] + finding.state for name, finding in findings.items()]  # type: ignore[operator]
        except (KeyError, TypeError):
            return None
        return Joint(stacked.take([0, *lines], axis=0).sum(axis=0)) if starts else None

    @cached_property
    def _stacked(self) -> tuple[dict[str, int], Floats]:
        """The prior, then a line for each state of each node whose only parent is the label, but for curves."""
        label = self.network.variables[self.network.label or ""]
        naive = [node for node in self.network.variables.values() if node.parents == (label.name,)]
        naive = [node for node in naive if not node.numbers_read]
        if label.parents:
            return {}, np.zeros(0)
        ends = np.cumsum([1, *(len(node.states) for node in naive)]).tolist()
        stacked = np.vstack([label.log_probabilities, *(node.log_probabilities.T for node in naive)])
        return dict(zip((node.name for node in naive), ends, strict=False)), np.ascontiguousarray(stacked)
