"""Tables that are written in short: noisy nodes, rules, `rest` and bare numbers."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from tests.examples import hand_written

CAR = """\
nodes:
  Battery: {probabilities: {flat: 0.02, weak: 0.08, good: rest}}
  Tank: {states: [empty, fuelled], probabilities: 0.04}
  NoStart:
    description: The engine does not start
    states: [yes, no]
    noisy_or: {Battery: {flat: 0.99, weak: 0.3}, Tank: {empty: 1}}
    leak: 0.001
  Lights:
    states: [dark, dim, bright]
    noisy_max: {Battery: {flat: {dark: 0.9, dim: 0.1}, weak: {dim: 0.7}}}
    leak: {dark: 0.01}
    cost: 2
  Stranded:
    states: [yes, no]
    ask: false
    rules:
      - {if: {NoStart: yes, Battery: [flat, weak]}, then: yes}
      - {if: {NoStart: yes}, then: {yes: 0.6, no: rest}}
      - {else: no}
  Volts:
    parents: [Battery]
    unit: V
    normal: {flat: {mean: 9, variance: 4}, weak: {mean: 11.8, sd: 0.4}, good: {mean: 12.6, sd: 0.2}}
"""


def test_each_short_form_gives_the_table_worked_by_hand(written):
    model = bn.load(written(CAR))
    assert model.cpd("Battery").iloc[0].tolist() == approx([0.02, 0.08, 0.9])
    assert model.cpd("Tank").iloc[0].tolist() == approx([0.04, 0.96])
    assert model.cpd("NoStart")["no"].tolist() == approx([0, 0.01 * 0.999, 0, 0.7 * 0.999, 0, 0.999])
    expected = [[1 - 0.1 * 0.99, 0.1 * 0.99, 0], [0.01, 0.99 * 0.7, 0.99 * 0.3], [0.01, 0, 0.99]]
    assert model.cpd("Lights").to_numpy() == approx(np.array(expected))
    assert model.cpd("Stranded").index.names == ["NoStart", "Battery"]
    assert model.cpd("Stranded")["yes"].tolist() == [1, 1, 0.6, 0, 0, 0]
    assert model.cpd("Volts").loc["flat"].tolist() == [9, 2]


def test_saving_keeps_the_short_forms(written, tmp_path):
    model = bn.load(written(CAR))
    bn.save(model, tmp_path / "saved.yaml")
    text = (tmp_path / "saved.yaml").read_text()
    kept = (
        "format: 4",
        "noisy_or:",
        "noisy_max:",
        "leak: 0.001",
        "{else: 'no'}",
        "variance: 4",
        "unit: V",
        "cost: 2",
    )
    assert [key for key in (*kept, "ask: false", "description: The engine") if key not in text] == []
    assert bn.load(tmp_path / "saved.yaml") == model


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)), min_size=2, max_size=4))
def test_a_noisy_max_is_the_strongest_of_independent_effects(percentages):
    leak, *causes = ([strong / 100, mild / 100, 1 - (strong + mild) / 100] for strong, mild in percentages)
    nodes = {f"c{at}": {"probabilities": {"on": 0.5, "off": 0.5}} for at in range(len(causes))}
    effects = {
        name: {"on": {"strong": row[0], "mild": row[1]}} for name, row in zip(nodes, causes, strict=True)
    }
    nodes["e"] = {
        "states": ["strong", "mild", "none"],
        "noisy_max": effects,
        "leak": {"strong": leak[0], "mild": leak[1]},
    }
    expected = np.zeros(3)
    for outcomes in itertools.product(range(3), repeat=len(percentages)):
        expected[min(outcomes)] += np.prod(
            [row[at] for row, at in zip([leak, *causes], outcomes, strict=True)]
        )
    assert hand_written(nodes).cpd("e").iloc[0].to_numpy() == approx(expected, abs=1e-12)


def test_a_tiny_leak_keeps_its_digits():
    nodes = {"A": {"probabilities": {"on": 0.5, "off": 0.5}}}
    model = hand_written(
        nodes | {"B": {"states": ["yes", "no"], "noisy_or": {"A": {"on": 0.5}}, "leak": 1e-15}}
    )
    assert model.cpd("B").loc["off", "yes"] == approx(1e-15, rel=1e-12, abs=0)


def test_a_noisy_table_can_be_the_prior_of_counts():
    nodes = {
        "B": {"states": ["yes", "no"], "noisy_or": {"A": {"on": 0.8}}, "strength": 5},
        "A": {"states": ["on", "off"]},
    }
    model = bn.fit({"A": ["on", "off"], "B": ["no", "no"]}, nodes=nodes)
    assert model.cpd("B").loc["on", "yes"] == approx(4 / 6)
    assert bn.verify(model, {"A": ["on", "off"], "B": ["no", "no"]}).passed


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("weak: 0.08, good", "weak: rest, good", 2, "`rest` twice"),
        ("flat: 0.02", "flat: 2", 2, "past 1, so nothing is left"),
        ("[empty, fuelled]", "[empty, low, full]", 3, "enough only for two states"),
        ("[yes, no]\n    noisy_or", "[no, yes]\n    noisy_or", 6, r"effect first: states: \[yes, no\]"),
        ("[yes, no]\n    noisy_or", "[yes, maybe, no]\n    noisy_or", 7, "use `noisy_max`"),
        ("    states: [yes, no]\n    noisy_or", "    noisy_or", 6, "does not name its states"),
        ("{flat: 0.99,", "{flta: 0.99,", 7, "Did you mean flat"),
        ("Tank: {empty: 1}", "Tnak: {empty: 1}", 7, "Did you mean Tank"),
        ("Tank: {empty: 1}", "Tank: 1", 7, "say which state of Tank"),
        ("Tank: {empty: 1}", "Tank: {empty: 99}", 7, "Write percentages with %"),
        ("    leak: 0.001", "    parents: [Battery]", 7, "Tank .* is not in the `parents` of NoStart"),
        ("    leak: 0.001", "    probabilities: 0.5", 7, "both `probabilities` and `noisy_or`"),
        ("dark: 0.9, dim: 0.1", "dark: 0.9, dim: 0.2", 11, "sums to 1.1"),
        ("    cost: 2", "    cost: -2", 13, "cannot be negative"),
        ("    ask: false", "    leak: 0.1", 16, "`leak` goes with"),
        (
            "      - {else: no}\n",
            "",
            17,
            "no rule gives the row Stranded . NoStart=no, Battery=flat, nor 2 other",
        ),
        ("then: yes}", "then: yse}", 18, "yse in rule 1 of Stranded is not a state"),
        ("{else: no}", "{then: no}", 20, "needs `if` and `then`, or `else`"),
        ("variance: 4", "variance: 4, sd: 2", 24, "both `sd` and `variance`"),
        ("    unit: V", "    ddof: 1", 23, "`ddof` says how to fit"),
    ],
)
def test_each_mistake_gets_its_line_and_its_fix(written, old, new, line, message):
    assert old in CAR
    with pytest.raises(bn.DefinitionError, match=f"model.yaml:{line}: .*{message}"):
        bn.load(written(CAR.replace(old, new)))


def test_a_rule_that_never_applies_is_a_warning(written):
    text = CAR.replace("      - {else: no}", "      - {else: no}\n      - {if: {Battery: flat}, then: yes}")
    with pytest.warns(bn.DataWarning, match="model.yaml:21: rule 4 of Stranded never applies"):
        bn.load(written(text))


def test_a_row_that_forgot_to_say_it_has_no_parent_is_not_read_as_bare_numbers(written):
    text = "label: C\nnodes:\n  C: {states: [yes, no], probabilities: 0.5}\n"
    text += "  X: {states: [yes, no], %sprobabilities: {yes: 0.3, no: 0.7}}"
    with pytest.raises(bn.DefinitionError, match=r"If C is no parent of X.*write `parents: \[C\]`"):
        bn.load(written(text % ""))
    assert bn.load(written(text % "parents: [C], ")).cpd("X")["yes"].tolist() == [0.3, 0.7]


def test_a_noisy_table_past_the_limit_on_cells_is_never_written_out():
    nodes = {f"c{at}": {"probabilities": {"on": 0.5, "off": 0.5}} for at in range(24)}
    with pytest.raises(bn.LimitError, match="the table of e would have 33,554,432 cells"):
        hand_written(
            nodes | {"e": {"states": ["yes", "no"], "noisy_or": {name: {"on": 0.5} for name in nodes}}}
        ).cpd("e")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("nodes:\n  X: {states: [yes, no], probabilities: {yes: 0.1}}", "Write 0.9, or `rest`"),
        ("nodes:\n  X: {probabilities: {yes: 0.1}}", "the other state, with 0.9 or `rest`"),
        (
            "nodes:\n  A: {probabilities: {yes: 1, no: 0}}\n  B: {probabilities: {yes: 1, no: 0}}\n"
            "  X:\n    parents: [A, B]\n    states: [a, b]\n    probabilities:\n      [yes, no]: [0.5, 0.5]",
            "Nest the rows by parent, one state to a key, or use `rules`",
        ),
        (
            "nodes:\n  A: {probabilities: {yes: 1, no: 0}}\n  B: {probabilities: {yes: 1, no: 0}}\n"
            "  X:\n    parents: [A, B]\n    probabilities:\n      [yes, no]: {a: 0.5, b: 0.5}",
            "Nest the rows by parent, one state to a key, or use `rules`",
        ),
        ("nodes:\n  Age:\n    states: [young, >=40]", "Put it in quotes: '>=40'"),
        ("nodes:\n  Age:\n    probabilities:\n      young: 0.5\n      >=40: 0.5", "Put it in quotes: '>=40'"),
        ("label: y\ndata: rows.csv\nestimator: {name: laplace, k: 1}", "Call it `alpha`"),
        ("label: y\ndata: rows.csv\nestimator: {name: laplace, alpha: 0}", "write `estimator: mle`"),
    ],
)
def test_the_advice_for_a_common_slip_is_the_fix(written, text, advice):
    with pytest.raises(bn.DefinitionError, match=advice):
        bn.load(written(text))


def test_ddof_divides_by_one_less_however_the_rows_arrive(reloaded):
    rows = {"y": list("pppqq"), "x": [1.0, 2.0, 6.0, 3.0, 5.0]}
    model = bn.fit(rows, "y", nodes={"x": {"ddof": 1}})
    assert (model.cpd("x")["sd"] ** 2).tolist() == approx([14 / 2, 2 / 1])
    twice = bn.update(reloaded(model), rows)
    assert (twice.cpd("x")["sd"] ** 2).tolist() == approx([28 / 5, 4 / 3])
    assert (bn.forget(twice, rows).cpd("x")["sd"] ** 2).tolist() == approx([7, 2])


def test_models_are_equal_if_their_saved_documents_are(written):
    model = bn.load(written(CAR))
    assert len({model, bn.load(written(CAR.replace("good: rest", "good: 90%")))}) == 1
    assert model != bn.load(written(CAR.replace("cost: 2", "cost: 3")))
    assert model != CAR
