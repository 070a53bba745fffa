"""The posterior of every family, over many rows with gaps: what EM and gradient steps are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Flags, Floats
from bnclassify.factors.batch_elimination import BatchMarginals, in_blocks
from bnclassify.factors.factor import Factor
from bnclassify.inference.batch.exact_rows import AlikeRows, alike_rows, reads_numbers
from bnclassify.inference.batch.scorer import Observed
from bnclassify.inference.batch.scoring_plan import NO_TARGET, ScoringPlan
from bnclassify.network.network import Network
from bnclassify.network.tables.cell_sums import CellSums
from bnclassify.network.tables.linear import Places

# Each family keeps a few numbers for each row until the pass back down.
_FAMILY_ROWS_AT_ONCE = 2**22
_NEGLIGIBLE = (
    1e-8  # of the heaviest place. Most places are far out in a tail, and would only slow a regression.
)


@dataclass(frozen=True, eq=False)
class FamilyMarginals:
    """The expected counts of some rows, and the probability of each row.

    A row that is impossible, or has weight 0, adds to no count, and its `leaf_parents` are all 0.
    """

    log_probabilities: Floats  # log P(the row's cells), for each row
    counts: dict[str, Floats]  # for each variable, Σ weight · P(family | row) as [parent_1, ..., state]
    leaf_parents: dict[str, Floats]  # for each observed leaf, P(parents | row) as [row, parent_1, ...]
    sums: dict[str, list[CellSums]]  # in place of the counts, for each formula that learns


def family_marginals(
    network: Network,
    observed: Observed,
    rows: int,
    weights: Floats | None = None,
    wanted: Mapping[str, Flags] | None = None,
) -> FamilyMarginals:
    """Sum out what each row lacks, and pass back down. A node that `observed` lacks is missing in every row.

    Given `wanted`, a variable counts only the rows flagged for it, and of those not a gap with nothing observed below.
    """
    network, factors = network.chained, ScoringPlan(network, NO_TARGET)
    row_weights = np.ones(rows) if weights is None else weights
    leaves = [name for name in factors.leaves if name in observed]
    whole = FamilyMarginals(
        np.empty(rows),
        {name: np.zeros(network.shape(node.scope)) for name, node in network.variables.items()},
        {name: np.empty((rows, *network.shape(network.nodes[name].parents))) for name in leaves},
        {name: [] for name in network.regressions},
    )

    def of_block(block: slice) -> tuple[Floats, list[_Share], dict[str, Floats]]:
        some = {name: values[block] for name, values in observed.items()}
        flags = None if wanted is None else {name: values[block] for name, values in wanted.items()}
        return _of_block(factors, some, row_weights[block], flags)

    step = max(min(factors.rows_at_once, _FAMILY_ROWS_AT_ONCE // len(network.nodes)), 1)
    for block, (logs, shares, leaf_parents) in in_blocks(rows, step, of_block):
        whole.log_probabilities[block] = logs
        for share in shares:
            _add_share(whole, network, share)
        for name, posteriors in leaf_parents.items():
            whole.leaf_parents[name][block] = posteriors
    return whole


class _Share(NamedTuple):
    """The weight that some rows give to a family: as its table, or with exact numbers as [row, *lacking]."""

    name: str
    weights: Floats
    alike: AlikeRows | None = None


def _add_share(found: FamilyMarginals, network: Network, share: _Share) -> None:
    regression = network.regressions.get(share.name)
    if share.alike is None and regression is None:
        found.counts[share.name] += share.weights
        return
    weights = np.atleast_1d(share.weights)
    cells = np.nonzero(weights > _NEGLIGIBLE * weights.max())
    places = Places(cells) if share.alike is None else share.alike.places_at(cells)
    if regression is None:
        np.add.at(found.counts[share.name], tuple(places.states), weights[cells])
    else:
        found.sums[share.name].append(regression.sums_at(places, weights[cells]))


def _of_block(
    factors: ScoringPlan, observed: Observed, weights: Floats, wanted: Mapping[str, Flags] | None
) -> tuple[Floats, list[_Share], dict[str, Floats]]:
    network, every, rows = factors.network, np.ones(len(weights), dtype=bool), np.arange(len(weights))
    codes = {name: observed[name] for name in factors.tables if name in observed}
    leaves = {name: factors.likelihoods(name, observed[name]) for name in factors.leaves if name in observed}
    if wanted is None:
        gaps = {name: codes[name] < 0 if name in codes else every for name in factors.tables}
        needed = dict.fromkeys([*factors.tables, *leaves], every)
        lacking = {name: flags for name, flags in gaps.items() if flags.any()}
    else:
        needed, lacking = factors.needs(observed, len(rows))
    total = np.zeros((len(rows), 1))
    batch = BatchMarginals(codes, factors.order(needed, lacking), factors.sizes, total)
    counted: list[tuple[str, Factor, AlikeRows | None]] = []
    for name in filter(needed.__contains__, factors.tables):
        node = network.variables[name]
        counts = every if wanted is None else wanted.get(node.gate_name or name, ~every)
        counted += [
            (name, *part) for part in _add_family(batch, factors, name, observed, needed[name] & counts)
        ]
        if wanted is not None:
            _add_family(batch, factors, name, observed, needed[name] & ~counts)
    for name, (factor, _) in leaves.items():
        batch.add(factor, np.flatnonzero(needed[name]))
    batch.sum_out()
    found = batch.marginals(np.where(total > -np.inf, weights[:, np.newaxis], 0.0))
    divisors = np.where(weights == 0, 1.0, weights)
    return (
        total[:, 0] + sum(scales for _, scales in leaves.values()),
        [_Share(name, found[factor][..., 0], alike) for name, factor, alike in counted],
        {
            name: (found.get(factor, np.zeros(factor.logs.shape))[..., 0].T / divisors).T
            for name, (factor, _) in leaves.items()
        },
    )


def _add_family(
    batch: BatchMarginals, factors: ScoringPlan, name: str, observed: Observed, chosen: Flags
) -> list[tuple[Factor, AlikeRows | None]]:
    """Multiply the chosen rows by a variable's table. Give the factors under which their weights will be found."""
    node, rows = factors.network.variables[name], np.flatnonzero(chosen)
    parts: list[tuple[Factor, AlikeRows | None]] = []
    if reads_numbers(node, observed):
        groups = list(alike_rows(factors.network, node, observed, rows))
        parts = [(alike.add_to(batch, NO_TARGET), alike) for alike in groups if alike.exact]
        rows = np.concatenate([rows[:0], *(alike.rows for alike in groups if not alike.exact)])
    if len(rows):
        batch.add(table := replace(factors.tables[name]), rows)  # a copy, whose weights are found apart
        parts.append((table, None))
    return parts
