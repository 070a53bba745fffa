"""The steps of a fit, from a definition and a table to a counted network."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from bnclassify.basics.messages import listing
from bnclassify.errors import DataError, warn
from bnclassify.learning.blank_network import blank_network
from bnclassify.learning.columns.double_counting import without_double_counting
from bnclassify.learning.columns.gaps import with_informative_gaps, with_late_gaps
from bnclassify.learning.columns.left_out import Useless
from bnclassify.learning.columns.parent_bins import with_parent_bins
from bnclassify.learning.columns.screening import without_useless
from bnclassify.learning.columns.special_values import special_words
from bnclassify.learning.counting import Leftovers, count_rows
from bnclassify.learning.deciles import with_deciles
from bnclassify.learning.default_smoothing import with_default_smoothing
from bnclassify.learning.em import Expect, learn_by_em
from bnclassify.learning.learned_states import settle_states, warn_of_variants
from bnclassify.learning.link_fitting import counted_links
from bnclassify.learning.positive_label import with_positive
from bnclassify.learning.remarks import rows_counted, warn_of_columns, warn_of_light_rows, warn_of_one_label
from bnclassify.learning.training_rows import TrainingRows, named_nodes, training_rows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.model_file.read_definition import annotate
from bnclassify.network.model_file.rereading import warn_of_outgrown_bins, with_bins_suited
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.network.normalising import with_totals_passed
from bnclassify.tabular.sources import open_source

Remark = Callable[[Network, TrainingRows], None]  # tells the user about the columns
# Gives a blank network its parents, from the sample of the rows.
StructureStep = Callable[[Network, Definition, TrainingRows], Network]


def learn_network(definition: Definition, table: object, structure: StructureStep, remark: Remark) -> Network:
    """Plan a blank network from a sample of the table, count every row into it, and finish it."""
    rows = training_rows(definition, open_source(table, definition.read, named_nodes(definition)))
    counted = count_table(
        plan_network(definition, rows, structure),
        definition,
        rows,
        lambda template, found: count_rows(template, rows, leftovers=found),
    )
    return finish_network(counted, definition, rows, remark=remark)


def plan_network(definition: Definition, rows: TrainingRows, structure: StructureStep) -> Network:
    """Settle the types, bins and structure from a sample of the rows, before any row is counted."""
    return _with_structure(plan_columns(definition, rows), definition, rows, structure)


def plan_columns(definition: Definition, rows: TrainingRows) -> Network:
    """Settle which columns are used, and how each is read."""
    template = blank_network(definition, rows)
    for step in (with_informative_gaps, with_parent_bins, without_useless):
        template = step(template, definition, rows)
    # A serial number made its rows' copies look distinct, and everything so far took them for fresh evidence.
    if Useless.IDLE_NUMBERS in rows.left_out.values() and rows.finds_hidden_copies():
        return plan_columns(definition, rows)
    return template


def _with_structure(
    template: Network, definition: Definition, rows: TrainingRows, structure: StructureStep
) -> Network:
    template = replace(template, selection=None)  # a saved model made its choice for other rows
    specs = [definition.nodes.get(name) for name in template.features]
    if (
        definition.structure.name != "naive_bayes"
        and "structure" in definition.entries
        and specs
        and all(spec and spec.is_counted for spec in specs)
    ):
        warn(
            f"{definition.source} is a fitted model, whose parents stay as they are, so `structure` can add no edge. "
            "Fit the table itself to search again."
        )
    return structure(template, definition, rows)


def count_table(
    template: Network,
    definition: Definition,
    rows: TrainingRows,
    count: Callable[[Network, Leftovers], Network],
) -> Network:
    """Count every row. Count again if a numeric column has a special word of which the sample held too few.

    A scorecard is also counted again if a column has gaps of which the sample held none.
    """
    counted = count(template, found := Leftovers())
    has_gap_lines = definition.structure.name == "scorecard" and rows.is_sampled
    if has_gap_lines and (lined := with_late_gaps(template, counted, definition)) is not template:
        counted = count(template := lined, found := Leftovers())
    specs = definition.nodes
    renewed = [
        replace(node, special=tuple(sorted({*(node.special or ()), *words})))
        for name, node in template.nodes_of(Binned).items()
        if name not in specs or not (specs[name].states or "special" in specs[name].fields)
        if name in found.strays and (words := _words_beyond_the_sample(node, found.strays[name], rows))
    ]
    if renewed:
        states = {node.name: node.with_edges(node.edges).states for node in renewed}
        counted = count(template.with_nodes(renewed).with_states(states), found := Leftovers())
    found.warn(rows.source.name, rows.label)
    rows.heaviest = found.heaviest  # other machines may have counted the rows
    return counted


def _words_beyond_the_sample(node: Binned, strays: Mapping[str, int], rows: TrainingRows) -> tuple[str, ...]:
    if not rows.is_sampled:
        return ()
    share = np.count_nonzero(rows.observations.weights) / len(rows.sample)  # the rest are copies
    return special_words(node, {word: share * count for word, count in strays.items()})


def finish_network(
    counted: Network,
    definition: Definition,
    rows: TrainingRows,
    expect_all: Expect | None = None,
    remark: Remark = warn_of_columns,
) -> Network:
    """Check the counted network, run EM if that is wanted, and attach its annotations."""
    network = drop_empty_nodes(settle_states(counted))
    for name, spec in definition.nodes.items():
        if (
            (dtype := spec.fields.get("dtype"))
            and name in network.nodes
            and not network.variables[name].dtype
        ):
            states = listing(network.nodes[name].states)
            raise DataError(
                f"{name} has dtype {dtype}, but {rows.source.name} holds {states}. Remove `dtype`."
            )
    warn_of_one_label(network, definition)
    warn_of_light_rows(network, rows)
    network = without_double_counting(with_default_smoothing(network), definition, rows)
    warn_of_variants(network)
    network = counted_links(network, rows)
    if (
        expect_all
        and network.em is None
        and (noisy := [name for name, node in network.variables.items() if node.links])
    ):
        raise DataError(f"the links of {listing(noisy)} need several passes over the rows. Fit with `em`.")
    if network.em is not None:
        network = learn_by_em(network, rows, expect_all)
    network = with_bins_suited(network)
    warn_of_outgrown_bins(counted, network)
    if network.label is not None and (totals := network.counts_of([network.label])) is not None:
        network = with_positive(network, totals)
    remark(network, rows)
    reasons = {**network.left_out, **{name: rows.reason_for(name) for name in rows.left_out}}
    network = replace(
        network,
        left_out={name: why for name, why in reasons.items() if name not in network.nodes},
        columns=_columns_of(rows),
        row_weights=rows.row_weights,
        settling_rows=rows_counted(network) if _has_guessed_numbers(network, definition) else math.inf,
    )
    return with_deciles(with_totals_passed(annotate(network.with_strengths(), definition)), rows)


def _columns_of(rows: TrainingRows) -> tuple[str, ...]:
    """The table's columns, each under its node's name if it has one."""
    names = {column: name for name, column in rows.columns.items()}
    return tuple(names.get(column, column) for column in rows.source.columns)


def _has_guessed_numbers(network: Network, definition: Definition) -> bool:
    numeric = (
        name for name, node in network.variables.items() if node.ranks is not None and name != network.label
    )
    return any(name not in definition.nodes or definition.nodes[name].states is None for name in numeric)


def drop_empty_nodes(network: Network) -> Network:
    """Leave out the variables that have no states. It is an error if another node depends on one."""
    empty = [name for name, node in network.variables.items() if not node.states]
    if needed := [name for name in empty if name == network.label or network.children[name]]:
        raise DataError(f"no row has a value for {listing(needed)}, on which other nodes depend.")
    if empty:
        warn(f"{listing(empty)} left out: empty.")
    nodes = {name: node for name, node in network.nodes.items() if name not in empty}
    return replace(
        network, nodes=nodes, left_out={**network.left_out, **dict.fromkeys(empty, Useless.EMPTY.reason)}
    )
