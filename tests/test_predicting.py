"""`bn.predict`, and the ranking of a card's rows by what it gives."""

import io

import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import bnclassify as bn
from tests.scorecards.applicants import loans

ROWS = loans()[0]


@pytest.fixture(scope="module")
def card():
    costs = {"lend": {"bad": 5, "good": 0}, "refuse": {"bad": 0, "good": 1}}
    nodes = {"late": {"reason": {"code": "R2", "text": "Late payments"}}}
    return bn.fit(ROWS, "y", structure="scorecard", costs=costs, nodes=nodes)


def test_python_gives_the_columns_that_the_command_adds_under_the_tables_index(card, run, tmp_path):
    rows = ROWS[100:140].assign(late=lambda rows: rows["late"].mask(rows.index % 7 == 0))
    bn.save(card, tmp_path / "card.yaml")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    printed = run("predict", tmp_path / "card.yaml", tmp_path / "rows.csv", "--reasons", "2", "--points").out
    added = pd.read_csv(io.StringIO(printed)).drop(columns=rows.columns).set_axis(rows.index)
    found = bn.predict(card, rows, reasons=2, points=True)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(found.to_csv()), index_col=0), added)


def test_a_row_with_no_answer_leaves_whole_numbers_whole():
    model = bn.fit({"y": [0, 1], "a": ["p", "q"], "b": ["u", "v"]}, "y", estimator="mle")
    with pytest.warns(bn.DataWarning):
        found = bn.predict(model, [{"a": "q", "b": "v"}, {"a": "p", "b": "v"}])
    assert found["prediction"].tolist() == [1, pd.NA]


def test_a_table_of_no_rows_gives_the_columns(card):
    assert list(bn.predict(card, ROWS[:0])) == ["prediction", "p_bad", "p_good", "score", "decision"]


@pytest.mark.parametrize("keywords", [{"reasons": -1}, {"reasons": True}, {"towards": "bad"}])
def test_reasons_that_cannot_be_given_are_refused(card, keywords):
    with pytest.raises(bn.Error, match="reasons"):
        bn.predict(card, ROWS, **keywords)


def test_rows_of_equal_score_are_tied_in_every_auc(card):
    found = bn.predict(card, ROWS)
    assert found["p_bad"].nunique() > found["score"].nunique()  # by rounding alone
    expected = approx(roc_auc_score(ROWS["y"] == "good", found["score"].astype(int)), abs=1e-12)
    assert bn.evaluate(card, ROWS).auc == expected
    differences = bn.compare(bn.fit(ROWS, "y", features=["late"]), card, ROWS).differences
    assert differences["new"].iloc[-1] == expected
