"""A category that few rows have is not in the page, and still gives the answer of a query."""

import json
import re

import pandas as pd
import pytest

import bnclassify as bn
from tests.explorer.browsing import assert_agrees, entry, field, paste, rows
from tests.scorecards.applicants import loans

pytestmark = pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")


def staff(weight=1.0):
    """200 rows, of which one is an Astronaut's and two are a Zookeeper's."""
    jobs = ["clerk"] * 120 + ["cook"] * 77 + ["Zookeeper"] * 2 + ["Astronaut"]
    labels = ["bad"] * 20 + ["good"] * 100 + ["bad"] * 50 + ["good"] * 29 + ["bad"]
    zips = [10001] * 30 + [20002] * 169 + [90210]
    return pd.DataFrame({"job": jobs, "zip": zips, "y": labels, "w": weight})


def fitted(weight=1.0, **keywords):
    nodes = {"zip": {"type": "categorical", "ordered": False}}
    return bn.fit(staff(weight), "y", features=["job", "zip"], weight="w", nodes=nodes, **keywords)


def content(model, **keywords):
    return re.search(r'id="content"[^>]*>(.*?)</script>', bn.explore(model, **keywords).html, re.DOTALL)[1]


@pytest.mark.parametrize("structure", ["naive_bayes", "tan", "scorecard"])
@pytest.mark.parametrize("weight", [1.0, 25.5, 1 / 200])
def test_a_rare_category_is_nowhere_in_the_file_whatever_the_rows_weigh(structure, weight):
    html = bn.explore(fitted(weight, structure=structure)).html.lower()
    assert not re.search(r"astronaut|zookeeper|\b90210\b", html)
    assert '"clerk"' in html


def test_one_heavy_row_does_not_make_a_table_look_small():
    assert "Astronaut" not in content(fitted([1.0] * 199 + [5000.0]))


def test_a_word_of_one_heavy_message_is_rare():
    table = staff(25.5).assign(job=lambda table: table["job"] + " here")
    text = content(bn.fit(table, "y", features=["job"], weight="w", nodes={"job": {"type": "text"}}))
    assert ("astronaut" in text, '"clerk"' in text) == (False, True)


def test_only_a_state_that_the_user_gave_is_named():
    text = content(fitted(), evidence={"job": "Astronaut"})
    assert ("Astronaut" in text, "Zookeeper" in text) == (True, False)
    assert "Astronaut" not in content(fitted(), evidence={"job": {"clerk": 0.5, "cook": 1}})


def test_a_textbook_table_and_names_that_are_no_ones_are_kept(models):
    assert "rare value" not in content(bn.fit(models / "data/play_tennis.csv", "play"))
    table = staff().assign(
        flag=["no"] * 199 + ["yes"], size=[1] * 100 + [2] * 99 + [3], gap=["a", "b"] * 99 + ["a", None]
    )
    table.loc[0, "y"] = "lone"
    nodes = {
        "job": {"states": ["clerk", "cook", "Zookeeper", "Astronaut"]},
        "size": {"type": "categorical", "ordered": True},
        "gap": {"missing": "state"},
    }
    text = content(bn.fit(table, "y", features=["job", "flag", "size", "gap"], nodes=nodes))
    assert "rare value" not in text
    assert {"lone", "Astronaut", "yes", "3", "(missing)"} <= {
        state for node in json.loads(text)["nodes"] for state in node["states"]
    }


def test_a_typed_rare_category_counts_as_its_rows_do(page, show):
    show(fitted(estimator="k2"))
    field(page, "job").fill("astronaut")
    # Of 71 bad and 129 good rows, with one more for each of 2 labels and of 4 jobs.
    bad, good = 72 * 2 / 75, 130 * 1 / 133
    assert rows(page, "answer")["bad"] == pytest.approx(bad / (bad + good))
    assert page.inner_text(".chip") == "× job = astronaut"


@pytest.mark.parametrize("structure", ["naive_bayes", "tan", "scorecard"])
def test_a_rare_category_is_read_from_the_form_a_row_and_a_link_as_a_query_reads_it(structure, page, show):
    model = fitted(structure=structure)

    def assert_answers(evidence):
        assert rows(page, "answer") == pytest.approx(dict(model.query(evidence, engine="compiled")), abs=1e-9)

    show(model, "#job=Zookeeper&zip=90210")
    assert_agrees(page, model, {"job": "Zookeeper", "zip": 90210})
    page.click("#show-form")
    assert field(page, "job").input_value() == "Zookeeper"
    paste(page, "job\tzip\nASTRONAUT.\t90210.0")
    assert_answers({"job": "Astronaut", "zip": 90210})
    entry(page, "job").locator("select").select_option(label="cook")
    assert_answers({"job": "cook", "zip": 90210})
    assert entry(page, "job").locator("option").all_inner_texts() == ["not known", "clerk", "cook"]
    field(page, "job").fill("Astrologer")
    assert "does not know Astrologer" in entry(page, "job").inner_text()
    show(model, evidence=(soft := {"job": {"Astronaut": 1, "clerk": 0.01}}))
    assert_answers(soft)


def test_a_cards_rare_word_among_numbers_and_rare_member_of_a_group_stay_unnamed(page, show, tmp_path):
    table = loans(1000)[0].astype({"age": str})
    table.loc[0, ["age", "job"]] = "ring Ann Lee", "astronaut"
    model = bn.fit(table, "y", structure="scorecard", nodes={"job": {"groups": [["astronaut", "b"]]}})
    assert "ring Ann Lee" in model.states("age")
    bn.report(model, table, tmp_path / "report.html")
    for html in (bn.explore(model).html, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert not re.search("ann lee|astronaut", html.lower())
    show(model)
    page.fill("#paste", ",".join(map(str, table.loc[0, list(model.features)])))
    page.keyboard.press("Enter")
    card = bn.scorecard(model)
    assert int(page.inner_text("#score")) == card.base + card.points(table[:1]).sum(axis=None)
