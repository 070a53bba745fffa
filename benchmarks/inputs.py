"""Numbers, text, files and single rows, beside scikit-learn and DuckDB."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from workload import (
    FEATURES,
    LABEL,
    LABELS,
    ROWS,
    best_in_turns,
    categoricals,
    codes,
    faster,
    with_every_feature,
)

import bnclassify as bn

CHURN = Path(__file__).parents[2] / "shared" / "data" / "practice" / "card-churn.csv.gz"
UNSMOOTHED_PRIOR = {LABEL: {"estimator": "mle"}}


def measurements(rows=ROWS, features=FEATURES):
    random = np.random.default_rng(0)
    labels = random.integers(0, LABELS, rows)
    values = (
        random.standard_normal((rows, features)) + 0.3 * random.standard_normal((LABELS, features))[labels]
    )
    return values, labels, pd.DataFrame(values).add_prefix("n").assign(**{LABEL: labels})


def messages(rows=100_000, words=20_000):
    """Distinct messages of 5 to 25 words by Zipf's law, with some capitals and punctuation."""
    random = np.random.default_rng(0)
    stems = ["".join(random.choice(list("etaoinshrdlucmf"), random.integers(2, 10))) for _ in range(words)]
    forms = np.array([[stem, stem.title(), f"{stem},", f"{stem}."] for stem in stems], dtype=object)
    labels, lengths = random.integers(0, 2, rows), random.integers(5, 26, rows)
    shares = 1 / np.arange(1, words + 1)
    drawn = (random.choice(words, lengths.sum(), p=shares / shares.sum()) + labels.repeat(lengths)) % words
    pieces = forms[drawn, random.choice(4, len(drawn), p=[0.8, 0.1, 0.05, 0.05])]
    return pd.DataFrame(
        {"message": [" ".join(one) for one in np.split(pieces, lengths.cumsum()[:-1])], LABEL: labels}
    )


def mixed(rows=2 * ROWS):
    """Twelve columns of names, three of counts, three of measurements, and the label."""
    columns, labels = codes(rows, 15)
    amounts = np.random.default_rng(0).normal(50 + labels[:, None], 15, (rows, 3)).round(1)
    parts = [
        categoricals(columns[:, :12], labels).astype("str"),
        pd.DataFrame(columns[:, 12:]).add_prefix("c"),
    ]
    return pd.concat([*parts, pd.DataFrame(amounts).add_prefix("n")], axis=1)


def exported(rows=2 * ROWS):
    """Fifteen columns of short strings with 2 to 200 values, some with gaps; three of numbers; and the label."""
    random = np.random.default_rng(0)
    is_bad = random.random(rows) < 0.2
    table = {LABEL: np.where(is_bad, "bad", "good")}
    for at, size in enumerate([2, 2, 3, 3, 4, 5, 6, 8, 8, 12, 12, 20, 30, 50, 200]):
        words = [
            "".join(random.choice(list("abcdefghij"), 3 + state % 7)) + str(state) for state in range(size)
        ]
        states = (random.geometric(min(2 / size, 0.6), rows) + is_bad * (random.random(rows) < 0.2)) % size
        table[f"s{at}"] = np.where(
            random.random(rows) < 0.05 * (at % 4 == 0), None, np.array(words, dtype=object)[states]
        )
    numbers = {
        "count": random.poisson(1 + is_bad).clip(max=8),
        "age": random.integers(18, 80, rows) + 3 * is_bad,
        "amount": random.gamma(4 + is_bad, 5).round(1),
    }
    return pd.DataFrame(table | numbers)


def redrawn(rows=2 * ROWS):
    """A real table of 10,127 rows, with five columns of names and fourteen of numbers, drawn with replacement."""
    table = pd.read_csv(CHURN).rename(columns={"class": LABEL})
    return table.sample(rows, replace=True, random_state=0)


def both(what, peer_name, fit, table, peer, values, labels, *, agree=True):
    model = fit()
    peer.fit(values, labels)
    if agree:
        np.testing.assert_allclose(model.predict_proba(table), peer.predict_proba(values), atol=1e-7)
    yield faster(f"`fit`, {what}", peer_name, *best_in_turns(fit, partial(peer.fit, values, labels), 3))
    times = best_in_turns(partial(model.predict_proba, table), partial(peer.predict_proba, values), 3)
    yield faster(f"`predict_proba`, {what}", peer_name, *times)


def numbers():
    values, labels, table = measurements()
    fit = partial(bn.fit, table, LABEL, nodes=dict.fromkeys(table, "gaussian") | UNSMOOTHED_PRIOR)
    yield from both("Gaussian numbers", "`GaussianNB`", fit, table, GaussianNB(), values, labels)
    peer = make_pipeline(KBinsDiscretizer(encode="ordinal", random_state=0), CategoricalNB())
    name, fit = "`KBinsDiscretizer` + `CategoricalNB`", partial(bn.fit, table, LABEL)
    yield from both("binned numbers", name, fit, table, peer, values, labels, agree=False)


def text():
    table = messages()
    fit = partial(bn.fit, table, LABEL, nodes=UNSMOOTHED_PRIOR)
    peer, name = make_pipeline(CountVectorizer(), MultinomialNB()), "`CountVectorizer` + `MultinomialNB`"
    yield from both("100,000 messages", name, fit, table, peer, table["message"].tolist(), table[LABEL])


def files():
    yield from _counted_files("mixed rows", mixed())
    yield from _counted_files("rows of short strings", exported())
    yield from _counted_files("redrawn rows of card-churn", redrawn())


def _counted_files(what, table):
    """DuckDB counts each value of each column with the label, and chooses no types or bins."""
    import duckdb

    database = duckdb.connect(config={"threads": 1})
    sets = ", ".join(f"({LABEL}, {name})" for name in table if name != LABEL)
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("Parquet", "CSV"):
            path = Path(folder, f"rows.{kind.lower()}")
            getattr(table, f"to_{kind.lower()}")(path, index=False)
            query = f"SELECT *, count(*) FROM read_{kind}(?) GROUP BY GROUPING SETS ({sets})"

            def count(query=query, path=path):
                return database.execute(query, [str(path)]).fetchall()

            times = best_in_turns(partial(bn.fit, path, LABEL), count, 3)
            yield faster(f"`fit`, 2 million {what} from {kind}", "DuckDB's `GROUPING SETS` count", *times)


def single():
    table, (columns, labels) = mixed(5000), codes(5000, 18)
    model, peer = with_every_feature(table), CategoricalNB().fit(columns, labels)
    for rows, words in {1: "one mixed row", 10: "10 mixed rows", 100: "100 mixed rows"}.items():
        ours, theirs = (
            partial(model.predict_proba, table[:rows].copy()),
            partial(peer.predict_proba, columns[:rows].copy()),
        )
        times = best_in_turns(ours, theirs, 10, 50)
        yield faster(
            f"`predict_proba`, a frame of {words}", "`CategoricalNB` on as many rows of codes", *times
        )
