import itertools
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import bnclassify as bn
from bnclassify.inference.batch.marginals import family_marginals
from bnclassify.learning.tuning import covariance, kernels
from bnclassify.learning.tuning.examples import examples_of
from bnclassify.learning.tuning.folding import Folding
from bnclassify.learning.tuning.offsets import _Descent
from bnclassify.learning.tuning.regression import regress
from bnclassify.learning.tuning.terms import held_out_logs
from bnclassify.learning.tuning.tree import FamilyTree
from bnclassify.model import network_of
from bnclassify.network.tables import tuned
from tests.examples import ENGINES, D, assert_same_tables, table
from tests.learning.samples import echoes, from_tree

TREE = {"a": None, "b": "a", "c": "a", "d": "b"}
TUNED = """
label: C
estimator: mle
nodes:
  C: {states: [p, q], counts: [1, 1]}
  X:
    states: [a, b]
    counts: {p: [4, 1], q: [1, 4]}
    tuning:
      weights: [1, 0.5]
      offsets: {q: [0, -1]}
"""


@pytest.fixture(autouse=True)
def copies_stay(monkeypatch):
    """These tests are about columns that repeat each other, which a fit would leave out."""
    monkeypatch.setattr("bnclassify.learning.fitting.without_useless", lambda template, *_: template)


def loaded(tmp_path, text):
    (tmp_path / "model.yaml").write_text(text)
    return bn.load(tmp_path / "model.yaml")


def examples_for(model, frame):
    network = network_of(model)
    codes = {
        name: pd.Index(node.typed_states).get_indexer(frame[name]) for name, node in network.variables.items()
    }
    return examples_of(network, codes, None)


def joint_of(network, tables):
    names = list(network.nodes)
    operands = [
        part
        for name, logs in tables.items()
        for part in (np.exp(logs), [names.index(member) for member in (*network.nodes[name].parents, name)])
    ]
    return np.einsum(*operands, range(len(names)))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_tuned_row_is_the_weighted_levels_times_the_offsets(tmp_path, engine):
    # Under p: √0.8 to √0.2, or 2 to 1. Under q: 1 to 2/e.
    under_p, under_q = 2 / 3, 1 / (1 + 2 / math.e)
    model = loaded(tmp_path, TUNED)
    assert model.query({"X": "a"}, engine=engine)["p"] == pytest.approx(under_p / (under_p + under_q))


def test_the_verifier_works_tuned_tables_out_for_itself(tmp_path, monkeypatch):
    assert bn.verify(loaded(tmp_path, TUNED)).passed
    honest = tuned.weighted_logs
    monkeypatch.setattr(tuned, "weighted_logs", lambda levels, weights: honest(levels, (1, 0.501)))
    assert not bn.verify(loaded(tmp_path, TUNED)).passed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1, 0.5]", "[1]", r"yaml:10: X has 1 weight, but needs 2"),
        ("[0, -1]", "[0, -1e9]", r"yaml:11: the offset of X=b \| C=q is -1e9"),
        ("[0, -1]", "[0, x]", "must be a number"),
        ("offsets", "offset", "unknown key offset"),
        ("counts: {p: [4, 1], q: [1, 4]}", "probabilities: {p: [1, 0], q: [0, 1]}", "`tuning` adjusts"),
        ("estimator: mle", "discriminative: false", "nodes have `tuning`"),
        (TUNED[TUNED.index("    tuning") :], "discriminative: true", "there are none"),
    ],
)
def test_wrong_tuned_numbers_are_refused_with_their_line(tmp_path, old, new, message):
    with pytest.raises(bn.DefinitionError, match=message):
        loaded(tmp_path, TUNED.replace(old, new))


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(0, 3))
def test_folding_back_gives_normalised_tables_with_the_same_posterior(seed, k):
    network = network_of(bn.fit(from_tree(TREE, 60, seed), "y", structure={"name": "kdb", "k": k}))
    random = np.random.default_rng(seed)
    logs = {name: 2 * random.normal(size=node.counts.shape) for name, node in network.nodes.items()}
    before = joint_of(network, logs)
    for tables in (Folding(network).fold(logs)[0], Folding(network).matched(logs)):
        after = joint_of(network, tables)
        assert all(np.exp(table).sum(axis=-1) == pytest.approx(1) for table in tables.values())
        assert after / after.sum(axis=0) == pytest.approx(before / before.sum(axis=0))


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(0, 3), st.sets(st.sampled_from(list(TREE))))
def test_the_family_tree_gives_the_scores_and_marginals_of_the_factor_core(seed, k, shown):
    network = network_of(bn.fit(from_tree(TREE, 60, seed), "y", structure={"name": "kdb", "k": k}))
    tree, random = FamilyTree(network, Folding(network).tuned), np.random.default_rng(seed)
    logs = tree.arrange({name: node.log_probabilities for name, node in network.nodes.items()})
    codes = {name: random.integers(network.shape([name])[0], size=7) for name in sorted(shown)}
    labels, weights = random.integers(2, size=7), random.random(7)
    core = family_marginals(network, codes | {"y": labels}, 7, weights)
    scores, gradient = tree.scores(logs, codes, 7)
    assert scores[labels, np.arange(7)] == pytest.approx(core.log_probabilities, abs=1e-4)
    found = gradient(((labels == np.arange(2)[:, None]) * weights).astype(np.float32))
    assert found.keys() >= shown
    for name, counts in tree.arrange(core.counts).items():
        if name in found:
            assert found[name] == pytest.approx(counts, abs=1e-4)


def test_the_gradient_of_single_findings_is_their_slope():
    network = network_of(bn.fit(from_tree(TREE, 60), "y", structure="kdb"))
    tree, random = FamilyTree(network, Folding(network).tuned), np.random.default_rng(0)
    logs = {name: random.normal(size=shape) for name, shape in tree.shapes.items()}
    weights = {name: random.normal(size=(2, 3)) for name in TREE}
    direction = {name: random.normal(size=shape) for name, shape in tree.shapes.items()}
    # The gradient takes the rows to sum to 1, so the tables are normalised and the direction keeps them so.
    logs = {name: table - np.log(np.exp(table).sum(axis=-1, keepdims=True)) for name, table in logs.items()}
    direction = {
        name: move - (move * np.exp(logs[name])).sum(axis=-1, keepdims=True)
        for name, move in direction.items()
    }

    def value(step):
        pairs = tree.pairs({name: logs[name] + step * direction[name] for name in logs})[0]
        return sum((pairs[name] * weights[name]).sum() for name in TREE)

    gradient = tree.pairs(logs)[1](weights)
    slope = sum((gradient[name] * direction[name]).sum() for name in logs)
    assert slope == pytest.approx((value(1e-6) - value(-1e-6)) / 2e-6, rel=1e-4)


@pytest.mark.parametrize("structure", ["tan", "kdb", "auto"])
def test_a_label_that_the_features_determine_is_still_right_on_part_of_a_row(structure):
    frame = pd.DataFrame(list(itertools.product(range(3), repeat=4)) * 20, columns=list("abcd"))
    frame["y"] = frame.sum(axis=1) >= 6
    model = bn.fit(frame, "y", structure=structure, estimator="hierarchical", discriminative=True)
    assert (model.predict(frame) == frame.y).mean() > 0.95
    # Of the 81 rows 15 reach 6. Of the 27 with one feature at 0, 1 or 2, it is 1, 4 and 10.
    assert model.query(engine="compiled")[True] == pytest.approx(15 / 81, abs=0.01)
    answers = [model.query({"a": state}, engine="compiled")[True] for state in range(3)]
    assert answers == pytest.approx([1 / 27, 4 / 27, 10 / 27], abs=0.05 + 540**-0.5)
    least = log_loss(frame.y, frame.groupby(["a", "b"]).y.transform("mean"))
    with pytest.warns(bn.DataWarning, match="no column"):
        assert log_loss(frame.y, model.predict_proba(frame[["a", "b"]])) < least + 0.2


def test_tuning_leaves_each_feature_distributed_as_it_was_counted():
    frame = from_tree(TREE, 500)
    counted, tuned = (bn.fit(frame, "y", structure="tan", discriminative=wanted) for wanted in (False, True))
    for name in TREE:
        shares = [model.query(target=name, engine="compiled").to_series() for model in (counted, tuned)]
        assert shares[1].tolist() == pytest.approx(shares[0].tolist(), abs=0.01)


@pytest.mark.parametrize("estimator", ["k2", "bdeu", {"name": "hierarchical", "strengths": [1, 2, 4]}])
def test_a_held_out_term_is_the_table_of_a_model_that_forgot_the_row(estimator):
    frame = from_tree({"a": None, "b": "a"}, 40)
    model = bn.fit(frame, "y", estimator=estimator, nodes={"b": {"parents": ["y", "a"]}})
    examples = examples_for(model, frame)
    logs = held_out_logs(network_of(model).nodes["b"], "y", examples)[-1]
    for row in range(5):
        cells = {name: model.states(name)[examples.codes[name][0, row]] for name in frame}
        without = bn.forget(model, pd.DataFrame([cells])).cpd("b")
        assert np.exp(logs[:, row]) == pytest.approx([without.loc[(y, cells["a"]), cells["b"]] for y in "ab"])


def test_the_weights_are_those_of_scikit_learns_logistic_regression():
    frame = echoes(300, copies=1)
    examples = examples_for(bn.fit(frame, "y"), frame)
    inputs = np.random.default_rng(0).normal(size=(3, 300)) + np.outer([1, 0, -0.5], examples.labels)
    terms = np.stack([np.zeros_like(inputs), inputs], axis=1).astype(np.float32)
    found = regress(terms, examples.leaves, examples, np.zeros(3), 0.1 * np.eye(3)).coefficients
    theirs = LogisticRegression(C=0.1, fit_intercept=False).fit(inputs.T, examples.labels)
    assert found == pytest.approx(theirs.coef_[0], abs=0.01)


@pytest.mark.parametrize("most_states", [2, 256])
def test_the_prior_is_the_same_by_rows_as_by_tables(monkeypatch, most_states):
    monkeypatch.setattr(kernels, "_MOST_STATES", most_states)
    frame = from_tree(TREE, 50)
    model = bn.fit(frame, "y", structure="kdb")
    arguments = (network_of(model), Folding(network_of(model)).tuned, examples_for(model, frame))
    pulls = np.eye(50, dtype=np.float32)
    by_rows = covariance.Covariance(*arguments).times(pulls)
    monkeypatch.setattr(covariance, "_FEW_ROWS", 0)
    assert covariance.Covariance(*arguments).times(pulls) == pytest.approx(by_rows, abs=1e-5)


@pytest.mark.parametrize("estimator", ["mle", "k2", "hierarchical"])
def test_copies_of_a_feature_are_no_longer_counted_five_times(estimator):
    evidence = {f"x{copy}": 1 for copy in range(5)}
    assert bn.fit(echoes(), "y", estimator=estimator).query(evidence, engine="compiled")[1] > 0.99
    tuned = bn.fit(echoes(), "y", estimator=estimator, discriminative=True)
    assert tuned.query(evidence, engine="compiled")[1] == pytest.approx(0.8, abs=0.03)


def test_offsets_that_are_smooth_across_bins_follow_a_trend_from_few_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(5200, 3)), columns=list("abc"))
    truth = 1 / (1 + np.exp(-frame.sum(axis=1)))
    frame["y"] = random.random(len(frame)) < truth

    def excess_loss(**keywords):
        model = bn.fit(frame[:200], "y", nodes={name: {"bins": 20} for name in "abc"}, **keywords)
        return log_loss(frame.y[200:], model.predict_proba(frame[200:])) - log_loss(
            frame.y[200:], truth[200:]
        )

    assert excess_loss(discriminative=True) < excess_loss() / 2


def test_a_feature_that_is_mostly_missing_keeps_its_meaning_and_its_absence_has_none():
    frame = echoes(3000, copies=1)
    frame["x0"] = frame.x0.where(np.arange(3000) % 3 == 0)
    model = bn.fit(frame, "y", discriminative=True)
    assert model.query({"x0": 1}, engine="compiled")[1] == pytest.approx(0.8, abs=0.06)
    assert model.query(engine="compiled")[1] == pytest.approx(0.5, abs=0.03)


def test_row_weights_count_as_that_many_rows():
    frame = pd.DataFrame({"y": [0, 0, 1, 1], "a": [0, 1, 0, 1], "b": [0, 1, 0, 1], "w": [900, 100, 300, 700]})
    with pytest.warns(bn.DataWarning, match="mean row weight is 500.*survey weights"):
        model = bn.fit(frame, "y", weight="w", discriminative=True)
    assert model.predict_proba(frame[:2])[1].tolist() == pytest.approx([300 / 1200, 700 / 800], abs=0.02)


def test_many_features_share_their_weights():
    frame = echoes(200, copies=320)
    model = bn.fit(frame, "y", discriminative=True)
    assert len({network_of(model).nodes[name].table.weights for name in model.features}) == 1
    assert model.predict_proba(frame).max(axis=1).mean() == pytest.approx(
        (frame.x0 == frame.y).mean(), abs=0.05
    )


def test_a_zero_stays_a_zero():
    assert bn.fit(D, "C", estimator="mle", discriminative=True).cpd("Y").to_numpy().tolist() == [
        [1, 0],
        [0, 1],
    ]


def test_update_keeps_the_tuned_numbers_and_a_new_state_gets_a_neutral_offset():
    model = bn.fit(from_tree(TREE, 200), "y", structure="tan", discriminative=True)
    fresh = pd.DataFrame([dict.fromkeys(["y", *TREE], "0")])  # sorts first, so every state moves
    updated = bn.update(model, fresh)
    for name, node in network_of(model).nodes.items():
        tuning = network_of(updated).nodes[name].table
        assert tuning.weights == node.table.weights
        assert np.array_equal(tuning.offsets, np.pad(node.table.offsets, (1, 0)))
    assert_same_tables(bn.forget(updated, fresh), model)


def test_more_rows_of_one_label_make_it_as_likely_as_a_refit_would():
    frame = from_tree(TREE, 600)
    model, more = bn.fit(frame, "y", structure="tan", discriminative=True), frame[frame.y == "a"]
    updated = bn.update(model, more)
    assert updated.query(engine="compiled")["a"] == pytest.approx(2 * len(more) / (600 + len(more)), abs=0.01)
    assert (updated.predict_proba(frame)["a"] > model.predict_proba(frame)["a"]).all()


def test_more_rows_of_one_label_make_it_likelier_in_a_file_whose_label_has_a_negative_weight(tmp_path):
    model = loaded(tmp_path, TUNED.replace("counts: [1, 1]", "counts: [6, 4], tuning: {weights: [-1]}"))
    more = pd.DataFrame({"C": ["p"] * 6, "X": ["a"] * 6})
    updated = bn.update(model, more)
    # The odds of p were 4 to 6, and its rows have doubled.
    assert model.query()["p"] == pytest.approx(4 / 10)
    assert updated.query()["p"] == pytest.approx(8 / 14)
    assert bn.merge(model, model).query()["p"] == pytest.approx(4 / 10)
    assert bn.verify(updated).passed
    for name in "CX":
        assert bn.forget(updated, more).cpd(name).to_numpy() == pytest.approx(model.cpd(name).to_numpy())


def test_a_saved_model_that_is_given_other_rows_is_tuned_afresh(tmp_path):
    bn.save(bn.fit(echoes(300), "y", discriminative=True), tmp_path / "model.yaml")
    other = echoes(300, seed=1)
    assert_same_tables(bn.load(tmp_path / "model.yaml", data=other), bn.fit(other, "y", discriminative=True))


def test_a_hand_written_table_stays_and_the_others_make_up_for_it():
    written = {"x0": {"probabilities": {0: {0: 0.9, 1: 0.1}, 1: {0: 0.1, 1: 0.9}}}}
    model = bn.fit(echoes(copies=2), "y", nodes=written, discriminative=True)
    assert model.cpd("x0").to_numpy() == pytest.approx(np.array([[0.9, 0.1], [0.1, 0.9]]))
    assert model.query({"x0": 1, "x1": 1}, engine="compiled")[1] == pytest.approx(0.8, abs=0.05)


def test_a_label_with_parents_is_tuned_too():
    model = bn.fit(echoes(copies=3), "y", nodes={"y": {"parents": ["x0"]}}, discriminative=True)
    assert model.query({"x0": 1, "x1": 1, "x2": 1}, engine="compiled")[1] == pytest.approx(0.8, abs=0.03)


def test_a_table_that_cannot_be_tuned_is_named():
    with pytest.warns(bn.DataWarning, match="d could not be tuned"):
        model = bn.fit(
            from_tree(TREE, 100), "y", nodes={"d": {"parents": ["y", "a", "b"]}}, discriminative=True
        )
    assert [name for name, node in network_of(model).nodes.items() if not node.is_tuned] == ["d"]
    with pytest.warns(bn.DataWarning, match="nothing was tuned"):
        bn.fit(D, "C", nodes={"C": {"probabilities": {"p": 0.5, "q": 0.5}}}, discriminative=True)


@pytest.mark.parametrize("keywords", [{"structure": "kdb", "discriminative": True}, {"structure": "auto"}])
@pytest.mark.parametrize("rows", ["p,a,u", "p,a,u p,b,v", "p,a,u q,a,u", "p,a, q,,v", "p,a,u q,b,v r,c,w"])
@pytest.mark.filterwarnings("ignore:every row has the same C")
def test_a_tiny_table_still_gives_a_model(rows, keywords):
    frame = table(rows)
    assert bn.fit(frame, "C", **keywords).predict_proba(frame).sum(axis=1).tolist() == pytest.approx(
        [1] * len(frame)
    )


def test_the_descent_reaches_the_optimum_that_scipy_finds():
    random = np.random.default_rng(0)
    features, labels = random.normal(size=(60, 4)), random.integers(0, 3, 60)
    kernel = (features @ features.T).astype(np.float32)
    examples = SimpleNamespace(folds=np.arange(60) % 2, weights=np.ones(60), labels=labels)
    descent = _Descent(
        SimpleNamespace(times=lambda pulls: pulls @ kernel), examples, np.zeros((3, 60), np.float32)
    )
    descent.run(1.0)

    def loss(flat):
        """Of the first fold, which trains on the odd rows."""
        scores = features[1::2] @ flat.reshape(4, 3)
        return (logsumexp(scores, axis=1) - scores[np.arange(30), labels[1::2]]).sum() + flat @ flat / 2

    best = features @ minimize(loss, np.zeros(12), tol=1e-10).x.reshape(4, 3)
    np.testing.assert_allclose(descent.scores[0].T, best, atol=2e-3)
