"""Binned nodes that are written as numbers: the edges that curves and rules give them, before any table is read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import log
from bnclassify.factors.bucket_elimination import sum_product
from bnclassify.factors.factor import Factor
from bnclassify.network.curve import Curve
from bnclassify.network.entries import NodeKeys
from bnclassify.network.model_file.definition import NodeSpec
from bnclassify.network.model_file.read_parents import find_cycle
from bnclassify.network.nodes.binned import bin_names
from bnclassify.network.tables import forms
from bnclassify.network.tables.linear import NormalBins
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.ranges import read_range

DEFAULT_BINS = 20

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
    """Give each binned node with a `normal` its curve, edges and states, parents first."""
    curved = {
        name: parents[name] for name in specs if specs[name].type == "binned" and "normal" in keys[name]
    }
    factors: dict[str, list[Factor]] = {}  # of each such node and those above it
    for name in () if find_cycle(curved) else TopologicalSorter(curved).static_order():
        if name not in curved or (rows := reader_of(name)) is None:
            continue
        spec, node_keys, earlier_problems = specs[name], keys[name], len(rows.reader.problems)
        table = NormalBins.read(node_keys, "normal", rows, Names(["any"]), 0)
        if len(rows.reader.problems) > earlier_problems:
            table = replace(table, values=0 * table.values, sds=np.ones(table.sds.shape))
        above = list(dict.fromkeys(factor for parent in curved[name] for factor in factors.get(parent, ())))
        # A parent with no curve counts evenly, so that the bins stay put whatever its table learns.
        every = Factor(curved[name], np.zeros(table.values.shape))
        weights = np.exp(sum_product([every, *above], curved[name]))
        curve = spec.fields.get("curve") or Curve.of(weights, table.values, table.sds)
        spec = _with_bins(spec.with_fields(curve=curve), node_keys, bounds.get(name, ()))
        added = spec.added_states
        table = replace(table, edges=spec.fields["edges"], added=len(added))
        limits.check_table(name, [*table.values.shape, len(table.edges) + 1 + len(added)])
        states = spec.states or (*bin_names(table.edges, spec.fields.get("special")), *added)
        specs[name] = spec.with_fields(states=states)
        if len(states) == table.probabilities.shape[-1]:  # or else that is reported with the table
            factors[name] = [*above, Factor((*curved[name], name), log(table.probabilities))]


def _with_bins(spec: NodeSpec, keys: NodeKeys, bounds: Collection[float]) -> NodeSpec:
    bins = spec.fields.get("bins")
    keys.refuse(
        "bins", bins == "mdl", f"the bins of {spec.name} cut a curve, so `bins` is a number, such as 20."
    )
    if "edges" in spec.fields:  # a saved file has both
        found = len(spec.fields["edges"]) + 1
        fault = f"{spec.name} has {bins} `bins`, but its `edges` make {found}. Remove one."
        keys.refuse("bins", isinstance(bins, int) and bins != found, fault)
        return _with_edges(spec, bounds)
    bins = bins if isinstance(bins, int) else len(spec.states or ()) or DEFAULT_BINS
    edges = spec.fields["curve"].even_edges(bins)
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
