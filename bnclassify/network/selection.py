"""What `structure: auto` chose, and why."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    """Its fields are the keys of `selection` in a saved model."""

    chosen: str
    reason: str
    log_loss: Mapping[str, float]  # of each candidate on held-out training rows, simplest first

    def __str__(self) -> str:
        width = max(map(len, self.log_loss), default=0)
        lines = [
            f"  {'*' if name == self.chosen else ' '} {name:<{width}}  {loss:.4f}"
            for name, loss in self.log_loss.items()
        ]
        return "\n".join([f"auto chose {self.chosen}. {self.reason}", *lines])
