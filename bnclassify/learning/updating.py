"""`update`, `forget` and `merge`: counts add, so a model can go on learning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.errors import DataError, DefinitionError, warn
from bnclassify.inference.batch.coded_rows import Weight, source_for, weight_column, weights_are_counts
from bnclassify.learning.base_rates import after_forgetting, after_merging, after_update
from bnclassify.learning.columns.gaps import with_gaps_of
from bnclassify.learning.columns.label_rates import LabelRates
from bnclassify.learning.columns.variant_spellings import spellings_to_keep_apart
from bnclassify.learning.counting import blank, count_rows
from bnclassify.learning.deciles import pooled_deciles, with_deciles_of
from bnclassify.learning.default_smoothing import with_default_smoothing
from bnclassify.learning.em import one_step
from bnclassify.learning.fit_steps import drop_empty_nodes
from bnclassify.learning.formulas import (
    warn_of_edited_formulas,
    warn_of_fixed_gaussians,
    warn_of_single_cases,
    with_expectations,
)
from bnclassify.learning.learned_states import (
    empty_states,
    grow_states,
    observations_by_label,
    settle_states,
    spelled_alike,
    warn_of_variants,
    without_states,
)
from bnclassify.learning.link_fitting import counted_links
from bnclassify.learning.remarks import rows_counted, warn_if_outgrown
from bnclassify.learning.shared_rows import refuse_shared_rows, shared_once, shared_until_settled
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.model import Model, network_of
from bnclassify.network.em_settings import Em
from bnclassify.network.model_file.editing import with_strength
from bnclassify.network.model_file.rereading import warn_of_outgrown_bins, with_bins_suited, with_edges_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.network.row_weights import RowWeights
from bnclassify.network.tables.counted import NegativeCountError
from bnclassify.network.tables.smoothing import K2, Default
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.spelling.names import joined


def update(
    model: Model,
    table: object,
    *,
    strength: float | None = None,
    em: bool = False,
    weight: Weight = None,
    read: Read = None,
) -> Model:
    """A new model that has also counted these rows, with any new states and labels.

    The structure, a fit's bin edges and any tuned weights stay as they were, and a tuned model's base moves only by
    what it did not expect of the rows. With `strength`, each hand-written table learns too, as a prior worth so many
    rows. Such a model, or one that was fitted by EM, shares a row with gaps out by one step of EM. `em` iterates.

    >>> model = bn.update(bn.load("models/play_tennis.yaml"), "models/data/play_tennis.csv")
    >>> round(model.query()["yes"], 3)
    0.643
    """
    network = (
        network_of(model)
        if strength is None
        else network_of(Model(with_strength(network_of(model), strength)))
    )
    if em and network.is_tuned:
        raise DefinitionError("`em` fits the tables to all the cells, and this model is tuned for its label.")
    if em and not network.has_priors:
        network = replace(network, em=network.em or Em())
    warn_of_edited_formulas(network)
    network, rows = with_expectations(network), _rows_for(network, table, weight, read)
    warn_of_fixed_gaussians(network, rows)
    counted = replace(_count(_with_new_spellings(network, rows), rows), row_weights=rows.row_weights)
    summed = combine(network, counted, 1)
    if em:
        summed = shared_until_settled(
            combine(network, blank(counted), 1), summed, rows, every_cell=_uses_em(network)
        )
    warn_of_single_cases(summed)
    return Model(after_update(network, _grown(network, counted, summed), rows))


def forget(model: Model, table: object, *, weight: Weight = None, read: Read = None) -> Model:
    """A new model without these rows. It is an error if a count would go negative."""
    network = network_of(model)
    if noisy := [name for name, node in network.variables.items() if node.links]:
        raise DefinitionError(
            f"the noisy {listing(noisy)} shared each row out among the causes, by links that have changed since. "
            "So no row can be taken back exactly: learn again from the other rows."
        )
    if _uses_em(network):
        raise DefinitionError(
            "EM shared each row out by tables that have changed since, so no row can be taken back exactly. "
            "Fit again on the other rows."
        )
    warn_of_edited_formulas(network)
    network, rows = with_expectations(network), _rows_for(network, table, weight, read)
    result = combine(network, _count(network, rows, is_forgetting=True), -1)
    result = settle_states(without_states(result, empty_states(result) - empty_states(network)))
    if result.label is not None and not result.variables[result.label].states:
        raise DataError(
            "these are all the rows that the model has counted, so forgetting them would leave no model."
        )
    return Model(after_forgetting(network, _settled(drop_empty_nodes(result), network), rows))


def merge(a: Model, b: Model) -> Model:
    """A new model with the rows of both. They need the same nodes, parents, bins and estimators.

    A gap is a state if either has it so. A column that either fit left out is left out. A tuned model keeps the
    answers of `a`, and `estimator: hierarchical` its strengths.
    """
    first, second = _with_the_same_columns(network_of(a), network_of(b))
    first, second = _with_settings_of(first, second), with_edges_of(_with_settings_of(second, first), first)
    if differences := list(_differences(first, second)):
        more = f"; and {len(differences) - 5} more" if len(differences) > 5 else ""
        raise DefinitionError(
            f"these models cannot be merged: {'; '.join(differences[:5])}{more}. "
            "Fit both from one model file that fixes these, or use update."
        )
    if first.hidden:
        raise DefinitionError(
            f"these models cannot be merged: each gives the states of the hidden {listing(first.hidden)} its own "
            "meaning. Use update, or fit one model to all the rows."
        )
    warn_of_edited_formulas(first)
    return Model(after_merging(first, _grown(first, second, combine(first, second, 1))))


def _with_the_same_columns(first: Network, second: Network) -> tuple[Network, Network]:
    """Take out of each network the features that the other's fit left out, where no other table depends on them."""
    gone = [
        name
        for network, other in ((first, second), (second, first))
        for name in network.features
        if name in other.left_out
        and name not in other.nodes
        and not (network.children[name] or network.is_tuned)
    ]
    if gone:
        warn(
            f"{listing(gone)} left out: the fit of one model did not count it. To keep it, list the `features`."
        )
    reasons = {**second.left_out, **first.left_out}

    def without(network: Network) -> Network:
        nodes = {name: node for name, node in network.nodes.items() if name not in gone}
        return replace(
            network, nodes=nodes, left_out={name: reasons[name] for name in reasons if name not in nodes}
        )

    return without(first), without(second)


def _with_settings_of(network: Network, other: Network) -> Network:
    """The network with what it leaves open and the other settles, so that the order of a merge does not matter."""
    if network.weight is None and other.weight is not None:
        # Its own rows had no weights, which `row_weights` has to say once it names a column of them.
        known = network.row_weights or (None if other.weight_counts else RowWeights())
        network = replace(network, weight=other.weight, weight_counts=other.weight_counts, row_weights=known)
    network = replace(
        network, costs=network.costs or other.costs, positive=network.positive or other.positive
    )
    # A node that names no estimator goes with K2, which is what older releases gave such a node.
    network = network.with_nodes(
        node.with_estimator(K2())
        for name, node in network.table_nodes.items()
        if isinstance(node.estimator, Default) and name in other.table_nodes
        if other.table_nodes[name].estimator == K2()
    )
    network = network.with_nodes(
        replace(node, ordered=other.variables[name].ordered)
        for name, node in network.variables.items()
        if node.ordered is None and name in other.variables
    )
    network = network.with_nodes(
        replace(node, unit=theirs.unit, decimal=theirs.decimal)
        for name, node in network.nodes.items()
        if (theirs := other.nodes.get(name)) and theirs.unit and not node.unit
    )
    return network if _uses_em(network) or network.is_tuned else with_gaps_of(other, network)


def _settled(network: Network, before: Network) -> Network:
    """Work out the states' order, the smoothing and the curves again, from the new counts."""
    reordered = [
        replace(node, ordered=_has_order(node) or None)
        for name, node in network.variables.items()
        if node.ordered is not False
        and node.dtype == "integer"
        and not node.declared
        and name != network.label
        if _has_order(node) != _has_order(before.variables[name])
    ]
    network = with_bins_suited(_fitted_to_labels(with_default_smoothing(network.with_nodes(reordered))))
    warn_of_outgrown_bins(before, network)
    return network


def _has_order(node: Discrete) -> bool:
    return len(node.states) - node.gap_is_state > 2


def _grown(network: Network, more: Network, summed: Network) -> Network:
    """Finish the network that has `summed` the rows of both."""
    result = settle_states(summed)
    warn_of_variants(result, network)
    em = network.em or more.em
    result = result.with_nodes(
        replace(node, table=replace(node.links, is_updated=True))
        for name, node in result.variables.items()
        if node.links and network.variables[name].counted_table.counts.any()
    )
    result = replace(
        result,
        em=em and replace(em, change=None),
        row_weights=_pooled_row_weights(network, more),
        settling_rows=warn_if_outgrown(network, result),
    )
    return _settled(result, network)


def _pooled_row_weights(network: Network, more: Network) -> RowWeights | None:
    if network.has_unknown_weights or not (network.row_weights or more.row_weights):
        return None
    ours, theirs = (one.row_weights or RowWeights() for one in (network, more))
    pooled = ours.pooled(rows_counted(network), theirs, rows_counted(more))
    return pooled if network.weight or pooled != RowWeights() else None


def _fitted_to_labels(network: Network) -> Network:
    """Drop the costs, points or `positive` that no longer suit the label, whose states may have come or gone."""
    if network.label is None:
        return network
    states = network.variables[network.label].states
    if network.points is not None and len(states) != 2:
        warn(f"points need two labels, and the new model has {listing(states)}. So it gives no score.")
        network = replace(network, points=None)
    if network.positive not in (None, *states):
        free = (replace(node, monotone=None) for node in network.variables.values())
        network = replace(network.with_nodes(free), positive=None)
    if new := [state for state in states if any(state not in row for row in network.costs.values())]:
        written = (
            f"{action}: {{{', '.join(f'{state}: {cost}' for state, cost in row.items())}}}"
            for action, row in network.costs.items()
        )
        warn(
            f"the costs say nothing of the new label {listing(new)}, so the new model has none. "
            f"Complete them and add them again: costs: {{{', '.join(written)}}}"
        )
        return replace(network, costs={})
    costs = {action: {s: c for s, c in row.items() if s in states} for action, row in network.costs.items()}
    return replace(network, costs=costs)


def combine(network: Network, other: Network, sign: int) -> Network:
    """The counts of `network` plus or minus those of `other`, over the states of both."""
    network, other = spelled_alike(network, other)
    states = {name: _both(node, other.nodes[name]) for name, node in network.nodes.items()}
    network, other = grow_states(network, states), grow_states(other, states)
    try:
        nodes = [
            node.plus(other.nodes[name], sign) for name, node in network.nodes.items() if node.takes_rows
        ]
    except NegativeCountError as error:
        family = (*network.nodes[error.node].parents, error.node)[: len(error.cell)]
        cell = network.setting(family, error.cell)
        raise DataError(
            f"these rows cannot be forgotten: the count of {cell or 'all rows'} in the table of {error.node} "
            "would go negative, so the model never counted them."
        ) from None
    summed = network.with_nodes(nodes)
    deciles = pooled_deciles(network, other, sign)
    return replace(
        summed.with_nodes(replace(summed.nodes[name], deciles=deciles[name]) for name in deciles), checks=()
    )


def _both(node: Node, other: Node) -> Sequence[str]:
    if not node.declared and set(node.states) < set(other.states):
        return other.states  # which keeps the order of an ordered categorical
    return joined(node.states, other.states)


def _uses_em(network: Network) -> bool:
    return network.em is not None or bool(network.hidden)


def _rows_for(network: Network, table: object, weight: Weight, read: Read) -> TrainingRows:
    learners = [node for node in network.nodes.values() if node.takes_rows]
    if not learners:
        raise DefinitionError(
            "every table of this model is hand-written, so rows cannot change it. Give them a `strength`."
        )
    source = source_for(network, table, read)
    needed = {member for node in learners for member in (node.name, *node.parents)}
    fills_gaps = _uses_em(network) or network.has_priors
    if fills_gaps:  # any cell may say something about a gap
        needed = network.nodes.keys() - set(network.hidden)
    columns = {
        name: column
        for name, column in source.match(network.nodes).items()
        if name in needed | {network.label} and name not in network.hidden
    }
    if network.label in needed and not fills_gaps:
        source.require(network.label or "", "the label")
    absent = [name for name in network.nodes if name in needed and name not in columns]
    if not columns:
        raise DataError(f"{source.name} has none of the model's columns: {listing(absent)}.")
    if absent := [name for name in absent if name != network.label or network.has_priors]:
        warn(f"{source.name} has no column for {listing(absent)}: unobserved in every row.")
    labels = () if network.label is None else network.variables[network.label].states
    column, are_counts = weight_column(network, source, weight), weights_are_counts(network, weight)
    are_counts &= column is not None
    return TrainingRows(source, columns, network.label, column, labels, fills_gaps, are_counts)


def _with_new_spellings(network: Network, rows: TrainingRows) -> Network:
    """Add a state for each spelling that the network would merge with another, though the rows tell them apart."""
    if network.label not in rows.columns or network.is_tuned:  # a new state would have no terms
        return network
    if not any(map(len, rows.batches("Reading"))):
        return network
    cells = {
        name: rows.quick_sample[rows.columns[name]]
        for name, node in network.variables.items()
        if name in rows.columns and not node.declared
    }
    merged = grow_states(network, {name: network.variables[name].states_with(cells[name]) for name in cells})
    rates, states = LabelRates(rows, merged.variables[network.label]), {}
    for name in cells:
        earlier = observations_by_label(merged, name)
        if apart := spellings_to_keep_apart(merged.variables[name], cells[name], rates, earlier):
            states[name] = joined(network.nodes[name].states, apart)
    grown = grow_states(network, states)
    return grown.with_nodes(grown.variables[name].fitted_to_states() for name in states)


def _count(network: Network, rows: TrainingRows, *, is_forgetting: bool = False) -> Network:
    """The network with the counts and the deciles of these rows alone."""
    counted = _with_counts_of(network, rows)
    if network.has_priors and not _uses_em(network):
        grown = combine(network, blank(counted), 1)  # with the states that these rows bring
        if is_forgetting:
            refuse_shared_rows(grown, rows)
        else:
            counted = shared_once(grown, combine(blank(grown), counted, 1), rows)
    names = [name for name in network.features if network.nodes[name].deciles and name in rows.columns]
    return with_deciles_of(counted, names, rows) if rows_counted(counted) else counted


def _with_counts_of(network: Network, rows: TrainingRows) -> Network:
    network = replace(network, em=network.em or Em()) if _uses_em(network) else network
    counted = count_rows(blank(network), rows, keep_states=True)
    if not rows.read:
        warn(
            f"{rows.source.name} has no rows, so no count changes. A stream that has been read once is empty."
        )
    noisy = [name for name, node in network.variables.items() if node.links]
    if network.em is None and not noisy:
        return counted
    grown = combine(network, blank(counted), 1)  # with the states that these rows bring
    if network.em is not None:
        return one_step(grown, rows)
    fitted = counted_links(grown, rows, warns=not network.has_priors)
    return combine(blank(grown), counted, 1).with_nodes(fitted.nodes[name] for name in noisy)


def _differences(first: Network, second: Network) -> Iterator[str]:
    if first.label != second.label:
        yield f"the label is {first.label} in one and {second.label} in the other"
    if (first.missing and set(first.missing)) != (second.missing and set(second.missing)):
        yield "the read option `missing` differs"
    if first.weight != second.weight:
        yield f"the weight is {first.weight} in one and {second.weight} in the other"
    if first.costs != second.costs:
        yield "the `costs` differ"
    if first.utilities != second.utilities:
        yield "the `utilities` differ"
    if alone := [
        name for name in {**first.nodes, **second.nodes} if (name in first.nodes) != (name in second.nodes)
    ]:
        yield f"only one has {listing(alone)}"
    for name in filter(second.nodes.__contains__, first.nodes):
        if difference := _node_difference(first, second, name):
            yield f"{name} has {difference}"


def _node_difference(first: Network, second: Network, name: str) -> str | None:
    node, other = first.nodes[name], second.nodes[name]
    if node.type == other.type and (node.learns, node.takes_rows) != (other.learns, other.takes_rows):
        return "a hand-written table in only one"
    ours, theirs = (
        {"type": one.type, "parents": one.parents, "unit": one.unit, **one.settings} for one in (node, other)
    )
    for key, value in ours.items():
        if value != theirs[key]:
            one, two = (
                f"[{listing(item)}]" if isinstance(item, tuple) else item for item in (value, theirs[key])
            )
            return f"the {key} {one} in one and {two} in the other"
    for declared, free in ((node, other), (other, node)):
        if declared.declared and (extra := [state for state in free.states if state not in declared.states]):
            return f"declared states in one that leave out {listing(extra)}"
    if name in first.large_gates or (name in first.gates and first.variables[name].links):
        return _gate_difference(first.variables[name], second.variables[name])
    if name in first.regressions or name in second.regressions:
        return (
            None if _prior_of(first, name) == _prior_of(second, name) else "different hand-written formulas"
        )
    if node.is_written and not np.array_equal(_written_numbers(node), _written_numbers(other)):
        return "different hand-written tables"
    return None


def _prior_of(network: Network, name: str) -> object:
    node, table = network.nodes[name], network.regressions.get(name)
    parents = {parent: network.nodes[parent].states for parent in node.parents}
    return table and table.prior.document(parents, node.states)


def _written_numbers(node: Node) -> Floats:
    return (node if node.counts is None else node.blank(node.counts.shape[:-1])).frame()[1]


def _gate_difference(node: Discrete, other: Discrete) -> str | None:
    """Say how two gates differ, if they do. Their keys are compared, since their tables may be too large to write."""

    def form(one: Discrete) -> object:
        if one.gate is None:
            return None
        keys = one.gate.document(
            {
                parent: list(map(str, range(size)))
                for parent, size in zip(one.parents, one.gate.shape, strict=False)
            },
            one.states,
        )
        return keys | {"links": one.links and (one.links.sizes, one.links.acts.tolist())}

    return None if form(node) == form(other) else "different causes or hand-written links"
