"""What each action costs under each state of a node."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing, suggest
from bnclassify.errors import DefinitionError
from bnclassify.inference.policies import ROUNDING
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.names import State, spell
from bnclassify.tabular.spelling.numbers import as_number

Costs = Mapping[str, Mapping[State, float | Fraction]] | Mapping[str, Mapping[str, float | Fraction]] | None


@dataclass(frozen=True, eq=False)
class CostTable:
    actions: tuple[str, ...]
    costs: Floats  # [action, state]

    def cheapest(self, probabilities: Floats) -> Integers:
        """Choose the action of least expected cost for each row of probabilities[row, state]."""
        expected = probabilities @ self.costs.T
        rounding = ROUNDING * (probabilities @ np.abs(self.costs).T)
        return np.argmax(expected - rounding <= (expected + rounding).min(axis=1, keepdims=True), axis=1)


def cost_table(network: Network, target: str, costs: Costs) -> CostTable | None:
    """Tabulate the costs given, or else the model's own if they are about this target."""
    if costs is None:
        if target != network.label or not network.costs:
            return None
        costs = network.costs
    if not isinstance(costs, Mapping) or not costs:
        raise DefinitionError("costs must be a mapping {action: {state: cost}} with at least one action.")
    actions = tuple(spell(action) for action in costs)
    if len(set(actions)) < len(actions):
        raise DefinitionError(f"costs name the same action twice: {listing(actions)}.")
    rows = [_costs_of(network, target, *pair) for pair in zip(actions, costs.values(), strict=True)]
    return CostTable(actions, np.array(rows))


def needed_costs(network: Network, target: str, costs: Costs = None) -> CostTable:
    table = cost_table(network, target, costs)
    if table is None:
        raise DefinitionError(
            f"there are no costs for the states of {target}. "
            "Give them as {action: {state: cost}}, in the call or under `costs` in the model file."
        )
    return table


def _costs_of(network: Network, target: str, action: str, row: object) -> list[float]:
    node = network.variables[target]
    if not isinstance(row, Mapping):
        raise DefinitionError(
            f"the costs of {action} must be a mapping from each state of {target} to a number."
        )
    found: dict[int, float] = {}
    for state, cost in row.items():
        position, number = node.names.find(state), as_number(cost)
        if position is None:
            hint = suggest(spell(state), node.states, "states")
            raise DefinitionError(
                f"the costs of {action} name {state}, which is no state of {target}. {hint}"
            )
        if position in found:
            raise DefinitionError(f"the costs of {action} name {node.states[position]} twice.")
        if number is None:
            raise DefinitionError(
                f"the cost of {action} under {state} must be a finite number, not {cost!r}."
            )
        found[position] = number
    if absent := [state for position, state in enumerate(node.states) if position not in found]:
        raise DefinitionError(
            f"the costs of {action} leave out {listing(absent)}. Write 0 if it costs nothing."
        )
    return [found[position] for position in range(len(node.states))]
