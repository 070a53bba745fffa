"""The metrics of a scored frame: each row's losses, their means, and the table of them by group."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.assessing.groups import FIGURES, too_small
from bnclassify.assessing.ranking import ScoreCounts, mean_auc, ratio
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.basics.arrays import Floats
from bnclassify.tabular.spelling.names import State

# As in scikit-learn: a probability of 0 for the true label costs about 36, not infinity.
_SMALLEST_PROBABILITY = float(np.finfo(float).eps)
_LARGE_GROUP, _LARGE_SHARE = 30, 0.02  # in observations, and of the table


# scikit-learn gives only the means of these two losses, and takes no row without an answer or with an unknown label.


def log_losses(frame: pd.DataFrame, known: int) -> Floats:
    """Each row's -ln P(true label), where the model knows so many labels."""
    of_truth, truth = np.zeros(len(frame)), frame["truth"].to_numpy()
    for label in range(known):
        np.copyto(of_truth, frame[label], where=truth == label)
    return -np.log(of_truth.clip(_SMALLEST_PROBABILITY))


def brier_losses(frame: pd.DataFrame, known: int, labels: int) -> Floats:
    """Each row's squared distance from its label's indicator. Two labels count one miss twice, so it is halved."""
    truth = frame["truth"].to_numpy()
    squares = (truth >= known).astype(float)
    for label in range(known):
        squares += (frame[label].to_numpy() - (truth == label)) ** 2
    return squares / 2 if labels <= 2 else squares


def rows_in(frame: pd.DataFrame) -> int:
    return round(frame["share"].sum()) if "share" in frame else len(frame)


def weighted_mean(frame: pd.DataFrame, values: Any) -> float:
    return float(np.average(values, weights=frame["weight"]))


def label_scores(frame: pd.DataFrame, known: int, labels: int) -> dict[str, Any]:
    """The accuracy, the losses, each label's precision and recall, and the confusion matrix.

    The matrix has a last column for the rows with no answer.
    """
    from sklearn import metrics  # slow to import, and `monitor` needs none of it

    cells = frame["truth"].to_numpy(np.intp) * (labels + 1) + frame["predicted"].to_numpy() + 1
    pairs = np.flatnonzero(weights := np.bincount(cells, frame["weight"]))
    truth, predicted, weights = pairs // (labels + 1), pairs % (labels + 1) - 1, weights[pairs]
    del cells
    precision, recall, _, _ = metrics.precision_recall_fscore_support(
        truth, predicted, labels=range(labels), average=None, sample_weight=weights, zero_division=np.nan
    )
    confusion = metrics.confusion_matrix(truth, predicted, labels=[*range(labels), -1], sample_weight=weights)
    return {
        "accuracy": float(metrics.accuracy_score(truth, predicted, sample_weight=weights)),
        "balanced_accuracy": float(np.nanmean(recall)),
        "log_loss": weighted_mean(frame, log_losses(frame, known)),
        "brier": weighted_mean(frame, brier_losses(frame, known, labels)),
        "precision": precision,
        "recall": recall,
        "confusion": confusion[:-1],
    }


def counts_by_score(frame: pd.DataFrame, label: int) -> ScoreCounts:
    """Rank the rows by their probability of one label, against all the others."""
    return ScoreCounts.of(frame[label], frame["truth"] == label, frame["weight"])


def group_table(frame: pd.DataFrame, scorer: RowScorer, fewest: int = 0) -> pd.DataFrame | None:
    """The scores of each of the scorer's groups, if it has any. Those of fewer rows than `fewest` are pooled."""
    if scorer.grouping is None:
        return None
    names = scorer.grouping.labels(frame)
    return scores_by(frame, "group", names, scorer, fewest).rename_axis(scorer.grouping.column)


def scores_by(
    frame: pd.DataFrame, column: str, names: Mapping[int, State], scorer: RowScorer, fewest: int = 0
) -> pd.DataFrame:
    """Make a table with a row of scores for each of these named values of a column."""
    rows = frame.groupby(column).indices
    hidden = too_small({at: len(rows[at]) for at in names}, fewest)
    members: dict[Any, Any] = {name: rows[at] for at, name in names.items() if at not in hidden}
    if hidden:
        members[f"({len(hidden):,} smallest groups)"] = np.concatenate([rows[at] for at in hidden])
    figures, shares, sizes = zip(
        *(_group_scores(frame.take(at), scorer) for at in members.values()), strict=True
    )
    table = pd.DataFrame(figures, pd.Index(list(members)), FIGURES)
    # A few rows can all get one action by chance, and must not set the standard for the rest.
    is_large = np.array(sizes) >= min(max(_LARGE_GROUP, _LARGE_SHARE * sum(sizes)), max(sizes) / 2)
    for action in shares[0]:
        share = np.array([of_group[action] for of_group in shares])
        heading = f"action_{action}" if action in FIGURES else action
        table[heading], table[f"{heading}_ratio"] = share, ratio(share, share[is_large].max())
    return table


def _group_scores(
    frame: pd.DataFrame, scorer: RowScorer
) -> tuple[tuple[float, ...], dict[str, float], float]:
    """One group's `FIGURES`, the share of each action in it, and its observations."""
    ranked = [scorer.positive] if scorer.known == 2 else range(scorer.known)
    figures = (
        rows_in(frame),
        weighted_mean(frame, frame["truth"] == scorer.positive),
        weighted_mean(frame, frame[scorer.positive]),
        mean_auc(counts_by_score(frame, label) for label in ranked),
        weighted_mean(frame, log_losses(frame, scorer.known)),
    )
    observations = scorer.worth.totals(frame, len(scorer.label.states)).observations.sum()
    return figures, action_shares(frame, scorer), observations


def action_shares(frame: pd.DataFrame, scorer: RowScorer) -> dict[str, float]:
    """The share of the weight that gets each action. There are no actions without costs."""
    if scorer.costs is None:
        return {}
    weights = np.bincount(frame["action"], frame["weight"], len(scorer.costs.actions))
    return dict(zip(scorer.costs.actions, weights / weights.sum(), strict=True))
