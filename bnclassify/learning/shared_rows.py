"""Rows with gaps, in an `update`: each is shared out over the states that its gaps could have had."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bnclassify.basics.arrays import Flags
from bnclassify.basics.messages import plural
from bnclassify.errors import DataError, warn
from bnclassify.learning.em import (
    SOFTENING,
    CodedRows,
    Expectation,
    RowsForEm,
    Wanted,
    climb,
    expect,
    pooled_rows,
    warn_of_impossible,
)
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.curve import number_key
from bnclassify.network.em_settings import Em
from bnclassify.network.model_file.rereading import with_bins_suited
from bnclassify.network.network import Network

# Of a step of EM, in any table. What is left to move is then far less than another few rows would move it.
_TOLERANCE = 1e-4


def _has_cell(network: Network, rows: CodedRows, name: str) -> Flags:
    if name not in rows.observed:
        return np.zeros(len(rows.weights), dtype=bool)
    return network.nodes[name].present(rows.observed[name])


def _lacking_families(network: Network, rows: CodedRows) -> dict[str, Flags]:
    """For each node that learns, the rows that lack it or a parent. It has counted the others already."""
    return {
        name: ~np.logical_and.reduce([_has_cell(network, rows, member) for member in (name, *node.parents)])
        for name, node in network.nodes.items()
        if node.takes_rows
    }


def _every_family(network: Network, rows: CodedRows) -> dict[str, Flags]:
    return dict.fromkeys(network.nodes, np.ones(len(rows.weights), dtype=bool))


def _need_sharing(network: Network, rows: CodedRows) -> Flags:
    """The rows that say something of a table, and do not have its whole family."""
    bears = {name: _has_cell(network, rows, name) for name in network.nodes}
    for name in reversed(network.order):
        for parent in network.nodes[name].parents:
            bears[parent] = bears[parent] | bears[name]
    lacking = _lacking_families(network, rows)
    return np.logical_or.reduce([bears[name] & lacking[name] for name in lacking])


def _rows_to_share(network: Network, batches: Iterable[CodedRows]) -> Iterator[CodedRows]:
    return (rows.take(np.flatnonzero(_need_sharing(network, rows))) for rows in batches)


def shared_once(network: Network, whole: Network, rows: TrainingRows) -> Network:
    """Add to the counts of the rows' `whole` families those that the tables, as they are, expect of the others."""
    coded = RowsForEm(network, rows)
    expectation = expect(network, _rows_to_share(network, coded), _lacking_families)
    if expectation.impossible:  # the whole families may have shown that a written 0 is none
        softened = network.with_nodes(
            node.plus(whole.nodes[name].scaled(SOFTENING), 1)
            for name, node in network.nodes.items()
            if node.learns
        )
        expectation = expect(softened, _rows_to_share(network, coded), _lacking_families)
    if expectation.impossible:
        warn(
            f"the hand-written tables give {expectation.impossible:,.6g} of the rows with gaps probability 0, so those "
            "count only where they have a node and all its parents. Correct the rows, or the zeros in the tables."
        )
    return pooled_rows(whole, expectation.counted)


def shared_until_settled(before: Network, start: Network, rows: TrainingRows, *, every_cell: bool) -> Network:
    """EM on these rows, on top of what the network had counted `before`.

    The curves follow their formulas after ever longer runs of steps, since that takes as long as several.
    With `every_cell`, a gap with nothing observed below it is filled in too, as in a fit by EM.
    """
    wanted: Wanted | None = None if every_cell else _every_family
    network, coded, limit = start, RowsForEm(start, rows), (before.em or Em()).iterations
    may_move = not any(_names_bins(start, batch) for batch in coded)

    def expect_rows(current: Network) -> Expectation:
        found = expect(current, coded, wanted)
        return replace(found, counted=pooled_rows(found.counted, before))

    has_curves, taken = bool(network.curves.keys() & network.regressions.keys()), 0
    while True:
        if has_curves:
            network = with_bins_suited(network, may_move=may_move)
            coded = RowsForEm(network, rows)
        steps = min(max(taken, 2) if has_curves else limit, limit - taken)
        earlier, (network, expectation, change) = network, climb(network, expect_rows, steps, _TOLERANCE)
        taken += steps
        if (change <= _TOLERANCE and not (has_curves and _has_moved(earlier, network))) or taken >= limit:
            break
    if change > _TOLERANCE:
        warn(f"EM did not converge in {plural(limit, 'step')}: the last still moved a table by {change:.1e}.")
    warn_of_impossible(expectation)
    return expectation.counted


def _has_moved(earlier: Network, network: Network) -> bool:
    """Whether a curve has moved enough to change what its bins stand for."""
    names = network.curves.keys() & network.regressions.keys()
    return any(earlier.nodes[name].distance(network.nodes[name]) > 0.02 for name in names)


def _names_bins(network: Network, rows: CodedRows) -> bool:
    """Whether a cell names a bin of a curve, which other edges would leave unreadable."""
    names = network.curves.keys() & rows.observed.keys()
    return any(
        ((rows.observed[name] >= 0) & np.isnan(rows.observed[number_key(name)])).any() for name in names
    )


def refuse_shared_rows(network: Network, rows: TrainingRows) -> None:
    """Refuse to forget rows that an update has shared out."""
    if any(len(batch.weights) for batch in _rows_to_share(network, RowsForEm(network, rows))):
        raise DataError(
            f"{rows.source.name} has rows with a node and not its parent. Those were shared out by tables that have "
            "changed since, so they cannot be taken back exactly. Update the earlier model with the other rows."
        )
