"""The report's stability: that of `monitor`, with the score's, and with no sentence that rests on a few rows."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from bnclassify.assessing.drift import DECILE_PLACES, FALSE_ALARMS, decile_places, shift_of_deciles
from bnclassify.assessing.evaluate import banded_rows
from bnclassify.assessing.monitoring import SCORE, Stability
from bnclassify.assessing.report_lines import RowsBehind
from bnclassify.assessing.report_scores import are_few
from bnclassify.assessing.scored_rows import RowScorer
from bnclassify.learning.remarks import rows_counted
from bnclassify.scorecards.card import Scorecard


def with_score_stability(
    stability: Stability, card: Scorecard | None, frame: pd.DataFrame, scorer: RowScorer
) -> Stability:
    """Hold a scored frame to the card's saved deciles of the score, unless a reference has served for that."""
    if card is None or stability.score_psi is not None or not card.score_deciles:
        return stability
    rows = banded_rows(frame)
    factor = scorer.worth.totals(rows, len(scorer.label.states)).pooled_factor() / scorer.worth.unevenness
    places = decile_places(card.score_deciles, rows["score"].to_numpy())
    earlier = rows_counted(card.network) / card.network.mean_weight
    found = shift_of_deciles(
        card.score_deciles, earlier, np.bincount(places, rows["weight"], DECILE_PLACES) * factor
    )
    drifted = found.is_drift(FALSE_ALARMS)
    line = {"node": SCORE, "psi": found.psi, "drifted": drifted, "moved": found.sentence if drifted else ""}
    features = pd.concat([pd.DataFrame([line]), stability.features], ignore_index=True)
    return replace(stability, passed=stability.passed and not drifted, features=features, score_psi=found.psi)


def public_stability(stability: Stability, behind: RowsBehind) -> Stability:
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
