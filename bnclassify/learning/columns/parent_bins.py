"""Bins for the numbers that say nothing of the label alone, but may together with another column."""

from dataclasses import replace

import numpy as np

from bnclassify.learning.columns.bins import quantile_edges
from bnclassify.learning.columns.screening import may_be_identifiers
from bnclassify.learning.counting import blank, observe
from bnclassify.learning.structures.feature_information import dependence, doubt_among
from bnclassify.learning.structures.naive_bayes_tan_kdb import columns_of, searched_features
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned

_QUANTILES = 4
_JOINING = ("tan", "kdb", "search")  # the structures that take the bins as they find them, and add edges


def with_parent_bins(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Give quartiles to a number with one bin, if it is in a written edge or depends on a feature that it may join."""
    written = {name for edge in definition.structure.required for name in edge}
    for name, node in template.nodes.items():
        if parents := set(node.parents) - {template.label}:
            written |= {name, *parents}
    may_join, is_auto = definition.structure.name in _JOINING, definition.structure.name == "auto"
    finer = {
        name: _in_quartiles(node, rows)
        for name, node in template.nodes_of(Binned).items()
        if not node.edges and name in rows.columns and name != template.label
        if name not in definition.nodes or definition.nodes[name].leaves_bins_open
        # `auto` cuts its own bins, but a column with one bin may be left out as an identifier before it can.
        if may_join or name in written or (is_auto and may_be_identifiers(node, rows))
    }
    useful = written & finer.keys()
    if finer.keys() - useful:
        network, codes = observe(blank(template.with_nodes(finer.values())), rows, rows.sample)
        if len(names := searched_features(network, codes)) > 1:
            columns = columns_of(network, names, codes, rows.observations.weights_unless_even)
            beyond_chance = dependence(columns, doubt=doubt_among(len(names))).max(axis=1)
            useful |= {
                name for name, gain in zip(names, beyond_chance, strict=True) if gain > 1 and name in finer
            }
    return blank(template.with_nodes(finer[name] for name in useful)) if useful else template


def _in_quartiles(node: Binned, rows: TrainingRows) -> Binned:
    numbers = node.ordinary(node.numbers_in(rows.sample[rows.columns[node.name]]).values)
    finer = node.with_edges(quantile_edges(numbers, _QUANTILES, rows.observations.weights_unless_even))
    return replace(finer, whole=False) if finer.has_whole_bins and np.any(numbers % 1 > 0) else finer
