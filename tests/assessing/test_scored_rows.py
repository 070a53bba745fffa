import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import bnclassify as bn
from tests.assessing.loans import COSTS, delong, in_batches, loans

OLD = bn.fit(loans(300), "y", features=["home"], costs=COSTS)
NEW = bn.fit(loans().assign(w=1), "y", ignore="region", weight={"column": "w", "counts": True}, costs=COSTS)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.booleans())
@pytest.mark.filterwarnings("ignore:.*left out:bnclassify.errors.DataWarning")
def test_evaluate_compare_and_monitor_match_the_rows_repeated_by_their_weights(seed, is_batched):
    random = np.random.default_rng(seed)
    table = loans(400, seed).assign(w=random.integers(0, 3, 400))
    table["y"] = table["y"].mask(random.random(400) < 0.1)
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        source = in_batches(patch, table, Path(folder, "rows.csv")) if is_batched else table
        scores = bn.evaluate(NEW, source, by="region")
        differences = bn.compare(OLD, NEW, source).differences
        outcomes = bn.monitor(NEW, source, "region").outcomes

    rows = table.loc[table.index.repeat(table["w"])].dropna(subset="y").reset_index(drop=True)
    is_bad = rows["y"] == "bad"
    risks = [model.predict_proba(rows)["bad"] for model in (OLD, NEW)]
    before, after = (-np.log(risk.where(is_bad, 1 - risk)) for risk in risks)
    (old_auc, new_auc), covariance = delong(is_bad, *risks)
    cost = np.where(risks[1] > 1 / 6, ~is_bad, 5 * is_bad).mean()
    expected = [after.mean(), ((risks[1] - is_bad) ** 2).mean(), new_auc, cost]
    assert [scores.log_loss, scores.brier, scores.auc, scores.cost] == approx(expected)
    assert differences.loc[["log_loss", "brier", "auc", "cost"], "new"].tolist() == approx(expected)

    intervals = differences[["low", "high"]]
    assert intervals.loc["log_loss"].tolist() == approx(stats.ttest_rel(after, before).confidence_interval())
    error = np.sqrt([1, -1] @ covariance @ [1, -1])
    assert intervals.loc["auc"].tolist() == approx(stats.norm.interval(0.95, new_auc - old_auc, error))

    rates = pd.DataFrame({"observed": is_bad, "expected": risks[1]}).groupby(rows["region"]).mean()
    assert scores.groups[["rate", "predicted"]].to_numpy() == approx(rates.to_numpy())
    assert outcomes.loc[rates.index, rates.columns].to_numpy() == approx(rates.to_numpy())


@pytest.mark.filterwarnings("ignore:No AUC:bnclassify.errors.DataWarning")
def test_an_action_that_gets_all_the_weight_has_a_share_of_exactly_one():
    rows = loans(3000).assign(part=np.arange(3000) % 100)
    is_approved = NEW.predict_proba(rows)["bad"] < 1 / 6
    rows["w"] = np.random.default_rng(0).random(3000) * is_approved
    assert (bn.evaluate(NEW, rows, by="part").groups["approve"] == 1).all()
    assert (bn.monitor(NEW, rows, "part").outcomes["approve"] == 1).all()
