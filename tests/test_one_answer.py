"""One record has one answer, by every route and whatever its neighbours are.

A route is a function in `ROUTES`. It takes a model, records and a scratch folder, and gives P[record, label state].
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

pytestmark = pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")

SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 20))]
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


def by_sqlite(model, records, folder):
    with closing(sqlite3.connect(":memory:")) as database:
        arrow(records).to_pandas().to_sql("records", database, index=False)
        return shares(model, pd.read_sql(bn.to_sql(model, "records", "sqlite"), database))


def by_duckdb(model, records, folder):
    database = duckdb.connect().register("records", arrow(records))
    return shares(model, database.execute(bn.to_sql(model, "records", "duckdb")).df())


def by_onnx(model, records, folder):
    """Its caller hands over numbers as numbers."""
    rows = pd.DataFrame(records)
    numbers = {
        name: pd.to_numeric(rows[name].str.replace("[$,]", "", regex=True)) for name in ("late", "price")
    }
    return in_onnx(model, rows.assign(**numbers), folder)[1]


def shares(model, scored):
    return scored[[f"p_{state}" for state in model.states(model.label)]]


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
    "SQLite": Route(by_sqlite),
    "DuckDB": Route(by_duckdb),
    "ONNX": Route(by_onnx),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ROUTES)
def test_every_route_gives_a_record_the_answer_of_a_query(name, seed, tmp_path):
    route, (model, whole, sparse) = ROUTES[name], example(seed)
    records = [*whole[:12], *sparse[12:]] if route.takes_absent_keys else whole
    expected = np.array(by_query("compiled", model, records, tmp_path))
    found = np.array(route.score(model, records, tmp_path), dtype=float)
    np.testing.assert_allclose(found, expected, atol=1e-9, rtol=0)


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
