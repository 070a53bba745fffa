"""Fitting, predicting and querying in memory, beside the peers."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from workload import LABEL, ROWS, best, best_in_turns, categoricals, codes, faster, with_every_feature, within

import bnclassify as bn
from bnclassify.inference import pgmpy_network as pgmpy

MODELS = Path(__file__).parent.parent / "models"


def batches():
    columns, labels = codes()
    table = categoricals(columns, labels)
    model, peer = (
        bn.fit(table, LABEL, nodes={LABEL: {"estimator": "mle"}}),
        CategoricalNB().fit(columns, labels),
    )
    np.testing.assert_allclose(model.predict_proba(table), peer.predict_proba(columns), atol=1e-9)
    ours, theirs = best(lambda: bn.fit(table, LABEL)), best(lambda: CategoricalNB().fit(columns, labels), 3)
    yield faster("`fit`, categoricals", "`CategoricalNB` on ready codes", ours, theirs)
    ours, theirs = best(lambda: model.predict_proba(table)), best(lambda: peer.predict_proba(columns), 3)
    yield faster("`predict_proba`, categoricals", "`CategoricalNB` on ready codes", ours, theirs)

    strings = table.astype("str")
    features, pipeline = (
        strings.drop(columns=LABEL),
        make_pipeline(OrdinalEncoder(dtype=np.int64), CategoricalNB()),
    )
    ours, theirs = best(lambda: bn.fit(strings, LABEL), 3), best(lambda: pipeline.fit(features, labels), 2)
    yield faster("`fit`, strings", "`OrdinalEncoder` + `CategoricalNB`", ours, theirs)
    ours, theirs = (
        best(lambda: model.predict_proba(features), 3),
        best(lambda: pipeline.predict_proba(features), 2),
    )
    yield faster("`predict_proba`, strings", "`OrdinalEncoder` + `CategoricalNB`", ours, theirs)


def rows():
    from pyagrum.skbn import createBNClassifier

    columns, labels = codes()
    table = categoricals(columns, labels)
    model, features = bn.fit(table, LABEL), table.drop(columns=LABEL)
    network, few = model.to_pgmpy(), features[:50].astype(object)
    times = best_in_turns(lambda: model.predict_proba(features), lambda: network.predict_probability(few), 20)
    ours, theirs = times / (ROWS, len(few))
    yield faster("`predict_proba`, per row", "pgmpy's `predict_probability`", ours, theirs)
    strings = table[:5000].astype(object)
    agrum = createBNClassifier(learningMethod="NaiveBayes", prior="Smoothing")
    agrum.fit(strings.drop(columns=LABEL), strings[LABEL])
    asked = strings.drop(columns=LABEL)[:2000]
    theirs = best(lambda: agrum.predict_proba(asked), 2) / len(asked)
    yield faster("`predict_proba`, per row", "pyAgrum's `skbn`", ours, theirs)

    evidence, peer, row = features.iloc[0].to_dict(), CategoricalNB().fit(columns, labels), columns[:1].copy()
    ours = best(lambda: model.query(evidence, engine="compiled"), calls=2000)
    theirs = best(lambda: peer.predict_proba(row), calls=200)
    yield faster("one compiled `query`", "`CategoricalNB` on one row", ours, theirs)


def reasons():
    columns, labels = codes()
    table = categoricals(columns, labels % 2)
    for structure in ("naive_bayes", "tan"):
        model = bn.fit(table[:100_000], LABEL, structure=structure)
        times = best_in_turns(partial(bn.reasons, model, table), partial(model.predict_proba, table), 5)
        yield within(f"`reasons`, two labels, {structure}", "our own `predict_proba`", *times)


def queries():
    for features in (30, 200):
        table = categoricals(*codes(20_000, features))
        model, evidence = with_every_feature(table), table.drop(columns=LABEL).iloc[0].to_dict()
        solver = pgmpy.VariableElimination(model.to_pgmpy())
        runs = [partial(model.query, evidence), partial(solver.query, [LABEL], evidence, show_progress=False)]
        ours, theirs = best_in_turns(*runs, turns=40, calls=5)
        yield within(
            f"one `query` by elimination, {features} observed",
            "plain `VariableElimination`",
            ours,
            theirs,
        )


def trees():
    from pgmpy.estimators import TreeSearch

    table = categoricals(*codes())
    small = table[:100_000]

    def pgmpy_tan():
        graph = TreeSearch(small, root_node="f0", n_jobs=1).estimate("tan", LABEL, show_progress=False)
        pgmpy.DiscreteBayesianEstimator(prior_type="K2").fit(
            pgmpy.DiscreteBayesianNetwork(graph.edges), small
        )

    ours = best(lambda: bn.fit(small, LABEL, structure="tan"))
    yield faster("TAN `fit`, 100,000 rows", "pgmpy's `TreeSearch` + fit", ours, best(pgmpy_tan, 1))
    model = bn.fit(small, LABEL, structure="tan")
    gappy = table.mask(np.random.default_rng(1).random(table.shape) < 0.1)
    ours, theirs = best(lambda: model.predict_proba(gappy), 3), best(lambda: model.predict_proba(table))
    yield within("TAN `predict_proba`, 10% of cells missing", "our own on complete rows", ours, theirs)


def starting():
    def launch(*command):
        return best(lambda: subprocess.run(command, check=True, capture_output=True))

    ours = launch(Path(sys.executable).with_name("bnclassify"), "--help")
    yield faster(
        "`bnclassify --help`",
        '`python -c "import pandas"`',
        ours,
        launch(sys.executable, "-c", "import pandas"),
    )

    question = (MODELS / "flu.yaml", "Fever=high", "--engine", "compiled")
    commands = [
        (Path(sys.executable).with_name("bnclassify"), "query", *question),
        (sys.executable, "-c", "import pyagrum"),
    ]
    runs = [partial(subprocess.run, command, check=True, capture_output=True) for command in commands]
    yield faster(
        "the command `query --engine compiled`", '`python -c "import pyagrum"`', *best_in_turns(*runs, 7)
    )

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.yaml")
        bn.save(with_every_feature(categoricals(*codes(2000, 3125))), path)  # 3,125 × 8 × 4 counts
        text = path.read_text()
        ours = best(lambda: bn.load(path), 3)
        theirs = best(lambda: sum(1 for _ in yaml.scan(text, Loader=yaml.CBaseLoader)), 3)
    yield within("`load`, 100,000 counts", "the C YAML parser's scan", ours, theirs)
