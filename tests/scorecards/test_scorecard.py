import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import bnclassify as bn
from bnclassify.model import network_of
from bnclassify.network import additive, normalising
from tests.examples import ENGINES
from tests.scorecards.applicants import loans, log_odds, never_falls, predicted

# A whole row's log-odds of bad are ln(1/4) + 0.5, plus 1 for a low income, plus 2 for being late.
CARD = """
label: y
positive: bad
points: {score: 500, odds: 4, pdo: 10}
estimator: mle
nodes:
  y: {states: [good, bad], counts: [80, 20], terms: {bias: [0, 0.5]}}
  income:
    edges: [30]
    monotone: decreasing
    reason: {code: R1, text: Income is too low}
    counts: {good: [20, 60], bad: [10, 10]}
    terms: {weights: {bad: [1, 0]}}
  late:
    states: [no, yes]
    description: Late payments
    parents: [y, income]
    counts: {good: {"<=30": [15, 5], ">30": [55, 5]}, bad: {"<=30": [4, 6], ">30": [6, 4]}}
    terms: {weights: {bad: [0, 2]}, offsets: {"<=30": [0, -0.7], ">30": [0, -2]}}
"""


@pytest.fixture(scope="module")
def model():
    return bn.fit(loans()[0], "y", structure="scorecard")


@pytest.fixture
def card_with(tmp_path):
    def load(old="", new=""):
        (tmp_path / "card.yaml").write_text(CARD.replace(old, new))
        return bn.load(tmp_path / "card.yaml")

    return load


@pytest.mark.parametrize("engine", ENGINES)
def test_a_whole_row_adds_its_terms_and_a_partial_one_is_summed_out(card_with, engine):
    odds = math.exp(0.5) / 4
    whole = card_with().query({"income": 10, "late": "yes"}, engine=engine)
    assert whole["bad"] / whole["good"] == pytest.approx(odds * math.exp(3))
    late = math.exp(-0.7)  # against 1 for not late
    part = card_with().query({"income": 10}, engine=engine)
    assert part["bad"] / part["good"] == pytest.approx(odds * math.e * (1 + late * math.exp(2)) / (1 + late))


def test_the_card_of_naive_bayes_has_the_textbook_weights_points_and_information():
    frame = pd.DataFrame(
        {"y": ["bad"] * 10 + ["good"] * 40, "x": list("aaaaaabbbb") + list("a" * 10 + "b" * 30)}
    )
    card = bn.scorecard(bn.fit(frame, "y", estimator="mle"))
    lines, factor = card.to_frame(), 20 / math.log(2)
    assert list(lines) == ["node", "state", "rows", "rate", "weight", "error", "points"]
    assert (lines.rows.tolist(), lines.rate.tolist()) == ([16, 34], [6 / 16, 4 / 34])
    assert lines.weight.tolist() == pytest.approx([math.log(0.6 / 0.25), math.log(0.4 / 0.75)])
    assert lines.points.tolist() == [-25, 18]
    assert lines.error[0] == pytest.approx(math.sqrt(1 / 6 - 1 / 10 + 1 / 10 - 1 / 40), rel=0.1)
    assert card.base == round(600 + factor * math.log(4 / 50))
    assert card.information["x"] == pytest.approx(0.35 * math.log(0.6 / 0.25) - 0.35 * math.log(0.4 / 0.75))


@pytest.mark.filterwarnings("ignore:.*never seen")
def test_a_scorecard_comes_near_the_truth_where_naive_bayes_counts_a_twin_twice(model):
    frame, truth = loans(5000, seed=1)
    least = log_loss(frame.y == "bad", truth)
    assert bn.evaluate(model, frame).log_loss < least + 0.012
    assert bn.evaluate(bn.fit(loans()[0], "y"), frame).log_loss > least + 0.02


def test_the_weights_of_a_whole_row_are_the_cards_in_explain_and_reasons(model):
    frame, lines = loans(20, seed=2)[0], bn.scorecard(model).to_frame().set_index(["node", "state"])
    weights = bn.reasons(model, frame)
    assert weights.sum(axis=1).to_numpy() == pytest.approx(log_odds(model, frame))
    assert weights["job"].tolist() == pytest.approx([lines.weight["job", job] for job in frame.job])
    explained = bn.explain(model, frame.iloc[0].drop("y").to_dict(), towards="bad")
    assert {one.feature: one.weight for one in explained.weights} == pytest.approx(
        weights.iloc[0][1:].to_dict()
    )


def test_the_bins_are_few_round_and_well_filled_and_rare_categories_share_a_line(model):
    lines = bn.scorecard(model).to_frame()
    for name in ("income", "age"):
        edges = network_of(model).nodes[name].edges
        assert 2 < len(edges) < 8
        assert all(float(f"{edge:.3g}") == edge for edge in edges)
        assert lines.rows[lines.node == name].min() >= 0.02 * 3000
    assert lines.weight[lines.node == "job"].nunique() <= 6
    assert lines.rows[lines.node == "job"].sum() == 3000


def test_a_direction_holds_unless_the_data_reject_it(model):
    nodes, frame = network_of(model).nodes, loans(50)[0]
    assert [nodes[name].monotone for name in ("income", "late", "age")] == [
        "decreasing",
        "increasing",
        "auto",
    ]
    assert never_falls(model, frame, "late", range(5))
    assert not never_falls(model, frame, "age", [20, 50, 80])


@pytest.mark.filterwarnings("ignore:.*never seen")
@pytest.mark.parametrize("structure", ["scorecard", "tan", pytest.param("auto", marks=pytest.mark.slow)])
def test_a_written_direction_holds_against_the_data_and_after_more_rows(structure, reloaded):
    frame, more = loans(900)[0], loans(300, seed=3)[0].assign(late=lambda rows: 5 - rows.late, job="new")
    nodes = {"age": {"monotone": "increasing"}, "late": {"monotone": "increasing"}}
    model = bn.fit(frame, "y", structure=structure, discriminative=True, nodes=nodes)
    updated = reloaded(bn.update(model, more))
    for one in (model, updated, bn.forget(updated, frame[:400]), bn.merge(updated, model)):
        assert never_falls(one, frame[:60], "age", range(18, 81, 4))
        assert never_falls(one, frame[:60], "late", range(8))
    assert bn.verify(updated).passed


def test_a_direction_is_about_the_positive_label():
    frame = loans(900)[0]
    model = bn.fit(
        frame, "y", structure="scorecard", positive="good", nodes={"income": {"monotone": "increasing"}}
    )
    assert never_falls(model, frame[:20], "income", [9e4, 3e4, 1e4])
    assert (
        bn.scorecard(model).positive
        == bn.effects(model).towards
        == bn.evaluate(model, frame).positive
        == "good"
    )


def test_max_features_keeps_the_strongest_and_one_twin_takes_over():
    frame, truth = loans()
    with pytest.warns(bn.DataWarning, match="left out: not among the strongest"):
        model = bn.fit(frame, "y", structure={"name": "scorecard", "max_features": 4, "max_bins": 5})
    assert set(model.features) - {"income", "twin"} == {"late", "age", "job"}
    assert len(model.states("age")) <= 5
    assert bn.evaluate(model, frame).log_loss < log_loss(frame.y == "bad", truth) + 0.015


def test_the_errors_are_the_spread_of_the_weights_over_other_samples():
    def contrast(seed):
        random = np.random.default_rng(seed)
        x = random.integers(2, size=600)
        frame = pd.DataFrame({"x": np.where(x, "a", "b"), "y": random.random(600) < 0.2 + 0.4 * x})
        return bn.scorecard(bn.fit(frame, "y", structure="scorecard")).to_frame().error.sum()

    # Woolf's formula for a log odds ratio. The two weights move in opposite ways, so their errors add.
    assert contrast(0) == pytest.approx(math.sqrt(1 / 60 + 1 / 240 + 1 / 180 + 1 / 120), rel=0.1)


def test_predict_gives_the_score_and_reasons_counted_from_the_best_line(card_with, run, tmp_path):
    rows = pd.DataFrame({"income": [10, 50, 50, 10], "late": ["yes", "yes", "no", None]})
    model, factor = card_with(), 10 / math.log(2)
    card, found = bn.scorecard(model), predicted(run, tmp_path, model, rows, "--reasons", "2")
    points = card.to_frame().set_index(["node", "state"]).points
    assert found.score[0] == card.base + points["income", "<=30"] + points["late", "yes"]
    assert found.score.to_numpy() == pytest.approx(
        500 - factor * (log_odds(model, rows) + math.log(4)), abs=1.5
    )
    assert found.score[3] == round(500 - factor * (log_odds(model, rows)[3] + math.log(4)))
    assert found.reason_1_code.fillna("").tolist() == ["late", "late", "", "R1"]
    assert found.loc[0, ["reason_1", "reason_1_text", "reason_2_text"]].tolist() == [
        "late: yes",
        "Late payments",
        "Income is too low",
    ]
    assert found.loc[0, ["reason_1_points", "reason_2_points"]].tolist() == pytest.approx(
        [2 * factor, factor], abs=1
    )
    assert found.reason_2_code[1:].isna().all()


def test_nodes_that_share_a_code_are_one_reason(card_with, run, tmp_path):
    model = card_with("description: Late payments", "reason: {code: R1}")
    (row,) = predicted(
        run, tmp_path, model, pd.DataFrame({"income": [10], "late": "yes"}), "--reasons", "2"
    ).itertuples()
    assert (row.reason_1_code, row.reason_1_text) == ("R1", "Income is too low")
    assert row.reason_1_points == pytest.approx(30 / math.log(2), abs=2)
    assert pd.isna(row.reason_2_code)


def test_the_command_prints_the_card_and_writes_a_workbook_and_a_picture(model, run, tmp_path):
    bn.save(model, path := tmp_path / "model.yaml")
    card = bn.scorecard(model)
    assert f"{card.base} points" in run("scorecard", path).out
    assert run("scorecard", path, "-o", tmp_path / "card.xlsx").code == 0
    assert pd.read_excel(tmp_path / "card.xlsx").points.tolist() == [card.base, *card.to_frame().points]
    assert "credible interval" in bn.draw(card).svg


def test_the_flags_reach_the_fit(run, tmp_path):
    loans(400)[0].to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--label", "y", "--discriminative", "--positive", "good", "--monotone", "age=decreasing"]
    assert run("fit", tmp_path / "rows.csv", *flags, "-o", tmp_path / "m.yaml").code == 0
    network = network_of(bn.load(tmp_path / "m.yaml"))
    assert (network.positive, network.nodes["age"].monotone, network.points.pdo) == ("good", "decreasing", 20)
    assert run("evaluate", tmp_path / "rows.csv", *flags, "--folds", "2").code == 0


def failed_routes(model):
    return {failure.route for failure in bn.verify(model).failures}


def test_verify_proves_the_card_and_catches_a_weight_that_breaks_its_direction(card_with):
    routes = bn.verify(card_with()).to_frame()
    assert routes.failed.sum() == 0
    assert {"additivity, for every row", "monotonicity, for every row", "points"} <= set(routes.index)
    assert failed_routes(card_with("bad: [1, 0]", "bad: [1, 1.001]")) == {"monotonicity, for every row"}


def test_verify_catches_an_interaction_that_breaks_a_direction_in_one_corner(card_with, tmp_path):
    text = CARD.replace("points:", "#").replace(
        "offsets:", 'interactions: {bad: {">30": [0, 1.5]}}, offsets:'
    )
    (tmp_path / "m.yaml").write_text(text)
    assert failed_routes(bn.load(tmp_path / "m.yaml")) == {"monotonicity, for every row"}


def test_verify_catches_faults_planted_in_the_folding_the_weights_and_the_points(card_with, monkeypatch):
    with monkeypatch.context() as patch:
        honest = normalising.align
        patch.setattr(normalising, "align", lambda values, *axes: honest(values * 1.0001, *axes))
        assert "compiled engine" in failed_routes(card_with())
    with monkeypatch.context() as patch:
        weights = additive.card_weights
        patch.setattr(
            "bnclassify.scorecards.card.card_weights",
            lambda *given: (weights(*given)[0] + 1e-6, weights(*given)[1]),
        )
        assert failed_routes(card_with()) == {"additivity, for every row"}
    monkeypatch.setattr(additive.Points, "of_weight", lambda self, weight: -15.5 * np.asarray(weight))
    assert failed_routes(card_with()) == {"points"}


@pytest.mark.filterwarnings("ignore:no path joins late")
def test_an_intervention_leaves_the_other_tables_as_they_were(card_with, reloaded):
    done = reloaded(bn.intervene(card_with(), {"late": "no"}))
    for name in ("y", "income"):
        assert done.cpd(name).to_numpy() == pytest.approx(card_with().cpd(name).to_numpy())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"nodes": {"late": {"monotone": "increasing"}}}, "needs a tuned model"),
        ({"structure": "scorecard", "nodes": {"job": {"monotone": "increasing"}}}, "not numbers in order"),
        ({"structure": "scorecard", "positive": "bda"}, "no state of y. The states are bad, good"),
        ({"structure": "scorecard", "discriminative": False}, "cannot be false"),
        ({"structure": "scorecard", "em": True}, "Choose one"),
        ({"structure": {"name": "scorecard", "min_bin_share": 5}}, "Write 2% as 0.02"),
        ({"structure": "tan", "points": {"pdo": 40}}, "this is none: the weight of"),
    ],
)
def test_keys_that_cannot_hold_are_refused(keywords, message):
    with pytest.raises(bn.DefinitionError, match=message):
        bn.fit(loans(200)[0], "y", **keywords)


def test_a_model_that_is_not_additive_has_no_card_and_terms_need_a_host(card_with):
    with pytest.raises(bn.DefinitionError, match="no scorecard: its label has 3 states"):
        bn.scorecard(bn.fit(pd.DataFrame({"y": list("abc"), "x": list("uvu")}), "y"))
    with pytest.raises(bn.DefinitionError, match="late cannot have these `terms`"):
        card_with("terms: {weights: {bad: [1, 0]}}", "")


def test_numbers_that_are_held_as_text_keep_their_order():
    card = bn.scorecard(
        bn.loads("""
        label: C
        positive: q
        nodes:
          C: {states: [p, q], counts: [6, 6], terms: {bias: [0, 0]}}
          X:
            states: ['1', '2', '3']
            ordered: true
            counts: {p: [1, 4, 1], q: [3, 1, 2]}
            terms: {weights: {q: [1, -1, 1]}}
        """)
    )
    assert [line.text for line in card.lines["X"]] == ["1", "2", "3"]


@pytest.mark.parametrize("points", [", points: {pdo: 20}", ""])
def test_a_gap_or_a_special_value_does_not_get_the_words_for_a_high_value(run, tmp_path, points):
    model = bn.loads(f"""{{label: y, positive: bad{points}, nodes: {{
        y: {{probabilities: {{good: 0.8, bad: 0.2}}}},
        debt: {{
            type: binned, edges: [40], special: [-1], missing: state, reason: {{code: R1, text: Debt is high}},
            probabilities: {{good: [0.7, 0.1, 0.1, 0.1], bad: [0.1, 0.3, 0.3, 0.3]}}}}}}}}""")
    rows = pd.DataFrame({"debt": [50, None, -1, 10], "case": list("abcd")})
    scored = predicted(run, tmp_path, model, rows, "--reasons", 1)
    assert scored["reason_1_text"].fillna("").tolist() == [
        "Debt is high",
        "debt is missing",
        "debt is -1",
        "",
    ]
    assert scored["reason_1_code"].fillna("").tolist() == ["R1", "R1", "R1", ""]
