"""Accuracy, log loss and fit time of our models and their peers on the same folds, as Markdown.

    python benchmarks/accuracy.py [--models auto,lightgbm] [--tables iris,wine] [--folder DIR] [--workers 2]

Each table is a CSV file whose label is the column `class`. It is scored by stratified 5-fold cross-validation,
or on the first of those folds if it has more than 4,000 rows. Every model runs on one thread, and its time is
the processor time of its fits. Exits with 1 if `auto` and `lightgbm` both ran and `auto` missed a target.
"""

import argparse
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer
from threadpoolctl import threadpool_limits

import bnclassify as bn

TABLES = Path(__file__).parents[2] / "shared" / "data" / "tables"
LABEL = "class"
FOLDS, MOST_ROWS_FOR_ALL_FOLDS = 5, 4000
SMALLEST_PROBABILITY = 1e-15
ACCURACY_GAP, LOSS_RATIO, TIME_RATIO = 1.0, 1.1, 10.0


def ours(train, **keywords):
    """Like each of the peers below: fit, and return a function from features to probabilities by label."""
    return bn.fit(train, LABEL, **keywords).predict_proba


def peer(model, train, prepare):
    model.fit(prepare(train.drop(columns=LABEL)), train[LABEL])
    return lambda features: pd.DataFrame(model.predict_proba(prepare(features)), columns=model.classes_)


def as_numbers(features):
    """Categories as codes from 1, with 0 for a missing one. A missing number stays NaN."""
    return features.apply(lambda column: column.cat.codes + 1 if column.dtype == "category" else column)


def categorical_nb(train):
    features = train.drop(columns=LABEL)
    numeric, named = list(features.select_dtypes("number")), list(features.select_dtypes("category"))
    bins = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), KBinsDiscretizer(5, encode="ordinal")
    )
    sizes = [5] * len(numeric) + [len(features[name].cat.categories) + 1 for name in named]
    columns = make_column_transformer((bins, numeric), (FunctionTransformer(), named))
    return peer(make_pipeline(columns, CategoricalNB(min_categories=sizes)), train, as_numbers)


def random_forest(train):
    return peer(RandomForestClassifier(random_state=0), train, as_numbers)


def lightgbm(train):
    from lightgbm import LGBMClassifier

    def renamed(features):
        """LightGBM refuses some punctuation in a column's name."""
        return features.set_axis([f"x{number}" for number in range(features.shape[1])], axis=1)

    return peer(LGBMClassifier(reg_lambda=1, n_jobs=1, verbose=-1), train, renamed)


hierarchical = partial(ours, estimator="hierarchical")
MODELS = {
    "nb": ("`naive_bayes`, `k2` (the default)", ours),
    "nb-tuned": (
        "`naive_bayes`, `hierarchical`, `discriminative`",
        partial(hierarchical, discriminative=True),
    ),
    "tan": ("`tan`, `hierarchical`", partial(hierarchical, structure="tan")),
    "tan-tuned": (
        "`tan`, `hierarchical`, `discriminative`",
        partial(hierarchical, structure="tan", discriminative=True),
    ),
    "kdb": ("`kdb` (k = 2), `hierarchical`", partial(hierarchical, structure="kdb")),
    "kdb-tuned": (
        "`kdb` (k = 2), `hierarchical`, `discriminative`",
        partial(hierarchical, structure="kdb", discriminative=True),
    ),
    "auto": ("`auto`", partial(ours, structure="auto")),
    "categorical-nb": ("scikit-learn `CategoricalNB`, 5 quantile bins", categorical_nb),
    "forest": ("scikit-learn random forest, defaults", random_forest),
    "lightgbm": ("LightGBM, defaults with `reg_lambda=1`", lightgbm),
}


def read_table(path):
    table = pd.read_csv(path, keep_default_na=False, na_values=["", "?"])
    table[LABEL] = pd.factorize(table[LABEL], sort=True)[0]
    named = table.columns.difference(table.select_dtypes("number").columns)
    return table.astype(dict.fromkeys(named, "category"))


def start_worker(models):
    """One thread, and a first fit of each model, so that no import is timed."""
    warnings.simplefilter("ignore")
    table = pd.DataFrame({"a": np.arange(60.0), "b": np.arange(60.0) % 7, LABEL: np.arange(60) // 30})
    for model in models:
        MODELS[model][1](table)
    threadpool_limits(1)


def measure(path, models):
    table = read_table(path)
    labels = table[LABEL].to_numpy()
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(labels, labels))
    results = []
    for train, test in folds if len(table) <= MOST_ROWS_FOR_ALL_FOLDS else folds[:1]:
        for model in models:
            start = time.process_time()
            predict = MODELS[model][1](table.iloc[train])
            seconds = time.process_time() - start
            answers = predict(table.iloc[test].drop(columns=LABEL))
            shares = answers.reindex(columns=range(labels.max() + 1)).fillna(0).to_numpy()
            right = np.maximum(shares[np.arange(len(test)), labels[test]], SMALLEST_PROBABILITY)
            accuracy = 100 * np.mean(shares.argmax(axis=1) == labels[test])
            results.append((name_of(path), model, accuracy, -np.log(right).mean(), seconds))
    print(name_of(path), file=sys.stderr)
    return results


def name_of(path):
    return path.name.split(".")[0]


def markdown(heading, rows):
    lines = [heading, ["---"] + ["--:"] * (len(heading) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def report(results, models):
    """Print the tables, and return whether `auto` met its targets."""
    folds = pd.DataFrame(results, columns=["table", "model", "accuracy", "loss", "seconds"])
    summary = {"accuracy": "mean", "loss": "mean", "seconds": "sum"}
    tables = folds.groupby(["table", "model"]).agg(summary)
    means = tables.groupby("model").agg(summary).loc[models]
    print(f"Means over {folds['table'].nunique()} tables, and the time of all fits together:\n")
    rows = [
        [f"{model}: {MODELS[model][0]}", f"{accuracy:.1f}", f"{loss:.3f}", f"{seconds:.1f}"]
        for model, accuracy, loss, seconds in means.itertuples()
    ]
    print(markdown(["model", "accuracy %", "log loss", "fit time, s"], rows))
    met = True
    if {"auto", "lightgbm"} <= set(models):
        auto, boosted = means.loc["auto"], means.loc["lightgbm"]
        gap, ratios = auto.accuracy - boosted.accuracy, auto / boosted
        met = gap >= -ACCURACY_GAP and ratios.loss <= LOSS_RATIO and ratios.seconds <= TIME_RATIO
        print(
            f"`auto` against LightGBM: {gap:+.1f} points of accuracy, {ratios.loss:.2f} times the log loss, "
            f"{ratios.seconds:.1f} times the fit time.\n"
        )
    for key, title, digits in (
        ("accuracy", "Accuracy, %", 1),
        ("loss", "Log loss", 3),
        ("seconds", "Fit time, s", 2),
    ):
        grid = tables[key].unstack()[models]
        print(f"{title}:\n")
        print(
            markdown(
                ["table", *models],
                [[name, *(f"{x:.{digits}f}" for x in row)] for name, *row in grid.itertuples()],
            )
        )
    return met


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--models", default=",".join(MODELS), help="some of: %(default)s")
    parser.add_argument("--tables", help="names of tables, with commas between; by default all")
    parser.add_argument("--folder", type=Path, default=TABLES)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    paths = {name_of(path): path for path in options.folder.glob("*.csv*")}
    if not paths:
        parser.error(f"{options.folder} holds no CSV file")
    models, names = options.models.split(","), options.tables.split(",") if options.tables else list(paths)
    if unknown := [*(set(models) - set(MODELS)), *(set(names) - set(paths))]:
        parser.error(f"no such model or table: {', '.join(unknown)}")
    largest_first = sorted((paths[name] for name in names), key=lambda path: -path.stat().st_size)
    with ProcessPoolExecutor(options.workers, initializer=start_worker, initargs=(models,)) as pool:
        results = [row for rows in pool.map(partial(measure, models=models), largest_first) for row in rows]
    return 0 if report(results, models) else 1


if __name__ == "__main__":
    sys.exit(main())
