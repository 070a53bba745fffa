"""`report`: what a validator needs to sign a model off, on one page."""

from __future__ import annotations

import base64
import hashlib
import os
from dataclasses import dataclass, replace
from datetime import date
from importlib.resources import files
from itertools import compress
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

import bnclassify
from bnclassify.assessing.correlations import correlated_pairs
from bnclassify.assessing.evaluate import evaluation_of
from bnclassify.assessing.monitoring import Stability, monitor
from bnclassify.assessing.report_concerns import (
    concerns_of_bands,
    concerns_of_card,
    concerns_of_groups,
    concerns_of_pairs,
    concerns_of_reasons,
    concerns_of_table,
)
from bnclassify.assessing.report_facts import (
    check_section,
    constraint_sentences,
    feature_section,
    left_out_sentences,
    limit_sentences,
    reason_section,
)
from bnclassify.assessing.report_lines import PublicLines, RowsBehind, rows_of
from bnclassify.assessing.report_scores import FEWEST_ROWS, WITHHELD, PublicScores, are_few, can_be_contrasted
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import signed
from bnclassify.drawing import palette
from bnclassify.drawing.lettering import printable
from bnclassify.errors import DataError, each_warning_once
from bnclassify.explaining.rare_values import has_weighted_counts
from bnclassify.inference.batch.coded_rows import source_for, weight_column
from bnclassify.learning.remarks import giveaways, rows_counted
from bnclassify.model import Model, network_of
from bnclassify.network.model_file.yaml_writer import sha256_of
from bnclassify.network.network import Network
from bnclassify.scorecards.card import card_with_points
from bnclassify.tabular.files.safe_writing import write_text
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.numbers import percent, write_number
from bnclassify.verifying import verify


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
    notes: list[str]  # what to look at


def report(
    model: Model,
    table: object,
    path: str | os.PathLike[str],
    by: str | None = None,
    *,
    reference: object = None,
    read: Read = None,
) -> ReportSummary:
    """Write one offline page to sign: the model, its scores on a labelled table, its stability and what to look at.

    `by` names a column to give the scores by, and `reference` is as in `monitor`. Give rows that the model was not
    fitted to. The page holds none of them: whatever rests on fewer than ten rows is pooled or withheld.
    """
    network = network_of(model)
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise DataError(
            f"Cannot write the report to {path}: its name must end in .html. A browser prints it as a PDF."
        )
    with each_warning_once():
        source, card = source_for(network, table, read), card_with_points(network)
        weight = weight_column(network, source, None)
        scorer = RowScorer.for_labelled(model, source, weight, by)
        frame = _counted_rows(scorer.labelled_rows(model, source), network, source)
        behind = RowsBehind.of(network, source, weight, scorer.worth.copies)
        scorer.positive = _page_subject(frame, scorer, behind)
        public = PublicScores(evaluation_of(frame, scorer, network, source.name, card), frame, scorer)
        lines = PublicLines.of(model, behind, scorer.positive)
        pairs = correlated_pairs(network, lines.effects.features, lines.card, source, weight)
        stability = _public_stability(monitor(model, source, None, reference, read=read), behind)
        verification = verify(model)
        data_hash, hashed = _data_hash(table, source)
    scores, plots = public.evaluation, public.plots()
    findings = ReportSummary(
        output=os.fspath(path),
        model_sha256=sha256_of(network),
        data_sha256=data_hash,
        rows=scores.rows,
        log_loss=scores.log_loss,
        auc=scores.auc,
        stable=stability.passed if stability.features["psi"].notna().any() else None,
        verified=verification.passed,
        notes=[
            *concerns_of_table(network, stability),
            *giveaways(network),
            *public.notes,
            *concerns_of_bands(public),
            *(concerns_of_card(lines.card, lines.blocks) if lines.card else ()),
            *concerns_of_pairs(pairs),
            *concerns_of_groups(scores),
            *(concerns_of_reasons(lines.card) if lines.card else ()),
        ],
    )
    page = _template().render(
        version=bnclassify.__version__,
        date=date.today().isoformat(),
        palette=palette,
        network=network,
        label=network.nodes[network.label or ""],
        findings=findings,
        table_name=Path(table).name if isinstance(table, str | os.PathLike) else "a table in memory",
        hashed=hashed,
        training_rows=rows_counted(network),
        is_weighted=has_weighted_counts(network),
        weight=None if network.weight_counts else weight,
        public=public,
        scores=scores,
        plots=plots and base64.b64encode(plots).decode(),
        lines=lines,
        features=feature_section(network, lines),
        reasons=reason_section(network, lines.card),
        pairs=pairs,
        left_out=list(left_out_sentences(network, source, weight, scorer.unlabelled, stability, lines.idle)),
        constraints=list(constraint_sentences(network)),
        stability=stability,
        has_reference=reference is not None,
        verification=verification,
        checks=check_section(verification),
        limits=limit_sentences(network, verification),
        fewest=FEWEST_ROWS,
        withheld=WITHHELD,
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
    environment.filters |= {
        "plural": plural,
        "listing": listing,
        "signed": signed,
        "number": write_number,
        "percent": percent,
    }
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


def _public_stability(stability: Stability, behind: RowsBehind) -> Stability:
    """Reword each sentence on a feature's drift that names a state, or gives a mean, of only a few rows."""

    def public(name: str, sentence: str) -> str:
        if (node := behind.network.nodes.get(name)) is None:
            return sentence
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
