"""`update` of a hand-written network learns from rows with gaps."""

import numpy as np
import pandas as pd
import pytest
import yaml
from pytest import approx
from scipy.special import expit

import bnclassify as bn

ENGINE = """
strength: 10
nodes:
  Oil: {states: [low, ok], probabilities: 0.1}
  Worn: {states: [yes, no], parents: [Oil], probabilities: {low: 0.5, ok: 0.05}}
"""
LOW_IF_WORN = 0.05 / 0.095


def tables(model):
    return [model.cpd("Oil")["low"].item(), *model.cpd("Worn")["yes"]]


@pytest.mark.filterwarnings("ignore:.*has no column for Oil")
@pytest.mark.parametrize("oil", [{}, {"Oil": [None] * 200}], ids=["absent", "empty"])
def test_a_row_that_lacks_a_parent_is_shared_out_by_one_step(oil):
    model, low = bn.update(bn.loads(ENGINE), {"Worn": ["yes"] * 200} | oil), 200 * LOW_IF_WORN
    assert tables(model) == approx([(1 + low) / 210, (5 + low) / (10 + low), (200.5 - low) / (210 - low)])
    assert model.probability({"Worn": "yes"}) == approx(0.93, abs=0.005)


def test_whole_families_count_as_they_are_and_a_gap_with_nothing_below_it_does_not():
    rows = {"Oil": ["low", "low", None, None], "Worn": ["no", None, "yes", None]}
    low = LOW_IF_WORN
    assert tables(bn.update(bn.loads(ENGINE), rows)) == approx(
        [(3 + low) / 13, (5 + low) / (11 + low), (1.5 - low) / (11 - low)]
    )


def test_a_row_without_its_label_counts_too():
    rows = {"Oil": [None], "Worn": ["yes"]}
    assert tables(bn.update(bn.loads("label: Oil" + ENGINE), rows))[0] == approx((1 + LOW_IF_WORN) / 11)


def test_a_written_zero_does_not_cost_a_row_its_other_cells():
    model = bn.loads(
        ENGINE.replace("low: 0.5", "low: 0")
        + "  Noise: {states: [yes, no], parents: [Use], probabilities: {hard: 0.8, light: 0.2}}\n"
        + "  Use: {states: [hard, light], probabilities: 0.5}"
    )
    learned = bn.update(model, {"Oil": ["low"], "Worn": ["yes"], "Noise": ["yes"], "Use": [None]})
    assert (tables(learned)[1], learned.cpd("Use")["hard"].item()) == approx((1 / 11, 5.8 / 11))


def test_em_ends_where_another_step_would_move_nothing():
    rows = {
        "Oil": ["low"] * 5 + ["ok"] * 5 + [None] * 90,
        "Worn": ["yes"] * 4 + ["no"] * 6 + ["yes"] * 30 + ["no"] * 60,
    }
    oil, if_low, if_ok = found = tables(bn.update(bn.loads(ENGINE), rows, em=True))
    worn = 30 * oil * if_low / (oil * if_low + (1 - oil) * if_ok)
    sound = 60 * oil * (1 - if_low) / (oil * (1 - if_low) + (1 - oil) * (1 - if_ok))
    low = 5 + worn + sound
    assert found == approx([(1 + low) / 110, (9 + worn) / (10 + low), (30.5 - worn) / (110 - low)], abs=5e-4)


def test_only_rows_that_were_not_shared_out_can_be_forgotten():
    model, plain = bn.loads(ENGINE), {"Oil": ["low", "ok"], "Worn": ["yes", None]}
    shared = bn.update(model, gaps := {"Oil": [None], "Worn": ["yes"]})
    assert tables(bn.forget(bn.update(shared, plain), plain)) == approx(tables(shared))
    with pytest.raises(bn.DataError, match="cannot be taken back exactly"):
        bn.forget(shared, gaps)


def test_em_on_a_fitted_model_uses_its_rows_without_labels_and_a_tuned_one_refuses():
    rows = pd.DataFrame({"y": ["a"] * 4 + ["b"] * 4, "x": ["p"] * 4 + ["q"] * 4})
    model = bn.update(bn.fit(rows, "y", estimator="mle"), {"y": [None] * 8, "x": ["p"] * 8}, em=True)
    assert model.query(engine="compiled")["a"] == approx(12 / 16)
    with pytest.raises(bn.DefinitionError, match="tuned"):
        bn.update(bn.fit(pd.concat([rows] * 9), "y", discriminative=True), rows, em=True)


def test_the_command_takes_a_strength_and_iterates(run, written, tmp_path):
    path, cases, output = (
        written(ENGINE.replace("strength: 10", "")),
        tmp_path / "cases.csv",
        tmp_path / "new.yaml",
    )
    cases.write_text("Oil,Worn\n" + ",yes\n" * 20 + "ok,no\n", encoding="utf-8")
    run("update", path, cases, "--strength", "10", "-o", output)
    assert tables(bn.load(output))[0] == approx((1 + 20 * LOW_IF_WORN) / 31)
    run("update", path, cases, "--strength", "10", "--em", "-o", output)
    assert bn.load(output) == bn.update(bn.loads(ENGINE), cases, em=True)


WRONG_PRIOR = """
nodes:
  Load: {type: binned, normal: {mean: 60, sd: 15}}
  Dust: {states: [yes, no], probabilities: 0.2}
  Fault: {states: [yes, no], logistic: {intercept: -3, Load: 0.02}}
  Current: {type: binned, normal: {mean: {intercept: 40, Load: 0.5, Fault: {yes: 3}}, sd: 6}}
  Noise: {states: [yes, no], noisy_or: {Fault: {yes: 0.4}, Dust: {yes: 0.3}}, leak: 0.05}
"""


def test_em_recovers_slopes_spreads_and_links_from_a_wrong_prior_with_a_third_of_the_cells_hidden(tmp_path):
    random, count = np.random.default_rng(0), 5000
    load, dust = random.normal(70, 10, count), random.random(count) < 0.4
    fault = random.random(count) < expit(-9 + 0.12 * load)
    noise = random.random(count) > 0.9 * np.where(fault, 0.2, 1) * np.where(dust, 0.4, 1)
    rows = pd.DataFrame({"Dust": dust, "Fault": fault, "Noise": noise}).map({True: "yes", False: "no"}.get)
    rows = rows.assign(Load=load, Current=20 + load + 6 * fault + random.normal(0, 3, count))
    model = bn.update(bn.loads(WRONG_PRIOR), rows.mask(random.random(rows.shape) < 0.3), strength=5, em=True)
    bn.save(model, tmp_path / "learned.yaml")
    nodes = yaml.safe_load((tmp_path / "learned.yaml").read_text(encoding="utf-8"))["nodes"]
    current = nodes["Current"]["normal"]
    assert nodes["Load"]["normal"] == approx({"mean": 70, "sd": 10}, rel=0.03)
    assert nodes["Fault"]["logistic"] == approx({"intercept": -9, "Load": 0.12}, rel=0.1)
    assert (current["mean"]["Load"], current["mean"]["Fault"]["yes"], current["sd"]) == approx(
        (1, 6, 3), rel=0.06
    )
    assert model.cpd("Noise")["yes"].tolist() == approx([0.928, 0.82, 0.64, 0.1], abs=0.03)


def test_a_table_with_no_column_for_the_label_gets_a_warning():
    with pytest.warns(bn.DataWarning, match="has no column for Oil"):
        bn.update(bn.loads("label: Oil" + ENGINE), {"Worn": ["yes"]})


def test_forget_names_the_noisy_node_that_it_cannot_take_rows_from():
    model = bn.loads(ENGINE + "  Knock: {states: [yes, no], noisy_or: {Worn: {yes: 0.7}}, leak: 0.1}")
    rows = {"Oil": ["ok"], "Worn": ["yes"], "Knock": ["yes"]}
    with pytest.raises(bn.DefinitionError, match="the noisy Knock shared each row out"):
        bn.forget(bn.update(model, rows), rows)
