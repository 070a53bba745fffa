"""The cards of the public practice tables, added up by hand from the text that they print."""

import csv
import re

import duckdb
import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from bnclassify.model import network_of
from tests.scorecards.applicants import turns

TWO_LABELS = """amazon-access blood-donation card-churn claim-fraud compas coupon cylinder-bands heloc hmeq jm1
job-change mammography oil-spill online-shoppers phoneme polish-bankruptcy qsar-biodeg seismic-bumps support2
taiwan-default"""
NUMBER = r"-?[\d.]+(?:e[-+]?\d+)?"


def read_card(text):
    """The base, and each feature's lines as [text, rows, points]."""
    heading, columns, *rows = text.split("\n\n")[0].splitlines()
    start, features = columns.index("line"), {}
    for row in rows:
        lines = features.setdefault(row[:start].strip() or list(features)[-1], [])
        if row[start] == " ":
            lines[-1][0] += " " + row.strip()
        else:
            line, count, points = re.fullmatch(
                r"(.*?)  +([\d,]+)(?:  +\S+){2,3}  +(\S+)", row[start:]
            ).groups()
            lines.append([line, int(count.replace(",", "")), int(points)])
    return int(re.search(r"(-?\d+) points", heading)[1]), features


def values_on(names, values):
    """Which of a column's distinct values a line has. A word is looked up as it is, though it may be like a range."""
    words = values.astype(str).str.strip().str.lower()
    found = words.isin([name.lower() for name in names]) | (values.isna() & ("(missing)" in names))
    if not found.any():
        numbers = pd.to_numeric(
            values.replace({"2h": 2, "1d": 24}), errors="coerce"
        )  # the card says "in hours"
        found |= numbers.notna() if names[0] == "any" else rows_in_range(names[0], numbers)
    return found.to_numpy()


def rows_in_range(name, numbers):
    sign, low, high = re.fullmatch(rf"(<=|>)?({NUMBER})(?: to ({NUMBER}))?", name).groups()
    if sign == "<=":
        return numbers <= float(low)
    if sign == ">":
        return (numbers > float(low)) & (numbers <= float(high or "inf"))
    return numbers.between(float(low), float(high or low))


def test_a_refit_of_hmeq_keeps_its_turns(shared_data):
    card = bn.fit(path := shared_data / "practice" / "hmeq.csv.gz", "class", structure="scorecard")
    before, after = (
        {
            name: turns(bn.scorecard(one).state_points[name][node.order])
            for name, node in network_of(one).variables.items()
            if name != "class"
        }
        for one in (card, bn.fit(path, structure=card))
    )
    assert before == after
    assert 1 in before.values()


@pytest.mark.parametrize("seed", [1, 4])
def test_a_turn_outlasts_changes_to_other_features(shared_data, seed):
    rows = pd.read_csv(shared_data / "practice" / "hmeq.csv.gz").sample(frac=0.75, random_state=seed)
    card = bn.fit(rows, "class", structure="scorecard")
    changed = bn.fit(rows, structure=card, nodes={"DEBTINC": {"edges": [30, 40, 45]}}, ignore="YOJ")
    before, after = (
        [
            turns(bn.scorecard(one).state_points[name][network_of(one).variables[name].order])
            for name in ("MORTDUE", "VALUE")
        ]
        for one in (card, changed)
    )
    assert before == after
    assert 1 in before


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize("name", TWO_LABELS.split())
def test_the_printed_card_predict_and_plain_sql_agree_on_every_training_row(shared_data, tmp_path, run, name):
    path = shared_data / "practice" / f"{name}.csv.gz"
    table = pd.read_csv(path, keep_default_na=False, na_values=["", "?"], float_precision="round_trip")
    model = bn.fit(table, "class", structure="scorecard")
    base, features = read_card(str(bn.scorecard(model)))
    by_hand = np.full(len(table), base)
    for feature, lines in features.items():
        is_open, (codes, values) = (
            np.ones(len(table), bool),
            pd.factorize(table[feature], use_na_sentinel=False),
        )
        for text, rows, points in lines[::-1]:  # a special value comes last, and is in no range
            names = next(csv.reader([text], skipinitialspace=True))
            if text in model.states(feature):
                names = [text]
            found = is_open & values_on(names, pd.Series(values))[codes]
            assert found.sum() == rows, (feature, text)
            by_hand[found], is_open[found] = by_hand[found] + points, False
        assert not is_open.any()
        words = set(values)
        assert turns(points for text, _, points in lines if re.match("<=|>", text) and text not in words) <= 1
    bn.save(model, tmp_path / "card.yaml")
    assert run("predict", tmp_path / "card.yaml", path, "-o", tmp_path / "scores.parquet").code == 0
    assert pd.read_parquet(tmp_path / "scores.parquet").score.tolist() == by_hand.tolist()
    database = duckdb.connect()
    database.register("rows", table)
    assert database.sql(bn.to_sql(model, "rows", plain=True)).df().score.tolist() == by_hand.tolist()
