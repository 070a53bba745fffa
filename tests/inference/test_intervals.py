"""Credible intervals, against the Beta distribution and for coverage on sampled networks."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.network.tables.dirichlet import drawn_sums
from tests.examples import hand_written, mixed_table

ROWS = pd.DataFrame({"y": list("pppppppqqq"), "x": list("uuuuuvwuww")})


def interval(model, evidence=None, target=None, level=0.95):
    return model.query(evidence, target=target, engine="compiled").interval(level)


@pytest.mark.parametrize(
    ("keys", "evidence", "target", "state", "beta"),
    [
        ({}, {}, "y", "q", (4, 8)),
        ({}, {"y": "p"}, "x", "u", (6, 4)),
        ({"estimator": "mle"}, {}, "y", "q", (3, 7)),
        # BDeu is one Dirichlet over the joint table, so Bayes' rule gives a Beta too.
        ({"estimator": {"name": "bdeu", "equivalent_sample_size": 6}}, {"x": "w"}, "y", "q", (3, 2)),
        ({"nodes": {"y": {"probabilities": {"p": 0.9, "q": 0.1}, "strength": 20}}}, {}, "y", "q", (5, 25)),
    ],
)
def test_it_is_the_beta_interval_where_that_is_exact(keys, evidence, target, state, beta):
    found = interval(bn.fit(ROWS, "y", **keys), evidence, target, 0.9)
    assert found[state] == pytest.approx(stats.beta(*beta).interval(0.9), abs=0.006)


def test_a_count_of_zero_is_not_certainty():
    found = interval(bn.fit(ROWS, "y", estimator="mle"), {"y": "q"}, "x")
    assert found["v"] == pytest.approx((0, stats.beta(0.5, 3).ppf(0.975)), abs=0.015)


def test_hand_written_tables_count_as_certain_and_it_says_so(models):
    found = interval(bn.load(models / "socrative.yaml"), {"Socrative": "yes"})
    assert found["Phone"] == pytest.approx((0.375, 0.375))
    assert "The hand-written tables of Owner, Socrative count as certain." in repr(found)


def test_it_is_the_same_each_time_and_from_either_engine():
    model = bn.fit(ROWS, "y")
    assert model.query({"x": "u"}).interval() == interval(model, {"x": "u"})


def test_a_tuned_model_and_a_wrong_level_are_refused():
    with holding_warnings(), pytest.raises(bn.Error, match="tuned.*discriminative: false"):
        interval(bn.fit(mixed_table().drop(columns="note"), "y", discriminative=True))
    with pytest.raises(bn.Error, match="between 0 and 1"):
        interval(bn.fit(ROWS, "y"), level=95)


def test_counts_from_em_come_with_a_warning():
    with pytest.warns(bn.DataWarning, match="too narrow"):
        interval(bn.fit(ROWS.mask(np.eye(10, 2, dtype=bool)), "y", em=True))


def sampled_leaf(kind, random):
    """The keys of a leaf with drawn numbers, and some evidence on it."""
    if kind == "gaussian":
        return {
            "normal": {state: {"mean": random.normal(), "sd": 0.5 + random.random()} for state in "ab"}
        }, 0.7
    words = ["aa", "bb", "cc", "dd"]
    rows = random.random((2, 4)) if kind == "bernoulli_text" else random.dirichlet(np.ones(4), 2)
    return {"states": words, "probabilities": dict(zip("ab", rows.tolist(), strict=True))}, "aa bb bb"


@pytest.mark.parametrize("kind", ["gaussian", "text", "bernoulli_text"])
def test_it_covers_the_true_answer_as_often_as_it_says(kind, monkeypatch):
    monkeypatch.setattr("bnclassify.inference.credible_intervals._CELLS_IN_ALL", 0)
    random, covered = np.random.default_rng(0), []
    for seed in range(100):
        leaf, value = sampled_leaf(kind, random)
        graph = {"y": [], "m": ["y"], "z": ["m"]}
        rows = {name: random.dirichlet([1, 1], 2).tolist() for name in graph}
        nodes = {name: {"parents": parents, "states": ["a", "b"]} for name, parents in graph.items()}
        tables = {
            name: dict(zip("ab", own, strict=True)) if graph[name] else own[0] for name, own in rows.items()
        }
        nodes["x"] = {"type": kind, "parents": ["y"]} | (
            {"states": leaf["states"]} if "states" in leaf else {}
        )
        written = {name: nodes[name] | {"probabilities": tables[name]} for name in graph}
        true = hand_written(written | {"x": nodes["x"] | leaf}, "y")
        sample = true.sample(80, seed)
        with holding_warnings():
            fitted = bn.fit(sample.assign(x=sample["x"].replace("", "none")), "y", nodes=nodes)
            low, high = interval(fitted, {"z": "a", "x": value}, level=0.8)["a"]
            covered.append(low <= true.query({"z": "a", "x": value}, engine="compiled")["a"] <= high)
    assert 0.68 <= np.mean(covered) <= 0.92  # three standard errors


def test_the_command_prints_it(run, tmp_path):
    bn.save(bn.fit(ROWS, "y"), tmp_path / "m.yaml")
    arguments = ("query", tmp_path / "m.yaml", "--interval", "--engine", "compiled")
    assert "95% credible interval" in run(*arguments).out
    found = json.loads(run(*arguments, "--json").out)["interval"]["q"]
    assert found == pytest.approx(stats.beta(4, 8).interval(0.95), abs=0.006)


def test_the_sum_over_many_absent_words_has_the_quantiles_of_drawing_every_one():
    random = np.random.default_rng(0)
    pairs = np.column_stack([np.full(600, 300.0), random.zipf(2, 600).clip(max=200)])
    every = np.log(random.beta(*pairs.T, size=(8000, 600))).sum(axis=1)
    found = drawn_sums(pairs, False, 8000, random)
    levels = [0.025, 0.5, 0.975]
    assert np.quantile(found, levels) == pytest.approx(np.quantile(every, levels), abs=0.12 * every.std())


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize(("weight", "times"), [(1000, 1), (1, 5), (0.05, 1)])
def test_weights_and_copies_do_not_narrow_an_interval(weight, times):
    rows = pd.DataFrame({"y": list("pppq") * 10, "x": np.arange(40) / 7, "note": "red", "w": weight})
    nodes = {"x": "gaussian", "note": "bernoulli_text"}
    model = bn.fit(pd.concat([rows] * times), "y", weight="w", estimator="k2", nodes=nodes)
    assert interval(model)["p"] == pytest.approx(stats.beta(31, 11).interval(0.95), abs=0.005)
    low, high = interval(model, {"x": 1, "note": "red"})["p"]
    assert low <= model.query({"x": 1, "note": "red"})["p"] <= high
    assert high - low > 0.25
