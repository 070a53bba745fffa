"""`report`: what a validator needs to sign a model off, on one page."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

import bnclassify
from bnclassify.assessing.evaluate import Scoring
from bnclassify.assessing.evaluation import Evaluation
from bnclassify.assessing.evaluation_plots import evaluation_plots
from bnclassify.assessing.monitoring import Stability, monitor
from bnclassify.assessing.report_lines import FEWEST_ROWS, WITHHELD, leaf_lines, variable_lines
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Section, signed
from bnclassify.drawing import palette
from bnclassify.drawing.figures import figure_bytes
from bnclassify.drawing.lettering import printable
from bnclassify.errors import DataError, DefinitionError, each_warning_once
from bnclassify.explaining.effects import effects
from bnclassify.inference.batch.coded_rows import source_for, weight_column
from bnclassify.learning.remarks import giveaways, rows_counted
from bnclassify.model import Model, network_of
from bnclassify.network.model_file.yaml_writer import sha256_of
from bnclassify.network.network import Network
from bnclassify.scorecards.card import scorecard
from bnclassify.tabular.files.safe_writing import write_text
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.numbers import percent, write_number
from bnclassify.verification.verdict import TOLERANCE, Verification
from bnclassify.verifying import verify

_SAME_ROWS = 1e-6  # an index below this in every feature is no other sample's


@dataclass(frozen=True)
class ReportSummary:
    """What `report` returns: the page's summary."""

    output: str
    model_sha256: str
    data_sha256: str
    rows: int
    log_loss: float
    auc: float
    stable: bool | None  # None if the model holds nothing to check the table by
    verified: bool
    notes: list[str]


def report(
    model: Model, table: object, path: str | os.PathLike[str], by: str | None = None, *, read: Read = None
) -> ReportSummary:
    """Write one offline page with the model, its scores on a labelled table, its stability and its verification.

    `by` names a column to give the scores by. Give rows that the model was not fitted to. The page holds none of
    them: whatever rests on fewer than ten rows is pooled or withheld.
    """
    network = network_of(model)
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise DataError(
            f"Cannot write the report to {path}: its name must end in .html. A browser prints it as a PDF."
        )
    with each_warning_once():
        source = source_for(network, table, read)
        scoring, weight = Scoring(model, source, by, None), weight_column(network, source, None)
        scoring.add(model, source, weight)
        scores = _without_rows(scoring.result(source.name), scoring, network, source)
        stability, verification = monitor(model, source), verify(model)
        data_hash, hashed = _data_hash(table, source)
    findings = ReportSummary(
        output=os.fspath(path),
        model_sha256=sha256_of(network),
        data_sha256=data_hash,
        rows=scores.rows,
        log_loss=scores.log_loss,
        auc=scores.auc,
        stable=stability.passed if stability.features["psi"].notna().any() else None,
        verified=verification.passed,
        notes=[*_own_rows_note(network, stability), *giveaways(network), *scores.notes],
    )
    card = _card(model)
    plots = figure_bytes(evaluation_plots(scores, for_paper=True), "svg")
    metrics, by_label, confusion, thresholds = scores._score_sections()
    page = _template().render(
        version=bnclassify.__version__,
        palette=palette,
        network=network,
        label=network.nodes[network.label or ""],
        findings=findings,
        table_name=Path(table).name if isinstance(table, str | os.PathLike) else "a table in memory",
        hashed=hashed,
        training_rows=rows_counted(network),
        features=_features(network),
        left_out=list(_left_out(network, source, weight, scoring.unlabelled, stability, card["idle"])),
        constraints=list(_constraints(network)),
        scores=scores,
        score_sections=[metrics, by_label, confusion, thresholds, *scores._cost_sections()],
        plots=base64.b64encode(plots).decode(),
        calibration=_calibration(scores),
        groups=[scores._group_section(frame) for frame in scores._group_frames],
        stability=stability,
        stability_sections=[*stability._feature_sections(), *map(Section, stability._remarks)],
        verification=verification,
        routes=_routes(verification),
        fewest=FEWEST_ROWS,
        withheld=WITHHELD
        if any(
            line.rows == WITHHELD or "rare value" in line.text
            for *_, lines in card["blocks"]
            for line in lines
        )
        else None,
        **card,
    )
    write_text(path, page)
    return findings


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"plural": plural, "listing": listing, "signed": signed, "number": write_number}
    return environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))


def _without_rows(scores: Evaluation, scoring: Scoring, network: Network, source: Source) -> Evaluation:
    """The scores with small groups and calibration bins pooled, and no name for a label that only the table has."""
    if scores.rows < FEWEST_ROWS:
        raise DataError(
            f"{source.name} has {plural(scores.rows, 'row')} with a label. A report needs {FEWEST_ROWS}, or "
            "its figures would give single rows away."
        )
    known = len(network.nodes[network.label or ""].states)
    names = {label: f"(unknown {number})" for number, label in enumerate(scores.confusion.index[known:], 1)}
    bins = scores.positive_calibration
    # Bins have about equal rows, so a small table needs fewer of them. A short last one joins the one before.
    members, rows = [0], 0.0
    for size in bins["rows"] * (scores.rows / bins["rows"].sum()):
        rows += size
        members.append(members[-1] + (rows >= FEWEST_ROWS))
        rows *= rows < FEWEST_ROWS
    pools = np.minimum(members[:-1], max(members[-1] - 1, 0))
    sums = (
        bins[["predicted", "observed"]]
        .mul(bins["rows"], axis=0)
        .assign(rows=bins["rows"])
        .groupby(pools)
        .sum()
    )
    return replace(
        scores,
        groups=scoring.groups(FEWEST_ROWS),
        positive_calibration=sums[["predicted", "observed"]]
        .div(sums["rows"], axis=0)
        .assign(rows=sums["rows"]),
        confusion=scores.confusion.rename(index=names, columns=names),
        precision=scores.precision.rename(index=names),
        recall=scores.recall.rename(index=names),
    )


def _data_hash(table: object, source: Source) -> tuple[str, str]:
    if isinstance(table, str | os.PathLike) and (file := Path(table).expanduser()).is_file():
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest(), "of the file"
    digest = hashlib.sha256("\0".join(source.columns).encode(errors="replace"))
    for batch in source.batches():
        columns = []
        for name in source.columns:
            try:
                spellings = [text.encode(errors="replace") for text in (*batch[name].spellings, "")]
            except DataError:  # lists and the like, which no model reads
                continue
            columns.append(pd.util.hash_array(np.array(spellings, dtype=object))[batch[name].codes])
        digest.update(np.stack(columns, axis=1).astype("<u8").tobytes())
    return digest.hexdigest(), "of its cells"


def _own_rows_note(network: Network, stability: Stability) -> Iterator[str]:
    indices = stability.features["psi"].dropna()
    if rows_counted(network) and len(indices) and (indices < _SAME_ROWS).all():
        yield (
            "These appear to be the rows that the model was fitted to, so the scores flatter it and the stability "
            "says nothing. Report on rows that it has not seen."
        )


def _card(model: Model) -> dict[str, Any]:
    """The card of an additive model, and the effects of any other."""
    try:
        card = scorecard(model)
    except DefinitionError:
        card = None
    found, information = (card.effects, card.information.to_dict()) if card else (effects(model), {})
    idle = [name for name in information if card and name not in card.in_use]
    variables, blocks = network_of(model).variables, []
    for effect in sorted(found.features, key=lambda effect: -information.get(effect.node.name, 0)):
        name = effect.node.name
        if name not in variables:
            blocks.append((effect.node, None, leaf_lines(effect)))
        elif name not in idle:
            lines = variable_lines(variables[name], effect, card.lines[name] if card else None)
            blocks.append((effect.node, information.get(name), lines))
    bars = np.abs([line.bar for _, _, lines in blocks for line in lines])
    reach = bars[np.isfinite(bars)].max(initial=0.1)
    return {"card": card, "effects": found, "blocks": blocks, "reach": reach, "idle": idle}


def _features(network: Network) -> Section:
    reasons = {name: own for own in network.reasons_of(network.features) for name in own.nodes}
    nodes = [network.nodes[name] for name in network.features]
    columns = {
        "feature": [node.name for node in nodes],
        "type": [node.type + f" ({node.unit})" * bool(node.unit) for node in nodes],
        "parents": [listing(node.parents) for node in nodes],
        "a gap is": ["evidence" if getattr(node, "gap_is_state", False) else "summed out" for node in nodes],
        "description": [node.description or "" for node in nodes],
        "reason": [
            f"{reasons[node.name].code}: {reasons[node.name].text}" if node.reason else "" for node in nodes
        ],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    return Section("", list(columns), list(zip(*columns.values(), strict=True)), names=len(columns))


def _left_out(
    network: Network,
    source: Source,
    weight: str | None,
    unlabelled: int,
    stability: Stability,
    idle: list[str],
) -> Iterator[str]:
    used = source.match(network.nodes)
    if unused := [column for column in source.columns if column not in (*used.values(), weight)]:
        yield f"Columns of the table that the model does not use: {listing(unused, 200)}."
    if idle:
        yield f"Features that the fit gave no points: {listing(idle, 200)}."
    if absent := [name for name in network.features if name not in used and name not in network.hidden]:
        yield f"Features that the table lacks, which were unobserved in every row: {listing(absent, 200)}."
    if unlabelled:
        yield f"Not scored, for want of a label: {plural(unlabelled, 'row')}."
    if unseen := [
        f"{one.node} ({percent(one.unseen)})" for one in stability.features.itertuples() if one.unseen
    ]:
        yield f"Features with values that the model never saw, and their share of the rows: {listing(unseen, 200)}."


def _constraints(network: Network) -> Iterator[str]:
    for direction, verb in (("increasing", "falls"), ("decreasing", "rises")):
        if names := [name for name, node in network.variables.items() if node.monotone == direction]:
            yield (
                f"All else equal, the probability of {network.label} = {network.positive_name} never {verb} with "
                f"{listing(names, 200)}. Gaps and special values are free."
            )
    if network.checks:
        yield f"The model file states {plural(len(network.checks), 'check')}, which the verification holds it to."
    for action, costs in network.costs.items():
        prices = ", ".join(
            f"{write_number(cost)} if {network.label} = {state}" for state, cost in costs.items()
        )
        yield f"The action {action} costs {prices}."


def _calibration(scores: Evaluation) -> Section:
    rows = [
        (number, f"{one.rows:,.0f}", percent(one.predicted), percent(one.observed))
        for number, one in enumerate(scores.positive_calibration.itertuples(), 1)
    ]
    heading = f"Calibration: the rate of {scores.recall.index.name} = {scores.positive} in bands of rising probability"
    return Section(heading, ("band", "rows", "predicted", "observed"), rows)


def _routes(verification: Verification) -> Section:
    rows = [
        (one.name, f"{one.compared:,}", f"{one.max_error:.1e}", f"{one.failed:,}")
        for one in verification.routes
    ]
    heading = f"Each route against a separate calculation by hand, with a tolerance of {TOLERANCE:.0e}"
    return Section(heading, ("route", "compared", "largest error", "failed"), rows)
