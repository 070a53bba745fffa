"""Expectation maximisation, against hand arithmetic and other libraries."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.learning import em, training_rows
from bnclassify.model import network_of
from bnclassify.tabular import batching
from tests.examples import MIXED_NODES, assert_same_tables, mixed_table

# 1,000 people at a prevalence of 10%, with 90% sensitivity and specificity. One negative test in ten is followed up.
FOLLOW_UP = pd.DataFrame(
    [("ill", "pos", 90), ("well", "pos", 90), ("ill", "neg", 1), ("well", "neg", 81), (None, "neg", 738)],
    columns=["state", "test", "people"],
)


def followed_up(**keys):
    return bn.fit(FOLLOW_UP, "state", weight="people", estimator="mle", **{"em": True} | keys)


def partly_labelled(seed=0, rows=120):
    frame = mixed_table(seed, rows, missing=0.2)
    return frame.assign(
        y=frame["y"].mask(frame.index % 3 == 0), w=np.random.default_rng(seed).integers(1, 4, rows) / 2
    )


def test_tests_that_were_not_followed_up_no_longer_bias_the_prevalence():
    model = followed_up()
    assert model.query()["ill"] == approx(0.1, abs=1e-4)
    assert model.cpd("test").loc["well", "neg"] == approx(0.9, abs=1e-4)
    assert bn.verify(model, FOLLOW_UP).passed


def test_complete_rows_give_the_counted_tables():
    rows = mixed_table(missing=0)
    assert_same_tables(bn.fit(rows, "y", nodes=MIXED_NODES, em=True), bn.fit(rows, "y", nodes=MIXED_NODES))


ESTIMATORS = ["mle", "k2", {"name": "laplace", "alpha": 0.3}, "bdeu", "hierarchical"]
PRIOR = {
    "states": [False, True],
    "dtype": "boolean",
    "parents": [],
    "probabilities": [0.3, 0.7],
    "strength": 4,
}
VARIANTS = [
    MIXED_NODES | {"count": {"parents": ["y", "colour"]}},
    {"height": {"ddof": 1, "parents": ["y", "flag"]}, "note": "bernoulli_text", "flag": PRIOR},
    {
        "h": {"hidden": True, "states": ["a", "b"]},
        "height": {"type": "gaussian", "parents": ["h"]},
        "note": {"type": "text", "parents": ["h", "y"]},
    },
]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from(ESTIMATORS), st.sampled_from(VARIANTS))
@pytest.mark.filterwarnings("ignore:EM did not converge")
def test_no_step_lowers_the_objective(seed, estimator, nodes):
    steps, honest = [], em.expect

    def recorded(network, batches):
        steps.append((network, honest(network, batches)))
        return steps[-1][1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(em, "expect", recorded)
        keys = {"nodes": nodes, "estimator": estimator, "weight": "w", "em": {"iterations": 6, "restarts": 1}}
        bn.fit(partly_labelled(seed, 60), "y", **keys)
    pairs = [(old, new) for old, new in pairwise(steps) if new[0] is old[1].counted]
    assert len(pairs) >= 6
    for (before, old), (after, new) in pairs:
        # An estimator that backs off takes its prior from the counts, so both sides are held to the newer prior.
        moved = sum(
            (
                (after.nodes[name].table.pseudo_counts - node.table.pseudo_counts) * node.log_probabilities
            ).sum()
            for name, node in before.nodes.items()
            if node.has_states and node.estimator and node.estimator.backs_off
        )
        assert em.objective(after, new) >= em.objective(before, old) + moved - 1e-7


@pytest.mark.parametrize("nodes", VARIANTS)
def test_the_counts_are_a_fixed_point_of_an_e_step_by_hand(nodes, reloaded):
    rows = partly_labelled(rows=60)
    model = reloaded(bn.fit(rows, "y", nodes=nodes, weight="w", em=True))
    assert bn.verify(model, rows).passed
    assert {failure.route for failure in bn.verify(model, rows[1:]).failures} == {
        "counts, after one more step of EM"
    }


def test_a_fault_in_the_e_step_is_caught(monkeypatch):
    honest = em.family_marginals
    monkeypatch.setattr(
        em,
        "family_marginals",
        lambda network, seen, rows, weights, wanted: honest(network, seen, rows, weights**1.01, wanted),
    )
    assert not bn.verify(followed_up(), FOLLOW_UP).passed


def test_a_hidden_node_finds_the_mixture_that_scikit_learn_finds():
    from sklearn.mixture import GaussianMixture

    random = np.random.default_rng(0)
    numbers = np.concatenate([random.normal(0, 1, 300), random.normal(4, 0.5, 150), random.normal(9, 2, 200)])
    nodes = {"kind": {"hidden": True, "states": list("abc"), "estimator": "mle"}, "x": "gaussian"}
    model = bn.fit({"x": numbers}, "kind", nodes=nodes)
    peer = GaussianMixture(3, tol=1e-9, max_iter=2000, reg_covar=0, random_state=0).fit(numbers[:, None])
    assert model.log_likelihood({"x": numbers}) == approx(
        peer.score(numbers[:, None]) * len(numbers), rel=1e-6
    )
    assert sorted(model.cpd("x")["mean"]) == approx(sorted(peer.means_.ravel()), abs=0.01)
    assert model == bn.fit({"x": numbers}, "kind", nodes=nodes)
    assert model.predict({"x": [0, 4, 9]}).nunique() == 3


def test_a_hand_written_table_stays_and_shapes_the_others():
    nodes = {
        "state": {"hidden": True, "states": ["ill", "well"]},
        "test": {"states": ["pos", "neg"], "probabilities": {"ill": 0.9, "well": 0.1}},
    }
    model = bn.fit(FOLLOW_UP, "state", weight="people", estimator="mle", nodes=nodes)
    assert model.cpd("test")["pos"].tolist() == approx([0.9, 0.1])
    assert model.query()["ill"] == approx((0.18 - 0.1) / 0.8, abs=1e-4)


def test_unlabelled_messages_teach_words_that_no_labelled_one_has():
    rows = {
        "m": ["free cash", "see you", *["cash prize"] * 5, *["you lunch"] * 5],
        "y": ["spam", "ham", *[None] * 10],
    }
    for estimator in ("k2", "mle"):
        model = bn.fit(rows, "y", nodes={"m": "text"}, estimator=estimator, em=True)
        assert model.predict({"m": ["prize", "lunch"]}).tolist() == ["spam", "ham"]


@pytest.mark.slow
def test_the_log_likelihood_is_at_least_pyagrums(shared_data):
    import pyagrum

    truth = bn.load(shared_data / "networks" / "asia.bif.gz")
    rows = truth.sample(600, seed=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    graph = truth.to_networkx()
    nodes = {name: {"parents": list(graph.pred[name]), "states": truth.states(name)} for name in graph}
    ours = bn.fit(rows, nodes=nodes, estimator="mle", em=True)
    template = pyagrum.BayesNet()
    for name in graph:
        template.add(pyagrum.LabelizedVariable(name, name, list(truth.states(name))))
    template.addArcs(list(graph.edges))
    learner = pyagrum.BNLearner(rows.fillna("?"), template, ["?"])
    theirs = learner.useSmoothingPrior(1e-6).useEM(1e-6).learnParameters(template.dag())
    engine, total = pyagrum.LazyPropagation(theirs), 0.0
    for row in rows.to_dict("records"):
        engine.setEvidence({name: state for name, state in row.items() if isinstance(state, str)})
        total += np.log(engine.evidenceProbability())
    assert ours.log_likelihood(rows) >= total * 1.001


def test_it_says_when_it_stopped_short_and_is_verified_that_far():
    with pytest.warns(bn.DataWarning, match=r"did not converge in 2 steps.*iterations: 10"):
        model = followed_up(em={"iterations": 2})
    assert bn.verify(model, FOLLOW_UP).passed


def test_a_large_file_is_read_once_for_each_step(tmp_path, monkeypatch):
    rows = partly_labelled(rows=600).drop(columns=["size", "note"])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    keys = {"nodes": {"height": "gaussian"}, "weight": "w", "em": True}
    whole, steps, passes, batches = (
        bn.fit(tmp_path / "rows.csv", "y", **keys),
        [],
        [],
        training_rows.TrainingRows.batches,
    )
    monkeypatch.setattr(batching, "BATCH_CELLS", 1200)
    monkeypatch.setattr(training_rows, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(em, "_KEPT_CELLS", 10)
    monkeypatch.setattr(
        training_rows.TrainingRows, "batches", lambda *given: passes.append(given[1:]) or batches(*given)
    )
    honest = em.expect
    monkeypatch.setattr(em, "expect", lambda network, rows: steps.append(type(rows)) or honest(network, rows))
    streamed = bn.fit(tmp_path / "rows.csv", "y", **keys)
    assert passes.count(("Reading",)) == 1 + steps.count(em.RowsForEm) > 3
    assert streamed.cpd("height").to_numpy() == approx(whole.cpd("height").to_numpy(), rel=1e-4)


def test_update_adds_one_steps_expected_counts_and_forget_refuses(reloaded):
    model = reloaded(followed_up())
    more = pd.DataFrame({"state": [None, "ill"], "test": ["pos", None], "people": [100, 10]})
    updated = bn.update(model, more)
    # Half of the positive tests are ill, and nine in ten of the ill test positive.
    assert network_of(updated).nodes["test"].counts == approx(np.array([[11, 149], [810, 140]]), abs=0.1)
    assert "no fixed point" in " ".join(bn.verify(updated, FOLLOW_UP).not_covered)
    with pytest.raises(bn.DefinitionError, match="no row can be taken back exactly"):
        bn.forget(model, FOLLOW_UP)


def test_update_takes_a_new_state_without_smoothing():
    updated = bn.update(followed_up(), pd.DataFrame({"state": [None], "test": ["unclear"], "people": [1000]}))
    assert updated.query(target="test")["unclear"] == approx(0.5)


def test_rows_that_hand_written_zeros_rule_out_are_named():
    nodes = {"test": {"states": ["pos", "neg"], "probabilities": {"ill": 1, "well": 0.1}}}
    with pytest.warns(bn.DataWarning, match="1 of the rows left out"):
        followed_up(nodes=nodes)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"nodes": {"h": {"hidden": True}}}, "List its `states`"),
        ({"nodes": {"h": {"hidden": True, "states": [1, 2]}}, "em": False}, "only EM can learn the hidden h"),
        ({"discriminative": True}, "Choose one"),
        ({"em": {"restarts": 0}}, "whole number from 1 up"),
    ],
)
def test_settings_that_cannot_work_are_refused(keys, message):
    with pytest.raises(bn.DefinitionError, match=message):
        followed_up(**keys)


def test_the_flag_works_in_fit_and_in_cross_validation(run, tmp_path):
    table = tmp_path / "rows.csv"
    FOLLOW_UP.loc[FOLLOW_UP.index.repeat(FOLLOW_UP["people"]), ["state", "test"]].to_csv(table, index=False)
    fitted = run("fit", table, "--label", "state", "--em", "--estimator", "mle", "-o", tmp_path / "m.yaml")
    assert (fitted.err, bn.load(tmp_path / "m.yaml").query()["ill"]) == ("", approx(0.1, abs=1e-4))
    scored = run("evaluate", table, "--label", "state", "--em", "--folds", 2)
    assert "262 rows" in scored.out
    assert "left out" not in scored.err
