"""Numeric outcomes, ids and captions, as Hugin and GeNIe have them."""

import re

import pytest

import bnclassify as bn


def xdsl(states, more="", extensions=""):
    outcomes = "".join(f'<state id="{state}" />' for state in states)
    return f"""<smile version="1.0" id="n"><nodes>
        <cpt id="X">{outcomes}{more}<probabilities>0.2 0.3 0.5</probabilities></cpt>
        </nodes><extensions><genie>{extensions}</genie></extensions></smile>"""


HUGIN = """node X { states = ("" "" ""); subtype = interval; state_values = (-5 0 5 10); }
    potential (X) { data = (0.2 0.3 0.5); }"""


@pytest.mark.parametrize(
    ("name", "text"), [("m.net", HUGIN), ("m.xdsl", xdsl([""] * 3, "<intervals>-5 0 5 10</intervals>"))]
)
def test_intervals_with_an_inner_bound_of_zero_are_bins_that_hold_their_lower_end(
    written, reloaded, name, text
):
    model = reloaded(bn.load(written(text, name)))
    assert model.states("X") == ("-5 - 0", "0 - 5", "5 - 10")
    assert [model.probability({"X": x}) for x in (-1e-9, 0, 4.9, 5)] == pytest.approx([0.2, 0.3, 0.3, 0.5])


def test_a_caption_in_genie_is_the_description(written, tmp_path):
    drawn = '<submodel id="s"><node id="X"><name>History of abuse</name></node></submodel>'
    bn.save(bn.load(written(xdsl("abc", extensions=drawn), "m.xdsl")), tmp_path / "m.yaml")
    assert "description: History of abuse" in (tmp_path / "m.yaml").read_text()


def test_every_id_in_xdsl_starts_with_a_letter_and_the_states_come_back(written, tmp_path):
    model = bn.load(written("nodes: {X: {probabilities: {0: 0.25, 1: 0.75}}}"))
    with pytest.warns(bn.DataWarning, match="X=0 as s_0"):
        bn.save(model, tmp_path / "m.xdsl")
    assert re.findall('<state id="(.*?)"', (tmp_path / "m.xdsl").read_text()) == ["s_0", "s_1"]
    assert bn.load(tmp_path / "m.xdsl") == model


def test_a_netica_file_is_refused_by_name(written):
    with pytest.raises(bn.DefinitionError, match="Netica"):
        bn.load(written("// ~->[DNET-1]->~\nbnet a { node X { kind = NATURE; }; };", "m.dne"))
