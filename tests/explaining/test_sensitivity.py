import copy

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.basics import limits
from tests.explaining import brute_force as brute


def with_entry(nodes, name, setting, entry, value):
    node = copy.deepcopy(nodes[name])
    row = node["rows"][setting]
    if name != "g":
        rest = sum(p for state, p in row.items() if state != entry)
        row.update(
            {state: (1 - value) * (p / rest if rest else 1 / (len(row) - 1)) for state, p in row.items()}
        )
    row[entry] = value
    return {**nodes, name: node}


def test_socrative_flips_where_the_joints_meet(models):
    found = (
        bn.sensitivity(bn.load(models / "socrative.yaml"), {"Socrative": "yes"}).to_frame().set_index("name")
    )
    assert found.loc["P(Owner=Phone)", "flips_at"] == pytest.approx(5 / 12)  # 0.7 t = 0.5 (1 - t)
    assert found.loc["P(Socrative=yes | Owner=NoPhone)", "flips_at"] == pytest.approx(0.3)  # 0.7 t = 0.21
    assert np.isnan(found.loc["P(Socrative=yes | Owner=Phone)", "flips_at"])  # 0.3 t < 0.35
    assert found.loc["P(Owner=Phone)", "posterior_high"] == pytest.approx(0.35 / (0.35 + 0.42))


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans())
def test_each_entry_moves_and_flips_the_answer_as_a_rewritten_table_does(seed, zeros):
    nodes = brute.random_network(seed, zeros)
    evidence = brute.random_evidence(nodes, seed)
    assume(brute.posterior(nodes, evidence))
    found = bn.sensitivity(brute.model_of(nodes), evidence, top=10)
    for entry in found.entries:

        def at(value, entry=entry):
            return with_entry(nodes, entry.node, tuple(entry.given.values()), entry.entry, value)

        for value, probability in ((entry.low, entry.posterior_low), (entry.high, entry.posterior_high)):
            assert brute.posterior(at(value), evidence)[found.answer] == pytest.approx(probability, abs=1e-11)
        low, high = {"mean": (-9, 9), "sd": (0.2, 20)}.get(entry.entry, (1e-6, 1 - 1e-6))
        reach = np.inf if entry.flips_at is None else abs(entry.flips_at - entry.value) * (1 - 1e-6)
        for value in np.linspace(max(low, entry.value - reach), min(high, entry.value + reach), 7):
            assert brute.answer(at(value), evidence) == found.answer
        if entry.flips_at is not None:
            beyond = entry.flips_at + 1e-8 * (entry.flips_at - entry.value)
            assert brute.answer(at(beyond), evidence) == entry.flips_to


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_no_entry_that_moves_the_posterior_further_is_ranked_lower(seed):
    nodes = brute.random_network(seed)
    evidence = {name: value for name, value in brute.random_evidence(nodes, seed).items() if name[0] == "v"}
    found = bn.sensitivity(brute.model_of(nodes), evidence, top=5)
    swings = []
    for name in ["v0", "v1", "v2", "v3", "v4"]:
        for setting, row in nodes[name]["rows"].items():
            for state, p in list(row.items())[: 1 if len(row) == 2 else None]:
                values = [odds / (1 + odds) for odds in (p / (1 - p) / 2, p / (1 - p) * 2)]
                ends = [brute.posterior(with_entry(nodes, name, setting, state, v), evidence) for v in values]
                swings.append(abs(ends[0][found.answer] - ends[1][found.answer]))
    expected = [swing for swing in sorted(swings, reverse=True)[:5] if swing > 1e-12]
    assert [abs(entry.posterior_high - entry.posterior_low) for entry in found.entries] == pytest.approx(
        expected
    )


def test_a_certain_answer_depends_on_no_entry(models):
    found = bn.sensitivity(bn.load(models / "golf.yaml"), {"outlook": "overcast"})
    assert found.to_frame().empty
    assert "No small change" in repr(found)


def test_top_must_be_a_count(models):
    with pytest.raises(bn.Error, match="top must be"):
        bn.sensitivity(bn.load(models / "socrative.yaml"), top=0)


def test_a_thousand_labels_need_no_array_of_every_label_by_every_entry(monkeypatch):
    """The first label has 3 rows and the others 1, so under K2 the joints are as 4 × 4/5 to 2 × 1/3."""
    rows = {"y": [f"c{at}" for at in (0, 0, *range(1000))], "x": ["a"] * 3 + ["b"] * 999}
    model = bn.fit(rows, "y", nodes={"y": "categorical"})
    monkeypatch.setattr(limits, "FACTOR_CELLS", 10_000)
    found = bn.sensitivity(model, {"x": "a"}, top=2)
    assert found.probability == pytest.approx(3.2 / (3.2 + 666))
    assert [entry.name for entry in found.entries] == ["P(y=c0)", "P(x=a | y=c0)"]
    assert found.entries[1].flips_at == pytest.approx(1 / 6)


def test_with_costs_an_entry_flips_the_decision():
    costs = {"drill": {"dry": 70, "wet": -50, "soaking": -200}, "leave": {"dry": 0, "wet": 0, "soaking": 0}}
    nodes = {"Oil": {"probabilities": {"dry": 0.5, "wet": 0.3, "soaking": 0.2}}}
    found = bn.sensitivity(brute.load({"label": "Oil", "nodes": nodes, "costs": costs}))
    (dry,) = (entry for entry in found.entries if entry.entry == "dry")
    # Drilling gains 110 where there is oil, so it breaks even at 70 p = 110 (1 - p).
    assert (found.decision, dry.flips_at, dry.flips_to) == ("drill", pytest.approx(110 / 180), "leave")


def test_a_noisy_node_varies_the_numbers_that_were_written():
    links = {f"c{at}": {"yes": 0.1 if at else 0.5} for at in range(8)}
    nodes = {name: {"states": ["yes", "no"], "probabilities": 0.5} for name in links}
    nodes["E"] = {"states": ["yes", "no"], "noisy_or": links}
    found = bn.sensitivity(brute.load({"nodes": nodes}), target="E", top=None)
    entries = [entry for entry in found.entries if entry.node == "E"]
    assert (found.answer, len(entries), entries[0].name) == ("no", 8, "P(E=yes | c0=yes alone)")
    # P(E=no) = (1 - link / 2) × 0.95⁷, and the link is tried at 1/3 and 2/3.
    assert (entries[0].posterior_low, entries[0].posterior_high) == pytest.approx(
        (0.95**7 * 5 / 6, 0.95**7 * 2 / 3)
    )
    assert entries[0].flips_at == pytest.approx(2 - 1 / 0.95**7)


def test_an_effect_of_a_noisy_max_takes_its_share_from_the_others_in_proportion():
    effect = {"states": ["bad", "mild", "none"], "noisy_max": {"A": {"yes": {"bad": 0.2, "mild": 0.4}}}}
    nodes = {"A": {"states": ["yes", "no"], "probabilities": 0.5}, "E": effect | {"leak": {"mild": 0.1}}}
    found = (
        bn.sensitivity(brute.load({"nodes": nodes}), {"A": "yes"}, target="E").to_frame().set_index("name")
    )
    # P(mild) = mild + 0.1 × none, and with bad at 1/3 each of those is 1/3.
    assert found.loc["P(E=bad | A=yes alone)", "posterior_high"] == pytest.approx(1.1 / 3)
    assert found.loc["P(E=mild | no cause)", "posterior_high"] == pytest.approx(0.4 + 0.4 * 2 / 11)
