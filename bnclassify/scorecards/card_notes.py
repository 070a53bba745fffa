"""What a printed card says beside its weights, whether it has two labels or more."""

from collections.abc import Iterable, Iterator

import numpy as np

from bnclassify.basics.messages import listing
from bnclassify.explaining.effects import Effects
from bnclassify.learning.columns.cell_remarks import unit_in_words
from bnclassify.network.network import Network
from bnclassify.scorecards.card_lines import CardLine
from bnclassify.tabular.spelling.numbers import percent

LONGEST_NAME = 1000  # characters: a line that is cut short could not be looked up
MOST_LISTED = 10_000  # features in a note
_MOVED_BASE = 0.1  # in log-odds: more than rounding and the fit leave between the base and the rows' share
# By themselves, so many rows with so much of each label would give an error under 0.35.
_SHARED_ERROR, _MANY_ROWS, _LEAST_SHARE = 0.75, 200, 0.05


def rows_heading(network: Network) -> str:
    return "rows" if network.weight is None or network.weight_counts else "weighted rows"


def rows_text(rows: float) -> str:
    return "" if np.isnan(rows) else f"{rows:,.0f}"


def note_on_base(network: Network, base: float, positive: int) -> Iterator[str]:
    """Say so if the base, in log-odds, is not that of the rates which the card prints, as after `recalibrate`."""
    counts = network.variables[network.label or ""].counts
    if not network.is_tuned or counts is None or not counts.all():
        return
    if abs(base - np.log(counts[positive] / counts[1 - positive])) > _MOVED_BASE:
        rate, share = percent(1 / (1 + np.exp(-base))), percent(counts[positive] / counts.sum())
        yield f"The base is set for a rate of {rate}, where the rows that were counted have {share}."


def note_on_errors(network: Network, lines: Iterable[CardLine]) -> Iterator[str]:
    common = (line for line in lines if line.rows >= _MANY_ROWS * network.mean_weight)
    if any(line.error > _SHARED_ERROR and _LEAST_SHARE < line.rate < 1 - _LEAST_SHARE for line in common):
        yield (
            "Where a line of many rows has a large error, other features have lines for much the same rows. "
            "The sum of those lines is better known than any one of them."
        )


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
