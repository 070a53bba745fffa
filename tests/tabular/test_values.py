"""One reader of values: a cell means the same in a file, in a frame and in a query."""

import csv
import io
import math
import uuid

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.tabular import batching
from bnclassify.tabular.column import Column
from bnclassify.tabular.files import input_file
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.sources import open_source
from bnclassify.tabular.spelling.numbers import as_number


@pytest.fixture
def numbers(written):
    """The numbers in the first column of a file, with None for each other cell."""

    def numbers(content, **options):
        path = written(content, "t.csv") if isinstance(content, str) else content
        source = open_source(path, ReadOptions(**options), ["x"])
        values = np.concatenate([batch["x"].numbers.values for batch in source.batches()])
        return [None if math.isnan(value) else value for value in values]

    return numbers


def semicolons(cells):
    return "x;y\n" + "".join(f"{cell};a\n" for cell in cells)


def telling(states, **keys):
    """A model in which the first state of x gives P(p) = 1, and every other gives P(p) = 0."""
    rest = {"p": [1] + [0] * (len(states) - 1), "q": [0] + [f"1/{len(states) - 1}"] * (len(states) - 1)}
    nodes = {"y": {"states": ["p", "q"], "probabilities": [0.5, 0.5]}}
    nodes["x"] = {"states": states, "probabilities": rest, **keys}
    return bn.fit({"y": ["p"], "x": [None]}, "y", nodes=nodes, features=["x"])


def chances(model, table, **options):
    return model.predict_proba(table, **options).iloc[:, 0].tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "1,234", "NA", "7"], [1.5, 1.234, None, 7]),
        (["1.234,5", "1.234", "0,50"], [1234.5, 1234, 0.5]),
        (["1,234.5", "1,234", "1.234"], [1234.5, 1234, 1.234]),
        (["1,234,567", "2,000", "12,34,567"], [1234567, 2000, 1234567]),
        (["1 234,5", "1\u202f000", "2'000"], [1234.5, 1000, 2000]),
        (["−3", "−1,5E−3", "１２．５"], [-3, -0.0015, 12.5]),
        (["0,125", "1,250", "unknown"], [0.125, 1.25, None]),
        (["(12.50)", "(3)", "4.25-"], [-12.5, -3, -4.25]),
        (["10.0.0.1", "1,2,3", "1_000"], [None, None, None]),
    ],
)
def test_numbers_are_read_in_local_spellings(numbers, cells, values):
    assert numbers(semicolons(cells)) == values


@given(st.lists(st.text("0125,.- e", min_size=1, max_size=7), min_size=1), st.sampled_from([None, ".", ","]))
@settings(max_examples=300)
def test_a_column_read_in_bulk_gives_what_each_cell_gives_alone(cells, decimal):
    cells += ["1.250", "1,250", "0,5"]
    alone = [as_number(cell, decimal) for cell in cells]
    np.testing.assert_array_equal(
        Column("x", pa.array(cells), decimal=decimal).numbers.values, np.array(alone, float)
    )


@pytest.mark.parametrize(("cell", "by_point", "by_comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_an_ambiguous_number_stops_until_the_option_settles_it(numbers, cell, by_point, by_comma):
    with pytest.raises(bn.DataError, match=rf"t\.csv:3: {cell} in the column 'x' .*`decimal`"):
        numbers(semicolons(["5", cell]))
    assert numbers(semicolons(["5", cell]), decimal=".") == [5, by_point]
    assert numbers(semicolons(["5", cell]), decimal=",") == [5, by_comma]


def test_commas_elsewhere_never_multiply_a_number_by_a_thousand(numbers):
    assert numbers('x,tags\n7.123,"1,2"\n6.455,"2,3"\n6.001,3\n') == [7.123, 6.455, 6.001]
    for mark, first in ((".", 7.123), (",", 7123)):
        assert numbers('x,y\n7.123,a\n"6,5",b\n', decimal=mark)[0] == first
    for unsettled in ('x,y\n7.123,a\n"6,5",b\n', "x;tags\n7.123;1,2\n", 'x,tags\n"7,123","1,2"\n'):
        with pytest.raises(bn.DataError, match="--decimal"):
            numbers(unsettled)


def test_the_rest_of_a_file_can_show_its_decimal_mark(numbers):
    assert numbers("x;y\n7,123;0,5\n") == numbers("x;y\n7.123;0.5\n") == [7.123]
    assert numbers('x,y\n"1,234",0.5\n') == [1234]


@pytest.mark.parametrize("order", [1, -1])
def test_the_mark_holds_for_all_batches(numbers, monkeypatch, order):
    monkeypatch.setattr(input_file, "BLOCK_BYTES", 64)
    monkeypatch.setattr(batching, "BATCH_CELLS", 100)
    cells, values = ["0,5"] + ["7"] * 200 + ["1.234"] * 200, [0.5] + [7] * 200 + [1234] * 200
    assert numbers(semicolons(cells[::order])) == values[::order]


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbooks_own_numbers_keep_their_value_beside_text(numbers, tmp_path, decimal):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1.234, "a"], [0.5, "a"], ["2.000,5", "b"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert numbers(tmp_path / "t.xlsx", decimal=decimal) == [1.234, 0.5, 2000.5]


def test_states_that_look_like_decimals_stay_states_in_a_later_file(written):
    model = bn.fit({"y": list("pqqq"), "x": ["1,2", "2,3", "1,2,3", "none"]}, "y", estimator="mle")
    later = written('x,y\n"1,2",p\n"2,3",q\n', "later.csv")
    assert chances(model, later) == [1, 0]
    assert bn.update(model, later).states("x") == model.states("x")


@pytest.mark.parametrize("cells", [["1,2", "2,3", "3"], ["1/2", "1/4", "3/4"], ["(1)", "(2)", "2-"]])
def test_strings_that_only_could_be_numbers_are_states(cells, tmp_path):
    pq.write_table(pa.table({"y": list("pqq"), "x": cells}), tmp_path / "t.parquet")
    assert sorted(bn.fit(tmp_path / "t.parquet", "y").states("x")) == sorted(cells)
    assert sorted(bn.fit({"y": list("pqq"), "x": cells}, "y").states("x")) == sorted(cells)


@pytest.mark.filterwarnings("ignore:.*hand-written")
def test_a_row_with_a_known_state_is_never_taken_for_totals_or_units(written):
    assert chances(telling(["total", "part"]), written("x,n\npart,1\npart,2\ntotal,500\n", "t.csv")) == [
        0,
        0,
        1,
    ]
    model = telling(["unknown", "1", "2", "3"])
    assert chances(model, written("x\nunknown\n1\n2\n3\n", "t.csv")) == [1, 0, 0, 0]
    with pytest.warns(bn.DataWarning, match="units"):
        assert chances(model, written("x\nmm\n1\n2\n3\n", "t.csv")) == [0, 0, 0]


def test_a_word_in_the_column_does_not_stop_numbers_from_matching():
    with pytest.warns(bn.DataWarning, match=r"x: oops \(1 row\)\.$"):
        assert chances(telling([1, 2]), {"x": ["1.0", "2.0", "oops"]}) == [1, 0, 0.5]
    assert telling([1, 2]).query({"x": "1.0"})["p"] == 1


def test_a_german_file_passes_the_verifiers_recount(written):
    path = written("x;g;n;y\n1,5;1.234,5;1 000;p\ninf;1.234;−3;q\n7,123;0,5;−3;p\n", "t.csv")
    model = bn.fit(path, "y", nodes={"x": {"edges": [2, 8]}, "g": "gaussian", "n": "categorical"})
    assert (model.cpd("g")["mean"].tolist(), model.states("n")) == ([617.5, 1234], (-3, 1000))
    assert bn.verify(model, path)


def test_a_models_spellings_of_missing_hold_in_a_query():
    rows = {"y": list("ppqq"), "x": [-1, 1, 0, 2]}
    model = bn.fit(rows, "y", nodes={"x": "gaussian"}, read={"missing": ["-999"]})
    assert [model.query({"x": -999.0})["p"]] == chances(model, {"x": [-999.0]}) == [0.5]


def test_a_fraction_and_a_blank_are_read_alike_by_query_and_predict():
    model = bn.fit({"y": list("ppqq"), "x": [-1, 1, 0, 2]}, "y", nodes={"x": "gaussian"})
    # Both variances are 1, so the log-odds of p are 1/2 - x.
    cells, expected = ["1/2", "3/2", "", " "], [0.5, 1 / (1 + math.e), 0.5, 0.5]
    assert chances(model, {"x": cells}) == approx(expected)
    assert [model.query({"x": cell})["p"] for cell in cells] == approx(expected)


@pytest.mark.parametrize(("fitted", "asked"), [([True, False], [1, 0]), ([1, 0], [True, False])])
def test_booleans_and_their_digits_match(fitted, asked):
    model = bn.fit({"y": fitted, "x": fitted}, "y", estimator="mle")
    assert model.predict({"x": asked}).tolist() == fitted
    assert [model.query({"x": value}).map for value in asked] == fitted
    assert bn.evaluate(model, {"y": asked, "x": asked}).accuracy == 1
    assert bn.update(model, {"y": asked, "x": asked}).states("x") == model.states("x")


def test_a_boolean_does_not_stand_for_a_digit_that_has_its_own_state_or_is_a_count():
    assert chances(telling(["true", "1"]), {"x": [True, 1]}) == [1, 0]
    with pytest.raises(bn.EvidenceError):
        telling([1, 0, 2]).query({"x": True})


def test_a_large_whole_number_beside_a_gap_stays_exact():
    model = telling([2**53 + 1, 2**53])
    assert chances(model, {"x": [2**53 + 1, None]}) == chances(model, [{"x": 2**53 + 1}, {}]) == [1, 0.5]


def test_the_turkish_capital_i_is_the_same_letter_as_i():
    model = bn.fit({"y": ["p", "q"], "x": ["iyi", "kötü"]}, "y", nodes={"x": "text"})
    assert model.query({"x": "İyi"})["p"] == approx(2 / 3)
    assert telling(["iyi", "kötü"]).query({"x": "İyi"})["p"] == 1


def test_a_code_that_was_loaded_as_a_number_and_a_word_in_wide_letters_find_their_states():
    assert chances(telling(["007", "120"]), {"x": [7, 120]}) == [1, 0]
    assert chances(telling(["007", "7"]), {"x": ["007", 7, "7.0"]}) == [1, 0, 0]
    assert telling(["yes", "no"]).query({"x": "ＹＥＳ"})["p"] == 1


def test_infinite_and_huge_numbers_fall_in_the_end_bins():
    model = telling(["low", "high"], edges=[5])
    for cells in ([math.inf, 1e300, -math.inf], ["inf", "1e999", "-Infinity"], [10**400, 1e300, -(10**400)]):
        assert chances(model, pd.DataFrame({"x": cells}, dtype=object if 10**400 in cells else None)) == [
            0,
            0,
            1,
        ]
        assert [model.query({"x": cell})["p"] for cell in cells] == [0, 0, 1]


STATES = {
    "loss": ["total", "partial", "sum", "---", "loss"],
    "grade": ["unknown", "1", "2", "3"],
    "tags": ["1,2", "2,3", "1,2,3", "3", "1,234"],
    "flag": ["true", "false"],
}
NUMBERS = ["7.123", "6.455", "6,5", "1/2", "−3", "1 000", "1e1", "(2.5)", "7", ""]
CELLS = {
    **{name: [*states, ""] for name, states in STATES.items()},
    "grade": ["unknown", "UNKNOWN", "1", "2.0", "3,0", "\u200b3 ", ""],
    "flag": ["true", "FALSE", "1", "0.0", ""],
    "size": [*NUMBERS, "inf", ">7"],
    "ph": NUMBERS,
}


@pytest.fixture(scope="module")
def mixed_model():
    random = np.random.default_rng(0)
    rows = {name: random.choice(states, 80) for name, states in STATES.items()}
    rows |= {
        "size": random.normal(6, 3, 80),
        "ph": random.normal(0, 300, 80),
        "y": random.choice(["p", "q"], 80),
    }
    return bn.fit(
        rows, "y", nodes=dict.fromkeys(STATES, "categorical") | {"size": {"edges": [0, 7]}, "ph": "gaussian"}
    )


@settings(max_examples=150)
@given(data=st.data(), names=st.lists(st.sampled_from(list(CELLS)), min_size=1, unique=True))
def test_any_few_rows_give_the_same_posteriors_as_a_file_a_frame_and_queries(
    mixed_model, tmp_path, data, names
):
    row = st.fixed_dictionaries({name: st.sampled_from(CELLS[name]) for name in names})
    rows = data.draw(st.lists(row.filter(lambda cells: any(cells.values())), min_size=1, max_size=6))
    for cells in ({row[name] for row in rows} for name in names):
        assume(not ("6,5" in cells and cells & {"7.123", "6.455"}))  # a file is refused for those together
    writer = csv.DictWriter(content := io.StringIO(), names)
    writer.writeheader()
    writer.writerows(rows)
    (tmp_path / "t.csv").write_text(content.getvalue(), encoding="utf-8", newline="")
    asked = [mixed_model.query(cells, engine="compiled")["p"] for cells in rows]
    with holding_warnings() as warnings:
        assert chances(mixed_model, tmp_path / "t.csv") == approx(asked)
        assert chances(mixed_model, pd.DataFrame(rows)) == approx(asked)
    assert not any("never saw" in warning or "left out" in warning for warning in warnings)


def test_the_declared_values_of_an_arff_file_are_states(written):
    header = "@relation r\n@attribute x {a, NA, '?', never}\n@attribute y {p, q, NA}\n@data\n"
    path = written(header + "a,p\nNA,q\n'?',q\n?,NA\n", "t.arff")
    model = bn.fit(path, "y")
    assert (set(model.states("x")), set(model.states("y"))) == ({"a", "NA", "?", "never"}, {"p", "q", "NA"})
    assert model.cpd("x").loc["q", ["a", "NA", "?", "never"]].tolist() == approx([1 / 6, 2 / 6, 2 / 6, 1 / 6])
    assert bn.verify(model, path)


def test_a_numeric_attribute_of_an_arff_file_takes_any_number(shared_data):
    with holding_warnings():
        model = bn.fit(shared_data / "cases" / "weather.numeric.arff", "play")
    assert model.query({"humidity": 88})["yes"] == model.query({"humidity": 86})["yes"]


def test_a_folder_whose_only_needed_columns_are_its_partition_keys_keeps_its_rows(tmp_path):
    pq.write_to_dataset(pa.table({"x": ["a", "b"] * 10, "other": range(20)}), tmp_path, ["x"])
    assert chances(telling(["a", "b"]), tmp_path) == [1] * 10 + [0] * 10


def odd_tables(folder):
    plain = {"y": ["p", "q"] * 15, "x": ["a", "b"] * 15}
    ids = [uuid.UUID(int=n << 120 | 0xFF) for n in range(30)]
    yield pa.table(plain | {"odd": [one.bytes for one in ids]})
    yield pl.DataFrame(plain | {"odd": pl.Series([2**100 + 7 * n for n in range(30)], dtype=pl.Int128)})
    periods = pd.DataFrame(plain | {"odd": pd.period_range("2020-01", periods=30, freq="M")})
    periods.to_parquet(folder / "periods.parquet")
    yield from (periods, folder / "periods.parquet")
    for kind, value in (("UUID", "md5(n::TEXT)"), ("JSON", "'[' || n || ']'")):
        columns = f"['p', 'q'][n % 2 + 1] y, ['a', 'b'][n % 2 + 1] x, ({value})::{kind} odd"
        duckdb.sql(f"SELECT {columns} FROM range(30) t(n)").to_parquet(str(folder / "odd.parquet"))
        yield folder / "odd.parquet"


def test_a_column_of_an_odd_type_does_not_stop_a_fit(tmp_path):
    for table in odd_tables(tmp_path):
        assert list(bn.fit(table, "y", ignore=["odd"]).features) == ["x"]
        with holding_warnings():
            assert bn.fit(table, "y").query({"x": "a"})["p"] == approx(16 / 17)


def test_big_endian_numbers_are_read():
    frame = pd.DataFrame({"y": np.array([0, 0, 1, 1], ">i4"), "x": np.array([1, 3, 5, 9], ">f8")})
    assert bn.fit(frame, "y", nodes={"x": "gaussian"}).cpd("x")["mean"].tolist() == [2, 7]


@pytest.mark.parametrize("failing_row", [0, 3_000_000])
def test_a_failing_duckdb_relation_is_one_of_our_errors(failing_row):
    query = f"SELECT 'p' y, if(n = {failing_row}, error('no luck'), 'a') x FROM range(3000001) t(n)"
    with pytest.raises(bn.DataError, match="no luck"):
        bn.fit(duckdb.connect().sql(query), "y")
