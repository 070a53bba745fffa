"""The arithmetic of normal curves, which may be cut at a least and a greatest value."""

import math
from typing import NamedTuple

import numpy as np

from bnclassify.basics.arrays import Floats, log

FAR_SDS = 10  # from the nearest mean, past which a value is an outlier

_LEAST = 1e-300  # below this a float is running out of digits
_FARTHEST = 1e150  # standard deviations, whose square a float can still hold
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Normals(NamedTuple):
    """Many normal curves at once. The fields, and the arguments of each method, broadcast against each other."""

    means: Floats  # of the curves before they are cut
    sds: Floats
    lows: Floats = np.array(-math.inf)
    highs: Floats = np.array(math.inf)

    @property
    def is_cut(self) -> bool:
        return bool(np.isfinite(self.lows).any() or np.isfinite(self.highs).any())

    @property
    def log_kept(self) -> Floats:
        """The log of the mass that the cuts leave."""
        return _log_mass(self._z(self.lows), self._z(self.highs)) if self.is_cut else np.zeros(())

    def masses(self, starts: Floats, stops: Floats) -> Floats:
        from scipy.special import ndtr

        low, high = self._z_within(starts), self._z_within(stops)
        if self.is_cut:
            masses = np.exp(_log_mass(low, high) - self.log_kept)
        else:
            low, high = _on_the_lower_side(low, high)
            masses = ndtr(high) - ndtr(low)
        return np.where(masses < _LEAST, 0.0, masses)

    def log_densities(self, numbers: Floats) -> Floats:
        logs = self._z(numbers)
        logs *= logs
        logs *= -0.5
        logs = logs - (np.log(self.sds) + _LOG_ROOT_TWO_PI + self.log_kept)
        if self.is_cut:
            return np.where((self.lows <= numbers) & (numbers <= self.highs), logs, -np.inf)
        return logs

    def partial_moments(self, starts: Floats, stops: Floats) -> tuple[Floats, Floats, Floats]:
        """∫ (x - mean)ⁿ f(x) dx between these ends, for n = 0, 1 and 2."""
        low, high, masses = self._z_within(starts), self._z_within(stops), self.masses(starts, stops)
        at_low, at_high = (np.exp(-z * z / 2 - _LOG_ROOT_TWO_PI - self.log_kept) for z in (low, high))
        return masses, self.sds * (at_low - at_high), self.sds**2 * (masses + low * at_low - high * at_high)

    def moments(self, starts: Floats, stops: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance between these ends. With no mass there, it is all at the end nearest the mean."""
        masses, first, second = self.partial_moments(starts, stops)
        shifts, squares = (sums / np.where(masses > 0, masses, 1.0) for sums in (first, second))
        return np.clip(self.means + shifts, starts, stops), np.maximum(squares - shifts**2, 0.0)

    def draw(self, random: np.random.Generator) -> Floats:
        """A number from each curve."""
        from scipy.stats import truncnorm

        return truncnorm.rvs(
            self._z(self.lows), self._z(self.highs), self.means, self.sds, random_state=random
        )

    def _z(self, numbers: Floats) -> Floats:
        with np.errstate(over="ignore"):
            z = np.asarray((numbers - self.means) / np.maximum(self.sds, _LEAST))  # an sd of 0 is a point
        return np.clip(z, -_FARTHEST, _FARTHEST, out=z)

    def _z_within(self, numbers: Floats) -> Floats:
        return self._z(np.clip(numbers, self.lows, self.highs) if self.is_cut else numbers)


def _on_the_lower_side(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Mirror the stretches above the mean, since a difference of two masses near 1 has no digits left."""
    is_above = low > 0
    return np.where(is_above, -high, low), np.where(is_above, -low, high)


def _log_mass(low: Floats, high: Floats) -> Floats:
    from scipy.special import log_ndtr

    below, up_to = map(log_ndtr, _on_the_lower_side(low, high))
    return up_to + log(-np.expm1(np.minimum(below - up_to, 0.0)))
