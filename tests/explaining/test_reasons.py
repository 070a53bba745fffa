"""The weights of a batch, against hand arithmetic, `explain` and the log-odds that they must add up to."""

import io
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.basics import limits
from bnclassify.errors import holding_warnings
from tests.examples import hand_written, mixed_table

STRUCTURES = ["naive_bayes", "tan", {"name": "kdb", "k": 2}, "search"]


def three_labels():
    rows = {"a": [0.5, 0.5], "b": [0.2, 0.8], "c": [0.9, 0.1]}
    feature = {"parents": ["y"], "states": ["u", "v"], "probabilities": rows}
    return hand_written(
        {"y": {"probabilities": {"a": 0.5, "b": 0.3, "c": 0.2}}, "p": feature, "q": feature}, "y"
    )


def test_the_rarest_label_is_weighed_against_all_the_others_together():
    found = bn.reasons(three_labels(), {"p": ["u", None], "q": ["v", "v"]})
    prior, p, q, both = np.log([0.2 / 0.8, 0.18 / (0.25 + 0.06), 0.02 / 0.49, 0.018 / (0.125 + 0.048)])
    assert found.attrs["towards"] == "c"
    np.testing.assert_allclose(found.iloc[0], [prior, (p - prior + both - q) / 2, (q - prior + both - p) / 2])
    np.testing.assert_allclose(found.iloc[1], [math.log(0.25), 0, math.log(0.02 / 0.49 / 0.25)])


@settings(max_examples=12)
@given(st.integers(0, 99), st.sampled_from(STRUCTURES), st.booleans())
def test_each_weight_is_the_change_in_log_odds_that_a_query_gives(seed, structure, two_labels):
    rows = mixed_table(seed, 150, missing=0.2)
    rows = rows[rows["y"].isin(rows["y"].dropna().unique()[:2])] if two_labels else rows
    with holding_warnings():
        model = bn.fit(rows, "y", structure=structure, nodes={"height": "gaussian", "note": "text"})
        towards = model.states("y")[0]
        found, shares = bn.reasons(model, rows, towards), model.predict_proba(rows)
        np.testing.assert_allclose(1 / (1 + np.exp(-found.sum(axis=1))), shares[towards], atol=1e-12)
        for index, row in rows.head(6 * two_labels).iterrows():
            explained = bn.explain(model, row[list(model.features)], towards=towards)
            weights = explained.to_frame().iloc[1:].groupby("feature")["weight"].sum()
            expected = [explained.prior, *weights.reindex(model.features, fill_value=0.0)]
            np.testing.assert_allclose(found.loc[index], expected, atol=1e-9)


def test_a_label_in_the_middle_of_a_network_with_zeros(shared_data):
    model = bn.load(shared_data / "networks" / "asia.bif.gz", label="either")
    rows = model.sample(60, seed=0).drop(columns="either")
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.4)
    found = bn.reasons(model, rows, "yes")
    assert np.isinf(found).any(axis=None)
    for index, row in rows.iterrows():
        explained = bn.explain(model, row, towards="yes")
        weights = {weight.feature: weight.weight for weight in explained.weights}
        assert found.loc[index].iloc[1:].tolist() == pytest.approx(
            [weights.get(name, 0) for name in model.features]
        )
        assert found.loc[index].sum() == pytest.approx(explained.log_odds)


def test_an_impossible_row_has_no_reasons():
    with holding_warnings():
        model = bn.fit({"y": ["p", "q"], "a": ["u", "v"], "b": ["u", "v"]}, "y", estimator="mle")
    with pytest.warns(bn.DataWarning, match="no answer for 1 row"):
        found = bn.reasons(model, {"a": ["u", "u"], "b": ["v", None]}, "p")
    assert found.iloc[0].isna().all()
    assert found.iloc[1].tolist() == [0, math.inf, 0]


def test_a_feature_named_prior_keeps_a_column_of_its_own():
    with pytest.warns(bn.DataWarning, match="prior as prior_input"):
        found = bn.reasons(bn.fit({"y": list("ppq"), "prior": list("uuv")}, "y"), {"prior": ["u"]})
    assert found.iloc[0].to_dict() == pytest.approx(
        {"prior": math.log(2 / 3), "prior_input": math.log(4 / 9)}
    )


def test_explain_keeps_its_signs_when_the_answer_changes():
    explained = bn.explain(three_labels(), {"p": "v"}, towards="c", against="a")
    assert (explained.answer, explained.towards) == ("a", "c")
    assert explained.weights[0].weight == pytest.approx(math.log(0.1 / 0.5))
    assert "c (3.9%) against a (49.0%)" in bn.draw(explained).svg


def test_predict_names_the_findings_that_push_most(run, tmp_path):
    bn.save(three_labels(), tmp_path / "m.yaml")
    (tmp_path / "t.csv").write_text("p,q\nu,v\n?,?\n")

    def first_row(*flags):
        found = pd.read_csv(io.StringIO(run("predict", tmp_path / "m.yaml", tmp_path / "t.csv", *flags).out))
        assert found.filter(like="reason").iloc[1].isna().all()
        return found.filter(like="reason").iloc[0].fillna("").tolist()

    # The odds go from 1/4 to 18/173, by way of 18/31 or of 2/49.
    assert first_row("--reasons", 3) == ["q=v (-1.77 for c)", "p=u (+0.89 for c)", ""]
    assert first_row("--reasons", 2, "--towards", "c") == ["p=u (+0.89 for c)", ""]


def wide_table(seed, labels, gaps, features=10):
    """Each feature leans on the label and on the feature before it."""
    random = np.random.default_rng(seed)
    columns = {"y": (y := random.integers(labels, size=300))}
    for at in range(features):
        source = np.where(random.random(300) < 0.4, y, columns.get(f"x{at - 1}", y))
        columns[f"x{at}"] = np.where(random.random(300) < 0.7, source, random.integers(3, size=300))
    rows = pd.DataFrame(columns).map("abc".__getitem__)
    rows["height"] = random.normal(y + columns["x0"])
    rows["note"] = [" ".join(random.choice(["aa", "bb", "cc", "dd"][label:], 2)) for label in y]
    return rows.mask(random.random(rows.shape) < gaps).assign(y=rows["y"])


LEAVES = {"height": {"type": "gaussian", "parents": ["y", "x0"]}, "note": "bernoulli_text"}


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("structure", STRUCTURES[:3], ids=str)
def test_many_findings_add_up_and_weigh_the_same_alone_and_in_a_query(structure, labels):
    rows = wide_table(1, labels, gaps=0.35)
    with holding_warnings():
        model = bn.fit(rows, "y", structure=structure, nodes=LEAVES)
    rows = rows.head(30)
    found = bn.reasons(model, rows, "a")
    assert {count > limits.FEW_FINDINGS + 1 for count in rows.count(axis=1)} == {True, False}
    np.testing.assert_allclose(1 / (1 + np.exp(-found.sum(axis=1))), model.predict_proba(rows)["a"])
    for index, row in rows.head(6).iterrows():
        np.testing.assert_allclose(bn.reasons(model, rows.loc[[index]], "a"), found.loc[[index]], atol=1e-12)
        if labels == 2:
            weights = (
                bn.explain(model, row.drop("y"), towards="a").to_frame().groupby("feature")["weight"].sum()
            )
            np.testing.assert_allclose(
                found.loc[index].iloc[1:], weights.reindex(model.features, fill_value=0), atol=1e-9
            )


@pytest.mark.parametrize("labels", ["ab", "abc"])
@pytest.mark.parametrize("twins", [2, 9])
@pytest.mark.parametrize("hub", ["u", None])
def test_like_findings_weigh_alike_an_idle_one_nothing_and_the_order_of_nodes_is_no_matter(
    labels, twins, hub
):
    def node(parents, shares):
        rows = {
            y: {"u": [share, 1 - share], "v": [0.3, 0.7]} for y, share in zip(labels, shares, strict=False)
        }
        return {"parents": parents, "states": ["u", "v"], "probabilities": rows}

    nodes = {
        "y": {"probabilities": dict.fromkeys(labels, f"1/{len(labels)}")},
        "hub": {
            "parents": ["y"],
            "states": ["u", "v"],
            "probabilities": dict(zip(labels, (0.7, 0.2, 0.4), strict=False)),
        },
        **{f"twin{at}": node(["y", "hub"], (0.9, 0.6, 0.5)) for at in range(twins)},
        "idle": {"parents": ["hub"], "states": ["u", "v"], "probabilities": {"u": 0.4, "v": 0.4}},
    }
    row = [dict.fromkeys(list(nodes)[1:], "u") | {"hub": hub}]
    found, turned = (
        bn.reasons(hand_written(order, "y"), row, "a").iloc[0]
        for order in (nodes, dict(reversed(nodes.items())))
    )
    assert found.to_dict() == pytest.approx(turned.to_dict())
    assert found.filter(like="twin").tolist() == pytest.approx([found["twin0"]] * twins)
    assert (found["twin0"] > 0.01, found["idle"]) == (True, pytest.approx(0, abs=1e-12))


def test_one_of_many_findings_that_rules_labels_out_takes_the_weight_for_it():
    def feature(*shares):
        return {
            "parents": ["y"],
            "states": ["u", "v"],
            "probabilities": dict(zip("abc", shares, strict=True)),
        }

    nodes = {f"x{at}": feature(0.5, 0.5, 0.5) for at in range(7)} | {
        "b": feature(0.5, 0, 0.5),
        "a": feature(0, 1, 1),
    }
    model = hand_written({"y": {"probabilities": dict.fromkeys("abc", "1/3")}, **nodes}, "y")
    row = dict.fromkeys(nodes, "u")
    found = bn.reasons(model, [row | {"a": None}, row, row | {"a": "v", "b": "v"}], "a")
    np.testing.assert_allclose(found.filter(like="x"), 0, atol=1e-8)
    assert found["b"][0] == pytest.approx(math.log(2))
    assert found["a"].tolist() == [0, -math.inf, math.inf]


@pytest.mark.parametrize("structure", ["tan", {"name": "kdb", "k": 2}], ids=str)
def test_whole_rows_are_weighed_in_a_network_too_dense_to_sum_out(monkeypatch, structure):
    rows = wide_table(2, 2, gaps=0).drop(columns=["height", "note"])
    model = bn.fit(rows, "y", structure=structure)
    within = bn.reasons(model, rows, "a")
    monkeypatch.setattr(limits, "FACTOR_CELLS", 60)
    found = bn.reasons(model, rows, "a")
    np.testing.assert_allclose(found.sum(axis=1), within.sum(axis=1))
    assert np.allclose(found, within) == (structure == "tan")  # one other parent needs no approximation
