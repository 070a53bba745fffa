"""The one rule for reading a column: a guess may split its values, and never merges two that the rows tell apart."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, total_entropy
from bnclassify.learning.structures.feature_information import Information, by_chance
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.nodes import Discrete

# With two labels, about one in 800 columns whose values are alike is taken to have two that differ.
_DOUBT = 3.0


@dataclass(frozen=True, eq=False)
class LabelRates:
    """The labels of a fit's sample, by which values are told apart. Without a label, none are."""

    rows: TrainingRows
    label: Discrete | None

    @cached_property
    def labels(self) -> Integers | None:
        return None if self.label is None else self.rows.label_codes(self.label)

    def counts(self, codes: Integers, size: int) -> Floats:
        """Count the observations as [code, label]. A row with the code -1, or with no label, is left out."""
        labels = np.zeros(len(codes), dtype=np.int8) if self.labels is None else self.labels
        classes = max(len(self.label.states) if self.label else 0, int(labels.max(initial=0)) + 1)
        used = (codes >= 0) & (labels >= 0)
        cells = codes[used].astype(np.intp) * classes + labels[used]
        return np.bincount(cells, self.rows.observations.weights[used], size * classes).reshape(size, classes)


def told_apart(counts: Floats, groups: Integers) -> Flags:
    """Flag each value in a group whose members' rates of the label differ beyond chance, from counts[value, label].

    It is a G-test of each group, and then of all the others together, since many small groups can differ in one way.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(groups, of_label) for of_label in counts.T])
    members = np.bincount(groups, counts.any(axis=1))
    found = Information(
        total_entropy(sums) - np.bincount(groups, total_entropy(counts)),
        np.maximum(members - 1, 0) * np.maximum(np.count_nonzero(sums, axis=1) - 1, 0),
        sums.sum(axis=1),
    )
    is_tested = found.freedom > 0
    differs = is_tested & (found.beyond_chance(_DOUBT + math.log(max(int(is_tested.sum()), 1))) > 0)
    # G runs high in a group of a few rows, and over hundreds of groups that would add up to a finding.
    gains, others = np.minimum(found.gain, _pearson(counts, groups, sums) / 2), is_tested & ~differs
    freedom = found.freedom[others].sum(keepdims=True)
    differ_together = gains[others].sum() > by_chance(freedom / 2, freedom / 4, 1 / 2, _DOUBT).item()
    return (is_tested if differ_together else differs)[groups]


def _pearson(counts: Floats, groups: Integers, sums: Floats) -> Floats:
    """Each group's χ², scaled so that by chance its mean is its degrees of freedom, however few the rows."""
    margins = counts.sum(axis=1, keepdims=True) * sums[groups]
    ratios = np.divide(counts**2, margins, np.zeros(counts.shape), where=margins > 0).sum(axis=1)
    return np.maximum(sums.sum(axis=1) - 1, 0) * (np.bincount(groups, ratios) - 1)
