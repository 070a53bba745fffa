"""The page reads every kind of node, name and number as a query does."""

import random
import warnings
from urllib.parse import urlencode

import pytest

import bnclassify as bn
from tests.explorer.browsing import assert_agrees, card, classifier, click, field, rows, telling
from tests.tabular.test_spellings import CELLS, with_units

# The posterior after each link, or null if the page could not read it.
FOLLOW = """links => links.map(link => {
    history.replaceState(null, '', '#' + link);
    dispatchEvent(new Event('hashchange'));
    if (document.getElementById('unread').textContent) return null;
    return [...document.querySelectorAll('#answer .row')].map(row => Number(row.dataset.value));
})"""
NUMBERS = [
    "1/2", "1,5", "15,024", "15.024", "1.234,5", "1,234.5", "1 234", "1'234", "12,34,567", "inf", "-Infinity", "1e999",
    "1e101", "−3", "(1.5)", "250-", "2-", "１２", " 7\u200b", "1/0", "50%", "5.", ".5", ",5", "0x10", "nan", "-999.0",
    "no_file", "(missing)", "", "?", "-1", "-1.0",
]  # fmt: skip


def assert_links_read_as_queries(page, model, pairs):
    found = page.evaluate(FOLLOW, [urlencode([pair]) for pair in pairs])
    for (name, value), posterior in zip(pairs, found, strict=True):
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = pytest.approx(
                    list(model.query({name: value}, engine="compiled").values()), abs=1e-9
                )
        except bn.EvidenceError:
            expected = None
        assert posterior == expected, (name, value)


@pytest.mark.slow
def test_links_find_nodes_and_states_as_a_query_does(page, show):
    states = {
        "Word": ["Straße", "İyi", "ab", "AB", "ΟΔΟΣ", "café"],
        "Truth": ["true", "false"],
        "Answer": ["yes", "no"],
        "Bit": ["0", "1"],
        "Code": ["007", "1.5", "1000", "9007199254740993", "9007199254740992", "1e-7"],
    }
    values = [
        "STRASSE", "iyi", "ab", "Ab", "ａｂ", "οδος", "CAFE\u0301", "\ufeffcafé ", "True", "FALSE", "t", "yes", "1",
        "0.0", "7", "1,5", "1.50", "1e3", "1 000", "1,000", "+9007199254740993", "0.0000001", "", "constructor",
    ]  # fmt: skip
    model = show(classifier({name: telling(listed) for name, listed in states.items()}))
    assert_links_read_as_queries(page, model, [(name.upper(), value) for name in states for value in values])


@pytest.mark.slow
def test_numbers_special_values_and_gaps_are_read_as_a_query_reads_them(page, show):
    edges = [-100, -2, 0.6, 1.6, 13, 16, 1234.2, 20000]
    states = [*(f"bin {letter}" for letter in "abcdefghi"), "-999", "NO_FILE", "(missing)"]
    nodes = {
        "B": {**telling(states), "edges": edges, "special": ["-999", "NO_FILE"], "missing": "state"},
        "G": {"normal": {"p": {"mean": 0, "sd": 900}, "q": {"mean": 500, "sd": 900}}},
    }
    model = show(classifier(nodes, read={"missing": ["?", "-1"]}))
    rng = random.Random(0)
    noise = ["".join(rng.choices("0011223,,..-/e ()", k=rng.randint(1, 7))) for _ in range(60)]
    assert_links_read_as_queries(page, model, [(name, value) for name in nodes for value in NUMBERS + noise])
    page.evaluate(FOLLOW, [""])
    for value in ["-999", "no_file", "1/2", "-inf", "?"]:
        field(page, "B").fill(value)
        assert_agrees(page, model, {"B": value})


@pytest.mark.parametrize("kind", ["text", "bernoulli_text"])
def test_both_kinds_of_text_take_runs_of_words_and_leave_out_stop_words(page, show, kind):
    messages = ["free cash now", "İyi the free prize prize", "see you at the lunch", "iyi lunch now"]
    nodes = {"M": {"type": kind, "ngrams": 2, "stop_words": ["The", "at"]}}
    model = show(bn.fit({"C": list("ppqq"), "M": messages}, label="C", nodes=nodes))
    assert rows(page, "questions") == pytest.approx({"M": bn.next_questions(model).questions[0].information})
    assert "terms" in bn.draw(model).svg
    for message in [*messages, "İYİ free, the cash cash", "nothing known"]:
        field(page, "M").fill(message)
        assert_agrees(page, model, {"M": message})
    field(page, "M").fill("free the cash")
    found = bn.explain(model, {"M": "free the cash"})
    weights = [found.prior, *(weight.weight for weight in found.weights), found.log_odds]
    assert sorted(rows(page, "why").values()) == pytest.approx(sorted(weights), abs=1e-9)


@pytest.mark.parametrize("target", ["Battery", "Plugs"])
def test_questions_are_ranked_by_their_costs_and_skip_what_cannot_be_asked(page, show, models, target):
    model = show(bn.load(models / "car.yaml"), evidence={"Starts": "no"}, target=target)
    assert_agrees(page, model, {"Starts": "no"})
    best = bn.next_questions(model, {"Starts": "no"}, target=target).questions[:4]
    assert list(rows(page, "questions")) == [question.feature for question in best]
    assert list(rows(page, "questions").values()) == pytest.approx([q.information for q in best], abs=1e-9)


def test_a_hidden_node_is_inferred_and_never_asked(page, show):
    hidden = {**telling(["u", "v"]), "hidden": True}
    sign = {"parents": ["H"], "states": ["a", "b"], "probabilities": {"u": 0.9, "v": 0.2}}
    model = show(classifier({"H": hidden, "X": sign}))
    assert list(rows(page, "questions")) == ["X"]
    click(page, "X", "a")
    assert_agrees(page, model, {"X": "a"})


def test_a_table_tells_close_means_apart_and_rounds_no_probability_to_one(page, show):
    normals = {"p": {"mean": 1013.25, "sd": 0.3}, "q": {"mean": 1012.75, "sd": 0.3}}
    sure = {"states": ["a", "b"], "probabilities": {"p": 0.99996, "q": 0.2}}
    show(classifier({"G": {"normal": normals}, "X": sure}))
    for name, cells in (
        ("G", ["1013.25", "0.3", "1012.75", "0.3"]),
        ("X", ["0.99996", "4e-5", "0.2", "0.8"]),
    ):
        card(page, name).locator(".title").click()
        assert page.locator("#table td").all_text_contents() == cells
    assert field(page, "G").get_attribute("placeholder") == "Number: 1012.95 ± 0.39"  # √(0.09 + 0.24 × 0.25)


@pytest.mark.parametrize("kind", ["text", "bernoulli_text"])
def test_a_rare_word_is_not_in_the_page_and_still_counts(page, show, kind):
    long = "ü" * 40  # more than one block of the digest
    table = {"C": list("pppppq"), "M": [*["call back"] * 5, f"call 07700900123 😡 免费现 {long}"]}
    model = show(bn.fit(table, "C", nodes={"M": {"type": kind, "ngrams": 2}}))
    assert ("07700900123" in page.content(), '"back"' in page.content()) == (False, True)
    field(page, "M").fill(message := f"call 07700900123 😡 费现 {long} 07700900124")
    assert_agrees(page, model, {"M": message})
    assert 'M: "07700900123"' in rows(page, "why")


def test_units_and_times_are_read_as_a_query_reads_them(page, show):
    show(model := with_units())
    assert_links_read_as_queries(page, model, [(name, cell) for name in CELLS for cell in CELLS[name]])


def test_a_lone_likelihood_in_a_link_is_not_read_as_a_certainty(page, show):
    model = show(classifier({"Test": telling(["pos", "neg"])}))
    with pytest.raises(bn.EvidenceError, match="certain"):
        model.query({"Test": {"pos": 0.1}})
    page.evaluate(FOLLOW, ["Test=pos:0.1&Test=neg:0.3"])
    assert_agrees(page, model, {"Test": {"pos": 0.1, "neg": 0.3}})
    assert_links_read_as_queries(page, model, [("Test", "pos:0.1")])
