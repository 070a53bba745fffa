"""Normal curves cut into bins, with `math.erfc`, one number at a time."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

_LOG_ROOT_2_PI = math.log(2 * math.pi) / 2
_FAR = 30  # standard deviations, near which `erfc` runs out of floats


class HandNormal(NamedTuple):
    """A normal curve that is cut at `low` and `high`, and renormalised. With an sd of 0 it is a point."""

    mean: float
    sd: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_cut(self) -> bool:
        return self.low > -math.inf or self.high < math.inf

    @property
    def log_kept(self) -> float:
        """The log of the uncut curve's mass between the cuts."""
        return _log_between(*self.standardised(self.low, self.high)) if self.is_cut else 0.0

    def standardised(self, low: float, high: float) -> tuple[float, float]:
        """What the cuts leave of a stretch, in standard deviations from the mean."""
        return (max(low, self.low) - self.mean) / self.sd, (min(high, self.high) - self.mean) / self.sd

    def log_density(self, number: float) -> float:
        if not self.low <= number <= self.high:
            return -math.inf
        return _log_bell((number - self.mean) / self.sd) - math.log(self.sd) - self.log_kept


Mixture = Mapping[HandNormal, float]  # each normal with its weight


def mass(normal: HandNormal, low: float, high: float) -> float:
    if not normal.sd:
        return float(low < normal.mean <= high)
    a, b = normal.standardised(low, high)
    if a >= b:
        return 0.0
    if normal.is_cut:  # in logs, since the cuts may keep only a far tail
        found = math.exp(_log_between(a, b) - normal.log_kept)
    else:
        a, b = a / math.sqrt(2), b / math.sqrt(2)
        found = (math.erfc(a) - math.erfc(b) if a > 0 else math.erfc(-b) - math.erfc(-a)) / 2
    return found if found >= 1e-300 else 0.0


def bins_between(edges: Sequence[float]) -> list[tuple[float, float]]:
    return list(pairwise([-math.inf, *edges, math.inf]))


def mixed_mass(curve: Mixture, low: float, high: float) -> float:
    return math.fsum(weight * mass(normal, low, high) for normal, weight in curve.items())


def moments(curve: Mixture, low: float, high: float) -> tuple[float, float]:
    """The mean and the variance between two ends, from those of each truncated normal."""
    shares = [
        (normal, share) for normal, weight in curve.items() if (share := weight * mass(normal, low, high))
    ]
    if not shares:
        return min(max(math.fsum(normal.mean * weight for normal, weight in curve.items()), low), high), 0.0
    least = 1e-20 * max(share for _, share in shares)  # a smaller part changes no digit
    return pooled([(share, *_truncated(normal, low, high)) for normal, share in shares if share >= least])


def _truncated(normal: HandNormal, low: float, high: float) -> tuple[float, float]:
    if not normal.sd:
        return normal.mean, 0.0
    a, b = normal.standardised(low, high)
    log_share = _log_between(a, b)
    at_a, at_b = math.exp(_log_bell(a) - log_share), math.exp(_log_bell(b) - log_share)
    spread = 1 + (at_a and a * at_a) - (at_b and b * at_b) - (at_a - at_b) ** 2
    return normal.mean + normal.sd * (at_a - at_b), normal.sd**2 * max(spread, 0.0)


def pooled(parts: Sequence[tuple[float, float, float]]) -> tuple[float, float]:
    """The mean and the variance of a mixture, from each part's weight, mean and variance."""
    total = math.fsum(weight for weight, _, _ in parts)
    mean = math.fsum(weight / total * centre for weight, centre, _ in parts)
    return mean, math.fsum(
        weight / total * (variance + (centre - mean) ** 2) for weight, centre, variance in parts
    )


def ends_of_range(text: str) -> tuple[float, float] | None:
    """The two ends of `>50`, `<=50` or `30..70`; None for other text."""
    try:
        if text[:1] in ">≥":
            return float(text.lstrip(">≥=")), math.inf
        if text[:1] in "<≤":
            return -math.inf, float(text.lstrip("<≤="))
        low, high = map(float, text.split(".."))
    except ValueError:
        return None
    return low, high


def _log_bell(z: float) -> float:
    """The log density of the standard normal."""
    return -z * z / 2 - _LOG_ROOT_2_PI


def _log_tail(z: float) -> float:
    """log P(Z > z). Far out it comes from Laplace's continued fraction."""
    if z < _FAR:
        return math.log(math.erfc(z / math.sqrt(2)) / 2)
    divisor = z
    for depth in range(12, 0, -1):
        divisor = z + depth / divisor
    return _log_bell(z) - math.log(divisor)


def _log_between(a: float, b: float) -> float:
    """log P(a < Z < b), from the nearer tail."""
    near, far = (_log_tail(a), _log_tail(b)) if b > -a else (_log_tail(-b), _log_tail(-a))
    return near + math.log(-math.expm1(far - near)) if far < near else -math.inf
