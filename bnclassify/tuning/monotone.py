"""The key `monotone`: the shape that a node asks for, and the one that holds after the fit."""

from collections.abc import Mapping
from dataclasses import replace

from bnclassify.errors import DefinitionError
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.tuning.tuner import Tuner
from bnclassify.tuning.weight_shapes import MONOTONE, WeightShape


class Directions:
    """Turns the words of `monotone` into shapes of the logit of the label's second state, which may not be positive."""

    def __init__(self, tuner: Tuner) -> None:
        self._examples, self._tuned = tuner.examples, tuner.tuned
        network = tuner.examples.network
        words = ["increasing", "decreasing"][:: 1 if network.positive_state == 1 else -1]
        self._shapes = dict(zip(words, MONOTONE, strict=True))
        for name, node in network.variables.items():
            if node.monotone in self._shapes and (fault := self._why_not_monotone(name)):
                raise DefinitionError(f"{name} cannot be `monotone`: {fault}.")

    def written(self, node: Discrete) -> WeightShape | None:
        """The one shape that a node asks for, or None if it leaves that to the data."""
        if self._examples.classes > 2 or node.monotone == "none":
            return WeightShape.FREE
        return self._shapes.get(node.monotone or "auto")

    def recorded(self, network: Network, shapes: Mapping[str, WeightShape | None]) -> Network:
        """Record the shape that each feature has: its direction, `auto` if it turns once, and nothing for None."""
        words = {shape: word for word, shape in self._shapes.items()}
        nodes = []
        for name, shape in shapes.items():
            node = network.variables[name]
            word = node.monotone if self.written(node) and node.monotone != "auto" else None
            word = word or (shape and words.get(shape, "auto"))
            if word not in (None, "none") and node.dtype == "integer":
                node = replace(node, ordered=True)
            nodes.append(replace(node, monotone=word))
        return network.with_nodes(nodes)

    def _why_not_monotone(self, name: str) -> str | None:
        network, classes = self._examples.network, self._examples.classes
        if classes > 2:
            return f"{network.label} has {classes} states, and a direction needs two"
        if not len(network.variables[name].order):
            return (
                "its values are not numbers in order. Declare its `states` from first to last, with no `states_from`, "
                "or make it a binned node"
            )
        untuned = [one for one in (name, *network.children[name]) if one not in self._tuned]
        return f"the table of {untuned[0]} is not tuned" if untuned else None
