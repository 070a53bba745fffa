"""What a picture shows of a node, in any format, and how each kind of node fills in that card."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import plural, shorten
from bnclassify.basics.printing import row_figures
from bnclassify.errors import Error
from bnclassify.inference.evidence import Finding
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Gaussian, Node, Text

MOST_STATES, MOST_LABELS = 8, 26  # the most rows in a feature's card, and in the label's
_MOST_WORDS = 5
_MOST_BINS_IN_ROWS = 5
_CURVE_POINTS = 81


@dataclass(frozen=True)
class Bar:
    name: str
    probability: float


@dataclass(frozen=True)
class DensityPlot:
    heights: list[float]  # a density at even steps, with its peak at 1
    marker: float | None  # how far along the observed number lies


@dataclass(frozen=True)
class NodeCard:
    """What a picture shows of one node, in any format."""

    name: str
    is_label: bool
    observed: bool
    description: str = ""
    origin: str = ""
    # All that a compact card says: the likeliest state with its probability, or else a few words.
    glance: tuple[str, float | None] = ("", None)
    is_compact: bool = False
    bins: tuple[Bar, ...] = ()  # the states that are drawn as a histogram
    bars: tuple[Bar, ...] = ()
    full_bar: float = 1.0  # the probability that fills a bar
    curve: DensityPlot | None = None
    table: tuple[tuple[str, ...], ...] = ()  # the headings, then the rows
    conditions: int = 0  # how many of the table's columns are parents
    note: str = ""

    @property
    def rows(self) -> tuple[Bar, ...]:
        """The bins and the bars as one list, for a format that cannot draw a histogram."""
        return (*self.bins, *(bar for bar in self.bars if bar not in self.bins))


def title_of(network: Network) -> str | None:
    return network.name or (network.label and f"Predicting {network.label}")


def heading_of(node: Node) -> str:
    return f"{node.name} ({node.unit})" if node.unit else node.name


def origin_of(network: Network, name: str) -> str:
    """A note on how a node is made, which its edges cannot show: "noisy-OR", "rules" or "hidden"."""
    if (node := network.variables.get(name)) is None:
        return ""
    return ", ".join(
        filter(None, [node.method if node.table.is_short_form else "", "hidden" if node.hidden else ""])
    )


def histogram_bins(node: Discrete) -> int:
    """How many of the node's states are drawn as a histogram. None are if its bins are few enough to be rows."""
    return node.bin_count if node.bin_count > _MOST_BINS_IN_ROWS else 0


def _fill_variable_card(card: NodeCard, node: Discrete, belief: Floats, finding: Finding | None) -> NodeCard:
    every = [Bar(label, share) for label, share in zip(node.state_labels, belief.tolist(), strict=True)]
    bins = histogram_bins(node)
    likeliest = np.argsort(-belief, kind="stable").tolist()
    shown, notes = [at for at in likeliest if at >= bins], []
    if len(shown) > (most := MOST_LABELS if card.is_label else MOST_STATES):
        shown = [at for at in shown[: most - 1] if belief[at] > 0]
        notes.append(f"and {len(every) - bins - len(shown):,} more states")
    if likeliest[0] < bins:
        shown.append(likeliest[0])
    best = every[likeliest[0]]
    glance: tuple[str, float | None] = (best.name, best.probability)
    if finding is not None:
        is_named = finding.state is not None and finding.text == node.states[finding.state]
        glance = (best.name if is_named else finding.text, None)
        if not is_named:
            notes.insert(0, finding.text if finding.state is None else f"= {finding.text}")
    bars = tuple(every[at] for at in sorted(shown))
    return replace(card, glance=glance, bins=tuple(every[:bins]), bars=bars, note="; ".join(notes))


def _fill_text_card(card: NodeCard, node: Text, settings: Floats, finding: Finding | None) -> NodeCard:
    if finding is not None:
        note = f'"{shorten(finding.value, 80)}"'
        return replace(card, note=note, glance=(note, None))
    words = settings @ node.probabilities.reshape(len(settings), -1)
    bars = tuple(
        Bar(node.states[at], float(words[at])) for at in np.argsort(-words, kind="stable")[:_MOST_WORDS]
    )
    note = f"text: {plural(len(words), 'word' if node.ngrams == 1 else 'term')}"
    return replace(card, bars=bars, full_bar=float(words.max(initial=1e-300)), note=note, glance=(note, None))


def _fill_gaussian_card(
    card: NodeCard, node: Gaussian, settings: Floats, finding: Finding | None
) -> NodeCard:
    from scipy.special import ndtr

    number = finding.value if finding else None
    means, variances = (values.ravel() for values in node.parameters)
    mean = float(settings @ means)
    sd = float(np.sqrt(settings @ (variances + (means - mean) ** 2)))
    centre, spread = row_figures([mean, sd], is_normal=True, digits=3)
    note = f"mean {centre}, sd {spread}" if number is None else f"= {number:.10g}"
    card = replace(card, note=note, glance=(f"{centre} ± {spread}" if number is None else note, None))
    if node.is_constant:
        return card
    sds = np.sqrt(variances)
    low, high = (means - 3 * sds).min(), (means + 3 * sds).max()
    # The mass in each step, unlike the density at its middle, cannot miss a narrow peak.
    steps = np.linspace(low, high, _CURVE_POINTS + 1)[:, np.newaxis]
    masses = np.diff(ndtr((steps - means) / sds) @ settings)
    marker = None if number is None else float(np.clip((number - low) / ((high - low) or 1.0), 0, 1))
    curve = DensityPlot((masses / (masses.max() or 1.0)).tolist(), marker)
    return replace(card, curve=curve)


# Fills a blank card from a node of each kind, the probability of each setting of its scope, and its finding.
CARD_FILLERS: dict[str, Callable[[NodeCard, Any, Floats, Finding | None], NodeCard]] = {
    "categorical": _fill_variable_card,
    "binned": _fill_variable_card,
    "gaussian": _fill_gaussian_card,
    "text": _fill_text_card,
    "bernoulli_text": _fill_text_card,
}


def check_drawn_kinds(network: Network) -> None:
    for node in network.nodes.values():
        if node.type not in CARD_FILLERS:
            raise Error(f"{node.name} is a {node.type} node, which the pictures cannot show.")
