"""A pasted row has the score of `predict`, or none."""

import json
import re
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from bnclassify.scorecards.score_bands import expected_bands
from bnclassify.tabular.spelling.numbers import percent
from tests.explorer.browsing import as_copied, assert_no_answer, entry, field, paste, rows

# What the page says after each text, with a null chance where it has no answer. One call saves a test many.
PASTE_EACH = """texts => texts.map(text => {
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', text);
    document.getElementById('paste').dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true}));
    const said = id => document.getElementById(id)?.textContent ?? '';
    const chance = document.querySelector('#answer .row')?.dataset.value;
    return {
        chance: chance ? Number(chance) : null, score: said('score'), decision: said('decision'),
        meaning: said('meaning'), message: `${said('pasted')} ${said('unread')}`,
    };
})"""
FIELDS = ["loan", "job", "months", "late", "balance", "fee", "used"]
ROW = ["8100", "clerk", "130.64", "2", "-1500", "$1250", "35%"]
COSTS = {"approve": {"bad": 5, "good": 0}, "refer": {"bad": 2, "good": 0.3}, "decline": {"bad": 0, "good": 1}}


@pytest.fixture(scope="module")
def table():
    """Applicants, with an identifier, the label among the features, and a column that tells nothing."""
    random, count = np.random.default_rng(0), 2500
    loan, months = 100 * random.integers(20, 400, count), random.uniform(20, 300, count).round(2)
    job, late = random.choice(["clerk", "cook, head", "driver"], count), random.integers(0, 4, count)
    balance, fee = random.normal(0, 1500, count).round(2), random.integers(100, 3000, count)
    used = random.integers(1, 100, count)
    odds = 1.5 * (job == "driver") + 0.7 * late + used / 35 + fee / 1200
    odds -= loan / 12000 + months / 100 + balance / 1500 + 2
    return pd.DataFrame(
        {
            "id": [f"A{number:05}" for number in range(count)],
            "loan": loan,
            "branch": random.choice(["north", "south"], count),
            "job": job,
            "outcome": np.where(random.logistic(size=count) < odds, "bad", "good"),
            "months": months,
            "late": late,
            "balance": balance,
            "fee": [f"${amount}" for amount in fee],
            "used": [f"{share}%" for share in used],
        }
    )


@pytest.fixture(scope="module")
def card(table):
    nodes = {"outcome": {"description": "Whether the loan was <b>repaid</b>"}}
    with warnings.catch_warnings(action="ignore", category=bn.DataWarning):
        card = bn.fit(table, "outcome", structure="scorecard", costs=COSTS, nodes=nodes)
    assert list(card.features) == FIELDS
    return card


def changed(**cells):
    return [cells.get(name, cell) for name, cell in zip(FIELDS, ROW, strict=True)]


@pytest.fixture
def scores_of(card, predict):
    return lambda records: predict(card, records)["score"].astype(str).tolist()


@pytest.fixture
def score_of(scores_of):
    return lambda cells: scores_of(pd.DataFrame([cells], columns=FIELDS))[0]


def paste_each(page, texts):
    return page.evaluate(PASTE_EACH, list(texts))


def assert_refused(page, faults):
    for found, (text, fault) in zip(paste_each(page, faults), faults.items(), strict=True):
        assert found["chance"] is None, text
        assert fault in found["message"], text


def test_a_row_as_a_spreadsheet_formats_it_has_the_score_of_its_numbers(page, show, card, score_of):
    show(card)
    english = changed(loan="8,100", balance="(1,500.00)", fee=" $1,250.00 ", used="35.0%")
    expected = score_of(ROW)
    assert score_of(english) == expected != score_of(changed(loan=None))
    texts = [
        *("\t".join(english) + end for end in ("", "\t", "\n", "\t\r\n", "\r\n\r\n")),
        "\ufeff" + ",".join(f'"{cell}"' for cell in english),
        "\t".join(changed(loan="8\u202f100", months="130,64", balance="−1 500,00", used="35 %")),
        ";".join(changed(loan="8.100", months="130,64", balance="-1.500,00")),
        "\t".join(changed(loan="8,100", months="131", balance="-1,500")),  # loan's range tells the mark
        "\t".join(changed(loan="8.10E+03", balance="1500.00-", fee="$1.25k")),
        "\t".join(FIELDS) + "\t\r\n" + "\t".join(english) + "\t\r\n",
        "\t".join(english) + "\t",
    ]
    assert [found["score"] for found in paste_each(page, texts)] == [expected] * len(texts)


def test_a_cell_that_cannot_be_read_is_named_and_holds_the_score_back_until_it_is_mended(
    page, show, card, score_of
):
    show(card)
    faults = {
        "loan = $8,100. Write it without $": changed(loan="$8,100"),
        "months = 13%. Write it without %": changed(months="13%"),
        "fee = €1250": changed(fee="€1250"),
        "balance = 1,500. Write 1500 or 1.5.": changed(months="131", balance="1,500"),
        "balance = 1.500. Write 1500 or 1.5.": changed(months="131", balance="1.500"),
        "balance = (1,500). Write -1500 or -1.5.": changed(balance="(1,500)"),  # which `predict` leaves out
        "months = #REF!": changed(months="#REF!"),
        "months over 100": changed(months="over 100"),
        "job = pilot": changed(job="pilot"),
    }
    assert_refused(page, {"\t".join(cells): f"Cannot read {fault}" for fault, cells in faults.items()})
    assert_no_answer(page)
    entry(page, "job").locator("select").select_option(label="clerk")
    assert page.inner_text("#score") == score_of(ROW)
    field(page, "loan").fill("8,1OO")
    assert_no_answer(page)
    page.wait_for_function("() => !location.hash")  # or a reload would score the rest of the row
    page.get_by_text("Leave it out").click()
    assert page.inner_text("#score") == score_of(changed(loan=None))
    field(page, "loan").fill("NA")
    assert page.inner_text("#score") == score_of(changed(loan=None))


def test_a_whole_row_is_read_wherever_its_label_and_unused_columns_stand(
    page, show, card, table, score_of, scores_of
):
    show(card)
    records = table.head(6).copy()
    expected = scores_of(records)
    for columns, separator in [
        (list(table), "\t"),
        (list(table), ","),
        ([name for name in table if name != "outcome"], "\t"),
        (["outcome", *FIELDS], ";"),
        ([*FIELDS, "outcome"], "\t"),
    ]:
        found = paste_each(page, as_copied(records[columns], sep=separator).splitlines())
        assert [one["score"] for one in found] == expected, (columns, found)
    paste(page, "\t".join(ROW), ".entry[data-name=loan] .controls input")
    assert field(page, "loan").input_value() == "8100"
    assert page.inner_text("#score") == score_of(ROW)


def test_a_whole_row_is_read_though_its_unused_columns_look_like_its_features(page, show, predict, reloaded):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(500, 5)).round(2), columns=list("abcde"))
    table.insert(2, "y", (table["b"] - table["d"] + random.normal(size=500) > 0).astype(int))
    model = show(reloaded(bn.fit(table, "y", structure="scorecard", features=["d", "b"])))
    found = paste_each(page, as_copied(table[:20]).splitlines())
    assert [one["score"] for one in found] == predict(model, table[:20])["score"].astype(str).tolist()


def test_a_whole_row_without_its_first_cell_is_not_taken_for_the_forms_fields(page, show, table, predict):
    rows = table[["loan", "balance", "branch", "job", "outcome"]].assign(
        balance=table["loan"] + table["balance"].abs()
    )
    rows.loc[::5, "balance"] = None
    model = show(bn.fit(rows, "outcome", structure="scorecard", features=["loan", "balance", "job"]))
    doubt = "loan could be “9000” or cut off"
    assert_refused(page, {"9000\t\tclerk\tbad": doubt, "9000\t\tclerk": doubt})
    assert_refused(page, {"\t\tclerk": "loan could be an empty cell or cut off"})
    [found] = paste_each(page, ["8100\t9000\tclerk"])
    record = pd.DataFrame([{"loan": 8100, "balance": 9000, "job": "clerk"}])
    assert [found["score"]] == predict(model, record)["score"].astype(str).tolist()


def test_an_unusual_number_is_scored_as_predict_scores_it_and_is_named(page, show, card, score_of):
    show(card)
    for name, cell in {"late": "6", "months": "2000"}.items():
        [found] = paste_each(page, ["\t".join(changed(**{name: cell}))])
        assert found["score"] == score_of(changed(**{name: cell}))
        assert f"Unlike the training rows: {name} = {cell}." in found["message"]


def test_a_row_that_is_out_of_place_or_unclear_has_no_score_and_leaves_none_behind(
    page, show, card, score_of
):
    show(card)
    faults = {
        "looks one column off: loan would be “clerk”": [*ROW[1:], "bad"],
        "looks one column off: loan would be “A00017”": ["A00017", *ROW[:-1]],
        "may be in the wrong columns: late would be “130.64”": changed(months="2", late="130.64"),
        "is no value of outcome": [*ROW, "maybe"],
        "months would be “bad”": ["A00017", "8100", "north", "clerk", "130.64", "bad", *ROW[3:]],
        "the row has 6 cells, but the form has 7 fields, and a whole row 10 cells": ROW[1:],
        "the row is empty": [""] * 7,
    }
    assert_refused(page, {"\t".join(cells): fault for fault, cells in faults.items()})
    paste(page, "\t".join(ROW))
    assert page.inner_text("#score") == score_of(ROW)
    paste(page, "\n".join(["\t".join(ROW)] * 3))
    assert "that is 3 rows" in page.inner_text("#pasted")
    assert_no_answer(page)
    assert field(page, "loan").input_value() == ""
    page.click("#clear")
    assert page.inner_text("#sentence").startswith("Before any evidence")


def test_a_row_of_numbers_one_column_off_is_noticed_by_their_sizes_or_by_its_label(page, show):
    random = np.random.default_rng(0)
    sizes = {"age": 40, "income": 30000, "ratio": 0.4, "a": 1, "b": 1}
    table = pd.DataFrame({name: size * random.uniform(0.5, 1.5, 300) for name, size in sizes.items()})
    table["y"] = random.integers(0, 2, 300)
    show(bn.fit(table, "y", features=list(sizes), nodes={name: {"bins": 3} for name in sizes}))
    off = "looks one column off"
    assert_refused(page, {"31000\t0.3\t1.2\t0.9\t1": off, "17\t41\t31000\t0.3\t1.2": off})
    assert paste_each(page, ["age\tincome\tratio\ta\tb\n41\t31000\t0.3\t1.2\t0.9"])[0]["chance"] is not None
    assert_refused(page, {"31000\t0.3\t1.2\t0.9\t1": off, "41\t31000": "2 cells, and the headings have 5"})
    assert_refused(page, {"31000\t41\t0.3\t1.2\t0.9": "age would be “31000”"})
    show(bn.fit(table, "y", features=["a", "b"], nodes={name: {"bins": 3} for name in "ab"}))
    assert_refused(page, {"0.9\t1": "“1” could be b, or y in a row one column off"})


def test_headings_that_match_no_field_are_named_with_the_fields_left_empty(
    page, show, card, table, scores_of
):
    show(card)
    record = table.head(1).iloc[:, ::-1].assign(note='says "no"\tand\nmore')
    paste(page, as_copied(record, header=True))
    assert page.inner_text("#pasted") == "Read 7 cells by their headings. No field matches “note”."
    assert [page.inner_text("#score")] == scores_of(record)
    without = scores_of(record.assign(loan=None, job=None))
    paste(page, as_copied(record.drop(columns=["loan", "job", "note"]), header=True))
    assert page.inner_text("#pasted") == "Read 5 cells by their headings. Left empty: loan and job."
    assert [page.inner_text("#score")] == without
    paste(page, as_copied(record.rename(columns={"loan": "Amount", "job": "Work"}), header=True))
    assert "No field matches “Work”, “Amount” or “note”. Left empty: loan and job." in page.inner_text(
        "#unread"
    )
    assert_no_answer(page)
    page.get_by_text("Go on without").click()
    assert [page.inner_text("#score")] == without
    paste(page, as_copied(record))
    field(page, "loan").fill(str(record["loan"][0]))
    assert_no_answer(page)
    entry(page, "job").locator("select").select_option(label=record["job"][0])
    assert [page.inner_text("#score")] == scores_of(record)
    assert_refused(page, {"Sum\tWork\n1\t2": "no field matches “Sum” or “Work”", "job,JOB\na,b": "job twice"})


def test_the_label_of_a_csv_line_does_not_join_its_message(page, show):
    messages = ["spam free cash, now", "free prize spam", "ham for lunch, then", "see you at lunch"]
    table = {"kind": ["spam", "spam", "ham", "ham"], "text": messages}
    model = show(bn.fit(table, "kind", nodes={"text": {"type": "text"}}))
    lines = ['ham,"free cash, now"', '"free cash, now",ham', "ham\tfree cash, now\r\n", "ham;free cash, now"]
    expected, joined = (
        model.query({"text": text}, engine="compiled")["ham"] for text in ("free cash, now", lines[0])
    )
    assert expected != pytest.approx(joined)
    for found in paste_each(page, [*lines, "free cash, now", '"free cash, now"']):
        assert found["chance"] == pytest.approx(expected), found
    assert rows(page, "answer")["ham"] == pytest.approx(expected)
    assert_refused(page, {"ham, free cash": "a row, or text alone", "ham,free cash,now": "has 3 cells"})
    assert_refused(page, {'junk,"free cash, now"': "is no value of kind"})


def test_a_score_comes_with_its_bands_rate_the_cut_offs_and_the_labels_description(
    page, show, card, table, predict
):
    show(card)
    records = table.head(60)
    found = paste_each(page, as_copied(records[FIELDS]).splitlines())
    predicted, bands = predict(card, records), expected_bands(bn.scorecard(card))
    assert [one["decision"] for one in found] == predicted["decision"].tolist()
    # Referring is cheapest from odds of 10 to 1 against down to 20 to 7. 600 points are 50 to 1, and 20 double that.
    approve, refer = (int(np.ceil(600 + 20 * np.log2(odds / 50))) for odds in (3 / 0.3, 2 / 0.7))
    spans = [f"from {band.low} to {above.low - 1}" for above, band in pairwise(bands.itertuples())]
    spans = [f"from {bands['low'][0]} up", *spans[:-1], f"up to {bands['low'].iloc[-2] - 1}"]
    places = [min((score < bands["low"]).sum(), len(bands) - 1) for score in predicted["score"]]
    assert {0, len(bands) - 1} < set(places)
    for one, at in zip(found, places, strict=True):
        assert one["meaning"] == (
            f"Scores {spans[at]}: about {percent(bands['predicted'][at])} have outcome = bad. "
            f"Cut-offs: approve from {approve}, refer from {refer}."
        )
    assert "outcome: Whether the loan was <b>repaid</b>" in page.inner_text("#said")
    assert not re.search("[<>]", page.text_content("#lines") + page.text_content("#points"))


def test_the_page_holds_only_coarse_bounds_of_a_number(card):
    content = json.loads(re.search(r'id="content"[^>]*>(.*?)</script>', bn.explore(card).html)[1])
    training = next(node["training"] for node in content["nodes"] if node["name"] == "months")
    assert all(bound == float(f"{bound:.2g}") for bound in (*training["usual"], *training["credible"]))
    assert "deciles" not in json.dumps(content)
