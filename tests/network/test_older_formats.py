"""Tables with `tuning` become terms as they load. `tests/released` has the files that releases saved."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.network.tables import terms
from tests.examples import ENGINES
from tests.released import format_1

TUNED = """
label: C
estimator: mle
nodes:
  C: {states: [p, q], counts: [1, 1]}
  X:
    states: [a, b]
    counts: {p: [4, 1], q: [1, 4]}
    tuning:
      weights: [1, 0.5]
      offsets: {q: [0, -1]}
"""


def loaded(tmp_path, text):
    (tmp_path / "model.yaml").write_text(text)
    return bn.load(tmp_path / "model.yaml")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_tuned_row_is_the_weighted_levels_times_the_offsets(tmp_path, engine):
    # Under p: √0.8 to √0.2, or 2 to 1. Under q: 1 to 2/e.
    under_p, under_q = 2 / 3, 1 / (1 + 2 / math.e)
    model = loaded(tmp_path, TUNED)
    assert model.query({"X": "a"}, engine=engine)["p"] == pytest.approx(under_p / (under_p + under_q))


def test_the_verifier_works_converted_tables_out_for_itself(tmp_path, monkeypatch):
    assert bn.verify(loaded(tmp_path, TUNED)).passed
    honest = terms.log_sum_exp
    monkeypatch.setattr(terms, "log_sum_exp", lambda logs, axis: honest(logs * 1.001, axis))
    assert not bn.verify(loaded(tmp_path, TUNED)).passed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1, 0.5]", "[1]", r"yaml:10: X has 1 weight, but needs 2"),
        ("[0, -1]", "[0, -1e9]", r"yaml:11: the offset of X=b \| C=q is -1e9"),
        ("[0, -1]", "[0, x]", "must be a number"),
        ("offsets", "offset", "unknown key offset"),
        ("counts: {p: [4, 1], q: [1, 4]}", "probabilities: {p: [1, 0], q: [0, 1]}", "`tuning` adjusts"),
        ("estimator: mle", "discriminative: false", "nodes have `terms` or `tuning`"),
        (TUNED[TUNED.index("    tuning") :], "discriminative: true", "there are none"),
    ],
)
def test_wrong_tuned_numbers_are_refused_with_their_line(tmp_path, old, new, message):
    with pytest.raises(bn.DefinitionError, match=message):
        loaded(tmp_path, TUNED.replace(old, new))


def random_document(seed, estimator):
    """A tuned network of any graph, with the label anywhere in it and counts that are often 0."""
    random, nodes = np.random.default_rng(seed), {}
    for name in "ABCD":
        parents = [str(other) for other in random.permutation(list(nodes)) if random.random() < 0.6]
        states = list("uvw"[: random.integers(2, 4)])

        def nested(parents, draw, states=states):
            if not parents:
                return [str(draw()) for _ in states]
            return {state: nested(parents[1:], draw) for state in nodes[parents[0]]["states"]}

        tuning = {
            "weights": [f"{random.normal():.3f}" for _ in range(len(parents) + 1)],
            "offsets": nested(parents, lambda: f"{random.normal():.3f}"),
        }
        counts = nested(parents, lambda: random.choice([0, 3, 7]))
        for setting in itertools.product(*(nodes[parent]["states"] for parent in parents)):
            row = counts
            for state in setting:
                row = row[state]
            row[0] = "2"  # so that maximum likelihood is defined in every row
        nodes[name] = {"parents": parents, "states": states, "counts": counts, "tuning": tuning}
    return {"format": "2", "label": str(random.choice(list(nodes))), "estimator": estimator, "nodes": nodes}


@pytest.mark.filterwarnings("ignore:no path joins")
@given(st.integers(0, 10_000), st.sampled_from(["mle", "k2"]))
def test_any_tuned_network_keeps_its_tables_and_its_zeros_as_terms(tmp_path_factory, seed, estimator):
    document, path = random_document(seed, estimator), tmp_path_factory.mktemp("tuned") / "model.yaml"
    bn.save(bn.load(document), path)
    model, saved = bn.load(path), yaml.safe_load(path.read_text())
    assert all("terms" in node and "tuning" not in node for node in saved["nodes"].values())
    for name, node in document["nodes"].items():
        settings = itertools.product(*(document["nodes"][parent]["states"] for parent in node["parents"]))
        rows = [tuned_row(document, node, list(setting)) for setting in settings]
        np.testing.assert_allclose(model.cpd(name), rows, rtol=1e-11, atol=0)
    assert bn.verify(model).passed


def tuned_row(document, node, setting):
    """The row by the formula, in which a zero stays a zero under any power."""
    offsets = format_1.numbers_at(node, node["tuning"]["offsets"], setting)
    row = np.exp(offsets)
    for depth, power in enumerate(node["tuning"]["weights"]):
        level = format_1.level_of(document, node, setting[:depth])
        row *= [share ** float(power) if share else 0.0 for share in level]
    return row / row.sum()


def test_update_moves_the_label_of_a_converted_model_and_no_weight(tmp_path):
    model = loaded(tmp_path, TUNED.replace("counts: [1, 1]", "counts: [1, 1], tuning: {offsets: [0, 1]}"))
    updated = bn.update(model, {"C": ["p", "p"], "X": ["b", "b"]})
    assert updated.cpd("X").to_numpy() == approx(model.cpd("X").to_numpy())
    expected = model.query({"X": "b"}, engine="compiled")["p"]
    odds = (3 / (1 + 2 * expected)) / (1 / (1 + 2 * (1 - expected))) / math.e
    assert updated.query(engine="compiled")["p"] == approx(odds / (1 + odds))


def test_more_rows_of_one_label_make_it_likelier_in_a_file_whose_label_has_a_negative_weight(tmp_path):
    model = loaded(tmp_path, TUNED.replace("counts: [1, 1]", "counts: [6, 4], tuning: {weights: [-1]}"))
    more = pd.DataFrame({"C": ["p"] * 6, "X": ["a"] * 6})
    updated = bn.update(model, more)
    # The odds of p were 4 to 6. Its rows have doubled, where the model expected some of the new ones to be q.
    expected = 6 * model.query({"X": "a"})["p"]
    odds = 4 / 6 * (12 / (6 + expected)) / (4 / (4 + 6 - expected))
    assert model.query()["p"] == pytest.approx(4 / 10)
    assert updated.query()["p"] == pytest.approx(odds / (1 + odds))
    assert bn.merge(model, model).query()["p"] == pytest.approx(4 / 10)
    assert bn.verify(updated).passed
    for name in "CX":
        assert bn.forget(updated, more).cpd(name).to_numpy() == pytest.approx(model.cpd(name).to_numpy())


def test_a_new_state_of_a_converted_table_says_nothing_and_moves_no_other_weight(tmp_path, reloaded):
    model = loaded(tmp_path, TUNED.replace("states: [a, b]", "states: [a, b]\n    states_from: data"))
    updated = reloaded(bn.update(model, {"C": ["p", "q"], "X": ["c", "c"]}))
    assert updated.query({"X": "c"}, engine="compiled")["p"] == approx(0.5)
    assert updated.query({"X": "a"}, engine="compiled")["p"] == approx(
        (2 / 3) / (2 / 3 + 1 / (1 + 2 / math.e))
    )


def test_forgetting_the_only_possible_state_of_a_row_leaves_a_sound_table(reloaded):
    nodes = {
        "C": {"states": ["p", "q"], "counts": [2, 2]},
        "X": {
            "states": list("abc"),
            "states_from": "data",
            "counts": {"p": [0, 0, 1], "q": [1, 1, 0]},
            "tuning": {},
        },
    }
    model = bn.load({"label": "C", "estimator": "mle", "nodes": nodes})
    assert reloaded(bn.forget(model, {"C": ["p"], "X": ["c"]})).cpd("X").to_numpy() == approx(
        np.full((2, 2), 0.5)
    )


def test_a_card_that_has_one_table_with_tuning_is_still_a_card():
    card = bn.scorecard(
        bn.loads("""
        label: C
        positive: q
        points: {score: 0, odds: 1, pdo: 100}
        estimator: mle
        nodes:
          C: {states: [p, q], counts: [5, 5], terms: {bias: [0, 0]}}
          X: {states: [a, b], counts: {p: [4, 1], q: [1, 4]}, terms: {weights: {p: [1, 0], q: [0, 1]}}}
          Z: {states: [a, b], counts: {p: [4, 1], q: [1, 4]}, tuning: {weights: [0, 0.5]}}
        """)
    )
    # Z has the rows 2 : 1 and 1 : 2, so each of its states halves or doubles the odds.
    assert card.to_frame().query("node == 'Z'")["points"].tolist() == [100, -100]


def test_terms_that_rule_out_a_whole_row_are_refused():
    node = {"states": ["a", "b"], "counts": {}, "terms": {"interactions": {"q": ["-inf", "-inf"]}}}
    with pytest.raises(bn.DefinitionError, match=r"X \| C=q are -inf for every state"):
        bn.load({"label": "C", "nodes": {"C": {"states": ["p", "q"], "counts": [1, 1]}, "X": node}})
