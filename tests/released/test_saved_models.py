"""The second promise: a model file saved by a release opens, whole, in every later one."""

import json
import pickle
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import yaml
from pytest import approx

import bnclassify as bn
from bnclassify.network.model_file.read_nodes import node_keys
from bnclassify.network.nodes import NODE_TYPES
from tests.examples import ENGINES, mixed_table
from tests.released import format_1

FILES = sorted(Path(__file__).with_name("format-1").glob("*.yaml"))
LATER_FILES = sorted(Path(__file__).parent.glob("format-[234]/*.yaml"))
every_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def document_in(path):
    return yaml.load(path.read_text(encoding="utf-8"), yaml.BaseLoader)


@every_file
def test_a_released_file_gives_the_joints_that_its_numbers_define(path):
    model, document = bn.load(path), document_in(path)
    target = model.label or model.features[0]
    for row in model.sample(10, seed=0).to_dict("records"):
        spelled = {
            name: value if isinstance(value, float | str) else str(value).lower()
            for name, value in row.items()
        }
        state = row.pop(target)
        for engine in ENGINES:
            found = model.query(row, target=target, engine=engine).log_joint[state]
            assert found == approx(format_1.log_joint(document, spelled), abs=1e-9)


@pytest.mark.parametrize("path", LATER_FILES, ids=lambda path: path.stem)
def test_a_later_file_agrees_with_the_calculation_by_hand_and_with_its_pickle(path):
    model = bn.load(path)
    assert bn.verify(model).passed
    assert pickle.loads(path.with_suffix(".pickle").read_bytes()) == model


@pytest.mark.parametrize("path", LATER_FILES, ids=lambda path: path.stem)
def test_a_later_file_gives_the_answers_that_its_release_gave(path):
    model = bn.load(path)
    for case in json.loads(path.with_name("answers.json").read_text(encoding="utf-8"))[path.stem]:
        answer = model.query(case["evidence"], target=case["target"], engine="compiled")
        assert list(answer.values()) == approx(case["posterior"], abs=1e-12)


@pytest.mark.parametrize("path", FILES + LATER_FILES, ids=lambda path: path.stem)
def test_a_released_file_loses_nothing_when_it_is_saved_again(path, tmp_path):
    bn.save(bn.load(path), tmp_path / "again.yaml")
    again, released = document_in(tmp_path / "again.yaml"), document_in(path)
    for name, node in released["nodes"].items():
        if node.pop("tuning", None):  # it is saved as terms, which the next test holds to the same tables
            del again["nodes"][name]["terms"]
    assert again == released | {"format": "4"}


@pytest.mark.parametrize(
    "path",
    [path for path in FILES + LATER_FILES if "tuning:" in path.read_text("utf-8")],
    ids=lambda path: path.stem,
)
def test_released_tuning_is_saved_as_terms_with_the_tables_that_its_numbers_define(path, reloaded):
    model, document = reloaded(bn.load(path)), document_in(path)
    for name, node in document["nodes"].items():
        if "tuning" in node:
            settings = product(*(document["nodes"][parent]["states"] for parent in node["parents"]))
            rows = [format_1.row_of(document, node, list(setting)) for setting in settings]
            np.testing.assert_allclose(model.cpd(name), rows, rtol=1e-12)


def test_a_released_file_goes_on_learning():
    model = bn.load(FILES[0].with_name("every_node_type.yaml"))
    updated = bn.update(model, mixed_table(rows=1, missing=0).assign(y="q"))
    assert updated.cpd("y").iloc[0].to_dict() == approx({"p": 44 / 154, "q": 54 / 154, "r": 56 / 154})


def test_the_released_files_hold_every_node_type_and_key():
    nodes = [node for path in FILES + LATER_FILES for node in document_in(path)["nodes"].values()]
    assert {node["type"] for node in nodes} == set(NODE_TYPES)
    assert {key for node in nodes for key in node} == set(node_keys())


def test_the_released_files_hold_every_top_level_key_that_save_writes():
    schema = json.loads(files("bnclassify.formats").joinpath("model.schema.json").read_text(encoding="utf-8"))
    only_for_a_fit = {"structure", "strength", "data", "ignore", "features"}
    saved = {key for path in FILES + LATER_FILES for key in document_in(path)}
    assert saved == set(schema["properties"]) - only_for_a_fit


def test_a_released_diagram_decides_as_the_arithmetic_does():
    # With the test, replace on low volts: the fee, 0.275 × 100, and 0.06 × 150 for a weak battery that passes.
    decision = bn.decide(bn.load(Path(__file__).with_name("format-4") / "influence_diagram.yaml"))
    assert dict(decision.expected_utilities) == approx({"yes": -5 - 27.5 - 9, "no": -70})
