"""A printed number keeps the digits that its reader needs."""

import pytest

import bnclassify as bn
from bnclassify.explaining.description import describe
from tests.examples import hand_written

NODES = {
    "Weather": {"probabilities": {"fair": 0.5, "storm": 0.5}},
    "Pressure": {"normal": {"fair": {"mean": 1013.25, "sd": 0.3}, "storm": {"mean": 1012.75, "sd": 0.3}}},
    "Siren": {
        "states": ["off", "on"],
        "cost": 12500,
        "probabilities": {"fair": [0.99996, "rest"], "storm": [0.2, 0.8]},
    },
}
COSTS = {"sail": {"fair": 0, "storm": 2_500_000}, "stay": {"fair": 2_000_000, "storm": 0}}


@pytest.fixture(scope="module")
def model():
    return hand_written(NODES, "Weather", costs=COSTS)


def test_large_costs_are_written_out(model):
    assert "1,250,000" in repr(bn.decide(model))  # half of 2,500,000
    assert "12,500" in repr(bn.next_questions(model))
    scores = bn.evaluate(model, {"Weather": ["fair", "storm"], "Siren": "off", "Pressure": None})
    assert "Mean cost 1,250,000, against 1,000,000" in repr(scores)


def test_a_table_tells_close_means_apart_and_rounds_no_probability_to_one(model):
    for text in (repr(describe(model, tables=True)), bn.draw(model, detail="tables").svg):
        assert all(number in text for number in ("1,013.25", "1,012.75", "0.99996"))
    assert "mean 1,013.25, sd 0.3" in bn.draw(model, evidence={"Weather": "fair"}).svg


def test_a_mean_that_is_moved_by_half_its_sd_is_seen_to_move(model):
    assert "1,013.1 to 1,013.4" in repr(bn.sensitivity(model, {"Pressure": 1013.1}))
