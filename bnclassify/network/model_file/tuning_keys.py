"""The keys about tuning, which have to agree with each other and with the nodes' tables."""

from dataclasses import replace

from bnclassify.network.entries import Reader
from bnclassify.network.model_file.definition import Definition, NodeSpec, Structure
from bnclassify.network.normalising import host_of
from bnclassify.network.tables.terms import Bias, Terms


def with_tuning_checked(reader: Reader, definition: Definition, has_data: bool) -> Definition:
    """Report the keys about tuning that disagree, and settle what they leave open.

    `discriminative` with no `structure` asks for a scorecard, unless the nodes' parents say otherwise.
    """
    for key in ("positive", "points"):
        if key in definition.entries and definition.label is None:
            reader.report(definition.line_of(key), f"`{key}` is about the label. Add `label`.")
    if not has_data:
        if not reader.problems:
            _check_tables(reader, definition)
        return definition
    structure, specs = definition.structure, definition.nodes
    if structure.name == "scorecard" and definition.discriminative is False and definition.em is None:
        reader.report(
            definition.line_of("discriminative"), "a scorecard is tuned, so `discriminative` cannot be false."
        )
    is_tuned = definition.discriminative or (structure.tunes and definition.discriminative is None)
    for name, spec in specs.items():
        if spec.fields.get("monotone", "none") != "none" and not is_tuned:
            reader.report(
                spec.line,
                f"`monotone` of {name} needs a tuned model. Use `structure: scorecard`, or remove it.",
            )
    if definition.discriminative and "structure" not in definition.entries:
        structure = (
            structure
            if any(_interacts(spec, definition.label) for spec in specs.values())
            else Structure("scorecard")
        )
    for name, spec in specs.items():
        if "groups" in spec.fields and (structure.name != "scorecard" or name == definition.label):
            fault = f"the `groups` of {name} are for a feature of a card. Use `structure: scorecard`, or remove them."
            reader.report(spec.line, fault)
    # The tempering of a saved model was for other rows.
    specs = {name: replace(spec, fields=spec.fields | {"tempering": None}) for name, spec in specs.items()}
    return replace(definition, structure=structure, nodes=specs)


def _interacts(spec: NodeSpec, label: str | None) -> bool:
    table = spec.fields["table"]
    return (
        table.interactions is not None
        if isinstance(table, Terms) and table.has_weights
        else bool(set(spec.parents or ()) - {label})
    )


def _check_tables(reader: Reader, definition: Definition) -> None:
    tables = {name: spec.fields["table"] for name, spec in definition.nodes.items()}
    is_tuned = any(table.is_tuned for table in tables.values())
    if definition.discriminative not in (None, is_tuned):
        fault = (
            "`discriminative` is false, but nodes have `terms` or `tuning`. Remove one or the other."
            if is_tuned
            else "`discriminative` tunes the tables on rows, and there are none. Give `data`, or remove it."
        )
        reader.report(definition.line_of("discriminative"), fault)
    with_terms = {name: definition.nodes[name].node for name, table in tables.items() if table.is_tuned}
    for name, spec in definition.nodes.items():
        if spec.fields.get("tempering") and (not spec.parents or spec.node.is_written):
            reader.report(
                spec.line, f"`tempering` is for a fitted node with a parent, and {name} is none. Remove it."
            )
    for name, node in with_terms.items():
        is_bias, is_label = isinstance(tables[name], Bias), name == definition.label
        if (is_label or not node.parents) if is_bias else not tables[name].has_weights:
            continue
        if is_bias or is_label:
            fault = "the label has no `weights`, and only the label or a node with no parents has a `bias`"
        elif node.parents[0] != definition.label:
            fault = "its first parent must be the label"
        elif host_of(node, with_terms, with_terms) is None:
            fault = "one of its parents must have `terms` too, and all its other parents for parents"
        else:
            continue
        reader.report(definition.nodes[name].line, f"{name} cannot have these `terms`: {fault}.")
