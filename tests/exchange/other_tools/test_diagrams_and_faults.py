"""Decisions, utilities, faults and captions in GeNIe's files."""

import warnings
from xml.etree import ElementTree

import pytest

import bnclassify as bn
from tests.explaining.random_diagrams import random_diagram

WEIGHTED = """<smile version="1.0" id="N"><nodes>
<cpt id="Rain"><state id="yes"/><state id="no"/><probabilities>0.25 0.75</probabilities></cpt>
<decision id="Coat"><state id="take"/><state id="leave"/></decision>
<utility id="Dry"><parents>Rain Coat</parents><utilities>10 -30 10 14</utilities></utility>
<utility id="Load"><parents>Coat</parents><utilities>-4 0</utilities></utility>
<mau id="Comfort"><parents>Dry Load</parents><weights>0.5 0.25</weights></mau>
<mau id="Total"><parents>Comfort Load</parents><weights>2 1</weights></mau>
</nodes></smile>
"""


def test_a_weighted_sum_of_weighted_sums_multiplies_each_utility(written):
    # Dry counts once and Load one and a half times: 10 - 6, and 0.25 × -30 + 0.75 × 14.
    assert bn.decide(bn.load(written(WEIGHTED, "coat.xdsl"))).expected_utilities == pytest.approx(
        {"take": 4, "leave": 3}
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10 -30 10 14", "10 -30 10", ":4: the utility Dry has 3 values, but needs 4"),
        ("10 -30 10 14", "10 -30 ten 14", ":4: each of the <utilities> of Dry must be a number"),
        ("0.5 0.25", "0.5", "<weights> of Comfort has 1 value, but needs 2"),
        ("<weights>2 1</weights>", "<expression>Comfort*Load</expression>", "Total is not a weighted sum"),
        ("<parents>Comfort Load", "<parents>Comfort Coat", "Total is not a weighted sum"),
        ("<parents>Coat</parents>", "<parents>Dry</parents>", "Dry is not a declared node"),
        ('<utility id="Load">', '<utility id="Rain"/><utility id="Load">', "Rain is declared twice"),
    ],
)
def test_a_broken_utility_is_named(written, old, new, message):
    with pytest.raises(bn.DefinitionError, match=message):
        bn.load(written(WEIGHTED.replace(old, new), "coat.xdsl"))


def test_genies_weighted_diagram_has_the_expected_utility_worked_by_hand(shared_data):
    found = bn.decide(bn.load(shared_data / "foreign" / "genie-decision-weighted.xdsl"))
    # Either player's game is poor, at 65. Society is good, fair or poor by the mean of four rows.
    second = (0.45, 0.2375, 0.3125)
    first = (
        0.2 * (0.7 + 0.8) + 0.3 * (0.05 + 0.25),
        0.2 * (0.2 + 0.15) + 0.3 * (0.1 + 0.5),
        0.2 * 0.15 + 0.3 * 1.1,
    )
    by_hand = [0.8 * 65 + 0.2 * (99 * good + 80 * fair + 65 * poor) for good, fair, poor in (second, first)]
    assert (found.action, list(found.expected_utilities.values())) == ("Second", pytest.approx(by_hand))


@pytest.mark.parametrize("name", ["decision", "decision-weighted"])
def test_genies_diagrams_come_back_from_ours_as_they_were(shared_data, tmp_path, name):
    model = bn.load(shared_data / "foreign" / f"genie-{name}.xdsl")
    bn.save(model, tmp_path / "again.xdsl")
    again = bn.load(tmp_path / "again.xdsl")
    assert bn.draw(again, detail="tables").svg == bn.draw(model, detail="tables").svg
    assert bn.decide(again).expected_utilities == pytest.approx(
        bn.decide(model).expected_utilities, abs=1e-12
    )


def marks_in(path):
    root = ElementTree.parse(path).getroot()
    faults = {
        (node.get("id"), state.get("id"))
        for node in root.find("nodes")
        for state in node
        if state.get("fault")
    }
    kinds = {node.get("id"): node.get("diagtype") for node in root.find("nodes")}
    return faults, kinds, {node.get("id"): node.findtext("name") for node in root.iter("node")}


def test_hepar2_keeps_its_faults_tests_and_captions_where_genie_looks_for_them(shared_data, tmp_path):
    model = bn.load(path := shared_data / "foreign" / "genie-hepar2.xdsl")
    bn.save(model, tmp_path / "again.xdsl")
    assert marks_in(tmp_path / "again.xdsl") == marks_in(path)
    found = bn.diagnose(model)
    assert (len(found.faults), len(found.questions.questions)) == (9, 61)
    assert "Toxic hepatitis" in str(found)


def test_an_auxiliary_or_unranked_node_is_no_test(written):
    def node(name, marks, fault=""):
        states = f'<state id="a" {fault}/><state id="b"/><probabilities>0.5 0.5</probabilities>'
        return f'<cpt id="{name}" {marks}>{states}</cpt>'

    nodes = [
        node("Fault", 'diagtype="target"', 'fault="true"'),
        node("Test", 'diagtype="observation" ranked="true"'),
        node("Unranked", 'diagtype="observation" ranked="false"'),
        node("Auxiliary", ""),
    ]
    model = bn.load(written(f'<smile id="N"><nodes>{"".join(nodes)}</nodes></smile>', "marks.xdsl"))
    assert [one.feature for one in bn.diagnose(model).questions.questions] == ["Test"]


@pytest.mark.parametrize("seed", range(5))
def test_a_diagram_goes_through_xdsl_unchanged(tmp_path, seed):
    diagram = random_diagram(seed, most_chances=3)
    bn.save(diagram.model(), tmp_path / "diagram.xdsl")
    assert bn.decide(bn.load(tmp_path / "diagram.xdsl")).expected_utility == pytest.approx(
        diagram.best_by_every_world()
    )


ODD = """
nodes:
  The pump: {states: ["<worn>", 2 cracks, sound], probabilities: [0.1, 0.2, 0.7], fault: ["<worn>", 2 cracks]}
"""
CHOICE = """  Fix it?: {decision: [at once, "1 & 2"]}
utilities:
  Fix it: {description: "<b>£</b>", parents: ["Fix it?"], values: {at once: -1/3, "1 & 2": 1e-3}}
"""


@pytest.mark.parametrize(
    ("suffix", "text"), [("xdsl", ODD + CHOICE), ("bif", ODD), ("net", ODD), ("xmlbif", ODD)]
)
def test_names_that_a_format_cannot_hold_keep_their_marks(tmp_path, suffix, text):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cannot hold every name")
        bn.save(bn.loads(text), path := tmp_path / f"odd.{suffix}")
    again = bn.load(path)
    assert bn.diagnose(again).to_frame().iloc[0, :2].tolist() == ["The pump", "<worn> or 2 cracks"]
    if suffix == "xdsl":
        assert bn.decide(again).expected_utilities == pytest.approx({"at once": -1 / 3, "1 & 2": 1e-3})
