"""Log loss with none, 30% and 70% of the test cells hidden, and fit time, of our models and their peers, as Markdown.

    python benchmarks/accuracy.py [--sets practice,tables] [--learners auto,ebm | all] [--tables iris] [--shard 1/2]

A set is a folder of CSV files whose label is the column `class`. At most 8,000 rows of a table are drawn, and a
third of them are for testing. Every learner gets the same rows and the same hidden cells, and runs on one thread.
Ours read the rows from a CSV file, with nothing cast. A time is the processor time of the fit.

Our models and optbinning's are fitted on every run. The other peers' scores come from accuracy-peers.json, and one that
is not there is shown as missing, and keeps its table out of the means. `--fill` fits those peers, and saves each score
as it comes: a run may be stopped and started again, and several may work side by side, as `--shard 1/2` and `2/2`.

Exits with 1 if, on the whole of `practice`, a peer has a lower mean log loss than `auto` or lacks a score, or
`auto` misses a calibration bound.
"""

import argparse
import json
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import card_shapes
import numpy as np
import pandas as pd
from filelock import FileLock
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer
from threadpoolctl import threadpool_limits
from tuning import optbinning_scorecard

import bnclassify as bn
from bnclassify.model import network_of
from bnclassify.network.tables.counted import Counted

DATA = Path(__file__).parents[2] / "shared" / "data"
CACHE = Path(__file__).with_name("accuracy-peers.json")
LABEL = "class"
MOST_ROWS, FEWEST_QUESTIONS = 8000, 2000
HIDDEN = {"none": 0.0, "30%": 0.3, "70%": 0.7}
SMALLEST_PROBABILITY = 1e-15
HIDDEN_COPIES = 7
PRIOR_BOUND, FINDING_BOUND, FINDING_ROWS = 0.02, 0.05, 100


@dataclass
class Ours:
    """Like each of the peers below: called with test rows and the cells to hide, it gives probabilities by label."""

    model: bn.Model
    split: "Split"

    def __call__(self, features, hidden):
        # An empty cell may be the state `(missing)`. A value that the node cannot read is always unobserved.
        cells = self.split.cells.loc[features.index, features.columns].mask(hidden, "(hidden)")
        cells.to_csv(path := self.split.file.with_name("test.csv"), index_label="row of the table")
        label = network_of(self.model).nodes[LABEL]
        codes = {label.names.find(text): code for code, text in enumerate(self.split.labels)}
        return self.model.predict_proba(path).set_axis(map(codes.get, range(len(label.states))), axis=1)


def ours(split, **keywords):
    return Ours(bn.fit(split.file, LABEL, **keywords), split)


def peer(model, train, prepare, **keywords):
    model.fit(prepare(train.drop(columns=LABEL)), train[LABEL], **keywords)
    return lambda features, hidden: pd.DataFrame(
        model.predict_proba(prepare(features.mask(hidden))), columns=model.classes_
    )


def as_numbers(features):
    """Categories as codes from 1, with 0 for a missing one. A missing number stays NaN."""
    return features.apply(
        lambda column: column.cat.codes + 1 if column.dtype == "category" else column.astype(float)
    )


def renamed(features):
    """LightGBM refuses some punctuation in a column's name."""
    return features.set_axis([f"x{number}" for number in range(features.shape[1])], axis=1)


def ebm(train):
    from interpret.glassbox import ExplainableBoostingClassifier

    return peer(ExplainableBoostingClassifier(outer_bags=4, n_jobs=1, random_state=0), train, renamed)


def catboost(train):
    from catboost import CatBoostClassifier

    named = list(train.select_dtypes("category"))
    model = CatBoostClassifier(cat_features=named, thread_count=1, verbose=False, allow_writing_files=False)
    return peer(model, train, as_numbers)


def lightgbm(train):
    from lightgbm import LGBMClassifier

    return peer(LGBMClassifier(reg_lambda=1, n_jobs=1, verbose=-1), train, renamed)


def lightgbm_on_hidden_cells(train):
    """A fifth of the rows, with their own copies, say when to stop."""
    from lightgbm import LGBMClassifier, early_stopping

    random = np.random.default_rng(2)

    def with_copies(rows):
        features = rows.drop(columns=LABEL)
        copies = [
            features.mask(random.random(features.shape) < random.random((len(rows), 1))).join(rows[LABEL])
            for _ in range(HIDDEN_COPIES)
        ]
        return pd.concat([rows, *copies], ignore_index=True)

    judges = train.groupby(LABEL).cumcount() % 5 == 4
    check = with_copies(train[judges])
    return peer(
        LGBMClassifier(n_estimators=2000, learning_rate=0.05, reg_lambda=1, n_jobs=1, verbose=-1),
        with_copies(train[~judges]),
        renamed,
        eval_set=[(renamed(check.drop(columns=LABEL)), check[LABEL])],
        callbacks=[early_stopping(30, verbose=False)],
    )


@dataclass
class Optbinning:
    model: object
    as_cells: object

    def __call__(self, features, hidden):
        return pd.DataFrame(self.model.predict_proba(self.as_cells(features.mask(hidden))))


def optbinning(train):
    """It takes two labels only, and no empty column. A gap gets the weight of the training rows that have one."""
    train = train.dropna(axis=1, how="all")

    def as_cells(features):
        return features.apply(lambda column: column.astype(object) if column.dtype == "category" else column)

    model = optbinning_scorecard(as_cells(train.drop(columns=LABEL)))
    model.fit(as_cells(train.drop(columns=LABEL)), train[LABEL], metric_missing="empirical")
    return Optbinning(model, as_cells)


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


hierarchical = partial(ours, estimator="hierarchical")
tuned = partial(hierarchical, discriminative=True)
OURS = {
    "scorecard": ("`scorecard`", partial(ours, structure="scorecard")),
    "auto": ("`auto`", partial(ours, structure="auto")),
    "auto-counted": (
        "`auto`, `discriminative: false`",
        partial(ours, structure="auto", discriminative=False),
    ),
    "nb": ("`naive_bayes` (the default)", ours),
    "nb-tuned": ("`naive_bayes`, `hierarchical`, `discriminative`", partial(tuned, structure="naive_bayes")),
    "tan": ("`tan`, `hierarchical`", partial(hierarchical, structure="tan")),
    "tan-tuned": ("`tan`, `hierarchical`, `discriminative`", partial(tuned, structure="tan")),
    "kdb": ("`kdb` (k = 2), `hierarchical`", partial(hierarchical, structure="kdb")),
    "kdb-tuned": ("`kdb` (k = 2), `hierarchical`, `discriminative`", partial(tuned, structure="kdb")),
}
PEERS = {
    "optbinning": ("optbinning's `Scorecard`, defaults", optbinning),
    "ebm": ("InterpretML's EBM, 4 bags", ebm),
    "catboost": ("CatBoost, defaults", catboost),
    "lightgbm-hidden": (
        f"LightGBM trained on the rows and {HIDDEN_COPIES} copies with cells hidden, stopped early",
        lightgbm_on_hidden_cells,
    ),
    "lightgbm": ("LightGBM, defaults with `reg_lambda=1`", lightgbm),
    "forest": ("scikit-learn random forest, defaults", random_forest),
    "categorical-nb": ("scikit-learn `CategoricalNB`, 5 quantile bins", categorical_nb),
}
LEARNERS = OURS | PEERS
ALWAYS_FITTED = {*OURS, "optbinning"}  # so that two cards are timed in one run
CALIBRATED = ("scorecard", "auto")
USUAL = "scorecard,auto,optbinning,ebm,catboost,lightgbm-hidden"


@dataclass
class Split:
    """The peers get typed frames. Our models get a file of the training rows, with each cell as the table has it."""

    train: pd.DataFrame
    test: pd.DataFrame  # without any row whose label no training row has
    cells: pd.DataFrame
    labels: list
    file: Path


def split(path, folder):
    table = pd.read_csv(path, keep_default_na=False, na_values=["", "?"])
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)
    table[LABEL] = pd.factorize(table[LABEL], sort=True)[0]
    labels = cells[LABEL].groupby(table[LABEL]).first().tolist()
    table = table.iloc[np.random.default_rng(0).permutation(len(table))[:MOST_ROWS]]
    named = table.columns.difference(table.select_dtypes("number").columns)
    table = table.astype(dict.fromkeys(named, "category"))
    train, test = table[len(table) // 3 :], table[: len(table) // 3]
    cells.loc[train.index].to_csv(file := Path(folder) / "train.csv", index=False)
    return Split(train, test[test[LABEL].isin(train[LABEL])], cells, labels, file)


def measure(learner, rows):
    start = time.process_time()
    predict = LEARNERS[learner][1](rows if learner in OURS else rows.train)
    scores = {"seconds": time.process_time() - start}
    # A small table's rows are asked several times, with other cells hidden.
    test = pd.concat([rows.test] * int(np.clip(FEWEST_QUESTIONS // len(rows.test), 1, 5)))
    features = test.drop(columns=LABEL)
    draws = np.random.default_rng(1).random(features.shape)
    for name, share in HIDDEN.items():
        answers = predict(features, draws < share)
        right = answers.to_numpy()[np.arange(len(test)), answers.columns.get_indexer(test[LABEL])]
        scores[name] = -np.log(np.maximum(right, SMALLEST_PROBABILITY)).mean()
        if not share:
            scores["accuracy"] = 100 * (answers.idxmax(axis=1).to_numpy() == test[LABEL]).mean()
    if learner in CALIBRATED:
        scores |= calibration(predict.model, rows)
    if learner == "optbinning":
        scores |= card_shapes.figures(card_shapes.optbinning(predict.model), rows.train, rows.train[LABEL])
    elif learner == "scorecard" and len(rows.labels) == 2:
        features = card_shapes.ours(predict.model, rows.labels[1])
        scores |= card_shapes.figures(features, rows.train, rows.train[LABEL])
    return {key: round(float(value), 5) for key, value in scores.items()}


def calibration(model, rows):
    """How far the answers to no finding, and to one, are from the rates in the training rows."""
    network, train = network_of(model), rows.cells.loc[rows.train.index]
    label = network.nodes[LABEL]
    labels = np.eye(len(label.states))[train[LABEL].map(label.names.find)]
    plain = (
        replace(node, table=Counted(counts=node.counts, estimator=node.estimator))
        for node in network.variables.values()
    )
    counted, errors, missed = bn.Model(network.with_nodes(plain)), [], 0
    for name, node in network.variables.items():
        if name == LABEL:
            continue
        has_finding = rows.train[name].notna().to_numpy() | node.gap_is_state
        answers = np.stack(
            [one.predict_proba(train.loc[has_finding, [name]]) for one in (model, counted)], axis=1
        )
        # The rows that have one state are those that get one answer.
        answers, finding = np.unique(answers.round(9), axis=0, return_inverse=True)
        for state, count in enumerate(np.bincount(finding.ravel())):
            bound = FINDING_BOUND + count**-0.5
            rates = labels[has_finding][finding.ravel() == state].mean(axis=0)
            error, as_counted = np.abs(answers[state] - rates).max(axis=1)
            if count >= FINDING_ROWS and as_counted <= bound:
                errors.append(error)
                missed += error > bound
    prior = model.query(engine="compiled").to_series().to_numpy()
    return {
        "no evidence": np.abs(prior - labels.mean(axis=0)).max(),
        "one finding": max(errors, default=0),
        "findings": len(errors),
        "missed": missed,
    }


def cached(path):
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def store(path, key, scores):
    """A line for each entry. The file is replaced in one step, so that a reader never sees half of it."""
    with FileLock(Path(tempfile.gettempdir()) / f"{path.name}.lock"):
        entries = sorted((cached(path) | {key: scores}).items())
        lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries)
        draft = path.with_suffix(".draft")
        draft.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
        draft.replace(path)


def warm_up(learners, file):
    """One thread, and a first fit of each learner, so that no import is timed."""
    table = pd.DataFrame({"a": np.arange(60.0), "b": np.arange(60.0) % 7, LABEL: np.arange(60) // 30})
    for learner in learners:
        table.to_csv(file, index=False)
        LEARNERS[learner][1](Split(table, table, table, [], file) if learner in OURS else table)
    threadpool_limits(1)


def gather(paths, learners, options):
    """The scores of one set, with a row for each learner and table."""
    results = {}
    for name, path in paths.items():
        rows = split(path, options.folder)
        for learner in learners:
            if learner == "optbinning" and len(rows.labels) > 2:
                continue
            key = f"{path.parent.name}/{name}/{learner}"
            scores = measure(learner, rows) if learner in ALWAYS_FITTED else cached(options.cache).get(key)
            if scores is None and options.fill:
                scores = measure(learner, rows)
                store(options.cache, key, scores)
            results[learner, name] = scores or {}
            print(key, scores or "missing", file=sys.stderr, flush=True)
    scores = pd.DataFrame(results.values(), index=pd.MultiIndex.from_tuples(results))
    return scores.reindex(columns=scores.columns.union([*HIDDEN, "accuracy", "seconds"]))


def print_table(title, frame, digits):
    """`digits` is one number, or one for each column."""
    lines = [["", *frame.columns], ["---"] + ["--:"] * frame.shape[1]]
    for name, *values in frame.itertuples():
        cells = zip(values, np.broadcast_to(digits, len(values)), strict=True)
        lines.append([name, *("missing" if np.isnan(value) else f"{value:.{n}f}" for value, n in cells)])
    print(title, "", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")


def print_means(grids, learners, what):
    """Over the tables that all these learners have a score for. It returns the means, and which tables those are."""
    is_whole = grids["none"][learners].notna().all(axis=1)
    own = {key: grid.loc[is_whole, learners] for key, grid in grids.items()}
    means = pd.DataFrame({key: own[key].mean() for key in HIDDEN})
    more = {"accuracy %, none hidden": own["accuracy"].mean(), "fit time, s": own["seconds"].sum()}
    print_table(
        f"Mean log loss over {is_whole.sum()} {what} by test cells hidden, and the time of all fits together:",
        means.assign(**more).rename(index=lambda learner: LEARNERS[learner][0]),
        [4, 4, 4, 1, 0],
    )
    return means, is_whole


def print_cards(scores):
    """The cards of the tables with two labels: their mean losses, and the sums of their sizes, faults and times."""
    cards = scores.groupby(level=0, sort=False)
    totals = cards[list(HIDDEN)].mean().join(cards[[*card_shapes.FIGURES, "seconds"]].sum())
    print_table(
        f"The scorecards of the {cards.size().max()} tables with two labels:",
        totals.rename(lambda learner: LEARNERS[learner][0]).rename(
            columns={"against": "against their rates", "seconds": "fit time, s"}
        ),
        [4, 4, 4, 0, 0, 0, 0, 1],
    )


def report(name, scores, learners):
    """Print one set's tables, and return whether `auto` met its targets."""
    grids = {
        key: scores[key].unstack(0).reindex(columns=learners) for key in (*HIDDEN, "accuracy", "seconds")
    }
    general = [learner for learner in learners if learner != "optbinning"]
    print(f"## {name}\n")
    means, is_whole = print_means(grids, general, "tables")
    if not is_whole.all():
        print(
            f"These are left out, since a peer's score is missing: {', '.join(is_whole.index[~is_whole])}.\n"
        )
    if "lines" in scores:
        print_cards(scores.dropna(subset="lines"))
    met = True
    for learner in filter(learners.__contains__, CALIBRATED):
        checks = scores.loc[learner][["no evidence", "one finding", "findings", "missed"]]
        print(
            f"With no evidence, `{learner}` is at most {checks['no evidence'].max():.3f} from the labels' shares "
            f"(the bound is {PRIOR_BOUND}). Of {checks.findings.sum():,.0f} findings that n ≥ {FINDING_ROWS} rows "
            f"have, and where the counted network is within {FINDING_BOUND} + 1/√n of their rates, "
            f"it is outside that bound on {checks.missed.sum():.0f}.\n"
        )
        print_table(
            f"The worst errors of `{learner}`, and the findings checked and missed:", checks, [3, 3, 0, 0]
        )
        if learner == "auto":
            is_behind = (means[means.index.isin(PEERS)] < means.loc["auto"]).any(axis=None)
            met = is_whole.all() and not (
                is_behind or checks.missed.any() or checks["no evidence"].max() > PRIOR_BOUND
            )
    for key in HIDDEN:
        print_table(f"Log loss with {key} of the cells hidden:", grids[key], 3)
    print_table("Accuracy with no cell hidden, %:", grids["accuracy"], 1)
    print_table("Fit time, s:", grids["seconds"], 2)
    return met


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sets", default="practice,tables", help="folders in --data; by default %(default)s")
    parser.add_argument("--learners", default=USUAL, help=f"`all`, or some of: {', '.join(LEARNERS)}")
    parser.add_argument("--tables", help="names of tables, with commas between; by default all")
    parser.add_argument("--shard", default="1/1", help="2/3 takes every third table, starting at the second")
    parser.add_argument("--fill", action="store_true", help="fit the peers that the cache lacks")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    learners = list(LEARNERS) if options.learners == "all" else options.learners.split(",")
    sets = {
        name: {path.name.split(".")[0]: path for path in sorted((options.data / name).glob("*.csv*"))}
        for name in options.sets.split(",")
    }
    if empty := [name for name, paths in sets.items() if not paths]:
        parser.error(f"{options.data / empty[0]} holds no CSV file")
    known = {name for paths in sets.values() for name in paths}
    wanted = set(options.tables.split(",")) if options.tables else known
    if unknown := [*(set(learners) - set(LEARNERS)), *(wanted - known)]:
        parser.error(f"no such learner or table: {', '.join(unknown)}")
    first, step = map(int, options.shard.split("/"))
    warnings.simplefilter("ignore")
    scratch = tempfile.TemporaryDirectory()
    options.folder = Path(scratch.name)
    warm_up(
        [learner for learner in learners if learner in ALWAYS_FITTED or options.fill],
        options.folder / "warm.csv",
    )
    missed = False
    for name, paths in sets.items():
        if chosen := dict([item for item in paths.items() if item[0] in wanted][first - 1 :: step]):
            met = report(name, gather(chosen, learners, options), learners)
            missed |= name == "practice" and chosen == paths and not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
