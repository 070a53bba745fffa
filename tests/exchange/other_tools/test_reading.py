"""Reading each format, against tables worked out by hand."""

import gzip
import re

import numpy as np
import pytest
import yaml

import bnclassify as bn
from bnclassify.model import network_of
from tests.exchange.other_tools.samples import (
    BIF,
    DETERMINISTIC,
    FILES,
    NET,
    NOISY_OR,
    ROWS,
    XDSL,
    XMLBIF,
    xdsl,
)

each_format = pytest.mark.parametrize("suffix", FILES)


@pytest.fixture
def load(tmp_path):
    def load(content, suffix, **keywords):
        path = tmp_path / f"network{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bn.load(path, **keywords)

    return load


@each_format
def test_each_format_gives_the_same_network(load, suffix):
    model = load(FILES[suffix], suffix, label="A")
    assert model.cpd("C").to_numpy().tolist() == ROWS
    assert list(model.states("B")) == ["b0", "b1", "b2"]
    # a0: 0.25 × (0.02 + 0.06 + 0.15)    a1: 0.75 × (0.08 + 0.15 + 0.3)
    assert dict(model.query({"C": "yes"}).joint) == pytest.approx({"a0": 0.0575, "a1": 0.3975})


@each_format
@pytest.mark.filterwarnings("ignore:.*read as cp125")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_may_be_gzipped_and_saved_on_windows(load, suffix, encoding):
    content = FILES[suffix].replace("yes", "sí").replace("\n", "\r\n").encode(encoding)
    assert list(load(gzip.compress(content), suffix.upper() + ".gz").states("C")) == ["sí", "no"]


@pytest.mark.parametrize(
    ("declared", "actual", "state"),
    [
        ("ISO-8859-1", "latin-1", "né"),
        ("ISO-8859-2", "iso-8859-2", "żółć"),
        ("windows-1251", "cp1251", "да"),
        ("Shift_JIS", "shift_jis", "はい"),
        ("ISO-8859-1", "utf-8", "żółć"),
        ("UTF-16", "utf-8", "né"),
    ],
)
def test_xml_is_read_in_its_declared_encoding_unless_it_is_utf_8(load, declared, actual, state):
    text = XDSL.replace('"1.0"?>', f'"1.0" encoding="{declared}"?>').replace("yes", state)
    assert load(text.encode(actual), ".xdsl").states("C")[0] == state


@each_format
def test_a_code_fence_around_the_file_is_ignored(load, suffix):
    assert load(f"```xml\n{FILES[suffix]}```\n", suffix).cpd("C").to_numpy().tolist() == ROWS


def test_in_a_bif_table_the_nodes_own_state_changes_slowest(load):
    table = "probability ( C A B ) { table 0.1 0.2 0.3 0.4 0.5 0.6 0.9 0.8 0.7 0.6 0.5 0.4; }"
    assert load(BIF[: BIF.index("probability ( C")] + table, ".bif").cpd("C").to_numpy().tolist() == ROWS


def test_bif_names_may_hold_symbols_and_spaces(load):
    text = BIF.replace("a0", ">=7.5/day").replace("a1", "very low")
    assert list(load(text, ".bif").states("A")) == [">=7.5/day", "very low"]


def test_a_deterministic_node_becomes_rules(load):
    model = load(DETERMINISTIC, ".xdsl")
    assert network_of(model).nodes["C"].method == "rules"
    assert model.cpd("C")["yes"].tolist() == [0, 0, 1, 0, 1, 1]


def test_a_noisy_or_follows_the_ranking_of_each_parents_states(load):
    absent = [0.9 * a * b for a in (1, 0.2) for b in (0.75, 1, 0.5)]
    assert load(NOISY_OR, ".xdsl").cpd("C")["no"].tolist() == pytest.approx(absent)


def test_a_noisy_node_keeps_its_short_form(load, tmp_path):
    bn.save(load(NOISY_OR, ".xdsl"), tmp_path / "short.yaml")
    saved = yaml.safe_load((tmp_path / "short.yaml").read_text())["nodes"]["C"]
    assert (saved["noisy_or"], saved["leak"]) == ({"A": {"a1": 0.8}, "B": {"b0": 0.25, "b2": 0.5}}, 0.1)


def test_a_noisy_node_is_written_to_xdsl_as_one(load, tmp_path):
    bn.save(load(NOISY_OR, ".xdsl"), tmp_path / "again.xdsl")
    text = (tmp_path / "again.xdsl").read_text()
    assert "<strengths>1 0 2 0 1</strengths>" in text
    assert "<parameters>0.8 0.2 0.0 1.0 0.5 0.5 0.25 0.75 0.0 1.0 0.1 0.9</parameters>" in text


def test_a_noisy_node_whose_first_state_is_no_becomes_a_full_table(load):
    swapped = NOISY_OR.replace('"yes"/><state id="no"', '"no"/><state id="yes"')
    assert load(swapped, ".xdsl").cpd("C")["yes"].iloc[0] == pytest.approx(0.9 * 0.75)


def test_a_noisy_max_takes_the_strongest_of_its_causes(load):
    body = (
        "<strengths>0 1 0 1 2</strengths>"
        "<parameters>.5 .3 .2 0 0 1  .1 .6 .3 0 .5 .5 0 0 1  0 0 1</parameters>"
    )
    table = load(xdsl("noisymax", body, ("high", "low", "none")), ".xdsl").cpd("C").to_numpy()
    # With a0 and b0: not high is 0.5 × 0.9, and none is 0.2 × 0.3.
    np.testing.assert_allclose(table[0], [0.55, 0.39, 0.06])
    np.testing.assert_allclose(table[-1], [0, 0, 1])


def test_a_hugin_class_may_have_numbered_interval_and_boolean_nodes(load):
    text = NET.replace("net {", "class Causes { inputs = (); outputs = ();").replace('}"; }', '}";') + "}"
    text = text.replace('("a0" "a1");', '("" ""); subtype = interval; state_values = (0 5 infinity);')
    text = text.replace('("b0" "b1" "b2");', '("" "" ""); subtype = number; state_values = (1 2 4);')
    model = load(text.replace('("yes" "no");', '("" ""); subtype = boolean;'), ".net")
    states = [list(model.states(name)) for name in "ABC"]
    assert states == [["0 - 5", "5 - infinity"], ["1", "2", "4"], ["false", "true"]]


@each_format
def test_a_rounded_row_is_renormalised_with_a_warning(load, suffix):
    with pytest.warns(bn.DataWarning, match="rows of A are up to 0.01 from summing to 1"):
        model = load(FILES[suffix].replace("0.25", "0.24"), suffix)
    assert model.query(target="A")["a0"] == pytest.approx(24 / 99, abs=1e-15)


@each_format
@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("0.23", "the row A sums to 0.98"),
        ("-0.25", "cannot be negative"),
        ("nan", "must be a number"),
        ("", "needs 2"),
    ],
)
def test_a_wrong_number_is_refused_with_its_line(load, suffix, new, message):
    if (suffix, new) == (".net", "0.23"):  # Hugin scales any row that it can
        new, message = "-0.75", "cannot be negative"
    line = FILES[suffix].partition("0.25")[0].count("\n") + 1
    with pytest.raises(bn.DefinitionError, match=rf"network{suffix}:{line}: .*{message}"):
        load(FILES[suffix].replace("0.25", new), suffix)


@each_format
def test_a_file_cut_anywhere_is_refused(load, suffix):
    text = FILES[suffix].rstrip()
    for end in range(len(text)):
        with pytest.raises(bn.DefinitionError, match=f"network{suffix}"):
            load(text[:end], suffix)
    with pytest.raises(bn.DefinitionError, match="cut short"):
        load(text[:-20], suffix)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        (".bif", "discrete[3]", "continuous", "B has the type continuous, which is not supported"),
        (".bif", "[3]", "[4]", "B declares 4 states, but lists 3"),
        (".bif", "default 0.5, 0.5;", "", "no row for (a1, b1)"),
        (".bif", "(a1, b2)", "(a0, b0)", "the row (a0, b0) appears twice"),
        (".bif", "(a1, b2)", "(a1, b9)", "b9 is not a state of B"),
        (".bif", "(a1, b2)", "(a1)", "has 1 value, but needs 2"),
        (".bif", "C | A, B", "C | A, D", "D is not a declared node"),
        (".bif", "( A ) { table 0.25, 0.75", "( A | C ) { default 0.25, 0.75", "form a cycle"),
        (
            ".bif",
            "probability ( B )",
            "probability ( A ) { table 1 0; } probability ( B )",
            "A has a second table",
        ),
        (".bif", "variable C", "variable A", "A is declared twice (first on line 3)"),
        (".bif", "yes, no", "no, no", "C has a blank or repeated state"),
        (".net", "node C", "decision C", "of the kind `decision`, which is not supported"),
        (".net", "node C", "continuous node C", "of the kind `continuous`, which is not supported"),
        (".net", "data = (0.25 0.75)", "model_data = (Binomial (1, 0.5))", "A has an expression"),
        (".net", "data = (0.25 0.75);", "", "the potential of A has no `data`"),
        (".xml", '"nature"', '"utility"', "A is a utility node, which is not supported"),
        (".xml", '"0.3"', '"0.2"', "XMLBIF 0.2 is not supported"),
        (".xml", "BIF", "html", "this is not XMLBIF"),
        (".xml", "</BIF>", "<NETWORK/></BIF>", "needs one <NETWORK>, but has 2"),
        (".xdsl", "</nodes>", '<equation id="E"/></nodes>', "E is a node of the kind <equation>"),
        (
            ".xdsl",
            "</nodes>",
            '</nodes><dynamic numslices="3"/>',
            "a dynamic network, which is not supported",
        ),
    ],
)
def test_a_fault_or_an_unsupported_feature_is_named(load, suffix, old, new, message):
    with pytest.raises(bn.DefinitionError, match=rf"network{suffix}:\d+: .*{re.escape(message)}"):
        load(FILES[suffix].replace(old, new), suffix)


@pytest.mark.parametrize(
    "doctype",
    ['[<!ENTITY a "ha"><!ENTITY b "&a;&a;">]', '[<!ENTITY b SYSTEM "other.txt">]', 'SYSTEM "other.dtd"'],
)
def test_an_xml_entity_is_refused(load, doctype):
    text = XMLBIF.replace("<BIF ", f"<!DOCTYPE BIF {doctype}><BIF ").replace("two causes", "&b;")
    with pytest.raises(bn.DefinitionError, match="the XML entity [ab] is not allowed"):
        load(text, ".xmlbif")


def test_a_short_file_cannot_ask_for_a_huge_table_or_endless_nesting(load):
    names = [f"p{index}" for index in range(28)]
    variables = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in names)
    with pytest.raises(bn.LimitError, match="the table of p0 would have 268,435,456 cells"):
        load(f"{variables} probability ({' '.join(names)}) {{ default 0.5 0.5; }}", ".bif")
    with pytest.raises(bn.LimitError, match="100 levels"):
        load("<a>" * 1000, ".xdsl")


def test_a_deterministic_node_that_needs_very_many_rules_becomes_a_table(tmp_path):
    causes = [f"p{at}" for at in range(11)]
    tables = "".join(
        f'<cpt id="{name}"><state id="off"/><state id="on"/><probabilities>0.9 0.1</probabilities></cpt>'
        for name in causes
    )
    results = " ".join(["even", "odd"][row.bit_count() % 2] for row in range(2**11))
    gate = f'<state id="even"/><state id="odd"/><parents>{" ".join(causes)}</parents>'
    gate += f"<resultingstates>{results}</resultingstates>"
    (tmp_path / "m.xdsl").write_text(
        f'<smile id="m"><nodes>{tables}<deterministic id="d">{gate}</deterministic></nodes></smile>'
    )
    model = bn.load(tmp_path / "m.xdsl")
    assert network_of(model).nodes["d"].method != "rules"
    assert model.query(target="d", engine="compiled")["even"] == pytest.approx((1 + 0.8**11) / 2)
