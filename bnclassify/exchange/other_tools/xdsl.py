"""GeNIe's and SMILE's XDSL: tables, deterministic and noisy-MAX nodes, decisions, utilities and faults."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from html import escape
from itertools import compress, pairwise, product

import numpy as np

from bnclassify.basics.arrays import Fractions
from bnclassify.basics.messages import listing
from bnclassify.errors import warn
from bnclassify.exchange.other_tools.incoming import ROUNDING, Incoming, edges_below
from bnclassify.exchange.other_tools.notes import PROPERTY
from bnclassify.exchange.other_tools.outgoing import (
    NamingRules,
    Outgoing,
    OutgoingUtility,
    Variable,
    join_lines,
    prepare,
)
from bnclassify.exchange.other_tools.xml_tree import DECLARATION, PRINTABLE, Element, parse_xml
from bnclassify.network.entries import Entry
from bnclassify.network.network import Network
from bnclassify.network.tables.noisy import Noisy
from bnclassify.network.tables.table import Table
from bnclassify.network.tables.table_reader import ABSENCE
from bnclassify.tabular.spelling.numbers import read_number, write_number

_ID = "[A-Za-z][A-Za-z0-9_]*"
_NAMING = NamingRules("XDSL", network=_ID, node=_ID, state=_ID, holds_diagrams=True)

Levels = Sequence[Sequence[str]]  # the states of each parent, and last the node's own

_MOST_RULES = 500  # more are slower to read than the table, and no easier


def parse_xdsl(text: str, source: str) -> Entry:
    root = parse_xml(text, source, "smile", "XDSL")
    network = Incoming(source, root.attributes.get("id"), "".join(map(_xdsl_note, root.all("properties"))))
    for dynamic in root.all("dynamic"):
        raise network.unsupported(dynamic.line, "this is a dynamic network")
    every = [node for group in root.all("nodes") for node in group.children]
    nodes = [(_id(node), node) for node in every if node.tag not in ("utility", "mau")]
    for name, node in nodes:
        if node.tag not in _TABLES:
            raise network.unsupported(node.line, f"{name} is a node of the kind <{node.tag}>")
        edges = () if node.tag == "decision" else edges_below(node.words("intervals"))
        network.declare(name, _xdsl_states(node), node.line, _xdsl_note(node), edges)
    _mark_diagnosis(network, [node for _, node in nodes if node.tag != "decision"])
    _add_utilities(network, [node for node in every if node.tag in ("utility", "mau")])
    for drawn in _drawn_nodes(root):
        network.describe(_id(drawn), " ".join(drawn.words("name")))
    is_reversed = _is_from_agrum(root) and any(len(node.words("parents")) > 1 for _, node in nodes)
    if is_reversed:
        warn(
            f"{source} is from pyAgrum, which (up to 3.3.1 at least) writes XDSL tables with the parents in "
            "the opposite order to GeNIe. It is read in pyAgrum's order. BIF and NET leave no such doubt."
        )
    for name, node in nodes:
        parents = node.words("parents")[:: -1 if is_reversed else 1]
        levels = network.levels(
            name, parents, node.line_of("parents"), is_listed=node.tag in ("cpt", "deterministic")
        )
        _TABLES[node.tag](network, node, parents, levels)
    return network.entries()


def _xdsl_states(node: Element) -> list[str]:
    """A node's states. From SMILE 2 on, one that is an interval or a number needs no id, and goes by its value."""
    ids = [_id(state) for state in node.all("state")]
    values = [f"{low} - {high}" for low, high in pairwise(node.words("intervals"))] or node.words(
        "pointvalues"
    )
    return (
        [state_id or value for state_id, value in zip(ids, values, strict=True)]
        if len(ids) == len(values)
        else ids or values
    )


def _mark_diagnosis(network: Incoming, nodes: Sequence[Element]) -> None:
    """Take the fault states. Where some nodes are marked as observations, no auxiliary or unranked one is a test."""
    has_tests = any(node.attributes.get("diagtype") == "observation" for node in nodes)
    for node in nodes:
        is_fault = [state.attributes.get("fault") == "true" for state in node.all("state")]
        if is_fault and all(is_fault):
            warn(
                f"{network.source}:{node.line}: every state of {_id(node)} is a fault, so it is read as none."
            )
            is_fault = []
        kind, is_ranked = node.attributes.get("diagtype"), node.attributes.get("ranked") != "false"
        is_test = kind == "target" or (kind == "observation" and is_ranked) or not has_tests
        network.mark(_id(node), list(compress(_xdsl_states(node), is_fault)), can_be_observed=is_test)


def _add_utilities(network: Incoming, nodes: Sequence[Element]) -> None:
    """Add the utilities. A <mau> is a weighted sum of earlier ones, so each takes its weight in the total."""
    weights: dict[str, Fraction] = {}
    for at, node in reversed(list(enumerate(nodes))):
        weight = weights.setdefault(_id(node), Fraction(1))  # nothing sums it, so it counts once
        if node.tag == "utility":
            continue
        parents = node.words("parents")
        if node.all("expression") or not set(parents) <= set(map(_id, nodes[:at])):
            raise network.error(
                node.line,
                f"{_id(node)} is not a weighted sum of the utilities before it, and no other <mau> is supported.",
            )
        for parent, share in zip(parents, _numbers_in(network, node, "weights", len(parents)), strict=True):
            weights[parent] = weights.get(parent, 0) + weight * share
    for node in (node for node in nodes if node.tag == "utility"):
        values = [
            write_number(weights[_id(node)] * value) for value in _numbers_in(network, node, "utilities")
        ]
        network.add_utility(
            _id(node), node.words("parents"), values, node.line_of("utilities"), _xdsl_note(node)
        )


def _numbers_in(network: Incoming, node: Element, tag: str, count: int | None = None) -> list[Fraction]:
    written, what = node.words(tag), f"<{tag}> of {_id(node)}"
    network.check_count(what, written, len(written) if count is None else count, node.line_of(tag))
    numbers = [number for number in map(read_number, written) if number is not None]
    if len(numbers) < len(written):
        raise network.error(node.line_of(tag), f"each of the {what} must be a number.")
    return numbers


def _drawn_nodes(element: Element) -> Iterator[Element]:
    yield from element.all("node")
    for inner in element.all("extensions", "genie", "submodel"):
        yield from _drawn_nodes(inner)


def _is_from_agrum(root: Element) -> bool:
    sections = (section for extensions in root.all("extensions") for section in extensions.all("genie"))
    return any(section.attributes.get("app", "").startswith("aGrUM") for section in sections)


def _id(element: Element) -> str:
    return element.attributes.get("id", "")


def _xdsl_note(element: Element) -> str:
    return next((found.text for found in element.all("property") if _id(found) == PROPERTY), "")


def _add_cpt_node(network: Incoming, node: Element, parents: Sequence[str], levels: Levels) -> None:
    network.add_table(_id(node), parents, node.words("probabilities"), node.line_of("probabilities"))


def _add_decision_node(network: Incoming, node: Element, parents: Sequence[str], levels: Levels) -> None:
    network.add_short_form(_id(node), parents, {"decision": network.real_states(_id(node))}, node.line)


def _add_deterministic_node(network: Incoming, node: Element, parents: Sequence[str], levels: Levels) -> None:
    """Add a deterministic node as rules.

    The commonest result is the `else`, and settings that differ only in the last parent share a rule.
    """
    name, results, line = _id(node), node.words("resultingstates"), node.line_of("resultingstates")
    network.check_count(f"<resultingstates> of {name}", results, math.prod(map(len, levels[:-1])), line)
    real = dict(zip(levels[-1], network.real_states(name), strict=True))
    if unknown := sorted(set(results) - set(real)):
        raise network.error(line, f"{listing(unknown)} is not a state of {name} ({listing(real)}).")
    usual = Counter(results).most_common(1)[0][0]
    matching: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for setting, result in zip(product(*map(network.real_states, parents)), results, strict=True):
        if result != usual:
            matching.setdefault((setting[:-1], result), []).append(setting[-1])
    if len(matching) > _MOST_RULES:
        rows = {result: (["01"[state == result] for state in real], line) for result in real}
        network.add_rows(name, parents, [rows[result] for result in results], line)
        return
    rules = [
        {"if": dict(zip(map(network.real_name, parents), [*first, last], strict=True)), "then": real[result]}
        for (first, result), last in matching.items()
    ]
    network.add_short_form(name, parents, {"rules": [*rules, {"else": real[usual]}]}, line)


def _add_noisy_max_node(network: Incoming, node: Element, parents: Sequence[str], levels: Levels) -> None:
    """Add a noisy-MAX node: each parent, and the leak, causes a state, and the strongest (the first) wins."""
    name, sizes, line = _id(node), [len(states) for states in levels[:-1]], node.line_of("strengths")
    network.check_count(f"<strengths> of {name}", node.words("strengths"), sum(sizes), line)
    effects, causes, start = _effects(network, node, sum(sizes) + 1, len(levels[-1])), [], 0
    for size in sizes:
        # The parent's states from strongest to weakest, and its rows in that order.
        ranked, rows = node.words("strengths")[start : start + size], effects[start : start + size]
        if set(ranked) != set(map(str, range(size))) or rows[-1].any():
            raise network.error(
                line,
                f"the noisy-MAX node {name} must rank each parent's states once, and give the weakest no "
                "effect. Change it to a general chance node in GeNIe.",
            )
        causes.append(rows[np.argsort([int(state) for state in ranked])])
        start += size
    states = network.real_states(name)
    table = Noisy(key="noisy_or" if len(states) == 2 else "noisy_max", causes=tuple(causes), leak=effects[-1])
    # A model file would refuse the form.
    if len(states) < 2 or states[0].casefold() in ABSENCE or not parents:
        network.levels(name, parents, line)  # which checks the size
        network.add_table(name, parents, list(map(repr, table.probabilities.ravel().tolist())), line)
        return
    named = {network.real_name(parent): network.real_states(parent) for parent in parents}
    network.add_short_form(name, parents, table.document(named, states), line)


def _effects(network: Incoming, node: Element, rows: int, states: int) -> Fractions:
    """Each row of parameters, without the last state, which is no effect."""
    written, line = node.words("parameters"), node.line_of("parameters")
    network.check_count(f"<parameters> of {_id(node)}", written, rows * states, line)
    numbers = [number for number in map(read_number, written) if number is not None and 0 <= number <= 1]
    if len(numbers) < len(written):
        raise network.error(line, f"each of the <parameters> of {_id(node)} must be a number from 0 to 1.")
    table = np.array(numbers, dtype=object).reshape(rows, states)
    totals = table.sum(axis=1, keepdims=True)
    if (abs(totals - 1) > ROUNDING).any():
        raise network.error(line, f"each row of the <parameters> of {_id(node)} must sum to 1.")
    return (table / totals)[:, :-1]


_TABLES = {
    "cpt": _add_cpt_node,
    "deterministic": _add_deterministic_node,
    "noisymax": _add_noisy_max_node,
    "decision": _add_decision_node,
}


def write_xdsl(network: Network) -> str:
    """The network as XDSL, with each node after its parents, as SMILE needs."""
    return join_lines(_xdsl_lines(prepare(network, _NAMING, network.reading_order)))


def _xdsl_lines(network: Outgoing) -> Iterator[str]:
    yield from (DECLARATION, f'<smile version="1.0" id="{network.name}" numsamples="10000">')
    if network.note:
        yield f"  <properties>{_xdsl_property(network.note)}</properties>"
    yield "  <nodes>"
    is_diagnostic = any(variable.node.fault for variable in network.variables)
    for variable in network.variables:
        yield from _variable_lines(variable, is_diagnostic)
    for utility in network.utilities:
        yield f'    <utility id="{utility.name}">'
        yield from _inner_lines(utility, [f"      <utilities>{' '.join(utility.values)}</utilities>"])
        yield "    </utility>"
    yield from ("  </nodes>", "  <extensions>")
    yield f'    <genie version="1.0" app="bnclassify" name="{network.name}">'
    for variable in network.variables:
        yield from _drawn_lines(variable, variable.node.description)
    for utility in network.utilities:
        yield from _drawn_lines(utility, utility.description)
    yield from ("    </genie>", "  </extensions>", "</smile>")


def _variable_lines(variable: Variable, is_diagnostic: bool) -> Iterator[str]:
    node, marks = variable.node, ""
    if node.is_decision:
        tag, table = "decision", []
    elif table := list(_noisy_lines(node.links.noisy if node.links else node.table)):
        tag = "noisymax"
    else:
        tag, table = "cpt", [f"      <probabilities>{' '.join(map(' '.join, variable.rows))}</probabilities>"]
    if is_diagnostic and not node.is_decision and (node.fault or node.ask):
        marks = f' diagtype="{"target" if node.fault else "observation"}" ranked="true"'
    yield f'    <{tag} id="{variable.name}"{marks}>'
    for state, is_fault in zip(variable.states, node.is_faulty, strict=True):
        yield f'      <state id="{state}" fault="true" />' if is_fault else f'      <state id="{state}" />'
    yield from _inner_lines(variable, table)
    yield f"    </{tag}>"


def _inner_lines(one: Variable | OutgoingUtility, table: Sequence[str]) -> Iterator[str]:
    if one.parents:
        yield f"      <parents>{' '.join(parent.name for parent in one.parents)}</parents>"
    yield from table
    if one.note:
        yield f"      {_xdsl_property(one.note)}"


def _drawn_lines(one: Variable | OutgoingUtility, description: str | None) -> Iterator[str]:
    """A node on GeNIe's canvas. Its caption is its description, or else its name."""
    captions = (" ".join((description or "").split()), one.title, one.name)
    caption, (x, y) = next(text for text in captions if re.fullmatch(PRINTABLE, text)), one.position
    yield f'      <node id="{one.name}">'
    yield f"        <name>{escape(caption, quote=False)}</name>"
    yield '        <interior color="ffffff" /><outline color="000000" />'
    yield '        <font color="000000" name="Arial" size="8" />'
    yield from (f"        <position>{x} {y} {x + 110} {y + 40}</position>", "      </node>")


def _noisy_lines(table: Table) -> Iterator[str]:
    """The lines of a noisy table. Any other table has none.

    Nor has one in which a parent lacks a state with no effect, since XDSL needs to rank such a state last.
    """
    if (
        not isinstance(table, Noisy)
        or not table.causes
        or table.added
        or any(cause.any(axis=1).all() for cause in table.causes)
    ):
        return
    ranks = [np.argsort(-cause.sum(axis=1), kind="stable") for cause in table.causes]
    rows = [
        *(row for cause, rank in zip(table.causes, ranks, strict=True) for row in cause[rank]),
        table.leak,
    ]
    numbers = (repr(float(share)) for row in rows for share in (*row, 1 - row.sum()))
    yield f"      <strengths>{' '.join(str(state) for rank in ranks for state in rank)}</strengths>"
    yield f"      <parameters>{' '.join(numbers)}</parameters>"


def _xdsl_property(note: str) -> str:
    return f'<property id="{PROPERTY}">{note}</property>'
