"""Files with the habits of the tools that wrote them."""

import pytest
from pytest import approx

import bnclassify as bn

HUGIN_INTERVALS = """
node y { states = ("p" "q"); }
node x { subtype = interval; states = ("" "" ""); state_values = (0 0 10 infinity); }
potential (y) { data = (0.5 0.5); }
potential (x | y) { data = ((0.6 0.3 0.1) (0.1 0.3 0.6)); }
"""


def test_bif_states_may_hold_brackets_as_pgmpy_writes_them(tmp_path):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.readwrite import BIFWriter

    names = {"a": ["[0-10]", "(0-10]", "low(1)"], "b": ["(x)", "y)"], "c": ["p", "q"]}
    network = DiscreteBayesianNetwork([("a", "c"), ("b", "c")])
    p = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    network.add_cpds(
        TabularCPD("a", 3, [[0.2], [0.3], [0.5]], state_names=names),
        TabularCPD("b", 2, [[0.5], [0.5]], state_names=names),
        TabularCPD("c", 2, [p, [1 - one for one in p]], ["a", "b"], [3, 2], state_names=names),
    )
    (tmp_path / "m.bif").write_text(str(BIFWriter(network)))
    model = bn.load(tmp_path / "m.bif", label="c")
    assert [model.query({"a": a, "b": b})["p"] for a in names["a"] for b in names["b"]] == approx(p)


def test_a_number_finds_its_hugin_interval_which_holds_its_lower_end(written, reloaded):
    model = bn.load(written(HUGIN_INTERVALS, "m.net"), label="y")
    for one in (model, reloaded(model)):
        chances = one.predict_proba({"x": [0, 0.1, 9.99, 10, 1e6]})["p"]
        assert chances.tolist() == approx([6 / 7, 0.5, 0.5, 1 / 7, 1 / 7])
        assert one.query({"x": "0 - 10"})["p"] == approx(0.5)


def test_a_number_finds_its_weka_interval(shared_data):
    model = bn.load(shared_data / "cases" / "weka-iris.xml", label="class")
    # The file's counts of the lowest sepal lengths are 47.5, 11.5 and 1.5, under equal priors.
    assert model.query({"sepallength": 5.55})["Iris-setosa"] == approx(47.5 / 60.5)
    with pytest.warns(bn.DataWarning, match="no column for"):
        assert list(model.predict({"petalwidth": [0.8, 0.81, 2]})) == list(model.states("class"))


def test_hugins_unnormalised_rows_are_scaled_with_a_warning(shared_data):
    with pytest.warns(bn.DataWarning, match="renormalised"):
        model = bn.load(shared_data / "cases" / "hugin-unnormalised.net")
    assert model.query({}, target="C4")["State 1"] == approx(0.1)
    assert model.query({"C4": "State 2", "C1": "State 2"}, target="C2")["State 1"] == approx(29 / 36)


def test_from_pgmpy_renormalises_a_rounded_row_as_load_does():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    network = DiscreteBayesianNetwork()
    network.add_node("a")
    network.add_cpds(TabularCPD("a", 3, [[0.333]] * 3))
    with pytest.warns(bn.DataWarning, match="renormalised"):
        assert bn.from_pgmpy(network, "a").query({})[0] == approx(1 / 3)
