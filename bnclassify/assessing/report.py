"""`report`: what a validator needs to sign a model off, on one page."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

import bnclassify
from bnclassify.assessing.evaluate import evaluation_of
from bnclassify.assessing.evaluation import Evaluation
from bnclassify.assessing.evaluation_plots import evaluation_plots
from bnclassify.assessing.groups import too_small
from bnclassify.assessing.monitoring import Stability, monitor
from bnclassify.assessing.ranking import calibration_table
from bnclassify.assessing.row_metrics import group_table
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.arrays import Flags
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Section, figure, signed
from bnclassify.drawing import palette
from bnclassify.drawing.figures import figure_bytes
from bnclassify.drawing.lettering import printable
from bnclassify.errors import DataError, DefinitionError, each_warning_once
from bnclassify.explaining.effects import Effect, effects
from bnclassify.inference.batch.coded_rows import source_for, weight_column
from bnclassify.learning.remarks import giveaways, rows_counted
from bnclassify.model import Model, network_of
from bnclassify.network.model_file.yaml_writer import sha256_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.scorecards.card import scorecard
from bnclassify.scorecards.card_lines import CardLine, line_of
from bnclassify.tabular.files.safe_writing import write_text
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.names import MISSING_STATE
from bnclassify.tabular.spelling.numbers import percent, write_number
from bnclassify.verification.verdict import TOLERANCE, Verification
from bnclassify.verifying import verify

_FEWEST_ROWS = 10  # whatever rests on fewer is pooled or withheld
_WITHHELD = "*"
_CURVE_LINES, _MOST_LINES = 7, 40
_SAME_ROWS = 1e-6  # only the training rows have a PSI below this in every feature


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
        weight = weight_column(network, source, None)
        scorer = RowScorer.for_labelled(model, source, weight, by)
        frame = scorer.labelled_rows(model, source)
        scores = _anonymised(evaluation_of(frame, scorer, network, source.name), network, source)
        scores = replace(scores, groups=group_table(frame, scorer, _FEWEST_ROWS))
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
        notes=[*_training_rows_note(network, stability), *giveaways(network), *scores.notes],
    )
    card = _card_fields(model)
    plots = figure_bytes(evaluation_plots(scores, for_paper=True), "svg")
    page = _template().render(
        version=bnclassify.__version__,
        palette=palette,
        network=network,
        label=network.nodes[network.label or ""],
        findings=findings,
        table_name=Path(table).name if isinstance(table, str | os.PathLike) else "a table in memory",
        hashed=hashed,
        training_rows=rows_counted(network),
        features=_feature_section(network),
        left_out=list(_left_out(network, source, weight, scorer.unlabelled, stability, card["idle"])),
        constraints=list(_constraints(network)),
        scores=scores,
        score_sections=scores.score_sections(),
        plots=base64.b64encode(plots).decode(),
        calibration=_calibration_section(scores),
        groups=scores.group_sections(),
        stability=stability,
        stability_sections=[*stability.feature_sections(), *stability.note_sections()],
        verification=verification,
        routes=_route_section(verification),
        fewest=_FEWEST_ROWS,
        withheld=_WITHHELD
        if any(
            line.rows == _WITHHELD or "rare value" in line.text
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


def _anonymised(scores: Evaluation, network: Network, source: Source) -> Evaluation:
    """Pool the small calibration bins, and hide the name of a label that only the table has."""
    if scores.rows < _FEWEST_ROWS:
        raise DataError(
            f"{source.name} has {plural(scores.rows, 'row')} with a label. A report needs {_FEWEST_ROWS}, or "
            "its figures would give single rows away."
        )
    known = len(network.nodes[network.label or ""].states)
    names = {label: f"(unknown {number})" for number, label in enumerate(scores.confusion.index[known:], 1)}
    bins = scores.positive_calibration
    # Bins have about equal rows, so a small table needs fewer of them. A short last one joins the one before.
    members, rows = [0], 0.0
    for size in bins["rows"] * (scores.rows / bins["rows"].sum()):
        rows += size
        members.append(members[-1] + (rows >= _FEWEST_ROWS))
        rows *= rows < _FEWEST_ROWS
    pools = np.minimum(members[:-1], max(members[-1] - 1, 0))
    terms = bins[["predicted", "observed"]].mul(bins["rows"], axis=0).assign(rows=bins["rows"])
    return replace(
        scores,
        positive_calibration=calibration_table(terms.groupby(pools).sum()),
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


def _training_rows_note(network: Network, stability: Stability) -> Iterator[str]:
    indices = stability.features["psi"].dropna()
    if rows_counted(network) and len(indices) and (indices < _SAME_ROWS).all():
        yield (
            "These appear to be the rows that the model was fitted to, so the scores flatter it and the stability "
            "says nothing. Report on rows that it has not seen."
        )


def _card_fields(model: Model) -> dict[str, Any]:
    """Gather what the page shows of the scorecard of an additive model, or of the effects of any other."""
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
            blocks.append((effect.node, None, _leaf_lines(effect)))
        elif name not in idle:
            lines = _variable_lines(variables[name], effect, card.lines[name] if card else None)
            blocks.append((effect.node, information.get(name), lines))
    bars = np.abs([line.bar for _, _, lines in blocks for line in lines])
    reach = bars[np.isfinite(bars)].max(initial=0.1)
    return {"card": card, "effects": found, "blocks": blocks, "reach": reach, "idle": idle}


def _feature_section(network: Network) -> Section:
    reasons = {name: reason for reason in network.reasons_of(network.features) for name in reason.nodes}
    nodes = [network.nodes[name] for name in network.features]
    with_gap_state = {name for name, node in network.variables.items() if node.gap_is_state}
    columns = {
        "feature": [node.name for node in nodes],
        "type": [f"{node.type} ({node.unit})" if node.unit else node.type for node in nodes],
        "parents": [listing(node.parents) for node in nodes],
        "a gap is": ["evidence" if node.name in with_gap_state else "summed out" for node in nodes],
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


def _calibration_section(scores: Evaluation) -> Section:
    rows = [
        (number, f"{one.rows:,.0f}", percent(one.predicted), percent(one.observed))
        for number, one in enumerate(scores.positive_calibration.itertuples(), 1)
    ]
    heading = f"Calibration: the rate of {scores.recall.index.name} = {scores.positive} in bands of rising probability"
    return Section(heading, ("band", "rows", "predicted", "observed"), rows)


def _route_section(verification: Verification) -> Section:
    rows = [
        (one.name, f"{one.compared:,}", f"{one.max_error:.1e}", f"{one.failed:,}")
        for one in verification.routes
    ]
    heading = f"Each route against a separate calculation by hand, with a tolerance of {TOLERANCE:.0e}"
    return Section(heading, ("route", "compared", "largest error", "failed"), rows)


class _ReportLine(NamedTuple):
    text: str
    rows: str
    rate: str
    weight: str
    error: str
    points: str
    bar: float  # the weight, to be drawn


def _variable_lines(
    node: Discrete, effect: Effect, card_lines: Sequence[CardLine] | None
) -> list[_ReportLine]:
    """List a variable's lines on the card, or else one for each state. Those of rare values alone are pooled."""
    lines = card_lines or [line_of(effect, np.array([at]), text) for at, text in enumerate(node.state_labels)]
    # A name that few rows have may be a person's. Bins, amounts and what the model's author wrote are no one's.
    is_private = (effect.rows < _FEWEST_ROWS) & (not node.declared and not node.ordered)
    is_private &= np.array(node.states) != MISSING_STATE
    pools = [[line] for line in lines if not is_private[line.states].all()]
    pools += filter(None, [[line for line in lines if is_private[line.states].all()]])
    pooled = [line_of(effect, np.concatenate([line.states for line in pool]), "") for pool in pools]
    hidden = too_small({at: line.rows for at, line in enumerate(pooled)}, _FEWEST_ROWS)
    shown = [
        _report_line(_public_text(node, pool[0], is_private[whole.states]), whole, pool, at in hidden)
        for at, (pool, whole) in enumerate(zip(pools, pooled, strict=True))
    ]
    if card_lines is None and len(shown) > _MOST_LINES:
        commonest = np.argsort([-effect.share[line.states].sum() for line in pooled], kind="stable")
        rest = _ReportLine(f"and {len(shown) - _MOST_LINES:,} more", "", "", "", "", "", 0.0)
        return [*(shown[at] for at in np.sort(commonest[:_MOST_LINES])), rest]
    return shown


def _leaf_lines(effect: Effect) -> list[_ReportLine]:
    """List some points along a curve, or the strongest words that are not rare."""
    if effect.node.has_states:
        texts = {at: str(effect.states[at]) for at in np.flatnonzero(~(effect.rows < _FEWEST_ROWS)).tolist()}
    else:
        numbers = np.array(effect.states, dtype=float)
        places = np.linspace(0, len(numbers) - 1, _CURVE_LINES).round().astype(int).tolist()
        texts = {at: figure(float(numbers[at]), float(np.ptp(numbers)) / _CURVE_LINES) for at in places}
    lines = (line_of(effect, np.array([at]), text) for at, text in texts.items())
    return [_report_line(line.text, line, [line], False) for line in lines]


def _public_text(node: Discrete, line: CardLine, is_private: Flags) -> str:
    """Write a line's text with every state named, apart from the rare ones, which are only counted."""
    rare = plural(int(is_private.sum()), "rare value")
    if is_private.all():
        return rare
    if len(line.states) == 1 or (line.is_range and not is_private.any()):
        return line.text
    named = listing([node.states[at] for at in line.states[~is_private]], 200)
    return f"{named} and {rare}" if is_private.any() else named


def _report_line(text: str, whole: CardLine, pool: Sequence[CardLine], is_hidden: bool) -> _ReportLine:
    """Show the rows and rate of the `whole` pool of lines, beside the range of their weights and points."""
    if is_hidden:
        rows, rate = _WITHHELD, _WITHHELD
    else:
        rows = "" if np.isnan(whole.rows) else f"{whole.rows:,.0f}"
        rate = "" if np.isnan(whole.rate) or whole.rows == 0 else percent(whole.rate)
    weights = [line.weight for line in pool if not np.isnan(line.weight)]
    weight_range = dict.fromkeys(signed(end(weights)) for end in (min, max) if weights)
    points = [line.points for line in pool if line.points is not None]
    points_range = dict.fromkeys(f"{end(points):+d}" for end in (min, max) if points)
    has_one_weight = len(weight_range) == 1
    error = f"{whole.error:.2f}" if has_one_weight and not np.isnan(whole.error) else ""
    bar = float(weights[0]) if has_one_weight else 0.0
    return _ReportLine(text, rows, rate, " to ".join(weight_range), error, " to ".join(points_range), bar)
