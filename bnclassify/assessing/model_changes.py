"""What differs between two networks: their settings, nodes, edges, bins and the rows of their tables."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, align, rearrange
from bnclassify.basics.messages import listing
from bnclassify.basics.printing import figure, row_figures
from bnclassify.explaining.formula_parameters import formula_numbers
from bnclassify.network.network import Network
from bnclassify.network.nodes import Gaussian, Node
from bnclassify.network.state_labels import StateLabels
from bnclassify.network.tables.linear import Linear
from bnclassify.scorecards.card import Scorecard, card_with_points
from bnclassify.scorecards.card_changes import changed_lines, changed_points
from bnclassify.tabular.spelling.numbers import write_number

MOST_ROWS = 1000  # of one node's table
_ROUNDING = 1e-12
_MOST_STATES = 3  # of a row, in its description
_NOTHING = "-"
_KINDS = ("setting", "node", "edge", "bins", "states", "lines", "points", "formula", "row")


class Change(NamedTuple):
    kind: str
    node: str
    what: str
    old: str
    new: str
    size: float = math.nan  # points, or the distance between two rows from 0 to 1


def as_two_cards(old: Network, new: Network) -> tuple[Scorecard, Scorecard] | None:
    """Both models as cards, if both have points that are about one label."""
    before, after = card_with_points(old), card_with_points(new)
    return (before, after) if before and after and old.positive_name == new.positive_name else None


def changes_between(old: Network, new: Network) -> pd.DataFrame:
    """List the changes of form first, and then the changes in numbers, the largest first.

    Two cards differ by their lines and points. Their edges and tables only serve rows with a gap, and are left out.
    """
    cards = as_two_cards(old, new)
    found = [*_setting_changes(old, new), *_graph_changes(old, new, with_edges=cards is None)]
    for name in filter(old.nodes.__contains__, new.nodes):
        before, after = old.nodes[name], new.nodes[name]
        found += _node_setting_changes(old, new, name)
        if before.type == after.type and not (cards and after.is_variable):
            found += [*_state_changes(before, after), *_table_changes(old, new, name)]
    if cards:
        found += [Change("lines", name, "", was, now) for name, was, now in changed_lines(*cards)]
        for name, line, *points in changed_points(*cards):
            was, now = (_NOTHING if one is None else f"{one:+d}" for one in points)
            found.append(Change("points", name, line, was, now, abs((points[1] or 0) - (points[0] or 0))))
    found.sort(key=lambda one: (_KINDS.index(one.kind), 0 if math.isnan(one.size) else -one.size))
    return pd.DataFrame(found, columns=list(Change._fields)).astype({"size": float})


def _differing(kind: str, node: str, old: dict[str, object], new: dict[str, object]) -> Iterator[Change]:
    for key in old | new:
        if old.get(key) != new.get(key):
            yield Change(kind, node, key, str(old.get(key) or _NOTHING), str(new.get(key) or _NOTHING))


def _setting_changes(old: Network, new: Network) -> Iterator[Change]:
    def settings(network: Network) -> dict[str, object]:
        points = network.points and ", ".join(
            f"{key} {write_number(value)}" for key, value in network.points.numbers.items()
        )
        costs = {
            f"cost of {action} if {state}": write_number(cost)
            for action, row in network.costs.items()
            for state, cost in row.items()
        }
        utilities = {
            " if ".join(filter(None, [f"utility {name}", listing(setting)])): write_number(value)
            for name, utility in network.utilities.items()
            for setting, value in utility.values.items()
        }
        missing = None if network.missing is None else f"[{listing(sorted(network.missing))}]"
        return {
            "label": network.label,
            "positive": network.positive,
            "points": points,
            "missing": missing,
            **costs,
            **utilities,
        }

    return _differing("setting", "", settings(old), settings(new))


def _node_setting_changes(old: Network, new: Network, name: str) -> Iterator[Change]:
    def keys(network: Network) -> dict[str, object]:
        node, variable = network.nodes[name], network.variables.get(name)
        found: dict[str, object] = {
            "type": node.type,
            "unit": node.unit,
            "monotone": variable and variable.monotone,
            "fault": variable and (variable.fault_label or None),
            "groups": variable and ("; ".join(map(", ".join, variable.groups)) or None),
        }
        found["reason"] = node.reason and ": ".join(filter(None, node.reason))
        return found | {key: node.settings.get(key) for key in ("split", "ngrams", "stop_words")}

    return _differing("setting", name, keys(old), keys(new))


def _graph_changes(old: Network, new: Network, *, with_edges: bool) -> Iterator[Change]:
    for what, network, other in (("removed", old, new), ("added", new, old)):
        for name, node in network.nodes.items():
            if name not in other.nodes:
                under = f", under {listing(node.parents)}" if node.parents and with_edges else ""
                ends = (node.type + under, _NOTHING)
                yield Change("node", name, what, *(ends if network is old else ends[::-1]))
                continue
            for parent in node.parents if with_edges else ():
                if parent not in other.nodes[name].parents:
                    ends = (f"{parent} → {name}", _NOTHING)
                    yield Change("edge", name, what, *(ends if network is old else ends[::-1]))


def _bin_edges(node: Node) -> list[float] | None:
    return node.summary.get("edges")


def _state_changes(old: Node, new: Node) -> Iterator[Change]:
    before, after = old.states, new.states
    old_edges, new_edges = _bin_edges(old), _bin_edges(new)
    if old_edges is not None and new_edges is not None and old_edges != new_edges:
        was, now = (listing(map(write_number, edges), 100) or _NOTHING for edges in (old_edges, new_edges))
        yield Change("bins", new.name, "edges", was, now)
        before, after = before[len(old_edges) + 1 :], after[len(new_edges) + 1 :]
    if removed := sorted(set(before) - set(after)):
        yield Change("states", new.name, "removed", listing(removed), _NOTHING)
    if added := sorted(set(after) - set(before)):
        yield Change("states", new.name, "added", _NOTHING, listing(added))


def _shared_states(old: Node, new: Node) -> list[str]:
    """The states that mean the same in both. A bin that a person has named may have moved under its name."""

    def meanings(node: Node) -> dict[str, object]:
        ends = [] if (edges := _bin_edges(node)) is None else [-math.inf, *edges, math.inf]
        return {
            state: ends[at : at + 2] if at + 1 < len(ends) else [] for at, state in enumerate(node.states)
        }

    before = meanings(old)
    return [state for state, meaning in meanings(new).items() if before.get(state) == meaning]


def _table_changes(old: Network, new: Network, name: str) -> Iterator[Change]:
    if name in old.decisions or name in new.decisions:
        return _differing(
            "setting", name, {"table": old.nodes[name].method}, {"table": new.nodes[name].method}
        )
    if name in old.large_gates or name in new.large_gates:
        return _cause_changes(old, new, name)
    before, after = (one.variables[name].formula if name in one.variables else None for one in (old, new))
    if before and after:
        return _formula_changes(old, new, name, (before, after))
    return _row_changes(old, new, name)


def _formula_changes(
    old: Network, new: Network, name: str, tables: tuple[Linear, Linear]
) -> Iterator[Change]:
    """Two formulas are compared by their numbers, and not by a row for each bin."""
    before, after = formula_numbers(old, name, tables[0]), formula_numbers(new, name, tables[1])
    for what in before | after:
        if (was := before.get(what)) != (now := after.get(what)):
            gap = abs((now or 0.0) - (was or 0.0))
            old_text, new_text = (_NOTHING if one is None else figure(one, gap) for one in (was, now))
            yield Change("formula", name, what, old_text, new_text)
    # The same numbers give the log-odds of another state, if the states have changed places.
    firsts = [one.variables[name].states[0] for one in (old, new)]
    if name not in new.curves and firsts[0] != firsts[1]:
        yield Change("formula", name, "log-odds of", firsts[0], firsts[1])


def _cause_changes(old: Network, new: Network, name: str) -> Iterator[Change]:
    """A gate that is too large to write out is compared cause by cause."""
    rules: list[dict[str, object]] = []
    causes = []
    for network in (old, new):
        node = network.nodes[name]
        rules.append({"table": node.method})
        if name in network.gates:
            columns, rows = network.gates[name].listed(
                {one: network.variables[one].state_labels for one in node.parents}, node.states
            )
            causes.append({cause: dict(zip(columns, row, strict=True)) for cause, row in rows})
    yield from _differing("setting", name, *rules)
    for cause in causes[0] | causes[1] if len(causes) == 2 else ():
        effects = [by_cause.get(cause, {}) for by_cause in causes]
        states = list(effects[0] | effects[1])
        before, after = (np.array([effect.get(state, 0.0) for state in states]) for effect in effects)
        if (size := float(np.abs(after - before).max())) > _ROUNDING:
            yield Change("row", name, cause, *_describe_move(before, after, states), size)


def _row_changes(old: Network, new: Network, name: str) -> Iterator[Change]:
    """List the table rows that changed. If the parents differ, each row is compared with the one that covered it."""
    first, second = old.nodes[name], new.nodes[name]
    parents = max(second.parents, first.parents, key=len)
    if not {*first.parents, *second.parents} <= set(parents) or _bin_edges(first) != _bin_edges(second):
        return
    settings = {
        parent: _shared_states(old.nodes[parent], new.nodes[parent])
        if parent in first.parents and parent in second.parents
        else (old if parent in first.parents else new).nodes[parent].states
        for parent in parents
    }
    states = list(dict.fromkeys([*second.states, *first.states]))

    def table(network: Network) -> Floats:
        node = network.nodes[name]
        sources = [network.variables[parent].sources(settings[parent]) for parent in node.parents]
        values = rearrange(
            node.frame()[1],
            [*sources, network.table_nodes[name].sources(states) if node.has_states else np.arange(2)],
        )
        return align(values, (*node.parents, name), (*parents, name))

    if not isinstance(second, Gaussian) and not (second.has_states and states):
        return
    before, after = np.broadcast_arrays(table(old), table(new))
    sizes = _row_distances(second, before, after)
    for flat in np.argsort(-sizes, axis=None, kind="stable")[
        : min(MOST_ROWS, int((sizes > _ROUNDING).sum()))
    ]:
        cell = np.unravel_index(flat, sizes.shape)
        labels = StateLabels({**old.labels.by_node, **new.labels.by_node})
        given = labels.setting(
            {parent: settings[parent][at] for parent, at in zip(parents, cell, strict=True)}
        )
        was, now = _describe_move(before[cell], after[cell], [labels.of(name, state) for state in states])
        yield Change("row", name, given or "(no parents)", was, now, float(sizes[cell]))


def _row_distances(node: Node, old: Floats, new: Floats) -> Floats:
    """The total variation distance between rows of probabilities, and Hellinger's between normal curves."""
    if not node.has_states:
        moved, widened = old[..., 0] - new[..., 0], old[..., 1] - new[..., 1]
        spread = np.maximum(old[..., 1] ** 2 + new[..., 1] ** 2, 1e-300)
        with np.errstate(divide="ignore", over="ignore"):
            log_overlap = np.log1p(-np.minimum(widened**2 / spread, 1)) / 2 - moved**2 / (4 * spread)
        return np.asarray(np.sqrt(-np.expm1(log_overlap)))
    gaps = np.abs(new - old)
    is_one_draw = node.is_variable or node.type == "text"  # or else each word has its own probability
    return np.asarray(gaps.sum(axis=-1) / 2 if is_one_draw else gaps.max(axis=-1))


def _describe_move(old: Floats, new: Floats, states: Sequence[str]) -> tuple[str, str]:
    """Describe the states that moved most, before and after."""
    if not states:
        was, now = ("mean {}, sd {}".format(*row_figures(row.tolist(), True)) for row in (old, new))
        return was, now
    gaps = np.abs(new - old)
    moved = np.argsort(-gaps.round(12), kind="stable")[: 1 if len(states) == 2 else _MOST_STATES]
    shown = sorted(at for at in moved if gaps[at])
    was, now = (
        ", ".join(f"{states[at]} {figure(row[at], gaps[at], 3)}" for at in shown) for row in (old, new)
    )
    return was, now
