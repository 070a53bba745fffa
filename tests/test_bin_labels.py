"""A bin is shown in one way everywhere, keeps its name in what programs read, and is read back as it is shown."""

import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.model import network_of

STORED = re.compile(r"\(-?[\d.]+, -?[\d.]+\]|≤|\d–\d")
NODES = {"age": {"edges": [18, 28.5, 40]}, "late": {"edges": [0.5, 1.5, 4.5]}}


def table_of(seed, oldest=60):
    random = np.random.default_rng(seed)
    age, late = random.uniform(10, oldest, 400).round(2), random.poisson(2, 400)
    is_bad = random.logistic(size=400) < 3 * ((age > 18) & (age < 29)) + late / 2 - 3
    return pd.DataFrame({"age": age, "late": late, "y": np.where(is_bad, "bad", "good")})


@pytest.fixture(scope="module")
def model():
    return bn.fit(table_of(0), label="y", nodes=NODES)


def test_bins_have_labels_for_readers_and_names_for_programs(model, run, tmp_path):
    assert [node.state_labels for node in network_of(model).variables.values()][1:] == [
        ("<=18", ">18 to 28.5", ">28.5 to 40", ">40"),
        ("<=0", "1", "2 to 4", ">4"),
    ]
    bn.save(model, path := tmp_path / "model.yaml")
    kept = [
        path.read_text(),
        str(model.states("age")),
        str(list(model.query(target="age"))),
        bn.scorecard(model).to_frame().to_csv(),
        bn.effects(model).to_frame().to_csv(),
        bn.sensitivity(model, {"age": 20}).to_frame().to_csv(),
        *(
            json.dumps(json.loads(run(*command, "--json").out))
            for command in (
                ["describe", path],
                ["query", path, "y=bad", "--target", "age", "--most-probable"],
            )
        ),
    ]
    for text in kept:
        assert "(18, 28.5]" in text
        assert "18 to 28.5" not in text


def test_whatever_is_printed_or_drawn_shows_a_bin_by_its_label(model, run, tmp_path):
    bn.save(model, path := tmp_path / "model.yaml")
    other, asked = bn.fit(table_of(1), label="y", nodes=NODES), ["query", path, "y=bad"]
    bn.report(model, table_of(1), report := tmp_path / "report.html")
    shown = [
        report.read_text(encoding="utf-8"),
        *map(repr, [bn.scorecard(model), bn.effects(model), bn.compare(model, other)]),
        repr(bn.monitor(model, table_of(2, oldest=28).query("age > 18"))),
        repr(bn.explain(model, {"age": 50, "late": 3})),
        repr(bn.explain(model, {"y": "bad"}, target="age")),
        repr(bn.sensitivity(model, {"age": 20})),
        model.marginals({"y": "bad"})._repr_html_(),
        model.most_probable({"y": "bad"})._repr_html_(),
        bn.draw(model).svg,
        run("describe", path, "--tables").out,
        run(*asked, "--target", "age", "--show-work", "--interval").out,
        run(*asked, "--all").out,
        run(*asked, "--most-probable", "--show-work").out,
        run(*asked, "--target", "age", "--target", "late", "--joint").out,
    ]
    for text in shown:
        assert "18 to 28.5" in text
        assert not STORED.search(text), text


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-12, 12), min_size=1, max_size=5, unique=True),
    st.booleans(),
    st.sampled_from(["3", ">2", "1 to 2"]),
)
def test_a_label_is_read_back_as_its_bin(halves, whole, special):
    node = {"edges": sorted(half / 2 for half in halves), "whole": whole, "special": [special]}
    numbers = [*range(-7, 8)]
    model = bn.fit({"x": numbers * 2, "y": ["p"] * 15 + ["q"] * 15}, label="y", nodes={"x": node})
    own = network_of(model).variables["x"]
    assert [own.state_of(label) for label in own.state_labels] == [*range(len(own.states))]


def test_a_label_means_its_bin_in_a_query_a_list_a_table_and_a_command(model, run, tmp_path):
    bn.save(model, path := tmp_path / "model.yaml")
    for age, late, numbers in [
        (">18 to 28.5", "2 to 4", (28.5, 2)),
        ("<=18", "<=0", (18, 0)),
        (">40", ">4", (41, 5)),
    ]:
        expected = model.query(dict(zip(NODES, numbers, strict=True)))["bad"]
        assert model.query({"age": age, "late": late})["bad"] == expected
        assert model.predict_proba({"age": [age], "late": [late]})["bad"][0] == pytest.approx(expected)
        assert f"{expected:.1%}" in run("query", path, f"age={age}", f"late={late}").out
    assert dict(model.query({"late": ["1", "2 to 4"]})) == dict(
        model.query({"late": ["(0.5, 1.5]", "(1.5, 4.5]"]})
    )
    assert f"{model.query({'late': ['2 to 4', '>4']})['bad']:.1%}" in run("query", path, "late=2 to 4,>4").out


def test_a_label_means_its_bin_in_sql_and_in_a_check(model, tmp_path):
    evidence, expected = {"age": ">18 to 28.5", "late": "<=0"}, model.query({"age": 20, "late": 0})["bad"]
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame([evidence]).to_sql("rows", database, index=False)
        assert pd.read_sql(bn.to_sql(model, "rows", "sqlite"), database)["p_bad"][0] == pytest.approx(
            expected
        )
    bn.save(model, path := tmp_path / "model.yaml")
    check = {"given": evidence, "posterior": {"bad": round(expected, 6)}}
    assert bn.verify(bn.loads(f"{path.read_text()}checks: [{json.dumps(check)}]\n")).passed
