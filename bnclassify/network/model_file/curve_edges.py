"""Binned nodes that are written as numbers: the edges that curves and rules give them, before any table is read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import log
from bnclassify.errors import holding_warnings
from bnclassify.factors.bucket_elimination import sum_product
from bnclassify.factors.factor import Factor
from bnclassify.network.curve import Curve
from bnclassify.network.entries import NodeKeys
from bnclassify.network.model_file.default_bins import (
    FEWEST_BINS,
    affordable_bins,
    bins_to_decide_by,
    needed_bins,
    tail_of,
)
from bnclassify.network.model_file.definition import NodeSpec
from bnclassify.network.model_file.read_parents import find_cycle
from bnclassify.network.nodes.binned import AUTO, bin_names
from bnclassify.network.tables import forms
from bnclassify.network.tables.formula import Formula, goes_by_state, nesting_depth, terms_in_normal
from bnclassify.network.tables.linear import FORMULAS, Linear, NormalBins
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.ranges import read_range

Specs = dict[str, NodeSpec]
Bounds = Mapping[str, Collection[float]]


def bounds_in(specs: Specs, keys: Mapping[str, NodeKeys]) -> Bounds:
    """The numbers at which rules and gates divide each binned node."""
    names, bounds = Names(specs), defaultdict(set)
    for node_keys in keys.values():
        for parent, wanted in forms.named_conditions(node_keys):
            at = names.find(parent.value) if isinstance(parent.value, str) else None
            if at is None or (spec := specs[names.names[at]]).type != "binned":
                continue
            for item in node_keys.reader.items(wanted, "") if wanted.is_list else [wanted]:
                if (span := read_range(item.value)) and item.value not in spec.fields.get("special", ()):
                    bounds[spec.name].update(span.bounds)
    return bounds


def with_bounds(spec: NodeSpec, bounds: Collection[float]) -> NodeSpec:
    """Give a node whose table is left to the data these bounds as edges. A curve gets them in `settle_curves`."""
    return spec if spec.has_table or "bins" in spec.fields or not bounds else _with_edges(spec, bounds)


def settle_curves(
    specs: Specs,
    keys: Mapping[str, NodeKeys],
    parents: Mapping[str, tuple[str, ...]],
    bounds: Bounds,
    reader_of: Callable[[str], TableReader | None],
) -> None:
    """Give each binned node with a `normal` its curve, edges and states.

    Default bins take two passes, since how many they are depends on the curves, which depend on the bins above.
    """
    curved = {
        name: parents[name] for name in specs if specs[name].type == "binned" and "normal" in keys[name]
    }
    order = () if find_cycle(curved) else tuple(TopologicalSorter(curved).static_order())
    written = {name: specs[name] for name in order if name in curved}

    def cut_curves(counts: Mapping[str, int]) -> None:
        factors: dict[str, list[Factor]] = {}  # of each such node and those above it
        for name, spec in written.items():
            if rows := reader_of(name):
                above = list(dict.fromkeys(one for parent in rows.parents for one in factors.get(parent, ())))
                count = counts.get(name, FEWEST_BINS)
                specs[name], factors[name] = _cut(spec, keys[name], rows, above, bounds.get(name, ()), count)

    cut_curves({})
    left_open = [name for name, spec in written.items() if _has_default_bins(spec)]
    if left_open and not keys[left_open[0]].reader.problems:
        counts = _default_counts(left_open, specs, keys, parents, reader_of)
        if max(counts.values(), default=0) > FEWEST_BINS:
            cut_curves(counts)


def _has_default_bins(spec: NodeSpec) -> bool:
    return spec.fields.get("bins", AUTO) == AUTO and "edges" not in spec.fields and not spec.states


def _default_counts(
    names: Sequence[str],
    specs: Specs,
    keys: Mapping[str, NodeKeys],
    parents: Mapping[str, tuple[str, ...]],
    reader_of: Callable[[str], TableReader | None],
) -> dict[str, int]:
    tables: dict[str, Linear] = {}
    for name, spec in specs.items():
        form = FORMULAS.get(key := forms.written_key(keys[name]) or "")
        if form and spec.kind.is_variable and spec.states and (rows := reader_of(name)):
            with holding_warnings():  # they come when the table itself is read
                tables[name] = form.read(keys[name], key, rows, Names(spec.states), len(spec.added_states))
    if keys[names[0]].reader.problems:
        return {}
    needed = {}
    for name in names:
        children = [child for child in specs if name in parents[child]]
        if not any(
            _has_row_for_each_bin(specs[child], keys[child], name, parents[child]) for child in children
        ):
            below = [(tables[child], parents[child].index(name)) for child in children if child in tables]
            needed[name] = needed_bins(specs[name].fields["curve"], tables[name], below)
    known = {parent for name in specs if "decision" in keys[name] for parent in parents[name]} & needed.keys()
    needed |= {name: max(needed[name], bins_to_decide_by(len(known))) for name in known}
    written_out = {name: above for name, above in parents.items() if not forms.is_gate(keys[name])}
    return affordable_bins(
        needed, {name: len(spec.states or "?") for name, spec in specs.items()}, written_out
    )


def _has_row_for_each_bin(child: NodeSpec, keys: NodeKeys, parent: str, parents: Sequence[str]) -> bool:
    """Whether a child's table is written or counted bin by bin. More bins would make that wrong, or sparse."""
    key = forms.written_key(keys)
    if key == "normal" and child.kind.is_variable:
        terms = terms_in_normal(keys[key])
        return parents.index(parent) < nesting_depth(keys[key]) or any(
            goes_by_state(one, parent) for one in terms
        )
    return (
        goes_by_state(keys[key], parent)
        if key == "logistic"
        else key not in ("rules", "at_least", "decision")
    )


def _cut(
    spec: NodeSpec,
    keys: NodeKeys,
    rows: TableReader,
    above: list[Factor],
    bounds: Collection[float],
    count: int,
) -> tuple[NodeSpec, list[Factor]]:
    """The node with its curve cut into bins, and its factor after those of the curves above it."""
    earlier_problems, parents = len(rows.reader.problems), tuple(rows.parents)
    table = NormalBins.read(keys, "normal", rows, Names(["any"]), 0)
    if len(rows.reader.problems) > earlier_problems:
        table = table.with_formulas([Formula(())] * len(table.formulas))
    # A parent with no curve counts evenly, so that the bins stay put whatever its table learns.
    weights = np.exp(sum_product([Factor(parents, np.zeros(table.shape)), *above], parents))
    curve = spec.fields.get("curve") or Curve.of(weights, table.every_normal)
    spec = _with_bins(spec.with_fields(curve=curve), keys, bounds, count)
    added = spec.added_states
    table = replace(table, edges=spec.fields["edges"], added=len(added))
    limits.check_table(spec.name, [*table.shape, len(table.edges) + 1 + len(added)])
    states = spec.states or (*bin_names(table.edges, spec.fields.get("special")), *added)
    if len(states) != table.probabilities.shape[-1]:  # that is reported with the table
        return spec.with_fields(states=states), []
    return spec.with_fields(states=states), [*above, Factor((*parents, spec.name), log(table.probabilities))]


def _with_bins(spec: NodeSpec, keys: NodeKeys, bounds: Collection[float], default: int) -> NodeSpec:
    bins = spec.fields.get("bins")
    keys.refuse(
        "bins", bins == "mdl", f"the bins of {spec.name} cut a curve, so `bins` is a number, such as 20."
    )
    if "edges" in spec.fields:  # a saved file has both
        found = len(spec.fields["edges"]) + 1
        fault = f"{spec.name} has {bins} `bins`, but its `edges` make {found}. Remove one."
        keys.refuse("bins", isinstance(bins, int) and bins != found, fault)
        return _with_edges(spec, bounds)
    count = bins if isinstance(bins, int) else len(spec.states or ()) or default
    bins = AUTO if _has_default_bins(spec) else count
    edges = spec.fields["curve"].even_edges(count, tail_of(count, is_default=bins == AUTO))
    half = (edges[-1] - edges[0]) / max(2 * len(edges) - 2, 1)
    # A bound takes the place of the edge nearest to it, which would otherwise leave a sliver of a bin.
    nearest = {bound: min(edges, key=lambda edge: abs(edge - bound)) for bound in bounds}
    moved = {edge for bound, edge in nearest.items() if abs(edge - bound) <= half}
    return spec.with_fields(bins=bins, edges=tuple(sorted({*bounds, *(set(edges) - moved)})))


def _with_edges(spec: NodeSpec, bounds: Collection[float]) -> NodeSpec:
    """The node with these edges too, unless it has named its bins."""
    old = spec.fields.get("edges", ())
    if "edges" in spec.fields and set(bounds) <= set(old):
        return spec
    if spec.states and spec.states[: len(old) + 1] != bin_names(old, spec.fields.get("special")):
        return spec
    return spec.with_fields(edges=tuple(sorted({*old, *bounds})), states=None)
