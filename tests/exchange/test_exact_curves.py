"""An export that would take an exact number for its bin refuses, and the way round that it names works."""

import sqlite3

import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import truncnorm

import bnclassify as bn

AGE = "label: Ill\nnodes:\n  Age: {type: binned, normal: {mean: 55, sd: 12%s}, edges: [40, 50, 60]}\n"
LOGISTIC = AGE % "" + "  Ill: {states: [yes, no], logistic: {intercept: -6, Age: 0.08}}"
RULES = '  Ill: {states: [yes, no], rules: [{if: {Age: ">50"}, then: 0.4}, {else: 0.1}]}'
DENSITY = """
label: Ill
nodes:
  Ill: {states: [yes, no], probabilities: 0.1}
  Age: {type: binned, normal: {mean: {intercept: 50, Ill: {yes: 9}}, sd: 12}}
"""


def scored_by_sql(model, age):
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE people AS SELECT {age} AS Age")
    try:
        return pd.read_sql(bn.to_sql(model, "people", "sqlite"), database)["p_yes"].item()
    finally:
        database.close()


@pytest.mark.parametrize(
    "text", [LOGISTIC, DENSITY, AGE % ", min: 0" + RULES], ids=["slope", "density", "cut"]
)
@pytest.mark.parametrize("export", ["SQL", "ONNX", "PMML"])
def test_an_export_names_the_node_whose_number_it_cannot_take(text, export, tmp_path):
    if export == "ONNX":
        pytest.importorskip("onnx")
    model = bn.loads(text)
    with pytest.raises(bn.Error, match=f"{export} cannot take the numbers of Age exactly.*binned.xmlbif"):
        bn.to_sql(model, "people") if export == "SQL" else bn.save(model, tmp_path / f"m.{export.lower()}")


def test_a_curve_that_only_rules_read_is_exported():
    assert scored_by_sql(bn.loads(AGE % "" + RULES), 50.5) == pytest.approx(0.4)


@pytest.mark.parametrize("suffix", ["xmlbif", "bif", "net", "xdsl"])
def test_another_tools_file_gives_the_binned_model_which_is_exported(suffix, tmp_path):
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        bn.save(bn.loads(LOGISTIC), path := tmp_path / f"binned.{suffix}")
    assert "the curves of Age, without which a number counts as its bin" in str(caught[-1].message)
    binned, wanted = bn.load(path), expit(-6 + 0.08 * truncnorm.mean(5 / 12, float("inf"), 55, 12))
    assert binned.query({"Age": 120}, engine="compiled")["yes"] == pytest.approx(wanted)
    assert scored_by_sql(binned, 61) == pytest.approx(wanted)
