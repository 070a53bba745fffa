"""Fitting the links of a noisy node, by EM over what each cause did by itself (Vomlel, 2006).

For a noisy-OR the log likelihood is concave in log(1 - link), so there is one optimum.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, normalise
from bnclassify.basics.messages import listing
from bnclassify.basics.progress import track
from bnclassify.errors import DataError, warn
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.noisy_links import Links
from bnclassify.network.tables.table_reader import ABSENCE

_TOLERANCE = 1e-10  # of a step's change in any link
_MOST_STEPS = 20_000
_LOST_SHARE = 0.1  # of a node's rows, for want of a cause, that is worth a warning


def with_effect_first(node: Discrete) -> Discrete:
    """Order the states that the data gave a noisy node, with the effect first. They must show which that is."""
    if node.links is None or node.declared:
        return node
    states = sorted(
        node.states[: len(node.states) - node.gap_is_state], key=lambda state: state.casefold() in ABSENCE
    )
    if len(states) != 2 or [state.casefold() in ABSENCE for state in states] != [False, True]:
        raise DataError(
            f"the noisy node {node.name} has the values {listing(states) or 'none'}, which do not show what the effect "
            "is. List its `states`, the effect first."
        )
    return replace(node, states=tuple(node.arranged(states)), declared=True)


def counted_links(network: Network, rows: TrainingRows, *, warns: bool = True) -> Network:
    """The network whose noisy nodes hold the expected counts of these rows alone.

    The counts that they came with stand for earlier rows, and act as a prior. A row counts if it has the whole family,
    and with `warns` the user hears if many do not.
    """
    nodes = [node for node in network.variables.values() if node.links]
    found: dict[str, list[tuple[Integers, Floats]]] = {node.name: [] for node in nodes}
    for batch in rows.batches("Reading") if nodes else ():
        weights = rows.weights(batch)
        for node in nodes:
            codes = [
                network.nodes[name].read(batch[rows.columns[name]]).values
                if name in rows.columns
                else np.full(len(batch), -1, dtype=np.int8)
                for name in node.scope
            ]
            found[node.name].append(_distinct(np.column_stack(codes), weights))
    return network.with_nodes(_fitted(network, node, found[node.name], warns) for node in nodes)


def _distinct(codes: Integers, weights: Floats | None) -> tuple[Integers, Floats]:
    whole_rows = (
        np.ascontiguousarray(codes).view(np.dtype((np.void, codes.shape[1] * codes.itemsize))).ravel()
    )
    _, firsts, kinds = np.unique(whole_rows, return_index=True, return_inverse=True)
    return codes[firsts], np.bincount(kinds, weights).astype(float)


def _fitted(
    network: Network, node: Discrete, parts: Sequence[tuple[Integers, Floats]], warns: bool
) -> Discrete:
    from scipy.sparse import csr_array

    assert node.links is not None
    table = node.links
    if not parts:
        return node.scaled(0.0)
    codes, weights = _distinct(*map(np.concatenate, zip(*parts, strict=True)))
    has_effect = (codes[:, -1] >= 0) & (codes[:, -1] < table.effects)
    table = _with_causes(network, node, codes[has_effect], weights[has_effect])
    is_whole = has_effect & (codes >= 0).all(axis=1)
    used, present = weights[is_whole].sum(), weights[has_effect].sum()
    if warns and network.em is None and used < (1 - _LOST_SHARE) * present:
        warn(
            f"the links of {node.name} use only the {used:,.6g} of {present:,.6g} rows that have every cause, "
            "which may be a biased few. To use every row, fit with `em` (--em)."
        )
    codes, weights = codes[is_whole], weights[is_whole]
    links = np.column_stack([codes[:, :-1], np.zeros(len(codes), codes.dtype)]) + np.array(
        table.starts, np.int32
    )
    row, column = np.nonzero(table.acts[links])
    active = csr_array((np.ones(len(row)), (row, links[row, column])), shape=(len(codes), len(table.acts)))
    levels = [
        (active[with_effect], weights[with_effect])
        for with_effect in map(np.flatnonzero, np.equal.outer(range(table.effects), codes[:, -1]))
    ]
    counts = _links_by_em(table, levels, network.em is None)
    return replace(node, table=replace(table, counts=counts))


def _with_causes(network: Network, node: Discrete, codes: Integers, weights: Floats) -> Links:
    """Where only the causes are listed, each state but one is a cause: `no`, or else that with the least effect."""
    assert node.links is not None
    table, acts = node.links, node.links.acts.copy()
    for axis, parent in enumerate(node.parents if table.prior is None else ()):
        of_parent, states = acts[table.starts[axis] : table.starts[axis + 1]], network.nodes[parent].states
        seen = codes[:, axis] >= 0
        rows, quiet = (
            np.bincount(codes[seen, axis], (weights * kept)[seen], len(states))
            for kept in (1.0, codes[:, -1] == table.effects - 1)
        )
        idle = np.flatnonzero(~of_parent).tolist()
        ranks = [(states[at].casefold() in ABSENCE, quiet[at] / (rows[at] + 1), at) for at in idle]
        of_parent[:] = np.arange(len(states)) != max(ranks, default=(-1,))[-1]
    return replace(table, acts=acts)


def _links_by_em(table: Links, levels: Sequence[tuple[Any, Floats]], to_convergence: bool) -> Floats:
    """Run EM on the links. `levels` has, for each effect, the links that act in each row with it, and their weights."""
    prior = table.counts + table.pseudo_counts
    trials = [active.T @ weights for active, weights in levels]
    # EM never leaves a 0 or a 1, so it starts away from them.
    shares = 0.9 * normalise(prior) + 0.1 / table.effects
    for _ in track(range(_MOST_STEPS if to_convergence else 20), "Fitting links"):
        counts = np.zeros(shares.shape)
        counts[:, -1] = trials[-1]
        for level, (active, weights) in enumerate(levels[:-1]):
            hazards = np.minimum(normalise(shares[:, level:])[:, 0], 1 - 1e-16)
            chances = -np.expm1(active @ np.log1p(-hazards))
            fired = np.minimum(hazards * (active.T @ (weights / chances)), trials[level])
            counts[:, level] += fired
            counts[:, level + 1 :] += (trials[level] - fired)[:, np.newaxis] * normalise(
                shares[:, level + 1 :]
            )
        before, shares = shares, normalise(counts + prior)
        if np.abs(shares - before).max() <= _TOLERANCE:
            break
    return counts


def expected_links(network: Network, chained: Network, counts: Mapping[str, Floats]) -> Iterable[Discrete]:
    """The noisy nodes with expected counts, from those of the steps in their chains."""
    for node in network.variables.values():
        if (table := node.links) is None:
            continue
        found, step = np.zeros(table.counts.shape), chained.variables[node.name]
        while step.parents:
            of_step = counts[step.name][..., : table.effects]
            start = table.starts[node.parents.index(step.parents[-1])]
            links = slice(start, start + of_step.shape[-2])
            if not (before := chained.variables[step.parents[0]]).gate_name:
                of_step = _with_leak_apart(of_step, table.shares[links], table.shares[-1])
                found[-1] = of_step.sum(axis=(1, 2))
            found[links] = _effects_of_cause(of_step, table.shares[links])
            if not (step := before).gate_name:
                break
        yield node.with_counts(found * table.acts[:, np.newaxis])


def _with_leak_apart(counts: Floats, shares: Floats, leak: Floats) -> Floats:
    """The first step's counts[cause's state, effect] as [the leak's effect, cause's state, effect]."""
    effects = np.arange(len(leak))
    strongest = np.minimum.outer(effects, effects)[..., np.newaxis] == effects
    joint = np.einsum("l,ce,les->lcs", leak, shares, strongest.astype(float))
    totals = joint.sum(axis=0)
    return joint * np.divide(counts, totals, out=np.zeros(counts.shape), where=totals > 0)


def _effects_of_cause(counts: Floats, shares: Floats) -> Floats:
    """The counts of what the cause did by itself, from counts[effect before, cause's state, effect after].

    Where the effect stays as it was, that of the cause is no stronger.
    """
    alone = np.zeros(shares.shape)
    for level in range(shares.shape[1]):
        alone[:, level] += counts[level + 1 :, :, level].sum(axis=0)
        alone[:, level:] += counts[level, :, level, np.newaxis] * normalise(shares[:, level:])
    return alone
