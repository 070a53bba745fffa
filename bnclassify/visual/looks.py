"""How each kind of node looks: its card in a picture, and its numbers in the page."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.errors import Error
from bnclassify.explaining.reports import row_figures
from bnclassify.factors.arrays import Floats
from bnclassify.inference.evidence import Finding
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Discrete, Gaussian, Node, Tabular, Text
from bnclassify.network.tables.base import Gate
from bnclassify.network.tables.linear import Linear
from bnclassify.network.tables.rules import Rules
from bnclassify.values.names import plural, shorten
from bnclassify.visual.explorer.spelling import lookup_of

MOST_STATES, MOST_LABELS = 8, 26  # the rows of a card
_MOST_WORDS = 5
_MOST_BINS_IN_ROWS = 5
_RARE_WORD = 5  # a word that was counted fewer times is not spelled out in a page
_CURVE_POINTS = 81


@dataclass(frozen=True)
class Bar:
    name: str
    probability: float


@dataclass(frozen=True)
class Curve:
    heights: list[float]  # a density at even steps, with its peak at 1
    marker: float | None  # how far along the observed number lies


@dataclass(frozen=True)
class Card:
    """What a picture shows of one node, in any format."""

    name: str
    is_label: bool
    observed: bool
    description: str = ""
    origin: str = ""
    # All that a compact card says: the likeliest state with its probability, or else a few words.
    glance: tuple[str, float | None] = ("", None)
    is_compact: bool = False
    bins: tuple[Bar, ...] = ()  # of a histogram
    bars: tuple[Bar, ...] = ()
    full_bar: float = 1.0  # the probability that fills a bar
    curve: Curve | None = None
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


def origin_of(node: Node) -> str:
    """A note on how the node is made, which its edges cannot show: "noisy-OR", "rules" or "hidden"."""
    return ", ".join(filter(None, [look_of(node).short_form(node), "hidden" if node.hidden else ""]))


def _short_form(node: Discrete) -> str:
    return node.method if isinstance(node.table, Gate | Rules | Linear) else ""


def histogram_bins(node: Node) -> int:
    """How many of the node's states are drawn as a histogram. None are if its bins are few enough to be rows."""
    bins = look_of(node).bins(node)
    return bins if bins > _MOST_BINS_IN_ROWS else 0


def _variable(card: Card, node: Discrete, belief: Floats, finding: Finding | None) -> Card:
    every = [
        Bar(label, share) for label, share in zip(look_of(node).labels(node), belief.tolist(), strict=True)
    ]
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


def _text(card: Card, node: Text, settings: Floats, finding: Finding | None) -> Card:
    if finding is not None:
        note = f'"{shorten(finding.value, 80)}"'
        return replace(card, note=note, glance=(note, None))
    words = settings @ node.probabilities.reshape(len(settings), -1)
    bars = tuple(
        Bar(node.states[at], float(words[at])) for at in np.argsort(-words, kind="stable")[:_MOST_WORDS]
    )
    note = f"text: {plural(len(words), 'word' if node.ngrams == 1 else 'term')}"
    return replace(card, bars=bars, full_bar=float(words.max(initial=1e-300)), note=note, glance=(note, None))


def _gaussian(card: Card, node: Gaussian, settings: Floats, finding: Finding | None) -> Card:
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
    curve = Curve((masses / (masses.max() or 1.0)).tolist(), marker)
    return replace(card, curve=curve)


def _table(node: Tabular) -> dict[str, Any]:
    return {"states": node.states, "table": node.probabilities.ravel().tolist()}


def _variable_table(node: Discrete) -> dict[str, Any]:
    return _table(node) | {"lookup": lookup_of(node.names), "gapIsState": node.gap_is_state}


def _bins(node: Binned) -> dict[str, Any]:
    own: dict[str, Any] = {"edges": node.edges, "specialNumbers": list(node.special_numbers.items())}
    if curve := node.curve:
        own["normals"] = np.column_stack([curve.weights, curve.means, curve.sds]).tolist()
    return _variable_table(node) | own


def _words(node: Text) -> dict[str, Any]:
    """A rare word may be a name or a number from one message, so the page gets only its salted digest."""
    is_rare = np.zeros(len(node.states), dtype=bool)
    if node.counts is not None and not node.declared:
        is_rare = node.counts.sum(axis=tuple(range(len(node.parents)))) < _RARE_WORD
    salt = _digest(" ".join(node.states))
    common = {at: place for place, at in enumerate(np.flatnonzero(~is_rare).tolist())}
    # In the order of their digests, since that of the alphabet would hint at them.
    rare = sorted((_digest(salt + node.states[at]), at) for at in np.flatnonzero(is_rare).tolist())
    return {
        "states": [node.states[at] for at in common],
        "table": node.probabilities[..., [*common, *(at for _, at in rare)]].ravel().tolist(),
        "digests": [digest for digest, _ in rare],
        "salt": salt,
        "split": node.split,
        "ngrams": node.ngrams,
        "stopWords": sorted(node.tokeniser.stop_words),
        "respellings": [
            (word, common[at])
            for word, at in node.positions.items()
            if at in common and word != node.states[at]
        ],
    }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _normals(node: Gaussian) -> dict[str, Any]:
    mean, variance = (values.ravel().tolist() for values in node.parameters)
    return {"mean": mean, "variance": variance, "constant": node.is_constant}


@dataclass(frozen=True)
class Look:
    """All that the pictures and the page know of one kind of node."""

    # Fills a blank card from the node, the probability of each setting of its scope, and its finding.
    card: Callable[[Card, Any, Floats, Finding | None], Card]
    page: Callable[[Any], dict[str, Any]]  # the node's own numbers, for the page's script
    extra_height: int  # of its card in the page, in pixels, for what stands below the states in page.css
    labels: Callable[[Any], Sequence[str]] = lambda node: ()  # a variable's states, as they are shown
    bins: Callable[[Any], int] = lambda node: 0  # how many of its states are a range in order
    short_form: Callable[[Any], str] = lambda node: ""  # such as "noisy-OR", if its table is written in one


LOOKS = {
    "categorical": Look(_variable, _variable_table, 0, lambda node: node.states, short_form=_short_form),
    "binned": Look(
        _variable, _bins, 28, lambda node: node.state_labels, lambda node: len(node.edges) + 1, _short_form
    ),
    "gaussian": Look(_gaussian, _normals, 74),
    "text": Look(_text, _words, 56),
    "bernoulli_text": Look(_text, _words, 56),
}


def look_of(node: Node) -> Look:
    if node.type not in LOOKS:
        raise Error(f"{node.name} is a {node.type} node, which the pictures cannot show.")
    return LOOKS[node.type]
