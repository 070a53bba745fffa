"""The generated SELECT on four real databases, against `predict_proba`."""

import csv
import gzip
import re
import sqlite3
from contextlib import closing
from functools import cache, partial
from itertools import combinations, product
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv as arrow_csv

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.exchange.sql.sql_kinds import KINDS
from bnclassify.model import network_of
from tests.examples import D, RandomNetwork, chain, hand_written, mixed_table, table
from tests.exchange.databases import DATABASES, EACH_DATABASE, TABLE, fetched, in_sqlite, quoted, scored_in
from tests.tabular.test_spellings import CELLS, with_units


@pytest.fixture(params=EACH_DATABASE)
def check(request):
    """Scores rows in a database and compares the result with the model's; `unanswered` rows must be NULL."""

    def check(model, rows, unanswered=None):
        rows = pd.DataFrame(rows).reset_index(drop=True)
        scored = scored_in(request, request.param, model, rows)
        with holding_warnings():
            expected, predicted = model.predict_proba(rows), model.predict(rows).astype(object)
        if unanswered is not None:
            expected[unanswered] = predicted[unanswered] = np.nan
        shares = [f"p_{state}" for state in network_of(model).variables[model.label].states]
        assert scored.columns.tolist() == ["prediction", *shares, "unread"]
        np.testing.assert_allclose(scored[shares].astype(float), expected, atol=1e-9, rtol=0)
        assert scored["prediction"].tolist() == [None if pd.isna(state) else state for state in predicted]

    return check


def test_naive_bayes_is_exact_for_every_node_type_with_nulls(check):
    rows = mixed_table(missing=0.25).drop(columns="note")
    check(bn.fit(rows, "y", nodes={"height": "gaussian"}), rows)


def test_cells_are_matched_as_predict_matches_them(check):
    rows = {"y": [True, False, False], "x": ["é", "Ab", "c"], "n": [1, 2, 2], "b": [1.5, 2.5, 9.0]}
    model = bn.fit(rows, "y", nodes={"b": {"edges": [2, 2.5]}}, read={"missing": ["-999"]})
    asked = {
        "x": ["É", "e\u0301", " ab\t", "unseen", "", None],
        "n": [1.0, 2.0, 7.0, 1.5, np.nan, 1.0],
        "b": ["2", " 2.50 ", ">2.5", "12abc", "-999.0", "1e1"],
    }
    check(model, asked, unanswered=np.array(asked["b"]) == "12abc")


def test_gaps_special_values_and_ordered_states_are_read_as_in_predict(check):
    rows = {"y": list("ppqqqp"), "x": ["a", None, "b", None, None, "a"], "n": [1, 1, 5, 5, None, 8]}
    rows |= {"b": ["1", "-1", "9", "n.d.", None, "-999"]}
    gaps = {"missing": "state"}
    nodes = {"x": gaps, "n": gaps | {"ordered": True}, "b": gaps | {"edges": [5], "special": [-1, "n.d."]}}
    model = bn.fit(rows, "y", nodes=nodes, read={"missing": ["-999", "?"]}, estimator="k2")
    asked = {
        "x": ["a", None, "", " ", "?", "unseen", "-999", "b"],
        "n": [0, 3, 4, 7, 1e30, 2.5, np.nan, -999],
        "b": ["-1", "-1.0", "N.D.", None, "-999.0", "other", "-2", "?"],
    }
    check(model, asked)


def test_units_times_and_variant_spellings_are_read_as_in_predict(check):
    cells = [(name, cell) for name in CELLS for cell in CELLS[name]]
    malformed = {"5 €", "$1.2.3", "$5", "5k", "5 weeks", "5m", "1k5", "7:65", "59:60", "2ndd", "36 years"}
    rows = [dict.fromkeys(CELLS) | {name: cell} for name, cell in cells]
    check(with_units(), rows, unanswered=[cell in malformed for _, cell in cells])


@pytest.mark.parametrize("dialect", EACH_DATABASE[1:])
def test_a_databases_own_durations_and_timestamps_are_read(request, dialect):
    moments = ["2020-01-01 10:00:00.5", "2020-01-01 10:00:00.25"]
    rows = pd.DataFrame(
        {"y": ["p", "q"], "at": pd.to_datetime(moments), "took": pd.to_timedelta(["26h", "90min"])}
    )
    nodes = {"at": "categorical", "took": {"edges": [1, 2, 25]}}
    query = bn.to_sql(bn.fit(rows, "y", nodes=nodes), "timed", dialect)
    if dialect == "spark":
        session = request.getfixturevalue("spark")
        session.createDataFrame(pa.Table.from_pandas(rows)).createOrReplaceTempView("timed")
        found = session.sql(query).where("p_p > 0.5").first()["p_p"]  # a filter pastes the steps together
    else:
        database = duckdb.connect() if dialect == "duckdb" else request.getfixturevalue("postgres")
        cells = f"""TIMESTAMP '{moments[0]}' AS "at", INTERVAL '1 day 2 hours' AS took"""
        database.execute(f"CREATE OR REPLACE TEMPORARY VIEW timed AS SELECT {cells}")
        found = fetched(database.execute(query))["p_p"][0]
    assert found == pytest.approx(4 / 5)  # each finding doubles the odds


@pytest.mark.parametrize("missing", [{}, {"missing": "state"}])
def test_nan_is_a_gap_in_duckdb_from_parquet_and_from_a_division(tmp_path, missing):
    rows = pd.DataFrame({"y": list("ppqqq"), "x": [1.0, np.nan, 9.0, 9.0, 1.0]})
    model = bn.fit(rows, "y", nodes={"x": {"edges": [5], **missing}})
    pq.write_table(pa.table({"x": pa.array(rows["x"].to_numpy(), from_pandas=False)}), tmp_path / "t.parquet")
    database = duckdb.connect()
    database.read_parquet(str(tmp_path / "t.parquet")).create_view("stored")
    database.execute("CREATE VIEW divided AS SELECT 0e0 / (x - x) AS x FROM stored WHERE x = 1")
    expected = model.predict_proba(rows)["p"]
    np.testing.assert_allclose(database.sql(bn.to_sql(model, "stored")).df()["p_p"], expected)
    plain = database.sql(bn.to_sql(model, "stored", plain=True)).df()
    np.testing.assert_allclose(plain["p_p"], expected if missing else expected.mask(rows["x"].isna()))
    np.testing.assert_allclose(database.sql(bn.to_sql(model, "divided")).df()["p_p"], expected[1])


def test_a_far_number_goes_to_the_nearer_of_two_equal_curves(check):
    normal = {"p": {"mean": 0, "sd": 1}, "q": {"mean": 1e-4, "sd": 1}}
    nodes = {"y": {"probabilities": {"p": 0.5, "q": 0.5}}, "x": {"parents": ["y"], "normal": normal}}
    check(hand_written(nodes, "y"), {"x": [1e17, -1e17, 1e100, 999.0, 1001.0, -2e4, None]})


def test_a_hidden_node_is_summed_out_and_needs_no_column(check):
    nodes = {"h": {"hidden": True, "states": ["a", "b"], "parents": ["y"]}, "x": {"parents": ["h"]}}
    with holding_warnings():
        model = bn.fit({"y": list("ppqq"), "x": list("aabb")}, "y", nodes=nodes)
    check(model, {"x": ["a", "b", None]})


@pytest.mark.parametrize("database", EACH_DATABASE)
def test_the_decision_is_the_cheapest_action_and_the_first_of_a_tie(database, request):
    x = {
        "parents": ["y"],
        "states": list("abcd"),
        "probabilities": {"p": [0.7, 0.2, 0.1, 0], "q": [0.1, 0.1, 0.8, 0]},
    }
    costs = {"pass": {"p": 0, "q": 2}, "it's no": {"p": 1, "q": 0}}
    model = hand_written({"y": {"probabilities": {"p": 0.5, "q": 0.5}}, "x": x}, "y", costs=costs)
    query = bn.to_sql(model, TABLE, database, decision=True)
    scored = DATABASES[database](request, pa.table({"x": list("abcd")}), query).sort_values("x")
    # P(q) is 1/8, 1/3 and 8/9, and the costs are equal at 1/3.
    assert scored["decision"].tolist() == ["pass", "pass", "it's no", None]


def test_odd_spellings_are_read_or_passed_over_as_in_predict(check):
    rows = {"y": list("pqqp"), "x": ["TRUE", "FALSE", "FALSE", "TRUE"], "c": list("abba"), "b": [1, 9, 8, 2]}
    rows |= {"g": [1, 9, 8, 2], "s": ["0.3", "1", "1", "0.3"]}
    model = bn.fit(rows, "y", nodes={"b": {"edges": [0, 5]}, "g": "gaussian", "s": "categorical"})
    numbers = ["1_000", "1d", "1e999", "-1e999", "1e-999", "inf", "-Infinity", "NaN", "0x10", "\u30007\u200b"]
    asked = {"x": [True, False] * 5, "c": ["\u3000a\u3000", "\ufeffb"] * 5, "s": [0.1 + 0.2, 0.3] * 5}
    check(model, asked | {"b": numbers, "g": numbers}, unanswered=np.isin(numbers, ["1_000", "1d", "0x10"]))
    check(
        model, asked | {"b": [np.inf, 1e300, -np.inf, np.nan, 1] * 2, "g": [np.inf, 1e300, 1, np.nan, 9] * 2}
    )


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(("dialect", "connect"), [("sqlite", sqlite3.connect), ("duckdb", duckdb.connect)])
def test_a_column_that_ignores_case_does_not_join_two_states(dialect, connect, plain):
    with holding_warnings():
        model = bn.fit({"y": ["p", "q"], "x": ["A", "a"]}, "y", estimator="mle")
    with closing(connect(":memory:")) as database:
        database.execute("CREATE TABLE t (x TEXT COLLATE NOCASE)")
        database.execute("INSERT INTO t VALUES ('A'), ('a')")
        assert database.execute(bn.to_sql(model, "t", dialect, plain=plain)).fetchall() == [
            ("A", "p", 1, 0, 0),
            ("a", "q", 0, 1, 0),
        ]


def test_the_query_for_postgres_begins_by_saying_why_a_capital_may_not_be_found(postgres):
    query = bn.to_sql(bn.fit({"y": ["p", "q"], "Outlook": ["a", "b"]}, "y"), "seen", "postgres")
    assert "without quotes in lower case" in query.partition("*/")[0]
    postgres.execute("CREATE TABLE days AS SELECT 'b' AS Outlook")
    postgres.execute('CREATE VIEW seen AS SELECT outlook AS "Outlook" FROM days')
    assert postgres.execute(query).fetchall() == [("b", "q", pytest.approx(1 / 3), pytest.approx(2 / 3), 0)]


def test_a_row_with_too_many_gaps_for_a_dense_graph_gets_null_with_a_warning(check, monkeypatch):
    monkeypatch.setattr("bnclassify.exchange.sql.sql_scoring.MOST_CELLS", 1)
    names = list("abcde")
    pairs = {first + second: {"parents": [first, second]} for first, second in combinations(names, 2)}
    rows = pd.DataFrame(np.random.default_rng(0).choice(["u", "v"], (50, 16)), columns=["y", *names, *pairs])
    model = bn.fit(rows, "y", nodes={name: {"parents": ["y"]} for name in names} | pairs)
    with pytest.warns(bn.DataWarning, match="gets NULL from this query if its gaps need a sum of over 16"):
        bn.to_sql(model, "t")
    rows.loc[0, names], rows.loc[1, names[:2]] = None, None
    check(model, rows[:3], [True, False, False])


def test_a_kind_that_is_not_in_the_table_is_refused_by_name(monkeypatch):
    monkeypatch.delitem(KINDS, "binned")
    with pytest.raises(bn.Error, match="the binned nodes x"):
        bn.to_sql(bn.fit({"y": ["p", "q"], "x": [1, 9]}, "y", nodes={"x": {"edges": [5]}}), "t")


@pytest.fixture(scope="module")
def public_tables(shared_data, tmp_path_factory):
    """For each table: its Naive Bayes model, up to 300 of its rows as CSV and as Parquet, and their posteriors."""
    folder, found = tmp_path_factory.mktemp("tables"), []
    with (shared_data / "INDEX.csv").open(encoding="utf-8") as index:
        entries = [entry for entry in csv.DictReader(index) if entry["path"].startswith("tables")]
    assert len(entries) > 30
    for entry in entries:
        header, *lines = gzip.decompress((shared_data / entry["path"]).read_bytes()).splitlines(keepends=True)
        path = folder / Path(entry["path"]).stem
        # A query grows with the labels, so there are two, and the table's own label is one more feature.
        some = enumerate(lines[:: len(lines) // 300 + 1])
        numbered = (b"%d,%s,%s" % (at, b"odd" if at % 2 else b"even", line) for at, line in some)
        path.write_bytes(b"".join([b"row_number,parity,", header, *numbered]))
        pq.write_table(arrow_csv.read_csv(path), path.with_suffix(".parquet"))
        with holding_warnings():
            model = bn.fit(path, "parity", ignore=["row_number"], nodes=four_bins(path))
            found.append((model, path, model.predict_proba(path)))
    return found


def four_bins(path):
    """Settings that cut each column of many numbers at its quartiles, since no cut tells odd rows from even ones."""
    numbers = pd.read_csv(path, index_col="row_number").select_dtypes("number")
    return {name: {"bins": 4} for name, cells in numbers.items() if cells.nunique() > 30}


def load_and_score(request, dialect, path, query):
    """Load a file as the database's users do, with the types that it chooses."""
    if dialect == "duckdb":
        return fetched(
            duckdb.connect().execute(f"CREATE TABLE {quoted(TABLE)} AS FROM '{path}'").execute(query)
        )
    if dialect == "spark":
        session = request.getfixturevalue("spark")
        rows = session.read.load(str(path), path.suffix[1:], header=True, inferSchema=True)
        rows.createOrReplaceTempView(f"`{TABLE.replace('`', '``')}`")
        return pd.DataFrame((result := session.sql(query)).collect(), columns=result.columns)
    if path.suffix == ".parquet":  # neither of the other two reads it, so its types come through a client
        return DATABASES[dialect](request, pq.read_table(path), query)
    with path.open(encoding="utf-8", newline="") as file:  # all text, as after .import or COPY
        return DATABASES[dialect](request, pa.Table.from_pylist(list(csv.DictReader(file))), query)


@pytest.mark.parametrize("dialect", EACH_DATABASE)
@pytest.mark.slow
def test_every_public_table_scores_as_in_predict_once_the_database_has_loaded_it(
    request, dialect, public_tables
):
    if dialect == "spark":  # for a few rows, compiling a query takes far longer than interpreting it
        settings = request.getfixturevalue("spark").conf
        for key, value in {"wholeStage": "false", "factoryMode": "NO_CODEGEN"}.items():
            settings.set(f"spark.sql.codegen.{key}", value)
            request.addfinalizer(partial(settings.unset, f"spark.sql.codegen.{key}"))
    for model, path, expected in public_tables[:: 6 if dialect == "spark" else 1]:
        query = bn.to_sql(model, TABLE, dialect)
        for file in (path, path.with_suffix(".parquet")):
            scored = load_and_score(request, dialect, file, query)
            shares = scored.sort_values("row_number", key=pd.to_numeric)[["p_even", "p_odd"]]
            np.testing.assert_allclose(shares.astype(float), expected, atol=1e-9, rtol=0, err_msg=file.name)


def test_zeros_ties_and_far_readings_are_handled_in_log_space(check):
    check(bn.fit(table("p,a,u q,b,v"), "C", estimator="mle"), table("a,u a,v b, ,", "X Y"))
    rows = {"C": list("ppqqrr"), "X": [0, 2, 1, 4, 9, 9], "Y": [5, 5, 5, 5, 6, 6]}
    model = bn.fit(rows, "C", nodes={"X": "gaussian", "Y": "gaussian"})
    check(model, {"X": [1, 1, 1e9, np.inf, 1e-200], "Y": [5, 4, 5, None, 5]})


@pytest.mark.parametrize("keywords", [{"structure": "tan"}, {"structure": "kdb", "discriminative": True}])
def test_other_structures_are_exact_with_gaps(check, keywords):
    rows = mixed_table(missing=0.3).drop(columns="note")
    model = bn.fit(rows, "y", nodes={"height": {"type": "gaussian", "parents": ["y", "flag"]}}, **keywords)
    check(model, rows[:50])


@pytest.mark.parametrize("seed", range(3))
def test_any_graph_with_zeros_is_exact_for_every_pattern_of_gaps(check, seed):
    network = RandomNetwork(seed, nodes=5, zeros=0.3)
    check(network.model, network.every_row())


@pytest.mark.slow
def test_a_long_chain_is_summed_out_in_a_few_stages(check):
    model, rows = chain(20)
    assert bn.to_sql(model, "t").count("FROM") < 20
    check(model, rows)


def test_a_filter_on_the_answers_does_not_paste_the_steps_into_each_other():
    model, rows = chain(16)
    found = duckdb.connect().register("t", rows).sql(bn.to_sql(model, "t")).filter("p_p > 0.5").df()
    assert len(found) == (model.predict_proba(rows)["p"] > 0.5).sum()


def test_names_with_quotes_stay_text(check):
    states = [
        "it's",
        'a "b"',
        "x'); DROP TABLE t; --",
        "back\\slash",
        "${env:HOME}",
        "%s ? :a",
        "two\nlines",
        "/* `c`",
    ]
    rows = {"y": ["o'k", 'n"o'] * 4, """a "b" 'c' `d`; --""": states}
    check(bn.fit(rows, "y", nodes={"""a "b" 'c' `d`; --""": "categorical"}), rows)


def test_an_absent_column_is_the_databases_error_and_not_a_silent_string(request):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(request, pa.table({"X": ["a"]}), bn.to_sql(bn.fit(D, "C"), TABLE, "sqlite"))


def test_what_sql_cannot_do_is_refused(models):
    with pytest.raises(bn.Error, match="text nodes message"):
        bn.to_sql(bn.load(models / "spam.yaml"), "t")
    with pytest.raises(bn.Error, match="one of duckdb"):
        bn.to_sql(bn.fit(D, "C"), "t", "oracle")
    with pytest.raises(bn.Error, match="63 bytes"):
        bn.to_sql(bn.fit(D, "C"), "t" * 64, "postgresql")


def test_the_command_prints_a_query_for_a_table_in_a_schema(run, models):
    query = run("sql", models / "socrative.yaml", "--table", "school.pupils").out
    database = duckdb.connect().execute(
        "CREATE SCHEMA school; CREATE TABLE school.pupils AS SELECT 'yes' AS Socrative"
    )
    assert database.execute(query).fetchall() == [
        ("yes", "NoPhone", pytest.approx(0.375), pytest.approx(0.625), 0)
    ]


def loans(rows=600):
    """Two labels, and a column for each sort of line that a card can have."""
    table = mixed_table(rows=rows, missing=0.08).drop(columns="note")
    table["status"] = np.where(
        table.index % 9 == 0, -1.0, table["height"].round() % 7 + 2 * (table["y"] == "r")
    )
    return table.assign(y=np.where(table["y"] == "r", "bad", "good"))


GAPS, SHARED = {"missing": "state"}, {"reason": {"code": "R1", "text": "It's\ntoo large"}}
CARD_NODES = {
    "colour": GAPS,
    "size": GAPS | SHARED,
    "count": SHARED,
    "status": {"edges": [3, 5], "special": [-1]},
}
ADDITIVE = {
    "scorecard": {
        "structure": "scorecard",
        "features": ["colour", "size", "count", "status", "height", "flag"],
        "nodes": CARD_NODES | {"height": {"missing": "unknown"}},
    },
    "points and a curve": {"points": {"pdo": 40}, "nodes": CARD_NODES | {"height": "gaussian"}},
    "weights": {"nodes": {"colour": GAPS, "height": "gaussian"}},
}


@cache
def additive(kind):
    with holding_warnings():
        return bn.load({"label": "y", "features": "all", **ADDITIVE[kind]}, data=loans())


@pytest.mark.parametrize(
    ("database", "kind", "plain"),
    [
        *product(["sqlite", "duckdb", "postgres"], ADDITIVE, [False, True]),
        # Spark takes seconds to plan each query, so it gets each kind once.
        *(
            pytest.param("spark", kind, plain, marks=pytest.mark.xdist_group("spark"))
            for kind, plain in zip(ADDITIVE, [True, False, True], strict=True)
        ),
    ],
)
def test_the_score_and_the_reasons_are_those_of_predict(request, run, tmp_path, database, kind, plain):
    model, rows = additive(kind), loans()[:60].drop(columns="y").assign(position=range(60))
    bn.save(model, tmp_path / "m.yaml")
    rows.to_parquet(tmp_path / "rows.parquet")
    run(
        "predict",
        tmp_path / "m.yaml",
        tmp_path / "rows.parquet",
        "--reasons",
        3,
        "-o",
        tmp_path / "out.parquet",
    )
    expected = pd.read_parquet(tmp_path / "out.parquet").iloc[:, rows.shape[1] :].astype(object)
    if plain:
        nodes = network_of(model).nodes
        lined = [name for name in model.features if not getattr(nodes[name], "gap_is_state", False)]
        expected[rows[lined].isna().any(axis=1)] = None
        assert 10 < expected["prediction"].count() < 60
    options = ["--table", TABLE, "--dialect", database, "--reasons", 3, *["--plain"] * plain]
    query = run("sql", tmp_path / "m.yaml", *options).out
    scored = DATABASES[database](request, pq.read_table(tmp_path / "rows.parquet"), query).sort_values(
        "position"
    )
    if database == "sqlite":  # it has no booleans
        scored = scored.replace({"^flag=1": "flag=true", "^flag=0": "flag=false"}, regex=True)
    assert scored.columns.tolist() == [*rows, *expected, "unread"]
    assert set(scored["unread"]) == {0}
    for name, cells in expected.items():
        found, wanted = (
            [None if pd.isna(cell) else cell for cell in column] for column in (scored[name], cells)
        )
        assert found == (pytest.approx(wanted, abs=1e-9) if name.startswith("p_") else wanted), name


@pytest.mark.parametrize("database", EACH_DATABASE)
def test_plain_sql_takes_any_labels_and_gives_null_to_a_row_with_no_line(request, database):
    rows = {
        "y": list("pqrp"),
        "x": ["it's", "b", "b", "it's"],
        "n": ["1", "9", "n.d.", "2"],
        "f": [0.0, 2, 2, 0],
    }
    nodes = {"n": {"edges": [5], "special": ["n.d."]}, "f": {"edges": [1]}}
    model = bn.fit(rows, "y", nodes=nodes, estimator="k2")
    asked = {
        "at": range(6),
        "x": ["it's", "b", "new", None, "b", "b"],
        "n": ["5", "n.d.", "1", "1", "?", "6"],
    }
    asked["f"] = [1.0, 1.5, 1.0, 1.0, 1.0, np.nan]
    query = bn.to_sql(model, TABLE, database, plain=True)
    scored = DATABASES[database](request, pa.table(asked), query).sort_values("at")
    assert scored["prediction"].tolist() == ["p", "r", None, None, None, None]
    assert scored["unread"].tolist() == [0, 0, 1, 0, 0, 0]
    np.testing.assert_allclose(
        scored.iloc[:2, -4:-1].astype(float), model.predict_proba(pd.DataFrame(asked)[:2])
    )


@pytest.mark.parametrize("database", EACH_DATABASE)
def test_plain_sql_scores_training_rows_whose_cells_have_units(request, database):
    random = np.random.default_rng(0)
    hours = random.integers(1, 49, 400)
    waits = [None if at % 9 == 0 else "1d" if wait == 24 else f"{wait}h" for at, wait in enumerate(hours)]
    rows = pd.DataFrame({"wait": waits, "y": random.random(400) < hours / 60, "position": range(400)})
    model = bn.fit(rows, "y", structure="scorecard", features=["wait"])
    card, query = bn.scorecard(model), bn.to_sql(model, TABLE, database, plain=True)
    scored = DATABASES[database](request, pa.Table.from_pandas(rows), query).sort_values("position")
    assert "The lines give wait in hours" in str(card)
    assert scored["score"].tolist() == (card.base + card.points(rows).wait).tolist()


def test_the_plain_query_of_a_scorecard_with_three_labels_is_exact_on_whole_rows():
    rows = mixed_table(missing=0).drop(columns="note")
    model = bn.fit(rows, "y", structure="scorecard", nodes={"height": "gaussian"})
    scored = duckdb.connect().register("t", rows).sql(bn.to_sql(model, "t", plain=True)).df()
    np.testing.assert_allclose(scored[["p_p", "p_q", "p_r"]], model.predict_proba(rows), atol=1e-12)


def test_the_plain_query_of_hmeq_is_short_and_has_the_points_of_each_line_of_the_card(shared_data):
    with holding_warnings():
        model = bn.fit(shared_data / "practice" / "hmeq.csv.gz", "class", structure="scorecard")
    query, card = bn.to_sql(model, "loans", plain=True), bn.scorecard(model).to_frame()
    assert len(query.splitlines()) < 200
    for name, lines in card.groupby("node"):
        case = query.partition(f" AS _bn_points_{name}_")[0].rpartition("CASE")[2]
        assert {round(float(points)) for points in re.findall(r"THEN ([-\d.e]+)", case)} == set(
            lines["points"]
        )


@pytest.mark.parametrize("keywords", [{"plain": True}, {"reasons": 2}])
def test_only_an_additive_model_has_plain_sql_or_reasons(keywords):
    with pytest.raises(bn.Error, match="the weight of Y depends on X"):
        bn.to_sql(bn.fit(D, "C", nodes={"Y": {"parents": ["C", "X"]}}), "t", **keywords)
