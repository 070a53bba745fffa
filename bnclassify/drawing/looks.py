"""What a picture shows of a node, in any format, and how each kind of node fills in that card."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from bnclassify.basics.arrays import Floats, log
from bnclassify.basics.messages import plural, shorten
from bnclassify.basics.printing import row_figures
from bnclassify.errors import Error
from bnclassify.inference.evidence import Finding
from bnclassify.inference.number_spread import Spread
from bnclassify.inference.posterior import fault_probability
from bnclassify.network.curve import Curve
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Gaussian, Node, Text
from bnclassify.network.tables.linear import Linear

MOST_STATES, MOST_LABELS = 8, 26  # the most rows in a feature's card, and in the label's
_MOST_WORDS = 5
_MOST_BINS_IN_ROWS = 5
MOST_BINS, _MERGED_BINS = 30, 10  # past the first, bins are merged into about so many bars and two tails
_TAIL = 0.001  # of the probability, in each of those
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
    role: Literal["chance", "decision", "utility"] = "chance"  # a card, a box or a diamond
    # All that a compact card says: a fault or the likeliest state with its probability, or else a few words.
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
    def bare(self) -> "NodeCard":
        """The card with nothing but its name."""
        return NodeCard(self.name, self.is_label, self.observed, role=self.role)

    @property
    def rows(self) -> tuple[Bar, ...]:
        """The bins and the bars as one list, for a format that cannot draw a histogram."""
        return (*self.bins, *(bar for bar in self.bars if bar not in self.bins))


def title_of(network: Network) -> str | None:
    return network.name or (network.label and f"Predicting {network.label}")


def named_card(network: Network, name: str, observed: bool = False) -> NodeCard:
    """The card of a node or a utility, with nothing but its name."""
    if name in network.utilities:
        return NodeCard(name, False, False, role="utility")
    is_decision = name in network.variables and network.variables[name].is_decision
    role: Literal["chance", "decision"] = "decision" if is_decision else "chance"
    return NodeCard(heading_of(network.nodes[name]), name == network.label, observed, role=role)


def heading_of(node: Node) -> str:
    return f"{node.name} ({node.unit})" if node.unit else node.name


def origin_of(network: Network, name: str) -> str:
    """A note on how a node is made, which its edges cannot show: "noisy-OR", "rules" or "hidden"."""
    if (node := network.variables.get(name)) is None:
        return ""
    form = "a decision" if node.is_decision else node.method if node.table.is_short_form else ""
    return ", ".join(filter(None, [form, "hidden" if node.hidden else ""]))


def formula_terms(formula: Linear) -> tuple[list[str], list[tuple[str, list[float | None]]]]:
    """A formula as a small table: its headings, and each term with its amount in each of the nested formulas."""
    columns = []
    for one in formula.formulas:
        amounts = {
            "intercept"
            if term.axis is None
            else f"× {term.parent}"
            if term.state is None
            else f"{term.parent} = {term.state}": term.amount
            for term in one.coefficients
        }
        if formula.key == "normal":
            amounts = {"mean": amounts["intercept"]} if one.is_bare else amounts
            amounts |= {"sd": one.sd, "min": one.low, "max": one.high}
        columns.append({name: float(amount) for name, amount in amounts.items() if math.isfinite(amount)})
    names = sorted(
        dict.fromkeys(name for column in columns for name in column), key=("sd", "min", "max").__contains__
    )
    headings = [
        ", ".join(one.given) or ("" if formula.key == "normal" else "log-odds") for one in formula.formulas
    ]
    return ["term", *headings], [(name, [column.get(name) for column in columns]) for name in names]


class Bars(NamedTuple):
    """A variable's states as they are shown: each alone, or a node's many bins in runs."""

    labels: Sequence[str]
    firsts: Sequence[int]  # the state at which each bar starts
    histogram: int  # how many of them are drawn as one. None are if the bins are few enough to be rows.


def bars_of(node: Discrete, shares: Floats) -> Bars:
    """The bars of a node. Runs of bins have one length, and cover the stretch where `shares` of its bins lie."""
    bins = node.bin_count
    if bins <= MOST_BINS:
        return Bars(node.state_labels, range(len(node.states)), bins if bins > _MOST_BINS_IN_ROWS else 0)
    below = shares[:bins].cumsum()
    first, last = np.searchsorted(below, [_TAIL * below[-1], (1 - _TAIL) * below[-1]]).tolist()
    step = math.ceil((last + 1 - first) / _MERGED_BINS)
    start = (first + last + 1 - step * _MERGED_BINS) // 2
    firsts = sorted({0, *(at for at in range(start, start + step * _MERGED_BINS + 1, step) if 0 < at < bins)})
    return Bars(*node.in_runs(firsts), len(firsts))


def with_spread(card: NodeCard, spread: Spread, finding: Finding | None) -> NodeCard:
    """The card of a node with a curve, with its mean and sd in place of its likeliest bin."""
    glance, note = _spread_in_words(*spread.moments)
    bars = tuple(bar for bar in card.bars if bar not in card.bins)
    note = "; ".join(filter(None, [card.note, note]))
    return replace(card, bars=bars, note=note, glance=card.glance if finding else (glance, None))


def with_number(card: NodeCard, curve: Curve, number: float) -> NodeCard:
    """The card of a node whose number is exact: that number, marked on its curve."""
    note, plot = f"= {number:.10g}", None
    if not curve.is_point:
        plot = _density_plot(curve.masses, *curve.span(_TAIL), number)
    return replace(card, note=note, glance=(note, None), curve=plot)


def _spread_in_words(mean: float, sd: float) -> tuple[str, str]:
    """For a compact card, and for a full one."""
    centre, spread = row_figures([mean, sd], is_normal=True, digits=3)
    return f"{centre} ± {spread}", f"mean {centre}, sd {spread}"


def _density_plot(
    masses_between: Callable[[Floats], Floats], low: float, high: float, number: float | None
) -> DensityPlot:
    # The mass in each step, unlike the density at its middle, cannot miss a narrow peak.
    masses = masses_between(np.linspace(low, high, _CURVE_POINTS + 1))
    marker = None if number is None else float(np.clip((number - low) / ((high - low) or 1.0), 0, 1))
    return DensityPlot((masses / (masses.max() or 1.0)).tolist(), marker)


def _fill_variable_card(card: NodeCard, node: Discrete, shares: Floats, finding: Finding | None) -> NodeCard:
    labels, firsts, bins = bars_of(node, shares)
    belief = np.add.reduceat(shares, firsts)
    every = [Bar(label, share) for label, share in zip(labels, belief.tolist(), strict=True)]
    likeliest = np.argsort(-belief, kind="stable").tolist()
    shown, notes = [at for at in likeliest if at >= bins], []
    if len(shown) > (most := MOST_LABELS if card.is_label else MOST_STATES):
        shown = [at for at in shown[: most - 1] if belief[at] > 0]
        notes.append(f"and {len(every) - bins - len(shown):,} more states")
    if likeliest[0] < bins:
        shown.append(likeliest[0])
    best = every[likeliest[0]]
    glance: tuple[str, float | None] = (best.name, best.probability)
    if node.fault:
        glance = (node.fault_label, fault_probability(node, log(shares)))
        notes.append(f"fault: {node.fault_label}")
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
    glance, note = _spread_in_words(mean, sd) if number is None else [f"= {number:.10g}"] * 2
    card = replace(card, note=note, glance=(glance, None))
    if node.is_constant:
        return card
    sds = np.sqrt(variances)

    def masses(ends: Floats) -> Floats:
        return np.diff(ndtr((ends[:, np.newaxis] - means) / sds) @ settings)

    return replace(
        card, curve=_density_plot(masses, (means - 3 * sds).min(), (means + 3 * sds).max(), number)
    )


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
