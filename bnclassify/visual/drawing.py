"""`draw`: the one way to a picture of a model or a result."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bnclassify.data.output import replacing
from bnclassify.errors import DataError, Error
from bnclassify.evaluation.report import Evaluation
from bnclassify.explaining.effects import Effects
from bnclassify.explaining.explanation import Explanation
from bnclassify.explaining.scorecard import Scorecard
from bnclassify.explaining.sensitivity import Sensitivity
from bnclassify.inference.evidence import Evidence
from bnclassify.model import Model, network_of
from bnclassify.values.names import listing
from bnclassify.visual.figures import figure_bytes
from bnclassify.visual.graph.cards import DETAILS, cards_of, compact
from bnclassify.visual.graph.dot import to_dot
from bnclassify.visual.graph.mermaid import to_mermaid
from bnclassify.visual.graph.scene import compose
from bnclassify.visual.graph.shapes import Scene
from bnclassify.visual.graph.svg import to_svg
from bnclassify.visual.plots.effects import effect_panels
from bnclassify.visual.plots.evaluation import evaluation_plots
from bnclassify.visual.plots.tornado import tornado
from bnclassify.visual.plots.waterfall import waterfall

_WIDEST, _TALLEST = 1700, 1200  # past this, a picture of full cards will not fit even a large screen

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Formats = Mapping[str, Callable[[], bytes]]  # by suffix

PLOTS: dict[type, Callable[[Any], Figure]] = {
    Explanation: waterfall,
    Sensitivity: tornado,
    Evaluation: evaluation_plots,
    Effects: effect_panels,
    Scorecard: lambda card: effect_panels(card._effects),
}


@dataclass(frozen=True, repr=False)
class Picture:
    """What `draw` returns when it is given no path. A notebook shows it."""

    svg: str

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<a picture: show it in a notebook, or give draw a path>"


def draw(
    model_or_result: object,
    path: str | os.PathLike[str] | None = None,
    evidence: Evidence = None,
    *,
    detail: str | None = None,
) -> Picture | None:
    """Draw a model's graph, with each node's distribution given `evidence`, or plot a result.

    The suffix of `path` chooses the format: .svg, .png or .pdf, and for a graph also .dot or .mmd (Mermaid).
    With no path, the picture is returned for a notebook to show.

    `detail` is "names" for the plain graph, "bars" for each distribution, or "tables" for each small table.
    By default a graph has bars, and compact cards where those would be too large to read.

    >>> picture = bn.draw(bn.load("models/socrative.yaml"), evidence={"Socrative": "yes"})
    >>> "62.5%" in picture.svg
    True
    """
    if not isinstance(path, str | os.PathLike | None):
        raise DataError(f"draw's second argument is a path, not a {type(path).__name__}. Write evidence=....")
    formats = _formats(model_or_result, evidence, detail)
    if path is None:
        return Picture(formats["svg"]().decode())
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in formats:
        suffixes = listing(f".{kind}" for kind in formats)
        raise DataError(f"Cannot draw {os.fspath(path)}: its name must end in one of {suffixes}.")
    with replacing(path) as temporary:
        temporary.write_bytes(formats[kind]())
    return None


def _formats(subject: object, evidence: Evidence, detail: str | None) -> Formats:
    if isinstance(subject, Model):
        return graph_formats(subject, evidence, detail)
    plot = next((plot for kind, plot in PLOTS.items() if isinstance(subject, kind)), None)
    if plot is None:
        kinds = listing(kind.__name__ for kind in (Model, *PLOTS))
        raise Error(f"draw takes one of {kinds}, not a {type(subject).__name__}.")
    for name, given in (("evidence", evidence), ("detail", detail)):
        if given is not None:
            raise Error(f"{name} goes with a model. A result is drawn as it was worked out.")
    figure = plot(subject)
    return {kind: partial(figure_bytes, figure, kind) for kind in ("svg", "png", "pdf")}


def graph_formats(model: Model, evidence: Evidence, detail: str | None) -> dict[str, Callable[[], bytes]]:
    if detail not in (None, *DETAILS):
        raise Error(f"detail is one of {listing(DETAILS)}, not {detail!r}.")
    network = network_of(model)
    full, caption = cards_of(model, evidence)
    cards = {name: DETAILS[detail or "bars"](card, network, name) for name, card in full.items()}

    def scene() -> Scene:
        found = compose(network, cards, caption)
        if detail is None and (found.width > _WIDEST or found.height > _TALLEST):
            return compose(network, {name: compact(card) for name, card in cards.items()}, caption)
        return found

    def painted(kind: str) -> bytes:
        from bnclassify.visual.graph.painting import to_figure

        return figure_bytes(to_figure(scene()), kind)

    return {
        "svg": lambda: to_svg(scene()).encode(),
        "png": lambda: painted("png"),
        "pdf": lambda: painted("pdf"),
        "dot": lambda: to_dot(network, cards).encode(),
        "mmd": lambda: to_mermaid(network, cards).encode(),
    }
