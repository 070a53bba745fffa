"""Made-up loans, for the tests of signing a model off."""

import numpy as np
import pandas as pd

COSTS = {"approve": {"bad": 5, "good": 0}, "decline": {"bad": 0, "good": 1}}


def loans(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    is_bad = random.random(rows) < 0.2
    return pd.DataFrame(
        {
            "debt": random.normal(30 + 8 * is_bad, 8).round(1),
            "home": np.where(
                random.random(rows) < 0.3 + 0.3 * is_bad, "rents", random.choice(["owns", "pays"], rows)
            ),
            "late": random.binomial(3, 0.15 + 0.2 * is_bad),
            "region": random.choice(["east", "north", "west"], rows),
            "y": np.where(is_bad, "bad", "good"),
        }
    )


def distinct_loans(rows=1500, seed=0):
    """Loans of which no two are alike, so that each is one observation."""
    table = loans(rows, seed)
    return table.assign(debt=table["debt"] + np.random.default_rng(seed).random(rows) / 100)


def delong(is_positive, *scores):
    """The AUCs and their covariance, from every pair of rows."""
    is_positive = np.asarray(is_positive)
    wins = np.array(
        [
            (np.sign(np.subtract.outer(score[is_positive], score[~is_positive])) + 1) / 2
            for score in map(np.asarray, scores)
        ]
    )
    _, positives, negatives = wins.shape
    return wins.mean(axis=(1, 2)), np.cov(wins.mean(axis=2)) / positives + np.cov(
        wins.mean(axis=1)
    ) / negatives


def in_batches(monkeypatch, table, path):
    """The table as a file that is read in many batches."""
    monkeypatch.setattr("bnclassify.tabular.batching.BATCH_CELLS", 700)
    table.to_csv(path, index=False)
    return path
