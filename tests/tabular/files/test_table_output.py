import csv
import io
import json
import math
import sys

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnclassify.errors import DataError, LimitError
from bnclassify.tabular.files import table_output
from bnclassify.tabular.files.table_output import write_table

TABLE = pa.table({"a,b": ["x y", 'say "hi"', None], "p": [0.1, math.nan, 1e-300], "ok": [True, None, False]})


@pytest.mark.parametrize("path", [None, "-"])
def test_csv_quotes_only_what_needs_it(monkeypatch, path):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    write_table([TABLE.slice(0, 1), TABLE.slice(0, 0), TABLE.slice(1)], path)
    assert sys.stdout.getvalue() == '"a,b",p,ok\nx y,0.1,true\n"say ""hi""",,\n,1e-300,false\n'


def test_a_lone_missing_cell_keeps_its_row(capsys):
    write_table([pa.table({"x": pa.array(["é", None]).dictionary_encode()})], None)
    assert capsys.readouterr().out == 'x\né\n""\n'


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("t.csv", pd.read_csv),
        ("t.CSV.gz", pd.read_csv),
        ("t.tsv", pd.read_table),
        ("t.tsv.gz", pd.read_table),
        ("t.parquet", pd.read_parquet),
        ("t.xlsx", pd.read_excel),
        ("t.jsonl", lambda path: pd.read_json(path, lines=True)),
    ],
)
def test_pandas_reads_back_each_format(tmp_path, name, load):
    columns = {"x": ["é\tb", "c,\nd"], "n": [1, 2], "p": [0.25, 0.5]}
    write_table([pa.table(columns)] * 2, tmp_path / name)
    assert load(tmp_path / name).to_dict("list") == {key: values * 2 for key, values in columns.items()}


@given(st.lists(st.tuples(st.text('a,"\r\n é'), st.floats(allow_nan=False)), min_size=1))
def test_text_and_floats_survive_a_csv(tmp_path, rows):
    write_table([pa.table(list(zip(*rows, strict=True)), ["x", "p"])], tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        assert [(row["x"], float(row["p"])) for row in csv.DictReader(file)] == rows


def test_json_has_null_for_nan(tmp_path):
    write_table([TABLE], tmp_path / "t.jsonl")
    assert json.loads((tmp_path / "t.jsonl").read_text().splitlines()[1])["p"] is None


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table([pa.table({"=A1": ["=1+1", "#N/A"], "id": [10**17 + 1] * 2})], tmp_path / "t.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active for cell in row]
    assert [cell.value for cell in cells] == ["=A1", "id", "=1+1", str(10**17 + 1), "#N/A", str(10**17 + 1)]
    assert {cell.data_type for cell in cells} == {"s"}


@pytest.mark.parametrize(
    ("cells", "error", "message"),
    [
        (["a", "b\x07"], DataError, r"row 3, column 1 holds the character U\+0007"),
        (["a" * 40_000], DataError, "32,767 characters"),
        (["a"] * 5, LimitError, "at most 5 rows"),
    ],
)
def test_what_a_workbook_cannot_hold_is_refused(saved, monkeypatch, cells, error, message):
    monkeypatch.setattr(table_output, "SHEET_ROWS", 5)
    path = saved("old", "t.xlsx")
    with pytest.raises(error, match=message):
        write_table([pa.table({"x": cells})], path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"End it in \.csv"):
        write_table([TABLE], tmp_path / "t.xls")
