"""The key `monotone`: the direction that a node asks for, and the one that holds after the fit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bnclassify.errors import DefinitionError
from bnclassify.network.network import Network
from bnclassify.tuning.projection import Lines
from bnclassify.tuning.tuner import Tuner


class Directions:
    """Turns the words of `monotone` into signs of the logit of the label's second state, which may not be positive."""

    def __init__(self, tuner: Tuner) -> None:
        self._examples, self._tuned = tuner.examples, tuner.tuned
        counted = tuner.examples.counted()
        self._positive, sign = counted.positive_name, 1 if counted.positive_state == 1 else -1
        self._words = {sign: "increasing", -sign: "decreasing"}
        for name, node in counted.variables.items():
            if node.monotone in self._words.values() and (fault := self._why_not_monotone(name)):
                raise DefinitionError(f"{name} cannot be `monotone`: {fault}.")

    def asked(self, name: str, default: str) -> int | None:
        """Return the sign that a node asks for: +1 or -1, 0 for no direction, or None to leave it to the data."""
        word = self._examples.network.variables[name].monotone or default
        directions = {word: sign for sign, word in self._words.items()}
        return 0 if self._examples.classes > 2 or word == "none" else directions.get(word)

    def recorded(self, network: Network, lines: Mapping[str, Lines]) -> Network:
        """Record in the network the directions that hold, and the label that they are about."""
        for name, line in lines.items():
            node, word = network.variables[name], self._words.get(line.direction or 0)
            if word and (node.monotone == word or np.ptp(line.groups[line.ranks])):
                node = node if node.takes_numbers else replace(node, ordered=True)
                network = replace(network.with_nodes([replace(node, monotone=word)]), positive=self._positive)
            elif node.monotone == "auto":
                network = network.with_nodes([replace(node, monotone=None)])
        return network

    def _why_not_monotone(self, name: str) -> str | None:
        network, classes = self._examples.network, self._examples.classes
        if classes > 2:
            return f"{network.label} has {classes} states, and a direction needs two"
        if network.variables[name].ranks is None:
            return "its values are not numbers in order. Make it a binned node"
        untuned = [one for one in (name, *network.children[name]) if one not in self._tuned]
        return f"the table of {untuned[0]} is not tuned" if untuned else None
