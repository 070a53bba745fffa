"""Weights of evidence: Shapley values of the log-odds for a few findings, and an approximation by families for more.

A set of findings has a *dividend* (Harsanyi, 1963): what it adds to the log-odds beyond the dividends of its subsets.
A finding's Shapley value is an equal share of the dividend of each set that it is in. A row with few findings counts
every set. One with many counts the sets that lie within a family, which is a node and its parents, so the work is
linear in the findings. On a whole row of a tree those add up to the log-odds; elsewhere the rest is shared out.
A whole row of a scorecard has the weights of its card.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import cache, cached_property, partial
from itertools import combinations
from typing import Protocol, TypeVar

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, log_sum_exp
from bnclassify.basics.limits import FEW_FINDINGS
from bnclassify.factors.batch_elimination import ROW
from bnclassify.factors.factor import Factor, Scope, product
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.contexts import contexts, family_priors
from bnclassify.inference.query_factors import bears_on
from bnclassify.network.additive import additive_weights, has_card_terms

_CASES_AT_ONCE = 2**16
_CELLS_AT_ONCE = 2**23
_NEGLIGIBLE = 1e-9  # a smaller weight may be rounding alone
_RULED_OUT = 1e9  # stands for an infinite weight against one rival of several

Player = TypeVar("Player")


class Cases(Protocol):
    """The rows to weigh: those of a table, or the one of a query."""

    seen: Flags  # [finding, row]
    codes: Mapping[str, Integers]  # of the findings that are one state, with -1 for a gap
    exact: Set[str]  # those of them that also have an exact number, in any row

    def likelihoods(self, name: str) -> Factor:
        """Return the log likelihoods of a finding that is not in `codes`, over the rows and its variables."""

    def log_joints(self, rows: Integers, kept: Flags) -> Floats:
        """Score these rows on the findings kept[finding, case], as [target state, case] and up to a constant."""


class Shapley:
    """Weighs the findings on these nodes for one state of the target, against its rivals taken together."""

    def __init__(
        self, engine: CompiledEngine, target: str, names: Sequence[str], towards: int, rivals: Sequence[int]
    ) -> None:
        self._network, self._target, self._names = engine.network, target, names
        self._towards, self._rivals = towards, list(rivals)
        self._prior = engine.joint({}, target).logs
        self.prior_odds = float(self.log_odds(self._prior))
        self._owners: dict[Scope, str] = {
            (name,): name for name in names
        }  # by set: a node whose family holds it
        self._causes: dict[str, list[str]] = {}
        linked, place = set(), {name: at for at, name in enumerate(names)}
        for name, node in self._network.nodes.items():
            family = {name, *node.parents} - {target}
            linked |= family if len(family) > 1 else set()
            members = sorted(family & place.keys(), key=place.__getitem__)
            if name in self._network.large_gates:  # of its many pairs, only each cause with the effect counts
                causes = [cause for cause in members if cause != name] if name in members else []
                self._owners |= {
                    tuple(sorted((cause, name), key=place.__getitem__)): f"{name}\0{cause}"
                    for cause in causes
                }
                self._causes[name] = causes
                continue
            for subset in _subsets_up_to(members, len(members) if len(family) <= FEW_FINDINGS else 2):
                self._owners.setdefault(subset, name)
        # Any other finding is independent of the rest, given the target.
        self._is_linked = np.array([name in linked for name in names], dtype=bool)
        self._is_tree = not self._network.nodes[target].parents and all(
            len(set(node.parents) - {target}) < 2 and (name in place or name == target)
            for name, node in self._network.nodes.items()
        )
        self._tables: dict[Scope, Floats] = {}
        is_card = target == self._network.label and has_card_terms(self._network)
        self._card = additive_weights(self._network, towards)[1] if is_card else None
        self.rows_at_once = min(max(_CELLS_AT_ONCE // (max(len(names), 1) * len(self._rivals)), 1), 2**15)

    def weigh(self, cases: Cases, weights: Floats) -> None:
        """Fill in weights[finding, row], which take `prior_odds` to each row's log-odds."""
        counts = cases.seen.sum(axis=0, dtype=np.int32)
        is_exact = (counts <= FEW_FINDINGS) & (counts > 0)
        if len(self._rivals) == 1 and is_exact.any():  # findings that do not interact need no subsets
            is_exact &= cases.seen[self._is_linked].sum(axis=0, dtype=np.int32) > 1
        with np.errstate(invalid="ignore"):
            if not is_exact.all():
                self._by_family(cases, weights)
            for count in np.unique(counts[is_exact]).tolist():
                rows, step = np.flatnonzero(is_exact & (counts == count)), _CASES_AT_ONCE >> count
                for start in range(0, len(rows), step):
                    block = rows[start : start + step]
                    weights[:, block] = self._exactly(cases, block, count)
        if self._card is not None:
            self._from_card(self._card, cases, weights)

    def _from_card(self, card: Mapping[str, Floats], cases: Cases, weights: Floats) -> None:
        """Give whole rows the scorecard's weights. A leaf of the label is independent of them, and keeps its own."""
        is_whole = np.ones(weights.shape[1], dtype=bool)
        for name in (name for name, line in card.items() if line.any()):
            is_whole &= cases.codes.get(name, np.array(-1)) >= 0
        for name, line in zip(self._names, weights, strict=True):
            if name in card and name in cases.codes:
                line[is_whole] = card[name][cases.codes[name][is_whole]]
            elif name in card or self._network.nodes[name].parents != (self._target,):
                line[is_whole] = 0.0

    def split(self, name: str, weight: float, parts: Sequence[Floats]) -> list[float]:
        """Split a message's weight among parts with these log likelihoods. Each starts from what it weighs alone."""
        scope, prior = bears_on(self._network, name), self._families[name]
        joints = [product([prior, Factor(scope, logs)]).sum_onto([self._target]).logs for logs in parts]
        with np.errstate(invalid="ignore"):
            alone = _nan_as_zero(self.log_odds(np.array(joints).T) - self.prior_odds)
            return list(_adding_up_to(np.array(weight), alone, np.ones(len(parts), dtype=bool)).tolist())

    def log_odds(self, logs: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            rivals = logs[self._rivals[0]] if len(self._rivals) == 1 else log_sum_exp(logs[self._rivals], 0)
            return np.asarray(logs[self._towards] - rivals)

    def _exactly(self, cases: Cases, rows: Integers, count: int) -> Floats:
        """Work out exact Shapley values for rows of `count` findings. Bit j of a set's number is a row's j-th one."""
        seen = cases.seen[:, rows]
        bits = np.where(seen, 1 << (seen.cumsum(axis=0) - seen), 0).astype(np.uint8)
        kept = bits[:, np.newaxis] & np.arange(2**count, dtype=np.uint8)[:, np.newaxis] > 0
        logs = cases.log_joints(np.tile(rows, 2**count), kept.reshape(len(seen), -1))
        gains = self.log_odds(logs).reshape(2**count, -1) - self.prior_odds
        dividends: dict[tuple[int, ...], Floats] = {}
        values = np.zeros((count, len(rows)))
        for places in _subsets_up_to(range(count), count):
            of_subsets = sum(dividends[subset] for subset in _subsets_up_to(places, len(places) - 1))
            dividends[places] = _nan_as_zero(gains[sum(1 << place for place in places)] - of_subsets)
            values[list(places)] += dividends[places] / len(places)
        return np.where(seen, np.take_along_axis(values, seen.cumsum(axis=0) - 1, axis=0), 0.0)

    def _by_family(self, cases: Cases, weights: Floats) -> None:
        shape = (len(weights), len(self._rivals), weights.shape[1])
        by_rival = weights[:, np.newaxis] if len(self._rivals) == 1 else np.empty(shape)
        lines, seen = (dict(zip(self._names, array, strict=True)) for array in (by_rival, cases.seen))
        present = {name for name in self._names if seen[name].any()}
        share, gains = np.empty(shape[1:]), cache(partial(self._scored_gains, cases))
        for members in self._owners:  # the single findings come first
            if present.issuperset(members) and len(members) == 1:
                self._shares(members, cases, seen, gains, lines[members[0]])
            elif present.issuperset(members):
                self._shares(members, cases, seen, gains, share)
                for name in members:
                    lines[name] += share
            elif len(members) == 1:
                lines[members[0]][:] = 0.0
        if len(self._rivals) == 1 and not self._is_linked.any():
            return
        is_soft = any(name not in cases.codes for name in self._network.variables if name != self._target)
        is_open = ~cases.seen.all(axis=0) | (len(self._rivals) > 1 or is_soft or not self._is_tree)
        if len(rows := np.flatnonzero(is_open)):
            kept = cases.seen[:, rows]
            logs, among = cases.log_joints(rows, kept), kept & self._is_linked[:, np.newaxis]
            found = _adding_up_to(
                self._against_each(logs), _nan_as_zero(by_rival[..., rows]), among[:, np.newaxis]
            )
            weights[:, rows] = found[:, 0] if len(self._rivals) == 1 else self._against_all(found, logs, kept)

    def _shares(
        self,
        members: Scope,
        cases: Cases,
        seen: Mapping[str, Flags],
        scored_gains: Callable[[Scope], Floats],
        out: Floats | None = None,
    ) -> Floats:
        """Work out each member's share of the set's dividend, as [rival, row]. It is 0 where a row lacks a member."""
        is_binned = cases.exact.isdisjoint(members)
        if is_binned and all(name in cases.codes for name in members):
            table, cells = self._table(members), cases.codes[members[0]]
            kind = np.int16 if table[0].size < 2**15 else np.intp  # narrow arithmetic is quicker
            for name, size in zip(members[1:], table.shape[2:], strict=True):
                cells = np.multiply(cells, size, dtype=kind) + cases.codes[name]
            return table.reshape(len(table), -1).take(cells, axis=1, out=out, mode="wrap")
        gains = self._family_gains(members, cases) if is_binned else scored_gains(members)
        of_subsets = sum(
            len(subset) * self._shares(subset, cases, seen, scored_gains)
            for subset in _subsets_up_to(members, len(members) - 1)
        )
        is_seen = np.logical_and.reduce([seen[name] for name in members])
        return np.divide(np.where(is_seen, _nan_as_zero(gains - of_subsets), 0.0), len(members), out=out)

    def _family_gains(self, members: Scope, cases: Cases) -> Floats:
        """How far these findings alone move the log-odds, as [rival, row], from the prior of their family."""
        factors = [
            Factor((ROW, name), np.where(cases.codes[name][:, np.newaxis] == np.arange(size), 0.0, -np.inf))
            if name in cases.codes and (size := len(self._network.nodes[name].states))
            else cases.likelihoods(name)
            for name in members
        ]
        axes, family = (self._target, ROW), self._families[self._owners[members]]
        return self._against_each(product([family, *factors]).sum_onto(axes).over(axes))

    def _scored_gains(self, cases: Cases, members: Scope) -> Floats:
        """The same for a set with an exact number. That changes the tables themselves, so the rows are scored."""
        is_member = np.array([name in members for name in self._names])
        rows = np.flatnonzero(cases.seen[is_member].all(axis=0))
        gains = np.zeros((len(self._rivals), cases.seen.shape[1]))
        if len(rows):
            kept = np.repeat(is_member[:, np.newaxis], len(rows), axis=1)
            gains[:, rows] = self._against_each(cases.log_joints(rows, kept))
        return gains

    def _table(self, members: Scope) -> Floats:
        """Tabulate a set of variables' shares as [rival, *states]. Each axis ends in a 0, which a gap's -1 reads."""
        if members not in self._tables:
            axes, family = (self._target, *members), self._families[self._owners[members]]
            gains = self._against_each(family.sum_onto(axes).over(axes))
            gains = np.pad(gains, [(0, 0), *[(0, 1)] * len(members)], constant_values=np.nan)
            of_subsets = sum(
                len(subset) * Factor((self._target, *subset), self._table(subset)).over(axes)
                for subset in _subsets_up_to(members, len(members) - 1)
            )
            self._tables[members] = _nan_as_zero(gains - of_subsets) / len(members)
        return self._tables[members]

    @cached_property
    def _families(self) -> dict[str, Factor]:
        owners = [name for name in dict.fromkeys(self._owners.values()) if name in self._network.nodes]
        found = family_priors(self._network, owners, self._target)
        for name, causes in self._causes.items():
            pairs = contexts(self._network, {}, causes, (self._target, name))
            found |= {f"{name}\0{cause}": prior for cause, prior in pairs.items()}
        return found

    def _against_each(self, logs: Floats) -> Floats:
        """Work out how far logs[target state, ...] have moved the log-odds against each rival."""
        moved = logs - self._prior.reshape(-1, *[1] * (logs.ndim - 1))
        return np.asarray(moved[self._towards] - moved[self._rivals])

    def _against_all(self, weights: Floats, log_joints: Floats, seen: Flags) -> Floats:
        """Average weights[finding, rival, row] over the rivals.

        A rival counts by the logarithmic mean of its shares before and after (Sato, 1976), so the weights add up.
        """
        from scipy.special import exprel

        before, after = (
            logs[self._rivals] - log_sum_exp(logs[self._rivals], 0)
            for logs in (self._prior[:, np.newaxis], log_joints)
        )
        change = np.nan_to_num(after - before, nan=0.0, neginf=-_RULED_OUT)
        means = np.exp(np.fmax(before, after)) * exprel(-np.abs(change))
        total, rules_out = self.log_odds(log_joints) - self.prior_odds, np.isinf(weights)
        finite = np.where(
            rules_out, np.sign(weights) * _RULED_OUT / np.maximum(rules_out.sum(axis=0), 1), weights
        )
        mean = _nan_as_zero((finite * means).sum(axis=1) / means.sum(axis=0))
        return _adding_up_to(total, np.where((rules_out & (weights == total)).any(axis=1), total, mean), seen)


def _subsets_up_to(members: Sequence[Player], most: int) -> Iterator[tuple[Player, ...]]:
    return (subset for size in range(1, most + 1) for subset in combinations(members, size))


def _adding_up_to(total: Floats, weights: Floats, among: Flags) -> Floats:
    """Make the weights add up to `total`. Those `among` share the rest in proportion to their sizes, so 0 stays 0."""
    sizes = np.where(among & (np.abs(weights) > _NEGLIGIBLE), np.abs(weights), 0.0)
    sizes = np.where(sizes.any(axis=0), sizes, among)
    return weights + _nan_as_zero((total - weights.sum(axis=0)) * (sizes / sizes.sum(axis=0)))


def _nan_as_zero(values: Floats) -> Floats:
    """Replace NaN with 0: once a subset has ruled a state out, a larger set has nothing to add."""
    return np.where(np.isnan(values), 0.0, values)
