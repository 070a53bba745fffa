"""The score of a node under a set of parents: BIC, BDeu or K2, from rows that may have gaps."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, narrowest

BDEU_SAMPLE_SIZE = 10
_CELLS_AT_ONCE = 2**16
_MOST_CELLS = 100_000  # of one table, counting a gap as one more state


class FamilyScores:
    """Scores families of numbered nodes. A graph's score is the sum of those of its families.

    Every row that has a node takes part in its score, whatever the parents, or else a parent with gaps would win by
    dropping rows. A row that lacks some parents is scored by the table over those that it has.
    """

    def __init__(
        self, codes: Sequence[Integers], sizes: Sequence[int], weights: Floats | None, name: str
    ) -> None:
        self._name, self._sizes = name, np.array(sizes)
        # slots[node, row]; slot 0 is a gap
        self._slots = np.array(codes, dtype=narrowest(max(sizes, default=0))) + 1
        if weights is not None:  # a row's later copies weigh nothing
            self._slots, weights = self._slots.compress(weights > 0, axis=1), weights[weights > 0]
        self._weights = weights
        self._has_gaps = (self._slots == 0).any(axis=1)
        self.with_each = cache(self._with_each)
        self.of = cache(self._of)
        self.gain_on_whole_rows = cache(self._gain_on_whole_rows)

    def _of(self, child: int, parents: tuple[int, ...]) -> float:
        """The score of one family."""
        return float(
            self._scores(child, parents, np.ones((1, self._slots.shape[1]), np.int32), np.ones(1, int))[0]
        )

    def idle_parent(self, child: int, parents: tuple[int, ...], doubtful: Sequence[int]) -> int | None:
        """The one of `doubtful` that pays least on the rows that have the whole family, if it does not pay at all.

        Such a parent only stands in for another where that has a gap, which a network does without an edge.
        """
        if not doubtful or not self._has_gaps[list(parents)].any():
            return None
        gains = {
            parent: self.gain_on_whole_rows(child, parent, tuple(sorted(set(parents) - {parent})))
            for parent in doubtful
        }
        idlest = min(gains, key=gains.__getitem__)
        return idlest if gains[idlest] <= 0 else None

    def has_gaps(self, nodes: Sequence[int]) -> bool:
        return bool(self._has_gaps[list(nodes)].any())

    def _gain_on_whole_rows(self, child: int, parent: int, given: tuple[int, ...]) -> float:
        """What one more parent adds, with both families scored on the same rows. Infinite if there are none."""
        family = [*given, parent, child]
        rows = np.flatnonzero((self._slots[family] > 0).all(axis=0))
        if not len(rows) or math.prod((self._sizes[family] + 1).tolist()) > _MOST_CELLS:
            return math.inf
        weights = None if self._weights is None else self._weights[rows]
        whole = FamilyScores(
            list(self._slots[family][:, rows] - 1), self._sizes[family].tolist(), weights, self._name
        )
        last = len(family) - 1
        return whole.of(last, tuple(range(last))) - whole.of(last, tuple(range(last - 1)))

    def _with_each(self, child: int, parents: tuple[int, ...]) -> Floats:
        """The score of the family with each other node as one more parent; -inf where its table would be too large."""
        family = [*parents, child]
        fits = (self._sizes + 1) * math.prod((self._sizes[family] + 1).tolist()) <= _MOST_CELLS
        fits[family] = False
        scores = np.full(len(self._sizes), -np.inf)
        if fits.any():
            scores[fits] = self._scores(child, parents, self._slots[fits], self._sizes[fits])
        return scores

    def _counts(self, family: list[int], extras: Integers, widths: Integers) -> Floats:
        """counts[setting of the family, slot of an extra]. A few extras at a time keep the cells in the cache."""
        shape, step, parts = self._sizes[family] + 1, max(_CELLS_AT_ONCE // extras.shape[1], 1), []
        settings = np.ravel_multi_index(tuple(self._slots[family]), tuple(shape))
        tiled = None if self._weights is None else np.tile(self._weights, min(step, len(extras)))
        for first in range(0, len(extras), step):
            chosen = widths[first : first + step]
            cells = extras[first : first + step] + (chosen.cumsum() - chosen)[:, None]
            cells += settings * chosen.sum()
            weights = None if tiled is None else tiled[: cells.size]
            parts.append(
                np.bincount(cells.ravel(), weights, shape.prod() * chosen.sum()).reshape(-1, chosen.sum())
            )
        return np.hstack(parts, dtype=float)

    def _scores(self, child: int, parents: tuple[int, ...], extras: Integers, sizes: Integers) -> Floats:
        """Score the family with each of the `extras` as one more parent, from one pass over the rows."""
        family, starts = [*parents, child], np.cumsum([0, *(sizes[:-1] + 1)])
        shape = (*(self._sizes[family] + 1), int((sizes + 1).sum()))
        counts = self._counts(family, extras, sizes + 1).reshape(shape)[..., 1:, :]

        def by_extra(values: Floats) -> Floats:
            return np.add.reduceat(values.reshape(-1, shape[-1]).sum(axis=0), starts)

        whole = counts[(slice(1, None),) * len(parents)].copy()  # [parent_1, ..., state, slot of an extra]
        whole[..., starts] = 0.0
        rows, whole_rows = by_extra(counts), by_extra(whole)
        states, settings = shape[-2] - 1, sizes * math.prod(self._sizes[list(parents)].tolist())
        if self._name == "bic":
            penalty = 0.5 * np.log(np.maximum(rows, 1.0)) * settings * (states - 1)
        else:
            prior = BDEU_SAMPLE_SIZE / (settings * states) if self._name == "bdeu" else np.ones(len(sizes))
            # The table is paid for as if every row were whole, or a parent that is seldom there would come cheap.
            scaled = whole * np.repeat(rows / np.maximum(whole_rows, 1e-300), sizes + 1)
            penalty = by_extra(
                _log_likelihoods(scaled, scaled) - _log_marginals(scaled, np.repeat(prior, sizes + 1))
            )
        if self._has_gaps.any():
            fit = by_extra(_log_likelihoods(counts, _with_totals_in_gaps(counts, starts)))
        else:
            fit = by_extra(_log_likelihoods(whole, whole))
        return np.where((whole_rows > 0) | (rows == 0), fit - penalty, -np.inf)


def _with_totals_in_gaps(counts: Floats, starts: Integers) -> Floats:
    """The counts, with each parent's slot for a gap holding the sum over all its slots."""
    totals = counts.copy()
    for axis in range(counts.ndim - 2):
        totals[(slice(None),) * axis + (0,)] = totals.sum(axis=axis)
    totals[..., starts] = np.add.reduceat(totals, starts, axis=-1)
    return totals


def _log_likelihoods(counts: Floats, table: Floats) -> Floats:
    """Σ over the states of count × log P, where P is the table's counts normalised."""
    shares = table / np.maximum(table.sum(axis=-2, keepdims=True), 1e-300)
    return (counts * np.log(np.where(counts > 0, shares, 1.0))).sum(axis=-2)


def _log_marginals(counts: Floats, prior: Floats) -> Floats:
    """The log probability of each row of counts, with its table integrated out under a Dirichlet prior."""
    from scipy.special import gammaln

    all_priors = prior * counts.shape[-2]
    by_state = (gammaln(counts + prior) - gammaln(prior)).sum(axis=-2)
    return by_state + gammaln(all_priors) - gammaln(counts.sum(axis=-2) + all_priors)
