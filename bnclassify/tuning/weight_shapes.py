"""The shapes that a feature's weights may have along its order, and the nearest weights of each."""

from collections.abc import Iterable
from enum import Enum

import numpy as np

from bnclassify.basics.arrays import Floats

TURN_PRICE = 6.0  # the χ² by which a shape that turns must fit better than one that does not


class WeightShape(Enum):
    """How the first logit runs along a feature's order."""

    RISING, FALLING, VALLEY, PEAK, FREE = range(5)

    @property
    def price(self) -> float:
        return 0.0 if self in MONOTONE else TURN_PRICE

    def fit(self, values: Floats, importance: Floats) -> Floats:
        """The nearest values of this shape, by isotonic regression on either side of any turn (Stout, 2008)."""
        if self is WeightShape.FREE:
            return values
        sign = 1 if self in (WeightShape.RISING, WeightShape.PEAK) else -1
        if self in MONOTONE:
            return sign * _rising(sign * values, importance)
        pairs = list(zip((sign * values).tolist(), importance.tolist(), strict=True))
        top = int(np.argmin(np.add(_misfits_of_starts(pairs), _misfits_of_starts(pairs[::-1])[::-1])))
        before = _rising(sign * values[:top], importance[:top])
        return sign * np.concatenate([before, -_rising(-sign * values[top:], importance[top:])])

    def misfit(self, values: Floats, importance: Floats) -> float:
        """The χ² of the nearest values of this shape."""
        return float(importance @ (values - self.fit(values, importance)) ** 2)


MONOTONE, TURNING = (WeightShape.RISING, WeightShape.FALLING), (WeightShape.VALLEY, WeightShape.PEAK)


def _rising(values: Floats, importance: Floats) -> Floats:
    from scipy.optimize import isotonic_regression

    return isotonic_regression(values, weights=importance).x if len(values) > 1 else values


def _misfits_of_starts(pairs: Iterable[tuple[float, float]]) -> list[float]:
    """The χ² of the rising fit to the first 0, 1, 2, ... of these values, each of which comes with its importance."""
    pools: list[tuple[float, float]] = []
    misfits, misfit = [0.0], 0.0
    for mean, size in pairs:
        while pools and pools[-1][0] >= mean:
            earlier, earlier_size = pools.pop()
            share = earlier_size / (earlier_size + size)
            misfit += share * size * (earlier - mean) ** 2
            mean, size = mean + share * (earlier - mean), earlier_size + size
        pools.append((mean, size))
        misfits.append(misfit)
    return misfits
