"""A whole definition: its top-level keys, and the network that it describes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bnclassify.basics.messages import listing, suggest
from bnclassify.errors import DefinitionError, warn
from bnclassify.network.additive import has_card_terms, has_whole_points, why_not_additive
from bnclassify.network.card_terms import broken_rules
from bnclassify.network.em_settings import Em
from bnclassify.network.entries import Entry, Reader
from bnclassify.network.model_file.checks_and_costs import Annotations
from bnclassify.network.model_file.definition import FORMAT, Definition
from bnclassify.network.model_file.read_decisions import with_decisions_read
from bnclassify.network.model_file.read_nodes import read_nodes
from bnclassify.network.model_file.read_parents import warn_of_stray_features
from bnclassify.network.model_file.read_settings import (
    read_column_order,
    read_em,
    read_estimator,
    read_left_out,
    read_options,
    read_points,
    read_row_weights,
    read_selection,
    read_structure,
    read_weight,
)
from bnclassify.network.model_file.refit_plan import refit_plan
from bnclassify.network.model_file.tuning_keys import with_tuning_checked
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.network.normalising import with_independent_tables
from bnclassify.tabular.spelling.names import Names, spell

TOP_LEVEL_KEYS = (
    *(
        "format",
        "name",
        "description",
        "label",
        "positive",
        "points",
        "structure",
        "estimator",
        "discriminative",
        "em",
    ),
    *("strength", "selection", "data", "weight", "ignore", "features", "read", "nodes", "checks", "costs"),
    *("utilities", "row_weights", "left_out", "columns"),
)


def read_definition(root: Entry, source: str | None = None, *, has_data: bool = False) -> Definition:
    """Check a definition and report all its problems at once. `has_data`: a table comes from elsewhere."""
    reader = Reader(source)
    _refuse_newer_format(root, source)
    keys = reader.keys(root, "the model", TOP_LEVEL_KEYS)
    if not root.is_mapping:
        reader.raise_problems()
    reader.format = reader.whole(keys.get("format"), "the format", 1)
    entries, earlier_lines = _node_entries(reader, keys.get("nodes")), None
    if has_data:
        keys, entries, earlier_lines = refit_plan(reader, keys, entries)
    has_data = has_data or "data" in keys
    weight, weight_counts = read_weight(reader, keys.get("weight"))
    definition = Definition(
        source=source,
        name=reader.text(keys.get("name"), "the name"),
        description=reader.text(keys.get("description"), "the description"),
        label=_read_label(reader, keys.get("label"), Names(entries), has_data),
        positive=reader.name(keys.get("positive"), "the positive label"),
        points=read_points(reader, keys.get("points")),
        structure=read_structure(reader, keys.get("structure")),
        estimator=read_estimator(reader, keys.get("estimator")),
        discriminative=reader.switch(keys.get("discriminative"), "discriminative"),
        em=read_em(reader, keys.get("em")),
        selection=read_selection(reader, keys.get("selection")),
        data=reader.name(keys.get("data"), "data"),
        weight=weight,
        weight_counts=weight_counts,
        row_weights=read_row_weights(reader, keys.get("row_weights")),
        left_out=read_left_out(reader, keys.get("left_out")),
        columns=read_column_order(reader, keys.get("columns")),
        ignore=reader.names(keys["ignore"], "ignore") if "ignore" in keys else (),
        features=_read_features(reader, keys.get("features"), entries),
        read=read_options(reader, keys.get("read")),
        earlier_lines=earlier_lines,
        entries=keys,
    )
    if "strength" in keys and reader.positive(keys["strength"], "the strength") is None:
        keys["strength"] = Entry("1")  # or else every node would report it too
    definition = replace(definition, nodes=read_nodes(reader, definition, entries, has_data))
    definition = _with_em_checked(reader, definition, has_data)
    _check_whole(reader, definition, has_data)
    definition = with_tuning_checked(reader, definition, has_data)
    draft = bare_network(definition, (spec.node for spec in definition.nodes.values()))
    annotations = Annotations(reader, draft, more_may_come=has_data, has_utilities="utilities" in keys)
    annotations.checks(keys.get("checks"))
    annotations.costs(keys.get("costs"))
    reader.raise_problems()
    return definition


def written_network(definition: Definition) -> Network:
    """The network of a definition in which every node has its table."""
    nodes = (spec.node for spec in definition.nodes.values())
    return annotate(bare_network(definition, nodes), definition)


def bare_network(definition: Definition, nodes: Iterable[Node]) -> Network:
    return Network(
        nodes={node.name: node for node in nodes},
        label=definition.label,
        positive=definition.positive,
        points=definition.points,
        name=definition.name,
        description=definition.description,
        em=definition.em,
        selection=definition.selection,
        left_out=definition.left_out,
        columns=definition.columns,
        row_weights=definition.row_weights,
        weight=definition.weight,
        weight_counts=definition.weight_counts,
        missing=definition.read.missing,
    )


def annotate(network: Network, definition: Definition) -> Network:
    """Attach `utilities`, `checks` and `costs`, now that every state is known."""
    reader = Reader(definition.source)
    network = with_decisions_read(reader, network, definition)
    annotations = Annotations(reader, network, has_utilities=bool(network.utilities))
    checks = annotations.checks(definition.entries.get("checks"))
    costs = annotations.costs(definition.entries.get("costs"))
    if network.label is not None and definition.positive is not None:
        label = network.variables[network.label]
        if label.names.find(definition.positive) is None:
            hint = suggest(definition.positive, label.states, "states")
            reader.report(
                definition.line_of("positive"),
                f"`positive` is {definition.positive}, which is no state of {label.name}. {hint}",
            )
    if definition.points is not None and (fault := why_not_additive(network)):
        reader.report(
            definition.line_of("points"), f"`points` are for a scorecard, and this is none: {fault}."
        )
    elif has_whole_points(network) and not has_card_terms(network):
        fault = "`whole` points are for a model that was fitted with `structure: scorecard`. Remove the key."
        reader.report(definition.line_of("points"), fault)
    reader.raise_problems()
    # A card of an earlier release opens whatever was done to it, and `scorecard` and `verify` find what is broken.
    for name, fault in broken_rules(network, with_shapes=has_whole_points(network)):
        reader.report(definition.nodes[name].line if name in definition.nodes else None, fault)
    reader.raise_problems()
    warn_of_stray_features(network)
    # A score must not turn round when later rows make the other label the rarest.
    positive = network.positive_name if network.positive or network.points else None
    return replace(network, checks=checks, costs=costs, positive=positive)


def relabelled(network: Network, label: object) -> Network:
    """Give the same graph another class node. Checks keep their target; costs belong to the old label, and go."""
    position = network.names.find(label)
    if position is None:
        hint = suggest(spell(label), network.names.names, "nodes")
        raise DefinitionError(f"the label {spell(label)} is not a node. {hint}")
    name = network.names.names[position]
    if name not in network.variables:
        raise DefinitionError(
            f"the label {name} needs states, so it cannot be a {network.nodes[name].type} node."
        )
    if name == network.label:
        return network
    if network.costs:
        warn(f"the costs are by state of {network.label}, so they are left out with the label {name}.")
    checks = tuple(replace(check, target=check.target or network.label) for check in network.checks)
    return replace(
        with_independent_tables(network), label=name, checks=checks, costs={}, positive=None, points=None
    )


def _refuse_newer_format(root: Entry, source: str | None) -> None:
    """Refuse a file of a later format. This comes first, since its other keys would only add noise."""
    entry = Reader().mapping(root, "").get("format") if root.is_mapping else None
    if entry is not None and (version := Reader().whole(entry, "", 1)) and version > FORMAT:
        reader = Reader(source)
        reader.report(
            entry.line,
            f"this file has format {version}, and this version reads up to {FORMAT}. Upgrade bnclassify.",
        )
        reader.raise_problems()


def _node_entries(reader: Reader, entry: Entry | None) -> dict[str, Entry]:
    if entry is not None and entry.is_list:
        reader.report(
            entry.line,
            "`nodes` maps each name to its keys: remove the dashes. To list columns use `features`.",
        )
        return {}
    return reader.mapping(entry, "nodes")


def _read_label(reader: Reader, entry: Entry | None, nodes: Names, has_data: bool) -> str | None:
    label = reader.name(entry, "the label")
    if entry is None or label is None:
        return None
    position = nodes.find(label)
    if position is None and not has_data and nodes.names:
        reader.report(entry.line, f"the label {label} is not a node. {suggest(label, nodes.names, 'nodes')}")
    return label if position is None else nodes.names[position]


def _read_features(reader: Reader, entry: Entry | None, nodes: Mapping[str, Entry]) -> tuple[str, ...] | None:
    if entry is None:
        return tuple(nodes) or None
    if entry.value == "all":
        return None
    known = Names(nodes)
    features = [(name, known.find(name)) for name in reader.names(entry, "features")]
    return tuple(name if position is None else known.names[position] for name, position in features)


def _with_em_checked(reader: Reader, definition: Definition, has_data: bool) -> Definition:
    """Turn EM on for a hidden node, which nothing else can learn, and report the keys that conflict with EM."""
    hidden = [name for name, spec in definition.nodes.items() if spec.node.hidden]
    if hidden and has_data and definition.em is None:
        if "em" in definition.entries:
            reader.report(
                definition.line_of("em"),
                f"`em` is false, but only EM can learn the hidden {listing(hidden)}.",
            )
        definition = replace(definition, em=Em())
    if definition.em is None:
        return definition
    if definition.discriminative or definition.structure.name == "scorecard":
        key, what = (
            ("discriminative", "`discriminative`")
            if definition.discriminative
            else ("structure", "a scorecard")
        )
        fault = f"`em` fits the tables to all the cells, and {what} tunes them for the label. Choose one."
        reader.report(definition.line_of(key), fault)
    return replace(definition, discriminative=False) if has_data else definition


def _check_whole(reader: Reader, definition: Definition, has_data: bool) -> None:
    label = definition.label
    if label is not None and not (spec := definition.nodes[label]).kind.is_variable:
        reader.report(spec.line, f"the label {label} needs states, so it cannot be a {spec.type} node.")
    is_searched = has_data and definition.structure.name == "search"
    if label is not None and definition.nodes[label].fields.get("gap_is_state"):
        fault = f"a row with no {label} has no label, so that cannot be a state. To learn from such rows, use `em`."
        reader.report(definition.nodes[label].line, fault)
    if not definition.nodes and not reader.problems and not is_searched:
        fix = (
            "Name the `label` to predict, or list `nodes` with their `parents`."
            if has_data
            else "Add `nodes`."
        )
        reader.report(None, f"the model has no label and no nodes. {fix}")
    elif label is None and (definition.structure.needs_label or definition.discriminative):
        key = "discriminative" if definition.discriminative else "structure"
        reader.report(definition.line_of(key), f"`{key}` is about predicting a label. Add `label`.")
    if not has_data:
        for name in definition.features or ():
            if name not in definition.nodes:
                reader.report(
                    definition.line_of("features"), f"the feature {name} has no table. Add it to `nodes`."
                )
