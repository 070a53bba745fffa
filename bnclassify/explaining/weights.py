"""Weights of evidence: each finding's Shapley value of the log-odds.

A set of findings has a *dividend* (Harsanyi, 1963): what it adds to the log-odds beyond the dividends of its subsets.
A finding's Shapley value is an equal share of the dividend of each set that it is in. A row with few findings counts
every set. One with many counts the sets that lie within a family, which is a node and its parents, so the work is
linear in the findings. On a whole row of a tree those add up to the log-odds; elsewhere the rest is shared out.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Protocol, TypeVar

import numpy as np

from bnclassify.factors.arrays import Flags, Floats, Integers, log_sum_exp
from bnclassify.factors.batch import ROW
from bnclassify.factors.factor import Factor, Scope, product
from bnclassify.inference.compiled import Compiled
from bnclassify.inference.contexts import family_priors
from bnclassify.inference.terms import bears_on
from bnclassify.values.limits import FEW_FINDINGS

_CASES_AT_ONCE = 2**16
_CELLS_AT_ONCE = 2**23
_NEGLIGIBLE = 1e-9  # a smaller weight may be rounding alone
_RULED_OUT = 1e9  # stands for an infinite weight against one rival of several

Member = TypeVar("Member", bound=Hashable)


class Cases(Protocol):
    """The rows to weigh: those of a table, or the one of a query."""

    seen: Flags  # [finding, row]
    codes: Mapping[str, Integers]  # of the findings that are one state, with -1 for a gap

    def likelihoods(self, name: str) -> Factor:
        """Those of any other finding, over the rows and the variables that it bears on."""

    def log_joints(self, rows: Integers, kept: Flags) -> Floats:
        """[target state, case] of these rows with only the findings kept[finding, case], each up to a constant."""


class Shapley:
    """Weighs the findings on these nodes for one state of the target, against its rivals taken together."""

    def __init__(
        self, engine: Compiled, target: str, names: Sequence[str], towards: int, rivals: Sequence[int]
    ) -> None:
        self._network, self._target, self._names = engine.network, target, names
        self._towards, self._rivals = towards, list(rivals)
        self._prior = engine.joint({}, target).logs
        self.prior_odds = float(self.log_odds(self._prior))
        self._owners: dict[Scope, str] = {(name,): name for name in names}  # of a family that holds the set
        linked, place = set(), {name: at for at, name in enumerate(names)}
        for name, node in self._network.nodes.items():
            family = {name, *node.parents} - {target}
            linked |= family if len(family) > 1 else set()
            members = sorted(family & place.keys(), key=place.__getitem__)
            for subset in _subsets(members, len(members) if len(family) <= FEW_FINDINGS else 2):
                self._owners.setdefault(subset, name)
        # Any other finding is independent of the rest, given the target.
        self._is_linked = np.array([name in linked for name in names], dtype=bool)
        self._tables: dict[Scope, Floats] = {}
        self.rows_at_once = max(_CELLS_AT_ONCE // (max(len(self._owners), 1) * len(self._rivals)), 1)

    def weights(self, cases: Cases, log_joints: Floats) -> Floats:
        """weights[finding, row], which take `prior_odds` to the log-odds in log_joints[target state, row]."""
        counts = cases.seen.sum(axis=0)
        interact = (cases.seen[self._is_linked].sum(axis=0) > 1) | (len(self._rivals) > 1)
        is_exact = interact & (counts <= FEW_FINDINGS) & (counts > 0)
        weights = np.zeros(cases.seen.shape)
        with np.errstate(invalid="ignore"):
            if (~is_exact & (counts > 0)).any():
                weights = self._by_family(cases, log_joints)
            for count in np.unique(counts[is_exact]).tolist():
                rows, step = np.flatnonzero(is_exact & (counts == count)), _CASES_AT_ONCE >> count
                for start in range(0, len(rows), step):
                    block = rows[start : start + step]
                    weights[:, block] = self._exactly(cases, block, count)
        return weights

    def split(self, name: str, weight: float, parts: Sequence[Floats]) -> list[float]:
        """A message's weight, among parts with these log likelihoods. Each starts from what it would weigh alone."""
        scope, prior = bears_on(self._network, name), self._families[name]
        joints = [product([prior, Factor(scope, logs)]).sum_onto([self._target]).logs for logs in parts]
        with np.errstate(invalid="ignore"):
            alone = _defined(self.log_odds(np.array(joints).T) - self.prior_odds)
            return list(_adding_up_to(np.array(weight), alone, np.ones(len(parts), dtype=bool)).tolist())

    def log_odds(self, logs: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            rivals = logs[self._rivals[0]] if len(self._rivals) == 1 else log_sum_exp(logs[self._rivals], 0)
            return np.asarray(logs[self._towards] - rivals)

    def _exactly(self, cases: Cases, rows: Integers, count: int) -> Floats:
        """For rows that have `count` findings each. Bit j of a set's number says whether it has a row's j-th."""
        seen = cases.seen[:, rows]
        bits = np.where(seen, 1 << (seen.cumsum(axis=0) - seen), 0).astype(np.uint8)
        kept = bits[:, np.newaxis] & np.arange(2**count, dtype=np.uint8)[:, np.newaxis] > 0
        logs = cases.log_joints(np.tile(rows, 2**count), kept.reshape(len(seen), -1))
        gains = self.log_odds(logs).reshape(2**count, -1) - self.prior_odds
        sets = _subsets([1 << place for place in range(count)], count)
        shares = _shapley_values(sets, lambda members: gains[sum(members)])
        return np.sum([np.where(bits == bit, share, 0.0) for bit, share in shares.items()], axis=0)

    def _by_family(self, cases: Cases, log_joints: Floats) -> Floats:
        seen = dict(zip(self._names, cases.seen, strict=True))
        sets = (members for members in self._owners if all(seen[name].any() for name in members))
        shares = _shapley_values(sorted(sets, key=len), lambda members: self._gains(members, cases, seen))
        nothing = np.zeros((len(self._rivals), cases.seen.shape[1]))
        weights = np.array([shares.get(name, nothing) for name in self._names])  # [finding, rival, row]
        if self._is_linked.any():
            among = (cases.seen & self._is_linked[:, np.newaxis])[:, np.newaxis]
            weights = _adding_up_to(self._against_each(log_joints), weights, among)
        return weights[:, 0] if len(self._rivals) == 1 else self._against_all(weights, log_joints, cases.seen)

    def _gains(self, members: Scope, cases: Cases, seen: Mapping[str, Flags]) -> Floats:
        """[rival, row]: what these findings alone add to the log-odds; NaN where a row lacks one."""
        family = self._families[self._owners[members]]
        if all(name in cases.codes for name in members):
            if members not in self._tables:
                axes = (self._target, *members)
                gains = self._against_each(family.sum_onto(axes).over(axes))
                self._tables[members] = np.pad(
                    gains, [(0, 0), *[(0, 1)] * len(members)], constant_values=np.nan
                )
            return self._tables[members][:, *(cases.codes[name] for name in members)]  # type: ignore[arg-type]
        factors = [
            Factor((ROW, name), np.where(cases.codes[name][:, np.newaxis] == np.arange(size), 0.0, -np.inf))
            if name in cases.codes and (size := len(self._network.nodes[name].states))
            else cases.likelihoods(name)
            for name in members
        ]
        axes = (self._target, ROW)
        gains = self._against_each(product([family, *factors]).sum_onto(axes).over(axes))
        return np.where(np.logical_and.reduce([seen[name] for name in members]), gains, np.nan)

    @cached_property
    def _families(self) -> dict[str, Factor]:
        return family_priors(self._network, list(dict.fromkeys(self._owners.values())), self._target)

    def _against_each(self, logs: Floats) -> Floats:
        """How far logs[target state, ...] have moved the log-odds against each rival."""
        moved = logs - self._prior.reshape(-1, *[1] * (logs.ndim - 1))
        return np.asarray(moved[self._towards] - moved[self._rivals])

    def _against_all(self, weights: Floats, log_joints: Floats, seen: Flags) -> Floats:
        """The mean of weights[finding, rival, row] over the rivals.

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
        mean = _defined((finite * means).sum(axis=1) / means.sum(axis=0))
        return _adding_up_to(total, np.where((rules_out & (weights == total)).any(axis=1), total, mean), seen)


def _subsets(members: Sequence[Member], most: int) -> Iterator[tuple[Member, ...]]:
    return (subset for size in range(1, most + 1) for subset in combinations(members, size))


def _shapley_values(
    sets: Iterable[tuple[Member, ...]], gain: Callable[[tuple[Member, ...]], Floats]
) -> dict[Member, Floats]:
    """From sets that come after their subsets. A set with an undefined gain, or an infinite subset, pays nothing."""
    dividends: dict[tuple[Member, ...], Floats] = {}
    values: dict[Member, Floats] = {}
    for members in sets:
        paid = sum(dividends[subset] for subset in _subsets(members, len(members) - 1))
        dividends[members] = _defined(gain(members) - paid)
        for member in members:
            values[member] = values.get(member, 0.0) + dividends[members] / len(members)
    return {member: _defined(value) for member, value in values.items()}


def _adding_up_to(total: Floats, weights: Floats, among: Flags) -> Floats:
    """The weights, with what they lack shared among some in proportion to their sizes, so that 0 stays 0."""
    sizes = np.where(among & (np.abs(weights) > _NEGLIGIBLE), np.abs(weights), 0.0)
    sizes = np.where(sizes.any(axis=0), sizes, among)
    return weights + _defined((total - weights.sum(axis=0)) * (sizes / sizes.sum(axis=0)))


def _defined(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)
