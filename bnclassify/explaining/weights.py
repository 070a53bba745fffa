"""The log joint as a sum of one term per piece of evidence, by the chain rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bnclassify.explaining.situation import Situation
from bnclassify.factors.arrays import Floats
from bnclassify.factors.elimination import eliminate, sum_product
from bnclassify.factors.factor import Factor, merge_alike, product, scope_of, sizes_of
from bnclassify.factors.planning import cheap_order
from bnclassify.inference.terms import bears_on
from bnclassify.network.nodes.base import Piece


@dataclass(frozen=True, eq=False)
class Term:
    """What one finding, or one word of a message, adds to the log joint of each state of the target."""

    feature: str
    word: str | None  # a message gives a term for each word that its node knows
    count: int | None
    logs: Floats  # log P(this | target state, the earlier terms); NaN if they rule the state out


def chain(situation: Situation) -> Iterator[Term]:
    """The terms that turn the target's log prior into its log joint with the evidence."""
    return _Chain(situation).terms()


@dataclass(frozen=True, eq=False)
class _Link:
    """One finding, with the states that the findings before it give already filled in."""

    name: str
    state: int | None
    # The tables of the node and its ancestors, less those that the target or an earlier finding needed.
    tables: list[Factor]
    likelihood: Factor
    pieces: list[tuple[Piece, Factor]]
    is_settled: bool  # its parents are known, and the target is not below it, so its own table holds its term


class _Chain:
    def __init__(self, situation: Situation) -> None:
        self._network, self._findings, self._target = situation.network, situation.findings, situation.target
        self._known = {
            name: 0 for name in self._network.constants if name not in (*self._findings, self._target)
        }
        self._used: set[str] = set()

    def terms(self) -> Iterator[Term]:
        prior = self._new_tables(self._target)
        upstream = set(self._used)
        links = [
            self._link(name, name in upstream)
            for name in self._network.reading_order
            if name in self._findings
        ]
        return self._terms(prior, links)

    def _new_tables(self, name: str) -> list[Factor]:
        tables, pending = [], [name]
        while pending:
            if (name := pending.pop()) not in self._used:
                self._used.add(name)
                pending += self._network.nodes[name].parents
                if node := self._network.variables.get(name):
                    tables.append(Factor(node.scope, node.log_probabilities).at(self._known))
        return tables

    def _link(self, name: str, is_upstream: bool) -> _Link:
        finding, leaf = self._findings[name], self._network.leaves.get(name)
        whole = Piece(finding.scaled_log_likelihoods[0])
        words = [piece for piece in (leaf.pieces(finding.value) if leaf else ()) if piece.text is not None]
        likelihood, *factors = (
            Factor(bears_on(self._network, name), piece.logs).at(self._known) for piece in (whole, *words)
        )
        pieces = list(zip(words, factors, strict=True)) or [(whole, likelihood)]
        is_settled = not is_upstream and all(
            parent in self._known or parent == self._target for parent in finding.node.parents
        )
        link = _Link(name, finding.state, self._new_tables(name), likelihood, pieces, is_settled)
        if finding.state is not None:
            self._known[name] = finding.state
        return link

    def _terms(self, past: list[Factor], links: Sequence[_Link]) -> Iterator[Term]:
        """The terms of these links, given factors whose product is P(target, the findings before them).

        The links are halved, and each half gets only what it needs of those factors. So every finding takes part in
        log n small sums, where a query for each would take n large ones.
        """
        if all(link.is_settled for link in links):
            for link in links:
                yield from self._from_table(link)
        elif len(links) == 1:
            yield from self._by_inference(links[0], past + links[0].tables)
        else:
            past = self._condense(past, links)
            earlier, later = links[: len(links) // 2], links[len(links) // 2 :]
            yield from self._terms(past, earlier)
            states = {link.name: link.state for link in earlier if link.state is not None}
            seen = [factor for link in earlier for factor in (*link.tables, link.likelihood)]
            yield from self._terms([factor.at(states) for factor in past + seen], later)

    def _condense(self, past: list[Factor], links: Sequence[_Link]) -> list[Factor]:
        """Sum out what these links do not touch, as far as that is cheap."""
        touched = scope_of(factor for link in links for factor in (*link.tables, link.likelihood))
        order = cheap_order((factor.scope for factor in past), sizes_of(past), {*touched, self._target})
        # A factor of the target alone cancels in every term, except where it rules a state out.
        return merge_alike(
            Factor(factor.scope, np.where(factor.logs > -np.inf, 0.0, -np.inf))
            if factor.scope in ((), (self._target,))
            else factor
            for factor in eliminate(past, order)
        )

    def _from_table(self, link: _Link) -> Iterator[Term]:
        shape = self._network.shape([self._target])
        for piece, factor in link.pieces:
            logs = product([*link.tables, factor]).sum_onto([self._target]).logs
            yield Term(link.name, piece.text, piece.times, np.broadcast_to(logs, shape))

    def _by_inference(self, link: _Link, factors: list[Factor]) -> Iterator[Term]:
        scope = tuple(dict.fromkeys([self._target, *link.likelihood.scope]))
        context = Factor(scope, sum_product(factors, scope))
        before = context.sum_onto([self._target]).logs
        for piece, factor in link.pieces:
            context = product([context, factor])
            after = context.sum_onto([self._target]).logs
            with np.errstate(invalid="ignore"):
                logs = after - before
            yield Term(link.name, piece.text, piece.times, logs)
            before = after
