"""Normal curves cut into bins, with `math.erfc`, one number at a time."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

Normal = tuple[float, float]  # mean and sd
Mixture = Mapping[Normal, float]  # each normal with its weight


def mass(normal: Normal, low: float, high: float) -> float:
    a, b = ((end - normal[0]) / (normal[1] * math.sqrt(2)) for end in (low, high))
    found = (math.erfc(a) - math.erfc(b) if a > 0 else math.erfc(-b) - math.erfc(-a)) / 2
    return found if found >= 1e-300 else 0.0


def bins_between(edges: Sequence[float]) -> list[tuple[float, float]]:
    return list(pairwise([-math.inf, *edges, math.inf]))


def mixed_mass(curve: Mixture, low: float, high: float) -> float:
    return math.fsum(weight * mass(normal, low, high) for normal, weight in curve.items())


def moments(curve: Mixture, low: float, high: float) -> tuple[float, float]:
    """The mean and the variance between two ends, from those of each truncated normal."""
    parts = []
    for (mean, sd), weight in curve.items():
        if share := mass((mean, sd), low, high):
            a, b = ((end - mean) / sd for end in (low, high))
            shift = (_density(a) - _density(b)) / share
            spread = 1 + (_z_times_density(a) - _z_times_density(b)) / share - shift**2
            parts.append((weight * share, mean + sd * shift, sd**2 * spread))
    if not math.fsum(weight for weight, _, _ in parts):
        return min(max(math.fsum(mean * weight for (mean, _), weight in curve.items()), low), high), 0.0
    return pooled(parts)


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


def _density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def _z_times_density(z: float) -> float:
    return z * _density(z) if math.isfinite(z) else 0.0
