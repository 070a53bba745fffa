"""A whole network: its nodes, and what the model file says about them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import product
from typing import NamedTuple, TypeVar, cast

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.errors import DefinitionError
from bnclassify.network.additive import Points
from bnclassify.network.checks import Check
from bnclassify.network.curve import Curve
from bnclassify.network.em_settings import Em
from bnclassify.network.gate_chains import chain_of
from bnclassify.network.nodes import Binned, Categorical, Discrete, Leaf, Node, TableNode
from bnclassify.network.row_weights import RowWeights
from bnclassify.network.selection import Selection
from bnclassify.network.state_labels import StateLabels
from bnclassify.network.tables.counted import prior_method
from bnclassify.network.tables.policy import Policy, Undecided
from bnclassify.network.tables.regressed import Regressed
from bnclassify.network.tables.table import Gate
from bnclassify.network.utility import Utility
from bnclassify.tabular.spelling.names import MISSING_STATE, Names

Kind = TypeVar("Kind", bound=Node)


_MOST_METHODS = 3


class SharedReason(NamedTuple):
    """A reason code, its sentence, and the features that give it."""

    code: str
    text: str
    nodes: list[str]
    is_written: bool  # for a letter. Otherwise the text only names the feature.

    def wording(self, node: Discrete) -> list[str]:
        """The text for each state of a feature. "Debt is high" would be untrue of a gap or a special value."""
        return [
            self.text
            if is_ordinary or not self.is_written
            else f"{node.name} is {'missing' if state == MISSING_STATE else state}"
            for state, is_ordinary in zip(node.states, node.is_ordinary, strict=True)
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class Network:
    """The nodes of a Bayesian network, and its settings. It is a frozen value, with no engine and no file."""

    nodes: Mapping[str, Node]  # by name, in the order written
    label: str | None = None
    positive: str | None = None  # the state of the label that is to be caught
    points: Points | None = None  # the scale of a scorecard
    name: str | None = None
    description: str | None = None
    checks: tuple[Check, ...] = ()
    costs: Mapping[str, Mapping[str, Fraction]] = field(default_factory=dict)  # action -> label state -> cost
    utilities: Mapping[str, Utility] = field(default_factory=dict)  # they add up, and more is better
    selection: Selection | None = None  # what `structure: auto` chose
    em: Em | None = None  # if the counts are expected ones
    settling_rows: float | None = None  # how many rows settled the types and bins; a file does not say
    left_out: Mapping[str, str] = field(default_factory=dict)  # the columns that the fit did not use, and why
    columns: tuple[str, ...] = ()  # of the training table, in order
    # None: each row weighed 1, unless there is a `weight`. Then the file is too old to say.
    row_weights: RowWeights | None = None
    # Settings of the fit that later tables are read with too.
    weight: str | None = None
    weight_counts: bool = False  # each unit of that weight is a row of its own
    missing: tuple[str, ...] | None = None

    @cached_property
    def variables(self) -> dict[str, Discrete]:
        """The categorical and binned nodes: the ones that inference sums over."""
        return self.nodes_of(Discrete)  # type: ignore[type-abstract]

    @cached_property
    def leaves(self) -> dict[str, Leaf]:
        """The Gaussian and text nodes, which reach inference as likelihoods on their parents."""
        return self.nodes_of(Leaf)  # type: ignore[type-abstract]

    @cached_property
    def table_nodes(self) -> dict[str, TableNode]:
        """The nodes that have states and a table over them: the variables, and the texts with their words."""
        return self.nodes_of(TableNode)  # type: ignore[type-abstract]

    def nodes_of(self, kind: type[Kind]) -> dict[str, Kind]:
        return {name: node for name, node in self.nodes.items() if isinstance(node, kind)}

    @cached_property
    def names(self) -> Names:
        return Names(self.nodes)

    @property
    def mean_weight(self) -> float:
        """The weight of one observation. A count over this is a number of observations."""
        return self.row_weights.mean if self.row_weights else 1.0

    @property
    def has_unknown_weights(self) -> bool:
        """Whether the rows had weights, and the file is too old to say how heavy."""
        return self.row_weights is None and self.weight is not None and not self.weight_counts

    def why_left_out(self, column: object) -> str | None:
        """The reason for which the fit left a column out. None for a node, or for a name that the fit never saw."""
        at = self._columns.find(column)
        return None if at is None or at < len(self.nodes) else self.left_out[self._columns.names[at]]

    @cached_property
    def _columns(self) -> Names:
        return Names([*self.nodes, *(name for name in self.left_out if name not in self.nodes)])

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(name for name in self.nodes if name != self.label)

    @cached_property
    def positive_state(self) -> int:
        """The position of `positive`, or else of the rarest label that has rows."""
        label = self.variables[self.label or ""]
        if self.positive is not None and (position := label.names.find(self.positive)) is not None:
            return position
        if label.is_chained:
            return 0  # the effect
        table = label.counts if label.counts is not None and label.counts.any() else label.probabilities
        return rarest(table.reshape(-1, len(label.states)).sum(axis=0))

    @property
    def positive_name(self) -> str:
        return self.nodes[self.label or ""].states[self.positive_state]

    @cached_property
    def hidden(self) -> tuple[str, ...]:
        """The nodes that no column holds."""
        return tuple(name for name, node in self.nodes.items() if node.hidden)

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The nodes' names, with parents before their children."""
        return tuple(
            TopologicalSorter({name: node.parents for name, node in self.nodes.items()}).static_order()
        )

    @cached_property
    def reading_order(self) -> tuple[str, ...]:
        """The nodes as written, except that each comes after its parents."""
        placed: dict[str, None] = {}
        pending = list(self.nodes)[::-1]
        while pending:
            if waiting := [parent for parent in self.nodes[pending[-1]].parents if parent not in placed]:
                pending += reversed(waiting)
            else:
                placed[pending.pop()] = None
        return tuple(placed)

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {name: [] for name in self.nodes}
        for name, node in self.nodes.items():
            for parent in node.parents:
                children[parent].append(name)
        return children

    @cached_property
    def method(self) -> str:
        """The estimators in use, for the heading of a result. Past a few, a list would be noise."""
        methods = dict.fromkeys(
            prior_method(self.regressions[name].strength) if name in self.regressions else node.method
            for name, node in self.nodes.items()
        )
        return listing(methods) if len(methods) <= _MOST_METHODS else "mixed"

    @cached_property
    def has_priors(self) -> bool:
        """Whether a person wrote a table that learns. Such a network can say what a gap in a new row probably held."""
        return any(node.table.has_prior for node in self.table_nodes.values())

    @cached_property
    def is_tuned(self) -> bool:
        return any(node.is_tuned for node in self.variables.values())

    @property
    def notes(self) -> list[str]:
        """What a reader of the tables should know about how they came to be."""
        notes = [] if self.selection is None else [str(self.selection)]
        if self.is_tuned and self.points is None:
            notes.append(
                "The tables are tuned to predict the label (discriminative), so they are no longer frequencies."
            )
        return notes

    @cached_property
    def constants(self) -> tuple[str, ...]:
        """The variables with one state, which are as good as observed."""
        return tuple(name for name, node in self.variables.items() if len(node.states) == 1)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """The curve of each node that has one. A number observed on such a node is exact."""
        return {name: node.curve for name, node in self.nodes_of(Binned).items() if node.curve}

    @cached_property
    def regressions(self) -> dict[str, Regressed]:
        """The `logistic` and `normal` tables that learn their coefficients."""
        return {
            name: node.table for name, node in self.variables.items() if isinstance(node.table, Regressed)
        }

    @cached_property
    def gates(self) -> dict[str, Gate]:
        """The noisy and `at_least` tables, which can take in their parents one at a time."""
        return {name: node.gate for name, node in self.variables.items() if node.gate}

    @cached_property
    def large_gates(self) -> dict[str, Gate]:
        """The gates that have too many parents for their tables to be written out."""
        return {name: gate for name, gate in self.gates.items() if gate.is_large}

    @cached_property
    def faults(self) -> dict[str, Discrete]:
        """The variables that have states to look for."""
        return {name: node for name, node in self.variables.items() if node.fault}

    @cached_property
    def decisions(self) -> tuple[str, ...]:
        """The decisions that have no policy yet, in the order in which they are made."""
        found = {name for name, node in self.variables.items() if isinstance(node.table, Undecided)}
        return tuple(name for name in self.order if name in found) if found else ()

    @cached_property
    def policies(self) -> tuple[str, ...]:
        """The decisions that have been solved, and so have tables."""
        return tuple(name for name, node in self.variables.items() if isinstance(node.table, Policy))

    @cached_property
    def known_at(self) -> dict[str, tuple[str, ...]]:
        """What each decision knows: the earlier decisions with all that they knew, and then its own parents."""
        known, so_far = {}, list[str]()
        for name in self.decisions:
            known[name] = tuple(dict.fromkeys([*so_far, *self.nodes[name].parents]))
            so_far = [*known[name], name]
        return known

    @cached_property
    def valued(self) -> frozenset[str]:
        """The nodes that some utility has for a parent."""
        return frozenset(parent for utility in self.utilities.values() for parent in utility.parents)

    @cached_property
    def utility_tables(self) -> dict[str, Floats]:
        """Each utility's values as [parent_1, ...]."""
        tables = {}
        for name, utility in self.utilities.items():
            settings = product(*(self.nodes[parent].states for parent in utility.parents))
            values = np.array([float(utility.values[setting]) for setting in settings])
            tables[name] = values.reshape(self.shape(utility.parents))
        return tables

    @cached_property
    def with_utility_nodes(self) -> Network:
        """The graph as it is drawn, in which each utility is a node with parents and nothing else."""
        return self.with_nodes(
            Categorical(name=name, parents=one.parents) for name, one in self.utilities.items()
        )

    def refuse_decisions(self, route: str) -> None:
        """Refuse a route that would have to keep one policy, whatever the evidence."""
        if names := self.decisions:
            raise DefinitionError(
                f"{route} cannot hold the {'decisions' if names[1:] else 'decision'} {listing(names)}. Only .yaml and "
                ".xdsl files can. To fix an action, which leaves an ordinary network, call "
                f"`bn.intervene(model, {{{names[0]!r}: {self.nodes[names[0]].states[0]!r}}})` in Python."
            )

    @property
    def chained(self) -> Network:
        """The network as the engines see it, with each large gate as a chain of small tables."""
        return self._chained or self

    @cached_property
    def _chained(self) -> Network | None:
        return self.with_chains(self.large_gates) if self.large_gates else None

    def with_chains(self, gates: Iterable[str]) -> Network:
        places = {name: at for at, name in enumerate(self.nodes)}
        return self.with_nodes(
            step for name in gates for step in chain_of(self.variables[name], self.nodes, places)
        )

    def is_prior(self, name: str) -> bool:
        """Whether the node is a label with no parents, for which the maximum-likelihood state is worth showing."""
        return name == self.label and not self.nodes[name].parents

    def ancestral(self, names: Iterable[str]) -> list[str]:
        """These nodes and their ancestors. Every other node sums to 1 and drops out of a query."""
        found = set(names)
        for name in reversed(self.order):
            if name in found:
                found.update(self.nodes[name].parents)
        return [name for name in self.nodes if name in found]

    def with_descendants(self, names: Iterable[str]) -> set[str]:
        found = set(names)
        for name in self.order if found else ():
            if name in found:
                found.update(self.children[name])
        return found

    def shape(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(len(self.variables[name].states) for name in names)

    def counts_of(self, names: Sequence[str]) -> Floats | None:
        """counts[name_1, ...] of these variables, from the table that holds them all and has counted most rows."""
        if not names:
            return None
        holders = (self.nodes[name] for name in (*names, *self.children[names[-1]]))
        tables = [
            np.einsum(node.counts, list(range(len(node.scope))), [node.scope.index(name) for name in names])  # type: ignore[arg-type]
            for node in holders
            if node.is_variable and node.counts is not None and set(names) <= set(node.scope)
        ]
        return max(tables, key=np.sum, default=None)

    def setting(self, names: Sequence[str], cell: Sequence[int]) -> str:
        """Write these states of these nodes as `Flu=yes, Cold=no`."""
        pairs = zip(names, cell, strict=True)
        return self.labels.setting({name: self.nodes[name].states[index] for name, index in pairs})

    @cached_property
    def labels(self) -> StateLabels:
        relabelled = (node for node in self.variables.values() if node.state_labels != node.states)
        return StateLabels(
            {node.name: dict(zip(node.states, node.state_labels, strict=True)) for node in relabelled}
        )

    def reasons_of(self, features: Iterable[str]) -> list[SharedReason]:
        """The reasons that these features can give, in the order of their codes. A code is by default the name."""
        sharing: dict[str, list[Node]] = {}
        for node in (self.nodes[name] for name in sorted(features)):
            sharing.setdefault((node.reason and node.reason.code) or node.name, []).append(node)
        reasons = []
        for code, nodes in sorted(sharing.items()):
            written = [node.reason.text for node in nodes if node.reason and node.reason.text]
            text = next(filter(None, [*written, *(node.description for node in nodes)]), nodes[0].name)
            reasons.append(SharedReason(code, text, [node.name for node in nodes], bool(written)))
        return reasons

    def with_nodes(self, nodes: Iterable[Node]) -> Network:
        """The network with these nodes in place of their namesakes."""
        return replace(self, nodes={**self.nodes, **{node.name: node for node in nodes}})

    def with_strengths(self) -> Network:
        """The network with its smoothing settled by the rows counted so far, so that later rows keep it."""
        return self.with_nodes(node.with_strengths() for node in self.table_nodes.values())

    def with_states(self, states: Mapping[str, Sequence[str]]) -> Network:
        """The network with some nodes' states added, dropped or reordered, in every table they index."""
        states = {name: self.table_nodes[name].arranged(new) for name, new in states.items()}
        changed = {name: new for name, new in states.items() if tuple(new) != self.nodes[name].states}
        nodes = []
        for name, node in self.nodes.items():
            if any(parent in changed for parent in node.parents):
                parents = [self.variables[parent] for parent in node.parents]
                node = node.realigned(
                    [parent.sources(changed.get(parent.name, parent.states)) for parent in parents]
                )
            if name in changed:
                node = cast(TableNode, node).with_states(changed[name])
            if name in self.variables and self.variables[name].is_tuned and changed.keys() & node.scope:
                # A new number takes the terms of its neighbour, or it would break the order of the weights.
                like = [
                    self.variables[one].term_sources(changed.get(one, self.nodes[one].states))
                    for one in node.scope
                ]
                node = cast(Discrete, node).with_terms_of(like)
            nodes.append(node)
        return self.with_nodes(nodes)


def rarest(totals: Floats) -> int:
    """The position of the least of these totals that is above 0, or the last of a tie."""
    totals = np.where(totals > 0, totals, np.inf)
    return int(np.flatnonzero(totals <= totals.min() * (1 + 1e-12))[-1])


def leaves_by_family(leaves: Iterable[Leaf]) -> list[list[Leaf]]:
    """The leaves in groups of one kind with the same parents, which can be counted and scored together."""
    groups: dict[tuple[str, tuple[str, ...]], list[Leaf]] = {}
    for leaf in leaves:
        groups.setdefault((leaf.type, leaf.parents), []).append(leaf)
    return list(groups.values())
