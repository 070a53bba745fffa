"""The JSON Schema that editors use, held in step with the loader."""

import json
import re
from importlib.resources import files
from typing import ClassVar

import pytest
import yaml
from jsonschema import Draft7Validator

import bnclassify as bn
from bnclassify.network.model_file.read_nodes import node_keys
from tests.examples import MIXED_NODES, mixed_table

SCHEMA = json.loads(files("bnclassify.formats").joinpath("model.schema.json").read_text(encoding="utf-8"))
TOP, DEFINITIONS = SCHEMA["properties"], SCHEMA["definitions"]
NODE = DEFINITIONS["node"]["properties"]


class Editor(yaml.SafeLoader):
    """YAML 1.2's core schema: `yes` and `1/2` are text, and `010` and `1e-3` are numbers."""

    yaml_implicit_resolvers: ClassVar = {}

    def construct_mapping(self, node, deep=False):
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


for tag, pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
}.items():
    Editor.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{pattern})\Z"), None)


def faults(text):
    return [error.message for error in Draft7Validator(SCHEMA).iter_errors(yaml.load(text, Editor))]


@pytest.fixture
def refusal(written):
    """The loader's message for a file, or nothing if the file's keys are in order."""
    from bnclassify.formats.model_files import load_definition

    def refusal(text):
        try:
            load_definition(written(text), has_data=True)
        except bn.DefinitionError as error:
            return str(error)
        return ""

    return refusal


def named_settings(schema):
    names, *mappings = schema["anyOf"]
    found = {mapping["properties"]["name"]["const"]: mapping["properties"] for mapping in mappings}
    assert list(found) == names["enum"]
    return found


ESTIMATORS, STRUCTURES = named_settings(DEFINITIONS["estimator"]), named_settings(TOP["structure"])
NORMAL = DEFINITIONS["normals"]["anyOf"][0]["properties"].keys()
# A file with a wrong word, and what the schema offers in its place.
OFFERS = {
    "zzz: 1": TOP,
    "em: {zzz: 1}": TOP["em"]["anyOf"][1]["properties"],
    "read: {zzz: 1}": TOP["read"]["properties"],
    "selection: {zzz: 1}": TOP["selection"]["properties"],
    "selection: {candidates: {a: {zzz: 1}}}": TOP["selection"]["properties"]["candidates"][
        "additionalProperties"
    ]["properties"],
    "checks: [{zzz: 1}]": DEFINITIONS["check"]["properties"],
    "estimator: zzz": ESTIMATORS,
    "structure: zzz": STRUCTURES,
    **{f"estimator: {{name: {name}, zzz: 1}}": keys for name, keys in ESTIMATORS.items()},
    **{f"structure: {{name: {name}, zzz: 1}}": keys for name, keys in STRUCTURES.items()},
    "nodes: {x: {zzz: 1}}": NODE,
    **{
        f"nodes: {{x: {{{key}: zzz}}}}": NODE[key]["enum"]
        for key in ("type", "dtype", "split", "states_from")
    },
    "nodes: {x: {normal: {mean: 0, sd: 1}, bins: zzz}}": NODE["bins"]["anyOf"][0]["enum"],
    "nodes: {x: {parents: [], counts: {a: 1}, tuning: {zzz: 1}}}": NODE["tuning"]["properties"],
    "nodes: {x: {parents: [], normal: {count: 1, zzz: 1}}}": NORMAL - {"min", "max"},
    "nodes: {x: {type: binned, normal: {mean: 1, zzz: 1}}}": NORMAL - {"count"},
    "nodes: {x: {type: binned, normal: {mean: 1, sd: 1}, strength: 1, learned: {zzz: 1}}}": NODE["learned"][
        "properties"
    ],
}


def test_the_schema_is_valid_and_describes_every_key():
    Draft7Validator.check_schema(SCHEMA)
    assert all(key["description"] for key in [*TOP.values(), *NODE.values()])


@pytest.mark.parametrize("text", OFFERS)
def test_the_schema_offers_the_keys_and_choices_that_the_loader_lists(refusal, text):
    listed = re.search(r"zzz.* The (?:keys|choices) are (.*)\.", refusal(f"label: y\n{text}"))
    assert set(listed[1].split(", ")) == set(OFFERS[text])
    assert faults(text)


@pytest.mark.parametrize("rule", DEFINITIONS["node"]["allOf"], ids=NODE["type"]["enum"])
def test_each_type_of_node_takes_the_keys_that_the_loader_allows(refusal, rule):
    kind = rule["if"]["properties"]["type"]["const"]
    texts = {key: f"nodes: {{x: {{type: {kind}, {key}: 2}}}}" for key in node_keys()}
    allowed = {key for key, text in texts.items() if "which has no" not in refusal(text)}
    assert allowed == set(rule["then"]["propertyNames"]["enum"])


def test_every_example_model_is_valid(models):
    found = {path.name: faults(path.read_text(encoding="utf-8")) for path in models.rglob("*.yaml")}
    assert found
    assert found == {name: [] for name in found}


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"estimator": {"name": "laplace", "alpha": "1/3"}, "read": {"missing": ["-", "null"]}},
        {"structure": "tan", "estimator": "bdeu"},
        {"structure": {"name": "kdb", "k": 2}, "estimator": "hierarchical"},
        {"structure": "tan", "discriminative": True},
        {"structure": "auto"},
    ],
    ids=str,
)
def test_a_saved_model_of_every_kind_is_valid(tmp_path, keys):
    bn.save(bn.fit(mixed_table(rows=120), "y", nodes=MIXED_NODES, **keys), tmp_path / "saved.yaml")
    assert faults((tmp_path / "saved.yaml").read_text(encoding="utf-8")) == []


def test_names_and_numbers_that_an_editor_reads_differently_are_valid(refusal):
    text = """
        label: 010
        discriminative: no
        read: {separator: tab, header: yes, sheet: 2, missing: [-999, null]}
        nodes:
          010: {states: [yes, 010, 1.10, null, true], probabilities: [1/2, 25%, 1e-3, .249, 0], strength: 5}
          age: gaussian
          other:
        checks: [{given: {age: 3, other: [1, 2]}, map: true}]
    """
    assert (refusal(text), faults(text)) == ("", [])


@pytest.mark.parametrize(
    "text",
    [
        "format: 5",
        "discriminative: perhaps",
        "structure: {name: kdb, k: -1}",
        "estimator: {name: laplace, alpha: 0}",
        "read: {separator: ab}",
        "nodes: [a, b]",
        "nodes: {x: {bins: 1}}",
        "nodes: {x: {strength: 3}}",
        "nodes: {x: {probabilities: {a: -0.5, b: 1.5}}}",
        "nodes: {x: {probabilities: {a: half, b: half}}}",
        "nodes: {x: {normal: {mean: 1}}}",
    ],
)
def test_the_schema_and_the_loader_both_refuse_a_wrong_value(refusal, text):
    assert refusal(text if "nodes" in text else f"label: y\n{text}")
    assert faults(text)
