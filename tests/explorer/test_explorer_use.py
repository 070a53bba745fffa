"""The form, the search, soft evidence and the rest of what a person does on the page."""

import math
from itertools import product

import pytest

import bnclassify as bn
from bnclassify.explorer import explore
from tests.explaining import brute_force as brute
from tests.explorer.browsing import (
    assert_agrees,
    assert_no_answer,
    card,
    classifier,
    click,
    entry,
    field,
    is_in_sight,
    reload,
    rows,
    settle,
    telling,
)

ENTRIES = "entries => entries.map(entry => entry.dataset.name)"
COUNTRIES = [f"country {number}" for number in range(30)]


def find(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")


def test_the_form_is_a_tab_away_and_asks_in_the_order_of_next_questions(page, show, models):
    model = show(bn.load(models / "car.yaml"), target="Battery")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    order = [question.feature for question in bn.next_questions(model).questions]
    assert page.eval_on_selector_all(".entry:visible", ENTRIES) == order
    assert page.evaluate("document.activeElement.closest('.entry').dataset.name") == order[0]
    assert "costs 15" in page.inner_text(".entry[data-name=NoSpark]")
    page.keyboard.press("ArrowDown")
    evidence = {order[0]: model.states(order[0])[0]}
    assert_agrees(page, model, evidence)
    assert page.eval_on_selector_all(".entry:visible", ENTRIES) == order
    assert page.get_attribute("#next", "title") == bn.next_questions(model, evidence).questions[0].feature
    field(page, "Volts").press_sequentially("12,25")
    assert_agrees(page, model, evidence | {"Volts": 12.25})


def test_soft_evidence_is_given_changed_and_kept_in_the_address(page, show, models):
    soft = {"Fever": {"high": 0.8, "mild": 0.2, "no": 0.1}}
    model = show(bn.load(models / "flu.yaml"), evidence=soft)
    assert_agrees(page, model, soft)
    page.get_by_role("button", name="Soft evidence on Fever").click()
    page.locator("#soft").get_by_label("mild").fill("-1")
    page.keyboard.press("Enter")
    assert "mild needs a number from 0 up" in page.inner_text("#soft")
    page.locator("#soft").get_by_label("mild").fill("3/4")
    page.keyboard.press("Enter")
    reload(page)
    assert_agrees(page, model, {"Fever": {"high": 0.8, "mild": 0.75, "no": 0.1}})


@pytest.mark.parametrize("seed", range(3))
def test_the_most_probable_assignment_is_the_librarys(page, show, seed):
    nodes = brute.random_network(seed, zeros=False)
    evidence = brute.random_evidence(nodes, seed)
    expected = show(brute.model_of(nodes), evidence=evidence).most_probable(evidence)
    page.get_by_text("Most probable assignment").click()
    log = float(page.locator("#assignment .note").get_attribute("data-value"))
    assert math.exp(log) == pytest.approx(expected.probability, abs=1e-9)
    lines = page.locator("#assignment tbody tr").all_inner_texts()
    assert dict(line.split("\t") for line in lines) == expected.states


def test_it_shows_expected_costs_and_whether_questions_could_change_the_decision(page, show):
    sign = {"states": ["a", "b"], "probabilities": {"p": 0.75, "q": 0.25}}
    costs = {"act": {"p": 0, "q": 10}, "wait": {"p": 1, "q": 0}}
    model = show(classifier(dict.fromkeys("WXYZ", sign), costs=costs))
    shown = page.eval_on_selector_all("#costs tbody tr", "lines => lines.map(line => +line.dataset.value)")
    assert shown == pytest.approx([6, 0.4])
    # The odds of p are 2/3, each sign multiplies or divides them by 3, and acting pays past 10.
    assert page.inner_text("#outlook").startswith("No single question can change the decision")
    click(page, "W", "b")
    assert page.inner_text("#outlook") == "No further question can change the decision."
    answers = [{"W": "b", **dict(zip("XYZ", signs, strict=True))} for signs in product("ab", repeat=3)]
    assert {bn.decide(model, evidence).action for evidence in answers} == {"wait"}
    click(page, "W", "a")
    click(page, "X", "a")
    assert page.locator("#outlook").count() == 0


def test_search_prefers_the_whole_name_and_goes_to_the_state_that_it_names(page, show):
    levels = telling(["low", "high"])
    model = show(classifier({"HRBP": levels, "BP": levels, "From": telling(COUNTRIES)}))
    find(page, "bp")
    page.keyboard.press("Enter")
    assert_agrees(page, model, {"BP": "low"})
    find(page, "Country 2")
    page.keyboard.press("Enter")
    assert page.locator(".chip").all_inner_texts() == ["× BP = low", "× From = country 2"]


def test_search_reads_descriptions_and_says_when_nothing_matches(page, show):
    levels = telling(["low", "high"])
    show(classifier({"BP": levels | {"description": "Blood pressure"}, "HR": levels}))
    page.click("#show-form")
    page.fill("#search", "PRESSURE")
    assert page.eval_on_selector_all(".entry:visible", ENTRIES) == ["BP"]
    assert page.is_hidden("#no-match")
    page.fill("#search", "<pulse>")
    assert page.inner_text("#no-match") == "No name, state or description has “<pulse>”."
    assert is_in_sight(page.locator("#no-match"))


def test_ranges_are_shown_in_words_and_read_in_them(page, show):
    def binned(names, edges, **keys):
        return telling(names) | {"edges": edges, **keys}

    nodes = {
        "Age": binned(["<=20", "(20, 26.5]", "(26.5, 40]", ">40", ">99"], [20, 26.5, 40], special=[">99"]),
        "Late": binned(
            ["<=2.5", "(2.5, 3.5]", "(3.5, 4.5]", "(4.5, 9.5]", ">9.5"], [2.5, 3.5, 4.5, 9.5], whole=True
        ),
        "Pay": telling(["<=50K", ">50K"]),
    }
    model = show(classifier(nodes))
    page.click("#show-form")
    assert {name: entry(page, name).locator("option").all_inner_texts()[1:] for name in nodes} == {
        "Age": ["up to 20", "over 20 to 26.5", "over 26.5 to 40", "over 40", ">99"],
        "Late": ["up to 2", "3", "4", "5 to 9", "over 9"],
        "Pay": ["<=50K", ">50K"],
    }
    for name, text, value in [
        ("Age", "up to 20", 20),
        ("Age", "Over 20 up to 26,5", 21),
        ("Age", "over 40", 41),
        ("Age", "over 20", ">20"),
        ("Age", "over 20 to 40", "20..40"),
        ("Late", "3 to 4", "2.5..4.5"),
        ("Late", "6 to 7", 6),
        ("Late", "up to 3", "<=3.5"),
        ("Late", "over 9", 10),
    ]:
        field(page, name).fill(text)
        assert_agrees(page, model, {name: value})
        field(page, name).fill("")
    for text in ("4 to 6", "7 to 6", "over", "up to many"):  # the first takes part of a bin
        field(page, "Late").fill(text)
        assert_no_answer(page)


def test_a_long_list_shows_the_observed_and_likeliest_states_and_counts_the_rest(page, show):
    model = show(classifier({"From": telling(COUNTRIES)}))
    names = card(page, "From").locator(".row:visible .name")
    assert names.all_inner_texts() == COUNTRIES[:7]
    card(page, "From").get_by_role("button", name="and 23 more").click()
    click(page, "From", "country 28")
    assert names.all_inner_texts() == [*COUNTRIES[:6], "country 28"]
    assert_agrees(page, model, {"From": "country 28"})


def test_a_number_stays_a_number_and_one_that_cannot_be_read_stays_with_its_message(page, show):
    bins = {**telling(list("abcdefg")), "edges": [1, 10, 100, 1000, 10000, 100000]}
    model = show(classifier({"Gain": bins, "X": telling(["u", "v"])}), evidence={"Gain": 15024})
    assert field(page, "Gain").input_value() == "15024"
    assert card(page, "Gain").locator(".bins .row:visible").count() == 7
    field(page, "Gain").fill("15,024")
    click(page, "X", "u")
    assert field(page, "Gain").input_value() == "15,024"
    assert "Write 15024 or 15.0240." in card(page, "Gain").inner_text()
    assert "Gain = 15,024" in page.inner_text("#result")
    assert_no_answer(page)
    field(page, "Gain").fill("15024")
    assert_agrees(page, model, {"X": "u", "Gain": 15024})


def test_a_node_that_can_change_nothing_says_so_and_tables_are_in_numeric_order(page, show):
    below = {
        "parents": ["Size"],
        "states": ["a", "b"],
        "probabilities": {"10-14": 0.1, "5-9": 0.5, "0-4": 0.9},
    }
    show(classifier({"Size": telling(["10-14", "5-9", "0-4"]), "Y": below}))
    assert "changes nothing" not in card(page, "Y").inner_text()
    click(page, "Size", "5-9")
    assert "changes nothing now" in card(page, "Y").inner_text()
    card(page, "Y").locator(".title").click()
    lines = page.locator("#table tbody tr").all_text_contents()
    assert lines == ["0-40.90.1", "5-90.50.5", "10-140.10.9"]


def test_a_compact_card_opens_when_it_is_chosen_or_zoomed_to_and_the_answer_stays(page, show, models):
    model = show(bn.load(models / "car.yaml"))
    answer = page.locator("#answer").bounding_box()
    assert page.locator(".card.compact").count() == 25
    card(page, "Horn").locator(".title").click()
    assert page.locator("#answer").bounding_box() == answer
    click(page, "Horn", "silent")
    page.keyboard.press("Escape")
    assert card(page, "Horn").inner_text().split() == ["Horn", "silent"]
    assert_agrees(page, model, {"Horn": "silent"})
    for key in "++":
        page.keyboard.press(key)
    assert page.locator(".card.compact").count() == 0
    page.keyboard.press("-")
    assert page.locator(".card.compact").count() == 25


def test_the_message_box_grows(page, show, models):
    show(bn.load(models / "spam.yaml"))
    field(page, "message").fill("free cash\n" * 7)
    assert field(page, "message").evaluate("box => box.scrollHeight <= box.clientHeight")


def test_slow_work_shows_that_it_is_busy(page, show, models, monkeypatch):
    content = explore.page_content
    monkeypatch.setattr(explore, "page_content", lambda *given: content(*given) | {"work": 10**6})
    model = show(bn.load(models / "socrative.yaml"))
    row = card(page, "Socrative").locator(".rows").get_by_title("yes")
    assert row.evaluate("row => { row.click(); return document.getElementById('busy').checkVisibility(); }")
    settle(page)
    assert page.is_hidden("#busy")
    assert rows(page, "answer") == pytest.approx(dict(model.query({"Socrative": "yes"}, engine="compiled")))


def test_the_title_is_the_models_name_its_label_or_the_file_and_tuning_is_told(page, show):
    show(bn.fit({"C": list("ppqq" * 10), "X": list("aaab" * 10)}, label="C", discriminative=True))
    assert page.title() == "Predicting C"
    page.get_by_text("The calculation").click()
    assert "Tuned" in page.inner_text("#calculation")
    show(brute.load({"nodes": {"A": {"probabilities": {"a": 0.5, "b": 0.5}}}}))
    assert page.title() == "page1"
    assert "Tuned" not in page.inner_text("#calculation")
