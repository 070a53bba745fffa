"""Gaps and special values as evidence."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnclassify as bn
from tests.examples import ENGINES

ROWS = pd.DataFrame({"y": list("pppqqq"), "x": ["a", None, None, "a", "b", "b"]})


def fitted(rows=ROWS, **keys):
    return bn.fit(rows, "y", estimator="mle", nodes={"x": {"missing": "state", **keys}})


def test_a_gap_is_the_last_state_and_is_evidence_by_every_way_in(written):
    model = fitted()
    assert model.states("x") == ("a", "b", "(missing)")
    assert model.predict_proba({"x": [None, "", "(missing)"]})["p"].tolist() == [1, 1, 1]
    assert model.predict_proba(written("x,z\nNA,1\n,2\n", "rows.csv"))["p"].tolist() == [1, 1]
    for engine in ENGINES:
        assert (
            model.query({"x": "(missing)"}, engine=engine)["p"]
            == model.query({"x": ""}, engine=engine)["p"]
            == 1
        )


def test_an_absent_column_an_absent_key_and_an_unread_value_stay_unobserved():
    model = bn.fit(ROWS.assign(z=list("ccdccd")), "y", estimator="mle", nodes={"x": {"missing": "state"}})
    assert model.query({})["p"] == approx(0.5)
    with pytest.warns(bn.DataWarning, match="no column for x: unobserved"):
        assert model.predict_proba({"z": ["c"]})["p"].tolist() == approx([0.5])
    with pytest.warns(bn.DataWarning, match="never saw"):
        assert model.predict_proba({"z": ["c"], "x": ["new"]})["p"].tolist() == approx([0.5])


def test_whole_numbers_keep_their_type_and_order_as_rows_come_and_go(reloaded):
    rows = ROWS.assign(x=pd.array([10, None, None, 2, 10, 2], dtype="Int64"))
    model, more = reloaded(fitted(rows)), pd.DataFrame({"y": ["p"], "x": [3]})
    assert bn.update(model, more).states("x") == (2, 3, 10, "(missing)")
    assert bn.forget(model, rows[1:3]).states("x") == (2, 10, "(missing)")
    drawn = model.sample(300, seed=0)
    assert set(drawn["x"].dropna()) == {2, 10}
    assert set(drawn["y"][drawn["x"].isna()]) == {"p"}


def test_special_values_are_states_beside_the_bins_and_move_no_edge():
    rows = pd.DataFrame(
        {"y": list("pppqqqpq"), "x": ["-999", "-999.0", "NO_FILE", "1.5", "2.5", "3.5", "4.5", None]}
    )
    model = fitted(rows, special=[-999, "NO_FILE"], bins=2)
    assert model.states("x") == ("<=3", ">3", "-999", "NO_FILE", "(missing)")
    assert model.cpd("x").loc["p"].tolist() == [0, 1 / 4, 2 / 4, 1 / 4, 0]
    assert [model.query({"x": value})["p"] for value in (-999, "no_file", -998)] == [1, 1, 0]
    assert bn.verify(model, rows).passed


def test_a_word_in_thirty_rows_of_a_numeric_column_becomes_special():
    numbers = [str(value) for value in range(1, 41)] * 4
    rows = pd.DataFrame({"x": numbers + [">20"] * 30 + ["oops"] * 29})
    rows["y"] = [int(text) > 20 for text in numbers] + [True] * 59
    with pytest.warns(bn.DataWarning, match=r"count as missing: oops \(29 rows\)\.$"):
        model = bn.fit(rows, "y")
    assert model.states("x") == ("<=20.5", ">20.5", ">20")
    with pytest.warns(bn.DataWarning, match=r">20 \(30 rows\)"):
        assert len(bn.fit(rows, "y", nodes={"x": {"special": []}}).states("x")) == 2


def test_a_bin_gives_way_to_a_special_value_of_the_same_name():
    model = bn.fit(
        {"y": list("pq"), "x": ["25", ">20"]},
        "y",
        estimator="mle",
        nodes={"x": {"edges": [20], "special": ">20"}},
    )
    assert model.predict({"x": ["25", ">20"]}).tolist() == ["p", "q"]


def test_the_real_words_among_years_of_experience_are_states(shared_data):
    rows = pd.read_csv(shared_data / "practice" / "job-change.csv.gz")
    assert bn.fit(rows[["experience", "class"]], "class").states("experience")[-2:] == ("<1", ">20")


def test_the_label_cannot_have_a_state_for_its_gaps():
    with pytest.raises(bn.DefinitionError, match="use `em`"):
        bn.fit(ROWS, "y", nodes={"y": {"missing": "state"}})


def test_describe_names_the_telling_gaps_and_the_flag_makes_them_evidence(run, tmp_path):
    random = np.random.default_rng(0)
    y = random.random(600) < 0.5
    hidden = {"told": random.random(600) < np.where(y, 0.5, 0.1), "idle": random.random(600) < 0.3}
    rows = pd.DataFrame(
        {name: np.where(gaps, None, random.choice(["a", "b"], 600)) for name, gaps in hidden.items()}
    )
    table, model = tmp_path / "rows.csv", tmp_path / "model.yaml"
    rows.assign(y=y).to_csv(table, index=False)
    bn.save(bn.fit(table, "y", nodes={"told": {"missing": "unknown"}}), model)
    assert "The gaps in told say something about y" in run("describe", model, "--data", table).out
    run("fit", table, "--label", "y", "-o", model, "--missing-state", "told", "--estimator", "mle")
    assert "The gaps in" not in run("describe", model, "--data", table).out
    assert bn.load(model).query({"told": "(missing)"})[True] == approx(y[hidden["told"]].mean())
    assert run("evaluate", table, "--label", "y", "--missing-state", "told").code == 0


LOANS = {
    "y": ["bad"] * 4 + ["good"] * 4,
    "income": [None, None, None, "high", None, "high", "high", "high"],
    "home": ["own", "rent", "rent", "rent", "own", "own", "own", "rent"],
}


@pytest.fixture
def loans():
    costs = {"accept": {"bad": 1, "good": 0}, "decline": {"bad": 0, "good": 1}}
    return bn.fit(LOANS, "y", estimator="mle", nodes={"income": {"missing": "state"}}, costs=costs)


@pytest.mark.parametrize("gap", [None, float("nan"), pd.NA, "", " ", "NA", "?"])
def test_an_empty_field_is_the_same_evidence_in_every_question(loans, gap):
    record = {"income": gap}  # three of the four rows without an income went bad
    assert loans.query(record, engine="compiled")["bad"] == approx(3 / 4)
    assert loans.predict_proba([record | {"home": gap}])["bad"].tolist() == approx([3 / 4])
    assert loans.marginals(record)["y"]["bad"] == approx(3 / 4)
    assert bn.explain(loans, record).posterior["bad"] == approx(3 / 4)
    assert bn.decide(loans, record).action == "decline"
    assert [question.feature for question in bn.next_questions(loans, record).questions] == ["home"]


def test_on_the_command_line_nothing_is_a_gap_and_a_question_mark_is_unobserved(loans, run, tmp_path):
    bn.save(loans, path := tmp_path / "model.yaml")
    for finding, bad in (("income=", 3 / 4), ("income=?", 1 / 2), ("home=", 1 / 2)):
        answer = run("query", path, finding, "--engine", "compiled", "--json")
        assert json.loads(answer.out)["posterior"]["bad"] == approx(bad)


@pytest.mark.parametrize("as_file", [False, True])
def test_a_key_that_a_record_lacks_is_unobserved_whatever_its_neighbours_have(loans, written, as_file):
    records = [{"home": "own"}, {"home": "own", "income": None}, {"home": "own", "income": "high"}]

    def table(rows):
        return written("\n".join(map(json.dumps, rows)), "rows.jsonl") if as_file else rows

    # The odds of bad are 1:3 for an owner, times 3:1 for a gap or 1:3 for a high income.
    assert loans.predict_proba(table(records))["bad"].tolist() == approx([1 / 4, 1 / 2, 1 / 10])
    labelled = [record | {"y": "bad"} for record in records]
    updated = bn.update(loans, table(labelled))
    assert updated.cpd("income").loc["bad"].tolist() == approx([2 / 6, 4 / 6])
    with pytest.warns(bn.DataWarning, match="no column for income"):
        first_gone = bn.forget(updated, table(labelled[:1]))
    assert bn.forget(first_gone, table(labelled[1:])) == loans
    rows = [*pd.DataFrame(LOANS).to_dict("records"), *labelled]
    assert bn.verify(
        updated, table([{key: None if pd.isna(cell) else cell for key, cell in row.items()} for row in rows])
    ).passed


def test_an_absent_column_is_an_error_where_unknown_values_are(loans):
    with pytest.raises(bn.DataError, match="no column for income"):
        loans.predict_proba({"home": ["own"]}, unknown="error")


def test_a_column_for_a_hidden_node_is_evidence_in_a_table_as_in_a_query(written):
    model = bn.load(
        written("""label: y
nodes:
  y: {probabilities: {p: 0.5, q: 0.5}}
  kind: {hidden: true, probabilities: {p: {a: 0.9, b: 0.1}, q: {a: 0.3, b: 0.7}}}
  x: {parents: [kind], probabilities: {a: {u: 0.8, v: 0.2}, b: {u: 0.1, v: 0.9}}}
""")
    )
    record = {"kind": "a", "x": "v"}
    assert model.query(record, engine="compiled")["p"] == approx(3 / 4)
    assert model.predict_proba([record])["p"].tolist() == approx([3 / 4])
    assert bn.reasons(model, [record], towards="p").sum(axis=1).tolist() == approx([np.log(3)])


@pytest.mark.parametrize("numbers", [(30, 70), ["30", "70"], [">60", 30]])
def test_a_list_of_numbers_is_refused_as_evidence(numbers):
    model = bn.fit({"y": list("pqp"), "Age": [30, 50, 70]}, "y", nodes={"Age": {"edges": [40, 60]}})
    with pytest.raises(bn.EvidenceError, match="a list holds states of Age, not numbers"):
        model.query({"Age": numbers}, engine="compiled")
