"""What a fit does where its user has said nothing."""

import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnclassify as bn
from bnclassify.errors import DataWarning, DefinitionError
from bnclassify.model import network_of
from bnclassify.network.tables.smoothing import Default
from tests.examples import ENGINES, assert_same_tables


@pytest.fixture
def random():
    return np.random.default_rng(0)


def chance(model, evidence, state):
    return model.query(evidence, engine="compiled")[state]


def edges(model):
    return {(parent, name) for name, node in network_of(model).nodes.items() for parent in node.parents}


def loans(random, rows=10_000):
    """1.8% are bad. Two good rows have the job `diver`."""
    bad = np.arange(rows) % 500 < 9
    job = np.where(random.random(rows) < np.where(bad, 0.7, 0.3), "temp", "clerk").astype(object)
    job[[20, 21]] = "diver"
    debt = random.normal(bad * 2.0).round(3)
    return pd.DataFrame({"y": np.where(bad, "bad", "good"), "job": job, "debt": debt})


UNSEEN = {"job": {"states": ["clerk", "temp", "diver", "pilot"]}, "debt": {"special": ["NO_FILE"]}}


@pytest.mark.parametrize("structure", ["naive_bayes", "tan"])
def test_a_state_that_few_rows_or_none_have_is_no_evidence_for_a_rare_label(random, structure):
    rows = loans(random)
    model = bn.fit(rows, "y", nodes=UNSEEN, structure=structure)
    for evidence in ({"job": "pilot"}, {"debt": "NO_FILE"}):
        assert chance(model, evidence, "bad") == approx(0.018, abs=0.002)
    assert 0.008 < chance(model, {"job": "diver"}, "bad") < 0.02
    assert chance(model, {"job": "temp"}, "bad") == approx(
        (rows.y[rows.job == "temp"] == "bad").mean(), rel=0.05
    )


def test_a_named_estimator_holds_however_rare_a_label_is(random, reloaded):
    rows = loans(random)
    model = bn.update(reloaded(bn.fit(rows[:5000], "y", nodes=UNSEEN, estimator="k2")), rows[5000:])
    bad, good = 181 / 184, 9821 / 9824  # (rows + 1) × 1 / (rows + 4 states)
    assert chance(model, {"job": "pilot"}, "bad") == approx(bad / (bad + good))


@pytest.mark.parametrize(
    ("common", "rare", "tables"), [(80, 20, "k2"), (81, 20, "k2, hierarchical"), (90, 9, "k2")]
)
def test_smoothing_backs_off_from_100_rows_where_a_label_is_over_four_times_as_common(common, rare, tables):
    rows = {"y": ["p", "p", "q", "q"], "x": ["a", "b", "a", "b"], "n": [common - 5, 5, 3, rare - 3]}
    assert bn.fit(rows, "y", weight="n").query(engine="compiled").estimator == tables


def test_the_default_smoothing_follows_the_counts_through_update_forget_and_merge(random, reloaded):
    rows = loans(random, 2000)[["y", "job"]]
    few, rest, whole = rows[:30], rows[30:], bn.fit(rows, "y")
    first, second = reloaded(bn.fit(few, "y")), reloaded(bn.fit(rest, "y"))
    assert whole == bn.update(first, rest) == bn.merge(first, second) == bn.merge(second, first)
    assert bn.forget(whole, rest) == first


def test_the_default_smoothing_is_saved_verified_and_open_to_another_estimator(random, reloaded, tmp_path):
    rows = loans(random, 1000)
    model = bn.fit(rows, "y", structure="tan")
    assert_same_tables(reloaded(model), model)
    assert bn.verify(model, data=rows).passed
    first, second = (model.query({"job": "diver"}, engine=engine)["bad"] for engine in ENGINES)
    assert first == approx(second)
    path = tmp_path / "saved.yaml"
    path.write_text(path.read_text().replace("estimator: default", "estimator: mle"))
    assert chance(bn.load(path), {"job": "diver"}, "bad") == 0


def test_the_verifier_notices_a_wrong_floor(random, monkeypatch):
    monkeypatch.setattr(Default, "FLOOR_ROWS", 3)
    assert not bn.verify(bn.fit(loans(random, 1000), "y")).passed


def test_a_tuned_model_of_a_rare_label_is_verified(random):
    assert bn.verify(bn.fit(loans(random, 1000), "y", structure="tan", discriminative=True)).passed


def test_a_model_that_names_k2_merges_with_a_default_one_as_k2(random):
    rows = loans(random, 1000)[["y", "job"]]
    named, default = bn.fit(rows[:500], "y", estimator="k2"), bn.fit(rows[500:], "y")
    assert bn.merge(named, default) == bn.merge(default, named) == bn.fit(rows, "y", estimator="k2")


def withheld(random, rows=600):
    y = random.random(rows) < 0.5
    gaps = {"told": random.random(rows) < np.where(y, 0.5, 0.1), "idle": np.arange(rows) % 4 == 0}
    cells = {name: np.where(gap, None, random.choice(["a", "b"], rows)) for name, gap in gaps.items()}
    return pd.DataFrame(cells).assign(y=y)


@pytest.mark.filterwarnings("ignore:no path joins idle to")
@pytest.mark.parametrize("structure", ["naive_bayes", "tan", "kdb", "search"])
def test_gaps_that_tell_are_a_state_under_every_structure(random, structure):
    rows = withheld(random)
    model = bn.fit(rows, "y", structure=structure)
    assert (model.states("told"), model.states("idle")) == (("a", "b", "(missing)"), ("a", "b"))
    assert chance(model, {"told": None}, True) == approx(rows.y[rows.told.isna()].mean(), abs=0.01)


@pytest.mark.parametrize("keys", [{"em": True}, {"nodes": {"told": {"missing": "unknown"}}}])
def test_gaps_stay_gaps_under_em_and_where_the_user_says_so(random, keys):
    assert bn.fit(withheld(random), "y", **keys).states("told") == ("a", "b")


def test_large_survey_weights_do_not_make_every_gap_tell(random):
    rows = withheld(random).assign(w=random.uniform(500, 1500, 600))
    assert bn.fit(rows, "y", weight="w").states("idle") == ("a", "b")


def test_in_a_merge_a_gap_is_a_state_if_either_model_has_it_so(random):
    rows = withheld(random)
    few, rest = bn.fit(rows[:12], "y"), bn.fit(rows[12:], "y")
    assert rows.told[:12].isna().any()
    assert few.states("told") == ("a", "b")
    assert bn.merge(few, rest) == bn.merge(rest, few) == bn.fit(rows, "y")


def test_counts_take_their_order_once_there_are_three_whichever_way_they_come(reloaded):
    early = pd.DataFrame({"late": [0, 1] * 20, "y": ["good"] * 39 + ["bad"]})
    later = pd.DataFrame({"late": [1, 2, 3, 3] * 10, "y": ["good", "bad", "bad", "bad"] * 10})
    a, b = reloaded(bn.fit(early, "y")), bn.fit(later, "y")
    whole = bn.fit(pd.concat([early, later]), "y")
    assert whole == bn.merge(a, b) == bn.merge(b, a) == bn.update(a, later)
    assert bn.forget(whole, later) == a
    bad, good = 32 * 21 / 35, 50 * 1 / 53
    with pytest.warns(DataWarning, match="late=4 as 3"):
        assert bn.merge(a, b).predict_proba({"late": [4]})["bad"][0] == approx(bad / (bad + good))
    codes = {"late": "categorical"}
    grown = bn.update(reloaded(bn.fit(early, "y", nodes=codes)), later)
    assert grown == bn.fit(pd.concat([early, later]), "y", nodes=codes) != whole


TWO = {"y": ["p", "q"], "x": ["a", "b"], "v": [1, 1], "w": [1, 1]}
COSTS = [{"act": {"p": cost, "q": 0}, "wait": {"p": 0, "q": 1}} for cost in (1, 2)]


@pytest.mark.parametrize(
    ("ours", "theirs", "named"),
    [
        ({"read": {"missing": ["-"]}}, {}, "`missing`"),
        ({"weight": "v"}, {"weight": "w"}, "the weight is"),
        ({"costs": COSTS[0]}, {"costs": COSTS[1]}, "`costs`"),
        ({"nodes": {"x": {"unit": "$"}}}, {"nodes": {"x": {"unit": "€"}}}, "the unit"),
    ],
)
def test_a_merge_names_the_setting_in_which_the_models_differ(ours, theirs, named):
    a, b = (bn.fit(TWO, "y", features=["x"], **keys) for keys in (ours, theirs))
    for pair in ((a, b), (b, a)):
        with pytest.raises(DefinitionError, match=named):
            bn.merge(*pair)


def test_a_merge_keeps_the_costs_and_the_weight_that_only_one_model_has():
    a, b = bn.fit(TWO, "y", features=["x"], costs=COSTS[0]), bn.fit(TWO, "y", features=["x"], weight="w")
    twice = {name: cells * 2 for name, cells in TWO.items()}
    assert bn.merge(a, b) == bn.merge(b, a) == bn.fit(twice, "y", features=["x"], costs=COSTS[0], weight="w")


def test_a_special_word_is_found_however_few_of_its_rows_the_sample_has(random, monkeypatch):
    monkeypatch.setattr("bnclassify.learning.training_rows.SAMPLE_ROWS", 300)
    rows = loans(random, 6000).astype({"debt": str})
    rows.loc[rows.index[rows.y == "bad"][:60], "debt"] = "NO_FILE"
    model = bn.fit(rows, "y", estimator="mle", features=["debt"])
    assert chance(model, {"debt": "NO_FILE"}, "bad") == 1
    assert bn.verify(model, data=rows).passed


def flights(random, rows=2000):
    y = random.random(rows) < 0.4
    return pd.DataFrame({"y": y, "hint": np.where(random.random(rows) < 0.3 + 0.4 * y, "u", "v")})


def names(random, rows):
    parts = ["".join(random.choice(list("abcdefghij"), 5)).title() for _ in range(900)]
    return [" ".join(random.choice(parts, 3)) for _ in range(rows)]


NOISE = {
    "names": names,
    "aircraft": lambda random, rows: [f"N{number}X" for number in random.integers(100, 600, rows)],
    "clients": lambda random, rows: 10**8 + random.choice(9 * 10**8, rows, replace=False),
}


@pytest.mark.parametrize("kind", NOISE)
def test_rare_values_that_say_nothing_are_left_out_unless_they_are_named(random, kind):
    rows = flights(random).assign(who=NOISE[kind](random, 2000))
    with pytest.warns(DataWarning, match="who left out: .* (nothing of rows left out|predict nothing)"):
        assert bn.fit(rows, "y").features == ("hint",)
    assert bn.fit(rows, "y", features=["hint", "who"]).features == ("hint", "who")
    too_few = 99 if kind == "clients" else 999
    assert bn.fit(rows[:too_few], "y", estimator="k2").features == ("hint", "who")


def test_rare_values_and_overconfident_words_that_do_tell_stay(random):
    rows = flights(random)
    rows["town"] = [f"T{number}x" for number in random.integers(0, 300, 2000) + 200 * rows.y]
    mood = np.where(random.random(2000) < 0.35 + 0.3 * rows.y, "good fine nice ", "poor weak dull ")
    rows["review"] = [one * 8 + name for one, name in zip(mood, names(random, 2000), strict=True)]
    assert bn.fit(rows, "y").features == ("hint", "town", "review")


def test_set_phrases_are_states_and_not_messages(random):
    rows, phrases = flights(random, 4000), np.array(names(random, 300))
    rows["charge"] = phrases[random.integers(0, 200, 4000) + 100 * rows.y]
    assert set(bn.fit(rows, "y").states("charge")) == set(rows.charge)


def test_a_column_that_is_another_under_other_names_counts_once(random):
    rows = flights(random, 100)
    rows["heat"] = random.normal(rows.y * 30.0, 1)
    rows["light"] = random.normal(rows.y * 30.0, 1)  # with the same two bins, but another measurement
    both = rows.assign(code=rows.hint.map({"u": 7, "v": 3}), kelvin=rows.heat + 273)
    with pytest.warns(DataWarning, match=r"code \(as hint\), kelvin \(as heat\) left out"):
        assert_same_tables(bn.fit(both, "y"), bn.fit(rows, "y"))
    with pytest.warns(DataWarning, match=r"hint \(as code\)"):
        assert "code" in bn.fit(both, "y", nodes={"code": {}}).features
    assert len(bn.fit(both[:99], "y").features) == 5


def crossed(random, rows=2000):
    u, v = random.normal(size=(2, rows))
    return pd.DataFrame({"u": u, "v": v, "noise": random.normal(size=rows), "y": u * v > 0})


@pytest.mark.filterwarnings("ignore:no path joins noise to")
@pytest.mark.parametrize(
    "keys",
    [
        {"structure": "tan"},
        {"structure": "kdb"},
        {"structure": "search"},
        {"nodes": {"v": {"parents": ["y", "u"]}}},
    ],
)
def test_numbers_that_matter_only_together_keep_their_bins(random, keys):
    model = bn.fit(crossed(random), "y", **keys)
    assert chance(model, {"u": 1, "v": 1}, True) > 0.95 > 0.05 > chance(model, {"u": 1, "v": -1}, True)
    assert model.states("noise") == ("any",)


def test_tan_says_to_bin_its_gaussian_features(random):
    with pytest.warns(DataWarning, match="this is Naive Bayes.* bin u, v "):
        bn.fit(
            crossed(random, 50),
            "y",
            structure="tan",
            nodes={"u": "gaussian", "v": "gaussian"},
            ignore="noise",
        )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("keys", [{}, {"em": True}])
def test_search_finds_a_chain_through_blanked_cells(seed, keys):
    random = np.random.default_rng(seed)
    flips = random.random((20_000, 3)) < [0.5, 0.1, 0.1]
    rows = pd.DataFrame(flips.cumsum(axis=1) % 2, columns=list("abc")).mask(random.random((20_000, 3)) < 0.4)
    found = edges(bn.fit(rows, structure="search", **keys))
    assert {frozenset(edge) for edge in found} == {frozenset("ab"), frozenset("bc")}
    assert found != {("a", "b"), ("c", "b")}


def test_search_gives_the_same_graph_with_the_columns_reversed(models):
    rows = bn.load(models / "flu.yaml").sample(2000, seed=0)
    assert edges(bn.fit(rows, structure="search")) == edges(bn.fit(rows.iloc[:, ::-1], structure="search"))


def test_fit_ends_with_an_account_in_place_of_warnings(random, run, tmp_path):
    rows = flights(random, 500)
    rows = rows.assign(
        **{"Row ID": range(500), "again": rows.hint + "x", "paid out": np.where(rows.y, "in", "out")}
    )
    rows.to_csv(tmp_path / "rows.csv", index=False)
    said = run("fit", tmp_path / "rows.csv", "--label", "y", "-o", tmp_path / "m.yaml")
    _, identifier, copy, giveaway, _, loss = said.out.splitlines()
    assert said.err == ""
    assert "--type 'Row ID'=categorical" in identifier
    assert copy.startswith("again (as hint) left out")
    assert giveaway.startswith("paid out alone gives y away")
    assert giveaway.endswith("(--ignore 'paid out').")
    assert loss.startswith("Log loss 0.00")
    assert giveaway in run("describe", tmp_path / "m.yaml").out


def test_the_account_names_the_scorecard_where_the_model_does_worse_than_the_shares(random, run, tmp_path):
    rows = flights(random, 1000)
    echoes = {f"echo{at}": rows.hint.mask(random.random(1000) < 0.03, "w") for at in range(12)}
    rows.assign(**echoes).to_csv(tmp_path / "rows.csv", index=False)
    options = ("--label", "y", "--estimator", "k2", "--json")
    said = run("fit", tmp_path / "rows.csv", *options, "-o", tmp_path / "m.yaml")
    facts, share = json.loads(said.out), rows.y.mean()
    assert facts["baseline_log_loss"] == approx(
        -share * np.log(share) - (1 - share) * np.log(1 - share), abs=0.01
    )
    assert facts["log_loss"] > 2
    assert facts["remarks"][-1].endswith("try --structure scorecard.")


def test_a_hidden_label_is_not_said_to_have_one_value(random):
    rows = pd.DataFrame({"u": random.normal(size=200) + np.arange(200) % 2 * 9}).assign(v=lambda f: f.u > 4)
    model = bn.fit(rows, "kind", nodes={"kind": {"hidden": True, "states": ["a", "b"]}})
    assert chance(model, {}, "a") == approx(0.5, abs=0.05)


def test_a_number_is_unseen_on_an_ordered_node_that_has_only_gaps():
    model = bn.fit(
        {"y": ["p", "p", "q"], "n": [None] * 3}, "y", nodes={"n": {"ordered": True, "missing": "state"}}
    )
    with pytest.warns(DataWarning, match="never saw"):
        assert model.predict_proba({"n": [3]})["p"][0] == approx(3 / 5)
    database = sqlite3.connect(":memory:").executescript("CREATE TABLE t AS SELECT 3 AS n")
    assert database.execute(bn.to_sql(model, "t", "sqlite")).fetchone()[2] == approx(3 / 5)


def test_effects_count_the_rows_of_a_finding_whose_parent_has_gaps():
    rows = pd.DataFrame({"y": ["p", "q"] * 100, "x": ["a"] * 100 + ["b"] * 100})
    rows["up"] = np.where(np.arange(200) % 100 < 10, "u", None)
    found = bn.effects(bn.fit(rows, "y", nodes={"x": {"parents": ["y", "up"]}})).to_frame()
    assert found[found.node == "x"].rows.tolist() == [100, 100]


def test_titanic_with_defaults(shared_data):
    with pytest.warns(DataWarning, match=r"class \(as pclass\)"):
        model = bn.fit(shared_data / "raw/titanic.csv", "survived")
    assert chance(model, {"age": 3}, 1) > 0.5
    decks = bn.effects(model, towards=1).to_frame().query("node == 'deck'")
    assert ((decks.rate > 342 / 891) == (decks.weight > 0)).all()


def test_an_applicant_without_a_debt_ratio_gets_the_rate_of_such_applicants(shared_data):
    rows = pd.read_csv(path := shared_data / "practice/hmeq.csv.gz")
    label = rows.columns[-1]
    model = bn.fit(path, label)
    assert chance(model, {"DEBTINC": None}, 1) == approx(rows[label][rows.DEBTINC.isna()].mean(), abs=0.01)


@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
def test_the_charges_of_compas_are_states(shared_data):
    path = shared_data / "practice/compas.csv.gz"
    model = bn.fit(path, pd.read_csv(path, nrows=1).columns[-1], estimator="k2")
    assert "Battery" in model.states("c_charge_desc")


def test_search_on_asia_does_not_depend_on_the_order_of_the_columns(shared_data):
    rows = bn.load(shared_data / "networks/asia.bif.gz").sample(5000, seed=0)
    assert edges(bn.fit(rows, structure="search")) == edges(bn.fit(rows.iloc[:, ::-1], structure="search"))


def test_the_baseline_of_a_tuned_fit_is_the_labels_shares_whatever_its_prior(random, run, tmp_path):
    is_rare = random.random(3000) < 0.1
    amounts = np.where(is_rare, random.normal(8, 1, 3000), random.lognormal(0, 1, 3000))
    hints = np.where(random.random(3000) < 0.8, is_rare, ~is_rare)
    rows = pd.DataFrame({"amount": amounts, "hint": hints, "y": is_rare})
    rows.to_csv(table := tmp_path / "rows.csv", index=False)
    options = ("--structure", "scorecard", "--type", "amount=gaussian", "--json")
    facts = json.loads(run("fit", table, "--label", "y", "-o", tmp_path / "m.yaml", *options).out)
    held_out = np.random.default_rng(0).choice(3000, 3000, replace=False)[::5]  # the first of five folds
    share = np.delete(is_rare, held_out).mean()
    expected = -np.log(np.where(is_rare[held_out], share, 1 - share)).mean()
    assert facts["baseline_log_loss"] == approx(expected, abs=1e-3)
