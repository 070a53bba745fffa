"""`explore`, which puts the page together from its template, styles, script and content."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from bnclassify.drawing.lettering import printable
from bnclassify.drawing.looks import title_of
from bnclassify.errors import DataError, EvidenceError
from bnclassify.explorer.page_content import page_content
from bnclassify.inference.evidence import Evidence, find_target, read_evidence
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network
from bnclassify.tabular.files.safe_writing import write_text

_IMPORT = re.compile(r'^import [^;]*? from "\./(\w+\.js)";\n', re.MULTILINE)


@dataclass(frozen=True, repr=False)
class Page:
    """What `explore` returns when it is given no path. A notebook shows it."""

    html: str

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Bayesian network explorer" sandbox="allow-scripts" '
            f'style="width:100%;height:720px;border:0" srcdoc="{escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return "<a page: show it in a notebook, or give explore a path>"


def explore(
    model: Model,
    path: str | os.PathLike[str] | None = None,
    evidence: Evidence = None,
    *,
    target: object = None,
) -> Page | None:
    """Write one self-contained page on which a click observes a state and every bar follows.

    The page opens with `evidence` observed, and on the decision and the faults unless you name a `target`.
    With no path, it is returned for a notebook to show.

    >>> bn.explore(bn.load("models/socrative.yaml")).html.startswith("<!doctype html>")
    True
    """
    network = network_of(model)
    if not isinstance(path, str | os.PathLike | None):
        raise DataError(
            f"explore's second argument is a path, not a {type(path).__name__}. Name the evidence."
        )
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise DataError(f"Cannot write {os.fspath(path)}: the name of a page must end in .html.")
    findings = read_evidence(network, evidence)
    opens_on_overview = target is None and bool(network.faults or network.utilities)
    if target is None and network.label is None:
        target = _likely_target(network)
    asked = find_target(network, target, {})
    content = page_content(network, findings, asked) | {"opensOnOverview": opens_on_overview}
    title = title_of(network) or (asked if path is None else Path(path).stem)
    script = _bundled("main.js", set())
    html = Template(_source("explorer.html")).substitute(
        title=escape(printable(title)),
        styles=f"<style>{_source('explorer.css')}</style>",
        # With no `<` in it, nothing in a name can end the element.
        content=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=f'<script type="module">{script}</script>',
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    if path is None:
        return Page(html)
    write_text(path, html)
    return None


def _likely_target(network: Network) -> str:
    """The node on which the page opens if there is no label: a decision, a fault, or the one with most children."""
    if not network.variables:
        raise EvidenceError("the explorer needs a node with states to ask about, and this network has none.")
    busiest = max(network.variables, key=lambda name: len(network.children[name]))
    return next(iter((*network.decisions, *network.faults, busiest)))


def _source(*parts: str) -> str:
    return files(__package__).joinpath(*parts).read_text(encoding="utf-8")


def _bundled(name: str, included: set[str]) -> str:
    """The text of a module, after that of the modules that it imports. They all end up in one scope."""
    if name in included:
        return ""
    included.add(name)
    source = _source("script", name)
    before = "".join(_bundled(imported, included) for imported in _IMPORT.findall(source))
    return before + re.sub(r"^export ", "", _IMPORT.sub("", source), flags=re.MULTILINE)
