import pytest
from pytest import approx

import bnclassify as bn

PRIOR = "label: C\nnodes:\n  C: {probabilities: {p: 1/2, q: 1/2}}\n"
ROWS = "{p: {a: 1, b: 0}, q: {a: 0, b: 1}}"
WHOLE = f"{PRIOR}  X: {{probabilities: {ROWS}}}\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (f"{WHOLE}lable: C", 5, "unknown key lable.*Did you mean label"),
        (f"{PRIOR}  X: {{probabilites: {ROWS}}}", 4, "Did you mean probabilities"),
        (f"{PRIOR}  X: {{probabilities: {{p: {{a: 1}}}}}}", 4, "no row for C=q"),
        (f"{PRIOR}  X: {{probabilities: {{p: {{a: 1}}, qq: {{a: 1}}}}}}", 4, "qq .* is not a state of C"),
        (f"{PRIOR}  X: {{probabilities: {{p: {{a: 1, b: 0}}, q: {{a: 1}}}}}}", 4, "no number for b"),
        (
            f"{PRIOR}  X: {{states: [a, b], probabilities: {{p: [1], q: [1, 0]}}}}",
            4,
            "1 numbers for 2 states",
        ),
        (f"{PRIOR}  X: {{states: [p, q], probabilities: {{p: 0.5, q: 0.5}}}}", 4, "parents"),
        (f"{PRIOR}  X: {{parents: [Z], probabilities: {ROWS}}}", 4, "the parent Z of X is not a node"),
        (f"{PRIOR}  X:", 4, "X has no table"),
        (f"{PRIOR}  X: {{normal: {{p: {{mean: 1, sd: 0}}, q: {{mean: 1, sd: 1}}}}}}", 4, "must be above 0"),
        (f"{PRIOR}  X: {{edges: [2, 1], counts: {{}}}}", 4, "must rise"),
        (f"{PRIOR}  X: {{type: gaussian, states: [a]}}", 4, "has no `states`"),
        (
            "nodes:\n  X: {probabilities: {a: 0.33, b: 0.33, c: 0.33}}",
            2,
            "sums to 0.99, not 1. Write thirds as 1/3",
        ),
        ("nodes:\n  X: {probabilities: {a: 30, b: 70}}", 2, "percentages with %"),
        ("nodes:\n  X: {probabilities: {a: '0,5', b: 0.5}}", 2, "with a point"),
        ("nodes:\n  X: {probabilities: {a: .nan, b: 1}}", 2, "must be a number"),
        ("nodes:\n  X: {probabilities: {a: 1/0, b: 1}}", 2, "must be a number"),
        ("nodes:\n  X: {probabilities: {a: 1, a: 0}}", 2, "a appears twice"),
        (
            "nodes:\n  X: {parents: [Y], states: [a], counts: {}}\n  Y: {parents: [X], states: [a], counts: {}}",
            "[23]",
            "cycle",
        ),
        ("nodes:\n  X: {probabilities: {a:0.5, b:0.5}}", 2, "space after each colon"),
        (f"{PRIOR}  X: numeric", 4, "choices are categorical, binned"),
        (
            "nodes:\n  X: {type: text, probabilities: {e-mail: 0.5, ok: 0.5}}",
            2,
            "match e-mail in.*split: spaces",
        ),
        ("nodes:\n  X: {type: text, probabilities: {Ok: 0.5, ok: 0.5}}", 2, "no message can match Ok in"),
        (
            "nodes:\n  X: {edges: [5], probabilities: {1: 0.5, 2: 0.5}}",
            2,
            "bins 2 of X .* fall in other bins",
        ),
        (f"format: 5\n{WHOLE}", 1, "Upgrade bnclassify"),
        (f"{WHOLE}estimator: k3", 5, "Did you mean|choices are"),
        (f"{WHOLE}estimator: {{name: laplace, alpha: -1}}", 5, "above 0"),
        (f"{WHOLE}checks:\n  - given: {{X: z}}\n    map: p", 6, "z is not a state of X"),
        (f"{WHOLE}checks:\n  - given: {{X: a}}", 6, "could not fail"),
        (f"{WHOLE}costs: {{go: {{p: 1}}}}", 5, "leave out q"),
        ("nodes:\n\tX: 1", 2, "not valid YAML.*tabs"),
        ("nodes:\n  X: {probabilities: {a: 1}\nname: x", 3, "not valid YAML.*from line 2"),
        (f"{WHOLE}name: !!python/object/apply:os.getcwd []", 5, "tag .* is not allowed"),
        (f"{WHOLE}name: *nowhere", 5, "no earlier anchor"),
        (f"{WHOLE}---\nname: second", 6, "second document"),
    ],
)
def test_a_mistake_is_reported_with_file_line_and_fix(written, text, line, message):
    with pytest.raises(bn.DefinitionError, match=rf"model.yaml:{line}: .*({message})"):
        bn.load(written(text))


def test_all_the_mistakes_of_a_file_come_at_once(written):
    text = "lable: C\nnodes:\n  X: {probabilities: {a: 0.5}}\n  Y: {probabilities: {a: -1}}"
    with pytest.raises(bn.DefinitionError) as caught:
        bn.load(written(text))
    assert [line.split("model.yaml:")[1][0] for line in str(caught.value).splitlines()] == ["1", "3", "4"]


@pytest.mark.parametrize("text", ["", "# a comment", "just words", "- a\n- b", "nodes: {}"])
def test_a_file_that_holds_no_model_is_refused(written, text):
    with pytest.raises(bn.DefinitionError, match="model.yaml"):
        bn.load(written(text))


def test_numbers_are_read_exactly_and_a_row_is_renormalised_once(written, reloaded):
    model = bn.load(written("nodes:\n  X: {probabilities: {a: 70%, b: 2/9, c: 1e-3, d: 0.0767778}}"))
    total = 0.7 + 2 / 9 + 0.001 + 0.0767778
    assert model.cpd("X").iloc[0].tolist() == approx(
        [0.7 / total, 2 / 9 / total, 0.001 / total, 0.0767778 / total], rel=1e-14
    )
    assert reloaded(model).cpd("X").equals(model.cpd("X"))


def test_the_label_is_the_implied_parent_of_all_but_its_ancestors(written):
    model = bn.load(
        written("""
        label: C
        nodes:
          Cause: {probabilities: {a: 1}}
          C: {parents: [Cause], probabilities: {a: {p: 1}}}
          X: {probabilities: {p: {a: 1}}}
        """)
    )
    assert set(model.to_networkx().edges) == {("Cause", "C"), ("C", "X")}


def test_a_feature_with_no_path_to_the_label_gets_a_warning(written):
    with pytest.warns(bn.DataWarning, match="no path joins X to the label C"):
        bn.load(written(f"{PRIOR}  X: {{parents: [], probabilities: {{a: 1}}}}"))


@pytest.mark.parametrize(
    "keys",
    [
        "probabilities: {a: 0.3, b: rest}",
        "probabilities: {p: 0.3, q: 0.7}",
        "states: [a, b], probabilities: {a: 0.3, b: 0.7}",
        "states: [p, q], probabilities: [0.3, 0.7]",
        "states: [p, q], probabilities: 0.3",
    ],
)
def test_a_table_of_one_row_has_no_parents_even_beside_a_label(keys):
    effect = "  E: {states: [yes, no], parents: [C, X], rules: [{if: {C: p}, then: yes}, {else: no}]}"
    model = bn.loads(f"{PRIOR}  X: {{{keys}}}\n{effect}")
    assert (model.parents("X"), model.cpd("X").to_numpy().tolist()) == ((), [[0.3, 0.7]])


def test_anchors_and_merge_keys_share_a_table(written):
    model = bn.load(
        written(
            f"{PRIOR}  X: &sensor {{probabilities: {ROWS}}}\n  Y: *sensor\n  Z: {{<<: *sensor, parents: [C]}}"
        )
    )
    assert [model.cpd(name).loc["q", "b"] for name in "XYZ"] == [1, 1, 1]
