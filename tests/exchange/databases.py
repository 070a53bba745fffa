"""Runs a query on an Arrow table in each of the four databases, and compares an export's answers with `predict`'s."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.model import network_of

TABLE = """my "rows' `x`"""
_POSTGRES_TYPES = {"bool": "BOOLEAN", "int64": "BIGINT", "double": "DOUBLE PRECISION", "float": "REAL"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_sqlite(request, rows, query):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted(TABLE)} ({', '.join(map(quoted, rows.column_names))})")
        marks = ", ".join("?" * rows.num_columns)
        database.executemany(
            f"INSERT INTO {quoted(TABLE)} VALUES ({marks})", (tuple(row.values()) for row in rows.to_pylist())
        )
        return fetched(database.execute(query))


def in_duckdb(request, rows, query):
    return fetched(duckdb.connect().register(TABLE, rows).execute(query))


def in_postgres(request, rows, query):
    database = request.getfixturevalue("postgres")
    columns = ", ".join(
        f"{quoted(field.name)} {_POSTGRES_TYPES.get(str(field.type), 'TEXT')}" for field in rows.schema
    )
    database.execute(f"DROP TABLE IF EXISTS {quoted(TABLE)}; CREATE TABLE {quoted(TABLE)} ({columns})")
    with database.cursor().copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
        for row in rows.to_pylist():
            copy.write_row(row.values())
    return fetched(database.execute(query))


def in_spark(request, rows, query):
    session = request.getfixturevalue("spark")
    session.createDataFrame(rows).createOrReplaceTempView(f"`{TABLE.replace('`', '``')}`")
    result = session.sql(query)
    return pd.DataFrame(map(tuple, result.collect()), columns=result.columns, dtype=object)


def fetched(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description], dtype=object)


DATABASES = {"sqlite": in_sqlite, "duckdb": in_duckdb, "postgres": in_postgres, "spark": in_spark}


EACH_DATABASE = [
    "sqlite",
    "duckdb",
    "postgres",
    pytest.param("spark", marks=pytest.mark.xdist_group("spark")),
]


def scored_in(request, dialect, model, rows, **keywords):
    """What the model's query adds to some rows, in their order."""
    rows = (
        rows if isinstance(rows, pa.Table) else pa.Table.from_pandas(pd.DataFrame(rows), preserve_index=False)
    )
    rows = rows.append_column("position", pa.array(range(len(rows)), pa.int64()))
    with holding_warnings():
        query = bn.to_sql(model, TABLE, dialect, **keywords)
    scored = DATABASES[dialect](request, rows, query).sort_values("position", ignore_index=True)
    assert scored.columns.tolist()[: rows.num_columns] == rows.column_names
    return scored.iloc[:, rows.num_columns :]


def shares_in(model, scored):
    return scored[[f"p_{state}" for state in network_of(model).variables[model.label].states]].to_numpy(float)


def outcomes(model, rows, shares, unread):
    """For each row: `same` as `predict`, `none`, or another answer that is `flagged` by `unread` or is `silent`."""
    with holding_warnings():
        expected = model.predict_proba(rows).to_numpy()
    is_same = np.abs(shares - expected).max(axis=1) <= 1e-9
    ways = [is_same, np.isnan(shares).all(axis=1), np.asarray(unread, int) > 0]
    return np.select(ways, ["same", "none", "flagged"], "silent").tolist()
