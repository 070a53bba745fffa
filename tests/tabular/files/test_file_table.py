import gc
import io
import os
import sys
import tempfile
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bnclassify.errors import DataError, DataWarning
from bnclassify.tabular.files.file_table import open_table


def test_a_folder_is_read_in_order_with_columns_matched_by_name(read, saved, tmp_path):
    saved("B;a\n4;3\n", "d/2.csv")
    saved("a,b\n1,2\n", "d/1.csv")
    for name in ("_SUCCESS", ".1.csv.crc", "README.md", "_temporary/3.csv"):
        saved("other", f"d/{name}")
    saved("", "d/0.csv")
    assert read(tmp_path / "d") == read(tmp_path / "d" / "*") == [["a", "b"], ["1", "2"], ["3", "4"]]
    assert open_table(tmp_path / "d").locate(1) == f"{tmp_path / 'd' / '2.csv'}:2"


def test_brackets_in_a_name_that_exists_are_not_a_pattern(read, saved, tmp_path):
    saved("a\nwrong\n", "d[1]/t1.csv")
    assert read("a\nright\n", "d[1]/t[1].csv") == [["a"], ["right"]]
    assert read(tmp_path / "d[1]" / "t?.csv") == [["a"], ["wrong"]]


def test_hive_folders_give_columns(read, saved, tmp_path):
    saved("n\n1\n", "run=7/class=a%2Fb/part.csv")
    saved("n\n2\n", "run=7/class=__HIVE_DEFAULT_PARTITION__/part.csv")
    rows = [["n", "class"], ["2", None], ["1", "a/b"]]
    assert read(tmp_path / "run=7") == read(tmp_path / "run=7" / "**" / "*.csv") == rows
    (batch,) = open_table(tmp_path / "run=7").batches(["class"])
    assert batch.to_pydict() == {"class": [None, "a/b"]}


def test_parts_of_different_types_share_the_wider_one(read, tmp_path):
    pq.write_table(pa.table({"n": [1], "x": [1], "y": [None]}), tmp_path / "1.parquet")
    pq.write_table(
        pa.table({"n": [2.5], "x": pa.array(["a"]).dictionary_encode(), "y": [True]}), tmp_path / "2.parquet"
    )
    assert read(tmp_path)[1:] == [[1.0, "1", None], [2.5, "a", True]]
    pq.write_table(pa.table({"n": [1], "x": [[1]], "y": [True]}), tmp_path / "3.parquet")
    with pytest.raises(DataError, match=r"3\.parquet: the column 'x' holds list"):
        read(tmp_path)


def test_parts_without_a_header_are_judged_once(read, saved, tmp_path):
    saved("a,1.5\na,2\n", "1.csv")
    saved("b,?\n", "2.csv")
    with pytest.warns(DataWarning, match="no header") as caught:
        assert read(tmp_path)[1:] == [["a", "1.5"], ["a", "2"], ["b", "?"]]
    assert len(caught) == 1


def test_a_part_with_other_columns_is_named(read, saved, tmp_path):
    saved("a,b\n1,2\n", "1.csv")
    saved("a,c\n1,2\n", "2.csv")
    with pytest.raises(DataError, match=r"2\.csv does not .* lacks 'b' and adds 'c'"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "message"), [("", "no table files"), ("t.csv", "no such file"), ("*.csv", "pattern")]
)
def test_a_path_with_nothing_behind_it_is_refused(tmp_path, name, message):
    with pytest.raises(DataError, match=message):
        open_table(tmp_path / name)


def test_an_unknown_column_is_refused(saved):
    with pytest.raises(DataError, match="no column 'c'"):
        next(open_table(saved("a,b\n")).batches(["c"]))


@pytest.mark.parametrize("stream", [lambda text: io.TextIOWrapper(io.BytesIO(text.encode())), io.StringIO])
def test_standard_input_can_be_read_twice_and_leaves_no_file(monkeypatch, tmp_path, stream):
    monkeypatch.setattr(sys, "stdin", stream("a\né\n"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = open_table("-")
    assert [batch.to_pydict() for _ in range(2) for batch in table.batches()] == [{"a": ["é"]}] * 2
    assert table.locate(0) == "standard input:2"
    del table
    gc.collect()
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_named_pipe_is_read(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["a,b\n1,2\n"], daemon=True).start()
    assert read(pipe) == [["a", "b"], ["1", "2"]]
