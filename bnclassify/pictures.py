"""`draw`: the one way to a picture of a model or a result."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bnclassify.assessing.evaluation import Evaluation
from bnclassify.assessing.evaluation_plots import evaluation_plots
from bnclassify.basics.messages import listing
from bnclassify.drawing.figures import figure_bytes
from bnclassify.drawing.graph_picture import bare_graph_formats, graph_formats
from bnclassify.errors import DataError, Error
from bnclassify.explaining.bare_graphs import keys_of_edges
from bnclassify.explaining.effects import Effects
from bnclassify.explaining.explanation import Explanation
from bnclassify.explaining.plots.effect_panels import effect_panels
from bnclassify.explaining.plots.tornado import tornado
from bnclassify.explaining.plots.waterfall import waterfall
from bnclassify.explaining.sensitivity import Sensitivity
from bnclassify.formats.model_files import model_or_graph
from bnclassify.inference.evidence import Evidence
from bnclassify.model import Model, compiled_engine
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard
from bnclassify.scorecards.label_card import LabelCard
from bnclassify.tabular.files.safe_writing import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Formats = Mapping[str, Callable[[], bytes]]  # by suffix

PLOTS: dict[type, Callable[[Any], Figure]] = {
    Explanation: waterfall,
    Sensitivity: tornado,
    Evaluation: evaluation_plots,
    Effects: effect_panels,
    Scorecard: lambda card: effect_panels(card.effects, card.scale),
    LabelCard: lambda card: effect_panels(card.effects),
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

    In place of a model it takes a file's path or a mapping of its keys, a NetworkX `DiGraph`, or a list of
    (parent, child) pairs. A graph that lacks a table is drawn as names and arrows.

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
    if isinstance(source := keys_of_edges(subject) or subject, str | os.PathLike | dict):
        subject = model_or_graph(source)
    if isinstance(subject, Network):
        return bare_graph_formats(subject, evidence, detail)
    if isinstance(subject, Model):
        return graph_formats(compiled_engine(subject), evidence, detail)
    plot = next((plot for kind, plot in PLOTS.items() if isinstance(subject, kind)), None)
    if plot is None:
        kinds = listing(kind.__name__ for kind in (Model, *PLOTS))
        raise Error(f"draw takes a graph or one of {kinds}, not a {type(subject).__name__}.")
    for name, given in (("evidence", evidence), ("detail", detail)):
        if given is not None:
            raise Error(f"{name} goes with a model. A result is drawn as it was worked out.")
    figure = plot(subject)
    return {kind: partial(figure_bytes, figure, kind) for kind in ("svg", "png", "pdf")}
