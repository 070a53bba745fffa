"""What happens when an elimination is too large to run."""

from itertools import combinations

import pytest

import bnclassify as bn
from bnclassify.basics import limits
from tests.examples import ENGINES, hand_written


def pairs(count):
    """A child for each two roots: with all children observed, one factor spans every root."""
    roots = [f"r{index}" for index in range(count)]
    rows = {"a": {"a": [0.1, 0.9], "b": [0.3, 0.7]}, "b": {"a": [0.5, 0.5], "b": [0.8, 0.2]}}
    nodes = {root: {"parents": [], "probabilities": {"a": 0.5, "b": 0.5}} for root in roots}
    for parents in combinations(roots, 2):
        nodes["_".join(parents)] = {"parents": parents, "states": ["a", "b"], "probabilities": rows}
    return hand_written(nodes, "r0"), {name: "a" for name in nodes if name not in roots}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_query_too_large_to_run_is_refused(engine):
    model, evidence = pairs(32)
    with pytest.raises(bn.LimitError, match="a factor of 4,294,967,296 cells"):
        model.query(evidence, engine=engine)


def test_verify_reports_a_refused_case_as_not_covered(monkeypatch):
    model, _ = pairs(5)
    monkeypatch.setattr(limits, "FACTOR_CELLS", 4)
    result = bn.verify(model)
    assert result.passed
    assert any("past the size limit in variable elimination" in gap for gap in result.not_covered)
