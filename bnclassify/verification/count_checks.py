"""A model's counts, against a recount of the table that it was fitted to."""

import math
from collections import defaultdict
from fractions import Fraction
from functools import partial
from typing import Any

from bnclassify.basics.messages import listing
from bnclassify.basics.progress import track
from bnclassify.errors import DataError
from bnclassify.inference.batch.coded_rows import row_weights, source_for, weight_column
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.tabular.column import Column
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.sparse_records import SparseColumn
from bnclassify.verification.by_hand.calculation import HandNodes
from bnclassify.verification.by_hand.node_twins import Difference, HandCell, HandNode, Sums
from bnclassify.verification.by_hand.recount import ExpectedRecount, Recount
from bnclassify.verification.by_hand.table_twins import LinksTwin
from bnclassify.verification.engine_checks import shown
from bnclassify.verification.verdict import TOLERANCE, Tally

_RECOUNTED = "counts, recounted from the data"
_EXPECTED = "counts, after one more step of EM"
_LINKS_SETTLED = 1e-5  # the slack, as a share of a link's trials: EM stops short of its fixed point


def compare_counts(network: Network, nodes: HandNodes, data: object, read: Read, tally: Tally) -> Recount:
    source = source_for(network, data, read)
    columns = source.match([name for name in network.nodes if name not in network.hidden])
    weight = weight_column(network, source, None)
    recount = (Recount if network.em is None else ExpectedRecount)(nodes, network.label)
    if (recount.counted or recount.regressions) and not columns:
        raise DataError(f"{source.name} has none of the model's columns: {listing(network.nodes)}.")
    for batch in track(source.batches([*columns.values(), *filter(None, [weight])] or None), "Recounting"):
        weights = row_weights(source, batch, weight)
        cells = {
            name: _column_as_evidence(network.nodes[name], nodes[name], batch[column])
            for name, column in columns.items()
        }
        recount.add(cells, [1] * len(batch) if weights is None else weights.tolist())
    route = _RECOUNTED if network.em is None else _EXPECTED
    for name in recount.counted:
        if unknown := recount.unknown[name]:
            message = f"the data has {listing(sorted(unknown))} for {name}, which the model has no state for."
            tally.note(route, 1.0, partial(str, message))
        if isinstance(nodes[name].table, LinksTwin):
            if name not in recount.shared:
                _compare_links(
                    nodes[name], recount.sums[name], (network.em and network.em.change) or 0.0, tally
                )
            continue
        counts = network.nodes[name].counts
        assert counts is not None
        for found in nodes[name].differences(recount.sums[name], min(recount.lightest, 1.0)):
            error = 0.0 if name in recount.shared and found.held > found.recounted else found.error
            if network.em is not None:
                # EM stops short of its fixed point, and records by what share of the rows.
                share = error * found.rows / (float(counts.sum()) or 1.0)
                error = max(share - (network.em.change or 0.0), 0.0)
            tally.note(
                route,
                error,
                partial(_describe_difference, network, name, found),
                failed=not error <= TOLERANCE,
            )
    return recount


def uncounted_shares(recount: Recount) -> list[str]:
    """What a recount cannot cover, where an update has shared rows out by tables that have changed since."""
    if names := [name for name in (*recount.counted, *recount.regressions) if name in recount.shared]:
        return [
            f"what rows with gaps added to {listing(names)}, since they were shared out by earlier tables"
        ]
    return []


def _compare_links(twin: HandNode, seen: Sums, change: float, tally: Tally) -> None:
    """Check that one more step of EM leaves the links' counts as they are; after an update, only their totals."""
    table = twin.table
    assert isinstance(table, LinksTwin)
    effects = len(table.start())
    sums: dict[tuple[int | None, int], list[float]] = defaultdict(lambda: [0.0] * effects)
    for (*setting, state), weight in seen.items():
        for link, shares in table.expected(tuple(setting), state) if state < effects else ():
            sums[link] = [
                total + float(weight) * share for total, share in zip(sums[link], shares, strict=True)
            ]
    for link in [(None, 0), *((axis, at) for axis, size in enumerate(table.shape) for at in range(size))]:
        held, wanted = list(map(float, table.held(*link) or [Fraction(0)] * effects)), sums[link]
        pairs = (
            [(sum(held), sum(wanted))]
            if "updated" in twin.keys.get("links", {})
            else zip(held, wanted, strict=True)
        )
        slack = change * float(sum(seen.values())) + _LINKS_SETTLED * max(sum(wanted), 1.0)
        error = max(abs(one - other) for one, other in pairs) - slack
        cause = "the leak" if link[0] is None else twin.parents[link[0]]
        fault = f"the counts of {cause} in {twin.name} are {shown(held)}, but the data gives {shown(wanted)}."
        tally.note(_EXPECTED, max(error, 0.0), partial(str, fault))


def _column_as_evidence(node: Node, twin: HandNode, column: Column) -> list[Any]:
    """Each cell as the twin's evidence. The reader gives its spelling and its number, and the twin its meaning."""
    rows = dict(zip(column.codes.tolist(), range(len(column.codes)), strict=True))  # one for each spelling
    numbers = node.numbers_in(column).values if node.takes_numbers else None
    states = node.read(column).values if node.is_variable else None
    meanings = {}
    for code, row in rows.items():
        text = column.spellings[code] if code >= 0 else ""
        number = None if numbers is None or math.isnan(numbers[row]) else float(numbers[row])
        state = None if states is None or states[row] < 0 else int(states[row])
        meanings[code] = twin.read(HandCell(text, number, column.is_missing(text), state))
    cells = [meanings[code] for code in column.codes.tolist()]
    if isinstance(column, SparseColumn):
        return [None if is_absent else cell for cell, is_absent in zip(cells, column.absent, strict=True)]
    return cells


def _describe_difference(network: Network, name: str, found: Difference) -> str:
    place = network.setting((*network.nodes[name].parents, name)[: len(found.cell)], found.cell) or "all rows"
    return (
        f"the {found.what} of {place} in the table of {name} is {found.held:.12g}, "
        f"but the data gives {found.recounted:.12g}."
    )
