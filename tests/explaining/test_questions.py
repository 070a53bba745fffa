import math
import random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.inference import contexts
from tests.explaining import brute_force as brute


def likelihoods(value):
    """Of the states that soft evidence or a list leaves possible."""
    given = dict.fromkeys(value, 1) if isinstance(value, list) else value if isinstance(value, dict) else {}
    return {state: weight for state, weight in given.items() if weight}


def worth(nodes, evidence, name, outcomes, costs):
    table = np.array([list(brute.joint(nodes, {**evidence, name: value}).values()) for value in outcomes])
    if name in evidence:
        table *= np.array([likelihoods(evidence[name]).get(value, 0) for value in outcomes], dtype=float)[
            :, None
        ]
    table /= table.sum()
    independent = np.outer(table.sum(axis=1), table.sum(axis=0))
    bits = sum(p * math.log2(p / q) for p, q in zip(table.flat, independent.flat, strict=True) if p)
    expected = table @ np.array([list(row.values()) for row in costs.values()]).T  # [outcome, action]
    return bits, expected.sum(axis=0).min() - expected.min(axis=1).sum()


def case(seed, zeros):
    nodes = brute.random_network(seed, zeros)
    evidence = brute.random_evidence(nodes, seed)
    assume(brute.posterior(nodes, evidence))
    rng = random.Random(seed)
    costs = {action: {state: rng.uniform(-5, 5) for state in nodes["v1"]["states"]} for action in "xyz"}
    return nodes, evidence, costs


@given(st.integers(0, 10**6), st.booleans())
def test_information_and_saving_are_those_of_the_full_joint(seed, zeros):
    nodes, evidence, costs = case(seed, zeros)
    questions = bn.next_questions(brute.model_of(nodes, costs=costs), evidence).questions
    answered = {name for name, value in evidence.items() if len(likelihoods(value)) < 2}
    assert {question.feature for question in questions} == set(nodes) - answered - {"v1"}
    for question in (question for question in questions if question.feature != "g"):
        outcomes = nodes[question.feature].get("states", brute.WORDS)
        expected = worth(nodes, evidence, question.feature, outcomes, costs)
        assert (question.information, question.saving) == pytest.approx(expected, abs=1e-11)
    savings = [round(question.saving, 8) for question in questions]
    assert savings == sorted(savings, reverse=True)


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_a_number_is_worth_what_a_fine_grid_says(seed):
    nodes, evidence, costs = case(seed, False)
    evidence.pop("g", None)
    found = bn.next_questions(brute.model_of(nodes), evidence, costs).to_frame().set_index("feature")
    bits, saving = worth(nodes, evidence, "g", np.linspace(-16, 16, 321), costs)
    assert found.loc["g", "information"] == pytest.approx(bits, abs=1e-8)
    assert found.loc["g", "saving"] == pytest.approx(saving, abs=1e-3)


def test_taking_a_wide_network_one_node_at_a_time_changes_nothing(monkeypatch):
    model = brute.model_of(brute.random_network(3))
    together = bn.next_questions(model, {"v3": "a"}).to_frame()
    monkeypatch.setattr(contexts, "_QUICK_CELLS", 0)
    monkeypatch.setattr(contexts, "limits", SimpleNamespace(FACTOR_CELLS=0))
    apart = bn.next_questions(model, {"v3": "a"}).to_frame()
    assert apart["information"].tolist() == pytest.approx(together["information"].tolist(), abs=1e-12)


def test_without_costs_the_most_informative_feature_comes_first():
    table = {"C": list("ppqq"), "noise": list("abab"), "copy": list("aabb")}
    model = bn.fit(table, label="C", estimator="mle")
    assert bn.next_questions(model).to_frame().to_dict("list") == {
        "feature": ["copy", "noise"],
        "information": [1.0, 0.0],
    }
    assert "No single question" in repr(bn.next_questions(model, {"copy": "a"}))
    assert "nothing left" in repr(bn.next_questions(model, {"copy": "a", "noise": "b"}))


def questions_with(keys, **top):
    """A coin, and tests of it that are right always (1 bit), 9 times in 10 (0.531 bits), or at random."""
    nodes = {"C": {"probabilities": {"p": 0.5, "q": 0.5}}}
    for name, right in {"useless": 0.5, "sure": 1, "good": 0.9, "also_good": 0.9}.items():
        rows = {"p": [right, 1 - right], "q": [1 - right, right]}
        nodes[name] = {"states": ["a", "b"], "probabilities": rows, **keys.get(name, {})}
    return bn.next_questions(brute.load({"label": "C", "nodes": nodes, **top}))


def test_a_node_that_cannot_be_observed_is_not_asked_about():
    found = questions_with({"sure": {"ask": False}})
    assert [question.feature for question in found.questions] == ["good", "also_good", "useless"]


def test_free_questions_come_first_and_then_the_most_bits_for_the_cost():
    found = questions_with({"sure": {"cost": 4}, "good": {"cost": 2}})
    assert [question.feature for question in found.questions] == ["also_good", "good", "sure", "useless"]
    assert list(found.to_frame()) == ["feature", "information", "cost"]


def test_with_costs_of_actions_questions_rank_by_saving_less_cost():
    costs = {"say p": {"p": 0, "q": 10}, "say q": {"p": 10, "q": 0}}  # the tests save 0, 5, 4 and 4
    found = questions_with({"sure": {"cost": 3}, "good": {"cost": 1}, "also_good": {"cost": 6}}, costs=costs)
    assert [question.feature for question in found.questions] == ["good", "sure", "also_good", "useless"]
    found = questions_with({name: {"cost": 6} for name in ("sure", "good", "also_good")}, costs=costs)
    assert repr(found).startswith("No single question would save as much as it costs.")
    assert "useless" not in repr(found)


def test_a_free_question_that_says_next_to_nothing_follows_the_useful_ones():
    faint = {"probabilities": {"p": [0.55, 0.45], "q": [0.45, 0.55]}}  # 0.007 bits
    found = questions_with(
        {"useless": faint, "sure": {"cost": 4}, "good": {"cost": 2}, "also_good": {"cost": 3}}
    )
    assert [question.feature for question in found.questions] == ["good", "sure", "also_good", "useless"]
