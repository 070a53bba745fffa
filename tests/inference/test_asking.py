"""Marginals, joints, most probable states, P(evidence) and interventions, against the full joint table."""

import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.inference import contexts
from tests.examples import ENGINES, MIXED_NODES, RandomNetwork, hand_written, mixed_table


@st.composite
def cases(draw):
    """A network, evidence of every form, the full joint times its likelihoods, and some open nodes."""
    network = RandomNetwork(draw(st.integers(0, 10_000)), zeros=draw(st.sampled_from([0, 0.4])))
    names = draw(st.permutations(network.names))
    evidence, joint = {}, network.joint
    for name in names[: draw(st.integers(0, 4))]:
        states = network.states[name]
        one = st.sampled_from(states)
        likelihoods = st.fixed_dictionaries(dict.fromkeys(states, st.floats(0.01, 5)))
        given = evidence[name] = draw(st.one_of(one, one, st.lists(one, min_size=1), likelihoods))
        vector = [given[state] if isinstance(given, dict) else state in given for state in states]
        joint = joint * np.reshape(vector, [-1 if other == name else 1 for other in network.names])
    still_open = [name for name in network.names if not isinstance(evidence.get(name), str)]
    asked = draw(st.lists(st.sampled_from(still_open), min_size=1, unique=True))

    def over(nodes):
        return np.einsum(joint, range(6), [network.names.index(name) for name in nodes])

    return SimpleNamespace(network=network, evidence=evidence, over=over, open=still_open, asked=asked)


def answer_to(case, question, **keywords):
    """None where the evidence is impossible, which must then be refused."""
    if case.over([]) > 0:
        return question(evidence=case.evidence, **keywords)
    with pytest.raises(bn.ImpossibleEvidenceError, match="= 0|rule out"):
        question(evidence=case.evidence, **keywords)
    return None


@given(cases(), st.booleans(), st.booleans())
def test_marginals_equal_sums_over_the_full_joint_in_one_pass_or_in_parts(case, of_all, in_parts):
    with pytest.MonkeyPatch.context() as patch:
        if in_parts:
            patch.setattr(contexts, "_QUICK_CELLS", 0)
            patch.setattr(contexts, "limits", SimpleNamespace(FACTOR_CELLS=0))
        found = answer_to(case, case.network.model.marginals, nodes=None if of_all else case.asked)
    assert found is None or list(found) == (case.open if of_all else case.asked)
    for name, posterior in (found or {}).items():
        joints, prior = case.over([name]), case.network.joints({}, name)
        assert list(posterior.joint.values()) == approx(joints, rel=1e-10)
        assert list(posterior.values()) == approx(joints / joints.sum(), abs=1e-12)
        likelihoods = np.array(list(posterior.likelihood.values()))
        assert likelihoods[prior > 0] == approx(joints[prior > 0] / prior[prior > 0])


@pytest.mark.parametrize("engine", ENGINES)
@given(cases())
def test_a_joint_equals_the_sum_over_the_full_joint(engine, case):
    found = answer_to(case, case.network.model.joint, nodes=case.asked, engine=engine)
    if found is not None:
        assert found.index.names == case.asked
        expected = case.over(case.asked) / case.over([])
        for states, probability in found.items():
            assert probability == approx(expected[tuple(map("abc".index, states))], abs=1e-12)
        assert len(found) == expected.size


@given(cases(), st.booleans())
def test_the_most_probable_states_reach_the_largest_cell_of_their_joint(case, of_all):
    found = answer_to(case, case.network.model.most_probable, nodes=None if of_all else case.asked)
    if found is not None:
        names = case.open if of_all else case.asked
        expected = case.over(names) / case.over([])
        assert list(found.states) == names
        assert found.probability == approx(expected.max())
        assert expected[tuple(map("abc".index, found.states.values()))] == approx(expected.max())


@given(cases())
def test_the_probability_of_evidence_is_the_sum_of_the_cells_that_agree_with_it(case):
    assert case.network.model.probability(case.evidence) == approx(case.over([]), rel=1e-10, abs=0)


@given(st.integers(0, 10_000))
def test_an_intervention_replaces_one_table_in_the_product(seed):
    network = RandomNetwork(seed)
    name = network.names[seed % 6]
    axis, cpd = seed % 6, network.model.cpd(name)
    family = [*(network.names.index(parent) for parent in cpd.index.names if parent), axis]
    table = cpd.to_numpy().reshape([network.joint.shape[member] for member in family])
    certain = np.arange(table.shape[-1]) == 1
    expected = np.einsum(network.joint, range(6), certain / table, family, range(6))
    found = bn.intervene(network.model, {name: "b"}).joint(network.names, engine="compiled")
    np.testing.assert_allclose(found, expected.ravel(), atol=1e-12)


def test_an_intervention_leaves_the_model_alone_and_survives_saving(models, reloaded):
    model = bn.load(models / "socrative.yaml")
    with pytest.warns(bn.DataWarning, match="no path joins Socrative"):
        changed = reloaded(bn.intervene(model, {"Socrative": "yes"}))
    assert changed.query({"Socrative": "yes"})["Phone"] == approx(0.3)
    assert bn.verify(changed).passed
    assert model.query({"Socrative": "yes"})["Phone"] == approx(0.375)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"outlook": ["sunny", "rain"]}, "one state"),
        ({"temperature": 70}, "one state"),
        ({"outlook": None}, "one state"),
        ({"outlok": "sunny"}, "Did you mean outlook"),
        ("outlook", "maps nodes"),
    ],
)
def test_an_intervention_needs_one_state_of_a_variable(models, actions, message):
    with pytest.raises(bn.EvidenceError, match=message):
        bn.intervene(bn.load(models / "golf.yaml"), actions)


def test_a_full_assignment_has_a_probability_and_nothing_left_to_ask(models):
    model, evidence = bn.load(models / "socrative.yaml"), {"Owner": "Phone", "Socrative": "yes"}
    assert model.probability(evidence) == approx(0.21)
    assert model.probability() == 1
    assert model.marginals(evidence) == {}
    assert (model.most_probable(evidence).states, model.most_probable(evidence).probability) == ({}, 1)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([], "at least one"),
        (["Owner", "owner"], "twice"),
        ("Socrative", "cannot be evidence"),
        ([None], "not a node"),
    ],
)
def test_a_joint_refuses_nodes_that_it_cannot_be_over(models, nodes, message):
    with pytest.raises(bn.EvidenceError, match=message):
        bn.load(models / "socrative.yaml").joint(nodes, {"Socrative": "yes"})


def test_marginals_keep_their_logs_and_a_probability_warns_below_the_smallest_float():
    rows = {"p": [1e-10, 1 - 1e-10], "q": [1e-20, 1]}
    nodes = {f"F{at}": {"parents": ["C"], "states": ["a", "b"], "probabilities": rows} for at in range(100)}
    model, evidence = (
        hand_written(nodes | {"C": {"probabilities": {"p": 0.5, "q": 0.5}}}),
        dict.fromkeys(nodes, "a"),
    )
    found = pickle.loads(pickle.dumps(model.marginals(evidence)))["C"]
    assert list(found.log_joint.values()) == approx([math.log(0.5) - n * math.log(10) for n in (1000, 2000)])
    assert "<0.000001%" in repr(found)
    with pytest.warns(bn.DataWarning, match=r"e\^-2303.28"):
        assert model.probability(evidence) == 0


def test_tied_likelihoods_print_as_a_tie_and_the_field_keeps_the_first():
    rows = {"p": [0.2, 0.8], "q": [0.6, 0.4], "r": [0.6, 0.4]}
    nodes = {
        "C": {"probabilities": {"p": 0.1, "q": 0.2, "r": 0.7}},
        "X": {"parents": ["C"], "states": ["a", "b"], "probabilities": rows},
    }
    model = hand_written(nodes, "C")
    for evidence, ml, shown in (({}, "p", "tie"), ({"X": "a"}, "q", "tie of q, r"), ({"X": "b"}, "p", "p")):
        for engine in ENGINES:
            answer = model.query(evidence, engine=engine)
            assert answer.ml == ml
            assert repr(answer).endswith(f"ML: {shown}")


@pytest.mark.parametrize(
    ("probability", "shown"),
    [
        (1e-6, "0.00010%"),
        (9e-4, "0.090%"),
        (0.00567, "0.57%"),
        (0.00999, "1.0%"),
        (1.14e-7, "0.000011%"),
        (3.14e-12, "<0.000001%"),
        (0, "0.0%"),
    ],
)
def test_a_small_posterior_prints_two_significant_digits(probability, shown):
    model = hand_written({"C": {"probabilities": {"p": probability, "q": 1 - probability}}}, "C")
    assert repr(model.query(engine="compiled")).splitlines()[1].split() == ["p", shown]


def test_soft_evidence_that_would_make_its_one_state_certain_is_refused(models):
    model = bn.load(models / "socrative.yaml")
    with pytest.raises(bn.EvidenceError, match="would make Socrative=yes certain.*Give no a likelihood"):
        model.query({"Socrative": {"yes": 0.1}})
    assert model.query({"Socrative": {"yes": 1}})["Phone"] == approx(0.375)
    assert model.query({"Socrative": {"yes": 0.1, "no": 0}})["Phone"] == approx(0.375)


@pytest.mark.parametrize("value", ["!new", "~new", "not new"])
def test_a_negated_state_is_told_to_list_the_others(value):
    model = hand_written({"Age": {"probabilities": {"new": 0.2, "used": 0.3, "old": 0.5}}})
    with pytest.raises(bn.EvidenceError, match="list the other states: Age=used,old") as refusal:
        model.probability({"Age": value})
    assert "Did you mean" not in str(refusal.value)


def two_normals(first_sd=1):
    normals = {"p": {"mean": 0, "sd": first_sd}, "q": {"mean": 1, "sd": 1}}
    return hand_written({"C": {"probabilities": {"p": 0.5, "q": 0.5}}, "X": {"normal": normals}}, "C")


@pytest.mark.parametrize(
    ("number", "expected"), [(181, 1 / (1 + math.exp(180.5))), (1e17, 0), (-1e17, 1), (1e99, 0)]
)
def test_a_number_far_from_every_mean_gets_the_right_answer_and_a_warning(number, expected):
    model = two_normals()
    for engine in ENGINES:
        with pytest.warns(bn.DataWarning, match="X=.* standard deviations from"):
            assert model.query({"X": number}, engine=engine)["p"] == approx(expected, rel=1e-9, abs=0)
    with pytest.warns(bn.DataWarning, match="X.* 2 rows") as caught:
        found = model.predict_proba({"X": [0.5, number, None, number]})["p"]
    assert found.tolist() == approx([0.5, expected, 0.5, expected], rel=1e-9, abs=0)
    assert len(caught) == 1


def test_far_out_the_wider_curve_wins_and_the_joint_keeps_its_scale():
    with pytest.warns(bn.DataWarning, match="500 standard deviations"):
        answer = two_normals(first_sd=2).query({"X": 1000})
    scale = math.log(0.5 / math.sqrt(2 * math.pi))
    assert list(answer.log_joint.values()) == approx(
        [scale - math.log(2) - 500**2 / 2, scale - 999**2 / 2], rel=1e-12
    )


def test_a_joint_too_large_to_hold_is_refused():
    model = hand_written({f"n{at}": {"probabilities": {"a": 0.5, "b": 0.5}} for at in range(24)})
    with pytest.raises(bn.LimitError, match="10,000,000 cells"):
        model.joint(model.features, engine="compiled")


@pytest.mark.parametrize("actions", [{"y": "q"}, {"size": 1.2, "count": 2, "flag": True}])
def test_every_question_agrees_with_queries_on_a_tuned_model_of_every_kind_after_an_intervention(actions):
    rows = mixed_table()
    fitted = bn.fit(rows, "y", structure="tan", discriminative=True, nodes=MIXED_NODES)
    with holding_warnings():
        model = pickle.loads(pickle.dumps(bn.intervene(fitted, actions)))
    evidence = {"height": 175, "note": "red blue blue", "colour": ["red", "blue"]}
    for name, posterior in model.marginals(evidence).items():
        expected = model.query(evidence, target=name)
        assert dict(posterior.joint) == approx(dict(expected.joint), rel=1e-9, abs=0)
        assert model.most_probable(evidence, [name]).states == {name: expected.map}
        assert model.joint([name], evidence)[expected.map,] == approx(expected[expected.map])
        assert (max(posterior.values()) == 1) == (name in actions)
    assert model.probability(evidence) == approx(math.exp(expected.log_evidence), rel=1e-9, abs=0)
