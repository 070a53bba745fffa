"""The exported graph in ONNX Runtime, against `predict_proba` and against arithmetic."""

import hashlib
import json
import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from pytest import approx

import bnclassify as bn
from bnclassify.errors import holding_warnings
from tests.examples import D, RandomNetwork, chain, hand_written, in_onnx, mixed_table, table
from tests.network.gates import noisy_or


@pytest.fixture
def check(tmp_path):
    def check(model, rows):
        rows = pd.DataFrame(rows)
        predicted, shares, *_ = in_onnx(model, rows, tmp_path)
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        with holding_warnings():
            np.testing.assert_allclose(shares, model.predict_proba(rows), atol=1e-12, rtol=0)
            assert predicted.tolist() == model.predict(rows).astype(object).fillna("").tolist()

    return check


@pytest.mark.parametrize(
    "keywords",
    [{}, {"structure": "tan"}, {"structure": "kdb"}, {"structure": "scorecard"}, {"structure": "auto"}],
    ids=str,
)
def test_every_structure_is_exact_with_gaps(check, keywords):
    rows = mixed_table(missing=0.3).drop(columns="note")
    with holding_warnings():
        check(bn.fit(rows, "y", nodes={"height": "gaussian"}, **keywords), rows)


@pytest.mark.parametrize("seed", range(12))
def test_any_graph_gives_the_sums_of_its_joint_table_and_nan_for_an_impossible_row(tmp_path, seed):
    network = RandomNetwork(seed, nodes=5, zeros=0.3 * (seed % 2))
    rows = network.every_row()
    joints = np.array([network.joints(dict(row.dropna()), network.label) for _, row in rows.iterrows()])
    predicted, shares, *_ = in_onnx(network.model, rows, tmp_path)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(shares, joints / joints.sum(axis=1, keepdims=True), atol=1e-12)
    assert ((predicted == "") == (joints.sum(axis=1) == 0)).all()


def test_gaps_special_values_stand_ins_and_unseen_values_are_read_as_in_predict(check):
    rows = {"y": [1, 1, 7, 7, 7, 1], "x": ["Abc", None, "é", None, None, "Abc"], "n": [1, 1, 5, 5, None, 8]}
    rows |= {
        "b": ["1", "-1", "9", "n.d.", None, "-999"],
        "s": [0.5, 2, 9, 9, 0.5, 3],
        "k": [3, 4, 5, 6, 7, 8],
    }
    gaps = {"missing": "state"}
    nodes = {"x": gaps, "n": gaps | {"ordered": True}, "b": gaps | {"edges": [5], "special": [-1, "n.d."]}}
    nodes |= {"s": {"edges": [2], "special": [0.5]}, "k": {"type": "categorical", "ordered": False}}
    model = bn.fit(rows, "y", nodes=nodes, read={"missing": ["-999", "?"]}, estimator="k2")
    asked = {
        "x": ["ABC", None, "abc.", " Abc ", "?", "unseen", "-999", "E\u0301"],
        "n": [0, 3, 4, 7, 1e30, 2.5, np.nan, -999],
        "b": ["-1", "-1.0", "N.D.", None, "-999.0", "other", "5.5e0", "?"],
        "s": [0.5, 2, np.nextafter(2, 3), np.inf, -np.inf, -999, np.nan, 0],
        "k": [3, 8, 9, 3.5, np.inf, 1e30, np.nan, -999],
    }
    check(model, asked)


def test_curves_may_be_tempered_far_narrow_constant_or_under_a_feature(check):
    rows = pd.DataFrame(
        {"C": list("ppqqrr"), "X": [0, 2, 1, 4, 9, 9], "Y": [5, 5, 5, 5, 6, 6], "Z": 1, "F": list("ababab")}
    )
    nodes = {"X": {"type": "gaussian", "tempering": 0.4}, "Y": "gaussian", "Z": "gaussian"}
    asked = {
        "X": [1, 1, 1e9, np.inf, 1e-200],
        "Y": [5, 4, 5, None, 5],
        "Z": [1, 2, None, 1, 1],
        "F": [*"abab", None],
    }
    with holding_warnings():
        check(bn.fit(rows, "C", nodes=nodes), asked)
        rows = mixed_table().drop(columns="note")
        check(
            bn.fit(rows, "y", nodes={"height": {"type": "gaussian", "parents": ["flag", "y", "colour"]}}),
            rows,
        )
    normal = {"p": {"mean": 0, "sd": 1}, "q": {"mean": 1e-4, "sd": 1}}
    nodes = {"y": {"probabilities": {"p": 0.5, "q": 0.5}}, "x": {"parents": ["y"], "normal": normal}}
    check(hand_written(nodes, "y"), {"x": [1e17, -1e17, 1e100, 999.0, 1001.0, -2e4, None]})


def test_findings_far_too_improbable_for_a_double_still_cancel(tmp_path):
    rare = {"a": [1e-200, 1 - 1e-200], "b": [0.5, 0.5]}
    sides = [rare, dict(zip("ba", rare.values(), strict=True))]
    nodes = {
        "y": {"probabilities": {"p": 0.5, "q": 0.5}},
        "h": {"parents": ["y"], "states": ["a", "b"], "probabilities": {"p": [1, 0], "q": [0, 1]}},
        **{
            f"x{at}": {"parents": ["h"], "states": ["u", "v"], "probabilities": sides[at // 5]}
            for at in range(10)
        },
    }
    rows = pd.DataFrame({"h": [None], **{f"x{at}": ["u"] for at in range(10)}})
    assert in_onnx(hand_written(nodes, "y"), rows, tmp_path)[1] == approx(np.array([[0.5, 0.5]]))


def test_a_long_chain_a_large_gate_and_a_hidden_node_are_summed_out(check):
    check(*chain(60))
    causes = np.random.default_rng(0).choice(["yes", "no", None], (9, 40), p=[0.05, 0.6, 0.35])
    check(noisy_or(40, label="E"), pd.DataFrame(causes).add_prefix("C"))
    nodes = {"h": {"hidden": True, "states": ["a", "b"], "parents": ["y"]}, "x": {"parents": ["h"]}}
    with holding_warnings():
        check(bn.fit({"y": list("ppqq"), "x": list("aabb")}, "y", nodes=nodes), {"x": ["a", "b", None]})


def test_a_tie_goes_to_the_first_label_and_no_rows_give_no_answers(check, tmp_path):
    model = bn.fit(table("p,a,u q,b,v"), "C", estimator="mle")
    check(model, table("a,u a,v b, ,", "X Y"))
    assert in_onnx(chain(3)[0], chain(3)[1][:0], tmp_path)[1].shape == (0, 2)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 40])
def test_rows_that_are_taken_in_blocks_keep_their_answers(check, monkeypatch, count):
    monkeypatch.setattr("bnclassify.exchange.onnx.onnx_scoring._FEW_CELLS", 0)
    monkeypatch.setattr("bnclassify.exchange.onnx.onnx_scoring._BLOCK_CELLS", 42)  # seven rows
    model, rows = chain(4)
    check(model, rows[:count])


SERVICE = """
import json, sys
sys.modules["bnclassify"] = None  # any import of it fails
import numpy as np, onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
answers = session.run(["prediction", "probabilities"], {"Socrative": np.array([["yes"], [""]])})
print(json.dumps([*(own.tolist() for own in answers), session.get_modelmeta().custom_metadata_map]))
"""


def test_the_file_scores_without_bnclassify_and_says_which_model_it_is(run, models, tmp_path):
    for name in ("m.onnx", "m.yaml"):
        assert run("convert", models / "socrative.yaml", "-o", tmp_path / name).code == 0
    printed = subprocess.run(
        [sys.executable, "-I", "-c", SERVICE, tmp_path / "m.onnx"], capture_output=True, check=True
    )
    predicted, shares, metadata = json.loads(printed.stdout)
    assert (predicted, shares) == (["NoPhone"] * 2, [approx([0.21 / 0.56, 0.35 / 0.56]), approx([0.3, 0.7])])
    assert (json.loads(metadata["states"]), metadata["version"]) == (["Phone", "NoPhone"], bn.__version__)
    assert metadata["model_sha256"] == hashlib.sha256((tmp_path / "m.yaml").read_bytes()).hexdigest()
    assert {opset.domain for opset in onnx.load(tmp_path / "m.onnx").opset_import} == {"", "ai.onnx.ml"}


def test_what_onnx_cannot_do_is_refused_and_leaves_no_file(models, tmp_path, monkeypatch):
    def refuses(model, message):
        with pytest.raises(bn.Error, match=message):
            bn.save(model, tmp_path / "m.onnx")

    refuses(bn.load(models / "spam.yaml"), "text nodes message")
    refuses(bn.fit(D.rename(columns={"X": "prediction"}), "C"), "name of an ONNX output")
    monkeypatch.setattr("bnclassify.exchange.onnx.onnx_scoring.MOST_CELLS", 5)
    refuses(chain(3)[0], r"gaps around x\d, ONNX would need 6 numbers")
    monkeypatch.setattr("bnclassify.formats.model_files.find_spec", lambda name: None)
    refuses(chain(3)[0], "needs the extra `onnx`")
    assert not list(tmp_path.iterdir())
    with pytest.raises(bn.DefinitionError, match="cannot be loaded"):
        bn.load(tmp_path / "m.onnx")


def test_a_refusal_names_a_large_gate_and_no_step_of_its_chain(tmp_path, monkeypatch):
    # A step of the chain spans the result so far, one cause, the next result and the label: 16 cells.
    monkeypatch.setattr("bnclassify.exchange.onnx.onnx_scoring.MOST_CELLS", 15)
    with pytest.raises(bn.LimitError, match="gaps around E, ONNX would need 16 numbers"):
        bn.save(noisy_or(14, label="E"), tmp_path / "m.onnx")
