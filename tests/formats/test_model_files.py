import unicodedata

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.inference.pgmpy_network import DiscreteBayesianNetwork, TabularCPD
from bnclassify.model import network_of
from tests.examples import MIXED_NODES, D, assert_same_tables, mixed_table, table

names = st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=8) | st.sampled_from(
    ["yes", "null", "~", "<<", "1.10", "- a", "a: b", "#", "*a", "[", "=", "1e3", "x" * 200]
)


@given(
    st.lists(
        names.map(lambda name: unicodedata.normalize("NFC", name).strip()).filter(bool),
        min_size=2,
        max_size=5,
        unique=True,
    )
)
def test_any_name_survives_saving(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "names.yaml"
    with holding_warnings():
        model = bn.fit(
            pd.DataFrame({words[0]: words, words[1]: words}), words[0], nodes={words[1]: "categorical"}
        )
    bn.save(model, path)
    assert set(bn.load(path).states(words[1])) == set(words)
    assert_same_tables(bn.load(path), model)
    assert set(yaml.safe_load(path.read_text(encoding="utf-8"))["nodes"][words[0]]["states"]) == set(words)


def test_a_saved_file_stands_alone_and_saves_again_to_the_same_bytes(tmp_path):
    rows = mixed_table().assign(w=0.1)
    model = bn.fit(
        rows,
        label="y",
        nodes=MIXED_NODES,
        weight="w",
        estimator={"name": "bdeu", "equivalent_sample_size": 2.5},
    )
    bn.save(model, tmp_path / "a.yaml")
    loaded = bn.load(tmp_path / "a.yaml")
    bn.save(loaded, tmp_path / "b.yaml")
    assert (tmp_path / "a.yaml").read_bytes() == (tmp_path / "b.yaml").read_bytes()
    assert loaded.predict_proba(rows).equals(model.predict_proba(rows))
    document = yaml.safe_load((tmp_path / "a.yaml").read_text())
    assert document["format"] == 4
    assert "data" not in document
    assert all({"type", "parents"} <= set(node) for node in document["nodes"].values())


def test_checks_and_costs_are_saved_and_changed_counts_leave_the_checks_behind(models, reloaded):
    flu = reloaded(bn.load(models / "flu.yaml"))
    assert len(network_of(flu).checks) == 2
    assert network_of(flu).costs["rest"]["flu"] == 10
    tennis, days = reloaded(bn.load(models / "play_tennis.yaml")), models / "data" / "play_tennis.csv"
    assert len(network_of(tennis).checks) == 2
    assert network_of(bn.update(tennis, days)).checks == ()
    assert network_of(bn.load(models / "play_tennis.yaml", data=pd.read_csv(days)[:9])).checks == ()


def test_data_is_found_beside_the_file_and_can_be_replaced(written, tmp_path, monkeypatch):
    D.to_csv(tmp_path / "d.csv", index=False)
    path = written("label: C\ndata: d.csv\nestimator: mle\nnodes:\n  X:")
    monkeypatch.chdir("/")
    assert bn.load(path).features == ("X",)
    assert bn.load(path).query()["p"] == approx(3 / 5)
    assert bn.load(path, data=table("p,a,u q,a,u")).query()["p"] == approx(1 / 2)


def test_a_saved_model_can_be_fitted_afresh(tmp_path):
    bn.save(bn.fit(D, label="C"), tmp_path / "model.yaml")
    other = table("r,c,u q,a,v")
    assert_same_tables(bn.load(tmp_path / "model.yaml", data=other), bn.fit(other, label="C"))


def test_a_bad_path_is_a_clear_error(tmp_path):
    with pytest.raises(bn.DefinitionError, match="nowhere.yaml"):
        bn.load(tmp_path / "nowhere.yaml")
    with pytest.raises(bn.Error, match="End it in .yaml"):
        bn.save(bn.fit(D, label="C"), tmp_path / "model.txt")
    with pytest.raises(bn.Error, match="needs a Model"):
        bn.save(tmp_path / "model.yaml", bn.fit(D, label="C"))


def pgmpy_network(values):
    network = DiscreteBayesianNetwork([("B", "X"), ("A", "X")])
    states = {"A": [3, 7], "B": [False, True], "X": ["u", "v"]}
    network.add_cpds(
        TabularCPD("A", 2, [[0.5], [0.5]], state_names={"A": states["A"]}),
        TabularCPD("B", 2, [[0.25], [0.75]], state_names={"B": states["B"]}),
        TabularCPD("X", 2, values, ["B", "A"], [2, 2], state_names=states),
    )
    return network


def test_from_pgmpy_keeps_parents_states_and_their_types():
    model = bn.from_pgmpy(pgmpy_network([[0.1, 0.2, 0.3, 0.4], [0.9, 0.8, 0.7, 0.6]]), label="A")
    assert model.cpd("X").loc[(True, 3), "u"] == 0.3
    assert dict(model.query({"X": "u", "B": False})) == approx({3: 1 / 3, 7: 2 / 3})


def test_from_pgmpy_warns_of_a_row_that_pgmpy_accepts_in_silence():
    with pytest.warns(bn.DataWarning, match="rows of X are up to 0.009 from"):
        bn.from_pgmpy(pgmpy_network([[0.1, 0.2, 0.3, 0.4], [0.891, 0.8, 0.7, 0.6]]))
