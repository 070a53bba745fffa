"""What `monitor` says of the label: the predicted rate and the actions, and whether the observed rate agrees."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnclassify.assessing.drift import rate_p_value
from bnclassify.assessing.feature_counts import WRITTEN_ROWS, WeightScale
from bnclassify.assessing.row_metrics import action_shares
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.learning.remarks import rows_counted
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

REFERENCE, WHOLE_TABLE = "(reference)", "(all)"
_LARGEST_MISS = 0.2  # as a share of the predicted rate, or of the rest if that is less
_OF_LABELS = ["labelled", "expected", "observed"]


class Outcomes(NamedTuple):
    table: pd.DataFrame | None = None
    missed: tuple[State, ...] = ()  # the parts whose observed rate is off
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class RateCheck:
    """Holds the observed rate of the positive label to the predicted one."""

    scorer: RowScorer
    level: float
    fitted_rows: float  # the observations behind the model, whose own rate is no more exact than they allow
    # The rate in training of a model that is only counted. Unlike a tuned one, it need not predict that on average.
    counted_rate: float | None

    @classmethod
    def of(cls, network: Network, scorer: RowScorer, trained: WeightScale, level: float) -> RateCheck:
        counts, rate = network.counts_of([scorer.label.name]), None
        if counts is not None and counts.any() and not (network.is_tuned or scorer.label.is_written):
            rate = float(counts[scorer.positive] / counts.sum())
        return cls(scorer, level, rows_counted(network) * trained.factor or WRITTEN_ROWS, rate)

    def outcomes(self, parts: Iterable[tuple[State, pd.DataFrame]], tested: Collection[State]) -> Outcomes:
        """Tabulate these parts of the scored rows, and check the rates of the `tested` ones."""
        names, lines, missed, notes = [], [], [], []
        for name, frame in parts:
            line, rows = self._rates(frame), self._observations(frame)
            expected, observed = line["expected"], line["observed"]
            is_off = name in tested and self._is_off(observed, rows, expected)
            usual = self.counted_rate
            is_as_ever = is_off and usual is not None and not self._is_off(observed, rows, usual)
            if is_as_ever and name == WHOLE_TABLE:
                notes.append(
                    f"The rate of {self.scorer.label.states[self.scorer.positive]} is {percent(observed)}, much as in "
                    f"training, but {percent(expected)} is predicted. The labels have not drifted: the model's "
                    "probabilities are off. `recalibrate` or `structure: scorecard` mends that."
                )
            elif is_off and not is_as_ever:
                missed.append(name)
            names.append(name)
            shares = action_shares(frame, self.scorer)
            lines.append(line | {f"action_{one}" if one in line else one: shares[one] for one in shares})
        table = pd.DataFrame(lines, pd.Index(names, name="period"))
        if table["labelled"].any():
            return Outcomes(table, (*missed,), (*notes,))
        # Labels that have all been recoded must not end the check in silence.
        return Outcomes(table.drop(columns=_OF_LABELS), (WHOLE_TABLE,) if self.scorer.unknown_labels else ())

    def _rates(self, frame: pd.DataFrame) -> dict[str, float]:
        truth, weights, scores = (frame[column].to_numpy() for column in ("truth", "weight", "score"))
        labelled = weights * (truth >= 0)
        total = labelled.sum() or math.nan
        return {
            "rows": len(frame),
            "predicted": weights @ scores / weights.sum(),
            "labelled": int(np.count_nonzero(truth >= 0)),
            "expected": labelled @ scores / total,
            "observed": labelled @ (truth == self.scorer.positive) / total,
        }

    def _observations(self, frame: pd.DataFrame) -> float:
        """What the rows with a label are worth, for a weighted rate."""
        worth, labelled = self.scorer.worth, slice(self.scorer.known)
        totals = worth.effective_totals(frame, self.scorer.known)
        return float(totals.weights[labelled].sum()) * totals.pooled_factor(labelled)

    def _is_off(self, observed: float, rows: float, rate: float) -> bool:
        is_far = abs(observed - rate) > _LARGEST_MISS * min(rate, 1 - rate)
        return bool(is_far and rate_p_value(observed, rows, rate, self.fitted_rows) < self.level)
