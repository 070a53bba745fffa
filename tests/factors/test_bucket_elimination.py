"""The factor core on plain names and arrays, against one einsum over every variable."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logsumexp

import bnclassify as bn
from bnclassify.basics.arrays import log
from bnclassify.basics.progress import reporting
from bnclassify.factors import elimination_order
from bnclassify.factors.bucket_elimination import differentiate, maximise, plan_for, sum_product
from bnclassify.factors.elimination_order import plan
from bnclassify.factors.factor import Factor, sum_of_product
from bnclassify.factors.lookups import Lookups

NAMES = "abcdef"
seeds = st.integers(0, 10_000)
kept_names = st.lists(st.sampled_from(NAMES), unique=True, max_size=3).map(tuple)


def random_factors(seed):
    """Each name is in some factor, and a tenth of the entries are 0."""
    random = np.random.default_rng(seed)
    sizes = dict(zip(NAMES, random.integers(1, 4, len(NAMES)), strict=True))
    scopes = [*NAMES, *(random.permutation(list(NAMES))[: random.integers(0, 4)].tolist() for _ in range(5))]
    shapes = [[sizes[name] for name in scope] for scope in scopes]
    return [
        Factor(tuple(scope), np.asarray(log(random.random(shape) * (random.random(shape) > 0.1))))
        for scope, shape in zip(scopes, shapes, strict=True)
    ]


def einsum(factors, kept):
    rule = ",".join("".join(factor.scope) for factor in factors)
    return np.einsum(f"{rule}->{''.join(kept)}", *(np.exp(factor.logs) for factor in factors))


@given(seeds, kept_names)
def test_a_sum_of_products_equals_einsum(seed, kept):
    factors = random_factors(seed)
    np.testing.assert_allclose(np.exp(sum_product(factors, kept)), einsum(factors, kept), rtol=1e-10)


@given(seeds, kept_names)
def test_a_derivative_is_the_sum_with_that_factor_left_out_even_at_a_zero(seed, kept):
    factors = random_factors(seed)
    wanted = factors[seed % 3 :: 2]
    _, derivatives = differentiate(factors, plan_for(factors, kept), wanted)
    assert set(derivatives) == set(wanted)
    for factor in wanted:
        scope = tuple(dict.fromkeys([*kept, *factor.scope]))
        ones = Factor(factor.scope, np.zeros(factor.logs.shape))
        expected = einsum([ones if other is factor else other for other in factors], scope)
        found = np.broadcast_to(np.exp(derivatives[factor].over(scope)), expected.shape)
        np.testing.assert_allclose(found, expected, rtol=1e-10)


@given(seeds, st.lists(st.sampled_from(NAMES), unique=True))
def test_the_maximum_comes_with_states_that_reach_it(seed, names):
    factors = random_factors(seed)
    expected = einsum(factors, names)
    largest, states = maximise(factors, names)
    assert np.exp(largest) == approx(expected.max(), rel=1e-10, abs=0)
    assert expected[tuple(states[name] for name in names)] == approx(expected.max(), rel=1e-10, abs=0)


def test_a_plan_counts_the_cells_of_a_chain():
    steps = plan(["ab", "bc", "cd"], {"a": 2, "b": 3, "c": 5, "d": 7}, keep=["d"])
    assert (steps.order, steps.largest, steps.stored) == (("a", "b", "c"), 35, 3 + 5 + 7)
    assert steps.work == 6 + 15 + 35 + 7


@given(seeds)
def test_the_count_of_new_pairs_stays_true_as_variables_go(seed):
    random = np.random.default_rng(seed)
    sizes = {f"v{index}": int(random.integers(1, 5)) for index in range(12)}
    edges = np.triu(random.random((12, 12)) < 0.3, 1)
    near = {f"v{a}": {f"v{b}" for b in np.flatnonzero(row)} for a, row in enumerate(edges | edges.T)}
    graph = elimination_order._FillGraph(near, sizes)
    scores = {name: graph.score(name) for name in sizes}
    for name in sizes:
        scores |= {other: graph.score(other) for other in graph.remove(name)}
        for other, around in graph.neighbours.items():
            apart = [(a, b) for a in around for b in around - graph.neighbours[a] - {a}]
            assert scores[other] == sum(sizes[a] * sizes[b] for a, b in apart)


def test_a_result_past_the_limit_is_refused_though_nothing_is_summed_out():
    factors = [Factor((f"v{index}",), np.zeros(2)) for index in range(40)]
    with pytest.raises(bn.LimitError, match="1,099,511,627,776 cells"):
        sum_product(factors, tuple(factor.scope[0] for factor in factors))


@given(seeds)
def test_lookups_equal_indexing_each_table_and_skip_a_factor_with_a_gap(seed):
    random = np.random.default_rng(seed)
    codes = {name: random.integers(-1, 3, 50).astype(np.int8) for name in NAMES}
    scopes = [tuple(random.permutation(list(NAMES))[: random.integers(0, 4)].tolist()) for _ in range(9)]
    factors = [
        Factor((*scope, "y"), -random.random([3] * len(scope) + [random.choice([1, 2])])) for scope in scopes
    ]
    expected = np.zeros((50, 2))
    for row, factor in ((row, factor) for row in range(50) for factor in factors):
        cell = tuple(codes[name][row] for name in factor.scope[:-1])
        expected[row] += factor.logs[cell] if -1 not in cell else 0
    lookups = Lookups(factors, 2)
    np.testing.assert_allclose(lookups.add_up(codes, 50), expected, atol=1e-12)
    np.testing.assert_allclose(
        lookups.posteriors(codes, 50), np.exp(expected).T / np.exp(expected).sum(axis=1)
    )


@pytest.mark.parametrize("depth", [1, 400], ids=["as a matrix product", "where that would underflow"])
def test_a_large_product_is_summed_as_scipy_sums_it(depth):
    random = np.random.default_rng(0)
    left, right = depth * random.normal(size=(2, 70, 70))
    left[3], right[5, :9] = -np.inf, -np.inf
    found = sum_of_product(
        [Factor(("a", "b"), left), Factor(("b", "c"), right), Factor((), np.array(2.0))], "ac"
    )
    np.testing.assert_allclose(
        found.over(("a", "c")), logsumexp(left[..., None] + right, axis=1) + 2, rtol=1e-12
    )


def test_only_a_long_elimination_reports_its_progress():
    reported = []
    with reporting(lambda steps, description, total: reported.append(description) or steps):
        for size in (3, 230):
            ring = [Factor(scope, np.zeros((size, size))) for scope in (("a", "b"), ("b", "c"), ("c", "a"))]
            assert sum_product(ring) == pytest.approx(3 * np.log(size))
    assert reported == ["Eliminating"]
