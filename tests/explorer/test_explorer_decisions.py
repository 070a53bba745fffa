"""The faults and the best action in the page."""

import pytest

import bnclassify as bn
from tests.explaining.random_diagrams import random_diagram
from tests.explaining.test_diagnosis import REPAIR
from tests.explaining.test_influence_diagrams import CLINIC, FEVER
from tests.explorer.browsing import assert_agrees, card, click, entry, field, reload, rows, settle


def fault_rows(model, evidence):
    found = bn.diagnose(model, evidence).to_frame()
    return {f"{row.node} = {row.fault}": row.posterior for row in found.itertuples()}


def by_name(page, panel):
    return {title.partition(":")[0]: value for title, value in rows(page, panel).items()}


def value_of(page, selector):
    settle(page)
    return page.eval_on_selector_all(selector, "parts => parts.map(part => Number(part.dataset.value))")


@pytest.mark.parametrize(("part", "state"), [("Tank", "empty"), ("Plugs", "fouled"), ("Starter", "broken")])
def test_following_the_questions_finds_what_is_wrong_with_the_car(page, show, models, part, state):
    car, evidence = show(bn.load(models / "car.yaml"), "#Starts=no"), {"Starts": "no"}
    truth = {name: car.states(name)[-1] for name in bn.diagnose(car).faults.index} | {part: state}
    fault = f"{part} = {state}"
    for _ in range(6):
        ranked, asked = by_name(page, "faults"), by_name(page, "questions")
        assert list(ranked) == list(wanted := fault_rows(car, evidence))
        assert ranked == pytest.approx(wanted, abs=1e-9)
        best = bn.diagnose(car, evidence).questions.questions[:4]
        assert list(asked.items()) == [
            (one.feature, pytest.approx(one.information, abs=1e-6)) for one in best
        ]
        if ranked[fault] > 0.85:
            break
        name = next(iter(asked))
        page.locator("#questions .row").first.click()  # which opens the card
        if name == "Volts":
            field(page, name).fill(evidence.setdefault(name, "12.6"))
        else:
            evidence[name] = car.query(truth | evidence, target=name, engine="compiled").map
            click(page, name, evidence[name])
    assert (page.inner_text("#fault"), ranked[fault] > 0.85) == (fault, True)


def test_the_pumps_open_on_their_faults_and_a_click_asks_about_one(page, show, models):
    show(bn.load(models / "pumps.yaml"))
    assert list(by_name(page, "faults")) == [
        "PumpA = failed",
        "PumpB = failed",
        "PumpC = failed",
        "Sensor = faulty",
    ]
    page.locator("#faults .row").last.click()
    reload(page)
    settle(page)
    assert "the chance of Sensor = faulty is 2.0%" in page.inner_text("#sentence")
    show(bn.load(models / "pumps.yaml"), target="Outage")
    page.select_option("#target", label="the faults")
    reload(page)
    assert len(rows(page, "faults")) == 4


def test_a_compact_card_shows_the_probability_of_its_fault(page, show, models):
    show(bn.load(models / "car.yaml"))
    assert card(page, "Tank").locator(".glance").inner_text().split() == ["empty", "1.0%"]


def test_the_wildcatter_is_led_through_his_decisions(page, show, models):
    show(bn.load(models / "textbook" / "oil_wildcatter.yaml"))
    assert page.inner_text("#best-action") == "Best action: Test = yes, with an expected utility of 22.5."
    assert value_of(page, ".utility") == pytest.approx([-10, 32.5])
    click(page, "Result", "closed")
    assert page.inner_text("#best-action").startswith("Result comes after the decision Test.")
    click(page, "Test", "yes")
    assert page.inner_text("#best-action") == "Best action: Drill = yes, with an expected utility of 77.5."
    click(page, "Result", "closed")
    assert page.inner_text("#best-action").startswith("Drill waits for Result.")
    assert page.inner_text("#answer .policy tbody").split() == [
        "diffuse",
        "no",
        "open",
        "yes",
        "closed",
        "yes",
    ]
    click(page, "Test", "yes")
    page.get_by_title("Decide Test = no").click()
    assert page.inner_text("#best-action") == "Best action: Drill = yes, with an expected utility of 20."
    page.locator(".utility").first.click()
    assert page.inner_text("#table tbody").split() == ["yes", "-10", "no", "0"]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_diagram_has_the_answers_of_python(page, show, seed):
    diagram = random_diagram(seed, most_chances=4)
    evidence = diagram.some_evidence(seed)
    model = show(diagram.model(), evidence=evidence)
    found = bn.decide(model, evidence)
    assert value_of(page, "#expected-utility") == pytest.approx(
        [diagram.best_by_every_world(evidence)], abs=1e-9
    )
    assert value_of(page, "#actions tbody tr") == pytest.approx(
        list(found.expected_utilities.values()), abs=1e-9
    )
    assert page.locator("#decision").all_inner_texts() == (
        [f"{found.node} = {found.action}"] if found.action else []
    )
    savings = {one.feature: one.saving for one in bn.next_questions(model, evidence).questions if one.saving}
    assert {name: value for name, value in rows(page, "questions").items() if value} == pytest.approx(
        savings, abs=1e-9
    )
    assert_agrees(page, model, evidence)


@pytest.mark.parametrize("kind", ["gaussian", "binned"])
def test_a_number_is_worth_what_python_says_and_then_decides(page, show, kind):
    model = show(bn.loads(FEVER.replace("TYPE", kind)))
    assert rows(page, "questions") == pytest.approx(
        {"Temp": bn.next_questions(model).questions[0].saving}, abs=1e-6
    )
    field(page, "Temp").fill("38.01")
    assert value_of(page, "#expected-utility") == pytest.approx(
        [bn.decide(model, {"Temp": 38.01}).expected_utility]
    )


def test_a_decision_takes_one_action_and_the_form_asks_for_what_it_awaits(page, show):
    show(bn.loads(CLINIC), "#Treat=yes&Treat=no")
    assert "No answer" in page.inner_text("#unread")
    show(bn.loads(CLINIC))
    page.click("#show-form")
    assert "Ask this next" in entry(page, "Test").inner_text()
    assert page.locator(".entry:visible label").all_inner_texts()[:2] == ["Test", "Treat"]
    assert entry(page, "Treat").get_by_role("button").count() == 0


def test_a_hidden_fault_is_no_question_and_one_that_was_entered_is_no_discovery(page, show):
    show(bn.loads(REPAIR))
    assert rows(page, "questions") == pytest.approx({"Amps": 51})
    click(page, "Pump", "bad")
    assert "100" in page.inner_text("#sentence")
    assert "further fault" not in page.inner_text("#sentence")
