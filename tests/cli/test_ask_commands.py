"""The questions of `query`, on a network small enough to work by hand."""

import json

import pytest
from pytest import approx

# P(Sick, Drug, Well): the sick take the drug more, and it helps everyone by 0.1.
TRIAL = """
    nodes:
      Coin: {probabilities: {heads: 0.6, tails: 0.4}}
      Sick: {probabilities: {yes: 0.5, no: 0.5}}
      Drug: {parents: [Sick], states: [yes, no], probabilities: {yes: [0.9, 0.1], no: [0.1, 0.9]}}
      Well:
        parents: [Sick, Drug]
        states: [yes, no]
        probabilities:
          yes: {yes: [0.3, 0.7], no: [0.2, 0.8]}
          no: {yes: [0.9, 0.1], no: [0.8, 0.2]}
"""


@pytest.fixture
def query(run, written, monkeypatch):
    monkeypatch.setenv("BNCLASSIFY_ENGINE", "compiled")
    return lambda words: run("query", written(TRIAL), *words.split())


def test_all_puts_first_the_nodes_that_the_evidence_moved_most(query):
    found = json.loads(query("Drug=yes --all --json").out)
    assert list(found["marginals"]) == ["Sick", "Well", "Coin"]
    assert [fields["moved"] for fields in found["marginals"].values()] == approx([0.4, 0.19, 0])
    assert found["marginals"]["Well"]["posterior"] == approx({"yes": 0.36, "no": 0.64})
    assert found["probability"] == approx(0.5)
    assert query("Drug=yes --all").out.splitlines()[2].split()[:4] == ["Sick", "yes", "50.0%", "90.0%"]


def test_each_target_gets_its_posterior(query):
    found = json.loads(query("Drug=yes --target Well --target Sick --json").out)["marginals"]
    assert {name: fields["map"] for name, fields in found.items()} == {"Well": "no", "Sick": "yes"}
    assert query("Drug=yes --target Well --target Sick").out.count("MAP:") == 2


def test_joint_gives_a_line_for_each_setting_of_the_targets(query):
    found = json.loads(query("Drug=yes --joint --target Well --target Sick --json").out)
    assert found["joint"][1]["states"] == {"Well": "yes", "Sick": "no"}
    assert [cell["probability"] for cell in found["joint"]] == approx([0.27, 0.09, 0.63, 0.01])
    assert "no    yes       63.0%" in query("Drug=yes --joint --target Well --target Sick").out


def test_most_probable_covers_every_open_node_or_the_targets(query):
    found = json.loads(query("Drug=yes --most-probable --json").out)
    assert found["states"] == {"Coin": "heads", "Sick": "yes", "Well": "no"}
    assert found["probability"] == approx(0.6 * 0.63)
    assert "at 64.0%" in query("Drug=yes --most-probable --target Well").out


def test_doing_differs_from_seeing(query):
    seen, done = (json.loads(query(f"{way} Drug=yes --target Well --json").out) for way in ("", "--do"))
    assert (seen["posterior"]["yes"], done["posterior"]["yes"]) == approx((0.36, 0.6))
    assert done["do"] == {"Drug": "yes"}
    assert list(json.loads(query("--do Drug=yes --all --json").out)["marginals"]) == ["Coin", "Sick", "Well"]


def test_a_full_assignment_prints_its_probability(query):
    assert query("Coin=heads Sick=yes Drug=yes Well=no").out == "P(evidence) = 0.189\n"
    work = query("Coin=heads Sick=yes Drug=yes Well=no --show-work").out.splitlines()
    assert work[3:5] == ["  P(Drug=yes | Sick=yes) = 0.9", "  P(Well=no | Sick=yes, Drug=yes) = 0.7"]
    assert "P(evidence) = 0.189" in query("Coin=heads Sick=yes Drug=yes Well=no --all").out
    assert json.loads(query("Coin=heads Sick=yes --do Drug=yes Well=no --json").out)["probability"] == approx(
        0.21
    )


def test_explain_sets_the_targets_state_in_a_full_assignment_aside(run, models):
    result = run("explain", models / "socrative.yaml", "Owner=Phone", "Socrative=yes")
    assert "NoPhone (62.5%)" in result.out
    assert "Owner=Phone is set aside" in result.err


def test_digits_are_significant_digits(query):
    assert "0.30769" in query("Well=no Drug=no --target Sick --digits 5").out  # 0.04 / (0.04 + 0.09)


def test_the_environment_sets_the_engine_and_the_flag_overrides_it(query, monkeypatch):
    monkeypatch.setenv("BNCLASSIFY_ENGINE", "steam")
    assert "not 'steam'" in query("--all").err
    assert query("--all --engine compiled").code == 0


def test_a_warning_about_the_evidence_comes_once(run, models):
    assert run("query", models / "golf.yaml", "temperature=660", "--all").err.count("warning") == 1
    assert run("explain", models / "golf.yaml", "temperature=660").err.count("warning") == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--all --joint", "do not go together"),
        ("--all --show-work", "do not go together"),
        ("--joint", "needs a --target"),
        ("--all --target Well", "takes no --target"),
        ("--do Drug=yes,no --all", "one state"),
        ("--do Drug=yes Drug=no --all", "impossible"),
        ("--all --digits 0", "--digits"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(query, words, message):
    result = query(words)
    assert result.code == 2
    assert message in result.err


def test_a_number_takes_one_line_of_all_and_gives_a_density_in_the_work(run, tmp_path):
    (path := tmp_path / "sensor.yaml").write_text(
        "nodes:\n"
        "  Load: {type: binned, normal: {mean: 70, sd: 10}}\n"
        "  Reading: {type: binned, normal: {mean: {Load: 1}, sd: 10}}\n"
    )
    # Before, 70 ± 1.645 × 10. After, 80 ± 1.645 × √50.
    lines = run("query", path, "Reading=90", "--all").out.splitlines()
    assert " ".join(lines[2].split()) == "Load mean (90% range) 70 (54 to 86) 80 (68 to 92)"
    assert lines[3] == ""
    # φ(1) / 10 each.
    assert run("query", path, "Load=80", "Reading=90", "--show-work").out.splitlines()[1:] == [
        "  P(Load=80) = 0.0241971, a density",
        "  P(Reading=90 | Load=80) = 0.0241971, a density",
        "",
        "P(evidence) = 0.000585498, a density in Load, Reading",
    ]
