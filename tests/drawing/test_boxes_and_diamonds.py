"""Decisions, utilities and faults in the pictures."""

import pygraphviz
import pytest

import bnclassify as bn
from bnclassify.drawing import graph_picture
from bnclassify.drawing.shapes import Shape, Words


@pytest.fixture
def oil(models):
    return models / "textbook" / "oil_wildcatter.yaml"


@pytest.fixture
def groups_of(monkeypatch):
    def groups_of(*arguments, **keywords):
        scenes = []
        monkeypatch.setattr(graph_picture, "to_svg", lambda scene: scenes.append(scene) or "")
        bn.draw(*arguments, **keywords)
        return {group.title: group.marks for group in scenes[0].groups}

    return groups_of


def outline_of(marks):
    return [
        point
        for _, points in next(mark for mark in marks if isinstance(mark, Shape)).steps
        for point in points
    ]


def words_in(marks):
    return [mark.text for mark in marks if isinstance(mark, Words)]


def corners_touched(outline):
    xs, ys = zip(*outline, strict=True)
    on_a_side = [
        point for point in outline if point[0] in (min(xs), max(xs)) and point[1] in (min(ys), max(ys))
    ]
    return len(on_a_side)


@pytest.mark.parametrize("detail", ["names", "bars", "tables"])
def test_a_decision_is_a_box_and_a_utility_a_diamond_that_its_arrows_reach(oil, groups_of, detail):
    groups = groups_of(oil, detail=detail)
    # A rounded corner is only the control point of a curve, while a square one is also both its ends.
    assert [corners_touched(outline_of(groups[name])) for name in ("Oil", "Drill", "Payoff")] == [4, 12, 0]
    (x, top), (right, y), *_ = outline_of(groups["Payoff"])
    for parent in ("Oil", "Drill"):
        tip = groups[f"{parent} → Payoff"][1].steps[0][1][0]
        assert abs(tip[0] - x) / (right - x) + abs(tip[1] - y) / (y - top) == pytest.approx(1)


def test_they_show_the_expected_utility_and_the_policy(oil, groups_of):
    # 0.05 × -70 + 0.09 × 50 + 0.1 × 200, over 0.24
    assert words_in(groups_of(oil, evidence={"Test": "yes", "Result": "closed"})["Payoff"]) == [
        "Payoff",
        "expected 87.5",
    ]
    assert "59.0%" in words_in(groups_of(oil)["Drill"])  # 0.35 + 0.24
    policy = words_in(groups_of(oil, detail="tables")["Drill"])
    assert policy[1:10] == ["Test", "Result", "action", "yes", "diffuse", "no", "yes", "open", "yes"]


def test_dot_and_mermaid_have_the_shapes_too(oil, tmp_path):
    bn.draw(oil, dot := tmp_path / "oil.dot")
    graph = pygraphviz.AGraph(dot)
    graph.layout("dot")
    assert [node.attr["shape"] for node in graph.nodes()] == [
        "plain",
        "box",
        "plain",
        "box",
        "diamond",
        "diamond",
    ]
    bn.draw(oil, text := tmp_path / "oil.mmd")
    assert [line[4] for line in text.read_text(encoding="utf-8").splitlines()[1:7]] == list("([([{{")


def test_a_sketch_without_tables_has_them_as_well(groups_of):
    sketch = {
        "nodes": {"Rain": {}, "Coat": {"decision": ["on", "off"]}},
        "utilities": {"Joy": {"parents": ["Rain", "Coat"]}},
    }
    groups = groups_of(sketch)
    assert [corners_touched(outline_of(groups[name])) for name in ("Rain", "Coat", "Joy")] == [4, 12, 0]


def test_a_card_names_its_fault_and_a_compact_one_gives_its_probability(models, groups_of, monkeypatch):
    assert "fault: flat or weak" in words_in(groups_of(models / "car.yaml", detail="bars")["Battery"])
    monkeypatch.setattr(graph_picture, "_WIDEST", 1)
    assert words_in(groups_of(models / "car.yaml")["Tank"]) == ["Tank", "empty", "1.0%"]
