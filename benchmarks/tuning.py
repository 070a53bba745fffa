"""The tuned fits: a scorecard beside optbinning's, the largest tables, and the reasons of `auto`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scale import run_command
from workload import LABEL, best, duration, faster, within

import bnclassify as bn

HMEQ = Path(__file__).parents[2] / "shared" / "data" / "practice" / "hmeq.csv.gz"


def applicants(rows, features, labels=2, states=0):
    """Related numbers, and every third a category. `states` adds a column with so many, of uneven frequency."""
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, features)) + random.normal(size=(rows, 5))[:, np.arange(features) % 5]
    slopes = random.normal(size=(features, labels)) / np.arange(2, features + 2)[:, None] ** 0.7
    scores = np.tanh(values) @ slopes + (values[:, :1] * values[:, 1:2]) * slopes[0] / 2
    table = {
        f"x{at}": np.array(list("abcdef"))[np.digitize(column, [-2, -1, 0, 1, 2])]
        if at % 3 == 2
        else column.round(3)
        for at, column in enumerate(values.T)
    }
    if states:
        codes = random.permutation(np.append(np.arange(states), random.zipf(1.3, rows - states) % states))
        table["shop"], scores = (
            np.char.add("s", codes.astype(str)),
            scores + random.normal(size=(states, labels))[codes],
        )
    return pd.DataFrame(table | {LABEL: (scores + random.gumbel(size=scores.shape)).argmax(axis=1)})


def optbinning_scorecard(features):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    named = list(features.columns.difference(features.select_dtypes("number").columns))
    return Scorecard(
        BinningProcess(list(features), categorical_variables=named), LogisticRegression(max_iter=1000)
    )


def scorecard():
    table = applicants(100_000, 30)
    features = table.drop(columns=LABEL)
    ours = best(partial(bn.fit, table, LABEL, structure="scorecard"), 3)
    theirs = best(lambda: optbinning_scorecard(features).fit(features, table[LABEL]), 3)
    yield faster("a scorecard's `fit`, 100,000 rows of 30 features", "optbinning's `Scorecard`", ours, theirs)


def largest():
    shapes = {
        "a million rows of 30 features": (1_000_000, 30),
        "20,000 rows of 500 features": (20_000, 500),
        "20,000 rows with 20 labels": (20_000, 30, 20),
        "20,000 rows with a column of 5,000 states": (20_000, 30, 2, 5000),
    }
    for name, shape in shapes.items():
        with tempfile.TemporaryDirectory() as folder:
            applicants(*shape).to_parquet(table := Path(folder, "rows.parquet"))
            for structure in ("scorecard", "auto"):
                flags = ("--label", LABEL, "--structure", structure, "-o", Path(folder, "model.yaml"))
                seconds, peak = run_command("fit", table, *flags)
                yield (
                    f"`fit` command, `{structure}`, {name}",
                    "",
                    duration(seconds),
                    "",
                    f"peak {peak:.0f} MB",
                )


def tuned_reasons():
    table = pd.read_csv(HMEQ).sample(10_000, replace=True, random_state=0)
    model = bn.fit(HMEQ, "class", structure="auto")
    ours, theirs = best(partial(bn.reasons, model, table), 2), best(partial(model.predict_proba, table), 2)
    yield within("`reasons` under `auto`, 10,000 rows of hmeq", "our own `predict_proba`", ours, theirs)
    times = []
    for features in (250, 25):
        rows = applicants(3000, features)
        asked = rows[:200].mask(np.random.default_rng(1).random(rows[:200].shape) < 0.1)
        times.append(best(partial(bn.reasons, bn.fit(rows, LABEL, structure="auto"), asked), 2))
    yield within("`reasons` under `auto`, 200 rows of 250 features with gaps", "the same with 25", *times)
