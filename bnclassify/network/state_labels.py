"""How states are shown to a reader, where that is not by their names."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class StateLabels:
    """The labels of the states that have any. Results keep the names, and use these only to print or draw."""

    by_node: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def of(self, node: str, state: object) -> str:
        return self.by_node.get(node, {}).get(str(state), str(state))

    def setting(self, states: Mapping[str, object]) -> str:
        """Write some nodes' states as `Flu=yes, Age=>18 to 28`."""
        return ", ".join(f"{node}={self.of(node, state)}" for node, state in states.items())
