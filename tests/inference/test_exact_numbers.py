"""A number on a node with a curve is exact, and default bins are fine enough for one that is summed out."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal, norm, truncnorm

import bnclassify as bn
from tests.examples import ENGINES

MOTOR = """
label: Fault
nodes:
  Load: {type: binned, normal: {mean: 70, sd: 10}}
  Fault: {states: [yes, no], probabilities: 0.05}
  Current: {type: binned, normal: {mean: {intercept: 20, Load: 1, Fault: {yes: 6}}, sd: 3}}
"""
AGES = """
nodes:
  Age: {type: binned, normal: {mean: 55, sd: 12}}
  Ill: {states: [yes, no], logistic: {intercept: -6, Age: 0.08}}
  Pressure: {type: binned, normal: {mean: {intercept: 100, Age: 0.5}, sd: 8}}
"""


def fault_given(current, mean, sd):
    faulty, sound = 0.05 * norm.pdf(current, mean + 6, sd), 0.95 * norm.pdf(current, mean, sd)
    return faulty / (faulty + sound)


def ask(model, target, **evidence):
    return model.query(evidence, target=target, engine="compiled")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("load", "current", "wanted"), [(70, 96, 0.280), (70.1, 96, 0.267), (110, 130, 0.007)]
)
def test_an_observed_number_is_not_snapped_to_its_bin(engine, load, current, wanted):
    answer = bn.loads(MOTOR).query({"Load": load, "Current": current}, engine=engine)
    assert answer["yes"] == approx(fault_given(current, 20 + load, 3), abs=1e-12)
    assert answer["yes"] == approx(wanted, abs=5e-4)


def test_the_children_of_a_number_are_worked_out_at_it_far_into_an_open_bin():
    model = bn.loads(AGES)
    assert ask(model, "Ill", Age=120)["yes"] == approx(expit(3.6))
    pressure = ask(model, "Pressure", Age=120)
    assert (pressure.mean, pressure.sd) == approx((160, 8))
    assert model.marginals({"Age": 120})["Ill"]["yes"] == approx(expit(3.6))
    assert model.most_probable({"Age": 75.01}, ["Ill"]).probability == approx(expit(0.0008))
    assert model.joint(["Ill", "Pressure"], {"Age": 120})["yes"].sum() == approx(expit(3.6))
    assert ask(bn.intervene(model, {"Age": 120}), "Ill")["yes"] == approx(expit(3.6))


def test_the_probability_of_a_number_is_its_density():
    model, rows = bn.loads(AGES), {"Age": [61.5, 40], "Ill": ["yes", None]}
    first = norm.pdf(61.5, 55, 12) * expit(-6 + 0.08 * 61.5)
    assert model.probability({"Age": 61.5, "Ill": "yes"}) == approx(first)
    with pytest.warns(bn.DataWarning, match="no column for Pressure"):
        assert model.log_likelihood(rows) == approx(math.log(first * norm.pdf(40, 55, 12)))


@pytest.mark.parametrize("current", [60, 83.3, 96, 118, 130])
def test_a_number_that_is_summed_out_is_near_the_closed_form_far_into_the_tails(current):
    wanted = fault_given(current, 90, math.hypot(10, 3))
    assert ask(bn.loads(MOTOR), "Fault", Current=current)["yes"] == approx(wanted, abs=1e-3)


@pytest.mark.parametrize("sd", [1, 0.3])
@pytest.mark.parametrize("reading", [50.4, 63.7, 88])
def test_default_bins_are_fine_enough_for_a_sharp_sensor(sd, reading):
    sensor = {"type": "binned", "normal": {"mean": {"X": 1}, "sd": sd}}
    model = bn.load({"nodes": {"X": {"type": "binned", "normal": {"mean": 50, "sd": 10}}, "S": sensor}})
    answer, kept = ask(model, "X", S=reading), 100 / (100 + sd**2)
    assert answer.mean == approx(50 + kept * (reading - 50), abs=0.01 * sd)
    assert answer.sd == approx(sd * math.sqrt(kept), rel=0.015)
    assert len(str(answer).splitlines()) < 20


def test_a_sharp_reading_does_not_fall_between_coarse_bins():
    """At the bins' means alone, a sound sensor would look faulty wherever it read near an edge."""
    model = bn.loads("""
    nodes:
      X: {type: binned, normal: {mean: 50, sd: 10}, bins: 20}
      Sensor: {states: [faulty, sound], probabilities: 0.02}
      S:
        type: binned
        parents: [Sensor, X]
        normal: {faulty: {mean: 50, sd: 10}, sound: {mean: {X: 1}, sd: 0.05}}
    """)
    for reading in np.linspace(30, 70, 41):
        assert ask(model, "Sensor", S=reading)["faulty"] == approx(0.02, abs=0.002)


def test_default_bins_leave_a_gentle_curve_twenty_and_keep_a_large_table_in_bounds():
    assert len(bn.loads(AGES).states("Age")) == 20
    causes = {name: {"type": "binned", "normal": {"mean": 0, "sd": 1}} for name in "ABC"}
    total = {"type": "binned", "normal": {"mean": dict.fromkeys(causes, 1), "sd": 0.01}}
    assert bn.load({"nodes": causes | {"Sum": total}}).cpd("Sum").size <= 1_000_000


def test_default_bins_stay_twenty_under_a_table_that_goes_by_them():
    by_bin = {"states": ["a", "b"], "parents": ["X"]}
    nodes = {"X": {"type": "binned", "normal": {"mean": 0, "sd": 1}}, "Counted": by_bin}
    nodes["S"] = {"type": "binned", "normal": {"mean": {"X": 1}, "sd": 0.1}}
    assert len(bn.load({"nodes": nodes}, data={"X": [0.1], "Counted": ["a"]}).states("X")) == 20


def test_an_edit_that_sharpens_a_sensor_gives_the_bins_of_the_file_written_so():
    sharper = bn.edit(bn.loads(AGES), {"Pressure": {"normal": {"mean": {"Age": 0.5}, "sd": 1}}})
    assert sharper == bn.loads(AGES.replace("intercept: 100, Age: 0.5}, sd: 8", "Age: 0.5}, sd: 1"))
    assert len(sharper.states("Age")) > 100


@pytest.mark.parametrize("cuts", [{"min": 0}, {"max": 10}, {"min": 0, "max": 10}, {"min": 200}])
def test_min_and_max_cut_the_curve(cuts, reloaded):
    low, high = cuts.get("min", -math.inf), cuts.get("max", math.inf)
    worn = {"states": ["yes", "no"], "logistic": {"intercept": -2, "Age": 0.2}}
    model = reloaded(bn.load({"nodes": {"Age": {"normal": {"mean": 8, "sd": 5, **cuts}}, "Worn": worn}}))
    wanted = truncnorm((low - 8) / 5, (high - 8) / 5, 8, 5)
    answer, middle = ask(model, "Age"), wanted.median()
    assert (answer.mean, answer.sd) == approx((wanted.mean(), wanted.std()), rel=1e-5)
    assert min(answer.values()) > 0  # no bin lies beyond a cut
    assert model.probability({"Age": middle}) == approx(wanted.pdf(middle))
    assert model.probability({"Age": f">{middle}"}) == approx(0.5)
    assert ask(model, "Worn")["yes"] == approx(wanted.expect(lambda age: expit(0.2 * age - 2)), abs=1e-3)
    with pytest.raises(bn.ImpossibleEvidenceError, match=r"since Age has `m(in|ax): "):
        ask(model, "Worn", Age=low - 1 if "min" in cuts else high + 1)
    assert ask(reloaded(bn.intervene(model, {"Worn": "no"})), "Age").mean == approx(answer.mean)


def test_a_cut_follows_a_mean_that_moves_far_past_it(reloaded):
    model = bn.loads("""
    nodes:
      Valve: {states: [shut, open], probabilities: 0.5}
      Flow: {normal: {mean: {intercept: 10, Valve: {shut: -15}}, sd: 0.1, min: 0}}
    """)
    assert model.probability({"Flow": 0.001}) == approx(0.5 * truncnorm.pdf(0.001, 50, math.inf, -5, 0.1))
    assert ask(reloaded(bn.intervene(model, {"Valve": "shut"})), "Flow").mean < 0.01


def test_a_number_far_from_its_curve_gets_a_warning():
    model = bn.loads(MOTOR)
    with pytest.warns(bn.DataWarning, match="Load=7000 is 693 standard deviations"):
        model.query({"Load": 7000}, engine="compiled")
    with pytest.warns(bn.DataWarning, match="Load in 1 row"):
        model.predict({"Load": [70, 7000], "Current": [90, 90]})


def test_a_column_may_mix_numbers_bins_and_gaps():
    model = bn.loads(MOTOR)
    cells = list(product([70.1, model.states("Load")[30], None], ["96", model.states("Current")[30], None]))
    found = model.predict_proba(pd.DataFrame(cells, columns=["Load", "Current"], dtype=object))["yes"]
    assert found[0] == approx(fault_given(96, 90.1, 3))
    wanted = [ask(model, "Fault", Load=load, Current=current)["yes"] for load, current in cells]
    assert found.tolist() == approx(wanted, abs=1e-12)


class RandomCurves:
    """Two switches, up to four numbers that are linear in those and in each other, and a logistic of some numbers."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        count = random.integers(2, 5)
        self.names = [f"X{at}" for at in range(count)]
        self.priors = random.uniform(0.05, 0.6, 2).round(2)
        self.sds = np.exp(random.uniform(-1, 1.5, count)).round(2)
        self.intercepts = random.uniform(-20, 20, count).round(1)
        self.terms = (random.normal(0, 1.5, (count, 2)) * self.sds[:, None]).round(2)
        self.terms[:, 1] *= random.random(count) < 0.5
        self.slopes = np.zeros((count, count))
        for at in range(1, count):
            above = random.choice(at, random.integers(1, min(at, 2) + 1), replace=False)
            self.slopes[at, above] = random.uniform(-1.5, 1.5, len(above)).round(2)
        self.spread = np.linalg.inv(np.eye(count) - self.slopes)
        self.covariance = self.spread @ np.diag(self.sds**2) @ self.spread.T
        self.odds = np.zeros(count)
        self.odds[random.choice(count, 2)] = 1
        self.odds = (self.odds * random.normal(0, 1.5, count) / np.sqrt(self.covariance.diagonal())).round(3)
        self.base = round(-self.odds @ self.means((0, 0)), 2)

    def means(self, switches):
        return self.spread @ (self.intercepts + self.terms @ switches)

    @property
    def model(self):
        nodes = {
            name: {"states": ["on", "shut"], "probabilities": p}
            for name, p in zip("AB", self.priors, strict=True)
        }
        for at, name in enumerate(self.names):
            mean = {"intercept": self.intercepts[at], **self.named(self.slopes[at])}
            mean |= {switch: {"on": term} for switch, term in zip("AB", self.terms[at], strict=True) if term}
            nodes[name] = {"type": "binned", "normal": {"mean": mean, "sd": self.sds[at]}}
        nodes["L"] = {"states": ["yes", "no"], "logistic": {"intercept": self.base, **self.named(self.odds)}}
        return bn.load({"label": "A", "nodes": nodes})

    def named(self, slopes):
        return {name: slope for name, slope in zip(self.names, slopes, strict=True) if slope}

    def draw(self):
        return self.random.multivariate_normal(self.means(self.random.random(2) < 0.5), self.covariance)

    def posterior(self, numbers, hidden):
        """P(A = on | the numbers but the hidden one, L = yes), from the joint normal under each setting."""
        seen = [at for at in range(len(numbers)) if at != hidden]
        within, logs = self.covariance[np.ix_(seen, seen)], []
        for switches in product((1, 0), repeat=2):
            means, values, weights = self.means(switches), np.tile(numbers, (1201, 1)), np.ones(1201)
            if hidden is not None:
                gain, z = np.linalg.solve(within, self.covariance[seen, hidden]), np.linspace(-8, 8, 1201)
                sd = math.sqrt(self.covariance[hidden, hidden] - gain @ self.covariance[seen, hidden])
                values[:, hidden], weights = (
                    means[hidden] + gain @ (numbers - means)[seen] + sd * z,
                    norm.pdf(z),
                )
            logs.append(
                np.log(np.where(switches, self.priors, 1 - self.priors)).sum()
                + multivariate_normal.logpdf(numbers[seen], means[seen], within)
                + math.log(np.average(expit(self.base + values @ self.odds), weights=weights))
            )
        return math.exp(logsumexp(logs[:2]) - logsumexp(logs))


@settings(max_examples=20)
@given(st.integers(0, 10**6))
@pytest.mark.filterwarnings("ignore:no path joins")
def test_random_networks_of_curves_agree_with_the_closed_form(seed):
    curves = RandomCurves(seed)
    model, numbers, rows, answers = curves.model, curves.draw(), [], []
    for hidden in (None, *range(len(numbers))):
        evidence = {name: numbers[at] for at, name in enumerate(curves.names) if at != hidden} | {"L": "yes"}
        found = [model.query(evidence, engine=engine)["on"] for engine in ENGINES]
        assert found == approx([curves.posterior(numbers, hidden)] * 2, abs=1e-9 if hidden is None else 0.01)
        rows.append(evidence | {"B": None})
        answers.append(found[0])
    assert model.predict_proba(pd.DataFrame(rows))["on"].tolist() == approx(answers, abs=1e-9)


def test_a_sample_has_numbers_whose_children_follow_them_and_not_their_bins():
    model = bn.edit(bn.loads(AGES), {"Age": {"normal": {"mean": 55, "sd": 12, "min": 50}, "edges": [200]}})
    rows = model.sample(20_000, seed=0)
    ages = truncnorm(-5 / 12, math.inf, 55, 12)
    assert (rows["Age"].min(), rows["Age"].mean()) == approx((50, ages.mean()), abs=0.2)
    assert (rows["Pressure"] - 0.5 * rows["Age"]).agg(["mean", "std"]).tolist() == approx([100, 8], abs=0.15)
    old = rows[rows["Age"] > 70]
    assert (old["Ill"] == "yes").mean() == approx(expit(-6 + 0.08 * old["Age"]).mean(), abs=0.03)
    assert set(bn.intervene(model, {"Age": 61.5}).sample(3, seed=0)["Age"]) == {61.5}
    assert model.sample(0).shape == (0, 3)


def test_what_is_no_number_is_told_how_to_write_one():
    model = bn.loads(MOTOR)
    with pytest.raises(bn.EvidenceError, match=r"Write a number, or a range such as 30\.\.70"):
        model.query({"Load": "60-70"})
    with pytest.warns(bn.DataWarning, match="A cell cannot be a range"):
        model.predict({"Load": ["<50"], "Current": [90]})
    with pytest.raises(bn.DefinitionError, match="Only `rules` and `at_least` take a range"):
        bn.loads(MOTOR + '  Trip: {states: [yes, no], noisy_or: {Load: {">80.123": 0.5}}}')
