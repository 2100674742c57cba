"""The power of the target that is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from convexreg.numerics.deferred import scipy
from convexreg.numerics.linalg import Array

_REACH = 0.5  # of the targets' range, by which a prediction may lie beyond it


@dataclass(frozen=True)
class Power:
    """Box and Cox's transform of y/knee, continued by its tangent below the knee."""

    exponent: float = 1.0
    knee: float = 1.0
    factor: float = 1.0
    """It multiplies predictions, which would otherwise be nearer the median than the mean."""
    low: float = -np.inf
    high: float = np.inf
    """The limits of a prediction."""

    def __call__(self, y: Array) -> Array:
        if self.exponent == 1:
            return y
        return scipy.special.boxcox(np.maximum(y / self.knee, 1), self.exponent) + np.minimum(
            y / self.knee - 1, 0
        )

    def slope(self, y: Array) -> Array:
        if self.exponent == 1:
            return np.ones(len(y))
        return np.maximum(y / self.knee, 1) ** (self.exponent - 1) / self.knee

    def inverse(self, z: Array) -> Array:
        if self.exponent != 1:
            above = np.maximum(z, 0)
            log = np.log1p(self.exponent * above) / self.exponent if self.exponent else above
            with np.errstate(over="ignore"):
                z = self.knee * (np.exp(log) + np.minimum(z, 0))
        return np.clip(self.factor * z, self.low, self.high)

    def calibrated(self, y: Array, weights: Array, held_out: Array) -> Power:
        """With the limits and the factor that suit these targets and predictions of their power."""
        low, high = y.min() - _REACH * np.ptp(y), y.max() + _REACH * np.ptp(y)
        low = max(low, y.min() / 2) if y.min() >= 0 else low
        limited = replace(self, factor=1.0, low=float(low), high=float(high))
        wanted, found = (weights * y).sum(), (weights * limited.inverse(held_out)).sum()
        if self.exponent == 1 or min(wanted, found) <= 0:
            return limited
        return replace(limited, factor=float(wanted / found))
