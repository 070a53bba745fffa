"""What `structure: auto` chose, and why."""

from collections.abc import Mapping
from dataclasses import dataclass

TUNED = ", tuned"  # ends the name of a discriminative candidate


@dataclass(frozen=True)
class Selection:
    chosen: str
    reason: str
    log_loss: Mapping[str, float]  # of each candidate on held-out training rows, simplest first

    @property
    def is_tuned(self) -> bool:
        return self.chosen.endswith(TUNED)

    def __str__(self) -> str:
        width = max(map(len, self.log_loss), default=0)
        lines = [
            f"  {'*' if name == self.chosen else ' '} {name:<{width}}  {loss:.4f}"
            for name, loss in self.log_loss.items()
        ]
        return "\n".join([f"auto chose {self.chosen}. {self.reason}", *lines])
