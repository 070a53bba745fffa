"""Default Naive Bayes leaves out what it would count twice."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnclassify as bn

DROPPED = "left out: Naive Bayes does better on rows left out with fewer columns"


def echoed(rows=1000, seed=0):
    """Two independent hints that are each right 7 times in 10, and five near copies of the first."""
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.5
    first, second = (y ^ (random.random(rows) < 0.3) for _ in range(2))
    echoes = {f"echo{at}": first ^ (random.random(rows) < 0.03) for at in range(5)}
    return pd.DataFrame({"first": first, "second": second, **echoes, "y": y})


@pytest.mark.parametrize("rows", [1000, 30_000, 250_000])
def test_near_copies_are_dropped_and_the_answer_is_the_true_one(rows):
    with pytest.warns(bn.DataWarning, match=DROPPED):
        model = bn.fit(echoed(rows), "y")
    assert len(model.features) == 2
    assert "second" in model.features
    every = dict.fromkeys(echoed().columns[:-1], True)
    assert model.query(every)[True] == approx(0.7**2 / (0.7**2 + 0.3**2), abs=0.04)
    assert bn.verify(model).passed


@pytest.mark.parametrize("rows", [60_000, 400_000])
def test_a_rare_label_in_a_long_table_is_not_overlooked(rows):
    random = np.random.default_rng(0)
    y = random.random(rows) < 0.002
    hint = y ^ (random.random(rows) < 0.1)
    echoes = {f"echo{at}": hint ^ (random.random(rows) < 0.01) for at in range(4)}
    with pytest.warns(bn.DataWarning, match=DROPPED):
        assert len(bn.fit(pd.DataFrame(echoes).astype("category").assign(y=y.astype(int)), "y").features) == 1


def test_what_is_left_is_naive_bayes_as_counted():
    with pytest.warns(bn.DataWarning, match=DROPPED):
        model = bn.fit(echoed(), "y")
    listed = bn.fit(echoed(), "y", features=model.features)
    assert all(model.cpd(name).equals(listed.cpd(name)) for name in listed.nodes)


@pytest.mark.parametrize(
    "keywords",
    [
        {"estimator": "k2"},
        {"features": list(echoed().columns[:-1])},
        {"nodes": {"y": {"estimator": "mle"}}},
        {"structure": "tan"},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_a_textbooks_settings_keep_every_column(keywords):
    assert len(bn.fit(echoed(), "y", **keywords).features) == 7


def test_a_table_of_under_a_hundred_rows_keeps_every_column():
    assert len(bn.fit(echoed(99), "y").features) == 7


def test_a_named_column_stays_and_its_copies_go():
    with pytest.warns(bn.DataWarning, match=DROPPED):
        assert bn.fit(echoed(), "y", nodes={"echo3": {}}).features == ("second", "echo3")


@pytest.mark.parametrize("seed", range(5))
def test_weak_independent_features_all_stay(seed):
    random = np.random.default_rng(seed)
    y = random.random(400) < 0.5
    rows = pd.DataFrame({f"x{at}": y ^ (random.random(400) < 0.44) for at in range(6)})
    assert len(bn.fit(rows.assign(y=y), "y").features) == 6


def test_merge_leaves_out_what_either_fit_did():
    with pytest.warns(bn.DataWarning, match=DROPPED):
        pruned = bn.fit(echoed(), "y")
    with pytest.warns(bn.DataWarning, match="left out: the fit of one model did not count it"):
        merged = bn.merge(bn.fit(echoed(90, seed=1), "y"), pruned)
    assert merged == bn.update(pruned, echoed(90, seed=1))


def held_out(rows, label):
    rows = rows.sample(frac=1, random_state=0)[:6000]
    train, test = rows[len(rows) // 3 :], rows[: len(rows) // 3]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bn.DataWarning)
        test = test[test[label].isin(train[label])]
        answers = bn.fit(train, label).predict_proba(test)
    of_truth = answers.to_numpy()[np.arange(len(test)), answers.columns.get_indexer(test[label])]
    return -np.log(of_truth), -np.log(
        train[label].value_counts(normalize=True).reindex(test[label]).to_numpy()
    )


def test_the_titanic_is_well_under_the_baseline(shared_data):
    losses, _ = held_out(pd.read_csv(shared_data / "raw" / "titanic.csv").drop(columns="alive"), "survived")
    assert losses.mean() < 0.55


def test_no_public_table_is_worse_than_the_baseline_beyond_chance(shared_data):
    worse = []
    for path in [*shared_data.glob("practice/*.gz"), *shared_data.glob("tables/*.gz")]:
        excess = np.subtract(*held_out(pd.read_csv(path), "class"))
        worse += [path.name] if excess.mean() > 2 * excess.std() / len(excess) ** 0.5 else []
    assert worse == []
