"""Decisions and utilities: against hand arithmetic, pyAgrum and a sum over every world."""

import json
import math
import pickle
import warnings

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import bnclassify as bn
from tests.explaining.random_diagrams import random_diagram

CLINIC = """
nodes:
  Ill: {states: [yes, no], probabilities: 0.1, fault: yes}
  Test: {states: [pos, neg], parents: [Ill], probabilities: {yes: 0.9, no: 0.2}}
  Treat: {decision: [yes, no], parents: [Test]}
  Well: {states: [yes, no], parents: [Ill, Treat], probabilities: {yes: {yes: 0.8, no: 0.2}, no: {yes: 1, no: 1}}}
utilities:
  Health: {parents: [Ill, Treat], values: {yes: {yes: -20, no: -100}, no: {yes: -5, no: 0}}}
"""
SEEDS = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def clinic():
    return bn.loads(CLINIC, label="Ill")


@pytest.fixture(scope="module")
def oil(models):
    return bn.load(models / "textbook" / "oil_wildcatter.yaml")


def test_two_hundred_diagrams_have_the_expected_utility_that_pyagrum_gives():
    agreed = []
    for seed in range(220):
        diagram = random_diagram(seed)
        found, theirs = bn.decide(diagram.model()).expected_utility, diagram.best_by_pyagrum()
        if abs(found - theirs) <= 1e-9:
            agreed.append(len(diagram.decisions))
        else:  # pyAgrum 3.3.1 misses the best policy of a few diagrams that have several decisions
            assert theirs < found == pytest.approx(diagram.best_by_every_world(), abs=1e-9, rel=0), seed
    assert (len(agreed) >= 200, set(agreed)) == (True, {1, 2, 3})


@given(SEEDS)
def test_with_evidence_each_expected_utility_is_that_of_a_sum_over_every_world(seed):
    diagram = random_diagram(seed, most_chances=4)
    evidence = diagram.some_evidence(seed)
    found = bn.decide(diagram.model(), evidence)
    assert found.expected_utility == pytest.approx(diagram.best_by_every_world(evidence), abs=1e-9)
    for action, worth in found.expected_utilities.items():
        assert worth == pytest.approx(diagram.best_by_every_world(evidence | {found.node: action}), abs=1e-9)
    if found.action is not None:
        assert found.expected_utilities[found.action] == pytest.approx(found.expected_utility, abs=1e-9)


@given(SEEDS)
def test_the_value_of_information_is_the_gain_from_seeing_the_node_first(seed):
    diagram = random_diagram(seed, most_chances=4)
    questions = bn.next_questions(diagram.model()).questions
    assert {one.feature for one in questions} == diagram.tables.keys() - diagram.below(diagram.decisions)
    for one in questions:
        gain = diagram.best_by_every_world(peeked=[one.feature]) - diagram.best_by_every_world()
        assert one.saving == pytest.approx(gain, abs=1e-9)


def test_a_decision_waits_for_its_parent_and_then_has_an_action(clinic):
    waiting = bn.decide(clinic)
    # 0.09 × -20 + 0.18 × -5 if positive, and 0.01 × -100 if negative.
    assert (waiting.action, waiting.awaited, waiting.expected_utility) == (
        None,
        ("Test",),
        pytest.approx(-3.7),
    )
    assert waiting.expected_utilities == pytest.approx({"yes": -6.5, "no": -10})
    assert waiting.policy["Treat"]["action"].to_dict() == {"pos": "yes", "neg": "no"}
    assert waiting.to_frame()["regret"].tolist() == pytest.approx([2.8, 6.3])
    found = bn.decide(clinic, {"Test": "pos"})
    assert (found.action, found.expected_utilities) == ("yes", pytest.approx({"yes": -10, "no": -100 / 3}))
    assert bn.decide(clinic, {"Test": {"pos": 0.9, "neg": 0.1}}).action is None


def test_a_finding_that_is_no_parent_counts_too(clinic):
    found = bn.decide(clinic, {"Ill": "yes"})
    assert found.policy["Treat"]["action"].tolist() == ["yes", "yes"]
    assert "Whatever is seen, the best action is Treat = yes." in str(found)


@pytest.mark.parametrize("engine", ["elimination", "compiled"])
def test_evidence_on_a_decision_sets_it_and_says_nothing_of_its_parents(clinic, engine):
    assert clinic.query({"Treat": "yes"}, engine=engine)["yes"] == pytest.approx(0.1)
    assert clinic.query({"Treat": "no", "Test": "pos"}, target="Well", engine=engine)["no"] == pytest.approx(
        0.8 / 3
    )
    assert clinic.query({"Test": "pos"}, target="Well", engine=engine)["no"] == pytest.approx(0.2 / 3)
    assert clinic.query(target="Treat", engine=engine)["yes"] == pytest.approx(0.27)
    assert clinic.probability({"Treat": "no", "Test": "pos"}) == pytest.approx(0.27)
    with pytest.raises(bn.EvidenceError, match="Treat is a decision, so it takes one of its actions"):
        clinic.query({"Treat": {"yes": 0.5, "no": 0.5}})


def test_an_outcome_is_news_of_the_best_policy_to_a_query_and_too_late_for_a_decision(clinic, oil):
    # Not well: 0.09 × 0.2 with a positive test, and 0.01 × 0.8 with a negative one.
    assert clinic.query({"Well": "no"}, target="Test")["pos"] == pytest.approx(18 / 26)
    for ask in (bn.decide, bn.next_questions, bn.show_work):
        with pytest.raises(
            bn.EvidenceError, match="Well comes after the decision Treat.*Treat=yes or Treat=no"
        ):
            ask(clinic, {"Well": "no"})
    with pytest.raises(bn.ImpossibleEvidenceError, match="takes its best action, so give Test too"):
        oil.query({"Result": "untested"}, target="Oil")
    with pytest.raises(bn.ImpossibleEvidenceError):
        bn.decide(oil, {"Test": "no", "Result": "closed"})


def test_a_policy_has_a_row_for_each_setting_that_can_happen(oil):
    assert bn.decide(oil).policy["Drill"]["action"].to_dict() == {
        ("yes", "diffuse"): "no",
        ("yes", "open"): "yes",
        ("yes", "closed"): "yes",
        ("no", "untested"): "yes",
    }
    done = bn.decide(oil, {"Test": "no", "Drill": "yes"})
    assert (done.node, done.action, done.expected_utility) == (None, None, pytest.approx(20))


MEMORY = """
nodes:
  Coin: {states: [h, t], probabilities: 0.5}
  First: {decision: [go], parents: [Coin]}
  Step: {states: [a, b], parents: [First], probabilities: {go: 0.5}}
  Guess: {decision: [h, t], parents: [Step]}
utilities:
  Prize: {parents: [Coin, Guess], values: {h: {h: 1, t: 0}, t: {h: 0, t: 1}}}
"""


def test_nothing_known_is_forgotten_even_where_an_intervention_cuts_the_path():
    model = bn.loads(MEMORY)
    assert bn.decide(model).expected_utility == pytest.approx(1)
    assert bn.decide(model, {"First": "go", "Step": "a"}).awaited == ("Coin",)
    for actions in ({"Step": "a"}, {"First": "go"}):
        assert bn.decide(bn.intervene(model, actions)).expected_utility == pytest.approx(1)


def machine(stages, *, is_seen):
    """A machine that may be repaired at each stage, knowing its state or only a noisy sign of it."""
    nodes, utilities = {}, {}
    for at in range(stages):
        wear = {"up": {"fix": 0.9, "run": 0.7}, "down": {"fix": 0.8, "run": 0}}
        before = [f"S{at - 1}", f"A{at - 1}"] if at else []
        nodes[f"S{at}"] = {"states": ["up", "down"], "parents": before, "probabilities": wear if at else 0.9}
        nodes[f"O{at}"] = {
            "states": ["x", "y"],
            "parents": [f"S{at}"],
            "probabilities": {"up": 0.8, "down": 0.3},
        }
        nodes[f"A{at}"] = {"decision": ["fix", "run"], "parents": [f"S{at}" if is_seen else f"O{at}"]}
        values = {"up": {"fix": -2, "run": 0}, "down": {"fix": -7, "run": -5}}
        utilities[f"U{at}"] = {"parents": [f"S{at}", f"A{at}"], "values": values}
    return bn.load({"nodes": nodes, "utilities": utilities})


def test_a_long_chain_is_solved_if_its_past_does_not_matter_and_else_refused():
    ok = bad = 0
    for _ in range(16):  # value iteration
        ok, bad = (
            max(-2 + 0.9 * ok + 0.1 * bad, 0.7 * ok + 0.3 * bad),
            max(-7 + 0.8 * ok + 0.2 * bad, -5 + bad),
        )
    assert bn.decide(machine(16, is_seen=True)).expected_utility == pytest.approx(0.9 * ok + 0.1 * bad)
    with pytest.raises(bn.LimitError, match="the decision A15 depends on .* past the limit"):
        bn.decide(machine(16, is_seen=False))


def test_a_decision_with_many_parents_is_solved_once_they_are_observed():
    sign = {"states": ["pos", "neg"], "parents": ["Ill"], "probabilities": {"yes": 0.6, "no": 0.4}}
    signs = {f"S{at}": sign for at in range(28)}
    nodes = {
        "Ill": {"states": ["yes", "no"], "probabilities": 0.5},
        **signs,
        "Say": {"decision": ["yes", "no"], "parents": list(signs)},
    }
    right = {"parents": ["Ill", "Say"], "values": {"yes": {"yes": 1, "no": 0}, "no": {"yes": 0, "no": 1}}}
    model = bn.load({"nodes": nodes, "utilities": {"Right": right}})
    found = bn.decide(model, {name: "pos" if at < 13 else "neg" for at, name in enumerate(signs)})
    assert (found.action, found.expected_utility) == ("no", pytest.approx(1.5**2 / (1 + 1.5**2)))
    with pytest.raises(bn.LimitError, match="Observe some of those"):
        bn.decide(model)


FEVER = """
label: Ill
nodes:
  Ill: {states: [yes, no], probabilities: 0.5, ask: false}
  Temp: {type: TYPE, cost: 0.1, normal: {yes: {mean: 39, sd: 1}, no: {mean: 37, sd: 1}}}
  Say: {decision: [yes, no]}
utilities:
  Right: {parents: [Ill, Say], values: {yes: {yes: 1, no: 0}, no: {yes: 0, no: 1}}}
"""


@pytest.mark.parametrize("kind", ["gaussian", "binned"])
def test_a_number_is_exact_and_is_worth_what_its_best_threshold_earns(kind):
    model = bn.loads(FEVER.replace("TYPE", kind))
    assert model.parents("Say") == ()  # and not the label
    assert bn.decide(model, {"Temp": 38.01}).expected_utility == pytest.approx(1 / (1 + math.exp(-0.02)))
    (question,) = bn.next_questions(model).questions
    assert (question.saving, question.cost) == (pytest.approx(norm.cdf(1) - 0.5, abs=2e-3), 0.1)


def test_a_policy_by_a_number_is_printed_as_ranges():
    model = bn.edit(
        bn.loads(FEVER.replace("TYPE", "binned, edges: [36, 37, 38, 39, 40]")), {"Say": {"parents": ["Temp"]}}
    )
    assert "  <=38  no    50.0%\n  >38   yes   50.0%" in str(bn.decide(model))
    assert [bn.decide(model, {"Temp": number}).action for number in (37.9, 38.1)] == ["no", "yes"]


def test_default_bins_place_a_threshold_within_a_tenth_of_a_standard_deviation():
    dearer = FEVER.replace("TYPE", "binned").replace("{yes: 0, no: 1}", "{yes: 0, no: 3}")
    model = bn.loads(dearer.replace("decision: [yes, no]", "decision: [yes, no], parents: [Temp]"))
    last_no = bn.decide(model).policy["Say"].query("action == 'no'").index[-1]
    assert float(last_no.split()[-1].rstrip("]")) == pytest.approx(
        38 + math.log(3) / 2, abs=0.1
    )  # where the odds are 3
    assert [
        bn.decide(model, {"Temp": span}).expected_utilities["yes"] > 0.74
        for span in ("38.3..38.4", "38.6..38.7")
    ] == [False, True]
    with pytest.raises(bn.DefinitionError, match="a value for each bin of Temp.*Give it `edges`"):
        bn.loads(dearer + "  Heat: {parents: [Temp], values: {'>38': 1}}")


def test_a_parent_that_is_certain_is_not_waited_for(oil):
    found = bn.decide(oil, {"Test": "no"})
    assert (found.action, found.awaited) == ("yes", ())


def test_values_may_be_lists_and_an_idle_decision_is_pointed_out():
    listed = bn.loads(
        CLINIC.replace("{yes: {yes: -20, no: -100}, no: {yes: -5, no: 0}}", "[[-20, -100], {no: 0, yes: -5}]")
    )
    assert listed == bn.loads(CLINIC)
    idle = bn.edit(listed, {"Health": {"parents": ["Ill"], "values": [1, 0]}})
    assert "No path leads from Treat to a utility" in str(bn.decide(idle, {"Test": "pos"}))


def test_questions_are_ranked_by_their_value_less_their_cost(models):
    umbrella = bn.load(models / "textbook" / "umbrella.yaml")
    dear = bn.edit(umbrella, {"Weather": {"cost": 16}, "Forecast": {"cost": 1}})
    assert bn.next_questions(dear).to_frame().round(9).values.tolist() == [
        ["Forecast", 7, 1, 6],
        ["Weather", 21, 16, 5],
    ]
    too_dear = bn.edit(umbrella, {"Weather": {"ask": False}, "Forecast": {"cost": 7}})
    assert str(bn.next_questions(too_dear)).startswith(
        "No single observation before Umbrella is worth its cost"
    )


def test_a_tie_goes_to_the_first_action_and_is_said():
    model = bn.loads(
        CLINIC.replace("no: {yes: -5, no: 0}", "no: {yes: -80/9, no: 0}").replace(", parents: [Test]}", "}")
    )
    assert str(bn.decide(model)).startswith(
        "Best action: Treat = yes, with an expected utility of -10. It ties with no."
    )


def test_each_row_of_a_table_has_the_answers_of_its_own_query(clinic):
    rows = [
        {"Test": "pos"},
        {"Test": "neg", "Treat": "yes", "Well": "no"},
        {"Test": None, "Treat": None, "Well": "no"},
        {"Test": "pos"},
        {"Treat": "no"},
    ]
    table = pd.DataFrame(rows, index=list("abcde"))
    assert clinic.predict_proba(table)["yes"].tolist() == pytest.approx([1 / 3, 1, 1, 1 / 3, 0.1])
    assert clinic.log_likelihood(table.assign(Ill=None).loc[["a", "e"]]) == pytest.approx(
        -1.3093333
    )  # ln 0.27
    with pytest.warns(bn.DataWarning, match="no decision for 1 row.*Well comes after"):
        decided = bn.decide(clinic, table)
    assert decided["decision"].dropna().to_dict() == {"a": "yes", "d": "yes"}
    assert decided["expected_utility"].dropna().to_dict() == pytest.approx(
        {"a": -10, "b": -20, "d": -10, "e": -10}
    )


def test_a_sample_follows_the_best_policy_and_the_other_tables_are_fitted_from_it(clinic):
    rows = clinic.sample(400, seed=0)
    assert ((rows["Treat"] == "yes") == (rows["Test"] == "pos")).all()
    plan = CLINIC.replace(", probabilities: 0.1", "").replace(", probabilities: {yes: 0.9, no: 0.2}", "")
    fitted = bn.loads(f"estimator: mle\n{plan}", data=rows)
    share = (rows.loc[rows["Test"] == "pos", "Ill"] == "yes").mean()
    assert bn.decide(fitted, {"Test": "pos"}).expected_utilities["no"] == pytest.approx(-100 * share)


def test_a_diagram_is_saved_and_pickled_whole_and_its_utilities_can_be_edited(oil, reloaded):
    assert reloaded(oil) == oil == pickle.loads(pickle.dumps(oil))
    dearer = bn.edit(oil, {"fee": {"values": {"yes": -13, "no": 0}}})
    assert (bn.decide(dearer).action, dearer == oil) == ("no", False)
    assert "utility Fee if yes" in str(bn.compare(oil, dearer))


def test_what_rests_on_a_decision_says_that_it_holds_it(clinic):
    assert "holds Treat" in str(bn.explain(clinic, {"Test": "pos"}, target="Well"))
    assert "holds Treat" in str(bn.sensitivity(clinic, {"Test": "pos"}, target="Well"))
    assert "holds" not in str(bn.explain(clinic, {"Test": "pos", "Treat": "no"}))


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net", "onnx", "pmml"])
def test_a_format_that_cannot_hold_a_decision_names_it(clinic, tmp_path, suffix):
    with pytest.raises(bn.DefinitionError, match="cannot hold the decision Treat"):
        bn.save(clinic, tmp_path / f"clinic.{suffix}")
    assert not list(tmp_path.iterdir())


def test_other_routes_name_it_too(clinic):
    for route in (clinic.to_pgmpy, lambda: bn.to_sql(clinic, "rows"), lambda: bn.spark.predict(clinic, None)):
        with pytest.raises(bn.DefinitionError, match="cannot hold the decision Treat"):
            route()
    with pytest.raises(bn.DefinitionError, match="Treat is a decision"):
        bn.reasons(clinic, {"Test": ["pos"], "Treat": ["no"], "Well": ["no"]}, "yes")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "no: {yes: -5, no: 0}",
            "no: {yes: -5}",
            r":7: the table of Health \| Ill=no has no row for Treat=no",
        ),
        (", no: {yes: -5, no: 0}", "", "the table of Health has no row for Ill=no"),
        ("no: -100", "no: lots", r"the utility Health \| Ill=yes, Treat=no must be a number"),
        (
            "Health: {parents: [Ill, Treat]",
            "Health: {parents: [Ill, Treet]",
            "parent Treet of Health is not a node. Did you mean Treat",
        ),
        ("Health: {parents: [Ill, Treat], ", "Health: {", "names no `parents`"),
        ("Health:", "Well:", "Well is the name of both a node and a utility"),
        (
            "utilities:",
            "  Pay: {decision: [a, b]}\nutilities:",
            "does not say whether (Pay or Treat|Treat or Pay) is decided first",
        ),
        ("utilities:", "label: Ill\ncosts: {a: {yes: 1, no: 0}}\nutilities:", "`costs` and `utilities`"),
        ("decision: [yes, no]", "decision: true", "`decision` lists the actions of Treat"),
        ("decision: [yes, no]", "decision: [yes, no], states: [a, b]", "Remove `states`"),
        ("decision: [yes, no]", "decision: [yes, no], cost: 3", "goes in `utilities`"),
        ("decision: [yes, no]", "decision: [yes, no], probabilities: {pos: 1, neg: 0}", "has both"),
        ("parents: [Test]}", "parents: [Well]}", "form a cycle"),
        ("decision: [yes, no]", "type: decision, states: [yes, no]", "lists its actions under `decision`"),
        ("decision: [yes, no]", "states: [yes, no]", "A decision has `decision` in place of `states`"),
        ("utilities:\n", "", "Move Health under the top-level key `utilities`"),
        ("Health: {parents: [Ill, Treat]", "Health: {parents: [Ill]", "List every parent of Health"),
        ("utilities:", "checks: [{target: Ill, action: yes}]\nutilities:", "this check is about Treat"),
        ("no: -100}", "no: -100,000}", "the comma splits -100,000 in .* Write thousands with no mark"),
        ("no: -100}", "no: '-1,300'}", "not -1,300. Write thousands with no mark"),
        ("utilities:", "utilities:\n  Total: {parents: [Health]}", "Health is a utility, .* need no total"),
        ("fault: yes", "fault: broken", ":2: the fault broken is not a state of Ill"),
        ("fault: yes", "fault: [yes, no]", "every state of Ill is a fault"),
        ("utilities:", "checks: [{given: {Treat: yes}, action: yes}]\nutilities:", "this check has none"),
        ("utilities:", "checks: [{action: maybe}]\nutilities:", "maybe is not a state of Treat"),
    ],
)
def test_a_slip_in_a_diagram_is_named(old, new, message):
    assert old in CLINIC
    with pytest.raises(bn.DefinitionError, match=message):
        bn.loads(CLINIC.lstrip().replace(old, new))


def test_a_decision_needs_a_utility_and_is_joined_to_the_label_by_one():
    with pytest.raises(bn.DefinitionError, match="nothing says which action of Treat is better"):
        bn.loads(CLINIC.partition("utilities")[0])
    with pytest.raises(bn.DefinitionError, match="`expected_utility` needs the model's `utilities`"):
        bn.loads(CLINIC.partition("  Treat")[0] + "checks: [{expected_utility: 1}]")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert bn.loads(FEVER.replace("TYPE", "gaussian")).label == "Ill"


def test_the_work_is_that_of_a_textbook(oil):
    work = bn.show_work(oil)
    assert "EU(Drill=yes) = (-10) + [5/24 × (-70) + 0.375 × 50 + 5/12 × 200] = 77.5" in work
    assert "EU(Test=yes) = 0.41 × (-10) + 0.35 × 160/7 + 0.24 × 77.5 = 22.5" in work
    assert work.index("Decide Drill") < work.index("Decide Test")
    assert "P(soaking | evidence)" in bn.show_work(oil, {"Test": "yes", "Result": "open"}, target="Oil")


def test_the_commands_decide_and_predict(run, written):
    path = written(f"label: Ill{CLINIC}")
    found = json.loads(run("decide", path, "Test=pos", "--json", "--show-work").out)
    assert (found["action"], found["policy"]) == ("yes", {"Treat": [{"Test": "pos", "action": "yes"}]})
    assert "Best: Treat=yes" in found["work"]
    lines = run("predict", path, written("Test,Treat,Well\nneg,,\n", "rows.csv")).out.splitlines()
    assert lines[0].endswith("node,decision,expected_utility")
    assert ",Treat,no,-1.36986" in lines[1]  # 1/73 × -100
    unlabelled = run("predict", written(CLINIC, "plain.yaml"), written("Ill,Test\n,pos\n", "rows.csv"))
    assert (unlabelled.out.splitlines()[1][:19], unlabelled.err) == (",pos,Treat,yes,-10.", "")
    assert "The utility Health" in run("describe", path).out
    assert "Best action: Treat = yes" in run("explain", path, "Test=pos").out
    assert "P(Ill | Test=pos)" in run("query", path, "Test=pos", "--show-work", "--engine", "compiled").out
