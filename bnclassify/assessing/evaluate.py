"""How well a model predicts the labels of a table."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.evaluation import NO_ANSWER, Evaluation, one_label_note
from bnclassify.assessing.ranking import NORMAL_QUANTILE, ScoreCounts, is_clearly_positive
from bnclassify.assessing.row_metrics import counts_by_score, group_table, label_scores, log_losses, rows_in
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.arrays import Floats, Integers, normalise
from bnclassify.basics.messages import listing, plural
from bnclassify.errors import DataError, warn
from bnclassify.explaining.costs import Costs
from bnclassify.inference.batch.coded_rows import Weight, source_for, weight_column
from bnclassify.model import Model, network_of
from bnclassify.network.additive import has_whole_points
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard, card_with_points
from bnclassify.scorecards.score_bands import band_table, bands_of, probability_cutoffs, score_cutoffs
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.spelling.names import State


def evaluate(
    model: Model,
    table: object,
    *,
    by: str | None = None,
    weight: Weight = None,
    read: Read = None,
    positive: State | None = None,
    costs: Costs = None,
) -> Evaluation:
    """Score a model on a table that has the label, beside the majority-label baseline.

    On the rows that it was fitted to, a model looks better than it is: use `cross_validate` for those.
    `positive` is the label to be caught, by default the model's own or the rarest. `costs` defaults to the model's own.
    `by` names any column, and `.groups` then has the scores for each of its values.
    A weight or a copy of a row is no fresh evidence for the AUC's interval, unless the rows recur by chance or `weight`
    is `{"column": ..., "counts": True}`.

    >>> round(bn.evaluate(bn.load("models/play_tennis.yaml"), "models/data/play_tennis.csv").accuracy, 3)
    0.929
    """
    network = network_of(model)
    source = source_for(network, table, read)
    scorer = RowScorer.for_labelled(
        model, source, weight_column(network, source, weight), by, positive, costs, weight
    )
    frame = scorer.labelled_rows(model, source)
    card = card_with_points(network)
    return evaluation_of(frame, scorer, network, source.name, card, is_positive_named=positive is not None)


def evaluation_of(
    frame: pd.DataFrame,
    scorer: RowScorer,
    network: Network,
    table_name: str,
    card: Scorecard | None,
    *,
    is_positive_named: bool = False,
    periods: pd.DataFrame | None = None,
) -> Evaluation:
    """Take every figure of an evaluation from a scored frame of labelled rows. `card` gave them their scores."""
    label, known = scorer.label, scorer.known
    if not frame["weight"].any():
        raise DataError(f"{table_name} has no row with a value for the label {label.name} to evaluate on.")
    if scorer.unlabelled:
        warn(
            f"{plural(scorer.unlabelled, 'row')} of {table_name} left out: no value for the label {label.name}."
        )
    if unknown := label.states[known:]:
        warn(f"the model does not know the labels {listing(unknown)}, so their rows count as wrong.")
    states: list[State] = [*replace(label, states=label.states[:known]).typed_states, *unknown]
    index, figures = pd.Index(states, name=label.name), label_scores(frame, known, len(states))
    counts = figures["confusion"]
    predicted = [*states, NO_ANSWER] if counts[:, -1].any() else states
    figures["confusion"] = pd.DataFrame(
        (counts.round().astype(np.int64) if np.allclose(counts, counts.round(), 1e-12, 0) else counts)[
            :, : len(predicted)
        ],
        index.rename("true"),
        pd.Index(predicted, name="predicted"),
    )
    figures |= {name: pd.Series(figures[name], index, name=name) for name in ("precision", "recall")}
    groups = group_table(frame, scorer)
    for sentence in (*one_label_note(groups), *one_label_note(periods)):
        warn(sentence)
    prior = scorer.prior if label.learns else normalise(counts.sum(axis=1)[:known])
    result = Evaluation(
        rows=rows_in(frame),
        folds=None,
        baseline=baseline_scores(prior, counts.sum(axis=1), known),
        groups=periods if groups is None else groups,
        periods=periods,
        _is_tuned=network.is_tuned,
        bands=None if card is None else score_bands(frame, scorer.positive),
        score_cutoffs=score_cutoffs(card, scorer.costs) if card and scorer.costs else None,
        _has_exact_cutoffs=card is not None and has_whole_points(card.network),
        **figures,
        **_ranking_scores(frame, scorer, states, is_positive_named),
        **_decision_scores(frame, scorer, states),
    )
    return replace(result, _worse_in=_worse_beyond_chance(result, frame, scorer, prior))


def _worse_beyond_chance(
    result: Evaluation, frame: pd.DataFrame, scorer: RowScorer, prior: Floats
) -> frozenset[str]:
    """Name the metrics in which one answer for all does better, by more than these rows' luck could explain."""
    excess, truth = {}, frame["truth"].to_numpy()
    if result.log_loss > result.baseline["log_loss"]:
        labels = pd.DataFrame([prior] * len(scorer.label.states)).rename_axis("truth").reset_index()
        excess["log_loss"] = log_losses(frame, scorer.known) - log_losses(labels, scorer.known)[truth]
    if result.accuracy < result.baseline["accuracy"]:
        excess["accuracy"] = (truth == prior.argmax()).astype(float) - (
            truth == frame["predicted"].to_numpy()
        )
    if scorer.costs and result.constant_action and (result.cost or 0) > (result.constant_cost or 0):
        costs = np.pad(scorer.costs.costs, [(0, 0), (0, len(scorer.label.states) - scorer.known)])
        constant = scorer.costs.actions.index(result.constant_action)
        excess["cost"] = costs[frame["action"], truth] - costs[constant, truth]
    if not excess:
        return frozenset()
    factors = scorer.worth.effective_totals(frame, len(scorer.label.states)).factors[truth]
    weights = frame["weight"].to_numpy()
    return frozenset(name for name, values in excess.items() if is_clearly_positive(values, weights, factors))


def _ranking_scores(
    frame: pd.DataFrame, scorer: RowScorer, states: list[State], is_positive_named: bool
) -> dict[str, Any]:
    """The AUC, the curves and the calibration. The labels are ranked one at a time, to spare memory."""
    # Of two labels, the second's ranking gives the AUC, and the first's is needed only if it is the positive one.
    ranked = [1] if scorer.known == 2 else list(range(scorer.known))
    calibrated = scorer.positive if is_positive_named else 1 if scorer.known == 2 else None
    figures: dict[str, Any] = {"roc": {}, "positive": states[scorer.positive]}
    areas, errors, totals = [], [], scorer.worth.effective_totals(frame, len(states))
    for label in dict.fromkeys([*ranked, scorer.positive]):
        counts = counts_by_score(frame, label)
        if counts.has_both and label in ranked:
            areas.append(counts.auc())
            is_label = np.arange(len(totals.weights)) == label
            errors.append(counts.auc_error(totals.pooled_factor(is_label), totals.pooled_factor(~is_label)))
        if counts.has_both and (label in ranked or is_positive_named):
            figures["roc"][states[label]] = counts.roc()
        if label == calibrated:
            figures["calibration"] = counts.calibration()
        if label == scorer.positive:
            figures |= {
                "ks": counts.ks(),
                "average_precision": counts.average_precision(),
                "thresholds": counts.thresholds(),
                "positive_curve": counts.curve(),
                "positive_calibration": counts.calibration(),
            }
        del counts
    if calibrated is None:
        confidence = reduce(np.maximum, (frame[label].to_numpy() for label in range(scorer.known)))
        is_right = frame["predicted"] == frame["truth"]
        figures["calibration"] = ScoreCounts.of(confidence, is_right, frame["weight"]).calibration()
    # With more than two labels this is on the wide side: a mean's standard error is at most the mean of theirs.
    auc, margin = float(np.mean(areas or [np.nan])), NORMAL_QUANTILE * np.mean(errors or [np.nan])
    interval = tuple(np.clip([auc - margin, auc + margin], 0, 1).tolist())
    return figures | {"auc": auc, "auc_interval": interval, "gini": 2 * auc - 1}


def _decision_scores(frame: pd.DataFrame, scorer: RowScorer, states: list[State]) -> dict[str, Any]:
    if (table := scorer.costs) is None:
        return {}
    weights = frame.groupby(["truth", "action"])["weight"].sum().unstack(fill_value=0.0)
    decided = weights.reindex(
        range(scorer.known), columns=range(len(table.actions)), fill_value=0.0
    ).to_numpy()
    if not decided.any():
        return {}
    shares = decided / decided.sum()
    constant = int(table.cheapest(shares.sum(axis=1)[np.newaxis])[0])
    index = pd.Index(states[: scorer.known], name="true")
    return {
        "cost": float((shares * table.costs.T).sum()),
        "constant_action": table.actions[constant],
        "constant_cost": float(table.costs[constant] @ shares.sum(axis=1)),
        "decisions": pd.DataFrame(decided, index, pd.Index(table.actions, name="decision")),
        "cutoffs": probability_cutoffs(table, scorer.positive) if scorer.known == 2 else None,
    }


def score_bands(frame: pd.DataFrame, positive: int, bands: Integers | None = None) -> pd.DataFrame:
    """Tabulate the bands of the score, best first, with what a cut-off at the foot of each would accept.

    `bands` numbers the band of each of the `banded_rows`, where they are not to be tenths.
    """
    frame = banded_rows(frame)
    scores, weights = frame["score"].to_numpy(), frame["weight"].to_numpy()
    rates = {"rate": frame["truth"].to_numpy() == positive, "predicted": frame[positive].to_numpy()}
    table = band_table(bands_of(scores, weights) if bands is None else bands, scores, weights, **rates)
    accepted, caught = table["rows"].cumsum(), (table["rows"] * table["rate"]).cumsum()
    table = table.assign(accepted=accepted / accepted.iloc[-1], accepted_rate=caught / accepted)
    return table.astype({"rows": np.int64}) if (weights % 1 == 0).all() else table


def banded_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """The lines of a scored frame that have a score and a weight."""
    is_banded = frame["score"].notna() & (frame["weight"] > 0)
    return frame if is_banded.all() else frame[is_banded]


def baseline_scores(prior: Floats | None, totals: Floats, known: int) -> dict[str, float]:
    """Score one answer for every row, from each true label's total weight: `prior`, or the table's own shares."""
    prior = normalise(totals[:known]) if prior is None else prior
    rows = {"truth": range(len(totals)), "predicted": prior.argmax(), "weight": totals}
    figures = label_scores(pd.DataFrame([prior] * len(totals)).assign(**rows), len(prior), len(totals))
    scores = {name: figures[name] for name in ("accuracy", "balanced_accuracy", "log_loss", "brier")}
    return scores | {"auc": 0.5}  # one answer for every row ranks nothing
