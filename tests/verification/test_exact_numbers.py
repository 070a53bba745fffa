"""The verifier on exact numbers, cuts, points and learned formulas, and the calculation that it shows for them."""

# ruff: noqa: E501
import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, truncnorm

import bnclassify as bn
from bnclassify.inference import number_spread
from bnclassify.network.curve import Curve
from bnclassify.network.nodes import Binned
from bnclassify.network.normals import Normals
from bnclassify.network.tables import regressed
from bnclassify.network.tables.linear import Linear, NormalBins, Places
from bnclassify.verification.by_hand.normal_masses import HandNormal, moments

WARD = """
label: Ill
nodes:
  Age: {type: binned, normal: {mean: 8, sd: 5, min: 0}, bins: 4}
  Ill: {states: [yes, no], logistic: {intercept: -3, Age: 0.2}}
  Heat: {type: binned, normal: {mean: {intercept: 36, Age: 0.1, Ill: {yes: 1}}, sd: 0.1}, bins: 4}
"""
MOTOR = """
label: Fault
nodes:
  Load: {type: binned, normal: {mean: 70, sd: 10}, bins: 300}
  Fault: {states: [yes, no], probabilities: 0.05}
  Current: {type: binned, normal: {mean: {intercept: 20, Load: 1, Fault: {yes: 6}}, sd: 3}, bins: 4}
"""


def ward():
    return bn.loads(WARD)


def failed_routes(model, data=None):
    return {failure.route for failure in bn.verify(model, data).failures}


@cache
def patients():
    chance = np.random.default_rng(0)
    age, ill = np.abs(chance.normal(10, 4, 60)), chance.random(60) < 0.4
    heat = 36 + 0.05 * age + ill + chance.normal(0, 0.3, 60)
    return pd.DataFrame({"Age": age, "Ill": np.where(ill, "yes", "no"), "Heat": heat})


def test_a_model_with_cuts_and_a_sharp_curve_passes_and_says_what_was_left_out():
    report = bn.verify(ward())
    assert report.passed, report
    assert "the exact numbers of 2 curves" in report.covered
    assert report.not_covered == ("all but a few values of Age, Heat",)
    assert {"predict_proba", "mean and sd", "intervene", "reasons"} <= set(report.to_frame().index)


def test_a_model_with_a_point_passes():
    assert bn.verify(bn.intervene(ward(), {"Age": 15})).passed


def mass_for_density(real):
    return lambda table, places: real(
        table, places._replace(numbers={at: x for at, x in places.numbers.items() if at < len(table.shape)})
    )


# What is replaced, how, and the routes that must fail.
ENGINES = {"variable elimination", "compiled engine", "predict_proba"}
FAULTS = {
    "a parent snapped to its bin": (Linear, "sums", lambda real: lambda table, at: real(table, Places(at.states)), ENGINES),
    "a mass for a density": (NormalBins, "logs", mass_for_density, ENGINES),
    "a cut that is not renormalised": (Normals, "log_densities", lambda real: lambda normals, at: real(normals, at) + normals.log_kept, ENGINES),
    "a curve that is not widened": (NormalBins, "_widened", lambda _: lambda table, normals, at: normals, ENGINES),
    "a table's numbers dropped": (Binned, "readings_in", lambda _: lambda node, cells, codes: {node.name: codes}, {"predict_proba"}),
    "a point with a spread": (Curve, "point", lambda _: lambda at: Curve.of(np.ones(()), Normals(np.array(at), np.ones(()))), {"intervene"}),
    "a mean by the prior's curve": (number_spread, "_curve_given", lambda _: lambda network, _, name: network.curves[name], {"mean and sd"}),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(("owner", "name", "fault", "routes"), FAULTS.values(), ids=FAULTS)
def test_a_fault_with_an_exact_number_is_caught(monkeypatch, owner, name, fault, routes):
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))
    assert routes <= failed_routes(ward())


def test_a_check_takes_its_numbers_exactly():
    check = (
        "checks: [{given: {Age: 15}, posterior: {yes: %s}, tolerance: 1e-9}]"  # -3 + 0.2 × 15 is even odds
    )
    alone = WARD[: WARD.index("  Heat")]
    assert failed_routes(bn.loads(alone + check % 0.5)) == set()
    assert failed_routes(bn.loads(alone + check % 0.501)) == {"the file's checks"}


@pytest.mark.parametrize(("low", "high"), [(0, math.inf), (-1, 2), (60, math.inf), (-math.inf, -45)])
def test_the_twin_of_a_cut_normal_agrees_with_scipy_even_in_a_far_tail(low, high):
    normal, number = HandNormal(0.0, 1.0, low, high), low if math.isfinite(low) else high
    assert normal.log_density(number) == pytest.approx(truncnorm.logpdf(number, low, high), rel=1e-9)
    assert moments({normal: 1.0}, -math.inf, math.inf) == pytest.approx(truncnorm.stats(low, high), rel=1e-4)


def test_a_learned_formula_is_the_optimum_of_its_cells_and_they_are_the_rows():
    learned = bn.update(ward(), patients(), strength=5)
    report = bn.verify(learned, patients())
    assert report.passed, report
    assert report.to_frame().loc["learned formulas", "compared"] == 2 + 2 + 4  # the numbers of each node
    moved = patients().assign(Heat=patients()["Heat"] + np.eye(60)[0] / 100)
    assert failed_routes(learned, moved) == {"sums, recounted from the data"}


@pytest.mark.slow
def test_a_wrong_learned_slope_or_sd_is_caught(monkeypatch):
    def tilted(fit):
        return lambda *given: fit(*given) * [1, 1.001]

    def wider(fit):
        return lambda *given: (fit(*given)[0], fit(*given)[1] * 1.001)

    monkeypatch.setattr(regressed, "fit_log_odds", tilted(regressed.fit_log_odds))
    monkeypatch.setattr(regressed, "fit_mean_and_sd", wider(regressed.fit_mean_and_sd))
    faults = " ".join(map(str, bn.verify(bn.update(ward(), patients(), strength=5)).failures))
    assert "the slope on Age in Ill is not what its prior and its rows give: a lower one" in faults
    assert "the sd in Heat is not what its prior and its rows give: a lower one" in faults


def test_rows_that_an_update_shared_out_are_named_as_not_recounted():
    rows = patients().assign(Ill=patients()["Ill"].mask(np.arange(60) < 10))
    report = bn.verify(bn.update(ward(), rows, strength=5), rows)
    assert report.passed, report
    assert "what rows with gaps added to Age, Ill, Heat" in report.not_covered[1]


def test_the_work_shows_the_formula_and_the_density_at_the_number():
    work = bn.show_work(bn.loads(MOTOR), {"Load": 70.1, "Current": 96})
    assert "density(Current=96 | Load=70.1, Fault=yes), with mean 20 + 1 × 70.1 + 6 = 96.1, sd 3" in work
    assert f"= exp(-(96 - 96.1)² / (2 × 3²)) / (3 × √(2π)) ≈ {norm.pdf(96, 96.1, 3):.6g}" in work
    work = bn.show_work(ward(), {"Age": 10})
    assert f"/ {norm.cdf(8 / 5):.6g} (the mass that the cut keeps)" in work
    assert f"P(Ill=yes | Age=10) = 1 / (1 + exp(-(-3 + 0.2 × 10))) ≈ {1 / (1 + math.e):.6g}" in work


@pytest.mark.parametrize("target", ["Fault", "Load"])
def test_the_work_stays_short_over_hundreds_of_bins(target):
    assert len(bn.show_work(bn.loads(MOTOR), {"Current": 96}, target=target).splitlines()) < 40
