import math
import re
from itertools import combinations
from xml.etree import ElementTree

import pygraphviz
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.drawing.graph_layout import lay_out
from bnclassify.drawing.graph_picture import cards_of
from bnclassify.drawing.lettering import fitted_apart, text_width
from bnclassify.explorer.brick_layout import pack
from bnclassify.model import compiled_engine, network_of
from tests.explaining import brute_force as brute

SVG = "{http://www.w3.org/2000/svg}"
NAMES = ["t:am", "t:pm", 'a "b"', "<b>x</b>", r"$\N & \frac$"]


def groups(svg, kind):
    """The texts of each node or edge, by its title."""
    found = [group for group in ElementTree.fromstring(svg).iter(f"{SVG}g") if group.get("class") == kind]
    return {
        group.find(f"{SVG}title").text: [text.text for text in group.iter(f"{SVG}text")] for group in found
    }


@pytest.fixture(scope="module")
def awkward():
    return bn.fit({"C": ["p", "q"], **{name: ["<5", "]]>"] for name in NAMES}}, label="C")


def test_nodes_show_their_marginals_and_then_their_posteriors(models):
    model = bn.load(models / "socrative.yaml")
    before, after = bn.draw(model).svg, bn.draw(model, evidence={"Socrative": "yes"}).svg
    assert groups(before, "node")["Socrative"] == ["Socrative", "yes", "56.0%", "no", "44.0%"]
    assert groups(after, "node")["Owner"] == ["Owner", "Phone", "37.5%", "NoPhone", "62.5%"]
    assert list(groups(after, "edge")) == ["Owner → Socrative"]
    assert list(groups(after, "caption")) == ["Given Socrative = yes"]


@given(st.integers(0, 10**6), st.booleans())
def test_every_bar_is_the_posterior_of_the_full_joint(seed, zeros):
    nodes = brute.random_network(seed, zeros)
    evidence = brute.random_evidence(nodes, seed)
    assume(brute.posterior(nodes, evidence))
    cards, _ = cards_of(compiled_engine(brute.model_of(nodes)), evidence)
    assert {name for name, card in cards.items() if card.observed} == set(evidence)
    for name in ["v0", "v1", "v2", "v3", "v4"]:
        bars = {bar.name: bar.probability for bar in cards[name].bars}
        assert bars == pytest.approx(brute.posterior(nodes, evidence, name), abs=1e-12)


def test_numbers_and_messages_have_their_own_cards(models):
    golf, spam = bn.load(models / "golf.yaml"), bn.load(models / "spam.yaml")
    assert groups(bn.draw(golf, evidence={"play": "no"}).svg, "node")["temperature"][1] == "mean 74.6, sd 7.9"
    observed = groups(bn.draw(golf, evidence={"temperature": 66, "humidity": 90}).svg, "node")
    assert observed["temperature"][1] == "= 66"
    assert observed["humidity"][1:] == ["normal", "0.0%", "high", "100.0%", "= 90"]
    assert groups(bn.draw(spam).svg, "node")["message"][1:3] == ["free", "8.8%"]  # 3/7 × 3/26 + 4/7 × 2/30
    assert groups(bn.draw(spam, evidence={"message": "hi"}).svg, "node")["message"][1] == '"hi"'


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph"), ("mmd", b"flowchart")],
)
def test_each_format_is_written_quietly_with_no_program_on_the_path(
    awkward, tmp_path, monkeypatch, capfd, suffix, start
):
    monkeypatch.setenv("PATH", "")
    bn.draw(awkward, tmp_path / f"graph.{suffix}")
    assert (tmp_path / f"graph.{suffix}").read_bytes().startswith(start)
    assert capfd.readouterr() == ("", "")


def test_names_are_shown_as_written(awkward, tmp_path):
    shown = groups(bn.draw(awkward).svg, "node")
    assert [texts[0] for texts in shown.values()] == ["C", *NAMES]
    bn.draw(awkward, tmp_path / "graph.dot")
    by_graphviz = pygraphviz.AGraph(str(tmp_path / "graph.dot")).draw(format="svg", prog="dot")
    assert [texts[0] for texts in groups(by_graphviz, "node").values()] == ["C", *NAMES]
    assert len(groups(by_graphviz, "edge")) == len(NAMES)
    bn.draw(awkward, tmp_path / "graph.mmd")
    titles = re.findall(r'<b>([^<>"]*)</b>', (tmp_path / "graph.mmd").read_text(encoding="utf-8"))
    assert [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), title) for title in titles] == ["C", *NAMES]


def test_long_names_control_characters_and_many_states_still_make_a_picture():
    name = "start" + "x" * 500 + "\x01end"
    model = bn.fit({"C": ["p", "q"] * 20, name: [f"s{n % 20}" for n in range(40)]}, label="C")
    texts = list(groups(bn.draw(model, evidence={name: "s9"}).svg, "node").values())[1]
    assert re.fullmatch("startx+…x+\ufffdend", texts[0])
    assert texts[1:] == ["s9", "100.0%", "and 19 more states"]


@settings(max_examples=15)
@given(st.integers(1, 40), st.floats(0, 1), st.randoms())
def test_cards_never_overlap_and_every_edge_is_drawn(count, linked, rng):
    names = [f"x{number}" for number in range(count)]
    extra = {name: [rng.choice(names[:at])] for at, name in enumerate(names) if at and rng.random() < linked}
    nodes = {name: {"parents": ["C", *extra.get(name, [])]} for name in names}
    network = network_of(bn.fit({name: ["a", "b"] for name in ["C", *names]}, label="C", nodes=nodes))
    sizes = {name: (150, rng.randint(60, 200)) for name in network.nodes}
    layout = lay_out(network, sizes, (1300, 820), fill=rng.random() < 0.5)
    assert len(layout.routes) == count + len(extra)
    for (a, (ax, ay)), (b, (bx, by)) in combinations(layout.corners.items(), 2):
        assert abs(ax - bx) >= 149.9 or ay + sizes[a][1] <= by or by + sizes[b][1] <= ay


def assert_arrowheads_are_apart(layout):
    for one, other in combinations(layout.routes, 2):
        if one.child == other.child:
            assert math.dist(one.points[-1], other.points[-1]) > 7.5  # the width of a head


def test_causes_stand_in_one_rank_and_findings_in_another_with_their_arrowheads_apart(models):
    network = network_of(bn.load(models / "car.yaml"))
    layout = lay_out(network, dict.fromkeys(network.nodes, (100, 40)), (1000, 800))
    causes = {layout.corners[name][0] for name, node in network.nodes.items() if not node.parents}
    findings = {layout.corners[name][0] for name in network.nodes if not network.children[name]}
    lefts = [x for x, _ in layout.corners.values()]
    assert (causes, findings) == ({min(lefts)}, {max(lefts)})
    assert_arrowheads_are_apart(layout)


def test_seventy_packed_cards_fit_the_canvas_without_touching(shared_data):
    network = network_of(bn.load(shared_data / "networks" / "hepar2.bif.gz"))
    layout = pack(network, (106, 40), (960, 740))
    assert layout.overflow((960, 740)) <= 1 + 1e-9
    assert len(layout.routes) == 123
    for (ax, ay), (bx, by) in combinations(layout.corners.values(), 2):
        assert abs(ax - bx) > 106 or abs(ay - by) > 40
    assert_arrowheads_are_apart(layout)


@pytest.mark.parametrize(("features", "rows"), [(6, 1), (10, 1), (11, 4)])
def test_naive_bayes_is_a_fan_up_to_ten_features(features, rows):
    network = network_of(bn.fit({f"x{at}": ["a", "b"] for at in range(features + 1)}, label="x0"))
    layout = lay_out(network, dict.fromkeys(network.nodes, (100, 60)), (1300, 820))
    assert len({y for name, (_, y) in layout.corners.items() if name != "x0"}) == rows


def test_a_histogram_has_every_bin_in_order_and_whole_numbers_read_as_such():
    table = {"C": list("pq" * 10), "N": [0] * 13 + [1, 2, 3, 4, 5, 9, 30]}
    nodes = {"N": {"edges": [0.5, 1.5, 4.5, 5.5, 9.5]}, "X": {"edges": [0.25, 1.5]}}
    model = bn.fit(table | {"X": table["N"]}, label="C", nodes=nodes, estimator="mle")
    cards, _ = cards_of(compiled_engine(model), None)
    assert [bar.name for bar in cards["N"].bins] == ["<=0", "1", "2 to 4", "5", "6 to 9", ">9"]
    assert [20 * bar.probability for bar in cards["N"].bins] == pytest.approx([13, 1, 3, 1, 1, 1])
    assert model.states("N")[1] == "(0.5, 1.5]"
    assert [bar.name for bar in cards["X"].bars] == ["<=0.25", ">0.25 to 1.5", ">1.5"]


def test_hundreds_of_bins_are_drawn_as_a_dozen_bars_and_a_number_as_itself():
    sensor = {"normal": {"mean": {"Load": 1}, "sd": 1}, "bins": 300}
    model = bn.load({"nodes": {"Load": {"normal": {"mean": 70, "sd": 10}, "bins": 400}, "Reading": sensor}})
    cards, _ = cards_of(compiled_engine(model), {"Reading": 80.1})
    assert (cards["Reading"].note, cards["Reading"].rows) == ("= 80.1", ())
    assert cards["Reading"].curve.marker == pytest.approx(0.5 + 10.1 / (2 * 3.09 * 101**0.5), abs=1e-3)
    # The precisions add: a mean of (70 / 100 + 80.1) / 1.01, and an sd of 1.01 ** -0.5.
    assert re.fullmatch(r"mean 80, sd 0\.99\d+", cards["Load"].note)
    assert len(cards["Load"].rows) == 12
    assert sum(bar.probability for bar in cards["Load"].rows) == pytest.approx(1)
    assert max(bar.probability for bar in cards["Load"].rows) < 0.4
    assert "= 65.5" in groups(bn.draw(bn.intervene(model, {"Load": 65.5})).svg, "node")["Load"]
    terms = groups(bn.draw(model, detail="tables").svg, "node")["Reading"]
    assert terms[-5:] == ["× Load", "1", "sd", "1", "normal"]


AS_WHOLE, AS_STORED = ["<=36", "37", ">37"], ["<=36.5", ">36.5 to 37.5", ">37.5"]


def temperatures(*values, **keywords):
    rows = {"C": (["p", "q"] * len(values))[: len(values)], "T": list(values)}
    return bn.fit(rows, label="C", nodes={"T": {"edges": [36.5, 37.5]}}, **keywords)


def bin_names(model):
    return [bar.name for bar in cards_of(compiled_engine(model), None)[0]["T"].bars]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([36, 37, 39, None], AS_WHOLE),
        ([36, 37.2, 39], AS_STORED),
        (["36", "(36.5, 37.5]", "39"], AS_STORED),
    ],
)
@pytest.mark.filterwarnings("ignore::bnclassify.DataWarning")
def test_bins_read_as_whole_numbers_only_if_the_column_held_no_other(values, names, tmp_path):
    bn.save(temperatures(*values), path := tmp_path / "model.yaml")
    assert bin_names(bn.load(path)) == names


def test_each_level_of_detail_shows_what_it_says(models, run, tmp_path):
    model = bn.load(models / "socrative.yaml")
    assert groups(bn.draw(model, detail="names").svg, "node")["Socrative"] == ["Socrative"]
    table = ["Owner", "yes", "no", "Phone", "0.7", "0.3", "NoPhone", "0.5", "0.5"]
    assert groups(bn.draw(model, detail="tables").svg, "node")["Socrative"][1:] == table
    for suffix in ("svg", "dot", "mmd"):
        path = tmp_path / f"graph.{suffix}"
        assert run("draw", models / "socrative.yaml", "--detail", "tables", "-o", path).code == 0
        assert "0.5" in path.read_text(encoding="utf-8")
        assert "56.0%" not in path.read_text(encoding="utf-8")
    with pytest.raises(bn.Error, match="one of names, bars, tables, not 'all'"):
        bn.draw(model, detail="all")
    with pytest.raises(bn.Error, match="detail goes with a model"):
        bn.draw(bn.explain(model), detail="names")


def test_descriptions_units_and_short_forms_show(models):
    model = bn.load(models / "car.yaml")
    shown = groups(bn.draw(model, detail="bars").svg, "node")
    assert shown["Volts"][:2] == ["Volts (V)", "Across the battery, at rest"]
    assert [shown[name][-1] for name in ("Radio", "Battery", "Starts")] == ["noisy-OR", "noisy-MAX", "rules"]
    assert "a table of 36 × 3" in groups(bn.draw(model, detail="tables").svg, "node")["Battery"]


def test_a_large_graph_has_compact_cards_unless_bars_are_asked_for():
    model = bn.fit({f"x{at}": list("aaabcdef") for at in range(80)}, label="x0", estimator="mle")
    shown = groups(bn.draw(model, evidence={"x0": "b"}).svg, "node")
    assert (shown["x0"], shown["x1"]) == (["x0", "b"], ["x1", "b", "100.0%"])
    assert len(groups(bn.draw(model, detail="bars").svg, "node")["x1"]) == 1 + 2 * 6


@given(st.lists(st.text("ab", min_size=1, max_size=3), min_size=2, max_size=6, unique=True))
def test_names_that_start_and_end_alike_stay_apart(middles):
    names = [f"how_satisfied_are_you_with_{middle}_over_the_last_twelve_months" for middle in middles]
    shown = fitted_apart(names, 140, 12)
    assert len(set(shown)) == len(names)
    assert max(text_width(name, 12) for name in shown) <= 140.01


def test_thirty_five_features_fit_a_screen(shared_data):
    svg = bn.draw(bn.fit(shared_data / "tables" / "soybean.csv.gz", label="class")).svg
    root = ElementTree.fromstring(svg)
    assert len(groups(svg, "node")) == 36
    assert float(root.get("width")) <= 1920
    assert float(root.get("height")) <= 1200


@pytest.mark.parametrize("evidence", [{"X": "a", "Y": "v"}, {"C": "q", "X": "a"}])
def test_impossible_evidence_is_refused(evidence):
    model = bn.fit({"C": ["p", "q"], "X": ["a", "b"], "Y": ["u", "v"]}, label="C", estimator="mle")
    with pytest.raises(bn.ImpossibleEvidenceError, match=r"P\(X=a \| C=q\) = 0"):
        bn.draw(model, evidence=evidence)


def test_slips_in_the_call_are_named(awkward, tmp_path):
    with pytest.raises(bn.DataError, match=r"\.svg, \.png, \.pdf, \.dot, \.mmd"):
        bn.draw(awkward, tmp_path / "graph.jpg")
    with pytest.raises(bn.DataError, match="second argument is a path"):
        bn.draw(awkward, {"t:am": "<5"})
    with pytest.raises(bn.Error, match="not a float"):
        bn.draw(0.5)
    with pytest.raises(bn.Error, match="evidence goes with a model"):
        bn.draw(bn.explain(awkward), evidence={})
    assert not list(tmp_path.iterdir())


def test_a_character_that_no_font_has_is_reported(tmp_path):
    model = bn.fit({"C": ["p", "q"], "X\U0010fffd": ["a", "b"]}, label="C")
    with pytest.warns(bn.DataWarning, match="no installed font"):
        bn.draw(model, tmp_path / "graph.png")
