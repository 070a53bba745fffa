"""One number is the probability of the first of two states, which an author may not expect."""

import warnings

import pytest

import bnclassify as bn
from bnclassify.errors import DataWarning

CAUSE = "  A: {states: [yes, no], probabilities: 0.5}\n"


@pytest.fixture
def load(tmp_path):
    def load(nodes):
        (path := tmp_path / "model.yaml").write_text(f"nodes:\n{nodes}\n", encoding="utf-8")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            model = bn.load(path)
            bn.save(model, tmp_path / "saved.yaml")
            bn.load(tmp_path / "saved.yaml")
        return model, [str(one.message) for one in caught]

    return load


@pytest.mark.parametrize(
    "states",
    [
        *("negative, positive", "f, t", "N, Y", "neg, pos", "off, on", "Normal, Abnormal", "healthy, ill"),
        *("ok, faulty", "not ill, ill", "not_spam, spam", "NonSmoker, Smoker", "no rain, wet"),
    ],
)
def test_a_first_state_that_says_nothing_happened_gets_the_number_and_one_warning(states, load):
    first, second = states.split(", ")
    model, [message] = load(f"  T: {{states: [{states}], probabilities: 0.001}}")
    assert f"0.001 is the probability of {first}." in message
    assert f"{{{second}: 0.001, {first}: rest}}" in message
    assert model.query(target="T")[second] == pytest.approx(0.999)


@pytest.mark.parametrize(
    "table",
    [
        "parents: [A], probabilities: {yes: 0.9, no: 0.2}",
        "rules: [{if: {A: yes}, then: 0.9}, {else: 0.2}]",
        "noisy_or: {A: {yes: 0.875}}, leak: 0.2",
    ],
)
def test_a_node_with_parents_gets_one_warning(table, load):
    model, [message] = load(f"{CAUSE}  T: {{states: [neg, pos], {table}}}")
    assert "neg" in message
    assert model.query(target="T")["neg"] == pytest.approx((0.9 + 0.2) / 2)


@pytest.mark.parametrize(
    "states",
    ["yes, no", "positive, negative", "male, female", "f, m", "north, south", "not ok, ok", "ill, not ill"],
)
def test_other_states_get_no_warning(states, load):
    assert load(f"  T: {{states: [{states}], probabilities: 0.001}}")[1] == []


def test_a_row_that_gives_both_numbers_and_the_shipped_models_get_no_warning(load, models):
    assert load("  T: {states: [neg, pos], probabilities: [0.999, 0.001]}")[1] == []
    with warnings.catch_warnings(action="error", category=DataWarning):
        for path in models.glob("*.yaml"):
            bn.load(path)
