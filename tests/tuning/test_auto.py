import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from bnclassify.basics.progress import reporting
from bnclassify.model import network_of
from bnclassify.tuning import feature_relations
from bnclassify.tuning.auto import select
from tests.learning.drawn_tables import echoes, feature_edges, from_tree, parity


@pytest.fixture(autouse=True)
def copies_stay(monkeypatch):
    """These tests are about columns that repeat each other, which a fit would leave out."""
    monkeypatch.setattr("bnclassify.learning.fit_steps.without_useless", lambda template, *_: template)


def with_gaps(rows=1500):
    """The gaps of `a`, on which the others depend, are random. Those of `d` depend on the label."""
    frame, random = from_tree({"a": None, "b": "a", "c": "a", "d": "b"}, rows), np.random.default_rng(1)
    frame["a"] = frame.a.mask(random.random(rows) < 0.2)
    return frame.assign(d=frame.d.mask(random.random(rows) < np.where(frame.y == "a", 0.5, 0.1)))


@pytest.fixture(scope="module")
def model():
    return bn.fit(parity(), "y", structure="auto")


def test_auto_finds_an_interaction_that_naive_bayes_cannot_see(model):
    unseen = parity(2000, seed=1)
    assert frozenset("uv") in feature_edges(model)
    assert (model.predict(unseen) == unseen.y).mean() > 0.93
    assert (bn.fit(parity(), "y").predict(unseen) == unseen.y).mean() < 0.6


@pytest.mark.parametrize("keywords", [{"structure": "auto"}, {"discriminative": True}])
@pytest.mark.parametrize("rows", [pytest.param(90, marks=pytest.mark.slow), 600])
def test_the_order_of_rows_and_columns_does_not_change_the_model(rows, keywords):
    frame = with_gaps(rows).join(parity(rows)[["u", "v"]]).assign(twin=lambda frame: frame.u)
    shuffled = frame.sample(frac=1, random_state=1)[frame.columns[::-1]]
    one, other = (bn.fit(table, "y", **keywords) for table in (frame, shuffled))
    assert list(other.features) == [name for name in shuffled if name in one.features]
    for name in one.nodes:
        pd.testing.assert_frame_equal(one.cpd(name), other.cpd(name))


def test_near_copies_are_joined_and_unrelated_columns_are_not():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1500, 8))).add_prefix("x")
    frame["y"] = frame.x0 + frame.x1 + random.logistic(size=1500) > 0
    frame["again"] = 2 * frame.x0 + random.normal(scale=0.02, size=1500)
    frame["town"] = random.integers(0, 80, 1500).astype(str)
    frame["town"], frame["postcode"] = "t" + frame.town, "p" + frame.town
    edges = feature_edges(bn.fit(frame, "y", structure="auto"))
    # x0 and x1 depend on each other once the label is known, so they may be joined too.
    assert {edge for edge in edges if not edge <= {"x0", "x1", "again"}} == {frozenset(["town", "postcode"])}
    assert frozenset(["x0", "again"]) in edges


def test_one_graph_joins_columns_that_are_related_and_columns_that_act_together():
    frame = parity(1500)
    frame["hint"] = frame.u + np.random.default_rng(1).normal(scale=0.6, size=1500)
    model = bn.fit(frame, "y", structure="auto")
    assert feature_edges(model) >= {frozenset("uv"), frozenset(["u", "hint"])}
    # Given the hint, u has a mean of 1.5 / 1.36 and a variance of 0.36 / 1.36, so it is positive 98 times in 100.
    assert model.query({"hint": 1.5, "v": 1}, engine="compiled")["same"] > 0.9


def test_a_gap_is_a_state_only_where_it_tells_and_a_column_with_other_gaps_has_no_children():
    model = bn.fit(with_gaps(), "y", structure="auto")
    assert [name for name in "abcd" if "(missing)" in model.states(name)] == ["d"]
    assert not network_of(model).children["a"]
    assert len(network_of(model).nodes["a"].parents) > 1
    # 50% of the rows of one label have the gap, and 10% of the other's.
    assert model.query({"d": "(missing)"}, engine="compiled")["a"] == pytest.approx(5 / 6, abs=0.05)


def test_copies_with_the_same_gaps_can_be_joined_since_those_gaps_are_states():
    model = bn.fit(with_gaps().assign(e=lambda frame: frame.a), "y", structure="auto", discriminative=False)
    assert frozenset("ae") in feature_edges(model)
    assert "(missing)" in model.states("a")


def test_a_node_that_says_its_gaps_are_unknown_keeps_them_so():
    model = bn.fit(
        with_gaps(), "y", structure="auto", discriminative=False, nodes={"d": {"missing": "unknown"}}
    )
    assert "(missing)" not in model.states("d")


@pytest.mark.parametrize("discriminative", [None, False])
def test_labels_that_are_about_equally_common_keep_their_shares(discriminative):
    frame = pd.DataFrame({"y": ["p"] * 56 + ["q"] * 44, "x": ["a", "b"] * 50})
    model = bn.fit(frame, "y", structure="auto", discriminative=discriminative)
    assert model.query(engine="compiled")["p"] == pytest.approx(0.56, abs=0.01)


def test_a_label_that_is_a_sum_of_votes_keeps_its_share_with_no_evidence():
    votes = pd.DataFrame(np.random.default_rng(2).integers(2, size=(120, 9)), columns=list("abcdefghi"))
    labels = np.where(votes.sum(axis=1) > 5, "passed", "failed")
    model = bn.fit(votes.assign(y=labels), "y", structure="auto")
    assert abs(model.query()["passed"] - (labels == "passed").mean()) < 0.02
    assert (model.predict(votes) == labels).all()


def test_auto_gives_a_scorecard_where_more_terms_add_nothing():
    frame = from_tree(dict.fromkeys("abcd"), 3000)
    model = bn.fit(frame, "y", structure="auto")
    assert network_of(model).selection.chosen == "a scorecard"
    pd.testing.assert_frame_equal(
        *(
            bn.scorecard(one).to_frame().drop(columns="points")
            for one in (model, bn.fit(frame, "y", structure="scorecard"))
        ),
        atol=0.1,
        rtol=0.1,
    )


def test_auto_is_not_confident_about_noise():
    frame = parity(300).assign(y=np.random.default_rng(5).integers(0, 2, 300))
    shares = bn.fit(frame, "y", structure="auto").predict_proba(parity(1000, seed=2))
    assert -np.log(shares).to_numpy().mean() < np.log(2) + 0.03


@pytest.mark.slow
def test_a_small_wide_table_of_noise_does_about_as_well_as_a_guess():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1150, 30))).add_prefix("x").assign(y=random.random(1150) < 0.1)
    model = bn.fit(frame[:150], "y", structure="auto")
    assert bn.evaluate(model, frame[150:]).log_loss < 0.42  # a guess of one in ten has 0.33


@pytest.mark.slow
def test_a_small_table_of_weak_related_features_does_about_as_well_as_a_guess():
    random = np.random.default_rng(6)
    cause = random.normal(size=1150)
    frame = pd.DataFrame(cause[:, None] + random.normal(size=(1150, 24))).add_prefix("x")
    frame["y"] = cause / 2 + random.logistic(size=1150) > 2
    model = bn.fit(frame[:150], "y", structure="auto")
    assert bn.evaluate(model, frame[150:]).log_loss < 0.46  # a guess of one in eight has 0.38


def test_the_simpler_candidate_wins_a_tie_but_not_a_clear_loss():
    def chosen(loss, share):
        return select({"simple": np.full(9, loss), "complex": np.ones(9)}, np.ones(9), share)

    tie = chosen(1.008, 0.01)
    assert (tie.chosen, tie.log_loss) == ("simple", {"simple": 1.008, "complex": 1.0})
    assert "simplest that ties with the best" in tie.reason
    assert chosen(1.008, 0).chosen == chosen(1.1, 0.01).chosen == "complex"


def test_the_choice_and_its_reason_are_saved_and_described(model, tmp_path, run):
    bn.save(model, tmp_path / "model.yaml")
    selection = network_of(model).selection
    assert network_of(bn.load(tmp_path / "model.yaml")).selection == selection
    described = " ".join(run("describe", tmp_path / "model.yaml").out.split())
    assert f"auto chose {selection.chosen}. {selection.reason}" in described
    assert "no longer frequencies" in described
    assert "no estimate of performance" in described
    assert all(f"{loss:.4f} {name}" in described for name, loss in selection.log_loss.items())


def test_fit_says_what_it_chose_and_which_gaps_are_states(tmp_path, run):
    with_gaps().to_csv(tmp_path / "rows.csv", index=False)
    said = run("fit", tmp_path / "rows.csv", "--label", "y", "--structure", "auto", "-o", tmp_path / "m.yaml")
    choice, _, saved, gaps, *_ = (said.out + said.err).splitlines()
    assert choice.startswith("auto chose ")
    assert gaps == "A gap counts as evidence in d."
    assert saved.startswith("Saved ")


def test_auto_reports_progress():
    seen = []
    with reporting(lambda steps, description, total: seen.append(description) or steps):
        bn.fit(echoes(200), "y", structure="auto", discriminative=True)
    assert {"Comparing models", "Weighing the features"} <= set(seen)


@pytest.mark.parametrize("discriminative", [True, False])
def test_auto_leaves_alone_what_the_user_settled(discriminative):
    nodes = {"u": {"edges": [0]}, "w": {"bins": 3}}
    model = bn.fit(
        parity(200), "y", structure="auto", estimator="bdeu", discriminative=discriminative, nodes=nodes
    )
    assert (list(model.states("u")), len(model.states("w"))) == (["<=0", ">0"], 3)
    assert {node.estimator.name for node in network_of(model).nodes.values()} == {"bdeu"}
    assert network_of(model).is_tuned == discriminative


def test_auto_keeps_its_tables_within_the_budget(model, monkeypatch):
    assert model.size.values > 402
    monkeypatch.setattr(feature_relations, "_MOST_CELLS", 400)
    assert bn.fit(parity(), "y", structure="auto").size.values <= 402  # with the label's two


def test_a_threshold_among_very_many_values_is_found_closely():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(6000)})
    model = bn.fit(frame.assign(y=frame.x > 0.123), "y", structure="auto")
    assert min(abs(edge - 0.123) for edge in network_of(model).nodes["x"].edges) == pytest.approx(
        0, abs=0.001
    )


@pytest.mark.slow
def test_among_many_useless_features_the_reported_loss_holds_on_unseen_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2300, 50))).add_prefix("x")
    frame["y"] = 3 * (frame.x0 + frame.x1) + random.logistic(size=len(frame)) > 0
    model = bn.fit(frame[:300], "y", structure="auto")
    selection = network_of(model).selection
    unseen = bn.evaluate(model, frame[300:]).log_loss
    assert unseen < 0.45  # the truth has about 0.29, and a guess 0.69
    assert selection.log_loss[selection.chosen] == pytest.approx(unseen, abs=0.12)
