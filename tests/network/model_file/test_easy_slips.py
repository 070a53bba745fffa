"""Short forms that could be read against their writer's meaning."""

import pytest
from pytest import approx

import bnclassify as bn
from bnclassify.errors import DefinitionError
from tests.examples import hand_written


@pytest.mark.parametrize("states", [["no", "yes"], [False, True], [0, 1], ["Absent", "Present"]])
def test_a_bare_probability_before_a_state_of_absence_asks_for_the_state(states):
    with pytest.raises(DefinitionError, match="Say which state it is for"):
        hand_written({"ill": {"states": states, "probabilities": 0.01}})
    model = hand_written({"ill": {"states": states[::-1], "probabilities": 0.01}})
    assert model.cpd("ill").iloc[0].tolist() == approx([0.01, 0.99])


@pytest.mark.parametrize(
    "keys", [{"missing": "state"}, {"edges": [1, 2], "special": ["refused"]}], ids=["missing", "special"]
)
def test_the_last_written_state_of_a_noisy_node_stays_no_effect(keys, reloaded):
    cause = {"flu": {"yes": {"high": 0.5, "mild": 0.3}}}
    model = hand_written(
        {
            "flu": {"states": ["yes", "no"], "probabilities": 0.1},
            "fever": {"states": ["high", "mild", "none"], "noisy_max": cause, **keys},
        },
        "flu",
    )
    for one in (model, reloaded(model)):
        assert one.cpd("fever").to_numpy().ravel() == approx([0.5, 0.3, 0.2, 0, 0, 0, 1, 0])
    assert bn.verify(model).passed


def test_a_noisy_node_that_was_saved_in_format_2_keeps_its_table(written, reloaded):
    saved = """
    format: 2
    nodes:
      flu: {states: [yes, no], probabilities: 0.1}
      fever: {states: [high, none, (missing)], missing: state, noisy_max: {flu: {yes: {high: 0.5, none: 0.3}}}}
    """
    model = reloaded(bn.load(written(saved)))
    assert model.cpd("fever").to_numpy().ravel() == approx([0.5, 0.3, 0.2, 0, 0, 1])
