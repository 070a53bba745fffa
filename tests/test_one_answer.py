"""One record has one answer, by every route and whatever its neighbours are.

A route is a function in `ROUTES`. It takes a model, records and a scratch folder, and gives P[record, label state].
An export may instead show that it cannot give that answer. It is a function in `EXPORTS`, and also gives `unread`.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial, reduce

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bnclassify as bn
from bnclassify.model import network_of
from tests.examples import in_onnx
from tests.exchange.databases import outcomes, shares_in

pytestmark = pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")

SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 8))]
NUMBERS = ("size", "height")


def training_table(random, rows=400):
    """Labels that may be rare, gaps that may tell, and a column of each kind."""
    y = random.choice(3, rows, p=random.permutation([[0.4, 0.3, 0.3], [0.85, 0.1, 0.05]])[0])
    columns = {
        "colour": np.array(["red", "green", "blue", "grey"])[(y + random.integers(0, 2, rows)) % 4],
        "late": (y + random.integers(0, 3, rows)).astype(str),
        "owner": np.where(random.random(rows) < 0.2 + 0.3 * y, "yes", "no"),
        "price": np.array([f"${amount:,.0f}" for amount in random.normal(5000 + 2000 * y, 1000)]),
        "size": random.normal(y, 0.5).round(2),
        "height": random.normal(170 + 5 * y, 4).round(1),
    }
    gaps = {name: random.random(rows) < 0.1 + random.choice([0, 0.5]) * (y == 1) for name in columns}
    table = pd.DataFrame({name: np.where(gaps[name], None, cells) for name, cells in columns.items()})
    table = table.astype({"late": "Int64", "size": float, "height": float})
    return table.assign(y=np.array(list("pqr"))[y])


MESSY_CELLS = {
    "colour": ["red", "RED", " green ", "Blue", "grey.", "", None],
    "late": ["0", "1", "+2", "3.0", "4", "", None],
    "owner": ["yes", "Yes", "NO", "no", "", None],
    "price": ["$5,200", "5200", "$9,100.50", "-3", "7000", "", None],
    "size": [-1.0, 0.5, 1.25, 2.0, 1e6, None],
    "height": [160.0, 171.5, 183.0, None],
}


# Cells that an export does not list. Python reads some of them.
ODD_CELLS = {
    "colour": [" GREEN ", "ｒｅｄ", "pink", "Grey. "],
    "late": ["1,0", "2,00E+00", "２", "4/2", "often", "1.5"],
    "owner": ["  yes  ", "ＮＯ", "maybe"],
    "price": ["(1500)", "9500-", "1,00E+07", "9 000", "1/2", "5$2", "$9k", "$9,1,00", "n.d.", "dear"],
    "size": ["1,5", "(2.50)", "1/2", "−1", "1 5k", "1e0001", "large"],
    "height": ["171,5", "1,83E+02", "170 cm"],
}


@cache
def example(seed):
    random = np.random.default_rng(seed)
    structure = ["naive_bayes", "tan", "kdb", "search"][seed % 4]
    keys = {"estimator": random.choice([None, None, "bdeu"]), "nodes": {"height": "gaussian"}}
    model = bn.fit(training_table(random), "y", structure=structure, **keys)
    records = [
        {name: cells[random.integers(len(cells))] for name, cells in MESSY_CELLS.items()} for _ in range(24)
    ]
    sparse = [{name: cell for name, cell in record.items() if random.random() < 0.7} for record in records]
    return model, records, [record or records[0] for record in sparse]


def arrow(records):
    schema = pa.schema({name: pa.float64() if name in NUMBERS else pa.string() for name in MESSY_CELLS})
    return pa.Table.from_pylist(records, schema)


def by_query(engine, model, records, folder):
    return [list(model.query(record, engine=engine).values()) for record in records]


def by_table(make, model, records, folder):
    return model.predict_proba(make(records))


def one_at_a_time(make, model, records, folder):
    return pd.concat(model.predict_proba(make([record])) for record in records)


def backwards(model, records, folder):
    return model.predict_proba(records[::-1])[::-1]


def in_batches_of_five(model, records, folder):
    table = arrow(records)
    return model.predict_proba(pa.RecordBatchReader.from_batches(table.schema, table.to_batches(5)))


def by_csv(model, records, folder):
    pd.DataFrame(records).to_csv(folder / "rows.csv", index=False)
    return model.predict_proba(folder / "rows.csv")


def by_json_lines(model, records, folder):
    (folder / "rows.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return model.predict_proba(folder / "rows.jsonl")


def by_parquet(model, records, folder):
    pq.write_table(arrow(records), folder / "rows.parquet", row_group_size=7)
    return model.predict_proba(folder / "rows.parquet")


def after_saving(model, records, folder):
    bn.save(model, folder / "model.yaml")
    return bn.load(folder / "model.yaml").predict_proba(records)


def by_sqlite(model, table, folder):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_pandas().to_sql("records", database, index=False)
        scored = pd.read_sql(bn.to_sql(model, "records", "sqlite"), database)
    return shares_in(model, scored), scored["unread"]


def by_duckdb(model, table, folder):
    scored = duckdb.connect().register("records", table).execute(bn.to_sql(model, "records", "duckdb")).df()
    return shares_in(model, scored), scored["unread"]


def by_onnx(model, table, folder):
    return in_onnx(model, table.to_pandas(), folder)[1:]


EXPORTS = {"SQLite": by_sqlite, "DuckDB": by_duckdb, "ONNX": by_onnx}


@dataclass(frozen=True)
class Route:
    score: object
    takes_absent_keys: bool = False


ROUTES = {
    "elimination": Route(partial(by_query, "elimination"), takes_absent_keys=True),
    "records": Route(partial(by_table, list), takes_absent_keys=True),
    "records backwards": Route(backwards, takes_absent_keys=True),
    "each record alone": Route(partial(one_at_a_time, list), takes_absent_keys=True),
    "JSON Lines": Route(by_json_lines, takes_absent_keys=True),
    "saved and loaded": Route(after_saving, takes_absent_keys=True),
    "frame": Route(partial(by_table, pd.DataFrame)),
    "each row alone": Route(partial(one_at_a_time, pd.DataFrame)),
    "Arrow stream": Route(in_batches_of_five),
    "CSV": Route(by_csv),
    "Parquet": Route(by_parquet),
}


@cache
def queried(seed, with_absent_keys):
    model, whole, sparse = example(seed)
    records = [*whole[:12], *sparse[12:]] if with_absent_keys else whole
    return records, np.array(by_query("compiled", model, records, None))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ROUTES)
def test_every_route_gives_a_record_the_answer_of_a_query(name, seed, tmp_path):
    records, expected = queried(seed, ROUTES[name].takes_absent_keys)
    found = np.array(ROUTES[name].score(example(seed)[0], records, tmp_path), dtype=float)
    np.testing.assert_allclose(found, expected, atol=1e-9, rtol=0)


@cache
def exported_example(seed):
    """A model whose numbers may come as text even to ONNX, since they have a special word; and rows as text.

    The rows are its training rows, then messy ones, and then a training row with each odd cell in turn.
    """
    table = training_table(np.random.default_rng(seed))
    nodes = {"height": "gaussian", "price": {"special": ["n.d."]}, "size": {"special": ["n.d."]}}
    model = bn.fit(
        table,
        "y",
        structure=["naive_bayes", "tan", "kdb", "search"][seed % 4],
        nodes=nodes,
        features=list(MESSY_CELLS),
    )
    # ONNX reads no unit, so to it only a bare price is clean.
    clean = table.drop(columns="y")[:20].replace({"price": {"[$,]": ""}}, regex=True).astype(object)
    odd = [clean.iloc[0].to_dict() | {name: cell} for name, cells in ODD_CELLS.items() for cell in cells]
    records = [*clean.to_dict("records"), *example(seed)[1], *odd]
    return model, [
        {name: None if pd.isna(cell) else str(cell) for name, cell in one.items()} for one in records
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_answer_of_predict_or_shows_that_it_cannot(name, seed, tmp_path):
    model, records = exported_example(seed)
    odd_columns = [column for column, cells in ODD_CELLS.items() for _ in cells]
    rows = pd.DataFrame(records, dtype=object).assign(
        odd=[""] * (len(records) - len(odd_columns)) + odd_columns
    )
    if name == "ONNX":  # these two inputs are doubles, so they cannot be sent a text
        rows = rows[~rows["odd"].isin(["late", "height"])].astype({"height": float})
        rows["late"] = pd.to_numeric(rows["late"])
    table = pa.Table.from_pandas(rows.drop(columns="odd"), preserve_index=False)
    shares, unread = EXPORTS[name](model, table, tmp_path)
    rows = rows.assign(outcome=outcomes(model, table, shares, unread), unread=np.asarray(unread))
    assert (set(rows["outcome"][:20]), set(rows["unread"][:20])) == ({"same"}, {0})
    assert set(rows["outcome"]) <= {"same", "flagged", "none"}
    assert set(rows["outcome"][rows["odd"].isin(["late", "price", *NUMBERS])]) == {"same", "none"}
    assert rows["unread"][rows["outcome"] != "same"].all()
    if name != "ONNX":  # SQL reads every messy cell too
        assert set(rows["outcome"][rows["odd"] == ""]) == {"same"}


@pytest.mark.parametrize("seed", SEEDS)
def test_parts_that_are_merged_or_added_in_any_order_give_the_answers_of_one_fit(seed):
    random = np.random.default_rng(seed)
    table, (_, records, _) = training_table(random), example(seed)
    nodes = {"height": "gaussian", "size": {"edges": [0.5, 1.5]}, "price": {"edges": [6000, 8000]}}
    whole = bn.fit(table, "y", nodes=nodes)
    # Only the first part knows which gaps tell, as one fit found. The others count gaps as unobserved.
    gaps = {
        name: "state" if node.gap_is_state else "unknown"
        for name, node in network_of(whole).variables.items()
    }
    told, untold = (
        nodes | {name: nodes.get(name, {}) | {"missing": kind or gaps[name]} for name in gaps if name != "y"}
        for kind in (None, "unknown")
    )
    first, *others = (table.iloc[rows] for rows in np.split(random.permutation(400), [30, 90, 250]))
    parts = [bn.fit(first, "y", nodes=told), *(bn.fit(rows, "y", nodes=untold) for rows in others)]
    merged = [reduce(bn.merge, [parts[at] for at in random.permutation(4)]) for _ in range(3)]
    grown = reduce(bn.update, others[::-1], parts[0])
    for model in (*merged, grown, bn.forget(bn.update(whole, first), first)):
        pd.testing.assert_frame_equal(model.predict_proba(records), whole.predict_proba(records), atol=1e-9)
