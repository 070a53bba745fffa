"""What we write, read back by us and by pyAgrum and pgmpy."""

import warnings

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.model import network_of
from bnclassify.tabular.spelling.names import tidy
from tests.examples import MIXED_NODES, RandomNetwork, assert_same_tables, hand_written, mixed_table

each_format = pytest.mark.parametrize("suffix", [".bif", ".xmlbif", ".xdsl", ".net"])


def quietly_saved(model, path):
    with warnings.catch_warnings(action="ignore", category=bn.DataWarning):
        bn.save(model, path)
    return path


def in_pyagrum(path):
    gum = pytest.importorskip("pyagrum")
    return gum.loadBN(str(path.rename(path.with_suffix(".bifxml")) if path.suffix == ".xmlbif" else path))


@each_format
@pytest.mark.parametrize("packing", ["", ".gz"])
def test_a_round_trip_keeps_the_label_and_every_number(tmp_path, suffix, packing):
    network = RandomNetwork(3, zeros=0.2)
    path = quietly_saved(network.model, tmp_path / f"model{suffix}{packing}")
    with warnings.catch_warnings(action="ignore"):  # a random graph has strays
        back = bn.load(path)
    assert back.label == network.label
    for name in network.names:
        pd.testing.assert_frame_equal(back.cpd(name), network.model.cpd(name), check_exact=True)


@each_format
@pytest.mark.parametrize("structure", ["naive_bayes", "auto"])
def test_a_fitted_model_keeps_its_bins_and_dtypes_and_says_that_the_counts_go(tmp_path, suffix, structure):
    rows = mixed_table().drop(columns=list(MIXED_NODES)).rename(columns={"size": "size (m²)"})
    model = bn.fit(rows, "y", structure=structure, nodes={"size (m²)": "binned", "count": "categorical"})
    with pytest.warns(bn.DataWarning) as caught:
        bn.save(model, tmp_path / f"model{suffix}")
    assert "Save as .yaml to keep the counts" in str(caught[-1].message)
    back = bn.load(tmp_path / f"model{suffix}")
    assert list(back.states("flag")) == [False, True]
    assert back.states("size (m²)") == model.states("size (m²)")
    pd.testing.assert_frame_equal(back.predict_proba(rows), model.predict_proba(rows), rtol=1e-13)


@pytest.mark.parametrize(
    ("suffix", "change"),
    [(".bif", "age=<5 as lt_5_2"), (".xdsl", "age=<5 as lt_5_2"), (".net", "age=né as ne")],
)
def test_a_name_that_the_format_cannot_hold_is_named_in_a_warning(tmp_path, suffix, change):
    model = hand_written({"age": {"probabilities": {"<5": 0.25, "lt_5": 0.25, "né": 0.5}}}, "age")
    with pytest.warns(bn.DataWarning, match=f"other tools will see {change}"):
        bn.save(model, tmp_path / f"model{suffix}")
    assert_same_tables(bn.load(tmp_path / f"model{suffix}"), model)


AWKWARD = [
    "table",
    "node",
    "data",
    "1e5",
    "0.5",
    "-1",
    "010",
    "a b",
    "a_b",
    "A_b",
    'a"b',
    "a\\",
    "//",
    "%",
    "<&>",
    "null",
]
names = st.lists(
    (st.sampled_from(AWKWARD) | st.text(max_size=4)).map(tidy).filter(bool),
    min_size=4,
    max_size=4,
    unique=True,
)


@each_format
@given(names=names)
def test_any_name_comes_back_and_leaves_the_file_readable_by_pyagrum(tmp_path, suffix, names):
    parent, child, *states = names
    rows = {states[0]: [0.25, 0.75], states[1]: [0.5, 0.5]}
    nodes = {
        parent: {"states": states, "probabilities": [0.125, 0.875]},
        child: {"parents": [parent], "states": [parent, child], "probabilities": rows},
    }
    path = tmp_path / "model.yaml"
    path.write_text(
        yaml.safe_dump({"name": child, "description": states[0], "label": parent, "nodes": nodes})
    )
    model = bn.load(path)
    path = quietly_saved(model, tmp_path / f"model{suffix}")
    back = bn.load(path)
    assert_same_tables(back, model)
    assert (network_of(back).name, network_of(back).description) == (child, states[0])
    theirs = in_pyagrum(path)
    assert sorted(theirs.cpt(node).tolist() for node in theirs.nodes() if theirs.parents(node)) == [
        [*rows.values()]
    ]


@each_format
def test_pyagrum_and_pgmpy_read_the_same_tables_from_our_files(tmp_path, models, suffix):
    from pgmpy import readwrite

    path = quietly_saved(bn.load(models / "flu.yaml"), tmp_path / f"flu{suffix}")
    reader = {".bif": "BIFReader", ".xmlbif": "XMLBIFReader", ".xdsl": "XDSLReader", ".net": "NETReader"}[
        suffix
    ]
    aches = getattr(readwrite, reader)(str(path)).get_model().get_cpds("Aches")
    assert aches.get_value(Aches="yes", Illness="cold", Fever="high") == 0.6
    if suffix == ".xdsl":
        return  # pyAgrum has the parents of an XDSL table the wrong way round: see test_public_networks.py
    theirs = in_pyagrum(path)  # a table dies with its network
    assert theirs.cpt("Aches")[{"Illness": "flu", "Fever": "mild"}] == pytest.approx([0.8, 0.2])


@pytest.mark.parametrize("suffix", [".bif", ".bifxml", ".xdsl", ".net"])
def test_we_read_what_pyagrum_writes(tmp_path, suffix):
    gum = pytest.importorskip("pyagrum")
    gum.initRandom(1)
    theirs = gum.fastBN("a{x|y|z}->c{p|q}<-b{u|v};c->d[3]<-a")
    gum.saveBN(theirs, str(tmp_path / f"theirs{suffix}"))
    with warnings.catch_warnings(action="ignore"):  # it rounds
        ours = bn.load(tmp_path / f"theirs{suffix}")
    wanted = gum.getPosterior(theirs, evs={"d": "2", "b": "v"}, target="a").tolist()
    np.testing.assert_allclose(list(ours.query({"d": "2", "b": "v"}, target="a").values()), wanted, atol=1e-5)


def test_an_xdsl_file_from_pyagrum_says_how_it_is_read(tmp_path):
    gum = pytest.importorskip("pyagrum")
    gum.saveBN(gum.fastBN("a->c<-b"), str(tmp_path / "theirs.xdsl"))
    with pytest.warns(bn.DataWarning, match="read in pyAgrum's order"):
        bn.load(tmp_path / "theirs.xdsl")


@each_format
def test_gaussian_and_text_nodes_are_refused_and_no_file_is_left(tmp_path, suffix):
    with pytest.raises(bn.DefinitionError, match=r"not height \(gaussian\), note \(text\). Save as .yaml"):
        bn.save(bn.fit(mixed_table(), "y", nodes=MIXED_NODES), tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())


def test_xdsl_lists_parents_before_their_children(tmp_path, written):
    text = "nodes: {b: {parents: [a], probabilities: {x: {u: 1}}}, a: {probabilities: {x: 1}}}"
    bn.save(bn.load(written(text)), tmp_path / "model.xdsl")
    assert list(bn.load(tmp_path / "model.xdsl").features) == ["a", "b"]


@each_format
def test_commands_take_these_files_with_a_label(tmp_path, run, models, suffix):
    path, rows = tmp_path / f"model{suffix}", tmp_path / "rows.csv"
    assert run("convert", models / "socrative.yaml", "-o", path).code == 0
    assert "62.5%" in run("query", path, "Socrative=yes").out
    assert run("sample", path, "-o", rows, "--seed", 0).code == 0
    for command in (
        ["query", path, "Owner=Phone"],
        ["predict", path, rows],
        ["evaluate", path, rows],
        ["explain", path, "Owner=Phone"],
        ["verify", path],
        ["describe", path],
        ["draw", path, "-o", tmp_path / "graph.dot"],
        ["explore", path, "-o", tmp_path / "page.html"],
        ["convert", path, "-o", tmp_path / "back.yaml"],
    ):
        assert run(*command, "--label", "Socrative").code == 0, command
    assert bn.load(tmp_path / "back.yaml").label == "Socrative"


@pytest.mark.parametrize("suffix", [".bif", ".net", ".xmlbif", ".xdsl"])
def test_gaps_and_special_values_are_still_states_after_a_round_trip(suffix, tmp_path):
    rows = {
        "y": list("ppqqq"),
        "x": ["a", None, "b", None, None],
        "b": [1, -1, 9, "n.d.", None],
        "n": [1, 1, 5, 5, 1],
    }
    nodes = {
        "x": {"missing": "state", "description": "A: b; c", "unit": "%", "cost": "1/3"},
        "b": {"edges": [5], "special": [-1, "n.d."], "missing": "state", "ask": False},
        "n": {"ordered": True},
    }
    with holding_warnings():
        model = bn.fit(rows, "y", nodes=nodes, estimator="k2")
        bn.save(model, tmp_path / f"m{suffix}")
        loaded = bn.load(tmp_path / f"m{suffix}")
        asked = pd.DataFrame(rows).assign(n=[0, 2, 4, 9, 3])
        pd.testing.assert_frame_equal(loaded.predict_proba(asked), model.predict_proba(asked))
    x, b = (network_of(loaded).nodes[name] for name in "xb")
    assert (x.description, x.unit, str(x.cost), b.ask) == ("A: b; c", "%", "1/3", False)
