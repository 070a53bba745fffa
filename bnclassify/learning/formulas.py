"""The steps around a formula that learns: how its prior's rows are spread, and what it keeps of a batch of rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats, softmax
from bnclassify.basics.messages import listing
from bnclassify.errors import warn
from bnclassify.inference.batch.exact_rows import alike_rows
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.number_spread import Spread
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.curve import Curve, ends_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.normals import Normals
from bnclassify.network.tables.linear import Places
from bnclassify.network.tables.regressed import Regressed

# A state that the model rules out still gets a little of the prior, or one row in it would send its term to infinity.
_LEAST_SHARE = 1e-3
_SAME = 1e-4  # the distance within which a saved formula is the one that its rows give


def with_expectations(network: Network) -> Network:
    """Note how the model expects the parents of each formula to be spread, if that has yet to learn."""
    engine = CompiledEngine(network)

    @cache
    def expected(name: str, by_state: bool) -> Floats:
        shares = softmax(engine.joint({}, name).logs)
        if by_state:
            shares = np.maximum(shares, _LEAST_SHARE / len(shares))
        line = shares / shares.sum() if by_state else Spread.of(network, {}, name, shares).moments
        return np.array([float(f"{value:.10g}") for value in line])

    nodes = []
    for name, table in network.regressions.items():
        if table.sums is None:
            node, axes = network.variables[name], sorted({*table.by_state, *table.by_number})
            lines = {axis: expected(node.parents[axis], axis in table.by_state) for axis in axes}
            nodes.append(replace(node, table=replace(table, expected=lines)))
    return network.with_nodes(nodes)


def summed_formulas(
    network: Network, observed: Mapping[str, Any], weights: Floats | None
) -> Iterator[Discrete]:
    """The formulas that learn, with the rows that have their whole families added to their sums."""
    for name, table in network.regressions.items():
        node, parts = network.variables[name], [table.sums]
        rows = np.arange(len(observed.get(name, ())))
        unlearned = table.blank(())  # what a row adds must not depend on the rows before it
        for alike in (alike for alike in alike_rows(network, node, observed, rows) if not alike.lacking):
            for block, places in alike.blocks(()):
                shares = np.ones(len(alike.rows[block])) if weights is None else weights[alike.rows[block]]
                parts.append(unlearned.sums_at(_with_numbers_for_bins(network, node, table, places), shares))
        yield replace(node, table=table.with_sums(parts))


def _with_numbers_for_bins(network: Network, node: Discrete, table: Regressed, places: Places) -> Places:
    """Where a row names a parent's bin, take the number that was expected there. The curve moves as it learns."""
    assert table.expected is not None
    numbers = dict(places.numbers)
    for axis in table.prior.slopes.keys() - numbers.keys() - set(table.by_state):
        curve = Curve.of(np.ones(()), Normals(*map(np.array, table.expected[axis])))
        edges = network.variables[node.parents[axis]].scale.edges or ()
        numbers[axis] = curve.moments(ends_of(edges))[0][places.states[axis]]
    return places._replace(numbers=numbers)


def warn_of_edited_formulas(network: Network) -> None:
    if edited := [
        name
        for name, table in network.regressions.items()
        if table.saved and table.distance(replace(table, saved=None)) > _SAME
    ]:
        warn(
            f"the numbers of {listing(edited)} are not those that their `learned` prior and rows give, so they are "
            "worked out again. To keep numbers that you wrote there as the prior, remove the node's `learned`."
        )


def warn_of_fixed_gaussians(network: Network, rows: TrainingRows) -> None:
    """A `normal` with no `type` makes a Gaussian node, whose author may well expect it to learn with the rest."""
    leaves = (leaf for name, leaf in network.leaves.items() if name in rows.columns and leaf.takes_numbers)
    if (fixed := [leaf.name for leaf in leaves if not leaf.takes_rows]) and network.has_priors:
        warn(f"a gaussian node stays as it is written. To let {listing(fixed)} learn, add `type: binned`.")


def warn_of_single_cases(network: Network) -> None:
    """The sums of a cell that holds one case are its numbers, and several numbers can tell who it is."""
    names = [
        name
        for name, table in network.regressions.items()
        if table.sums is not None and len(table.by_number) + table.is_normal > 1
        if np.isclose(table.sums.rows, network.mean_weight, rtol=0.01).any()
    ]
    if names:
        warn(
            f"what {listing(names)} learned holds the numbers of single cases, so keep the model as private as the "
            "table. For a copy to share, `edit` those nodes with `strength: None`, which keeps just the formula."
        )
