"""Exact numbers, cuts and points in the page, and nodes with hundreds of bins."""

import math
from urllib.parse import urlencode

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import norm, truncnorm

import bnclassify as bn
from tests.explorer.browsing import (
    BARS,
    assert_no_answer,
    card,
    entry,
    field,
    paste,
    reload,
    rows,
    settle,
)

MOTOR = """
nodes:
  Load: {type: binned, normal: {mean: 70, sd: 10}, bins: 120}
  Age: {type: binned, normal: {mean: 8, sd: 5, min: 0}}
  Fault: {states: [yes, no], logistic: {intercept: -4, Age: 0.12}}
  Current:
    bins: 100
    parents: [Fault, Load]
    normal: {yes: {mean: {intercept: 26, Load: 1}, sd: 3}, no: {mean: {intercept: 20, Load: 1}, sd: 3}}
  Heat: {normal: {mean: {intercept: 10, Current: 0.5}, sd: 0.2, max: 75}, bins: 60}
  Trip: {states: [yes, no], rules: [{if: {Heat: ">65"}, then: yes}, {else: no}]}
"""
CARDS = """() => Object.fromEntries([...document.querySelectorAll('.card')].map(card => [card.ariaLabel, {
    ...card.dataset, bars: [...card.querySelectorAll('.row')].map(row => row.title)}]))"""


@pytest.fixture(scope="module")
def motor():
    return bn.loads(MOTOR)


def go(page, evidence, target="Fault"):
    page.evaluate(
        "hash => new Promise(done => { onhashchange = done; location.hash = hash })",
        f"{urlencode(evidence)}?target={target}",
    )
    settle(page)


def assert_as_in_query(page, model, evidence):
    """Each bar is the sum of its bins, and each mean and sd that of the posterior."""
    cards, bars = page.evaluate(CARDS), page.evaluate(BARS)
    for name in (name for name in model.nodes if isinstance(evidence.get(name, ""), str)):
        answer = model.query(evidence, target=name, engine="compiled")
        shares = list(answer.values())
        if len(bars[name]) < len(shares):
            tops = [state.strip("<=]").split(", ")[-1] for state in answer]
            ends = [tops.index(title.strip("<=]").split()[-1]) + 1 for title in cards[name]["bars"][:-1]]
            shares = np.add.reduceat(shares, [0, *ends])
        assert bars[name] == approx(shares, abs=1e-9), name
        if hasattr(answer, "mean"):
            shown = float(cards[name]["mean"]), float(cards[name]["sd"])
            assert shown == approx((answer.mean, answer.sd), abs=1e-9), name


def test_exact_numbers_give_the_closed_form(page, show, motor):
    show(motor, "#Load=110&Age=31.5&Current=134.1?target=Fault")
    joint = [
        expit(sign * (-4 + 0.12 * 31.5)) * norm.pdf(134.1, mean, 3) for sign, mean in ((1, 136), (-1, 130))
    ]
    assert rows(page, "answer")["yes"] == approx(joint[0] / sum(joint), abs=1e-12)
    density = sum(joint) * norm.pdf(110, 70, 10) * truncnorm.pdf(31.5, -8 / 5, math.inf, 8, 5)
    assert float(page.locator("#work .sum th").last.text_content().split()[1]) == approx(density, rel=1e-3)
    heat = truncnorm(-math.inf, (75 - 77.05) / 0.2, 77.05, 0.2)  # cut ten sd below its mean
    shown = page.evaluate(CARDS)["Heat"]
    assert (float(shown["mean"]), float(shown["sd"])) == approx((heat.mean(), heat.std()), abs=1e-9)
    card(page, "Fault").locator(".title").click(force=True)
    assert page.locator("#table td").all_text_contents() == ["-4", "0.12", "0.4452", "0.5548"]


def test_every_bar_mean_and_sd_is_that_of_query(page, show, motor):
    show(motor)
    for target, evidence in [
        ("Load", {}),
        ("Fault", {"Heat": 58.3}),  # far sharper than a bin of its parent
        ("Heat", {"Load": 70.1, "Age": 0}),
        ("Load", {"Load": 130, "Heat": "60..74.9"}),
        ("Current", {"Current": ">101.5", "Age": "3..4.4"}),
    ]:
        go(page, evidence, target)
        assert_as_in_query(page, motor, evidence)


def test_a_node_that_is_set_to_a_number_and_formulas_that_have_learned_answer_as_query_does(
    page, show, motor
):
    cases = {"Load": [60.5, 82.0], "Age": [2.0, 19.0], "Fault": ["no", "yes"], "Current": [83.0, 110.5]}
    cases |= {"Heat": [51.4, 65.5], "Trip": ["no", "yes"]}
    for model in (bn.intervene(motor, {"Load": 131.5}), bn.update(motor, cases, strength=5)):
        show(model, "#Age=12.5?target=Fault")
        assert_as_in_query(page, model, {"Age": 12.5})


def test_weights_and_questions_go_by_the_exact_numbers(page, show, motor):
    show(motor)
    for evidence in ({"Load": 70.1, "Current": 96}, {"Age": 31.5, "Heat": 58.3}, {"Age": 40.5}):
        go(page, evidence)
        explanation = bn.explain(motor, evidence, target="Fault").to_frame()
        assert list(rows(page, "why").values())[:-1] == approx(explanation["weight"].tolist(), abs=1e-9)
        questions = bn.next_questions(motor, evidence, target="Fault").questions[:4]
        assert rows(page, "questions") == approx(
            {one.feature: one.information for one in questions if one.information}, abs=1e-9
        )


def test_a_number_beyond_a_cut_is_refused_and_a_pasted_one_is_exact(page, show, motor):
    show(motor, "#?target=Fault")
    page.click("#show-form")
    field(page, "Age").fill("-0.5")
    assert_no_answer(page)
    assert "In this model, Age is never under 0." in page.inner_text("#unread")
    paste(page, "Age\tLoad\n33.3\t70.1", into="[data-name=Load] input")
    reload(page)
    assert rows(page, "answer")["yes"] == approx(expit(-4 + 0.12 * 33.3), abs=1e-12)


def test_many_bins_show_as_a_dozen_bars_that_can_be_observed(page, show, motor):
    show(motor, "#?target=Load")
    assert page.inner_text("#sentence") == "Before any evidence, Load is about 70 ± 10."
    go(page, {})
    page.click("#show-form")
    menu = entry(page, "Load").locator("select")
    assert menu.locator("option").count() == 1 + 12
    _, low, _, high = menu.locator("option").nth(8).text_content().split()
    menu.select_option(index=8)
    reload(page)
    settle(page)
    assert_as_in_query(page, motor, {"Load": f"{low}..{high}"})
    go(page, {}, "Trip")
    assert page.locator("#table tbody th").all_text_contents() == ["up to 65", "over 65"]


def test_a_page_holds_formulas_and_not_their_tables():
    def size(bins):
        nodes = {"A": {"normal": {"mean": 0, "sd": 1}}, "B": {"normal": {"mean": {"A": 1}, "sd": 1}}}
        return len(
            bn.explore(bn.load({"nodes": {name: keys | {"bins": bins} for name, keys in nodes.items()}})).html
        )

    assert size(400) - size(20) < 400 * 400


def test_useful_questions_are_not_cut_off_by_free_ones_that_say_next_to_nothing(page, show, models):
    costly = ("Cranking", "Starts", "Headlights", "Radio", "Horn", "FuelGauge", "LightsLeftOn", "BatteryAge")
    car = bn.edit(bn.load(models / "car.yaml"), {name: {"cost": 12} for name in costly})
    show(car, target="Battery")
    for target, best in (("Battery", "Volts"), ("Tank", "PumpHum")):  # with `costs`, and without
        go(page, {"Starts": "no"}, target)
        questions = bn.next_questions(car, {"Starts": "no"}, target=target).questions
        assert list(rows(page, "questions")) == [one.feature for one in questions[:4]]
        assert questions[0].feature == best
        assert min(rows(page, "questions").values()) > max(one.information for one in questions) / 10
