"""However the rows arrive, the model is the one that they give in memory."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import bnclassify as bn
from bnclassify.inference.batch.coded_rows import source_for
from bnclassify.learning import training_rows
from bnclassify.model import network_of
from bnclassify.tabular import batching
from tests.examples import MIXED_NODES, assert_same_tables, mixed_table

ROWS = mixed_table(rows=1200).sort_values("y").reset_index(drop=True)  # so later batches bring new states


def in_file(folder, suffix):
    write = ROWS.to_parquet if suffix == "parquet" else ROWS.to_csv
    write(folder / f"rows.{suffix}", index=False)
    return folder / f"rows.{suffix}"


def in_parts(folder, suffix):
    for start in range(0, len(ROWS), 500):
        part = ROWS[start : start + 500]
        (part.to_parquet if suffix == "parquet" else part.to_csv)(
            folder / f"part{start:04}.{suffix}", index=False
        )
    return folder


SOURCES = {
    "csv": lambda folder: in_file(folder, "csv"),
    "parquet": lambda folder: in_file(folder, "parquet"),
    "folder": lambda folder: in_parts(folder, "parquet"),
    "glob": lambda folder: in_parts(folder, "csv") / "part*.csv",
    "pyarrow": lambda _: pa.Table.from_pandas(ROWS),
    "reader": lambda _: pa.Table.from_pandas(ROWS).to_reader(100),
    "polars": lambda _: pl.from_pandas(ROWS).with_columns(pl.col("colour").cast(pl.Categorical)),
    "duckdb": lambda _: duckdb.connect().from_arrow(pa.Table.from_pandas(ROWS)),
}
each_source = pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_CELLS", 1500)
    monkeypatch.setattr(training_rows, "SAMPLE_ROWS", 400)


@each_source
@pytest.mark.parametrize("structure", ["naive_bayes", "tan"])
def test_a_streamed_fit_equals_the_fit_in_memory(source, structure, tmp_path):
    streamed = bn.fit(source(tmp_path), "y", nodes=MIXED_NODES, structure=structure)
    assert_same_tables(streamed, bn.fit(ROWS, "y", nodes=MIXED_NODES, structure=structure))
    assert len(list(source_for(network_of(streamed), source(tmp_path), None).batches())) > 2


@each_source
def test_streamed_updates_predictions_and_scores_equal_those_in_memory(source, tmp_path):
    model = bn.fit(mixed_table(1), "y", nodes=MIXED_NODES)
    assert_same_tables(bn.update(model, source(tmp_path)), bn.update(model, ROWS))
    pd.testing.assert_frame_equal(model.predict_proba(source(tmp_path)), model.predict_proba(ROWS))
    pd.testing.assert_series_equal(model.predict(source(tmp_path)), model.predict(ROWS))
    assert bn.evaluate(model, source(tmp_path)).to_frame().to_numpy() == approx(
        bn.evaluate(model, ROWS).to_frame().to_numpy()
    )


def test_cross_validation_streams_too(tmp_path):
    streamed, in_memory = (bn.cross_validate(rows, "y", folds=3) for rows in (in_file(tmp_path, "csv"), ROWS))
    assert streamed.log_loss == approx(in_memory.log_loss)


def test_a_stray_word_outside_the_sample_is_still_named():
    values = np.random.default_rng(0).random(20_000).astype(object)
    values[12_345] = "oops"
    with pytest.warns(bn.DataWarning, match=r"oops \(1 row\)"):
        bn.fit({"y": ["p", "q"] * 10_000, "x": values}, "y")
