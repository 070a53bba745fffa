"""`report`: what a validator needs to sign a model off, on one page."""

from __future__ import annotations

import base64
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import compress
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

import bnclassify
from bnclassify.assessing.evaluate import evaluation_of
from bnclassify.assessing.monitoring import Stability, monitor
from bnclassify.assessing.report_lines import RowsBehind, card_fields, rows_of
from bnclassify.assessing.report_scores import FEWEST_ROWS, WITHHELD, PublicScores, are_few, can_be_contrasted
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Section, signed
from bnclassify.drawing import palette
from bnclassify.drawing.lettering import printable
from bnclassify.errors import DataError, each_warning_once
from bnclassify.explaining.rare_values import has_weighted_counts
from bnclassify.inference.batch.coded_rows import source_for, weight_column
from bnclassify.learning.remarks import giveaways, rows_counted
from bnclassify.model import Model, network_of
from bnclassify.network.additive import has_whole_points
from bnclassify.network.model_file.yaml_writer import sha256_of
from bnclassify.network.network import Network
from bnclassify.tabular.files.safe_writing import write_text
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.numbers import percent, write_number
from bnclassify.verification.verdict import TOLERANCE, Verification
from bnclassify.verifying import verify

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
        frame = _counted_rows(scorer.labelled_rows(model, source), network, source)
        behind = RowsBehind.of(network, source, weight, scorer.worth.copies)
        scorer.positive = _page_subject(frame, scorer, behind)
        public = PublicScores(evaluation_of(frame, scorer, network, source.name), frame, scorer)
        scores = public.evaluation
        stability, verification = _public_stability(monitor(model, source), behind), verify(model)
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
        notes=[*_training_rows_note(network, stability), *giveaways(network), *public.notes],
    )
    card, plots = card_fields(model, behind, scorer.positive), public.plots()
    page = _template().render(
        version=bnclassify.__version__,
        palette=palette,
        network=network,
        label=network.nodes[network.label or ""],
        findings=findings,
        table_name=Path(table).name if isinstance(table, str | os.PathLike) else "a table in memory",
        hashed=hashed,
        training_rows=rows_counted(network),
        is_weighted=has_weighted_counts(network),
        weight=None if network.weight_counts else weight,
        features=_feature_section(network),
        left_out=list(_left_out(network, source, weight, scorer.unlabelled, stability, card["idle"])),
        constraints=list(_constraints(network)),
        scores=scores,
        score_sections=public.sections(),
        plots=plots and base64.b64encode(plots).decode(),
        groups=public.group_sections(),
        stability=stability,
        stability_sections=[*stability.feature_sections(), *stability.note_sections()],
        verification=verification,
        routes=_route_section(verification),
        fewest=FEWEST_ROWS,
        withheld=WITHHELD,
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


def _counted_rows(frame: pd.DataFrame, network: Network, source: Source) -> pd.DataFrame:
    """Keep the lines of a scored frame that have weight, and add how many `rows` each is."""
    frame = frame.assign(rows=rows_of(network, frame["weight"]))[frame["weight"] > 0].reset_index(drop=True)
    if are_few(rows := frame["rows"].sum()):
        raise DataError(
            f"{source.name} has {plural(int(rows), 'row')} with a label. A report needs {FEWEST_ROWS}, or "
            "its figures would give single rows away."
        )
    return frame


def _page_subject(frame: pd.DataFrame, scorer: RowScorer, behind: RowsBehind) -> int:
    """Choose the label whose rates the page gives. A model that names none has the rarest with enough rows."""
    rows = np.bincount(frame["truth"], frame["rows"], scorer.known)
    has_rates = behind.has_rates & can_be_contrasted(rows)[: scorer.known]
    others = np.flatnonzero(has_rates & (rows[: scorer.known] > 0))
    if has_rates[scorer.positive] or behind.network.positive or scorer.known == 2 or not len(others):
        return scorer.positive
    return int(others[scorer.prior[others].argmin()])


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
        reasons = {column: network.left_out[name] for name, column in source.match(network.left_out).items()}
        by_reason = defaultdict(list)
        for column in unused:
            by_reason[f" ({reasons[column]})" if reasons.get(column) else ""].append(column)
        groups = (listing(columns, 200) + reason for reason, columns in by_reason.items())
        yield f"Columns of the table that the model does not use: {'; '.join(groups)}."
    if idle:
        yield f"Features that the fit gave no points: {listing(idle, 200)}."
    if absent := [name for name in network.features if name not in used and name not in network.hidden]:
        yield f"Features that the table lacks, which were unobserved in every row: {listing(absent, 200)}."
    if unlabelled:
        yield f"Not scored, for want of a label: {plural(unlabelled, 'row')}."
    if unseen := [
        f"{one.node} ({percent(one.unseen)})" for one in stability.features.itertuples() if one.unseen
    ]:
        yield f"Features with values that the model never saw, and their share of the table: {listing(unseen, 200)}."


def _constraints(network: Network) -> Iterator[str]:
    for direction, verb in (("increasing", "falls"), ("decreasing", "rises")):
        if names := [name for name, node in network.variables.items() if node.monotone == direction]:
            yield (
                f"All else equal, the probability of {network.label} = {network.positive_name} never {verb} with "
                f"{listing(names, 200)}. Gaps and special values are free."
            )
    turning = [name for name, node in network.variables.items() if node.monotone == "auto"]
    if turning and has_whole_points(network):
        yield f"The points of {listing(turning, 200)} turn once."
    for name, node in network.variables.items():
        if node.groups:
            yield f"{name} has {plural(len(node.groups), 'group')} of states that were told to share a line."
    if network.checks:
        yield f"The model file states {plural(len(network.checks), 'check')}, which the verification holds it to."
    for action, costs in network.costs.items():
        prices = ", ".join(
            f"{write_number(cost)} if {network.label} = {state}" for state, cost in costs.items()
        )
        yield f"The action {action} costs {prices}."


def _public_stability(stability: Stability, behind: RowsBehind) -> Stability:
    """Reword each sentence on a feature's drift that names a state, or gives a mean, of only a few rows."""

    def public(name: str, sentence: str) -> str:
        node = behind.network.nodes[name]
        if variable := behind.network.variables.get(name):
            rare = compress(variable.state_labels, behind.are_rare(node))
            rests_on_few = any(f" are {state}," in sentence for state in rare)
        else:
            sizes = np.array([behind.in_training(node).sum(), behind.in_table[name].sum()])
            rests_on_few = " mean " in sentence and are_few(sizes).any()
        return "what moved most rests on too few rows to be shown" if rests_on_few else sentence

    features = stability.features
    return replace(
        stability, features=features.assign(moved=[*map(public, features["node"], features["moved"])])
    )


def _route_section(verification: Verification) -> Section:
    rows = [
        (one.name, f"{one.compared:,}", f"{one.max_error:.1e}", f"{one.failed:,}")
        for one in verification.routes
    ]
    heading = f"Each route against a separate calculation by hand, with a tolerance of {TOLERANCE:.0e}"
    return Section(heading, ("route", "compared", "largest error", "failed"), rows)
