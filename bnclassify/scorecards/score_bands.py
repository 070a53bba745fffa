"""What a score means to a lender: its band's rate, and the cut-offs that costs imply."""

import numpy as np
import pandas as pd
from scipy.special import expit

from bnclassify.basics.arrays import Flags, Floats, Integers, softmax, tenths
from bnclassify.errors import holding_warnings
from bnclassify.explaining.costs import CostTable
from bnclassify.inference.batch.coded_rows import source_for
from bnclassify.inference.batch.table_prediction import scored_readings
from bnclassify.model import Model, compiled_engine
from bnclassify.scorecards.card import Scorecard

_DRAWN_ROWS = 10_000  # enough to place a band's ends within about a point


def bands_of(scores: Floats, weights: Floats) -> Integers:
    """Number each row's band from the best score down. The ten weigh the same, as nearly as tied scores allow."""
    which = np.unique(-scores, return_inverse=True)[1]
    return np.unique(tenths(np.bincount(which, weights)), return_inverse=True)[1][which]


def band_table(bands: Integers, scores: Floats, weights: Floats, **rates: Floats | Flags) -> pd.DataFrame:
    """Tabulate each band's `low` and `high` score, its weight as `rows`, and the mean of each of `rates`."""
    ends, rows = pd.Series(scores).groupby(bands), np.bincount(bands, weights)
    means = {name: np.bincount(bands, weights * values) / rows for name, values in rates.items()}
    table = pd.DataFrame({"low": ends.min(), "high": ends.max()}).astype(np.int64)
    return table.assign(rows=rows, **means)


def expected_bands(card: Scorecard) -> pd.DataFrame:
    """The bands of rows that are drawn from the model, with each one's `share` and `predicted` rate."""
    model = Model(card.network)
    with holding_warnings():  # they would be about rows that nobody gave
        source = source_for(card.network, model.sample(_DRAWN_ROWS, seed=0), None)
        scores, predicted = np.hstack(
            [
                (card.scores(observed, logs), softmax(logs)[card.positive_at])
                for _, (logs, observed) in scored_readings(compiled_engine(model), source)
            ]
        )
    weights = np.full(len(scores), 1 / len(scores))
    table = band_table(bands_of(scores, weights), scores, weights, predicted=predicted)
    return table.rename(columns={"rows": "share"})


def probability_cutoffs(costs: CostTable, positive: int) -> dict[str, float]:
    """Find the probability of the positive label, of two, above which each action is the cheapest, rising from 0.

    An action's expected cost is a line in that probability, so the best one changes only where two lines cross.
    """
    start, slope = costs.costs[:, 1 - positive], costs.costs[:, positive] - costs.costs[:, 1 - positive]
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = (start[:, None] - start) / (slope - slope[:, None])
    points = np.unique([0.0, 1.0, *crossings[(crossings > 0) & (crossings < 1)]])
    best, firsts = np.unique(_cheapest(costs, positive, (points[1:] + points[:-1]) / 2), return_index=True)
    return {costs.actions[best[at]]: float(points[firsts[at]]) for at in np.argsort(firsts)}


def score_cutoffs(card: Scorecard, costs: CostTable) -> dict[str, int | None]:
    """The lowest whole score that gets each action, from the best scores down. The last action has None.

    The scores around each crossing are tried, so that one right on it gets the action that `decide` gives it.
    """
    scale, positive = card.scale, card.positive_at
    rates = np.array([*probability_cutoffs(costs, positive).values()][1:])
    near = np.rint(scale.of_log_odds(np.log(rates / (1 - rates))))
    scores = np.unique(near[:, np.newaxis] + [-1, 0, 1] if len(near) else [0])[::-1]
    log_odds = (scale.of_log_odds(0.0) - scores) * scale.unit
    actions = [costs.actions[at] for at in _cheapest(costs, positive, expit(log_odds))]
    return {**dict(zip(actions, map(int, scores), strict=True)), actions[-1]: None}


def _cheapest(costs: CostTable, positive: int, rates: Floats) -> Integers:
    return costs.cheapest(np.stack([1 - rates, rates] if positive else [rates, 1 - rates], axis=1))
