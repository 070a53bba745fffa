"""A guess may split a column's values, and never merges two that the rows tell apart."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.model import network_of
from tests.examples import assert_same_tables

pytestmark = pytest.mark.filterwarnings("ignore:spellings that differ only by case")


def quietly(work, *arguments, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bn.DataWarning)
        return work(*arguments, **keywords)


def with_rates(rates, each=50):
    """So many rows of each value, of which exactly this share are bad."""
    rows = [
        (cell, "bad" if at < round(rate * each) else "good")
        for cell, rate in rates.items()
        for at in range(each)
    ]
    return pd.DataFrame(rows, columns=["x", "y"])


def risk(model, cell):
    return model.query({"x": cell}, engine="compiled")["bad"]


@pytest.fixture(params=["frame", "file", "stream", "estimator"])
def fitted(request, tmp_path):
    """Fits a frame whose label is y, by each way in."""

    def fitted(rows, **keywords):
        if request.param == "estimator":
            return bn.BayesianNetworkClassifier(**keywords).fit(rows.drop(columns="y"), rows["y"]).model_
        rows.to_csv(tmp_path / "rows.csv", index=False)
        ways = {
            "frame": rows,
            "file": tmp_path / "rows.csv",
            "stream": pa.Table.from_pandas(rows, preserve_index=False),
        }
        return bn.fit(ways[request.param], "y", **keywords)

    return fitted


# Units


def test_a_suffix_on_one_of_a_few_values_is_no_unit(fitted):
    model = fitted(with_rates({"2": 0.2, "3": 0.3, "4": 0.4, "5more": 0.5}))
    assert model.states("x") == ("2", "3", "4", "5more")
    assert model.to_pgmpy().get_cpds("x").state_names["x"] == ["2", "3", "4", "5more"]


def test_the_car_table_has_its_doors_as_written(shared_data):
    model = bn.fit(shared_data / "tables" / "car.csv.gz", "class")
    assert model.states("doors") == ("2", "3", "4", "5more")


@pytest.mark.parametrize(
    "pairs",
    [
        [("2", "2b"), ("3", "3b")],
        [("12", "12A"), ("14", "14A")],
        [("10m", "10M"), ("20m", "20M")],
        [("Mb", "MB"), ("Gbit", "GBIT")],
        [("3.1", "3.10"), ("3.2", "3.20")],
        [("1", "1.0"), ("2", "2.0")],
        [("Acme Inc", "Acme Inc."), ("ｗｉｄｅ", "wide")],
        [(f"{at}", f"{at}A") for at in range(1, 31)],
    ],
    ids=lambda pairs: pairs[-1][1],
)
def test_spellings_that_decide_the_label_are_separate_states(fitted, reloaded, pairs):
    rows = with_rates({cell: rate for pair in pairs for rate, cell in enumerate(pair)})
    model, states = reloaded(fitted(rows)), 2 * len(pairs)
    assert len(model.states("x")) == states
    # Each label has as many rows, so K2 gives odds of 50 + 1 to 0 + 1.
    assert [risk(model, cell) for cell in pairs[0]] == approx([1 / 52, 51 / 52])
    assert (model.predict(rows) == rows["y"]).all()


def test_a_suffix_on_most_of_many_values_is_no_unit_if_the_rows_tell_it_apart(fitted):
    rates = {f"{at}A": 1 for at in range(1, 41)} | {f"{at}": 0 for at in range(1, 21)}
    assert len(fitted(with_rates(rates, 6)).states("x")) == 60


def test_a_unit_that_some_cells_lack_is_taken_if_that_says_nothing(fitted):
    random = np.random.default_rng(0)
    kilos = random.normal(70, 10, 600).round(1)
    cells = [f"{value} kg" if random.random() < 0.8 else f"{value}" for value in kilos]
    model = fitted(pd.DataFrame({"x": cells, "y": np.where(kilos > 75, "bad", "good")}))
    assert model.states("x") == bn.fit({"x": kilos, "y": kilos > 75}, "y").states("x")
    assert risk(model, "90 kg") == risk(model, 90) > 0.99


def test_a_unit_in_any_case_is_one_unit_among_many_values(fitted):
    kilos = np.random.default_rng(0).normal(70, 10, 600).round(2)
    cells = [f"{value} {('kg', 'KG', 'Kg')[at % 3]}" for at, value in enumerate(kilos)]
    assert risk(fitted(pd.DataFrame({"x": cells, "y": np.where(kilos > 75, "bad", "good")})), "90 KG") > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_hundreds_of_amounts_in_a_few_rows_each_are_not_told_from_their_other_spellings(fitted, seed):
    random = np.random.default_rng(seed)
    kilos = random.uniform(40, 120, 3000).round(1)
    cells = [f"{value}{random.choice([' kg', 'kg', ' KG'])}" for value in kilos]
    labels = np.where(random.random(3000) < (kilos - 30) / 100, "bad", "good")
    assert risk(fitted(pd.DataFrame({"x": cells, "y": labels})), "110 kg") == approx(0.8, abs=0.12)


def test_a_suffix_that_the_label_goes_with_is_not_stripped_from_amounts_that_never_repeat(fitted):
    rows = amounts()
    rows["x"] = [
        f"{x / 100} CR" if y == "good" else f"{x / 100}" for x, y in zip(rows["x"], rows["y"], strict=True)
    ]
    with pytest.warns(bn.DataWarning, match="The numbers of x do not all have the unit CR"):
        assert fitted(rows).features == ("z",)


def test_many_amounts_in_two_units_are_kept_as_names_with_a_warning(fitted):
    rates = {f"{amount} {unit}": amount / 100 for amount in range(50, 70) for unit in ("kg", "lb")}
    with pytest.warns(
        bn.DataWarning, match="x mixes the suffixes kg, lb, so its 40 values are read as names"
    ):
        assert len(fitted(with_rates(rates)).states("x")) == 40


def test_fractions_among_percentages_are_not_guessed_at(fitted):
    rates = {f"{amount}%": amount / 100 for amount in range(10, 90, 2)}
    with pytest.warns(bn.DataWarning, match="If 0.52 means 52%.* x left out: amounts in several units"):
        model = fitted(with_rates(rates | {"0.52": 0.52, "0.3": 0.3}))
    assert "x" not in model.features
    assert risk(fitted(with_rates(rates | {"0.5": 0.0, "80": 0.8})), "80") > 0.6


def test_hundreds_of_versions_are_states(fitted):
    rates = {f"{major}.{minor}": int(minor >= 10) for major in range(1, 16) for minor in range(1, 14)}
    assert len(fitted(with_rates(rates, 12), estimator="k2", nodes={"x": {}}).states("x")) == 15 * 13


def test_spellings_with_one_rate_still_merge(fitted):
    model = fitted(with_rates({"Yes": 0.2, "yes": 0.22, "YES": 0.18, "No": 0.6, "no.": 0.62}))
    assert len(model.states("x")) == 2


def test_an_m_beside_days_alone_is_no_minute(fitted):
    assert fitted(with_rates({"1d": 0.1, "7d": 0.2, "1m": 0.5, "3m": 0.9})).states("x") == (
        "1d",
        "1m",
        "3m",
        "7d",
    )


def test_an_m_beside_hours_is_a_minute(fitted):
    model = fitted(with_rates({"30m": 0, "45m": 0, "2h": 1, "1d": 1}))
    assert model.states("x") == ("<=1.38", ">1.38")  # midway between 0.75 and 2 hours


RUN_TIMES = {f"{at}:00": 0 for at in range(50, 60)} | {f"1:0{at}:00": 1 for at in range(1, 10)}


def test_run_times_that_pass_the_hour_are_minutes(fitted, reloaded):
    model = reloaded(fitted(with_rates(RUN_TIMES, 10)))
    assert model.states("x") == ("<=60", ">60")
    assert risk(model, "59:00") == risk(model, 59) < 0.02
    assert risk(model, "1:01:00") == risk(model, "61 min") == risk(model, pd.Timedelta(hours=2)) > 0.98


@pytest.mark.parametrize("others", [["0:30:00"], []])
def test_a_short_clock_is_in_hours_unless_the_long_ones_start_at_one_hour(fitted, others):
    cells = {"26:00": 1, "30:00": 1, "2:00": 0} | dict.fromkeys(
        [*others, *(["1:01:00"] if others else [])], 0
    )
    assert network_of(fitted(with_rates(cells))).nodes["x"].unit == "hours"


def test_a_saved_model_in_hours_reads_a_short_clock_as_it_did():
    model = bn.loads(
        "label: y\nnodes:\n  y: {states: [bad, good], probabilities: 0.5}\n"
        "  x: {unit: hours, edges: [2], probabilities: {bad: [0.2, 0.8], good: [0.8, 0.2]}}"
    )
    assert [risk(model, cell) for cell in ("59:00", "1:01:00", "3m")] == approx([0.8, 0.2, 0.2])


def test_the_hours_of_the_day_are_kept_and_every_cell_is_read(fitted):
    rows = with_rates(
        {f"{hour}{half}": int(half == "pm") for half in ("am", "pm") for hour in range(1, 13)}, 10
    )
    assert (fitted(rows).predict(rows, unknown="error") == rows["y"]).all()


def test_ordinals_are_numbers(fitted, reloaded):
    def ordinal(at):
        return f"{at}{'th' if 10 < at < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(at % 10, 'th')}"

    rows = with_rates({ordinal(at): int(at > 21) for at in range(1, 41)}, 5)
    model = reloaded(fitted(rows))
    assert model.states("x") == ("<=21.5", ">21.5")
    assert (model.predict(rows, unknown="error") == rows["y"]).all()
    assert risk(model, "43rd") == risk(model, 22)


@pytest.mark.parametrize("step", [1, -1])
def test_a_currency_that_only_the_later_rows_have_is_found(fitted, step):
    prices = np.random.default_rng(0).uniform(10, 900, 6000).round(2)
    cells = [f"${price}" if at >= 3000 else f"{price}" for at, price in enumerate(prices)]
    rows = pd.DataFrame({"x": cells, "y": np.where(prices > 400, "bad", "good")})[::step]
    assert (fitted(rows).predict(rows, unknown="error") == rows["y"]).all()


# Labels


def test_short_labels_that_differ_by_case_stay_apart_if_each_is_common(fitted):
    rows = pd.DataFrame({"y": ["AAA"] * 40 + ["Aaa"] * 30 + ["BBB"] * 40 + ["bbb"], "x": list("uvw") * 37})
    assert fitted(rows[:-1]).states("y") == ("AAA", "Aaa", "BBB")
    assert bn.fit(rows, "y").states("y") == ("AAA", "Aaa", "BBB")  # the one bbb is a slip


@pytest.mark.parametrize(
    "labels", [["Yes", "yes", "No", "no"], ["Bad", "bad", "Good", "good"], ["ham", "Ham", "spam", "Spam"]]
)
def test_labels_that_are_words_merge(labels):
    assert len(bn.fit({"y": labels * 30, "x": list("uvw") * 40}, "y").states("y")) == 2


# Later rows


def test_update_and_merge_keep_apart_what_one_fit_would():
    early, late = (
        with_rates({"Mb": 0.1, "Gb": 0.5, "bits": 0.1}),
        with_rates({"MB": 0.9, "Gb": 0.5, "BITS": 0.9}),
    )
    whole, first = bn.fit(pd.concat([early, late]), "y"), bn.fit(early, "y")
    assert whole.states("x") == ("BITS", "Gb", "MB", "Mb", "bits")
    assert_same_tables(whole, bn.update(first, late))
    assert_same_tables(whole, bn.merge(first, bn.fit(late, "y")))
    assert_same_tables(first, bn.forget(bn.update(first, late), late))


def test_update_and_merge_join_spellings_with_one_rate():
    early, late = with_rates({"bits": 0.1, "other": 0.5}), with_rates({"BITS": 0.1, "other": 0.5})
    first = bn.fit(early, "y")
    assert len(bn.update(first, late).states("x")) == len(bn.merge(first, bn.fit(late, "y")).states("x")) == 2


def test_update_and_merge_keep_common_ratings_apart():
    early, late = ({"y": [code, "B"] * 30, "x": list("uvw") * 20} for code in ("AAA", "Aaa"))
    first = bn.fit(early, "y")
    assert (
        bn.update(first, late).states("y")
        == bn.merge(first, bn.fit(late, "y")).states("y")
        == ("AAA", "Aaa", "B")
    )


# Identifiers and copies


def amounts(seed=0, rows=800):
    random = np.random.default_rng(seed)
    values = random.integers(0, 100_000, rows)
    is_bad = random.random(rows) < 0.1 + 0.8 * (values > 60_000)
    return pd.DataFrame({"x": values, "z": random.normal(is_bad, 1), "y": np.where(is_bad, "bad", "good")})


@pytest.mark.parametrize("name", ["num_views", "price_index", "no_claims_bonus", "paid", "id_card_age"])
def test_distinct_numbers_that_predict_are_kept_whatever_their_name(fitted, name):
    assert fitted(amounts().rename(columns={"x": name})).features == (name, "z")


@pytest.mark.parametrize("name", ["id", "customer_id", "CustomerID", "Patient Id"])
def test_a_name_that_ends_in_id_decides_for_nearly_distinct_values(fitted, name):
    with pytest.warns(bn.DataWarning, match=f"{name} left out: an identifier"):
        assert fitted(amounts().rename(columns={"x": name})).features == ("z",)
    assert name in fitted(amounts().assign(**{name: lambda rows: rows["x"] % 7})).features


@pytest.mark.parametrize("structure", ["naive_bayes", "scorecard", "auto"])
def test_distinct_numbers_that_predict_nothing_are_left_out(structure):
    rows = amounts().assign(account=np.random.default_rng(1).integers(10**5, 10**6, 800))
    with pytest.warns(bn.DataWarning, match="account left out: whole numbers that seldom repeat"):
        assert bn.fit(rows, "y", structure=structure).features == ("x", "z")


def test_auto_keeps_distinct_numbers_that_predict_only_together():
    rows = pd.DataFrame(np.random.default_rng(0).integers(-(10**5), 10**5, (900, 2)), columns=["u", "v"])
    assert bn.fit(rows.assign(y=rows.u * rows.v > 0), "y", structure="auto").features == ("u", "v")


def test_a_count_of_the_rows_is_left_out_in_any_order_though_it_gives_the_label_away(fitted):
    rows = amounts().sort_values("y").assign(line=range(1, 801)).sample(frac=1, random_state=0)
    with pytest.warns(bn.DataWarning, match="line left out: an identifier"):
        assert fitted(rows).features == ("x", "z")


def test_many_names_that_each_decide_the_label_are_no_identifier(fitted):
    rows = with_rates({f"shop {at}": at % 2 for at in range(300)}, 8)
    assert (fitted(rows).predict(rows) == rows["y"]).all()


@pytest.mark.parametrize("step", [1, -1])
def test_a_column_that_numbers_the_names_of_another_counts_once(fitted, step):
    rows = with_rates({f"school {chr(65 + at)}": 0.06 + 0.04 * at for at in range(16)})
    rows = rows.assign(number=np.repeat(np.arange(1, 17), 50))[["x", "number", "y"][::step]]
    with pytest.warns(bn.DataWarning, match=r"number \(as x\) left out"):
        model = fitted(rows)
    # 29 of that school's 50 rows are bad, and 288 of all 800. K2 adds 1 to each of 16 states and 2 labels.
    bad, good = 289 * 30 / (288 + 16), 513 * 22 / (512 + 16)
    assert model.query({"x": "school N", "number": 14})["bad"] == approx(bad / (bad + good))


def test_a_left_out_column_is_recorded_and_evidence_on_it_changes_nothing(reloaded, run, tmp_path):
    model = reloaded(quietly(bn.fit, amounts().assign(id=range(800), twin=lambda rows: 2 * rows.z), "y"))
    assert "left_out: {id: an identifier, twin: the same as z}" in (tmp_path / "saved.yaml").read_text()
    assert model.query({"x": 5, "ID": 7})["bad"] == model.query({"x": 5})["bad"]
    with pytest.raises(bn.EvidenceError, match="id is not a node, since the fit left it out: an identifier"):
        model.query(target="id")
    with pytest.raises(bn.EvidenceError, match="other is not a node"):
        model.query({"other": 1})
    said = run("query", tmp_path / "saved.yaml", "x=5", "id=7", "--engine", "compiled")
    assert said.out == run("query", tmp_path / "saved.yaml", "x=5", "--engine", "compiled").out
    assert said.err == "id changes nothing, since the fit left it out: an identifier.\n"


def test_numbers_that_are_too_large_are_left_out_for_that(fitted):
    with pytest.warns(bn.DataWarning, match="huge left out: numbers over 1e100"):
        assert fitted(amounts().assign(huge=lambda rows: (rows.x + 1) * 1e295)).features == ("x", "z")


@pytest.mark.parametrize("form", ["{day} {month} {year} р.", "{day} tháng {number}, {year}"])
def test_dates_with_the_months_of_any_language_are_left_out(fitted, form):
    months = "січня лютого березня квітня травня червня липня серпня вересня жовтня листопада грудня"
    days = pd.date_range("2021-01-01", periods=200).repeat(4)
    cells = [
        form.format(day=at.day, month=months.split()[at.month - 1], number=at.month, year=at.year)
        for at in days
    ]
    with pytest.warns(bn.DataWarning, match="when left out: a date"):
        assert fitted(amounts().assign(when=cells)).features == ("x", "z")


def test_models_of_car_are_no_dates():
    cells = [f"{series} Series {year}" for series in (1, 2, 3, 4, 5, 7) for year in range(2015, 2020)]
    assert len(bn.fit(with_rates(dict.fromkeys(cells, 0.5), 10), "y").states("x")) == 30


# Special values


def scores(code, rate, count=71):
    random = np.random.default_rng(0)
    values = random.integers(300, 850, 6000)
    is_bad = random.random(6000) < 1 / (1 + np.exp((values - 450) / 110))
    values[:count], is_bad[:count] = code, np.arange(count) < round(rate * count)
    return pd.DataFrame({"x": values, "z": random.normal(size=6000), "y": np.where(is_bad, "bad", "good")})


@pytest.mark.parametrize("structure", ["naive_bayes", "scorecard"])
@pytest.mark.parametrize("code", [9999, -999, 0])
def test_a_repeated_number_far_from_the_others_with_its_own_rate_gets_a_state(fitted, structure, code):
    model = fitted(scores(code, 0.46), structure=structure)
    assert model.states("x")[-1] == str(code)
    assert risk(model, code) == approx(33 / 71, abs=0.06)
    assert risk(model, 845) < 0.06  # the curve gives 2.7%


@pytest.mark.parametrize(("rate", "count"), [(0.04, 71), (0.46, 29)])
def test_a_far_number_stays_an_amount_if_it_is_rare_or_has_its_neighbours_rate(rate, count):
    assert "9999" not in bn.fit(scores(9999, rate, count), "y").states("x")


@pytest.mark.parametrize("most", [6, 40])
def test_a_code_below_zero_among_counts_gets_a_line_of_its_own(fitted, most):
    rates = {count: 0.1 + 0.5 * count / most for count in range(most)}
    rows = pd.concat([with_rates(rates, 6000 // most), with_rates({-7: 0.7}, 40)])
    model = fitted(rows, structure="scorecard")
    assert model.states("x")[-1] == "-7"
    assert risk(model, -7) > 0.5 > 0.2 > risk(model, 0)


@pytest.mark.parametrize("values", [range(-3, 12), [2**power for power in range(12)]])
def test_signed_or_doubling_amounts_have_no_special_value(values):
    rows = with_rates({value: 0.9 * (at in (0, len(values) - 1)) for at, value in enumerate(values)})
    assert not network_of(bn.fit(rows, "y")).variables["x"].special_states


def test_codes_at_one_end_are_special_together():
    rows = pd.concat([with_rates(dict.fromkeys(range(20), 0.2)), with_rates({-9: 0.8, -8: 0.2, -7: 0.6})])
    assert bn.fit(rows, "y").states("x")[-3:] == ("-9", "-8", "-7")


def test_written_special_values_hold():
    assert "9999" not in bn.fit(scores(9999, 0.46), "y", nodes={"x": {"special": []}}).states("x")


# The account


def test_the_account_names_merges_special_values_words_read_as_missing_and_the_positive_label(run, tmp_path):
    rows = scores(9999, 0.46).assign(
        owns=["Yes", "yes", "No"] * 2000, job=["clerk", "cook", "?", "n/a"] * 1500
    )
    rows.assign(call=["1:30", "2:45", "7:05", "0:10", "3:00"] * 1200).to_csv(
        tmp_path / "rows.csv", index=False
    )
    said = run("fit", tmp_path / "rows.csv", "--label", "y", "-o", tmp_path / "m.yaml").out
    assert "Spellings that count as one: yes = Yes in owns." in said
    assert "each with a state of its own: 9999 in x." in said
    assert "Read as missing: ? in job; n/a in job." in said
    assert "Read as numbers: call in hours (1:30 is 1.5)." in said
    assert "The positive label is bad" in said


def test_a_code_that_is_read_as_missing_is_named_with_the_way_to_keep_it(run, tmp_path):
    with_rates({"EU": 0.2, "NA": 0.2, "APAC": 0.2}).to_csv(path := tmp_path / "rows.csv", index=False)
    with pytest.warns(bn.DataWarning, match="NA in x was read as missing"):
        bn.fit(path, "y")
    assert "(--missing '' for" in run("fit", path, "--label", "y", "-o", tmp_path / "m.yaml").out
    assert "missing" not in run("fit", path, "--label", "y", "--missing", "", "-o", tmp_path / "m.yaml").out
    assert bn.load(tmp_path / "m.yaml").states("x") == ("APAC", "EU", "NA")


# The positive label


@pytest.mark.parametrize(
    ("labels", "share", "positive"),
    [
        (("Bad", "Good"), 0.52, "Bad"),
        (("yes", "no"), 0.6, "yes"),
        ((1, 0), 0.55, 1),
        ((True, False), 0.55, True),
        (("yes", "no"), 0.7, "no"),
        (("left", "stayed"), 0.55, "stayed"),
    ],
)
@pytest.mark.parametrize("structure", ["naive_bayes", "scorecard"])
def test_of_two_common_labels_the_one_that_says_so_is_positive(reloaded, labels, share, positive, structure):
    rows = with_rates({"u": share - 0.2, "v": share + 0.2}, 100)
    rows["y"] = rows["y"].map(dict(zip(("bad", "good"), labels, strict=True)))
    assert bn.evaluate(reloaded(bn.fit(rows, "y", structure=structure)), rows).positive == positive


def test_a_score_does_not_turn_round_when_the_other_label_becomes_the_rarest(reloaded):
    rows = with_rates({"u": 0.1, "v": 0.5})
    model = reloaded(bn.fit(rows, "y", points={"score": 600, "odds": 50, "pdo": 20}))
    riskier = bn.update(model, with_rates({"u": 0.8, "v": 0.9}, 200))
    assert bn.evaluate(riskier, rows).positive == "bad"
    assert bn.scorecard(riskier).base < bn.scorecard(model).base - 20


def test_helocs_bad_rows_get_the_low_scores(shared_data, run, tmp_path):
    rows = pd.read_csv(table := shared_data / "practice" / "heloc.csv.gz")
    bn.save(bn.fit(rows, "class", structure="scorecard"), tmp_path / "card.yaml")
    run("predict", tmp_path / "card.yaml", table, "-o", tmp_path / "scored.csv")
    score = pd.read_csv(tmp_path / "scored.csv")["score"]
    assert score[rows["class"] == "Bad"].mean() < score[rows["class"] == "Good"].mean() - 20


# Properties

VARIANTS = [
    lambda at: (f"{at}", f"{at}b"),
    lambda at: (f"{at}m", f"{at}M"),
    lambda at: (f"{at} kg", f"{at}kg"),
    lambda at: (f"{at}.1", f"{at}.10"),
    lambda at: (f"{at}", f"{at}.0"),
    lambda at: (f"{at}k", f"{at}000"),
    lambda at: (f"{at}:30", f"{at}h 30m"),
    lambda at: (f"code{chr(96 + at)}", f"CODE{chr(96 + at)}"),
    lambda at: (f"item {at}", f"item {at}."),
]


@given(st.sampled_from(VARIANTS), st.integers(1, 9), st.floats(0, 0.3), st.integers(0, 99))
def test_two_spellings_whose_rates_differ_clearly_never_share_a_state(spelled, pairs, low, seed):
    rates = {cell: 0.4 for at in range(2, pairs + 1) for cell in spelled(at)}
    first, second = spelled(1)
    rows = with_rates(rates | {first: low, second: low + 0.6}, 60).sample(frac=1, random_state=seed)
    model = quietly(bn.fit, rows, "y")
    assert risk(model, second) - risk(model, first) > 0.2


def messy(seed, rows):
    random = np.random.default_rng(seed)
    signal = random.normal(size=rows)
    near = [signal + random.normal(0, 0.3, rows) for _ in range(4)]
    return pd.DataFrame(
        {
            "line": range(rows),
            "price": [
                f"${value:.2f}" if at > rows / 2 else f"{value:.2f}"
                for at, value in enumerate(np.exp(near[0]))
            ],
            "score": np.where(random.random(rows) < 0.05, 9999, (near[1] * 50).round()),
            "near": near[2],
            "band": np.char.add("b", (near[3].round()).astype(int).astype(str)),
            "shop": np.char.add("s", random.zipf(1.3, rows).astype(str)),
            "owns": random.choice(["Yes", "yes", "No"], rows),
            "y": np.where(signal + random.normal(0, 1.5, rows) > 0.5, "bad", "good"),
        }
    )


@settings(max_examples=8)
@given(
    st.integers(0, 999),
    st.sampled_from([60, 400, 1300]),
    st.sampled_from(["naive_bayes", "tan", "scorecard"]),
)
def test_the_order_of_the_rows_changes_nothing(seed, rows, structure):
    table = messy(seed, rows)
    table = pd.concat([table, table[: rows // 5]])
    first, second = (
        quietly(bn.fit, one, "y", structure=structure)
        for one in (table, table.sample(frac=1, random_state=seed))
    )
    assert first == second


def test_shuffles_of_a_table_of_rare_codes_give_one_card(shared_data):
    rows = pd.read_csv(shared_data / "practice" / "amazon-access.csv.gz", nrows=1500)
    cards = [
        quietly(bn.fit, rows.sample(frac=1, random_state=seed), "class", structure="scorecard")
        for seed in range(4)
    ]
    assert all(card == cards[0] for card in cards)
