"""A numeric leaf that is normal for each setting of its parents."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import listing
from bnclassify.errors import DataError, warn
from bnclassify.network.entries import Entry, NodeKeys, Reader
from bnclassify.network.nodes.leaf import Leaf, LeafParameters
from bnclassify.network.nodes.node import Fields, Sample, require_numbers
from bnclassify.network.normals import FAR_SDS
from bnclassify.network.tables.counted import add_counts
from bnclassify.network.tables.table_reader import TableReader, keys_at
from bnclassify.network.tables.table_writer import Cell, Parents, nested, number, numbers
from bnclassify.tabular.spelling.numbers import LARGEST_NUMBER

_FEWEST_ROWS, _MOST_SETTINGS = 1024, 64  # outside these, one column at a time is as quick
_BLOCK_CELLS = 2**18
_MOST_CANCELLED = 100  # times the sum of squares that is left
_LARGEST_SQUARES = 1e4  # of a row, in variances: its log density is then right to 1e-12

VARIANCE_FLOOR = 1e-9  # as a share of the whole feature's variance
_LEVELS = 41
_NARROWEST = 1e-50  # of a hand-written sd
# Searches and integrals over a density go this many standard deviations out, in steps of at most 1/8 of one.
_REACH, _STEPS_PER_SD = 8, 8
_NO_ROWS = partial(np.zeros, 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Gaussian(Leaf):
    type: ClassVar[str] = "gaussian"
    takes_numbers: ClassVar[bool] = True
    statistics: ClassVar[tuple[str, ...]] = ("mean", "sd", "count", "variance")
    keys: ClassVar[tuple[str, ...]] = ("normal", "ddof", "tempering")
    table_keys: ClassVar[tuple[str, ...]] = ("normal",)
    identifying_keys: ClassVar[tuple[str, ...]] = ("normal", "ddof")

    # Each is [parent_1, ...].
    mean: Floats = field(default_factory=_NO_ROWS)
    sd: Floats = field(default_factory=_NO_ROWS)  # a fitted one is that of the rows, before the floor
    count: Floats | None = field(default_factory=_NO_ROWS)  # None: hand-written
    variance: Floats | None = None  # above 0 where a person wrote that in place of the sd
    ddof: int = 0  # a fitted variance divides by the count less this

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        ddof = keys.reader.choice(*keys.about("ddof"), ["0", "1"])
        return {"ddof": ddof and int(ddof)}

    @classmethod
    def is_hand_written(cls, keys: NodeKeys, parents: int) -> bool:
        return "normal" in keys and not any("count" in row for row in keys_at(keys["normal"], parents))

    @classmethod
    def read_table(cls, keys: NodeKeys, settings: Fields, rows: TableReader) -> Fields:
        is_fitted = not cls.is_hand_written(keys, len(rows.parents))
        keys.refuse(
            "ddof",
            not is_fitted,
            f"`ddof` says how to fit a variance, but that of {keys.name} is written. Remove it.",
        )
        values = rows.allocate(4, 0.0)
        for cell, row in rows.rows(keys["normal"], complete=not is_fitted):
            values[cell] = _read_gaussian_row(keys.reader, row, rows.title(cell), is_fitted)
        mean, sd, variance, count = (values[..., position] for position in range(4))
        written = {"count": None, "variance": variance if variance.any() else None}
        return {"mean": mean, "sd": sd} | ({"count": count} if is_fitted else written)

    def document(self, parents: Parents) -> dict[str, Any]:
        def row(cell: Cell) -> dict[str, Any]:
            variance = 0.0 if self.variance is None else float(self.variance[cell])
            spread = {"variance": variance} if variance else {"sd": float(self.sd[cell])}
            count = {} if self.count is None else {"count": float(self.count[cell])}
            return numbers({"mean": float(self.mean[cell]), **spread, **count})

        return {"ddof": number(float(self.ddof)) if self.ddof else None, "normal": nested(parents, row)}

    @cached_property
    def parameters(self) -> tuple[Floats, Floats]:
        """The mean and variance in use. A setting with no rows takes those of the whole feature."""
        if self.count is None:
            written = 0.0 if self.variance is None else self.variance
            return self.mean, np.where(written > 0, written, self.sd**2)
        seen = self.count > 0
        if not seen.any():
            return np.zeros(self.count.shape), np.zeros(self.count.shape)
        share = self.count / self.count.sum()
        origin = self.mean[seen][0]  # measuring from one of the means keeps a constant feature exact
        mean = origin + (share * (self.mean - origin)).sum()
        within = self.sd**2 * (self._divisor(self.count) / np.where(seen, self.count, 1.0))
        variance = (share * (within + (self.mean - mean) ** 2)).sum()
        floored = np.maximum(self.sd**2, VARIANCE_FLOOR * variance)
        means, variances = np.where(seen, self.mean, mean), np.where(seen, floored, variance)
        if self.tempering is None or not variance:
            return means, variances
        precision = self.tempered(1 / variances)
        return mean + self.tempered((means - mean) / variances) / precision, 1 / precision

    @property
    def is_constant(self) -> bool:
        """Whether the feature never varied, and so carries no evidence."""
        return not self.parameters[1].all()

    def log_likelihoods(self, readings: Floats) -> Floats:
        mean, variance = self.parameters
        if self.is_constant:
            return np.zeros((len(readings), *mean.shape))
        distance = readings.reshape(-1, *[1] * mean.ndim) - mean
        with np.errstate(over="ignore"):
            logs: Floats = -0.5 * (np.log(2 * np.pi * variance) + distance**2 / variance)
        logs[np.isnan(readings)] = 0.0
        return logs

    def scaled_log_likelihoods(self, readings: Floats) -> tuple[Floats, Floats]:
        """The log likelihoods less each row's largest, and that largest.

        Far out, z² loses the digits that tell two settings apart, so z₁² - z₀² is taken as (z₁ - z₀)(z₁ + z₀).
        """
        logs, peaks = super().scaled_log_likelihoods(readings)
        rows, _ = self.outliers(readings)
        if len(rows):
            mean, sd = self._flat_parameters
            z = (readings[rows, None] - mean) / sd
            nearest = np.abs(z).argmin(axis=1, keepdims=True)
            z0 = np.take_along_axis(z, nearest, axis=1)
            gaps = (z0 * (sd[nearest] - sd) + (mean[nearest] - mean)) / sd
            with np.errstate(over="ignore"):
                exact = np.log(sd[nearest] / sd) - 0.5 * gaps * (z + z0)
            logs[rows] = (exact - exact.max(axis=1, keepdims=True)).reshape(-1, *logs.shape[1:])
        return logs, peaks

    @classmethod
    def summed_log_likelihoods(
        cls, leaves: Sequence[Self], readings: Sequence[Floats]
    ) -> tuple[Floats, Floats]:
        if len(readings[0]) < _FEWEST_ROWS or any(leaf.is_constant for leaf in leaves):
            return super().summed_log_likelihoods(leaves, readings)
        mean, variance = (
            np.array([leaf.parameters for leaf in leaves]).swapaxes(0, 1).reshape(2, len(leaves), -1)
        )
        logs, is_sound = _log_densities(readings, mean, variance)
        logs, scales = logs.reshape(len(logs), *leaves[0].mean.shape), np.zeros(len(logs))
        if len(rows := np.flatnonzero(~is_sound)):
            logs[rows], scales[rows] = super().summed_log_likelihoods(
                leaves, [column[rows] for column in readings]
            )
        return logs, scales

    def outliers(self, readings: Floats) -> tuple[Integers, Floats]:
        centre, reach = self._widest_curve
        if len(readings) >= _FEWEST_ROWS and _all_within(readings, centre - reach, centre + reach):
            return super().outliers(readings)
        rows = (np.abs(readings - centre) > reach).nonzero()[0]
        if not len(rows):
            return super().outliers(readings)
        mean, sd = self._flat_parameters
        distances = (np.abs(readings[rows, None] - mean) / sd).min(axis=1)
        return rows[distances > FAR_SDS], distances[distances > FAR_SDS]

    @cached_property
    def _widest_curve(self) -> tuple[float, float]:
        """The mean of the widest normal, and the distance from it within which no value is an outlier."""
        mean, sd = self._flat_parameters
        return mean[sd.argmax()], math.inf if self.is_constant else FAR_SDS * sd.max()

    @property
    def method(self) -> str:
        return "hand-written" if not self.learns else "sample variance" if self.ddof else "mle"

    def frame(self) -> tuple[Sequence[str], Floats]:
        mean, variance = self.parameters
        return ("mean", "sd"), np.stack([mean, variance**0.5], axis=-1)

    def sample(self, settings: Integers, random: np.random.Generator) -> Floats:
        mean, sd = self._flat_parameters
        return random.normal(mean[settings], sd[settings])

    @property
    def _flat_parameters(self) -> tuple[Floats, Floats]:
        mean, variance = self.parameters
        return mean.ravel(), np.sqrt(variance.ravel())

    @property
    def number_grid(self) -> Floats:
        mean, sd = self._flat_parameters
        steps = np.linspace(-_REACH, _REACH, 2 * _REACH * _STEPS_PER_SD + 1)
        return np.zeros(0) if self.is_constant else np.unique(mean[:, None] + sd[:, None] * steps)

    def varied_parameters(self, value: float) -> Iterator[LeafParameters]:
        """The means, each tried half a standard deviation away, and the variances, each halved and doubled."""
        if self.is_constant:
            return
        mean, sd = self._flat_parameters
        setting, distance = np.arange(len(mean)), np.abs(value - mean)
        far = distance + 100 * sd

        def density(mean: Floats, sd: Floats) -> Floats:
            with np.errstate(over="ignore"):
                return -0.5 * ((value - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))

        landmarks = np.array([value - far, np.full(len(mean), value), value + far])
        low, high = mean - sd / 2, mean + sd / 2
        yield LeafParameters(
            setting, ["mean"] * len(mean), mean, low, high, landmarks, lambda at, new: density(new, sd[at])
        )
        landmarks = np.array([sd * 1e-6, np.maximum(distance, sd * 1e-6), far * 1e4])
        low, high = sd / np.sqrt(2), sd * np.sqrt(2)
        yield LeafParameters(
            setting, ["sd"] * len(mean), sd, low, high, landmarks, lambda at, new: density(mean[at], new)
        )

    @property
    def levels(self) -> tuple[Sequence[float], Floats]:
        """Even steps over the numbers that the curves make likely."""
        mean, sd = self._flat_parameters
        numbers = np.linspace(
            (mean - 2.5 * sd).min(), (mean + 2.5 * sd).max(), 0 if self.is_constant else _LEVELS
        )
        return numbers.tolist(), np.moveaxis(self.log_likelihoods(numbers), 0, -1)

    def drawn_level_logs(self, chosen: Integers, draws: int, random: np.random.Generator) -> Floats:
        if not self.learns:
            return super().drawn_level_logs(chosen, draws, random)
        return self._drawn_densities(np.array(self.levels[0])[chosen], draws, random)

    def drawn_log_likelihoods(self, value: float, draws: int, random: np.random.Generator) -> Floats:
        if self.is_constant:
            return np.zeros((draws, *self.mean.shape))
        return self._drawn_densities(np.array([value]), draws, random)[..., 0]

    def _drawn_densities(self, numbers: Floats, draws: int, random: np.random.Generator) -> Floats:
        """Draw the normals from their posterior, and give the log density of these numbers under each draw.

        Under the prior 1/σ², σ² is Σ(x - mean)² / χ²(n - 1), and the mean is normal with variance σ² / n.

        A setting with fewer than two rows is taken to have two, with the variance in use.
        """
        assert self.count is not None
        (mean, variance), count, shape = (
            self.parameters,
            np.maximum(self.count, 2.0),
            (draws, *self.mean.shape),
        )
        variance = variance * self._divisor(count) / random.chisquare(count - 1, shape)
        mean = mean + np.sqrt(variance / count) * random.standard_normal(shape)
        with np.errstate(over="ignore"):
            squares = np.minimum((numbers - mean[..., None]) ** 2 / variance[..., None], 1e300)
        return -0.5 * (np.log(2 * np.pi * variance)[..., None] + squares)

    def outcomes(self, context: Floats) -> Floats:
        """P[target state, outcome], where an outcome is a point of a quadrature rule over the numbers."""
        if self.is_constant:
            return context.sum(axis=1, keepdims=True)
        possible = np.flatnonzero(context.any(axis=0))
        mean, sd = (values[possible] for values in self._flat_parameters)
        points, weights = _quadrature(mean - mean[0], sd)
        joint = np.zeros((len(context), len(points)))
        for setting, centre, spread in zip(possible, mean - mean[0], sd, strict=True):
            masses = weights * np.exp(-0.5 * np.clip((points - centre) / spread, -1e3, 1e3) ** 2)
            if not masses.any():  # narrower than a float can tell apart
                masses[np.argmin(np.abs(points - centre))] = 1.0
            joint += np.outer(context[:, setting], masses / masses.sum())
        return joint

    @property
    def counts(self) -> Floats | None:
        return self.count

    @property
    def settings(self) -> Fields:
        return {"ddof": self.ddof}

    def prepare(self, sample: Sample) -> Self:
        if self.learns and not sample.holds_numbers:
            require_numbers(self, sample.cells)
        return self

    def blank(self, shape: tuple[int, ...]) -> Self:
        return replace(self, mean=np.zeros(shape), sd=np.zeros(shape), count=np.zeros(shape))

    def _divisor(self, count: Floats) -> Floats:
        """What the sum of squares is divided by. Where `ddof` would leave nothing, it is the count itself."""
        return np.where(
            count > self.ddof + 1e-9 * self.ddof, count - self.ddof, np.where(count > 0, count, 1.0)
        )

    def counted(self, readings: Floats, cells: Integers, weights: Floats, shape: tuple[int, ...]) -> Self:
        size = math.prod(shape)
        count = np.bincount(cells, weights, size).astype(float)
        origin = np.zeros(size)
        origin[cells] = readings  # measuring from one of the readings keeps equal ones exact
        shift = np.bincount(cells, weights * (readings - origin[cells]), size)
        mean = origin + shift / np.where(count > 0, count, 1.0)
        sd = np.sqrt(np.bincount(cells, weights * (readings - mean[cells]) ** 2, size) / self._divisor(count))
        return replace(self, mean=mean.reshape(shape), sd=sd.reshape(shape), count=count.reshape(shape))

    @classmethod
    def all_counted(
        cls,
        leaves: Sequence[Self],
        readings: Sequence[Floats],
        cells: Integers,
        weights: Floats,
        shape: tuple[int, ...],
    ) -> Iterator[Self]:
        if len(cells) < _FEWEST_ROWS or math.prod(shape) > _MOST_SETTINGS:
            yield from super().all_counted(leaves, readings, cells, weights, shape)
            return
        found = _column_moments(readings, cells, weights, math.prod(shape))
        for leaf, column, count, mean, squares, is_sound in zip(leaves, readings, *found, strict=True):
            if is_sound:
                sd = np.sqrt(squares / leaf._divisor(count))
                yield replace(
                    leaf, mean=mean.reshape(shape), sd=sd.reshape(shape), count=count.reshape(shape)
                )
            else:
                yield from super().all_counted([leaf], [column], cells, weights, shape)

    def plus(self, other: Self, sign: int) -> Self:
        """Pool the two sets of moments (Chan, Golub and LeVeque); a negative count undoes a pooling."""
        assert self.count is not None
        assert other.count is not None
        change = sign * other.count
        count = add_counts(self.name, self.count, change)
        total = np.where(count > 0, count, 1.0)
        origin = np.where(self.count > 0, self.mean, other.mean)
        gap = np.where(change != 0, other.mean - origin, 0.0)
        mean = origin + gap * change / total
        terms = np.array([self._squares, sign * other._squares, gap**2 * self.count * change / total])
        squares = terms.sum(axis=0)
        if sign < 0:
            squares, mean = self._without_rounding(squares, mean, np.abs(terms).sum(axis=0), count)
        return replace(
            self,
            count=count,
            mean=np.where(count > 0, mean, 0.0),
            sd=np.where(count > 0, np.sqrt(np.maximum(squares, 0.0) / self._divisor(count)), 0.0),
        )

    def scaled(self, factor: float) -> Self:
        assert self.count is not None
        count = factor * self.count
        return replace(self, count=count, sd=np.sqrt(factor * self._squares / self._divisor(count)))

    @property
    def log_prior(self) -> float:
        """The log of a prior in proportion to the sd. Under it, dividing by n - 1 gives the likeliest variance."""
        assert self.count is not None
        return (
            0.0
            if self.is_constant
            else self.ddof * float(np.log(self.parameters[1][self.count > 1]).sum()) / 2
        )

    def distance(self, other: Self) -> float:
        """How far `other` is. A mean that moves by one sd, or a variance by all of itself, moves all of its rows."""
        assert self.count is not None
        variance = np.maximum(self.parameters[1], 1e-300)
        moves = np.maximum(
            np.abs(other.mean - self.mean) / np.sqrt(variance), np.abs(other.sd**2 - self.sd**2) / variance
        )
        rounding = 64 * np.spacing(np.abs(self.mean)) / np.sqrt(variance)
        rows = (np.maximum(moves - 2 * rounding, 0.0) * other.count).max()  # type: ignore[operator]
        return max(super().distance(other), float(rows / (self.count.sum() or 1.0)))

    @property
    def _squares(self) -> Floats:
        """Σ (x - mean)² for each setting."""
        assert self.count is not None
        return np.where(self.count > 0, self._divisor(self.count) * self.sd**2, 0.0)

    def _without_rounding(
        self, squares: Floats, mean: Floats, scale: Floats, count: Floats
    ) -> tuple[Floats, Floats]:
        """Clear the rounding that subtraction leaves where the remaining rows are equal. Refuse a true negative."""
        rounding = 2e-15 * (scale + np.sqrt(scale * count) * np.abs(mean))
        seen = count > 0
        if not seen.any():
            return squares, mean
        if (squares < -1e5 * rounding)[seen].any():
            raise DataError(
                f"these rows cannot be forgotten: the variance of {self.name} would go negative, "
                "so the model never counted them."
            )
        spread = 1e-12 * (np.abs(mean[seen]).max() + math.sqrt(scale.max()))
        if (squares <= 50 * rounding)[seen].all() and np.ptp(mean[seen]) <= spread:
            return np.zeros(squares.shape), np.full(mean.shape, mean[seen][0])
        squares = np.where(squares <= rounding, 0.0, squares)
        self._check_digits(squares[seen], mean[seen], count[seen], np.where(count == 1, 0.0, rounding)[seen])
        return squares, mean

    def _check_digits(self, squares: Floats, mean: Floats, count: Floats, rounding: Floats) -> None:
        """Warn, or refuse, if forgetting a huge outlier cannot give back the digits of the other rows' spread."""
        whole = (squares.sum() + (count * (mean - np.average(mean, weights=count)) ** 2).sum()) / count.sum()
        error = (rounding / np.maximum(squares, 1e-4 * whole * count)).max() if whole else 0.0
        cause = f"their values of {self.name} are so far from the rest that its variance"
        if error > 0.1:
            raise DataError(
                f"these rows cannot be forgotten: {cause} is lost in rounding. Fit again on the other rows."
            )
        if error > 1e-4:
            warn(f"{cause} may now be off by {error:.2%}. Fit again on the other rows for the exact one.")


def _read_gaussian_row(reader: Reader, row: Entry, title: str, is_fitted: bool) -> list[float]:
    """Read one row of `normal`: the mean, the sd, the variance if that is what was written, and the count."""
    what, count_key = f"the normal of {title}", ["count"] if is_fitted else []
    keys = reader.keys(row, what, ["mean", "sd", "variance", *count_key])
    needed = ["mean", *([] if "variance" in keys else ["sd"]), *count_key]
    if absent := [key for key in needed if key not in keys]:
        reader.report(row.line, f"{what} has no {listing(absent)}. Write it as {{mean: 73, sd: 6.2}}.")
    if "sd" in keys and "variance" in keys:
        reader.report(row.line, f"{what} has both `sd` and `variance`. Remove one.")
    mean = float(reader.number(keys.get("mean"), f"the mean of {title}") or 0)
    sd, variance, count = (
        float(reader.positive(keys.get(key), f"the {key} of {title}", or_zero=is_fitted) or 0)
        for key in ("sd", "variance", "count")
    )
    sd = sd or math.sqrt(variance)
    if max(abs(mean), sd, count) > LARGEST_NUMBER or (not is_fitted and 0 < sd < _NARROWEST):
        reader.report(row.line, f"{what} is too extreme to work with. Change its unit.")
    return [mean, sd, variance, count]


def _quadrature(mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """Gauss-Legendre panels as fine as each density needs. Widths are powers of 2, so that densities share them."""
    widths = 2.0 ** np.floor(np.log2(sd / _STEPS_PER_SD))
    grids = [
        width * (np.floor((centre - _REACH * spread) / width) + np.arange(2 * _REACH * spread / width + 2))
        for centre, spread, width in zip(mean, sd, widths, strict=True)
    ]
    cuts = np.unique(np.concatenate(grids))
    if len(cuts) == 1:
        return cuts, np.ones(1)
    points, weights = np.polynomial.legendre.leggauss(3)
    halves = np.diff(cuts)[:, np.newaxis] / 2
    return (cuts[:-1, np.newaxis] + halves * (1 + points)).ravel(), (halves * weights).ravel()


# Many columns at once are matrix products over centred blocks that stay in the cache. Expanding (x - mean)² loses
# digits where x is far from the centre, so each function flags what it could not keep.


def _column_moments(
    columns: Sequence[Floats], cells: Integers, weights: Floats, settings: int
) -> tuple[Floats, Floats, Floats, Flags]:
    """The count, mean and Σ (x - mean)² as [column, setting], and which columns kept their digits."""
    firsts = np.array([column[:256] for column in columns])
    centres = np.nansum(firsts, axis=1) / np.maximum(np.count_nonzero(firsts == firsts, axis=1), 1)
    count, sums, squares = np.zeros((3, len(columns), settings))
    each = np.arange(settings)[:, None]
    for block, values, present in _centred_blocks(columns, centres):
        shares = ((cells[block] == each) * weights[block]).T
        count += shares.sum(axis=0) if present is None else present @ shares
        sums += values @ shares
        squares += np.square(values, out=values) @ shares
    shift = sums / np.where(count > 0, count, 1.0)
    left = squares - shift * sums
    is_sound = ((squares < _MOST_CANCELLED * left) | (count == 0)).all(axis=1)
    return count, np.where(count > 0, centres[:, None] + shift, 0.0), left, is_sound


def _log_densities(columns: Sequence[Floats], mean: Floats, variance: Floats) -> tuple[Floats, Flags]:
    """Σ log N(x; mean[column, setting], variance) over each row's values, as [row, setting], and the sound rows."""
    centres, precision = mean.mean(axis=1), 1 / variance
    offset = mean - centres[:, None]
    constant = -0.5 * (np.log(2 * np.pi * variance) + offset**2 * precision)
    linear, quadratic = offset * precision, np.column_stack([-0.5 * precision, precision.max(axis=1)])
    logs, sizes = np.empty((mean.shape[1], len(columns[0]))).T, np.empty(len(columns[0]))
    with np.errstate(over="ignore", invalid="ignore"):
        for block, values, present in _centred_blocks(columns, centres):
            total = linear.T @ values
            both = quadratic.T @ np.square(values, out=values)
            total += both[:-1]
            total += constant.sum(axis=0)[:, None] if present is None else constant.T @ present
            logs[block], sizes[block] = total.T, both[-1]
    return logs, sizes < _LARGEST_SQUARES - (offset**2 * precision).max(axis=1).sum()


def _all_within(values: Floats, low: float, high: float) -> bool:
    """Whether every value is present and within the bounds. It goes by blocks, which stay in the cache for both."""
    blocks = (values[start : start + _BLOCK_CELLS] for start in range(0, len(values), _BLOCK_CELLS))
    return all(low <= block.min() and block.max() <= high for block in blocks)


def _centred_blocks(
    columns: Sequence[Floats], centres: Floats
) -> Iterator[tuple[slice, Floats, Floats | None]]:
    """Each block as values[column, row], with 0 for a gap, and if it has gaps then 1 where it has none."""
    rows, step = len(columns[0]), max(_BLOCK_CELLS // len(columns), _FEWEST_ROWS)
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
