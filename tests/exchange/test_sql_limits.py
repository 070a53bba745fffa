"""A wide query runs in its database, or `to_sql` refuses it."""

import re
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from pytest import approx

import bnclassify as bn
from bnclassify.exchange.sql.dialects import SqliteDialect
from tests.examples import hand_written
from tests.exchange.databases import EACH_DATABASE, scored_in

LINES = {"parents": ["y"], "states": ["low", "high"], "probabilities": {"p": [0.25, 0.75], "q": [0.5, 0.5]}}


def wide(count, cell, **keys):
    """A card of so many features, and a row that has this cell in each."""
    nodes = {f"x{at:03}": LINES | keys for at in range(count)}
    model = hand_written(
        {"y": {"probabilities": {"p": 0.5, "q": 0.5}}, **nodes}, "y", points={"pdo": 20}, positive="q"
    )
    return model, pd.DataFrame([dict.fromkeys(nodes, cell)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "count", "cell", "keys", "reasons"),
    [
        ("sqlite", 110, "0:30", {"edges": [1], "unit": "hours"}, 0),
        ("sqlite", 300, "low", {}, 0),  # more terms than an expression may nest
        ("postgres", 185, "low", {}, 4),
    ],
)
def test_a_wide_query_runs(request, dialect, count, cell, keys, reasons):
    scored = scored_in(request, dialect, *wide(count, cell, **keys), reasons=reasons).iloc[0]
    assert (scored["p_p"] * (1 + 2**count), scored["unread"]) == (
        approx(1),
        0,
    )  # each feature doubles the odds
    assert not reasons or scored["reason_4"] == "x003: low"


@pytest.mark.parametrize("dialect", EACH_DATABASE)
def test_more_reasons_than_features_leave_the_rest_empty(request, dialect):
    scored = scored_in(request, dialect, *wide(2, "low"), reasons=30).iloc[0]
    assert scored[["reason_2", "reason_3", "reason_30_points"]].tolist() == ["x001: low", None, None]


def test_a_query_that_would_nest_too_deep_is_refused():
    with pytest.raises(bn.LimitError, match="past the limit of 72 for duckdb"):
        bn.to_sql(wide(25, "low")[0], "t", reasons=25)


@pytest.mark.parametrize("plain", [False, True])
def test_the_narrowest_limit_that_to_sql_accepts_is_one_under_which_sqlite_runs_the_query(monkeypatch, plain):
    model, rows = wide(2, "0:30", edges=[1], unit="hours")
    monkeypatch.setattr(SqliteDialect, "most_columns", 10)
    query = None
    while query is None:
        try:
            query = bn.to_sql(model, "t", "sqlite", plain=plain, reasons=2)
        except bn.LimitError as error:
            needed = int(re.search(r"need (\d+) columns at once, and sqlite allows", str(error))[1])
            monkeypatch.setattr(SqliteDialect, "most_columns", needed)
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("t", database, index=False)
        database.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, needed)
        assert pd.read_sql(query, database)["p_q"][0] == approx(4 / 5)
        database.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, needed - 1)
        with pytest.raises(sqlite3.OperationalError, match="too many columns"):
            database.execute(query + " ")  # the space keeps it from the cache of statements
