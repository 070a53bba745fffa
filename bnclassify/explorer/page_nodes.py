"""The numbers of each kind of node, as the page's script reads them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from bnclassify.drawing.looks import MOST_BINS, formula_terms
from bnclassify.explorer.page_spelling import lookup_of
from bnclassify.explorer.rare_states import rare_words, salt_of, short_digest
from bnclassify.network.nodes import Binned, Categorical, Discrete, Gaussian, TableNode, Text
from bnclassify.network.nodes.binned import are_interval_names
from bnclassify.network.tables.linear import Linear


def _page_table(node: TableNode) -> dict[str, Any]:
    return {"states": node.states, "table": node.probabilities.ravel().tolist()}


def _page_formula(formula: Linear) -> dict[str, Any]:
    """A formula in place of its table. A term is an amount, a parent's axis, and what it multiplies in each state.

    A slope on a parent with a curve has no such list, since it multiplies that parent's number.
    """
    choices = [
        {
            "terms": [
                (
                    float(term.amount),
                    term.axis,
                    None if term.takes_number or term.axis is None else term.line.tolist(),
                )
                for term in one.coefficients
            ],
            "sd": one.sd,
            "min": _page_cut(one.low),
            "max": _page_cut(one.high),
        }
        for one in formula.formulas
    ]
    return {
        "kind": formula.key,
        "choices": choices,
        "depth": formula.which.ndim,
        "which": formula.which.ravel().tolist(),
        "written": formula_terms(formula),
    }


def _page_cut(cut: SupportsFloat) -> float | None:
    return float(cut) if math.isfinite(cut) else None


def _page_variable(node: Discrete, heaviest: float) -> dict[str, Any]:
    table = (
        {"states": node.states, "formula": _page_formula(node.formula)} if node.formula else _page_table(node)
    )
    return table | {"lookup": lookup_of(node.names), "gapIsState": node.gap_is_state}


def _page_categorical(node: Categorical, heaviest: float) -> dict[str, Any]:
    return _page_variable(node, heaviest) | {"amounts": node.amounts[0].tolist() if node.ordered else None}


def _page_binned(node: Binned, heaviest: float) -> dict[str, Any]:
    binning: dict[str, Any] = {
        "edges": node.edges,
        "isWhole": node.has_whole_bins,
        "specialNumbers": list(node.special_numbers.items()),
    }
    if node.bin_count > MOST_BINS and are_interval_names(node.states[: node.bin_count]):
        # Nobody types such a bin in another spelling, and the spellings would be half of the page.
        spellings = lookup_of(node.names).items()
        binning["lookup"] = {
            kind: [pair for pair in pairs if pair[1] >= node.bin_count] for kind, pairs in spellings
        }
    if curve := node.curve:
        normals = np.column_stack([curve.weights, curve.means, curve.sds, curve.lows, curve.highs]).tolist()
        binning["normals"] = [
            list(map(_page_cut, normal[: 5 if any(map(math.isfinite, normal[3:])) else 3]))
            for normal in normals
        ]
        binning["binMeans"], binning["binVariances"] = (
            part.tolist() for part in curve.bin_moments(node.edges)
        )
    return _page_variable(node, heaviest) | binning


def _page_text(node: Text, heaviest: float) -> dict[str, Any]:
    """A text node's words and table. A rare word may be a name or a number, so the page gets only its salted digest."""
    salt, rare = salt_of(node.states), rare_words(node, heaviest)
    common = {at: place for place, at in enumerate(sorted(set(range(len(node.states))) - set(rare)))}
    return {
        "states": [node.states[at] for at in common],
        "table": node.probabilities[..., [*common, *rare]].ravel().tolist(),
        "digests": [short_digest(salt + node.states[at]) for at in rare],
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


def _page_gaussian(node: Gaussian, heaviest: float) -> dict[str, Any]:
    mean, variance = (values.ravel().tolist() for values in node.parameters)
    return {"mean": mean, "variance": variance, "constant": node.is_constant}


class PageKind(NamedTuple):
    """What the page needs of one kind of node."""

    numbers: Callable[[Any, float], dict[str, Any]]  # from the node, and the heaviest training row's weight
    extra_height: int  # in pixels, for what its card shows below the states in explorer.css


PAGE_KINDS = {
    "categorical": PageKind(_page_categorical, 0),
    "binned": PageKind(_page_binned, 28),
    "gaussian": PageKind(_page_gaussian, 74),
    "text": PageKind(_page_text, 56),
    "bernoulli_text": PageKind(_page_text, 56),
}
