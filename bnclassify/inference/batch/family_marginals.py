"""The posterior of every family, over many rows with gaps: what EM and gradient steps are made of."""

from dataclasses import dataclass

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.factors.batch_elimination import BatchMarginals, in_blocks
from bnclassify.inference.batch.scorer import Observed
from bnclassify.inference.batch.scoring_plan import NO_TARGET, ScoringPlan
from bnclassify.network.network import Network

# Each family keeps a few numbers for each row until the pass back down.
_FAMILY_ROWS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class FamilyMarginals:
    """The expected counts of some rows, and the probability of each row.

    A row that is impossible, or has weight 0, adds to no count, and its `leaf_parents` are all 0.
    """

    log_probabilities: Floats  # log P(the row's cells), for each row
    counts: dict[str, Floats]  # for each variable, Σ weight · P(family | row) as [parent_1, ..., state]
    leaf_parents: dict[str, Floats]  # for each observed leaf, P(parents | row) as [row, parent_1, ...]


def family_marginals(
    network: Network, observed: Observed, rows: int, weights: Floats | None = None
) -> FamilyMarginals:
    """Sum out what each row lacks, and pass back down. A node that `observed` lacks is missing in every row."""
    network, factors = network.chained, ScoringPlan(network, NO_TARGET)
    row_weights = np.ones(rows) if weights is None else weights
    leaves = [name for name in factors.leaves if name in observed]
    whole = FamilyMarginals(
        np.empty(rows),
        {name: np.zeros(node.probabilities.shape) for name, node in network.variables.items()},
        {name: np.empty((rows, *network.shape(network.nodes[name].parents))) for name in leaves},
    )

    def of_block(block: slice) -> FamilyMarginals:
        return _of_block(
            factors, {name: values[block] for name, values in observed.items()}, row_weights[block]
        )

    step = max(min(factors.rows_at_once, _FAMILY_ROWS_AT_ONCE // len(network.nodes)), 1)
    for block, part in in_blocks(rows, step, of_block):
        whole.log_probabilities[block] = part.log_probabilities
        for name, counts in part.counts.items():
            whole.counts[name] += counts
        for name, posteriors in part.leaf_parents.items():
            whole.leaf_parents[name][block] = posteriors
    return whole


def _of_block(factors: ScoringPlan, observed: Observed, weights: Floats) -> FamilyMarginals:
    every, rows = np.ones(len(weights), dtype=bool), np.arange(len(weights))
    codes = {name: observed[name] for name in factors.tables if name in observed}
    gaps = {name: codes[name] < 0 if name in codes else every for name in factors.tables}
    lacking = {name: flags for name, flags in gaps.items() if flags.any()}
    leaves = {name: factors.likelihoods(name, observed[name]) for name in factors.leaves if name in observed}
    order = factors.order(dict.fromkeys([*factors.tables, *leaves], every), lacking)
    total = np.zeros((len(rows), 1))
    batch = BatchMarginals(codes, order, factors.sizes, total)
    for factor in (*factors.tables.values(), *(factor for factor, _ in leaves.values())):
        batch.add(factor, rows)
    batch.sum_out()
    found = batch.marginals(np.where(total > -np.inf, weights[:, np.newaxis], 0.0))
    divisors = np.where(weights == 0, 1.0, weights)
    return FamilyMarginals(
        total[:, 0] + sum(scales for _, scales in leaves.values()),
        {name: found[factor][..., 0] for name, factor in factors.tables.items()},
        {name: (found[factor][..., 0].T / divisors).T for name, (factor, _) in leaves.items()},
    )
