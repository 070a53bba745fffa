"""What the report withholds, whatever the rows weigh."""

import re

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from tests.assessing.loans import COSTS
from tests.assessing.test_report import all_text, table_rows

pytestmark = pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")


def jobs(weight=1.0):
    """200 rows: 120 clerks of whom 20 are bad, 49 cooks of whom 30 are, 30 nurses of whom 15 are, and one who is."""
    cells = [
        *[("clerk", "bad")] * 20,
        *[("clerk", "good")] * 100,
        *[("cook", "bad")] * 30,
        *[("cook", "good")] * 19,
        *[("nurse", "bad")] * 15,
        *[("nurse", "good")] * 15,
        ("SECRET", "bad"),
    ]
    return pd.DataFrame(cells, columns=["job", "y"]).assign(w=weight)


@pytest.fixture
def page(tmp_path):
    def page(model, table, **keywords):
        bn.report(model, table, path := tmp_path / "report.html", **keywords)
        return all_text(path), table_rows(path)

    return page


def line(rows, start):
    return next(row for row in rows if row[:1] == [start])


def edited(model, path, change):
    bn.save(model, path)
    path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")
    return bn.load(path)


@pytest.mark.parametrize("weight", [25.5, 1 / 200])
def test_a_job_of_one_row_is_withheld_and_common_ones_are_shown_whatever_they_weigh(weight, page):
    text, rows = page(bn.fit(jobs(weight), "y", weight="w", costs=COSTS), jobs(weight))
    assert "SECRET" not in text
    assert line(rows, "clerk")[1:3] == ["60.0%", "16.7%"]  # 120 of 200, and 20 of 120
    assert line(rows, "1 rare value")[1:4] == ["*", "*", "*"]
    assert line(rows, "nurse")[1:4] == ["*", "*", "*"]  # or the totals would give the one row back
    assert line(rows, "line")[1] == "share"
    assert line(rows, "bad")[-1] == "66"
    assert "fitted to weighted rows" in text
    assert not re.search(r">(5,100|1,683|25\.5)<", text)  # the weight of all, of the bad, and of one


def test_an_older_file_takes_the_heaviest_weight_of_the_table(page, tmp_path):
    model = bn.fit(jobs(25.5), "y", weight="w")
    older = edited(model, tmp_path / "m.yaml", lambda text: re.sub(r"row_weights:.*\n(  .*\n)*", "", text))
    for table in (jobs(25.5), jobs().drop(columns="w")):
        text, rows = page(older, table)
        assert ("SECRET" in text, line(rows, "clerk")[2]) == (False, "16.7%")


def test_a_weight_that_counts_rows_is_so_many_rows(page):
    table = jobs().groupby(["job", "y"], as_index=False)["w"].sum()
    text, rows = page(bn.fit(table, "y", weight={"column": "w", "counts": True}), table)
    assert ("SECRET" in text, line(rows, "clerk")[1], line(rows, "bad")[-1]) == (False, "120", "66")


def test_a_name_that_ten_rows_of_the_table_have_is_no_secret_but_its_one_training_row_is(page):
    later = pd.concat([jobs(), jobs().tail(1).loc[[199] * 9]])
    _, rows = page(bn.fit(jobs(25.5), "y", weight="w"), later)
    assert line(rows, "SECRET")[1:4] == ["*", "*", "*"]


def test_rows_that_weigh_nothing_hide_no_other(page):
    later = pd.concat([jobs(), jobs(0.0).tail(1).loc[[199] * 20]])
    text, _ = page(bn.fit(jobs(), "y", weight="w"), later, by="job")
    assert "SECRET" not in text


@pytest.mark.parametrize(("kind", "weight"), [("text", 1.0), ("text", 25.5), ("bernoulli_text", 25.5)])
def test_a_word_of_one_message_is_withheld_however_often_it_is_repeated(kind, weight, page):
    table = jobs(weight).assign(job=lambda rows: rows["job"].replace("SECRET", "secret " * 12) + " here")
    text, rows = page(bn.fit(table, "y", weight="w", nodes={"job": {"type": kind}}), table)
    assert ("secret" in text, line(rows, "cook")[2]) == (False, "61.2%")  # 30 of 49


def test_one_heavy_row_is_not_named_as_the_drift(page):
    later = jobs()
    later.loc[199, "w"] = 150.0
    text, rows = page(bn.fit(jobs(), "y", weight="w"), later)
    assert "SECRET" not in text
    bands = rows[rows.index(["band", "rows", "predicted", "observed"]) + 1 :]
    sizes = [int(row[1]) for row in bands if row[0].isdigit()]
    assert (sum(sizes), min(sizes) >= 10) == (200, True)


@pytest.mark.parametrize("labels", [["a", "b"], ["a"]])
def test_the_values_of_a_label_that_one_row_has_are_withheld(labels, page):
    table = jobs().assign(y=np.resize(labels, 200), pay=np.linspace(10, 20, 200))
    table.loc[0, ["y", "pay"]] = ["lone", 987.0]
    model = bn.fit(table, "y", ignore="w", nodes={"pay": {"type": "gaussian"}})
    text, rows = page(model, table, by="job")
    assert not re.search(r">98\d", text)
    assert line(rows, "its curve")[3] == "*"
    assert line(rows, "lone") == ["lone", "*", "*", "<10"]
    # The lone row is a clerk, so its label's rate is 1 in 120 there, on the card and in the groups.
    rates = [row[2] for row in rows if row[:1] == ["clerk"]]
    assert rates == (["49.2%", "49.2%"] if "b" in labels else ["*", "*"])  # 59 of the clerks are a


def test_a_small_cell_of_the_confusion_is_not_counted_out(page):
    table = pd.DataFrame({"x": list("u" * 50 + "v" * 50), "y": list("p" * 47 + "q" * 53)})
    _, rows = page(bn.fit(table, "y"), table)
    assert ["q", "<10", "50"] in rows


def test_a_column_that_the_fit_left_out_is_listed_with_the_reason(page, tmp_path):
    model = bn.fit(jobs(), "y", ignore="w")
    model = edited(
        model,
        tmp_path / "m.yaml",
        lambda text: re.sub(r"left_out:.*\n(  .*\n)*", "", text) + "left_out: {id: an identifier}\n",
    )
    text, _ = page(model, jobs().assign(id=range(200)))
    assert "does not use: id (an identifier)." in text
    assert "does not use: w (with no reason on record" in text


def test_the_errors_of_a_card_count_rows_and_not_their_weight():
    table = jobs(1000.5).assign(pay=np.linspace(0, 1, 200))
    model = bn.fit(table, "y", weight="w", estimator="k2", nodes={"pay": {"type": "gaussian"}})
    error = bn.scorecard(model).to_frame().set_index("state").loc["clerk", "error"]
    assert error == pytest.approx((1 / 20 - 1 / 66 + 1 / 100 - 1 / 134) ** 0.5, rel=0.05)


def test_columns_that_were_left_out_for_one_reason_share_it_in_full(page):
    random = np.random.default_rng(0)
    rows = jobs().drop(columns="w").assign(a=random.choice(10**6, 200), b=random.choice(10**6, 200))
    text, _ = page(bn.fit(rows, "y"), rows)
    assert (
        "does not use: a, b (whole numbers that seldom repeat and predict nothing, like an identifier)."
        in text
    )
