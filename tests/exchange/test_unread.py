"""An export gives `predict`'s answer, or shows that it cannot: by `unread`, or by giving no answer."""

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.errors import holding_warnings
from tests.examples import hand_written, in_onnx, mixed_table
from tests.exchange.databases import DATABASES, EACH_DATABASE, TABLE, fetched, outcomes, scored_in, shares_in
from tests.tabular.test_spellings import CELLS, with_units

NO_INTEGER = -(2**63)


def doubling(states, **keys):
    """A node whose states have 1, 2 and 4 twentieths under p, and 2, 1 and 1 under q. The last state has the rest."""
    count = len(states) + len(keys.get("special", ())) + ("missing" in keys)
    firsts = {"p": [1, 2, 4][: count - 1], "q": [2, 1, 1][: count - 1]}
    rows = {label: [f"{share}/20" for share in (*row, 20 - sum(row))] for label, row in firsts.items()}
    return {"parents": ["y"], "states": states, "probabilities": rows, **keys}


def model_of(nodes, **keys):
    return hand_written({"y": {"probabilities": {"p": 0.5, "q": 0.5}}, **nodes}, "y", **keys)


NODES = {
    "colour": doubling(["green", "red", "Été"], missing="state"),
    "grade": doubling(["Ab", "aB", "x"]),
    "code": doubling(["250", "1.5", "V45"]),
    "size": doubling(["low", "high"], edges=[1000], special=["n.d."], missing="state"),
    "pay": doubling(["low", "mid", "high"], edges=[10, 100], unit="$"),
    "took": doubling(["low", "mid", "high"], edges=[1, 20], unit="hours"),
}
USUAL = {"colour": "red", "grade": "Ab", "code": "250", "size": "5", "pay": "$50", "took": "2:30"}
# A cell, its `unread`, and how the row's answer compares with that of `predict`.
SQL_CASES = [
    *(("colour", cell, 0, "same") for cell in ("red", " GREEN ", "Été", None, "", " \t", "NA", " ? ")),
    *(("colour", cell, 1, "same") for cell in ("pink", "7", "None", "-nan", "\u200bNA")),
    ("colour", "e\u0301TÉ", 1, "flagged"),
    ("grade", "\u200bAb", 1, "same"),
    ("code", "250.0", 0, "same"),
    *(("code", cell, 1, "same") for cell in ("251", "V46", "E878")),
    *(("code", cell, 1, "none") for cell in ("1,5", "２５０")),
    *(("size", cell, 0, "same") for cell in ("1500", "1e3", "n.d.", "NA", None)),
    ("size", "many", 1, "same"),
    *(("size", cell, 1, "none") for cell in ("(1500)", "1500-", "1,00E+07", "1,5", "1 000", "1/2", "−5")),
    *(("size", cell, 1, "none") for cell in ("1 5k", "5.k", "1e0005", "1\n2", "５")),
    *(("pay", cell, 0, "same") for cell in ("$1,500", "($5)", "$1,23,456")),
    *(("pay", cell, 1, "none") for cell in ("5$2", "$$5", "$1,2,345", "$5k5", "$" + "1" * 101)),
    *(("took", cell, 0, "same") for cell in ("7:00 pm", "1d 2h", "25:00 pm")),
    *(("took", cell, 1, "none") for cell in ("7pm", "7:5", "1:30:99", "1 2h", "1e1m", "2h 1d")),
]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("dialect", EACH_DATABASE)
def test_sql_counts_what_it_cannot_read_and_has_no_answer_where_that_may_be_a_number(request, dialect, plain):
    model = model_of(NODES, points={"pdo": 20}, costs={"go": {"p": 0, "q": 2}, "stop": {"p": 1, "q": 0}})
    cases = [case for case in SQL_CASES if not plain or case[1] not in (" GREEN ", "e\u0301TÉ")]
    rows = pd.DataFrame([USUAL | {name: cell} for name, cell, *_ in cases], dtype=object)
    rows.loc[len(rows)] = USUAL | {"colour": "pink", "size": "many", "pay": "5$2"}
    scored = scored_in(request, dialect, model, rows, plain=plain, decision=True, reasons=1)
    found = outcomes(model, rows, shares_in(model, scored), scored["unread"])
    expected = [
        (name, cell, unread, "none" if plain and unread else how) for name, cell, unread, how in cases
    ]
    assert [
        (*case[:2], *pair) for case, *pair in zip(cases, scored["unread"], found, strict=False)
    ] == expected
    assert scored["unread"].iloc[-1] == 3
    assert scored.drop(columns="unread")[np.array(found) == "none"].isna().all(axis=None)


@pytest.mark.parametrize("dialect", EACH_DATABASE[1:])
def test_an_interval_that_sql_cannot_read_gives_no_answer(request, dialect):
    model = model_of({"took": NODES["took"], "wait": NODES["took"], "term": NODES["pay"] | {"unit": "days"}})
    rows = """
        (INTERVAL '2' MONTH, NULL, NULL), (NULL, INTERVAL '63' DAY, NULL), (NULL, NULL, INTERVAL '3' DAY)
    """
    view = f"CREATE TEMPORARY VIEW spans AS SELECT * FROM (VALUES {rows}) AS t(took, wait, term)"
    query = f"SELECT p_q, unread FROM ({bn.to_sql(model, 'spans', dialect)}) AS scored"
    if dialect == "spark":
        request.getfixturevalue("spark").sql(view)
        found = list(map(tuple, request.getfixturevalue("spark").sql(query).collect()))
    else:
        database = duckdb.connect() if dialect == "duckdb" else request.getfixturevalue("postgres")
        database.execute(view)
        found = database.execute(query).fetchall()
    # 63 days are in the last bin, which has 17/20 under both labels.
    assert found == [(None, 1), (None, 1) if dialect == "spark" else (approx(1 / 2), 0), (None, 1)]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("dialect", EACH_DATABASE[1:])
def test_a_4_byte_float_on_an_edge_is_in_the_bin_of_its_decimal(request, dialect, plain):
    # As doubles, 0.1 and 0.3 are just over those edges, and 0.7 is just under 0.69999999.
    model = model_of({"x": doubling(list("abcd"), edges=[0.1, 0.3, 0.69999999])})
    rows = pa.table({"x": pa.array([0.1, 0.3, 0.7], pa.float32())})
    odds = np.array([2, 1 / 2, 16 / 13])
    assert shares_in(model, scored_in(request, dialect, model, rows, plain=plain))[:, 1] == approx(
        odds / (1 + odds)
    )
    assert model.predict_proba(rows)["q"].to_numpy() == approx(odds / (1 + odds))


@pytest.mark.parametrize("dialect", EACH_DATABASE)
def test_plain_sql_finds_the_gaps_and_states_of_typed_columns(request, dialect):
    gaps = {"missing": "state"}
    nodes = {"x": doubling(["a", "b"], edges=[1], **gaps), "owner": doubling(["yes", "no"], **gaps)}
    nodes |= {"n": doubling([1, 2, 5], dtype="integer", ordered=True), "rate": doubling(["1.5", "2", "x"])}
    model = model_of(nodes, read={"missing": ["-999"]})
    columns = {"x": [1.0, np.nan, -999, None, 2, 2], "n": [1, 2, 4, 9, 2.5, np.inf], "rate": [1.5, 2.0] * 3}
    rows = pa.table(
        columns | {"owner": (["yes", "no", None] if dialect == "sqlite" else [True, False, None]) * 2}
    )
    scored = scored_in(request, dialect, model, rows, plain=True)
    assert outcomes(model, rows, shares_in(model, scored), scored["unread"]) == ["same"] * 4 + ["none"] * 2
    assert scored["unread"].tolist() == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_an_enum_that_lacks_a_state_and_the_spellings_of_a_gap_is_read(request, dialect, plain):
    database = duckdb.connect() if dialect == "duckdb" else request.getfixturevalue("postgres")
    database.execute("DROP TYPE IF EXISTS shade CASCADE; CREATE TYPE shade AS ENUM ('green', 'red')")
    cells = "(VALUES ('green'), ('red'), (NULL)) AS t(cell)"
    database.execute(f"CREATE VIEW shades AS SELECT CAST(cell AS shade) AS colour FROM {cells}")
    query = bn.to_sql(model_of({"colour": NODES["colour"]}), "shades", dialect, plain=plain)
    scored = fetched(database.execute(query))
    assert scored["p_q"].tolist() == approx([2 / 3, 1 / 3, 16 / 29])
    assert scored["unread"].tolist() == [0, 0, 0]


def test_a_feature_that_has_an_answers_name_is_named_in_a_warning(tmp_path):
    model = model_of({"score": doubling(list("abc")), "unread": doubling(list("abc"))}, points={"pdo": 20})
    with pytest.warns(bn.DataWarning, match="two columns named score, unread"):
        bn.to_sql(model, "t")
    with pytest.warns(bn.DataWarning, match="score as score_input, unread as unread_input"):
        *_, score, unread = in_onnx(
            model, pd.DataFrame({"score_input": ["a"], "unread_input": ["z"]}), tmp_path
        )
    assert (len(score), unread.tolist()) == (1, [1])


ONNX_CASES = [
    *(("colour", cell, 0, "same") for cell in ("red", "GREEN", "ÉTÉ", "", "   ", "NA", None, np.nan, pd.NA)),
    ("colour", "pink", 1, "same"),
    *(("colour", cell, 1, "flagged") for cell in (" GREEN ", "e\u0301TÉ")),
    *(("code", cell, 0, "same") for cell in ("250.0", "+1.50")),
    *(("code", cell, 1, "same") for cell in ("251", "V46", "E878")),
    *(("code", cell, 1, "none") for cell in ("1,5", "２５０")),
    *(("size", cell, 0, "same") for cell in ("1500", "1e3", "n.d.", None)),
    ("size", "no info", 1, "same"),
    *(
        ("size", cell, 1, "none")
        for cell in ("(1500)", "1,5", "1 000", "1/2", "2k", "\t5\n", "-Inf", "1e100")
    ),
    *(("n", cell, 0, "same") for cell in (1, np.nan)),
    *(("n", cell, 1, "same") for cell in (3, 1.5, np.inf)),
    ("height", np.nan, 0, "same"),
    ("height", np.inf, 1, "same"),
]


def run_onnx(model, rows, folder):
    """The outputs by name. The cells go in just as they are, None included."""
    bn.save(model, folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    kinds = {own.name: float if own.type == "tensor(double)" else object for own in session.get_inputs()}
    outputs = session.run(None, {name: rows[[name]].to_numpy(kind) for name, kind in kinds.items()})
    return dict(zip((own.name for own in session.get_outputs()), outputs, strict=True))


def test_onnx_counts_what_it_cannot_read_and_has_no_answer_where_that_may_be_a_number(tmp_path):
    normal = {"p": {"mean": 0, "sd": 1}, "q": {"mean": 1, "sd": 1}}
    nodes = {name: NODES[name] for name in ("colour", "code", "size")}
    nodes |= {"n": doubling([1, 2, 5], ordered=False), "height": {"parents": ["y"], "normal": normal}}
    model, usual = (
        model_of(nodes, points={"pdo": 20}),
        {name: (USUAL | {"n": 2, "height": 0})[name] for name in nodes},
    )
    rows = pd.DataFrame([usual | {name: cell} for name, cell, *_ in ONNX_CASES], dtype=object)
    rows.loc[len(rows)] = usual | {"colour": "pink", "size": "1,5", "n": 9}
    answers = run_onnx(model, rows, tmp_path)
    assert list(answers) == ["prediction", "probabilities", "score", "unread"]
    found = outcomes(model, rows, answers["probabilities"], answers["unread"])
    assert [
        (*case[:2], *pair) for case, *pair in zip(ONNX_CASES, answers["unread"], found, strict=False)
    ] == ONNX_CASES
    assert answers["unread"][-1] == 3
    has_none = [how == "none" for how in found]
    assert (answers["prediction"] == "").tolist() == (answers["score"] == NO_INTEGER).tolist() == has_none


@pytest.mark.parametrize(("state", "odds", "unread"), [("None", 2, 0), ("none", 1, 1), ("other", 18 / 19, 0)])
def test_the_text_none_is_a_gap_in_onnx_unless_it_may_be_a_state(tmp_path, state, odds, unread):
    model = model_of({"x": doubling([state], missing="state")})
    answers = run_onnx(model, pd.DataFrame({"x": ["None"]}), tmp_path)
    assert (answers["probabilities"][0, 1], answers["unread"][0]) == (approx(odds / (1 + odds)), unread)


@pytest.mark.parametrize(
    "keys",
    [
        {"structure": "scorecard", "nodes": {"size": {"missing": "unknown"}}},
        {"points": {"pdo": 40}, "nodes": {"height": "gaussian"}},
    ],
)
def test_the_score_of_onnx_is_that_of_predict_with_and_without_gaps(run, tmp_path, keys):
    rows = mixed_table(missing=0.15).drop(columns="note").assign(y=lambda rows: rows["y"] == "r")
    with holding_warnings():
        model = bn.fit(rows, "y", **keys)
    bn.save(model, tmp_path / "m.yaml")
    rows.to_parquet(tmp_path / "rows.parquet")
    run("predict", tmp_path / "m.yaml", tmp_path / "rows.parquet", "-o", tmp_path / "out.parquet")
    *_, score, unread = in_onnx(model, rows, tmp_path)
    assert score.tolist() == pd.read_parquet(tmp_path / "out.parquet")["score"].tolist()
    assert not unread.any()


PIECES = [*"0159.,:-+() /$€kMeEdhmspt;'１−\t\u200b", "00", "234", ", ", "day", "min", "pm", "inf", "NA"]


def with_slips(cell, random):
    """A well-formed cell with a slip or two, since random text is seldom near a number."""
    for _ in range(random.randint(1, 2)):
        at = random.randint(0, len(cell))
        cell = cell[:at] + random.choice(["", *PIECES]) + cell[at + random.randint(0, 1) :]
    return cell


@pytest.mark.parametrize("export", ["sqlite", "duckdb", "onnx"])
def test_an_odd_cell_never_gives_another_answer_in_silence_and_an_odd_number_never_at_all(export, tmp_path):
    if export == "onnx":
        seeds = {
            "colour": ["green", "ÉTÉ", "NA"],
            "code": ["250", "1.50", "V45"],
            "size": ["1e3", "-1500", "inf"],
        }
        model = model_of({name: NODES[name] for name in seeds})
    else:
        model, seeds = with_units(), CELLS
        query = bn.to_sql(model, TABLE, export)

    @settings(max_examples=3, phases=[Phase.generate])
    @given(st.randoms(use_true_random=True))
    def check(random):
        cells = [(name, with_slips(random.choice(seeds[name]), random)) for name in seeds for _ in range(150)]
        rows = pd.DataFrame([dict.fromkeys(seeds, "") | {name: cell} for name, cell in cells])
        if export == "onnx":
            _, shares, unread = in_onnx(model, rows, tmp_path)
        else:
            scored = DATABASES[export](None, pa.Table.from_pandas(rows), query)
            shares, unread = shares_in(model, scored), scored["unread"]
        found = outcomes(model, rows, shares, unread)
        allowed = dict.fromkeys(seeds, ("same", "none")) | dict.fromkeys(
            ("colour", "answer"), ("same", "flagged")
        )
        allowed["code"] = ("same", "none", "flagged")
        assert [
            (*cell, how) for cell, how in zip(cells, found, strict=True) if how not in allowed[cell[0]]
        ] == []
        assert found.count("same") > len(found) / 5

    check()
