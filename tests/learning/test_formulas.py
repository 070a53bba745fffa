"""A `logistic` or `normal` learns its coefficients, against scikit-learn, SciPy and hand arithmetic."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import beta, norm, t, truncnorm
from sklearn.linear_model import LinearRegression, LogisticRegression

import bnclassify as bn
from bnclassify.explaining.description import describe

CLINIC = """
nodes:
  Age: {type: binned, normal: {mean: 55, sd: 12}}
  Smoker: {states: [yes, no], probabilities: 0.3}
  Ill: {states: [yes, no], logistic: {intercept: -6, Age: 0.08, Smoker: {yes: 0.7}}}
  Pressure: {type: binned, normal: {mean: {intercept: 100, Age: 0.5, Smoker: {yes: 2}}, sd: 8}}
"""


def patients(count, seed=0):
    random = np.random.default_rng(seed)
    ages, smokes = random.normal(58, 11, count).round(), random.random(count) < 0.4
    is_ill = random.random(count) < expit(-3 + 0.05 * ages + smokes)
    pressures = (90 + 0.7 * ages + 5 * smokes + random.normal(0, 6, count)).round(1)
    columns = {"Smoker": np.where(smokes, "yes", "no"), "Ill": np.where(is_ill, "yes", "no")}
    return pd.DataFrame({"Age": ages, **columns, "Pressure": pressures})


def ask(model, target, **evidence):
    return model.query(evidence, target=target, engine="compiled")


def coefficients(model, node):
    """The intercept, the slope of Age and the term of a smoker, as the answers show them."""

    def at(age, smoker):
        answer = ask(model, node, Age=age, Smoker=smoker)
        return logit(answer["yes"]) if node == "Ill" else answer.mean

    return at(0, "no"), (at(50, "no") - at(0, "no")) / 50, at(0, "yes") - at(0, "no")


def prior_rows(strength):
    """Rows spread as CLINIC expects: their inputs, and their weights."""
    ages = np.linspace(-20, 130, 301)
    weights = np.concatenate([0.3 * norm.pdf(ages, 55, 12), 0.7 * norm.pdf(ages, 55, 12)])
    return np.column_stack([np.tile(ages, 2), np.repeat([1, 0], 301)]), strength * weights / weights.sum()


def inputs_of(rows):
    return np.column_stack([rows["Age"], rows["Smoker"] == "yes"])


@pytest.mark.parametrize("strength", [0.01, 20, 500])
def test_a_logistic_is_a_regression_on_the_rows_and_those_of_the_prior(strength):
    rows, (spread, weights) = patients(400), prior_rows(strength)
    shares = expit(spread @ [0.08, 0.7] - 6)
    wanted = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(
        np.vstack([inputs_of(rows), spread, spread]),
        np.concatenate([rows["Ill"] == "yes", np.repeat([True, False], len(spread))]),
        np.concatenate([np.ones(len(rows)), weights * shares, weights * (1 - shares)]),
    )
    found = coefficients(bn.update(bn.loads(CLINIC), rows, strength=strength), "Ill")
    assert found == approx([*wanted.intercept_, *wanted.coef_[0]], rel=0.01)


@pytest.mark.parametrize("strength", [0.01, 20, 500])
def test_a_normal_is_least_squares_on_the_rows_and_those_of_the_prior(strength):
    rows, (spread, weights) = patients(400), prior_rows(strength)
    means = 100 + spread @ [0.5, 2]
    inputs, numbers = (
        np.vstack([inputs_of(rows), spread, spread]),
        np.hstack([rows["Pressure"], means - 8, means + 8]),
    )
    weights = np.concatenate([np.ones(len(rows)), weights / 2, weights / 2])
    wanted = LinearRegression().fit(inputs, numbers, weights)
    model = bn.update(bn.loads(CLINIC), rows, strength=strength)
    assert coefficients(model, "Pressure") == approx([wanted.intercept_, *wanted.coef_], rel=1e-6)
    sd = math.sqrt(np.average((numbers - wanted.predict(inputs)) ** 2, weights=weights))
    assert ask(model, "Pressure", Age=60, Smoker="no").sd == approx(sd, rel=1e-6)
    assert ask(model, "Age").mean == approx((55 * strength + rows["Age"].sum()) / (strength + 400))


def test_the_rate_moves_as_far_as_the_rows_outweigh_the_strength():
    model = bn.loads(CLINIC.replace(", Smoker: {yes: 0.7}", ""))
    rows = pd.DataFrame({"Age": norm.ppf(np.linspace(0.0025, 0.9975, 200), 55, 12), "Smoker": None})
    rows = rows.assign(Ill=np.where(np.arange(200) * 7 % 25 < 14, "yes", "no"), Pressure=None)
    before = ask(model, "Ill")["yes"]
    assert ask(bn.update(model, rows, strength=20), "Ill")["yes"] == approx(
        (20 * before + 112) / 220, abs=2e-3
    )


@settings(max_examples=3)
@given(st.integers(0, 1000), st.integers(1, 59))
def test_sums_add_as_counts_do(seed, split):
    model, rows = bn.loads("strength: 5" + CLINIC), patients(60, seed)
    first, second, whole = (
        bn.update(model, rows[:split]),
        bn.update(model, rows[split:]),
        bn.update(model, rows),
    )
    weighted = rows.assign(n=np.where(rows.index < split, 2, 1))
    pairs = [
        (bn.update(pickle.loads(pickle.dumps(first)), rows[split:]), whole),
        (bn.merge(first, second), whole),
        (bn.forget(whole, rows[split:]), first),
        (bn.forget(bn.update(model, weighted, weight="n"), rows[:split]), whole),
        (bn.forget(whole, rows), model),
    ]
    for found, wanted in pairs:
        for node in ("Ill", "Pressure"):
            assert coefficients(found, node) == approx(coefficients(wanted, node), rel=1e-7, abs=1e-8)


def test_rows_that_name_bins_are_learned_from_and_forgotten():
    model = bn.loads("strength: 5" + CLINIC)
    rows = bn.edit(model, {"Smoker": {"probabilities": 0.5}}).sample(3000, seed=0)
    learned = bn.update(model, rows)
    assert coefficients(learned, "Pressure")[1] == approx(0.5, abs=0.04)
    assert coefficients(bn.forget(learned, rows), "Pressure") == approx((100, 0.5, 2))


@pytest.mark.parametrize("column", ["Age", "Pressure"])
def test_rows_that_were_never_learned_cannot_be_forgotten(column):
    rows = patients(30)
    with pytest.raises(bn.DataError, match="cannot be forgotten"):
        bn.forget(bn.update(bn.loads(CLINIC), rows, strength=5), rows.assign(**{column: rows[column] + 3}))


def test_large_numbers_with_a_small_spread_lose_no_digits():
    model = bn.load({"nodes": {"Hz": {"type": "binned", "normal": {"mean": 1e7, "sd": 0.1}}}})
    answer = ask(bn.update(model, {"Hz": [1e7 - 0.2, 1e7 + 0.2]}, strength=2), "Hz")
    assert answer.sd == approx(math.sqrt((2 * 0.01 + 2 * 0.04) / 4), rel=1e-5)


def test_each_nested_normal_learns_from_its_own_rows():
    model = bn.loads("""
    nodes:
      Sensor: {states: [faulty, sound], probabilities: 0.02}
      Reading: {type: binned, parents: [Sensor], normal: {faulty: {mean: 4, sd: 2}, sound: {mean: 6, variance: 1}}}
    """)
    learned = bn.update(model, {"Sensor": ["sound", "sound", "faulty"], "Reading": [7, 7, 1]}, strength=2)
    # Sound: the mean of 6, 6, 7 and 7, and a variance of (2 × 1 + 4 × 0.25) / 4. Faulty: (2 × 4 + 2 × 1 + 4) / 3.
    densities = [learned.probability({"Sensor": state, "Reading": 5}) for state in ("faulty", "sound")]
    wanted = [1.04 / 5 * norm.pdf(5, 3, math.sqrt(14 / 3)), 3.96 / 5 * norm.pdf(5, 6.5, math.sqrt(0.75))]
    assert densities == approx(wanted)


def test_a_cut_normal_learns_the_curve_before_the_cut(tmp_path):
    model = bn.loads("""
    nodes:
      Age: {normal: {mean: 6, sd: 3, min: 0}}
      Wear: {normal: {mean: {Age: 0.3}, sd: 1.5, min: 0}}
    """)
    random = np.random.default_rng(0)
    ages = truncnorm.rvs(-0.8, math.inf, 4, 5, 20_000, random_state=random)
    wear = truncnorm.rvs((1 - 0.5 * ages) / 2, math.inf, 0.5 * ages - 1, 2, random_state=random)
    bn.save(bn.update(model, {"Age": ages, "Wear": wear}, strength=5), tmp_path / "learned.yaml")
    nodes = yaml.safe_load((tmp_path / "learned.yaml").read_text(encoding="utf-8"))["nodes"]
    assert nodes["Age"]["normal"] == approx({"mean": 4, "sd": 5, "min": 0}, abs=0.2)
    assert nodes["Wear"]["normal"]["mean"] == approx({"intercept": -1, "Age": 0.5}, rel=0.1)
    assert nodes["Wear"]["normal"]["sd"] == approx(2, rel=0.03)
    with pytest.raises(bn.DataError, match=r"row 1: Age is -999, but it has `min: 0`"):
        bn.update(model, {"Age": [3, -999], "Wear": [1, 1]}, strength=5)


def test_a_number_that_could_swamp_a_regression_gets_a_warning():
    with pytest.warns(bn.DataWarning, match=r"row 0: Age is 999, which is 78\.7 standard deviations"):
        bn.update(bn.loads(CLINIC), patients(3).assign(Age=[999, 50, 60]), strength=5)


def test_rows_that_a_line_separates_leave_a_logistic_finite():
    rows = patients(50).assign(Ill=lambda rows: np.where(rows["Age"] > 58, "yes", "no"))
    assert 0.1 < coefficients(bn.update(bn.loads(CLINIC), rows, strength=1), "Ill")[1] < 2


def test_the_bins_stay_unless_the_curve_leaves_them():
    model, rows = bn.loads("strength: 5" + CLINIC), patients(300)
    assert bn.update(model, rows).states("Age") == model.states("Age")
    older = rows.assign(Age=rows["Age"] + 40)
    moved = bn.update(model, older)
    assert max(ask(moved, "Age").values()) < 0.2
    assert coefficients(bn.merge(moved, bn.update(model, rows)), "Ill") == approx(
        coefficients(bn.update(moved, rows), "Ill")
    )
    with pytest.warns(bn.DataWarning, match="moved Age far beyond the bins"):
        bn.update(bn.edit(model, {"Age": {"edges": [40, 50, 60, 70, 80]}}), older)


def test_a_new_prior_or_strength_keeps_the_rows():
    rows, steeper = patients(100), {"Ill": {"logistic": {"intercept": -9, "Age": 0.2, "Smoker": {"yes": 0}}}}
    learned = bn.update(bn.loads(CLINIC), rows, strength=20)
    wanted = bn.update(bn.edit(bn.loads(CLINIC), steeper), rows, strength=20)
    assert coefficients(bn.edit(learned, steeper), "Ill") == approx(coefficients(wanted, "Ill"))
    wanted = coefficients(bn.update(bn.loads(CLINIC), rows, strength=80), "Ill")
    assert coefficients(bn.edit(learned, {"Ill": {"strength": 80}}), "Ill") == approx(wanted)
    assert coefficients(bn.update(learned, rows[:1].assign(Ill=None), strength=80), "Ill") == approx(wanted)
    frozen = bn.update(bn.edit(learned, {"Ill": {"strength": None}}), rows)
    assert coefficients(frozen, "Ill") == approx(coefficients(learned, "Ill"))


def test_a_file_shows_the_learned_numbers_and_a_hand_edit_of_them_is_not_lost_in_silence(tmp_path):
    learned, path = bn.update(bn.loads(CLINIC), patients(100), strength=20), tmp_path / "learned.yaml"
    bn.save(learned, path)
    document = yaml.load(path.read_text(encoding="utf-8"), yaml.BaseLoader)
    assert bn.load(path) == learned
    assert float(document["nodes"]["Ill"]["logistic"]["Age"]) == approx(coefficients(learned, "Ill")[1])
    document["nodes"]["Ill"]["logistic"]["Age"] = "0.1"
    assert coefficients(bn.load(document), "Ill")[1] == approx(0.1)
    with pytest.warns(bn.DataWarning, match="the numbers of Ill are not those"):
        bn.update(bn.load(document), patients(5))
    del document["nodes"]["Ill"]["learned"]["cells"][0]["means"]
    with pytest.raises(bn.DefinitionError, match="`learned` of Ill does not go with"):
        bn.load(document)


def test_a_file_with_data_fits_its_formulas_as_an_update_does():
    document, rows = yaml.load("strength: 5" + CLINIC, yaml.BaseLoader), patients(100)
    fitted, updated = bn.load(document, data=rows), bn.update(bn.load(document), rows)
    assert coefficients(fitted, "Ill") == approx(coefficients(updated, "Ill"))
    assert ask(fitted, "Pressure").mean == approx(ask(updated, "Pressure").mean)


def test_a_formula_that_has_counted_cell_by_cell_keeps_its_table():
    model = bn.loads("""
    format: 3
    nodes:
      Age: {type: binned, edges: [55], strength: 2, normal: {mean: 55, sd: 12}, counts: [8, 0]}
      Ill: {states: [yes, no], strength: 2, logistic: {Age: 0}, counts: {"<=55": [8, 0]}}
    """)
    assert [ask(model, "Ill", Age=age)["yes"] for age in (20, 54, 56)] == approx([0.9, 0.9, 0.5])
    assert model.probability({"Age": 20}) == approx(0.9)
    assert ask(bn.update(model, {"Age": [30], "Ill": ["no"]}), "Ill", Age=20)["yes"] == approx(9 / 11)


SCREENING = """
nodes:
  Age: {type: binned, normal: {mean: 55, sd: 12}, bins: 40}
  Sex: {states: [female, male], probabilities: {female: 0.5, male: 0.5}}
  Seen: {states: [yes, no], rules: [{if: {Age: ">50", Sex: female}, then: 0.5}, {else: 0.1}]}
"""
VISITS = {"Age": [51, 58, 66, 80, 30, 70], "Sex": ["female"] * 5 + ["male"], "Seen": ["yes"] * 5 + ["no"]}


def test_the_bins_that_a_rules_range_covers_learn_as_one_row(tmp_path):
    bn.save(bn.update(bn.loads(SCREENING), VISITS, strength=4), tmp_path / "learned.yaml")
    model = bn.edit(bn.load(tmp_path / "learned.yaml"), {"Seen": {"description": "by a doctor"}})
    for age, sex, wanted in [(72.5, "female", 6 / 8), (45, "female", 1.4 / 5), (20, "male", 0.4 / 5)]:
        assert model.query({"Age": age, "Sex": sex}, target="Seen")["yes"] == approx(wanted)
    assert bn.verify(model, VISITS).passed
    assert describe(model).tables["Seen"]["yes"].to_dict() == approx(
        {"Age=>50, Sex=female": 6 / 8, "else, Sex=female": 1.4 / 5, "else, Sex=male": 0.4 / 5}
    )
    older = model.query({"Age": ">50", "Sex": "female"}, target="Seen")
    assert older.interval(0.9)["yes"] == approx(beta(6, 2).ppf([0.05, 0.95]), abs=0.03)
    assert bn.forget(model, VISITS).query({"Age": 66, "Sex": "female"}, target="Seen")["yes"] == approx(0.5)


def test_rules_that_were_saved_with_a_row_for_each_bin_keep_those_rows():
    model = bn.edit(bn.update(bn.loads(SCREENING), VISITS, strength=4), {"Seen": {"pooled": None}})
    for age, wanted in [(66, 3 / 5), (72.5, 0.5)]:
        assert model.query({"Age": age, "Sex": "female"}, target="Seen")["yes"] == approx(wanted)


def test_the_interval_of_a_learned_logistic_is_that_of_its_standard_errors():
    rows = patients(300)
    model = bn.update(bn.loads(CLINIC), rows, strength=1e-6)
    inputs = np.column_stack([np.ones(300), rows["Age"], rows["Smoker"] == "yes"])
    fitted = LogisticRegression(C=1e12, fit_intercept=False, solver="newton-cholesky")
    shares = fitted.fit(inputs, rows["Ill"] == "yes").predict_proba(inputs)[:, 1]
    case = np.array([1, 80, 1])
    error = math.sqrt(case @ np.linalg.solve(inputs.T * shares * (1 - shares) @ inputs, case))
    interval = ask(model, "Ill", Age=80, Smoker="yes").interval(0.9)
    wanted = norm.interval(0.9, fitted.coef_[0] @ case, error)
    assert logit(interval["yes"]) == approx(wanted, abs=0.2 * error)
    assert not interval.certain


def test_the_interval_of_a_learned_normal_is_that_of_students_t():
    written = bn.loads("""
    nodes:
      Age: {type: binned, normal: {mean: 5, sd: 2}, strength: 1e-6}
      Old: {states: [yes, no], rules: [{if: {Age: ">5"}, then: yes}, {else: no}]}
    """)
    model = bn.update(written, {"Age": [1.0, 2, 4, 5, 6, 9, 10, 11], "Old": ["no"] * 4 + ["yes"] * 4})
    # Under half lies over 5 just when the mean is under 5. The mean is 6, with a standard error of √(92 / 56).
    level = 1 - 2 * t(7).cdf(-1 / math.sqrt(92 / 56))
    assert ask(model, "Old").interval(level)["yes"][0] == approx(0.5, abs=0.02)


def test_sums_that_are_one_cases_numbers_get_a_warning_and_neither_a_frozen_file_nor_a_page_has_them(
    tmp_path,
):
    rows = patients(20).assign(Smoker=["yes"] + ["no"] * 19)
    rows.loc[0, "Pressure"] = 133.777
    with pytest.warns(bn.DataWarning, match="what Pressure learned holds the numbers of single cases"):
        model = bn.update(bn.loads(CLINIC), rows, strength=5)
    bn.save(model, tmp_path / "private.yaml")
    bn.save(frozen := bn.edit(model, {"Pressure": {"strength": None}}), tmp_path / "shared.yaml")
    assert "133.777" in (tmp_path / "private.yaml").read_text()
    assert "133.777" not in (tmp_path / "shared.yaml").read_text() + bn.explore(model).html
    assert coefficients(frozen, "Pressure") == approx(coefficients(model, "Pressure"))


def test_a_gaussian_node_that_stays_as_written_gets_a_warning():
    model = bn.loads(CLINIC + "  Pulse: {normal: {mean: 70, sd: 9}}")
    with pytest.warns(bn.DataWarning, match="To let Pulse learn, add `type: binned`"):
        bn.update(model, patients(20).assign(Pulse=80.0), strength=5)
