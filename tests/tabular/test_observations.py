"""A copy of a row, or a weight on it, is no fresh evidence, unless the table's rows recur by chance."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.model_selection import StratifiedKFold

import bnclassify as bn
from bnclassify.model import network_of
from bnclassify.tabular.observations import observations_in

pytestmark = pytest.mark.filterwarnings("ignore:.* left out:bnclassify.errors.DataWarning")


def measured(rows=400, seed=0):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.35
    signal = random.normal(y, 1)
    return pd.DataFrame(
        {
            "signal": signal,
            "echo": signal + random.normal(0, 0.2, rows),
            "noise": random.normal(size=rows),
            "count": random.poisson(3 + y),
            "asked": np.where(random.random(rows) < 0.1 + 0.3 * y, np.nan, random.normal(size=rows)),
            "y": np.where(y, "bad", "good"),
        }
    )


def shape(model):
    return {name: (model.states(name), model.parents(name)) for name in model.nodes}


def test_each_labels_rows_sum_to_its_distinct_rows_and_keep_their_proportions():
    values = np.append(np.arange(30) + 0.5, [0.5, 0.5])
    labels = np.array([0] * 10 + [1] * 20 + [0, 0])
    found = observations_in([values], labels, np.where(labels == 1, 7.0, 1.0))
    assert not found.recur_by_chance
    assert found.weights == approx([3 * 10 / 12] + [10 / 12] * 9 + [1] * 20 + [0, 0])
    assert found.factors[:2] == approx([10 / 12, 1 / 7])
    assert found.groups[-1] == found.groups[-2] == found.groups[0]
    assert len(set(found.groups)) == 30


@pytest.mark.parametrize("sizes", [(2,), (3, 3, 4), (60,), (6, 6, 6, 6), (500,)])
def test_rows_of_a_few_columns_of_few_values_are_each_an_observation(sizes):
    random = np.random.default_rng(0)
    columns = [random.integers(0, size, 20_000) for size in sizes]
    assert observations_in(columns, random.integers(0, 2, 20_000), None).total == 20_000


def test_a_table_of_counts_is_worth_their_sum_and_a_survey_its_rows():
    codes, labels = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    assert observations_in([codes], labels, np.array([700.0, 300, 100, 900])).total == 2000
    survey = [np.tile(codes, 50)], np.tile(labels, 50)
    assert [observations_in(*survey, np.full(200, weight)).total for weight in (0.005, 3, 1000)] == approx(
        [200, 600, 200]
    )
    totals = [observations_in(*survey, np.full(200, weight)).total for weight in np.geomspace(0.5, 1000, 400)]
    assert np.abs(np.diff(np.log(totals))).max() < 0.1  # nothing jumps


def survey(rows=800):
    """Answers of a few values that say nothing of the label, with weights near 60 to two decimals."""
    random = np.random.default_rng(1)
    answers = {name: random.integers(0, size, rows) for name, size in zip("abcd", (3, 2, 4, 2), strict=True)}
    return pd.DataFrame(answers).assign(
        y=random.random(rows) < 0.3, w=random.lognormal(4, 0.5, rows).round(2)
    )


@pytest.mark.parametrize("rows", [100, 800])
def test_weights_with_all_manner_of_fractions_are_no_counts(rows):
    table = survey(rows)
    cells, weights = (
        ([table[name].to_numpy() for name in "abcd"], table["y"].to_numpy(int)),
        table["w"].to_numpy(),
    )
    assert observations_in(*cells, weights).total == approx(rows)
    assert observations_in(*cells, weights.round() + 0.001).total == approx(weights.round().sum(), rel=1e-4)


@pytest.mark.parametrize("mean", [0.5, 1, 60])
def test_a_row_of_a_survey_falls_in_one_fold(mean):
    table = survey().assign(w=lambda rows: rows["w"] * mean / rows["w"].mean())
    whole_rows = StratifiedKFold(5, shuffle=True, random_state=0)
    found, expected = (
        bn.cross_validate(table, "y", weight="w", structure="tan", folds=folds, seed=0)
        for folds in (5, whole_rows)
    )
    assert found.log_loss == approx(expected.log_loss)
    # Mann and Whitney's variance for 240 rows against 560 is 801 / (12 × 240 × 560).
    assert np.ptp(found.auc_interval) == approx(2 * 1.96 * (801 / (12 * 240 * 560)) ** 0.5, rel=0.1)


@pytest.mark.parametrize(
    ("decimals", "reading"), [(0, "are taken for counts"), (2, "are not taken for counts")]
)
def test_the_account_says_whether_the_weights_were_taken_for_counts(decimals, reading, run, tmp_path):
    survey().round(decimals).to_csv(path := tmp_path / "rows.csv", index=False)
    assert reading in run("fit", path, "--label", "y", "--weight", "w", "-o", tmp_path / "m.yaml").out


def test_counts_can_be_declared(reloaded):
    rows = measured(100).assign(n=30)
    plain, counted = (
        bn.fit(rows, "y", weight=one, estimator="k2") for one in ("n", {"column": "n", "counts": True})
    )
    assert len(plain.states("noise")) == 1
    assert len(counted.states("noise")) > 10
    assert network_of(reloaded(counted)).weight_counts
    with pytest.raises(bn.DefinitionError, match="the weight needs its column"):
        bn.fit(rows, "y", weight={"counts": True})


def test_a_heavy_row_that_has_both_labels_is_shared_among_the_folds():
    values = np.append(np.arange(1000) + 0.5, np.zeros(100))
    found = observations_in([values], np.arange(1100) % 2, None)
    assert found.weights[1000:].sum() == approx(100 * 501 / 550)
    assert len(set(found.groups[1000:])) == 2 * round(50 * 501 / 550)


def test_helocs_blank_rows_still_count_for_over_five_hundred(shared_data):
    rows = pd.read_csv(shared_data / "practice" / "heloc.csv.gz")
    labels, cells = pd.factorize(rows.pop("class"))[0], [rows[name].to_numpy() for name in rows]
    assert 500 < observations_in(cells, labels, None).weights[rows.isna().all(axis=1)].sum() <= 588


@settings(max_examples=12)
@given(
    st.integers(0, 999),
    st.sampled_from([40, 150, 700]),
    st.sampled_from(["naive_bayes", "tan", "scorecard"]),
    st.integers(2, 20),
    st.floats(0.3, 1e5),
)
def test_repeating_every_row_or_scaling_the_weights_changes_no_bin_and_no_feature(
    seed, rows, structure, times, scale
):
    table = measured(rows, seed).assign(line=range(rows))
    uneven = np.random.default_rng(seed).uniform(0.8, 3, rows)

    def fitted(rows, weight=None):
        return shape(bn.fit(rows, "y", structure=structure, weight=weight))

    assert fitted(pd.concat([table] * times)) == fitted(table) == fitted(table.assign(w=scale), "w")
    assert fitted(table.assign(w=uneven * scale), "w") == fitted(table.assign(w=uneven), "w")


def test_copies_that_were_numbered_anew_are_copies():
    rows = measured()
    assert shape(bn.fit(pd.concat([rows] * 5).assign(id=range(2000)), "y")) == shape(bn.fit(rows, "y"))


def test_a_reference_that_predicts_nothing_hides_no_copies():
    rows = measured()
    copies = pd.concat([rows] * 5).assign(ref=np.random.default_rng(0).choice(10**6, 2000, replace=False))
    assert shape(bn.fit(copies, "y")) == shape(bn.fit(rows, "y"))
    with_ref, without = (bn.cross_validate(table, "y") for table in (copies, copies.drop(columns="ref")))
    assert with_ref.log_loss == approx(without.log_loss)
    assert with_ref.auc_interval == approx(without.auc_interval)


def test_heavy_rows_do_not_cut_noise_into_bins(run, tmp_path):
    rows = measured()[["signal", "noise", "y"]]
    rows.to_csv(tmp_path / "plain.csv", index=False)
    rows.assign(w=1000.5).to_csv(tmp_path / "heavy.csv", index=False)
    plain = run("fit", tmp_path / "plain.csv", "--label", "y", "-o", tmp_path / "m.yaml").out
    heavy = run("fit", tmp_path / "heavy.csv", "--label", "y", "--weight", "w", "-o", tmp_path / "m.yaml").out
    assert bn.load(tmp_path / "m.yaml").states("noise") == ("any",)
    assert "away" not in heavy
    losses = [float(said.split("Log loss ")[1].split()[0]) for said in (plain, heavy)]
    assert losses[1] == approx(losses[0], abs=0.01)


def test_weights_that_sum_to_one_find_the_same_gaps_and_get_a_warning():
    with pytest.warns(bn.DataWarning, match="the weights in w sum to only 1, so the smoothing swamps them"):
        model = bn.fit(measured().assign(w=1 / 400), "y", weight="w")
    assert model.states("asked")[-1] == "(missing)"
    bn.fit(measured().assign(w=1 / 400), "y", weight="w", estimator="mle")


def test_weights_by_label_give_one_card_with_the_odds_that_they_imply():
    rows = measured(1500)
    plain, twenty, more = (
        bn.fit(rows.assign(w=np.where(rows.y == "good", weight, 1)), "y", weight="w", structure="scorecard")
        for weight in (1, 20, 20.001)
    )
    assert shape(plain) == shape(twenty) == shape(more)
    odds = [one.predict_proba(rows).eval("bad / good") for one in (plain, twenty)]
    assert (odds[0] / odds[1]).to_numpy() == approx(20, rel=2 ** (1 / 20) - 1)  # to a point


def test_the_rarest_label_by_weight_is_positive():
    rows = measured().replace({"y": {"bad": "left", "good": "stayed"}})
    card = bn.fit(rows.assign(w=np.where(rows.y == "left", 10, 1)), "y", weight="w", structure="scorecard")
    assert network_of(card).positive == "stayed"


def test_the_estimator_counts_a_weighted_row_once():
    rows = measured()
    weighted = bn.BayesianNetworkClassifier().fit(rows.drop(columns="y"), rows["y"], np.full(400, 1000.5))
    assert shape(weighted.model_) == shape(bn.fit(rows, "y"))


def test_a_model_records_what_its_rows_weighed_through_update_and_merge(reloaded):
    early, late = measured(300).assign(w=10), measured(100, seed=1).assign(w=50)
    nodes = {"signal": {"edges": [0.5]}}
    first, second = (
        reloaded(bn.fit(one, "y", weight="w", features=["signal"], nodes=nodes)) for one in (early, late)
    )
    for model in (bn.update(first, late), bn.merge(first, second)):
        assert vars(network_of(reloaded(model)).row_weights) == {"mean": (3000 + 5000) / 400, "heaviest": 50}
    assert network_of(bn.fit(measured(), "y")).row_weights is None


@pytest.mark.parametrize("way", ["frame", "file"])
def test_a_table_of_counts_is_cross_validated_as_its_rows_would_be(way, tmp_path):
    counts = pd.DataFrame({"x": list("uuvv"), "y": ["bad", "good"] * 2, "n": [700, 300, 100, 900]})
    counts.to_csv(tmp_path / "counts.csv", index=False)
    scores = bn.cross_validate(counts if way == "frame" else tmp_path / "counts.csv", "y", weight="n", by="x")
    entropy = -(0.7 * np.log(0.7) + 0.3 * np.log(0.3) + 0.1 * np.log(0.1) + 0.9 * np.log(0.9)) / 2
    assert scores.log_loss == approx(entropy, abs=0.003)
    assert scores.confusion.to_numpy().tolist() == [[700, 100], [300, 900]]
    assert (scores.rows, scores.groups["rows"].tolist()) == (4, [2, 2])


def test_no_period_is_scored_by_a_fit_to_its_own_copies():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "shop": random.integers(0, 150, 300).astype(str),
            "z": random.normal(size=300),
            "y": random.random(300) < 0.5,
        }
    )
    rows = pd.concat([rows] * 2).assign(shop=lambda rows: "s" + rows["shop"], t=random.integers(0, 4, 600))
    assert bn.cross_validate(rows, "y", time="t", estimator="k2").auc < 0.6  # the label is noise


@pytest.mark.filterwarnings("ignore:No AUC where doctor")
@pytest.mark.parametrize("times", [12, "some"])
def test_copies_of_one_row_do_not_put_its_name_on_a_page(times, tmp_path):
    rows = measured(600).assign(doctor=["SECRET"] + ["Ames", "Boyd"] * 299 + ["Ames"])
    alike = rows[rows["y"] == rows["y"][0]]
    rows = pd.concat([rows] * 12 if times == 12 else [rows, *[alike] * 20])
    model = bn.fit(rows, "y", estimator="k2")
    bn.report(model, rows, tmp_path / "report.html", by="doctor")
    bn.explore(model, tmp_path / "page.html")
    for page in ("report.html", "page.html"):
        text = (tmp_path / page).read_text(encoding="utf-8")
        assert "Ames" in text
        assert "SECRET" not in text


@pytest.fixture(scope="module")
def credit(shared_data):
    rows = pd.read_csv(shared_data / "tables" / "credit-g.csv.gz")
    return rows[:700], rows[700:]


def test_auto_is_the_same_with_every_row_twice(credit):
    once, twice = (
        bn.fit(rows, "class", structure="auto") for rows in (credit[0], pd.concat([credit[0]] * 2))
    )
    assert network_of(twice).selection.log_loss == approx(network_of(once).selection.log_loss, abs=0.002)
    assert bn.evaluate(twice, credit[1]).log_loss == approx(bn.evaluate(once, credit[1]).log_loss, abs=0.002)
    assert bn.evaluate(twice, credit[1]).log_loss < 0.49


def test_some_copies_do_no_harm(credit):
    train, test = credit
    some, rarer = pd.concat([train, train[:210]]), pd.concat([train, train[train["class"] == "bad"]])
    assert bn.evaluate(bn.fit(some, "class", structure="auto"), test).log_loss < 0.505
    assert bn.evaluate(bn.fit(rarer, "class", structure="auto"), test).auc > 0.8
    assert bn.evaluate(bn.fit(pd.concat([train] * 20), "class"), test).log_loss < 0.53


@pytest.mark.parametrize("extra", [0, 0.5])
def test_survey_weights_do_not_make_auto_overfit(shared_data, extra):
    rows = pd.read_csv(shared_data / "tables" / "adult.csv.gz", nrows=8000)
    rows["fnlwgt"] += extra
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bn.DataWarning)
        model = bn.fit(rows[:3000], "class", weight="fnlwgt", structure="auto")
        assert bn.evaluate(model, rows[3000:]).log_loss < 0.32
