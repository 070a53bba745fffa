"""The fit of `structure: scorecard`: smooth weights from the regression, merged into a few steps for each feature."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bnclassify.basics.messages import listing
from bnclassify.errors import DefinitionError
from bnclassify.learning.counting import blank
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.additive import Points, why_not_additive
from bnclassify.network.model_file.definition import Definition, Structure
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Discrete
from bnclassify.tuning.fine_bins import means_over, merged
from bnclassify.tuning.monotone import Directions
from bnclassify.tuning.projection import Lines, Projection
from bnclassify.tuning.tuned_network import LabelTerms, tuned_network
from bnclassify.tuning.tuner import Tuner, planned


def scorecard_structure(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    tuner = Tuner.of(template, definition, rows)
    return template if tuner is None else planned(template, fit_card(tuner, definition.structure))


def fit_card(tuner: Tuner, settings: Structure) -> Network:
    examples, directions, network = tuner.examples, Directions(tuner), tuner.examples.network
    projection = Projection(examples, tuner.smooth.weights, tuner.smooth.scores)
    if settings.max_features is not None:
        projection.keep_strongest(max(settings.max_features - len(network.leaves), 0))
    lines = {
        name: _line_rules(tuner, network.variables[name], settings, directions) for name in projection.weights
    }
    projection.obey(lines)
    weights, errors, binned = {}, {}, network.nodes_of(Binned)
    for name, feature_lines in lines.items():
        kept = np.arange(len(feature_lines.groups))
        if name in tuner.open_bins:
            network = network.with_nodes([merged(binned[name], feature_lines.groups[feature_lines.ranks])])
            kept = np.unique(feature_lines.groups, return_index=True)[1]
        weights[name] = projection.weights[name][:, kept]
        if examples.classes == 2:
            means = means_over(feature_lines.groups, examples.rows_by_state(name))
            errors[name] = tuner.smooth.errors(name, means)[feature_lines.groups[kept]]
    network = _without(directions.recorded(network, lines), set(tuner.tuned) - weights.keys())
    terms = LabelTerms(tuner.smooth.bias + projection.bias, weights, errors=errors)
    network = tuned_network(
        tuner.examples_for(tuner.relations.as_tree(network)), terms, tuner.untuned[1], None
    )
    if why_not_additive(network) or not network.variables[examples.label].probabilities.all():
        return network
    return replace(network, points=network.points or Points(), positive=network.positive_name)


def _line_rules(tuner: Tuner, node: Discrete, settings: Structure, directions: Directions) -> Lines:
    is_binned, is_open = node.bin_count > 0, node.name in tuner.open_bins
    is_ordered = is_binned or node.ordered or node.monotone is not None
    ranks = node.ranks if is_ordered and node.ranks is not None else np.zeros(0, dtype=np.intp)
    # With several labels, categories have no order in which to be put together.
    is_merged = is_open or (not is_binned and tuner.examples.classes == 2)
    direction = directions.asked(node.name, "auto") if len(ranks) else 0
    return Lines(ranks, settings.max_bins if is_merged else None, settings.min_bin_share, is_open, direction)


def _without(network: Network, names: Collection[str]) -> Network:
    nodes = {name: node for name, node in network.nodes.items() if name not in names}
    if needed := [parent for node in nodes.values() for parent in node.parents if parent in names]:
        raise DefinitionError(f"`max_features` leaves out {listing(needed)}, on which other nodes depend.")
    return blank(replace(network, nodes=nodes))
