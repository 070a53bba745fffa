"""Sums and scores of many Gaussian columns at once, as matrix products over centred blocks that stay in the cache.

Expanding (x - mean)² loses digits where x is far from the centre, so each function flags what it could not keep.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from bnclassify.factors.arrays import Flags, Floats, Integers

FEWEST_ROWS, MOST_SETTINGS = 1024, 64  # outside these, one column at a time is as quick
_BLOCK_CELLS = 2**17
_MOST_CANCELLED = 100  # times the sum of squares that is left
_LARGEST_SQUARES = 1e4  # of a row, in variances: its log density is then right to 1e-12


def moments(
    columns: Sequence[Floats], cells: Integers, weights: Floats, settings: int
) -> tuple[Floats, Floats, Floats, Flags]:
    """The count, mean and Σ (x - mean)² as [column, setting], and which columns kept their digits."""
    firsts = np.array([column[:256] for column in columns])
    centres = np.nansum(firsts, axis=1) / np.maximum(np.count_nonzero(firsts == firsts, axis=1), 1)
    count, sums, squares = np.zeros((3, len(columns), settings))
    each = np.arange(settings)[:, None]
    for block, values, present in _centred(columns, centres):
        shares = ((cells[block] == each) * weights[block]).T
        count += shares.sum(axis=0) if present is None else present @ shares
        sums += values @ shares
        squares += np.square(values, out=values) @ shares
    shift = sums / np.where(count > 0, count, 1.0)
    left = squares - shift * sums
    is_sound = ((squares < _MOST_CANCELLED * left) | (count == 0)).all(axis=1)
    return count, np.where(count > 0, centres[:, None] + shift, 0.0), left, is_sound


def log_densities(columns: Sequence[Floats], mean: Floats, variance: Floats) -> tuple[Floats, Flags]:
    """Σ log N(x; mean[column, setting], variance) over each row's values, as [row, setting], and the sound rows."""
    centres, precision = mean.mean(axis=1), 1 / variance
    offset = mean - centres[:, None]
    constant = -0.5 * (np.log(2 * np.pi * variance) + offset**2 * precision)
    linear, quadratic = offset * precision, np.column_stack([-0.5 * precision, precision.max(axis=1)])
    logs, sizes = np.empty((mean.shape[1], len(columns[0]))).T, np.empty(len(columns[0]))
    with np.errstate(over="ignore", invalid="ignore"):
        for block, values, present in _centred(columns, centres):
            total = linear.T @ values
            both = quadratic.T @ np.square(values, out=values)
            total += both[:-1]
            total += constant.sum(axis=0)[:, None] if present is None else constant.T @ present
            logs[block], sizes[block] = total.T, both[-1]
    return logs, sizes < _LARGEST_SQUARES - (offset**2 * precision).max(axis=1).sum()


def all_within(values: Floats, low: float, high: float) -> bool:
    """False also if there is a gap. Each block is still in the cache for the second look at it."""
    blocks = (values[start : start + _BLOCK_CELLS] for start in range(0, len(values), _BLOCK_CELLS))
    return all(low <= block.min() and block.max() <= high for block in blocks)


def _centred(columns: Sequence[Floats], centres: Floats) -> Iterator[tuple[slice, Floats, Floats | None]]:
    """Each block as values[column, row], with 0 for a gap, and if it has gaps then 1 where it has none."""
    rows, step = len(columns[0]), max(_BLOCK_CELLS // len(columns), FEWEST_ROWS)
    buffer = np.empty((len(columns), step))
    for start in range(0, rows, step):
        block, values = slice(start, start + step), buffer[:, : rows - start]
        for line, column, centre in zip(values, columns, centres.tolist(), strict=True):
            np.subtract(column[block], centre, out=line)
        if not np.isnan(np.vdot(values, values)):  # the quickest look at every value
            yield block, values, None
            continue
        gaps = np.isnan(values)
        values[gaps] = 0.0
        yield block, values, 1.0 - gaps
