"""Units, times, dates and variant spellings mean the same by every way in."""

import datetime
import itertools

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.model import network_of
from bnclassify.tabular.column import Column
from bnclassify.tabular.spelling.units import Notation
from tests.examples import hand_written

NUMBERS = np.random.default_rng(0).integers(1, 30_000, 300) * 100
LABELS = np.where((NUMBERS > 900_000) ^ (np.arange(300) % 11 == 0), "high", "low")
HOURS = NUMBERS // 100 % 1440 / 60


def german(number):
    return f"{number:,}".replace(",", ".")


def node(model, name="x"):
    return network_of(model).nodes[name]


@pytest.mark.parametrize("kind", [None, "binned", "gaussian"])
@pytest.mark.parametrize(
    ("spell", "unit"),
    [
        ("${:,}".format, "$"),
        ("{} €".format, "€"),
        (lambda number: f"Rp {german(number)}", "Rp"),
        (lambda number: f"{german(number)},00\xa0€", "€"),
        ("{:.2f}%".format, "%"),
        ("{} kg".format, "kg"),
        ("{:,} sq ft".format, "sq ft"),
        (lambda number: f"{number / 1e6:g}M" if number >= 1e6 else f"{number / 1e3:g}k", None),
        (lambda number: f"${number / 1e3:g}k", "$"),
        ("{}M".format, "M"),
    ],
)
def test_numbers_with_a_unit_make_the_model_of_the_bare_numbers(tmp_path, reloaded, spell, unit, kind):
    bare, nodes = pd.DataFrame({"y": LABELS, "x": NUMBERS}), {"x": kind} if kind else None
    rows = bare.assign(x=[spell(number) for number in NUMBERS.tolist()])
    rows.to_csv(path := tmp_path / "t.csv", index=False)
    expected = bn.fit(bare, "y", nodes=nodes).predict_proba(bare).to_numpy()
    model = reloaded(bn.fit(path, "y", nodes=nodes))
    assert node(model).unit == unit
    assert model == bn.fit(rows, "y", nodes=nodes)
    for table in (path, rows, bare):
        np.testing.assert_allclose(model.predict_proba(table), expected)
    asked = [model.query({"x": cell}, engine="compiled")["high"] for cell in rows["x"][:20]]
    np.testing.assert_allclose(asked, expected[:20, 0])
    np.testing.assert_allclose(bn.update(model, rows).cpd("x"), bn.update(model, bare).cpd("x"))


@pytest.mark.parametrize(
    ("notation", "cell", "number"),
    [
        (Notation("$"), "-$5,200.50", -5200.5),
        (Notation("$"), "($12)", -12),
        (Notation("$"), "5,200", 5200),
        (Notation("$"), "$1.1k", 1100),
        (Notation("$"), "5 €", None),
        (Notation("€", ","), "5.200 €", 5200),
        (Notation("%"), "５２，５％", 52.5),
        (Notation("day"), "2 Days", 2),
        (Notation("m"), "5 km", None),
        (Notation("m"), "5M", None),
        (Notation(), "5m", None),
        (Notation("hours"), "12:30 AM", 0.5),
        (Notation("hours"), "7:45 pm", 19.75),
        (Notation("hours"), "-01:30", -1.5),
        (Notation("hours"), "1h 30min", 1.5),
        (Notation("hours"), "P1DT2H", 26),
        (Notation("hours"), datetime.timedelta(hours=-1), -1),
        (Notation("hours"), pd.Timedelta(hours=-1), -1),
        (Notation("hours"), np.timedelta64(90, "m"), 1.5),
        (Notation("hours"), datetime.time(7, 45), 7.75),
        (Notation("hours"), "7:65", None),
        (Notation("mm:ss"), "59:30", 59.5),
        (Notation("mm:ss"), "1:01:00", 61),
        (Notation("mm:ss"), np.timedelta64(90, "s"), 1.5),
        (Notation("ordinal"), "22nd", 22),
    ],
)
def test_a_cell_is_read_by_its_nodes_notation(notation, cell, number):
    assert notation.number(cell) == number


@given(
    st.lists(
        st.lists(
            st.sampled_from(["1", "25", "0", ",", ".", "300", " ", "-", "$", "k", "kg"]), max_size=6
        ).map("".join),
        min_size=1,
    ),
    st.sampled_from([Notation(), Notation("$"), Notation("$", ","), Notation("kg")]),
)
def test_a_column_reads_each_cell_as_a_query_would(cells, notation):
    found = Column("x", pd.Series(cells)).in_notation(notation).numbers.values
    np.testing.assert_array_equal(found, np.array([notation.number(cell) for cell in cells], float))


def test_a_few_whole_numbers_with_a_unit_are_ordered_states():
    rows = {"y": list("ppq") * 9, "x": ["1 month", "36 months", "60 months"] * 9}
    model = bn.fit(rows, "y", estimator="mle")
    assert (model.states("x"), node(model).unit) == ((1, 36, 60), "months")
    assert model.query({"x": "60 months"}, engine="compiled")["q"] == 1
    assert bn.verify(model, rows).passed
    with pytest.warns(bn.DataWarning, match="x=59 months as 60"):
        assert model.predict({"x": ["59 months", "36"]}).tolist() == ["q", "p"]


def test_two_currencies_in_one_column_get_a_message():
    cells = [f"{'$€'[at % 2]}{number}" for at, number in enumerate(NUMBERS)]
    with pytest.warns(bn.DataWarning, match=r"x mixes the currencies \$, €"):
        assert bn.fit({"y": LABELS, "x": cells, "z": LABELS[::-1]}, "y").features == ("z",)


@pytest.mark.parametrize(
    "spell",
    [
        lambda minutes: f"{minutes // 60:02}:{minutes % 60:02}",
        lambda minutes: f"{datetime.time(*divmod(minutes, 60)):%I:%M %p}",
        lambda minutes: f"{minutes // 60}h {minutes % 60}m",
        lambda minutes: datetime.time(*divmod(minutes, 60)),
        lambda minutes: datetime.timedelta(minutes=minutes),
        lambda minutes: str(pd.Timedelta(minutes=minutes)),
    ],
)
def test_times_and_durations_are_hours(spell):
    bare = pd.DataFrame({"y": np.where(HOURS > 9, "late", "early"), "x": HOURS})
    rows = bare.assign(x=pd.Series([spell(round(hours * 60)) for hours in HOURS]))
    model = bn.fit(rows, "y")
    assert (node(model).unit, node(model).edges) == ("hours", node(bn.fit(bare, "y")).edges)
    for table in (rows, bare, duckdb.from_df(rows)):
        assert model.predict(table).tolist() == bare["y"].tolist()
    assert model.query({"x": rows["x"][0]}, engine="compiled").map == bare["y"][0]


def test_the_estimator_reads_units_and_durations():
    bare = pd.DataFrame({"x": NUMBERS, "took": HOURS})
    rows = pd.DataFrame({"x": [f"${number:,}" for number in NUMBERS], "took": pd.to_timedelta(HOURS, "h")})
    found, expected = (
        bn.BayesianNetworkClassifier().fit(table, LABELS).predict_proba(table) for table in (rows, bare)
    )
    np.testing.assert_allclose(found, expected)


def test_a_recount_reads_units_and_notices_a_changed_amount():
    rows = pd.DataFrame({"y": LABELS, "x": [f"${number:,}" for number in NUMBERS]})
    model = bn.fit(rows, "y")
    assert bn.verify(model, rows).passed
    assert not bn.verify(model, rows.replace(f"${NUMBERS.max():,}", "$1")).passed


DAYS = pd.date_range("2014-11-03", periods=30, freq="17D").repeat(10)
FRENCH = ["janv.", "févr.", "mars", "avr.", "mai", "juin", "juil.", "août", "sept.", "oct.", "nov.", "déc."]


@pytest.mark.parametrize(
    "cells",
    [
        *(
            DAYS.strftime(form)
            for form in (
                *("%b-%Y", "%b-%y", "%Y-%m", "%m/%Y", "%Y年%m月%d日", "%Y%m%d", "%d.%m.%y", "%d%b%Y"),
                *("%A, %B %d, %Y", "%a %b %d %H:%M:%S UTC %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%y %I:%M %p"),
            )
        ),
        DAYS.strftime("%Y%m%d").astype(int),
        DAYS.strftime("%Y%m").astype(int),
        DAYS.to_period("M"),
        DAYS.to_period("Q"),
        [f"{day.day} {FRENCH[day.month - 1]} {day.year}" for day in DAYS],
    ],
    ids=lambda cells: str(cells[0]),
)
def test_dates_are_left_out_however_they_are_spelled(cells):
    with pytest.warns(bn.DataWarning, match="a date"):
        assert bn.fit(pd.DataFrame({"y": LABELS, "x": cells, "z": NUMBERS}), "y").features == ("z",)


@pytest.mark.parametrize(
    "cells",
    [
        ["10-19", "20-29"],
        ["1.2.3", "1.2.10"],
        ["May", "June"],
        [2014, 2015],
        ["A-11", "A-12"],
        ["1500-2000", "2000-2500"],
        [20151301, 20151401],
        ["Office 2016", "Office 2019"],
    ],
)
def test_what_only_resembles_a_date_stays(cells):
    assert bn.fit({"y": list("pq") * 10, "x": cells * 10}, "y").features == ("x",)


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (["Yes", "Yes", "yes", "YES", "No", "No", "no", "NO."], ("No", "Yes")),
        ([">50K", ">50K.", "<=50K.", "<=50K"], ("<=50K", ">50K")),
        (["ＯＫＡＹ", "OKAY", "bad"], ("OKAY", "bad")),
        (["1", "0", "true", "false", "TRUE"], (0, 1)),
        (["+1", "+1", "1", "-1", "1.0"], (-1, 1)),
    ],
)
def test_spellings_of_one_value_are_one_state_whatever_the_order_and_the_batches(
    written, monkeypatch, cells, states
):
    monkeypatch.setattr("bnclassify.tabular.batching.BATCH_CELLS", 4)
    lines = [f"{label},{cell}\n" for cell in cells for label in "ppqq"]
    models = [bn.fit(written("y,x\n" + "".join(order), "t.csv"), "y") for order in (lines, lines[::-1])]
    assert models[0].states("x") == states
    assert models[0].cpd("x").equals(models[1].cpd("x"))
    assert bn.verify(models[0], written("y,x\n" + "".join(lines), "t.csv")).passed


def test_short_codes_that_differ_by_case_stay_apart():
    with pytest.warns(bn.DataWarning, match="AA / Aa / aa"):
        assert bn.fit({"y": list("ppq") * 3, "x": ["AA", "Aa", "aa"] * 3}, "y").states("x") == (
            "AA",
            "Aa",
            "aa",
        )


def test_a_merge_names_a_state_as_one_fit_would_and_an_update_keeps_its_name():
    first = pd.DataFrame({"y": ["Good", "Bad"] * 2, "x": [True, False] * 2})
    second = pd.DataFrame({"y": ["good.", "bad.", "bad."] * 3, "x": [1, 0, 1] * 3})
    whole = bn.fit(pd.concat([first.astype(object), second.astype(object)]), "y")
    assert (whole.states("y"), whole.states("x")) == (("bad.", "good."), (0, 1))
    for a, b in itertools.permutations([bn.fit(first, "y"), bn.fit(second, "y")]):
        assert bn.merge(a, b) == whole
    updated = bn.update(bn.fit(first, "y"), second)
    assert updated.states("y") == ("Bad", "Good")
    assert updated.query({"x": 1}, engine="compiled")["Good"] == pytest.approx(
        whole.query({"x": True}, engine="compiled")["good."]
    )


# These cells also test the databases and the page, which read cells by code of their own.
CELLS = {
    "dollars": [
        *(
            "$5,200",
            "5,200",
            "5200",
            "-$5,200.50",
            "($12)",
            "$1.1k",
            "$2M",
            "＄１２",
            "$ 1 234",
            "$1,5",
            "$1.234",
        ),
        *("5 €", "$", "$1.2.3", "k", "12-"),
    ],
    "euros": ["5.200 €", "1.234,5\xa0€", "1,234 €", "€12.5", "1,234.5 €", "1,5M €", "$5"],
    "days": ["2 Days", "1 day", "12DAYS", "5k", "5 weeks"],
    "bare": ["19M", "1.5k", "201 K", "-3k", "5m", "1k5", "12"],
    "clock": [
        *(
            "07:45",
            "7:45 pm",
            "12:30 AM",
            "12:30 p.m.",
            "-01:30",
            "1h 30min",
            "P1DT2H",
            "1 day, 2:00:00",
            "7.5",
        ),
        *(
            "-1 days +23:00:00",
            "2 days",
            "90 minutes",
            "00:00:30.5",
            "45s",
            "3 hrs",
            "-2h",
            "7:65",
            "soon",
            "h",
        ),
    ],
    "run": ["59:00", "59:30", "-1:30", "1:01:00", "0:59:30", "7:45 pm", "1h 30min", "45s", "61", "59:60"],
    "place": ["1st", "22nd", "3RD", "40th", "7", "first", "2ndd"],
    "term": ["36 months", "60 Months", "1 month", "36", "36 years"],
    "answer": ["YES", "yes.", "ＯＫＡＹ", "Okay.", "ÉTÉ.", "aa.", "aa"],
}


def with_units():
    """A model in which each reading of those cells gives another posterior."""

    def normal(unit, scale, **keys):
        curves = {"p": {"mean": 0, "sd": scale}, "q": {"mean": scale, "sd": scale}}
        return {"parents": ["y"], "normal": curves, **({"unit": unit} if unit else {}), **keys}

    def named(states, **keys):
        shares = {"p": [0.1, 0.2, 0.3, 0.4], "q": [0.4, 0.3, 0.2, 0.1]}
        return {"parents": ["y"], "states": states, "probabilities": shares, **keys}

    nodes = {
        "y": {"probabilities": {"p": 0.5, "q": 0.5}},
        "dollars": normal("$", 1e6),
        "euros": normal("€", 1e6, decimal=","),
        "days": normal("day", 10),
        "bare": normal(None, 1e7),
        "clock": normal("hours", 20),
        "run": normal("mm:ss", 600),
        "place": normal("ordinal", 30),
        "term": named([1, 12, 36, 60], unit="months"),
        "answer": named(["Yes", "okay", "été", "AA"]),
    }
    return hand_written(nodes, "y")


@pytest.mark.parametrize("codes", [("AaBb", "aaBB", "aabb"), ("mEq", "meq", "mg")])
def test_longer_codes_whose_case_counts_stay_apart_as_labels_too(codes):
    with pytest.warns(bn.DataWarning, match="stay separate"):
        model = bn.fit({"y": list(codes) * 3, "x": list("abc") * 3}, "y", estimator="mle")
    assert model.states("y") == codes
    assert model.query({"x": "b"})[codes[1]] == 1
