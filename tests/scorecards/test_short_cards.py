"""What a fitted card is like: whole points, a line for every row, and no line or shape that cannot be defended."""

import math
import sqlite3

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from sklearn.linear_model import LogisticRegression

import bnclassify as bn
from bnclassify.learning import training_rows
from bnclassify.model import network_of
from bnclassify.tuning.weight_shapes import WeightShape
from tests.scorecards.applicants import labelled, lines_of, loans, log_odds, never_falls, predicted, turns

pytestmark = pytest.mark.slow  # each test fits a card or several

POINTS_IN_A_NAT = 20 / math.log(2)


def card_of(frame, **keywords):
    return bn.fit(frame, "y", structure="scorecard", **keywords)


@pytest.fixture(scope="module")
def gappy():
    frame = loans()[0]
    shares = pd.Series(
        {"income": 0.2, "late": 0.1, "age": 0.005, "job": 0.1, "noise": 0.1, "twin": 0.3, "y": 0}
    )
    return frame.mask(np.random.default_rng(0).random(frame.shape) < shares[frame.columns].to_numpy())


@pytest.fixture(scope="module")
def model(gappy):
    return card_of(gappy)


def test_the_card_predict_and_plain_sql_give_every_training_row_one_score(model, gappy, run, tmp_path):
    card, found = bn.scorecard(model), predicted(run, tmp_path, model, gappy, "--points")
    points = card.points(gappy)
    assert list(points) == list(model.features)
    assert found.score.tolist() == (card.base + points.sum(axis=1, skipna=False)).tolist()
    assert found[[f"points_{name}" for name in points]].to_numpy().tolist() == points.to_numpy().tolist()
    gappy.to_sql("loans", database := sqlite3.connect(":memory:"))
    query = bn.to_sql(model, "loans", "sqlite", plain=True)
    assert pd.read_sql(query, database).score.tolist() == found.score.tolist()
    # 600 points are odds of 50 to 1, and 20 more double them.
    assert found.p_bad.to_numpy() == pytest.approx(1 / (1 + 50 * 2 ** ((found.score - 600) / 20)), rel=1e-11)


def test_costs_imply_one_cut_off_even_where_they_tie_on_a_score(gappy, run, tmp_path):
    costs = {
        "lend": {"bad": 25, "good": 0},
        "refuse": {"bad": 0, "good": 8},
    }  # odds of 25 to 8 are 520 points
    found = predicted(run, tmp_path, card_of(gappy, costs=costs), gappy)
    assert (found.score == 520).sum() > 5
    assert ((found.decision == "lend") == (found.score >= 520)).all()


def test_the_base_is_the_answer_to_no_evidence_and_the_labels_share(model, gappy):
    share, base = (gappy.y == "bad").mean(), bn.scorecard(model).base
    assert model.query(engine="compiled")["bad"] == pytest.approx(1 / (1 + 50 * 2 ** ((base - 600) / 20)))
    assert base == pytest.approx(600 + POINTS_IN_A_NAT * math.log((1 - share) / share / 50), abs=1)


def test_each_line_has_the_rows_and_the_rate_of_the_table(model, gappy):
    lines = bn.scorecard(model).to_frame().set_index(["node", "state"])
    for name in model.features:
        gaps = gappy[gappy[name].isna()]
        assert tuple(lines.loc[(name, "(missing)"), ["rows", "rate"]]) == (
            len(gaps),
            (gaps.y == "bad").mean(),
        )
        assert lines.rows[name].sum() == len(gappy)
    routes = bn.verify(model, gappy).to_frame()
    assert routes.failed.sum() == 0
    assert {"whole points", "one turn, for every row", "lines, recounted from the data"} <= set(routes.index)


def test_a_direction_holds_whatever_gaps_the_row_has(model, gappy):
    assert never_falls(model, gappy[:300], "income", [9e4, 4e4, 2e4, 1e4, 5e3])


@pytest.mark.parametrize(("gaps", "has_points"), [(29, False), (30, True)])
def test_a_gap_gets_points_from_thirty_rows_up(gaps, has_points):
    frame = loans(1000)[0]
    frame.loc[frame.index[frame.y == "bad"][:gaps], "age"] = None
    assert (lines_of(card_of(frame), "age")["(missing)"] < 0) == has_points
    assert lines_of(card_of(frame), "age")["(missing)"] <= 0


def test_a_column_without_gaps_has_a_line_for_them_only_if_asked():
    frame = loans(1000)[0]
    model = card_of(frame, nodes={"late": {"missing": "state"}})
    assert lines_of(model, "late")["(missing)"] == 0
    assert "(missing)" not in lines_of(model, "age")
    points = bn.scorecard(model).points(frame[:1].assign(age=None, late=None))
    assert (points.age.isna().item(), points.late.item()) == (True, 0)


def test_a_rare_word_among_numbers_has_a_line(tmp_path):
    frame = loans(1000)[0].astype({"age": object})
    frame.loc[:2, "age"] = "refused"
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert lines_of(card_of(tmp_path / "rows.csv"), "age")["refused"] == 0


def test_a_gap_that_the_sample_lacks_has_a_line(monkeypatch):
    monkeypatch.setattr(training_rows, "SAMPLE_ROWS", 1000)
    frame = loans(20_000)[0]
    frame.loc[7, "age"] = None
    model = card_of(frame)
    assert bn.scorecard(model).points(frame).notna().all(axis=None)
    assert bn.scorecard(model).to_frame().groupby("node").rows.sum().eq(20_000).all()


def with_noise(seed):
    random = np.random.default_rng(seed)
    noise = {
        f"n{at}": random.normal(size=5000) if at % 3 else random.choice(list("abcde"), 5000)
        for at in range(10)
    }
    return labelled((x := random.normal(size=5000)) - 1.5, random, x=x, **noise)


def test_noise_is_left_out_as_a_rule_and_a_list_of_features_keeps_it():
    models = [card_of(with_noise(seed)) for seed in range(5)]
    assert sum(model.features == ("x",) for model in models) >= 4
    assert (
        "n1, n2" in str(bn.scorecard(models[0])).split("left out: no gain beyond chance")[0].splitlines()[-1]
    )
    assert models[0].query({"x": 1, "n1": 2}, engine="compiled") == models[0].query(
        {"x": 1}, engine="compiled"
    )
    assert card_of(with_noise(0), features=["x", "n1"]).features == ("x", "n1")


def test_a_table_of_noise_alone_gives_a_card_of_its_base(run, tmp_path):
    frame = with_noise(0).drop(columns="x")
    model = card_of(frame)
    assert model.features == ()
    assert set(predicted(run, tmp_path, model, frame, "--reasons", "2").score) == {bn.scorecard(model).base}
    assert bn.verify(model, frame).passed


@pytest.mark.parametrize("kind", ["number", "flag"])
def test_points_never_run_against_clear_rates(kind):
    """The risk rises with `income` for a given `grade`, and yet the bad rate falls with it."""
    random = np.random.default_rng(0)
    income = (grade := random.normal(size=5000)) + 0.7 * random.normal(size=5000)
    income = income if kind == "number" else income > 0
    frame = labelled(-1 - 1.5 * grade + 0.5 * income, random, grade=grade, income=income)
    assert np.corrcoef(income, frame.y == "bad")[0, 1] < -0.15
    assert "against the rates" in network_of(card_of(frame)).left_out["income"]
    lowest, *_, highest = bn.scorecard(card_of(frame, features=["grade", "income"])).state_points["income"][
        [0, -1]
    ]
    assert lowest <= highest
    if kind == "number":
        freed = card_of(frame, nodes={"income": {"monotone": "none"}})
        assert np.subtract(*bn.scorecard(freed).state_points["income"][[0, -1]]) > 5


def test_a_number_turns_once_unless_it_is_freed_and_no_neighbours_are_equal():
    random = np.random.default_rng(0)
    frame = labelled(1.5 * np.sin(x := random.uniform(0, 12, 6000)) - 1, random, x=x)
    points = list(lines_of(model := card_of(frame), "x").values())
    assert turns(points) == 1
    assert np.diff(points).all()
    assert len(model.states("x")) == len(points)
    assert turns(lines_of(card_of(frame, nodes={"x": {"monotone": "none"}}), "x").values()) >= 3


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 5)), min_size=1, max_size=9))
def test_a_peak_is_the_best_of_all_the_ways_to_rise_and_then_fall(pairs):
    values, sizes = np.array(pairs, dtype=float).T

    def misfit(part, increasing):
        fit = (
            isotonic_regression(values[part], weights=sizes[part], increasing=increasing).x
            if len(values[part])
            else 0
        )
        return sizes[part] @ (values[part] - fit) ** 2

    least = min(misfit(slice(top), True) + misfit(slice(top, None), False) for top in range(len(values) + 1))
    assert WeightShape.PEAK.misfit(values, sizes) == pytest.approx(least, abs=1e-9)
    assert WeightShape.VALLEY.misfit(-values, sizes) == pytest.approx(least, abs=1e-9)
    assert turns(WeightShape.PEAK.fit(values, sizes).round(9)) <= 1


def test_an_empty_bin_of_written_edges_shares_its_neighbours_line():
    random = np.random.default_rng(0)
    frame = labelled((x := random.uniform(0, 12, 3000)) / 5 - 2, random, x=x)
    model = card_of(frame, nodes={"x": {"edges": [0, 1, 2, 3, 6, 9, 12, 20]}})
    points = bn.scorecard(model).to_frame().points.tolist()
    assert points[0] == points[1] > points[-3] == points[-2] == points[-1]
    assert list(lines_of(model, "x"))[-1] == ">9"


def test_declared_states_have_an_order():
    random, grades = np.random.default_rng(0), ["AA", "B", "A", "C"]
    at = random.integers(4, size=3000)
    frame = labelled(np.array([-3, -1, -1.5, 0])[at], random, grade=np.array(grades)[at])
    model = card_of(frame, nodes={"grade": {"states": grades, "monotone": "increasing"}})
    assert list(lines_of(model, "grade")) == ["AA", "B, A", "C"]
    assert never_falls(model, frame[:1], "grade", grades)
    assert "monotonicity, for every row" in bn.verify(model).to_frame().index
    assert bn.verify(model, frame).passed
    assert "<svg" in bn.draw(bn.scorecard(model)).svg


def test_the_errors_are_those_of_a_logistic_regression_on_the_lines():
    random = np.random.default_rng(0)
    b = (a := random.random(4000) < 0.5) ^ (random.random(4000) < 0.2)
    frame = labelled(a + 1.5 * b - 2, random, a=a, b=b)
    inputs = np.column_stack([np.ones(4000), a, b])
    curvature = (
        LogisticRegression(C=1e9).fit(inputs[:, 1:], frame.y).predict_proba(inputs[:, 1:]).prod(axis=1)
    )
    errors = np.linalg.inv((inputs.T * curvature) @ inputs).diagonal()[1:] ** 0.5
    # The two weights of a flag move in opposite ways, so their errors add up to that of their difference.
    found = bn.scorecard(card_of(frame)).to_frame().groupby("node").error.sum()
    assert found[["a", "b"]].to_numpy() == pytest.approx(errors, rel=0.04)


def test_a_reason_is_counted_from_the_best_ordinary_line_in_predict_and_sql(run, tmp_path):
    random = np.random.default_rng(0)
    marks = random.choice([0, 1, 2, np.nan], 3000, p=[0.6, 0.15, 0.1, 0.15])
    frame = labelled(np.nan_to_num(marks, nan=-1.5) - 1.5, random, marks=marks)
    model, rows = card_of(frame), pd.DataFrame({"marks": [0, None, 2], "id": range(3)})
    points = lines_of(model, "marks")
    assert points["(missing)"] > points["0"]
    rows.to_sql("loans", database := sqlite3.connect(":memory:"))
    queries = (bn.to_sql(model, "loans", "sqlite", plain=plain, reasons=1) for plain in (False, True))
    for found in (
        predicted(run, tmp_path, model, rows, "--reasons", "1"),
        *(pd.read_sql(q, database) for q in queries),
    ):
        assert found.reason_1_points.fillna(0).tolist() == [0, 0, points["0"] - points["2"]]


def test_a_line_names_all_its_categories():
    random = np.random.default_rng(0)
    shops = np.array([f"shop number {at}, on the corner" for at in range(40)])
    at = random.integers(40, size=4000)
    printed = str(bn.scorecard(card_of(labelled(2 * (at % 2) - 2, random, shop=shops[at]))))
    assert [shop for shop in shops if f'"{shop}"' not in printed and f"  {shop}  " not in printed] == []


def test_a_card_of_several_labels_has_a_weight_for_each_and_reasons_for_the_prediction(run, tmp_path):
    random = np.random.default_rng(0)
    x, kind = random.normal(size=2000), random.choice(list("uvw"), 2000)
    logs = np.column_stack([2 * x, -2 * x, 2.5 * (kind == "u"), 2.5 * (kind == "v") - 1])
    frame = pd.DataFrame(
        {"x": x, "kind": kind, "y": np.array(list("abcd"))[(logs + random.gumbel(size=logs.shape)).argmax(1)]}
    )
    model = card_of(frame)
    card, row = bn.scorecard(model), {"x": model.states("x")[0], "kind": "v"}
    weights = card.to_frame().set_index(["node", "state"]).filter(like="weight_")
    totals = np.exp(card.base.to_numpy() + weights.loc[list(row.items())].sum().to_numpy())
    assert totals / totals.sum() == pytest.approx(list(model.query(row, engine="compiled").values()))
    found = predicted(run, tmp_path, model, frame[:200], "--reasons", "1")
    assert (found.reason_1.str.extract(r"\(\+.* for (.)\)")[0] == found.prediction).all()
    for flags in ([], ["--json"], ["-o", tmp_path / "card.xlsx"], ["-o", tmp_path / "card.svg"]):
        assert run("scorecard", tmp_path / "model.yaml", *flags).code == 0
    assert "lines, recounted from the data" in bn.verify(model, frame).to_frame().index
    with pytest.raises(bn.DefinitionError, match="points need two labels"):
        card.points(frame)


@pytest.mark.parametrize("through_file", [False, True])
def test_rows_drawn_from_a_model_make_a_card_though_their_digits_are_text(
    models, tmp_path, run, through_file
):
    frame = bn.load(models / "loans.yaml").sample(4000, seed=0)
    frame.to_parquet(tmp_path / "rows.parquet")
    model = bn.fit(tmp_path / "rows.parquet" if through_file else frame, "outcome", structure="scorecard")
    assert (
        list(lines_of(model, "late_payments").values())
        == sorted(lines_of(model, "late_payments").values())[::-1]
    )
    assert predicted(run, tmp_path, model, frame[:50], "--reasons", "2").reason_1.str.contains("late").any()


@pytest.mark.parametrize("pdo", [2, 40, 5000])
def test_points_are_whole_on_any_scale(pdo, reloaded):
    frame = loans(1000)[0]
    model = card_of(frame, points={"score": 100.5, "odds": 3, "pdo": pdo})
    scores = bn.scorecard(model).base + bn.scorecard(model).points(frame).sum(axis=1).to_numpy(float)
    assert log_odds(model, frame) == pytest.approx(
        -math.log(3) - (scores - 100.5) * math.log(2) / pdo, abs=1e-10
    )
    assert reloaded(model) == model


@pytest.mark.parametrize("points", [{"pdo": 0.5}, {"whole": False}])
def test_weights_stay_unrounded_where_a_point_is_too_coarse_or_that_is_asked_for(points):
    card = bn.scorecard(card_of(loans(1000)[0], points=points))
    exact = -card.to_frame().weight * float(card.scale.pdo) / math.log(2)
    assert (exact - exact.round()).abs().max() > 0.1


@pytest.mark.parametrize("points", [{"pdo": 1e30}, {"score": -1e30}, {"odds": 1e-300}])
def test_a_scale_that_cannot_be_added_up_is_refused(points):
    with pytest.raises(bn.DefinitionError, match=f"the {next(iter(points))} of points is"):
        card_of(loans(100)[0], points=points)
