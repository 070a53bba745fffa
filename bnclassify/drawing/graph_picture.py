"""A network and its evidence as a picture, in each of the formats."""

from __future__ import annotations

from collections.abc import Callable

from bnclassify.basics.messages import listing
from bnclassify.drawing.dot import to_dot
from bnclassify.drawing.figures import figure_bytes, to_figure
from bnclassify.drawing.mermaid import to_mermaid
from bnclassify.drawing.node_cards import DETAILS, cards_of, compact
from bnclassify.drawing.scene import compose
from bnclassify.drawing.shapes import Scene
from bnclassify.drawing.svg import to_svg
from bnclassify.errors import Error
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.evidence import Evidence

_WIDEST, _TALLEST = 1700, 1200  # past this, a picture of full cards will not fit even a large screen


def graph_formats(
    engine: CompiledEngine, evidence: Evidence = None, detail: str | None = None
) -> dict[str, Callable[[], bytes]]:
    """For each suffix, a function that draws the engine's network with its distributions given the evidence."""
    if detail not in (None, *DETAILS):
        raise Error(f"detail is one of {listing(DETAILS)}, not {detail!r}.")
    network = engine.network
    full, caption = cards_of(engine, evidence)
    cards = {name: DETAILS[detail or "bars"](card, network, name) for name, card in full.items()}

    def scene() -> Scene:
        found = compose(network, cards, caption)
        if detail is None and (found.width > _WIDEST or found.height > _TALLEST):
            return compose(network, {name: compact(card) for name, card in cards.items()}, caption)
        return found

    def painted(kind: str) -> bytes:

        return figure_bytes(to_figure(scene()), kind)

    return {
        "svg": lambda: to_svg(scene()).encode(),
        "png": lambda: painted("png"),
        "pdf": lambda: painted("pdf"),
        "dot": lambda: to_dot(network, cards).encode(),
        "mmd": lambda: to_mermaid(network, cards).encode(),
    }
