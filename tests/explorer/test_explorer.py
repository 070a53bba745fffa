from itertools import pairwise

import pytest

import bnclassify as bn
from bnclassify.explorer import page_content
from tests.explaining import brute_force as brute
from tests.explaining.test_reasons import LEAVES, wide_table
from tests.explorer.browsing import (
    assert_agrees,
    assert_no_answer,
    card,
    click,
    field,
    in_a_frame,
    reload,
    rows,
)


def test_a_click_observes_a_state_and_a_second_clears_it(page, show, models):
    model = show(bn.load(models / "socrative.yaml"))
    click(page, "Socrative", "yes")
    assert rows(page, "answer") == pytest.approx({"Phone": 0.375, "NoPhone": 0.625}, abs=1e-12)
    assert (page.inner_text("#map"), page.inner_text("#ml")) == ("NoPhone", "Phone")
    assert page.locator("#work td").all_text_contents() == [
        "0.3",
        "0.7",
        "0.7",
        "0.5",
        "0.21",
        "0.35",
        "0.375",
        "0.625",
    ]
    assert page.locator("#table td").all_text_contents() == ["0.7", "0.3", "0.5", "0.5"]
    assert_agrees(page, model, {"Socrative": "yes"})
    click(page, "Socrative", "yes")
    assert_agrees(page, model, {})


def test_numbers_are_typed_into_gaussian_and_binned_nodes(page, show, models):
    model = show(bn.load(models / "golf.yaml"))
    click(page, "outlook", "sunny")
    field(page, "temperature").press_sequentially("66.5")
    field(page, "humidity").fill("80")
    assert_agrees(page, model, {"outlook": "sunny", "temperature": 66.5, "humidity": 80})
    field(page, "temperature").fill("66,500")
    assert field(page, "temperature").get_attribute("aria-invalid") == "true"
    assert_no_answer(page)
    field(page, "temperature").fill("")
    assert_agrees(page, model, {"outlook": "sunny", "humidity": 80})


def test_ties_small_posteriors_and_far_numbers_read_as_they_do_in_python(page, show):
    normals = {"p": {"mean": 0, "sd": 1}, "q": {"mean": 1, "sd": 1}}
    nodes = {"C": {"probabilities": {"p": 0.999999, "q": 1e-6}}, "X": {"normal": normals}}
    show(brute.load({"label": "C", "nodes": nodes}))
    assert page.inner_text("#ml") == "tie"
    assert "0.00010%" in page.inner_text("#answer")
    field(page, "X").fill("1")
    assert "0.242" in page.inner_text("#work")  # the normal density at 1
    field(page, "X").fill("1e17")
    assert rows(page, "answer") == pytest.approx({"p": 0, "q": 1})
    assert all(text in page.inner_text("#result") for text in ("<0.000001%", "far from every mean"))


def test_a_message_is_split_into_the_same_words_as_in_python(page, show):
    messages = [
        "Gratis CAFÉ x_1 İyi ΟΔΟΣ",
        "免费现金 नमस्ते 𝒜𝒜 ²³",
        "see you at the café",
        "constructor __proto__",
    ]
    model = show(bn.fit({"C": list("ppqq"), "M": messages}, label="C", nodes={"M": {"type": "text"}}))
    for message in [*messages, "cafe\u0301!现金ok a 𝒜 toString"]:
        field(page, "M").fill(message)
        assert_agrees(page, model, {"M": message})


def test_a_word_written_with_a_capital_is_evidence(page, show):
    nodes = {"M": {"type": "text", "states": ["Free", "lunch"]}}
    model = show(bn.fit({"C": ["p", "q"], "M": ["free", "lunch"]}, label="C", nodes=nodes))
    field(page, "M").fill("FREE")
    assert model.query({"M": "FREE"}, engine="compiled")["p"] == pytest.approx(2 / 3)
    assert_agrees(page, model, {"M": "FREE"})


def test_a_tan_sums_out_its_missing_features(page, show, shared_data):
    chain = ["buying", "maint", "doors", "persons", "lug_boot", "safety"]
    nodes = {child: {"parents": ["class", parent]} for parent, child in pairwise(chain)}
    model = show(bn.fit(shared_data / "tables" / "car.csv.gz", label="class", nodes=nodes))
    click(page, "maint", "low")
    click(page, "safety", "high")
    assert_agrees(page, model, {"maint": "low", "safety": "high"})


@pytest.mark.parametrize("seed", range(6))
def test_on_any_network_the_bars_and_panels_agree_with_the_library(page, show, seed):
    nodes = brute.random_network(seed, zeros=seed > 3)
    evidence = brute.random_evidence(nodes, seed, soft=False)
    while not brute.posterior(nodes, evidence):
        evidence.popitem()
    states = nodes["v1"]["states"]
    costs = {f"say {said}": {state: int(state != said) for state in states} for said in states}
    model = show(brute.model_of(nodes, costs=costs), evidence=evidence)
    assert_agrees(page, model, evidence)
    found = bn.explain(model, evidence)
    weights = [found.prior, *(weight.weight for weight in found.weights), found.log_odds]
    assert sorted(rows(page, "why").values()) == pytest.approx(sorted(weights), abs=1e-9)
    questions = {
        q.feature: q.information for q in bn.next_questions(model, evidence).questions if q.information
    }
    assert rows(page, "questions") == pytest.approx(dict(list(questions.items())[:4]), abs=1e-9)
    assert list(rows(page, "questions")) == list(questions)[:4]
    assert page.inner_text("#decision") == bn.decide(model, evidence).action


@pytest.mark.parametrize("gaps", [(), ("x1", "x4")])
def test_many_findings_weigh_as_in_the_library(page, show, gaps):
    table = wide_table(0, 3, gaps=0, features=7)
    model = bn.fit(table, "y", structure={"name": "kdb", "k": 2}, nodes=LEAVES)
    evidence = table.iloc[0].drop(["y", *gaps]).to_dict()
    found = bn.explain(show(model, evidence=evidence), evidence)
    weights = [found.prior, *(weight.weight for weight in found.weights), found.log_odds]
    assert sorted(rows(page, "why").values()) == pytest.approx(sorted(weights), abs=1e-9)


def test_the_address_carries_the_evidence_and_the_target(page, show, models):
    model = show(bn.load(models / "burglary.yaml"))
    click(page, "JohnCalls", model.states("JohnCalls")[0])
    page.select_option("#target", label="Earthquake")
    reload(page)
    evidence = {"JohnCalls": model.states("JohnCalls")[0]}
    assert_agrees(page, model, evidence)
    assert rows(page, "answer") == pytest.approx(
        dict(model.query(evidence, target="Earthquake", engine="compiled")), abs=1e-9
    )


def test_shift_adds_a_state_and_cleared_evidence_stays_cleared(page, show, models):
    model = show(bn.load(models / "flu.yaml"), evidence={"Fever": "high"})
    click(page, "Fever", "mild", modifiers=["Shift"])
    assert_agrees(page, model, {"Fever": ["high", "mild"]})
    click(page, "Illness", "cold")
    assert_agrees(page, model, {"Fever": ["high", "mild"], "Illness": "cold"})
    page.get_by_role("button", name="Clear evidence").click()
    reload(page)
    assert_agrees(page, model, {})


def test_what_the_model_lacks_in_an_address_is_named(page, show, models):
    model = show(bn.load(models / "flu.yaml"), "#Cough=yes&Fever=purple&Rash=yes")
    assert "ignored: Rash = yes" in page.inner_text("#notice")
    assert "Cannot read Fever = purple" in page.inner_text("#unread")
    assert_no_answer(page)
    page.get_by_text("Leave it out").click()
    assert_agrees(page, model, {"Cough": "yes"})


def test_impossible_evidence_is_said_in_words(page, show):
    show(
        bn.fit(
            {"C": ["p", "q"], "X": ["a", "b"], "Y": ["u", "v"], "Z": ["k", "k"]}, label="C", estimator="mle"
        )
    )
    for name, state in [("Z", "k"), ("X", "a"), ("Y", "v")]:
        click(page, name, state)
    assert "impossible: the model gives probability 0 to X = a together with Y = v." in page.inner_text(
        "#notice"
    )
    assert "NaN" not in page.inner_text("main")
    page.get_by_role("button", name="Clear Y = v").click()
    assert rows(page, "answer") == {"p": 1, "q": 0}


@pytest.mark.slow
def test_hundreds_of_observations_do_not_underflow(page, show):
    feature = {"states": ["a", "b"], "probabilities": {"p": [0.001, 0.999], "q": [0.001, 0.999]}}
    features = {f"x{number}": feature for number in range(120)}
    features["x0"] = {**feature, "probabilities": {"p": [0.001, 0.999], "q": [0.002, 0.998]}}
    model = brute.load({"label": "C", "nodes": {"C": {"probabilities": {"p": 0.5, "q": 0.5}}, **features}})
    show(model, evidence=dict.fromkeys(features, "a"))
    assert rows(page, "answer") == pytest.approx({"p": 1 / 3, "q": 2 / 3}, abs=1e-12)
    assert "5e-361" in page.locator("#work td").all_text_contents()


@pytest.mark.slow
def test_names_stay_text(page, show):
    names = ["</script>", "<img src=x>", "<!--", "a&b=c#?target=d $title", "__proto__"]
    table = {"C": ["<i>", "q"], **{name: [name, "b"] for name in names}}
    model = show(bn.fit(table, label="C", name="</title><img src=x>"))
    for name in names:
        click(page, name, name)
    reload(page)
    assert page.locator(".title").all_inner_texts() == ["C", *names]
    assert page.title() == "</title><img src=x>"
    assert page.locator("img, i").count() == 0
    assert_agrees(page, model, {name: name for name in names})


def test_it_works_by_keyboard(page, show, models):
    model = show(bn.load(models / "flu.yaml"))
    page.keyboard.press("/")
    page.keyboard.type("snee")
    assert page.locator(".card:not(.unmatched) .title").all_inner_texts() == ["Sneezing"]
    for key in ["Enter", "ArrowDown", "Space"]:
        page.keyboard.press(key)
    assert_agrees(page, model, {"Sneezing": "no"})


def test_dragging_pans_without_observing_and_the_wheel_zooms(page, show, models):
    model = show(bn.load(models / "flu.yaml"))
    start = card(page, "Cough").bounding_box()
    x, y = start["x"] + 40, start["y"] + 0.6 * start["height"]
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=3)
    page.mouse.up()
    assert card(page, "Cough").bounding_box()["x"] == pytest.approx(start["x"] + 60, abs=1)
    assert_agrees(page, model, {})
    page.dispatch_event("#viewport", "wheel", {"deltaY": -200})
    assert card(page, "Cough").bounding_box()["width"] > 1.2 * start["width"]
    page.keyboard.press("0")
    assert card(page, "Cough").bounding_box() == pytest.approx(start, abs=1)


def test_it_fits_a_phone_and_follows_the_dark_setting_until_told_otherwise(page, show, models):
    page.set_viewport_size({"width": 360, "height": 740})
    show(bn.load(models / "flu.yaml"))
    page.get_by_label("State of Cough").select_option(label="yes")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.click("#theme")
    assert page.evaluate(background) == light
    page.reload()
    assert page.evaluate(background) == light
    page.evaluate("localStorage.clear()")
    page.emulate_media(color_scheme="light")


def test_it_works_inside_a_notebooks_frame(page, models):
    frame = in_a_frame(page, bn.load(models / "socrative.yaml"))
    click(frame, "Socrative", "yes")
    assert "62.5%" in frame.locator("#answer").inner_text()


def test_what_a_page_cannot_hold_is_refused(models, tmp_path, monkeypatch):
    model = bn.load(models / "socrative.yaml")
    with pytest.raises(bn.DataError, match=r"must end in \.html"):
        bn.explore(model, tmp_path / "model.yaml")
    monkeypatch.setattr(page_content, "MOST_VALUES", 5)
    with pytest.raises(bn.LimitError, match="tables hold 6 values"):
        bn.explore(model)
