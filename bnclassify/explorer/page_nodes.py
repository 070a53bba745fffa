"""The numbers of each kind of node, as the page's script reads them."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bnclassify.explorer.page_spelling import lookup_of
from bnclassify.network.nodes import Binned, Discrete, Gaussian, TableNode, Text

_RARE_WORD = 5  # a word that was counted fewer times is not spelled out in a page


def _page_table(node: TableNode) -> dict[str, Any]:
    return {"states": node.states, "table": node.probabilities.ravel().tolist()}


def _page_variable(node: Discrete) -> dict[str, Any]:
    return _page_table(node) | {"lookup": lookup_of(node.names), "gapIsState": node.gap_is_state}


def _page_binned(node: Binned) -> dict[str, Any]:
    binning: dict[str, Any] = {"edges": node.edges, "specialNumbers": list(node.special_numbers.items())}
    if curve := node.curve:
        binning["normals"] = np.column_stack([curve.weights, curve.means, curve.sds]).tolist()
    return _page_variable(node) | binning


def _page_text(node: Text) -> dict[str, Any]:
    """A text node's words and table. A rare word may be a name or a number, so the page gets only its salted digest."""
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


def _page_gaussian(node: Gaussian) -> dict[str, Any]:
    mean, variance = (values.ravel().tolist() for values in node.parameters)
    return {"mean": mean, "variance": variance, "constant": node.is_constant}


class PageKind(NamedTuple):
    """What the page needs of one kind of node."""

    numbers: Callable[[Any], dict[str, Any]]
    extra_height: int  # in pixels, for what its card shows below the states in explorer.css


PAGE_KINDS = {
    "categorical": PageKind(_page_variable, 0),
    "binned": PageKind(_page_binned, 28),
    "gaussian": PageKind(_page_gaussian, 74),
    "text": PageKind(_page_text, 56),
    "bernoulli_text": PageKind(_page_text, 56),
}
