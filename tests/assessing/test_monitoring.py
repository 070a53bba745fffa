import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnclassify as bn
from bnclassify.assessing.drift import _g_test
from tests.assessing.loans import COSTS, in_batches, loans

ROWS = loans(3000).drop(columns="region")
MODEL = bn.fit(ROWS, "y", costs=COSTS, nodes={"debt": {"edges": [25, 35]}})
LATER = loans(seed=1)


def psi(before, now):
    p, q = (pd.Series(cells).value_counts(normalize=True, dropna=False) for cells in (before, now))
    return stats.entropy(p, q[p.index]) + stats.entropy(q[p.index], p)


def by_node(*arguments, **keywords):
    return bn.monitor(*arguments, **keywords).to_frame().set_index("node")


def with_gaps(rows, share, seed, columns=("debt", "home")):
    is_gap = np.random.default_rng(seed).random(len(rows)) < share
    return rows.assign(**{name: rows[name].mask(is_gap) for name in columns})


@pytest.mark.parametrize("missing", ["state", "unknown"])
def test_the_index_is_jeffreys_divergence_with_the_gaps_as_a_cell(missing, monkeypatch, tmp_path):
    before, now = with_gaps(ROWS, 0.1, 0), with_gaps(LATER, 0.5, 1).assign(debt=LATER["debt"] + 1)
    model = bn.fit(before, "y", nodes={"debt": {"edges": [25, 35]}, "home": {"missing": missing}})
    found = by_node(model, in_batches(monkeypatch, now.drop(columns="y"), tmp_path / "now.csv"))
    assert found.loc["home", "psi"] == approx(psi(before["home"].fillna("-"), now["home"].fillna("-")))
    assert found.loc["late", "psi"] == approx(psi(before["late"], now["late"]))
    assert found.loc["home", ["gaps", "gaps_before"]].tolist() == approx(
        [rows["home"].isna().mean() for rows in (now, before)]
    )
    assert found["drifted"].to_dict() == {"debt": True, "home": True, "late": False}


def test_an_empty_cell_gets_half_a_row_and_unseen_values_are_a_cell():
    model = bn.fit({"x": ["a", "b"] * 50, "y": ["p", "p", "q", "q"] * 25}, "y")
    found = bn.monitor(model, {"x": ["a"] * 20 + ["c"] * 20})
    # a keeps its half. b goes from 1/2 to half a row of 40, and the unseen from half a row of 100 to 1/2.
    expected = (1 / 80 - 1 / 2) * np.log(1 / 40) + (1 / 2 - 1 / 200) * np.log(100)
    assert found.to_frame().loc[0, ["psi", "unseen", "gaps"]].tolist() == approx([expected, 0.5, 0])
    assert "x: 50.0% of rows have a value never seen, against 0.0% in training." in str(found)
    assert found.unseen_values == {"x": {"c": 20}}


def test_the_test_of_chance_is_scipys_g_test():
    table = np.array([[30.0, 0, 200, 300, 470], [9, 0, 30, 20, 41]])
    expected = stats.chi2_contingency(np.delete(table, 1, axis=1), lambda_="log-likelihood")
    assert _g_test(*table) == approx((expected.statistic, expected.dof))


def test_an_empty_column_other_units_and_unseen_numbers_are_caught_in_sixty_rows():
    rows = LATER[:60]
    assert "debt: 100.0% of rows have a gap, against 0.0% in training" in str(
        bn.monitor(MODEL, rows.assign(debt=None))
    )
    assert "debt: 100.0% of rows are >35" in str(bn.monitor(MODEL, rows.assign(debt=rows["debt"] * 100)))
    assert by_node(MODEL, rows.assign(late=99)).loc["late", ["unseen", "drifted"]].tolist() == [1, True]
    with pytest.warns(bn.DataWarning, match="no column for debt"):
        assert not bn.monitor(MODEL, rows.drop(columns="debt")).passed


def test_ordinary_small_batches_raise_no_alarm_though_their_index_is_high():
    def shops(rows, seed):
        return rows.assign(shop=np.random.default_rng(seed).zipf(1.4, len(rows)).astype(str) + "x")

    model = bn.fit(shops(ROWS, 0), "y", nodes={"shop": {"type": "categorical"}, "debt": {"bins": 20}})
    results = [bn.monitor(model, shops(loans(60, seed), seed).drop(columns="y")) for seed in range(1, 41)]
    assert all(result.passed and result.features["psi"].max() > 0.25 for result in results)


def test_a_column_of_mostly_rare_values_drifts_only_past_the_unseen_ones_that_chance_brings():
    def shops(rows, seed, first=0):
        return rows.assign(
            shop=(first + np.random.default_rng(seed).integers(0, 4000, len(rows))).astype(str) + "x"
        )

    before = shops(ROWS, 0)
    model = bn.fit(before, "y", nodes={"shop": {"type": "categorical"}})
    assert all(
        bn.monitor(model, rows).passed for rows in (shops(LATER, 1), shops(LATER[:60], 2), before[:300])
    )
    assert not bn.monitor(model, shops(LATER[:200], 3, first=4000)).passed


def test_a_small_shift_in_many_rows_is_no_drift():
    rows = loans(30_000, 2)
    assert bn.monitor(MODEL, rows.assign(debt=rows["debt"] + 2)).passed


@pytest.mark.filterwarnings("ignore:some tables use only")
def test_a_table_that_counts_only_rows_with_its_parent_is_compared_like_for_like():
    def gappy(rows, seed):  # debt is missing mostly for renters, and together with late
        is_gap = np.random.default_rng(seed).random(len(rows)) < np.where(rows["home"] == "rents", 0.9, 0.05)
        return rows.assign(debt=rows["debt"].mask(is_gap), late=rows["late"].mask(is_gap))

    parents = {"debt": ["y"], "home": ["y", "debt"], "late": ["y", "home"]}
    nodes = {name: {"parents": names, "missing": "unknown"} for name, names in parents.items()}
    before, now = gappy(ROWS, 0), gappy(LATER, 1)
    model = bn.fit(before, "y", nodes=nodes)
    found = by_node(model, before)
    assert found["psi"].tolist() == approx([0, 0, 0], abs=1e-12)
    assert found["gaps_before"].to_dict() == approx(before.drop(columns="y").isna().mean().to_dict())
    assert bn.monitor(model, now).passed
    assert by_node(model, now.assign(home=now["home"].replace("owns", "pays"))).loc["home", "drifted"]
    assert by_node(model, now.assign(home=None)).loc["home", "drifted"]
    assert by_node(model, now, reference=before).loc["home", "psi"] == approx(
        psi(before["home"], now["home"])
    )


@pytest.mark.filterwarnings("ignore:some tables use only")
def test_a_parent_that_goes_missing_is_blamed_and_its_child_is_not():
    nodes = {"home": {"parents": ["y", "debt"]}, "debt": {"missing": "unknown"}}
    model = bn.fit(with_gaps(ROWS, 0.2, 0, ["debt"]), "y", nodes=nodes)
    assert by_node(model, LATER.assign(debt=None))["drifted"].to_dict() == {
        "debt": True,
        "home": False,
        "late": False,
    }


def test_each_period_is_checked_alone():
    rows = LATER.assign(month=np.repeat([f"2024-{month:02d}" for month in range(1, 16)], 100))
    rows.loc[rows["month"] == "2024-03", "debt"] += 15
    rows["month"] = rows["month"].str.replace("2024-1", "2025-0").replace("2025-00", "2024-10")
    found = bn.monitor(MODEL, rows, by="month")
    assert not found.passed
    assert not found.features["drifted"].any()
    assert found.to_frame().query("drifted")[["month", "node"]].to_numpy().tolist() == [["2024-03", "debt"]]
    assert "2024-03, debt: " in str(found)
    assert bn.monitor(MODEL, LATER, by="late").to_frame()["node"].nunique() == 2


def test_a_reference_adds_the_index_of_the_scores_deciles_and_labels_add_the_observed_rate():
    model = bn.fit(ROWS, "y", costs=COSTS, nodes={"debt": {"type": "gaussian"}})
    earlier = ROWS.assign(debt=ROWS["debt"] + np.random.default_rng(0).random(len(ROWS)) / 10)
    now = LATER.assign(debt=LATER["debt"] + 8, y=LATER["y"].mask(LATER.index >= 1000))
    before, risk = (model.predict_proba(rows)["bad"] for rows in (earlier, now))
    edges = np.quantile(before, np.arange(1, 10) / 10, method="midpoint")
    found = bn.monitor(model, now, reference=earlier)
    assert found.score_psi == approx(psi(np.searchsorted(edges, before), np.searchsorted(edges, risk)))
    assert found.outcomes.loc["(all)"].to_dict() == approx(
        {
            "rows": 1500,
            "predicted": risk.mean(),
            "labelled": 1000,
            "expected": risk[:1000].mean(),
            "observed": (now["y"][:1000] == "bad").mean(),
            "approve": (risk < 1 / 6).mean(),
            "decline": (risk > 1 / 6).mean(),
        }
    )


def test_a_gaussian_is_held_to_its_mean_and_its_deciles():
    model = bn.fit(ROWS, "y", nodes={"debt": {"type": "gaussian"}})
    now = LATER.assign(debt=LATER["debt"] + 6)
    found = by_node(model, now).loc["debt"]
    assert found["psi"] == approx((now["debt"].mean() - ROWS["debt"].mean()) ** 2 / ROWS["debt"].var(ddof=0))
    assert found["moved"].startswith("the mean is 37.")
    assert by_node(model, LATER.assign(debt=3 * LATER["debt"] - 2 * LATER["debt"].mean())).loc[
        "debt", "drifted"
    ]
    assert by_node(model, LATER.assign(debt=None)).loc["debt", "drifted"]


def test_written_tables_and_texts_are_covered_or_named(models):
    model = bn.load(models / "loans.yaml")
    rows = model.sample(500, seed=0)
    found = bn.monitor(model, rows)
    assert found.passed
    assert "debt_ratio, age, for want of counts" in found.not_covered[0]
    assert by_node(model, rows.assign(home="owns")).loc["home", "drifted"]
    assert by_node(model, rows.assign(age=rows["age"] + 9), reference=rows).loc["age", "drifted"]
    spam, messages = bn.load(models / "spam.yaml"), models / "data" / "messages.csv"
    assert "nothing could be checked" in str(bn.monitor(spam, messages))
    assert bn.monitor(spam, messages, reference=messages).passed


def test_an_empty_table_and_a_missing_column_are_named():
    with pytest.raises(bn.DataError, match="has no rows to check"):
        bn.monitor(MODEL, LATER[:0])
    with pytest.raises(bn.DataError, match="no column month"):
        bn.monitor(MODEL, LATER, by="month")


def test_the_command_exits_with_one_on_drift(run, tmp_path):
    bn.save(MODEL, tmp_path / "m.yaml")
    for rows, code in ((LATER, 0), (LATER.assign(debt=None), 1)):
        rows.to_csv(tmp_path / "now.csv", index=False)
        result = run("monitor", tmp_path / "m.yaml", tmp_path / "now.csv", "--by", "region", "--json")
        assert (result.code, json.loads(result.out)["passed"]) == (code, not code)


def test_real_loans_drift_only_when_they_are_spoiled(shared_data):
    rows = pd.read_csv(shared_data / "practice" / "hmeq.csv.gz").sample(frac=1, random_state=0)
    model, later = bn.fit(rows[:4000], "class", structure="scorecard"), rows[4000:]
    assert all(bn.monitor(model, later[start : start + 60]).passed for start in range(0, 1900, 60))
    for name, cells in (("DEBTINC", None), ("VALUE", later["VALUE"] * 100)):
        assert by_node(model, later.assign(**{name: cells})).query("drifted").index.tolist() == [name]


def test_the_verdict_names_the_period_when_only_that_has_drifted():
    rows = pd.DataFrame({"y": list("pq") * 1000, "x": list("aabb") * 500})
    later = pd.concat([rows.assign(month="May"), rows[:100].assign(x="a", month="June")])
    verdict = bn.monitor(bn.fit(rows, "y"), later, "month").verdict
    assert verdict == "FAILED: drift in x where month is June, but not over all 2,100 rows."
