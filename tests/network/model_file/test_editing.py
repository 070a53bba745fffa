"""Writing and changing a network from Python, and what a notebook shows of it."""

import ast
import io
import json
import math
import subprocess
import sys
from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnclassify as bn
from tests.examples import mixed_table
from tests.network.test_numbers import CLINIC, ask

RAIN = """
nodes:
  Rain: {states: [yes, no], probabilities: 0.2}
  Wet: {states: [yes, no], parents: [Rain], probabilities: {yes: 0.9, no: 0.1}}
"""
ROWS = {"Rain": ["yes"] * 4 + ["no"] * 6, "Wet": ["yes"] * 2 + ["no"] * 8, "Other": list("ababababab")}


def test_text_a_mapping_and_an_open_file_give_the_model_of_the_path(written):
    path = written(RAIN)
    rain = {"states": ["yes", "no"], "probabilities": 0.2}
    wet = {"states": ["yes", "no"], "parents": ["Rain"], "probabilities": {"yes": 0.9, "no": 0.1}}
    with path.open("rb") as binary, path.open(encoding="utf-8") as text:
        sources = [
            binary,
            text,
            io.BytesIO(RAIN.encode("utf-16")),
            io.StringIO("\ufeff" + RAIN),
            {"nodes": {"Rain": rain, "Wet": wet}},
        ]
        assert [bn.loads(RAIN), *map(bn.load, sources)] == [bn.load(path)] * 6
    assert (bn.loads(RAIN).nodes, bn.loads(RAIN).parents("wet")) == (("Rain", "Wet"), ("Rain",))


def test_an_open_file_finds_its_format_and_its_data_by_its_name(models, tmp_path):
    with (models / "play_tennis.yaml").open(encoding="utf-8") as file:
        assert bn.load(file) == bn.load(models / "play_tennis.yaml")
    bn.save(bn.loads(RAIN), tmp_path / "rain.bif")
    with (tmp_path / "rain.bif").open("rb") as file:
        assert bn.load(file).nodes == ("Rain", "Wet")


def test_text_and_paths_are_told_apart_and_errors_give_the_line():
    for call, message in [
        (lambda: bn.load(RAIN), "use loads"),
        (lambda: bn.loads("rain.yaml"), "Use load"),
        (lambda: bn.loads(RAIN.replace("0.2", "1.2")), "<text>:3: the row Rain"),
        (lambda: bn.load(io.BytesIO(b"name: caf\xe9")), "Give load its path"),
    ]:
        with pytest.raises(bn.DefinitionError, match=message):
            call()


def test_an_edit_replaces_some_keys_and_leaves_the_old_model_alone():
    model = bn.loads(RAIN)
    assert bn.edit(model, {"rain": {"probabilities": 0.5}}) == bn.loads(RAIN.replace("0.2", "0.5"))
    assert ask(model, "Wet")["yes"] == pytest.approx(0.26)
    noisy = bn.edit(model, {"Wet": {"noisy_or": {"Rain": {"yes": 0.5}}, "leak": 0.1}})
    assert ask(noisy, "Wet")["no"] == pytest.approx(0.9 * 0.9)
    assert ask(bn.edit(noisy, {"Wet": {"leak": None}}), "Wet")["no"] == pytest.approx(0.9)
    assert bn.edit(noisy, {"Wet": {"probabilities": {"yes": 0.9, "no": 0.1}}}) == model
    assert bn.edit(model, {"Wet": {"logistic": {"intercept": 0}}}).parents("Wet") == ()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Rian": {"probabilities": 0.1}}, "Did you mean Rain"),
        ({"Rain": 0.1}, "map each node to its keys"),
        ({"Rain": {"probabilites": 0.1}}, r"Did you mean probabilities\?$"),
        ({"Rain": {"states": ["wet", "dry"]}}, "not a state of Rain|each state of its parent"),
        ({"Rain": {"rules": [{"if": {"Wet": "yes"}, "then": "yes"}, {"else": "no"}]}}, "cycle"),
    ],
)
def test_an_edit_passes_the_checks_of_a_file(changes, message):
    with pytest.raises(bn.DefinitionError, match=message):
        bn.edit(bn.loads(RAIN), changes)


def test_reordering_states_in_an_edit_never_moves_their_numbers():
    changes = {"Rain": {"states": ["no", "yes"]}}
    for model in (bn.loads(RAIN), bn.fit(ROWS, "Wet")):
        for states in (["no", "yes"], ["yes", "no"]):
            changes["Rain"]["states"] = states
            assert ask(bn.edit(model, changes), "Rain")["yes"] == pytest.approx(ask(model, "Rain")["yes"])


def test_a_curve_that_is_edited_takes_its_bins_along():
    older = bn.edit(bn.loads(CLINIC), {"Age": {"normal": {"mean": 75, "sd": 10}}})
    assert older == bn.loads(CLINIC.replace("mean: 55, sd: 12", "mean: 75, sd: 10"))
    assert len(bn.edit(older, {"Pressure": {"bins": 7}}).states("Pressure")) == 7


def test_a_curve_that_replaces_an_intervention_reshapes_those_below_it():
    changes = {"Age": {"normal": {"mean": 30, "sd": 5}}}
    model = bn.edit(bn.intervene(bn.loads(CLINIC), {"Age": 60}), changes)
    assert ask(model, "Pressure").mean == pytest.approx(100 + 0.5 * 30)


def test_one_table_of_a_fitted_or_tuned_model_changes_and_no_other():
    for structure in ("naive_bayes", "scorecard"):
        model = bn.fit(mixed_table(rows=200), "y", structure=structure)
        even = dict.fromkeys(model.states("y"), f"1/{len(model.states('y'))}")
        edited = bn.edit(model, {"y": {"probabilities": even}})
        assert ask(edited, "y").to_series().std() == pytest.approx(0, abs=1e-9)
        for name in model.features:
            assert edited.cpd(name).to_numpy() == pytest.approx(model.cpd(name).to_numpy(), abs=1e-5)


def test_a_scorecard_stays_one_when_only_its_words_change():
    rows = mixed_table(rows=200)
    model = bn.fit(rows.assign(y=rows["y"] == rows["y"].iloc[0]), "y", structure="scorecard")
    edited = bn.edit(model, {model.features[0]: {"reason": {"code": "R1", "text": "Too low"}}})
    before, after = (bn.scorecard(one).to_frame()[["node", "state", "points"]] for one in (model, edited))
    assert after.equals(before)


def test_a_graph_is_fitted_from_a_model_networkx_or_a_list_of_edges():
    graph = nx.DiGraph([("Rain", "Wet")])
    for structure in (bn.loads(RAIN), graph, graph.edges, [("Rain", "Wet")]):
        model = bn.fit(ROWS, structure=structure, estimator="mle")
        assert (model.nodes, model.label) == (("Rain", "Wet"), None)
        assert (ask(model, "Rain")["yes"], ask(model, "Wet", Rain="yes")["yes"]) == (0.4, 0.5)
    for structure, message in [(graph.to_undirected(), "DiGraph"), (["Rain"], "pair"), ([], "no nodes")]:
        with pytest.raises(bn.DefinitionError, match=message):
            bn.fit(ROWS, structure=structure)


def test_strength_makes_every_written_table_a_prior():
    model = bn.update(bn.loads(RAIN), ROWS, strength=10)
    assert ask(model, "Rain")["yes"] == pytest.approx((2 + 4) / 20)
    assert ask(model, "Wet", Rain="yes")["yes"] == pytest.approx((9 + 2) / 14)
    assert model == bn.loads(f"strength: 10{RAIN}", data=ROWS)


def test_every_form_learns_under_a_strength(models, reloaded):
    expert = bn.load(models / "pumps.yaml")
    rows = bn.edit(expert, {"PumpA": {"logistic": {"intercept": 0}}}).sample(300, seed=0)
    model = reloaded(bn.update(expert, rows, strength=1))
    assert ask(expert, "PumpA")["failed"] < 0.15 < 0.4 < ask(model, "PumpA")["failed"]
    assert ask(model, "Age").mean == pytest.approx(8, abs=0.5)


@given(
    st.lists(st.booleans(), min_size=15, max_size=15), st.sets(st.integers(2, 5)), st.permutations(range(6))
)
def test_independence_is_networkxs_d_separation(has_edges, seen, order):
    edges = [edge for edge, has in zip(combinations(order, 2), has_edges, strict=True) if has]
    nodes = {
        f"N{at}": {
            "states": ["a", "b"],
            "logistic": {f"N{parent}": {"a": 1} for parent, child in edges if child == at},
        }
        for at in range(6)
    }
    model, given = bn.load({"nodes": nodes}), {f"N{at}" for at in seen}
    found = bn.independent(model, "N0", "N1", given)
    assert found == nx.is_d_separator(model.to_networkx(), {"N0"}, {"N1"}, given)
    assert bool(found) != any(path.is_open for path in found.paths)


def test_the_work_names_what_it_drops_and_the_size_of_each_step(models, run):
    path = models / "burglary.yaml"
    good, bad = (
        bn.show_work(bn.load(path), {"JohnCalls": "yes"}, target="Burglary", order=order)
        for order in (["Earthquake", "Alarm"], ["Alarm"])
    )
    assert "at or below them: MaryCalls" in good
    assert "in the order Earthquake, Alarm" in good
    assert "in the order Alarm, Earthquake" in bad
    assert "(size 4, from a product of 8)" in " ".join(bad.split())
    assert good.split("Normalise")[1] == bad.split("Normalise")[1]
    arguments = ("query", path, "JohnCalls=yes", "--engine", "compiled", "--target", "Burglary", "--order")
    assert bad in run(*arguments, "Alarm,Earthquake").out
    assert "JohnCalls is observed" in run(*arguments, "JohnCalls").err


def test_the_work_of_the_most_probable_states_takes_maxima(written, run):
    out = run("query", written(RAIN), "Wet=yes", "--most-probable", "--show-work").out
    assert "max over Rain" in out
    assert "0.18 / 0.26" in out


def test_findings_that_disagree_are_a_conflict():
    model = bn.loads(
        RAIN + "  Road: {states: [wet, dry], parents: [Rain], probabilities: {yes: 0.8, no: 0.3}}"
    )
    agree, disagree = (
        bn.explain(model, {"Wet": "yes", "Road": road}, target="Rain") for road in ("wet", "dry")
    )
    assert agree.conflict == pytest.approx(math.log(0.26 * 0.4 / 0.168))
    assert disagree.conflict == pytest.approx(math.log(0.26 * 0.6 / 0.092))
    assert "conflict" not in repr(agree)
    assert "Wet fits the others least" in repr(disagree)


def test_the_conflict_in_asia_is_that_of_its_tables(shared_data):
    model = bn.load(shared_data / "networks" / "asia.bif.gz")
    found = bn.explain(model, {"xray": "yes", "dysp": "no", "smoke": "no"}, target="lung")
    assert (found.conflict, found.worst_fit) == (pytest.approx(0.4779, abs=5e-5), "xray")


def test_a_notebook_shows_a_graph_and_tables_in_which_names_stay_text():
    model = bn.loads(RAIN.replace("Rain", "'<b>'"))
    results = [model.marginals(), model.most_probable(), bn.independent(model, "<b>", "Wet")]
    for html in (model._repr_svg_(), *(result._repr_html_() for result in results)):
        assert "&lt;b&gt;" in html
        assert "<b>" not in html


def test_the_course_notebook_gives_what_it_shows(models, monkeypatch):
    monkeypatch.chdir(models)
    names, shown = {}, []
    for cell in json.loads((models / "course.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = ast.parse("".join(cell["source"])).body
            exec(compile(ast.Module(statements, []), "cell", "exec"), names)
            shown.append(repr(eval(compile(ast.Expression(last.value), "cell", "eval"), names)))
            assert shown[-1] == "".join(cell["outputs"][0]["data"]["text/plain"])
    # Russell and Norvig's posterior, and Socrative's 0.21 / 0.56.
    assert all(number in "".join(shown) for number in ("28.4%", "37.5%"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            RAIN.replace("parents: [Rain], ", "").replace("0.9", "[0.9, 0.1]").replace("0.1}", "[0.1, 0.9]}"),
            r"Add `parents: \[Rain\]`",
        ),
        (
            "nodes:\n  A: {probabilities: {a: 0.5, b: 0.5}}\n"
            "  B: {probabilities: {a: {x: 0.9, y: 0.1}, b: {x: 0.5, y: 0.5}}}",
            r"Add `parents: \[A\]`",
        ),
        (
            "label: A\nnodes:\n  A: {probabilities: {a: 0.5, b: 0.5}}\n"
            "  B: {probabilities: {x: {a: 0.9, b: 0.5}, y: {a: 0.1, b: 0.5}}}",
            "The states of its parent A go outside",
        ),
        (
            "nodes:\n  A: {normal: {mean: 0, sd: 1}, bins: 5}\n  B: {normal: {mean: {A: 1}, sd: 1}}",
            "`type: binned`",
        ),
        (f"strength: 0{RAIN}", "must be above 0"),
        ("nodes: {A: {probabilites: {a: 1}}}", r"Did you mean probabilities\?$"),
    ],
)
def test_a_common_slip_gets_one_message_that_says_what_to_do(text, message):
    with pytest.raises(bn.DefinitionError, match=message) as raised:
        bn.loads(text)
    assert "\n" not in str(raised.value)


def test_slips_in_a_question_say_what_to_do(written, run):
    path = written(RAIN)
    assert (
        "separate findings with spaces, not commas: Rain=yes Wet=no"
        in run("query", path, "Rain=yes,Wet=no").err
    )
    assert run("query", path, "Wet=yes").out == run("query", path, "Wet=yes", "--all").out != ""
    with pytest.raises(bn.DataError, match="`query`"):
        bn.loads(RAIN, label="Rain").predict({"Wet": "yes"})


def test_ml_is_shown_only_for_a_label_that_has_no_parents():
    shown = {
        label: repr(ask(bn.loads(RAIN, label=label), label or "Rain")) for label in ("Rain", "Wet", None)
    }
    assert [label for label, text in shown.items() if "ML:" in text] == ["Rain"]


def test_an_unknown_target_is_refused_before_pgmpy_is_imported():
    program = f"""
import sys, bnclassify as bn
try:
    bn.loads({RAIN!r}).query(target="Snow")
except bn.EvidenceError:
    print("pgmpy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
