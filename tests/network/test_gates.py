"""Noisy and `at_least` nodes with more causes than a table could hold."""

import math

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import bnclassify as bn
from bnclassify.basics import limits
from bnclassify.model import network_of
from tests.network.gates import BINARY, at_least, causes, link, noisy_or

ENGINES = pytest.mark.parametrize("engine", ["elimination", "compiled"])


def quiet(count, on=(), off=()):
    """P(no effect), as the product of each cause's chance of not giving it."""
    return 0.99 * math.prod(
        1 - link(at) * (1 if at in on else 0 if at in off else 0.02) for at in range(count)
    )


@ENGINES
def test_forty_causes_give_the_posterior_of_the_closed_form(engine):
    answer = noisy_or(40).query({"E": "yes"}, target="C0", engine=engine)
    assert answer["yes"] == pytest.approx(0.0239402188, abs=5e-11)


@ENGINES
def test_two_hundred_causes_are_answered_with_evidence_on_some(engine):
    answer = noisy_or(200).query({"E": "yes", "C7": "yes", "C9": "no"}, target="C0", engine=engine)
    wanted = 0.02 * (1 - quiet(200, on=[0, 7], off=[9])) / (1 - quiet(200, on=[7], off=[9]))
    assert answer["yes"] == pytest.approx(wanted, rel=1e-10)


@ENGINES
@pytest.mark.parametrize(("needed", "count"), [(2, 3), (1, 1), (1, 60), (7, 60), (60, 60)])
def test_a_gate_holds_with_the_binomials_tail(engine, needed, count):
    found = at_least(needed, count).query(target="E", engine=engine)["yes"]
    assert found == pytest.approx(0.028 if count == 3 else binom.sf(needed - 1, count, 0.1), rel=1e-10)


def test_the_steps_of_a_chain_never_show(reloaded):
    model = noisy_or(40)
    evidence = {"E": "yes", "C1": "no"}
    shown = [
        model.marginals(evidence).to_frame().to_csv(),
        model.most_probable(evidence),
        model.sample(3, seed=0).to_csv(),
        bn.show_work(model, evidence, target="C0"),
        bn.sensitivity(model, evidence, target="C0", top=None).to_frame().to_csv(),
        bn.explain(model, evidence, target="C0"),
        bn.draw(model, detail="tables").svg,
    ]
    assert not [text for text in map(str, shown) if "\0" in text or "\\x00" in text or "000001" in text]
    assert model.nodes == (*causes(40), "E")
    assert reloaded(model) == model


def test_rows_with_gaps_are_scored_without_the_table():
    model = noisy_or(40, label="E")
    rows = pd.DataFrame({"C0": ["yes", None, "no"], "C39": ["yes", "yes", None]}).reindex(
        columns=list(causes(40))
    )
    wanted = [quiet(40, on=[0, 39]), quiet(40, on=[39]), quiet(40, off=[0])]
    assert model.predict_proba(rows)["no"].tolist() == pytest.approx(wanted, rel=1e-12)
    reasons = bn.reasons(model, rows, "yes")
    assert reasons.sum(axis=1).tolist() == pytest.approx([math.log(1 / share - 1) for share in wanted])


def test_an_interval_is_drawn_through_a_chain():
    model = noisy_or(40, label="E", strength=200)
    low, high = model.query(engine="compiled").interval()["no"]
    assert quiet(40) - 0.1 < low < quiet(40) < high < quiet(40) + 0.1


def test_the_most_probable_cause_of_an_effect_is_the_strongest():
    found = noisy_or(40).most_probable({"E": "yes"})
    assert [name for name, state in found.states.items() if state == "yes"] == ["C39"]
    assert found.probability == pytest.approx(0.02 * 0.98**39 * (1 - 0.99 * 0.12) / (1 - quiet(40)))


def test_setting_a_cause_or_the_effect_cuts_the_chain(reloaded):
    model = noisy_or(40)
    assert bn.intervene(model, {"C3": "yes"}).marginals()["E"]["no"] == pytest.approx(quiet(40, on=[3]))
    assert reloaded(bn.intervene(model, {"E": "yes"})).marginals()["C0"]["yes"] == pytest.approx(0.02)


def test_an_export_that_needs_the_table_refuses_and_one_that_does_not_goes_ahead(tmp_path, run):
    model = noisy_or(40, label="E")
    for export in (lambda: model.cpd("E"), model.to_pgmpy, lambda: bn.save(model, tmp_path / "m.bif")):
        with pytest.raises(bn.LimitError, match="table of E"):
            export()
    cases = pd.DataFrame([dict.fromkeys(model.features, None) | {"C3": "yes"}], dtype="string")
    scored = duckdb.connect().register("cases", cases).sql(bn.to_sql(model, "cases")).df()
    assert scored["p_no"][0] == pytest.approx(quiet(40, on=[3]))
    bn.save(model, tmp_path / "m.xdsl")
    assert bn.load(tmp_path / "m.xdsl").query(engine="compiled")["no"] == pytest.approx(quiet(40))
    assert "C3=yes" in run("describe", tmp_path / "m.xdsl", "--tables").out
    assert noisy_or(13).to_pgmpy().get_cpds("E").values.shape == (2,) * 14


@st.composite
def gated(draw):
    """Two gates over causes that share a parent, and some evidence."""
    share, count = st.integers(1, 9).map(lambda tenths: f"{tenths}/10"), draw(st.integers(3, 5))
    nodes = {"R": {"states": ["a", "b"], "probabilities": draw(share)}}
    for at in range(count):
        nodes[f"C{at}"] = BINARY | {"parents": ["R"], "probabilities": {"a": draw(share), "b": draw(share)}}
    names = list(nodes)[1:]
    links = {name: {"yes": {"high": f"{draw(st.integers(0, 5))}/10", "low": "3/10"}} for name in names}
    nodes["M"] = {"states": ["high", "low", "none"], "noisy_max": links, "leak": {"low": 0.1, "high": 0.01}}
    nodes["M"]["missing"] = draw(st.sampled_from(["state", "unknown"]))
    nodes["G"] = BINARY | {
        "at_least": {"count": draw(st.integers(1, count)), "of": dict.fromkeys(names, "yes")}
    }
    options = {"M": ["high", "low", "none"], "G": ["yes", "no"]}
    return nodes, draw(
        st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in options.items()})
    )


@pytest.mark.slow
@given(gated())
def test_a_chain_gives_the_answers_of_the_table_that_it_stands_for(case):
    nodes, evidence = case

    def answers(model):
        entries = bn.sensitivity(model, evidence, target="R", top=None).entries
        return [
            *model.marginals(evidence).to_frame()["posterior"],
            model.most_probable(evidence).probability,
            model.most_probable(evidence, ["C0", "C2"]).probability,
            model.probability(model.most_probable(evidence).states | evidence),
            model.log_likelihood(
                [dict.fromkeys(nodes) | evidence | {"C1": "no", "M": evidence.get("M", "none"), "G": None}]
            ),
            sum(abs(entry.posterior_high - entry.posterior_low) for entry in entries),
        ]

    wanted = answers(bn.load({"nodes": nodes}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "GATE_CELLS", 0)
        model = bn.load({"nodes": nodes})
        assert len(network_of(model).chained.nodes) > len(nodes)
        np.testing.assert_allclose(answers(model), wanted, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"at_least": {"count": 3, "of": {"C0": "yes", "C1": "yes"}}}, "asks for 3 of 2"),
        ({"at_least": {"count": 0, "of": {"C0": "yes"}}}, "whole number from 1"),
        ({"at_least": {"of": {"C0": "yes"}}}, "needs `count` and `of`"),
        ({"at_least": {"count": 1, "of": ["C0"]}}, "`key: value` pairs"),
        ({"at_least": {"count": 1, "of": {"C0": "yess"}}}, "Did you mean yes"),
        ({"states": ["no", "yes"], "at_least": {"count": 1, "of": {"C0": "yes"}}}, "Put the effect first"),
        ({"noisy_or": ["C0", "C1"]}, "has no table"),
    ],
)
def test_a_slip_in_a_gate_is_named(keys, message):
    with pytest.raises(bn.DefinitionError, match=message):
        bn.load({"nodes": causes(2) | {"E": BINARY | keys}})
