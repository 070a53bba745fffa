import itertools
import math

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
from bnclassify.inference.batch.family_marginals import family_marginals
from bnclassify.learning.counting import blank
from bnclassify.model import network_of
from bnclassify.tuning import effect_priors
from bnclassify.tuning.effect_priors import Basis
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.family_tree import FamilyTree
from bnclassify.tuning.fine_bins import cheapest_runs, roundest, segment_costs
from bnclassify.tuning.interactions import FamilyKernel, counted_levels
from bnclassify.tuning.logistic_loss import Descent
from bnclassify.tuning.regression import Regression, RegressionTerm
from tests.examples import D, assert_same_tables, table
from tests.learning.drawn_tables import echoes, from_tree

TREE = {"a": None, "b": "a", "c": "a", "d": "b"}


@pytest.fixture(autouse=True)
def copies_stay(monkeypatch):
    """These tests are about columns that repeat each other, which a fit would leave out."""
    monkeypatch.setattr("bnclassify.learning.fit_steps.without_useless", lambda template, *_: template)


def examples_for(model, frame):
    network = network_of(model)
    codes = {
        name: pd.Index(node.typed_states).get_indexer(frame[name]) for name, node in network.variables.items()
    }
    return Examples(blank(network), codes, np.ones(len(frame)), 1.0)


def joint_of(network, tables):
    names = list(network.nodes)
    operands = [
        part
        for name, logs in tables.items()
        for part in (np.exp(logs), [names.index(member) for member in (*network.nodes[name].parents, name)])
    ]
    return np.einsum(*operands, range(len(names)))


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(0, 3))
def test_folding_back_gives_normalised_tables_with_the_same_posterior(seed, k):
    network = network_of(bn.fit(from_tree(TREE, 60, seed), "y", structure={"name": "kdb", "k": k}))
    random = np.random.default_rng(seed)
    logs = {name: 2 * random.normal(size=node.counts.shape) for name, node in network.nodes.items()}
    tree, before = FamilyTree(network, list(network.order)), joint_of(network, logs)
    tables, total = tree.normalised(tree.arrange(logs))
    assert all(np.exp(table).sum(axis=-1) == pytest.approx(1) for table in tables.values())
    assert joint_of(network, tree.restore(tables)) == pytest.approx(before / before.sum(), abs=1e-9)
    assert total == pytest.approx(math.log(before.sum()))


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(0, 3), st.sets(st.sampled_from(list(TREE))))
def test_the_family_tree_gives_the_scores_and_marginals_of_the_factor_core(seed, k, shown):
    network = network_of(bn.fit(from_tree(TREE, 60, seed), "y", structure={"name": "kdb", "k": k}))
    tree, random = FamilyTree(network, list(network.order)), np.random.default_rng(seed)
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
    tree, random = FamilyTree(network, list(network.order)), np.random.default_rng(0)
    logs = {name: random.normal(size=shape) for name, shape in tree.shapes.items()}
    weights = {name: random.normal(size=(2, 3)) for name in TREE}
    direction = {name: random.normal(size=shape) for name, shape in tree.shapes.items()}

    def value(step):
        moved = joint_of(network, tree.restore({name: logs[name] + step * direction[name] for name in logs}))
        names = list(network.nodes)
        pairs = {name: np.einsum(moved / moved.sum(), range(5), [0, names.index(name)]) for name in TREE}
        return sum((pairs[name] * weights[name]).sum() for name in TREE)

    tables = {name: np.exp(table) for name, table in tree.normalised(logs)[0].items()}
    gradient = tree.potential_gradient(tables, tree.pair_gradient(tables, tree.joints(tables), weights))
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


def test_a_held_out_level_is_the_table_of_a_model_that_forgot_the_row():
    frame = from_tree({"a": None, "b": "a"}, 40)
    model = bn.fit(frame, "y", estimator="hierarchical", nodes={"b": {"parents": ["y", "a"]}})
    logits = sum(held_out for held_out, _ in counted_levels(examples_for(model, frame), ("a", "b")))[0]
    for row in range(5):
        without = bn.forget(model, frame[row : row + 1]).cpd("b")[frame.b[row]]
        assert logits[row] == pytest.approx(math.log(without["b", frame.a[row]] / without["a", frame.a[row]]))


def test_at_fixed_variances_the_regression_is_scikit_learns():
    frame = from_tree(TREE, 300)
    examples = examples_for(bn.fit(frame, "y"), frame)
    effects = {
        name: RegressionTerm(examples.observed[name], Basis(np.eye(3), [("category", 3)])) for name in TREE
    }
    found = Regression(effects, examples, np.zeros((1, 300))).fit(0)
    found = Regression(effects, examples, np.zeros((1, 300))).refit(found)
    # The prior variances are 0.1, and 25 for the bias.
    inputs = np.column_stack([pd.get_dummies(frame[list(TREE)]), np.full(300, 250**0.5)]).astype(float)
    theirs = LogisticRegression(C=0.1, fit_intercept=False, tol=1e-9, max_iter=1000).fit(inputs, frame.y)
    assert np.hstack([weights[0] for weights in found.weights.values()]) == pytest.approx(
        theirs.coef_[0, :12], abs=1e-3
    )


@pytest.mark.parametrize("most_states", [2, 256])
def test_the_families_kernel_is_a_sum_of_products(monkeypatch, most_states):
    monkeypatch.setattr(effect_priors, "_MOST_RANKS", most_states)
    frame = from_tree(TREE, 30)
    examples = examples_for(bn.fit(frame, "y"), frame)
    kernel = FamilyKernel(examples, [("a",), ("a", "b")])
    matrices = {name: part if part.ndim == 2 else np.diag(part) for name, part in kernel._kernels.items()}
    a, b = (matrices[name][np.ix_(examples.observed[name], examples.observed[name])] for name in "ab")
    found = kernel._step(1.0, np.eye(30, dtype=np.float32)[None])[0][0]
    assert found == pytest.approx((a + (1 + a) * b) / kernel._variance, abs=1e-5)


@given(st.lists(st.floats(-3, 3), min_size=1, max_size=7), st.integers(1, 4))
def test_the_cheapest_runs_are_those_that_trying_every_cut_finds(values, most):
    def cost(runs):
        return sum(np.var(np.array(values)[runs == run]) * (runs == run).sum() / 2 + 0.1 for run in set(runs))

    every = (np.cumsum([0, *cuts]) for cuts in itertools.product([0, 1], repeat=len(values) - 1))
    found = cheapest_runs(segment_costs(np.array([values]), np.ones((1, len(values)))) + 0.1, most)
    assert cost(found) == pytest.approx(min(cost(runs) for runs in every if runs[-1] < most))


@pytest.mark.parametrize(
    ("low", "high", "edge"),
    [
        (43.2, 43.9, 43.5),
        (14950, 15050, 15000),
        (2, 3, 2),
        (-0.3, 8, 0),
        (-47.3, -38, -40),
        (0.00123, 0.00131, 0.0013),
    ],
)
def test_a_cut_is_the_roundest_number_in_its_range(low, high, edge):
    assert roundest(low, high) == edge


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
    model = bn.fit(frame, "y", weight="w", discriminative=True)
    assert model.predict_proba(frame[:2])[1].tolist() == pytest.approx([300 / 1200, 700 / 800], abs=0.02)


def test_survey_weights_are_worth_their_effective_rows_whatever_their_scale():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 6))).add_prefix("x")
    frame = frame.assign(y=random.random(300) < 0.5, w=random.uniform(500, 1500, 300))
    shares = bn.fit(frame, "y", weight="w", structure="auto").predict_proba(frame)
    assert shares.to_numpy() == pytest.approx(0.5, abs=0.15)  # the features are noise


@pytest.mark.slow
def test_many_copies_share_the_weight_of_one():
    frame = echoes(200, copies=320)
    model = bn.fit(frame, "y", discriminative=True)
    assert model.predict_proba(frame).max(axis=1).mean() == pytest.approx(
        (frame.x0 == frame.y).mean(), abs=0.05
    )


def test_a_state_seen_under_one_label_alone_does_not_rule_the_other_out():
    assert bn.fit(D, "C", estimator="mle", discriminative=True, features=["X", "Y"]).cpd("Y").to_numpy().all()


def test_update_keeps_the_tuned_numbers_and_a_new_state_gets_no_weight():
    model = bn.fit(from_tree(TREE, 200), "y", structure="tan", discriminative=True)
    fresh = pd.DataFrame([dict.fromkeys(["y", *TREE], "0")])  # sorts first, so every state moves
    updated = bn.update(model, fresh)
    for name in TREE:
        before, after = (network_of(one).nodes[name].table for one in (model, updated))
        for key in ("weights", "interactions"):
            assert np.array_equal(getattr(after, key), np.pad(getattr(before, key), (1, 0)))
    assert_same_tables(bn.forget(updated, fresh), model)


def test_more_rows_of_one_label_make_it_likelier_by_what_the_model_did_not_expect():
    frame = from_tree(TREE, 600)
    model, more = bn.fit(frame, "y", structure="tan", discriminative=True), frame[frame.y == "a"]
    updated = bn.update(model, more)
    earlier, expected = frame.y.value_counts(), model.predict_proba(more).sum()
    moved = (
        model.predict_proba(frame) * earlier.add(more.y.value_counts(), fill_value=0) / (earlier + expected)
    )
    assert updated.predict_proba(frame)["a"].to_numpy() == pytest.approx(moved["a"] / moved.sum(axis=1))
    assert (updated.predict_proba(frame)["a"] > model.predict_proba(frame)["a"]).all()


def test_a_saved_model_that_is_given_other_rows_is_tuned_afresh(tmp_path):
    bn.save(bn.fit(echoes(300), "y", discriminative=True), tmp_path / "model.yaml")
    other = echoes(300, seed=1)
    again, fresh = bn.load(tmp_path / "model.yaml", data=other), bn.fit(other, "y", discriminative=True)
    assert again.predict_proba(other).to_numpy() == pytest.approx(
        fresh.predict_proba(other).to_numpy(), abs=0.002
    )
    assert bn.verify(again, other).passed


def test_a_hand_written_table_stays_and_the_others_make_up_for_it():
    written = {"x0": {"probabilities": {0: {0: 0.9, 1: 0.1}, 1: {0: 0.1, 1: 0.9}}}}
    model = bn.fit(echoes(copies=2), "y", nodes=written, structure="naive_bayes", discriminative=True)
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


@pytest.mark.parametrize(
    "keywords",
    [{"structure": "kdb", "discriminative": True}, {"structure": "auto"}, {"structure": "scorecard"}],
)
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
    frame, start = pd.DataFrame({"y": labels, "x": 0}), np.zeros((2, 3, 60), np.float32)
    descent = Descent(examples_for(bn.fit(frame, "y"), frame), np.arange(60) % 2, start, start)
    descent.run(start, lambda gradient: (gradient @ kernel, gradient), 12)

    def loss(flat):
        """Of the odd rows, on which it trains."""
        scores = features[1::2] @ flat.reshape(4, 3)
        return (logsumexp(scores, axis=1) - scores[np.arange(30), labels[1::2]]).sum() + flat @ flat / 2

    best = features @ minimize(loss, np.zeros(12), tol=1e-10).x.reshape(4, 3)
    np.testing.assert_allclose(descent.scores[0].T, best, atol=2e-3)


@pytest.mark.parametrize("kind", ["gaussian", "text", "bernoulli_text"])
def test_leaves_that_repeat_one_fact_are_tempered_to_what_it_is_worth(kind, reloaded):
    frame = echoes(1500, copies=1)
    if kind == "gaussian":
        value = 1.5 * frame.y + np.random.default_rng(0).normal(size=1500)
        frame = frame[["y"]].assign(a=value, b=value + 1, c=2 * value)
        # At 1.5 the log likelihood ratio is 1.5² / 2.
        evidence, truth = {"a": 1.5, "b": 2.5, "c": 3}, 1 / (1 + math.exp(-1.125))
    else:
        frame = frame[["y"]].assign(a=frame.x0.map({0: "aa bb cc dd", 1: "ee ff gg hh"}))
        evidence, truth = {"a": "ee ff gg hh"}, 0.8
    nodes = dict.fromkeys(evidence, kind)
    assert bn.fit(frame, "y", nodes=nodes).query(evidence, engine="compiled")[1] > 0.95
    model = reloaded(bn.fit(frame, "y", nodes=nodes, structure="scorecard"))
    assert model.query(evidence, engine="compiled")[1] == pytest.approx(truth, abs=0.04)
    assert model.query(engine="compiled")[1] == pytest.approx(frame.y.mean(), abs=0.005)  # half a point
    assert bn.verify(model, frame).passed
