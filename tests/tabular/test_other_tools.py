"""Files and types as other tools write them, and results as other tools read them."""

import datetime
import signal
import subprocess
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import bnclassify as bn
from bnclassify.tabular.files.table_output import write_table

GAUSSIAN = {"x": "gaussian"}


def test_a_parquet_file_gives_the_model_of_its_frame_and_predict_keeps_its_index(tmp_path, run):
    frame = pd.DataFrame({"y": ["10", "9"] * 3, "x": list("aabbab")}, pd.Index(list("ppqqrr"), name="shop"))
    frame.to_parquet(path := tmp_path / "t.parquet")
    model = bn.fit(path, "y")
    assert (model.states("y"), model.features) == (("9", "10"), ("x",))
    assert model == bn.fit(frame, "y")
    bn.save(model, tmp_path / "m.yaml")
    assert run("predict", tmp_path / "m.yaml", path).out.startswith("y,x,shop,prediction")


def test_a_period_in_parquet_is_itself_in_a_new_process(tmp_path, models):
    pd.DataFrame({"Socrative": ["yes"], "month": pd.PeriodIndex(["1988-01"], freq="M")}).to_parquet(
        tmp_path / "t.parquet"
    )
    command = [
        sys.executable,
        "-m",
        "bnclassify",
        "predict",
        models / "socrative.yaml",
        tmp_path / "t.parquet",
    ]
    assert "\nyes,1988-01,NoPhone" in subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "rows",
    [
        pa.table({"y": ["p", "q"], "x": pa.array([Decimal("1.234"), Decimal(2)], pa.decimal128(10, 3))}),
        pd.DataFrame({"y": ["p", "q"], "x": [1.234, 2.0]}, dtype=object),
        pd.DataFrame({"y": ["p", "q"], "x": [1.234, "2,0"]}, dtype=object),
    ],
)
def test_only_text_obeys_the_decimal_mark(rows):
    assert bn.fit(rows, "y", nodes=GAUSSIAN, read={"decimal": ","}).cpd("x")["mean"].tolist() == [1.234, 2]


def test_a_spark_timestamp_in_the_year_9999_is_copied_unchanged(tmp_path, models, run):
    rows = pa.table({"Socrative": ["yes"], "until": [datetime.datetime(9999, 12, 31)]})
    pq.write_table(rows, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert "yes,9999-12-31 00:00:00" in run("predict", models / "socrative.yaml", tmp_path / "t.parquet").out


@pytest.mark.parametrize("given", ["", "*/*.csv", "day=1"])
def test_a_delta_table_is_refused_by_name(tmp_path, given):
    for folder in ("_delta_log", "day=1"):
        (tmp_path / folder).mkdir()
    (tmp_path / "day=1" / "a.csv").write_text("y,x\np,a\n")
    with pytest.raises(bn.DataError, match="Delta Lake"):
        bn.fit(tmp_path / given, "y")


def test_a_float32_in_one_file_is_the_float64_of_another(tmp_path):
    for kind in ("float32", "float64"):
        pd.DataFrame({"y": ["p", "q"], "x": np.array([0.1, 0.2], kind)}).to_parquet(
            tmp_path / f"{kind}.parquet"
        )
    assert bn.fit(tmp_path, "y", nodes={"x": "categorical"}).states("x") == ("0.1", "0.2")


def workbook(path, results, *, chart_first):
    with xlsxwriter.Workbook(path) as book:
        tab = book.add_chartsheet() if chart_first else None
        sheet = book.add_worksheet("rows")
        sheet.write_column("A1", ["y", "p", "q"])
        sheet.write("B1", "x")
        for row, result in enumerate(results, 1):
            sheet.write_formula(row, 1, f"={row}-1", None, result)
        if tab:
            chart = book.add_chart({"type": "bar"})
            chart.add_series({"values": "=rows!$B$2:$B$3"})
            tab.set_chart(chart)
    return path


@pytest.mark.parametrize("chart_first", [False, True])
def test_formulas_that_xlsxwriter_left_at_zero_are_an_error_and_its_given_results_are_read(
    tmp_path, chart_first
):
    with pytest.raises(bn.DataError, match="the formula in B2 has no stored result"):
        bn.fit(workbook(tmp_path / "t.xlsx", [0, 0], chart_first=chart_first), "y")
    model = bn.fit(workbook(tmp_path / "t.xlsx", [0, 1], chart_first=chart_first), "y", nodes=GAUSSIAN)
    assert model.cpd("x")["mean"].tolist() == [0, 1]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("first", [0, 1, 11])
def test_sums_beside_a_table_are_left_out_with_a_warning(tmp_path, suffix, first):
    rows = [["y", "x"], *[["p", "a"], ["q", "b"], ["q", "a"]] * 4, ["", ""]]
    beside = {first: ["Rows", 12], first + 1: ["Share of p", 0.33], first + 2: ["Share of q", 0.67]}
    sheet = pd.DataFrame([[*row, "", *beside.get(at, ["", ""])] for at, row in enumerate(rows)])
    (sheet.to_csv if suffix == ".csv" else sheet.to_excel)(
        path := tmp_path / f"t{suffix}", header=False, index=False
    )
    with pytest.warns(bn.DataWarning, match="'Rows', stand beside the table"):
        assert bn.fit(path, "y") == bn.fit(pd.DataFrame(rows[1:-1], columns=rows[0]), "y")


def test_a_full_column_past_an_empty_one_is_part_of_the_table(written):
    assert bn.fit(written("y,x,,z\n" + "p,a,,u\nq,b,,v\n" * 4, "t.csv"), "y").features == ("x", "z")


def test_a_workbook_holds_long_decimals_old_dates_and_escapes_as_written(tmp_path):
    cells = [
        Decimal("12345678901234567890"),
        Decimal("0.12345678901234567891"),
        datetime.date(1850, 3, 1),
        "a_x0041_b",
    ]
    kept = [Decimal("1.25"), datetime.date(1950, 3, 1)]
    write_table([pa.table({str(at): [cell] for at, cell in enumerate(cells + kept)})], tmp_path / "t.xlsx")
    found = CalamineWorkbook.from_path(tmp_path / "t.xlsx").get_sheet_by_index(0).to_python()[1]
    assert found == [*map(str, cells), 1.25, kept[1]]
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["F2"].is_date


def test_a_duration_goes_to_csv_as_a_clock(tmp_path):
    durations = pd.to_timedelta(["26h 5min", "-90min", "1.5s", None])
    write_table([pa.table({"n": range(4), "took": durations})], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "n,took\n0,26:05:00\n1,-01:30:00\n2,00:00:01.5\n3,\n"


def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe_unless_verbatim(written, models, run):
    formulas, others = ["=1+1", "@x", "-2+3", "+A1"], ["-2", "+1.5e3", "-5%", "-", "a=b"]
    path = written("Socrative,=note\n" + "".join(f"yes,{cell}\n" for cell in formulas + others), "t.csv")

    def notes(*flags):
        return [
            line.split(",")[1]
            for line in run("predict", models / "socrative.yaml", path, *flags).out.splitlines()
        ]

    assert notes() == ["'=note", "'=1+1", "'@x", "'-2+3", "'+A1", *others]
    assert notes("--verbatim") == ["=note", *formulas, *others]


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP")
def test_a_hangup_removes_the_half_written_file(tmp_path, models):
    program = """if True:
        import signal, sys
        from bnclassify import cli
        from bnclassify.tabular.files import table_output as writing
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        writing._delimited_lines = lambda *_: signal.raise_signal(signal.SIGHUP)
        cli.main(sys.argv[1:])"""
    command = [
        "predict",
        models / "play_tennis.yaml",
        models / "data/play_tennis.csv",
        "-o",
        tmp_path / "t.csv",
    ]
    assert subprocess.run([sys.executable, "-c", program, *command]).returncode == 129
    assert list(tmp_path.iterdir()) == []


def test_unused_nested_text_in_polars_does_not_stop_a_table():
    rows = pl.DataFrame({"y": list("ppqq"), "x": list("aabb"), "tags": [["t"]] * 4, "more": [{"k": "v"}] * 4})
    assert bn.cross_validate(rows, label="y", ignore=["tags", "more"], folds=2).accuracy == 1


def test_the_estimator_keeps_large_polars_integers_apart_beside_a_null():
    rows = pl.DataFrame({"x": [2**53, 2**53 + 1] * 5 + [None]})
    estimator = bn.BayesianNetworkClassifier(nodes={"x": "categorical"}).fit(rows, list("pq" * 5 + "p"))
    assert estimator.predict(rows[:2]).tolist() == ["p", "q"]
