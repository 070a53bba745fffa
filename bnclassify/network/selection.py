"""What `structure: auto` chose, and why."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    chosen: str
    reason: str
    log_loss: Mapping[str, float]  # of each candidate on held-out training rows, simplest first

    @property
    def summary(self) -> str:
        """Two lines: the choice, and the reason."""
        return f"auto chose {self.chosen}.\n{self.reason}".strip()

    def __str__(self) -> str:
        lines = [
            f"  {'*' if name == self.chosen else ' '} {loss:.4f}  {name}"
            for name, loss in self.log_loss.items()
        ]
        heading = (
            "The candidates' log losses follow. They made the choice, so they are no estimate of performance: "
            "`evaluate` gives one."
        )
        return "\n".join([self.summary, heading, *lines]) if lines else self.summary
