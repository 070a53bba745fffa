import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

import bnclassify as bn
from bnclassify.learning import training_rows
from tests.examples import MIXED_NODES, D, assert_same_tables, mixed_table, table
from tests.learning.columns.test_column_reading import messy

pytestmark = pytest.mark.xdist_group("spark")
ROWS = mixed_table(rows=600).sort_values("y").reset_index(drop=True).assign(w=[0.5, 1, 2] * 200)


def distributed(spark, rows, partitions=3):
    """In order, so that the partitions have different labels and words."""
    arrow = pa.Table.from_pandas(rows, preserve_index=False)
    step = -(-len(rows) // partitions)
    frames = [
        spark.createDataFrame(arrow.slice(start, step)).coalesce(1) for start in range(0, len(rows), step)
    ]
    for frame in frames[1:]:
        frames[0] = frames[0].union(frame)
    return frames[0]


@pytest.mark.parametrize("keywords", [{}, {"structure": "tan", "estimator": "hierarchical"}])
def test_counts_and_posteriors_equal_those_on_one_machine(spark, keywords):
    keywords = {"nodes": MIXED_NODES, "weight": "w", **keywords}
    frame = distributed(spark, ROWS)
    model, local = bn.spark.fit(frame, label="y", **keywords), bn.fit(ROWS, "y", **keywords)
    assert_same_tables(model, local)
    assert bn.verify(model, ROWS).passed
    scored = bn.spark.predict(model, frame).toArrow().to_pandas()
    assert scored.columns.tolist() == [*ROWS.columns, "prediction", "p_p", "p_q", "p_r"]
    assert scored[["p_p", "p_q", "p_r"]].to_numpy() == approx(local.predict_proba(ROWS).to_numpy(), abs=1e-9)
    assert scored["prediction"].tolist() == local.predict(ROWS).tolist()


def test_units_durations_and_variants_are_read_as_on_one_machine(spark):
    rows = pd.DataFrame({"y": ["Bad"] * 40 + ["good", "good", "Good."] * 20, "at": range(100)})
    rows = rows.assign(
        pay=[f"${at * 37 % 61 + at:,}k" for at in rows["at"]], at=pd.to_timedelta(rows["at"], "min")
    )
    frame = distributed(spark, rows)
    model, local = bn.spark.fit(frame, label="y"), bn.fit(rows, "y")
    assert (model.states("y"), model.features) == (("Bad", "good"), ("at", "pay"))
    assert_same_tables(model, local)
    scored = bn.spark.predict(model, frame).toArrow()["p_good"].to_pylist()
    assert scored == approx(local.predict_proba(rows)["good"].tolist())


def test_only_a_bounded_sample_reaches_the_driver_and_every_row_is_counted(spark, monkeypatch):
    frame, fetched = distributed(spark, ROWS), []
    to_arrow = type(frame).toArrow
    monkeypatch.setattr(type(frame), "toArrow", lambda self: fetched.append(to_arrow(self)) or fetched[-1])
    monkeypatch.setattr(training_rows, "SAMPLE_ROWS", 100)
    model = bn.spark.fit(frame, label="y", nodes=MIXED_NODES, ignore="w")
    assert [len(rows) for rows in fetched] == [approx(100, abs=40)]
    assert bn.verify(model, ROWS).passed


def test_odd_names_typed_labels_empty_partitions_and_costs_work(spark):
    rows = pd.DataFrame({"a.b `c`": list("aabba"), "the label": pd.array([3, 3, 3, 7, None], "Int64")})
    frame = distributed(spark, rows, 1).repartition(4, "the label")  # three values, so one is empty
    with pytest.warns(bn.DataWarning, match="1 row of the table left out"):
        model = bn.spark.fit(
            frame, label="the label", estimator="mle", costs={"go": {3: 0, 7: 9}, "stop": {3: 1, 7: 1}}
        )
    answers = {tuple(row)[:1] + tuple(row)[2:] for row in bn.spark.predict(model, frame).collect()}
    assert sorted(answers) == [("a", 3, 1, 0, "go"), ("b", 3, approx(0.5), approx(0.5), "stop")]


def test_bad_input_gives_our_own_errors(spark):
    frame = distributed(spark, D, 1)
    with pytest.raises(bn.DataError, match="no column Z"):
        bn.spark.fit(frame, label="Z")
    with pytest.raises(bn.DataError, match="outside its declared states"):
        bn.spark.fit(frame, label="C", nodes={"X": {"states": ["a"]}})
    with pytest.raises(bn.DataError, match="none of the model's columns"):
        bn.spark.predict(bn.fit(table("p,a", "C Z"), "C"), frame)
    with pytest.raises(bn.DataError, match="needs a Spark DataFrame"):
        bn.spark.fit(D, label="C")


def test_em_and_bernoulli_text_give_the_counts_of_one_machine(spark):
    rows = ROWS.assign(y=ROWS["y"].mask(ROWS.index % 3 == 0))
    keywords = {"nodes": MIXED_NODES | {"note": "bernoulli_text"}, "weight": "w", "em": True}
    model, local = bn.spark.fit(distributed(spark, rows, 2), "y", **keywords), bn.fit(rows, "y", **keywords)
    # Each stops within its tolerance of the same fixed point.
    assert model.predict_proba(rows).to_numpy() == approx(local.predict_proba(rows).to_numpy(), abs=1e-4)
    assert bn.verify(model, rows).passed
    with pytest.raises(bn.DefinitionError, match="no costs"):
        bn.spark.predict(model, distributed(spark, rows), decision=True)


def test_an_input_column_that_differs_from_an_answer_only_by_case_is_renamed(spark):
    model = bn.fit({"x": ["a", "b"], "y": ["p", "q"]}, "y")
    with pytest.warns(bn.DataWarning, match="Prediction as Prediction_input"):
        scored = bn.spark.predict(model, spark.createDataFrame([("a", "old")], ["x", "Prediction"]))
    assert tuple(scored.select("Prediction_input", "prediction").first()) == ("old", "p")


def test_intervals_of_months_come_back_as_they_were_and_a_fit_reads_them_as_text(spark):
    frame = spark.sql("""
        SELECT x, y, term, ARRAY(NAMED_STRUCT('a', term)) AS terms, MAKE_INTERVAL(0, 1, 0, 2) AS mixed
        FROM VALUES ('a', 'p', INTERVAL '1-2' YEAR TO MONTH), ('b', 'q', INTERVAL '-0-3' YEAR TO MONTH),
        ('b', 'q', NULL) AS t(x, y, term)
    """).coalesce(1)
    scored = bn.spark.predict(bn.fit({"x": ["a", "b"], "y": ["p", "q"]}, "y"), frame)
    assert scored.dtypes[:5] == frame.dtypes
    as_text = [f"CAST({name} AS STRING)" for name in frame.columns]
    found = scored.selectExpr(*as_text, "p_p").collect()
    assert [row[:-1] for row in found] == list(map(tuple, frame.selectExpr(*as_text).collect()))
    assert [row.p_p for row in found] == approx([2 / 3, 1 / 3, 1 / 3])
    assert len(bn.spark.fit(frame, "y", features=["x", "term"]).states("term")) == 2


def test_guesses_copies_and_weights_are_judged_as_on_one_machine(spark):
    rows = messy(0, 600).assign(
        stage=lambda rows: rows["y"].map({"bad": "2b", "good": "2"}).mask(rows["line"] % 3 > 0, "3")
    )
    rows = pd.concat([rows] * 3).assign(w=25.5)
    with pytest.warns(bn.DataWarning, match="line left out: an identifier"):
        model, local = (
            bn.spark.fit(distributed(spark, rows), label="y", weight="w"),
            bn.fit(rows, "y", weight="w"),
        )
    assert model.states("stage") == ("2", "2b", "3")
    assert model == local


def test_a_count_of_the_rows_is_known_from_a_sample(spark, monkeypatch):
    monkeypatch.setattr(training_rows, "SAMPLE_ROWS", 100)
    with pytest.warns(bn.DataWarning, match="line left out: an identifier"):
        bn.spark.fit(distributed(spark, ROWS[["y"]].assign(line=range(600), x=list("uvw") * 200)), label="y")
