import math
from collections import Counter
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnclassify as bn
from bnclassify.learning.columns.bins import edges_after, mdl_edges, quantile_edges


def entropy(pairs):
    return -sum(
        n / len(pairs) * math.log2(n / len(pairs)) for n in Counter(label for _, label in pairs).values()
    )


def textbook_mdl(pairs):
    """Fayyad and Irani's rule, as slowly as it is stated, on sorted (value, label) pairs."""
    n = len(pairs)
    cuts = [at for at in range(1, n) if pairs[at - 1][0] < pairs[at][0]]
    if not cuts:
        return []
    remainder, at = min(
        (round((at * entropy(pairs[:at]) + (n - at) * entropy(pairs[at:])) / n, 11), at) for at in cuts
    )
    parts = (pairs, pairs[:at], pairs[at:])
    k, left, right = (len({label for _, label in part}) for part in parts)
    delta = math.log2(3**k - 2) - (k * entropy(pairs) - left * entropy(parts[1]) - right * entropy(parts[2]))
    if entropy(pairs) - remainder <= (math.log2(n - 1) + delta) / n:
        return []
    return [*textbook_mdl(parts[1]), (pairs[at - 1][0] + pairs[at][0]) / 2, *textbook_mdl(parts[2])]


@given(st.integers(0, 1000), st.floats(0.1, 2))
def test_mdl_cuts_are_those_of_the_textbook_rule(seed, noise):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 4, 120)
    values = (labels + noise * random.normal(size=120)).round(1)
    assert list(mdl_edges(values, labels)) == approx(
        textbook_mdl(sorted(zip(values, labels, strict=True))), abs=0.02
    )


def test_quantiles_share_out_the_rows_and_keep_equal_values_together():
    assert quantile_edges(np.arange(1.0, 9.0), 4) == (2.5, 4.5, 6.5)
    assert quantile_edges(np.array([0, 0, 0, 0, 0, 0, 1, np.nan]), 4) == (0.5,)
    assert quantile_edges(np.array([3.0, 3.0]), 4) == ()


@given(st.lists(st.floats(-1e100, 1e100), min_size=2, unique=True))
def test_an_edge_always_separates_its_neighbours(values):
    distinct = np.unique(values)
    edges = edges_after(distinct, np.arange(len(distinct) - 1))
    assert all(low <= edge < high for edge, (low, high) in zip(edges, pairwise(distinct), strict=True))


def test_a_number_on_an_edge_belongs_to_the_bin_below():
    model = bn.fit({"y": list("pqr"), "x": [5, 7, 7.5]}, "y", estimator="mle", nodes={"x": {"edges": [5, 7]}})
    assert model.states("x") == ("<=5", "(5, 7]", ">7")
    assert [model.query({"x": value}).map for value in (5, 5.01, "7", ">7", 1e9)] == list("pqqrr")
    assert model.predict({"x": [-3, 7, 8]}).tolist() == list("pqr")
