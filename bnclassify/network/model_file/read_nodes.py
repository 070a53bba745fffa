"""The `nodes` of a definition. They are read together, since a table needs its parents' states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from bnclassify.basics.messages import listing
from bnclassify.network.curve import Scale
from bnclassify.network.entries import Entry, NodeKeys, Pairs, Reader
from bnclassify.network.model_file.curve_edges import bounds_in, settle_curves, with_bounds
from bnclassify.network.model_file.definition import Definition, NodeSpec
from bnclassify.network.model_file.read_parents import all_parents, check_graph, read_parents
from bnclassify.network.model_file.read_settings import read_estimator
from bnclassify.network.nodes import NODE_TYPES
from bnclassify.network.nodes.node import DECILE_SHARES, Reason
from bnclassify.network.older_formats import check_older_keys, upgraded_keys
from bnclassify.network.tables import forms
from bnclassify.network.tables.formula import has_cuts
from bnclassify.network.tables.linear import NormalBins
from bnclassify.network.tables.smoothing import Default
from bnclassify.network.tables.table_reader import TableReader, keys_at, report_list_as_key
from bnclassify.tabular.spelling.names import Names, sort_states

_COMMON_KEYS = ("type", "parents", "description", "reason", "unit", "decimal", "cost", "ask", "deciles")


def node_keys() -> list[str]:
    """Every key that a node of some kind may have."""
    return list(dict.fromkeys([*_COMMON_KEYS, *(key for kind in NODE_TYPES.values() for key in kind.keys)]))


def read_nodes(
    reader: Reader, definition: Definition, entries: Mapping[str, Entry], has_data: bool
) -> dict[str, NodeSpec]:
    label = definition.label
    if label is not None and label not in entries:
        entries = {label: Entry(None, definition.line_of("label")), **entries}
    known, every_key = Names(dict.fromkeys([*entries, *(definition.features or ())])), node_keys()
    decides = " A decision has `decision` in place of `states`." if "utilities" in definition.entries else ""
    specs, keys, strength = {}, {}, definition.entries.get("strength")
    for name, entry in entries.items():
        earlier_problems = len(reader.problems)
        kind, keys[name] = _typed_keys(reader, name, entry, every_key)
        if (
            strength
            and "strength" in NODE_TYPES[kind or "categorical"].keys
            and forms.takes_strength(keys[name])
        ):
            keys[name] = replace(keys[name], entries={**keys[name].entries, "strength": strength})
        spec = _read_settings(kind, keys[name], definition)
        if (written := _written_parents(spec, keys[name], known)) is not None:
            more_may_come = has_data and definition.features is None
            spec = replace(
                spec, parents=read_parents(reader, name, written, known, more_may_come=more_may_come)
            )
        is_reported = len(reader.problems) > earlier_problems or (name == label and earlier_problems)
        if not (has_data or spec.has_table or is_reported):
            keys[name].report(
                f"{name} has no table. Write its `probabilities`, or give `data` to fit it to.{decides}"
            )
        if "data" in definition.entries and "counts" in keys[name]:
            keys[name].report(f"{name} has `counts`, which the file's `data` would replace. Remove one.")
        specs[name] = spec
    for name, spec in specs.items():
        if (
            label is not None
            and spec.parents is None
            and name != label
            and _is_one_row(spec, keys[name], specs[label], keys[label])
        ):
            specs[name] = replace(spec, parents=())
    parents = all_parents(specs, specs, label)
    check_graph(reader, specs, parents)
    return _read_tables(specs, keys, parents, label)


def _typed_keys(reader: Reader, name: str, entry: Entry, every_key: list[str]) -> tuple[str | None, NodeKeys]:
    """The node's type, unless the data is to settle it, and the keys that go with that type."""
    if isinstance(entry.value, str) and entry.value.isidentifier() and entry.value != "null":
        entries = {"type": entry}  # `age: gaussian` is short for `age: {type: gaussian}`
    elif hint := _diagram_hint(name, entry):
        reader.report(entry.line, hint)
        entries = {}
    else:
        entries = reader.keys(entry, f"the node {name}", every_key)
    kinds = [kind for kind in reversed(NODE_TYPES.values()) if entries.keys() & kind.identifying_keys]
    fitting = [kind for kind in kinds if entries.keys() <= {*_COMMON_KEYS, *kind.keys}]
    # `normal` with `bins` is a binned node.
    told = [kind.type for kind in (fitting if "normal" in entries and fitting else kinds)]
    if "normal" in entries and has_cuts(entries["normal"]):
        told = ["binned"]
    kind = reader.choice(entries.get("type"), f"the type of {name}", NODE_TYPES) or next(iter(told), None)
    if kind == "gaussian" and "normal" in entries and NormalBins.named_parents(entries["normal"]):
        fault = f"the mean of {name} depends on other nodes, which needs `type: binned` on it and on each number there."
        reader.report(entries["normal"].line, fault)
        kind = "binned"
    elif kind == "gaussian" and "normal" in entries and has_cuts(entries["normal"]):
        reader.report(entries["normal"].line, f"`min` and `max` need {name} to have `type: binned`.")
        kind = "binned"
    allowed = (*_COMMON_KEYS, *NODE_TYPES[kind or "categorical"].keys)
    for key in [key for key in entries if key not in allowed]:
        owners = listing(other.type for other in NODE_TYPES.values() if key in other.keys)
        fault = f"{name} is a {kind} node, which has no `{key}`. Remove it or change the type."
        reader.report(
            entries.pop(key).line, fault if kind else f"`{key}` needs {name} to have the type {owners}."
        )
    return kind, NodeKeys(reader, name, entry.line, entries)


def _diagram_hint(name: str, entry: Entry) -> str | None:
    """The advice for a decision or a utility that is written as other tools have them."""
    written = (
        {key.value: value.value for key, value in entry.value if isinstance(key.value, str)}
        if isinstance(entry.value, Pairs)
        else {}
    )
    if written.get("type") == "decision" or "actions" in written:
        return f"a decision lists its actions under `decision`, and needs no type: {name}: {{decision: [yes, no]}}."
    if (
        written.get("type") == "utility"
        or written.keys() & {"utility", "utilities"}
        or {"values", "parents"} == written.keys()
    ):
        return f"a utility is no node. Move {name} under the top-level key `utilities`, with `parents` and `values`."
    return None


def _read_settings(type_name: str | None, keys: NodeKeys, definition: Definition) -> NodeSpec:
    reader, kind = keys.reader, NODE_TYPES[type_name or "categorical"]
    check_older_keys(keys)
    estimator = read_estimator(reader, keys.about("estimator")[0])
    if isinstance(estimator, Default) and definition.estimator not in (None, Default()):
        estimator = None  # a fit chose it for want of a named one
    fields = {
        "description": reader.text(*keys.about("description")),
        "reason": _read_reason(keys),
        "tempering": _read_tempering(keys),
        "unit": reader.name(*keys.about("unit")),
        "decimal": reader.choice(*keys.about("decimal"), [".", ","]),
        "cost": reader.positive(*keys.about("cost"), or_zero=True),
        "ask": reader.switch(keys.about("ask")[0], f"`ask` of {keys.name}"),
        "deciles": _read_deciles(keys),
        "table": forms.blank_table(keys, estimator or definition.default_estimator),
        **kind.read_settings(keys),
    }
    return NodeSpec(
        name=keys.name,
        line=keys.line,
        type=type_name,
        has_table=kind.has_table(keys),
        estimator=estimator,
        fields={name: value for name, value in fields.items() if value is not None},
    )


def _read_reason(keys: NodeKeys) -> Reason | None:
    entry, what = keys.about("reason")
    if entry is None:
        return None
    parts = keys.reader.keys(entry, what, Reason._fields) if entry.is_mapping else {"text": entry}
    return Reason(
        keys.reader.name(parts.get("code"), f"the code of {what}"), keys.reader.text(parts.get("text"), what)
    )


def _read_deciles(keys: NodeKeys) -> tuple[float, ...] | None:
    entry, what = keys.about("deciles")
    if entry is None:
        return None
    deciles = [float(keys.reader.number(item, what) or 0) for item in keys.reader.items(entry, what)]
    is_wrong = len(deciles) != len(DECILE_SHARES) or deciles != sorted(deciles)
    keys.refuse(
        "deciles", is_wrong, f"{what} must be nine numbers that never fall. Remove them, or fit again."
    )
    return tuple(deciles)


def _read_tempering(keys: NodeKeys) -> float | None:
    if (share := keys.reader.positive(*keys.about("tempering"))) is None:
        return None
    keys.refuse("tempering", share > 1, f"the tempering of {keys.name} is a share, so it is at most 1.")
    return float(share)


def _is_one_row(spec: NodeSpec, keys: NodeKeys, label: NodeSpec, label_keys: NodeKeys) -> bool:
    """Whether a variable's `probabilities` are a single row, and cannot be a number for each state of the label."""
    if "probabilities" not in keys or not spec.kind.is_variable:
        return False
    table = keys["probabilities"]
    if not isinstance(table.value, Pairs):
        return True
    if not table.value or not all(isinstance(cell.value, str) for _, cell in table.value):
        return False
    labels = Names(label.states or forms.named_states(label_keys, len(label.parents or ())))
    may_be_labels = not labels.names or any(labels.find(key) is not None for key in next(keys_at(table, 0)))
    return len(spec.states or ()) != 2 or not may_be_labels


def _written_parents(spec: NodeSpec, keys: NodeKeys, known: Names) -> list[Entry] | None:
    """The parents that `parents` lists, or else those that the table names, each once."""
    if "parents" in keys:
        entry = keys["parents"]
        return (
            [entry]
            if isinstance(entry.value, str)
            else keys.reader.items(entry, f"the parents of {spec.name}")
        )
    if (named := spec.parents_in_table(keys)) is None:
        return None
    firsts: dict[object, Entry] = {}
    for entry in named:
        position = known.find(entry.value) if isinstance(entry.value, str) else None
        firsts.setdefault(str(entry.value) if position is None else position, entry)
    return list(firsts.values())


def _read_tables(
    specs: dict[str, NodeSpec],
    keys: Mapping[str, NodeKeys],
    parents: Mapping[str, tuple[str, ...]],
    label: str | None,
) -> dict[str, NodeSpec]:
    bounds = bounds_in(specs, keys)
    for name in specs:
        specs[name] = spec = with_bounds(specs[name], bounds.get(name, ()))
        if spec.table_kind is None:
            continue
        if states := spec.states or spec.table_kind.states_in_table(
            keys[name], spec.fields, len(parents[name])
        ):
            specs[name] = _with_states(spec, keys[name], states)
    for name in specs:
        if specs[name].kind.is_hand_written(keys[name], len(parents[name])):
            _declare_parents(specs, keys, name, parents[name])
    names = cache(Names)

    def reader_of(name: str) -> TableReader | None:
        spec, above = specs[name], [specs[parent] for parent in parents[name] if parent in specs]
        if not _has_parents_states(spec, keys[name], parents[name], specs):
            return None
        return TableReader(
            keys[name].reader,
            name,
            parents[name],
            [names(one.states) for one in above],
            spec.parents is not None,
            scales=[
                Scale(one.name, one.states or (), one.fields.get("edges"), one.fields.get("curve"))
                for one in above
            ],
            edges=spec.fields.get("edges", ()),
        )

    settle_curves(specs, keys, parents, bounds, reader_of)
    for name, spec in specs.items():
        if spec.table_kind and spec.states is not None:
            spec.table_kind.check_states(keys[name], spec.fields)
        if forms.lists_causes(keys[name]):
            table = spec.fields["table"]
            specs[name] = spec = spec.with_fields(table=replace(table, added=len(spec.added_states)))
        if spec.has_table and (rows := reader_of(name)) and _is_table_readable(spec, keys[name], rows, specs):
            found = spec.kind.read_table(upgraded_keys(spec, rows, keys, label), spec.fields, rows)
            specs[name] = replace(spec.with_fields(**found), parents=parents[name])
    return specs


def _with_states(spec: NodeSpec, keys: NodeKeys, states: Sequence[str]) -> NodeSpec:
    added = spec.added_states
    every = (*(state for state in states if state not in added), *added)
    is_reordered = tuple(states) != every[: len(states)]
    keys.refuse(
        "states",
        is_reordered,
        f"the states of {spec.name} must end with {listing(added)}, or leave those out.",
    )
    return spec.with_fields(states=every)


def _declare_parents(
    specs: dict[str, NodeSpec], keys: Mapping[str, NodeKeys], child: str, parents: Sequence[str]
) -> None:
    """Fix the states of a hand-written table's parents. It has a row for each, so the data can add none."""
    is_nested = specs[child].parents_in_table(keys[child]) is None
    table = _table_entry(specs[child], keys[child])
    for depth, parent in enumerate(parents):
        spec = specs.get(parent)
        if spec is None or (spec.states and spec.type == "categorical" and spec.fields.get("declared")):
            continue
        if spec.type in (None, "categorical"):
            written = next(keys_at(table, depth), ()) if is_nested and not spec.has_table else ()
            if written and not spec.states:
                spec = _with_states(spec, keys[parent], sort_states(written))
            specs[parent] = replace(spec.with_fields(declared=True), type="categorical")


def _table_entry(spec: NodeSpec, keys: NodeKeys) -> Entry:
    return next(keys[key] for key in spec.kind.table_keys if key in keys)


def _has_parents_states(
    spec: NodeSpec, keys: NodeKeys, parents: Sequence[str], specs: Mapping[str, NodeSpec]
) -> bool:
    """Whether the states of a node's parents are known. If they are not, that is reported."""
    reader, line = keys.reader, _table_entry(spec, keys).line
    if report_list_as_key(reader, _table_entry(spec, keys), f"the table of {spec.name}"):
        return False
    if unknown := [parent for parent in parents if parent not in specs or specs[parent].states is None]:
        # A parent that is no node, or whose own table fails to name its states, has been reported already.
        if not reader.problems or all(parent in specs and not specs[parent].has_table for parent in unknown):
            reader.report(
                line,
                f"the table of {spec.name} needs the states of its parent {listing(unknown)}. "
                "List them there as `states`, or as `edges` for a binned node.",
            )
        return False
    return True


def _is_table_readable(
    spec: NodeSpec, keys: NodeKeys, rows: TableReader, specs: Mapping[str, NodeSpec]
) -> bool:
    """Whether the node's states are known, and its table is nested by its parents. If not, that is reported."""
    reader, line, parents = keys.reader, _table_entry(spec, keys).line, rows.parents
    if "probabilities" in keys and (fault := _nesting_fault(spec, keys, rows, specs)):
        reader.report(line, fault)
        return False
    if spec.states is None and "normal" in keys and spec.kind.has_states:
        return False  # its parents form a cycle, which has been reported
    if spec.states is None and spec.parents_in_table(keys) is not None:
        reader.report(
            line, f"{spec.name} does not name its states. List them, the effect first: states: [yes, no]."
        )
        return False
    if spec.kind.has_states and spec.states is None:
        nesting = f" under each state of {listing(parents)}" if parents else ""
        fix = " If it has no parent, write `parents: []`." if parents else ""
        reader.report(
            line,
            f"the table of {spec.name} does not name its states. Write a row like {{yes: 0.7, no: 0.3}}{nesting}, "
            f"or list `states` to write rows as lists or single numbers.{fix}",
        )
        return False
    return True


def _nesting_fault(
    spec: NodeSpec, keys: NodeKeys, rows: TableReader, specs: Mapping[str, NodeSpec]
) -> str | None:
    """Describe two common slips in `probabilities`, each of which would otherwise give an error for every row."""
    levels: list[list[str]] = []
    inner = keys["probabilities"]
    while isinstance(inner.value, Pairs) and inner.value:
        levels.append(next(keys_at(inner, 0)))
        inner = inner.value[0][1]

    def fits(level: Sequence[str], states: Sequence[str] | None) -> bool:
        return (
            bool(states)
            and len(level) == len(states or ())
            and None not in map(Names(states or ()).find, level)
        )

    outer = levels if inner.is_list else levels[:-1]
    if spec.parents is None and not rows.parents and outer:
        others = [
            [name for name, other in specs.items() if other is not spec and fits(level, other.states)]
            for level in outer
        ]
        choices = list(dict.fromkeys(name for names in others for name in names))
        fault = f"the table of {spec.name} has rows by the states of a parent, but {spec.name} names no `parents`."
        if all(others) and len(choices) == len(outer):
            return f"{fault} Add `parents: [{listing(choices)}]`, outermost first."
        return f"{fault} Add them{f', from among {listing(choices)}' if choices else ''}."
    if len(rows.parents) == 1 and len(levels) == 2:
        parent, states = rows.parents[0], rows.parent_states[0].names
        if fits(levels[1], states) and not any(
            rows.parent_states[0].find(key) is not None for key in levels[0]
        ):
            return (
                f"the table of {spec.name} is the other way round. The states of its parent {parent} go outside, as in "
                f"{{{states[0]}: {{{levels[0][0]}: ...}}}}, so that each row sums to 1."
            )
    return None
