"""Older model files and pickles, turned into today's forms as they load. Other modules only call this one.

- A table with `tuning`, from formats 1 to 3, becomes one of `terms` with the same probabilities.
- A noisy node of formats 1 and 2 that has a gap or a special value as a state keeps its table, written out.
- A pickle of format 1 holds the inner objects themselves, which are built again. Later pickles hold the model's file.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from types import ModuleType
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats, log_sum_exp
from bnclassify.basics.messages import plural
from bnclassify.network.entries import Entry, NodeKeys, entry_of
from bnclassify.network.model_file.definition import NodeSpec
from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.network.tables import forms, smoothing
from bnclassify.network.tables.counted import Blended, Counted
from bnclassify.network.tables.noisy import Noisy
from bnclassify.network.tables.table import Table
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import Parents, nested
from bnclassify.network.tables.terms import LARGEST, as_terms
from bnclassify.network.tables.written import Written
from bnclassify.tabular.spelling.names import Names

# Files


def check_older_keys(keys: NodeKeys) -> None:
    keys.refuse(
        "tuning",
        not _is_counted_alone(keys),
        f"`tuning` adjusts a table that comes from `counts` alone, and that of {keys.name} does not. Remove it.",
    )
    keys.refuse("tuning", "terms" in keys, f"{keys.name} has both `terms` and `tuning`. Remove one.")


def upgraded_keys(
    spec: NodeSpec, rows: TableReader, every: Mapping[str, NodeKeys], label: str | None
) -> NodeKeys:
    """A node's keys, among those of `every` node, with its table in a form that today's readers take."""
    keys, earlier_problems = every[spec.name], len(rows.reader.problems)
    if "tuning" in keys and "terms" not in keys and _is_counted_alone(keys):
        is_on_a_card = tuple(rows.parents) == (label,) and "terms" in every[rows.parents[0]]
        upgraded = {"terms": _terms_for_tuning(spec, keys, rows, is_on_a_card=is_on_a_card)}
    elif keys.reader.format in (1, 2) and _is_noisy_with_added_states(spec, keys):
        upgraded = {"probabilities": _older_noisy_rows(spec, keys, rows)}
    else:
        return keys
    if len(rows.reader.problems) > earlier_problems:
        return keys
    return replace(
        keys, entries={**keys.entries, **{key: entry_of(value) for key, value in upgraded.items()}}
    )


def _is_counted_alone(keys: NodeKeys) -> bool:
    return "counts" in keys and not forms.written_key(keys)


def _parents_in(rows: TableReader) -> Parents:
    return {parent: states.names for parent, states in zip(rows.parents, rows.parent_states, strict=True)}


def _terms_for_tuning(spec: NodeSpec, keys: NodeKeys, rows: TableReader, *, is_on_a_card: bool) -> Any:
    states = Names(spec.states or ())
    counted = Counted(counts=rows.counts(keys["counts"], states), estimator=spec.fields["table"].estimator)
    tuning = keys.reader.keys(keys["tuning"], f"the tuning of {keys.name}", ("weights", "offsets"))
    powers = _level_powers(tuning.get("weights"), rows)
    offsets = rows.offsets(tuning.get("offsets"), states, LARGEST)
    if keys.reader.problems:
        return None
    table = as_terms(counted, _tuned_probabilities(counted, powers, offsets))
    terms = table.document(_parents_in(rows), states.names)["terms"]
    if is_on_a_card:  # under the label alone they are weights, and a card may have no interactions
        terms["weights"] = terms.pop("interactions")
    return terms


def _level_powers(entry: Entry | None, rows: TableReader) -> list[float]:
    """The `weights` of a `tuning`: the power of the counted table with no parent, with one, and so on."""
    needed = len(rows.parents) + 1
    if entry is None:
        return [0.0] * (needed - 1) + [1.0]
    items = rows.reader.items(entry, f"the weights of {rows.node}")
    if entry.is_list and len(items) != needed:
        rows.reader.report(
            entry.line,
            f"{rows.node} has {plural(len(items), 'weight')}, but needs {needed}: "
            "one for its table with no parent, and one more for each parent.",
        )
    return [rows.bounded(item, f"a weight of {rows.node}", LARGEST) for item in items]


def _tuned_probabilities(counted: Counted, powers: Sequence[float], offsets: Floats) -> Floats:
    """P(state | parents) ∝ exp(offset) × Π level ^ power. A zero in any level stays a zero, whatever its power."""
    logs = np.zeros(offsets.shape[-1])
    for depth, (level, power) in enumerate(zip(counted.levels, powers, strict=True)):
        term = np.where(level > 0, power * np.log(np.where(level > 0, level, 1.0)), -np.inf)
        logs = term + (logs[..., None, :] if depth else logs)
    return np.exp(logs + offsets - log_sum_exp(logs + offsets, -1)[..., None])


def _is_noisy_with_added_states(spec: NodeSpec, keys: NodeKeys) -> bool:
    is_noisy = forms.written_key(keys) in ("noisy_or", "noisy_max") and not forms.lists_causes(keys)
    return is_noisy and bool(spec.added_states)


def _older_noisy_rows(spec: NodeSpec, keys: NodeKeys, rows: TableReader) -> Any:
    """The rows as formats 1 and 2 meant them: the last added state, and not the last written one, is "no effect"."""
    table = Noisy.read(keys, forms.written_key(keys) or "", rows, Names(spec.states or ()), 0).probabilities
    return nested(_parents_in(rows), lambda cell: [f"{share:.15g}" for share in table[cell]])


# Pickles of format 1. They call `Model` with a `Network` of that time, and name each class by its address then.
# So `Network`, the four kinds of node, `Check` and `Selection` must keep their addresses, or get a line below.


class _Attributes:
    """The attributes of an object whose class is gone."""


def _supply_module(name: str, classes: Mapping[str, type]) -> None:
    module = sys.modules[f"bnclassify.network.{name}"] = ModuleType(f"bnclassify.network.{name}")
    vars(module).update(classes)


_supply_module("estimators", {kind.__name__: kind for kind in smoothing.ESTIMATORS.values()})
_supply_module("names", {"Names": _Attributes})
_supply_module("tuning", {"Tuning": _Attributes})


def upgraded_network(network: Network) -> Network:
    """The network itself, unless it came out of a pickle of format 1, whose networks had no field `em`."""
    if "em" in vars(network):
        return network
    return _rebuilt(network, nodes={name: _rebuilt_node(old) for name, old in network.nodes.items()})


def _rebuilt(old: Any, **changes: Any) -> Any:
    kept = {field.name: vars(old)[field.name] for field in fields(old) if field.name in vars(old)}
    return type(old)(**kept | changes)


def _rebuilt_node(old: Node) -> Node:
    return _rebuilt(old, table=_rebuilt_table(vars(old))) if old.has_states else _rebuilt(old)


def _rebuilt_table(old: dict[str, Any]) -> Table:
    counts, tuning = old["counts"], old.get("tuning")
    if old["written"] is None:
        counted = Counted(counts=counts, estimator=old["estimator"])
        if tuning is None:
            return counted
        return as_terms(counted, _tuned_probabilities(counted, tuning.weights, tuning.offsets))
    written = Written(numbers=old["written"])
    if old["strength"] is None:
        return written
    counts = np.zeros(written.numbers.shape) if counts is None else counts
    return Blended(counts=counts, prior=written, strength=old["strength"])
