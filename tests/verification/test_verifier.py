"""The verifier must be able to fail: each test plants a fault in one route, and sees it caught there."""

import ast
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from bnclassify.explaining import shapley
from bnclassify.factors import batch_elimination, lookups
from bnclassify.factors.bucket_elimination import max_out
from bnclassify.factors.factor import scope_of
from bnclassify.inference import pgmpy_network
from bnclassify.model import compiled_engine, network_of
from bnclassify.network.nodes import Binned, Gaussian
from bnclassify.verification import by_hand
from bnclassify.verification.by_hand.exact_amounts import Amount
from bnclassify.verification.by_hand.node_twins import CategoricalTwin
from tests.examples import MIXED_NODES, D, RandomNetwork, hand_written, mixed_table, table

ROWS = table("p,a,u p,a,u p,b,u q,b,v q,a,v p,a,v q,a,u q,a,u p,b,v p,b,v p,b,v")
NODES = {"Y": {"parents": ["C", "X"]}}
FAULTS = {
    "swapped states": lambda name, cpd: cpd[..., ::-1] if name == "X" else cpd,
    "transposed parents": lambda name, cpd: cpd.transpose(1, 0, 2) if name == "Y" else cpd,
    "wrong smoothing": lambda name, cpd: compiled_engine(
        bn.fit(ROWS, "C", nodes=NODES, estimator="bdeu")
    ).table(name),
    "a dropped prior": lambda name, cpd: np.full(2, 0.5) if name == "C" else cpd,
}
each_fault = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)


OTHER_QUESTIONS = frozenset({"probability", "marginals", "joint", "most_probable", "intervene"})


def failed_routes(model, data=None, ignoring=OTHER_QUESTIONS):
    report = bn.verify(model, data)
    assert report.passed == (not report.failures)
    return {failure.route for failure in report.failures} - ignoring


@pytest.mark.slow
def test_every_example_model_has_checks_and_passes(models):
    for path in models.rglob("*.yaml"):
        report = bn.verify(bn.load(path))
        assert report.passed, report
        assert report.to_frame().loc["the file's checks", "compared"] > 0


def test_a_small_model_is_covered_by_every_pattern():
    report = bn.verify(bn.fit(ROWS, "C", nodes=NODES), ROWS)
    assert report.passed
    assert "all 9 evidence patterns" in report.covered  # each of two features is a, b or unobserved
    assert report.max_error < 1e-12
    assert not report.not_covered


def test_a_large_model_is_sampled_and_says_so():
    model = RandomNetwork(1, nodes=11, zeros=0.2).model
    report = bn.verify(model)
    assert report.passed
    assert "the rest of" in report.not_covered[0]
    assert repr(report) == repr(bn.verify(model))


@each_fault
def test_a_fault_in_the_pgmpy_network_is_caught(monkeypatch, fault):
    fitted = pgmpy_network._fitted_by_pgmpy
    monkeypatch.setattr(
        pgmpy_network, "_fitted_by_pgmpy", lambda node, *rest: fault(node.name, fitted(node, *rest))
    )
    assert failed_routes(bn.fit(ROWS, "C", nodes=NODES)) == {"variable elimination", "pgmpy's tables"}


@each_fault
def test_a_fault_in_the_compiled_tables_is_caught(fault):
    model = bn.fit(ROWS, "C", nodes=NODES)
    for name, node in network_of(model).nodes.items():
        node.__dict__["probabilities"] = fault(name, node.probabilities)
    assert failed_routes(model) - {"explain", "reasons"} == {
        "compiled engine",
        "predict_proba",
        "compiled tables",
    }


@each_fault
def test_a_fault_in_the_calculation_by_hand_is_caught(monkeypatch, fault):
    model = bn.fit(ROWS, "C", nodes=NODES)
    tables = {name: fault(name, compiled_engine(model).table(name)) for name in "CXY"}
    monkeypatch.setattr(
        CategoricalTwin, "factor", lambda node, at, state: Amount(Fraction(tables[node.name][at][state]))
    )
    assert failed_routes(model) >= {"variable elimination", "compiled engine", "predict_proba"}


def test_maximising_over_a_missing_cell_is_caught(monkeypatch):
    def maximised(factors, kept):
        (name,) = set(scope_of(factors)) - set(kept)
        return max_out(factors, name)

    monkeypatch.setattr(batch_elimination, "sum_of_product", maximised)
    assert failed_routes(bn.fit(ROWS, "C", nodes=NODES)) == {"predict_proba", "reasons"}


@pytest.mark.parametrize("features", [3, 7])
def test_weights_that_add_up_but_go_to_the_wrong_findings_are_caught(monkeypatch, features):
    rows = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (40, features + 1))).add_prefix("x")
    model, weigh = bn.fit(rows, "x0", structure="tan"), shapley.Shapley.weigh
    assert failed_routes(model) == set()

    def misplaced(self, cases, found):
        weigh(self, cases, found)
        found[:] = found[::-1] if cases.seen.sum() == features else found

    monkeypatch.setattr(shapley.Shapley, "weigh", misplaced)
    assert failed_routes(model) == {"explain", "reasons"}


def test_a_fault_that_leaves_the_posteriors_alone_is_caught_by_the_log_joints(monkeypatch):
    add_up = lookups.Lookups.add_up
    monkeypatch.setattr(lookups.Lookups, "add_up", lambda *arguments: add_up(*arguments) + 1e-8)
    assert failed_routes(bn.fit(D, "C")) == {"predict_proba"}


def test_faults_in_densities_and_bins_are_caught(monkeypatch, models):
    with monkeypatch.context() as patch:
        patch.setattr(Gaussian, "parameters", property(lambda node: (node.mean, node.sd)))
        assert "compiled engine" in failed_routes(bn.load(models / "golf.yaml"))
    monkeypatch.setattr(
        Binned, "bins_of", lambda node, x: np.where(np.isnan(x), -1, np.searchsorted(node.edges, x, "right"))
    )
    assert "compiled engine" in failed_routes(bn.load(models / "golf.yaml"))


@pytest.mark.parametrize(
    ("check", "passes"),
    [
        ("posterior: {p: 2/3}", True),
        ("posterior: {p: 666667/1000000}", False),
        ("posterior: {p: 0.667}", True),
        ("posterior: {p: 0.666}", False),
        ("posterior: {p: 66.7%}", True),
        ("posterior: {p: 0.7}", False),  # within half its last digit, but looser than 0.005
        ("posterior: {p: 0.7}, tolerance: 0.05", True),
        ("joint: {p: 0.4, q: 0.2}, likelihood: {q: 1/2}", True),
        ("joint: {p: 0.2, q: 0.4}", False),
        ("map: p, ml: p", True),
        ("ml: q", False),
        ("target: Y, posterior: {u: 2/3}", True),
    ],
)
def test_a_hand_value_must_match_as_closely_as_it_is_written(written, check, passes):
    path = written(f"label: C\nestimator: mle\nchecks:\n  - {{given: {{X: a}}, {check}}}")
    assert failed_routes(bn.load(path, data=D)) == (set() if passes else {"the file's checks"})


def test_a_failure_comes_with_its_place_and_worked_calculation(models, written):
    text = (models / "socrative.yaml").read_text().replace("Phone: 0.21", "Phone: 0.12")
    report = repr(bn.verify(bn.load(written(text))))
    assert report.startswith("FAILED")
    assert "model.yaml:11: the joint of Phone is written as 0.12, but the model gives 0.21" in report
    assert "0.3 × 0.7 = 0.21" in report


@pytest.mark.parametrize("column", ["y", "colour", "count", "flag", "size", "height", "note", "w"])
def test_a_recount_notices_one_changed_cell(column):
    rows = mixed_table(rows=60).assign(w=0.3)
    rows.loc[0] = ["red", 0, True, -1.0, 160.0, "red red", "p", 0.3]
    model = bn.fit(rows, "y", nodes=MIXED_NODES, weight="w")
    changed = rows.copy()
    changed.loc[0, column] = {
        "y": "q",
        "colour": "new",
        "count": 1,
        "flag": False,
        "size": 9.0,
        "height": 160.01,
        "note": "red",
        "w": 0.4,
    }[column]
    assert failed_routes(model, changed) == {"counts, recounted from the data"}
    if column == "y":
        assert failed_routes(model, rows) == set()


def test_the_report_says_what_it_took_on_trust():
    model = bn.fit(D, "C")
    assert "the counts" in bn.verify(model).taken_on_trust[0]
    assert "the counts" not in str(bn.verify(model, D).taken_on_trust)


def test_no_cases_is_never_a_pass():
    report = bn.verify(hand_written({"X": {"normal": {"mean": 0, "sd": 1}}}))
    assert (report.cases, report.passed, bool(report)) == (0, False, False)
    assert not replace(bn.verify(bn.fit(pd.DataFrame({"y": ["p"]}), "y")), cases=0).passed


@pytest.mark.parametrize(
    "path", sorted(Path(by_hand.__file__).parent.glob("*.py")), ids=lambda path: path.stem
)
def test_the_by_hand_modules_import_only_the_standard_library_and_each_other(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in ast.walk(tree) if isinstance(node, ast.Import) for name in node.names}
    assert {
        name.split(".")[0] for name in imported if not name.startswith(by_hand.__name__)
    } <= sys.stdlib_module_names
