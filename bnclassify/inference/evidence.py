"""Evidence as a user gives it → findings that name nodes and states by position."""

import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from bnclassify.basics.arrays import Floats, log
from bnclassify.basics.messages import listing, shorten, suggest
from bnclassify.errors import EvidenceError, warn
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Leaf, Node
from bnclassify.tabular.read_options import MISSING_IN_FILES
from bnclassify.tabular.spelling.names import MISSING_STATE, Names, means_missing, spell
from bnclassify.tabular.spelling.numbers import any_number, read_number, write_number
from bnclassify.tabular.spelling.ranges import Range

Evidence = Mapping[Any, Any] | None  # a pandas Series will do too


@dataclass(frozen=True, eq=False)
class Finding:
    """What is known of one node: its state, a likelihood for each state, or a leaf's number or message."""

    node: Node
    text: str  # for display
    state: int | None = None
    likelihoods: Floats | None = None
    value: Any = None  # a leaf's number or message
    is_outlier: bool = False
    number: float | None = None  # on a node with a curve, where it is exact; `state` is its bin
    span: Range | None = None  # the range of numbers that gave the likelihoods

    @cached_property
    def log_likelihoods(self) -> Floats:
        """The finding's log likelihood for each state of the node, or for a leaf each setting of its parents."""
        if self.value is not None:
            leaf = cast(Leaf, self.node)
            return leaf.log_likelihoods(leaf.readings_of(self.value))[0, ...]
        if self.likelihoods is not None:
            return log(self.likelihoods)
        return np.where(np.arange(len(self.node.states)) == self.state, 0.0, -np.inf)

    @property
    def scaled_log_likelihoods(self) -> tuple[Floats, float]:
        """The log likelihoods less a shared term, and that term, which for an outlier would swamp them."""
        if not self.is_outlier:
            return self.log_likelihoods, 0.0
        leaf = cast(Leaf, self.node)
        logs, scales = leaf.scaled_log_likelihoods(leaf.readings_of(self.value))
        return logs[0, ...], float(scales[0])


Findings = Mapping[str, Finding]

# A service asks about the same states again and again, and matching names costs more than the arithmetic.
_remembered: WeakKeyDictionary[Network, dict[tuple[str, str | int], Finding]] = WeakKeyDictionary()
_MOST_REMEMBERED = 100_000
_NEGATION = re.compile(r"(?:!=?|[~¬^]|<>|not )\s*(.+)", re.IGNORECASE)


def read_evidence(network: Network, evidence: Evidence) -> dict[str, Finding]:
    """The finding of each observed node, in the order given."""
    if evidence is None:
        return {}
    if not is_mapping(evidence):
        raise EvidenceError(
            f"evidence maps nodes to values, as in {{'Fever': 'yes'}}; it cannot be a {type(evidence).__name__}. "
            "For the rows of a table, use predict_proba."
        )
    remembered = _remembered.setdefault(network, {})
    findings: dict[str, Finding] = {}
    for key, value in evidence.items():
        is_plain = type(key) is str and (type(value) is str or type(value) is int)
        finding = remembered.get((key, value)) if is_plain else None
        if finding is None:
            if network.left_out and network.why_left_out(key) is not None:
                continue  # it can change nothing
            name = find_node(network, key)
            if _is_gap(network, name, value):
                if name not in network.variables or not network.variables[name].gap_is_state:
                    continue
                value, is_plain = MISSING_STATE, False
            finding = (
                _leaf_finding(network.leaves[name], value)
                if name in network.leaves
                else _variable_finding(network.variables[name], value)
            )
            is_plain &= finding.number is None  # which may need a warning each time
            if is_plain and finding.state is not None and len(remembered) < _MOST_REMEMBERED:
                remembered[key, value] = finding
        name = finding.node.name
        if name in findings:
            raise EvidenceError(f"the evidence gives {name} twice. For one of several states, give a list.")
        findings[name] = finding
    return findings


def numbers_in_findings(findings: Findings) -> dict[str, float]:
    """The exact numbers among the findings."""
    return {name: finding.number for name, finding in findings.items() if finding.number is not None}


def states_in_findings(findings: Findings) -> dict[str, int]:
    """The state of each variable that is observed outright."""
    return {name: finding.state for name, finding in findings.items() if finding.state is not None}


def find_node(network: Network, name: object) -> str:
    position = network.names.find(name)
    if position is None:
        if (why := network.why_left_out(name)) is not None:
            raise EvidenceError(f"{shorten(spell(name))} is not a node, since the fit left it out: {why}.")
        if Names(network.utilities).find(name) is not None:
            raise EvidenceError(
                f"{shorten(spell(name))} is a utility, and no node. `decide` gives the expected utility."
            )
        hint = suggest(spell(name), network.names.names, "nodes")
        raise EvidenceError(f"{shorten(spell(name))} is not a node. {hint}")
    return network.names.names[position]


def find_target(network: Network, target: object, findings: Findings) -> str:
    """The node to ask about: the one named, or else the label."""
    name = network.label if target is None else find_node(network, target)
    if name is None:
        raise EvidenceError(f"this network has no label, so name a target: {listing(network.variables)}.")
    if name not in network.variables:
        raise EvidenceError(f"{name} is a {network.nodes[name].type} node, which has no states to ask about.")
    if name in findings and findings[name].state is not None:
        raise EvidenceError(
            f"{name} is the target, so it cannot be evidence too. Leave it out of the evidence."
        )
    return name


def find_state(node: Discrete, value: object) -> int:
    position = node.state_of(value)
    if position is None:
        kind = "a number or a state" if node.takes_numbers else "a state"
        hint = _negation_hint(node, value) or suggest(spell(value), node.state_labels, "states")
        if node.scale.curve is not None and not node.special_states:  # nobody chose its bins
            unit = f" of {node.unit}" if node.unit else ""
            hint = f"Write a number{unit}, or a range such as 30..70 or >50."
        raise EvidenceError(f"{shorten(spell(value)) or 'a blank'} is not {kind} of {node.name}. {hint}")
    return position


def describe_findings(findings: Findings, most: int = 12) -> str:
    return listing((f"{name}={finding.text}" for name, finding in findings.items()), most)


def describe_outlier(distance: float) -> str:
    return (
        f"{distance:.3g} standard deviations from the nearest mean, so the answer rests on the far tails of the "
        "normal curves. Check the value and its unit."
    )


def _negation_hint(node: Discrete, value: object) -> str | None:
    """The advice for `!new`, to which the nearest state is the opposite of what was meant."""
    negated = _NEGATION.fullmatch(spell(value))
    if negated is None or (position := node.names.find(negated[1])) is None:
        return None
    others = [state for at, state in enumerate(node.states) if at != position]
    written = shorten(",".join(others), 200)
    return f"To rule out {node.states[position]}, list the other states: {node.name}={written}, or a list in Python."


def is_mapping(value: object) -> bool:
    """Whether the value is a mapping or a pandas Series. pandas is not imported for this, since that is slow."""
    return isinstance(value, dict | Mapping) or (
        "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series)
    )


def _is_null(value: object) -> bool:
    if value is None or type(value) in (str, int, float):
        return value is None or value != value
    import pandas as pd

    return pd.isna(value) is True or pd.isna(value) is np.True_


def _is_gap(network: Network, name: str, value: object) -> bool:
    """Whether the value would be a gap in a table."""
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        return False
    if _is_null(value):
        return True
    if not (network.missing or isinstance(value, str)):
        return False
    node, text = network.nodes[name], spell(value)
    states = network.table_nodes[name].names if node.has_states else Names(())
    if network.missing is None and text in MISSING_IN_FILES and not node.takes_messages:
        return states.find(text) is None
    return means_missing(text, frozenset(network.missing or ())) and text not in states.exact


def _is_zero_dimensional(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 0


def _leaf_finding(leaf: Leaf, value: object) -> Finding:
    if (plain := leaf.read_value(value)) is None:
        raise EvidenceError(
            f"{leaf.name} is a {leaf.type} node and needs {leaf.wanted}, not {shorten(repr(value))}."
        )
    distances = leaf.outliers(leaf.readings_of(plain))[1].tolist()
    for distance in distances:
        warn(f"{leaf.name}={plain:g} is {describe_outlier(distance)}")
    return Finding(leaf, spell(value), value=plain, is_outlier=bool(distances))


def _variable_finding(node: Discrete, value: Any) -> Finding:
    is_several = isinstance(value, Collection) and not (
        isinstance(value, str | bytes) or _is_zero_dimensional(value)
    )
    if is_several and node.is_decision:
        raise EvidenceError(
            f"{node.name} is a decision, so it takes one of its actions: {listing(node.states)}."
        )
    if is_mapping(value):
        return _soft_finding(node, value)
    if is_several:
        if node.takes_numbers and any(
            node.names.find(item) is None and any_number(item) is not None and item not in node.state_labels
            for item in value
        ):
            raise EvidenceError(
                f"a list holds states of {node.name}, not numbers. Give one number, or list its states: "
                f"{listing(node.state_labels)}."
            )
        states = sorted({find_state(node, item) for item in value})
        if not states:
            raise EvidenceError(f"the list of states for {node.name} is empty. Leave an unobserved node out.")
        chosen = np.isin(np.arange(len(node.states)), states).astype(float)
        return Finding(node, " or ".join(node.states[state] for state in states), likelihoods=chosen)
    if span := node.range_of(value):
        if fault := node.scale.fault_in(span, may_cut_bins=True):
            raise EvidenceError(f"{node.name}={shorten(spell(value))} {fault}")
        return Finding(node, spell(value), likelihoods=node.scale.covered(span), span=span)
    state = find_state(node, value)
    is_number = node.takes_numbers and spell(value) != node.states[state]
    if (number := node.exact_number(value)) is not None and (curve := node.scale.curve):
        for distance in curve.outliers(np.array([number]))[1].tolist():
            warn(f"{node.name}={number:g} is {describe_outlier(distance)}")
    return Finding(node, spell(value) if is_number else node.states[state], state, number=number)


def _soft_finding(node: Discrete, given: Any) -> Finding:
    """Read soft evidence: a likelihood for each state, and 0 for one that is left out."""
    found: dict[int, float] = {}
    for key, value in given.items():
        state = find_state(node, key)
        number = read_number(value) if isinstance(value, str) else value
        if not isinstance(number, Real | Decimal) or not 0 <= float(number) < np.inf:
            raise EvidenceError(
                f"the likelihood of {node.name}={node.states[state]} must be a number from 0 up, not {value!r}."
            )
        if state in found:
            raise EvidenceError(f"the likelihoods of {node.name} give {node.states[state]} twice.")
        found[state] = float(number)
    if not found:
        raise EvidenceError(f"the likelihoods of {node.name} are empty. Leave an unobserved node out.")
    likelihoods = np.array([found.get(state, 0.0) for state in range(len(node.states))])
    text = ", ".join(
        f"{node.states[state]}: {write_number(number)}" for state, number in sorted(found.items())
    )
    if len(found) == 1 < len(node.states) and likelihoods.max() not in (0, 1):
        others = listing(other for at, other in enumerate(node.states) if at != state)
        raise EvidenceError(
            f"the soft evidence {node.name}={{{text}}} would make {node.name}={node.states[state]} certain, "
            f"since a state that is left out has likelihood 0. Give {others} a likelihood too."
        )
    return Finding(node, f"{{{text}}}", likelihoods=likelihoods)
