"""Ranges of numbers in words, for a reader to whom `<=20` is code. The script's `ranges.js` reads them back."""

from collections.abc import Iterable

from bnclassify.network.nodes import Discrete
from bnclassify.network.nodes.binned import are_interval_names


def ranges_in_words(node: Discrete, labels: Iterable[str]) -> list[str]:
    """Word the labels of a node's bins, or of runs of them. Names that a person or the data gave stay as they are."""
    given = node.special_states if are_interval_names(node.states[: node.bin_count]) else node.states
    return [label if label in given or not node.bin_count else _worded_range(label) for label in labels]


def _worded_range(label: str) -> str:
    if label.startswith("<="):
        return f"up to {label[2:]}"
    if label.startswith(">"):
        return f"over {label[1:]}"
    return label
