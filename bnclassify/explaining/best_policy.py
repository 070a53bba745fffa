"""What `decide` says of an influence diagram: the action to take now, and the policy for later."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Flags, Floats
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.errors import EvidenceError, warn
from bnclassify.inference.asking import check_possible
from bnclassify.inference.batch.decided_rows import distinct_cases
from bnclassify.inference.batch.scorer import Observed
from bnclassify.inference.batch.table_prediction import processed_batches
from bnclassify.inference.evidence import Findings
from bnclassify.inference.policies import (
    ExpectedUtility,
    expectation,
    open_decisions,
    possible_settings,
    refuse_later_findings,
    solved_network,
    utilities_below,
    with_any_action,
)
from bnclassify.inference.posterior import displayed_probabilities
from bnclassify.inference.query_factors import joint_by_factors
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.sources import Batch, Source
from bnclassify.tabular.spelling.names import State, spell
from bnclassify.tabular.spelling.numbers import percent


@dataclass(frozen=True, eq=False)
class SolvedDiagram:
    """A diagram, some evidence, and the ordinary network that solving makes of the two."""

    diagram: Network
    findings: Findings
    network: Network
    _rows: dict[str, Flags] = field(default_factory=dict, init=False, repr=False)  # by decision

    @classmethod
    def of(cls, diagram: Network, findings: Findings) -> SolvedDiagram:
        """Solve a diagram for evidence that is possible, and that could be known before the open decisions."""
        refuse_later_findings(diagram, findings)
        network = solved_network(diagram, findings)
        check_possible(network, findings, joint_by_factors(network, findings, ()))
        return cls(diagram, findings, network)

    @property
    def first(self) -> Discrete | None:
        """The first decision that is still open."""
        return next(
            (self.network.variables[name] for name in open_decisions(self.diagram, self.findings)), None
        )

    @cached_property
    def awaited(self) -> tuple[str, ...]:
        """That decision's parents that are still in doubt, and what it should remember too if its action can differ."""
        if (node := self.first) is None:
            return ()
        parents = node.parents if self.sure_action is None else self.diagram.nodes[node.name].parents
        return tuple(name for name in self.in_doubt(node) if name in parents)

    def in_doubt(self, node: Discrete) -> list[str]:
        """Those parents of a decision's table that can still have more than one state."""
        cells = np.nonzero(self._possible_rows(node)) if node.parents else ()
        return [name for name, states in zip(node.parents, cells, strict=True) if np.ptp(states)]

    @cached_property
    def sure_action(self) -> State | None:
        """That decision's best action, if it is the same whatever is still to be seen."""
        if (node := self.first) is None:
            return None
        actions = np.unique(node.probabilities.argmax(axis=-1)[self._possible_rows(node)])
        return node.typed_states[actions[0]] if len(actions) == 1 else None

    @property
    def action(self) -> State | None:
        return None if self.awaited else self.sure_action

    @property
    def worth(self) -> ExpectedUtility:
        return expectation(self.network, self.findings)

    def by_action(self, node: Discrete) -> ExpectedUtility:
        """The expected utility of taking each action now, and of deciding as well as can be from then on."""
        return expectation(with_any_action(self.network, [node.name]), self.findings, (node.name,))

    def policy(self, name: str) -> pd.DataFrame:
        """The action for each setting of what a decision goes by, if the evidence and some earlier actions allow it."""
        node = self.network.variables[name]
        actions = node.probabilities.argmax(axis=-1)
        if not node.parents:
            return pd.DataFrame({"action": [node.typed_states[int(actions)]]})
        cells = np.nonzero(self._possible_rows(node))
        levels = [list(self.network.variables[parent].typed_states) for parent in node.parents]
        index = pd.MultiIndex(levels, cells, names=node.parents)
        frame = pd.DataFrame({"action": pd.Index(node.typed_states).take(actions[cells])})
        return frame.set_axis(index if len(levels) > 1 else index.get_level_values(0))

    def _possible_rows(self, node: Discrete) -> Flags:
        if node.name not in self._rows:
            undecided = open_decisions(self.diagram, self.findings)
            self._rows[node.name] = possible_settings(self.network, undecided, self.findings, node.parents)
        return self._rows[node.name]


@dataclass(frozen=True, repr=False, eq=False)
class BestPolicy(Printable):
    """The result of `decide`, for a model with `utilities`."""

    node: str | None  # the first decision that is still open
    action: State | None  # None while it waits
    awaited: tuple[str, ...]  # the nodes that it waits for
    expected_utilities: Mapping[State, float]  # of taking each of its actions now
    expected_utility: float  # under the best policy
    policy: Mapping[str, pd.DataFrame]
    _solved: SolvedDiagram
    _ties: tuple[State, ...]  # the other actions that are as good

    def to_frame(self) -> pd.DataFrame:
        """A row per action of the open decision: its expected utility, and how far that is below the best policy's."""
        frame = pd.DataFrame(self.expected_utilities.items(), columns=["action", "expected_utility"])
        return frame.assign(regret=(self.expected_utility - frame["expected_utility"]).clip(lower=0))

    def _sections(self) -> list[Section]:
        worth = figure(self.expected_utility, digits=6)
        if self.node is None:
            return [Section(f"No decision is open. The expected utility is {worth}.")]
        columns = (self.node, "expected utility")
        rows = [(action, figure(value, digits=6)) for action, value in self.expected_utilities.items()]
        first, *later = open_decisions(self._solved.diagram, self._solved.findings)
        then = [self._policy_section(name, "Then") for name in later]
        if not self.awaited:
            ties = f" It ties with {listing(self._ties)}." if self._ties else ""
            if not utilities_below(self._solved.diagram, first):
                ties += f" No path leads from {first} to a utility, so its action changes nothing."
            heading = f"Best action: {self.node} = {self.action}, with an expected utility of {worth}.{ties}"
            return [Section(heading, columns, rows), *then]
        awaited = listing(self.awaited)
        return [
            Section(f"{self.node} waits for {awaited}. The best policy has an expected utility of {worth}."),
            self._policy_section(first, "First" if later else "Decide")
            if (sure := self._solved.sure_action) is None
            else Section(f"Whatever is seen, the best action is {first} = {sure}."),
            *then,
            Section(f"To decide now, without {awaited}", columns, rows),
        ]

    def _policy_section(self, name: str, opening: str) -> Section:
        solved = self._solved
        node = solved.network.variables[name]
        # A number goes last, so that its bins can be merged.
        parents = sorted(
            map(solved.network.variables.__getitem__, solved.in_doubt(node)), key=lambda one: one.bin_count
        )
        if not parents:
            return Section(f"{opening} {name} = {self.policy[name]['action'].iloc[0]}.")
        names = tuple(parent.name for parent in parents)
        chances = displayed_probabilities(joint_by_factors(solved.network, solved.findings, names).logs)
        rows = list(_policy_rows(self.policy[name], parents, chances))
        heading = f"{opening} {name}, by {listing(names)}"
        if curves := [one for one in names if one in solved.network.curves]:
            heading += f" (to the nearest bin: give {listing(curves)} for the exact answer)"
        return Section(heading, (*names, name, "chance"), rows, names=len(names) + 1)


def _policy_rows(
    frame: pd.DataFrame, parents: list[Discrete], chances: Floats
) -> Iterator[tuple[object, ...]]:
    """A policy's rows for a reader, with the chance of each. Neighbouring bins that have one action are one row."""
    *outer, last = parents
    positions = (
        pd.Index(parent.typed_states).get_indexer(frame.index.get_level_values(parent.name)).tolist()
        for parent in parents
    )

    def shared(row: tuple[Any, ...]) -> tuple[Any, ...]:
        *setting, state, action = row
        return setting, action, None if state < last.bin_count else state

    for (setting, action, state), run in groupby(
        sorted(zip(*positions, frame["action"], strict=True)), shared
    ):
        bins = [row[-2] for row in run]
        labels = [parent.state_labels[at] for parent, at in zip(outer, setting, strict=True)]
        labels.append(last.range_label(bins[0], bins[-1]) if state is None else last.state_labels[state])
        yield *labels, action, percent(float(chances[tuple(setting)][bins].sum()))


def best_policy(diagram: Network, findings: Findings) -> BestPolicy:
    solved = SolvedDiagram.of(diagram, findings)
    node, by_action, ties = solved.first, {}, list[State]()
    if node is not None:
        found = solved.by_action(node)
        by_action = dict(zip(node.typed_states, found.tidy.tolist(), strict=True))
        ties = [node.typed_states[at] for at in np.flatnonzero(found.is_best)]
    return BestPolicy(
        node=None if node is None else node.name,
        action=solved.action,
        awaited=solved.awaited,
        expected_utilities=by_action,
        expected_utility=float(solved.worth.tidy),
        policy={name: solved.policy(name) for name in diagram.decisions},
        _solved=solved,
        _ties=tuple(action for action in ties if action != solved.action),
    )


def decided_batches(
    diagram: Network, source: Source, unknown: str, also: Sequence[str] = ()
) -> Iterator[tuple[Batch, pd.DataFrame]]:
    """Give each batch, with the columns `also`, and its `decision_columns`."""

    def decided(observed: Observed, rows: int) -> tuple[pd.DataFrame, Flags]:
        return decision_columns(diagram, observed, rows), np.zeros(rows, dtype=bool)

    return processed_batches(diagram, source, unknown, also, decided)


def decision_columns(diagram: Network, observed: Observed, rows: int) -> pd.DataFrame:
    """What `decide` says of each row: the open decision's `node`, its action as `decision`, and `expected_utility`."""
    nodes, actions = np.full((2, rows), None)
    worths, refused = np.full(rows, np.nan), dict[str, int]()
    for findings, alike in distinct_cases(diagram, observed, np.ones(rows, dtype=bool)):
        try:
            solved = SolvedDiagram.of(diagram, findings)
        except EvidenceError as error:
            refused[str(error)] = refused.get(str(error), 0) + len(alike)
            continue
        nodes[alike] = solved.first and solved.first.name
        actions[alike] = None if solved.action is None else spell(solved.action)
        worths[alike] = solved.worth.tidy
    if refused:
        warn(f"no decision for {plural(sum(refused.values()), 'row')}. In the first, {next(iter(refused))}")
    every = dict.fromkeys(
        spell(action) for name in diagram.decisions for action in diagram.variables[name].typed_states
    )
    return pd.DataFrame(
        {
            "node": pd.Categorical(nodes, diagram.decisions),
            "decision": pd.Categorical(actions, list(every)),
            "expected_utility": worths,
        }
    )
