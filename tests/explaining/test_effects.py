import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnclassify as bn
from bnclassify.errors import holding_warnings
from tests.examples import mixed_table


@pytest.fixture(scope="module")
def tennis(models):
    return bn.fit(models / "data" / "play_tennis.csv", "play")


def test_a_state_has_its_rows_their_rate_and_its_weight(tennis):
    found = bn.effects(tennis).to_frame()
    assert found.columns.tolist() == ["node", "state", "rows", "rate", "weight"]
    assert found["node"].iloc[-1] == "temperature"
    # Of 5 sunny days 3 had no play. There are 5 days with none and 9 with some.
    sunny = found.set_index("state").loc["sunny"]
    assert sunny.iloc[1:].tolist() == pytest.approx([5, 3 / 5, math.log((4 / 8) / (3 / 12))])


def test_naive_bayes_is_a_scorecard(tennis, models):
    effects, rows = bn.effects(tennis, "yes"), pd.read_csv(models / "data" / "play_tennis.csv")
    points = effects.to_frame().astype({"state": str}).set_index(["node", "state"])["weight"]
    shares = tennis.predict_proba(rows)
    for index, row in rows.iterrows():
        total = effects.prior + sum(points[name, str(row[name])] for name in tennis.features)
        assert total == pytest.approx(math.log(shares["yes"][index] / shares["no"][index]))


@pytest.mark.parametrize("keys", [{"structure": "tan"}, {"structure": "tan", "discriminative": True}, {}])
def test_a_weight_is_what_that_finding_alone_does_to_a_query(keys):
    with holding_warnings():
        model = bn.fit(mixed_table(), "y", nodes={"height": "gaussian", "note": "text"}, **keys)
    effects = bn.effects(model)

    def log_odds(evidence):
        share = model.query(evidence, engine="compiled")[effects.towards]
        return math.log(share / (1 - share))

    for node, state, _, _, weight in effects.to_frame().itertuples(index=False):
        assert weight == pytest.approx(log_odds({node: state}) - log_odds({}), abs=1e-8)
    assert ("credible interval" in bn.draw(effects).svg) == ("discriminative" not in keys)


def test_text_gives_its_most_telling_words_each_way():
    words = " ".join(f"word{at}" for at in range(50))
    rows = {"y": ["spam", "ham", "ham"], "note": [f"prize prize {words}", f"lunch lunch {words}", "lunch"]}
    found = bn.effects(bn.fit(rows, "y", nodes={"note": "text"})).to_frame()
    assert found.iloc[[0, -1]][["state", "rows", "rate"]].to_numpy().tolist() == [
        ["prize", 2, 1],
        ["lunch", 3, 0],
    ]
    assert len(found) == 11


def test_the_band_of_a_weight_is_that_of_a_ratio_of_two_betas(tennis):
    effects = bn.effects(tennis)
    outlook = next(effect for effect in effects.features if effect.node.name == "outlook")
    ratios = stats.beta(4, 4).rvs(100_000, 1) / stats.beta(3, 9).rvs(100_000, 2)
    band = effects.band(outlook, 0.9)[:, outlook.states.index("sunny")]
    np.testing.assert_allclose(band, np.quantile(np.log(ratios), [0.05, 0.95]), atol=0.1)


def test_describe_leads_with_the_effects_and_keeps_the_tables_for_a_flag(run, tmp_path):
    random = np.random.default_rng(0)
    bn.save(
        bn.fit(pd.DataFrame(random.choice(list("abc"), (200, 60))).add_prefix("x"), "x0", estimator="k2"),
        tmp_path / "m.yaml",
    )
    short = run("describe", tmp_path / "m.yaml", "--plot", tmp_path / "e.svg").out
    assert short.splitlines()[2].startswith("Each finding's own weight")
    assert len(short.splitlines()) < 75
    assert "the strongest 12 of 59" in (tmp_path / "e.svg").read_text()
    assert "P(x59 | x0)" in run("describe", tmp_path / "m.yaml", "--tables").out
    fields = json.loads(run("describe", tmp_path / "m.yaml", "--json").out)
    assert (len(fields["tables"]), len(fields["effects"]["states"])) == (60, 59 * 3)
