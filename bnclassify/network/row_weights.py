"""What the rows behind a network's counts weighed, which the counts themselves do not show."""

from dataclasses import dataclass

_NEAR = 1.5


@dataclass(frozen=True)
class RowWeights:
    mean: float = 1.0  # a count over this is a number of observations: see `tabular/observations.py`
    heaviest: float = 1.0  # a count over this is the fewest rows that could make it up

    @classmethod
    def of(cls, mean: float, heaviest: float) -> "RowWeights":
        """Round the mean. One near 1 changes no test, and comes of the few rows that are alike in most tables."""
        return cls(1.0 if 1 / _NEAR < mean < _NEAR else float(f"{mean:.3g}"), heaviest)

    def pooled(self, total: float, other: "RowWeights", other_total: float) -> "RowWeights":
        """Those of two sets of rows together, given the total weight of each."""
        if not (total and other_total):
            return self if total else other
        observations = total / self.mean + other_total / other.mean
        return RowWeights.of((total + other_total) / observations, max(self.heaviest, other.heaviest))
