"""Every form of table and every question has a twin by hand, which catches a fault planted in it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from bnclassify.inference import asking, intervention
from bnclassify.model import Model, network_of
from bnclassify.network.nodes import BernoulliText, Binned, Categorical, Discrete, Gaussian, Text
from bnclassify.network.tables import noisy
from bnclassify.network.tables.rules import Rules
from bnclassify.tabular.cell_codes import Reading
from bnclassify.tabular.spelling.words import Tokeniser
from bnclassify.verification import question_checks
from tests.examples import mixed_table
from tests.network.model_file.test_short_forms import CAR

SMALL_CAR = "label: Battery\n" + CAR[: CAR.index("  Volts")].replace(
    "Tank: {states", "Tank: {parents: [], states"
)
RECOUNT = {"counts, recounted from the data"}


def failed_routes(model, data=None):
    return {failure.route for failure in bn.verify(model, data).failures}


def changed(model, name, **fields):
    network = network_of(model)
    return Model(network.with_nodes([replace(network.nodes[name], **fields)]))


def wrapped(honest, fault):
    return lambda *arguments: fault(honest(*arguments))


def last_match(table):
    choices = np.full(table.shape, len(table.rules) - 1)
    for position, rule in enumerate(table.rules[:-1]):
        choices[
            np.ix_(
                *(
                    rule.conditions[axis].states if axis in rule.conditions else range(size)
                    for axis, size in enumerate(table.shape)
                )
            )
        ] = position
    return choices


def second_best(found):
    name, state = next(iter(found.states.items()))
    return replace(
        found, states={**found.states, name: {"yes": "no", "no": "yes", "good": "weak"}.get(state, state)}
    )


def ending_in_nan(marginals):
    """The marginals with NaN for the last state of each, unless that state is impossible."""
    logs = {name: dict(posterior.log_joint) for name, posterior in marginals.items()}
    for joint in logs.values():
        state, log = joint.popitem()
        joint[state] = np.nan if log > -np.inf else log
    return {name: SimpleNamespace(log_joint=joint) for name, joint in logs.items()}


WRITTEN_FAULTS = {
    "noisy": (
        noisy,
        "_log_escapes",
        wrapped(noisy._log_escapes, lambda logs: logs * 1.001),
        "compiled tables",
    ),
    "rules": (Rules, "choices", property(last_match), "compiled tables"),
    "probability": (asking, "probability", wrapped(asking.probability, lambda p: p * 1.001), "probability"),
    "marginals": (
        asking,
        "joints_of_each",
        wrapped(
            asking.joints_of_each,
            lambda found: {name: joint._replace(logs=joint.logs[::-1]) for name, joint in found.items()},
        ),
        "marginals",
    ),
    "joint": (
        asking,
        "joint_posterior",
        wrapped(asking.joint_posterior, lambda series: series[::-1]),
        "joint",
    ),
    "marginals that end in NaN": (Model, "marginals", wrapped(Model.marginals, ending_in_nan), "marginals"),
    "most probable": (asking, "most_probable", wrapped(asking.most_probable, second_best), "most_probable"),
    "intervene": (
        question_checks,
        "set_nodes",
        lambda network, actions: intervention.set_nodes(network, {}),
        "intervene",
    ),
}


def test_the_short_forms_pass(written):
    report = bn.verify(bn.load(written(SMALL_CAR)))
    assert report.passed
    assert {route for *_, route in WRITTEN_FAULTS.values()} <= set(report.to_frame().index)


@pytest.mark.parametrize(("owner", "name", "fault", "route"), WRITTEN_FAULTS.values(), ids=WRITTEN_FAULTS)
def test_a_fault_in_a_short_form_or_a_question_is_caught(written, monkeypatch, owner, name, fault, route):
    model = bn.load(written(SMALL_CAR))
    monkeypatch.setattr(owner, name, fault)
    assert route in failed_routes(model)


ROWS = mixed_table(rows=80).assign(size=lambda rows: rows["size"].mask(rows.index % 7 == 0, -999))
FITTED_FAULTS = {
    "bernoulli": ({"note": "bernoulli_text"}, BernoulliText, "_pseudo_counts", 0.5),
    "ngrams": (
        {"note": {"ngrams": 2}},
        Tokeniser,
        "__call__",
        wrapped(Tokeniser.__call__, lambda words: words[:-1]),
    ),
    "stop words": (
        {"note": {"stop_words": ["red"], "ngrams": 2}},
        Text,
        "tokeniser",
        property(lambda node: Tokeniser(ngrams=2)),
    ),
    "ddof": ({"height": {"ddof": 1}}, Gaussian, "_divisor", lambda node, count: np.maximum(count, 1.0)),
    "special": ({"size": {"special": [-999]}}, Binned, "special_numbers", {}),
    "missing": (
        {"colour": {"missing": "state"}},
        Discrete,
        "read",
        lambda node, cells: node.read_states(cells),
    ),
    "ordered": (
        {"count": {}},
        Categorical,
        "with_nearest_states",
        lambda node, reading, cells: (Reading(np.maximum(reading.values, 0)), {}),
    ),
}


@pytest.mark.parametrize(("nodes", "owner", "name", "fault"), FITTED_FAULTS.values(), ids=FITTED_FAULTS)
def test_a_fault_in_fitting_or_reading_a_kind_of_node_is_caught(monkeypatch, nodes, owner, name, fault):
    assert not failed_routes(bn.fit(ROWS, "y", nodes=nodes, features=list(nodes)), ROWS)
    monkeypatch.setattr(owner, name, fault)
    assert failed_routes(bn.fit(ROWS, "y", nodes=nodes, features=list(nodes)), ROWS)


def test_words_that_a_learned_vocabulary_lost_are_caught():
    rows = pd.DataFrame({"m": ["aa bb", "bb cc"], "y": ["p", "q"]})
    learned, declared = ({"m": {"type": "text", "states": states}} for states in (None, ["aa", "bb", "cc"]))
    more = rows.assign(m=rows["m"] + " dd")
    assert failed_routes(bn.fit(rows, "y", nodes=learned), more) == RECOUNT
    assert not failed_routes(bn.fit(rows, "y", nodes=declared), more)


def test_a_mean_is_judged_in_standard_deviations_however_large_it_is():
    rows = pd.DataFrame({"x": 1.7e9 + np.random.default_rng(0).normal(size=40) / 2, "y": ["p", "q"] * 20})
    model = bn.update(bn.fit(rows[:20], "y", nodes={"x": "gaussian"}), rows[20:])
    node = network_of(model).nodes["x"]
    assert not failed_routes(model, rows)
    assert failed_routes(changed(model, "x", mean=node.mean + node.sd / 1000), rows) == RECOUNT
    assert failed_routes(changed(model, "x", sd=node.sd * 1.001), rows) == RECOUNT


@pytest.mark.parametrize("other_weight", [1e-11, 1])
def test_a_count_is_judged_against_the_lightest_row(other_weight):
    rows = pd.DataFrame({"x": list("aabb"), "y": list("pppq"), "w": [1e-11] * 3 + [other_weight]})
    model = bn.fit(rows, "y", weight="w", estimator="mle")
    assert not failed_routes(model, rows)
    assert failed_routes(model, rows.assign(x=list("abbb"))) == RECOUNT


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (pd.array([0.1, 0.7, 0.2, 1.3], dtype="float32[pyarrow]"), "gaussian"),
        (pd.Categorical(np.array([0.1, 0.7, 0.1, 1.3], dtype="float32")), "categorical"),
        (np.array([0.1, 0.7, 0.1, 1.3], dtype="float16"), "categorical"),
        (pd.Categorical(pd.to_timedelta([1, 2, 1, 3], unit="h")), "categorical"),
        (pd.to_timedelta([1, 2, 1, 3], unit="h"), "categorical"),
    ],
)
def test_a_model_passes_on_its_own_table_whatever_the_type_of_a_column(column, kind):
    rows = pd.DataFrame({"x": column, "y": list("ppqq")})
    assert not failed_routes(bn.fit(rows, "y", nodes={"x": kind}), rows)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("probability: 0.004608", "probability: 0.004618"),
        ("hard: 0.196", "hard: 0.169"),
        ("{Intelligence: low, Difficulty: hard}", "{Intelligence: low, Difficulty: easy}"),
        ("{given: {Grade: C}, target", "{do: {Grade: C}, target"),
    ],
)
def test_a_wrong_joint_assignment_or_probability_in_a_check_fails(models, written, old, new):
    text = (models / "textbook" / "student.yaml").read_text(encoding="utf-8")
    assert text.count(old) == 1
    (failure,) = bn.verify(bn.load(written(text.replace(old, new)))).failures
    assert failure.route == "the file's checks"


def test_the_new_checks_are_saved(models, reloaded):
    for name in ("student", "simpson"):
        model = bn.load(models / "textbook" / f"{name}.yaml")
        kept = [
            [replace(check, place="") for check in network_of(one).checks] for one in (model, reloaded(model))
        ]
        assert kept[0] == kept[1]
