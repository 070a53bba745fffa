import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from tests.examples import MIXED_NODES, D, assert_same_tables, mixed_table, table

NODES = MIXED_NODES | {"size": {"edges": [0.5, 1.5]}, "count": {"parents": ["y", "colour"]}}


def fit(rows):
    # In a part of a few rows the gaps may tell about the label by chance, and so become a state.
    unknown = {
        name: NODES.get(name, {}) | {"missing": "unknown"} for name in ("colour", "count", "flag", "size")
    }
    return bn.fit(rows, "y", nodes=NODES | unknown, weight="w")


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(8, 52))
def test_update_forget_and_merge_equal_one_fit(seed, split):
    rows = mixed_table(seed, 60).sort_values("y", ascending=seed % 2 == 0).assign(w=[0.1, 1, 2.5] * 20)
    first, second, whole = rows[:split], rows[split:], fit(rows)
    assert_same_tables(bn.update(fit(first), second), whole)
    assert_same_tables(bn.merge(fit(second), fit(first)), whole)
    forgotten = bn.forget(whole, second)
    assert forgotten.states("y") == fit(first).states("y")
    for name in ("y", "colour", "flag", "size", "height", "note"):
        pd.testing.assert_frame_equal(forgotten.cpd(name), fit(first).cpd(name), atol=1e-7)


def test_learning_goes_on_after_save_and_load(reloaded):
    rows = mixed_table().sort_values("y").assign(w=1)
    grown = reloaded(bn.update(reloaded(fit(rows[:100])), rows[100:]))
    assert_same_tables(grown, fit(rows))
    assert_same_tables(bn.forget(grown, rows[100:]), fit(rows[:100]))


def test_an_ordered_categorical_keeps_its_order_as_it_grows():
    rows = pd.DataFrame(
        {"y": "p", "x": pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True)}
    )
    for first in ([0, 1], [2], [0, 2]):
        assert bn.update(bn.fit(rows.loc[first], "y"), rows.drop(first)).states("x") == ("low", "mid", "high")


def test_bins_stay_as_they_were():
    rows = mixed_table()[["size", "y"]]
    model = bn.fit(rows, "y")
    assert bn.update(model, rows.assign(size=rows["size"] + 100)).states("size") == model.states("size")


def test_forgetting_drops_an_emptied_state_unless_it_was_declared():
    gone = table("p,b,u q,b,v")
    assert bn.forget(bn.fit(D, "C"), gone).states("X") == ("a",)
    assert bn.forget(bn.fit(D, "C", nodes={"X": {"states": ["b", "a"]}}), gone).states("X") == ("b", "a")


@pytest.mark.parametrize(("rows", "cell"), [("p,a,v", "C=p, Y=v"), ("p,z,u", "C=p, X=z"), ("r,a,u", "C=r")])
def test_forgetting_rows_that_were_never_counted_is_an_error(rows, cell):
    with pytest.raises(bn.DataError, match=f"{cell} in the table of . would go negative"):
        bn.forget(bn.fit(D, "C"), table(rows))


def test_forgetting_everything_is_an_error():
    with pytest.raises(bn.DataError, match="all the rows"):
        bn.forget(bn.fit(D, "C"), D)


def test_a_written_table_learns_only_with_strength(written, models):
    expert = bn.load(written("label: C\nnodes:\n  C: {probabilities: {p: 0.1, q: 0.9}, strength: 10}"))
    assert bn.update(expert, D).query()["p"] == approx(4 / 15)
    with pytest.raises(bn.DefinitionError, match="hand-written"):
        bn.update(bn.load(models / "socrative.yaml"), D)


@pytest.mark.parametrize(
    ("keywords", "difference"),
    [
        ({"label": "X"}, "the label is C in one and X"),
        ({"ignore": ["Y"]}, "only one has Y"),
        ({"nodes": {"Y": {"parents": ["C", "X"]}}}, r"Y has the parents \[C\] in one and \[C, X\]"),
        ({"nodes": {"N": {"edges": [3]}}}, r"N has the edges \[2.0\] in one and \[3.0\]"),
        ({"estimator": "mle"}, "the estimator k2 in one and mle"),
    ],
)
def test_merge_names_the_difference(keywords, difference):
    rows, usual = D.assign(N=range(5)), {"label": "C", "nodes": {"N": {"edges": [2]}}}
    other = usual | keywords | {"nodes": usual["nodes"] | keywords.get("nodes", {})}
    with pytest.raises(bn.DefinitionError, match=difference):
        bn.merge(bn.fit(rows, **usual), bn.fit(rows, **other))


COSTS = {"act": {"p": 0, "q": 5}, "wait": {"p": 1, "q": 0}}


def test_a_new_label_leaves_the_costs_behind_and_quotes_them(reloaded):
    model, more = bn.fit(D, "C", costs=COSTS), table("r,a,u")
    for grow in (lambda: bn.update(model, more), lambda: bn.merge(model, bn.fit(more, "C"))):
        with pytest.warns(bn.DataWarning, match="new label r.*{act: {p: 0, q: 5}, wait: {p: 1, q: 0}}"):
            assert reloaded(grow()).states("C") == ("p", "q", "r")


def test_a_forgotten_label_leaves_the_costs_of_the_others(reloaded):
    model = reloaded(bn.forget(bn.fit(D, "C", costs=COSTS), D[D.C == "q"]))
    assert dict(bn.decide(model).expected_costs) == approx({"act": 0, "wait": 1})


def test_forgetting_an_outlier_gives_the_old_spread_or_says_that_it_cannot():
    rows = pd.DataFrame({"y": list("pppqqq"), "x": [1.1, 1.2, 1.4, 1.3, 1.5, 1.6]})

    def spread_without(outlier):
        odd = pd.DataFrame({"y": ["p"], "x": [outlier]})
        model = bn.fit(pd.concat([rows, odd]), "y", nodes={"x": "gaussian"})
        return bn.forget(model, odd).cpd("x").loc["p", "sd"]

    assert spread_without(999) == approx(rows.x[:3].std(ddof=0), rel=1e-6)
    with pytest.warns(bn.DataWarning, match="variance may now be off by"):
        assert spread_without(999_999) == approx(rows.x[:3].std(ddof=0), rel=0.01)
    with pytest.raises(bn.DataError, match="variance is lost in rounding"):
        spread_without(1e9)


def test_a_number_finds_its_state_however_the_file_spelled_it(written):
    path = written("y,dose\np,0.50\np,0.50\nq,1.50\n", "doses.csv")
    model, rows = bn.fit(path, "y", nodes={"dose": "categorical"}, estimator="mle"), pd.read_csv(path)
    assert bn.update(model, rows).states("dose") == ("0.50", "1.50")
    assert bn.forget(model, rows[:1]).query()["p"] == approx(1 / 2)


@pytest.mark.parametrize(
    ("old", "new", "pair"), [([1, 2], True, "1 / true"), ([0.5, 1.5], "0.50", "0.5 / 0.50")]
)
def test_a_second_spelling_of_a_state_is_named(old, new, pair):
    model = bn.fit({"y": ["p", "q"], "x": old}, "y", nodes={"x": "categorical"})
    with pytest.warns(bn.DataWarning, match=f"two spellings.*x: {pair}"):
        bn.update(model, {"y": ["p"], "x": [new]})


def test_a_state_with_and_without_a_full_stop_is_named():
    first, second = {"y": ["p", "q"], "x": ["u", "v"]}, {"y": ["q."], "x": ["u"]}
    with pytest.warns(bn.DataWarning, match=r"full stop.*y: q / q\."):
        model = bn.update(bn.fit(first, "y"), second)
    assert model.states("y") == ("p", "q", "q.")
    with pytest.warns(bn.DataWarning, match=r"full stop.*x: u / u\."):
        bn.fit({"y": ["p", "q", "q"], "x": ["u", "u.", "v"]}, "y")


def test_bins_that_were_cut_for_one_label_are_warned_of():
    with pytest.warns(bn.DataWarning, match="every row has the same y, so the choice of bins had"):
        bn.fit({"y": ["p", "p"], "x": [0.5, 1.5]}, "y")


def test_a_stream_that_was_used_up_is_warned_of():
    stream = pa.Table.from_pandas(D).to_reader()
    model = bn.fit(stream, "C")
    with pytest.warns(bn.DataWarning, match="has no rows"):
        assert_same_tables(bn.update(model, stream), model)
