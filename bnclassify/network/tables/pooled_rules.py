"""Rules with ranges that learn. A range may cover hundreds of bins, and they learn together, as one row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats, log
from bnclassify.network.tables.counted import Blended
from bnclassify.network.tables.rules import Rules
from bnclassify.network.tables.table import TiedRows
from bnclassify.network.tables.table_writer import TRUE, Parents


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledRules(Blended):
    """The counts are kept by bin. To each bin's row, those of the other bins in its range are pseudo-counts."""

    prior: Rules

    @cached_property
    def tied_rows(self) -> TiedRows:
        ranged = self.prior.ranged_axes
        return self.prior.rows_apart_by([axis for axis in range(len(self.prior.shape)) if axis not in ranged])

    @cached_property
    def pseudo_counts(self) -> Floats:
        tied = self.tied_rows
        pooled = np.zeros((len(tied.first), self.counts.shape[-1]))
        np.add.at(pooled, tied.of_setting, self.counts)
        others = np.maximum(pooled[tied.of_setting] - self.counts, 0.0)
        return float(self.strength) * self.prior.probabilities + others

    @property
    def log_prior(self) -> float:
        written, learned = map(self.tied_rows.pick, (self.prior.probabilities, self.probabilities))
        return float(self.strength) * float(written[written > 0] @ log(learned[written > 0]))

    @property
    def size(self) -> tuple[int, int]:
        rows, width = len(self.tied_rows.first), self.counts.shape[-1]
        return rows * width, rows * (width - 1)

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        # An older file has `counts` alone, and a row for each bin.
        return super().document(parents, states) | {"pooled": TRUE if self.counts.any() else None}
