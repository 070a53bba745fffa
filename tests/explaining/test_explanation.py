import math
from dataclasses import FrozenInstanceError
from functools import cache
from itertools import permutations
from statistics import fmean

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.factors.factor import Factor
from tests.explaining import brute_force as brute

seeds = st.integers(0, 10**6)


def case(seed, zeros=False):
    nodes = brute.random_network(seed, zeros)
    evidence = brute.random_evidence(nodes, seed)
    assume(brute.posterior(nodes, evidence))
    return nodes, evidence, bn.explain(brute.model_of(nodes), evidence)


def test_socrative_is_explained_as_by_hand(models):
    found = bn.explain(bn.load(models / "socrative.yaml"), {"Socrative": "yes"})
    assert (found.answer, found.against) == ("NoPhone", "Phone")
    assert found.to_frame()["weight"].tolist() == pytest.approx([math.log(7 / 3), math.log(5 / 7)])
    assert found.to_frame()["log_odds"].iloc[-1] == pytest.approx(math.log(35 / 21))
    with pytest.raises(FrozenInstanceError):
        found.answer = "Phone"


@given(seeds)
def test_each_weight_is_the_mean_change_in_log_odds_over_all_orders(seed):
    nodes, evidence, found = case(seed)

    @cache
    def log_odds(names):
        totals = brute.joint(nodes, {name: evidence[name] for name in names})
        return math.log(totals[found.answer] / totals[found.against])

    totals = brute.joint(nodes, evidence)
    assert [found.answer, found.against] == sorted(totals, key=totals.get, reverse=True)[:2]
    assert found.prior == pytest.approx(log_odds(frozenset()), abs=1e-12)
    for name in evidence:
        earlier = [frozenset(order[: order.index(name)]) for order in permutations(evidence)]
        mean = fmean(log_odds(names | {name}) - log_odds(names) for names in earlier)
        assert sum(w.weight for w in found.weights if w.feature == name) == pytest.approx(mean, abs=1e-11)
    assert found.log_odds == pytest.approx(log_odds(frozenset(evidence)), abs=1e-11)


def test_an_earthquake_weighs_against_the_burglary_that_it_explains_away(models):
    found = bn.explain(
        bn.load(models / "burglary.yaml"),
        {"Alarm": "yes", "Earthquake": "yes"},
        target="Burglary",
        towards="yes",
    )
    # Before the alarm it changes nothing, and after it the alarm's likelihood ratio becomes 0.95 / 0.29.
    alarm = (0.002 * 0.95 + 0.998 * 0.94) / (0.002 * 0.29 + 0.998 * 0.001)
    weights = {weight.feature: weight.weight for weight in found.weights}
    assert weights["Earthquake"] == pytest.approx(math.log(0.95 / 0.29 / alarm) / 2)


def test_with_costs_the_flips_are_those_of_the_decision():
    rows = {"good": [0.8, 0.15, 0.05], "bad": [0.3, 0.3, 0.4]}
    nodes = {
        "y": {"probabilities": {"good": 0.95, "bad": 0.05}},
        "late": {"states": ["never", "once", "often"], "probabilities": rows},
    }
    costs = {"accept": {"good": 0, "bad": 10}, "decline": {"good": 1, "bad": 0}}
    found = bn.explain(brute.load({"label": "y", "nodes": nodes, "costs": costs}), {"late": "never"})
    assert (found.answer, found.decision) == ("good", "accept")
    assert [(flip.value, flip.answer) for flip in found.flips] == [("often", "decline"), ("once", "decline")]
    assert found.flips[0].probability == pytest.approx(0.0475 / 0.0675)
    assert "flips the decision (accept)" in repr(found)


@given(seeds)
def test_the_weights_add_up_even_with_zeros_in_the_tables(seed):
    nodes, evidence, found = case(seed, zeros=True)
    assert found.prior + sum(w.weight for w in found.weights) == pytest.approx(found.log_odds, abs=1e-11)
    assert math.isinf(found.log_odds) == (brute.joint(nodes, evidence)[found.against] == 0)
    assert "nan" not in repr(found)


@given(seeds, st.booleans())
def test_the_flips_are_all_the_single_changes_that_give_another_answer(seed, zeros):
    nodes, evidence, found = case(seed, zeros)
    changes = {(name, "unobserved", None): None for name in evidence}
    changes |= {(name, "to", state): state for name in evidence for state in nodes[name].get("states", ())}
    words = evidence.get("t", "").split()
    changes |= {("t", "without", word): " ".join(w for w in words if w != word) for word in words}
    answers = {key: brute.answer(nodes, {**evidence, key[0]: value}) for key, value in changes.items()}
    flips = {(flip.feature, flip.change, flip.value): flip.answer for flip in found.flips}
    for (name, change, value), answer in list(flips.items()):
        if change in ("above", "below"):
            step = 1e-6 if change == "above" else -1e-6
            assert brute.answer(nodes, {**evidence, name: value + step}) == answer
            assert brute.answer(nodes, {**evidence, name: value - step}) == found.answer
            del flips[name, change, value]
    assert flips == {key: answer for key, answer in answers.items() if answer not in (None, found.answer)}


def test_a_number_flips_the_answer_half_way_between_two_like_normals():
    normal = {"p": {"mean": 0, "sd": 1}, "q": {"mean": 5, "sd": 1}}
    model = brute.load(
        {"label": "C", "nodes": {"C": {"probabilities": {"p": 0.5, "q": 0.5}}, "X": {"normal": normal}}}
    )
    assert [str(flip) for flip in bn.explain(model, {"X": 1}).flips] == ["X above 2.5"]


def test_a_message_is_explained_word_by_word(models):
    found = bn.explain(bn.load(models / "spam.yaml"), {"message": "Free free cash, zebra!"})
    assert {str(weight): weight.weight for weight in found.weights} == pytest.approx(
        {
            'message: "free" ×2': 2 * math.log((3 / 26) / (2 / 30)),
            'message: "cash"': math.log((3 / 26) / (1 / 30)),
        }
    )


def test_the_rival_and_the_target_can_be_chosen(models):
    flu = bn.load(models / "flu.yaml")
    assert bn.explain(flu, {"Fever": "high"}, against="none").log_odds == pytest.approx(math.log(10))
    assert bn.explain(flu, {"Illness": "cold"}, target="Cough").log_odds == pytest.approx(math.log(7 / 3))


@pytest.mark.parametrize(("against", "message"), [("flu", "answer itself"), ("colt", "Did you mean cold")])
def test_a_rival_that_is_no_other_state_is_refused(models, against, message):
    with pytest.raises(bn.EvidenceError, match=message):
        bn.explain(bn.load(models / "flu.yaml"), {"Fever": "high"}, against=against)


@pytest.mark.parametrize("analysis", [bn.explain, bn.next_questions, bn.decide, bn.sensitivity])
def test_every_analysis_refuses_what_a_query_would(analysis):
    model = bn.fit({"C": ["p", "q"], "X": ["a", "b"], "Y": ["u", "v"]}, label="C", estimator="mle")
    with pytest.raises(bn.ImpossibleEvidenceError):
        analysis(model, {"X": "a", "Y": "v"})
    with pytest.raises(bn.Error, match="needs a Model"):
        analysis("model.yaml", {})


def test_a_thousand_features_do_not_underflow():
    feature = {"states": ["a", "b"], "probabilities": {"p": [0.002, 0.998], "q": [0.001, 0.999]}}
    features = {f"x{number}": feature for number in range(1000)}
    model = brute.load({"label": "C", "nodes": {"C": {"probabilities": {"p": 0.5, "q": 0.5}}, **features}})
    evidence = dict.fromkeys(features, "a")
    found = bn.explain(model, evidence)
    assert found.to_frame()["log_odds"].iloc[-1] == pytest.approx(1000 * math.log(2))
    assert "976 others" in repr(found)
    assert "p (>99.9%) against q (<0.000001%)" in repr(found)


def test_names_stay_text_in_a_notebook():
    model = bn.fit({"C": ["p", "q"], "<b>x</b>": ["<img src=x>", "b"]}, label="C")
    html = bn.explain(model, {"<b>x</b>": "<img src=x>"})._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt; = &lt;img src=x&gt;" in html
    assert "<img" not in html


def sticky_chain(length, label):
    """Each node copies the one before it 9 times in 10."""
    rows = {"a": [0.9, 0.1], "b": [0.1, 0.9]}
    nodes = {"n0": {"probabilities": {"a": 0.5, "b": 0.5}}}
    nodes |= {
        f"n{at}": {"parents": [f"n{at - 1}"], "states": ["a", "b"], "probabilities": rows}
        for at in range(1, length)
    }
    return brute.load({"label": f"n{label}", "nodes": nodes})


@pytest.mark.parametrize("place", [0, 0.5, 1])
def test_the_work_of_explaining_a_chain_grows_about_as_its_length(monkeypatch, place):
    sums, sum_onto = [], Factor.sum_onto
    monkeypatch.setattr(Factor, "sum_onto", lambda *given: sums.append(1) or sum_onto(*given))
    counts = []
    for length in (76, 300):
        label = int(place * length) // 2 * 2
        found = bn.explain(sticky_chain(length + 1, label), {f"n{at}": "a" for at in range(1, length, 2)})
        counts.append(len(sums) - sum(counts))
        neighbours = 2 if place == 0.5 else 1
        assert sum(weight.weight for weight in found.weights) == pytest.approx(neighbours * math.log(9))
    assert counts[1] < 5.5 * counts[0]  # four times the nodes would take 16 times the sums, were it quadratic


def test_the_weight_of_a_number_far_from_every_mean_is_still_the_log_odds():
    normals = {"p": {"mean": 0, "sd": 1}, "q": {"mean": 1, "sd": 1}}
    model = brute.load(
        {"label": "C", "nodes": {"C": {"probabilities": {"p": 0.5, "q": 0.5}}, "X": {"normal": normals}}}
    )
    with pytest.warns(bn.DataWarning, match="standard deviations") as caught:
        found = bn.explain(model, {"X": 1e17})
    assert (found.answer, found.weights[0].weight, found.log_odds) == (
        "q",
        pytest.approx(1e17),
        pytest.approx(1e17),
    )
    assert found.flips[0].value == pytest.approx(0.5)
    assert len(caught) == 1


def test_many_findings_on_a_tree_add_up_when_one_is_soft():
    evidence = {f"n{at}": "a" for at in range(2, 9)} | {"n1": {"a": 0.5, "b": 1}}
    found = bn.explain(sticky_chain(9, 0), evidence)
    # With n2 = a, the likelihoods of n1 are 0.45 and 0.1.
    assert sum(weight.weight for weight in found.weights) == pytest.approx(math.log(0.415 / 0.135))
