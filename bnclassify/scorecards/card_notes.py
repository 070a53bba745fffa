"""What a printed card says beside its weights, whether it has two labels or more."""

from collections.abc import Iterator

import numpy as np

from bnclassify.basics.messages import listing
from bnclassify.explaining.effects import Effects
from bnclassify.learning.columns.cell_remarks import unit_in_words
from bnclassify.network.network import Network

LONGEST_NAME = 1000  # characters: a line that is cut short could not be looked up
MOST_LISTED = 10_000  # features in a note


def rows_heading(network: Network) -> str:
    return "rows" if network.weight is None or network.weight_counts else "weighted rows"


def rows_text(rows: float) -> str:
    return "" if np.isnan(rows) else f"{rows:,.0f}"


def notes_on_features(network: Network, found: Effects) -> Iterator[str]:
    """Name the features that have a unit or no lines, whose rows are not known, or that were left out."""
    if units := [unit_in_words(node) for node in network.variables.values() if node.unit]:
        yield f"The lines give {', '.join(units)}."
    if network.leaves:
        adds = "adds" if len(network.leaves) == 1 else "each adds"
        yield f"{listing(network.leaves)} cannot be put in lines, and {adds} its own weight to a score."
    counted = (effect for effect in found.features if effect.variable and effect.node.counts is not None)
    if unknown := [effect.node.name for effect in counted if np.isnan(effect.rows).all()]:
        yield (
            f"The rows of {listing(unknown, MOST_LISTED)} are not known: the model counted none that had a gap in a "
            "related feature. Fit the card again to count them."
        )
    for why in dict.fromkeys(network.left_out.values()):
        names = (name for name in network.left_out if network.left_out[name] == why)
        yield f"{listing(names, MOST_LISTED)} left out: {why}."
