import json

import pytest


def test_explain_shows_every_analysis_and_draws_both_plots(run, models, tmp_path):
    plots = ["-o", tmp_path / "why.svg", "--tornado", tmp_path / "tornado.svg"]
    result = run("explain", models / "flu.yaml", "Fever=high", "Cough=yes", *plots)
    assert result.code == 0
    for heading in ["flu (87.9%) against cold (11.0%)", "Ask next:", "Decision: see a doctor", "depends on"]:
        assert heading in result.out
    assert "Fever = high" in (tmp_path / "why.svg").read_text(encoding="utf-8")
    assert "flips at" in (tmp_path / "tornado.svg").read_text(encoding="utf-8")


def test_explains_json_has_the_results_fields(run, models):
    result = run("explain", models / "socrative.yaml", "Socrative=yes", "--json")
    found = json.loads(result.out)
    assert found["explanation"]["posterior"] == pytest.approx({"Phone": 0.375, "NoPhone": 0.625})
    assert found["next_questions"]["questions"] == []
    assert found["decision"] is None
    assert found["sensitivity"]["entries"][0]["flips_at"] == pytest.approx(5 / 12)


def test_an_unknown_rival_is_bad_input(run, models):
    result = run("explain", models / "flu.yaml", "--against", "measles")
    assert (result.code, result.out) == (2, "")
    assert "no state measles" in result.err


def test_explore_writes_a_page_that_opens_on_the_evidence(run, models, tmp_path):
    assert run("explore", models / "flu.yaml", "Cough=yes", "-o", tmp_path / "flu.html").code == 0
    assert '"evidence":[["Cough","yes"]]' in (tmp_path / "flu.html").read_text(encoding="utf-8")
