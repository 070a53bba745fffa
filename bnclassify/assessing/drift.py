"""How far a feature's rows are from those that it was fitted to, and whether chance explains it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.printing import figure
from bnclassify.network.nodes.node import DECILE_SHARES
from bnclassify.tabular.spelling.numbers import percent

GAP, UNSEEN, VALUES = 0, 1, slice(2, None)  # the places of a feature's cells
LIMIT = 0.25  # the index above which a shift is usually called large
FALSE_ALARMS = 0.001  # the chance of one among the features of a run, or among its rates (Bonferroni)
DECILE_PLACES = 2 * len(DECILE_SHARES) + 1
_DECILE_ROWS = 5_000  # the deciles of a long table come from no more
_EMPTY_CELL = 0.5  # observations
_FEWEST_NAMED = 10  # rows, whatever they weigh; a rarer state explains nothing, and may be a person's name
_RARE = 5  # observations of a state, below which its count overstates it
_EXPECTED_ROWS = 5  # for the test, rarer states are pooled until they expect so many


class Moments(NamedTuple):
    mean: float
    variance: float


@dataclass(frozen=True, eq=False)
class CellDistribution:
    """A feature's observations by cell: the gaps, the unseen values, and then each state. A number has one state."""

    cells: Floats
    fewest_rows: Floats  # that each cell is known to have
    moments: Moments | None = None
    # The observations by state that the model's table would count, if it leaves out those that lack a parent.
    counted: Floats | None = None
    # The observations of a number below its first saved decile, on it, between that and the second, and so on.
    by_decile: Floats | None = None

    @property
    def rows(self) -> float:
        return float(self.cells.sum())

    @property
    def shares(self) -> Floats:
        return self.cells / self.rows


@dataclass(frozen=True, eq=False)
class Baseline:
    """What is known of a feature's earlier rows."""

    distribution: CellDistribution
    where: str = "in training"
    # How many of the rows among the gaps may have had a value that no table counted, for want of a parent.
    uncounted: float = 0.0
    knows_gaps: bool = True
    is_open: bool = False  # its states came from the rows, so new rows may bring more
    deciles: tuple[float, ...] = ()

    def comparable_with(self, now: CellDistribution) -> tuple[CellDistribution, CellDistribution]:
        """Make the earlier rows and these comparable. Gaps that the counts leave open are taken as unchanged."""
        before, cells = self.distribution.cells.copy(), now.cells.copy()
        rows, counted = self.distribution.rows, before[VALUES].sum()
        if self.uncounted or not self.knows_gaps:
            low, high = (before[GAP] - self.uncounted, before[GAP]) if self.knows_gaps else (0, rows)
            before[GAP] = np.clip(now.shares[GAP] * rows, low, high)
            before[VALUES] *= (rows - before[GAP] - before[UNSEEN]) / counted
        # Where a parent has gone missing since, the few rows that still have it are no fair sample.
        if now.counted is not None and now.counted.sum() / now.rows >= counted / rows / 2:
            cells[VALUES] = now.counted * (cells[VALUES].sum() / now.counted.sum())
        return replace(self.distribution, cells=before), replace(now, cells=cells)


class Shift(NamedTuple):
    psi: float
    p_value: float  # the chance of so large a difference between samples of these sizes from one population
    gaps_before: float
    sentence: str

    def is_drift(self, level: float) -> bool:
        return bool(self.psi > LIMIT and self.p_value < level)


def shift(baseline: Baseline, distribution: CellDistribution, states: list[str], level: float) -> Shift:
    """The shift over a feature's states, unless they show no drift and its deciles show more, beyond chance."""
    of_states = _shift_of_states(baseline, distribution, states)
    by_decile = distribution.by_decile
    if of_states.is_drift(level) or by_decile is None or not by_decile.any():
        return of_states
    found = shift_of_deciles(baseline.deciles, baseline.distribution.cells[VALUES].sum(), by_decile)
    found = found._replace(psi=found.psi * by_decile.sum() / distribution.rows)
    is_clearer = found.p_value < level and (found.psi > of_states.psi or of_states.p_value >= level)
    return found._replace(gaps_before=of_states.gaps_before) if is_clearer else of_states


def decile_places(deciles: Sequence[float], numbers: Floats) -> Integers:
    """Each number's place in `by_decile`: the deciles below it, and again those that are not above it."""
    places = np.zeros(len(numbers), dtype=np.int8)
    for decile in deciles:  # several times as quick as a binary search
        places += (numbers > decile).view(np.int8)
        places += (numbers >= decile).view(np.int8)
    return places


def shift_of_deciles(deciles: Sequence[float], earlier: float, by_decile: Floats) -> Shift:
    """Hold numbers to the deciles of so many `earlier` observations. Those on a decile go where they fit best."""
    running = by_decile.cumsum() / by_decile.sum()
    under = running[2 * np.searchsorted(deciles, deciles, side="left")]
    up_to = running[2 * np.searchsorted(deciles, deciles, side="right") - 1]
    before = np.full(10, min(earlier, _DECILE_ROWS) / 10)
    shares = _taut_string(np.r_[0, under, 1], np.r_[0, up_to, 1])
    now = np.diff(shares).clip(0) * by_decile.sum()
    moves = DECILE_SHARES.clip(under, up_to) - DECILE_SHARES
    at = int(np.abs(moves).argmax())
    side, share, most = "over", 1 - up_to[at], 1 - DECILE_SHARES[at]
    if moves[at] > 0:
        side, share, most = "under", under[at], DECILE_SHARES[at]
    decile = figure(deciles[at], deciles[-1] - deciles[0])
    sentence = f"{percent(share)} of its values are {side} {decile}, against at most {most:.0%} at the fit"
    before, now = (np.append(np.zeros(VALUES.start), cells) for cells in (before, now))
    return Shift(float(psi_terms(before, now).sum()), _p_value(*_g_test(before, now)), math.nan, sentence)


def _taut_string(lows: Floats, highs: Floats) -> Floats:
    """The values within these bounds whose steps are most nearly equal. At the two ends, the bounds coincide."""
    line = lows[0] + (lows[-1] - lows[0]) * np.arange(len(lows)) / (len(lows) - 1)
    nearest = line.clip(lows, highs)
    misses = np.abs(nearest - line)[1:-1]
    if not misses.any():
        return nearest
    at = int(misses.argmax()) + 1  # the string touches the bound that is furthest from the straight line
    lows, highs = lows.copy(), highs.copy()
    lows[at] = highs[at] = nearest[at]
    return np.append(_taut_string(lows[: at + 1], highs[: at + 1])[:-1], _taut_string(lows[at:], highs[at:]))


def rate_p_value(rate: float, rows: float, other_rate: float, other_rows: float) -> float:
    """The chance that two samples of so many observations from one population have rates so far apart."""
    samples = (np.array([one, 1 - one]) * size for one, size in ((rate, rows), (other_rate, other_rows)))
    return _p_value(*_g_statistic(np.array(list(samples))))


def _shift_of_states(baseline: Baseline, distribution: CellDistribution, states: list[str]) -> Shift:
    before, now = baseline.comparable_with(distribution)
    terms = psi_terms(before.cells, now.cells)
    tests = [_g_test(before.cells, now.cells)]
    if baseline.is_open:  # rows that the fit has seen pass the first test, and new ones the second
        tests.append(_g_test(*_for_new_rows(before.cells, now.cells, baseline.distribution.cells[VALUES])))
    statistic, freedom = max(tests, key=lambda test: _p_value(*test))
    moves = now.shares - before.shares
    at = int(np.argmax(np.maximum(moves, -moves / 2)))  # where the rows went says more than where they left
    for odd in (GAP, UNSEEN):  # a cause, where the states' loss is only its effect
        at = odd if terms[odd] > terms.sum() / 2 else at
    what = {GAP: "have a gap", UNSEEN: "have a value never seen"}.get(at) or f"are {states[at - 2]}"
    sentence = (
        f"{percent(now.shares[at])} of rows {what}, against {percent(before.shares[at])} {baseline.where}"
    )
    if at >= VALUES.start and max(before.fewest_rows[at], now.fewest_rows[at]) < _FEWEST_NAMED:
        sentence = f"the rows are spread otherwise over many rare values than {baseline.where}"
    psi = float(terms.sum())
    if before.moments and now.moments:
        old, new = before.moments, now.moments
        rows, earlier = now.cells[VALUES].sum(), before.cells[VALUES].sum()
        # A constant has no spread to measure by, and the rounding of a mean must not count as a move.
        variance = max(old.variance, (1e-6 * max(abs(old.mean), abs(new.mean))) ** 2, 1e-300)
        squared = (new.mean - old.mean) ** 2
        index = squared / variance * now.shares[VALUES].sum()  # that of two normal curves with one variance
        statistic += squared / (max(new.variance, variance) / rows + variance / earlier)
        if index > psi:
            means = [figure(moments.mean, math.sqrt(variance)) for moments in (new, old)]
            sentence = f"the mean is {means[0]}, against {means[1]} {baseline.where}"
        psi, freedom = psi + index, freedom + 1
    p_value = _p_value(statistic, freedom)
    return Shift(psi, p_value, float(before.shares[GAP]) if baseline.knows_gaps else math.nan, sentence)


def psi_terms(before: Floats, now: Floats) -> Floats:
    """Work out each cell's term of the population stability index, Σ (q - p) ln(q / p), from two samples' counts.

    A cell that one sample lacks gets half an observation there, but no greater share than it has in the other.
    """
    p, q = before / before.sum(), now / now.sum()
    p, q = (
        np.where(shares > 0, shares, np.minimum(_EMPTY_CELL / max(counts.sum(), 1.0), other))
        for shares, other, counts in ((p, q, before), (q, p, now))
    )
    return (q - p) * np.log(np.divide(q, p, out=np.ones(len(p)), where=p > 0))


def _for_new_rows(before: Floats, now: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Pool the rare states of both samples, and adjust the earlier one to what new rows would show (Good, 1953).

    A row whose state was counted c times stands for a new row whose state was counted c - 1 times. So the states
    with one row give theirs to the unseen values, and the rare states get the rows of those with one more.
    """
    values, is_single = before[VALUES], counts < 1.5
    is_rare, gives_to_rare = counts < _RARE - 0.5, (counts < _RARE + 0.5) & ~is_single
    common = values[~is_rare]
    common = common * (values[~is_single & ~gives_to_rare].sum() / (common.sum() or 1.0))
    expected = [before[GAP], before[UNSEEN] + values[is_single].sum(), values[gives_to_rare].sum(), *common]
    return np.array(expected), np.array(
        [now[GAP], now[UNSEEN], now[VALUES][is_rare].sum(), *now[VALUES][~is_rare]]
    )


def _p_value(statistic: float, freedom: int) -> float:
    return float(chdtrc(freedom, max(statistic, 0.0))) if freedom else 1.0


def _g_test(before: Floats, now: Floats) -> tuple[float, int]:
    """Work out the likelihood-ratio statistic of two samples' cells, and its degrees of freedom."""
    table = np.array([before, now])
    values = table[:, VALUES][:, np.argsort(before[VALUES], kind="stable")]
    expected = values[0] / before.sum() * min(before.sum(), now.sum())
    pools = np.ceil(expected.cumsum() / _EXPECTED_ROWS - 1e-9)
    pools = np.unique(pools, return_inverse=True)[1]
    return _g_statistic(
        np.hstack([table[:, : VALUES.start], [np.bincount(pools, counts) for counts in values]])
    )


def _g_statistic(table: Floats) -> tuple[float, int]:
    table = table[:, table.any(axis=0)]
    independent = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return 2 * float(xlogy(table, table / independent).sum()), table.shape[1] - 1
