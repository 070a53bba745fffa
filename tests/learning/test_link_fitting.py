"""Noisy nodes that learn their links."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import bnclassify as bn
from bnclassify.model import network_of
from tests.network.gates import BINARY, causes, link, noisy_or

TRUE = {"E": BINARY | {"noisy_or": {"C0": {"yes": 0.8}, "C1": {"yes": 0.3}}, "leak": 0.1}}
ROWS = bn.load({"nodes": causes(2, 0.4) | TRUE}).sample(400, seed=1).astype(object)
LISTED = {"E": {"noisy_or": ["C0", "C1"]}}


def links(model, name="E"):
    table = network_of(model).variables[name].links
    return table.shares[table.acts, 0].tolist()


def optimum(rows, hits, misses):
    """The links and the leak of most posterior density, by a general optimiser."""
    present = np.column_stack([rows["C0"] == "yes", rows["C1"] == "yes", np.ones(len(rows))])

    def loss(shares):
        quiet = present @ np.log1p(-shares)
        fit = np.where(rows["E"] == "yes", np.log(-np.expm1(quiet)), quiet).sum()
        return -fit - np.sum(hits * np.log(shares) + misses * np.log1p(-shares))

    return minimize(loss, [0.5] * 3, bounds=[(1e-9, 1 - 1e-9)] * 3, tol=1e-14).x


@pytest.mark.parametrize(("estimator", "more"), [("mle", 0), (None, 1)])
@pytest.mark.parametrize("em", [None, True])
def test_listed_causes_get_the_links_of_a_general_optimiser(estimator, more, em, reloaded):
    model = bn.fit(ROWS, "E", nodes=LISTED, estimator=estimator, em=em)
    assert model.states("E") == ("yes", "no")
    assert links(model) == pytest.approx(optimum(ROWS, more, more), abs=2e-4)
    assert reloaded(model) == model
    assert bn.verify(model, ROWS).passed


def test_strength_acts_on_the_links(reloaded):
    model = bn.update(bn.load({"nodes": causes(2, 0.4) | TRUE}), ROWS, strength=50)
    prior = np.array([0.8, 0.3, 0.1])
    assert links(model) == pytest.approx(optimum(ROWS, 50 * prior, 50 * (1 - prior)), abs=1e-5)
    assert reloaded(model) == model == bn.load({"strength": 50, "nodes": causes(2, 0.4) | TRUE}, data=ROWS)


def test_a_link_that_was_written_as_sure_gives_way_to_rows():
    sure = {"E": BINARY | {"noisy_or": {"C0": {"yes": 1}, "C1": {"yes": 1}}, "strength": 2}}
    model = bn.load({"nodes": causes(2) | sure}, data=ROWS)
    assert links(model) == pytest.approx(optimum(ROWS, np.array([2, 2, 0]), np.array([0, 0, 2])), abs=1e-5)


def test_more_rows_move_the_links_nearly_as_one_fit_would_and_cannot_be_forgotten():
    first, second = (bn.fit(part, "E", nodes=LISTED) for part in (ROWS[:200], ROWS[200:]))
    for model in (bn.update(first, ROWS[200:]), bn.merge(first, second)):
        assert links(model) == pytest.approx(
            optimum(ROWS, 1, 1), abs=0.05
        )  # the first half alone is 0.11 off
        assert bn.verify(model, ROWS).passed
    assert not bn.verify(first, ROWS).passed
    with pytest.raises(bn.DefinitionError, match="taken back"):
        bn.forget(first, ROWS[:10])


def test_forty_links_are_found_again_in_a_sample():
    model = bn.edit(noisy_or(40), {name: {"probabilities": 0.05} for name in causes(40)})
    rows = model.sample(20_000, seed=0)
    fitted = bn.fit(rows, structure=model)
    assert links(fitted) == pytest.approx([*map(link, range(40)), 0.01], abs=0.09)


def test_a_noisy_max_learns_each_effect_and_the_mildest_state_is_no_cause():
    effects = {"hot": {"high": 0.6, "low": 0.3}, "warm": {"low": 0.5}}
    nodes = {
        "T": {"probabilities": {"hot": 0.3, "cool": 0.4, "warm": 0.3}},
        "E": {"states": ["high", "low", "none"], "noisy_max": {"T": effects}, "leak": {"high": 0.1}},
    }
    truth = bn.load({"nodes": nodes})
    rows = truth.sample(6000, seed=0)
    model = bn.fit(rows, nodes={"E": {"states": ["high", "low", "none"], "noisy_max": ["T"]}})
    pd.testing.assert_frame_equal(model.cpd("E").sort_index(), truth.cpd("E").sort_index(), atol=0.03)
    assert bn.verify(model, rows).passed


def test_em_learns_from_rows_that_lack_a_cause():
    rows = bn.load({"nodes": causes(2, 0.4) | TRUE}).sample(6000, seed=2).astype(object)
    rows.loc[(rows["E"] == "yes") & (rows.index % 2 == 0), "C0"] = None
    nodes = LISTED | {"C0": {"missing": "unknown"}}
    with pytest.warns(bn.DataWarning, match="links of E use only"):
        biased = bn.fit(rows, "E", nodes=nodes)
    assert links(biased)[0] < 0.72
    model = bn.fit(rows, "E", nodes=nodes, em=True)
    assert links(model) == pytest.approx([0.8, 0.3, 0.1], abs=0.03)
    assert bn.verify(model, rows).passed
    assert any("the leak in E" in str(failure) for failure in bn.verify(model, rows[:5000]).failures)


def test_values_that_do_not_show_the_effect_are_refused():
    with pytest.raises(bn.DataError, match="List its `states`"):
        bn.fit(ROWS.replace({"E": {"yes": "red", "no": "blue"}}), "E", nodes=LISTED)
