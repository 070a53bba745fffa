"""A table's batches are kept between passes if they fit, and every pass gets all of them either way."""

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.learning import training_rows
from bnclassify.model import network_of
from bnclassify.tabular.files.file_table import FileTable
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.sources import Batch, open_source
from tests.examples import mixed_table

BATCHES = 5  # of one number each, which takes 8 bytes


@given(st.sampled_from([0, 24, 40]), st.lists(st.integers(0, 2), max_size=20))
def test_passes_that_take_turns_each_get_every_batch_in_order(kept_bytes, turns):
    reads = []

    def read():
        for number in range(BATCHES):
            reads.append(number)
            yield Batch(pa.table({"x": [number]}), ("x",))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training_rows, "KEPT_BYTES", kept_bytes)
        kept = training_rows.KeptBatches()
        passes, seen = [kept.through(read) for _ in range(3)], [[], [], []]
        for turn in turns + [0, 1, 2] * (BATCHES + 1):
            if (batch := next(passes[turn], None)) is not None:
                seen[turn] += batch.rows["x"].to_pylist()
        assert seen == [list(range(BATCHES))] * 3
        assert len(reads) == (BATCHES if kept_bytes == 40 else 3 * BATCHES)
        assert kept.is_too_large == (kept_bytes < 40)


@pytest.mark.parametrize("work", [bn.fit, lambda *arguments: bn.cross_validate(*arguments, folds=3)])
def test_a_file_of_several_batches_is_parsed_once(work, tmp_path, monkeypatch):
    monkeypatch.setattr("bnclassify.tabular.batching.BATCH_CELLS", 500)
    mixed_table().to_parquet(path := tmp_path / "rows.parquet")
    passes, batches = [], FileTable.batches
    monkeypatch.setattr(FileTable, "batches", lambda *arguments: passes.append(1) or batches(*arguments))
    work(path, "y")
    assert len(passes) == 1


@pytest.mark.parametrize("kept_bytes", [0, 20_000, 10**9])  # never kept, let go midway, and kept
def test_a_file_has_the_sample_of_its_frame(kept_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr("bnclassify.tabular.batching.BATCH_CELLS", 600)
    monkeypatch.setattr(training_rows, "KEPT_BYTES", kept_bytes)
    monkeypatch.setattr(training_rows, "SAMPLE_ROWS", 100)
    table = pd.DataFrame({"x": range(6000), "y": ["p", "q", None] * 2000})
    table.to_parquet(path := tmp_path / "rows.parquet")
    of_file, of_frame = (
        training_rows.TrainingRows(open_source(one, ReadOptions()), {"x": "x", "y": "y"}, "y").sample
        for one in (path, table)
    )
    drawn = of_file["x"].numbers.values
    assert drawn.tolist() == of_frame["x"].numbers.values.tolist() == sorted(set(drawn))
    assert len(drawn) == 100
    assert set(drawn % 3) == {0, 1}
    assert drawn.mean() == pytest.approx(3000, abs=500)  # three standard errors


def test_a_frame_may_have_a_column_called_nbytes():
    assert bn.fit(pd.DataFrame({"y": list("pqpq"), "nbytes": [1, 2, 1, 2]}), "y").features == ("nbytes",)


@pytest.mark.parametrize("unused", ["note", " ", "a: [b", 7, "null"])
def test_the_file_has_the_tables_columns_in_order(unused, reloaded):
    table = pd.DataFrame({"a": ["u", "v"] * 5, unused: 1, "y": ["p", "q"] * 5, "b": ["u", "v"] * 5})
    model = bn.fit(table, "y", features=["b", "a"])
    first, second, *rest = network_of(reloaded(model)).columns
    assert ([first, *rest], second) == (["a", "y", "b"], network_of(model).columns[1])
