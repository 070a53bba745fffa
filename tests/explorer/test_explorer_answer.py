"""The page as a manager or a technician uses it: the sentence, a record, the card and a diagnosis."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from tests.explorer.browsing import (
    as_copied,
    assert_agrees,
    card,
    classifier,
    click,
    entry,
    field,
    in_a_frame,
    is_in_sight,
    paste,
    rows,
    settle,
    telling,
)

slow = pytest.mark.slow
PLACES = "entries => entries.map(entry => [entry.dataset.name, entry.offsetTop, entry.offsetHeight])"
DEBT = {"code": "R01", "text": "Debts are too <b>high</b>"}


@pytest.fixture(scope="module")
def loans():
    """A table whose gaps in `debt` tell about the label, and its scorecard."""
    random = np.random.default_rng(0)
    debt, late = random.uniform(0, 60, 1500).round(1), random.poisson(0.7, 1500)
    spent, home = (debt + random.normal(0, 9, 1500)).round(1), random.choice(["owns", "rents, shared"], 1500)
    is_gap = random.random(1500) < 0.15
    odds = np.where(is_gap, 4, debt / 20) + spent / 30 + 0.7 * late + (home != "owns") - 5.5
    table = pd.DataFrame({"late": late, "debt": np.where(is_gap, np.nan, debt), "home": home, "spent": spent})
    table["outcome"] = np.where(random.logistic(size=1500) < odds, "bad", "good")
    nodes = {"spent": {"reason": DEBT}, "debt": {"reason": DEBT}, "late": {"description": "Late payments"}}
    return table, bn.fit(table, label="outcome", structure="scorecard", nodes=nodes)


def test_the_answer_is_a_sentence_with_the_usual_chance_the_decision_and_the_reasons(page, show):
    sign = {"states": ["a", "b"], "probabilities": {"p": 0.75, "q": 0.25}}
    nodes = {"W": sign | {"reason": DEBT}, "X": sign | {"description": "A <i>sign</i>"}, "Y": sign}
    costs = {"act": {"p": 0, "q": 1}, "wait": {"p": 1, "q": 0}}
    # Y's second parent keeps the model from being a card, whose reasons are in points.
    nodes["Y"] = {
        "parents": ["C", "X"],
        "states": ["a", "b"],
        "probabilities": {"p": {"a": 0.6, "b": 0.6}, "q": {"a": 0.4, "b": 0.4}},
    }
    show(classifier(nodes, costs=costs))
    assert (
        page.inner_text("#said") == "Before any evidence, the chance of C = p is 40.0%. Best decision: wait."
    )
    for name, state in ("Wa", "Xa", "Yb"):
        click(page, name, state)
    # The odds are 2/3 × 3 × 3 × 2/3 = 4.
    assert (
        page.inner_text("#sentence")
        == "The chance of C = p is 80.0%, against 40.0% usually. Best decision: act."
    )
    assert page.inner_text("#reasons") == (
        "Raised by Debts are too <b>high</b> (W = a); X = a (A <i>sign</i>). Lowered by Y = b."
    )
    click(page, "W", "b")
    assert page.inner_text("#reasons") == "Lowered by W = b; Y = b. Raised by X = a (A <i>sign</i>)."
    for word in ("MAP", "ML", "bits", "Log-odds"):
        click(page, "Y", "a")
        assert word not in page.inner_text("#result") + page.inner_text("#questions") + page.text_content(
            "#form"
        )
    click(page, "W", "b")
    assert all(word in page.inner_text("#calculation") for word in ("MAP", "ML", "bits", "Log-odds"))


@slow
def test_a_pasted_row_has_the_probability_score_and_reasons_of_predict(page, show, loans, predict):
    table, model = loans
    show(model)
    records = pd.concat([table.head(6), table[table["debt"].isna()].head(2)], ignore_index=True)
    records = records.drop(columns="outcome").astype(object)
    records.loc[0, "spent"], records.loc[1, "home"] = np.nan, "a boat"
    expected = predict(model, records, "--reasons", 3)
    for at, wanted in expected.iterrows():
        paste(page, as_copied(records.loc[[at]]))
        if at == 1:  # `predict` warns of a value that it does not know, and leaves it out
            entry(page, "home").locator("select").select_option(label="not known")
        assert rows(page, "answer")["bad"] == pytest.approx(wanted["p_bad"], abs=1e-9)
        assert int(page.inner_text("#score")) == wanted["score"]
        *points, total = page.locator("#points > table td:last-child").all_inner_texts()
        assert sum(int(text.replace("−", "-") or 0) for text in points) == int(total) == wanted["score"]
        reasons = [
            (wanted[f"reason_{rank}_code"], wanted[f"reason_{rank}_points"])
            for rank in (1, 2, 3)
            if pd.notna(wanted[f"reason_{rank}_code"])
        ]
        shown = [line.split("\t") for line in page.locator("#codes tbody tr").all_inner_texts()]
        assert [(code, int(lost)) for code, _, lost in shown] == reasons
        texts = [
            wanted[f"reason_{rank}_text"] for rank in (1, 2, 3) if wanted[f"reason_{rank}_code"] == "R01"
        ]
        assert [text for code, text, _ in shown if code == "R01"] == texts
        assert (DEBT["text"] in page.inner_text("#said")) == (DEBT["text"] in texts)
    assert texts == ["debt is missing"]


@slow
def test_a_whole_row_of_a_scorecard_has_the_weights_of_explain(page, show, loans):
    table, model = loans
    show(model)
    for record in table.drop(columns="outcome").dropna().head(3).to_dict("records"):
        for evidence in (record, {name: record[name] for name in ("debt", "spent", "home")}):
            paste(page, as_copied(pd.DataFrame([evidence]), header=True))
            found = bn.explain(model, evidence)
            weights = [found.prior, *(finding.weight for finding in found.weights), found.log_odds]
            assert sorted(rows(page, "why").values()) == pytest.approx(sorted(weights), abs=1e-9)
    page.get_by_text("Every line of the card").click()
    lines = page.locator("#lines td:last-child").all_inner_texts()
    assert {int(text.replace("−", "-")) for text in lines} == set(bn.scorecard(model).to_frame()["points"])


@slow
@pytest.mark.parametrize("structure", ["scorecard", "tan", "naive_bayes"])
def test_tuned_terms_and_tempered_leaves_give_the_answer_of_query(page, show, loans, predict, structure):
    table = loans[0].head(600).copy()
    is_told = (table["outcome"] == "bad") ^ (np.arange(600) % 4 == 0)
    table["note"] = np.where(is_told, "overdue unpaid warning sent", "paid settled thanks sent")
    table["twice"] = 2 * table["spent"] + np.arange(600) % 7
    nodes = {"note": {"type": "text"}, "spent": {"type": "gaussian"}, "twice": {"type": "gaussian"}}
    model = show(bn.fit(table, label="outcome", structure=structure, discriminative=True, nodes=nodes))
    for record in table.drop(columns="outcome").head(2).to_dict("records"):
        for evidence in (record, {name: record[name] for name in ("note", "spent", "home")}):
            paste(page, as_copied(pd.DataFrame([evidence]), header=True))
            assert rows(page, "answer") == pytest.approx(
                dict(model.query(evidence, engine="compiled")), abs=1e-9
            )
            found = bn.explain(model, evidence)
            weights = [found.prior, *(finding.weight for finding in found.weights), found.log_odds]
            assert sorted(rows(page, "why").values()) == pytest.approx(sorted(weights), abs=1e-9)
            if structure == "scorecard":
                wanted = predict(model, pd.DataFrame([evidence]))
                assert int(page.inner_text("#score")) == wanted["score"][0]


@slow
def test_a_typed_hmeq_row_says_that_a_field_is_blank_and_no_field_moves(page, show, shared_data):
    path = shared_data / "practice" / "hmeq.csv.gz"
    records = csv.DictReader(io.StringIO(gzip.decompress(path.read_bytes()).decode()))
    record = next(
        candidate
        for candidate in records
        if candidate.pop("class") == "0" and [*candidate.values()].count("") == 1 and not candidate["DEBTINC"]
    )
    model = show(bn.fit(path, label="class", structure="scorecard", features=list(record)))
    places = page.eval_on_selector_all(".entry:visible", PLACES)
    assert [name for name, *_ in places] == list(record)
    for name, value in record.items():
        if not field(page, name).count():
            entry(page, name).locator("select").select_option(label=value)
            continue
        for key in value[:2]:
            field(page, name).press(key)
            settle(page)
            assert page.eval_on_selector_all(".entry:visible", PLACES) == places
        field(page, name).fill(value)
    empty = model.predict_proba([record]).to_numpy()[0, 1]
    assert "DEBTINC is still blank. If empty in the record" in page.inner_text("#blanks")
    assert f"{empty:.1%}" in page.inner_text("#blanks")
    assert rows(page, "answer")["1"] != pytest.approx(empty, abs=0.01)
    box = page.get_by_label("DEBTINC is empty in the record")
    for say_so in (
        box.check,
        lambda: field(page, "DEBTINC").fill("NA"),
        page.get_by_text("Mark as empty").click,
    ):
        say_so()
        assert rows(page, "answer")["1"] == pytest.approx(empty, abs=1e-9)
        assert page.locator("#blanks").count() == 0
        box.uncheck()
    field(page, "LOAN").fill("12,")
    field(page, "CLNO").fill("many")
    settle(page)
    assert page.eval_on_selector_all(".entry:visible", PLACES) == places


@slow
def test_in_a_notebooks_frame_a_range_is_read_as_it_is_shown_and_a_row_is_pasted(page, loans):
    table, model = loans
    frame = in_a_frame(page, model)
    label = entry(frame, "debt").locator("option").nth(2).inner_text()
    low, high = map(float, label.removeprefix("over ").split(" to "))
    field(frame, "debt").fill(label)
    assert_agrees(frame, model, {"debt": (low + high) / 2})
    assert frame.inner_text(".chip") == f"× debt {label}"
    record = table.drop(columns="outcome").head(1)
    paste(frame, as_copied(record))
    assert rows(frame, "answer")["bad"] == pytest.approx(model.predict_proba(record)["bad"][0], abs=1e-9)


def test_a_node_with_soft_evidence_is_still_a_question(page, show, models):
    evidence = {"Aches": "yes", "Cough": "yes", "Sneezing": "yes", "Fever": {"high": 0.5, "mild": 0.5}}
    model = show(bn.load(models / "flu.yaml"), evidence=evidence)
    # With a mild fever, the joints of none, cold and flu are 0.000056, 0.01323 and 0.00384, and those of the
    # evidence 0.000091, 0.01701 and 0.01896. Seeing a doctor then costs 3, 4 and -8 more than resting.
    saving = (3 * 0.000056 + 4 * 0.01323 - 8 * 0.00384) / (0.000091 + 0.01701 + 0.01896)
    assert float(page.locator("#questions [title=Fever]").get_attribute("data-saving")) == pytest.approx(
        saving
    )
    assert [(asked.feature, asked.saving) for asked in bn.next_questions(model, evidence).questions] == [
        ("Fever", pytest.approx(saving))
    ]
    assert page.locator("#outlook").count() == 0


@slow
def test_a_diagnosis_shows_what_moved_and_reads_units_commas_and_another_target(page, show, models):
    evidence = {"Starts": "no", "Cranking": "normal", "FuelGauge": "empty"}
    model = show(bn.load(models / "car.yaml"), evidence=evidence, target="Battery")
    moved = page.locator("#moved .row").first
    assert moved.inner_text().split("\n") == ["Tank = empty", "1.0% → 98.1%"]
    assert is_in_sight(moved)
    page.click("#show-form")
    field(page, "Volts").fill("12.4 V")
    entry(page, "Horn").get_by_role("button").click()
    page.locator("#soft").get_by_label("sounds").fill("0,8")
    page.locator("#soft").get_by_label("silent").fill("12,5%")
    page.keyboard.press("Enter")
    assert_agrees(page, model, evidence | {"Volts": 12.4, "Horn": {"sounds": 0.8, "silent": 0.125}})
    page.select_option("#target", label="Tank")
    assert page.inner_text("#sentence").startswith("The chance of Tank = empty is 98")
    assert page.inner_text("#table-title") == "Table of Tank"
    show(classifier({"X": telling(["u", "v"])}))
    page.select_option("#target", label="X")
    assert page.inner_text("h1") == page.title() == "Predicting X"


@slow
def test_the_calculation_and_a_large_tables_row_for_the_evidence_are_in_sight(page, show, shared_data):
    model = bn.load(shared_data / "networks" / "hepar2.bif.gz")
    evidence = {name: model.states(name)[-1] for name in model.parents("ggtp")}
    show(model, evidence=evidence | {"hepatomegaly": "present"})
    assert page.locator("#work").evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    card(page, "ggtp").locator(".title").click()
    [line] = page.locator("#table tbody tr").all()
    assert all(map(is_in_sight, line.locator("td").all()))
    expected = model.query(evidence, target="ggtp", engine="compiled").values()
    assert [float(cell) for cell in line.locator("td").all_inner_texts()] == pytest.approx(
        [*expected], rel=1e-3
    )
