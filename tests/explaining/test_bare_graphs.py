"""`draw` and `independent` on graphs that have no tables."""

import json
from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnclassify as bn

EDGES = [("Age", "Ill"), ("Smoker", "Ill"), ("Ill", "Cough")]
FILE = """
nodes:
  Age:
  Smoker: {states: [yes, no], probabilities: 0.3}
  Ill: {states: [yes, no], logistic: {intercept: -6, Age: 0.08, Smoker: {yes: 0.7}}}
  Cough: {parents: [Ill]}
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "graph.yaml").write_text(FILE)
    return tmp_path / "graph.yaml"


def test_every_form_of_a_graph_is_drawn_as_names_and_arrows_and_separates_alike(path):
    mapping = {
        "nodes": {
            "Age": {},
            "Smoker": None,
            "Ill": {"parents": ["Age", "Smoker"]},
            "Cough": {"parents": "Ill"},
        }
    }
    for graph in (EDGES, nx.DiGraph(EDGES), nx.DiGraph(EDGES).edges, mapping, path, str(path)):
        svg = bn.draw(graph).svg
        assert svg.count(" → ") == 3
        assert all(f"{parent} → {child}" in svg for parent, child in EDGES)
        assert "%<" not in svg
        assert bn.independent(graph, "Age", "Smoker")
        assert not bn.independent(graph, "Age", "Smoker", "Cough")


def test_a_label_is_the_parent_of_the_nodes_that_name_none():
    graph = {"label": "C", "nodes": {"A": None, "B": "gaussian"}}
    assert not bn.independent(graph, "A", "B")
    assert bn.independent(graph, "A", "B", "C")


def test_the_path_of_a_whole_model_is_drawn_with_its_bars(models):
    assert "62.5%" in bn.draw(models / "socrative.yaml", evidence={"Socrative": "yes"}).svg
    assert bn.independent(models / "burglary.yaml", "Burglary", "Earthquake")


@pytest.mark.parametrize(
    ("graph", "keywords", "message"),
    [
        (EDGES, {"evidence": {"Ill": "yes"}}, "evidence needs a table for every node"),
        (EDGES, {"detail": "bars"}, "only names and arrows"),
        ([*EDGES, ("Cough", "Age")], {}, "form a cycle"),
        (nx.Graph(EDGES), {}, "no directions"),
        ({"nodes": {"A": {"parents": ["Z"]}}}, {}, "the parent Z of A is not a node"),
        ({"nodes": {"A": {"probabilites": [1, 0]}}}, {}, "Did you mean probabilities"),
    ],
)
def test_what_a_bare_graph_cannot_show_is_refused(graph, keywords, message):
    with pytest.raises(bn.Error, match=message):
        bn.draw(graph, **keywords)


@given(
    st.lists(st.booleans(), min_size=21, max_size=21), st.permutations(range(7)), st.sets(st.integers(4, 6))
)
def test_sets_of_nodes_are_independent_when_networkx_separates_them(has_edges, order, seen):
    graph = nx.DiGraph(edge for edge, has in zip(combinations(order, 2), has_edges, strict=True) if has)
    graph.add_nodes_from(order)
    found = bn.independent(graph, {0, 1}, [2, 3], seen)
    assert found == nx.is_d_separator(graph, {0, 1}, {2, 3}, seen)
    assert bool(found) != any(path.is_open for path in found.paths)


def test_a_side_that_is_empty_or_shares_a_node_is_refused():
    with pytest.raises(bn.Error, match="a node on each side"):
        bn.independent(EDGES, [], "Ill")
    with pytest.raises(bn.Error, match="names Age twice"):
        bn.independent(EDGES, ["Age", "Smoker"], "Cough", "Age")


def test_the_commands_take_a_file_that_lacks_tables(run, path, tmp_path):
    assert run("draw", path, "-o", tmp_path / "graph.dot").code == 0
    assert (tmp_path / "graph.dot").read_text().count("->") == 3
    assert "needs a table" in run("draw", path, "Ill=yes", "-o", tmp_path / "graph.svg").err
    arguments = ("independent", path, "Age,Smoker", "Cough", "--given", "Ill")
    assert run(*arguments).out.startswith("True: {Age, Smoker} and Cough are independent given Ill")
    assert json.loads(run(*arguments[:4], "--json").out)["holds"] is False
